use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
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
use crate::cli::time::Moment;
use crate::client::Address;

/// How long before `--since` a live sink is read from, since its clock may be behind the source's.
const SINK_MARGIN_MS: i64 = 5 * 60_000;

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
    group = ArgGroup::new("sink_cluster").conflicts_with_all(["sink_file", "source_file"]),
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
    #[arg(long, value_name = "PATH", group = "sink_cluster")]
    sink_path: Vec<PathBuf>,
    /// The brokers of another cluster, which holds the sink topic; commas join several
    #[arg(
        long,
        value_name = "HOST:PORT",
        value_delimiter = ',',
        group = "sink_cluster"
    )]
    sink_bootstrap_server: Vec<Address>,
    /// The client.properties for those brokers, which never get that of --command-config
    #[arg(long, value_name = "FILE", requires = "sink_bootstrap_server")]
    sink_command_config: Option<PathBuf>,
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
        let mut inspection = self.open()?;
        inspection.options.extend(self.schemas.options());
        let mut sink_cluster = self.open_sink_cluster(&inspection)?;
        let (report, _) = checks::audit::check(&mut inspection, sink_cluster.as_mut(), query)?;
        self.output.print(report)
    }

    fn has_sink_cluster(&self) -> bool {
        !self.sink_path.is_empty() || !self.sink_bootstrap_server.is_empty()
    }

    /// The filters narrow the source. A key's copy may lie later, or in another partition.
    fn open_sink_cluster(&self, source: &Inspection) -> Result<Option<Inspection>> {
        if !self.has_sink_cluster() {
            return Ok(None);
        }
        let mut selection = Selection {
            paths: self.sink_path.clone(),
            cluster: self.selection.cluster.with_servers(
                self.sink_bootstrap_server.clone(),
                self.sink_command_config.clone(),
            ),
            topics: exactly(&self.sink_topic)?,
            threads: self.selection.threads,
            temp_dir: self.selection.temp_dir.clone(),
            ..Selection::default()
        };
        if let Some(since) = source.catalog.scope.since
            && selection.cluster.is_given()
        {
            selection.since = Some(Moment::At(since.saturating_sub(SINK_MARGIN_MS)));
        }
        let opened = selection.inspection(source.redaction.clone());
        let mut cluster = opened.context("in the sink's cluster")?;
        cluster.options.extend(self.schemas.options());
        Ok(Some(cluster))
    }

    /// Opens the first cluster with the topics that the audit reads there.
    fn open(&mut self) -> Result<Inspection> {
        let mut topics = Vec::from_iter(self.source_topic.clone());
        if !self.has_sink_cluster() {
            ensure!(
                self.source_topic.is_none() || self.source_topic != self.sink_topic,
                "the source and the sink are one topic. If the sink is in another cluster, give \
                 --sink-path or --sink-bootstrap-server"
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
        if !self.has_sink_cluster() || self.group.is_some() {
            let found = self.find_dead_letter_topics(&topics)?;
            topics.extend(found);
        }
        self.selection.topics = exactly(&topics)?;
        self.output.inspection(&self.selection)
    }

    /// Looks at every topic of a directory, but fetches or unpacks only those with a telling name.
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
        if !self.selection.cluster.is_given() {
            self.selection.tree()?;
            self.selection.topics.clear();
        }
        let catalog = match self.selection.open() {
            Ok((catalog, _)) => catalog,
            // The real opening fails in the same way, and can say which topic was wanted.
            Err(_) if !self.selection.cluster.is_given() => return Ok(Vec::new()),
            Err(error) => return Err(error),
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
