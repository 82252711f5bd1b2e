//! Checks the canonical form.

use warpwave_core::graph::Flow;
use warpwave_core::ir::{BlockId, Body, Op};
use warpwave_core::{Error, Result};

pub(crate) fn check(body: &Body) -> Result<()> {
    let flow = Flow::new(body);
    for block in body.blocks.keys() {
        let (predecessors, terminator) = (flow.predecessors(block), body.terminator(block));
        let around = flow.loops.around(block);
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
            _ if around.is_some_and(|around| !flow.dominates(around.header, block)) => {
                "is a side entry to a loop"
            }
            _ => match around.filter(|around| around.header == block) {
                Some(_) if predecessors.len() > 2 => "has several entries or back edges",
                Some(own) if body.successors(own.preheader).len() > 1 => "has no preheader",
                Some(own)
                    if flow
                        .loops
                        .around(own.latch)
                        .is_none_or(|of_latch| of_latch.header != block) =>
                {
                    "shares its latch"
                }
                _ => continue,
            },
        };
        return Err(Error::internal(format!("{block} {fault}")));
    }
    Ok(())
}
