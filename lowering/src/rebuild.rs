//! The one shape of every DAG pass: copy the live nodes, in order, into a second graph.

use smallvec::SmallVec;
use warpwave_core::dag::{Builder, Dag, NodeId, Op};
use warpwave_core::ir::{BlockId, Flags};
use warpwave_core::{Result, ValueType};

use crate::builder::{DagBuilder, Nodes};

pub(crate) struct Rebuild<'a> {
    pub b: DagBuilder<'a>,
    pub old: &'a Dag,
    /// Of the old nodes. A pass skips a node by setting its count to zero.
    pub uses: &'a mut [u32],
    map: &'a mut [NodeId],
}

impl<'a> Rebuild<'a> {
    pub(crate) fn new(
        b: DagBuilder<'a>,
        old: &'a Dag,
        uses: &'a mut [u32],
        map: &'a mut Vec<NodeId>,
        expected_nodes: usize,
    ) -> Rebuild<'a> {
        b.dag.copy_shape(old);
        b.dag.clear_nodes(expected_nodes);
        map.clear();
        map.resize(old.node_count(), NodeId::end());
        Rebuild { b, old, uses, map }
    }

    /// What an old node became.
    #[inline]
    pub(crate) fn mapped(&self, old: NodeId) -> NodeId {
        self.map[old.index()]
    }

    /// Settles an old node out of its turn.
    pub(crate) fn settle(&mut self, old: NodeId, new: NodeId) {
        self.map[old.index()] = new;
    }

    #[inline]
    pub(crate) fn has_one_use(&self, old: NodeId) -> bool {
        self.uses[old.index()] == 1
    }

    /// Calls `rewrite` with each live node and its new operands. Parameters and terminators are copied here.
    #[inline]
    pub(crate) fn run(
        &mut self,
        mut rewrite: impl FnMut(&mut Self, NodeId, &mut [NodeId]) -> NodeId,
    ) -> Result<()> {
        let old = self.old;
        let mut operands = Vec::with_capacity(16);
        for block in old.blocks.keys() {
            self.b.dag.start_block(block);
            self.copy_params(block);
            let terminator = old.terminator(block);
            for id in old.nodes(block) {
                if self.uses[id.index()] == 0
                    || self.mapped(id) != NodeId::end()
                    || id == terminator
                {
                    continue;
                }
                self.b.dag.current_source = old[id].source;
                operands.clear();
                old.operands(id)
                    .for_each(|operand| operands.push(self.map[operand.index()]));
                let new = rewrite(self, id, &mut operands);
                self.b.check()?;
                self.settle(id, new);
            }
            self.copy_terminator(block, &mut operands);
            self.b.check()?;
            self.b.dag.finish_block();
        }
        Ok(())
    }

    /// The types of the results of an old node.
    pub(crate) fn result_types(&self, producer: NodeId) -> SmallVec<[ValueType; 8]> {
        self.old
            .results(producer)
            .map(|result| self.old[result].ty)
            .collect()
    }

    pub(crate) fn settle_results(&mut self, producer: NodeId, values: &[NodeId]) {
        self.old
            .results(producer)
            .zip(values)
            .for_each(|(result, &value)| self.settle(result, value));
    }

    /// Each live parameter becomes one for each of its registers. All come first, then what joins them.
    fn copy_params(&mut self, block: BlockId) {
        let old = self.old;
        let first = self.b.dag.node_count();
        for param in old
            .params(block)
            .filter(|param| self.uses[param.index()] != 0)
        {
            self.b.dag.current_source = old[param].source;
            let (register, count) = self.b.registers_of(old[param].ty);
            (0..count).for_each(|_| {
                _ = self
                    .b
                    .dag
                    .append(Op::BlockParam, register, &[], Flags::empty())
            });
        }
        let mut registers = (first..).map(NodeId::new);
        for param in old
            .params(block)
            .filter(|param| self.uses[param.index()] != 0)
        {
            let new = self.b.join_registers(old[param].ty, &mut registers);
            let ty = old[param].ty;
            if self.b.dag[new].op == Op::BlockParam
                && ty.is_int()
                && !ty.is_vector()
                && ty.bits() <= 64
            {
                self.b.dag.set_facts(new, old.facts(param));
            }
            self.map[param.index()] = new;
        }
    }

    fn copy_terminator(&mut self, block: BlockId, operands: &mut Vec<NodeId>) {
        let (old, terminator) = (self.old, self.old.terminator(block));
        self.b.dag.current_source = old[terminator].source;
        let mut op = old[terminator].op;
        let own_operands = match op {
            Op::Jump => 0,
            Op::Branch(_) => 1,
            _ => usize::MAX,
        };
        operands.clear();
        operands.extend(
            old.operands(terminator)
                .take(own_operands)
                .map(|operand| self.mapped(operand)),
        );
        for (index, &to) in old.blocks[block].successors().iter().enumerate() {
            let mut registers = Nodes::new();
            for param in old.params(to).filter(|param| self.uses[param.index()] != 0) {
                self.b.split_registers(
                    self.map[old.edge_argument(block, param).index()],
                    &mut registers,
                );
            }
            if index == 0 && op != Op::Jump {
                op = Op::Branch(registers.len() as u32);
            }
            operands.extend(registers);
        }
        self.b
            .dag
            .append(op, ValueType::OTHER, operands, old[terminator].flags);
    }
}

impl DagBuilder<'_> {
    /// The register type that holds a `ty`, and how many of it do.
    fn registers_of(&self, ty: ValueType) -> (ValueType, u32) {
        if self.tables.is_register(ty) || ty.is_float() && !ty.is_vector() {
            (ty, 1)
        } else if ty.is_vector() {
            let piece = self.tables.piece(ty);
            let (register, count) = self.registers_of(piece);
            (register, count * ty.lanes().div_ceil(piece.lanes()))
        } else if self.is_expanded(ty) {
            (
                self.tables.widest_integer(),
                ty.bits() / self.tables.widest_integer().bits(),
            )
        } else {
            self.registers_of(self.tables.promoted(ty))
        }
    }

    fn split_registers(&mut self, value: NodeId, registers: &mut Nodes) {
        let ty = self.type_of(value);
        if self.tables.is_register(ty) || self.registers_of(ty).0 == ty {
            registers.push(value);
        } else if ty.is_vector() {
            self.pieces(value)
                .into_iter()
                .for_each(|piece| self.split_registers(piece, registers));
        } else if self.is_expanded(ty) {
            self.push_words(value, self.tables.widest_integer(), registers);
        } else {
            let wide = self.node(Op::AnyExtend, self.tables.promoted(ty), &[value]);
            self.split_registers(wide, registers);
        }
    }

    fn join_registers(
        &mut self,
        ty: ValueType,
        registers: &mut dyn Iterator<Item = NodeId>,
    ) -> NodeId {
        let (register, count) = self.registers_of(ty);
        if register == ty {
            registers.next().expect("a register was made for each part")
        } else if ty.is_vector() {
            let piece = self.tables.piece(ty);
            let count = ty.lanes().div_ceil(piece.lanes());
            let pieces: Nodes = (0..count)
                .map(|_| self.join_registers(piece, registers))
                .collect();
            self.join_pieces(ty, &pieces)
        } else {
            let words: Nodes = registers.take(count as usize).collect();
            let wide = self.join_words(&words);
            self.resize(Op::AnyExtend, wide, ty)
        }
    }
}
