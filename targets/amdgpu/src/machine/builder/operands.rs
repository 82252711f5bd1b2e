//! Makes an instruction's sources fit its encoding.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwave_amdgpu_isa::{
    self as isa, Accepts, Extension, Feature, Format, Modifiers, Opcode, OperandSpec, ValueType,
};

use super::Builder;
use crate::machine::Hardware;
use crate::machine::ir::{Bank, Controls, File, Flags, Operand, Reg};

pub(super) type Sources = SmallVec<[Operand; 5]>;

/// For how many instructions after its last use a moved operand is reused. Longer would tie up its register.
const VECTOR_REUSE_DISTANCE: u32 = 96;
const SCALAR_REUSE_DISTANCE: u32 = 512;
const REMEMBERED_MOVES: usize = 24;

/// What is to be put into a register: another register, or a constant's bits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Moved {
    Reg(Reg),
    Bits(u64),
}

struct RecentMove {
    source: Moved,
    result: Reg,
    last_used: u32,
}

/// The operands that were lately moved into registers in this block.
#[derive(Default)]
pub(super) struct RecentMoves {
    operands: Vec<RecentMove>,
    /// The tuples that were put together, by their file and parts.
    pub tuples: FxHashMap<(File, SmallVec<[Operand; 8]>), Reg>,
}

impl RecentMoves {
    pub(super) fn clear(&mut self) {
        self.operands.clear();
        // Clearing takes as long as the table is large, and a function may have many small blocks after a large one.
        self.tuples.clear();
        self.tuples.shrink_to(REMEMBERED_MOVES);
    }
}

fn is_vgpr(operand: Operand) -> bool {
    operand.reg().is_some_and(|reg| reg.file() == File::Vector)
}

fn is_literal(operand: Operand) -> bool {
    matches!(operand, Operand::Fixed(isa::Operand::Literal(_)))
}

fn uses_constant_bus(operand: Operand) -> bool {
    match operand {
        Operand::Reg(reg) => reg.bank() == Bank::Scalar,
        Operand::Fixed(isa::Operand::Sgpr(_)) => operand != isa::Operand::NULL.into(),
        Operand::Fixed(fixed) => {
            matches!(fixed, isa::Operand::Literal(_) | isa::Operand::Special(_))
        }
        Operand::Undefined => false,
    }
}

/// The file to move an operand to when its place does not accept it as it is.
fn home_file(accepts: Accepts) -> File {
    match accepts {
        _ if accepts.contains(Accepts::VGPR) => File::Vector,
        _ if accepts.contains(Accepts::AGPR) => File::Accumulator,
        _ => File::Scalar,
    }
}

