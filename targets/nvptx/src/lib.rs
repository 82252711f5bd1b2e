//! The NVIDIA PTX target of warpwave.

mod globals;
mod intrinsics;
mod lower;
mod module;
mod processor;
mod report;
mod select;
mod signature;
mod symbols;
mod tables;
mod text;

use warpwave_core::dag::{Builder, Geometry, Memory, TargetOp};
use warpwave_core::ir::{DataLayout, Function, FunctionId, RmwOp, address_space, opaque};
use warpwave_core::target::{Costs, IrRules, Lowered, Options, Output, Request, Tables, Target};
use warpwave_core::{Result, ValueType};

use processor::{Features, Since};
pub use processor::{PROCESSORS, Processor};

/// An NVIDIA processor with a PTX version.
pub struct Nvptx {
    features: Features,
    tables: Tables,
    rules: IrRules,
}

impl Nvptx {
    /// The arguments are spelled as for `-mtriple`, `-mcpu` and `-mattr`. The default triple has 64-bit pointers.
    pub fn new(triple: Option<&str>, cpu: &str, features: &str) -> Result<Nvptx> {
        let features = Features::parse(triple, cpu, features)?;
        let mut rules = IrRules::default();

        rules.param_address_space = symbols::PARAM_SPACE;
        rules.params_have_generic_addresses = features.has(Since::PARAM_ADDRESSES);

        // PTX cannot index registers, so each word costs a select at each access.
        rules.max_alloca_vector_words = 4;
        rules.relaxes_atomic_updates = features.has_relaxed_rmw;
        if !features.has(Since::UNFLUSHED_ATOMICS) {
            rules.flushing_atomic_spaces = &[address_space::GENERIC, address_space::GLOBAL];
        }
        Ok(Nvptx {
            tables: tables::build(&features),
            features,
            rules,
        })
    }
}

impl Target for Nvptx {
    fn processor(&self) -> &str {
        self.features.processor.name
    }

    fn data_layout(&self) -> DataLayout {
        let layout = match self.features.pointer_bits {
            32 => "e-p:32:32-i64:64-i128:128-i256:256",
            _ => "e-p6:32:32-i64:64-i128:128-i256:256",
        };
        DataLayout::parse(layout).expect("the layout is well formed")
    }

    fn shared_bytes(&self) -> u32 {
        self.features.processor.shared_bytes()
    }

    fn tables(&self) -> &Tables {
        &self.tables
    }

    fn private_test(&self) -> Option<&'static str> {
        Some("llvm.nvvm.isspacep.local")
    }

    fn costs(&self) -> Costs {
        let mut costs = Costs::default();
        costs.has_costly_pointer_phis = true;
        costs
    }

    fn ir_rules(&self) -> &IrRules {
        &self.rules
    }

    fn address_bits(&self, space: u32) -> Option<u32> {
        matches!(space, address_space::GENERIC | address_space::GLOBAL)
            .then_some(self.features.pointer_bits)
    }

    fn allows_access(&self, memory: &Memory, _is_store: bool) -> bool {
        let is_global = u32::from(memory.address_space) == address_space::GLOBAL;
        let widest = if is_global && self.features.has(Since::WIDE_ACCESSES) {
            32
        } else {
            16
        };
        let bytes = memory.ty.store_bytes();
        bytes.is_power_of_two() && bytes <= widest && memory.access.align.bytes() >= bytes.into()
    }

    fn supports_atomic(&self, operation: Option<RmwOp>, memory: &Memory) -> bool {
        use RmwOp::*;
        let since = match (operation, memory.ty.bits()) {
            (None | Some(Xchg), 32 | 64) => Since::ALWAYS,
            (None | Some(Xchg), 128) => return self.features.can_rise_to(Since::WIDE_ATOMICS),
            (Some(Add | Sub | And | Or | Xor | Max | Min | UMax | UMin), 32 | 64)
                if !memory.ty.is_vector() =>
            {
                Since::ALWAYS
            }
            (Some(UIncWrap | UDecWrap), 32) => Since::ALWAYS,
            (Some(FAdd), _) => match memory.ty {
                ValueType::F32 => Since::ALWAYS,
                ValueType::F64 => Since::SCOPED_ATOMICS,
                ValueType::V2F16 => Since::PACKED_HALF_ATOMICS,
                ValueType::F16 => Since::NARROW_ATOMICS,
                ValueType::BF16 | ValueType::V2BF16 => Since::BFLOAT_ARITHMETIC,
                _ => return false,
            },
            _ => return false,
        };
        self.features.has(since)
    }

    fn geometry_bound(&self, function: &Function, register: Geometry) -> u32 {
        use Geometry::*;
        let axis = register.axis();
        let threads = || {
            let attributes = &function.attributes;
            let required = attributes
                .string("nvvm.reqntid")
                .map(|_| attributes.numbers("nvvm.reqntid").nth(axis));
            // The driver holds a launch to the product of `maxntid`, not to each factor.
            let most = attributes
                .numbers("nvvm.maxntid")
                .reduce(u32::saturating_mul);
            let stated = required
                .map(|size| size.unwrap_or(1))
                .or(most)
                .filter(|&size| size != 0 && function.is_kernel());
            stated.unwrap_or(u32::MAX).min([1024, 1024, 64][axis])
        };
        let blocks = [i32::MAX as u32, 65535, 65535][axis];
        match register {
            ThreadIdX | ThreadIdY | ThreadIdZ => threads() - 1,
            BlockDimX | BlockDimY | BlockDimZ => threads(),
            BlockIdX | BlockIdY | BlockIdZ => blocks - 1,
            GridDimX | GridDimY | GridDimZ => blocks,
        }
    }

    fn resolve_intrinsic(&self, name: &str) -> Option<TargetOp> {
        intrinsics::describe(name).map(|intrinsic| intrinsic.target_op())
    }

    fn lower(&self, builder: &mut dyn Builder, node: Request<'_>) -> Lowered {
        lower::lower(&self.features, builder, node)
    }

    fn emitted_name(&self, module: &opaque::Module, function: FunctionId) -> String {
        symbols::Names::new(opaque::open(module)).functions[function].to_string()
    }

    fn emit(&self, module: &opaque::Module, options: &Options) -> Result<Output> {
        module::emit(self, module, options)
    }
}
