//! A target outside the built-in ones, written on the public API alone. `docs/adding-a-target.md` walks through it.
//!
//! The toy processor has no 16-bit registers, no divider and no bit counting, and multiplies only 32-bit words. Unlike
//! any built-in target, it packs two words into one register.
//!
//! `cargo run --example toy_target [FILE]` compiles a module for it, compares it with two real GPUs, and checks it
//! against the IR.

use warpwave::diff::Comparison;
use warpwave::ir::{DataLayout, IntPredicate, Module, address_space};
use warpwave::target::dag::{Builder, Extension, Memory, NodeId, NodeLabel, Op, Opcode};
use warpwave::target::{
    Action, FunctionReport, InstructionClass, InstructionReport, IrRules, Lowered, LoweredFunction,
    Output, Request, Tables, Target, ValueType, map_functions,
};
use warpwave::{Compiler, Error, FileType, Options, Result, Source};

pub struct Toy {
    tables: Tables,
    ir_rules: IrRules,
}

impl Default for Toy {
    fn default() -> Toy {
        let mut ir_rules = IrRules::default();
        ir_rules.param_address_space = address_space::CONSTANT;
        Toy {
            tables: tables(),
            ir_rules,
        }
    }
}

/// Whatever is not listed is expanded, by rules that all targets share.
fn tables() -> Tables {
    use Opcode::*;
    use ValueType as T;
    let (words, floats) = ([T::I32, T::I64], [T::F32, T::F64]);
    let mut tables = Tables::new(&[T::I1, T::I32, T::I64, T::F32, T::F64, T::V2I32]);
    tables.set(Action::Legal, &[And, Or, Xor], &[T::I1, T::I32, T::V2I32]);
    tables.set(Action::Legal, &[Add, Sub], &[T::I32, T::V2I32]);
    tables.set(Action::Legal, &[Mul, SetCc, Select], &[T::I32]);
    tables.set(
        Action::Legal,
        &[Shl, Srl, Sra, Truncate, ZeroExtend, SignExtend, AnyExtend],
        &words,
    );
    tables.set(Action::Legal, &[BuildPair], &[T::I64]);
    tables.set(Action::Legal, &[BuildVector, ExtractLane], &[T::V2I32]);
    tables.set(
        Action::Legal,
        &[
            FAdd, FMul, FDiv, Fma, FSqrt, FTrunc, FRint, SetCc, FpExtend, FpRound,
        ],
        &floats,
    );
    tables.set(
        Action::Legal,
        &[FpToSi, FpToUi, SiToFp, UiToFp],
        &[T::I32, T::F32, T::F64],
    );
    tables.set(Action::Custom, &[Abs], &[T::I32]);
    tables.set_extending_loads(
        Action::Legal,
        &[Extension::Zero],
        &[T::I32],
        &[T::I8, T::I16],
    );
    tables.set_truncating_stores(Action::Legal, &[T::I32], &[T::I8, T::I16]);
    tables
}

impl Target for Toy {
    fn processor(&self) -> &str {
        "toy"
    }

    fn data_layout(&self) -> DataLayout {
        DataLayout::default()
    }

    fn tables(&self) -> &Tables {
        &self.tables
    }

    fn ir_rules(&self) -> &IrRules {
        &self.ir_rules
    }

    /// Up to eight bytes, naturally aligned. The legalizer splits the rest, and the combine merges up to this.
    fn allows_access(&self, memory: &Memory, _is_store: bool) -> bool {
        let bytes = u64::from(memory.ty.store_bytes());
        matches!(bytes, 1 | 2 | 4 | 8) && memory.access.align.bytes() >= bytes
    }

    /// Selecting is cheap here, so |x| = x < 0 ? -x : x beats the shared expansion.
    fn lower(&self, builder: &mut dyn Builder, node: Request<'_>) -> Lowered {
        let (Op::Abs, &[x]) = (node.op, node.operands) else {
            return Lowered::Expand;
        };
        let is_negative = builder.compare_constant(IntPredicate::Slt, x, 0);
        let negated = builder.negate(x);
        Lowered::Replace(builder.select(is_negative, negated, x))
    }

    fn emit(&self, module: &Module, options: &Options) -> Result<Output> {
        if options.file_type != FileType::Assembly {
            return Err(Error::usage("the toy processor has only assembly text"));
        }
        let mut output = Output::default();
        for (text, report) in map_functions(
            module,
            self,
            options,
            || (),
            |(), function| Ok(select(function)),
        )? {
            output.bytes.extend(text.bytes());
            output.functions.extend(options.report.then_some(report));
        }
        Ok(output)
    }
}

