//! Where each field lies in an instruction's first 64 bits, for the encoder and the decoder alike.

use crate::{Accepts, Family, Feature, Row};
use crate::{
    AtomicOp, Format, InlineFloat, Kind, Opcode, Operand, OperandSpec, Special, Subtarget, Switches,
};

#[derive(Clone, Copy)]
pub(crate) struct Field {
    shift: u8,
    width: u8,
}

pub(crate) const fn field(shift: u8, width: u8) -> Field {
    Field { shift, width }
}

/// A field that the family lacks: it reads as zero and holds nothing.
const MISSING: Field = field(0, 0);

impl Field {
    pub(crate) fn put(self, value: impl Into<i64>) -> u64 {
        (value.into() as u64 & ((1 << self.width) - 1)) << self.shift
    }

    pub(crate) const fn get(self, bits: u64) -> u32 {
        (bits >> self.shift & ((1 << self.width) - 1)) as u32
    }

    pub(crate) const fn byte(self, bits: u64) -> u8 {
        self.get(bits) as u8
    }

    pub(crate) const fn is_set(self, bits: u64) -> bool {
        self.get(bits) != 0
    }

    pub(crate) const fn signed(self, bits: u64) -> i32 {
        (self.get(bits) << (32 - self.width)) as i32 >> (32 - self.width)
    }
}

/// The bits that identify a format, and the field of its opcodes.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub(crate) mask: u32,
    pub(crate) bits: u32,
    pub(crate) opcode: Field,
}

const fn header(mask: u32, bits: u32, opcode: Field) -> Header {
    Header { mask, bits, opcode }
}

/// Three formats that two bits at `shift` tell apart.
const fn segments(bits: u32, shift: u32, opcode: Field) -> [Header; 3] {
    let mask = 0xfc00_0000 | 3 << shift;
    [
        header(mask, bits, opcode),
        header(mask, bits | 1 << shift, opcode),
        header(mask, bits | 2 << shift, opcode),
    ]
}

/// The bit of each switch that a format has.
pub(crate) type SwitchBits = &'static [(Switches, u8)];

/// The fields that differ between families.
pub(crate) struct Layout {
    smem: Header,
    vop3: Header,
    vop3p: Header,
    ds: Header,
    mubuf: Header,
    mtbuf: Header,
    /// FLAT, SCRATCH and GLOBAL.
    segments: [Header; 3],
    pub(crate) smem_offset: Field,
    /// Where the VOP1 opcodes start among the VOP3 ones.
    pub(crate) long_vop1: u16,
    m0: u8,
    null: u8,
    smem_switches: SwitchBits,
    flat_switches: SwitchBits,
    mubuf_switches: SwitchBits,
    mtbuf_switches: SwitchBits,
    pub(crate) ds_agpr: Field,
    pub(crate) memory_agpr: Field,
    /// Where it is missing, a scratch access has a vector address unless it has a scalar one.
    pub(crate) scratch_has_vaddr: Field,
    pub(crate) flat_offset: Field,
    /// The fourth bit of an MTBUF opcode, if it lies apart.
    pub(crate) mtbuf_high_opcode: Field,
    /// The scalar address of a FLAT instruction, and of another that has none.
    pub(crate) no_saddr: [u8; 2],
    pub(crate) gds: Field,
    /// A buffer load with a status result, which the table does not describe.
    pub(crate) mubuf_unsupported: Field,
    /// The `lds` bits of MUBUF and of GLOBAL.
    to_lds: [Field; 2],
    /// An LDS compare-and-swap takes the expected value before the new one.
    compares_first: bool,
    /// Two bits of a scalar load say which of its offsets are there.
    pub(crate) flags_scalar_offsets: bool,
}

const GFX11_BUFFER_SWITCHES: SwitchBits = &[
    (Switches::IDXEN, 55),
    (Switches::OFFEN, 54),
    (Switches::GLC, 14),
    (Switches::SLC, 12),
    (Switches::DLC, 13),
];

