//! Floating-point operations on one lane: the result that this run takes. `latitude` adds what else is allowed.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use warpwave_core::ValueType;
use warpwave_core::ir::{DenormalMode, Flags, FloatPredicate};

use super::cell::{Cell, Meaning, cell_widths, low_bits, sign_extend};
use super::integer::Number;
use crate::float::{Format, Rounding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum FloatKind {
    Add, Sub, Mul, Div, Rem, Fma, Sqrt, Reciprocal, ReciprocalSqrt,
    /// Fused or not.
    MulAdd,
    /// These two may give NaN for a signalling NaN.
    MinNum, MaxNum,
    Minimum, Maximum, MinimumNum, MaximumNum,
    /// Rounds to a whole number.
    Integral,
    /// To the result's format, which may be the same.
    Convert,
    Sin, Cos, Tan, Tanh, Exp, Exp2, Exp10, Log, Log2, Log10, Pow,
    /// The second operand of these two is an integer.
    Powi, Ldexp,
    FrexpFraction, FrexpExponent,
    Compare(FloatPredicate),
    /// Out of range is poison, unless it saturates.
    ToInt { signed: bool, saturates: bool },
    FromInt { signed: bool },
    /// These five only read or change bits. The first applies the fast-math flags of a `select` or a `phi`.
    Identity, Neg, Abs, CopySign, Class,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Clamp {
    #[default]
    None,
    /// To 0..=1, with 0 for NaN.
    Unit,
    /// Negative numbers become 0.
    Relu,
    /// Infinities become the largest finite numbers.
    Finite,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FloatOp {
    pub kind: FloatKind,
    pub rounding: Rounding,
    pub denormals: DenormalMode,
    /// This run keeps subnormals, but another may flush them.
    pub flush_is_optional: bool,
    pub clamp: Clamp,
    /// A hardware approximation, whatever the flags say.
    pub approximate: bool,
}

/// An operation together with the element types of its operands and of its result.
#[derive(Clone, Copy)]
pub(super) struct TypedOp {
    pub op: FloatOp,
    pub flags: Flags,
    /// [`ValueType::OTHER`] past the last operand.
    pub operands: [ValueType; 3],
    pub result: ValueType,
}

impl FloatKind {
    pub(super) fn is_bitwise(self) -> bool {
        matches!(
            self,
            Self::Identity | Self::Neg | Self::Abs | Self::CopySign | Self::Class
        )
    }
}

impl FloatOp {
    pub(crate) fn new(kind: FloatKind) -> Self {
        let (rounding, denormals, clamp) = Default::default();
        Self {
            kind,
            rounding,
            denormals,
            flush_is_optional: false,
            clamp,
            approximate: false,
        }
    }

    pub(crate) fn rounded(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    pub(super) fn flushes(self, format: Format) -> bool {
        let mode = self.denormals;
        !self.kind.is_bitwise()
            && if format == Format::F32 {
                mode.flush_f32
            } else {
                mode.flush_other
            }
    }
}

impl TypedOp {
    /// One lane, from the cells of each operand's lane. `strict` asks for the result's latitude.
    #[inline]
    pub(super) fn apply(&self, operands: [&[Cell]; 3], strict: bool, result: &mut [Cell]) {
        let firsts = operands.map(|cells| cells.first().copied().unwrap_or_default());
        let mask = self.result.element_mask();
        match self.op.kind {
            _ if operands
                .iter()
                .any(|cells| cells.iter().any(|cell| cell.is_poison())) =>
            {
                self.poison(result)
            }
            FloatKind::FromInt { signed } => result[0] = self.convert_integer(operands[0], signed),
            FloatKind::ToInt { signed, saturates } if result.len() > 1 => {
                self.truncate_wide(firsts[0], signed, saturates, result);
            }
            _ => {
                let value = self.flushed(firsts.map(|cell| cell.bits));
                result[0] = match value {
                    None => Cell::poison(mask),
                    Some(bits) if strict => self.with_latitude(firsts, bits),
                    Some(bits) => Cell::known(bits),
                };
            }
        }
    }

    fn poison(&self, result: &mut [Cell]) {
        result
            .iter_mut()
            .zip(cell_widths(self.result))
            .for_each(|(cell, width)| *cell = Cell::poison(low_bits(width)));
    }

    /// The result when every subnormal that may be flushed is.
    #[inline]
    fn flushed(&self, mut operands: [u64; 3]) -> Option<u64> {
        if self.op.denormals == DenormalMode::default() || self.op.flush_is_optional {
            return self.evaluate(operands);
        }
        let flush = |ty, bits| {
            Format::of(ty).map_or(bits, |format| {
                format.flush_if(self.op.flushes(format), bits)
            })
        };
        operands
            .iter_mut()
            .zip(self.operands)
            .for_each(|(bits, ty)| *bits = flush(ty, *bits));
        self.evaluate(operands).map(|bits| flush(self.result, bits))
    }

    /// The result without flushing. `None` is poison.
    pub(super) fn evaluate(&self, operands: [u64; 3]) -> Option<u64> {
        let value = self.unclamped(operands)?;
        if self.flags.intersects(Flags::NO_NANS | Flags::NO_INFINITIES) {
            let forbidden = |ty, bits| {
                Format::of(ty).is_some_and(|format| {
                    (self.flags.contains(Flags::NO_NANS) && format.is_nan(bits))
                        || (self.flags.contains(Flags::NO_INFINITIES) && format.is_infinite(bits))
                })
            };
            let mut inputs = self.operands.into_iter().zip(operands);
            if forbidden(self.result, value) || inputs.any(|(ty, bits)| forbidden(ty, bits)) {
                return None;
            }
        }
        Some(match (self.op.clamp, Format::of(self.result)) {
            (Clamp::Unit, Some(format)) => {
                format.min_number(format.max_number(value, 0), format.one())
            }
            (Clamp::Relu, Some(format)) => format.maximum(value, 0),
            (Clamp::Finite, Some(format)) if format.is_infinite(value) => value - 1,
            _ => value,
        })
    }

    fn unclamped(&self, [left, right, third]: [u64; 3]) -> Option<u64> {
        let format = Format::of(self.operands[0])?;
        let (rounding, result_mask) = (self.op.rounding, self.result.element_mask());
        let host = |function: &dyn Fn(f64) -> f64| {
            format.round_f64(function(format.to_f64(left)), rounding)
        };
        let exponent = || {
            sign_extend(right, self.operands[1].element_bits().min(64))
                .clamp(i32::MIN.into(), i32::MAX.into()) as i32
        };
        Some(match self.op.kind {
            FloatKind::Add => format.add(left, right, rounding),
            FloatKind::Sub => format.sub(left, right, rounding),
            FloatKind::Mul => format.mul(left, right, rounding),
            FloatKind::Div => format.div(left, right, rounding),
            FloatKind::Rem => format.rem(left, right),
            FloatKind::Fma | FloatKind::MulAdd => format.fma(left, right, third, rounding),
            FloatKind::Sqrt => format.sqrt(left, rounding),
            FloatKind::Reciprocal => format.div(format.one(), left, rounding),
            FloatKind::ReciprocalSqrt => host(&|value| value.sqrt().recip()),
            FloatKind::MinNum | FloatKind::MinimumNum => format.min_number(left, right),
            FloatKind::MaxNum | FloatKind::MaximumNum => format.max_number(left, right),
            FloatKind::Minimum => format.minimum(left, right),
            FloatKind::Maximum => format.maximum(left, right),
            FloatKind::Integral => format.round_to_integral(left, rounding),
            FloatKind::Convert => format.convert(left, Format::of(self.result)?, rounding),
            FloatKind::Sin => host(&f64::sin),
            FloatKind::Cos => host(&f64::cos),
            FloatKind::Tan => host(&f64::tan),
            FloatKind::Tanh => host(&f64::tanh),
            FloatKind::Exp => host(&f64::exp),
            FloatKind::Exp2 => host(&f64::exp2),
            FloatKind::Exp10 => host(&|value| 10f64.powf(value)),
            FloatKind::Log => host(&f64::ln),
            FloatKind::Log2 => host(&f64::log2),
            FloatKind::Log10 => host(&f64::log10),
            FloatKind::Pow => host(&|value| value.powf(format.to_f64(right))),
            FloatKind::Powi => host(&|value| value.powf(exponent().into())),
            FloatKind::Ldexp => format.scale(left, exponent(), rounding),
            FloatKind::FrexpFraction => {
                format.scale(left, -binary_exponent(format, left), rounding)
            }
            FloatKind::FrexpExponent => {
                i64::from(binary_exponent(format, left)) as u64 & result_mask
            }
            FloatKind::Compare(predicate) => {
                let outcome = match format.compare(left, right) {
                    Some(Ordering::Equal) => 0,
                    Some(Ordering::Greater) => 1,
                    Some(Ordering::Less) => 2,
                    None => 3,
                };
                predicate as u64 >> outcome & 1
            }
            FloatKind::ToInt { signed, saturates } => {
                let (whole, width) = (
                    format.to_signed(left, 128, rounding),
                    self.result.element_bits(),
                );
                let lowest = if signed { -1 << (width - 1) } else { 0 };
                let nearest = whole.clamp(lowest, lowest + i128::ones(width));
                (saturates || (nearest == whole && !format.is_nan(left)))
                    .then_some(nearest as u64 & result_mask)?
            }
            FloatKind::FromInt { .. } => return None,
            FloatKind::Identity => left,
            FloatKind::Neg => format.neg(left),
            FloatKind::Abs => format.abs(left),
            FloatKind::CopySign => {
                format.abs(left)
                    | right >> (self.operands[1].element_bits() - 1) << (format.bits() - 1)
            }
            FloatKind::Class => right >> class_of(format, left) & 1,
        })
    }

    fn convert_integer(&self, cells: &[Cell], signed: bool) -> Cell {
        let (width, mask) = (self.operands[0].element_bits(), self.result.element_mask());
        let format = Format::of(self.result).expect("the result of a conversion to float is one");
        let (negative, magnitude, exponent) = if let [cell] = cells {
            let value = if signed {
                sign_extend(cell.bits, width).into()
            } else {
                i128::from(cell.bits)
            };
            (value < 0, value.unsigned_abs(), 0)
        } else {
            let value = BigInt::from_words(cells.iter().map(|cell| cell.bits));
            let (sign, magnitude) = if signed { value.signed(width) } else { value }.into_parts();
            let dropped = magnitude.bits().saturating_sub(127);
            let sticky = magnitude
                .trailing_zeros()
                .is_some_and(|zeros| zeros < dropped);
            let kept = u128::try_from(magnitude >> dropped).expect("127 bits are kept");
            (
                sign == Sign::Minus,
                kept | u128::from(sticky),
                dropped as i32,
            )
        };
        let top_bit = cells[cells.len() - 1].bits >> ((width - 1) % 64) == 1;
        let bits = format.round_scaled(negative, magnitude, exponent, self.op.rounding);
        match cells.iter().all(|cell| cell.unknown == 0) {
            _ if self.flags.contains(Flags::NON_NEGATIVE) && top_bit => Cell::poison(mask),
            true => Cell::known(bits),
            false => Cell::unspecified(bits, mask),
        }
    }

    /// A conversion to an integer of more than 64 bits.
    fn truncate_wide(&self, operand: Cell, signed: bool, saturates: bool, result: &mut [Cell]) {
        let format =
            Format::of(self.operands[0]).expect("the operand of a conversion from float is one");
        let width = self.result.element_bits();
        let value = format.to_f64(format.round_to_integral(operand.bits, self.op.rounding));
        let whole = if value.is_infinite() {
            BigInt::from(value.signum() as i32) << width
        } else {
            let dropped = (binary_exponent(Format::F64, value.to_bits()) - 64).max(0);
            BigInt::from((value * 0.5f64.powi(dropped)) as i128) << dropped
        };
        let lowest = if signed {
            BigInt::from(-1) << (width - 1)
        } else {
            BigInt::ZERO
        };
        let nearest = whole
            .clone()
            .clamp(lowest.clone(), lowest + BigInt::ones(width));
        if !saturates && (nearest != whole || value.is_nan()) {
            return self.poison(result);
        }
        let bits = nearest.wrap(width);
        for (index, (cell, width)) in result.iter_mut().zip(cell_widths(self.result)).enumerate() {
            let unknown = if operand.unknown == 0 {
                0
            } else {
                low_bits(width)
            };
            *cell = Cell {
                bits: bits.word(index),
                unknown,
                meaning: Meaning::Plain,
            };
        }
    }
}

/// The exponent that `frexp` gives: 0 for zero, an infinity or a NaN.
fn binary_exponent(format: Format, value: u64) -> i32 {
    let magnitude = format.abs(value);
    match (magnitude >> format.fraction_bits()) as i32 {
        _ if magnitude == 0 || magnitude >= format.infinity() => 0,
        0 => magnitude.ilog2() as i32 + 2 - format.bias() - format.fraction_bits() as i32,
        field => field + 1 - format.bias(),
    }
}

/// The bit of `llvm.is.fpclass`'s mask that covers this value.
fn class_of(format: Format, value: u64) -> u32 {
    let distance_from_zero = match value {
        _ if format.is_nan(value) => return u32::from(!format.is_signaling_nan(value)),
        _ if format.is_zero(value) => 0,
        _ if format.is_subnormal(value) => 1,
        _ if format.is_infinite(value) => 3,
        _ => 2,
    };
    if format.is_negative(value) {
        5 - distance_from_zero
    } else {
        6 + distance_from_zero
    }
}
