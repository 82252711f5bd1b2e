//! Answers the calls through which a library picks its code for the target.

use warpwave_core::Result;
use warpwave_core::ir::Op;

use crate::edit::{Change, Editor, Role, Step};
use crate::optimize::simplify;

pub(crate) fn answer(editor: &mut Editor) -> Result<Change> {
    let context = editor.context;
    editor.try_rewrite(
        |editor, inst| match (editor.body[inst].op, editor.callee(inst)) {
            (Op::Call { .. }, Some(callee)) if context.role(callee) == Role::Question => {
                context.dialect.answer(editor, inst).map(Step::Replace)
            }
            _ => Ok(Step::Keep),
        },
    )?;
    if context.optimizes() {
        return Ok(Change::Instructions);
    }
    // The code that was not picked may be more than the target can compile.
    editor.settle(Change::Instructions)?;
    Ok(simplify::run(editor)?.max(Change::Instructions))
}
