//! Runs a grid: blocks in turn, and in a block each thread until it must wait.
//!
//! When every thread of a wave waits, those that are furthest behind go on. That reconverges them as early as
//! hardware does.

use super::cell::Cell;
use super::execute::{Machine, State, Step, Thread, locate};
use super::program::{Function, Instruction, Operation};

use super::{Image, Memory, Mode, Options, Program};
use crate::sanitizer::Sanitizer;
use crate::{Fault, FaultKind, Launch, Monitor};

/// How many instructions a thread runs before the others get a turn, in case it spins on one of them.
const TIME_SLICE: u64 = 20_000;
const BARRIERS: usize = 16;

/// Runs `entry`, which has no parameters, in every thread of the launch.
pub(crate) fn run_grid(
    program: &Program,
    entry: &Function,
    image: Image,
    launch: &Launch,
    options: Options,
    mode: Mode,
    monitor: &mut Monitor,
) -> Result<Memory, Fault> {
    launch.check_is_portable()?;
    monitor.start(launch, launch.tiling(), 1);
    if mode == Mode::Reference && (launch.grid != [1; 3] || launch.block != [1; 3]) {
        monitor.sanitizer = Some(Box::new(Sanitizer::strict(launch)));
    }
    let debug_info = &image.module.debug_info;
    let machine = Machine {
        program,
        launch,
        options,
        mode,
        memory: image.memory,
        block: [0; 3],
        debug_info,
        monitor,
    };
    let mut scheduler = Scheduler {
        machine,
        threads: Vec::new(),
        spare_cells: Vec::new(),
        steps: 0,
        arrivals: [0; BARRIERS],
    };
    let outcome = (0..launch.tiling().cluster_count())
        .try_for_each(|block| scheduler.run_block(block, entry));
    let machine = scheduler.machine;
    if let Some(sanitizer) = machine
        .monitor
        .sanitizer
        .take()
        .filter(|_| mode != Mode::Reference)
    {
        let findings = sanitizer.into_faults(launch, |fault, place| locate(fault, place, &machine));
        machine.monitor.findings = Some(findings);
    }
    outcome.map(|()| machine.memory)
}

struct Scheduler<'a> {
    machine: Machine<'a>,
    threads: Vec<Thread<'a>>,
    /// The storage of finished threads.
    spare_cells: Vec<Vec<Cell>>,
    steps: u64,
    /// For each barrier, the threads that have arrived without waiting.
    arrivals: [usize; BARRIERS],
}

impl<'a> Scheduler<'a> {
    fn run_block(&mut self, block: u64, entry: &'a Function) -> Result<(), Fault> {
        let tiling = self.machine.launch.tiling();
        self.machine
            .monitor
            .report_progress(block, tiling.cluster_count());
        self.machine.block = tiling.block(block, 0);
        self.machine.memory.reset_shared();
        self.arrivals = [0; BARRIERS];
        self.machine
            .monitor
            .sanitize(|sanitizer| sanitizer.start_cluster(block));
        self.threads = (0..self.machine.launch.threads_per_block())
            .map(|number| Thread::new(number, entry))
            .collect();
        let wave_size = self.machine.options.wave_size as usize;
        while let Some(unfinished) = self
            .threads
            .iter()
            .position(|thread| thread.state != State::Finished)
        {
            let mut progressed = false;
            for first in (0..self.threads.len()).step_by(wave_size) {
                progressed |= self.run_wave(first..self.threads.len().min(first + wave_size))?;
            }
            if !progressed && !self.release_barriers()? {
                let fault = Fault::new(
                    FaultKind::Barrier,
                    "the threads of a block wait for each other for ever",
                );
                return Err(
                    Step::new(&mut self.machine, &mut self.threads[unfinished]).locate(fault)
                );
            }
        }
        Ok(())
    }

    /// Gives each thread a turn. Tells whether anything ran.
    fn run_wave(&mut self, range: std::ops::Range<usize>) -> Result<bool, Fault> {
        let (threads, steps_before) = (&mut self.threads[range], self.steps);
        for thread in threads
            .iter_mut()
            .filter(|thread| thread.state == State::Running)
        {
            if thread.cells.is_empty() {
                thread.cells = self.spare_cells.pop().unwrap_or_default();
            }
            let limit = self.machine.launch.step_limit;
            let mut step = Step::new(&mut self.machine, thread);
            self.steps += step.run(TIME_SLICE)?;
            if self.steps > limit {
                return Err(step.locate(Fault::step_limit(limit)));
            }
            if thread.state == State::Finished {
                self.spare_cells.push(std::mem::take(&mut thread.cells));
            }
        }
        let waiting = || {
            threads
                .iter()
                .enumerate()
                .filter(|(_, thread)| thread.state == State::AtCollective)
        };
        let last = waiting().min_by(|(_, one), (_, other)| one.position().cmp(other.position()));
        let Some((leader, last)) =
            last.filter(|_| threads.iter().all(|thread| thread.state != State::Running))
        else {
            return Ok(self.steps != steps_before);
        };
        let group = waiting().filter(|(_, thread)| thread.position().eq(last.position()));
        let active = group.fold(0, |mask, (lane, _)| mask | 1 << lane);
        let mut wave = Wave {
            instruction: last.instruction(),
            machine: &mut self.machine,
            threads,
            active,
        };
        if let Operation::Collective(run) = &wave.instruction.operation {
            run(&mut wave).map_err(|fault| wave.lane(leader as u32).locate(fault))?;
        }
        wave.active_lanes()
            .for_each(|lane| wave.threads[lane as usize].resume());
        Ok(true)
    }

