//! Invents launches for a function of which nothing is known.

use warpwave_core::ValueType;
use warpwave_core::ir::address_space::SHARED;
use warpwave_core::ir::{Attributes, FunctionId, Global, Intrinsic, Module, Op, TypeId};
use warpwave_sim::memory::GlobalMemory;
use warpwave_sim::{Argument, Fault, FaultKind, Launch, Reference};

use super::Dice;
use super::harness::{self, Input, SHARED_BYTES};

/// More than one wave of either size, the last of them partly filled.
const MANY_THREADS: u32 = 72;
const FEW_THREADS: u32 = 3;
const STEP_LIMIT: u64 = 300_000;
const BUFFER_BYTES: u64 = 4 * SHARED_BYTES;
const LARGE_BUFFER_BYTES: u64 = 1 << 18;
/// A buffer repeats after this many bytes, a multiple of every element's size but no power of two.
const PERIOD: usize = 8 * 131;
/// The most bytes in one argument that is passed by value.
const MAX_VALUE_BYTES: u64 = 1 << 16;

/// What goes into integers, from the most searching to the least likely to be undefined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Wild,
    /// Only arguments are small.
    TameArguments,
    Tame,
    /// Buffers hold their own address, for functions that follow pointers in memory.
    Pointers,
}

#[derive(Clone, Copy)]
struct Attempt {
    contents: Contents,
    is_parallel: bool,
    buffer_bytes: u64,
}

/// A function made ready to launch.
pub(super) struct Subject {
    pub module: Module,
    kernel: String,
    inputs: Vec<Input>,
    /// The largest launch worth trying, and the smallest allowed.
    grid: [u32; 3],
    block: [u32; 3],
    smallest_block: [u32; 3],
    /// The element types that the function loads, which buffers are filled with.
    loaded: Vec<ValueType>,
}

impl Subject {
    /// `module` holds `id` and what it needs, and has its final layout.
    pub(super) fn new(mut module: Module, id: FunctionId) -> Self {
        let bodies = || {
            module
                .functions
                .values()
                .filter_map(|function| function.body.as_ref())
        };
        let all =
            || bodies().flat_map(|body| harness::instructions(body).map(move |inst| body[inst]));
        let uses = |intrinsic| all().any(|inst| inst.op == Op::Intrinsic(intrinsic));
        let loads = all()
            .filter(|inst| matches!(inst.op, Op::Load(_)))
            .map(|inst| module.types.value_type(inst.ty).element());
        let mut loaded: Vec<_> = loads
            .filter(|ty| ty.bits() > 0)
            .chain([ValueType::I32])
            .collect();
        loaded.sort();
        loaded.dedup();
        let calls_target = module
            .functions
            .values()
            .any(|function| !function.symbol.dead && function.symbol.is_reserved());
        let (is_wide, is_deep) = (
            calls_target || uses(Intrinsic::ThreadIdX),
            uses(Intrinsic::ThreadIdY) || uses(Intrinsic::ThreadIdZ),
        );
        let grid = [
            Intrinsic::BlockIdX,
            Intrinsic::BlockIdY,
            Intrinsic::BlockIdZ,
        ]
        .map(|axis| 1 + u32::from(uses(axis)));
        harness::define_externals(&mut module);
        // The launches are made here, and their grids are too small for clusters.
        let attributes = &mut module.functions[id].attributes;
        if attributes.string("nvvm.cluster_dim").is_some() {
            attributes.set_string("nvvm.cluster_dim", "1,1,1");
        }
        let function = &module.functions[id];
        if let Some(inputs) = harness::direct_inputs(&module, id) {
            let wanted = if is_deep {
                [6, 4, 3]
            } else {
                [if is_wide { MANY_THREADS } else { 1 }, 1, 1]
            };
            let [block, smallest_block] =
                [wanted, [1; 3]].map(|block| within_bounds(block, &function.attributes));
            return Self {
                kernel: function.name().to_owned(),
                module,
                inputs,
                grid,
                block,
                smallest_block,
                loaded,
            };
        }
        let threads = match (is_wide, function.is_kernel()) {
            (true, _) => MANY_THREADS,
            (false, true) => 1,
            (false, false) => FEW_THREADS,
        };
        let (kernel, inputs) = harness::add_caller(&mut module, id);
        Self {
            module,
            kernel,
            inputs,
            grid: [1; 3],
            block: [threads, 1, 1],
            smallest_block: [1; 3],
            loaded,
        }
    }

    /// A launch on which the function is well defined, with its results. Otherwise, why the last one tried is not.
    pub(super) fn find_launch(
        &self,
        dice: &mut Dice,
        options: warpwave_sim::Options,
    ) -> Result<(Launch, Reference), Fault> {
        if self.module.types.size(TypeId::PTR) != 8 {
            return Err(Fault::unsupported("pointers that are not 64 bits wide"));
        }
        let mut attempt = Attempt {
            contents: Contents::Wild,
            is_parallel: true,
            buffer_bytes: BUFFER_BYTES,
        };
        let is_serial = self.block == self.smallest_block && self.grid == [1; 3];
        loop {
            let launch = self.launch(dice, attempt)?;
            let fault = match warpwave_sim::ir::reference(&self.module, &launch, options) {
                Ok(reference) => return Ok((launch, reference)),
                Err(fault) => fault,
            };
            let (can_narrow, strays) = (
                attempt.is_parallel && !is_serial,
                fault.kind() == FaultKind::OutOfBounds,
            );
            attempt = match (fault.kind(), attempt.contents) {
                (FaultKind::Unsupported | FaultKind::BadInput, _) => return Err(fault),
                (FaultKind::Race | FaultKind::Barrier, _) if can_narrow => Attempt {
                    is_parallel: false,
                    ..attempt
                },
                (_, Contents::Wild) => Attempt {
                    contents: Contents::TameArguments,
                    ..attempt
                },
                (_, Contents::TameArguments) => Attempt {
                    contents: Contents::Tame,
                    ..attempt
                },
                (_, Contents::Tame) if can_narrow => Attempt {
                    is_parallel: false,
                    ..attempt
                },
                (_, Contents::Tame) if strays && attempt.buffer_bytes == BUFFER_BYTES => Attempt {
                    buffer_bytes: LARGE_BUFFER_BYTES,
                    ..attempt
                },
                (_, Contents::Tame) if strays || fault.kind() == FaultKind::Misaligned => Attempt {
                    contents: Contents::Pointers,
                    buffer_bytes: BUFFER_BYTES,
                    ..attempt
                },
                _ => return Err(fault),
            };
        }
    }

