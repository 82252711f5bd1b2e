//! Ties the instructions that a simulator profiled to the compiler's report of them, and so to the IR.

use std::collections::HashMap;

use warpwave_core::Position;

use warpwave_core::target::FunctionReport;
use warpwave_sim::{InstructionProfile, Profile, SourceLine};

use crate::Prepared;

/// What the compiler knows of one instruction.
pub(crate) struct Attribution {
    /// Its function's name in the IR, and its place in that function's report.
    pub function: String,
    pub index: usize,
    pub position: Position,
    /// From the module's line tables.
    pub source: Option<SourceLine>,
    pub cycles: Option<u32>,
}

/// One entry for each instruction of `profile`.
pub(crate) fn attribute(
    profile: &Profile,
    reports: &[FunctionReport],
    prepared: &Prepared,
) -> Vec<Option<Attribution>> {
    let (module, target) = (prepared.ir(), prepared.target());
    let reports: HashMap<_, _> = reports
        .iter()
        .map(|report| {
            (
                target.emitted_name(prepared.module(), report.function),
                report,
            )
        })
        .collect();
    let mut attributions = Vec::new();
    for instructions in profile
        .instructions
        .chunk_by(|one, other| one.function == other.function)
    {
        let Some(report) = reports.get(&instructions[0].function) else {
            attributions.extend(instructions.iter().map(|_| None));
            continue;
        };
        let function = &module.functions[report.function];
        let attribution = |index: usize| {
            let reported = &report.instructions[index];
            let inst = reported
                .source
                .and_then(|inst| function.body.as_ref()?.insts.get(inst));
            let origin = inst.map(|inst| inst.origin).unwrap_or_default();
            let line = module.debug_info.lines(origin.debug_location).next();
            let source = line.map(|(file, line)| SourceLine {
                file: file.to_owned(),
                line,
            });
            Attribution {
                function: function.name().to_owned(),
                index,
                position: origin.position,
                source,
                cycles: reported.cycles,
            }
        };
        attributions.extend(
            align(instructions, report)
                .into_iter()
                .map(|index| index.map(attribution)),
        );
    }
    attributions
}

/// For each instruction, its entry in the report. A code object has one for each. In PTX an entry is a line, which
/// inline assembly may fill with several instructions, and some instructions have none.
fn align(instructions: &[InstructionProfile], report: &FunctionReport) -> Vec<Option<usize>> {
    if instructions.len() == report.instructions.len() {
        return (0..instructions.len()).map(Some).collect();
    }
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let mut next = 0;
    let entry_of = |instruction: &InstructionProfile| {
        let text = squeezed(&instruction.text);
        let holds = |&index: &usize| {
            report
                .instructions
                .get(index)
                .is_some_and(|entry| squeezed(&entry.text).contains(&text))
        };
        // Looking one entry further passes over a line that holds no instruction.
        next = (next..next + 2).find(holds).map_or(next, |found| found + 1);
        next.checked_sub(1)
    };
    instructions.iter().map(entry_of).collect()
}
