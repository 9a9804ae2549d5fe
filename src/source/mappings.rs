//! The files that eos has mapped into memory, for a program's `SIGBUS` handler.
//!
//! Touching a mapped page raises that signal if the file has shrunk or its disk fails. So eos maps
//! nothing unless the program has said that it handles this, and copies the bytes instead.

use std::ops::Deref;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use memmap2::Mmap;

/// Each thread holds a few mappings at most. Any beyond this number are copied.
const SLOTS: usize = 4096;

static IS_ALLOWED: AtomicBool = AtomicBool::new(false);
static FAULTS: AtomicUsize = AtomicUsize::new(0);
/// A signal handler may not take a lock, so this is a fixed table. A free slot starts at 0.
static MAPPED: [Slot; SLOTS] = [const {
    Slot {
        start: AtomicUsize::new(0),
        length: AtomicUsize::new(0),
    }
}; SLOTS];

struct Slot {
    start: AtomicUsize,
    length: AtomicUsize,
}

/// Lets eos map files, which is faster than copying them.
///
/// The program must handle `SIGBUS` first: where [`claim_fault`] accepts the address, it puts a page
/// of zeros there and returns.
pub fn allow() {
    IS_ALLOWED.store(true, SeqCst);
}

/// Whether an address lies in a file that eos has mapped. It is safe in a signal handler.
///
/// If so, eos discards what it was reading and reads it again without a mapping. That tells a file
/// that shrank from a disk that fails, and neither is taken for a damaged batch.
pub fn claim_fault(address: usize) -> bool {
    let holds =
        |slot: &Slot| address.wrapping_sub(slot.start.load(SeqCst)) < slot.length.load(SeqCst);
    let is_ours = MAPPED.iter().any(holds);
    if is_ours {
        count_fault();
    }
    is_ours
}

pub(super) fn count_fault() {
    FAULTS.fetch_add(1, SeqCst);
}

pub(super) fn faults() -> usize {
    FAULTS.load(SeqCst)
}

pub(super) fn is_allowed() -> bool {
    IS_ALLOWED.load(SeqCst) && faults() == 0
}

/// A mapping that [`claim_fault`] knows for as long as it lives.
#[doc(hidden)]
pub struct Mapping {
    map: Mmap,
    slot: &'static Slot,
}

impl Mapping {
    pub(super) fn register(map: Mmap) -> Option<Self> {
        let start = map.as_ptr() as usize;
        let take = |slot: &&Slot| {
            slot.start
                .compare_exchange(0, start, SeqCst, SeqCst)
                .is_ok()
        };
        let slot = MAPPED.iter().find(take)?;
        slot.length.store(map.len(), SeqCst);
        Some(Self { map, slot })
    }
}

impl Deref for Mapping {
    type Target = Mmap;

    fn deref(&self) -> &Mmap {
        &self.map
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        self.slot.length.store(0, SeqCst);
        self.slot.start.store(0, SeqCst);
    }
}
