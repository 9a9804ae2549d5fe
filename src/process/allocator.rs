//! The system's allocator, but with huge pages. Running out ends the run with exit code 2 and a remedy.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

/// From this size on, an allocation has a mapping of its own.
const LARGE_BYTES: usize = 4 << 20;

pub struct Allocator;

#[inline]
fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let remedy = b"eos: out of memory. Raise the limit, or narrow the run with --topic and --threads 1\n";
        _ = std::io::stderr().write_all(remedy);
        std::process::exit(2);
    }
    memory
}

/// Fresh memory costs a tenth as much in huge pages. Most Linux systems give them only on request.
#[inline]
fn in_huge_pages(memory: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE_BYTES {
        // SAFETY: the advice changes no byte, and its range is the pages that the allocation touches.
        #[cfg(target_os = "linux")]
        unsafe {
            let before = memory.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(
                memory.wrapping_sub(before).cast(),
                before + size,
                libc::MADV_HUGEPAGE,
            );
        }
    }
    memory
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        in_huge_pages(or_exit(unsafe { System.alloc(layout) }), layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        in_huge_pages(
            or_exit(unsafe { System.alloc_zeroed(layout) }),
            layout.size(),
        )
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        in_huge_pages(
            or_exit(unsafe { System.realloc(memory, layout, size) }),
            size,
        )
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Must be called before any thread starts.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // Each further arena reserves 64 MB of address space, which a limit may not allow.
        const ADDRESS_SPACE_PER_ARENA: u64 = 512 << 20;
        let limit = rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX);
        let arenas = (limit / ADDRESS_SPACE_PER_ARENA).clamp(1, 1024);
        // SAFETY: no other thread runs yet.
        unsafe {
            // A chunk's buffers are freed and needed again at once, and fresh pages are slow.
            libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BYTES as i32);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
            libc::mallopt(libc::M_ARENA_MAX, arenas as i32);
        }
    }
}
