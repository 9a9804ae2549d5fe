use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::ArgGroup;
use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::analyze::Inspection;
use crate::analyze::audit::dead_letters::{Consumer, NAME_HINTS};
use crate::analyze::audit::{Input, Query};
use crate::checks;
use crate::cli::Exit;
use crate::cli::output::{Format, Output};
use crate::cli::schemas::SchemaArgs;
use crate::cli::selection::Selection;

/// Did every event take effect exactly once downstream?
///
/// Reconciles a source with a sink by business key. Each is a topic or an export: CSV, TSV, JSON
/// Lines, Parquet, a table as a database client prints it, one key a line, or a folder of such
/// files, gzipped or not. A key is lost, duplicated, pending, unexpected, deleted or dead-lettered.
/// With --group, the group's commits tell a loss from lag, and show where the consumer stopped.
#[derive(clap::Args)]
#[command(
    group = ArgGroup::new("source").required(true),
    group = ArgGroup::new("sink").required(true),
    mut_arg("topics", |topics| topics.hide(true)),
    after_help = "Examples:
  eos audit logs/ --key order_id --source-topic orders --sink-file settlements.csv --group settlement
  eos audit logs/ --key order_id --source-topic orders --sink-topic invoices --sink-key order.id
  eos audit logs/ --key order_id --source-file outbox.csv --sink-topic payments
  eos audit east/ --key order_id --source-topic orders --sink-topic east.orders --sink-path west/"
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
    /// The logs of another cluster, which holds the sink topic; repeatable
    #[arg(
        long,
        value_name = "PATH",
        conflicts_with = "sink_file",
        requires = "source_topic"
    )]
    sink_path: Vec<PathBuf>,
    /// An export of their effects: a file, a pipe or a folder
    #[arg(long, value_name = "FILE", group = "sink")]
    sink_file: Option<PathBuf>,
    /// The key's field or column in the sink, where it differs
    #[arg(long, value_name = "KEY")]
    sink_key: Option<String>,
    /// The consumer group that reads the source topic
    #[arg(long, value_name = "GROUP", conflicts_with = "source_file")]
    group: Option<String>,
    /// A topic where the consumer parks events, if its name and headers do not say so; repeatable
    #[arg(long, value_name = "TOPIC", conflicts_with = "source_file")]
    dead_letter_topic: Vec<String>,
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
        let sink_key = self.sink_key.as_ref().unwrap_or(&self.key);
        let source = input(&self.source_topic, &self.source_file, &self.key)?;
        let sink = input(&self.sink_topic, &self.sink_file, sink_key)?;
        let query = Query {
            dead_letter_topics: self.dead_letter_topic.clone(),
            lists_keys: self.output.format != Format::Table,
            schemas: self.schemas.load()?,
            ..Query::new(source, sink, self.group.clone())
        };
        let sink_selection = self.sink_selection()?;
        let mut inspection = self.open(sink_selection.is_some())?;
        inspection.options.extend(self.schemas.options());
        let mut sink_cluster = None;
        if let Some(selection) = sink_selection {
            let cluster = sink_cluster.insert(selection.inspection(inspection.redaction.clone())?);
            cluster.options.extend(self.schemas.options());
        }
        let (report, _) =
            checks::audit::check_across(&mut inspection, sink_cluster.as_mut(), query)?;
        self.output.print(report)
    }

    /// The other cluster is read whole, since a key's copy may lie at any time and in any partition.
    fn sink_selection(&self) -> Result<Option<Selection>> {
        if self.sink_path.is_empty() {
            return Ok(None);
        }
        Ok(Some(Selection {
            paths: self.sink_path.clone(),
            topics: exactly(&self.sink_topic)?,
            threads: self.selection.threads,
            temp_dir: self.selection.temp_dir.clone(),
            ..Selection::default()
        }))
    }

    /// Opens the first cluster with the topics that the audit reads there.
    fn open(&mut self, has_sink_cluster: bool) -> Result<Inspection> {
        let mut topics = Vec::from_iter(self.source_topic.clone());
        if !has_sink_cluster {
            ensure!(
                self.source_topic.is_none() || self.source_topic != self.sink_topic,
                "the source and the sink are one topic. If the sink is in another cluster, give \
                 its logs with --sink-path"
            );
            topics.extend(self.sink_topic.clone());
        }
        if topics.is_empty() {
            return Ok(Inspection {
                settings: self.selection.settings()?,
                redaction: self.output.redaction(),
                ..Inspection::default()
            });
        }
        topics.extend(self.dead_letter_topic.clone());
        if !has_sink_cluster || self.group.is_some() {
            let found = self.find_dead_letter_topics(&topics)?;
            topics.extend(found);
        }
        self.selection.topics = exactly(&topics)?;
        self.output.inspection(&self.selection)
    }

    /// Looks at every topic of a directory, but unpacks only those with a telling name.
    fn find_dead_letter_topics(&mut self, named: &[String]) -> Result<Vec<String>> {
        let Some(topic) = &self.source_topic else {
            return Ok(Vec::new());
        };
        let hinted = format!(
            "{{{},*{{{}}}*}}",
            globset::escape(topic),
            NAME_HINTS.join(",")
        );
        let hinted = GlobBuilder::new(&hinted).case_insensitive(true).build()?;
        self.selection.topics = exactly(named)?;
        self.selection.topics.push(hinted.compile_matcher());
        self.selection.tree()?;
        self.selection.topics.clear();
        // The real opening fails in the same way, and can say which topic was wanted.
        let Ok((catalog, _)) = self.selection.open() else {
            return Ok(Vec::new());
        };
        let consumer = Consumer {
            topic,
            group: self.group.as_deref(),
        };
        let found = consumer.find_topics(&catalog).into_iter();
        Ok(found.map(|topic| topic.name).collect())
    }
}

fn exactly<'a>(topics: impl IntoIterator<Item = &'a String>) -> Result<Vec<GlobMatcher>> {
    let matcher = |topic: &String| Ok(Glob::new(&globset::escape(topic))?.compile_matcher());
    topics.into_iter().map(matcher).collect()
}

fn input(topic: &Option<String>, file: &Option<PathBuf>, key: &str) -> Result<Input> {
    Ok(match topic {
        Some(name) => Input::Topic {
            name: name.clone(),
            key: key
                .parse()
                .map_err(|why| anyhow!("invalid key {key:?}: {why}"))?,
        },
        None => Input::File {
            path: file.clone().unwrap_or_default(),
            key: key.into(),
        },
    })
}
