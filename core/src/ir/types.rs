//! IR types, interned by structure, each with its layout.

use std::hash::BuildHasher;
use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{Align, DataLayout};
use crate::ValueType;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

/// Every table starts with these, in this order.
impl TypeId {
    pub const VOID: TypeId = TypeId(0);
    pub const I1: TypeId = TypeId(1);
    pub const I8: TypeId = TypeId(2);
    pub const I16: TypeId = TypeId(3);
    pub const I32: TypeId = TypeId(4);
    pub const I64: TypeId = TypeId(5);
    pub const HALF: TypeId = TypeId(6);
    pub const BFLOAT: TypeId = TypeId(7);
    pub const FLOAT: TypeId = TypeId(8);
    pub const DOUBLE: TypeId = TypeId(9);
    /// A pointer in address space 0.
    pub const PTR: TypeId = TypeId(10);
}

/// Pointers are opaque and structs have no names, so no type contains itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    /// `fp128`, which is only ever moved. Its value type is an integer.
    Quad,
    /// A pointer in an address space.
    Pointer(u32),
    Vector {
        element: TypeId,
        lanes: u32,
    },
    Array {
        element: TypeId,
        length: u64,
    },
    Struct {
        fields: Box<[TypeId]>,
        packed: bool,
    },
    Function {
        result: TypeId,
        params: Box<[TypeId]>,
        variadic: bool,
    },
    /// A struct without a body.
    Opaque,
    Label,
    Metadata,
    Token,
}

struct Entry {
    ty: Type,
    /// The distance between elements of an array, saturating.
    size: u64,
    align: Align,
    leaves: u64,
    is_sized: bool,
    value_type: ValueType,
    /// Of a pointer or a vector of pointers.
    address_space: Option<u32>,
    /// 0 for any other type than a word.
    word_width: u8,
    field_offsets: Box<[u64]>,
}

pub struct Types {
    entries: PrimaryMap<TypeId, Entry>,
    index: HashTable<TypeId>,
    layout: DataLayout,
}

impl Default for Types {
    fn default() -> Types {
        let entries = PrimaryMap::with_capacity(28);
        let mut types = Types {
            entries,
            index: HashTable::with_capacity(28),
            layout: DataLayout::default(),
        };
        let scalars = [
            Type::Half,
            Type::BFloat,
            Type::Float,
            Type::Double,
            Type::Pointer(0),
        ];
        for ty in [Type::Void]
            .into_iter()
            .chain([1, 8, 16, 32, 64].map(Type::Int))
            .chain(scalars)
        {
            types.intern(ty);
        }
        types
    }
}

impl Clone for Types {
    fn clone(&self) -> Types {
        let mut copy = Types::default();
        copy.set_layout(self.layout.clone());
        for entry in self.entries.values() {
            copy.intern(entry.ty.clone());
        }
        copy
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.entries[id].ty
    }
}

impl Types {
    /// Integer widths and vector lengths must be within [`crate::limits`].
    pub fn intern(&mut self, ty: Type) -> TypeId {
        let hash = FxBuildHasher.hash_one(&ty);
        if let Some(&id) = self.index.find(hash, |&id| self.entries[id].ty == ty) {
            return id;
        }
        let id = self.entries.push(self.lay_out(ty));
        self.index
            .insert_unique(hash, id, |&id| FxBuildHasher.hash_one(&self.entries[id].ty));
        id
    }

    pub fn int(&mut self, bits: u32) -> TypeId {
        match bits {
            32 => TypeId::I32,
            64 => TypeId::I64,
            _ => self.intern(Type::Int(bits)),
        }
    }

    pub fn pointer(&mut self, address_space: u32) -> TypeId {
        self.intern(Type::Pointer(address_space))
    }

    pub fn vector(&mut self, element: TypeId, lanes: u32) -> TypeId {
        self.intern(Type::Vector { element, lanes })
    }

    /// Every type, each after those that it contains.
    pub fn ids(&self) -> impl Iterator<Item = TypeId> + use<> {
        self.entries.keys()
    }

    pub fn layout(&self) -> &DataLayout {
        &self.layout
    }

    /// Changes the data layout and lays every type out again.
    pub fn set_layout(&mut self, layout: DataLayout) {
        self.layout = layout;
        for id in self.entries.keys() {
            let ty = std::mem::replace(&mut self.entries[id].ty, Type::Void);
            self.entries[id] = self.lay_out(ty);
        }
    }

    /// The distance in bytes between elements of an array of this type.
    pub fn size(&self, id: TypeId) -> u64 {
        self.entries[id].size
    }

    /// Whether memory and values can have this type.
    pub fn is_sized(&self, id: TypeId) -> bool {
        self.entries[id].is_sized
    }

    /// The bytes that a store may write.
    pub fn store_size(&self, id: TypeId) -> u64 {
        match self.value_type(id) {
            ValueType::OTHER => self.size(id),
            ty => ty.store_bytes().into(),
        }
    }

    pub fn align(&self, id: TypeId) -> Align {
        self.entries[id].align
    }

