//! Gives the warps of a cluster their turns, and brings threads together at collective instructions and barriers.

use super::WARP_SIZE;
use super::context::Context;
use super::program::{Barrier, Collective, Group, Members, Operation, Reduction, Values};
use super::thread::{State, Thread};
use super::warp::{self, lanes_where};
use crate::memory::lanes_in;
use crate::{Fault, FaultKind};

/// The instructions that a warp runs before the next has its turn, so that a spin loop ends.
const TURN_INSTRUCTIONS: u32 = 1024;
/// Every so many rounds, lanes that are ahead get a turn and waits time out, in case the others depend on that.
const PATIENCE: u64 = 256;
/// When nothing can run, waits time out. After so many such rounds in which none succeeds, none ever will.
const MOST_TIMEOUTS: u32 = 2000;
const BARRIERS: usize = 16;

/// The warps that have reached a barrier.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    warps: usize,
    /// `None` for every warp that has not exited.
    expected_warps: Option<usize>,
    /// Whether some of them went on without waiting.
    is_split: bool,
}

/// Each block's threads are indexed by linear number, from the start of a warp.
pub(super) fn run(blocks: &mut [Vec<Thread>], context: &mut Context) -> Result<(), Fault> {
    let mut barriers = vec![[Arrivals::default(); BARRIERS]; blocks.len()];
    let mut timeouts = 0;
    for round in 1u64.. {
        let (steps, is_impatient) = (context.steps, round.is_multiple_of(PATIENCE));
        let mut progressed = false;
        for (threads, barriers) in blocks.iter_mut().zip(&mut barriers) {
            let mut block = Block {
                threads,
                barriers,
                is_impatient,
                progressed: false,
                wait_ended: false,
            };
            block.run_round(context)?;
            progressed |= block.progressed;
            timeouts = if block.wait_ended { 0 } else { timeouts };
        }
        let is_stuck = !progressed && context.steps == steps;
        timeouts += u32::from(is_stuck);
        if timeouts > MOST_TIMEOUTS {
            break;
        }
        if is_stuck || is_impatient {
            let timed_out = blocks
                .iter_mut()
                .flatten()
                .fold(false, |any, thread| time_out(thread, context) | any);
            if is_stuck && !timed_out {
                break;
            }
        }
    }
    report_deadlock(blocks, context)
}

fn report_deadlock(blocks: &[Vec<Thread>], context: &Context) -> Result<(), Fault> {
    let stuck = || {
        blocks
            .iter()
            .flatten()
            .filter(|thread| thread.state != State::Exited)
    };
    if let Some(polling) = stuck().find(|thread| thread.state == State::Polling) {
        let message = "it waits for a phase that the arrivals and the copied bytes never complete";
        return Err(polling.locate(Fault::new(FaultKind::Barrier, message), context));
    }
    let Some(first) = stuck().next() else {
        return Ok(());
    };
    let message = match stuck().find(|other| other.position != first.position) {
        Some(other) => format!(
            "thread {:?} waits at another instruction, so neither can go on",
            other.index
        ),
        None => "the threads that it waits for have exited or do not exist".to_owned(),
    };
    Err(first.locate(Fault::new(FaultKind::Barrier, message), context))
}

fn operation_at<'a>(thread: &Thread, context: &Context<'a, '_>) -> &'a Operation {
    &context.program.code[thread.position].operation
}

/// Ends the thread's wait unsuccessfully, if it is in one that may end so.
fn time_out(thread: &mut Thread, context: &Context) -> bool {
    if thread.state == State::Polling
        && let Operation::Wait {
            outcome: Some(outcome),
            ..
        } = operation_at(thread, context)
    {
        thread.write(outcome, 0);
        thread.resume();
        return true;
    }
    false
}

/// One block during one round.
struct Block<'b> {
    threads: &'b mut [Thread],
    barriers: &'b mut [Arrivals; BARRIERS],
    is_impatient: bool,
    /// Whether a thread that was waiting has gone on, or a warp has arrived at a barrier.
    progressed: bool,
    wait_ended: bool,
}

