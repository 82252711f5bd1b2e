//! VOPD: two short vector instructions that RDNA issues as one. Both read their sources before either writes.

use crate::layout::{Field, Layout, field};
use crate::{
    Encoded, Extension, Family, Feature, Inst, InvalidInst, Modifiers, Opcode, Operand, Problem,
    Subtarget,
};

pub(crate) const HEADER_MASK: u32 = 0xfc00_0000;
pub(crate) const HEADER: u32 = 0xc800_0000;
pub(crate) const OPCODE: [Field; 2] = [field(22, 4), field(17, 5)];
pub(crate) const FIRST_SOURCE: [Field; 2] = [field(0, 9), field(32, 9)];
pub(crate) const SECOND_SOURCE: [Field; 2] = [field(9, 8), field(41, 8)];
/// The second result has no lowest bit: it is the opposite of the first result's.
pub(crate) const RESULT: [Field; 2] = [field(56, 8), field(49, 7)];

/// Numbers from 16 up fit only the second slot.
pub(crate) const DUAL_OPCODES: [(Opcode, u8); 16] = [
    (Opcode::VFmacF32, 0),
    (Opcode::VFmaakF32, 1),
    (Opcode::VFmamkF32, 2),
    (Opcode::VMulF32, 3),
    (Opcode::VAddF32, 4),
    (Opcode::VSubF32, 5),
    (Opcode::VSubrevF32, 6),
    (Opcode::VMulDx9ZeroF32, 7),
    (Opcode::VMovB32, 8),
    (Opcode::VCndmaskB32, 9),
    (Opcode::VMaxF32, 10),
    (Opcode::VMinF32, 11),
    (Opcode::VDot2accF32F16, 12),
    (Opcode::VAddNcU32, 16),
    (Opcode::VLshlrevB32, 17),
    (Opcode::VAndB32, 18),
];

fn dual_number(inst: &Inst, subtarget: Subtarget) -> Option<u8> {
    let &(_, number) = DUAL_OPCODES
        .iter()
        .find(|(opcode, _)| *opcode == inst.opcode)?;
    let is_plain = inst.extension == Extension::None && inst.modifiers == Modifiers::default();
    (is_plain && inst.opcode.exists_on(subtarget) && inst.fits_short(subtarget)).then_some(number)
}

/// The opcode numbers of two instructions that can be issued together in this order. RDNA4 lets both read one VGPR
/// through the same port, which LLVM 22 does not assemble, so that counts only if `may_share`.
fn pair_numbers(x: &Inst, y: &Inst, may_share: bool, subtarget: Subtarget) -> Option<[u8; 2]> {
    let is_rdna4 = match subtarget.family() {
        Family::Gfx12 => true,
        Family::Gfx11 | Family::Gfx942 | Family::Gfx950 | Family::Gfx90a | Family::Gfx10 => false,
    };
    // RDNA4 reads the second of two moves through the port of third sources.
    let has_own_port = is_rdna4 && x.opcode == Opcode::VMovB32 && y.opcode == Opcode::VMovB32;
    let in_different_banks = |left, right, banks: u8| match (left, right) {
        (Operand::Vgpr(left), Operand::Vgpr(right)) => {
            left % banks != right % banks || left == right && banks == 4 && is_rdna4 && may_share
        }
        _ => true,
    };
    // Most pairs fail here, and it is the cheapest test.
    let banks_fit = in_different_banks(x.defs[0], y.defs[0], 2)
        && (in_different_banks(x.sources[0], y.sources[0], 4) || has_own_port)
        && in_different_banks(x.sources[1], y.sources[1], 4)
        && in_different_banks(x.sources[2], y.sources[2], 2);
    if !banks_fit {
        return None;
    }
    let numbers = [
        dual_number(x, subtarget).filter(|&number| number < 16)?,
        dual_number(y, subtarget)?,
    ];
    let mut scalars = smallvec::SmallVec::<[Operand; 8]>::new();
    for source in x.sources.into_iter().chain(y.sources) {
        if matches!(
            source,
            Operand::Sgpr(_) | Operand::Special(_) | Operand::Literal(_)
        ) && !scalars.contains(&source)
        {
            scalars.push(source);
        }
    }
    let fits = subtarget.has(Feature::DUAL_ISSUE)
        && x.literal()
            .zip(y.literal())
            .is_none_or(|(left, right)| left == right)
        && scalars.len() <= 2;
    fits.then_some(numbers)
}

/// Whether the opcodes, register banks and scalar sources allow [`encode_dual`]. Dependences are not looked at.
pub fn can_pair(x: &Inst, y: &Inst, subtarget: Subtarget) -> bool {
    pair_numbers(x, y, false, subtarget).is_some()
}

/// Validates and encodes a pair.
pub fn encode_dual(x: &Inst, y: &Inst, subtarget: Subtarget) -> Result<Encoded, InvalidInst> {
    let numbers = pair_numbers(x, y, true, subtarget)
        .ok_or_else(|| InvalidInst::new(x.opcode, subtarget, Problem::Pairing))?;
    let layout = Layout::of(subtarget);
    let mut bits = u64::from(HEADER);
    for (slot, inst) in [x, y].into_iter().enumerate() {
        inst.validate(subtarget)?;
        bits |= OPCODE[slot].put(numbers[slot])
            | FIRST_SOURCE[slot].put(layout.code(inst.sources[0]))
            | SECOND_SOURCE[slot]
                .put(layout.code(inst.sources[inst.opcode.row().second_short_source()]))
            | RESULT[slot].put((layout.code(inst.defs[0]) & 0xff) >> slot);
    }
    let mut encoded = Encoded::wide(bits);
    if let Some(literal) = x.literal().or(y.literal()) {
        encoded.push(literal);
    }
    Ok(encoded)
}
