//! The intrinsics that a pattern and a template describe. The first row that matches counts.
//!
//! `#1` in a template is the pattern's first capture. A template without a space is a mnemonic, which takes all the
//! operands in order.

use warpwave_core::dag::Effect;

use super::{Equivalent, Intrinsic, pattern};
use crate::processor::{Only, Since};

#[derive(Clone, Copy)]
struct Row {
    pattern: &'static str,
    /// From [`pattern::initials`]: most rows are ruled out by a name's first letter.
    initials: u32,
    template: &'static str,
    effect: Effect,
    since: Since,
    only: Only,
    equivalent: Equivalent,
    result_bits: u8,
}

const fn pure(pattern: &'static str, template: &'static str) -> Row {
    let (effect, since, equivalent) = (Effect::Pure, Since::ALWAYS, Equivalent::None);
    let initials = pattern::initials(pattern);
    Row {
        pattern,
        initials,
        template,
        effect,
        since,
        only: Only::Anywhere,
        equivalent,
        result_bits: 0,
    }
}

/// An operation that stays, and stays in order.
const fn ordered(pattern: &'static str, template: &'static str) -> Row {
    Row {
        effect: Effect::Writes,
        ..pure(pattern, template)
    }
}

/// An operation that follows a pointer or a handle, so that it may run only where the source runs it.
const fn reading(pattern: &'static str, template: &'static str) -> Row {
    Row {
        effect: Effect::Reads,
        ..pure(pattern, template)
    }
}

/// An intrinsic that always becomes generic operations.
const fn rewritten(pattern: &'static str, equivalent: Equivalent) -> Row {
    pure(pattern, "").or(equivalent)
}

impl Row {
    const fn since(self, capability: u32, ptx: u32) -> Row {
        Row {
            since: Since(capability, ptx),
            ..self
        }
    }

    const fn only(self, only: Only) -> Row {
        Row { only, ..self }
    }

    const fn specific(self) -> Row {
        self.only(Only::OwnFeatures)
    }

    const fn on_tensor_memory(self) -> Row {
        self.since(100, 86).only(Only::TENSOR_MEMORY)
    }

    const fn or(self, equivalent: Equivalent) -> Row {
        Row { equivalent, ..self }
    }

    const fn bits(self, result_bits: u8) -> Row {
        Row {
            result_bits,
            ..self
        }
    }
}

pub(super) fn look_up(name: &str) -> Option<Intrinsic> {
    let initial = pattern::initial(*name.as_bytes().first()?);
    let rows = [
        REGISTERS,
        WARPS,
        FLOATS,
        CONVERSIONS,
        INTEGERS,
        MEMORY,
        SYNCHRONIZATION,
        TENSORS,
    ]
    .into_iter()
    .flatten();
    let (row, captures) = rows
        .filter(|row| row.initials & initial != 0)
        .find_map(|row| Some((row, pattern::captures(row.pattern, name)?)))?;
    let mut template = pattern::substitute(row.template, &captures);
    match template.find(' ') {
        _ if template.is_empty() || template.starts_with('{') => {}
        None => template.push_str(" \t$0.."),
        Some(space) => template.insert(space + 1, '\t'),
    }
    Some(Intrinsic {
        only: row.only,
        equivalent: row.equivalent,
        result_bits: row.result_bits,
        ..Intrinsic::new(template, row.effect, row.since)
    })
}

