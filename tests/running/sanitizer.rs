//! Each bug must be found by every executor, and its cure must pass.

use libtest_mimic::Trial;
use warpwave::run::{Fault, FaultKind, RunError, Stage, run};

use super::{CPUS, kernel, launch, options};

fn findings(module: &str, cpu: &str, stage: Stage) -> Vec<Fault> {
    let mut options = options(cpu, stage);
    options.sanitize = true;
    match run(module.as_bytes(), &options, &launch(3)) {
        Ok(_) => Vec::new(),
        Err(RunError::Findings(faults)) => faults.into_iter().map(|(_, fault)| fault).collect(),
        Err(error) => panic!("{cpu} {stage}: {error}"),
    }
}

fn executors() -> impl Iterator<Item = (&'static str, Stage)> {
    CPUS.map(|cpu| (cpu, Stage::Machine))
        .into_iter()
        .chain([("sm_90", Stage::Ir), ("gfx942", Stage::Legal)])
}

/// `body` has a finding of `kind` with `bug` in the place of `{}`, and none with `cure` there.
fn assert_cured(body: &str, bug: &str, cure: &str, kind: FaultKind) {
    for (cpu, stage) in executors() {
        let found = findings(&kernel(&body.replace("{}", bug)), cpu, stage);
        assert!(
            found.iter().any(|fault| fault.kind() == kind),
            "{cpu} {stage}: {found:?}"
        );
        assert_eq!(
            findings(&kernel(&body.replace("{}", cure)), cpu, stage),
            [],
            "{cpu} {stage}"
        );
    }
}

const READ_REVERSED: &str = "%r = sub i32 127, %t
  %other = getelementptr i32, SHARED @tile, i32 %r
  %v = load i32, SHARED %other
  store i32 %v, GLOBAL %own";

fn a_barrier_orders_a_block() {
    let body = format!("store i32 %i, SHARED %cell\n{{}}\n{READ_REVERSED}");
    assert_cured(&body, "", "BARRIER", FaultKind::Race);
    let body = format!(
        "store i32 %i, SHARED %cell\nBARRIER\n{READ_REVERSED}\n{{}}\nstore volatile i32 %v, SHARED %cell"
    );
    assert_cured(&body, "", "BARRIER", FaultKind::Race);
}

fn nothing_orders_blocks() {
    let body = "%slot = getelementptr i32, GLOBAL %p, i32 {}\nBARRIER\nstore i32 %i, GLOBAL %slot";
    assert_cured(body, "%t", "%i", FaultKind::Race);
}

fn threads_may_write_the_same_value() {
    assert_cured("store i32 {}, GLOBAL %p", "%t", "7", FaultKind::Race);
}

fn atomics_race_only_with_plain_accesses() {
    let body = "atomicrmw add GLOBAL %p, i32 1 monotonic\n%v = {}\n%slot = getelementptr i32, GLOBAL %own, i32 1\nstore i32 %v, GLOBAL %slot";
    assert_cured(
        body,
        "load i32, GLOBAL %p",
        "load atomic i32, GLOBAL %p monotonic, align 4",
        FaultKind::Race,
    );
}

fn a_compare_and_swap_loop_may_guess() {
    let body = "%guess = load i32, GLOBAL %p
  br label %retry
retry:
  %old = phi i32 [%guess, %entry], [%seen, %retry]
  %new = add i32 %old, 3
  %pair = cmpxchg GLOBAL %p, i32 %old, i32 %new monotonic monotonic
  %seen = extractvalue {i32, i1} %pair, 0
  %done = extractvalue {i32, i1} %pair, 1
  br i1 %done, label %end, label %retry
end:";
    executors().for_each(|(cpu, stage)| {
        assert_eq!(findings(&kernel(body), cpu, stage), [], "{cpu} {stage}")
    });
}

fn a_fence_and_a_ticket_order_blocks() {
    let body = "%leads = icmp eq i32 %t, 0
  br i1 %leads, label %publish, label %end
publish:
  %part = getelementptr i32, GLOBAL %own, i32 1
  %value = add i32 %b, 1
  store i32 %value, GLOBAL %part
  {}
  %ticket = atomicrmw add GLOBAL %p, i32 1 monotonic
  %is_last = icmp eq i32 %ticket, 2
  br i1 %is_last, label %gather, label %end
gather:
  fence acquire
  %first_part = getelementptr i32, GLOBAL %p, i32 1
  %v = load i32, GLOBAL %first_part
  store i32 %v, GLOBAL %own
  br label %end
end:";
    assert_cured(body, "", "fence release", FaultKind::Race);
}

