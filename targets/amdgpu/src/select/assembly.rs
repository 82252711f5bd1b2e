//! Inline assembly: its constraints, and the registers that they ask for.

use warpwave_amdgpu_isa::{self as isa, Opcode, Subtarget};
use warpwave_core::ValueType;
use warpwave_core::dag::{Dag, FunctionContext, NodeId, Op};
use warpwave_core::ir::{Constant, InlineAsm};

use super::Selector;
use super::values::{Value, ZERO, constant};
use crate::machine::{
    AssemblyInput, AssemblyOutput, File, InlineAssembly, MAX_TUPLE_DWORDS, Operand, Reg,
};

const VCC: u8 = 106;
const M0: u8 = 124;
const EXEC: u8 = 126;

/// Where an operand may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// Any register of the file, or with `or_immediate` a constant itself.
    File {
        file: File,
        or_immediate: bool,
    },
    /// A tuple that starts with this register.
    Fixed(Reg),
    Tied(usize),
    Immediate,
}

fn parse_place(code: &str) -> Option<Place> {
    if let Some(name) = code
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'))
    {
        return parse_register(name).map(Place::Fixed);
    }
    if let Ok(output) = code.parse() {
        return Some(Place::Tied(output));
    }
    let code = code.trim_start_matches('^');
    let or_immediate = code != "VA" && code.contains(['i', 'n', 'I', 'J', 'A', 'B', 'C']);
    let file = code.chars().find_map(|letter| match letter {
        's' | 'r' => Some(File::Scalar),
        'v' | 'V' => Some(File::Vector),
        'a' => Some(File::Accumulator),
        _ => None,
    });
    file.map(|file| Place::File { file, or_immediate })
        .or(or_immediate.then_some(Place::Immediate))
}

/// Reads `v3`, `s[4:7]`, `vcc` and the like.
fn parse_register(name: &str) -> Option<Reg> {
    let special = match name.to_ascii_lowercase().as_str() {
        "vcc" => Some((VCC, 2)),
        "vcc_lo" => Some((VCC, 1)),
        "vcc_hi" => Some((VCC + 1, 1)),
        "m0" => Some((M0, 1)),
        "exec" => Some((EXEC, 2)),
        "exec_lo" => Some((EXEC, 1)),
        "exec_hi" => Some((EXEC + 1, 1)),
        _ => None,
    };
    if let Some((first, dwords)) = special {
        return Some(Reg::sgpr(first, dwords));
    }
    let (letter, numbers) = name.split_at_checked(1)?;
    let numbers = numbers.trim_start_matches('[').trim_end_matches(']');
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
    let dwords = Some(u32::from(last.checked_sub(first)?) + 1)
        .filter(|&dwords| dwords <= MAX_TUPLE_DWORDS)?;
    match letter {
        "s" if last < VCC => Some(Reg::sgpr(first, dwords)),
        "v" => Some(Reg::vgpr(first, dwords)),
        "a" => Some(Reg::agpr(first, dwords)),
        _ => None,
    }
}

/// The tuple of `dwords` registers that starts as `named` does, if the processor has it.
fn resized(named: Reg, dwords: u32, subtarget: Subtarget) -> Option<Reg> {
    let make = match named.file() {
        File::Vector => Reg::vgpr,
        File::Accumulator => Reg::agpr,
        _ => Reg::sgpr,
    };
    let first = (0..=u8::MAX).find(|&number| make(number, 1) == named.dword(0))?;
    let end = match first {
        _ if named.file().is_per_lane() => 256,
        ..VCC => subtarget.sgpr_count(),
        VCC..M0 => u32::from(VCC) + 2,
        M0 => u32::from(M0) + 1,
        _ => u32::from(EXEC) + 2,
    };
    (u32::from(first) + dwords <= end).then(|| make(first, dwords))
}

fn source_of<'a>(context: &FunctionContext<'a>, dag: &Dag, id: NodeId) -> Option<&'a InlineAsm> {
    let callee = context
        .body
        .operands(dag[id].source)
        .last()?
        .as_constant()?;
    if let Constant::InlineAsm(assembly) = &context.module.constants[callee] {
        Some(assembly)
    } else {
        None
    }
}