#[rustfmt::skip]
const REGISTERS: &[Row] = &[
    pure("read.ptx.sreg.laneid", "mov.u32 $0, %laneid").bits(5),
    pure("read.ptx.sreg.warpsize", "mov.u32 $0, WARP_SZ").bits(6),
    pure("read.ptx.sreg.lanemask.(eq|le|lt|ge|gt)", "mov.u32 $0, %lanemask_#1"),
    pure("read.ptx.sreg.(tid|ntid|ctaid|nctaid).w", "mov.u32 $0, %#1.w"),
    pure("read.ptx.sreg.(nwarpid|nsmid|gridid)", "mov.u32 $0, %#1"),
    pure("read.ptx.sreg.(dynamic|total)_smem_size", "mov.u32 $0, %#1_smem_size").since(0, 41),
    pure("read.ptx.sreg.envreg(|1|2)(0|1|2|3|4|5|6|7|8|9)", "mov.b32 $0, %envreg#1#2"),
    pure("read.ptx.sreg.envreg(30|31)", "mov.b32 $0, %envreg#1"),
    ordered("read.ptx.sreg.(warpid|smid|clock|pm0|pm1|pm2|pm3|globaltimer.lo=globaltimer_lo)", "mov.u32 $0, %#1"),
    ordered("read.ptx.sreg.(clock64|globaltimer)", "mov.u64 $0, %#1"),
    pure("read.ptx.sreg.(clusterid|nclusterid).(x|y|z|w)", "mov.u32 $0, %#1.#2").since(90, 78),
    pure("read.ptx.sreg.cluster.(ctaid|nctaid).(x|y|z|w)", "mov.u32 $0, %cluster_#1.#2").since(90, 78),
    pure("read.ptx.sreg.cluster.(ctarank|nctarank)", "mov.u32 $0, %cluster_#1").since(90, 78),
    pure("read.ptx.sreg.aggr_smem_size", "mov.u32 $0, %aggr_smem_size").since(90, 81),
    pure("is_explicit_cluster", "mov.pred $0, %is_explicit_cluster").since(90, 78),
    rewritten("move.(i16|i32|i64|float|double|ptr)*", Equivalent::Operand),
    ordered("exit", "exit"),
    ordered("nanosleep", "nanosleep.u32").since(70, 63),
    ordered("pm.event.mask", "pmevent.mask !0"),
    ordered("setmaxnreg.(inc|dec).sync.aligned.u32", "setmaxnreg.#1.sync.aligned.u32 !0").since(90, 80).specific(),
];

/// Threads may meet at different copies of one of these, so none is dropped even if its result is unused.
#[rustfmt::skip]
const WARPS: &[Row] = &[
    ordered("shfl.sync.(up|down|bfly|idx).(i32|f32)", "shfl.sync.#1.b32 $0, $2..4, $1").since(0, 60),
    ordered("shfl.sync.(up|down|bfly|idx).(i32|f32)p", "shfl.sync.#1.b32 $0|$1, $3..5, $2").since(0, 60),
    ordered("shfl.(up|down|bfly|idx).(i32|f32)", "shfl.#1.b32").only(Only::LOCKSTEP),
    ordered("shfl.(up|down|bfly|idx).(i32|f32)p", "shfl.#1.b32 $0|$1, $2..4").only(Only::LOCKSTEP),
    ordered("vote.(all|any|uni).sync", "vote.sync.#1.pred $0, $2, $1").since(0, 60),
    ordered("vote.ballot.sync", "vote.sync.ballot.b32 $0, $2, $1").since(0, 60),
    ordered("vote.(all=all.pred|any=any.pred|uni=uni.pred|ballot=ballot.b32)", "vote.#1").only(Only::LOCKSTEP),
    ordered("activemask", "activemask.b32").since(0, 62),
    ordered("match.any.sync.i(32|64)", "match.any.sync.b#1 $0, $2, $1").since(70, 60),
    ordered("match.all.sync.i(32|64)p", "match.all.sync.b#1 $0|$1, $3, $2").since(70, 60),
    ordered("redux.sync.(add|min|max)", "redux.sync.#1.s32").since(80, 70),
    ordered("redux.sync.u(min|max)", "redux.sync.#1.u32").since(80, 70),
    ordered("redux.sync.(and|or|xor)", "redux.sync.#1.b32").since(80, 70),
    ordered("redux.sync.f(min|max)(.abs|)(.NaN|)", "redux.sync.#1#2#3.f32").since(100, 86).only(Only::SM_100_FAMILY),
    ordered("elect.sync", "elect.sync $0|$1, $2").since(90, 80),

    ordered("ldmatrix.sync.aligned.m8n8.x1(.trans|).b16", "ldmatrix.sync.aligned.m8n8.x1#1&1.b16 {$0}, [$1]")
        .since(75, 65),
    ordered("ldmatrix.sync.aligned.m8n8.x2(.trans|).b16", "ldmatrix.sync.aligned.m8n8.x2#1&2.b16 {$0..1}, [$2]")
        .since(75, 65),
    ordered("ldmatrix.sync.aligned.m8n8.x4(.trans|).b16", "ldmatrix.sync.aligned.m8n8.x4#1&4.b16 {$0..3}, [$4]")
        .since(75, 65),
    ordered(
        "ldmatrix.sync.aligned.(m8n16.x1).(b8x16.b4x16_p64|b8x16.b6x16_p32)",
        "ldmatrix.sync.aligned.#1&1.#2 {$0}, [$1]",
    ).since(100, 86).specific(),
    ordered(
        "ldmatrix.sync.aligned.(m8n16.x2|m16n16.x1.trans).(b8|b8x16.b4x16_p64|b8x16.b6x16_p32)",
        "ldmatrix.sync.aligned.#1&2.#2 {$0..1}, [$2]",
    ).since(100, 86).specific(),
    ordered(
        "ldmatrix.sync.aligned.(m8n16.x4|m16n16.x2.trans).(b8|b8x16.b4x16_p64|b8x16.b6x16_p32)",
        "ldmatrix.sync.aligned.#1&4.#2 {$0..3}, [$4]",
    ).since(100, 86).specific(),
    ordered("stmatrix.sync.aligned.m8n8.x(1|2|4)(.trans|).b16", "stmatrix.sync.aligned.m8n8.x#1#2&0.b16 [$0], {$1..}")
        .since(90, 78),
    ordered("stmatrix.sync.aligned.m16n8.x(1|2|4).trans.b8", "stmatrix.sync.aligned.m16n8.x#1.trans&0.b8 [$0], {$1..}")
        .since(100, 86).specific(),
    ordered("wgmma.(fence|commit_group).sync.aligned", "wgmma.#1.sync.aligned").since(90, 80).only(Only::HOPPER),
    ordered("wgmma.wait_group.sync.aligned", "wgmma.wait_group.sync.aligned !0").since(90, 80).only(Only::HOPPER),
];

