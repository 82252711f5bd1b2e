//! From an instruction to the text that LLVM's assembler turns into the same bytes.

use crate::layout::TO_LDS;
use crate::syntax::*;
use crate::{
    Caches, Extension, Feature, Flags, Format, HardwareRegister, InlineFloat, Inst, Kind,
    Modifiers, Opcode, Operand, Sdwa, Subtarget, Switches, ValueType, WaitCounts,
};

impl Inst {
    /// Appends the text, without indentation or a line end. `symbol` is an expression to write in place of the
    /// literal or of a branch's distance.
    pub fn print(&self, subtarget: Subtarget, symbol: Option<&str>, text: &mut String) {
        text.push_str(self.opcode.mnemonic(subtarget));
        let Some(form) = self.opcode.form(subtarget) else {
            return;
        };
        let mut printer = Printer {
            inst: self,
            subtarget,
            symbol,
            text,
        };
        printer.suffix(form.format);
        printer.operands(form.format);
        printer.modifiers(form.format);
    }

    /// The text as a string of its own.
    pub fn to_text(&self, subtarget: Subtarget) -> String {
        let mut text = String::new();
        self.print(subtarget, None, &mut text);
        text
    }
}

/// Appends the text of a VOPD pair.
pub fn print_dual(x: &Inst, y: &Inst, subtarget: Subtarget, text: &mut String) {
    for (prefix, inst) in [("v_dual_", x), (" :: v_dual_", y)] {
        text.push_str(prefix);
        text.push_str(inst.opcode.mnemonic(subtarget).trim_start_matches("v_"));
        let mut slots = inst.slots(Format::Vop2, true, subtarget);
        if inst.opcode == Opcode::VCndmaskB32 {
            slots.pop();
        }
        Printer {
            inst,
            subtarget,
            symbol: None,
            text,
        }
        .list(&slots, Format::Vop2);
    }
}

impl Operand {
    /// Appends the name of a register or of a tuple of `dwords` registers. Anything else appends nothing.
    pub fn print_register(self, dwords: u32, text: &mut String) {
        let (bank, first) = match self {
            Self::Sgpr(first @ 108..124) => ("ttmp", first - 108),
            Self::Sgpr(first) => {
                if first >= 106
                    && let Some((name, ..)) = SCALAR_NAMES
                        .iter()
                        .find(|named| (named.1, named.2) == (self, dwords))
                {
                    return text.push_str(name);
                }
                ("s", first)
            }
            Self::Vgpr(first) => ("v", first),
            Self::Agpr(first) => ("a", first),
            _ => return,
        };
        let mut digits = itoa::Buffer::new();
        text.push_str(bank);
        if dwords <= 1 {
            return text.push_str(digits.format(first));
        }
        text.push('[');
        text.push_str(digits.format(first));
        text.push(':');
        text.push_str(digits.format(u32::from(first) + dwords - 1));
        text.push(']');
    }
}

struct Printer<'a> {
    inst: &'a Inst,
    subtarget: Subtarget,
    symbol: Option<&'a str>,
    text: &'a mut String,
}