    /// The DAG type of a scalar or vector, and [`ValueType::OTHER`] for anything else.
    pub fn value_type(&self, id: TypeId) -> ValueType {
        self.entries[id].value_type
    }

    /// How many scalars and vectors a value of this type consists of, saturating.
    pub fn leaf_count(&self, id: TypeId) -> u64 {
        self.entries[id].leaves
    }

    /// Calls `visit` with each scalar or vector in `id` and its byte offset, in order. Check [`Types::leaf_count`] first.
    pub fn for_each_leaf(&self, id: TypeId, offset: u64, visit: &mut impl FnMut(TypeId, u64)) {
        match self[id] {
            _ if self.leaf_count(id) == 0 => {}
            Type::Array { .. } | Type::Struct { .. } => {
                for (member, at) in (0..).map_while(|index| self.member(id, index)) {
                    self.for_each_leaf(member, offset + at, visit);
                }
            }
            _ => visit(id, offset),
        }
    }

    /// The type and the byte offset of a struct's field or an array's element.
    pub fn member(&self, id: TypeId, index: u64) -> Option<(TypeId, u64)> {
        match &self[id] {
            Type::Array { element, length } => {
                (index < *length).then(|| (*element, self.size(*element).wrapping_mul(index)))
            }
            Type::Struct { fields, .. } => fields
                .get(index as usize)
                .map(|&field| (field, self.entries[id].field_offsets[index as usize])),
            _ => None,
        }
    }

    pub fn is_aggregate(&self, id: TypeId) -> bool {
        matches!(self[id], Type::Array { .. } | Type::Struct { .. })
    }

    /// The element of a vector; any other type itself.
    pub fn scalar(&self, id: TypeId) -> TypeId {
        if let Type::Vector { element, .. } = self[id] {
            element
        } else {
            id
        }
    }

    #[inline]
    pub fn is_vector(&self, id: TypeId) -> bool {
        self.scalar(id) != id
    }

    /// The address space of a pointer or a vector of pointers.
    #[inline]
    pub fn address_space(&self, id: TypeId) -> Option<u32> {
        self.entries[id].address_space
    }

    /// The width of a *word*: a scalar integer or pointer of at most 64 bits.
    #[inline]
    pub fn word_width(&self, id: TypeId) -> Option<u32> {
        Some(self.entries[id].word_width.into()).filter(|&width| width != 0)
    }

    fn lay_out(&self, ty: Type) -> Entry {
        let (value_type, align) = match ty {
            Type::Int(bits) => (ValueType::int(bits), self.layout.integer_align(bits)),
            Type::Half => (ValueType::F16, Align::of(2)),
            Type::BFloat => (ValueType::BF16, Align::of(2)),
            Type::Float => (ValueType::F32, Align::of(4)),
            Type::Double => (ValueType::F64, Align::of(8)),
            Type::Quad => (ValueType::int(128), Align::of(16)),
            Type::Pointer(address_space) => {
                let pointer = self.layout.pointer(address_space);
                (ValueType::int(pointer.bits), pointer.align)
            }
            Type::Vector { element, lanes } => {
                let vector = self.value_type(element).with_lanes(lanes);
                (vector, self.layout.vector_align(vector.bits().into()))
            }
            _ => return self.lay_out_aggregate(ty),
        };
        let size = align.round_up(value_type.store_bytes().into());
        let address_space = match ty {
            Type::Pointer(address_space) => Some(address_space),
            Type::Vector { element, .. } => self.address_space(element),
            _ => None,
        };
        let is_word = matches!(ty, Type::Int(_) | Type::Pointer(_)) && value_type.bits() <= 64;
        Entry {
            ty,
            size,
            align,
            leaves: 1,
            is_sized: true,
            value_type,
            address_space,
            word_width: if is_word { value_type.bits() as u8 } else { 0 },
            field_offsets: Box::default(),
        }
    }

    fn lay_out_aggregate(&self, ty: Type) -> Entry {
        let (mut size, mut align, mut leaves, mut offsets) = (0, Align::ONE, 0, Vec::new());
        match &ty {
            &Type::Array { element, length } => {
                size = self.size(element).saturating_mul(length);
                align = self.align(element);
                leaves = self.leaf_count(element).saturating_mul(length);
            }
            Type::Struct { fields, packed } => {
                for &field in fields {
                    let field_align = if *packed {
                        Align::ONE
                    } else {
                        self.align(field)
                    };
                    size = field_align.round_up(size);
                    offsets.push(size);
                    size = size.saturating_add(self.size(field));
                    align = align.max(field_align);
                    leaves = self.leaf_count(field).saturating_add(leaves);
                }
                size = align.round_up(size);
            }
            _ => {}
        }
        let is_sized = match &ty {
            &Type::Array { element, .. } => self.is_sized(element),
            Type::Struct { fields, .. } => fields.iter().all(|&field| self.is_sized(field)),
            _ => false,
        };
        Entry {
            ty,
            size,
            align,
            leaves,
            is_sized,
            value_type: ValueType::OTHER,
            address_space: None,
            word_width: 0,
            field_offsets: offsets.into(),
        }
    }
}
