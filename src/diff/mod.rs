//! Checks that each processor's code computes what the IR says.
//!
//! The IR runs on the reference interpreter, which knows every result that the IR allows: poison may become anything,
//! a NaN any NaN, and flagged or approximate arithmetic any number in an interval.

mod device;
mod dice;
mod extract;
mod harness;
mod random;

use std::cell::OnceCell;

use warpwave_core::ir::{Function, Module, opaque};
use warpwave_core::target::Target;
use warpwave_sim::{FaultKind, Launch, Monitor, Progress, Reference};

#[doc(hidden)]
pub use self::dice::Dice;
use self::extract::extract;
use self::random::Subject;
use crate::run::RunError;
use crate::stages::{Form, Stages, check_launch, interpreter_options, reference_module};
use crate::targets::{AnyTarget, AsTarget};
use crate::{Compiler, Error, ErrorKind};

/// How many instructions of compiled code may stand for one of the IR before the code counts as stuck.
const STEP_FACTOR: u64 = 200;

/// What came of one function on one processor.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its name in the IR.
    pub function: String,
    /// The processor.
    pub cpu: String,
    /// Whether code and IR agree.
    pub verdict: Verdict,
    /// Empty if they agree.
    pub reason: String,
    /// Present if they differ.
    pub reproducer: Option<Reproducer>,
}

/// The outcome of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The code left buffers that the IR allows.
    Agree,
    /// It left others, or it faulted.
    Differ,
    /// There was nothing to compare.
    #[strum(to_string = "skipped")]
    Skipped(Obstacle),
}

/// Why there was nothing to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// The IR has undefined behaviour or a race, or the interpreter cannot run it.
    Ir,
    /// The compiler refused the module.
    Compiler,
    /// The simulator cannot run the code.
    Simulator,
    /// The code agrees on the simulator, but the GPU's result cannot be judged.
    Device,
}

/// A module and a launch of it that show a difference.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reproducer {
    /// As IR text.
    pub module: String,
    /// With the buffers as they were before it.
    pub launch: Launch,
}

/// A module to be compared with its compiled forms.
#[derive(Clone)]
#[non_exhaustive]
pub struct Comparison<'a> {
    module: &'a Module,
    /// The text that the module was read from, so that a reason can quote it.
    pub source: &'a [u8],
    /// Run the legalized DAG too, even where the emitted code agrees.
    pub checks_legal_dag: bool,
    /// Run PTX on the first NVIDIA GPU too, where it agrees on the simulator.
    pub checks_device: bool,
    /// Is told how many comparisons are done.
    pub progress: Option<Progress>,
}

/// A verdict with its reason.
type Judgement = (Verdict, String);

impl<'a> Comparison<'a> {
    /// A comparison at the emitted code alone, with no source text.
    pub fn new(module: &'a opaque::Module) -> Self {
        Self {
            module: opaque::open(module),
            source: &[],
            checks_legal_dag: false,
            checks_device: false,
            progress: None,
        }
    }

    /// Runs one launch for each compiler. A launch that does not fit the module is an error.
    pub fn on_launch(
        &self,
        compilers: &[Compiler],
        launch: &Launch,
    ) -> Result<Vec<Finding>, RunError> {
        self.open_device()?;
        let is_wave_dependent = self
            .module
            .functions
            .values()
            .any(|function| function.body.is_none());
        let misfit = |fault| RunError::Fault {
            place: format!("@{}", launch.kernel),
            fault,
        };
        let (mut findings, mut known) = (Vec::new(), None);
        for compiler in compilers {
            self.report_progress(findings.len(), compilers.len());
            let (module, target) = (
                reference_module(self.module.clone(), compiler)?,
                compiler.target_for(self.module)?,
            );
            let options = interpreter_options(&module, &target, self.source);
            check_launch(&module, target.as_target(), launch).map_err(misfit)?;
            let key = (
                module.types.layout().clone(),
                options.segment_null,
                options.has_constant_bank,
                is_wave_dependent.then_some(options.wave_size),
            );
            let reference = match known.take() {
                Some((known_key, reference)) if known_key == key => reference,
                _ => warpwave_sim::ir::reference(&module, launch, options),
            };
            let judgement = match &reference {
                Err(fault) if fault.kind() == FaultKind::BadInput => {
                    return Err(misfit(fault.clone()));
                }
                Err(fault) => skipped(Obstacle::Ir, fault),
                Ok(reference) => match Stages::new(module, compiler, self.source) {
                    Ok(stages) => self.judge(&stages, launch, reference),
                    Err(error) => refused(&error),
                },
            };
            findings.push(finding(
                &launch.kernel,
                target.as_target(),
                judgement,
                self.module,
                Some(launch),
            ));
            known = Some((key, reference));
        }
        Ok(findings)
    }

