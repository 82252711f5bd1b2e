//! What each function needs from its callers, found before any is compiled so that all can be compiled at once.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use warpwave_amdgpu_isa::Feature;
use warpwave_core::dag::Geometry;
use warpwave_core::ir::{
    Body, CallingConvention, Constant, ConstantId, DenormalMode, Function, FunctionId, GlobalId,
    Intrinsic, Module, Op, address_space,
};
use warpwave_core::target::Options;
use warpwave_core::{Error, Result};

use super::inputs::USER_SGPRS;
use super::{Inputs, KernelArguments, lds, max_workgroup_size};
use crate::Amdgpu;
use crate::intrinsics::{self, Form};
use crate::machine::{Reg, ScratchInputs};

use crate::features::Features;

/// The attributes by which a front end promises that a function and its callees leave an input alone.
const UNUSED_INPUTS: [(&str, Inputs); 10] = [
    ("amdgpu-no-dispatch-ptr", Inputs::DISPATCH_POINTER),
    ("amdgpu-no-queue-ptr", Inputs::QUEUE_POINTER),
    ("amdgpu-no-dispatch-id", Inputs::DISPATCH_ID),
    ("amdgpu-no-implicitarg-ptr", Inputs::HIDDEN_ARGUMENTS),
    ("amdgpu-no-workgroup-id-x", Inputs::WORKGROUP_X),
    ("amdgpu-no-workgroup-id-y", Inputs::WORKGROUP_Y),
    ("amdgpu-no-workgroup-id-z", Inputs::WORKGROUP_Z),
    ("amdgpu-no-workitem-id-x", Inputs::WORKITEM_X),
    ("amdgpu-no-workitem-id-y", Inputs::WORKITEM_Y),
    ("amdgpu-no-workitem-id-z", Inputs::WORKITEM_Z),
];

#[derive(Clone, Debug, Default)]
pub(crate) struct FunctionPlan {
    /// What it and its callees read. For a kernel, exactly what its descriptor enables.
    pub inputs: Inputs,
    /// The functions that it calls by name, defined or not, each once. Intrinsics are not among them.
    pub callees: Vec<FunctionId>,
    pub calls_indirectly: bool,
    has_allocas: bool,
    pub features: Features,
    pub denormals: DenormalMode,
    /// Whether it runs in its caller's denormal mode, whatever that is.
    pub inherits_denormals: bool,
    /// Whether it sets its denormal mode on entry, because a caller may have another.
    pub sets_denormals: bool,
    /// Whether a kernel asks for IEEE mode to be off, which makes output modifiers work.
    pub leaves_ieee_mode: bool,
    /// Whether it may run in the mode in which the clamp modifier passes a NaN on.
    pub clamp_keeps_nans: bool,
    /// How many waves must fit one SIMD while it runs, for its own sake and for its callers'.
    pub min_waves: u32,
    /// Empty unless it is a kernel.
    pub arguments: KernelArguments,
    /// The LDS that a kernel takes before any that the launch adds.
    pub lds_bytes: u32,
    /// Whether a kernel or its callees use LDS whose size the launch gives.
    pub uses_dynamic_lds: bool,
    /// The address of each LDS variable that its body names.
    pub lds_addresses: FxHashMap<GlobalId, u32>,
    /// Whether it or a callee names an LDS variable in a function that is not a kernel.
    pub(super) reaches_shared_lds: bool,
}

impl FunctionPlan {
    pub(crate) fn user_sgprs(&self) -> u32 {
        self.inputs.user_sgprs(self.arguments.preloaded_dwords)
    }

    /// How many SGPRs a kernel's waves start with.
    pub(crate) fn input_sgprs(&self) -> u32 {
        self.inputs.sgprs(self.arguments.preloaded_dwords)
    }

