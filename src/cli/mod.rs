//! The command line. Only this module touches arguments, the standard streams and exit codes.

mod allow;
mod cluster;
mod commands;
mod output;
mod resources;
mod schemas;
mod selection;
mod time;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
pub(crate) use selection::Selection;

use crate::render::escape;

/// Did Kafka really deliver this exactly once? Answers from a running cluster or a copied log directory.
#[derive(Parser)]
#[command(name = "eos", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// How a run ends, unless it fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Clean = 0,
    Findings = 1,
    /// It could not do what was asked.
    Failed = 2,
}

/// Does what the `eos` binary does, with this process's arguments and standard streams.
pub fn run() -> ExitCode {
    let exit = Cli::parse().command.run().unwrap_or_else(|error| {
        if output::is_closed_pipe(&error) {
            return Exit::Clean;
        }
        // A name in the message may hold a line break, which must not begin a line of its own.
        _ = writeln!(
            std::io::stderr(),
            "eos: {}",
            escape::terminal(&format!("{error:#}"))
        );
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}
