//! Every result that a floating-point operation may have: NaN payloads, flushing, contraction, approximation.
//!
//! An inexact value is an interval. An operation is evaluated at the corners of its operands' intervals, which bounds
//! it wherever it is monotonic; elsewhere, and near infinities, the result is simply unknown.

use smallvec::{SmallVec, smallvec};
use warpwave_core::ValueType;
use warpwave_core::ir::Flags;

use super::cell::{Cell, Meaning, Radius};
use super::float::{Clamp, FloatKind, FloatOp, TypedOp};
use crate::float::{Format, Rounding};

type Candidates = SmallVec<[u64; 8]>;

/// How far an implementation may be from the correctly rounded result.
struct Tolerance {
    ulps: f64,
    absolute: f64,
    /// Whether it holds only well inside the normal range.
    needs_ordinary_numbers: bool,
}

/// OpenCL's full-profile bound for an elementary function, in units in the last place of the true result.
fn bound_in_ulps(kind: FloatKind, format: Format) -> Option<f64> {
    use FloatKind::*;
    let [single, narrow] = match kind {
        Exp | Exp2 | Exp10 | Log | Log2 | Log10 => [3.0, 2.0],
        Sin | Cos => [4.0, 2.0],
        Tan | Tanh => [5.0, 2.0],
        Pow => [16.0, 4.0],
        _ => return None,
    };
    match format {
        Format::F32 => Some(single),
        Format::F16 | Format::Bf16 => Some(narrow),
        _ => None,
    }
}

impl TypedOp {
    /// The cell for a result that is `nominal` in this run.
    pub(super) fn with_latitude(&self, operands: [Cell; 3], nominal: u64) -> Cell {
        let unspecified = Cell::unspecified(nominal, self.result.element_mask());
        let Some(outcomes) = self.outcomes(operands) else {
            return unspecified;
        };
        let unanimous = outcomes.iter().all(|&bits| bits == nominal);
        let Some(format) = Format::of(self.result) else {
            return if unanimous {
                Cell::known(nominal)
            } else {
                unspecified
            };
        };
        if outcomes.iter().all(|&bits| format.is_nan(bits)) {
            // An approximation may take a negative subnormal for zero.
            let is_loose = self
                .tolerance([0.0; 3], format)
                .is_some_and(|tolerance| tolerance.needs_ordinary_numbers);
            return if is_loose && !format.is_nan(operands[0].bits) {
                unspecified
            } else {
                self.nan(operands, format, nominal)
            };
        }
        let Some(error) = self.error(operands, format, &outcomes) else {
            return unspecified;
        };
        if error == 0.0
            && outcomes
                .iter()
                .all(|&bits| format.abs(bits) == format.abs(nominal))
        {
            return Cell {
                unknown: if unanimous { 0 } else { format.sign_bit() },
                ..Cell::known(nominal)
            };
        }
        let centre = format.to_f64(nominal);
        let distances = outcomes
            .iter()
            .map(|&bits| (format.to_f64(bits) - centre).abs());
        let radius = distances.max_by(f64::total_cmp).unwrap_or(0.0) + error;
        if centre.abs() + radius < format.to_f64(format.infinity() - 1) {
            Cell {
                meaning: Meaning::Near(format, Radius::at_least(radius)),
                ..unspecified
            }
        } else {
            unspecified
        }
    }

