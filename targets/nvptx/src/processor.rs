//! The processors and PTX versions, and what each pair can do.

use warpwave_core::{Error, Result};

/// A value of `-mcpu`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Processor {
    pub name: &'static str,
    pub description: &'static str,
    /// The compute capability: 90 for `sm_90` and `sm_90a`.
    pub capability: u32,
    /// The first PTX version that knows the processor: 78 for 7.8.
    pub first_ptx: u32,
}

impl Processor {
    /// The most shared memory that a block can ask for.
    pub fn shared_bytes(&self) -> u32 {
        let kibibytes = match self.capability {
            ..70 => 48,
            70 | 72 => 96,
            75 => 64,
            80 | 87 => 163,
            90..120 => 227,
            _ => 99,
        };
        kibibytes << 10
    }
}

const fn processor(
    name: &'static str,
    capability: u32,
    first_ptx: u32,
    description: &'static str,
) -> Processor {
    Processor {
        name,
        description,
        capability,
        first_ptx,
    }
}

/// Every NVIDIA processor. Code for an `a` variant runs on that processor alone, and for an `f` variant on its family.
#[rustfmt::skip]
pub const PROCESSORS: &[Processor] = &[
    processor("sm_50", 50, 40, "Maxwell"),
    processor("sm_52", 52, 41, "Maxwell"),
    processor("sm_53", 53, 42, "Maxwell (Jetson)"),
    processor("sm_60", 60, 50, "Pascal (P100)"),
    processor("sm_61", 61, 50, "Pascal"),
    processor("sm_62", 62, 50, "Pascal (Jetson)"),
    processor("sm_70", 70, 60, "Volta (V100)"),
    processor("sm_72", 72, 61, "Volta (Jetson)"),
    processor("sm_75", 75, 63, "Turing"),
    processor("sm_80", 80, 70, "Ampere (A100)"),
    processor("sm_86", 86, 71, "Ampere"),
    processor("sm_87", 87, 74, "Ampere (Jetson)"),
    processor("sm_88", 88, 90, "Ampere"),
    processor("sm_89", 89, 78, "Ada"),
    processor("sm_90", 90, 78, "Hopper (H100)"),
    processor("sm_90a", 90, 80, "Hopper (H100), with its own features"),
    processor("sm_100", 100, 86, "Blackwell (B200)"),
    processor("sm_100a", 100, 86, "Blackwell (B200), with its own features"),
    processor("sm_100f", 100, 88, "Blackwell (B200), with its family's features"),
    processor("sm_101", 101, 86, "Blackwell (Jetson), before PTX 9.0"),
    processor("sm_101a", 101, 86, "Blackwell (Jetson), before PTX 9.0, with its own features"),
    processor("sm_101f", 101, 88, "Blackwell (Jetson), before PTX 9.0, with its family's features"),
    processor("sm_103", 103, 88, "Blackwell (B300)"),
    processor("sm_103a", 103, 88, "Blackwell (B300), with its own features"),
    processor("sm_103f", 103, 88, "Blackwell (B300), with its family's features"),
    processor("sm_110", 110, 90, "Blackwell (Jetson)"),
    processor("sm_110a", 110, 90, "Blackwell (Jetson), with its own features"),
    processor("sm_110f", 110, 90, "Blackwell (Jetson), with its family's features"),
    processor("sm_120", 120, 87, "Blackwell (RTX 50)"),
    processor("sm_120a", 120, 87, "Blackwell (RTX 50), with its own features"),
    processor("sm_120f", 120, 88, "Blackwell (RTX 50), with its family's features"),
    processor("sm_121", 121, 88, "Blackwell (GB10)"),
    processor("sm_121a", 121, 88, "Blackwell (GB10), with its own features"),
    processor("sm_121f", 121, 88, "Blackwell (GB10), with its family's features"),
];

/// The PTX versions: for each major number that is complete, the last minor one. Every later version is accepted.
const PTX_VERSIONS: [(u32, u32); 5] = [(4, 3), (5, 0), (6, 5), (7, 8), (8, 8)];

/// The version in a feature's name, such as `ptx87`.
pub(crate) fn ptx_version(name: &str) -> Option<u32> {
    let ptx: u32 = name.strip_prefix("ptx")?.parse().ok()?;
    let is_listed = |&(major, last): &(u32, u32)| ptx / 10 == major && ptx % 10 <= last;
    (ptx >= 90 || PTX_VERSIONS.iter().any(is_listed)).then_some(ptx)
}

