//! Instruction selection: one forward walk over a legal DAG.
//!
//! Every live node gets its [`Value`] in program order. A user folds an operand by reading that operand's operands,
//! and the machine passes drop what is then unused. The unit follows from where the operands lie: scalar instructions
//! serve for as long as all of them are in SGPRs.
//!
//! A 16-bit value lies in the low half of a dword whose high half is arbitrary. An `i1` is a [`File::LaneMask`], or
//! if the wave shares it, a [`File::Scalar`] of the same width that holds 0 or -1.

mod addresses;
mod assembly;
mod atomics;
mod buffer_runs;
mod buffers;
mod bytes;
mod calls;
mod conditions;
mod conversions;
mod distances;
mod entry;
mod extremes;
mod fields;
mod float_extremes;
mod floats;
mod halves;
mod indexing;
mod integers;
mod intrinsics;
mod lanes;
mod lds_pairs;
mod matrix;
mod memory;
mod memory_model;
mod mixed;
mod quiet;
mod sources;
mod tiles;
mod uniformity;
mod values;
mod wave_control;
mod wide;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warpwave_amdgpu_isa::{Opcode, Subtarget};
use warpwave_core::dag::{Dag, Effect, FunctionContext, NodeId, Op};
use warpwave_core::ir::{BlockId, Flags};
use warpwave_core::{Error, Result, ValueType};
use warpwave_lowering::LoweredFunction;
use warpwave_lowering::divergence::{Divergence, Uniformity};

use self::values::{Value, Values};
use crate::Amdgpu;
use crate::abi::{FunctionPlan, ModulePlan};
use crate::machine::{self, Block, Builder, Code, File, Operand, Pipeline, Reg, Settings};

/// What one thread keeps from function to function.
#[derive(Default)]
pub(crate) struct Workspace {
    builder: Builder,
    pipeline: Pipeline,
    divergence: Divergence,
    values: Values,
    blocks: PrimaryMap<BlockId, Block>,
}

/// A request for fewer registers counts as one for this many.
const FEWEST_WANTED_REGISTERS: u32 = 16;

impl Workspace {
    pub(crate) fn select(
        &mut self,
        target: &Amdgpu,
        plan: &ModulePlan,
        function: &LoweredFunction<'_>,
    ) -> Result<()> {
        let (context, dag) = (function.context, function.dag);
        let wanted = |attribute, banks: u32| {
            let registers = context
                .function
                .attributes
                .numbers(attribute)
                .next()
                .filter(|&count| count > 0);
            registers.map_or(u32::MAX, |count| {
                count.saturating_mul(banks).max(FEWEST_WANTED_REGISTERS)
            })
        };
        self.builder.reset(Settings {
            subtarget: target.subtarget,
            is_kernel: context.function.is_kernel(),
            scratch_inputs: plan.functions[context.id].scratch_inputs(),
            min_waves: plan.functions[context.id].min_waves,
            wanted_sgprs: wanted("amdgpu-num-sgpr", 1),
            wanted_vectors: wanted(
                "amdgpu-num-vgpr",
                1 + u32::from(target.subtarget.has_agprs()),
            ),
            may_replay: target.may_replay(),
            optimize: context.options.opt_level > 0,
            verify: context.options.verify,
        });
        self.builder.footprints.clone_from(&context.body.footprints);
        let arguments = calls::Locations::of_parameters(target.subtarget, context);
        self.divergence.analyze(dag, function.uses, |id| {
            uniformity::rule(target.subtarget, context, dag, &arguments, id)
        });
        self.values.reset(dag.node_count());
        self.builder.reserve(2 * dag.node_count());
        let mut selector = Selector {
            subtarget: target.subtarget,
            module_plan: plan,
            plan: &plan.functions[context.id],
            context,
            dag,
            uses: function.uses,
            locations: &arguments,
            divergence: &self.divergence,
            builder: &mut self.builder,
            values: &mut self.values,
            blocks: &mut self.blocks,
            block: BlockId::ENTRY,
            reader: BlockId::ENTRY,
            current: NodeId::new(0),
            frame_offset: 0,
            result_address: None,
            callers_denormal_modes: None,
            flat_addresses: FxHashSet::default(),
            waiting_store: None,
            waiting_runs: Vec::new(),
            last_write: NodeId::new(0),
            hoists_from: plan.has_variables.then_some(BlockId::ENTRY),
            error: None,
        };
        selector.select_function();
        self.pipeline.is_last = function.is_last;
        selector.error.map_or(Ok(()), Err)
    }

