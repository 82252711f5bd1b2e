//! Instructions.

use smallvec::SmallVec;

use super::cursor::Name;
use super::{Lazy, Parser};
use crate::ir::*;
use crate::read::assembler::{Callee, alignment, scope_named};
use crate::read::attributes::{check_bundle, forwarded_arguments};
use crate::read::builtins::Builtin;
use crate::read::convergence;
use crate::read::emit::{Call, merged_ordering};
use crate::read::metadata::Metadata;
use crate::{Error, Result};

/// The grammar that follows an opcode.
enum Form {
    Binary(BinaryOp),
    Cast(CastOp),
    /// So many typed operands.
    Plain(Op, usize),
    Special(fn(&mut Parser) -> Result<Value>),
    Unsupported,
}

#[inline]
fn form_of(opcode: &[u8]) -> Option<Form> {
    use {BinaryOp::*, CastOp::*, Form::*};
    Some(match opcode {
        b"add" => Binary(Add),
        b"sub" => Binary(Sub),
        b"mul" => Binary(Mul),
        b"udiv" => Binary(UDiv),
        b"sdiv" => Binary(SDiv),
        b"urem" => Binary(URem),
        b"srem" => Binary(SRem),
        b"shl" => Binary(Shl),
        b"lshr" => Binary(LShr),
        b"ashr" => Binary(AShr),
        b"and" => Binary(And),
        b"or" => Binary(Or),
        b"xor" => Binary(Xor),
        b"fadd" => Binary(FAdd),
        b"fsub" => Binary(FSub),
        b"fmul" => Binary(FMul),
        b"fdiv" => Binary(FDiv),
        b"frem" => Binary(FRem),
        b"trunc" => Cast(Trunc),
        b"zext" => Cast(ZExt),
        b"sext" => Cast(SExt),
        b"fptrunc" => Cast(FpTrunc),
        b"fpext" => Cast(FpExt),
        b"fptoui" => Cast(FpToUi),
        b"fptosi" => Cast(FpToSi),
        b"uitofp" => Cast(UiToFp),
        b"sitofp" => Cast(SiToFp),
        b"ptrtoint" | b"ptrtoaddr" => Cast(PtrToInt),
        b"inttoptr" => Cast(IntToPtr),
        b"bitcast" => Cast(BitCast),
        b"addrspacecast" => Cast(AddrSpaceCast),
        b"fneg" => Plain(Op::FNeg, 1),
        b"freeze" => Plain(Op::Freeze, 1),
        b"select" => Plain(Op::Select, 3),
        b"extractelement" => Plain(Op::ExtractElement, 2),
        b"insertelement" => Plain(Op::InsertElement, 3),
        b"shufflevector" => Plain(Op::ShuffleVector, 3),
        b"icmp" => Special(|parser| parser.compare(false)),
        b"fcmp" => Special(|parser| parser.compare(true)),
        b"getelementptr" => Special(|parser| parser.get_element_pointer()),
        b"extractvalue" => Special(|parser| parser.extract_value()),
        b"insertvalue" => Special(|parser| parser.insert_value()),
        b"alloca" => Special(|parser| parser.alloca()),
        b"load" => Special(|parser| parser.load()),
        b"store" => Special(|parser| parser.store()),
        b"atomicrmw" => Special(|parser| parser.atomic_rmw()),
        b"cmpxchg" => Special(|parser| parser.compare_exchange()),
        b"fence" => Special(|parser| parser.fence()),
        b"phi" => Special(|parser| parser.phi()),
        b"call" => Special(|parser| parser.call()),
        b"tail" | b"musttail" | b"notail" => Special(|parser| {
            parser
                .input
                .expect_word("call")
                .and_then(|()| parser.call())
        }),
        b"va_arg" => Special(|parser| parser.va_arg()),
        b"br" => Special(|parser| parser.branch()),
        b"switch" => Special(|parser| parser.switch()),
        b"ret" => Special(|parser| parser.ret()),
        b"unreachable" => Special(|parser| Ok(parser.out.terminate(Op::Unreachable, &[], &[]))),
        b"invoke" | b"resume" | b"landingpad" | b"indirectbr" | b"callbr" | b"catchswitch"
        | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret" => Unsupported,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn instruction(&mut self) -> Result<Value> {
        let opcode = self.input.peek_word();
        let form = form_of(opcode).ok_or_else(|| self.input.expected("an instruction"))?;
        self.input.advance(opcode.len());
        match form {
            Form::Binary(op) => {
                let flags = self.flags();
                let (ty, operands) = self.pair()?;
                Ok(self
                    .out
                    .emit_flagged(Op::Binary(op), ty, &operands, flags)
                    .into())
            }
            Form::Cast(op) => {
                // LLVM 24's `nonnull` only saves a test.
                if op == CastOp::AddrSpaceCast {
                    self.input.eat_word("nonnull");
                }
                let (flags, value) = (self.flags(), self.typed_value()?);
                self.input.expect_word("to")?;
                let ty = self.ty()?;
                Ok(self.out.cast(op, value, ty, flags))
            }
            Form::Plain(op, count) => {
                let flags = self.flags();
                let mut operands = [self.typed_value()?; 3];
                for operand in &mut operands[1..count] {
                    *operand = self.next_operand()?;
                }
                match op {
                    Op::ShuffleVector => self.out.shuffle(operands[0], operands[1], operands[2]),
                    _ => self.out.operation(op, &operands[..count], flags),
                }
            }
            Form::Special(parse) => parse(self),
            Form::Unsupported => Err(Error::unsupported(format!(
                "the instruction {}",
                opcode.escape_ascii()
            ))),
        }
    }

    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        loop {
            // Most often a type comes next.
            if let [b'i', b'0'..=b'9', ..] | [b'f', b'l', ..] | [b'p' | b'<' | b'[' | b'%', ..] =
                self.input.rest()
            {
                return flags;
            }
            let word = self.input.peek_word();
            flags |= match word {
                b"nuw" => Flags::NO_UNSIGNED_WRAP,
                b"nsw" | b"nusw" => Flags::NO_SIGNED_WRAP,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" | b"samesign" => Flags::NON_NEGATIVE,
                b"inbounds" => Flags::IN_BOUNDS | Flags::NO_SIGNED_WRAP,
                b"nnan" => Flags::NO_NANS,
                b"ninf" => Flags::NO_INFINITIES,
                b"nsz" => Flags::NO_SIGNED_ZEROS,
                b"arcp" => Flags::ALLOW_RECIPROCAL,
                b"contract" => Flags::ALLOW_CONTRACT,
                b"afn" => Flags::APPROXIMATE,
                b"reassoc" => Flags::REASSOCIATE,
                b"fast" => Flags::FAST,
                _ => return flags,
            };
            self.input.advance(word.len());
        }
    }

    fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    fn next_operand(&mut self) -> Result<Value> {
        self.input.expect(b',')?;
        self.typed_value()
    }

    /// Two operands after one type.
    fn pair(&mut self) -> Result<(TypeId, [Value; 2])> {
        let ty = self.ty()?;
        let left = self.value(ty)?;
        self.input.expect(b',')?;
        Ok((ty, [left, self.value(ty)?]))
    }

    fn compare(&mut self, is_float: bool) -> Result<Value> {
        let flags = self.flags();
        let op = match is_float {
            true => Op::FCmp(self.input.keyword("a floating-point predicate")?),
            false => Op::ICmp(self.input.keyword("an integer predicate")?),
        };
        let (_, operands) = self.pair()?;
        self.out.operation(op, &operands, flags)
    }

    fn get_element_pointer(&mut self) -> Result<Value> {
        let (flags, stepped) = (self.flags(), self.ty()?);
        let mut operands = SmallVec::<[Value; 4]>::new();
        operands.push(self.next_operand()?);
        while self.input.eat_operand_comma() {
            operands.push(self.typed_value()?);
        }
        self.out
            .operation(Op::GetElementPtr(stepped), &operands, flags)
    }

    fn path(&mut self) -> Result<SmallVec<[u32; 4]>> {
        let mut path = SmallVec::new();
        while self.input.eat_operand_comma() {
            path.push(self.input.number()?);
        }
        Ok(path)
    }

    fn extract_value(&mut self) -> Result<Value> {
        let (aggregate, path) = (self.typed_value()?, self.path()?);
        self.out.extract_value(aggregate, &path)
    }

    fn insert_value(&mut self) -> Result<Value> {
        let (aggregate, member, path) = (self.typed_value()?, self.next_operand()?, self.path()?);
        Ok(self.out.insert_value(aggregate, member, &path))
    }

    fn alloca(&mut self) -> Result<Value> {
        if self.input.is_at("inalloca") || self.input.is_at("swifterror") {
            return Err(Error::unsupported(format!(
                "{} allocas",
                self.input.word().escape_ascii()
            )));
        }
        let element = self.ty()?;
        let (mut count, mut align, mut space) = (None, self.out.preferred_align(element), 0);
        while self.input.eat_operand_comma() {
            if self.input.eat_word("align") {
                align = alignment(self.input.number()?)?;
            } else if let Some(written) = self.address_space()? {
                space = written;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        let count =
            count.unwrap_or_else(|| self.out.constant(TypeId::I32, Constant::Bits(1)).into());
        let ty = self.pointer_type(space);
        Ok(self.out.emit(Op::Alloca { element, align }, ty, &[count]))
    }

    fn volatile(&mut self) -> AccessFlags {
        if self.input.eat_word("volatile") {
            AccessFlags::VOLATILE
        } else {
            AccessFlags::empty()
        }
    }

    fn scope_and_ordering(&mut self) -> Result<(Scope, Ordering)> {
        let mut scope = Scope::System;
        if self.input.eat_word("syncscope") {
            self.input.expect(b'(')?;
            scope = scope_named(self.input.raw_string()?)?;
            self.input.expect(b')')?;
        }
        Ok((scope, self.input.keyword("an ordering")?))
    }

    fn trailing_align(&mut self) -> Result<Option<Align>> {
        if !self.input.eat_operand_comma() {
            return Ok(None);
        }
        self.input.expect_word("align")?;
        alignment(self.input.number()?).map(Some)
    }

    /// What follows the operands of an access to a value of type `ty`.
    fn access(&mut self, ty: TypeId, is_atomic: bool, flags: AccessFlags) -> Result<Access> {
        let (scope, ordering) = if is_atomic {
            self.scope_and_ordering()?
        } else {
            (Scope::System, Ordering::NotAtomic)
        };
        let align = match self.trailing_align()? {
            Some(align) => align,
            None if is_atomic => self.out.natural(ty).align,
            None => self.out.default_align(ty),
        };
        Ok(Access {
            align,
            ordering,
            scope,
            flags,
        })
    }

    fn load(&mut self) -> Result<Value> {
        let (is_atomic, flags, ty) = (self.input.eat_word("atomic"), self.volatile(), self.ty()?);
        let pointer = self.next_operand()?;
        let access = self.access(ty, is_atomic, flags)?;
        Ok(self.out.emit(Op::Load(access), ty, &[pointer]))
    }

    fn store(&mut self) -> Result<Value> {
        let (is_atomic, flags) = (self.input.eat_word("atomic"), self.volatile());
        let operands = [self.typed_value()?, self.next_operand()?];
        let access = self.access(self.out.type_of(operands[0]), is_atomic, flags)?;
        Ok(self.out.emit(Op::Store(access), TypeId::VOID, &operands))
    }

    fn atomic_rmw(&mut self) -> Result<Value> {
        let (flags, op) = (self.volatile(), self.input.keyword("an atomic operation")?);
        let operands = [self.typed_value()?, self.next_operand()?];
        let access = self.access(self.out.type_of(operands[1]), true, flags)?;
        self.out
            .operation(Op::AtomicRmw(op, access), &operands, Flags::empty())
    }

    fn compare_exchange(&mut self) -> Result<Value> {
        // A strong exchange is a valid weak one.
        self.input.eat_word("weak");
        let flags = self.volatile();
        let operands = [
            self.typed_value()?,
            self.next_operand()?,
            self.next_operand()?,
        ];
        let (scope, success) = self.scope_and_ordering()?;
        let ordering = merged_ordering(success, self.input.keyword("the ordering on failure")?);
        let align = self
            .trailing_align()?
            .unwrap_or(self.out.natural(self.out.type_of(operands[1])).align);
        self.out.operation(
            Op::CmpXchg(Access {
                align,
                ordering,
                scope,
                flags,
            }),
            &operands,
            Flags::empty(),
        )
    }

    fn fence(&mut self) -> Result<Value> {
        let (scope, ordering) = self.scope_and_ordering()?;
        Ok(self.out.emit(Op::Fence(ordering, scope), TypeId::VOID, &[]))
    }

    fn va_arg(&mut self) -> Result<Value> {
        let list = self.typed_value()?;
        self.input.expect(b',')?;
        let ty = self.ty()?;
        Ok(self.out.emit(Op::VaArg, ty, &[list]))
    }

    fn phi(&mut self) -> Result<Value> {
        let (flags, ty) = (self.flags(), self.ty()?);
        self.operands.clear();
        self.targets.clear();
        let mut has_more = self.input.peek() == b'[';
        while has_more {
            self.input.expect(b'[')?;
            let value = self.value(ty)?;
            self.input.expect(b',')?;
            let block = self.block_name()?;
            self.input.expect(b']')?;
            self.operands.push(value);
            self.targets.push(block);
            has_more = self.input.eat_operand_comma();
        }
        Ok(self.out.phi(ty, &self.operands, &self.targets, flags))
    }

    fn next_target(&mut self) -> Result<BlockId> {
        self.input.expect(b',')?;
        self.input.expect_word("label")?;
        self.block_name()
    }

    fn branch(&mut self) -> Result<Value> {
        if self.input.eat_word("label") {
            let target = self.block_name()?;
            return Ok(self.out.terminate(Op::Jump, &[], &[target]));
        }
        let (condition, targets) = (
            self.typed_value()?,
            [self.next_target()?, self.next_target()?],
        );
        Ok(self.out.terminate(Op::Branch, &[condition], &targets))
    }

    fn switch(&mut self) -> Result<Value> {
        let (mut operands, mut targets) = (vec![self.typed_value()?], vec![self.next_target()?]);
        self.input.expect(b'[')?;
        while !self.input.eat(b']') {
            operands.push(self.typed_constant()?.into());
            targets.push(self.next_target()?);
        }
        Ok(self.out.terminate(Op::Switch, &operands, &targets))
    }

    fn ret(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        let value = (ty != TypeId::VOID).then(|| self.value(ty)).transpose()?;
        Ok(self.out.terminate(Op::Return, value.as_slice(), &[]))
    }

    fn call(&mut self) -> Result<Value> {
        let flags = self.flags();
        let mut attributes = Attributes::default();
        if !self.is_at_type() {
            self.calling_convention()?;
            attributes.result = self.param_attributes(None)?;
        }
        let space = self.address_space()?;
        let written = self.ty()?;
        let (result, signature) = match self.out.module.types[written] {
            Type::Function { result, .. } => (result, Some(written)),
            _ => (written, None),
        };
        let callee = self.callee(space)?;
        let mut arguments = std::mem::take(&mut self.operands);
        arguments.clear();
        if let Ok(Callee::Builtin(Builtin::Hint)) = callee {
            self.input.skip()?;
        } else {
            self.arguments(&mut arguments, &mut attributes)?;
        }
        while self.is_at_call_attribute() {
            self.function_attribute(&mut attributes)?;
        }
        self.bundles()?;
        let callee = match callee {
            Ok(callee) => callee,
            Err(name) => self.undeclared_intrinsic(name, result, &arguments)?,
        };
        let value = self.out.call(Call {
            callee,
            result,
            signature,
            arguments: &mut arguments,
            attributes,
            flags,
        });
        self.operands = arguments;
        value
    }

    /// The callee, or the name of an intrinsic that is not declared.
    fn callee(&mut self, space: Option<u32>) -> Result<std::result::Result<Callee, Name<'a>>> {
        let position = self.input.position();
        let value = match self.input.peek() {
            b'@' => {
                let name = self.input.name()?;
                return match (self.symbol(name)?, name) {
                    (Some(callee), _) => Ok(Ok(callee)),
                    (None, Name::Text(text)) if text.starts_with(b"llvm.") => Ok(Err(name)),
                    (None, _) => {
                        Err(Error::invalid(format!("@{name} is not declared")).at(position))
                    }
                };
            }
            _ if self.input.eat_word("asm") => self.inline_assembly()?.into(),
            _ => {
                let ty = self.pointer_type(space.unwrap_or(0));
                self.value(ty)?
            }
        };
        Ok(Ok(Callee::Value(value)))
    }

    fn undeclared_intrinsic(
        &mut self,
        name: Name<'a>,
        result: TypeId,
        arguments: &[Value],
    ) -> Result<Callee> {
        let callee = self
            .out
            .intrinsic_named(&name.to_string(), result, arguments)?;
        // Only a builtin is the same whatever the arguments are.
        if let Callee::Builtin(_) = callee {
            self.symbols.insert(name.into(), Lazy::Done(callee));
        }
        Ok(callee)
    }

    fn inline_assembly(&mut self) -> Result<ConstantId> {
        let has_side_effects = self.input.eat_word("sideeffect");
        while ["alignstack", "inteldialect", "unwind"]
            .iter()
            .any(|keyword| self.input.eat_word(keyword))
        {}
        let template = self.input.string()?;
        self.input.expect(b',')?;
        let assembly = InlineAsm::new(template, self.input.string()?, has_side_effects);
        Ok(self
            .out
            .constant(TypeId::PTR, Constant::InlineAsm(assembly.into())))
    }

    fn arguments(&mut self, arguments: &mut Vec<Value>, attributes: &mut Attributes) -> Result<()> {
        self.input.expect(b'(')?;
        while self.input.next_item(b')', arguments.is_empty())? {
            if self.input.peek() == b'.' {
                return Err(forwarded_arguments());
            }
            if self.input.eat_word("metadata") {
                let operand = self.metadata_operand()?;
                arguments.push(self.metadata_argument(operand)?.into());
                continue;
            }
            let ty = self.ty()?;
            let param = self.param_attributes(self.type_state.pointee)?;
            if param != ParamAttributes::default() {
                attributes
                    .params
                    .resize(arguments.len(), ParamAttributes::default());
                attributes.params.push(param);
            }
            arguments.push(self.value(ty)?);
        }
        Ok(())
    }

    fn is_at_call_attribute(&self) -> bool {
        match self.input.peek() {
            b'#' => self.input.peek_at(1).is_ascii_digit(),
            b'"' => !self.input.is_at_label(),
            b'a'..=b'z' => form_of(self.input.peek_word()).is_none() && !self.input.is_at_label(),
            _ => false,
        }
    }

    fn bundles(&mut self) -> Result<()> {
        if self.input.eat(b'[') {
            self.list(b']', |parser| {
                let tag = parser.input.raw_string()?;
                if tag != convergence::BUNDLE {
                    parser.input.skip()?;
                    return check_bundle(tag);
                }
                parser.input.expect(b'(')?;
                let token = parser.typed_value()?;
                parser.out.use_token(token);
                parser.input.expect(b')')
            })?;
        }
        Ok(())
    }
}
