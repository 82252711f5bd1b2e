//! What the registers of a template hold, from the call's arguments to its results.

use std::collections::HashMap;

use warpwave_core::ir::{BinaryOp, CastOp, Type, TypeId, Value};
use warpwave_lowering::edit::Editor;

use crate::nvidia::integers::join;

#[derive(Default)]
pub(super) struct Registers {
    /// An input that is tied to an output names that one's place.
    places: HashMap<String, usize>,
    /// The outputs come first.
    values: Vec<Option<Value>>,
    outputs: usize,
}

impl Registers {
    /// `None` for a constraint that is about memory, or names a register.
    pub(super) fn of_call(constraints: &str, arguments: &[Value]) -> Option<Registers> {
        let mut registers = Registers::default();
        let mut arguments = arguments.iter().copied();
        for (index, constraint) in constraints.split(',').enumerate() {
            let name = format!("${index}");
            let class = constraint.trim_start_matches(['=', '&']);
            let is_class = matches!(class, "b" | "h" | "r" | "l" | "f" | "d" | "n");
            if is_class && constraint.starts_with('=') && index == registers.outputs {
                registers.add(name, None)?;
                registers.outputs += 1;
            } else if is_class {
                registers.add(name, Some(arguments.next()?))?;
            } else {
                let output: usize = constraint.parse().ok()?;
                *registers.values[..registers.outputs].get_mut(output)? = arguments.next();
                registers.places.insert(name, output);
            }
        }
        Some(registers)
    }

    /// `None` if the name is taken, since scopes are not followed.
    fn add(&mut self, name: String, value: Option<Value>) -> Option<()> {
        let hidden = self.places.insert(name, self.values.len());
        self.values.push(value);
        hidden.is_none().then_some(())
    }

    pub(super) fn declare(&mut self, names: &[&str]) -> Option<()> {
        names
            .iter()
            .try_for_each(|&name| self.add(name.to_owned(), None))
    }

    pub(super) fn read(&self, editor: &mut Editor, operand: &str, ty: TypeId) -> Option<Value> {
        let format = editor.module.types.value_type(ty);
        let value = if let Some(halves) = halves(operand) {
            let half = half_of(editor, format.bits())?;
            let [low, high] = halves.map(|name| self.read_register(editor, name, half));
            join(editor, low?, high?)
        } else if let Some(bits) = literal(operand, ty, format.is_int()) {
            editor.int(ty, bits)
        } else {
            return self.read_register(editor, operand, ty);
        };
        reinterpret(editor, value, ty)
    }

    fn read_register(&self, editor: &mut Editor, name: &str, ty: TypeId) -> Option<Value> {
        reinterpret(editor, self.values[*self.places.get(name)?]?, ty)
    }

    pub(super) fn write(&mut self, editor: &mut Editor, operand: &str, value: Value) -> Option<()> {
        let Some(halves) = halves(operand) else {
            return self.write_register(operand, value);
        };
        let bits = editor.bits(value);
        let (half, whole) = (half_of(editor, bits)?, editor.module.types.int(bits));
        let low = editor.reinterpret(value, whole);
        let high = editor.binary_with(BinaryOp::LShr, low, (bits / 2).into());
        std::iter::zip(halves, [low, high]).try_for_each(|(name, part)| {
            self.write_register(name, editor.cast(CastOp::Trunc, part, half))
        })
    }

    fn write_register(&mut self, name: &str, value: Value) -> Option<()> {
        self.values[*self.places.get(name)?] = Some(value);
        Some(())
    }

    /// The outputs, as a value of the call's type.
    pub(super) fn results(&self, editor: &mut Editor, ty: TypeId) -> Option<Value> {
        let outputs = &self.values[..self.outputs];
        if let &[only] = outputs {
            return reinterpret(editor, only?, ty);
        }
        let members = editor.members(ty);
        if outputs.is_empty() || members.len() != outputs.len() {
            return None;
        }
        std::iter::zip(members, outputs).try_fold(
            editor.undef(ty),
            |whole, ((index, ty, _), &output)| {
                let member = reinterpret(editor, output?, ty)?;
                Some(editor.insert_value(whole, member, &[index]))
            },
        )
    }
}

/// `None` unless both types are numbers or vectors of them, of one size.
fn reinterpret(editor: &mut Editor, value: Value, ty: TypeId) -> Option<Value> {
    let types = &editor.module.types;
    let [from, to] = [editor.type_of(value), ty].map(|ty| {
        let is_number = matches!(
            types[types.scalar(ty)],
            Type::Int(_) | Type::Half | Type::BFloat | Type::Float | Type::Double
        );
        is_number.then(|| types.value_type(ty).bits())
    });
    (from? == to?).then(|| editor.reinterpret(value, ty))
}

/// The names in `{low, high}`.
fn halves(operand: &str) -> Option<[&str; 2]> {
    let (low, high) = operand
        .strip_prefix('{')?
        .strip_suffix('}')?
        .split_once(',')?;
    Some([low.trim(), high.trim()])
}

fn half_of(editor: &mut Editor, bits: u32) -> Option<TypeId> {
    (bits >= 32).then(|| editor.module.types.int(bits / 2))
}

fn literal(text: &str, ty: TypeId, is_integer: bool) -> Option<i64> {
    let hexadecimal = |digits| u64::from_str_radix(digits, 16).ok().map(u64::cast_signed);
    let text = if is_integer {
        text.trim_end_matches('U')
    } else {
        text
    };
    match (text.split_at_checked(2), ty) {
        (_, TypeId::I1) => None,
        (Some(("0f" | "0F", digits)), TypeId::FLOAT)
        | (Some(("0d" | "0D", digits)), TypeId::DOUBLE) => hexadecimal(digits),
        (Some(("0x" | "0X", digits)), _) if is_integer => hexadecimal(digits),
        // A leading zero would make it octal.
        _ => text
            .parse()
            .ok()
            .filter(|number: &i64| is_integer && number.to_string() == text),
    }
}
