//! Common subexpressions: finding the node that equals one that is asked for.
//!
//! Most nodes are the first to use their newest operand, so that operand remembers them and nothing is hashed. Only
//! leaves and later users go into the hash table.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHasher};

use super::{Dag, Effect, NodeId, Op};
use crate::ValueType;
use crate::ir::Flags;

#[derive(Clone, Default)]
pub(super) struct Sharing {
    /// By node: the first shareable node whose newest operand it is.
    first_users: Vec<NodeId>,
    /// All other shareable nodes, with their hashes.
    others: HashTable<(u32, NodeId)>,
}

impl Sharing {
    pub(super) fn clear(&mut self, expected_nodes: usize) {
        self.first_users.clear();
        self.first_users.reserve(expected_nodes);
        if self.others.capacity() > 4 * expected_nodes + 256 {
            // Clearing costs the capacity, which one large function must not charge to every later one.
            self.others = HashTable::new();
        }
        self.others.clear();
        self.others
            .reserve(expected_nodes / 4, |&(hash, _)| spread(hash));
    }

    #[inline]
    pub(super) fn add_node(&mut self) {
        self.first_users.push(NodeId::end());
    }

    #[inline]
    fn insert(&mut self, hash: u32, id: NodeId) {
        self.others
            .insert_unique(spread(hash), (hash, id), |&(hash, _)| spread(hash));
    }
}

impl Dag {
    /// Adds a node as it is, or finds an equal one that is available in the current block.
    #[inline]
    #[doc(hidden)]
    pub fn intern(&mut self, op: Op, ty: ValueType, operands: &[NodeId], flags: Flags) -> NodeId {
        match op {
            Op::Constant(bits) => self.intern_constant(bits, ty),
            _ => self.intern_operation(op, ty, operands, flags),
        }
    }

    /// A third of all requests. A constant is available everywhere.
    fn intern_constant(&mut self, bits: u64, ty: ValueType) -> NodeId {
        let hash = FxBuildHasher.hash_one((bits, ty)) as u32;
        let is_equal =
            |&(_, id): &(u32, NodeId)| self[id].ty == ty && self.constant(id) == Some(bits);
        if let Some(&(_, id)) = self.sharing.others.find(spread(hash), is_equal) {
            return id;
        }
        let id = self.append_with_effect(Op::Constant(bits), Effect::Pure, ty, &[], Flags::empty());
        self.sharing.insert(hash, id);
        id
    }

    fn intern_operation(
        &mut self,
        op: Op,
        ty: ValueType,
        operands: &[NodeId],
        flags: Flags,
    ) -> NodeId {
        let effect = op.effect();
        if matches!(effect, Effect::Pure | Effect::Reads) && ty != ValueType::OTHER {
            let (next, newest) = (NodeId::new(self.node_count()), newest(operands));
            if let Some(newest) = newest
                && let first_user = &mut self.sharing.first_users[newest.index()]
                && *first_user == NodeId::end()
            {
                *first_user = next;
            } else if let Some(id) = self.find_or_announce(&op, ty, operands, newest) {
                self.graph[id.0].flags &= flags;
                return id;
            }
        }
        self.append_with_effect(op, effect, ty, operands, flags)
    }

