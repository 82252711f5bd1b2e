//! The rules that an instruction must meet to have an encoding.

use thiserror::Error;

use crate::layout::{HIGH_HALF, Layout};
use crate::syntax::{dpp_control_name, temporal_hint_name};
use crate::{
    Accepts, Caches, Encoding, Extension, Feature, Flags, Form, Format, Inst, Kind, Modifiers,
    Opcode, Operand, OperandSpec, Subtarget, Switches, Unit, ValueType,
};

/// The rule that an instruction breaks. Operands are counted as in its row.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Problem {
    #[error("this processor does not have it")]
    Unavailable,
    #[error("result {0} is of the wrong kind, misaligned or out of range")]
    Result(usize),
    #[error("source {0} is of the wrong kind, misaligned or out of range")]
    Source(usize),
    #[error("source {0} must be the result's register")]
    Untied(usize),
    #[error("it mixes VGPRs and AGPRs")]
    MixedBanks,
    #[error("it has more literals than its encoding holds")]
    Literal,
    #[error("it reads too many scalar values")]
    ConstantBus,
    #[error("its offset or immediate is out of range")]
    Immediate,
    #[error("it does not take one of its modifiers")]
    Modifier,
    #[error("its operands do not fit the encoding")]
    Encoding,
    #[error("it cannot be issued together with its partner")]
    Pairing,
}

/// An instruction that has no encoding.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("invalid {mnemonic} for {processor}: {problem}")]
pub struct InvalidInst {
    pub mnemonic: &'static str,
    pub processor: &'static str,
    pub problem: Problem,
}

impl InvalidInst {
    pub(crate) fn new(opcode: Opcode, subtarget: Subtarget, problem: Problem) -> Self {
        Self {
            mnemonic: opcode.mnemonic(subtarget),
            processor: subtarget.name,
            problem,
        }
    }
}

impl Opcode {
    /// How many different scalar registers and literals a vector instruction may read. Lane masks count, and so do
    /// an implicit VCC or M0.
    pub fn constant_bus_limit(self, subtarget: Subtarget) -> usize {
        match self {
            Self::VLshlrevB64 | Self::VLshrrevB64 | Self::VAshrrevI64 => 1,
            _ => subtarget.constant_bus,
        }
    }
}

fn require(holds: bool, problem: Problem) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(problem) }
}

#[inline(always)]
fn fits(operand: Operand, accepts: Accepts, dwords: u32, subtarget: Subtarget) -> bool {
    let vector_tuple = |first: u8| {
        u32::from(first) + dwords <= 256
            && (dwords == 1 || first.is_multiple_of(2) || !subtarget.has_agprs())
    };
    match operand {
        Operand::None => accepts.contains(Accepts::NONE),
        Operand::Sgpr(first) => {
            let end = u32::from(first) + dwords;
            let exists = match operand {
                Operand::NULL => {
                    return accepts.contains(Accepts::SGPR)
                        && subtarget.has(Feature::NULL_REGISTER);
                }
                Operand::M0 => dwords == 1,
                Operand::VCC | Operand::VCC_HI | Operand::EXEC | Operand::EXEC_HI => dwords <= 2,
                Operand::Sgpr(108..124) => end <= 124,
                Operand::Sgpr(102 | 103) if subtarget.has(Feature::FLAT_SCRATCH_SGPRS) => {
                    end <= 104
                }
                _ => end <= subtarget.sgpr_count(),
            };
            accepts.contains(Accepts::SGPR)
                && exists
                && u32::from(first).is_multiple_of(dwords.next_power_of_two().min(4))
        }
        Operand::Vgpr(first) => accepts.contains(Accepts::VGPR) && vector_tuple(first),
        Operand::Agpr(first) => {
            accepts.contains(Accepts::AGPR) && subtarget.has_agprs() && vector_tuple(first)
        }
        Operand::Special(_) => accepts.contains(Accepts::SGPR | Accepts::INLINE),
        Operand::Int(value) => accepts.contains(Accepts::INLINE) && (-16..=64).contains(&value),
        Operand::Float(_) => accepts.contains(Accepts::INLINE),
        Operand::Literal(_) => accepts.contains(Accepts::LITERAL),
    }
}

