//! A guess at which values differ between the lanes of a wave. It only steers choices, so it may err either way.

use warpwave_core::graph::Flow;
use warpwave_core::ir::address_space::PRIVATE;
use warpwave_core::ir::{Intrinsic, Op, Value};

use crate::edit::{Editor, InstTable};

#[derive(Default)]
pub(super) struct Uniformity {
    diverges: InstTable<bool>,
}

impl Uniformity {
    /// One forward walk, in which a loop's phi is like its first value.
    pub(super) fn new(editor: &Editor, flow: &Flow) -> Uniformity {
        let mut known = Uniformity {
            diverges: InstTable::new(&editor.body, false),
        };
        for parameter in editor.parameters() {
            known.diverges[parameter] = !editor.function().is_kernel();
        }
        for (block, contents) in &editor.body.blocks {
            let fork = editor.body.terminator(flow.dominators.parent(block));
            for &inst in &contents.insts {
                let of_operands = |inst| {
                    editor
                        .body
                        .operands(inst)
                        .iter()
                        .any(|&operand| known.diverges(operand))
                };
                known.diverges[inst] = match editor.body[inst].op {
                    Op::Intrinsic(
                        Intrinsic::ThreadIdX | Intrinsic::ThreadIdY | Intrinsic::ThreadIdZ,
                    ) => true,
                    Op::AtomicRmw(..) | Op::CmpXchg(_) => true,
                    // Without arguments it reads a register of the launch.
                    Op::Call { .. } => editor.body.operands(inst).len() > 1,
                    Op::Load(_)
                        if editor.address_space(editor.operand(inst, 0)) == Some(PRIVATE) =>
                    {
                        true
                    }
                    Op::Phi => of_operands(inst) || of_operands(fork),
                    _ => of_operands(inst),
                };
            }
        }
        known
    }

    #[inline]
    pub(super) fn diverges(&self, value: Value) -> bool {
        self.diverges.of(value).unwrap_or(false)
    }
}
