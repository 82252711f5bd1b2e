//! Kernels whose coalescing, conflicts and divergence are known by construction.

use libtest_mimic::Trial;
use warpwave::inspect::compare;
use warpwave::run::{Counts, Records, Stage, record};
use warpwave::{Compiler, Source};

use super::{CPUS, kernel, launch, options};

const MARK: &str = "; measured";

fn lanes(cpu: &str) -> u64 {
    if cpu == "gfx942" { 64 } else { 32 }
}

fn marked_line(module: &str) -> usize {
    1 + module.lines().position(|line| line.contains(MARK)).unwrap()
}

/// What the marked line does in one block of 128 threads.
fn measured(body: &str, cpu: &str) -> Counts {
    let (module, mut records) = (kernel(body), Records::default());
    records.profile = true;
    let profile = record(
        module.as_bytes(),
        &options(cpu, Stage::Machine),
        &launch(1),
        records,
    )
    .unwrap()
    .profile
    .unwrap();
    let lines = profile.by_line();
    *lines
        .iter()
        .find(|(line, _)| line.is_some_and(|it| it.line as usize == marked_line(&module)))
        .unwrap()
        .1
}

fn strided_store(base: &str, stride: u64, offset: u64, ty: &str) -> String {
    format!(
        "%s = mul i32 %t, {stride}\n%o = add i32 %s, {offset}\n%a = getelementptr {ty}, {base}, i32 %o\nstore volatile {ty} zeroinitializer, {} %a {MARK}",
        &base[..6]
    )
}

fn sectors_follow_the_stride() {
    for cpu in CPUS {
        let lanes = lanes(cpu);
        // A sector holds 8 words.
        for (stride, offset, sectors) in [
            (0, 0, 1),
            (1, 0, lanes / 8),
            (1, 1, lanes / 8 + 1),
            (2, 0, lanes / 4),
            (8, 0, lanes),
            (32, 0, lanes),
        ] {
            let counts = measured(&strided_store("GLOBAL %p", stride, offset, "i32"), cpu);
            assert_eq!(
                (counts.global_requests, counts.sectors_per_request()),
                (128 / lanes, Some(sectors as f64)),
                "{cpu}, stride {stride}"
            );
        }
    }
}

fn conflicts_follow_the_stride() {
    for cpu in CPUS {
        // The passes of each phase, and the phases of 128 threads.
        for (ty, stride, passes, phases) in [
            ("i32", 0, 1, 4),
            ("i32", 1, 1, 4),
            ("i32", 2, 2, 4),
            ("i32", 32, 32, 4),
            ("i32", 33, 1, 4),
            ("i8", 1, 1, 4),
            ("i64", 1, 1, 8),
            ("i64", 2, 2, 8),
            ("<4 x i32>", 1, 1, 16),
            ("<4 x i32>", 8, 8, 16),
        ] {
            let counts = measured(&strided_store("SHARED @tile", stride, 0, ty), cpu);
            assert_eq!(
                (counts.shared_requests, counts.bank_conflicts),
                (128 / lanes(cpu), (passes - 1) * phases),
                "{cpu}, {ty}, stride {stride}"
            );
        }
    }
}

fn lanes_part_and_meet_again() {
    let body = "%low = and i32 %t, 3
  br label %loop
loop:
  %n = phi i32 [0, %entry], [%next, %loop]
  store volatile i32 %n, GLOBAL %own INSIDE
  %next = add i32 %n, 1
  %again = icmp ult i32 %n, %low
  br i1 %again, label %loop, label %end
end:
  store volatile i32 %t, GLOBAL %own AFTER";
    for cpu in CPUS {
        let warps = 128 / lanes(cpu);
        let inside = measured(&body.replace("INSIDE", MARK).replace("AFTER", ""), cpu);
        assert_eq!(
            (inside.global_requests, inside.active_share()),
            (4 * warps, Some(10.0 / 16.0)),
            "{cpu}"
        );
        let after = measured(&body.replace("INSIDE", "").replace("AFTER", MARK), cpu);
        assert_eq!(
            (after.global_requests, after.active_share()),
            (warps, Some(1.0)),
            "{cpu}"
        );
    }
}

fn compare_shows_a_launch_on_each_processor() {
    let module = kernel(&strided_store("SHARED @tile", 32, 0, "i32"));
    let (compilers, source) = (
        CPUS.map(|cpu| Compiler::new().cpu(cpu)),
        Source::new("k.ll", &module),
    );
    let mut comparison = compare(&compilers, source).unwrap();
    comparison.profile(&compilers, source, &launch(2), None);
    for target in &comparison.targets {
        let summary = target.launch.as_ref().unwrap().as_ref().unwrap();
        assert_eq!(
            summary.lines[&marked_line(&module)].counts.bank_conflicts,
            2 * 4 * 31
        );
        assert_eq!(summary.total.cycles.is_some(), target.processor != "sm_90");
    }
    assert!(
        comparison.launch_table().contains(
            &["bank conflicts", "248", "248", "248"]
                .map(String::from)
                .to_vec()
        )
    );
}

pub(super) fn trials() -> Vec<Trial> {
    crate::trials![
        sectors_follow_the_stride,
        conflicts_follow_the_stride,
        lanes_part_and_meet_again,
        compare_shows_a_launch_on_each_processor,
    ]
}
