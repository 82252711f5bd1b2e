//! Writing PTX text into a byte buffer.

use warpwave_core::ValueType;

pub(crate) trait Print {
    fn print(&self, out: &mut Vec<u8>);
}

/// Appends each item to a `Vec<u8>`.
macro_rules! put {
    ($out:expr, $($item:expr),+ $(,)?) => {{
        $($crate::text::Print::print(&$item, &mut $out);)+
    }};
}
pub(crate) use put;

impl Print for str {
    #[inline]
    fn print(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.as_bytes());
    }
}

impl<T: Print + ?Sized> Print for &T {
    #[inline]
    fn print(&self, out: &mut Vec<u8>) {
        (**self).print(out);
    }
}

macro_rules! print_in_decimal {
    ($($integer:ty),*) => {$(
        impl Print for $integer {
            #[inline]
            fn print(&self, out: &mut Vec<u8>) {
                match u32::try_from(*self) {
                    Ok(number @ ..SHORT_LIMIT) => print_short(Prefix::NONE, number, out),
                    _ => itoa::Buffer::new().format(*self).print(out),
                }
            }
        }
    )*};
}
print_in_decimal!(u32, u64, i64);

/// The numbers below this have at most four digits.
const SHORT_LIMIT: u32 = 10_000;

/// At most four letters, the first one lowest.
#[derive(Clone, Copy)]
struct Prefix {
    letters: u32,
    length: u32,
}

impl Prefix {
    const NONE: Prefix = Prefix::of("");

    const fn of(text: &str) -> Prefix {
        let mut bytes = [0; 4];
        bytes
            .split_at_mut(text.len())
            .0
            .copy_from_slice(text.as_bytes());
        Prefix {
            letters: u32::from_le_bytes(bytes),
            length: text.len() as u32,
        }
    }
}

/// Most of PTX is short numbers. Each is put together in a word, since a call of `memcpy` would cost more than the rest.
#[inline]
fn print_short(prefix: Prefix, number: u32, out: &mut Vec<u8>) {
    let (high, low) = (number / 100, number % 100);
    let digits = (high / 10) | ((high % 10) << 8) | ((low / 10) << 16) | ((low % 10) << 24);
    let zeros = (digits | 1 << 24).trailing_zeros() / 8;
    let digits = (digits + u32::from_le_bytes(*b"0000")) >> (8 * zeros);
    let word = u64::from(prefix.letters) | u64::from(digits) << (8 * prefix.length);
    let end = out.len() + (prefix.length + 4 - zeros) as usize;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

/// Bytes in decimal, each after a comma.
pub(crate) struct FurtherBytes<'a>(pub &'a [u8]);

impl Print for FurtherBytes<'_> {
    fn print(&self, out: &mut Vec<u8>) {
        for &byte in self.0 {
            print_short(const { Prefix::of(", ") }, byte.into(), out);
        }
    }
}

/// Items with commas between them.
impl<T: Print> Print for [T] {
    fn print(&self, out: &mut Vec<u8>) {
        let Some((first, rest)) = self.split_first() else {
            return;
        };
        first.print(out);
        rest.iter().for_each(|item| put!(*out, ", ", item));
    }
}

/// This many hexadecimal digits of a number.
pub(crate) struct Hex(pub u64, pub u32);

impl Print for Hex {
    fn print(&self, out: &mut Vec<u8>) {
        out.extend(
            (0..self.1)
                .rev()
                .map(|digit| b"0123456789ABCDEF"[(self.0 >> (4 * digit) & 15) as usize]),
        );
    }
}

/// What follows the base of an address: nothing, `+4` or `+-4`.
pub(crate) struct Offset(pub i64);

impl Print for Offset {
    fn print(&self, out: &mut Vec<u8>) {
        if self.0 != 0 {
            put!(*out, "+", self.0);
        }
    }
}

/// Registers have a size and no other type, so a bitcast costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Predicate,
    B16,
    B32,
    B64,
    B128,
}

impl Class {
    pub(crate) const ALL: [Class; 5] = [
        Class::Predicate,
        Class::B16,
        Class::B32,
        Class::B64,
        Class::B128,
    ];

    /// The class that holds a register type.
    #[inline]
    pub(crate) fn of(ty: ValueType) -> Class {
        match ty.bits() {
            1 => Class::Predicate,
            2..=16 => Class::B16,
            17..=32 => Class::B32,
            33..=64 => Class::B64,
            _ => Class::B128,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        [1, 16, 32, 64, 128][self as usize]
    }

    pub(crate) const fn prefix(self) -> &'static str {
        ["%p", "%rs", "%r", "%rd", "%rq"][self as usize]
    }

