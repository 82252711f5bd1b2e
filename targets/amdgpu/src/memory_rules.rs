//! The address spaces, and which accesses and atomics one instruction can make in each.

use warpwave_amdgpu_isa::{self as isa, AtomicOp, Feature, Opcode, Space, Subtarget};
use warpwave_core::ValueType;
use warpwave_core::dag::Memory;
use warpwave_core::ir::{AccessFlags, RmwOp, Scope, address_space};

const REGION: u32 = 2;
const BUFFER_POINTERS: std::ops::RangeInclusive<u32> = 7..=9;

/// The memory that an address space names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Segment {
    Flat,
    Global,
    Constant,
    /// Constant memory by the low half of its address.
    Constant32,
    Lds,
    Scratch,
}

impl Segment {
    /// `None` for GDS and for buffer pointers. As in LLVM, a number without a meaning names global memory.
    pub(crate) fn of(address_space: u32) -> Option<Segment> {
        Some(match address_space {
            address_space::GENERIC => Segment::Flat,
            address_space::SHARED => Segment::Lds,
            address_space::CONSTANT => Segment::Constant,
            address_space::PRIVATE => Segment::Scratch,
            address_space::CONSTANT_32_BIT => Segment::Constant32,
            other if other == REGION || BUFFER_POINTERS.contains(&other) => return None,
            _ => Segment::Global,
        })
    }

    pub(crate) fn address_bits(self) -> u32 {
        match self {
            Segment::Flat | Segment::Global | Segment::Constant => 64,
            Segment::Constant32 | Segment::Lds | Segment::Scratch => 32,
        }
    }

    /// The vector instructions that reach it.
    pub(crate) fn space(self) -> Space {
        match self {
            Segment::Flat => Space::Flat,
            Segment::Global | Segment::Constant | Segment::Constant32 => Space::Global,
            Segment::Lds => Space::Lds,
            Segment::Scratch => Space::Scratch,
        }
    }
}

/// HSA turns unaligned access on, but a wide LDS access is only fast if each half is aligned.
pub(crate) fn allows_access(memory: &Memory) -> bool {
    let is_lds = u32::from(memory.address_space) == address_space::SHARED;
    match memory.ty.store_bytes() {
        1 | 2 | 4 | 8 => true,
        12 => !is_lds || memory.access.align.bytes() >= 16,
        16 => !is_lds || memory.access.align.bytes() >= 8,
        _ => false,
    }
}

/// Whether a subtraction must be made as the addition of the negated value, which PCIe carries.
pub(crate) fn subtracts_by_adding(
    subtarget: Subtarget,
    operation: Option<RmwOp>,
    memory: &Memory,
) -> bool {
    operation == Some(RmwOp::Sub)
        && atomic_opcode(subtarget, operation, memory, true).is_none()
        && atomic_opcode(subtarget, Some(RmwOp::Add), memory, true).is_some()
}

/// The instruction for a read-modify-write, or with `None` a compare-and-swap, if one is right wherever the memory lies.
pub(crate) fn atomic_opcode(
    subtarget: Subtarget,
    operation: Option<RmwOp>,
    memory: &Memory,
    returns: bool,
) -> Option<Opcode> {
    let (op, ty) = atomic_operation(operation, memory.ty)?;
    let is_buffer = u32::from(memory.address_space) == *BUFFER_POINTERS.start();
    let space = if is_buffer {
        Space::Buffer
    } else {
        Segment::of(memory.address_space.into())?.space()
    };
    let space = match space {
        // No other thread sees scratch, so selection makes its compare-and-swap from a load and a store.
        Space::Scratch if operation.is_none() => Space::Global,
        space => space,
    };
    // PCIe carries these three; the others silently fail on memory of the host or of another device.
    let crosses_bus =
        matches!(op, AtomicOp::Swap | AtomicOp::CompareSwap) || operation == Some(RmwOp::Add);
    let flags = memory.access.flags;
    let is_near = flags.contains(AccessFlags::NO_FINE_GRAINED_MEMORY)
        || match memory.access.scope {
            Scope::System if ty.is_float() => {
                subtarget.has(Feature::REMOTE_AGENT_ATOMICS)
                    && flags.contains(AccessFlags::NO_REMOTE_MEMORY)
            }
            Scope::System => flags.contains(AccessFlags::NO_REMOTE_MEMORY),
            _ => {
                subtarget.has(Feature::REMOTE_AGENT_ATOMICS)
                    || !ty.is_float() && flags.contains(AccessFlags::NO_REMOTE_MEMORY)
            }
        };
    let opcode =
        Opcode::atomic(space, op, ty, returns).filter(|opcode| opcode.exists_on(subtarget))?;
    let loses_subnormals = subtarget.has(Feature::FLUSHING_ATOMIC_SUM)
        && (op, ty) == (AtomicOp::Add, isa::ValueType::F32)
        && !flags.contains(AccessFlags::IGNORE_DENORMAL_MODE);
    (space == Space::Lds || (crosses_bus || is_near) && !loses_subnormals).then_some(opcode)
}

/// An operation as the instruction table names it.
pub(crate) fn atomic_operation(
    operation: Option<RmwOp>,
    ty: ValueType,
) -> Option<(AtomicOp, isa::ValueType)> {
    let (bits, signed) = match ty.bits() {
        32 => (isa::ValueType::B32, isa::ValueType::I32),
        64 => (isa::ValueType::B64, isa::ValueType::I64),
        _ => return None,
    };
    let float = match ty {
        ValueType::F32 => Some(isa::ValueType::F32),
        ValueType::F64 => Some(isa::ValueType::F64),
        ValueType::V2F16 => Some(isa::ValueType::V2F16),
        ValueType::V2BF16 => Some(isa::ValueType::V2Bf16),
        _ => None,
    };
    let Some(operation) = operation else {
        return Some((AtomicOp::CompareSwap, bits));
    };
    Some(match operation {
        RmwOp::Xchg => (AtomicOp::Swap, bits),
        RmwOp::FAdd => (AtomicOp::Add, float?),
        RmwOp::FMin => (AtomicOp::Min, float?),
        RmwOp::FMax => (AtomicOp::Max, float?),
        _ if ty.is_vector() => return None,
        RmwOp::Add => (AtomicOp::Add, bits),
        RmwOp::Sub => (AtomicOp::Sub, bits),
        RmwOp::And => (AtomicOp::And, bits),
        RmwOp::Or => (AtomicOp::Or, bits),
        RmwOp::Xor => (AtomicOp::Xor, bits),
        RmwOp::Min => (AtomicOp::Min, signed),
        RmwOp::Max => (AtomicOp::Max, signed),
        RmwOp::UMin => (AtomicOp::Min, bits),
        RmwOp::UMax => (AtomicOp::Max, bits),
        RmwOp::UIncWrap => (AtomicOp::Increment, bits),
        RmwOp::UDecWrap => (AtomicOp::Decrement, bits),
        _ => return None,
    })
}
