//! Legalization: one forward rebuild in which every expansion re-enters the same builder.
//!
//! A value whose type has no register is represented by a *bundle*, a node that its users take apart again:
//!
//! | type | bundle |
//! | --- | --- |
//! | a narrow or odd integer | `Truncate` of a wider one, whose other bits are unspecified |
//! | a power of two above the widest register | `BuildPair` of its halves |
//! | a vector whose element packs | `ConcatVectors` of packed registers, the last one padded |
//! | any other vector | `BuildVector` of its lanes, which may be promoted already, or a tuple |
//!
//! Constants and `Undef` stand for themselves. So a rule may be written on any type, and no bundle is live at the end.
//!
//! A request goes to the first of these that applies to it: the target's hook, if its row says Custom; a rule of its
//! own, as accesses and divisions have; the rules for types without a register; its row's promotion or expansion.

mod bitcast;
mod bytes;
mod carriers;
mod conversions;
mod division;
mod elementary;
mod floats;
mod integers;
mod memory;
mod promote;
mod vectors;
mod walk;
mod wide;

use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, Memory, Node, NodeId, Op};
use warpwave_core::ir::Ordering;
use warpwave_core::target::{Action, Lowered, Request, Tables};

pub use self::memory::split_vector_type;
pub(crate) use self::walk::run;
use crate::builder::{DagBuilder, Nodes};
use crate::decision::Step;

/// Folding looks no deeper than this for a part of a register.
const FREEZE_DEPTH: u32 = 5;

/// Whether `op` reaches the selector whatever its row says, Custom aside.
#[inline]
#[rustfmt::skip]
pub(crate) fn has_no_expansion(op: Op) -> bool {
    use Op::*;
    op.is_floating() || matches!(op,
        Entry | Argument(_) | BlockParam | Geometry(_) | Result(_) | Bitcast | AddrSpaceCast { .. }
        | Load(_) | Store(_) | AtomicRmw(..) | CmpXchg(_) | Fence(..) | Barrier
        | DynamicAlloca(_) | StackSave | StackRestore | Trap | DebugTrap | Call | InlineAsm | Target(_)
        | Jump | Branch(_) | Return | Unreachable
    )
}

/// Whether `op` may need rewriting although its types have registers and its row says Legal.
#[inline]
#[rustfmt::skip]
fn has_own_rule(op: Op) -> bool {
    use Op::*;
    matches!(op,
        Load(_) | Store(_) | Target(_) | Freeze | SDiv | UDiv | SRem | URem
        | Shuffle | ConcatVectors | ExtractSubvector(_)
    )
}

/// The operation table's answer for `op` from a `first` operand to a `ty`, with the type of the row that gave it.
#[inline(always)]
pub(crate) fn action_of(
    tables: &Tables,
    op: Op,
    ty: ValueType,
    first: ValueType,
) -> (Action, ValueType) {
    use Op::*;
    let row = |key: ValueType| (tables.operation(op.opcode(), key), key);
    let both = |leading: ValueType, other: ValueType| {
        Some(row(leading))
            .filter(|row| row.0 != Action::Legal)
            .unwrap_or_else(|| row(other))
    };
    match op {
        SetCc(_) | IsFpClass(_) | FrexpExponent | ExtractLane(_) | ExtractDynamic | Store(_) => {
            row(first)
        }
        SignExtendInReg(bits) => row(ValueType::int(bits)),
        SignExtend | ZeroExtend | AnyExtend | FpExtend | FpToSi | FpToUi | FpToSiSat
        | FpToUiSat => both(first, ty),
        Truncate | FpRound | SiToFp | UiToFp => both(ty, first),
        _ => row(ty),
    }
}