/// The version that is used if none is named and the processor needs no later one. CUDA 11.8's drivers read it.
const DEFAULT_PTX: u32 = 78;

/// The first compute capability and the first PTX version that have an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Since(pub u32, pub u32);

impl Since {
    pub(crate) const ALWAYS: Since = Since(0, 0);
    pub(crate) const HALF_ARITHMETIC: Since = Since(53, 42);
    pub(crate) const SCOPED_ATOMICS: Since = Since(60, 50);
    pub(crate) const PACKED_HALF_ATOMICS: Since = Since(60, 62);
    pub(crate) const MEMORY_MODEL: Since = Since(70, 60);
    pub(crate) const NARROW_ATOMICS: Since = Since(70, 63);
    pub(crate) const TANH: Since = Since(75, 70);
    pub(crate) const HALF_EXP2: Since = Since(75, 70);
    /// `min.NaN`, the 16-bit minima, and the `bf16` forms of `fma` and of rounding from `f32`.
    pub(crate) const AMPERE_FLOATS: Since = Since(80, 70);
    pub(crate) const BFLOAT_ARITHMETIC: Since = Since(90, 78);
    pub(crate) const CLUSTERS: Since = Since(90, 78);
    pub(crate) const PACKED_INTEGERS: Since = Since(90, 80);
    pub(crate) const WIDE_REGISTERS: Since = Since(70, 83);
    pub(crate) const WIDE_ATOMICS: Since = Since(90, 84);
    pub(crate) const UNFLUSHED_ATOMICS: Since = Since(90, 94);
    pub(crate) const MEMORY_MAPPED_IO: Since = Since(70, 82);
    pub(crate) const BLOCKS_ARE_CLUSTERS: Since = Since(90, 90);
    pub(crate) const LARGE_PARAMETERS: Since = Since(70, 81);
    pub(crate) const SINGLE_PAIRS: Since = Since(100, 86);
    pub(crate) const BLOCK_PAIRS: Since = Since(100, 86);
    pub(crate) const ONE_WAY_FENCES: Since = Since(90, 86);
    pub(crate) const WIDE_ACCESSES: Since = Since(100, 88);
    pub(crate) const DYNAMIC_STACK: Since = Since(52, 73);
    pub(crate) const ALIASES: Since = Since(0, 63);
    pub(crate) const NO_RETURN: Since = Since(0, 64);
    pub(crate) const POINTER_BYTES: Since = Since(0, 71);
    pub(crate) const PARAM_ADDRESSES: Since = Since(70, 77);

    /// Where both exist.
    pub(crate) fn and(self, other: Since) -> Since {
        Since(self.0.max(other.0), self.1.max(other.1))
    }
}

/// What an instruction asks for besides [`Since`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Only {
    Anywhere,
    /// The `a` and `f` variants.
    OwnFeatures,
    Processors(&'static [&'static str]),
    /// Before this compute capability, or before this PTX version.
    Before(u32, u32),
    /// Where samplers are apart from textures, as under OpenCL.
    SeparateSamplers,
}

impl Only {
    pub(crate) const HOPPER: Only = Only::Processors(&["sm_90a"]);
    pub(crate) const SM_100_FAMILY: Only =
        Only::Processors(&["sm_100a", "sm_100f", "sm_103a", "sm_103f"]);
    pub(crate) const STOCHASTIC_ROUNDING: Only = Only::Processors(&["sm_100a", "sm_103a"]);
    pub(crate) const TENSOR_MEMORY: Only = Only::Processors(&[
        "sm_100a", "sm_100f", "sm_101a", "sm_101f", "sm_103a", "sm_103f", "sm_110a", "sm_110f",
    ]);
    pub(crate) const OWN_TENSOR_MEMORY: Only =
        Only::Processors(&["sm_100a", "sm_101a", "sm_103a", "sm_110a"]);
    pub(crate) const SM_120_FAMILY: Only =
        Only::Processors(&["sm_120a", "sm_120f", "sm_121a", "sm_121f"]);
    pub(crate) const OWN_SM_120: Only = Only::Processors(&["sm_120a", "sm_121a"]);
    /// Warp-wide instructions without a mask, which need a warp to run in step.
    pub(crate) const LOCKSTEP: Only = Only::Before(70, 64);
}

