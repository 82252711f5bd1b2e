//! Reads PTX text into a [`Program`]: the module, its functions and their statements.

mod declarations;
mod lines;
mod operands;
mod scopes;
mod tokens;

use rustc_hash::FxHashMap;

use super::instructions::{self, Decoder, Operand, Value, ValueKind};
use super::program::{Function, Instruction, Operation, Program, Source};
use super::spaces::{FUNCTION_STRIDE, FUNCTIONS};
use super::types::Type;
use crate::{Fault, FaultKind};
use scopes::{Binding, LabelUse, Scopes};
use tokens::{Token, Tokens};

const MAX_NESTING: usize = 256;

pub(super) fn module(text: &str) -> Result<Program, Fault> {
    let mut reader = Reader {
        tokens: Tokens::new(text),
        scopes: Scopes::default(),
        program: Program {
            text: text.to_owned(),
            ..Program::default()
        },
        function: Function::default(),
        register_numbers: FxHashMap::default(),
        variable_bytes: 0,
        known_locations: FxHashMap::default(),
        location: None,
    };
    while reader.tokens.current != Token::End {
        reader.module_directive()?;
    }
    Ok(reader.program)
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    scopes: Scopes<'a>,
    program: Program,
    /// The function being read.
    function: Function,
    /// A register gets its number when it is first used, so a large declaration costs nothing.
    register_numbers: FxHashMap<(usize, u64), u32>,
    /// The size of the module's variables so far.
    variable_bytes: u64,
    /// The latest location with each file, line and column.
    known_locations: FxHashMap<[u64; 3], usize>,
    /// That of the next instruction.
    location: Option<usize>,
}

impl<'a> Reader<'a> {
    fn module_directive(&mut self) -> Result<(), Fault> {
        let Token::Dotted(directive) = self.tokens.current else {
            return Err(self.tokens.expected("a directive"));
        };
        match directive {
            "version" | "visible" | "extern" | "weak" | "common" | "target" | "address_size"
            | "section" | "alias" => {}
            "entry" | "func" => return self.function(),
            "global" | "const" | "shared" => return self.declarations(),
            "tex" => return self.tokens.skip_past(b';'),
            _ => return self.annotation(),
        }
        let start = self.tokens.offset;
        self.tokens.advance();
        match directive {
            "version" if !matches!(self.tokens.current, Token::Float(..)) => {
                Err(self.tokens.expected("a version"))
            }
            "version" => Ok(_ = self.tokens.advance()),
            "target" => {
                let names = self.comma_separated(|reader| reader.tokens.name())?;
                self.program.processor = names.into_iter().take(1).collect();
                Ok(())
            }
            "address_size" if self.tokens.integer()? != 64 => Err(self.tokens.locate(
                Fault::unsupported("addresses that are not 64 bits wide"),
                start,
            )),
            "section" => self.tokens.skip_past(b'}'),
            "alias" => self.alias(),
            _ => Ok(()),
        }
    }

    /// A directive that changes nothing in what the program computes.
    fn annotation(&mut self) -> Result<(), Fault> {
        match self.tokens.current {
            Token::Dotted("file" | "loc") => self.line_directive(),
            Token::Dotted("pragma") => self.tokens.skip_past(b';')?,
            _ => return Err(self.tokens.expected("a known directive")),
        }
        Ok(())
    }

    fn alias(&mut self) -> Result<(), Fault> {
        let alias = self.tokens.name()?;
        self.tokens.expect(b',')?;
        let aliasee = self.tokens.name()?;
        let (Some(index), Some(original)) =
            (self.function_index(alias), self.function_index(aliasee))
        else {
            return Err(self.tokens.error("an alias needs two declared functions"));
        };
        self.program.functions[index] = Function {
            name: alias.to_owned(),
            ..self.program.functions[original].clone()
        };
        self.tokens.expect(b';')
    }

    fn function_index(&self, name: &str) -> Option<usize> {
        match self.scopes.resolve(name)?.binding {
            Binding::Value(Value {
                kind: ValueKind::Function(index),
                ..
            }) => Some(index),
            _ => None,
        }
    }