    /// Makes the code of the function that was selected last.
    pub(crate) fn finish(&mut self, target: &Amdgpu, plan: &FunctionPlan) -> Result<Code> {
        if self.pipeline.is_last {
            (self.divergence, self.values) = Default::default();
        }
        let code = self.pipeline.run(&mut self.builder);
        let mut code = code.map_err(|error| match error {
            machine::Error::Unsupported(cause) => Error::unsupported(cause),
            machine::Error::Internal(cause) => Error::internal(cause),
        })?;
        if plan.arguments.preloaded_dwords != 0 {
            code.prepend(entry::preload_prologue(target.subtarget, plan));
        }
        Ok(code)
    }
}

struct Selector<'a> {
    subtarget: Subtarget,
    module_plan: &'a ModulePlan,
    plan: &'a FunctionPlan,
    context: &'a FunctionContext<'a>,
    dag: &'a Dag,
    uses: &'a [u32],
    locations: &'a calls::Locations,
    divergence: &'a Divergence,
    builder: &'a mut Builder,
    values: &'a mut Values,
    /// The machine block for each block after the entry.
    blocks: &'a mut PrimaryMap<BlockId, Block>,
    block: BlockId,
    /// Where operands count as read: the current block, or the successor whose arguments they are.
    reader: BlockId,
    current: NodeId,
    /// Where the DAG's frame lies in the machine's.
    frame_offset: u32,
    /// Where a result that does not fit the registers goes.
    result_address: Option<Reg>,
    /// What a function that sets its own modes restores before it returns.
    callers_denormal_modes: Option<Reg>,
    /// The flat addresses that each block has accessed so far.
    flat_addresses: FxHashSet<(BlockId, NodeId)>,
    /// An LDS store that is made together with the next.
    waiting_store: Option<NodeId>,
    /// The buffer stores that are yet to be made, each with the store that continues it.
    waiting_runs: Vec<(NodeId, buffer_runs::Run)>,
    /// The last node so far that may have written memory.
    last_write: NodeId,
    /// Loops that start before this block have had their variables' addresses made.
    hoists_from: Option<BlockId>,
    error: Option<Error>,
}

type Operands = SmallVec<[Operand; 8]>;

