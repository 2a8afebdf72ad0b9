//! Follows the addresses in machine code, to find the variables that it uses without being passed them.

use super::binaries::{Binaries, Owner};
use super::binary::{Binary, Role};
use super::functions::{Function, labels};
use super::relocations::Relocation;
use host_process::arch;
use host_process::arch::code::{Effect, Instruction, RelocationKind, Target, Value};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

/// How an address is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    /// What is there is read, written or run.
    Access,
    /// It is kept for later. It may be the end of an array, or lie just before one that is counted from 1.
    Pointer,
}

/// Which functions a walk enters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Follow {
    Calls,
    /// Also those whose addresses it comes across, in code or in data.
    CallsAndPointers,
}

/// All that some functions can get to.
#[derive(Default)]
pub(super) struct Reach {
    /// Addresses in data that the program may change.
    pub(super) variables: BTreeSet<(usize, Use)>,
    /// The objects that have any of the code or data, by their first addresses.
    pub(super) objects: BTreeMap<usize, Rc<Binary>>,
    /// One of the instructions that call through a pointer.
    pub(super) indirect_call: Option<usize>,
    /// Whether any of the code has a `target` construct itself, as reverse offload does.
    pub(super) has_nested_region: bool,
    /// Code that could not be followed, and so may use any variable of its object.
    pub(super) unknown_code: Vec<usize>,
    /// The symbols that the code gets to through the dynamic loader's slots.
    pub(super) imports: BTreeSet<String>,
    /// One of the functions that use a thread-local variable.
    pub(super) thread_local_user: Option<usize>,
}

impl Reach {
    pub(super) fn of(functions: impl IntoIterator<Item = usize>, follow: Follow, binaries: &Binaries) -> Self {
        let pending = functions.into_iter().map(|function| (function, Use::Access)).collect();
        let mut walk = Walk { reach: Self::default(), follow, pending, expanded: FxHashSet::default() };
        let mut seen = BTreeSet::new();
        while let Some((address, how)) = walk.pending.pop() {
            if seen.insert((address, how)) {
                match binaries.owner_of(address) {
                    Owner::Program(binary) => walk.visit(&binary, address, how),
                    Owner::Unreadable => walk.reach.unknown_code.push(address),
                    Owner::Runtime => {}
                }
            }
        }
        walk.reach
    }
}

struct Walk {
    reach: Reach,
    follow: Follow,
    pending: Vec<(usize, Use)>,
    /// The functions and the data whose contents have been read.
    expanded: FxHashSet<Range<usize>>,
}

impl Walk {
    fn visit(&mut self, binary: &Rc<Binary>, address: usize, how: Use) {
        self.reach.objects.entry(binary.object.extent().start()).or_insert_with(|| Rc::clone(binary));
        // From there the code may get to any of the neighbouring variables, or to their pointers.
        let is_in = |section| binary.section(section).is_some_and(|section| section.contains(&address));
        if arch::HAS_SECTION_ANCHORS && (binary.role(address) == Some(Role::Variables) || is_in(".data.rel.ro")) {
            self.reach.unknown_code.push(address);
        }
        match binary.role(address) {
            Some(Role::Code) if binary.name_at(address).is_some_and(arch::is_atomic_helper) => {}
            Some(Role::Code) if how == Use::Pointer && self.follow == Follow::Calls => {}
            Some(Role::Code) => self.visit_code(binary, address, how),
            Some(Role::Slots) => match binary.relocation_at(address) {
                Some(slot) if matches!(slot.kind, RelocationKind::ThreadLocal { .. }) => {}
                // The larger code models count from the start of this table.
                _ if how == Use::Pointer => self.reach.unknown_code.push(address),
                _ => self.follow_slot(binary, address, Use::Pointer),
            },
            Some(Role::Constants) => self.follow_pointers_in(binary, address, how),
            Some(Role::Variables) | None => {
                self.reach.variables.insert((address, how));
                self.follow_pointers_in(binary, address, how);
            }
        }
    }

    fn follow_slot(&mut self, binary: &Binary, slot: usize, how: Use) {
        let Some(relocation) = binary.relocation_at(slot) else { return };
        self.reach.has_nested_region |= binary.name_of(relocation) == b"GOMP_target_ext";
        self.reach.imports.insert(String::from_utf8_lossy(binary.name_of(relocation)).into_owned());
        self.pending.extend(binary.target_of(relocation).map(|target| (target, how)));
    }