    fn function(&mut self) -> Result<(), Fault> {
        let is_kernel = self.tokens.advance() == Token::Dotted("entry");
        self.function = Function {
            is_kernel,
            registers: 1,
            frame_alignment: 1,
            ..Function::default()
        };
        self.register_numbers.clear();
        self.location = None;
        self.skip_attribute()?;
        // The results come before the name, but belong in the function's scope, which the name must outlive.
        let results = self.tokens.clone();
        if self.tokens.take(b'(') {
            self.tokens.skip_past(b')')?;
        }
        let (name_offset, name) = (self.tokens.offset, self.tokens.name()?);
        self.function.name = name.to_owned();
        let index = self
            .function_index(name)
            .unwrap_or_else(|| self.declare_function(name));
        self.scopes.open();
        let parameters = std::mem::replace(&mut self.tokens, results);
        self.function.results = self
            .parameter_list()?
            .into_iter()
            .map(|(place, _)| place)
            .collect();
        self.tokens = parameters;
        (self.function.parameters, self.function.signature) =
            self.parameter_list()?.into_iter().unzip();
        self.function_directives()?;
        if self.tokens.take(b';') {
            self.scopes.close(&mut self.program.branch_targets);
        } else {
            self.body()?;
        }
        match (self.program.functions[index].entry, self.function.entry) {
            (Some(_), Some(_)) => {
                return Err(self.tokens.locate(
                    Fault::bad_input(format!("`{name}` is defined twice")),
                    name_offset,
                ));
            }
            (Some(_), None) => {}
            (None, _) => self.program.functions[index] = std::mem::take(&mut self.function),
        }
        Ok(())
    }

    fn declare_function(&mut self, name: &'a str) -> usize {
        let index = self.program.functions.len();
        self.program.functions.push(Function::default());
        let source = Source::constant(FUNCTIONS + index as u64 * FUNCTION_STRIDE);
        self.scopes.declare(
            name,
            Binding::Value(Value {
                source,
                kind: ValueKind::Function(index),
            }),
        );
        index
    }

