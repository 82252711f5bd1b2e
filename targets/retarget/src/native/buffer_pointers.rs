//! Buffer fat pointers: a 128-bit resource above a 32-bit offset, in address space 7.
//!
//! Each access becomes a buffer intrinsic on the two parts. Offsets, selects and phis are made anew for each part, so that
//! a resource stays uniform while its offset differs between lanes. A pointer from anywhere else is cut up as a number.

use std::collections::HashMap;

use warpwave_core::ir::BinaryOp::{Add, And, LShr, Mul, Or, Shl};
use warpwave_core::ir::{
    Access, AccessFlags, CallAttributesId, CastOp, Constant, Flags, InstId, IntPredicate,
    Intrinsic, Module, Op, Ordering, RmwOp, Scope, Type, TypeId, Value, address_space,
};
use warpwave_core::limits::MAX_INTEGER_BITS;
use warpwave_core::{Error, Result};
use warpwave_lowering::edit::{Change, Editor, Step};

use crate::translate::callee_name;

const FAT: u32 = address_space::BUFFER_POINTER;
const RESOURCE: u32 = 8;
const MAKE_RESOURCE: &str = "llvm.amdgcn.make.buffer.rsrc";
/// A number ends the names that are declared here, so that none is the module's own.
const UNIQUE: &str = "7";

/// Bits of an access's last operand.
const STREAMING: i64 = 1 << 1;
const COHERENT: i64 = 1 << 31;

/// Of one access, whose words are spelled out.
const MOST_BYTES: u64 = 16384;
/// The sizes that one instruction moves.
const PIECES: [u64; 6] = [16, 12, 8, 4, 2, 1];

#[rustfmt::skip]
const UPDATES: [(RmwOp, &str); 15] = [
    (RmwOp::Xchg, "swap"), (RmwOp::Add, "add"), (RmwOp::Sub, "sub"), (RmwOp::And, "and"), (RmwOp::Or, "or"),
    (RmwOp::Xor, "xor"), (RmwOp::Min, "smin"), (RmwOp::Max, "smax"), (RmwOp::UMin, "umin"), (RmwOp::UMax, "umax"),
    (RmwOp::UIncWrap, "inc"), (RmwOp::UDecWrap, "dec"), (RmwOp::FAdd, "fadd"), (RmwOp::FMin, "fmin"), (RmwOp::FMax, "fmax"),
];

pub(crate) fn has_buffer_pointers(module: &Module) -> bool {
    module
        .types
        .ids()
        .any(|ty| module.types[ty] == Type::Pointer(FAT))
}

fn piece_type(module: &mut Module, bytes: u64) -> TypeId {
    match bytes {
        ..=4 => module.types.int(8 * bytes as u32),
        _ => module.types.vector(TypeId::I32, bytes as u32 / 4),
    }
}

fn intrinsic_name(module: &Module, operation: &str, ty: TypeId) -> String {
    format!(
        "llvm.amdgcn.raw.ptr.buffer.{operation}.{}.{UNIQUE}",
        module.types.value_type(ty)
    )
}

/// A pass cannot add declarations, so all that it may need come first. The unused ones go with the dead code.
pub(super) fn declare_intrinsics(module: &mut Module) {
    let (resource, global) = (
        module.types.pointer(RESOURCE),
        module.types.pointer(address_space::GLOBAL),
    );
    let name = format!("{MAKE_RESOURCE}.p8.p1.{UNIQUE}");
    super::declare(
        module,
        name,
        resource,
        &[global, TypeId::I16, TypeId::I64, TypeId::I32],
    );
    let declare = |module: &mut Module, operation: &str, ty: TypeId, values: usize| {
        let params = [
            &vec![ty; values][..],
            &[resource, TypeId::I32, TypeId::I32, TypeId::I32],
        ]
        .concat();
        let result = if operation == "store" {
            TypeId::VOID
        } else {
            ty
        };
        super::declare(
            module,
            intrinsic_name(module, operation, ty),
            result,
            &params,
        );
    };
    for bytes in PIECES {
        let ty = piece_type(module, bytes);
        declare(module, "load", ty, 0);
        declare(module, "store", ty, 1);
    }
    let pairs = [TypeId::HALF, TypeId::BFLOAT].map(|half| module.types.vector(half, 2));
    for (op, name) in UPDATES {
        let is_float = matches!(op, RmwOp::FAdd | RmwOp::FMin | RmwOp::FMax);
        let types: &[TypeId] = if is_float {
            &[TypeId::FLOAT, TypeId::DOUBLE, pairs[0], pairs[1]]
        } else {
            &[TypeId::I32, TypeId::I64]
        };
        types
            .iter()
            .for_each(|&ty| declare(module, &format!("atomic.{name}"), ty, 1));
    }
    for ty in [TypeId::I32, TypeId::I64] {
        declare(module, "atomic.cmpswap", ty, 2);
    }
}