const GFX11: Layout = Layout {
    smem: header(0xfc00_0000, 0xf400_0000, field(18, 8)),
    vop3: header(0xfc00_0000, 0xd400_0000, field(16, 10)),
    vop3p: header(0xff00_0000, 0xcc00_0000, field(16, 7)),
    ds: header(0xfc00_0000, 0xd800_0000, field(18, 8)),
    mubuf: header(0xfc00_0000, 0xe000_0000, field(18, 8)),
    mtbuf: header(0xfc00_0000, 0xe800_0000, field(15, 4)),
    segments: segments(0xdc00_0000, 16, field(18, 7)),
    smem_offset: field(32, 21),
    long_vop1: 0x180,
    m0: 125,
    null: 124,
    smem_switches: &[(Switches::GLC, 14), (Switches::DLC, 13)],
    flat_switches: &[
        (Switches::GLC, 14),
        (Switches::SLC, 15),
        (Switches::DLC, 13),
    ],
    mubuf_switches: GFX11_BUFFER_SWITCHES,
    mtbuf_switches: GFX11_BUFFER_SWITCHES,
    ds_agpr: MISSING,
    memory_agpr: MISSING,
    scratch_has_vaddr: field(55, 1),
    no_saddr: [124, 124],
    gds: field(17, 1),
    mubuf_unsupported: field(53, 1),
    to_lds: [MISSING; 2],
    flat_offset: field(0, 13),
    mtbuf_high_opcode: MISSING,
    compares_first: false,
    flags_scalar_offsets: false,
};

const GFX12_BUFFER_SWITCHES: SwitchBits = &[
    (Switches::IDXEN, 63),
    (Switches::OFFEN, 62),
    (Switches::ENGINE_SCOPE, 50),
    (Switches::DEVICE_SCOPE, 51),
    (Switches::GLC, 52),
    (Switches::SLC, 53),
    (Switches::DLC, 54),
];

const GFX12: Layout = Layout {
    smem: header(0xfc00_0000, 0xf400_0000, field(13, 6)),
    mubuf: header(0xfc20_0000, 0xc400_0000, field(14, 7)),
    mtbuf: header(0xfc20_0000, 0xc420_0000, field(14, 7)),
    segments: segments(0xec00_0000, 24, field(14, 8)),
    smem_offset: field(32, 24),
    smem_switches: &[
        (Switches::ENGINE_SCOPE, 21),
        (Switches::DEVICE_SCOPE, 22),
        (Switches::GLC, 23),
        (Switches::SLC, 24),
    ],
    flat_switches: GFX12_BUFFER_SWITCHES.split_at(2).1,
    mubuf_switches: GFX12_BUFFER_SWITCHES,
    mtbuf_switches: GFX12_BUFFER_SWITCHES,
    scratch_has_vaddr: field(49, 1),
    mubuf_unsupported: field(22, 1),
    ..GFX11
};

const GFX942: Layout = Layout {
    smem: header(0xfc00_0000, 0xc000_0000, field(18, 8)),
    vop3: header(0xfc00_0000, 0xd000_0000, field(16, 10)),
    vop3p: header(0xff80_0000, 0xd380_0000, field(16, 7)),
    ds: header(0xfc00_0000, 0xd800_0000, field(17, 8)),
    mubuf: header(0xfc00_0000, 0xe000_0000, field(18, 7)),
    mtbuf: GFX11.mtbuf,
    segments: segments(0xdc00_0000, 14, field(18, 7)),
    smem_offset: field(32, 21),
    long_vop1: 0x140,
    m0: 124,
    null: 125,
    smem_switches: &[(Switches::GLC, 16)],
    flat_switches: &[(Switches::SC0, 16), (Switches::NT, 17), (Switches::SC1, 25)],
    mubuf_switches: &[
        (Switches::IDXEN, 13),
        (Switches::OFFEN, 12),
        (Switches::SC0, 14),
        (Switches::NT, 17),
        (Switches::SC1, 15),
    ],
    mtbuf_switches: &[
        (Switches::IDXEN, 13),
        (Switches::OFFEN, 12),
        (Switches::SC0, 14),
        (Switches::NT, 54),
        (Switches::SC1, 53),
    ],
    ds_agpr: field(25, 1),
    memory_agpr: field(55, 1),
    scratch_has_vaddr: field(13, 1),
    no_saddr: [0, 127],
    gds: field(16, 1),
    mubuf_unsupported: MISSING,
    to_lds: [field(16, 1), MISSING],
    flat_offset: field(0, 13),
    mtbuf_high_opcode: MISSING,
    compares_first: true,
    flags_scalar_offsets: true,
};

/// The bit that CDNA3 calls `sc1` stays clear.
const GFX90A: Layout = Layout {
    flat_switches: GFX942.flat_switches.split_at(2).0,
    mubuf_switches: GFX942.mubuf_switches.split_at(4).0,
    mtbuf_switches: GFX942.mtbuf_switches.split_at(4).0,
    scratch_has_vaddr: MISSING,
    to_lds: [field(16, 1), field(13, 1)],
    ..GFX942
};

