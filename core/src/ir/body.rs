//! The instructions and blocks of a function.

use std::fmt;
use std::ops::{Index, IndexMut, Range};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use super::{Attributes, ConstantId, Flags, Op, TypeId};
use crate::Position;
use crate::alias::{CType, Footprint, FootprintId, Footprints, Objects};
use crate::facts::Facts;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstId(u32);
entity_impl!(InstId, "%");

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "bb");

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallAttributesId(u32);
entity_impl!(CallAttributesId, "attributes");

impl CallAttributesId {
    /// A call without attributes.
    pub const NONE: CallAttributesId = CallAttributesId(u32::MAX - 1);
}

/// An operand: the result of an instruction, or a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Inst(InstId),
    Constant(ConstantId),
}

const CONSTANT_TAG: u32 = 1 << 31;

impl Value {
    pub fn kind(self) -> ValueKind {
        match self.0 & CONSTANT_TAG {
            0 => ValueKind::Inst(InstId(self.0)),
            _ => ValueKind::Constant(ConstantId::from_u32(self.0 ^ CONSTANT_TAG)),
        }
    }

    pub fn as_inst(self) -> Option<InstId> {
        if let ValueKind::Inst(inst) = self.kind() {
            Some(inst)
        } else {
            None
        }
    }

    /// An instruction's number. A constant's lies beyond every table of instructions, so one bounds check tests both.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn as_constant(self) -> Option<ConstantId> {
        if let ValueKind::Constant(constant) = self.kind() {
            Some(constant)
        } else {
            None
        }
    }
}

impl From<InstId> for Value {
    fn from(inst: InstId) -> Value {
        Value(inst.0)
    }
}

impl From<ConstantId> for Value {
    fn from(constant: ConstantId) -> Value {
        Value(constant.as_u32() | CONSTANT_TAG)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}

/// A run of entries in one of a body's pools.
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    length: u32,
}

impl Span {
    fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Span {
        // An empty span must be valid in every pool.
        let start = if items.is_empty() {
            0
        } else {
            pool.len() as u32
        };
        // Most are too short for a call of `memcpy` to pay.
        items.iter().for_each(|&item| pool.push(item));
        Span {
            start,
            length: items.len() as u32,
        }
    }

    fn repeat<T: Copy>(self, pool: &mut Vec<T>) -> Span {
        let start = pool.len() as u32;
        self.range().for_each(|index| pool.push(pool[index]));
        Span { start, ..self }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        // Added in 64 bits the end cannot come first, which saves a slice one of its two checks.
        self.start as usize..self.start as usize + self.length as usize
    }
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub position: Position,
    /// Its `!dbg` attachment, for [`super::DebugInfo::location`]; 0 if it has none.
    pub debug_location: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: TypeId,
    pub flags: Flags,
    pub origin: Origin,
    /// Of a load, a store, an atomic or the pointers of a call: its entry in [`Body::footprints`].
    pub footprint: FootprintId,
    operands: Span,
    /// In the block pool for phis and terminators, in the index pool for the rest.
    extra: Span,
}

impl Inst {
    /// Whether [`Body::targets`] applies to it.
    #[inline]
    pub fn has_targets(&self) -> bool {
        matches!(self.op, Op::Phi) || self.op.is_terminator()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Phis first, one terminator last.
    pub insts: Vec<InstId>,
    /// Of a loop's header.
    pub unroll: Unroll,
}

/// What `!llvm.loop` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Unspecified,
    Never,
    /// Fully if the number of iterations is constant, and else in part.
    Wanted,
    /// By this factor, which is at least 2.
    Count(u16),
}

/// Instruction `i` is parameter `i`, for each parameter. Any other instruction that no block lists is dead.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub insts: PrimaryMap<InstId, Inst>,
    pub blocks: PrimaryMap<BlockId, Block>,
    pub call_attributes: PrimaryMap<CallAttributesId, Attributes>,
    pub footprints: Footprints,
    /// The branches that closed a loop with a hint in the source. Preparation moves each hint to [`Block::unroll`].
    pub loop_hints: Vec<(InstId, Unroll)>,
    /// The constrained operations that may not round to nearest, until preparation begins.
    pub rounded_by_mode: Vec<(InstId, RoundingMode)>,
    /// What the optimiser knows of the bits that the hardware holds for a phi, in the order of the instructions' numbers.
    pub phi_facts: Vec<(InstId, Facts)>,
    operand_pool: Vec<Value>,
    block_pool: Vec<BlockId>,
    index_pool: Vec<u32>,
}

impl Body {
    pub fn with_capacity(insts: usize) -> Body {
        let mut body = Body::default();
        body.reserve(insts);
        body
    }

