//! Finds an object's calls to the runtime, and the fixed addresses that they pass.

use super::binary::{Binary, Role};
use super::functions::labels;
use host_process::arch::code::{Effect, Instruction, Register, Target, Value};
use host_process::arch::{self, ARGUMENT_REGISTERS, PRESERVED_REGISTERS};
use std::collections::{BTreeMap, BTreeSet};

/// What an entry point does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    OpenMpKernel,
    OpenAccKernel,
    /// OpenACC's `update` directive, from which gcc drops every whole declared variable.
    OpenAccUpdate,
    /// OpenMP's, or a routine for the same.
    Update,
    /// It maps or unmaps data. gcc passes it no whole declared variable.
    Map,
}

impl Entry {
    /// By the starts of their names.
    const ALL: [(&str, Self); 10] = [
        ("GOMP_target_ext", Self::OpenMpKernel),
        ("GOACC_parallel", Self::OpenAccKernel),
        ("GOACC_update", Self::OpenAccUpdate),
        ("GOMP_target_update", Self::Update),
        ("acc_update_", Self::Update),
        ("GOMP_target_data", Self::Map),
        ("GOMP_target_enter", Self::Map),
        ("GOACC_data_start", Self::Map),
        ("GOACC_enter", Self::Map),
        ("acc_copyin", Self::Map),
    ];

    pub(super) fn launches(self) -> bool {
        matches!(self, Self::OpenMpKernel | Self::OpenAccKernel)
    }

    pub(super) fn updates(self) -> bool {
        matches!(self, Self::OpenAccUpdate | Self::Update)
    }
}

pub(super) struct Call {
    pub(super) entry: Entry,
    /// For an update, those that it is sure to get. For any other, those that it may get.
    pub(super) addresses: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Calls {
    pub(super) calls: Vec<Call>,
    /// The functions that may be kernels.
    pub(super) kernels: BTreeSet<usize>,
    /// Whether some calls could not be found or decoded.
    pub(super) is_incomplete: bool,
}

impl Calls {
    pub(super) fn of(binary: &Binary) -> Self {
        let slots = BTreeMap::from_iter(binary.relocations().iter().filter_map(|slot| {
            let name = (binary.role(slot.address) == Some(Role::Slots)).then(|| binary.name_of(slot))?;
            let &(_, entry) = Entry::ALL.iter().find(|(start, _)| name.starts_with(start.as_bytes()))?;
            Some((slot.address, entry))
        }));
        let entry_of = |target| match target {
            Target::Direct(stub) => slots.get(&binary.slot_of_stub(stub)?).copied(),
            Target::Slot(slot) => slots.get(&slot).copied(),
            Target::Register(_) | Target::Memory => None,
        };
        let (mut found, mut read_up_to) = (Self::default(), 0);
        let stubs =
            Vec::from_iter([".plt", ".plt.got", ".plt.sec"].into_iter().filter_map(|name| binary.section(name)));
        let is_in_stub = |address: usize| stubs.iter().any(|section| section.contains(&address));
        for (address, target) in binary.code().flat_map(|(start, code)| arch::possible_branches(code, start)) {
            let is_import = !matches!(target, Target::Direct(target) if !is_in_stub(target));
            if !is_import || address < read_up_to || is_in_stub(address) || entry_of(target).is_none() {
                continue;
            }
            match binary.function_at(address).and_then(|at| Some((binary.instructions(&at)?, at.addresses.end))) {
                Some((instructions, end)) => {
                    found.read_function(binary, &instructions, entry_of);
                    read_up_to = end;
                }
                None => found.is_incomplete = true,
            }
        }
        // The large code model calls through registers.
        found.is_incomplete |= found.calls.is_empty() && !slots.is_empty();
        found
    }

    /// It reads straight through, with no regard for where jumps lead.
    fn read_function(
        &mut self,
        binary: &Binary,
        instructions: &[(usize, Instruction)],
        entry_of: impl Fn(Target) -> Option<Entry>,
    ) {
        let labels = labels(instructions);
        let (mut registers, mut saved, mut saved_before_label) = (Registers::default(), Vec::new(), 0);
        let (mut functions, mut not_kernels) = (BTreeSet::new(), BTreeSet::new());
        for &(address, Instruction { effect, relative, .. }) in instructions {
            if labels.contains(&address) {
                saved_before_label = saved.len();
            }
            match effect {
                Effect::Assign(register, value) => {
                    let address = registers.assign(register, value, binary);
                    functions.extend(address.filter(|&address| may_be_kernel(binary, address)));
                }
                Effect::Save(register) => saved.extend(registers.get(register)),
                // Vector instructions load addresses from constants.
                Effect::Other => saved.extend(relative.and_then(|operand| constant_pointer(binary, operand))),
                Effect::Jump(target) if entry_of(target).is_none() => {}
                Effect::Call(target) | Effect::Jump(target) => {
                    let [first, second] = ARGUMENT_REGISTERS.map(|register| registers.get(register));
                    // That is where the host's parallel regions and tasks are passed.
                    not_kernels.extend(first);
                    if let Some(entry) = entry_of(target) {
                        self.kernels.extend(second.filter(|second| entry.launches() && functions.contains(second)));
                        let passed = &saved[if entry.updates() { saved_before_label } else { 0 }..];
                        self.calls.push(Call { entry, addresses: passed.iter().copied().chain(first).collect() });
                    }
                    registers.0.retain(|&number, _| PRESERVED_REGISTERS.contains(&Register(number)));
                    (saved, saved_before_label) = (Vec::new(), 0);
                }
            }
        }
        // A kernel's address may have been put aside before a loop.
        self.kernels.extend(functions.difference(&not_kernels));
    }
}

/// The addresses that registers are known to hold.
#[derive(Default)]
struct Registers(BTreeMap<u8, usize>);

impl Registers {
    fn get(&self, register: Register) -> Option<usize> {
        self.0.get(&register.0).copied()
    }

    /// Returns the register's new address.
    fn assign(&mut self, register: Register, value: Value, binary: &Binary) -> Option<usize> {
        let address = match value {
            Value::Address(address) => Some(address),
            Value::Word(slot) => constant_pointer(binary, slot),
            Value::Constant(number) => Some(number).filter(|&at| binary.object.holds(at) && binary.has_fixed_address()),
            Value::Register(source, added) => self.get(source).map(|address| address.wrapping_add_signed(added)),
            Value::Sum | Value::Unknown => None,
        };
        match address {
            Some(address) => self.0.insert(register.0, address),
            None => self.0.remove(&register.0),
        };
        address
    }
}

fn constant_pointer(binary: &Binary, address: usize) -> Option<usize> {
    binary.target_of(binary.relocation_at(address).filter(|_| binary.role(address) != Some(Role::Variables))?)
}

fn may_be_kernel(binary: &Binary, address: usize) -> bool {
    binary.role(address) == Some(Role::Code)
        && binary.function_at(address).is_some_and(|function| function.addresses.start == address)
        && binary.name_at(address).is_none_or(|name| name.contains("._omp_fn."))
}
