//! libNVVM's C interface. `include/nvvm.h` documents each function.
//!
//! # Safety
//!
//! Every pointer must be null or valid for what the header says of it. A program comes from `nvvmCreateProgram`, and
//! only one thread uses it at a time.

#![allow(unsafe_code, non_snake_case, clippy::missing_safety_doc)]

mod options;
mod program;

use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;

use program::{Input, Program};

/// `nvvmResult`, without the values that are never returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    Success = 0,
    InvalidInput = 4,
    InvalidProgram = 5,
    InvalidIr = 6,
    InvalidOption = 7,
    NoModule = 8,
    Compilation = 9,
}

const STATUS_NAMES: [&CStr; 11] = [
    c"NVVM_SUCCESS",
    c"NVVM_ERROR_OUT_OF_MEMORY",
    c"NVVM_ERROR_PROGRAM_CREATION_FAILURE",
    c"NVVM_ERROR_IR_VERSION_MISMATCH",
    c"NVVM_ERROR_INVALID_INPUT",
    c"NVVM_ERROR_INVALID_PROGRAM",
    c"NVVM_ERROR_INVALID_IR",
    c"NVVM_ERROR_INVALID_OPTION",
    c"NVVM_ERROR_NO_MODULE_IN_PROGRAM",
    c"NVVM_ERROR_COMPILATION",
    c"NVVM_ERROR_CANCELLED",
];

/// A pointer through which a function returns a value.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn give<T>(out: Out<T>, value: T) -> Status {
    out.map_or(Status::InvalidInput, |out| {
        out.write(value);
        Status::Success
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmGetErrorString(status: c_int) -> *const c_char {
    STATUS_NAMES
        .get(status as usize)
        .unwrap_or(&c"an unknown nvvmResult")
        .as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmVersion(major: Out<c_int>, minor: Out<c_int>) -> Status {
    nvvmIRVersion(major, minor, None, None)
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmIRVersion(
    major: Out<c_int>,
    minor: Out<c_int>,
    debug_major: Out<c_int>,
    debug_minor: Out<c_int>,
) -> Status {
    for (out, number) in [(major, 2), (minor, 0), (debug_major, 3), (debug_minor, 2)] {
        give(out, number);
    }
    Status::Success
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmLLVMVersion(_architecture: *const c_char, major: Out<c_int>) -> Status {
    give(major, 22)
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmCreateProgram(program: Out<Box<Program>>) -> Status {
    if program.is_none() {
        Status::InvalidProgram
    } else {
        give(program, Box::default())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmDestroyProgram(program: Option<&mut Option<Box<Program>>>) -> Status {
    program
        .and_then(Option::take)
        .map_or(Status::InvalidProgram, |_freed| Status::Success)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmAddModuleToProgram(
    program: Option<&mut Program>,
    buffer: *const u8,
    size: usize,
    name: *const c_char,
) -> Status {
    unsafe {
        add(
            program.map(|program| &mut program.modules),
            buffer,
            size,
            name,
        )
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmLazyAddModuleToProgram(
    program: Option<&mut Program>,
    buffer: *const u8,
    size: usize,
    name: *const c_char,
) -> Status {
    unsafe {
        add(
            program.map(|program| &mut program.libraries),
            buffer,
            size,
            name,
        )
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmCompileProgram(
    program: Option<&mut Program>,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    unsafe { with_options(program, count, options, Program::compile) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmVerifyProgram(
    program: Option<&mut Program>,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    unsafe { with_options(program, count, options, Program::verify) }
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmGetCompiledResultSize(program: Option<&Program>, size: Out<usize>) -> Status {
    fetch(program, Program::result, |bytes| give(size, bytes.len()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetCompiledResult(
    program: Option<&Program>,
    buffer: *mut u8,
) -> Status {
    fetch(program, Program::result, |bytes| unsafe {
        copy(bytes, buffer)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn nvvmGetProgramLogSize(program: Option<&Program>, size: Out<usize>) -> Status {
    fetch(
        program,
        |program| Some(program.log()),
        |bytes| give(size, bytes.len()),
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetProgramLog(program: Option<&Program>, buffer: *mut u8) -> Status {
    fetch(
        program,
        |program| Some(program.log()),
        |bytes| unsafe { copy(bytes, buffer) },
    )
}

fn fetch(
    program: Option<&Program>,
    part: fn(&Program) -> Option<&[u8]>,
    deliver: impl FnOnce(&[u8]) -> Status,
) -> Status {
    program.map_or(Status::InvalidProgram, |program| {
        part(program).map_or(Status::InvalidInput, deliver)
    })
}

unsafe fn copy(bytes: &[u8], buffer: *mut u8) -> Status {
    if buffer.is_null() {
        return Status::InvalidInput;
    }
    unsafe { buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    Status::Success
}

unsafe fn text(pointer: *const c_char) -> Option<String> {
    (!pointer.is_null()).then(|| {
        unsafe { CStr::from_ptr(pointer) }
            .to_string_lossy()
            .into_owned()
    })
}

unsafe fn add(
    inputs: Option<&mut Vec<Input>>,
    buffer: *const u8,
    size: usize,
    name: *const c_char,
) -> Status {
    let Some(inputs) = inputs else {
        return Status::InvalidProgram;
    };
    if buffer.is_null() {
        return Status::InvalidInput;
    }
    inputs.push(unsafe { Input::new(text(name), std::slice::from_raw_parts(buffer, size)) });
    Status::Success
}

unsafe fn with_options(
    program: Option<&mut Program>,
    count: c_int,
    options: *const *const c_char,
    action: fn(&mut Program, &[String]) -> Status,
) -> Status {
    let Some(program) = program else {
        return Status::InvalidProgram;
    };
    if count < 0 || (count > 0 && options.is_null()) {
        return Status::InvalidInput;
    }
    let options: Option<Vec<_>> = (0..count as usize)
        .map(|index| unsafe { text(*options.add(index)) })
        .collect();
    options.map_or(Status::InvalidInput, |options| action(program, &options))
}
