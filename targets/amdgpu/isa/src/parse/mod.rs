//! From one line of assembly to an instruction.

mod immediates;
mod modifiers;
mod operands;

use std::sync::OnceLock;

use smallvec::SmallVec;

use thiserror::Error;

use crate::syntax::Slot;
use crate::{
    Encoding, Extension, Family, Feature, Flags, Format, Inst, InvalidInst, Kind, Opcode, Operand,
    Sdwa, Space, Subtarget, Switches, ValueType,
};

/// A valid instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parsed<'a> {
    pub inst: Inst,
    /// The label of a branch, whose distance is left zero.
    pub label: Option<&'a str>,
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum ParseError {
    #[error("unknown instruction `{0}`")]
    UnknownMnemonic(String),
    #[error("too few operands for `{0}`")]
    MissingOperand(String),
    #[error("invalid operand `{0}`")]
    Operand(String),
    #[error("invalid modifier `{0}`")]
    Modifier(String),
    #[error("`{0}` has several encodings")]
    Ambiguous(String),
    #[error(transparent)]
    Invalid(#[from] InvalidInst),
}

/// Names that an assembler takes, where no instruction has them, for the instruction with the second.
const OLDER_NAMES: [(&str, &str); 2] = [
    ("v_dot4_i32_i8", "v_dot4_i32_iu8"),
    ("v_dot8_i32_i4", "v_dot8_i32_iu4"),
];

fn opcode_or_successor(mnemonic: &str, subtarget: Subtarget) -> Option<Opcode> {
    let own = opcode_named(mnemonic, subtarget);
    let exists = |opcode: &Opcode| opcode.exists_on(subtarget);
    let successor = || {
        opcode_named(
            OLDER_NAMES.iter().find(|(older, _)| *older == mnemonic)?.1,
            subtarget,
        )
        .filter(exists)
    };
    own.filter(exists).or_else(successor).or(own)
}

/// Prefers the family's own meaning of a mnemonic, but takes any family's name for an opcode that it has.
fn opcode_named(mnemonic: &str, subtarget: Subtarget) -> Option<Opcode> {
    static SORTED: OnceLock<Vec<(&str, Opcode)>> = OnceLock::new();
    let sorted = SORTED.get_or_init(|| {
        let opcodes = Opcode::ALL
            .iter()
            .filter(|opcode| !opcode.row().has(Flags::ALIAS));
        let mut names: Vec<_> = opcodes
            .flat_map(|&opcode| Family::ALL.map(move |family| (opcode.mnemonic_in(family), opcode)))
            .collect();
        names.dedup();
        names.sort_unstable();
        names
    });
    let candidates = sorted[sorted.partition_point(|&(name, _)| name < mnemonic)..]
        .iter()
        .take_while(|&&(name, _)| name == mnemonic);
    candidates.map(|&(_, opcode)| opcode).max_by_key(|opcode| {
        (
            !matches!(opcode.row().kind, Kind::LoadToLds(_)),
            opcode.exists_on(subtarget),
            opcode.mnemonic(subtarget) == mnemonic,
        )
    })
}

/// Splits at the commas and spaces outside brackets.
fn tokens(line: &str) -> SmallVec<[&str; 12]> {
    let mut depth = 0_usize;
    let is_separator = |character: char| {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (character == ',' || character.is_whitespace())
    };
    line.split(is_separator)
        .filter(|token| !token.is_empty())
        .collect()
}

/// A decimal, hexadecimal, binary or, with a leading zero, octal integer.
pub(crate) fn integer(text: &str) -> Option<i64> {
    let text = text.trim();
    let (is_negative, digits) = text
        .strip_prefix('-')
        .map_or((false, text), |digits| (true, digits));
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        Some(_) if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok()? as i64;
    Some(if is_negative {
        magnitude.wrapping_neg()
    } else {
        magnitude
    })
}

fn number<T: TryFrom<i64>>(text: &str) -> Option<T> {
    integer(text)?.try_into().ok()
}

/// What stands between the brackets of `name(...)`.
fn argument<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(
        text.strip_prefix(name)?
            .strip_prefix('(')?
            .strip_suffix(')')?
            .trim(),
    )
}

