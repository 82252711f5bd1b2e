//! Builds the DAG of a prepared function, with the IR's own types and no thought for the target's.

mod address;
mod calls;
mod constants;
mod intrinsics;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use strum::IntoEnumIterator;
use warpwave_core::dag::{Builder, Condition, Frame, Geometry, Memory, NodeId, Op, TargetOp};
use warpwave_core::ir::{
    self, Access, BlockId, Body, CastOp, Flags, FunctionId, InstId, Module, TypeId,
};
use warpwave_core::ir::{IntPredicate, POISON_LANE, Type, Unroll, Value, ValueKind};
use warpwave_core::limits::MAX_AGGREGATE_LEAVES;
use warpwave_core::{Error, Result, ValueType};

use crate::builder::{DagBuilder, Nodes};
use crate::operation::{of_binary, of_cast};

/// A phi with more entries than this is looked up by hashing.
const SEARCHED_PHI_ENTRIES: usize = 16;
/// Every `insertvalue` copies its aggregate's leaves; this bounds the total.
const MAX_COPIED_LEAVES: usize = 1 << 25;

struct Build<'a> {
    b: DagBuilder<'a>,
    module: &'a Module,
    body: &'a Body,
    /// Each instruction's node. For an aggregate, the place in `leaves` where its scalars and vectors start.
    values: &'a mut [NodeId],
    leaves: Vec<NodeId>,
    intrinsics: &'a mut SecondaryMap<FunctionId, Option<TargetOp>>,
    phi_entries: FxHashMap<(InstId, BlockId), Value>,
}

pub(crate) fn build<'a>(
    b: DagBuilder<'a>,
    values: &'a mut Vec<NodeId>,
    intrinsics: &'a mut SecondaryMap<FunctionId, Option<TargetOp>>,
) -> Result<()> {
    let (context, body) = (b.context, b.context.body);
    let live_insts: usize = body.blocks.values().map(|block| block.insts.len()).sum();
    b.dag.set_blocks(body);
    b.dag.clear_nodes(2 * live_insts + 16);
    b.dag.frame = Frame::default();
    for register in Geometry::iter() {
        b.dag.geometry_bounds[register as usize] =
            context.target.geometry_bound(context.function, register);
    }
    values.clear();
    values.resize(body.insts.len(), NodeId::end());
    let phi_entries = FxHashMap::default();
    let mut build = Build {
        b,
        module: context.module,
        body,
        values,
        leaves: Vec::new(),
        intrinsics,
        phi_entries,
    };
    for (block, data) in body.blocks.iter() {
        build.b.dag.start_block(block);
        if block == BlockId::ENTRY {
            build.arguments()?;
        }
        for &inst in &data.insts {
            build.b.dag.current_source = inst;
            build
                .instruction(block, inst)
                .map_err(|error| error.at(body[inst].origin.position))?;
            build.b.check()?;
        }
        build.b.dag.finish_block();
    }
    Ok(())
}