impl Builder {
    /// Returns the opcode, which changes if the sources were exchanged.
    pub(super) fn legalize_sources(
        &mut self,
        mut opcode: Opcode,
        sources: &mut Sources,
        controls: &Controls,
    ) -> Opcode {
        let unmodified =
            controls.modifiers == Modifiers::default() && controls.extension == Extension::None;
        if opcode == Opcode::VFmaF32 && unmodified && Opcode::VFmaakF32.exists_on(self.subtarget())
        {
            opcode = self.fma_with_literal(sources);
        }
        let Some(form) = opcode.form(self.subtarget()) else {
            return opcode;
        };
        if sources.len() != opcode.row().sources().len() {
            sources.resize(opcode.row().sources().len(), Operand::NONE);
        }
        if self.fits_as_it_is(opcode, sources, controls) {
            return opcode;
        }
        // The short encodings want a VGPR second.
        if matches!(form.format, Format::Vop2 | Format::Vopc)
            && unmodified
            && !is_vgpr(sources[1])
            && is_vgpr(sources[0])
            && let Some(commuted) = opcode
                .commuted()
                .filter(|commuted| commuted.form(self.subtarget()).is_some())
        {
            opcode = commuted;
            sources.swap(0, 1);
        }
        let row = opcode.row();
        let is_dpp = matches!(
            controls.extension,
            Extension::Dpp(_) | Extension::Dpp8 { .. }
        );
        let only_short = row.has(isa::Flags::ONLY_SHORT) && form.format == Format::Vop2;
        for (index, spec) in row
            .sources()
            .iter()
            .enumerate()
            .filter(|(_, spec)| !spec.tied)
        {
            let mut spec = *spec;
            if (is_dpp || only_short && index == 1) && spec.accepts.contains(Accepts::VGPR) {
                spec.accepts = Accepts::VGPR;
            }
            // Beside a scalar base, a global address is only an offset.
            let is_offset =
                index == 0 && form.format == Format::Global && sources[1] != Operand::NONE;
            let dwords = if is_offset {
                1
            } else {
                spec.dwords(self.subtarget())
            };
            sources[index] = self.fit_source(sources[index], spec, dwords);
        }
        if row.unit.is_vector_alu() {
            let has_mask = row
                .defs()
                .iter()
                .chain(row.sources())
                .any(|spec| spec.ty == ValueType::LaneMask);
            let is_short = matches!(form.format, Format::Vop1 | Format::Vop2)
                && unmodified
                && !has_mask
                && (only_short || sources.get(1).is_none_or(|&second| is_vgpr(second)));
            let holds_literal = is_short
                || self.subtarget().has(Feature::LONG_LITERALS)
                    && controls.extension == Extension::None;
            self.share_constant_bus(opcode, sources, holds_literal);
        } else if sources.len() == 2
            && is_literal(sources[0])
            && is_literal(sources[1])
            && sources[0] != sources[1]
        {
            let spec = row.sources()[0];
            sources[0] = self
                .move_to(
                    File::Scalar,
                    sources[0],
                    spec.ty,
                    spec.dwords(self.subtarget()),
                )
                .into();
        }
        opcode
    }

    /// A polynomial's coefficients fit the short encodings that have a place for one. The sources are put in its order.
    fn fma_with_literal(&mut self, sources: &mut Sources) -> Opcode {
        if !is_vgpr(sources[0]) {
            sources.swap(0, 1);
        }
        let &[first, second, addend] = &sources[..] else {
            return Opcode::VFmaF32;
        };
        match (is_literal(second), is_literal(addend)) {
            _ if !is_vgpr(first) => Opcode::VFmaF32,
            (true, _) if is_vgpr(addend) || is_literal(addend) => {
                sources[2] = self.move_to(File::Vector, addend, ValueType::F32, 1).into();
                Opcode::VFmamkF32
            }
            (false, true) if !uses_constant_bus(second) => {
                sources.swap(0, 1);
                Opcode::VFmaakF32
            }
            _ => Opcode::VFmaF32,
        }
    }

    /// The common case: whole registers in places that take them, and at most one inline constant or SGPR, which is first.
    fn fits_as_it_is(&self, opcode: Opcode, sources: &[Operand], controls: &Controls) -> bool {
        let row = opcode.row();
        let fits = |(index, (source, spec)): (usize, (&Operand, &OperandSpec))| match *source {
            Operand::Reg(reg) if reg.dwords() > 1 && self.program.unit(reg.id()).offset != 0 => {
                false
            }
            Operand::Reg(reg) if reg.file() == File::Vector => spec.accepts.contains(Accepts::VGPR),
            _ if index > 0 && row.unit.is_vector_alu() => false,
            Operand::Reg(reg) => reg.bank() == Bank::Scalar && spec.accepts.contains(Accepts::SGPR),
            Operand::Fixed(isa::Operand::Int(_) | isa::Operand::Float(_)) => {
                spec.accepts.contains(Accepts::INLINE)
            }
            _ => *source == Operand::NONE,
        };
        matches!(controls.extension, Extension::None)
            && !row.has(isa::Flags::READS_VCC)
            && sources.iter().zip(row.sources()).enumerate().all(fits)
    }