impl Inst {
    /// Checks operand kinds, alignment, the constant bus, offsets and modifiers.
    pub fn validate(&self, subtarget: Subtarget) -> Result<(), InvalidInst> {
        self.checked_form(subtarget).map(drop)
    }

    /// The encoded form of a valid instruction.
    pub(crate) fn checked_form(&self, subtarget: Subtarget) -> Result<Form, InvalidInst> {
        let check = || {
            let native = self.opcode.form(subtarget).ok_or(Problem::Unavailable)?;
            let form = self.encoded_form(native, subtarget);
            self.check_operands(form.format, subtarget)?;
            self.check_immediate(form.format, subtarget)?;
            if self.opcode.row().unit.is_vector_alu() {
                self.check_vector_encoding(native.format, form.format, subtarget)?;
                self.check_constant_bus(subtarget)?;
            } else {
                let plain = Modifiers {
                    switches: self.modifiers.switches,
                    ..Modifiers::default()
                };
                let extension_fits = match self.extension {
                    Extension::BufferFormat(data_format) => {
                        form.format == Format::Mtbuf && data_format < 128
                    }
                    other => other == Extension::None && form.format != Format::Mtbuf,
                };
                require(self.modifiers == plain && extension_fits, Problem::Modifier)?;
            }
            let allowed = match self.extension {
                _ if self.modifiers.switches.is_empty() => return Ok(form),
                Extension::Sdwa(_) if form.format != Format::Vopc => Switches::CLAMP,
                _ => Layout::of(subtarget)
                    .switches(form.format)
                    .iter()
                    .map(|&(switch, _)| switch)
                    .collect(),
            };
            let has_known_hint = !matches!(subtarget.caches, Caches::Hinted)
                || temporal_hint_name(self.opcode, self.encoded_switches(form.format)).is_some();
            let has_idle_bit = matches!(
                (subtarget.caches, self.opcode.row().kind),
                (Caches::Rdna2, Kind::Atomic(..))
            ) && self.has_switch(Switches::DLC);
            require(
                allowed.contains(self.modifiers.switches) && has_known_hint && !has_idle_bit,
                Problem::Modifier,
            )?;
            Ok(form)
        };
        check().map_err(|problem| InvalidInst::new(self.opcode, subtarget, problem))
    }

