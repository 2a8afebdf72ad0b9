//! The frames of a warp. Lanes that call together share a frame, and those that do not may be in different functions,
//! so the frames form a tree.

use super::local::{FIRST_LOCAL_ADDRESS, Local};
use super::registers::{Registers, Write};
use super::{Machine, Result, fail};
use crate::code::{Call, Code, Kind, Mask, Op, Slot, lanes};
use crate::decode::MOST_LOCAL_BYTES;
use crate::fault::FaultKind;

/// The least that a recursive call takes on a GPU. What it spills there as well cannot be known.
const RETURN_ADDRESS_BYTES: u64 = 8;

/// A place in the code of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Site {
    pub(super) frame: usize,
    pub(super) position: usize,
}

pub(super) struct Frame<'a> {
    pub(super) code: &'a Code,
    pub(super) registers: Registers,
    /// The lanes that have not left it, which include those in its callees.
    pub(super) lanes: Mask,
    pub(super) depth: usize,
    /// Where it returns to.
    caller: Option<Site>,
    /// The local address after its variables.
    top: u64,
    /// The bytes up to there that count against the stack's limit.
    counted: u64,
}

#[derive(Default)]
pub(super) struct Stack<'a> {
    pub(super) frames: Vec<Frame<'a>>,
    unused: Vec<usize>,
    pub(super) local: Local,
}

impl<'a> Stack<'a> {
    /// The op before `site`.
    pub(super) fn op(&self, site: Site) -> &'a Op {
        &self.frames[site.frame].code.ops[site.position - 1]
    }

    fn chain(&self, frame: usize) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::successors(Some(&self.frames[frame]), |frame| frame.caller.map(|site| &self.frames[site.frame]))
    }

    /// Makes a frame for `mask`, and returns its index.
    pub(super) fn enter(
        &mut self,
        machine: &mut Machine<'a>,
        code: &'a Code,
        caller: Option<Site>,
        mask: Mask,
    ) -> Result<usize> {
        let (mut base, mut counted, mut depth) = (FIRST_LOCAL_ADDRESS, 0, 0);
        if let Some(Site { frame, .. }) = caller {
            let (caller, tops) = (&self.frames[frame], &self.frames[frame].registers[Slot::STACK]);
            base = tops.scalar(mask).unwrap_or_else(|| lanes(mask).map(|lane| tops.lane(lane)).fold(0, u64::max));
            (counted, depth) = (caller.counted + base.saturating_sub(caller.top), caller.depth + 1);
            if self.chain(frame).any(|outer| outer.code.function == code.function) {
                counted += code.local_bytes + RETURN_ADDRESS_BYTES;
            }
        }
        let base = (base + code.local_alignment - 1) & !(code.local_alignment - 1);
        let top = base + code.local_bytes;
        if counted > machine.launch.stack_bytes || top > MOST_LOCAL_BYTES {
            return fail(FaultKind::StackOverflow, mask);
        }
        self.local.reserve(top);
        let mut registers = machine.idle_registers[code.function].pop().unwrap_or_else(|| Registers::new(code));
        registers[Slot::FRAME].set(base, Write { mask, is_whole: true });
        registers[Slot::STACK].set(top, Write { mask, is_whole: true });
        let frame = Frame { code, registers, lanes: mask, depth, caller, top, counted };
        let index = self.unused.pop().unwrap_or(self.frames.len());
        match self.frames.get_mut(index) {
            Some(unused) => *unused = frame,
            None => self.frames.push(frame),
        }
        Ok(index)
    }

    pub(super) fn call(
        &mut self,
        machine: &mut Machine<'a>,
        call: &Call,
        code: &'a Code,
        site: Site,
        mask: Mask,
    ) -> Result<Site> {
        let frame = self.enter(machine, code, Some(site), mask)?;
        if let Ok([caller, callee]) = self.frames.get_disjoint_mut([site.frame, frame]) {
            for (parameter, argument) in code.parameters.clone().zip(&call.arguments) {
                callee.registers[Slot(parameter)].copy(&caller.registers[*argument], Write { mask, is_whole: true });
            }
        }
        Ok(Site { frame, position: 0 })
    }

    /// Hands the results to the caller, and returns where the lanes go on.
    pub(super) fn ret(&mut self, machine: &mut Machine<'a>, frame: usize, mask: Mask) -> Site {
        let site = self.frames[frame].caller.expect("a kernel exits where a function returns");
        if let Kind::Call(call) = &self.op(site).kind
            && let Ok([caller, callee]) = self.frames.get_disjoint_mut([site.frame, frame])
        {
            let write = Write { mask, is_whole: mask == caller.lanes };
            for (to, result) in call.results.iter().zip(callee.code.results.clone()) {
                caller.registers[*to].copy(&callee.registers[Slot(result)], write);
            }
        }
        self.leave(machine, frame, mask);
        site
    }

    fn leave(&mut self, machine: &mut Machine<'a>, index: usize, mask: Mask) {
        let frame = &mut self.frames[index];
        frame.lanes &= !mask;
        if frame.lanes == 0 {
            machine.idle_registers[frame.code.function].push(std::mem::take(&mut frame.registers));
            self.unused.push(index);
        }
    }

    pub(super) fn exit(&mut self, machine: &mut Machine<'a>, frame: usize, mask: Mask) {
        let mut next = Some(frame);
        while let Some(frame) = next {
            next = self.frames[frame].caller.map(|site| site.frame);
            self.leave(machine, frame, mask);
        }
    }

    /// `alloca`.
    pub(super) fn allocate(&mut self, limit: u64, site: Site, alignment: u64, mask: Mask) -> Result {
        let (op, frame) = (self.op(site), &mut self.frames[site.frame]);
        for lane in lanes(mask) {
            let start = frame.registers[Slot::STACK].lane(lane).next_multiple_of(alignment);
            let top = start.saturating_add(frame.registers[op.from[0]].lane(lane));
            if top > MOST_LOCAL_BYTES || frame.counted + top.saturating_sub(frame.top) > limit {
                return fail(FaultKind::StackOverflow, 1 << lane);
            }
            self.local.reserve(top);
            frame.registers[Slot::STACK].row_mut()[lane] = top;
            frame.registers[op.to].row_mut()[lane] = start;
        }
        Ok(())
    }
}
