//! The meaning of both vendors' intrinsics, by name. The IR and the DAG spell them alike.

mod amdgcn;
mod assembly;
mod buffer;
mod lanes;
mod matrix;
mod nvvm;

use warpwave_core::ValueType;

use super::cell::Cell;
use super::execute::{Step, reinterpret};
use super::schedule::Wave;
use super::{Builder, FloatKind, FloatOp, Image, IntOp, Operand, Operation};
use crate::Fault;
use crate::float::Rounding;

/// One call of an intrinsic, being translated.
pub(crate) struct Call<'c, 'p> {
    pub builder: &'c mut Builder<'p>,
    pub image: &'c Image<'c>,
    pub operands: &'c [Operand],
    pub results: &'c [Operand],
}

/// `None` if the name is unknown or the operands do not fit it.
type Translated = Option<()>;

impl Call<'_, '_> {
    /// Emits the intrinsic, or a fault for the thread that reaches it.
    pub(crate) fn translate(&mut self, name: &str) {
        let translated = match name.strip_prefix("llvm.").unwrap_or(name).split_once('.') {
            Some(("nvvm", rest)) => nvvm::translate(self, rest),
            Some(("amdgcn", rest)) => amdgcn::translate(self, rest),
            None if name.starts_with("__nvvm_reflect") => nvvm::reflect(self),
            Some(("prefetch", _)) => Some(()),
            _ => None,
        };
        if translated.is_none() {
            self.builder.fail(Fault::unsupported(format!(
                "the interpreter has no meaning for @{name}"
            )));
        }
    }

    /// The same for an intrinsic whose last operand may be the text of some metadata.
    pub(crate) fn translate_with(&mut self, name: &str, metadata: Option<&str>) {
        let rounding = match metadata.filter(|_| has_stem(name, "llvm.fptrunc.round")) {
            Some("round.tonearest") => Rounding::NearestEven,
            Some("round.towardzero") => Rounding::TowardZero,
            Some("round.downward") => Rounding::Down,
            Some("round.upward") => Rounding::Up,
            _ => return self.translate(name),
        };
        let is_float = self
            .operands
            .iter()
            .chain(self.results)
            .all(|operand| operand.ty.is_float());
        if !is_float
            || self
                .float(
                    self.builder.float_op(FloatKind::Convert).rounded(rounding),
                    1,
                )
                .is_none()
        {
            self.translate(name);
        }
    }

    fn operand(&self, index: usize) -> Option<Operand> {
        self.operands.get(index).copied()
    }

    fn immediate(&self, index: usize) -> Option<u64> {
        self.builder.immediate(self.operand(index)?)
    }

    /// The type of the only result.
    fn ty(&self) -> Option<ValueType> {
        (self.results.len() == 1).then(|| self.results[0].ty)
    }

    /// Makes `value` the result.
    fn give(&mut self, value: Operand) -> Translated {
        let value = self.builder.with_low_bits(value, self.ty()?);
        self.builder.copy(value, self.results[0]);
        Some(())
    }

    fn give_number(&mut self, bits: u64) -> Translated {
        let number = self.builder.number(self.ty()?, bits);
        self.give(number)
    }

    /// A result that differs from run to run, such as a clock.
    fn give_junk(&mut self) -> Translated {
        let junk = self.builder.junk(self.ty()?);
        self.give(junk)
    }

    /// Emits a lane-wise operation on the first `count` operands.
    fn lane_wise(&mut self, operation: Operation, count: usize) -> Translated {
        let (operands, lanes) = (self.operands.get(..count)?, self.ty()?.lanes());
        operands
            .iter()
            .all(|operand| operand.ty.lanes() == lanes)
            .then(|| self.builder.emit(operation, operands, self.results))
    }

    fn integer(&mut self, op: IntOp, count: usize) -> Translated {
        self.lane_wise(Operation::Integer(op), count)
    }

    fn float(&mut self, op: FloatOp, count: usize) -> Translated {
        self.lane_wise(Operation::Float(op), count)
    }

    /// A function of the bits of `N` operands of at most 64 bits each.
    fn pure<const N: usize>(&mut self, function: impl Fn([u64; N]) -> u64 + 'static) -> Translated {
        self.per_lane(move |_, operands| function(operands))
    }

    /// The same, with the lane's number too.
    fn per_lane<const N: usize>(
        &mut self,
        function: impl Fn(u32, [u64; N]) -> u64 + 'static,
    ) -> Translated {
        let fits = self.operands.len() >= N
            && self
                .operands
                .iter()
                .chain(self.results)
                .all(|operand| operand.ty.bits() <= 64);
        self.ty().filter(|_| fits)?;
        self.native(N, move |step| {
            let cells: [Cell; N] =
                std::array::from_fn(|index| packed(step, step.instruction.operands[index]));
            let bits = function(step.lane_id(), cells.map(|cell| cell.bits));
            set_packed(
                step,
                step.instruction.results[0],
                bits,
                cells.iter().all(|cell| cell.unknown == 0),
            );
            Ok(())
        })
    }

    /// An operation on one thread that reads the first `count` operands.
    fn native(
        &mut self,
        count: usize,
        run: impl Fn(&mut Step) -> Result<(), Fault> + 'static,
    ) -> Translated {
        self.builder.emit(
            Operation::Native(Box::new(run)),
            self.operands.get(..count)?,
            self.results,
        );
        Some(())
    }

    /// An operation on a wave that reads the first `count` operands and gives a result.
    fn collective(
        &mut self,
        count: usize,
        run: impl Fn(&mut Wave) -> Result<(), Fault> + 'static,
    ) -> Translated {
        self.results.first()?;
        self.builder.emit(
            Operation::Collective(Box::new(run)),
            self.operands.get(..count)?,
            self.results,
        );
        Some(())
    }
}

/// An operand of at most 64 bits as one cell.
fn packed(step: &Step, operand: Operand) -> Cell {
    match step.cells(operand) {
        [only] => *only,
        cells => reinterpret(cells, operand.ty, ValueType::int(operand.ty.bits()))[0],
    }
}

/// Sets a result of at most 64 bits. One that is not `exact` may be anything in another run.
fn set_packed(step: &mut Step, result: Operand, bits: u64, exact: bool) {
    let integer = ValueType::int(result.ty.bits());
    let mask = integer.element_mask();
    let cell = if exact {
        Cell::known(bits & mask)
    } else {
        Cell::unspecified(bits, mask)
    };
    step.set(result, &reinterpret(&[cell], integer, result.ty));
}

/// Whether `name` is `stem`, perhaps followed by a dot and more.
fn has_stem(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
