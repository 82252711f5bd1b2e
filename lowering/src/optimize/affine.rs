//! An address as a sum: `base + Σ scale * value * factor + offset`.
//!
//! Index arithmetic is usually narrower than an address. An extension distributes over it only where it cannot wrap, so
//! each term remembers how its value is widened. For `p[(i + 1) * n + j]` with `nsw` throughout:
//!
//! ```text
//! p + 4 * sext(i) * sext(n) + 4 * sext(n) + 4 * sext(j)
//! ```
//!
//! The *terms* go as deep as they can, so that equal addresses have equal terms. They are not the cheapest way to compute
//! it, though. The *pieces* are the same sum with every subexpression left whole that nothing was gained from: one
//! without a constant, whose terms all have one [`Rank`] or would take several products of its own.

use smallvec::SmallVec;
use warpwave_core::graph::{Flow, Loop};
use warpwave_core::ir::{BinaryOp, CastOp, Flags, Op, Value};

use super::induction::Step;
use super::uniformity::Uniformity;
use crate::edit::Editor;

/// The most values that are taken apart for one address.
const MOST_VISITS: u32 = 32;
/// The most addends whose ranges are added up.
const MOST_ADDENDS: usize = 4;

type Addends = SmallVec<[Value; MOST_ADDENDS]>;

/// How a narrow integer reaches the width of an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Widening {
    /// It is wide enough, so everything may wrap.
    None,
    Signed,
    Unsigned,
}

impl Widening {
    fn needs(self) -> Flags {
        match self {
            Widening::None => Flags::empty(),
            Widening::Signed => Flags::NO_SIGNED_WRAP,
            Widening::Unsigned => Flags::NO_UNSIGNED_WRAP,
        }
    }
}

/// An instruction's result, widened.
pub(super) type Factor = (Value, Widening);

/// `scale` times its factors.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term {
    pub factors: [Option<Factor>; 2],
    pub scale: i64,
}

impl Term {
    pub(super) const fn constant(scale: i64) -> Term {
        Term {
            factors: [None; 2],
            scale,
        }
    }

    fn times(self, scale: i64) -> Term {
        Term {
            scale: self.scale.wrapping_mul(scale),
            ..self
        }
    }

    /// It must have room for one more.
    pub(super) fn with(self, factor: Factor) -> Term {
        let factors = match self.factors[0] {
            Some(first) => [Some(first.min(factor)), Some(first.max(factor))],
            None => [Some(factor), None],
        };
        Term { factors, ..self }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = Factor> + use<> {
        self.factors.into_iter().flatten()
    }
}

pub(super) type Terms = SmallVec<[Term; 4]>;

/// How often a value changes: from lane to lane, and in how deep a loop.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub diverges: bool,
    pub depth: u32,
}

#[derive(Clone)]
pub(super) struct Affine {
    pub base: Value,
    /// In order, and each product once.
    pub terms: Terms,
    pub pieces: Terms,
    /// What each iteration adds, if the loop's counters were taken apart. The rest is then as in the first iteration.
    pub stride: Terms,
    pub offset: i64,
}

/// Where an address is used, and what tells its parts apart.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub flow: &'a Flow,
    pub around: Option<&'a Loop>,
    /// `None` if it does not matter what diverges.
    pub uniformity: Option<&'a Uniformity>,
    pub expands_counters: bool,
}

impl Scope<'_> {
    pub(super) fn rank_of(&self, editor: &Editor, value: Value) -> Rank {
        let home = editor.home(value);
        let mut around =
            std::iter::successors(self.around, |inner| self.flow.loops.parent(inner)).take(4);
        Rank {
            diverges: self
                .uniformity
                .is_some_and(|uniformity| uniformity.diverges(value)),
            depth: around
                .find(|around| around.contains(home))
                .map_or(0, |around| around.depth),
        }
    }

    pub(super) fn rank_of_term(&self, editor: &Editor, term: &Term) -> Rank {
        term.values()
            .map(|(value, _)| self.rank_of(editor, value))
            .fold(Rank::default(), |all, own| Rank {
                diverges: all.diverges || own.diverges,
                depth: all.depth.max(own.depth),
            })
    }
}

