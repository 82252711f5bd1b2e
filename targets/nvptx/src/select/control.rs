//! Labels, branches, and the copies that give block parameters their values.

use smallvec::SmallVec;
use warpwave_core::dag::{NodeId, Op};
use warpwave_core::ir::{BlockId, Flags};

use super::Selector;
use crate::text::{Class, Operand, Print, Reg, put};

struct Label(BlockId);

impl Print for Label {
    fn print(&self, out: &mut Vec<u8>) {
        put!(*out, "$L__BB", self.0.as_u32());
    }
}

impl<'a> Selector<'a> {
    fn live_params(&self, block: BlockId) -> impl Iterator<Item = NodeId> + use<'a> {
        let uses = self.uses;
        self.dag.params(block).filter(move |param| uses[param.index()] != 0)
    }

    /// The predicate that a branch tests, and whether it branches to its first successor when that is true.
    fn condition(&self, branch: NodeId) -> (NodeId, bool) {
        let condition = self.dag.operand(branch, 0);
        self.dag.as_binary_constant(condition, Op::Xor).map_or((condition, true), |(inner, flip)| (inner, flip == 0))
    }

    /// The backward sweep's step for the edges that leave `block`.
    ///
    /// Their copies all come before the branch. On a forward edge nothing can still need the register that a copy
    /// overwrites. On a back edge something may, unless this is the loop's only and last way back and the sweep has met
    /// no reader of the parameter so far.
    pub(super) fn read_edges(&mut self, block: BlockId) {
        let dag = self.dag;
        let (terminator, successors) = (dag.terminator(block), dag.blocks[block].successors());
        if let Op::Branch(_) = dag[terminator].op {
            self.read(self.condition(terminator).0);
        }
        for &to in successors {
            self.live_params(to).for_each(|param| self.read(dag.edge_argument(block, param)));
        }
        let back_edges = successors.iter().filter(|&&to| to <= block);
        for &header in back_edges.clone() {
            let is_last_way_back = dag.blocks[header].loop_end == block && back_edges.clone().count() == 1;
            for param in self.live_params(header) {
                let value = self.value(param);
                value.is_shadowed |= value.is_read || !is_last_way_back;
            }
            self.scratch.is_labelled[header] = true;
        }
    }

    pub(super) fn start_block(&mut self, block: BlockId) {
        let dag = self.dag;
        if self.scratch.is_labelled[block] {
            put!(self.out, Label(block), ":\n");
        } else {
            put!(self.out, "// %bb.", block.as_u32(), ":\n");
        }
        let mut latches = dag.predecessors(block).iter().filter(|&&from| from >= block);
        let body = self.context.body;
        if latches.any(|&latch| body[body.terminator(latch)].flags.contains(Flags::NO_UNROLL)) {
            put!(self.out, "\t.pragma \"nounroll\";\n");
        }
        for param in self.live_params(block) {
            let incoming = self.incoming_register(param);
            let register = self.value(param).register;
            if incoming != register {
                self.copy(register, incoming.into());
            }
        }
    }

    /// The register in which a parameter's value arrives.
    fn incoming_register(&mut self, param: NodeId) -> Reg {
        let shadows = u32::from(self.value(param).is_shadowed);
        if self.value(param).register == Reg::NONE {
            self.value(param).register = self.allocate(Class::of(self.dag[param].ty), 1 + shadows);
        }
        self.value(param).register.lane(shadows)
    }

    pub(super) fn branch(&mut self, block: BlockId) {
        let dag = self.dag;
        let successors = dag.blocks[block].successors();
        for &to in successors {
            for param in self.live_params(to) {
                let argument = dag.edge_argument(block, param);
                if dag[argument].op != Op::Undef {
                    let source = self.constant(argument).filter(|_| dag[param].ty.bits() == 1);
                    let source = source.map_or_else(|| self.bits(argument), |flag| Operand::Int(-(flag as i64)));
                    let incoming = self.incoming_register(param);
                    self.copy(incoming, source);
                }
            }
        }
        let next = BlockId::from_u32(block.as_u32() + 1);
        let mut targets: SmallVec<[BlockId; 2]> = successors.into();
        if targets.len() == 2 {
            let (condition, mut sense) = self.condition(dag.terminator(block));
            if targets[0] == next {
                targets.swap(0, 1);
                sense = !sense;
            }
            let (predicate, taken) = (self.register(condition), targets.remove(0));
            put!(self.out, if sense { "\t@" } else { "\t@!" }, predicate, " bra \t", Label(taken), ";\n");
            self.scratch.is_labelled[taken] = true;
        }
        if targets[0] != next {
            put!(self.out, "\tbra.uni \t", Label(targets[0]), ";\n");
            self.scratch.is_labelled[targets[0]] = true;
        }
    }
}
