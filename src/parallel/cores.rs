//! Linux may start a thread on its parent's core, and leave it there for longer than a whole step takes.

#[cfg(target_os = "linux")]
pub use rustix::thread::sched_getcpu as current;

/// Moves this thread if it is on that core. Afterwards it may run anywhere again.
#[cfg(target_os = "linux")]
pub fn leave(core: usize) {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    if current() == core
        && core < CpuSet::MAX_CPU
        && let Ok(allowed) = sched_getaffinity(None)
    {
        let mut others = allowed;
        others.unset(core);
        _ = sched_setaffinity(None, &others);
        _ = sched_setaffinity(None, &allowed);
    }
}

#[cfg(not(target_os = "linux"))]
pub fn current() -> usize {
    0
}

#[cfg(not(target_os = "linux"))]
pub fn leave(_core: usize) {}