const GFX10_BUFFER_SWITCHES: SwitchBits = &[
    (Switches::IDXEN, 13),
    (Switches::OFFEN, 12),
    (Switches::GLC, 14),
    (Switches::SLC, 54),
    (Switches::DLC, 15),
];

const GFX10: Layout = Layout {
    mtbuf: header(0xfc00_0000, 0xe800_0000, field(16, 3)),
    mtbuf_high_opcode: field(53, 1),
    segments: GFX942.segments,
    flat_offset: field(0, 12),
    m0: 124,
    null: 125,
    smem_switches: &[(Switches::GLC, 16), (Switches::DLC, 14)],
    flat_switches: &[
        (Switches::GLC, 16),
        (Switches::SLC, 17),
        (Switches::DLC, 12),
    ],
    mubuf_switches: GFX10_BUFFER_SWITCHES,
    mtbuf_switches: GFX10_BUFFER_SWITCHES,
    scratch_has_vaddr: MISSING,
    no_saddr: [125, 125],
    mubuf_unsupported: field(55, 1),
    to_lds: GFX90A.to_lds,
    compares_first: true,
    ..GFX11
};

pub(crate) const LONG_VOP2: u16 = 0x100;

/// The VOP3P opcode of the dwords that precede a scaled MFMA.
pub(crate) const SCALE_PREFIX: u16 = 44;
/// What the table adds to the number of a load whose `lds` bit is set.
pub(crate) const TO_LDS: u16 = 256;
pub(crate) const DPP8_CODE: u32 = 233;
pub(crate) const DPP8_FETCH_INACTIVE_CODE: u32 = 234;
pub(crate) const SDWA_CODE: u32 = 249;
pub(crate) const DPP_CODE: u32 = 250;
pub(crate) const LITERAL_CODE: u32 = 255;
pub(crate) const VGPR_CODE: u32 = 256;
/// Marks the high half of a VGPR in a short encoding.
pub(crate) const HIGH_HALF: u32 = 128;

impl Layout {
    pub(crate) const fn of(subtarget: Subtarget) -> &'static Self {
        match subtarget.family() {
            Family::Gfx11 => &GFX11,
            Family::Gfx12 => &GFX12,
            Family::Gfx942 | Family::Gfx950 => &GFX942,
            Family::Gfx90a => &GFX90A,
            Family::Gfx10 => &GFX10,
        }
    }

    /// A bit of an opcode's number that lies outside its field, and that bit's value.
    pub(crate) const fn stray_opcode_bit(&self, format: Format) -> (Field, u16) {
        match format {
            Format::Mubuf => (self.to_lds[0], TO_LDS),
            Format::Global => (self.to_lds[1], TO_LDS),
            Format::Mtbuf => (self.mtbuf_high_opcode, 8),
            _ => (MISSING, 0),
        }
    }

    pub(crate) const fn header(&self, format: Format) -> Header {
        match format {
            Format::Sop1 => header(0xff80_0000, 0xbe80_0000, field(8, 8)),
            Format::Sop2 => header(0xc000_0000, 0x8000_0000, field(23, 7)),
            Format::Sopk => header(0xf000_0000, 0xb000_0000, field(23, 5)),
            Format::Sopc => header(0xff80_0000, 0xbf00_0000, field(16, 7)),
            Format::Sopp => header(0xff80_0000, 0xbf80_0000, field(16, 7)),
            Format::Vop1 => header(0xfe00_0000, 0x7e00_0000, field(9, 8)),
            Format::Vop2 => header(0x8000_0000, 0, field(25, 6)),
            Format::Vopc => header(0xfe00_0000, 0x7c00_0000, field(17, 8)),
            Format::Smem => self.smem,
            Format::Vop3 | Format::Vop3b => self.vop3,
            Format::Vop3p | Format::Mfma | Format::ScaledMfma => self.vop3p,
            Format::Ds => self.ds,
            Format::Mubuf => self.mubuf,
            Format::Mtbuf => self.mtbuf,
            Format::Flat => self.segments[0],
            Format::Scratch => self.segments[1],
            Format::Global => self.segments[2],
        }
    }

    pub(crate) const fn switches(&self, format: Format) -> SwitchBits {
        match format {
            Format::Smem => self.smem_switches,
            Format::Flat | Format::Global | Format::Scratch => self.flat_switches,
            Format::Mubuf => self.mubuf_switches,
            Format::Mtbuf => self.mtbuf_switches,
            Format::Vop3 | Format::Vop3b | Format::Vop3p => &[(Switches::CLAMP, 15)],
            _ => &[],
        }
    }

    /// The 9-bit code of an operand. Narrower fields take its low bits.
    pub(crate) const fn code(&self, operand: Operand) -> u32 {
        match operand {
            Operand::None => 0,
            Operand::M0 => self.m0 as u32,
            Operand::NULL => self.null as u32,
            Operand::Sgpr(number) => number as u32,
            Operand::Vgpr(number) | Operand::Agpr(number) => VGPR_CODE + number as u32,
            Operand::Special(special) => special as u32,
            Operand::Int(value @ 0..) => 128 + value as u32,
            Operand::Int(value) => 192 + value.unsigned_abs() as u32,
            Operand::Float(value) => value as u32,
            Operand::Literal(_) => LITERAL_CODE,
        }
    }

    /// The operand with a code. A literal's value is left zero.
    pub(crate) fn operand(&self, code: u32) -> Option<Operand> {
        let low = code as u8;
        Some(match code {
            VGPR_CODE.. => Operand::Vgpr(low),
            _ if low == self.m0 => Operand::M0,
            _ if low == self.null => Operand::NULL,
            0..128 => Operand::Sgpr(low),
            128..=192 => Operand::Int((low - 128) as i8),
            193..=208 => Operand::Int(-((low - 192) as i8)),
            LITERAL_CODE => Operand::Literal(0),
            _ => {
                return InlineFloat::from_repr(low)
                    .map(Operand::Float)
                    .or(Special::from_repr(low).map(Operand::Special));
            }
        })
    }
}

