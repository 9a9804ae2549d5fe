//! Lives with the system: its limits on memory and open files, and its signals.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

use crate::scan::Settings;

/// The system's allocator, but running out ends the run with exit code 2 and a remedy, instead of an abort.
pub struct Allocator;

/// Ends the run from a place that cannot return an error.
pub fn fail() -> ! {
    std::process::exit(super::Exit::Failed as i32)
}

#[inline]
fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        _ = std::io::stderr()
            .write_all(b"eos: out of memory. Raise the limit, or narrow the run with --topic and --threads 1\n");
        fail();
    }
    memory
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_exit(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

/// The most memory in bytes, and the most open files.
#[cfg(unix)]
fn limits() -> (usize, usize) {
    let limit = |resource| {
        let mut limit = libc::rlimit {
            rlim_cur: libc::RLIM_INFINITY,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: `limit` is valid for the write.
        unsafe { libc::getrlimit(resource, &mut limit) };
        usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX)
    };
    (
        limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA)),
        limit(libc::RLIMIT_NOFILE),
    )
}

#[cfg(not(unix))]
fn limits() -> (usize, usize) {
    (usize::MAX, usize::MAX)
}

/// Spills sooner and uses fewer threads where the limits are tight.
pub fn fit(settings: &mut Settings) {
    const MEMORY_OF_A_THREAD: usize = 64 << 20;
    const FILES_OF_A_THREAD: usize = 4;
    const OTHER_FILES: usize = 12;
    let (memory, files) = limits();
    settings.spill.bytes = settings.spill.bytes.min(memory / 16);
    let most =
        (memory / MEMORY_OF_A_THREAD).min(files.saturating_sub(OTHER_FILES) / FILES_OF_A_THREAD);
    settings.threads = settings.threads.min(most).max(1);
}

pub fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: no other thread runs yet.
    unsafe {
        // A chunk's buffers are freed and needed again at once, and fresh pages from the kernel are slow.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
        // Each further arena reserves 64 MB of address space.
        libc::mallopt(libc::M_ARENA_MAX, (limits().0 >> 29).clamp(1, 1024) as i32);
    }
}

/// Calls `handler` on Ctrl-C, SIGTERM and, unless `nohup` has said otherwise, SIGHUP.
pub fn on_interrupt(handler: impl FnMut() + Send + 'static) -> Result<(), ctrlc::Error> {
    // SAFETY: ignoring a signal runs no code.
    #[cfg(unix)]
    let ignore_hangup = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    #[cfg(unix)]
    let was_ignored = ignore_hangup() == libc::SIG_IGN;
    ctrlc::set_handler(handler)?;
    #[cfg(unix)]
    was_ignored.then(ignore_hangup);
    Ok(())
}
