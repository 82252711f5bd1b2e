//! Turns any function of a module into something that can be launched.

use warpwave_core::ir::address_space::{GENERIC, GLOBAL, PRIVATE, SHARED};
use warpwave_core::ir::{
    Access, Align, Attributes, BinaryOp, Block, BlockId, Body, CallingConvention, CastOp, Constant,
    ConstantId, Function, FunctionFlags, FunctionId, Global, InstId, Intrinsic, Linkage, Module,
    Op, Origin, ParamFlags, Symbol, Type, TypeId, Value,
};

/// The bytes of shared memory behind each pointer to it. Every block size in use divides this.
pub(super) const SHARED_BYTES: u64 = 1152;
/// The bytes of stack behind each pointer to it, unless its pointee is larger.
const PRIVATE_BYTES: u64 = 128;
/// How far apart the threads' pointers into one buffer lie.
pub(super) const THREAD_STRIDE: u64 = 256;
/// AMDGPU's address space of 128-bit buffer descriptors.
const BUFFER_RESOURCE: u32 = 8;
/// The high half of a descriptor: a raw buffer of 4,096 bytes, on either processor.
const RESOURCE_LENGTH_AND_FLAGS: u64 = 0x3102_7000_0000_1000;
const ALIGNMENT: Align = Align::of(128);

/// Gives a body to each function that the module only declares, and zeros to each such variable.
///
/// A stand-in returns its first parameter of the result's type, or else zero.
pub(super) fn define_externals(module: &mut Module) {
    let functions = module
        .functions
        .values_mut()
        .map(|function| &mut function.symbol);
    for symbol in functions.chain(module.globals.values_mut().map(|global| &mut global.symbol)) {
        if symbol.linkage == Linkage::AvailableExternally {
            symbol.linkage = Linkage::External;
        }
    }
    for id in module.functions.keys() {
        let function = &module.functions[id];
        let is_builtin = function.symbol.is_reserved() || function.name().starts_with("__nvvm_");
        if function.body.is_some()
            || function.symbol.dead
            || is_builtin
            || function.attributes.flags.contains(FunctionFlags::NO_RETURN)
        {
            continue;
        }
        let (signature, mut body) = (module.signature(function.signature), Body::default());
        let params: Vec<_> = signature
            .params
            .iter()
            .map(|&ty| body.create(Op::Argument, ty, &[], Origin::default()))
            .collect();
        let (ty, echoed) = (
            signature.result,
            params
                .into_iter()
                .find(|&param| body[param].ty == signature.result),
        );
        let result = (ty != TypeId::VOID)
            .then(|| echoed.map_or_else(|| zero(module, ty).into(), Value::from));
        let insts = vec![body.create(
            Op::Return,
            TypeId::VOID,
            result.as_slice(),
            Origin::default(),
        )];
        body.blocks.push(Block {
            unroll: Default::default(),
            insts,
        });
        let function = &mut module.functions[id];
        (function.body, function.symbol.linkage) = (Some(body), Linkage::External);
        keep_apart(function);
    }
    for id in module.globals.keys() {
        let global = &module.globals[id];
        if global.initializer.is_none() && !global.symbol.dead && global.address_space != SHARED {
            let initializer = Some(zero(module, global.ty));
            (
                module.globals[id].initializer,
                module.globals[id].symbol.linkage,
            ) = (initializer, Linkage::External);
        }
    }
}

fn zero(module: &mut Module, ty: TypeId) -> ConstantId {
    let is_scalar = !module.types.is_aggregate(ty) && module.types.scalar(ty) == ty;
    module.constants.intern(
        ty,
        if is_scalar {
            Constant::Bits(0)
        } else {
            Constant::Zero
        },
    )
}

/// Keeps calls to a function, so that the calling convention is tested too.
fn keep_apart(function: &mut Function) {
    function
        .attributes
        .flags
        .remove(FunctionFlags::ALWAYS_INLINE);
    function.attributes.flags.insert(FunctionFlags::NO_INLINE);
}

