//! A target's register types and its three action tables.

use strum::{Display, EnumCount, IntoEnumIterator};

use crate::ValueType;
use crate::dag::{Extension, Opcode};

/// What the legalizer does with an operation on a type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Display)]
#[repr(u8)]
pub enum Action {
    /// Rewrite it with other operations; a vector that has no better way goes lane by lane.
    #[default]
    Expand,
    /// The target selects it.
    Legal,
    /// Do it in the next wider register type. An extending load of an `i1` loads its byte straight into the wide type.
    Promote,
    /// Ask [`super::Target::lower`].
    Custom,
}

/// The three action tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum TableKind {
    /// By operation and type.
    Operation,
    /// By extension, register type and memory type.
    LoadExt,
    /// By register type and memory type.
    TruncStore,
}

/// One entry of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// Which table has it.
    pub table: TableKind,
    /// The operation or extension, spelled as in LLVM.
    pub op: String,
    /// The register type.
    pub ty: ValueType,
    /// In the two tables of accesses.
    pub memory_type: Option<ValueType>,
    /// What the legalizer does.
    pub action: Action,
}

const ELEMENTS: [ValueType; 10] = {
    use ValueType as T;
    [
        T::I1,
        T::I8,
        T::I16,
        T::I32,
        T::I64,
        T::I128,
        T::F16,
        T::BF16,
        T::F32,
        T::F64,
    ]
};
const LANES: [u32; 10] = [1, 2, 3, 4, 5, 6, 7, 8, 16, 32];
const OTHER_INDEX: usize = ELEMENTS.len() * LANES.len();
/// The column of every type that the tables do not list. It stays Expand.
const UNLISTED_INDEX: usize = OTHER_INDEX + 1;
const COLUMNS: usize = UNLISTED_INDEX + 1;

/// The type of each column.
const COLUMN_TYPES: [ValueType; UNLISTED_INDEX] = {
    let mut types = [ValueType::OTHER; _];
    let mut column = 0;
    while column < OTHER_INDEX {
        types[column] =
            ELEMENTS[column % ELEMENTS.len()].with_lanes(LANES[column / ELEMENTS.len()]);
        column += 1;
    }
    types
};

/// A perfect hash of the listed types: with this factor, no two fall into one bucket.
const HASH_FACTOR: u32 = 0xca7b_f2ff;

#[inline]
const fn bucket(ty: ValueType) -> usize {
    (ty.key().wrapping_mul(HASH_FACTOR) >> (u32::BITS - u8::BITS)) as usize
}

/// Each bucket's type, and the column of that.
static BUCKETS: [(ValueType, u8); 1 << u8::BITS] = {
    let mut buckets = [(ValueType::OTHER, UNLISTED_INDEX as u8); _];
    let mut column = 0;
    while column < COLUMN_TYPES.len() {
        let entry = &mut buckets[bucket(COLUMN_TYPES[column])];
        assert!(
            entry.1 == UNLISTED_INDEX as u8,
            "the types need another HASH_FACTOR"
        );
        *entry = (COLUMN_TYPES[column], column as u8);
        column += 1;
    }
    buckets
};

#[inline]
fn element_index(ty: ValueType) -> Option<usize> {
    Some(column(ty.element())).filter(|&index| index < ELEMENTS.len())
}

/// Asked several times for each node.
#[inline]
fn column(ty: ValueType) -> usize {
    let (listed, column) = BUCKETS[bucket(ty)];
    if listed == ty {
        column.into()
    } else {
        UNLISTED_INDEX
    }
}

const MEMORY_ROWS: usize = ELEMENTS.len() + 1;

/// A memory type has the lanes of its register type, so its element names its row. The last row stays Expand.
fn memory_row(ty: ValueType, memory_type: ValueType) -> usize {
    element_index(memory_type)
        .filter(|_| memory_type.lanes() == ty.lanes())
        .unwrap_or(ELEMENTS.len())
}

/// The row and the column of each access that the lists of types make up.
fn access_entries(
    types: &[ValueType],
    memory: &[ValueType],
) -> impl Iterator<Item = (usize, usize)> {
    types.iter().flat_map(|&ty| {
        let alike = memory
            .iter()
            .filter(move |narrow| narrow.lanes() == ty.lanes());
        alike.map(move |narrow| (listed_column(narrow.element()), listed_column(ty)))
    })
}

/// These have no expansion, so on register types they start as Legal, and only Custom changes what happens.
#[rustfmt::skip]
const ALWAYS_SELECTED: &[Opcode] = {
    use Opcode::*;
    &[
        Entry, Constant, Undef, GlobalAddress, FunctionAddress, FrameAddress, Argument, BlockParam, Geometry, Result,
        Bitcast, AddrSpaceCast, Load, Store, AtomicRmw, CmpXchg, Fence, Barrier, DynamicAlloca, StackSave, StackRestore,
        Trap, DebugTrap, Call, InlineAsm, Target, Jump, Branch, Return, Unreachable,
    ]
};

