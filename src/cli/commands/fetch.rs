use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cli::selection::Selection;
use crate::cli::{Exit, output};
use crate::log::Catalog;
use crate::render::escape;
use crate::report::words;
use crate::source::cluster::saved::Destination;

/// Save a running cluster's evidence before retention takes it
///
/// Writes the topics' batches, the coordinators' state and the admin API's answers to a directory
/// that every command reads as PATH, with the same verdicts. Run again, also after Ctrl-C or a
/// crash, it goes on where it ended.
#[derive(clap::Args)]
#[command(
    mut_arg("bootstrap_server", |servers| servers.required(true).help("The brokers to read from; commas join several")),
    mut_args(|argument| match argument.get_id().as_str() {
        "paths" | "partitions" | "until" | "threads" | "temp_dir" => argument.hide(true),
        _ => argument,
    }),
    after_help = "Examples:
  eos fetch -b kafka:9092 --topic payments --out evidence/
  eos fetch -b kafka:9093 --command-config client.properties --topic 'orders*' --since 2h --out evidence/"
)]
pub struct Args {
    /// A new directory, or one that eos fetch made
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let Self { out, selection } = self;
        anyhow::ensure!(
            selection.partitions.is_empty() && selection.until.is_none(),
            "eos fetch saves whole topics up to now, since a later marker or another partition \
             can decide a verdict; give --partition and --until to the command that reads \
             the directory"
        );
        selection.ensure_outside("--out", &out)?;
        let settings = selection.settings()?;
        let cluster = selection.cluster.connect()?;
        let scope = selection.scope_from_now()?;
        let mut survey = cluster.survey(&scope)?;
        // This fails, and suggests a name, if a --topic matches nothing.
        Catalog::new(cluster.listing(survey.clone()), scope, 1)?;
        survey.metadata.schemas = selection.cluster.schemas()?;
        let saved = Destination::open(&out)
            .and_then(|destination| destination.save(&cluster, survey, &settings.progress))
            .with_context(|| format!("cannot save to {}", out.display()))?;
        output::plain(|text| {
            let partitions = words::count(saved.partitions as u64, "partition");
            let directory = out.display().to_string();
            let summary = format!(
                "Fetched {}; {directory} holds {partitions}.",
                words::bytes(saved.bytes)
            );
            writeln!(text, "{}", escape::terminal(&summary))?;
            for shortfall in &saved.shortfalls {
                writeln!(
                    text,
                    "Not covered: {}",
                    escape::terminal(&shortfall.message)
                )?;
            }
            writeln!(
                text,
                "Next: eos triage {}",
                escape::terminal(&words::quoted(&directory))
            )
        })?;
        Ok(if saved.has_failures {
            Exit::Failed
        } else {
            Exit::Clean
        })
    }
}
