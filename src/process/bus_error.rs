//! Survives a mapped file that shrinks, or whose disk fails. Any other `SIGBUS` goes to the handler
//! that was there before, which is how Rust reports a stack overflow.

use std::ptr::null_mut;
use std::sync::OnceLock;

use libc::{
    MAP_ANON, MAP_FAILED, MAP_FIXED, MAP_PRIVATE, PROT_READ, SIGBUS, c_int, c_void, siginfo_t,
};

struct Installed {
    page_size: usize,
    previous: libc::sigaction,
}

static INSTALLED: OnceLock<Installed> = OnceLock::new();

/// Returns whether the handler is in place.
pub fn handle() -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that SA_SIGINFO demands.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        let mut previous = action;
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        let page_size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::sigaction(SIGBUS, &action, &mut previous) == 0
            && INSTALLED
                .set(Installed {
                    page_size,
                    previous,
                })
                .is_ok()
    }
}

extern "C" fn on_bus_error(_signal: c_int, info: *mut siginfo_t, _context: *mut c_void) {
    let Some(Installed {
        page_size,
        previous,
    }) = INSTALLED.get()
    else {
        return;
    };
    // SAFETY: the kernel passes a valid `info`, and the page that is replaced has no contents left.
    unsafe {
        let address = (*info).si_addr() as usize;
        let page = (address & !(page_size - 1)) as *mut c_void;
        let flags = MAP_PRIVATE | MAP_ANON | MAP_FIXED;
        let is_mended = eos::mappings::claim_fault(address)
            && libc::mmap(page, *page_size, PROT_READ, flags, -1, 0) != MAP_FAILED;
        if !is_mended {
            // The access is repeated on return, and then faults into the earlier handler.
            libc::sigaction(SIGBUS, previous, null_mut());
        }
    }
}
