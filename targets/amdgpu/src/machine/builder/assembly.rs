//! Inline assembly, once its constraints have been parsed.

use warpwave_amdgpu_isa::ValueType;

use super::Builder;
use crate::machine::Error;
use crate::machine::ir::{Bank, File, Flags, M0, Operand, Operation, Reg};

#[derive(Clone, Copy, Debug)]
pub(crate) enum AssemblyOutput {
    /// Any register of this file and width.
    Any(File, u32),
    /// This physical register. VCC is `Reg::sgpr(106, _)`, M0 124 and EXEC 126.
    Fixed(Reg),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum AssemblyInput {
    /// A register that is already in the right file.
    Any(Reg),
    Fixed {
        physical: Reg,
        value: Operand,
    },
    /// Lies in the same register as the output with this index.
    Tied {
        output: usize,
        value: Operand,
    },
    Immediate(i64),
}

pub(crate) struct InlineAssembly<'a> {
    /// `$0` and `${0}` name the outputs, the inputs and then the clobbers; `$$` is a dollar sign.
    pub template: &'a str,
    pub outputs: &'a [AssemblyOutput],
    pub inputs: &'a [AssemblyInput],
    /// Physical registers.
    pub clobbers: &'a [Reg],
    /// As the constraints spell them, with those that the allocator need not know.
    pub clobber_names: &'a [&'a str],
    /// Whether any output is marked `&`.
    pub early_clobber: bool,
    /// Whether it does more than give its outputs.
    pub has_side_effects: bool,
}

pub(in crate::machine) enum TemplateOperand {
    /// An index into the instruction's results and then its sources.
    Register(u32),
    Immediate(i64),
    Clobber(String),
}

pub(in crate::machine) struct AssemblyText {
    pub template: String,
    pub operands: Vec<TemplateOperand>,
}

impl Builder {
    /// Returns the outputs.
    pub(crate) fn inline_assembly(&mut self, assembly: &InlineAssembly<'_>) -> Vec<Reg> {
        let output_reg = |output: &AssemblyOutput| match *output {
            AssemblyOutput::Any(file, dwords) => self.new_reg(file, dwords),
            AssemblyOutput::Fixed(physical) => physical,
        };
        let mut written: Vec<Reg> = assembly.outputs.iter().map(output_reg).collect();
        let mut operands: Vec<_> = (0..written.len() as u32)
            .map(TemplateOperand::Register)
            .collect();
        let first_source = written.len() + assembly.clobbers.len();
        let (mut read, mut moves) = (Vec::<Operand>::new(), Vec::new());
        for input in assembly.inputs {
            let (place, value) = match *input {
                AssemblyInput::Immediate(value) => {
                    operands.push(TemplateOperand::Immediate(value));
                    continue;
                }
                AssemblyInput::Any(reg) => (self.aligned(reg), None),
                AssemblyInput::Fixed { physical, value } => (physical, Some(value)),
                AssemblyInput::Tied { output, value } if output < written.len() => {
                    (written[output], Some(value))
                }
                AssemblyInput::Tied { .. } => {
                    self.fail(Error::Unsupported(
                        "inline assembly ties an input to no output".into(),
                    ));
                    continue;
                }
            };
            match value {
                Some(Operand::Reg(reg)) if reg.dwords() != place.dwords() => {
                    self.fail(Error::Unsupported(
                        "an input of inline assembly does not fill its register".into(),
                    ));
                }
                Some(constant @ Operand::Fixed(_)) if place.dwords() == 2 => {
                    moves.push((
                        place,
                        self.move_to(place.file(), constant, ValueType::B64, 2)
                            .into(),
                    ));
                }
                Some(value) => moves.push((place, self.readable_from(place.file(), value))),
                None => {}
            }
            operands.push(TemplateOperand::Register(
                (first_source + read.len()) as u32,
            ));
            read.push(place.into());
        }
        operands.extend(
            assembly
                .clobber_names
                .iter()
                .map(|name| TemplateOperand::Clobber(name.to_ascii_lowercase())),
        );
        let first = self.program.instructions.len();
        // A parallel copy may use M0 to break a cycle, so M0 and EXEC are set afterwards.
        for is_special in [false, true] {
            let belongs = move |(to, _): &(Reg, Operand)| {
                is_special == (to.bank() == Bank::Scalar && (M0..128).contains(&to.id()))
            };
            self.program
                .push_copy(moves.iter().copied().filter(belongs))
                .flags = Flags::EARLY_CLOBBER;
        }
        let definitions: Vec<Operand> = written
            .iter()
            .chain(assembly.clobbers)
            .map(|&reg| reg.into())
            .collect();
        let instruction = self.program.push(Operation::Assembly, &definitions, &read);
        instruction.controls.immediate = self.assembly.len() as i32;
        instruction.flags.set(
            Flags::EARLY_CLOBBER,
            assembly.early_clobber || !assembly.clobbers.is_empty(),
        );
        instruction
            .flags
            .set(Flags::BARRIER, assembly.has_side_effects);
        self.assembly.push(AssemblyText {
            template: assembly.template.to_owned(),
            operands,
        });
        let mut results = Vec::new();
        for output in written.iter_mut().filter(|output| output.is_physical()) {
            let physical =
                std::mem::replace(output, self.program.new_reg(output.file(), output.dwords()));
            results.push((*output, physical.into()));
        }
        self.program.push_copy(results.into_iter());
        self.glue_from(first);
        self.scc_writer = None;
        written
    }
}