/// A resource and an offset.
type Parts = [Value; 2];

#[derive(Default)]
struct Splitter {
    parts: HashMap<Value, Parts>,
    /// The phis of fat pointers, and those of their parts.
    phis: Vec<(InstId, [InstId; 2])>,
    intrinsics: HashMap<String, (TypeId, Value)>,
}

pub(crate) fn split_buffer_pointers(editor: &mut Editor) -> Result<Change> {
    let mut splitter = Splitter::default();
    editor.try_rewrite(|editor, inst| splitter.visit(editor, inst))?;
    for (whole, phis) in std::mem::take(&mut splitter.phis) {
        let mut entries = [Vec::new(), Vec::new()];
        for (block, pointer) in editor.phi_entries(whole).collect::<Vec<_>>() {
            let parts =
                editor.before_terminator(block, |editor| splitter.parts_of(editor, pointer));
            entries
                .iter_mut()
                .zip(parts)
                .for_each(|(entries, part)| entries.push((block, part)));
        }
        phis.into_iter()
            .zip(entries)
            .for_each(|(phi, entries)| editor.set_phi_entries(phi, &entries));
    }
    Ok(Change::Instructions)
}

fn is_fat(editor: &Editor, value: Value) -> bool {
    editor.module.types[editor.type_of(value)] == Type::Pointer(FAT)
}

impl Splitter {
    fn visit(&mut self, editor: &mut Editor, inst: InstId) -> Result<Step> {
        if let Some(pointer) = editor
            .address_of(inst)
            .filter(|&pointer| is_fat(editor, pointer))
        {
            let parts = self.parts_of(editor, pointer);
            return self.access(editor, inst, parts);
        }
        if !is_fat(editor, inst.into()) {
            return Ok(Step::Keep);
        }
        let parts = match (
            editor.body[inst].op,
            &editor.body.operands(inst).to_vec()[..],
        ) {
            (Op::Phi, _) => {
                let phis = [editor.module.types.pointer(RESOURCE), TypeId::I32]
                    .map(|ty| editor.phi(ty, &[]));
                self.parts.insert(inst.into(), phis.map(Value::from));
                self.phis.push((inst, phis));
                return Ok(Step::Keep);
            }
            (Op::GetElementPtr(_), &[base, ..]) => {
                let [resource, offset] = self.parts_of(editor, base);
                [resource, advanced(editor, inst, offset)]
            }
            (Op::Select, &[condition, first, second]) => {
                let (first, second) = (self.parts_of(editor, first), self.parts_of(editor, second));
                [0, 1].map(|part| editor.select(condition, first[part], second[part]))
            }
            (Op::Intrinsic(Intrinsic::PtrMask), &[pointer, mask]) => {
                let ([resource, offset], mask) = (
                    self.parts_of(editor, pointer),
                    editor.resize(CastOp::SExt, mask, TypeId::I32),
                );
                [resource, editor.binary(And, offset, mask)]
            }
            (Op::Cast(CastOp::AddrSpaceCast), &[resource])
                if editor.address_space(resource) == Some(RESOURCE) =>
            {
                [resource, editor.zero(TypeId::I32)]
            }
            (Op::Call { .. }, &[base, stride, records, flags, _])
                if callee_name(editor, inst)
                    .is_some_and(|name| name.starts_with(MAKE_RESOURCE)) =>
            {
                let fits = editor.bits(base) == 64
                    && [stride, flags].map(|operand| editor.type_of(operand))
                        == [TypeId::I16, TypeId::I32];
                if !fits || !matches!(editor.type_of(records), TypeId::I32 | TypeId::I64) {
                    return Ok(Step::Keep);
                }
                let global = editor.module.types.pointer(address_space::GLOBAL);
                let operands = [
                    editor.reinterpret(base, global),
                    stride,
                    editor.resize(CastOp::ZExt, records, TypeId::I64),
                    flags,
                ];
                [
                    self.call(editor, format!("{MAKE_RESOURCE}.p8.p1.{UNIQUE}"), &operands)?,
                    editor.zero(TypeId::I32),
                ]
            }
            _ => return Ok(Step::Keep),
        };
        let whole = joined(editor, parts);
        self.parts.insert(whole, parts);
        Ok(Step::Replace(whole))
    }

