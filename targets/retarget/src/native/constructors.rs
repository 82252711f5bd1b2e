//! The kernels through which the HSA runtime calls a module's constructors and destructors.

use warpwave_core::ir::{
    Attributes, Block, Body, CallAttributesId, CallingConvention, Constant, ConstantId, Function,
    Module, Op, Origin, Symbol, Type, TypeId,
};
use warpwave_core::{Error, Result};

/// Each list, its kernel, the attribute that marks that, and whether the lowest priority comes last.
const LISTS: [(&str, &str, &str, bool); 2] = [
    (
        "llvm.global_ctors",
        "amdgcn.device.init",
        "device-init",
        false,
    ),
    (
        "llvm.global_dtors",
        "amdgcn.device.fini",
        "device-fini",
        true,
    ),
];

pub(super) fn add_kernels(module: &mut Module) -> Result<()> {
    for (list, kernel, attribute, is_reversed) in LISTS {
        let list = module
            .globals
            .values_mut()
            .find(|global| global.symbol.name == list);
        let Some((entries, position)) =
            list.and_then(|list| Some((list.initializer.take()?, list.symbol.position)))
        else {
            continue;
        };
        let mut calls = match &module.constants[entries] {
            Constant::Aggregate(entries) => entries
                .iter()
                .filter_map(|&entry| call_of(module, entry))
                .collect(),
            _ => Vec::new(),
        };
        if calls.is_empty() {
            continue;
        }
        if module.function_named(kernel).is_some() {
            return Err(Error::unsupported(format!(
                "this list beside a function called @{kernel}"
            ))
            .at(position));
        }
        calls.sort_by_key(|&(priority, _)| priority);
        if is_reversed {
            calls.reverse();
        }

        let signature = module.types.intern(Type::Function {
            result: TypeId::VOID,
            params: [].into(),
            variadic: false,
        });
        let (call, origin) = (
            Op::Call {
                signature,
                attributes: CallAttributesId::NONE,
            },
            Origin {
                position,
                debug_location: 0,
            },
        );
        let mut body = Body::default();
        let mut insts: Vec<_> = calls
            .iter()
            .map(|&(_, callee)| body.create(call, TypeId::VOID, &[callee.into()], origin))
            .collect();
        let end = body.create(Op::Return, TypeId::VOID, &[], origin);
        body.set_targets(end, &[]);
        insts.push(end);
        body.blocks.push(Block {
            insts,
            ..Block::default()
        });
        let mut attributes = Attributes::default();
        attributes.set_string(attribute, "");
        attributes.set_string("amdgpu-flat-work-group-size", "1,1");
        module.functions.push(Function {
            symbol: Symbol {
                name: kernel.to_owned(),
                position,
                ..Symbol::default()
            },
            signature,
            convention: CallingConvention::Kernel,
            attributes,
            param_names: Vec::new(),
            body: Some(body),
        });
    }
    Ok(())
}

/// An entry's priority and function.
fn call_of(module: &Module, entry: ConstantId) -> Option<(u64, ConstantId)> {
    let Constant::Aggregate(fields) = &module.constants[entry] else {
        return None;
    };
    let &[priority, mut callee, ..] = &fields[..] else {
        return None;
    };
    while let Constant::Expression(Op::Cast(_), operands) = &module.constants[callee] {
        callee = operands[0];
    }
    module.function_of(callee.into())?;
    Some((module.bits_of(priority.into())?, callee))
}
