//! The processors and their features, as data.

use warpwave_amdgpu_isa::Generation;
use warpwave_core::{Error, Result};

/// A processor that `-mcpu` can name.
#[derive(Debug)]
pub struct Processor {
    pub name: &'static str,
    pub description: &'static str,
    pub(crate) generation: Generation,
    pub(crate) caches: Caches,
    /// Whether atomics other than an integer addition or an exchange reach host or peer memory at agent scope.
    pub(crate) has_remote_agent_atomics: bool,
    /// A wave starts with wrong values unless the hardware fills at least 16 SGPRs.
    pub(crate) needs_sixteen_input_sgprs: bool,
    pub(crate) has_xnack: bool,
    pub(crate) lds_bytes: u32,
}

/// The cache hierarchy, which decides how the memory model is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caches {
    /// A cache for each compute unit and one for each shader array, passed with `glc` and invalidated separately.
    Rdna,
    /// Each access, write-back and invalidation states its scope in `sc0` and `sc1`.
    Scoped,
}

pub const PROCESSORS: &[Processor] = &[
    Processor {
        name: "gfx942",
        description: "CDNA3 (Instinct MI300), wave64",
        generation: Generation::Gfx942,
        caches: Caches::Scoped,
        has_remote_agent_atomics: true,
        needs_sixteen_input_sgprs: false,
        has_xnack: true,
        lds_bytes: 65536,
    },
    Processor {
        name: "gfx1100",
        description: "RDNA3 (Radeon RX 7900), wave32",
        generation: Generation::Gfx11,
        caches: Caches::Rdna,
        has_remote_agent_atomics: false,
        needs_sixteen_input_sgprs: true,
        has_xnack: false,
        lds_bytes: 65536,
    },
];

impl Processor {
    pub(crate) fn named(name: &str) -> Result<&'static Processor> {
        PROCESSORS
            .iter()
            .find(|processor| processor.name == name)
            .ok_or_else(|| {
                let known: Vec<&str> = PROCESSORS.iter().map(|processor| processor.name).collect();
                Error::usage(format!(
                    "unknown AMD processor `{name}`; choose one of {}",
                    known.join(", ")
                ))
            })
    }
}

/// The features that change code or its description. As in LLVM, any other is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Features {
    /// On RDNA, a workgroup runs on one compute unit and not on a pair.
    pub cu_mode: bool,
    /// `None` where the code runs with either setting.
    pub xnack: Option<bool>,
    pub sram_ecc: Option<bool>,
}

impl Features {
    /// Applies the `sramecc+:xnack-` of a target ID.
    pub fn with_target_id(mut self, settings: &str) -> Result<Features> {
        for setting in settings.split(':').filter(|setting| !setting.is_empty()) {
            match setting {
                "xnack+" | "xnack-" => self.xnack = Some(setting.ends_with('+')),
                "sramecc+" | "sramecc-" => self.sram_ecc = Some(setting.ends_with('+')),
                _ => {
                    return Err(Error::usage(format!(
                        "unknown setting `{setting}` in a target ID"
                    )));
                }
            }
        }
        Ok(self)
    }

    /// Applies a list such as `+cumode,-xnack`, from `-mattr` or a function's `target-features`.
    pub fn with_attributes(mut self, list: &str, processor: &Processor) -> Result<Features> {
        let wave_size = processor.generation.wave_size();
        let refuse = |feature: &str| {
            Err(Error::unsupported(format!(
                "the feature {feature} on {}",
                processor.name
            )))
        };
        for feature in list.split(',').map(str::trim) {
            let enabled = !feature.starts_with('-');
            match feature.trim_start_matches(['+', '-']) {
                "cumode" => self.cu_mode = enabled,
                "xnack" => self.xnack = Some(enabled),
                "sramecc" => self.sram_ecc = Some(enabled),
                "wavefrontsize32" if enabled && wave_size != 32 => return refuse(feature),
                "wavefrontsize64" if enabled && wave_size != 64 => return refuse(feature),
                "tgsplit" if enabled => return refuse(feature),
                _ => {}
            }
        }
        Ok(self)
    }
}
