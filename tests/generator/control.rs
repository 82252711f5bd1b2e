//! Functions and their control flow: any graph, irreducible ones included.
//!
//! Every block passes the same few variables and a supply of fuel to its successors. A way back burns fuel, so all
//! loops end.

use std::fmt::Write;

use warpwave::diff::Dice;
use warpwave::run::Argument;

use super::Block;
use super::types::Type;
use super::writer::{Callee, Value, Writer};

/// So few registers that most programs spill and split their live ranges.
const TIGHT_LIMITS: [&str; 2] = [
    r#" "amdgpu-num-vgpr"="8" "amdgpu-num-sgpr"="16""#,
    r#" "amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="32""#,
];
const TIGHT_CALLEE: &str = r#" noinline "amdgpu-num-vgpr"="8" "amdgpu-num-sgpr"="16""#;

/// How a block ends. Only the first of two targets may lead back. With none it returns.
fn targets(block: usize, count: usize, seed: u64) -> Vec<usize> {
    let (mut dice, remaining) = (Dice::new(seed), (count - block - 1) as u64);
    let forward = |dice: &mut Dice| block + 1 + dice.below(remaining.min(3)) as usize;
    match dice.below(12) {
        _ if remaining == 0 => Vec::new(),
        0 | 1 => vec![forward(&mut dice)],
        2 if block > 1 => Vec::new(),
        2 | 3 => (0..3 + dice.below(3)).map(|_| forward(&mut dice)).collect(),
        4..8 if block > 0 => vec![1 + dice.below(block as u64) as usize, forward(&mut dice)],
        _ if dice.one_in(2) => vec![block + 1, forward(&mut dice)],
        _ => vec![forward(&mut dice), block + 1],
    }
}

/// For each block, a mask of those that dominate it; all ones if it is unreachable.
fn dominators(successors: &[Vec<usize>]) -> Vec<u64> {
    let mut masks = vec![u64::MAX; successors.len()];
    masks[0] = 1;
    for _ in successors {
        for (from, targets) in successors.iter().enumerate() {
            targets
                .iter()
                .for_each(|&to| masks[to] &= masks[from] | 1 << to);
        }
    }
    masks
}

fn aggregate(types: &[Type]) -> String {
    format!(
        "{{ {} }}",
        types
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    )
}

impl Writer {
    pub(super) fn function(&mut self, blocks: &[Block], is_kernel: bool) -> String {
        self.dice = Dice::new(!blocks[0].seed);
        let (callee, mut text) = self.signature(is_kernel);
        let successors: Vec<_> = blocks
            .iter()
            .enumerate()
            .map(|(index, block)| targets(index, blocks.len(), block.seed))
            .collect();
        let (dominators, parameters) = (dominators(&successors), std::mem::take(&mut self.pool));
        let variables: Vec<_> = [Type::I32]
            .into_iter()
            .chain(
                self.palette
                    .iter()
                    .copied()
                    .take(self.dice.below(4) as usize),
            )
            .collect();
        let mut written: Vec<(String, Vec<Value>, Vec<String>)> =
            vec![Default::default(); blocks.len()];
        for (index, block) in blocks
            .iter()
            .enumerate()
            .filter(|&(index, _)| dominators[index] != u64::MAX)
        {
            let inherited = (0..index)
                .filter(|above| dominators[index] >> above & 1 == 1)
                .flat_map(|above| &written[above].1);
            self.pool = parameters.iter().chain(inherited).cloned().collect();
            let own = self.pool.len();
            for (number, &ty) in variables.iter().enumerate().skip(1).filter(|_| index > 0) {
                self.publish(Value {
                    name: format!("%b{index}.{number}"),
                    ty,
                    is_settled: true,
                });
            }
            self.label = format!("b{index}");
            self.is_convergent = is_kernel && index == 0;
            if index == 0 {
                self.make_arenas();
            }
            block
                .statements
                .iter()
                .for_each(|&statement| self.statement(statement));
            self.dice = Dice::new(block.seed.rotate_left(1));
            let passed = self.end_block(index, &successors[index], &variables, &callee);
            written[index] = (
                std::mem::take(&mut self.text),
                self.pool.split_off(own),
                passed,
            );
        }
        for (index, (instructions, ..)) in written
            .iter()
            .enumerate()
            .filter(|(_, (text, ..))| !text.is_empty())
        {
            write!(text, "b{index}:\n{}", std::mem::take(&mut self.prologue))
                .expect("a string grows");
            let edges = successors
                .iter()
                .enumerate()
                .flat_map(|(from, targets)| targets.iter().map(move |&to| (from, to)));
            let sources: Vec<_> = edges
                .filter(|&(from, to)| to == index && dominators[from] != u64::MAX)
                .map(|(from, _)| from)
                .collect();
            for (number, ty) in variables.iter().enumerate().filter(|_| index > 0) {
                let incoming: Vec<_> = sources
                    .iter()
                    .map(|&from| written[from].2[number].clone())
                    .collect();
                writeln!(
                    text,
                    "  %b{index}.{number} = phi {ty} {}",
                    incoming.join(", ")
                )
                .expect("a string grows");
            }
            text += instructions;
        }
        self.callees.push(callee);
        text + "}\n"
    }