pub(super) fn instructions(body: &Body) -> impl Iterator<Item = InstId> {
    body.blocks.values().flat_map(|block| &block.insts).copied()
}

/// What a launch must pass for one parameter of a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    /// A value of this type.
    Value(TypeId),
    /// A buffer with one value of this type for each thread.
    PerThread(TypeId),
    /// A buffer of anything, with at least this many bytes for each thread.
    Memory(u64),
}

fn is_global_pointer(module: &Module, ty: TypeId) -> bool {
    matches!(module.types[ty], Type::Pointer(space) if !matches!(space, SHARED | PRIVATE))
        && module.types.size(ty) == 8
}

/// The inputs of a kernel that a launch can satisfy as it stands.
pub(super) fn direct_inputs(module: &Module, id: FunctionId) -> Option<Vec<Input>> {
    let function = Some(&module.functions[id]).filter(|function| function.is_kernel())?;
    let input = |(index, &ty): (usize, &TypeId)| match function.attributes.param(index) {
        own if own
            .flags
            .intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF) =>
        {
            own.pointee.map(Input::Value)
        }
        _ if matches!(
            module.types[ty],
            Type::Pointer(SHARED | PRIVATE | BUFFER_RESOURCE)
        ) =>
        {
            None
        }
        _ if is_global_pointer(module, ty) => Some(Input::Memory(0)),
        _ => Some(Input::Value(ty)),
    };
    module
        .signature(function.signature)
        .params
        .iter()
        .enumerate()
        .map(input)
        .collect()
}

/// Adds a kernel that calls `callee` in each thread and stores its result. Gives its name and its inputs.
///
/// Shared and private memory is filled from a buffer before the call, and copied back after it. A kernel becomes a plain
/// function whose threads all get the same arguments.
pub(super) fn add_caller(module: &mut Module, callee: FunctionId) -> (String, Vec<Input>) {
    let function = &mut module.functions[callee];
    let is_uniform = function.is_kernel();
    if is_uniform {
        function.convention = CallingConvention::Device;
    }
    keep_apart(function);
    function.symbol.linkage = Linkage::External;
    let (signature, attributes, name) = (
        function.signature,
        function.attributes.clone(),
        function.name().to_owned(),
    );
    let (result, params) = (
        module.signature(signature).result,
        module.signature(signature).params.to_vec(),
    );
    let name: String = name
        .chars()
        .map(|letter| {
            if letter.is_ascii_alphanumeric() {
                letter
            } else {
                '_'
            }
        })
        .collect();
    let name = format!("warpwave_call_{name}");

    let mut caller = Caller::new(module, params.len() + 1);
    let thread = caller.emit(Op::Intrinsic(Intrinsic::ThreadIdX), TypeId::I32, &[]);
    let (mut arguments, mut inputs) = (Vec::new(), Vec::new());
    for (index, &ty) in params.iter().enumerate() {
        let (buffer, own) = (
            InstId::from_u32(index as u32).into(),
            attributes.param(index),
        );
        let row = if is_uniform || own.flags.contains(ParamFlags::IN_REG) {
            caller.number(0)
        } else {
            thread
        };
        let pointee_bytes = own
            .pointee
            .map_or(0, |pointee| caller.module.types.size(pointee));
        let stride = pointee_bytes.max(1).next_multiple_of(THREAD_STRIDE);
        let (argument, input) = match caller.module.types[ty] {
            Type::Pointer(SHARED) => (
                caller.shared_copy(buffer, thread, &format!("{name}_shared{index}")),
                Input::Memory(0),
            ),
            Type::Pointer(PRIVATE) => {
                let slice = caller.advance(buffer, thread, stride);
                (
                    caller.private_copy(slice, pointee_bytes.max(PRIVATE_BYTES)),
                    Input::Memory(stride),
                )
            }
            Type::Pointer(BUFFER_RESOURCE) if caller.module.types.size(ty) == 16 => {
                let slice = caller.advance(buffer, row, stride);
                (caller.resource(slice, ty), Input::Memory(stride))
            }
            _ if is_global_pointer(caller.module, ty) => {
                let slice = caller.advance(buffer, row, stride);
                (
                    caller.cast(slice, ty),
                    Input::Memory(if is_uniform { 0 } else { stride }),
                )
            }
            _ => {
                let (pointer, access) = caller.element(buffer, row, ty);
                (
                    caller.emit(Op::Load(access), ty, &[pointer]),
                    Input::PerThread(ty),
                )
            }
        };
        arguments.push(argument);
        inputs.push(input);
    }
    caller.barrier_if_sharing();
    arguments.push(
        caller
            .module
            .constants
            .intern(TypeId::PTR, Constant::Function(callee))
            .into(),
    );
    let passed = Attributes {
        params: attributes.params.clone(),
        result: attributes.result,
        ..Attributes::default()
    };
    let call = Op::Call {
        signature,
        attributes: caller.body.call_attributes.push(passed),
    };
    let value = caller.emit(call, result, &arguments);
    if result != TypeId::VOID {
        let (pointer, access) =
            caller.element(InstId::from_u32(params.len() as u32).into(), thread, result);
        caller.emit(Op::Store(access), TypeId::VOID, &[value, pointer]);
    }
    inputs.push(Input::PerThread(result));
    caller.finish(&name, &attributes, inputs.len());
    (name, inputs)
}

