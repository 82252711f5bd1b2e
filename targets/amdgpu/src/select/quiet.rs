//! Which values cannot be signalling NaNs, so that a minimum or maximum may read them as they are.
//!
//! Arithmetic never gives one. A move, a selection or a block parameter gives one only if a source may be one. The
//! search follows those sources and takes a node that it meets again for harmless, which settles a running maximum.

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op, float_value};
use warpwave_core::ir::Flags;

use super::Selector;
use crate::intrinsics::{self, Form};

/// How many nodes one search visits before it gives up.
const BUDGET: usize = 24;

impl Selector<'_> {
    pub(super) fn is_quiet(&self, id: NodeId) -> bool {
        use Op::*;
        let dag = self.dag;
        let element = dag[id].ty.element();
        let mut found = SmallVec::<[NodeId; BUDGET]>::from_elem(id, 1);
        let mut next = 0;
        while let Some(&id) = found.get(next) {
            next += 1;
            let node = &dag[id];
            let is_same_format = node.ty.element() == element;
            let sources: SmallVec<[NodeId; 4]> = match node.op {
                _ if is_same_format && node.flags.contains(Flags::NO_NANS) => continue,
                Undef => continue,
                Constant(bits) if holds_numbers(node.ty, element, bits) => continue,
                FAdd | FSub | FMul | FDiv | Fma | FCanonicalize | FMinNum | FMaxNum
                | FMinimumNum | FMaximumNum | FFloor | FCeil | FTrunc | FRint | FLdexp | FSqrt
                | FExp2 | FLog2 | FpExtend | FpRound | SiToFp | UiToFp
                    if is_same_format =>
                {
                    continue;
                }
                Target(op) if is_same_format && self.computes_floats(id, op.code) => continue,
                FNeg | FAbs | FCopySign | Freeze | ExtractLane(_) if is_same_format => {
                    dag.operands(id).take(1).collect()
                }
                BuildVector if is_same_format => dag.operands(id).collect(),
                Bitcast if dag[dag.operand(id, 0)].ty.element_bits() == node.ty.element_bits() => {
                    dag.operands(id).collect()
                }
                Select => dag.operands(id).skip(1).collect(),
                BlockParam if dag.predecessors(node.block).len() <= BUDGET => {
                    let predecessors = dag.predecessors(node.block).iter();
                    predecessors
                        .map(|&from| dag.edge_argument(from, id))
                        .collect()
                }
                _ => return false,
            };
            for source in sources {
                if !found.contains(&source) {
                    found.push(source);
                }
            }
            if found.len() > BUDGET {
                return false;
            }
        }
        true
    }

    /// Whether an intrinsic's result comes from arithmetic, and not from a move or from memory.
    fn computes_floats(&self, id: NodeId, code: u32) -> bool {
        let is_transcendental = |opcode: warpwave_amdgpu_isa::Opcode| {
            opcode.row().unit == warpwave_amdgpu_isa::Unit::Transcendental
        };
        match intrinsics::row(code).form {
            // A WMMA with a half result passes the other half of each register through.
            Form::Matrix => self.dag[id].ty.element_bits() >= 32,
            Form::Vector(opcode) => is_transcendental(opcode),
            Form::BySize(opcodes) => opcodes.into_iter().flatten().all(is_transcendental),
            _ => false,
        }
    }
}

/// Whether each lane of a constant, read as `element`, is a number.
fn holds_numbers(ty: ValueType, element: ValueType, bits: u64) -> bool {
    let width = element.bits();
    let lane = |index: u32| bits >> (index * width) & u64::MAX >> (64 - width);
    ty.element_bits() == width
        && (0..ty.lanes()).all(|index| !float_value(element, lane(index)).is_nan())
}
