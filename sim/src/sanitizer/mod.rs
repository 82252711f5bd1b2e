//! Finds data races, reads of shared memory that nothing wrote, and barriers that only some threads pass.
//!
//! The interpreters and both simulators tell it of every access and every synchronisation. For each word of memory it
//! keeps the accesses that a later one could still race with, and asks [`order`] whether the program orders the two. So
//! a race is found whichever way the threads happened to run.

mod order;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(crate) use order::Scope;
use order::{Moment, Order};

use crate::grid::Tiling;
use crate::memory::SHARED_WINDOW;
use crate::{Fault, FaultKind, Launch};

const WORD_BYTES: u64 = 4;
const PAGE_WORDS: u64 = 256;
/// The most pairs of instructions that are reported.
const MOST_FINDINGS: usize = 1000;
/// Of accesses that differ only in who made them, two are enough: no thread is ordered after both by being their author.
const WITNESSES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Touch {
    Read,
    Write,
    /// A write of the value that is already there.
    Rewrite,
    /// A read and a write in one step.
    Update,
    /// An update that takes place only if the value is the expected one.
    CompareExchange,
    /// An update whose result is unused. Those with the same number commute.
    Accumulate(u8),
}

impl Touch {
    /// The store of `new` over `old`.
    pub(crate) fn store(old: Option<&[u8]>, new: &[u8]) -> Self {
        if old == Some(new) {
            Self::Rewrite
        } else {
            Self::Write
        }
    }

    fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::Rewrite)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    /// Its linear number in the block, or in the cluster.
    pub thread: u32,
    /// The executor's number for the instruction.
    pub place: u32,
    /// A generic address in shared or global memory.
    pub address: u64,
    pub size: u64,
    pub touch: Touch,
    /// Present for an atomic or volatile access.
    pub scope: Option<Scope>,
}

impl Access {
    pub(crate) fn is_shared(&self) -> bool {
        self.address >> 32 == SHARED_WINDOW >> 32
    }
}

/// An earlier access to some bytes of a word.
#[derive(Clone, Copy)]
struct Stamp {
    moment: Moment,
    place: u32,
    /// Tells the lanes of one instruction from those of its next execution.
    instruction: u32,
    thread: u16,
    /// One bit for each byte.
    bytes: u8,
    touch: Touch,
    scope: Option<Scope>,
    /// Several threads wrote this value with nothing to order them, and each may read it back.
    is_replicated: bool,
}

impl Stamp {
    fn name(&self) -> &'static str {
        match (self.touch, self.scope) {
            (Touch::Update | Touch::CompareExchange | Touch::Accumulate(_), _) => "atomic update",
            (Touch::Read, None) => "load",
            (Touch::Read, Some(_)) => "atomic load",
            (_, None) => "store",
            (_, Some(_)) => "atomic store",
        }
    }
}

#[derive(Clone, Default)]
struct Word {
    stamps: SmallVec<[Stamp; 2]>,
    written_bytes: u8,
}

type Shadow = FxHashMap<u64, Box<[Word]>>;

/// One thread at one instruction, and what is wrong there.
struct Site {
    message: String,
    group: u32,
    thread: u32,
    place: u32,
}

struct Finding {
    kind: FaultKind,
    site: Site,
    earlier: Option<Site>,
    /// In a race of a load with an atomic access, the load's place.
    load: Option<u32>,
}

pub(crate) struct Sanitizer {
    tiling: Tiling,
    threads_per_block: u32,
    /// A thread's agent is its number shifted right by this.
    agent_shift: u32,
    /// Also finds what is no race but leaves the result open, such as atomic operations that do not commute.
    is_strict: bool,
    order: Order,
    instruction: u32,
    global: Shadow,
    shared: Shadow,
    findings: Vec<Finding>,
    reported: FxHashSet<(u32, Option<u32>)>,
    /// The loads that start a compare-and-swap loop. Compilers leave them plain, since a wrong guess only costs a retry.
    guesses: FxHashSet<u32>,
}

impl Sanitizer {
    /// `in_step`, a power of two, is how many neighbouring threads execute each instruction together.
    pub(crate) fn new(launch: &Launch, tiling: Tiling, in_step: u32) -> Self {
        Self {
            tiling,
            threads_per_block: launch.threads_per_block(),
            agent_shift: in_step.ilog2(),
            is_strict: false,
            order: Order::default(),
            instruction: 0,
            global: Shadow::default(),
            shared: Shadow::default(),
            findings: Vec::new(),
            reported: FxHashSet::default(),
            guesses: FxHashSet::default(),
        }
    }

    /// One that finds only races, but every one that could change a result. Only barriers order accesses for it.
    pub(crate) fn strict(launch: &Launch) -> Self {
        Self {
            is_strict: true,
            ..Self::new(launch, launch.tiling(), 1)
        }
    }

    pub(crate) fn start_cluster(&mut self, number: u64) {
        let threads = self.tiling.blocks_per_cluster() as u32 * self.threads_per_block;
        self.order
            .start_group(number as u32, self.agent(threads - 1) + 1);
        self.shared.clear();
    }

