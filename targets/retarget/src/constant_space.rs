//! AMD's constant address space is a read-only view of global memory. NVIDIA's is a small memory of its own.

use warpwave_core::ir::address_space::{CONSTANT, GLOBAL};
use warpwave_core::ir::{
    AccessFlags, Attributes, Body, CastOp, Constant, ConstantId, Module, Op, Type, TypeId, Value,
};

/// Makes every constant pointer a global one, and the loads through it invariant.
pub(crate) fn merge_into_global(module: &mut Module) {
    let mut renaming = Renaming {
        constant_pointer: module.types.pointer(CONSTANT),
        types: Vec::new(),
        constants: Vec::new(),
    };
    for id in module.types.ids() {
        let mut ty = module.types[id].clone();
        match &mut ty {
            Type::Pointer(space @ CONSTANT) => *space = GLOBAL,
            Type::Vector { element, .. } | Type::Array { element, .. } => renaming.retype(element),
            Type::Struct { fields, .. } => {
                fields.iter_mut().for_each(|field| renaming.retype(field))
            }
            Type::Function { result, params, .. } => params
                .iter_mut()
                .chain([result])
                .for_each(|ty| renaming.retype(ty)),
            _ => {}
        }
        renaming.types.push(module.types.intern(ty));
    }
    for id in module.constants.ids() {
        let (mut ty, mut constant) = (module.constants.type_of(id), module.constants[id].clone());
        renaming.retype(&mut ty);
        match &mut constant {
            Constant::Splat(lane) => renaming.rename(lane),
            Constant::Aggregate(parts) | Constant::Expression(_, parts) => {
                parts.iter_mut().for_each(|part| renaming.rename(part))
            }
            _ => {}
        }
        renaming.constants.push(match constant {
            Constant::Expression(Op::Cast(CastOp::AddrSpaceCast), parts)
                if module.constants.type_of(parts[0]) == ty =>
            {
                parts[0]
            }
            constant => module.constants.intern(ty, constant),
        });
    }
    for global in module.globals.values_mut() {
        renaming.retype(&mut global.ty);
        global
            .initializer
            .iter_mut()
            .for_each(|initializer| renaming.rename(initializer));
        if global.address_space == CONSTANT {
            global.address_space = GLOBAL;
        }
    }
    module
        .aliases
        .iter_mut()
        .for_each(|alias| renaming.rename(&mut alias.aliasee));
    let mut functions = std::mem::take(&mut module.functions);
    for function in functions.values_mut() {
        renaming.retype(&mut function.signature);
        renaming.retype_pointees(&mut function.attributes);
        function
            .body
            .iter_mut()
            .for_each(|body| renaming.apply(module, body));
    }
    module.functions = functions;
}

struct Renaming {
    constant_pointer: TypeId,
    types: Vec<TypeId>,
    constants: Vec<ConstantId>,
}

impl Renaming {
    fn retype(&self, ty: &mut TypeId) {
        *ty = self.types[ty.as_u32() as usize];
    }

    fn rename(&self, constant: &mut ConstantId) {
        *constant = self.constants[constant.as_u32() as usize];
    }

    fn retype_pointees(&self, attributes: &mut Attributes) {
        attributes
            .params
            .iter_mut()
            .filter_map(|param| param.pointee.as_mut())
            .for_each(|ty| self.retype(ty));
    }

    fn apply(&self, module: &Module, body: &mut Body) {
        for inst in body.insts.keys() {
            if let Op::Load(mut access) = body[inst].op
                && module.type_of(body, body.operands(inst)[0]) == self.constant_pointer
            {
                access.flags |= AccessFlags::INVARIANT;
                body[inst].op = Op::Load(access);
            }
        }
        for operand in body.all_operands_mut() {
            *operand = operand.as_constant().map_or(*operand, |old| {
                Value::from(self.constants[old.as_u32() as usize])
            });
        }
        for inst in body.insts.values_mut() {
            self.retype(&mut inst.ty);
            if let Op::Alloca { element: ty, .. }
            | Op::GetElementPtr(ty)
            | Op::Call { signature: ty, .. } = &mut inst.op
            {
                self.retype(ty);
            }
        }
        for inst in body.insts.keys() {
            if body[inst].op == Op::Cast(CastOp::AddrSpaceCast)
                && module.type_of(body, body.operands(inst)[0]) == body[inst].ty
            {
                body[inst].op = Op::Freeze;
            }
        }
        body.call_attributes
            .values_mut()
            .for_each(|attributes| self.retype_pointees(attributes));
    }
}
