//! Makes one instruction of buffer accesses to neighbouring words.
//!
//! The combine cannot, since they are intrinsics, and since only here is it known that their offsets do not wrap. The
//! hardware tests each word against the buffer's size alone, so a run that crosses the end acts as its parts would.
//!
//! A run of loads is made where its first one is. A store waits for the next of its run, and the last makes them all.

use smallvec::{SmallVec, smallvec};
use warpwave_amdgpu_isa::{Opcode, Space};
use warpwave_core::alias::{Extent, FootprintId};
use warpwave_core::dag::{NodeId, Op};
use warpwave_core::ir::address_space::GLOBAL;

use super::Selector;
use super::memory::access_of;
use super::values::Value;
use crate::intrinsics::{self, Form};
use crate::machine::MemoryOrder;

const WIDEST: u32 = 16;
/// The bits of the cache policy that allow a run: not those of a volatile or a swizzled access.
const PLAIN_POLICIES: u64 = 0b111;

/// The resource, the variable part of the offset, the scalar offset and the cache policy.
type Base = (NodeId, Option<NodeId>, NodeId, u64);

/// Plain accesses to whole words, by ascending offset.
pub(super) struct Run {
    is_store: bool,
    extent: Extent<Base>,
    members: SmallVec<[NodeId; 4]>,
}

impl Run {
    fn may_take(&self, next: &Run) -> bool {
        (next.is_store, next.extent.base) == (self.is_store, self.extent.base)
            && i64::from(next.extent.offset)
                == i64::from(self.extent.offset) + i64::from(self.extent.size)
            && self.extent.size + next.extent.size <= WIDEST
    }

    fn take(&mut self, next: Run) {
        self.extent.size += next.extent.size;
        self.extent.footprint = self.extent.footprint.union(next.extent.footprint);
        self.members.extend(next.members);
    }

    fn commutes_with(&self, other: &Run) -> bool {
        !self.is_store && !other.is_store || !self.extent.may_overlap(&other.extent)
    }
}

impl Selector<'_> {
    /// What a buffer access gives, if it is one of several.
    pub(super) fn in_buffer_run(&mut self, id: NodeId) -> Option<Value> {
        if self.values.is_set(id) {
            return Some(self.values.get(id));
        }
        let mut run = self.run_of(id)?;
        if !run.is_store {
            while let Some(next) = self.continuation(id, &run) {
                run.take(next);
            }
            return self.emit_run(&run);
        }
        if let Some(index) = self.waiting_runs.iter().position(|&(next, _)| next == id) {
            let own = std::mem::replace(&mut run, self.waiting_runs.swap_remove(index).1);
            run.take(own);
        }
        match self.continuation(id, &run) {
            Some(next) => {
                self.waiting_runs.push((next.members[0], run));
                Some(Value::NONE)
            }
            None => self.emit_run(&run),
        }
    }

    /// An access alone.
    fn run_of(&self, id: NodeId) -> Option<Run> {
        let Op::Target(op) = self.dag[id].op else {
            return None;
        };
        let is_store = match intrinsics::row(op.code).form {
            Form::BufferLoad => false,
            Form::BufferStore => true,
            _ => return None,
        };
        let &[resource, offset, scalar_offset, policy] = &self.buffer_operands(id, is_store)[..]
        else {
            return None;
        };
        let policy = self
            .dag
            .constant(policy)
            .filter(|policy| policy & !PLAIN_POLICIES == 0)?;
        let size = self.moved_type(op, is_store)?.store_bytes();
        let (variable, offset) = self.split_buffer_offset(offset);
        (size.is_multiple_of(4)
            && size <= WIDEST
            && self.dwords_of(resource) == 4
            && !intrinsics::row(op.code).is_atomic())
        .then(|| Run {
            is_store,
            extent: Extent {
                footprint: self.context.body.footprints.get(self.named_by(id), GLOBAL),
                base: (resource, variable, scalar_offset, policy),
                offset,
                size,
            },
            members: smallvec![id],
        })
    }

    fn buffer_operands(&self, id: NodeId, is_store: bool) -> SmallVec<[NodeId; 6]> {
        self.dag.operands(id).skip(is_store.into()).collect()
    }

    /// The access after `id` that continues a run, if nothing lies between them that the one that moves may not pass.
    fn continuation(&self, id: NodeId, run: &Run) -> Option<Run> {
        if run.extent.size == WIDEST {
            return None;
        }
        let is_free = |next: NodeId| {
            !self.values.is_set(next)
                && self
                    .waiting_runs
                    .iter()
                    .all(|&(awaited, _)| awaited != next)
        };
        let (passed, next) = self
            .accesses_after(id)
            .enumerate()
            .find_map(|(passed, next)| {
                let next = self
                    .run_of(next)
                    .filter(|next| run.may_take(next) && is_free(next.members[0]))?;
                Some((passed, next))
            })?;
        let moved = if run.is_store { run } else { &next };
        let may_pass = |other: NodeId| match (self.run_of(other), self.dag[other].op) {
            (Some(other), _) => moved.commutes_with(&other),
            (_, Op::Load(memory) | Op::Store(memory)) if memory.access.is_simple() => !self
                .context
                .footprint(&memory)
                .may_overlap(&moved.extent.footprint),
            _ => false,
        };
        let is_clear = self.accesses_after(id).take(passed).all(may_pass)
            && self
                .waiting_runs
                .iter()
                .all(|(_, waiting)| moved.commutes_with(waiting));
        is_clear.then_some(next)
    }

    /// `None` for an access that has stayed alone.
    fn emit_run(&mut self, run: &Run) -> Option<Value> {
        let [first, ref others @ ..] = run.members[..] else {
            return None;
        };
        others.first()?;
        let access = access_of(run.extent.size, false)?;
        let (opcode, data, dwords) = if run.is_store {
            let values: SmallVec<[_; 4]> = run
                .members
                .iter()
                .map(|&store| self.operand(store, 0))
                .collect();
            (
                Opcode::store(Space::Buffer, access)?,
                Some(self.concatenate(&values)),
                0,
            )
        } else {
            (
                Opcode::load(Space::Buffer, access)?,
                None,
                run.extent.size / 4,
            )
        };
        let access =
            self.buffer_access(opcode, data, &self.buffer_operands(first, run.is_store))?;
        let mut controls = access.address.controls;
        let is_alike = others
            .iter()
            .all(|&other| self.named_by(other) == self.named_by(first));
        controls.memory = MemoryOrder::Within(if is_alike {
            self.named_by(first)
        } else {
            FootprintId::UNKNOWN
        });
        let value = self.emit_buffer_access(&access, controls, dwords);
        if run.is_store {
            return Some(value);
        }
        let mut words = 0..dwords;
        for &load in &run.members {
            let own = words.by_ref().take(self.dwords_of(load) as usize);
            let own: super::Operands = own.map(|word| self.values.dword(value, word)).collect();
            let own = self.tuple(&own);
            self.values.set(load, own.into());
        }
        Some(self.values.get(first))
    }
}
