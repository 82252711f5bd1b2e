//! Where in the IR and in the source a fault lies.

use super::Machine;
use crate::interpreter::Mode;
use crate::{Fault, SourceLine};

/// Names the instruction at `place` in a fault.
pub(in crate::interpreter) fn locate(fault: Fault, place: u32, machine: &Machine) -> Fault {
    let (program, source, debug_info) =
        (machine.program, machine.options.source, machine.debug_info);
    let origin = program.origins[place as usize];
    let lines = debug_info
        .lines(origin.debug_location)
        .map(|(file, line)| SourceLine {
            file: file.to_owned(),
            line,
        });
    let fault = fault.at_source(lines.collect());
    let Some((before, after)) = source.split_at_checked(origin.position.0 as usize) else {
        return fault;
    };
    let lead = before
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    let rest = after
        .split(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();

    let text: String = String::from_utf8_lossy(&[lead, rest].concat())
        .trim()
        .chars()
        .take(200)
        .collect();
    let fault = fault.at_instruction(text);
    // Counting lines takes a pass over the file, and `diff` has reference runs that fault for each of its functions.
    if machine.mode == Mode::Reference {
        return fault;
    }
    let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
    fault.at_position(line as u32, lead.len() as u32 + 1)
}
