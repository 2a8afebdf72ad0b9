//! Leases, and the table of mapped data.

use crate::call::Call;
use crate::devices::Device;
use crate::error::{Code, Result, non_null};
use crate::handle::Handle;
use crate::registry::Object;
use crate::{memory, queues};
use frontend::plugin::host::ConstructKind;
use liboffload::mapping::{Batch, IfAbsent, Item, Release, Transfer};
use liboffload::{Label, Variable};
use std::ffi::{CStr, c_char};
use std::sync::Arc;

bitflags::bitflags! {
    /// `olx_map_flag_t`.
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    struct Flags: u32 {
        const TO = 1 << 0;
        const FROM = 1 << 1;
        const ALWAYS = 1 << 2;
        const PRESENT = 1 << 3;
        const DELETE = 1 << 4;
    }
}

/// `olx_map_item_t`.
#[repr(C)]
pub(crate) struct MapItem {
    host: usize,
    bytes: usize,
    flags: Flags,
    name: *const c_char,
    device: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Enter,
    Exit,
    Update,
}

pub(crate) struct Lease {
    device: &'static Device,
    core: liboffload::Lease,
}

impl Object for Lease {
    const NOUN: &str = "lease";
}

impl Lease {
    pub(crate) fn take(device: &'static Device) -> Result<Handle> {
        device.refuse_if_host("map data")?;
        Self { device, core: device.lease()? }.register()
    }

    pub(crate) fn give_back(handle: Handle, call: Call<'_>) -> Result {
        let _permit = Self::get(handle)?.core.check_give_back()?;
        if let Some(lease) = Arc::into_inner(Self::remove(handle)?) {
            lease.end(call);
        }
        Ok(())
    }

    pub(crate) fn end(self, call: Call<'_>) {
        call.during(self.device, |listener| self.core.give_back(listener));
    }

    pub(crate) fn find(&self, host: usize, bytes: usize) -> Result<usize> {
        Ok(self.core.data().find(memory::range(host, bytes)?).map_or(0, |mapping| mapping.translate(host).0))
    }

    /// # Safety
    /// There must be `count` items, writable for an entry, and their host data must last until its copies have finished.
    pub(crate) unsafe fn map(
        &self,
        action: Action,
        queue: Handle,
        items: *mut MapItem,
        count: usize,
        call: Call<'_>,
    ) -> Result {
        Code::NullPointer.unless(count == 0 || !items.is_null(), "the list of items is null")?;
        let (mut batch, data) = (Batch::new(), self.core.data());
        let call = call.as_construct(match action {
            Action::Enter => ConstructKind::EnterData,
            Action::Exit => ConstructKind::ExitData,
            Action::Update => ConstructKind::Update,
        });
        // SAFETY: the caller vouches for the items and their data.
        unsafe {
            for item in frontend::abi::slice(items, count) {
                batch.push(item.translated(action)?);
            }
            queues::submit(queue, self.device, call, |queue, listener| match action {
                Action::Enter => data.enter(&mut batch, queue, listener),
                Action::Exit => data.exit(&mut batch, queue, listener),
                Action::Update => data.update(&mut batch, queue, listener),
            })?;
            if action == Action::Enter {
                for index in 0..count {
                    let item = &mut *items.add(index);
                    item.device = batch.translate(index, item.host).unwrap_or_default().0;
                }
            }
        }
        Ok(())
    }
}

impl MapItem {
    /// # Safety
    /// Its name must be null or a C string.
    unsafe fn translated(&self, action: Action) -> Result<Item> {
        let has = |flag| self.flags.contains(flag);
        Code::InvalidEnumeration.unless(Flags::all().contains(self.flags), "an item has a flag that is not known")?;
        let is_both = action == Action::Update && has(Flags::TO | Flags::FROM);
        Code::InvalidArgument.unless(!is_both, "an update goes either to the device or from it")?;
        let mut item = Item::new(memory::range(non_null(self.host, "an item's data")?, self.bytes)?);
        let when = if has(Flags::ALWAYS) { Transfer::Always } else { Transfer::OnChange };
        [item.upload, item.download] =
            [Flags::TO, Flags::FROM].map(|way| if has(way) { when } else { Transfer::Never });
        item.if_absent = if has(Flags::PRESENT) { IfAbsent::Fail } else { IfAbsent::Create };
        item.release = if has(Flags::DELETE) { Release::All } else { Release::One };
        // SAFETY: the caller vouches for the name.
        item.label = unsafe { frontend::abi::string(self.name) }.map_or(Label::NONE, label);
        Ok(item)
    }
}

fn label(name: &CStr) -> Label {
    Label::new(frontend::intern(&name.to_string_lossy()).as_ptr().expose_provenance(), |word| {
        // SAFETY: the word is the address of an interned string.
        let name = unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(word)) };
        Some(Variable { name: name.to_string_lossy().into_owned(), declared_at: None })
    })
}
