//! Generic intrinsics that move lanes about or leave some of them out, spelled out lane by lane.

use strum::EnumString;

use super::assembler::{Assembler, alignment};
use super::emit::Call;
use super::upgrade::wrong_arguments;
use crate::ir::*;
use crate::limits::MAX_SPELLED_OUT_LANES;
use crate::{Error, Result};

/// Each is spelled as after `llvm.` or `llvm.experimental.`, and has that intrinsic's operands.
#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[rustfmt::skip]
pub(crate) enum LaneOp {
    #[strum(serialize = "masked.load", serialize = "masked.gather")] MaskedLoad,
    #[strum(serialize = "masked.store", serialize = "masked.scatter")] MaskedStore,
    #[strum(serialize = "masked.expandload")] ExpandingLoad,
    #[strum(serialize = "masked.compressstore")] CompressingStore,
    #[strum(serialize = "vp.load", serialize = "vp.gather", serialize = "vp.strided.load")] PredicatedLoad,
    #[strum(serialize = "vp.store", serialize = "vp.scatter", serialize = "vp.strided.store")] PredicatedStore,
    #[strum(serialize = "vp.select", serialize = "vp.merge")] Merge,
    #[strum(serialize = "vp.icmp")] CompareIntegers,
    #[strum(serialize = "vp.fcmp")] CompareFloats,
    #[strum(serialize = "vector.histogram.add")] Histogram,
    #[strum(serialize = "vector.compress")] Compress,
    #[strum(serialize = "vector.reverse")] Reverse,
    #[strum(serialize = "vector.splice")] Splice,
    #[strum(serialize = "vector.splice.left")] SpliceLeft,
    #[strum(serialize = "vector.splice.right")] SpliceRight,
    #[strum(serialize = "vector.interleave")] Interleave,
    #[strum(serialize = "vector.deinterleave")] Deinterleave,
    #[strum(serialize = "vector.extract.last.active")] LastActive,
    #[strum(serialize = "vector.match")] Match,
    #[strum(serialize = "vector.partial.reduce.add", serialize = "vector.partial.reduce.fadd")] PartialSum,
    #[strum(serialize = "cttz.elts")] FirstSet,
    #[strum(serialize = "stepvector")] Steps,
    #[strum(serialize = "get.active.lane.mask")] ActiveMask,
    #[strum(serialize = "matrix.transpose")] Transpose,
    #[strum(serialize = "matrix.multiply")] MatrixProduct,
    #[strum(serialize = "matrix.column.major.load")] MatrixLoad,
    #[strum(serialize = "matrix.column.major.store")] MatrixStore,
}

/// Where the lanes of a vector lie in memory.
#[derive(Clone, Copy)]
enum Spacing {
    /// Side by side, or each at its own pointer if there is a vector of them.
    Plain,
    /// The lanes that take part lie side by side.
    Packed,
    Bytes(Value),
    /// Columns of so many lanes, which start `stride` elements apart.
    Columns {
        rows: usize,
        stride: Value,
    },
}

/// An access to the lanes that `mask` picks, or to all.
struct Lanes {
    ty: TypeId,
    pointer: Value,
    spacing: Spacing,
    mask: Option<Value>,
    access: Access,
}