    pub(crate) fn next_instruction(&mut self) {
        self.instruction = self.instruction.wrapping_add(1);
    }

    #[inline]
    fn agent(&self, thread: u32) -> usize {
        (thread >> self.agent_shift) as usize
    }

    /// A barrier among these threads, in ascending order.
    pub(crate) fn meet(&mut self, threads: impl Iterator<Item = u32>) {
        let mut agents: Vec<_> = threads.map(|thread| self.agent(thread)).collect();
        agents.dedup();
        self.order.meet(&agents);
    }

    pub(crate) fn fence(&mut self, thread: u32, scope: Scope) {
        self.order.fence(self.agent(thread), scope);
    }

    /// The first half of a split barrier. `key` is its generic address, or any even number that is no address.
    pub(crate) fn arrive(&mut self, thread: u32, key: u64) {
        self.order.arrive(self.agent(thread), key + 1);
    }

    /// Everything that the barrier awaited has arrived.
    pub(crate) fn complete_phase(&mut self, key: u64) {
        self.order.complete_phase(key + 1, key);
    }

    /// The second half of a split barrier.
    pub(crate) fn depart(&mut self, thread: u32, key: u64) {
        self.order.acquire(self.agent(thread), key, Scope::Group);
    }

    /// `thread` passed the barrier at `place` although `absent` never came to it.
    pub(crate) fn divergent_barrier(&mut self, thread: u32, place: u32, absent: [u32; 3]) {
        let [x, y, z] = absent;
        let message = || format!("thread ({x}, {y}, {z}) does not come to this barrier");
        self.report(FaultKind::Barrier, (thread, place), None, message);
    }

    /// `describe` names the byte that lies so far past the access's start.
    pub(crate) fn access(&mut self, access: Access, describe: impl Fn(u64) -> String) {
        let (agent, is_shared) = (self.agent(access.thread), access.is_shared());
        let synchronises = access.scope.filter(|_| !self.is_strict);
        let synchronises = synchronises.map(|scope| if is_shared { Scope::Group } else { scope });
        if let Some(scope) = synchronises.filter(|_| access.touch.reads()) {
            self.order.acquire(agent, access.address, scope);
        }
        let mut shadow = std::mem::take(if is_shared {
            &mut self.shared
        } else {
            &mut self.global
        });
        let end = access.address + access.size;
        for number in access.address / WORD_BYTES..end.div_ceil(WORD_BYTES) {
            let first = access.address.max(number * WORD_BYTES);
            let length = end.min((number + 1) * WORD_BYTES) - first;
            let page = shadow
                .entry(number / PAGE_WORDS)
                .or_insert_with(|| vec![Word::default(); PAGE_WORDS as usize].into());
            let word = &mut page[(number % PAGE_WORDS) as usize];
            let bytes = ((1 << length) - 1) << (first % WORD_BYTES);
            self.touch_word(word, bytes, &access, &|| describe(first - access.address));
        }
        *(if is_shared {
            &mut self.shared
        } else {
            &mut self.global
        }) = shadow;
        match synchronises {
            _ if access.touch == Touch::Read => {}
            Some(scope) => self.order.publish(agent, access.address, scope),
            None if is_shared => {}
            None => self.order.note_global_write(agent),
        }
    }

    fn touch_word(
        &mut self,
        word: &mut Word,
        bytes: u8,
        access: &Access,
        describe: &dyn Fn() -> String,
    ) {
        let Access {
            thread,
            place,
            touch,
            scope,
            ..
        } = *access;
        let moment = self.order.now();
        let mut new = Stamp {
            moment,
            place,
            instruction: self.instruction,
            thread: thread as u16,
            bytes,
            touch,
            scope,
            is_replicated: false,
        };
        if access.is_shared()
            && touch.reads()
            && bytes & !word.written_bytes != 0
            && !self.is_strict
        {
            let message = || {
                format!(
                    "{} at {}, which nothing has written",
                    new.name(),
                    describe()
                )
            };
            self.report(FaultKind::Uninitialised, (thread, place), None, message);
        }
        if touch != Touch::Read {
            word.written_bytes |= bytes;
        }
        if touch == Touch::CompareExchange {
            let is_own_load = |old: &&Stamp| {
                old.touch == Touch::Read
                    && old.thread == new.thread
                    && old.moment.group == moment.group
            };
            self.guesses
                .extend(word.stamps.iter().filter(is_own_load).map(|old| old.place));
        }
        if touch == Touch::Rewrite && !self.is_strict {
            for old in word
                .stamps
                .iter_mut()
                .filter(|old| old.bytes & bytes != 0 && !old.touch.reads())
            {
                if !self.order.precedes(self.author(old), self.agent(thread)) {
                    (old.is_replicated, new.is_replicated) = (true, true);
                }
            }
        }
        for old in &word.stamps {
            if old.bytes & bytes != 0 && self.conflict(old, &new) && !self.are_ordered(old, &new) {
                let message = || format!("{} at {}", new.name(), describe());
                self.report(FaultKind::Race, (thread, place), Some([old, &new]), message);
            }
        }
        self.remember(word, new);
    }