fn a_flag_orders_blocks() {
    let body = "%leads = icmp eq i32 %t, 0
  %data = getelementptr i32, GLOBAL %p, i32 1
  %is_first = icmp eq i32 %b, 0
  br i1 %leads, label %choose, label %end
choose:
  br i1 %is_first, label %publish, label %wait
publish:
  store i32 5, GLOBAL %data
  store atomic i32 1, GLOBAL %p {}, align 4
  br label %end
wait:
  %flag = load atomic i32, GLOBAL %p acquire, align 4
  %is_set = icmp ne i32 %flag, 0
  br i1 %is_set, label %read, label %wait
read:
  %v = load i32, GLOBAL %data
  store i32 %v, GLOBAL %own
  br label %end
end:";
    assert_cured(body, "monotonic", "release", FaultKind::Race);
}

fn only_waves_run_in_step() {
    let body = "store i32 %i, SHARED %cell
  %n = xor i32 %t, 1
  %other = getelementptr i32, SHARED @tile, i32 %n
  %v = load i32, SHARED %other
  store i32 %v, GLOBAL %own";
    for (cpu, races) in CPUS.into_iter().zip([true, false, false]) {
        assert_eq!(
            !findings(&kernel(body), cpu, Stage::Machine).is_empty(),
            races,
            "{cpu}"
        );
    }
}

fn shared_memory_must_be_written_first() {
    let body = format!(
        "%c = icmp ult i32 %t, {{}}\nbr i1 %c, label %fill, label %read\nfill:\nstore i32 %i, SHARED %cell\nbr label %read\nread:\nBARRIER\n{READ_REVERSED}"
    );
    assert_cured(&body, "100", "128", FaultKind::Uninitialised);
}

fn every_thread_must_come_to_a_barrier() {
    let body = "%c = icmp ult i32 {}\nbr i1 %c, label %meet, label %end\nmeet:\nBARRIER\nbr label %end\nend:\nstore i32 %i, GLOBAL %own";
    for some in ["%t, 64", "%t, 127"] {
        assert_cured(body, some, "%b, 2", FaultKind::Barrier);
    }
}

fn a_race_names_both_lines_once() {
    let body = "store i32 %i, SHARED %cell, !dbg !4
  BARRIER, !dbg !4
  %r = sub i32 127, %t
  %other = getelementptr i32, SHARED @tile, i32 %r
  %v = load volatile i32, SHARED %other, !dbg !5
  %w = load volatile i32, SHARED %other, !dbg !5
  %sum = add i32 %v, %w
  store i32 %sum, SHARED %cell, !dbg !6";
    let module = kernel(body).replace("%p) {", "%p) !dbg !3 {")
        + r#"
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "k.cu", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 10, scope: !3)
!5 = !DILocation(line: 2, scope: !3, inlinedAt: !DILocation(line: 5, scope: !3, inlinedAt: !7))
!7 = !DILocation(line: 11, scope: !3)
!6 = !DILocation(line: 12, scope: !3)"#;
    for (cpu, stage) in executors() {
        let [race] = &findings(&module, cpu, stage)[..] else {
            panic!("{cpu} {stage}: expected one finding")
        };
        let mut lines = [race, race.earlier_access().unwrap()]
            .map(|access| access.source_lines().last().unwrap().to_string());
        lines.sort();
        assert_eq!(lines, ["k.cu:11", "k.cu:12"], "{cpu} {stage}");
    }
}

pub(super) fn trials() -> Vec<Trial> {
    crate::trials![
        a_barrier_orders_a_block,
        nothing_orders_blocks,
        threads_may_write_the_same_value,
        atomics_race_only_with_plain_accesses,
        a_compare_and_swap_loop_may_guess,
        a_fence_and_a_ticket_order_blocks,
        a_flag_orders_blocks,
        only_waves_run_in_step,
        shared_memory_must_be_written_first,
        every_thread_must_come_to_a_barrier,
        a_race_names_both_lines_once,
    ]
}