    /// Lets threads past the barriers that are complete. Threads that have finished count as having arrived.
    fn release_barriers(&mut self) -> Result<bool, Fault> {
        let live = self
            .threads
            .iter()
            .filter(|thread| thread.state != State::Finished)
            .count();
        let mut waiting: [Vec<usize>; BARRIERS] = Default::default();
        let (mut expected, mut released) = ([None; BARRIERS], false);
        for (index, thread) in self
            .threads
            .iter_mut()
            .enumerate()
            .filter(|(_, thread)| thread.state == State::AtBarrier)
        {
            let step = Step::new(&mut self.machine, thread);
            let given = |index| {
                if index < step.instruction.operands.len() {
                    step.operand(index).bits as usize
                } else {
                    0
                }
            };
            let (barrier, count) = (given(0), given(1));
            if !count.is_multiple_of(32)
                || (count == 0
                    && matches!(
                        step.instruction.operation,
                        Operation::Barrier { waits: false }
                    ))
            {
                return Err(step.locate(Fault::undefined(format!(
                    "a barrier cannot count {count} threads"
                ))));
            }
            if barrier >= BARRIERS {
                return Err(step.locate(Fault::undefined(format!("there is no barrier {barrier}"))));
            }
            expected[barrier] = (count != 0).then_some(count);
            if let Operation::Barrier { waits: false } = step.instruction.operation {
                self.arrivals[barrier] += 1;
                self.machine
                    .monitor
                    .sanitize(|sanitizer| sanitizer.arrive(thread.number, 2 * barrier as u64));
                thread.resume();
                released = true;
            } else {
                waiting[barrier].push(index);
            }
        }
        for (barrier, waiting) in waiting.iter().enumerate() {
            if !waiting.is_empty()
                && waiting.len() + self.arrivals[barrier] >= expected[barrier].unwrap_or(live)
            {
                self.sanitize_barrier(barrier, waiting, expected[barrier].is_none());
                self.arrivals[barrier] = 0;
                self.release(waiting)?;
                released = true;
            }
        }
        Ok(released)
    }

    fn sanitize_barrier(&mut self, barrier: usize, waiting: &[usize], is_for_all: bool) {
        let Some(sanitizer) = &mut self.machine.monitor.sanitizer else {
            return;
        };
        let (first, key) = (&self.threads[waiting[0]], 2 * barrier as u64);
        if self.arrivals[barrier] > 0 {
            sanitizer.complete_phase(key);
            waiting
                .iter()
                .for_each(|&thread| sanitizer.depart(thread as u32, key));
        }
        if !is_for_all {
            return sanitizer.meet(waiting.iter().map(|&thread| thread as u32));
        }
        let is_absent = |thread: &&Thread| {
            thread.state == State::Finished || !thread.position().eq(first.position())
        };
        if let Some(absent) = self.threads.iter().find(is_absent) {
            sanitizer.divergent_barrier(
                first.number,
                first.instruction().place,
                self.machine.launch.thread_index(absent.number),
            );
        }
        sanitizer.meet(0..self.threads.len() as u32);
    }

    fn release(&mut self, waiting: &[usize]) -> Result<(), Fault> {
        let together = waiting.iter().all(|&index| {
            self.threads[index]
                .position()
                .eq(self.threads[waiting[0]].position())
        });
        if self.machine.mode == Mode::Reference
            && !(together && waiting.len() == self.threads.len())
        {
            let fault = Fault::new(
                FaultKind::Barrier,
                "only some threads of the block reach this barrier",
            );
            return Err(Step::new(&mut self.machine, &mut self.threads[waiting[0]]).locate(fault));
        }
        let mut votes = 0;
        for &index in waiting {
            let step = Step::new(&mut self.machine, &mut self.threads[index]);
            if !step.instruction.results.is_empty() {
                votes += step
                    .decisive(step.operand(2), "a barrier's predicate")
                    .map_err(|fault| step.locate(fault))?
                    .min(1);
            }
        }
        for &index in waiting {
            let mut step = Step::new(&mut self.machine, &mut self.threads[index]);
            if !step.instruction.results.is_empty() {
                step.set_result(Cell::known(votes));
            }
            step.thread.resume();
        }

        Ok(())
    }
}

/// The threads of a wave that have reached one instruction together.
pub(crate) struct Wave<'w, 'a> {
    machine: &'w mut Machine<'a>,
    threads: &'w mut [Thread<'a>],
    /// One bit for each lane.
    pub active: u64,
    pub instruction: &'a Instruction,
}

impl<'a> Wave<'_, 'a> {
    pub(crate) fn size(&self) -> u32 {
        self.machine.options.wave_size
    }

    pub(crate) fn active_lanes(&self) -> impl Iterator<Item = u32> + use<> {
        let active = self.active;
        (0..64).filter(move |lane| active >> lane & 1 == 1)
    }

    /// A barrier among the active lanes. A reference run does not count on it.
    pub(crate) fn meet(&mut self) -> Result<(), Fault> {
        let threads = self
            .active_lanes()
            .map(|lane| self.threads[lane as usize].number);
        if self.machine.mode != Mode::Reference {
            self.machine
                .monitor
                .sanitize(|sanitizer| sanitizer.meet(threads));
        }
        Ok(())
    }

    pub(crate) fn is_active(&self, lane: u32) -> bool {
        lane < 64 && self.active >> lane & 1 == 1
    }

    /// The thread in an active lane.
    pub(crate) fn lane(&mut self, lane: u32) -> Step<'_, 'a> {
        Step::new(self.machine, &mut self.threads[lane as usize])
    }
}
