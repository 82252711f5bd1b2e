//! Registers, immediates, and the plain form of an instruction.

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op, sign_extend};
use warpwave_core::ir::address_space;

use super::Selector;
use crate::signature::{Param, kernel_pointee};
use crate::symbols::{Local, LocalName, PARAM_SPACE};
use crate::text::{Class, Offset, Operand, Print, Reg, put, unsigned};

/// What an address starts from.
#[derive(Clone, Copy)]
pub(super) enum Base<'a> {
    Register(Reg),
    Symbol(&'a str),
    Local(LocalName<'a>),
}

impl Print for Base<'_> {
    fn print(&self, out: &mut Vec<u8>) {
        match self {
            Base::Register(register) => register.print(out),
            Base::Symbol(name) => name.print(out),
            Base::Local(name) => name.print(out),
        }
    }
}

impl<'a> Selector<'a> {
    pub(super) fn is_tuple(&self, ty: ValueType) -> bool {
        ty.is_vector() && (ty.bits() != 32 || ty.element_bits() < 8)
    }

    /// The node whose register holds `id`, since a bitcast is no instruction.
    #[inline]
    pub(super) fn uncast(&self, id: NodeId) -> NodeId {
        let mut id = id;
        while let Some(original) = self.dag.as_unary(id, Op::Bitcast) {
            id = original;
        }
        id
    }

    /// The bits of a constant. An undefined value is zero.
    #[inline]
    pub(super) fn constant(&self, id: NodeId) -> Option<u64> {
        match self.dag[id].op {
            Op::Constant(bits) => Some(bits),
            Op::Undef => Some(0),
            Op::BuildVector => self.dag.constant_bits(id),
            _ => None,
        }
    }

    /// Notes that an instruction reads `id`. What is no instruction itself passes the read on to its operands.
    #[inline]
    pub(super) fn read(&mut self, id: NodeId) {
        let (dag, id) = (self.dag, self.uncast(id));
        match dag[id].op {
            Op::BuildVector if self.is_tuple(dag[id].ty) => {
                dag.operands(id).for_each(|lane| self.read(lane))
            }
            Op::ExtractLane(_) if self.is_tuple(dag[dag.operand(id, 0)].ty) => {
                self.read(dag.operand(id, 0))
            }
            Op::BuildVector if self.constant(id).is_some() => {}
            Op::Argument(_) if self.symbol(id).is_some() => {}
            Op::GlobalAddress(global)
                if self.context.module.globals[global].address_space == address_space::SHARED =>
            {
                self.scratch.shared_addresses.push(id);
            }
            op => {
                self.value(id).is_read = !op.is_floating();
                self.value(id).bits_matter |= self.reads_bits;
                if self.has_ties {
                    self.scratch.reads.push((id, self.point));
                }
            }
        }
    }

    /// Puts the addresses of shared variables in registers for the whole function. Since sm_90 each takes ptxas several
    /// instructions, which it repeats for every `mov`.
    pub(super) fn place_shared_addresses(&mut self) {
        while let Some(address) = self.scratch.shared_addresses.pop() {
            self.register(address);
        }
        self.scratch.materialized.clear();
    }

    /// `count` new registers in a row.
    #[inline]
    pub(super) fn allocate(&mut self, class: Class, count: u32) -> Reg {
        let used = &mut self.registers[class as usize];
        *used += count;
        Reg {
            class,
            number: *used + 1 - count,
        }
    }

    /// Gives `id` its register, or one for each lane of a tuple.
    #[inline]
    pub(super) fn define(&mut self, id: NodeId) -> Reg {
        let ty = self.dag[id].ty;
        let (class, count) = if self.is_tuple(ty) {
            (Class::of(ty.element()), ty.lanes())
        } else {
            (Class::of(ty), 1)
        };
        let register = match self.value(id).shared {
            Reg::NONE => self.allocate(class, count),
            shared => shared,
        };
        self.value(id).register = register;
        register
    }

    /// The symbol whose address `id` is, an offset from it, and its address space.
    pub(super) fn symbol(&self, id: NodeId) -> Option<(Base<'a>, i64, u32)> {
        match self.dag[id].op {
            Op::GlobalAddress(global) => {
                let space = self.context.module.globals[global].address_space;
                Some((Base::Symbol(&self.names.globals[global]), 0, space))
            }
            Op::FrameAddress(offset) => Some((
                Base::Local(self.names.local(Local::Frame)),
                offset.into(),
                address_space::PRIVATE,
            )),
            Op::Argument(slot) if self.context.function.is_kernel() => {
                let index = self.arguments[slot as usize].param;
                kernel_pointee(self.context.function.attributes.param(index as usize))?;
                Some((Base::Local(self.param_name(index)), 0, PARAM_SPACE))
            }
            _ => None,
        }
    }

