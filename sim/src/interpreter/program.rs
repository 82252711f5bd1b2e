//! The form that the engine runs, and a builder for it.

use std::cmp::Ordering;

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::ir::{
    Access, AccessFlags, Attributes, DenormalMode, Flags, Origin, RmwOp, Scope,
};

use super::cell::{Cell, cell_count, cell_widths, cells_per_lane, low_bits};
use super::execute::Step;
use super::schedule::Wave;
use super::{Exact, FloatKind, FloatOp, IntOp, Memory, Visit};
use crate::Fault;

/// Marks a slot in the program's constants; the others count from the start of a frame.
const CONSTANT_SLOT: u32 = 1 << 31;
/// The most cells in a frame or among the constants.
const MAX_CELLS: usize = 1 << 24;

/// A scalar or a vector: a run of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    slot: u32,
    pub ty: ValueType,
}

pub(crate) type Operands = SmallVec<[Operand; 3]>;

impl Operand {
    pub(crate) fn lane(self, index: u32) -> Operand {
        self.lanes(index, 1)
    }

    pub(crate) fn lanes(self, first: u32, count: u32) -> Operand {
        debug_assert!(first + count <= self.ty.lanes());
        Operand {
            slot: self.slot + first * cells_per_lane(self.ty) as u32,
            ty: self.ty.with_lanes(count),
        }
    }

    #[inline]
    pub(super) fn is_constant(self) -> bool {
        self.slot & CONSTANT_SLOT != 0
    }

    #[inline]
    pub(super) fn start(self) -> usize {
        (self.slot & !CONSTANT_SLOT) as usize
    }
}

/// Where and how an operation touches memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub address_space: u32,
    /// Added to the pointer.
    pub offset: u64,
    /// Its alignment is that of the sum.
    pub access: Access,
}

/// What an atomic operation makes of the old value and its operand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Update {
    Exchange,
    Integer(IntOp),
    Float(FloatOp),
    /// Takes the expected value, then the replacement.
    CompareExchange,
}

/// A launch coordinate, by axis.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Geometry {
    ThreadId(usize),
    BlockId(usize),
    BlockDim(usize),
    GridDim(usize),
}

impl Geometry {
    /// In the order in which the IR and the DAG list them.
    #[rustfmt::skip]
    pub(crate) const ALL: [Self; 12] = [
        Self::ThreadId(0), Self::ThreadId(1), Self::ThreadId(2), Self::BlockId(0), Self::BlockId(1), Self::BlockId(2),
        Self::BlockDim(0), Self::BlockDim(1), Self::BlockDim(2), Self::GridDim(0), Self::GridDim(1), Self::GridDim(2),
    ];
}

pub(crate) type Native = Box<dyn Fn(&mut Step) -> Result<(), Fault>>;
pub(crate) type Collective = Box<dyn Fn(&mut Wave) -> Result<(), Fault>>;

/// Each variant lists its operands. Lane-wise operations repeat a scalar operand for every lane.
pub(crate) enum Operation {
    Integer(IntOp),
    Float(FloatOp),
    /// `[condition, if_true, if_false]`
    Select,
    /// `[source]`, with as many cells as the result, or one lane for all of them.
    Copy,
    /// `[value]`
    Freeze,
    /// `[value]`, which another run may replace by anything.
    Forget,
    /// `[value]`
    Bitcast,
    /// `[vector, index]`
    Extract,
    /// `[vector, element, index]`
    Insert,
    /// `[pointer, index]`: the pointer plus `scale` times the signed index, in the low `index_bits`.
    Offset {
        scale: u64,
        index_bits: u32,
        address_space: u32,
    },
    /// `[pointer]`
    AddressSpaceCast {
        from: u32,
        to: u32,
        /// What a 32-bit constant pointer is widened with.
        high_bits: u32,
    },
    /// `[count]`
    Alloca {
        size: u64,
        align: u64,
        address_space: u32,
    },
    StackSave,
    /// `[saved]`
    StackRestore,
    /// `[condition]`, which must hold.
    Assume,
    /// `[pointer]`
    Load(Place),
    /// `[value, pointer]`
    Store(Place),
    /// `[pointer, operand...]`; gives the old value, if it has a result.
    Atomic(Update, Place),
    /// `[destination, source, length]`
    MemoryCopy {
        destination: Place,
        source: Place,
        may_overlap: bool,
    },
    /// `[destination, byte, length]`
    MemorySet(Place),
    Geometry(Geometry),
    /// `[argument..., callee]`
    Call,
    /// `[value...]`
    Return,
    Jump(Label),
    /// `[value, case...]`: the default, then a label for each case.
    Switch(Box<[Label]>),
    /// Waits for the threads of the wave that are further behind.
    Rejoin,
    /// `[barrier, thread_count]`, both optional; with a result, the third is a predicate whose true threads it counts.
    Barrier {
        waits: bool,
    },
    /// A fence that releases. Every access takes effect at once, so only the sanitizer heeds it.
    Release(Scope),
    /// A target's operation on one thread.
    Native(Native),
    /// A target's operation on the threads of a wave that reach it together.
    Collective(Collective),
    Fail(Fault),
}

