//! A module loaded for one launch: its variables and the kernel's arguments in memory, and its constants as cells.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use warpwave_core::ValueType;
use warpwave_core::ir::address_space::{CONSTANT, GENERIC, PRIVATE, SHARED};
use warpwave_core::ir::{
    Access, Align, BinaryOp, CastOp, Constant, ConstantId, FunctionId, GlobalId, Module, Op,
    ParamFlags, Type, TypeId,
};

use super::cell::{Cell, cell_count, cell_widths, cells_per_lane, low_bits, sign_extend};
use super::memory::{Byte, Memory, generic_address, pack, unpack};
use super::{Builder, Operand, Operation, Place};
use crate::float::Format;
use crate::launch::{Parameter, ParameterKind};
use crate::{Fault, Launch};

/// The size of the hidden arguments that follow an AMDGPU kernel's own.
const IMPLICIT_BYTES: usize = 256;
/// The size of an HSA dispatch packet.
const DISPATCH_BYTES: usize = 64;

pub(crate) struct Image<'a> {
    pub module: &'a Module,
    launch: &'a Launch,
    pub kernel: FunctionId,
    pub memory: Memory,
    /// The generic address of each argument's bytes.
    pub argument_addresses: Vec<u64>,
    pub implicit_arguments: u64,
    pub dispatch_packet: u64,
    /// Generic addresses; 0 until the variable is first named.
    variables: SecondaryMap<GlobalId, u64>,
    dynamic_shared: Option<u64>,
    uninitialised: Vec<GlobalId>,
    named_functions: EntitySet<FunctionId>,
    untranslated: Vec<FunctionId>,
}

/// The type whose bytes a launch gives for a kernel's parameter, and whether the kernel receives their address.
pub(crate) fn passed_type(module: &Module, kernel: FunctionId, index: usize) -> (TypeId, bool) {
    let function = &module.functions[kernel];
    let attributes = function.attributes.param(index);
    let pointee = attributes.pointee.filter(|_| {
        attributes
            .flags
            .intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF)
    });
    (
        pointee.unwrap_or(module.signature(function.signature).params[index]),
        pointee.is_some(),
    )
}

fn describe_parameter(module: &Module, kernel: FunctionId, index: usize) -> Parameter {
    let (ty, is_indirect) = passed_type(module, kernel, index);
    let (value_type, size) = (module.types.value_type(ty), module.types.size(ty) as usize);
    let (text, kind) = match module.types[ty] {
        _ if is_indirect => (format!("{size} bytes"), ParameterKind::Untyped),
        Type::Pointer(_) if size == 8 => ("ptr".to_owned(), ParameterKind::Pointer),
        Type::Int(_) | Type::Pointer(_) => (value_type.to_string(), ParameterKind::Integer),
        Type::Half | Type::BFloat | Type::Float | Type::Double => {
            let format = Format::of(value_type).expect("the type is a float");
            (value_type.to_string(), ParameterKind::Float(format))
        }
        _ => (format!("{size} bytes"), ParameterKind::Untyped),
    };
    let name = module.functions[kernel]
        .param_names
        .get(index)
        .filter(|name| !name.is_empty());
    Parameter::new(
        name.map_or(text.clone(), |name| format!("{text} %{name}")),
        size,
        kind,
    )
}

/// The function that `launch` names, once the arguments are known to fit it.
pub fn launched_function(module: &Module, launch: &Launch) -> Result<FunctionId, Fault> {
    let defined = || {
        module
            .functions
            .iter()
            .filter(|(_, function)| function.body.is_some())
    };
    let kernels = || {
        defined()
            .filter(|(_, function)| function.is_kernel())
            .map(|(_, function)| function.name())
    };
    let found = defined().find(|(_, function)| function.name() == launch.kernel);
    let (kernel, function) = found.ok_or_else(|| launch.missing_kernel(kernels()))?;
    let count = module.signature(function.signature).params.len();
    launch.check(
        &(0..count)
            .map(|index| describe_parameter(module, kernel, index))
            .collect::<Vec<_>>(),
    )?;
    Ok(kernel)
}

impl<'a> Image<'a> {
    pub(crate) fn new(module: &'a Module, launch: &'a Launch) -> Result<Self, Fault> {
        let kernel = launched_function(module, launch)?;
        let mut image = Self {
            module,
            launch,
            kernel,
            memory: Memory::new(launch),
            argument_addresses: Vec::new(),
            implicit_arguments: 0,
            dispatch_packet: 0,
            variables: SecondaryMap::new(),
            dynamic_shared: None,
            uninitialised: Vec::new(),
            named_functions: EntitySet::new(),
            untranslated: Vec::new(),
        };
        image.place_arguments()?;
        Ok(image)
    }

