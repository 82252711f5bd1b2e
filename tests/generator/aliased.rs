//! Kernels whose three parameters are one array of records, and whose accesses say true things about each other.
//!
//! Each field has a C type and an alias scope of its own. An access may state any part of that, so a pass that trusts
//! one access's metadata for its neighbour moves it past a store to the same word.

use proptest::prelude::*;
use warpwave::run::{Argument, Launch};

use super::script::{Script, ThemedProgram, themed_programs};

const THREADS: u32 = 2;
const POINTERS: u64 = 3;
const FIELDS: u64 = 4;
/// Each thread's.
const RECORDS: u64 = 8;

pub(crate) fn aliased_programs() -> impl Strategy<Value = ThemedProgram> {
    themed_programs(write)
}

struct Writer<'a> {
    script: &'a mut Script,
    /// Each field's type, which C and LLVM both call `float` or else `int` and `i32`.
    is_float: [bool; FIELDS as usize],
}

/// The accesses of one run to one record.
struct Record {
    pointer: String,
    /// Which of the three kinds of metadata they state, a bit for each.
    stated: u64,
}

fn write(script: &mut Script, parts: &[u64]) -> Launch {
    let bytes = (0..u64::from(THREADS) * RECORDS * FIELDS * 4).map(|_| script.dice.bits() as u8);
    let array = Argument::Buffer(bytes.collect());
    let is_float = std::array::from_fn(|_| script.dice.one_in(2));
    script.kernel("ptr %p0, ptr %p1, ptr %p2, i32 %trips");
    script.line(format_args!("  %first = mul nsw i32 %thread, {RECORDS}"));
    script.parts(parts, |script| {
        if !script.dice.one_in(3) {
            return Writer { script, is_float }.run("%first");
        }
        // The loop stays on its records or steps through them.
        let trips = script.dice.pick(&["%trips", "3"]);
        script.repeat(trips, |script, counter| {
            let step = script.dice.pick(&["0", counter]);
            let first = script.name(format_args!("add nsw i32 %first, {step}"));
            Writer { script, is_float }.run(&first);
        });
    });
    Writer { script, is_float }.metadata();
    let trips = Argument::Bytes(2u32.to_le_bytes().into());
    let arguments = vec![array, Argument::Null, Argument::Null, trips];
    let mut launch = Launch::new("kernel", [1; 3], [THREADS, 1, 1], arguments);
    launch.aliases = vec![(1, 0), (2, 0)];
    launch
}

impl Writer<'_> {
    /// Field by field, `to.field = from.field + other.field`. The stores may be some fields ahead.
    fn run(&mut self, first: &str) {
        let [to, from, other] = [(); 3].map(|()| self.record(first));
        let ahead = self.script.dice.pick(&[0, 0, 1, 2, 3]);
        for field in 0..self.script.dice.pick(&[1, 2, FIELDS, FIELDS]) {
            let [left, right] = [&from, &other].map(|record| self.load(record, field));
            let sum = self.script.name(format_args!("add i32 {left}, {right}"));
            if !self.script.dice.one_in(4) {
                self.store(&sum, &to, (field + ahead) % FIELDS);
            }
        }
    }

    fn record(&mut self, first: &str) -> Record {
        let (parameter, index) = (
            self.script.dice.below(POINTERS),
            self.script.dice.pick(&[0, 0, 0, 1]),
        );
        let index = self
            .script
            .name(format_args!("add nsw i32 {first}, {index}"));
        Record {
            pointer: self.script.name(format_args!(
                "getelementptr inbounds [{FIELDS} x i32], ptr %p{parameter}, i32 {index}"
            )),
            stated: self.script.dice.below(8),
        }
    }

    fn load(&mut self, record: &Record, field: u64) -> String {
        let (ty, place) = self.place(record, field);
        let value = self.script.name(format_args!("load {ty}, {place}"));
        self.script
            .name(format_args!("bitcast {ty} {value} to i32"))
    }

    fn store(&mut self, word: &str, record: &Record, field: u64) {
        let (ty, place) = self.place(record, field);
        let value = self.script.name(format_args!("bitcast i32 {word} to {ty}"));
        self.script
            .line(format_args!("  store {ty} {value}, {place}"));
    }

    /// A field's type, and its address with the alignment and the metadata.
    fn place(&mut self, record: &Record, field: u64) -> (&'static str, String) {
        let (offset, c_type) = (4 * field, self.c_type(field));
        let address = self.script.name(format_args!(
            "getelementptr inbounds i8, ptr {}, i32 {offset}",
            record.pointer
        ));
        let mut place = format!(
            "ptr {address}, align {}",
            1 << (offset | 16).trailing_zeros()
        );
        let stated = if self.script.dice.one_in(8) {
            self.script.dice.below(8)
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
        self.script
            .line("!0 = !{!\"omnipotent char\", !{!\"Simple C++ TBAA\"}, i64 0}");
        self.script
            .line("!1 = !{!\"int\", !0, i64 0}\n!2 = !{!\"float\", !0, i64 0}");
        self.script
            .line(format_args!("!3 = !{{!\"record\", {members}}}"));
        self.script.line("!4 = distinct !{!4}");
        for field in 0..FIELDS {
            let others = (0..FIELDS).filter(|&other| other != field);
            let others = list(others.map(|other| format!("!1{other}")).collect());
            self.script
                .line(format_args!("!1{field} = distinct !{{!1{field}, !4}}"));
            self.script.line(format_args!("!2{field} = !{{{others}}}"));
        }
    }
}
