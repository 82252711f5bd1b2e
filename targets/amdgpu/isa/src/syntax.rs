//! The parts of the assembly syntax that the printer and the parser share.

use smallvec::SmallVec;

use crate::layout::ds_data_order;
use crate::{
    Caches, Dpp, Feature, Flags, Format, Inst, Kind, Opcode, Operand, Subtarget, Switches,
    ValueType,
};

/// A place in an instruction's comma-separated operand list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Def(usize),
    Source(usize),
    Immediate,
}

pub(crate) const INLINE_FLOAT_NAMES: [&str; 9] = [
    "0.5",
    "-0.5",
    "1.0",
    "-1.0",
    "2.0",
    "-2.0",
    "4.0",
    "-4.0",
    "0.15915494",
];
/// `1 / (2 * pi)` needs more digits as a double.
pub(crate) const INVERSE_TWO_PI_F64: &str = "0.15915494309189532";
pub(crate) const OMOD_NAMES: [&str; 4] = ["", "mul:2", "mul:4", "div:2"];

/// Name, first register and width.
pub(crate) const SCALAR_NAMES: [(&str, Operand, u32); 9] = [
    ("vcc", Operand::VCC, 2),
    ("vcc_lo", Operand::VCC, 1),
    ("vcc_hi", Operand::VCC_HI, 1),
    ("exec", Operand::EXEC, 2),
    ("exec_lo", Operand::EXEC, 1),
    ("exec_hi", Operand::EXEC_HI, 1),
    ("m0", Operand::M0, 1),
    ("null", Operand::NULL, 1),
    ("null", Operand::NULL, 2),
];

/// The same for the processors on which [`Operand::FLAT_SCRATCH`] is that.
pub(crate) const FLAT_SCRATCH_NAMES: [(&str, Operand, u32); 3] = [
    ("flat_scratch", Operand::FLAT_SCRATCH, 2),
    ("flat_scratch_lo", Operand::FLAT_SCRATCH, 1),
    ("flat_scratch_hi", Operand::FLAT_SCRATCH.offset(1), 1),
];

/// In the order in which they are printed, after any offset.
pub(crate) fn cache_switch_names(
    format: Format,
    subtarget: Subtarget,
) -> &'static [(Switches, &'static str)] {
    match subtarget.caches {
        Caches::Hinted => &[],
        Caches::Scoped if format != Format::Smem => &[
            (Switches::SC0, "sc0"),
            (Switches::NT, "nt"),
            (Switches::SC1, "sc1"),
        ],
        Caches::Cdna2 | Caches::Scoped | Caches::Rdna | Caches::Rdna2 => &[
            (Switches::GLC, "glc"),
            (Switches::SLC, "slc"),
            (Switches::DLC, "dlc"),
        ],
    }
}

pub(crate) const SCOPE_NAMES: [(Switches, &str); 4] = [
    (Switches::empty(), "SCOPE_CU"),
    (Switches::ENGINE_SCOPE, "SCOPE_SE"),
    (Switches::DEVICE_SCOPE, "SCOPE_DEV"),
    (Switches::SYSTEM_SCOPE, "SCOPE_SYS"),
];

/// The name of RDNA4's temporal hint in `switches`, as a prefix and the rest, if the opcode takes that hint.
pub(crate) fn temporal_hint_name(opcode: Opcode, switches: Switches) -> Option<[&'static str; 2]> {
    let row = opcode.row();
    let hint = usize::from((switches & Switches::TEMPORAL_HINT).bits() / Switches::GLC.bits());
    let is_system = switches.contains(Switches::SYSTEM_SCOPE);
    let (prefix, names) = match (row.has(Flags::READS_MEMORY), row.has(Flags::WRITES_MEMORY)) {
        (true, true) => {
            let both = if is_system { "" } else { "NT_RETURN" };
            (
                "TH_ATOMIC_",
                [
                    "RT",
                    "RETURN",
                    "NT",
                    both,
                    "CASCADE_RT",
                    "",
                    "CASCADE_NT",
                    "",
                ],
            )
        }
        (true, false) => {
            let third = if is_system { "BYPASS" } else { "LU" };
            (
                "TH_LOAD_",
                ["RT", "NT", "HT", third, "NT_RT", "RT_NT", "NT_HT", ""],
            )
        }
        (false, true) => {
            let third = if is_system { "BYPASS" } else { "WB" };
            (
                "TH_STORE_",
                ["RT", "NT", "HT", third, "NT_RT", "RT_NT", "NT_HT", "NT_WB"],
            )
        }
        (false, false) => ("TH_LOAD_", ["RT", "", "", "", "", "", "", ""]),
    };
    (!names[hint].is_empty()).then_some([prefix, names[hint]])
}

/// A run of DPP controls with one name, numbered by the argument after the name.
pub(crate) struct DppFamily {
    pub(crate) name: &'static str,
    pub(crate) first_control: u16,
    /// `None` for a name without an argument.
    pub(crate) arguments: Option<(u16, u16)>,
    pub(crate) needs: Feature,
}

const fn family(
    name: &'static str,
    first_control: u16,
    arguments: Option<(u16, u16)>,
    needs: Feature,
) -> DppFamily {
    DppFamily {
        name,
        first_control,
        arguments,
        needs,
    }
}

