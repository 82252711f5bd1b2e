//! The features that users turn on and off.

use warpwave_amdgpu_isa::Subtarget;
use warpwave_core::{Error, Result};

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
    pub(crate) fn with_target_id(mut self, settings: &str) -> Result<Features> {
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
    pub(crate) fn with_attributes(mut self, list: &str, subtarget: Subtarget) -> Result<Features> {
        let wave_size = subtarget.wave_size();
        let refuse = |feature: &str| {
            Err(Error::unsupported(format!(
                "the feature {feature} on {}",
                subtarget.name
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