    fn fit_source(&mut self, source: Operand, spec: OperandSpec, dwords: u32) -> Operand {
        let needs = match source {
            Operand::Undefined if spec.accepts.contains(Accepts::INLINE) => {
                return Operand::constant32(0);
            }
            Operand::Undefined => return self.undefined(home_file(spec.accepts), dwords).into(),
            Operand::Reg(reg) => match reg.bank() {
                Bank::Scalar => Accepts::SGPR,
                Bank::Accumulator => Accepts::AGPR,
                _ => Accepts::VGPR,
            },
            Operand::Fixed(isa::Operand::None) => return source,
            Operand::Fixed(isa::Operand::Literal(_)) => Accepts::LITERAL,
            Operand::Fixed(constant)
                if constant.is_constant() && spec.accepts == Accepts::LITERAL =>
            {
                return isa::Operand::Literal(
                    constant.constant_bits(spec.ty).unwrap_or_default() as u32
                )
                .into();
            }
            Operand::Fixed(constant) if constant.is_constant() => Accepts::INLINE,
            Operand::Fixed(_) => Accepts::SGPR,
        };
        if !spec.accepts.contains(needs) {
            return self
                .move_to(home_file(spec.accepts), source, spec.ty, dwords)
                .into();
        }
        source.reg().map_or(source, |reg| self.aligned(reg).into())
    }

    /// The register, or a copy of it if it is a part of a tuple that starts at an odd place.
    pub(super) fn aligned(&mut self, reg: Reg) -> Reg {
        if reg.dwords() == 1 {
            return reg;
        }
        let alignment = self.subtarget().alignment(reg.bank(), reg.dwords() as u8);
        if u32::from(self.program.unit(reg.id()).offset) % alignment == 0 {
            reg
        } else {
            self.copy(reg.file(), reg)
        }
    }

    /// Moves to VGPRs the SGPRs and literals that exceed what one vector instruction may read.
    fn share_constant_bus(&mut self, opcode: Opcode, sources: &mut Sources, holds_literal: bool) {
        let specs = opcode.row().sources();
        let scalars = sources
            .iter()
            .filter(|&&source| uses_constant_bus(source))
            .count();
        let has_bad_literal = !holds_literal && sources.iter().any(|&source| is_literal(source));
        if scalars + usize::from(opcode.row().has(isa::Flags::READS_VCC)) <= 1 && !has_bad_literal {
            return;
        }
        let is_wide_shift = matches!(
            opcode,
            Opcode::VLshlrevB64 | Opcode::VLshrrevB64 | Opcode::VAshrrevI64
        );
        let width = if is_wide_shift {
            1
        } else {
            self.subtarget().constant_bus
        };
        let mut on_bus = Sources::new();
        if opcode.row().has(isa::Flags::READS_VCC) {
            on_bus.push(isa::Operand::VCC.into());
        }
        // Operands that cannot be VGPRs choose first.
        for movable in [false, true] {
            for (index, spec) in specs.iter().enumerate() {
                let source = sources[index];
                if spec.tied
                    || spec.accepts.contains(Accepts::VGPR) != movable
                    || !uses_constant_bus(source)
                    || on_bus.contains(&source)
                {
                    continue;
                }
                let dwords = spec.dwords(self.subtarget());
                if movable && on_bus.len() >= width {
                    sources[index] = self.move_to(File::Vector, source, spec.ty, dwords).into();
                    continue;
                }
                if is_literal(source)
                    && (!holds_literal || on_bus.iter().any(|&other| is_literal(other)))
                {
                    let moved = self.move_to(File::Scalar, source, spec.ty, dwords).into();
                    let same = |(other, other_spec): &(&mut Operand, &OperandSpec)| {
                        **other == source && other_spec.ty == spec.ty && !other_spec.tied
                    };
                    sources
                        .iter_mut()
                        .zip(specs)
                        .filter(same)
                        .for_each(|(other, _)| *other = moved);
                }
                on_bus.push(sources[index]);
            }
        }
    }