#[rustfmt::skip]
const FLOATS: &[Row] = &[
    rewritten("sqrt.f", Equivalent::SquareRoot),
    pure("fmin(.ftz|).(f=f32|d=f64)", "min#1.#2").or(Equivalent::Minimum),
    pure("fmax(.ftz|).(f=f32|d=f64)", "max#1.#2").or(Equivalent::Maximum),
    pure("f(min|max)(.ftz|)(.nan=.NaN|).(f=f32|f16|f16x2)", "#1#2#3.#4").since(80, 70),
    pure("f(min|max)(.nan=.NaN|).(bf16|bf16x2)", "#1#2.#3").since(80, 70),
    pure("f(min|max)(.ftz|)(.nan=.NaN|).xorsign.abs.(f=f32|f16|f16x2)", "#1#2#3.xorsign.abs.#4").since(86, 72),
    pure("f(min|max)(.nan=.NaN|).xorsign.abs.(bf16|bf16x2)", "#1#2.xorsign.abs.#3").since(86, 72),
    pure("(add|mul|fma|div|rcp|sqrt).(rn|rz|rm|rp)(.ftz|)(.sat|).(f=f32|d=f64)", "#1.#2#3#4.#5"),
    pure("(add|mul|fma).rn(.ftz|)(.sat|).(f16|f16x2)", "#1.rn#2#3.#4").since(53, 42),
    pure("(add|mul).rn.(bf16|bf16x2)", "#1.rn.#2").since(90, 78),
    pure("fma.rn(.ftz|).relu.(f16|f16x2)", "fma.rn#1.relu.#2").since(80, 70),
    pure("fma.rn(.relu|).(bf16|bf16x2)", "fma.rn#1.#2").since(80, 70),
    pure("(div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2).approx(.ftz|).(f|f32)", "#1.approx#2.f32"),
    pure("(rcp.approx.ftz|rsqrt.approx.ftz|rsqrt.approx).d", "#1.f64"),
    pure("div.full(.ftz|)", "div.full#1.f32"),
    pure("ex2.approx.(f16|f16x2|v2f16=f16x2)", "ex2.approx.#1").since(75, 70),
    pure("ex2.approx.ftz.(bf16|v2bf16=bf16x2)", "ex2.approx.ftz.#1").since(90, 78),
    pure("tanh.approx.(f32|f16|v2f16=f16x2)", "tanh.approx.#1").since(75, 70),
    pure("fabs(.ftz.f32|.f32|.f64)", "abs#1"),
    pure("fabs(.ftz|).(f16|v2f16=f16x2)", "abs#1.#2").since(53, 65),
    pure("(fabs=abs|abs|neg).(bf16|bf16x2|v2bf16=bf16x2)", "#1.#2").since(80, 70),
    pure("(floor=rmi|ceil=rpi|round=rni|trunc=rzi)(.ftz|).(f=f32|d=f64)", "cvt.#1#2.#3.#3"),
    pure("saturate(.ftz|).(f=f32|d=f64)", "cvt#1.sat.#2.#2"),
];

