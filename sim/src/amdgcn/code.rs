//! The instructions of a launch, each decoded and checked when it is first reached.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwave_amdgpu_isa::decode;

use super::dispatch::Dispatch;
use super::step::Step;
use crate::{Counts, Fault, InstructionProfile, Profile};

/// More than any instruction has.
const LOOKAHEAD_BYTES: u64 = 16;
/// Slots are made in pages of this many, so code that never runs costs next to nothing.
const PAGE_DWORDS: usize = 256;

type Page = [OnceLock<Box<Step>>; PAGE_DWORDS];

pub(super) struct Code<'a> {
    dispatch: &'a Dispatch<'a>,
    /// One slot for each dword of the image.
    pages: Vec<OnceLock<Box<Page>>>,
}

impl<'a> Code<'a> {
    pub(super) fn new(dispatch: &'a Dispatch<'a>) -> Self {
        let pages = dispatch.object.image.len().div_ceil(4 * PAGE_DWORDS);
        Self {
            dispatch,
            pages: (0..pages).map(|_| OnceLock::new()).collect(),
        }
    }

    /// The instruction at an offset in the image.
    #[inline]
    pub(super) fn fetch(&self, offset: u64) -> Result<&Step, Fault> {
        let dword = offset as usize / 4;
        let page = self
            .pages
            .get(dword / PAGE_DWORDS)
            .filter(|_| offset.is_multiple_of(4));
        let page = page.ok_or_else(|| self.no_instruction(offset))?;
        let slot = &page.get_or_init(|| Box::new([const { OnceLock::new() }; PAGE_DWORDS]))
            [dword % PAGE_DWORDS];
        if let Some(step) = slot.get() {
            return Ok(step);
        }
        let step = self.decode(offset)?;
        step.check(&self.dispatch.descriptor)
            .map_err(|fault| self.locate(fault, offset))?;
        Ok(slot.get_or_init(|| Box::new(step)))
    }

    #[cold]
    fn no_instruction(&self, offset: u64) -> Fault {
        let address = self.dispatch.image_base.wrapping_add(offset);
        Fault::undefined(format!("there is no instruction at address {address:#x}"))
    }

    #[cold]
    fn decode(&self, offset: u64) -> Result<Step, Fault> {
        let Dispatch {
            object,
            at_launch,
            image_base,
            ..
        } = self.dispatch;
        let end = object
            .image
            .end_of_code(offset)
            .ok_or_else(|| self.no_instruction(offset))?;
        let bytes = at_launch.region(*image_base)?.slice(
            image_base + offset,
            (end - offset).min(LOOKAHEAD_BYTES) as usize,
        )?;
        let words: SmallVec<[u32; 4]> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect();
        let decoded = decode(&words, object.subtarget)
            .map_err(|error| Fault::unsupported(format!("{error} at offset {offset:#x}")))?;
        Ok(Step::new(decoded, object.subtarget))
    }

    /// Names the instruction at `offset`, and its source line, as the place of a fault.
    pub(super) fn locate(&self, fault: Fault, offset: u64) -> Fault {
        let fault = fault.at_source(self.dispatch.object.lines().at(offset));
        match self.decode(offset) {
            Ok(step) => fault.at_instruction(format!("{offset:#x}: {}", step.text())),
            Err(_) => fault,
        }
    }

    /// `counts` are by offset.
    pub(super) fn profile(&self, counts: &FxHashMap<u32, Counts>) -> Profile {
        let (object, mut profile) = (self.dispatch.object, Profile::default());
        let mut executed: Vec<_> = counts.keys().copied().map(u64::from).collect();
        executed.sort_unstable();
        let mut offset = 0;
        for first in executed {
            if first < offset {
                continue;
            }
            let function = object
                .functions
                .iter()
                .find(|(_, range)| range.contains(&first));
            let (name, Range { start, end }) = function
                .cloned()
                .unwrap_or((String::new(), first..first + 1));
            offset = start.max(offset);
            while offset < end {
                let Ok(step) = self.decode(offset) else {
                    offset += 4;
                    continue;
                };
                profile.instructions.push(InstructionProfile {
                    function: name.clone(),
                    place: format!("{:x}", object.image.listed_address(offset)),
                    text: step.text(),
                    source: object.lines().at(offset).into_iter().next(),
                    counts: counts.get(&(offset as u32)).copied().unwrap_or_default(),
                });
                offset += step.bytes;
            }
        }
        profile
    }
}
