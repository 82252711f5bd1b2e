//! NVVM's intrinsics as LLVM 23 and 24 declare them, restated with LLVM 22's names and operands.
//!
//! Three things have changed. A modifier has moved from the name to an operand: `add.rz.f(x, y)` is now
//! `fadd.f32(x, y, 0)`. A state space has moved to a type suffix: `mbarrier.init.shared` is `mbarrier.init.p3`. And options
//! were added, whose zero asks for what the instruction did before.

use smallvec::SmallVec;

use super::assembler::Assembler;
use super::builtins::Builtin;
use super::emit::Call;
use super::upgrade::wrong_arguments;
use crate::ir::{Function, TypeId, Value};
use crate::{Error, Result};

const ROUNDINGS: &[&str] = &["rz", "rn", "rp", "rm"];
const REDUCTIONS: &[&str] = &["add", "min", "max", "inc", "dec", "and", "or", "xor"];

#[rustfmt::skip]
const FLOAT_TYPES: [(&str, &str); 6] =
    [("f32", "f"), ("f64", "d"), ("f16", "f16"), ("v2f16", "f16x2"), ("bf16", "bf16"), ("v2bf16", "bf16x2")];

/// Names that start so, if their last parameter has this type, and how many options end their parameters.
#[rustfmt::skip]
const TRAILING_OPTIONS: [(&str, TypeId, usize); 10] = [
    ("f2", TypeId::I1, 1), ("ff2", TypeId::I1, 1), ("ff.to.", TypeId::I1, 1), ("f16x2.to.", TypeId::I1, 1),
    ("mbarrier.arrive.", TypeId::I1, 2), ("mbarrier.expect.", TypeId::I1, 2), ("mbarrier.complete.", TypeId::I1, 2),
    ("tcgen05.dealloc.", TypeId::I1, 1), ("tcgen05.alloc.", TypeId::I1, 1),
    ("cp.async.bulk.tensor.g2s.cta.", TypeId::I32, 1),
];

/// The names that take either space, and what marked their form for shared memory.
#[rustfmt::skip]
const SHARED_FORMS: [(&str, &str); 5] = [
    ("mbarrier.init", ".shared"), ("st.bulk", ".shared.cta"),
    ("tcgen05.alloc", ".shared"), ("tcgen05.commit.mc", ".shared"), ("tcgen05.commit", ".shared"),
];

/// How the calls of one declaration are restated.
pub(super) struct Older {
    /// Without `llvm.nvvm.`. A `#` stands for the modifier.
    name: String,
    /// The operand that chooses the modifier, and the choices.
    modifier: Option<(usize, &'static [&'static str])>,
    /// The operands that must be zero.
    options: SmallVec<[usize; 4]>,
}

impl Older {
    /// `None` if LLVM 22 has the declaration as it is, or nothing like it.
    fn of(name: &str, params: &[TypeId]) -> Option<Older> {
        let name = name.strip_prefix("llvm.nvvm.")?;
        Older::with_modifier(name, params).or_else(|| Older::with_options(name, params))
    }

    fn with_modifier(name: &str, params: &[TypeId]) -> Option<Older> {
        let (name, modifier) = match (name.split_once('.')?, params) {
            ((operation @ ("fadd" | "fmul" | "fma"), _), [.., TypeId::I32]) => {
                let (modifiers, ty) = name[operation.len()..].rsplit_once('.')?;
                let (_, ty) = FLOAT_TYPES.iter().find(|&&(suffix, _)| suffix == ty)?;
                let operation = &operation[operation.len() - 3..];
                let name = format!("{operation}.#{modifiers}.{ty}");
                (name, (params.len() - 1, ROUNDINGS))
            }
            (("cp", rest), [.., TypeId::I32, TypeId::I1]) => {
                let shape = rest.strip_prefix("async.bulk.tensor.reduce.")?;
                let name = format!("cp.async.bulk.tensor.reduce.#.{shape}");
                (name, (params.len() - 2, REDUCTIONS))
            }
            _ => return None,
        };
        Some(Older {
            name,
            modifier: Some(modifier),
            options: SmallVec::new(),
        })
    }

    fn with_options(name: &str, params: &[TypeId]) -> Option<Older> {
        let last = |count| (params.len().saturating_sub(count)..params.len()).collect();
        let is_listed = |&&(start, ty, _): &&(&str, TypeId, usize)| {
            name.starts_with(start) && params.last() == Some(&ty)
        };
        // A copy to a cluster now names the type of its mask.
        let multicast = name
            .strip_suffix(".i16")
            .filter(|_| name.starts_with("cp.async.bulk."));
        let options: SmallVec<_> = match (name, params.len()) {
            _ if let Some(&(.., count)) = TRAILING_OPTIONS.iter().find(is_listed) => last(count),
            _ if multicast.is_some() => last(1),
            ("mbarrier.init.p0" | "mbarrier.init.p3", 3) => last(1),
            ("cp.async.bulk.global.to.shared.cta", 10) => [4, 5, 8, 9].into(),
            _ => SmallVec::new(),
        };
        let renamed = multicast.map(str::to_owned).or(with_space_in_name(name));
        (renamed.is_some() || !options.is_empty()).then(|| Older {
            name: renamed.unwrap_or_else(|| name.to_owned()),
            modifier: None,
            options,
        })
    }
}

/// `tcgen05.commit.mc.cg1.p3.i16` was `tcgen05.commit.mc.shared.cg1`.
fn with_space_in_name(name: &str) -> Option<String> {
    let (stem, shared) = SHARED_FORMS
        .iter()
        .find(|(stem, _)| name.starts_with(stem))?;
    let (group, types) = name[stem.len()..].split_once(".p")?;
    let space = match types {
        _ if !matches!(group, "" | ".cg1" | ".cg2") => return None,
        "0" | "0.i16" | "0.i64" => "",
        "3" | "3.i16" | "3.i64" => shared,
        _ => return None,
    };
    Some(format!("{stem}{space}{group}"))
}

impl Assembler {
    pub(super) fn restate_newer(&mut self, function: &Function) -> Option<Builtin> {
        let params = self.module.signature(function.signature).params;
        self.older_forms.push(Older::of(function.name(), params)?);
        Some(Builtin::Newer(self.older_forms.len() as u32 - 1))
    }

    pub(super) fn call_newer(&mut self, number: u32, call: &Call) -> Result<Value> {
        let older = &self.older_forms[number as usize];
        let mut name = format!("llvm.nvvm.{}", older.name);
        let mut kept = Vec::new();
        for (index, &argument) in call.arguments.iter().enumerate() {
            let number = self.module.bits_of(argument);
            match older.modifier {
                Some((chooser, choices)) if chooser == index => {
                    let choice = number.and_then(|number| choices.get(number as usize));
                    name = name.replace('#', choice.ok_or_else(wrong_arguments)?);
                }
                _ if !older.options.contains(&index) => kept.push(argument),
                _ if number == Some(0) => {}
                _ => {
                    return Err(Error::unsupported(format!(
                        "the option in argument {} of this intrinsic, unless it is zero",
                        index + 1
                    )));
                }
            }
        }
        self.call_target(&name, call.result, &kept)
    }
}
