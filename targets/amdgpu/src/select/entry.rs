//! What a function starts with: kernel arguments, the launch geometry and the other inputs.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{self as isa, Inst, Opcode, Space, Subtarget};
use warpwave_core::dag::{Dag, FunctionContext, Geometry, NodeId, Op};
use warpwave_core::ir::{BlockId, ParamFlags};
use warpwave_core::target::Slot;

use super::calls::Locations;
use super::memory::access_of;
use super::values::{Value, ZERO, constant};
use super::{Operands, Selector};
use crate::abi::{self, FunctionPlan, Inputs, hidden};
use crate::intrinsics::{self, Form};
use crate::machine::{MemoryOrder, Operand, Reg};

const WORKITEM_ID_BITS: u32 = 10;

/// The input that a node is, if it is one.
pub(super) fn input_of(dag: &Dag, id: NodeId) -> Option<Inputs> {
    let Op::Target(op) = dag[id].op else {
        return None;
    };
    if let Form::Input(input) = intrinsics::row(op.code).form {
        Some(input)
    } else {
        None
    }
}

/// What precedes a kernel with preloaded arguments: their loads, for firmware that does not preload. Other firmware
/// starts the kernel this far on.
const PRELOAD_PROLOGUE_WORDS: usize = 64;

pub(super) fn preload_prologue(subtarget: Subtarget, plan: &FunctionPlan) -> Vec<u32> {
    let (first, count) = (plan.inputs.pointer_sgprs(), plan.arguments.preloaded_dwords);
    let pointer = isa::Operand::Sgpr(plan.inputs.first_sgpr(Inputs::KERNARG_POINTER));
    let mut insts = Vec::new();
    let mut dword = 0;
    while dword < count {
        let fits =
            |&size: &u32| dword + size <= count && (first + dword).is_multiple_of(size.min(4));
        let size = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
        let opcode =
            access_of(4 * size, false).and_then(|access| Opcode::load(Space::Scalar, access));
        let result = isa::Operand::Sgpr((first + dword) as u8);
        insts.push(
            Inst::new(
                opcode.expect("a power of two has a load"),
                &[result],
                &[pointer],
            )
            .with_immediate(4 * dword as i32),
        );
        dword += size;
    }
    let loaded = isa::WaitCounts {
        lgkm: 0,
        ..isa::WaitCounts::none(subtarget)
    };
    insts.push(Inst::new(Opcode::SWaitcnt, &[], &[]).with_immediate(loaded.immediate(subtarget)));
    let padding = std::iter::repeat(Inst::new(Opcode::SNop, &[], &[]));
    let encoded = insts
        .into_iter()
        .chain(padding)
        .map(|inst| inst.encode(subtarget).expect("a valid instruction"));
    encoded
        .flat_map(|encoded| encoded.words().to_vec())
        .take(PRELOAD_PROLOGUE_WORDS)
        .collect()
}

/// The number of the kernel's parameter that a node points to, if that lies among the arguments at a multiple of 4.
pub(super) fn aligned_parameter(
    context: &FunctionContext<'_>,
    locations: &Locations,
    dag: &Dag,
    id: NodeId,
) -> Option<usize> {
    let Op::Argument(slot) = dag[id].op else {
        return None;
    };
    let number = locations.slots[slot as usize].param as usize;
    let attributes = context.function.attributes.param(number);
    let is_in_place = context.function.is_kernel()
        && attributes
            .flags
            .intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF);
    let align = attributes
        .pointee
        .map(|ty| attributes.align.unwrap_or(context.module.types.align(ty)));
    (is_in_place && align?.bytes() >= 4).then_some(number)
}

