//! From an instruction to its dwords.

use crate::layout::*;
use crate::{
    Extension, Feature, Flags, Form, Format, Inst, InvalidInst, Kind, Modifiers, Operand,
    OperandSpec, Sdwa, Subtarget, Switches,
};

/// One to four dwords, to be stored little-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoded {
    words: [u32; 4],
    length: u8,
}

impl Encoded {
    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.length)]
    }

    pub(crate) fn push(&mut self, word: u32) {
        self.words[usize::from(self.length)] = word;
        self.length += 1;
    }

    pub(crate) fn wide(bits: u64) -> Self {
        Self {
            words: [bits as u32, (bits >> 32) as u32, 0, 0],
            length: 2,
        }
    }

    fn narrow(bits: u64) -> Self {
        Self {
            words: [bits as u32, 0, 0, 0],
            length: 1,
        }
    }
}

impl Inst {
    /// Validates and encodes the instruction.
    pub fn encode(&self, subtarget: Subtarget) -> Result<Encoded, InvalidInst> {
        let form = self.checked_form(subtarget)?;
        let encoder = Encoder {
            inst: self,
            subtarget,
            layout: Layout::of(subtarget),
        };
        let mut encoded = encoder.encode(form);
        if let Some(literal) = self.literal() {
            encoded.push(literal);
        }
        Ok(encoded)
    }

    /// The form in which the instruction is encoded: a VOP3 one if it [is long](Self::is_long).
    pub(crate) fn encoded_form(&self, form: Form, subtarget: Subtarget) -> Form {
        if !self.is_long(subtarget) {
            return form;
        }
        let base = match form.format {
            Format::Vop1 => Layout::of(subtarget).long_vop1,
            Format::Vop2 => LONG_VOP2,
            _ => 0,
        };
        let format = if self.opcode.row().def_count == 2 {
            Format::Vop3b
        } else {
            Format::Vop3
        };
        Form {
            format,
            number: base + form.number,
        }
    }

    /// The switches with the bit that makes an atomic return its value.
    pub(crate) fn encoded_switches(&self, format: Format) -> Switches {
        let mut switches = self.modifiers.switches;
        if matches!(self.opcode.row().kind, Kind::Atomic(..)) && format != Format::Ds {
            switches.set(Switches::GLC, self.defs[0] != Operand::None);
        }
        switches
    }
}

struct Encoder<'a> {
    inst: &'a Inst,
    subtarget: Subtarget,
    layout: &'static Layout,
}

fn is_agpr(operand: Operand) -> bool {
    matches!(operand, Operand::Agpr(_))
}

