//! Finds accesses whose order the program does not fix. Only a block's barrier orders two threads.

/// Who touches memory, and when.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    /// In its block.
    pub thread: u16,
    /// Counts barriers and blocks, from 1.
    pub epoch: u32,
    /// The epoch in which this block began. Nothing orders it after earlier blocks.
    pub block_start: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Touch {
    Read,
    Write,
    /// A write of the value that is already there.
    Rewrite,
    /// An atomic update whose result is unused. Those with the same number commute.
    Accumulate(u8),
}

/// Stands for more than one thread.
const SEVERAL: u16 = u16::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct Stamp {
    thread: u16,
    /// 0 if nothing has happened.
    epoch: u32,
}

impl Stamp {
    fn is_unordered_with(self, clock: Clock) -> bool {
        self.epoch != 0
            && (self.epoch < clock.block_start
                || (self.epoch == clock.epoch && self.thread != clock.thread))
    }

    fn join(&mut self, clock: Clock) {
        *self = match self.is_unordered_with(clock) {
            true => Self {
                thread: SEVERAL,
                ..*self
            },
            false => Self {
                thread: clock.thread,
                epoch: clock.epoch,
            },
        };
    }
}

/// The latest accesses to one byte.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct History {
    read: Stamp,
    written: Stamp,
    /// What the writes of that epoch have in common, if anything.
    writes: Option<Touch>,
}

impl History {
    /// Records an access, and tells whether it races with an earlier one.
    pub fn races(&mut self, touch: Touch, clock: Clock) -> bool {
        let follows_write = self.written.is_unordered_with(clock);
        if touch == Touch::Read {
            self.read.join(clock);
            return follows_write;
        }
        let commutes = match (self.writes, touch) {
            (Some(Touch::Write | Touch::Rewrite), Touch::Rewrite) => true,
            (earlier, later) => earlier == Some(later) && later != Touch::Write,
        };
        self.writes = (commutes || self.written.epoch != clock.epoch).then_some(touch);
        self.written.join(clock);
        self.read.is_unordered_with(clock) || (follows_write && !commutes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_races(accesses: &[(Touch, u16, u32)]) -> bool {
        let mut history = History::default();
        let clock = |thread, epoch| Clock {
            thread,
            epoch,
            block_start: 1,
        };
        accesses
            .iter()
            .map(|&(touch, thread, epoch)| history.races(touch, clock(thread, epoch)))
            .fold(false, |_, last| last)
    }

    #[test]
    fn only_unordered_conflicts_race() {
        assert!(last_races(&[(Touch::Write, 0, 1), (Touch::Read, 1, 1)]));
        assert!(last_races(&[
            (Touch::Read, 0, 1),
            (Touch::Read, 1, 1),
            (Touch::Write, 1, 1)
        ]));
        assert!(last_races(&[
            (Touch::Accumulate(0), 0, 1),
            (Touch::Accumulate(1), 1, 1)
        ]));
        assert!(!last_races(&[(Touch::Write, 0, 1), (Touch::Read, 1, 2)]));
        assert!(!last_races(&[(Touch::Write, 0, 1), (Touch::Rewrite, 1, 1)]));
        assert!(!last_races(&[
            (Touch::Accumulate(0), 0, 1),
            (Touch::Accumulate(0), 1, 1)
        ]));
    }
}
