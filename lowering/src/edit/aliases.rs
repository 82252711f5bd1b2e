//! Which objects each pointer may point into, and what each instruction may read or write.
//!
//! An alloca, a variable that the module defines and a `noalias` parameter each are an object of their own. All other
//! memory is one more. A pointer that came from memory, a call or an integer may point into any object whose address
//! has *escaped*: was used for more than accesses, comparisons and address arithmetic.

use std::ops::{Index, IndexMut, Range};

use warpwave_core::alias::{CType, Extent, Footprint, Objects};
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::address_space::{CONSTANT, GENERIC, GLOBAL, PRIVATE, SHARED};
use warpwave_core::ir::{
    AccessFlags, Body, Constant, InstId, Intrinsic, Op, ParamFlags, Scope, Value,
};

use super::{BlockTable, Editor, Effects, InstTable};

/// The objects' numbers. Allocas and variables lie in different memories, so they can have the same ones.
const OTHERS: Objects = Objects::numbered(0, 1);
/// Stands for [`Aliases::untraced`] until that is known.
const UNTRACED: Objects = Objects::numbered(1, 1);
const FIRST_PARAMETER: u32 = 2;
const FIRST_NAMED: u32 = 22;
const NAMED_COUNT: u32 = Objects::COUNT - FIRST_NAMED;
const PARAMETERS: Objects = Objects::numbered(FIRST_PARAMETER, FIRST_NAMED - FIRST_PARAMETER);

/// How far a pointer that is younger than the analysis is followed to an older one.
const LONGEST_CHAIN: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Aliases {
    pointers: Pointers,
    /// What a pointer of unknown origin may point into.
    untraced: Objects,
    /// The `noalias` parameters that are `readonly` too.
    read_only: Objects,
    /// What the function itself may write.
    pub written: Objects,
    /// What other threads may have changed by the time that this one passes a barrier.
    shared: Objects,
    /// For each header, what may change while its loop runs.
    clobbered_in: BlockTable<Objects>,
    /// The instructions that may write.
    writers: Vec<InstId>,
}

/// The objects of each pointer. Few instructions are pointers, so the sets lie apart.
#[derive(Clone, Default)]
struct Pointers {
    /// 0 for what is no pointer.
    indices: InstTable<u32>,
    sets: Vec<Objects>,
    /// Beside each set, how many uses of its pointer keep that from escaping.
    harmless_uses: Vec<u32>,
    /// In block order.
    all: Vec<InstId>,
}

impl Pointers {
    fn reset(&mut self, body: &Body) {
        self.indices.reset(body, 0);
        self.sets.clear();
        self.sets.push(Objects::ALL);
        self.harmless_uses.clear();
        self.harmless_uses.push(0);
        self.all.clear();
    }

    fn add(&mut self, pointer: InstId, set: Objects) {
        self.indices[pointer] = self.sets.len() as u32;
        self.sets.push(set);
        self.harmless_uses.push(0);
        self.all.push(pointer);
    }

    #[inline]
    fn use_harmlessly(&mut self, operands: &[Value]) {
        for &operand in operands {
            self.harmless_uses[self.indices.of(operand).unwrap_or(0) as usize] += 1;
        }
    }
}

impl Index<InstId> for Pointers {
    type Output = Objects;

    fn index(&self, inst: InstId) -> &Objects {
        &self.sets[self.indices[inst] as usize]
    }
}

impl IndexMut<InstId> for Pointers {
    fn index_mut(&mut self, inst: InstId) -> &mut Objects {
        &mut self.sets[self.indices[inst] as usize]
    }
}

/// What a plain parameter may point into: anything that the caller can name.
fn outside() -> Objects {
    OTHERS | Objects::numbered(FIRST_NAMED, NAMED_COUNT) & !Objects::in_space(PRIVATE)
}

fn named(number: u32, address_space: u32) -> Objects {
    Objects::numbered(FIRST_NAMED + number % NAMED_COUNT, 1) & Objects::in_space(address_space)
}

