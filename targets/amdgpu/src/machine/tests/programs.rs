//! Random reducible functions, with their meaning for one lane.

use warpwave_amdgpu_isa::Opcode;

use super::Random;
use super::wave::address_of_function;
use crate::machine::{Builder, Condition, Controls, File, Operand, Reg};

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub blocks: u32,
    pub operations: u32,
    /// Without divergent branches, blocks may have scalar parameters of any kind.
    pub divergent_percent: u32,
    /// Whether a return reads every value that it can see.
    pub keeps_values_alive: bool,
    pub callees: u32,
    pub min_waves: u32,
    /// How many of each kind a function asks to keep to.
    pub registers: u32,
}

type Value = usize;

#[derive(Clone, Copy)]
enum Argument {
    Value(Value),
    Constant(u32),
}

#[derive(Clone, Copy)]
enum Operation {
    Add(Value, Argument),
    Xor(Value, Value),
    And(Value, u32),
    Less(Value, Argument),
    Select(Value, Value, Value),
    /// The high half of a 64-bit shift by 7, which needs a tuple.
    Funnel(Value, Value),
    /// A load from the address, which holds its own complement.
    Load(Value),
    Observe(Value),
    /// Calls one of two functions, by the mask, or the first if there is none.
    Call([u32; 2], Option<Value>, Value, Value),
}

#[derive(Clone, Copy)]
enum Test {
    Less(Value, Argument),
    Mask { mask: Value, is_uniform: bool },
}

#[derive(Default)]
struct TestBlock {
    parameters: Vec<Value>,
    operations: Vec<(Value, Operation)>,
    test: Option<Test>,
    edges: Vec<(usize, Vec<Argument>)>,
    returned: Value,
}

pub(super) struct TestFunction {
    /// Values 0 and 1 are the lane's input and the uniform input.
    files: Vec<File>,
    blocks: Vec<TestBlock>,
}

struct Generator<'a> {
    random: &'a mut Random,
    shape: Shape,
    files: Vec<File>,
    /// The values that the current block can see, by file.
    visible: [Vec<Value>; 3],
    operations: Vec<(Value, Operation)>,
}

