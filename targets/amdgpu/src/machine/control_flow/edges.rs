//! Gives an edge of a uniform branch a block of its own, if its copies would be a waste on the other path.
//!
//! The copies for both edges come before the branch. Those for a loop's exit would be made in every iteration, unless
//! the allocator removed them all, and it can never remove those of constants.

use crate::machine::builder::{Block, Builder, Condition, Edge, SourceBlock};
use crate::machine::ir::Operand;

const FEWEST_COSTLY_ARGUMENTS: usize = 8;

fn position(builder: &Builder, block: Block) -> u32 {
    builder.blocks[block.0 as usize].position.unwrap_or(0)
}

pub(in crate::machine) fn split_costly_edges(builder: &mut Builder) {
    if builder.arguments.len() < FEWEST_COSTLY_ARGUMENTS {
        return;
    }
    let mut loop_ends = vec![None; builder.layout.len()];
    for (&block, latch) in builder.layout.iter().zip(0..) {
        let targets = builder.blocks[block.0 as usize].edges.iter().flatten();
        for header in targets
            .map(|edge| position(builder, edge.target))
            .filter(|&header| header <= latch)
        {
            loop_ends[header as usize] = Some(latch);
        }
    }
    let (mut layout, mut open_loops) = (Vec::new(), Vec::new());
    for (index, here) in (0..builder.layout.len()).zip(0..) {
        let block = builder.layout[index];
        layout.push(block);
        open_loops.extend(loop_ends[index]);
        let ends_loop = open_loops.pop_if(|end| *end == here).is_some();
        // The new block goes next, so it must belong to the loop that is open there.
        let reach = here + 1..=open_loops.last().copied().unwrap_or(u32::MAX);
        let is_costly = |edge: &Edge| {
            reach.contains(&position(builder, edge.target))
                && is_worth_a_block(builder, edge, ends_loop)
        };
        let source = &builder.blocks[block.0 as usize];
        let side = source
            .edges
            .iter()
            .position(|edge| edge.as_ref().is_some_and(is_costly));
        if let (Some(side), Some(Condition::Scalar(..) | Condition::UniformMask(_))) =
            (side, source.condition)
        {
            let between = Block(builder.blocks.len() as u32);
            let edge = builder.blocks[block.0 as usize].edges[side].replace(Edge {
                target: between,
                arguments: 0..0,
            });
            builder.blocks.push(SourceBlock {
                edges: [edge, None],
                ..SourceBlock::default()
            });
            layout.push(between);
        }
        while open_loops.pop_if(|end| *end == here).is_some() {}
    }
    for (block, position) in layout.iter().zip(0..) {
        builder.blocks[block.0 as usize].position = Some(position);
    }
    builder.layout = layout;
}

fn is_worth_a_block(builder: &Builder, edge: &Edge, leaves_loop: bool) -> bool {
    let arguments = &builder.arguments[edge.arguments.start as usize..edge.arguments.end as usize];
    if !leaves_loop {
        let constants = arguments
            .iter()
            .filter(|argument| matches!(argument, Operand::Fixed(_)));
        return constants.count() >= FEWEST_COSTLY_ARGUMENTS;
    }
    // A scalar has to be copied in the loop, which other lanes may have left in earlier iterations.
    let mut regs = arguments.iter().filter_map(Operand::reg);
    arguments.len() >= FEWEST_COSTLY_ARGUMENTS && regs.all(|reg| reg.file().is_per_lane())
}
