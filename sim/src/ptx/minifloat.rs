//! The floating-point formats of eight bits and fewer.

use crate::float::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Minifloat {
    E5M2,
    E4M3,
    E3M2,
    E2M3,
    E2M1,
}

impl Minifloat {
    /// The exponent's bits, the fraction's bits, and the encoding of the largest finite value.
    fn layout(self) -> (u32, u32, u64) {
        match self {
            Self::E5M2 => (5, 2, 0x7b),
            Self::E4M3 => (4, 3, 0x7e),
            Self::E3M2 => (3, 2, 0x1f),
            Self::E2M3 => (2, 3, 0x1f),
            Self::E2M1 => (2, 1, 0x7),
        }
    }

    pub(crate) fn storage_bits(self) -> u8 {
        if self == Self::E2M1 { 4 } else { 8 }
    }

    pub(crate) fn decode(self, value: u64) -> f64 {
        if self == Self::E5M2 {
            return Format::F16.to_f64(value << 8);
        }
        let (exponent_bits, fraction_bits, largest) = self.layout();
        let sign_bit = 1 << (exponent_bits + fraction_bits);
        let magnitude = value & (sign_bit - 1);
        if magnitude > largest {
            return f64::NAN;
        }
        let binade = (magnitude >> fraction_bits).saturating_sub(1);
        let number = ((magnitude - (binade << fraction_bits)) << binade) as f64 * self.smallest();
        if value & sign_bit == 0 {
            number
        } else {
            -number
        }
    }

    /// Rounds to nearest even and saturates, as `cvt.rn.satfinite` does.
    pub(crate) fn encode(self, value: f64) -> u64 {
        let (exponent_bits, fraction_bits, largest) = self.layout();
        let sign_bit = 1 << (exponent_bits + fraction_bits);
        if value.is_nan() {
            return sign_bit - 1;
        }
        let units = value.abs().min(self.decode(largest)) / self.smallest();
        let binade = (units as u64).max(1).ilog2().saturating_sub(fraction_bits);
        let significand = (units / (1u64 << binade) as f64).round_ties_even() as u64;
        let sign = if value.is_sign_negative() {
            sign_bit
        } else {
            0
        };
        sign | (significand + (u64::from(binade) << fraction_bits))
    }

    fn smallest(self) -> f64 {
        let (exponent_bits, fraction_bits, _) = self.layout();
        1.0 / f64::from(1 << ((1 << (exponent_bits - 1)) - 2 + fraction_bits))
    }
}

#[cfg(test)]
mod tests {
    use super::Minifloat::*;

    #[test]
    fn finite_values_round_trip_and_others_saturate() {
        for (format, largest) in [
            (E5M2, 57344.0),
            (E4M3, 448.0),
            (E3M2, 28.0),
            (E2M3, 7.5),
            (E2M1, 6.0),
        ] {
            assert!((0..=format.layout().2).all(|code| format.encode(format.decode(code)) == code));
            assert_eq!(format.decode(format.encode(f64::NEG_INFINITY)), -largest);
        }
        assert_eq!(
            [2.5, 3.5, 0.25].map(|tie| E2M1.decode(E2M1.encode(tie))),
            [2.0, 4.0, 0.0]
        );
    }
}
