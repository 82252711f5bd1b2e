//! Arguments, returns and calls, which all go through the `.param` space.

use smallvec::SmallVec;
use warpwave_core::dag::{NodeId, Op};
use warpwave_core::ir::{self, Attributes};
use warpwave_core::target::{Slot, Slots};
use warpwave_core::{Error, Result};

use super::Selector;
use crate::signature::{Param, Prototype};
use crate::symbols::{Local, LocalName};
use crate::text::{Class, Offset, Operand, put, unsigned, untyped};

/// The bits that a slot takes in its parameter, and the most that one access can move: fewer in a packed struct.
fn access_bits(param: Param, slot: Slot) -> (u32, u32) {
    match param {
        Param::Bytes { align, .. } => {
            let bits = 8 * slot.memory_type.store_bytes();
            (
                bits,
                (8 * align.at_offset(slot.offset.into()).bytes()).min(bits.into()) as u32,
            )
        }
        Param::Scalar { bits } => (bits, bits),
        Param::Empty => unreachable!("a parameter with a slot has a size"),
    }
}

impl Selector<'_> {
    fn load_slot(&mut self, id: NodeId, name: LocalName<'_>, param: Param, slot: Slot) {
        let (class, (bits, step)) = (Class::of(slot.ty), access_bits(param, slot));
        for shift in (0..bits).step_by(step as usize) {
            let mut part = self.allocate(class, 1);
            let (suffix, offset) = (
                if step == bits {
                    untyped(step)
                } else {
                    unsigned(step)
                },
                slot.offset + shift / 8,
            );
            put!(
                self.out,
                "\tld.param",
                suffix,
                " \t",
                part,
                ", [",
                name,
                Offset(offset.into()),
                "];\n"
            );
            if shift != 0 {
                let shifted = self.temporary(
                    class,
                    &["shl", class.suffix()],
                    &[part.into(), Operand::Int(shift.into())],
                );
                let lower = self.value(id).register;
                part = self.temporary(
                    class,
                    &["or", class.suffix()],
                    &[lower.into(), shifted.into()],
                );
            }
            self.value(id).register = part;
        }
    }

    fn store_slot(&mut self, value: Operand, name: LocalName<'_>, param: Param, slot: Slot) {
        let (class, (bits, step)) = (Class::of(slot.ty), access_bits(param, slot));
        for shift in (0..bits).step_by(step as usize) {
            let part = match value {
                Operand::Int(bits) => Operand::Int(warpwave_core::dag::sign_extend(
                    (bits >> shift) as u64,
                    step,
                )),
                _ if shift == 0 => self.for_store(value, step),
                _ => self
                    .temporary(
                        class,
                        &["shr", class.unsigned()],
                        &[value, Operand::Int(shift.into())],
                    )
                    .into(),
            };
            let offset = Offset((slot.offset + shift / 8).into());
            put!(
                self.out,
                "\tst.param",
                untyped(step),
                " \t[",
                name,
                offset,
                "], ",
                part,
                ";\n"
            );
        }
    }

    fn slots(&self, types: &[ir::TypeId]) -> Slots {
        self.context
            .target
            .tables()
            .slots(&self.context.module.types, types)
    }

    pub(super) fn argument(&mut self, id: NodeId, index: u32) {
        let slot = self.arguments[index as usize];
        let name = self.param_name(slot.param);
        self.load_slot(id, name, self.prototype.params[slot.param as usize], slot);
    }

    pub(super) fn ret(&mut self, id: NodeId) {
        let (dag, context) = (self.dag, self.context);
        let result = context.module.signature(context.function.signature).result;
        for (value, slot) in dag.operands(id).zip(self.slots(&[result])) {
            if dag[value].op != Op::Undef {
                let value = self.bits(value);
                self.store_slot(
                    value,
                    self.names.local(Local::Result),
                    self.prototype.result,
                    slot,
                );
            }
        }
        put!(self.out, "\tret;\n");
    }

    pub(super) fn call(&mut self, id: NodeId) -> Result<()> {
        let (dag, module, body) = (self.dag, self.context.module, self.context.body);
        let ir::Op::Call {
            signature,
            attributes,
        } = body[dag[id].source].op
        else {
            return Err(Error::internal("a call that came from no call"));
        };
        let callee = dag.operand(id, 0);
        let named = if let Op::FunctionAddress(function) = dag[callee].op {
            Some(function)
        } else {
            None
        };
        if let Some(function) = named.map(|function| &module.functions[function]) {
            if function.symbol.is_reserved() {
                return Err(Error::unsupported(format!(
                    "the intrinsic @{}",
                    function.name()
                )));
            } else if function.is_kernel() {
                return Err(Error::unsupported(format!(
                    "a call to the kernel @{}",
                    function.name()
                )));
            }
        }
        // ptxas holds a direct call to the callee's own parameters, so one with others goes through a pointer.
        let direct = named.filter(|&function| module.functions[function].signature == signature);
        let prototype = match (direct, body.call_attributes.get(attributes)) {
            (Some(function), _) => Prototype::of(module, &module.functions[function]),
            (None, Some(attributes)) => Prototype::new(module, signature, attributes, false),
            (None, None) => Prototype::new(module, signature, &Attributes::default(), false),
        };
        let pointer = direct.is_none().then(|| self.register(callee));
        let values: SmallVec<[Operand; 8]> = dag
            .operands(id)
            .skip(1)
            .map(|value| self.bits(value))
            .collect();

        let names = self.names;
        let argument_name = |index| names.local(Local::CallArgument(index));
        let result_name = names.local(Local::CallResult);
        let prototype_name = names.local(Local::CallPrototype(id.index() as u32));
        put!(self.out, "\t{\n");
        let declared = prototype
            .declared()
            .map(|(param, index)| (param, argument_name(index)));
        let result =
            Some((prototype.result, result_name)).filter(|&(param, _)| param != Param::Empty);
        for (param, name) in declared.chain(result) {
            put!(self.out, "\t");
            param.declare(&mut self.out, &name);
            put!(self.out, ";\n");
        }
        if pointer.is_some() {
            self.call_prototype(prototype_name, &prototype);
        }
        let signature = module.signature(signature);
        for (value, slot) in values.into_iter().zip(self.slots(signature.params)) {
            self.store_slot(
                value,
                argument_name(slot.param),
                prototype.params[slot.param as usize],
                slot,
            );
        }
        put!(
            self.out,
            if pointer.is_some() {
                "\tcall \t"
            } else {
                "\tcall.uni \t"
            }
        );
        if result.is_some() {
            put!(self.out, "(", result_name, "), ");
        }
        let arguments: SmallVec<[_; 8]> = prototype
            .declared()
            .map(|(_, index)| argument_name(index))
            .collect();
        if let Some(function) = direct {
            let name = self.refer_to(function);
            put!(self.out, name, ", (", arguments[..], ");\n");
        } else if let Some(pointer) = pointer {
            put!(
                self.out,
                pointer,
                ", (",
                arguments[..],
                "), ",
                prototype_name,
                ";\n"
            );
        }
        for (result, slot) in dag.results(id).zip(self.slots(&[signature.result])) {
            if self.value(result).is_read {
                self.load_slot(result, result_name, prototype.result, slot);
            }
        }
        put!(self.out, "\t}\n");
        Ok(())
    }

    fn call_prototype(&mut self, name: LocalName<'_>, prototype: &Prototype) {
        put!(self.out, "\t", name, " : .callprototype (");
        prototype.result.declare(&mut self.out, &"_");
        put!(self.out, ") _ (");
        for (position, (param, _)) in prototype.declared().enumerate() {
            put!(self.out, if position == 0 { "" } else { ", " });
            param.declare(&mut self.out, &"_");
        }
        put!(self.out, ");\n");
    }
}
