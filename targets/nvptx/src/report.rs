//! What a function became, read back from its text.

use warpwave_core::ir::{FunctionId, InstId};
use warpwave_core::target::{FunctionReport, InstructionClass, InstructionReport};

use crate::text::Class;

/// `sources` says where in `body` the text of each IR instruction starts.
pub(crate) fn report(
    function: FunctionId,
    body: &[u8],
    sources: &[(usize, InstId)],
    registers: [u32; Class::ALL.len()],
) -> FunctionReport {
    let mut instructions = Vec::new();
    for (index, &(start, source)) in sources.iter().enumerate() {
        let end = sources.get(index + 1).map_or(body.len(), |&(next, _)| next);
        for line in String::from_utf8_lossy(&body[start..end])
            .lines()
            .map(str::trim)
        {
            if line.ends_with(';')
                && !line.starts_with(['.', '/'])
                && !line.contains(".callprototype")
            {
                let text = line.replace(" \t", " ");
                instructions.push(InstructionReport::new(classify(&text), text, Some(source)));
            }
        }
    }
    let used = Class::ALL
        .into_iter()
        .zip(registers)
        .filter(|&(_, count)| count != 0);
    let registers = used
        .map(|(class, count)| (&class.suffix()[1..], count))
        .collect();
    FunctionReport::new(function, instructions, registers)
}

fn classify(instruction: &str) -> InstructionClass {
    let mnemonic = instruction
        .split_whitespace()
        .find(|word| !word.starts_with(['@', '{']))
        .unwrap_or_default();
    match mnemonic.split(['.', ';']).next().unwrap_or_default() {
        "ld" | "ldu" | "st" | "atom" | "red" | "cp" | "prefetch" | "ldmatrix" | "stmatrix" => {
            InstructionClass::Memory
        }
        "tex" | "tld4" | "txq" | "suld" | "sust" | "suq" => InstructionClass::Memory,
        "mma" | "wmma" | "wgmma" | "tcgen05" => InstructionClass::Matrix,
        "bra" | "call" | "ret" | "exit" | "trap" | "brkpt" => InstructionClass::Control,
        "bar" | "barrier" | "mbarrier" | "membar" | "fence" | "nanosleep" => InstructionClass::Wait,
        "cvt" | "cvta" => InstructionClass::Convert,
        "mov" | "selp" | "slct" | "prmt" => InstructionClass::Move,
        "shfl" | "vote" | "match" | "redux" | "activemask" | "elect" => InstructionClass::Other,
        _ if [".f16", ".bf16", ".f32", ".f64"]
            .iter()
            .any(|suffix| mnemonic.contains(suffix)) =>
        {
            InstructionClass::Float
        }
        _ => InstructionClass::Integer,
    }
}
