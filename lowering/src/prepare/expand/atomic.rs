//! Atomics that the target lacks: compare-and-swap loops, on a whole word if the value is smaller than any that it has.

use smallvec::SmallVec;
use warpwave_core::Result;
use warpwave_core::dag::Memory;
use warpwave_core::ir::BinaryOp::{self, Add, And, LShr, Or, Shl, Sub, Xor};
use warpwave_core::ir::IntPredicate::{Eq, Ne, Uge, Ugt};
use warpwave_core::ir::{
    Access, AccessFlags, Align, CallAttributesId, CastOp, Constant, FloatPredicate, Function,
    FunctionId, InstId, Intrinsic, Module, Op, Ordering, RmwOp, Symbol, Type, TypeId, Value,
    address_space,
};
use warpwave_core::target::Target;

use crate::edit::{Editor, Features, Step};

pub(super) fn expand(editor: &mut Editor, inst: InstId) -> Result<Step> {
    if let Op::AtomicRmw(_, access) = &mut editor.body[inst].op
        && editor.context.target.ir_rules().relaxes_atomic_updates
    {
        access.ordering = Ordering::Monotonic;
    }
    let (op, ty) = (editor.body[inst].op, editor.body[inst].ty);
    let (Op::AtomicRmw(_, access) | Op::CmpXchg(access)) = op else {
        return Ok(Step::Keep);
    };
    let operands = SmallVec::<[Value; 3]>::from_slice(editor.body.operands(inst));
    let may_miss = editor.address_space(operands[0]) == Some(address_space::GENERIC)
        && !access.flags.contains(AccessFlags::NOT_PRIVATE)
        // No other function's variables are alive while a kernel's own code runs.
        && (!editor.function().is_kernel() || editor.has(Features::ALLOCAS));
    let Some(test) = editor.context.private_test.filter(|_| may_miss) else {
        return Ok(emulate(editor, op, ty, &operands)?.map_or(Step::Keep, Step::Replace));
    };
    let (callee, signature) = (
        editor.intern(TypeId::PTR, Constant::Function(test)),
        editor.module.functions[test].signature,
    );
    let is_private = editor.emit(
        Op::Call {
            signature,
            attributes: CallAttributesId::NONE,
        },
        TypeId::I1,
        &[operands[0], callee],
    );
    let mut failure = None;
    let [old] = editor.choose(is_private, |editor, is_private| {
        let mut operands = operands.clone();
        if is_private {
            operands[0] = editor.cast_to_space(operands[0], address_space::PRIVATE);
        }
        let emulated = emulate(editor, op, ty, &operands)
            .unwrap_or_else(|error| failure.replace(error).and(None));
        [emulated.unwrap_or_else(|| editor.emit(op, ty, &operands))]
    });
    failure.map_or(Ok(Step::Replace(old)), Err)
}

/// Declares the target's test for a pointer to private memory, if its atomics need one.
pub(crate) fn declare_private_test(module: &mut Module, target: &dyn Target) -> Option<FunctionId> {
    let name = target.private_test()?;
    let signature = module.types.intern(Type::Function {
        result: TypeId::I1,
        params: [TypeId::PTR].into(),
        variadic: false,
    });
    let declared = module
        .function_named(name)
        .filter(|&id| module.functions[id].signature == signature);
    Some(declared.unwrap_or_else(|| {
        let symbol = Symbol {
            name: name.to_owned(),
            dead: true,
            ..Symbol::default()
        };
        let (convention, attributes, param_names) = Default::default();
        module.functions.push(Function {
            symbol,
            signature,
            convention,
            attributes,
            param_names,
            body: None,
        })
    }))
}

