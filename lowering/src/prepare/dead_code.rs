//! Removes the instructions whose results nothing needs, dead cycles of phis included.

use super::editor::Editor;
use super::effects::Effects;
use super::table::InstTable;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Needed,
    /// Nothing needed it when the walk came by. A loop's phi still may.
    Passed,
}

pub(super) fn remove(editor: &mut Editor) {
    let mut states = InstTable::new(&editor.body, State::Unseen);
    let mut revived = Vec::new();
    let mut dead = 0;
    for &inst in editor
        .body
        .blocks
        .values()
        .rev()
        .flat_map(|block| block.insts.iter().rev())
    {
        if states[inst] != State::Needed && !editor.effects(inst).contains(Effects::MUST_RUN) {
            states[inst] = State::Passed;
            dead += 1;
            continue;
        }
        states[inst] = State::Needed;
        let mut next = Some(inst);
        while let Some(user) = next {
            for operand in editor
                .body
                .operands(user)
                .iter()
                .filter_map(|operand| operand.as_inst())
            {
                if std::mem::replace(&mut states[operand], State::Needed) == State::Passed {
                    revived.push(operand);
                    dead -= 1;
                }
            }
            next = revived.pop();
        }
    }
    if dead > 0 {
        for block in editor.body.blocks.values_mut() {
            block.insts.retain(|&inst| states[inst] == State::Needed);
        }
    }
}
