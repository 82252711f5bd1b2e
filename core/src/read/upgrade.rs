//! Turns calls to builtins into instructions.

use super::assembler::{Assembler, alignment};
use super::builtins::Builtin;
use super::emit::Call;
use crate::ir::*;
use crate::{Error, Result};

#[cold]
pub(super) fn wrong_arguments() -> Error {
    Error::invalid("wrong arguments for this intrinsic")
}

impl Assembler {
    /// The value of a call that gives none is meaningless, but has the type `void`.
    pub(crate) fn call_builtin(&mut self, builtin: Builtin, call: Call) -> Result<Value> {
        let (result, flags) = (call.result, call.flags);
        let value = match (builtin, &call.arguments[..]) {
            (Builtin::Intrinsic(intrinsic), _) => self.intrinsic(intrinsic, call)?,
            (Builtin::Hint, _) => self.poison(result),
            (Builtin::LoopToken, []) if self.module.types[result] == Type::Token => {
                self.loop_token(result)
            }
            (Builtin::Unknowable, _) => self.zero(result).into(),
            (Builtin::Lanes(op), _) => self.spell_out(op, &call)?,
            (Builtin::Predicated(op), _) => self.predicated(op, &call)?,
            (Builtin::PredicatedReduction(step), _) => self.predicated_reduction(step, &call)?,
            (Builtin::FixedPoint(kind), &[left, right, scale]) => {
                self.fixed_point(kind, [left, right], scale)?
            }
            (Builtin::MaskedDivision(op), &[left, right, mask]) => {
                self.masked_division(op, [left, right, mask])?
            }
            (Builtin::CarrylessProduct, &[left, right]) => self.carryless_product(left, right)?,
            (Builtin::HighProduct(extension), &[left, right]) => {
                self.high_product(extension, [left, right])?
            }
            (Builtin::DepositBits, &[value, mask]) => self.deposit_bits(value, mask)?,
            (Builtin::ExtractBits, &[value, mask]) => self.extract_bits(value, mask)?,
            (Builtin::Newer(number), _) => self.call_newer(number, &call)?,
            (Builtin::FractionAndWhole, &[value]) => {
                let parts = self.fraction_and_whole(value)?;
                self.pair(result, parts)
            }
            (Builtin::RelativeLoad, &[table, offset]) => {
                let entry = self.step(table, TypeId::I8, offset);
                let distance =
                    self.emit(Op::Load(Access::plain(Align::of(4))), TypeId::I32, &[entry]);
                self.step(table, TypeId::I8, distance)
            }
            (Builtin::ConstrainedComparison, &[left, right, predicate, _]) => {
                let op = Op::FCmp(self.keyword(predicate)?);
                self.operation(op, &[left, right], flags)?
            }
            (Builtin::ByNumber(choices), &[number]) => {
                let number = self.module.bits_of(number);
                let choice = choices
                    .names()
                    .iter()
                    .find(|&&(known, _)| Some(known) == number);
                self.call_target(choice.ok_or_else(wrong_arguments)?.1, result, &[])?
            }
            (Builtin::TextureHandle, &[_, texture]) => {
                self.call_target("llvm.nvvm.texsurf.handle.internal.p1", result, &[texture])?
            }
            (Builtin::Identity, &[value, ..]) => value,
            (Builtin::Answer(answer), _) => self.number(TypeId::I1, answer),
            (Builtin::ObjectSize, &[_, wants_minimum, ..]) => {
                let Type::Int(bits) = self.module.types[result] else {
                    return Err(wrong_arguments());
                };
                self.integer(
                    result,
                    bits,
                    &[],
                    self.module.bits_of(wants_minimum) == Some(0),
                )
                .into()
            }
            (Builtin::Instruction(Op::Cast(op)), &[value]) => self.convert(op, value, result),
            (Builtin::Instruction(op), arguments) => self.emit(op, result, arguments),
            (Builtin::WithFalse(intrinsic), &[value]) => {
                let operands = [value, self.number(TypeId::I1, 0)];
                let wide = self.operation(Op::Intrinsic(intrinsic), &operands, flags)?;
                self.convert(CastOp::Trunc, wide, result)
            }
            (Builtin::Narrowed(intrinsic), &[value]) => {
                let wide = self.operation(Op::Intrinsic(intrinsic), &[value], flags)?;
                self.convert(CastOp::Trunc, wide, result)
            }
            (Builtin::Rotate(shift), &[value, amount]) => {
                let amount = self.convert(CastOp::ZExt, amount, result);
                self.emit(Op::Intrinsic(shift), result, &[value, value, amount])
            }
            (Builtin::SwapHalves, &[value]) => {
                let amount = self.number(TypeId::I64, 32);
                self.emit(
                    Op::Intrinsic(Intrinsic::Fshl),
                    result,
                    &[value, value, amount],
                )
            }
            (Builtin::SineAndCosine, &[angle]) => {
                let both = [Intrinsic::Sin, Intrinsic::Cos].map(|function| {
                    self.emit_flagged(
                        Op::Intrinsic(function),
                        self.type_of(angle),
                        &[angle],
                        flags,
                    )
                    .into()
                });
                self.pair(result, both)
            }
            (Builtin::FromHalfBits, &[bits]) => {
                let half = self.convert(CastOp::BitCast, bits, TypeId::HALF);
                self.convert(CastOp::FpExt, half, result)
            }
            (Builtin::ToHalfBits, &[value]) => {
                let half = self.convert(CastOp::FpTrunc, value, TypeId::HALF);
                self.convert(CastOp::BitCast, half, result)
            }
            (Builtin::InvariantLoad, &[pointer, align]) => {
                let align = self
                    .module
                    .bits_of(align)
                    .and_then(|bytes| alignment(bytes).ok());
                let access = Access::plain(align.unwrap_or(self.default_align(result)));
                let global = self.module.types.pointer(address_space::GLOBAL);
                let pointer = self.convert(CastOp::AddrSpaceCast, pointer, global);
                self.emit(
                    Op::Load(Access {
                        flags: AccessFlags::INVARIANT,
                        ..access
                    }),
                    result,
                    &[pointer],
                )
            }
            (Builtin::NvvmAtomic(op), &[pointer, value]) => {
                // These have always meant a plain `atom`, which is relaxed, spans the device and may flush.
                let mut flags = AccessFlags::empty();
                flags.set(
                    AccessFlags::IGNORE_DENORMAL_MODE,
                    op == RmwOp::FAdd && result == TypeId::FLOAT,
                );
                let access = Access {
                    flags,
                    ordering: Ordering::Monotonic,
                    scope: Scope::Agent,
                    ..self.natural(result)
                };
                self.emit(Op::AtomicRmw(op, access), result, &[pointer, value])
            }
            (Builtin::AmdgcnAtomic(op), &[pointer, value, ref options @ ..]) => {
                self.amdgcn_atomic(op, pointer, value, options)
            }
            (Builtin::BlockBarrier, []) => {
                self.emit(Op::Intrinsic(Intrinsic::Barrier), result, &[])
            }
            (Builtin::BlockBarrier, &[number]) => self.numbered_barrier(number)?,
            (Builtin::ShuffleWithMode, &[mask, mode, value, lane, clamp]) => {
                self.by_mode(mode, |assembler, mode| {
                    let name = format!(
                        "llvm.nvvm.shfl.sync.{}.i32p",
                        ["idx", "up", "down", "bfly"][mode]
                    );
                    assembler.call_target(&name, result, &[mask, value, lane, clamp])
                })?
            }
            (Builtin::VoteWithMode, &[mask, mode, predicate]) => self
                .by_mode(mode, |assembler, mode| {
                    assembler.vote(mode, result, mask, predicate)
                })?,
            (Builtin::Constrained(op), arguments) => {
                self.constrained(op, result, arguments, flags)?
            }
            _ => return Err(wrong_arguments()),
        };
        if self.type_of(value) == result {
            Ok(value)
        } else {
            Err(wrong_arguments())
        }
    }

