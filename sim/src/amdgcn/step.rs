//! A decoded instruction with the registers that it touches, and the checks that need no running wave.

use std::fmt;
use std::ops::Range;

use warpwave_amdgpu_isa::{
    Decoded, Extension, Feature, Flags, Inst, Opcode, Operand, Row, Subtarget, Unit, encode_dual,
    print_dual,
};

use super::execute::Plain;
use super::load::Descriptor;
use super::rules::{Queues, queues};
use crate::{Fault, FaultKind};

const FIRST_VGPR: u16 = 128;
const FIRST_AGPR: u16 = FIRST_VGPR + 256;
/// Scalar registers, VGPRs and AGPRs are numbered in one row.
pub(super) const REGISTER_COUNT: usize = FIRST_AGPR as usize + 256;

/// Consecutive registers. An operand that is no register has an empty span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    first: u16,
    count: u16,
}

impl Span {
    pub(super) const VCC: Self = Self::of(Operand::VCC, 2);
    pub(super) const EXEC: Self = Self::of(Operand::EXEC, 2);
    pub(super) const M0: Self = Self::of(Operand::M0, 1);

    pub(super) const fn of(operand: Operand, dwords: u32) -> Self {
        let first = match operand {
            Operand::Sgpr(number) if !matches!(operand, Operand::NULL) => number as u16,
            Operand::Vgpr(number) => FIRST_VGPR + number as u16,
            Operand::Agpr(number) => FIRST_AGPR + number as u16,
            _ => return Self { first: 0, count: 0 },
        };
        Self {
            first,
            count: dwords as u16,
        }
    }

    #[inline]
    pub(super) fn registers(self) -> Range<usize> {
        self.first.into()..(self.first + self.count).into()
    }

    #[inline]
    pub(super) fn overlaps(self, other: Self) -> bool {
        self.first < other.first + other.count && other.first < self.first + self.count
    }

    pub(super) fn is_vector(self) -> bool {
        self.first >= FIRST_VGPR
    }

    pub(super) fn is_scalar(self) -> bool {
        self.count > 0 && !self.is_vector()
    }

    fn first_register(self) -> Operand {
        match self.first {
            FIRST_AGPR.. => Operand::Agpr((self.first - FIRST_AGPR) as u8),
            FIRST_VGPR.. => Operand::Vgpr((self.first - FIRST_VGPR) as u8),
            _ => Operand::Sgpr(self.first as u8),
        }
    }

    /// Whether the descriptor allocates all of these registers.
    pub(super) fn is_allocated(self, [sgprs, vgprs, agprs]: [u32; 3]) -> bool {
        let (first, limit) = match self.first_register() {
            Operand::Agpr(first) => (first, agprs),
            Operand::Vgpr(first) => (first, vgprs),
            Operand::Sgpr(first @ ..106) => (first, sgprs),
            _ => return true,
        };
        u32::from(first) + u32::from(self.count) <= limit
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.first_register()
            .print_register(self.count.into(), &mut text);
        out.write_str(&text)
    }
}

/// An instruction, or one half of a dual-issue pair.
#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub(super) inst: Inst,
    pub(super) row: &'static Row,
    /// One span for each source, then an implicit VCC or M0.
    pub(super) reads: [Span; 6],
    /// One span for each result, then an implicit EXEC or M0.
    pub(super) writes: [Span; 3],
    pub(super) queues: Queues,
    pub(super) plain: Option<Plain>,
}

impl Operation {
    pub(super) fn new(inst: Inst, subtarget: Subtarget) -> Self {
        let row = inst.opcode.row();
        let implicit = |choices: [(Flags, Span); 2]| {
            choices
                .into_iter()
                .find(|(flag, _)| row.has(*flag))
                .map(|(_, span)| span)
        };
        let mut reads = [implicit([
            (
                Flags::READS_VCC,
                Span::of(Operand::VCC, subtarget.lane_mask_dwords()),
            ),
            (Flags::READS_M0, Span::M0),
        ])
        .unwrap_or_default(); 6];
        let mut writes = [implicit([
            (Flags::WRITES_EXEC, Span::EXEC),
            (Flags::WRITES_M0, Span::M0),
        ])
        .unwrap_or_default(); 3];
        for (index, &source) in inst.sources.iter().enumerate() {
            reads[index] = Span::of(source, inst.source_dwords(index, subtarget));
        }
        for (index, &def) in inst.defs.iter().enumerate() {
            writes[index] = Span::of(def, inst.def_dwords(index, subtarget));
        }
        if inst.opcode.exchanges() {
            (reads[1], writes[1]) = (writes[0], reads[0]);
        }
        Self {
            inst,
            row,
            reads,
            writes,
            queues: queues(&inst, subtarget),
            plain: Plain::of(&inst),
        }
    }

