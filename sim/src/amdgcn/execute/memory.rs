//! Loads, stores and atomics in every address space.

use warpwave_amdgpu_isa::{
    Access, AtomicOp, Feature, Flags, Inst, Kind, Opcode, Operand, Space, Subtarget, Switches,
    ValueType,
};

use super::plain::Columns;
use super::tiles::check_lds_loads;
use super::watch::{self, Reach};
use super::{atomics, extend, unimplemented};
use crate::amdgcn::dispatch::Dispatch;
use crate::amdgcn::load::Image;
use crate::amdgcn::scratch;
use crate::amdgcn::services::Services;
use crate::amdgcn::step::Operation;
use crate::amdgcn::wave::{MAX_LANES, Stores, Wave, lanes_in};
use crate::float::Format;
use crate::grid::{Global, Job};
use crate::memory::{GlobalMemory, LOCAL_WINDOW, Region, SHARED_WINDOW, check_alignment};
use crate::{Fault, FaultKind, Monitor};

/// Scratch memory is filled with junk in pieces of this size as a lane reaches them.
const SCRATCH_GROWTH_BYTES: u64 = 256;

pub(in crate::amdgcn) struct Memories<'a, 'm> {
    pub(in crate::amdgcn) global: &'a mut Global<'m>,
    pub(in crate::amdgcn) monitor: &'a mut Monitor,
    services: &'a Services,
    pub(super) columns: [Columns; 2],
    /// The scalar cache never sees the kernel's stores, so scalar loads read memory as it was at the launch.
    at_launch: &'a GlobalMemory,
    lds: Region,
    image: &'a Image,
    image_base: u64,
    allows_replay: bool,
}

/// Where one lane's access starts.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Global(u64),
    Lds(u64),
    Scratch(u64),
    /// A global address with this many bytes in range. Dwords beyond them read as zero and are not written.
    Buffer(u64, u64),
}

struct BufferResource {
    base: u64,
    stride: u64,
    records: u64,
    /// RDNA3's choice among four ways to check the range.
    range_check: u32,
}

impl BufferResource {
    fn read(first: Operand, wave: &Wave) -> Result<Self, Fault> {
        let [low, high] = [0, 2].map(|dword| wave.scalar(first.offset(dword), ValueType::B64));
        let adds_lane = high >> 55 & 1 != 0;
        if low >> 63 != 0 || adds_lane {
            return Err(Fault::unsupported("a swizzled buffer"));
        }
        Ok(Self {
            base: low & ((1 << 48) - 1),
            stride: low >> 48 & 0x3fff,
            records: high & 0xffff_ffff,
            range_check: (high >> 60 & 3) as u32,
        })
    }

    fn bytes_in_range(&self, index: Option<u64>, offset: u64, subtarget: Subtarget) -> u64 {
        let range_check = if subtarget.has(Feature::BUFFER_RANGE_MODES) {
            self.range_check
        } else if index.is_some() && self.stride != 0 {
            1
        } else {
            3
        };
        match range_check {
            0 | 1 if index.unwrap_or(0) >= self.records => 0,
            0 => self.stride.saturating_sub(offset),
            2 if self.records == 0 => 0,
            1 | 2 => u64::MAX,
            _ => self.records.saturating_sub(offset),
        }
    }
}

/// How many of an access's bytes are made, when `in_range` are in a buffer's range.
fn clipped(size: usize, in_range: u64) -> usize {
    if size as u64 <= in_range {
        size
    } else {
        in_range as usize / 4 * 4
    }
}

/// A global access has either a whole address in each lane, or an offset from a scalar base.
fn vector_address_type(inst: &Inst) -> ValueType {
    if inst.sources[1] == Operand::None {
        ValueType::B64
    } else {
        ValueType::B32
    }
}

/// The two offsets in bytes of an LDS instruction that makes two accesses of `size` bytes.
pub(super) fn pair_offsets(inst: &Inst, stride: u8, size: usize) -> [i32; 2] {
    (inst.immediate as u16)
        .to_le_bytes()
        .map(|offset| i32::from(offset) * i32::from(stride) * size as i32)
}