    fn parts_of(&self, editor: &mut Editor, pointer: Value) -> Parts {
        self.parts.get(&pointer).copied().unwrap_or_else(|| {
            let [whole, high] = [160, 128].map(|bits| editor.module.types.int(bits));
            let bits = editor.cast(CastOp::PtrToInt, pointer, whole);
            let shifted = editor.binary_with(LShr, bits, 32);
            let (resource, ty) = (
                editor.cast(CastOp::Trunc, shifted, high),
                editor.module.types.pointer(RESOURCE),
            );
            [
                editor.cast(CastOp::IntToPtr, resource, ty),
                editor.cast(CastOp::Trunc, bits, TypeId::I32),
            ]
        })
    }

    fn call(&mut self, editor: &mut Editor, name: String, arguments: &[Value]) -> Result<Value> {
        if !self.intrinsics.contains_key(&name) {
            let id = editor
                .module
                .function_named(&name)
                .ok_or_else(|| editor.unsupported("this access through a buffer pointer"))?;
            let known = (
                editor.module.functions[id].signature,
                editor.intern(TypeId::PTR, Constant::Function(id)),
            );
            self.intrinsics.insert(name.clone(), known);
        }
        let (signature, callee) = self.intrinsics[&name];
        let call = Op::Call {
            signature,
            attributes: CallAttributesId::NONE,
        };
        Ok(editor.emit(
            call,
            editor.module.signature(signature).result,
            &[arguments, &[callee]].concat(),
        ))
    }

    /// A buffer instruction orders nothing, so fences stand around an atomic one.
    fn access(&mut self, editor: &mut Editor, inst: InstId, parts: Parts) -> Result<Step> {
        let (op, ty, operands) = (
            editor.body[inst].op,
            editor.body[inst].ty,
            editor.body.operands(inst).to_vec(),
        );
        let Some(access) = op.access() else {
            return Ok(Step::Keep);
        };
        let place = Place {
            parts,
            policy: policy(op, access),
        };
        if access.ordering.releases() {
            editor.emit(
                Op::Fence(Ordering::Release, access.scope),
                TypeId::VOID,
                &[],
            );
        }
        let step = match op {
            Op::Load(_) => Step::Replace(self.load(editor, place, 0, ty)?),
            Op::AtomicRmw(update, _) => {
                let name = UPDATES
                    .iter()
                    .find(|&&(known, _)| known == update)
                    .map_or("", |&(_, name)| name);
                let value = if name.starts_with('f') {
                    operands[1]
                } else {
                    as_integer(editor, operands[1])
                };
                let old = self.at(
                    editor,
                    &format!("atomic.{name}"),
                    editor.type_of(value),
                    &[value],
                    place,
                    0,
                )?;
                Step::Replace(editor.reinterpret(old, ty))
            }
            Op::CmpXchg(_) => {
                let [expected, new] =
                    [operands[1], operands[2]].map(|value| as_integer(editor, value));
                let old = self.at(
                    editor,
                    "atomic.cmpswap",
                    editor.type_of(new),
                    &[new, expected],
                    place,
                    0,
                )?;
                let is_equal = editor.icmp(IntPredicate::Eq, old, expected);
                let old = editor.reinterpret(old, editor.type_of(operands[1]));
                Step::Replace(editor.pair(ty, old, is_equal))
            }
            _ => self
                .store(editor, place, 0, operands[0])
                .map(|()| Step::Remove)?,
        };
        if access.ordering.acquires() {
            editor.emit(
                Op::Fence(Ordering::Acquire, access.scope),
                TypeId::VOID,
                &[],
            );
        }
        Ok(step)
    }

