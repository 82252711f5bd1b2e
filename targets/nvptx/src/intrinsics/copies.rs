//! The bulk copies that a tensor map describes.

use warpwave_core::dag::Effect;

use super::pattern::captures;
use super::{Intrinsic, vector};
use crate::processor::{Only, Since};

pub(super) fn tensor_copy(name: &str) -> Option<Intrinsic> {
    const PATTERN: &str = "cp.async.bulk.tensor.(g2s.cta|g2s|s2g|prefetch|reduce)\
                           (|.add|.min|.max|.inc|.dec|.and|.or|.xor).\
                           (tile|tile.gather4=tile::gather4|tile.scatter4=tile::scatter4|im2col|im2col.w=im2col::w|\
                           im2col.w.128=im2col::w::128).(1|2|3|4|5)d";
    let [direction, reduction, mode, rank] = captures(PATTERN, name)?[..] else {
        return None;
    };
    let rank: usize = rank.parse().ok()?;
    let is_store = matches!(direction, "s2g" | "reduce");
    // How many coordinates a point has, and how many offsets follow it.
    let (coordinates, offset_count) = match (mode, direction) {
        ("tile", _) => (rank, 0),
        ("tile::scatter4", "s2g") if rank == 2 => (5, 0),
        ("tile::gather4", _) if rank == 2 && !is_store => (5, 0),
        ("im2col", _) if rank >= 3 => (rank, if is_store { 0 } else { rank - 2 }),
        ("im2col::w" | "im2col::w::128", _) if rank >= 3 && !is_store => (rank, 2),
        _ => return None,
    };
    if reduction.is_empty() == (direction == "reduce") {
        return None;
    }

    // The operands: the shared addresses, the map, a point, its offsets, then optional values and the flags for them.
    let map = if is_store {
        1
    } else {
        2 * usize::from(direction != "prefetch")
    };
    let tensor = format!("[${map}, {}]", vector(map + 1, coordinates));
    let offsets = if offset_count == 0 {
        String::new()
    } else {
        format!(", {}", vector(map + 1 + coordinates, offset_count))
    };
    let first_option = map + 1 + coordinates + offset_count;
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
            let mode = if mode == "im2col" {
                "im2col_no_offs"
            } else {
                mode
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
    let (since, only) = match (mode, direction) {
        ("tile" | "im2col", "g2s.cta") => (Since(90, 86), Only::Anywhere),
        ("tile" | "im2col", _) => (Since(90, 80), Only::Anywhere),
        ("tile::gather4" | "im2col::w", "g2s.cta") => (Since(100, 86), Only::Anywhere),
        _ => (Since(100, 86), Only::TENSOR_MEMORY),
    };
    let template = format!("cp.{mnemonic}{modifiers} \t{operands}{offsets}{values}");
    Some(Intrinsic {
        only,
        group_operand,
        ..Intrinsic::new(template, Effect::Writes, since)
    })
}
