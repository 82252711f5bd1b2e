//! Instruction selection, from a legal DAG straight to text.
//!
//! A backward sweep finds the nodes that some instruction reads, skipping those that a larger pattern takes in. A
//! forward sweep prints them. PTX has unlimited registers and ptxas schedules, so no pass comes after.

mod arithmetic;
mod assembly;
mod bytes;
mod calls;
mod carries;
mod coalesce;
mod control;
mod memory;
mod operands;
mod packed;
mod patterns;
mod statement;
mod template;
mod workarounds;

use crate::module::INLINED_AT_VERSION;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use warpwave_core::dag::{Dag, Effect, FunctionContext, NodeId, Op};
use warpwave_core::ir::{BlockId, ConstantId, FunctionId, InstId, SourceLocation};
use warpwave_core::target::{FunctionReport, Slots};
use warpwave_core::{Error, Result, ValueType};
use warpwave_lowering::LoweredFunction;

use self::coalesce::{Point, Ranges};
use self::patterns::Pattern;
use self::statement::Statement;
use crate::intrinsics::Intrinsic;
use crate::processor::{Features, Since};
use crate::report::report;
use crate::signature::{Prototype, write_kernel_directives, write_linked_header};
use crate::symbols::{Local, LocalName, Names};
use crate::text::{Class, Reg, put};

pub(crate) struct SelectedFunction {
    /// The signature and the declarations.
    pub header: Vec<u8>,
    pub body: Vec<u8>,
    /// The functions that it names and that are not defined above it.
    pub undeclared: Vec<FunctionId>,
    /// The earliest version that has all its instructions.
    pub ptx_version: u32,
    pub has_locations: bool,
    pub report: Option<FunctionReport>,
}

/// What selection knows of one node.
#[derive(Clone, Copy)]
struct Value {
    /// Where it is, or where its first lane is.
    register: Reg,
    /// The register that it will have in common with the values that are tied to it.
    shared: Reg,
    is_read: bool,
    /// Whether a reader can tell one NaN from another.
    bits_matter: bool,
    /// Whether a test for equality can tell ptxas its value.
    is_compared: bool,
    /// Whether [`Selector::pattern`] has one for it.
    has_pattern: bool,
    /// Whether the next instruction takes its carry.
    sets_carry: bool,
    /// For a loop's parameter: whether its next value may arrive while this one is still needed. It then arrives in the
    /// register after `register`.
    is_shadowed: bool,
}

/// The buffers that one thread reuses from function to function.
#[derive(Default)]
pub(crate) struct Scratch {
    /// An instruction whose operands may still have to be put in registers above it.
    pending: Vec<u8>,
    values: Vec<Value>,
    /// The constants and addresses that the current block has put in registers.
    materialized: Vec<NodeId>,
    /// The shared variables whose addresses are needed in registers.
    shared_addresses: Vec<NodeId>,
    /// The lanes to unpack right after a vector load: the load, the lane's place in it, and the lane. Next one last.
    unpacks: Vec<(NodeId, u32, NodeId)>,
    /// Each value and where it is read, if the function has tied operands.
    reads: Vec<(NodeId, Point)>,
    shared_ranges: FxHashMap<Reg, Ranges>,
    is_labelled: SecondaryMap<BlockId, bool>,
    intrinsics: FxHashMap<FunctionId, Intrinsic>,
    statements: FxHashMap<ConstantId, Statement>,
}

