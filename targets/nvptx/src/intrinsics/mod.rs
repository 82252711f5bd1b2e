//! The NVVM intrinsics: from a name to the text of its instruction.
//!
//! A *template* is that text with the operands left open. They are numbered from 0, the results first.
//!
//! | in a template | prints |
//! | --- | --- |
//! | `$2` | operand 2; a constant of 32 bits or more is an immediate, except inside brackets or braces |
//! | `$2..5`, `$2..` | those operands, or all from 2 on, with commas between them |
//! | `~2` | the same as `$2`, but a vector's lanes without their braces |
//! | `@2(a\|b)` | the alternative that the constant operand 2 selects |
//! | `!2` | operand 2, which must be a constant |
//! | `&2` | the state space that operand 2 points into, such as `.shared` |
//! | `^2` | the unsigned type of operand 2's size, such as `.u64` |
//! | `<2?text>` | `text`, if operand 2 is there and is a constant other than zero |
//! | `<!2?text>` | `text` otherwise |

mod copies;
mod images;
mod matrix;
mod pattern;
mod table;
mod tensor_memory;

use warpwave_core::dag::{Effect, TargetOp};

use crate::processor::{Only, Since};

pub(crate) struct Intrinsic {
    /// Empty if the intrinsic always becomes its equivalent.
    pub template: String,
    pub effect: Effect,
    pub since: Since,
    pub only: Only,
    /// The operand that asks for a `.cta_group`, which fewer processors have than the instruction.
    pub group_operand: Option<usize>,
    pub equivalent: Equivalent,
    /// How many low bits of the result may be set; 0 if any may.
    pub result_bits: u8,
}

/// The generic operations that an intrinsic is rewritten to, so that the shared passes understand it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub(crate) enum Equivalent {
    None,
    Operand,
    SquareRoot,
    /// These two hold only if the intrinsic treats subnormal numbers as the function does.
    Minimum,
    Maximum,
    LowWord,
    HighWord,
    JoinWords,
    UniformLoad,
}

impl Intrinsic {
    fn new(template: String, effect: Effect, since: Since) -> Intrinsic {
        Intrinsic {
            template,
            effect,
            since,
            only: Only::Anywhere,
            group_operand: None,
            equivalent: Equivalent::None,
            result_bits: 0,
        }
    }

    pub(crate) fn target_op(&self) -> TargetOp {
        TargetOp {
            result_bits: self.result_bits,
            ..TargetOp::new(self.equivalent as u32, self.effect)
        }
    }
}

/// Looks an intrinsic up by its full name.
pub(crate) fn describe(name: &str) -> Option<Intrinsic> {
    let name = match name.strip_prefix("llvm.").filter(|name| name.is_ascii())? {
        "readcyclecounter" => "read.ptx.sreg.clock64",
        "readsteadycounter" => "read.ptx.sreg.globaltimer",
        name => name.strip_prefix("nvvm.")?,
    };
    match name.split('.').next()? {
        "sust" | "suld" => images::surface_access(name),
        "tex" | "tld4" => images::texture_fetch(name),
        "mma" => matrix::mma(name),
        "wmma" => matrix::wmma(name),
        "hmma" | "imma" => matrix::nvvm_wmma(name),
        "tcgen05" => tensor_memory::access(name)
            .or_else(|| tensor_memory::product(name))
            .or_else(|| table::look_up(name)),
        _ if name.starts_with("cp.async.bulk.tensor.") => copies::tensor_copy(name),
        _ => table::look_up(name),
    }
}

/// The template of `count` operands in a row, in braces.
fn vector(first: usize, count: usize) -> String {
    format!("{{${first}..{}}}", first + count - 1)
}
