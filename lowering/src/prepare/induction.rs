//! Strength reduction: an address that is linear in a loop's counters becomes a pointer that steps along with them.
//!
//! Only where that saves a multiplication by a variable. Scaling by a constant costs a GPU no more than a 64-bit step.

use smallvec::SmallVec;
use warpwave_core::ir::{BinaryOp, BlockId, CastOp, Flags, InstId, Op, TypeId, Value};

use super::address::address_operand;
use super::editor::Editor;
use super::flow::{Loop, Shape};
use super::table::InstTable;

/// Each pointer holds registers throughout its loop. A loop that would need more is left alone.
const MOST_POINTERS: usize = 4;
/// The most values that are looked at for one address.
const MOST_VISITS: u32 = 24;

/// How a narrow integer reaches the width of an address. Extension distributes only over what cannot overflow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Widening {
    /// It is wide enough, so everything may wrap.
    None,
    Signed,
    Unsigned,
}

type Factor = (Value, Widening);

/// `coefficient * counter * invariant`, where either factor may be absent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    counter: Option<Factor>,
    invariant: Option<Factor>,
    coefficient: i64,
}

impl Term {
    fn times(self, factor: i64) -> Term {
        Term {
            coefficient: self.coefficient.wrapping_mul(factor),
            ..self
        }
    }
}

/// An address without its constant offset.
#[derive(PartialEq, Eq)]
struct Stream {
    base: Value,
    terms: SmallVec<[Term; 4]>,
}

/// Takes and leaves canonical form. Returns whether an access changed, which may leave dead code.
pub(super) fn run(editor: &mut Editor, shape: &Shape) -> bool {
    let mut loop_of = InstTable::new(&editor.body, BlockId::ENTRY);
    let mut changed = false;
    for around in shape.loops.iter().filter(|around| around.is_innermost) {
        around
            .blocks()
            .flat_map(|block| &editor.body.blocks[block].insts)
            .for_each(|&inst| loop_of[inst] = around.header);
        changed |= reduce(editor, around, &loop_of);
    }
    changed
}

fn reduce(editor: &mut Editor, around: &Loop, loop_of: &InstTable<BlockId>) -> bool {
    // Each stream with the offset of its first access, and each access with its stream and its offset.
    let mut streams = SmallVec::<[(Stream, i64); MOST_POINTERS]>::new();
    let mut accesses = Vec::new();
    for &inst in around
        .blocks()
        .flat_map(|block| &editor.body.blocks[block].insts)
    {
        let Some(index) = address_operand(editor.body[inst].op) else {
            continue;
        };
        let Some((stream, offset)) =
            Analysis::address(editor, around, loop_of, editor.operand(inst, index))
        else {
            continue;
        };
        let number = streams
            .iter()
            .position(|(known, _)| *known == stream)
            .unwrap_or(streams.len());
        if number == MOST_POINTERS {
            return false;
        } else if number == streams.len() {
            streams.push((stream, offset));
        }
        accesses.push((inst, index, number, offset.wrapping_sub(streams[number].1)));
    }
    let pointers: SmallVec<[_; MOST_POINTERS]> = streams
        .iter()
        .map(|(stream, offset)| stream.emit(editor, around, *offset))
        .collect();
    let mut at_header: Vec<_> = pointers.to_vec();
    for &(inst, index, number, offset) in &accesses {
        let mut pointer = pointers[number];
        if offset != 0 {
            let index_type = editor.index_type(pointer.into());
            let operands = [pointer.into(), editor.int(index_type, offset)];
            pointer = editor.body.create(
                BYTE_STEP,
                editor.body[pointer].ty,
                &operands,
                editor.body[inst].origin,
            );
            at_header.push(pointer);
        }
        editor.body.operands_mut(inst)[index] = pointer.into();
    }
    let phi_count = editor.body.phis(around.header).count();
    editor.body.blocks[around.header]
        .insts
        .splice(phi_count..phi_count, at_header);
    !accesses.is_empty()
}

/// Always without flags: the pointer also steps in the rounds that make no access.
const BYTE_STEP: Op = Op::GetElementPtr(TypeId::I8);

