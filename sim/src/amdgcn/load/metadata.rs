//! The kernels that a code object's MessagePack note describes.

use rmp::{Marker, decode};

use super::malformed;
use crate::Fault;

/// Deeper than any metadata is nested.
const MAX_DEPTH: u32 = 16;

#[derive(Clone, Debug)]
pub(in crate::amdgcn) struct Kernel {
    pub(in crate::amdgcn) name: String,
    pub(in crate::amdgcn) symbol: String,
    pub(in crate::amdgcn) arguments: Vec<KernelArgument>,
    pub(in crate::amdgcn) argument_bytes: u32,
    pub(in crate::amdgcn) max_threads: u32,
    pub(in crate::amdgcn) required_block: Option<[u32; 3]>,
}

#[derive(Clone, Debug)]
pub(in crate::amdgcn) struct KernelArgument {
    /// `.value_kind`, such as `by_value` or `hidden_block_count_x`.
    pub(in crate::amdgcn) kind: String,
    pub(in crate::amdgcn) offset: u32,
    pub(in crate::amdgcn) bytes: u32,
}

enum Value<'a> {
    Integer(i128),
    Text(&'a str),
    List(Vec<Value<'a>>),
    Map(Vec<(Value<'a>, Value<'a>)>),
    /// Nil or a boolean. No key that is read here has one.
    Other,
}

impl<'a> Value<'a> {
    fn read(input: &mut &'a [u8], depth: u32) -> Option<Self> {
        let inner = depth.checked_sub(1)?;
        Some(match Marker::from_u8(*input.first()?) {
            Marker::Null | Marker::True | Marker::False => {
                *input = &input[1..];
                Self::Other
            }
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                let length = decode::read_str_len(input).ok()?;
                Self::Text(std::str::from_utf8(input.split_off(..length as usize)?).ok()?)
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                let length = decode::read_array_len(input).ok()?;
                Self::List(
                    (0..length)
                        .map(|_| Self::read(input, inner))
                        .collect::<Option<_>>()?,
                )
            }
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                let length = decode::read_map_len(input).ok()?;
                let entry = |_| Some((Self::read(input, inner)?, Self::read(input, inner)?));
                Self::Map((0..length).map(entry).collect::<Option<_>>()?)
            }
            _ => Self::Integer(decode::read_int(input).ok()?),
        })
    }

    fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else {
            return None;
        };
        entries
            .iter()
            .find(|(name, _)| matches!(name, Self::Text(name) if *name == key))
            .map(|(_, value)| value)
    }

    fn as_number(&self) -> Option<u32> {
        if let Self::Integer(value) = self {
            (*value).try_into().ok()
        } else {
            None
        }
    }

    fn number(&self, key: &str) -> Result<u32, Fault> {
        self.get(key)
            .and_then(Self::as_number)
            .ok_or_else(|| missing(key))
    }

    fn text(&self, key: &str) -> Result<String, Fault> {
        if let Some(Self::Text(text)) = self.get(key) {
            Ok((*text).to_owned())
        } else {
            Err(missing(key))
        }
    }

    /// Empty if the key is absent.
    fn list(&self, key: &str) -> &[Self] {
        if let Some(Self::List(items)) = self.get(key) {
            items
        } else {
            &[]
        }
    }
}

fn missing(key: &str) -> Fault {
    malformed(format_args!("the metadata has no valid `{key}`"))
}

/// The kernels, and the formats of buffered `printf`.
pub(super) fn read(mut note: &[u8]) -> Result<(Vec<Kernel>, Vec<String>), Fault> {
    let root = Value::read(&mut note, MAX_DEPTH)
        .ok_or_else(|| malformed("the metadata is not MessagePack"))?;
    let kernels: Result<_, _> = root.list("amdhsa.kernels").iter().map(kernel).collect();
    let text = |entry: &Value| {
        if let Value::Text(text) = entry {
            Some((*text).to_owned())
        } else {
            None
        }
    };
    Ok((
        kernels?,
        root.list("amdhsa.printf").iter().filter_map(text).collect(),
    ))
}

fn kernel(entry: &Value) -> Result<Kernel, Fault> {
    let argument_bytes = entry.number(".kernarg_segment_size")?;
    let argument = |entry: &Value| {
        let (offset, bytes) = (entry.number(".offset")?, entry.number(".size")?);
        if offset.saturating_add(bytes) > argument_bytes {
            return Err(malformed(format_args!(
                "the argument at offset {offset} ends beyond the argument segment"
            )));
        }
        Ok(KernelArgument {
            kind: entry.text(".value_kind")?,
            offset,
            bytes,
        })
    };
    let required_block: Vec<_> = entry
        .list(".reqd_workgroup_size")
        .iter()
        .filter_map(Value::as_number)
        .collect();
    Ok(Kernel {
        name: entry.text(".name")?,
        symbol: entry.text(".symbol")?,
        arguments: entry
            .list(".args")
            .iter()
            .map(argument)
            .collect::<Result<_, _>>()?,
        argument_bytes,
        max_threads: entry.number(".max_flat_workgroup_size")?,
        required_block: required_block.try_into().ok(),
    })
}
