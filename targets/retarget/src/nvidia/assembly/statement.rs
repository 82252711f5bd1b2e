//! The parts of a statement of PTX.

use warpwave_core::ir::TypeId;
use warpwave_lowering::edit::Editor;

/// Each type's name, element and lanes.
#[rustfmt::skip]
const TYPES: [(&str, TypeId, u32); 16] = [
    ("pred", TypeId::I1, 1),
    ("b16", TypeId::I16, 1), ("u16", TypeId::I16, 1), ("s16", TypeId::I16, 1),
    ("b32", TypeId::I32, 1), ("u32", TypeId::I32, 1), ("s32", TypeId::I32, 1),
    ("b64", TypeId::I64, 1), ("u64", TypeId::I64, 1), ("s64", TypeId::I64, 1),
    ("f16", TypeId::HALF, 1), ("f16x2", TypeId::HALF, 2),
    ("bf16", TypeId::BFLOAT, 1), ("bf16x2", TypeId::BFLOAT, 2),
    ("f32", TypeId::FLOAT, 1), ("f64", TypeId::DOUBLE, 1),
];

pub(super) fn type_named(editor: &mut Editor, name: &str) -> Option<TypeId> {
    Some(match *TYPES.iter().find(|(known, ..)| *known == name)? {
        (_, element, 1) => element,
        (_, element, lanes) => editor.module.types.vector(element, lanes),
    })
}

pub(super) struct Statement<'a> {
    pub opcode: &'a str,
    /// Those between the opcode and the last.
    pub modifiers: Vec<&'a str>,
    /// The last modifier, which is the type of the sources.
    pub type_name: &'a str,
    /// A vector is one operand, with its braces.
    pub operands: Vec<&'a str>,
}

impl<'a> Statement<'a> {
    /// The opcode of a statement whose operands are new registers.
    pub(super) const DECLARATION: &'static str = ".reg";

    /// The braces of scopes are passed over.
    pub(super) fn split(template: &'a str) -> impl Iterator<Item = Statement<'a>> {
        let is_framing = |character: char| character.is_whitespace() || "{}".contains(character);
        template
            .split(';')
            .map(move |text| text.trim_start_matches(is_framing))
            .filter(|text| !text.is_empty())
            .map(Statement::parse)
    }

    fn parse(text: &'a str) -> Statement<'a> {
        let declared = text
            .strip_prefix(Statement::DECLARATION)
            .map(str::trim_start);
        let text = declared.unwrap_or(text);
        let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let mut parts = mnemonic.split('.');
        let opcode = parts.next().unwrap_or_default();
        let mut is_in_vector = false;
        let ends_operand = |character| {
            is_in_vector = character == '{' || is_in_vector && character != '}';
            character == ',' && !is_in_vector
        };
        Statement {
            opcode: declared.map_or(opcode, |_| Statement::DECLARATION),
            type_name: parts.next_back().unwrap_or_default(),
            modifiers: parts.collect(),
            operands: operands.split(ends_operand).map(str::trim).collect(),
        }
    }

    pub(super) fn source_type(&self, editor: &mut Editor, index: usize) -> Option<TypeId> {
        match (self.opcode, index) {
            ("selp", 2) => Some(TypeId::I1),
            _ => type_named(editor, self.type_name),
        }
    }
}
