//! The cache bits, waits, write-backs and invalidations that keep LLVM's memory model for AMDGPU.
//!
//! Releasing waits until earlier accesses have reached the level that the scope's threads share. Acquiring drops what
//! the levels above that one hold. LDS has one level, and a wave's own accesses stay in order.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{Caches, Counters, Feature, Switches};
use warpwave_core::dag::Memory;
use warpwave_core::ir::{AccessFlags, Ordering, Scope};

use super::Selector;
use super::values::{Value, constant};
use crate::abi;
use crate::machine::{Controls, MemoryOrder};
use crate::memory_rules::Segment;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Load,
    Store,
    /// An atomic that returns the old value.
    Exchange,
    /// An atomic that does not.
    Update,
}

impl Direction {
    /// The counters that say when such an access is done.
    fn counters(self, segment: Segment) -> Counters {
        let vector = if matches!(self, Direction::Load | Direction::Exchange) {
            Counters::VM
        } else {
            Counters::VS
        };
        match segment {
            Segment::Lds => Counters::LGKM,
            Segment::Flat => vector | Counters::LGKM,
            _ => vector,
        }
    }
}

/// No thread outside a workgroup sees its LDS, and none but the owner sees scratch.
fn effective_scope(memory: &Memory, segment: Segment) -> Scope {
    match segment {
        _ if memory.access.ordering <= Ordering::Unordered => Scope::SingleThread,
        Segment::Scratch => Scope::SingleThread,
        Segment::Lds => memory.access.scope.min(Scope::Workgroup),
        _ => memory.access.scope,
    }
}

fn scope_bits(scope: Scope) -> Switches {
    match scope {
        Scope::SingleThread | Scope::Wavefront => Switches::empty(),
        Scope::Workgroup => Switches::SC0,
        Scope::Cluster | Scope::Agent => Switches::SC1,
        Scope::System => Switches::SC0 | Switches::SC1,
    }
}

fn hinted_scope_bits(scope: Scope) -> Switches {
    match scope {
        Scope::SingleThread | Scope::Wavefront => Switches::empty(),
        Scope::Workgroup => Switches::ENGINE_SCOPE,
        Scope::Cluster | Scope::Agent => Switches::DEVICE_SCOPE,
        Scope::System => Switches::SYSTEM_SCOPE,
    }
}

/// The number of the barrier that a whole workgroup shares.
const WORKGROUP_BARRIER: i32 = -1;

