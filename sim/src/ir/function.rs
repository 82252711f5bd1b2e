//! Restates one IR function for the engine.

use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use warpwave_core::ValueType;
use warpwave_core::ir::address_space::GENERIC;
use warpwave_core::ir::{
    Access, Align, BinaryOp, BlockId, Body, CallAttributesId, CastOp, Constant, ConstantId, Flags,
    FunctionId, InstId, Op, POISON_LANE, ParamAttributes, ParamFlags, Type, TypeId, Types, Value,
    ValueKind,
};
use warpwave_core::limits::MAX_AGGREGATE_LEAVES;

use crate::Fault;
use crate::float::Rounding;
use crate::interpreter::intrinsics::Call;
use crate::interpreter::{
    Builder, FloatKind, Function, Image, IndexPath, IntOp, Operand, Operation, Place, Program,
    Stride, Update, Visit, visit_order,
};

/// The scalars and vectors of a value, in order.
pub(super) type Leaves = Rc<[Operand]>;

pub(super) struct Translator<'t, 'm> {
    image: &'t mut Image<'m>,
    pub builder: Builder<'t>,
    pub types: &'m Types,
    pub body: &'m Body,
    values: SecondaryMap<InstId, Option<Leaves>>,
    /// Where the predecessors of a phi's block leave its next value.
    incoming: FxHashMap<InstId, Leaves>,
    /// For each block, the phis that it gives a value to.
    outgoing: SecondaryMap<BlockId, Vec<(InstId, Value)>>,
    constants: FxHashMap<ConstantId, Leaves>,
    used: EntitySet<InstId>,
}

pub(super) fn translate(
    image: &mut Image,
    program: &mut Program,
    id: FunctionId,
) -> Result<Function, Fault> {
    let (module, function) = (image.module, &image.module.functions[id]);
    let body = function
        .body
        .as_ref()
        .expect("only definitions are translated");
    let builder = Builder::new(program, body.blocks.len(), &function.attributes);
    let (values, incoming, outgoing, constants, used) = Default::default();
    let mut translator = Translator {
        image,
        builder,
        types: &module.types,
        body,
        values,
        incoming,
        outgoing,
        constants,
        used,
    };
    for (&ty, index) in module.signature(function.signature).params.iter().zip(0..) {
        let parameters = leaves(&module.types, ty)?
            .into_iter()
            .map(|(ty, _)| translator.builder.parameter(ty));
        translator.values[InstId::from_u32(index)] = Some(parameters.collect());
    }
    translator.survey()?;
    let edges = body.blocks.keys().flat_map(|from| {
        body.successors(from)
            .iter()
            .map(move |to| (from.as_u32(), to.as_u32()))
    });
    for visit in visit_order(edges) {
        translator.builder.visit(visit);
        if let Visit::Block(0) = visit {
            translator.poison_outside_ranges(&function.attributes.params);
        }
        if let Visit::Block(block) = visit {
            translator.block(BlockId::from_u32(block))?;
        }
    }
    Ok(translator.builder.finish())
}

/// The type and the offset of each scalar and vector in a type.
pub(super) fn leaves(types: &Types, ty: TypeId) -> Result<Vec<(ValueType, u64)>, Fault> {
    if types.leaf_count(ty) > MAX_AGGREGATE_LEAVES {
        return Err(Fault::unsupported(format!(
            "an aggregate value of more than {MAX_AGGREGATE_LEAVES} members"
        )));
    }
    let mut leaves = Vec::new();
    types.for_each_leaf(ty, 0, &mut |leaf, offset| {
        leaves.push((types.value_type(leaf), offset))
    });
    Ok(leaves)
}

/// Copies a `ty` from a pointer and its address space to the stack, and gives its address as a `pointer_type`.
pub(super) fn copy_to_stack(
    builder: &mut Builder,
    types: &Types,
    source: (Operand, u32),
    ty: TypeId,
    align: Align,
    pointer_type: TypeId,
) -> Operand {
    let (size, align) = (types.size(ty), align.max(types.align(ty)).bytes());
    let address_space = types.address_space(pointer_type).unwrap_or(GENERIC);
    let [one, length] = [1, size].map(|number| builder.number(ValueType::I64, number));
    let copy = builder.compute(
        Operation::Alloca {
            size,
            align,
            address_space,
        },
        &[one],
        types.value_type(pointer_type),
    );
    let place = |address_space| Place {
        address_space,
        offset: 0,
        access: Access::plain(Align::ONE),
    };
    let operation = Operation::MemoryCopy {
        destination: place(address_space),
        source: place(source.1),
        may_overlap: false,
    };
    builder.emit(operation, &[copy, source.0, length], &[]);
    copy
}