#[rustfmt::skip]
const CONVERSIONS: &[Row] = &[
    pure("d2f.(rn|rz|rm|rp)(.ftz|)", "cvt.#1#2.f32.f64"),
    pure("(f=f32|d=f64)2(i=s32|ui=u32|ll=s64|ull=u64).(rn|rz|rm|rp)(.ftz|)", "cvt.#3i#4.#2.#1"),
    pure("(i=s32|ui=u32|ll=s64|ull=u64)2(f=f32|d=f64).(rn|rz|rm|rp)", "cvt.#3.#2.#1"),
    rewritten("d2i.lo", Equivalent::LowWord),
    rewritten("d2i.hi", Equivalent::HighWord),
    rewritten("lohi.i2d", Equivalent::JoinWords),
    pure("f2h.rn(.ftz|)", "cvt.rn#1.f16.f32"),
    pure("f2f16.(rn|rz)", "cvt.#1.f16.f32"),
    pure("(f2|ff2)(f16|bf16|f16x2|bf16x2).(rn|rz)(.relu|)", "cvt.#3#4.#2.f32").since(80, 70),
    pure("(f2|ff2)(f16|bf16|f16x2|bf16x2).(rn|rz)(.relu|).satfinite", "cvt.#3#4.satfinite.#2.f32").since(80, 81),
    pure("ff2(f16x2|bf16x2).rs(.relu|)(.satfinite|)", "cvt.rs#2#3.#1.f32").since(100, 87).only(Only::STOCHASTIC_ROUNDING),
    pure("f2tf32.rna", "cvt.rna.tf32.f32").since(80, 70),
    pure("f2tf32.rna.satfinite", "cvt.rna.satfinite.tf32.f32").since(80, 81),
    pure("f2tf32.(rn|rz)(.relu|)", "cvt.#1#2.tf32.f32").since(90, 78),
    pure("f2tf32.(rn|rz)(.relu|).satfinite", "cvt.#1#2.satfinite.tf32.f32").since(100, 86),
    pure("(ff=f32|f16x2).to.(e4m3x2|e5m2x2).rn(.relu|)", "cvt.rn.satfinite#3.#2.#1").since(89, 81),
    pure("(e4m3x2|e5m2x2).to.f16x2.rn(.relu|)", "cvt.rn#2.f16x2.#1").since(89, 81),
    pure("ff.to.(e2m3x2|e3m2x2).rn(.relu|).satfinite", "cvt.rn.satfinite#2.#1.f32").since(100, 86).specific(),
    pure("(e2m3x2|e3m2x2).to.f16x2.rn(.relu|)", "cvt.rn#2.f16x2.#1").since(100, 86).specific(),
    pure(
        "ff.to.e2m1x2.rn(.relu|).satfinite",
        "{ .reg .b8 %byte; cvt.rn.satfinite#1.e2m1x2.f32 %byte, $1, $2; cvt.u16.u8 $0, %byte; }",
    ).since(100, 86).specific(),
    pure("e2m1x2.to.f16x2.rn(.relu|)", "{ .reg .b8 %byte; cvt.u8.u16 %byte, $1; cvt.rn#1.f16x2.e2m1x2 $0, %byte; }")
        .since(100, 86).specific(),
    pure("f32x4.to.(e2m1x4|e2m3x4|e3m2x4|e4m3x4|e5m2x4).rs(.relu|).satfinite", "cvt.rs#2.satfinite.#1.f32")
        .since(100, 87).only(Only::STOCHASTIC_ROUNDING),
    pure("(ff=f32|bf16x2).to.ue8m0x2.(rz|rp)(.satfinite|)", "cvt.#2#3.ue8m0x2.#1").since(100, 86).specific(),
    pure("ue8m0x2.to.bf16x2", "cvt.rn.bf16x2.ue8m0x2").since(100, 86).specific(),
];

