//! From dwords to an instruction.

use std::sync::OnceLock;

use strum::EnumCount;
use thiserror::Error;

use crate::layout::*;
use crate::{
    Accepts, Dpp, Encoding, Extension, Feature, Flags, Format, Inst, Kind, Modifiers, Opcode,
    Operand, PROCESSORS, Sdwa, SdwaSelect, SdwaUnused, Subtarget, Switches, ValueType, dual,
};

/// What one instruction word holds. It has not been [validated](Inst::validate).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub inst: Inst,
    /// The second half of a VOPD pair.
    pub partner: Option<Inst>,
    pub dwords: usize,
}

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("unknown instruction {0:#010x}")]
    Unknown(u32),
}

/// Each format before those whose header is a prefix of its own. `Vop3` and `Vop3p` stand for their variants too.
const FORMATS_BY_PRECEDENCE: [Format; 17] = {
    use Format::*;
    [
        Vop1, Vopc, Vop2, Sop1, Sopc, Sopp, Sopk, Sop2, Smem, Vop3p, Vop3, Ds, Flat, Global,
        Scratch, Mubuf, Mtbuf,
    ]
};

const NUMBERS_PER_FORMAT: usize = 1024;

fn opcode_of(format: Format, number: u32, subtarget: Subtarget) -> Option<Opcode> {
    static INDEXES: [OnceLock<Vec<Option<Opcode>>>; PROCESSORS.len()] =
        [const { OnceLock::new() }; _];
    let slot = |format: Format, number: usize| format as usize * NUMBERS_PER_FORMAT + number;
    let index = INDEXES[subtarget.index()].get_or_init(|| {
        let mut index = vec![None; Format::COUNT * NUMBERS_PER_FORMAT];
        for &opcode in Opcode::ALL
            .iter()
            .filter(|opcode| !opcode.row().has(Flags::ALIAS))
        {
            let Some(native) = opcode.form(subtarget) else {
                continue;
            };
            let long = Inst {
                encoding: Encoding::Long,
                ..Inst::new(opcode, &[], &[])
            }
            .encoded_form(native, subtarget);
            for form in [native, long] {
                let format = match form.format {
                    Format::Vop3b => Format::Vop3,
                    Format::Mfma => Format::Vop3p,
                    other => other,
                };
                index[slot(format, form.number.into())] = Some(opcode);
            }
        }
        index
    });
    index[slot(format, number as usize)]
}

/// Decodes the instruction at the start of `words`.
pub fn decode(words: &[u32], subtarget: Subtarget) -> Result<Decoded, DecodeError> {
    let &first = words.first().ok_or(DecodeError::Truncated)?;
    let bits = u64::from(first) | u64::from(words.get(1).copied().unwrap_or(0)) << 32;
    let mut decoder = Decoder {
        words,
        bits,
        used: 1,
        subtarget,
        layout: Layout::of(subtarget),
    };
    let is_dual = subtarget.has(Feature::DUAL_ISSUE) && first & dual::HEADER_MASK == dual::HEADER;
    let halves = if is_dual {
        decoder.dual()
    } else {
        decoder.single().map(|inst| (inst, None))
    };
    let (mut inst, mut partner) = halves.ok_or(DecodeError::Unknown(first))?;
    if inst
        .literal()
        .or(partner.and_then(|partner| partner.literal()))
        .is_some()
    {
        let literal = decoder.next_word() as u32;
        for inst in std::iter::once(&mut inst).chain(&mut partner) {
            for (source, spec) in inst.sources.iter_mut().zip(inst.opcode.row().sources()) {
                if let Operand::Literal(bits) = source {
                    *bits = if spec.ty.bits() == 16 {
                        literal & 0xffff
                    } else {
                        literal
                    };
                }
            }
        }
    }
    if decoder.used > words.len() {
        Err(DecodeError::Truncated)
    } else {
        Ok(Decoded {
            inst,
            partner,
            dwords: decoder.used,
        })
    }
}