    /// What a kernel finds its scratch memory with, if it has to.
    pub(crate) fn scratch_inputs(&self) -> Option<ScratchInputs> {
        self.inputs
            .contains(Inputs::SCRATCH_RESOURCE)
            .then(|| ScratchInputs {
                wave_offset: self.input_sgprs() as u8 - 1,
                flat_base: self
                    .inputs
                    .contains(Inputs::FLAT_SCRATCH)
                    .then(|| self.inputs.first_sgpr(Inputs::FLAT_SCRATCH)),
            })
    }

    /// Where a kernel finds one of its inputs.
    pub(crate) fn kernel_register(&self, input: Inputs) -> Reg {
        self.inputs
            .kernel_register(input, self.arguments.preloaded_dwords)
    }
}

pub(crate) struct ModulePlan {
    pub functions: SecondaryMap<FunctionId, FunctionPlan>,
    /// Whether the module has a variable outside LDS.
    pub has_variables: bool,
}

impl ModulePlan {
    pub(crate) fn new(target: &Amdgpu, module: &Module, options: &Options) -> Result<ModulePlan> {
        let mut plan = ModulePlan {
            functions: SecondaryMap::with_capacity(module.functions.len()),
            has_variables: module
                .globals
                .values()
                .any(|global| global.address_space != address_space::SHARED && !global.symbol.dead),
        };
        for (id, function) in module
            .functions
            .iter()
            .filter(|(_, function)| !function.symbol.dead)
        {
            let locate = |error: Error| {
                error
                    .at(function.symbol.position)
                    .in_function(function.name())
            };
            plan.functions[id] = match &function.body {
                Some(body) => {
                    plan_definition(target, module, function, body, options).map_err(locate)?
                }
                None => FunctionPlan {
                    inputs: declared_inputs(target, function),
                    ..FunctionPlan::default()
                },
            };
        }
        for (id, _) in module
            .functions
            .iter()
            .filter(|(_, function)| function.body.is_some())
        {
            plan.separate_intrinsics(module, id)?;
        }
        plan.propagate_to_callers(module);
        plan.propagate_to_callees(module);
        for (id, function) in module
            .functions
            .iter()
            .filter(|(_, function)| function.is_kernel())
        {
            let kernel = &mut plan.functions[id];
            if kernel.arguments.explicit_bytes != 0
                || kernel.inputs.contains(Inputs::HIDDEN_ARGUMENTS)
            {
                kernel.inputs |= Inputs::KERNARG_POINTER;
            }
            // The hardware always supplies these two.
            kernel.inputs |= Inputs::WORKGROUP_X | Inputs::WORKITEM_X;
            kernel.inputs.set(
                Inputs::PADDING,
                target.subtarget.has(Feature::INPUT_SGPR_BUG),
            );
            if target.subtarget.has(Feature::BUFFER_SCRATCH) {
                // Whether it spills is not known yet, but no flat pointer leads to a spill slot.
                let has_objects =
                    kernel.has_allocas || kernel.calls_indirectly || !kernel.callees.is_empty();
                kernel.inputs |= Inputs::SCRATCH_RESOURCE;
                kernel.inputs.set(Inputs::FLAT_SCRATCH, has_objects);
            }
            if target.subtarget.has(Feature::ARGUMENT_PRELOAD) {
                kernel
                    .arguments
                    .preload(function, USER_SGPRS - kernel.inputs.pointer_sgprs());
            }
        }
        lds::lay_out(target.subtarget, module, &mut plan)?;
        Ok(plan)
    }

