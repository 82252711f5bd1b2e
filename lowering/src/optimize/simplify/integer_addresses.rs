//! Addresses that are computed as integers, as Numba's are for arrays with strides.
//!
//! `inttoptr(ptrtoint(p) + x)` is a step from `p`, unless `x` holds an address too: `p + (q - p)` points into `q`.

use smallvec::{SmallVec, smallvec};
use warpwave_core::dag::Op as Node;
use warpwave_core::ir::Intrinsic::{Abs, Range, SMax, SMin, UMax, UMin};
use warpwave_core::ir::{CastOp, Flags, Op, TypeId, Value};

use super::Simplifier;
use crate::operation::operation;

/// How deep the pointer may lie in its sum, and how many values the rest may be computed from.
const MOST_TERMS: usize = 8;
const MOST_SOURCES: usize = 48;

impl Simplifier<'_, '_> {
    /// `inttoptr(address)`, of type `ty`
    pub(super) fn step_from_pointer(&mut self, address: Value, ty: TypeId) -> Option<Value> {
        let mut terms: SmallVec<[Value; MOST_TERMS]> = smallvec![address];
        let (place, pointer) = loop {
            let pointer = |(place, &term)| match self.as_cast(term)? {
                (CastOp::PtrToInt, pointer) => Some((place, pointer)),
                _ => None,
            };
            if let Some(found) = terms.iter().enumerate().find_map(pointer) {
                break found;
            }
            let sum = |(place, &term)| Some((place, self.as_sum(term)?));
            let (place, (left, right, _)) = terms
                .iter()
                .enumerate()
                .find_map(sum)
                .filter(|_| terms.len() < MOST_TERMS)?;
            terms[place] = left;
            terms.push(right);
        };
        terms.remove(place);
        let is_whole = self.type_of(pointer) == ty
            && self.word_width(pointer) == Some(self.index_bits(pointer))
            && self.index_type(pointer) == self.type_of(address);
        // The host may have subtracted two addresses, but each is as unknown as the parameter is.
        let is_from_host = self.function().is_kernel()
            && matches!(
                self.definition(self.sole_root(pointer)),
                Some((Op::Argument, _))
            );
        (is_whole && self.hold_no_address(&terms, is_from_host)).then(|| {
            terms.iter().fold(pointer, |base, &bytes| {
                self.make(
                    Op::GetElementPtr(TypeId::I8),
                    ty,
                    &[base, bytes],
                    Flags::empty(),
                )
            })
        })
    }

    /// Whether some integers are computed only from numbers, the thread's place, and perhaps the function's parameters.
    fn hold_no_address(&self, values: &[Value], trusts_parameters: bool) -> bool {
        let mut found = SmallVec::<[Value; MOST_SOURCES]>::from_slice(values);
        let mut next = 0;
        while let Some(&value) = found.get(next) {
            next += 1;
            let sources = match self.definition(value) {
                None if self.unsigned(value).is_some() || self.is_undefined(value) => continue,
                Some((Op::Argument, _)) if trusts_parameters => continue,
                Some((Op::ICmp(_) | Op::FCmp(_), _)) => continue,
                Some((op, _)) if matches!(operation(op), Some((Node::Geometry(_), _))) => continue,
                Some((
                    Op::Binary(_)
                    | Op::Select
                    | Op::Phi
                    | Op::Freeze
                    | Op::Intrinsic(Range | SMin | SMax | UMin | UMax | Abs)
                    | Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc),
                    operands,
                )) => operands,
                _ => return false,
            };
            for source in sources.iter().map(|&source| self.latest(source)) {
                if found.len() == MOST_SOURCES {
                    return false;
                } else if !found.contains(&source) {
                    found.push(source);
                }
            }
        }
        true
    }
}
