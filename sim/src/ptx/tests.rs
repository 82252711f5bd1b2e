use super::snippet::{HostMemory, Lane, Operand, Snippet};
use super::{Program, Space};
use crate::float::{Format, Rounding};
use crate::{Argument, Fault, FaultKind, Launch, ScalarType};

/// Runs `body` in one block, and returns each thread's final `%result`. `%thread` is its index, `%slot` its output.
fn run_with(declarations: &str, threads: u32, body: &str) -> Result<Vec<u32>, Fault> {
    let text = format!(
        ".version 8.7\n.target sm_90\n.address_size 64\n{declarations}
        .visible .entry test(.param .u64 out) {{
            .reg .b32 %result, %thread, %r<16>; .reg .b64 %slot, %d<4>; .reg .b16 %h<4>; .reg .pred %p<4>;
            mov.u32 %thread, %tid.x; ld.param.u64 %slot, [out]; mad.wide.u32 %slot, %thread, 4, %slot;
            {body}
            st.global.u32 [%slot], %result;
        }}"
    );
    let mut launch = Launch::new(
        "test",
        [1; 3],
        [threads, 1, 1],
        vec![Argument::Buffer(vec![0; 4 * threads as usize])],
    );
    launch.step_limit = 2_000_000;
    let bytes = super::run(&text, &launch)?.buffers.remove(0).unwrap();
    Ok(bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect())
}

fn run(threads: u32, body: &str) -> Vec<u32> {
    run_with("", threads, body).unwrap_or_else(|fault| panic!("{body}\n{fault}"))
}

#[test]
fn scalar_instructions_at_their_edges() {
    let cases = [
        ("shl.b32 %result, 1, 32;", 0),
        ("shr.s32 %result, -8, 200;", u32::MAX),
        ("mul.hi.s32 %result, -2, 3;", u32::MAX),
        (
            "mul.hi.u64 %d0, -1, -1; cvt.u32.u64 %result, %d0;",
            0xffff_fffe,
        ),
        ("div.s32 %result, 0x80000000, -1;", 0x8000_0000),
        ("bfe.s32 %result, 0x80000000, 28, 8;", 0xffff_fff8),
        ("bfe.u32 %result, 0x80000000, 28, 8;", 8),
        ("bfi.b32 %result, 0xff, 0, 28, 8;", 0xf000_0000),
        ("bfind.s32 %result, -5;", 2),
        ("fns.b32 %result, 0xaaaaaaaa, 3, 2;", 5),
        ("lop3.b32 %result, 0xf0, 0xcc, 0xaa, 0x1a;", 0x1a),
        (
            "prmt.b32 %result, 0x04030281, 0x08070605, 0x7180;",
            0x0802_ff81,
        ),
        (
            "prmt.b32.b4e %result, 0x03020100, 0x07060504, 1;",
            0x0607_0001,
        ),
        ("shf.l.wrap.b32 %result, 0x80000000, 1, 33;", 3),
        ("add.s16x2 %result, 0x0001ffff, 0x00010001;", 0x0002_0000),
        ("dp4a.s32.u32 %result, 0xff01, 0x0203, 10;", 11),
        (
            "vadd4.u32.u32.u32.sat %result, 0xff010203, 0x01010101, 0;",
            0xff02_0304,
        ),
        (
            "vabsdiff2.u32.s32.s32.add %result, 0xffff0005, 0x00010001, 10;",
            16,
        ),
        (
            "vshr.s32.s32.u32.clamp.max %result, -8, 1, -9;",
            -4i32 as u32,
        ),
        ("sub.cc.u32 %r0, 0, 1; subc.u32 %result, 5, 1;", 3),
        ("cvt.s32.s8 %result, 0x180;", 0xffff_ff80),
        ("cvt.sat.u8.s32 %result, 300;", 255),
        ("cvt.rzi.s32.f32 %result, 0f7fc00000;", 0),
        ("cvt.rzi.s32.f64 %result, 0d7ff8000000000000;", 0x8000_0000),
        ("cvt.rz.f32.u32 %result, 0xffffffff;", 0x4f7f_ffff),
        ("cvt.rn.f16x2.f32 %result, 1.0, -2.0;", 0x3c00_c000),
        ("cvt.rna.tf32.f32 %result, 0f3f801000;", 0x3f80_2000),
        ("add.rp.f32 %result, 1.0, 1e-30;", 0x3f80_0001),
        ("add.ftz.f32 %result, 0f80000001, 0f80000001;", 0x8000_0000),
        ("min.f32 %result, 0f00000000, 0f80000000;", 0x8000_0000),
        ("max.NaN.f32 %result, 1.0, 0f7fc00000;", 0x7fff_ffff),
        ("copysign.f32 %result, -1.0, 2.0;", 0xc000_0000),
        (
            "setp.lt.f16x2 %p0|%p1, 0x3c004000, 0x40003c00; selp.b32 %r0, 1, 0, %p0; selp.b32 %result, 2, %r0, %p1;",
            2,
        ),
        (
            "mov.b32 {%h0, %h1}, 0x12345678; mov.b32 %result, {%h1, %h0};",
            0x5678_1234,
        ),
        (
            "{ .reg .b128 wide; mov.b128 wide, {1, 2}; mov.b128 {_, %d0}, wide; } cvt.u32.u64 %result, %d0;",
            2,
        ),
    ];
    for (body, expected) in cases {
        assert_eq!(run(1, body), [expected], "{body}");
    }
}

