//! Raises the alignment of loads and stores to what the address arithmetic proves.

use warpwave_core::ir::address_space::SHARED;
use warpwave_core::ir::{Align, BinaryOp, CastOp, Constant, Global, InstId, Module, Op, Value};

use super::address::address_operand;
use super::editor::Editor;
use super::table::InstTable;

/// No access gains from more.
const MOST_USEFUL: Align = Align::of(32);

/// The static shared memory that every processor gives a block.
const LEAST_SHARED_BYTES: u64 = 48 << 10;

/// Aligns the module's own shared arrays for the widest access that fits in them.
///
/// That can put padding between them. Where a kernel may have none to spare, the alignment stops at one that divides
/// every variable's size, which adds no padding in any order.
pub(super) fn align_shared_variables(module: &mut Module) {
    const WIDEST: Align = Align::of(16);
    let (mut padded_bytes, mut free_of_padding) = (0u64, WIDEST);
    let is_shared = |global: &Global| global.address_space == SHARED && !global.symbol.dead;
    for global in module.globals.values().filter(|global| is_shared(global)) {
        let size = module.types.size(global.ty);
        let padding = global.symbol.align.unwrap_or(WIDEST).max(WIDEST).bytes();
        // The launch may give a dynamic array all that is left.
        let bytes = global
            .initializer
            .map_or(u64::MAX, |_| size.saturating_add(padding));
        padded_bytes = padded_bytes.saturating_add(bytes);
        free_of_padding = free_of_padding.at_offset(size);
    }
    let most = if padded_bytes <= LEAST_SHARED_BYTES {
        WIDEST
    } else {
        free_of_padding
    };
    for global in module.globals.values_mut() {
        if is_shared(global) && global.initializer.is_some() && global.symbol.linkage.is_local() {
            let fitting =
                Align::of(1 << module.types.size(global.ty).clamp(1, most.bytes()).ilog2());
            let own = global.symbol.align.unwrap_or(module.types.align(global.ty));
            global.symbol.align = Some(own.max(fitting));
        }
    }
}

/// The body must be in canonical form.
pub(super) fn raise(editor: &mut Editor) {
    let mut known = Known(InstTable::new(&editor.body, 0));
    for (index, parameter) in editor.parameters().enumerate() {
        known.0[parameter] = editor
            .function()
            .attributes
            .param(index)
            .align
            .map_or(0, |align| align.log2() as u8);
    }
    for block in editor.body.blocks.keys() {
        for index in 0..editor.body.blocks[block].insts.len() {
            let inst = editor.body.blocks[block].insts[index];
            let Some(address) = address_operand(editor.body[inst].op) else {
                known.0[inst] = known.compute(editor, inst).min(MOST_USEFUL.log2()) as u8;
                continue;
            };
            let proven = Align::of(
                1 << known
                    .of(editor, editor.operand(inst, address))
                    .min(MOST_USEFUL.log2()),
            );
            if let Op::Load(access) | Op::Store(access) = &mut editor.body[inst].op {
                access.align = access.align.max(proven);
            }
        }
    }
}

/// How many low bits of each integer or pointer are zero.
struct Known(InstTable<u8>);

impl Known {
    fn of(&self, editor: &Editor, value: Value) -> u32 {
        match editor.constant(value) {
            None => self.0.of(value).unwrap_or(0).into(),
            Some(Constant::Bits(bits)) => bits.trailing_zeros(),
            Some(&Constant::Global(global)) => editor.module.globals[global]
                .symbol
                .align
                .map_or(0, Align::log2),
            Some(_) => 0,
        }
    }

    fn compute(&self, editor: &Editor, inst: InstId) -> u32 {
        let of = |index| self.of(editor, editor.operand(inst, index));
        match editor.body[inst].op {
            Op::Alloca { align, .. } => align.log2(),
            Op::GetElementPtr(_) => of(0).min(self.of_offset(editor, inst)),
            Op::Cast(
                CastOp::ZExt
                | CastOp::SExt
                | CastOp::Trunc
                | CastOp::PtrToInt
                | CastOp::IntToPtr
                | CastOp::AddrSpaceCast,
            ) => of(0),
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or | BinaryOp::Xor) => {
                of(0).min(of(1))
            }
            Op::Binary(BinaryOp::And) => of(0).max(of(1)),
            Op::Binary(BinaryOp::Mul) => of(0) + of(1),
            Op::Binary(BinaryOp::Shl) => {
                of(0)
                    + editor
                        .unsigned(editor.operand(inst, 1))
                        .unwrap_or(0)
                        .min(64) as u32
            }
            Op::Select => of(1).min(of(2)),
            Op::Phi => editor
                .body
                .operands(inst)
                .iter()
                .map(|&value| self.of_entry(editor, inst, value))
                .min()
                .unwrap_or(0),
            _ => 0,
        }
    }

    fn of_offset(&self, editor: &Editor, gep: InstId) -> u32 {
        let mut zeros = u32::MAX;
        let offset = editor.split_offset(gep, |index, scale| {
            zeros = zeros.min(self.of(editor, index) + scale.trailing_zeros())
        });
        zeros.min(offset.trailing_zeros())
    }

    /// Stepping the phi itself keeps the zeros that it shares with the step. What is not computed yet has none.
    fn of_entry(&self, editor: &Editor, phi: InstId, value: Value) -> u32 {
        match (editor.definition(value), value.as_inst()) {
            (Some((Op::Binary(BinaryOp::Add), &[base, step])), _) if base == phi.into() => {
                self.of(editor, step)
            }
            (Some((Op::GetElementPtr(_), &[base, ..])), Some(gep)) if base == phi.into() => {
                self.of_offset(editor, gep)
            }
            _ => self.of(editor, value),
        }
    }
}
