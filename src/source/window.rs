//! A range of a file as bytes: mapped if it is large, copied if it is small.

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};

use bytes::Bytes;
use memmap2::{Mmap, MmapOptions};

use super::directory::Opened;

/// Below this, setting up a map costs more than the copy that it saves.
const SMALLEST_MAP: u64 = 256 << 10;

/// If the file shrinks meanwhile, the lost part of a map reads as zeros, and a copy is short.
pub enum Window {
    Mapped(Mmap),
    Copied(Bytes),
}

impl Window {
    pub(super) fn new(opened: &Opened, range: Range<u64>) -> io::Result<Self> {
        let (file, start, length) = (
            &*opened.file,
            opened.start + range.start,
            range.end.saturating_sub(range.start),
        );
        if length >= SMALLEST_MAP {
            #[cfg(unix)]
            truncation::survive();
            // SAFETY: another process may change these bytes. Every reader treats them as untrusted and checks its bounds.
            if let Ok(map) = unsafe {
                MmapOptions::new()
                    .offset(start)
                    .len(length as usize)
                    .map(file)
            } {
                return Ok(Self::Mapped(map));
            }
        }
        // Some mounts cannot be mapped.
        let (mut bytes, mut filled) = (Vec::new(), 0);
        bytes.try_reserve_exact(length as usize)?;
        bytes.resize(length as usize, 0);
        while filled < bytes.len() {
            match read_at(file, &mut bytes[filled..], start + filled as u64)? {
                0 => bytes.truncate(filled),
                read => filled += read,
            }
        }
        Ok(Self::Copied(bytes.into()))
    }

    /// Has the disk fetch a map in large reads, and not a few pages at each fault.
    pub(super) fn read_ahead(&self) {
        #[cfg(unix)]
        if let Self::Mapped(map) = self {
            _ = map.advise(memmap2::Advice::WillNeed);
        }
    }
}

/// Threads share an archive's file, and so cannot use its cursor.
fn read_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, position);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, position);
}

impl Deref for Window {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Copied(bytes) => bytes,
        }
    }
}

/// Asks for `length` bytes a page ahead. The processor stops prefetching at each page, and every batch would wait for memory.
#[inline(always)]
pub(super) fn prefetch(bytes: &[u8], length: usize) {
    const PAGE: usize = 4096;
    for _line in bytes
        .get(PAGE..PAGE + length.min(PAGE))
        .unwrap_or_default()
        .chunks(64)
    {
        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
                _line.as_ptr().cast(),
            );
        }
    }
}

/// Touching a mapped page past the end of a truncated file raises SIGBUS, which would kill the process.
/// Windows refuses to truncate a mapped file.
#[cfg(unix)]
mod truncation {
    use std::sync::OnceLock;

    use libc::{
        BUS_ADRERR, MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_READ, SIGBUS, c_int, c_void,
        siginfo_t,
    };

    static PAGE_SIZE: OnceLock<usize> = OnceLock::new();

    pub fn survive() {
        // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that SA_SIGINFO demands.
        PAGE_SIZE.get_or_init(|| unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = replace_with_zeros as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(SIGBUS, &action, std::ptr::null_mut());
            libc::sysconf(libc::_SC_PAGESIZE) as usize
        });
    }

    extern "C" fn replace_with_zeros(_signal: c_int, info: *mut siginfo_t, _context: *mut c_void) {
        // SAFETY: the kernel passes a valid `info`, and the page that is replaced has no contents left to lose.
        unsafe {
            let is_replaced = PAGE_SIZE.get().is_some_and(|&size| {
                let page = ((*info).si_addr() as usize & !(size - 1)) as *mut c_void;
                (*info).si_code == BUS_ADRERR
                    && libc::mmap(
                        page,
                        size,
                        PROT_READ,
                        MAP_PRIVATE | MAP_ANON | MAP_FIXED,
                        -1,
                        0,
                    ) != MAP_FAILED
            });
            if !is_replaced {
                libc::signal(SIGBUS, libc::SIG_DFL);
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;

    #[test]
    fn a_map_outlives_the_truncation_of_its_file() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&[1; 1 << 20]).unwrap();
        let window = crate::source::directory::Tree::default()
            .read(file.path())
            .unwrap();
        file.as_file().set_len(1000).unwrap();
        assert_eq!(
            window.iter().map(|&byte| usize::from(byte)).sum::<usize>(),
            1000
        );
    }
}