    fn at(
        &mut self,
        editor: &mut Editor,
        operation: &str,
        ty: TypeId,
        values: &[Value],
        place: Place,
        start: u64,
    ) -> Result<Value> {
        let [resource, offset] = place.parts;
        let [start, zero, policy] =
            [start as i64, 0, place.policy].map(|number| editor.int(TypeId::I32, number));
        let offset = editor.emit_flagged(
            Op::Binary(Add),
            TypeId::I32,
            &[offset, start],
            Flags::NO_UNSIGNED_WRAP,
        );
        let name = intrinsic_name(editor.module, operation, ty);
        self.call(
            editor,
            name,
            &[values, &[resource, offset, zero, policy]].concat(),
        )
    }

    fn load(&mut self, editor: &mut Editor, place: Place, start: u64, ty: TypeId) -> Result<Value> {
        let shape = Shape::of(editor, ty)?;
        let mut value = editor.undef(shape.map_or(ty, |shape| shape.units));
        let Some(shape) = shape else {
            for (index, member, offset) in editor.members(ty) {
                let member = self.load(editor, place, start + offset, member)?;
                value = editor.insert_value(value, member, &[index]);
            }
            return Ok(value);
        };
        for (offset, bytes) in shape.pieces() {
            let (moved, units) = (
                piece_type(editor.module, bytes),
                shape.units_of(editor, bytes),
            );
            let piece = self.at(editor, "load", moved, &[], place, start + offset)?;
            let piece = editor.reinterpret(piece, units);
            for lane in 0..bytes / shape.unit {
                let unit = editor.extract_element(piece, lane as u32);
                value = editor.insert_element(value, unit, (offset / shape.unit + lane) as u32);
            }
        }
        if let Some([exact, padded]) = shape.padding {
            let padded = editor.reinterpret(value, padded);
            value = editor.cast(CastOp::Trunc, padded, exact);
        }
        Ok(editor.reinterpret(value, ty))
    }