#[rustfmt::skip]
const INTEGERS: &[Row] = &[
    pure("(mulhi=mul.hi|sad).(s=s16|us=u16|i=s32|ui=u32|ll=s64|ull=u64)", "#1.#2"),
    pure("mul24.(i=s32|ui=u32)", "mul24.lo.#1"),
    pure("prmt(|.f4e|.b4e)", "prmt.b32#1"),
    pure("prmt.(rc8|rc16|ecl|ecr)", "prmt.b32.#1 $0, $1, 0, $2"),
    pure("fsh(l|r).clamp.i32", "shf.#1.clamp.b32 $0, $2, $1, $3"),
    pure("flo.(s|u).i(32|64)", "bfind<2?.shiftamt>.#1#2 $0, $1"),
    pure("fns", "fns.b32").since(0, 60),
    pure("bmsk.(clamp|wrap)", "bmsk.#1.b32").since(70, 76),
    pure("(sext=s32|zext=u32).(clamp|wrap)", "szext.#2.#1").since(70, 76),
    pure("idp4a.(s=s32|u=u32).(s=s32|u=u32)", "dp4a.#1.#2").since(61, 50),
    pure("idp2a.(s=s32|u=u32).(s=s32|u=u32)", "dp2a<3?.hi><!3?.lo>.#1.#2 $0..2, $4").since(61, 50),
];

#[rustfmt::skip]
const MEMORY: &[Row] = &[
    reading("ldu.global.(i|f|p)*", "").or(Equivalent::UniformLoad),
    pure("isspacep.(const|global|local|shared)", "isspacep.#1"),
    pure("isspacep.shared.cluster", "isspacep.shared::cluster").since(90, 78),
    pure("(mapa|getctarank)(|.shared.cluster=.shared::cluster)", "#1#2^1").since(90, 78),
    ordered("atomic.add.gen.i.(cta|sys).i(32|64)", "atom.#1&1.add.u#2 $0, [$1], $2").since(60, 50),
    ordered("atomic.(inc|dec).gen.i.(cta|sys).i32", "atom.#2&1.#1.u32 $0, [$1], $2").since(60, 50),
    ordered("atomic.(min|max).gen.i.(cta|sys).i(32|64)", "atom.#2&1.#1.s#3 $0, [$1], $2").since(60, 50),
    ordered("atomic.(and|or|xor|exch|cas).gen.i.(cta|sys).i(32|64)", "atom.#2&1.#1.b#3 $0, [$1], $2..").since(60, 50),
    ordered("atomic.cas.gen.i.(cta|sys).i16", "atom.#1&1.cas.b16 $0, [$1], $2..").since(70, 63),
    ordered("atomic.add.gen.f.(cta|sys).(f32|f64)", "atom.#1&1.add.#2 $0, [$1], $2").since(60, 50),
    ordered("atomic.add.gen.f.(cta|sys).f16", "atom.#1&1.add.noftz.f16 $0, [$1], $2").since(70, 63),
    ordered("atomic.add.gen.f.(cta|sys).bf16", "atom.#1&1.add.noftz.bf16 $0, [$1], $2").since(90, 78),
    ordered("prefetch(|.global|.local).(L1|L2)", "prefetch#1.#2 [$0]"),
    ordered("prefetch.global.L2.evict.(last|normal)", "prefetch.global.L2::evict_#1 [$0]").since(80, 74),
    ordered("prefetch.tensormap", "prefetch&0.tensormap [$0]").since(90, 80),
    ordered("prefetchu.L1", "prefetchu.L1 [$0]"),
    ordered("applypriority(|.global).L2.evict.normal", "applypriority#1.L2::evict_normal [$0], !1").since(80, 74),
    ordered("discard(|.global).L2", "discard#1.L2 [$0], !1").since(80, 74),
    ordered("st.bulk(|.shared.cta=.shared::cta)", "st.bulk#1 [$0], $1, !2").since(100, 86),

    ordered("cp.async.(ca|cg).shared.global.(4|8|16)", "cp.async.#1.shared.global [$0], [$1], #2").since(80, 70),
    ordered("cp.async.(ca|cg).shared.global.(4|8|16).s", "cp.async.#1.shared.global [$0], [$1], #2, $2").since(80, 70),
    ordered("cp.async.(commit.group=commit_group|wait.all=wait_all)", "cp.async.#1").since(80, 70),
    ordered("cp.async.wait.group", "cp.async.wait_group !0").since(80, 70),
    ordered("cp.async.mbarrier.arrive(.noinc|)(.shared|)", "cp.async.mbarrier.arrive#1#2.b64 [$0]").since(80, 70),
    ordered("cp.async.bulk.commit.group", "cp.async.bulk.commit_group").since(90, 80),
    ordered("cp.async.bulk.wait.group(.read|)", "cp.async.bulk.wait_group#1 !0").since(90, 80),
    ordered("cp.async.bulk.prefetch.L2", "cp.async.bulk.prefetch.L2.global<3?.L2::cache_hint> [$0], $1<3?, $2>")
        .since(90, 80),
    ordered(
        "cp.async.bulk.global.to.shared.cluster",
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes<6?.multicast::cluster><7?.L2::cache_hint> \
         [$0], [$2], $3, [$1]<6?, $4><7?, $5>",
    ).since(90, 80),
    ordered(
        "cp.async.bulk.global.to.shared.cta",
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes<5?.L2::cache_hint> [$0], [$2], $3, [$1]<5?, $4>",
    ).since(90, 86),
    ordered(
        "cp.async.bulk.shared.cta.to.cluster",
        "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [$0], [$2], $3, [$1]",
    ).since(90, 80),
    ordered(
        "cp.async.bulk.shared.cta.to.global",
        "cp.async.bulk.global.shared::cta.bulk_group<4?.L2::cache_hint> [$0], [$1], $2<4?, $3>",
    ).since(90, 80),
    ordered(
        "cp.async.bulk.shared.cta.to.global.bytemask",
        "cp.async.bulk.global.shared::cta.bulk_group<4?.L2::cache_hint>.cp_mask [$0], [$1], $2<4?, $3>, $5",
    ).since(100, 86),

    rewritten("texsurf.handle.internal", Equivalent::Operand),
    reading("istypep.(texture=texref|surface=surfref|sampler=samplerref)", "istypep.#1"),
    reading("(txq|suq).(width|height|depth)", "#1.#2.b32 $0, [$1]"),
    reading("(txq|suq).array.size", "#1.array_size.b32 $0, [$1]").since(0, 41),
    reading("(txq|suq).channel.(order|data.type=data_type)", "#1.channel_#2.b32 $0, [$1]"),
    reading("txq.num.(samples|mipmap.levels=mipmap_levels)", "txq.num_#1.b32 $0, [$1]").since(0, 41),
];

