//! The state spaces of one launch, and the generic addresses that lead to them.

use std::ops::Range;

use super::program::{Function, Place, Program};
use super::thread::Thread;
use super::types::Space;
use crate::memory::{GlobalMemory, LOCAL_WINDOW, Region, SHARED_WINDOW, fill_with_junk};
use crate::{Fault, FaultKind};

const CONST_WINDOW: u64 = 0x0300_0000_0000;
const PARAM_WINDOW: u64 = 0x0400_0000_0000;
/// The address of a thread's stack, in both the local and the parameter space.
pub(super) const STACK_START: u64 = 0x0100_0000;
/// A kernel's parameters lie above any stack.
pub(super) const KERNEL_PARAMETERS: u64 = 0x7000_0000;
/// The address of the first function. The others follow at steps of [`FUNCTION_STRIDE`].
pub(super) const FUNCTIONS: u64 = 0x0500_0000_0000;
pub(super) const FUNCTION_STRIDE: u64 = 256;
/// The space left around each shared or constant variable, so that an overrun faults.
const GAP: u64 = 1024;

/// In an address that `mapa` gives, the bits from here up hold one more than the block's rank.
pub(super) const RANK_SHIFT: u32 = 26;
/// Asynchronous copies are made of whole words of this size.
const WORD_BYTES: u64 = 4;

impl Space {
    /// What turns an address in this space into a generic one.
    pub(super) fn window(self) -> u64 {
        match self {
            Self::Generic | Self::Global => 0,
            Self::Shared => SHARED_WINDOW,
            Self::Local => LOCAL_WINDOW,
            Self::Const => CONST_WINDOW,
            Self::Param => PARAM_WINDOW,
        }
    }

    /// Turns a generic address into a specific one, and leaves any other alone.
    #[inline]
    pub(super) fn resolve(self, address: u64) -> (Self, u64) {
        let space = match (self, address >> 32 << 32) {
            (Self::Generic, SHARED_WINDOW) => Self::Shared,
            (Self::Generic, LOCAL_WINDOW) => Self::Local,
            (Self::Generic, CONST_WINDOW) => Self::Const,
            (Self::Generic, PARAM_WINDOW) => Self::Param,
            (Self::Generic, _) => Self::Global,
            _ => return (self, address),
        };
        (space, address - space.window())
    }
}

/// Where a launch's variables and parameters lie, and those of them that never change.
pub(crate) struct Layout {
    /// Shared memory as each block finds it.
    pub shared: Vec<Region>,
    pub constant: Vec<Region>,
    pub parameters: Region,
    /// The address of each of the program's variables.
    pub addresses: Vec<u64>,
}

impl Layout {
    pub(super) fn new(
        program: &Program,
        global: &mut GlobalMemory,
        dynamic_shared_bytes: u32,
    ) -> Self {
        let (mut shared, mut constant) = (Vec::new(), Vec::new());
        // Every unsized shared array names the same memory.
        let dynamic = Region::new(
            "dynamic shared memory",
            0,
            vec![0; dynamic_shared_bytes as usize],
        );
        let dynamic = append(&mut shared, dynamic, 1);
        let mut addresses = Vec::with_capacity(program.variables.len());
        for variable in &program.variables {
            let name = format!("`{}`", variable.name);
            let mut contents = vec![0; variable.size.unwrap_or(0)];
            contents[..variable.contents.len()].copy_from_slice(&variable.contents);
            addresses.push(match variable.space {
                Space::Shared if variable.size.is_none() => dynamic,
                Space::Shared => append(
                    &mut shared,
                    Region::new(name, 0, contents),
                    variable.alignment,
                ),
                Space::Const => append(
                    &mut constant,
                    Region::new(name, 0, contents),
                    variable.alignment,
                ),
                _ => global.allocate(name, contents, variable.alignment),
            });
        }
        let parameters = Region::new("the kernel's parameters", KERNEL_PARAMETERS, Vec::new());
        shared
            .iter_mut()
            .for_each(|region| fill_with_junk(&mut region.bytes, region.base));
        let mut layout = Self {
            shared,
            constant,
            parameters,
            addresses,
        };
        layout.relocate(program, global);
        layout
    }

