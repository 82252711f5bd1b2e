//! An instruction with physical operands.

use bitflags::bitflags;
use strum::{EnumString, FromRepr, IntoStaticStr};

use crate::{
    Counters, Feature, Flags, Kind, MatrixElement, MatrixShape, Opcode, Operand, Space, Subtarget,
    Unit,
};

/// The choice between the two encodings of a VOP1, VOP2 or VOPC opcode. Other formats ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The short one if the operands fit it, and else the long one.
    #[default]
    Shortest,
    /// `_e32`: the second source is a VGPR, lane masks are VCC, and there are no modifiers.
    Short,
    /// `_e64`.
    Long,
}

bitflags! {
    /// Modifiers that are on or off.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Switches: u8 {
        const CLAMP = 1;
        /// `sc0` on CDNA3's vector memory. An atomic gets this bit from having a result, whatever is set here.
        const GLC = 1 << 1;
        /// `nt` on CDNA3.
        const SLC = 1 << 2;
        /// RDNA only.
        const DLC = 1 << 3;
        /// Since CDNA3 and RDNA4.
        const SC1 = 1 << 4;
        /// A buffer's vector address holds an offset.
        const OFFEN = 1 << 5;
        /// A buffer's vector address holds an index, before any offset.
        const IDXEN = 1 << 6;
        /// On RDNA4, the scope of a shader engine, which holds a workgroup.
        const ENGINE_SCOPE = 1 << 7;
    }
}

impl Switches {
    pub const SC0: Self = Self::GLC;
    pub const NT: Self = Self::SLC;
    pub const DEVICE_SCOPE: Self = Self::SC1;
    pub const SYSTEM_SCOPE: Self = Self::ENGINE_SCOPE.union(Self::DEVICE_SCOPE);
    /// RDNA4 reads these as one number, from the lowest bit up.
    pub const TEMPORAL_HINT: Self = Self::GLC.union(Self::SLC).union(Self::DLC);
    /// The temporal hint of a load or store that is not repeated soon.
    pub const NON_TEMPORAL: Self = Self::GLC;
}

/// In each mask, bit `i` belongs to source `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// `neg_lo` for a packed instruction.
    pub neg: u8,
    pub abs: u8,
    pub neg_hi: u8,
    /// Reads the high half of a source; [`Self::RESULT_HIGH`] writes the high half of a 16-bit result.
    /// For `v_permlane16_b32` and `v_permlanex16_b32`, bit 0 is fetch-inactive and bit 1 bound control.
    pub op_sel: u8,
    /// The half that the high operation of a packed instruction reads. [`Inst::new`] sets the usual value.
    pub op_sel_hi: u8,
    /// Multiplies the result by 2, 4 or 0.5 if it is 1, 2 or 3.
    pub omod: u8,
    pub switches: Switches,
}

impl Modifiers {
    pub const RESULT_HIGH: u8 = 1 << 3;
}

/// Reads the first source from another lane of the same row of 16. The fields are those of `llvm.amdgcn.update.dpp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp {
    pub control: u16,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A lane with no valid source reads zero instead of being left unwritten.
    pub bound_control: bool,
    /// RDNA only.
    pub fetch_inactive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromRepr, IntoStaticStr, EnumString)]
#[repr(u8)]
pub enum SdwaSelect {
    #[strum(serialize = "BYTE_0")]
    Byte0,
    #[strum(serialize = "BYTE_1")]
    Byte1,
    #[strum(serialize = "BYTE_2")]
    Byte2,
    #[strum(serialize = "BYTE_3")]
    Byte3,
    #[strum(serialize = "WORD_0")]
    Word0,
    #[strum(serialize = "WORD_1")]
    Word1,
    #[default]
    #[strum(serialize = "DWORD")]
    Dword,
}

/// What becomes of the result's bits outside the selected part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromRepr, IntoStaticStr, EnumString)]
#[repr(u8)]
pub enum SdwaUnused {
    #[default]
    #[strum(serialize = "UNUSED_PAD")]
    Zero,
    #[strum(serialize = "UNUSED_SEXT")]
    SignExtend,
    #[strum(serialize = "UNUSED_PRESERVE")]
    Preserve,
}

/// Reads and writes bytes or halves of registers. Not after RDNA2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sdwa {
    pub result: SdwaSelect,
    pub unused: SdwaUnused,
    pub sources: [SdwaSelect; 2],
    pub sign_extend: [bool; 2],
}

/// The controls that only some vector instructions carry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    #[default]
    None,
    Dpp(Dpp),
    /// Three bits for each of eight lanes say which of them it reads. RDNA only.
    Dpp8 {
        selects: u32,
        fetch_inactive: bool,
    },
    Sdwa(Sdwa),
    /// The broadcast controls of an MFMA instruction, if any is not zero.
    Broadcast {
        cbsz: u8,
        abid: u8,
        blgp: u8,
    },
    /// The data format of an MTBUF instruction, in the family's own numbering.
    BufferFormat(u8),
}

