//! MFMA and WMMA: where matrix elements lie in a wave's registers, and their product.
//! The IR interpreter uses this too.

use warpwave_amdgpu_isa::{Family, Feature, Flags, Kind, MatrixElement, MatrixShape, ValueType};
pub use warpwave_amdgpu_isa::{Opcode, Subtarget};

use super::minifloat::Minifloat;
use crate::Fault;
use crate::float::{Format, Rounding, dot_product};

/// An instruction's controls. All zero is the plain product.
#[derive(Clone, Copy, Debug, Default)]
pub struct Controls<'a> {
    /// MFMA: groups of `2^cbsz` blocks share the first factor of their block `abid`.
    pub cbsz: u8,
    pub abid: u8,
    /// MFMA: permutes the second factor's lanes. For doubles since CDNA3, its bits negate the three operands instead.
    pub blgp: u8,
    /// WMMA: whether each integer factor is signed.
    pub signed: [bool; 2],
    /// WMMA: 16-bit addends and results lie in the high halves.
    pub high_half: bool,
    /// WMMA: an integer result saturates.
    pub clamp: bool,
    /// A scaled MFMA: for each factor, the exponent that each lane holds for a run of 32 elements.
    pub scales: Option<&'a [[u8; 64]; 2]>,
}

/// An operand: for each lane, its dwords.
pub type Fragments = [Vec<u32>];

/// The `index`th field of `bits` bits.
pub(super) fn field(dwords: &[u32], bits: usize, index: usize) -> u64 {
    let (dword, shift) = (index * bits / 32, index * bits % 32);
    let high = if shift + bits > 32 {
        u64::from(dwords[dword + 1]) << 32
    } else {
        0
    };
    (u64::from(dwords[dword]) | high) >> shift & u64::MAX >> (64 - bits)
}

pub(super) fn factor(
    dwords: &[u32],
    element: MatrixElement,
    signed: bool,
    is_ocp: bool,
    index: usize,
) -> f64 {
    let integer = |bits: usize| {
        let value = field(dwords, bits, index) as i64;
        (if signed {
            value << (64 - bits) >> (64 - bits)
        } else {
            value
        }) as f64
    };
    let float = |format: Format| format.to_f64(field(dwords, format.bits() as usize, index));

    match element {
        MatrixElement::I4 => integer(4),
        MatrixElement::I8 => integer(8),
        MatrixElement::Fp4
        | MatrixElement::Fp6
        | MatrixElement::Bf6
        | MatrixElement::Fp8
        | MatrixElement::Bf8 => {
            let code = field(dwords, element.bits() as usize, index);
            Minifloat::of(element, is_ocp).map_or(f64::NAN, |format| format.value(code))
        }
        MatrixElement::F16 => float(Format::F16),
        MatrixElement::Bf16 => float(Format::Bf16),
        MatrixElement::Xf32 => Format::F32.to_f64(field(dwords, 32, index) & !0x1fff),
        MatrixElement::F32 => float(Format::F32),
        MatrixElement::F64 => float(Format::F64),
    }
}

/// The scale that a biased exponent stands for.
pub(super) fn power_of_two(exponent: u8) -> f64 {
    if exponent == u8::MAX {
        f64::NAN
    } else {
        2_f64.powi(i32::from(exponent) - 127)
    }
}

struct Layout {
    family: Family,
    is_double: bool,
    size: usize,
    depth: usize,
    blocks: usize,
}

impl Layout {
    /// The lane and index of element `step` of a factor's row or column `line`.
    /// RDNA3 wants a copy in each half of the wave, and a result is made from the copy in its own half.
    fn factor_place(
        &self,
        block: usize,
        line: usize,
        step: usize,
        result_lane: usize,
    ) -> (usize, usize) {
        match self.family {
            Family::Gfx11 => return (result_lane / 16 * 16 + line, step),
            Family::Gfx12 => return (line + 16 * (2 * step / self.depth), step % (self.depth / 2)),
            Family::Gfx942 | Family::Gfx950 | Family::Gfx90a | Family::Gfx10 => {}
        }
        let per_lane = self.depth * self.size * self.blocks / 64;
        (
            line + self.size * (block + self.blocks * (step / per_lane)),
            step % per_lane,
        )
    }

