//! Makes a module without going through text.

use super::*;
use crate::read::assembler::{Assembler, Callee};
use crate::read::emit::Call;
use crate::{Error, Result};

/// Builds a module, one function after another. The result is verified, like one that is read.
///
/// ```
/// use warpwave_core::ir::{BinaryOp, Intrinsic, ModuleBuilder, TypeId, address_space};
///
/// let mut module = ModuleBuilder::default();
/// let pointer = module.pointer_type(address_space::GLOBAL);
/// let mut kernel = module.kernel("scale", &[pointer, TypeId::FLOAT])?;
/// let thread = kernel.intrinsic(Intrinsic::ThreadIdX, TypeId::I32, &[]);
/// let address = kernel.element_pointer(TypeId::FLOAT, kernel.param(0), &[thread]);
/// let old = kernel.load(TypeId::FLOAT, address);
/// let new = kernel.binary(BinaryOp::FMul, old, kernel.param(1));
/// kernel.store(new, address);
/// kernel.ret(None);
/// kernel.finish()?;
/// assert!(module.finish()?.to_string().contains("fmul float"));
/// # Ok::<(), warpwave_core::Error>(())
/// ```
#[derive(Default)]
pub struct ModuleBuilder {
    out: Assembler,
}

impl ModuleBuilder {
    /// `iN`
    pub fn int_type(&mut self, bits: u32) -> Result<TypeId> {
        self.out.int_type(bits.into())
    }

    /// `ptr addrspace(N)`
    pub fn pointer_type(&mut self, address_space: u32) -> TypeId {
        self.out.module.types.pointer(address_space)
    }

    /// `<lanes x element>`
    pub fn vector_type(&mut self, element: TypeId, lanes: u32) -> Result<TypeId> {
        self.out.vector_type(element, lanes.into())
    }

    /// `[length x element]`
    pub fn array_type(&mut self, element: TypeId, length: u64) -> Result<TypeId> {
        self.out.compound_type(Type::Array { element, length })
    }

    /// `{ fields }`, naturally aligned.
    pub fn struct_type(&mut self, fields: &[TypeId]) -> Result<TypeId> {
        self.out.compound_type(Type::Struct {
            fields: fields.into(),
            packed: false,
        })
    }

    /// Adds an uninitialised variable that the threads of a block share, and gives its address.
    pub fn shared_variable(&mut self, name: &str, ty: TypeId) -> Value {
        let symbol = Symbol {
            name: name.to_owned(),
            linkage: Linkage::Internal,
            ..Symbol::default()
        };
        let global = Global {
            initializer: Some(self.out.constant(ty, Constant::Undef)),
            ..Global::new(symbol, ty, address_space::SHARED)
        };
        self.out.add_global(global).1.into()
    }

    /// Declares a function that a library defines.
    pub fn declare(&mut self, name: &str, result: TypeId, params: &[TypeId]) -> Result<FunctionId> {
        let function = Function {
            symbol: Symbol {
                name: name.to_owned(),
                ..Symbol::default()
            },
            signature: self.out.compound_type(Type::Function {
                result,
                params: params.into(),
                variadic: false,
            })?,
            convention: CallingConvention::Device,
            attributes: Attributes {
                flags: FunctionFlags::CONVERGENT,
                ..Attributes::default()
            },
            param_names: Vec::new(),
            body: None,
        };
        Ok(self.out.add_function(function, 0).0)
    }

    /// Starts a device function, at its entry block.
    pub fn function(
        &mut self,
        name: &str,
        result: TypeId,
        params: &[TypeId],
    ) -> Result<FunctionBuilder<'_>> {
        let function = self.declare(name, result, params)?;
        self.out.begin_body(function, 0);
        let (blocks, incoming) = (vec![Some(BlockId::ENTRY)], Vec::new());
        Ok(FunctionBuilder {
            out: &mut self.out,
            function,
            blocks,
            is_open: true,
            incoming,
            error: None,
        })
    }

    /// Starts a kernel, at its entry block.
    pub fn kernel(&mut self, name: &str, params: &[TypeId]) -> Result<FunctionBuilder<'_>> {
        let builder = self.function(name, TypeId::VOID, params)?;
        builder.out.module.functions[builder.function].convention = CallingConvention::Kernel;
        Ok(builder)
    }

    /// Verifies the module.
    pub fn finish(self) -> Result<opaque::Module> {
        verify(&self.out.module).map(|()| opaque::seal(self.out.module))
    }
}

