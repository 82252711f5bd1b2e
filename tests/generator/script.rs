//! What the generators of one theme share: a kernel that is a list of seeded parts, and the writing of its text.

use std::fmt::{Display, Write};

use proptest::collection::vec;
use proptest::prelude::*;
use warpwave::diff::Dice;
use warpwave::run::Launch;

/// What changes in a program that is for AMD alone.
#[rustfmt::skip]
const AMD_SPELLINGS: &[(&str, &str)] = &[
    (super::NVPTX_HEADER, super::AMDGPU_HEADER),
    ("ptx_kernel", "amdgpu_kernel"),
    ("nvvm.read.ptx.sreg.tid.x", "amdgcn.workitem.id.x"),
    ("%word = alloca i32", "%own = alloca i32, addrspace(5)\n  %word = addrspacecast ptr addrspace(5) %own to ptr"),
    (
        "call void @llvm.nvvm.barrier0()",
        "fence syncscope(\"workgroup\") release\n  call void @llvm.amdgcn.s.barrier()\n  fence syncscope(\"workgroup\") acquire",
    ),
];

/// Writes the module for the seeds of its parts.
pub(super) type Theme = fn(&mut Script, &[u64]) -> Launch;

#[derive(Clone, Debug)]
pub(crate) struct ThemedProgram {
    pub seed: u64,
    parts: Vec<u64>,
    theme: Theme,
}

pub(super) fn themed_programs(theme: Theme) -> impl Strategy<Value = ThemedProgram> {
    let seed = || any::<u64>().no_shrink();
    (seed(), vec(seed(), 1..8)).prop_map(move |(seed, parts)| ThemedProgram { seed, parts, theme })
}

impl ThemedProgram {
    pub(crate) fn write(&self) -> (String, Launch) {
        let mut script = Script {
            text: String::new(),
            names: 0,
            block: String::new(),
            dice: Dice::new(self.seed),
            is_for_amd: false,
        };
        script.line(super::NVPTX_HEADER);
        let launch = (self.theme)(&mut script, &self.parts);
        let respell = |text: String, &(nvidia, amd): &(&str, &str)| text.replace(nvidia, amd);
        let spellings = if script.is_for_amd {
            AMD_SPELLINGS
        } else {
            &[]
        };
        (spellings.iter().fold(script.text, respell), launch)
    }
}

/// Puts its text in the place of each capital letter.
pub(super) fn fill(template: &str, holes: &[(char, &str)]) -> String {
    holes.iter().fold(template.into(), |text, &(hole, name)| {
        text.replace(hole, name)
    })
}

pub(super) struct Script {
    text: String,
    names: u32,
    block: String,
    pub dice: Dice,
    pub is_for_amd: bool,
}

