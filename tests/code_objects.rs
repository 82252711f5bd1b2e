//! AMD's binary files, loaded by the simulator as a runtime would load them.

use libtest_mimic::Trial;
use warpwave::run::{Argument, Launch, RunOptions, run};
use warpwave::{Compiler, FileType, Options};

/// Reaches every kind of section and relocation: through the offset table, by distance, and from data.
const LINKED: &str = r#"
@base = addrspace(1) global [2 x i32] [i32 1, i32 40]
@zeroed = internal addrspace(1) global [4096 x i32] zeroinitializer, align 8192
@"odd name" = addrspace(4) constant [2 x i32] [i32 0, i32 200]
@inner = addrspace(1) global ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @base, i64 1)
@functions = addrspace(1) global [1 x ptr] [ptr @triple]
@absent = extern_weak addrspace(1) global i32

define i32 @triple(i32 %x) {
  %y = mul i32 %x, 3
  ret i32 %y
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
  %inner = load volatile ptr addrspace(1), ptr addrspace(1) @inner
  %forty = load volatile i32, ptr addrspace(1) %inner
  %function = load volatile ptr, ptr addrspace(1) @functions
  %tripled = call i32 %function(i32 %forty)
  %zero = load volatile i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @zeroed, i64 4095)
  %constant = load volatile i32, ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @"odd name", i64 1)
  %null = ptrtoint ptr addrspace(1) @absent to i32
  %a = add i32 %tripled, %zero
  %b = add i32 %constant, %null
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %out
  ret void
}"#;

fn compile(cpu: &str, file_type: FileType, text: &str) -> warpwave::Result<Vec<u8>> {
    let mut options = Options::default();
    options.file_type = file_type;
    Compiler::new().cpu(cpu).options(options).compile(text)
}

fn both_kinds_of_file_load_and_run() {
    for cpu in ["gfx1100", "gfx942"] {
        for file_type in [FileType::Object, FileType::CodeObject] {
            let launch = Launch::new("kernel", [1; 3], [1; 3], vec![Argument::Buffer(vec![0; 4])]);
            let outputs = run(
                &compile(cpu, file_type, LINKED).unwrap(),
                &RunOptions::default(),
                &launch,
            )
            .unwrap();
            assert_eq!(
                outputs.buffers,
                [Some(320_u32.to_le_bytes().to_vec())],
                "{cpu} {file_type:?}"
            );
        }
    }
}

fn only_a_relocatable_file_may_call_what_it_lacks() {
    let text = "declare void @elsewhere()\ndefine amdgpu_kernel void @kernel() {\ncall void @elsewhere()\nret void\n}";
    assert!(compile("gfx942", FileType::Object, text).is_ok());
    let error = compile("gfx942", FileType::CodeObject, text).unwrap_err();
    assert_eq!(
        error.message(),
        "a code object needs a definition of `elsewhere`"
    );
}

fn a_damaged_file_never_panics_the_loader() {
    let launch = {
        let mut launch = Launch::new("kernel", [1; 3], [1; 3], vec![Argument::Buffer(vec![0; 4])]);
        launch.step_limit = 10_000;
        launch
    };
    for file_type in [FileType::Object, FileType::CodeObject] {
        let intact = compile("gfx942", file_type, LINKED).unwrap();
        let faults = (4..intact.len()).step_by(37).filter(|&position| {
            let mut damaged = intact.clone();
            damaged[position] ^= 1 << (position / 3 % 8);
            run(&damaged, &RunOptions::default(), &launch).is_err()
        });
        assert!(faults.count() > 10);
    }
}

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![
        both_kinds_of_file_load_and_run,
        only_a_relocatable_file_may_call_what_it_lacks,
        a_damaged_file_never_panics_the_loader,
    ]
}
