//! Memory in which every variable is an allocation of its own, and every byte knows whether it is defined.

use rustc_hash::FxHashMap;
use warpwave_core::ValueType;
use warpwave_core::ir::address_space::{GENERIC, PRIVATE, SHARED};

use super::cell::{Cell, Meaning, Radius, cell_widths, low_bits};

use crate::float::Format;
use crate::memory::{GLOBAL_START, GlobalMemory, LOCAL_WINDOW, SHARED_WINDOW, junk};
use crate::{Argument, Fault, FaultKind, Launch, Outputs};

/// Where global variables lie, so that 32-bit pointers can reach them too.
const VARIABLE_WINDOW: u64 = 0x0300_0000_0000;
const FUNCTION_WINDOW: u64 = 0x0400_0000_0000;
const FUNCTION_SPACING: u64 = 256;
const WINDOW_BYTES: u64 = 1 << 32;
/// Left between allocations. It is no round number, so that a stray index rarely lands in a neighbour.
const GAP: u64 = 0x1_3b50;
/// The most that all variables, or one thread's stack, may hold.
const MAX_BYTES: u64 = 1 << 27;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Byte {
    pub value: u8,
    pub unknown: u8,
    pub(super) tag: Tag,
}

/// The [`Meaning`] of the cell that a byte came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Tag {
    #[default]
    Plain,
    Poison,
    Address,
    /// The first byte of an inexact float, whose radius the allocation keeps.
    Near(Format),
    NearRest,
}

impl Byte {
    pub(crate) const fn known(value: u8) -> Self {
        Self {
            value,
            unknown: 0,
            tag: Tag::Plain,
        }
    }

    pub(crate) fn junk(seed: u64) -> Self {
        Self {
            value: (junk(seed) >> 32) as u8,
            unknown: 0xff,
            tag: Tag::Plain,
        }
    }
}

/// Lays a value out as in memory. Bits past its end in the last byte are zero, but unspecified.
pub(crate) fn pack(cells: &[Cell], ty: ValueType, bytes: &mut [Byte]) {
    let mut position = 0;
    for (cell, width) in cells.iter().zip(cell_widths(ty)) {
        let tag = match cell.meaning {
            Meaning::Poison => Tag::Poison,
            Meaning::Address => Tag::Address,
            _ => Tag::Plain,
        };
        let (first, shift) = (position as usize / 8, position % 8);
        let (bits, unknown) = (
            u128::from(cell.bits) << shift,
            u128::from(cell.unknown) << shift,
        );
        let earlier = if shift == 0 {
            Byte::default()
        } else {
            bytes[first]
        };
        for (index, byte) in bytes[first..][..(shift + width).div_ceil(8) as usize]
            .iter_mut()
            .enumerate()
        {
            *byte = Byte {
                value: (bits >> (8 * index)) as u8,
                unknown: (unknown >> (8 * index)) as u8,
                tag,
            };
        }
        if shift != 0 {
            let byte = &mut bytes[first];
            let tag = if earlier.tag == Tag::Poison {
                Tag::Poison
            } else {
                tag
            };
            *byte = Byte {
                value: byte.value | earlier.value,
                unknown: byte.unknown | earlier.unknown,
                tag,
            };
        }
        position += width;
    }
    if position % 8 != 0 {
        bytes[position as usize / 8].unknown |= 0xff << (position % 8);
    }
}