impl Assembler {
    pub(super) fn spell_out(&mut self, op: LaneOp, call: &Call) -> Result<Value> {
        use LaneOp::*;
        let result = call.result;
        match (op, &call.arguments[..]) {
            (MaskedLoad | ExpandingLoad, &[_, ref align @ .., mask, others]) => {
                let lanes = self.masked(op, call, (0, align), result, mask)?;
                self.load_lanes(&lanes, others)
            }
            (MaskedStore | CompressingStore, &[value, _, ref align @ .., mask]) => {
                let lanes = self.masked(op, call, (1, align), self.type_of(value), mask)?;
                self.store_lanes(&lanes, value)
            }
            (PredicatedLoad, &[_, ref stride @ .., mask, length]) => {
                let lanes = self.predicated_access(call, (0, stride), result, [mask, length])?;
                let others = self.poison(result);
                self.load_lanes(&lanes, others)
            }
            (PredicatedStore, &[value, _, ref stride @ .., mask, length]) => {
                let ty = self.type_of(value);
                let lanes = self.predicated_access(call, (1, stride), ty, [mask, length])?;
                self.store_lanes(&lanes, value)
            }
            (MatrixLoad, &[_, stride, is_volatile, rows, _]) => {
                let lanes = self.columns(call, 0, result, [stride, is_volatile, rows])?;
                let others = self.poison(result);
                self.load_lanes(&lanes, others)
            }
            (MatrixStore, &[value, _, stride, is_volatile, rows, _]) => {
                let lanes =
                    self.columns(call, 1, self.type_of(value), [stride, is_volatile, rows])?;
                self.store_lanes(&lanes, value)
            }
            (Histogram, &[buckets, step, mask]) => {
                let ty = self.type_of(step);
                let access = Access::plain(self.default_align(ty));
                let (buckets, mask) = (self.lanes(buckets)?, self.lanes(mask)?);
                for (bucket, is_on) in buckets.into_iter().zip(mask) {
                    self.guarded(Some(is_on), None, |this| {
                        let count = this.emit(Op::Load(access), ty, &[bucket]);
                        let count = this.binary(BinaryOp::Add, count, step);
                        this.emit(Op::Store(access), TypeId::VOID, &[count, bucket])
                    });
                }
                Ok(self.poison(TypeId::VOID))
            }
            (Merge, &[mask, chosen, others, length]) => {
                let mask = self.shortened(mask, length)?;
                self.operation(Op::Select, &[mask, chosen, others], call.flags)
            }
            (CompareIntegers, &[left, right, predicate, _, _]) => {
                let op = Op::ICmp(self.keyword(predicate)?);
                self.operation(op, &[left, right], Flags::empty())
            }
            (CompareFloats, &[left, right, predicate, _, _]) => {
                let op = Op::FCmp(self.keyword(predicate)?);
                self.operation(op, &[left, right], call.flags)
            }
            (Compress, &[vector, mask, mut packed]) => {
                let mut next = self.number(TypeId::I32, 0);
                for (lane, is_on) in self.lanes(vector)?.into_iter().zip(self.lanes(mask)?) {
                    let longer = self.emit(Op::InsertElement, result, &[packed, lane, next]);
                    packed = self.select(is_on, longer, packed);
                    next = self.count_if(next, is_on);
                }
                Ok(packed)
            }
            (LastActive, &[vector, mask, mut last]) => {
                for (lane, is_on) in self.lanes(vector)?.into_iter().zip(self.lanes(mask)?) {
                    last = self.select(is_on, lane, last);
                }
                Ok(last)
            }
            (FirstSet, &[vector, _]) => {
                let lanes = self.lanes(vector)?;
                let mut first = self.whole_number(result, lanes.len() as i64)?;
                for (index, &lane) in lanes.iter().enumerate().rev() {
                    let zero = self.zero(self.type_of(lane)).into();
                    let is_set = self.compare(IntPredicate::Ne, lane, zero)?;
                    let index = self.whole_number(result, index as i64)?;
                    first = self.select(is_set, index, first);
                }
                Ok(first)
            }
            (Match, &[vector, wanted, mask]) => {
                let mut found = self.zero(result).into();
                for lane in self.lanes(wanted)? {
                    let everywhere = self.repeated(lane, self.lane_count(result)?)?;
                    let is_equal = self.compare(IntPredicate::Eq, vector, everywhere)?;
                    found = self.binary(BinaryOp::Or, found, is_equal);
                }
                Ok(self.binary(BinaryOp::And, found, mask))
            }
            (Steps, []) => self.steps(result),
            (ActiveMask, &[base, end]) => {
                let left = self.emit(
                    Op::Intrinsic(Intrinsic::USubSat),
                    self.type_of(end),
                    &[end, base],
                );
                self.lanes_below(left, self.lane_count(result)?)
            }
            (PartialSum, &[mut sum, terms]) => {
                let add = if self.module.types.value_type(result).is_float() {
                    BinaryOp::FAdd
                } else {
                    BinaryOp::Add
                };
                let count = self.lane_count(result)?;
                for part in self.lanes(terms)?.chunks(count) {
                    let part = self.vector_of(part)?;
                    sum = self.operation(Op::Binary(add), &[sum, part], call.flags)?;
                }
                Ok(sum)
            }
            (MatrixProduct, &[left, right, rows, inner, _]) => {
                let (rows, inner) = (self.dimension(rows)?, self.dimension(inner)?);
                self.matrix_product([left, right], rows, inner, call.flags)
            }
            _ => self.rearrange(op, result, call.arguments),
        }
    }

