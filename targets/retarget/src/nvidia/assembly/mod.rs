//! Inline PTX that only computes, as libdevice and CUDA's headers write it.
//!
//! Such a template has no branches and no guards. So its statements are followed in order, with an IR value for each
//! register. Whatever is not understood, down to one modifier, leaves the whole call to be refused.

mod floats;
mod integers;
mod registers;
mod statement;

use warpwave_core::ir::{Constant, InstId, Op, Value};
use warpwave_lowering::edit::Editor;

use registers::Registers;
use statement::Statement;

/// The instructions that libdevice and CUDA's headers write as inline assembly, and that read nothing but their operands.
const ARITHMETIC: [&str; 21] = [
    "abs", "add", "cos", "cvt", "div", "ex2", "fma", "lg2", "lop3", "max", "min", "mov", "mul",
    "neg", "prmt", "rcp", "rsqrt", "sin", "sqrt", "sub", "tanh",
];

/// Whether inline assembly is one such instruction, on numbered operands and literals, that leaves the carry flag alone.
pub(crate) fn is_arithmetic(template: &str) -> bool {
    let mut statements = Statement::split(template);
    let (Some(statement), None) = (statements.next(), statements.next()) else {
        return false;
    };
    let is_word = |text: &str| text.chars().all(char::is_alphanumeric);
    let is_plain = |operand: &str| {
        let operand = operand.trim_matches(|character| " \t{}".contains(character));
        let number = operand.strip_prefix('$').unwrap_or(operand);
        number.starts_with(|first: char| first.is_ascii_digit()) && is_word(number)
    };
    let mut modifiers = statement.modifiers.iter().chain([&statement.type_name]);
    let mut lanes = statement
        .operands
        .iter()
        .flat_map(|operand| operand.split(','));
    ARITHMETIC.contains(&statement.opcode)
        && modifiers.all(|&modifier| modifier != "cc" && is_word(modifier))
        && lanes.all(is_plain)
}

/// Emits what a call of inline assembly computes.
pub(crate) fn translate(editor: &mut Editor, call: InstId) -> Option<Value> {
    let (&callee, arguments) = editor.body.operands(call).split_last()?;
    let (Op::Call { .. }, Constant::InlineAsm(assembly)) =
        (editor.body[call].op, editor.constant(callee)?)
    else {
        return None;
    };
    let assembly = assembly.clone();
    let mut registers = Registers::of_call(&assembly.constraints, arguments)?;
    let mut carry = None;
    for statement in Statement::split(&assembly.template) {
        if statement.opcode == Statement::DECLARATION {
            registers.declare(&statement.operands)?;
            continue;
        }
        let (&target, sources) = statement.operands.split_first()?;
        let read = |(index, source): (usize, &&str)| {
            let ty = statement.source_type(editor, index)?;
            registers.read(editor, source, ty)
        };
        let sources: Vec<_> = sources
            .iter()
            .enumerate()
            .map(read)
            .collect::<Option<_>>()?;
        let result = match (statement.opcode, &statement.modifiers[..], &sources[..]) {
            ("mov", [], &[value]) => value,
            ("selp", [], &[if_true, if_false, condition]) => {
                editor.select(condition, if_true, if_false)
            }
            (.., &[first, ..]) if editor.value_type(first).is_float() => {
                floats::compute(editor, &statement, &sources)?
            }
            _ => integers::compute(editor, &statement, &sources, &mut carry)?,
        };
        registers.write(editor, target, result)?;
    }
    registers.results(editor, editor.body[call].ty)
}