    fn store(
        &mut self,
        editor: &mut Editor,
        place: Place,
        start: u64,
        mut value: Value,
    ) -> Result<()> {
        let ty = editor.type_of(value);
        let Some(shape) = Shape::of(editor, ty)? else {
            return editor
                .members(ty)
                .into_iter()
                .try_for_each(|(index, member, offset)| {
                    let member = editor.extract_value(value, &[index], member);
                    self.store(editor, place, start + offset, member)
                });
        };
        if let Some([exact, padded]) = shape.padding {
            let exact = editor.reinterpret(value, exact);
            value = editor.cast(CastOp::ZExt, exact, padded);
        }
        let value = editor.reinterpret(value, shape.units);
        for (offset, bytes) in shape.pieces() {
            let (moved, units) = (
                piece_type(editor.module, bytes),
                shape.units_of(editor, bytes),
            );
            let mut piece = editor.undef(units);
            for lane in 0..bytes / shape.unit {
                let unit = editor.extract_element(value, (offset / shape.unit + lane) as u32);
                piece = editor.insert_element(piece, unit, lane as u32);
            }
            let piece = editor.reinterpret(piece, moved);
            self.at(editor, "store", moved, &[piece], place, start + offset)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Place {
    parts: Parts,
    policy: i64,
}

fn policy(op: Op, access: Access) -> i64 {
    let is_update = matches!(op, Op::AtomicRmw(..) | Op::CmpXchg(_));
    let is_seen_by_others = if is_update {
        access.scope >= Scope::Agent
    } else {
        !access.is_simple()
    };
    let is_streaming = access.flags.contains(AccessFlags::NON_TEMPORAL);
    (COHERENT * i64::from(is_seen_by_others)) | (STREAMING * i64::from(is_streaming))
}

/// A scalar or a vector as a vector of equal units, each at most a word.
#[derive(Clone, Copy)]
struct Shape {
    bytes: u64,
    unit: u64,
    units: TypeId,
    /// If its bits are not whole bytes, the integers that hold them exactly and with the padding.
    padding: Option<[TypeId; 2]>,
}

impl Shape {
    /// `None` for an aggregate.
    fn of(editor: &mut Editor, ty: TypeId) -> Result<Option<Shape>> {
        let types = &mut editor.module.types;
        let (bytes, bits) = (types.store_size(ty), types.value_type(ty).bits());
        if bytes > MOST_BYTES {
            let message =
                format!("an access of more than {MOST_BYTES} bytes through a buffer pointer");
            return Err(Error::limit(message).at(editor.origin.position));
        }
        if !bits.is_multiple_of(8) && bits > MAX_INTEGER_BITS {
            let message = format!(
                "an access of more than {MAX_INTEGER_BITS} bits that are not whole bytes through a buffer pointer"
            );
            return Err(Error::limit(message).at(editor.origin.position));
        }
        Ok((!types.is_aggregate(ty)).then(|| {
            let unit = 1 << (bytes | 4).trailing_zeros();
            let element = types.int(8 * unit as u32);
            let padding = (!bits.is_multiple_of(8))
                .then(|| [bits, 8 * bytes as u32].map(|bits| types.int(bits)));
            Shape {
                bytes,
                unit,
                units: types.vector(element, (bytes / unit) as u32),
                padding,
            }
        }))
    }

    fn units_of(self, editor: &mut Editor, bytes: u64) -> TypeId {
        let types = &mut editor.module.types;
        types.vector(types.scalar(self.units), (bytes / self.unit) as u32)
    }

    /// The offset and the size of each access.
    fn pieces(self) -> impl Iterator<Item = (u64, u64)> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let bytes = PIECES
                .into_iter()
                .find(|&bytes| end + bytes <= self.bytes)?;
            end += bytes;
            Some((end - bytes, bytes))
        })
    }
}

fn as_integer(editor: &mut Editor, value: Value) -> Value {
    let integer = editor.module.types.int(editor.value_type(value).bits());
    editor.reinterpret(value, integer)
}

/// `offset`, moved as a `getelementptr` moves its pointer.
fn advanced(editor: &mut Editor, gep: InstId, mut offset: Value) -> Value {
    let mut terms = Vec::new();
    let constant = editor.split_offset(gep, |index, scale| terms.push((index, scale)));
    let flags = editor.body[gep].flags;
    let stays_above = flags.contains(Flags::NO_UNSIGNED_WRAP)
        || terms.is_empty() && constant >= 0 && flags.contains(Flags::IN_BOUNDS);
    for (index, scale) in terms {
        let index = editor.resize(CastOp::SExt, index, TypeId::I32);
        let term = editor.binary_with(Mul, index, scale as i64);
        offset = editor.binary(Add, offset, term);
    }
    let constant = editor.int(TypeId::I32, constant);
    let flags = if stays_above {
        Flags::NO_UNSIGNED_WRAP
    } else {
        Flags::empty()
    };
    editor.emit_flagged(Op::Binary(Add), TypeId::I32, &[offset, constant], flags)
}

fn joined(editor: &mut Editor, [resource, offset]: Parts) -> Value {
    let (whole, ty) = (
        editor.module.types.int(160),
        editor.module.types.pointer(FAT),
    );
    let (high, low) = (
        editor.cast(CastOp::PtrToInt, resource, whole),
        editor.cast(CastOp::ZExt, offset, whole),
    );
    let high = editor.binary_with(Shl, high, 32);
    let bits = editor.binary(Or, high, low);
    editor.cast(CastOp::IntToPtr, bits, ty)
}
