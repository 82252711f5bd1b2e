//! The function body under construction.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assembler::{Assembler, Callee};
use super::convergence::TokenUse;
use super::metadata::Scopes;
use crate::ir::*;
use crate::{Error, Position, Result};

/// What HIP's `__sinf` and its kin call. These mean the hardware's approximations, but do not say `afn`.
/// It is added on reading, so that the IR's interpreter allows the same latitude as the compiler takes.
const NATIVE_MATH: &str = "__ocml_native_";

/// Values that are used before their definition are numbered from here, above any instruction.
const FIRST_FORWARD: u32 = 1 << 30;

#[derive(Default)]
pub(crate) struct OpenBody {
    pub body: Body,
    /// Given to each instruction that is emitted.
    pub origin: Origin,
    pub(super) has_guards: bool,
    /// The instructions with a `!range`, and its ends.
    pub(super) ranges: Vec<(InstId, [ConstantId; 2])>,
    pub(super) scopes: Scopes,
    pub(super) token_uses: Vec<TokenUse>,
    forwards: Vec<Forward>,
    /// The first instruction of the block that has no terminator yet.
    block_start: u32,
}

struct Forward {
    ty: TypeId,
    first_use: Position,
    definition: Option<Value>,
}

fn forward_index(value: Value) -> Option<usize> {
    Some(value.as_inst()?.as_u32().checked_sub(FIRST_FORWARD)? as usize)
}

/// The call that a reader has decoded.
pub(crate) struct Call<'a> {
    pub callee: Callee,
    pub result: TypeId,
    /// `None` if it follows from the result and the arguments.
    pub signature: Option<TypeId>,
    pub arguments: &'a mut Vec<Value>,
    pub attributes: Attributes,
    pub flags: Flags,
}

impl Call<'_> {
    pub(crate) fn plain(callee: Callee, result: TypeId, arguments: &mut Vec<Value>) -> Call<'_> {
        Call {
            callee,
            result,
            signature: None,
            arguments,
            attributes: Attributes::default(),
            flags: Flags::empty(),
        }
    }
}

impl Assembler {
    /// Starts a body with its parameters, which are its first instructions.
    pub(crate) fn begin_body(&mut self, function: FunctionId, expected_insts: usize) {
        let function = &self.module.functions[function];
        let params = self.module.signature(function.signature).params;
        let mut body = Body::with_capacity(expected_insts + params.len());
        let origin = Origin {
            position: function.symbol.position,
            debug_location: 0,
        };
        for &ty in params {
            body.create(Op::Argument, ty, &[], origin);
        }
        self.open = OpenBody {
            body,
            origin,
            block_start: params.len() as u32,
            ..OpenBody::default()
        };
    }

    #[inline]
    pub(crate) fn type_of(&self, value: Value) -> TypeId {
        match forward_index(value) {
            Some(index) => self.open.forwards[index].ty,
            None => self.module.type_of(&self.open.body, value),
        }
    }

    /// A stand-in for a value that is defined later.
    pub(crate) fn forward(&mut self, ty: TypeId, first_use: Position) -> Value {
        self.open.forwards.push(Forward {
            ty,
            first_use,
            definition: None,
        });
        InstId::from_u32(FIRST_FORWARD + self.open.forwards.len() as u32 - 1).into()
    }

    pub(crate) fn define_forward(&mut self, forward: Value, definition: Value) -> Result<()> {
        let index = forward_index(forward).expect("a stand-in");
        let (expected, found) = (self.open.forwards[index].ty, self.type_of(definition));
        if expected != found {
            return Err(self
                .wrong_type(expected, found)
                .at(self.open.forwards[index].first_use));
        }
        self.open.forwards[index].definition = Some(definition);
        Ok(())
    }

    /// The value itself, or what has defined it if it is a stand-in.
    pub(super) fn definition(&self, value: Value) -> Value {
        let definition =
            forward_index(value).and_then(|index| self.open.forwards[index].definition);
        definition.unwrap_or(value)
    }

    #[cold]
    pub(crate) fn wrong_type(&self, expected: TypeId, found: TypeId) -> Error {
        let (expected, found) = (
            self.module.types.display(expected),
            self.module.types.display(found),
        );
        Error::invalid(format!(
            "expected a value of type {expected}, but this one is {found}"
        ))
    }

    /// Where the first value that is still undefined was used.
    pub(crate) fn undefined_use(&self) -> Option<Position> {
        self.open
            .forwards
            .iter()
            .find(|forward| forward.definition.is_none())
            .map(|forward| forward.first_use)
    }

    #[inline]
    pub(crate) fn emit(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        self.emit_flagged(op, ty, operands, Flags::empty()).into()
    }

