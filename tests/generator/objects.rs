//! Kernels that pass small arrays around: locals with lifetimes, copies, pointers that are chosen or escape, and calls
//! whose attributes say what they touch.

use proptest::prelude::*;
use warpwave::run::{Argument, Launch};

use super::script::{Script, ThemedProgram, fill, themed_programs};

const THREADS: u32 = 4;
const WORDS: u64 = 4;
const LOCALS: usize = 4;
const DEEPEST: u32 = 3;

/// `INLINING` becomes `noinline` or nothing.
const HELPERS: &[&str] = &[
    "i32 @by_value(ptr byval([4 x i32]) align 4 %own, ptr %other) INLINING {
  store i32 5, ptr %other
  %x = load i32, ptr %own
  store i32 9, ptr %own
  %y = load i32, ptr %other
  %sum = add i32 %x, %y
  ret i32 %sum",
    "i32 @read_by_value(ptr readonly byval([4 x i32]) align 4 %own, ptr %other) INLINING {
  store i32 6, ptr %other
  %x = load i32, ptr %own
  ret i32 %x",
    "void @make(ptr noalias sret([4 x i32]) %result, ptr noalias readonly captures(none) %from) INLINING {
  %all = load <4 x i32>, ptr %from, align 4
  %turned = shufflevector <4 x i32> %all, <4 x i32> poison, <4 x i32> <i32 1, i32 2, i32 3, i32 0>
  store <4 x i32> %turned, ptr %result, align 4
  ret void",
    "i32 @apart(ptr noalias %to, ptr noalias %from) INLINING memory(argmem: readwrite) {
  %x = load i32, ptr %from
  %y = add i32 %x, 3
  store i32 %y, ptr %to
  %z = load i32, ptr %from
  ret i32 %z",
    "i32 @peek(ptr nonnull dereferenceable(16) captures(none) %from) INLINING nounwind willreturn memory(argmem: read) {
  %last = getelementptr inbounds i32, ptr %from, i32 3
  %x = load i32, ptr %last
  ret i32 %x",
    "void @poke(ptr writeonly captures(none) %to, i32 %x) INLINING nounwind willreturn memory(argmem: write) {
  %last = getelementptr inbounds i32, ptr %to, i32 3
  store i32 %x, ptr %last
  ret void",
    "ptr @same(ptr readnone returned %pointer) INLINING nounwind willreturn memory(none) {
  ret ptr %pointer",
    "void @keep(ptr captures(none) %slot, ptr readnone %pointer) INLINING memory(argmem: write) {
  store ptr %pointer, ptr %slot
  ret void",
    "void @poke_kept(ptr readonly captures(none) %slot, i32 %x) INLINING {
  %to = load ptr, ptr %slot
  store i32 %x, ptr %to
  ret void",
    "i32 @scratch(i32 %x) INLINING memory(none) {
  %own = alloca [4 x i32]
  call void @llvm.memset.p0.i32(ptr %own, i8 1, i32 16, i1 false)
  %index = and i32 %x, 3
  %at = getelementptr i32, ptr %own, i32 %index
  store i32 %x, ptr %at
  %y = load i32, ptr %own
  ret i32 %y",
];

