//! Physical instructions in blocks, with the waits and no-ops that later passes put in front of them.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use warpwave_amdgpu_isa::{Assembled, Counters, Inst, Opcode, Operand, Subtarget, Unit, Wait};
use warpwave_core::ir::InstId;

use crate::machine::code::UNIQUE_NUMBER;
use crate::machine::ir::{Exit, LdsLoads};

/// SGPRs, VGPRs and AGPRs in one numbering.
pub(super) const REGISTER_COUNT: usize = 640;
const FIRST_VGPR: u16 = 128;
const FIRST_AGPR: u16 = 384;

/// Consecutive registers, or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    start: u16,
    end: u16,
}

impl Span {
    pub(super) const EXEC: Self = Self {
        start: 126,
        end: 128,
    };
    pub(super) const VCC: Self = Self {
        start: 106,
        end: 108,
    };
    pub(super) const M0: Self = Self {
        start: 124,
        end: 125,
    };

    pub(super) fn of(operand: Operand, dwords: u32) -> Self {
        let start = match operand {
            Operand::NULL => return Self::default(),
            Operand::Sgpr(first) => first.into(),
            Operand::Vgpr(first) => FIRST_VGPR + u16::from(first),
            Operand::Agpr(first) => FIRST_AGPR + u16::from(first),
            _ => return Self::default(),
        };
        Self {
            start,
            end: (start + dwords as u16).min(REGISTER_COUNT as u16),
        }
    }

    /// A register that does not exist, for a pass to keep other facts under.
    pub(super) const fn imaginary(number: u16) -> Self {
        Self {
            start: REGISTER_COUNT as u16 + number,
            end: REGISTER_COUNT as u16 + number + 1,
        }
    }

    pub(super) fn registers(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        (self.start < other.end) & (other.start < self.end)
    }

    pub(super) fn is_empty(self) -> bool {
        self.end == 0
    }

