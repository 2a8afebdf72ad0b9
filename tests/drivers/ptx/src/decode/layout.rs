//! Orders a function's blocks so that a warp's lanes meet again as early as they can.
//!
//! A warp always runs the lanes that are furthest behind. That brings them together at every join if all branches go
//! forwards, except for one from the end of each loop to its start. gcc's code relies on it.

use crate::code::{Kind, Op, Predicate};
use std::ops::Range;

struct Block {
    /// Without the branch that ends it.
    ops: Range<usize>,
    /// The block that it goes to under a guard.
    taken: Option<(Predicate, usize)>,
    /// The block that it goes to otherwise, unless it stops.
    next: Option<usize>,
    /// The place of its last statement.
    offset: u32,
}

impl Block {
    fn successors(&self) -> impl Iterator<Item = usize> {
        self.taken.map(|(_, block)| block).into_iter().chain(self.next)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Item {
    Block(usize),
    /// The end of the loop that starts with this block.
    Latch(usize),
}

fn stops(op: &Op) -> bool {
    op.guard == Predicate::TRUE && matches!(op.kind, Kind::Return | Kind::Exit | Kind::Trap)
}

/// `ops` ends with one that stops, and `labels` has the position in it for each branch's label.
pub(super) fn arrange(prologue: Vec<Op>, ops: Vec<Op>, labels: &[usize]) -> Vec<Op> {
    let blocks = split(&ops, labels);
    let reachable = reverse_postorder(&blocks);
    let mut nest = Nest {
        predecessors: vec![Vec::new(); blocks.len()],
        rank: vec![0; blocks.len()],
        region: vec![0; blocks.len()],
        regions: 0,
        items: Vec::new(),
    };
    for (rank, &block) in reachable.iter().enumerate() {
        nest.rank[block] = rank;
        blocks[block].successors().for_each(|successor| nest.predecessors[successor].push(block));
    }
    nest.order(&reachable, 0);
    emit(prologue, ops, &blocks, &nest.items)
}

fn split(ops: &[Op], labels: &[usize]) -> Vec<Block> {
    let ends = ops.iter().enumerate().filter(|(_, op)| stops(op) || matches!(op.kind, Kind::Branch(_)));
    let mut starts = Vec::from_iter(ends.map(|(index, _)| index + 1).chain([0]).chain(labels.iter().copied()));
    starts.sort_unstable();
    starts.dedup();
    let block_at = |mut position: usize| {
        // Skips jumps to jumps, though not for ever.
        for _ in 0..4 {
            if let Op { kind: Kind::Branch(label), guard: Predicate::TRUE, .. } = ops[position] {
                position = labels[label];
            }
        }
        starts.partition_point(|start| *start < position)
    };
    let block = |&[start, end]: &[usize; 2]| {
        let last = &ops[end - 1];
        let (end, taken, next) = match (&last.kind, last.guard) {
            (Kind::Branch(label), Predicate::TRUE) => (end - 1, None, Some(labels[*label])),
            (Kind::Branch(label), guard) => (end - 1, Some((guard, block_at(labels[*label]))), Some(end)),
            _ => (end, None, (!stops(last)).then_some(end)),
        };
        Block { ops: start..end, taken, next: next.map(block_at), offset: last.offset }
    };
    starts.array_windows().map(block).collect()
}

fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; blocks.len()]);
    let mut path = vec![0];
    is_seen[0] = true;
    while let Some(&block) = path.last() {
        if let Some(successor) = blocks[block].successors().find(|successor| !is_seen[*successor]) {
            is_seen[successor] = true;
            path.push(successor);
        } else {
            order.extend(path.pop());
        }
    }
    order.reverse();
    order
}

/// Finds loops as strongly connected components, by Kosaraju's method, and those inside each without its first block.
struct Nest {
    predecessors: Vec<Vec<usize>>,
    /// Each block's place in reverse postorder.
    rank: Vec<usize>,
    /// The innermost component that each block is known to be in.
    region: Vec<usize>,
    regions: usize,
    items: Vec<Item>,
}

