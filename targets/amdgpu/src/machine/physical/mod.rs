//! The passes that work on physical instructions.

mod copies;
mod dual_issue;
mod emit;
mod estimate;
mod frame;
mod hazards;
mod indexed;
mod issue_hints;
mod layout;
mod listing;
mod scalar_reads;
mod scratch;
mod stack_merging;
mod wait_merging;
mod waits;
mod wide_shifts;

use warpwave_amdgpu_isa::Feature;

pub(crate) use self::estimate::cycles;
use self::listing::Listing;
use super::builder::Builder;
use super::registers::Allocation;
use super::{Code, Error};

#[derive(Default)]
pub(super) struct Finisher {
    listing: Listing,
    waits: waits::Waits,
    layout: layout::Layout,
}

impl Finisher {
    pub(super) fn finish(
        &mut self,
        builder: &Builder,
        allocation: &Allocation,
    ) -> Result<Code, Error> {
        let subtarget = builder.subtarget();
        let resources = emit::emit(builder, allocation, &mut self.listing)?;
        if builder.settings.optimize && (resources.frame_bytes != 0 || resources.has_calls) {
            stack_merging::merge(&mut self.listing, subtarget);
        }
        // Pairing reorders instructions, so it precedes everything that counts them.
        if subtarget.has(Feature::DUAL_ISSUE) && builder.settings.optimize {
            dual_issue::pair(&mut self.listing, subtarget);
        }
        // A wait counts as a wait state, so hazards come after.
        self.waits
            .insert(&mut self.listing, subtarget, builder.settings.is_kernel);
        if builder.settings.optimize {
            wait_merging::merge(&mut self.listing, subtarget);
        }
        hazards::cure(&mut self.listing, subtarget);
        if subtarget.has(Feature::SCALAR_READ_BUG) {
            scalar_reads::protect(&mut self.listing, builder.settings.is_kernel);
        }
        if subtarget.has(Feature::ISSUE_HINTS) && builder.settings.optimize {
            issue_hints::add(&mut self.listing, subtarget);
        }
        self.layout
            .encode(&self.listing, builder, allocation, resources)
    }
}