struct Selector<'a> {
    context: &'a FunctionContext<'a>,
    dag: &'a Dag,
    uses: &'a [u32],
    features: &'a Features,
    names: &'a Names<'a>,
    prototype: Prototype,
    arguments: Slots,
    out: Vec<u8>,
    scratch: &'a mut Scratch,
    /// How many registers each class has so far.
    registers: [u32; Class::ALL.len()],
    location: Option<SourceLocation>,
    /// Where each node's text starts, if a report is wanted.
    sources: Vec<(usize, InstId)>,
    undeclared: Vec<FunctionId>,
    ptx_version: u32,
    /// The version in the function's `target-features`, or 0, once inline assembly has asked for it.
    stated_version: Option<u32>,
    assembly_sets_carry: bool,
    has_ties: bool,
    /// Whether [`Selector::may_be_paired`] holds anywhere.
    has_paired_shorts: bool,
    /// Where the backward sweep is.
    point: Point,
    /// Whether the instruction there can tell one NaN from another.
    reads_bits: bool,
}

pub(crate) fn select(
    scratch: &mut Scratch,
    lowered: LoweredFunction<'_>,
    features: &Features,
    names: &Names<'_>,
) -> Result<SelectedFunction> {
    let LoweredFunction {
        context, dag, uses, ..
    } = lowered;
    let FunctionContext {
        module, function, ..
    } = *context;
    let unknown = Value {
        register: Reg::NONE,
        shared: Reg::NONE,
        is_read: false,
        bits_matter: false,
        is_compared: false,
        has_pattern: false,
        sets_carry: false,
        is_shadowed: false,
    };
    scratch.values.clear();
    scratch.values.resize(dag.node_count(), unknown);
    scratch.unpacks.clear();
    scratch.reads.clear();
    scratch.shared_ranges.clear();
    scratch.materialized.clear();
    scratch.shared_addresses.clear();
    scratch.is_labelled.clear();
    let mut selector = Selector {
        context,
        dag,
        uses,
        features,
        names,
        prototype: Prototype::of(module, function),
        arguments: context
            .target
            .tables()
            .slots(&module.types, module.signature(function.signature).params),
        out: Vec::with_capacity(32 * dag.node_count()),
        scratch,
        registers: Default::default(),
        location: None,
        sources: Vec::new(),
        undeclared: Vec::new(),
        ptx_version: features.ptx,
        stated_version: None,
        assembly_sets_carry: false,
        has_ties: false,
        has_paired_shorts: false,
        point: Point::default(),
        reads_bits: true,
    };
    selector.read_statements();
    selector.find_read_nodes();
    if selector.has_ties {
        selector.coalesce();
    }
    dag.blocks
        .keys()
        .try_for_each(|block| selector.block(block))
        .map_err(|error| error.in_function(function.name()))?;
    selector.finish()
}

impl<'a> Selector<'a> {
    fn value(&mut self, id: NodeId) -> &mut Value {
        &mut self.scratch.values[id.index()]
    }