impl Update {
    /// Where the mode or `flags` allow flushing, whether it happens depends on the memory that the operation reaches.
    pub(crate) fn new(op: RmwOp, flags: AccessFlags, mut denormals: DenormalMode) -> Self {
        denormals.flush_f32 |= flags.contains(AccessFlags::IGNORE_DENORMAL_MODE);
        let float = |kind| {
            Self::Float(FloatOp {
                denormals,
                flush_is_optional: true,
                ..FloatOp::new(kind)
            })
        };
        Self::Integer(match op {
            RmwOp::Xchg => return Self::Exchange,
            RmwOp::FAdd => return float(FloatKind::Add),
            RmwOp::FSub => return float(FloatKind::Sub),
            RmwOp::FMax => return float(FloatKind::MaxNum),
            RmwOp::FMin => return float(FloatKind::MinNum),
            RmwOp::FMaximum => return float(FloatKind::Maximum),
            RmwOp::FMinimum => return float(FloatKind::Minimum),
            RmwOp::Add => IntOp::Add,
            RmwOp::Sub => IntOp::Sub,
            RmwOp::And => IntOp::And,
            RmwOp::Nand => IntOp::Nand,
            RmwOp::Or => IntOp::Or,
            RmwOp::Xor => IntOp::Xor,
            RmwOp::Max => IntOp::SMax,
            RmwOp::Min => IntOp::SMin,
            RmwOp::UMax => IntOp::UMax,
            RmwOp::UMin => IntOp::UMin,
            RmwOp::UIncWrap => IntOp::IncrementWrap,
            RmwOp::UDecWrap => IntOp::DecrementWrap,
            RmwOp::USubCond => IntOp::SubtractIfNotLess,
            RmwOp::USubSat => IntOp::Saturating(Exact::Sub(false)),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Label(usize);

pub(crate) struct Instruction {
    pub operation: Operation,
    pub flags: Flags,
    pub operands: Operands,
    pub results: SmallVec<[Operand; 2]>,
    /// Its entry in [`Program::origins`].
    pub place: u32,
}

pub(crate) struct Function {
    pub parameters: Vec<Operand>,
    pub frame_cells: usize,
    pub instructions: Vec<Instruction>,
    /// Two for each block: its start, and the end of the loop that it heads.
    labels: Vec<Option<usize>>,
}

impl Function {
    pub(super) fn target(&self, label: Label) -> usize {
        self.labels[label.0].expect("every block that is jumped to is visited")
    }
}

#[derive(Default)]
pub(crate) struct Program {
    /// By the module's numbering; `None` for what has no body or cannot be reached.
    pub functions: Vec<Option<Function>>,
    pub constants: Vec<Cell>,
    /// Where the instructions came from.
    pub(super) origins: Vec<Origin>,
    /// Whether threads must reconverge.
    pub(super) has_collectives: bool,
}

impl Program {
    pub(crate) fn define(&mut self, number: usize, function: Function) {
        if self.functions.len() <= number {
            self.functions.resize_with(number + 1, || None);
        }
        self.functions[number] = Some(function);
    }

    pub(crate) fn constant(
        &mut self,
        ty: ValueType,
        cells: impl IntoIterator<Item = Cell>,
    ) -> Operand {
        let slot = self.constants.len();
        self.constants.extend(cells);
        debug_assert_eq!(self.constants.len() - slot, cell_count(ty));
        Operand {
            slot: slot as u32 | CONSTANT_SLOT,
            ty,
        }
    }

    /// The cells of an operand that is a constant.
    pub(crate) fn constant_cells(&self, operand: Operand) -> Option<&[Cell]> {
        operand
            .is_constant()
            .then(|| &self.constants[operand.start()..][..cell_count(operand.ty)])
    }
}

/// Appends instructions to one function.
pub(crate) struct Builder<'a> {
    pub program: &'a mut Program,
    function: Function,
    pub denormals: DenormalMode,
    pub address_high_bits: u32,
    /// These two apply to what is emitted next.
    pub flags: Flags,
    pub origin: Origin,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(
        program: &'a mut Program,
        block_count: usize,
        attributes: &Attributes,
    ) -> Self {
        let labels = vec![None; 2 * block_count];
        let function = Function {
            parameters: Vec::new(),
            frame_cells: 0,
            instructions: Vec::new(),
            labels,
        };
        Self {
            program,
            function,
            denormals: attributes.denormal_mode(),
            address_high_bits: attributes.address_high_bits(),
            flags: Flags::empty(),
            origin: Origin::default(),
        }
    }

    pub(crate) fn finish(self) -> Function {
        self.function
    }

    /// Fails once the function holds more than the engine can address.
    pub(crate) fn check_size(&self) -> Result<(), Fault> {
        if self.function.frame_cells.max(self.program.constants.len()) <= MAX_CELLS {
            return Ok(());
        }
        Err(Fault::unsupported(format!(
            "a function whose values have more than {MAX_CELLS} lanes"
        )))
    }

    pub(crate) fn variable(&mut self, ty: ValueType) -> Operand {
        let slot = self.function.frame_cells as u32 & !CONSTANT_SLOT;
        self.function.frame_cells += cell_count(ty);
        Operand { slot, ty }
    }

    pub(crate) fn parameter(&mut self, ty: ValueType) -> Operand {
        let parameter = self.variable(ty);
        self.function.parameters.push(parameter);
        parameter
    }

    /// A constant with the zero-extended `bits` in every lane.
    pub(crate) fn number(&mut self, ty: ValueType, bits: u64) -> Operand {
        let per_lane = cells_per_lane(ty);
        let word = |index| {
            if index % per_lane == 0 {
                bits & ty.element_mask()
            } else {
                0
            }
        };
        self.program.constant(
            ty,
            (0..cell_count(ty)).map(|index| Cell::known(word(index))),
        )
    }

    /// A constant pointer in `address_space` to a generic address.
    pub(crate) fn pointer(&mut self, address: u64, address_space: u32, ty: ValueType) -> Operand {
        self.program
            .constant(ty, [Memory::pointer_to(address, address_space, ty.bits())])
    }

    pub(crate) fn junk(&mut self, ty: ValueType) -> Operand {
        let seeds = self.program.constants.len() as u64..;
        self.program.constant(
            ty,
            cell_widths(ty)
                .zip(seeds)
                .map(|(width, seed)| Cell::junk(seed, low_bits(width))),
        )
    }

    pub(crate) fn poison(&mut self, ty: ValueType) -> Operand {
        self.program.constant(
            ty,
            cell_widths(ty).map(|width| Cell::poison(low_bits(width))),
        )
    }

    /// The value of an operand that is a known scalar constant.
    pub(crate) fn immediate(&self, operand: Operand) -> Option<u64> {
        self.program
            .constant_cells(operand)?
            .first()
            .filter(|cell| cell.unknown == 0)
            .map(|cell| cell.bits)
    }

    pub(crate) fn emit(&mut self, operation: Operation, operands: &[Operand], results: &[Operand]) {
        self.program.has_collectives |= matches!(operation, Operation::Collective(_));
        if self.program.origins.last() != Some(&self.origin) {
            self.program.origins.push(self.origin);
        }
        let (operands, results) = (operands.into(), results.into());
        let instruction = Instruction {
            operation,
            flags: self.flags,
            operands,
            results,
            place: self.program.origins.len() as u32 - 1,
        };
        self.function.instructions.push(instruction);
    }

    pub(crate) fn compute(
        &mut self,
        operation: Operation,
        operands: &[Operand],
        ty: ValueType,
    ) -> Operand {
        let result = self.variable(ty);
        self.emit(operation, operands, &[result]);
        result
    }

    pub(crate) fn integer(&mut self, op: IntOp, operands: &[Operand], ty: ValueType) -> Operand {
        self.compute(Operation::Integer(op), operands, ty)
    }

    /// The operation under this function's denormal mode.
    pub(crate) fn float_op(&self, kind: FloatKind) -> FloatOp {
        FloatOp {
            denormals: self.denormals,
            ..FloatOp::new(kind)
        }
    }

    pub(crate) fn float(
        &mut self,
        kind: FloatKind,
        operands: &[Operand],
        ty: ValueType,
    ) -> Operand {
        self.compute(Operation::Float(self.float_op(kind)), operands, ty)
    }

    pub(crate) fn copy(&mut self, source: Operand, destination: Operand) {
        self.emit(Operation::Copy, &[source], &[destination]);
    }

    /// Truncates an integer, extends it with `extend`, or leaves it, to give lanes as wide as those of `ty`.
    pub(crate) fn resize(&mut self, extend: IntOp, value: Operand, ty: ValueType) -> Operand {
        match value.ty.element_bits().cmp(&ty.element_bits()) {
            Ordering::Less => self.integer(extend, &[value], value.ty.with_element(ty.element())),
            Ordering::Equal => value,
            Ordering::Greater => {
                self.integer(IntOp::Resize, &[value], value.ty.with_element(ty.element()))
            }
        }
    }

    pub(crate) fn bitcast(&mut self, value: Operand, ty: ValueType) -> Operand {
        if value.ty == ty {
            value
        } else {
            self.compute(Operation::Bitcast, &[value], ty)
        }
    }

    /// A `ty` with the low bits of `value`, and junk above them.
    pub(crate) fn with_low_bits(&mut self, value: Operand, ty: ValueType) -> Operand {
        if value.ty.bits() == ty.bits() {
            return self.bitcast(value, ty);
        }
        let integer = self.bitcast(value, ValueType::int(value.ty.bits()));
        let resized = self.resize(IntOp::AnyExtend, integer, ValueType::int(ty.bits()));
        self.bitcast(resized, ty)
    }

    /// A vector of the lanes of `pieces`, in order.
    pub(crate) fn concatenate(
        &mut self,
        pieces: impl IntoIterator<Item = Operand>,
        ty: ValueType,
    ) -> Operand {
        let (result, mut filled) = (self.variable(ty), 0);
        for piece in pieces {
            self.copy(piece, result.lanes(filled, piece.ty.lanes()));
            filled += piece.ty.lanes();
        }
        result
    }

    /// `vector` with `piece` from lane `first` on.
    pub(crate) fn overwrite(&mut self, vector: Operand, piece: Operand, first: u32) -> Operand {
        let result = self.compute(Operation::Copy, &[vector], vector.ty);
        self.copy(piece, result.lanes(first, piece.ty.lanes()));
        result
    }

    /// Folds the lanes of `vector` from the first to the last, after `start` if there is one.
    pub(crate) fn reduce(
        &mut self,
        operation: impl Fn() -> Operation,
        start: Option<Operand>,
        vector: Operand,
    ) -> Operand {
        let mut lanes = start
            .into_iter()
            .chain((0..vector.ty.lanes()).map(|index| vector.lane(index)));
        let first = lanes.next().expect("a vector has a lane");
        lanes.fold(first, |total, lane| {
            self.compute(operation(), &[total, lane], total.ty)
        })
    }

    /// Starts the next item of the function's [`super::visit_order`].
    pub(crate) fn visit(&mut self, visit: Visit) {
        let here = Some(self.function.instructions.len());
        match visit {
            Visit::Block(block) => self.function.labels[2 * block as usize] = here,
            Visit::LoopEnd(header) => {
                self.function.labels[2 * header as usize + 1] = here;
                self.emit(Operation::Rejoin, &[], &[]);
                self.emit(Operation::Jump(Label(2 * header as usize)), &[], &[]);
            }
        }
    }

    /// Where to jump to reach `block`. A way back passes the end of its loop, where the wave meets.
    pub(crate) fn label(&self, block: u32) -> Label {
        let start = 2 * block as usize;
        Label(start + usize::from(self.function.labels[start].is_some()))
    }

    pub(crate) fn branch(&mut self, condition: Operand, if_true: u32, if_false: u32) {
        let (zero, labels) = (
            self.number(condition.ty, 0),
            [self.label(if_true), self.label(if_false)],
        );
        self.emit(Operation::Switch(labels.into()), &[condition, zero], &[]);
    }

    pub(crate) fn fail(&mut self, fault: Fault) {
        self.emit(Operation::Fail(fault), &[], &[]);
    }
}
