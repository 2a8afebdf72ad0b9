//! A program whose variables and functions have addresses.

use crate::code::{Code, Kind, window};
use crate::device::Device;
use crate::global::Global;
use crate::program::{Body, Builtin, Initial, Program, Symbol, Variable, VariableId};
use crate::{decode, syntax};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use thiserror::Error;

/// The distance between the addresses of functions.
const FUNCTION_BYTES: u64 = 256;
/// What [`Device::allocate`] promises.
const ALLOCATION_ALIGNMENT: u64 = 256;
/// Memory ends at a multiple of this, since string functions read whole aligned words, past the end of their string.
pub(crate) const GRANULE: u64 = 16;

/// Each module has addresses of its own, so that a call through another module's pointer is caught.
static NEXT_CODE_ADDRESS: AtomicU64 = AtomicU64::new(window::CODE);

/// Why a program cannot be loaded.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum LoadError {
    /// The device has no room for a variable.
    #[error("the device has no room for the module's variables")]
    OutOfMemory,
    /// An initial value is the address of this undefined symbol.
    #[error("an initial value names `{0}`, which is not defined")]
    Undefined(String),
    /// A variable's initial values cannot be read, with its name and the reason.
    #[error("the initial values of `{0}` cannot be read: {1}")]
    Syntax(String, String),
}

/// A program on a device.
pub struct Module {
    program: Arc<Program>,
    variables: FxHashMap<VariableId, u64>,
    shared: Vec<u64>,
    /// Where dynamic shared memory starts.
    pub(crate) shared_end: u64,
    first_function: u64,
    code: Vec<OnceLock<Box<Code>>>,
}

pub(crate) enum Callee<'a> {
    Code(&'a Code),
    Builtin(Builtin),
}

impl Module {
    /// Allocates each variable, in the order of [`Program::variables`], and gives it its initial value.
    pub fn load(program: Arc<Program>, device: &dyn Device) -> Result<Self, LoadError> {
        let place = |(id, variable): (VariableId, &Variable)| {
            let slack = variable.alignment.saturating_sub(ALLOCATION_ALIGNMENT);
            let size = variable.size.max(1).checked_next_multiple_of(GRANULE)?.checked_add(slack)?;
            Some((id, device.allocate(size)?.next_multiple_of(variable.alignment)))
        };
        let variables = program.variables().map(place).collect::<Option<_>>().ok_or(LoadError::OutOfMemory)?;
        let (shared, shared_end) = program.shared_layout();
        let first_function = NEXT_CODE_ADDRESS.fetch_add(program.functions.len() as u64 * FUNCTION_BYTES, Relaxed);
        let code = program.functions.iter().map(|_| OnceLock::new()).collect();
        let module = Self { program, variables, shared, shared_end, first_function, code };
        let mut global = Global::new(device);
        module.program.variables().try_for_each(|(id, variable)| module.initialise(id, variable, &mut global))?;
        Ok(module)
    }

    fn initialise(&self, id: VariableId, variable: &Variable, global: &mut Global) -> Result<(), LoadError> {
        let unreadable = |reason| LoadError::Syntax(variable.name.clone(), reason);
        let (element, values) = self.program.initial(id).map_err(unreadable)?;
        let (start, bytes) = (self.address(id), element.bytes());
        if values.len() as u64 * bytes > variable.size {
            return Err(unreadable("there are too many".into()));
        }
        global.fill(start, variable.size, 0).ok_or(LoadError::OutOfMemory)?;
        for (index, value) in (0..).zip(values) {
            let bits = match value {
                Initial::Literal(literal) => literal.bits(element),
                Initial::Address { name, addend, mask } => {
                    let address = self.address_of(self.program.find_for(id, name));
                    let address = address.ok_or_else(|| LoadError::Undefined(name.into()))?;
                    (address.wrapping_add(addend) & mask).wrapping_shr(mask.trailing_zeros())
                }
            };
            global.extent(start, 0).store(start + index * bytes, bytes, bits).ok_or(LoadError::OutOfMemory)?;
        }
        Ok(())
    }

    /// What was loaded.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// A variable's global address.
    pub fn address(&self, variable: VariableId) -> u64 {
        self.variables[&variable]
    }

    /// The name of the function that a pointer points to.
    pub fn function_at(&self, address: u64) -> Option<&str> {
        self.function_index(address).map(|index| &*self.program.functions[index].name)
    }

    /// Decodes all functions, and lists the statements that would fault if a thread reached them, each with its reason.
    pub fn unknown_instructions(&self) -> Vec<String> {
        let mut found = Vec::new();
        for index in 0..self.code.len() {
            let (Callee::Code(code), Some(source)) = (self.callee(index), self.program.source(index)) else { continue };
            for op in &code.ops {
                if let Kind::Unknown(reason) = &op.kind {
                    let (_, line) = syntax::line_at(&self.program.texts[source.text], op.offset as usize);
                    found.push(format!("{reason}: {line}"));
                }
            }
        }
        found
    }

    pub(crate) fn function_index(&self, address: u64) -> Option<usize> {
        let offset = address.checked_sub(self.first_function).filter(|offset| offset % FUNCTION_BYTES == 0)?;
        Some((offset / FUNCTION_BYTES) as usize).filter(|index| *index < self.code.len())
    }

    /// In the symbol's own state space.
    pub(crate) fn address_of(&self, symbol: Symbol) -> Option<u64> {
        match symbol {
            Symbol::Function(index) => Some(self.first_function + index as u64 * FUNCTION_BYTES),
            Symbol::Variable(index) => self.variables.get(&VariableId(index)).copied(),
            Symbol::Shared(index) => Some(self.shared[index]),
            Symbol::DynamicShared => Some(self.shared_end),
            Symbol::Absent => Some(0),
            Symbol::Undefined => None,
        }
    }

    pub(crate) fn callee(&self, index: usize) -> Callee<'_> {
        match &self.program.functions[index].body {
            Body::Builtin(builtin) => Callee::Builtin(*builtin),
            Body::Source(source) => {
                Callee::Code(self.code[index].get_or_init(|| Box::new(decode::function(self, index, source))))
            }
        }
    }
}