    /// Lays the arguments out as HSA does, which suits NVPTX too.
    fn place_arguments(&mut self) -> Result<(), Fault> {
        let (mut bytes, mut offsets) = (Vec::new(), Vec::new());
        let pad =
            |bytes: &mut Vec<Byte>, length: u64| bytes.resize(length as usize, Byte::junk(length));
        let mut largest = Align::of(16);
        for (index, value) in self.memory.argument_values.iter().enumerate() {
            let (ty, is_indirect) = passed_type(self.module, self.kernel, index);
            let declared = self.module.functions[self.kernel]
                .attributes
                .param(index)
                .align
                .filter(|_| is_indirect);
            let align = declared
                .unwrap_or(self.module.types.align(ty))
                .min(Align::of(1 << 16));
            let offset = align.round_up(bytes.len() as u64);
            pad(&mut bytes, offset);
            bytes.extend(value.iter().copied().map(Byte::known));
            pad(&mut bytes, offset + self.module.types.size(ty));
            offsets.push(offset);
            largest = largest.max(align);
        }
        let implicit_offset = (bytes.len() as u64).next_multiple_of(8);
        pad(&mut bytes, implicit_offset);
        bytes.extend(self.implicit_argument_bytes());
        let base = self.place_constant("the kernel's arguments", bytes, largest.bytes())?;
        self.argument_addresses = offsets.into_iter().map(|offset| base + offset).collect();
        self.implicit_arguments = base + implicit_offset;

        let Launch { grid, block, .. } = self.launch;
        let sizes = (0..3).flat_map(|axis| {
            [
                (4 + 2 * axis, 2, block[axis]),
                (12 + 4 * axis, 4, grid[axis].wrapping_mul(block[axis])),
            ]
        });
        self.dispatch_packet =
            self.place_constant("the dispatch packet", record(DISPATCH_BYTES, sizes), 64)?;
        Ok(())
    }

    fn implicit_argument_bytes(&self) -> Vec<Byte> {
        let Launch { grid, block, .. } = self.launch;
        let geometry = (0..3).flat_map(|axis| {
            [
                (4 * axis, 4, grid[axis]),
                (12 + 2 * axis, 2, block[axis]),
                (18 + 2 * axis, 2, 0),
            ]
        });
        let global_offsets = (40..64).step_by(4).map(|offset| (offset, 4, 0));
        let has_this_layout = self
            .module
            .flag("amdhsa_code_object_version")
            .is_none_or(|version| version >= 500);
        record(
            IMPLICIT_BYTES,
            geometry.chain(global_offsets).filter(|_| has_this_layout),
        )
    }

    fn place_constant(&mut self, name: &str, bytes: Vec<Byte>, align: u64) -> Result<u64, Fault> {
        let allocation = self.memory.allocate(CONSTANT, name.to_owned(), 0, align)?;
        (allocation.bytes, allocation.read_only) = (bytes, true);
        Ok(allocation.base)
    }

    /// Emits a load of a `ty` that lies `offset` bytes into an argument.
    pub(crate) fn load_argument(
        &self,
        builder: &mut Builder,
        index: usize,
        offset: u64,
        ty: ValueType,
    ) -> Operand {
        let pointer = builder.pointer(self.argument_addresses[index], GENERIC, ValueType::I64);
        let place = Place {
            address_space: GENERIC,
            offset,
            access: Access::plain(Align::ONE),
        };
        builder.compute(Operation::Load(place), &[pointer], ty)
    }

    /// The address of a function, which [`Self::next_function`] will ask to have translated.
    pub(crate) fn function_address(&mut self, function: FunctionId) -> u64 {
        if self.module.functions[function].body.is_some() && self.named_functions.insert(function) {
            self.untranslated.push(function);
        }
        Memory::function_address(function.index())
    }

    /// The generic address of a variable.
    pub(crate) fn variable_address(&mut self, id: GlobalId) -> Result<u64, Fault> {
        if self.variables[id] == 0 {
            let (global, types) = (&self.module.globals[id], &self.module.types);
            let (size, align) = (types.size(global.ty), self.module.align_of(id).bytes());
            self.variables[id] =
                if global.address_space == SHARED && global.initializer.is_none() && size == 0 {
                    self.dynamic_shared()?
                } else {
                    self.uninitialised.push(id);
                    self.memory
                        .allocate(
                            global.address_space,
                            format!("@{}", global.symbol.name),
                            size,
                            align,
                        )?
                        .base
                };
        }
        Ok(self.variables[id])
    }

