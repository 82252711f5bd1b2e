//! Instructions that run only under a condition, in the middle of a block.
//!
//! A reader numbers blocks as its input does. So a guard is first a run within one block, which is cut up when the body
//! is complete:
//!
//! ```text
//! br %condition                        br %condition, label %then, label %after
//! %x = load ...                  then: %x = load ...
//! br                                   br label %after
//! phi %x, %otherwise            after: phi [%x, %then], [%otherwise, %before]
//! ```

use super::assembler::Assembler;
use crate::ir::*;

impl Assembler {
    /// The value of `body` where `condition` holds or is absent, and `otherwise` elsewhere.
    pub(super) fn guarded(
        &mut self,
        condition: Option<Value>,
        otherwise: Option<Value>,
        body: impl FnOnce(&mut Assembler) -> Value,
    ) -> Value {
        let Some(condition) = condition else {
            return body(self);
        };
        self.open.has_guards = true;
        self.without_targets(Op::Branch, TypeId::VOID, &[condition]);
        let value = body(self);
        self.without_targets(Op::Jump, TypeId::VOID, &[]);
        otherwise.map_or(value, |otherwise| {
            self.without_targets(Op::Phi, self.type_of(value), &[value, otherwise])
        })
    }

    fn without_targets(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        let inst = self.emit_flagged(op, ty, operands, Flags::empty());
        self.open.body.set_targets(inst, &[]);
        inst.into()
    }

    pub(super) fn give_guards_their_blocks(&mut self) {
        let body = &mut self.open.body;
        let (mut tails, mut own_phis) = (Vec::new(), Vec::new());
        for head in body.blocks.keys() {
            let (mut current, mut sources) = (head, [head; 2]);
            for inst in std::mem::take(&mut body.blocks[head].insts) {
                body.blocks[current].insts.push(inst);
                let is_open = body[inst].has_targets() && body.targets(inst).is_empty();
                match (body[inst].op, is_open) {
                    (Op::Branch, true) => {
                        let targets = [(); 2].map(|()| body.blocks.push(Block::default()));
                        body.set_targets(inst, &targets);
                        (sources, current) = ([targets[0], current], targets[0]);
                    }
                    (Op::Jump, true) => {
                        current = BlockId::from_u32(current.as_u32() + 1);
                        body.set_targets(inst, &[current]);
                    }
                    (Op::Phi, true) if current != head => body.set_targets(inst, &sources),
                    (Op::Phi, _) => own_phis.push(inst),
                    _ => {}
                }
            }
            tails.push(current);
        }
        for phi in own_phis {
            for source in body.targets_mut(phi) {
                *source = tails[source.as_u32() as usize];
            }
        }
    }
}
