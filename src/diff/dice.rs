//! Seeded random numbers, and values that favour the edges of their type.

use warpwave_core::ValueType;
use warpwave_sim::float::{Format, Rounding};

/// SplitMix64 (Steele, Lea and Flood, 2014). A seed gives the same numbers in every version of warpwave.
#[derive(Clone, Debug)]
pub struct Dice(u64);

impl Dice {
    /// The same seed gives the same numbers.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Any 64 bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number from 0 to `bound - 1`.
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(bound)) >> 64) as u64
    }

    /// True once in `count` times.
    pub fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    /// One of the choices, which must not be empty.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// The memory image of a scalar or a vector.
    pub fn value(&mut self, ty: ValueType) -> Vec<u8> {
        self.lanes(ty, |dice| {
            if ty.is_float() {
                vec![dice.float(ty.element())]
            } else {
                dice.integer(ty.element_bits())
            }
        })
    }

    /// The same, with integers small enough to be indices, counts and shift amounts.
    pub(super) fn tame_value(&mut self, ty: ValueType) -> Vec<u8> {
        if ty.is_float() {
            self.value(ty)
        } else {
            self.lanes(ty, |dice| vec![dice.below(8)])
        }
    }

    /// Packs lanes whose words, least significant first, come from `lane`.
    fn lanes(&mut self, ty: ValueType, lane: impl Fn(&mut Self) -> Vec<u64>) -> Vec<u8> {
        let (width, mut bytes) = (
            ty.element_bits() as usize,
            vec![0; ty.store_bytes() as usize],
        );
        for start in (0..ty.bits() as usize).step_by(width) {
            let words = lane(self);
            for bit in (0..width.min(64 * words.len()))
                .filter(|bit| words[bit / 64] >> (bit % 64) & 1 == 1)
            {
                bytes[(start + bit) / 8] |= 1 << ((start + bit) % 8);
            }
        }
        bytes
    }

    fn integer(&mut self, width: u32) -> Vec<u64> {
        let ones_below = |count: u32, word: u32| {
            u64::MAX
                .checked_shr(64 - count.saturating_sub(64 * word).min(64))
                .unwrap_or(0)
        };
        let (kind, place, small) = (
            self.below(10),
            self.below(width.into()) as u32,
            self.below(34),
        );
        let inverted = if self.one_in(3) { u64::MAX } else { 0 };
        let mut word = |word: u32| match kind {
            0 => 0,
            1 | 2 => small & ones_below(64, word),
            3 => ones_below(width - 1, word),
            4 => ones_below(place, word),
            5 => ones_below(place + 1, word) ^ ones_below(place, word),
            // A tie when it is rounded to a float, or just off one.
            6 => (self.bits() & !ones_below(place, word)) | ((small % 2) & ones_below(64, word)),
            7 => self.bits() & ones_below(place, word),
            _ => self.bits(),
        };
        (0..width.div_ceil(64))
            .map(|index| word(index) ^ inverted)
            .collect()
    }

    fn float(&mut self, ty: ValueType) -> u64 {
        let format = Format::of(ty).unwrap_or(Format::F64);
        let (infinity, smallest_normal) = (format.infinity(), 1 << format.fraction_bits());
        let nearest = |value: f64| format.round_f64(value, Rounding::NearestEven);
        let magnitude = match self.below(10) {
            0 => self.pick(&[
                0,
                0,
                infinity,
                format.nan(),
                format.sign_bit() - 1,
                infinity + 1,
            ]),
            1 => self.pick(&[
                1,
                smallest_normal - 1,
                smallest_normal,
                infinity - 1,
                format.one(),
            ]),
            2 | 3 => nearest(self.below(600) as f64 / self.pick(&[1.0, 2.0, 2.0, 256.0])),
            // Around the limits of an integer type, and where floats become whole.
            4 => {
                nearest(2f64.powi(self.pick(&[-1, 7, 8, 10, 15, 16, 23, 24, 31, 32, 52, 63, 64])))
                    + self.below(3)
                    - 1
            }
            // On or next to a tie of a narrower format, where rounding twice goes wrong.
            5 | 8 => {
                let kept = self.pick(&[7, 10, 23]);
                let tie = 1.0 + (2 * self.below(1 << kept) + 1) as f64 * 0.5f64.powi(kept + 1);
                nearest(tie * 2f64.powi(self.below(12) as i32 - 6)) + self.below(3) - 1
            }
            6 | 7 => nearest(
                (1.0 + self.below(1 << 52) as f64 * f64::EPSILON)
                    * 2f64.powi(self.below(20) as i32 - 10),
            ),
            _ => format.abs(self.bits()),
        };
        format.copy_sign(magnitude, if self.one_in(3) { u64::MAX } else { 0 })
    }
}
