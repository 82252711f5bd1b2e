//! Addresses: of symbols and stack objects, across address spaces, and in the forms that memory instructions take.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::Opcode::*;
use warpwave_amdgpu_isa::{self as isa, Feature, Format, Special};
use warpwave_core::dag::{NodeId, Op};
use warpwave_core::ir::{BlockId, Flags, address_space};

use super::Selector;
use super::entry::{aligned_parameter, input_of};
use super::values::{Derived, ONES, Value, ZERO, any_per_lane, bits_of, constant, is_per_lane};
use crate::abi::{Inputs, Symbol, hidden};
use crate::machine::{Controls, File, MemoryOrder, Operand, Reg, SymbolReference};
use crate::memory_rules::Segment;

/// The sum of two registers, either of which may be absent, and an immediate.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub vector: Operand,
    pub scalar: Operand,
    pub offset: i32,
}

impl Selector<'_> {
    /// The address of an LDS variable, or of a kernel's stack object.
    pub(super) fn constant_address(&self, id: NodeId) -> Option<u32> {
        match self.dag[id].op {
            Op::GlobalAddress(global) => self.plan.lds_addresses.get(&global).copied(),
            Op::FrameAddress(offset) if self.context.function.is_kernel() => {
                Some(self.frame_offset + offset)
            }
            _ => None,
        }
    }

    /// Before an outermost loop, makes the addresses of the first few variables that it names.
    pub(super) fn hoist_addresses(&mut self, header: BlockId, latch: BlockId) {
        const MOST_HOISTED: usize = 6;
        let dag = self.dag;
        if self.hoists_from.is_none_or(|first| first >= header) {
            return;
        }
        self.hoists_from = Some(latch);
        let nodes = (header.as_u32()..=latch.as_u32())
            .flat_map(|block| dag.nodes(BlockId::from_u32(block)));
        let mut hoisted = SmallVec::<[NodeId; MOST_HOISTED]>::new();
        for operand in nodes
            .filter(|id| self.uses[id.index()] != 0)
            .flat_map(|id| dag.operands(id))
        {
            let is_wanted =
                matches!(dag[operand].op, Op::GlobalAddress(_)) && hoisted.len() < MOST_HOISTED;
            if is_wanted && !hoisted.contains(&operand) && self.constant_address(operand).is_none()
            {
                hoisted.push(operand);
            }
        }
        hoisted
            .into_iter()
            .for_each(|address| _ = self.value(address));
    }

    /// Any other address of a variable, a function or a stack object.
    pub(super) fn materialize_address(&mut self, id: NodeId) -> Reg {
        let symbol = match self.dag[id].op {
            Op::GlobalAddress(global) => {
                let variable = &self.context.module.globals[global];
                if Segment::of(variable.address_space)
                    .is_none_or(|segment| matches!(segment, Segment::Lds | Segment::Scratch))
                {
                    self.refuse(format_args!(
                        "the variable `{}` in address space {}",
                        variable.symbol.name, variable.address_space
                    ));
                }
                Symbol::Global(global)
            }
            Op::FunctionAddress(function) => Symbol::Function(function),
            Op::FrameAddress(offset) => {
                let base = self.frame_start();
                return self
                    .builder
                    .emit(SAddI32, &[base, constant(self.frame_offset + offset)]);
            }
            _ => unreachable!("only addresses float without being constants"),
        };
        let through_table = symbol.is_preemptible(self.context.module);
        let mut address = self.builder.symbol_address(SymbolReference {
            symbol: symbol.number(),
            offset: 0,
            through_table,
        });
        if through_table {
            let controls = Controls {
                memory: MemoryOrder::Invariant,
                ..Controls::default()
            };
            address = self
                .builder
                .emit_with(SLoadB64, &[address.into()], controls);
        }
        address.part(0, self.dwords_of(id).min(2))
    }

    /// A node as a sum of two, which an `or` of different bits is too.
    pub(super) fn addends(&self, id: NodeId) -> Option<[NodeId; 2]> {
        let is_sum = match self.foldable(id)? {
            Op::Add => true,
            Op::Or => {
                let [left, right] = self
                    .operands(id)
                    .map(|operand| self.dag.possible_bits(operand));
                left & right == 0 || self.dag[id].flags.contains(Flags::DISJOINT)
            }
            _ => false,
        };
        is_sum.then(|| self.operands(id))
    }

    fn constant_term(&self, id: NodeId) -> Option<i64> {
        self.dag
            .signed_constant(id)
            .or_else(|| self.constant_address(id).map(i64::from))
    }

    /// Takes constant terms off an address while `allows(sum, rest, total)` holds. `None` is an address of 0.
    pub(super) fn split_offset(
        &self,
        mut id: NodeId,
        allows: impl Fn(NodeId, NodeId, i64) -> bool,
    ) -> (Option<NodeId>, i32) {
        let mut offset = 0;
        // A variable's address and a constant are the most that folding leaves apart, on either side of an index.
        for _ in 0..3 {
            if let Some(total) = self
                .constant_term(id)
                .map(|term| term.wrapping_add(offset))
                .filter(|&total| allows(id, id, total))
            {
                return (None, total as i32);
            }
            let Some([left, right]) = self.addends(id) else {
                break;
            };
            let split = [(left, right), (right, left)]
                .into_iter()
                .find_map(|(rest, term)| {
                    let total = self.constant_term(term)?.wrapping_add(offset);
                    allows(id, rest, total).then_some((rest, total))
                });
            let Some(found) = split else { break };
            (id, offset) = found;
        }
        (Some(id), offset as i32)
    }

    /// Whether adding to `rest` gives the same sum in more than 32 bits.
    pub(super) fn cannot_wrap(&self, sum: NodeId, rest: NodeId) -> bool {
        let node = &self.dag[sum];
        sum == rest
            || node.op == Op::Or
            || node.flags.contains(Flags::NO_UNSIGNED_WRAP)
            || self.dag.is_non_negative(rest)
    }

    pub(super) fn fits(&self, format: Format, offset: i64) -> bool {
        i32::try_from(offset)
            .is_ok_and(|offset| self.subtarget.offset_range(format).contains(&offset))
    }

    /// The operands of a vector memory instruction.
    pub(super) fn address(&mut self, id: NodeId, segment: Segment) -> Address {
        let vector_only = |vector, offset| Address {
            vector,
            scalar: Operand::NONE,
            offset,
        };
        match segment {
            Segment::Lds => {
                let (base, offset) =
                    self.split_offset(id, |_, _, total| self.fits(Format::Ds, total));
                vector_only(base.map_or(ZERO, |base| self.word(base)), offset)
            }
            Segment::Scratch => self.private_address(id),
            Segment::Flat => {
                // The base alone picks the aperture, so it must point into memory too.
                let is_inside = |sum: NodeId, rest| {
                    self.dag[sum].flags.contains(Flags::IN_BOUNDS)
                        || self.flat_addresses.contains(&(self.block, rest))
                };
                let (base, offset) = self.split_offset(id, |sum, rest, total| {
                    sum != rest && is_inside(sum, rest) && self.fits(Format::Flat, total)
                });
                self.flat_addresses.insert((self.block, id));
                vector_only(
                    self.register(base.unwrap_or(id), File::Vector).into(),
                    offset,
                )
            }
            Segment::Constant32 => {
                let dwords = [self.word(id), self.constant_segment()];
                vector_only(self.builder.tuple(File::Vector, &dwords).into(), 0)
            }
            Segment::Global | Segment::Constant => self.global_address(id),
        }
    }

    fn private_address(&mut self, id: NodeId) -> Address {
        let allows = |sum: NodeId, rest, total| {
            // A base that points into an object is not negative.
            let is_inside = self.dag[sum].flags.contains(Flags::IN_BOUNDS);
            self.fits_private(total) && {
                is_inside
                    || self.cannot_wrap(sum, rest)
                    || matches!(self.dag[rest].op, Op::FrameAddress(_))
            }
        };
        match self.split_offset(id, allows) {
            (None, offset) => self.private(Operand::NONE, offset),
            (Some(base), offset) => match self.dag[base].op {
                Op::FrameAddress(object) => {
                    self.frame_address(self.frame_offset + object + offset as u32)
                }
                _ => {
                    let base = self.word(base);
                    self.private(base, offset)
                }
            },
        }
    }

    fn fits_private(&self, offset: i64) -> bool {
        (0..=i64::from(*self.subtarget.private_offset_range().end())).contains(&offset)
    }

    /// A private address that is not negative.
    fn private(&self, base: Operand, offset: i32) -> Address {
        // A buffer's scalar offset counts the bytes of the whole wave, as only a stack register does.
        let is_scalar = if self.subtarget.has(Feature::BUFFER_SCRATCH) {
            base.is_stack_register()
        } else {
            !is_per_lane(base)
        };
        let (vector, scalar) = if is_scalar {
            (Operand::NONE, base)
        } else {
            (base, Operand::NONE)
        };
        Address {
            vector,
            scalar,
            offset,
        }
    }

    /// The private address of this function's frame.
    pub(super) fn frame_start(&mut self) -> Operand {
        self.builder
            .frame_base()
            .map_or(ZERO, |base| self.builder.lane_address(base))
    }

    /// A byte of this function's frame.
    pub(super) fn frame_address(&mut self, offset: u32) -> Address {
        let base = self.builder.frame_base().unwrap_or(Operand::NONE);
        self.private_offset(base, offset)
    }

    pub(super) fn private_offset(&mut self, base: Operand, offset: u32) -> Address {
        if self.fits_private(offset.into()) {
            return self.private(base, offset as i32);
        }
        let start = match base {
            Operand::NONE => ZERO,
            _ if base.is_stack_register() => self.builder.lane_address(base),
            _ => base,
        };
        let sum = self.add(start, constant(offset));
        self.private(sum, 0)
    }

    fn global_address(&mut self, id: NodeId) -> Address {
        let (base, total) = self.split_offset(id, |sum, rest, total| {
            sum != rest && total.unsigned_abs() < 1 << 30
        });
        let base = base.unwrap_or(id);
        // What the immediate cannot hold is a round number, so that neighbours share the sum.
        let range = self.subtarget.offset_range(Format::Global);
        let offset =
            (total - range.start()).rem_euclid(range.end() - range.start() + 1) + range.start();
        self.global_address_of(base, total, offset)
    }

    /// `base + total`, of which `offset` lies in the immediate.
    pub(super) fn global_address_of(&mut self, base: NodeId, total: i32, offset: i32) -> Address {
        match self.scalar_base_and_index(base) {
            _ if !self.is_in_vgprs(base) => Address {
                vector: ZERO,
                scalar: self.advanced(base, total - offset).into(),
                offset,
            },
            Some((base, index)) => Address {
                vector: self.word(index),
                scalar: self.advanced(base, total - offset).into(),
                offset,
            },
            None => Address {
                vector: self.advanced(base, total - offset).into(),
                scalar: Operand::NONE,
                offset,
            },
        }
    }

    /// An address plus a constant, in one register that all who need this sum share.
    pub(super) fn advanced(&mut self, base: NodeId, bytes: i32) -> Reg {
        let file = if self.is_in_vgprs(base) {
            File::Vector
        } else {
            File::Scalar
        };
        if bytes == 0 {
            return self.register(base, file);
        }
        self.made_once(base, Derived::Advanced(bytes), |selector| {
            let step = [bytes, bytes >> 31].map(|half| constant(half as u32));
            if selector.dwords_of(base) == 1 {
                let base = selector.word(base);
                let sum = selector.add(base, step[0]);
                return selector
                    .builder
                    .move_to(File::Vector, sum, isa::ValueType::B32, 1);
            }
            let halves = selector.halves(base);
            let sum = selector.carry_chain(true, halves, step);
            let sum = [0, 1].map(|half| selector.values.dword(sum, half));
            let (sum, base) = (
                selector.builder.tuple(file, &sum),
                selector.register(base, file),
            );
            selector.builder.advanced.insert(sum, (base, bytes));
            sum
        })
    }

    /// An address as a base in SGPRs plus an unsigned 32-bit index.
    fn scalar_base_and_index(&mut self, id: NodeId) -> Option<(NodeId, NodeId)> {
        let [left, right] = self.addends(id)?;
        let is_form = |&(base, index): &(NodeId, NodeId)| {
            self.dag.unsigned_width(index) <= 32 && !self.is_in_vgprs(base)
        };
        [(left, right), (right, left)].into_iter().find(is_form)
    }

    /// The operands of a scalar load. The hardware rounds each term down to a multiple of `unit`.
    pub(super) fn scalar_address(
        &mut self,
        id: NodeId,
        segment: Segment,
        skipped_bytes: u32,
        unit: u32,
    ) -> ([Operand; 2], i32) {
        if segment == Segment::Constant32 {
            let dwords = [self.word(id), self.constant_segment()];
            return (
                [
                    self.builder.tuple(File::Scalar, &dwords).into(),
                    Operand::NONE,
                ],
                0,
            );
        }
        let allows = |sum, rest, total: i64| {
            let start = total - i64::from(skipped_bytes);
            sum != rest
                && start >= 0
                && start % i64::from(unit) == 0
                && self.fits(Format::Smem, start + 16)
        };
        let (base, offset) = self.split_offset(id, allows);
        let (base, offset) = (base.unwrap_or(id), offset & -(unit as i32));
        if let Some(input) = input_of(self.dag, base).filter(|_| offset < hidden::BYTES as i32) {
            let (pointer, distance) = self.input_base(input);
            return ([pointer, Operand::NONE], offset + distance as i32);
        }
        if let Some(number) = aligned_parameter(self.context, self.locations, self.dag, base)
            && let total =
                i64::from(self.plan.arguments.explicit[number].offset) + i64::from(offset)
            && self.plan.arguments.explicit_bytes != 0
            && self.fits(Format::Smem, total + 64)
        {
            return (
                [self.input_base(Inputs::KERNARG_POINTER).0, Operand::NONE],
                total as i32,
            );
        }
        let is_aligned = |&(_, index): &(NodeId, NodeId)| {
            self.dag.known_zeros(index).trailing_ones() >= unit.ilog2()
        };
        match self.scalar_base_and_index(base).filter(is_aligned) {
            Some((base, index)) => (
                [self.register(base, File::Scalar).into(), self.word(index)],
                offset,
            ),
            None => (
                [self.register(base, File::Scalar).into(), Operand::NONE],
                offset,
            ),
        }
    }

    /// The high half of every 32-bit constant address.
    fn constant_segment(&self) -> Operand {
        constant(self.context.function.attributes.address_high_bits())
    }

    /// The high half of the flat addresses of LDS or of scratch.
    pub(super) fn aperture(&mut self, segment: Segment) -> Operand {
        let base = if segment == Segment::Lds {
            Special::SrcSharedBase
        } else {
            Special::SrcPrivateBase
        };
        self.builder
            .emit(SMovB64, &[isa::Operand::Special(base).into()])
            .dword(1)
            .into()
    }

    /// In LDS and in scratch, 0 is a valid address and the null pointer is -1.
    pub(super) fn cast_address(
        &mut self,
        pointer: NodeId,
        from: u32,
        to: u32,
        may_be_null: bool,
    ) -> Value {
        let (Some(source), Some(destination)) = (Segment::of(from), Segment::of(to)) else {
            return self.refuse(format_args!("a cast from address space {from} to {to}"));
        };
        let is_object =
            |id: NodeId| matches!(self.dag[id].op, Op::GlobalAddress(_) | Op::FrameAddress(_));
        let is_inside_object =
            self.dag[pointer].op == Op::Add && self.dag.operands(pointer).any(is_object);
        let may_be_null = may_be_null && !is_object(pointer) && !is_inside_object;
        let low = self.word(pointer);
        match (source, destination) {
            (Segment::Lds | Segment::Scratch, _) if to == address_space::GENERIC => {
                let flat = [low, self.aperture(source)];
                let flat = if may_be_null {
                    self.unless_null(&[low], ONES, &flat, &[ZERO; 2])
                } else {
                    flat[..].into()
                };
                self.values.join(&flat)
            }
            (Segment::Flat, Segment::Lds | Segment::Scratch) if may_be_null => {
                let flat = self.halves(pointer);
                self.unless_null(&flat, ZERO, &[low], &[ONES])[0].into()
            }
            (Segment::Flat, Segment::Lds | Segment::Scratch) => low.into(),
            // No address lies in both, so the result is poison.
            (Segment::Lds | Segment::Scratch, _) | (_, Segment::Lds | Segment::Scratch) => {
                Value::NONE
            }
            (_, Segment::Constant32) => low.into(),
            (Segment::Constant32, _) => self.pair(low, self.constant_segment()),
            _ => self.value(pointer),
        }
    }

    fn unless_null(
        &mut self,
        pointer: &[Operand],
        null: Operand,
        cast: &[Operand],
        cast_null: &[Operand],
    ) -> super::Operands {
        if pointer.iter().all(|&dword| bits_of(dword).is_some()) {
            return if pointer.iter().all(|&dword| dword == null) {
                cast_null
            } else {
                cast
            }
            .into();
        }
        let (scalar, vector) = if pointer.len() == 1 {
            (SCmpLgU32, VCmpNeU32)
        } else {
            (SCmpLgU64, VCmpNeU64)
        };
        let sources = [self.tuple(pointer), null];
        if any_per_lane(pointer) {
            let mask = self.emit(vector, &sources);
            return self.choose_by(None, mask, cast, cast_null);
        }
        self.choose_by(Some((scalar, sources)), ZERO, cast, cast_null)
    }
}