    /// Takes the inputs of the intrinsics among a function's callees, and drops those from the list.
    fn separate_intrinsics(&mut self, module: &Module, id: FunctionId) -> Result<()> {
        let mut callees = std::mem::take(&mut self.functions[id].callees);
        let intrinsics =
            callees.extract_if(.., |&mut callee| is_intrinsic(&module.functions[callee]));
        let inputs: Inputs = intrinsics
            .map(|intrinsic| self.functions[intrinsic].inputs)
            .collect();
        // Later versions, which are the ones written, moved every hidden argument.
        if inputs.contains(Inputs::HIDDEN_ARGUMENTS)
            && module
                .flag("amdhsa_code_object_version")
                .is_some_and(|version| version < 500)
        {
            let symbol = &module.functions[id].symbol;
            let error =
                Error::unsupported("the hidden arguments of a code object version before 5");
            return Err(error.at(symbol.position).in_function(&symbol.name));
        }
        self.functions[id].inputs |= inputs;
        self.functions[id].callees = callees;
        Ok(())
    }

    /// Makes each function fit the register limit and the modes of whatever may call it.
    fn propagate_to_callees(&mut self, module: &Module) {
        let defined = || {
            module
                .functions
                .iter()
                .filter(|(_, function)| function.body.is_some())
        };
        let mut changed: Vec<FunctionId> = defined().map(|(id, _)| id).collect();
        let some_keep_nans = defined()
            .any(|(id, function)| function.is_kernel() && self.functions[id].clamp_keeps_nans);
        let addressable: Vec<FunctionId> = defined()
            .filter(|(_, function)| !function.is_kernel())
            .map(|(id, _)| id)
            .collect();
        for &id in &addressable {
            self.functions[id].clamp_keeps_nans |= some_keep_nans;
        }
        // There are few different limits and modes, so all calls through pointers are settled in few rounds.
        let mut settled_for_pointers = Vec::new();
        while let Some(caller) = changed.pop() {
            let plan = &self.functions[caller];
            let context = (
                plan.min_waves,
                Some(plan.denormals).filter(|_| !plan.inherits_denormals),
            );
            let mut callees = plan.callees.clone();
            if plan.calls_indirectly && !settled_for_pointers.contains(&context) {
                settled_for_pointers.push(context);
                callees.clone_from(&addressable);
            }
            let (min_waves, denormals) = context;
            for callee in callees {
                let plan = &mut self.functions[callee];
                plan.sets_denormals |=
                    !plan.inherits_denormals && denormals != Some(plan.denormals);
                if plan.min_waves < min_waves {
                    plan.min_waves = min_waves;
                    changed.push(callee);
                }
            }
        }
    }

    /// A function's needs can grow only a dozen times, so this is linear.
    fn propagate_to_callers(&mut self, module: &Module) {
        let mut callers: SecondaryMap<FunctionId, Vec<FunctionId>> = SecondaryMap::new();
        for (caller, plan) in self.functions.iter() {
            plan.callees
                .iter()
                .for_each(|&callee| callers[callee].push(caller));
        }
        let mut changed: Vec<FunctionId> = module
            .functions
            .keys()
            .filter(|&id| !callers[id].is_empty())
            .collect();
        while let Some(callee) = changed.pop() {
            let FunctionPlan {
                inputs,
                reaches_shared_lds,
                ..
            } = self.functions[callee];
            for &caller in &callers[callee] {
                let plan = &mut self.functions[caller];
                if !plan.inputs.contains(inputs) || reaches_shared_lds && !plan.reaches_shared_lds {
                    plan.inputs |= inputs;
                    plan.reaches_shared_lds |= reaches_shared_lds;
                    changed.push(caller);
                }
            }
        }
    }
}

fn is_intrinsic(function: &Function) -> bool {
    function.body.is_none() && function.symbol.is_reserved()
}

/// What a function may read whose body is elsewhere, or what an intrinsic reads.
fn declared_inputs(target: &Amdgpu, function: &Function) -> Inputs {
    if !is_intrinsic(function) {
        return permitted_inputs(function);
    }
    match intrinsics::resolve(function.name(), target.subtarget)
        .map(|op| intrinsics::row(op.code).form)
    {
        Some(Form::Input(input)) => input,
        _ => Inputs::empty(),
    }
}

fn permitted_inputs(function: &Function) -> Inputs {
    let permitted = UNUSED_INPUTS
        .iter()
        .filter(|(attribute, _)| function.attributes.string(attribute).is_none());
    permitted.map(|&(_, input)| input).collect()
}