impl OperandSpec {
    /// Whether the operand is the constant in the middle or at the end of `v_fmamk_f32` and its kin.
    pub(crate) fn is_only_literal(self) -> bool {
        self.accepts == Accepts::LITERAL
    }

    /// Whether a VGPR in this place is named as a half.
    pub(crate) fn is_half(self, subtarget: Subtarget) -> bool {
        self.ty.bits() == 16 && subtarget.has(Feature::HALF_REGISTERS)
    }
}

impl Row {
    /// The source that a short encoding's second field holds.
    pub(crate) fn second_short_source(&self) -> usize {
        if self.sources[1].is_only_literal() {
            2
        } else {
            1
        }
    }
}

/// The sources that are a DS instruction's first and second data. CDNA has a compare-and-swap's the other way round.
pub(crate) fn ds_data_order(opcode: Opcode, subtarget: Subtarget) -> [usize; 2] {
    let swapped = matches!(opcode.row().kind, Kind::Atomic(AtomicOp::CompareSwap, _))
        && Layout::of(subtarget).compares_first;
    if swapped { [2, 1] } else { [1, 2] }
}

pub(crate) mod sop {
    use super::{Field, field};
    pub(crate) const SOURCES: [Field; 2] = [field(0, 8), field(8, 8)];
    pub(crate) const RESULT: Field = field(16, 7);
    pub(crate) const IMMEDIATE: Field = field(0, 16);
}

pub(crate) mod smem {
    use super::{Field, field};
    pub(crate) const BASE: Field = field(0, 6);
    pub(crate) const RESULT: Field = field(6, 7);

    pub(crate) const REGISTER_OFFSET: Field = field(57, 7);
    /// On CDNA. With neither set, the offset names the register.
    pub(crate) const HAS_REGISTER_OFFSET: Field = field(14, 1);
    pub(crate) const HAS_OFFSET: Field = field(17, 1);
}

pub(crate) mod short {
    use super::{Field, field};
    pub(crate) const SOURCES: [Field; 2] = [field(0, 9), field(9, 8)];
    pub(crate) const RESULT: Field = field(17, 8);
}

pub(crate) mod long {
    use super::{Field, field};
    pub(crate) const RESULT: Field = field(0, 8);
    pub(crate) const SCALAR_RESULT: Field = field(8, 7);
    /// `neg_hi` in VOP3P.
    pub(crate) const ABS: Field = field(8, 3);
    pub(crate) const OP_SEL: Field = field(11, 4);
    pub(crate) const SOURCES: [Field; 3] = [field(32, 9), field(41, 9), field(50, 9)];
    pub(crate) const OMOD: Field = field(59, 2);
    pub(crate) const NEG: Field = field(61, 3);
    pub(crate) const PACKED_OP_SEL: Field = field(11, 3);
    pub(crate) const OP_SEL_HI: Field = field(59, 2);
    pub(crate) const THIRD_OP_SEL_HI: Field = field(14, 1);
}

