//! The happens-before order of a launch.
//!
//! Vector clocks would cost every barrier and every atomic operation a word for each thread of the grid. Instead each
//! synchronisation appends an *event* to a graph, with edges to the events that it follows, and an access is stamped
//! with the number of events so far. An access happens before a thread's present if the first event of its own thread
//! after it can be reached from the latest event of that thread. Nearly all questions are settled without a search: both
//! accesses are of one thread, or a barrier of the whole block lies between them, or no event followed the first.
//!
//! An *agent* is a thread, or a wave whose lanes run in step. A *group* is a block, or a cluster of them.

use rustc_hash::{FxHashMap, FxHashSet};

/// An index into [`Order::events`]. Later events have higher numbers.
type Event = u32;

const NEVER: Event = 0;
/// Bounds the memory of remembered searches.
const MOST_REMEMBERED: usize = 1 << 20;

/// The threads for which an atomic access or a fence counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Group,
    Device,
}

/// When, and by whom, an access was made.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub group: u32,
    /// The number that the next event was going to get.
    pub time: Event,
}

#[derive(Clone, Copy, Default)]
struct Agent {
    latest: Event,
    /// Its latest fence of any scope, and of the device's. An atomic write publishes what came before them.
    fence: Event,
    device_fence: Event,
    wrote_since_device_fence: bool,
}

/// The events in which the agents of a group took part, in order.
#[derive(Default)]
struct History {
    of_all: Vec<Event>,
    by_agent: Vec<Vec<Event>>,
}

impl History {
    fn first_event_after(&self, agent: usize, time: Event) -> Option<Event> {
        let first = |events: &[Event]| {
            events
                .get(events.partition_point(|&event| event < time))
                .copied()
        };
        first(&self.of_all)
            .into_iter()
            .chain(first(&self.by_agent[agent]))
            .min()
    }
}

#[derive(Default)]
pub(super) struct Order {
    /// The two events that each one follows.
    events: Vec<[Event; 2]>,
    group: u32,
    agents: Vec<Agent>,
    history: History,
    /// Whether this group has released anything to the device. If not, nothing can come after its accesses.
    has_published: bool,
    published_histories: FxHashMap<u32, History>,
    /// What a reader of each address acquires: from its own group, and from any.
    released_to_group: FxHashMap<u64, Event>,
    released_to_device: FxHashMap<u64, Event>,
    searches: FxHashMap<(Event, Event), bool>,
}

impl Order {
    pub(super) fn start_group(&mut self, group: u32, agents: usize) {
        let fresh = History {
            of_all: Vec::new(),
            by_agent: vec![Vec::new(); agents],
        };
        let finished = std::mem::replace(&mut self.history, fresh);
        if std::mem::take(&mut self.has_published) {
            self.published_histories.insert(self.group, finished);
        }
        self.group = group;
        self.agents = vec![Agent::default(); agents];
        self.released_to_group.clear();
        self.add_event(NEVER, NEVER);
    }

    pub(super) fn now(&self) -> Moment {
        Moment {
            group: self.group,
            time: self.events.len() as Event,
        }
    }

    fn add_event(&mut self, one: Event, other: Event) -> Event {
        self.events.push([one, other]);
        self.events.len() as Event - 1
    }

    /// An event that follows both.
    fn join(&mut self, one: Event, other: Event) -> Event {
        let (earlier, later) = (one.min(other), one.max(other));
        if earlier == NEVER || earlier == later || self.events[later as usize].contains(&earlier) {
            return later;
        }
        self.add_event(earlier, later)
    }

    /// An event that follows all that the agent has done.
    fn mark(&mut self, agent: usize) -> Event {
        let event = self.add_event(self.agents[agent].latest, NEVER);
        self.history.by_agent[agent].push(event);
        self.agents[agent].latest = event;
        event
    }

    /// A barrier among different agents.
    pub(super) fn meet(&mut self, agents: &[usize]) {
        let before = agents.iter().fold(NEVER, |all, &agent| {
            self.join(all, self.agents[agent].latest)
        });
        let event = self.add_event(before, NEVER);
        if agents.len() == self.agents.len() {
            self.history.of_all.push(event);
        } else {
            agents
                .iter()
                .for_each(|&agent| self.history.by_agent[agent].push(event));
        }
        // Where every writer fences and then meets the others, any of them may announce the writes.
        let states = || agents.iter().map(|&agent| self.agents[agent]);
        let is_fenced = states().any(|it| it.device_fence != NEVER)
            && !states().any(|it| it.wrote_since_device_fence);
        for &agent in agents {
            let agent = &mut self.agents[agent];
            agent.latest = event;
            if is_fenced {
                (agent.fence, agent.device_fence) = (event, event);
            }
        }
    }

