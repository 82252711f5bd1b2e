//! Which lane holds which element in `mma.sync`, `wgmma` and `ldmatrix`.

use smallvec::smallvec;

use super::WARP_SIZE;
use super::program::Values;
use super::types::{Kind, Type};
use crate::float::{Format, Rounding, dot_product};

/// The columns of the result of `mma.sync`. A wider result is several such, side by side.
const COLUMNS: usize = 8;
/// The lanes that share one row of a fragment.
const QUAD: usize = 4;
/// The bytes in one row of an `ldmatrix` tile.
pub(crate) const ROW_BYTES: u64 = 16;

/// One warp's dense product `D = A * B + C`, with A by rows and B by columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mma {
    rows: usize,
    columns: usize,
    depth: usize,
    /// The types of A, B, C and D.
    types: [Type; 4],
    saturate: bool,
}

impl Mma {
    /// `shape` is spelled as in `m16n8k16`, and `types` are those of A, B, C and D.
    pub(crate) fn new(shape: &str, types: [Type; 4], saturate: bool) -> Option<Self> {
        let (rows, depth) = shape.strip_prefix('m')?.split_once("n8k")?;
        Self::with_extents(
            [rows.parse().ok()?, COLUMNS, depth.parse().ok()?],
            types,
            saturate,
        )
    }

    pub(crate) fn with_extents(
        [rows, columns, depth]: [usize; 3],
        types: [Type; 4],
        saturate: bool,
    ) -> Option<Self> {
        let mma = Self {
            rows,
            columns,
            depth,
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
        let is_known = matches!(rows, 8 | 16)
            && (COLUMNS..=256).contains(&columns)
            && columns.is_multiple_of(COLUMNS)
            && a.bits == b.bits
            && a.is_integer() == b.is_integer();
        (is_known && are_scalars && fills_registers && accumulates(c) && accumulates(d))
            .then_some(mma)
    }

    /// How many registers each lane holds of A, B, C and D.
    pub(crate) fn registers(&self) -> [usize; 4] {
        let elements = [
            self.rows * self.depth,
            self.depth * self.columns,
            self.rows * self.columns,
            self.rows * self.columns,
        ];
        std::array::from_fn(|matrix| {
            elements[matrix] / WARP_SIZE / per_register(self.types[matrix])
        })
    }

    /// M, N and K.
    pub(crate) fn extents(&self) -> [usize; 3] {
        [self.rows, self.columns, self.depth]
    }

    /// A, row by row. `register(lane, index)` gives any lane's registers of it.
    pub(crate) fn left(&self, register: impl Fn(usize, usize) -> u64) -> Vec<f64> {
        self.gather(self.types[0], self.rows, register)
    }

    /// B, column by column.
    pub(crate) fn right(&self, register: impl Fn(usize, usize) -> u64) -> Vec<f64> {
        self.gather(self.types[1], self.columns, register)
    }

    /// Each quad of lanes holds one of every eight lines, and its lanes take turns along the line.
    fn gather(
        &self,
        element: Type,
        lines: usize,
        register: impl Fn(usize, usize) -> u64,
    ) -> Vec<f64> {
        let (packing, groups) = (per_register(element), lines / 8);
        let mut values = Vec::with_capacity(lines * self.depth);
        for line in 0..lines {
            for turn in 0..self.depth / packing {
                let bits = register(
                    line % 8 * QUAD + turn % QUAD,
                    turn / QUAD * groups + line / 8,
                );
                for within in 0..packing {
                    values.push(number(element, element.lane(bits, within)));
                }
            }
        }
        values
    }

    /// One lane's registers of D. `addend(index)` gives its registers of C.
    ///
    /// Floats are summed as doubles and rounded once; the hardware's order and precision are unspecified.
    pub(crate) fn multiply(
        &self,
        left: &[f64],
        right: &[f64],
        lane: usize,
        addend: impl Fn(usize) -> u64,
    ) -> Values {
        let [factor, _, c_type, d_type] = self.types;
        let (c_packing, d_packing) = (per_register(c_type), per_register(d_type));
        let mut result: Values = smallvec![0; self.rows * self.columns / WARP_SIZE / d_packing];
        let mut element = 0;
        for first_column in (0..self.columns).step_by(COLUMNS) {
            for row in (lane / QUAD..self.rows).step_by(8) {
                for column in [0, 1].map(|within| first_column + lane % QUAD * 2 + within) {
                    let start = number(
                        c_type,
                        c_type.lane(addend(element / c_packing), element % c_packing),
                    );
                    let (a, b) = (
                        &left[row * self.depth..][..self.depth],
                        &right[column * self.depth..][..self.depth],
                    );
                    let sum = dot_product(start, a, b, factor.bits == 64);
                    result[element / d_packing] |= round_sum(d_type, self.saturate, sum)
                        << (element % d_packing * usize::from(d_type.bits));
                    element += 1;
                }
            }
        }
        result
    }
}

pub(super) fn per_register(element: Type) -> usize {
    (32 / usize::from(element.bits)).max(1)
}

#[inline]
pub(super) fn number(element: Type, bits: u64) -> f64 {
    match element.kind {
        Kind::Float(format) => format.to_f64(bits),
        Kind::Minifloat(format) => format.decode(bits),
        Kind::Tf32 => Format::F32.to_f64(bits & !0x1fff),
        _ => element.number(bits) as f64,
    }
}

#[inline]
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