/// The result of an atomic that is no instruction of the target.
fn emulate(editor: &mut Editor, op: Op, ty: TypeId, operands: &[Value]) -> Result<Option<Value>> {
    let (pointer, operand) = (operands[0], operands[1]);
    let is_private = editor.address_space(pointer) == Some(address_space::PRIVATE);
    Ok(Some(match op {
        Op::AtomicRmw(op, access) if is_private => {
            let old = editor.load(ty, pointer, unshared(access));
            let new = apply(editor, op, old, operand);
            editor.store(new, pointer, unshared(access));
            old
        }
        Op::CmpXchg(access) if is_private => {
            let old = editor.load(editor.type_of(operand), pointer, unshared(access));
            let matches = editor.icmp(Eq, old, operand);
            let new = editor.select(matches, operands[2], old);
            editor.store(new, pointer, unshared(access));
            editor.pair(ty, old, matches)
        }
        Op::AtomicRmw(op, access) if !editor.has_atomic(Some(op), ty, pointer, access) => {
            Word::around(editor, pointer, ty, access)?.modify(editor, op, operand)
        }
        Op::AtomicRmw(RmwOp::FAdd, access) if flushes_wrongly(editor, ty, pointer, access) => {
            return add_without_flushing(editor, pointer, operand, access);
        }
        Op::CmpXchg(access)
            if !editor.has_atomic(None, editor.type_of(operand), pointer, access) =>
        {
            let word = Word::around(editor, pointer, editor.type_of(operand), access)?;
            let (old, matches) = word.compare_and_swap(editor, operand, operands[2]);
            editor.pair(ty, old, matches)
        }
        _ => return Ok(None),
    }))
}

/// Whether the target's atomic addition would flush subnormal numbers that the function keeps.
fn flushes_wrongly(editor: &Editor, ty: TypeId, pointer: Value, access: Access) -> bool {
    let spaces = editor.target().ir_rules().flushing_atomic_spaces;
    ty == TypeId::FLOAT
        && editor
            .address_space(pointer)
            .is_some_and(|space| spaces.contains(&space))
        && !access.flags.contains(AccessFlags::IGNORE_DENORMAL_MODE)
        && !editor.context.options.flush_f32
        && !editor.function().attributes.denormal_mode().flush_f32
}

/// The flushing instruction where it is exact, and else a loop.
///
/// It is exact for an addend of 2^-101 or more: a subnormal number is under half the distance to the addend's
/// neighbours, so it cannot change the sum, and a sum that cancels is a multiple of 2^-125.
fn add_without_flushing(
    editor: &mut Editor,
    pointer: Value,
    addend: Value,
    access: Access,
) -> Result<Option<Value>> {
    const LEAST_EXACT: u32 = (127 - 101) << 23;
    let word = Word::around(editor, pointer, TypeId::FLOAT, access)?;
    if let Some(bits) = editor.unsigned(addend) {
        let is_tiny = bits as u32 & (u32::MAX >> 1) < LEAST_EXACT;
        return Ok(is_tiny.then(|| word.add_tiny(editor, addend)));
    }
    // The branch may not depend on poison.
    let addend = editor.emit(Op::Freeze, TypeId::FLOAT, &[addend]);
    let magnitude = editor.intrinsic(Intrinsic::FAbs, &[addend]);
    let least = editor.int(TypeId::FLOAT, LEAST_EXACT.into());
    let is_exact = editor.emit(
        Op::FCmp(FloatPredicate::Uge),
        TypeId::I1,
        &[magnitude, least],
    );
    let [old] = editor.choose(is_exact, |editor, is_exact| {
        [if is_exact {
            editor.emit(
                Op::AtomicRmw(RmwOp::FAdd, access),
                TypeId::FLOAT,
                &[pointer, addend],
            )
        } else {
            word.add_tiny(editor, addend)
        }]
    });
    Ok(Some(old))
}

/// No other thread can see private memory.
fn unshared(access: Access) -> Access {
    Access {
        ordering: Ordering::NotAtomic,
        ..access
    }
}

impl Editor<'_> {
    /// Whether the target has this read-modify-write, or with `None` this compare-and-swap.
    fn has_atomic(&self, op: Option<RmwOp>, ty: TypeId, pointer: Value, access: Access) -> bool {
        let space = self
            .address_space(pointer)
            .and_then(|space| u8::try_from(space).ok())
            .unwrap_or(u8::MAX);
        self.context.target.supports_atomic(
            op,
            &Memory::new(self.module.types.value_type(ty), access, space),
        )
    }
}

