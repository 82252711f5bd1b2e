//! Finds the address space that generic pointers point into, and moves their arithmetic and their accesses there.

use rustc_hash::FxHashMap;
use warpwave_core::Result;
use warpwave_core::ir::address_space::{CONSTANT, GENERIC, GLOBAL, PRIVATE, SHARED};
use warpwave_core::ir::{CastOp, Constant, InstId, Intrinsic, Op, TypeId, Value};

use super::expand::Transfer;
use crate::edit::{Change, Editor, Features, InstTable, Step, address_operand};

/// A set of address spaces: bit `n` for space `n`, so that the generic space means "unknown".
type Spaces = u8;

const UNKNOWN: Spaces = 1 << GENERIC;

/// Front ends for NVPTX put allocas in the generic space.
pub(crate) fn make_allocas_private(editor: &mut Editor) -> Result<Change> {
    let private = editor.module.types.pointer(PRIVATE);
    editor.rewrite(|editor, inst| match editor.body[inst] {
        alloca if matches!(alloca.op, Op::Alloca { .. }) && alloca.ty != private => {
            let moved = editor.emit(alloca.op, private, &[editor.operand(inst, 0)]);
            Step::Replace(editor.cast(CastOp::AddrSpaceCast, moved, alloca.ty))
        }
        _ => Step::Keep,
    });
    Ok(Change::Placement)
}

/// A variable of the generic space, such as a `static` of Rust's, lives in global memory. A cast from there says so.
fn place_generic_variables(editor: &mut Editor) -> bool {
    let is_variable = |value| {
        matches!(editor.constant(value), Some(Constant::Global(_)))
            && editor.type_of(value) == TypeId::PTR
    };
    let mut uses = Vec::new();
    for inst in editor.insts() {
        let operands = editor.body.operands(inst).iter().enumerate();
        uses.extend(
            operands
                .filter(|&(_, &operand)| is_variable(operand))
                .map(|(index, _)| (inst, index)),
        );
    }
    uses.retain(|&(inst, index)| {
        address_operand(editor.body[inst].op) == Some(index)
            || Mover::is_arithmetic(editor, inst)
            || Transfer::of(editor, inst).is_some()
    });
    let mut casts = FxHashMap::default();
    editor.at_entry(|editor| {
        for &(inst, index) in &uses {
            let variable = editor.operand(inst, index);
            editor.body.operands_mut(inst)[index] = *casts.entry(variable).or_insert_with(|| {
                let global = editor.cast_to_space(variable, GLOBAL);
                editor.cast_to_space(global, GENERIC)
            });
        }
    });
    !uses.is_empty()
}

pub(crate) fn infer(editor: &mut Editor) -> Result<Change> {
    let is_kernel = editor.function().is_kernel();
    let has_variables = editor.context.has_generic_variables && place_generic_variables(editor);
    if !is_kernel && !has_variables && !editor.has(Features::SPACE_CASTS) {
        return Ok(Change::Nothing);
    }
    let mut spaces = InstTable::new(&editor.body, 0);
    for parameter in editor
        .parameters()
        .filter(|&parameter| editor.body[parameter].ty == TypeId::PTR)
    {
        spaces[parameter] = if is_kernel { 1 << GLOBAL } else { UNKNOWN };
    }
    let of_constant = |constant| {
        if editor.is_undefined(constant) {
            0
        } else {
            UNKNOWN
        }
    };
    let seed = |inst| match editor.body[inst].op {
        Op::Cast(CastOp::AddrSpaceCast) => {
            Some(match editor.address_space(editor.operand(inst, 0)) {
                Some(space @ (GLOBAL | SHARED | CONSTANT | PRIVATE)) => 1 << space,
                _ => UNKNOWN,
            })
        }
        Op::Load(_) if is_kernel && is_parameter_field(editor, editor.operand(inst, 0)) => {
            Some(1 << GLOBAL)
        }
        _ => editor.pointer_sources(inst).is_empty().then_some(UNKNOWN),
    };
    let mut derived = Vec::with_capacity(editor.analyses.survey.size);
    for inst in editor
        .insts()
        .filter(|&inst| editor.body[inst].ty == TypeId::PTR)
    {
        match seed(inst) {
            Some(known) => spaces[inst] = known,
            None => derived.push(inst),
        }
    }
    editor.propagate(&derived, &mut spaces, UNKNOWN, of_constant);

    let mut mover = Mover {
        spaces,
        twins: InstTable::new(&editor.body, None),
    };
    for block in editor.body.blocks.keys() {
        for index in 0..editor.body.blocks[block].insts.len() {
            mover.update_operands(editor, editor.body.blocks[block].insts[index]);
        }
    }
    mover.place_twins(editor);
    Ok(Change::Placement)
}

