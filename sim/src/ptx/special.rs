//! Special registers. The simulated GPU has one multiprocessor.

use super::WARP_SIZE;
use super::context::Context;
use super::thread::Thread;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Special {
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    Cluster(u8),
    Clusters(u8),
    BlockInCluster(u8),
    ClusterSize(u8),
    Rank,
    Ranks,
    HasClusters,
    Lane,
    Warp,
    /// The lanes below, at and above this one, each taken or not.
    LaneMask([bool; 3]),
    DynamicSharedBytes,
    TotalSharedBytes,
    /// The instructions that the block has executed so far, shifted right.
    Clock(u8),
    Fixed(u8),
}

impl Special {
    /// `axis` is 0 to 2 after `.x`, `.y` or `.z`.
    pub(super) fn parse(name: &str, axis: Option<u8>) -> Option<Self> {
        Some(match (name.strip_prefix('%')?, axis) {
            ("tid", Some(axis)) => Self::Thread(axis),
            ("ntid", Some(axis)) => Self::BlockSize(axis),
            ("ctaid", Some(axis)) => Self::Block(axis),
            ("nctaid", Some(axis)) => Self::GridSize(axis),
            ("clusterid", Some(axis)) => Self::Cluster(axis),
            ("nclusterid", Some(axis)) => Self::Clusters(axis),
            ("cluster_ctaid", Some(axis)) => Self::BlockInCluster(axis),
            ("cluster_nctaid", Some(axis)) => Self::ClusterSize(axis),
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
            ("cluster_ctarank", _) => Self::Rank,
            ("cluster_nctarank", _) => Self::Ranks,
            ("is_explicit_cluster", _) => Self::HasClusters,
            ("smid", _) => Self::Fixed(0),
            ("nsmid" | "gridid", _) => Self::Fixed(1),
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

    pub(super) fn read(self, thread: &Thread, context: &Context) -> u64 {
        let along = |extents: [u32; 3], axis: u8| u64::from(extents[usize::from(axis)]);
        let cluster = context.tiling.cluster;
        match self {
            Self::Thread(axis) => along(thread.index, axis),
            Self::BlockSize(axis) => along(context.launch.block, axis),
            Self::Block(axis) => along(thread.block, axis),
            Self::GridSize(axis) => along(context.launch.grid, axis),
            Self::Cluster(axis) => along(thread.block, axis) / along(cluster, axis),
            Self::Clusters(axis) => along(context.launch.grid, axis) / along(cluster, axis),
            Self::BlockInCluster(axis) => along(thread.block, axis) % along(cluster, axis),
            Self::ClusterSize(axis) => along(cluster, axis),
            Self::Rank => thread.rank.into(),
            Self::Ranks => context.tiling.blocks_per_cluster(),
            Self::HasClusters => (cluster != [1; 3]).into(),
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
            Self::TotalSharedBytes => context.layout.shared_bytes(),
            Self::Clock(shift) => context.steps >> shift,
            Self::Fixed(value) => value.into(),
        }
    }
}