    /// The results at every corner. `None` if they do not bound the operation.
    fn outcomes(&self, operands: [Cell; 3]) -> Option<Candidates> {
        let [lefts, rights, thirds] =
            [0, 1, 2].map(|index| self.candidates(operands[index], self.operands[index]));
        let (lefts, rights, thirds) = (lefts?, rights?, thirds?);
        if !self.is_bounded_by_corners(operands, &lefts, &rights) {
            return None;
        }
        let rounded = |rounding| Self {
            op: self.op.rounded(rounding),
            ..*self
        };
        let mut outcomes = Candidates::new();
        for (&left, &right) in lefts
            .iter()
            .flat_map(|left| rights.iter().map(move |right| (left, right)))
        {
            for &third in &thirds {
                let corner = [left, right, third];
                outcomes.push(self.evaluate(corner)?);
                // IEEE 754 lets a result count as tiny before it is rounded, as it does for bfloat16 on its way through `float`.
                if Format::of(self.result) == Some(Format::Bf16) && self.may_flush(Format::Bf16) {
                    let truncated = rounded(Rounding::TowardZero).evaluate(corner)?;
                    outcomes.extend(
                        Format::Bf16
                            .is_subnormal(truncated)
                            .then(|| Format::Bf16.flush(truncated)),
                    );
                }
                // A fused multiplication keeps the exact product, which lies between its two roundings.
                if self.op.kind == FloatKind::Mul
                    && self
                        .flags
                        .intersects(Flags::ALLOW_CONTRACT | Flags::REASSOCIATE)
                {
                    outcomes.extend([
                        rounded(Rounding::Down).evaluate(corner)?,
                        rounded(Rounding::Up).evaluate(corner)?,
                    ]);
                }
                if self.op.kind == FloatKind::MulAdd {
                    let format = Format::of(self.result)?;
                    let product = format.mul(left, right, self.op.rounding);
                    let products = [product, format.flush_if(self.may_flush(format), product)];
                    outcomes.extend(
                        products.map(|product| format.add(product, third, self.op.rounding)),
                    );
                }
            }
        }
        if let Some(format) = Format::of(self.result) {
            self.add_alternatives(format, &mut outcomes);
        }
        Some(outcomes)
    }

    /// The values to try for an operand. `None` if it could be anything.
    fn candidates(&self, cell: Cell, ty: ValueType) -> Option<Candidates> {
        let Some(format) = Format::of(ty) else {
            return (cell.unknown == 0).then(|| smallvec![cell.bits]);
        };
        let mut values: Candidates = match cell.meaning {
            Meaning::Near(known, _) if known == format && format.is_nan(cell.bits) => {
                let signalling =
                    (cell.unknown & quiet_bit(format) != 0).then_some(format.infinity() | 1);
                [format.nan(), format.neg(format.nan())]
                    .into_iter()
                    .chain(signalling)
                    .collect()
            }
            Meaning::Near(known, radius) if known == format => {
                let (centre, radius) = (format.to_f64(cell.bits), radius.get());
                let ends = [
                    format.round_f64(centre - radius, Rounding::Up),
                    format.round_f64(centre + radius, Rounding::Down),
                ];
                let zeros = (centre.abs() <= radius).then_some([0, format.sign_bit()]);
                ends.into_iter()
                    .chain(zeros.into_iter().flatten())
                    .collect()
            }
            _ if cell.unknown == 0 => smallvec![cell.bits],
            _ if cell.unknown == format.sign_bit() => smallvec![cell.bits, format.neg(cell.bits)],
            _ => return None,
        };
        if self.must_flush_operands(format) {
            values
                .iter_mut()
                .for_each(|bits| *bits = format.flush(*bits));
        }
        self.add_alternatives(format, &mut values);
        Some(values)
    }

    /// Adds the zeros that subnormals may become, and the other zero where its sign is free.
    fn add_alternatives(&self, format: Format, values: &mut Candidates) {
        for index in 0..values.len() {
            if self.may_flush(format) && format.is_subnormal(values[index]) {
                values.push(format.flush(values[index]));
            }
        }
        let is_free = self.flags.contains(Flags::NO_SIGNED_ZEROS)
            || matches!(self.op.clamp, Clamp::Unit | Clamp::Relu)
            || matches!(self.op.kind, FloatKind::MinNum | FloatKind::MaxNum);
        if is_free && values.iter().any(|&bits| format.is_zero(bits)) {
            values.extend([0, format.sign_bit()]);
        }
    }