impl Block<'_> {
    fn run_round(&mut self, context: &mut Context) -> Result<(), Fault> {
        for start in (0..self.threads.len()).step_by(WARP_SIZE) {
            self.take_turn(start, context)?;
        }
        // The last warp that a barrier was waiting for may have exited.
        (0..BARRIERS).for_each(|id| self.release_if_complete(id, context));
        Ok(())
    }

    fn warp(&mut self, start: usize) -> &mut [Thread] {
        let end = self.threads.len().min(start + WARP_SIZE);
        &mut self.threads[start..end]
    }

    fn take_turn(&mut self, start: usize, context: &mut Context) -> Result<(), Fault> {
        let (mut budget, is_impatient) = (TURN_INSTRUCTIONS, self.is_impatient);
        context.has_polled = false;
        self.wake(start, context)?;
        while budget > 0 {
            let warp = self.warp(start);
            let Some(selection) = warp::select(warp, context) else {
                break;
            };
            warp::run(warp, selection, &mut budget, context)?;
            if budget == 0 && (context.has_polled || is_impatient) {
                warp[0].warp.borrow_mut().resting |= selection.mask;
            }
            self.wake(start, context)?;
        }
        Ok(())
    }

    /// Lets those threads of a warp go on that have what they waited for.
    fn wake(&mut self, start: usize, context: &mut Context) -> Result<(), Fault> {
        let is_waiting =
            |thread: &Thread| matches!(thread.state, State::Polling | State::WaitingForWarp);
        let mut waiting = lanes_where(self.warp(start), is_waiting);
        while let Some(lane) = lanes_in(waiting).next() {
            let warp = self.warp(start);
            let (position, operation) = (warp[lane].position, operation_at(&warp[lane], context));
            let here = waiting & lanes_where(warp, |thread| thread.position == position);
            context.resume_at(position);
            let mut settled = here;
            match operation {
                Operation::Wait { attempt, outcome } => {
                    for lane in lanes_in(here) {
                        let thread = &mut self.threads[start + lane];
                        if attempt(thread, context)
                            .map_err(|fault| thread.locate(fault, context))?
                        {
                            outcome.iter().for_each(|outcome| thread.write(outcome, 1));
                            thread.resume();
                            (self.progressed, self.wait_ended) = (true, true);
                        }
                    }
                }
                Operation::Collective(collective) => {
                    let (members, is_complete) =
                        members(warp, &warp[lane], collective, here, context)?;
                    settled = members;
                    if is_complete {
                        exchange(warp, members, context)?;
                        self.progressed = true;
                    }
                }
                Operation::Aligned(count, run) => {
                    let has_arrived = |thread: &Thread| {
                        matches!(thread.state, State::WaitingForWarp) && thread.position == position
                    };
                    let threads = self
                        .threads
                        .get_mut(start / count * count..)
                        .and_then(|rest| rest.get_mut(..*count));
                    if let Some(threads) = threads.filter(|threads| threads.iter().all(has_arrived))
                    {
                        run(threads, context).map_err(|fault| threads[0].locate(fault, context))?;
                        threads.iter_mut().for_each(Thread::resume);
                        self.progressed = true;
                    }
                }
                _ => self.arrive(start, context)?,
            }
            waiting &= !settled & lanes_where(self.warp(start), is_waiting);
        }
        Ok(())
    }

    /// If every live thread of the warp is at one barrier, counts the warp in.
    fn arrive(&mut self, start: usize, context: &mut Context) -> Result<(), Fault> {
        let warp = self.warp(start);
        let live = || {
            warp.iter()
                .filter(|thread| !matches!(thread.state, State::Exited))
        };
        let waiting_at =
            |thread| barrier_at(thread, context).filter(|_| thread.state == State::WaitingForWarp);
        let Some((first, barrier)) = live()
            .next()
            .and_then(|first| Some((first, waiting_at(first)?)))
        else {
            return Ok(());
        };
        let id = first.read(&barrier.id, context) as usize;
        let is_with_first = |thread| match waiting_at(thread) {
            Some(theirs) if barrier.aligned || theirs.aligned => thread.position == first.position,
            Some(theirs) => thread.read(&theirs.id, context) as usize == id,
            None => false,
        };
        if !live().all(is_with_first) {
            return Ok(());
        }
        let expected = barrier
            .threads
            .map(|threads| first.read(&threads, context) as usize);
        if id >= BARRIERS
            || expected.is_some_and(|threads| threads == 0 || !threads.is_multiple_of(WARP_SIZE))
        {
            let message = format!(
                "a barrier needs a number below {BARRIERS} and a thread count that is a multiple of 32"
            );
            return Err(first.locate(Fault::undefined(message), context));
        }
        for thread in warp
            .iter_mut()
            .filter(|thread| !matches!(thread.state, State::Exited))
        {
            if let Some(Barrier { waits: false, .. }) = barrier_at(thread, context) {
                context
                    .monitor
                    .sanitize(|sanitizer| sanitizer.arrive(thread.number, barrier_key(thread, id)));
                thread.resume();
            } else {
                thread.state = State::WaitingForBlock(id);
            }
        }
        let arrivals = &mut self.barriers[id];
        arrivals.warps += 1;
        arrivals.expected_warps = expected.map(|threads| threads / WARP_SIZE);
        arrivals.is_split |= !barrier.waits;
        self.progressed = true;
        self.release_if_complete(id, context);
        Ok(())
    }

    fn release_if_complete(&mut self, id: usize, context: &mut Context) {
        let arrivals = self.barriers[id];
        let is_live = |warp: &&[Thread]| {
            warp.iter()
                .any(|thread| !matches!(thread.state, State::Exited))
        };
        let live_warps = || self.threads.chunks(WARP_SIZE).filter(is_live).count();
        if arrivals.warps == 0
            || arrivals.warps < arrivals.expected_warps.unwrap_or_else(live_warps)
        {
            return;
        }
        self.barriers[id] = Arrivals::default();
        self.progressed = true;
        self.sanitize_barrier(id, arrivals, context);
        let is_waiting = |thread: &Thread| matches!(thread.state, State::WaitingForBlock(awaited) if awaited == id);
        let reduction_of = |thread: &Thread| barrier_at(thread, context)?.reduction.as_ref();
        let (mut voters, mut votes) = (0, 0);
        for thread in self.threads.iter().filter(|thread| is_waiting(thread)) {
            voters += 1;
            votes +=
                reduction_of(thread).map_or(0, |(_, _, predicate)| thread.read(predicate, context));
        }
        for thread in self.threads.iter_mut().filter(|thread| is_waiting(thread)) {
            match reduction_of(thread) {
                Some((Reduction::Popc, destination, _)) => thread.write(destination, votes),
                Some((Reduction::And, destination, _)) => {
                    thread.write(destination, (votes == voters).into())
                }
                Some((Reduction::Or, destination, _)) => {
                    thread.write(destination, (votes > 0).into())
                }
                None => {}
            }
            thread.resume();
        }
    }

    fn sanitize_barrier(&self, id: usize, arrivals: Arrivals, context: &mut Context) {
        let program = context.program;
        let Some(sanitizer) = &mut context.monitor.sanitizer else {
            return;
        };
        let waiting = || {
            self.threads
                .iter()
                .filter(|thread| thread.state == State::WaitingForBlock(id))
        };
        let key = barrier_key(&self.threads[0], id);
        if arrivals.is_split {
            sanitizer.complete_phase(key);
            waiting().for_each(|thread| sanitizer.depart(thread.number, key));
        }
        let Some(first) = waiting().next() else {
            return;
        };
        if arrivals.expected_warps.is_some() || arrivals.is_split {
            return sanitizer.meet(waiting().map(|thread| thread.number));
        }
        let is_aligned = matches!(&program.code[first.position].operation, Operation::Barrier(barrier) if barrier.aligned);
        let is_absent = |thread: &&Thread| {
            thread.state == State::Exited || (is_aligned && thread.position != first.position)
        };
        if let Some(absent) = self.threads.iter().find(is_absent) {
            sanitizer.divergent_barrier(first.number, first.position as u32, absent.index);
        }
        sanitizer.meet(self.threads.iter().map(|thread| thread.number));
    }
}

