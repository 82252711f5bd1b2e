//! Gives the waves of a block their turns, and lets them past barriers.

use super::code::Code;
use super::dispatch::Dispatch;
use super::execute::{self, Memories};
use super::rules::Hazards;
use super::wave::{State, Wave};
use crate::grid::Job;
use crate::memory::lanes_in;
use crate::{Fault, Launch, Monitor};

/// Instructions that a wave runs before the next has its turn, so that waves may spin on each other.
const TIME_SLICE: u32 = 4096;

/// Gives the steps that the block took.
pub(super) fn run_block(dispatch: &Dispatch, code: &Code, job: Job) -> Result<u64, Fault> {
    let (launch, object) = (dispatch.launch, dispatch.object);
    let block = launch.tiling().block(job.cluster, 0);
    job.monitor
        .sanitize(|sanitizer| sanitizer.start_cluster(job.cluster));
    let is_traced = job.cluster == 0 && job.monitor.trace.is_some();
    let mut turns = Turns {
        dispatch,
        code,
        steps: 0,
        step_limit: job.step_limit,
        memories: Memories::new(job, dispatch),
    };
    let count = launch
        .threads_per_block()
        .div_ceil(object.subtarget.wave_size());
    let mut waves: Vec<_> = (0..count)
        .map(|index| dispatch.start_wave(block, index, count))
        .collect();
    let mut hazards: Vec<_> = (0..count)
        .map(|_| Hazards::new(object.subtarget, object.allows_replay))
        .collect();
    while waves.iter().any(|wave| wave.state != State::Ended) {
        for (wave, hazards) in waves.iter_mut().zip(&mut hazards) {
            turns
                .take(wave, hazards, is_traced && wave.first_thread == 0)
                .map_err(|fault| {
                    fault
                        .in_block(block)
                        .in_thread(launch.thread_index(wave.first_thread + wave.blamed_lane as u32))
                })?;
        }
        // A wave that has ended no longer counts at a barrier.
        if waves.iter().all(|wave| wave.state != State::Running) {
            sanitize_barrier(&waves, launch, turns.memories.monitor);
            let waiting = waves
                .iter_mut()
                .filter(|wave| wave.state == State::AtBarrier);
            waiting.for_each(|wave| wave.state = State::Running);
        }
    }
    Ok(turns.steps)
}

fn sanitize_barrier(waves: &[Wave], launch: &Launch, monitor: &mut Monitor) {
    let Some(first) = waves.iter().find(|wave| wave.state == State::AtBarrier) else {
        return;
    };
    monitor.sanitize(|sanitizer| {
        let threads = 0..launch.threads_per_block();
        let is_absent = |&thread: &u32| {
            let wave = &waves[thread as usize / first.size];
            wave.state == State::Ended
                || wave.place != first.place
                || wave.exec() >> (thread - wave.first_thread) & 1 == 0
        };
        if let Some(absent) = threads.clone().find(is_absent) {
            let present = first.first_thread + lanes_in(first.exec()).next().unwrap_or(0) as u32;
            sanitizer.divergent_barrier(present, first.place, launch.thread_index(absent));
        }
        sanitizer.meet(threads);
    });
}

struct Turns<'a, 'm> {
    dispatch: &'a Dispatch<'a>,
    code: &'a Code<'a>,
    memories: Memories<'a, 'm>,
    steps: u64,
    step_limit: u64,
}

impl<'a> Turns<'a, '_> {
    fn take(
        &mut self,
        wave: &mut Wave,
        hazards: &mut Hazards<'a>,
        is_traced: bool,
    ) -> Result<(), Fault> {
        let (code, dispatch) = (self.code, self.dispatch);
        for _ in 0..TIME_SLICE {
            if wave.state != State::Running {
                break;
            }
            let offset = wave.pc.wrapping_sub(dispatch.image_base);
            let step = code.fetch(offset)?;
            wave.place = offset as u32;
            self.steps += u64::from(wave.exec().count_ones().max(1));
            if self.steps > self.step_limit {
                return Err(Fault::step_limit(dispatch.launch.step_limit));
            }
            if let (true, Some(trace)) = (is_traced, &mut self.memories.monitor.trace) {
                trace.record(offset, || {
                    format!(
                        "{:x} {}",
                        dispatch.object.image.listed_address(offset),
                        step.text()
                    )
                })?;
            }
            execute::issue(step, wave, hazards, &mut self.memories)
                .map_err(|fault| code.locate(fault, offset))?;
        }
        Ok(())
    }
}
