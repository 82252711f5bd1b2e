//! Finds an opcode from what it does, through indexes that are built at compile time.

use strum::EnumCount;

use crate::{
    Access, AtomicOp, Condition, Family, Flags, Form, Format, Kind, Opcode, Row, Subtarget, Unit,
    ValueType,
};

/// The family of instructions through which memory is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount)]
pub enum Space {
    Scalar,
    ScalarBuffer,
    Lds,
    Flat,
    Global,
    Scratch,
    Buffer,
}

/// The instructions that compare, by where they put the answer.
#[derive(Clone, Copy, EnumCount)]
enum Comparer {
    Scc,
    SccWithImmediate,
    LaneMask,
    Exec,
}

struct Index {
    compares: [[[Option<Opcode>; 16]; ValueType::COUNT]; Comparer::COUNT],
    loads: [[Option<Opcode>; Access::COUNT]; Space::COUNT],
    stores: [[Option<Opcode>; Access::COUNT]; Space::COUNT],
    /// Indexed last by whether the old value is returned.
    atomics: [[[[Option<Opcode>; 2]; ValueType::COUNT]; AtomicOp::COUNT]; Space::COUNT],
}

static INDEX: Index = {
    let mut index = Index {
        compares: [[[None; _]; _]; _],
        loads: [[None; _]; _],
        stores: [[None; _]; _],
        atomics: [[[[None; _]; _]; _]; _],
    };
    let mut position = 0;
    while position < Opcode::ALL.len() {
        let opcode = Opcode::ALL[position];
        let row = opcode.row();
        match (row.kind, opcode.space()) {
            (Kind::Compare(condition), _) => {
                index.compares[comparer(row) as usize][row.sources[0].ty as usize]
                    [condition as usize] = Some(opcode);
            }
            (Kind::Load(access), Some(space)) => {
                index.loads[space as usize][access as usize] = Some(opcode)
            }
            (Kind::Store(access), Some(space)) => {
                index.stores[space as usize][access as usize] = Some(opcode)
            }
            (Kind::Atomic(op, ty), Some(space)) => {
                let variants = &mut index.atomics[space as usize][op as usize][ty as usize];
                match space {
                    Space::Lds => variants[row.def_count as usize] = Some(opcode),
                    _ => *variants = [Some(opcode); 2],
                }
            }
            _ => {}
        }
        position += 1;
    }
    index
};

const fn comparer(row: &Row) -> Comparer {
    match row.unit {
        Unit::ScalarAlu if row.has(Flags::IMMEDIATE) => Comparer::SccWithImmediate,
        Unit::ScalarAlu => Comparer::Scc,
        _ if row.has(Flags::WRITES_EXEC) => Comparer::Exec,
        _ => Comparer::LaneMask,
    }
}

fn compare(comparer: Comparer, condition: Condition, ty: ValueType) -> Option<Opcode> {
    INDEX.compares[comparer as usize][ty as usize][condition as usize]
}

/// The results exist on some processor; [`Opcode::exists_on`] says on which.
impl Opcode {
    /// `v_cmp_*`.
    pub fn vector_compare(condition: Condition, ty: ValueType) -> Option<Self> {
        compare(Comparer::LaneMask, condition, ty)
    }

    /// `v_cmpx_*`.
    pub fn exec_compare(condition: Condition, ty: ValueType) -> Option<Self> {
        compare(Comparer::Exec, condition, ty)
    }

    /// `s_cmp_*`. Of 64-bit types only `B64` has any, for equality.
    pub fn scalar_compare(condition: Condition, ty: ValueType) -> Option<Self> {
        compare(Comparer::Scc, condition, ty)
    }

    /// `s_cmpk_*`.
    pub fn immediate_compare(condition: Condition, ty: ValueType) -> Option<Self> {
        compare(Comparer::SccWithImmediate, condition, ty)
    }

    pub fn load(space: Space, access: Access) -> Option<Self> {
        INDEX.loads[space as usize][access as usize]
    }

    pub fn store(space: Space, access: Access) -> Option<Self> {
        INDEX.stores[space as usize][access as usize]
    }