    fn launch(&self, dice: &mut Dice, attempt: Attempt) -> Result<Launch, Fault> {
        let (grid, block) = if attempt.is_parallel {
            (self.grid, self.block)
        } else {
            ([1; 3], self.smallest_block)
        };
        let mut launch = Launch::new(&self.kernel, grid, block, Vec::new());
        let is_dynamic = |global: &Global| {
            global.address_space == SHARED
                && !global.symbol.dead
                && self.module.types.size(global.ty) == 0
        };
        launch.shared_bytes = if self.module.globals.values().any(is_dynamic) {
            BUFFER_BYTES as u32
        } else {
            0
        };
        launch.step_limit = STEP_LIMIT;
        let threads = u64::from(launch.threads_per_block());
        // Buffers lie where they do whatever their size.
        let placed = Launch::new("", grid, block, vec![Argument::Buffer(Vec::new())]);
        let address = GlobalMemory::new(&placed).argument_values()[0].clone();
        for &input in &self.inputs {
            launch.arguments.push(match input {
                Input::Value(ty) => {
                    Argument::Bytes(self.value(dice, ty, attempt.contents, &address)?)
                }
                Input::PerThread(ty) => {
                    let values =
                        (0..threads).map(|_| self.value(dice, ty, attempt.contents, &address));
                    Argument::Buffer(values.collect::<Result<Vec<_>, _>>()?.concat())
                }
                Input::Memory(stride) if stride > MAX_VALUE_BYTES => return Err(too_large()),
                Input::Memory(stride) => {
                    let pattern = if attempt.contents == Contents::Pointers {
                        address.clone()
                    } else {
                        self.pattern(dice, attempt.contents)
                    };
                    let size = (attempt.buffer_bytes + stride * threads) as usize;
                    let mut bytes = pattern.repeat(size.div_ceil(pattern.len()));
                    bytes.truncate(size);
                    Argument::Buffer(bytes)
                }
            });
        }
        Ok(launch)
    }

    fn pattern(&self, dice: &mut Dice, contents: Contents) -> Vec<u8> {
        let (mut bytes, mut ty) = (Vec::new(), dice.pick(&self.loaded));
        if contents == Contents::Tame {
            // Read as any narrower integer, these are small too.
            ty = self
                .loaded
                .iter()
                .copied()
                .filter(|ty| ty.is_int())
                .max()
                .unwrap_or(ty)
                .min(ValueType::I64);
        }
        while bytes.len() < PERIOD {
            bytes.extend(if contents == Contents::Tame {
                dice.tame_value(ty)
            } else {
                dice.value(ty)
            });
            bytes.resize(
                bytes
                    .len()
                    .next_multiple_of((ty.store_bytes() as usize).next_power_of_two()),
                0,
            );
        }
        bytes
    }

    /// The memory image of any type. Once arguments are tame, its pointers hold `address`.
    fn value(
        &self,
        dice: &mut Dice,
        ty: TypeId,
        contents: Contents,
        address: &[u8],
    ) -> Result<Vec<u8>, Fault> {
        let types = &self.module.types;
        if types.size(ty).max(types.leaf_count(ty)) > MAX_VALUE_BYTES {
            return Err(too_large());
        }
        let mut bytes = vec![0; types.size(ty) as usize];
        types.for_each_leaf(ty, 0, &mut |leaf, offset| {
            let value = match types.value_type(leaf) {
                ty if contents == Contents::Wild => dice.value(ty),
                ty if types.address_space(leaf).is_some() && ty.element_bits() == 64 => {
                    address.repeat(ty.lanes() as usize)
                }
                ty => dice.tame_value(ty),
            };
            bytes[offset as usize..][..value.len()].copy_from_slice(&value);
        });
        Ok(bytes)
    }
}

fn too_large() -> Fault {
    Fault::unsupported(format!("an argument of more than {MAX_VALUE_BYTES} bytes"))
}

/// The block nearest to `wanted` that a kernel's attributes allow.
fn within_bounds(wanted: [u32; 3], attributes: &Attributes) -> [u32; 3] {
    let extents = |key| {
        let mut numbers = attributes.numbers(key);
        numbers.next().map(|first| {
            [
                first,
                numbers.next().unwrap_or(1),
                numbers.next().unwrap_or(1),
            ]
        })
    };
    if let Some(required) = extents("reqd_work_group_size").or_else(|| extents("nvvm.reqntid")) {
        return required;
    }
    let [least, most, _] = extents("amdgpu-flat-work-group-size").unwrap_or([1, u32::MAX, 1]);
    let most = extents("nvvm.maxntid").map_or(most, |[width, ..]| width.min(most));
    match wanted.iter().product::<u32>() {
        threads if (least..=most).contains(&threads) => wanted,
        threads => [threads.min(most).max(least), 1, 1],
    }
}
