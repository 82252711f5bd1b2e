//! Making nodes. DAG construction, expansions and custom lowering all use this one interface.

use smallvec::SmallVec;

use super::{Condition, Dag, Memory, NodeId, Op, float_bits};
use crate::alias::Footprint;
use crate::ir::{
    Body, DenormalMode, Flags, FloatPredicate, Function, FunctionId, IntPredicate, Module,
};
use crate::target::{Options, Target};
use crate::{Error, ValueType};

/// The function being compiled, and what it is compiled for.
#[derive(Clone, Copy)]
pub struct FunctionContext<'a> {
    #[doc(hidden)]
    pub module: &'a Module,
    /// Its number in the module.
    pub id: FunctionId,
    /// Its name, signature and attributes.
    pub function: &'a Function,
    #[doc(hidden)]
    pub body: &'a Body,
    /// Which subnormal numbers it flushes, by its attributes and the options.
    pub denormals: DenormalMode,
    /// The processor.
    pub target: &'a dyn Target,
    /// Those of the compiler.
    pub options: &'a Options,
}

impl FunctionContext<'_> {
    /// What an access may touch.
    #[inline]
    #[doc(hidden)]
    pub fn footprint(&self, memory: &Memory) -> Footprint {
        self.body
            .footprints
            .get(memory.footprint, memory.address_space.into())
    }
}

/// During and after legalization, a builder legalizes what it is given: any operation on any type may be asked for.
pub trait Builder {
    /// The graph so far.
    fn dag(&self) -> &Dag;

    /// The function being compiled.
    fn context(&self) -> &FunctionContext<'_>;

    /// Folds, legalizes and shares. The node returned has the value asked for, but maybe another operation.
    fn node_with(&mut self, op: Op, ty: ValueType, operands: &[NodeId], flags: Flags) -> NodeId;

    /// Adds a node without folding it or consulting the tables. The target must be able to select it.
    fn keep(&mut self, op: Op, ty: ValueType, operands: &[NodeId], flags: Flags) -> NodeId;

    /// A node with several results, as a `MergeValues` of them.
    fn node_with_results(&mut self, op: Op, results: &[ValueType], operands: &[NodeId]) -> NodeId;

    /// Stops the compilation after the current instruction, and returns a placeholder of type `ty`.
    fn fail(&mut self, error: Error, ty: ValueType) -> NodeId;

    /// The type of a node.
    #[inline]
    fn type_of(&self, id: NodeId) -> ValueType {
        self.dag()[id].ty
    }

    /// [`Builder::node_with`], without flags.
    #[inline]
    fn node(&mut self, op: Op, ty: ValueType, operands: &[NodeId]) -> NodeId {
        self.node_with(op, ty, operands, Flags::empty())
    }

    /// An operation whose result has its operand's type.
    fn unary(&mut self, op: Op, value: NodeId) -> NodeId {
        self.node(op, self.type_of(value), &[value])
    }

    /// An operation whose result has its left operand's type.
    fn binary(&mut self, op: Op, left: NodeId, right: NodeId) -> NodeId {
        self.node(op, self.type_of(left), &[left, right])
    }

    /// `left op constant`; the constant is sign-extended or cut to fit.
    fn binary_constant(&mut self, op: Op, left: NodeId, constant: i64) -> NodeId {
        let ty = self.type_of(left);
        let right = self.signed_constant(
            if op.is_shift() && !ty.is_vector() {
                ValueType::I32
            } else {
                ty
            },
            constant,
        );
        self.binary(op, left, right)
    }

    /// These bits in every lane.
    fn constant(&mut self, ty: ValueType, bits: u64) -> NodeId {
        let scalar = self.node(Op::Constant(bits & ty.element_mask()), ty.element(), &[]);
        self.splat(ty, scalar)
    }

    /// This number, sign-extended or cut to fit, in every lane.
    fn signed_constant(&mut self, ty: ValueType, value: i64) -> NodeId {
        if value >= 0 || ty.element_bits() <= 64 {
            return self.constant(ty, value as u64);
        }
        let narrow = self.constant(ty.with_element(ValueType::I64), value as u64);
        self.node(Op::SignExtend, ty, &[narrow])
    }

