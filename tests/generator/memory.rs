//! Loads of the input, stores of the results, and round trips through the other address spaces.

use std::fmt::Write;

use warpwave_core::ValueType;

use super::types::Type;
use super::writer::{Value, Writer};

pub(super) const MAX_ALIGN: usize = 32;
pub(super) const ARENA_BYTES: usize = 32;

impl Writer {
    /// The type of the kernel's pointers.
    pub(super) fn global_pointer(&self) -> &'static str {
        if self.is_amdgpu {
            "ptr addrspace(1)"
        } else {
            "ptr"
        }
    }

    /// The alignment that an access of `ty` claims: mostly its size, else anything.
    fn alignment(&mut self, ty: Type) -> usize {
        match self.dice.below(4) {
            0 => 1 << self.dice.below(6),
            1 => ty.scalar().bytes().next_power_of_two().min(MAX_ALIGN),
            _ => ty.bytes().next_power_of_two().min(MAX_ALIGN),
        }
    }

    /// A settled value from a part of the input of its own, the same in all threads or not.
    pub(super) fn load_input(&mut self, ty: Type) -> Value {
        let (align, is_uniform, pointer_type) = (
            self.alignment(ty),
            self.dice.one_in(3),
            self.global_pointer(),
        );
        let (start, stride) = (
            self.input.len().next_multiple_of(align),
            ty.bytes().next_multiple_of(align),
        );
        for thread in 0..if is_uniform { 1 } else { self.threads as usize } {
            self.input.resize(start + thread * stride, 0xdd);
            self.input.extend(ty.random_bytes(&mut self.dice));
        }
        let mut pointer = self.name(format_args!(
            "getelementptr inbounds i8, {pointer_type} %in, i64 {start}"
        ));
        if !is_uniform {
            pointer = self.name(format_args!(
                "getelementptr [{stride} x i8], {pointer_type} {pointer}, i32 %thread"
            ));
        }
        let (volatile, metadata) = self.dice.pick(&[
            ("volatile ", ""),
            ("", ", !invariant.load !{}"),
            ("", ""),
            ("", ""),
            ("", ""),
            ("", ""),
        ]);
        self.compute(
            ty,
            &[],
            format_args!("load {volatile}{ty}, {pointer_type} {pointer}, align {align}{metadata}"),
        )
    }

    /// A pointer to `count` values in the input, with their stride and alignment. Threads may start at different ones.
    pub(super) fn input_table(&mut self, ty: Type, count: u32) -> (String, usize, usize) {
        let (align, is_uniform) = (self.alignment(ty), self.dice.one_in(2));
        let (start, stride) = (
            self.input.len().next_multiple_of(align),
            ty.bytes().next_multiple_of(align),
        );
        for index in 0..(count + if is_uniform { 0 } else { self.threads }) as usize {
            self.input.resize(start + index * stride, 0xdd);
            self.input.extend(ty.random_bytes(&mut self.dice));
        }
        let table = self.step(
            &format!("{} %in", self.global_pointer()),
            1,
            &start.to_string(),
        );
        (
            if is_uniform {
                table
            } else {
                self.step(&table, stride, "%thread")
            },
            stride,
            align,
        )
    }

    /// All threads update one place in the first thread's output.
    pub(super) fn accumulate(&mut self, ty: Type) -> Value {
        let (value, pointer_type) = (
            self.settled_operand(Type::int(if ty.width() > 32 { 64 } else { 32 })),
            self.global_pointer(),
        );
        let (start, operation) = (
            self.output_bytes.next_multiple_of(8),
            self.dice
                .pick(&["add", "sub", "and", "or", "xor", "max", "umin"]),
        );
        self.output_bytes = start + 8;
        let pointer = self.step(&format!("{pointer_type} %out"), 1, &start.to_string());
        self.name(format_args!(
            "atomicrmw {operation} {pointer}, {value} monotonic"
        ));
        value
    }

    /// A pointer to `bytes` of this thread's output. Some are followed by a gap, which a widened store would fill.
    fn output_slot(&mut self, bytes: usize, align: usize) -> String {
        let (start, pointer_type) = (
            self.output_bytes.next_multiple_of(align),
            self.global_pointer(),
        );
        self.output_bytes = start + bytes + self.dice.pick(&[0, 0, 1, 4]);
        format!(
            "{pointer_type} {}",
            self.name(format_args!(
                "getelementptr inbounds i8, {pointer_type} %results, i64 {start}"
            ))
        )
    }

    pub(super) fn store_output(&mut self, value: &Value) {
        let align = self.alignment(value.ty);
        let slot = self.output_slot(value.ty.bytes(), align);
        self.line(format_args!("store {value}, {slot}, align {align}"));
    }

    /// A pointer, with its type, to `bytes` that only this thread uses, in any writable address space.
    fn scratch(&mut self, bytes: usize, may_be_private: bool) -> (&'static str, String) {
        let bytes = bytes.next_multiple_of(MAX_ALIGN);
        let (pointer_type, pointer) = match self.dice.below(if may_be_private { 4 } else { 2 }) {
            0 if bytes * self.threads as usize <= 2048 => {
                let name = self.fresh_name("@shared");
                let ty = format!("[{} x [{bytes} x i8]]", self.threads);
                writeln!(
                    self.globals,
                    "{name} = internal addrspace(3) global {ty} undef, align {MAX_ALIGN}"
                )
                .expect("a string grows");
                (
                    "ptr addrspace(3)",
                    self.name(format_args!(
                        "getelementptr inbounds {ty}, ptr addrspace(3) {name}, i32 0, i32 %thread"
                    )),
                )
            }
            0 | 1 => {
                let (slot, pointer_type) =
                    (self.output_slot(bytes, MAX_ALIGN), self.global_pointer());
                (pointer_type, slot[pointer_type.len() + 1..].to_owned())
            }
            _ => {
                let name = self.fresh_name("%local");
                let (pointer_type, space) = if self.is_amdgpu {
                    ("ptr addrspace(5)", ", addrspace(5)")
                } else {
                    ("ptr", "")
                };
                writeln!(
                    self.prologue,
                    "  {name} = alloca [{bytes} x i8], align {MAX_ALIGN}{space}"
                )
                .expect("a string grows");
                (pointer_type, name)
            }
        };
        if pointer_type == "ptr" || !self.dice.one_in(3) {
            return (pointer_type, pointer);
        }
        (
            "ptr",
            self.name(format_args!(
                "addrspacecast {pointer_type} {pointer} to ptr"
            )),
        )
    }

    /// Scratch memory that may lie in either of two address spaces.
    fn any_scratch(&mut self, bytes: usize, may_be_private: bool) -> String {
        let (first_type, first) = self.scratch(bytes, may_be_private);
        if !self.dice.one_in(4) {
            return format!("{first_type} {first}");
        }
        let [one, other] = [(first_type, first), self.scratch(bytes, may_be_private)].map(
            |(ty, pointer)| match ty {
                "ptr" => pointer,
                _ => self.name(format_args!("addrspacecast {ty} {pointer} to ptr")),
            },
        );
        let condition = self.settled_operand(Type::BOOL);
        format!(
            "ptr {}",
            self.name(format_args!("select {condition}, ptr {one}, ptr {other}"))
        )
    }

    /// `pointer` moved by `index` steps of `stride` bytes.
    pub(super) fn step(&mut self, pointer: &str, stride: usize, index: &str) -> String {
        let (pointer_type, _) = pointer
            .rsplit_once(' ')
            .expect("a pointer comes with its type");
        format!(
            "{pointer_type} {}",
            self.name(format_args!(
                "getelementptr inbounds [{stride} x i8], {pointer}, i32 {index}"
            ))
        )
    }

    /// Fills an array, overwrites an element, and reads from it as this type or as another.
    pub(super) fn round_trip(&mut self, ty: Type) -> Value {
        let (align, count) = (self.alignment(ty), 1 + self.dice.below(4) as u32);
        let stride = ty.bytes().next_multiple_of(align);
        let (array, mut is_settled) = (self.any_scratch(stride * count as usize, true), true);
        for index in 0..count + u32::from(self.dice.one_in(2)) {
            let index = if index < count {
                index.to_string()
            } else {
                self.index(count)
            };
            let (value, pointer) = (self.operand(ty), self.step(&array, stride, &index));
            self.line(format_args!("store {value}, {pointer}, align {align}"));
            is_settled &= value.is_settled;
        }
        let (index, other) = (self.index(count), self.favoured_type());
        let pointer = self.step(&array, stride, &index);
        if other.bytes() > ty.bytes() || !(other.bits() | ty.bits()).is_multiple_of(8) {
            return Value {
                is_settled,
                ..self.compute(ty, &[], format_args!("load {ty}, {pointer}, align {align}"))
            };
        }
        let offset = self.dice.below((ty.bytes() - other.bytes() + 1) as u64) as usize;
        let (pointer, align) = (
            self.step(&pointer, 1, &offset.to_string()),
            1 << (align | offset).trailing_zeros(),
        );
        Value {
            is_settled: is_settled && ty.element.is_int(),
            ..self.compute(
                other,
                &[],
                format_args!("load {other}, {pointer}, align {align}"),
            )
        }
    }

    /// Makes the current function's arenas, and fills them. The global one is the same in every function.
    pub(super) fn make_arenas(&mut self) {
        self.arenas = vec![format!("{} %results", self.global_pointer())];
        if self.dice.one_in(2) {
            let (arena, contents) = (
                self.any_scratch(ARENA_BYTES, true),
                self.settled_operand(Type::I32.with_lanes(ARENA_BYTES as u32 / 4)),
            );
            self.line(format_args!(
                "store {contents}, {arena}, align {ARENA_BYTES}"
            ));
            self.arenas.push(arena);
        }
    }

    /// A few loads and stores that are neighbours of, or overlap, those of other statements, blocks and functions.
    pub(super) fn arena_traffic(&mut self, ty: Type) -> Value {
        let arena = self.arenas[self.dice.below(self.arenas.len() as u64) as usize].clone();
        let ty = if ty.bits().is_power_of_two() && (8..=128).contains(&ty.bits()) {
            ty
        } else {
            Type::I32
        };
        let (slots, count) = ((ARENA_BYTES / ty.bytes()) as u32, 1 + self.dice.below(5));
        let mut slot = self.dice.below(slots.into()) as u32;
        let mut loaded = Vec::new();
        for access in 0..count {
            slot = (slot + self.dice.pick(&[0, 1, 1, 1, slots - 1])) % slots;
            let index = if self.dice.one_in(4) {
                self.index(slots)
            } else {
                slot.to_string()
            };
            let (pointer, align) = (self.step(&arena, ty.bytes(), &index), ty.bytes());
            if access + 1 < count && self.dice.one_in(2) {
                let value = self.settled_operand(ty);
                self.line(format_args!("store {value}, {pointer}, align {align}"));
            } else {
                loaded.push(Value {
                    is_settled: false,
                    ..self.compute(ty, &[], format_args!("load {ty}, {pointer}, align {align}"))
                });
            }
        }
        let last = loaded.pop().expect("the last access is a load");
        loaded.into_iter().for_each(|value| self.publish(value));
        last
    }

    /// The next thread's value, through shared memory, where a barrier is allowed.
    pub(super) fn exchange(&mut self, ty: Type) -> Value {
        let (value, threads) = (self.operand(ty), self.threads);
        if !self.is_convergent || ty.bytes().next_power_of_two() * threads as usize > 4096 {
            return value;
        }
        let name = self.fresh_name("@exchange");
        writeln!(
            self.globals,
            "{name} = internal addrspace(3) global [{threads} x {ty}] undef"
        )
        .expect("a string grows");
        let own = self.name(format_args!(
            "getelementptr inbounds {ty}, ptr addrspace(3) {name}, i32 %thread"
        ));
        self.line(format_args!("store {value}, ptr addrspace(3) {own}"));
        if self.is_amdgpu {
            self.line("fence syncscope(\"workgroup\") release");
            self.line("call void @llvm.amdgcn.s.barrier()");
            self.line("fence syncscope(\"workgroup\") acquire");
        } else {
            self.line("call void @llvm.nvvm.barrier0()");
        }
        let next = self.name("add i32 %thread, 1");
        let index = if self.dice.one_in(3) {
            "0".to_owned()
        } else {
            self.name(format_args!("urem i32 {next}, {threads}"))
        };
        let other = self.name(format_args!(
            "getelementptr inbounds {ty}, ptr addrspace(3) {name}, i32 {index}"
        ));
        self.compute(
            ty,
            &[&value],
            format_args!("load {ty}, ptr addrspace(3) {other}"),
        )
    }

    /// Sets, copies and moves bytes around a stored value.
    pub(super) fn memory_intrinsics(&mut self, ty: Type) -> Value {
        let size = ty.bytes() + self.dice.pick(&[0, 3, 16, 70]);
        let (first, second) = (self.any_scratch(size, true), self.any_scratch(size, true));
        let (byte, value) = (self.operand(Type::int(8)), self.operand(ty));
        let aligned = |pointer: &str, align| {
            pointer
                .rsplit_once(' ')
                .map(|(ty, name)| format!("{ty} align {align} {name}"))
                .unwrap_or_default()
        };
        let space = |pointer: &str| {
            pointer
                .split_once('(')
                .map_or('0', |(_, rest)| char::from(rest.as_bytes()[0]))
        };
        let transfer =
            |writer: &mut Self, name: &str, to: &str, from: &str, align: u32, length: &str| {
                let (spaces, to, from) = (
                    format!("p{}.p{}", space(to), space(from)),
                    aligned(to, align),
                    aligned(from, align),
                );
                writer.line(format_args!(
                    "call void @llvm.{name}.{spaces}.i32({to}, {from}, i32 {length}, i1 false)"
                ));
            };
        let align = 1 << self.dice.below(5);
        self.line(format_args!(
            "call void @llvm.memset.p{}.i32({}, {byte}, i32 {size}, i1 false)",
            space(&first),
            aligned(&first, align)
        ));
        self.line(format_args!("store {value}, {first}, align {align}"));
        transfer(self, "memcpy", &second, &first, align, &size.to_string());
        let shift = self.dice.below(size as u64);
        let (moved, length) = (
            self.step(&second, 1, &shift.to_string()),
            self.index((size as u64 - shift + 1) as u32),
        );
        let (to, from) = if self.dice.one_in(2) {
            (&moved, &second)
        } else {
            (&second, &moved)
        };
        transfer(self, "memmove", to, from, 1, &length);
        let slot = self.output_slot(size, align as usize);
        transfer(self, "memcpy", &slot, &second, align, &size.to_string());
        value
    }

    pub(super) fn atomic(&mut self, ty: Type) -> Value {
        const INTEGER: [&str; 16] = [
            "cmpxchg",
            "xchg",
            "add",
            "sub",
            "and",
            "nand",
            "or",
            "xor",
            "max",
            "min",
            "umax",
            "umin",
            "uinc_wrap",
            "udec_wrap",
            "usub_cond",
            "usub_sat",
        ];
        const FLOAT: [&str; 7] = [
            "xchg", "fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum",
        ];
        let is_int = ty.element.is_int();
        let ty = if is_int {
            ty.with_element(ValueType::int(ty.width().next_power_of_two().clamp(8, 64)))
        } else {
            ty
        }
        .scalar();
        let (align, operation) = (
            ty.bytes(),
            self.dice.pick(if is_int { &INTEGER[..] } else { &FLOAT }),
        );
        // The neighbours in the word must survive.
        let (words, index) = (self.any_scratch(16, false), self.index(16 / align as u32));
        let neighbours = self.settled_operand(Type::I32.with_lanes(4));
        self.line(format_args!("store {neighbours}, {words}, align 16"));
        let (pointer, initial, operand) = (
            self.step(&words, align, &index),
            self.settled_operand(ty),
            self.settled_operand(ty),
        );
        self.line(format_args!("store {initial}, {pointer}, align {align}"));
        let ordering = self.dice.pick(&["monotonic", "acquire", "seq_cst"]);
        let old = if operation == "cmpxchg" {
            let expected = if self.dice.one_in(2) {
                initial
            } else {
                self.settled_operand(ty)
            };
            let pair = self.name(format_args!(
                "cmpxchg {pointer}, {expected}, {operand} {ordering} {ordering}, align {align}"
            ));
            let succeeded = self.compute(
                Type::BOOL,
                &[],
                format_args!("extractvalue {{ {ty}, i1 }} {pair}, 1"),
            );
            self.publish(succeeded);
            self.compute(
                ty,
                &[],
                format_args!("extractvalue {{ {ty}, i1 }} {pair}, 0"),
            )
        } else {
            self.compute(
                ty,
                &[],
                format_args!(
                    "atomicrmw {operation} {pointer}, {operand} {ordering}, align {align}"
                ),
            )
        };
        let after = self.compute(
            neighbours.ty,
            &[],
            format_args!("load {}, {words}, align 16", neighbours.ty),
        );
        self.store_output(&after);
        Value {
            is_settled: is_int,
            ..old
        }
    }

    /// Reads a table in constant memory.
    pub(super) fn lookup(&mut self, ty: Type) -> Value {
        let (name, count) = (self.fresh_name("@table"), 1 + self.dice.below(5) as u32);
        let entries: Vec<_> = (0..count).map(|_| self.constant(ty).to_string()).collect();
        let space = self.dice.pick(&[1, 4]);
        writeln!(
            self.globals,
            "{name} = internal addrspace({space}) constant [{count} x {ty}] [{}]",
            entries.join(", ")
        )
        .expect("a string grows");
        let index = self.index(count);
        let pointer = self.name(format_args!(
            "getelementptr inbounds {ty}, ptr addrspace({space}) {name}, i32 {index}"
        ));
        self.compute(
            ty,
            &[],
            format_args!("load {ty}, ptr addrspace({space}) {pointer}"),
        )
    }
}
