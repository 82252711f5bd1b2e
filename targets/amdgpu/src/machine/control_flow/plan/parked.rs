//! Sets of the nodes that may hold parked lanes.
//!
//! Each is a sorted list, and lists share their tails. A nested branch parks lanes at an earlier node than the branches
//! around it, so its set is one cell in front of theirs, and nesting costs nothing.

use super::NONE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ParkedSet(u32);

impl ParkedSet {
    pub(super) const EMPTY: ParkedSet = ParkedSet(u32::MAX);
}

#[derive(Clone, Copy)]
struct Cell {
    node: u32,
    rest: ParkedSet,
}

#[derive(Default)]
pub(super) struct ParkedSets {
    cells: Vec<Cell>,
    /// What a union has before the tail that it shares.
    merged: Vec<u32>,
}

impl ParkedSets {
    pub(super) fn clear(&mut self) {
        self.cells.clear();
    }

    /// The earliest node, or [`NONE`].
    pub(super) fn first(&self, set: ParkedSet) -> u32 {
        self.cell(set).map_or(NONE, |cell| cell.node)
    }

    /// All but the earliest node.
    pub(super) fn rest(&self, set: ParkedSet) -> ParkedSet {
        self.cell(set).map_or(ParkedSet::EMPTY, |cell| cell.rest)
    }

    pub(super) fn with(&mut self, set: ParkedSet, node: u32) -> ParkedSet {
        let single = self.prepend(node, ParkedSet::EMPTY);
        self.union(set, single)
    }

    /// Merges up to the shared tail, and returns an operand unchanged if it contains the other.
    pub(super) fn union(&mut self, left: ParkedSet, right: ParkedSet) -> ParkedSet {
        self.merged.clear();
        let (mut left_rest, mut right_rest) = (left, right);
        let (mut left_is_all, mut right_is_all) = (true, true);
        while left_rest != right_rest
            && let Some((from_left, from_right)) = self.cell(left_rest).zip(self.cell(right_rest))
        {
            let earliest = from_left.node.min(from_right.node);
            self.merged.push(earliest);
            if from_left.node == earliest {
                left_rest = from_left.rest;
            } else {
                left_is_all = false;
            }
            if from_right.node == earliest {
                right_rest = from_right.rest;
            } else {
                right_is_all = false;
            }
        }
        let tail = if left_rest == ParkedSet::EMPTY {
            right_rest
        } else {
            left_rest
        };
        if left_is_all && tail == left_rest {
            return left;
        } else if right_is_all && tail == right_rest {
            return right;
        }
        let mut union = tail;
        while let Some(node) = self.merged.pop() {
            union = self.prepend(node, union);
        }
        union
    }

    fn cell(&self, set: ParkedSet) -> Option<Cell> {
        self.cells.get(set.0 as usize).copied()
    }

    fn prepend(&mut self, node: u32, rest: ParkedSet) -> ParkedSet {
        self.cells.push(Cell { node, rest });
        ParkedSet(self.cells.len() as u32 - 1)
    }
}
