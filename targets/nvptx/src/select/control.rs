//! Labels, branches, and the copies that give block parameters their values.

use warpwave_core::dag::{NodeId, Op};
use warpwave_core::ir::{BlockId, Flags};

use super::Selector;
use crate::symbols::{Local, LocalName};
use crate::text::{Class, Operand, Reg, put};

impl<'a> Selector<'a> {
    fn label(&self, block: BlockId) -> LocalName<'a> {
        self.names.local(Local::Label(block))
    }

    pub(super) fn live_params(&self, block: BlockId) -> impl Iterator<Item = NodeId> + use<'a> {
        let uses = self.uses;
        self.dag
            .params(block)
            .filter(move |param| uses[param.index()] != 0)
    }

    /// The predicate that a branch tests, and whether it branches to its first successor when that is true.
    fn condition(&self, branch: NodeId) -> (NodeId, bool) {
        let condition = self.dag.operand(branch, 0);
        self.dag
            .as_binary_constant(condition, Op::Xor)
            .map_or((condition, true), |(inner, flip)| (inner, flip == 0))
    }

    /// The backward sweep's step for the edges that leave `block`.
    ///
    /// The copies for a conditional jump come before it, so they happen on both edges. On a forward edge nothing can
    /// still need the register that a copy overwrites. On a back edge something may, unless this is the loop's only and
    /// last way back and the sweep has met no reader of the parameter so far.
    pub(super) fn read_edges(&mut self, block: BlockId) {
        let dag = self.dag;
        let (terminator, successors) = (dag.terminator(block), dag.blocks[block].successors());
        if let Op::Branch(_) = dag[terminator].op {
            self.read(self.condition(terminator).0);
        }
        for &to in successors {
            self.live_params(to)
                .for_each(|param| self.read(dag.edge_argument(block, param)));
        }
        let back_edges = successors.iter().filter(|&&to| to <= block);
        for &header in back_edges.clone() {
            let is_last_way_back =
                dag.blocks[header].loop_end == block && back_edges.clone().count() == 1;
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
            put!(self.out, self.label(block), ":\n");
        } else {
            put!(self.out, "// %bb.", block.as_u32(), ":\n");
        }
        let mut latches = dag
            .predecessors(block)
            .iter()
            .filter(|&&from| from >= block);
        if latches.any(|&latch| dag[dag.terminator(latch)].flags.contains(Flags::NO_UNROLL)) {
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
        let value = self.value(param);
        if value.shared != Reg::NONE {
            value.register = value.shared;
            return value.shared;
        }
        let shadows = u32::from(value.is_shadowed);
        if value.register == Reg::NONE {
            self.value(param).register = self.allocate(Class::of(self.dag[param].ty), 1 + shadows);
        }
        self.value(param).register.lane(shadows)
    }

    /// Gives the parameters of `to` their values. The copies into shared registers are returned and not made: those
    /// registers may hold other values on another edge.
    fn pass_arguments(&mut self, from: BlockId, to: BlockId) -> Vec<(Reg, Operand)> {
        let dag = self.dag;
        let mut into_shared = Vec::new();
        for param in self.live_params(to) {
            let argument = dag.edge_argument(from, param);
            let source = match dag[argument].op {
                Op::Undef => continue,
                Op::Constant(flag) if dag[param].ty.bits() == 1 => Operand::Int(-(flag as i64)),
                _ => self.bits(argument),
            };
            let incoming = self.incoming_register(param);
            if self.value(param).shared == Reg::NONE {
                self.copy(incoming, source);
            } else if source != incoming.into() {
                into_shared.push((incoming, source));
            }
        }
        into_shared
    }

    fn jump(&mut self, to: BlockId) {
        put!(self.out, "\tbra.uni \t", self.label(to), ";\n");
        self.scratch.is_labelled[to] = true;
    }

    fn jump_if(&mut self, predicate: Reg, sense: bool, label: LocalName<'_>) {
        put!(
            self.out,
            if sense { "\t@" } else { "\t@!" },
            predicate,
            " bra \t",
            label,
            ";\n"
        );
    }

    pub(super) fn branch(&mut self, block: BlockId) {
        let dag = self.dag;
        let next = BlockId::from_u32(block.as_u32() + 1);
        let last = match *dag.blocks[block].successors() {
            [if_true, if_false] => {
                let (condition, sense) = self.condition(dag.terminator(block));
                let is_swapped = if_true == next || if_false <= block;
                let (taken, other) = if is_swapped {
                    (if_false, if_true)
                } else {
                    (if_true, if_false)
                };
                let mut copies = self.pass_arguments(block, taken);
                let predicate = self.register(condition);
                // ptxas serialises `wgmma` if accumulators get their zeros after the test that guards the loop.
                if !copies
                    .iter()
                    .any(|&(to, _)| self.is_occupied(to, dag.terminator(block)))
                {
                    self.copy_together(&mut copies);
                    self.jump_if(predicate, sense != is_swapped, self.label(taken));
                    self.scratch.is_labelled[taken] = true;
                } else {
                    let not_taken = self.names.local(Local::NotTaken(block));
                    self.jump_if(predicate, sense == is_swapped, not_taken);
                    self.copy_together(&mut copies);
                    self.jump(taken);
                    put!(self.out, not_taken, ":\n");
                }
                other
            }
            ref only => only[0],
        };
        let mut copies = self.pass_arguments(block, last);
        if !copies.is_empty() {
            self.copy_together(&mut copies);
        }
        if last != next {
            self.jump(last);
        }
    }
}