fn of_constant(editor: &Editor, pointer: Value) -> Objects {
    let Some(&Constant::Global(id)) = editor.constant(pointer) else {
        return outside();
    };
    let global = &editor.module.globals[id];
    match (global.address_space, global.initializer) {
        (space @ (GLOBAL | CONSTANT | SHARED), Some(_)) => named(id.as_u32(), space),
        (GENERIC, Some(_)) => named(id.as_u32(), GLOBAL),
        // All dynamic shared memory is one object.
        (SHARED, None) => OTHERS & Objects::in_space(SHARED),
        _ => outside(),
    }
}

/// The number, from 1, of the kernel's parameter that a pointer is computed from. Another function may be handed one
/// array twice.
fn parameter_behind(editor: &Editor, pointer: Value) -> Option<u8> {
    let root_of = |pointer| editor.sole_root(pointer).as_inst();
    // A pointer that steps with its loop stays in the array that it starts in.
    let start_of = |&phi: &InstId| match editor.definition(phi.into())? {
        (Op::Phi, &[first, second]) => match [first, second].map(root_of) {
            [start, stepped] | [stepped, start] if stepped == Some(phi) => start,
            _ => None,
        },
        _ => None,
    };
    let root = std::iter::successors(root_of(pointer), start_of)
        .take(LONGEST_CHAIN)
        .last()?;
    let number = u8::try_from(root.as_u32() + 1).ok()?;
    (editor.body[root].op == Op::Argument && editor.function().is_kernel()).then_some(number)
}

/// The overlap rule, and the same again for all that an index of a known range can reach: `s.bins[i & 3]` is not `s.max`,
/// nor is `a[i]` `a[0]` in a loop that starts at 1.
#[inline]
pub(crate) fn may_overlap(editor: &Editor, one: &Extent<Value>, other: &Extent<Value>) -> bool {
    let are_apart = || {
        let [(base, bytes), (other_base, other_bytes)] =
            [one, other].map(|extent| reach_of(editor, extent));
        base == other_base && (bytes.end <= other_bytes.start || other_bytes.end <= bytes.start)
    };
    one.may_overlap(other) && (one.base == other.base || !are_apart())
}

/// A base, and the bytes from it on that an access may touch for any of its indices.
fn reach_of(editor: &Editor, extent: &Extent<Value>) -> (Value, Range<i128>) {
    let start = i128::from(extent.offset);
    let bytes = start..start + i128::from(extent.size);
    over_all_indices(editor, extent.base, bytes.clone()).unwrap_or((extent.base, bytes))
}

fn over_all_indices(
    editor: &Editor,
    pointer: Value,
    bytes: Range<i128>,
) -> Option<(Value, Range<i128>)> {
    let gep = pointer
        .as_inst()
        .filter(|&gep| matches!(editor.body[gep].op, Op::GetElementPtr(_)))?;
    // Two addresses this near their base cannot meet by wrapping.
    let limit = (1 << editor.index_bits(pointer).min(64)) / 4;
    let moved = |bytes: Option<Range<i128>>, (least, most): (i128, i128)| {
        let bytes = bytes?;
        let (start, end) = (
            bytes.start.checked_add(least)?,
            bytes.end.checked_add(most)?,
        );
        (-limit < start && end < limit).then_some(start..end)
    };
    let mut bytes = Some(bytes);
    let step = editor.split_offset(gep, |index, scale| {
        let (range, scale) = (
            editor.facts(index).map(|facts| facts.range(true)),
            i128::from(scale),
        );
        bytes = range.and_then(|(least, most)| moved(bytes.take(), (least * scale, most * scale)));
    });
    let (base, offset) = editor.strip_offsets(editor.operand(gep, 0));
    let fixed = i128::from(step) + i128::from(offset);
    Some((base, moved(bytes, (fixed, fixed))?))
}

