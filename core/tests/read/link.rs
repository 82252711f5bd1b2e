use warpwave_core::ir::verify;
use warpwave_core::read::{Library, link, link_all, merge};

use super::*;

const CALLER: &str = "declare i32 @value_of(ptr)
    @count = global i8 1
    define i32 @main(ptr %p) { %value = call i32 @value_of(ptr %p) ret i32 %value }";

#[test]
fn takes_only_what_is_needed_and_can_do_so_again() {
    for input in [TYPED_TEXT, TYPED_BITCODE] {
        let library = Library::new(input).unwrap();
        let [first, second] = [(); 2].map(|()| {
            let mut module = module(CALLER);
            link(&mut module, &library)
                .and_then(|()| verify(&module))
                .unwrap();
            module
        });
        assert_prints(
            &first,
            &[
                "define internal i32 @value_of",
                "internal i32 @bump",
                "declare i32 @missing",
                "@count_",
            ],
        );
        assert!(first.function_named("kernel").is_none() && first.globals.len() == 2);
        assert_eq!(first.to_string(), second.to_string());
    }
}

#[test]
fn libraries_may_need_each_other() {
    let libraries = [b"define i32 @missing(i32 %x) { ret i32 %x }", TYPED_BITCODE]
        .map(|input| Library::new(input).unwrap());
    let mut module = module(CALLER);
    link_all(&mut module, libraries.iter()).unwrap();
    assert!(
        module
            .functions
            .values()
            .all(|function| function.body.is_some())
    );
}

#[test]
fn a_wrong_declaration_is_refused() {
    let error = link(
        &mut module("declare void @value_of()"),
        &Library::new(TYPED_BITCODE).unwrap(),
    )
    .unwrap_err();
    assert_eq!(error.message(), "the library gives @value_of another type");
}

#[test]
fn a_declared_result_that_the_library_lacks_must_be_unused() {
    let library = Library::new(b"define void @fill(ptr %out) { ret void }").unwrap();
    let caller = |result: &str| {
        module(format!(
            "declare ptr @fill(ptr)
            define ptr @caller(ptr %out) {{
              %none = call noundef ptr @fill(ptr %out)
              ret ptr {result}
            }}"
        ))
    };
    let mut ignoring = caller("%out");
    link(&mut ignoring, &library)
        .and_then(|()| verify(&ignoring))
        .unwrap();
    assert_prints(&ignoring, &["call void @fill"]);
    let error = link(&mut caller("%none"), &library).unwrap_err();
    assert!(error.message().contains("result is used"), "{error}");
}

#[test]
fn merging_keeps_everything_that_is_exported() {
    let (mut module, other) = (module(CALLER), Library::new(TYPED_BITCODE).unwrap());
    merge(&mut module, &other)
        .and_then(|()| verify(&module))
        .unwrap();
    assert_prints(
        &module,
        &[
            "define i32 @value_of",
            "define ptx_kernel void @kernel",
            "@scale = addrspace(4) constant",
        ],
    );
    assert!(
        merge(&mut module, &other)
            .unwrap_err()
            .message()
            .contains("defined in two modules")
    );
}
