//! Function headers: LLVM's parameter ABI and the directives of a kernel.

use smallvec::SmallVec;
use warpwave_core::ir::{
    Align, Attributes, CallingConvention, Function, FunctionFlags, Module, ParamAttributes,
    ParamFlags, Type, TypeId, address_space,
};
use warpwave_core::{Error, Result};

use crate::processor::{Features, Since};
use crate::symbols::{Local, Names, linkage, state_space};
use crate::text::{Print, put, typed, untyped};

/// PTX allows no parameter a larger alignment.
const MAX_PARAM_ALIGN: Align = Align::of(128);

/// How a parameter or a result lies in the `.param` space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Param {
    /// A value of no size is not declared.
    Empty,
    /// Outside kernels, a scalar takes at least 32 bits.
    Scalar {
        bits: u32,
    },
    Bytes {
        size: u64,
        align: Align,
    },
}

impl Param {
    pub(crate) fn new(
        module: &Module,
        ty: TypeId,
        attributes: ParamAttributes,
        is_kernel: bool,
    ) -> Param {
        let types = &module.types;
        let bytes = |ty: TypeId, align: Align| match types.size(ty) {
            0 => Param::Empty,
            size => Param::Bytes {
                size,
                align: align.min(MAX_PARAM_ALIGN),
            },
        };
        if let Some(pointee) = kernel_pointee(attributes).filter(|_| is_kernel) {
            let stated = attributes.align.max(attributes.stack_align);
            return bytes(
                pointee,
                types.align(pointee).max(stated.unwrap_or_default()),
            );
        }
        match types[ty] {
            Type::Int(..=64) | Type::Float | Type::Double | Type::Pointer(_) => {
                let bits = types.value_type(ty).bits().next_power_of_two();
                Param::Scalar {
                    bits: bits.max(if is_kernel { 8 } else { 32 }),
                }
            }
            _ => bytes(ty, attributes.stack_align.unwrap_or(types.align(ty))),
        }
    }

    /// `.param .b32 NAME` or `.param .align 4 .b8 NAME[12]`.
    pub(crate) fn declare(self, out: &mut Vec<u8>, name: &dyn Print) {
        match self {
            Param::Empty => {}
            Param::Scalar { bits } => put!(*out, ".param ", untyped(bits), " ", name),
            Param::Bytes { size, align } => put!(
                *out,
                ".param .align ",
                align.bytes(),
                " .b8 ",
                name,
                "[",
                size,
                "]"
            ),
        }
    }
}

/// What a kernel's parameter holds, if the IR sees only a pointer to it.
pub(crate) fn kernel_pointee(attributes: ParamAttributes) -> Option<TypeId> {
    attributes.pointee.filter(|_| {
        attributes
            .flags
            .intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF)
    })
}

/// The parameters and the result of a function or of a call.
pub(crate) struct Prototype {
    pub result: Param,
    pub params: SmallVec<[Param; 8]>,
}

impl Prototype {
    pub(crate) fn new(
        module: &Module,
        signature: TypeId,
        attributes: &Attributes,
        is_kernel: bool,
    ) -> Prototype {
        let signature = module.signature(signature);
        let params = signature.params.iter().enumerate();
        Prototype {
            result: Param::new(module, signature.result, attributes.result, false),
            params: params
                .map(|(index, &ty)| Param::new(module, ty, attributes.param(index), is_kernel))
                .collect(),
        }
    }

    pub(crate) fn of(module: &Module, function: &Function) -> Prototype {
        Prototype::new(
            module,
            function.signature,
            &function.attributes,
            function.is_kernel(),
        )
    }

    /// The size of the parameters, each at its alignment.
    pub(crate) fn bytes(&self) -> u64 {
        self.params.iter().fold(0, |end, param| match *param {
            Param::Empty => end,
            Param::Scalar { bits } => {
                end.next_multiple_of(u64::from(bits / 8)) + u64::from(bits / 8)
            }
            Param::Bytes { size, align } => align.round_up(end) + size.min(u32::MAX.into()),
        })
    }

    /// The parameters that are declared, each with its number in the IR.
    pub(crate) fn declared(&self) -> impl Iterator<Item = (Param, u32)> {
        self.params
            .iter()
            .copied()
            .zip(0..)
            .filter(|&(param, _)| param != Param::Empty)
    }
}

