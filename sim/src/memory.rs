//! Checked memory. Argument buffers lie at the same addresses in every executor, so stored pointers compare equal.

use crate::launch::{Argument, Launch, Outputs};
use crate::{Fault, FaultKind};

/// Where shared memory appears among generic addresses. Each window is 4 GiB wide and lies below all global memory.
pub const SHARED_WINDOW: u64 = 0x0100_0000_0000;
/// Where a thread's local (private) memory appears among generic addresses.
pub const LOCAL_WINDOW: u64 = 0x0200_0000_0000;
/// The lowest address that [`GlobalMemory`] uses. Executors may put windows of their own below it.
pub const GLOBAL_START: u64 = 0x1000_0000_0000;
/// The largest global variable that a program may declare.
pub const MAX_ALLOCATION_BYTES: u64 = 1 << 30;

/// Each allocation has a slot of 16 GiB to itself, so no 32-bit offset reaches a neighbour.
const SLOT_BITS: u32 = 34;
const CARRY_LINE: u64 = 1 << 33;
const BUFFER_ALIGNMENT: u64 = 256;

/// An arbitrary value that depends only on `seed`: the start value of registers and of uninitialised memory.
#[inline]
pub fn junk(seed: u64) -> u64 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) | 0x0101_0101_0101_0101
}

/// Fills `bytes` with junk, none of it zero.
pub fn fill_with_junk(bytes: &mut [u8], seed: u64) {
    for (index, chunk) in bytes.chunks_mut(8).enumerate() {
        chunk.copy_from_slice(&junk(seed.wrapping_add(index as u64)).to_le_bytes()[..chunk.len()]);
    }
}

/// Faults unless `address` is a multiple of `alignment`, a power of two.
#[inline]
pub fn check_alignment(address: u64, alignment: u64) -> Result<(), Fault> {
    if address & (alignment - 1) == 0 {
        return Ok(());
    }
    Err(Fault::new(
        FaultKind::Misaligned,
        format!("address {address:#x} is not a multiple of {alignment}"),
    ))
}

/// The number in the first eight bytes, or in all if there are fewer.
#[inline(always)]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]) as u64,
        [a, b, c, d, e, f, g, h, ..] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

/// The numbers of the set bits, from the lowest.
#[inline(always)]
pub(crate) fn lanes_in(mask: impl Into<u64>) -> SetBits {
    SetBits(mask.into())
}

pub(crate) struct SetBits(u64);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let bit = self.0.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(bit as usize)
    }
}

/// One contiguous piece of memory: a buffer, a variable, a block's shared memory, a thread's stack.
#[derive(Clone, Debug)]
pub struct Region {
    /// What a fault calls it.
    pub name: String,
    /// The address of the first byte.
    pub base: u64,
    pub bytes: Vec<u8>,
    pub read_only: bool,
    /// Whether a store has reached it.
    pub is_written: bool,
}

