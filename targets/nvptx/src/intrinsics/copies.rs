//! The bulk copies that a tensor map describes.

use warpwave_core::dag::Effect;

use super::pattern::captures;
use super::{Intrinsic, vector};
use crate::processor::Since;

pub(super) fn tensor_copy(name: &str) -> Option<Intrinsic> {
    const PATTERN: &str = "cp.async.bulk.tensor.(g2s.cta|g2s|s2g|prefetch|reduce)\
                           (|.add|.min|.max|.inc|.dec|.and|.or|.xor).(tile|im2col).(1|2|3|4|5)d";
    let [direction, reduction, mode, rank] = captures(PATTERN, name)?[..] else {
        return None;
    };
    let rank: usize = rank.parse().ok()?;
    let is_store = matches!(direction, "s2g" | "reduce");
    if reduction.is_empty() == (direction == "reduce") || mode == "im2col" && rank < 3 {
        return None;
    }

    // The operands: the shared addresses, the map, a point, its offsets, then optional values and the flags for them.
    let map = if is_store {
        1
    } else {
        2 * usize::from(direction != "prefetch")
    };
    let tensor = format!("[${map}, {}]", vector(map + 1, rank));
    let offset_count = if mode == "im2col" && !is_store {
        rank - 2
    } else {
        0
    };
    let offsets = if offset_count == 0 {
        String::new()
    } else {
        format!(", {}", vector(map + 1 + rank, offset_count))
    };
    let first_option = map + 1 + rank + offset_count;
    let options = &[".multicast::cluster", ".L2::cache_hint"][usize::from(direction != "g2s")..];
    let (mut modifiers, mut values) = (String::new(), String::new());
    for (modifier, value) in options.iter().zip(first_option..) {
        let flag = value + options.len();
        modifiers += &format!("<{flag}?{modifier}>");
        values += &format!("<{flag}?, ${value}>");
    }
    let group_operand = (direction == "g2s").then_some(first_option + 4);
    if let Some(group) = group_operand {
        modifiers += &format!("<{group}?.cta_group::!{group}>");
    }

    let (mnemonic, operands) = match direction {
        "prefetch" => (
            format!("async.bulk.prefetch.tensor.{rank}d.L2.global.{mode}"),
            tensor,
        ),
        "s2g" | "reduce" => {
            let kind = if direction == "reduce" { "reduce." } else { "" };
            let mode = if mode == "tile" {
                mode
            } else {
                "im2col_no_offs"
            };
            let mnemonic = format!(
                "{kind}async.bulk.tensor.{rank}d.global.shared::cta{reduction}.{mode}.bulk_group"
            );
            (mnemonic, format!("{tensor}, [$0]"))
        }
        _ => {
            let owner = if direction == "g2s" { "cluster" } else { "cta" };
            let mnemonic = format!("async.bulk.tensor.{rank}d.shared::{owner}.global.{mode}");
            (
                mnemonic + ".mbarrier::complete_tx::bytes",
                format!("[$0], {tensor}, [$1]"),
            )
        }
    };
    let since = Since(90, if direction == "g2s.cta" { 86 } else { 80 });
    let template = format!("cp.{mnemonic}{modifiers} \t{operands}{offsets}{values}");
    Some(Intrinsic {
        group_operand,
        ..Intrinsic::new(template, Effect::Writes, since)
    })
}
