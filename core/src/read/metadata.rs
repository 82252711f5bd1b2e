//! The metadata that can change code.

use rustc_hash::FxHashMap;

use super::assembler::{Assembler, alignment};
use crate::Result;
use crate::alias::{CType, Footprint};
use crate::ir::*;

/// The one kind of a variable's attachments that can change code.
pub(super) const ABSOLUTE_SYMBOL: &[u8] = b"absolute_symbol";

/// An operand of a metadata tuple. What a node's number means is up to the reader.
#[derive(Clone, Debug)]
pub(super) enum Operand {
    Other,
    String(String),
    Constant(ConstantId),
    Node(u32),
}

/// The kinds of instruction attachment that matter, apart from `!dbg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Attachment {
    Access(AccessFlags),
    CallAlignments,
    ExcludedSpaces,
    Precision,
    Relaxation,
    Loop,
    Range,
    InScopes,
    ApartFromScopes,
    CType,
}

/// What an attached node says.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Nothing,
    Access(AccessFlags),
    LowPrecision,
    SharedOnly,
    Unroll(Unroll),
    Range([ConstantId; 2]),
    CType(CType),
}

/// The types that clang's `!tbaa` names alike for C and C++. Those of one row are not told apart.
const C_TYPES: &[&[&str]] = &[
    &["short"],
    &["int"],
    &["long", "long long"],
    &["half", "_Float16", "__fp16", "__bf16"],
    &["float"],
    &["double"],
    &["any pointer"],
];

/// The alias scopes of one function. Only as many are kept as a [`Footprint`] has bits for.
#[derive(Default)]
pub(super) struct Scopes {
    /// The node of each bit.
    nodes: Vec<u32>,
    lists: FxHashMap<(Attachment, u32), u32>,
}

impl Scopes {
    fn bit(&mut self, scope: u32) -> u32 {
        if self.nodes.len() < u32::BITS as usize && !self.nodes.contains(&scope) {
            self.nodes.push(scope);
        }
        let index = self.nodes.iter().position(|&known| known == scope);
        index.map_or(0, |index| 1 << index)
    }
}

impl Attachment {
    pub(super) fn named(kind: &[u8]) -> Option<Attachment> {
        Some(match kind {
            b"invariant.load" => Attachment::Access(AccessFlags::INVARIANT),
            b"nontemporal" => Attachment::Access(AccessFlags::NON_TEMPORAL),
            b"amdgpu.noclobber" => Attachment::Access(AccessFlags::NO_CLOBBER),
            b"amdgpu.no.fine.grained.memory" => {
                Attachment::Access(AccessFlags::NO_FINE_GRAINED_MEMORY)
            }
            b"amdgpu.no.remote.memory" => Attachment::Access(AccessFlags::NO_REMOTE_MEMORY),
            b"amdgpu.ignore.denormal.mode" | b"atomic.ignore.denormal.mode" => {
                Attachment::Access(AccessFlags::IGNORE_DENORMAL_MODE)
            }
            b"callalign" => Attachment::CallAlignments,
            b"noalias.addrspace" => Attachment::ExcludedSpaces,
            b"mmra" => Attachment::Relaxation,
            b"fpmath" => Attachment::Precision,
            b"llvm.loop" => Attachment::Loop,
            b"range" => Attachment::Range,
            b"tbaa" => Attachment::CType,
            b"alias.scope" => Attachment::InScopes,
            b"noalias" => Attachment::ApartFromScopes,
            _ => return None,
        })
    }
}

/// A reader, which decodes a node only when asked.
pub(super) trait Metadata {
    fn assembler(&mut self) -> &mut Assembler;

    /// Empty for a node that is not a tuple.
    fn operands(&mut self, node: u32) -> Result<Vec<Operand>>;

    /// The numbers in a tuple.
    fn numbers(&mut self, node: u32) -> Result<Vec<u64>> {
        let operands = self.operands(node)?;
        Ok(operands
            .iter()
            .filter_map(|operand| self.assembler().number_in(operand))
            .collect())
    }