    pub(super) fn number(&mut self, ty: TypeId, bits: u64) -> Value {
        self.constant(ty, Constant::Bits(bits)).into()
    }

    fn pair(&mut self, ty: TypeId, [first, second]: [Value; 2]) -> Value {
        let empty = self.poison(ty);
        let half = self.insert_value(empty, first, &[0]);
        self.insert_value(half, second, &[1])
    }

    /// The predicate that a metadata operand spells.
    pub(super) fn keyword<T: std::str::FromStr>(&self, operand: Value) -> Result<T> {
        match operand
            .as_constant()
            .map(|constant| &self.module.constants[constant])
        {
            Some(Constant::Metadata(word)) => word.parse().map_err(|_| wrong_arguments()),
            _ => Err(wrong_arguments()),
        }
    }

    /// Casts a value unless it has the type already.
    pub(super) fn convert(&mut self, op: CastOp, value: Value, ty: TypeId) -> Value {
        if self.type_of(value) == ty {
            value
        } else {
            self.emit(Op::Cast(op), ty, &[value])
        }
    }

    /// A plain access that is aligned to its size, as an atomic one is by default.
    pub(crate) fn natural(&self, ty: TypeId) -> Access {
        let is_pointer = self.module.types.address_space(ty).is_some();
        Access::plain(if is_pointer {
            self.default_align(ty)
        } else {
            Align::of(self.module.types.size(ty).max(1))
        })
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, call: Call) -> Result<Value> {
        let arguments = call.arguments;
        if let Some(value) = self.quad_sign(Op::Intrinsic(intrinsic), arguments) {
            return Ok(value);
        }
        match (intrinsic, arguments.len()) {
            (Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet, count) => {
                // Before LLVM 7 one operand gave both alignments.
                let shared = (count == 5)
                    .then(|| arguments.remove(3))
                    .and_then(|align| self.module.bits_of(align));
                let shared = shared.and_then(|bytes| alignment(bytes).ok());
                let log2 = |index| {
                    call.attributes
                        .param(index)
                        .align
                        .or(shared)
                        .unwrap_or(Align::ONE)
                        .log2()
                };
                arguments.push(self.number(TypeId::I32, (log2(0) | log2(1) << 8).into()));
            }
            (Intrinsic::Ctlz | Intrinsic::Cttz, 1) => arguments.push(self.number(TypeId::I1, 0)),
            (Intrinsic::Trap | Intrinsic::ScopeDeclaration, 1) => arguments.clear(),
            // Before LLVM 22 a size came first.
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, 2) => _ = arguments.remove(0),
            _ => {}
        }
        Ok(self
            .emit_flagged(Op::Intrinsic(intrinsic), call.result, arguments, call.flags)
            .into())
    }

    pub(super) fn call_target(
        &mut self,
        name: &str,
        result: TypeId,
        arguments: &[Value],
    ) -> Result<Value> {
        let callee = self.declare_intrinsic(name, result, arguments)?;
        self.call(Call::plain(callee, result, &mut arguments.to_vec()))
    }

    fn numbered_barrier(&mut self, number: Value) -> Result<Value> {
        if self.module.bits_of(number) == Some(0) {
            return Ok(self.emit(Op::Intrinsic(Intrinsic::Barrier), TypeId::VOID, &[]));
        }
        self.call_target(
            "llvm.nvvm.barrier.cta.sync.aligned.all",
            TypeId::VOID,
            &[number],
        )
    }

    /// Emits the operation that `mode` selects. If that is known only later, emits all four and selects a result.
    fn by_mode(
        &mut self,
        mode: Value,
        emit: impl Fn(&mut Assembler, usize) -> Result<Value>,
    ) -> Result<Value> {
        if let Some(mode) = self.module.bits_of(mode) {
            return if mode < 4 {
                emit(self, mode as usize)
            } else {
                Err(wrong_arguments())
            };
        }
        let mut result = emit(self, 0)?;
        for candidate in 1..4 {
            let operands = [mode, self.number(TypeId::I32, candidate as u64)];
            let is_chosen = self.emit(Op::ICmp(IntPredicate::Eq), TypeId::I1, &operands);
            let chosen = emit(self, candidate)?;
            result = self.operation(Op::Select, &[is_chosen, chosen, result], Flags::empty())?;
        }
        Ok(result)
    }

    /// The result holds a ballot and a verdict, of which each mode fills one.
    fn vote(
        &mut self,
        mode: usize,
        result: TypeId,
        mask: Value,
        predicate: Value,
    ) -> Result<Value> {
        let name = format!(
            "llvm.nvvm.vote.{}.sync",
            ["all", "any", "uni", "ballot"][mode]
        );
        let (ty, field) = if mode == 3 {
            (TypeId::I32, 0)
        } else {
            (TypeId::I1, 1)
        };
        let outcome = self.call_target(&name, ty, &[mask, predicate])?;
        let empty = self.zero(result).into();
        Ok(self.insert_value(empty, outcome, &[field]))
    }

    /// `options` are the ordering, the scope and whether it is volatile. Only the last ever had an effect.
    fn amdgcn_atomic(
        &mut self,
        op: RmwOp,
        pointer: Value,
        value: Value,
        options: &[Value],
    ) -> Value {
        let ty = self.type_of(value);
        let space = self.module.types.address_space(self.type_of(pointer));
        let mut flags = AccessFlags::empty();
        flags.set(
            AccessFlags::VOLATILE,
            options
                .get(2)
                .is_some_and(|&flag| self.module.bits_of(flag) != Some(0)),
        );
        flags.set(
            AccessFlags::NOT_PRIVATE,
            space == Some(address_space::GENERIC),
        );
        if space != Some(address_space::SHARED) {
            flags |= AccessFlags::NO_FINE_GRAINED_MEMORY;
            flags.set(
                AccessFlags::IGNORE_DENORMAL_MODE,
                op == RmwOp::FAdd && ty == TypeId::FLOAT,
            );
        }
        // A pair of bfloats used to be written as a pair of integers.
        let is_disguised = op == RmwOp::FAdd
            && self.module.types[ty]
                == Type::Vector {
                    element: TypeId::I16,
                    lanes: 2,
                };
        let operation_type = if is_disguised {
            self.module.types.vector(TypeId::BFLOAT, 2)
        } else {
            ty
        };
        let value = self.convert(CastOp::BitCast, value, operation_type);
        let access = Access {
            ordering: Ordering::SeqCst,
            scope: Scope::Agent,
            flags,
            ..self.natural(ty)
        };
        let old = self.emit(Op::AtomicRmw(op, access), operation_type, &[pointer, value]);
        self.convert(CastOp::BitCast, old, ty)
    }

    fn constrained(
        &mut self,
        op: Op,
        result: TypeId,
        arguments: &[Value],
        flags: Flags,
    ) -> Result<Value> {
        let (mut operands, mut mode) = (Vec::new(), None);
        for &argument in arguments {
            match argument
                .as_constant()
                .map(|constant| &self.module.constants[constant])
            {
                Some(Constant::Metadata(option)) => match option.strip_prefix("round.") {
                    None | Some("tonearest") => {}
                    Some("dynamic") => mode = Some(RoundingMode::Current),
                    Some(_) => mode = Some(RoundingMode::Directed),
                },
                _ => operands.push(argument),
            }
        }
        let inst = self.emit_flagged(op, result, &operands, flags);
        self.open
            .body
            .rounded_by_mode
            .extend(mode.map(|mode| (inst, mode)));
        Ok(inst.into())
    }
}
