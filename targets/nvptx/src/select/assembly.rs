//! Inline assembly.

use smallvec::SmallVec;
use warpwave_core::dag::{NodeId, Op, Opcode};
use warpwave_core::ir::{Constant, InlineAsm};
use warpwave_core::{Error, Result};

use super::Selector;
use super::coalesce::Point;
use super::operands::Base;
use crate::processor::{Since, ptx_version};
use crate::text::{Class, Operand, Print, Reg, put};

/// What marks an instruction that the default PTX version lacks, and the version that brought it. The latest come first.
#[rustfmt::skip]
const LATER_INSTRUCTIONS: [(&str, u32); 23] = [
    (".v8.b32", 88), (".v8.f32", 88), (".v4.b64", 88), (".v4.f64", 88),
    (".shared::cta.global.mbarrier", 86), (".shared::cta.global.tile", 86), ("fence.acquire", 86), ("fence.release", 86),
    ("::ordered_metadata", 85),
    ("tensormap.", 83), (".tensormap::", 83),
    ("mma_async.sp", 82), (".mmio", 82),
    ("st.async", 81), ("red.async", 81), ("multimem.", 81), (".add.v", 81), (".add.noftz.v", 81),
    ("elect.sync", 80), (".async.bulk", 80), ("expect_tx", 80), ("fence.proxy.async", 80), (".mbarrier_init", 80),
];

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

/// The constraints that `$N` counts: all but the clobbers.
fn constraints(assembly: &InlineAsm) -> impl Iterator<Item = &str> {
    // On pieces this short, a set of one is faster than the search that a plain `char` starts.
    let all = assembly.constraints.split([',']);
    all.filter(|constraint| !constraint.is_empty() && !constraint.starts_with('~'))
}

/// Whether the constraint is a result's. Any other is an operand's.
fn is_output(constraint: &str) -> bool {
    constraint.starts_with('=') && !constraint.contains('*')
}

/// How many bits of a register the text may store, at the fewest.
fn narrowest_store(template: &str) -> u32 {
    let words = template.split_ascii_whitespace();
    let width = |store: &str| store.rsplit('.').next()?.get(1..)?.parse().ok();
    let widths = words
        .filter(|word| word.starts_with("st."))
        .filter_map(width);
    widths.min().unwrap_or(u32::MAX)
}

impl<'a> Selector<'a> {
    fn assembly_of(&self, id: NodeId) -> Option<&'a InlineAsm> {
        let callee = self.context.body.operands(self.dag[id].source).last()?;
        match &self.context.module.constants[callee.as_constant()?] {
            Constant::InlineAsm(assembly) => Some(assembly),
            _ => None,
        }
    }

    /// Whether any inline assembly has a tied operand.
    pub(super) fn find_ties(&self) -> bool {
        let dag = self.dag;
        let statements = (0..dag.node_count())
            .map(NodeId::new)
            .filter(|&id| dag[id].op.opcode() == Opcode::InlineAsm);
        statements
            .filter_map(|id| self.assembly_of(id))
            .any(|assembly| {
                assembly
                    .constraints
                    .bytes()
                    .any(|byte| byte.is_ascii_digit())
            })
    }

    /// For each operand, the result that it is tied to.
    pub(super) fn tied_outputs(&self, id: NodeId) -> SmallVec<[Option<NodeId>; 16]> {
        let (mut results, mut outputs, mut tied) = (
            self.dag.results(id),
            SmallVec::<[_; 16]>::new(),
            SmallVec::new(),
        );
        for constraint in self.assembly_of(id).into_iter().flat_map(constraints) {
            if is_output(constraint) {
                outputs.push(results.next());
            } else {
                outputs.push(None);
                tied.push(
                    constraint
                        .parse()
                        .ok()
                        .and_then(|output: usize| *outputs.get(output)?),
                );
            }
        }
        tied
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
        let assembly = self
            .assembly_of(id)
            .ok_or_else(|| Error::internal("inline assembly without its text"))?;
        self.rise_to_needed_version(&assembly.template);
        let stored_bits = narrowest_store(&assembly.template);
        let mut tied_inputs = Vec::new();
        let (mut inputs, mut results) = (dag.operands(id), dag.results(id));
        let mut arguments: SmallVec<[Argument<'a>; 16]> = SmallVec::new();
        let mut outputs: SmallVec<[(NodeId, Reg); 8]> = SmallVec::new();
        let mismatch = || Error::internal("inline assembly with more constraints than operands");
        for constraint in constraints(assembly) {
            let code = constraint.trim_start_matches(['=', '&', '%', '*']);
            let argument = if is_output(constraint) {
                let result = results.next().ok_or_else(mismatch)?;
                let class = self
                    .constraint_class(code, result)
                    .ok_or_else(|| unsupported_constraint(constraint))?;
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

    /// Takes the version that the front end wrote the text for, and at least that of the instructions known to be in it.
    fn rise_to_needed_version(&mut self, template: &str) {
        if self.features.is_ptx_fixed {
            return;
        }
        let features = self.context.function.attributes.string("target-features");
        let stated = (features.unwrap_or_default().split(','))
            .filter_map(|feature| ptx_version(feature.strip_prefix('+')?));
        let is_needed = |&(words, version): &(&str, u32)| {
            version > self.ptx_version && template.contains(words)
        };
        let needed = LATER_INSTRUCTIONS.into_iter().find(is_needed);
        self.ptx_version = stated
            .chain(needed.map(|(_, version)| version))
            .fold(self.ptx_version, u32::max);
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
        while let Some((text, after)) = rest.split_once('$') {
            text.print(&mut self.out);
            let (reference, remainder) = match after.strip_prefix('{') {
                Some(braced) => braced.split_once('}').unwrap_or((after, "")),
                None if after.starts_with('$') => after.split_at(1),
                None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
            };
            rest = remainder;
            let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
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