    fn check_operands(&self, format: Format, subtarget: Subtarget) -> Result<(), Problem> {
        let row = self.opcode.row();
        for (index, (&def, spec)) in self.defs.iter().zip(&row.defs).enumerate() {
            require(
                fits(def, spec.accepts, spec.dwords(subtarget), subtarget),
                Problem::Result(index),
            )?;
        }
        let literal = self.literal();
        for (index, (&source, spec)) in self.sources.iter().zip(&row.sources).enumerate() {
            if matches!(source, Operand::None) && spec.accepts.contains(Accepts::NONE) && !spec.tied
            {
                continue;
            }
            require(
                fits(
                    source,
                    spec.accepts,
                    self.source_dwords(index, subtarget),
                    subtarget,
                ),
                Problem::Source(index),
            )?;
            require(
                !spec.tied || source == self.defs[0] || self.defs[0] == Operand::None,
                Problem::Untied(index),
            )?;
            if let Operand::Literal(bits) = source {
                require(literal == Some(bits), Problem::Literal)?;
                require(
                    spec.ty.bits() > 16 || (-0x8000..=0xffff).contains(&(bits as i32)),
                    Problem::Source(index),
                )?;
            }
        }
        let shares_bank_with_result = match format {
            Format::Mfma | Format::ScaledMfma if row.tied_source().is_none() => &self.sources[2..3],
            Format::Ds
            | Format::Flat
            | Format::Global
            | Format::Scratch
            | Format::Mubuf
            | Format::Mtbuf => &self.sources[1..],
            _ => &[],
        };
        let uses = |bank: fn(&Operand) -> bool| {
            bank(&self.defs[0]) || shares_bank_with_result.iter().any(bank)
        };
        let mixed = uses(|operand| matches!(operand, Operand::Agpr(_)))
            && uses(|operand| matches!(operand, Operand::Vgpr(_)));
        require(!mixed, Problem::MixedBanks)?;
        match format {
            Format::Ds if row.has(Flags::GLOBAL_SYNC) && subtarget.has_agprs() => require(
                !matches!(self.sources[0], Operand::Vgpr(number) if number % 2 == 1),
                Problem::Source(0),
            ),
            Format::Mubuf | Format::Mtbuf => {
                let is_register = matches!(self.sources[2], Operand::Sgpr(_));
                require(
                    is_register || !subtarget.has(Feature::LONG_MEMORY),
                    Problem::Source(2),
                )?;
                let has_address = self.sources[0] != Operand::None;
                require(
                    has_address == self.has_switch(Switches::OFFEN | Switches::IDXEN),
                    Problem::Source(0),
                )
            }
            Format::Scratch
                if subtarget.has(Feature::BUFFER_SCRATCH)
                    && (self.sources[0] == Operand::None) == (self.sources[1] == Operand::None) =>
            {
                Err(Problem::Source(0))
            }
            // These codes mean "no scalar address".
            Format::Global | Format::Scratch => require(
                !matches!(self.sources[1], Operand::NULL | Operand::EXEC_HI),
                Problem::Source(1),
            ),
            Format::Sopk if self.opcode == Opcode::SWaitcntVscnt => {
                require(self.sources[0] == Operand::NULL, Problem::Source(0))
            }
            Format::Vopc | Format::Vop3 if self.has_hidden_exec_result(subtarget) => {
                require(self.defs[0] == Operand::EXEC, Problem::Result(0))
            }
            _ => Ok(()),
        }
    }

    fn check_immediate(&self, format: Format, subtarget: Subtarget) -> Result<(), Problem> {
        let row = self.opcode.row();
        let range = match format {
            _ if row.has(Flags::BRANCHES) => -0x8000..=0x7fff,
            Format::Sopk | Format::Sopp if row.has(Flags::IMMEDIATE) => -0x8000..=0xffff,
            _ if row.has(Flags::IMMEDIATE | Flags::TRUTH_TABLE) => 0..=0xff,
            Format::Smem | Format::Mubuf | Format::Global if row.sources().is_empty() => 0..=0,
            Format::Smem if row.sources[0].dwords == 4 => 0..=*subtarget.offset_range(format).end(),
            _ => subtarget.offset_range(format),
        };
        require(range.contains(&self.immediate), Problem::Immediate)
    }

    /// RDNA's `v_cmpx` writes EXEC alone, and its text has no result.
    pub(crate) fn has_hidden_exec_result(&self, subtarget: Subtarget) -> bool {
        let row = self.opcode.row();
        subtarget.has(Feature::EXEC_ONLY_COMPARES)
            && row.unit == Unit::VectorAlu
            && row.has(Flags::WRITES_EXEC)
    }

    /// The mask of the sources for which `property` holds.
    fn sources_where(&self, property: impl Fn(OperandSpec, Operand) -> bool) -> u8 {
        let sources = self
            .opcode
            .row()
            .sources()
            .iter()
            .zip(self.sources)
            .enumerate();
        sources
            .map(|(index, (&spec, source))| u8::from(property(spec, source)) << index)
            .sum()
    }

    /// The `op_sel` bits that belong to VGPRs named as halves.
    pub(crate) fn half_register_mask(&self, subtarget: Subtarget) -> u8 {
        let row = self.opcode.row();
        if !subtarget.has(Feature::HALF_REGISTERS) || row.has(Flags::MIXED) {
            return 0;
        }
        let is_half = |spec: OperandSpec, operand| {
            spec.is_half(subtarget) && !spec.tied && matches!(operand, Operand::Vgpr(_))
        };
        self.sources_where(is_half)
            | if is_half(row.defs[0], self.defs[0]) {
                Modifiers::RESULT_HIGH
            } else {
                0
            }
    }

