//! Inline PTX, and the intrinsics that are one PTX instruction, run on the PTX simulator.

use warpwave_core::ValueType;
use warpwave_core::ir::InlineAsm;
use warpwave_core::ir::address_space::{CONSTANT, GENERIC, GLOBAL, PRIVATE, SHARED};

use super::super::Operation;
use super::super::cell::{Cell, low_bits};
use super::super::memory::generic_address;
use super::super::schedule::Wave;
use super::{Call, Translated, packed, set_packed};
use crate::Fault;
use crate::float::Format;
use crate::ptx::Space;
use crate::ptx::snippet::{HostMemory, Lane, Operand, Snippet};

impl Call<'_, '_> {
    pub(crate) fn inline_assembly(&mut self, assembly: &InlineAsm) {
        let inputs = assembly
            .constraints
            .split(',')
            .filter(|code| !code.is_empty() && !code.starts_with(['=', '~']));
        if let Err(fault) = self.snippet(&assembly.template, &inputs.collect::<Vec<_>>()) {
            self.builder.fail(fault);
        }
    }

    /// An instruction whose `$N` count through the results, then the operands.
    pub(super) fn instruction(&mut self, text: &str) -> Translated {
        let codes: Vec<_> = (0..self.operands.len())
            .map(|index| self.immediate(index).map_or("r", |_| "n"))
            .collect();
        self.snippet(text, &codes).ok()
    }

    /// `codes` holds the constraint of each operand.
    fn snippet(&mut self, template: &str, codes: &[&str]) -> Result<(), Fault> {
        if codes.len() != self.operands.len()
            || self
                .operands
                .iter()
                .chain(self.results)
                .any(|operand| operand.ty.bits() > 64)
        {
            return Err(Fault::unsupported(
                "inline assembly with an aggregate, indirect or wide operand",
            ));
        }
        let register = |ty: ValueType| Operand::Register {
            bits: if ty.bits() == 1 {
                1
            } else {
                ty.bits().next_power_of_two().max(16) as u8
            },
        };
        let mut declared: Vec<_> = self
            .results
            .iter()
            .map(|result| register(result.ty))
            .collect();
        for (index, &code) in codes.iter().enumerate() {
            let constant = self.immediate(index).filter(|_| matches!(code, "n" | "i"));
            let ty = self.operands[index].ty;
            let value = |bits| {
                if ty.bits() == 1 {
                    bits as i64
                } else {
                    super::super::cell::sign_extend(bits, ty.bits())
                }
            };
            declared.push(constant.map_or(register(ty), |bits| Operand::Immediate(value(bits))));
        }
        let ties: Vec<_> = codes
            .iter()
            .map(|code| {
                code.parse()
                    .ok()
                    .filter(|&output: &usize| output < self.results.len())
            })
            .collect();
        let snippet = Snippet::parse(template, &declared)?;
        let run = move |wave: &mut Wave| run(&snippet, &ties, wave);
        self.builder.emit(
            Operation::Collective(Box::new(run)),
            self.operands,
            self.results,
        );
        Ok(())
    }
}

fn run(snippet: &Snippet, ties: &[Option<usize>], wave: &mut Wave) -> Result<(), Fault> {
    let (operands, results) = (&wave.instruction.operands, &wave.instruction.results);
    let (mut lanes, mut is_exact) = (Vec::new(), true);
    for lane in wave.active_lanes() {
        let step = wave.lane(lane);
        let mut values: Vec<_> = (0..results.len() as u64).map(crate::memory::junk).collect();
        for (&operand, tie) in operands.iter().zip(ties) {
            let cell = packed(&step, operand);
            is_exact &= cell.unknown == 0 || cell.is_address();
            values.push(cell.bits);
            tie.iter().for_each(|&output| values[output] = cell.bits);
        }
        is_exact &= !snippet.reads_carry || step.thread.carry.unknown == 0;
        lanes.push(Lane {
            carry: step.thread.carry.bits != 0,
            thread: step.thread.number,
            values,
        });
    }
    let first = wave.lane(wave.first_lane());
    let (launch, block) = (first.machine.launch, first.machine.block);
    let mut memory = WaveMemory { wave, is_exact };
    snippet.run(launch, block, &mut lanes, &mut memory)?;
    let is_exact = memory.is_exact;
    for (lane, outputs) in wave.active_lanes().zip(lanes) {
        if snippet.sets_carry {
            wave.lane(lane).thread.carry = Cell {
                unknown: (!is_exact).into(),
                ..Cell::known(outputs.carry.into())
            };
        }
        for (&result, bits) in results.iter().zip(outputs.values) {
            let bits = bits & low_bits(result.ty.bits());
            match Format::of(result.ty).filter(|_| is_exact && !result.ty.is_vector()) {
                // PTX leaves the bits of a NaN open.
                Some(format) if format.is_nan(bits) => {
                    let any_nan = Cell::any_nan(format, bits, format.infinity());
                    wave.lane(lane).set(result, &[any_nan]);
                }
                _ => set_packed(&mut wave.lane(lane), result, bits, is_exact),
            }
        }
    }
    Ok(())
}

struct WaveMemory<'m, 'w, 'a> {
    wave: &'m mut Wave<'w, 'a>,
    /// Whether everything that the snippet has read is the same in every correct run.
    is_exact: bool,
}

fn locate(space: Space, pointer: u64) -> Result<u64, Fault> {
    let address_space = match space {
        Space::Global => GLOBAL,
        Space::Shared => SHARED,
        Space::Local => PRIVATE,
        Space::Const => CONSTANT,
        _ => GENERIC,
    };
    generic_address(pointer, address_space, 64)
        .ok_or_else(|| Fault::undefined(format!("address {pointer:#x} is outside its state space")))
}

impl HostMemory for WaveMemory<'_, '_, '_> {
    fn load(
        &mut self,
        thread: u32,
        space: Space,
        address: u64,
        out: &mut [u8],
    ) -> Result<(), Fault> {
        let ty = ValueType::I8.with_lanes(out.len().max(1) as u32);
        let cells =
            self.wave
                .lane(thread % self.wave.size())
                .load(locate(space, address)?, ty, 1)?;
        self.is_exact &= cells.iter().all(|cell| cell.unknown == 0);
        out.iter_mut()
            .zip(cells)
            .for_each(|(byte, cell)| *byte = cell.bits as u8);
        Ok(())
    }

    fn store(
        &mut self,
        thread: u32,
        space: Space,
        address: u64,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        let unknown = if self.is_exact { 0 } else { 0xff };
        let cells: Vec<_> = bytes
            .iter()
            .map(|&byte| Cell {
                unknown,
                ..Cell::known(byte.into())
            })
            .collect();
        let ty = ValueType::I8.with_lanes(bytes.len().max(1) as u32);
        self.wave
            .lane(thread % self.wave.size())
            .store(locate(space, address)?, ty, &cells)
    }
}
