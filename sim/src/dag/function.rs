//! Restates one DAG's blocks, memory accesses and calls for the engine.

use rustc_hash::FxHashMap;
use warpwave_core::ValueType;
use warpwave_core::dag::{Dag, Extension, Memory, NodeId, Op, TargetOp};
use warpwave_core::ir::address_space::{GENERIC, PRIVATE};
use warpwave_core::ir::{BlockId, Body, Constant, Flags, FunctionId, TypeId};
use warpwave_core::target::Target;

use super::node;
use crate::interpreter::intrinsics::Call;
use crate::interpreter::{
    Builder, FloatKind, FloatOp, Function, Image, IntOp, Operand, Operation, Place, Program,
    Update, Visit, visit_order,
};
use crate::{Fault, FaultKind};

struct Translator<'t, 'm> {
    image: &'t mut Image<'m>,
    builder: Builder<'t>,
    dag: &'t Dag,
    body: &'m Body,
    target: &'t dyn Target,
    uses: Vec<u32>,
    values: Vec<Option<Operand>>,
    /// Where the predecessors of a parameter's block leave its next value.
    incoming: FxHashMap<NodeId, Operand>,
    parameters: Vec<Operand>,
}

pub(super) fn translate(
    image: &mut Image,
    program: &mut Program,
    id: FunctionId,
    dag: &Dag,
    target: &dyn Target,
) -> Result<Function, Fault> {
    let (module, function) = (image.module, &image.module.functions[id]);
    let body = function
        .body
        .as_ref()
        .expect("only definitions are translated");
    let mut builder = Builder::new(program, dag.blocks.len(), &function.attributes);
    let slots = target
        .tables()
        .slots(&module.types, module.signature(function.signature).params);
    let parameters = slots
        .iter()
        .map(|slot| builder.parameter(slot.ty))
        .collect();
    let (values, incoming) = (vec![None; dag.node_count()], FxHashMap::default());
    let mut translator = Translator {
        image,
        builder,
        dag,
        body,
        target,
        uses: Vec::new(),
        values,
        incoming,
        parameters,
    };
    dag.count_uses(&mut translator.uses);
    translator.prologue()?;
    let edges = dag.blocks.iter().flat_map(|(from, block)| {
        block
            .successors()
            .iter()
            .map(move |to| (from.as_u32(), to.as_u32()))
    });
    for visit in visit_order(edges) {
        translator.builder.visit(visit);
        if let Visit::Block(block) = visit {
            dag.nodes(BlockId::from_u32(block))
                .try_for_each(|id| translator.node(id))?;
        }
    }
    Ok(translator.builder.finish())
}

fn place(memory: Memory) -> Place {
    Place {
        address_space: memory.address_space.into(),
        offset: 0,
        access: memory.access,
    }
}

impl Translator<'_, '_> {
    fn is_live(&self, id: NodeId) -> bool {
        self.uses[id.index()] != 0
    }

    /// Makes the frame, the nodes that belong to no block, and room for the blocks' parameters.
    fn prologue(&mut self) -> Result<(), Fault> {
        let (frame, one) = (self.dag.frame, self.builder.number(ValueType::I64, 1));
        let alloca = Operation::Alloca {
            size: frame.size.into(),
            align: frame.align.bytes(),
            address_space: PRIVATE,
        };
        let base = self.builder.compute(alloca, &[one], ValueType::I64);
        for id in (0..self.dag.node_count()).map(NodeId::new) {
            let ty = self.dag[id].ty;
            self.values[id.index()] = Some(match self.dag[id].op {
                _ if !self.is_live(id) => continue,
                Op::Constant(bits) => self.builder.number(ty, bits),
                Op::Undef => self.builder.junk(ty),
                Op::GlobalAddress(global) => {
                    let address_space = self.image.module.globals[global].address_space;
                    self.builder
                        .pointer(self.image.variable_address(global)?, address_space, ty)
                }
                Op::FunctionAddress(function) => {
                    self.builder
                        .pointer(self.image.function_address(function), GENERIC, ty)
                }
                Op::FrameAddress(offset) => {
                    let offset = self.builder.number(ValueType::I64, offset.into());
                    let address = self
                        .builder
                        .integer(IntOp::Add, &[base, offset], ValueType::I64);
                    self.builder.resize(IntOp::Resize, address, ty)
                }
                Op::BlockParam => {
                    self.incoming.insert(id, self.builder.variable(ty));
                    continue;
                }
                _ => continue,
            });
        }
        Ok(())
    }

