//! Makes blocks of the variables that are declared for a device.

use crate::block::{Block, BlockInfo};
use crate::caller::Caller;
use crate::checker::Checker;
use frontend::lock;
use frontend::plugin::DeclaredVariable;
use liboffload::{DeviceId, DevicePtr, Lease};

impl Checker {
    /// # Safety
    /// Both copies must be valid until [`Self::forget_variable`].
    pub(crate) unsafe fn declare_variable(&self, caller: Caller<'_>, lease: &Lease, variable: DeclaredVariable<'_>) {
        let DeclaredVariable { host, address, name, .. } = variable;
        let info = BlockInfo {
            device: lease.device(),
            addresses: address.0..address.0 + host.len(),
            host: Some(host.start()),
            name: Some(source_name(name)),
            origin: caller.to_origin(),
        };
        // Without address randomisation, two helpers load an image at the same address.
        let pages = info.pages();
        let is_taken = lock(&self.memory).on_pages(pages.clone()).any(|block| block.info.device != info.device);
        if is_taken {
            return self.note(
                "declared variables were checked on one device only, since they have the same addresses on another",
            );
        }
        let shared = lease.watch_variable(address, host.len(), |alias| {
            // SAFETY: the bytes are there for as long as the variable is.
            let block = unsafe { Block::declared(info.clone(), alias) };
            let mut memory = lock(&self.memory);
            memory.variable_pages.entry(info.device).or_default().insert(pages.clone());
            memory.add(block);
        });
        if let Err(error) = shared {
            self.note(&format!("the declared variable {info} was not checked: {error}"));
        }
    }

    pub(crate) fn forget_variable(&self, device: DeviceId, address: DevicePtr) {
        let blocks = &mut lock(&self.memory).blocks;
        if blocks.get(&address.0).is_some_and(|block| block.is_declared() && block.info.device == device) {
            blocks.remove(&address.0);
        }
    }
}

/// As a clause names it, which in Fortran is without the module.
fn source_name(symbol: &str) -> String {
    let (name, is_fortran) = (offload_words::symbol(symbol), symbol.starts_with("_Q") || symbol.contains("_MOD_"));
    name.rsplit("::").next().filter(|_| is_fortran).unwrap_or(&name).to_owned()
}