/// A processor, a PTX version and a pointer width.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    pub processor: Processor,
    pub ptx: u32,
    /// Whether the user named the version. If not, it rises to what the module needs.
    pub is_ptx_fixed: bool,
    pub pointer_bits: u32,
    /// Whether the triple names OpenCL's driver and not CUDA's.
    pub is_opencl: bool,
    /// `+relaxed-rmw`: `atomicrmw` orders nothing, as under LLVM 22 and as CUDA's `atomicAdd` needs.
    pub has_relaxed_rmw: bool,
}

impl Features {
    pub(crate) fn parse(triple: Option<&str>, cpu: &str, features: &str) -> Result<Features> {
        let processor = *PROCESSORS
            .iter()
            .find(|processor| processor.name == cpu)
            .ok_or_else(|| {
                Error::usage(format!(
                    "unknown NVIDIA processor '{cpu}'; `warpwave targets` lists the known ones"
                ))
            })?;
        let (mut named, mut has_relaxed_rmw) = (None, false);
        for feature in features
            .split(',')
            .map(str::trim)
            .filter(|feature| !feature.is_empty())
        {
            let name = feature.trim_start_matches(['+', '-']);
            match ptx_version(name) {
                Some(version) if !feature.starts_with('-') => named = named.max(Some(version)),
                Some(_) => {}
                None if name == "relaxed-rmw" => has_relaxed_rmw = !feature.starts_with('-'),
                // Front ends repeat the processor among the features.
                None if name == cpu => {}
                None => {
                    return Err(Error::usage(format!(
                        "unknown NVPTX feature '{feature}'; try +ptx87"
                    )));
                }
            }
        }
        if named.is_some_and(|ptx| ptx < processor.first_ptx) {
            return Err(Error::usage(format!(
                "{cpu} needs +ptx{} or later",
                processor.first_ptx
            )));
        }
        let triple = triple.unwrap_or("nvptx64");
        Ok(Features {
            processor,
            ptx: named.unwrap_or(processor.first_ptx.max(DEFAULT_PTX)),
            is_ptx_fixed: named.is_some(),
            pointer_bits: if triple.split('-').next() == Some("nvptx") {
                32
            } else {
                64
            },
            has_relaxed_rmw,
            is_opencl: triple.ends_with("-nvcl"),
        })
    }

    #[inline]
    pub(crate) fn has(&self, since: Since) -> bool {
        self.processor.capability >= since.0 && self.ptx >= since.1
    }

    /// Whether the instruction exists, in a later version if none was named. Its use must then raise the version.
    pub(crate) fn can_rise_to(&self, since: Since) -> bool {
        self.processor.capability >= since.0 && (self.ptx >= since.1 || !self.is_ptx_fixed)
    }

    /// Refuses `what` if it exists only elsewhere.
    pub(crate) fn check(&self, only: Only, what: &str) -> Result<()> {
        let Processor {
            name, capability, ..
        } = self.processor;
        let cause = match only {
            Only::OwnFeatures if !name.ends_with(['a', 'f']) => {
                format!("needs a processor's own features, such as sm_90a's, and not {name}")
            }
            Only::Processors(names) if !names.contains(&name) => {
                format!("needs {}, not {name}", names.join(" or "))
            }
            Only::Before(first, ptx) if capability >= first && self.ptx >= ptx => {
                format!("does not exist on {name} from +ptx{ptx} on")
            }
            Only::SeparateSamplers if !self.is_opencl => {
                "has a sampler of its own, which needs the triple nvptx64-nvidia-nvcl".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Error::unsupported(format!("{what} {cause}")))
    }

    /// The PTX version that a module with `what` in it must declare.
    pub(crate) fn version_for(&self, since: Since, what: &str) -> Result<u32> {
        let Since(capability, ptx) = since;
        if self.processor.capability < capability {
            Err(Error::unsupported(format!(
                "{what} needs sm_{capability} or later, not {}",
                self.processor.name
            )))
        } else if self.is_ptx_fixed && self.ptx < ptx {
            Err(Error::unsupported(format!(
                "{what} needs +ptx{ptx} or later, not +ptx{}",
                self.ptx
            )))
        } else {
            Ok(self.ptx.max(ptx))
        }
    }
}