impl Stream {
    /// Returns the pointer's phi, which is in no block yet.
    fn emit(&self, editor: &mut Editor, around: &Loop, offset: i64) -> InstId {
        let (ty, index_type) = (editor.type_of(self.base), editor.index_type(self.base));
        editor.origin = editor.body[editor.body.terminator(around.latch)].origin;
        let widen = |editor: &mut Editor, (value, widening): Factor| {
            editor.resize(
                if widening == Widening::Unsigned {
                    CastOp::ZExt
                } else {
                    CastOp::SExt
                },
                value,
                index_type,
            )
        };
        let add_term = |editor: &mut Editor, sum, term: &Term, counter: Option<Factor>| {
            let product =
                counter
                    .into_iter()
                    .chain(term.invariant)
                    .fold(None, |product, factor| {
                        let factor = widen(editor, factor);
                        Some(product.map_or(factor, |product| {
                            editor.binary(BinaryOp::Mul, product, factor)
                        }))
                    });
            let Some(product) = product else { return sum };
            let scaled = editor.binary_with(BinaryOp::Mul, product, term.coefficient);
            editor.binary(BinaryOp::Add, scaled, sum)
        };
        let (start, step) = editor.before_terminator(around.preheader, |editor| {
            let (mut start, mut step) = (editor.int(index_type, offset), editor.zero(index_type));
            for term in &self.terms {
                let counter = term.counter.and_then(|(phi, widening)| {
                    Some((Counter::of(editor, around, phi)?, widening))
                });
                start = add_term(
                    editor,
                    start,
                    term,
                    counter.map(|(counter, widening)| (counter.start, widening)),
                );
                if let Some((counter, widening)) = counter {
                    step = add_term(editor, step, term, Some((counter.step, widening)));
                }
            }
            (editor.emit(BYTE_STEP, ty, &[self.base, start]), step)
        });
        let phi = editor.body.create(Op::Phi, ty, &[], editor.origin);
        let next = editor.before_terminator(around.latch, |editor| {
            editor.emit(BYTE_STEP, ty, &[phi.into(), step])
        });
        editor.set_phi_entries(phi, &[(around.preheader, start), (around.latch, next)]);
        phi
    }
}

/// A phi of the header to which each round adds a step.
#[derive(Clone, Copy)]
struct Counter {
    start: Value,
    step: Value,
    addition: InstId,
}

impl Counter {
    fn of(editor: &Editor, around: &Loop, value: Value) -> Option<Counter> {
        let phi = value
            .as_inst()
            .filter(|&phi| editor.body[phi].op == Op::Phi && editor.body.targets(phi).len() == 2)?;
        let addition = editor
            .phi_entries(phi)
            .find(|&(from, _)| from == around.latch)?
            .1
            .as_inst()?;
        let (Op::Binary(BinaryOp::Add), &[left, right]) = editor.definition(addition.into())?
        else {
            return None;
        };
        let step = if left == value {
            right
        } else {
            (right == value).then_some(left)?
        };
        Some(Counter {
            start: editor.incoming(phi, around.preheader),
            step,
            addition,
        })
    }
}

/// Takes one address apart.
struct Analysis<'a> {
    editor: &'a Editor<'a>,
    around: &'a Loop,
    loop_of: &'a InstTable<BlockId>,
    address_bits: u32,
    terms: SmallVec<[Term; 4]>,
    offset: i64,
    visits: u32,
}