/// One instruction. Its operands lie as in the opcode's [`crate::Row`], tied sources and VCC included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub opcode: Opcode,
    pub encoding: Encoding,
    pub defs: [Operand; 2],
    pub sources: [Operand; 5],
    /// A memory offset, a branch distance, or the 16-bit operand of a scalar instruction (signed or not).
    pub immediate: i32,
    pub modifiers: Modifiers,
    pub extension: Extension,
}

fn padded<const N: usize>(operands: &[Operand]) -> [Operand; N] {
    std::array::from_fn(|index| operands.get(index).copied().unwrap_or_default())
}

impl Inst {
    /// An instruction without modifiers. Missing operands are [`Operand::None`], but a missing tied source is the
    /// first result.
    pub fn new(opcode: Opcode, defs: &[Operand], sources: &[Operand]) -> Self {
        let row = opcode.row();
        let mut inst = Self {
            opcode,
            encoding: Encoding::Shortest,
            defs: padded(defs),
            sources: padded(sources),
            immediate: 0,
            modifiers: Modifiers {
                op_sel_hi: opcode.usual_op_sel_hi(),
                ..Modifiers::default()
            },
            extension: Extension::None,
        };
        if let Some(tied) = row
            .tied_source()
            .filter(|&tied| inst.sources[tied] == Operand::None)
        {
            inst.sources[tied] = inst.defs[0];
        }
        inst
    }

    #[must_use]
    pub const fn with_immediate(self, immediate: i32) -> Self {
        Self { immediate, ..self }
    }

    #[must_use]
    pub const fn with_switches(mut self, switches: Switches) -> Self {
        self.modifiers.switches = self.modifiers.switches.union(switches);
        self
    }

    pub const fn has_switch(&self, switch: Switches) -> bool {
        self.modifiers.switches.intersects(switch)
    }

    pub const fn def_dwords(&self, index: usize, subtarget: Subtarget) -> u32 {
        self.opcode.row().defs[index].dwords(subtarget)
    }

    /// A global address is one VGPR beside a scalar base, and a buffer address two with both an index and an offset.
    pub fn source_dwords(&self, index: usize, subtarget: Subtarget) -> u32 {
        let row = self.opcode.row();
        if index == 0 && row.unit == Unit::VectorMemory {
            match self.opcode.space() {
                Some(Space::Global) if self.sources[1] != Operand::None => return 1,
                Some(Space::Buffer)
                    if self
                        .modifiers
                        .switches
                        .contains(Switches::OFFEN | Switches::IDXEN) =>
                {
                    return 2;
                }
                _ => {}
            }
        }
        if index < 2
            && row.has(Flags::CHOSEN_FACTORS)
            && let Some(shape) = self.matrix_shape()
        {
            // A lane holds 32 elements.
            return shape.factors[index].bits();
        }
        row.sources[index].dwords(subtarget)
    }

    /// The row's shape, with the elements that the instruction chooses.
    pub fn matrix_shape(&self) -> Option<MatrixShape> {
        let Kind::Matrix(shape) = self.opcode.row().kind else {
            return None;
        };
        Some(match self.extension {
            Extension::Broadcast { cbsz, blgp, .. }
                if self.opcode.row().has(Flags::CHOSEN_FACTORS) =>
            {
                shape.choosing([cbsz, blgp])?
            }
            _ => shape,
        })
    }

    /// The literal that follows the instruction, as its last dword.
    pub fn literal(&self) -> Option<u32> {
        self.sources.iter().find_map(|source| {
            if let Operand::Literal(bits) = source {
                Some(*bits)
            } else {
                None
            }
        })
    }

    /// The same instruction with the first two sources exchanged, if there is one.
    pub fn commuted(&self, subtarget: Subtarget) -> Option<Self> {
        let opcode = self
            .opcode
            .commuted()
            .filter(|opcode| opcode.exists_on(subtarget))?;
        let mut inst = Self { opcode, ..*self };
        inst.sources.swap(0, 1);
        let Modifiers {
            neg,
            abs,
            neg_hi,
            op_sel,
            op_sel_hi,
            ..
        } = &mut inst.modifiers;
        for mask in [neg, abs, neg_hi, op_sel, op_sel_hi] {
            *mask = *mask & !3 | (*mask & 1) << 1 | *mask >> 1 & 1;
        }
        (self.extension == Extension::None).then_some(inst)
    }

