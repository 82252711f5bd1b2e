//! Intrinsics, printed from the templates that [`crate::intrinsics`] describes.

use smallvec::SmallVec;
use warpwave_core::dag::{NodeId, Op, TargetOp};
use warpwave_core::{Error, Result, ValueType};

use super::Selector;
use crate::intrinsics::{self, Intrinsic};
use crate::processor::{Only, Since};
use crate::symbols::state_space;
use crate::text::{Offset, Operand, Print, put, unsigned};

/// Takes the decimal number that `text` starts with.
fn take_number(text: &mut &[u8]) -> Option<usize> {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    digits
        .iter()
        .map(|digit| usize::from(digit - b'0'))
        .reduce(|number, digit| 10 * number + digit)
}

fn take_prefix(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, id: NodeId, target: TargetOp) -> Result<()> {
        let declaration = target
            .declaration
            .expand()
            .ok_or_else(|| Error::internal("an operation without a name"))?;
        let name = self.context.module.functions[declaration].name();
        let known = self
            .scratch
            .intrinsics
            .remove(&declaration)
            .or_else(|| intrinsics::describe(name));
        let intrinsic =
            known.ok_or_else(|| Error::unsupported(format!("the intrinsic @{name}")))?;
        self.features.check(intrinsic.only, name)?;
        self.require(intrinsic.since, name)?;
        let group = intrinsic
            .group_operand
            .and_then(|index| self.dag.operands(id).nth(index));
        if group.is_some_and(|group| self.dag.constant(group) != Some(0)) {
            let what = format!("{name} with a cta_group");
            self.features.check(Only::TENSOR_MEMORY, &what)?;
            self.require(Since::BLOCK_PAIRS, &what)?;
        }
        let mut line = std::mem::take(&mut self.scratch.pending);
        line.clear();
        self.expand_template(&mut line, id, &intrinsic)
            .ok_or_else(|| {
                Error::invalid(format!(
                    "@{name} has the wrong operands, or one that must be a constant"
                ))
            })?;
        self.out.push(b'\t');
        self.out.extend_from_slice(&line);
        put!(self.out, if line.starts_with(b"{") { "\n" } else { ";\n" });
        self.scratch.pending = line;
        self.scratch.intrinsics.insert(declaration, intrinsic);
        Ok(())
    }

    fn expand_template(
        &mut self,
        line: &mut Vec<u8>,
        id: NodeId,
        intrinsic: &Intrinsic,
    ) -> Option<()> {
        let dag = self.dag;
        let mut values: SmallVec<[NodeId; 16]> = if dag[id].ty == ValueType::OTHER {
            dag.results(id).collect()
        } else {
            smallvec::smallvec![id]
        };
        let result_count = values.len();
        values.iter().for_each(|&result| _ = self.define(result));
        values.extend(dag.operands(id));

        if values.is_empty()
            && let Some(mnemonic) = intrinsic.template.strip_suffix(" \t$0..")
        {
            mnemonic.print(line);
            return Some(());
        }
        let mut rest =
            Some(intrinsic.template.as_bytes()).filter(|template| !template.is_empty())?;
        let (mut depth, mut mentioned) = (0, 0);
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            if !matches!(byte, b'$' | b'!' | b'&' | b'^' | b'<' | b'~' | b'@') {
                depth +=
                    i32::from(matches!(byte, b'[' | b'{')) - i32::from(matches!(byte, b']' | b'}'));
                line.extend((byte != b'>').then_some(byte));
                continue;
            }
            let is_negated = take_prefix(&mut rest, b"!");
            let first = take_number(&mut rest)?;
            let last = if take_prefix(&mut rest, b"..") {
                take_number(&mut rest).or(values.len().checked_sub(1))?
            } else {
                first
            };
            mentioned = mentioned.max(last + 1);
            match byte {
                b'$' if line.ends_with(b"[")
                    && let Some((base, offset)) = self.matrix_address(id) =>
                {
                    put!(*line, self.register(base), Offset(offset))
                }
                b'!' => put!(*line, dag.constant(*values.get(first)?)?),
                b'&' => put!(
                    *line,
                    self.space_of_argument(id, first.checked_sub(result_count)?)?
                ),
                b'^' => put!(*line, unsigned(dag[*values.get(first)?].ty.bits())),
                b'~' => put!(*line, self.lanes(*values.get(first)?)[..]),
                b'@' => {
                    let end = rest.iter().position(|&byte| byte == b')')?;
                    let mut choices = rest[1..end].split(|&byte| byte == b'|');
                    line.extend(choices.nth(dag.constant(*values.get(first)?)?.try_into().ok()?)?);
                    rest = &rest[end + 1..];
                }
                b'<' => {
                    let flag = values
                        .get(first)
                        .map_or(Some(0), |&flag| dag.constant(flag))?;
                    let end = if (flag != 0) == is_negated {
                        b'>'
                    } else {
                        b'?'
                    };
                    rest = &rest[rest.iter().position(|&byte| byte == end)? + 1..];
                }
                _ => {
                    for (position, &value) in values.get(first..=last)?.iter().enumerate() {
                        put!(*line, if position == 0 { "" } else { ", " });
                        self.template_operand(line, value, depth == 0);
                    }
                }
            }
        }
        (mentioned >= values.len()).then_some(())
    }

    /// The base and the offset of an `ldmatrix` or an `stmatrix`, whose address is its first operand.
    pub(super) fn matrix_address(&self, id: NodeId) -> Option<(NodeId, i64)> {
        let Op::Target(target) = self.dag[id].op else {
            return None;
        };
        let name = self.context.module.functions[target.declaration.expand()?].name();
        let moves_matrix =
            name.starts_with("llvm.nvvm.ldmatrix.") || name.starts_with("llvm.nvvm.stmatrix.");
        let address = self.dag.operands(id).next().filter(|_| moves_matrix)?;
        Some(self.split_address(address))
    }

    fn template_operand(&mut self, line: &mut Vec<u8>, value: NodeId, allows_immediate: bool) {
        let ty = self.dag[value].ty;
        match self.dag[value].op {
            _ if self.is_tuple(ty) => put!(*line, "{", self.lanes(value)[..], "}"),
            Op::Constant(_) if allows_immediate && ty.bits() >= 32 => {
                self.source(value).print(line)
            }
            // The handle of a texture or a surface is its name.
            Op::GlobalAddress(global)
                if crate::globals::opaque_type(&self.context.module.globals[global]).is_some() =>
            {
                put!(*line, &*self.names.globals[global]);
            }
            _ => Operand::Reg(self.register(value)).print(line),
        }
    }

    /// The state space that an intrinsic's pointer argument is in.
    fn space_of_argument(&self, id: NodeId, index: usize) -> Option<&'static str> {
        let (module, Op::Target(target)) = (self.context.module, self.dag[id].op) else {
            return None;
        };
        let params = module
            .signature(module.functions[target.declaration.expand()?].signature)
            .params;
        state_space(module.types.address_space(*params.get(index)?)?).ok()
    }
}