    fn relocate(&mut self, program: &Program, global: &mut GlobalMemory) {
        for (variable, &address) in program.variables.iter().zip(&self.addresses) {
            let region = match variable.space {
                Space::Const => nearest(&self.constant, Space::Const, address)
                    .map(|index| &mut self.constant[index]),
                _ => global.region_mut(address),
            };
            let Ok(region) = region else { continue };
            for relocation in &variable.relocations {
                let value =
                    self.addresses[relocation.variable as usize].wrapping_add(relocation.addend);
                let bytes = &(value >> relocation.shift).to_le_bytes()[..relocation.bytes];
                region.bytes[relocation.offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        self.constant
            .iter_mut()
            .for_each(|region| region.read_only = true);
    }

    pub(super) fn set_kernel_parameters(&mut self, kernel: &Function, values: &[Vec<u8>]) {
        for (place, value) in kernel.parameters.iter().zip(values) {
            if let Place::Memory { address, .. } = place {
                self.parameters
                    .resize((address.addend - KERNEL_PARAMETERS) as usize);
                self.parameters.bytes.extend(value);
            }
        }
        self.parameters.read_only = true;
    }

    pub(super) fn shared_bytes(&self) -> u64 {
        self.shared
            .iter()
            .map(|region| region.bytes.len() as u64)
            .sum()
    }

    pub(super) fn parameter_region<'r>(&'r self, thread: &'r Thread, address: u64) -> &'r Region {
        if address >= KERNEL_PARAMETERS {
            &self.parameters
        } else {
            &thread.stack
        }
    }
}

/// The index of the region in or near which `address` lies.
#[inline]
pub(super) fn nearest(regions: &[Region], space: Space, address: u64) -> Result<usize, Fault> {
    if regions.is_empty() || address >= 1 << 32 {
        return Err(Fault::new(
            FaultKind::OutOfBounds,
            format!("{address:#x} is not an address in the {space} space"),
        ));
    }
    Ok(regions
        .partition_point(|region| region.base - GAP / 2 <= address)
        .saturating_sub(1))
}

/// What an unfinished asynchronous copy does with some shared memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Fills,
    Drains,
}

/// One block's shared memory.
///
/// An asynchronous copy moves its bytes at once, and holds them until it is awaited. Touching them meanwhile is a fault.
pub(crate) struct SharedMemory {
    pub regions: Vec<Region>,
    /// For each word, how many copies hold it for each [`Use`].
    holds: Vec<[u32; 2]>,
    copies: usize,
}

fn words(bytes: &Range<u64>) -> Range<usize> {
    (bytes.start / WORD_BYTES) as usize..bytes.end.div_ceil(WORD_BYTES) as usize
}

impl SharedMemory {
    pub(super) fn new(layout: &Layout) -> Self {
        Self {
            regions: layout.shared.clone(),
            holds: Vec::new(),
            copies: 0,
        }
    }

    /// `bytes` have been accessed, so they are in bounds.
    pub(super) fn hold(&mut self, bytes: &Range<u64>, purpose: Use) {
        let words = words(bytes);
        self.holds.resize(self.holds.len().max(words.end), [0; 2]);
        self.holds[words]
            .iter_mut()
            .for_each(|holds| holds[purpose as usize] += 1);
        self.copies += 1;
    }

    pub(super) fn release(&mut self, bytes: &Range<u64>, purpose: Use) {
        self.holds[words(bytes)]
            .iter_mut()
            .for_each(|holds| holds[purpose as usize] -= 1);
        self.copies -= 1;
    }

    #[inline(always)]
    pub(super) fn is_held(&self, address: u64, size: usize, purpose: Use) -> bool {
        self.copies != 0
            && words(&(address..address.saturating_add(size as u64))).any(|word| {
                self.holds
                    .get(word)
                    .is_some_and(|holds| holds[purpose as usize] != 0)
            })
    }
}

/// Places `region` after the others and returns its address.
fn append(regions: &mut Vec<Region>, mut region: Region, alignment: u64) -> u64 {
    let end = regions
        .last()
        .map_or(0, |last| last.base + last.bytes.len() as u64);
    let base = (end + GAP).next_multiple_of(alignment.max(GAP));
    region.base = base;
    regions.push(region);
    base
}
