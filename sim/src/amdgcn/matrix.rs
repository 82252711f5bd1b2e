//! MFMA and WMMA: where matrix elements lie in a wave's registers, and their product.
//! The IR interpreter uses this too.

use warpwave_amdgpu_isa::{Kind, MatrixElement, MatrixShape, OperandSpec, ValueType};
pub use warpwave_amdgpu_isa::{Opcode, Subtarget};

use crate::Fault;
use crate::float::{Format, Rounding, dot_product};

/// An instruction's controls. All zero is the plain product.
#[derive(Clone, Copy, Debug, Default)]
pub struct Controls {
    /// MFMA: groups of `2^cbsz` blocks share the first factor of their block `abid`.
    pub cbsz: u8,
    pub abid: u8,
    /// MFMA: permutes the second factor's lanes. For doubles, its bits negate the three operands instead.
    pub blgp: u8,
    /// WMMA: whether each integer factor is signed.
    pub signed: [bool; 2],
    /// WMMA: 16-bit addends and results lie in the high halves.
    pub high_half: bool,
    /// WMMA: an integer result saturates.
    pub clamp: bool,
}

/// An operand: for each lane, its dwords.
pub type Fragments = [Vec<u32>];

/// The value of an 8-bit float of CDNA3, which has no infinities and no negative zero.
pub fn fp8_value(byte: u8, fraction_bits: u32) -> f64 {
    if byte == 0x80 {
        return f64::NAN;
    }
    let (exponent, fraction) = (
        i32::from((byte & 0x7f) >> fraction_bits),
        byte & ((1 << fraction_bits) - 1),
    );
    let significand = f64::from(fraction | u8::from(exponent > 0) << fraction_bits);
    let magnitude =
        significand * 2_f64.powi(exponent.max(1) - (64 >> fraction_bits) - fraction_bits as i32);
    if byte & 0x80 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

/// The `index`th field of `bits` bits.
fn field(dwords: &[u32], bits: usize, index: usize) -> u64 {
    let (dword, shift) = (index * bits / 32, index * bits % 32);
    let high = if bits == 64 {
        u64::from(dwords[dword + 1]) << 32
    } else {
        0
    };
    (u64::from(dwords[dword]) | high) >> shift & u64::MAX >> (64 - bits)
}

fn factor(dwords: &[u32], element: MatrixElement, signed: bool, index: usize) -> f64 {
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
        MatrixElement::Fp8 => fp8_value(field(dwords, 8, index) as u8, 3),
        MatrixElement::Bf8 => fp8_value(field(dwords, 8, index) as u8, 2),
        MatrixElement::F16 => float(Format::F16),
        MatrixElement::Bf16 => float(Format::Bf16),
        MatrixElement::Xf32 => Format::F32.to_f64(field(dwords, 32, index) & !0x1fff),
        MatrixElement::F32 => float(Format::F32),
        MatrixElement::F64 => float(Format::F64),
    }
}

struct Layout {
    is_wmma: bool,
    is_double: bool,
    size: usize,
    depth: usize,
    blocks: usize,
}

impl Layout {
    /// The lane and index of element `step` of a factor's row or column `line`.
    /// WMMA wants a copy in each half of the wave, and a result is made from the copy in its own half.
    fn factor_place(
        &self,
        block: usize,
        line: usize,
        step: usize,
        result_lane: usize,
    ) -> (usize, usize) {
        if self.is_wmma {
            return (result_lane / 16 * 16 + line, step);
        }
        let per_lane = self.depth * self.size * self.blocks / 64;
        (
            line + self.size * (block + self.blocks * (step / per_lane)),
            step % per_lane,
        )
    }

    /// The lane and index of an element of the addend or the result.
    fn result_place(&self, block: usize, row: usize, column: usize) -> (usize, usize) {
        let size = self.size;
        match (self.is_wmma, self.is_double, size) {
            (true, ..) => (column + 16 * (row % 2), row / 2),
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
    opcode: Opcode,
    controls: Controls,
    factors: [&Fragments; 2],
    accumulator: &mut Fragments,
) -> Result<(), Fault> {
    let row = opcode.row();
    let (Kind::Matrix(shape), None) = (row.kind, row.tied_source()) else {
        return Err(Fault::unsupported("sparse matrix multiplication"));
    };
    let subtarget = if opcode.exists_on(Subtarget::GFX1100) {
        Subtarget::GFX1100
    } else {
        Subtarget::GFX942
    };
    let operands = [factors[0], factors[1], accumulator];
    let fits = |(lanes, spec): (&&Fragments, &OperandSpec)| {
        lanes.len() == subtarget.wave_size() as usize
            && lanes
                .iter()
                .all(|lane| lane.len() == spec.dwords(subtarget) as usize)
    };
    if !operands.iter().zip(row.sources()).all(fits) {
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
        is_wmma: subtarget.wave_size() == 32,
        is_double: elements[0] == MatrixElement::F64,
        size: size.into(),
        depth: depth.into(),
        blocks: blocks.into(),
    };
    let signed = if layout.is_wmma {
        controls.signed
    } else {
        [true; 2]
    };
    let (negations, blgp) = if layout.is_double {
        (controls.blgp, 0)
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
        let copies = if layout.is_wmma { 2 } else { 1 };
        let decode = |operand: usize, block: usize, blgp: u8| {
            let mut values = Vec::with_capacity(copies * layout.size * layout.depth);
            for (copy, line) in
                (0..copies).flat_map(|copy| (0..layout.size).map(move |line| (copy, line)))
            {
                for step in 0..layout.depth {
                    let (lane, index) = layout.factor_place(block, line, step, copy * 16);
                    let value = factor(
                        &factors[operand][permuted_lane(blgp, lane)],
                        elements[operand],
                        signed[operand],
                        index,
                    );
                    values.push(sign(operand as u8) * value);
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
