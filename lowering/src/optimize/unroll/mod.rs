//! Loop unrolling. On a GPU it pays because it makes indices constant, merges accesses and lets loads overlap.

mod count;
mod first;
mod full;
mod last;
mod partial;

pub(crate) use self::first::run as peel;
pub(crate) use self::full::run as fully;
pub(crate) use self::last::run as skip_to_last;
pub(crate) use self::partial::run as partly;

/// The largest loop after unrolling that the source may ask for.
const MOST_HINTED_SIZE: u32 = 16384;