impl Aliases {
    /// The body must be settled.
    pub(super) fn compute(&mut self, editor: &Editor, flow: &Flow) {
        self.pointers.reset(&editor.body);
        self.clobbered_in.reset(&editor.body, Objects::NONE);
        self.writers.clear();
        (self.untraced, self.read_only) = (outside(), Objects::NONE);
        self.trace_pointers(editor);
        self.written = self.writers.iter().fold(Objects::NONE, |all, &writer| {
            all | self.written_by(editor, writer)
        });
        // The other threads of a kernel run the same code. Those of a cluster may reach any shared memory.
        let by_other_code = if editor.function().is_kernel() {
            Objects::in_space(SHARED)
        } else {
            Objects::ALL
        };
        self.shared = (self.written | self.untraced & by_other_code) & !Objects::in_space(PRIVATE);
        for &writer in &self.writers {
            if let Some(around) = flow.loops.around(editor.home(writer.into())) {
                let clobbered = self.clobbered_by(editor, writer);
                self.clobbered_in[around.header] |= clobbered;
            }
        }
        for inner in flow.loops.iter().rev() {
            if let Some(outer) = flow.loops.parent(inner) {
                let clobbered = self.clobbered_in[inner.header];
                self.clobbered_in[outer.header] |= clobbered;
            }
        }
    }

    pub(crate) fn clobbered_in_loop(&self, around: &Loop) -> Objects {
        self.clobbered_in[around.header]
    }

    /// Whether some bytes may differ after an instruction.
    pub(crate) fn may_write(&self, editor: &Editor, inst: InstId, extent: &Extent<Value>) -> bool {
        match editor.body[inst].op {
            Op::Store(access) if access.is_simple() => {
                may_overlap(editor, &self.extent(editor, inst), extent)
            }
            _ => {
                editor.effects(inst).contains(Effects::WRITES)
                    && self
                        .clobbered_by(editor, inst)
                        .meets(extent.footprint.objects)
            }
        }
    }

    /// Whether an instruction may read some bytes, or show them to other threads.
    pub(crate) fn may_read(&self, editor: &Editor, inst: InstId, extent: &Extent<Value>) -> bool {
        match editor.body[inst].op {
            Op::Load(access) if access.is_simple() => {
                may_overlap(editor, &self.extent(editor, inst), extent)
            }
            _ => {
                editor.effects(inst).contains(Effects::READS)
                    && self
                        .observed_by(editor, inst)
                        .meets(extent.footprint.objects)
            }
        }
    }

    /// Finds the objects of the pointers, those that escape, and the writers.
    fn trace_pointers(&mut self, editor: &Editor) {
        let (mut next_parameter, mut next_alloca) = (FIRST_PARAMETER, 0);
        for parameter in editor.parameters() {
            if editor.address_space(parameter.into()).is_some() {
                let set = self.of_parameter(editor, parameter, &mut next_parameter);
                self.pointers.add(parameter, set);
            }
        }
        let mut has_phis = false;
        for block in editor.body.blocks.values() {
            for &inst in &block.insts {
                let op = editor.body[inst].op;
                if editor.address_space(inst.into()).is_some() {
                    next_alloca += u32::from(matches!(op, Op::Alloca { .. }));
                    has_phis |= op.is_phi();
                    self.trace_pointer(editor, inst, next_alloca);
                }
                if !matches!(
                    op,
                    Op::Binary(_) | Op::Cast(_) | Op::GetElementPtr(_) | Op::Phi
                ) {
                    self.note_access(editor, inst);
                }
            }
        }
        let all = std::mem::take(&mut self.pointers.all);
        if has_phis {
            for &phi in all
                .iter()
                .filter(|&&pointer| editor.body[pointer].op.is_phi())
            {
                self.pointers.use_harmlessly(editor.body.operands(phi));
            }
            editor.propagate(&all, &mut self.pointers, Objects::ALL, |constant| {
                of_constant(editor, constant)
            });
        }
        for (index, &pointer) in (1..).zip(&all) {
            if editor.use_count(pointer.into()) > self.pointers.harmless_uses[index] {
                self.untraced |= self.pointers.sets[index];
            }
        }
        self.pointers.all = all;
        for set in &mut self.pointers.sets {
            if set.meets(UNTRACED) || *set == Objects::NONE {
                *set |= self.untraced;
            }
        }
    }

