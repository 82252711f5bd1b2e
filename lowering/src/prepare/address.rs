//! Reading address arithmetic.

use std::ops::BitOr;

use warpwave_core::ir::{CastOp, InstId, Op, Type, TypeId, Value};

use super::editor::Editor;
use super::table::InstTable;

/// How many steps [`Editor::strip_offsets`] takes.
const LONGEST_CHAIN: usize = 8;
/// How often [`Editor::propagate`] carries sets around loops before it assumes the worst of every phi.
const MOST_ROUNDS: usize = 6;

impl Editor<'_> {
    /// Takes a `getelementptr` apart: returns its constant offset in bytes, and shows `variable` each other index with
    /// its scale. All of it wraps.
    pub fn split_offset(&self, gep: InstId, mut variable: impl FnMut(Value, u64)) -> i64 {
        let Op::GetElementPtr(mut ty) = self.body[gep].op else {
            return 0;
        };
        let types = &self.module.types;
        let mut offset = 0i64;
        for (position, &index) in self.body.operands(gep)[1..].iter().enumerate() {
            match types[ty] {
                _ if position == 0 => {}
                Type::Array { element, .. } | Type::Vector { element, .. } => ty = element,
                _ => {
                    let Some((field, start)) = self
                        .unsigned(index)
                        .and_then(|field| types.member(ty, field))
                    else {
                        // A splat picks the field for a vector of pointers; nothing here looks into those.
                        variable(index, 1);
                        return offset;
                    };
                    (ty, offset) = (field, offset.wrapping_add(start as i64));
                    continue;
                }
            }
            match self.signed(index) {
                Some(index) => {
                    offset = offset.wrapping_add(index.wrapping_mul(types.size(ty) as i64))
                }
                None => variable(index, types.size(ty)),
            }
        }
        offset
    }

    pub fn constant_offset(&self, gep: InstId) -> Option<i64> {
        let mut is_constant = true;
        let offset = self.split_offset(gep, |_, _| is_constant = false);
        is_constant.then_some(offset)
    }

    /// A base, perhaps in another address space, and the constant offset of `pointer` from it.
    pub fn strip_offsets(&self, mut pointer: Value) -> (Value, i64) {
        let mut offset = 0i64;
        for _ in 0..LONGEST_CHAIN {
            let Some(inst) = pointer.as_inst() else { break };
            match self.body[inst].op {
                Op::Cast(CastOp::AddrSpaceCast) => {}
                // Beyond 32 bits the width of the address space would matter.
                Op::GetElementPtr(_) => match self
                    .constant_offset(inst)
                    .map(|step| offset.wrapping_add(step))
                {
                    Some(total) if i32::try_from(total).is_ok() => offset = total,
                    _ => break,
                },
                _ => break,
            }
            pointer = self.operand(inst, 0);
        }
        (pointer, offset)
    }

    /// The operands that a pointer is computed from, if it stays within the objects that they point into.
    pub fn pointer_sources(&self, inst: InstId) -> &[Value] {
        let operands = self.body.operands(inst);
        match self.body[inst].op {
            Op::GetElementPtr(_) | Op::Cast(CastOp::AddrSpaceCast) | Op::Freeze => &operands[..1],
            Op::Select => &operands[1..],
            Op::Phi => operands,
            _ => &[],
        }
    }

    /// Gives each instruction of an `is_tracked` type a set: its `seed`, or else the union of the sets of its
    /// [`Editor::pointer_sources`]. `sets` holds those of the parameters. The body must be in canonical form.
    pub fn propagate<Set: Copy + PartialEq + BitOr<Output = Set>>(
        &self,
        sets: &mut InstTable<Set>,
        worst: Set,
        is_tracked: impl Fn(TypeId) -> bool,
        seed: impl Fn(InstId) -> Option<Set>,
        of_constant: impl Fn(Value) -> Set,
    ) {
        let union = |sets: &InstTable<Set>, inst| {
            let sources = self.pointer_sources(inst).iter();
            sources.fold(sets[inst], |union, &source| {
                union | sets.of(source).unwrap_or_else(|| of_constant(source))
            })
        };
        let mut phis = Vec::new();
        for round in 1.. {
            for inst in self.insts().filter(|&inst| is_tracked(self.body[inst].ty)) {
                sets[inst] = seed(inst).unwrap_or_else(|| union(sets, inst));
                if round == 1 && self.body[inst].op == Op::Phi {
                    phis.push(inst);
                }
            }
            if round > MOST_ROUNDS || phis.iter().all(|&phi| union(sets, phi) == sets[phi]) {
                break;
            }
            if round == MOST_ROUNDS {
                phis.iter().for_each(|&phi| sets[phi] = sets[phi] | worst);
            }
        }
    }
}

/// Which operand of a load, a store or an atomic is its address.
pub(super) fn address_operand(op: Op) -> Option<usize> {
    match op {
        Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => Some(0),
        Op::Store(_) => Some(1),
        _ => None,
    }
}
