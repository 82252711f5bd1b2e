//! Inline assembly is written by people, who spell operands in many ways and leave modifiers out. Each row's text is
//! varied like that, and whatever both the parser and LLVM's assembler accept must be encoded alike.

use std::collections::{BTreeMap, BTreeSet};

use warpwave_amdgpu_isa::*;

use crate::llvm::Assembler;
use crate::samples::samples;

/// Unless `WHOLE_SWEEP` is set, one spelling in this many is tried. It is prime, so that it falls in step with no list.
const STRIDE: usize = 29;

const SUFFIXES: [&str; 6] = ["", "_e32", "_e64", "_dpp", "_e64_dpp", "_sdwa"];

#[rustfmt::skip]
const OPERANDS: &[&str] = &[
    "0", "1", "+1", "-1", "-0", "64", "65", "-16", "-17", "010", "-010", "0100", "0b101", "0B11", "0x10", "0X1f", "255",
    "0x3c00", "0x3f80", "0x3118", "0x3e22", "0x8000", "0xffff", "0xfff0", "-32768", "0x10000", "0x3c003c00", "0x3f800000",
    "0x3ff00000", "0x40000000", "0x3e22f983", "0x7fffffff", "0x80000000", "0xfffffff0", "0xffffffff", "-0x80000000", "-100",
    "0x100000000", "0x3ff0000000000000", "0x4059000000000000", "0x3fc45f306dc9c882", "0xffffffffffffffff",
    "0xffffffff80000000", "0xffffffffffff3c00",
    "0.0", "-0.0", "0.5", "1.0", "-1.0", "1.", ".5", "1e0", "01.0", "4.0", "1.5", "-1.5", "0.1", "1.001", "1.00390626", "100.0",
    "65504.0", "1e-7", "1e-40", "1e-45", "1e39", "5e-324", "0.15915494", "0.15915494309189532", "-0.15915494", "inf", "nan",
    "lit(1)", "lit(-1)", "lit(1.0)", "lit(0x3c00)", "lit(1.5)",
    "neg(1)", "neg(1.0)", "neg(100)", "neg(1.5)", "abs(-1)", "abs(-1.0)", "|-2.0|", "-|2|", "-|1.5|", "abs(-1.5)", "--1.0",
    "sext(-1)", "sext(1.0)", "sext(v7)", "sext(s7)",
    "v7", "v07", "v010", "v+7", "v[7]", "v[7:7]", "v[010]", "v200", "-v7", "|v7|", "-|v7|", "neg(v7)", "abs(v7)", "neg(abs(v7))",
    "v7.l", "v7.h", "v200.l", "v200.h", "-v7.h", "|v7.h|", "v[6:7]", "-v[6:7]", "|v[6:7]|", "v[010:011]", "a7", "a[6:7]",
    "s7", "s7.h", "s010", "-s7", "|s7|", "s[6:7]", "-s[6:7]", "s[8:11]", "s101", "s102", "s105", "s[102:103]", "s[104:105]",
    "vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "m0", "null", "off",
    "src_scc", "src_vccz", "src_execz", "src_shared_base", "src_private_limit",
];

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "clamp", "mul:1", "mul:2", "mul:4", "div:2", "glc", "slc", "dlc", "sc0", "sc1", "nt", "gds", "offen", "idxen",
    "offset:0", "offset:16", "offset:010", "offset:-8", "offset:4096", "offset:0xffff", "offset0:3", "offset1:010",
    "offset0:1 offset0:2",
    "scope:SCOPE_CU", "scope:SCOPE_DEV", "th:TH_LOAD_NT", "th:TH_STORE_WB", "th:TH_ATOMIC_RETURN", "byte_sel:2",
    "offset:4 offset:8", "format:0", "format:22", "format:010",
    "op_sel:[0]", "op_sel:[1]", "op_sel:[0,0]", "op_sel:[1,0]", "op_sel:[0,1]", "op_sel:[0,0,0]", "op_sel:[0,1,0]", "op_sel:[0,0,1]",
    "op_sel:[1,0,0,0]", "op_sel:[0,0,1,0]", "op_sel:[0,0,0,1]", "op_sel_hi:[0]", "op_sel_hi:[1]", "op_sel_hi:[0,1]", "op_sel_hi:[1,1]",
    "op_sel_hi:[0,0,0]", "op_sel_hi:[1,0,1]", "op_sel_hi:[1,1,1,1]", "neg_lo:[1]", "neg_lo:[0,1]", "neg_lo:[0,0,1]", "neg_hi:[1]",
    "neg_hi:[0,1]", "neg_hi:[0,0,1]", "neg:[1,0,0]", "neg:[0,1,1]", "cbsz:1", "abid:1", "blgp:2", "cbsz:0",
    "dst_sel:WORD_1", "dst_sel:DWORD", "dst_sel:BYTE_2 dst_unused:UNUSED_PAD", "dst_unused:UNUSED_SEXT", "src0_sel:BYTE_1",
    "src0_sel:WORD_1", "src1_sel:WORD_0", "clamp src0_sel:WORD_1", "mul:2 dst_sel:WORD_0",
    "row_shr:1", "row_shr:010", "row_shl:2 bound_ctrl:0", "row_ror:3 bound_ctrl:1", "row_shr:1 bound_ctrl:2", "row_mirror",
    "row_half_mirror row_mask:0x3", "quad_perm:[1,0,3,2] bank_mask:0x5", "quad_perm:[1,0]", "row_bcast:15", "row_bcast:31",
    "wave_shr:1", "row_newbcast:3", "row_share:3", "row_xmask:1 fi:1", "row_xmask:1 fi:0", "row_shr:1 fi:2", "clamp row_shr:1",
    "dpp8:[7,6,5,4,3,2,1,0]", "dpp8:[0,1,2,3,4,5,6,7] fi:1", "dpp8:[1,2]",
];

