//! Encodes the blocks, and the branches between them.

use std::ops::Range;

use warpwave_amdgpu_isa::{self as isa, Feature, Inst, Opcode, Operand, Subtarget, Wait};

use super::listing::{Assembly, Line, LineKind, Listing, alu_wait};
use crate::machine::builder::Builder;
use crate::machine::code::{Code, Mark, Relocation, RelocationKind};
use crate::machine::ir::Exit;
use crate::machine::registers::Allocation;
use crate::machine::{Error, Resources, abi};

/// The operand of an `s_waitcnt_depctr` that waits for nothing.
const NO_ALU_WAIT: u16 = 0xffff;
/// The most wait states that one `s_nop` gives on every processor.
const LONGEST_NO_OP: u8 = 8;
/// `s_getpc_b64`, two additions of a literal and `s_setpc_b64`, with room for two waits between them.
const LONG_JUMP_WORDS: usize = 8;
/// What a line of assembly that cannot be encoded here is taken to need.
const WORDS_OF_UNKNOWN_LINE: usize = 5;

#[derive(Clone, Copy)]
struct Branch {
    opcode: Opcode,
    target: u32,
    is_long: bool,
}

impl Branch {
    fn words(self) -> usize {
        if self.is_long {
            LONG_JUMP_WORDS + usize::from(self.opcode != Opcode::SBranch)
        } else {
            1
        }
    }
}

#[derive(Clone, Default)]
struct PlacedBlock {
    /// The block that a jump to this one really goes to, if this one is empty.
    forwards_to: u32,
    is_loop_header: bool,
    is_reached: bool,
    is_target: bool,
    /// In the encoded bodies.
    words: Range<usize>,
    marks: Range<usize>,
    branches: [Option<Branch>; 2],
    address: usize,
}

#[derive(Default)]
pub(super) struct Layout {
    blocks: Vec<PlacedBlock>,
    /// The bodies of all blocks, without their branches.
    words: Vec<u32>,
    marks: Vec<(u32, Mark)>,
    unencodable: Option<String>,
}

fn inverted(branch: Opcode) -> Opcode {
    match branch {
        Opcode::SCbranchExecz => Opcode::SCbranchExecnz,
        Opcode::SCbranchExecnz => Opcode::SCbranchExecz,
        Opcode::SCbranchVccz => Opcode::SCbranchVccnz,
        Opcode::SCbranchVccnz => Opcode::SCbranchVccz,
        Opcode::SCbranchScc0 => Opcode::SCbranchScc1,
        _ => Opcode::SCbranchScc0,
    }
}

fn push(words: &mut Vec<u32>, inst: &Inst, subtarget: Subtarget) -> Result<(), Error> {
    let invalid = |error| Error::Internal(format!("{error}, in `{}`", inst.to_text(subtarget)));
    words.extend_from_slice(inst.encode(subtarget).map_err(invalid)?.words());
    Ok(())
}

fn control(opcode: Opcode, immediate: i32) -> Inst {
    Inst::new(opcode, &[], &[]).with_immediate(immediate)
}

fn alu_wait_for(fields: u16) -> Inst {
    control(Opcode::SWaitcntDepctr, (NO_ALU_WAIT & !fields).into())
}

impl Layout {
    pub(super) fn encode(
        &mut self,
        listing: &Listing,
        builder: &Builder,
        allocation: &Allocation,
        resources: Resources,
    ) -> Result<Code, Error> {
        let subtarget = builder.subtarget();
        self.words.clear();
        self.words.reserve(3 * listing.lines.len());
        self.marks.clear();
        self.skip_empty_blocks(listing);
        self.choose_branches(listing);
        for (index, block) in listing.blocks.iter().enumerate() {
            let (first_word, first_mark) = (self.words.len(), self.marks.len());
            if self.blocks[index].is_reached {
                self.encode_lines(listing, block.lines.clone(), builder)?;
                if block.drains {
                    self.encode_wait(Wait::ALL_LOADS, subtarget)?;
                }
                self.encode_alu_wait(block.alu_wait, subtarget)?;
            }
            let placed = &mut self.blocks[index];
            (placed.words, placed.marks) =
                (first_word..self.words.len(), first_mark..self.marks.len());
        }
        let mut code = Code::new(subtarget, resources, self.unencodable.take());
        if self.lengthen_branches() {
            if !allocation.has_long_branch_pair {
                return Err(Error::Internal("a long branch has no registers".into()));
            }
            code.resources.sgprs = code
                .resources
                .sgprs
                .max(u32::from(abi::LONG_BRANCH_PAIR) + 2);
        }
        self.concatenate(&mut code, subtarget)?;
        Ok(code)
    }