struct Decoder<'a> {
    words: &'a [u32],
    bits: u64,
    used: usize,
    subtarget: Subtarget,
    layout: &'static Layout,
}

fn vector_register(number: u8, is_agpr: bool) -> Operand {
    if is_agpr {
        Operand::Agpr(number)
    } else {
        Operand::Vgpr(number)
    }
}

fn in_bank(operand: Operand, is_agpr: bool) -> Operand {
    if let Operand::Vgpr(number) = operand {
        vector_register(number, is_agpr)
    } else {
        operand
    }
}

fn pair_mask(fields: [Field; 2], bits: u64) -> u8 {
    fields[0].byte(bits) | fields[1].byte(bits) << 1
}

/// Clears the operands that the row does not have, and fills in those that have no field.
fn complete(inst: &mut Inst) {
    let row = inst.opcode.row();
    inst.defs[row.defs().len()..].fill(Operand::None);
    for (source, spec) in inst.sources.iter_mut().zip(row.sources) {
        if spec.accepts == Accepts::NONE {
            *source = Operand::None;
        } else if spec.is_only_literal() {
            *source = Operand::Literal(0);
        } else if spec.tied && inst.defs[0] != Operand::None {
            *source = inst.defs[0];
        }
    }
}

impl Decoder<'_> {
    fn next_word(&mut self) -> u64 {
        self.used += 1;
        self.words.get(self.used - 1).copied().unwrap_or(0).into()
    }

    fn operand(&self, field: Field) -> Option<Operand> {
        self.layout.operand(field.get(self.bits))
    }

    fn single(&mut self) -> Option<Inst> {
        let (format, header) = FORMATS_BY_PRECEDENCE
            .into_iter()
            .map(|format| (format, self.layout.header(format)))
            .find(|(_, header)| self.bits as u32 & header.mask == header.bits)?;
        let (stray, value) = self.layout.stray_opcode_bit(format);
        let number = header.opcode.get(self.bits) + u32::from(value) * stray.get(self.bits);
        if format == Format::Vop3p && number == SCALE_PREFIX.into() {
            return self.scaled_mfma(header);
        }
        let opcode = opcode_of(format, number, self.subtarget)?;
        let native = opcode.form(self.subtarget)?.format;
        let format = if native == Format::Mfma {
            native
        } else {
            format
        };
        let mut inst = Inst::new(opcode, &[], &[]);
        for &(switch, bit) in self.layout.switches(format) {
            inst.modifiers
                .switches
                .set(switch, self.bits >> bit & 1 != 0);
        }
        if native.has_two_encodings() {
            inst.encoding = if format == native {
                Encoding::Short
            } else {
                Encoding::Long
            };
        }
        let is_scalar_alu = matches!(
            format,
            Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp
        );
        self.used = if is_scalar_alu || format.has_two_encodings() {
            1
        } else {
            2
        };
        match format {
            _ if is_scalar_alu => self.scalar(&mut inst, format)?,
            Format::Vop1 | Format::Vop2 | Format::Vopc => self.short(&mut inst, format)?,
            Format::Smem => self.smem(&mut inst)?,
            Format::Ds => self.ds(&mut inst)?,
            _ if opcode.space().is_some() && self.subtarget.has(Feature::LONG_MEMORY) => {
                self.long_memory(&mut inst, format)?
            }
            Format::Flat | Format::Global | Format::Scratch => self.flat(&mut inst, format)?,
            Format::Mubuf | Format::Mtbuf => self.buffer(&mut inst, format)?,
            _ => self.long(&mut inst, format)?,
        }
        if matches!(opcode.row().kind, Kind::Atomic(..)) && format != Format::Ds {
            if !inst.has_switch(Switches::GLC) {
                inst.defs[0] = Operand::None;
            }
            inst.modifiers.switches.remove(Switches::GLC);
        }
        complete(&mut inst);
        Some(inst)
    }

    fn scaled_mfma(&mut self, header: Header) -> Option<Inst> {
        let prefix = self.bits;
        self.used = 2;
        self.bits = self.next_word() | self.next_word() << 32;
        let is_product =
            self.bits as u32 & header.mask == header.bits && mfma::ABID.get(self.bits) == 1;
        let opcode = opcode_of(
            Format::ScaledMfma,
            header.opcode.get(self.bits),
            self.subtarget,
        )
        .filter(|_| is_product)?;
        self.bits &= !mfma::ABID.put(1);
        let mut inst = Inst::new(opcode, &[], &[]);
        self.long(&mut inst, Format::Mfma)?;
        for (source, field) in inst.sources[3..].iter_mut().zip(long::SOURCES) {
            *source = self.layout.operand(field.get(prefix))?;
        }
        inst.modifiers.op_sel = long::PACKED_OP_SEL.byte(prefix) & 3;
        inst.modifiers.op_sel_hi = long::OP_SEL_HI.byte(prefix);
        Some(inst)
    }

    fn dual(&mut self) -> Option<(Inst, Option<Inst>)> {
        self.used = 2;
        let first_result = dual::RESULT[0].byte(self.bits);
        let results = [
            first_result,
            dual::RESULT[1].byte(self.bits) << 1 | !first_result & 1,
        ];
        let half = |slot: usize| {
            let &(opcode, _) = dual::DUAL_OPCODES
                .iter()
                .find(|(_, number)| *number == dual::OPCODE[slot].byte(self.bits))?;
            let sources = [
                self.operand(dual::FIRST_SOURCE[slot])?,
                Operand::None,
                Operand::VCC,
            ];
            let mut inst = Inst::new(opcode, &[Operand::Vgpr(results[slot])], &sources);
            inst.sources[opcode.row().second_short_source()] =
                Operand::Vgpr(dual::SECOND_SOURCE[slot].byte(self.bits));
            complete(&mut inst);
            Some(inst)
        };
        Some((half(0)?, Some(half(1)?)))
    }

    fn scalar(&self, inst: &mut Inst, format: Format) -> Option<()> {
        let row = inst.opcode.row();
        inst.defs[0] = self.operand(sop::RESULT)?;
        if matches!(format, Format::Sopk | Format::Sopp) {
            inst.sources[0] = inst.defs[0];
            if row.has(Flags::IMMEDIATE) {
                let is_signed = inst.has_signed_immediate();
                inst.immediate = if is_signed {
                    sop::IMMEDIATE.signed(self.bits)
                } else {
                    sop::IMMEDIATE.get(self.bits) as i32
                };
            }
            return Some(());
        }
        for (index, field) in [0, row.second_short_source()].into_iter().zip(sop::SOURCES) {
            if index < row.sources().len() && !row.sources[index].tied {
                inst.sources[index] = self.operand(field)?;
            }
        }
        if row.has(Flags::IMMEDIATE) {
            inst.immediate = sop::SOURCES[row.sources().len()].get(self.bits) as i32;
        }
        Some(())
    }

    fn smem(&self, inst: &mut Inst) -> Option<()> {
        inst.defs[0] = self.operand(smem::RESULT)?;
        inst.sources[0] = self.layout.operand(smem::BASE.get(self.bits) * 2)?;
        let offset = self.layout.smem_offset.signed(self.bits);
        let register = self.operand(smem::REGISTER_OFFSET)?;
        (inst.immediate, inst.sources[1]) = match self.layout.flags_scalar_offsets {
            false => (
                offset,
                if register == Operand::NULL {
                    Operand::None
                } else {
                    register
                },
            ),
            true => {
                match (
                    smem::HAS_OFFSET.is_set(self.bits),
                    smem::HAS_REGISTER_OFFSET.is_set(self.bits),
                ) {
                    (true, true) => (offset, register),
                    (true, false) => (offset, Operand::None),
                    (false, true) => (0, register),
                    (false, false) => (0, self.layout.operand(offset as u32 & 0x7f)?),
                }
            }
        };
        Some(())
    }

    /// The first source of a vector instruction, after reading the DPP dword if `code` announces one.
    fn first_source(&mut self, inst: &mut Inst, code: u32) -> Option<Operand> {
        if !matches!(code, DPP_CODE | DPP8_CODE | DPP8_FETCH_INACTIVE_CODE) {
            return self.layout.operand(code);
        }
        let word = self.next_word();
        inst.extension = if code == DPP_CODE {
            if inst.encoding == Encoding::Short {
                inst.modifiers.neg = pair_mask(dpp::NEG, word);
                inst.modifiers.abs = pair_mask(dpp::ABS, word);
            }
            Extension::Dpp(Dpp {
                control: dpp::CONTROL.get(word) as u16,
                row_mask: dpp::ROW_MASK.byte(word),
                bank_mask: dpp::BANK_MASK.byte(word),
                bound_control: dpp::BOUND_CONTROL.is_set(word),
                fetch_inactive: dpp::FETCH_INACTIVE.is_set(word),
            })
        } else {
            Extension::Dpp8 {
                selects: dpp::SELECTS.get(word),
                fetch_inactive: code == DPP8_FETCH_INACTIVE_CODE,
            }
        };
        Some(Operand::Vgpr(dpp::SOURCE.byte(word)))
    }

    fn vector_result(&self, inst: &Inst, field: Field) -> Option<Operand> {
        match inst.opcode.row().defs[0].accepts {
            Accepts::SGPR => self.operand(field),
            accepts => Some(vector_register(
                field.byte(self.bits),
                accepts == Accepts::AGPR,
            )),
        }
    }

    fn short(&mut self, inst: &mut Inst, format: Format) -> Option<()> {
        let row = inst.opcode.row();
        let result = match format {
            Format::Vopc if inst.has_hidden_exec_result(self.subtarget) => Operand::EXEC,
            Format::Vopc => Operand::VCC,
            _ => self.vector_result(inst, short::RESULT)?,
        };
        inst.defs = [result, Operand::VCC];
        inst.sources[2] = Operand::VCC;
        inst.sources[row.second_short_source()] = Operand::Vgpr(short::SOURCES[1].byte(self.bits));
        match short::SOURCES[0].get(self.bits) {
            SDWA_CODE => self.sdwa(inst, format)?,
            code => {
                inst.sources[0] = in_bank(
                    self.first_source(inst, code)?,
                    row.sources[0].accepts == Accepts::AGPR,
                )
            }
        }
        let halves = inst.half_register_mask(self.subtarget);
        let [first, second, third, ..] = &mut inst.sources;
        for (index, operand) in [first, second, third, &mut inst.defs[0]]
            .into_iter()
            .enumerate()
        {
            if let (Operand::Vgpr(number), 1) = (operand, halves >> index & 1) {
                inst.modifiers.op_sel |= *number >> 7 << index;
                *number %= HIGH_HALF as u8;
            }
        }
        Some(())
    }

    fn sdwa(&mut self, inst: &mut Inst, format: Format) -> Option<()> {
        let word = self.next_word();
        let mut controls = Sdwa::default();
        let numbers = [sdwa::SOURCE.get(word), short::SOURCES[1].get(self.bits)];
        for (index, number) in numbers
            .into_iter()
            .enumerate()
            .take(if format == Format::Vop1 { 1 } else { 2 })
        {
            let base = if sdwa::IS_SCALAR[index].is_set(word) {
                0
            } else {
                VGPR_CODE
            };
            inst.sources[index] = self.layout.operand(base + number)?;
            controls.sources[index] = SdwaSelect::from_repr(sdwa::SELECT[index].byte(word))?;
            controls.sign_extend[index] = sdwa::SIGN_EXTEND[index].is_set(word);
        }
        inst.modifiers.neg = pair_mask(sdwa::NEG, word);
        inst.modifiers.abs = pair_mask(sdwa::ABS, word);
        if format != Format::Vopc {
            controls.result = SdwaSelect::from_repr(sdwa::RESULT_SELECT.byte(word))?;
            controls.unused = SdwaUnused::from_repr(sdwa::UNUSED.byte(word))?;
            inst.modifiers
                .switches
                .set(Switches::CLAMP, sdwa::CLAMP.is_set(word));
            inst.modifiers.omod = sdwa::OMOD.byte(word);
        } else if sdwa::HAS_SCALAR_RESULT.is_set(word) {
            inst.defs[0] = self.layout.operand(sdwa::SCALAR_RESULT.get(word))?;
        }
        inst.extension = Extension::Sdwa(controls);
        Some(())
    }

    fn long(&mut self, inst: &mut Inst, format: Format) -> Option<()> {
        let (row, bits) = (inst.opcode.row(), self.bits);
        inst.defs[0] = self.vector_result(inst, long::RESULT)?;
        for (index, spec) in row
            .sources()
            .iter()
            .enumerate()
            .take(3)
            .filter(|(_, spec)| !spec.tied)
        {
            let code = long::SOURCES[index].get(bits);
            let source = if index == 0 {
                self.first_source(inst, code)?
            } else {
                self.layout.operand(code)?
            };
            inst.sources[index] = in_bank(source, spec.accepts == Accepts::AGPR);
        }
        if format == Format::Mfma {
            self.mfma_controls(inst);
            return Some(());
        }
        let modifiers = &mut inst.modifiers;
        modifiers.neg = long::NEG.byte(bits);
        if format == Format::Vop3p {
            let sources = (1 << row.source_count.min(3)) - 1;
            *if row.has(Flags::MIXED) {
                &mut modifiers.abs
            } else {
                &mut modifiers.neg_hi
            } = long::ABS.byte(bits);
            modifiers.op_sel = long::PACKED_OP_SEL.byte(bits);
            modifiers.op_sel_hi =
                (long::OP_SEL_HI.byte(bits) | long::THIRD_OP_SEL_HI.byte(bits) << 2) & sources;
            return Some(());
        }
        modifiers.omod = long::OMOD.byte(bits);
        if row.defs[1].ty == ValueType::LaneMask {
            inst.defs[1] = self.operand(long::SCALAR_RESULT)?;
        } else {
            *modifiers = Modifiers {
                abs: long::ABS.byte(bits),
                op_sel: long::OP_SEL.byte(bits),
                ..*modifiers
            };
        }
        if row.has(Flags::TRUTH_TABLE) {
            inst.immediate = (modifiers.neg | modifiers.abs << 3 | modifiers.omod << 6).into();
            (modifiers.neg, modifiers.abs, modifiers.omod) = (0, 0, 0);
        }
        Some(())
    }

    fn mfma_controls(&self, inst: &mut Inst) {
        let result_is_agpr = mfma::RESULT_IS_AGPR.is_set(self.bits);
        inst.defs[0] = in_bank(inst.defs[0], result_is_agpr);
        for (source, is_agpr) in inst.sources.iter_mut().zip(mfma::SOURCE_IS_AGPR) {
            *source = in_bank(*source, is_agpr.is_set(self.bits));
        }
        if inst.opcode.row().tied_source().is_none() {
            inst.sources[2] = in_bank(inst.sources[2], result_is_agpr);
        }
        let [cbsz, abid, blgp] =
            [mfma::CBSZ, mfma::ABID, mfma::BLGP].map(|field| field.byte(self.bits));
        if cbsz | abid | blgp != 0 {
            inst.extension = Extension::Broadcast { cbsz, abid, blgp };
        }
    }

    fn data(&self, field: Field, is_agpr: Field) -> Operand {
        vector_register(field.byte(self.bits), is_agpr.is_set(self.bits))
    }

    fn address(&self, is_present: bool) -> Operand {
        if is_present {
            Operand::Vgpr(memory::ADDRESS.byte(self.bits))
        } else {
            Operand::None
        }
    }

    fn ds(&self, inst: &mut Inst) -> Option<()> {
        inst.immediate = memory::DS_OFFSET.get(self.bits) as i32;
        inst.defs[0] = self.data(memory::RESULT, self.layout.ds_agpr);
        inst.sources[0] = self.address(true);
        for (index, field) in ds_data_order(inst.opcode, self.subtarget)
            .into_iter()
            .zip(memory::DATA)
        {
            inst.sources[index] = self.data(field, self.layout.ds_agpr);
        }
        (self.layout.gds.is_set(self.bits) == inst.opcode.row().has(Flags::GLOBAL_SYNC))
            .then_some(())
    }

    fn flat(&self, inst: &mut Inst, format: Format) -> Option<()> {
        inst.immediate = self.layout.flat_offset.signed(self.bits);
        inst.defs[0] = self.data(memory::RESULT, self.layout.memory_agpr);

        let has_scalar_address = memory::SCALAR_ADDRESS.byte(self.bits) != self.layout.no_saddr[1];
        let has_vector_address = match format {
            Format::Scratch if self.subtarget.has(Feature::BUFFER_SCRATCH) => !has_scalar_address,
            Format::Scratch => self.layout.scratch_has_vaddr.is_set(self.bits),
            _ => true,
        };
        inst.sources[0] = self.address(has_vector_address);
        inst.sources[1] = if has_scalar_address {
            self.operand(memory::SCALAR_ADDRESS)?
        } else {
            Operand::None
        };
        inst.sources[2] = self.data(memory::DATA[0], self.layout.memory_agpr);
        Some(())
    }

    fn long_memory(&mut self, inst: &mut Inst, format: Format) -> Option<()> {
        let last = self.next_word();
        let vgpr = |field: Field| Operand::Vgpr(field.byte(self.bits));
        let address = |is_present: bool| {
            if is_present {
                Operand::Vgpr(long_memory::ADDRESS.byte(last))
            } else {
                Operand::None
            }
        };
        let scalar = self.operand(long_memory::SCALAR)?;
        inst.immediate = long_memory::OFFSET.signed(last);
        inst.defs[0] = vgpr(long_memory::RESULT);
        if !matches!(format, Format::Mubuf | Format::Mtbuf) {
            inst.sources[0] = address(
                format != Format::Scratch || self.layout.scratch_has_vaddr.is_set(self.bits),
            );
            inst.sources[1] = if scalar == Operand::NULL {
                Operand::None
            } else {
                scalar
            };
            inst.sources[2] = vgpr(long_memory::DATA);
            return Some(());
        }
        let has_address = inst.has_switch(Switches::OFFEN | Switches::IDXEN);
        inst.sources = [
            address(has_address),
            self.operand(long_memory::RESOURCE)?,
            scalar,
            inst.defs[0],
            Operand::None,
        ];
        if format == Format::Mtbuf {
            inst.extension = Extension::BufferFormat(long_memory::BUFFER_FORMAT.byte(self.bits));
        }
        (!self.layout.mubuf_unsupported.is_set(self.bits)).then_some(())
    }

    fn buffer(&self, inst: &mut Inst, format: Format) -> Option<()> {
        inst.immediate = memory::BUFFER_OFFSET.get(self.bits) as i32;
        inst.defs[0] = self.data(memory::DATA[0], self.layout.memory_agpr);
        inst.sources = [
            self.address(inst.has_switch(Switches::OFFEN | Switches::IDXEN)),
            self.layout.operand(memory::RESOURCE.get(self.bits) * 4)?,
            self.operand(memory::SCALAR_OFFSET)?,
            inst.defs[0],
            Operand::None,
        ];
        if format == Format::Mtbuf {
            inst.extension = Extension::BufferFormat(memory::BUFFER_FORMAT.byte(self.bits));
            return Some(());
        }
        (!self.layout.mubuf_unsupported.is_set(self.bits)).then_some(())
    }
}