/// Each live node is one instruction, and each value has a register of its own.
fn select(function: LoweredFunction<'_>) -> (String, FunctionReport) {
    let LoweredFunction {
        context, dag, uses, ..
    } = function;
    let (mut text, mut instructions, mut registers) =
        (format!("{}:\n", context.function.name()), Vec::new(), 0);
    for block in dag.blocks.keys() {
        text += &format!("{block}:\n");
        for id in dag
            .nodes(block)
            .filter(|&id| uses[id.index()] != 0 && !dag[id].op.is_floating())
        {
            let (instruction, node) = (instruction(function, id), &dag[id]);
            text += &format!("    {instruction}\n");
            registers += u32::from(node.ty != ValueType::OTHER);
            instructions.push(InstructionReport::new(
                class_of(node.op, node.ty),
                instruction,
                Some(node.source),
            ));
        }
    }
    let registers = vec![("toy", registers)];
    (
        text,
        FunctionReport::new(context.id, instructions, registers),
    )
}

fn instruction(
    LoweredFunction {
        context, dag, uses, ..
    }: LoweredFunction<'_>,
    id: NodeId,
) -> String {
    let label = |id: NodeId| {
        NodeLabel {
            context,
            op: dag[id].op,
            ty: dag[id].ty,
        }
        .to_string()
    };
    let name = |id: NodeId| {
        if dag[id].op.is_floating() {
            label(id)
        } else {
            format!("r{}", id.index())
        }
    };
    let (node, mnemonic) = (&dag[id], label(id).to_lowercase());
    let edge = |&to| {
        let live = dag.params(to).filter(|param| uses[param.index()] != 0);
        format!(
            "{to}({})",
            live.map(|param| name(dag.edge_argument(node.block, param)))
                .collect::<Vec<_>>()
                .join(", ")
        )
    };
    let edges = dag.blocks[node.block].successors().iter().map(edge);
    let operands: Vec<String> = match node.op {
        Op::Jump => edges.collect(),
        Op::Branch(_) => [name(dag.operand(id, 0))]
            .into_iter()
            .chain(edges)
            .collect(),
        _ => dag.operands(id).map(name).collect(),
    };
    match node.ty {
        ValueType::OTHER => format!("{mnemonic} {}", operands.join(", ")),
        ty => format!("{} = {mnemonic}.{ty} {}", name(id), operands.join(", ")),
    }
}

fn class_of(op: Op, ty: ValueType) -> InstructionClass {
    match op {
        _ if op.memory().is_some() => InstructionClass::Memory,
        Op::Jump | Op::Branch(_) | Op::Return | Op::Unreachable | Op::Call => {
            InstructionClass::Control
        }
        Op::Argument(_) | Op::BlockParam | Op::Bitcast | Op::BuildVector | Op::ExtractLane(_) => {
            InstructionClass::Move
        }
        _ if ty.is_float() => InstructionClass::Float,
        _ => InstructionClass::Integer,
    }
}

const SAMPLE: &str = "
define <3 x i32> @distance(<3 x i32> %from, <3 x i32> %to) {
  %step = sub <3 x i32> %to, %from
  %length = call <3 x i32> @llvm.abs.v3i32(<3 x i32> %step, i1 false)
  ret <3 x i32> %length
}";

pub fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1);
    let bytes = path.as_ref().map_or(Ok(SAMPLE.into()), std::fs::read)?;
    let source = Source::new(path.as_deref().unwrap_or("sample.ll"), &bytes);
    let toy = Compiler::new().target(Box::new(Toy::default()));
    println!("{}", String::from_utf8_lossy(&toy.compile(source)?));

    let compilers = [
        toy,
        Compiler::new().cpu("sm_90"),
        Compiler::new().cpu("gfx942"),
    ];
    let comparison = warpwave::inspect::compare(&compilers, source)?;
    for row in comparison
        .function_names()
        .into_iter()
        .flat_map(|function| comparison.table(function))
    {
        println!(
            "{:24}{}",
            row[0],
            row[1..]
                .iter()
                .map(|cell| format!("{cell:>10}"))
                .collect::<String>()
        );
    }

    for finding in Comparison::new(&source.read()?).on_random_launches(&compilers, &[], 16, 0)? {
        println!(
            "@{} on {}: {} {}",
            finding.function, finding.cpu, finding.verdict, finding.reason
        );
    }
    Ok(())
}
