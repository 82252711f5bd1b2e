//! Each pass on each target and workload. The DAG passes count the nodes that they read.

mod workloads;

use std::time::{Duration, Instant};

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use warpwave::target::dag::FunctionContext;
use warpwave::{Compiler, Options, Prepared, Source};
use warpwave_core::ir::opaque;
use warpwave_lowering::{Lowering, Stage, function_contexts};

/// One processor of each family.
const CPUS: [&str; 8] = [
    "sm_90", "sm_100a", "gfx1030", "gfx1100", "gfx1201", "gfx90a", "gfx942", "gfx950",
];

type Pass = fn(&mut Lowering, &FunctionContext<'_>) -> warpwave::Result<()>;

/// In order: each needs those before it.
const DAG_PASSES: [(&str, Pass); 3] = [
    ("build", |lowering, context| {
        lowering.lower(context, Stage::Built).map(drop)
    }),
    ("legalize", Lowering::legalize),
    ("combine", Lowering::combine),
];

/// The time that `DAG_PASSES[index]` takes on every function.
fn time_pass(lowering: &mut Lowering, contexts: &[FunctionContext<'_>], index: usize) -> Duration {
    let time = |context| {
        DAG_PASSES[..index]
            .iter()
            .for_each(|(_, pass)| pass(lowering, context).expect("the workload compiles"));
        let start = Instant::now();
        DAG_PASSES[index].1(lowering, context).expect("the workload compiles");
        start.elapsed()
    };
    contexts.iter().map(time).sum()
}

fn dag_passes(criterion: &mut Criterion, id: &str, prepared: &Prepared) {
    let (options, mut lowering) = (Options::default(), Lowering::default());
    let contexts: Vec<_> =
        function_contexts(opaque::open(prepared.module()), prepared.target(), &options).collect();
    for (index, (name, _)) in DAG_PASSES.into_iter().enumerate() {
        let stage = if name == "combine" {
            Stage::Legal
        } else {
            Stage::Built
        };
        let live = |context| {
            lowering
                .lower(context, stage)
                .expect("the workload compiles")
                .uses
                .iter()
                .filter(|&&uses| uses != 0)
                .count()
        };
        let nodes: usize = contexts.iter().map(live).sum();
        criterion
            .benchmark_group(name)
            .throughput(Throughput::Elements(nodes as u64))
            .bench_function(id, |bencher| {
                bencher.iter_custom(|rounds| {
                    (0..rounds)
                        .map(|_| time_pass(&mut lowering, &contexts, index))
                        .sum()
                });
            });
    }
}

/// Each IR pass that has work in the raw workload, by the compiler's own clock.
fn named_passes(criterion: &mut Criterion, cpu: &str) {
    let mut options = Options::default();
    options.time_passes = true;
    options.threads = 1;
    let (compiler, text) = (
        Compiler::new().cpu(cpu).options(options),
        workloads::raw(cpu),
    );
    let times = || {
        compiler
            .load(Source::from(&text))
            .expect("the workload compiles")
            .log()
            .times
            .clone()
    };
    let mut group = criterion.benchmark_group("pass");
    for (index, (name, _)) in times().into_iter().enumerate() {
        // A round takes far longer than the one pass, so a few stand for as many as are asked for.
        let time = |rounds: u64| {
            (0..5)
                .map(|_| times()[index].1)
                .sum::<Duration>()
                .mul_f64(rounds as f64 / 5.0)
        };
        group.bench_function(format!("{cpu}/{name}"), |bencher| bencher.iter_custom(time));
    }
}

fn passes(criterion: &mut Criterion) {
    for (name, text) in workloads::workloads(CPUS[0]) {
        let mut group = criterion.benchmark_group("read");
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(name, |bencher| bencher.iter(|| Source::from(&text).read()));
    }
    named_passes(criterion, "sm_90");
    named_passes(criterion, "gfx1100");
    for cpu in CPUS {
        let compiler = Compiler::new().cpu(cpu);
        for (name, text) in workloads::workloads(cpu) {
            let (id, module) = (
                format!("{cpu}/{name}"),
                Source::from(&text).read().expect("the workload is valid"),
            );
            criterion
                .benchmark_group("prepare")
                .bench_function(&id, |bencher| {
                    bencher.iter_batched(
                        || module.clone(),
                        |module| compiler.prepare(module),
                        BatchSize::LargeInput,
                    );
                });
            let prepared = compiler.prepare(module).expect("the workload compiles");
            dag_passes(criterion, &id, &prepared);
            criterion
                .benchmark_group("lower-and-emit")
                .bench_function(&id, |bencher| bencher.iter(|| prepared.emit()));
            criterion
                .benchmark_group("compile")
                .bench_function(&id, |bencher| bencher.iter(|| compiler.compile(&text)));
        }
    }
}

fn brief() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(700))
        .sample_size(20)
        .nresamples(2000)
}

criterion_group! { name = benches; config = brief(); targets = passes }
criterion_main!(benches);