impl Encoder<'_> {
    fn encode(&self, Form { format, number }: Form) -> Encoded {
        let header = self.layout.header(format);
        let mut bits = u64::from(header.bits) | header.opcode.put(number);
        let (stray, value) = self.layout.stray_opcode_bit(format);
        bits |= stray.put(number & value != 0);
        let switches = self.inst.encoded_switches(format);
        for &(switch, bit) in self.layout.switches(format) {
            bits |= u64::from(switches.contains(switch)) << bit;
        }
        let mut encoded = match format {
            Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp => {
                Encoded::narrow(bits | self.scalar(format))
            }
            Format::Vop1 | Format::Vop2 | Format::Vopc => {
                Encoded::narrow(bits | self.short(format))
            }
            Format::Vop3 | Format::Vop3b | Format::Vop3p | Format::Mfma => {
                Encoded::wide(bits | self.long(format))
            }
            Format::ScaledMfma => self.scaled_mfma(bits),
            Format::Smem => Encoded::wide(bits | self.smem()),
            Format::Ds => Encoded::wide(bits | self.ds()),
            _ if self.subtarget.has(Feature::LONG_MEMORY) => self.long_memory(bits, format),
            Format::Flat | Format::Global | Format::Scratch => {
                Encoded::wide(bits | self.flat(format))
            }
            Format::Mubuf | Format::Mtbuf => Encoded::wide(bits | self.mubuf()),
        };
        if let Some(extension) = self.extension(format) {
            encoded.push(extension as u32);
        }
        encoded
    }

    fn def(&self, index: usize) -> u32 {
        self.layout.code(self.inst.defs[index])
    }

    /// Zero for a tied source, which has no field.
    fn source(&self, index: usize) -> u32 {
        if self.inst.opcode.row().sources[index].tied {
            0
        } else {
            self.layout.code(self.inst.sources[index])
        }
    }

    fn uses_agprs(&self) -> bool {
        is_agpr(self.inst.defs[0]) || self.inst.sources.into_iter().any(is_agpr)
    }

    fn scalar(&self, format: Format) -> u64 {
        let row = self.inst.opcode.row();
        match format {
            Format::Sopp => sop::IMMEDIATE.put(self.inst.immediate),
            Format::Sopk => {
                let register = if self.inst.literal().is_some() {
                    0
                } else {
                    self.def(0) | self.source(0)
                };
                sop::RESULT.put(register) | sop::IMMEDIATE.put(self.inst.immediate)
            }
            _ => {
                let operands = sop::RESULT.put(self.def(0))
                    | sop::SOURCES[0].put(self.source(0))
                    | sop::SOURCES[1].put(self.source(row.second_short_source()));
                let immediate = row
                    .has(Flags::IMMEDIATE)
                    .then(|| sop::SOURCES[row.sources().len()].put(self.inst.immediate));
                operands | immediate.unwrap_or(0)
            }
        }
    }

    fn smem(&self) -> u64 {
        let inst = self.inst;
        let result = smem::RESULT.put(self.def(0));
        if inst.opcode.row().sources().is_empty() {
            return result;
        }
        let offset = self.layout.smem_offset.put(inst.immediate);
        let register = self.source(1);
        result
            | smem::BASE.put(self.source(0) / 2)
            | match (self.layout.flags_scalar_offsets, inst.sources[1]) {
                (false, Operand::None) => {
                    offset | smem::REGISTER_OFFSET.put(self.layout.code(Operand::NULL))
                }
                (false, _) => offset | smem::REGISTER_OFFSET.put(register),
                (true, Operand::None) => offset | smem::HAS_OFFSET.put(true),
                (true, _) if inst.immediate == 0 => self.layout.smem_offset.put(register),
                (true, _) => {
                    offset
                        | smem::HAS_OFFSET.put(true)
                        | smem::HAS_REGISTER_OFFSET.put(true)
                        | smem::REGISTER_OFFSET.put(register)
                }
            }
    }

    /// What stands in the first source's field: its own code, or the one that announces an extension.
    fn first_source_field(&self, code: u32) -> u32 {
        match self.inst.extension {
            Extension::None | Extension::Broadcast { .. } | Extension::BufferFormat(_) => code,
            Extension::Dpp(_) => DPP_CODE,
            Extension::Dpp8 {
                fetch_inactive: false,
                ..
            } => DPP8_CODE,
            Extension::Dpp8 {
                fetch_inactive: true,
                ..
            } => DPP8_FETCH_INACTIVE_CODE,
            Extension::Sdwa(_) => SDWA_CODE,
        }
    }

    fn half_bit(&self, spec: OperandSpec, op_sel_bit: u8) -> u32 {
        if spec.is_half(self.subtarget) && self.inst.modifiers.op_sel & op_sel_bit != 0 {
            HIGH_HALF
        } else {
            0
        }
    }

    fn short_source(&self, index: usize) -> u32 {
        self.source(index) | self.half_bit(self.inst.opcode.row().sources[index], 1 << index)
    }

    fn short(&self, format: Format) -> u64 {
        let row = self.inst.opcode.row();
        let mut bits = short::SOURCES[0].put(self.first_source_field(self.short_source(0)));
        if format != Format::Vop1 {
            bits |= short::SOURCES[1].put(self.short_source(row.second_short_source()));
        }
        if format != Format::Vopc {
            bits |=
                short::RESULT.put(self.def(0) | self.half_bit(row.defs[0], Modifiers::RESULT_HIGH));
        }
        bits
    }

    fn long(&self, format: Format) -> u64 {
        let inst = self.inst;
        let mut modifiers = inst.modifiers;
        if inst.opcode.row().has(Flags::TRUTH_TABLE) {
            let table = inst.immediate as u8;
            (modifiers.neg, modifiers.abs, modifiers.omod) =
                (table & 7, table >> 3 & 7, table >> 6);
        }
        let operands = long::RESULT.put(self.def(0))
            | long::SOURCES[0].put(self.first_source_field(self.source(0)))
            | long::SOURCES[1].put(self.source(1))
            | long::SOURCES[2].put(self.source(2))
            | long::NEG.put(modifiers.neg);
        operands
            | match format {
                Format::Vop3 => {
                    long::ABS.put(modifiers.abs)
                        | long::OP_SEL.put(modifiers.op_sel)
                        | long::OMOD.put(modifiers.omod)
                }
                Format::Vop3b => {
                    long::SCALAR_RESULT.put(self.def(1)) | long::OMOD.put(modifiers.omod)
                }
                Format::Vop3p => {
                    // The bits of sources that do not exist are set.
                    let op_sel_hi = modifiers.op_sel_hi | 7 << inst.opcode.row().source_count;
                    long::ABS.put(modifiers.abs | modifiers.neg_hi)
                        | long::PACKED_OP_SEL.put(modifiers.op_sel)
                        | long::OP_SEL_HI.put(op_sel_hi)
                        | long::THIRD_OP_SEL_HI.put(op_sel_hi >> 2)
                }
                _ => self.mfma_controls(),
            }
    }

    fn scaled_mfma(&self, header: u64) -> Encoded {
        let (vop3p, modifiers) = (self.layout.header(Format::Vop3p), self.inst.modifiers);
        let mut encoded = Encoded::wide(
            u64::from(vop3p.bits)
                | vop3p.opcode.put(SCALE_PREFIX)
                | long::SOURCES[0].put(self.source(3))
                | long::SOURCES[1].put(self.source(4))
                | long::PACKED_OP_SEL.put(modifiers.op_sel)
                | long::OP_SEL_HI.put(modifiers.op_sel_hi),
        );
        let product = header | self.long(Format::Mfma) | mfma::ABID.put(1);
        encoded.push(product as u32);
        encoded.push((product >> 32) as u32);
        encoded
    }

    fn mfma_controls(&self) -> u64 {
        let inst = self.inst;
        let banks = mfma::RESULT_IS_AGPR.put(is_agpr(inst.defs[0]))
            | mfma::SOURCE_IS_AGPR[0].put(is_agpr(inst.sources[0]))
            | mfma::SOURCE_IS_AGPR[1].put(is_agpr(inst.sources[1]));
        let Extension::Broadcast { cbsz, abid, blgp } = inst.extension else {
            return banks;
        };
        banks | mfma::CBSZ.put(cbsz) | mfma::ABID.put(abid) | mfma::BLGP.put(blgp)
    }

    fn extension(&self, format: Format) -> Option<u64> {
        let is_short = format.has_two_encodings();
        let source = if is_short {
            self.short_source(0)
        } else {
            self.source(0)
        };
        match self.inst.extension {
            Extension::None | Extension::Broadcast { .. } | Extension::BufferFormat(_) => None,
            Extension::Dpp8 { selects, .. } => {
                Some(dpp::SOURCE.put(source) | dpp::SELECTS.put(selects))
            }
            Extension::Dpp(controls) => Some(
                dpp::SOURCE.put(source)
                    | dpp::CONTROL.put(controls.control)
                    | dpp::FETCH_INACTIVE.put(controls.fetch_inactive)
                    | dpp::BOUND_CONTROL.put(controls.bound_control)
                    | dpp::BANK_MASK.put(controls.bank_mask)
                    | dpp::ROW_MASK.put(controls.row_mask)
                    | if is_short {
                        self.signs(dpp::NEG, dpp::ABS)
                    } else {
                        0
                    },
            ),
            Extension::Sdwa(controls) => Some(self.sdwa(controls, format)),
        }
    }

    fn signs(&self, neg_fields: [Field; 2], abs_fields: [Field; 2]) -> u64 {
        let Modifiers { neg, abs, .. } = self.inst.modifiers;
        neg_fields[0].put(neg)
            | neg_fields[1].put(neg >> 1)
            | abs_fields[0].put(abs)
            | abs_fields[1].put(abs >> 1)
    }

    fn sdwa(&self, controls: Sdwa, format: Format) -> u64 {
        let inst = self.inst;
        let mut bits = sdwa::SOURCE.put(self.source(0)) | self.signs(sdwa::NEG, sdwa::ABS);
        for index in 0..if format == Format::Vop1 { 1 } else { 2 } {
            bits |= sdwa::SELECT[index].put(controls.sources[index] as u8)
                | sdwa::SIGN_EXTEND[index].put(controls.sign_extend[index])
                | sdwa::IS_SCALAR[index].put(!inst.sources[index].is_vector_register());
        }
        bits | match format {
            Format::Vopc
                if inst.defs[0] == Operand::VCC || inst.has_hidden_exec_result(self.subtarget) =>
            {
                0
            }
            Format::Vopc => {
                sdwa::SCALAR_RESULT.put(self.def(0)) | sdwa::HAS_SCALAR_RESULT.put(true)
            }
            _ => {
                sdwa::RESULT_SELECT.put(controls.result as u8)
                    | sdwa::UNUSED.put(controls.unused as u8)
                    | sdwa::CLAMP.put(inst.has_switch(Switches::CLAMP))
                    | sdwa::OMOD.put(inst.modifiers.omod)
            }
        }
    }

    fn ds(&self) -> u64 {
        let [first, second] = ds_data_order(self.inst.opcode, self.subtarget);
        memory::DS_OFFSET.put(self.inst.immediate)
            | self
                .layout
                .gds
                .put(self.inst.opcode.row().has(Flags::GLOBAL_SYNC))
            | self.layout.ds_agpr.put(self.uses_agprs())
            | memory::ADDRESS.put(self.source(0))
            | memory::DATA[0].put(self.source(first))
            | memory::DATA[1].put(self.source(second))
            | memory::RESULT.put(self.def(0))
    }

    fn flat(&self, format: Format) -> u64 {
        let inst = self.inst;
        let scalar_address = match inst.sources[1] {
            Operand::None => self.layout.no_saddr[usize::from(format != Format::Flat)].into(),
            _ => self.source(1),
        };
        self.layout.flat_offset.put(inst.immediate)
            | self.layout.memory_agpr.put(self.uses_agprs())
            | self
                .layout
                .scratch_has_vaddr
                .put(format == Format::Scratch && inst.sources[0] != Operand::None)
            | memory::ADDRESS.put(self.source(0))
            | memory::SCALAR_ADDRESS.put(scalar_address)
            | memory::DATA[0].put(self.source(2))
            | memory::RESULT.put(self.def(0))
    }

    fn long_memory(&self, header: u64, format: Format) -> Encoded {
        let inst = self.inst;
        let operands = if matches!(format, Format::Mubuf | Format::Mtbuf) {
            let data = if inst.sources[3] == Operand::None {
                inst.defs[0]
            } else {
                inst.sources[3]
            };
            let data_format = match inst.extension {
                Extension::BufferFormat(data_format) => data_format,
                _ => long_memory::NO_FORMAT,
            };
            long_memory::SCALAR.put(self.source(2))
                | long_memory::RESULT.put(self.layout.code(data))
                | long_memory::RESOURCE.put(self.source(1))
                | long_memory::BUFFER_FORMAT.put(data_format)
        } else {
            let scalar = if inst.sources[1] == Operand::None {
                Operand::NULL
            } else {
                inst.sources[1]
            };
            long_memory::SCALAR.put(self.layout.code(scalar))
                | long_memory::RESULT.put(self.def(0))
                | long_memory::DATA.put(self.source(2))
                | self
                    .layout
                    .scratch_has_vaddr
                    .put(format == Format::Scratch && inst.sources[0] != Operand::None)
        };
        let mut encoded = Encoded::wide(header | operands);
        encoded.push(
            (long_memory::ADDRESS.put(self.source(0)) | long_memory::OFFSET.put(inst.immediate))
                as u32,
        );
        encoded
    }

    fn mubuf(&self) -> u64 {
        let inst = self.inst;
        let data = if inst.sources[3] == Operand::None {
            inst.defs[0]
        } else {
            inst.sources[3]
        };
        let data_format = if let Extension::BufferFormat(data_format) = inst.extension {
            data_format
        } else {
            0
        };
        memory::BUFFER_OFFSET.put(inst.immediate)
            | memory::BUFFER_FORMAT.put(data_format)
            | self.layout.memory_agpr.put(self.uses_agprs())
            | memory::ADDRESS.put(self.source(0))
            | memory::RESOURCE.put(self.source(1) / 4)
            | memory::SCALAR_OFFSET.put(self.source(2))
            | memory::DATA[0].put(self.layout.code(data))
    }
}
