//! LLVM's calling convention for AMDGPU functions, and the stack.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::Opcode::*;
use warpwave_amdgpu_isa::{Feature, Subtarget};
use warpwave_core::Error;
use warpwave_core::dag::{FunctionContext, NodeId, Op};
use warpwave_core::ir::{self, Align, ParamAttributes, ParamFlags, Signature, TypeId};
use warpwave_core::target::{Slot, Slots};

use super::values::{Value, ZERO, constant, dwords_in};
use super::{Operands, Selector};
use crate::abi::Inputs;
use crate::machine::{Controls, File, Operand, Reg};

/// `v31` carries the work-item ids.
const ARGUMENT_VGPRS: u8 = 31;
const RESULT_VGPRS: usize = 32;
/// The SGPRs between these two ranges carry the inputs, and the first range may hold the scratch resource.
const ARGUMENT_SGPRS: [std::ops::Range<u8>; 2] = [0..4, 16..30];
const STACK_ALIGNMENT: u32 = 16;

const TRAP: i32 = 2;
const DEBUG_TRAP: i32 = 3;
const GET_DOORBELL: i32 = 128;
const INTERRUPT: i32 = 1;
const DOORBELL_BITS: u32 = 0x3ff;
const ABORT_QUEUE: u32 = 1 << 10;
const FATAL_HALT: i32 = 5;

#[derive(Clone, Copy)]
enum Place {
    Register(Reg),
    /// The offset counts from the caller's stack pointer.
    Stack {
        offset: u32,
        bytes: u32,
    },
}

/// Where each dword of a signature's parameters travels.
#[derive(Default)]
pub(super) struct Locations {
    pub slots: Slots,
    /// For each slot. Padding at the end of a value has no place.
    places: Vec<SmallVec<[Place; 2]>>,
    stack_bytes: u32,
    result_slots: Slots,
    /// The dwords of each result slot.
    result_dwords: Vec<u32>,
    /// The result goes to the private address in `v0`.
    returns_in_memory: bool,
}

/// The slots of a parameter list, and how many of each one's dwords are not padding.
fn cut(context: &FunctionContext<'_>, params: &[TypeId]) -> (Slots, Vec<u32>) {
    let (types, tables) = (&context.module.types, context.target.tables());
    let mut dwords = Vec::new();
    for &param in params {
        types.for_each_leaf(param, 0, &mut |leaf, _| {
            let ty = types.value_type(leaf);
            let (part, count) = tables.passed_parts(ty);
            dwords.extend(
                (0..count).map(|index| {
                    dwords_in(part).min((ty.bits() - index * part.bits()).div_ceil(32))
                }),
            );
        });
    }
    (tables.slots(types, params), dwords)
}

impl Locations {
    pub(super) fn of_parameters(subtarget: Subtarget, context: &FunctionContext<'_>) -> Locations {
        let signature = context.module.signature(context.function.signature);
        if context.function.is_kernel() {
            let slots = context
                .target
                .tables()
                .slots(&context.module.types, signature.params);
            return Locations {
                slots,
                ..Locations::default()
            };
        }
        Locations::new(subtarget, context, signature, |param| {
            context.function.attributes.param(param)
        })
    }

    fn new(
        subtarget: Subtarget,
        context: &FunctionContext<'_>,
        signature: Signature<'_>,
        attributes_of: impl Fn(usize) -> ParamAttributes,
    ) -> Locations {
        let ((slots, dwords), (result_slots, result_dwords)) = (
            cut(context, signature.params),
            cut(context, &[signature.result]),
        );
        let returns_in_memory = result_dwords.iter().sum::<u32>() as usize > RESULT_VGPRS;
        let mut sgprs = ARGUMENT_SGPRS
            .into_iter()
            .skip(subtarget.has(Feature::BUFFER_SCRATCH).into())
            .flatten()
            .map(|number| Reg::sgpr(number, 1));
        let mut vgprs =
            (returns_in_memory.into()..ARGUMENT_VGPRS).map(|number| Reg::vgpr(number, 1));
        let mut stack_bytes = 0u32;
        // An absurd size or alignment saturates, and the frame's limit then refuses it.
        let mut reserve = |bytes: u64, align: Align| {
            let offset = align.round_up(stack_bytes.into()).min(1 << 30);
            stack_bytes = (offset + bytes.clamp(1, 1 << 30).next_multiple_of(4)) as u32;
            offset as u32
        };
        let (mut parts, mut places) = (slots.iter().zip(dwords).peekable(), Vec::new());
        for (param, &ty) in signature.params.iter().enumerate() {
            let ParamAttributes { flags, align, .. } = attributes_of(param);
            let object = (flags.contains(ParamFlags::WAS_BY_VAL))
                .then(|| reserve(context.module.types.size(ty), align.unwrap_or(Align::ONE)));
            while let Some((slot, count)) = parts.next_if(|(slot, _)| slot.param as usize == param)
            {
                let place = |dword: u32| match object {
                    Some(start) => Place::Stack {
                        offset: start + slot.offset + 4 * dword,
                        bytes: slot.memory_type.store_bytes().min(4),
                    },
                    None => {
                        let scalar = flags.contains(ParamFlags::IN_REG).then(|| sgprs.next());
                        let register = scalar.flatten().or_else(|| vgprs.next());
                        register.map_or_else(
                            || Place::Stack {
                                offset: reserve(4, Align::ONE),
                                bytes: 4,
                            },
                            Place::Register,
                        )
                    }
                };
                places.push((0..count).map(place).collect());
            }
        }
        Locations {
            slots,
            places,
            stack_bytes,
            result_slots,
            result_dwords,
            returns_in_memory,
        }
    }