    fn rearrange(&mut self, op: LaneOp, result: TypeId, arguments: &[Value]) -> Result<Value> {
        use LaneOp::*;
        let lanes = match (op, arguments) {
            (Reverse, &[vector]) => self.lanes(vector)?.into_iter().rev().collect(),
            (Splice | SpliceLeft | SpliceRight, &[first, second, offset]) => {
                let variable =
                    || Error::unsupported("a splice at an offset that is not a constant");
                let offset = self.module.bits_of(offset).ok_or_else(variable)? as i32 as isize;
                let both = [self.lanes(first)?, self.lanes(second)?].concat();
                let count = both.len() / 2;
                let start = match op {
                    SpliceRight => count.wrapping_add_signed(-offset),
                    Splice if offset < 0 => count.wrapping_add_signed(offset),
                    _ => offset as usize,
                };
                let lanes = both.get(start..).and_then(|rest| rest.get(..count));
                lanes.ok_or_else(wrong_arguments)?.to_vec()
            }
            (Interleave, [_, _, ..]) => {
                let parts: Vec<_> = arguments
                    .iter()
                    .map(|&part| self.lanes(part))
                    .collect::<Result<_>>()?;
                transposed(&parts.concat(), parts[0].len())
            }
            (Transpose, &[matrix, rows, _]) => {
                transposed(&self.lanes(matrix)?, self.dimension(rows)?)
            }
            (Deinterleave, &[vector]) => {
                let parts = self.module.types.leaf_count(result).max(1) as usize;
                let lanes = transposed(&self.lanes(vector)?, parts);
                let mut all = self.poison(result);
                for (part, field) in lanes.chunks(lanes.len().div_ceil(parts)).zip(0..) {
                    let part = self.vector_of(part)?;
                    all = self.insert_value(all, part, &[field]);
                }
                return Ok(all);
            }
            _ => return Err(wrong_arguments()),
        };
        self.vector_of(&lanes)
    }

    /// `llvm.vp.*` for an operation on each lane. The lanes that are off may hold anything, but must not divide by zero.
    pub(super) fn predicated(&mut self, op: Op, call: &Call) -> Result<Value> {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        let &[_, .., mask, length] = &call.arguments[..] else {
            return Err(wrong_arguments());
        };
        let operands = &call.arguments[..call.arguments.len() - 2];
        if let (Op::Binary(op @ (UDiv | SDiv | URem | SRem)), &[dividend, divisor]) = (op, operands)
        {
            let mask = self.shortened(mask, length)?;
            return self.masked_division(op, [dividend, divisor, mask]);
        }
        Ok(self
            .emit_flagged(op, call.result, operands, call.flags)
            .into())
    }

    pub(super) fn masked_division(
        &mut self,
        op: BinaryOp,
        [dividend, divisor, mask]: [Value; 3],
    ) -> Result<Value> {
        let one = self.whole_number(self.type_of(divisor), 1)?;
        let divisor = self.select(mask, divisor, one);
        Ok(self.binary(op, dividend, divisor))
    }

    /// `llvm.vp.reduce.*`, where `step` joins two values.
    pub(super) fn predicated_reduction(&mut self, step: Op, call: &Call) -> Result<Value> {
        let &[mut total, vector, mask, length] = &call.arguments[..] else {
            return Err(wrong_arguments());
        };
        let mask = self.shortened(mask, length)?;
        for (lane, is_on) in self.lanes(vector)?.into_iter().zip(self.lanes(mask)?) {
            let joined = self.operation(step, &[total, lane], call.flags)?;
            total = self.select(is_on, joined, total);
        }
        Ok(total)
    }