/// Parses one instruction, with no label or comment around it.
pub fn parse(line: &str, subtarget: Subtarget) -> Result<Parsed<'_>, ParseError> {
    let tokens = tokens(line);
    let (&word, mut rest) = tokens.split_first().unwrap_or((&"", &[]));
    let (mnemonic, is_sdwa) = word
        .strip_suffix("_sdwa")
        .map_or((word, false), |mnemonic| (mnemonic, true));
    let mnemonic = mnemonic.strip_suffix("_dpp").unwrap_or(mnemonic);
    let (mnemonic, encoding) = match (mnemonic.strip_suffix("_e32"), mnemonic.strip_suffix("_e64"))
    {
        (Some(mnemonic), _) => (mnemonic, Encoding::Short),
        (_, Some(mnemonic)) => (mnemonic, Encoding::Long),
        _ => (mnemonic, Encoding::Shortest),
    };
    let opcode = opcode_or_successor(mnemonic, subtarget)
        .ok_or_else(|| ParseError::UnknownMnemonic(word.into()))?;
    let opcode = match (opcode.row().kind, opcode.space(), rest) {
        (
            Kind::Load(access),
            Some(space @ (Space::Buffer | Space::Global)),
            [others @ .., "lds"],
        ) => {
            rest = others;
            Opcode::load_to_lds(space, access).ok_or_else(|| ParseError::Modifier("lds".into()))?
        }
        _ => opcode,
    };
    let mut inst = Inst {
        encoding,
        ..Inst::new(opcode, &[], &[])
    };
    let Some(form) = opcode.form(subtarget) else {
        return inst
            .validate(subtarget)
            .map(|()| Parsed { inst, label: None })
            .map_err(Into::into);
    };
    let row = opcode.row();
    let is_optional_atomic = matches!(row.kind, Kind::Atomic(..)) && form.format != Format::Ds;
    let has_result = !is_optional_atomic
        || rest
            .iter()
            .any(|&token| matches!(token, "glc" | "sc0") || token.ends_with("_RETURN"));
    let mut slots = inst.slots(form.format, has_result, subtarget);
    if inst.has_hidden_exec_result(subtarget) {
        inst.defs[0] = Operand::EXEC;
    }
    let omits_mask = opcode == Opcode::VCndmaskB32 && rest.len() + 1 == slots.len();
    if omits_mask {
        inst.sources[2] = Operand::VCC;
        slots.pop();
    }
    if rest.len() < slots.len() {
        return Err(ParseError::MissingOperand(word.into()));
    }

    let mut parser = Parser {
        inst,
        subtarget,
        format: form.format,
        widths: SmallVec::new(),
    };
    if is_sdwa {
        parser.sdwa();
    }
    let mut label = None;
    for slot in slots {
        let is_spread = slot == Slot::Immediate && immediates::takes_several_tokens(opcode);
        let (own, later) = rest.split_at(if is_spread { rest.len() } else { 1 });
        rest = later;
        if slot == Slot::Immediate && row.has(Flags::BRANCHES) && integer(own[0]).is_none() {
            label = Some(own[0]);
        } else {
            parser
                .slot(slot, own)
                .ok_or_else(|| ParseError::Operand(own.join(" ")))?;
        }
    }
    for &token in rest {
        parser
            .modifier(token)
            .ok_or_else(|| ParseError::Modifier(token.into()))?;
    }

    let Parser {
        mut inst, widths, ..
    } = parser;
    if is_optional_atomic {
        inst.modifiers.switches.remove(Switches::GLC);
        if has_result && form.format == Format::Mubuf {
            inst.defs[0] = inst.sources[3];
        }
    }
    if let Some(tied) = row
        .tied_source()
        .filter(|&tied| inst.sources[tied] == Operand::None)
    {
        inst.sources[tied] = inst.defs[0];
    }
    for (slot, dwords, token) in widths {
        let expected = match slot {
            Slot::Def(index) => inst.def_dwords(index, subtarget),
            Slot::Source(index) => inst.source_dwords(index, subtarget),
            Slot::Immediate => continue,
        };
        if dwords != expected {
            return Err(ParseError::Operand(token.into()));
        }
    }
    inst.validate(subtarget)?;
    // The long encoding must name its mask, so LLVM turns to SDWA.
    let may_mean_sdwa = omits_mask && subtarget.has(Feature::SDWA) && inst.is_long(subtarget);
    if may_mean_sdwa || is_ambiguous(&inst, is_sdwa, rest, subtarget) {
        return Err(ParseError::Ambiguous(line.into()));
    }
    Ok(Parsed { inst, label })
}

