//! The processor stops prefetching at each page, and every batch would wait for memory.

const CACHE_LINE: usize = 64;

/// Asks for as many bytes as `bytes` has, `distance` bytes after them. They need not exist.
#[inline(always)]
pub fn prefetch(bytes: &[u8], distance: usize) {
    for line in bytes.chunks(CACHE_LINE) {
        let _ahead = line.as_ptr().wrapping_add(distance);
        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_ahead.cast());
        }
    }
}

/// Called for each record, whose work then hides the wait for the batch that lies `distance` ahead, if that is not 0.
#[inline(always)]
pub fn prefetch_next_batch(record: &[u8], distance: usize) {
    /// A processor waits for only so many cache lines at once.
    const MOST_BYTES: usize = 256;
    if distance > 0 {
        prefetch(&record[..record.len().min(MOST_BYTES)], distance);
    }
}
