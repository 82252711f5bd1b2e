//! Makes divisions by variables cheaper.

use rustc_hash::FxHashMap;
use warpwave_core::Result;
use warpwave_core::ir::BinaryOp::{
    self, AShr, Add, FDiv, FMul, LShr, Mul, Or, SDiv, SRem, Sub, UDiv, URem, Xor,
};
use warpwave_core::ir::{
    BlockId, CastOp, Flags, InstId, IntPredicate, Intrinsic, Op, TypeId, Value,
};

use crate::edit::{Change, Editor, Step};

/// How many loops a reciprocal is taken out of.
const MOST_LOOPS_LEFT: usize = 4;

/// What a division has in common with others of its block: the operation, the divisor and, of integers, the dividend.
type Key = (BlockId, BinaryOp, Value, Option<Value>);

fn key(editor: &Editor, block: BlockId, inst: InstId) -> Option<Key> {
    let (Op::Binary(op), &[dividend, divisor]) = (editor.body[inst].op, editor.body.operands(inst))
    else {
        return None;
    };
    divisor.as_inst()?;
    match op {
        UDiv | URem => Some((block, UDiv, divisor, Some(dividend))),
        SDiv | SRem => Some((block, SDiv, divisor, Some(dividend))),
        FDiv if editor.body[inst].flags.contains(Flags::ALLOW_RECIPROCAL) => {
            Some((block, FDiv, divisor, None))
        }
        _ => None,
    }
}

/// Restates divisions so that value numbering and hoisting find what they have in common: a remainder comes from the
/// quotient, and quotients from one reciprocal.
pub(crate) fn share(editor: &mut Editor) -> Result<Change> {
    let flow = editor.flow();
    let mut counts: FxHashMap<Key, u32> = FxHashMap::default();
    for (block, contents) in &editor.body.blocks {
        for key in contents
            .insts
            .iter()
            .filter_map(|&inst| key(editor, block, inst))
        {
            *counts.entry(key).or_default() += 1;
        }
    }
    let mut change = Change::Nothing;
    let mut reciprocals = FxHashMap::default();
    editor.rewrite(|editor, inst| {
        let Some(key @ (block, division, divisor, _)) = key(editor, editor.block(), inst) else {
            return Step::Keep;
        };
        let (ty, flags, dividend) = (
            editor.body[inst].ty,
            editor.body[inst].flags,
            editor.operand(inst, 0),
        );
        let is_shared = counts.get(&key).is_some_and(|&count| count > 1);
        let is_invariant = |editor: &Editor| {
            flow.loops
                .around(block)
                .is_some_and(|around| editor.is_invariant(divisor, around))
        };
        let value = match editor.body[inst].op {
            Op::Binary(op)
                if ty == TypeId::I32
                    && editor.context.costs.hoists_reciprocals
                    && is_invariant(editor) =>
            {
                let loops = std::iter::successors(flow.loops.around(block), |inner| {
                    flow.loops.parent(inner)
                });
                let outermost = loops
                    .take(MOST_LOOPS_LEFT)
                    .take_while(|around| editor.is_invariant(divisor, around))
                    .last();
                let preheader = outermost.expect("the innermost loop qualifies").preheader;
                let reciprocal = *reciprocals
                    .entry((preheader, division, divisor))
                    .or_insert_with(|| {
                        editor.before_terminator(preheader, |editor| {
                            Reciprocal::of(editor, divisor, division == SDiv)
                        })
                    });
                reciprocal.apply(editor, op, dividend, divisor)
            }
            // a % b = a - a / b * b
            Op::Binary(URem | SRem) if is_shared => {
                let quotient = editor.binary(division, dividend, divisor);
                let product = editor.binary(Mul, quotient, divisor);
                editor.binary(Sub, dividend, product)
            }
            Op::Binary(FDiv) if is_shared || is_invariant(editor) => {
                let one = editor.float(ty, 1.0);
                if dividend == one {
                    return Step::Keep;
                }
                let reciprocal = editor.emit_flagged(Op::Binary(FDiv), ty, &[one, divisor], flags);
                editor.emit_flagged(
                    Op::Binary(FMul),
                    ty,
                    &[dividend, reciprocal],
                    flags - Flags::LOW_PRECISION,
                )
            }
            _ => return Step::Keep,
        };
        editor.set_home(value.as_inst().expect("an instruction"), block);
        change = Change::Instructions;
        Step::Replace(value)
    });
    Ok(change)
}

