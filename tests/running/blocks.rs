//! Blocks that run ahead on other threads give the results of running them in order.

use libtest_mimic::Trial;
use warpwave::run::{Stage, run};

use super::{CPUS, kernel, launch, options};

/// Enough work, ending in `%work`, for the launch to be shared among threads.
const WORK: &str = "br label %loop
loop:
  %n = phi i32 [0, %entry], [%next, %loop]
  %x = phi i32 [%i, %entry], [%work, %loop]
  %square = mul i32 %x, %x
  %work = xor i32 %square, %n
  %next = add i32 %n, 1
  %again = icmp ult i32 %next, 300
  br i1 %again, label %loop, label %worked
worked:";

/// Gives whether the launch succeeded.
fn is_deterministic(ending: &str, step_limit: u64) -> bool {
    let module = kernel(&format!("{WORK}\n{ending}"));
    CPUS.into_iter().fold(true, |all, cpu| {
        let [serial, parallel] = [1, 3].map(|threads| {
            let mut launch = launch(40);
            (launch.host_threads, launch.step_limit) = (threads, step_limit);
            run(module.as_bytes(), &options(cpu, Stage::Machine), &launch)
                .map_err(|error| error.to_string())
        });
        assert!(
            serial == parallel,
            "{cpu}: {:?} and {:?}",
            serial.as_ref().err(),
            parallel.as_ref().err()
        );
        all && serial.is_ok()
    })
}

fn independent_blocks() {
    assert!(is_deterministic(
        "%old = load i32, GLOBAL %own\n%new = add i32 %old, %work\nstore i32 %new, GLOBAL %own",
        u64::MAX
    ));
}

fn the_last_block_wins() {
    assert!(is_deterministic(
        "%slot = getelementptr i32, GLOBAL %p, i32 %t\nstore i32 %work, GLOBAL %slot",
        u64::MAX
    ));
}

fn each_block_waits_for_the_one_before() {
    let ending = "br label %wait
wait:
  %turn = load atomic i32, GLOBAL %p acquire, align 4
  %is_early = icmp ult i32 %turn, %first
  br i1 %is_early, label %wait, label %go
go:
  %ticket = atomicrmw add GLOBAL %p, i32 1 monotonic
  %slot = getelementptr i32, GLOBAL %own, i32 1
  %mixed = add i32 %ticket, %work
  store i32 %mixed, GLOBAL %slot";
    assert!(is_deterministic(ending, u64::MAX));
}

fn the_first_fault_is_reported() {
    assert!(!is_deterministic(
        "%far = mul i32 %i, 5\n%slot = getelementptr i32, GLOBAL %p, i32 %far\nstore i32 %work, GLOBAL %slot",
        u64::MAX
    ));
    assert!(!is_deterministic("store i32 %work, GLOBAL %own", 2_000_000));
}

pub(super) fn trials() -> Vec<Trial> {
    crate::trials![
        independent_blocks,
        the_last_block_wins,
        each_block_waits_for_the_one_before,
        the_first_fault_is_reported,
    ]
}
