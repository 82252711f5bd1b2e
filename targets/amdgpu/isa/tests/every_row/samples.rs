//! Valid instructions of every row, with each kind of operand and modifier that the row takes.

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
            _ if kinds == Accepts::INLINE => Operand::Int(-1),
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
        Switches::ENGINE_SCOPE | Switches::DLC,
        Switches::SYSTEM_SCOPE | Switches::GLC | Switches::SLC,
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
        Operand::TTMP.offset(4),
        Operand::FLAT_SCRATCH,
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
    // Selection reads a high half this way in any such instruction.
    let reads_half = |opcode: &Opcode| {
        let sources = opcode.row().sources();
        sources.len() <= 2 && sources.iter().any(|source| source.ty.bits() == 16)
    };
    let on_halves = Opcode::ALL.iter().copied().filter(reads_half);
    for opcode in on_halves.chain([Opcode::VCvtF32Bf8, Opcode::VCvtPkF32Fp8]) {
        let extension = Extension::Sdwa(Sdwa {
            sources: [SdwaSelect::Word1, SdwaSelect::Dword],
            ..Sdwa::default()
        });
        all.push(Inst {
            extension,
            ..plain_sample(opcode, Accepts::VGPR)
        });
    }
    for opcode in [
        Opcode::VCvtF32Bf8,
        Opcode::VCvtPkF32Fp8,
        Opcode::VCvtSrFp8F32,
        Opcode::VCvtScalef32F16Fp8,
        Opcode::VCvtScalef32PkFp4F16,
        Opcode::VCvtScalef32PkFp8F32,
    ] {
        let base = plain_sample(opcode, Accepts::VGPR);
        all.extend((1..16).map(|op_sel| changed(&base, |inst| inst.modifiers.op_sel = op_sel)));
    }
    for (cbsz, blgp) in [(4, 1), (2, 4)] {
        for opcode in [
            Opcode::VMfmaF3216x16x128F8f6f4,
            Opcode::VMfmaScaleF3232x32x64F8f6f4,
        ] {
            let base = Inst {
                extension: Extension::Broadcast {
                    cbsz,
                    abid: 0,
                    blgp,
                },
                ..plain_sample(opcode, Accepts::VGPR)
            };
            all.extend([
                base,
                changed(&base, |inst| {
                    (inst.modifiers.op_sel, inst.modifiers.op_sel_hi) = (1, 2)
                }),
            ]);
        }
    }
    all.push(plain_sample(Opcode::VBitop3B32, Accepts::VGPR).with_immediate(0x9c));
    let invalidation = Inst::new(Opcode::GlobalInv, &[], &[]);
    all.push(invalidation.with_switches(Switches::DEVICE_SCOPE));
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

pub(crate) fn samples(subtarget: Subtarget) -> Vec<(Inst, Encoded)> {
    let encoded = |inst: Inst| Some((inst, inst.encode(subtarget).ok()?));
    let mut all = Vec::new();
    for &opcode in Opcode::ALL
        .iter()
        .filter(|opcode| opcode.exists_on(subtarget))
    {
        let before = all.len();
        let mut bases = [Accepts::VGPR, Accepts::AGPR, Accepts::NONE]
            .map(|preferred| plain_sample(opcode, preferred))
            .to_vec();
        bases.dedup();
        for mut base in bases {
            if subtarget.has(Feature::EXEC_ONLY_COMPARES)
                && opcode.mnemonic(subtarget).starts_with("v_cmpx")
            {
                base.defs[0] = Operand::EXEC;
            }
            if opcode
                .form(subtarget)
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
            if opcode.space() == Some(Space::Scratch) && subtarget.has(Feature::BUFFER_SCRATCH) {
                let by_vgpr = changed(&base, |inst| inst.sources[1] = Operand::None);
                all.extend(encoded(by_vgpr));
                base.sources[0] = Operand::None;
            }
            all.extend(variations(&base).into_iter().filter_map(encoded));
        }
        assert!(
            all.len() > before,
            "{opcode:?} has no valid sample on {subtarget:?}"
        );
    }
    all.extend(extended_samples().into_iter().filter_map(encoded));
    all
}

pub(crate) fn dual_samples(subtarget: Subtarget) -> Vec<(String, Encoded)> {
    let mut all = Vec::new();
    let short = Opcode::ALL
        .iter()
        .filter(|opcode| opcode.row().unit == Unit::VectorAlu && opcode.exists_on(subtarget));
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
            if let Ok(encoded) = encode_dual(x, &y, subtarget) {
                let decoded = decode(encoded.words(), subtarget).unwrap();
                assert_eq!((decoded.inst, decoded.partner), (*x, Some(y)));
                let mut text = String::new();
                print_dual(x, &y, subtarget, &mut text);
                all.push((text, encoded));
            }
        }
    }
    let has_dot = usize::from(Opcode::VDot2accF32F16.exists_on(subtarget));
    assert_eq!(all.len(), (12 + has_dot) * (15 + has_dot));
    all
}