impl Generator<'_> {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.below(100) < percent
    }

    fn new_value(&mut self, file: File) -> Value {
        self.files.push(file);
        self.files.len() - 1
    }

    fn add(&mut self, file: File, operation: Operation) -> Value {
        let value = self.new_value(file);
        self.operations.push((value, operation));
        if !matches!(operation, Operation::Observe(_)) {
            self.visible[file as usize].push(value);
        }
        value
    }

    fn pick(&mut self, file: File) -> Value {
        let count = self.visible[file as usize].len() as u32;
        if count == 0 {
            let (left, right) = (self.pick(File::Vector), self.argument(File::Vector));
            return self.add(File::LaneMask, Operation::Less(left, right));
        }
        let among = if self.chance(50) { count.min(3) } else { count };
        self.visible[file as usize][(count - 1 - self.random.below(among)) as usize]
    }

    fn argument(&mut self, file: File) -> Argument {
        match (self.random.below(5), file) {
            (0, File::LaneMask) => Argument::Constant(self.random.below(2).wrapping_neg()),
            (0, _) => Argument::Constant(self.random.below(u32::MAX)),
            (1, File::Vector) => Argument::Value(self.pick(File::Scalar)),
            _ => Argument::Value(self.pick(file)),
        }
    }

    fn operation(&mut self) {
        let [left, right] = [(); 2].map(|()| self.pick(File::Vector));
        let (file, operation) = match self.random.below(11) {
            0..3 => (
                File::Scalar,
                Operation::Add(self.pick(File::Scalar), self.argument(File::Scalar)),
            ),
            3 => (
                File::Vector,
                Operation::Add(left, self.argument(File::Vector)),
            ),
            4 => (
                File::LaneMask,
                Operation::Less(left, self.argument(File::Vector)),
            ),
            5 => (
                File::Vector,
                Operation::Select(self.pick(File::LaneMask), left, right),
            ),
            6 => (File::Vector, Operation::Funnel(left, right)),
            7 => (File::Vector, Operation::Load(left)),
            8 => (File::Vector, Operation::Observe(left)),
            9 if self.shape.callees > 0 => {
                let callees = [(); 2].map(|()| self.random.below(self.shape.callees));
                let mask = self.chance(40).then(|| self.pick(File::LaneMask));
                (
                    File::Vector,
                    Operation::Call(callees, mask, left, self.pick(File::Scalar)),
                )
            }
            _ => (File::Vector, Operation::Xor(left, right)),
        };
        self.add(file, operation);
    }

    /// A loop goes round while its count is below a small bound.
    fn test(&mut self, count: Option<Value>) -> Test {
        let file = if self.chance(self.shape.divergent_percent) {
            File::Vector
        } else {
            File::Scalar
        };
        let picked = self.pick(file);
        let (left, right) = match count {
            Some(count) => (
                count,
                Argument::Value(self.add(file, Operation::And(picked, 3))),
            ),
            None if file == File::Vector && self.chance(50) => {
                return Test::Mask {
                    mask: self.pick(File::LaneMask),
                    is_uniform: false,
                };
            }
            None => (picked, Argument::Constant(self.random.below(u32::MAX))),
        };
        if file == File::Scalar && self.chance(70) {
            return Test::Less(left, right);
        }
        Test::Mask {
            mask: self.add(File::LaneMask, Operation::Less(left, right)),
            is_uniform: file == File::Scalar,
        }
    }

    fn returned(&mut self) -> Value {
        let mut sum = self.pick(File::Vector);
        let [scalars, masks, vectors] = self.visible.clone().map(|mut values| {
            values.drain(
                ..if self.shape.keeps_values_alive {
                    0
                } else {
                    values.len().saturating_sub(3)
                },
            );
            values
        });
        for value in scalars.into_iter().chain(vectors) {
            sum = self.add(File::Vector, Operation::Add(sum, Argument::Value(value)));
        }
        for mask in masks {
            let other = self.add(
                File::Vector,
                Operation::Add(sum, Argument::Constant(mask as u32)),
            );
            sum = self.add(File::Vector, Operation::Select(mask, sum, other));
        }
        self.add(File::Vector, Operation::Observe(sum));
        sum
    }
}

/// For each block, its successors and the last block of the loop that it heads.
fn random_graph(random: &mut Random, blocks: usize) -> (Vec<Vec<usize>>, Vec<Option<usize>>) {
    let mut loop_ends = vec![None; blocks];
    // The headers of the loops around each block, outermost first.
    let mut nests: Vec<Vec<usize>> = vec![Vec::new()];
    for block in 1..blocks {
        let mut nest: Vec<usize> = nests[block - 1]
            .iter()
            .copied()
            .filter(|&h| loop_ends[h] >= Some(block))
            .collect();
        let limit = nest
            .last()
            .and_then(|&header| loop_ends[header])
            .map_or(blocks - 1, |end| end);
        if block < limit && nest.len() < 3 && random.below(4) == 0 {
            loop_ends[block] = Some(block + random.below((limit - block) as u32) as usize);
            nest.push(block);
        }
        nests.push(nest);
    }
    let may_enter = |from: usize, to: usize| {
        nests[to]
            .iter()
            .all(|header| *header == to || nests[from].contains(header))
    };
    let mut successors = vec![Vec::new(); blocks];
    let mut is_reached = vec![false; blocks];
    for block in 0..blocks - 1 {
        let forward = |random: &mut Random| loop {
            let reach = 1 + random.below((blocks - 1 - block) as u32);
            let target = block + 1 + random.below(reach) as usize;
            if may_enter(block, target) {
                return target;
            }
        };
        let closes = nests[block]
            .last()
            .filter(|&&header| loop_ends[header] == Some(block));
        let first = if is_reached[block + 1] {
            forward(random)
        } else {
            block + 1
        };
        // One edge stays in the loop, so that every block of a loop can reach its end.
        let loop_end = nests[block]
            .iter()
            .filter_map(|&header| loop_ends[header])
            .filter(|&end| end > block)
            .min();
        let first = if loop_end.is_some_and(|end| first > end) {
            block + 1
        } else {
            first
        };
        let second = match (closes, random.below(10)) {
            (Some(&header), _) => header,
            (None, 0..2) if !nests[block].is_empty() => {
                nests[block][random.below(nests[block].len() as u32) as usize]
            }
            (None, 0..8) => forward(random),
            (None, 8) if is_reached[block + 1] && nests[block].is_empty() => continue,
            _ => first,
        };
        successors[block] = if first == second {
            vec![first]
        } else {
            vec![second, first]
        };
        successors[block]
            .iter()
            .for_each(|&target| is_reached[target] = true);
    }
    (successors, loop_ends)
}

