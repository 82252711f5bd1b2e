//! The AMD GPU target of warpwave.
//!
//! `tables` and `lower` steer the shared legalizer, `select` turns each legal DAG into machine instructions, `machine`
//! gives those their registers, and `emit` writes the file. `abi` holds what selection and the file must agree on.

mod abi;
mod emit;
mod features;
mod intrinsics;
mod lower;
mod machine;
mod memory_rules;

mod report;
mod rounding;
mod select;
mod tables;

use std::ops::RangeInclusive;

use warpwave_amdgpu_isa::{Feature, Format, Subtarget};
use warpwave_core::dag::{Builder, Geometry, Memory, TargetOp};
use warpwave_core::ir::{DataLayout, Function, RmwOp, address_space, opaque};
use warpwave_core::target::{
    Costs, IntrinsicKind, IrRules, Lowered, Options, Output, Request, Tables, Target,
};
use warpwave_core::{Error, Result};

use crate::features::Features;
use crate::memory_rules::Segment;
pub use warpwave_amdgpu_isa::{PROCESSORS, Processor};

const DEFAULT_TRIPLE: &str = "amdgcn-amd-amdhsa";
const DATA_LAYOUT: &str = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-\
    p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-\
    v1024:1024-v2048:2048-A5";

/// One AMD processor, running under HSA.
pub struct Amdgpu {
    subtarget: Subtarget,
    features: Features,
    tables: Tables,
    ir_rules: IrRules,
}

impl Amdgpu {
    /// The target that `-mtriple`, `-mcpu` and `-mattr` describe. `cpu` may be a target ID such as `gfx942:xnack-`.
    pub fn new(triple: Option<&str>, cpu: &str, features: &str) -> Result<Amdgpu> {
        let system = triple
            .unwrap_or(DEFAULT_TRIPLE)
            .split('-')
            .nth(2)
            .unwrap_or_default();
        if matches!(system, "amdpal" | "mesa3d") {
            return Err(Error::unsupported(format!(
                "the {system} ABI; only {DEFAULT_TRIPLE} is available"
            )));
        }
        let (name, settings) = cpu.split_once(':').unwrap_or((cpu, ""));
        let subtarget = Subtarget::named(name).ok_or_else(|| {
            let known: Vec<&str> = PROCESSORS.iter().map(|processor| processor.name).collect();
            Error::usage(format!(
                "unknown AMD processor `{name}`; choose one of {}",
                known.join(", ")
            ))
        })?;
        let mut ir_rules = IrRules::default();

        ir_rules.param_address_space = address_space::CONSTANT;
        ir_rules.global_addresses_are_generic = true;
        ir_rules.barriers = &[
            "llvm.amdgcn.s.barrier",
            "llvm.amdgcn.s.barrier.signal",
            "llvm.amdgcn.s.barrier.wait",
            "llvm.amdgcn.wave.barrier",
        ];
        ir_rules.pointer_wrappers = &["llvm.amdgcn.make.buffer.rsrc"];
        ir_rules.max_alloca_vector_words = 32;

        Ok(Amdgpu {
            subtarget,
            features: Features::default()
                .with_target_id(settings)?
                .with_attributes(features, subtarget)?,
            tables: tables::for_subtarget(subtarget),
            ir_rules,
        })
    }

    /// The action tables, for an experiment that changes a row.
    pub fn tables_mut(&mut self) -> &mut Tables {
        &mut self.tables
    }

    /// Whether the code must survive XNACK, which repeats a memory instruction after a page fault.
    fn may_replay(&self) -> bool {
        self.subtarget.has(Feature::XNACK) && self.features.xnack != Some(false)
    }
}

impl Target for Amdgpu {
    fn processor(&self) -> &str {
        self.subtarget.name
    }

    fn data_layout(&self) -> DataLayout {
        DataLayout::parse(DATA_LAYOUT).expect("the layout is well formed")
    }

    fn wave_size(&self) -> u32 {
        self.subtarget.wave_size()
    }

    fn shared_bytes(&self) -> u32 {
        self.subtarget.lds_bytes
    }

    fn tables(&self) -> &Tables {
        &self.tables
    }

    fn ir_rules(&self) -> &IrRules {
        &self.ir_rules
    }

    fn costs(&self) -> Costs {
        let mut costs = Costs::default();
        costs.private_inline_size = 6000;
        costs.shared_unroll_size = 1000;
        costs.global_unroll_size = 600;
        costs.awaited_words = 72;
        costs.copy_batch = 16;
        costs.partial_unroll_size = 150;
        costs.runtime_growth_percent = 40;
        costs.has_scalar_bases = true;
        costs.hoists_reciprocals = true;
        costs
    }

    fn offset_range(&self, address_space: u32) -> RangeInclusive<i64> {
        let range = match Segment::of(address_space) {
            Some(Segment::Lds) => self.subtarget.offset_range(Format::Ds),
            Some(Segment::Scratch) => self.subtarget.private_offset_range(),
            Some(Segment::Global | Segment::Constant) => {
                self.subtarget.offset_range(Format::Global)
            }
            None if address_space == address_space::BUFFER_POINTER => {
                self.subtarget.offset_range(Format::Mubuf)
            }
            _ => self.subtarget.offset_range(Format::Flat),
        };
        (*range.start()).into()..=(*range.end()).into()
    }

    fn private_test(&self) -> Option<&'static str> {
        Some("llvm.amdgcn.is.private")
    }

    fn address_bits(&self, address_space: u32) -> Option<u32> {
        Segment::of(address_space).map(Segment::address_bits)
    }

    fn allows_access(&self, memory: &Memory, _is_store: bool) -> bool {
        memory_rules::allows_access(memory)
    }

    fn supports_atomic(&self, operation: Option<RmwOp>, memory: &Memory) -> bool {
        memory_rules::atomic_opcode(self.subtarget, operation, memory, true).is_some()
            || memory_rules::subtracts_by_adding(self.subtarget, operation, memory)
    }

    fn geometry_bound(&self, function: &Function, register: Geometry) -> u32 {
        abi::geometry_bound(function, register)
    }

    fn resolve_intrinsic(&self, name: &str) -> Option<TargetOp> {
        intrinsics::resolve(name, self.subtarget)
    }

    fn intrinsic_kind(&self, op: TargetOp) -> IntrinsicKind {
        intrinsics::row(op.code).kind()
    }

    fn target_op_name(&self, code: u32) -> &str {
        intrinsics::row(code).name
    }

    fn lower(&self, builder: &mut dyn Builder, node: Request<'_>) -> Lowered {
        lower::lower(self, builder, node)
    }

    fn emit(&self, sealed: &opaque::Module, options: &Options) -> Result<Output> {
        let module = opaque::open(sealed);
        rounding::check(module, options)?;
        let plan = abi::ModulePlan::new(self, module, options)?;
        let functions = warpwave_lowering::map_functions_in_steps(
            sealed,
            self,
            options,
            select::Workspace::default,
            |workspace, function| workspace.select(self, &plan, &function),
            |workspace, context, ()| {
                let code = workspace.finish(self, &plan.functions[context.id])?;
                Ok((context.id, code))
            },
        )?;
        let bytes = emit::write(self, module, &plan, &functions, options.file_type)?;
        let reported = functions.iter().filter(|_| options.report);
        Ok(Output::new(
            bytes,
            reported
                .map(|(id, code)| report::report(*id, code, self.subtarget))
                .collect(),
        ))
    }
}