#[test]
fn faults_name_their_kind_thread_and_instruction() {
    let cases = [
        ("ld.global.u32 %r0, [%slot+256];", FaultKind::OutOfBounds),
        ("st.global.u32 [%slot+2], 0;", FaultKind::Misaligned),
        ("st.shared.u32 [tile+16], 0;", FaultKind::OutOfBounds),
        ("st.const.u32 [table], 0;", FaultKind::UndefinedBehaviour),
        ("bar.sync 1;", FaultKind::Barrier),
        ("shfl.sync.idx.b32 %r0, %r0, 0, 31, -1;", FaultKind::Barrier),
        ("call forever;", FaultKind::OutOfBounds),
        ("trap;", FaultKind::Trap),
        ("tcgen05.wait::ld.sync.aligned;", FaultKind::Unsupported),
        (
            "cp.async.bulk.tensor.2d.tile::scatter4.global.shared::cta.bulk_group [%slot, {0, 1, 2, 3, 4}], [tile];",
            FaultKind::Unsupported,
        ),
        ("add.unheard.s32 %r0, 1, 2;", FaultKind::Unsupported),
    ];
    let declarations = ".shared .b32 tile[4]; .const .b32 table; .func forever() { call forever; }";
    for (instruction, kind) in cases {
        let body = format!("setp.eq.u32 %p0, %thread, 0; @%p0 {instruction} bar.sync 0;");
        let fault = run_with(declarations, 64, &body).unwrap_err();
        assert_eq!(
            (fault.kind(), fault.thread()),
            (kind, Some([0; 3])),
            "{fault}"
        );
        assert!(
            instruction.contains(fault.instruction().unwrap().trim_start_matches("@%p0 ")),
            "{fault}"
        );
    }
    assert_eq!(
        run_with("", 1, "again: bra again;").unwrap_err().kind(),
        FaultKind::StepLimit
    );
}

#[test]
fn malformed_text_is_located() {
    for wrong in [
        "add.s32 %r0, %r16, 1;",
        "bra nowhere;",
        "add.s64 %r0, %r1, 1;",
        "add.s32 %r0, 1;",
        "mov.b32 %r0, 1 2;",
    ] {
        let fault = run_with("", 1, wrong).unwrap_err();
        assert_eq!(
            (fault.kind(), fault.position().map(|(line, _)| line)),
            (FaultKind::BadInput, Some(8)),
            "{fault}"
        );
    }
}

#[test]
fn every_prefix_of_a_module_is_read_without_a_panic() {
    let text = ".version 8.7 .global .u32 é[2][2] = {{1}, {0x2}}; /* c */ .func (.reg .f32 r) f() { l: @!%p bra l; }";
    for text in [text.to_owned(), text.replace('é', "e")] {
        let refused = text
            .char_indices()
            .filter(|&(end, _)| Program::parse(&text[..end]).is_err());
        assert!(refused.count() > text.len() / 2);
    }
}

#[test]
fn registers_and_shared_memory_start_as_junk() {
    assert!(!run(2, "").contains(&0));
    assert!(!run(1, ".shared .b32 cell; ld.shared.u32 %result, [cell];").contains(&0));
}

#[test]
fn initialisers_hold_addresses() {
    let declarations = ".const .u32 grid[2][3] = {{1}, {4, 5}};
        .global .align 8 .u8 pointer[8] = {0xff(generic(grid)+12), 0xff00(generic(grid)+12), 0, 0, 0, 0xff0000000000(generic(grid)+12)};";
    assert_eq!(
        run_with(
            declarations,
            1,
            "ld.global.u64 %d0, [pointer]; ld.u32 %result, [%d0+4];"
        ),
        Ok(vec![5])
    );
}