fn output_codes(assembly: &InlineAsm) -> impl Iterator<Item = &str> {
    assembly
        .constraints
        .split(',')
        .filter_map(|code| code.strip_prefix('='))
        .map(|code| code.trim_start_matches('&'))
}

/// The clobbers that have an operand number, which `~{memory}` and the like do not.
fn clobbered_registers(assembly: &InlineAsm) -> impl Iterator<Item = &str> {
    let names = assembly
        .constraints
        .split(',')
        .filter_map(|code| code.strip_prefix("~{")?.strip_suffix('}'));
    names.filter(|name| name.eq_ignore_ascii_case("scc") || parse_register(name).is_some())
}

/// Whether a `Result` of inline assembly is a number in SGPRs, and so the same for the whole wave.
pub(super) fn is_scalar_output(
    context: &FunctionContext<'_>,
    dag: &Dag,
    result: NodeId,
    index: u32,
) -> bool {
    let code = source_of(context, dag, dag.operand(result, 0))
        .and_then(|assembly| output_codes(assembly).nth(index as usize));
    let file = match code.and_then(parse_place) {
        Some(Place::File { file, .. }) => file,
        Some(Place::Fixed(physical)) => physical.file(),
        _ => return false,
    };
    file == File::Scalar && dag[result].ty != ValueType::I1
}

