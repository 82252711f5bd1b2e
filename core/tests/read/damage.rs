//! Damaged input is refused or read, but never causes a panic.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::Index;

use super::*;

const ROUNDS: u32 = 600;

/// Whether the input was accepted. What is accepted must print.
fn survives(input: &[u8]) -> bool {
    read(input)
        .map(|module| module.to_string())
        .map_err(|error| error.in_source("in", input).report())
        .is_ok()
}

#[test]
fn bitcode_that_is_cut_short_is_refused() {
    for input in [MODERN_BITCODE, TYPED_BITCODE] {
        assert!(
            (4..input.len() / 2)
                .step_by(7)
                .all(|end| !survives(&input[..end]))
        );
    }
}

/// Some of the damage must be harmless and some refused, or it would test little.
fn check_damage(damage: impl Fn(Index, Index) -> Vec<u8>) {
    let accepted = Cell::new(0);
    proptest!(seeded(ROUNDS), |(place: Index, change: Index)| {
        accepted.set(accepted.get() + u32::from(survives(&damage(place, change))));
    });
    assert!((1..ROUNDS).contains(&accepted.get()));
}

#[test]
fn flipped_bits() {
    for input in [MODERN_BITCODE, TYPED_BITCODE] {
        check_damage(|byte, bit| {
            let mut damaged = input.to_vec();
            *byte.get_mut(&mut damaged) ^= 1 << bit.index(8);
            damaged
        });
    }
}

#[test]
fn exchanged_words() {
    for input in [MODERN_TEXT, TYPED_TEXT] {
        let words: Vec<_> = input
            .split_inclusive(|byte| b" ,()\n".contains(byte))
            .collect();
        check_damage(|place, word| {
            let mut damaged = words.clone();
            *place.get_mut(&mut damaged) = *word.get(&words);
            damaged.concat()
        });
    }
}