    pub(super) fn is_vector(self) -> bool {
        self.start >= FIRST_VGPR
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineKind {
    Plain,
    /// Shares its issue slot with the next line, which is a `SecondOfPair`.
    FirstOfPair,
    SecondOfPair,
    /// The literal is the low or the high half of a symbol's distance. The immediate is the symbol reference's index.
    SymbolLow,
    SymbolHigh,
    /// The immediate is an index into [`Listing::assembly`].
    Assembly,
    /// Only waits for these counters.
    Wait(Counters),
    LdsLoads(LdsLoads),
    Call,
    Return,
}

/// Fields of `s_waitcnt_depctr` that are zero, so that results of the ALUs have been written.
pub(super) mod alu_wait {
    pub(crate) const SCALAR_RESULTS: u16 = 1;
    pub(crate) const VCC_FROM_VECTOR: u16 = 1 << 1;
    pub(crate) const SGPRS_FROM_VECTOR: u16 = 7 << 9;
    pub(crate) const VECTOR_RESULTS: u16 = 15 << 12;
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub inst: Inst,
    pub kind: LineKind,
    pub unit: Unit,
    pub origin: PackedOption<InstId>,
    /// As the instruction's sources and results.
    pub reads: [Span; 5],
    pub writes: [Span; 2],
    /// Whether a later store may change what a scalar load reads.
    pub reads_changing_memory: bool,
    pub wait: Wait,
    /// How many wait states to idle for.
    pub no_ops: u8,
    /// From [`alu_wait`].
    pub alu_wait: u16,
    pub needs_vector_no_op: bool,
    /// A move of `v0` to itself comes first.
    pub needs_vector_move: bool,
    /// The operand of an `s_delay_alu`, or zero.
    pub alu_delay: u16,
    /// How many later lines form a clause with this one.
    pub clause_followers: u8,
}

impl Line {
    #[inline(always)]
    pub(super) fn new(inst: Inst, kind: LineKind, subtarget: Subtarget) -> Self {
        let row = inst.opcode.row();
        let mut line = Self {
            inst,
            kind,
            unit: row.unit,
            origin: None.into(),
            reads: Default::default(),
            writes: Default::default(),
            reads_changing_memory: false,
            wait: Wait::NONE,
            no_ops: 0,
            alu_wait: 0,
            needs_vector_no_op: false,
            needs_vector_move: false,
            alu_delay: 0,
            clause_followers: 0,
        };
        for index in 0..row.sources().len() {
            line.reads[index] = Span::of(inst.sources[index], inst.source_dwords(index, subtarget));
        }
        for (index, spec) in row.defs().iter().enumerate() {
            line.writes[index] = Span::of(inst.defs[index], spec.dwords(subtarget));
        }
        match inst.opcode {
            opcode if opcode.exchanges() => {
                (line.reads[1], line.writes[1]) = (line.writes[0], line.reads[0])
            }
            Opcode::VDivFmasF32 | Opcode::VDivFmasF64 => {
                line.reads[3] = Span::of(Operand::VCC, subtarget.lane_mask_dwords())
            }
            _ => {}
        }
        line
    }

    /// Whether a wait or a no-op comes first.
    pub(super) fn is_delayed(&self) -> bool {
        self.wait != Wait::NONE
            || self.no_ops > 0
            || self.alu_wait != 0
            || self.needs_vector_no_op
            || self.needs_vector_move
    }

    pub(super) fn reads_any(&self, span: Span) -> bool {
        // Which one overlaps is hard to predict, and testing all is quicker than a branch for each.
        (self.reads.iter()).fold(false, |any, read| any | read.overlaps(span))
    }

    pub(super) fn writes_any(&self, span: Span) -> bool {
        self.writes.iter().any(|written| written.overlaps(span))
    }
}

/// Inline assembly with its operands filled in.
pub(super) struct Assembly {
    pub text: String,
    pub reads: Vec<Span>,
    pub writes: Vec<Span>,
}

impl Assembly {
    /// The error is a line that only a full assembler can encode.
    pub(super) fn assemble(&self, subtarget: Subtarget) -> Result<Assembled, String> {
        warpwave_amdgpu_isa::assemble(&self.text.replace(UNIQUE_NUMBER, "0"), subtarget)
    }

    /// `None` unless all are plain instructions.
    pub(super) fn lines(&self, subtarget: Subtarget) -> Option<Vec<Line>> {
        let insts = self.assemble(subtarget).ok()?.straight_line?.into_iter();
        Some(
            insts
                .map(|inst| Line::new(inst, LineKind::Plain, subtarget))
                .collect(),
        )
    }
}

pub(super) struct Block {
    pub lines: Range<usize>,
    pub exit: Exit,
    /// Waits for every load before it ends.
    pub drains: bool,
    /// What its branch needs, from [`alu_wait`].
    pub alu_wait: u16,
}

#[derive(Default)]
pub(super) struct Listing {
    pub lines: Vec<Line>,
    pub blocks: Vec<Block>,
    pub assembly: Vec<Assembly>,
}

/// What a forward analysis knows at the top of a block.
pub(super) trait Facts: Default + Clone {
    /// Adds the other's facts, and returns whether any was new.
    fn absorb(&mut self, other: &Self) -> bool;
}

impl Listing {
    /// Visits the blocks in order, and then again those whose facts changed, until none does. `visit` gets the block,
    /// the number of the sweep and the facts at the top, and leaves the facts at the bottom.
    pub(super) fn propagate<F: Facts>(
        &mut self,
        at_entry: F,
        mut visit: impl FnMut(&mut Self, usize, u32, &mut F),
    ) {
        let mut at_top = vec![(F::default(), true); self.blocks.len()];
        at_top[0].0 = at_entry;
        let mut facts = F::default();
        let mut first_changed = 0;
        for sweep in 0.. {
            for block in std::mem::replace(&mut first_changed, usize::MAX)..self.blocks.len() {
                if !std::mem::take(&mut at_top[block].1) {
                    continue;
                }
                facts.clone_from(&at_top[block].0);
                visit(self, block, sweep, &mut facts);
                for successor in self.blocks[block]
                    .exit
                    .successors()
                    .map(|successor| successor as usize)
                {
                    let (known, changed) = &mut at_top[successor];
                    *changed |= known.absorb(&facts);
                    if *changed && successor <= block {
                        first_changed = first_changed.min(successor);
                    }
                }
            }
            if first_changed == usize::MAX {
                break;
            }
        }
    }
}