/// The inverse of [`pack`].
pub(super) fn unpack(bytes: &[Byte], ty: ValueType, cells: &mut [Cell]) {
    let mut position = 0;
    for (cell, width) in cells.iter_mut().zip(cell_widths(ty)) {
        let shift = position % 8;
        let span = &bytes[position as usize / 8..][..(shift + width).div_ceil(8) as usize];
        let (bits, unknown) = span
            .iter()
            .rev()
            .fold((0u128, 0u128), |(bits, unknown), byte| {
                (
                    bits << 8 | u128::from(byte.value),
                    unknown << 8 | u128::from(byte.unknown),
                )
            });
        let mask = low_bits(width);
        *cell = Cell {
            bits: (bits >> shift) as u64 & mask,
            unknown: (unknown >> shift) as u64 & mask,
            meaning: Meaning::Plain,
        };
        if unknown != 0 && span.iter().any(|byte| byte.tag == Tag::Poison) {
            (cell.unknown, cell.meaning) = (mask, Meaning::Poison);
        } else if unknown != 0 && width >= 32 && span.iter().all(|byte| byte.tag == Tag::Address) {
            cell.meaning = Meaning::Address;
        }
        position += width;
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Allocation {
    name: String,
    pub base: u64,
    pub bytes: Vec<Byte>,
    pub read_only: bool,
    /// By offset. An entry counts only while the bytes' tags agree.
    radii: FxHashMap<usize, Radius>,
}

impl Allocation {
    fn new(name: String, base: u64, bytes: Vec<Byte>) -> Self {
        Self {
            name,
            base,
            bytes,
            read_only: false,
            radii: FxHashMap::default(),
        }
    }

    fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    /// The offset of `size` bytes at `address`, which must all be inside.
    pub(super) fn offset_of(
        &self,
        address: u64,
        size: u64,
        is_store: bool,
    ) -> Result<usize, Fault> {
        let (offset, length) = (address.wrapping_sub(self.base), self.bytes.len() as u64);
        if offset > length || size > length - offset {
            let (access, offset, name) = (
                if is_store { "store" } else { "load" },
                offset as i64,
                &self.name,
            );
            let message = format!(
                "{access} of {size} bytes at offset {offset} of {name}, which has {length} bytes"
            );
            return Err(Fault::new(FaultKind::OutOfBounds, message));
        }
        if is_store && self.read_only {
            return Err(Fault::undefined(format!(
                "store to {}, which is read-only",
                self.name
            )));
        }
        Ok(offset as usize)
    }

    /// Whether `address` is inside or just past the end.
    pub(super) fn spans(&self, address: u64) -> bool {
        (self.base..=self.end()).contains(&address)
    }

    pub(super) fn read(&self, offset: usize, ty: ValueType, cells: &mut [Cell]) {
        unpack(&self.bytes[offset..], ty, cells);
        if !self.radii.is_empty() && ty.element_bits() <= 64 && ty.element_bits().is_multiple_of(8)
        {
            for (cell, offset) in cells
                .iter_mut()
                .zip((offset..).step_by(ty.element_bits() as usize / 8))
            {
                let near = self
                    .near(offset)
                    .filter(|(format, _)| format.bits() == ty.element_bits());
                cell.meaning = near.map_or(cell.meaning, |(format, radius)| {
                    Meaning::Near(format, radius)
                });
            }
        }
    }

    pub(super) fn write(&mut self, offset: usize, ty: ValueType, cells: &[Cell]) {
        pack(cells, ty, &mut self.bytes[offset..]);
        for (index, cell) in cells.iter().enumerate() {
            if let Meaning::Near(format, radius) = cell.meaning
                && Format::of(ty).is_none_or(|stored| stored == format)
            {
                let size = format.bits() as usize / 8;
                let element = &mut self.bytes[offset + index * size..][..size];
                element.iter_mut().for_each(|byte| byte.tag = Tag::NearRest);
                element[0].tag = Tag::Near(format);
                self.radii.insert(offset + index * size, radius);
            }
        }
    }

    /// The inexact float that starts at `offset`, if one is there whole.
    pub(super) fn near(&self, offset: usize) -> Option<(Format, Radius)> {
        let Tag::Near(format) = self.bytes[offset].tag else {
            return None;
        };
        let rest = &self.bytes[offset + 1..offset + format.bits() as usize / 8];
        rest.iter()
            .all(|byte| byte.tag == Tag::NearRest)
            .then(|| (format, self.radii[&offset]))
    }

    /// Bytes to be written elsewhere. Inexact floats become unknown.
    pub(super) fn copy_of(&self, offset: usize, size: usize) -> Vec<Byte> {
        let plain = |byte: Byte| {
            if matches!(byte.tag, Tag::Near(_) | Tag::NearRest) {
                Byte {
                    tag: Tag::Plain,
                    ..byte
                }
            } else {
                byte
            }
        };
        self.bytes[offset..][..size]
            .iter()
            .copied()
            .map(plain)
            .collect()
    }

    /// What a report calls the byte at `offset`.
    pub(super) fn describe(&self, offset: u64) -> String {
        format!("offset {offset} of {}", self.name)
    }
}

/// The allocations of one window of the address space, lowest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Segment {
    pub(super) allocations: Vec<Allocation>,
}

impl Segment {
    /// Adds `size` bytes of junk.
    fn allocate(
        &mut self,
        window: u64,
        name: String,
        size: u64,
        align: u64,
    ) -> Result<&mut Allocation, Fault> {
        let used = self
            .allocations
            .last()
            .map_or(0, |last| last.end() - window);
        // No more aligned than it has to be.
        let base = (used + GAP).next_multiple_of(2 * align) + align;
        let held = used.saturating_sub(GAP * self.allocations.len() as u64);
        if held.saturating_add(size) > MAX_BYTES || base + size > WINDOW_BYTES {
            return Err(Fault::unsupported(format!(
                "{name} takes more memory than the interpreter has"
            )));
        }
        self.allocations.push(Allocation::new(
            name,
            window + base,
            (base..base + size).map(Byte::junk).collect(),
        ));
        Ok(self.allocations.last_mut().expect("one was just added"))
    }

    /// Adds a stack object and returns its generic address.
    pub(super) fn push(&mut self, size: u64, align: u64) -> Result<u64, Fault> {
        self.allocate(LOCAL_WINDOW, "a stack object".into(), size, align)
            .map(|allocation| allocation.base)
    }

    /// The allocation in or near which `address` lies.
    #[inline]
    fn nearest(&mut self, address: u64) -> Option<&mut Allocation> {
        let following = self
            .allocations
            .partition_point(|allocation| allocation.base <= address.saturating_add(GAP / 2));
        self.allocations.get_mut(following.saturating_sub(1))
    }
}

/// Everything but the threads' stacks.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    buffers: Segment,
    variables: Segment,
    shared: Segment,
    /// For each argument, whether it is the next of the buffers.
    is_buffer: Vec<bool>,
    /// The bytes that the kernel receives for each argument.
    pub argument_values: Vec<Vec<u8>>,
}

