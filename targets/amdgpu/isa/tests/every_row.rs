//! Samples of every row must survive the decoder and the parser, and LLVM's assembler must agree on their bytes.

use std::io::Write;
use std::process::{Command, Stdio};

use strum::IntoEnumIterator;
use warpwave_amdgpu_isa::*;

/// Operands of the preferred kinds where the row takes them, in registers that do not overlap.
fn plain_sample(opcode: Opcode, preferred: Accepts) -> Inst {
    let operand = |position: u8, spec: &OperandSpec| {
        let kinds = if spec.accepts.intersects(preferred) {
            spec.accepts & preferred
        } else {
            spec.accepts
        };
        match kinds {
            _ if spec.tied => Operand::None,
            _ if spec.ty == ValueType::LaneMask && preferred == Accepts::VGPR => Operand::VCC,
            _ if kinds.contains(Accepts::VGPR) => Operand::Vgpr(2 + 34 * position % 128),
            _ if kinds.contains(Accepts::AGPR) => Operand::Agpr(2 + 34 * position),
            _ if kinds.contains(Accepts::SGPR) => Operand::Sgpr(4 + 16 * position),
            _ if kinds.contains(Accepts::LITERAL) => Operand::Literal(0x1234),
            _ => Operand::None,
        }
    };
    let row = opcode.row();
    let defs: Vec<_> = row
        .defs()
        .iter()
        .zip([0, 5])
        .map(|(spec, position)| operand(position, spec))
        .collect();
    let sources: Vec<_> = row
        .sources()
        .iter()
        .zip(1..)
        .map(|(spec, position)| operand(position, spec))
        .collect();
    Inst::new(opcode, &defs, &sources)
}

fn changed(base: &Inst, change: impl FnOnce(&mut Inst)) -> Inst {
    let mut inst = *base;
    change(&mut inst);
    inst
}

fn variations(base: &Inst) -> Vec<Inst> {
    let row = base.opcode.row();
    let mut all = vec![
        *base,
        base.with_immediate(8),
        base.with_immediate(-8),
        changed(base, |inst| inst.encoding = Encoding::Long),
    ];
    for switch in [
        Switches::GLC,
        Switches::SLC | Switches::DLC,
        Switches::NT | Switches::SC1,
    ] {
        all.extend(
            row.has(Flags::READS_MEMORY | Flags::WRITES_MEMORY)
                .then(|| base.with_switches(switch)),
        );
    }
    all.push(base.with_switches(Switches::OFFEN | Switches::IDXEN));
    let floats = [
        Operand::Float(InlineFloat::MinusTwo),
        Operand::Float(InlineFloat::InverseTwoPi),
    ];
    let others = [
        Operand::Sgpr(8),
        Operand::M0,
        Operand::Int(-3),
        Operand::Literal(0x4321),
        Operand::Literal(1),
        Operand::Vgpr(200),
    ];
    for (index, spec) in row.sources().iter().enumerate() {
        for source in others
            .into_iter()
            .chain(floats.into_iter().filter(|_| spec.ty.is_float()))
        {
            let is_apt = match source {
                Operand::M0 => spec.accepts.contains(Accepts::INLINE),
                // LLVM has no spelling for these two.
                Operand::Literal(1) => !row.has(Flags::DOT),
                Operand::Float(InlineFloat::InverseTwoPi) => row.unit != Unit::Matrix,
                _ => true,
            };
            all.extend(is_apt.then(|| changed(base, |inst| inst.sources[index] = source)));
        }
        if spec.ty.is_float() && row.unit != Unit::Matrix && !row.has(Flags::DOT) {
            all.push(changed(base, |inst| inst.modifiers.neg = 1 << index));
            all.push(changed(base, |inst| inst.modifiers.abs = 1 << index));
            all.push(changed(base, |inst| inst.modifiers.neg_hi = 1 << index));
        }
        if !spec.tied
            && !row.has(Flags::DOT)
            && (spec.ty.bits() == 16 || spec.ty.is_packed())
            && row.unit != Unit::Matrix
        {
            all.push(changed(base, |inst| inst.modifiers.op_sel = 1 << index));
            all.push(changed(base, |inst| inst.modifiers.op_sel_hi ^= 1 << index));
        }
    }
    all.push(changed(base, |inst| {
        inst.modifiers.op_sel = Modifiers::RESULT_HIGH
    }));
    all
}

