//! Samples of every row must survive the decoder and the parser, and LLVM's assembler must agree on their bytes.

mod llvm;
mod samples;
mod spellings;

use libtest_mimic::{Arguments, Trial};
use warpwave_amdgpu_isa::*;

use self::llvm::Assembler;
use self::samples::{dual_samples, samples};

type Comparison = fn(&Assembler, Subtarget);

fn main() {
    let own: [(&str, fn()); 3] = [
        (
            "decoding_and_parsing_give_the_same_bytes",
            decoding_and_parsing_give_the_same_bytes,
        ),
        (
            "every_matrix_instruction_has_an_intrinsic",
            every_matrix_instruction_has_an_intrinsic,
        ),
        (
            "omitted_modifiers_have_the_usual_defaults",
            spellings::omitted_modifiers_have_the_usual_defaults,
        ),
    ];
    let against_llvm: [(&str, Comparison); 2] = [
        (
            "llvm_assembles_the_text_to_the_same_bytes",
            llvm_assembles_the_text_to_the_same_bytes,
        ),
        (
            "no_spelling_is_encoded_differently",
            spellings::no_spelling_is_encoded_differently,
        ),
    ];
    let mut trials = Vec::new();
    for (name, test) in own {
        trials.push(Trial::test(name, move || {
            test();
            Ok(())
        }));
    }
    let assembler = Assembler::find();
    for (name, test) in against_llvm {
        for subtarget in distinct_subtargets() {
            let assembler = assembler.clone();
            let is_ignored = assembler.is_none();
            let trial = Trial::test(format!("{name}::{}", subtarget.name), move || {
                test(
                    &assembler.ok_or("llvm-mc-22 is not installed, and LLVM_MC is not set")?,
                    subtarget,
                );
                Ok(())
            });
            trials.push(trial.with_ignored_flag(is_ignored));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// One processor for each set of instructions.
fn distinct_subtargets() -> impl Iterator<Item = Subtarget> {
    let forms = |subtarget| Opcode::ALL.iter().map(move |opcode| opcode.form(subtarget));
    Subtarget::all()
        .enumerate()
        .filter_map(move |(index, subtarget)| {
            let is_new = Subtarget::all()
                .take(index)
                .all(|earlier| forms(earlier).ne(forms(subtarget)));
            is_new.then_some(subtarget)
        })
}

fn decoding_and_parsing_give_the_same_bytes() {
    for subtarget in distinct_subtargets() {
        for (inst, encoded) in samples(subtarget) {
            let text = inst.to_text(subtarget);
            let decoded = decode(encoded.words(), subtarget)
                .unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!(decoded.dwords, encoded.words().len(), "{text}");
            assert_eq!(decoded.inst.to_text(subtarget), text);
            let parsed = parse(&text, subtarget).unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!(parsed.inst.encode(subtarget), Ok(encoded), "{text}");
        }
    }
}

fn llvm_assembles_the_text_to_the_same_bytes(assembler: &Assembler, subtarget: Subtarget) {
    let mut lines: Vec<_> = samples(subtarget)
        .iter()
        .map(|(inst, encoded)| (inst.to_text(subtarget), *encoded))
        .collect();
    if subtarget.has(Feature::DUAL_ISSUE) {
        lines.extend(dual_samples(subtarget));
    }
    let verdicts = assembler.compare(&lines, subtarget);
    assert!(
        verdicts.refused.is_empty(),
        "{}",
        verdicts.refused.join("\n")
    );
    assert!(
        verdicts.different.is_empty(),
        "{}",
        verdicts.different.join("\n")
    );
}

fn every_matrix_instruction_has_an_intrinsic() {
    let cdna2 = Subtarget::named("gfx90a").unwrap();
    for &opcode in Opcode::ALL
        .iter()
        .filter(|opcode| opcode.row().unit == Unit::Matrix)
    {
        let is_block_count = |word: &&str| {
            word.strip_suffix('b')
                .is_some_and(|count| count.parse::<u8>().is_ok())
        };
        let words: Vec<_> = opcode
            .mnemonic(cdna2)
            .split('_')
            .filter(|word| !is_block_count(word))
            .collect();
        let name = words[1..].join(".");
        for subtarget in Subtarget::all().filter(|&subtarget| opcode.exists_on(subtarget)) {
            let found = Opcode::matrix_intrinsics(&name).filter(|found| found.exists_on(subtarget));
            assert_eq!(found.collect::<Vec<_>>(), [opcode]);
        }
    }
}
