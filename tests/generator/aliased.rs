//! Kernels whose three parameters are one array of records, and whose accesses say true things about each other.
//!
//! Each field has a C type and an alias scope of its own. An access may state any part of that, so a pass that trusts
//! one access's metadata for its neighbour moves it past a store to the same word.

use std::fmt::{Display, Write};

use proptest::collection::vec;
use proptest::prelude::*;
use warpwave::diff::Dice;
use warpwave::run::{Argument, Launch};

const THREADS: u32 = 2;
const POINTERS: u64 = 3;
const FIELDS: u64 = 4;
/// Each thread's.
const RECORDS: u64 = 8;

#[derive(Clone, Debug)]
pub(crate) struct AliasedProgram {
    pub seed: u64,
    /// The seed of each run of copies.
    runs: Vec<u64>,
}

pub(crate) fn aliased_programs() -> impl Strategy<Value = AliasedProgram> {
    let seed = || any::<u64>().no_shrink();
    (seed(), vec(seed(), 1..8)).prop_map(|(seed, runs)| AliasedProgram { seed, runs })
}

struct Writer {
    text: String,
    names: u32,
    dice: Dice,
    /// Each field's type, which C and LLVM both call `float` or else `int` and `i32`.
    is_float: [bool; FIELDS as usize],
}

/// The accesses of one run to one record.
struct Record {
    pointer: String,
    /// Which of the three kinds of metadata they state, a bit for each.
    stated: u64,
}

impl AliasedProgram {
    pub(crate) fn write(&self) -> (String, Launch) {
        let mut dice = Dice::new(self.seed);
        let bytes = (0..u64::from(THREADS) * RECORDS * FIELDS * 4).map(|_| dice.bits() as u8);
        let array = Argument::Buffer(bytes.collect());
        let mut writer = Writer {
            text: String::new(),
            names: 0,
            is_float: std::array::from_fn(|_| dice.one_in(2)),
            dice,
        };
        writer.kernel(&self.runs);
        writer.metadata();
        let trips = Argument::Bytes(2u32.to_le_bytes().into());
        let arguments = vec![array, Argument::Null, Argument::Null, trips];
        let mut launch = Launch::new("kernel", [1; 3], [THREADS, 1, 1], arguments);
        launch.aliases = vec![(1, 0), (2, 0)];
        (writer.text, launch)
    }
}

impl Writer {
    fn line(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string grows");
    }

    fn name(&mut self, definition: impl Display) -> String {
        self.names += 1;
        let name = format!("%v{}", self.names);
        self.line(format_args!("  {name} = {definition}"));
        name
    }

    fn kernel(&mut self, runs: &[u64]) {
        self.line("target triple = \"nvptx64-nvidia-cuda\"");
        self.line("define ptx_kernel void @kernel(ptr %p0, ptr %p1, ptr %p2, i32 %trips) {");
        self.line("  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()");
        self.line(format_args!("  %first = mul nsw i32 %thread, {RECORDS}"));
        for (index, &seed) in runs.iter().enumerate() {
            self.dice = Dice::new(seed);
            if self.dice.one_in(3) {
                self.repeated_run(index);
            } else {
                self.run("%first");
            }
        }
        self.line("  ret void\n}");
    }

    /// A run in a loop, which stays on its records or steps through them.
    fn repeated_run(&mut self, index: usize) {
        let i = format!("%i{index}");
        let trips = self.dice.pick(&["%trips", "3"]);
        self.line(format_args!(
            "  br label %before{index}\nbefore{index}:\n  br label %loop{index}\nloop{index}:"
        ));
        self.line(format_args!(
            "  {i} = phi i32 [ 0, %before{index} ], [ {i}.next, %loop{index} ]"
        ));
        let step = self.dice.pick(&["0", &i]);
        let first = self.name(format_args!("add nsw i32 %first, {step}"));
        self.run(&first);
        self.line(format_args!("  {i}.next = add nsw i32 {i}, 1"));
        let again = self.name(format_args!("icmp slt i32 {i}.next, {trips}"));
        self.line(format_args!(
            "  br i1 {again}, label %loop{index}, label %after{index}\nafter{index}:"
        ));
    }