/// The body of the calling kernel, being written.
struct Caller<'a> {
    module: &'a mut Module,
    body: Body,
    buffer_type: TypeId,
    /// The operands of each `memcpy` that writes memory back.
    copies_back: Vec<[Value; 3]>,
    is_sharing: bool,
}

impl<'a> Caller<'a> {
    fn new(module: &'a mut Module, buffers: usize) -> Self {
        let (buffer_type, mut body) = (module.types.pointer(GLOBAL), Body::default());
        (0..buffers)
            .for_each(|_| _ = body.create(Op::Argument, buffer_type, &[], Origin::default()));
        body.blocks.push(Block::default());
        Self {
            module,
            body,
            buffer_type,
            copies_back: Vec::new(),
            is_sharing: false,
        }
    }

    fn emit(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        let inst = self.body.create(op, ty, operands, Origin::default());
        self.body.blocks[BlockId::ENTRY].insts.push(inst);
        inst.into()
    }

    fn number(&mut self, value: u64) -> Value {
        self.module
            .constants
            .intern(TypeId::I32, Constant::Bits(value))
            .into()
    }

    fn cast(&mut self, pointer: Value, ty: TypeId) -> Value {
        if self.module.type_of(&self.body, pointer) == ty {
            pointer
        } else {
            self.emit(Op::Cast(CastOp::AddrSpaceCast), ty, &[pointer])
        }
    }

    fn advance(&mut self, pointer: Value, row: Value, stride: u64) -> Value {
        let step = self.module.types.intern(Type::Array {
            element: TypeId::I8,
            length: stride,
        });
        self.emit(
            Op::GetElementPtr(step),
            self.module.type_of(&self.body, pointer),
            &[pointer, row],
        )
    }

    fn element(&mut self, buffer: Value, row: Value, ty: TypeId) -> (Value, Access) {
        (
            self.emit(Op::GetElementPtr(ty), self.buffer_type, &[buffer, row]),
            Access::plain(self.module.types.align(ty).min(ALIGNMENT)),
        )
    }

    fn resource(&mut self, base: Value, ty: TypeId) -> Value {
        let wide = self.module.types.int(128);
        let rest = self
            .module
            .constants
            .intern(wide, Constant::Wide([0, RESOURCE_LENGTH_AND_FLAGS].into()))
            .into();
        let address = self.emit(Op::Cast(CastOp::PtrToInt), wide, &[base]);
        let descriptor = self.emit(Op::Binary(BinaryOp::Or), wide, &[address, rest]);
        self.emit(Op::Cast(CastOp::IntToPtr), ty, &[descriptor])
    }