/// Stores each lane's dwords of `registers`, up to the first lane that is out of bounds. Gives the lanes that are left.
fn store_lanes(
    lds: &mut Region,
    addresses: &[u64],
    offset: i32,
    exec: u64,
    registers: &[u32],
    lanes: usize,
) -> u64 {
    let size = registers.len() / lanes * 4;
    for lane in lanes_in(exec) {
        let Ok(bytes) = lds.slice_mut(addresses[lane].wrapping_add_signed(offset.into()), size)
        else {
            return exec >> lane << lane;
        };
        for (index, word) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
            *word = registers[index * lanes + lane].to_le_bytes();
        }
    }
    0
}

pub(super) fn place(
    operation: &Operation,
    space: Space,
    lane: usize,
    wave: &Wave,
) -> Result<Place, Fault> {
    let inst = &operation.inst;
    let source = |index: usize, ty| wave.read(inst.sources[index], ty, lane);
    let offset = i64::from(inst.immediate);
    Ok(match space {
        Space::Lds => Place::Lds(
            (source(0, ValueType::B32) as u32)
                .wrapping_add_signed(inst.immediate)
                .into(),
        ),
        Space::Flat => {
            // The aperture is chosen before the offset is added.
            let base = source(0, ValueType::B64);
            match base >> 32 << 32 {
                SHARED_WINDOW => Place::Lds((base - SHARED_WINDOW).wrapping_add_signed(offset)),
                LOCAL_WINDOW => {
                    scratch::check_flat_base(wave)?;
                    Place::Scratch((base - LOCAL_WINDOW).wrapping_add_signed(offset))
                }
                _ => Place::Global(base.wrapping_add_signed(offset)),
            }
        }
        Space::Global => Place::Global(
            source(0, vector_address_type(inst))
                .wrapping_add(source(1, ValueType::B64))
                .wrapping_add_signed(offset),
        ),
        Space::Scratch => {
            let (vector, uniform) = (
                source(0, ValueType::B32),
                source(1, ValueType::B32).wrapping_add_signed(offset),
            );
            let has_both = !inst.sources[..2].contains(&Operand::None);
            if wave.subtarget.has(Feature::SCRATCH_CARRY_BUG)
                && has_both
                && vector % 4 + uniform % 4 >= 4
            {
                return Err(Fault::undefined(
                    "hazard: a scratch address carries out of the low two bits of its VGPR and SGPR parts",
                ));
            }
            scratch::check_flat_base(wave)?;
            Place::Scratch(vector.wrapping_add(uniform))
        }
        _ if let Kind::Load(access) | Kind::Store(access) = operation.row.kind
            && scratch::is_reached_by(inst, wave) =>
        {
            Place::Scratch(scratch::buffer_offset(inst, access.bytes(), lane, wave)?)
        }
        _ => {
            let resource = BufferResource::read(inst.sources[1], wave)?;
            let index = inst
                .has_switch(Switches::IDXEN)
                .then(|| source(0, ValueType::B32));
            let offset_register = inst.sources[0].offset(index.is_some().into());
            let vector_offset = if inst.has_switch(Switches::OFFEN) {
                wave.lanes(offset_register)[lane]
            } else {
                0
            };
            let offset = u64::from(vector_offset.wrapping_add_signed(inst.immediate));
            let address = resource.base
                + source(2, ValueType::B32)
                + index.unwrap_or(0) * resource.stride
                + offset;
            Place::Buffer(
                address,
                resource.bytes_in_range(index, offset, wave.subtarget),
            )
        }
    })
}

/// A lane's scratch memory, grown to hold an access.
fn scratch(wave: &mut Wave, lane: usize, address: u64, size: usize) -> Result<&mut Region, Fault> {
    let limit = u64::from(wave.scratch_bytes);
    let end = address.saturating_add(size as u64);
    if end > limit {
        // A runtime could have given it that much. Any farther address is a wild one.
        if wave.has_dynamic_stack && end <= wave.subtarget.lane_scratch_bytes().into() {
            return Err(Fault::stack_overflow(limit, "stack"));
        }
        let message = format!(
            "{size} bytes at offset {} of scratch memory, of which the kernel declares {limit}",
            address as i64
        );
        return Err(Fault::new(FaultKind::OutOfBounds, message));
    }
    wave.scratch
        .resize_with(wave.size, || Region::new("scratch memory", 0, Vec::new()));
    let region = &mut wave.scratch[lane];
    if (region.bytes.len() as u64) < end {
        region.resize(end.next_multiple_of(SCRATCH_GROWTH_BYTES) as usize);
    }
    Ok(region)
}

