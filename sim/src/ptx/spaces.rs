//! The state spaces of one launch, and the generic addresses that lead to them.

use super::program::{Function, Place, Program};
use super::snippet::HostMemory;
use super::thread::Thread;
use super::types::Space;
use crate::memory::{GlobalMemory, LOCAL_WINDOW, Region, SHARED_WINDOW, fill_with_junk};
use crate::{Fault, FaultKind, Outputs};

const CONST_WINDOW: u64 = 0x0300_0000_0000;
const PARAM_WINDOW: u64 = 0x0400_0000_0000;
/// The address of a thread's stack, in both the local and the parameter space.
pub(super) const STACK_START: u64 = 0x0100_0000;
/// A kernel's parameters lie above any stack.
pub(super) const KERNEL_PARAMETERS: u64 = 0x7000_0000;
/// The address of the first function. The others follow at steps of [`FUNCTION_STRIDE`].
pub(super) const FUNCTIONS: u64 = 0x0500_0000_0000;
pub(super) const FUNCTION_STRIDE: u64 = 256;
/// The space left around each shared or constant variable, so that an overrun faults.
const GAP: u64 = 1024;

impl Space {
    /// What turns an address in this space into a generic one.
    pub(super) fn window(self) -> u64 {
        match self {
            Self::Generic | Self::Global => 0,
            Self::Shared => SHARED_WINDOW,
            Self::Local => LOCAL_WINDOW,
            Self::Const => CONST_WINDOW,
            Self::Param => PARAM_WINDOW,
        }
    }

    /// Turns a generic address into a specific one, and leaves any other alone.
    pub(super) fn resolve(self, address: u64) -> (Self, u64) {
        let space = match (self, address >> 32 << 32) {
            (Self::Generic, SHARED_WINDOW) => Self::Shared,
            (Self::Generic, LOCAL_WINDOW) => Self::Local,
            (Self::Generic, CONST_WINDOW) => Self::Const,
            (Self::Generic, PARAM_WINDOW) => Self::Param,
            (Self::Generic, _) => Self::Global,
            _ => return (self, address),
        };
        (space, address - space.window())
    }
}

pub(crate) struct Spaces<'a> {
    pub global: GlobalMemory,
    shared: Vec<Region>,
    constant: Vec<Region>,
    parameters: Region,
    /// The address of each of the program's variables.
    pub addresses: Vec<u64>,
    /// Takes every access but those to parameters, when the program is a snippet.
    pub host: Option<&'a mut dyn HostMemory>,
}