impl TestFunction {
    pub(super) fn random(random: &mut Random, shape: Shape) -> Self {
        let (successors, loop_ends) = random_graph(random, shape.blocks as usize);
        let (files, visible) = (vec![File::Vector, File::Scalar], [vec![1], vec![], vec![0]]);
        let mut generator = Generator {
            random,
            shape,
            files,
            visible,
            operations: Vec::new(),
        };
        let mut blocks: Vec<TestBlock> = successors.iter().map(|_| TestBlock::default()).collect();
        for (block, loop_end) in blocks.iter_mut().zip(&loop_ends).skip(1) {
            block
                .parameters
                .extend(loop_end.map(|_| generator.new_value(File::Scalar)));
            for _ in 0..generator.random.below(5) {
                let files = [File::Vector, File::Vector, File::LaneMask, File::Scalar];
                let file =
                    files[generator
                        .random
                        .below(if shape.divergent_percent == 0 { 4 } else { 3 })
                        as usize];
                block.parameters.push(generator.new_value(file));
            }
        }
        let mut visible_at_end: Vec<[Vec<Value>; 3]> = Vec::new();
        let mut next_counts = vec![0; blocks.len()];
        // By value: the last block that may read it.
        let mut last_readers = vec![usize::MAX; generator.files.len()];
        for index in 0..blocks.len() {
            let mut predecessors = (0..index).filter(|&other| successors[other].contains(&index));
            if let Some(first) = predecessors.next() {
                generator.visible = visible_at_end[first].clone();
            }
            for other in predecessors {
                for (values, others) in generator.visible.iter_mut().zip(&visible_at_end[other]) {
                    let others: std::collections::HashSet<_> = others.iter().collect();
                    values.retain(|value| others.contains(value));
                }
            }
            generator.visible[File::Scalar as usize].retain(|&value| last_readers[value] >= index);
            for &parameter in &blocks[index].parameters {
                generator.visible[generator.files[parameter] as usize].push(parameter);
            }
            if loop_ends[index].is_some() {
                let count = blocks[index].parameters[0];
                next_counts[index] =
                    generator.add(File::Scalar, Operation::Add(count, Argument::Constant(1)));
            }
            (0..generator.random.below(2 * shape.operations)).for_each(|_| generator.operation());
            match successors[index][..] {
                [] => blocks[index].returned = generator.returned(),
                [first, _] => {
                    blocks[index].test =
                        Some(generator.test((first <= index).then(|| next_counts[first])))
                }
                _ => {}
            }
            for &target in &successors[index] {
                let argument = |&parameter: &Value| generator.argument(generator.files[parameter]);
                let mut arguments: Vec<Argument> =
                    blocks[target].parameters.iter().map(argument).collect();
                if loop_ends[target].is_some() {
                    arguments[0] = if target <= index {
                        Argument::Value(next_counts[target])
                    } else {
                        Argument::Constant(0)
                    };
                }
                blocks[index].edges.push((target, arguments));
            }
            blocks[index].operations = std::mem::take(&mut generator.operations);
            let loop_end = loop_ends[..=index]
                .iter()
                .flatten()
                .copied()
                .filter(|&end| end >= index)
                .min();
            let last_reader = loop_end
                .filter(|_| shape.divergent_percent > 0)
                .unwrap_or(usize::MAX);
            last_readers.resize(generator.files.len(), last_reader);
            blocks[index]
                .parameters
                .iter()
                .for_each(|&parameter| last_readers[parameter] = last_reader);
            visible_at_end.push(generator.visible.clone());
        }
        Self {
            files: generator.files,
            blocks,
        }
    }

