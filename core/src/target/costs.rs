//! What the optimiser weighs its choices by.

/// Sizes count instructions, roughly as the target will have them. No value here can make code wrong.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Costs {
    /// Integer arithmetic of this width costs least. Wider arithmetic whose values fit is narrowed to it.
    pub word_bits: u32,
    /// The largest callee that is inlined at every call, once its constant arguments are folded.
    pub inline_size: u32,
    /// The same for a call with a pointer to an alloca, which the call would keep in memory.
    pub private_inline_size: u32,
    /// The largest loop after full unrolling.
    pub unroll_size: u32,
    /// The same for a loop that indexes shared memory.
    pub shared_unroll_size: u32,
    /// The same for a loop that indexes global memory, whose loads can then all be in flight together.
    pub global_unroll_size: u32,
    /// The same for a loop that indexes an alloca, which may then move into registers.
    pub private_unroll_size: u32,
    /// The largest body after partial unrolling, for a constant number of iterations.
    pub partial_unroll_size: u32,
    /// The same for a variable number.
    pub runtime_unroll_size: u32,
    /// By how much those may make a function larger, unless they read shared memory.
    pub runtime_growth_percent: u32,
    /// The largest loop that is copied for the two outcomes of an invariant condition.
    pub unswitch_size: u32,
    /// The most work that is done in vain to be rid of a branch.
    pub speculation_size: u32,
    /// The most selects that are made for that.
    pub most_selects: u32,
    /// How many more registers may be live throughout a loop for its invariants.
    pub hoisted_words: u32,
    /// How many more registers may hold loaded values, so that arithmetic on them does not hold up later branches' loads.
    pub awaited_words: u32,
    /// How many pieces a copy of known length loads before it stores them.
    pub copy_batch: u32,
    /// Whether an address in global memory is best a base that all lanes share, plus an unsigned 32-bit offset.
    pub has_scalar_bases: bool,
    /// Whether a 64-bit pointer that steps with a loop costs more than a fixed one plus an offset.
    pub has_costly_pointer_phis: bool,
    /// Whether a loop should divide words by an invariant through a reciprocal, which nothing later would hoist.
    pub hoists_reciprocals: bool,
}

impl Default for Costs {
    fn default() -> Costs {
        Costs {
            word_bits: 32,
            inline_size: 400,
            private_inline_size: 1600,
            unroll_size: 300,
            shared_unroll_size: 300,
            global_unroll_size: 300,
            private_unroll_size: 2700,
            partial_unroll_size: 64,
            runtime_unroll_size: 40,
            runtime_growth_percent: u32::MAX,
            unswitch_size: 40,
            speculation_size: 6,
            most_selects: 4,
            hoisted_words: 48,
            awaited_words: 0,
            copy_batch: 4,
            has_scalar_bases: false,
            has_costly_pointer_phis: false,
            hoists_reciprocals: false,
        }
    }
}