    /// Whether the operands and modifiers of a VOP1, VOP2 or VOPC opcode fit its short encoding.
    pub fn fits_short(&self, subtarget: Subtarget) -> bool {
        let row = self.opcode.row();
        let modifiers = self.modifiers;
        let carries_are_vcc = self
            .sources_where(|spec, source| spec.ty == ValueType::LaneMask && source != Operand::VCC)
            == 0
            && matches!(self.defs[1], Operand::None | Operand::VCC);
        if let Extension::Sdwa(_) = self.extension {
            return carries_are_vcc && modifiers.op_sel == 0;
        }
        let signs_fit = if let Extension::Dpp(_) = self.extension {
            3
        } else {
            0
        };
        let halves = self.half_register_mask(subtarget);
        let is_beyond_halves =
            |operand| matches!(operand, Operand::Vgpr(number) if u32::from(number) >= HIGH_HALF);
        // These read half a register, although the table gives them all of it.
        let reads_half = matches!(self.opcode, Opcode::VCvtPkF32Fp8 | Opcode::VCvtPkF32Bf8);
        if reads_half && subtarget.has(Feature::HALF_REGISTERS) && is_beyond_halves(self.sources[0])
        {
            return false;
        }
        let halves_fit = halves == 0 || {
            let result = if is_beyond_halves(self.defs[0]) {
                Modifiers::RESULT_HIGH
            } else {
                0
            };
            (self.sources_where(|_, source| is_beyond_halves(source)) | result) & halves == 0
        };
        carries_are_vcc
            && halves_fit
            && (row.defs[0].ty != ValueType::LaneMask
                || self.defs[0] == Operand::VCC
                || self.has_hidden_exec_result(subtarget))
            && matches!(
                self.sources[row.second_short_source()],
                Operand::None | Operand::Vgpr(_)
            )
            && (modifiers.neg | modifiers.abs) & !signs_fit == 0
            && modifiers.op_sel & !halves == 0
            && modifiers.omod == 0
            && modifiers.switches.is_empty()
    }

    fn check_vector_encoding(
        &self,
        native: Format,
        format: Format,
        subtarget: Subtarget,
    ) -> Result<(), Problem> {
        let row = self.opcode.row();
        if format.has_two_encodings() {
            require(
                self.encoding == Encoding::Shortest || self.fits_short(subtarget),
                Problem::Encoding,
            )?;
        } else {
            let is_only_short = row.has(Flags::ONLY_SHORT)
                || self.opcode == Opcode::VDot4cI32I8 && !subtarget.has_agprs();
            require(!is_only_short, Problem::Encoding)?;
            require(
                self.literal().is_none() || subtarget.has(Feature::LONG_LITERALS),
                Problem::Literal,
            )?;
        }
        if self.modifiers != Modifiers::default() {
            require(
                self.modifiers_apply(native, format, subtarget),
                Problem::Modifier,
            )?;
        }

        let reads_a_vgpr = matches!(self.sources[0], Operand::Vgpr(_)) && self.literal().is_none();
        let takes_dpp =
            reads_a_vgpr && (format.has_two_encodings() || subtarget.has(Feature::LONG_DPP));
        let extension_fits = match self.extension {
            Extension::None => true,
            Extension::Dpp(dpp) => {
                takes_dpp
                    && dpp_control_name(dpp.control, subtarget).is_some()
                    && (subtarget.has(Feature::DPP8) || !dpp.fetch_inactive)
            }
            Extension::Dpp8 { .. } => takes_dpp && subtarget.has(Feature::DPP8),
            Extension::Sdwa(_) => {
                subtarget.has(Feature::SDWA)
                    && format.has_two_encodings()
                    && self.literal().is_none()
            }
            Extension::Broadcast { abid, .. } if row.has(Flags::CHOSEN_FACTORS) => {
                abid == 0 && self.matrix_shape().is_some()
            }
            Extension::Broadcast { .. } => format == Format::Mfma,
            Extension::BufferFormat(_) => false,
        };
        require(extension_fits, Problem::Encoding)
    }

