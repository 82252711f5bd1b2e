//! Says, for each IR instruction, what legalization decided and which row or rule decided it.

use std::collections::BTreeMap;

use warpwave_core::dag::{FunctionContext, Memory, Opcode};
use warpwave_core::ir::{self, Align, InstId, Module};
use warpwave_core::target::{Action, Target};
use warpwave_core::{Result, ValueType};
use warpwave_lowering::{Decision, Lowering, Stage, Step};

use super::listing::Listing;
use crate::targets::{AnyTarget, AsTarget};
use crate::{Compiler, Source, processors};

/// Explains every function, or the one named.
///
/// ```
/// let source = "define <32 x i8> @f(ptr addrspace(1) %p) { %v = load <32 x i8>, ptr addrspace(1) %p  ret <32 x i8> %v }";
/// let text = warpwave::inspect::explain(&warpwave::Compiler::new().cpu("sm_90"), source.into(), None)?;
/// assert!(text.contains("sm_90's widest access to this memory is 128 bits"));
/// # Ok::<(), warpwave::Error>(())
/// ```
pub fn explain(compiler: &Compiler, source: Source<'_>, function: Option<&str>) -> Result<String> {
    let (prepared, listing) = (compiler.load(source)?, Listing::new(source));
    let (reasons, mut lowering, mut text) = (
        Reasons::new(prepared.target()),
        Lowering::recording(),
        String::new(),
    );
    for context in &prepared
        .contexts(function)
        .map_err(|error| source.locate(error))?
    {
        lowering
            .lower(context, Stage::Legal)
            .map_err(|error| source.locate(error))?;
        text += &format!(
            "@{} on {}\n",
            context.function.name(),
            context.target.processor()
        );
        let by_instruction = reasons.by_instruction(lowering.decisions());
        // The copies that unrolling and inlining made of one line are shown once, if they fared alike.
        let mut shown = std::collections::HashSet::new();
        for &inst in context.body.blocks.values().flat_map(|block| &block.insts) {
            let Some(steps) = by_instruction.get(&inst) else {
                continue;
            };
            let line = listing.line_of(context, inst);
            let own_text = line.is_none().then(|| heading(context, &listing, inst));
            if !shown.insert((line, own_text, steps)) {
                continue;
            }
            text += &format!(
                "{}\n{}",
                heading(context, &listing, inst),
                steps
                    .lines()
                    .map(|step| format!("{:9}{step}\n", ""))
                    .collect::<String>()
            );
        }
    }
    Ok(text)
}

fn heading(context: &FunctionContext<'_>, listing: &Listing, inst: InstId) -> String {
    match listing.line_of(context, inst) {
        Some(line) => format!("{line:>5}  {}", listing.line(line).trim()),
        None => format!(
            "{:7}{}",
            "",
            context
                .module
                .display_inst(context.body, inst)
                .to_string()
                .trim()
        ),
    }
}

pub(super) struct Reasons<'a> {
    target: &'a dyn Target,
    /// The later processors of the same family, which may have what this one lacks.
    successors: Vec<std::sync::Arc<AnyTarget>>,
}

