//! What the source tells only the optimiser: how it is taken in, and how it goes again.

use rustc_hash::FxHashMap;
use warpwave_core::Result;
use warpwave_core::graph::DepthFirst;
use warpwave_core::ir::{Intrinsic, Op};

use crate::edit::{Change, Editor, Features, Step};

/// Settles a body that is as it was read.
pub(crate) fn canonicalize(editor: &mut Editor) -> Result<Change> {
    if !editor.body.loop_hints.is_empty() {
        move_loop_hints(editor);
    }
    editor.settle(Change::Blocks)?;
    if editor.has(Features::SCOPE_DECLARATIONS) {
        forget_scopes_of_iterations(editor);
    }
    Ok(Change::Nothing)
}

/// A header outlasts the branches that close its loop.
fn move_loop_hints(editor: &mut Editor) {
    let body = &mut editor.body;
    let hints: FxHashMap<_, _> = body.loop_hints.drain(..).collect();
    let mut search = DepthFirst::default();
    search.compute(body);
    for &block in search.preorder() {
        let Some(&hint) = hints.get(&body.terminator(block)) else {
            continue;
        };
        let headers = body.successors(block).iter().copied();
        let innermost = headers
            .filter(|&target| search.is_ancestor(target, block))
            .reduce(|outer, inner| {
                if search.is_ancestor(outer, inner) {
                    inner
                } else {
                    outer
                }
            });
        if let Some(header) = innermost {
            body.blocks[header].unroll = hint;
        }
    }
}

/// A scope that starts anew in each iteration says nothing of accesses in two different ones.
fn forget_scopes_of_iterations(editor: &mut Editor) {
    let flow = editor.flow();
    let in_loops = editor
        .body
        .blocks
        .keys()
        .filter(|&block| flow.loops.around(block).is_some());
    let declares = |inst| editor.body[inst].op == Op::Intrinsic(Intrinsic::ScopeDeclaration);
    if editor.insts_in(in_loops).any(declares) {
        editor.body.footprints.forget_scopes();
    }
}

pub(crate) fn remove(editor: &mut Editor) -> Result<Change> {
    use Intrinsic::{Assume, LifetimeEnd, LifetimeStart, Range, ScopeDeclaration};
    editor.rewrite(|editor, inst| match editor.body[inst].op {
        Op::Intrinsic(Assume | LifetimeStart | LifetimeEnd | ScopeDeclaration) => Step::Remove,
        Op::Intrinsic(Range) => Step::Replace(editor.operand(inst, 0)),
        _ => Step::Keep,
    });
    Ok(Change::Placement)
}