    fn value(&self, id: NodeId) -> Result<Operand, Fault> {
        self.values[id.index()].ok_or_else(|| {
            Fault::bad_input(format!("node {} is used before it is defined", id.index()))
        })
    }

    fn node(&mut self, id: NodeId) -> Result<(), Fault> {
        let (dag, node) = (self.dag, &self.dag[id]);
        if !self.is_live(id) || self.values[id.index()].is_some() {
            return Ok(());
        }
        self.builder.flags = Flags::empty();
        self.builder.origin = self
            .body
            .insts
            .get(node.source)
            .map(|inst| inst.origin)
            .unwrap_or_default();
        if matches!(node.op, Op::Jump | Op::Branch(_)) {
            return self.leave_block(id);
        }
        let operands = dag
            .operands(id)
            .map(|operand| self.value(operand))
            .collect::<Result<Vec<_>, _>>()?;
        let ty = node.ty;
        let value = match node.op {
            Op::Argument(slot) => self.parameters[slot as usize],
            Op::BlockParam => self
                .builder
                .compute(Operation::Copy, &[self.incoming[&id]], ty),
            Op::Load(memory) => {
                let loaded =
                    self.builder
                        .compute(Operation::Load(place(memory)), &operands, memory.ty);
                self.convert(loaded, ty, memory.extension)
            }
            Op::AtomicRmw(op, memory) => self.atomic(
                Update::new(op, memory.access.flags, self.builder.denormals),
                memory,
                &operands,
                ty,
            ),
            Op::CmpXchg(memory) => self.atomic(Update::CompareExchange, memory, &operands, ty),
            Op::DynamicAlloca(align) => self.builder.compute(
                Operation::Alloca {
                    size: 1,
                    align: align.bytes(),
                    address_space: PRIVATE,
                },
                &operands,
                ty,
            ),
            Op::StackSave => self.builder.compute(Operation::StackSave, &[], ty),
            Op::Call | Op::InlineAsm | Op::Target(_) => return self.call(id, operands),
            op if ty == ValueType::OTHER => return self.effect(op, &operands),
            op => node::compute(&mut self.builder, op, node.flags, &operands, ty).ok_or_else(
                || {
                    Fault::bad_input(format!(
                        "node {} is a malformed {} of type {ty}",
                        id.index(),
                        op.opcode()
                    ))
                },
            )?,
        };
        self.values[id.index()] = Some(value);
        self.builder.check_size()
    }

    /// A node without a value.
    fn effect(&mut self, op: Op, operands: &[Operand]) -> Result<(), Fault> {
        match op {
            Op::Fence(ordering, scope) if ordering.releases() => {
                self.builder.emit(Operation::Release(scope), &[], &[])
            }
            Op::Entry | Op::Fence(..) => {}
            Op::Store(memory) => {
                let stored = self.convert(operands[0], memory.ty, Extension::Any);
                self.builder
                    .emit(Operation::Store(place(memory)), &[stored, operands[1]], &[]);
            }
            Op::Barrier => self
                .builder
                .emit(Operation::Barrier { waits: true }, &[], &[]),
            Op::StackRestore => self.builder.emit(Operation::StackRestore, operands, &[]),
            Op::Return => self.builder.emit(Operation::Return, operands, &[]),
            Op::Trap | Op::DebugTrap => self
                .builder
                .fail(Fault::new(FaultKind::Trap, "the kernel called `llvm.trap`")),
            Op::Unreachable => self
                .builder
                .fail(Fault::undefined("control reaches `unreachable`")),
            _ => return Err(Fault::bad_input(format!("a live {} node", op.opcode()))),
        }
        Ok(())
    }

    /// What an extending load or a truncating store does to a value.
    fn convert(&mut self, value: Operand, ty: ValueType, extension: Extension) -> Operand {
        let extend = match extension {
            Extension::Any => IntOp::AnyExtend,
            Extension::Sign => IntOp::SignExtend,
            Extension::Zero => IntOp::Resize,
        };
        match (value.ty.is_float(), ty.is_float()) {
            _ if value.ty.lanes() != ty.lanes() || value.ty.bits() == ty.bits() => {
                self.builder.with_low_bits(value, ty)
            }
            (false, false) => self.builder.resize(extend, value, ty),
            (true, true) => self.builder.compute(
                Operation::Float(FloatOp::new(FloatKind::Convert)),
                &[value],
                ty,
            ),
            _ => self.builder.with_low_bits(value, ty),
        }
    }