    /// Matrices lie column after column.
    fn matrix_product(
        &mut self,
        factors: [Value; 2],
        rows: usize,
        inner: usize,
        flags: Flags,
    ) -> Result<Value> {
        let (multiply, add) = match self
            .module
            .types
            .value_type(self.type_of(factors[0]))
            .is_float()
        {
            true => (BinaryOp::FMul, BinaryOp::FAdd),
            false => (BinaryOp::Mul, BinaryOp::Add),
        };
        let (left, right) = (self.lanes(factors[0])?, self.lanes(factors[1])?);
        let left: Vec<_> = left
            .chunks(rows)
            .map(|column| self.vector_of(column))
            .collect::<Result<_>>()?;
        let mut lanes = Vec::new();
        for weights in right.chunks(inner) {
            let mut sum = None;
            for (&column, &weight) in left.iter().zip(weights) {
                let weight = self.repeated(weight, rows)?;
                let term = self.operation(Op::Binary(multiply), &[column, weight], flags)?;
                sum = Some(match sum {
                    Some(sum) => self.operation(Op::Binary(add), &[sum, term], flags)?,
                    None => term,
                });
            }
            lanes.extend(self.lanes(sum.ok_or_else(wrong_arguments)?)?);
            check_count(lanes.len())?;
        }
        self.vector_of(&lanes)
    }

    /// All the lanes of a `ty` through the call's argument `index`, as aligned as that says or else as `default`.
    fn lanes_at(&self, call: &Call, index: usize, ty: TypeId, default: Align) -> Lanes {
        Lanes {
            ty,
            pointer: call.arguments[index],
            spacing: Spacing::Plain,
            mask: None,
            access: Access::plain(call.attributes.param(index).align.unwrap_or(default)),
        }
    }

    /// Before LLVM 22 an operand after the pointer gave the alignment.
    fn masked(
        &self,
        op: LaneOp,
        call: &Call,
        (index, align): (usize, &[Value]),
        ty: TypeId,
        mask: Value,
    ) -> Result<Lanes> {
        let align = match *align {
            [] => Align::ONE,
            [bytes] => alignment(
                self.module
                    .bits_of(bytes)
                    .ok_or_else(wrong_arguments)?
                    .max(1),
            )?,
            _ => return Err(wrong_arguments()),
        };
        let is_packed = matches!(op, LaneOp::ExpandingLoad | LaneOp::CompressingStore);
        Ok(Lanes {
            spacing: if is_packed {
                Spacing::Packed
            } else {
                Spacing::Plain
            },
            mask: Some(mask),
            ..self.lanes_at(call, index, ty, align)
        })
    }

    fn predicated_access(
        &mut self,
        call: &Call,
        (index, stride): (usize, &[Value]),
        ty: TypeId,
        [mask, length]: [Value; 2],
    ) -> Result<Lanes> {
        Ok(Lanes {
            spacing: stride
                .first()
                .map_or(Spacing::Plain, |&bytes| Spacing::Bytes(bytes)),
            mask: Some(self.shortened(mask, length)?),
            ..self.lanes_at(
                call,
                index,
                ty,
                self.default_align(self.module.types.scalar(ty)),
            )
        })
    }

    fn columns(
        &self,
        call: &Call,
        index: usize,
        ty: TypeId,
        [stride, is_volatile, rows]: [Value; 3],
    ) -> Result<Lanes> {
        let mut lanes = self.lanes_at(
            call,
            index,
            ty,
            self.default_align(self.module.types.scalar(ty)),
        );
        lanes.spacing = Spacing::Columns {
            rows: self.dimension(rows)?,
            stride,
        };
        lanes.access.flags.set(
            AccessFlags::VOLATILE,
            self.module.bits_of(is_volatile) != Some(0),
        );
        Ok(lanes)
    }

    fn load_lanes(&mut self, lanes: &Lanes, others: Value) -> Result<Value> {
        let element = self.module.types.scalar(lanes.ty);
        let mut values = self.lanes(others)?;
        for (value, (pointer, access, is_on)) in values.iter_mut().zip(self.places(lanes)?) {
            *value = self.guarded(is_on, Some(*value), |this| {
                this.emit(Op::Load(access), element, &[pointer])
            });
        }
        self.vector_of(&values)
    }