impl Memory {
    pub(crate) fn new(launch: &Launch) -> Self {
        let argument_values = GlobalMemory::new(launch).argument_values().to_vec();
        let mut memory = Self::default();
        for (index, (argument, value)) in launch.arguments.iter().zip(&argument_values).enumerate()
        {
            memory
                .is_buffer
                .push(matches!(argument, Argument::Buffer(_)));
            if let Argument::Buffer(contents) = argument {
                let base = u64::from_le_bytes(
                    value[..]
                        .try_into()
                        .expect("a buffer is passed as its address"),
                );
                let bytes = contents.iter().copied().map(Byte::known).collect();
                memory.buffers.allocations.push(Allocation::new(
                    format!("argument {index}"),
                    base,
                    bytes,
                ));
            }
        }
        Self {
            argument_values,
            ..memory
        }
    }

    /// Adds a variable that holds junk.
    pub(crate) fn allocate(
        &mut self,
        address_space: u32,
        name: String,
        size: u64,
        align: u64,
    ) -> Result<&mut Allocation, Fault> {
        match address_space {
            SHARED => self.shared.allocate(SHARED_WINDOW, name, size, align),
            _ => self.variables.allocate(VARIABLE_WINDOW, name, size, align),
        }
    }

    /// The variable at a generic address that [`Self::allocate`] gave.
    pub(crate) fn variable(&mut self, address: u64) -> &mut Allocation {
        self.variables
            .nearest(address)
            .expect("the variable was allocated")
    }

