//! Parameters, returns and calls. Values cross them as [`Slot`]s, so these nodes have register types from the start.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use warpwave_core::dag::{Builder, NodeId, Op, TargetOp};
use warpwave_core::ir::{
    CallAttributesId, Constant, Flags, FunctionId, InstId, Module, ParamFlags, Type, TypeId, Value,
};
use warpwave_core::target::{Slot, Slots};
use warpwave_core::{Error, Result, ValueType};

use super::Build;
use crate::builder::Nodes;

impl Build<'_> {
    pub(super) fn arguments(&mut self) -> Result<()> {
        let params = self
            .module
            .signature(self.b.context.function.signature)
            .params;
        let mut slots = self.slots(params)?.into_iter().zip(0..).peekable();
        for (index, &ty) in params.iter().enumerate() {
            let inst = InstId::new(index);
            self.b.dag.current_source = inst;
            let mut registers = Nodes::new();
            while let Some((slot, number)) = slots.next_if(|(slot, _)| slot.param as usize == index)
            {
                registers.push(self.b.dag.append(
                    Op::Argument(number),
                    slot.ty,
                    &[],
                    Flags::empty(),
                ));
            }
            let leaves = self.receive(ty, &registers)?;
            self.define(inst, &leaves);
        }
        self.b.check()
    }

    pub(super) fn return_from_function(&mut self, value: Option<Value>) -> Result<()> {
        let mut registers = Nodes::new();
        if let Some(value) = value {
            self.send(
                value,
                self.b.context.function.attributes.result.flags,
                &mut registers,
            )?;
        }
        self.b
            .dag
            .append(Op::Return, ValueType::OTHER, &registers, Flags::empty());
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        inst: InstId,
        signature: TypeId,
        attributes: CallAttributesId,
    ) -> Result<Nodes> {
        let (&callee, arguments) = self
            .body
            .operands(inst)
            .split_last()
            .expect("a call has a callee");
        let function = self.module.function_of(callee);
        if let Some(id) = function.filter(|&id| self.module.functions[id].symbol.is_reserved()) {
            let op = Op::Target(self.target_intrinsic(id)?);
            return self.call_in_place(inst, op, arguments);
        }
        if let Some(Constant::InlineAsm(assembly)) =
            callee.as_constant().map(|id| &self.module.constants[id])
        {
            self.check_constraints(&assembly.constraints, self.body[inst].ty, arguments)?;
            return self.call_in_place(inst, Op::InlineAsm, arguments);
        }
        let mut operands = Nodes::from_slice(&[self.value(callee)]);
        let sources = [
            self.body.call_attributes.get(attributes),
            function.map(|id| &self.module.functions[id].attributes),
        ];
        for (index, &argument) in arguments.iter().enumerate() {
            let flags = sources
                .iter()
                .flatten()
                .map(|attributes| attributes.param(index).flags)
                .collect();
            self.send(argument, flags, &mut operands)?;
        }
        let result = self.module.signature(signature).result;
        let types: SmallVec<[ValueType; 8]> =
            self.slots(&[result])?.iter().map(|slot| slot.ty).collect();
        let registers = self.b.append_with_results(Op::Call, &types, &operands);
        self.receive(result, &registers)
    }

    fn target_intrinsic(&mut self, declaration: FunctionId) -> Result<TargetOp> {
        if let Some(known) = self.intrinsics[declaration] {
            return Ok(known);
        }
        let (target, name) = (
            self.b.context.target,
            self.module.functions[declaration].name(),
        );
        let unknown =
            || Error::unsupported(format!("the intrinsic {name} on {}", target.processor()));
        let op = TargetOp {
            declaration: declaration.into(),
            ..target.resolve_intrinsic(name).ok_or_else(unknown)?
        };
        Ok(*self.intrinsics[declaration].insert(op))
    }

    /// Targets pair each constraint with the next scalar or vector, so the two must be equally many.
    fn check_constraints(
        &self,
        constraints: &str,
        result: TypeId,
        arguments: &[Value],
    ) -> Result<()> {
        let types = &self.module.types;
        let (mut outputs, mut inputs) = (0, 0);
        for code in constraints
            .split(',')
            .filter(|code| !code.is_empty() && !code.starts_with('~'))
        {
            *(if code.starts_with('=') && !code.contains('*') {
                &mut outputs
            } else {
                &mut inputs
            }) += 1;
        }
        let results = if result == TypeId::VOID {
            0
        } else {
            types.leaf_count(result)
        };
        let has_aggregate = arguments
            .iter()
            .any(|&argument| types.leaf_count(self.type_of(argument)) != 1);
        if has_aggregate || results > outputs && types.is_aggregate(result) {
            return Err(Error::unsupported(
                "an aggregate as one operand of inline assembly",
            ));
        }
        if (outputs, inputs) != (results, arguments.len() as u64) {
            return Err(Error::invalid(
                "the inline assembly needs one constraint for each result and operand",
            ));
        }
        Ok(())
    }

    /// An intrinsic or inline assembly: its operands and results keep their types.
    fn call_in_place(&mut self, inst: InstId, op: Op, arguments: &[Value]) -> Result<Nodes> {
        let mut operands = Nodes::new();
        arguments
            .iter()
            .try_for_each(|&argument| self.push_leaves(argument, &mut operands))?;
        let data = &self.body[inst];
        if op != Op::InlineAsm && !self.module.types.is_aggregate(data.ty) {
            return Ok(Nodes::from_slice(&[self.b.node_with(
                op,
                self.value_type(data.ty),
                &operands,
                data.flags,
            )]));
        }
        let types: SmallVec<[ValueType; 8]> = self
            .leaf_types(data.ty)?
            .iter()
            .map(|&(ty, _)| ty)
            .collect();
        Ok(self.b.append_with_results(op, &types, &operands))
    }

    fn slots(&self, types: &[TypeId]) -> Result<Slots> {
        const MAX_PASSED_BYTES: u64 = 1 << 20;
        types
            .iter()
            .try_for_each(|&ty| self.leaf_count(ty).map(drop))?;
        if types
            .iter()
            .map(|&ty| self.module.types.size(ty))
            .fold(0, u64::saturating_add)
            > MAX_PASSED_BYTES
        {
            return Err(Error::limit(format!(
                "more than {MAX_PASSED_BYTES} bytes of parameters or results"
            )));
        }
        Ok(self.b.tables.slots(&self.module.types, types))
    }

    /// Cuts a value into its slots.
    fn send(&mut self, value: Value, flags: ParamFlags, registers: &mut Nodes) -> Result<()> {
        let mut slots = self.slots(&[self.type_of(value)])?.into_iter();
        let is_zero_extended = flags.contains(ParamFlags::ZERO_EXTEND)
            || matches!(self.module.types[self.type_of(value)], Type::Int(..32))
                && self.module.flag(Module::NVVM_IR).is_some();
        for leaf in self.leaves_of(value)? {
            let ty = self.b.type_of(leaf);
            let extend = match () {
                () if flags.contains(ParamFlags::SIGN_EXTEND) => Op::SignExtend,
                () if is_zero_extended || !ty.bits().is_multiple_of(8) => Op::ZeroExtend,
                () => Op::AnyExtend,
            };
            let (part, count) = self.b.tables.passed_parts(ty);
            let image = self.memory_image(leaf, part, count, extend);
            for (index, Slot { ty: register, .. }) in (0..count).zip(&mut slots) {
                let value = self
                    .b
                    .node(Op::ExtractSubvector(index * part.lanes()), part, &[image]);
                registers.push(self.b.resize(extend, value, register));
            }
        }
        Ok(())
    }

    /// A scalar or a vector as `count` times a `part`.
    fn memory_image(&mut self, leaf: NodeId, part: ValueType, count: u32, extend: Op) -> NodeId {
        let (ty, image) = (self.b.type_of(leaf), part.with_lanes(count * part.lanes()));
        if ty.bits() == image.bits() {
            self.b.bitcast(leaf, image)
        } else if part.is_vector() {
            let padding = self.b.undef(part);
            self.b.node(Op::ConcatVectors, image, &[leaf, padding])
        } else if let Some(padded) = self.b.integer_of(image.bits()) {
            let bits = self.b.bitcast(leaf, ValueType::int(ty.bits()));
            let bits = self.b.resize(extend, bits, padded);
            self.b.bitcast(bits, image)
        } else {
            self.b.undef(image)
        }
    }

    /// Joins the slots of a `ty` into its leaves.
    fn receive(&mut self, ty: TypeId, registers: &[NodeId]) -> Result<Nodes> {
        if let [register] = *registers
            && self.b.type_of(register) == self.value_type(ty)
        {
            return Ok(Nodes::from_slice(registers));
        }
        let mut registers = registers.iter();
        let mut leaves = Nodes::new();
        for (ty, _) in self.leaf_types(ty)? {
            let (part, count) = self.b.tables.passed_parts(ty);
            let parts = registers.by_ref().take(count as usize);
            let parts: Nodes = parts
                .map(|&register| self.b.resize(Op::AnyExtend, register, part))
                .collect();
            if part.is_vector() {
                leaves.push(self.b.node(Op::ConcatVectors, ty, &parts));
                continue;
            }
            let mut image = self.b.vector(&parts);
            if ty.bits() != count * part.bits() {
                let Some(padded) = self.b.integer_of(count * part.bits()) else {
                    return self.b.check().map(|()| leaves);
                };
                image = self.b.bitcast(image, padded);
                image = self
                    .b
                    .resize(Op::AnyExtend, image, ValueType::int(ty.bits()));
            }
            leaves.push(self.b.bitcast(image, ty));
        }
        Ok(leaves)
    }
}