    /// The register that holds `id`. A constant or an address is put in one, once in each block.
    #[inline]
    pub(super) fn register(&mut self, id: NodeId) -> Reg {
        let id = self.uncast(id);
        match self.value(id).register {
            Reg::NONE => self.materialize(id),
            register => register,
        }
    }

    fn materialize(&mut self, id: NodeId) -> Reg {
        let node = &self.dag[id];
        if let Op::ExtractLane(lane) = node.op {
            let tuple = self.dag.operand(id, 0);
            return match self.dag[tuple].op {
                Op::BuildVector => self.register(self.dag.operand(tuple, lane as usize)),
                _ => self.register(tuple).lane(lane),
            };
        }
        self.scratch.materialized.push(id);
        let register = self.define(id);
        let (mov, suffix) = ("\tmov", register.class.suffix());
        match (node.op, self.symbol(id)) {
            (Op::FunctionAddress(function), _) => {
                let name = self.refer_to(function);
                put!(self.out, mov, suffix, " \t", register, ", ", name, ";\n");
            }
            // A variable of the generic address space lives in global memory.
            (_, Some((name, _, address_space::GENERIC))) => {
                put!(
                    self.out,
                    "\tcvta.global",
                    register.class.unsigned(),
                    " \t",
                    register,
                    ", ",
                    name,
                    ";\n"
                );
            }
            // Nothing is declared for a frame or a parameter of no size.
            (Op::FrameAddress(_), _) if self.dag.frame.size == 0 => {
                self.copy(register, Operand::Int(0))
            }
            (Op::Argument(slot), Some(_))
                if self.prototype.params[self.arguments[slot as usize].param as usize]
                    == Param::Empty =>
            {
                self.copy(register, Operand::Int(0));
            }
            (_, Some((name, offset, _))) => {
                put!(
                    self.out,
                    mov,
                    register.class.unsigned(),
                    " \t",
                    register,
                    ", ",
                    name,
                    Offset(offset),
                    ";\n"
                );
            }
            _ => {
                let bits = self
                    .constant(id)
                    .expect("a node that is read and has no register is a constant");
                self.copy(
                    register,
                    Operand::Int(sign_extend(bits, node.ty.bits().min(64))),
                );
            }
        }
        register
    }

    /// `id` for an instruction that computes with its type. PTX has no immediates of 16-bit or packed floats.
    #[inline]
    pub(super) fn source(&mut self, id: NodeId) -> Operand {
        let ty = self.dag[id].ty;
        match (self.constant(id), ty) {
            (Some(bits), ValueType::I16 | ValueType::I32 | ValueType::I64) => {
                Operand::Int(sign_extend(bits, ty.bits()))
            }
            (Some(bits), ValueType::F32) => Operand::F32(bits as u32),
            (Some(bits), ValueType::F64) => Operand::F64(bits),
            _ => self.register(id).into(),
        }
    }

    /// `id` for an instruction that only moves or masks bits.
    #[inline]
    pub(super) fn bits(&mut self, id: NodeId) -> Operand {
        let ty = self.dag[id].ty;
        match self.constant(id) {
            Some(bits) if ty != ValueType::I1 => Operand::Int(sign_extend(bits, ty.bits())),
            _ => self.register(id).into(),
        }
    }

    /// The lanes of a tuple, or any other value as one lane.
    pub(super) fn lanes(&mut self, id: NodeId) -> SmallVec<[Operand; 8]> {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        match dag[id].op {
            _ if !self.is_tuple(ty) => smallvec::smallvec![self.bits(id)],
            Op::BuildVector => dag.operands(id).map(|lane| self.bits(lane)).collect(),
            Op::Undef => smallvec::smallvec![Operand::Int(0); ty.lanes() as usize],
            _ => (0..ty.lanes())
                .map(|lane| self.register(id).lane(lane).into())
                .collect(),
        }
    }

    /// Starts an instruction whose mnemonic is `parts`, joined.
    pub(super) fn mnemonic(&mut self, parts: &[&str]) {
        self.out.push(b'\t');
        parts
            .iter()
            .filter(|part| !part.is_empty())
            .for_each(|part| part.print(&mut self.out));
        put!(self.out, " \t");
    }