#[rustfmt::skip]
const SYNCHRONIZATION: &[Row] = &[
    ordered("barrier.cta.(sync|arrive).aligned.(all|count)", "bar.#1"),
    ordered("barrier.cta.(sync|arrive).(all|count)", "barrier.#1").since(0, 60),
    ordered("barrier.cta.red.(and=and.pred|or=or.pred|popc=popc.u32).aligned.(all|count)", "bar.red.#1"),
    ordered("barrier.cta.red.(and=and.pred|or=or.pred|popc=popc.u32).(all|count)", "barrier.red.#1").since(0, 60),
    ordered("barrier0.popc", "{ .reg .pred %flag; setp.ne.u32 %flag, $1, 0; bar.red.popc.u32 $0, 0, %flag; }"),
    ordered(
        "barrier0.(and|or)",
        "{ .reg .pred %flag; setp.ne.u32 %flag, $1, 0; bar.red.#1.pred %flag, 0, %flag; selp.u32 $0, 1, 0, %flag; }",
    ),
    ordered("bar.warp.sync", "bar.warp.sync").since(0, 60),
    ordered("barrier.cluster.(arrive|wait)(.aligned|)", "barrier.cluster.#1#2").since(90, 78),
    ordered("barrier.cluster.arrive.relaxed(.aligned|)", "barrier.cluster.arrive.relaxed#1").since(90, 80),
    ordered("griddepcontrol.(wait|launch.dependents=launch_dependents)", "griddepcontrol.#1").since(90, 78),
    ordered(
        "clusterlaunchcontrol.try_cancel.async.shared",
        "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [$0], [$1]",
    ).since(100, 86),
    ordered(
        "clusterlaunchcontrol.try_cancel.async.multicast.shared",
        "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128 \
         [$0], [$1]",
    ).since(100, 86).specific(),
    pure(
        "clusterlaunchcontrol.query_cancel.is_canceled",
        "{ .reg .b128 %reply; mov.b128 %reply, $1; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 $0, %reply; }",
    ).since(100, 86),
    pure(
        "clusterlaunchcontrol.query_cancel.get_first_ctaid.(x|y|z)",
        "{ .reg .b128 %reply; mov.b128 %reply, $1; \
         clusterlaunchcontrol.query_cancel.get_first_ctaid::#1.b32.b128 $0, %reply; }",
    ).since(100, 86),

    ordered("membar.(cta|gl|sys)", "membar.#1"),
    ordered("fence.sc.cluster", "fence.sc.cluster").since(90, 78),
    ordered("fence.mbarrier_init.release.cluster", "fence.mbarrier_init.release.cluster").since(90, 80),
    ordered("fence.proxy.alias", "fence.proxy.alias").since(70, 75),
    ordered("fence.proxy.async(|.global)", "fence.proxy.async#1").since(90, 80),
    ordered("fence.proxy.async.shared_(cta|cluster)", "fence.proxy.async.shared::#1").since(90, 80),
    ordered("fence.proxy.tensormap_generic.release.(cta|cluster|gpu|sys)", "fence.proxy.tensormap::generic.release.#1")
        .since(90, 83),
    ordered(
        "fence.proxy.tensormap_generic.acquire.(cta|cluster|gpu|sys)",
        "fence.proxy.tensormap::generic.acquire.#1 [$0], !1",
    ).since(90, 83),
    ordered(
        "fence(|.proxy.async_generic=.proxy.async::generic).(acquire|release).sync_restrict.space.(cta|cluster).\
         scope.cluster",
        "fence#1.#2.sync_restrict::shared::#3.cluster",
    ).since(90, 86),

    ordered("mbarrier.init(.shared|)", "mbarrier.init#1.b64 [$0], $1").since(80, 70),
    ordered("mbarrier.inval(.shared|)", "mbarrier.inval#1.b64 [$0]").since(80, 70),
    ordered("mbarrier.arrive(.drop=_drop|)(.shared|)", "mbarrier.arrive#1#2.b64 $0, [$1]").since(80, 70),
    ordered("mbarrier.arrive(.drop=_drop|).noComplete(.shared|)", "mbarrier.arrive#1.noComplete#2.b64 $0, [$1], $2")
        .since(80, 70),
    ordered("mbarrier.test.wait(.shared|)", "mbarrier.test_wait#1.b64 $0, [$1], $2").since(80, 70),
    ordered("mbarrier.pending.count", "mbarrier.pending_count.b64").since(80, 70),
    ordered(
        "mbarrier.(expect|complete).tx.scope.(cta|cluster).space.(cta|cluster)",
        "mbarrier.#1_tx.relaxed.#2.shared::#3.b64 [$0], $1",
    ).since(90, 80),
    ordered(
        "mbarrier.arrive(.drop=_drop|)(.expect.tx=.expect_tx|).scope.(cta|cluster).space.cta",
        "mbarrier.arrive#1#2.release.#3.shared::cta.b64 $0, [$1], $2",
    ).since(90, 80),
    ordered(
        "mbarrier.arrive(.drop=_drop|)(.expect.tx=.expect_tx|).relaxed.scope.(cta|cluster).space.cta",
        "mbarrier.arrive#1#2.relaxed.#3.shared::cta.b64 $0, [$1], $2",
    ).since(90, 86),
    ordered(
        "mbarrier.arrive(.drop=_drop|)(.expect.tx=.expect_tx|).scope.(cta|cluster).space.cluster",
        "mbarrier.arrive#1#2.release.#3.shared::cluster.b64 _, [$0], $1",
    ).since(90, 80),
    ordered(
        "mbarrier.arrive(.drop=_drop|)(.expect.tx=.expect_tx|).relaxed.scope.(cta|cluster).space.cluster",
        "mbarrier.arrive#1#2.relaxed.#3.shared::cluster.b64 _, [$0], $1",
    ).since(90, 86),
    ordered(
        "mbarrier.test.wait(.parity|).scope.cta.space.cta",
        "mbarrier.test_wait#1.acquire.cta.shared::cta.b64 $0, [$1], $2",
    ).since(80, 80),
    ordered(
        "mbarrier.(test|try).wait(.parity|)(.tl|).scope.(cta|cluster).space.cta",
        "mbarrier.#1_wait#2.acquire.#4.shared::cta.b64 $0, [$1], $2..",
    ).since(90, 80),
    ordered(
        "mbarrier.(test|try).wait(.parity|)(.tl|).relaxed.scope.(cta|cluster).space.cta",
        "mbarrier.#1_wait#2.relaxed.#4.shared::cta.b64 $0, [$1], $2..",
    ).since(90, 86),
];

