//! Pointers: `getelementptr`, `alloca` and casts between address spaces.
//!
//! A `getelementptr` is built as `base + variable parts + constant`, so that an instruction can hold the offset.

use warpwave_core::dag::{Builder, NodeId, Op};
use warpwave_core::ir::{self, Align, BlockId, Flags, InstId, Type, TypeId, Value};
use warpwave_core::{Error, Result, ValueType};

use super::Build;
use crate::builder::Nodes;

impl Build<'_> {
    /// A pointer's address space, and the type in which the target takes its addresses.
    #[inline]
    pub(super) fn address_type(&self, pointer: TypeId) -> Result<(u8, ValueType)> {
        let space = self
            .module
            .types
            .address_space(pointer)
            .expect("the verifier checked that it is a pointer");
        let ty = self
            .b
            .context
            .target
            .address_bits(space)
            .map_or(self.value_type(pointer).element(), ValueType::int);
        match u8::try_from(space) {
            Ok(space) if self.b.tables.is_register(ty) => Ok((space, ty)),
            _ => Err(Error::unsupported(format!(
                "{}-bit pointers in address space {space}",
                ty.bits()
            ))),
        }
    }

    pub(super) fn address_space_cast(
        &mut self,
        pointer: NodeId,
        from: TypeId,
        to: TypeId,
    ) -> Result<NodeId> {
        let ((from, from_type), (to_space, to_type)) =
            (self.address_type(from)?, self.address_type(to)?);
        let ty = self.value_type(to);
        let cast = |lane: u32| {
            let pointer = self.b.lane(pointer, lane);
            let address = self.b.resize(Op::ZeroExtend, pointer, from_type);
            let cast = self.b.node(
                Op::AddrSpaceCast { from, to: to_space },
                to_type,
                &[address],
            );
            self.b.resize(Op::ZeroExtend, cast, ty.element())
        };
        let lanes: Nodes = (0..ty.lanes()).map(cast).collect();
        Ok(self.b.vector(&lanes))
    }

    pub(super) fn alloca(
        &mut self,
        block: BlockId,
        inst: InstId,
        element: TypeId,
        align: Align,
    ) -> Result<NodeId> {
        let (ty, count) = (self.body[inst].ty, self.body.operands(inst)[0]);
        let (element_size, (_, address_type)) =
            (self.module.types.size(element), self.address_type(ty)?);
        let address = if let (Some(count), BlockId::ENTRY) = (self.module.bits_of(count), block) {
            let frame = &mut self.b.dag.frame;
            let offset = align.round_up(frame.size.into());
            let end = offset.saturating_add(element_size.saturating_mul(count).max(1));
            frame.size = i32::try_from(end)
                .map_err(|_| Error::limit("a function's allocas take 2 GiB or more"))?
                as u32;
            frame.align = frame.align.max(align);
            self.b
                .node(Op::FrameAddress(offset as u32), address_type, &[])
        } else {
            self.b.dag.frame.has_dynamic_allocas = true;
            let count = self.value(count);
            let count = self.b.resize(Op::ZeroExtend, count, address_type);
            let bytes = self.b.binary_constant(Op::Mul, count, element_size as i64);
            self.b
                .node(Op::DynamicAlloca(align), address_type, &[bytes])
        };
        Ok(self.b.resize(Op::ZeroExtend, address, self.value_type(ty)))
    }

    /// What a parameter's `dereferenceable` attribute promises for `pointer`.
    pub(super) fn dereferenceable_bytes(&self, pointer: Value) -> u8 {
        let param = pointer
            .as_inst()
            .filter(|&inst| self.body[inst].op == ir::Op::Argument);
        param.map_or(0, |param| {
            self.b
                .context
                .function
                .attributes
                .param(param.as_u32() as usize)
                .dereferenceable
                .min(255) as u8
        })
    }

    pub(super) fn element_address(&mut self, inst: InstId, element: TypeId) -> Result<NodeId> {
        let (types, operands) = (&self.module.types, self.body.operands(inst));
        let ty = self.value_type(self.body[inst].ty);
        let space = types
            .address_space(self.body[inst].ty)
            .expect("an address is a pointer");
        if types.layout().pointer(space).index_bits != ty.element_bits() {
            return Err(Error::unsupported(format!(
                "getelementptr in address space {space}"
            )));
        }
        let base = self.broadcast(operands[0], ty);
        let (mut address, mut offset) = self.b.dag.base_and_offset(base);
        let flags = self.body[inst].flags;
        // Whether `address` points into the object, as every partial sum of an `inbounds` does in its own order.
        let mut inside = flags & Flags::IN_BOUNDS;
        if address != base {
            inside &= self.b.dag[base].flags;
        }
        let mut outer = None;
        for &index in &operands[1..] {
            let index = self.broadcast(index, ty);
            let stepped = match outer.map(|outer| (outer, &types[outer])) {
                None => element,
                Some((_, Type::Array { element, .. } | Type::Vector { element, .. })) => *element,
                Some((structure, _)) => {
                    let field = self
                        .b
                        .dag
                        .splat_constant(index)
                        .and_then(|field| types.member(structure, field));
                    let (field, at) =
                        field.ok_or_else(|| Error::invalid("a struct needs a constant index"))?;
                    (outer, offset) = (Some(field), offset.wrapping_add(at as i64));
                    continue;
                }
            };
            outer = Some(stepped);
            let stride = types.size(stepped) as i64;
            if let Some(steps) = self.b.dag.signed_constant(index) {
                offset = offset.wrapping_add(steps.wrapping_mul(stride));
                continue;
            }
            let index = self.b.resize(Op::SignExtend, index, ty);
            let bytes = self.b.binary_constant(Op::Mul, index, stride);
            address = self.b.binary(Op::Add, address, bytes);
            // A constant that is put off may have made room for a step down.
            if offset != 0 && !flags.contains(Flags::NO_UNSIGNED_WRAP) {
                inside = Flags::empty();
            }
        }
        if offset == 0 {
            return Ok(address);
        }
        let offset = self.b.signed_constant(ty, offset);
        Ok(self.b.node_with(Op::Add, ty, &[address, offset], inside))
    }

    /// An operand of a `getelementptr`, with as many lanes as its result.
    fn broadcast(&mut self, operand: Value, result: ValueType) -> NodeId {
        let node = self.value(operand);
        let ty = self.b.type_of(node);
        if ty.is_vector() {
            node
        } else {
            self.b.splat(result.with_element(ty), node)
        }
    }
}