    fn copy(&mut self, [to, from, length]: [Value; 3]) {
        let is_volatile = self
            .module
            .constants
            .intern(TypeId::I1, Constant::Bits(0))
            .into();
        // Both are aligned to 2^4 bytes.
        let alignments = self.number(0x404);
        self.emit(
            Op::Intrinsic(Intrinsic::MemCpy),
            TypeId::VOID,
            &[to, from, length, is_volatile, alignments],
        );
    }

    fn mirror(&mut self, copy: Value, original: Value, length: Value) {
        self.copy([copy, original, length]);
        self.copies_back.push([original, copy, length]);
    }

    fn private_copy(&mut self, original: Value, bytes: u64) -> Value {
        let element = self.module.types.intern(Type::Array {
            element: TypeId::I8,
            length: bytes,
        });
        let (space, private) = (
            self.module.types.layout().alloca_address_space,
            self.module.types.pointer(PRIVATE),
        );
        let (ty, one, length) = (
            self.module.types.pointer(space),
            self.number(1),
            self.number(bytes),
        );
        let copy = self.emit(
            Op::Alloca {
                element,
                align: Align::of(32),
            },
            ty,
            &[one],
        );
        self.mirror(copy, original, length);
        if space == GENERIC {
            self.cast(copy, private)
        } else {
            copy
        }
    }

    /// Each thread copies its share.
    fn shared_copy(&mut self, buffer: Value, thread: Value, name: &str) -> Value {
        let ty = self.module.types.intern(Type::Array {
            element: TypeId::I8,
            length: SHARED_BYTES,
        });
        let symbol = Symbol {
            name: name.to_owned(),
            linkage: Linkage::Internal,
            align: Some(ALIGNMENT),
            ..Symbol::default()
        };
        let initializer = Some(self.module.constants.intern(ty, Constant::Undef));
        let global = Global {
            initializer,
            ..Global::new(symbol, ty, SHARED)
        };
        let (global, pointer_type) = (
            self.module.globals.push(global),
            self.module.types.pointer(SHARED),
        );
        let variable = self
            .module
            .constants
            .intern(pointer_type, Constant::Global(global))
            .into();

        let (total, threads) = (
            self.number(SHARED_BYTES),
            self.emit(Op::Intrinsic(Intrinsic::BlockDimX), TypeId::I32, &[]),
        );
        let share = self.emit(Op::Binary(BinaryOp::UDiv), TypeId::I32, &[total, threads]);
        let start = self.emit(Op::Binary(BinaryOp::Mul), TypeId::I32, &[share, thread]);
        let [copy, original] = [variable, buffer].map(|base| self.advance(base, start, 1));
        self.mirror(copy, original, share);
        self.is_sharing = true;
        variable
    }

    fn barrier_if_sharing(&mut self) {
        if self.is_sharing {
            self.emit(Op::Intrinsic(Intrinsic::Barrier), TypeId::VOID, &[]);
        }
    }

    /// A kernel sets the floating-point mode for all that it calls, so it takes the callee's.
    fn finish(mut self, name: &str, callee: &Attributes, buffers: usize) {
        self.barrier_if_sharing();
        std::mem::take(&mut self.copies_back)
            .into_iter()
            .for_each(|operands| self.copy(operands));
        self.emit(Op::Return, TypeId::VOID, &[]);
        let is_inherited = |key: &str| {
            ["denormal-", "target-", "amdgpu-ieee", "amdgpu-dx10"]
                .iter()
                .any(|prefix| key.starts_with(prefix))
        };
        let strings = callee
            .strings
            .iter()
            .filter(|(key, _)| is_inherited(key))
            .cloned()
            .collect();
        let params = vec![self.buffer_type; buffers].into();
        self.module.functions.push(Function {
            symbol: Symbol {
                name: name.to_owned(),
                ..Symbol::default()
            },
            signature: self.module.types.intern(Type::Function {
                result: TypeId::VOID,
                params,
                variadic: false,
            }),
            convention: CallingConvention::Kernel,
            attributes: Attributes {
                strings,
                ..Attributes::default()
            },
            param_names: Vec::new(),
            body: Some(self.body),
        });
    }
}
