//! The typing rules of instructions and intrinsics.

use smallvec::SmallVec;

use super::*;
use crate::limits::MAX_INTEGER_BITS;
use crate::{Error, Result};

/// The type at the end of a path into an aggregate.
pub(crate) fn member_type(types: &Types, aggregate: TypeId, path: &[u32]) -> Result<TypeId> {
    let member = path.iter().try_fold(aggregate, |ty, &index| {
        Some(types.member(ty, index.into())?.0)
    });
    let missing = || {
        Error::invalid(format!(
            "{} has no member {path:?}",
            types.display(aggregate)
        ))
    };
    member.filter(|_| !path.is_empty()).ok_or_else(missing)
}

/// Checks a constant expression.
pub(crate) fn check_expression(
    module: &Module,
    op: Op,
    result: TypeId,
    operands: &[Value],
) -> Result<()> {
    let body = Body::default();
    let types: SmallVec<[TypeId; 4]> = operands
        .iter()
        .map(|&operand| module.type_of(&body, operand))
        .collect();
    Operation {
        module,
        op,
        result,
        operands,
        types: &types,
        indices: &[],
    }
    .check()
}

/// An instruction or a constant expression, apart from its place in a function.
pub(super) struct Operation<'a> {
    pub module: &'a Module,
    pub op: Op,
    pub result: TypeId,
    pub operands: &'a [Value],
    /// Of the operands.
    pub types: &'a [TypeId],
    pub indices: &'a [u32],
}