const FACTORIAL: &str = ".func (.param .b32 out) factorial(.param .b32 n) {
    .reg .b32 %r<3>; .reg .pred %p; .reg .b64 %callee;
    ld.param.b32 %r0, [n]; mov.b32 %r2, 1; setp.eq.u32 %p, %r0, 0; @%p bra done;
    { .param .b32 argument; .param .b32 result; signature: .callprototype (.param .b32 _) _ (.param .b32 _);
      sub.u32 %r1, %r0, 1; st.param.b32 [argument], %r1; mov.u64 %callee, factorial;
      call (result), %callee, (argument), signature; ld.param.b32 %r2, [result]; }
    mul.lo.u32 %r2, %r2, %r0;
    done: st.param.b32 [out], %r2; ret; }";

#[test]
fn a_function_can_be_called_directly_and_recurse_through_a_pointer() {
    let launch = Launch::new(
        "factorial",
        [1; 3],
        [1; 3],
        vec![Argument::Scalar(ScalarType::I8, 5)],
    );
    assert_eq!(
        Program::parse(FACTORIAL).unwrap().call(&launch).unwrap().0,
        120u32.to_le_bytes()
    );
}

#[test]
fn a_barrier_orders_warps_and_does_not_wait_for_exited_threads() {
    let body = ".shared .b32 cells[64]; setp.ge.u32 %p0, %thread, 40; @%p0 ret;
        mov.u32 %r0, cells; mad.lo.u32 %r1, %thread, 4, %r0; st.shared.u32 [%r1], %thread;
        bar.red.popc.u32 %r2, 0, !%p0; ld.shared.u32 %r3, [cells+156]; add.u32 %result, %r2, %r3;";
    assert_eq!(run(96, body), [vec![79; 40], vec![0; 56]].concat());
}

#[test]
fn a_spinning_thread_lets_the_others_run() {
    let body = ".global .u32 turn; sub.u32 %r0, 3, %thread;
        spin: ld.volatile.global.u32 %r1, [turn]; setp.ne.u32 %p0, %r0, %r1; @%p0 bra spin;
        atom.global.add.u32 %result, [turn], 1;";
    assert_eq!(run(4, body), [3, 2, 1, 0]);
}

#[test]
fn lanes_diverge_and_converge() {
    let body = "setp.lt.u32 %p0, %thread, 2; mov.u32 %r0, 0; @!%p0 bra join; activemask.b32 %r0;
        join: activemask.b32 %r1; mad.lo.u32 %result, %r0, 16, %r1;";
    assert_eq!(run(3, body), [0x37, 0x37, 0x07]);
    let body = "setp.eq.u32 %p0, %thread, 0;
        @%p0 shfl.sync.bfly.b32 %result, 10, 1, 31, 3; @!%p0 shfl.sync.bfly.b32 %result, 20, 1, 31, 3;";
    assert_eq!(run(2, body), [20, 10]);
}

#[test]
fn an_asynchronous_copy_may_be_read_once_its_group_is_awaited() {
    let start = ".global .u32 from = 0x01020304; .shared .u32 to; st.shared.u32 [to], 7;
        cp.async.ca.shared.global [to], [from], 4, 2; cp.async.commit_group;";
    let early = run_with(
        "",
        1,
        &format!("{start} cp.async.wait_group 1; ld.shared.u32 %result, [to];"),
    );
    assert!(early.unwrap_err().message().contains("missing wait"));
    assert_eq!(
        run(
            1,
            &format!("{start} cp.async.wait_group 0; ld.shared.u32 %result, [to];")
        ),
        [0x0304]
    );
}

#[test]
fn a_barrier_in_memory_completes_a_phase() {
    let body = ".shared .b64 gate; .shared .b32 sum; setp.eq.u32 %p0, %thread, 0;
        @%p0 mbarrier.init.shared.b64 [gate], 3; @%p0 st.shared.u32 [sum], 0; bar.sync 0;
        red.shared.add.u32 [sum], %thread; mbarrier.arrive.shared.b64 %d0, [gate];
        wait: mbarrier.test_wait.shared.b64 %p1, [gate], %d0; @!%p1 bra wait; ld.shared.u32 %result, [sum];";
    assert_eq!(run(3, body), [3; 3]);
}

struct Flat(Vec<u8>);

impl HostMemory for Flat {
    fn load(&mut self, _: u32, _: Space, address: u64, out: &mut [u8]) -> Result<(), Fault> {
        out.copy_from_slice(&self.0[address as usize..][..out.len()]);
        Ok(())
    }

