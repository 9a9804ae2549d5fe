//! The command line. Only this module touches arguments, the standard streams and exit codes.

mod allow;
mod commands;
mod output;
mod resources;
mod schemas;
mod selection;
mod time;

use std::process::ExitCode;

use clap::Parser;
pub use resources::Allocator;

use crate::render::escape;

/// Did Kafka really deliver this exactly once? Answers from a copied log directory, with no running cluster.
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

pub fn run() -> ExitCode {
    resources::tune_allocator();
    let exit = Cli::parse().command.run().unwrap_or_else(|error| {
        if output::is_closed_pipe(&error) {
            return Exit::Clean;
        }
        let message = format!("{error:#}");
        eprintln!(
            "eos: {}",
            message
                .lines()
                .map(escape::terminal)
                .collect::<Vec<_>>()
                .join("\n")
        );
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}