    pub(super) fn is_scalar(&self, slot: u32) -> bool {
        self.places[slot as usize]
            .iter()
            .all(|place| matches!(place, Place::Register(reg) if reg.file() == File::Scalar))
    }

    /// Each result slot with the bytes of it that lie in memory.
    fn result_parts(&self) -> impl Iterator<Item = (&Slot, u32)> {
        self.result_slots
            .iter()
            .zip(&self.result_dwords)
            .map(|(slot, dwords)| (slot, slot.memory_type.store_bytes().min(4 * dwords)))
    }
}

impl Selector<'_> {
    pub(super) fn receive_parameters(
        &mut self,
        arguments: &[(NodeId, u32)],
        locations: &Locations,
    ) {
        let stack = (locations.stack_bytes != 0)
            .then(|| self.builder.incoming_stack_arguments(locations.stack_bytes));
        if locations.returns_in_memory {
            self.result_address = Some(self.builder.input(Reg::vgpr(0, 1)));
        }
        for &(id, slot) in arguments {
            let mut dwords = Operands::new();
            for &place in &locations.places[slot as usize] {
                dwords.push(match place {
                    Place::Register(physical) => self.builder.input(physical).into(),
                    Place::Stack { offset, bytes } => {
                        let address = self.private_offset(stack.unwrap_or(ZERO), offset);
                        self.load_private(address, bytes).into()
                    }
                });
            }
            self.set_padded(id, dwords);
        }
    }

    fn set_padded(&mut self, id: NodeId, mut dwords: Operands) {
        dwords.resize(self.dwords_of(id) as usize, Operand::Undefined);
        let value = self.values.join(&dwords);
        self.values.set(id, value);
    }

    pub(super) fn return_values(&mut self, id: NodeId, locations: &Locations) {
        let mut returned = SmallVec::<[(Reg, Operand); 8]>::new();
        for (value, (slot, bytes)) in self.dag.operands(id).zip(locations.result_parts()) {
            let dwords = &self.dwords(value)[..bytes.div_ceil(4) as usize];
            match self.result_address {
                Some(base) => {
                    let address = self.private_offset(base.into(), slot.offset);
                    self.store_private(address, dwords, bytes);
                }
                None => dwords
                    .iter()
                    .for_each(|&dword| returned.push((Reg::vgpr(returned.len() as u8, 1), dword))),
            }
        }
        if let Some(modes) = self.callers_denormal_modes {
            self.restore_denormal_modes(modes);
        }
        self.builder.ret(&returned);
    }

    pub(super) fn call(&mut self, id: NodeId) -> Value {
        let (module, body, callee) = (self.context.module, self.context.body, self.operand(id, 0));
        let ir::Op::Call {
            signature,
            attributes,
        } = body[self.dag[id].source].op
        else {
            return self.refuse_node(id).into();
        };
        let known = if let Op::FunctionAddress(function) = self.dag[callee].op {
            Some(function)
        } else {
            None
        };
        match known.map(|function| &module.functions[function]) {
            Some(function) if function.is_kernel() => {
                return self.fail(Error::invalid(format!(
                    "the kernel `{}` is called",
                    function.name()
                )));
            }
            Some(function) if function.body.is_none() && function.symbol.is_reserved() => {
                return self.refuse(format_args!("the intrinsic `{}`", function.name()));
            }
            _ => {}
        }
        let signature = module.signature(signature);
        let stated = [
            body.call_attributes.get(attributes),
            known.map(|function| &module.functions[function].attributes),
        ];
        let locations = Locations::new(self.subtarget, self.context, signature, |param| {
            let both = || stated.iter().flatten().map(|list| list.param(param));
            ParamAttributes {
                flags: both().map(|own| own.flags).collect(),
                ..both().next().unwrap_or_default()
            }
        });
        let mut arguments = self.pass_arguments(id, &locations);
        let inputs = known.map_or(self.plan.inputs, |function| {
            self.module_plan.functions[function].inputs & self.plan.inputs
        });
        let is_passed = |(input, _): &(Inputs, Reg)| !self.is_in_trap_register(*input);
        for (input, physical) in inputs
            .passed()
            .filter(is_passed)
            .collect::<SmallVec<[_; 8]>>()
        {
            let value = self.input(input);
            arguments.extend(
                (0..physical.dwords())
                    .map(|index| (physical.dword(index), self.values.dword(value, index))),
            );
        }
        let buffer = locations.returns_in_memory.then(|| {
            let (bytes, align) = (
                module.types.size(signature.result),
                module.types.align(signature.result),
            );
            let offset = self.builder.reserve_stack(
                bytes.next_multiple_of(8),
                (align.bytes() as u32).clamp(4, STACK_ALIGNMENT),
            );
            let frame = self.frame_start();
            let address = self.add(frame, constant(offset));
            arguments.push((Reg::vgpr(0, 1), address));
            offset
        });
        let result_count = if buffer.is_some() {
            0
        } else {
            locations.result_dwords.iter().sum::<u32>() as u8
        };
        let result_registers: SmallVec<[Reg; 8]> = (0..result_count)
            .map(|number| Reg::vgpr(number, 1))
            .collect();
        let file = if self.is_in_vgprs(callee) {
            File::Vector
        } else {
            File::Scalar
        };
        let address = self.register(callee, file);
        if address.dwords() != 2 {
            return self.refuse("a call through a pointer that is not of 64 bits");
        }
        let mut returned = self
            .builder
            .call(address, &arguments, &result_registers)
            .into_iter()
            .map(Operand::from);
        for (result, (slot, bytes)) in self.dag.results(id).zip(locations.result_parts()) {
            let dwords = match buffer {
                Some(offset) => {
                    let address = self.frame_address(offset + slot.offset);
                    let loaded = self.load_private(address, bytes);
                    (0..loaded.dwords())
                        .map(|index| loaded.dword(index).into())
                        .collect()
                }
                None => returned.by_ref().take(bytes.div_ceil(4) as usize).collect(),
            };
            self.set_padded(result, dwords);
        }
        Value::NONE
    }

    /// Stores the arguments that go on the stack, and returns the others with their registers.
    fn pass_arguments(
        &mut self,
        call: NodeId,
        locations: &Locations,
    ) -> SmallVec<[(Reg, Operand); 16]> {
        let mut in_registers = SmallVec::new();
        for (argument, places) in self.dag.operands(call).skip(1).zip(&locations.places) {
            for (&place, dword) in places.iter().zip(self.dwords(argument)) {
                match place {
                    Place::Register(physical) => in_registers.push((physical, dword)),
                    Place::Stack { offset, bytes } => {
                        let address = self.private_offset(Operand::STACK_POINTER, offset);
                        self.store_private(address, &[dword], bytes);
                    }
                }
            }
        }
        in_registers
    }

    /// The wave has one stack pointer, so every thread gets as much as the greediest.
    pub(super) fn allocate_stack(&mut self, bytes: NodeId, align: Align) -> Operand {
        let bytes = self.word(bytes);
        let bytes = self.reduce(Op::UMax, bytes);
        let bytes = self.round_up(bytes, STACK_ALIGNMENT);
        let top = self.builder.stack_pointer().into();
        let align = align.bytes().min(1 << 31) as u32;
        let start = if align > STACK_ALIGNMENT {
            self.round_up(top, align)
        } else {
            top
        };
        let end = self.add(start, bytes);
        self.builder.set_stack_pointer(end);
        start
    }

    fn round_up(&mut self, value: Operand, multiple: u32) -> Operand {
        let raised = self.add(value, constant(multiple - 1));
        self.logic(Op::And, raised, constant(multiple.wrapping_neg()))
    }

    pub(super) fn restore_stack(&mut self, pointer: NodeId) -> Value {
        let pointer = self.word(pointer);
        self.builder.set_stack_pointer(pointer);
        Value::NONE
    }

    pub(super) fn trap(&mut self, op: Op) -> Value {
        self.builder.emit_effect(
            STrap,
            &[],
            Controls::immediate(if op == Op::Trap { TRAP } else { DEBUG_TRAP }),
        );
        // A privileged RDNA3 wave ignores `s_trap 2`, so it also does what the trap handler would have.
        if op == Op::Trap && self.subtarget.has(Feature::IGNORED_TRAP_BUG) {
            let doorbell =
                self.builder
                    .emit_with(SSendmsgRtnB32, &[], Controls::immediate(GET_DOORBELL));
            let queue = self.logic(Op::And, doorbell.into(), constant(DOORBELL_BITS));
            let message = self.logic(Op::Or, queue, constant(ABORT_QUEUE));
            self.builder
                .emit_effect(SSendmsg, &[message], Controls::immediate(INTERRUPT));
            self.builder
                .emit_effect(SSethalt, &[], Controls::immediate(FATAL_HALT));
        }
        Value::NONE
    }
}
