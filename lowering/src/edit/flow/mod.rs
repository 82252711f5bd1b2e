//! The canonical form of a body's control flow.

mod check;
mod graph;
mod irreducible;
mod order;

mod switch;
mod tidy;

use warpwave_core::Result;

pub(crate) use self::check::check;
pub(super) use self::graph::Graph;

use crate::edit::Editor;

/// Each folded branch may make another one constant. Following that to its end would be quadratic.
const MOST_FOLDING_ROUNDS: u32 = 4;

/// Brings the blocks into the form that [`crate::prepare_module`] describes. Until then a phi may have entries for
/// edges that are gone.
pub(super) fn canonicalize(editor: &mut Editor) -> Result<()> {
    let mut round = 0;
    let mut graph = std::mem::take(&mut editor.scratch.graph);
    while editor.body.blocks.len() > 1 {
        round += 1;
        let stands_for = switch::lower_switches(editor);
        tidy::shorten_branches(editor);
        graph.compute(&editor.body);
        tidy::repair_phis(editor, &graph, stands_for.as_ref());
        if tidy::drop_trivial_phis(editor, &graph, round < MOST_FOLDING_ROUNDS) {
            continue;
        }
        if tidy::merge_chains(editor, &graph) {
            graph.compute(&editor.body);
        }
        match graph.enclosing_headers(&editor.body) {
            Some(enclosing) => {
                order::shape_loops_and_number(editor, &graph, &enclosing);
                break;
            }
            // The next round lowers the switches of the new headers.
            None => irreducible::make_reducible(editor, &graph)?,
        }
    }
    editor.scratch.graph = graph;
    Ok(())
}