    /// The same where a lane's 32 bytes are two runs of 16, one from each half of the line.
    fn split_factor_place(&self, line: usize, step: usize) -> (usize, usize) {
        let half = self.depth / 2;
        (
            line + self.size * (step % half / 16),
            step / half * 16 + step % 16,
        )
    }

    /// The lane and index of an element of the addend or the result.
    fn result_place(&self, block: usize, row: usize, column: usize) -> (usize, usize) {
        let size = self.size;
        match (self.family, self.is_double, size) {
            (Family::Gfx11, ..) => (column + 16 * (row % 2), row / 2),
            (Family::Gfx12, ..) => (column + 16 * (row / 8), row % 8),
            (_, true, 4) => (column + 4 * block + 16 * row, 0),
            (_, true, _) => (column + 16 * (row % 4), row / 4),
            (_, false, 4) => (column + 4 * block, row),
            // Groups of four rows go round the lanes before they go on to further registers.
            _ => {
                let groups_in_wave = 64 / size;
                let group = row / 4 + size / 4 * block;
                (
                    column + size * (group % groups_in_wave),
                    row % 4 + 4 * (group / groups_in_wave),
                )
            }
        }
    }
}

fn permuted_lane(blgp: u8, lane: usize) -> usize {
    match blgp {
        0 => lane,
        1 | 2 => lane % 32 + 32 * usize::from(blgp - 1),
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * usize::from(blgp % 4),
    }
}

/// Adds the product of two factors to `accumulator`. Every lane takes part, whatever EXEC holds.
///
/// Floats and doubles are accumulated by one fused multiply-add after another. Sums of narrower products are rounded
/// once, which hardware need not match in the last bit.
pub fn multiply_add(
    subtarget: Subtarget,
    opcode: Opcode,
    controls: Controls,
    factors: [&Fragments; 2],
    accumulator: &mut Fragments,
) -> Result<(), Fault> {
    let row = opcode.row();
    let (Kind::Matrix(shape), None) = (row.kind, row.tied_source()) else {
        return Err(Fault::unsupported("sparse matrix multiplication"));
    };
    let mut widths = [0, 1, 2].map(|index| row.sources()[index].dwords(subtarget));
    let chooses_factors = row.has(Flags::CHOSEN_FACTORS);
    let (shape, controls) = match shape
        .choosing([controls.cbsz, controls.blgp])
        .filter(|_| chooses_factors)
    {
        Some(chosen) => {
            [widths[0], widths[1]] = chosen.factors.map(MatrixElement::bits);
            (
                chosen,
                Controls {
                    cbsz: 0,
                    blgp: 0,
                    ..controls
                },
            )
        }
        None => (shape, controls),
    };
    let fits = |(lanes, width): (&&Fragments, u32)| {
        lanes.len() == subtarget.wave_size() as usize
            && lanes.iter().all(|lane| lane.len() == width as usize)
    };
    if ![factors[0], factors[1], accumulator]
        .iter()
        .zip(widths)
        .all(fits)
    {
        return Err(Fault::bad_input(format!(
            "the operands do not fit {}",
            opcode.mnemonic(subtarget)
        )));
    }
    let MatrixShape {
        size,
        depth,
        blocks,
        factors: elements,
        ..
    } = shape;
    let layout = Layout {
        family: subtarget.family(),
        is_double: elements[0] == MatrixElement::F64,
        size: size.into(),
        depth: depth.into(),
        blocks: blocks.into(),
    };
    let signed = if subtarget.wave_size() == 32 {
        controls.signed
    } else {
        [true; 2]
    };
    let (negations, blgp) = if layout.is_double {
        let negates = !subtarget.has(Feature::ONE_MATRIX_PIPE);
        (controls.blgp * u8::from(negates), 0)
    } else {
        (0, controls.blgp)
    };
    let sign = |operand: u8| {
        if negations >> operand & 1 == 0 {
            1.0
        } else {
            -1.0
        }
    };
    for block in 0..layout.blocks {
        let shared_block = match controls.cbsz {
            cbsz @ 1..=4 if !layout.is_double => {
                ((block >> cbsz << cbsz) + usize::from(controls.abid) % (1 << cbsz)) % layout.blocks
            }
            _ => block,
        };
        // Each line of each factor is decoded once, or once for each half of the wave that has a copy of it.
        let copies = match layout.family {
            Family::Gfx11 => 2,
            Family::Gfx12 | Family::Gfx942 | Family::Gfx950 | Family::Gfx90a | Family::Gfx10 => 1,
        };
        let decode = |operand: usize, block: usize, blgp: u8| {
            let mut values = Vec::with_capacity(copies * layout.size * layout.depth);
            for (copy, line) in
                (0..copies).flat_map(|copy| (0..layout.size).map(move |line| (copy, line)))
            {
                for step in 0..layout.depth {
                    let (lane, index) = match elements[operand].bits() {
                        8 if chooses_factors => layout.split_factor_place(line, step),
                        _ => layout.factor_place(block, line, step, copy * 16),
                    };
                    let scale = controls.scales.map_or(1.0, |scales| {
                        power_of_two(scales[operand][line + layout.size * (step / 32)])
                    });
                    let value = factor(
                        &factors[operand][permuted_lane(blgp, lane)],
                        elements[operand],
                        signed[operand],
                        subtarget.has(Feature::OCP_FLOAT8),
                        index,
                    );
                    values.push(sign(operand as u8) * scale * value);
                }
            }
            values
        };
        let (left, right) = (decode(0, shared_block, 0), decode(1, block, blgp));
        for (matrix_row, column) in
            (0..layout.size).flat_map(|row| (0..layout.size).map(move |column| (row, column)))
        {
            let (lane, index) = layout.result_place(block, matrix_row, column);
            let start = |line: usize| (lane / 16 % copies * layout.size + line) * layout.depth;
            let products = [
                &left[start(matrix_row)..][..layout.depth],
                &right[start(column)..][..layout.depth],
            ];
            // RDNA4 packs its 16-bit results.
            let (index, controls) = match accumulator[lane].len() {
                4 if row.sources()[2].ty.is_packed() => (
                    index / 2,
                    Controls {
                        high_half: index % 2 == 1,
                        ..controls
                    },
                ),
                _ => (index, controls),
            };
            accumulate(
                &mut accumulator[lane],
                index,
                row.sources()[2].ty,
                elements[0],
                controls,
                sign(2),
                products,
            );
        }
    }
    Ok(())
}

