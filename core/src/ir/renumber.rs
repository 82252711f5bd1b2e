//! Moving types, constants and bodies from one module's numbering to another's.

use cranelift_entity::EntityRef;

use super::{Attributes, Body, Constant, ConstantId, Module, Op, Type, TypeId};

impl Type {
    /// The types that it is made of.
    pub(crate) fn parts_mut(&mut self) -> impl Iterator<Item = &mut TypeId> {
        let (members, result) = match self {
            Type::Vector { element, .. } | Type::Array { element, .. } => {
                (std::slice::from_mut(element), None)
            }
            Type::Struct { fields, .. } => (&mut **fields, None),
            Type::Function { result, params, .. } => (&mut **params, Some(result)),
            _ => (&mut [][..], None),
        };
        members.iter_mut().chain(result)
    }
}

impl Constant {
    /// The type that an expression names, and the constants that it is made of.
    pub(crate) fn parts_mut(&mut self) -> (Option<&mut TypeId>, &mut [ConstantId]) {
        match self {
            Constant::Splat(lane) => (None, std::slice::from_mut(lane)),
            Constant::Aggregate(members) => (None, members),
            Constant::Expression(op, operands) => (op.type_mut(), operands),
            _ => (None, &mut []),
        }
    }
}

impl Op {
    fn type_mut(&mut self) -> Option<&mut TypeId> {
        match self {
            Op::Alloca { element: ty, .. }
            | Op::GetElementPtr(ty)
            | Op::Call { signature: ty, .. } => Some(ty),
            _ => None,
        }
    }
}

impl Attributes {
    pub(crate) fn types_mut(&mut self) -> impl Iterator<Item = &mut TypeId> {
        let all = self.params.iter_mut().chain([&mut self.result]);
        all.filter_map(|param| param.pointee.as_mut())
    }
}

impl Body {
    pub(crate) fn map_types(&mut self, mut map: impl FnMut(TypeId) -> TypeId) {
        let of_insts = self
            .insts
            .values_mut()
            .flat_map(|inst| inst.op.type_mut().into_iter().chain([&mut inst.ty]));
        let of_calls = self
            .call_attributes
            .values_mut()
            .flat_map(Attributes::types_mut);
        of_insts.chain(of_calls).for_each(|ty| *ty = map(*ty));
    }

    pub(crate) fn map_constants(&mut self, mut map: impl FnMut(ConstantId) -> ConstantId) {
        for operand in self.all_operands_mut() {
            if let Some(constant) = operand.as_constant() {
                *operand = map(constant).into();
            }
        }
    }
}

/// How many types and constants a module had when it was copied.
#[derive(Clone, Copy)]
pub struct TableSizes {
    types: usize,
    constants: usize,
}

/// From the numbers that a copy of a module gave its new types and constants, to the module's own.
pub struct Renumbering {
    shared: TableSizes,
    types: Vec<TypeId>,
    constants: Vec<ConstantId>,
}

impl Module {
    pub fn table_sizes(&self) -> TableSizes {
        TableSizes {
            types: self.types.ids().count(),
            constants: self.constants.ids().len(),
        }
    }

    /// Takes over the types and constants that a copy has gained.
    pub fn adopt(&mut self, copy: &Module, shared: TableSizes) -> Renumbering {
        let mut numbers = Renumbering {
            shared,
            types: Vec::new(),
            constants: Vec::new(),
        };
        for id in copy.types.ids().skip(shared.types) {
            let mut ty = copy.types[id].clone();
            ty.parts_mut().for_each(|part| *part = numbers.ty(*part));
            numbers.types.push(self.types.intern(ty));
        }
        for id in copy.constants.ids().skip(shared.constants) {
            let mut constant = copy.constants[id].clone();
            let (named, parts) = constant.parts_mut();
            named.into_iter().for_each(|ty| *ty = numbers.ty(*ty));
            parts
                .iter_mut()
                .for_each(|part| *part = numbers.constant(*part));
            let ty = numbers.ty(copy.constants.type_of(id));
            numbers.constants.push(self.constants.intern(ty, constant));
        }
        numbers
    }
}

impl Renumbering {
    fn ty(&self, id: TypeId) -> TypeId {
        id.index()
            .checked_sub(self.shared.types)
            .map_or(id, |new| self.types[new])
    }

    fn constant(&self, id: ConstantId) -> ConstantId {
        id.index()
            .checked_sub(self.shared.constants)
            .map_or(id, |new| self.constants[new])
    }

    pub fn apply(&self, body: &mut Body) {
        body.map_types(|ty| self.ty(ty));
        body.map_constants(|constant| self.constant(constant));
    }
}