    /// With a narrow constant bus, `v_writelane_b32` can read a second SGPR only if that is M0.
    pub(super) fn lane_select_needs_m0(&self, sources: &Sources) -> bool {
        self.subtarget().constant_bus == 1
            && sources[0] != sources[1]
            && sources[..2].iter().all(|&s| uses_constant_bus(s))
    }

    /// The operand in a register of this file, shared with nearby instructions that needed the same. A constant is read
    /// as type `ty`, and one narrower than the register fills each dword. `dwords` counts only for constants.
    pub(crate) fn move_to(
        &mut self,
        file: File,
        source: Operand,
        ty: ValueType,
        dwords: u32,
    ) -> Reg {
        let (moved, dwords) = match source {
            Operand::Reg(reg) if reg.file() == file => return reg,
            Operand::Reg(reg) => (Moved::Reg(reg), reg.dwords()),
            Operand::Undefined => return self.undefined(file, dwords),
            Operand::Fixed(fixed) => match fixed.constant_bits(ty) {
                Some(bits) if ty.bits() < 64 => (Moved::Bits(bits << 32 | bits), dwords),
                Some(bits) => (Moved::Bits(bits), dwords),
                None => return self.read_fixed(file, fixed, dwords),
            },
        };
        if let (File::Scalar, Moved::Bits(bits)) = (file, moved)
            && let Some(hoisted) = self.hoisted_constant(bits, dwords)
        {
            return hoisted;
        }
        let now = self.program.instructions.len() as u32;
        let distance = if file.is_per_lane() {
            VECTOR_REUSE_DISTANCE
        } else {
            SCALAR_REUSE_DISTANCE
        };
        let recent = &mut self.recent_moves.operands;
        let is_same = |known: &&mut RecentMove| {
            known.source == moved && (known.result.file(), known.result.dwords()) == (file, dwords)
        };
        if let Some(known) = recent
            .iter_mut()
            .filter(is_same)
            .find(|known| now - known.last_used <= distance)
        {
            known.last_used = now;
            return known.result;
        }
        if recent.len() == REMEMBERED_MOVES {
            let oldest = (0..recent.len()).min_by_key(|&index| recent[index].last_used);
            recent.swap_remove(oldest.unwrap_or_default());
        }
        let result = match moved {
            Moved::Reg(reg) => self.copy(file, reg),
            Moved::Bits(bits) => {
                let result = self.new_reg(file, dwords);
                let half = |dword: u32| {
                    (
                        result.dword(dword),
                        Operand::constant32((bits >> (dword % 2 * 32)) as u32),
                    )
                };
                self.program.push_copy((0..dwords).map(half));
                result
            }
        };
        self.recent_moves.operands.push(RecentMove {
            source: moved,
            result,
            last_used: now,
        });
        result
    }

    fn read_fixed(&mut self, file: File, fixed: isa::Operand, dwords: u32) -> Reg {
        if dwords > 1 {
            let pair = self.emit(Opcode::SMovB64, &[fixed.into()]);
            return self.move_to(file, pair.into(), ValueType::B64, dwords);
        }
        let result = self.new_reg(file, 1);
        self.program.push_move(result, fixed.into());
        result
    }

    /// Puts the old value of a tied source into the result, which the instruction then reads and writes.
    pub(super) fn copy_tied(&mut self, result: Reg, old: Operand, ty: ValueType, exclusive: bool) {
        let old = match old {
            Operand::NONE => Operand::Undefined,
            Operand::Fixed(_) => self.move_to(result.file(), old, ty, result.dwords()).into(),
            _ => self.readable_from(result.file(), old),
        };
        self.program
            .push_move(result, old)
            .flags
            .set(Flags::EARLY_CLOBBER, exclusive);
    }
}