fn register_bytes(wave: &Wave, first: Operand, lane: usize, size: usize) -> [u8; 16] {
    let mut bytes = [0; 16];
    for (index, chunk) in bytes
        .as_chunks_mut()
        .0
        .iter_mut()
        .take(size.div_ceil(4))
        .enumerate()
    {
        *chunk = wave.lanes(first.offset(index as u8))[lane].to_le_bytes();
    }
    bytes
}

fn set_registers(wave: &mut Wave, first: Operand, lane: usize, bytes: &[u8]) {
    for (index, &chunk) in bytes.as_chunks().0.iter().enumerate() {
        wave.lanes_mut(first.offset(index as u8))[lane] = u32::from_le_bytes(chunk);
    }
}

impl<'a, 'm> Memories<'a, 'm> {
    pub(in crate::amdgcn) fn new(job: Job<'a, 'm>, dispatch: &'a Dispatch) -> Self {
        Self {
            global: job.global,
            monitor: job.monitor,
            services: &dispatch.services,
            columns: [[[0; MAX_LANES]; 4]; 2],
            at_launch: &dispatch.at_launch,
            lds: dispatch.lds.clone(),
            image: &dispatch.object.image,
            allows_replay: dispatch.object.allows_replay,
            image_base: dispatch.image_base,
        }
    }

    pub(super) fn scalar_access(
        &mut self,
        operation: &Operation,
        wave: &mut Wave,
    ) -> Result<(), Fault> {
        let inst = &operation.inst;
        let Kind::Load(access) = operation.row.kind else {
            // The others read a clock or control the cache.
            wave.set_scalar(inst.defs[0], 2, wave.clock);
            return Ok(());
        };
        let offset = wave
            .scalar(inst.sources[1], ValueType::B32)
            .wrapping_add_signed(inst.immediate.into());
        let (base, in_range) = if inst.opcode.space() == Some(Space::ScalarBuffer) {
            let resource = BufferResource::read(inst.sources[0], wave)?;
            (
                resource.base,
                (resource.records * resource.stride.max(1)).saturating_sub(offset),
            )
        } else {
            (wave.scalar(inst.sources[0], ValueType::B64), u64::MAX)
        };
        if inst.sources[1] != Operand::None && (offset as i64) < 0 {
            return Err(Fault::undefined(
                "the two offsets of a scalar load have a negative sum",
            ));
        }
        let address = base.wrapping_add(offset);
        check_alignment(address, access.bytes().min(4).into())?;
        // Only a load that is not aligned to its size can reach into a second page, and fault with a part written.
        let may_be_replayed = self.allows_replay && !address.is_multiple_of(access.bytes().into());
        if may_be_replayed && operation.reads_any(operation.writes[0]) {
            return Err(Fault::undefined(
                "hazard: a scalar load that XNACK may replay overwrites its own address",
            ));
        }
        let mut bytes = [0; 64];
        let bytes = &mut bytes[..access.bytes() as usize];
        let size = clipped(bytes.len(), in_range);
        if size > 0 {
            self.at_launch.load(address, &mut bytes[..size])?;
            self.watch(operation, Place::Global(address), size, None, 0, wave)?;
        }
        if let [low] | [low, _] = *bytes {
            let value = u64::from(low) | bytes.get(1).map_or(0, |&high| u64::from(high) << 8);
            let is_signed = matches!(access, Access::I8 | Access::I16);
            wave.set_scalar(
                inst.defs[0],
                1,
                extend(value, 8 * access.bytes(), is_signed) as u64,
            );
        }
        for (sgpr, &word) in wave.sgprs[operation.writes[0].registers()]
            .iter_mut()
            .zip(bytes.as_chunks().0)
        {
            *sgpr = u32::from_le_bytes(word);
        }
        Ok(())
    }