impl Selector<'_> {
    fn select_function(&mut self) {
        let dag = self.dag;
        self.create_blocks();
        if self.plan.sets_denormals {
            self.callers_denormal_modes = Some(self.read_denormal_modes());
            self.set_denormal_modes(self.plan.denormals);
        }
        self.receive_arguments(self.locations);
        self.frame_offset = self
            .builder
            .reserve_stack(dag.frame.size.into(), dag.frame.align.bytes() as u32);
        for block in dag.blocks.keys() {
            if block != BlockId::ENTRY {
                self.builder.begin_block(self.machine_block(block));
            }
            (self.block, self.reader) = (block, block);
            for id in dag
                .nodes(block)
                .filter(|&id| self.uses[id.index()] != 0 && !dag[id].op.is_floating())
            {
                self.current = id;
                if self.context.options.report
                    || !self.context.module.debug_info.locations.is_empty()
                {
                    self.builder.set_origin(Some(dag[id].source));
                }
                let value = self.select(id);
                if self.error.is_some() {
                    return;
                }
                if dag[id].effect == Effect::Writes {
                    self.last_write = id;
                }
                if dag[id].ty != ValueType::OTHER {
                    self.define(id, value);
                }
            }
        }
    }

    fn select(&mut self, id: NodeId) -> Value {
        use Op::*;
        let (op, ty) = (self.dag[id].op, self.dag[id].ty);
        match op {
            Entry => Value::NONE,
            Argument(_) | BlockParam | Result(_) => self.values.get(id),
            Geometry(register) => self.geometry(register).into(),
            Bitcast | Freeze => self.value(self.operand(id, 0)),
            SetCc(_) | IsFpClass(_) => self.condition(id).into(),
            And | Or | Xor if ty == ValueType::I1 => self.combine_conditions(id).into(),
            Select => self.choose(id),
            SignExtend | ZeroExtend | AnyExtend | Truncate | SignExtendInReg(_) => self.resize(id),
            _ if let Some(result) = self.scalar_float(id) => result.into(),
            FpExtend | FpRound | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SiToFp | UiToFp => {
                self.convert(id).into()
            }
            BuildPair | BuildVector => self.build(id),
            ExtractLane(lane) => self.extract_lane(id, lane),
            ExtractDynamic | InsertDynamic => self.index_registers(id),
            AddrSpaceCast { from, to } => {
                self.cast_address(self.operand(id, 0), from.into(), to.into(), true)
            }
            Load(memory) => self.load(id, &memory),
            Store(memory) => self.store(id, &memory),
            AtomicRmw(operation, memory) => self.atomic(id, Some(operation), &memory),
            CmpXchg(memory) => self.atomic(id, None, &memory),
            Fence(_, scope) if self.dag[id].flags.contains(Flags::SHARED_ONLY) => {
                self.lds_fence(scope)
            }
            Fence(ordering, scope) => self.fence(ordering, scope),
            Barrier => self.fenced_barrier(),
            DynamicAlloca(align) => self.allocate_stack(self.operand(id, 0), align).into(),
            StackSave => self.builder.stack_pointer().into(),
            StackRestore => self.restore_stack(self.operand(id, 0)),
            Trap | DebugTrap => self.trap(op),
            Call => self.call(id),
            InlineAsm => self.inline_assembly(id),
            Target(target_op) => self.intrinsic(id, target_op),
            Jump | Branch(_) | Return | Unreachable => self.end_block(id),
            _ if ty.is_float() || op == FrexpExponent => self.float(id),
            _ if ty == ValueType::I64 => self.wide_integer(id),
            _ => self.integer(id).into(),
        }
    }

    fn create_blocks(&mut self) {
        self.blocks.clear();
        let mut registers = SmallVec::<[Reg; 16]>::new();
        // For each matrix product, the tuple of the parameters that carry it and the dwords that they have taken.
        let mut accumulators = FxHashMap::<NodeId, (Reg, u32)>::default();
        for block in self.dag.blocks.keys().skip(1) {
            registers.clear();
            accumulators.clear();
            for param in self
                .dag
                .params(block)
                .filter(|param| self.uses[param.index()] != 0)
            {
                let dwords = self.dwords_of(param);
                let lane = self
                    .accumulator_lane(block, param)
                    .and_then(|(product, first)| {
                        let width = values::dwords_in(self.dag[product].ty);
                        let (whole, taken) = accumulators
                            .entry(product)
                            .or_insert_with(|| (self.builder.new_reg(File::Vector, width), 0));
                        let wanted = ((1 << dwords) - 1) << first;
                        (std::mem::replace(taken, *taken | wanted) & wanted == 0)
                            .then(|| whole.part(first, dwords))
                    });
                let register = match lane {
                    Some(lane) => lane,
                    None if self.is_shared(param) => self.builder.new_reg(File::Scalar, dwords),
                    None if self.dag[param].ty == ValueType::I1 => self.builder.new_lane_mask(),
                    None => self.builder.new_reg(File::Vector, dwords),
                };
                self.values.set(param, register.into());
                registers.push(register);
            }
            self.blocks.push(self.builder.create_block(&registers));
        }
    }

    /// The matrix product or packed result, and its dword, that a parameter gets by its last edge. Lanes of one product share a tuple.
    fn accumulator_lane(&self, block: BlockId, param: NodeId) -> Option<(NodeId, u32)> {
        let dag = self.dag;
        let mut lane = dag.edge_argument(*dag.predecessors(block).last()?, param);
        if matches!(dag[lane].op, Op::BuildVector | Op::Bitcast) {
            lane = dag.operand(lane, 0);
        }
        let Op::ExtractLane(index) = dag[lane].op else {
            return None;
        };
        let (product, first) = (
            dag.operand(lane, 0),
            index * values::dwords_in(dag[lane].ty),
        );
        let is_product = matches!(dag[product].op, Op::Target(op) if crate::intrinsics::row(op.code).form == crate::intrinsics::Form::Matrix);
        let width = values::dwords_in(dag[product].ty);
        let fits =
            first + values::dwords_in(dag[param].ty) <= width && width <= machine::MAX_TUPLE_DWORDS;
        let is_packed = dag[product].ty == ValueType::V2F32;
        let is_indexed = dag[product].op == Op::InsertDynamic && self.has_common_index(product);
        ((is_product || is_packed || is_indexed) && fits).then_some((product, first))
    }

    /// The last block of the loop that a jump to `header` enters from before.
    fn latch_of(&self, header: BlockId) -> Option<BlockId> {
        let last = self.dag.predecessors(header).iter().copied().max();
        last.filter(|&latch| latch >= header && header > self.block)
    }

    fn machine_block(&self, block: BlockId) -> Block {
        self.blocks[BlockId::from_u32(block.as_u32() - 1)]
    }

    fn end_block(&mut self, id: NodeId) -> Value {
        match (self.dag[id].op, self.dag.blocks[self.block].successors()) {
            (Op::Return, _) => self.return_values(id, self.locations),
            (Op::Jump, &[to]) => {
                if let Some(latch) = self.latch_of(to) {
                    self.hoist_addresses(to, latch);
                    // The preheader does not dominate any block that lies between it and the header.
                    if to.as_u32() == self.block.as_u32() + 1 {
                        self.builder.enter_loop(latch);
                    }
                }
                let arguments = self.edge_arguments(to);
                self.builder.jump(self.machine_block(to), &arguments);
            }
            (Op::Branch(_), &[then, otherwise]) => {
                let [then_arguments, other_arguments] =
                    [then, otherwise].map(|to| self.edge_arguments(to));
                let condition = self.branch_condition(id);
                let [then, otherwise] = [then, otherwise].map(|to| self.machine_block(to));
                self.builder.branch(
                    condition,
                    (then, &then_arguments),
                    (otherwise, &other_arguments),
                );
            }
            _ => self.builder.unreachable(),
        }
        self.builder.leave_loop(self.block);
        Value::NONE
    }

    fn edge_arguments(&mut self, to: BlockId) -> Operands {
        let (dag, mut arguments) = (self.dag, Operands::new());
        self.reader = to;
        for param in dag.params(to).filter(|param| self.uses[param.index()] != 0) {
            let argument = dag.edge_argument(self.block, param);
            if dag[param].ty == ValueType::I1 && !self.is_shared(param) {
                arguments.push(self.mask(argument));
            } else {
                arguments.extend(self.dwords(argument));
            }
        }
        self.reader = self.block;
        arguments
    }

    fn operand(&self, id: NodeId, index: usize) -> NodeId {
        self.dag.operand(id, index)
    }

    fn operands<const N: usize>(&self, id: NodeId) -> [NodeId; N] {
        std::array::from_fn(|index| self.dag.operand(id, index))
    }

    fn is_shared(&self, id: NodeId) -> bool {
        self.divergence.of(id) == Uniformity::Shared
    }

    fn has(&self, opcode: Opcode) -> bool {
        opcode.exists_on(self.subtarget)
    }

    /// The node's operation, if its operands may be read in its place. After a loop they may not: only the values
    /// that the program reads there are kept for each thread.
    fn foldable(&self, id: NodeId) -> Option<Op> {
        let is_in_reach = |id: NodeId| {
            let node = &self.dag[id];
            node.block == self.block
                || node.op.is_floating()
                || self.block <= self.dag.blocks[node.block].loop_end
        };
        // A constant step from an invariant stays in its loop, since accesses there hold it for free.
        let op = self.dag[id].op;
        let is_invariant_sum =
            || matches!(op, Op::Add | Op::Or) && self.dag.operands(id).all(is_in_reach);
        (is_in_reach(id) || is_invariant_sum()).then_some(op)
    }

    /// The operands of `id`, if it is a foldable `op`.
    fn fold<const N: usize>(&self, id: NodeId, op: Op) -> Option<[NodeId; N]> {
        (self.dag[id].op.is(op) && self.foldable(id).is_some()).then(|| self.operands(id))
    }

    /// As [`Self::fold`], if that saves a vector instruction in this block.
    fn absorb<const N: usize>(&self, id: NodeId, op: Op) -> Option<[NodeId; N]> {
        (self.dag[id].op.is(op) && self.is_absorbable(id)).then(|| self.operands(id))
    }

    /// Whether the node would be a vector instruction of this block that only one other needs.
    fn is_absorbable(&self, id: NodeId) -> bool {
        self.uses[id.index()] == 1 && self.dag[id].block == self.block && !self.is_shared(id)
    }

    /// The first operand and the constant second one, if `id` is such a foldable `op`.
    fn fold_constant(&self, id: NodeId, op: Op) -> Option<(NodeId, u64)> {
        let [value, constant] = self.fold(id, op)?;
        Some((value, self.dag.constant(constant)?))
    }

    /// Stops selection after the current node.
    fn fail(&mut self, error: Error) -> Value {
        let source = self.context.body.insts.get(self.dag[self.current].source);
        self.error
            .get_or_insert(error.at(source.map(|inst| inst.origin.position).unwrap_or_default()));
        Value::NONE
    }

    fn refuse(&mut self, what: impl std::fmt::Display) -> Value {
        self.fail(Error::unsupported(format!(
            "{what} on {}",
            self.subtarget.name
        )))
    }

    /// For a node that the tables should have kept away.
    fn refuse_node(&mut self, id: NodeId) -> Operand {
        self.refuse(format_args!(
            "{} of {}",
            self.dag[id].op.opcode(),
            self.dag[id].ty
        ));
        Operand::Undefined
    }
}
