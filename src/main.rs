#[global_allocator]
static ALLOCATOR: eos::cli::Allocator = eos::cli::Allocator;

fn main() -> std::process::ExitCode {
    eos::cli::run()
}