pub(crate) mod mfma {
    use super::{Field, field};
    pub(crate) const CBSZ: Field = field(8, 3);
    pub(crate) const ABID: Field = field(11, 4);
    pub(crate) const RESULT_IS_AGPR: Field = field(15, 1);
    pub(crate) const SOURCE_IS_AGPR: [Field; 2] = [field(59, 1), field(60, 1)];
    pub(crate) const BLGP: Field = field(61, 3);
}

/// Fields of the dword that DPP adds.
pub(crate) mod dpp {
    use super::{Field, field};
    pub(crate) const SOURCE: Field = field(0, 8);
    pub(crate) const CONTROL: Field = field(8, 9);
    pub(crate) const FETCH_INACTIVE: Field = field(18, 1);
    pub(crate) const BOUND_CONTROL: Field = field(19, 1);
    pub(crate) const NEG: [Field; 2] = [field(20, 1), field(22, 1)];
    pub(crate) const ABS: [Field; 2] = [field(21, 1), field(23, 1)];
    pub(crate) const BANK_MASK: Field = field(24, 4);
    pub(crate) const ROW_MASK: Field = field(28, 4);
    pub(crate) const SELECTS: Field = field(8, 24);
}

/// Fields of the dword that SDWA adds.
pub(crate) mod sdwa {
    use super::{Field, field};
    pub(crate) const SOURCE: Field = field(0, 8);
    pub(crate) const RESULT_SELECT: Field = field(8, 3);
    pub(crate) const UNUSED: Field = field(11, 2);
    pub(crate) const CLAMP: Field = field(13, 1);
    pub(crate) const OMOD: Field = field(14, 2);
    pub(crate) const SCALAR_RESULT: Field = field(8, 7);
    pub(crate) const HAS_SCALAR_RESULT: Field = field(15, 1);
    pub(crate) const SELECT: [Field; 2] = [field(16, 3), field(24, 3)];
    pub(crate) const SIGN_EXTEND: [Field; 2] = [field(19, 1), field(27, 1)];
    pub(crate) const NEG: [Field; 2] = [field(20, 1), field(28, 1)];
    pub(crate) const ABS: [Field; 2] = [field(21, 1), field(29, 1)];
    pub(crate) const IS_SCALAR: [Field; 2] = [field(23, 1), field(31, 1)];
}

/// DS, FLAT, GLOBAL, SCRATCH, MUBUF and MTBUF.
pub(crate) mod memory {
    use super::{Field, field};
    pub(crate) const DS_OFFSET: Field = field(0, 16);

    pub(crate) const BUFFER_OFFSET: Field = field(0, 12);
    pub(crate) const BUFFER_FORMAT: Field = field(19, 7);
    pub(crate) const ADDRESS: Field = field(32, 8);
    pub(crate) const DATA: [Field; 2] = [field(40, 8), field(48, 8)];
    pub(crate) const SCALAR_ADDRESS: Field = field(48, 7);
    pub(crate) const RESOURCE: Field = field(48, 5);
    pub(crate) const RESULT: Field = field(56, 8);
    pub(crate) const SCALAR_OFFSET: Field = field(56, 8);
}

/// FLAT, GLOBAL, SCRATCH, MUBUF and MTBUF where they take three dwords.
pub(crate) mod long_memory {
    use super::{Field, field};

    /// The scalar address, or a buffer's scalar offset.
    pub(crate) const SCALAR: Field = field(0, 7);
    /// Also the data of a buffer store.
    pub(crate) const RESULT: Field = field(32, 8);
    pub(crate) const DATA: Field = field(55, 8);
    pub(crate) const RESOURCE: Field = field(41, 9);
    pub(crate) const BUFFER_FORMAT: Field = field(55, 7);
    /// What an instruction without a format of its own has there.
    pub(crate) const NO_FORMAT: u8 = 1;
    /// These two lie in the third dword.
    pub(crate) const ADDRESS: Field = field(0, 8);
    pub(crate) const OFFSET: Field = field(8, 24);
}