    /// Those that the data at `address` starts with.
    fn follow_pointers_in(&mut self, binary: &Binary, address: usize, how: Use) {
        /// gcc loads at most a pair of pointers from an unnamed constant at once.
        const PAIR: usize = 2 * size_of::<usize>();
        if self.follow == Follow::Calls {
            return;
        }
        let extent = binary.symbol_at(address).map(|symbol| symbol.range.start()..symbol.range.end());
        let extent = extent.unwrap_or_else(|| {
            let end = address + if how == Use::Access { PAIR } else { binary.bytes_from(address).len() };
            address..binary.symbol_after(address).map_or(end, |next| next.range.start().min(end))
        });
        if !self.expanded.insert(extent.clone()) {
            return;
        }
        for relocation in binary.relocations_in(extent).iter().filter(|each| !binary.bounds_a_table(each)) {
            self.pending.extend(binary.target_of(relocation).map(|target| (target, Use::Pointer)));
        }
    }

    fn visit_code(&mut self, binary: &Binary, address: usize, how: Use) {
        if let Some(slot) = binary.slot_of_stub(address).filter(|&slot| binary.role(slot) == Some(Role::Slots)) {
            return self.follow_slot(binary, slot, Use::Access);
        }
        // A pointer into the middle of a function is a base from which other addresses are worked out.
        let function =
            binary.function_at(address).filter(|found| how == Use::Access || found.addresses.start == address);
        match function {
            Some(function) if !self.expanded.insert(function.addresses.clone()) => {}
            Some(function) => match binary.instructions(&function) {
                Some(instructions) => self.read_function(binary, &function, &instructions),
                None => self.reach.unknown_code.push(address),
            },
            None => self.reach.unknown_code.push(address),
        }
    }

    fn read_function(&mut self, binary: &Binary, function: &Function, instructions: &[(usize, Instruction)]) {
        let (has_fixed_address, mut has_switch) = (binary.has_fixed_address(), false);
        let (mut sums, mut taken) = (BTreeSet::new(), Vec::new());
        let labels = labels(instructions);
        for &(address, instruction) in instructions {
            let is_tls_slot = |slot: &Relocation| matches!(slot.kind, RelocationKind::ThreadLocal { .. });
            if arch::uses_thread_pointer(&binary.bytes_from(address)[..instruction.bytes])
                || instruction.relative.and_then(|operand| binary.relocation_at(operand)).is_some_and(is_tls_slot)
            {
                self.reach.thread_local_user = Some(address);
            }
            // A sum from another path, or from before a call, says nothing of what a register has now.
            if labels.contains(&address) || matches!(instruction.effect, Effect::Call(_)) {
                sums.clear();
            }
            match instruction.effect {
                Effect::Jump(Target::Direct(target)) if function.addresses.contains(&target) => {}
                Effect::Call(Target::Direct(target)) | Effect::Jump(Target::Direct(target)) => {
                    self.pending.push((target, Use::Access));
                }
                Effect::Call(Target::Slot(slot)) | Effect::Jump(Target::Slot(slot))
                    if binary.role(slot) == Some(Role::Slots) =>
                {
                    self.follow_slot(binary, slot, Use::Access);
                }
                // A `switch` adds an entry of its table to the table's address.
                Effect::Jump(Target::Register(register)) if sums.contains(&register.0) => has_switch = true,
                Effect::Call(_) | Effect::Jump(_) => self.reach.indirect_call = Some(address),
                Effect::Assign(register, Value::Sum) => _ = sums.insert(register.0),
                Effect::Assign(register, _) => _ = sums.remove(&register.0),
                Effect::Save(_) | Effect::Other => {}
            }
            match (instruction.effect, instruction.relative) {
                // The large code model finds its position so.
                (Effect::Assign(_, Value::Address(own)), _) if own == address => self.reach.unknown_code.push(own),
                (Effect::Assign(_, Value::Address(target)), _) => taken.push(target),
                (_, operand) => self.pending.extend(operand.map(|operand| (operand, Use::Access))),
            }
            if has_fixed_address {
                let is_symbol = |&number: &usize| binary.symbol_at(number).is_some_and(|at| at.range.start() == number);
                let numbers = [instruction.displacement, instruction.immediate.filter(is_symbol)];
                taken.extend(numbers.into_iter().flatten().filter(|&number| binary.object.holds(number)));
            }
        }
        if has_switch {
            let tables = taken.iter().filter(|&&table| binary.role(table) == Some(Role::Constants));
            self.pending.extend(tables.filter_map(|&table| far_case(binary, function, table)));
        }
        // Far before an array, its base may lie outside the object.
        self.reach
            .unknown_code
            .extend(taken.iter().any(|&at| !binary.object.holds(at)).then_some(function.addresses.start));
        self.pending.extend(taken.into_iter().map(|target| (target, Use::Pointer)));
    }
}

/// If `table` is that of a `switch` in `function`, a case that has been moved to the function's rarely run part.
fn far_case(binary: &Binary, function: &Function, table: usize) -> Option<(usize, Use)> {
    let target = arch::switch_targets(binary.bytes_from(table), table).find(|at| !function.addresses.contains(at))?;
    let part = binary.function_at(target).filter(|_| binary.role(target) == Some(Role::Code))?;
    part.may_be_part_of(function).then_some((target, Use::Access))
}