impl Build<'_> {
    /// The node of a scalar or a vector.
    #[inline]
    fn value(&mut self, value: Value) -> NodeId {
        match value.kind() {
            ValueKind::Inst(inst) => self.values[inst.index()],
            ValueKind::Constant(constant) => self.constant(constant),
        }
    }

    fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    fn value_type(&self, ty: TypeId) -> ValueType {
        self.module.types.value_type(ty)
    }

    fn leaf_count(&self, ty: TypeId) -> Result<usize> {
        let count = self.module.types.leaf_count(ty);
        if count > MAX_AGGREGATE_LEAVES {
            return Err(Error::limit(format!(
                "an aggregate value has more than {MAX_AGGREGATE_LEAVES} members"
            )));
        } else if self.leaves.len() > MAX_COPIED_LEAVES {
            return Err(Error::limit(format!(
                "the function's aggregates have more than {MAX_COPIED_LEAVES} members in all"
            )));
        }
        Ok(count as usize)
    }

    /// The type and the byte offset of each scalar or vector in a `ty`.
    fn leaf_types(&self, ty: TypeId) -> Result<smallvec::SmallVec<[(ValueType, u64); 4]>> {
        let mut leaves = smallvec::SmallVec::with_capacity(self.leaf_count(ty)?);
        self.module.types.for_each_leaf(ty, 0, &mut |leaf, offset| {
            leaves.push((self.value_type(leaf), offset))
        });
        Ok(leaves)
    }

    /// Appends the nodes of a value of any type.
    fn push_leaves(&mut self, value: Value, out: &mut Nodes) -> Result<()> {
        let ty = self.type_of(value);
        if !self.module.types.is_aggregate(ty) {
            out.push(self.value(value));
            return Ok(());
        }
        let count = self.leaf_count(ty)?;
        match value.kind() {
            ValueKind::Inst(inst) => {
                out.extend_from_slice(&self.leaves[self.values[inst.index()].index()..][..count])
            }
            ValueKind::Constant(constant) => self.push_constant_leaves(constant, out),
        }
        Ok(())
    }

    fn leaves_of(&mut self, value: Value) -> Result<Nodes> {
        let mut leaves = Nodes::new();
        self.push_leaves(value, &mut leaves)?;
        Ok(leaves)
    }

    /// Gives an instruction of any type its nodes.
    fn define(&mut self, inst: InstId, leaves: &[NodeId]) {
        if self.module.types.is_aggregate(self.body[inst].ty) {
            self.values[inst.index()] = NodeId::new(self.leaves.len());
            self.leaves.extend_from_slice(leaves);
        } else if let [node] = *leaves {
            self.values[inst.index()] = node;
        }
    }

    #[inline]
    fn instruction(&mut self, block: BlockId, inst: InstId) -> Result<()> {
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        let (ty, flags) = (self.value_type(data.ty), data.flags);
        let simple = |build: &mut Self, op: Op| {
            let mut nodes = [NodeId::end(); 3];
            nodes
                .iter_mut()
                .zip(operands)
                .for_each(|(node, &operand)| *node = build.value(operand));
            build.b.node_with(op, ty, &nodes[..operands.len()], flags)
        };
        self.values[inst.index()] = match data.op {
            ir::Op::Binary(op) => simple(self, of_binary(op)),
            ir::Op::FNeg => simple(self, Op::FNeg),
            ir::Op::ICmp(predicate) => simple(self, Op::SetCc(Condition::Int(predicate))),
            ir::Op::FCmp(predicate) => simple(self, Op::SetCc(Condition::Float(predicate))),
            ir::Op::Select if ty != ValueType::OTHER => simple(self, Op::Select),
            ir::Op::Cast(op) => self.cast(op, operands[0], data.ty, flags)?,
            ir::Op::GetElementPtr(element) => self.element_address(inst, element)?,
            ir::Op::Alloca { element, align } => self.alloca(block, inst, element, align)?,
            ir::Op::ExtractElement | ir::Op::InsertElement => self.vector_element(ty, operands),
            ir::Op::ShuffleVector => self.shuffle(ty, operands, self.body.indices(inst)),
            ir::Op::Load(access) if ty != ValueType::OTHER => {
                let (address, memory) = self.access(operands[0], ty, access)?;
                self.b.node(Op::Load(memory), ty, &[address])
            }
            ir::Op::AtomicRmw(operation, access) => {
                let ((address, memory), value) = (
                    self.access(operands[0], ty, access)?,
                    self.value(operands[1]),
                );
                self.b
                    .node(Op::AtomicRmw(operation, memory), ty, &[address, value])
            }
            ir::Op::Fence(ordering, scope) => {
                self.b
                    .node_with(Op::Fence(ordering, scope), ValueType::OTHER, &[], flags)
            }
            ir::Op::Store(access) => return self.store(operands[0], operands[1], access),
            ir::Op::Jump | ir::Op::Branch => return self.branch(block, inst),
            ir::Op::Return => return self.return_from_function(operands.first().copied()),
            ir::Op::Unreachable => {
                self.b
                    .dag
                    .append(Op::Unreachable, ValueType::OTHER, &[], Flags::empty())
            }
            ir::Op::Phi if ty != ValueType::OTHER => {
                let param = self.b.dag.append(Op::BlockParam, ty, &[], Flags::empty());
                let known = &self.body.phi_facts;
                if let Ok(index) = known.binary_search_by_key(&inst, |&(phi, _)| phi) {
                    self.b.dag.set_facts(param, known[index].1);
                }
                param
            }
            _ => {
                let leaves = self.instruction_of_any_type(inst)?;
                self.define(inst, &leaves);
                return Ok(());
            }
        };
        Ok(())
    }

    /// The instructions whose result may be an aggregate.
    fn instruction_of_any_type(&mut self, inst: InstId) -> Result<Nodes> {
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        Ok(match data.op {
            ir::Op::Intrinsic(intrinsic) => self.intrinsic(inst, intrinsic)?,
            ir::Op::Call {
                signature,
                attributes,
            } => self.call(inst, signature, attributes)?,
            ir::Op::Phi => {
                let leaves = self.leaf_types(data.ty)?;
                leaves
                    .iter()
                    .map(|&(ty, _)| self.b.dag.append(Op::BlockParam, ty, &[], Flags::empty()))
                    .collect()
            }
            ir::Op::Freeze => self
                .leaves_of(operands[0])?
                .into_iter()
                .map(|leaf| self.b.unary(Op::Freeze, leaf))
                .collect(),
            ir::Op::Select => {
                let (condition, if_false) = (self.value(operands[0]), self.leaves_of(operands[2])?);
                let pairs = self.leaves_of(operands[1])?.into_iter().zip(if_false);
                pairs
                    .map(|(if_true, if_false)| self.b.select(condition, if_true, if_false))
                    .collect()
            }
            ir::Op::Load(access) => {
                let (address, memory) = self.access(operands[0], ValueType::OTHER, access)?;
                let leaves = self.leaf_types(data.ty)?.into_iter();
                let load = |(ty, offset): (ValueType, u64)| {
                    let address = self.b.part_address(address, offset);
                    self.b
                        .node(Op::Load(memory.part(ty, offset as u32)), ty, &[address])
                };
                leaves.map(load).collect()
            }
            ir::Op::CmpXchg(access) => {
                let (expected, replacement) = (self.value(operands[1]), self.value(operands[2]));
                let ty = self.b.type_of(expected);
                let (address, memory) = self.access(operands[0], ty, access)?;
                let old = self
                    .b
                    .node(Op::CmpXchg(memory), ty, &[address, expected, replacement]);
                Nodes::from_slice(&[old, self.b.compare(IntPredicate::Eq, old, expected)])
            }
            ir::Op::ExtractValue => {
                let (first, count) = (self.first_leaf(inst), self.leaf_count(data.ty)?);
                match operands[0].as_inst() {
                    Some(whole) => Nodes::from_slice(
                        &self.leaves[self.values[whole.index()].index() + first..][..count],
                    ),
                    None => Nodes::from_slice(&self.leaves_of(operands[0])?[first..][..count]),
                }
            }
            ir::Op::InsertValue => {
                let (mut whole, member) =
                    (self.leaves_of(operands[0])?, self.leaves_of(operands[1])?);
                whole[self.first_leaf(inst)..][..member.len()].copy_from_slice(&member);
                whole
            }
            op => return Err(Error::internal(format!("{op:?} survived preparation"))),
        })
    }

    /// How many leaves come before the member that an `extractvalue` or `insertvalue` names.
    fn first_leaf(&self, inst: InstId) -> usize {
        let types = &self.module.types;
        let (mut ty, mut before) = (self.type_of(self.body.operands(inst)[0]), 0u64);
        for &index in self.body.indices(inst) {
            let (member, _) = types
                .member(ty, index.into())
                .expect("the verifier checked the path");
            before = before.saturating_add(match &types[ty] {
                Type::Struct { fields, .. } => fields[..index as usize]
                    .iter()
                    .map(|&field| types.leaf_count(field))
                    .fold(0, u64::saturating_add),
                _ => types.leaf_count(member).saturating_mul(index.into()),
            });
            ty = member;
        }
        before as usize
    }

    fn cast(&mut self, op: CastOp, operand: Value, to: TypeId, flags: Flags) -> Result<NodeId> {
        let (value, ty) = (self.value(operand), self.value_type(to));
        Ok(match of_cast(op) {
            Some(op) => self.b.node_with(op, ty, &[value], flags),
            None if op == CastOp::AddrSpaceCast => {
                self.address_space_cast(value, self.type_of(operand), to)?
            }
            None => self.b.resize(Op::ZeroExtend, value, ty),
        })
    }

    /// `extractelement` and `insertelement`. Folding turns a constant index into a lane number.
    fn vector_element(&mut self, ty: ValueType, operands: &[Value]) -> NodeId {
        let mut nodes: Nodes = operands
            .iter()
            .map(|&operand| self.value(operand))
            .collect();
        let last = nodes.len() - 1;
        if !self.b.type_of(nodes[0]).is_vector() {
            return nodes[last - 1];
        }
        nodes[last] = self.b.resize(Op::ZeroExtend, nodes[last], ValueType::I32);
        self.b.node(
            if last == 1 {
                Op::ExtractDynamic
            } else {
                Op::InsertDynamic
            },
            ty,
            &nodes,
        )
    }

    fn shuffle(&mut self, ty: ValueType, operands: &[Value], mask: &[u32]) -> NodeId {
        let sources = [self.value(operands[0]), self.value(operands[1])];
        let lanes = self.b.type_of(sources[0]).lanes();
        let (source, first) = (mask[0] / lanes, mask[0] % lanes);
        if source < 2
            && first + ty.lanes() <= lanes
            && mask.iter().copied().eq(mask[0]..mask[0] + ty.lanes())
        {
            return self
                .b
                .node(Op::ExtractSubvector(first), ty, &[sources[source as usize]]);
        }
        if lanes == 1 || !ty.is_vector() {
            let lane = |&index: &u32| {
                sources
                    .get(index as usize)
                    .copied()
                    .unwrap_or_else(|| self.b.undef(ty.element()))
            };
            let lanes: Nodes = mask.iter().map(lane).collect();
            return self.b.vector(&lanes);
        }
        let index = |&index: &u32| match index {
            POISON_LANE => self.b.undef(ValueType::I32),
            _ => self.b.constant(ValueType::I32, index.into()),
        };
        let nodes: Nodes = sources.into_iter().chain(mask.iter().map(index)).collect();
        self.b.node(Op::Shuffle, ty, &nodes)
    }

    fn store(&mut self, value: Value, pointer: Value, access: Access) -> Result<()> {
        let ty = self.type_of(value);
        let (address, memory) = self.access(pointer, self.value_type(ty), access)?;
        if memory.ty != ValueType::OTHER {
            let value = self.value(value);
            self.b
                .node(Op::Store(memory), ValueType::OTHER, &[value, address]);
            return Ok(());
        }
        for (leaf, (ty, offset)) in self.leaves_of(value)?.into_iter().zip(self.leaf_types(ty)?) {
            let address = self.b.part_address(address, offset);
            self.b.node(
                Op::Store(memory.part(ty, offset as u32)),
                ValueType::OTHER,
                &[leaf, address],
            );
        }
        Ok(())
    }

    /// The address and the description of an access to a `ty`.
    #[inline]
    fn access(
        &mut self,
        pointer: Value,
        ty: ValueType,
        access: Access,
    ) -> Result<(NodeId, Memory)> {
        let (space, address_type) = self.address_type(self.type_of(pointer))?;
        let mut memory = Memory::new(ty, access, space);
        memory.footprint = self.body[self.b.dag.current_source].footprint;
        if ty.lanes() == 3 {
            memory.dereferenceable = self.dereferenceable_bytes(pointer);
        }
        let pointer = self.value(pointer);
        Ok((self.b.resize(Op::ZeroExtend, pointer, address_type), memory))
    }

    fn branch(&mut self, block: BlockId, inst: InstId) -> Result<()> {
        let body = self.body;
        let mut operands: Nodes = body
            .operands(inst)
            .iter()
            .map(|&condition| self.value(condition))
            .collect();
        let mut op = Op::Jump;
        for (index, &to) in body.targets(inst).iter().enumerate() {
            if index == 1 {
                op = Op::Branch(operands.len() as u32 - 1);
            }
            for phi in body.phis(to) {
                let incoming = self
                    .incoming(phi, block)
                    .ok_or_else(|| Error::internal("a phi lacks a predecessor"))?;
                self.push_leaves(incoming, &mut operands)?;
            }
        }
        let stays_rolled = |&to: &BlockId| to <= block && body.blocks[to].unroll == Unroll::Never;
        let mut flags = Flags::empty();
        flags.set(
            Flags::NO_UNROLL,
            body.targets(inst).iter().any(stays_rolled),
        );
        self.b.dag.append(op, ValueType::OTHER, &operands, flags);
        Ok(())
    }

    fn incoming(&mut self, phi: InstId, from: BlockId) -> Option<Value> {
        let mut entries = self.body.targets(phi).iter().zip(self.body.operands(phi));
        if entries.len() <= SEARCHED_PHI_ENTRIES {
            return entries
                .find(|&(&block, _)| block == from)
                .map(|(_, &value)| value);
        }
        if !self.phi_entries.contains_key(&(phi, from)) {
            self.phi_entries
                .extend(entries.map(|(&block, &value)| ((phi, block), value)));
        }
        self.phi_entries.get(&(phi, from)).copied()
    }
}