    fn atomic(
        &mut self,
        update: Update,
        memory: Memory,
        operands: &[Operand],
        ty: ValueType,
    ) -> Operand {
        let values = operands[1..]
            .iter()
            .map(|&value| self.builder.with_low_bits(value, memory.ty));
        let operands: Vec<_> = [operands[0]].into_iter().chain(values).collect();
        let old = self.builder.compute(
            Operation::Atomic(update, place(memory)),
            &operands,
            memory.ty,
        );
        self.builder.with_low_bits(old, ty)
    }

    fn leave_block(&mut self, terminator: NodeId) -> Result<(), Fault> {
        let (dag, from) = (self.dag, self.dag[terminator].block);
        let successors = dag.blocks[from].successors();
        for param in successors.iter().flat_map(|&to| dag.params(to)) {
            if let Some(&slot) = self.incoming.get(&param) {
                let argument = self.value(dag.edge_argument(from, param))?;
                if argument.ty != slot.ty {
                    return Err(Fault::bad_input(format!(
                        "node {} is given a {}",
                        param.index(),
                        argument.ty
                    )));
                }
                self.builder.copy(argument, slot);
            }
        }
        match *successors {
            [if_true, if_false] => self.builder.branch(
                self.value(dag.operand(terminator, 0))?,
                if_true.as_u32(),
                if_false.as_u32(),
            ),
            _ => self.builder.emit(
                Operation::Jump(self.builder.label(successors[0].as_u32())),
                &[],
                &[],
            ),
        }
        Ok(())
    }

    /// A node that may have several results.
    fn call(&mut self, id: NodeId, mut operands: Vec<Operand>) -> Result<(), Fault> {
        let (dag, node) = (self.dag, &self.dag[id]);
        let result_nodes: Vec<_> = if node.ty == ValueType::OTHER {
            dag.results(id).collect()
        } else {
            vec![id]
        };
        let mut types: Vec<_> = result_nodes.iter().map(|&result| dag[result].ty).collect();
        if let Some(signature) = self.declared_signature(id) {
            let signature = self.image.module.signature(signature);
            for (operand, ty) in operands.iter_mut().zip(self.leaves(signature.params)) {
                if self.target.tables().carrier(ty) == operand.ty {
                    let constant = self
                        .builder
                        .immediate(*operand)
                        .filter(|_| !ty.is_vector() && !operand.ty.is_vector());
                    *operand = match constant {
                        Some(bits) => self.builder.number(ty, bits),
                        None => self.builder.with_low_bits(*operand, ty),
                    };
                }
            }
            let declared = types.iter_mut().zip(self.leaves(&[signature.result]));
            declared
                .filter(|(actual, ty)| self.target.tables().carrier(*ty) == **actual)
                .for_each(|(actual, ty)| *actual = ty);
        }
        let results: Vec<_> = types
            .into_iter()
            .map(|ty| self.builder.variable(ty))
            .collect();
        let module = self.image.module;
        let mut call = Call {
            builder: &mut self.builder,
            image: self.image,
            operands: &operands,
            results: &results,
        };
        match node.op {
            Op::Target(TargetOp {
                code, declaration, ..
            }) => {
                call.translate(
                    declaration
                        .expand()
                        .map_or(self.target.target_op_name(code), |id| {
                            module.functions[id].name()
                        }),
                );
            }
            Op::InlineAsm => match self
                .body
                .operands(node.source)
                .last()
                .and_then(|callee| callee.as_constant())
                .map(|id| &module.constants[id])
            {
                Some(Constant::InlineAsm(assembly)) => call.inline_assembly(assembly),
                _ => return Err(Fault::bad_input("inline assembly has lost its source")),
            },
            _ => {
                operands.rotate_left(1);
                self.builder.emit(Operation::Call, &operands, &results);
            }
        }
        for (node, result) in result_nodes.into_iter().zip(results) {
            self.values[node.index()] = Some(self.builder.with_low_bits(result, dag[node].ty));
        }
        Ok(())
    }

    /// The IR's type for an operation whose operands travel in carriers.
    fn declared_signature(&self, id: NodeId) -> Option<TypeId> {
        match self.dag[id].op {
            Op::Target(op) => Some(self.image.module.functions[op.declaration.expand()?].signature),
            Op::InlineAsm => match self.body[self.dag[id].source].op {
                warpwave_core::ir::Op::Call { signature, .. } => Some(signature),
                _ => None,
            },
            _ => None,
        }
    }

    fn leaves(&self, types: &[TypeId]) -> Vec<ValueType> {
        let (table, mut leaves) = (&self.image.module.types, Vec::new());
        types.iter().for_each(|&ty| {
            table.for_each_leaf(ty, 0, &mut |leaf, _| leaves.push(table.value_type(leaf)))
        });
        leaves
    }
}
