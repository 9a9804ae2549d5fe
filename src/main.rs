//! The `eos` binary. What concerns the whole process is set up here, and never by the library.

mod process {
    pub mod allocator;
    #[cfg(unix)]
    pub mod bus_error;
}

#[global_allocator]
static ALLOCATOR: process::allocator::Allocator = process::allocator::Allocator;

fn main() -> std::process::ExitCode {
    process::allocator::tune();
    #[cfg(unix)]
    if process::bus_error::handle() {
        eos::mappings::allow();
    }
    // Windows refuses to truncate a mapped file.
    #[cfg(windows)]
    eos::mappings::allow();
    eos::run_command_line()
}