    #[inline]
    pub(crate) fn emit_flagged(
        &mut self,
        op: Op,
        ty: TypeId,
        operands: &[Value],
        flags: Flags,
    ) -> InstId {
        let inst = self.open.body.create(op, ty, operands, self.open.origin);
        self.open.body[inst].flags = flags;
        inst
    }

    pub(crate) fn next_inst(&self) -> InstId {
        self.open.body.insts.next_key()
    }

    /// Emits a terminator, which closes the current block.
    pub(crate) fn terminate(&mut self, op: Op, operands: &[Value], targets: &[BlockId]) -> Value {
        let inst = self.emit_flagged(op, TypeId::VOID, operands, Flags::empty());
        self.open.body.set_targets(inst, targets);
        let start = std::mem::replace(&mut self.open.block_start, inst.as_u32() + 1);
        self.open.body.blocks.push(Block {
            insts: (start..=inst.as_u32()).map(InstId::from_u32).collect(),
            ..Block::default()
        });
        inst.into()
    }

    pub(crate) fn phi(
        &mut self,
        ty: TypeId,
        values: &[Value],
        blocks: &[BlockId],
        flags: Flags,
    ) -> Value {
        let inst = self.emit_flagged(Op::Phi, ty, values, flags);
        self.open.body.set_targets(inst, blocks);
        inst.into()
    }

    pub(crate) fn cast(&mut self, op: CastOp, value: Value, ty: TypeId, flags: Flags) -> Value {
        if op == CastOp::BitCast && self.type_of(value) == ty {
            return value;
        }
        self.emit_flagged(Op::Cast(op), ty, &[value], flags).into()
    }

    /// Emits an operation whose type follows from its operands.
    pub(crate) fn operation(&mut self, op: Op, operands: &[Value], flags: Flags) -> Result<Value> {
        if op == Op::FNeg
            && let Some(negated) = self.quad_sign(op, operands)
        {
            return Ok(negated);
        }
        let ty = self.result_type(op, operands)?;
        Ok(self.emit_flagged(op, ty, operands, flags).into())
    }

    /// Checks only what it needs. The verifier does the rest.
    pub(crate) fn result_type(&mut self, op: Op, operands: &[Value]) -> Result<TypeId> {
        let first = self.type_of(operands[0]);
        let lanes_of = |ty| {
            if let Type::Vector { lanes, .. } = self.module.types[ty] {
                Some(lanes)
            } else {
                None
            }
        };
        let (scalar, lanes) = match op {
            Op::ICmp(_) | Op::FCmp(_) => (TypeId::I1, lanes_of(first)),
            Op::GetElementPtr(_) => (
                self.module.types.scalar(first),
                operands
                    .iter()
                    .find_map(|&operand| lanes_of(self.type_of(operand))),
            ),
            Op::ExtractElement => (self.module.types.scalar(first), None),
            Op::Select | Op::AtomicRmw(..) => (self.type_of(operands[1]), None),
            Op::CmpXchg(_) => {
                let fields = [self.type_of(operands[1]), TypeId::I1].into();
                return self.compound_type(Type::Struct {
                    fields,
                    packed: false,
                });
            }
            _ => (first, None),
        };
        lanes.map_or(Ok(scalar), |lanes| self.vector_type(scalar, lanes.into()))
    }

    pub(crate) fn shuffle(&mut self, first: Value, second: Value, mask: Value) -> Result<Value> {
        let mask = self.shuffle_mask(mask)?;
        let ty = self.vector_type(
            self.module.types.scalar(self.type_of(first)),
            mask.len() as u64,
        )?;
        Ok(self.emit_indexed(Op::ShuffleVector, ty, &[first, second], &mask))
    }

    pub(crate) fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Result<Value> {
        let ty = member_type(&self.module.types, self.type_of(aggregate), path)?;
        Ok(self.emit_indexed(Op::ExtractValue, ty, &[aggregate], path))
    }

    pub(crate) fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Value {
        self.emit_indexed(
            Op::InsertValue,
            self.type_of(aggregate),
            &[aggregate, member],
            path,
        )
    }

    fn emit_indexed(&mut self, op: Op, ty: TypeId, operands: &[Value], indices: &[u32]) -> Value {
        let inst = self.emit_flagged(op, ty, operands, Flags::empty());
        self.open.body.set_indices(inst, indices);
        inst.into()
    }