/// On `i1` and `i16` these are done in a wider type unless the target has them, so they start as Promote.
#[rustfmt::skip]
const PROMOTED_INTEGERS: &[Opcode] = {
    use Opcode::*;
    &[Add, Sub, Mul, MulHs, MulHu, SDiv, UDiv, SRem, URem, Shl, Sra, Srl, SMin, SMax, UMin, UMax, SetCc, Ctlz, Ctpop, BitReverse]
};

/// Likewise on `f16` and `bf16`.
#[rustfmt::skip]
const PROMOTED_FLOATS: &[Opcode] = {
    use Opcode::*;
    &[
        FAdd, FSub, FMul, FDiv, FRem, Fma, FSqrt, FMinNum, FMaxNum, FMinimumNum, FMaximumNum, FFloor, FCeil, FTrunc,
        FRint, FRound, FSin, FCos, FTan, FTanh, FExp, FExp2, FExp10, FLog, FLog2, FLog10, FPow, FLdexp, FrexpMantissa,
        FrexpExponent, SetCc,
    ]
};

/// Every other entry starts as Expand, so nothing reaches a selector that it did not ask for.
#[derive(Clone)]
pub struct Tables {
    /// By column.
    registers: [bool; COLUMNS],
    /// For each element, the lanes of its register type; 1 if it is not packed.
    packed_lanes: [u8; ELEMENTS.len()],
    widest_integer: ValueType,
    operations: Vec<[Action; COLUMNS]>,
    /// By extension, [`memory_row`] and value type.
    extending_loads: Vec<[Action; COLUMNS]>,
    truncating_stores: Vec<[Action; COLUMNS]>,
    /// Whether 8-bit lanes stay packed in arguments and results.
    pub passes_bytes_packed: bool,
    /// The longest vector, in 32-bit words, in whose registers a variable index can pick directly, if the wave shares that index.
    /// `EXTRACT_DYNAMIC` and `INSERT_DYNAMIC` then reach the selector with their expansion as the operand before the index.
    pub most_indexed_words: u32,
}

impl Tables {
    /// `registers` has `i1`, `i32`, the floating-point types that programs may use, and at most one vector of each
    /// element. For each type in it, the integer of the same size must be there too.
    pub fn new(registers: &[ValueType]) -> Tables {
        let rows = |count: usize| vec![[Action::Expand; COLUMNS]; count];
        let mut tables = Tables {
            registers: std::array::from_fn(|column| column == OTHER_INDEX),
            packed_lanes: [1; ELEMENTS.len()],
            widest_integer: ValueType::I32,
            operations: rows(Opcode::COUNT),
            extending_loads: rows(Extension::COUNT * MEMORY_ROWS),
            truncating_stores: rows(MEMORY_ROWS),
            passes_bytes_packed: true,
            most_indexed_words: 0,
        };
        for &ty in registers {
            tables.registers[listed_column(ty)] = true;
            if let Some(element) = element_index(ty).filter(|_| ty.is_vector()) {
                tables.packed_lanes[element] = ty.lanes() as u8;
            } else if ty.is_int() && ty.bits() > tables.widest_integer.bits() {
                tables.widest_integer = ty;
            }
        }
        tables.set(Action::Legal, ALWAYS_SELECTED, registers);
        tables.set(Action::Legal, ALWAYS_SELECTED, &[ValueType::OTHER]);
        tables.set(
            Action::Promote,
            PROMOTED_INTEGERS,
            &[ValueType::I1, ValueType::I16],
        );
        tables.set(
            Action::Promote,
            PROMOTED_FLOATS,
            &[ValueType::F16, ValueType::BF16],
        );
        tables
    }

    /// Sets each of `ops` on each of `types`. A later line overrides an earlier one.
    pub fn set(&mut self, action: Action, ops: &[Opcode], types: &[ValueType]) {
        for column in types.iter().copied().map(listed_column) {
            ops.iter()
                .for_each(|&op| self.operations[op as usize][column] = action);
        }
    }

    /// Sets the rows for every combination of an extension, a register type and a narrower memory type.
    pub fn set_extending_loads(
        &mut self,
        action: Action,
        how: &[Extension],
        types: &[ValueType],
        memory: &[ValueType],
    ) {
        for (row, column) in access_entries(types, memory) {
            for &extension in how {
                self.extending_loads[extension as usize * MEMORY_ROWS + row][column] = action;
            }
        }
    }

    /// Sets the rows for every combination of a register type and a narrower memory type.
    pub fn set_truncating_stores(
        &mut self,
        action: Action,
        types: &[ValueType],
        memory: &[ValueType],
    ) {
        for (row, column) in access_entries(types, memory) {
            self.truncating_stores[row][column] = action;
        }
    }

