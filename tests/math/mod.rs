//! The floating-point operations whose results `diff` leaves open, or only bounds.

mod accuracy;
mod retargeted;

use libtest_mimic::Trial;
use warpwave::run::{Argument, Launch, RunOptions, run};
use warpwave::{Compiler, ErrorKind};

fn an_approximate_remainder_keeps_its_special_cases() {
    let ir = "define ptx_kernel void @k(ptr addrspace(1) %p) {
                %both = load <8 x float>, ptr addrspace(1) %p
                %x = shufflevector <8 x float> %both, <8 x float> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
                %y = shufflevector <8 x float> %both, <8 x float> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
                %rest = frem afn <4 x float> %x, %y
                store <4 x float> %rest, ptr addrspace(1) %p
                ret void
              }";
    let bytes = |values: &[f32]| {
        values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect::<Vec<_>>()
    };
    let operands = [
        3.0,
        -5.0,
        -4.0,
        7.0,
        f32::INFINITY,
        f32::NEG_INFINITY,
        2.0,
        4.0,
    ];
    let launch = Launch::new(
        "k",
        [1; 3],
        [1; 3],
        vec![Argument::Buffer(bytes(&operands))],
    );
    for cpu in ["sm_90", "gfx1100"] {
        let mut options = RunOptions::default();
        options.cpu = Some(cpu.to_owned());
        let outputs = run(ir.as_bytes(), &options, &launch).unwrap();
        assert_eq!(
            outputs.buffers[0].as_ref().unwrap()[..16],
            bytes(&[3.0, -5.0, -0.0, 3.0]),
            "{cpu}"
        );
    }
}

fn dynamic_rounding_is_refused_where_the_mode_may_change() {
    let compile = |cpu: &str, head: &str, first: &str| {
        let ir = format!(
            r#"define {head} void @f(ptr %p) strictfp {{
                 {first}
                 %part = call float @llvm.experimental.constrained.fdiv.f32(float 1.0, float 0x3E10000000000000,
                                                                           metadata !"round.dynamic", metadata !"fpexcept.ignore")
                 store float %part, ptr %p
                 ret void
               }}"#
        );
        Compiler::new()
            .cpu(cpu)
            .compile(&ir)
            .err()
            .map(|error| error.kind())
    };
    let refused = Some(ErrorKind::Unsupported);
    assert_eq!(compile("gfx942", "amdgpu_kernel", ""), None);
    assert_eq!(
        compile(
            "gfx942",
            "amdgpu_kernel",
            "call void @llvm.amdgcn.s.setreg(i32 2049, i32 1)"
        ),
        refused
    );
    assert_eq!(
        compile(
            "gfx1100",
            "amdgpu_kernel",
            r#"call void asm "s_round_mode 1", ""()"#
        ),
        refused
    );
    assert_eq!(compile("gfx1100", "", ""), refused);
    // NVIDIA's processors have no mode.
    assert_eq!(compile("sm_90", "", ""), None);
}

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![
        an_approximate_remainder_keeps_its_special_cases,
        dynamic_rounding_is_refused_where_the_mode_may_change,
    ];
    trials.extend(accuracy::trials());
    trials.extend(retargeted::trials());
    trials
}