    fn skip_empty_blocks(&mut self, listing: &Listing) {
        self.blocks.clear();
        self.blocks
            .resize(listing.blocks.len(), PlacedBlock::default());
        for (index, block) in listing.blocks.iter().enumerate().rev() {
            for header in block
                .exit
                .successors()
                .filter(|&successor| successor as usize <= index)
            {
                self.blocks[header as usize].is_loop_header = true;
            }
            let is_empty =
                block.lines.is_empty() && !block.drains && !self.blocks[index].is_loop_header;
            self.blocks[index].forwards_to = match block.exit {
                Exit::Jump(target) if is_empty && target as usize > index => {
                    self.blocks[target as usize].forwards_to
                }
                Exit::Jump(header) if is_empty => header,
                _ => index as u32,
            };
        }
        self.blocks[0].is_reached = true;
        for (index, block) in listing.blocks.iter().enumerate() {
            for successor in block.exit.successors() {
                let target = self.blocks[successor as usize].forwards_to as usize;
                self.blocks[target].is_reached |= self.blocks[index].is_reached;
            }
        }
    }

    fn choose_branches(&mut self, listing: &Listing) {
        let mut next = u32::MAX;
        for (index, block) in listing.blocks.iter().enumerate().rev() {
            if !self.blocks[index].is_reached {
                continue;
            }
            let resolve = |block: u32| self.blocks[block as usize].forwards_to;
            let branch = |opcode, target| {
                (target != next).then_some(Branch {
                    opcode,
                    target,
                    is_long: false,
                })
            };
            let branches = match block.exit {
                Exit::End => [None, None],
                Exit::Jump(target) => [branch(Opcode::SBranch, resolve(target)), None],
                Exit::Branch {
                    opcode,
                    taken,
                    otherwise,
                } => match (resolve(taken), resolve(otherwise)) {
                    (taken, otherwise) if taken == otherwise => {
                        [branch(Opcode::SBranch, taken), None]
                    }
                    (taken, otherwise) if taken == next || otherwise as usize <= index => [
                        branch(inverted(opcode), otherwise),
                        branch(Opcode::SBranch, taken),
                    ],
                    (taken, otherwise) => {
                        [branch(opcode, taken), branch(Opcode::SBranch, otherwise)]
                    }
                },
            };
            branches
                .iter()
                .flatten()
                .for_each(|branch| self.blocks[branch.target as usize].is_target = true);
            self.blocks[index].branches = branches;
            next = index as u32;
        }
    }