/// The symbolic immediates of scalar instructions.
#[rustfmt::skip]
const IMMEDIATES: &[&str] = &[
    "vmcnt(0)", "vmcnt(010)", "vmcnt(63)", "lgkmcnt(3)", "expcnt(2)", "vmcnt(1) & lgkmcnt(2)", "vmcnt(1) vmcnt(2)", "vmcnt(1) | expcnt(0)",
    "depctr_va_vdst(0)", "depctr_sa_sdst(0) depctr_vm_vsrc(3)", "depctr_hold_cnt(0)", "depctr_va_vcc(0) & depctr_va_ssrc(0)", "depctr_va_sdst(2)",
    "instid0(VALU_DEP_1)", "instid0(TRANS32_DEP_2) | instskip(SKIP_1) | instid1(SALU_CYCLE_1)", "instid0(VALU_DEP_1) | instid0(VALU_DEP_2)",
    "hwreg(1)", "hwreg(010, 010, 010)", "hwreg(HW_REG_MODE, 4, 2)", "hwreg(HW_REG_MODE, 4)", "hwreg(HW_REG_STATUS)", "hwreg(HW_REG_TRAPSTS)",
    "hwreg(HW_REG_HW_ID)", "hwreg(HW_REG_HW_ID1)", "hwreg(HW_REG_HW_ID2)", "hwreg(HW_REG_GPR_ALLOC)", "hwreg(HW_REG_LDS_ALLOC)",
    "hwreg(HW_REG_IB_STS)", "hwreg(HW_REG_SH_MEM_BASES)", "hwreg(HW_REG_XCC_ID)", "hwreg(HW_REG_SHADER_CYCLES)",
    "sendmsg(MSG_INTERRUPT)", "sendmsg(MSG_DEALLOC_VGPRS)", "sendmsg(MSG_RTN_GET_DOORBELL)", "sendmsg(MSG_RTN_GET_REALTIME)", "sendmsg(3)",
    "gpr_idx(SRC0)", "gpr_idx(SRC1,DST)",
];

/// An instruction's text, taken apart.
#[derive(Clone)]
struct Statement<'a> {
    mnemonic: &'a str,
    suffix: &'a str,
    operands: Vec<&'a str>,
    modifiers: Vec<&'a str>,
}

impl<'a> Statement<'a> {
    fn of(inst: &Inst, text: &'a str, subtarget: Subtarget) -> Self {
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (mnemonic, suffix) = word.split_at(inst.opcode.mnemonic(subtarget).len());
        let mut operands: Vec<&str> = rest
            .split(", ")
            .filter(|operand| !operand.is_empty())
            .collect();
        let mut modifiers = Vec::new();
        if let Some(last) = operands.last_mut().filter(|last| !last.contains('(')) {
            modifiers.extend(last.split(' '));
            *last = modifiers.remove(0);
        }
        Self {
            mnemonic,
            suffix,
            operands,
            modifiers,
        }
    }