/// Whether the text leaves a choice of encodings, which LLVM's assembler makes by rules that are not followed here.
fn is_ambiguous(inst: &Inst, names_sdwa: bool, modifiers: &[&str], subtarget: Subtarget) -> bool {
    let row = inst.opcode.row();
    let format = inst.opcode.form(subtarget).map(|form| form.format);
    let leaves_encoding_open = format.is_some_and(Format::has_two_encodings)
        && inst.encoding != Encoding::Long
        && !names_sdwa;
    // The sign of a constant may be folded into it.
    let mut signs = inst.modifiers.neg | inst.modifiers.abs;
    if let Extension::Sdwa(Sdwa {
        sign_extend: [first, second],
        ..
    }) = inst.extension
    {
        signs |= u8::from(first) | u8::from(second) << 1;
    }
    let signs_a_constant = (0..)
        .zip(inst.sources)
        .any(|(index, source)| source.is_constant() && signs >> index & 1 != 0);
    // Of the integer operations only sums clamp in the long encoding. The others would need SDWA.
    let mnemonic = inst.opcode.mnemonic(subtarget);
    let clamps_bits = inst.has_switch(Switches::CLAMP)
        && inst.extension == Extension::None
        && !row.sources[0].ty.is_float()
        && !(mnemonic.starts_with("v_add") || mnemonic.starts_with("v_sub"));
    // An integer beside a half may be read as a half.
    let differs_as_half = |bits: u32| {
        bits > 0xffff || bits > 64 && Operand::inline(bits.into(), ValueType::F16).is_some()
    };
    let mixes_constants = row.sources[0].ty == ValueType::F16
        && matches!(row.sources[1].ty, ValueType::B16 | ValueType::I16)
        && matches!(inst.sources[1], Operand::Literal(bits) if differs_as_half(bits));
    let has_empty_offset = format == Some(Format::Smem)
        && inst.immediate == 0
        && modifiers.iter().any(|word| word.starts_with("offset"));
    let has_idle_modifier = row.sources().is_empty()
        && (inst.has_switch(Switches::NT)
            || row.unit.is_vector_alu() && inst.extension != Extension::None);
    leaves_encoding_open && (signs_a_constant || clamps_bits)
        || mixes_constants
        || has_empty_offset
        || has_idle_modifier
}

struct Parser<'a> {
    inst: Inst,
    subtarget: Subtarget,
    format: Format,
    /// The widths that registers were written with. An address's can be checked only at the end.
    widths: SmallVec<[(Slot, u32, &'a str); 6]>,
}

impl<'a> Parser<'a> {
    fn slot(&mut self, slot: Slot, tokens: &[&'a str]) -> Option<()> {
        match slot {
            Slot::Def(index) => self.inst.defs[index] = self.register(tokens[0], slot)?,
            Slot::Source(1) if self.format == Format::Smem && integer(tokens[0]).is_some() => {
                self.inst.immediate = number(tokens[0])?;
            }
            Slot::Source(index) => self.inst.sources[index] = self.source(tokens[0], index)?,
            Slot::Immediate => {
                self.inst.immediate = immediates::parse(&self.inst, tokens, self.subtarget)?
            }
        }
        Some(())
    }
}