impl Printer<'_> {
    fn put(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.put(text) } else { self }
    }

    fn decimal(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(value))
    }

    fn hex(&mut self, value: impl Into<i64>) -> &mut Self {
        let value = value.into();
        self.put(if value < 0 { "-0x" } else { "0x" });
        let magnitude = value.unsigned_abs();
        for digit in (0..=magnitude.max(1).ilog2() / 4).rev() {
            self.text
                .push(b"0123456789abcdef"[(magnitude >> (digit * 4) & 15) as usize].into());
        }
        self
    }

    /// `name` and the value, unless that is zero.
    fn option(&mut self, name: &str, value: impl Into<i32>) -> &mut Self {
        let value = value.into();
        if value == 0 {
            self
        } else {
            self.put(name).decimal(value)
        }
    }

    /// `name:[a,b,...]` for `count` fields of `width` bits.
    fn fields(&mut self, name: &str, packed: u32, width: u8, count: u8) {
        self.put(" ").put(name).put(":[");
        for index in 0..count {
            self.put_if(index > 0, ",")
                .decimal(packed >> (index * width) & ((1 << width) - 1));
        }
        self.put("]");
    }

    fn suffix(&mut self, format: Format) {
        let inst = self.inst;
        let is_long = inst.is_long(self.subtarget);
        match inst.extension {
            Extension::Sdwa(_) => self.put("_sdwa"),
            Extension::Dpp(_) | Extension::Dpp8 { .. } => self
                .put_if(is_long || !format.has_two_encodings(), "_e64")
                .put("_dpp"),
            _ if is_long => self.put("_e64"),
            _ => self.put_if(
                format.has_two_encodings() && !inst.opcode.row().has(Flags::ONLY_SHORT),
                "_e32",
            ),
        };
    }

    fn operands(&mut self, format: Format) {
        self.list(
            &self
                .inst
                .slots(format, self.inst.defs[0] != Operand::None, self.subtarget),
            format,
        );
    }

    fn list(&mut self, slots: &[Slot], format: Format) {
        let inst = self.inst;
        let halves = inst.named_halves(self.subtarget);
        for (position, &slot) in slots.iter().enumerate() {
            self.put(if position == 0 { " " } else { ", " });
            match slot {
                Slot::Def(index) => {
                    self.register(inst.defs[index], inst.def_dwords(index, self.subtarget));
                    self.half(halves & Modifiers::RESULT_HIGH);
                }
                Slot::Source(1) if format == Format::Smem && inst.sources[1] == Operand::None => {
                    _ = self.hex(inst.immediate)
                }
                Slot::Source(index) => self.source(index, halves, format),
                Slot::Immediate => self.immediate(),
            }
        }
    }

    fn register(&mut self, register: Operand, dwords: u32) {
        if self.subtarget.has(Feature::FLAT_SCRATCH_SGPRS)
            && let Some((name, ..)) = FLAT_SCRATCH_NAMES
                .iter()
                .find(|named| (named.1, named.2) == (register, dwords))
        {
            self.put(name);
        } else {
            register.print_register(dwords, self.text);
        }
    }

    fn half(&mut self, op_sel_bit: u8) {
        self.put_if(
            op_sel_bit != 0,
            if self.inst.modifiers.op_sel & op_sel_bit != 0 {
                ".h"
            } else {
                ".l"
            },
        );
    }

    fn source(&mut self, index: usize, halves: u8, format: Format) {
        let inst = self.inst;
        let row = inst.opcode.row();
        let source = inst.sources[index];
        let has_inline_signs = format != Format::Vop3p || row.has(Flags::MIXED);
        let neg = has_inline_signs && inst.modifiers.neg >> index & 1 != 0;
        let abs = inst.modifiers.abs >> index & 1 != 0;
        // A minus sign before a number would be read as part of it.
        let spelled_neg = neg && !abs && source.is_constant();
        let sign_extend = matches!(inst.extension, Extension::Sdwa(sdwa) if sdwa.sign_extend.get(index) == Some(&true));
        self.put_if(sign_extend, "sext(")
            .put_if(neg, if spelled_neg { "neg(" } else { "-" })
            .put_if(abs, "|");
        match source {
            Operand::None => _ = self.put("off"),
            Operand::Special(special) => _ = self.put(special.into()),
            Operand::Int(value) => _ = self.decimal(value),
            Operand::Float(InlineFloat::InverseTwoPi)
                if row.sources[index].ty.bits() == 64 && !row.sources[index].ty.is_packed() =>
            {
                self.put(INVERSE_TWO_PI_F64);
            }
            Operand::Float(value) => _ = self.put(INLINE_FLOAT_NAMES[value.index()]),
            Operand::Literal(bits) => self.literal(bits, index),
            register => {
                self.register(register, inst.source_dwords(index, self.subtarget));
                self.half(halves & !Modifiers::RESULT_HIGH & 1 << index);
            }
        }
        self.put_if(abs, "|")
            .put_if(spelled_neg, ")")
            .put_if(sign_extend, ")");
    }

    fn literal(&mut self, bits: u32, index: usize) {
        if let Some(symbol) = self.symbol {
            self.put(symbol);
            return;
        }
        let spec = self.inst.opcode.row().sources[index];
        let could_be_inline = |bits| Operand::inline(bits, spec.ty).is_some();
        let is_forced = !spec.is_only_literal()
            && (could_be_inline(bits.into())
                || spec.ty == ValueType::F64 && could_be_inline(u64::from(bits) << 32));
        self.put_if(is_forced, "lit(")
            .hex(bits)
            .put_if(is_forced, ")");
    }

    fn immediate(&mut self) {
        let inst = self.inst;
        let bits = inst.immediate & 0xffff;
        let counts = WaitCounts::from_immediate(bits, self.subtarget);
        match (inst.opcode, self.symbol) {
            (opcode, Some(symbol)) if opcode.row().has(Flags::BRANCHES) => self.put(symbol),
            (opcode, None) if opcode.row().has(Flags::BRANCHES) => self.decimal(inst.immediate),
            (Opcode::SWaitcnt, _) if counts.immediate(self.subtarget) == bits => {
                self.wait_counts(counts)
            }
            (Opcode::SGetregB32 | Opcode::SSetregB32 | Opcode::SSetregImm32B32, _) => {
                let HardwareRegister { id, offset, width } = HardwareRegister::from_immediate(bits);
                self.put("hwreg(")
                    .decimal(id)
                    .put(", ")
                    .decimal(offset)
                    .put(", ")
                    .decimal(width)
                    .put(")")
            }
            _ if bits < 64 => self.decimal(bits),
            _ => self.hex(bits),
        };
    }

    fn wait_counts(&mut self, counts: WaitCounts) -> &mut Self {
        let most = WaitCounts::none(self.subtarget);
        let all = [
            ("vmcnt(", counts.vm, most.vm),
            ("expcnt(", counts.export, most.export),
            ("lgkmcnt(", counts.lgkm, most.lgkm),
        ];
        let shown = all
            .into_iter()
            .filter(|&(_, count, limit)| count < limit || counts == most);
        for (position, (name, count, _)) in shown.enumerate() {
            self.put_if(position > 0, " ")
                .put(name)
                .decimal(count)
                .put(")");
        }
        self
    }

    fn modifiers(&mut self, format: Format) {
        let inst = self.inst;
        if inst.opcode.row().unit.is_vector_alu() {
            return self.vector_modifiers(format);
        }
        if let Extension::BufferFormat(data_format) = inst.extension {
            self.put(" format:").decimal(data_format);
        }
        self.put_if(inst.has_switch(Switches::IDXEN), " idxen")
            .put_if(inst.has_switch(Switches::OFFEN), " offen");
        match (format, inst.opcode.row().kind) {
            (_, Kind::LoadPair(_) | Kind::StorePair(_)) => self
                .option(" offset0:", inst.immediate & 0xff)
                .option(" offset1:", inst.immediate >> 8),
            (Format::Smem, _) if inst.sources[1] == Operand::None => self,
            (
                Format::Smem
                | Format::Ds
                | Format::Flat
                | Format::Global
                | Format::Scratch
                | Format::Mubuf
                | Format::Mtbuf,
                _,
            ) => self.option(" offset:", inst.immediate),
            _ => return,
        };
        self.put_if(inst.opcode.row().has(Flags::GLOBAL_SYNC), " gds");
        let switches = inst.encoded_switches(format);
        if matches!(self.subtarget.caches, Caches::Hinted) {
            if let Some([prefix, name]) =
                temporal_hint_name(inst.opcode, switches).filter(|[_, name]| *name != "RT")
            {
                self.put(" th:").put(prefix).put(name);
            }
            if let Some((_, name)) = SCOPE_NAMES[1..]
                .iter()
                .find(|(scope, _)| *scope == switches & Switches::SYSTEM_SCOPE)
            {
                self.put(" scope:").put(name);
            }
        }
        for &(switch, name) in cache_switch_names(format, self.subtarget) {
            if switches.contains(switch) {
                self.put(" ").put(name);
            }
        }
        self.put_if(
            inst.opcode
                .form(self.subtarget)
                .is_some_and(|form| form.number >= TO_LDS),
            " lds",
        );
    }

    fn vector_modifiers(&mut self, format: Format) {
        let inst = self.inst;
        let modifiers = inst.modifiers;
        if inst.opcode.row().has(Flags::TRUTH_TABLE) {
            self.put(" bitop3:").hex(inst.immediate);
        }
        if format == Format::Vop3p {
            let neg_lo = if inst.opcode.row().has(Flags::MIXED) {
                0
            } else {
                modifiers.neg
            };
            for (name, mask, usual) in [
                ("op_sel", modifiers.op_sel, 0),
                (
                    "op_sel_hi",
                    modifiers.op_sel_hi,
                    inst.opcode.usual_op_sel_hi(),
                ),
                ("neg_lo", neg_lo, 0),
                ("neg_hi", modifiers.neg_hi, 0),
            ] {
                if mask != usual {
                    self.fields(name, mask.into(), 1, inst.op_sel_sources());
                }
            }
        } else if format == Format::ScaledMfma {
            self.fields("op_sel", modifiers.op_sel.into(), 1, 3);
            self.fields("op_sel_hi", modifiers.op_sel_hi.into(), 1, 3);
        } else if let Some(selectors) = inst.byte_selectors(self.subtarget) {
            self.option(
                " byte_sel:",
                selectors
                    .iter()
                    .position(|&bits| bits == modifiers.op_sel)
                    .unwrap_or(0) as u8,
            );
        } else if modifiers.op_sel != 0
            && modifiers.op_sel & !inst.named_halves(self.subtarget) != 0
        {
            let sources = inst.op_sel_sources();
            self.fields(
                "op_sel",
                (modifiers.op_sel & 7 | modifiers.op_sel >> 3 << sources).into(),
                1,
                sources + 1,
            );
        }
        self.put_if(inst.has_switch(Switches::CLAMP), " clamp");
        self.put_if(modifiers.omod != 0, " ")
            .put(OMOD_NAMES[usize::from(modifiers.omod & 3)]);
        match inst.extension {
            Extension::None | Extension::BufferFormat(_) => {}
            Extension::Dpp(dpp) => {
                match dpp_control_name(dpp.control, self.subtarget) {
                    Some((name, _)) if dpp.control < 0x100 => {
                        self.fields(name, dpp.control.into(), 2, 4)
                    }
                    Some((name, Some(argument))) => {
                        _ = self.put(" ").put(name).put(":").decimal(argument)
                    }
                    Some((name, None)) => _ = self.put(" ").put(name),
                    None => _ = self.put(" dpp_ctrl:").hex(dpp.control),
                }
                self.put(" row_mask:")
                    .hex(dpp.row_mask & 15)
                    .put(" bank_mask:")
                    .hex(dpp.bank_mask & 15);
                self.option(" bound_ctrl:", dpp.bound_control)
                    .option(" fi:", dpp.fetch_inactive);
            }
            Extension::Dpp8 {
                selects,
                fetch_inactive,
            } => {
                self.fields("dpp8", selects, 3, 8);
                self.option(" fi:", fetch_inactive);
            }
            Extension::Sdwa(sdwa) => self.sdwa(sdwa, format),
            Extension::Broadcast { cbsz, abid, blgp } => {
                self.option(" cbsz:", cbsz).option(" abid:", abid);
                // For doubles, this field negates the sources since CDNA3.
                if inst.opcode.row().sources[2].ty == ValueType::F64
                    && !self.subtarget.has(Feature::ONE_MATRIX_PIPE)
                {
                    self.fields("neg", blgp.into(), 1, 3);
                } else {
                    self.option(" blgp:", blgp);
                }
            }
        }
    }

    fn sdwa(&mut self, sdwa: Sdwa, format: Format) {
        if format != Format::Vopc && !self.inst.opcode.widens_float8() {
            self.put(" dst_sel:")
                .put(sdwa.result.into())
                .put(" dst_unused:")
                .put(sdwa.unused.into());
        }
        self.put(" src0_sel:").put(sdwa.sources[0].into());
        if format != Format::Vop1 {
            self.put(" src1_sel:").put(sdwa.sources[1].into());
        }
    }
}