    /// Runs every function that the module defines, or only the named ones, on `runs` generated launches each.
    pub fn on_random_launches(
        &self,
        compilers: &[Compiler],
        only: &[String],
        runs: u32,
        seed: u64,
    ) -> crate::Result<Vec<Finding>> {
        self.open_device()?;
        let defined = || {
            self.module
                .functions
                .iter()
                .filter(|(_, function)| function.body.is_some())
        };
        if let Some(missing) = only
            .iter()
            .find(|&name| !defined().any(|(_, function)| function.name() == name))
        {
            return Err(Error::usage(format!(
                "the module defines no function '{missing}'"
            )));
        }
        let mut module = self.module.clone();
        // The simulator has only 64-bit addresses, which a module that states no layout can have too.
        if let Some(rest) = self
            .module
            .triple
            .as_deref()
            .and_then(|triple| triple.strip_prefix("nvptx-"))
        {
            module.triple = Some(format!("nvptx64-{rest}"));
        }
        let reference = |compiler: &Compiler| {
            Ok((
                compiler.target_for(&module)?,
                reference_module(module.clone(), compiler)?,
            ))
        };
        let modules = compilers
            .iter()
            .map(reference)
            .collect::<crate::Result<Vec<_>>>()?;
        let mut findings = Vec::new();
        let is_chosen = |(_, function): &(_, &Function)| {
            only.is_empty() || only.contains(&function.symbol.name)
        };
        let chosen: Vec<_> = defined().filter(is_chosen).collect();
        for &(id, function) in &chosen {
            self.report_progress(findings.len(), chosen.len() * compilers.len());
            let seed = function
                .name()
                .bytes()
                .fold(seed, |seed, byte| Dice::new(seed ^ u64::from(byte)).bits());
            for (compiler, (target, module)) in compilers.iter().zip(&modules) {
                let (alone, id) = extract(module, id);
                let (subject, target) = (Subject::new(alone, id), &**target);
                let (judgement, launch) =
                    match Stages::new(subject.module.clone(), compiler, self.source) {
                        Ok(stages) => {
                            self.try_launches(&subject, &stages, target, runs, Dice::new(seed))
                        }
                        Err(error) => (refused(&error), None),
                    };
                findings.push(finding(
                    function.name(),
                    target.as_target(),
                    judgement,
                    &subject.module,
                    launch.as_ref(),
                ));
            }
        }
        Ok(findings)
    }

    fn open_device(&self) -> crate::Result<()> {
        if self.checks_device {
            warpwave_sim::ptx::device::open()
                .map_err(|fault| Error::unsupported(fault.to_string()))?;
        }
        Ok(())
    }

    fn report_progress(&self, done: usize, total: usize) {
        if let Some(progress) = &self.progress {
            progress.report(done as u64, total as u64);
        }
    }

    /// Agreement needs one well-defined launch. Also gives the launch that ended the search early.
    fn try_launches(
        &self,
        subject: &Subject,
        stages: &Stages,
        target: &AnyTarget,
        runs: u32,
        mut dice: Dice,
    ) -> (Judgement, Option<Launch>) {
        let mut judgement = skipped(Obstacle::Ir, "no run was asked for");
        for _ in 0..runs {
            match subject.find_launch(
                &mut dice,
                interpreter_options(&subject.module, target, self.source),
            ) {
                Err(_) if judgement.0 == Verdict::Agree => {}
                Err(fault) => judgement = skipped(Obstacle::Ir, fault),
                Ok((launch, reference)) => {
                    judgement = self.judge(stages, &launch, &reference);
                    if judgement.0 != Verdict::Agree {
                        return (judgement, Some(launch));
                    }
                }
            }
        }
        (judgement, None)
    }