impl Selector<'_> {
    /// Gives every live `Argument` its value.
    pub(super) fn receive_arguments(&mut self, locations: &Locations) {
        let live = self
            .dag
            .nodes(BlockId::ENTRY)
            .filter(|id| self.uses[id.index()] != 0);
        let arguments: SmallVec<[(NodeId, u32); 16]> = live
            .filter_map(|id| {
                if let Op::Argument(slot) = self.dag[id].op {
                    Some((id, slot))
                } else {
                    None
                }
            })
            .collect();
        if self.context.function.is_kernel() {
            self.load_kernel_arguments(&arguments, &locations.slots);
        } else {
            self.receive_parameters(&arguments, locations);
        }
    }

    fn load_kernel_arguments(&mut self, arguments: &[(NodeId, u32)], slots: &[Slot]) {
        let layout = &self.plan.arguments;
        let total = layout.explicit_bytes.div_ceil(4);
        let bytes_of = |slot: &Slot| {
            let start = layout.explicit[slot.param as usize].offset + slot.offset;
            start..(start + slot.memory_type.store_bytes()).min(4 * total)
        };
        let is_in_place = |slot: &Slot| layout.explicit[slot.param as usize].is_in_place;
        let mut wanted = SmallVec::<[bool; 64]>::from_elem(false, total as usize);
        for slot in arguments
            .iter()
            .map(|&(_, slot)| &slots[slot as usize])
            .filter(|slot| !is_in_place(slot))
        {
            let bytes = bytes_of(slot);
            (bytes.start / 4..bytes.end.div_ceil(4))
                .for_each(|dword| wanted[dword as usize] = true);
        }
        let preloaded = layout.preloaded_dwords as usize;
        let in_registers: SmallVec<[usize; 16]> =
            (0..preloaded).filter(|&dword| wanted[dword]).collect();
        wanted[..preloaded].fill(false);
        let mut dwords = self.load_wanted_dwords(&wanted);
        for dword in in_registers {
            // In pairs, so that a pointer stays where it is.
            let first = dword & !1;
            let number = self.plan.inputs.pointer_sgprs() as usize + first;
            let pair = self
                .builder
                .input(Reg::sgpr(number as u8, (preloaded - first).min(2) as u32));
            dwords[dword] = pair.dword((dword - first) as u32).into();
        }
        for &(id, slot) in arguments {
            let slot = &slots[slot as usize];
            let start = bytes_of(slot).start;
            let value = match is_in_place(slot) {
                true => self.kernarg_address(start),
                false => self.unpack_argument(&dwords, start, slot),
            };
            self.values.set(id, value);
        }
    }

    /// Loads the start of the argument segment in runs. A run spans gaps while at least half of it is wanted.
    fn load_wanted_dwords(&mut self, wanted: &[bool]) -> Operands {
        let mut dwords = Operands::from_elem(Operand::Undefined, wanted.len());
        let mut next = 0;
        while let Some(first) = (next..wanted.len()).find(|&dword| wanted[dword]) {
            // Starting at an even dword keeps each 64-bit argument in an aligned pair of registers.
            let first = if first % 2 == 1 && wanted.get(first + 1) == Some(&true) {
                first - 1
            } else {
                first
            };
            let is_worthwhile = |&size: &usize| {
                let run = wanted.get(first..first + size).unwrap_or_default();
                2 * run.iter().filter(|&&is_wanted| is_wanted).count() >= size
                    && run[size / 2..].contains(&true)
            };
            let size = [16, 8, 4, 2].into_iter().find(is_worthwhile).unwrap_or(1);
            let loaded =
                self.load_input_dwords(Inputs::KERNARG_POINTER, 4 * first as u32, size as u32);
            (0..size)
                .for_each(|index| dwords[first + index] = self.values.dword(loaded, index as u32));
            next = first + size;
        }
        dwords
    }

    fn unpack_argument(&mut self, dwords: &[Operand], start: u32, slot: &Slot) -> Value {
        let (first, shift, bytes) = (
            start as usize / 4,
            start % 4 * 8,
            slot.memory_type.store_bytes(),
        );
        let dword = |index: usize| {
            dwords
                .get(first + index)
                .copied()
                .unwrap_or(Operand::Undefined)
        };
        let mut parts = Operands::new();
        for index in 0..bytes.div_ceil(4) as usize {
            parts.push(match shift {
                _ if shift == 0 || shift + 8 * bytes <= 32 => {
                    self.shift(Op::Srl, dword(index), constant(shift))
                }
                _ => self.funnel_shift(false, dword(index + 1), dword(index), constant(shift)),
            });
        }
        let module = self.context.module;
        let ty = module.types.value_type(
            module.signature(self.context.function.signature).params[slot.param as usize],
        );
        let flags = self
            .context
            .function
            .attributes
            .param(slot.param as usize)
            .flags;
        if flags.intersects(ParamFlags::SIGN_EXTEND | ParamFlags::ZERO_EXTEND)
            && ty.is_int()
            && ty.bits() < 32
        {
            parts[0] = self.bit_field(
                flags.contains(ParamFlags::SIGN_EXTEND),
                parts[0],
                0,
                ty.bits(),
            );
        }
        match parts[..] {
            [_, _] => self.tuple(&parts).into(),
            _ => self.values.join(&parts),
        }
    }

    fn kernarg_address(&mut self, offset: u32) -> Value {
        let base = self.input(Inputs::KERNARG_POINTER);
        if offset == 0 {
            return base;
        }
        let base = [0, 1].map(|half| self.values.dword(base, half));
        self.carry_chain(true, base, [constant(offset), ZERO])
    }

    /// One of the inputs that the plan gave this function. The work-item ids come packed.
    pub(super) fn input(&mut self, input: Inputs) -> Value {
        if self.is_in_trap_register(input) {
            let [x, y_and_z] =
                [9, 7].map(|number| Operand::from(isa::Operand::TTMP.offset(number)));
            return match input {
                Inputs::WORKGROUP_X => x,
                Inputs::WORKGROUP_Y => self.bit_field(false, y_and_z, 0, 16),
                _ => self.shift(Op::Srl, y_and_z, constant(16)),
            }
            .into();
        }
        let physical = match self.context.function.is_kernel() {
            true if input == Inputs::HIDDEN_ARGUMENTS => {
                return self.kernarg_address(self.plan.arguments.hidden_offset());
            }
            true if input.intersects(Inputs::WORKITEMS) && self.has_separate_ids() => {
                return self.packed_ids().into();
            }
            true => self
                .plan
                .inputs
                .intersects(input)
                .then(|| self.plan.kernel_register(input)),
            false => input.passed().next().map(|(_, physical)| physical),
        };
        physical.map_or(ZERO.into(), |physical| self.builder.input(physical).into())
    }

    fn has_separate_ids(&self) -> bool {
        self.subtarget.has(isa::Feature::SEPARATE_WORKITEM_IDS) && self.context.function.is_kernel()
    }

    fn packed_ids(&mut self) -> Operand {
        let mut packed = self.builder.input(Reg::vgpr(0, 1)).into();
        for axis in 1..=self.plan.inputs.last_workitem_axis() {
            let id = self.builder.input(Reg::vgpr(axis as u8, 1)).into();
            packed = self.emit(
                Opcode::VLshlOrB32,
                &[id, constant(WORKITEM_ID_BITS * axis), packed],
            );
        }
        packed
    }

    pub(super) fn is_in_trap_register(&self, input: Inputs) -> bool {
        input.intersects(Inputs::WORKGROUPS) && self.subtarget.has(isa::Feature::TRAP_REGISTER_IDS)
    }

    /// The register that a pointer input is a constant distance from, and that distance.
    pub(super) fn input_base(&mut self, input: Inputs) -> (Operand, u32) {
        let (base, distance) = match input {
            Inputs::HIDDEN_ARGUMENTS if self.context.function.is_kernel() => {
                (Inputs::KERNARG_POINTER, self.plan.arguments.hidden_offset())
            }
            _ => (input, 0),
        };
        let Value::Whole(base) = self.input(base) else {
            unreachable!("an input is one register")
        };
        (base, distance)
    }

    fn load_input_dwords(&mut self, pointer: Inputs, offset: u32, count: u32) -> Value {
        let (base, distance) = self.input_base(pointer);
        self.load_scalars(
            Space::Scalar,
            [base, Operand::NONE],
            (distance + offset) as i32,
            count,
            MemoryOrder::Invariant,
        )
    }

    pub(super) fn geometry(&mut self, register: Geometry) -> Operand {
        use Geometry::*;
        let axis = register.axis() as u32;
        let (value, shift, bits) = match register {
            _ if self.dag.geometry_bounds[register as usize] == 0 => return ZERO,
            ThreadIdX | ThreadIdY | ThreadIdZ if self.has_separate_ids() => {
                return self.builder.input(Reg::vgpr(axis as u8, 1)).into();
            }
            ThreadIdX | ThreadIdY | ThreadIdZ => {
                let is_last = self.context.function.is_kernel()
                    && self.plan.inputs.last_workitem_axis() == axis;
                (
                    self.input(Inputs::of_geometry(register)),
                    WORKITEM_ID_BITS * axis,
                    if is_last && axis == 0 {
                        32
                    } else {
                        WORKITEM_ID_BITS
                    },
                )
            }
            BlockIdX | BlockIdY | BlockIdZ => (self.input(Inputs::of_geometry(register)), 0, 32),
            BlockDimX | BlockDimY | BlockDimZ => {
                if let Some(sizes) = abi::required_workgroup_size(self.context.function) {
                    return constant(sizes[register.axis()]);
                }
                let offset = hidden::GROUP_SIZES + 2 * axis;
                (
                    self.load_input_dwords(Inputs::HIDDEN_ARGUMENTS, offset & !3, 1),
                    offset % 4 * 8,
                    16,
                )
            }
            GridDimX | GridDimY | GridDimZ => (
                self.load_input_dwords(
                    Inputs::HIDDEN_ARGUMENTS,
                    hidden::BLOCK_COUNTS + 4 * axis,
                    1,
                ),
                0,
                32,
            ),
        };
        self.bit_field(false, self.values.dword(value, 0), shift, bits)
    }
}