    /// No processor computes in bfloat16 throughout, so the mode of `float` reaches it too.
    fn may_flush(&self, format: Format) -> bool {
        self.op.flushes(format) || (format == Format::Bf16 && self.op.flushes(Format::F32))
    }

    /// Both vendors can flush the operands of these, so they are held to it.
    fn must_flush_operands(&self, format: Format) -> bool {
        let is_basic = matches!(
            self.op.kind,
            FloatKind::Add | FloatKind::Sub | FloatKind::Mul | FloatKind::Fma
        );
        is_basic
            && format == Format::F32
            && self.op.flushes(format)
            && self.flags.is_empty()
            && !self.op.flush_is_optional
    }

    fn is_bounded_by_corners(&self, operands: [Cell; 3], lefts: &[u64], rights: &[u64]) -> bool {
        let Some(format) = Format::of(self.operands[0]) else {
            return false;
        };
        let is_interval = |cell: &Cell| matches!(cell.meaning, Meaning::Near(format, _) if !format.is_nan(cell.bits));
        let has_interval = operands.iter().any(is_interval);
        let below = |lower: &[u64], upper: &[u64]| {
            let is_less = |low: &u64, high: &u64| format.to_f64(*low) < format.to_f64(*high);
            lower
                .iter()
                .all(|low| upper.iter().all(|high| is_less(low, high)))
        };
        match self.op.kind {
            FloatKind::MinNum | FloatKind::MaxNum => !lefts
                .iter()
                .chain(rights)
                .any(|&bits| format.is_signaling_nan(bits)),
            FloatKind::FrexpExponent if format.abs(operands[0].bits) >= format.infinity() => false,
            FloatKind::Compare(_) => !has_interval || below(lefts, rights) || below(rights, lefts),
            FloatKind::Rem
            | FloatKind::Sin
            | FloatKind::Cos
            | FloatKind::Tan
            | FloatKind::Pow
            | FloatKind::Powi => !has_interval,
            FloatKind::FrexpFraction | FloatKind::FrexpExponent | FloatKind::Class => !has_interval,
            _ => true,
        }
    }

    /// A NaN's sign and payload are free, except to operations that only move bits.
    fn nan(&self, operands: [Cell; 3], format: Format, nominal: u64) -> Cell {
        if self.op.kind.is_bitwise() && operands.iter().all(|cell| cell.unknown == 0) {
            return Cell::known(nominal);
        }
        let may_signal = operands.iter().zip(self.operands).any(|(cell, ty)| {
            Format::of(ty).is_some_and(|format| {
                format.is_nan(cell.bits) && cell.bits & !cell.unknown & quiet_bit(format) == 0
            })
        });
        let fixed = if may_signal {
            format.infinity()
        } else {
            format.nan()
        };
        Cell::any_nan(format, nominal, fixed)
    }

    /// How far beyond its corners the result may lie. `None` if there is no bound.
    fn error(&self, operands: [Cell; 3], format: Format, outcomes: &[u64]) -> Option<f64> {
        let magnitude = |bits: u64| format.to_f64(bits).abs();
        let smallest_normal = magnitude(1 << format.fraction_bits());
        let largest = outcomes
            .iter()
            .map(|&bits| magnitude(bits))
            .fold(smallest_normal, f64::max);
        let is_infinite = outcomes.iter().all(|&bits| format.is_infinite(bits));
        if let Some(ulps) = self.strict_bound(format) {
            // The outcomes are rounded, so they are up to half a unit from the true results.
            let unit = largest.log2().floor().exp2() * epsilon(format);
            return Some(if is_infinite {
                0.0
            } else {
                (ulps + 0.5) * unit
            });
        }
        let Some(tolerance) = self.tolerance(operands.map(|cell| magnitude(cell.bits)), format)
        else {
            return Some(0.0);
        };
        let is_ordinary =
            |bits: u64| (4.0 * smallest_normal..0.25 / smallest_normal).contains(&magnitude(bits));
        let floats = operands
            .iter()
            .zip(self.operands)
            .filter(|(_, ty)| *ty == self.result);
        let mut values = floats
            .map(|(cell, _)| cell.bits)
            .chain(outcomes.iter().copied());
        if tolerance.needs_ordinary_numbers && !values.all(is_ordinary) {
            return None;
        }
        match is_infinite {
            true => (!tolerance.needs_ordinary_numbers).then_some(0.0),
            false => Some(largest * tolerance.ulps * epsilon(format) + tolerance.absolute),
        }
    }

