//! The state of one wave.

use warpwave_amdgpu_isa::{Operand, Special, Subtarget, ValueType};

use super::load::{CodeObject, Descriptor};
use super::rules::Waits;
use crate::float::{Format, Rounding};
pub(super) use crate::memory::lanes_in;
use crate::memory::{LOCAL_WINDOW, Region, SHARED_WINDOW, junk};

pub(super) const MAX_LANES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    AtBarrier,
    Ended,
}

/// The MODE register: rounding and denormals for single precision, then for the other formats.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mode(pub(super) u32);

impl Mode {
    fn field(self, first_bit: u32, format: Format) -> u32 {
        self.0 >> (first_bit + if format == Format::F32 { 0 } else { 2 }) & 3
    }

    pub(super) fn rounding(self, format: Format) -> Rounding {
        [
            Rounding::NearestEven,
            Rounding::Up,
            Rounding::Down,
            Rounding::TowardZero,
        ][self.field(0, format) as usize]
    }

    pub(super) fn flushes_sources(self, format: Format) -> bool {
        self.field(4, format) & 1 == 0
    }

    pub(super) fn flushes_results(self, format: Format) -> bool {
        self.field(4, format) & 2 == 0
    }

    pub(super) fn clamps_nan_to_zero(self) -> bool {
        self.0 >> 8 & 1 != 0
    }

    /// Whether single precision is as the host computes it: rounded to nearest, with denormals.
    pub(super) fn has_plain_singles(self) -> bool {
        self.field(0, Format::F32) == 0 && self.field(4, Format::F32) == 3
    }

    pub(super) fn is_ieee(self) -> bool {
        self.0 >> 9 & 1 != 0
    }
}

pub(super) struct Wave {
    pub(super) subtarget: Subtarget,
    pub(super) size: usize,
    pub(super) state: State,
    /// While an instruction runs, the address of the next.
    pub(super) pc: u64,
    pub(super) scc: bool,
    pub(super) mode: Mode,
    /// Whether M0 offsets the VGPR operands of vector instructions.
    pub(super) indexes_registers: bool,
    /// Indexed as [`Operand::Sgpr`] is.
    pub(super) sgprs: [u32; 128],
    /// The VGPRs and then the AGPRs, each with all its lanes together.
    vector_registers: Vec<u32>,
    /// How many SGPRs, VGPRs and AGPRs there are.
    pub(super) allocation: [u32; 3],
    /// Each lane's scratch memory, which grows on demand up to `scratch_bytes`.
    pub(super) scratch: Vec<Region>,
    pub(super) scratch_bytes: u32,
    /// Whether `scratch_bytes` is the simulator's choice, and not what the kernel declares.
    pub(super) has_dynamic_stack: bool,
    /// Where that memory starts, and what the kernel has told RDNA2 about that.
    pub(super) scratch_address: u64,
    pub(super) flat_scratch: [u32; 2],
    /// Instructions issued so far.
    pub(super) clock: u64,
    /// The lane that a fault is reported for.
    pub(super) blamed_lane: usize,
    pub(super) waits: Waits,
    /// The linear number of the thread in lane 0.
    pub(super) first_thread: u32,
    /// The offset in the image of the running instruction.
    pub(super) place: u32,
    pub(super) stores: Stores,
    /// Whether it has signalled a barrier that it has yet to wait at.
    pub(super) has_arrived: bool,
}

/// Where a wave stands with its stores to global memory, which tells the sanitizer what is a release.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stores {
    None,
    InFlight,
    /// A wait for them came after the last store and the last barrier.
    JustAwaited,
}

impl Wave {
    /// A wave whose registers all hold junk.
    pub(super) fn new(
        object: &CodeObject,
        descriptor: &Descriptor,
        pc: u64,
        scratch_bytes: u32,
    ) -> Self {
        let subtarget = object.subtarget;
        let size = subtarget.wave_size() as usize;
        let vector_dwords = u64::from(descriptor.vgprs + descriptor.agprs) * size as u64;
        Self {
            subtarget,
            size,
            state: State::Running,
            pc,
            scc: true,
            mode: Mode(descriptor.mode),
            indexes_registers: false,
            sgprs: std::array::from_fn(|index| junk(!index as u64) as u32),
            vector_registers: (0..vector_dwords).map(|index| junk(index) as u32).collect(),
            allocation: [descriptor.sgprs, descriptor.vgprs, descriptor.agprs],
            scratch: Vec::new(),
            scratch_bytes,
            has_dynamic_stack: descriptor.has_scratch && descriptor.has_dynamic_stack,
            scratch_address: 0,
            flat_scratch: [0; 2],
            clock: 0,
            blamed_lane: 0,
            waits: Waits::new(subtarget),
            first_thread: 0,
            place: 0,
            stores: Stores::None,
            has_arrived: false,
        }
    }

