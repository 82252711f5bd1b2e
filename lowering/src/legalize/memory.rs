//! Loads and stores: extending and truncating them by the tables, and splitting or widening them until the target has
//! an instruction for each.

use warpwave_core::dag::{Builder, Extension, Memory, NodeId, Op};
use warpwave_core::ir::Flags;
use warpwave_core::limits::MAX_INTEGER_BITS;
use warpwave_core::target::{Action, Lowered, Request};
use warpwave_core::{Error, ValueType};

use super::is_atomic;
use crate::builder::DagBuilder;
use crate::decision::Step;

/// The two parts of a vector: the smallest power of two that is at least half of it, and the rest.
pub fn split_vector_type(ty: ValueType) -> (ValueType, ValueType) {
    let low = ty.lanes().div_ceil(2).next_power_of_two();
    (ty.with_lanes(low), ty.with_lanes(ty.lanes() - low))
}

/// How to make an access that neither extends nor truncates.
enum Plan {
    /// One instruction, on a register or a tuple.
    Direct,
    /// One instruction that extends to, or truncates from, a register.
    Narrow,
    /// As another type of the same size.
    As(ValueType),
    /// As an integer of whole bytes.
    Padded(ValueType),
    Split(ValueType, ValueType),
    Impossible,
}

impl DagBuilder<'_> {
    fn allows(&self, memory: Memory, ty: ValueType, is_store: bool) -> bool {
        self.context
            .target
            .allows_access(&Memory { ty, ..memory }, is_store)
    }

    fn plan(&mut self, memory: Memory, is_store: bool) -> Plan {
        let (ty, tables) = (memory.ty, self.tables);
        if !ty.element_bits().is_multiple_of(8) {
            return match () {
                () if !ty.is_vector() => Plan::Padded(ValueType::int(8 * ty.store_bytes())),
                // The low part has a multiple of eight lanes, so the high part starts at a whole byte.
                () if ty.bits() > MAX_INTEGER_BITS && ty.lanes() > 8 => {
                    let (low, high) = split_vector_type(ty);
                    Plan::Split(low, high)
                }
                () => self
                    .integer_of(ty.bits())
                    .map_or(Plan::Impossible, Plan::As),
            };
        }
        let is_one_access = ty.bits().is_power_of_two() || ty.bits().is_multiple_of(32);
        let carrier = match tables.carrier(ty) {
            _ if ty.bits() == 128 && !ty.is_vector() => tables
                .widest_integer()
                .with_lanes(128 / tables.widest_integer().bits()),
            carrier if carrier.bits() == ty.bits() => carrier,
            _ => ValueType::int(ty.bits().min(64)),
        };
        if is_one_access && carrier.bits() == ty.bits() && self.allows(memory, carrier, is_store) {
            return match () {
                () if carrier != ty => Plan::As(carrier),
                () if tables.is_register(ty) || ty.is_vector() => Plan::Direct,
                () => Plan::Narrow,
            };
        }
        if is_atomic(&memory) || ty.bits() == 8 {
            let (bytes, align, space) = (
                ty.store_bytes(),
                memory.access.align.bytes(),
                memory.address_space,
            );
            let kind = if is_atomic(&memory) {
                "an atomic"
            } else {
                "an"
            };
            let message = format!(
                "{kind} access of {bytes} bytes with alignment {align} in address space {space}"
            );
            self.fail(Error::unsupported(message), ty);
            Plan::Impossible
        } else if ty.is_vector() {
            let (low, high) = split_vector_type(ty);
            Plan::Split(low, high)
        } else if ty.is_float() {
            Plan::As(ty.to_int())
        } else {
            let low = ty.bits().next_power_of_two() / 2;
            Plan::Split(ValueType::int(low), ValueType::int(ty.bits() - low))
        }
    }

    fn load_part(&mut self, memory: Memory, ty: ValueType, address: NodeId, offset: u32) -> NodeId {
        let address = self.part_address(address, offset.into());
        self.node(Op::Load(memory.part(ty, offset)), ty, &[address])
    }

    fn store_part(
        &mut self,
        memory: Memory,
        value: NodeId,
        address: NodeId,
        offset: u32,
    ) -> NodeId {
        let address = self.part_address(address, offset.into());
        self.node(
            Op::Store(memory.part(self.type_of(value), offset)),
            ValueType::OTHER,
            &[value, address],
        )
    }

    pub(super) fn load(&mut self, request: Request<'_>, memory: Memory) -> NodeId {
        let (ty, address) = (request.ty, request.operands[0]);
        if memory.ty != ty {
            return self.extending_load(request, memory);
        }
        match self.plan(memory, false) {
            Plan::Direct => {
                self.record(request.op, ty, Step::Operation(Action::Legal));
                let loaded = self.accept(request);
                self.unload(loaded, ty)
            }
            Plan::Narrow => {
                let is_legal = |&(wide, extension): &(ValueType, Extension)| {
                    matches!(
                        self.tables.extending_load(extension, wide, ty),
                        Action::Legal | Action::Custom
                    )
                };
                let choice = self
                    .wider_registers(ty)
                    .flat_map(|wide| [(wide, Extension::Zero), (wide, Extension::Any)])
                    .find(is_legal);
                let Some((wide, extension)) = choice else {
                    return self.fail_unsupported(request);
                };
                self.record(request.op, ty, Step::PromoteType(wide));
                let loaded = self.node(
                    Op::Load(Memory {
                        extension,
                        ..memory
                    }),
                    wide,
                    &[address],
                );
                self.node(Op::Truncate, ty, &[loaded])
            }
            Plan::As(other) => {
                let loaded = self.load_part(memory, other, address, 0);
                self.bitcast(loaded, ty)
            }
            Plan::Padded(bytes) => {
                self.record(request.op, ty, Step::PromoteType(bytes));
                let loaded = self.load_part(memory, bytes, address, 0);
                self.node(Op::Truncate, ty, &[loaded])
            }
            Plan::Split(..) if let Some(wide) = self.widened(memory) => {
                self.record(request.op, ty, Step::WidenLoad(memory, wide));
                let loaded = self.load_part(memory, wide, address, 0);
                self.node(Op::ExtractSubvector(0), ty, &[loaded])
            }
            Plan::Split(low_type, high_type) => {
                self.record(
                    request.op,
                    ty,
                    Step::SplitAccess(memory, low_type, high_type),
                );
                let high = self.load_part(memory, high_type, address, low_type.store_bytes());
                let low = self.load_part(memory, low_type, address, 0);
                self.join_loaded(ty, low, high)
            }
            Plan::Impossible => self.undef(ty),
        }
    }

    fn wider_registers(&self, ty: ValueType) -> impl Iterator<Item = ValueType> + use<'_> {
        let integers = [ValueType::I16, ValueType::I32, ValueType::I64].into_iter();
        integers.filter(move |&wide| wide.bits() > ty.bits() && self.tables.is_register(wide))
    }

    /// The four-lane load that may stand for a three-lane one: it cannot fault if it ends in the same aligned unit.
    fn widened(&mut self, memory: Memory) -> Option<ValueType> {
        let wide = memory.ty.with_lanes(4);
        let readable = memory
            .access
            .align
            .round_up(memory.ty.store_bytes().into())
            .max(memory.dereferenceable.into());
        let is_safe = memory.ty.lanes() == 3
            && memory.access.is_simple()
            && readable >= wide.store_bytes().into();
        (is_safe
            && !matches!(
                self.plan(Memory { ty: wide, ..memory }, false),
                Plan::Split(..)
            ))
        .then_some(wide)
    }

    fn join_loaded(&mut self, ty: ValueType, low: NodeId, high: NodeId) -> NodeId {
        let low_bits = self.type_of(low).bits();
        if ty.is_vector() {
            return self.node(Op::ConcatVectors, ty, &[low, high]);
        } else if low_bits >= 32 {
            let high = self.resize(Op::AnyExtend, high, self.type_of(low));
            let whole = self.pair(low, high);
            return self.resize(Op::AnyExtend, whole, ty);
        }
        let (low, high) = (
            self.node(Op::ZeroExtend, ty, &[low]),
            self.node(Op::ZeroExtend, ty, &[high]),
        );
        let high = self.binary_constant(Op::Shl, high, low_bits.into());
        self.node_with(Op::Or, ty, &[low, high], Flags::DISJOINT)
    }

    fn extending_load(&mut self, request: Request<'_>, memory: Memory) -> NodeId {
        let (ty, address) = (request.ty, request.operands[0]);
        if self.tables.is_register(ty)
            && (memory.ty == ValueType::I1 || self.allows(memory, memory.ty, false))
        {
            let action = self.tables.extending_load(memory.extension, ty, memory.ty);
            self.record(
                request.op,
                ty,
                Step::ExtendingLoad(memory.extension, memory.ty, action),
            );
            if action == Action::Promote && memory.ty == ValueType::I1 {
                let byte = Memory {
                    extension: Extension::Any,
                    ..memory.part(ValueType::I8, 0)
                };
                let loaded = self.node(Op::Load(byte), ty, &[address]);
                return match memory.extension {
                    Extension::Sign => self.unary(Op::SignExtendInReg(1), loaded),
                    _ => self.binary_constant(Op::And, loaded, 1),
                };
            }
            if let Some(loaded) = self.follow_row(request, action) {
                return loaded;
            }
        }
        // Extending to an `i32` on the way is free where the wider row is not.
        let is_via_word = memory.ty.bits() < 32 && ty.bits() > 32 && ty.is_int() && !ty.is_vector();
        let narrow = match is_via_word {
            true => self.node(request.op, ValueType::I32, &[address]),
            false => self.load_part(memory, memory.ty, address, 0),
        };
        self.node(
            if ty.is_float() {
                Op::FpExtend
            } else {
                memory.extension.op()
            },
            ty,
            &[narrow],
        )
    }

    /// The node for a Legal or Custom row of the two memory tables. Any other leaves the conversion to the caller.
    fn follow_row(&mut self, request: Request<'_>, action: Action) -> Option<NodeId> {
        let lowered = match action {
            Action::Legal => Lowered::Keep,
            Action::Custom => self.context.target.lower(self, request),
            Action::Promote | Action::Expand => Lowered::Expand,
        };
        match lowered {
            Lowered::Keep => Some(self.accept(request)),
            Lowered::Replace(node) => Some(node),
            Lowered::Promote | Lowered::Expand => None,
        }
    }

    pub(super) fn store(&mut self, request: Request<'_>, memory: Memory) -> NodeId {
        let (value, address) = (request.operands[0], request.operands[1]);
        let ty = self.type_of(value);
        if self.dag[value].op == Op::Undef && memory.access.is_simple() {
            return value;
        } else if memory.ty != ty {
            return self.truncating_store(request, memory);
        }
        match self.plan(memory, true) {
            Plan::Direct => {
                self.record(request.op, ty, Step::Operation(Action::Legal));
                let value = self.tuple(value);
                self.accept(Request {
                    operands: &[value, address],
                    ..request
                })
            }
            Plan::Narrow => {
                let held_in = self
                    .dag
                    .as_unary(value, Op::Truncate)
                    .map(|wide| self.type_of(wide));
                let is_legal = |&wide: &ValueType| {
                    matches!(
                        self.tables.truncating_store(wide, ty),
                        Action::Legal | Action::Custom
                    )
                };
                let wide = held_in
                    .into_iter()
                    .chain(self.wider_registers(ty))
                    .find(is_legal);
                let Some(wide) = wide else {
                    return self.fail_unsupported(request);
                };
                self.record(request.op, ty, Step::PromoteType(wide));
                let value = self.node(Op::AnyExtend, wide, &[value]);
                self.node(request.op, request.ty, &[value, address])
            }
            Plan::As(other) => {
                let value = self.bitcast(value, other);
                self.store_part(memory, value, address, 0)
            }
            Plan::Padded(bytes) => {
                self.record(request.op, ty, Step::PromoteType(bytes));
                let value = self.node(Op::ZeroExtend, bytes, &[value]);
                self.store_part(memory, value, address, 0)
            }
            Plan::Split(low_type, high_type) => {
                self.record(
                    request.op,
                    ty,
                    Step::SplitAccess(memory, low_type, high_type),
                );
                let (low, high) = if ty.is_vector() {
                    let low = self.node(Op::ExtractSubvector(0), low_type, &[value]);
                    (
                        low,
                        self.node(Op::ExtractSubvector(low_type.lanes()), high_type, &[value]),
                    )
                } else {
                    let padded =
                        self.resize(Op::AnyExtend, value, ValueType::int(2 * low_type.bits()));
                    let (low, high) = self.halves(padded);
                    (low, self.resize(Op::AnyExtend, high, high_type))
                };
                self.store_part(memory, low, address, 0);
                self.store_part(memory, high, address, low_type.store_bytes())
            }
            Plan::Impossible => value,
        }
    }

    fn truncating_store(&mut self, request: Request<'_>, memory: Memory) -> NodeId {
        let (value, ty) = (request.operands[0], self.type_of(request.operands[0]));
        if self.tables.is_register(ty) && self.allows(memory, memory.ty, true) {
            let action = self.tables.truncating_store(ty, memory.ty);
            self.record(request.op, ty, Step::TruncatingStore(memory.ty, action));
            if let Some(stored) = self.follow_row(request, action) {
                return stored;
            }
        }
        let narrow = self.node(
            if ty.is_float() {
                Op::FpRound
            } else {
                Op::Truncate
            },
            memory.ty,
            &[value],
        );
        self.store_part(memory, narrow, request.operands[1], 0)
    }
}