    fn judge(&self, stages: &Stages, launch: &Launch, reference: &Reference) -> Judgement {
        let mut launch = launch.clone();
        launch.step_limit = launch.step_limit.saturating_mul(STEP_FACTOR);
        let simulated = OnceCell::new();
        let check = |form| match stages.run(form, &launch, &mut Monitor::default()) {
            Err(error) => refused(&error),
            Ok(Err(fault)) if fault.kind() == FaultKind::Unsupported => skipped(
                if form == Form::Device {
                    Obstacle::Device
                } else {
                    Obstacle::Simulator
                },
                fault,
            ),
            Ok(Err(fault)) if fault.is_stack_overflow() => skipped(Obstacle::Simulator, fault),
            Ok(Err(fault)) => (Verdict::Differ, one_line(fault)),
            Ok(Ok(outputs)) => match reference.first_difference(&outputs) {
                Some(difference) => (Verdict::Differ, difference.to_string()),
                None => {
                    _ = simulated.set(outputs);
                    (Verdict::Agree, String::new())
                }
            },
        };
        let last = stages.last_form();
        let checked = [Form::Legal]
            .into_iter()
            .filter(|&form| self.checks_legal_dag && form != last)
            .chain([last]);
        match checked
            .map(|form| (form, check(form)))
            .find(|(_, (verdict, _))| *verdict != Verdict::Agree)
        {
            Some((form, (Verdict::Differ, reason))) => {
                let mut earlier = [Form::Prepared, Form::Built, Form::Legal]
                    .into_iter()
                    .take_while(|&earlier| earlier != form);
                let culprit = earlier
                    .find(|&earlier| check(earlier).0 == Verdict::Differ)
                    .unwrap_or(form);
                blamed(reason, culprit)
            }
            Some((_, judgement)) => judgement,
            None => {
                let on_device = self.checks_device && stages.runs_on_device();
                let Some(simulated) = simulated.get().filter(|_| on_device) else {
                    return (Verdict::Agree, String::new());
                };
                if let Some(reason) = device::obstacle(stages.ir(), &launch, simulated) {
                    return skipped(Obstacle::Device, reason);
                }
                match check(Form::Device) {
                    (Verdict::Differ, reason) => blamed(reason, Form::Device),
                    judgement => judgement,
                }
            }
        }
    }
}

fn blamed(reason: String, culprit: Form) -> Judgement {
    (
        Verdict::Differ,
        format!("{reason}; introduced by {culprit}"),
    )
}

fn skipped(obstacle: Obstacle, reason: impl ToString) -> Judgement {
    let subject = match obstacle {
        Obstacle::Ir => "the IR",
        Obstacle::Compiler => "the compiler",
        Obstacle::Simulator => "the simulator",
        Obstacle::Device => "the GPU",
    };
    (
        Verdict::Skipped(obstacle),
        format!("{subject}: {}", one_line(reason)),
    )
}

fn refused(error: &Error) -> Judgement {
    let blame = if error.kind() == ErrorKind::Internal {
        "internal error: "
    } else {
        ""
    };
    skipped(Obstacle::Compiler, format!("{blame}{}", error.message()))
}

fn one_line(text: impl ToString) -> String {
    text.to_string()
        .lines()
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ")
}

fn finding(
    function: &str,
    target: &dyn Target,
    (verdict, reason): Judgement,
    module: &Module,
    launch: Option<&Launch>,
) -> Finding {
    let launch = launch.filter(|_| verdict == Verdict::Differ);
    let reproducer = launch.map(|launch| Reproducer {
        module: module.to_string(),
        launch: launch.clone(),
    });
    Finding {
        function: function.to_owned(),
        cpu: target.processor().to_owned(),
        verdict,
        reason,
        reproducer,
    }
}
