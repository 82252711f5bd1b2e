//! Gives a loop's exit a block of its own, if it passes many arguments.
//!
//! The copies for an edge come before its branch. Those for an exit would be made in every iteration, unless the
//! allocator removed them all.

use crate::machine::builder::{Block, Builder, Condition, Edge, SourceBlock};
use crate::machine::ir::Operand;

const FEWEST_ARGUMENTS: usize = 8;

pub(in crate::machine) fn split_loop_exits(builder: &mut Builder) {
    let position =
        |builder: &Builder, block: Block| builder.blocks[block.0 as usize].position.unwrap_or(0);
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
        if open_loops.pop_if(|end| *end == here).is_none() {
            continue;
        }
        // The new block must belong to the loop around this one.
        let leaves_one_loop = |edge: &Edge| {
            let target = position(builder, edge.target);
            target > here && open_loops.last().is_none_or(|&end| target <= end)
        };
        let source = &builder.blocks[block.0 as usize];
        let is_exit = |edge: &Option<Edge>| {
            edge.as_ref()
                .is_some_and(|edge| leaves_one_loop(edge) && is_worth_a_block(builder, edge))
        };
        let side = source.edges.iter().position(is_exit);
        if let (Some(side), Some(Condition::Scalar(..) | Condition::UniformMask(_))) =
            (side, source.condition)
        {
            let between = Block(builder.blocks.len() as u32);
            let exit = builder.blocks[block.0 as usize].edges[side].replace(Edge {
                target: between,
                arguments: 0..0,
            });
            builder.blocks.push(SourceBlock {
                edges: [exit, None],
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

/// A scalar has to be copied in the loop, which other lanes may have left in earlier iterations.
fn is_worth_a_block(builder: &Builder, edge: &Edge) -> bool {
    let arguments = &builder.arguments[edge.arguments.start as usize..edge.arguments.end as usize];
    let mut regs = arguments.iter().filter_map(Operand::reg);
    arguments.len() >= FEWEST_ARGUMENTS && regs.all(|reg| reg.file().is_per_lane())
}