    pub(super) fn build(&self, builder: &mut Builder) {
        let mut regs = vec![
            builder.input(Reg::vgpr(0, 1)),
            builder.input(Reg::sgpr(0, 1)),
        ];
        let new_reg = |&file: &File| {
            if file == File::LaneMask {
                builder.new_lane_mask()
            } else {
                builder.new_reg(file, 1)
            }
        };
        regs.extend(self.files[2..].iter().map(new_reg));
        let parameters = |block: &TestBlock| {
            block
                .parameters
                .iter()
                .map(|&value| regs[value])
                .collect::<Vec<_>>()
        };
        let blocks: Vec<_> = self
            .blocks
            .iter()
            .map(|block| builder.create_block(&parameters(block)))
            .collect();
        for (index, block) in self.blocks.iter().enumerate() {
            if index > 0 {
                builder.begin_block(blocks[index]);
            }
            for &(value, operation) in &block.operations {
                regs[value] = build_operation(builder, &regs, self.files[value], operation);
            }
            let operands = |arguments: &[Argument]| {
                arguments
                    .iter()
                    .map(|&a| operand(&regs, a))
                    .collect::<Vec<_>>()
            };
            match (&block.edges[..], block.test) {
                ([(then, first), (otherwise, second)], Some(test)) => {
                    let condition = match test {
                        Test::Less(left, right) => Condition::Scalar(
                            Opcode::SCmpLtU32,
                            [regs[left].into(), operand(&regs, right)],
                        ),
                        Test::Mask {
                            mask,
                            is_uniform: true,
                        } => Condition::UniformMask(regs[mask]),
                        Test::Mask { mask, .. } => Condition::Divergent(regs[mask]),
                    };
                    builder.branch(
                        condition,
                        (blocks[*then], &operands(first)),
                        (blocks[*otherwise], &operands(second)),
                    );
                }
                ([(target, arguments)], _) => builder.jump(blocks[*target], &operands(arguments)),
                _ if builder.settings.is_kernel => builder.ret(&[]),
                _ => builder.ret(&[(Reg::vgpr(0, 1), regs[block.returned].into())]),
            }
        }
    }
}

fn operand(regs: &[Reg], argument: Argument) -> Operand {
    match argument {
        Argument::Value(value) => regs[value].into(),
        Argument::Constant(bits) => Operand::constant32(bits),
    }
}