    fn modifiers_apply(&self, native: Format, format: Format, subtarget: Subtarget) -> bool {
        let row = self.opcode.row();
        let Modifiers {
            neg,
            abs,
            neg_hi,
            op_sel,
            op_sel_hi,
            omod,
            ..
        } = self.modifiers;
        if format == Format::Vop3p {
            let unused = if row.has(Flags::MIXED) { neg_hi } else { abs };
            return unused | omod == 0
                && (neg | abs | neg_hi | op_sel | op_sel_hi) >> row.source_count.min(3) == 0;
        }
        if format == Format::ScaledMfma {
            return neg | abs | neg_hi | omod == 0 && op_sel | op_sel_hi < 4;
        }
        let takes_bits = row.has(Flags::SIGN_MODIFIERS);
        let signed = self.sources_where(|spec, _| {
            !spec.tied && (spec.ty.is_float() || takes_bits && spec.ty != ValueType::LaneMask)
        });
        let halves = self.sources_where(|spec, _| spec.ty.bits() == 16)
            | if row.defs[0].ty.bits() == 16 {
                Modifiers::RESULT_HIGH
            } else {
                0
            };
        let selectable = match self.opcode {
            Opcode::VPermlane16B32 | Opcode::VPermlanex16B32 => 0b11,
            _ if let Kind::Scaled(conversion) = row.kind => {
                conversion.selectors().into_iter().sum()
            }
            _ if self.opcode.is_legacy_half() || row.has(Flags::IGNORES_EXEC) => 0,
            Opcode::VCvtF32Fp8 | Opcode::VCvtF32Bf8 if !subtarget.has(Feature::SDWA) => 0b11,
            Opcode::VCvtPkF32Fp8 | Opcode::VCvtPkF32Bf8 if !subtarget.has(Feature::SDWA) => 1,
            Opcode::VCvtPkFp8F32 | Opcode::VCvtPkBf8F32 => Modifiers::RESULT_HIGH,
            Opcode::VCvtSrFp8F32 | Opcode::VCvtSrBf8F32 => 0b1100,
            _ if native == Format::Vop3 || subtarget.has(Feature::HALF_REGISTERS) => halves,
            _ => 0,
        };
        let signed = if matches!(row.kind, Kind::Matrix(_) | Kind::Scaled(_)) {
            0
        } else {
            signed
        };
        (neg | abs) & !signed == 0
            && (abs == 0 || format != Format::Vop3b)
            && op_sel & !selectable == 0
            && neg_hi | op_sel_hi == 0
            && omod <= if row.defs[0].ty.is_float() { 3 } else { 0 }
    }

    /// How many different scalar registers and literals the instruction reads.
    pub fn constant_bus_uses(&self, subtarget: Subtarget) -> usize {
        let row = self.opcode.row();
        let read = |index: usize| match self.sources[index] {
            Operand::NULL => None,
            // M0 reaches the lane selector by another path.
            Operand::M0 if self.opcode == Opcode::VWritelaneB32 && index == 1 => None,
            Operand::Literal(_) => Some((self.sources[index], 1)),
            source @ (Operand::Sgpr(_) | Operand::Special(_)) => {
                Some((source, row.sources[index].dwords(subtarget)))
            }
            _ => None,
        };
        let reads = [read(0), read(1), read(2)];
        let named = (0..reads.len())
            .filter(|&index| reads[index].is_some() && !reads[..index].contains(&reads[index]));
        named.count() + usize::from(row.has(Flags::READS_VCC | Flags::READS_M0))
    }

    fn check_constant_bus(&self, subtarget: Subtarget) -> Result<(), Problem> {
        let is_scalar = |source: &&Operand| {
            matches!(
                source,
                Operand::Sgpr(_) | Operand::Special(_) | Operand::Literal(_)
            )
        };
        let is_implicit = self.opcode.row().has(Flags::READS_VCC | Flags::READS_M0);
        if self.sources.iter().filter(is_scalar).count() + usize::from(is_implicit) <= 1 {
            return Ok(());
        }
        require(
            self.constant_bus_uses(subtarget) <= self.opcode.constant_bus_limit(subtarget),
            Problem::ConstantBus,
        )
    }
}