impl Analysis<'_> {
    fn address(
        editor: &Editor,
        around: &Loop,
        loop_of: &InstTable<BlockId>,
        mut base: Value,
    ) -> Option<(Stream, i64)> {
        let address_bits = editor
            .module
            .types
            .layout()
            .pointer(editor.address_space(base)?)
            .index_bits;
        let mut analysis = Analysis {
            editor,
            around,
            loop_of,
            address_bits,
            terms: SmallVec::new(),
            offset: 0,
            visits: 0,
        };
        while !analysis.is_invariant(base) {
            let gep = base
                .as_inst()
                .filter(|&gep| matches!(editor.body[gep].op, Op::GetElementPtr(_)))?;
            let mut is_linear = analysis.count_visit().is_some();
            let offset = editor.split_offset(gep, |index, scale| {
                let scale = Term {
                    counter: None,
                    invariant: None,
                    coefficient: scale as i64,
                };
                is_linear &= analysis
                    .add(index, analysis.widening(index, Widening::Signed), scale)
                    .is_some();
            });
            analysis.offset = analysis.offset.wrapping_add(is_linear.then_some(offset)?);
            base = editor.operand(gep, 0);
        }
        let Analysis {
            mut terms, offset, ..
        } = analysis;
        terms.sort_unstable();
        let saves_product = terms
            .iter()
            .any(|term| term.counter.is_some() && term.invariant.is_some());
        (address_bits <= 64 && saves_product).then_some((Stream { base, terms }, offset))
    }

    fn count_visit(&mut self) -> Option<()> {
        self.visits += 1;
        (self.visits <= MOST_VISITS).then_some(())
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.loop_of.of(value) != Some(self.around.header)
    }

    fn widening(&self, value: Value, if_narrow: Widening) -> Widening {
        if self.editor.bits(value) >= self.address_bits {
            Widening::None
        } else {
            if_narrow
        }
    }

    fn is_exact(&self, inst: InstId, widening: Widening) -> bool {
        let flags = self.editor.body[inst].flags;
        match (self.editor.body[inst].op, widening) {
            (Op::Binary(BinaryOp::Or), _) => flags.contains(Flags::DISJOINT),
            (_, Widening::None) => true,
            (_, Widening::Signed) => flags.contains(Flags::NO_SIGNED_WRAP),
            (_, Widening::Unsigned) => flags.contains(Flags::NO_UNSIGNED_WRAP),
        }
    }

    fn constant(&self, value: Value, widening: Widening) -> Option<i64> {
        if widening == Widening::Unsigned {
            self.editor.unsigned(value).map(u64::cast_signed)
        } else {
            self.editor.signed(value)
        }
    }

    /// Adds `scale * value` to the address. `scale` has no counter.
    fn add(&mut self, value: Value, widening: Widening, scale: Term) -> Option<()> {
        self.count_visit()?;
        let editor = self.editor;
        if let Some(constant) = self.constant(value, widening) {
            let term = scale.times(constant);
            match term.invariant {
                Some(_) => self.terms.push(term),
                None => self.offset = self.offset.wrapping_add(term.coefficient),
            }
            return Some(());
        }
        if self.is_invariant(value) {
            return scale.invariant.is_none().then(|| {
                self.terms.push(Term {
                    invariant: Some((value, widening)),
                    ..scale
                })
            });
        }
        let inst = value.as_inst()?;
        match (editor.body[inst].op, editor.body.operands(inst)) {
            (Op::Phi, _) => {
                let counter = Counter::of(editor, self.around, value)?;
                let is_linear =
                    self.is_invariant(counter.step) && self.is_exact(counter.addition, widening);
                is_linear.then(|| {
                    self.terms.push(Term {
                        counter: Some((value, widening)),
                        ..scale
                    })
                })
            }
            (Op::Cast(cast), &[inner]) => {
                let is_non_negative = editor.body[inst].flags.contains(Flags::NON_NEGATIVE);
                let inner_widening = match (cast, widening) {
                    (CastOp::Trunc, Widening::None) => Widening::None,
                    (CastOp::ZExt, _) if !is_non_negative => Widening::Unsigned,
                    (CastOp::ZExt, _) | (CastOp::SExt, Widening::None | Widening::Signed) => {
                        Widening::Signed
                    }
                    _ => return None,
                };
                self.add(inner, self.widening(inner, inner_widening), scale)
            }
            (Op::Binary(op), &[left, right]) if self.is_exact(inst, widening) => {
                self.add_binary(op, [left, right], widening, scale)
            }
            _ => None,
        }
    }

    fn add_binary(
        &mut self,
        op: BinaryOp,
        [left, right]: [Value; 2],
        widening: Widening,
        scale: Term,
    ) -> Option<()> {
        match op {
            BinaryOp::Add | BinaryOp::Or | BinaryOp::Sub => {
                self.add(left, widening, scale)?;
                self.add(
                    right,
                    widening,
                    scale.times(if op == BinaryOp::Sub { -1 } else { 1 }),
                )
            }
            BinaryOp::Shl => self.add(
                left,
                widening,
                scale.times(1 << self.editor.unsigned(right).filter(|&amount| amount < 64)?),
            ),
            BinaryOp::Mul => {
                let (varying, factor) = if self.is_invariant(right) {
                    (left, right)
                } else {
                    (right, left)
                };
                let scale = match self.constant(factor, widening) {
                    Some(factor) => scale.times(factor),
                    None if self.is_invariant(factor) && scale.invariant.is_none() => Term {
                        invariant: Some((factor, widening)),
                        ..scale
                    },
                    None => return None,
                };
                self.add(varying, widening, scale)
            }
            _ => None,
        }
    }
}