    /// Chooses the parameters, which go into the pool, and gives the function's first line.
    fn signature(&mut self, is_kernel: bool) -> (Callee, String) {
        let name = if is_kernel {
            "@kernel".to_owned()
        } else {
            self.fresh_name("@helper")
        };
        let (mut callee, pointer) = (
            Callee {
                name,
                parameters: Vec::new(),
                results: Vec::new(),
            },
            self.global_pointer(),
        );
        self.pool.clear();
        let mut list = String::new();
        for _ in 0..self.dice.below(4) {
            let ty = self.favoured_type();
            // Only these have the same size under both vendors' layouts.
            if is_kernel && !(ty.bits().is_power_of_two() && (8..=64).contains(&ty.width())) {
                continue;
            }
            let is_narrow = ty.lanes.is_none() && ty.element.is_int() && ty.width() < 32;
            let attribute = if is_narrow {
                self.dice.pick(&["", "zeroext ", "signext "])
            } else {
                ""
            };
            let value = Value {
                name: self.fresh_name("%parameter"),
                ty,
                is_settled: true,
            };
            write!(list, ", {ty} {attribute}{}", value.name).expect("a string grows");
            self.arguments
                .extend(is_kernel.then(|| Argument::Bytes(ty.random_bytes(&mut self.dice))));
            callee.parameters.push((ty, attribute));
            self.pool.push(value);
        }
        let mode = if self.flushes {
            " \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\""
        } else {
            ""
        };
        let register = if self.is_amdgpu {
            "amdgcn.workitem.id.x"
        } else {
            "nvvm.read.ptx.sreg.tid.x"
        };
        self.prologue = format!("  %thread = call i32 @llvm.{register}()\n");
        self.prologue += &format!(
            "  %results = getelementptr inbounds [STRIDE x i8], {pointer} %out, i32 %thread\n"
        );
        let (head, attribute) = if is_kernel {
            let waves = " \"amdgpu-waves-per-eu\"=\"8\"";
            let limit = self
                .dice
                .pick(&["", "", waves, TIGHT_LIMITS[0], TIGHT_LIMITS[1]]);
            (
                format!(
                    "{}_kernel void",
                    if self.is_amdgpu { "amdgpu" } else { "ptx" }
                ),
                limit,
            )
        } else {
            callee.results = (0..1 + self.dice.below(2))
                .map(|_| self.favoured_type())
                .collect();
            let linkage = self.dice.pick(&["", "internal "]);
            (
                format!("{linkage}{}", result_type(&callee)),
                self.dice
                    .pick(&["", " noinline", " noinline", TIGHT_CALLEE]),
            )
        };
        let input = self.dice.pick(&["", "noalias readonly "]);
        let line = format!(
            "define {head} {}({pointer} {input}%in, {pointer} %out{list}){attribute}{mode} {{\n",
            callee.name
        );
        (callee, line)
    }