    #[inline]
    pub(super) fn lane_mask(&self, operand: Operand) -> u64 {
        self.scalar(operand, ValueType::LaneMask)
    }

    pub(super) fn set_lane_mask(&mut self, operand: Operand, mask: u64) {
        self.set_scalar(operand, self.subtarget.lane_mask_dwords(), mask);
    }

    #[inline]
    pub(super) fn exec(&self) -> u64 {
        self.lane_mask(Operand::EXEC)
    }

    /// The dword or two of an operand that is the same in every lane. An absent operand reads as zero.
    #[inline]
    pub(super) fn scalar(&self, operand: Operand, ty: ValueType) -> u64 {
        let is_wide = if ty == ValueType::LaneMask {
            self.size == 64
        } else {
            ty.bits() == 64
        };
        let value = match operand {
            Operand::NULL => 0,
            Operand::Sgpr(first) => {
                let dword = |index: u8| {
                    self.sgprs
                        .get(usize::from(index))
                        .copied()
                        .map_or(0, u64::from)
                };
                dword(first) | dword(first + 1) << 32
            }
            Operand::Special(Special::SrcSharedBase) => SHARED_WINDOW,
            Operand::Special(Special::SrcSharedLimit) => SHARED_WINDOW | u64::from(u32::MAX),
            Operand::Special(Special::SrcPrivateBase) => LOCAL_WINDOW,
            Operand::Special(Special::SrcPrivateLimit) => LOCAL_WINDOW | u64::from(u32::MAX),
            Operand::Special(Special::SrcVccz) => (self.lane_mask(Operand::VCC) == 0).into(),
            Operand::Special(Special::SrcExecz) => (self.exec() == 0).into(),
            Operand::Special(Special::SrcScc) => self.scc.into(),
            _ => operand.constant_bits(ty).unwrap_or(0),
        };
        if is_wide {
            value
        } else {
            value & u64::from(u32::MAX)
        }
    }

    pub(super) fn set_scalar(&mut self, operand: Operand, dwords: u32, value: u64) {
        if let (Operand::Sgpr(first), false) = (operand, operand == Operand::NULL) {
            let halves = [value as u32, (value >> 32) as u32];
            self.sgprs[first.into()..][..dwords as usize]
                .copy_from_slice(&halves[..dwords as usize]);
        }
    }

    #[inline]
    fn start_of(&self, register: Operand) -> usize {
        self.size
            * match register {
                Operand::Vgpr(number) => usize::from(number),
                Operand::Agpr(number) => self.allocation[1] as usize + usize::from(number),
                _ => unreachable!("a validated instruction has a vector register here"),
            }
    }

    /// Every lane of a VGPR or an AGPR.
    #[inline]
    pub(super) fn lanes(&self, register: Operand) -> &[u32] {
        &self.vector_registers[self.start_of(register)..][..self.size]
    }

    #[inline]
    pub(super) fn lanes_mut(&mut self, register: Operand) -> &mut [u32] {
        let start = self.start_of(register);
        &mut self.vector_registers[start..][..self.size]
    }

    /// So many registers from `first` on, one after another.
    #[inline]
    pub(super) fn registers_mut(&mut self, first: Operand, count: usize) -> &mut [u32] {
        let start = self.start_of(first);
        &mut self.vector_registers[start..][..count * self.size]
    }

    /// Every lane's dword or two of any operand.
    #[inline]
    pub(super) fn read_all(&self, operand: Operand, ty: ValueType, values: &mut [u64; MAX_LANES]) {
        let values = &mut values[..self.size];
        if ty == ValueType::LaneMask {
            let mask = self.lane_mask(operand);
            values
                .iter_mut()
                .enumerate()
                .for_each(|(lane, value)| *value = mask >> lane & 1);
        } else if !operand.is_vector_register() {
            values.fill(self.scalar(operand, ty));
        } else if ty.bits() == 64 {
            let halves = self
                .lanes(operand)
                .iter()
                .zip(self.lanes(operand.offset(1)));
            values
                .iter_mut()
                .zip(halves)
                .for_each(|(value, (&low, &high))| *value = low as u64 | (high as u64) << 32);
        } else {
            values
                .iter_mut()
                .zip(self.lanes(operand))
                .for_each(|(value, &low)| *value = low as u64);
        }
    }

    /// One lane's dword or two of any operand.
    #[inline]
    pub(super) fn read(&self, operand: Operand, ty: ValueType, lane: usize) -> u64 {
        if !operand.is_vector_register() {
            return self.scalar(operand, ty);
        }
        let high = if ty.bits() == 64 {
            self.lanes(operand.offset(1))[lane]
        } else {
            0
        };
        u64::from(self.lanes(operand)[lane]) | u64::from(high) << 32
    }
}
