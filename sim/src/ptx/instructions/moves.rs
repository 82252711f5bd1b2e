//! Moving values between registers, and addresses between state spaces.

use super::{Decoded, Decoder, Value, ValueKind};
use crate::Fault;
use crate::ptx::program::{Operation, Source, Values};
use crate::ptx::spaces::STACK_START;
use crate::ptx::types::{Space, Type};

/// A copy of a scalar or a vector, or the packing or unpacking of one.
pub(super) fn mov(decoder: &mut Decoder) -> Decoded {
    let (element, count) = decoder.vector_type()?;
    let (targets, mut values) = (decoder.values()?, decoder.values()?);
    if let (
        &[
            literal @ Value {
                kind: ValueKind::Integer,
                ..
            },
        ],
        64,
        2,
    ) = (values.as_slice(), element.bits, count)
    {
        // A literal for a `b128` gives only the low half.
        values.push(Value {
            source: Source::constant(0),
            ..literal
        });
    }
    let total_bits = usize::from(element.bits) * count;
    let part_type = |parts: usize| match parts {
        _ if parts == count => Ok(element),
        1 | 2 | 4 if (8..=64).contains(&(total_bits / parts)) && total_bits <= 128 => {
            Ok(Type::B64.with_bits((total_bits / parts) as u8))
        }
        _ => Err(Fault::bad_input(format!(
            "{total_bits} bits do not divide into {parts} operands"
        ))),
    };
    let (to, from) = (part_type(targets.len())?, part_type(values.len())?);
    let sources: Vec<_> = values
        .iter()
        .map(|value| value.read_as(from))
        .collect::<Result<_, _>>()?;
    let destinations: Vec<_> = targets
        .iter()
        .map(|target| target.write_as(to))
        .collect::<Result<_, _>>()?;
    let bits = u32::from(from.bits);
    match (&destinations[..], &sources[..]) {
        (&[target], &[value]) => return Ok(Operation::compute(target, [value], |[value]| value)),
        (&[target], &[low, high]) => {
            return Ok(Operation::compute(
                target,
                [low, high],
                move |[low, high]| high << bits | low,
            ));
        }
        _ => {}
    }
    Ok(Operation::effect(move |thread, context| {
        let mut parts: Values = sources
            .iter()
            .map(|source| thread.read(source, context))
            .collect();
        if to.bits != from.bits {
            let whole = parts.iter().rfold(0, |whole: u128, &part| {
                whole << from.bits | u128::from(from.truncate(part))
            });
            parts = (0..destinations.len())
                .map(|index| (whole >> (index * usize::from(to.bits))) as u64)
                .collect();
        }
        destinations
            .iter()
            .zip(parts)
            .for_each(|(destination, part)| thread.write(destination, part));
        Ok(())
    }))
}

/// For each named mode of `prmt`, the general selector that each value of its two-bit selector stands for.
const PERMUTE_MODES: [(&str, [u64; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

pub(super) fn permute(decoder: &mut Decoder) -> Decoded {
    decoder.flag("b32");
    let mode = decoder.take_with(|word| PERMUTE_MODES.iter().find(|(name, _)| *name == word));
    decoder.compute(Type::B32, [Type::B32; 3], move |[low, high, selector]| {
        let selector = mode.map_or(selector, |(_, selectors)| selectors[selector as usize & 3]);
        let bytes = (high << 32 | low).to_le_bytes();
        let pick = |index: usize| match (
            bytes[selector as usize >> (4 * index) & 7],
            selector >> (4 * index) & 8,
        ) {
            (byte, 0) => byte,
            (byte, _) => (byte as i8 >> 7) as u8,
        };
        u32::from_le_bytes(std::array::from_fn(pick)).into()
    })
}

pub(super) fn address_space(decoder: &mut Decoder) -> Decoded {
    let space: Space = decoder.required()?;
    if decoder.opcode == "isspacep" {
        return decoder.compute(Type::PREDICATE, [Type::B64], move |[address]| {
            let actual = Space::Generic.resolve(address).0;
            // The window of a kernel's parameters lies within the global one.
            (actual == space || (actual, space) == (Space::Param, Space::Global)).into()
        });
    }
    let offset = if decoder.flag("to") {
        space.window().wrapping_neg()
    } else {
        space.window()
    };
    let ty = decoder.value_type()?;
    decoder.compute(ty, [ty], move |[address]| address.wrapping_add(offset))
}

pub(super) fn stack(decoder: &mut Decoder) -> Decoded {
    const DEFAULT_ALIGNMENT: u64 = 8;
    decoder.flag("local");
    let ty = decoder.value_type()?;
    if decoder.opcode == "stackrestore" {
        let saved = decoder.source(ty)?;
        return Ok(Operation::effect(move |thread, context| {
            let size = thread.read(&saved, context).wrapping_sub(STACK_START) as usize;
            if size > thread.stack.bytes.len() {
                return Err(Fault::undefined("the value did not come from `stacksave`"));
            }
            thread.stack.resize(size);
            Ok(())
        }));
    }
    let destination = decoder.destination(ty)?;
    let (size, alignment) = (
        decoder.optional_source(ty)?,
        decoder.optional_source(Type::B32)?,
    );
    let alignment = alignment.map_or(if size.is_some() { DEFAULT_ALIGNMENT } else { 1 }, |it| {
        it.addend.clamp(1, 1 << 23)
    });
    Ok(Operation::effect(move |thread, context| {
        let address = thread.grow_stack(
            size.map_or(0, |size| thread.read(&size, context)),
            alignment,
            context,
        )?;
        thread.write(&destination, address);
        Ok(())
    }))
}
