//! Statements that hold others: the counted loops and small conditionals that IR preparation transforms.

use super::Statement;
use super::types::Type;
use super::writer::{Value, Writer};

const MAX_DEPTH: u32 = 2;
const MAX_TRIPS: u32 = 6;

impl Writer {
    fn start_block(&mut self, label: &str) {
        self.text += &format!("{label}:\n");
        self.label = label.to_owned();
    }

    /// A few statements that only some threads run, and a `ty` that they give. `given` is offered to them.
    fn nested(&mut self, ty: Type, given: &[Value]) -> Value {
        let (outer, unused, was_convergent) = (
            self.pool.len(),
            std::mem::take(&mut self.unused),
            self.is_convergent,
        );
        self.pool.extend_from_slice(given);
        (self.depth, self.is_convergent) = (self.depth + 1, false);
        for _ in 0..self.dice.below(3) * u64::from(self.depth <= MAX_DEPTH) {
            let seed = self.dice.bits();
            self.statement(Statement {
                seed,
                fixed: None,
                partner: None,
            });
        }
        let result = self.settled_operand(ty);
        std::mem::replace(&mut self.unused, unused)
            .iter()
            .for_each(|value| self.store_output(value));
        self.pool.truncate(outer);
        (self.depth, self.is_convergent) = (self.depth - 1, was_convergent);
        result
    }

    /// An `if`, with or without an `else`.
    pub(super) fn conditional(&mut self, ty: Type) -> Value {
        let [then, otherwise, join] =
            ["then", "else", "join"].map(|prefix| self.fresh_name(prefix));
        let (condition, fallback, has_else) = (
            self.comparison(Type::BOOL),
            self.settled_operand(ty),
            self.dice.one_in(2),
        );
        let mut incoming = if has_else {
            Vec::new()
        } else {
            vec![format!("[ {}, %{} ]", fallback.name, self.label)]
        };
        self.line(format_args!(
            "br {condition}, label %{then}, label %{}",
            if has_else { &otherwise } else { &join }
        ));
        for arm in [then, otherwise].iter().take(1 + usize::from(has_else)) {
            self.start_block(arm);
            let value = self.nested(ty, &[]);
            incoming.push(format!("[ {}, %{} ]", value.name, self.label));
            self.line(format_args!("br label %{join}"));
        }
        self.start_block(&join);
        self.compute(ty, &[], format_args!("phi {ty} {}", incoming.join(", ")))
    }

    /// A load that would fault where its condition does not hold.
    pub(super) fn guarded_load(&mut self, ty: Type) -> Value {
        let [then, join] = ["then", "join"].map(|prefix| self.fresh_name(prefix));
        let (table, stride, align) = self.input_table(ty, 4);
        let (index, fallback, from) = (
            self.settled_operand(Type::I32),
            self.settled_operand(ty),
            self.label.clone(),
        );
        let in_range = self.name(format_args!("icmp ult {index}, 4"));
        self.line(format_args!(
            "br i1 {in_range}, label %{then}, label %{join}"
        ));
        self.start_block(&then);
        let pointer = self.step(&table, stride, &index.name);
        let loaded = self.name(format_args!("load {ty}, {pointer}, align {align}"));
        self.line(format_args!("br label %{join}"));
        self.start_block(&join);
        self.compute(
            ty,
            &[],
            format_args!(
                "phi {ty} [ {loaded}, %{then} ], [ {}, %{from} ]",
                fallback.name
            ),
        )
    }

    /// Walks an array up or down, by index or by pointer, and carries a value round.
    pub(super) fn counted_loop(&mut self, ty: Type) -> Value {
        let [header, latch, exit] = ["loop", "latch", "exit"].map(|prefix| self.fresh_name(prefix));
        let (table, stride, align) = self.input_table(ty, 2 * MAX_TRIPS + 4);
        let (counter_type, step) = (
            Type::int(self.dice.pick(&[8, 32, 32, 32, 64])),
            self.dice.pick(&[1, 1, 2, -1]),
        );
        let (first, trips) = (
            if step < 0 {
                self.dice.pick(&[0, 3])
            } else {
                self.dice.pick(&[0, 0, -2])
            },
            self.index(MAX_TRIPS),
        );
        let trips = match counter_type.width() {
            _ if !trips.starts_with('%') => trips,
            32 => trips,
            width => self.name(format_args!(
                "{} i32 {trips} to {counter_type}",
                if width < 32 { "trunc" } else { "zext" }
            )),
        };
        let distance = self.name(format_args!("mul nsw {counter_type} {trips}, {step}"));
        let last = self.name(format_args!("add nsw {counter_type} {distance}, {first}"));
        let origin = self.step(
            &table,
            stride,
            &(if step < 0 { MAX_TRIPS } else { 2 }).to_string(),
        );
        let (pointer_type, origin_name) = origin
            .rsplit_once(' ')
            .expect("a pointer comes with its type");
        let (initial, from) = (self.settled_operand(ty), self.label.clone());
        self.line(format_args!("br label %{header}"));

        self.start_block(&header);
        let mut phi = |ty: &dyn std::fmt::Display, initial: &str, role: &str| {
            self.name(format_args!(
                "phi {ty} [ {initial}, %{from} ], [ %{latch}.{role}, %{latch} ]"
            ))
        };
        let (counter, walker) = (
            phi(&counter_type, &first.to_string(), "counter"),
            phi(&pointer_type, origin_name, "pointer"),
        );
        let carried = Value {
            name: phi(&ty, &initial.name, "value"),
            ty,
            is_settled: true,
        };
        let (counter, flags) = (
            Value {
                name: counter,
                ty: counter_type,
                is_settled: true,
            },
            self.dice.pick(&["", "nsw "]),
        );
        let offset = self.dice.below(2);
        let index = self.name(format_args!("add {flags}{counter}, {offset}"));
        let indexed = self.name(format_args!(
            "getelementptr inbounds [{stride} x i8], {origin}, {counter_type} {index}"
        ));
        let pointer = if self.dice.one_in(3) {
            &walker
        } else {
            &indexed
        };
        let element = self.compute(
            ty,
            &[],
            format_args!("load {ty}, {pointer_type} {pointer}, align {align}"),
        );
        let other = self.nested(ty, &[counter.clone(), carried.clone(), element.clone()]);
        let opcode = if ty.element.is_int() {
            self.dice.pick(&["add", "xor", "sub"])
        } else {
            "fadd"
        };
        let sum = self.name(format_args!("{opcode} {carried}, {}", element.name));
        self.line(format_args!("br label %{latch}"));

        self.start_block(&latch);
        let is_settled = ty.element.is_int() || !self.flushes;
        let next = if is_settled {
            format!("{opcode} {other}, {sum}")
        } else {
            format!("freeze {other}")
        };
        self.line(format_args!("%{latch}.value = {next}"));
        self.line(format_args!(
            "%{latch}.counter = add {flags}{counter}, {step}"
        ));
        self.line(format_args!(
            "%{latch}.pointer = getelementptr [{stride} x i8], {pointer_type} {walker}, i32 {step}"
        ));
        let predicate = self
            .dice
            .pick(&["ne", if step < 0 { "sgt" } else { "slt" }]);
        let again = self.name(format_args!("icmp {predicate} {counter}, {last}"));
        self.line(format_args!(
            "br i1 {again}, label %{header}, label %{exit}"
        ));
        self.start_block(&exit);
        if self.dice.one_in(2) {
            let inner = if self.dice.one_in(2) {
                counter
            } else {
                element
            };
            self.publish(inner);
        }
        Value {
            name: format!("%{latch}.value"),
            ty,
            is_settled: true,
        }
    }
}
