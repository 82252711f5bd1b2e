//! Inline assembly.

use smallvec::SmallVec;
use warpwave_core::dag::{NodeId, Op, Opcode};
use warpwave_core::ir::{Constant, ConstantId, InlineAsm};
use warpwave_core::{Error, Result};

use super::Selector;
use super::coalesce::Point;
use super::operands::Base;
use super::statement::{Statement, constraints, is_output};
use crate::processor::{Since, ptx_version};
use crate::text::{Class, Operand, Print, Reg, put};

/// What `$N` stands for.
#[derive(Clone, Copy)]
enum Argument<'a> {
    Register(Reg),
    Number(Operand),
    Symbol(Base<'a>),
    Memory(Reg),
}

fn register_class(code: &str) -> Option<Class> {
    code.bytes().find_map(|letter| match letter {
        b'b' => Some(Class::Predicate),
        b'c' | b'h' => Some(Class::B16),
        b'r' | b'f' => Some(Class::B32),
        b'l' | b'd' | b'N' => Some(Class::B64),
        b'q' => Some(Class::B128),
        _ => None,
    })
}

fn unsupported_constraint(constraint: &str) -> Error {
    Error::unsupported(format!(
        "the inline assembly constraint '{constraint}' on this operand"
    ))
}

impl<'a> Selector<'a> {
    fn assembly_of(&self, id: NodeId) -> Option<(ConstantId, &'a InlineAsm)> {
        let callee = self
            .context
            .body
            .operands(self.dag[id].source)
            .last()?
            .as_constant()?;
        match &self.context.module.constants[callee] {
            Constant::InlineAsm(assembly) => Some((callee, assembly)),
            _ => None,
        }
    }

    /// Reads the function's statements, and notes whether any has a tied operand or sets the carry flag.
    pub(super) fn read_statements(&mut self) {
        let dag = self.dag;
        for id in dag
            .all_nodes()
            .filter(|&id| dag[id].op.opcode() == Opcode::InlineAsm)
        {
            if let Some((constant, assembly)) = self.assembly_of(id) {
                let statement = self
                    .scratch
                    .statements
                    .entry(constant)
                    .or_insert_with(|| Statement::read(assembly));
                self.assembly_sets_carry |= statement.sets_carry;
                self.has_ties = self.has_ties || statement.ties.iter().any(Option::is_some);
            }
        }
    }

    /// For each operand, the result that it is tied to.
    pub(super) fn tied_outputs(&self, id: NodeId) -> SmallVec<[Option<NodeId>; 16]> {
        let Some((constant, _)) = self.assembly_of(id) else {
            return SmallVec::new();
        };
        let results: SmallVec<[_; 16]> = self.dag.results(id).collect();
        let ties = self.scratch.statements[&constant].ties.iter();
        ties.map(|&number| results.get(number?).copied()).collect()
    }

    /// An input that is not tied lasts while the outputs are written, as the text may read it at any time.
    pub(super) fn read_assembly_inputs(&mut self, id: NodeId) {
        let outputs = self.tied_outputs(id);
        for (index, input) in self.dag.operands(id).enumerate() {
            let is_tied = outputs.get(index).is_some_and(Option::is_some);
            self.point = if is_tied {
                Point::reading(id)
            } else {
                Point::writing(id)
            };
            self.read(input);
        }
    }