    #[inline]
    pub(super) fn reads_any(&self, span: Span) -> bool {
        self.reads.iter().any(|read| read.overlaps(span))
    }

    #[inline]
    pub(super) fn writes_any(&self, span: Span) -> bool {
        self.writes.iter().any(|written| written.overlaps(span))
    }

    /// A source that the result overlaps although the hardware writes the result before it has read all sources.
    fn clobbered_source(&self, subtarget: Subtarget) -> Option<Span> {
        let is_wide_multiply = matches!(self.inst.opcode, Opcode::VMadU64U32 | Opcode::VMadI64I32);
        if !self.row.has(Flags::EARLY_CLOBBER)
            || is_wide_multiply && !subtarget.has(Feature::WIDE_MULTIPLY_BUG)
        {
            return None;
        }
        let result = self.writes[0];
        let addend = match self.reads[2] {
            addend if self.row.unit == Unit::Matrix && addend == result => Span::default(),
            // A compiler that needs only the product's low half leaves the addend's high half to chance.
            _ if is_wide_multiply => Span::of(self.inst.sources[2], 1),
            addend => addend,
        };
        [self.reads[0], self.reads[1], addend]
            .into_iter()
            .find(|read| read.overlaps(result))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) operation: Operation,
    pub(super) partner: Option<Operation>,
    pub(super) bytes: u64,
    subtarget: Subtarget,
}

impl Step {
    pub(super) fn new(decoded: Decoded, subtarget: Subtarget) -> Self {
        Self {
            operation: Operation::new(decoded.inst, subtarget),
            partner: decoded.partner.map(|inst| Operation::new(inst, subtarget)),
            bytes: decoded.dwords as u64 * 4,
            subtarget,
        }
    }

    /// The same step with other operands.
    pub(super) fn replacing(&self, inst: Inst) -> Self {
        Self {
            operation: Operation::new(inst, self.subtarget),
            ..self.clone()
        }
    }

    pub(super) fn operations(&self) -> impl Iterator<Item = &Operation> {
        std::iter::once(&self.operation).chain(&self.partner)
    }

    pub(super) fn check(&self, descriptor: &Descriptor) -> Result<(), Fault> {
        let inst = &self.operation.inst;
        match &self.partner {
            Some(partner) => encode_dual(inst, &partner.inst, self.subtarget).map(drop),
            None => inst.validate(self.subtarget),
        }
        .map_err(|invalid| Fault::undefined(invalid.to_string()))?;
        let Descriptor {
            sgprs,
            vgprs,
            agprs,
            ..
        } = *descriptor;
        let is_flat_scratch = |span: &Span| {
            self.subtarget.has(Feature::FLAT_SCRATCH_SGPRS)
                && span.overlaps(Span::of(Operand::FLAT_SCRATCH, 2))
        };
        let mut spans = self
            .operations()
            .flat_map(|operation| operation.reads.into_iter().chain(operation.writes));
        if let Some(span) =
            spans.find(|span| !span.is_allocated([sgprs, vgprs, agprs]) && !is_flat_scratch(span))
        {
            let message = format!(
                "{span} is beyond the kernel's {sgprs} SGPRs, {vgprs} VGPRs and {agprs} AGPRs"
            );
            return Err(Fault::new(FaultKind::OutOfBounds, message));
        }
        if matches!(inst.opcode, Opcode::VCvtF32Fp8 | Opcode::VCvtF32Bf8)
            && self.subtarget.has(Feature::SHORT_FLOAT8_BUG)
            && inst.extension == Extension::None
            && !inst.is_long(self.subtarget)
        {
            return Err(Fault::undefined(
                "hazard: gfx942 converts a single 8-bit float reliably only with SDWA or in the long encoding",
            ));
        }
        if matches!(
            inst.opcode,
            Opcode::VLshlrevB64 | Opcode::VLshrrevB64 | Opcode::VAshrrevI64
        ) && self.subtarget.has(Feature::WIDE_SHIFT_BUG)
            && agprs == 0
            && inst.sources[0] == Operand::Vgpr((vgprs - 1) as u8)
        {
            return Err(Fault::undefined(
                "hazard: a 64-bit shift has its amount in the last VGPR of the allocation",
            ));
        }
        let longest_clause = self.subtarget.longest_clause;
        if inst.opcode == Opcode::SClause && inst.immediate & 63 >= longest_clause.into() {
            return Err(Fault::undefined(format!(
                "hazard: a clause has at most {longest_clause} instructions"
            )));
        }
        match self.operation.clobbered_source(self.subtarget) {
            Some(span) => Err(Fault::undefined(format!(
                "hazard: the result overlaps the source {span}"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        match &self.partner {
            Some(partner) => print_dual(
                &self.operation.inst,
                &partner.inst,
                self.subtarget,
                &mut text,
            ),
            None => self.operation.inst.print(self.subtarget, None, &mut text),
        }
        text
    }
}
