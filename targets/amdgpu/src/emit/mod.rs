//! Writes compiled functions and the module's variables as assembly text, a relocatable ELF file or a code object.
//!
//! `contents` gathers what the file holds, whatever its kind. `assembly` prints that; `layout` puts it into sections,
//! which `relocatable` and `shared` wrap with `elf`.

mod assembly;
mod contents;
mod descriptor;
mod elf;
mod layout;
mod lines;
mod metadata;
mod relocatable;
mod shared;
mod usage;

use warpwave_amdgpu_isa::{Family, Subtarget};
use warpwave_core::ir::{FunctionId, Module};
use warpwave_core::target::FileType;
use warpwave_core::{Error, Result};

use self::contents::Contents;
use self::layout::Layout;
use crate::Amdgpu;
use crate::abi::ModulePlan;
use crate::machine::Code;

const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

pub(crate) fn write(
    target: &Amdgpu,
    module: &Module,
    plan: &ModulePlan,
    functions: &[(FunctionId, Code)],
    file_type: FileType,
) -> Result<Vec<u8>> {
    let contents = Contents::new(
        target,
        module,
        plan,
        functions,
        file_type == FileType::CodeObject,
    )?;
    match file_type {
        FileType::Assembly => assembly::write(&contents).map(String::into_bytes),
        FileType::Object => Ok(relocatable::write(&contents, Layout::new(&contents)?)),
        FileType::CodeObject => shared::write(&contents, Layout::new(&contents)?),
        _ => Err(Error::usage(
            "this kind of output file is not available for AMD processors",
        )),
    }
}

/// What follows the last function, so that the instruction prefetcher stays within mapped memory.
struct CodePadding {
    word: u32,
    align_log2: u32,
    words: usize,
}

impl CodePadding {
    fn of(subtarget: Subtarget) -> CodePadding {
        match subtarget.family() {
            Family::Gfx11 | Family::Gfx12 => CodePadding {
                word: S_CODE_END,
                align_log2: 7,
                words: 96,
            },
            Family::Gfx10 => CodePadding {
                word: S_CODE_END,
                align_log2: 6,
                words: 48,
            },
            Family::Gfx942 | Family::Gfx950 | Family::Gfx90a => CodePadding {
                word: S_NOP,
                align_log2: 6,
                words: 256,
            },
        }
    }
}
