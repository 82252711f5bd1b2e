//! A tiled 256 by 256 matrix product on each simulator: on one thread, on all cores, sanitized and profiled.

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use warpwave::run::{Argument, Launch, Records, RunOptions, ScalarType, record};

const SIZE: u32 = 256;
const TILE: u32 = 16;

fn matmul(criterion: &mut Criterion) {
    let matrix = || {
        Argument::Buffer(
            (0..SIZE * SIZE)
                .flat_map(|index| ((index % 13) as f32).to_le_bytes())
                .collect(),
        )
    };
    let arguments = vec![
        Argument::Scalar(ScalarType::I32, SIZE.into()),
        matrix(),
        matrix(),
        matrix(),
    ];
    let mut launch = Launch::new(
        "matmul",
        [SIZE / TILE, SIZE / TILE, 1],
        [TILE, TILE, 1],
        arguments,
    );
    let mut group = criterion.benchmark_group("matmul");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for cpu in ["sm_90", "gfx1100", "gfx942"] {
        for way in ["one thread", "all cores", "sanitized", "profiled"] {
            let (mut options, mut records) = (RunOptions::default(), Records::default());
            options.cpu = Some(cpu.to_owned());
            options.sanitize = way == "sanitized";
            records.profile = way == "profiled";
            launch.host_threads = usize::from(way == "one thread");
            let run = || {
                record(
                    include_bytes!("../examples/matmul.ll"),
                    &options,
                    &launch,
                    records,
                )
                .expect("the kernel runs")
            };
            group.bench_function(format!("{cpu}/{way}"), |bencher| bencher.iter(run));
        }
    }
    group.finish();
}

criterion_group!(benches, matmul);
criterion_main!(benches);