    pub(super) fn vector_access(
        &mut self,
        operation: &Operation,
        wave: &mut Wave,
    ) -> Result<(), Fault> {
        let space = operation.inst.opcode.space().ok_or_else(unimplemented)?;
        if matches!(operation.inst.opcode, Opcode::DsAppend | Opcode::DsConsume) {
            return self.count_lanes(operation, wave);
        }
        if operation.row.kind == Kind::Other
            && !operation
                .row
                .has(Flags::READS_MEMORY | Flags::WRITES_MEMORY | Flags::GLOBAL_SYNC)
        {
            // Cache control: all waves see one memory.
            return Ok(());
        }
        if space == Space::Lds
            && operation.row.has(Flags::READS_MEMORY)
            && wave.waits.is_loading_lds()
        {
            check_lds_loads(operation, wave)?;
        }
        match operation.row.kind {
            Kind::LoadToLds(access) => return self.load_to_lds(operation, space, access, wave),
            Kind::TransposingLoad(bits) => {
                return self.load_transposed(operation, bits.into(), wave);
            }
            _ => {}
        }
        let others = if self.monitor.is_watching() {
            wave.exec()
        } else {
            self.access_quickly(operation, space, wave)
        };
        for lane in lanes_in(others) {
            self.lane_access(operation, space, lane, wave)
                .inspect_err(|_| wave.blamed_lane = lane)?;
        }
        match operation.row.kind {
            Kind::Store(_)
                if space == Space::Buffer && scratch::is_reached_by(&operation.inst, wave) => {}
            Kind::Store(_) if !matches!(space, Space::Lds | Space::Scratch) => {
                wave.stores = Stores::InFlight
            }
            Kind::Atomic(..) if space != Space::Lds => {
                self.services.answer_host_calls(self.global)?
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes the plain accesses of whole dwords that lie in the region of the first lane's, and gives the other lanes.
    fn access_quickly(&mut self, operation: &Operation, space: Space, wave: &mut Wave) -> u64 {
        let (inst, exec, lanes) = (&operation.inst, wave.exec(), wave.size);
        let [addresses, ..] = &mut self.columns[0];
        let Some(leader) = lanes_in(exec).next() else {
            return 0;
        };
        let (dwords, offsets): (usize, &[i32]) = match operation.row.kind {
            Kind::Load(access) | Kind::Store(access) if access.bytes() >= 4 => {
                (access.bytes() as usize / 4, &[inst.immediate])
            }
            Kind::LoadPair(stride) => {
                let dwords = operation.writes[0].registers().len() / 2;
                (dwords, &pair_offsets(inst, stride, dwords * 4))
            }
            _ => return exec,
        };
        let (region, base) = match (space, operation.row.kind) {
            (Space::Lds, Kind::Store(_)) => {
                wave.read_all(inst.sources[0], ValueType::B32, addresses);
                return store_lanes(
                    &mut self.lds,
                    addresses,
                    inst.immediate,
                    exec,
                    wave.registers_mut(inst.sources[1], dwords),
                    lanes,
                );
            }
            (Space::Lds, _) => {
                wave.read_all(inst.sources[0], ValueType::B32, addresses);
                (Some(&self.lds), 0)
            }
            (Space::Global, Kind::Load(_)) => {
                wave.read_all(inst.sources[0], vector_address_type(inst), addresses);
                let base = wave.scalar(inst.sources[1], ValueType::B64);
                (
                    self.global
                        .unchanged_region(addresses[leader].wrapping_add(base)),
                    base,
                )
            }
            _ => return exec,
        };
        let Some(region) = region else { return exec };
        let (lowest, highest) = (
            offsets[0].min(offsets[offsets.len() - 1]),
            offsets[0].max(offsets[offsets.len() - 1]),
        );
        let (start, span) = (
            base.wrapping_add_signed(lowest.into()),
            (highest - lowest) as usize + dwords * 4,
        );
        let registers = wave.registers_mut(inst.defs[0], dwords * offsets.len());
        let mut others = 0;
        for lane in lanes_in(exec) {
            let Some(bytes) = region.get(addresses[lane].wrapping_add(start), span) else {
                others |= 1 << lane;
                continue;
            };
            let mut register = lane;
            for offset in offsets {
                for word in bytes[(offset - lowest) as usize..][..dwords * 4]
                    .as_chunks()
                    .0
                {
                    registers[register] = u32::from_le_bytes(*word);
                    register += lanes;
                }
            }
        }
        others
    }

    fn watch(
        &mut self,
        operation: &Operation,
        place: Place,
        size: usize,
        stored: Option<&[u8]>,
        lane: usize,
        wave: &Wave,
    ) -> Result<(), Fault> {
        if !self.monitor.is_watching() {
            return Ok(());
        }
        let (region, address, size) = match place {
            Place::Lds(address) => (&self.lds, address, size),
            Place::Global(address) if !self.services.owns(address) => {
                (self.global.base().region(address)?, address, size)
            }
            Place::Buffer(address, in_range) if clipped(size, in_range) > 0 => (
                self.global.base().region(address)?,
                address,
                clipped(size, in_range),
            ),
            _ => return Ok(()),
        };
        let stored = stored
            .map(|bytes| region.stored_part(address, &bytes[..size]))
            .transpose()?;
        let reach = Reach {
            region,
            is_lds: matches!(place, Place::Lds(_)),
            address,
            size: stored.map_or(size, <[u8]>::len),
            stored,
        };
        watch::access(reach, operation, lane, wave, self.monitor);
        Ok(())
    }

    fn lane_access(
        &mut self,
        operation: &Operation,
        space: Space,
        lane: usize,
        wave: &mut Wave,
    ) -> Result<(), Fault> {
        let inst = &operation.inst;
        let data_index = match space {
            Space::Lds => 1,
            Space::Buffer => 3,
            _ => 2,
        };
        let place = place(operation, space, lane, wave)?;
        let base = wave.read(inst.sources[0], ValueType::B32, lane) as u32;
        let pair_places = |stride: u8, size: usize| {
            pair_offsets(inst, stride, size)
                .map(|offset| Place::Lds(base.wrapping_add_signed(offset).into()))
        };
        let mut bytes = [0; 16];
        match operation.row.kind {
            Kind::Load(access) => {
                self.load(
                    operation,
                    place,
                    lane,
                    wave,
                    &mut bytes[..access.bytes() as usize],
                )?;
                finish_load(access, &bytes, inst.defs[0], lane, wave);
            }
            Kind::Store(access) => {
                let size = access.bytes() as usize;
                let start = if matches!(access, Access::D16HiU8 | Access::D16HiB16) {
                    2
                } else {
                    0
                };
                self.store(
                    operation,
                    place,
                    lane,
                    wave,
                    &register_bytes(wave, inst.sources[data_index], lane, size)[start..][..size],
                )?;
            }
            Kind::LoadPair(stride) => {
                let size = operation.writes[0].registers().len() * 2;
                for (place, half) in pair_places(stride, size)
                    .into_iter()
                    .zip(bytes.chunks_mut(size))
                {
                    self.load(operation, place, lane, wave, half)?;
                }
                set_registers(wave, inst.defs[0], lane, &bytes[..size * 2]);
            }
            Kind::StorePair(stride) => {
                let size = operation.reads[1].registers().len() * 4;
                for (place, &data) in pair_places(stride, size)
                    .into_iter()
                    .zip(&inst.sources[1..])
                {
                    self.store(
                        operation,
                        place,
                        lane,
                        wave,
                        &register_bytes(wave, data, lane, size)[..size],
                    )?;
                }
            }
            Kind::Atomic(op, ty) => {
                let size = ty.bits() as usize / 8;
                let data = inst.sources[data_index];
                let extra = match (space, op) {
                    (Space::Lds, _) => inst.sources[2],
                    (_, AtomicOp::CompareSwap) => data.offset(size as u8 / 4),
                    _ => Operand::None,
                };
                let flushes = match place {
                    Place::Scratch(_) => {
                        return Err(Fault::undefined(
                            "an atomic instruction does not work on scratch memory",
                        ));
                    }
                    Place::Lds(address) | Place::Global(address) | Place::Buffer(address, _) => {
                        check_alignment(address, size as u64)?;
                        ty == ValueType::F32
                            && match place {
                                Place::Lds(_) => wave.mode.flushes_results(Format::F32),
                                _ => wave.subtarget.has(Feature::FLUSHING_ATOMIC_SUM),
                            }
                    }
                };
                let mut old = [0; 8];
                self.load(operation, place, lane, wave, &mut old[..size])?;
                let [data, extra] = [data, extra].map(|operand| wave.read(operand, ty, lane));
                let new = atomics::updated(op, ty, u64::from_le_bytes(old), data, extra, flushes);
                self.store(operation, place, lane, wave, &new.to_le_bytes()[..size])?;
                if inst.defs[0] != Operand::None {
                    set_registers(wave, inst.defs[0], lane, &old[..size]);
                }
            }
            _ => return Err(unimplemented()),
        }
        Ok(())
    }

    /// `ds_append` and `ds_consume`: changes a counter by the number of active lanes, and gives each its old value.
    fn count_lanes(&mut self, operation: &Operation, wave: &mut Wave) -> Result<(), Fault> {
        let inst = &operation.inst;
        let address = (wave.scalar(Operand::M0, ValueType::B32) & 0xffff) + inst.immediate as u64;
        let mut old = [0; 4];
        self.lds.load(address, &mut old)?;
        let change = wave.exec().count_ones() as i32
            * if inst.opcode == Opcode::DsAppend {
                1
            } else {
                -1
            };
        self.lds.store(
            address,
            &i32::from_le_bytes(old).wrapping_add(change).to_le_bytes(),
        )?;
        lanes_in(wave.exec()).for_each(|lane| set_registers(wave, inst.defs[0], lane, &old));
        Ok(())
    }

    pub(super) fn load(
        &mut self,
        operation: &Operation,
        place: Place,
        lane: usize,
        wave: &mut Wave,
        out: &mut [u8],
    ) -> Result<(), Fault> {
        match place {
            Place::Global(address) => self.global.load(address, out),
            Place::Lds(address) => self.lds.load(address, out),
            Place::Scratch(address) => scratch(wave, lane, address, out.len())?.load(address, out),
            Place::Buffer(address, in_range) => match clipped(out.len(), in_range) {
                0 => Ok(()),
                size => self.global.load(address, &mut out[..size]),
            },
        }?;
        self.watch(operation, place, out.len(), None, lane, wave)
    }

    pub(super) fn store(
        &mut self,
        operation: &Operation,
        place: Place,
        lane: usize,
        wave: &mut Wave,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        if !matches!(place, Place::Buffer(..)) {
            self.watch(operation, place, bytes.len(), Some(bytes), lane, wave)?;
        }
        match place {
            Place::Global(address)
                if self
                    .image
                    .is_read_only(address.wrapping_sub(self.image_base)) =>
            {
                Err(Fault::undefined(
                    "store to a read-only part of the code object",
                ))
            }
            Place::Global(address) => self.global.store(address, bytes),
            Place::Lds(address) => self.lds.store(address, bytes),
            Place::Scratch(address) => {
                scratch(wave, lane, address, bytes.len())?.store(address, bytes)
            }
            Place::Buffer(address, in_range) => match clipped(bytes.len(), in_range) {
                0 => Ok(()),
                size => self.store(
                    operation,
                    Place::Global(address),
                    lane,
                    wave,
                    &bytes[..size],
                ),
            },
        }
    }
}

fn finish_load(access: Access, bytes: &[u8; 16], result: Operand, lane: usize, wave: &mut Wave) {
    if access.bytes() >= 4 {
        return set_registers(wave, result, lane, &bytes[..access.bytes() as usize]);
    }
    let is_signed = matches!(
        access,
        Access::I8 | Access::I16 | Access::D16I8 | Access::D16HiI8
    );
    let value = extend(
        u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        access.bytes() * 8,
        is_signed,
    ) as u32;
    // With ECC, which every CDNA has, a load of one half clears the other.
    let keeps_other_half = !wave.subtarget.has(Feature::SRAM_ECC);
    let register = &mut wave.lanes_mut(result)[lane];
    let old = if keeps_other_half { *register } else { 0 };
    *register = match access {
        Access::D16U8 | Access::D16I8 | Access::D16B16 => old & 0xffff_0000 | value & 0xffff,
        Access::D16HiU8 | Access::D16HiI8 | Access::D16HiB16 => old & 0xffff | value << 16,
        _ => value,
    };
}
