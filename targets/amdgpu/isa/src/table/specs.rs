//! The words in which the table's rows are written.

use crate::{Accepts, Kind, MatrixElement, MatrixShape, OperandSpec, ScaledConversion, ValueType};

const CONSTANT: Accepts = Accepts::INLINE.union(Accepts::LITERAL);
const VECTOR: Accepts = Accepts::VGPR.union(Accepts::AGPR);

pub(super) const ABSENT: OperandSpec = tuple(Accepts::NONE, 0);
pub(super) const AGPR: OperandSpec = tuple(Accepts::AGPR, 1);
pub(super) const LANE_MASK: OperandSpec = sgpr(ValueType::LaneMask);
pub(super) const LANE_SELECT: OperandSpec = tuple(Accepts::SGPR.union(Accepts::INLINE), 1);
pub(super) const BARRIER_NUMBER: OperandSpec = tuple(Accepts::INLINE, 1);
/// Four exponents, one of which scales a block of a matrix factor.
pub(super) const SCALES: OperandSpec = vgprs(1);
pub(super) const BUFFER_OFFSET: OperandSpec = LANE_SELECT;

const fn value(accepts: Accepts, ty: ValueType) -> OperandSpec {
    OperandSpec {
        accepts,
        ty,
        dwords: ty.bits().div_ceil(32) as u8,
        tied: false,
    }
}

const fn tuple(accepts: Accepts, dwords: u8) -> OperandSpec {
    OperandSpec {
        accepts,
        ty: ValueType::B32,
        dwords,
        tied: false,
    }
}

pub(super) const fn sgpr(ty: ValueType) -> OperandSpec {
    value(Accepts::SGPR, ty)
}

pub(super) const fn vgpr(ty: ValueType) -> OperandSpec {
    value(Accepts::VGPR, ty)
}

pub(super) const fn literal(ty: ValueType) -> OperandSpec {
    value(Accepts::LITERAL, ty)
}

/// An SGPR or a constant.
pub(super) const fn scalar(ty: ValueType) -> OperandSpec {
    value(Accepts::SGPR.union(CONSTANT), ty)
}

/// A VGPR, an SGPR or a constant.
pub(super) const fn any(ty: ValueType) -> OperandSpec {
    value(Accepts::VGPR.union(Accepts::SGPR).union(CONSTANT), ty)
}

pub(super) const fn sgprs(dwords: u8) -> OperandSpec {
    tuple(Accepts::SGPR, dwords)
}

pub(super) const fn vgprs(dwords: u8) -> OperandSpec {
    tuple(Accepts::VGPR, dwords)
}

/// VGPRs or AGPRs.
pub(super) const fn data(dwords: u8) -> OperandSpec {
    tuple(VECTOR, dwords)
}

/// A matrix addend: registers, or one inline constant for every element.
pub(super) const fn accumulator(dwords: u8, ty: ValueType) -> OperandSpec {
    OperandSpec {
        ty,
        ..tuple(VECTOR.union(Accepts::INLINE), dwords)
    }
}

pub(super) const fn optional(spec: OperandSpec) -> OperandSpec {
    OperandSpec {
        accepts: spec.accepts.union(Accepts::NONE),
        ..spec
    }
}

pub(super) const fn tied(spec: OperandSpec) -> OperandSpec {
    OperandSpec { tied: true, ..spec }
}

pub(super) const fn matrix(
    size: u8,
    depth: u8,
    blocks: u8,
    passes: u8,
    factors: [MatrixElement; 2],
) -> Kind {
    Kind::Matrix(MatrixShape {
        size,
        depth,
        blocks,
        passes,
        factors,
    })
}

pub(super) const fn scaled(count: u8, from: MatrixElement, to: MatrixElement) -> Kind {
    Kind::Scaled(ScaledConversion { count, from, to })
}
