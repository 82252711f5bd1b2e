//! Attributes. A list names groups, each for the function, its result or one parameter.

use rustc_hash::FxHashMap;

use super::Reader;
use super::codes::{attribute, attribute_keyword, entry};
use super::stream::{Fields, Record, malformed, signed, text_of};
use crate::Result;
use crate::ir::{Attributes, ParamAttributes, ParamFlags};
use crate::read::assembler::alignment;
use crate::read::attributes::{
    function_flag, memory_flags, param_flag, small_range, string_param_flag,
};

const FUNCTION_PLACE: u64 = u32::MAX as u64;

#[derive(Default)]
pub(super) struct Tables {
    groups: FxHashMap<u64, Group>,
    lists: Vec<Box<[u64]>>,
}

struct Group {
    /// 0 for the result, then the parameters.
    place: u64,
    function: Attributes,
    /// An attribute that warpwave lacks matters only where it is used.
    param: Result<ParamAttributes>,
    pointee: Option<u64>,
}

impl Reader<'_> {
    pub(super) fn add_attribute_list(&mut self, record: &Record) -> Result<()> {
        self.attributes.lists.push(record.operands[..].into());
        Ok(())
    }

    pub(super) fn add_attribute_group(&mut self, record: &Record) -> Result<()> {
        let mut fields = Fields(&record.operands);
        let (id, place) = (fields.required()?, fields.required()?);
        let (mut function, mut param, mut strings) = (
            Attributes::default(),
            ParamAttributes::default(),
            Vec::new(),
        );
        let (mut pointee, mut refusal) = (None, Ok(()));
        while let Some(encoding) = fields.optional() {
            if let 3 | 4 = encoding {
                let key = terminated(&mut fields)?;
                param.flags |= string_param_flag(key.as_bytes())
                    .map_err(|error| refusal = Err(error))
                    .unwrap_or_default();
                strings.push((
                    key,
                    if encoding == 4 {
                        terminated(&mut fields)?
                    } else {
                        Box::default()
                    },
                ));
                continue;
            }
            let code = fields.required()?;
            function.flags |= function_flag(attribute_keyword(code));
            let flag = param_flag(attribute_keyword(code))
                .map_err(|error| refusal = Err(error))
                .unwrap_or_default();
            param.flags |= flag;
            match encoding {
                0 | 5 => {}
                1 => match (code, fields.required()?) {
                    // Zig writes this for none.
                    (attribute::ALIGN | attribute::STACK_ALIGN, 0) => {}
                    (attribute::ALIGN, bytes) => param.align = Some(alignment(bytes)?),
                    (attribute::STACK_ALIGN, bytes) => param.stack_align = Some(alignment(bytes)?),
                    (attribute::DEREFERENCEABLE, bytes) => {
                        param.dereferenceable = bytes.try_into().unwrap_or(u32::MAX)
                    }
                    // Two bits for each kind of memory, below a version in the top byte.
                    (attribute::MEMORY, effects) => {
                        let reads = 0x0055_5555_5555_5555;
                        function.flags |=
                            memory_flags(effects & reads != 0, effects & reads << 1 != 0);
                    }
                    (attribute::DENORMAL_ENVIRONMENT, modes) => {
                        strings.extend(denormal_strings(modes))
                    }
                    _ => {}
                },
                6 => {
                    pointee = Some(fields.required()?)
                        .filter(|_| flag.intersects(ParamFlags::WITH_POINTEE))
                        .or(pointee)
                }
                7 => {
                    let bits = fields.required()?;
                    if let (..=64, &[first, end, ..]) = (bits, fields.0) {
                        param.range = small_range([first, end].map(signed));
                    }
                    fields.skip_range(bits)?
                }
                8 => {
                    let (count, bits) = (fields.required()?, fields.required()?);
                    (0..count).try_for_each(|_| fields.skip_range(bits))?;
                }
                _ => return Err(malformed("an attribute has an unknown encoding")),
            }
        }
        function.strings = strings.into();
        self.attributes.groups.insert(
            id,
            Group {
                place,
                function,
                param: refusal.map(|()| param),
                pointee,
            },
        );
        Ok(())
    }

    /// `list` counts from 1. `signature` is the index of the function type, which has the pointees of old attributes.
    pub(super) fn attributes(
        &mut self,
        list: u64,
        signature: u64,
        param_count: usize,
    ) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        let Some(list) = list.checked_sub(1) else {
            return Ok(attributes);
        };
        // Each place has at most one group.
        for index in 0..entry(&self.attributes.lists, list, "attribute list")?
            .len()
            .min(param_count + 2)
        {
            let Some(group) = self
                .attributes
                .groups
                .get(&self.attributes.lists[list as usize][index])
            else {
                continue;
            };
            if group.place == FUNCTION_PLACE {
                (attributes.flags, attributes.strings) =
                    (group.function.flags, group.function.strings.clone());
                continue;
            }
            let (mut param, place) = (group.param.clone()?, group.place as usize);
            if place == 0 {
                attributes.result = param;
            } else if place <= param_count {
                if param.flags.intersects(ParamFlags::WITH_POINTEE) {
                    let implied = || Some(self.pointee(self.param_type(signature, place - 1)?)?.0);
                    param.pointee = group
                        .pointee
                        .or_else(implied)
                        .map(|pointee| self.ty(pointee))
                        .transpose()?;
                }
                if param != ParamAttributes::default() {
                    attributes.params.resize(
                        attributes.params.len().max(place),
                        ParamAttributes::default(),
                    );
                    attributes.params[place - 1] = param;
                }
            }
        }
        Ok(attributes)
    }
}

/// LLVM 23's `denormal_fpenv` has four bits for all types and four for `float`, each with the output's mode lowest.
fn denormal_strings(modes: u64) -> [(Box<str>, Box<str>); 2] {
    let name = |mode: u64| ["ieee", "preserve-sign", "positive-zero", "dynamic"][mode as usize & 3];
    let names = |both: u64| format!("{},{}", name(both), name(both >> 2)).into();
    [
        ("denormal-fp-math".into(), names(modes)),
        ("denormal-fp-math-f32".into(), names(modes >> 4)),
    ]
}

fn terminated(fields: &mut Fields) -> Result<Box<str>> {
    let length = fields
        .0
        .iter()
        .position(|&character| character == 0)
        .unwrap_or(fields.0.len());
    Ok(text_of(&fields.take(length as u64 + 1)?[..length]).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_denormal_environment_keeps_float_apart() {
        let attributes = Attributes {
            strings: denormal_strings(0x50).into(),
            ..Attributes::default()
        };
        let mode = attributes.denormal_mode();
        assert!(mode.flush_f32 && !mode.flush_other);
    }
}
