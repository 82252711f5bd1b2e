//! The DAG as text.

use std::fmt::{self, Write};

use super::{Condition, Dag, FunctionContext, NodeId, Op, float_value};
use crate::ValueType;
use crate::ir::Ordering;

/// Shows a node's operation and immediate data, without its type or operands.
pub struct NodeLabel<'a> {
    /// Gives symbols their names.
    pub context: &'a FunctionContext<'a>,
    /// The node's operation.
    pub op: Op,
    /// The node's type.
    pub ty: ValueType,
}

impl fmt::Display for NodeLabel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let module = self.context.module;
        match self.op {
            Op::Constant(bits) if self.ty.is_float() => {
                return write!(f, "{:?}", float_value(self.ty, bits));
            }
            Op::Constant(bits) if (2..=64).contains(&self.ty.bits()) => {
                return write!(f, "{}", super::sign_extend(bits, self.ty.bits()));
            }
            Op::Constant(bits) => return write!(f, "{bits}"),
            Op::GlobalAddress(global) => {
                return write!(f, "@{}", module.globals[global].symbol.name);
            }
            Op::FunctionAddress(function) => {
                return write!(f, "@{}", module.functions[function].name());
            }
            Op::Target(target) => {
                return f.write_str(match target.declaration.expand() {
                    Some(declaration) => module.functions[declaration].name(),
                    None => self.context.target.target_op_name(target.code),
                });
            }
            _ => write!(f, "{}", self.op.opcode())?,
        }
        match self.op {
            Op::FrameAddress(number)
            | Op::Argument(number)
            | Op::Result(number)
            | Op::SignExtendInReg(number) => {
                write!(f, "<{number}>")
            }
            Op::ExtractLane(lane) | Op::InsertLane(lane) | Op::ExtractSubvector(lane) => {
                write!(f, "<{lane}>")
            }
            Op::Geometry(register) => write!(f, "<{register}>"),
            Op::AddrSpaceCast { from, to } => write!(f, "<{from} to {to}>"),
            Op::IsFpClass(mask) => write!(f, "<{mask:#x}>"),
            Op::SetCc(Condition::Int(predicate)) => write!(f, "<{predicate}>"),
            Op::SetCc(Condition::Float(predicate)) => write!(f, "<{predicate}>"),
            Op::Fence(ordering, scope) => write!(f, "<{ordering} {scope}>"),
            Op::AtomicRmw(operation, _) => write!(f, "<{operation}>"),
            _ => Ok(()),
        }?;
        let Some(memory) = self.op.memory() else {
            return Ok(());
        };
        write!(
            f,
            "<{}, space {}, align {}",
            memory.ty,
            memory.address_space,
            memory.access.align.bytes()
        )?;
        if matches!(self.op, Op::Load(_)) && memory.ty != self.ty {
            write!(f, ", {}", memory.extension)?;
        }
        if memory.access.ordering != Ordering::NotAtomic {
            write!(f, ", {} {}", memory.access.ordering, memory.access.scope)?;
        }
        memory
            .access
            .flags
            .iter_names()
            .try_for_each(|(name, _)| write!(f, ", {}", name.to_lowercase()))?;
        f.write_char('>')
    }
}

/// Writes the live nodes, block by block, with constants and addresses in place.
pub fn write_text(out: &mut impl Write, context: &FunctionContext<'_>, dag: &Dag) -> fmt::Result {
    let mut uses = Vec::new();
    dag.count_uses(&mut uses);
    let label = |id: NodeId| NodeLabel {
        context,
        op: dag[id].op,
        ty: dag[id].ty,
    };
    let name = |id: NodeId| {
        if dag[id].op.is_floating() {
            label(id).to_string()
        } else {
            format!("t{}", id.index())
        }
    };
    let list = |ids: &mut dyn Iterator<Item = NodeId>| ids.map(name).collect::<Vec<_>>().join(", ");
    let is_live = |id: &NodeId| uses[id.index()] != 0;
    writeln!(out, "function @{}", context.function.name())?;
    for (block, data) in dag.blocks.iter() {
        writeln!(out, "{block}:")?;
        for id in dag
            .nodes(block)
            .filter(|id| is_live(id) && !dag[*id].op.is_floating())
        {
            let mut line = match dag[id].ty {
                ValueType::OTHER => format!("  t{} = {}", id.index(), label(id)),
                ty => format!("  t{}: {ty} = {}", id.index(), label(id)),
            };
            let shown = match dag[id].op {
                Op::Jump => 0,
                Op::Branch(_) => 1,
                _ => usize::MAX,
            };
            write!(line, " {}", list(&mut dag.operands(id).take(shown)))?;
            for &to in data
                .successors()
                .iter()
                .filter(|_| id == dag.terminator(block))
            {
                let mut arguments = dag
                    .params(to)
                    .filter(is_live)
                    .map(|param| dag.edge_argument(block, param));
                line = format!("{} {to}({})", line.trim_end(), list(&mut arguments));
            }
            if let Some(chain) = dag.chain(id).filter(|&chain| chain != Dag::entry()) {
                line = format!("{}  after t{}", line.trim_end(), chain.index());
            }
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    Ok(())
}