    /// An integer `ty` is a `B` type, except for a signed minimum or maximum.
    pub fn atomic(space: Space, op: AtomicOp, ty: ValueType, returns: bool) -> Option<Self> {
        INDEX.atomics[space as usize][op as usize][ty as usize][usize::from(returns)]
    }

    pub fn load_to_lds(space: Space, access: Access) -> Option<Self> {
        let is_wanted = |opcode: &Self| {
            opcode.row().kind == Kind::LoadToLds(access) && opcode.space() == Some(space)
        };
        Self::ALL.iter().rev().copied().find(is_wanted)
    }

    /// The instructions behind a matrix intrinsic, named without `llvm.amdgcn.`: `mfma.f32.32x32x8f16`,
    /// `mfma.f32.16x16x32.fp8.bf8`, `wmma.f32.16x16x16.f16.v8f32.v16f16`. No processor has two of them.
    pub fn matrix_intrinsics(name: &str) -> impl Iterator<Item = Self> {
        // Reading the mnemonics is slow, and every intrinsic is asked about.
        let is_matrix = ["mfma.", "smfmac.", "wmma."]
            .iter()
            .any(|family| name.starts_with(family));
        // Intrinsics leave out the number of blocks, and do not always part the shape from the type.
        let letters = |text: &'static str| {
            let is_block_count = |word: &str| {
                word.strip_suffix('b')
                    .is_some_and(|count| count.parse::<u8>().is_ok())
            };
            text.split('_')
                .skip(1)
                .filter(move |word| !is_block_count(word))
                .flat_map(str::bytes)
        };
        Self::ALL
            .iter()
            .rev()
            .copied()
            .take_while(move |opcode| is_matrix && opcode.row().unit == Unit::Matrix)
            .filter(move |opcode| {
                let mut wanted = name.bytes().filter(|&letter| letter != b'.');
                // CDNA2 names them as the intrinsics do, with `1k` for the newer products of `bf16`.
                letters(opcode.mnemonic_in(Family::Gfx90a))
                    .all(|letter| wanted.next() == Some(letter))
                    && wanted.next() != Some(b'1')
            })
    }

    /// `buffer_load_format_*`, `tbuffer_store_d16_format_*` and their kin, for one to four components.
    pub fn formatted_buffer(
        components: u32,
        is_half: bool,
        stores: bool,
        is_typed: bool,
    ) -> Option<Self> {
        let last = components.checked_sub(1).filter(|&last| last < 4)? as u16;
        let number = u16::from(is_half) << 3 | u16::from(stores) << 2 | last;
        let form = Form {
            format: if is_typed {
                Format::Mtbuf
            } else {
                Format::Mubuf
            },
            number,
        };
        Self::ALL
            .iter()
            .rev()
            .copied()
            .find(|opcode| opcode.form(Subtarget::GFX1100) == Some(form))
    }

    /// The opcode that gives the same result with the first two sources exchanged.
    pub fn commuted(self) -> Option<Self> {
        let row = self.row();
        match row.kind {
            Kind::Reverses(other) => Some(other),
            Kind::Compare(condition) if row.source_count == 2 => {
                compare(comparer(row), condition.swapped(), row.sources[0].ty)
            }
            _ => row.has(Flags::COMMUTES).then_some(self),
        }
    }

    /// The comparison that gives the opposite answer.
    pub fn inverted(self) -> Option<Self> {
        let row = self.row();
        let Kind::Compare(condition) = row.kind else {
            return None;
        };
        compare(
            comparer(row),
            condition.inverted(row.sources[0].ty),
            row.sources[0].ty,
        )
    }

    /// The family of a memory instruction.
    pub const fn space(self) -> Option<Space> {
        let row = self.row();
        let mut family = 0;
        let format = loop {
            match row.forms[family] {
                Some(form) => break form.format,
                None => family += 1,
            }
        };
        Some(match format {
            Format::Smem if row.sources[0].dwords == 4 => Space::ScalarBuffer,
            Format::Smem => Space::Scalar,
            Format::Ds => Space::Lds,
            Format::Flat => Space::Flat,
            Format::Global => Space::Global,
            Format::Scratch => Space::Scratch,
            Format::Mubuf | Format::Mtbuf => Space::Buffer,
            _ => return None,
        })
    }
}
