//! Which objects a pointer may point into, as far as `noalias` parameters tell them apart.

use warpwave_core::ir::{InstId, Op, ParamFlags, Value};

use super::address::address_operand;
use super::editor::Editor;
use super::table::InstTable;

/// A set with one bit for each of the first `noalias` parameters, and [`OTHERS`].
pub(super) type Objects = u32;

/// Every object that has no bit of its own.
const OTHERS: Objects = 1 << 31;
/// The pointer came from memory, a call or an integer: [`OTHERS`] and the parameters that escape.
const UNTRACED: Objects = 1 << 30;
pub(super) const EVERYTHING: Objects = !0;

pub(super) struct Aliases {
    objects: InstTable<Objects>,
    /// The parameters that something else than an access or address arithmetic uses.
    escaped: Objects,
    /// The parameters that are `readonly` as well as `noalias`.
    pub read_only: Objects,
}

impl Aliases {
    /// The body must be in canonical form.
    pub fn new(editor: &Editor) -> Aliases {
        let mut aliases = Aliases {
            objects: InstTable::new(&editor.body, 0),
            escaped: 0,
            read_only: 0,
        };
        let mut next: Objects = 1;
        for (index, parameter) in editor.parameters().enumerate() {
            let flags = editor.function().attributes.param(index).flags;
            aliases.objects[parameter] = OTHERS;
            if flags.contains(ParamFlags::NO_ALIAS) && next < UNTRACED {
                aliases.objects[parameter] = next;
                aliases.read_only |= if flags.contains(ParamFlags::READ_ONLY) {
                    next
                } else {
                    0
                };
                next <<= 1;
            }
        }
        if next == 1 {
            return aliases;
        }
        let is_pointer = |ty| editor.module.types.address_space(ty).is_some();
        let seed = |inst| editor.pointer_sources(inst).is_empty().then_some(UNTRACED);
        editor.propagate(&mut aliases.objects, EVERYTHING, is_pointer, seed, |_| {
            OTHERS
        });
        for inst in editor
            .insts()
            .filter(|&inst| editor.pointer_sources(inst).is_empty())
        {
            aliases.note_escapes(editor, inst);
        }
        aliases
    }

    fn note_escapes(&mut self, editor: &Editor, inst: InstId) {
        let op = editor.body[inst].op;
        for (index, &operand) in editor.body.operands(inst).iter().enumerate() {
            if address_operand(op) != Some(index) && !matches!(op, Op::ICmp(_)) {
                self.escaped |= self.objects.of(operand).unwrap_or(0);
            }
        }
    }

    pub fn of(&self, pointer: Value) -> Objects {
        match self.objects.of(pointer) {
            None if pointer.as_constant().is_some() => OTHERS,
            None => EVERYTHING,
            Some(0) => self.untraced(),
            Some(objects) if objects & UNTRACED != 0 => objects | self.untraced(),
            Some(objects) => objects,
        }
    }

    /// What a call or assembly may touch.
    pub fn untraced(&self) -> Objects {
        OTHERS | self.escaped
    }

    /// Whether only `noalias` parameters are among them.
    pub fn are_exclusive(objects: Objects) -> bool {
        objects & OTHERS == 0
    }
}
