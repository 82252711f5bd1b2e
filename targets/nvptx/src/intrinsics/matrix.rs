//! The warp-wide matrix operations. A name gives the shape and the elements, and those give each fragment's registers.

use warpwave_core::dag::Effect;

use super::pattern::captures;
use super::{Intrinsic, vector};
use crate::processor::{Only, Since};

/// Each element type, its width, and where the first instruction that multiplies it exists.
const ELEMENTS: [(&str, usize, Since); 16] = [
    ("e2m1", 4, Since(120, 87)),
    ("e2m3", 8, Since(120, 87)),
    ("e3m2", 8, Since(120, 87)),
    ("f16", 16, Since(70, 64)),
    ("f32", 32, Since(70, 64)),
    ("bf16", 16, Since(80, 70)),
    ("tf32", 32, Since(80, 70)),
    ("f64", 64, Since(80, 70)),
    ("e4m3", 8, Since(89, 84)),
    ("e5m2", 8, Since(89, 84)),
    ("s32", 32, Since(72, 63)),
    ("s8", 8, Since(72, 65)),
    ("u8", 8, Since(72, 65)),
    ("s4", 4, Since(75, 65)),
    ("u4", 4, Since(75, 65)),
    ("b1", 1, Since(75, 71)),
];

fn element(name: &str) -> Option<(usize, Since)> {
    ELEMENTS
        .iter()
        .find(|&&(known, ..)| known == name)
        .map(|&(_, bits, since)| (bits, since))
}

/// The registers in which each of a warp's threads holds its share of `count` elements.
fn fragment(count: usize, name: &str) -> Option<usize> {
    let (bits, _) = element(name)?;
    Some(count * bits / 32 / bits.max(32)).filter(|&registers| registers != 0)
}

/// `[m, n, k]` of a shape such as `m16n8k16`.
fn dimensions(shape: &str) -> Option<[usize; 3]> {
    let (m, rest) = shape.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    let size = |digits: &str| {
        digits
            .parse()
            .ok()
            .filter(|&size: &usize| size.is_power_of_two() && size <= 256)
    };
    Some([size(m)?, size(n)?, size(k)?])
}

/// The elements of D, A, B and C, from those that a name spells out.
fn operand_types<'a>(named: &[&'a str]) -> Option<[&'a str; 4]> {
    Some(match *named {
        [d, a, b, c] => [d, a, b, c],
        [d @ ("f16" | "f32"), c] => [d, "f16", "f16", c],
        ["f64"] => ["f64"; 4],
        [input @ ("bf16" | "tf32")] => ["f32", input, input, "f32"],
        [input] => ["s32", input, input, "s32"],
        [a, b] => ["s32", a, b, "s32"],
        _ => return None,
    })
}