    fn function_name(&self) -> &'a str {
        &self.names.functions[self.context.id]
    }

    fn param_name(&self, index: u32) -> LocalName<'a> {
        let function = self.function_name();
        self.names.local(Local::Param { function, index })
    }

    /// Notes that the function uses `what`, or refuses it if the processor or the PTX version lacks it.
    fn require(&mut self, since: Since, what: &str) -> Result<()> {
        self.ptx_version = self
            .ptx_version
            .max(self.features.version_for(since, what)?);
        Ok(())
    }

    fn find_read_nodes(&mut self) {
        let dag = self.dag;
        for block in dag.blocks.keys().rev() {
            self.point = Point::reading(dag.terminator(block));
            self.reads_bits = true;
            self.read_edges(block);
            for id in dag.nodes(block).rev() {
                if self.uses[id.index()] != 0
                    && (self.value(id).is_read || dag[id].effect == Effect::Writes)
                {
                    self.value(id).is_read = true;
                    self.point = Point::reading(id);
                    self.reads_bits = self.shows_bits(id);
                    self.note_hazards(id);
                    self.read_operands(id);
                }
            }
        }
        self.scratch
            .unpacks
            .sort_unstable_by_key(|&(load, place, _)| (std::cmp::Reverse(load), place));
    }

    fn read_operands(&mut self, id: NodeId) {
        let dag = self.dag;
        match dag[id].op {
            Op::Jump | Op::Branch(_) => {}
            Op::InlineAsm if self.has_ties => self.read_assembly_inputs(id),
            Op::Target(_) if let Some((base, _)) = self.matrix_address(id) => {
                [base]
                    .into_iter()
                    .chain(dag.operands(id).skip(1))
                    .for_each(|operand| self.read(operand));
            }
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => {
                let address_index = usize::from(matches!(dag[id].op, Op::Store(_)));
                for (index, operand) in dag.operands(id).enumerate() {
                    let is_address = index == address_index;
                    if is_address {
                        self.read_address(operand)
                    } else {
                        self.read(operand)
                    }
                }
            }
            op => match self.pattern(id) {
                Some(pattern) => {
                    self.value(id).has_pattern = true;
                    if let Pattern::Carried(_, low) = pattern {
                        self.value(low).sets_carry = true;
                        self.read(low);
                    }
                    pattern
                        .operands()
                        .into_iter()
                        .flatten()
                        .for_each(|operand| self.read(operand));
                }
                None if op.is(Op::BuildVector) && dag[id].ty == ValueType::V4I8 => {
                    dag.operands(id)
                        .for_each(|lane| self.read(self.low_byte(lane).0));
                }
                None => {
                    if let Op::ExtractLane(lane) = op {
                        self.plan_unpack(id, lane);
                    }
                    dag.operands(id).for_each(|operand| self.read(operand));
                }
            },
        }
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        let dag = self.dag;
        self.start_block(block);
        if block == BlockId::ENTRY {
            self.place_shared_addresses();
        }
        for id in dag.nodes(block) {
            let value = *self.value(id);
            // Parameters, results and unpacked lanes already have their registers.
            if value.is_read && value.register == Reg::NONE {
                let source = dag[id].source;
                self.mark_source(source);
                let position = self
                    .context
                    .body
                    .insts
                    .get(source)
                    .map(|inst| inst.origin.position);
                self.node(id)
                    .map_err(|error| error.at(position.unwrap_or_default()))?;
                self.move_to_shared(id);
            }
        }
        while let Some(id) = self.scratch.materialized.pop() {
            self.value(id).register = Reg::NONE;
        }
        Ok(())
    }

    /// Ties the text that follows to an IR instruction, for profilers and for the report.
    fn mark_source(&mut self, source: InstId) {
        let FunctionContext {
            module,
            body,
            options,
            ..
        } = *self.context;
        if options.report {
            self.sources.push((self.out.len(), source));
        }
        if module.debug_info.locations.is_empty() {
            return;
        }
        let location = body
            .insts
            .get(source)
            .and_then(|inst| module.debug_info.location(inst.origin.debug_location));
        if let Some(SourceLocation {
            file,
            line,
            column,
            call_site,
        }) = location.filter(|_| location != self.location)
        {
            let call = module
                .debug_info
                .location(call_site)
                .filter(|_| self.features.ptx >= INLINED_AT_VERSION);
            if let Some(call) = call {
                put!(
                    self.out,
                    "\t.loc\t",
                    call.file + 1,
                    " ",
                    call.line,
                    " ",
                    call.column,
                    "\n"
                );
            }
            put!(self.out, "\t.loc\t", file + 1, " ", line, " ", column);
            if let Some(call) = call {
                put!(
                    self.out,
                    ", function_name $L__inlined, inlined_at ",
                    call.file + 1,
                    " ",
                    call.line,
                    " ",
                    call.column
                );
            }
            put!(self.out, "\n");
            self.location = location;
        }
    }

    fn node(&mut self, id: NodeId) -> Result<()> {
        let node = &self.dag[id];
        match node.op {
            _ if self.value(id).has_pattern => self.emit_pattern(id),
            Op::Argument(slot) => self.argument(id, slot),
            Op::Geometry(register) => self.geometry(id, register),
            Op::AddrSpaceCast { from, to } => {
                self.address_space_cast(id, from.into(), to.into())?
            }
            Op::Load(memory) => self.load(id, memory)?,
            Op::Store(memory) => self.store(id, memory)?,
            Op::AtomicRmw(operation, memory) => self.atomic(id, Some(operation), memory)?,
            Op::CmpXchg(memory) => self.atomic(id, None, memory)?,
            Op::Fence(ordering, scope) => self.fence(ordering, scope),
            Op::DynamicAlloca(_) | Op::StackSave | Op::StackRestore => self.stack_operation(id)?,
            Op::Barrier => put!(self.out, "\tbar.sync \t0;\n"),
            Op::Trap => put!(self.out, "\ttrap;\n"),
            Op::DebugTrap => put!(self.out, "\tbrkpt;\n"),
            // Without it ptxas would think that control runs on into the next block.
            Op::Unreachable => put!(self.out, "\texit;\n"),
            Op::Jump | Op::Branch(_) => self.branch(node.block),
            Op::Return => self.ret(id),
            Op::Call => self.call(id)?,
            Op::InlineAsm => self.inline_assembly(id)?,
            Op::Target(target) => self.intrinsic(id, target)?,
            Op::BuildVector
            | Op::BuildPair
            | Op::ExtractLane(_)
            | Op::InsertLane(_)
            | Op::Shuffle => self.packed(id),
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma if node.ty == ValueType::V2F32 => {
                self.single_pair(id)
            }
            op => self.arithmetic(id).ok_or_else(|| {
                Error::internal(format!(
                    "no PTX instruction for {} of type {}",
                    op.opcode(),
                    node.ty
                ))
            })?,
        }
        Ok(())
    }

    /// Adds the header, whose declarations are known only now.
    fn finish(mut self) -> Result<SelectedFunction> {
        let FunctionContext {
            module,
            function,
            id,
            options,
            ..
        } = *self.context;
        let mut text = Vec::with_capacity(256 + 64 * self.prototype.params.len());
        put!(text, "\n");
        write_linked_header(
            &mut text,
            module,
            self.features,
            self.names,
            function,
            self.function_name(),
            &self.prototype,
        )?;
        if function.is_kernel() {
            let version = write_kernel_directives(
                &mut text,
                self.features,
                &function.attributes,
                &self.prototype,
            )
            .map_err(|error| {
                error
                    .at(function.symbol.position)
                    .in_function(function.name())
            })?;
            self.ptx_version = self.ptx_version.max(version);
        }
        put!(text, "\n{\n");
        let frame = self.dag.frame;
        if frame.size != 0 {
            put!(
                text,
                "\t.local .align ",
                frame.align.bytes(),
                " .b8 \t",
                self.names.local(Local::Frame),
                "[",
                frame.size,
                "];\n"
            );
        }
        for (class, count) in Class::ALL
            .into_iter()
            .zip(self.registers)
            .filter(|&(_, count)| count != 0)
        {
            put!(
                text,
                "\t.reg ",
                class.suffix(),
                " \t",
                class.prefix(),
                "<",
                count + 1,
                ">;\n"
            );
        }
        put!(text, "\n");
        let report = options
            .report
            .then(|| report(id, &self.out, &self.sources, self.registers));
        put!(self.out, "}\n");
        self.out.shrink_to_fit();
        let Selector {
            out: body,
            undeclared,
            ptx_version,
            location,
            ..
        } = self;
        Ok(SelectedFunction {
            header: text,
            body,
            undeclared,
            ptx_version,
            has_locations: location.is_some(),
            report,
        })
    }

    /// The name of a function that is called or has its address taken.
    fn refer_to(&mut self, function: FunctionId) -> &'a str {
        if function.index() > self.context.id.index()
            || self.context.module.functions[function].body.is_none()
        {
            self.undeclared.push(function);
        }
        &self.names.functions[function]
    }
}