    fn attach(&mut self, inst: InstId, attachment: Attachment, node: u32) -> Result<()> {
        if let Attachment::InScopes | Attachment::ApartFromScopes = attachment {
            return self.attach_scopes(inst, attachment, node);
        }
        if attachment == Attachment::CallAlignments {
            let entries = self.numbers(node)?;
            self.assembler().align_call(inst, &entries);
            return Ok(());
        }
        let known = self
            .assembler()
            .known_attachments
            .get(&(attachment, node))
            .copied();
        let meaning = known.map_or_else(|| self.meaning(attachment, node), Ok)?;
        let assembler = self.assembler();
        let open = &mut assembler.open;
        let data = &mut open.body[inst];
        match meaning {
            Meaning::Access(flag) if let Some(access) = data.op.access_mut() => {
                access.flags |= flag
            }
            Meaning::CType(c_type) if matches!(data.op, Op::Load(_) | Op::Store(_)) => {
                let known = open
                    .body
                    .footprints
                    .get(open.body.insts[inst].footprint, address_space::GENERIC);
                open.body[inst].footprint =
                    open.body.footprints.intern(Footprint { c_type, ..known });
            }
            Meaning::LowPrecision => data.flags |= Flags::LOW_PRECISION,
            Meaning::SharedOnly if matches!(data.op, Op::Fence(..)) => {
                data.flags |= Flags::SHARED_ONLY
            }
            Meaning::Unroll(hint) if data.op.is_terminator() => {
                open.body.loop_hints.push((inst, hint))
            }
            Meaning::Range(ends)
                if ends
                    .iter()
                    .all(|&end| assembler.module.constants.type_of(end) == data.ty) =>
            {
                assembler.state_range(inst, ends)
            }
            _ => {}
        }
        Ok(())
    }

    /// Works it out, and remembers it.
    fn meaning(&mut self, attachment: Attachment, node: u32) -> Result<Meaning> {
        let meaning = match attachment {
            Attachment::Access(flag) => Some(Meaning::Access(flag)),
            Attachment::ExcludedSpaces => {
                let bounds = self.numbers(node)?;
                let has_private =
                    |&[low, high]: &[u64; 2]| (low..high).contains(&address_space::PRIVATE.into());
                let is_excluded = bounds.as_chunks().0.iter().any(has_private);
                is_excluded.then_some(Meaning::Access(AccessFlags::NOT_PRIVATE))
            }
            Attachment::Precision => {
                let ulps = self
                    .numbers(node)?
                    .first()
                    .map_or(0.0, |&bits| f32::from_bits(bits as u32));
                (ulps >= 2.5).then_some(Meaning::LowPrecision)
            }
            Attachment::Relaxation => self
                .names_only_shared_memory(node)?
                .then_some(Meaning::SharedOnly),
            Attachment::CType => self.c_type(node)?.map(Meaning::CType),
            Attachment::Loop => self.unroll_hint(node)?.map(Meaning::Unroll),
            Attachment::Range => match self.operands(node)?[..] {
                [Operand::Constant(first), Operand::Constant(end)] if first != end => {
                    let module = &self.assembler().module;
                    let is_word = |end: ConstantId| {
                        matches!(
                            module.types[module.constants.type_of(end)],
                            Type::Int(..=64)
                        ) && module.bits_of(end.into()).is_some()
                    };
                    (is_word(first) && is_word(end)).then_some(Meaning::Range([first, end]))
                }
                _ => None,
            },
            Attachment::InScopes | Attachment::ApartFromScopes | Attachment::CallAlignments => None,
        };
        let meaning = meaning.unwrap_or(Meaning::Nothing);
        self.assembler()
            .known_attachments
            .insert((attachment, node), meaning);
        Ok(meaning)
    }

    /// An `!mmra` is one tag, which is a prefix and a suffix, or a list of tags.
    fn names_only_shared_memory(&mut self, node: u32) -> Result<bool> {
        let mut names_shared = false;
        for tag in self.nodes_in(node)?.into_iter().chain([node]) {
            if let [Operand::String(prefix), Operand::String(space)] = &self.operands(tag)?[..]
                && matches!(prefix.as_str(), "amdgpu-synchronize-as" | "amdgpu-as")
            {
                if space != "local" {
                    return Ok(false);
                }
                names_shared = true;
            }
        }
        Ok(names_shared)
    }