impl Spaces<'_> {
    pub fn new(program: &Program, mut global: GlobalMemory, dynamic_shared_bytes: u32) -> Self {
        let (mut shared, mut constant) = (Vec::new(), Vec::new());
        // Every unsized shared array names the same memory.
        let dynamic = Region::new(
            "dynamic shared memory",
            0,
            vec![0; dynamic_shared_bytes as usize],
        );
        let dynamic = append(&mut shared, dynamic, 1);
        let mut addresses = Vec::with_capacity(program.variables.len());
        for variable in &program.variables {
            let name = format!("`{}`", variable.name);
            let mut contents = vec![0; variable.size.unwrap_or(0)];
            contents[..variable.contents.len()].copy_from_slice(&variable.contents);
            addresses.push(match variable.space {
                Space::Shared if variable.size.is_none() => dynamic,
                Space::Shared => append(
                    &mut shared,
                    Region::new(name, 0, contents),
                    variable.alignment,
                ),
                Space::Const => append(
                    &mut constant,
                    Region::new(name, 0, contents),
                    variable.alignment,
                ),
                _ => global.allocate(name, contents, variable.alignment),
            });
        }
        let parameters = Region::new("the kernel's parameters", KERNEL_PARAMETERS, Vec::new());
        let mut spaces = Self {
            global,
            shared,
            constant,
            parameters,
            addresses,
            host: None,
        };
        spaces.relocate(program);
        spaces
    }

    fn relocate(&mut self, program: &Program) {
        for (index, variable) in program.variables.iter().enumerate() {
            for relocation in &variable.relocations {
                let value =
                    self.addresses[relocation.variable as usize].wrapping_add(relocation.addend);
                if let Ok(region) = self.region(variable.space, self.addresses[index]) {
                    let bytes = &(value >> relocation.shift).to_le_bytes()[..relocation.bytes];
                    region.bytes[relocation.offset..][..bytes.len()].copy_from_slice(bytes);
                }
            }
        }
        self.constant
            .iter_mut()
            .for_each(|region| region.read_only = true);
    }

    pub fn argument_values(&self) -> &[Vec<u8>] {
        self.global.argument_values()
    }

    pub fn set_kernel_parameters(&mut self, kernel: &Function) {
        for (place, value) in kernel.parameters.iter().zip(self.global.argument_values()) {
            if let Place::Memory { address, .. } = place {
                self.parameters
                    .resize((address.addend - KERNEL_PARAMETERS) as usize);
                self.parameters.bytes.extend(value);
            }
        }
        self.parameters.read_only = true;
    }

    pub fn refill_shared(&mut self) {
        self.shared
            .iter_mut()
            .for_each(|region| fill_with_junk(&mut region.bytes, region.base));
    }

    pub fn shared_bytes(&self) -> u64 {
        self.shared
            .iter()
            .map(|region| region.bytes.len() as u64)
            .sum()
    }

    pub fn into_outputs(self) -> Outputs {
        self.global.into_outputs()
    }

    pub fn load(
        &mut self,
        thread: &Thread,
        space: Space,
        address: u64,
        out: &mut [u8],
    ) -> Result<(), Fault> {
        if let Some(host) = self.host.as_mut().filter(|_| space != Space::Param) {
            return host.load(thread.linear, space, address, out);
        }
        match space.resolve(address) {
            (Space::Param, address) => self.parameter_region(thread, address).load(address, out),
            (Space::Local, address) => thread.stack.load(address, out),
            (space, address) => self.region(space, address)?.load(address, out),
        }
    }

    pub fn store(
        &mut self,
        thread: &mut Thread,
        space: Space,
        address: u64,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        if let Some(host) = self.host.as_mut().filter(|_| space != Space::Param) {
            return host.store(thread.linear, space, address, bytes);
        }
        match space.resolve(address) {
            (Space::Param, address @ KERNEL_PARAMETERS..) => self.parameters.store(address, bytes),
            (Space::Param | Space::Local, address) => thread.stack.store(address, bytes),
            (space, address) => self.region(space, address)?.store(address, bytes),
        }
    }

    pub fn parameter_region<'r>(&'r self, thread: &'r Thread, address: u64) -> &'r Region {
        if address >= KERNEL_PARAMETERS {
            &self.parameters
        } else {
            &thread.stack
        }
    }

    fn region(&mut self, space: Space, address: u64) -> Result<&mut Region, Fault> {
        let regions = match space {
            Space::Shared => &mut self.shared,
            Space::Const => &mut self.constant,
            _ => return self.global.region_mut(address),
        };
        let nearest = regions
            .partition_point(|region| region.base - GAP / 2 <= address)
            .saturating_sub(1);
        regions
            .get_mut(nearest)
            .filter(|_| address < 1 << 32)
            .ok_or_else(|| {
                Fault::new(
                    FaultKind::OutOfBounds,
                    format!("{address:#x} is not an address in the {space} space"),
                )
            })
    }
}

/// Places `region` after the others and returns its address.
fn append(regions: &mut Vec<Region>, mut region: Region, alignment: u64) -> u64 {
    let end = regions
        .last()
        .map_or(0, |last| last.base + last.bytes.len() as u64);
    let base = (end + GAP).next_multiple_of(alignment.max(GAP));
    region.base = base;
    regions.push(region);
    base
}
