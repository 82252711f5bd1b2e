//! The attributes that can change code. Readers drop the others.

use bitflags::bitflags;

use super::{Align, TypeId};

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FunctionFlags: u16 {
        const ALWAYS_INLINE = 1;
        const NO_INLINE = 1 << 1;
        const OPT_NONE = 1 << 2;
        const CONVERGENT = 1 << 3;
        const NO_RETURN = 1 << 4;
        /// Reads no memory: `readnone`, `writeonly` or the like in `memory(...)`.
        const NO_READS = 1 << 5;
        /// Writes no memory.
        const NO_WRITES = 1 << 6;
        const WILL_RETURN = 1 << 7;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ParamFlags: u16 {
        const ZERO_EXTEND = 1;
        const SIGN_EXTEND = 1 << 1;
        const IN_REG = 1 << 2;
        const NO_ALIAS = 1 << 3;
        /// `readonly` or `readnone`.
        const READ_ONLY = 1 << 4;
        const WRITE_ONLY = 1 << 5;
        const BY_VAL = 1 << 6;
        const BY_REF = 1 << 7;
        const STRUCT_RETURN = 1 << 8;
        const GRID_CONSTANT = 1 << 9;
        /// The aggregate that preparation made of a `byval` object, which a target may want to pass in memory.
        const WAS_BY_VAL = 1 << 10;
        const NON_NULL = 1 << 11;
    }
}

impl ParamFlags {
    /// The attributes that come with the type that the pointer leads to.
    pub const WITH_POINTEE: ParamFlags = ParamFlags::BY_VAL
        .union(ParamFlags::BY_REF)
        .union(ParamFlags::STRUCT_RETURN);
}

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    /// The type given to `byval`, `byref` or `sret`.
    pub pointee: Option<TypeId>,
    pub align: Option<Align>,
    /// `alignstack`: the alignment of the parameter itself.
    pub stack_align: Option<Align>,
    pub dereferenceable: u32,
    /// The least value and the one past the greatest, if `range` states them and they are of this size.
    pub range: Option<[u32; 2]>,
}

/// The attributes of a function or of a call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    pub flags: FunctionFlags,
    /// String attributes. Annotations and metadata that mean the same arrive here too, in their modern spelling:
    /// `"nvvm.maxntid"="128,1,1"`, `"denormal-fp-math-f32"`, and `"reqd_work_group_size"="64,1,1"`.
    pub strings: std::sync::Arc<[(Box<str>, Box<str>)]>,
    pub result: ParamAttributes,
    /// May be shorter than the parameter list.
    pub params: Vec<ParamAttributes>,
}

/// What happens to subnormal floating-point numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DenormalMode {
    pub flush_f32: bool,
    /// For the other formats.
    pub flush_other: bool,
}

impl Attributes {
    /// The string attribute of a function with a plain operation that should round by the current mode.
    pub const DYNAMIC_ROUNDING: &str = "warpwave-dynamic-rounding";

    pub fn param(&self, index: usize) -> ParamAttributes {
        self.params.get(index).copied().unwrap_or_default()
    }

    pub fn string(&self, key: &str) -> Option<&str> {
        self.strings
            .iter()
            .find(|(known, _)| **known == *key)
            .map(|(_, value)| &**value)
    }

    pub fn set_string(&mut self, key: &str, value: &str) {
        let others = self
            .strings
            .iter()
            .filter(|(known, _)| **known != *key)
            .cloned();
        self.strings = others.chain([(key.into(), value.into())]).collect();
    }

    /// Adds the flags and the strings of `other`.
    pub(crate) fn merge(&mut self, other: &Attributes) {
        self.flags |= other.flags;
        if self.strings.is_empty() {
            self.strings = other.strings.clone();
        } else {
            self.strings = other
                .strings
                .iter()
                .chain(&*self.strings)
                .cloned()
                .collect();
        }
    }

    /// The numbers in an attribute such as `"amdgpu-flat-work-group-size"="1,256"`.
    pub fn numbers(&self, key: &str) -> impl Iterator<Item = u32> {
        self.string(key)
            .into_iter()
            .flat_map(|value| value.split(','))
            .map_while(|number| number.trim().parse().ok())
    }

    /// The upper half that a 32-bit constant pointer gets on AMD GPUs.
    pub fn address_high_bits(&self) -> u32 {
        let text = self.string("amdgpu-32bit-address-high-bits").unwrap_or("0");
        let bits = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(digits) => u32::from_str_radix(digits, 16),
            None if text.starts_with('0') => u32::from_str_radix(text, 8),
            None => text.parse(),
        };
        bits.unwrap_or(0)
    }

    /// Whether every workgroup of a launch is whole. OpenCL allows a smaller last one.
    pub fn has_uniform_groups(&self) -> bool {
        self.string("uniform-work-group-size")
            .is_some_and(|value| value != "false")
    }

    /// Whether the function runs in whichever denormal mode its caller has, for some format.
    pub fn has_dynamic_denormals(&self) -> bool {
        ["denormal-fp-math", "denormal-fp-math-f32"]
            .into_iter()
            .filter_map(|key| self.string(key))
            .any(|mode| mode.contains("dynamic"))
    }

    /// What becomes of subnormal results and operands of a type, in LLVM's words.
    pub(crate) fn denormal_modes(&self, format: TypeId) -> [&str; 2] {
        let own = (format == TypeId::FLOAT).then(|| self.string("denormal-fp-math-f32"));
        let stated = own.flatten().or_else(|| self.string("denormal-fp-math"));
        let modes = stated.unwrap_or("ieee");
        modes.split_once(',').map_or([modes; 2], Into::into)
    }

    /// Leaves the denormal mode to `float` alone.
    pub fn keep_subnormals_except_of_float(&mut self) {
        if self.string("denormal-fp-math").is_some() {
            let of_float = self.denormal_modes(TypeId::FLOAT).join(",");
            self.set_string("denormal-fp-math-f32", &of_float);
            self.set_string("denormal-fp-math", "ieee");
        }
    }

    /// What the processor is to flush. Readers turn the other modes into instructions.
    pub fn denormal_mode(&self) -> DenormalMode {
        let flushes = |format| self.denormal_modes(format) == ["preserve-sign"; 2];
        DenormalMode {
            flush_f32: flushes(TypeId::FLOAT),
            flush_other: flushes(TypeId::DOUBLE),
        }
    }
}
