//! `wgmma`, bulk copies, transaction barriers and clusters.

use super::Program;
use crate::float::{Format, Rounding};
use crate::{Argument, Fault, FaultKind, Launch, Monitor, TensorElement, TensorMap};

/// Runs `body` under the sanitizer. It has the `%input`, the thread's `%slot` of output, `tile` and the barrier `gate`.
fn run(body: &str, input: Vec<u8>, adjust: impl FnOnce(&mut Launch)) -> Result<Vec<u32>, Fault> {
    let mut launch = Launch::new(
        "test",
        [1; 3],
        [128, 1, 1],
        vec![Argument::Buffer(vec![0; 4096]), Argument::Buffer(input)],
    );
    adjust(&mut launch);
    let (parameter, input) = match launch.tensor_maps.is_empty() {
        true => (".u64 in", "ld.param.u64 %input, [in];"),
        false => (".align 64 .b8 in[128]", "cvta.param.u64 %input, in;"),
    };
    let text = format!(
        ".version 8.7 .target sm_90a .address_size 64
        .shared .align 1024 .b8 tile[16384]; .shared .b64 gate;
        .entry test(.param .u64 out, .param {parameter}) {{
            .reg .b32 %thread, %r<8>; .reg .b64 %input, %slot, %d<4>; .reg .f32 %f<5>; .reg .pred %leads, %p;
            mov.u32 %thread, %tid.x; setp.eq.u32 %leads, %thread, 0; {input}
            ld.param.u64 %slot, [out]; mad.lo.u32 %r0, %ctaid.x, 128, %thread; mad.wide.u32 %slot, %r0, 16, %slot;
            @%leads mbarrier.init.shared.b64 [gate], 1; barrier.cluster.arrive; barrier.cluster.wait;
            {body}
        }}"
    );
    let mut monitor = Monitor {
        findings: Some(Vec::new()),
        ..Monitor::default()
    };
    let bytes = Program::parse(&text)?
        .run_with(&launch, &mut monitor)?
        .buffers
        .remove(0)
        .unwrap();
    match monitor.findings.unwrap().pop() {
        Some(finding) => Err(finding),
        None => Ok(bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect()),
    }
}

const WAIT: &str = "{ wait: mbarrier.try_wait.parity.shared.b64 %p, [gate], 0; @!%p bra wait; }";
const READ_WORD: &str =
    "mad.lo.u32 %r1, %thread, 4, tile; ld.shared.u32 %r2, [%r1]; st.global.u32 [%slot], %r2;";

fn copy(bytes: usize, expected: usize) -> String {
    format!(
        "@%leads mbarrier.arrive.expect_tx.shared.b64 _, [gate], {expected};
        @%leads cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%input], {bytes}, [gate];"
    )
}

fn words(count: u32) -> Vec<u8> {
    (0..count).flat_map(u32::to_le_bytes).collect()
}

fn firsts(output: &[u32], threads: usize) -> Vec<u32> {
    output.iter().copied().step_by(4).take(threads).collect()
}

#[test]
fn a_bulk_copy_may_be_read_only_after_its_barrier() {
    let output = run(
        &format!("{} {WAIT} {READ_WORD}", copy(512, 512)),
        words(128),
        |_| (),
    );
    assert_eq!(firsts(&output.unwrap(), 128), Vec::from_iter(0..128));
    let early = run(
        &format!("{} bar.sync 0; {READ_WORD}", copy(512, 512)),
        words(128),
        |_| (),
    );
    assert!(early.unwrap_err().message().starts_with("missing wait"));
    let endless = run(&format!("{} {WAIT}", copy(512, 528)), words(128), |_| ());
    assert_eq!(endless.unwrap_err().kind(), FaultKind::Barrier);
}

#[test]
fn the_source_of_a_bulk_store_may_be_reused_only_after_its_group() {
    let body = "st.shared.v4.u32 [tile], {1, 2, 3, 4};
        cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%slot], [tile], 16;
        cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%slot], [tile], 16;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group.read N; st.shared.u32 [tile], 0;";
    let run = |allowed| {
        run(&body.replace('N', allowed), Vec::new(), |launch| {
            launch.block = [1; 3]
        })
    };
    assert_eq!(run("0").unwrap()[..4], [2, 4, 6, 8]);
    assert!(run("1").unwrap_err().message().starts_with("missing wait"));
}

#[test]
fn a_box_is_swizzled_and_padded_with_zeros() {
    let mut map = TensorMap::new(TensorElement::U32, vec![40, 3], vec![32, 4]);
    map.swizzle_bytes = 128;
    let body = format!(
        "@%leads mbarrier.arrive.expect_tx.shared.b64 _, [gate], 512;
        @%leads cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%input, {{12, -1}}], [gate];
        {WAIT} {READ_WORD}"
    );
    let output = run(&body, words(120), |launch| {
        launch.tensor_maps.push((1, map))
    })
    .unwrap();
    let expected = |word: u32| match (word / 32, 12 + ((word % 32) ^ (word / 32 * 4))) {
        (row @ 1.., column @ ..40) => (row - 1) * 40 + column,
        _ => 0,
    };
    assert_eq!(firsts(&output, 128), Vec::from_iter((0..128).map(expected)));
}