fn apply(editor: &mut Editor, op: RmwOp, old: Value, operand: Value) -> Value {
    let intrinsic = match op {
        RmwOp::Max => Intrinsic::SMax,
        RmwOp::Min => Intrinsic::SMin,
        RmwOp::UMax => Intrinsic::UMax,
        RmwOp::UMin => Intrinsic::UMin,
        RmwOp::FMax => Intrinsic::MaxNum,
        RmwOp::FMin => Intrinsic::MinNum,
        RmwOp::FMaximum => Intrinsic::Maximum,
        RmwOp::FMinimum => Intrinsic::Minimum,
        RmwOp::USubSat => Intrinsic::USubSat,
        RmwOp::Xchg => return operand,
        RmwOp::Add => return editor.binary(Add, old, operand),
        RmwOp::Sub => return editor.binary(Sub, old, operand),
        RmwOp::And => return editor.binary(And, old, operand),
        RmwOp::Or => return editor.binary(Or, old, operand),
        RmwOp::Xor => return editor.binary(Xor, old, operand),
        RmwOp::FAdd => return editor.binary(BinaryOp::FAdd, old, operand),
        RmwOp::FSub => return editor.binary(BinaryOp::FSub, old, operand),
        RmwOp::Nand => {
            let both = editor.binary(And, old, operand);
            return editor.binary_with(Xor, both, -1);
        }
        RmwOp::UIncWrap => {
            let (wraps, zero) = (editor.icmp(Uge, old, operand), editor.int_like(old, 0));
            let next = editor.binary_with(Add, old, 1);
            return editor.select(wraps, zero, next);
        }
        RmwOp::UDecWrap => {
            let (is_zero, is_above) =
                (editor.icmp_with(Eq, old, 0), editor.icmp(Ugt, old, operand));
            let (wraps, next) = (
                editor.binary(Or, is_zero, is_above),
                editor.binary_with(Sub, old, 1),
            );
            return editor.select(wraps, operand, next);
        }
        RmwOp::USubCond => {
            let (fits, difference) = (
                editor.icmp(Uge, old, operand),
                editor.binary(Sub, old, operand),
            );
            return editor.select(fits, difference, old);
        }
    };
    editor.intrinsic(intrinsic, &[old, operand])
}

/// The smallest integer around a value that the target can compare and swap.
struct Word {
    pointer: Value,
    ty: TypeId,
    access: Access,
    value_type: TypeId,
    /// The value's type as an integer.
    field_type: TypeId,
    /// The value's position in bits and the mask of the rest, unless it fills the word.
    field: Option<(Value, Value)>,
}

impl Word {
    fn around(
        editor: &mut Editor,
        pointer: Value,
        value_type: TypeId,
        access: Access,
    ) -> Result<Word> {
        let bits = editor.module.types.value_type(value_type).bits();
        let field_type = editor.module.types.int(bits);
        let mut word = Word {
            pointer,
            ty: field_type,
            access,
            value_type,
            field_type,
            field: None,
        };
        if editor.has_atomic(None, field_type, pointer, access) {
            return Ok(word);
        }
        if bits >= 32 || !editor.has_atomic(None, TypeId::I32, pointer, access) {
            let space = editor.address_space(pointer).unwrap_or_default();
            return Err(editor.unsupported(format!(
                "a {bits}-bit atomic operation in address space {space}"
            )));
        }
        let mut shift = editor.zero(TypeId::I32);
        if access.align.bytes() < 4 {
            let address = editor.cast(CastOp::PtrToInt, pointer, TypeId::I32);
            let misalignment = editor.binary_with(And, address, 3);
            shift = editor.binary_with(Shl, misalignment, 3);
            let index_type = editor.index_type(pointer);
            let mask = editor.int(index_type, -4);
            word.pointer = editor.intrinsic(Intrinsic::PtrMask, &[pointer, mask]);
            word.access.align = Align::of(4);
        }
        let ones = editor.int(TypeId::I32, (1 << bits) - 1);
        let mask = editor.binary(Shl, ones, shift);
        Ok(Word {
            ty: TypeId::I32,
            field: Some((shift, editor.binary_with(Xor, mask, -1))),
            ..word
        })
    }

    fn extract(&self, editor: &mut Editor, word: Value) -> Value {
        let field = self
            .field
            .map_or(word, |(shift, _)| editor.binary(LShr, word, shift));
        let field = editor.cast(CastOp::Trunc, field, self.field_type);
        editor.reinterpret(field, self.value_type)
    }

    /// The value in its place, and zeros around it.
    fn place(&self, editor: &mut Editor, value: Value) -> Value {
        let field = editor.reinterpret(value, self.field_type);
        let field = editor.cast(CastOp::ZExt, field, self.ty);
        self.field
            .map_or(field, |(shift, _)| editor.binary(Shl, field, shift))
    }

