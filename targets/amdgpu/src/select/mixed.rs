//! `v_fma_mix`: `f32` arithmetic that extends its `f16` operands itself, and may round its result to either half of a
//! register. A product is `x * y + -0` and a sum `x * 1 + y`, both exactly.

use warpwave_amdgpu_isa as isa;
use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op};
use warpwave_core::ir::Flags;

use super::Selector;
use super::sources::Source;
use super::values::{ZERO, bits_of, constant};
use crate::machine::{Controls, File, Operand};

#[derive(Clone, Copy)]
enum Term {
    Value(Source),
    One,
    MinusZero,
}

impl Selector<'_> {
    /// An `f32` operation as the two factors and the addend of a fused multiply-add.
    fn terms(&self, id: NodeId) -> Option<[Term; 3]> {
        let source = |index: usize| self.strip_signs(self.operand(id, index).into(), true);
        let value = |index: usize| Term::Value(source(index));
        Some(match self.dag[id].op {
            Op::Fma => [0, 1, 2].map(value),
            Op::FMul => [value(0), value(1), Term::MinusZero],
            Op::FAdd => [value(0), Term::One, value(1)],
            Op::FSub => [value(0), Term::One, Term::Value(-source(1))],
            _ => return None,
        })
    }

    /// The half that a source was extended from.
    fn narrow(&self, source: Source) -> Option<Source> {
        let [half] = self.fold(source.node, Op::FpExtend)?;
        (self.dag[half].ty == ValueType::F16).then(|| {
            self.strip_signs(
                Source {
                    node: half,
                    ..source
                },
                true,
            )
        })
    }

    /// An `f32` operation, if reading its halves directly spares their extension.
    pub(super) fn mixed_arithmetic(&mut self, id: NodeId) -> Option<Operand> {
        let terms = self.terms(id)?;
        let sources = || {
            terms.iter().filter_map(|term| {
                if let Term::Value(source) = term {
                    Some(*source)
                } else {
                    None
                }
            })
        };
        // Where many operations share an extension, it costs less than the long encoding does.
        let saves =
            |source: Source| self.narrow(source).is_some() && self.uses[source.node.index()] <= 2;
        let is_constant =
            |source: Source| self.dag.constant(source.node).is_some_and(|bits| bits != 0);
        (sources().any(saves) && !sources().any(is_constant))
            .then(|| self.emit_mixed(VFmaMixF32, terms, None))
    }

    /// The operation under a rounding to `f16`, if the two may be one: the hardware need not round to `f32` between.
    fn rounded_terms(&self, value: NodeId) -> Option<[Term; 3]> {
        let node = &self.dag[value];
        let is_private = self.uses[value.index()] == 1 && node.block == self.block;
        self.terms(value)
            .filter(|_| is_private && node.flags.contains(Flags::ALLOW_CONTRACT))
    }

    /// An `f32` operation that is rounded to `f16` at once.
    pub(super) fn round_into_low_half(&mut self, value: NodeId) -> Option<Operand> {
        let terms = self.rounded_terms(value)?;
        Some(self.emit_mixed(VFmaMixloF16, terms, Some(Operand::Undefined)))
    }

    /// `low` with any `f32` rounded into its high half.
    pub(super) fn round_into_high_half(&mut self, low: Operand, value: NodeId) -> Operand {
        let unchanged = [
            Term::Value(self.strip_signs(value.into(), true)),
            Term::One,
            Term::MinusZero,
        ];
        let terms = self.rounded_terms(value).unwrap_or(unchanged);
        self.emit_mixed(VFmaMixhiF16, terms, Some(low))
    }

    fn emit_mixed(&mut self, opcode: Opcode, terms: [Term; 3], kept: Option<Operand>) -> Operand {
        let mut controls = Controls::plain(opcode);
        let modifiers = &mut controls.modifiers;
        let mut operands = super::Operands::new();
        for (index, term) in terms.into_iter().enumerate() {
            let bit = 1 << index;
            operands.push(match term {
                Term::One => self.mixed_single(constant(1f32.to_bits())),
                Term::MinusZero => {
                    modifiers.neg |= bit;
                    ZERO
                }
                Term::Value(wide) => {
                    let narrow = self.narrow(wide);
                    let source = narrow.unwrap_or(wide);
                    modifiers.neg |= bit * u8::from(source.negated);
                    modifiers.abs |= bit * u8::from(source.absolute);
                    if narrow.is_some() {
                        let half = self.half(source.node);
                        modifiers.op_sel_hi |= bit;
                        modifiers.op_sel |= bit * u8::from(half.is_high);
                        self.typed_constant(half.dword, isa::ValueType::F16)
                    } else {
                        let word = self.word(source.node);
                        self.mixed_single(word)
                    }
                }
            });
        }
        operands.extend(kept);
        self.builder.emit_with(opcode, &operands, controls).into()
    }

    /// An `f32` constant goes through a register, since the width of an inline one is in doubt here.
    fn mixed_single(&mut self, word: Operand) -> Operand {
        match bits_of(word) {
            Some(1..) => self
                .builder
                .move_to(File::Scalar, word, isa::ValueType::B32, 1)
                .into(),
            _ => word,
        }
    }
}