    fn store(&mut self, _: u32, _: Space, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.0[address as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

#[test]
fn a_snippet_uses_its_operands_and_the_host_memory() {
    let operands = [32, 64, 1].map(|bits| Operand::Register { bits });
    let template = "mov.u32 $0, %laneid; @$2 ld.global.b32 { $0 }, [ ${1} + $3 ];";
    let snippet = Snippet::parse(
        template,
        &[&operands[..], &[Operand::Immediate(4)]].concat(),
    )
    .unwrap();
    let launch = Launch::new("", [1; 3], [64, 1, 1], Vec::new());
    for (guard, expected) in [(0, 5), (1, 9)] {
        let mut lanes = [Lane {
            carry: false,
            thread: 37,
            values: vec![0, 0, guard, 0],
        }];
        snippet
            .run(
                &launch,
                [0; 3],
                &mut lanes,
                &mut Flat(vec![0, 0, 0, 0, 9, 0, 0, 0]),
            )
            .unwrap();
        assert_eq!(lanes[0].values[0], expected);
    }
}

#[test]
fn loaded_tiles_multiply_as_matrices() {
    let (a, b) = (
        |row: usize, k: usize| (row * 3 + k) % 7,
        |k: usize, column: usize| (k + 5 * column) % 11,
    );
    let elements = (0..128)
        .map(|at| a(at / 8, at % 8))
        .chain((0..64).map(|at| b(at / 8, at % 8)));
    let halves = elements
        .map(|value| Format::F16.round_unsigned(value as u128, Rounding::NearestEven) as u16);
    let template = "{ .reg .b32 a<2>, b; ldmatrix.sync.aligned.m8n8.x2.shared.b16 {a0, a1}, [$4];
        ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {b}, [$4+256];
        mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {$0, $1, $2, $3}, {a0, a1}, {b}, {1.0, 1.0, 1.0, 1.0}; }";
    let snippet = Snippet::parse(template, &[Operand::Register { bits: 32 }; 5]).unwrap();
    let mut lanes: Vec<_> = (0..32)
        .map(|thread| Lane {
            carry: false,
            thread,
            values: vec![16 * u64::from(thread); 5],
        })
        .collect();
    let launch = Launch::new("", [1; 3], [32, 1, 1], Vec::new());
    snippet
        .run(
            &launch,
            [0; 3],
            &mut lanes,
            &mut Flat(halves.flat_map(u16::to_le_bytes).collect()),
        )
        .unwrap();
    for (row, column) in (0..128).map(|at| (at / 8, at % 8)) {
        let got = lanes[row % 8 * 4 + column / 2].values[row / 8 * 2 + column % 2];
        assert_eq!(
            Format::F32.to_f64(got),
            (1 + (0..8).map(|k| a(row, k) * b(k, column)).sum::<usize>()) as f64
        );
    }
}

#[test]
fn opaque_fragments_multiply_as_matrices() {
    // With A[i] = B[i] = i % 5 in memory, A read by rows and B by columns give D = A times its transpose.
    let bytes: Vec<_> = (0..256).map(|index| (index % 5).to_string()).collect();
    let declarations = format!(
        ".global .s8 a[256] = {{{}}}; .global .s32 d[256];",
        bytes.join(",")
    );
    let body = "wmma.load.a.sync.aligned.row.m16n16k16.global.s8 {%r0, %r1}, [a];
        wmma.load.b.sync.aligned.col.m16n16k16.global.s8 {%r2, %r3}, [a], 16;
        wmma.mma.sync.aligned.row.col.m16n16k16.s32.s8.s8.s32
            {%r4, %r5, %r6, %r7, %r8, %r9, %r10, %r11}, {%r0, %r1}, {%r2, %r3}, {1, 1, 1, 1, 1, 1, 1, 1};
        wmma.store.d.sync.aligned.row.m16n16k16.global.s32 [d], {%r4, %r5, %r6, %r7, %r8, %r9, %r10, %r11};
        mov.u64 %d0, d; mad.wide.u32 %d0, %thread, 4, %d0; ld.global.u32 %result, [%d0];";
    let expected = |at: u32| {
        1 + (0..16)
            .map(|k| (at / 16 * 16 + k) % 5 * ((at % 16 * 16 + k) % 5))
            .sum::<u32>()
    };
    assert_eq!(
        run_with(&declarations, 32, body),
        Ok((0..32).map(expected).collect())
    );
}