impl Script {
    pub(super) fn line(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string grows");
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub(super) fn name(&mut self, definition: impl Display) -> String {
        let name = format!("%{}", self.fresh());
        self.line(format_args!("  {name} = {definition}"));
        name
    }

    /// Writes instructions that `; ` parts, in which `$` is the result before. Returns the last result.
    pub(super) fn chain(&mut self, steps: &str) -> String {
        steps.split("; ").fold(String::new(), |last, step| {
            let step = step.replace('$', &last);
            if step.starts_with("store") || step.starts_with("call void") {
                self.line(format_args!("  {step}"));
                return last;
            }
            self.name(step)
        })
    }

    pub(super) fn choose(&mut self, choices: &[String]) -> String {
        choices[self.dice.below(choices.len() as u64) as usize].clone()
    }

    /// Opens the kernel, which then has `%thread`.
    pub(super) fn kernel(&mut self, parameters: &str) {
        self.line(format_args!(
            "define ptx_kernel void @kernel({parameters}) {{"
        ));
        self.enter("entry".into());
        self.line("  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()");
    }

    /// Writes each part with dice of its own, so that it stays as it is when others are shrunk away, and ends the kernel.
    pub(super) fn parts(&mut self, seeds: &[u64], mut part: impl FnMut(&mut Script)) {
        for &seed in seeds {
            self.dice = Dice::new(seed);
            part(self);
        }
        self.line("  ret void\n}");
    }

    fn enter(&mut self, block: String) {
        self.line(format_args!("{block}:"));
        self.block = block;
    }

    /// An `if` and its `else`, each of which gives a value of type `ty`.
    pub(super) fn fork(
        &mut self,
        condition: &str,
        ty: &str,
        mut arm: impl FnMut(&mut Script, bool) -> String,
    ) -> String {
        let [then, otherwise, join] = [(); 3].map(|()| self.fresh());
        self.line(format_args!(
            "  br i1 {condition}, label %{then}, label %{otherwise}"
        ));
        let [first, second] = [(then, true), (otherwise, false)].map(|(block, holds)| {
            self.enter(block);
            let value = arm(self, holds);
            self.line(format_args!("  br label %{join}"));
            format!("[ {value}, %{} ]", self.block)
        });
        self.enter(join);
        self.name(format_args!("phi {ty} {first}, {second}"))
    }

    /// One of `values`, each of which has a block. `dispatch` ends the current block by going to one of those.
    /// Some of the blocks run `work`, and the others are empty.
    pub(super) fn pick_among(
        &mut self,
        ty: &str,
        values: &[String],
        work: &str,
        dispatch: impl FnOnce(&mut Script, &[String]),
    ) -> String {
        let labels: Vec<_> = values.iter().map(|_| self.fresh()).collect();
        let (join, mut entries) = (self.fresh(), Vec::new());
        dispatch(self, &labels);
        for (label, value) in labels.into_iter().zip(values) {
            entries.push(format!("[ {value}, %{label} ]"));
            self.enter(label);
            if self.dice.one_in(2 * values.len() as u64) {
                self.chain(work);
            }
            self.line(format_args!("  br label %{join}"));
        }
        self.enter(join);
        self.name(format_args!("phi {ty} {}", entries.join(", ")))
    }

    /// Goes to `label`, or on in a new block.
    pub(super) fn leave_if(&mut self, condition: &str, label: &str) {
        let next = self.fresh();
        self.line(format_args!(
            "  br i1 {condition}, label %{label}, label %{next}"
        ));
        self.enter(next);
    }

    /// A loop that tests last, with phis of these types and first values. `body` gives their next values and the test.
    /// Returns the phis and those values.
    pub(super) fn repeat_while<const N: usize>(
        &mut self,
        starts: [(&str, &str); N],
        body: impl FnOnce(&mut Script, &[String; N]) -> ([String; N], String),
    ) -> ([String; N], [String; N]) {
        let ([head, done], before) = ([(); 2].map(|()| self.fresh()), self.block.clone());
        self.line(format_args!("  br label %{head}"));
        self.enter(head.clone());
        let phis = starts.map(|(ty, start)| {
            let phi = format!("%{}", self.fresh());
            self.line(format_args!(
                "  {phi} = phi {ty} [ {start}, %{before} ], [ {phi}.next, %{head} ]"
            ));
            phi
        });
        let (next, goes_on) = body(self, &phis);
        for ((phi, next), (ty, _)) in phis.iter().zip(&next).zip(starts) {
            self.line(format_args!("  {phi}.next = bitcast {ty} {next} to {ty}"));
        }
        self.line(format_args!(
            "  br i1 {goes_on}, label %{head}, label %{done}"
        ));
        self.enter(done);
        (phis, next)
    }

    /// A loop that counts up from zero. Returns the counter.
    pub(super) fn repeat(&mut self, trips: &str, body: impl FnOnce(&mut Script, &str)) -> String {
        let test = format!("icmp slt i32 I, {trips}");
        self.count(("i32", "0"), &test, "add nsw i32 I, 1", body)
    }

    /// A loop that tests its counter `I` first, and has one instruction for its step. Returns the counter.
    pub(super) fn count(
        &mut self,
        (ty, start): (&str, &str),
        test: &str,
        step: &str,
        body: impl FnOnce(&mut Script, &str),
    ) -> String {
        let [head, inside, latch, done, counter] = [(); 5].map(|()| self.fresh());
        let (before, i) = (self.block.clone(), format!("%{counter}"));
        self.line(format_args!("  br label %{head}"));
        self.enter(head.clone());
        self.line(format_args!(
            "  {i} = phi {ty} [ {start}, %{before} ], [ {i}.next, %{latch} ]"
        ));
        let goes_on = self.chain(&test.replace('I', &i));
        self.line(format_args!(
            "  br i1 {goes_on}, label %{inside}, label %{done}"
        ));
        self.enter(inside);
        body(self, &i);
        self.line(format_args!("  br label %{latch}"));
        self.enter(latch);
        self.line(format_args!(
            "  {i}.next = {}\n  br label %{head}",
            step.replace('I', &i)
        ));
        self.enter(done);
        i
    }
}
