//! Lives with the system: its limits on memory and open files, and its signals.

use crate::scan::Settings;

/// Ends the run from a place that cannot return an error.
pub fn fail() -> ! {
    std::process::exit(super::Exit::Failed as i32)
}

/// The most memory in bytes, and the most open files.
#[cfg(unix)]
fn limits() -> (usize, usize) {
    use rlimit::Resource;
    let limit = |resource: Resource| {
        resource
            .get_soft()
            .map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX))
    };
    (
        limit(Resource::AS).min(limit(Resource::DATA)),
        limit(Resource::NOFILE),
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

/// For many threads that work in turn. With a heap each, each would keep what it has freed.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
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