impl Affine {
    /// `None` for a pointer whose arithmetic is not plain integer arithmetic.
    pub(super) fn of(editor: &Editor, scope: Scope, pointer: Value) -> Option<Affine> {
        let layout = editor
            .module
            .types
            .layout()
            .pointer(editor.address_space(pointer)?);
        // Of a pointer that is wider than a word, only the offset is a sum.
        let width = Some(layout.index_bits).filter(|&width| {
            width <= 64
                && !editor.value_type(pointer).is_vector()
                && (width == layout.bits || layout.bits > 64)
        })?;
        let sum = Affine {
            base: pointer,
            terms: Terms::new(),
            pieces: Terms::new(),
            stride: Terms::new(),
            offset: 0,
        };
        let mut analysis = Analysis {
            editor,
            scope,
            width,
            visits: 0,
            constants: 0,
            sum,
        };
        while let Some(gep) = analysis
            .sum
            .base
            .as_inst()
            .filter(|&gep| matches!(editor.body[gep].op, Op::GetElementPtr(_)))
        {
            let mut indices = editor.body.operands(gep)[1..].iter();
            if analysis.visits >= MOST_VISITS
                || !indices
                    .all(|&index| editor.word_width(index).is_some() && !editor.is_undefined(index))
            {
                break;
            }
            analysis.visits += 1;
            let offset = editor.split_offset(gep, |index, scale| {
                analysis.add(
                    index,
                    analysis.widening(index, Widening::Signed),
                    Term::constant(scale as i64),
                );
            });
            analysis.sum.offset = analysis.sum.offset.wrapping_add(offset);
            analysis.sum.base = editor.operand(gep, 0);
        }
        let mut sum = analysis.sum;
        let wrap = |number: i64| warpwave_core::dag::sign_extend(number as u64, width);
        sum.offset = wrap(sum.offset);
        for terms in [&mut sum.terms, &mut sum.pieces, &mut sum.stride] {
            terms.sort_unstable();
            terms.dedup_by(|next, term| {
                term.scale = term.scale.wrapping_add(if next.factors == term.factors {
                    next.scale
                } else {
                    0
                });
                next.factors == term.factors
            });
            terms
                .iter_mut()
                .for_each(|term| term.scale = wrap(term.scale));
            terms.retain(|term| term.scale != 0);
        }
        Some(sum)
    }
}

struct Analysis<'a> {
    editor: &'a Editor<'a>,
    scope: Scope<'a>,
    /// Of an address.
    width: u32,
    visits: u32,
    /// How many constants and counters have been taken out.
    constants: u32,
    sum: Affine,
}

