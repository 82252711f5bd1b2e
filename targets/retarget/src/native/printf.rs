//! OpenCL's `printf`, which appends a record to a buffer that the runtime prints when the kernel has ended.
//!
//! The buffer starts with two words: the bytes that are taken, and its size. A record is the number of its format and
//! then the arguments, each in whole words. The metadata gives `number:count:size:...:format` for each format.
//!
//! Each call gets a function that writes its record. They are written as text, and linked in.

use std::fmt::Write;

use warpwave_core::ir::{
    Body, CallAttributesId, CastOp, Constant, Module, Op, Type, TypeId, Value,
};
use warpwave_core::read::{Library, link};
use warpwave_core::{Error, Result};

/// Gives null if the buffer is full. Its address is the hidden argument at byte 72.
const ALLOCATE: &str = "
define internal ptr addrspace(1) @allocate(i32 %bytes) {
entry:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %slot = getelementptr i8, ptr addrspace(4) %hidden, i64 72
  %buffer = load ptr addrspace(1), ptr addrspace(4) %slot, align 8
  %second = getelementptr i8, ptr addrspace(1) %buffer, i64 4
  %size = load i32, ptr addrspace(1) %second, align 4
  br label %try
try:
  %taken = phi i32 [0, %entry], [%found, %claim]
  %start = add i32 %taken, 8
  %end = add i32 %start, %bytes
  %is_full = icmp ugt i32 %end, %size
  br i1 %is_full, label %full, label %claim
claim:
  %more = add i32 %taken, %bytes
  %swap = cmpxchg ptr addrspace(1) %buffer, i32 %taken, i32 %more syncscope(\"agent\") monotonic monotonic
  %found = extractvalue {i32, i1} %swap, 0
  %is_ours = extractvalue {i32, i1} %swap, 1
  br i1 %is_ours, label %done, label %try
done:
  %record = getelementptr i8, ptr addrspace(1) %buffer, i32 %start
  ret ptr addrspace(1) %record
full:
  ret ptr addrspace(1) null
}
";

pub(super) fn write_to_buffer(module: &mut Module) -> Result<()> {
    let calls = super::calls_of(module, |name| name == "printf");
    // OpenMP's runtime has a `printf` of its own.
    if calls.is_empty() || module.flag("openmp").is_some() {
        return Ok(());
    }
    let mut text = ALLOCATE.to_owned();
    for (id, inst) in calls {
        let Some(body) = &module.functions[id].body else {
            continue;
        };
        let (result, operands) = (body[inst].ty, body.operands(inst));
        let refusal = |what: &str| {
            Error::unsupported(format!("printf with {what}")).at(body[inst].origin.position)
        };
        let ([format, arguments @ .., _], TypeId::I32) = (operands, result) else {
            return Err(refusal("another type than C's"));
        };
        let format = string(module, body, *format)
            .ok_or_else(|| refusal("a format that is not a constant"))?;
        let mut record = Record::default();
        for (&argument, conversion) in arguments.iter().zip(conversions(format)) {
            record
                .add(module, body, argument, conversion)
                .ok_or_else(|| refusal("an aggregate, or a string that is not a constant"))?;
        }
        let number = module.printf_formats.len() + 1;
        let name = format!("printf.record.{number}");
        let types: Vec<_> = record
            .arguments
            .iter()
            .map(|&argument| module.type_of(body, argument))
            .collect();
        text += &record.function(module, &name, number, &types);
        let entry = record.description(number, format);
        module.printf_formats.push(entry);

        let (signature, writer) = super::declare(module, name, result, &types);
        record.arguments.push(writer);
        let Some(body) = &mut module.functions[id].body else {
            continue;
        };
        body[inst].op = Op::Call {
            signature,
            attributes: CallAttributesId::NONE,
        };
        body.set_operands(inst, &record.arguments);
    }
    link(module, &Library::new(text.as_bytes())?)
}

/// The text that a pointer to a constant variable leads to.
fn string<'a>(module: &'a Module, body: &Body, mut pointer: Value) -> Option<&'a [u8]> {
    while let Some(inst) = pointer.as_inst() {
        pointer = match (body[inst].op, body.operands(inst)) {
            (Op::Cast(CastOp::AddrSpaceCast), &[original]) => original,
            (Op::GetElementPtr(_), [base, indices @ ..])
                if indices
                    .iter()
                    .all(|&index| module.bits_of(index) == Some(0)) =>
            {
                *base
            }
            _ => return None,
        };
    }
    let Constant::Global(global) = module.constants[pointer.as_constant()?] else {
        return None;
    };
    let global = &module.globals[global];
    match &module.constants[global.initializer.filter(|_| global.is_constant)?] {
        Constant::Bytes(text) => text.split(|&byte| byte == 0).next(),
        Constant::Zero => Some(b""),
        _ => None,
    }
}

