//! Register allocation.

mod occupancy;

pub(super) use occupancy::RegisterSet;