impl<'a> Reasons<'a> {
    pub(super) fn new(target: &'a dyn Target) -> Reasons<'a> {
        let mut later = processors().skip_while(|known| known.name != target.processor());
        let family = later.next().map(|own| own.target);
        let create = |name| {
            Compiler::new()
                .cpu(name)
                .target_for(&Module::default())
                .ok()
        };
        Reasons {
            target,
            successors: later
                .filter(|known| Some(known.target) == family)
                .filter_map(|known| create(known.name))
                .collect(),
        }
    }

    /// One line for each decision, indented under the one that led to it. Repeats are counted.
    pub(super) fn by_instruction(&self, decisions: &[Decision]) -> BTreeMap<InstId, String> {
        let mut counted = BTreeMap::<InstId, Vec<(String, usize)>>::new();
        for decision in decisions
            .iter()
            .filter(|decision| !is_bookkeeping(decision))
        {
            let line = format!(
                "{:1$}{2}",
                "",
                2 * decision.depth as usize,
                self.describe(decision)
            );
            let lines = counted.entry(decision.source).or_default();
            match lines.iter_mut().find(|(known, _)| *known == line) {
                Some((_, count)) => *count += 1,
                None => lines.push((line, 1)),
            }
        }
        let show = |(line, count): (String, usize)| {
            if count > 1 {
                format!("{line}  (x{count})\n")
            } else {
                line + "\n"
            }
        };
        counted
            .into_iter()
            .map(|(inst, lines)| (inst, lines.into_iter().map(show).collect()))
            .collect()
    }

    fn describe(&self, &Decision { op, ty, step, .. }: &Decision) -> String {
        let cpu = self.target.processor();
        let no_register = format!("because {cpu} has no {ty} register");
        match step {
            Step::Operation(Action::Custom) if op == Opcode::Target => {
                format!("intrinsic: lowered by the {cpu} target")
            }
            Step::Operation(Action::Legal) => format!("{op} {ty}: Legal"),
            Step::Operation(action) => {
                let gained = self.first_successor(|target| target.tables().is_legal(op, ty));
                let hint = gained
                    .map(|name| format!("; it is Legal on {name}"))
                    .unwrap_or_default();
                format!("{op} {ty}: {action}, by the operation table{hint}")
            }
            Step::ExtendingLoad(extension, from, action) => {
                format!("{extension} {ty} from {from}: {action}, by the load-ext table")
            }
            Step::TruncatingStore(to, action) => {
                format!("{op} {ty} as {to}: {action}, by the trunc-store table")
            }
            Step::PromoteType(wide) if self.target.tables().is_register(ty) => {
                format!("{op} {ty}: done as {wide}, because memory holds whole bytes")
            }
            Step::PromoteType(wide) => format!("{op} {ty}: promoted to {wide}, {no_register}"),
            Step::ExpandType(word) => {
                format!("{op} {ty}: expanded into {word} words, {no_register}")
            }
            Step::SplitVector(piece) => {
                format!("{op} {ty}: split into {piece} registers, {no_register}")
            }
            Step::WidenVector(piece) => {
                format!("{op} {ty}: widened to whole {piece} registers, {no_register}")
            }
            Step::OnWords => {
                format!(
                    "{op} {ty}: done on words of four lanes, because {cpu} has no packed form of it"
                )
            }
            Step::Scalarize => {
                format!("{op} {ty}: done lane by lane, because {cpu} has no packed form of it")
            }
            Step::SplitAccess(memory, low, high) => {
                format!(
                    "{op} {ty}: split into {low} and {high}, because {}",
                    self.access_limit(op, memory)
                )
            }
            Step::WidenLoad(memory, wide) => {
                format!(
                    "{op} {ty}: widened to {wide}, which cannot fault, because {}",
                    self.access_limit(op, memory)
                )
            }
            Step::DivisionByConstant => {
                format!(
                    "{op} {ty}: done with multiplications and shifts, because the divisor is constant"
                )
            }
            Step::MergeAccesses(count) => {
                format!("{op} {ty}: made from {count} neighbouring accesses")
            }
            Step::Pack => format!("{op} {ty}: made from two scalar operations"),
            Step::Contract => format!("{op} {ty}: fused with a multiplication, as the flags allow"),
        }
    }

    fn first_successor(&self, has: impl Fn(&dyn Target) -> bool) -> Option<&str> {
        self.successors
            .iter()
            .map(|target| target.as_target())
            .find(|&target| has(target))
            .map(Target::processor)
    }

    /// Finds out from the target whether the size or the alignment is in the way.
    fn access_limit(&self, op: Opcode, memory: Memory) -> String {
        let (cpu, bits, align) = (
            self.target.processor(),
            memory.ty.bits(),
            memory.access.align.bytes(),
        );
        let allows = |target: &dyn Target, bits: u32| {
            let ty = if bits.is_multiple_of(32) {
                ValueType::I32.with_lanes(bits / 32)
            } else {
                ValueType::int(bits.min(255))
            };
            let access = ir::Access {
                align: Align::of(256),
                ..memory.access
            };
            target.allows_access(
                &Memory {
                    ty,
                    access,
                    ..memory
                },
                op == Opcode::Store,
            )
        };
        let widest = (3..=10)
            .map(|log2| 1 << log2)
            .filter(|&bits| allows(self.target, bits))
            .max()
            .unwrap_or(8);
        if bits > widest {
            let gained = self.first_successor(|target| allows(target, 2 * widest));
            let hint = gained
                .map(|name| format!(" ({name} has {})", 2 * widest))
                .unwrap_or_default();
            format!("{cpu}'s widest access to this memory is {widest} bits{hint}")
        } else if allows(self.target, bits) {
            format!("an alignment of {align} is too small for {bits} bits")
        } else {
            format!("{cpu} has no {bits}-bit access to this memory")
        }
    }
}

/// Whether a decision is about a node that no table governs.
pub(super) fn is_bookkeeping(decision: &Decision) -> bool {
    use Opcode::*;
    decision.step == Step::Operation(Action::Legal)
        && matches!(
            decision.op,
            Argument | GlobalAddress | FunctionAddress | FrameAddress | Bitcast
        )
}
