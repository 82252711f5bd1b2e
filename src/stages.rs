//! Runs a module at each step of its compilation.

use std::borrow::Cow;
use std::cell::OnceCell;

use warpwave_core::dag::{Dag, Geometry};
use warpwave_core::ir::{BinaryOp, Flags, FunctionId, Module, Op, opaque};
use warpwave_core::target::{Contraction, FileType, Output, Target};
use warpwave_core::{Error, Result};
use warpwave_lowering::{Lowering, Stage, settle_layout};
use warpwave_retarget::{Vendor, cuda_arch};
use warpwave_sim::{Fault, Launch, Limits, Monitor, Outputs, Profile};

use crate::attribution::{Attribution, attribute};
use crate::run::{RunOptions, run_emitted};
use crate::targets::{AnyTarget, AsTarget};
use crate::{Compiler, Prepared};

/// A form that the compiler gives a module, named after the step that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Form {
    #[strum(serialize = "IR preparation")]
    Prepared,
    #[strum(serialize = "DAG construction")]
    Built,
    #[strum(serialize = "legalization")]
    Legal,
    #[strum(serialize = "code generation")]
    Machine,
    #[strum(serialize = "the driver or the GPU")]
    Device,
}

/// What the interpreters must know of a target. `source` is the text that faults point into.
pub(crate) fn interpreter_options<'a>(
    module: &Module,
    target: &AnyTarget,
    source: &'a [u8],
) -> warpwave_sim::Options<'a> {
    let mut options = match target.vendor() {
        Some(Vendor::Amd) => warpwave_sim::Options::amdgpu(target.as_target().wave_size()),
        _ => warpwave_sim::Options::NVPTX,
    };
    options.has_constant_bank &= !module
        .triple
        .as_deref()
        .is_some_and(|triple| triple.starts_with("amdg"));
    (options.cuda_arch, options.source) = (cuda_arch(target.as_target().processor()), source);
    options
}

/// The module that the IR interpreter runs for a compiler: linked, laid out as the compiler will lay it out, and with
/// the liberties that its options grant.
pub(crate) fn reference_module(mut module: Module, compiler: &Compiler) -> Result<Module> {
    let target = compiler.target_for(&module)?;
    compiler.link_into(&mut module)?;
    let dialect = target.dialect(&module);
    settle_layout(&mut module, target.as_target(), &dialect);
    let options = compiler.settings();
    // The first flag of a name counts: the module's own for precision, the option for flushing.
    module.flags.splice(
        ..0,
        options
            .flush_f32
            .then(|| ("nvvm-reflect-ftz".to_owned(), 1)),
    );
    let precisions = [
        ("nvvm-reflect-prec-div", options.precise_division),
        ("nvvm-reflect-prec-sqrt", options.precise_square_root),
    ];
    module
        .flags
        .extend(precisions.map(|(name, is_precise)| (name.to_owned(), is_precise.into())));
    for function in module.functions.values_mut() {
        if options.flush_f32 {
            function
                .attributes
                .set_string("denormal-fp-math-f32", "preserve-sign");
        }
        let insts = function
            .body
            .iter_mut()
            .flat_map(|body| body.insts.values_mut());
        for inst in insts.filter(|inst| {
            inst.op == Op::Binary(BinaryOp::FMul) && options.contraction == Contraction::Always
        }) {
            inst.flags |= Flags::ALLOW_CONTRACT;
        }
    }
    Ok(module)
}

/// Refuses a launch that does not fit the kernel's parameters, or that the processor could not start. The emitted code
/// keeps too little of the types to tell the former.
pub(crate) fn check_launch(
    module: &Module,
    target: &dyn Target,
    launch: &Launch,
) -> Result<(), Fault> {
    use Geometry::*;
    let kernel = &module.functions[warpwave_sim::ir::launched_function(module, launch)?];
    let bound = |register| target.geometry_bound(kernel, register);
    let limits = Limits {
        block: [BlockDimX, BlockDimY, BlockDimZ].map(bound),
        grid: [GridDimX, GridDimY, GridDimZ].map(bound),
        shared_bytes: target.shared_bytes(),
    };
    launch.check_limits(&limits, 0)
}

/// One module on one target. Each form is made when it is first run.
pub(crate) struct Stages<'a> {
    prepared: Prepared,
    source: &'a [u8],
    built: OnceCell<Result<Vec<(FunctionId, Dag)>>>,
    legal: OnceCell<Result<Vec<(FunctionId, Dag)>>>,
    output: OnceCell<Result<Output>>,
}