fn extended_samples() -> Vec<Inst> {
    let mut all = Vec::new();
    for opcode in [
        Opcode::VMovB32,
        Opcode::VAddF32,
        Opcode::VAddNcU32,
        Opcode::VAddF16,
        Opcode::VFmaF32,
        Opcode::VCndmaskB32,
    ] {
        let base = plain_sample(opcode, Accepts::VGPR);
        for control in 0xfd..0x170 {
            let dpp = Dpp {
                control,
                row_mask: 3,
                bank_mask: 9,
                bound_control: control % 2 == 0,
                fetch_inactive: control % 5 == 0,
            };
            all.push(Inst {
                extension: Extension::Dpp(dpp),
                ..base
            });
        }
        all.push(Inst {
            extension: Extension::Dpp8 {
                selects: 0o1234567,
                fetch_inactive: true,
            },
            ..base
        });
    }
    for opcode in [Opcode::VAddNcU32, Opcode::VCmpLtI32] {
        let sources = [SdwaSelect::Byte1, SdwaSelect::Word1];
        let extension = Extension::Sdwa(Sdwa {
            sources,
            sign_extend: [true, false],
            ..Sdwa::default()
        });
        all.push(Inst {
            extension,
            ..plain_sample(opcode, Accepts::VGPR)
        });
    }
    for opcode in [Opcode::VCvtF32Bf8, Opcode::VCvtPkF32Fp8] {
        let extension = Extension::Sdwa(Sdwa {
            sources: [SdwaSelect::Word1, SdwaSelect::Dword],
            ..Sdwa::default()
        });
        all.push(Inst {
            extension,
            ..plain_sample(opcode, Accepts::VGPR)
        });
    }
    for opcode in [Opcode::VMfmaF3216x16x4F32, Opcode::VMfmaF6416x16x4F64] {
        all.push(Inst {
            extension: Extension::Broadcast {
                cbsz: 1,
                abid: 1,
                blgp: 3,
            },
            ..plain_sample(opcode, Accepts::AGPR)
        });
    }
    all
}

fn samples(generation: Generation) -> Vec<(Inst, Encoded)> {
    let encoded = |inst: Inst| Some((inst, inst.encode(generation).ok()?));
    let mut all: Vec<_> = extended_samples().into_iter().filter_map(encoded).collect();
    for &opcode in Opcode::ALL
        .iter()
        .filter(|opcode| opcode.exists_on(generation))
    {
        let before = all.len();
        let mut bases = [Accepts::VGPR, Accepts::AGPR, Accepts::NONE]
            .map(|preferred| plain_sample(opcode, preferred))
            .to_vec();
        bases.dedup();
        for mut base in bases {
            if generation == Generation::Gfx11 && opcode.mnemonic(generation).starts_with("v_cmpx")
            {
                base.defs[0] = Operand::EXEC;
            }
            if opcode
                .form(generation)
                .is_some_and(|form| form.format == Format::Mtbuf)
            {
                base.extension = Extension::BufferFormat(22);
            }
            if opcode == Opcode::SWaitcntVscnt {
                base.sources[0] = Operand::NULL;
            }
            if opcode.space() == Some(Space::Buffer)
                && matches!(opcode.row().kind, Kind::Atomic(..))
            {
                base.sources[3] = if base.defs[0] == Operand::None {
                    Operand::Vgpr(2)
                } else {
                    base.defs[0]
                };
            }
            all.extend(variations(&base).into_iter().filter_map(encoded));
        }
        assert!(
            all.len() > before,
            "{opcode:?} has no valid sample on {generation:?}"
        );
    }
    all
}

#[test]
fn decoding_and_parsing_give_the_same_bytes() {
    for generation in Generation::iter() {
        for (inst, encoded) in samples(generation) {
            let text = inst.to_text(generation);
            let decoded = decode(encoded.words(), generation)
                .unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!(decoded.dwords, encoded.words().len(), "{text}");
            assert_eq!(decoded.inst.to_text(generation), text);
            let parsed = parse(&text, generation).unwrap_or_else(|error| panic!("{text}: {error}"));
            assert_eq!(parsed.inst.encode(generation), Ok(encoded), "{text}");
        }
    }
}

