//! The accesses to Blackwell's tensor memory and the products in it, whose operands follow from their names.

use warpwave_core::dag::Effect;

use super::Intrinsic;
use super::pattern::captures;
use crate::processor::{Only, Since};

const COLLECTOR_USES: &str = "(discard|lastuse|fill|use)";

pub(super) fn access(name: &str) -> Option<Intrinsic> {
    const PATTERN: &str =
        "tcgen05.(ld|st).(16x64b|16x128b|16x256b|32x32b|16x32bx2).x(1|2|4|8|16|32|64|128)";
    let [direction, shape, count] = captures(PATTERN, name)?[..] else {
        return None;
    };
    // The shape with two halves has an offset between them, which comes after the address.
    let has_halves = shape == "16x32bx2";
    let flag = 2 + usize::from(has_halves);
    let (packing, address, data) = match direction {
        "ld" => ("pack", 1, 0),
        _ => ("unpack", 0, flag - 1),
    };
    let offset = if has_halves {
        format!(", !{}", address + 1)
    } else {
        String::new()
    };
    let (place, data) = (format!("[${address}]{offset}"), format!("{{~{data}}}"));
    let operands = if direction == "ld" {
        [data, place]
    } else {
        [place, data]
    }
    .join(", ");
    let template = format!(
        "tcgen05.{direction}.sync.aligned.{shape}.x{count}<{flag}?.{packing}::16b>.b32 \t{operands}"
    );
    Some(on_tensor_memory(template, 86))
}

/// The operands are the result's address, A, B, a descriptor and whether to add to the result; then what the name asks
/// for; then constants for the modifiers that the name leaves open.
pub(super) fn product(name: &str) -> Option<Intrinsic> {
    const PATTERN: &str = "tcgen05.mma(.ws|)(.sp|).(shared|tensor)(.mxf8f6f4.block_scale=mxf8f6f4|.mxf4.block_scale=mxf4|\
        .mxf4nvf4.block_scale=mxf4nvf4|)(.block16|.block32|)(.scale_d|)\
        (.disable_output_lane.cg1=1|.disable_output_lane.cg2=2|)(.ashift|)(.zero_col_mask|)";
    let [
        stationary,
        sparse,
        space,
        scaled_kind,
        block,
        scales_d,
        masked_group,
        shift,
        zero_columns,
    ] = captures(PATTERN, name)?[..]
    else {
        return None;
    };
    let mut next = 5..;
    let mut take = |is_there: bool, operand: &str| {
        let number = is_there.then(|| next.next()).flatten();
        number.map_or(String::new(), |number| {
            operand.replace('N', &number.to_string())
        })
    };
    let is_scaled = !scaled_kind.is_empty();
    let metadata = take(!sparse.is_empty(), ", [$N]");
    let scale_of_d = take(!scales_d.is_empty(), ", !N");
    let lane_mask = take(!masked_group.is_empty(), ", $N");
    let column_mask = take(!zero_columns.is_empty(), ", $N");
    let scales = take(is_scaled, ", [$N]") + &take(is_scaled, ", [$N]");
    let kind = match is_scaled {
        true => format!("{scaled_kind}.block_scale{block}"),
        false => take(true, "@N(f16|tf32|f8f6f4|i8)"),
    };
    let (group, collector) = match (stationary, masked_group) {
        ("", "") => (take(true, "!N"), "a".to_owned()),
        ("", group) => (group.to_owned(), "a".to_owned()),
        _ => ("1".to_owned(), take(true, "b!N")),
    };
    let usage = take(true, "@N");
    // LLVM 24 adds a use of B's collector. Only its default is known here.
    let default_only = take(stationary.is_empty(), "<N?@N()>");
    let a = if space == "tensor" { "[$1]" } else { "$1" };
    let template = format!(
        "tcgen05.mma{stationary}{sparse}.cta_group::{group}.kind::{kind}{shift}.collector::{collector}::{usage}{COLLECTOR_USES} \
         \t[$0], {a}, $2{metadata}, $3{lane_mask}{scales}, $4{scale_of_d}{column_mask}{default_only}"
    );
    let mut product = on_tensor_memory(template, if block.is_empty() { 86 } else { 88 });
    if !scales_d.is_empty() {
        product.only = Only::SM_100_FAMILY;
    } else if !sparse.is_empty() && scaled_kind.starts_with("mxf4") {
        product.only = Only::OWN_TENSOR_MEMORY;
    }
    Some(product)
}

fn on_tensor_memory(template: String, ptx: u32) -> Intrinsic {
    Intrinsic {
        only: Only::TENSOR_MEMORY,
        ..Intrinsic::new(template, Effect::Writes, Since(100, ptx))
    }
}