fn plan_definition(
    target: &Amdgpu,
    module: &Module,
    function: &Function,
    body: &Body,
    options: &Options,
) -> Result<FunctionPlan> {
    if let CallingConvention::Other(number) = function.convention {
        return Err(Error::unsupported(format!("calling convention {number}")));
    }
    let listed_features = function
        .attributes
        .string("target-features")
        .unwrap_or_default();
    let turns_off = |mode| function.attributes.string(mode) == Some("false");
    let mut plan = FunctionPlan {
        leaves_ieee_mode: turns_off("amdgpu-ieee"),
        clamp_keeps_nans: turns_off("amdgpu-dx10-clamp"),
        features: target
            .features
            .with_attributes(listed_features, target.subtarget)?,
        denormals: function.attributes.denormal_mode(),
        inherits_denormals: !function.is_kernel() && function.attributes.has_dynamic_denormals(),
        ..FunctionPlan::default()
    };

    let for_workgroup = target
        .subtarget
        .waves_for_workgroup(max_workgroup_size(function), plan.features.cu_mode);
    let asked = function.attributes.numbers("amdgpu-waves-per-eu").next();
    plan.min_waves = for_workgroup.max(asked.unwrap_or(1));
    plan.denormals.flush_f32 |= options.flush_f32;
    if function.is_kernel() {
        plan.arguments = KernelArguments::of(module, function)
            .ok_or_else(|| Error::limit("the kernel's arguments take more than 1 MiB"))?;
    }
    let has_lds = module
        .globals
        .values()
        .any(|global| global.address_space == address_space::SHARED);
    for &inst in body.blocks.values().flat_map(|block| &block.insts) {
        let operands = body.operands(inst);
        match body[inst].op {
            Op::Intrinsic(intrinsic) => {
                plan.inputs |= geometry(intrinsic)
                    .map(Inputs::of_geometry)
                    .unwrap_or_default()
            }
            Op::Alloca { .. } => plan.has_allocas = true,
            Op::Call { .. } => match operands[operands.len() - 1]
                .as_constant()
                .map(|id| &module.constants[id])
            {
                Some(Constant::Function(callee)) => plan.callees.push(*callee),
                Some(Constant::InlineAsm(_)) => {}
                _ => plan.calls_indirectly = true,
            },
            _ => {}
        }
        if has_lds {
            operands
                .iter()
                .filter_map(|operand| operand.as_constant())
                .for_each(|id| note_lds(module, id, &mut plan));
        }
    }
    plan.callees.sort_unstable();
    plan.callees.dedup();
    if plan.calls_indirectly {
        plan.inputs |= permitted_inputs(function);
    }
    plan.reaches_shared_lds =
        plan.calls_indirectly || !function.is_kernel() && !plan.lds_addresses.is_empty();
    Ok(plan)
}

/// Records the LDS variables that a constant names. Their addresses come later.
fn note_lds(module: &Module, constant: ConstantId, plan: &mut FunctionPlan) {
    let mut pending = smallvec::SmallVec::<[ConstantId; 4]>::from_elem(constant, 1);
    while let Some(next) = pending.pop() {
        match &module.constants[next] {
            Constant::Global(global)
                if module.globals[*global].address_space == address_space::SHARED =>
            {
                plan.lds_addresses.insert(*global, 0);
            }
            Constant::Splat(member) => pending.push(*member),
            Constant::Aggregate(members) | Constant::Expression(_, members) => {
                pending.extend_from_slice(members)
            }
            _ => {}
        }
    }
}

fn geometry(intrinsic: Intrinsic) -> Option<Geometry> {
    let index = (intrinsic as usize).checked_sub(Intrinsic::ThreadIdX as usize)?;
    <Geometry as strum::IntoEnumIterator>::iter().nth(index)
}