/// The operand list of a product whose fragments have these sizes.
fn fragments(sizes: [usize; 4]) -> String {
    let starts = sizes
        .iter()
        .scan(0, |next, &size| Some(std::mem::replace(next, *next + size)));
    starts
        .zip(sizes)
        .map(|(first, size)| vector(first, size))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Removes one of `choices` from the dotted parts of a name, and gives it as a modifier.
fn take_modifier(parts: &mut Vec<&str>, choices: &[&str]) -> String {
    let position = parts.iter().position(|part| choices.contains(part));
    position.map_or(String::new(), |position| {
        format!(".{}", parts.remove(position))
    })
}

/// `.and.popc` or `.xor.popc`, which a product of single bits has.
fn take_bit_operation(parts: &mut Vec<&str>) -> String {
    take_modifier(parts, &["and", "xor"]) + &take_modifier(parts, &["popc"])
}

/// Where a product of such elements exists.
fn since_of_product(name: &str, bit_operation: &str) -> Option<Since> {
    let (_, since) = element(name)?;
    Some(if bit_operation.starts_with(".and") {
        since.and(Since(80, 71))
    } else {
        since
    })
}

pub(super) fn mma(name: &str) -> Option<Intrinsic> {
    let mut parts: Vec<&str> = name.split('.').collect();
    let bit_operation = take_bit_operation(&mut parts);
    let saturation = take_modifier(&mut parts, &["satfinite"]);
    let sparse = take_modifier(&mut parts, &["sp"]);
    let is_ordered = !(take_modifier(&mut parts, &["ordered"])
        + &take_modifier(&mut parts, &["metadata"]))
        .is_empty();
    let (kind, scaling) = take_kind(&mut parts);
    let [
        _,
        shape,
        a_layout @ ("row" | "col"),
        b_layout @ ("row" | "col"),
        ref named @ ..,
    ] = parts[..]
    else {
        return None;
    };
    let ([m, n, k], [d, a, b, c]) = (dimensions(shape)?, operand_types(named)?);
    // Volta's shape is four products at once, and a sparse A is half zeros.
    let copies = if shape == "m8n8k4" && a == "f16" {
        4
    } else {
        1
    };
    let a_count = if sparse.is_empty() { m * k } else { m * k / 2 };
    let size = |count: usize, name: &str| fragment(copies * count, name);
    // Where the formats may be mixed, each element takes a byte.
    let stored = |name| if kind.contains("f8f6f4") { "u8" } else { name };
    let sizes = [
        size(m * n, d)?,
        size(a_count, stored(a))?,
        size(n * k, stored(b))?,
        size(m * n, c)?,
    ];
    let total: usize = sizes.iter().sum();
    let metadata = if sparse.is_empty() {
        String::new()
    } else {
        format!(", ${total}, !{}", total + 1)
    };
    let first_scale = if sparse.is_empty() { total } else { total + 2 };
    let scale = |first: usize| format!(", ${first}, {}", vector(first + 1, 2));
    let scales = if scaling.is_empty() {
        String::new()
    } else {
        scale(first_scale) + &scale(first_scale + 3)
    };
    let order = if is_ordered { "::ordered_metadata" } else { "" };
    let mnemonic =
        format!("mma{sparse}{order}.sync.aligned.{shape}.{a_layout}.{b_layout}{kind}{saturation}");
    let template = format!(
        "{mnemonic}.{d}.{a}.{b}.{c}{scaling}{bit_operation} \t{}{metadata}{scales}",
        fragments(sizes)
    );
    let by_shape = match (m, k, a) {
        _ if is_ordered => Since(80, 85),
        _ if !sparse.is_empty() => Since(80, 71),
        (8, 4, _) => Since::ALWAYS,
        (8, ..) | (16, 8, "f16") => Since(75, 65),
        (.., "f64") => Since(90, 78),
        _ => Since(80, 70),
    };
    let by_result = if a.starts_with('e') && (d == "f16" || k == 16) {
        Since(89, 87)
    } else {
        Since::ALWAYS
    };
    let since = by_shape
        .and(by_result)
        .and(since_of_product(a, &bit_operation)?);
    let (since, only) = match &*kind {
        "" => (since, Only::Anywhere),
        _ if kind.contains("mxf4") && !sparse.is_empty() => (Since(120, 87), Only::OWN_SM_120),
        _ => (Since(120, 87), Only::SM_120_FAMILY),
    };
    Some(Intrinsic {
        only,
        ..Intrinsic::new(template, Effect::Pinned, since)
    })
}

/// The modifiers of a product of narrow floats: its kind, and the type of the blocks' scales if it has any.
fn take_kind(parts: &mut Vec<&str>) -> (String, String) {
    let kind =
        take_modifier(parts, &["f8f6f4", "mxf8f6f4", "mxf4", "mxf4nvf4"]).replace('.', ".kind::");
    let scaling = take_modifier(parts, &["ue8m0", "ue4m3"]);
    let per_row = take_modifier(parts, &["1x", "2x", "4x"])
        .to_uppercase()
        .replace('.', ".scale_vec::");
    parts.retain(|&part| !matches!(part, "kind" | "block" | "scale"));
    let block = if scaling.is_empty() {
        ""
    } else {
        ".block_scale"
    };
    (kind + block + &per_row, scaling)
}

/// The registers of the fragment of matrix `a`, `b`, `c` or `d` in a `wmma` instruction.
fn wmma_fragment([m, n, k]: [usize; 3], matrix: &str, name: &str) -> Option<usize> {
    match (matrix, name) {
        // Half-precision inputs take eight registers in every shape.
        ("a" | "b", "f16") => Some(8),
        ("a", _) => fragment(m * k, name),
        ("b", _) => fragment(n * k, name),
        _ => fragment(m * n, name),
    }
}

/// NVVM IR's own names for `wmma`, in which constant operands give the layouts.
pub(super) fn nvvm_wmma(name: &str) -> Option<Intrinsic> {
    const PATTERN: &str = "(hmma=f16|imma=s32).(m16n16k16|m32n8k16|m8n32k16).(ld.a=a|ld.b=b|ld.c=c|st.c=d|mma)\
    (.f16=f16|.f32=f32|.s8=s8|.u8=u8|.i32=s32|)(.f16=f16|.f32=f32|)";
    let [usual, shape, matrix, first, second] = captures(PATTERN, name)?[..] else {
        return None;
    };
    let size = |matrix, name| wmma_fragment(dimensions(shape)?, matrix, name);
    let name = if first.is_empty() { usual } else { first };
    let since = element(usual)?.1;
    if matrix != "mma" {
        let count = size(matrix, name)?;
        let (access, address, operands) = match matrix {
            "d" => ("store", 0, format!("[$0], {}, $1", vector(3, count))),
            _ => (
                "load",
                count,
                format!("{}, [${count}], ${}", vector(0, count), count + 1),
            ),
        };
        let template = format!(
            "wmma.{access}.{matrix}.sync.aligned.@{}(row|col).{shape}&{address}.{name} \t{operands}",
            address + 2
        );
        return Some(Intrinsic::new(template, Effect::Writes, since));
    }
    let (d, input, c) = if usual == "f16" {
        (first, usual, second)
    } else {
        (usual, first, usual)
    };
    let [d_size, a_size, b_size, c_size] = [
        size("d", d)?,
        size("a", input)?,
        size("b", input)?,
        size("c", c)?,
    ];
    // Floats no longer saturate.
    let types = if usual == "f16" {
        format!("{d}.{c}")
    } else {
        format!("{d}.{input}.{input}.{c}<{}?.satfinite>", d_size + 1)
    };
    let a = d_size + 2;
    let operands = [
        vector(0, d_size),
        vector(a, a_size),
        vector(a + a_size, b_size),
        vector(a + a_size + b_size, c_size),
    ]
    .join(", ");
    let template = format!(
        "wmma.mma.sync.aligned.@{d_size}(row.row|row.col|col.row|col.col).{shape}.{types} \t{operands}"
    );
    Some(Intrinsic::new(template, Effect::Pinned, since))
}

pub(super) fn wmma(name: &str) -> Option<Intrinsic> {
    let (shape, operation) = name.strip_prefix("wmma.")?.split_once('.')?;
    let [m, n, k] = dimensions(shape)?;
    let by_shape = match k {
        8 => Since(80, 70),
        32 | 128 => Since(75, 63),
        _ => Since::ALWAYS,
    };
    let size = |matrix: &str, name: &str| wmma_fragment([m, n, k], matrix, name);

    const ACCESS: &str =
        "(load|store).(a|b|c|d).(row|col)(.stride|).(f16|f32|f64|bf16|tf32|s32|s8|u8|s4|u4|b1)";
    if let Some(&[access, matrix, layout, stride, name]) = captures(ACCESS, operation).as_deref() {
        let count = size(matrix, name)?;
        let (address, operands) = match access {
            "load" => (count, format!("{}, [${count}]", vector(0, count))),
            _ => (0, format!("[$0], {}", vector(1, count))),
        };
        let stride = if stride.is_empty() {
            String::new()
        } else {
            format!(", ${}", count + 1)
        };
        let mnemonic =
            format!("wmma.{access}.{matrix}.sync.aligned.{layout}.{shape}&{address}.{name}");
        return Some(Intrinsic::new(
            format!("{mnemonic} \t{operands}{stride}"),
            Effect::Writes,
            element(name)?.1.and(by_shape),
        ));
    }
    let mut parts: Vec<&str> = operation.split('.').collect();
    let bit_operation = take_bit_operation(&mut parts);
    let rounding = take_modifier(&mut parts, &["rn", "rz", "rm", "rp"]);
    let saturation = take_modifier(&mut parts, &["satfinite"]);
    let [
        "mma",
        a_layout @ ("row" | "col"),
        b_layout @ ("row" | "col"),
        ref named @ ..,
    ] = parts[..]
    else {
        return None;
    };
    let [d, a, b, c] = operand_types(named)?;
    let types = if a == "f16" {
        format!("{d}.{c}")
    } else {
        format!("{d}.{a}.{b}.{c}")
    };
    let operands = fragments([size("d", d)?, size("a", a)?, size("b", b)?, size("c", c)?]);
    let mnemonic =
        format!("wmma.mma{bit_operation}.sync.aligned.{a_layout}.{b_layout}.{shape}{rounding}");
    let template = format!("{mnemonic}.{types}{saturation} \t{operands}");
    let saturates_floats = a == "f16" && !saturation.is_empty();
    Some(Intrinsic {
        only: if saturates_floats {
            Only::Before(0, 65)
        } else {
            Only::Anywhere
        },
        ..Intrinsic::new(
            template,
            Effect::Pinned,
            since_of_product(a, &bit_operation)?,
        )
    })
}