/// The letter that ends each conversion.
fn conversions(format: &[u8]) -> impl Iterator<Item = u8> {
    let mut bytes = format.iter().copied();
    let next = move || {
        bytes.find(|&byte| byte == b'%')?;
        bytes.find(|byte| b"%cdieEfFgGaAosuxXp".contains(byte))
    };
    std::iter::from_fn(next).filter(|&letter| letter != b'%')
}

#[derive(Default)]
struct Record {
    /// The values that are not constant text.
    arguments: Vec<Value>,
    sizes: Vec<u64>,
    stores: String,
}

impl Record {
    fn bytes(&self) -> u64 {
        4 + self.sizes.iter().sum::<u64>()
    }

    fn add(
        &mut self,
        module: &Module,
        body: &Body,
        mut argument: Value,
        conversion: u8,
    ) -> Option<()> {
        let (types, offset) = (&module.types, self.bytes());
        let (size, value) = if conversion == b's'
            && types
                .address_space(module.type_of(body, argument))
                .is_some()
        {
            let mut text = string(module, body, argument)?.to_vec();
            text.resize((text.len() + 1).next_multiple_of(4), 0);
            let escaped: String = text.iter().map(|byte| format!("\\{byte:02x}")).collect();
            (
                text.len() as u64,
                format!("[{} x i8] c\"{escaped}\"", text.len()),
            )
        } else {
            // The runtime tells a `float` from a `double` by its size.
            if let Some(widened) = argument
                .as_inst()
                .filter(|&inst| body[inst].op == Op::Cast(CastOp::FpExt) && conversion == b'f')
                && module.type_of(body, body.operands(widened)[0]) == TypeId::FLOAT
            {
                argument = body.operands(widened)[0];
            }
            let ty = Some(module.type_of(body, argument)).filter(|&ty| !types.is_aggregate(ty))?;
            let own = format!("{} %argument{}", types.display(ty), self.arguments.len());
            self.arguments.push(argument);
            match (types.size(ty), &types[ty]) {
                (size, _) if size.is_multiple_of(4) => (size, own),
                (_, shape) => {
                    let (lanes, wide) = match *shape {
                        Type::Vector { lanes, .. } => {
                            (lanes.next_power_of_two().into(), format!("<{lanes} x i32>"))
                        }
                        _ => (1, "i32".to_owned()),
                    };
                    let (extension, wide) = match conversion {
                        _ if types.value_type(ty).is_float() => {
                            ("fpext", wide.replace("i32", "float"))
                        }
                        b'x' | b'X' | b'u' | b'o' => ("zext", wide),
                        _ => ("sext", wide),
                    };
                    _ = writeln!(self.stores, "%wide{offset} = {extension} {own} to {wide}");
                    (4 * lanes, format!("{wide} %wide{offset}"))
                }
            }
        };
        _ = writeln!(
            self.stores,
            "%at{offset} = getelementptr i8, ptr addrspace(1) %record, i64 {offset}"
        );
        _ = writeln!(
            self.stores,
            "store {value}, ptr addrspace(1) %at{offset}, align 4"
        );
        self.sizes.push(size);
        Some(())
    }

    fn function(&self, module: &Module, name: &str, number: usize, types: &[TypeId]) -> String {
        let params = types
            .iter()
            .enumerate()
            .map(|(index, &ty)| format!("{} %argument{index}", module.types.display(ty)));
        format!(
            "define i32 @{name}({}) {{
               %record = call ptr addrspace(1) @allocate(i32 {})
               %is_full = icmp eq ptr addrspace(1) %record, null
               br i1 %is_full, label %full, label %write
             write:
               store i32 {number}, ptr addrspace(1) %record, align 4
               {}
               ret i32 0
             full:
               ret i32 -1
             }}\n",
            params.collect::<Vec<_>>().join(", "),
            self.bytes(),
            self.stores
        )
    }

    /// The runtime undoes C's escapes, and takes a bare colon for the end of a field.
    fn description(&self, number: usize, format: &[u8]) -> String {
        const ESCAPES: [(char, &str); 7] = [
            ('\x07', "\\a"),
            ('\x08', "\\b"),
            ('\x0c', "\\f"),
            ('\n', "\\n"),
            ('\r', "\\r"),
            ('\x0b', "\\v"),
            (':', "\\72"),
        ];
        let sizes: String = self.sizes.iter().map(|size| format!("{size}:")).collect();
        let format = String::from_utf8_lossy(format).into_owned();
        let escaped = ESCAPES.iter().fold(format, |text, &(character, escape)| {
            text.replace(character, escape)
        });
        format!("{number}:{}:{sizes}{escaped}", self.sizes.len())
    }
}
