//! Floating-point formats of eight bits and fewer.

use warpwave_amdgpu_isa::MatrixElement;

/// Which codes are not numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    None,
    /// NaN takes the place of a negative zero.
    NegativeZero,
    /// The largest magnitude is NaN.
    Largest,
    /// The largest exponent holds the infinities and NaNs.
    Ieee,
}

#[derive(Clone, Copy)]
pub(super) struct Minifloat {
    bits: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

impl Minifloat {
    /// What AMD calls fp8: the Open Compute Project's E4M3, or CDNA3's own.
    pub(super) const fn fp8(is_ocp: bool) -> Self {
        let (bias, specials) = if is_ocp {
            (7, Specials::Largest)
        } else {
            (8, Specials::NegativeZero)
        };
        Self {
            bits: 8,
            fraction_bits: 3,
            bias,
            specials,
        }
    }

    /// What AMD calls bf8: E5M2.
    pub(super) const fn bf8(is_ocp: bool) -> Self {
        let (bias, specials) = if is_ocp {
            (15, Specials::Ieee)
        } else {
            (16, Specials::NegativeZero)
        };
        Self {
            bits: 8,
            fraction_bits: 2,
            bias,
            specials,
        }
    }

    pub(super) fn of(element: MatrixElement, is_ocp: bool) -> Option<Self> {
        let finite = |bits, fraction_bits, bias| Self {
            bits,
            fraction_bits,
            bias,
            specials: Specials::None,
        };
        Some(match element {
            MatrixElement::Fp8 => Self::fp8(is_ocp),
            MatrixElement::Bf8 => Self::bf8(is_ocp),
            MatrixElement::Fp6 => finite(6, 3, 1),
            MatrixElement::Bf6 => finite(6, 2, 3),
            MatrixElement::Fp4 => finite(4, 1, 1),
            _ => return None,
        })
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// The number that a code without its sign would be if none were special.
    fn magnitude(self, code: u64) -> f64 {
        let (exponent, fraction) = (
            (code >> self.fraction_bits) as i32,
            code & ((1 << self.fraction_bits) - 1),
        );
        let significand = fraction | u64::from(exponent > 0) << self.fraction_bits;
        significand as f64 * 2_f64.powi(exponent.max(1) - self.bias - self.fraction_bits as i32)
    }

    /// The code after that of the largest number.
    fn overflow(self) -> u64 {
        match self.specials {
            Specials::None | Specials::NegativeZero => self.sign_bit(),
            Specials::Largest => self.sign_bit() - 1,
            Specials::Ieee => self.sign_bit() - (1 << self.fraction_bits),
        }
    }

    /// Reads the lowest bits.
    pub(super) fn value(self, bits: u64) -> f64 {
        let (code, is_negative) = (bits & (self.sign_bit() - 1), bits & self.sign_bit() != 0);
        let magnitude = match self.specials {
            Specials::NegativeZero if code == 0 && is_negative => f64::NAN,
            Specials::Ieee if code == self.overflow() => f64::INFINITY,
            _ if code >= self.overflow() => f64::NAN,
            _ => self.magnitude(code),
        };
        if is_negative { -magnitude } else { magnitude }
    }

    /// The nearest code. A number that is too large becomes infinite if it can, else NaN, else the largest.
    pub(super) fn nearest(self, value: f64) -> u64 {
        let rounds_down = |&code: &u64| {
            let halfway = self.magnitude(code).midpoint(self.magnitude(code + 1));
            value.abs() < halfway || value.abs() == halfway && code % 2 == 0
        };
        let sign = self.sign_bit() * u64::from(value.is_sign_negative());
        match ((0..self.overflow()).find(rounds_down), self.specials) {
            (Some(0), Specials::NegativeZero) => 0,
            (Some(code), _) => sign | code,
            (None, Specials::Ieee) if value.is_nan() => sign | (self.sign_bit() - 1),
            (None, Specials::None) => sign | (self.sign_bit() - 1),
            (None, _) => sign | self.overflow(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::MatrixElement::*;
    use super::Minifloat;

    #[test]
    fn every_number_has_its_own_code() {
        for (element, is_ocp, largest) in [
            (Fp8, false, 240.0),
            (Fp8, true, 448.0),
            (Bf8, false, 57344.0),
            (Bf8, true, 57344.0),
            (Fp6, true, 7.5),
            (Bf6, true, 28.0),
            (Fp4, true, 6.0),
        ] {
            let format = Minifloat::of(element, is_ocp).unwrap();
            assert_eq!(format.value(format.overflow() - 1), largest);
            for code in (0..1 << format.bits).filter(|&code| !format.value(code).is_nan()) {
                assert_eq!(format.nearest(format.value(code)), code);
            }
        }
    }
}