    /// The bound of an elementary function that may not be approximated.
    fn strict_bound(&self, format: Format) -> Option<f64> {
        let is_strict = !self.op.approximate && !self.flags.contains(Flags::APPROXIMATE);
        bound_in_ulps(self.op.kind, format).filter(|_| is_strict)
    }

    fn tolerance(&self, [left, right, _]: [f64; 3], format: Format) -> Option<Tolerance> {
        let FloatOp {
            kind, approximate, ..
        } = self.op;
        let loose = approximate
            || self
                .flags
                .intersects(Flags::APPROXIMATE | Flags::LOW_PRECISION);
        // The approximations of doubles are only a start for Newton's method.
        let unit = if format == Format::F64 && approximate {
            2f64.powi(32)
        } else {
            1.0
        };
        let within = |ulps: f64, absolute: f64, needs_ordinary_numbers: bool| {
            Some(Tolerance {
                ulps: ulps * unit,
                absolute,
                needs_ordinary_numbers,
            })
        };
        let hardware_error = 2f64.powi(-20).max(epsilon(format));
        let reassociates = self.flags.contains(Flags::REASSOCIATE);
        match kind {
            FloatKind::Div if loose || self.flags.contains(Flags::ALLOW_RECIPROCAL) => {
                within(4.0, 0.0, true)
            }
            FloatKind::Sqrt | FloatKind::Reciprocal if loose => within(4.0, 0.0, true),
            FloatKind::Div | FloatKind::Sqrt if self.flags.contains(Flags::ALLOW_CONTRACT) => {
                within(2.0, 0.0, true)
            }
            FloatKind::ReciprocalSqrt => within(4.0, 0.0, true),
            FloatKind::Rem if loose => within(0.0, f64::INFINITY, true),
            FloatKind::Add | FloatKind::Sub if reassociates => {
                within(2.0, 4.0 * epsilon(format) * left.max(right), false)
            }
            _ if self.strict_bound(format).is_some() => None,
            FloatKind::Sin | FloatKind::Cos => within(4.0, hardware_error * (1.0 + left), true),
            FloatKind::Tan => {
                // The sine and the cosine each have an absolute error.
                let (error, cosine) = (hardware_error * (1.0 + left), left.cos().abs());
                within(
                    4.0,
                    2.0 * error / (cosine * (cosine - error).max(0.0)),
                    true,
                )
            }
            FloatKind::Tanh => within(4.0, 2f64.powi(-10), true),
            FloatKind::Exp | FloatKind::Exp10 => within(4.0 + 4.0 * left, 0.0, true),
            FloatKind::Exp2 => within(4.0, 0.0, true),
            FloatKind::Log | FloatKind::Log2 | FloatKind::Log10 => {
                within(4.0, hardware_error, true)
            }
            FloatKind::Pow => within(4.0 + 4.0 * right * (1.0 + left.log2().abs()), 0.0, true),
            FloatKind::Powi => within(256.0, 0.0, true),
            _ => None,
        }
    }
}

fn quiet_bit(format: Format) -> u64 {
    format.nan() ^ format.infinity()
}

fn epsilon(format: Format) -> f64 {
    0.5f64.powi(format.fraction_bits() as i32)
}