    fn encode_lines(
        &mut self,
        listing: &Listing,
        lines: Range<usize>,
        builder: &Builder,
    ) -> Result<(), Error> {
        let subtarget = builder.subtarget();
        let mut after_pc = 0;
        for index in lines {
            let line = &listing.lines[index];
            if let Some(origin) = line.origin.expand() {
                self.marks
                    .push((self.words.len() as u32, Mark::Origin(origin)));
            }
            if line.is_delayed() || line.alu_delay != 0 || line.clause_followers != 0 {
                self.encode_delays(line, subtarget)?;
            }
            match line.kind {
                LineKind::Plain | LineKind::Call | LineKind::Return => {
                    push(&mut self.words, &line.inst, subtarget)?;
                    if line.inst.opcode == Opcode::SGetpcB64 {
                        after_pc = self.words.len();
                    }
                }
                LineKind::FirstOfPair => {
                    let pair =
                        isa::encode_dual(&line.inst, &listing.lines[index + 1].inst, subtarget);
                    self.words.extend_from_slice(
                        pair.map_err(|error| Error::Internal(error.to_string()))?
                            .words(),
                    );
                }
                LineKind::SymbolLow | LineKind::SymbolHigh => {
                    let reference = builder.symbols[line.inst.immediate as usize];
                    // The distance counts from the end of `s_getpc_b64`, which lies this far before the literal.
                    let distance = 4 * (self.words.len() + 1 - after_pc) as i64;
                    let kind = match (line.kind, reference.through_table) {
                        (LineKind::SymbolLow, false) => RelocationKind::RelativeLow,
                        (LineKind::SymbolLow, true) => RelocationKind::TableRelativeLow,
                        (_, false) => RelocationKind::RelativeHigh,
                        (_, true) => RelocationKind::TableRelativeHigh,
                    };
                    let addend = reference.offset.wrapping_add(distance);
                    let relocation = Relocation {
                        offset: 0,
                        kind,
                        symbol: reference.symbol,
                        addend,
                    };
                    self.marks
                        .push((self.words.len() as u32, Mark::Symbol(relocation)));
                    push(&mut self.words, &line.inst.with_immediate(0), subtarget)?;
                }
                LineKind::Assembly => self
                    .encode_assembly(&listing.assembly[line.inst.immediate as usize], subtarget)?,
                LineKind::SecondOfPair | LineKind::Wait(_) | LineKind::LdsLoads(_) => {}
            }
        }
        Ok(())
    }

    fn encode_delays(&mut self, line: &Line, subtarget: Subtarget) -> Result<(), Error> {
        if line.wait != Wait::NONE {
            self.encode_wait(line.wait, subtarget)?;
        }
        self.encode_alu_wait(line.alu_wait, subtarget)?;
        if line.needs_vector_no_op {
            push(&mut self.words, &control(Opcode::VNop, 0), subtarget)?;
        }
        if line.needs_vector_move {
            let first = [Operand::Vgpr(0)];
            push(
                &mut self.words,
                &Inst::new(Opcode::VMovB32, &first, &first),
                subtarget,
            )?;
        }
        let mut wait_states = line.no_ops;
        while wait_states > 0 {
            let now = wait_states.min(LONGEST_NO_OP);
            push(
                &mut self.words,
                &control(Opcode::SNop, i32::from(now) - 1),
                subtarget,
            )?;
            wait_states -= now;
        }
        for (opcode, operand) in [
            (Opcode::SDelayAlu, line.alu_delay),
            (Opcode::SClause, line.clause_followers.into()),
        ] {
            if operand != 0 {
                push(&mut self.words, &control(opcode, operand.into()), subtarget)?;
            }
        }
        Ok(())
    }

    fn encode_wait(&mut self, wait: Wait, subtarget: Subtarget) -> Result<(), Error> {
        wait.instructions(subtarget)
            .iter()
            .try_for_each(|inst| push(&mut self.words, inst, subtarget))
    }

    fn encode_alu_wait(&mut self, fields: u16, subtarget: Subtarget) -> Result<(), Error> {
        if fields == 0 {
            return Ok(());
        }
        push(&mut self.words, &alu_wait_for(fields), subtarget)
    }

    /// A statement that cannot be encoded here is left to a real assembler, but takes about its room here.
    fn encode_assembly(&mut self, assembly: &Assembly, subtarget: Subtarget) -> Result<(), Error> {
        let start = self.words.len();
        match assembly.assemble(subtarget) {
            Ok(assembled) => self.words.extend(assembled.words),
            Err(line) => {
                self.unencodable.get_or_insert(line);
                let words = assembly.text.lines().count().max(1) * WORDS_OF_UNKNOWN_LINE;
                self.words.resize(start + words, 0);
            }
        }
        let mark = Mark::Assembly {
            text: assembly.text.as_str().into(),
            words: (self.words.len() - start) as u32,
        };
        self.marks.push((start as u32, mark));
        Ok(())
    }

    /// Returns the words that all blocks take.
    fn assign_addresses(&mut self) -> usize {
        self.blocks.iter_mut().fold(0, |address, block| {
            block.address = address;
            address
                + block.words.len()
                + block
                    .branches
                    .iter()
                    .flatten()
                    .map(|branch| branch.words())
                    .sum::<usize>()
        })
    }

