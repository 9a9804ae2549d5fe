fn main() -> std::process::ExitCode {
    // A chunk's buffers are freed and needed again at once, and fresh pages from the kernel are slow.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
    }
    eos::cli::run()
}