impl Nest {
    fn order(&mut self, members: &[usize], outer: usize) {
        for &head in members {
            if self.region[head] != outer {
                continue;
            }
            self.regions += 1;
            let (inner, mut component, mut done) = (self.regions, vec![head], 0);
            self.region[head] = usize::MAX;
            while let Some(&block) = component.get(done) {
                for &predecessor in &self.predecessors[block] {
                    if self.region[predecessor] == outer {
                        self.region[predecessor] = inner;
                        component.push(predecessor);
                    }
                }
                done += 1;
            }
            self.items.push(Item::Block(head));
            if component.len() > 1 || self.predecessors[head].contains(&head) {
                component.sort_unstable_by_key(|block| self.rank[*block]);
                self.order(&component[1..], inner);
                self.items.push(Item::Latch(head));
            }
        }
    }
}

fn emit(mut code: Vec<Op>, ops: Vec<Op>, blocks: &[Block], items: &[Item]) -> Vec<Op> {
    // Lanes that go to an exit leave at once, so that the others have the warp to themselves.
    let is_exit = |block: &Block| stops(&ops[block.ops.start]) && matches!(ops[block.ops.start].kind, Kind::Exit);
    let exits = Vec::from_iter(blocks.iter().map(is_exit));
    let mut ops = Vec::from_iter(ops.into_iter().map(Some));
    let (mut starts, mut latches) = (vec![None; blocks.len()], vec![None; blocks.len()]);
    let mut has_latch = vec![false; blocks.len()];
    let mut branches = Vec::new();
    for (index, &item) in items.iter().enumerate() {
        let following = items.get(index + 1).copied();
        let (block, mut exits_of_block) = match item {
            Item::Latch(head) if has_latch[head] => {
                latches[head] = Some(code.len());
                branches.push((code.len(), Item::Block(head)));
                code.push(Op::new(Kind::Branch(0), Predicate::TRUE, blocks[head].offset));
                continue;
            }
            Item::Latch(_) => continue,
            Item::Block(block) => {
                starts[block] = Some(code.len());
                let block = &blocks[block];
                code.extend(ops[block.ops.clone()].iter_mut().filter_map(Option::take));
                (block, Vec::from_iter(block.taken.into_iter().chain(block.next.map(|next| (Predicate::TRUE, next)))))
            }
        };
        let target = |to: usize| if starts[to].is_some() { Item::Latch(to) } else { Item::Block(to) };
        // A loop with one way back needs no latch of its own.
        let is_only_way_back = |to: usize| following == Some(Item::Latch(to)) && !has_latch[to];
        if let [(guard, taken), (_, next)] = exits_of_block[..]
            && taken != next
            && (is_only_way_back(next) || (following == Some(target(taken)) && !is_only_way_back(taken)))
        {
            exits_of_block = vec![(!guard, next), (Predicate::TRUE, taken)];
        }
        let mut fallthrough = following;
        for (guard, to) in exits_of_block {
            let mut destination = target(to);
            if destination == Item::Latch(to) && following == Some(destination) && !has_latch[to] {
                (destination, fallthrough) = (Item::Block(to), items.get(index + 2).copied());
            } else if destination == Item::Latch(to) {
                has_latch[to] = true;
            }
            if guard == Predicate::TRUE && fallthrough == Some(destination) {
                break;
            }
            if !exits[to] {
                branches.push((code.len(), destination));
            }
            code.push(Op::new(if exits[to] { Kind::Exit } else { Kind::Branch(0) }, guard, block.offset));
        }
    }
    for (position, destination) in branches {
        let (Item::Block(block) | Item::Latch(block)) = destination;
        let places = if destination == Item::Block(block) { &starts } else { &latches };
        code[position].kind = Kind::Branch(places[block].expect("all successors are placed"));
    }
    code
}