#[rustfmt::skip]
const TENSORS: &[Row] = &[
    ordered(
        "tensormap.replace.global.address.(p0=|p1=.global|p3=.shared::cta)",
        "tensormap.replace.tile.global_address#1.b1024.b64 [$0], $1",
    ).since(90, 83).specific(),
    ordered("tensormap.replace.rank.(p0=|p1=.global|p3=.shared::cta)", "tensormap.replace.tile.rank#1.b1024.b32 [$0], $1")
        .since(90, 83).specific(),
    ordered(
        "tensormap.replace.(box.dim=box_dim|global.dim=global_dim|element.stride=element_stride).\
         (p0=|p1=.global|p3=.shared::cta)",
        "tensormap.replace.tile.#1#2.b1024.b32 [$0], !1, $2",
    ).since(90, 83).specific(),
    ordered(
        "tensormap.replace.global.stride.(p0=|p1=.global|p3=.shared::cta)",
        "tensormap.replace.tile.global_stride#1.b1024.b64 [$0], !1, $2",
    ).since(90, 83).specific(),
    ordered(
        "tensormap.replace.(elemtype|interleave.layout=interleave_layout|swizzle.mode=swizzle_mode|fill.mode=fill_mode).\
         (p0=|p1=.global|p3=.shared::cta)",
        "tensormap.replace.tile.#1#2.b1024.b32 [$0], !1",
    ).since(90, 83).specific(),
    ordered(
        "tensormap.replace.swizzle.atomicity.(p0=|p1=.global|p3=.shared::cta)",
        "tensormap.replace.tile.swizzle_atomicity#1.b1024.b32 [$0], !1",
    ).since(100, 86).specific(),

    ordered("tcgen05.alloc(|.shared=.shared::cta).cg(1|2)", "tcgen05.alloc.cta_group::#2.sync.aligned#1.b32 [$0], $1")
        .on_tensor_memory(),
    ordered("tcgen05.dealloc.cg(1|2)", "tcgen05.dealloc.cta_group::#1.sync.aligned.b32").on_tensor_memory(),
    ordered("tcgen05.relinq.alloc.permit.cg(1|2)", "tcgen05.relinquish_alloc_permit.cta_group::#1.sync.aligned")
        .on_tensor_memory(),
    ordered(
        "tcgen05.commit(|.shared=.shared::cluster).cg(1|2)",
        "tcgen05.commit.cta_group::#2.mbarrier::arrive::one#1.b64 [$0]",
    ).on_tensor_memory(),
    ordered(
        "tcgen05.commit.mc(|.shared=.shared::cluster).cg(1|2)",
        "tcgen05.commit.cta_group::#2.mbarrier::arrive::one#1.multicast::cluster.b64 [$0], $1",
    ).on_tensor_memory(),
    ordered(
        "tcgen05.cp.(128x256b|4x256b|128x128b|64x128b_warpx2_02_13=64x128b.warpx2::02_13|\
         64x128b_warpx2_01_23=64x128b.warpx2::01_23|32x128b_warpx4=32x128b.warpx4)\
         (|.b6x16_p32=.b8x16.b6x16_p32|.b4x16_p64=.b8x16.b4x16_p64).cg(1|2)",
        "tcgen05.cp.cta_group::#3.#1#2 [$0], $1",
    ).on_tensor_memory(),
    ordered("tcgen05.shift.down.cg(1|2)", "tcgen05.shift.cta_group::#1.down [$0]")
        .since(100, 86).only(Only::OWN_TENSOR_MEMORY),
    ordered("tcgen05.wait.(ld|st)", "tcgen05.wait::#1.sync.aligned").on_tensor_memory(),
    ordered("tcgen05.fence.(before|after).thread.sync", "tcgen05.fence::#1_thread_sync").on_tensor_memory(),
];
