//! How long finished code takes one wave that has the SIMD to itself, if it runs straight through.

use warpwave_amdgpu_isa::{Decoded, Subtarget};

use super::listing::{Line, LineKind, REGISTER_COUNT};
use crate::machine::timing::Latencies;

/// For each instruction, the clocks until the next one issues. So a wait gets the time for which it stalls.
pub(crate) fn cycles(
    instructions: impl Iterator<Item = Decoded>,
    subtarget: Subtarget,
) -> Vec<u32> {
    let latencies = Latencies::of(subtarget);
    let mut ready_at = [0u64; REGISTER_COUNT];
    let (mut clock, mut matrix_free_at) = (0, 0);
    let mut issue_times = Vec::new();
    for Decoded { inst, partner, .. } in instructions {
        let lines = [Some(inst), partner]
            .into_iter()
            .flatten()
            .map(|inst| Line::new(inst, LineKind::Plain, subtarget));
        let timing = latencies.timing(inst.opcode, subtarget);
        for span in lines.clone().flat_map(|line| line.reads) {
            clock = ready_at[span.registers()]
                .iter()
                .fold(clock, |latest, &time| latest.max(time));
        }
        if timing.matrix_slots > 0 {
            clock = clock.max(matrix_free_at);
            matrix_free_at = clock + u64::from(timing.matrix_slots);
        }
        for span in lines.flat_map(|line| line.writes) {
            ready_at[span.registers()].fill(clock + u64::from(timing.latency));
        }
        issue_times.push(clock);
        clock += 1;
    }
    issue_times.push(clock);
    issue_times
        .windows(2)
        .map(|pair| (pair[1] - pair[0]) as u32 * latencies.clocks_per_slot)
        .collect()
}