    fn insert(&self, editor: &mut Editor, word: Value, value: Value) -> Value {
        let placed = self.place(editor, value);
        let Some((_, rest_mask)) = self.field else {
            return placed;
        };
        let rest = editor.binary(And, word, rest_mask);
        editor.binary(Or, rest, placed)
    }

    /// A first guess. A stale one costs a round; the load is atomic so that it is no data race.
    fn peek(&self, editor: &mut Editor) -> Value {
        let ordering = if editor.module.types.size(self.ty) > 8 {
            Ordering::NotAtomic
        } else {
            Ordering::Unordered
        };
        editor.load(
            self.ty,
            self.pointer,
            Access {
                ordering,
                ..self.access
            },
        )
    }

    /// What the word held, and whether that was `expected`.
    fn swap(&self, editor: &mut Editor, expected: Value, replacement: Value) -> (Value, Value) {
        let ty = editor.module.types.intern(Type::Struct {
            fields: [self.ty, TypeId::I1].into(),
            packed: false,
        });
        let result = editor.emit(
            Op::CmpXchg(self.access),
            ty,
            &[self.pointer, expected, replacement],
        );
        (
            editor.extract_value(result, &[0], self.ty),
            editor.extract_value(result, &[1], TypeId::I1),
        )
    }

    fn modify(&self, editor: &mut Editor, op: RmwOp, operand: Value) -> Value {
        if let (Some((_, rest_mask)), RmwOp::And | RmwOp::Or | RmwOp::Xor) = (self.field, op)
            && editor.has_atomic(Some(op), self.ty, self.pointer, self.access)
        {
            let placed = self.place(editor, operand);
            let operand = if op == RmwOp::And {
                editor.binary(Or, placed, rest_mask)
            } else {
                placed
            };
            let old = editor.emit(
                Op::AtomicRmw(op, self.access),
                self.ty,
                &[self.pointer, operand],
            );
            return self.extract(editor, old);
        }
        let guess = self.peek(editor);
        let [old] = editor.repeat([guess], |editor, [guess]| {
            let old = self.extract(editor, guess);
            let new = apply(editor, op, old, operand);
            let replacement = self.insert(editor, guess, new);
            let (found, _) = self.swap(editor, guess, replacement);
            ([found], editor.icmp(Ne, found, guess))
        });
        self.extract(editor, old)
    }

    /// A tiny addend, above all zero, leaves most numbers as they are. A swap that fails on such a number has done
    /// the addition, so contention does not keep the loop going.
    fn add_tiny(&self, editor: &mut Editor, addend: Value) -> Value {
        let sum = |editor: &mut Editor, word: Value| {
            let old = self.extract(editor, word);
            let new = apply(editor, RmwOp::FAdd, old, addend);
            self.place(editor, new)
        };
        let guess = editor.zero(self.ty);
        let replacement = sum(editor, guess);
        let [old, _] = editor.repeat([guess, replacement], |editor, [guess, replacement]| {
            let (found, _) = self.swap(editor, guess, replacement);
            let next = sum(editor, found);
            let has_failed = editor.icmp(Ne, found, guess);
            let would_change = editor.icmp(Ne, found, next);
            ([found, next], editor.binary(And, has_failed, would_change))
        });
        self.extract(editor, old)
    }

    /// Tries again for as long as only the neighbours were different.
    fn compare_and_swap(
        &self,
        editor: &mut Editor,
        expected: Value,
        replacement: Value,
    ) -> (Value, Value) {
        let Some((_, rest_mask)) = self.field else {
            let [expected, replacement] =
                [expected, replacement].map(|value| self.place(editor, value));
            let (found, matches) = self.swap(editor, expected, replacement);
            return (self.extract(editor, found), matches);
        };
        let guess = self.peek(editor);
        let [found] = editor.repeat([guess], |editor, [guess]| {
            let [expected, replacement] =
                [expected, replacement].map(|value| self.insert(editor, guess, value));
            let (found, _) = self.swap(editor, expected, replacement);
            let changed = editor.binary(Xor, found, guess);
            let changed_rest = editor.binary(And, changed, rest_mask);
            ([found], editor.icmp_with(Ne, changed_rest, 0))
        });
        let old = self.extract(editor, found);
        (old, editor.icmp(Eq, old, expected))
    }
}
