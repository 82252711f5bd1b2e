//! Runs the threads of one block in turn, and brings them together at collective instructions and barriers.

use super::WARP_SIZE;
use super::program::{Barrier, Collective, Group, Members, Operation, Reduction, Values};
use super::thread::{Context, State, Thread};
use crate::{Fault, FaultKind};

/// The instructions that a thread runs before the next has its turn, so that a spin loop ends.
const TURN_STEPS: u64 = 4096;
/// Every so many rounds, lanes stop waiting to converge with others that are still running, and perhaps spinning.
const CONVERGENCE_PATIENCE: u64 = 1024;
const BARRIERS: usize = 16;

/// The warps that have reached a barrier.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    warps: usize,
    /// `None` for every warp that has not exited.
    expected_warps: Option<usize>,
}

/// `threads` is indexed by linear number, from the start of a warp.
pub(super) fn run(threads: &mut [Thread], context: &mut Context) -> Result<(), Fault> {
    let mut barriers = [Arrivals::default(); BARRIERS];
    for round in 1u64.. {
        let mut progressed = false;
        for start in (0..threads.len()).step_by(WARP_SIZE) {
            let end = threads.len().min(start + WARP_SIZE);
            let warp = &mut threads[start..end];
            for thread in warp
                .iter_mut()
                .filter(|thread| thread.state == State::Ready)
            {
                thread.run(TURN_STEPS, context)?;
                progressed = true;
            }
            progressed |=
                run_collectives(warp, round.is_multiple_of(CONVERGENCE_PATIENCE), context)?;
            if let Some(id) = arrive(warp, &mut barriers, context)? {
                release_if_complete(id, &mut barriers[id], threads, context);
                progressed = true;
            }
        }
        // The last warp that a barrier was waiting for may have exited.
        for (id, arrivals) in barriers.iter_mut().enumerate() {
            progressed |= release_if_complete(id, arrivals, threads, context);
        }
        if !progressed {
            break;
        }
    }
    let mut stuck = threads
        .iter()
        .filter(|thread| thread.state != State::Exited);
    let Some(first) = stuck.next() else {
        return Ok(());
    };
    let message = match stuck.find(|other| other.position != first.position) {
        Some(other) => format!(
            "thread {:?} waits at another instruction, so neither can go on",
            other.index
        ),
        None => "the threads that it waits for have exited or do not exist".to_owned(),
    };
    Err(first.locate(Fault::new(FaultKind::Barrier, message), context))
}

fn awaited<'a>(thread: &Thread, context: &Context<'a>) -> Option<&'a Operation> {
    (thread.state == State::WaitingForWarp)
        .then(|| &context.program.code[thread.position].operation)
}

fn awaited_collective<'a>(thread: &Thread, context: &Context<'a>) -> Option<&'a Collective> {
    if let Some(Operation::Collective(collective)) = awaited(thread, context) {
        Some(collective)
    } else {
        None
    }
}

fn lanes_where(warp: &[Thread], test: impl Fn(&Thread) -> bool) -> u32 {
    warp.iter()
        .enumerate()
        .map(|(lane, thread)| u32::from(test(thread)) << lane)
        .sum()
}

/// Executes every collective instruction whose threads are all there. Returns whether there was one.
fn run_collectives(
    warp: &mut [Thread],
    impatient: bool,
    context: &mut Context,
) -> Result<bool, Fault> {
    let mut executed = false;
    for lane in 0..warp.len() {
        if let Some(mask) = complete_group(warp, &warp[lane], context)? {
            execute(warp, mask, context)?;
            executed = true;
        }
    }
    if !impatient && warp.iter().any(|thread| thread.state == State::Ready) {
        return Ok(executed);
    }
    // The lanes furthest behind go first, so that they can catch up with the others.
    let converging = |thread: &&Thread| {
        awaited_collective(thread, context)
            .is_some_and(|it| matches!(it.members, Members::Converged))
    };
    let progress = |thread: &Thread| (std::cmp::Reverse(thread.call_depth()), thread.position);
    let Some(earliest) = warp.iter().filter(converging).map(progress).min() else {
        return Ok(executed);
    };
    execute(
        warp,
        lanes_where(warp, |thread| {
            converging(&thread) && progress(thread) == earliest
        }),
        context,
    )?;
    Ok(true)
}

/// The lanes that `thread` is waiting for, if they have all arrived.
fn complete_group(
    warp: &[Thread],
    thread: &Thread,
    context: &Context,
) -> Result<Option<u32>, Fault> {
    let Some(collective) = awaited_collective(thread, context) else {
        return Ok(None);
    };
    let (needed, arrived) = match &collective.members {
        Members::Converged => return Ok(None),
        Members::WholeWarp => (
            u32::MAX,
            lanes_where(warp, |other| {
                other.state == thread.state && other.position == thread.position
            }),
        ),
        Members::Mask { mask, mnemonic } => {
            let mask = thread.read(mask, context);
            if mask >> thread.lane() & 1 == 0 {
                return Err(thread.locate(
                    Fault::undefined(format!("the mask {mask:#x} leaves this thread out")),
                    context,
                ));
            }
            let is_partner =
                |other: &Thread| match awaited_collective(other, context).map(|it| &it.members) {
                    Some(Members::Mask {
                        mask: theirs,
                        mnemonic: name,
                    }) => name == mnemonic && other.read(theirs, context) == mask,
                    _ => false,
                };
            (
                mask as u32 & lanes_where(warp, |other| other.state != State::Exited),
                lanes_where(warp, is_partner),
            )
        }
    };
    Ok((needed & !arrived == 0).then_some(needed))
}

