//! Answers `__nvvm_reflect`, through which libdevice picks its code.

use warpwave_core::ir::{Constant, InstId, Value};
use warpwave_core::{Error, Result};
use warpwave_lowering::edit::Editor;

pub(crate) fn answer(editor: &mut Editor, call: InstId, cuda_arch: u32) -> Result<Value> {
    let (options, ty) = (editor.options(), editor.body[call].ty);
    let is_on = |flag, default: bool| editor.module.flag(flag).unwrap_or(default.into());
    let answer = match question(editor, call)
        .filter(|_| editor.module.types.value_type(ty).is_int())
    {
        Some(b"__CUDA_ARCH") => cuda_arch.into(),
        Some(b"__CUDA_FTZ") => is_on("nvvm-reflect-ftz", false) | u64::from(options.flush_f32),
        Some(b"__CUDA_PREC_DIV") => is_on("nvvm-reflect-prec-div", options.precise_division),
        Some(b"__CUDA_PREC_SQRT") => is_on("nvvm-reflect-prec-sqrt", options.precise_square_root),
        Some(_) => 0,
        None => {
            let message = "`__nvvm_reflect` must take a constant string and give an integer";
            return Err(Error::invalid(message).at(editor.origin.position));
        }
    };
    Ok(editor.int(ty, answer as i64))
}

fn question<'a>(editor: &'a Editor, call: InstId) -> Option<&'a [u8]> {
    let (base, offset) = editor.strip_offsets(editor.operand(call, 0));
    let &Constant::Global(global) = editor.constant(base)? else {
        return None;
    };
    match &editor.module.constants[editor.module.globals[global].initializer?] {
        Constant::Bytes(text) => text
            .get(usize::try_from(offset).ok()?..)?
            .split(|&byte| byte == 0)
            .next(),
        Constant::Zero => Some(b""),
        _ => None,
    }
}