/// Appends instructions to one block at a time. Mistakes are reported by [`FunctionBuilder::finish`].
///
/// A value or a block of another function, or a type of another module, may cause a panic.
pub struct FunctionBuilder<'a> {
    out: &'a mut Assembler,
    function: FunctionId,
    /// The place of each created block in the body, once it has begun.
    blocks: Vec<Option<BlockId>>,
    is_open: bool,
    incoming: Vec<(Value, Value, BlockId)>,
    error: Option<Error>,
}

impl FunctionBuilder<'_> {
    /// One of the function's parameters.
    pub fn param(&self, index: u32) -> Value {
        InstId::from_u32(index).into()
    }

    /// Sets a string attribute, such as `"nvvm.maxntid"` or `"amdgpu-flat-work-group-size"`.
    pub fn set_attribute(&mut self, key: &str, value: &str) {
        self.out.module.functions[self.function]
            .attributes
            .set_string(key, value);
    }

    /// An integer constant, wrapped to the width of its type.
    pub fn int(&mut self, ty: TypeId, value: i64) -> Value {
        match self.out.module.types[ty] {
            Type::Int(bits) => self
                .out
                .integer(ty, bits, &[value as u64], value < 0)
                .into(),
            _ => self.or_poison(Err(Error::invalid(
                "an integer constant needs an integer type",
            ))),
        }
    }

    /// A `float` constant.
    pub fn float(&mut self, value: f32) -> Value {
        self.out
            .constant(TypeId::FLOAT, Constant::Bits(value.to_bits().into()))
            .into()
    }

    /// A `double` constant.
    pub fn double(&mut self, value: f64) -> Value {
        self.out
            .constant(TypeId::DOUBLE, Constant::Bits(value.to_bits()))
            .into()
    }

    /// The zero of any type.
    pub fn zero(&mut self, ty: TypeId) -> Value {
        self.out.zero(ty).into()
    }

    /// Any operation that has only operands, as [`Op`] lists them.
    pub fn instruction(&mut self, op: Op, ty: TypeId, operands: &[Value], flags: Flags) -> Value {
        self.out.emit_flagged(op, ty, operands, flags).into()
    }

    /// Arithmetic or logic, without flags.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.operation(Op::Binary(op), &[left, right])
    }

    /// `icmp`
    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.operation(Op::ICmp(predicate), &[left, right])
    }

    /// `fcmp`
    pub fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        left: Value,
        right: Value,
    ) -> Value {
        self.operation(Op::FCmp(predicate), &[left, right])
    }

    /// `condition ? if_true : if_false`
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.operation(Op::Select, &[condition, if_true, if_false])
    }

    /// Converts `value` to `ty`.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: TypeId) -> Value {
        self.out.cast(op, value, ty, Flags::empty())
    }

    /// The member of a struct or an array that `path` leads to.
    pub fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Value {
        let member = self.out.extract_value(aggregate, path);
        self.or_poison(member)
    }

    /// The aggregate with another member at `path`.
    pub fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Value {
        self.out.insert_value(aggregate, member, path)
    }

    /// `getelementptr`.
    pub fn element_pointer(&mut self, stepped: TypeId, base: Value, indices: &[Value]) -> Value {
        self.operation(Op::GetElementPtr(stepped), &[&[base], indices].concat())
    }

    /// The pointer must be aligned as the type is.
    pub fn load(&mut self, ty: TypeId, pointer: Value) -> Value {
        self.out.emit(
            Op::Load(Access::plain(self.out.default_align(ty))),
            ty,
            &[pointer],
        )
    }

    /// The pointer must be aligned as the value's type is.
    pub fn store(&mut self, value: Value, pointer: Value) {
        let access = Access::plain(self.out.default_align(self.out.type_of(value)));
        self.out
            .emit(Op::Store(access), TypeId::VOID, &[value, pointer]);
    }

    /// Calls an intrinsic that every target has.
    pub fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        result: TypeId,
        arguments: &[Value],
    ) -> Value {
        self.out.emit(Op::Intrinsic(intrinsic), result, arguments)
    }

    /// Calls any intrinsic by its name in LLVM, such as `llvm.nvvm.shfl.sync.down.i32`.
    pub fn named_intrinsic(&mut self, name: &str, result: TypeId, arguments: &[Value]) -> Value {
        let callee = self.out.intrinsic_named(name, result, arguments);
        let value = callee.and_then(|callee| {
            self.out
                .call(Call::plain(callee, result, &mut arguments.to_vec()))
        });
        self.or_poison(value)
    }

    /// Calls a function of this module.
    pub fn call(&mut self, function: FunctionId, arguments: &[Value]) -> Value {
        let signature = self.out.module.functions[function].signature;
        let callee = Callee::Value(
            self.out
                .constant(TypeId::PTR, Constant::Function(function))
                .into(),
        );
        let (result, arguments) = (
            self.out.module.signature(signature).result,
            &mut arguments.to_vec(),
        );
        let value = self.out.call(Call {
            signature: Some(signature),
            ..Call::plain(callee, result, arguments)
        });
        self.or_poison(value)
    }

    /// Makes a block that can be branched to now and begun later. The entry is [`BlockId::ENTRY`].
    pub fn create_block(&mut self) -> BlockId {
        self.blocks.push(None);
        BlockId::from_u32(self.blocks.len() as u32 - 1)
    }

    /// The last block must have its terminator.
    pub fn begin_block(&mut self, block: BlockId) {
        let earlier =
            self.blocks[block.as_u32() as usize].replace(self.out.open.body.blocks.next_key());
        if std::mem::replace(&mut self.is_open, true) || earlier.is_some() {
            self.error.get_or_insert(Error::invalid(
                "a block must begin once, after a terminator",
            ));
        }
    }

    /// A phi, which [`FunctionBuilder::add_incoming`] completes.
    pub fn phi(&mut self, ty: TypeId) -> Value {
        self.out.phi(ty, &[], &[], Flags::empty())
    }

    /// Gives a phi its value on the edge from a block.
    pub fn add_incoming(&mut self, phi: Value, value: Value, from: BlockId) {
        self.incoming.push((phi, value, from));
    }

    /// Ends the block.
    pub fn jump(&mut self, target: BlockId) {
        self.terminate(Op::Jump, &[], &[target]);
    }

    /// Ends the block with a choice.
    pub fn branch(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) {
        self.terminate(Op::Branch, &[condition], &[if_true, if_false]);
    }

    /// Ends the block, and returns from the function.
    pub fn ret(&mut self, value: Option<Value>) {
        self.terminate(Op::Return, value.as_slice(), &[]);
    }

    /// Verifies the function and gives it its body.
    pub fn finish(mut self) -> Result<FunctionId> {
        let completed = self.error.take().map_or_else(|| self.complete(), Err);
        let function = &self.out.module.functions[self.function];
        completed.map_err(|error| error.in_function(function.name()))?;
        Verifier::default()
            .function(&self.out.module, function)
            .map(|()| self.function)
    }

    fn complete(&mut self) -> Result<()> {
        let body = &mut self.out.open.body;
        self.incoming.sort_by_key(|&(phi, ..)| phi);
        for entries in self.incoming.chunk_by(|left, right| left.0 == right.0) {
            let phi = entries[0]
                .0
                .as_inst()
                .filter(|&inst| body[inst].op == Op::Phi);
            let phi = phi.ok_or_else(|| Error::invalid("only a phi has incoming values"))?;
            let (values, blocks): (Vec<_>, Vec<_>) = entries
                .iter()
                .map(|&(_, value, from)| (value, from))
                .unzip();
            body.set_operands(phi, &values);
            body.set_targets(phi, &blocks);
        }
        for target in body.all_targets_mut() {
            *target = self.blocks[target.as_u32() as usize]
                .ok_or_else(|| Error::invalid("a block has not begun"))?;
        }
        self.out.finish_body(self.function)
    }

    fn terminate(&mut self, op: Op, operands: &[Value], targets: &[BlockId]) {
        if !std::mem::take(&mut self.is_open) {
            self.error
                .get_or_insert(Error::invalid("a block must begin after each terminator"));
        }
        self.out.terminate(op, operands, targets);
    }

    fn operation(&mut self, op: Op, operands: &[Value]) -> Value {
        let value = self.out.operation(op, operands, Flags::empty());
        self.or_poison(value)
    }

    fn or_poison(&mut self, value: Result<Value>) -> Value {
        value.unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            self.out.constant(TypeId::I32, Constant::Poison).into()
        })
    }
}