    /// The row of an operation. One that was never set is Expand.
    #[inline]
    pub fn operation(&self, op: Opcode, ty: ValueType) -> Action {
        self.operations[op as usize][column(ty)]
    }

    /// Whether that row says Legal.
    #[inline]
    pub fn is_legal(&self, op: Opcode, ty: ValueType) -> bool {
        self.operation(op, ty) == Action::Legal
    }

    /// The row of a load that extends.
    pub fn extending_load(
        &self,
        extension: Extension,
        ty: ValueType,
        memory_type: ValueType,
    ) -> Action {
        self.extending_loads[extension as usize * MEMORY_ROWS + memory_row(ty, memory_type)]
            [column(ty)]
    }

    /// The row of a store that truncates.
    pub fn truncating_store(&self, ty: ValueType, memory_type: ValueType) -> Action {
        self.truncating_stores[memory_row(ty, memory_type)][column(ty)]
    }

    /// Whether one register holds a `ty`. `Other` counts.
    #[inline]
    pub fn is_register(&self, ty: ValueType) -> bool {
        self.registers[column(ty)]
    }

    /// The widest integer register.
    pub fn widest_integer(&self) -> ValueType {
        self.widest_integer
    }

    /// What a vector of `ty`'s element is cut into: the packed register type, or else the element.
    #[inline]
    pub fn piece(&self, ty: ValueType) -> ValueType {
        ty.with_lanes(element_index(ty).map_or(1, |element| self.packed_lanes[element].into()))
    }

    /// The type that a scalar integer is promoted to: the next register type, or else the next power of two.
    #[inline]
    pub fn promoted(&self, ty: ValueType) -> ValueType {
        let mut wider = ValueType::int((ty.bits() + 1).next_power_of_two().max(8));
        while wider.bits() < self.widest_integer.bits() && !self.is_register(wider) {
            wider = ValueType::int(2 * wider.bits());
        }
        wider
    }

    /// The legal type in which a `ty` reaches a target operation, inline assembly or an atomic: a register type or a
    /// tuple. Its low bits are those of the `ty`, and the rest are unspecified.
    pub fn carrier(&self, ty: ValueType) -> ValueType {
        if self.is_register(ty) || ty.element_bits() >= 32 && self.is_register(ty.element()) {
            ty
        } else if ty.bits() > self.widest_integer.bits() || ty.is_vector() && ty.bits() >= 32 {
            ValueType::I32.with_lanes(ty.bits().div_ceil(32))
        } else {
            let integer = ValueType::int(ty.bits());
            if self.is_register(integer) {
                integer
            } else {
                self.promoted(integer)
            }
        }
    }

    /// Every row of the three tables, defaults included.
    pub fn rows(&self) -> Vec<Row> {
        let listed = || {
            LANES
                .into_iter()
                .flat_map(|lanes| ELEMENTS.map(|element| element.with_lanes(lanes)))
        };
        let mut rows = Vec::new();
        for op in Opcode::iter() {
            for ty in [ValueType::OTHER].into_iter().chain(listed()) {
                let action = self.operation(op, ty);
                rows.push(Row {
                    table: TableKind::Operation,
                    op: op.to_string(),
                    ty,
                    memory_type: None,
                    action,
                });
            }
        }
        for (ty, narrow) in
            listed().flat_map(|ty| ELEMENTS.map(|element| (ty, ty.with_element(element))))
        {
            if narrow.bits() >= ty.bits() || narrow.is_int() != ty.is_int() {
                continue;
            }
            let memory_type = Some(narrow);
            for extension in
                Extension::iter().filter(|&extension| ty.is_int() || extension == Extension::Any)
            {
                let action = self.extending_load(extension, ty, narrow);
                rows.push(Row {
                    table: TableKind::LoadExt,
                    op: extension.to_string(),
                    ty,
                    memory_type,
                    action,
                });
            }
            let action = self.truncating_store(ty, narrow);
            rows.push(Row {
                table: TableKind::TruncStore,
                op: Opcode::Store.to_string(),
                ty,
                memory_type,
                action,
            });
        }
        rows
    }
}

fn listed_column(ty: ValueType) -> usize {
    let column = column(ty);
    assert!(
        column != UNLISTED_INDEX,
        "the action tables have no column for {ty}"
    );
    column
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_listed_type_has_a_column_of_its_own() {
        for element in (1..300).map(ValueType::int).chain(ELEMENTS) {
            for lanes in 1..70 {
                let (shape, place) = (
                    LANES.iter().position(|&n| n == lanes),
                    ELEMENTS.iter().position(|&e| e == element),
                );
                let expected = shape.zip(place).map_or(UNLISTED_INDEX, |(shape, place)| {
                    shape * ELEMENTS.len() + place
                });
                assert_eq!(
                    column(element.with_lanes(lanes)),
                    expected,
                    "{lanes} x {element}"
                );
            }
        }
        assert_eq!(column(ValueType::OTHER), OTHER_INDEX);
    }
}