fn dual_samples() -> Vec<(String, Encoded)> {
    let mut all = Vec::new();
    let short = Opcode::ALL.iter().filter(|opcode| {
        opcode.row().unit == Unit::VectorAlu && opcode.exists_on(Generation::Gfx11)
    });
    let insts: Vec<_> = short
        .map(|&opcode| plain_sample(opcode, Accepts::VGPR))
        .collect();
    for x in &insts {
        for y in &insts {
            let y = Inst::new(
                y.opcode,
                &[y.defs[0].offset(1)],
                &y.sources.map(|source| {
                    if source.is_vector_register() {
                        source.offset(1)
                    } else {
                        source
                    }
                }),
            );
            if let Ok(encoded) = encode_dual(x, &y, Generation::Gfx11) {
                let decoded = decode(encoded.words(), Generation::Gfx11).unwrap();
                assert_eq!((decoded.inst, decoded.partner), (*x, Some(y)));
                let mut text = String::new();
                print_dual(x, &y, Generation::Gfx11, &mut text);
                all.push((text, encoded));
            }
        }
    }
    assert_eq!(all.len(), 13 * 16);
    all
}

/// The output of LLVM 22's assembler, if one is named by `LLVM_MC` or found on the path.
fn llvm_mc(source: String, generation: Generation) -> Option<std::process::Output> {
    let candidates = std::env::var("LLVM_MC")
        .into_iter()
        .chain(["llvm-mc-22".into()]);
    let mut child = candidates.into_iter().find_map(|program: String| {
        Command::new(program)
            .args([
                "-triple=amdgcn-amd-amdhsa",
                "-mcpu",
                generation.processor(),
                "-show-encoding",
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .ok()
    })?;
    // The assembler reads all of its input before it writes anything.
    child.stdin.take()?.write_all(source.as_bytes()).unwrap();
    Some(child.wait_with_output().unwrap())
}

#[test]
fn llvm_assembles_the_text_to_the_same_bytes() {
    for generation in Generation::iter() {
        let mut lines: Vec<_> = samples(generation)
            .iter()
            .map(|(inst, encoded)| (inst.to_text(generation), *encoded))
            .collect();
        if generation == Generation::Gfx11 {
            lines.extend(dual_samples());
        }
        let source: String = lines.iter().map(|(text, _)| format!("{text}\n")).collect();
        let Some(output) = llvm_mc(source, generation) else {
            eprintln!("skipped: llvm-mc-22 is not installed and LLVM_MC is not set");
            return;
        };
        assert!(
            output.status.success(),
            "{generation:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let listing = String::from_utf8(output.stdout).unwrap();
        let encodings: Vec<_> = listing
            .lines()
            .filter_map(|line| Some(line.split_once("encoding: ")?.1))
            .collect();
        assert_eq!(encodings.len(), lines.len());
        let differences: Vec<_> = (lines.iter().zip(encodings))
            .filter_map(|((text, encoded), theirs)| {
                let bytes: Vec<_> = encoded
                    .words()
                    .iter()
                    .flat_map(|word| word.to_le_bytes())
                    .map(|byte| format!("{byte:#04x}"))
                    .collect();
                let ours = format!("[{}]", bytes.join(","));
                (ours != theirs).then(|| format!("{text}: {ours}, not {theirs}"))
            })
            .collect();
        assert!(
            differences.is_empty(),
            "{generation:?}:\n{}",
            differences.join("\n")
        );
    }
}

#[test]
fn every_matrix_instruction_has_an_intrinsic() {
    for &opcode in Opcode::ALL
        .iter()
        .filter(|opcode| opcode.row().unit == Unit::Matrix)
    {
        let is_block_count = |word: &&str| {
            word.strip_suffix('b')
                .is_some_and(|count| count.parse::<u8>().is_ok())
        };
        let words: Vec<_> = opcode
            .mnemonic(Generation::Gfx942)
            .split('_')
            .filter(|word| !is_block_count(word))
            .collect();
        assert_eq!(
            Opcode::matrix_intrinsic(&words[1..].join(".")),
            Some(opcode)
        );
    }
}