    /// Keeps short those branches that would reach even if all were long. Returns whether any is long.
    fn lengthen_branches(&mut self) -> bool {
        if self.assign_addresses() < i16::MAX as usize {
            return false;
        }
        self.blocks
            .iter_mut()
            .flat_map(|block| block.branches.iter_mut().flatten())
            .for_each(|branch| branch.is_long = true);
        self.assign_addresses();
        let mut has_long = false;
        for index in 0..self.blocks.len() {
            let from = self.blocks[index].address + self.blocks[index].words.len();
            let mut branches = self.blocks[index].branches;
            for branch in branches.iter_mut().flatten() {
                let distance = from.abs_diff(self.blocks[branch.target as usize].address);
                branch.is_long = distance + 2 * LONG_JUMP_WORDS + 2 > i16::MAX as usize;
                has_long |= branch.is_long;
            }
            self.blocks[index].branches = branches;
        }
        self.assign_addresses();
        has_long
    }

    fn concatenate(&mut self, code: &mut Code, subtarget: Subtarget) -> Result<(), Error> {
        code.words.reserve(self.words.len() + 2 * self.blocks.len());
        let mut marks = self.marks.drain(..);
        for (block, label) in self.blocks.iter().zip(0..) {
            if block.is_target {
                code.marks.push((block.address as u32, Mark::Label(label)));
            }
            for (word, mark) in marks.by_ref().take(block.marks.len()) {
                let word = (word as usize - block.words.start + block.address) as u32;
                if let Mark::Symbol(relocation) = mark {
                    code.relocations.push(Relocation {
                        offset: 4 * (word + 1),
                        ..relocation
                    });
                }
                code.marks.push((word, mark));
            }
            code.words
                .extend_from_slice(&self.words[block.words.clone()]);
            for &branch in block.branches.iter().flatten() {
                encode_branch(
                    code,
                    branch,
                    self.blocks[branch.target as usize].address,
                    subtarget,
                )?;
            }
        }
        Ok(())
    }
}

fn encode_branch(
    code: &mut Code,
    branch: Branch,
    address: usize,
    subtarget: Subtarget,
) -> Result<(), Error> {
    let distance_after_next = |code: &Code| address as i64 - code.words.len() as i64 - 1;
    if !branch.is_long {
        code.marks
            .push((code.words.len() as u32, Mark::Branch(branch.target)));
        let inst = control(branch.opcode, distance_after_next(code) as i32);
        return push(&mut code.words, &inst, subtarget);
    }
    if branch.opcode != Opcode::SBranch {
        push(
            &mut code.words,
            &control(inverted(branch.opcode), LONG_JUMP_WORDS as i32),
            subtarget,
        )?;
    }
    let (pair, bytes) = (
        Operand::Sgpr(abi::LONG_BRANCH_PAIR),
        4 * distance_after_next(code),
    );
    push(
        &mut code.words,
        &Inst::new(Opcode::SGetpcB64, &[pair], &[]),
        subtarget,
    )?;
    let anchor = code.words.len() as u32;
    let pause = if subtarget.has(Feature::SCALAR_READ_BUG) {
        alu_wait_for(alu_wait::SCALAR_RESULTS)
    } else {
        control(Opcode::SNop, 0)
    };
    code.marks.push((anchor, Mark::Anchor));
    push(&mut code.words, &pause, subtarget)?;
    for (opcode, half, is_high) in [
        (Opcode::SAddU32, pair, false),
        (Opcode::SAddcU32, pair.offset(1), true),
    ] {
        code.marks.push((
            code.words.len() as u32,
            Mark::Distance {
                anchor,
                target: branch.target,
                is_high,
            },
        ));
        let literal = Operand::Literal(if is_high { bytes >> 32 } else { bytes } as u32);
        push(
            &mut code.words,
            &Inst::new(opcode, &[half], &[half, literal]),
            subtarget,
        )?;
    }
    push(&mut code.words, &pause, subtarget)?;
    push(
        &mut code.words,
        &Inst::new(Opcode::SSetpcB64, &[], &[pair]),
        subtarget,
    )
}