    /// Field by field, `to.field = from.field + other.field`. The stores may be some fields ahead.
    fn run(&mut self, first: &str) {
        let [to, from, other] = [(); 3].map(|()| self.record(first));
        let ahead = self.dice.pick(&[0, 0, 1, 2, 3]);
        for field in 0..self.dice.pick(&[1, 2, FIELDS, FIELDS]) {
            let [left, right] = [&from, &other].map(|record| self.load(record, field));
            let sum = self.name(format_args!("add i32 {left}, {right}"));
            if !self.dice.one_in(4) {
                self.store(&sum, &to, (field + ahead) % FIELDS);
            }
        }
    }

    fn record(&mut self, first: &str) -> Record {
        let (parameter, index) = (self.dice.below(POINTERS), self.dice.pick(&[0, 0, 0, 1]));
        let index = self.name(format_args!("add nsw i32 {first}, {index}"));
        Record {
            pointer: self.name(format_args!(
                "getelementptr inbounds [{FIELDS} x i32], ptr %p{parameter}, i32 {index}"
            )),
            stated: self.dice.below(8),
        }
    }

    fn load(&mut self, record: &Record, field: u64) -> String {
        let (ty, place) = self.place(record, field);
        let value = self.name(format_args!("load {ty}, {place}"));
        self.name(format_args!("bitcast {ty} {value} to i32"))
    }

    fn store(&mut self, word: &str, record: &Record, field: u64) {
        let (ty, place) = self.place(record, field);
        let value = self.name(format_args!("bitcast i32 {word} to {ty}"));
        self.line(format_args!("  store {ty} {value}, {place}"));
    }

    /// A field's type, and its address with the alignment and the metadata.
    fn place(&mut self, record: &Record, field: u64) -> (&'static str, String) {
        let (offset, c_type) = (4 * field, self.c_type(field));
        let address = self.name(format_args!(
            "getelementptr inbounds i8, ptr {}, i32 {offset}",
            record.pointer
        ));
        let mut place = format!(
            "ptr {address}, align {}",
            1 << (offset | 16).trailing_zeros()
        );
        let stated = if self.dice.one_in(8) {
            self.dice.below(8)
        } else {
            record.stated
        };
        match stated & 3 {
            0 => {}
            1 => place += &format!(", !tbaa !{{{c_type}, {c_type}, i64 0}}"),
            _ => place += &format!(", !tbaa !{{!3, {c_type}, i64 {offset}}}"),
        }
        if stated & 4 != 0 {
            place += &format!(", !alias.scope !{{!1{field}}}, !noalias !2{field}");
        }
        let is_float = self.is_float[field as usize];
        (if is_float { "float" } else { "i32" }, place)
    }

    fn c_type(&self, field: u64) -> &'static str {
        if self.is_float[field as usize] {
            "!2"
        } else {
            "!1"
        }
    }

    fn metadata(&mut self) {
        let list = |items: Vec<String>| items.join(", ");
        let members = (0..FIELDS).map(|field| format!("{}, i64 {}", self.c_type(field), 4 * field));
        let members = list(members.collect());
        self.line("!0 = !{!\"omnipotent char\", !{!\"Simple C++ TBAA\"}, i64 0}");
        self.line("!1 = !{!\"int\", !0, i64 0}\n!2 = !{!\"float\", !0, i64 0}");
        self.line(format_args!("!3 = !{{!\"record\", {members}}}"));
        self.line("!4 = distinct !{!4}");
        for field in 0..FIELDS {
            let others = (0..FIELDS).filter(|&other| other != field);
            let others = list(others.map(|other| format!("!1{other}")).collect());
            self.line(format_args!("!1{field} = distinct !{{!1{field}, !4}}"));
            self.line(format_args!("!2{field} = !{{{others}}}"));
        }
    }
}
