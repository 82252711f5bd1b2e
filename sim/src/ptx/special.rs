//! Special registers. The simulated GPU has one multiprocessor, and each block is a cluster of its own.

use super::WARP_SIZE;
use super::thread::{Context, Thread};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Special {
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    Lane,
    Warp,
    /// The lanes below, at and above this one, each taken or not.
    LaneMask([bool; 3]),
    DynamicSharedBytes,
    TotalSharedBytes,
    /// The instructions executed so far, shifted right.
    Clock(u8),
    Fixed(u8),
}

impl Special {
    /// `axis` is 0 to 2 after `.x`, `.y` or `.z`.
    pub fn parse(name: &str, axis: Option<u8>) -> Option<Self> {
        Some(match (name.strip_prefix('%')?, axis) {
            ("tid", Some(axis)) => Self::Thread(axis),
            ("ntid", Some(axis)) => Self::BlockSize(axis),
            ("ctaid" | "clusterid", Some(axis)) => Self::Block(axis),
            ("nctaid" | "nclusterid", Some(axis)) => Self::GridSize(axis),
            ("cluster_ctaid", Some(_)) => Self::Fixed(0),
            ("cluster_nctaid", Some(_)) => Self::Fixed(1),
            (_, Some(_)) => return None,
            ("laneid", _) => Self::Lane,
            ("warpid", _) => Self::Warp,
            ("lanemask_lt", _) => Self::LaneMask([true, false, false]),
            ("lanemask_le", _) => Self::LaneMask([true, true, false]),
            ("lanemask_eq", _) => Self::LaneMask([false, true, false]),
            ("lanemask_ge", _) => Self::LaneMask([false, true, true]),
            ("lanemask_gt", _) => Self::LaneMask([false, false, true]),
            ("dynamic_smem_size", _) => Self::DynamicSharedBytes,
            ("total_smem_size" | "aggr_smem_size", _) => Self::TotalSharedBytes,
            ("clock" | "clock64" | "globaltimer" | "globaltimer_lo", _) => Self::Clock(0),
            ("clock_hi" | "globaltimer_hi", _) => Self::Clock(32),
            ("smid" | "cluster_ctarank" | "is_explicit_cluster", _) => Self::Fixed(0),
            ("nsmid" | "cluster_nctarank" | "gridid", _) => Self::Fixed(1),
            ("nwarpid", _) => Self::Fixed(64),
            (name, _) => {
                name.strip_prefix("envreg")
                    .or_else(|| name.strip_prefix("pm"))?
                    .parse::<u8>()
                    .ok()?;
                Self::Fixed(0)
            }
        })
    }

    pub fn read(self, thread: &Thread, context: &Context) -> u64 {
        match self {
            Self::Thread(axis) => thread.index[usize::from(axis)].into(),
            Self::BlockSize(axis) => context.launch.block[usize::from(axis)].into(),
            Self::Block(axis) => context.block[usize::from(axis)].into(),
            Self::GridSize(axis) => context.launch.grid[usize::from(axis)].into(),
            Self::Lane => thread.lane() as u64,
            Self::Warp => u64::from(thread.linear) / WARP_SIZE as u64,
            Self::LaneMask(taken) => {
                let own = 1u64 << thread.lane();
                [own - 1, own, !(2 * own - 1)]
                    .iter()
                    .zip(taken)
                    .map(|(mask, taken)| mask * u64::from(taken))
                    .sum()
            }
            Self::DynamicSharedBytes => context.launch.shared_bytes.into(),
            Self::TotalSharedBytes => context.spaces.shared_bytes(),
            Self::Clock(shift) => context.steps >> shift,
            Self::Fixed(value) => value.into(),
        }
    }
}