impl<'m> Translator<'_, 'm> {
    fn poison_outside_ranges(&mut self, parameters: &[ParamAttributes]) {
        for (parameter, stated) in self.body.insts.keys().zip(parameters) {
            let ty = self.body[parameter].ty;
            if let Some(ends) = stated.range
                && let (Type::Int(..=64), Some(&[value])) =
                    (&self.types[ty], self.values[parameter].as_deref())
            {
                let ty = self.types.value_type(ty);
                let [first, end] = ends.map(|end| self.builder.number(ty, end.into()));
                self.values[parameter] = Some([self.within_range(&[value, first, end], ty)].into());
            }
        }
    }

    /// Finds the phis and the values that are used.
    fn survey(&mut self) -> Result<(), Fault> {
        let body = self.body;
        for &inst in body.blocks.values().flat_map(|block| &block.insts) {
            body.operands(inst)
                .iter()
                .filter_map(|value| value.as_inst())
                .for_each(|used| _ = self.used.insert(used));
            if body[inst].op == Op::Phi {
                let slots = self.variables(body[inst].ty)?;
                self.incoming.insert(inst, slots);
                for (&value, &from) in body.operands(inst).iter().zip(body.targets(inst)) {
                    self.outgoing[from].push((inst, value));
                }
            }
        }
        Ok(())
    }

    fn block(&mut self, block: BlockId) -> Result<(), Fault> {
        for &inst in &self.body.blocks[block].insts {
            let data = &self.body[inst];
            (self.builder.flags, self.builder.origin) = (data.flags, data.origin);
            if data.op.is_terminator() {
                for (phi, value) in std::mem::take(&mut self.outgoing[block]) {
                    for (&source, &slot) in
                        self.value(value)?.iter().zip(self.incoming[&phi].iter())
                    {
                        self.builder.copy(source, slot);
                    }
                }
            }
            self.values[inst] = Some(self.instruction(inst)?);
            self.builder.check_size()?;
        }
        Ok(())
    }

    fn variables(&mut self, ty: TypeId) -> Result<Leaves, Fault> {
        Ok(leaves(self.types, ty)?
            .into_iter()
            .map(|(ty, _)| self.builder.variable(ty))
            .collect())
    }

    fn value(&mut self, value: Value) -> Result<Leaves, Fault> {
        match value.kind() {
            ValueKind::Inst(inst) => self.values[inst]
                .clone()
                .ok_or_else(|| Fault::bad_input("a value is used before it is defined")),
            ValueKind::Constant(id) => {
                if !self.constants.contains_key(&id) {
                    let mut operands =
                        Vec::with_capacity(leaves(self.types, self.type_of(value))?.len());
                    self.image
                        .constant_leaves(&mut self.builder, id, &mut operands)?;
                    self.constants.insert(id, operands.into());
                }
                Ok(self.constants[&id].clone())
            }
        }
    }

    /// The leaves of all the values, one after the other.
    fn flattened(&mut self, values: &[Value]) -> Result<Vec<Operand>, Fault> {
        let mut operands = Vec::with_capacity(values.len());
        values.iter().try_for_each(|&value| {
            self.value(value)
                .map(|leaves| operands.extend_from_slice(&leaves))
        })?;
        Ok(operands)
    }

    fn type_of(&self, value: Value) -> TypeId {
        self.image.module.type_of(self.body, value)
    }

    /// The access through operand `index` of an instruction.
    pub(super) fn place(&self, inst: InstId, index: usize, access: Access) -> Place {
        let address_space = self
            .types
            .address_space(self.type_of(self.body.operands(inst)[index]))
            .unwrap_or(GENERIC);
        Place {
            address_space,
            offset: 0,
            access,
        }
    }

    fn instruction(&mut self, inst: InstId) -> Result<Leaves, Fault> {
        let (body, types) = (self.body, self.types);
        let (data, values) = (&body[inst], body.operands(inst));
        match data.op {
            Op::Phi => {
                let slots = self.incoming[&inst].clone();
                return Ok(slots
                    .iter()
                    .map(|&slot| self.flagged(Operation::Copy, &[slot], slot.ty))
                    .collect());
            }
            Op::Call {
                attributes,
                signature,
            } => return self.call(inst, signature, attributes),
            _ => {}
        }
        let operands = self.flattened(values)?;
        let part = |place: Place, offset| Place {
            offset,
            access: Access {
                align: place.access.align.at_offset(offset),
                ..place.access
            },
            ..place
        };
        Ok(match data.op {
            Op::Freeze => operands
                .iter()
                .map(|&leaf| self.builder.compute(Operation::Freeze, &[leaf], leaf.ty))
                .collect(),
            Op::Select => {
                let (if_true, if_false) = operands[1..].split_at(operands.len() / 2);
                let pairs = if_true.iter().zip(if_false);
                pairs
                    .map(|(&one, &other)| {
                        self.flagged(Operation::Select, &[operands[0], one, other], one.ty)
                    })
                    .collect()
            }
            Op::Load(access) => {
                let place = self.place(inst, 0, access);
                let load = |(ty, offset)| {
                    self.builder
                        .compute(Operation::Load(part(place, offset)), &operands, ty)
                };
                leaves(types, data.ty)?.into_iter().map(load).collect()
            }
            Op::Store(access) => {
                let (place, pointer) = (self.place(inst, 1, access), operands[operands.len() - 1]);
                self.store_padding(self.type_of(values[0]), pointer, place);
                for ((_, offset), &leaf) in leaves(types, self.type_of(values[0]))?
                    .into_iter()
                    .zip(&operands)
                {
                    self.builder
                        .emit(Operation::Store(part(place, offset)), &[leaf, pointer], &[]);
                }
                Leaves::default()
            }
            Op::AtomicRmw(op, access) => self.atomic(
                inst,
                Update::new(op, access.flags, self.builder.denormals),
                access,
                &operands,
            )?,
            Op::CmpXchg(access) => self.atomic(inst, Update::CompareExchange, access, &operands)?,
            Op::ExtractValue => {
                let first = self.first_leaf(self.type_of(values[0]), body.indices(inst));
                operands[first..][..types.leaf_count(data.ty) as usize].into()
            }
            Op::InsertValue => {
                let (whole, member) = operands.split_at(types.leaf_count(data.ty) as usize);
                let mut result = whole.to_vec();
                result[self.first_leaf(data.ty, body.indices(inst))..][..member.len()]
                    .copy_from_slice(member);
                result.into()
            }
            Op::Intrinsic(intrinsic) => {
                let result_types: Vec<_> = leaves(types, data.ty)?
                    .into_iter()
                    .map(|(ty, _)| ty)
                    .collect();
                self.intrinsic(inst, intrinsic, &operands, &result_types)
            }
            Op::Fence(ordering, scope) => {
                if ordering.releases() {
                    self.builder.emit(Operation::Release(scope), &[], &[]);
                }
                Leaves::default()
            }
            op if op.is_terminator() => {
                self.terminator(inst, &operands);
                Leaves::default()
            }
            Op::VaArg => self.refuse(data.ty, Fault::unsupported("variable arguments"))?,
            _ => [self.single(inst, &operands)].into(),
        })
    }

    /// Storing an aggregate leaves its padding undefined.
    fn store_padding(&mut self, ty: TypeId, pointer: Operand, place: Place) {
        if self.types.is_aggregate(ty) {
            let (junk, length) = (
                self.builder.junk(ValueType::I8),
                self.builder.number(ValueType::I64, self.types.size(ty)),
            );
            self.builder
                .emit(Operation::MemorySet(place), &[pointer, junk, length], &[]);
        }
    }

    /// Applies the instruction's fast-math flags to a value that an operation only passes on.
    fn flagged(&mut self, operation: Operation, operands: &[Operand], ty: ValueType) -> Operand {
        let value = self.builder.compute(operation, operands, ty);
        let has_flags = ty.is_float() && self.builder.flags.intersects(Flags::FAST);
        if has_flags {
            self.builder.float(FloatKind::Identity, &[value], ty)
        } else {
            value
        }
    }

    fn refuse(&mut self, ty: TypeId, fault: Fault) -> Result<Leaves, Fault> {
        self.builder.fail(fault);
        self.variables(ty)
    }

    /// How many leaves precede the member at the end of a path.
    fn first_leaf(&self, mut ty: TypeId, path: &[u32]) -> usize {
        let mut first = 0;
        for &index in path {
            let member = self
                .types
                .member(ty, index.into())
                .expect("the verifier checks paths")
                .0;
            first += match &self.types[ty] {
                Type::Struct { fields, .. } => fields[..index as usize]
                    .iter()
                    .map(|&field| self.types.leaf_count(field))
                    .sum(),
                _ => u64::from(index) * self.types.leaf_count(member),
            };
            ty = member;
        }
        first as usize
    }

    fn atomic(
        &mut self,
        inst: InstId,
        update: Update,
        access: Access,
        operands: &[Operand],
    ) -> Result<Leaves, Fault> {
        let results = if self.used.contains(inst) {
            self.variables(self.body[inst].ty)?
        } else {
            Leaves::default()
        };
        self.builder.emit(
            Operation::Atomic(update, self.place(inst, 0, access)),
            operands,
            &results,
        );
        Ok(results)
    }

    fn terminator(&mut self, inst: InstId, operands: &[Operand]) {
        let (targets, builder) = (self.body.targets(inst), &mut self.builder);
        match self.body[inst].op {
            Op::Jump => builder.emit(
                Operation::Jump(builder.label(targets[0].as_u32())),
                &[],
                &[],
            ),
            Op::Branch => builder.branch(operands[0], targets[0].as_u32(), targets[1].as_u32()),
            Op::Switch => {
                let labels = targets
                    .iter()
                    .map(|target| builder.label(target.as_u32()))
                    .collect();
                builder.emit(Operation::Switch(labels), operands, &[]);
            }
            Op::Return => builder.emit(Operation::Return, operands, &[]),
            _ => builder.fail(Fault::undefined("control reaches `unreachable`")),
        }
    }

    /// An instruction that gives one scalar or vector.
    fn single(&mut self, inst: InstId, operands: &[Operand]) -> Operand {
        let (data, types) = (&self.body[inst], self.types);
        let (ty, address_space) = (
            types.value_type(data.ty),
            types.address_space(data.ty).unwrap_or(GENERIC),
        );
        let float = |kind| Operation::Float(self.builder.float_op(kind));
        let operation = match data.op {
            Op::Binary(op) => binary(op, float),
            Op::FNeg => float(FloatKind::Neg),
            Op::ICmp(predicate) => Operation::Integer(IntOp::Compare(predicate)),
            Op::FCmp(predicate) => float(FloatKind::Compare(predicate)),
            Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr) => {
                return self.builder.resize(IntOp::Resize, operands[0], ty);
            }
            Op::Cast(CastOp::SExt) => Operation::Integer(IntOp::SignExtend),
            Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => float(FloatKind::Convert),
            Op::Cast(cast @ (CastOp::FpToUi | CastOp::FpToSi)) => {
                let kind = FloatKind::ToInt {
                    signed: cast == CastOp::FpToSi,
                    saturates: false,
                };
                Operation::Float(self.builder.float_op(kind).rounded(Rounding::TowardZero))
            }
            Op::Cast(cast @ (CastOp::UiToFp | CastOp::SiToFp)) => float(FloatKind::FromInt {
                signed: cast == CastOp::SiToFp,
            }),
            Op::Cast(CastOp::BitCast) => return self.builder.bitcast(operands[0], ty),
            Op::Cast(CastOp::AddrSpaceCast)
                if ty.element_bits().max(operands[0].ty.element_bits()) <= 64 =>
            {
                let from = self.place(inst, 0, Access::plain(Align::ONE)).address_space;
                Operation::AddressSpaceCast {
                    from,
                    to: address_space,
                    high_bits: self.builder.address_high_bits,
                }
            }
            Op::Alloca { element, align } => Operation::Alloca {
                size: types.size(element),
                align: align.bytes(),
                address_space,
            },
            Op::GetElementPtr(stepped) => {
                return self.element_pointer(stepped, operands, ty, address_space);
            }
            Op::ExtractElement => Operation::Extract,
            Op::InsertElement => Operation::Insert,
            Op::ShuffleVector => {
                let (poison, count) = (self.builder.poison(ty.element()), operands[0].ty.lanes());
                let lane = |&index: &u32| {
                    if index == POISON_LANE {
                        poison
                    } else {
                        operands[(index / count) as usize].lane(index % count)
                    }
                };
                return self
                    .builder
                    .concatenate(self.body.indices(inst).iter().map(lane), ty);
            }
            _ => Operation::Fail(Fault::unsupported("this instruction")),
        };
        self.builder.compute(operation, operands, ty)
    }

    fn element_pointer(
        &mut self,
        stepped: TypeId,
        operands: &[Operand],
        ty: ValueType,
        address_space: u32,
    ) -> Operand {
        let (mut path, mut pointer) = (IndexPath::new(stepped), operands[0]);
        let index_bits = self
            .types
            .layout()
            .pointer(address_space)
            .index_bits
            .min(64);
        for &given in &operands[1..] {
            let (scale, mut index) =
                match path.step(self.image.module, self.builder.immediate(given)) {
                    Stride::Field(offset) => {
                        (offset, self.builder.number(ValueType::int(index_bits), 1))
                    }
                    Stride::Scaled(scale) => (scale, given),
                };
            if index.ty.element_bits() > index_bits {
                index = self
                    .builder
                    .resize(IntOp::SignExtend, index, ValueType::int(index_bits));
            }
            pointer = self.builder.compute(
                Operation::Offset {
                    scale,
                    index_bits,
                    address_space,
                },
                &[pointer, index],
                ty,
            );
        }
        pointer
    }

    fn call(
        &mut self,
        inst: InstId,
        signature: TypeId,
        attributes: CallAttributesId,
    ) -> Result<Leaves, Fault> {
        let (module, ty) = (self.image.module, self.body[inst].ty);
        let (&callee, arguments) = self
            .body
            .operands(inst)
            .split_last()
            .expect("a call has a callee");
        let direct = module.function_of(callee).map(|id| &module.functions[id]);
        let assembly = callee
            .as_constant()
            .and_then(|id| match &module.constants[id] {
                Constant::InlineAsm(assembly) => Some(assembly),
                _ => None,
            });
        if assembly.is_some() || direct.is_some_and(|function| function.body.is_none()) {
            let (operands, results) = (self.flattened(arguments)?, self.variables(ty)?);
            let mut call = Call {
                builder: &mut self.builder,
                image: self.image,
                operands: &operands,
                results: &results,
            };
            match assembly {
                Some(assembly) => call.inline_assembly(assembly),
                None => {
                    let text = |argument: &Value| match &module.constants[argument.as_constant()?] {
                        Constant::Metadata(text) => Some(&**text),
                        _ => None,
                    };
                    call.translate_with(
                        direct.map_or("", |function| function.name()),
                        arguments.last().and_then(text),
                    )
                }
            }
            return Ok(results);
        }
        if module.signature(signature).variadic
            || direct.is_some_and(|function| function.is_kernel())
        {
            return self.refuse(
                ty,
                Fault::unsupported("a call to a kernel or with variable arguments"),
            );
        }
        let (mut operands, mut saved_stack) = (Vec::new(), None);
        for (index, &argument) in arguments.iter().enumerate() {
            let candidates = [
                self.body.call_attributes.get(attributes),
                direct.map(|function| &function.attributes),
            ];
            let by_value = candidates
                .into_iter()
                .flatten()
                .map(|all| all.param(index))
                .find(|own| own.flags.contains(ParamFlags::BY_VAL));
            let value = self.value(argument)?;
            if let Some((pointee, align)) =
                by_value.and_then(|own| Some((own.pointee?, own.align.unwrap_or(Align::ONE))))
            {
                saved_stack.get_or_insert_with(|| {
                    self.builder
                        .compute(Operation::StackSave, &[], ValueType::I64)
                });
                let (source, pointer_type) = (
                    self.place(inst, index, Access::plain(align)).address_space,
                    self.type_of(argument),
                );
                operands.push(copy_to_stack(
                    &mut self.builder,
                    self.types,
                    (value[0], source),
                    pointee,
                    align,
                    pointer_type,
                ));
            } else {
                operands.extend_from_slice(&value);
            }
        }
        operands.extend_from_slice(&self.value(callee)?);
        let results = self.variables(ty)?;
        self.builder.emit(Operation::Call, &operands, &results);
        saved_stack
            .into_iter()
            .for_each(|saved| self.builder.emit(Operation::StackRestore, &[saved], &[]));
        Ok(results)
    }
}

fn binary(op: BinaryOp, float: impl Fn(FloatKind) -> Operation) -> Operation {
    Operation::Integer(match op {
        BinaryOp::Add => IntOp::Add,
        BinaryOp::Sub => IntOp::Sub,
        BinaryOp::Mul => IntOp::Mul,
        BinaryOp::UDiv => IntOp::UDiv,
        BinaryOp::SDiv => IntOp::SDiv,
        BinaryOp::URem => IntOp::URem,
        BinaryOp::SRem => IntOp::SRem,
        BinaryOp::Shl => IntOp::Shl,
        BinaryOp::LShr => IntOp::LShr,
        BinaryOp::AShr => IntOp::AShr,
        BinaryOp::And => IntOp::And,
        BinaryOp::Or => IntOp::Or,
        BinaryOp::Xor => IntOp::Xor,
        BinaryOp::FAdd => return float(FloatKind::Add),
        BinaryOp::FSub => return float(FloatKind::Sub),
        BinaryOp::FMul => return float(FloatKind::Mul),
        BinaryOp::FDiv => return float(FloatKind::Div),
        BinaryOp::FRem => return float(FloatKind::Rem),
    })
}
