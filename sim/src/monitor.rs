//! What watches a launch: the trace, the profile, the sanitizer and a progress report, in any combination.

use std::fmt;
use std::sync::Arc;

use crate::grid::Tiling;
use crate::memory::Region;
use crate::profile::Counter;
use crate::sanitizer::{Access, Sanitizer};
use crate::{Fault, Launch, Profile, Trace};

/// Is told how much of a long task is done, and how much there is in all.
#[derive(Clone)]
pub struct Progress(Arc<dyn Fn(u64, u64) + Send + Sync>);

impl Progress {
    /// `report` gets the number of finished parts and then their total.
    pub fn new(report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self(Arc::new(report))
    }

    /// Says that `done` of `total` parts are finished.
    pub fn report(&self, done: u64, total: u64) {
        (self.0)(done, total);
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Progress")
    }
}

/// A launch fills in each field that is `Some`, even if it ends in a fault.
#[derive(Default)]
pub struct Monitor {
    pub trace: Option<Trace>,
    pub profile: Option<Profile>,
    /// What the sanitizer finds, once for each pair of places.
    pub findings: Option<Vec<Fault>>,
    /// Counts blocks, or clusters.
    pub progress: Option<Progress>,
    pub(crate) sanitizer: Option<Box<Sanitizer>>,
    pub(crate) counter: Option<Box<Counter>>,
}

impl Monitor {
    /// `in_step` is how many neighbouring threads execute each instruction together.
    pub(crate) fn start(&mut self, launch: &Launch, tiling: Tiling, in_step: u32) {
        let sanitizer = || Box::new(Sanitizer::new(launch, tiling, in_step));
        self.sanitizer = self.findings.is_some().then(sanitizer);
        self.counter = self.profile.is_some().then(Box::default);
    }

    /// `locate` adds the instruction at a place to a fault.
    pub(crate) fn collect_findings(
        &mut self,
        launch: &Launch,
        locate: impl Fn(Fault, u32) -> Fault,
    ) {
        self.findings = self
            .sanitizer
            .take()
            .map(|sanitizer| sanitizer.into_faults(launch, locate));
    }

    /// Whether every instruction and every access must be reported.
    #[inline]
    pub(crate) fn is_watching(&self) -> bool {
        self.sanitizer.is_some() || self.counter.is_some()
    }

    pub(crate) fn report_progress(&self, done: u64, total: u64) {
        if let Some(progress) = &self.progress {
            progress.report(done, total);
        }
    }

    #[inline]
    pub(crate) fn sanitize(&mut self, tell: impl FnOnce(&mut Sanitizer)) {
        if let Some(sanitizer) = &mut self.sanitizer {
            tell(sanitizer);
        }
    }

    /// A warp or a wave starts the instruction at `place`, with `active` of its `lanes`.
    pub(crate) fn issue(&mut self, place: u32, active: u32, lanes: u32) {
        self.sanitize(Sanitizer::next_instruction);
        if let Some(counter) = &mut self.counter {
            counter.issue(place, active, lanes);
        }
    }

    /// One lane's access to shared or global memory, in `region`, whose own name for the address is `address`.
    pub(crate) fn access(&mut self, access: Access, lane: usize, region: &Region, address: u64) {
        if let Some(counter) = &mut self.counter {
            counter.access(access, lane);
        }
        self.sanitize_access(access, region, address);
    }

    /// The same for the sanitizer alone.
    pub(crate) fn sanitize_access(&mut self, access: Access, region: &Region, address: u64) {
        if !region.read_only {
            self.sanitize(|sanitizer| {
                sanitizer.access(access, |skip| region.describe(address + skip))
            });
        }
    }
}
