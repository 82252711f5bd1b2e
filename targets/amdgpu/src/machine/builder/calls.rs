//! Calls, returns, the stack frame and the addresses of symbols.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{self as isa, Opcode};

use super::{Block, Builder, Condition};
use crate::machine::ir::{File, Flags, Operand, Operation, Reg};
use crate::machine::{Error, SymbolReference, abi};

/// The most scratch memory that a lane can be given.
const MAX_FRAME_BYTES: u64 = 1 << 18;

/// The part of the stack frame that selection lays out. Spill slots and saved registers follow it.
#[derive(Clone, Copy, Default)]
pub(in crate::machine) struct Frame {
    pub bytes: u32,
    pub alignment: u32,
    /// Room for the inactive lanes of the registers that an instruction which ignores EXEC overwrites.
    pub inactive_lane_bytes: u32,
    pub has_calls: bool,
    pub has_dynamic_objects: bool,
    /// Whether anything reads the stack pointer, which a kernel then has to set.
    pub reads_stack_pointer: bool,
}

impl Frame {
    pub(crate) fn needs_stack_pointer(self) -> bool {
        self.has_calls || self.has_dynamic_objects || self.reads_stack_pointer
    }
}

/// All returns go to one last block, where the lanes of the wave meet again.
#[derive(Default)]
pub(super) struct Returns {
    exit: Option<Block>,
    registers: Vec<Reg>,
    /// Blocks whose end is never reached.
    dead_ends: Vec<Block>,
}

type Operands = SmallVec<[Operand; 8]>;

impl Builder {
    /// Reserves part of each lane's frame, and returns its offset from [`Self::frame_base`].
    pub(crate) fn reserve_stack(&mut self, bytes: u64, alignment: u32) -> u32 {
        let offset = u64::from(self.frame.bytes).next_multiple_of(alignment.max(1).into());
        if offset.saturating_add(bytes) > MAX_FRAME_BYTES {
            self.fail(Error::Unsupported(format!(
                "the stack frame exceeds {MAX_FRAME_BYTES} bytes for each lane"
            )));
            return 0;
        }
        self.frame.bytes = (offset + bytes) as u32;
        self.frame.alignment = self.frame.alignment.max(alignment);
        offset as u32
    }

    /// The stack register that points to the frame, or `None` in a kernel, whose frame is at address 0.
    pub(crate) fn frame_base(&self) -> Option<Operand> {
        (!self.settings.is_kernel).then_some(isa::Operand::Sgpr(abi::FRAME_BASE_PLACEHOLDER).into())
    }

    /// The stack register that points to the arguments passed on the stack. Call it before [`Self::reserve_stack`].
    pub(crate) fn incoming_stack_arguments(&mut self, bytes: u32) -> Operand {
        self.reserve_stack(bytes.into(), 4);
        isa::Operand::Sgpr(abi::ARGUMENT_BASE_PLACEHOLDER).into()
    }

    /// The private address that a stack register points to. A scratch access takes the register itself. May write SCC.
    pub(crate) fn lane_address(&mut self, register: Operand) -> Operand {
        match self.subtarget().stack_shift() {
            0 => register,
            shift => self
                .emit(Opcode::SLshrB32, &[register, Operand::constant32(shift)])
                .into(),
        }
    }

    /// The private address that the stack pointer has now.
    pub(crate) fn stack_pointer(&mut self) -> Reg {
        self.frame.reads_stack_pointer = true;
        let address = self.lane_address(Operand::STACK_POINTER);
        address
            .reg()
            .unwrap_or_else(|| self.emit(Opcode::SMovB32, &[address]))
    }

    /// Moves the stack pointer, for a dynamic `alloca` or `llvm.stackrestore`. It must stay a multiple of 16.
    pub(crate) fn set_stack_pointer(&mut self, value: Operand) {
        self.frame.has_dynamic_objects = true;
        let (opcode, sources) = match self.subtarget().stack_shift() {
            0 => (Opcode::SMovB32, &[value][..]),
            shift => (Opcode::SLshlB32, &[value, Operand::constant32(shift)][..]),
        };
        self.emit_to(
            opcode,
            &[Operand::STACK_POINTER],
            sources,
            Default::default(),
        );
    }

    /// The 64-bit address, in SGPRs, of a symbol or of its entry in the global offset table. Writes SCC.
    pub(crate) fn symbol_address(&mut self, reference: SymbolReference) -> Reg {
        let result = self.new_reg(File::Scalar, 2);
        self.program
            .push(Operation::SymbolAddress, &[result.into()], &[])
            .controls
            .immediate = self.symbols.len() as i32;
        self.symbols.push(reference);
        self.scc_writer = None;
        result
    }