/// The host can only hand a kernel pointers to global memory, inside a struct too.
fn is_parameter_field(editor: &Editor, pointer: Value) -> bool {
    let parameter = editor
        .strip_offsets(pointer)
        .0
        .as_inst()
        .filter(|&base| editor.body[base].op == Op::Argument);
    parameter.is_some_and(|parameter| {
        editor
            .function()
            .attributes
            .param(parameter.as_u32() as usize)
            .pointee
            .is_some()
    })
}

/// Arithmetic changes its type in place. Whatever is needed in both forms gets a twin: a cast right behind it.
struct Mover {
    spaces: InstTable<Spaces>,
    twins: InstTable<Option<InstId>>,
}

impl Mover {
    fn space(&self, value: Value) -> Option<u32> {
        self.spaces
            .of(value)
            .filter(|&spaces| spaces > UNKNOWN && spaces.is_power_of_two())
            .map(u8::trailing_zeros)
    }

    fn is_arithmetic(editor: &Editor, inst: InstId) -> bool {
        !matches!(editor.body[inst].op, Op::Cast(_)) && !editor.pointer_sources(inst).is_empty()
    }

    fn twin(&mut self, editor: &mut Editor, inst: InstId, space: u32) -> Value {
        let ty = editor.module.types.pointer(space);
        let create = || {
            editor.body.create(
                Op::Cast(CastOp::AddrSpaceCast),
                ty,
                &[inst.into()],
                editor.body[inst].origin,
            )
        };
        (*self.twins[inst].get_or_insert_with(create)).into()
    }

    fn specific(&mut self, editor: &mut Editor, value: Value, space: u32) -> Value {
        match value.as_inst().filter(|_| self.space(value).is_some()) {
            Some(inst) if Mover::is_arithmetic(editor, inst) => value,
            Some(inst) if matches!(editor.body[inst].op, Op::Cast(_)) => editor.operand(inst, 0),
            Some(inst) => self.twin(editor, inst, space),
            // It points nowhere: it is undefined, or computed from what is.
            None => {
                let ty = editor.module.types.pointer(space);
                editor.undef(ty)
            }
        }
    }

    fn update_operands(&mut self, editor: &mut Editor, inst: InstId) {
        let op = editor.body[inst].op;
        let moved_to = self
            .space(inst.into())
            .filter(|_| Mover::is_arithmetic(editor, inst));
        if moved_to.is_none()
            && editor
                .body
                .operands(inst)
                .iter()
                .all(|&operand| self.space(operand).is_none())
        {
            return;
        }
        let first_source = usize::from(matches!(op, Op::Select));
        let sources = first_source..first_source + editor.pointer_sources(inst).len();
        let compares_alike = matches!(op, Op::ICmp(_))
            && self.space(editor.operand(inst, 0)) == self.space(editor.operand(inst, 1));
        for index in 0..editor.body.operands(inst).len() {
            let operand = editor.operand(inst, index);
            let Some(space) = moved_to
                .filter(|_| sources.contains(&index))
                .or(self.space(operand))
            else {
                continue;
            };
            let takes_specific = match op {
                _ if moved_to.is_some() => true,
                Op::Load(_) => true,
                Op::Intrinsic(Intrinsic::MemCpy | Intrinsic::MemMove) if index == 1 => true,
                Op::Intrinsic(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet) => {
                    space != CONSTANT
                }
                Op::Cast(CastOp::AddrSpaceCast) => editor.address_space(inst.into()) == Some(space),
                _ => compares_alike || address_operand(op) == Some(index) && space != CONSTANT,
            };
            editor.body.operands_mut(inst)[index] = match operand.as_inst() {
                _ if takes_specific => self.specific(editor, operand, space),
                Some(source) if Mover::is_arithmetic(editor, source) => {
                    self.twin(editor, source, GENERIC)
                }
                _ => operand,
            };
        }
        if let Some(space) = moved_to {
            editor.body[inst].ty = editor.module.types.pointer(space);
        }
    }

    fn place_twins(&self, editor: &mut Editor) {
        let mut waiting: Vec<_> = editor
            .parameters()
            .filter_map(|parameter| self.twins[parameter])
            .collect();
        editor.rewrite(|editor, inst| {
            let op = editor.body[inst].op;
            if !waiting.is_empty() && op != Op::Phi {
                waiting.drain(..).for_each(|twin| editor.append(twin));
            }
            waiting.extend(self.twins[inst]);
            let is_idle = matches!(op, Op::Cast(CastOp::AddrSpaceCast))
                && editor.type_of(editor.operand(inst, 0)) == editor.body[inst].ty;
            if is_idle {
                Step::Replace(editor.operand(inst, 0))
            } else {
                Step::Keep
            }
        });
    }
}
