//! The operations that are one instruction, or nearly: arithmetic, comparisons, selects and conversions.

use warpwave_core::ValueType;
use warpwave_core::dag::{Condition, Geometry, NodeId, Op};
use warpwave_core::ir::Flags;
use warpwave_core::target::Contraction;

use super::Selector;
use crate::text::{Class, Operand, put, signed, typed, unsigned};

/// How exactly an `f32` division or square root must be computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Precision {
    Approximate,
    /// Within two units in the last place.
    Close,
    Exact,
}

impl Selector<'_> {
    pub(super) fn geometry(&mut self, id: NodeId, register: Geometry) {
        let name = ["%tid", "%ctaid", "%ntid", "%nctaid"][register as usize / 3];
        let destination = self.define(id);
        put!(
            self.out,
            "\tmov.u32 \t",
            destination,
            ", ",
            name,
            [".x", ".y", ".z"][register.axis()],
            ";\n"
        );
    }

    /// The modifier of an instruction that computes with `ty`.
    pub(super) fn ftz(&self, ty: ValueType) -> &'static str {
        if ty == ValueType::F32 && self.context.denormals.flush_f32 {
            ".ftz"
        } else {
            ""
        }
    }

    pub(super) fn precision(&self, id: NodeId) -> Precision {
        let (node, options) = (&self.dag[id], self.context.options);
        let is_precise = if node.op == Op::FDiv {
            options.precise_division
        } else {
            options.precise_square_root
        };
        if node.ty != ValueType::F32 {
            Precision::Exact
        } else if node.flags.contains(Flags::APPROXIMATE) {
            Precision::Approximate
        } else if !is_precise || node.flags.contains(Flags::LOW_PRECISION) {
            Precision::Close
        } else {
            Precision::Exact
        }
    }

    /// ptxas fuses a multiplication and an addition unless one of them states its rounding.
    fn rounding(&self, flags: Flags) -> &'static str {
        match self.context.options.contraction {
            Contraction::Always => "",
            Contraction::ByFlags if flags.contains(Flags::ALLOW_CONTRACT) => "",
            _ => ".rn",
        }
    }

    /// `None` if the operation has no instruction.
    pub(super) fn arithmetic(&mut self, id: NodeId) -> Option<()> {
        let (dag, node) = (self.dag, &self.dag[id]);
        let (ty, ftz) = (node.ty, self.ftz(node.ty));
        let (as_signed, as_unsigned, as_bits) =
            (typed(ty, true), typed(ty, false), Class::of(ty).suffix());
        let source_type = dag[dag.operands(id).next()?].ty;
        let from = |is_signed: bool| typed(source_type, is_signed);
        let float = |name: &'static str, modifier: &'static str| [name, modifier, ftz, as_signed];
        let integer = |name: &'static str, suffix: &'static str| [name, suffix, "", ""];
        let to_integral = |mode: &'static str| [mode, ftz, as_signed, as_signed];
        // Only a conversion between `f32` and `f64` can meet a subnormal `f32` and keep it.
        let conversion_ftz = if ty.bits() + source_type.bits() == 96 {
            self.ftz(ValueType::F32)
        } else {
            ""
        };
        let mnemonic = match node.op {
            Op::SMin | Op::SMax if self.is_short_clamp_from_zero(id) => {
                self.short_clamp_from_zero(id);
                return Some(());
            }
            Op::FMinNum | Op::FMinimumNum if self.turns_nan_into_one(id) => {
                self.at_most_one(id);
                return Some(());
            }
            Op::Abs if self.may_be_least_short(dag.operand(id, 0)) => {
                self.wrapping_abs(id);
                return Some(());
            }
            Op::Add => integer("add", as_signed),
            Op::Sub => integer("sub", as_signed),
            Op::Mul => integer("mul.lo", as_signed),
            Op::MulHs => integer("mul.hi", as_signed),
            Op::MulHu => integer("mul.hi", as_unsigned),
            Op::SDiv => integer("div", as_signed),
            Op::UDiv => integer("div", as_unsigned),
            Op::SRem => integer("rem", as_signed),
            Op::URem => integer("rem", as_unsigned),
            Op::SMin => integer("min", as_signed),
            Op::SMax => integer("max", as_signed),
            Op::UMin => integer("min", as_unsigned),
            Op::UMax => integer("max", as_unsigned),
            Op::Abs => integer("abs", as_signed),
            Op::And => integer("and", as_bits),
            Op::Or => integer("or", as_bits),
            Op::Xor => integer("xor", as_bits),
            Op::Shl => integer("shl", as_bits),
            Op::Sra => integer("shr", as_signed),
            Op::Srl => integer("shr", as_unsigned),
            Op::BitReverse => integer("brev", as_bits),

            Op::FAdd => float("add", self.rounding(node.flags)),
            Op::FSub => float("sub", self.rounding(node.flags)),
            Op::FMul => float("mul", self.rounding(node.flags)),
            Op::Fma => float("fma", ".rn"),
            Op::FDiv => float(
                "div",
                [".approx", ".full", ".rn"][self.precision(id) as usize],
            ),
            Op::FSqrt => float(
                "sqrt",
                [".approx", ".approx", ".rn"][self.precision(id) as usize],
            ),
            Op::FMinNum | Op::FMinimumNum => float("min", ""),
            Op::FMaxNum | Op::FMaximumNum => float("max", ""),
            Op::FMinimum => ["min", ftz, ".NaN", as_signed],
            Op::FMaximum => ["max", ftz, ".NaN", as_signed],
            Op::FSin => float("sin", ".approx"),
            Op::FCos => float("cos", ".approx"),
            Op::FExp2 => float("ex2", ".approx"),
            Op::FLog2 => float("lg2", ".approx"),
            Op::FExp2Flush => ["ex2", ".approx", ".ftz", as_signed],
            Op::FLog2Flush => ["lg2", ".approx", ".ftz", as_signed],
            Op::FRcpFlush => ["rcp", ".approx", ".ftz", as_signed],
            Op::FTanh => ["tanh", ".approx", "", as_signed],
            Op::FFloor => to_integral("cvt.rmi"),
            Op::FCeil => to_integral("cvt.rpi"),
            Op::FTrunc => to_integral("cvt.rzi"),
            Op::FRint | Op::FNearbyInt => to_integral("cvt.rni"),

            Op::FpExtend => ["cvt", conversion_ftz, as_signed, from(true)],
            Op::FpRound => ["cvt.rn", conversion_ftz, as_signed, from(true)],
            Op::FpToSi | Op::FpToSiSat => ["cvt.rzi", "", as_signed, from(true)],
            Op::FpToUi | Op::FpToUiSat => ["cvt.rzi", "", as_unsigned, from(true)],
            Op::SiToFp => ["cvt.rn", "", as_signed, from(true)],
            Op::UiToFp => ["cvt.rn", "", as_signed, from(false)],
            Op::SignExtend if source_type != ValueType::I1 => ["cvt", "", as_signed, from(true)],
            Op::SignExtendInReg(bits) => ["cvt", "", as_signed, signed(bits)],
            _ => return self.irregular(id),
        };
        self.emit_from(id, &mnemonic, dag.operands(id));
        Some(())
    }

    /// Arithmetic on two `f32`, which travel in one 64-bit register.
    pub(super) fn single_pair(&mut self, id: NodeId) {
        let (dag, node) = (self.dag, &self.dag[id]);
        let (name, rounding) = match node.op {
            Op::FAdd => ("add", self.rounding(node.flags)),
            Op::FSub => ("sub", self.rounding(node.flags)),
            Op::FMul => ("mul", self.rounding(node.flags)),
            _ => ("fma", ".rn"),
        };
        let sources: Vec<_> = dag
            .operands(id)
            .map(|operand| self.whole(operand).into())
            .collect();
        let mnemonic = [name, rounding, self.ftz(ValueType::F32), ".f32x2"];
        let result = self.temporary(Class::B64, &mnemonic, &sources);
        self.define_from(id, result);
    }

    /// The operations whose instruction does not simply take the node's operands.
    fn irregular(&mut self, id: NodeId) -> Option<()> {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        let operand = |index: usize| dag.operand(id, index);
        match dag[id].op {
            Op::SetCc(condition) => self.compare(id, condition),
            Op::Select if ty.bits() == 32 && self.is_misread_clamp(id) => {
                let [condition, if_true, if_false] =
                    [0, 1, 2].map(|index| self.bits(operand(index)));
                self.hidden_select(id, condition, [if_true, if_false]);
            }
            Op::Select => self.select(id),
            Op::FNeg | Op::FAbs => self.change_sign(id),
            Op::ZeroExtend | Op::AnyExtend | Op::Truncate => {
                let source = self.register(operand(0));
                self.define_from(id, source);
            }
            Op::SignExtend => {
                let flag = self.source(operand(0));
                self.emit(
                    id,
                    &["selp", signed(ty.bits())],
                    &[Operand::Int(-1), Operand::Int(0), flag],
                );
            }
            op @ (Op::Ctlz | Op::Ctpop) => {
                let (name, source) = (
                    if op == Op::Ctlz { "clz" } else { "popc" },
                    self.source(operand(0)),
                );
                let count = self.temporary(Class::B32, &[name, Class::of(ty).suffix()], &[source]);
                self.define_from(id, count);
            }
            Op::Rotl => self.emit_from(id, &["shf.l.wrap.b32"], [0, 0, 1].map(operand)),
            Op::Rotr => self.emit_from(id, &["shf.r.wrap.b32"], [0, 0, 1].map(operand)),
            Op::Fshl => self.emit_from(id, &["shf.l.wrap.b32"], [1, 0, 2].map(operand)),
            Op::Fshr => self.emit_from(id, &["shf.r.wrap.b32"], [1, 0, 2].map(operand)),
            _ => return None,
        }
        Some(())
    }

    fn compare(&mut self, id: NodeId, condition: Condition) {
        const INTEGER: [&str; 10] = [
            ".eq", ".ne", ".gt", ".ge", ".lt", ".le", ".gt", ".ge", ".lt", ".le",
        ];
        const FLOAT: [&str; 14] = [
            ".eq", ".gt", ".ge", ".lt", ".le", ".ne", ".num", ".nan", ".equ", ".gtu", ".geu",
            ".ltu", ".leu", ".neu",
        ];
        let dag = self.dag;
        let ty = dag[dag.operand(id, 0)].ty;
        let (relation, suffix) = match condition {
            Condition::Int(predicate) if condition.is_signed() => {
                (INTEGER[predicate as usize], signed(ty.bits()))
            }
            Condition::Int(predicate) => (INTEGER[predicate as usize], unsigned(ty.bits())),
            Condition::Float(predicate) => (FLOAT[predicate as usize - 1], typed(ty, true)),
        };
        let mnemonic = ["setp", relation, self.ftz(ty), suffix];
        if ty.is_vector() {
            let sources = [0, 1].map(|index| self.source(dag.operand(id, index)));
            let first = self.define(id);
            self.mnemonic(&mnemonic);
            put!(
                self.out,
                first,
                "|",
                first.lane(1),
                ", ",
                sources[..],
                ";\n"
            );
        } else {
            self.emit_from(id, &mnemonic, dag.operands(id));
        }
    }

    fn select(&mut self, id: NodeId) {
        let (dag, ty) = (self.dag, self.dag[id].ty);
        if matches!(ty, ValueType::F32 | ValueType::F64) {
            return self.emit_from(
                id,
                &["selp", typed(ty, true)],
                [1, 2, 0].map(|index| dag.operand(id, index)),
            );
        }
        let [condition, if_true, if_false] =
            [0, 1, 2].map(|index| self.bits(dag.operand(id, index)));
        if ty != ValueType::I1 {
            return self.emit(
                id,
                &["selp", Class::of(ty).suffix()],
                &[if_true, if_false, condition],
            );
        }
        // `selp` takes no predicates, and ptxas can merge the `and`s and the `or` of the usual form wrongly.
        let difference = self.temporary(Class::Predicate, &["xor.pred"], &[if_true, if_false]);
        let change = self.temporary(
            Class::Predicate,
            &["and.pred"],
            &[condition, difference.into()],
        );
        self.emit(id, &["xor.pred"], &[if_false, change.into()]);
    }
}
