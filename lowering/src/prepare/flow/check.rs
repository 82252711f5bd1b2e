//! Checks the canonical form.

use warpwave_core::ir::{BlockId, Body, Op};
use warpwave_core::{Error, Result};

use super::{Dominators, Shape};

pub(in crate::prepare) fn check(body: &Body) -> Result<()> {
    let shape = Shape::new(body);
    let dominators = Dominators::new(body, &shape);
    for block in body.blocks.keys() {
        let (predecessors, terminator) = (shape.predecessors(block), body.terminator(block));
        let around = shape.loop_of(block);
        let fault = match (
            body[terminator].op,
            body.operands(terminator),
            body.targets(terminator),
        ) {
            (Op::Switch, ..) => "ends in a switch",
            (Op::Branch, [condition], [first, second])
                if condition.as_constant().is_some() || first == second =>
            {
                "ends in a needless branch"
            }
            _ if block != BlockId::ENTRY
                && predecessors.first().is_none_or(|&from| from >= block) =>
            {
                "is out of order"
            }
            _ if body
                .phis(block)
                .any(|phi| body.targets(phi).len() != predecessors.len()) =>
            {
                "has a stale phi"
            }
            _ if around.is_some_and(|around| !dominators.dominates(around.header, block)) => {
                "is a side entry to a loop"
            }
            _ => match around.filter(|around| around.header == block) {
                None if predecessors.last() >= Some(&block) => "has several back edges",
                Some(own) if body.successors(own.preheader).len() > 1 => "has no preheader",
                Some(own)
                    if shape
                        .loop_of(own.latch)
                        .is_none_or(|of_latch| of_latch.header != block) =>
                {
                    "shares its latch"
                }
                _ => continue,
            },
        };
        return Err(Error::internal(format!(
            "after preparation, {block} {fault}"
        )));
    }
    Ok(())
}