    pub(super) fn instruction(&mut self, mnemonic: &[&str], destination: Reg, sources: &[Operand]) {
        self.mnemonic(mnemonic);
        destination.print(&mut self.out);
        sources
            .iter()
            .for_each(|source| put!(self.out, ", ", source));
        put!(self.out, ";\n");
    }

    /// The instruction that computes `id`.
    pub(super) fn emit(&mut self, id: NodeId, mnemonic: &[&str], sources: &[Operand]) {
        let destination = self.define(id);
        self.instruction(mnemonic, destination, sources);
    }

    /// The same, with the nodes that are its sources.
    pub(super) fn emit_from(
        &mut self,
        id: NodeId,
        mnemonic: &[&str],
        sources: impl IntoIterator<Item = NodeId>,
    ) {
        let mut operands = [Operand::Int(0); 3];
        let count = sources
            .into_iter()
            .zip(&mut operands)
            .map(|(node, operand)| *operand = self.source(node))
            .count();
        self.emit(id, mnemonic, &operands[..count]);
    }

    /// An instruction that computes a step on the way to a node.
    pub(super) fn temporary(
        &mut self,
        class: Class,
        mnemonic: &[&str],
        sources: &[Operand],
    ) -> Reg {
        let destination = self.allocate(class, 1);
        self.instruction(mnemonic, destination, sources);
        destination
    }

    pub(super) fn copy(&mut self, destination: Reg, source: Operand) {
        self.instruction(&["mov", destination.class.suffix()], destination, &[source]);
    }

    /// `register` cut or zero-extended to `class`.
    pub(super) fn resized(&mut self, register: Reg, class: Class) -> Reg {
        match (register.class, class) {
            (from, to) if from == to => register,
            (Class::Predicate, _) => self.temporary(
                class,
                &["selp", class.suffix()],
                &[Operand::Int(1), Operand::Int(0), register.into()],
            ),
            (from, Class::Predicate) => {
                let bit = self.temporary(
                    from,
                    &["and", from.suffix()],
                    &[register.into(), Operand::Int(1)],
                );
                self.temporary(
                    class,
                    &["setp.ne", from.suffix()],
                    &[bit.into(), Operand::Int(0)],
                )
            }
            (from, _) => self.temporary(
                class,
                &["cvt", class.unsigned(), from.unsigned()],
                &[register.into()],
            ),
        }
    }

    /// One register of `class` that holds `parts`, the least significant first.
    pub(super) fn join(&mut self, class: Class, parts: &[Operand]) -> Reg {
        let halves: [Operand; 2];
        let parts = if class == Class::B128 && parts.len() == 4 {
            halves = [0, 2].map(|first| self.join(Class::B64, &parts[first..first + 2]).into());
            &halves
        } else {
            parts
        };
        let whole = self.allocate(class, 1);
        put!(
            self.out,
            "\tmov",
            class.suffix(),
            " \t",
            whole,
            ", {",
            parts,
            "};\n"
        );
        whole
    }

    /// Makes `whole` the value of `id`, whose type may be a tuple of its parts.
    pub(super) fn define_from(&mut self, id: NodeId, whole: Reg) {
        let ty = self.dag[id].ty;
        if !self.is_tuple(ty) {
            self.value(id).register = self.resized(whole, Class::of(ty));
            return;
        }
        let first = self.define(id);
        if whole.class == Class::B128 && ty.lanes() == 4 {
            let halves = self.allocate(Class::B64, 2);
            self.split(whole, halves, 2);
            (0..2).for_each(|half| self.split(halves.lane(half), first.lane(2 * half), 2));
        } else {
            self.split(whole, first, ty.lanes());
        }
    }

    fn split(&mut self, whole: Reg, first: Reg, count: u32) {
        let parts: SmallVec<[Reg; 4]> = (0..count).map(|lane| first.lane(lane)).collect();
        put!(
            self.out,
            "\tmov",
            whole.class.suffix(),
            " \t{",
            parts[..],
            "}, ",
            whole,
            ";\n"
        );
    }

    /// One register with all of `id`, which may be a tuple of at most 128 bits.
    pub(super) fn whole(&mut self, id: NodeId) -> Reg {
        let ty = self.dag[id].ty;
        if !self.is_tuple(ty) {
            return self.register(id);
        }
        let lanes = self.lanes(id);
        self.join(Class::of(ty), &lanes)
    }

    pub(super) fn pointer_suffix(&self) -> &'static str {
        unsigned(self.features.pointer_bits)
    }
}