fn accumulate(
    dwords: &mut [u32],
    index: usize,
    ty: ValueType,
    element: MatrixElement,
    controls: Controls,
    addend_sign: f64,
    [left, right]: [&[f64]; 2],
) {
    let sum = |addend: f64| dot_product(addend, left, right, false);
    match ty {
        ValueType::F64 => {
            let addend = addend_sign * f64::from_bits(field(dwords, 64, index));
            let bits = dot_product(addend, left, right, true).to_bits();
            dwords[index * 2..][..2].copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
        }
        ValueType::F32 if element == MatrixElement::F32 => {
            let step =
                |sum, (&left, &right): (&f64, &f64)| (left as f32).mul_add(right as f32, sum);
            dwords[index] = left
                .iter()
                .zip(right)
                .fold(f32::from_bits(dwords[index]), step)
                .to_bits();
        }
        ValueType::F32 => {
            dwords[index] = (sum(f32::from_bits(dwords[index]).into()) as f32).to_bits()
        }
        ValueType::V2F16 | ValueType::V2Bf16 => {
            let format = if ty == ValueType::V2F16 {
                Format::F16
            } else {
                Format::Bf16
            };
            let shift = if controls.high_half { 16 } else { 0 };
            let total = sum(format.to_f64((dwords[index] >> shift).into()));
            dwords[index] = dwords[index] & !(0xffff << shift)
                | (format.round_f64(total, Rounding::NearestEven) as u32) << shift;
        }
        _ => {
            let total = sum((dwords[index] as i32).into());
            dwords[index] = if controls.clamp {
                total as i32 as u32
            } else {
                total as i64 as u32
            };
        }
    }
}
