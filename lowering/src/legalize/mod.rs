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

mod bitcast;
mod conversions;
mod division;
mod elementary;
mod floats;
mod integers;
mod memory;
mod promote;
mod vectors;
mod wide;

use smallvec::SmallVec;
use warpwave_core::dag::{Builder, Dag, Extension, Memory, Node, NodeId, Op};
use warpwave_core::ir::{Flags, Ordering};
use warpwave_core::target::{Action, Lowered, Request, Tables};
use warpwave_core::{Result, ValueType};

pub use memory::split_vector_type;

use crate::builder::{DagBuilder, Nodes};
use crate::decision::Step;
use crate::rebuild::Rebuild;

/// Folding looks no deeper than this for a part of a register.
const FREEZE_DEPTH: u32 = 5;

pub(crate) fn run(mut pass: Rebuild<'_>) -> Result<()> {
    let old = pass.old;
    let extensions = find_fused_nodes(old, pass.uses);
    let mut extensions = extensions.into_iter().peekable();
    pass.run(|pass, id, operands| {
        let node = &old[id];
        match node.op {
            Op::InsertLane(_) => insert_chain(pass, id),
            Op::Load(memory)
                if let Some((_, user)) = extensions.next_if(|&(load, _)| load == id) =>
            {
                let extension = match old[user].op {
                    Op::SignExtend => Extension::Sign,
                    Op::FpExtend => Extension::Any,
                    _ => Extension::Zero,
                };
                let extended = pass.b.node(
                    Op::Load(Memory {
                        extension,
                        ..memory
                    }),
                    old[user].ty,
                    operands,
                );
                pass.settle(user, extended);
                extended
            }
            Op::Call | Op::InlineAsm | Op::Target(_)
                if node.ty == ValueType::OTHER && old.results(id).next().is_some() =>
            {
                let merged = pass
                    .b
                    .node_with_results(node.op, &pass.result_types(id), operands);
                let values: Nodes = pass.b.dag.operands(merged).collect();
                pass.settle_results(id, &values);
                merged
            }
            op => pass.b.node_with(op, node.ty, operands, node.flags),
        }
    })
}

/// Finds the nodes that are legalized with their only user. An `InsertLane` inside a chain of them is skipped, and each
/// load that is only extended is returned with its extension, in order.
fn find_fused_nodes(dag: &Dag, uses: &mut [u32]) -> SmallVec<[(NodeId, NodeId); 16]> {
    let mut extensions = SmallVec::<[_; 16]>::new();
    for id in (0..dag.node_count()).map(NodeId::new) {
        let is_insertion = matches!(dag[id].op, Op::InsertLane(_));
        let is_extension = matches!(dag[id].op, Op::SignExtend | Op::ZeroExtend | Op::FpExtend);
        if !(is_insertion || is_extension)
            || uses[id.index()] == 0
            || uses[dag.operand(id, 0).index()] != 1
        {
            continue;
        }
        let operand = dag.operand(id, 0);
        match dag[operand].op {
            Op::InsertLane(_) if is_insertion && dag[operand].block == dag[id].block => {
                uses[operand.index()] = 0
            }
            Op::Load(memory)
                if is_extension && memory.access.is_simple() && !memory.ty.is_vector() =>
            {
                extensions.push((operand, id));
            }
            _ => {}
        }
    }
    extensions.sort_unstable();
    extensions
}

/// Makes a whole chain of `InsertLane`s at once: one by one, each would copy the vector.
fn insert_chain(pass: &mut Rebuild<'_>, last: NodeId) -> NodeId {
    let (old, mut link) = (pass.old, last);
    let mut inserted = SmallVec::<[(u32, NodeId); 16]>::new();
    while let Op::InsertLane(lane) = old[link].op
        && (link == last || pass.uses[link.index()] == 0)
    {
        inserted.push((lane, pass.mapped(old.operand(link, 1))));
        link = old.operand(link, 0);
    }
    let vector = pass.mapped(link);
    if let [(lane, element)] = inserted[..] {
        return pass
            .b
            .node(Op::InsertLane(lane), old[last].ty, &[vector, element]);
    }
    inserted.reverse();
    pass.b.with_lanes_replaced(vector, &inserted)
}

/// Whether `op` reaches the selector whatever its row says, Custom aside.
#[inline]
pub(crate) fn has_no_expansion(op: Op) -> bool {
    use Op::*;
    op.is_floating()
        || matches!(
            op,
            Entry
                | Argument(_)
                | BlockParam
                | Geometry(_)
                | Result(_)
                | Bitcast
                | AddrSpaceCast { .. }
        )
        || matches!(
            op,
            Load(_)
                | Store(_)
                | AtomicRmw(..)
                | CmpXchg(_)
                | Fence(..)
                | Barrier
                | DynamicAlloca(_)
        )
        || matches!(
            op,
            StackSave | StackRestore | Trap | DebugTrap | Call | InlineAsm | Target(_)
        )
        || matches!(op, Jump | Branch(_) | Return | Unreachable)
}

/// The operation table's answer for `op` from a `first` operand to a `ty`, with the type of the row that gave it.
#[inline]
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
        let has_own_rule = matches!(
            op,
            Op::Load(_) | Op::Store(_) | Op::Target(_) | Op::Freeze | Op::Shuffle
        ) || matches!(
            op,
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::ConcatVectors | Op::ExtractSubvector(_)
        );
        if has_register_types
            && !has_own_rule
            && (action == Action::Legal || action != Action::Custom && has_no_expansion(op))
        {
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

    /// Adds a node with its operands and its result in their carrier types.
    pub(crate) fn with_carriers(&mut self, request: Request<'_>) -> NodeId {
        let operands: Nodes = request
            .operands
            .iter()
            .map(|&operand| self.carry(operand))
            .collect();
        let carrier = self.accept(Request {
            ty: self.tables.carrier(request.ty),
            operands: &operands,
            ..request
        });
        self.unload(carrier, request.ty)
    }

    pub(crate) fn legalize_with_results(
        &mut self,
        op: Op,
        results: &[ValueType],
        operands: &[NodeId],
    ) -> NodeId {
        let request = Request {
            op,
            ty: ValueType::OTHER,
            operands,
            flags: Flags::empty(),
        };
        if matches!(op, Op::Target(target) if target.declaration.is_some())
            && let Lowered::Replace(merged) = self.context.target.lower(self, request)
        {
            return merged;
        }
        let operands: Nodes = operands
            .iter()
            .map(|&operand| self.carry(operand))
            .collect();
        let carriers: SmallVec<[ValueType; 8]> =
            results.iter().map(|&ty| self.tables.carrier(ty)).collect();
        let carried = self.append_with_results(op, &carriers, &operands);
        let values: Nodes = carried
            .into_iter()
            .zip(results)
            .map(|(carrier, &ty)| self.unload(carrier, ty))
            .collect();
        self.bundle(Op::MergeValues, ValueType::OTHER, &values)
    }
}

/// Whether an access must be made by one instruction.
fn is_atomic(memory: &Memory) -> bool {
    memory.access.ordering != Ordering::NotAtomic
}