/// `P` and `Q` point to arrays, maybe the same, `A` and `B` to different ones, and `W` is a word. `I` is an index.
#[rustfmt::skip]
const STEPS: &[&str] = &[
    "getelementptr inbounds i32, ptr P, i32 I; load i32, ptr $",
    "getelementptr inbounds i32, ptr P, i32 I; load i32, ptr $",
    "getelementptr inbounds i32, ptr P, i32 I; store i32 W, ptr $; load i32, ptr Q",
    "getelementptr inbounds i32, ptr P, i32 I; store i32 W, ptr $; add i32 W, 1",
    "getelementptr inbounds i16, ptr P, i32 I; store i8 77, ptr $; load i32, ptr Q",
    "getelementptr inbounds i8, ptr P, i32 I; load i16, ptr $, align 1; sext i16 $ to i32",
    "getelementptr inbounds i32, ptr P, i32 I; atomicrmw add ptr $, i32 W monotonic",
    "getelementptr inbounds i8, ptr P, i32 I; atomicrmw nand ptr $, i8 90 seq_cst; zext i8 $ to i32",
    "atomicrmw umax ptr P, i64 4611686018427387904 acquire; trunc i64 $ to i32",
    "store float 1.5, ptr P; atomicrmw fadd ptr P, float 2.0 monotonic; load i32, ptr Q",
    "load i32, ptr Q; cmpxchg ptr P, i32 $, i32 W acq_rel monotonic; extractvalue { i32, i1 } $, 0",
    "store atomic i32 W, ptr P release, align 4; load atomic i32, ptr Q acquire, align 4",
    "store volatile i32 W, ptr P; load volatile i32, ptr Q",
    "load [4 x i32], ptr P; store i32 W, ptr P; store [4 x i32] $, ptr Q; add i32 W, 2",
    "load i64, ptr P, align 4; store i64 $, ptr Q, align 4; trunc i64 $ to i32",
    "call void @llvm.memcpy.p0.p0.i32(ptr align 4 P, ptr align 4 Q, i32 16, i1 false); add i32 W, 3",
    "getelementptr i8, ptr P, i32 4; call void @llvm.memmove.p0.p0.i32(ptr $, ptr Q, i32 12, i1 false); add i32 W, 4",
    "call void @llvm.memset.p0.i32(ptr P, i8 9, i32 I, i1 false); add i32 W, 5",
    "icmp eq ptr P, Q; zext i1 $ to i32",
    "call i32 @by_value(ptr byval([4 x i32]) align 4 P, ptr Q)",
    "call i32 @read_by_value(ptr byval([4 x i32]) align 4 P, ptr Q)",
    "call void @make(ptr sret([4 x i32]) A, ptr B); load i32, ptr P",
    "call i32 @apart(ptr A, ptr B)",
    "call i32 @peek(ptr P)",
    "call void @poke(ptr P, i32 W); call i32 @peek(ptr Q)",
    "call void @keep(ptr %slot, ptr P); call void @poke_kept(ptr %slot, i32 W); load i32, ptr Q",
    "call i32 @scratch(i32 W)",
];

/// Other ways to `P`, or to `Q` if the condition `C` fails.
#[rustfmt::skip]
const POINTERS: &[&str] = &[
    "select i1 C, ptr P, ptr Q",
    "call ptr @same(ptr P)",
    "store ptr P, ptr %slot; load ptr, ptr %slot",
    "call void @keep(ptr %slot, ptr P); load ptr, ptr %slot",
    "ptrtoint ptr P to i64; inttoptr i64 $ to ptr",
    "insertvalue { ptr, i32 } zeroinitializer, ptr P, 0; extractvalue { ptr, i32 } $, 0",
];

pub(crate) fn object_programs() -> impl Strategy<Value = ThemedProgram> {
    themed_programs(write)
}

fn write(script: &mut Script, parts: &[u64]) -> Launch {
    for helper in HELPERS {
        let helper = helper.replace("INLINING", script.dice.pick(&["", "", "noinline"]));
        script.line(format_args!("define internal {helper}\n}}"));
    }
    script.line(format_args!(
        "@shared = internal addrspace(3) global [{THREADS} x [4 x i32]] undef, align 16"
    ));
    script.kernel("ptr %arrays, ptr %hashes, ptr byval([4 x i32]) align 16 %parameter");
    for local in 0..LOCALS {
        let ty = script
            .dice
            .pick(&["[4 x i32]", "[16 x i8]", "{ i32, [3 x i32] }", "<4 x i32>"]);
        script.line(format_args!("  %local{local} = alloca {ty}, align 16"));
    }
    script.line("  %slot = alloca ptr\n  %hash = getelementptr i32, ptr %hashes, i32 %thread");
    script.line("  %global = getelementptr inbounds [4 x i32], ptr %arrays, i32 %thread");
    script.line("  %rows = addrspacecast ptr addrspace(3) @shared to ptr");
    script.line("  %row = getelementptr inbounds [4 x i32], ptr %rows, i32 %thread");
    script.line("  store <4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr %row");
    let bytes = (0..u64::from(THREADS) * (WORDS + 1) * 4).map(|_| script.dice.bits() as u8);
    let mut arrays: Vec<u8> = bytes.collect();
    let hashes = arrays.split_off((u64::from(THREADS) * WORDS * 4) as usize);
    script.parts(parts, |script| {
        let first = vec![
            script
                .dice
                .pick(&["%global", "%global", "%row", "%parameter"])
                .to_owned(),
        ];
        let scope = Scope {
            objects: first.clone(),
            pointers: first,
            depth: 0,
        };
        scope.with_local(script);
    });
    Launch::new(
        "kernel",
        [1; 3],
        [THREADS, 1, 1],
        vec![
            Argument::Buffer(arrays),
            Argument::Buffer(hashes),
            Argument::Bytes((1..=16).collect()),
        ],
    )
}