    /// A tag names the enclosing type, the accessed one, and the offset of the second in the first.
    fn c_type(&mut self, tag: u32) -> Result<Option<CType>> {
        let [
            Operand::Node(enclosing),
            Operand::Node(accessed),
            ref offset,
            ..,
        ] = self.operands(tag)?[..]
        else {
            return Ok(None);
        };
        let Some(scalar) = self.c_scalar(accessed)? else {
            return Ok(None);
        };
        let assembler = self.assembler();
        let offset = assembler
            .number_in(offset)
            .filter(|_| enclosing != accessed);
        let field = offset.and_then(|offset| {
            let next = assembler.records.len() + 1;
            let record = *assembler.records.entry(enclosing).or_insert(next);
            Some(CType::field(scalar, record.try_into().ok()?, offset))
        });
        Ok(field.or(Some(CType::scalar(scalar))))
    }

    /// A scalar's node starts with its name and its parent.
    fn c_scalar(&mut self, accessed: u32) -> Result<Option<u8>> {
        // Each type of pointer is a child of "any pointer".
        for ty in [accessed]
            .into_iter()
            .chain(self.nodes_in(accessed)?.first().copied())
        {
            if let [Operand::String(name), Operand::Node(_), _] = &self.operands(ty)?[..]
                && let Some(row) = C_TYPES
                    .iter()
                    .position(|names| names.contains(&name.as_str()))
            {
                return Ok(Some(row as u8 + 1));
            }
        }
        Ok(None)
    }

    fn unroll_hint(&mut self, node: u32) -> Result<Option<Unroll>> {
        let mut hint = None;
        for property in self
            .nodes_in(node)?
            .into_iter()
            .filter(|&property| property != node)
        {
            let operands = self.operands(property)?;
            let Some((Operand::String(name), rest)) = operands.split_first() else {
                continue;
            };
            let count = rest
                .first()
                .and_then(|count| self.assembler().number_in(count));
            match (name.strip_prefix("llvm.loop.unroll."), count) {
                (Some("disable"), _) | (Some("count"), Some(1)) => return Ok(Some(Unroll::Never)),
                (Some("count"), Some(count @ 2..)) => {
                    hint = Some(Unroll::Count(count.try_into().unwrap_or(u16::MAX)))
                }
                (Some("enable" | "full"), _) => hint = hint.or(Some(Unroll::Wanted)),
                _ => {}
            }
        }
        Ok(hint)
    }

    fn attach_scopes(&mut self, inst: InstId, attachment: Attachment, list: u32) -> Result<()> {
        if self.assembler().open.body[inst].op.access().is_none() {
            return Ok(());
        }
        let known = self
            .assembler()
            .open
            .scopes
            .lists
            .get(&(attachment, list))
            .copied();
        let bits = known.map_or_else(|| self.scope_bits(attachment, list), Ok)?;
        let open = &mut self.assembler().open;
        open.scopes.lists.insert((attachment, list), bits);
        let mut footprint: Footprint = open
            .body
            .footprints
            .get(open.body[inst].footprint, address_space::GENERIC);
        if attachment == Attachment::InScopes {
            footprint.scopes = bits;
        } else {
            footprint.apart_from = bits;
        }
        open.body[inst].footprint = open.body.footprints.intern(footprint);
        Ok(())
    }

    /// Two accesses are apart if one names all the scopes that the other has in some domain. That is one test of bits,
    /// because a scope is kept only where it is its domain's only one.
    fn scope_bits(&mut self, attachment: Attachment, list: u32) -> Result<u32> {
        let scopes = self.nodes_in(list)?;
        if scopes.len() > 2 * u32::BITS as usize {
            return Ok(0);
        }
        let mut domains = Vec::new();
        for &scope in &scopes {
            domains.push(
                self.nodes_in(scope)?
                    .into_iter()
                    .find(|&node| node != scope),
            );
        }
        let mut bits = 0;
        for (&scope, domain) in scopes.iter().zip(&domains) {
            let is_alone = domains.iter().filter(|other| *other == domain).count() == 1;
            if is_alone || attachment == Attachment::ApartFromScopes {
                bits |= self.assembler().open.scopes.bit(scope);
            }
        }
        Ok(bits)
    }