impl<'a> Stages<'a> {
    pub(crate) fn new(module: Module, compiler: &Compiler, source: &'a [u8]) -> Result<Self> {
        let is_amd = compiler.target_for(&module)?.vendor() == Some(Vendor::Amd);
        let mut options = compiler.settings().clone();
        options.file_type = if is_amd {
            FileType::CodeObject
        } else {
            FileType::Assembly
        };
        // Simulating costs far more than checking the compiler's work.
        options.verify = true;
        let (built, legal, output) = Default::default();
        Ok(Self {
            prepared: compiler
                .clone()
                .options(options)
                .prepare(opaque::seal(module))?,
            source,
            built,
            legal,
            output,
        })
    }

    pub(crate) fn check_launch(&self, launch: &Launch) -> Result<(), Fault> {
        check_launch(self.prepared.ir(), self.prepared.target(), launch)
    }

    pub(crate) fn processor(&self) -> &str {
        self.prepared.target().processor()
    }

    /// The last form that something here can run: only the two vendors' code has a simulator.
    pub(crate) fn last_form(&self) -> Form {
        if self.prepared.target.vendor().is_some() {
            Form::Machine
        } else {
            Form::Legal
        }
    }

    pub(crate) fn ir(&self) -> &Module {
        self.prepared.ir()
    }

    pub(crate) fn runs_on_device(&self) -> bool {
        self.prepared.target.vendor() == Some(Vendor::Nvidia)
    }

    /// What the target's simulator loads.
    pub(crate) fn code(&self) -> Result<&[u8]> {
        Ok(&self.output()?.bytes)
    }

    fn output(&self) -> Result<&Output> {
        self.output
            .get_or_init(|| self.prepared.emit())
            .as_ref()
            .map_err(Error::clone)
    }

    /// Where each instruction of a profile of the code came from. The compiler must have been a reporting one.
    pub(crate) fn attribute(&self, profile: &Profile) -> Result<Vec<Option<Attribution>>> {
        Ok(attribute(
            profile,
            &self.output()?.functions,
            &self.prepared,
        ))
    }

    /// `launch`, with the name that the kernel has in the code.
    pub(crate) fn launch_of_code<'l>(&self, launch: &'l Launch) -> Cow<'l, Launch> {
        let (module, target) = (self.prepared.module(), self.prepared.target());
        let mut launch = Cow::Borrowed(launch);
        let name = module
            .function_named(&launch.kernel)
            .map(|id| target.emitted_name(module, id));
        if let Some(name) = name.filter(|name| *name != launch.kernel) {
            launch.to_mut().kernel = name;
        }
        launch
    }

    /// The outer error is the compiler's.
    pub(crate) fn run(
        &self,
        form: Form,
        launch: &Launch,
        monitor: &mut Monitor,
    ) -> Result<Result<Outputs, Fault>> {
        let (module, target) = (self.prepared.ir(), self.prepared.target());
        let options = interpreter_options(module, &self.prepared.target, self.source);
        let run_dags = |cell: &OnceCell<_>, stage, monitor| {
            let dags: &Result<Vec<_>> = cell.get_or_init(|| self.dags(stage));
            Ok(warpwave_sim::dag::run(
                module,
                dags.as_ref().map_err(Error::clone)?,
                target,
                launch,
                options,
                monitor,
            ))
        };
        match form {
            Form::Prepared => Ok(warpwave_sim::ir::run(module, launch, options)),
            Form::Built => run_dags(&self.built, Stage::Built, monitor),
            Form::Legal => run_dags(&self.legal, Stage::Legal, monitor),
            Form::Machine | Form::Device => Ok(run_emitted(
                self.code()?,
                &RunOptions {
                    device: form == Form::Device,
                    ..RunOptions::default()
                },
                &self.launch_of_code(launch),
                monitor,
            )),
        }
    }

    fn dags(&self, stage: Stage) -> Result<Vec<(FunctionId, Dag)>> {
        let (mut lowering, contexts) = (Lowering::default(), self.prepared.contexts(None)?);
        contexts
            .iter()
            .map(|context| Ok((context.id, lowering.lower(context, stage)?.dag.clone())))
            .collect()
    }
}
