//! Global memory as a block sees it: the real thing, or a private draft of its changes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Fault;
use crate::memory::{GlobalMemory, Region, lanes_in};

const LINE_BYTES: usize = 64;

/// Each mask has one bit for each byte.
struct Line {
    /// Read before the draft wrote them.
    read: u64,
    written: u64,
    bytes: [u8; LINE_BYTES],
}

/// What some blocks read and wrote, by the address of each line.
///
/// Most reads are of inputs, which no block writes. A draft does not list those, and gives up on writing to one.
#[derive(Default)]
pub(crate) struct Draft(FxHashMap<u64, Line>);

/// For each line, the mask of the bytes that the drafts of a round have written.
pub(super) type WrittenLines = FxHashMap<u64, u64>;

impl Draft {
    pub(super) fn read_any(&self, written: &WrittenLines) -> bool {
        let overlaps = |(address, line): (&u64, &Line)| {
            written
                .get(address)
                .is_some_and(|mask| mask & line.read != 0)
        };
        self.0.iter().any(overlaps)
    }

    pub(super) fn apply(self, memory: &mut GlobalMemory, written: &mut WrittenLines) {
        for (address, line) in self.0.into_iter().filter(|(_, line)| line.written != 0) {
            *written.entry(address).or_default() |= line.written;
            let region = memory.region_mut(address).expect("the store was checked");
            let start = (address - region.base) as usize;
            for byte in lanes_in(line.written) {
                region.bytes[start + byte] = line.bytes[byte];
            }
        }
    }

    /// Visits each line of an access with the access's bytes in it, their mask, and how many bytes came before.
    fn for_each_line(
        &mut self,
        address: u64,
        size: usize,
        mut visit: impl FnMut(&mut Line, Range<usize>, u64, usize),
    ) {
        let mut done = 0;
        while done < size {
            let at = address + done as u64;
            let first = at as usize % LINE_BYTES;
            let length = (LINE_BYTES - first).min(size - done);
            let untouched = || Line {
                read: 0,
                written: 0,
                bytes: [0; LINE_BYTES],
            };
            let line = self.0.entry(at - first as u64).or_insert_with(untouched);
            visit(
                line,
                first..first + length,
                u64::MAX >> (LINE_BYTES - length) << first,
                done,
            );
            done += length;
        }
    }
}

pub(crate) enum Global<'a> {
    Real(&'a mut GlobalMemory),
    Drafted(&'a GlobalMemory, &'a mut Draft),
}

fn out_of_turn() -> Fault {
    Fault::unsupported("this cannot be done ahead of earlier blocks")
}

impl Global<'_> {
    /// The memory without the draft's changes.
    #[inline]
    pub(crate) fn base(&self) -> &GlobalMemory {
        match self {
            Self::Real(memory) => memory,
            Self::Drafted(memory, _) => memory,
        }
    }

    /// The region of `address`, if its bytes may be read without telling the draft.
    #[inline]
    pub(crate) fn unchanged_region(&self, address: u64) -> Option<&Region> {
        let region = self.base().region(address).ok()?;
        (matches!(self, Self::Real(_)) || !region.is_written).then_some(region)
    }

    /// For what cannot be taken back, such as printing. A draft fails here, and its block runs again in its turn.
    pub(crate) fn in_turn(&mut self) -> Result<&mut GlobalMemory, Fault> {
        match self {
            Self::Real(memory) => Ok(memory),
            Self::Drafted(..) => Err(out_of_turn()),
        }
    }

    #[inline]
    pub(crate) fn load(&mut self, address: u64, out: &mut [u8]) -> Result<(), Fault> {
        let region = self.base().region(address)?;
        region.load(address, out)?;
        let may_change = region.is_written;
        if let (true, Self::Drafted(_, draft)) = (may_change, self) {
            draft.for_each_line(address, out.len(), |line, bytes, mask, done| {
                line.read |= mask & !line.written;
                for byte in lanes_in(mask & line.written) {
                    out[done + byte - bytes.start] = line.bytes[byte];
                }
            });
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn store(&mut self, address: u64, data: &[u8]) -> Result<(), Fault> {
        let (region, draft) = match self {
            Self::Real(memory) => return memory.store(address, data),
            Self::Drafted(memory, draft) => (memory.region(address)?, draft),
        };
        let data = region.stored_part(address, data)?;
        if !region.is_written {
            return Err(out_of_turn());
        }
        draft.for_each_line(address, data.len(), |line, bytes, mask, done| {
            line.written |= mask;
            line.bytes[bytes.clone()].copy_from_slice(&data[done..][..bytes.len()]);
        });
        Ok(())
    }
}