    fn nodes_in(&mut self, node: u32) -> Result<Vec<u32>> {
        let as_node = |operand| {
            if let Operand::Node(node) = operand {
                Some(node)
            } else {
                None
            }
        };
        Ok(self
            .operands(node)?
            .into_iter()
            .filter_map(as_node)
            .collect())
    }

    /// The constant that stands for a metadata argument of an intrinsic.
    fn metadata_argument(&mut self, mut operand: Operand) -> Result<ConstantId> {
        if let Operand::Node(node) = operand {
            operand = self
                .operands(node)?
                .into_iter()
                .next()
                .unwrap_or(Operand::Other);
        }
        let text = if let Operand::String(text) = operand {
            text
        } else {
            String::new()
        };
        let assembler = self.assembler();
        let ty = assembler.module.types.intern(Type::Metadata);
        Ok(assembler.constant(ty, Constant::Metadata(text.into())))
    }

    fn attach_to_function(&mut self, function: FunctionId, kind: &[u8], node: u32) -> Result<()> {
        if kind == b"reqd_work_group_size" {
            let sizes: Vec<String> = self.numbers(node)?.iter().map(u64::to_string).collect();
            self.assembler().module.functions[function]
                .attributes
                .set_string("reqd_work_group_size", &sizes.join(","));
        }
        Ok(())
    }

    /// In the other address spaces the linker places a variable, and the range only describes where.
    fn fix_address(&mut self, global: GlobalId, range: u32) -> Result<()> {
        let ends = self.numbers(range)?;
        let global = &mut self.assembler().module.globals[global];
        if let [first, end] = ends[..]
            && end.wrapping_sub(first) == 1
            && global.address_space == address_space::SHARED
        {
            global.fixed_address = Some(first.try_into().unwrap_or(u32::MAX));
        }
        Ok(())
    }