impl Selector<'_> {
    pub(super) fn inline_assembly(&mut self, id: NodeId) -> Value {
        let Some(assembly) = source_of(self.context, self.dag, id) else {
            return self.refuse_node(id).into();
        };
        let (mut outputs, mut inputs, mut clobbers) = (Vec::new(), Vec::new(), Vec::new());
        let (mut results, mut operands) = (self.dag.results(id), self.dag.operands(id));
        for code in assembly
            .constraints
            .split(',')
            .filter(|code| !code.is_empty())
        {
            let is_understood = if let Some(code) = code.strip_prefix('=') {
                let output = results.next().and_then(|result| {
                    self.assembly_output(result, parse_place(code.trim_start_matches('&'))?)
                });
                output.map(|output| outputs.push(output))
            } else if let Some(code) = code.strip_prefix('~') {
                // Memory and SCC are always taken to be changed, and no value lies in any other state.
                if let Some(Place::Fixed(physical)) = parse_place(code)
                    && self.exists(physical.file())
                {
                    if resized(physical, physical.dwords(), self.subtarget).is_none() {
                        return self
                            .refuse(format_args!("the register `{code}` in inline assembly"));
                    }
                    clobbers.push(physical);
                }
                Some(())
            } else {
                let input = operands
                    .next()
                    .and_then(|operand| self.assembly_input(operand, parse_place(code)?, &outputs));
                input.map(|input| inputs.push(input))
            };
            if is_understood.is_none() {
                return self.refuse(format_args!(
                    "the constraint `{code}` for this operand of inline assembly"
                ));
            }
        }
        let written = self.builder.inline_assembly(&InlineAssembly {
            template: &assembly.template,
            outputs: &outputs,
            inputs: &inputs,
            clobbers: &clobbers,
            clobber_names: &clobbered_registers(assembly).collect::<Vec<_>>(),
            early_clobber: assembly.constraints.contains("=&"),
            has_side_effects: !assembly.only_gives_results(),
        });
        for (result, reg) in self.dag.results(id).zip(written) {
            let value = match (self.dag[result].ty, reg.file()) {
                (ValueType::I1, File::Scalar | File::LaneMask) => {
                    self.builder.copy(File::LaneMask, reg).into()
                }
                (ValueType::I1, _) => {
                    let bit = self.logic(Op::And, reg.into(), constant(1));
                    self.emit(Opcode::VCmpNeU32, &[ZERO, bit])
                }
                (_, File::Accumulator) => self.builder.copy(File::Vector, reg).into(),
                _ => reg.into(),
            };
            self.values.set(result, value.into());
        }
        Value::NONE
    }

    fn exists(&self, file: File) -> bool {
        file != File::Accumulator || Subtarget::has_agprs(self.subtarget)
    }

    /// How many registers of a file hold the value. Only SGPRs can hold an `i1` as a lane mask.
    fn assembly_dwords(&self, id: NodeId, file: File) -> Option<u32> {
        let dwords = if self.dag[id].ty == ValueType::I1 && file.is_per_lane() {
            1
        } else {
            self.dwords_of(id)
        };
        (self.exists(file) && (1..=MAX_TUPLE_DWORDS).contains(&dwords)).then_some(dwords)
    }

    fn assembly_output(&self, result: NodeId, place: Place) -> Option<AssemblyOutput> {
        match place {
            Place::File { file, .. } => Some(AssemblyOutput::Any(
                file,
                self.assembly_dwords(result, file)?,
            )),
            Place::Fixed(named) => resized(
                named,
                self.assembly_dwords(result, named.file())?,
                self.subtarget,
            )
            .map(AssemblyOutput::Fixed),
            Place::Tied(_) | Place::Immediate => None,
        }
    }

    fn assembly_input(
        &mut self,
        id: NodeId,
        place: Place,
        outputs: &[AssemblyOutput],
    ) -> Option<AssemblyInput> {
        Some(match (place, self.assembly_immediate(id)) {
            (
                Place::Immediate
                | Place::File {
                    or_immediate: true, ..
                },
                Some(number),
            ) => AssemblyInput::Immediate(number),
            (Place::Immediate, None) => return None,
            (Place::File { file, .. }, _) => AssemblyInput::Any(self.assembly_register(id, file)?),
            (Place::Fixed(named), _) => {
                let value = self.assembly_register(id, named.file())?;
                AssemblyInput::Fixed {
                    physical: resized(named, value.dwords(), self.subtarget)?,
                    value: value.into(),
                }
            }
            (Place::Tied(output), _) => {
                let file = match *outputs.get(output)? {
                    AssemblyOutput::Any(file, _) => file,
                    AssemblyOutput::Fixed(physical) => physical.file(),
                };
                AssemblyInput::Tied {
                    output,
                    value: self.assembly_register(id, file)?.into(),
                }
            }
        })
    }

    fn assembly_immediate(&mut self, id: NodeId) -> Option<i64> {
        let ty = self.dag[id].ty;
        match self.dag.constant_bits(id) {
            Some(bits) if ty.is_int() && !ty.is_vector() && ty != ValueType::I1 => {
                Some(warpwave_core::dag::sign_extend(bits, ty.bits()))
            }
            Some(bits) => Some(bits as i64),
            None => self.constant_address(id).map(i64::from),
        }
    }

    fn assembly_register(&mut self, id: NodeId, file: File) -> Option<Reg> {
        self.assembly_dwords(id, file)?;
        if self.dag[id].ty != ValueType::I1 {
            return Some(self.register(id, file));
        }
        let operand = if file.is_per_lane() {
            self.choose_dwords(id, &[constant(1)], &[ZERO])[0]
        } else {
            self.mask(id)
        };
        Some(match operand {
            Operand::Reg(mask) if !file.is_per_lane() => mask,
            _ => self.builder.move_to(
                file,
                operand,
                isa::ValueType::B32,
                self.assembly_dwords(id, file)?,
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_name_files_registers_and_constants() {
        assert_eq!(parse_place("{s[4:7]}"), Some(Place::Fixed(Reg::sgpr(4, 4))));
        assert_eq!(
            parse_place("vi"),
            Some(Place::File {
                file: File::Vector,
                or_immediate: true
            })
        );
        assert_eq!(
            parse_place("^VA"),
            Some(Place::File {
                file: File::Vector,
                or_immediate: false
            })
        );
        assert_eq!(parse_place("1"), Some(Place::Tied(1)));
        assert_eq!(parse_place("n"), Some(Place::Immediate));
        assert_eq!(parse_place("{v[9:3]}"), None);
    }
}
