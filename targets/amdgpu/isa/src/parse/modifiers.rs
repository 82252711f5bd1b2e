//! The words after the operands.

use super::{Parser, number};
use crate::syntax::{
    DPP_FAMILIES, OMOD_NAMES, SCOPE_NAMES, cache_switch_names, temporal_hint_name,
};
use crate::{Caches, Dpp, Encoding, Extension, Feature, Flags, Format, Kind, Switches};

/// Packs the entries of `[a,b,...]`, each of `width` bits, from the lowest bits up.
fn fields(list: &str, width: u32, most: usize) -> Option<u32> {
    let entries = list.strip_prefix('[')?.strip_suffix(']')?.split(',');
    entries.enumerate().try_fold(0, |packed, (index, entry)| {
        let entry = number::<u32>(entry).filter(|entry| entry >> width == 0 && index < most)?;
        Some(packed | entry << (index as u32 * width))
    })
}

impl Parser<'_> {
    pub(super) fn modifier(&mut self, token: &str) -> Option<()> {
        let inst = &mut self.inst;
        let other_switches = [
            (Switches::CLAMP, "clamp"),
            (Switches::OFFEN, "offen"),
            (Switches::IDXEN, "idxen"),
        ];
        let mut switches = cache_switch_names(self.format, self.subtarget)
            .iter()
            .copied()
            .chain(other_switches);
        if let Some((switch, _)) = switches.find(|&(_, name)| name == token) {
            inst.modifiers.switches |= switch;
            return Some(());
        }
        if let Some(omod) = OMOD_NAMES.iter().position(|&name| name == token) {
            inst.modifiers.omod = omod as u8;
            return Some(());
        }
        let (name, value) = token.split_once(':').unwrap_or((token, ""));
        let mask = || fields(value, 1, 4).map(|mask| mask as u8);
        let is_pair = matches!(
            inst.opcode.row().kind,
            Kind::LoadPair(_) | Kind::StorePair(_)
        );
        match name {
            "offset" if !is_pair => inst.immediate = number(value)?,
            "offset0" if is_pair => inst.immediate |= i32::from(number::<u8>(value)?),
            "offset1" if is_pair => inst.immediate |= i32::from(number::<u8>(value)?) << 8,
            "scope" | "th" if !matches!(self.subtarget.caches, Caches::Hinted) => return None,
            "scope" => {
                inst.modifiers.switches |= SCOPE_NAMES.iter().find(|(_, name)| *name == value)?.0
            }
            "th" => {
                let is_named = |switches| {
                    temporal_hint_name(inst.opcode, switches)
                        .is_some_and(|[prefix, rest]| value.strip_prefix(prefix) == Some(rest))
                };
                let mut hints =
                    (0..8).map(|hint| Switches::from_bits_retain(hint * Switches::GLC.bits()));
                inst.modifiers.switches |= hints
                    .find(|&hint| is_named(hint) || is_named(hint | Switches::SYSTEM_SCOPE))?;
            }
            "byte_sel" => {
                inst.modifiers.op_sel = *inst
                    .byte_selectors(self.subtarget)?
                    .get(number::<usize>(value)?)?
            }
            "format" => inst.extension = Extension::BufferFormat(number(value)?),
            "gds" if inst.opcode.row().has(Flags::GLOBAL_SYNC) => {}
            "bitop3" if inst.opcode.row().has(Flags::TRUTH_TABLE) => {
                inst.immediate = number(value)?
            }
            "op_sel" if matches!(self.format, Format::Vop3p | Format::ScaledMfma) => {
                inst.modifiers.op_sel = mask()?
            }
            "op_sel" if inst.byte_selectors(self.subtarget).is_some() => return None,
            "op_sel" => {
                let sources = inst.op_sel_sources();
                let mask = fields(value, 1, usize::from(sources) + 1)? as u8;
                if inst.encoding == Encoding::Shortest {
                    inst.encoding = Encoding::Long;
                }
                inst.modifiers.op_sel |= mask & ((1 << sources) - 1) | (mask >> sources & 1) << 3;
            }
            "op_sel_hi" => inst.modifiers.op_sel_hi = mask()?,
            "neg_lo" => inst.modifiers.neg = mask()?,
            "neg_hi" => inst.modifiers.neg_hi = mask()?,
            "dst_sel" => self.sdwa().result = value.parse().ok()?,
            "dst_unused" => self.sdwa().unused = value.parse().ok()?,
            "src0_sel" => self.sdwa().sources[0] = value.parse().ok()?,
            "src1_sel" => self.sdwa().sources[1] = value.parse().ok()?,
            "cbsz" | "abid" | "blgp" | "neg" => self.broadcast(name, value)?,
            "dpp8" => {
                inst.extension = Extension::Dpp8 {
                    selects: fields(value, 3, 8)?,
                    fetch_inactive: false,
                }
            }
            _ => self.dpp(name, value)?,
        }
        Some(())
    }

    fn broadcast(&mut self, name: &str, value: &str) -> Option<()> {
        let (mut cbsz, mut abid, mut blgp) = match self.inst.extension {
            Extension::Broadcast { cbsz, abid, blgp } => (cbsz, abid, blgp),
            _ => (0, 0, 0),
        };
        match name {
            "cbsz" => cbsz = number(value)?,
            "abid" => abid = number(value)?,
            "blgp" => blgp = number(value)?,
            _ => blgp = fields(value, 1, 3)? as u8,
        }
        self.inst.extension = Extension::Broadcast { cbsz, abid, blgp };
        (cbsz < 8 && abid < 16 && blgp < 8).then_some(())
    }

    fn dpp(&mut self, name: &str, value: &str) -> Option<()> {
        let mask = || number::<u8>(value).filter(|&mask| mask < 16);
        let flag = || mask().filter(|&bit| bit < 2).map(|bit| bit == 1);
        match (name, &mut self.inst.extension) {
            ("row_mask", Extension::Dpp(dpp)) => dpp.row_mask = mask()?,
            ("bank_mask", Extension::Dpp(dpp)) => dpp.bank_mask = mask()?,
            // Before RDNA3 the bit was spelled `bound_ctrl:0`, so both values set it there.
            ("bound_ctrl", Extension::Dpp(dpp)) => {
                dpp.bound_control = flag()? || !self.subtarget.has(Feature::LONG_DPP);
            }
            (
                "fi",
                Extension::Dpp(Dpp { fetch_inactive, .. }) | Extension::Dpp8 { fetch_inactive, .. },
            ) => {
                *fetch_inactive = flag()?;
            }
            (_, extension @ Extension::None) => {
                let argument = if name == "quad_perm" {
                    fields(value, 2, 4).map(|selects| selects as u16)
                } else {
                    number(value)
                };
                let control = DPP_FAMILIES
                    .iter()
                    .filter(|family| family.name == name)
                    .find_map(|family| {
                        let Some((first, last)) = family.arguments else {
                            return value.is_empty().then_some(family.first_control);
                        };
                        argument
                            .filter(|argument| (first..=last).contains(argument))
                            .map(|argument| family.first_control + argument - first)
                    })?;
                *extension = Extension::Dpp(Dpp {
                    control,
                    row_mask: 15,
                    bank_mask: 15,
                    bound_control: false,
                    fetch_inactive: false,
                });
            }
            _ => return None,
        }
        Some(())
    }
}