    /// Takes one entry of a named list for which [`is_wanted_list`] holds.
    fn add_list_entry(&mut self, list: &[u8], node: u32) -> Result<()> {
        match (list, &self.operands(node)?[..]) {
            (b"llvm.module.flags", [_, Operand::String(name), value]) => {
                let assembler = self.assembler();
                let flag = assembler
                    .number_in(value)
                    .map(|value| (name.clone(), value));
                assembler.module.flags.extend(flag);
            }
            (b"llvm.printf.fmts", [Operand::String(format), ..]) => {
                let formats = &mut self.assembler().module.printf_formats;
                formats.push(format.clone());
            }
            (b"nvvmir.version", _) => {
                let Assembler {
                    module,
                    has_clang_code,
                    ..
                } = self.assembler();
                if module.flag(Module::NVVM_IR).is_none() && !*has_clang_code {
                    module.flags.push((Module::NVVM_IR.to_owned(), 1));
                }
            }
            // libdevice is clang's work, and leaves its `!nvvmir.version` in any module that it was linked into.
            (b"llvm.ident", [Operand::String(producer)]) if producer.contains("clang version") => {
                let assembler = self.assembler();
                assembler.has_clang_code = true;
                assembler
                    .module
                    .flags
                    .retain(|(name, _)| name != Module::NVVM_IR);
            }
            (b"nvvm.annotations", [Operand::Constant(symbol), pairs @ ..]) => {
                for pair in pairs.as_chunks().0 {
                    let values = match pair {
                        [_, Operand::Node(node)] => self.numbers(*node)?,
                        [_, value] => self.assembler().number_in(value).into_iter().collect(),
                    };
                    let Operand::String(key) = &pair[0] else {
                        continue;
                    };
                    values
                        .into_iter()
                        .for_each(|value| self.assembler().annotate(*symbol, key, value));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn is_wanted_list(name: &[u8]) -> bool {
    matches!(
        name,
        b"llvm.ident"
            | b"llvm.module.flags"
            | b"llvm.printf.fmts"
            | b"nvvm.annotations"
            | b"nvvmir.version"
    )
}

impl Assembler {
    fn number_in(&self, operand: &Operand) -> Option<u64> {
        if let &Operand::Constant(constant) = operand {
            self.module.bits_of(constant.into())
        } else {
            None
        }
    }

    /// An entry of `!callalign` has an alignment in its low 16 bits. Above them 0 is the result and 1 the first argument.
    fn align_call(&mut self, call: InstId, entries: &[u64]) {
        let body = &mut self.open.body;
        let Op::Call {
            signature,
            attributes,
        } = body[call].op
        else {
            return;
        };
        let mut aligned = body
            .call_attributes
            .get(attributes)
            .cloned()
            .unwrap_or_default();
        let argument_count = body.operands(call).len() - 1;
        aligned
            .params
            .resize(argument_count, ParamAttributes::default());
        for &entry in entries {
            let param = match (entry >> 16).checked_sub(1) {
                None => Some(&mut aligned.result),
                Some(index) => aligned.params.get_mut(index as usize),
            };
            if let Some(param) = param.filter(|param| !param.flags.contains(ParamFlags::BY_VAL)) {
                param.stack_align = param.stack_align.or(alignment(entry & 0xffff).ok());
            }
        }
        let attributes = body.call_attributes.push(aligned);
        body[call].op = Op::Call {
            signature,
            attributes,
        };
    }

    fn annotate(&mut self, symbol: ConstantId, key: &str, value: u64) {
        match *self.symbol_behind(symbol) {
            Constant::Global(global) if value != 0 => {
                self.module.globals[global].annotations.push(key.to_owned())
            }
            Constant::Function(function) => {
                let param_count = self
                    .module
                    .signature(self.module.functions[function].signature)
                    .params
                    .len();
                annotate_function(
                    &mut self.module.functions[function],
                    param_count,
                    key,
                    value,
                );
            }
            _ => {}
        }
    }
}

fn annotate_function(function: &mut Function, param_count: usize, key: &str, value: u64) {
    let attributes = &mut function.attributes;
    // Annotations count parameters from 1, after the result.
    let mut change_param =
        |number: u64, change: &dyn Fn(&mut ParamAttributes)| match number as usize {
            0 => change(&mut attributes.result),
            number if number <= param_count => {
                attributes.params.resize(
                    attributes.params.len().max(number),
                    ParamAttributes::default(),
                );
                change(&mut attributes.params[number - 1]);
            }
            _ => {}
        };
    match key {
        "kernel" if value != 0 => function.convention = CallingConvention::Kernel,
        "align" => change_param(value >> 16, &|param| {
            param.stack_align = alignment(value & 0xffff).ok()
        }),
        "grid_constant" => change_param(value, &|param| param.flags |= ParamFlags::GRID_CONSTANT),
        "maxnreg" | "minctasm" | "maxclusterrank" => {
            attributes.set_string(&format!("nvvm.{key}"), &value.to_string())
        }
        "cluster_max_blocks" => attributes.set_string("nvvm.maxclusterrank", &value.to_string()),
        _ => {
            let Some(stem) = key.strip_suffix(['x', 'y', 'z']) else {
                return;
            };
            if let stem @ ("maxntid" | "reqntid" | "cluster_dim") = stem.trim_end_matches('_') {
                let (name, axis) = (
                    format!("nvvm.{stem}"),
                    usize::from(key.as_bytes()[key.len() - 1] - b'x'),
                );
                let mut sizes: Vec<String> = attributes
                    .numbers(&name)
                    .map(|size| size.to_string())
                    .collect();
                sizes.resize(sizes.len().max(axis + 1), "1".to_owned());
                sizes[axis] = value.to_string();
                attributes.set_string(&name, &sizes.join(","));
            }
        }
    }
}