impl Selector<'_> {
    /// Whether the threads of a scope may read global memory through different caches.
    fn spans_caches(&self, scope: Scope) -> bool {
        let is_split =
            self.subtarget.has(Feature::WORKGROUP_PROCESSORS) && !self.plan.features.cu_mode;
        scope > Scope::Workgroup || scope == Scope::Workgroup && is_split
    }

    /// Emits what must precede an access, and returns its controls.
    pub(super) fn begin_access(
        &mut self,
        memory: &Memory,
        segment: Segment,
        direction: Direction,
        offset: i32,
    ) -> Controls {
        let (access, scope) = (memory.access, effective_scope(memory, segment));
        match direction {
            Direction::Load if access.ordering == Ordering::SeqCst => self.wait_for_scope(scope),
            Direction::Load => {}
            _ if access.ordering.releases() => self.release(scope),
            _ => {}
        }
        let is_constant = matches!(segment, Segment::Constant | Segment::Constant32)
            || access.flags.contains(AccessFlags::INVARIANT);
        let order = match direction {
            _ if !access.is_simple() => MemoryOrder::Ordered,
            Direction::Load if is_constant => MemoryOrder::Invariant,
            _ => MemoryOrder::Within(memory.footprint),
        };
        let switches = if segment == Segment::Lds {
            Switches::empty()
        } else {
            self.cache_bits(memory, scope, direction)
        };
        if direction == Direction::Store && access.ordering == Ordering::NotAtomic {
            self.wait_before_system_store(switches);
        }
        Controls::memory(offset, switches, order)
    }

    /// On RDNA4 a store that passes every cache could overtake the wave's earlier accesses.
    pub(super) fn wait_before_system_store(&mut self, switches: Switches) {
        if switches.contains(Switches::SYSTEM_SCOPE) {
            self.builder.wait_for(!Counters::LGKM);
        }
    }

    fn cache_bits(&self, memory: &Memory, scope: Scope, direction: Direction) -> Switches {
        let is_plain = memory.access.ordering == Ordering::NotAtomic;
        let is_volatile = is_plain && memory.access.flags.contains(AccessFlags::VOLATILE);
        let is_streamed = is_plain && memory.access.flags.contains(AccessFlags::NON_TEMPORAL);
        match (self.subtarget.caches, direction) {
            (Caches::Rdna, Direction::Load) if is_volatile => Switches::GLC | Switches::DLC,
            (Caches::Rdna, Direction::Store) if is_volatile => Switches::DLC,
            (Caches::Rdna, Direction::Load) if is_streamed => Switches::SLC | Switches::DLC,
            (Caches::Rdna, Direction::Store) if is_streamed => {
                Switches::GLC | Switches::SLC | Switches::DLC
            }
            (Caches::Rdna, Direction::Load) if self.spans_caches(scope) => Switches::GLC,
            (Caches::Rdna2, Direction::Load) if is_volatile || scope > Scope::Workgroup => {
                Switches::GLC | Switches::DLC
            }
            (Caches::Rdna2, Direction::Load) if is_streamed => Switches::SLC,
            (Caches::Cdna2, Direction::Load) if is_volatile => Switches::GLC,
            (Caches::Rdna2 | Caches::Cdna2, _) if is_streamed && !is_volatile => {
                Switches::GLC | Switches::SLC
            }
            (Caches::Rdna2 | Caches::Cdna2, Direction::Load) if self.spans_caches(scope) => {
                Switches::GLC
            }
            (Caches::Rdna | Caches::Rdna2 | Caches::Cdna2, _) => Switches::empty(),
            // On an atomic, `sc0` asks for the old value.
            (Caches::Scoped, Direction::Exchange | Direction::Update) if scope == Scope::System => {
                Switches::SC1
            }
            (Caches::Scoped, Direction::Exchange | Direction::Update) => Switches::empty(),
            (Caches::Scoped, _) if is_volatile => scope_bits(Scope::System),
            (Caches::Scoped, _) if is_streamed => Switches::NT,
            (Caches::Scoped, _) => scope_bits(scope),
            (Caches::Hinted, _) if is_volatile => Switches::SYSTEM_SCOPE,
            (Caches::Hinted, _) if is_streamed => Switches::NON_TEMPORAL,
            (Caches::Hinted, _) if self.spans_caches(scope) => hinted_scope_bits(scope),
            (Caches::Hinted, _) => Switches::empty(),
        }
    }

    /// Emits what must follow an access.
    pub(super) fn end_access(&mut self, memory: &Memory, segment: Segment, direction: Direction) {
        let (access, scope) = (memory.access, effective_scope(memory, segment));
        let counters = direction.counters(segment);
        if access.ordering == Ordering::NotAtomic
            && access.flags.contains(AccessFlags::VOLATILE)
            && segment != Segment::Lds
        {
            self.builder.wait_for(counters);
        }
        if access.ordering.acquires() && direction != Direction::Store && scope >= Scope::Workgroup
        {
            self.builder.wait_for(counters & self.counters_for(scope));
            self.invalidate(scope);
        }
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: Scope) -> Value {
        if ordering.releases() {
            self.release(scope)
        } else {
            self.wait_for_scope(scope)
        }
        if ordering.acquires() {
            self.invalidate(scope);
        }
        Value::NONE
    }

    /// A fence that orders LDS alone, and so leaves global accesses in flight and the caches as they are.
    pub(super) fn lds_fence(&mut self, scope: Scope) -> Value {
        self.builder
            .wait_for(self.counters_for(scope) & Counters::LGKM);
        Value::NONE
    }

    pub(super) fn fenced_barrier(&mut self) -> Value {
        self.fence(Ordering::Release, Scope::Workgroup);
        self.barrier();
        self.fence(Ordering::Acquire, Scope::Workgroup)
    }

    pub(super) fn barrier(&mut self) -> Value {
        if abi::max_workgroup_size(self.context.function) <= self.subtarget.wave_size() {
            self.builder.wait_for(Counters::empty());
        } else if self.has(SBarrier) {
            self.control(SBarrier, Switches::empty());
        } else {
            self.barrier_half(SBarrierSignal, WORKGROUP_BARRIER);
            self.barrier_half(SBarrierWait, WORKGROUP_BARRIER);
        }
        Value::NONE
    }

    /// Arrives at a barrier, or waits there.
    pub(super) fn barrier_half(&mut self, opcode: Opcode, barrier: i32) -> Value {
        let (sources, immediate) = match opcode {
            SBarrierSignal => (&[constant(barrier as u32)][..], 0),
            _ => (&[][..], barrier & 0xffff),
        };
        self.without_result(
            opcode,
            sources,
            Controls::memory(immediate, Switches::empty(), MemoryOrder::Ordered),
        )
    }

    fn counters_for(&self, scope: Scope) -> Counters {
        match scope {
            Scope::SingleThread | Scope::Wavefront => Counters::empty(),
            // A CDNA workgroup's accesses pass one cache in order.
            Scope::Workgroup if !self.subtarget.has(Feature::WORKGROUP_PROCESSORS) => {
                Counters::LGKM
            }
            _ => !Counters::KM,
        }
    }

    fn wait_for_scope(&mut self, scope: Scope) {
        self.builder.wait_for(self.counters_for(scope));
    }

    fn release(&mut self, scope: Scope) {
        match self.subtarget.caches {
            Caches::Scoped if self.spans_caches(scope) => {
                self.control(BufferWbl2, scope_bits(scope))
            }
            Caches::Cdna2 if scope == Scope::System => self.control(BufferWbl2, Switches::empty()),
            Caches::Hinted if scope == Scope::System => {
                self.control(GlobalWb, Switches::SYSTEM_SCOPE)
            }
            _ => {}
        }
        self.wait_for_scope(scope);
    }

    fn invalidate(&mut self, scope: Scope) {
        match self.subtarget.caches {
            _ if !self.spans_caches(scope) => {}
            Caches::Scoped => self.control(BufferInv, scope_bits(scope)),
            Caches::Hinted => self.control(GlobalInv, hinted_scope_bits(scope)),
            Caches::Cdna2 => {
                if scope == Scope::System {
                    self.control(BufferInvl2, Switches::empty());
                }
                self.control(BufferWbinvl1Vol, Switches::empty());
            }
            Caches::Rdna | Caches::Rdna2 => {
                // From the outside in, or the inner cache could refill with stale data.
                if scope > Scope::Workgroup {
                    self.control(BufferGl1Inv, Switches::empty());
                }
                self.control(BufferGl0Inv, Switches::empty());
            }
        }
    }

    fn control(&mut self, opcode: Opcode, switches: Switches) {
        self.builder.emit_effect(
            opcode,
            &[],
            Controls::memory(0, switches, MemoryOrder::Ordered),
        );
    }
}