    /// Stores what is unused and writes the terminator. Gives this block's entries in the successors' phis.
    fn end_block(
        &mut self,
        block: usize,
        targets: &[usize],
        variables: &[Type],
        function: &Callee,
    ) -> Vec<String> {
        let mut passed = Vec::new();
        if !targets.is_empty() {
            passed.push(if block == 0 {
                self.index(7)
            } else {
                self.name(format_args!("sub i32 %b{block}.0, 1"))
            });
            passed.extend(
                variables[1..]
                    .iter()
                    .map(|&ty| self.settled_operand(ty).name),
            );
        }
        // Values that live to the end make the register allocator spill.
        if targets.is_empty() && self.dice.one_in(3) {
            self.unused = self.pool.iter().rev().take(24).cloned().collect();
        }
        let terminator = match *targets {
            [] => self.result(function),
            [only] => format!("br label %b{only}"),
            [first, second] => {
                let mut condition = self.comparison(Type::BOOL).name;
                if first <= block {
                    let has_fuel = self.name(format_args!("icmp sgt i32 {}, 0", passed[0]));
                    condition = if self.dice.one_in(2) {
                        has_fuel
                    } else {
                        self.name(format_args!("and i1 {has_fuel}, {condition}"))
                    };
                }
                format!("br i1 {condition}, label %b{first}, label %b{second}")
            }
            [default, ref cases @ ..] => {
                let (selector, step) = (self.index(7), 1 + self.dice.below(2) as usize);
                let cases: String = cases
                    .iter()
                    .enumerate()
                    .map(|(case, to)| format!(" i32 {}, label %b{to}", case * step))
                    .collect();
                format!("switch i32 {selector}, label %b{default} [{cases} ]")
            }
        };
        std::mem::take(&mut self.unused)
            .iter()
            .for_each(|value| self.store_output(value));
        self.line(terminator);
        passed
            .iter()
            .map(|value| format!("[ {value}, %{} ]", self.label))
            .collect()
    }

    fn result(&mut self, function: &Callee) -> String {
        let ty = result_type(function);
        match function.results[..] {
            [] => "ret void".to_owned(),
            [only] => format!("ret {}", self.settled_operand(only)),
            _ => {
                let members = function.results.iter().enumerate().fold(
                    "poison".to_owned(),
                    |whole, (index, &member)| {
                        let member = self.settled_operand(member);
                        self.name(format_args!("insertvalue {ty} {whole}, {member}, {index}"))
                    },
                );
                format!("ret {ty} {members}")
            }
        }
    }

    pub(super) fn call(&mut self) {
        let callee = self.callees[self.dice.below(self.callees.len() as u64) as usize].clone();
        let argument = |&(ty, attribute): &(Type, &str)| {
            format!(", {ty} {attribute}{}", self.settled_operand(ty).name)
        };
        let list: String = callee.parameters.iter().map(argument).collect();
        let (ty, pointer) = (result_type(&callee), self.global_pointer());
        let mut name = callee.name.clone();
        if self.dice.one_in(4) {
            // A pointer that the compiler cannot see through, and that may differ between threads.
            let never = self.name("icmp eq i32 %thread, 100");
            name = self.name(format_args!("select i1 {never}, ptr null, ptr {name}"));
        }
        let result = self.name(format_args!(
            "call {ty} {name}({pointer} %in, {pointer} %out{list})"
        ));
        for (index, &member) in callee.results.iter().enumerate() {
            let name = if callee.results.len() == 1 {
                result.clone()
            } else {
                self.name(format_args!("extractvalue {ty} {result}, {index}"))
            };
            self.publish(Value {
                name,
                ty: member,
                is_settled: true,
            });
        }
    }
}

fn result_type(function: &Callee) -> String {
    if let [only] = function.results[..] {
        only.to_string()
    } else {
        aggregate(&function.results)
    }
}
