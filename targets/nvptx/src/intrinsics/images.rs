//! Texture fetches, surface loads and surface stores.

use warpwave_core::dag::Effect;

use super::pattern::captures;
use super::{Intrinsic, vector};
use crate::processor::{Only, Since};

/// How many coordinates a point of a geometry has, an array's index included.
fn coordinate_count(geometry: &str) -> usize {
    match geometry {
        "1d" => 1,
        "2d" | "a1d" => 2,
        "acube" => 4,
        _ => 3,
    }
}

/// A vector of coordinates. PTX has none of three, so the last is repeated.
fn coordinates(first: usize, count: usize) -> String {
    if count == 3 {
        format!("{{${first}..{0}, ${0}}}", first + 2)
    } else {
        vector(first, count)
    }
}

pub(super) fn surface_access(name: &str) -> Option<Intrinsic> {
    const PATTERN: &str = "(suld=suld.b|sust.b|sust.p).(1d.array=a1d|2d.array=a2d|1d|2d|3d).(|v2=.v2|v4=.v4)\
                           i(8|16|32|64).(clamp|trap|zero)";
    let [operation, geometry, shape, bits, mode] = captures(PATTERN, name)?[..] else {
        return None;
    };
    let lanes: usize = shape.get(2..).map_or(Some(1), |lanes| lanes.parse().ok())?;
    let count = coordinate_count(geometry);
    let mnemonic = |bits: &str| format!("{operation}.{geometry}{shape}.b{bits}.{mode} \t");
    let template = match (operation, bits) {
        ("suld.b", _) => {
            format!(
                "{}{}, [${lanes}, {}]",
                mnemonic(bits),
                vector(0, lanes),
                coordinates(lanes + 1, count)
            )
        }
        // The formatted store takes only 32-bit values.
        ("sust.p", "8" | "16") => {
            let texels = (0..lanes)
                .map(|lane| format!("%texel{lane}"))
                .collect::<Vec<_>>()
                .join(", ");
            let widen = (0..lanes)
                .map(|lane| format!("cvt.u32.u{bits} %texel{lane}, ${}; ", 1 + count + lane));
            let store = format!(
                "{}[$0, {}], {{{texels}}}",
                mnemonic("32"),
                coordinates(1, count)
            );
            format!(
                "{{ .reg .b32 {texels}; {}{store}; }}",
                widen.collect::<String>()
            )
        }
        _ => format!(
            "{}[$0, {}], {}",
            mnemonic(bits),
            coordinates(1, count),
            vector(1 + count, lanes)
        ),
    };
    let is_formatted_layer = operation == "sust.p" && geometry.starts_with('a');
    let since = Since(0, if is_formatted_layer { 41 } else { 0 });
    Some(Intrinsic::new(template, Effect::Writes, since))
}

pub(super) fn texture_fetch(name: &str) -> Option<Intrinsic> {
    const PATTERN: &str = "(tex|tld4)(.unified|)(|.r|.g|.b|.a).\
                           (1d.array=a1d|2d.array=a2d|cube.array=acube|1d|2d|3d|cube)\
                           (|.level|.grad).v4(f32|s32|u32).(f32|s32)";
    let [
        operation,
        unified,
        component,
        geometry,
        detail,
        texel,
        coordinate,
    ] = captures(PATTERN, name)?[..]
    else {
        return None;
    };
    // Without `unified`, a sampler follows the texture.
    let (handles, first) = if unified.is_empty() {
        ("$4, $5", 6)
    } else {
        ("$4", 5)
    };
    let count = coordinate_count(geometry);
    let (next, dimensions) = (
        first + count,
        count - usize::from(geometry.starts_with('a')),
    );
    let extra = match detail {
        ".level" => format!(", ${next}"),
        ".grad" => format!(
            ", {}, {}",
            coordinates(next, dimensions),
            coordinates(next + dimensions, dimensions)
        ),
        _ => String::new(),
    };
    let mnemonic = format!("{operation}{component}{detail}.{geometry}.v4.{texel}.{coordinate}");
    let template = format!(
        "{mnemonic} \t{{$0..3}}, [{handles}, {}]{extra}",
        coordinates(first, count)
    );
    // Where textures have their own samplers, ptxas lets only the simplest forms pass with another.
    let only = match (unified, detail, geometry) {
        (".unified", ..) | (_, _, "1d" | "2d") | (_, "", "3d") => Only::Anywhere,
        _ => Only::SeparateSamplers,
    };
    let is_recent = unified.is_empty() || detail == ".grad" && geometry.ends_with("cube");
    let since = Since(0, if is_recent { 43 } else { 0 });
    Some(Intrinsic {
        only,
        ..Intrinsic::new(template, Effect::Reads, since)
    })
}