    fn store_lanes(&mut self, lanes: &Lanes, vector: Value) -> Result<Value> {
        for (value, (pointer, access, is_on)) in
            self.lanes(vector)?.into_iter().zip(self.places(lanes)?)
        {
            self.guarded(is_on, None, |this| {
                this.emit(Op::Store(access), TypeId::VOID, &[value, pointer])
            });
        }
        Ok(self.poison(TypeId::VOID))
    }

    /// Each lane's address, how it is accessed, and whether it is.
    fn places(&mut self, lanes: &Lanes) -> Result<Vec<(Value, Access, Option<Value>)>> {
        let (count, types) = (self.lane_count(lanes.ty)?, &self.module.types);
        let element = types.scalar(lanes.ty);
        let size = types.size(element);
        let has_own_pointers = self.lane_count(self.type_of(lanes.pointer)).is_ok();
        if !has_own_pointers && 8 * size != u64::from(types.value_type(element).bits()) {
            return Err(Error::unsupported(
                "a masked access to lanes that do not fill their bytes",
            ));
        }
        let mask: Vec<_> = match lanes.mask {
            Some(mask) => self.lanes(mask)?.into_iter().map(Some).collect(),
            None => vec![None; count],
        };
        let own_pointers = if has_own_pointers {
            self.pointers(lanes.pointer)?
        } else {
            vec![lanes.pointer; count]
        };
        if mask.len() != count || own_pointers.len() != count {
            return Err(wrong_arguments());
        }
        let mut taken = self.number(TypeId::I32, 0);
        let mut places = Vec::new();
        for (index, (base, is_on)) in own_pointers.into_iter().zip(mask).enumerate() {
            // The offset is a multiple of `granule`.
            let (pointer, granule) = match (lanes.spacing, is_on) {
                _ if has_own_pointers => (base, 0),
                (Spacing::Packed, Some(is_on)) => {
                    let pointer = self.step(base, element, taken);
                    taken = self.count_if(taken, is_on);
                    (pointer, size)
                }
                (Spacing::Bytes(stride), _) => (
                    self.stride(base, TypeId::I8, stride, index)?,
                    self.module.bits_of(stride).unwrap_or(size),
                ),
                (Spacing::Columns { rows, stride }, _) => {
                    let column = self.stride(base, element, stride, index / rows)?;
                    let row = self.number(TypeId::I32, (index % rows) as u64);
                    (self.step(column, element, row), size)
                }
                _ => {
                    let number = self.number(TypeId::I32, index as u64);
                    (self.step(base, element, number), index as u64 * size)
                }
            };
            let align = Align::of(1 << (lanes.access.align.bytes() | granule).trailing_zeros());
            places.push((
                pointer,
                Access {
                    align,
                    ..lanes.access
                },
                is_on,
            ));
        }
        Ok(places)
    }

    pub(super) fn step(&mut self, pointer: Value, element: TypeId, index: Value) -> Value {
        self.emit(
            Op::GetElementPtr(element),
            self.type_of(pointer),
            &[pointer, index],
        )
    }

    fn stride(
        &mut self,
        pointer: Value,
        element: TypeId,
        stride: Value,
        times: usize,
    ) -> Result<Value> {
        let stride = self.convert(CastOp::SExt, stride, TypeId::I64);
        let times = self.whole_number(TypeId::I64, times as i64)?;
        let index = self.binary(BinaryOp::Mul, stride, times);
        Ok(self.step(pointer, element, index))
    }

    fn count_if(&mut self, count: Value, condition: Value) -> Value {
        let step = self.convert(CastOp::ZExt, condition, TypeId::I32);
        self.binary(BinaryOp::Add, count, step)
    }

    /// `mask`, with the lanes from `length` on turned off.
    fn shortened(&mut self, mask: Value, length: Value) -> Result<Value> {
        let first = self.lanes_below(length, self.lane_count(self.type_of(mask))?)?;
        let none = self.zero(self.type_of(mask)).into();
        Ok(self.select(first, mask, none))
    }

