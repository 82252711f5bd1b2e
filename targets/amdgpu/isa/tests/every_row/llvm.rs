//! LLVM 22's assembler, as the judge of encodings.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};

use warpwave_amdgpu_isa::{Encoded, Feature, Subtarget};

#[derive(Clone)]
pub(crate) struct Assembler(String);

/// The lines on which the assembler disagrees, each with its answer.
#[derive(Default)]
pub(crate) struct Verdicts {
    pub refused: Vec<String>,
    pub different: Vec<String>,
}

impl Assembler {
    /// The program that `LLVM_MC` names, or the one on the path.
    pub(crate) fn find() -> Option<Self> {
        let program = std::env::var("LLVM_MC").unwrap_or("llvm-mc-22".into());
        let runs = Command::new(&program).arg("--version").output().is_ok();
        runs.then_some(Self(program))
    }

    pub(crate) fn compare(&self, lines: &[(String, Encoded)], subtarget: Subtarget) -> Verdicts {
        let names_halves =
            |(text, _): &(String, Encoded)| text.contains(".l") || text.contains(".h");
        let (halves, others): (Vec<_>, Vec<_>) = lines.iter().cloned().partition(names_halves);
        let mut verdicts = self.compare_with(&others, subtarget, "");
        let feature = if subtarget.has(Feature::HALF_REGISTERS) {
            "+real-true16"
        } else {
            ""
        };
        let more = self.compare_with(&halves, subtarget, feature);
        verdicts.refused.extend(more.refused);
        verdicts.different.extend(more.different);
        verdicts
    }

    fn compare_with(
        &self,
        lines: &[(String, Encoded)],
        subtarget: Subtarget,
        features: &str,
    ) -> Verdicts {
        let mut child = Command::new(&self.0)
            .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", "-mcpu"])
            .arg(subtarget.name)
            .arg(format!("-mattr={features}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The assembler reads all of its input before it writes anything.
        let source: String = lines.iter().map(|(text, _)| format!("{text}\n")).collect();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(source.as_bytes())
            .unwrap();
        let output = child.wait_with_output().unwrap();
        let diagnostics = String::from_utf8(output.stderr).unwrap();
        let errors: HashMap<usize, &str> = diagnostics.lines().filter_map(error_in).collect();
        let listing = String::from_utf8(output.stdout).unwrap();
        let mut encodings = listing
            .lines()
            .filter_map(|line| Some(line.split_once("encoding: ")?.1));
        let mut verdicts = Verdicts::default();
        for (number, (text, encoded)) in (1..).zip(lines) {
            if let Some(error) = errors.get(&number) {
                verdicts.refused.push(format!("{text}: {error}"));
                continue;
            }
            let theirs = encodings
                .next()
                .expect("each line has an error or an encoding");
            let ours = listed(encoded);
            if ours != theirs {
                verdicts
                    .different
                    .push(format!("{text}: {ours}, not {theirs}"));
            }
        }
        assert_eq!(encodings.next(), None);
        verdicts
    }
}

/// The line number and the message of `<stdin>:LINE:COLUMN: error: MESSAGE`.
fn error_in(diagnostic: &str) -> Option<(usize, &str)> {
    let (place, message) = diagnostic
        .strip_prefix("<stdin>:")?
        .split_once(" error: ")?;
    Some((place.split_once(':')?.0.parse().ok()?, message))
}

fn listed(encoded: &Encoded) -> String {
    let bytes = encoded.words().iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<_> = bytes.map(|byte| format!("{byte:#04x}")).collect();
    format!("[{}]", bytes.join(","))
}