fn execute(warp: &mut [Thread], mask: u32, context: &mut Context) -> Result<(), Fault> {
    let member = |thread: &Thread, context: &Context<'_>| {
        mask >> thread.lane() & 1 == 1 && awaited(thread, context).is_some()
    };
    let mut group = Group {
        mask,
        sources: vec![Values::new(); WARP_SIZE],
    };
    for (thread, values) in warp.iter().zip(&mut group.sources) {
        if let Some(collective) =
            awaited_collective(thread, context).filter(|_| member(thread, context))
        {
            values.extend(
                collective
                    .sources
                    .iter()
                    .map(|source| thread.read(source, context)),
            );
        }
    }
    for thread in warp {
        if let Some(collective) =
            awaited_collective(thread, context).filter(|_| member(thread, context))
        {
            let results = (collective.exchange)(&group, thread, context)
                .map_err(|fault| thread.locate(fault, context))?;
            collective
                .destinations
                .iter()
                .zip(results)
                .for_each(|(destination, value)| thread.write(destination, value));
            resume(thread);
        }
    }
    Ok(())
}

fn resume(thread: &mut Thread) {
    thread.state = State::Ready;
    thread.position += 1;
}

fn barrier_at<'a>(thread: &Thread, context: &Context<'a>) -> Option<&'a Barrier> {
    if let Operation::Barrier(barrier) = &context.program.code[thread.position].operation {
        Some(barrier)
    } else {
        None
    }
}

/// If every live thread of the warp is at one barrier, counts the warp in and returns the barrier's number.
fn arrive(
    warp: &mut [Thread],
    barriers: &mut [Arrivals],
    context: &Context,
) -> Result<Option<usize>, Fault> {
    let live = || warp.iter().filter(|thread| thread.state != State::Exited);
    let waiting_at =
        |thread| barrier_at(thread, context).filter(|_| thread.state == State::WaitingForWarp);
    let Some((first, barrier)) = live()
        .next()
        .and_then(|first| Some((first, waiting_at(first)?)))
    else {
        return Ok(None);
    };
    let id = first.read(&barrier.id, context) as usize;
    let is_with_first = |thread| match waiting_at(thread) {
        Some(theirs) if barrier.aligned || theirs.aligned => thread.position == first.position,
        Some(theirs) => thread.read(&theirs.id, context) as usize == id,
        None => false,
    };
    if !live().all(is_with_first) {
        return Ok(None);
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
    barriers[id] = Arrivals {
        warps: barriers[id].warps + 1,
        expected_warps: expected.map(|threads| threads / WARP_SIZE),
    };
    for thread in warp
        .iter_mut()
        .filter(|thread| thread.state != State::Exited)
    {
        match barrier_at(thread, context) {
            Some(Barrier { waits: false, .. }) => resume(thread),
            _ => thread.state = State::WaitingForBlock(id),
        }
    }
    Ok(Some(id))
}

fn release_if_complete(
    id: usize,
    arrivals: &mut Arrivals,
    threads: &mut [Thread],
    context: &Context,
) -> bool {
    let is_live = |warp: &&[Thread]| warp.iter().any(|thread| thread.state != State::Exited);
    let live_warps = || threads.chunks(WARP_SIZE).filter(is_live).count();
    if arrivals.warps == 0 || arrivals.warps < arrivals.expected_warps.unwrap_or_else(live_warps) {
        return false;
    }
    *arrivals = Arrivals::default();
    let is_waiting = |thread: &Thread| thread.state == State::WaitingForBlock(id);
    let reduction_of = |thread: &Thread| barrier_at(thread, context)?.reduction;
    let (mut voters, mut votes) = (0, 0);
    for thread in threads.iter().filter(|thread| is_waiting(thread)) {
        voters += 1;
        votes +=
            reduction_of(thread).map_or(0, |(_, _, predicate)| thread.read(&predicate, context));
    }
    for thread in threads.iter_mut().filter(|thread| is_waiting(thread)) {
        match reduction_of(thread) {
            Some((Reduction::Popc, destination, _)) => thread.write(&destination, votes),
            Some((Reduction::And, destination, _)) => {
                thread.write(&destination, (votes == voters).into())
            }
            Some((Reduction::Or, destination, _)) => thread.write(&destination, (votes > 0).into()),
            None => {}
        }
        resume(thread);
    }
    true
}