/// What the sanitizer knows a barrier of this thread's block by.
fn barrier_key(thread: &Thread, id: usize) -> u64 {
    2 * (u64::from(thread.rank) * BARRIERS as u64 + id as u64)
}

fn barrier_at<'a>(thread: &Thread, context: &Context<'a, '_>) -> Option<&'a Barrier> {
    if let Operation::Barrier(barrier) = operation_at(thread, context) {
        Some(barrier)
    } else {
        None
    }
}

fn awaited_collective<'a>(thread: &Thread, context: &Context<'a, '_>) -> Option<&'a Collective> {
    match (thread.state, operation_at(thread, context)) {
        (State::WaitingForWarp, Operation::Collective(collective)) => Some(collective),
        _ => None,
    }
}

/// The lanes that wait together with `thread`, and whether that is all of them. `here` are at its instruction.
fn members(
    warp: &[Thread],
    thread: &Thread,
    collective: &Collective,
    here: u32,
    context: &Context,
) -> Result<(u32, bool), Fault> {
    let (mask, mnemonic) = match &collective.members {
        Members::Converged => return Ok((here, true)),
        Members::WholeWarp => return Ok((here, here == u32::MAX)),
        Members::Mask { mask, mnemonic } => (thread.read(mask, context), mnemonic),
    };
    if mask >> thread.lane() & 1 == 0 {
        return Err(thread.locate(
            Fault::undefined(format!("the mask {mask:#x} leaves this thread out")),
            context,
        ));
    }
    let is_partner = |other: &Thread| match awaited_collective(other, context).map(|it| &it.members)
    {
        Some(Members::Mask {
            mask: theirs,
            mnemonic: name,
        }) => {
            (other.position == thread.position || name == mnemonic)
                && other.read(theirs, context) == mask
        }
        _ => false,
    };
    let needed = mask as u32 & lanes_where(warp, |other| !matches!(other.state, State::Exited));
    let arrived = needed & lanes_where(warp, is_partner);
    Ok((arrived, arrived == needed))
}

fn exchange(warp: &mut [Thread], mask: u32, context: &mut Context) -> Result<(), Fault> {
    let mut group = Group {
        mask,
        sources: vec![Values::new(); WARP_SIZE],
    };
    for lane in lanes_in(mask) {
        let sources = awaited_collective(&warp[lane], context)
            .iter()
            .flat_map(|it| &it.sources)
            .map(|source| warp[lane].read(source, context))
            .collect();
        group.sources[lane] = sources;
    }
    for lane in lanes_in(mask) {
        let thread = &mut warp[lane];
        if let Some(collective) = awaited_collective(thread, context) {
            let results = (collective.exchange)(&group, thread, context)
                .map_err(|fault| thread.locate(fault, context))?;
            collective
                .destinations
                .iter()
                .zip(results)
                .for_each(|(destination, value)| thread.write(destination, value));
            thread.resume();
        }
    }
    Ok(())
}
