//! What the text and the constraints of inline assembly say. A kernel repeats a few statements, so each is read once.

use warpwave_core::ir::InlineAsm;

/// What marks an instruction that the default PTX version lacks, and the version that brought it. The latest come first.
#[rustfmt::skip]
const LATER_INSTRUCTIONS: [(&str, u32); 23] = [
    (".v8.b32", 88), (".v8.f32", 88), (".v4.b64", 88), (".v4.f64", 88),
    (".shared::cta.global.mbarrier", 86), (".shared::cta.global.tile", 86), ("fence.acquire", 86), ("fence.release", 86),
    ("::ordered_metadata", 85),
    ("tensormap.", 83), (".tensormap::", 83),
    ("mma_async.sp", 82), (".mmio", 82),
    ("st.async", 81), ("red.async", 81), ("multimem.", 81), (".add.v", 81), (".add.noftz.v", 81),
    ("elect.sync", 80), (".async.bulk", 80), ("expect_tx", 80), ("fence.proxy.async", 80), (".mbarrier_init", 80),
];

pub(super) struct Statement {
    /// For each operand, the number of the result that it is tied to.
    pub ties: Vec<Option<usize>>,
    /// How many bits of a register the text may store, at the fewest.
    pub stored_bits: u32,
    /// The PTX version of the latest instruction known to be in it, or 0.
    pub ptx_version: u32,
    pub sets_carry: bool,
}

impl Statement {
    pub(super) fn read(assembly: &InlineAsm) -> Statement {
        let is_used = |(words, _): &(&str, u32)| assembly.template.contains(words);
        let latest = LATER_INSTRUCTIONS.into_iter().find(is_used);
        Statement {
            ties: ties(assembly),
            stored_bits: narrowest_store(&assembly.template),
            ptx_version: latest.map_or(0, |(_, version)| version),
            sets_carry: assembly.template.contains(".cc"),
        }
    }
}

fn ties(assembly: &InlineAsm) -> Vec<Option<usize>> {
    let (mut numbers, mut results, mut ties) = (0.., Vec::new(), Vec::new());
    for constraint in constraints(assembly) {
        if is_output(constraint) {
            results.push(numbers.next());
        } else {
            results.push(None);
            let place: Option<usize> = constraint.parse().ok();
            ties.push(place.and_then(|place| *results.get(place)?));
        }
    }
    ties
}

/// The constraints that `$N` counts: all but the clobbers.
pub(super) fn constraints(assembly: &InlineAsm) -> impl Iterator<Item = &str> {
    // On pieces this short, a set of one is faster than the search that a plain `char` starts.
    let all = assembly.constraints.split([',']);
    all.filter(|constraint| !constraint.is_empty() && !constraint.starts_with('~'))
}

/// Whether the constraint is a result's. Any other is an operand's.
pub(super) fn is_output(constraint: &str) -> bool {
    constraint.starts_with('=') && !constraint.contains('*')
}

fn narrowest_store(template: &str) -> u32 {
    let words = template.split_ascii_whitespace();
    let width = |store: &str| store.rsplit('.').next()?.get(1..)?.parse().ok();
    let widths = words
        .filter(|word| word.starts_with("st."))
        .filter_map(width);
    widths.min().unwrap_or(u32::MAX)
}
