fn main() -> std::process::ExitCode {
    eos::cli::run()
}