    /// Gives the next block shared memory that holds junk.
    pub(super) fn reset_shared(&mut self) {
        for allocation in &mut self.shared.allocations {
            allocation
                .bytes
                .iter_mut()
                .zip(allocation.base..)
                .for_each(|(byte, seed)| *byte = Byte::junk(seed));
        }
    }

    /// The allocation in or near which a generic address lies.
    #[inline]
    pub(super) fn find<'a>(
        &'a mut self,
        stack: &'a mut Segment,
        address: u64,
    ) -> Result<&'a mut Allocation, Fault> {
        let found = match address & !(WINDOW_BYTES - 1) {
            SHARED_WINDOW => self.shared.nearest(address),
            LOCAL_WINDOW => stack.nearest(address),
            VARIABLE_WINDOW => self.variables.nearest(address),
            GLOBAL_START.. => self.buffers.nearest(address),
            _ => None,
        };
        found.ok_or_else(|| {
            Fault::new(
                FaultKind::OutOfBounds,
                format!("address {address:#x} is in no allocation"),
            )
        })
    }

    /// One entry for each argument: its buffer, if it is one.
    pub(super) fn into_buffers(self) -> Vec<Option<Allocation>> {
        let mut buffers = self.buffers.allocations.into_iter();
        self.is_buffer
            .iter()
            .map(|&is_buffer| is_buffer.then(|| buffers.next()).flatten())
            .collect()
    }

    pub(crate) fn into_outputs(self) -> Outputs {
        let values = |buffer: Allocation| buffer.bytes.iter().map(|byte| byte.value).collect();
        Outputs {
            buffers: self
                .into_buffers()
                .into_iter()
                .map(|buffer| buffer.map(values))
                .collect(),
        }
    }

    /// The pointer of `width` bits in `address_space` to a generic address.
    pub(crate) fn pointer_to(address: u64, address_space: u32, width: u32) -> Cell {
        let is_offset = matches!(address_space, SHARED | PRIVATE);
        Cell::address(
            if is_offset {
                address % WINDOW_BYTES
            } else {
                address
            },
            low_bits(width),
        )
    }

    pub(crate) fn function_address(number: usize) -> u64 {
        FUNCTION_WINDOW + number as u64 * FUNCTION_SPACING
    }

    pub(super) fn function_number(address: u64) -> Option<usize> {
        let offset = address.checked_sub(FUNCTION_WINDOW)?;
        offset
            .is_multiple_of(FUNCTION_SPACING)
            .then_some((offset / FUNCTION_SPACING) as usize)
    }
}

/// The generic address that a pointer of `width` bits names. `None` if it is outside its address space.
#[inline]
pub(super) fn generic_address(pointer: u64, address_space: u32, width: u32) -> Option<u64> {
    match address_space {
        SHARED => (pointer < WINDOW_BYTES).then(|| SHARED_WINDOW + pointer),
        PRIVATE => (pointer < WINDOW_BYTES).then(|| LOCAL_WINDOW + pointer),
        _ if width <= 32 => Some(VARIABLE_WINDOW + pointer),
        GENERIC => Some(pointer),
        _ => (segment_of(pointer).is_none()).then_some(pointer),
    }
}

/// [`SHARED`] or [`PRIVATE`], for a generic address in either.
pub(super) fn segment_of(address: u64) -> Option<u32> {
    match address & !(WINDOW_BYTES - 1) {
        SHARED_WINDOW => Some(SHARED),
        LOCAL_WINDOW => Some(PRIVATE),
        _ => None,
    }
}
