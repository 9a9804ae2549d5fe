use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::ArgGroup;
use globset::Glob;

use crate::analyze::Inspection;
use crate::analyze::audit::{self, Input, Query};
use crate::cli::Exit;
use crate::cli::output::Output;
use crate::cli::schemas::SchemaArgs;
use crate::cli::selection::Selection;

/// Did every event take effect exactly once downstream?
///
/// Reconciles a source with a sink by business key. Each is a topic or an export: CSV, TSV, JSON Lines, a table as psql or
/// mysql prints it, or one key a line. A key is lost, duplicated, pending or unexpected. With --group, the group's commits
/// tell a loss from lag, and show where the consumer stopped.
#[derive(clap::Args)]
#[command(
    group = ArgGroup::new("source").required(true),
    group = ArgGroup::new("sink").required(true),
    mut_arg("topics", |topics| topics.hide(true)),
    after_help = "Examples:
  eos audit logs/ --key order_id --source-topic orders --sink-file settlements.csv --group settlement
  eos audit logs/ --key order_id --source-topic orders --sink-topic invoices --sink-key order.id
  eos audit logs/ --key order_id --source-file outbox.csv --sink-topic payments"
)]
pub struct Args {
    /// The business key: a field such as order_id or payload.after.id, header:NAME, @key, or a column's name or number
    #[arg(long, value_name = "KEY")]
    key: String,
    /// The topic that holds the events
    #[arg(long, value_name = "TOPIC", group = "source")]
    source_topic: Option<String>,
    /// An export of the events, such as an outbox table
    #[arg(long, value_name = "FILE", group = "source")]
    source_file: Option<PathBuf>,
    /// The topic that holds their effects
    #[arg(long, value_name = "TOPIC", group = "sink")]
    sink_topic: Option<String>,
    /// An export of their effects
    #[arg(long, value_name = "FILE", group = "sink")]
    sink_file: Option<PathBuf>,
    /// The key's field or column in the sink, where it differs
    #[arg(long, value_name = "KEY")]
    sink_key: Option<String>,
    /// The consumer group that reads the source topic
    #[arg(long, value_name = "GROUP", conflicts_with = "source_file")]
    group: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    schemas: SchemaArgs,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(mut self) -> Result<Exit> {
        ensure!(
            self.selection.topics.is_empty(),
            "name the topics with --source-topic and --sink-topic"
        );
        ensure!(
            self.source_topic.is_none() || self.source_topic != self.sink_topic,
            "the source and the sink are one topic"
        );
        for topic in self.source_topic.iter().chain(&self.sink_topic) {
            self.selection
                .topics
                .push(Glob::new(&globset::escape(topic))?.compile_matcher());
        }
        let (selection, redaction) = (&self.selection, self.output.redaction());
        let mut inspection = match selection.topics[..] {
            [] => Inspection {
                settings: selection.settings()?,
                redaction,
                ..Inspection::default()
            },
            _ => self.output.inspection(selection)?,
        };
        let sink = input(
            self.sink_topic,
            self.sink_file,
            self.sink_key.as_ref().unwrap_or(&self.key),
        )?;
        let inputs = [input(self.source_topic, self.source_file, &self.key)?, sink];
        let query = Query {
            inputs,
            group: self.group,
            schemas: self.schemas.load()?,
        };
        self.output.print(audit::check(&mut inspection, query)?)
    }
}

fn input(topic: Option<String>, file: Option<PathBuf>, key: &str) -> Result<Input> {
    Ok(match topic {
        Some(name) => Input::Topic {
            name,
            key: key
                .parse()
                .map_err(|why| anyhow!("invalid key {key:?}: {why}"))?,
        },
        None => Input::File {
            path: file.unwrap_or_default(),
            key: key.into(),
        },
    })
}
