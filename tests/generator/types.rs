//! The types of generated values, and numbers of those types that tend to break things.

use std::fmt;

use warpwave::diff::Dice;
use warpwave_core::ValueType;

/// A scalar, or a vector of one lane or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub element: ValueType,
    pub lanes: Option<u32>,
}

pub(crate) const FLOATS: [ValueType; 4] = [
    ValueType::F16,
    ValueType::BF16,
    ValueType::F32,
    ValueType::F64,
];
const USUAL_WIDTHS: [u32; 7] = [1, 8, 16, 32, 32, 32, 64];
const ODD_WIDTHS: [u32; 18] = [
    2, 3, 4, 7, 9, 13, 17, 24, 31, 33, 40, 48, 63, 65, 96, 113, 128, 130,
];

impl Type {
    pub(crate) const BOOL: Type = Type::int(1);
    pub(crate) const I32: Type = Type::int(32);

    pub(crate) const fn int(bits: u32) -> Type {
        Type {
            element: ValueType::int(bits),
            lanes: None,
        }
    }

    pub(crate) fn random(dice: &mut Dice) -> Type {
        let is_float = dice.one_in(3);
        let element = Type::random_element(dice, is_float);
        let lanes = match dice.below(8) {
            0..4 => None,
            4..7 => Some(1 + dice.below(4) as u32),
            _ => Some(1 + dice.below(if element.bits() > 64 { 5 } else { 33 }) as u32),
        };
        Type { element, lanes }
    }

    pub(crate) fn random_element(dice: &mut Dice, is_float: bool) -> ValueType {
        match dice.one_in(3) {
            _ if is_float => dice.pick(&FLOATS),
            true => ValueType::int(dice.pick(&ODD_WIDTHS)),
            false => ValueType::int(dice.pick(&USUAL_WIDTHS)),
        }
    }

    pub(crate) fn with_element(self, element: ValueType) -> Type {
        Type { element, ..self }
    }

    pub(crate) fn with_lanes(self, lanes: u32) -> Type {
        Type {
            lanes: Some(lanes),
            ..self
        }
    }

    pub(crate) fn scalar(self) -> Type {
        Type {
            lanes: None,
            ..self
        }
    }

    pub(crate) fn conditions(self) -> Type {
        self.with_element(ValueType::I1)
    }

    pub(crate) fn count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub(crate) fn width(self) -> u32 {
        self.element.bits()
    }

    pub(crate) fn bits(self) -> u32 {
        self.width() * self.count()
    }

    pub(crate) fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// As it ends an intrinsic's name.
    pub(crate) fn suffix(self) -> String {
        self.lanes.map_or(self.element.to_string(), |lanes| {
            format!("v{lanes}{}", self.element)
        })
    }

    /// The memory image of a random value.
    pub(crate) fn random_bytes(self, dice: &mut Dice) -> Vec<u8> {
        dice.value(self.element.with_lanes(self.count()))
    }

    /// A constant with this integer in every lane.
    pub(crate) fn splat(self, value: impl fmt::Display) -> String {
        self.lanes.map_or(value.to_string(), |_| {
            format!("splat ({} {value})", self.scalar())
        })
    }

    pub(crate) fn random_constant(self, dice: &mut Dice) -> String {
        if self.lanes.is_some() && dice.one_in(2) {
            let lanes: Vec<_> = (0..self.count())
                .map(|_| format!("{} {}", self.scalar(), self.scalar().random_constant(dice)))
                .collect();
            return format!("<{}>", lanes.join(", "));
        }
        let bytes = self.scalar().random_bytes(dice);
        let digits: String = bytes
            .iter()
            .rev()
            .map(|byte| format!("{byte:02X}"))
            .collect();
        let single = || f32::from_le_bytes(bytes[..].try_into().expect("a float has four bytes"));
        self.splat(match self.element {
            ValueType::F16 => format!("0xH{digits}"),
            ValueType::BF16 => format!("0xR{digits}"),
            ValueType::F32 => format!("0x{:016X}", f64::from(single()).to_bits()),
            ValueType::F64 => format!("0x{digits}"),
            _ if bytes.len() > 16 => format!("u0x{digits}"),
            _ => bytes
                .iter()
                .rev()
                .fold(0u128, |value, &byte| value << 8 | u128::from(byte))
                .to_string(),
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.element) {
            (Some(lanes), _) => write!(out, "<{lanes} x {}>", self.scalar()),
            (None, ValueType::F16) => out.write_str("half"),
            (None, ValueType::BF16) => out.write_str("bfloat"),
            (None, ValueType::F32) => out.write_str("float"),
            (None, ValueType::F64) => out.write_str("double"),
            (None, integer) => write!(out, "{integer}"),
        }
    }
}
