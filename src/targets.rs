//! The built-in targets, and choosing one at run time.

use enum_dispatch::enum_dispatch;
use warpwave_amdgpu::Amdgpu;
use warpwave_core::ir::Module;
use warpwave_core::target::Target;
use warpwave_core::{Error, Result};
use warpwave_nvptx::Nvptx;
use warpwave_retarget::{Vendor, VendorDialect};

/// Newer GPUs run its PTX too, so it serves when none is named. AMD's processors have no such common subset.
const DEFAULT_NVIDIA_PROCESSOR: &str = "sm_75";

/// enum_dispatch cannot implement a trait of another crate, so this one leads to [`Target`].
#[enum_dispatch]
pub(crate) trait AsTarget {
    fn as_target(&self) -> &dyn Target;
}

#[enum_dispatch(AsTarget)]
pub(crate) enum AnyTarget {
    Nvptx(Nvptx),
    Amdgpu(Amdgpu),
    Custom(Box<dyn Target>),
}

impl AnyTarget {
    /// `None` for a target of the user's own.
    pub(crate) fn vendor(&self) -> Option<Vendor> {
        match self {
            AnyTarget::Nvptx(_) => Some(Vendor::Nvidia),
            AnyTarget::Amdgpu(_) => Some(Vendor::Amd),
            AnyTarget::Custom(_) => None,
        }
    }

    /// What a module means on this target.
    pub(crate) fn dialect(&self, module: &Module) -> VendorDialect<'_> {
        VendorDialect::new(module, self.vendor(), self.as_target().processor())
    }
}

impl AsTarget for Nvptx {
    fn as_target(&self) -> &dyn Target {
        self
    }
}

impl AsTarget for Amdgpu {
    fn as_target(&self) -> &dyn Target {
        self
    }
}

impl AsTarget for Box<dyn Target> {
    fn as_target(&self) -> &dyn Target {
        &**self
    }
}

/// A processor that warpwave can compile for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Processor {
    /// As `-mcpu` takes it.
    pub name: &'static str,
    /// `nvptx` or `amdgpu`.
    pub target: &'static str,
    /// Its family, and products that have it.
    pub description: &'static str,
}

/// Every built-in processor.
pub fn processors() -> impl Iterator<Item = Processor> {
    let entry = |target, name, description| Processor {
        name,
        target,
        description,
    };
    let nvidia = warpwave_nvptx::PROCESSORS
        .iter()
        .map(move |row| entry("nvptx", row.name, row.description));
    nvidia.chain(
        warpwave_amdgpu::PROCESSORS
            .iter()
            .map(move |row| entry("amdgpu", row.name, row.description)),
    )
}

/// What `-mtriple`, `-mcpu` and `-mattr` say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Selection {
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub features: String,
}

fn vendor_of_triple(triple: &str) -> Option<Vendor> {
    let is_amd = triple.starts_with("amdgcn") || triple.starts_with("amdgpu");
    if triple.starts_with("nvptx") {
        Some(Vendor::Nvidia)
    } else {
        is_amd.then_some(Vendor::Amd)
    }
}

fn vendor_of_cpu(cpu: &str) -> Result<Vendor> {
    let name = cpu.split(':').next().unwrap_or_default();
    if let Some(known) = processors().find(|known| known.name == name) {
        return Ok(if known.target == "nvptx" {
            Vendor::Nvidia
        } else {
            Vendor::Amd
        });
    }
    let distance =
        |known: &Processor| strsim::damerau_levenshtein(known.name, &name.to_lowercase());
    let hint = match processors()
        .min_by_key(distance)
        .filter(|nearest| distance(nearest) <= 2)
    {
        Some(nearest) => format!("did you mean '{}'? ", nearest.name),
        None => String::new(),
    };
    Err(Error::usage(format!(
        "unknown processor '{cpu}'; {hint}`warpwave targets` lists the known ones"
    )))
}

/// The processor in a triple such as `amdgpu9.42-amd-amdhsa`.
fn cpu_of_triple(triple: &str) -> Option<String> {
    let (major, minor) = triple
        .split('-')
        .next()?
        .strip_prefix("amdgpu")?
        .split_once('.')?;
    Some(format!("gfx{major}{minor}"))
}

impl Selection {
    /// Fills in from `module` what the user left open.
    pub(crate) fn completed(&self, module: &Module) -> Result<Selection> {
        let attribute = |key: &str| {
            module
                .functions
                .values()
                .find_map(|function| function.attributes.string(key))
        };
        let module_cpu = attribute("target-cpu")
            .map(str::to_owned)
            .or_else(|| cpu_of_triple(module.triple.as_deref()?));
        let vendor = match (
            &self.cpu,
            self.triple.as_ref().or(module.triple.as_ref()),
            &module_cpu,
        ) {
            (Some(cpu), ..) | (None, None, Some(cpu)) => vendor_of_cpu(cpu)?,
            (None, Some(triple), _) => {
                vendor_of_triple(triple).ok_or_else(|| match self.triple {
                    Some(_) => unknown_triple(triple),
                    None => Error::unsupported(format!(
                        "the module is for '{triple}'; name a GPU with -mcpu"
                    )),
                })?
            }
            (None, None, None) if module.functions.is_empty() && module.globals.is_empty() => {
                Vendor::Nvidia
            }
            (None, None, None) => {
                return Err(Error::usage(
                    "the module names no target; name a GPU with -mcpu",
                ));
            }
        };
        let module_triple = module
            .triple
            .clone()
            .filter(|triple| vendor_of_triple(triple) == Some(vendor));
        let module_cpu =
            module_cpu.filter(|cpu| cpu.starts_with("sm_") == (vendor == Vendor::Nvidia));
        let mut features = self.features.clone();
        // A module's PTX version goes with its own processor, and may be too old for another.
        if vendor == Vendor::Nvidia && features.is_empty() && self.cpu.is_none() {
            let listed = attribute("target-features").unwrap_or_default().split(',');
            features.extend(listed.filter(|feature| feature.starts_with("+ptx")).take(1));
        }
        let default_cpu = (vendor == Vendor::Nvidia).then(|| DEFAULT_NVIDIA_PROCESSOR.to_owned());
        let cpu = self.cpu.clone().or(module_cpu).or(default_cpu);
        Ok(Selection {
            triple: self.triple.clone().or(module_triple),
            cpu,
            features,
        })
    }

    pub(crate) fn create(&self) -> Result<AnyTarget> {
        let cpu = self
            .cpu
            .as_deref()
            .ok_or_else(|| Error::usage("name an AMD processor with -mcpu, such as gfx942"))?;
        let (triple, vendor) = (self.triple.as_deref(), vendor_of_cpu(cpu)?);
        if let Some(triple) = triple
            && vendor_of_triple(triple).ok_or_else(|| unknown_triple(triple))? != vendor
        {
            return Err(Error::usage(format!(
                "the triple '{triple}' has no processor '{cpu}'"
            )));
        }
        Ok(match vendor {
            Vendor::Nvidia => Nvptx::new(triple, cpu, &self.features)?.into(),
            Vendor::Amd => Amdgpu::new(triple, cpu, &self.features)?.into(),
        })
    }
}

fn unknown_triple(triple: &str) -> Error {
    Error::usage(format!(
        "unknown triple '{triple}'; try nvptx64-nvidia-cuda or amdgcn-amd-amdhsa"
    ))
}
