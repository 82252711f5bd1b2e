//! Making floating-point constants, approximations and partial products.

use warpwave_core::ValueType;
use warpwave_core::evaluate::float_bits;
use warpwave_core::ir::{BinaryOp, CastOp, Flags, FloatPredicate, Intrinsic, Op, TypeId, Value};

use super::Editor;

impl Editor<'_> {
    /// The nearest number of a format, in every lane.
    pub fn float(&mut self, ty: TypeId, value: f64) -> Value {
        let bits = float_bits(self.module.types.value_type(ty), value);
        self.int(ty, bits as i64)
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: f64) -> Value {
        let (lanes, right) = (
            self.value_type(left).lanes(),
            self.float(self.type_of(left), right),
        );
        let is_scalar = !self.module.types.is_vector(self.type_of(left));
        let ty = if is_scalar {
            TypeId::I1
        } else {
            self.module.types.vector(TypeId::I1, lanes)
        };
        self.emit(Op::FCmp(predicate), ty, &[left, right])
    }

    /// Whether arithmetic on this format may turn subnormal numbers into zeros.
    pub fn may_flush(&self, ty: ValueType) -> bool {
        let attributes = &self.function().attributes;
        if attributes.has_dynamic_denormals() {
            return true;
        }
        let mode = attributes.denormal_mode();
        let flushes_f32 = mode.flush_f32 || self.options().flush_f32;
        match ty.element() {
            ValueType::F32 => flushes_f32,
            ValueType::BF16 => flushes_f32 || mode.flush_other,
            _ => mode.flush_other,
        }
    }

    pub fn approximately(&mut self, op: Op, operands: &[Value]) -> Value {
        let flags = Flags::APPROXIMATE | Flags::ALLOW_RECIPROCAL | Flags::LOW_PRECISION;
        self.emit_flagged(op, self.type_of(operands[0]), operands, flags)
    }

    pub fn approximate_reciprocal(&mut self, value: Value) -> Value {
        let one = self.float(self.type_of(value), 1.0);
        self.approximately(Op::Binary(BinaryOp::FDiv), &[one, value])
    }

    pub fn approximate_reciprocal_root(&mut self, value: Value) -> Value {
        let root = self.approximately(Op::Intrinsic(Intrinsic::Sqrt), &[value]);
        self.approximate_reciprocal(root)
    }

    /// The product of the low `bits` of each factor, in twice the width and shifted down by `shift`.
    pub fn partial_product(
        &mut self,
        factors: [Value; 2],
        bits: u32,
        extension: CastOp,
        shift: u32,
    ) -> Value {
        let ty = self.type_of(factors[0]);
        let (narrow, wide) = (
            self.module.types.int(bits),
            self.module.types.int(2 * self.bits(factors[0])),
        );
        let [left, right] = factors.map(|factor| {
            let factor = self.resize(extension, factor, narrow);
            self.resize(extension, factor, wide)
        });
        let product = self.binary(BinaryOp::Mul, left, right);
        let part = self.binary_with(BinaryOp::LShr, product, shift.into());
        self.cast(CastOp::Trunc, part, ty)
    }
}
