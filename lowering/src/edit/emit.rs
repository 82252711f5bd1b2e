//! Making constants and instructions.

use smallvec::SmallVec;
use warpwave_core::ir::{
    Access, Align, BinaryOp, BlockId, CastOp, Constant, Flags, InstId, IntPredicate, Intrinsic, Op,
    Type, TypeId, Unroll, Value, address_space,
};

use crate::edit::Editor;

impl Editor<'_> {
    pub fn intern(&mut self, ty: TypeId, constant: Constant) -> Value {
        self.module.constants.intern(ty, constant).into()
    }

    /// A scalar or a splat with these bits, truncated or sign-extended to the type.
    pub fn int(&mut self, ty: TypeId, value: i64) -> Value {
        let scalar = self.module.types.scalar(ty);
        let value_type = self.module.types.value_type(scalar);
        let bits = value_type.element_bits();
        let constant = if bits > 64 && value < 0 {
            let mut words = vec![u64::MAX; bits.div_ceil(64) as usize];
            words[0] = value as u64;
            words[(bits as usize - 1) / 64] >>= bits.wrapping_neg() % 64;
            Constant::Wide(words.into())
        } else {
            Constant::Bits(value as u64 & value_type.element_mask())
        };
        let lane = self.module.constants.intern(scalar, constant);
        if scalar == ty {
            lane.into()
        } else {
            self.intern(ty, Constant::Splat(lane))
        }
    }

    pub fn int_like(&mut self, model: Value, value: i64) -> Value {
        self.int(self.type_of(model), value)
    }

    pub fn zero(&mut self, ty: TypeId) -> Value {
        let is_scalar = !matches!(
            self.module.types[ty],
            Type::Vector { .. } | Type::Array { .. } | Type::Struct { .. }
        );
        self.intern(
            ty,
            if is_scalar {
                Constant::Bits(0)
            } else {
                Constant::Zero
            },
        )
    }

    pub fn undef(&mut self, ty: TypeId) -> Value {
        self.intern(ty, Constant::Undef)
    }

    pub fn emit_inst(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let inst = self.body.create(op, ty, operands, self.origin);
        self.append(inst);
        inst
    }

    pub fn emit(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        self.emit_inst(op, ty, operands).into()
    }

    pub fn emit_flagged(&mut self, op: Op, ty: TypeId, operands: &[Value], flags: Flags) -> Value {
        let inst = self.emit_inst(op, ty, operands);
        self.body[inst].flags = flags;
        inst.into()
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.type_of(left), &[left, right])
    }

    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: i64) -> Value {
        let right = self.int_like(left, right);
        self.binary(op, left, right)
    }

    /// `left - right`
    pub fn subtract_from(&mut self, left: i64, right: Value) -> Value {
        let left = self.int_like(right, left);
        self.binary(BinaryOp::Sub, left, right)
    }

    /// Of scalars.
    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.emit(Op::ICmp(predicate), TypeId::I1, &[left, right])
    }

    pub fn icmp_with(&mut self, predicate: IntPredicate, left: Value, right: i64) -> Value {
        let right = self.int_like(left, right);
        self.icmp(predicate, left, right)
    }

    /// Whether a signed number lies from `low` to `high`, given that it lies from `least` to `most`.
    pub(crate) fn is_between(
        &mut self,
        value: Value,
        (low, high): (i64, i64),
        (least, most): (i64, i64),
    ) -> Value {
        if low == high {
            self.icmp_with(IntPredicate::Eq, value, low)
        } else if low == least {
            self.icmp_with(IntPredicate::Sle, value, high)
        } else if high == most {
            self.icmp_with(IntPredicate::Sge, value, low)
        } else {
            let offset = self.binary_with(BinaryOp::Sub, value, low);
            self.icmp_with(IntPredicate::Ule, offset, high.wrapping_sub(low))
        }
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(
            Op::Select,
            self.type_of(if_true),
            &[condition, if_true, if_false],
        )
    }

    /// An intrinsic whose result has the type of its first operand.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value]) -> Value {
        self.emit(
            Op::Intrinsic(intrinsic),
            self.type_of(operands[0]),
            operands,
        )
    }

    pub fn intrinsic_with(&mut self, intrinsic: Intrinsic, left: Value, right: i64) -> Value {
        let right = self.int_like(left, right);
        self.intrinsic(intrinsic, &[left, right])
    }

    /// The value itself if it has the type already.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: TypeId) -> Value {
        if self.type_of(value) == ty {
            value
        } else {
            self.emit(Op::Cast(op), ty, &[value])
        }
    }

    /// Truncates an integer, or extends it with `extension`.
    pub fn resize(&mut self, extension: CastOp, value: Value, ty: TypeId) -> Value {
        let narrows = self.module.types.value_type(ty).element_bits() < self.bits(value);
        self.cast(if narrows { CastOp::Trunc } else { extension }, value, ty)
    }

    pub fn cast_to_space(&mut self, pointer: Value, space: u32) -> Value {
        let ty = self.module.types.pointer(space);
        self.cast(CastOp::AddrSpaceCast, pointer, ty)
    }

    /// The same bits as another scalar or vector type, pointers included.
    pub fn reinterpret(&mut self, value: Value, ty: TypeId) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        let (from, to) = (
            self.without_pointers(self.type_of(value)),
            self.without_pointers(ty),
        );
        let number = self.cast(CastOp::PtrToInt, value, from);
        let number = self.cast(CastOp::BitCast, number, to);
        self.cast(CastOp::IntToPtr, number, ty)
    }

    fn without_pointers(&mut self, ty: TypeId) -> TypeId {
        let types = &mut self.module.types;
        if types.address_space(ty).is_none() {
            return ty;
        }
        let integer = types.int(types.value_type(ty).element_bits());
        if let Type::Vector { lanes, .. } = types[ty] {
            types.vector(integer, lanes)
        } else {
            integer
        }
    }

    /// The integer type of address arithmetic on a pointer.
    pub fn index_type(&mut self, pointer: Value) -> TypeId {
        let bits = self.index_bits(pointer);
        self.module.types.int(bits)
    }

    pub(crate) fn index_bits(&self, pointer: Value) -> u32 {
        let space = self
            .address_space(pointer)
            .unwrap_or(address_space::GENERIC);
        self.module.types.layout().pointer(space).index_bits
    }

    /// A pointer that is `bytes` further on in the same object.
    pub fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        let flags = Flags::IN_BOUNDS | Flags::NO_SIGNED_WRAP;
        self.emit_flagged(
            Op::GetElementPtr(TypeId::I8),
            self.type_of(pointer),
            &[pointer, bytes],
            flags,
        )
    }

    pub fn advance_by(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let index_type = self.index_type(pointer);
        let bytes = self.int(index_type, bytes as i64);
        self.advance(pointer, bytes)
    }

    /// `pointer + index * scale`, which may leave the object.
    pub(crate) fn step(&mut self, pointer: Value, index: Value, scale: u64) -> Value {
        let stepped = self.type_of_size(scale);
        self.emit(
            Op::GetElementPtr(stepped),
            self.type_of(pointer),
            &[pointer, index],
        )
    }

    /// A type through which a `getelementptr` steps by so many bytes.
    pub(crate) fn type_of_size(&mut self, bytes: u64) -> TypeId {
        match bytes {
            1 => TypeId::I8,
            length => self.module.types.intern(Type::Array {
                element: TypeId::I8,
                length,
            }),
        }
    }

    /// Room for one `element` in the private address space. See [`Editor::append_to_entry`].
    pub fn entry_alloca(&mut self, element: TypeId, align: Align) -> Value {
        let (ty, one) = (
            self.module.types.pointer(address_space::PRIVATE),
            self.int(TypeId::I32, 1),
        );
        let alloca = self
            .body
            .create(Op::Alloca { element, align }, ty, &[one], self.origin);
        self.append_to_entry(alloca);
        alloca.into()
    }

    pub fn load(&mut self, ty: TypeId, pointer: Value, access: Access) -> Value {
        self.emit(Op::Load(access), ty, &[pointer])
    }

    pub fn store(&mut self, value: Value, pointer: Value, access: Access) {
        self.emit(Op::Store(access), TypeId::VOID, &[value, pointer]);
    }

    /// A memory intrinsic of a constant length; each side comes with its alignment.
    pub fn transfer(
        &mut self,
        kind: Intrinsic,
        destination: (Value, Align),
        source: (Value, Align),
        length: u64,
    ) {
        let aligns = self.int(
            TypeId::I32,
            (destination.1.log2() | source.1.log2() << 8).into(),
        );
        let operands = [
            destination.0,
            source.0,
            self.int(TypeId::I64, length as i64),
            self.int(TypeId::I1, 0),
            aligns,
        ];
        self.emit(Op::Intrinsic(kind), TypeId::VOID, &operands);
    }

    pub fn extract_element(&mut self, vector: Value, lane: u32) -> Value {
        let (ty, lane) = (
            self.module.types.scalar(self.type_of(vector)),
            self.int(TypeId::I32, lane.into()),
        );
        self.emit(Op::ExtractElement, ty, &[vector, lane])
    }

    pub fn insert_element(&mut self, vector: Value, element: Value, lane: u32) -> Value {
        let lane = self.int(TypeId::I32, lane.into());
        self.emit(
            Op::InsertElement,
            self.type_of(vector),
            &[vector, element, lane],
        )
    }

    /// A `ty` from what `compute` makes of scalar operands, or of each lane of vector ones.
    pub fn lane_by_lane(
        &mut self,
        ty: TypeId,
        operands: &[Value],
        mut compute: impl FnMut(&mut Editor, TypeId, &[Value]) -> Value,
    ) -> Value {
        let Type::Vector { element, lanes } = self.module.types[ty] else {
            return compute(self, ty, operands);
        };
        (0..lanes).fold(self.undef(ty), |vector, lane| {
            let operands: Vec<_> = operands
                .iter()
                .map(|&operand| self.extract_element(operand, lane))
                .collect();
            let result = compute(self, element, &operands);
            self.insert_element(vector, result, lane)
        })
    }

    pub fn extract_value(&mut self, aggregate: Value, path: &[u32], ty: TypeId) -> Value {
        let inst = self.emit_inst(Op::ExtractValue, ty, &[aggregate]);
        self.body.set_indices(inst, path);
        inst.into()
    }

    pub fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Value {
        let inst = self.emit_inst(
            Op::InsertValue,
            self.type_of(aggregate),
            &[aggregate, member],
        );
        self.body.set_indices(inst, path);
        inst.into()
    }

    /// The index, type and offset of each member of an aggregate that holds anything.
    pub fn members(&self, ty: TypeId) -> SmallVec<[(u32, TypeId, u64); 8]> {
        let types = &self.module.types;
        let indices = (0..).take_while(|_| types.leaf_count(ty) > 0);
        let all = indices.map_while(|index: u32| {
            types
                .member(ty, index.into())
                .map(|(member, at)| (index, member, at))
        });
        all.filter(|&(_, member, _)| types.leaf_count(member) > 0)
            .collect()
    }

    /// A struct of type `ty` with these two fields.
    pub fn pair(&mut self, ty: TypeId, first: Value, second: Value) -> Value {
        let empty = self.undef(ty);
        let half = self.insert_value(empty, first, &[0]);
        self.insert_value(half, second, &[1])
    }

    /// The current block must hold only phis so far.
    pub fn phi(&mut self, ty: TypeId, entries: &[(BlockId, Value)]) -> InstId {
        let phi = self.emit_inst(Op::Phi, ty, &[]);
        self.set_phi_entries(phi, entries);
        phi
    }

    pub fn jump(&mut self, target: BlockId) {
        let jump = self.emit_inst(Op::Jump, TypeId::VOID, &[]);
        self.body.set_targets(jump, &[target]);
    }

    pub fn branch(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) -> InstId {
        let branch = self.emit_inst(Op::Branch, TypeId::VOID, &[condition]);
        self.body.set_targets(branch, &[if_true, if_false]);
        branch
    }

    /// Emits a loop that runs at least once. `step` maps the variables to their next values and to whether it goes
    /// round again. Returns the last of those values.
    pub fn repeat<const N: usize>(
        &mut self,
        initial: [Value; N],
        step: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let (before, header) = (self.block(), self.new_block());
        self.jump(header);
        self.move_to(header);
        let phis = initial.map(|value| self.phi(self.type_of(value), &[]));
        let (next, again) = step(self, phis.map(Value::from));
        let (latch, after) = (self.block(), self.new_block());
        self.branch(again, header, after);
        self.body.blocks[header].unroll = Unroll::Never;
        for index in 0..N {
            self.set_phi_entries(
                phis[index],
                &[(before, initial[index]), (latch, next[index])],
            );
        }
        self.move_to(after);
        next
    }

    /// Emits `if condition { arm(true) } else { arm(false) }`, and returns the values that the chosen arm gave.
    pub fn choose<const N: usize>(
        &mut self,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> [Value; N],
    ) -> [Value; N] {
        let (if_true, if_false, after) = (self.new_block(), self.new_block(), self.new_block());
        self.branch(condition, if_true, if_false);
        let [(first_end, first), (second_end, second)] =
            [(if_true, true), (if_false, false)].map(|(block, side)| {
                self.move_to(block);
                let values = arm(self, side);
                self.jump(after);
                (self.block(), values)
            });
        self.move_to(after);
        std::array::from_fn(|i| {
            self.phi(
                self.type_of(first[i]),
                &[(first_end, first[i]), (second_end, second[i])],
            )
            .into()
        })
    }
}
