//! Puts the command's heap on huge pages.
//!
//! A process compiles once, so it touches all its memory for the first time, and small pages cost a fault for every
//! 4 KiB: a tenth of a small kernel's time, and a fifth of a large one's. One huge page costs what thirty small ones do.

use libc::{M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, MADV_HUGEPAGE, madvise, mallopt};

const HUGE_PAGE: usize = 2 << 20;
/// The highest that glibc itself would raise the threshold to, as large blocks are freed.
const MMAP_THRESHOLD: i32 = 32 << 20;
/// Three whole huge pages, wherever it starts. They hold the largest kernels. More would add to the peak of a large
/// module, since the parts of a huge page that are only reserved take memory too.
const ADVISED: usize = 4 * HUGE_PAGE;

/// Only advice: where the system declines, the heap stays on small pages.
#[allow(unsafe_code, reason = "it calls the C library")]
pub(super) fn use_huge_pages() {
    // SAFETY: these only set numbers. They make the next block part of the heap, and keep it there once it is freed.
    unsafe {
        mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
        mallopt(M_TRIM_THRESHOLD, 2 * MMAP_THRESHOLD);
    }
    let mut block = Vec::<u8>::new();
    if block.try_reserve_exact(ADVISED).is_err() {
        return;
    }
    let gap = block.as_ptr().align_offset(HUGE_PAGE);
    let pages = &mut block.spare_capacity_mut()[gap..];
    // SAFETY: the pages are the block's, and this advice changes no contents.
    unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), MADV_HUGEPAGE) };
    // The gap stays taken, so that the heap goes on at the first huge page.
    block.shrink_to(gap);
    block.leak();
}
