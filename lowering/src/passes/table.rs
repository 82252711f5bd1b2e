//! Every IR pass, in its order, with the reason for its place.

use warpwave_core::Result;

use crate::edit::{Change, Editor, Features};
use crate::optimize::{
    addresses, call_effects, divisions, footprints, if_conversion, inline, licm, lookups,
    narrow_phis, narrow_tests, rotate, simplify, sink, sroa, stack_slots, tail_recursion,
    threading, unroll, unswitch,
};
use crate::prepare::{address_spaces, expand, hints, kernel_parameters, questions, signatures};

pub(super) struct Pass {
    pub name: &'static str,
    /// It is skipped for a function that has none of these.
    pub needs: Features,
    /// Whether it runs at `-O0` too.
    pub is_required: bool,
    pub run: Run,
}

type Run = fn(&mut Editor) -> Result<Change>;

pub(super) enum Entry {
    Once(Pass),
    /// Again while one of them finds work.
    Repeat(&'static [Entry]),
}

const fn pass(name: &'static str, needs: Features, is_required: bool, run: Run) -> Entry {
    Entry::Once(Pass {
        name,
        needs,
        is_required,
        run,
    })
}

const fn required(name: &'static str, needs: Features, run: Run) -> Entry {
    pass(name, needs, true, run)
}

const fn optional(name: &'static str, needs: Features, run: Run) -> Entry {
    pass(name, needs, false, run)
}

pub(super) const SIMPLIFY_NAME: &str = "simplify";
const SIMPLIFY: Entry = optional(SIMPLIFY_NAME, Features::CODE, simplify::run);
const SROA: Entry = optional("sroa", Features::ALLOCAS, sroa::promote);
const IF_CONVERT: Entry = optional("if-convert", Features::BRANCHES, if_conversion::run);
const LICM: Entry = optional("licm", Features::LOOPS, licm::run);

/// What every later pass takes for granted. These change signatures, so they run on one thread.
#[rustfmt::skip]
pub(super) const NORMALIZING: &[Entry] = &[
    // First, because every other pass needs the canonical form.
    required("canonicalize", Features::CODE, hints::canonicalize),
    // These two make allocas, so they come before SROA.
    required("signatures", Features::CODE, signatures::rewrite),
    required("kernel-parameters", Features::CODE, kernel_parameters::place),
];

/// What makes a function smaller or plainer. Callees go first, so that they are clean before they are measured and copied.
#[rustfmt::skip]
pub(super) const SIMPLIFYING: &[Entry] = &[
    // Each can free work for the others: unrolling makes an array's indices constant, and SROA a loop's bounds.
    Entry::Repeat(&[
        // Before inlining, which then sees constant arguments; and after it, for the allocas that were passed.
        SROA,
        required("inline", Features::CALLS, inline::run),
        SROA,
        // After SROA, which may have freed the question from a variable.
        required("answer", Features::QUESTIONS, questions::answer),
        SIMPLIFY,
        // Simplification takes structs apart, which frees the addresses that they held.
        SROA,
        optional("tail-recursion", Features::CALLS, tail_recursion::run),
        optional("thread", Features::BRANCHES, threading::run),
        // Both after threading, which needs the phis that they turn into selects. This one first, while its trees are whole.
        optional("lookups", Features::BRANCHES, lookups::run),
        IF_CONVERT,
        // After both, so that a test of several parts is one block.
        optional("rotate", Features::LOOPS, rotate::run),
        // Unrolling needs folded bounds and true sizes.
        SIMPLIFY,
        // Before unrolling, which would copy what a formula can replace.
        optional("closed-forms", Features::LOOPS, unroll::skip_to_last),
        optional("unroll", Features::LOOPS, unroll::fully),
        // After unrolling, which has no need of it.
        optional("peel", Features::LOOPS, unroll::peel),
        // Indices that are constant by now need no simplification, which is slow to forward so many stores.
        SROA,
        SIMPLIFY,
    ]),
    // Of the clean body, for the callers, which come next.
    optional("call-effects", Features::CODE, call_effects::infer),
];

/// What depends on the target, and would hinder the passes above or mislead the inliner.
#[rustfmt::skip]
pub(super) const LOWERING: &[Entry] = &[
    required("retarget", Features::CODE, |editor| editor.context.dialect.translate(editor)),
    // The last resort, after unrolling has made constant what indices it can.
    optional("vector-arrays", Features::ALLOCAS, sroa::index_as_vectors),
    required("large-copies", Features::LARGE_STORES, expand::aggregate::copy_in_memory),
    required("private-allocas", Features::ALLOCAS, address_spaces::make_allocas_private),
    // Before the expansions: which atomics and which wide accesses exist depends on the space.
    required("address-spaces", Features::GENERIC_ACCESSES, address_spaces::infer),
    required("expand", Features::EXPANSIONS, expand::run),
    // Before hoisting, which can then move a reciprocal.
    optional("divisions", Features::DIVISIONS, divisions::share),
    // A cell that leaves an inner loop may leave the outer one too.
    Entry::Repeat(&[LICM]),
    // Both after hoisting, which makes the invariant bounds and conditions plain.
    optional("narrow-tests", Features::LOOPS, narrow_tests::run),
    optional("unswitch", Features::LOOPS, unswitch::run),
    SIMPLIFY,
    // Arrays that became vectors, and cells that left a loop, have left branches with no access in them.
    IF_CONVERT,
    // After the phis that become selects. One stage of a pipeline brings the lanes for the next.
    Entry::Repeat(&[optional("narrow-phis", Features::BRANCHES, narrow_phis::pack)]),
    // Before partial unrolling, which turns a stepping pointer into constant offsets.
    optional("addresses", Features::ACCESSES, addresses::run),
    // It needs the stepping pointers.
    optional("carry-stores", Features::LOOPS, licm::carry_stores),
    optional("unroll-partly", Features::LOOPS, unroll::partly),
    SIMPLIFY,
    // After the passes that move accesses, which cannot see into the calls that this makes.
    required("buffer-pointers", Features::ACCESSES, |editor| editor.context.dialect.finish(editor)),
    SIMPLIFY,
    // After unrolling, which leaves a loop with its last steps.
    optional("share-steps", Features::LOOPS, addresses::share_steps),
    // After every pass that could move or narrow a division.
    optional("bypass-divisions", Features::DIVISIONS, divisions::bypass),
    // Regrouping sums drops the wrap flags that the addresses needed.
    optional("reassociate", Features::LOOPS, licm::reassociate),
    LICM,
    optional("sink", Features::BRANCHES, sink::run),
    // It makes several objects one, so no pass may move an access afterwards.
    optional("stack-slots", Features::LIFETIMES, stack_slots::share),
    required("drop-hints", Features::HINTS, hints::remove),
    // Last, because what it leaves on the accesses holds only where they now are.
    optional("footprints", Features::ACCESSES, footprints::mark),
];

/// The names that `-print-after` takes, in the order in which the passes first run.
pub fn pass_names() -> Vec<&'static str> {
    let mut names = Vec::new();
    let mut pending: Vec<&Entry> = [NORMALIZING, SIMPLIFYING, LOWERING]
        .into_iter()
        .flatten()
        .rev()
        .collect();
    while let Some(entry) = pending.pop() {
        match entry {
            Entry::Once(pass) if names.contains(&pass.name) => {}
            Entry::Once(pass) => names.push(pass.name),
            Entry::Repeat(entries) => pending.extend(entries.iter().rev()),
        }
    }
    names
}
