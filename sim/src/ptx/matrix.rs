//! Which lane holds which element in `mma.sync` and `ldmatrix`.

use super::types::{Kind, Type};
use crate::float::{Format, Rounding};

/// The columns of the result, in every shape.
const COLUMNS: usize = 8;
/// The lanes that share one row of a fragment.
const QUAD: usize = 4;
/// The bytes in one row of an `ldmatrix` tile.
pub(crate) const ROW_BYTES: u64 = 16;

/// A dense `mma.sync.aligned.mMn8kK.row.col`: `D = A * B + C`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mma {
    rows: usize,
    depth: usize,
    /// The types of A, B, C and D.
    types: [Type; 4],
    saturate: bool,
}

impl Mma {
    /// `shape` is spelled as in `m16n8k16`, and `types` are those of A, B, C and D.
    pub fn new(shape: &str, types: [Type; 4], saturate: bool) -> Option<Self> {
        let (rows, depth) = shape.strip_prefix('m')?.split_once("n8k")?;
        let mma = Self {
            rows: rows.parse().ok()?,
            depth: depth.parse().ok()?,
            types,
            saturate,
        };
        let [a, b, c, d] = types;
        let fills_registers = [1, 2, 4].contains(&(mma.depth / per_register(a) / QUAD))
            && mma.depth.is_power_of_two();
        let accumulates = |it: Type| {
            if a.is_integer() {
                it.is_signed() && it.bits == 32
            } else {
                it.format().is_some()
            }
        };
        let are_scalars = types
            .iter()
            .all(|it| it.lanes == 1 && (4..=64).contains(&it.bits));
        let is_known =
            matches!(mma.rows, 8 | 16) && a.bits == b.bits && a.is_integer() == b.is_integer();
        (is_known && are_scalars && fills_registers && accumulates(c) && accumulates(d))
            .then_some(mma)
    }

    /// How many registers each lane holds of A, B, C and D.
    pub fn registers(&self) -> [usize; 4] {
        let elements = [
            self.rows * self.depth,
            self.depth * COLUMNS,
            self.rows * COLUMNS,
            self.rows * COLUMNS,
        ];
        std::array::from_fn(|matrix| {
            elements[matrix] / super::WARP_SIZE / per_register(self.types[matrix])
        })
    }

    /// One lane's registers of D. `register(lane, index)` gives any lane's registers of A, B and C, in that order.
    ///
    /// Floats are summed as doubles and rounded once; the hardware's order and precision are unspecified.
    pub fn result(&self, lane: usize, register: impl Fn(usize, usize) -> u64) -> Vec<u64> {
        let [a_type, b_type, c_type, d_type] = self.types;
        let [a_registers, b_registers, _, d_registers] = self.registers();
        let (packing, halves) = (per_register(a_type), self.rows / 8);
        let mut result = vec![0; d_registers];
        for element in 0..2 * halves {
            let (half, column) = (element / 2, lane % QUAD * 2 + element % 2);
            let c_register = register(
                lane,
                a_registers + b_registers + element / per_register(c_type),
            );
            let mut sum = number(
                c_type,
                c_type.lane(c_register, element % per_register(c_type)),
            );
            for k in 0..self.depth {
                let (chunk, holder, within) = (k / packing / QUAD, k / packing % QUAD, k % packing);
                let a = a_type.lane(
                    register(lane / QUAD * QUAD + holder, chunk * halves + half),
                    within,
                );
                let b = b_type.lane(
                    register(column * QUAD + holder, a_registers + chunk),
                    within,
                );
                sum = number(a_type, a).mul_add(number(b_type, b), sum);
            }

            let shift = element % per_register(d_type) * usize::from(d_type.bits);
            result[element / per_register(d_type)] |=
                round_sum(d_type, self.saturate, sum) << shift;
        }
        result
    }
}

pub(super) fn per_register(element: Type) -> usize {
    (32 / usize::from(element.bits)).max(1)
}

pub(super) fn number(element: Type, bits: u64) -> f64 {
    match element.kind {
        Kind::Float(format) => format.to_f64(bits),
        Kind::Minifloat(format) => format.decode(bits),
        Kind::Tf32 => Format::F32.to_f64(bits & !0x1fff),
        _ => element.number(bits) as f64,
    }
}

pub(super) fn round_sum(element: Type, saturate: bool, sum: f64) -> u64 {
    element.truncate(match element.format() {
        Some(format) => format.round_f64(sum, Rounding::NearestEven),
        None if saturate => element.saturate(sum as i128),
        None => sum as i64 as u64,
    })
}

/// The row and column, in an 8 by 8 tile of 16-bit elements, of the low (0) or high (1) half of a lane's register.
///
/// In `ldmatrix` and `stmatrix`, lane `8 * tile + row` gives the address of each row.
pub(crate) fn tile_position(lane: usize, half: usize, transposed: bool) -> (usize, usize) {
    let (row, column) = (lane / QUAD, lane % QUAD * 2 + half);
    if transposed {
        (column, row)
    } else {
        (row, column)
    }
}