    /// The nearest `ty` to `value`, in every lane.
    fn float_constant(&mut self, ty: ValueType, value: f64) -> NodeId {
        self.constant(ty, float_bits(ty, value))
    }

    /// A value of unspecified bits.
    fn undef(&mut self, ty: ValueType) -> NodeId {
        self.node(Op::Undef, ty, &[])
    }

    /// `scalar` in every lane of `ty`.
    fn splat(&mut self, ty: ValueType, scalar: NodeId) -> NodeId {
        if !ty.is_vector() {
            return scalar;
        }
        self.node(
            Op::BuildVector,
            ty,
            &SmallVec::<[NodeId; 16]>::from_elem(scalar, ty.lanes() as usize),
        )
    }

    /// A vector of these lanes, or the only one itself.
    fn vector(&mut self, lanes: &[NodeId]) -> NodeId {
        match *lanes {
            [only] => only,
            _ => self.node(
                Op::BuildVector,
                self.type_of(lanes[0]).with_lanes(lanes.len() as u32),
                lanes,
            ),
        }
    }

    /// A lane of a vector; lane 0 of a scalar is the scalar.
    fn lane(&mut self, vector: NodeId, lane: u32) -> NodeId {
        let ty = self.type_of(vector);
        if ty.is_vector() {
            self.node(Op::ExtractLane(lane), ty.element(), &[vector])
        } else {
            vector
        }
    }

    /// The same bits as another type.
    fn bitcast(&mut self, value: NodeId, ty: ValueType) -> NodeId {
        self.node(Op::Bitcast, ty, &[value])
    }

    /// Extends an integer with `extend`, truncates it, or leaves it, to give `ty`.
    #[inline]
    fn resize(&mut self, extend: Op, value: NodeId, ty: ValueType) -> NodeId {
        match self.type_of(value).element_bits().cmp(&ty.element_bits()) {
            std::cmp::Ordering::Less => self.node(extend, ty, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.node(Op::Truncate, ty, &[value]),
        }
    }

    /// `~value`
    fn not(&mut self, value: NodeId) -> NodeId {
        self.binary_constant(Op::Xor, value, -1)
    }

    /// `0 - value`, of integers.
    fn negate(&mut self, value: NodeId) -> NodeId {
        let zero = self.constant(self.type_of(value), 0);
        self.binary(Op::Sub, zero, value)
    }

    /// `condition ? if_true : if_false`
    fn select(&mut self, condition: NodeId, if_true: NodeId, if_false: NodeId) -> NodeId {
        self.node(
            Op::Select,
            self.type_of(if_true),
            &[condition, if_true, if_false],
        )
    }

    /// Compares integers, lane by lane.
    fn compare(&mut self, predicate: IntPredicate, left: NodeId, right: NodeId) -> NodeId {
        self.node(
            Op::SetCc(Condition::Int(predicate)),
            self.type_of(left).with_element(ValueType::I1),
            &[left, right],
        )
    }

    /// Compares with a constant that is sign-extended or cut to fit.
    fn compare_constant(&mut self, predicate: IntPredicate, left: NodeId, constant: i64) -> NodeId {
        let right = self.signed_constant(self.type_of(left), constant);
        self.compare(predicate, left, right)
    }

    /// Compares floating-point numbers, lane by lane.
    fn compare_floats(&mut self, predicate: FloatPredicate, left: NodeId, right: NodeId) -> NodeId {
        self.node(
            Op::SetCc(Condition::Float(predicate)),
            self.type_of(left).with_element(ValueType::I1),
            &[left, right],
        )
    }

    /// The low and the high half of a scalar integer.
    fn halves(&mut self, value: NodeId) -> (NodeId, NodeId) {
        let half = ValueType::int(self.type_of(value).bits() / 2);
        if let Some(halves) = self.dag().as_binary(value, Op::BuildPair) {
            return halves;
        }
        let low = self.node(Op::Truncate, half, &[value]);
        let shifted = self.binary_constant(Op::Srl, value, half.bits().into());
        (low, self.node(Op::Truncate, half, &[shifted]))
    }

    /// The integer with these halves.
    fn pair(&mut self, low: NodeId, high: NodeId) -> NodeId {
        self.node(
            Op::BuildPair,
            ValueType::int(2 * self.type_of(low).bits()),
            &[low, high],
        )
    }
}