    /// A phi's sources may come later, so it starts with no object.
    fn trace_pointer(&mut self, editor: &Editor, inst: InstId, alloca_number: u32) {
        let sources = editor.pointer_sources(inst);
        let set = match editor.body[inst].op {
            Op::Alloca { .. } => named(alloca_number, PRIVATE),
            Op::Phi => Objects::NONE,
            _ if sources.is_empty() => UNTRACED,
            _ => {
                self.pointers.use_harmlessly(sources);
                let of = |source: Value| {
                    source.as_inst().map_or_else(
                        || of_constant(editor, source),
                        |source| self.pointers[source],
                    )
                };
                sources
                    .iter()
                    .fold(Objects::NONE, |set, &source| set | of(source))
            }
        };
        self.pointers.add(inst, set);
    }

    #[inline]
    fn note_access(&mut self, editor: &Editor, inst: InstId) {
        use Intrinsic::{LifetimeEnd, LifetimeStart, MemCpy, MemMove, MemSet};
        let operands = editor.body.operands(inst);
        self.pointers.use_harmlessly(match editor.body[inst].op {
            Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => &operands[..1],
            Op::Store(_) => &operands[1..],
            Op::ICmp(_)
            | Op::Intrinsic(MemCpy | MemMove | MemSet | LifetimeStart | LifetimeEnd) => operands,
            Op::Call { .. } | Op::Intrinsic(_) | Op::Fence(..) | Op::VaArg => &[],
            _ => return,
        });
        if editor.effects(inst).contains(Effects::WRITES) {
            self.writers.push(inst);
        }
    }

    fn of_parameter(
        &mut self,
        editor: &Editor,
        parameter: InstId,
        next_number: &mut u32,
    ) -> Objects {
        let function = editor.function();
        let flags = function.attributes.param(parameter.as_u32() as usize).flags;
        // The host can only hand a kernel global memory.
        let is_from_host =
            function.is_kernel() && editor.address_space(parameter.into()) == Some(GENERIC);
        let reach = if is_from_host {
            Objects::in_space(GLOBAL)
        } else {
            Objects::ALL
        };
        if !flags.contains(ParamFlags::NO_ALIAS) || *next_number == FIRST_NAMED {
            return outside() & reach;
        }
        let own = Objects::numbered(*next_number, 1) & reach;
        *next_number += 1;
        if flags.contains(ParamFlags::READ_ONLY) {
            self.read_only |= own;
        }
        own
    }

    /// The objects that a pointer may point into.
    #[inline]
    pub(crate) fn of(&self, editor: &Editor, pointer: Value) -> Objects {
        let reach = Objects::in_space(editor.address_space(pointer).unwrap_or(GENERIC));
        // A cast between two memories has no meaning that could be relied on.
        Some(self.traced(editor, pointer) & reach)
            .filter(|&objects| objects != Objects::NONE)
            .unwrap_or(reach)
    }

    #[inline]
    fn traced(&self, editor: &Editor, mut pointer: Value) -> Objects {
        for _ in 0..LONGEST_CHAIN {
            let Some(inst) = pointer.as_inst() else {
                return of_constant(editor, pointer);
            };
            match (
                self.pointers.indices.get(inst),
                editor.pointer_sources(inst),
            ) {
                (Some(index), _) => return self.pointers.sets[index as usize],
                (None, &[only]) => pointer = only,
                _ => break,
            }
        }
        Objects::ALL
    }

    /// Of a load, a store or an atomic.
    #[inline]
    pub(crate) fn footprint(&self, editor: &Editor, access: InstId, pointer: Value) -> Footprint {
        let stated = editor
            .body
            .footprints
            .get(editor.body[access].footprint, GENERIC);
        let parameter = (stated.c_type != CType::UNKNOWN)
            .then(|| parameter_behind(editor, pointer))
            .flatten();
        Footprint {
            objects: self.of(editor, pointer),
            parameter: parameter.unwrap_or(0),
            ..stated
        }
    }

    /// Of a load, a store or an atomic.
    pub(crate) fn extent(&self, editor: &Editor, access: InstId) -> Extent<Value> {
        let pointer = editor.address_of(access).expect("an access has an address");
        Extent {
            footprint: self.footprint(editor, access, pointer),
            ..editor.bytes_of(access, pointer)
        }
    }