    /// Whether a VOP1, VOP2 or VOPC opcode takes its long encoding.
    pub fn is_long(&self, subtarget: Subtarget) -> bool {
        self.opcode
            .form(subtarget)
            .is_some_and(|form| form.format.has_two_encodings())
            && match self.encoding {
                Encoding::Short => false,
                Encoding::Long => true,
                Encoding::Shortest => !self.fits_short(subtarget),
            }
    }

    /// The counters that the instruction raises.
    pub fn counters(&self, subtarget: Subtarget) -> Counters {
        let row = self.opcode.row();
        let scalar = if subtarget.has(Feature::SPLIT_COUNTERS) {
            Counters::KM
        } else {
            Counters::LGKM
        };
        match row.unit {
            Unit::ScalarMemory => scalar,
            Unit::Lds => Counters::LGKM,
            // LLVM does not rely on these to count, and a wait that leaves them out is right either way.
            _ if matches!(
                self.opcode,
                Opcode::BufferInv
                    | Opcode::BufferInvl2
                    | Opcode::BufferWbinvl1
                    | Opcode::BufferWbinvl1Vol
            ) =>
            {
                Counters::empty()
            }
            _ if self.opcode == Opcode::GlobalInv => Counters::VM,
            _ if matches!(self.opcode, Opcode::GlobalWb | Opcode::GlobalWbinv) => Counters::VS,
            Unit::VectorMemory => {
                let only_writes = row.has(Flags::WRITES_MEMORY)
                    && self.defs[0] == Operand::None
                    && !matches!(row.kind, Kind::LoadToLds(_));
                let counter = if !subtarget.has(Feature::STORE_COUNTER) {
                    Counters::VM
                } else if only_writes {
                    Counters::VS
                } else if row.has(Flags::SIDE_EFFECTS) {
                    Counters::empty()
                } else {
                    Counters::VM
                };
                if self.opcode.space() == Some(Space::Flat) {
                    counter | Counters::LGKM
                } else {
                    counter
                }
            }
            _ => match self.opcode {
                Opcode::SSendmsg | Opcode::SSendmsgRtnB32 | Opcode::SSendmsgRtnB64 => scalar,
                _ => Counters::empty(),
            },
        }
    }
}

impl MatrixShape {
    /// With the passes that it takes on this processor.
    #[must_use]
    pub fn on(self, subtarget: Subtarget) -> Self {
        if subtarget.has(Feature::ONE_MATRIX_PIPE) && self.factors[0] != MatrixElement::F64 {
            Self {
                passes: self.size / 2,
                ..self
            }
        } else {
            self
        }
    }
    /// With the elements of these numbers, for an opcode with [`Flags::CHOSEN_FACTORS`].
    pub fn choosing(self, numbers: [u8; 2]) -> Option<Self> {
        let [first, second] =
            numbers.map(|number| MatrixElement::CHOICES.get(usize::from(number)).copied());
        let factors = [first?, second?];
        let is_narrow = factors.iter().all(|factor| factor.bits() < 8);
        Some(Self {
            factors,
            passes: self.passes >> u8::from(is_narrow),
            ..self
        })
    }
}

impl Opcode {
    /// Whether it writes its source as well as its result, and reads both.
    pub const fn exchanges(self) -> bool {
        matches!(
            self,
            Self::VSwapB32 | Self::VSwapB16 | Self::VPermlane16SwapB32 | Self::VPermlane32SwapB32
        )
    }
    /// Whether it is an older form of a 16-bit VOP3 instruction, which has no `op_sel` and clears the high half.
    pub const fn is_legacy_half(self) -> bool {
        matches!(
            self,
            Self::VMadLegacyU16
                | Self::VMadLegacyI16
                | Self::VMadLegacyF16
                | Self::VFmaLegacyF16
                | Self::VDivFixupLegacyF16
        )
    }

    /// Whether it converts from an 8-bit floating-point format.
    pub const fn widens_float8(self) -> bool {
        matches!(
            self,
            Self::VCvtF32Fp8 | Self::VCvtF32Bf8 | Self::VCvtPkF32Fp8 | Self::VCvtPkF32Bf8
        )
    }

    /// Whether assembly text can give a 16-bit operand's high half, by the register's name or by `op_sel`.
    pub fn can_spell_high_halves(self, subtarget: Subtarget) -> bool {
        let is_long_only = self
            .form(subtarget)
            .is_some_and(|form| !form.format.has_two_encodings());
        subtarget.has(Feature::HALF_NAMES)
            || is_long_only && self.row().source_count == 3 && self != Self::VCndmaskB16
    }

    /// The `op_sel_hi` with which a packed instruction works on both halves in place.
    pub const fn usual_op_sel_hi(self) -> u8 {
        self.row().usual_op_sel_hi
    }
}