#[test]
fn the_blocks_of_a_cluster_read_each_other() {
    let body = "mad.lo.u32 %r1, %thread, 4, tile; st.shared.u32 [%r1], %r0; SYNC
        xor.b32 %r2, %cluster_ctarank, 1; mapa.shared::cluster.u32 %r3, %r1, %r2;
        ld.shared::cluster.u32 %r4, [%r3]; st.global.u32 [%slot], %r4; barrier.cluster.arrive; barrier.cluster.wait;";
    let run = |sync| {
        run(&body.replace("SYNC", sync), Vec::new(), |launch| {
            (launch.grid, launch.cluster) = ([2, 1, 1], [2, 1, 1])
        })
    };
    let output = run("barrier.cluster.arrive; barrier.cluster.wait;").unwrap();
    assert_eq!(
        firsts(&output, 256),
        Vec::from_iter((0..256).map(|thread| thread ^ 128))
    );
    assert!(matches!(
        run("bar.sync 0;").unwrap_err().kind(),
        FaultKind::Race | FaultKind::Uninitialised
    ));
}

#[test]
fn a_multicast_copy_reaches_each_block() {
    let body = format!(
        "@%leads mbarrier.arrive.expect_tx.shared.b64 _, [gate], 512; setp.eq.u32 %p, %r0, 0;
        @%p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [tile], [%input], 512, [gate], 3;
        {WAIT} {READ_WORD}"
    );
    let output = run(&body, words(128), |launch| {
        (launch.grid, launch.cluster) = ([2, 1, 1], [2, 1, 1])
    })
    .unwrap();
    assert_eq!(
        firsts(&output, 256),
        Vec::from_iter((0..256).map(|thread| thread % 128))
    );
}

/// Multiplies a 64 by 16 factor, with the offset of each element given by `place`, by a 16 by 8 one at offset 8192.
fn product(
    fields: u64,
    transposed: bool,
    place: impl Fn(usize, usize) -> usize,
    between: &str,
) -> Result<(), Fault> {
    let (a, b) = (
        |row: usize, k: usize| (3 * row + k) % 7,
        |k: usize, column: usize| (k + 5 * column) % 11,
    );
    let mut input = vec![0; 16384];
    let mut set = |offset: usize, value: usize| {
        input[offset..][..2].copy_from_slice(
            &Format::F16
                .round_unsigned(value as u128, Rounding::NearestEven)
                .to_le_bytes()[..2],
        );
    };
    for k in 0..16 {
        (0..64).for_each(|row| set(place(row, k), a(row, k)));
        (0..8).for_each(|column| {
            set(
                8192 + 128 * (k / 8) + 16 * column + 2 * (k % 8),
                b(k, column),
            )
        });
    }
    let body = format!(
        "{} {WAIT} mov.u64 %d0, tile; shr.u64 %d0, %d0, 4; or.b64 %d1, %d0, {fields}; add.u64 %d2, %d0, 0x80200;
        wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{%f0, %f1, %f2, %f3}}, %d1, %d2, 0, 1, -1, {}, 0;
        wgmma.commit_group.sync.aligned; mov.f32 %f4, %f3; {between} wgmma.wait_group.sync.aligned 0;
        st.global.v4.f32 [%slot], {{%f0, %f1, %f2, %f4}};",
        copy(16384, 16384),
        u8::from(transposed)
    );
    for (index, bits) in run(&body, input, |_| ())?.into_iter().take(512).enumerate() {
        let (thread, element) = (index / 4, index % 4);
        let (row, column) = (
            thread / 32 * 16 + thread % 32 / 4 + element / 2 * 8,
            thread % 4 * 2 + element % 2,
        );
        assert_eq!(
            -f32::from_bits(bits),
            (0..16).map(|k| a(row, k) * b(k, column)).sum::<usize>() as f32
        );
    }
    Ok(())
}

fn descriptor(leading: u64, stride: u64, mode: u64) -> u64 {
    (leading / 16) << 16 | (stride / 16) << 32 | mode << 62
}

#[test]
fn descriptors_find_a_factor_in_each_layout() {
    let core =
        |row: usize, k: usize| 256 * (row / 8) + 128 * (k / 8) + 16 * (row % 8) + 2 * (k % 8);
    product(descriptor(128, 256, 0), false, core, "").unwrap();
    let transposed =
        |row: usize, k: usize| 256 * (row / 8) + 128 * (k / 8) + 16 * (k % 8) + 2 * (row % 8);
    product(descriptor(128, 256, 0), true, transposed, "").unwrap();
    for (mode, span) in [(1, 128), (2, 64), (3, 32)] {
        let swizzled = |offset: usize| offset ^ (offset / 128 % (span / 16) * 16);
        product(
            descriptor(16, 8 * span as u64, mode),
            false,
            |row, k| swizzled(span * row + 2 * k),
            "",
        )
        .unwrap();
        let transposed =
            |row: usize, k: usize| swizzled(2 * row / span * 16 * span + span * k + 2 * row % span);
        product(
            descriptor(16 * span as u64, 8 * span as u64, mode),
            true,
            transposed,
            "",
        )
        .unwrap();
    }
}

#[test]
fn a_product_and_its_factors_are_off_limits_until_the_wait() {
    let product = |between| {
        product(
            descriptor(16, 256, 3),
            false,
            |row, k| (32 * row + 2 * k) ^ (row / 4 % 2 * 16),
            between,
        )
    };
    for read in [
        "add.f32 %r1, %f0, %f0;",
        "add.f32 %r1, %f4, %f4;",
        "wgmma.wait_group.sync.aligned 1; neg.f32 %r1, %f1;",
    ] {
        assert!(
            product(read)
                .unwrap_err()
                .message()
                .starts_with("missing wait"),
            "{read}"
        );
    }
    let overwritten =
        product("bar.sync 0; setp.eq.u32 %p, %thread, 70; @%p st.shared.u32 [tile], 1;");
    assert_eq!(overwritten.unwrap_err().kind(), FaultKind::Race);
}