/// For a 32-bit `d`, `m = (2^32 - 1) / d` is at least `2^32 / d - 1`. So the high word of `x * m` is `x / d`, or one less.
#[derive(Clone, Copy)]
struct Reciprocal {
    magnitude: Value,
    multiplier: Value,
}

impl Reciprocal {
    /// It is made even where the division is not, so any divisor must do.
    fn of(editor: &mut Editor, divisor: Value, is_signed: bool) -> Reciprocal {
        let frozen = editor.emit(Op::Freeze, TypeId::I32, &[divisor]);
        let magnitude = if is_signed {
            magnitude_of(editor, frozen)
        } else {
            frozen
        };
        let (most, nonzero) = (
            editor.int(TypeId::I32, -1),
            editor.intrinsic_with(Intrinsic::UMax, magnitude, 1),
        );
        Reciprocal {
            magnitude,
            multiplier: editor.binary(UDiv, most, nonzero),
        }
    }

    fn apply(self, editor: &mut Editor, op: BinaryOp, dividend: Value, divisor: Value) -> Value {
        let x = if matches!(op, SDiv | SRem) {
            magnitude_of(editor, dividend)
        } else {
            dividend
        };
        let [wide, multiplier] =
            [x, self.multiplier].map(|word| editor.cast(CastOp::ZExt, word, TypeId::I64));
        let product = editor.binary(Mul, wide, multiplier);
        let high = editor.binary_with(LShr, product, 32);
        let estimate = editor.cast(CastOp::Trunc, high, TypeId::I32);
        let taken = editor.binary(Mul, estimate, self.magnitude);
        let left = editor.binary(Sub, x, taken);
        let result = if matches!(op, URem | SRem) {
            let less = editor.binary(Sub, left, self.magnitude);
            editor.intrinsic(Intrinsic::UMin, &[left, less])
        } else {
            let is_short = editor.icmp(IntPredicate::Uge, left, self.magnitude);
            let more = editor.cast(CastOp::ZExt, is_short, TypeId::I32);
            editor.binary(Add, estimate, more)
        };
        let signed = match op {
            SDiv => editor.binary(Xor, dividend, divisor),
            SRem => dividend,
            _ => return result,
        };
        let sign = editor.binary_with(AShr, signed, 31);
        let flipped = editor.binary(Xor, result, sign);
        editor.binary(Sub, flipped, sign)
    }
}

fn magnitude_of(editor: &mut Editor, value: Value) -> Value {
    let negated = editor.subtract_from(0, value);
    editor.intrinsic(Intrinsic::SMax, &[value, negated])
}

/// A division of two words takes several times as long as one of a single word, and indices mostly fit one. So each
/// tests its operands first, and takes the short way where it can.
pub(crate) fn bypass(editor: &mut Editor) -> Result<Change> {
    let word_bits = editor.context.costs.word_bits;
    let word = editor.module.types.int(word_bits);
    let mut change = Change::Nothing;
    editor.rewrite(|editor, inst| {
        let (Op::Binary(op @ (UDiv | SDiv | URem | SRem)), &[dividend, divisor]) =
            (editor.body[inst].op, editor.body.operands(inst))
        else {
            return Step::Keep;
        };
        let may_fit = |value| {
            editor.facts(value).is_some_and(|facts| {
                facts.width() == 2 * word_bits && facts.unsigned_range().0 >> word_bits == 0
            })
        };
        if divisor.as_constant().is_some() || !may_fit(dividend) || !may_fit(divisor) {
            return Step::Keep;
        }
        let (wide, unsigned) = (
            editor.body[inst].ty,
            if matches!(op, UDiv | SDiv) {
                UDiv
            } else {
                URem
            },
        );
        // Dividing poison is allowed, and branching on it is not.
        let dividend = editor.emit(Op::Freeze, wide, &[dividend]);
        let both = editor.binary(Or, dividend, divisor);
        let high = editor.binary_with(LShr, both, word_bits.into());
        let fits = editor.icmp_with(IntPredicate::Eq, high, 0);
        let [result] = editor.choose(fits, |editor, fits| {
            if !fits {
                return [editor.binary(op, dividend, divisor)];
            }
            let [x, y] =
                [dividend, divisor].map(|operand| editor.cast(CastOp::Trunc, operand, word));
            let narrow = editor.binary(unsigned, x, y);
            [editor.cast(CastOp::ZExt, narrow, wide)]
        });
        change = Change::Blocks;
        Step::Replace(result)
    });
    Ok(change)
}