impl Operation<'_> {
    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        if self.is_valid() {
            Ok(())
        } else {
            Err(self.error())
        }
    }

    #[cold]
    fn error(&self) -> Error {
        let types = &self.module.types;
        let has_quads = self
            .types
            .iter()
            .chain([&self.result])
            .any(|&ty| *self.ty(self.scalar(ty)) == Type::Quad);
        let computes = matches!(
            self.op,
            Op::Binary(_) | Op::Cast(_) | Op::FCmp(_) | Op::Intrinsic(_) | Op::AtomicRmw(..)
        );
        if has_quads && computes && self.op != Op::Cast(CastOp::BitCast) {
            return Error::unsupported("arithmetic on fp128");
        }
        if self.is_too_wide_an_update() {
            return Error::limit(format!("an atomicrmw of more than {MAX_INTEGER_BITS} bits"));
        }
        let rule = match self.op {
            Op::Binary(_) | Op::FNeg => {
                "needs operands of one type, of the kind that it computes with"
            }
            Op::Cast(CastOp::BitCast) => "needs types of one size, and cannot convert pointers",
            Op::Cast(_) => "cannot convert between these types",
            Op::ShuffleVector => {
                "needs two vectors of one type and a mask that selects their lanes"
            }
            Op::GetElementPtr(_) => {
                "needs a pointer and integer indices, with a constant i32 for each struct field"
            }
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => {
                "needs a pointer, and a type and an ordering that suit it"
            }
            Op::Fence(..) => "needs an ordering that acquires or releases",
            Op::Switch => "needs an integer, and constant cases of its type",
            Op::Call { .. } => "does not match its function type",
            Op::Intrinsic(_) => "does not take these arguments, or needs a constant for one",
            _ => "does not work on these types",
        };
        let operands: Vec<String> = self
            .types
            .iter()
            .take(8)
            .map(|&ty| types.display(ty).to_string())
            .collect();
        let (name, result) = (self.op.name(), types.display(self.result));
        Error::invalid(format!(
            "{name} {rule}: found ({}) -> {result}",
            operands.join(", ")
        ))
    }

    fn ty(&self, id: TypeId) -> &Type {
        &self.module.types[id]
    }

    fn scalar(&self, id: TypeId) -> TypeId {
        self.module.types.scalar(id)
    }

    /// `None` for a scalar.
    fn lanes(&self, id: TypeId) -> Option<u32> {
        if let Type::Vector { lanes, .. } = *self.ty(id) {
            Some(lanes)
        } else {
            None
        }
    }

    fn has_ints(&self, id: TypeId) -> bool {
        self.is_int(self.scalar(id))
    }

    fn has_floats(&self, id: TypeId) -> bool {
        self.module.types.value_type(id).is_float()
    }

    fn has_pointers(&self, id: TypeId) -> bool {
        self.is_pointer(self.scalar(id))
    }

    fn is_int(&self, id: TypeId) -> bool {
        matches!(self.ty(id), Type::Int(_))
    }

    fn is_pointer(&self, id: TypeId) -> bool {
        matches!(self.ty(id), Type::Pointer(_))
    }

    fn same_lanes(&self, left: TypeId, right: TypeId) -> bool {
        self.lanes(left) == self.lanes(right)
    }

    /// Whether `mask` has one `i1` for each lane of `id`.
    fn is_mask_of(&self, mask: TypeId, id: TypeId) -> bool {
        self.scalar(mask) == TypeId::I1 && self.same_lanes(mask, id)
    }

    fn element_bits(&self, id: TypeId) -> u32 {
        self.module.types.value_type(id).element_bits()
    }

    fn constant(&self, index: usize) -> Option<u64> {
        self.module.bits_of(self.operands[index])
    }

    /// The fields of a result that is a struct of two.
    fn result_pair(&self) -> Option<(TypeId, TypeId)> {
        let Type::Struct { fields, .. } = self.ty(self.result) else {
            return None;
        };
        if let [first, second] = **fields {
            Some((first, second))
        } else {
            None
        }
    }

    fn is_valid(&self) -> bool {
        use Ordering::*;
        let (result, types) = (self.result, &self.module.types);
        let (is_void, has_value) = (result == TypeId::VOID, result != TypeId::VOID);
        match (self.op, self.types) {
            (Op::Binary(op), &[left, right]) => {
                let fits = if op >= BinaryOp::FAdd {
                    self.has_floats(result)
                } else {
                    self.has_ints(result)
                };
                fits && left == result && right == result
            }
            (Op::FNeg, &[value]) => value == result && self.has_floats(result),
            (Op::Freeze, &[value]) => value == result,
            (Op::Cast(op), &[value]) => self.is_valid_cast(op, value, result),
            (Op::ICmp(_), &[left, right]) => {
                left == right
                    && (self.has_ints(left) || self.has_pointers(left))
                    && self.is_mask_of(result, left)
            }
            (Op::FCmp(_), &[left, right]) => {
                left == right && self.has_floats(left) && self.is_mask_of(result, left)
            }
            (Op::Select, &[condition, left, right]) => {
                left == result
                    && right == result
                    && (condition == TypeId::I1 || self.is_mask_of(condition, result))
            }
            (Op::Alloca { element, .. }, &[count]) => {
                self.is_int(count) && self.is_pointer(result) && types.is_sized(element)
            }
            (Op::Load(access), &[pointer]) => {
                has_value && self.is_valid_access(access, pointer, result, &[Release, AcqRel])
            }
            (Op::Store(access), &[value, pointer]) => {
                is_void && self.is_valid_access(access, pointer, value, &[Acquire, AcqRel])
            }
            (Op::AtomicRmw(op, access), &[pointer, value]) => {
                let is_float = (RmwOp::FAdd..=RmwOp::FMinimum).contains(&op);
                let fits = op == RmwOp::Xchg
                    || if is_float {
                        self.has_floats(value)
                    } else {
                        self.is_int(value)
                    };
                fits && value == result
                    && !self.is_too_wide_an_update()
                    && self.is_valid_access(access, pointer, value, &[NotAtomic, Unordered])
            }
            (Op::CmpXchg(access), &[pointer, expected, replacement]) => {
                (self.is_int(expected) || self.is_pointer(expected))
                    && expected == replacement
                    && self.result_pair() == Some((expected, TypeId::I1))
                    && self.is_valid_access(access, pointer, expected, &[NotAtomic, Unordered])
            }
            (Op::Fence(ordering, _), []) => is_void && ordering > Monotonic,
            (Op::GetElementPtr(stepped), &[base, ..]) => {
                self.has_pointers(base)
                    && self.scalar(base) == self.scalar(result)
                    && self.is_valid_path(stepped)
            }
            (Op::ExtractElement, &[vector, index]) => {
                self.lanes(vector).is_some() && self.scalar(vector) == result && self.is_int(index)
            }
            (Op::InsertElement, &[vector, element, index]) => {
                self.lanes(vector).is_some()
                    && vector == result
                    && self.scalar(vector) == element
                    && self.is_int(index)
            }
            (Op::ShuffleVector, &[first, second]) => self.lanes(first).is_some_and(|lanes| {
                first == second
                    && *self.ty(result)
                        == Type::Vector {
                            element: self.scalar(first),
                            lanes: self.indices.len() as u32,
                        }
                    && self
                        .indices
                        .iter()
                        .all(|&lane| lane < 2 * lanes || lane == POISON_LANE)
            }),
            (Op::ExtractValue, &[aggregate]) => {
                member_type(types, aggregate, self.indices).ok() == Some(result)
            }
            (Op::InsertValue, &[aggregate, member]) => {
                aggregate == result
                    && member_type(types, aggregate, self.indices).ok() == Some(member)
            }
            (Op::Phi, values) => has_value && values.iter().all(|&value| value == result),
            (Op::Call { signature, .. }, &[ref arguments @ .., callee]) => {
                let Type::Function {
                    result: declared,
                    params,
                    variadic,
                } = self.ty(signature)
                else {
                    return false;
                };
                let fits = if *variadic {
                    arguments.starts_with(params)
                } else {
                    *arguments == **params
                };
                fits && *declared == result && self.is_pointer(callee)
            }
            (Op::Intrinsic(intrinsic), _) => self.is_valid_intrinsic(intrinsic),
            (Op::VaArg, &[list]) => has_value && self.is_pointer(list),
            (Op::Switch, &[value, ref cases @ ..]) => {
                let is_number = |case: &Value| {
                    let case = case.as_constant().map(|case| &self.module.constants[case]);
                    matches!(case, Some(Constant::Bits(_) | Constant::Wide(_)))
                };
                self.is_int(value)
                    && cases.iter().all(|&case| case == value)
                    && self.operands[1..].iter().all(is_number)
            }
            (Op::Branch, &[TypeId::I1])
            | (Op::Jump | Op::Unreachable, [])
            | (Op::Return, [] | [_]) => is_void,
            _ => false,
        }
    }

    fn is_valid_cast(&self, op: CastOp, from: TypeId, to: TypeId) -> bool {
        let types = &self.module.types;
        let ints = || self.has_ints(from) && self.has_ints(to);
        let floats = || self.has_floats(from) && self.has_floats(to);
        let (from_bits, to_bits) = (self.element_bits(from), self.element_bits(to));
        let fits = match op {
            CastOp::BitCast => {
                let is_same_size =
                    from_bits != 0 && types.value_type(from).bits() == types.value_type(to).bits();
                return is_same_size && types.address_space(from) == types.address_space(to);
            }
            CastOp::Trunc => ints() && from_bits > to_bits,
            CastOp::ZExt | CastOp::SExt => ints() && from_bits < to_bits,
            CastOp::FpTrunc => floats() && from_bits > to_bits,
            CastOp::FpExt => floats() && from_bits < to_bits,
            CastOp::FpToUi | CastOp::FpToSi => self.has_floats(from) && self.has_ints(to),
            CastOp::UiToFp | CastOp::SiToFp => self.has_ints(from) && self.has_floats(to),
            CastOp::PtrToInt => self.has_pointers(from) && self.has_ints(to),
            CastOp::IntToPtr => self.has_ints(from) && self.has_pointers(to),
            CastOp::AddrSpaceCast => self.has_pointers(from) && self.has_pointers(to) && from != to,
        };
        fits && self.same_lanes(from, to)
    }

    /// An atomic update of a vector is emulated on one integer of its width.
    fn is_too_wide_an_update(&self) -> bool {
        matches!(self.op, Op::AtomicRmw(..))
            && self.module.types.value_type(self.result).bits() > MAX_INTEGER_BITS
    }

    fn is_valid_access(
        &self,
        access: Access,
        pointer: TypeId,
        value: TypeId,
        forbidden: &[Ordering],
    ) -> bool {
        let bits = self.module.types.value_type(value).bits();
        let can_be_atomic = bits >= 8 && bits.is_power_of_two() || self.is_pointer(value);
        self.is_pointer(pointer)
            && !forbidden.contains(&access.ordering)
            && (access.ordering == Ordering::NotAtomic || can_be_atomic)
    }

    fn is_valid_path(&self, mut stepped: TypeId) -> bool {
        let lanes = self.types.iter().find_map(|&ty| self.lanes(ty));
        let fits = |&ty: &TypeId| self.lanes(ty).is_none() || self.lanes(ty) == lanes;
        if !self.types[1..]
            .iter()
            .all(|index| self.has_ints(*index) && fits(index))
            || self.lanes(self.result) != lanes
            || !self.module.types.is_sized(stepped)
        {
            return false;
        }
        for (&index, &ty) in self.operands.iter().zip(self.types).skip(2) {
            stepped = match self.ty(stepped) {
                Type::Array { element, .. } | Type::Vector { element, .. } => *element,
                Type::Struct { fields, .. } if self.scalar(ty) == TypeId::I32 => {
                    let Some(&field) = self
                        .module
                        .splat_bits(index)
                        .and_then(|field| fields.get(field as usize))
                    else {
                        return false;
                    };
                    field
                }
                _ => return false,
            };
        }
        true
    }

    fn is_valid_intrinsic(&self, intrinsic: Intrinsic) -> bool {
        use Intrinsic::*;
        const I1: TypeId = TypeId::I1;
        const I32: TypeId = TypeId::I32;
        let result = self.result;
        let uniform = || self.types.iter().all(|&ty| ty == result);
        let reduces = |vector| self.lanes(vector).is_some() && self.scalar(vector) == result;
        let constants_from =
            |first| (first..self.types.len()).all(|index| self.constant(index).is_some());
        match (intrinsic, self.types) {
            (BitReverse | Ctpop, [_])
            | (
                SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat | SShlSat
                | UShlSat,
                [_, _],
            )
            | (Fshl | Fshr, [_, _, _]) => uniform() && self.has_ints(result),
            (BSwap, [_]) => {
                uniform() && self.has_ints(result) && self.element_bits(result).is_multiple_of(16)
            }
            (Abs | Ctlz | Cttz, &[value, I1]) => {
                value == result && self.has_ints(result) && constants_from(1)
            }
            (SCmp | UCmp, &[left, right]) => {
                let gives_sign = self.has_ints(result) && self.element_bits(result) >= 2;
                left == right && self.has_ints(left) && gives_sign && self.same_lanes(left, result)
            }
            (PtrMask, &[pointer, mask]) => {
                pointer == result
                    && self.has_pointers(result)
                    && self.has_ints(mask)
                    && self.same_lanes(mask, result)
            }
            (
                SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow
                | UMulOverflow,
                &[left, right],
            ) => {
                let fits = |(value, overflow)| value == left && self.is_mask_of(overflow, left);
                left == right && self.has_ints(left) && self.result_pair().is_some_and(fits)
            }
            (
                FAbs | Canonicalize | Sqrt | Floor | Ceil | Trunc | Rint | NearbyInt | Round
                | RoundEven,
                [_],
            )
            | (Sin | Cos | Tan | Tanh | Exp | Exp2 | Exp10 | Log | Log2 | Log10, [_])
            | (
                CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | Pow,
                [_, _],
            )
            | (Fma | FMulAdd, [_, _, _]) => uniform() && self.has_floats(result),
            (LRint | LLRint | LRound | LLRound | FpToSiSat | FpToUiSat, &[value]) => {
                self.is_valid_cast(CastOp::FpToSi, value, result)
            }
            (Powi, &[value, exponent]) => {
                value == result && self.has_floats(value) && self.is_int(exponent)
            }
            (Ldexp, &[value, exponent]) => {
                value == result && self.is_valid_cast(CastOp::FpToSi, value, exponent)
            }
            (Frexp, &[value]) => self.result_pair().is_some_and(|(fraction, exponent)| {
                fraction == value && self.is_valid_cast(CastOp::FpToSi, value, exponent)
            }),
            (IsFpClass, &[value, I32]) => {
                self.has_floats(value) && self.is_mask_of(result, value) && constants_from(1)
            }
            (ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor, &[vector])
            | (ReduceSMin | ReduceSMax | ReduceUMin | ReduceUMax, &[vector]) => {
                reduces(vector) && self.is_int(result)
            }
            (ReduceFMin | ReduceFMax | ReduceFMinimum | ReduceFMaximum, &[vector]) => {
                reduces(vector) && self.has_floats(result)
            }
            (ReduceFAdd | ReduceFMul, &[start, vector]) => {
                start == result && reduces(vector) && self.has_floats(result)
            }
            (VectorExtract, &[whole, TypeId::I64]) => {
                self.is_valid_part(whole, result, self.constant(1))
            }
            (VectorInsert, &[whole, part, TypeId::I64]) => {
                whole == result && self.is_valid_part(whole, part, self.constant(2))
            }
            (MemCpy | MemMove | MemSet, &[destination, source, length, I1, I32]) => {
                let fits = if intrinsic == MemSet {
                    source == TypeId::I8
                } else {
                    self.is_pointer(source)
                };
                fits && self.is_pointer(destination)
                    && self.is_int(length)
                    && constants_from(3)
                    && result == TypeId::VOID
            }
            (Assume, [I1]) => result == TypeId::VOID,
            (Range, [_, _, _]) => uniform() && self.is_int(result) && constants_from(1),
            (Trap | DebugTrap | Barrier | ScopeDeclaration, [])
            | (StackRestore | VaStart | VaEnd | LifetimeStart | LifetimeEnd, [_])
            | (VaCopy, [_, _]) => {
                result == TypeId::VOID && self.types.iter().all(|&ty| self.is_pointer(ty))
            }
            (StackSave, []) => self.is_pointer(result),
            (ThreadIdX | ThreadIdY | ThreadIdZ | BlockIdX | BlockIdY | BlockIdZ, [])
            | (BlockDimX | BlockDimY | BlockDimZ | GridDimX | GridDimY | GridDimZ, []) => {
                result == I32
            }
            _ => false,
        }
    }

    fn is_valid_part(&self, whole: TypeId, part: TypeId, first: Option<u64>) -> bool {
        let (Some(lanes), Some(count), Some(first)) = (self.lanes(whole), self.lanes(part), first)
        else {
            return false;
        };
        self.scalar(whole) == self.scalar(part)
            && first.saturating_add(count.into()) <= lanes.into()
    }
}