    pub(crate) fn call(&mut self, mut call: Call) -> Result<Value> {
        let (range, ty) = (call.attributes.result.range.take(), call.result);
        let next = self.open.body.insts.next_key();
        let value = self.emit_call(call)?;
        if let (Some(ends), Type::Int(bits @ ..=64)) = (range, &self.module.types[ty])
            && u64::from(ends[1]).checked_shr(*bits).unwrap_or(0) == 0
            && value == next.into()
        {
            let ends = ends.map(|end| self.constant(ty, Constant::Bits(end.into())));
            self.state_range(next, ends);
        }
        Ok(value)
    }

    /// Notes the range of a value that the optimiser cannot work out.
    pub(super) fn state_range(&mut self, inst: InstId, ends: [ConstantId; 2]) {
        use Intrinsic::*;
        // clang states the hardware's own limits at every use.
        let is_below = |limit| {
            self.module
                .bits_of(ends[1].into())
                .is_some_and(|end| end < limit)
        };
        let is_news = match self.open.body[inst].op {
            Op::Load(_) | Op::Call { .. } => true,
            Op::Intrinsic(ThreadIdX | ThreadIdY | BlockDimX | BlockDimY) => is_below(1024),
            Op::Intrinsic(ThreadIdZ | BlockDimZ) => is_below(64),
            Op::Intrinsic(BlockIdX | GridDimX) => is_below(i32::MAX as u64),
            Op::Intrinsic(BlockIdY | BlockIdZ | GridDimY | GridDimZ) => is_below(65535),
            _ => false,
        };
        self.open.ranges.extend(is_news.then_some((inst, ends)));
    }

    fn emit_call(&mut self, call: Call) -> Result<Value> {
        let callee = match call.callee {
            Callee::Value(callee) => callee,
            Callee::Builtin(builtin) => return self.call_builtin(builtin, call),
        };
        let Call {
            result,
            signature,
            arguments,
            mut attributes,
            flags,
            ..
        } = call;
        let declared = self
            .module
            .function_of(callee)
            .map(|function| self.module.functions[function].signature);
        let fits = |&declared: &TypeId| {
            let declared = self.module.signature(declared);
            let types = arguments.iter().map(|&argument| self.type_of(argument));
            declared.result == result
                && !declared.variadic
                && types.eq(declared.params.iter().copied())
        };
        let signature = match signature.or(declared.filter(fits)) {
            Some(signature) => signature,
            None => self.signature_of_call(result, arguments)?,
        };
        while attributes
            .params
            .pop_if(|param| *param == ParamAttributes::default())
            .is_some()
        {}
        let attributes = match attributes == Attributes::default() {
            true => CallAttributesId::NONE,
            false => self.open.body.call_attributes.push(attributes),
        };
        arguments.push(callee);
        Ok(self
            .emit_flagged(
                Op::Call {
                    signature,
                    attributes,
                },
                result,
                arguments,
                flags,
            )
            .into())
    }

    /// Completes the body, whose values must all be defined and whose last block must be closed.
    pub(crate) fn finish_body(&mut self, function: FunctionId) -> Result<()> {
        if self.open.body.blocks.is_empty() || self.open.block_start != self.next_inst().as_u32() {
            return Err(Error::invalid("the last block has no terminator"));
        }
        self.follow_forward_chains()?;
        self.check_token_uses()?;
        if self.open.has_guards {
            self.give_guards_their_blocks();
        }
        let mut has_expressions = false;
        for operand in self.open.body.all_operands_mut() {
            if let Some(index) = forward_index(*operand) {
                *operand = self.open.forwards[index]
                    .definition
                    .expect("every chain has an end");
            }
            has_expressions |= operand
                .as_constant()
                .is_some_and(|constant| self.expression_depths[constant] != 0);
        }
        if has_expressions {
            self.expand_expressions();
        }
        if !self.open.ranges.is_empty() {
            self.spell_out_ranges();
        }
        self.flush_operands(function)?;
        if self.module.functions[function]
            .name()
            .starts_with(NATIVE_MATH)
        {
            let insts = self.open.body.insts.values_mut();
            let intrinsics = insts
                .filter(|inst| matches!(inst.op, Op::Intrinsic(_)) && inst.ty == TypeId::FLOAT);
            intrinsics.for_each(|inst| inst.flags |= Flags::APPROXIMATE);
        }
        self.module.functions[function].body = Some(std::mem::take(&mut self.open.body));
        Ok(())
    }

    /// An instruction with a `!range` moves to a new number, and an [`Intrinsic::Range`] of it takes over the old one.
    fn spell_out_ranges(&mut self) {
        let body = &mut self.open.body;
        let ranges: FxHashMap<_, _> = self.open.ranges.drain(..).collect();
        for block in body.blocks.keys() {
            for inst in std::mem::take(&mut body.blocks[block].insts) {
                if let Some(&[first, end]) = ranges.get(&inst) {
                    let original = body[inst];
                    let moved = body.insts.push(original);
                    body.blocks[block].insts.push(moved);
                    body[inst].op = Op::Intrinsic(Intrinsic::Range);
                    body.set_operands(inst, &[moved.into(), first.into(), end.into()]);
                }
                body.blocks[block].insts.push(inst);
            }
        }
    }