fn build_operation(builder: &mut Builder, regs: &[Reg], file: File, operation: Operation) -> Reg {
    let reg = |value: Value| Operand::Reg(regs[value]);
    let by_file = |scalar, vector| if file == File::Scalar { scalar } else { vector };
    match operation {
        Operation::Add(left, right) => builder.emit(
            by_file(Opcode::SAddU32, Opcode::VAddNcU32),
            &[reg(left), operand(regs, right)],
        ),
        Operation::Xor(left, right) => builder.emit(Opcode::VXorB32, &[reg(left), reg(right)]),
        Operation::And(left, bits) => builder.emit(
            by_file(Opcode::SAndB32, Opcode::VAndB32),
            &[reg(left), Operand::constant32(bits)],
        ),
        Operation::Less(left, right) => {
            builder.emit(Opcode::VCmpLtU32, &[reg(left), operand(regs, right)])
        }
        Operation::Select(mask, then, otherwise) => {
            builder.emit(Opcode::VCndmaskB32, &[reg(otherwise), reg(then), reg(mask)])
        }
        Operation::Funnel(low, high) => {
            let pair = builder.tuple(File::Vector, &[reg(low), reg(high)]);
            builder
                .emit(Opcode::VLshlrevB64, &[Operand::constant32(7), pair.into()])
                .dword(1)
        }
        Operation::Load(address) => builder.emit(Opcode::DsLoadB32, &[reg(address)]),
        Operation::Observe(value) => {
            builder.emit_effect(
                Opcode::DsStoreB32,
                &[reg(value), reg(value)],
                Controls::default(),
            );
            regs[value]
        }
        Operation::Call(callees, mask, argument, uniform_argument) => {
            let [first, second] =
                callees.map(|callee| Operand::constant32(address_of_function(callee as usize)));
            let address = match mask {
                Some(mask) => {
                    let low = builder.emit(Opcode::VCndmaskB32, &[second, first, reg(mask)]);
                    builder.tuple(File::Vector, &[low.into(), Operand::constant32(0)])
                }
                None => builder.tuple(File::Scalar, &[first, Operand::constant32(0)]),
            };
            let arguments = [
                (Reg::vgpr(0, 1), reg(argument)),
                (Reg::sgpr(0, 1), reg(uniform_argument)),
            ];
            builder.call(address, &arguments, &[Reg::vgpr(0, 1)])[0]
        }
    }
}

/// Runs the last of the functions for one lane.
pub(super) fn evaluate(
    functions: &[TestFunction],
    inputs: [u32; 2],
    observed: &mut Vec<u32>,
) -> u32 {
    let function = &functions[functions.len() - 1];
    let mut values = inputs.to_vec();
    values.resize(function.files.len(), 0);
    let read = |values: &[u32], argument: Argument| match argument {
        Argument::Value(value) => values[value],
        Argument::Constant(bits) => bits,
    };
    let mut block = &function.blocks[0];
    loop {
        for &(value, operation) in &block.operations {
            values[value] = match operation {
                Operation::Add(left, right) => values[left].wrapping_add(read(&values, right)),
                Operation::Xor(left, right) => values[left] ^ values[right],
                Operation::And(left, bits) => values[left] & bits,
                Operation::Less(left, right) => (values[left] < read(&values, right)).into(),
                Operation::Select(mask, then, otherwise) => {
                    values[if values[mask] != 0 { then } else { otherwise }]
                }
                Operation::Funnel(low, high) => values[high] << 7 | values[low] >> 25,
                Operation::Load(address) => !values[address],
                Operation::Observe(value) => *observed.push_mut(values[value]),
                Operation::Call(callees, mask, argument, uniform_argument) => {
                    let callee =
                        callees[usize::from(mask.is_some_and(|mask| values[mask] == 0))] as usize;
                    evaluate(
                        &functions[..=callee],
                        [values[argument], values[uniform_argument]],
                        observed,
                    )
                }
            };
        }
        let holds = block.test.is_none_or(|test| match test {
            Test::Less(left, right) => values[left] < read(&values, right),
            Test::Mask { mask, .. } => values[mask] != 0,
        });
        let Some((target, arguments)) = block.edges.get(usize::from(!holds)) else {
            return values[block.returned];
        };
        let passed: Vec<u32> = arguments
            .iter()
            .map(|&argument| read(&values, argument))
            .collect();
        block = &function.blocks[*target];
        block
            .parameters
            .iter()
            .zip(passed)
            .for_each(|(&parameter, bits)| values[parameter] = bits);
    }
}
