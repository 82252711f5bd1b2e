//! What each attribute keyword means. Unknown ones cannot change code, and mean nothing.

use crate::ir::{FunctionFlags, ParamFlags};
use crate::{Error, Result};

pub(super) fn function_flag(keyword: &[u8]) -> FunctionFlags {
    match keyword {
        b"alwaysinline" => FunctionFlags::ALWAYS_INLINE,
        b"noinline" => FunctionFlags::NO_INLINE,
        b"optnone" => FunctionFlags::OPT_NONE,
        b"convergent" => FunctionFlags::CONVERGENT,
        b"noreturn" => FunctionFlags::NO_RETURN,
        b"willreturn" => FunctionFlags::WILL_RETURN,
        b"readnone" => FunctionFlags::NO_READS | FunctionFlags::NO_WRITES,
        b"readonly" => FunctionFlags::NO_WRITES,
        b"writeonly" => FunctionFlags::NO_READS,
        _ => FunctionFlags::empty(),
    }
}

/// The flags of `memory(...)`.
pub(super) fn memory_flags(reads: bool, writes: bool) -> FunctionFlags {
    let mut flags = FunctionFlags::empty();
    flags.set(FunctionFlags::NO_READS, !reads);
    flags.set(FunctionFlags::NO_WRITES, !writes);
    flags
}

pub(super) fn param_flag(keyword: &[u8]) -> Result<ParamFlags> {
    Ok(match keyword {
        b"nonnull" => ParamFlags::NON_NULL,
        b"zeroext" => ParamFlags::ZERO_EXTEND,
        b"signext" => ParamFlags::SIGN_EXTEND,
        b"inreg" => ParamFlags::IN_REG,
        b"noalias" => ParamFlags::NO_ALIAS,
        b"readonly" | b"readnone" => ParamFlags::READ_ONLY,
        b"writeonly" => ParamFlags::WRITE_ONLY,
        b"byval" => ParamFlags::BY_VAL,
        b"byref" => ParamFlags::BY_REF,
        b"sret" => ParamFlags::STRUCT_RETURN,
        b"inalloca" | b"preallocated" | b"swifterror" => {
            return Err(Error::unsupported(format!(
                "the attribute {}",
                keyword.escape_ascii()
            )));
        }
        _ => ParamFlags::empty(),
    })
}

/// For an attribute in quotes.
pub(super) fn string_param_flag(key: &[u8]) -> Result<ParamFlags> {
    match key {
        b"nvvm.grid_constant" => Ok(ParamFlags::GRID_CONSTANT),
        // LLVM's back end adds such parameters, which the launch does not pass.
        b"amdgpu-hidden-argument" => Err(Error::unsupported("a hidden argument as a parameter")),
        _ => Ok(ParamFlags::empty()),
    }
}

/// These bundles change how a call is made. The others only inform optimisers, and are dropped.
pub(super) fn check_bundle(tag: &[u8]) -> Result<()> {
    match tag {
        b"deopt"
        | b"funclet"
        | b"gc-transition"
        | b"gc-live"
        | b"preallocated"
        | b"ptrauth"
        | b"kcfi"
        | b"cfguardtarget"
        | b"clang.arc.attachedcall" => Err(Error::unsupported(format!(
            "the operand bundle \"{}\"",
            tag.escape_ascii()
        ))),
        _ => Ok(()),
    }
}

/// What a `musttail` call of a variadic function does.
pub(super) fn forwarded_arguments() -> Error {
    Error::unsupported("a call that passes on its caller's variadic arguments")
}

/// Of a `range` attribute, whose ends are sign-extended.
pub(super) fn small_range(ends: [u64; 2]) -> Option<[u32; 2]> {
    let [first, end] = ends.map(|end| u32::try_from(end).ok());
    Some([first?, end?]).filter(|[first, end]| first < end)
}
