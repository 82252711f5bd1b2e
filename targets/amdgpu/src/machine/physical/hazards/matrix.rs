//! How long CDNA's matrix instructions take to deliver their results.

use warpwave_amdgpu_isa::{Feature, MatrixElement, MatrixShape, Subtarget};

use crate::machine::physical::listing::{Line, Span};

/// Whose distances hold after a matrix instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MatrixUnit {
    Cdna2,
    Cdna3,
    Cdna4,
}

#[derive(Clone, Copy)]
pub(super) enum Reader {
    Alu,
    Memory,
}

impl MatrixUnit {
    pub(super) fn of(subtarget: Subtarget) -> Self {
        if subtarget.has(Feature::ONE_MATRIX_PIPE) {
            Self::Cdna2
        } else if subtarget.has(Feature::LATER_MATRIX_RESULTS) {
            Self::Cdna4
        } else {
            Self::Cdna3
        }
    }

    /// The wait states until a result may be read.
    pub(super) fn result_latency(self, shape: MatrixShape, reader: Reader) -> u8 {
        match (shape.factors[0], shape.size, reader) {
            (MatrixElement::F64, 4, Reader::Alu) => 6,
            (MatrixElement::F64, 4, Reader::Memory) => 9,
            (MatrixElement::F64, _, Reader::Alu) if self == Self::Cdna4 => 19,
            (MatrixElement::F64, _, Reader::Alu) => 11,
            (MatrixElement::F64, _, Reader::Memory) => 18,
            (MatrixElement::F32, ..) if self != Self::Cdna2 => shape.passes + 2,
            _ => shape.passes + 3 + u8::from(self == Self::Cdna4 && shape.passes > 2),
        }
    }

    /// From one matrix instruction, whose result is `written`, to the next.
    pub(super) fn distance(self, shape: MatrixShape, written: Span, next: &Line) -> u8 {
        let is_double = shape.factors[0] == MatrixElement::F64;
        let is_late = self == Self::Cdna4;
        let addend = next.inst.opcode.row().tied_source().unwrap_or(2);
        let mut factors = (0..next.reads.len()).filter(|&index| index != addend);
        if factors.any(|index| next.reads[index].overlaps(written)) {
            return self.result_latency(shape, Reader::Alu);
        }
        let accumulator = next.reads[addend];
        // A whole accumulator is forwarded, except by the shortest instructions.
        let is_forwarded = accumulator == written;
        match () {
            () if is_forwarded && is_double && shape.size == 4 => 4,
            () if is_forwarded && shape.passes == 2 && self != Self::Cdna2 => 2,
            () if is_forwarded || !accumulator.overlaps(written) => 0,
            () if is_late && is_double && shape.size > 4 => 17,
            () => shape.passes + 1 + u8::from(is_late),
        }
    }
}