impl Region {
    pub fn new(name: impl Into<String>, base: u64, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            base,
            bytes,
            read_only: false,
            is_written: false,
        }
    }

    pub fn junk(name: impl Into<String>, base: u64, size: usize) -> Self {
        let mut region = Self::new(name, base, Vec::new());
        region.resize(size);
        region
    }

    /// Shrinks the region, or grows it with junk.
    pub fn resize(&mut self, size: usize) {
        let kept = self.bytes.len().min(size);
        self.bytes.resize(size, 0);
        fill_with_junk(&mut self.bytes[kept..], self.base ^ kept as u64);
    }

    /// Exactly these bytes: every one must be in bounds.
    #[inline]
    pub fn slice(&self, address: u64, size: usize) -> Result<&[u8], Fault> {
        self.tail(address)
            .and_then(|tail| tail.get(..size))
            .ok_or_else(|| self.out_of_bounds("load", address, size))
    }

    /// The same without a reason for failing.
    #[inline(always)]
    pub(crate) fn get(&self, address: u64, size: usize) -> Option<&[u8]> {
        let start = address.wrapping_sub(self.base) as usize;
        self.bytes.get(start..start.wrapping_add(size))
    }

    /// What a report calls the byte at `address`.
    pub(crate) fn describe(&self, address: u64) -> String {
        format!(
            "offset {} of {}",
            address.wrapping_sub(self.base),
            self.name
        )
    }

    /// Exactly these bytes, to be written.
    #[inline]
    pub fn slice_mut(&mut self, address: u64, size: usize) -> Result<&mut [u8], Fault> {
        self.check_store(address, size)?;
        self.is_written = true;
        Ok(&mut self.bytes[(address - self.base) as usize..][..size])
    }

    #[inline]
    pub(crate) fn check_store(&self, address: u64, size: usize) -> Result<(), Fault> {
        if self.tail(address).is_none_or(|tail| tail.len() < size) {
            return Err(self.out_of_bounds("store", address, size));
        }
        if self.read_only {
            return Err(Fault::undefined(format!(
                "store to {}, which is read-only",
                self.name
            )));
        }
        Ok(())
    }

    /// The bytes that a store writes. A word may pass the end if it puts back the junk that a load reads there:
    /// compilers widen atomics that way.
    #[inline]
    pub(crate) fn stored_part<'b>(&self, address: u64, bytes: &'b [u8]) -> Result<&'b [u8], Fault> {
        let (mut part, mut word) = (bytes, [0; 4]);
        if let Some(inside @ 1..4) = self.tail(address).map(<[u8]>::len)
            && bytes.len() == word.len()
            && self.load(address, &mut word).is_ok()
            && bytes[inside..] == word[inside..]
        {
            part = &bytes[..inside];
        }
        self.check_store(address, part.len())?;
        Ok(part)
    }

    /// Reads `out.len()` bytes. A load may pass the end, where it reads junk, as far as the next multiple of its own
    /// alignment: compilers widen loads that way.
    #[inline]
    pub fn load(&self, address: u64, out: &mut [u8]) -> Result<(), Fault> {
        match self.tail(address) {
            Some(tail) if tail.len() >= out.len() => out.copy_from_slice(&tail[..out.len()]),
            Some(tail)
                if out.len()
                    <= tail
                        .len()
                        .next_multiple_of(1 << (address | 64).trailing_zeros()) =>
            {
                fill_with_junk(out, address);
                out[..tail.len()].copy_from_slice(tail);
            }
            _ => return Err(self.out_of_bounds("load", address, out.len())),
        }
        Ok(())
    }

    #[inline]
    pub fn store(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let bytes = self.stored_part(address, bytes)?;
        self.is_written = true;
        self.bytes[(address - self.base) as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn tail(&self, address: u64) -> Option<&[u8]> {
        self.bytes
            .get(usize::try_from(address.wrapping_sub(self.base)).ok()?..)
    }

    #[cold]
    fn out_of_bounds(&self, access: &str, address: u64, size: usize) -> Fault {
        let (offset, name, length) = (
            address.wrapping_sub(self.base) as i64,
            &self.name,
            self.bytes.len(),
        );
        let message = format!(
            "{access} of {size} bytes at offset {offset} of {name}, which has {length} bytes"
        );
        Fault::new(FaultKind::OutOfBounds, message)
    }
}

/// Global memory: the argument buffers, then whatever the executor allocates.
#[derive(Clone, Debug, Default)]
pub struct GlobalMemory {
    regions: Vec<Region>,
    /// The slot of each argument that is a buffer.
    argument_slots: Vec<Option<usize>>,
    argument_values: Vec<Vec<u8>>,
}

impl GlobalMemory {
    /// Memory that holds a copy of the launch's buffers.
    pub fn new(launch: &Launch) -> Self {
        let mut memory = Self::default();
        for (index, argument) in launch.arguments.iter().enumerate() {
            memory
                .argument_slots
                .push(matches!(argument, Argument::Buffer(_)).then_some(memory.regions.len()));
            let value = match argument {
                Argument::Buffer(contents) => memory
                    .allocate(format!("argument {index}"), contents.clone(), 1)
                    .to_le_bytes()
                    .to_vec(),
                Argument::Null => vec![0; 8],
                Argument::Scalar(scalar_type, bits) => {
                    bits.to_le_bytes()[..scalar_type.bytes()].to_vec()
                }
                Argument::Bytes(bytes) => bytes.clone(),
            };
            memory.argument_values.push(value);
        }
        for &(alias, original) in &launch.aliases {
            if let Some(address) = memory.argument_values.get(original).cloned()
                && let Some(value) = memory.argument_values.get_mut(alias)
            {
                *value = address;
            }
        }
        memory
    }

    /// The little-endian bytes that the kernel receives for each argument: for a buffer, its address.
    pub fn argument_values(&self) -> &[Vec<u8>] {
        &self.argument_values
    }

    /// Whether `bytes` hold, at any offset, the address of something in a region.
    pub fn is_pointed_to_by(&self, bytes: &[u8]) -> bool {
        let mut words = bytes.windows(8).map(little_endian);
        words.any(|word| {
            self.region(word)
                .is_ok_and(|region| region.get(word, 0).is_some())
        })
    }

    /// Adds a region aligned to at least 256 bytes and returns its address.
    ///
    /// It starts just under a multiple of 4 GiB, so address arithmetic that drops a carry goes out of bounds.
    pub fn allocate(&mut self, name: impl Into<String>, contents: Vec<u8>, alignment: u64) -> u64 {
        let slot = GLOBAL_START + ((self.regions.len() as u64) << SLOT_BITS);
        let base = slot + CARRY_LINE
            - alignment
                .clamp(BUFFER_ALIGNMENT, 1 << 32)
                .next_power_of_two();
        self.regions.push(Region::new(name, base, contents));
        base
    }

    /// The region in or near which `address` lies.
    #[inline]
    pub fn region(&self, address: u64) -> Result<&Region, Fault> {
        self.regions
            .get(slot_of(address))
            .ok_or_else(|| unmapped(address))
    }

    #[inline]
    pub fn region_mut(&mut self, address: u64) -> Result<&mut Region, Fault> {
        self.regions
            .get_mut(slot_of(address))
            .ok_or_else(|| unmapped(address))
    }

    /// See [`Region::load`]. Alignment is the caller's to check, with [`check_alignment`].
    #[inline]
    pub fn load(&self, address: u64, out: &mut [u8]) -> Result<(), Fault> {
        self.region(address)?.load(address, out)
    }

    #[inline]
    pub fn store(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.region_mut(address)?.store(address, bytes)
    }

    pub fn into_outputs(mut self) -> Outputs {
        let take =
            |slot: &Option<usize>| slot.map(|slot| std::mem::take(&mut self.regions[slot].bytes));
        Outputs {
            buffers: self.argument_slots.iter().map(take).collect(),
        }
    }
}

fn slot_of(address: u64) -> usize {
    (address.wrapping_sub(GLOBAL_START) >> SLOT_BITS) as usize
}

#[cold]
fn unmapped(address: u64) -> Fault {
    Fault::new(
        FaultKind::OutOfBounds,
        format!("address {address:#x} is in no global allocation"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_may_pass_the_end_only_if_it_changes_nothing_there() {
        let (mut region, mut word) = (Region::new("x", 256, vec![7; 6]), [0; 4]);
        region.load(260, &mut word).unwrap();
        word[1] = 9;
        assert_eq!(region.store(260, &word), Ok(()));
        assert_eq!(region.bytes, [7, 7, 7, 7, 7, 9]);
        word[2] ^= 1;
        let fault = region.store(260, &word).unwrap_err();
        assert_eq!(fault.kind(), FaultKind::OutOfBounds);
    }

    #[test]
    fn only_an_aligned_load_may_pass_the_end() {
        let mut memory = GlobalMemory::default();
        let base = memory.allocate("x", vec![7; 12], 4);
        assert_eq!(base % 256, 0);
        let mut wide = [0; 16];
        assert_eq!(memory.load(base, &mut wide), Ok(()));
        assert_eq!(wide[..12], [7; 12]);
        let faults = [
            memory.load(base + 4, &mut wide),
            memory.load(base + 12, &mut [0; 4]),
            memory.load(base - 4, &mut [0; 4]),
            memory.load(0, &mut [0]),
            memory.store(base, &wide),
        ];
        assert!(
            faults
                .into_iter()
                .all(|result| result.unwrap_err().kind() == FaultKind::OutOfBounds)
        );
    }
}