impl DagBuilder<'_> {
    #[inline]
    pub(crate) fn legalize(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op, ty, operands, ..
        } = request;
        if matches!(op, Op::Constant(_) | Op::Undef | Op::MergeValues) {
            return self.accept(request);
        }
        let first = operands.first().map_or(ty, |&first| self.type_of(first));
        let (action, key) = action_of(self.tables, op, ty, first);
        let has_register_types = self.tables.is_register(ty)
            && operands
                .iter()
                .map(|&operand| self.type_of(operand))
                .all(|own| own == ty || self.tables.is_register(own));
        let is_selected =
            action == Action::Legal || action != Action::Custom && has_no_expansion(op);
        if has_register_types && is_selected && !has_own_rule(op) {
            self.record_legal(op, key);
            return self.accept(request);
        }
        self.nested(request, |b| {
            b.apply_rules(request, action, key, has_register_types)
        })
    }

    fn apply_rules(
        &mut self,
        request: Request<'_>,
        mut action: Action,
        key: ValueType,
        has_register_types: bool,
    ) -> NodeId {
        let op = request.op;
        if let Some(quotient) = self.simplify_division(request) {
            return quotient;
        }
        // A row for a register type waits until the other types are legal too.
        let is_due = has_register_types
            || !self.tables.is_register(key) && !matches!(op, Op::SignExtendInReg(_));
        if action == Action::Custom && is_due
            || matches!(op, Op::Target(target) if target.declaration.is_some())
        {
            self.record(op, key, Step::Operation(Action::Custom));
            action = match self.context.target.lower(self, request) {
                Lowered::Replace(node) => return node,
                Lowered::Keep => Action::Legal,
                Lowered::Promote => Action::Promote,
                Lowered::Expand => Action::Expand,
            };
        }
        match op {
            Op::Load(memory) => return self.load(request, memory),
            Op::Store(memory) => return self.store(request, memory),
            Op::Target(_) | Op::InlineAsm | Op::AtomicRmw(..) | Op::CmpXchg(_) => {
                return self.with_carriers(request);
            }
            Op::ConcatVectors | Op::ExtractSubvector(_) => return self.legalize_vector(request),
            _ if !has_register_types => return self.legalize_types(request),
            Op::Freeze => return self.freeze(request.operands[0], FREEZE_DEPTH),
            Op::Shuffle if self.type_of(request.operands[0]) != request.ty => {
                return self.legalize_vector(request);
            }
            _ if has_no_expansion(op) => return self.accept(request),
            _ => self.record(op, key, Step::Operation(action)),
        }
        if action == Action::Legal {
            self.accept(request)
        } else {
            self.rewrite(request, action, key)
        }
    }

    /// Promotes or expands an operation on register types. `key` is the type whose row asked for it.
    fn rewrite(&mut self, request: Request<'_>, action: Action, key: ValueType) -> NodeId {
        use Op::*;
        let rewritten = match request.op {
            _ if key.is_vector() => Some(self.expand_packed(request)),
            FpExtend | FpRound | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SiToFp | UiToFp => {
                self.expand_conversion(request, key)
            }
            SignExtend | ZeroExtend | AnyExtend | Truncate => Some(self.expand_resize(request)),
            _ if key.is_float() => self.rewrite_float(request, action, key),
            _ => self.rewrite_integer(request, action, key),
        };
        rewritten.unwrap_or_else(|| self.fail_unsupported(request))
    }

    fn legalize_types(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op, ty, operands, ..
        } = request;
        let mut types = [ty]
            .into_iter()
            .chain(operands.iter().map(|&operand| self.type_of(operand)));
        let illegal = types
            .find(|&ty| !self.tables.is_register(ty))
            .expect("some type has no register");
        let legalized = match op {
            Op::Bitcast => Some(self.legalize_bitcast(operands[0], ty)),
            _ if illegal.is_vector()
                || ty.is_vector()
                || matches!(op, Op::ExtractLane(_) | Op::ExtractDynamic) =>
            {
                Some(self.legalize_vector(request))
            }
            _ if illegal.is_float() => None,
            Op::SignExtend | Op::ZeroExtend | Op::AnyExtend => {
                Some(self.legalize_extension(op, operands[0], ty))
            }
            Op::Truncate => Some(self.legalize_truncation(operands[0], ty)),
            _ if self.is_expanded(illegal) => {
                if op != Op::BuildPair {
                    self.record(op, illegal, Step::ExpandType(self.tables.widest_integer()));
                }
                self.expand_in_parts(request, illegal)
                    .or_else(|| self.expand_integer(request))
            }
            _ => {
                self.record(
                    op,
                    illegal,
                    Step::PromoteType(self.tables.promoted(illegal)),
                );
                self.promote_integer(request, self.tables.promoted(illegal))
                    .or_else(|| self.expand_integer(request))
            }
        };
        legalized.unwrap_or_else(|| self.fail_unsupported(request))
    }

    /// Whether a scalar integer without a register is a pair of halves, and not promoted.
    #[inline]
    pub(crate) fn is_expanded(&self, ty: ValueType) -> bool {
        ty.bits() > self.tables.widest_integer().bits() && ty.bits().is_power_of_two()
    }

    /// A register holds one value, so only what folding could still choose freely needs fixing: an undefined part that
    /// a user could take out again.
    fn freeze(&mut self, value: NodeId, depth: u32) -> NodeId {
        let Node { op, ty, .. } = self.dag[value];
        match op {
            Op::Undef => self.constant(ty, 0),
            Op::BuildVector | Op::BuildPair | Op::Bitcast | Op::InsertLane(_) | Op::Shuffle
                if depth > 0 =>
            {
                let parts: Nodes = self.dag.operands(value).collect();
                let parts: Nodes = parts
                    .into_iter()
                    .map(|part| self.freeze(part, depth - 1))
                    .collect();
                self.node(op, ty, &parts)
            }
            _ => {
                self.dag.clear_flags(value);
                value
            }
        }
    }
}

/// Whether an access must be made by one instruction.
fn is_atomic(memory: &Memory) -> bool {
    memory.access.ordering != Ordering::NotAtomic
}
