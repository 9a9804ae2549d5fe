//! Prints a report, and turns it into an exit code.

use std::io::{self, BufWriter, Write};
use std::mem::ManuallyDrop;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::Exit;
use super::selection::Selection;
use crate::analyze::Inspection;
use crate::render;
use crate::report::{Redaction, Report, Severity};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Html,
    /// Only `triage` offers it.
    #[value(skip)]
    Prometheus,
}

/// The parser of `--format` for a report that has metrics.
pub fn formats_with_metrics() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["table", "json", "html", "prometheus"])
        .map(|name| clap::ValueEnum::from_str(&name, true).unwrap_or(Format::Prometheus))
}

/// For a result that has nothing to draw.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Plain {
    Table,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Table, ignore_case = true)]
    pub format: Format,
    /// Replace business keys and payloads with salted hashes
    #[arg(long)]
    redact: bool,
    #[command(flatten)]
    pub threshold: Threshold,
}

impl Output {
    /// Each call draws a new salt.
    pub fn redaction(&self) -> Redaction {
        Redaction::new(self.redact)
    }

    /// Opens the logs, for a report in this format.
    pub fn inspection(&self, selection: &Selection) -> Result<Inspection> {
        Ok(Inspection {
            is_illustrated: self.format == Format::Html,
            ..selection.inspection(self.redaction())?
        })
    }

    pub fn print(&self, mut report: Report) -> Result<Exit> {
        report.rank();
        print(self.format, &report)?;
        Ok(self.threshold.exit(&report))
    }
}

/// The arguments of a command that reads logs and prints a report.
#[derive(clap::Args)]
pub struct Inspecting {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl Inspecting {
    /// Whether the output has every row of its tables, and so each duplicate must be kept.
    pub fn has_all_rows(&self) -> bool {
        matches!(self.output.format, Format::Json | Format::Html)
    }

    /// For a command that need not read what is older than `--since`.
    pub fn skipping_older(mut self) -> Self {
        self.selection.skips_older = true;
        self
    }

    pub fn run(self, check: impl FnOnce(&mut Inspection) -> Result<Report>) -> Result<Exit> {
        // The process ends with the report, so thousands of partitions need not be freed one by one.
        let mut inspection = ManuallyDrop::new(self.output.inspection(&self.selection)?);
        self.output.print(check(&mut inspection)?)
    }
}

#[derive(clap::Args)]
pub struct Threshold {
    /// Exit with 1 on a finding of this severity or above
    #[arg(long, value_name = "SEVERITY", default_value = "warning", ignore_case = true, value_parser = severities())]
    fail_on: Severity,
}

fn severities() -> impl TypedValueParser<Value = Severity> {
    const ALL: [Severity; 3] = [Severity::Note, Severity::Warning, Severity::Error];
    PossibleValuesParser::new(ALL.map(Severity::name)).try_map(|name| {
        ALL.into_iter()
            .find(|severity| severity.name().eq_ignore_ascii_case(&name))
            .ok_or("unknown")
    })
}

impl Threshold {
    pub fn exit(&self, report: &Report) -> Exit {
        if report.worst() >= Some(self.fail_on) {
            Exit::Findings
        } else {
            Exit::Clean
        }
    }
}

pub fn print(format: Format, report: &Report) -> Result<()> {
    match format {
        Format::Table => styled(|out| render::terminal::write(report, width(), out)),
        Format::Json => plain(|out| render::json::write(report, out)),
        Format::Prometheus => plain(|out| render::prometheus::write(report, out)),
        Format::Html => {
            let command = std::env::args_os().nth(1).unwrap_or_default();
            plain(|out| render::html::write(report, &command.to_string_lossy(), out))
        }
    }
}

/// Writes to stdout, where styles stay only on a terminal and without `NO_COLOR`.
pub fn styled(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<()> {
    let mut text = Vec::new();
    write(&mut text)?;
    quiet_if_closed(anstream::stdout().write_all(&text))
}

/// Writes to stdout as it is.
pub fn plain(
    write: impl FnOnce(&mut BufWriter<io::StdoutLock<'_>>) -> io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(256 << 10, io::stdout().lock());
    quiet_if_closed(write(&mut out).and_then(|()| out.flush()))
}

/// A closed pipe keeps the verdict that was already reached.
fn quiet_if_closed(result: io::Result<()>) -> Result<()> {
    result.map_err(anyhow::Error::from).or_else(|error| {
        if is_closed_pipe(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|io| io.kind() == io::ErrorKind::BrokenPipe)
}

/// The terminal's width; in a pipe, one that pastes into a ticket.
pub fn width() -> usize {
    terminal_size::terminal_size_of(io::stdout())
        .map_or(80, |(width, _)| usize::from(width.0).clamp(40, 160))
}