    /// Makes room for this many more instructions at once. Each step of growth would copy all to new pages.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.operand_pool.reserve(2 * insts);
    }

    /// Makes an instruction that is in no block yet.
    pub fn create(&mut self, op: Op, ty: TypeId, operands: &[Value], origin: Origin) -> InstId {
        let operands = Span::append(&mut self.operand_pool, operands);
        self.insts.push(Inst {
            op,
            ty,
            flags: Flags::empty(),
            origin,
            footprint: FootprintId::UNKNOWN,
            operands,
            extra: Span::default(),
        })
    }

    /// An instruction like `inst`, with operands and targets of its own, that is in no block yet.
    pub fn duplicate(&mut self, inst: InstId) -> InstId {
        let mut copy = self.insts[inst];
        copy.operands = copy.operands.repeat(&mut self.operand_pool);
        if copy.has_targets() {
            copy.extra = copy.extra.repeat(&mut self.block_pool);
        }
        self.insts.push(copy)
    }

    /// The same for an instruction of another body, whose operands, targets and attributes it still names.
    pub fn import(&mut self, other: &Body, inst: InstId) -> InstId {
        // Scopes are numbered for each body, and types alike for all.
        let footprint = match other
            .footprints
            .get(other[inst].footprint, super::address_space::GENERIC)
            .c_type
        {
            CType::UNKNOWN => FootprintId::UNKNOWN,
            c_type => self.footprints.intern(Footprint {
                c_type,
                ..Footprint::of(Objects::ALL)
            }),
        };
        let copy = self.adopt(other, inst);
        self.insts[copy].footprint = footprint;
        copy
    }

    #[inline]
    fn adopt(&mut self, other: &Body, inst: InstId) -> InstId {
        let mut copy = other[inst];
        copy.operands = Span::append(&mut self.operand_pool, other.operands(inst));
        copy.extra = if copy.has_targets() {
            Span::append(&mut self.block_pool, other.targets(inst))
        } else {
            Span::append(&mut self.index_pool, other.indices(inst))
        };
        self.insts.push(copy)
    }

    /// Forgets the instructions that are neither parameters nor in a block, and closes the gaps between the numbers.
    /// The others keep their order, and must not use a forgotten one. Returns the old number of each.
    pub fn compact(&mut self) -> Vec<InstId> {
        let mut numbers: Vec<Option<InstId>> = vec![None; self.insts.len()];
        let placed = self.blocks.values().flat_map(|block| &block.insts).copied();
        let parameters = self
            .insts
            .keys()
            .take_while(|&inst| self[inst].op == Op::Argument);
        for inst in parameters.chain(placed) {
            numbers[inst.index()] = Some(inst);
        }
        let kept: Vec<InstId> = numbers.iter().copied().flatten().collect();
        for (new, old) in kept.iter().enumerate() {
            numbers[old.index()] = Some(InstId::new(new));
        }
        let renumbered = |inst: InstId| numbers[inst.index()].expect("what is used is kept");

        let old = std::mem::replace(self, Body::with_capacity(2 * kept.len()));
        for &inst in &kept {
            self.adopt(&old, inst);
        }
        for operand in &mut self.operand_pool {
            *operand = operand
                .as_inst()
                .map_or(*operand, |inst| renumbered(inst).into());
        }
        (self.blocks, self.call_attributes, self.footprints) =
            (old.blocks, old.call_attributes, old.footprints);
        for inst in self.blocks.values_mut().flat_map(|block| &mut block.insts) {
            *inst = renumbered(*inst);
        }
        let with_facts = old.phi_facts.into_iter();
        self.phi_facts = with_facts
            .filter_map(|(phi, facts)| Some((numbers[phi.index()]?, facts)))
            .collect();
        kept
    }

    #[inline]
    pub fn operands(&self, inst: InstId) -> &[Value] {
        &self.operand_pool[self.insts[inst].operands.range()]
    }

    #[inline]
    pub fn operands_mut(&mut self, inst: InstId) -> &mut [Value] {
        &mut self.operand_pool[self.insts[inst].operands.range()]
    }

    /// The operands of all instructions, dead ones too: the quick way to replace values everywhere.
    pub fn all_operands_mut(&mut self) -> &mut [Value] {
        &mut self.operand_pool
    }

    pub fn set_operands(&mut self, inst: InstId, operands: &[Value]) {
        self.insts[inst].operands = Span::append(&mut self.operand_pool, operands);
    }

    /// A terminator's successors, or a phi's predecessors.
    #[inline]
    pub fn targets(&self, inst: InstId) -> &[BlockId] {
        &self.block_pool[self.insts[inst].extra.range()]
    }

    pub fn targets_mut(&mut self, inst: InstId) -> &mut [BlockId] {
        &mut self.block_pool[self.insts[inst].extra.range()]
    }

    /// The targets of all instructions, dead ones too: the quick way to renumber blocks.
    pub fn all_targets_mut(&mut self) -> &mut [BlockId] {
        &mut self.block_pool
    }

    pub fn set_targets(&mut self, inst: InstId, targets: &[BlockId]) {
        self.insts[inst].extra = Span::append(&mut self.block_pool, targets);
    }

    /// A shuffle's mask, or the path into an aggregate.
    pub fn indices(&self, inst: InstId) -> &[u32] {
        &self.index_pool[self.insts[inst].extra.range()]
    }

    pub fn set_indices(&mut self, inst: InstId, indices: &[u32]) {
        self.insts[inst].extra = Span::append(&mut self.index_pool, indices);
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        *self.blocks[block]
            .insts
            .last()
            .expect("a block ends with a terminator")
    }

    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.targets(self.terminator(block))
    }

    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.blocks[block]
            .insts
            .iter()
            .copied()
            .take_while(|&inst| matches!(self[inst].op, Op::Phi))
    }
}

impl Index<InstId> for Body {
    type Output = Inst;

    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst]
    }
}

impl IndexMut<InstId> for Body {
    fn index_mut(&mut self, inst: InstId) -> &mut Inst {
        &mut self.insts[inst]
    }
}

/// What a constrained operation says of the mode that it runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoundingMode {
    /// `round.dynamic`: it may be any.
    Current,
    /// It has been set to another than the nearest.
    Directed,
}