/// Everything from `.func` or `.entry` to the body's opening brace or the declaration's semicolon.
pub(crate) fn write_header(
    out: &mut Vec<u8>,
    module: &Module,
    features: &Features,
    names: &Names<'_>,
    function: &Function,
    name: &str,
    prototype: &Prototype,
) -> Result<()> {
    let refuse = |what: &str| {
        Err(Error::unsupported(what)
            .at(function.symbol.position)
            .in_function(function.name()))
    };
    match function.convention {
        CallingConvention::Other(_) => {
            return refuse("a calling convention that PTX does not have");
        }
        CallingConvention::Kernel if prototype.result != Param::Empty => {
            return refuse("a kernel that returns a value");
        }
        CallingConvention::Kernel => put!(*out, ".entry "),
        CallingConvention::Device => put!(*out, ".func "),
    }
    if prototype.result != Param::Empty {
        put!(*out, "(");
        prototype.result.declare(out, &names.local(Local::Result));
        put!(*out, ") ");
    }
    put!(*out, name, "(");
    let types = module.signature(function.signature).params;
    let mut separator = "\n\t";
    for (param, index) in prototype.declared() {
        put!(*out, std::mem::replace(&mut separator, ",\n\t"));
        let name = names.local(Local::Param {
            function: name,
            index,
        });
        match param {
            Param::Scalar { .. } if function.is_kernel() => {
                write_kernel_scalar(
                    out,
                    module,
                    types[index as usize],
                    function.attributes.param(index as usize),
                );
                name.print(out);
            }
            _ => param.declare(out, &name),
        }
    }
    put!(
        *out,
        if prototype.declared().next().is_some() {
            "\n)"
        } else {
            ")"
        }
    );
    let never_returns = function.attributes.flags.contains(FunctionFlags::NO_RETURN);
    if !function.is_kernel()
        && never_returns
        && prototype.result == Param::Empty
        && features.has(Since::NO_RETURN)
    {
        put!(*out, "\n.noreturn");
    }
    Ok(())
}

/// The header with its linkage, for the function's own name.
pub(crate) fn write_linked_header(
    out: &mut Vec<u8>,
    module: &Module,
    features: &Features,
    names: &Names<'_>,
    function: &Function,
    name: &str,
    prototype: &Prototype,
) -> Result<()> {
    put!(*out, linkage(&function.symbol, function.body.is_some()));
    write_header(out, module, features, names, function, name, prototype)
}

fn write_kernel_scalar(
    out: &mut Vec<u8>,
    module: &Module,
    ty: TypeId,
    attributes: ParamAttributes,
) {
    put!(
        *out,
        ".param ",
        typed(module.types.value_type(ty), false),
        " "
    );
    if let Some(space) = module.types.address_space(ty) {
        put!(*out, ".ptr ");
        if let (address_space::GLOBAL..=address_space::PRIVATE, Ok(name)) =
            (space, state_space(space))
        {
            put!(*out, name, " ");
        }
        put!(
            *out,
            ".align ",
            attributes.align.unwrap_or_default().bytes(),
            " "
        );
    }
}

/// Each attribute of a kernel, the directive that it becomes, and where that exists.
const DIRECTIVES: [(&str, &str, Since); 6] = [
    ("nvvm.reqntid", "\n.reqntid ", Since::ALWAYS),
    ("nvvm.maxntid", "\n.maxntid ", Since::ALWAYS),
    ("nvvm.minctasm", "\n.minnctapersm ", Since::ALWAYS),
    ("nvvm.maxnreg", "\n.maxnreg ", Since::ALWAYS),
    ("nvvm.cluster_dim", "\n.reqnctapercluster ", Since::CLUSTERS),
    ("nvvm.maxclusterrank", "\n.maxclusterrank ", Since::CLUSTERS),
];

/// The most bytes of a kernel's parameters, before and since [`Since::LARGE_PARAMETERS`].
const MAX_SMALL_PARAMETER_BYTES: u64 = 4352;
const MAX_PARAMETER_BYTES: u64 = 32764;

/// Returns the PTX version that the kernel's header needs.
pub(crate) fn write_kernel_directives(
    out: &mut Vec<u8>,
    features: &Features,
    attributes: &Attributes,
    prototype: &Prototype,
) -> Result<u32> {
    let mut version = match prototype.bytes() {
        ..=MAX_SMALL_PARAMETER_BYTES => features.ptx,
        bytes @ ..=MAX_PARAMETER_BYTES => features.version_for(
            Since::LARGE_PARAMETERS,
            &format!("a kernel with {bytes} bytes of parameters"),
        )?,
        _ => {
            let message = format!("a kernel has at most {MAX_PARAMETER_BYTES} bytes of parameters");
            return Err(Error::limit(message));
        }
    };
    let has_size = |key| attributes.numbers(key).any(|size| size != 0);
    if attributes.string("nvvm.blocksareclusters").is_some() {
        if !has_size("nvvm.reqntid") || !has_size("nvvm.cluster_dim") {
            return Err(Error::invalid(
                "nvvm.blocksareclusters needs nvvm.reqntid and nvvm.cluster_dim",
            ));
        }
        version = features.version_for(Since::BLOCKS_ARE_CLUSTERS, "nvvm.blocksareclusters")?;
        put!(*out, "\n.blocksareclusters");
    } else if attributes.string("nvvm.cluster_dim").is_some() && features.has(Since::CLUSTERS) {
        put!(*out, "\n.explicitcluster");
    }
    for (key, directive, since) in DIRECTIVES {
        let numbers: SmallVec<[u32; 3]> = attributes.numbers(key).take(3).collect();
        // ptxas takes no bound beside an exact size.
        let exact = match key {
            "nvvm.maxntid" => "nvvm.reqntid",
            "nvvm.maxclusterrank" => "nvvm.cluster_dim",
            _ => "",
        };
        if !numbers.is_empty() && !numbers.contains(&0) && features.has(since) && !has_size(exact) {
            put!(*out, directive, numbers[..]);
        }
    }
    Ok(version)
}