    fn function_directives(&mut self) -> Result<(), Fault> {
        while let Token::Dotted(directive) = self.tokens.current {
            if directive == "pragma" {
                self.annotation()?;
                continue;
            }
            self.tokens.advance();
            let mut extents = [1; 3];
            if let Token::Integer(_) = self.tokens.current {
                for (extent, number) in extents
                    .iter_mut()
                    .zip(self.comma_separated(|reader| reader.tokens.integer())?)
                {
                    *extent = number as u32;
                }
            }
            match directive {
                "reqntid" => self.function.required_block = Some(extents),
                "maxntid" => {
                    self.function.max_threads = extents.into_iter().reduce(u32::saturating_mul)
                }
                "reqnctapercluster" => self.function.required_cluster = Some(extents),
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads the braces of a function whose scope is open, and closes that scope.
    fn body(&mut self) -> Result<(), Fault> {
        self.tokens.expect(b'{')?;
        self.function.entry = Some(self.program.code.len());
        while self.scopes.depth() > 0 {
            let offset = self.tokens.offset;
            match self.tokens.current {
                Token::Symbol(b'{') if self.scopes.depth() >= MAX_NESTING => {
                    return Err(self
                        .tokens
                        .error(format!("braces nest more than {MAX_NESTING} deep")));
                }
                Token::Symbol(symbol @ (b'{' | b'}' | b';')) => {
                    self.tokens.advance();
                    match symbol {
                        b'{' => self.scopes.open(),
                        b'}' => self.scopes.close(&mut self.program.branch_targets),
                        _ => {}
                    }
                }
                Token::Dotted("reg" | "param" | "local" | "shared" | "global" | "const") => {
                    self.declarations()?
                }
                Token::Dotted(_) => self.annotation()?,
                Token::Name(name) if self.tokens.peek_second() == Token::Symbol(b':') => {
                    self.label(name)?
                }
                _ => self.instruction()?,
            }
            if self.scopes.depth() == 0 {
                self.program.code.push(Instruction {
                    guard: None,
                    operation: Operation::Return,
                    offset,
                    location: self.location,
                    written: 0..0,
                    read: 0..0,
                    is_move: false,
                });
                self.function.end = self.program.code.len();
            }
        }
        match self.scopes.first_unresolved_label() {
            Some(label) => Err(self.tokens.locate(
                Fault::bad_input(format!("there is no label `{}`", label.name)),
                label.offset,
            )),
            None => Ok(()),
        }
    }

    fn label(&mut self, name: &'a str) -> Result<(), Fault> {
        let offset = self.tokens.offset;
        self.tokens.skip_past(b':')?;
        match self.tokens.current {
            Token::Dotted("callprototype" | "calltargets") => {
                self.scopes.declare(name, Binding::CallSignature);
                self.tokens.skip_past(b';')
            }
            Token::Dotted("branchtargets") => {
                self.tokens.advance();
                let first = self.program.branch_targets.len();
                let count = self.comma_separated(Self::label_use)?.len();
                self.scopes
                    .declare(name, Binding::BranchTargets { first, count });
                self.tokens.expect(b';')
            }
            _ if self.scopes.declare_label(name, self.program.code.len()) => Ok(()),
            _ => Err(self.tokens.locate(
                Fault::bad_input(format!("the label `{name}` is defined twice")),
                offset,
            )),
        }
    }

    /// Reads a label's name and returns the index of the branch target that will hold its instruction.
    fn label_use(&mut self) -> Result<usize, Fault> {
        let (offset, target) = (self.tokens.offset, self.program.branch_targets.len());
        self.scopes.use_label(LabelUse {
            name: self.tokens.name()?,
            offset,
            target,
        });
        self.program.branch_targets.push(0);
        Ok(target)
    }

    fn instruction(&mut self) -> Result<(), Fault> {
        let offset = self.tokens.offset;
        let guard = if self.tokens.take(b'@') {
            Some(self.guard()?)
        } else {
            None
        };
        let is_move = self.tokens.current == Token::Name("mov");
        let start = self.program.named_registers.len();
        let mut written = start..start;
        let operation = match self.operation(&mut written) {
            Ok(operation) => operation,
            Err(fault) if fault.kind() == FaultKind::BadInput => {
                return Err(self.tokens.locate(fault, offset));
            }
            Err(fault) => Operation::fail(fault),
        };
        let read = written.end..self.program.named_registers.len();
        self.program.code.push(Instruction {
            guard,
            operation,
            offset,
            location: self.location,
            written,
            read,
            is_move,
        });
        self.tokens.skip_past(b';')
    }

    fn guard(&mut self) -> Result<Source, Fault> {
        let offset = self.tokens.offset;
        self.value()?
            .read_as(Type::PREDICATE)
            .map_err(|fault| self.tokens.locate(fault, offset))
    }

    /// Reads up to the semicolon, unless the instruction is unsupported. `written` gains the registers of its result.
    fn operation(&mut self, written: &mut std::ops::Range<usize>) -> Result<Operation, Fault> {
        let Token::Name(opcode) = self.tokens.current else {
            return Err(self.tokens.expected("an instruction"));
        };
        self.tokens.advance();
        let decode = instructions::find(opcode)
            .ok_or_else(|| Fault::unsupported(format!("the instruction `{opcode}`")))?;
        let mut decoder = Decoder::new(opcode);
        while let Token::Dotted(modifier) = self.tokens.current {
            decoder.add_modifier(modifier);
            self.tokens.advance();
        }
        while self.tokens.current != Token::Symbol(b';') {
            if decoder.operands_left() > 0 && !self.tokens.take(b',') {
                return Err(self.tokens.expected("`,` or `;`"));
            }
            let operand = self.operand(opcode)?;
            if decoder.operands_left() == 0 && matches!(operand, Operand::Values(_)) {
                written.end = self.program.named_registers.len();
            }
            decoder.add_operand(operand);
        }
        let operation = decode(&mut decoder);
        decoder.finish(operation)
    }

    fn comma_separated<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let mut items = vec![item(self)?];
        while self.tokens.take(b',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list, perhaps empty, whose opening bracket has been read.
    fn list_until<T>(
        &mut self,
        closer: u8,
        item: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let items = if self.tokens.current == Token::Symbol(closer) {
            Vec::new()
        } else {
            self.comma_separated(item)?
        };
        self.tokens.expect(closer)?;
        Ok(items)
    }
}
