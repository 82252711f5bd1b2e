//! Takes one function out of a module, with what it needs, so that no other can stop it from compiling.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use warpwave_core::ir::{Constant, ConstantId, FunctionId, GlobalId, Module};

/// Gives the new module and `root`'s number in it. The time does not depend on how much is left behind, but for the types.
pub(super) fn extract(whole: &Module, root: FunctionId) -> (Module, FunctionId) {
    let mut functions = BTreeMap::from([(root, whole.functions[root].clone())]);
    let (mut globals, mut constants) = (BTreeSet::new(), BTreeSet::new());
    let constants_in = |function: &mut warpwave_core::ir::Function| -> Vec<_> {
        let operands = function
            .body
            .iter_mut()
            .flat_map(|body| body.all_operands_mut());
        operands.filter_map(|value| value.as_constant()).collect()
    };
    let mut pending: Vec<_> = functions.values_mut().flat_map(constants_in).collect();
    while let Some(constant) = pending.pop() {
        match whole.constants[constant] {
            _ if !constants.insert(constant) => {}
            Constant::Function(id) => pending.extend(constants_in(
                functions
                    .entry(id)
                    .or_insert_with(|| whole.functions[id].clone()),
            )),
            Constant::Global(id) => {
                globals.insert(id);
                pending.extend(whole.globals[id].initializer);
            }
            Constant::Splat(lane) => pending.push(lane),
            Constant::Aggregate(ref members) | Constant::Expression(_, ref members) => {
                pending.extend(members)
            }
            _ => {}
        }
    }

    let mut module = Module::default();
    module.triple = whole.triple.clone();
    module.has_data_layout = whole.has_data_layout;
    module.source_filename = whole.source_filename.clone();
    module.assembly = whole.assembly.clone();
    module.types = whole.types.clone();
    module.flags = whole.flags.clone();
    module.printf_formats = whole.printf_formats.clone();
    let new_functions: HashMap<_, FunctionId> = functions
        .into_iter()
        .map(|(id, function)| (id, module.functions.push(function)))
        .collect();
    let new_globals: HashMap<_, GlobalId> = globals
        .into_iter()
        .map(|id| (id, module.globals.push(whole.globals[id].clone())))
        .collect();
    // A constant's number is above those of its members.
    let mut new_constants = HashMap::<_, ConstantId>::new();
    for id in constants {
        let mut constant = whole.constants[id].clone();
        match &mut constant {
            Constant::Function(id) => *id = new_functions[id],
            Constant::Global(id) => *id = new_globals[id],
            Constant::Splat(lane) => *lane = new_constants[lane],
            Constant::Aggregate(members) | Constant::Expression(_, members) => members
                .iter_mut()
                .for_each(|member| *member = new_constants[member]),
            _ => {}
        }
        new_constants.insert(
            id,
            module
                .constants
                .intern(whole.constants.type_of(id), constant),
        );
    }
    for global in module.globals.values_mut() {
        global.initializer = global.initializer.map(|id| new_constants[&id]);
    }
    let bodies = module
        .functions
        .values_mut()
        .filter_map(|function| function.body.as_mut());
    for value in bodies.flat_map(|body| body.all_operands_mut()) {
        *value = value
            .as_constant()
            .map_or(*value, |id| new_constants[&id].into());
    }
    (module, new_functions[&root])
}
