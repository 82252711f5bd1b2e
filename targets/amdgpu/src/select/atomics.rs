//! Read-modify-write and compare-and-swap.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_core::ValueType;
use warpwave_core::dag::{Memory, NodeId, Op};
use warpwave_core::ir::{AccessFlags, RmwOp};

use super::addresses::Address;
use super::memory_model::Direction;
use super::values::{ONES, Value, ZERO, constant};
use super::{Operands, Selector};
use crate::machine::Hardware;
use crate::machine::{Condition, Controls, File, Operand, Reg};
use crate::memory_rules::{self, Segment};

/// An atomic instruction that lacks only its data.
struct Atomic<'a> {
    opcode: Opcode,
    memory: &'a Memory,
    segment: Segment,
    address: Address,
    returns: bool,
}

impl Selector<'_> {
    /// A read-modify-write, or with `None` a compare-and-swap.
    pub(super) fn atomic(
        &mut self,
        id: NodeId,
        operation: Option<RmwOp>,
        memory: &Memory,
    ) -> Value {
        let Some(segment) = self.segment(memory) else {
            return Value::NONE;
        };
        let negates = memory_rules::subtracts_by_adding(self.subtarget, operation, memory);
        let operation = if negates { Some(RmwOp::Add) } else { operation };
        let returns = self.is_read(id) || operation == Some(RmwOp::Xchg) && segment == Segment::Lds;
        let Some(opcode) = memory_rules::atomic_opcode(self.subtarget, operation, memory, returns)
        else {
            return self.refuse(format_args!("this atomic operation on {}", memory.ty));
        };
        let atomic = Atomic {
            opcode,
            memory,
            segment,
            address: self.address(self.operand(id, 0), segment),
            returns,
        };
        let values: SmallVec<[NodeId; 2]> = self.dag.operands(id).skip(1).rev().collect();
        let data: Operands = match (segment, &values[..]) {
            (Segment::Scratch, &[replacement, expected]) => {
                return self.private_compare_and_swap(atomic.address, expected, replacement);
            }
            (Segment::Lds | Segment::Global, &[step]) if self.is_counter(id, operation, memory) => {
                let step = if negates {
                    self.negated_dwords(step)[0]
                } else {
                    self.word(step)
                };
                return self.count_once(&atomic, operation == Some(RmwOp::Add), step);
            }
            (Segment::Lds | Segment::Global, &[value])
                if !returns
                    && !negates
                    && let Some(op) = self.wave_operation(id, operation, memory) =>
            {
                let value = self.word(value);
                return self.combine_in_wave(&atomic, op, value);
            }
            (_, &[value]) if negates => {
                let dwords = self.negated_dwords(value);
                Operands::from_elem(self.builder.tuple(File::Vector, &dwords).into(), 1)
            }
            (Segment::Lds, _) | (_, [_]) => values
                .iter()
                .map(|&id| self.register(id, File::Vector).into())
                .collect(),
            _ => Operands::from_elem(self.concatenate(&values).into(), 1),
        };
        self.emit_atomic(&atomic, &data)
            .map_or(Value::NONE, Value::from)
    }

    fn negated_dwords(&mut self, id: NodeId) -> Operands {
        match self.dwords(id)[..] {
            [low, high] => {
                let negated = self.carry_chain(false, [ZERO; 2], [low, high]);
                (0..2)
                    .map(|half| self.values.dword(negated, half))
                    .collect()
            }
            ref dwords => {
                Operands::from_elem(self.either(SSubI32, VSubNcU32, &[ZERO, dwords[0]]), 1)
            }
        }
    }

    fn emit_atomic(&mut self, atomic: &Atomic<'_>, data: &[Operand]) -> Option<Reg> {
        let &Atomic {
            opcode,
            memory,
            segment,
            address,
            returns,
        } = atomic;
        let direction = if returns {
            Direction::Exchange
        } else {
            Direction::Update
        };
        let sources = Self::memory_sources(segment, address, data);
        let controls = self.begin_access(memory, segment, direction, address.offset);
        let result = returns.then(|| self.builder.emit_with(opcode, &sources, controls));
        if !returns {
            self.builder.emit_effect(opcode, &sources, controls);
        }
        self.end_access(memory, segment, direction);
        result
    }

    /// Whether every active lane adds the same number to the same word, or takes it away.
    fn is_counter(&mut self, id: NodeId, operation: Option<RmwOp>, memory: &Memory) -> bool {
        matches!(operation, Some(RmwOp::Add | RmwOp::Sub))
            && memory.ty == ValueType::I32
            && !memory.access.flags.contains(AccessFlags::VOLATILE)
            && self.context.options.opt_level > 0
            && self
                .operands::<2>(id)
                .iter()
                .all(|&operand| !self.is_in_vgprs(operand))
    }

    /// The first lane makes one atomic for the wave, and each gets the value that it would have seen in lane order.
    fn count_once(&mut self, atomic: &Atomic<'_>, adds: bool, step: Operand) -> Value {
        let active = self
            .builder
            .emit(self.subtarget.mask().and, &[ONES, Operand::EXEC]);
        let mut rank = ZERO;
        for (dword, opcode) in (0..active.dwords()).zip([VMbcntLoU32B32, VMbcntHiU32B32]) {
            rank = self.emit(opcode, &[active.dword(dword).into(), rank]);
        }
        let is_first = self.builder.emit(VCmpEqU32, &[ZERO, rank]);
        let old = atomic
            .returns
            .then(|| self.builder.new_reg(File::Vector, 1));
        let (first_lane, done) = (
            self.builder.create_block(&[]),
            self.builder.create_block(old.as_slice()),
        );
        let skipped = old.map(|_| Operand::Undefined);
        self.builder.branch(
            Condition::Divergent(is_first),
            (first_lane, &[]),
            (done, skipped.as_slice()),
        );
        self.builder.begin_block(first_lane);
        let lanes = self.emit(
            if active.dwords() == 1 {
                SBcnt1I32B32
            } else {
                SBcnt1I32B64
            },
            &[active.into()],
        );
        let total = self.times(lanes, step);
        let result = self.emit_atomic(atomic, &[total]).map(Operand::from);
        self.builder.jump(done, result.as_slice());
        self.builder.begin_block(done);
        let Some(old) = old else { return Value::NONE };
        let (old, earlier) = (self.builder.copy(File::Scalar, old), self.times(rank, step));
        self.emit(
            if adds { VAddNcU32 } else { VSubNcU32 },
            &[old.into(), earlier],
        )
        .into()
    }

    /// How the lanes' values combine, if all update the same word with values of their own.
    fn wave_operation(
        &mut self,
        id: NodeId,
        operation: Option<RmwOp>,
        memory: &Memory,
    ) -> Option<Op> {
        let op = match operation? {
            RmwOp::Add | RmwOp::Sub => Op::Add,
            RmwOp::And => Op::And,
            RmwOp::Or => Op::Or,
            RmwOp::Xor => Op::Xor,
            RmwOp::Min => Op::SMin,
            RmwOp::Max => Op::SMax,
            RmwOp::UMin => Op::UMin,
            RmwOp::UMax => Op::UMax,
            _ => return None,
        };
        let [pointer, value] = self.operands(id);
        let is_plain =
            memory.ty == ValueType::I32 && !memory.access.flags.contains(AccessFlags::VOLATILE);
        let is_worthwhile = self.context.options.opt_level > 0
            && !self.is_in_vgprs(pointer)
            && self.is_in_vgprs(value);
        (is_plain && is_worthwhile).then_some(op)
    }

    /// In a full wave the first lane makes one atomic with the values of all. In any other, each lane makes its own.
    fn combine_in_wave(&mut self, atomic: &Atomic<'_>, op: Op, value: Operand) -> Value {
        let total = self.reduce_full_wave(op, value);
        let opcodes = self.subtarget.mask();
        let [is_full, updates] = [[ONES, ZERO], [constant(1), ONES]].map(|choices| {
            let mask = self.builder.new_lane_mask();
            self.emit(opcodes.and_not, &[ONES, Operand::EXEC]);
            self.builder.emit_to(
                opcodes.select,
                &[mask.into()],
                &[choices[1], choices[0]],
                Controls::default(),
            );
            mask
        });
        let data = self.emit(VCndmaskB32, &[value, total, is_full.into()]);
        let [update, done] = [(); 2].map(|()| self.builder.create_block(&[]));
        self.builder
            .branch(Condition::Divergent(updates), (update, &[]), (done, &[]));
        self.builder.begin_block(update);
        self.emit_atomic(atomic, &[data]);
        self.builder.jump(done, &[]);
        self.builder.begin_block(done);
        Value::NONE
    }

    fn times(&mut self, count: Operand, step: Operand) -> Operand {
        if step == constant(1) {
            count
        } else {
            self.either(SMulI32, VMulLoU32, &[count, step])
        }
    }

    fn private_compare_and_swap(
        &mut self,
        address: Address,
        expected: NodeId,
        replacement: NodeId,
    ) -> Value {
        let (expected, replacement) = (
            self.register(expected, File::Vector),
            self.dwords(replacement),
        );
        let count = expected.dwords();
        let old = self.load_private(address, 4 * count);
        let is_expected = self.emit(
            if count == 1 { VCmpEqU32 } else { VCmpEqU64 },
            &[old.into(), expected.into()],
        );
        let kept: Operands = (0..count).map(|index| old.dword(index).into()).collect();
        let new = self.choose_by(None, is_expected, &replacement, &kept);
        self.store_private(address, &new, 4 * count);
        old.into()
    }
}
