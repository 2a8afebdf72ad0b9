//! What each construct does to memory, and when it is not allowed.

use super::{Attaching, DYNAMIC, FRESH, Mapping, Model, STRUCTURED, Subset, Value};
use crate::Language::{OpenAcc, OpenMp};
use crate::clause::{Construct, Effect};
use crate::directive::Shape;
use crate::memory::{Cells, Layout, Objects, RECORDS, Record};
use crate::order::{Place, Use};
use crate::step::{Part, Step};

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl Model {
    /// Takes a step, or for a region its start. Gives the parts that a region holds, and a kernel's sum.
    pub(crate) fn begin(&mut self, step: &Step, layout: &Layout) -> Option<(Vec<Part>, u64)> {
        (self.device, self.queue) = (step.queue.device, step.own_queue());
        if let Some(awaited) = step.awaited() {
            self.unfinished.wait(self.queue, awaited);
        }
        let (construct, parts) = (step.directive.construct, step.parts());
        match construct {
            Construct::Region | Construct::Enter => return Some((self.enter(construct, parts)?, 0)),
            Construct::Exit => self.exit(construct, &parts)?,
            Construct::Update => self.update(&parts)?,
            Construct::Kernel => {
                let held = self.enter(construct, parts)?;
                let sum = self.compute(step, layout)?;
                self.exit(construct, &held)?;
                if let (Some(queue), [_]) = (self.queue, &step.operands[..]) {
                    self.wait(queue);
                }
                return Some((Vec::new(), sum));
            }
        }
        Some((Vec::new(), 0))
    }

    pub(crate) fn end_region(&mut self, device: usize, held: &[Part]) -> Option<()> {
        (self.device, self.queue) = (device, None);
        self.exit(Construct::Region, held)
    }

    fn counter(&self, construct: Construct) -> usize {
        let is_structured = self.language == OpenAcc && matches!(construct, Construct::Kernel | Construct::Region);
        if is_structured { STRUCTURED } else { DYNAMIC }
    }

    fn enter(&mut self, construct: Construct, parts: Vec<Part>) -> Option<Vec<Part>> {
        let (first_new, mut held) = (self.next_id, Vec::<(Part, usize)>::new());
        for part in parts {
            let index = match self.find(part.cells)? {
                Some(index) => index,
                None if part.effect.contains(Effect::IF_PRESENT) => {
                    require(construct == Construct::Region && !self.contended.overlaps(part.cells))?;
                    continue;
                }
                None => self.create(part)?,
            };
            let mapping = self.mappings[index];
            let is_new = mapping.id >= first_new;
            require(!(is_new && part.effect.intersects(Effect::PRESENT | Effect::IF_PRESENT)))?;
            // A kernel gives back what it takes, so the order of two of them does not matter to the table.
            self.use_table(
                mapping.cells,
                if is_new || construct != Construct::Kernel { Use::Write } else { Use::Read },
            )?;
            if self.counts(construct, part, index, &held, is_new)? {
                let counter = self.counter(construct);
                self.mappings[index].counts[counter] += 1;
            }
            if part.effect.contains(Effect::TO) && (is_new || part.effect.contains(Effect::ALWAYS)) {
                require(!(part.effect.contains(Effect::ALWAYS) && self.contended.overlaps(part.cells)))?;
                require(self.subset == Subset::Everything || !self.has_attached_pointer(part.cells))?;
                self.upload(part, mapping)?;
            }
            held.push((part, index));
        }
        for &(part, index) in &held {
            // Which of two attachments of one pointer comes last is the compiler's choice.
            let is_rival =
                |&(other, at): &(Part, usize)| part.owner.is_some() && other.owner == part.owner && at != index;
            require(self.attaching == Attaching::WhenNew || !held.iter().any(is_rival))?;
            part.owner.map_or(Some(()), |owner| self.attach(owner, self.mappings[index], first_new))?;
        }
        Some(held.into_iter().map(|(part, _)| part).collect())
    }

    fn exit(&mut self, construct: Construct, parts: &[Part]) -> Option<()> {
        let (counter, mut found) = (self.counter(construct), Vec::<(Part, usize)>::new());
        for &part in parts {
            if let (OpenAcc, Some(owner)) = (self.language, part.owner) {
                self.detach(owner, part)?;
            }
            if part.effect.contains(Effect::UNCOUNTED) {
                continue;
            }
            let Some(index) = self.find(part.cells)? else {
                require(!self.contended.overlaps(part.cells))?;
                continue;
            };
            let mapping = self.mappings[index];
            let is_shared = mapping.is_inherited || self.contended.overlaps(part.cells);
            self.use_table(mapping.cells, if construct == Construct::Kernel { Use::Read } else { Use::Write })?;
            let is_last = !mapping.is_inherited && mapping.counts.iter().sum::<u32>() <= 1;
            if self.counts(construct, part, index, &found, is_last)? {
                require(!is_shared || mapping.counts[counter] > 0)?;
                self.mappings[index].counts[counter] = mapping.counts[counter].saturating_sub(1);
            }
            if part.effect.contains(Effect::FINALIZE) {
                require(!is_shared)?;
                self.mappings[index].counts[DYNAMIC] = 0;
            }
            found.push((part, index));
        }
        let is_released = |mapping: &Mapping| mapping.counts == [0; 2] && !mapping.is_inherited;
        for &(part, index) in &found {
            let mapping = self.mappings[index];
            if part.effect.contains(Effect::FROM) && (is_released(&mapping) || part.effect.contains(Effect::ALWAYS)) {
                self.download(part, mapping)?;
            }
        }
        let released: Vec<_> = self.mappings.extract_if(.., |mapping| is_released(mapping)).collect();
        released.into_iter().try_for_each(|mapping| self.release(mapping))
    }

    /// Whether a part moves its mapping's count, which a construct does once. `comes_or_goes` is said of the mapping.
    fn counts(
        &self,
        construct: Construct,
        part: Part,
        index: usize,
        earlier: &[(Part, usize)],
        comes_or_goes: bool,
    ) -> Option<bool> {
        if part.effect.contains(Effect::UNCOUNTED) {
            return Some(false);
        }
        // The languages differ on whether members have counts of their own, so those that came together stay together.
        require(self.mappings[index].gap.is_none_or(|gap| part.gap == Some(gap)))?;
        let is_acc_dynamic = self.language == OpenAcc && self.counter(construct) == DYNAMIC;
        require(!(is_acc_dynamic && part.gap != self.mappings[index].gap))?;
        let is_counted = |(other, at): &&(Part, usize)| *at == index && !other.effect.contains(Effect::UNCOUNTED);
        let Some((other, _)) = earlier.iter().find(is_counted) else { return Some(true) };
        require(self.subset == Subset::Everything)?;
        // OpenACC acts on one item after another, in no given order.
        let is_same = other.cells == part.cells && other.effect == part.effect;
        require(self.language == OpenMp || !is_acc_dynamic && (is_same || !comes_or_goes))?;
        Some(false)
    }

    fn update(&mut self, parts: &[Part]) -> Option<()> {
        for (position, &part) in parts.iter().enumerate() {
            require(!self.contended.overlaps(part.cells))?;
            require(parts[..position].iter().all(|other| !other.cells.overlaps(part.cells)))?;
            match self.find(part.cells)?.map(|index| self.mappings[index]) {
                None => require(part.effect.contains(Effect::IF_PRESENT))?,
                Some(mapping) if mapping.gap.is_some_and(|gap| part.named().any(|cell| cell == gap)) => return None,
                Some(mapping) if part.effect.contains(Effect::TO) => self.upload(part, mapping)?,
                Some(mapping) => self.download(part, mapping)?,
            }
        }
        Some(())
    }

    /// The index of the mapping that holds these cells, if any does. They must not be partly present.
    fn find(&mut self, cells: Cells) -> Option<Option<usize>> {
        // Once a part of a struct is present, no other part may be added.
        let extent = Record::around(cells).map_or(cells, Record::whole);
        self.use_table(extent, Use::Read)?;
        let is_near = |mapping: &Mapping| mapping.device == self.device && mapping.cells.overlaps(extent);
        let found = self.mappings.iter().position(is_near);
        found.is_none_or(|index| self.mappings[index].cells.contains(cells)).then_some(found)
    }

    fn create(&mut self, part: Part) -> Option<usize> {
        if self.contended.overlaps(part.cells) {
            // Any thread may be the one that maps it, so all must do so alike, and be done before another sees it.
            let is_whole = Objects::shared().iter().any(|object| object == part.cells);
            require(is_whole && part.effect.contains(Effect::TO) && self.queue.is_none())?;
        }
        let (id, device, cells) = (self.next_id, self.device, part.cells);
        self.next_id += 1;
        self.mappings.push(Mapping { id, device, cells, gap: part.gap, counts: [0; 2], is_inherited: false });
        self.devices[device][cells.iter()].fill(FRESH);
        self.access(Place::Mapping(id), cells, Use::Write)?;
        Some(self.mappings.len() - 1)
    }

    fn release(&mut self, mapping: Mapping) -> Option<()> {
        self.use_table(mapping.cells, Use::Write)?;
        // OpenACC wants a pointer detached before it or its target goes.
        let is_involved = |record: &Record| {
            let pointer = self.devices[self.device][record.pointer()];
            let is_inside = mapping.cells.contains(Cells::at(record.pointer(), 1));
            pointer.attachments > 0 && (is_inside || pointer.value == Value::DevicePointer(mapping.id))
        };
        require(!RECORDS.iter().any(is_involved))
    }

    fn has_attached_pointer(&self, cells: Cells) -> bool {
        cells.iter().any(|cell| matches!(self.devices[self.device][cell].value, Value::DevicePointer(_)))
    }

    /// OpenMP's copies leave an attached pointer alone, on both sides. OpenACC does not say.
    fn copies(&self, cell: usize) -> Option<bool> {
        let is_attached = self.has_attached_pointer(Cells::at(cell, 1));
        require(!is_attached || self.language == OpenMp).map(|()| !is_attached)
    }

    fn upload(&mut self, part: Part, mapping: Mapping) -> Option<()> {
        self.access(Place::Host, part.cells, Use::Read)?;
        self.access(Place::Mapping(mapping.id), part.cells, Use::Write)?;
        for cell in part.named() {
            if self.copies(cell)? {
                self.devices[self.device][cell].value = self.host[cell];
            }
        }
        Some(())
    }

    fn download(&mut self, part: Part, mapping: Mapping) -> Option<()> {
        require(!self.contended.overlaps(part.cells))?;
        require(self.subset == Subset::Everything || self.queue.is_none() || !self.has_attached_pointer(part.cells))?;
        self.access(Place::Mapping(mapping.id), part.cells, Use::Read)?;
        self.access(Place::Host, part.cells, Use::Write)?;
        for cell in part.named() {
            let value = self.devices[self.device][cell].value;
            if self.copies(cell)? {
                require(self.host[cell] != Value::HostPointer || value == Value::HostPointer)?;
                self.host[cell] = value;
            }
        }
        Some(())
    }

    fn attach(&mut self, owner: Record, target: Mapping, first_new: u32) -> Option<()> {
        let (cell, attached) = (Cells::at(owner.pointer(), 1), Value::DevicePointer(target.id));
        let is_contended = self.contended.contains(cell);
        self.access(Place::Host, cell, Use::Read)?;
        let Some(holder) = self.find(cell)?.map(|index| self.mappings[index]) else {
            return require(self.language == OpenMp && !is_contended);
        };
        let pointer = &mut self.devices[self.device][cell.start];
        let changes = match self.language {
            OpenMp => {
                require(!is_contended || pointer.value == attached)?;
                holder.id >= first_new
                    || target.id >= first_new
                    || self.attaching == Attaching::Always && pointer.value != attached
            }
            OpenAcc => {
                require(pointer.attachments == 0 || pointer.value == attached)?;
                pointer.attachments += 1;
                pointer.attachments == 1
            }
        };
        if changes {
            pointer.value = attached;
            // Threads must agree on the target, and another would not wait for this one's queue.
            require(!is_contended || self.queue.is_none() && target.cells == owner.pointee())?;
        }
        self.access(Place::Mapping(holder.id), cell, if changes { Use::Write } else { Use::Read })
    }

    fn detach(&mut self, owner: Record, part: Part) -> Option<()> {
        let cell = Cells::at(owner.pointer(), 1);
        let holder = self.find(cell)?.map(|index| self.mappings[index])?;
        let (is_contended, pointer) = (self.contended.contains(cell), &mut self.devices[self.device][cell.start]);
        let is_final = part.effect.contains(Effect::FINALIZE);
        require(pointer.attachments > pointer.inherited_attachments && !(is_contended && is_final))?;
        pointer.attachments = if is_final { 0 } else { pointer.attachments - 1 };
        if pointer.attachments > 0 {
            return Some(());
        }
        pointer.value = Value::HostPointer;
        require(!is_contended || self.queue.is_none())?;
        self.access(Place::Host, cell, Use::Read)?;
        self.access(Place::Mapping(holder.id), cell, Use::Write)
    }

    /// What `digest` and `fill` in the interpreter do.
    fn compute(&mut self, step: &Step, layout: &Layout) -> Option<u64> {
        let (input, arguments) = (self.reach(step, 0, Use::Read)?, step.kernel);
        let mut digest = arguments.addend;
        for (position, cell) in input.iter().enumerate() {
            let width = layout.width(cell);
            let weight = position * width * width + width * (width + 1) / 2;
            digest = digest.wrapping_add(self.number(cell)?.wrapping_mul(weight as u64));
        }
        if step.operands.len() == 1 {
            return Some(digest.wrapping_mul(arguments.launches).wrapping_add(1));
        }
        let output = self.reach(step, 1, Use::Write)?;
        require(!self.contended.overlaps(output))?;
        for (position, cell) in output.iter().enumerate() {
            let old = if arguments.factor == 0 { 0 } else { self.number(cell)?.wrapping_mul(arguments.factor) };
            self.devices[self.device][cell].value =
                Value::Number(old.wrapping_add(digest).wrapping_add(position as u64));
        }
        Some(0)
    }

    /// A kernel uses an item's section, which must be where its pointer leads.
    fn reach(&mut self, step: &Step, item: usize, kind: Use) -> Option<Cells> {
        let operand = step.operands[item];
        let id = self.find(operand.section)?.map(|index| self.mappings[index].id)?;
        if matches!(step.directive.items[item].shape, Shape::RecordAndPointee | Shape::Through) {
            let pointer = Cells::at(operand.record().pointer(), 1);
            require(self.devices[self.device][pointer.start].value == Value::DevicePointer(id))?;
            let holder = self.find(pointer)?.map(|index| self.mappings[index].id)?;
            self.access(Place::Mapping(holder), pointer, Use::Read)?;
        }
        self.access(Place::Mapping(id), operand.section, kind).map(|()| operand.section)
    }

    fn number(&self, cell: usize) -> Option<u64> {
        if let Value::Number(number) = self.devices[self.device][cell].value { Some(number) } else { None }
    }

    /// A `nowait` construct looks at the table only when its task runs.
    fn use_table(&mut self, cells: Cells, kind: Use) -> Option<()> {
        let extent = Record::around(cells).map_or(cells, Record::whole);
        if self.language == OpenMp { self.access(Place::Table(self.device), extent, kind) } else { Some(()) }
    }

    fn access(&mut self, place: Place, cells: Cells, kind: Use) -> Option<()> {
        require(!self.unfinished.races(self.queue, place, cells, kind))?;
        if let Some(queue) = self.queue {
            self.unfinished.add(queue, place, cells, kind);
        }
        Some(())
    }
}