    fn dynamic_shared(&mut self) -> Result<u64, Fault> {
        if let Some(address) = self.dynamic_shared {
            return Ok(address);
        }
        let allocation = self.memory.allocate(
            SHARED,
            "dynamic shared memory".into(),
            self.launch.shared_bytes.into(),
            1024,
        )?;
        Ok(*self.dynamic_shared.insert(allocation.base))
    }

    /// Initialises the variables named so far, and gives a function that has been named but not yet translated.
    pub(crate) fn next_function(&mut self) -> Result<Option<FunctionId>, Fault> {
        while let Some(id) = self.uninitialised.pop() {
            let global = &self.module.globals[id];
            let Some(initializer) = global
                .initializer
                .filter(|_| !matches!(global.address_space, SHARED | PRIVATE))
            else {
                continue;
            };
            let mut bytes = std::mem::take(&mut self.memory.variable(self.variables[id]).bytes);
            self.write_constant(initializer, &mut bytes)?;
            let allocation = self.memory.variable(self.variables[id]);
            (allocation.bytes, allocation.read_only) = (bytes, global.is_constant);
        }
        Ok(self.untranslated.pop())
    }

    /// Writes a constant over junk.
    fn write_constant(&mut self, id: ConstantId, bytes: &mut [Byte]) -> Result<(), Fault> {
        let (types, ty) = (&self.module.types, self.module.constants.type_of(id));
        match &self.module.constants[id] {
            Constant::Undef | Constant::Poison => {}
            Constant::Zero => bytes[..types.store_size(ty) as usize].fill(Byte::known(0)),
            Constant::Bytes(given) => bytes
                .iter_mut()
                .zip(given)
                .for_each(|(byte, &value)| *byte = Byte::known(value)),
            Constant::Aggregate(members) if types.is_aggregate(ty) => {
                for (&member, (_, offset)) in members
                    .iter()
                    .zip((0..).map_while(|index| types.member(ty, index)))
                {
                    self.write_constant(member, &mut bytes[offset as usize..])?;
                }
            }
            _ => pack(&self.constant_cells(id)?, types.value_type(ty), bytes),
        }
        Ok(())
    }

    /// Appends the scalars and vectors of a constant.
    pub(crate) fn constant_leaves(
        &mut self,
        builder: &mut Builder,
        id: ConstantId,
        leaves: &mut Vec<Operand>,
    ) -> Result<(), Fault> {
        let (types, ty) = (&self.module.types, self.module.constants.type_of(id));
        let mut each_leaf = |make: &mut dyn FnMut(ValueType, usize) -> Operand| {
            types.for_each_leaf(ty, 0, &mut |leaf, offset| {
                leaves.push(make(types.value_type(leaf), offset as usize))
            });
        };
        match &self.module.constants[id] {
            Constant::Metadata(_) => {}
            Constant::Undef => each_leaf(&mut |ty, _| builder.junk(ty)),
            Constant::Poison => each_leaf(&mut |ty, _| builder.poison(ty)),
            Constant::Zero => each_leaf(&mut |ty, _| builder.number(ty, 0)),
            Constant::Bytes(given) => {
                let bytes: Vec<_> = given.iter().copied().map(Byte::known).collect();
                each_leaf(&mut |ty, offset| {
                    let mut cells = vec![Cell::default(); cell_count(ty)];
                    unpack(&bytes[offset..], ty, &mut cells);
                    builder.program.constant(ty, cells)
                });
            }
            Constant::Aggregate(members) if types.is_aggregate(ty) => {
                members
                    .iter()
                    .try_for_each(|&member| self.constant_leaves(builder, member, leaves))?;
            }
            _ => leaves.push(
                builder
                    .program
                    .constant(types.value_type(ty), self.constant_cells(id)?),
            ),
        }
        Ok(())
    }

    /// The cells of a scalar or vector constant.
    fn constant_cells(&mut self, id: ConstantId) -> Result<Vec<Cell>, Fault> {
        let module = self.module;
        let ty = module.types.value_type(module.constants.type_of(id));
        let words = |words: &[u64]| {
            (0..cells_per_lane(ty))
                .map(|index| Cell::known(*words.get(index).unwrap_or(&0)))
                .collect()
        };
        Ok(match &module.constants[id] {
            Constant::Undef => cell_widths(ty)
                .map(|width| Cell::junk(width.into(), low_bits(width)))
                .collect(),
            Constant::Poison => cell_widths(ty)
                .map(|width| Cell::poison(low_bits(width)))
                .collect(),
            Constant::Zero => vec![Cell::known(0); cell_count(ty)],
            Constant::Bits(bits) => words(&[*bits]),
            Constant::Wide(given) => words(given),
            Constant::Splat(lane) => self.constant_cells(*lane)?.repeat(ty.lanes() as usize),
            Constant::Aggregate(lanes) => lanes
                .iter()
                .map(|&lane| self.constant_cells(lane))
                .collect::<Result<Vec<_>, _>>()?
                .concat(),
            Constant::Global(global) if cell_count(ty) == 1 => {
                vec![Memory::pointer_to(
                    self.variable_address(*global)?,
                    module.globals[*global].address_space,
                    ty.bits(),
                )]
            }
            Constant::Function(function) => vec![Cell::address(
                self.function_address(*function),
                ty.element_mask(),
            )],
            Constant::Expression(op, operands) if cell_count(ty) == 1 => {
                vec![self.expression(*op, id, operands)?]
            }
            _ => return Err(Fault::unsupported("this kind of constant")),
        })
    }