pub(crate) const DPP_FAMILIES: [DppFamily; 15] = [
    family("quad_perm", 0, Some((0, 255)), Feature::empty()),
    family("row_shl", 0x101, Some((1, 15)), Feature::empty()),
    family("row_shr", 0x111, Some((1, 15)), Feature::empty()),
    family("row_ror", 0x121, Some((1, 15)), Feature::empty()),
    family("wave_shl", 0x130, Some((1, 1)), Feature::WAVE_DPP),
    family("wave_rol", 0x134, Some((1, 1)), Feature::WAVE_DPP),
    family("wave_shr", 0x138, Some((1, 1)), Feature::WAVE_DPP),
    family("wave_ror", 0x13c, Some((1, 1)), Feature::WAVE_DPP),
    family("row_mirror", 0x140, None, Feature::empty()),
    family("row_half_mirror", 0x141, None, Feature::empty()),
    family("row_bcast", 0x142, Some((15, 15)), Feature::WAVE_DPP),
    family("row_bcast", 0x143, Some((31, 31)), Feature::WAVE_DPP),
    family("row_newbcast", 0x150, Some((0, 15)), Feature::WAVE_DPP),
    family("row_share", 0x150, Some((0, 15)), Feature::DPP8),
    family("row_xmask", 0x160, Some((0, 15)), Feature::DPP8),
];

/// The name and argument of a DPP control that the processor has.
pub(crate) fn dpp_control_name(
    control: u16,
    subtarget: Subtarget,
) -> Option<(&'static str, Option<u16>)> {
    DPP_FAMILIES
        .iter()
        .filter(|family| subtarget.has(family.needs))
        .find_map(|family| {
            let (first, last) = family.arguments.unwrap_or_default();
            let argument = control
                .checked_sub(family.first_control)?
                .checked_add(first)?;
            (argument <= last).then_some((family.name, family.arguments.map(|_| argument)))
        })
}

impl Dpp {
    /// Whether the processor has this pattern of lanes.
    pub fn exists_on(self, subtarget: Subtarget) -> bool {
        dpp_control_name(self.control, subtarget).is_some()
    }
}

impl Inst {
    /// The operands in the order of the text. `has_result` is for an atomic, whose result is optional.
    pub(crate) fn slots(
        &self,
        format: Format,
        has_result: bool,
        subtarget: Subtarget,
    ) -> SmallVec<[Slot; 6]> {
        let row = self.opcode.row();
        let is_written = |index: &usize| *index < row.sources().len() && !row.sources[*index].tied;
        let mut slots = SmallVec::new();
        if matches!(format, Format::Mubuf | Format::Mtbuf) {
            if !row.sources().is_empty() {
                let data = if row.has(Flags::WRITES_MEMORY) {
                    Slot::Source(3)
                } else {
                    Slot::Def(0)
                };
                slots.extend((!matches!(row.kind, Kind::LoadToLds(_))).then_some(data));
                slots.extend([0, 1, 2].map(Slot::Source));
            }
            return slots;
        }
        if has_result && !self.has_hidden_exec_result(subtarget) {
            slots.extend((0..row.defs().len()).map(Slot::Def));
        }
        let [first_data, second_data] = ds_data_order(self.opcode, subtarget);
        let order: &[usize] = match format {
            Format::Ds => &[0, first_data, second_data],
            Format::Flat => &[0, 2],
            Format::Global | Format::Scratch => &[0, 2, 1],
            Format::ScaledMfma => &[0, 1, 2, 3, 4],
            _ => &[0, 1, 2],
        };
        slots.extend(order.iter().copied().filter(is_written).map(Slot::Source));
        match self.opcode {
            Opcode::SSetregB32 | Opcode::SSetregImm32B32 => slots.insert(0, Slot::Immediate),
            _ if row.has(Flags::IMMEDIATE) => slots.push(Slot::Immediate),
            _ => {}
        }
        slots
    }

    /// The `op_sel` for each value of `byte_sel`, if the opcode's text has that in its place.
    pub(crate) fn byte_selectors(&self, subtarget: Subtarget) -> Option<[u8; 4]> {
        match self.opcode {
            _ if subtarget.has(Feature::SDWA) => None,
            Opcode::VCvtF32Fp8 | Opcode::VCvtF32Bf8 => Some([0, 2, 1, 3]),
            Opcode::VCvtSrFp8F32 | Opcode::VCvtSrBf8F32 => Some([0, 4, 8, 12]),
            _ => None,
        }
    }

    /// The `op_sel` bits whose VGPRs are written `v1.l` or `v1.h`.
    pub(crate) fn named_halves(&self, subtarget: Subtarget) -> u8 {
        let halves = self.half_register_mask(subtarget);
        let has_no_other_way = matches!(self.opcode, Opcode::VMovB16 | Opcode::VSwapB16)
            || self.modifiers.op_sel & halves != 0 && !self.opcode.can_spell_high_halves(subtarget);
        if subtarget.has(Feature::HALF_NAMES) || has_no_other_way {
            halves
        } else {
            0
        }
    }

    /// Whether a scalar instruction sign-extends its 16-bit immediate.
    pub(crate) fn has_signed_immediate(&self) -> bool {
        let row = self.opcode.row();
        row.has(Flags::BRANCHES)
            || row.defs[0].ty == ValueType::I32
            || row.sources[0].ty == ValueType::I32
    }

    /// How many sources an `op_sel` list has entries for. In VOP3, an entry for the result follows them.
    pub(crate) fn op_sel_sources(&self) -> u8 {
        let row = self.opcode.row();
        if let Kind::Scaled(conversion) = row.kind
            && conversion.selectors()[1] == 0b1100
        {
            return 3;
        }
        let is_accumulated = matches!(
            self.opcode,
            Opcode::VFmacF16 | Opcode::VCvtSrFp8F32 | Opcode::VCvtSrBf8F32
        );
        row.sources()
            .iter()
            .filter(|source| !source.tied || is_accumulated)
            .count() as u8
    }
}