    /// An equal node that may be used here. If there is none, the next node added must be the one asked for.
    #[inline(never)]
    fn find_or_announce(
        &mut self,
        op: &Op,
        ty: ValueType,
        operands: &[NodeId],
        newest: Option<NodeId>,
    ) -> Option<NodeId> {
        let (next, chain) = (
            NodeId::new(self.node_count()),
            (op.effect() == Effect::Reads).then_some(self.chain),
        );
        let is_equal = |id: NodeId| {
            (self[id].ty, self[id].op.opcode()) == (ty, op.opcode())
                && self.operands(id).eq(operands.iter().copied())
                && (self[id].op == *op && self.chain(id) == chain)
        };
        if let Some(newest) = newest
            && let first_user = self.sharing.first_users[newest.index()]
            && is_equal(first_user)
        {
            if self.may_stand_here(first_user) {
                return Some(first_user);
            }
            self.sharing.first_users[newest.index()] = next;
            return None;
        }
        let mut hasher = FxHasher::default();
        (op, ty, chain).hash(&mut hasher);
        operands
            .iter()
            .for_each(|operand| operand.hash(&mut hasher));
        let hash = hasher.finish() as u32;
        match self.sharing.others.find(spread(hash), |&(known_hash, id)| {
            known_hash == hash && is_equal(id)
        }) {
            Some(&(_, id)) if self.may_stand_here(id) => return Some(id),
            Some(&(_, stale)) => {
                self.sharing
                    .others
                    .find_mut(spread(hash), |&(_, id)| id == stale)?
                    .1 = next
            }
            None => self.sharing.insert(hash, next),
        }
        None
    }

    #[inline]
    fn may_stand_here(&self, id: NodeId) -> bool {
        let node = &self[id];
        (node.op.is_floating() || self.is_available(node.block))
            && (node.effect == Effect::Pure || id > self.chain_start)
    }
}

#[inline]
fn newest(operands: &[NodeId]) -> Option<NodeId> {
    match *operands {
        [only] => Some(only),
        [left, right] => Some(left.max(right)),
        _ => operands.iter().copied().max(),
    }
}

/// hashbrown reads both ends of a hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[cfg(test)]
mod tests {
    use cranelift_entity::EntityRef;

    use super::*;
    use crate::ir::BlockId;

    /// A block that branches to two others, which neither dominates.
    fn fork() -> (Dag, NodeId) {
        let text = "define void @f(i1 %c) {\n br i1 %c, label %a, label %b\na:\n ret void\nb:\n ret void\n}";
        let module = crate::read::read(text.as_bytes()).unwrap();
        let mut dag = Dag::default();
        dag.set_blocks(
            module
                .functions
                .values()
                .next()
                .unwrap()
                .body
                .as_ref()
                .unwrap(),
        );
        dag.clear_nodes(0);
        let x = dag.intern(Op::BlockParam, ValueType::I32, &[], Flags::empty());
        (dag, x)
    }

    /// The first user of `x`, and two that are hashed.
    fn users(dag: &mut Dag, x: NodeId, flags: Flags) -> [NodeId; 3] {
        [Op::Add, Op::Mul, Op::Sub].map(|op| dag.intern(op, ValueType::I32, &[x, x], flags))
    }

    #[test]
    fn equal_nodes_are_one_and_keep_the_flags_of_both() {
        let (mut dag, x) = fork();
        let first = users(&mut dag, x, Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP);
        assert!(first.is_sorted_by(|a, b| a < b));
        assert_eq!(users(&mut dag, x, Flags::NO_UNSIGNED_WRAP), first);
        assert_eq!(first.map(|id| dag[id].flags), [Flags::NO_UNSIGNED_WRAP; 3]);
        dag.start_block(BlockId::new(1));
        assert_eq!(users(&mut dag, x, Flags::NO_UNSIGNED_WRAP), first);
    }

    #[test]
    fn a_node_of_a_sibling_block_gives_way_to_a_new_one() {
        let (mut dag, x) = fork();
        dag.start_block(BlockId::new(1));
        let (one, left) = (
            dag.intern_constant(1, ValueType::I32),
            users(&mut dag, x, Flags::empty()),
        );
        dag.start_block(BlockId::new(2));
        let right = users(&mut dag, x, Flags::empty());
        assert!(right.iter().all(|id| !left.contains(id)));
        assert_eq!(users(&mut dag, x, Flags::empty()), right);
        assert_eq!(dag.intern_constant(1, ValueType::I32), one);
        assert_ne!(dag.intern_constant(1, ValueType::I64), one);
    }
}
