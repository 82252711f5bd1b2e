//! Large aggregates that only pass from memory to memory are copied there, not through registers.

use rustc_hash::FxHashMap;
use warpwave_core::Result;
use warpwave_core::ir::{Access, Constant, InstId, Intrinsic, Op, TypeId, Value};

use crate::edit::{Change, Editor, Step};

const MOST_LEAVES: u64 = 64;

pub(crate) fn is_large(editor: &Editor, ty: TypeId) -> bool {
    editor.module.types.leaf_count(ty) > MOST_LEAVES
}

fn large_store(editor: &Editor, inst: InstId) -> Option<(Value, Value, Access)> {
    let Op::Store(access) = editor.body[inst].op else {
        return None;
    };
    let (value, pointer) = (editor.operand(inst, 0), editor.operand(inst, 1));
    (access.is_simple() && is_large(editor, editor.type_of(value)))
        .then_some((value, pointer, access))
}

pub(crate) fn copy_in_memory(editor: &mut Editor) -> Result<Change> {
    // For each stored value: how often, and whether each store directly follows the definition.
    let mut stored: FxHashMap<Value, (u32, bool)> = FxHashMap::default();
    let mut previous = None;
    for inst in editor.insts() {
        if let Some((value, ..)) = large_store(editor, inst) {
            let (count, adjacent) = stored.entry(value).or_insert((0, true));
            *count += 1;
            *adjacent &= previous == Some(value);
        }
        previous = Some(inst.into());
    }
    let mut holders = FxHashMap::default();
    editor.rewrite(|editor, inst| {
        if let Op::Load(access) = editor.body[inst].op
            && let Some(&(count, adjacent)) = stored.get(&inst.into())
            && access.is_simple()
            && count == editor.use_count(inst.into())
        {
            let mut holder = (editor.operand(inst, 0), access.align);
            if !adjacent {
                let ty = editor.body[inst].ty;
                let align = access.align.max(editor.module.types.align(ty));
                let temporary = (editor.entry_alloca(ty, align), align);
                editor.transfer(
                    Intrinsic::MemCpy,
                    temporary,
                    holder,
                    editor.module.types.size(ty),
                );
                holder = temporary;
            }
            holders.insert(Value::from(inst), holder);
            return Step::Remove;
        }
        let Some((value, pointer, access)) = large_store(editor, inst) else {
            return Step::Keep;
        };
        let size = editor.module.types.size(editor.type_of(value));
        match (editor.constant(value), holders.get(&value)) {
            (Some(Constant::Undef | Constant::Poison), _) => {}
            (Some(Constant::Zero), _) => {
                let zero = editor.zero(TypeId::I8);
                editor.transfer(
                    Intrinsic::MemSet,
                    (pointer, access.align),
                    (zero, access.align),
                    size,
                );
            }
            (_, Some(&holder)) => {
                editor.transfer(Intrinsic::MemMove, (pointer, access.align), holder, size)
            }
            _ => return Step::Keep,
        }
        Step::Remove
    });
    Ok(Change::Instructions)
}