    fn expression(
        &mut self,
        op: Op,
        id: ConstantId,
        operands: &[ConstantId],
    ) -> Result<Cell, Fault> {
        let (types, constants) = (&self.module.types, &self.module.constants);
        let width = |id: ConstantId| types.value_type(constants.type_of(id)).bits().min(64);
        let space = |id: ConstantId| {
            types
                .address_space(constants.type_of(id))
                .unwrap_or(GENERIC)
        };
        let cells = operands
            .iter()
            .map(|&operand| Ok(self.constant_cells(operand)?[0]))
            .collect::<Result<Vec<_>, Fault>>()?;
        let (first, mask) = (cells[0], low_bits(width(id)));
        let bits = match op {
            Op::Cast(CastOp::AddrSpaceCast) if first.is_address() => {
                let address = generic_address(first.bits, space(operands[0]), width(operands[0]))
                    .unwrap_or(first.bits);
                return Ok(Memory::pointer_to(address, space(id), width(id)));
            }
            Op::Cast(CastOp::AddrSpaceCast) => return Ok(Cell::unspecified(first.bits, mask)),
            Op::Cast(
                CastOp::BitCast
                | CastOp::PtrToInt
                | CastOp::IntToPtr
                | CastOp::Trunc
                | CastOp::ZExt,
            ) => first.bits,
            Op::Binary(BinaryOp::Add) => first.bits.wrapping_add(cells[1].bits),
            Op::Binary(BinaryOp::Sub) => first.bits.wrapping_sub(cells[1].bits),
            Op::GetElementPtr(stepped) => {
                let mut path = IndexPath::new(stepped);
                cells
                    .iter()
                    .zip(operands)
                    .skip(1)
                    .fold(first.bits, |address, (index, &id)| {
                        let index = sign_extend(index.bits, width(id)) as u64;
                        address.wrapping_add(match path.step(self.module, Some(index)) {
                            Stride::Field(offset) => offset,
                            Stride::Scaled(scale) => scale.wrapping_mul(index),
                        })
                    })
            }
            _ => return Err(Fault::unsupported("this constant expression")),
        };
        Ok(
            match cells.iter().filter(|cell| cell.unknown != 0).count() {
                0 => Cell::known(bits & mask),
                1 if first.is_address() && width(id) == width(operands[0]) => {
                    Cell::address(bits, mask)
                }
                _ => Cell::unspecified(bits, mask),
            },
        )
    }
}

/// `size` bytes of junk with numbers at the given offsets and of the given lengths.
fn record(size: usize, fields: impl Iterator<Item = (usize, usize, u32)>) -> Vec<Byte> {
    let mut bytes: Vec<_> = (0..size as u64).map(Byte::junk).collect();
    for (offset, length, value) in fields {
        bytes[offset..][..length].copy_from_slice(&value.to_le_bytes().map(Byte::known)[..length]);
    }
    bytes
}

/// Follows the indices of a `getelementptr` through its type.
pub(crate) struct IndexPath {
    ty: TypeId,
    is_first: bool,
}

pub(crate) enum Stride {
    Field(u64),
    Scaled(u64),
}

impl IndexPath {
    pub(crate) fn new(ty: TypeId) -> Self {
        Self { ty, is_first: true }
    }

    /// What the next index adds. `constant` is its value, which a struct's always has.
    pub(crate) fn step(&mut self, module: &Module, constant: Option<u64>) -> Stride {
        let types = &module.types;
        match types[self.ty] {
            _ if std::mem::take(&mut self.is_first) => {}
            Type::Array { element, .. } | Type::Vector { element, .. } => self.ty = element,
            _ => {
                let (field, offset) = constant
                    .and_then(|index| types.member(self.ty, index))
                    .unwrap_or((self.ty, 0));
                self.ty = field;
                return Stride::Field(offset);
            }
        }
        Stride::Scaled(types.size(self.ty))
    }
}