    /// Calls the function at a 64-bit address, and returns what the physical registers `results` hold afterwards.
    ///
    /// Each argument names its physical register; those on the stack are stored beforehand, from
    /// [`Operand::STACK_POINTER`] on. An address in VGPRs may differ between lanes: the call is then made once for each
    /// value, in a loop of new blocks.
    pub(crate) fn call(
        &mut self,
        callee: Reg,
        arguments: &[(Reg, Operand)],
        results: &[Reg],
    ) -> SmallVec<[Reg; 4]> {
        self.frame.has_calls = true;
        if !callee.file().is_per_lane() {
            return self.call_uniformly(callee, arguments, results);
        }
        let merged: SmallVec<[Reg; 4]> = results
            .iter()
            .map(|reg| self.new_reg(File::Vector, reg.dwords()))
            .collect();
        let [header, calling, done] = [(); 3].map(|()| self.create_block(&[]));
        let latch = self.create_block(&merged);
        self.jump(header, &[]);
        self.begin_block(header);
        let first = self.copy(File::Scalar, callee);
        let served = self.emit(Opcode::VCmpEqU64, &[first.into(), callee.into()]);
        let dwords = results.iter().map(|reg| reg.dwords() as usize).sum();
        self.branch(
            Condition::Divergent(served),
            (calling, &[]),
            (latch, &Operands::from_elem(Operand::Undefined, dwords)),
        );
        self.begin_block(calling);
        let values: Operands = self
            .call_uniformly(first, arguments, results)
            .into_iter()
            .map(Operand::Reg)
            .collect();
        self.jump(latch, &values);
        self.begin_block(latch);
        self.branch(Condition::Divergent(served), (done, &[]), (header, &[]));
        self.begin_block(done);
        merged
    }

    fn call_uniformly(
        &mut self,
        callee: Reg,
        arguments: &[(Reg, Operand)],
        results: &[Reg],
    ) -> SmallVec<[Reg; 4]> {
        let mut moves: SmallVec<[(Reg, Operand); 16]> = arguments
            .iter()
            .map(|&(physical, value)| (physical, self.readable_from(physical.file(), value)))
            .collect();
        moves.push((abi::RETURN_ADDRESS, callee.into()));
        let first = self.program.instructions.len();
        self.program.push_copy(moves.iter().copied());
        let read: Operands = moves.iter().map(|&(physical, _)| physical.into()).collect();
        let written: Operands = results.iter().map(|&physical| physical.into()).collect();
        self.program.push(Operation::Call, &written, &read).flags = Flags::BARRIER;
        let values: SmallVec<[Reg; 4]> = results
            .iter()
            .map(|reg| self.new_reg(reg.file(), reg.dwords()))
            .collect();
        self.program
            .push_copy(values.iter().copied().zip(written.iter().copied()));
        self.glue_from(first);
        self.recent_moves.clear();
        self.scc_writer = None;
        values
    }

    /// Ends the block by returning. Each value names its physical register, the same at every return.
    pub(crate) fn ret(&mut self, values: &[(Reg, Operand)]) {
        if self.returns.exit.is_none() {
            self.returns
                .registers
                .extend(values.iter().map(|&(physical, _)| physical));
        }
        let exit = self.exit_block();
        let dwords = |&(physical, value): &(Reg, Operand)| {
            (0..physical.dwords()).map(move |dword| value.dword(dword))
        };
        self.jump(exit, &values.iter().flat_map(dwords).collect::<Operands>());
    }

    /// Ends a block whose end no lane reaches.
    pub(crate) fn unreachable(&mut self) {
        let Some(&current) = self.layout.last() else {
            return;
        };
        self.returns.dead_ends.push(current);
        // The edge is redirected when the exit block's parameters are known.
        self.end_block(
            None,
            [
                Some(super::Edge {
                    target: current,
                    arguments: 0..0,
                }),
                None,
            ],
        );
    }

    fn exit_block(&mut self) -> Block {
        if let Some(exit) = self.returns.exit {
            return exit;
        }
        let registers = self.returns.registers.iter();
        let parameters: Vec<Reg> = registers
            .map(|reg| self.program.new_reg(reg.file(), reg.dwords()))
            .collect();
        let exit = self.create_block(&parameters);
        *self.returns.exit.insert(exit)
    }

    pub(super) fn add_exit_block(&mut self) {
        let exit = self.exit_block();
        let dwords = self
            .returns
            .registers
            .iter()
            .map(|reg| reg.dwords() as usize)
            .sum();
        let undefined = self.edge(exit, &Operands::from_elem(Operand::Undefined, dwords));
        for &Block(block) in &self.returns.dead_ends {
            self.blocks[block as usize].edges[0] = Some(undefined.clone());
        }
        self.begin_block(exit);
        let values = self.blocks[exit.0 as usize]
            .parameters(&self.parameters)
            .iter()
            .map(|&value| value.into());
        let mut moves: Vec<(Reg, Operand)> =
            self.returns.registers.iter().copied().zip(values).collect();
        if !self.settings.is_kernel {
            moves.push((abi::RETURN_ADDRESS, self.input(abi::RETURN_ADDRESS).into()));
        }
        let first = self.program.instructions.len();
        self.program.push_copy(moves.iter().copied());
        let read: Operands = moves.iter().map(|&(physical, _)| physical.into()).collect();
        self.program.push(Operation::Return, &[], &read).flags = Flags::BARRIER;
        self.glue_from(first);
        self.end_block(None, [None, None]);
    }
}