    fn text_after(&self, change: impl FnOnce(&mut Self)) -> String {
        let mut changed = self.clone();
        change(&mut changed);
        let Self {
            mnemonic,
            suffix,
            operands,
            modifiers,
        } = changed;
        format!(
            "{mnemonic}{suffix} {} {}",
            operands.join(", "),
            modifiers.join(" ")
        )
    }

    /// With each suffix: as it is, and with one operand or modifier left out.
    fn omissions(&self, texts: &mut Vec<String>) {
        for suffix in SUFFIXES {
            let renamed = Self {
                suffix,
                ..self.clone()
            };
            texts.push(renamed.text_after(|_| {}));
            for index in 0..self.operands.len() {
                texts.push(renamed.text_after(|text| _ = text.operands.remove(index)));
            }
            for index in 0..self.modifiers.len() {
                texts.push(renamed.text_after(|text| _ = text.modifiers.remove(index)));
            }
        }
    }

    /// With each suffix: one operand spelled anew, or one modifier more.
    fn substitutions(&self, is_vector: bool, texts: &mut Vec<String>) {
        let suffixes = if is_vector {
            &SUFFIXES[..]
        } else {
            &SUFFIXES[..1]
        };
        let immediates = IMMEDIATES.iter().filter(|_| !is_vector);
        for &suffix in suffixes {
            let renamed = Self {
                suffix,
                ..self.clone()
            };
            let is_dpp = suffix.ends_with("_dpp");
            for index in 0..self.operands.len() {
                for &operand in OPERANDS.iter().chain(immediates.clone()) {
                    texts.push(renamed.text_after(|text| {
                        text.operands[index] = operand;
                        text.modifiers.extend(is_dpp.then_some("row_shr:1"));
                    }));
                }
            }
            for &modifier in MODIFIERS {
                texts.push(renamed.text_after(|text| text.modifiers.push(modifier)));
            }
        }
    }
}

pub(crate) fn no_spelling_is_encoded_differently(assembler: &Assembler, subtarget: Subtarget) {
    let stride = if std::env::var_os("WHOLE_SWEEP").is_some() {
        1
    } else {
        STRIDE
    };
    let mut accepted = BTreeMap::new();
    let mut seen = BTreeSet::new();
    let mut texts = Vec::new();
    let mut count = 0;
    for (inst, _) in samples(subtarget) {
        let text = inst.to_text(subtarget);
        let statement = Statement::of(&inst, &text, subtarget);
        statement.omissions(&mut texts);
        // The first sample of a row is its plainest.
        if seen.insert(inst.opcode) {
            statement.substitutions(inst.opcode.row().unit.is_vector_alu(), &mut texts);
        }
        for text in texts.drain(..) {
            count += 1;
            if count % stride == 0
                && let Ok(Parsed { inst, label: None }) = parse(&text, subtarget)
            {
                accepted.insert(text, inst.encode(subtarget).unwrap());
            }
        }
    }
    let lines = Vec::from_iter(accepted);
    let verdicts = assembler.compare(&lines, subtarget);
    assert!(
        2 * verdicts.refused.len() < lines.len(),
        "too few spellings were compared"
    );
    assert!(
        verdicts.different.is_empty(),
        "{}",
        verdicts.different.join("\n")
    );
}

pub(crate) fn omitted_modifiers_have_the_usual_defaults() {
    for (subtarget, short, full) in [
        (
            Subtarget::GFX942,
            "v_not_b32_sdwa v0, v1 dst_sel:BYTE_1",
            "v_not_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE",
        ),
        (
            Subtarget::GFX942,
            "v_not_b32 v0, v1 row_shl:1 bound_ctrl:0",
            "v_not_b32 v0, v1 row_shl:1 bound_ctrl:1",
        ),
        (
            Subtarget::GFX1100,
            "v_not_b32 v0, v1 row_shl:1 bound_ctrl:0",
            "v_not_b32 v0, v1 row_shl:1",
        ),
        (Subtarget::GFX1100, "s_mov_b32 s0, 017", "s_mov_b32 s0, 15"),
    ] {
        assert_eq!(
            parse(short, subtarget).unwrap(),
            parse(full, subtarget).unwrap(),
            "{short}"
        );
    }
}