    #[inline]
    fn author(&self, stamp: &Stamp) -> (usize, Moment) {
        (self.agent(stamp.thread.into()), stamp.moment)
    }

    /// Whether the order of two accesses matters.
    #[inline]
    fn conflict(&self, old: &Stamp, new: &Stamp) -> bool {
        use Touch::*;
        match (old.touch, new.touch, old.scope.zip(new.scope)) {
            (Read, Read, _) | (Write | Rewrite, Rewrite, _) => false,
            (Accumulate(one), Accumulate(other), _) if self.is_strict => one != other,
            _ if self.is_strict => true,
            (_, _, Some((Scope::Device, Scope::Device))) => false,
            (_, _, Some(_)) => old.moment.group != new.moment.group,
            (Read, ..) => !new.is_replicated,
            (_, Read, _) => !old.is_replicated,
            _ => true,
        }
    }

    fn are_ordered(&mut self, old: &Stamp, new: &Stamp) -> bool {
        let are_simultaneous =
            self.agent_shift > 0 && old.instruction == new.instruction && old.thread != new.thread;
        !are_simultaneous
            && self
                .order
                .precedes(self.author(old), self.agent(new.thread.into()))
    }

    /// Adds a stamp, and drops those that could race with nothing that it would not race with too.
    fn remember(&self, word: &mut Word, new: Stamp) {
        let agent = self.agent(new.thread.into());
        let is_alike = |old: &Stamp| old.touch == new.touch && old.scope == new.scope;
        let overwrites = !new.touch.reads() && new.scope.is_none();
        word.stamps.retain(|old| {
            let is_covered = old.bytes & !new.bytes == 0
                && (is_alike(old) || (overwrites && !old.touch.reads()));
            !(is_covered && self.order.plainly_precedes(self.author(old), agent))
        });
        let mut witnesses = word
            .stamps
            .iter_mut()
            .filter(|old| old.bytes == new.bytes && is_alike(old));
        match witnesses.nth(WITNESSES - 1) {
            Some(latest) => *latest = new,
            None => word.stamps.push(new),
        }
    }

    #[cold]
    fn report(
        &mut self,
        kind: FaultKind,
        (thread, place): (u32, u32),
        race: Option<[&Stamp; 2]>,
        message: impl FnOnce() -> String,
    ) {
        let earlier = race.map(|[old, _]| old);
        let places = earlier.map_or((place, None), |other| {
            (place.min(other.place), Some(place.max(other.place)))
        });
        if self.findings.len() == MOST_FINDINGS || !self.reported.insert(places) {
            return;
        }
        let earlier = earlier.map(|stamp| Site {
            message: stamp.name().to_owned(),
            group: stamp.moment.group,
            thread: stamp.thread.into(),
            place: stamp.place,
        });
        let site = Site {
            message: message(),
            group: self.order.now().group,
            thread,
            place,
        };
        let with_atomic = race.filter(|stamps| {
            stamps
                .iter()
                .any(|stamp| stamp.touch != Touch::Read && stamp.scope.is_some())
        });
        let load = with_atomic
            .into_iter()
            .flatten()
            .find(|stamp| stamp.touch == Touch::Read)
            .map(|stamp| stamp.place);
        self.findings.push(Finding {
            kind,
            site,
            earlier,
            load,
        });
    }

    /// The first finding, without its place.
    pub(crate) fn first_fault(&self) -> Option<Fault> {
        let Finding { kind, site, .. } = self.findings.first()?;
        Some(Fault::new(
            *kind,
            format!("{}, which another thread touches too", site.message),
        ))
    }

    /// One fault for each pair of source lines, or of instructions where there are no line tables.
    pub(crate) fn into_faults(
        self,
        launch: &Launch,
        locate: impl Fn(Fault, u32) -> Fault,
    ) -> Vec<Fault> {
        let fault_at = |kind, site: Site| {
            let block = self
                .tiling
                .block(site.group.into(), site.thread / self.threads_per_block);
            let thread = launch.thread_index(site.thread % self.threads_per_block);
            locate(
                Fault::new(kind, site.message)
                    .in_block(block)
                    .in_thread(thread),
                site.place,
            )
        };
        let (mut faults, mut seen) = (Vec::new(), FxHashSet::default());
        for Finding {
            kind,
            site,
            earlier,
            load,
        } in self.findings
        {
            if load.is_some_and(|place| self.guesses.contains(&place)) {
                continue;
            }
            let sites: Vec<_> = [site]
                .into_iter()
                .chain(earlier)
                .map(|site| fault_at(kind, site))
                .collect();
            let mut lines: Vec<_> = sites
                .iter()
                .map(|site| site.source_lines().to_vec())
                .collect();
            lines.sort();
            if lines.iter().any(Vec::is_empty) || seen.insert((kind.to_string(), lines)) {
                faults.extend(sites.into_iter().reduce(Fault::after));
            }
        }
        faults
    }
}