#[derive(Clone)]
struct Scope {
    /// The arrays that are alive.
    objects: Vec<String>,
    /// Each points to one of them.
    pointers: Vec<String>,
    depth: u32,
}

impl Scope {
    fn with_local(&self, script: &mut Script) {
        let free = (0..LOCALS).map(|local| format!("%local{local}"));
        let free: Vec<_> = free.filter(|local| !self.objects.contains(local)).collect();
        let (local, from) = (script.choose(&free), script.choose(&self.pointers));
        let first = script.choose(&[
            format!("memcpy.p0.p0.i32(ptr {local}, ptr {from}"),
            format!("memset.p0.i32(ptr {local}, i8 3"),
        ]);
        script.line(format_args!(
            "  call void @llvm.lifetime.start.p0(ptr {local})"
        ));
        script.line(format_args!("  call void @llvm.{first}, i32 16, i1 false)"));
        let mut inner = self.clone();
        inner.objects.push(local.clone());
        inner.pointers.extend([local.clone(), local.clone()]);
        inner.block(script);
        script.line(format_args!(
            "  call void @llvm.lifetime.end.p0(ptr {local})"
        ));
    }

    fn block(&self, script: &mut Script) {
        let mut inner = Scope {
            depth: self.depth + 1,
            ..self.clone()
        };
        for _ in 0..=script.dice.below(4) {
            inner.statement(script);
        }
    }

    fn statement(&mut self, script: &mut Script) {
        let word = script.name("load i32, ptr %hash");
        let bit = 1 << script.dice.below(8);
        let condition = script.chain(&format!("and i32 {word}, {bit}; icmp eq i32 $, 0"));
        let index = match script.dice.below(2 * WORDS) {
            WORDS.. => script.name(format_args!("and i32 {word}, 3")),
            index => index.to_string(),
        };
        let [p, q] = [(); 2].map(|()| script.choose(&self.pointers));
        let first = script.dice.below(self.objects.len() as u64) as usize;
        let [a, b] = [first, (first + 1) % self.objects.len()].map(|object| &self.objects[object]);
        let holes = [
            ('P', &p),
            ('Q', &q),
            ('A', a),
            ('B', b),
            ('W', &word),
            ('I', &index),
            ('C', &condition),
        ];
        let fill = |steps| fill(steps, &holes.map(|(hole, name)| (hole, name.as_str())));
        match script.dice.below(12) {
            0 | 1 if self.depth < DEEPEST => self.with_local(script),
            2 if self.depth < DEEPEST => {
                let chosen = script.fork(&condition, "ptr", |script, holds| {
                    self.block(script);
                    if holds { p.clone() } else { q.clone() }
                });
                self.pointers.push(chosen);
            }
            3 if self.depth < DEEPEST => _ = script.repeat(&index, |script, _| self.block(script)),
            4 => {
                let steps = fill(script.dice.pick(POINTERS));
                self.pointers.push(script.chain(&steps));
            }
            _ => {
                let steps = fill(script.dice.pick(STEPS));
                let result = script.chain(&steps);
                script.chain(&format!(
                    "mul i32 {word}, 31; add i32 $, {result}; store i32 $, ptr %hash"
                ));
            }
        }
    }
}