    /// Whether a load gives the same wherever it runs.
    pub(crate) fn is_invariant(&self, editor: &Editor, load: InstId, objects: Objects) -> bool {
        let is_marked = editor.body[load]
            .op
            .access()
            .is_some_and(|access| access.flags.contains(AccessFlags::INVARIANT));
        let is_constant = editor.address_space(editor.operand(load, 0)) == Some(CONSTANT)
            || editor.is_from_parameter_space(load);
        is_marked || is_constant || Aliases::are_exclusive(objects) && !objects.meets(self.written)
    }

    /// Whether only `noalias` parameters are among them, which no other code may write meanwhile.
    pub(crate) fn are_exclusive(objects: Objects) -> bool {
        !objects.meets(!PARAMETERS)
    }

    /// What an instruction that writes may store to.
    fn written_by(&self, editor: &Editor, writer: InstId) -> Objects {
        use Intrinsic::*;
        let objects = match editor.body[writer].op {
            Op::Load(_) | Op::Fence(..) | Op::Intrinsic(Barrier | Trap | DebugTrap) => {
                Objects::NONE
            }
            Op::Intrinsic(MemCpy | MemMove | MemSet | LifetimeStart | LifetimeEnd) => {
                self.of(editor, editor.operand(writer, 0))
            }
            Op::Intrinsic(StackSave | StackRestore) => Objects::in_space(PRIVATE),
            Op::Call { .. } if editor.is_barrier(writer) => Objects::NONE,
            _ => editor
                .address_of(writer)
                .map_or(self.untraced, |pointer| self.of(editor, pointer)),
        };
        objects & !self.read_only
    }

    /// What may differ after an instruction that writes or synchronizes, by the hand of any thread.
    pub(crate) fn clobbered_by(&self, editor: &Editor, writer: InstId) -> Objects {
        use Intrinsic::*;
        let op = editor.body[writer].op;
        let (ordering, scope) = match (op, op.access()) {
            (_, Some(access)) if access.is_simple() => return self.written_by(editor, writer),
            (
                Op::Intrinsic(
                    MemCpy | MemMove | MemSet | LifetimeStart | LifetimeEnd | Trap | DebugTrap,
                ),
                _,
            ) => {
                return self.written_by(editor, writer);
            }
            (_, Some(access)) => (access.ordering, access.scope),
            (Op::Fence(ordering, scope), _) => (ordering, scope),
            _ => return self.written_by(editor, writer) | self.shared,
        };
        // Beyond the block it may hear from the host or from another kernel.
        let is_far = ordering.acquires() && scope > Scope::Cluster;
        let from_afar = if is_far {
            self.untraced & !self.read_only & !Objects::in_space(PRIVATE)
        } else {
            Objects::NONE
        };
        self.written_by(editor, writer) | self.shared | from_afar
    }

    /// What a thread may write and then release, by any instruction that is more than a plain write. Within a block, only
    /// that can have changed by another thread's hand.
    pub(crate) fn released(&self, editor: &Editor, flow: &Flow) -> Objects {
        let (mut written, mut released, mut last_repeated) = (Objects::NONE, Objects::NONE, None);
        for &writer in &self.writers {
            let home = editor.home(writer.into());
            written |= self.written_by(editor, writer);
            let is_plain = editor.body[writer]
                .op
                .access()
                .is_some_and(|access| access.is_simple());
            if !is_plain && last_repeated < Some(home) {
                let loops = std::iter::successors(flow.loops.around(home), |inner| {
                    flow.loops.parent(inner)
                });
                last_repeated = loops.last().map(|outermost| outermost.latch);
            }
            if !is_plain || last_repeated >= Some(home) {
                released = written;
            }
        }
        released
    }

    fn observed_by(&self, editor: &Editor, inst: InstId) -> Objects {
        match editor.body[inst].op {
            Op::Intrinsic(
                Intrinsic::MemSet | Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd,
            ) => Objects::NONE,
            Op::Intrinsic(Intrinsic::MemCpy | Intrinsic::MemMove) => {
                self.of(editor, editor.operand(inst, 1))
            }
            _ => {
                let own = editor
                    .address_of(inst)
                    .map_or(self.untraced, |pointer| self.of(editor, pointer));
                own | !Objects::in_space(PRIVATE)
            }
        }
    }
}