    /// An instruction that vanishes may define one stand-in as another.
    fn follow_forward_chains(&mut self) -> Result<()> {
        let forwards = &mut self.open.forwards;
        let mut chain = SmallVec::<[usize; 4]>::new();
        for start in 0..forwards.len() {
            let mut index = start;
            let end = loop {
                let Some(definition) = forwards[index].definition.take() else {
                    return Err(Error::invalid("a value is undefined or depends on itself")
                        .at(forwards[index].first_use));
                };
                chain.push(index);
                let Some(next) = forward_index(definition) else {
                    break definition;
                };
                index = next;
            };
            chain
                .drain(..)
                .for_each(|index| forwards[index].definition = Some(end));
        }
        Ok(())
    }

    /// Turns constant expressions into instructions, once in each block that needs them.
    fn expand_expressions(&mut self) {
        let mut expanded = FxHashMap::default();
        let mut phis = Vec::new();
        for block in self.open.body.blocks.keys() {
            let insts = &mut self.open.body.blocks[block].insts;
            for inst in std::mem::replace(insts, Vec::with_capacity(insts.len() + 8)) {
                if matches!(self.open.body[inst].op, Op::Phi) {
                    phis.push(inst);
                } else if self
                    .open
                    .body
                    .operands(inst)
                    .iter()
                    .any(|&operand| self.is_expression(operand))
                {
                    for index in 0..self.open.body.operands(inst).len() {
                        self.expand_operand(inst, index, block, &mut expanded);
                    }
                }
                self.open.body.blocks[block].insts.push(inst);
            }
        }
        for phi in phis {
            for (index, block) in self.open.body.targets(phi).to_vec().into_iter().enumerate() {
                let terminator = self.open.body.blocks[block].insts.pop();
                self.expand_operand(phi, index, block, &mut expanded);
                self.open.body.blocks[block].insts.extend(terminator);
            }
        }
    }

    fn is_expression(&self, value: Value) -> bool {
        value
            .as_constant()
            .is_some_and(|constant| self.expression_depths[constant] != 0)
    }

    fn expand_operand(
        &mut self,
        user: InstId,
        index: usize,
        block: BlockId,
        expanded: &mut Expanded,
    ) {
        let Some(constant) = self.open.body.operands(user)[index].as_constant() else {
            return;
        };
        self.open.origin = self.open.body[user].origin;
        let first = self.next_inst().as_u32();
        self.open.body.operands_mut(user)[index] = self.expand(constant, block, expanded);
        let added = (first..self.next_inst().as_u32()).map(InstId::from_u32);
        self.open.body.blocks[block].insts.extend(added);
    }

    fn expand(&mut self, constant: ConstantId, block: BlockId, expanded: &mut Expanded) -> Value {
        if self.expression_depths[constant] == 0 {
            return constant.into();
        }
        if let Some(&value) = expanded.get(&(block, constant)) {
            return value;
        }
        let ty = self.module.constants.type_of(constant);
        let value = match self.module.constants[constant].clone() {
            Constant::Expression(op, operands) => {
                let operands: Vec<_> = operands
                    .iter()
                    .map(|&operand| self.expand(operand, block, expanded))
                    .collect();
                self.emit(op, ty, &operands)
            }
            Constant::Aggregate(members) => {
                let mut value = self.constant(ty, Constant::Poison).into();
                for (index, member) in (0u32..).zip(members) {
                    let member = self.expand(member, block, expanded);
                    value = if self.module.types.is_aggregate(ty) {
                        self.insert_value(value, member, &[index])
                    } else {
                        let lane = self
                            .constant(TypeId::I32, Constant::Bits(index.into()))
                            .into();
                        self.emit(Op::InsertElement, ty, &[value, member, lane])
                    };
                }
                value
            }
            _ => constant.into(),
        };
        expanded.insert((block, constant), value);
        value
    }
}

type Expanded = FxHashMap<(BlockId, ConstantId), Value>;

/// The one ordering that covers both outcomes of a `cmpxchg`.
pub(super) fn merged_ordering(success: Ordering, failure: Ordering) -> Ordering {
    if success == Ordering::Release && failure == Ordering::Acquire {
        Ordering::AcqRel
    } else {
        success.max(failure)
    }
}