    fn lanes_below(&mut self, end: Value, count: usize) -> Result<Value> {
        let is_narrow = matches!(self.module.types[self.type_of(end)], Type::Int(..32));
        let end = if is_narrow {
            self.convert(CastOp::ZExt, end, TypeId::I32)
        } else {
            end
        };
        let ends = self.repeated(end, count)?;
        let steps = self.steps(self.type_of(ends))?;
        self.compare(IntPredicate::Ult, steps, ends)
    }

    /// `<0, 1, 2, ...>`
    fn steps(&mut self, ty: TypeId) -> Result<Value> {
        let element = self.module.types.scalar(ty);
        let indices = 0..self.lane_count(ty)? as i64;
        let lanes: Vec<_> = indices
            .map(|index| self.whole_number(element, index))
            .collect::<Result<_>>()?;
        self.vector_of(&lanes)
    }

    fn dimension(&self, size: Value) -> Result<usize> {
        let size = self.module.bits_of(size).filter(|&size| size != 0);
        check_count(size.ok_or_else(wrong_arguments)? as usize)
    }

    fn lane_count(&self, ty: TypeId) -> Result<usize> {
        match self.module.types[ty] {
            Type::Vector { lanes, .. } => check_count(lanes as usize),
            _ => Err(wrong_arguments()),
        }
    }

    /// The lanes of a vector of pointers. Those of one step from one base each get a step of their own, which the
    /// optimiser can follow, and which a buffer's pointer can take.
    fn pointers(&mut self, vector: Value) -> Result<Vec<Value>> {
        let body = &self.open.body;
        let step = vector.as_inst().filter(|&inst| body.insts.is_valid(inst));
        let Some((inst, &[base, indices])) = step.map(|inst| (body[inst], body.operands(inst)))
        else {
            return self.lanes(vector);
        };
        if !matches!(inst.op, Op::GetElementPtr(_)) || self.lane_count(self.type_of(base)).is_ok() {
            return self.lanes(vector);
        }
        let (ty, indices) = (self.type_of(base), self.lanes(indices)?);
        let lane = |index| {
            self.emit_flagged(inst.op, ty, &[base, index], inst.flags)
                .into()
        };
        Ok(indices.into_iter().map(lane).collect())
    }

    fn lanes(&mut self, vector: Value) -> Result<Vec<Value>> {
        let ty = self.type_of(vector);
        let (element, count) = (self.module.types.scalar(ty), self.lane_count(ty)?);
        let lane = |index| {
            let index = self.number(TypeId::I32, index as u64);
            self.emit(Op::ExtractElement, element, &[vector, index])
        };
        Ok((0..count).map(lane).collect())
    }

    fn repeated(&mut self, lane: Value, count: usize) -> Result<Value> {
        let alone = self.vector_of(&[lane])?;
        let mask = self.vector_type(TypeId::I32, count as u64)?;
        let mask = self.zero(mask).into();
        self.shuffle(alone, alone, mask)
    }

    fn vector_of(&mut self, lanes: &[Value]) -> Result<Value> {
        let ty = self.vector_type(self.type_of(lanes[0]), lanes.len() as u64)?;
        let mut vector = self.poison(ty);
        for (&lane, index) in lanes.iter().zip(0..) {
            let index = self.number(TypeId::I32, index);
            vector = self.emit(Op::InsertElement, ty, &[vector, lane, index]);
        }
        Ok(vector)
    }
}

fn check_count(lanes: usize) -> Result<usize> {
    if lanes > MAX_SPELLED_OUT_LANES {
        return Err(Error::limit(format!(
            "this intrinsic on more than {MAX_SPELLED_OUT_LANES} lanes"
        )));
    }
    Ok(lanes)
}

/// The first of each run of `run` lanes, then the second of each, and so on.
fn transposed(lanes: &[Value], run: usize) -> Vec<Value> {
    let nth_of_each = |first| lanes[first..].iter().step_by(run).copied();
    (0..run.min(lanes.len())).flat_map(nth_of_each).collect()
}
