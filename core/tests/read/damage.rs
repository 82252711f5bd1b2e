//! Damaged input is refused or read, but never causes a panic.

use super::*;

const ROUNDS: usize = 600;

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

#[test]
fn flipped_bits() {
    let mut random = Random(1);
    for input in [MODERN_BITCODE, TYPED_BITCODE] {
        let accepted = (0..ROUNDS).filter(|_| {
            let mut damaged = input.to_vec();
            damaged[random.below(input.len())] ^= 1 << random.below(8);
            survives(&damaged)
        });
        assert!((1..ROUNDS).contains(&accepted.count()));
    }
}

#[test]
fn exchanged_words() {
    let mut random = Random(2);
    for input in [MODERN_TEXT, TYPED_TEXT] {
        let words: Vec<_> = input
            .split_inclusive(|byte| b" ,()\n".contains(byte))
            .collect();
        let accepted = (0..ROUNDS).filter(|_| {
            let mut damaged = words.clone();
            damaged[random.below(words.len())] = words[random.below(words.len())];
            survives(&damaged.concat())
        });
        assert!((1..ROUNDS).contains(&accepted.count()));
    }
}
