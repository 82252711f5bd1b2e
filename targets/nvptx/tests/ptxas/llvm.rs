//! The names and types of the NVVM intrinsics, from LLVM's C interface.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_uint, c_void};

use libloading::Library;

type Reference = *mut c_void;

/// An overloaded intrinsic has these in place of its first and its second open type.
pub(crate) const OPEN_TYPES: [&str; 2] = ["ptr addrspace(900)", "ptr addrspace(901)"];

pub(crate) struct Declaration {
    /// After `llvm.nvvm.`, and without suffixes for the open types.
    pub name: String,
    pub result: String,
    /// Each type, and whether the argument must be a constant.
    pub params: Vec<(String, bool)>,
}

/// The library that `LLVM_LIBRARY` names, or LLVM 22's.
pub(crate) fn library() -> Option<Library> {
    let name = std::env::var("LLVM_LIBRARY").unwrap_or("libLLVM-22.so".into());
    // SAFETY: LLVM's initialisers only register its options and passes.
    unsafe { Library::new(name) }.ok()
}

pub(crate) fn nvvm_intrinsics(llvm: &Library) -> Vec<Declaration> {
    macro_rules! call {
        ($name:ident($($argument:expr => $ty:ty),*) -> $result:ty) => {
            // SAFETY: the types are those of llvm-c/Core.h, and every reference comes from a context that stays alive.
            unsafe {
                let function = llvm.get::<unsafe extern "C" fn($($ty),*) -> $result>(stringify!($name));
                function.expect("LLVM has its C interface")($($argument),*)
            }
        };
    }
    // SAFETY: LLVM's strings end in NUL.
    let text = |text: *const c_char| {
        unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned()
    };
    let spell = |ty| text(call!(LLVMPrintTypeToString(ty => Reference) -> *const c_char));
    let context = call!(LLVMContextCreate() -> Reference);
    let module = call!(LLVMModuleCreateWithNameInContext(c"".as_ptr() => *const c_char, context => Reference) -> Reference);
    let open_types = [900, 901].map(
        |space| call!(LLVMPointerTypeInContext(context => Reference, space => c_uint) -> Reference),
    );
    let immarg = call!(LLVMGetEnumAttributeKindForName(c"immarg".as_ptr() => *const c_char, 6 => usize) -> c_uint);

    let name_of =
        |id| text(call!(LLVMIntrinsicGetName(id => c_uint, &mut 0 => *mut usize) -> *const c_char));
    // Each target's intrinsics are numbered in a row, and other targets' follow NVIDIA's.
    let named = (1..).map(|id| Some((id, name_of(id).strip_prefix("llvm.nvvm.")?.to_owned())));
    let declare = |(id, name)| {
        let open_count = 2 * call!(LLVMIntrinsicIsOverloaded(id => c_uint) -> i32) as usize;
        let function = call!(LLVMGetIntrinsicDeclaration(
            module => Reference, id => c_uint, open_types.as_ptr() => *const Reference, open_count => usize
        ) -> Reference);
        let signature = call!(LLVMGlobalGetValueType(function => Reference) -> Reference);
        let param = |index| {
            let value = call!(LLVMGetParam(function => Reference, index => c_uint) -> Reference);
            let attribute = call!(LLVMGetEnumAttributeAtIndex(function => Reference, index + 1 => c_uint, immarg => c_uint) -> Reference);
            (
                spell(call!(LLVMTypeOf(value => Reference) -> Reference)),
                !attribute.is_null(),
            )
        };
        Declaration {
            name,
            result: spell(call!(LLVMGetReturnType(signature => Reference) -> Reference)),
            params: (0..call!(LLVMCountParams(function => Reference) -> c_uint))
                .map(param)
                .collect(),
        }
    };
    named
        .skip_while(Option::is_none)
        .map_while(|named| named)
        .map(declare)
        .collect()
}