    pub(super) fn note_global_write(&mut self, agent: usize) {
        self.agents[agent].wrote_since_device_fence = true;
    }

    pub(super) fn fence(&mut self, agent: usize, scope: Scope) {
        let event = self.mark(agent);
        let agent = &mut self.agents[agent];
        agent.fence = event;
        if scope == Scope::Device {
            (agent.device_fence, agent.wrote_since_device_fence) = (event, false);
        }
    }

    /// An atomic write hands the agent's fences to whoever reads `address` later.
    pub(super) fn publish(&mut self, agent: usize, address: u64, scope: Scope) {
        let Agent {
            fence,
            device_fence,
            ..
        } = self.agents[agent];
        self.release_to_group(address, fence);
        if scope == Scope::Device && device_fence != NEVER {
            let earlier = self
                .released_to_device
                .get(&address)
                .copied()
                .unwrap_or(NEVER);
            let event = self.join(earlier, device_fence);
            self.released_to_device.insert(address, event);
            self.has_published = true;
        }
    }

    /// The agent arrives at the barrier that `key` stands for, and goes on.
    pub(super) fn arrive(&mut self, agent: usize, key: u64) {
        let event = self.mark(agent);
        self.release_to_group(key, event);
    }

    /// Moves the arrivals at `key` to `completed`, where the waiting agents acquire them.
    pub(super) fn complete_phase(&mut self, key: u64, completed: u64) {
        let arrivals = self.released_to_group.remove(&key).unwrap_or(NEVER);
        self.release_to_group(completed, arrivals);
    }

    fn release_to_group(&mut self, key: u64, event: Event) {
        if event != NEVER {
            let earlier = self.released_to_group.get(&key).copied().unwrap_or(NEVER);
            let joined = self.join(earlier, event);
            self.released_to_group.insert(key, joined);
        }
    }

    pub(super) fn acquire(&mut self, agent: usize, key: u64, scope: Scope) {
        let from_group = self.released_to_group.get(&key).copied();
        let from_device = self
            .released_to_device
            .get(&key)
            .copied()
            .filter(|_| scope == Scope::Device);
        for event in from_group.into_iter().chain(from_device) {
            self.agents[agent].latest = self.join(self.agents[agent].latest, event);
        }
    }

    /// The part of [`Self::precedes`] that takes constant time.
    #[inline]
    pub(super) fn plainly_precedes(
        &self,
        (earlier, moment): (usize, Moment),
        agent: usize,
    ) -> bool {
        let is_behind_barrier = self
            .history
            .of_all
            .last()
            .is_some_and(|&barrier| moment.time <= barrier);
        moment.group == self.group && (earlier == agent || is_behind_barrier)
    }

    /// Whether an access happens before what `agent` does now.
    pub(super) fn precedes(
        &mut self,
        access @ (earlier, moment): (usize, Moment),
        agent: usize,
    ) -> bool {
        if self.plainly_precedes(access, agent) {
            return true;
        }
        let history = match moment.group == self.group {
            true => Some(&self.history),
            false => self.published_histories.get(&moment.group),
        };
        let first = history.and_then(|history| history.first_event_after(earlier, moment.time));
        first.is_some_and(|first| self.follows(self.agents[agent].latest, first))
    }

    fn follows(&mut self, later: Event, earlier: Event) -> bool {
        if later <= earlier {
            return later == earlier;
        }
        if let Some(&known) = self.searches.get(&(later, earlier)) {
            return known;
        }
        let (mut pending, mut seen, mut found) = (vec![later], FxHashSet::default(), false);
        while let Some(event) = pending.pop() {
            let known = self.searches.get(&(event, earlier));
            found = event == earlier || known == Some(&true);
            if found {
                break;
            }
            if known.is_none() && seen.insert(event) {
                pending.extend(
                    self.events[event as usize]
                        .into_iter()
                        .filter(|&before| before >= earlier),
                );
            }
        }
        if self.searches.len() == MOST_REMEMBERED {
            self.searches.clear();
        }
        self.searches.insert((later, earlier), found);
        found
    }
}
