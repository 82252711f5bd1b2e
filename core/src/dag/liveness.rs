//! Which nodes matter, and how often each is used.

use smallvec::SmallVec;

use super::{Dag, Effect, NodeId, Op};

impl Dag {
    /// Fills `uses` with each node's number of live users, by index. Chains do not count, nor do the arguments of dead
    /// block parameters. A node that must stay has one use more, so a node is live exactly if its count is not zero.
    pub fn count_uses(&self, uses: &mut Vec<u32>) {
        uses.clear();
        uses.resize(self.node_count(), 0);
        // Nodes that came alive through a back edge after the sweep had passed them.
        let mut revived: SmallVec<[NodeId; 32]> = SmallVec::new();
        let uses = &mut uses[..];
        for (index, node) in self
            .graph
            .raw_nodes()
            .iter()
            .map(|node| &node.weight)
            .enumerate()
            .rev()
        {
            uses[index] += u32::from(node.effect == Effect::Writes);
            if uses[index] == 0 {
                continue;
            }
            let sweep = NodeId::new(index);
            if !matches!(node.op, Op::Jump | Op::Branch(_) | Op::BlockParam) {
                self.operands(sweep)
                    .for_each(|operand| uses[operand.index()] += 1);
                continue;
            }
            let mut next = Some(sweep);
            while let Some(id) = next {
                let mut count = |operand: NodeId| {
                    uses[operand.index()] += 1;
                    if operand > sweep && uses[operand.index()] == 1 {
                        revived.push(operand);
                    }
                };
                match self[id].op {
                    Op::Jump => {}
                    Op::Branch(_) => count(self.operand(id, 0)),
                    Op::BlockParam => {
                        self.predecessors(self[id].block)
                            .iter()
                            .for_each(|&from| count(self.edge_argument(from, id)));
                    }
                    _ => self.operands(id).for_each(count),
                }
                next = revived.pop();
            }
        }
    }
}