    pub(super) fn inline_assembly(&mut self, id: NodeId) -> Result<()> {
        let dag = self.dag;
        let (constant, assembly) = self
            .assembly_of(id)
            .ok_or_else(|| Error::internal("inline assembly without its text"))?;
        let Statement {
            stored_bits,
            ptx_version,
            ..
        } = self.scratch.statements[&constant];
        self.rise_to_version(ptx_version);
        let names_operands = assembly.template.contains('$');
        let mut tied_inputs = Vec::new();
        let (mut inputs, mut results) = (dag.operands(id), dag.results(id));
        let mut arguments: SmallVec<[Argument<'a>; 16]> = SmallVec::new();
        let mut outputs: SmallVec<[(NodeId, Reg); 8]> = SmallVec::new();
        let mismatch = || Error::internal("inline assembly with more constraints than operands");
        for constraint in constraints(assembly) {
            let code = constraint.trim_start_matches(['=', '&', '%', '*']);
            let argument = if is_output(constraint) {
                let result = results.next().ok_or_else(mismatch)?;
                let mut class = self
                    .constraint_class(code, result)
                    .ok_or_else(|| unsupported_constraint(constraint))?;
                // `asm("" : "+r"(pointer))` hides a value from optimisers, and must not cut it to 32 bits.
                if !names_operands {
                    class = Class::of(dag[result].ty);
                }
                let register = match self.value(result).shared {
                    shared if shared != Reg::NONE && shared.class == class => shared,
                    _ => self.allocate(class, 1),
                };
                outputs.push((result, register));
                Some(Argument::Register(register))
            } else if constraint.contains('*') && !code.contains('m') {
                None
            } else {
                self.assembly_input(
                    inputs.next().ok_or_else(mismatch)?,
                    code,
                    stored_bits,
                    &arguments,
                    &mut tied_inputs,
                )
            };
            if let Some(Argument::Register(Reg {
                class: Class::B128, ..
            })) = argument
            {
                self.require(Since::WIDE_REGISTERS, "a 128-bit register")?;
            }
            arguments.push(argument.ok_or_else(|| unsupported_constraint(constraint))?);
        }
        self.copy_together(&mut tied_inputs);
        put!(self.out, "\t");
        self.expand_assembly(id, assembly, &arguments)?;
        put!(self.out, "\n");
        for (result, register) in outputs {
            if self.value(result).is_read {
                self.define_from(result, register);
                self.move_to_shared(result);
            }
        }
        Ok(())
    }

    /// Takes the version that the front end wrote the text for, and at least the one that it is known to need.
    fn rise_to_version(&mut self, needed: u32) {
        if self.features.is_ptx_fixed {
            return;
        }
        let stated = self.stated_version.get_or_insert_with(|| {
            let features = self.context.function.attributes.string("target-features");
            let versions = (features.unwrap_or_default().split(','))
                .filter_map(|feature| ptx_version(feature.strip_prefix('+')?));
            versions.max().unwrap_or(0)
        });
        self.ptx_version = self.ptx_version.max(*stated).max(needed);
    }

    /// The class that `code` asks for, if the value can be moved to or from it.
    fn constraint_class(&self, code: &str, value: NodeId) -> Option<Class> {
        let (class, ty) = (register_class(code)?, self.dag[value].ty);
        let needs_exact_size = self.is_tuple(ty) || class == Class::B128;
        (!needs_exact_size || matches!((class, ty.bits()), (Class::B64, 64) | (Class::B128, 128)))
            .then_some(class)
    }

    fn assembly_input(
        &mut self,
        input: NodeId,
        code: &str,
        stored_bits: u32,
        earlier: &[Argument<'a>],
        tied_inputs: &mut Vec<(Reg, Operand)>,
    ) -> Option<Argument<'a>> {
        if let Ok(tied) = code.parse::<usize>() {
            let Argument::Register(output) = *earlier.get(tied)? else {
                return None;
            };
            let is_wide = self.dag[input].ty.bits() > 64;
            if is_wide != (output.class == Class::B128) {
                return None;
            }
            if self.dag[input].op != Op::Undef {
                let value = self.whole(input);
                let value = self.resized(value, output.class);
                tied_inputs.push((output, value.into()));
            }
            return Some(Argument::Register(output));
        }
        if code.contains(['n', 'i', 's', 'X']) {
            match (self.dag[input].op, self.symbol(input)) {
                (Op::Constant(flag), _) if self.dag[input].ty.bits() == 1 => {
                    return Some(Argument::Number(Operand::Int(flag as i64)));
                }
                (Op::Constant(_), _)
                    if self.dag[input].ty.is_int() || self.dag[input].ty.bits() >= 32 =>
                {
                    return Some(Argument::Number(self.source(input)));
                }
                (Op::FunctionAddress(function), _) => {
                    return Some(Argument::Symbol(Base::Symbol(self.refer_to(function))));
                }
                (Op::GlobalAddress(_), Some((symbol, ..))) => {
                    return Some(Argument::Symbol(symbol));
                }
                _ => {}
            }
        }
        if let Some(class) = self.constraint_class(code, input) {
            let value = self.whole(input);
            let register = self.resized(value, class);
            let is_float = self.dag[self.uncast(input)].ty.is_float();
            return Some(Argument::Register(match is_float {
                true => self.register_for_store(register, stored_bits),
                false => register,
            }));
        }
        (code.contains('m') && !self.is_tuple(self.dag[input].ty))
            .then(|| Argument::Memory(self.register(input)))
    }

    /// Prints the template with `$N`, `${N:modifier}`, `$$` and `${:uid}` replaced.
    fn expand_assembly(
        &mut self,
        id: NodeId,
        assembly: &InlineAsm,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        let mut rest = assembly.template.as_str();
        while let Some((text, after)) = rest.split_once(['$']) {
            text.print(&mut self.out);
            let (reference, remainder) = match after.strip_prefix('{') {
                Some(braced) => braced.split_once('}').unwrap_or((after, "")),
                None if after.starts_with('$') => after.split_at(1),
                None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
            };
            rest = remainder;
            let (number, modifier) = reference.split_once([':']).unwrap_or((reference, ""));
            let argument = number
                .parse()
                .ok()
                .and_then(|index: usize| arguments.get(index));
            match (argument, modifier) {
                _ if reference == "$" => put!(self.out, "$"),
                (None, "uid") => put!(self.out, self.context.id.as_u32(), "_", id.index() as u32),
                (None, "comment") => put!(self.out, "//"),
                (None, "private") => put!(self.out, "$L__"),
                (Some(Argument::Register(register)), "" | "r") => register.print(&mut self.out),
                (Some(Argument::Number(number)), "" | "c") => number.print(&mut self.out),
                (Some(&Argument::Number(Operand::Int(number))), "n") => {
                    put!(self.out, number.wrapping_neg())
                }
                (Some(Argument::Symbol(symbol)), "" | "c") => symbol.print(&mut self.out),
                (Some(Argument::Memory(address)), "") => put!(self.out, "[", address, "]"),
                _ => {
                    return Err(Error::invalid(format!(
                        "'${reference}' in inline assembly names no operand"
                    )));
                }
            }
        }
        rest.print(&mut self.out);
        Ok(())
    }
}
