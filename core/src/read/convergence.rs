//! Refuses the one use of convergence tokens that changes what a program computes.
//!
//! Lanes run together wherever control flow lets them, which is what tokens nearly always ask for, so they are dropped.
//! The exception is an operation that names a loop's token after the loop. It must run once for each iteration in
//! which lanes leave, and here it would run once for all of them.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::assembler::Assembler;
use crate::graph::{DepthFirst, Predecessors};
use crate::ir::{BlockId, Constant, TypeId, Value};
use crate::{Error, Position, Result};

/// The bundle that names a token.
pub(super) const BUNDLE: &[u8] = b"convergencectrl";

pub(super) struct TokenUse {
    token: Value,
    block: BlockId,
    position: Position,
}

impl Assembler {
    /// The result of `convergence.loop`, which stands in its loop's header: the number of that block.
    pub(super) fn loop_token(&mut self, ty: TypeId) -> Value {
        let header = self.open.body.blocks.next_key();
        self.constant(ty, Constant::Bits(header.as_u32().into()))
            .into()
    }

    pub(super) fn use_token(&mut self, token: Value) {
        self.open.token_uses.push(TokenUse {
            token,
            block: self.open.body.blocks.next_key(),
            position: self.open.origin.position,
        });
    }

    /// The blocks must still have the numbers that they were read with.
    pub(super) fn check_token_uses(&self) -> Result<()> {
        let body = &self.open.body;
        let uses = self.open.token_uses.iter().filter_map(|token_use| {
            let header = self.module.bits_of(self.definition(token_use.token))?;
            let header = usize::try_from(header).ok()?;
            (header < body.blocks.len()).then(|| (BlockId::new(header), token_use))
        });
        let mut uses: Vec<_> = uses.collect();
        // The verifier reports a branch to no block.
        let mut targets = body.blocks.keys().flat_map(|block| body.successors(block));
        if uses.is_empty() || targets.any(|target| target.index() >= body.blocks.len()) {
            return Ok(());
        }
        let mut search = DepthFirst::default();
        search.compute(body);
        let mut predecessors = Predecessors::default();
        predecessors.compute(body, |block| search.is_reachable(block));
        uses.retain(|(_, token_use)| search.is_reachable(token_use.block));
        uses.sort_by_key(|&(header, _)| header);
        let mut marks = SecondaryMap::new();
        for uses in uses.chunk_by(|left, right| left.0 == right.0) {
            let header = uses[0].0;
            let is_loop = mark_loop(header, &search, &predecessors, &mut marks);
            let is_outside = |token_use: &TokenUse| marks[token_use.block] != Some(header);
            if is_loop && let Some((_, late)) = uses.iter().find(|pair| is_outside(pair.1)) {
                let what = "a use of a loop's convergence token after the loop";
                return Err(Error::unsupported(what).at(late.position));
            }
        }
        Ok(())
    }
}

/// Marks the blocks that lead back to `header` with it. Returns whether there are any.
fn mark_loop(
    header: BlockId,
    search: &DepthFirst,
    predecessors: &Predecessors,
    marks: &mut SecondaryMap<BlockId, Option<BlockId>>,
) -> bool {
    let mut pending = predecessors.of(header).to_vec();
    pending.retain(|&block| search.is_ancestor(header, block));
    let is_loop = !pending.is_empty();
    marks[header] = Some(header);
    while let Some(block) = pending.pop() {
        if marks[block] != Some(header) {
            marks[block] = Some(header);
            pending.extend(predecessors.of(block));
        }
    }
    is_loop
}