impl Analysis<'_> {
    fn widening(&self, value: Value, if_narrow: Widening) -> Widening {
        if self.editor.bits(value) >= self.width {
            Widening::None
        } else {
            if_narrow
        }
    }

    fn constant(&self, value: Value, widening: Widening) -> Option<i64> {
        match widening {
            Widening::Unsigned => self.editor.unsigned(value).map(u64::cast_signed),
            _ => self.editor.signed(value),
        }
    }

    /// The widening of a value that is not negative has one spelling.
    fn factor(&self, value: Value, widening: Widening) -> Factor {
        let is_either = widening == Widening::Signed
            && self
                .editor
                .facts(value)
                .is_some_and(|facts| facts.is_non_negative());
        (
            value,
            if is_either {
                Widening::Unsigned
            } else {
                widening
            },
        )
    }

    /// Adds `value * multiplier`. The multiplier has at most one factor.
    fn add(&mut self, value: Value, widening: Widening, multiplier: Term) {
        if let Some(constant) = self.constant(value, widening) {
            self.constants += 1;
            return self.push(multiplier.times(constant));
        }
        let whole = multiplier.with(self.factor(value, widening));
        let (first_piece, constants) = (self.sum.pieces.len(), self.constants);
        self.visits += 1;
        if self.visits > MOST_VISITS || self.take_apart(value, widening, multiplier).is_none() {
            return self.push(whole);
        }
        let pieces = &self.sum.pieces[first_piece..];
        let rank = |piece| self.scope.rank_of_term(self.editor, piece);
        // One piece is as plain as it gets, unless a product has been multiplied out.
        let is_plain =
            matches!(pieces, [piece] if piece.factors[1].is_none() || whole.factors[1].is_some());
        let alike = pieces
            .iter()
            .filter(|piece| rank(piece) == rank(&whole))
            .count();
        let repeats_product = whole.factors[1].is_some() && alike > 1;
        if self.constants == constants && (!is_plain && alike == pieces.len() || repeats_product) {
            self.sum.pieces.truncate(first_piece);
            self.sum.pieces.push(whole);
        }
    }

    fn push(&mut self, term: Term) {
        if term.factors[0].is_none() {
            self.sum.offset = self.sum.offset.wrapping_add(term.scale);
        } else {
            self.sum.terms.push(term);
            self.sum.pieces.push(term);
        }
    }

    /// Adds the parts of a value. Returns `None`, having added nothing, if it has none.
    fn take_apart(&mut self, value: Value, widening: Widening, multiplier: Term) -> Option<()> {
        let (editor, inst) = (self.editor, value.as_inst()?);
        let (op, flags) = (editor.body[inst].op, editor.body[inst].flags);
        let operands = editor.body.operands(inst);
        if !op.is_phi()
            && operands.iter().any(|&operand| {
                editor.word_width(operand).is_none() || editor.is_undefined(operand)
            })
        {
            return None;
        }
        if let Some((x, y, flags)) = editor.as_sum(value) {
            let Some(widening) = self.exact_widening(value, widening, flags) else {
                return self.add_unsigned_sum(value, widening, multiplier);
            };
            self.add(x, widening, multiplier);
            self.add(y, widening, multiplier);
            return Some(());
        }
        match (op, operands) {
            (Op::Cast(cast), &[inner]) => {
                let inner_widening = match (cast, widening) {
                    (CastOp::Trunc, Widening::None) => Widening::None,
                    (CastOp::ZExt, _) if !flags.contains(Flags::NON_NEGATIVE) => Widening::Unsigned,
                    (CastOp::ZExt, _) | (CastOp::SExt, Widening::None | Widening::Signed) => {
                        Widening::Signed
                    }
                    _ => return None,
                };
                let inner_widening = self.widening(inner, inner_widening);
                let first_piece = self.sum.pieces.len();
                self.add(inner, inner_widening, multiplier);
                // The cast may know what the facts of its operand do not.
                if let [piece] = &mut self.sum.pieces[first_piece..]
                    && cast == CastOp::ZExt
                    && inner_widening == Widening::Signed
                    && piece.factors == [Some((inner, Widening::Signed)), None]
                {
                    piece.factors[0] = Some((inner, Widening::Unsigned));
                }
            }
            (Op::Binary(op), &[x, y]) => self.add_binary(
                op,
                [x, y],
                self.exact_widening(value, widening, flags)?,
                multiplier,
            )?,
            (Op::Phi, _) if self.scope.expands_counters => {
                self.add_counter(value, widening, multiplier)?
            }
            _ => return None,
        }
        Some(())
    }

    /// `base + i - 1` in unsigned arithmetic has no flags, and may pass the sign bit, beyond which facts know nothing.
    /// If its signed addends total an unsigned number, it does not matter what wraps on the way.
    fn add_unsigned_sum(&mut self, sum: Value, widening: Widening, multiplier: Term) -> Option<()> {
        let editor = self.editor;
        let (mut addends, mut pending) = (Addends::new(), Addends::from_slice(&[sum]));
        let (mut least, mut most) = (0, 0);
        while let Some(value) = pending.pop() {
            match editor.as_sum(value) {
                Some((x, y, _)) if addends.len() + pending.len() + 2 <= MOST_ADDENDS => {
                    pending.extend([y, x]);
                }
                _ if editor.is_undefined(value) => return None,
                _ => {
                    let range = editor.facts(value)?.range(true);
                    (least, most) = (least + range.0, most + range.1);
                    addends.push(value);
                }
            }
        }
        let is_exact =
            widening == Widening::Unsigned && least >= 0 && most >> editor.bits(sum) == 0;
        is_exact.then(|| {
            for addend in addends {
                self.add(addend, Widening::Signed, multiplier);
            }
        })
    }

    /// A widening that gives the same as this one, and that distributes over an operation with these flags.
    fn exact_widening(&self, value: Value, widening: Widening, flags: Flags) -> Option<Widening> {
        if flags.contains(widening.needs()) {
            return Some(widening);
        }
        let other = if widening == Widening::Signed {
            Widening::Unsigned
        } else {
            Widening::Signed
        };
        (self.editor.facts(value)?.is_non_negative() && flags.contains(other.needs()))
            .then_some(other)
    }

    fn add_binary(
        &mut self,
        op: BinaryOp,
        [x, y]: [Value; 2],
        widening: Widening,
        multiplier: Term,
    ) -> Option<()> {
        match (op, self.constant(y, widening)) {
            (BinaryOp::Sub, _) => {
                self.add(x, widening, multiplier);
                self.add(y, widening, multiplier.times(-1));
            }
            (BinaryOp::Shl, Some(amount @ 0..64)) => {
                self.add(x, widening, multiplier.times(1 << amount))
            }
            (BinaryOp::Mul, Some(scale)) => self.add(x, widening, multiplier.times(scale)),
            (BinaryOp::Mul, None)
                if multiplier.factors[0].is_none()
                    && x.as_inst().is_some()
                    && y.as_inst().is_some() =>
            {
                // The side that changes more often, or else the later one, is taken apart.
                let key = |value| {
                    let rank = self.scope.rank_of(self.editor, value);
                    (
                        rank.depth,
                        rank.diverges,
                        self.editor.as_sum(value).is_some(),
                        value,
                    )
                };
                let (varying, steady) = if key(x) > key(y) { (x, y) } else { (y, x) };
                self.add(
                    varying,
                    widening,
                    multiplier.with(self.factor(steady, widening)),
                );
            }
            _ => return None,
        }
        Some(())
    }

    /// counter = start + iteration * step
    fn add_counter(&mut self, phi: Value, widening: Widening, multiplier: Term) -> Option<()> {
        let (editor, around) = (self.editor, self.scope.around?);
        let counter = editor
            .counter(phi, around)
            .filter(|counter| !editor.is_undefined(counter.start))?;
        let widening = self.exact_widening(phi, widening, counter.flags)?;
        let stride = match counter.step {
            _ if multiplier
                .values()
                .any(|(value, _)| !editor.is_invariant(value, around)) =>
            {
                return None;
            }
            Step::Constant(step) if step > 0 || widening != Widening::Unsigned => {
                multiplier.times(step)
            }
            Step::Invariant(step, scale) if step.as_inst().is_some() => {
                multiplier.with(self.factor(step, widening)).times(scale)
            }
            _ => return None,
        };
        self.constants += 1;
        self.sum.stride.push(stride);
        self.add(counter.start, widening, multiplier);
        Some(())
    }
}
