//! The clocks and the floating-point environment, through the hardware registers that hold them.

use warpwave_amdgpu_isa::{Feature, HardwareRegister, Opcode, Subtarget};
use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, Condition, NodeId, Op};
use warpwave_core::ir::IntPredicate;
use warpwave_core::target::Request;

use crate::intrinsics::{Environment, named};

const fn low_bits(id: u8, width: u8) -> HardwareRegister {
    HardwareRegister {
        id,
        offset: 0,
        width,
    }
}

/// Two bits for `float`, then two for the other formats.
const ROUNDING: HardwareRegister = low_bits(1, 4);
const MODE: HardwareRegister = low_bits(1, 24);
/// The part of the mode and of the trap status that `llvm.get.fpenv` gives.
const ENVIRONMENT: [HardwareRegister; 2] = [low_bits(1, 23), low_bits(3, 5)];
const CYCLES: HardwareRegister = low_bits(29, 20);
const CYCLE_HALVES: [HardwareRegister; 2] = [low_bits(29, 32), low_bits(30, 32)];
/// The rounding, denormal, clamping, exception and overflow bits of the mode.
const FLOAT_MODE_BITS: i64 = 0x87_f3ff;
const GET_REAL_TIME: u64 = 131;

/// C's four modes keep their numbers. The twelve in which the formats differ are numbered from 8, and here from 4.
const MIXED_MODE_GAP: i64 = 4;
/// Four bits for each value of [`ROUNDING`], and the other way round.
const MODE_NUMBERS: u64 = 0x0c96_f385_eb24_da71;
const MODE_FIELDS: u64 = 0xb73e_62d9_1c84_a50f;

/// `None` if the types are not the intrinsic's.
pub(super) fn lower(
    subtarget: Subtarget,
    b: &mut dyn Builder,
    what: Environment,
    node: Request<'_>,
) -> Option<NodeId> {
    const I32: ValueType = ValueType::I32;
    const I64: ValueType = ValueType::I64;
    let has = |opcode: Opcode| opcode.exists_on(subtarget);
    Some(match (what, node.ty, node.operands) {
        (Environment::Cycles, I64, []) if has(Opcode::SMemtime) => {
            b.node(named("s.memtime"), I64, &[])
        }
        (Environment::Cycles, I64, []) if subtarget.has(Feature::WIDE_CYCLE_COUNTER) => {
            // If the low half wrapped between the reads, it was zero at some time between them.
            let [before, low, high] = [1, 0, 1].map(|half| read(b, CYCLE_HALVES[half]));
            let is_whole = b.node(
                Op::SetCc(Condition::Int(IntPredicate::Eq)),
                ValueType::I1,
                &[before, high],
            );
            let zero = b.constant(I32, 0);
            let low = b.node(Op::Select, I32, &[is_whole, low, zero]);
            b.pair(low, high)
        }
        (Environment::Cycles, I64, []) => {
            let cycles = read(b, CYCLES);
            b.node(Op::ZeroExtend, I64, &[cycles])
        }
        (Environment::Time, I64, []) if has(Opcode::SMemrealtime) => {
            b.node(named("s.memrealtime"), I64, &[])
        }
        (Environment::Time, I64, []) => {
            let message = b.constant(I32, GET_REAL_TIME);
            b.node(named("s.sendmsg.rtn.i64"), I64, &[message])
        }
        (Environment::GetRounding, I32, []) => {
            let field = read(b, ROUNDING);
            let number = look_up(b, MODE_NUMBERS, field);
            let gap = b.binary_constant(Op::UMin, number, MIXED_MODE_GAP);
            let gap = b.binary_constant(Op::And, gap, MIXED_MODE_GAP);
            b.binary(Op::Add, number, gap)
        }
        (Environment::SetRounding, ValueType::OTHER, &[number]) if b.type_of(number) == I32 => {
            let closed_up = b.binary_constant(Op::Sub, number, MIXED_MODE_GAP);
            let index = b.binary(Op::UMin, number, closed_up);
            let field = look_up(b, MODE_FIELDS, index);
            write(b, ROUNDING, field)
        }
        (Environment::GetMode, I32, []) => {
            let mode = read(b, MODE);
            b.binary_constant(Op::And, mode, FLOAT_MODE_BITS)
        }
        (Environment::Get, I64, []) => {
            let [mode, status] = ENVIRONMENT.map(|register| read(b, register));
            b.pair(mode, status)
        }
        (Environment::Set, ValueType::OTHER, &[both]) if b.type_of(both) == I64 => {
            let (mode, status) = b.halves(both);
            write(b, ENVIRONMENT[0], mode);
            write(b, ENVIRONMENT[1], status)
        }
        _ => return None,
    })
}

fn look_up(b: &mut dyn Builder, nibbles: u64, index: NodeId) -> NodeId {
    let (table, shift) = (
        b.constant(ValueType::I64, nibbles),
        b.binary_constant(Op::Shl, index, 2),
    );
    let shift = b.node(Op::ZeroExtend, ValueType::I64, &[shift]);
    let shifted = b.binary(Op::Srl, table, shift);
    let low = b.halves(shifted).0;
    b.binary_constant(Op::And, low, 15)
}

fn read(b: &mut dyn Builder, register: HardwareRegister) -> NodeId {
    let field = b.constant(ValueType::I32, register.immediate() as u64);
    b.node(named("s.getreg"), ValueType::I32, &[field])
}

fn write(b: &mut dyn Builder, register: HardwareRegister, value: NodeId) -> NodeId {
    let field = b.constant(ValueType::I32, register.immediate() as u64);
    b.node(named("s.setreg"), ValueType::OTHER, &[field, value])
}