    pub(crate) fn suffix(self) -> &'static str {
        const SUFFIXES: &[&str] = &[".pred", ".b16", ".b32", ".b64", ".b128"];
        SUFFIXES[self as usize]
    }

    pub(crate) fn unsigned(self) -> &'static str {
        const SUFFIXES: &[&str] = &[".pred", ".u16", ".u32", ".u64", ".b128"];
        SUFFIXES[self as usize]
    }
}

/// A virtual register. They are numbered from 1 in each class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg {
    pub class: Class,
    pub number: u32,
}

impl Reg {
    pub(crate) const NONE: Reg = Reg {
        class: Class::Predicate,
        number: 0,
    };

    /// The lanes of a tuple have consecutive registers.
    pub(crate) fn lane(self, lane: u32) -> Reg {
        Reg {
            number: self.number + lane,
            ..self
        }
    }
}

static REGISTER_PREFIXES: [Prefix; Class::ALL.len()] = {
    let mut prefixes = [Prefix::NONE; _];
    let mut class = 0;
    while class < prefixes.len() {
        prefixes[class] = Prefix::of(Class::ALL[class].prefix());
        class += 1;
    }
    prefixes
};

impl Print for Reg {
    fn print(&self, out: &mut Vec<u8>) {
        match self.number {
            ..SHORT_LIMIT => print_short(REGISTER_PREFIXES[self.class as usize], self.number, out),
            _ => put!(*out, self.class.prefix(), self.number),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Reg(Reg),
    Int(i64),
    F32(u32),
    F64(u64),
    /// The four byte numbers of a `prmt`.
    Selector(u16),
}

impl From<Reg> for Operand {
    fn from(register: Reg) -> Operand {
        Operand::Reg(register)
    }
}

impl Print for Operand {
    #[inline]
    fn print(&self, out: &mut Vec<u8>) {
        match *self {
            Operand::Reg(register) => register.print(out),
            Operand::Int(value) => value.print(out),
            Operand::F32(bits) => put!(*out, "0f", Hex(bits.into(), 8)),
            Operand::F64(bits) => put!(*out, "0d", Hex(bits, 16)),
            Operand::Selector(bytes) => put!(*out, "0x", Hex(bytes.into(), 4), "U"),
        }
    }
}

/// One of the four spellings of a size of 8, 16, 32 or 64 bits.
fn by_size(bits: u32, spellings: &[&'static str; 4]) -> &'static str {
    spellings[bits.next_power_of_two().clamp(8, 64).trailing_zeros() as usize - 3]
}

pub(crate) fn untyped(bits: u32) -> &'static str {
    by_size(bits, &[".b8", ".b16", ".b32", ".b64"])
}

pub(crate) fn unsigned(bits: u32) -> &'static str {
    by_size(bits, &[".u8", ".u16", ".u32", ".u64"])
}

pub(crate) fn signed(bits: u32) -> &'static str {
    by_size(bits, &[".s8", ".s16", ".s32", ".s64"])
}

/// The suffix of arithmetic on a register type.
pub(crate) fn typed(ty: ValueType, is_signed: bool) -> &'static str {
    match ty {
        ValueType::F16 => ".f16",
        ValueType::BF16 => ".bf16",
        ValueType::F32 => ".f32",
        ValueType::F64 => ".f64",
        ValueType::V2F16 => ".f16x2",
        ValueType::V2BF16 => ".bf16x2",
        ValueType::V2I16 if is_signed => ".s16x2",
        ValueType::V2I16 => ".u16x2",
        _ if is_signed => signed(ty.bits()),
        _ => unsigned(ty.bits()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_print_in_decimal() {
        for class in Class::ALL {
            for number in (0..=10_001).chain([u32::MAX]) {
                let mut out = b"mov ".to_vec();
                Reg { class, number }.print(&mut out);
                assert_eq!(out, format!("mov {}{number}", class.prefix()).as_bytes());
            }
        }
    }

    #[test]
    fn numbers_print_in_decimal() {
        for number in (-10..=10_001).chain([1 << 32, i64::MIN]) {
            let mut out = Vec::new();
            put!(out, number, FurtherBytes(&[0, number as u8]));
            assert_eq!(out, format!("{number}, 0, {}", number as u8).as_bytes());
        }
    }
}
