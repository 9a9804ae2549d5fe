mod filter;
mod kafka;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use filter::FilterArgs;
use kafka::KafkaArgs;

use crate::analyze::duplicates::content_hash;
use crate::analyze::keys::learn_schemas;
use crate::cli::schemas::SchemaArgs;
use crate::cli::selection::Selection;
use crate::cli::{Exit, output, resources};
use crate::dump::kafka::{dump_files, is_log, is_side_file};
use crate::dump::parquet::{Columnar, Drafts, Written};
use crate::dump::{self, Console, Contents, Filter, JsonLines, Query, Table, Trouble, at};

use crate::render::escape;
use crate::report::{Redaction, words};
use crate::scan::Settings;
use crate::source::directory::skip_older;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    /// A JSON object on a line, for each row
    Jsonl,
    /// What kafka-dump-log.sh prints
    Kafka,
    /// A dataset under --out, for DuckDB or Spark to join across brokers
    Parquet,
}

/// What is in this file? With --files, a drop-in for kafka-dump-log.sh
///
/// Prints a row for each batch, or with --records for each record, tagged with the outcome of its transaction. Kafka's
/// internal topics, Avro and Protobuf are decoded. After damage it goes on with the next sound batch, and exits with 1.
#[derive(clap::Args)]
#[command(
    infer_long_args = true,
    after_help = "Examples:
  eos dump payments-0/00000000000000000000.log
  eos dump /backup/kafka --topic payments --records --tail 10
  eos dump /backup/kafka --key order_id --equals ORD-17
  eos dump /backup/kafka/payments-0 --at 1042
  eos dump /backup/kafka --topic payments --isolation read_committed --format jsonl
  eos dump /var/lib/kafka/data --records --key order_id --format parquet --out /tmp/export
  eos dump --files 00000000000000000000.log --print-data-log"
)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Show records, with their keys, values and headers
    #[arg(long)]
    records: bool,
    /// Say what is at this offset, and what a read_committed consumer gets next
    #[arg(long, value_name = "OFFSET", conflicts_with_all = ["FilterArgs", "since", "until"])]
    at: Option<i64>,
    /// Show the bytes of each batch's header, field by field
    #[arg(long)]
    hex: bool,
    /// How to print the rows [default: table]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Where --format parquet writes; files that exist are never overwritten
    #[arg(long, value_name = "DIR", required_if_eq("format", "parquet"))]
    out: Option<PathBuf>,
    /// Put each record's key, value and headers into the Parquet files too
    #[arg(long, requires = "out")]
    payloads: bool,
    /// Replace keys, values and header values with salted hashes
    #[arg(long)]
    redact: bool,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    schemas: SchemaArgs,
    #[command(flatten)]
    kafka: KafkaArgs,
}

const NO_SUCH_KEY: &str =
    "no record has that key; --key alone shows the key that eos reads in each record";

impl Args {
    pub fn run(mut self) -> Result<Exit> {
        let has_side_file = self
            .selection
            .paths
            .iter()
            .any(|path| is_side_file(&path.to_string_lossy()) && path.is_file());
        let is_kafka = self.kafka.has_flags() || !self.kafka.files.is_empty() || has_side_file;
        let format = self.format.unwrap_or(if is_kafka {
            Format::Kafka
        } else {
            Format::Table
        });
        ensure!(
            format == Format::Kafka || !self.kafka.has_flags(),
            "kafka-dump-log.sh's flags need --format kafka"
        );
        ensure!(
            format != Format::Kafka || !self.selection.cluster.is_given(),
            "--format kafka prints segment files; save the topic with `eos fetch` first"
        );
        ensure!(
            format == Format::Table || !self.hex,
            "--hex needs --format table"
        );
        ensure!(
            matches!(format, Format::Table | Format::Jsonl) || self.at.is_none(),
            "--at needs --format table or jsonl"
        );
        ensure!(
            (format == Format::Parquet) == self.out.is_some(),
            "--format parquet and --out need each other"
        );
        if !self.kafka.files.is_empty() {
            self.selection.paths = self
                .kafka
                .files
                .iter()
                .filter(|file| !file.is_empty())
                .map(Into::into)
                .collect();
            ensure!(!self.selection.paths.is_empty(), "--files names no file");
        }

        let mut worst = Trouble::Note;
        let mut tell = |trouble, text: &str| {
            worst = worst.max(trouble);
            let lines: String = text
                .lines()
                .map(|line| escape::terminal(line).into_owned() + "\n")
                .collect();
            _ = io::stderr().write_all(lines.as_bytes());
        };
        let result = self.dump(
            format,
            &mut Console {
                out: &mut io::stdout(),
                tell: &mut tell,
            },
        );
        result.or_else(|error| {
            if output::is_closed_pipe(&error) {
                Ok(())
            } else {
                Err(error)
            }
        })?;
        Ok([Exit::Clean, Exit::Findings, Exit::Failed][worst as usize])
    }

    fn dump(&self, format: Format, console: &mut Console<'_>) -> Result<()> {
        let redaction = Redaction::new(self.redact);
        let mut filter = self
            .filter
            .filter(self.records || format == Format::Parquet)?;
        self.out
            .iter()
            .try_for_each(|out| self.selection.ensure_outside("--out", out))?;
        let options = self.kafka.options(
            filter.has_records,
            redaction.clone(),
            io::stdout().is_terminal(),
        );
        filter.has_records = options.lines.has_records;
        let settings = self.settings(&filter)?;
        if format == Format::Kafka
            && self.filter.is_empty()
            && !self.selection.has_time_range()
            && let Some(files) = self.files(console)?
        {
            return dump_files(self.selection.tree()?, &files, &options, &settings, console);
        }
        ensure!(
            options.max_bytes.is_none(),
            "--max-bytes does not go with a filter; use --head"
        );

        let (mut catalog, _) = self.selection.open_with(|listing, scope| {
            if let Some(since) = scope.since {
                skip_older(
                    &mut listing.replicas,
                    since,
                    filter.isolation.is_some(),
                    settings.threads,
                );
            }
        })?;
        dump::complete_copies(&mut catalog, &settings)?;
        let mut schemas = self.schemas.load()?;
        console.unreadable(&catalog);
        if filter.has_records || self.at.is_some() {
            learn_schemas(&catalog, &mut schemas);
        }
        let query = Query {
            catalog: &catalog,
            settings: &settings,
            schemas: &schemas,
            filter: &filter,
        };
        let contents = Contents {
            schemas: &schemas,
            redaction: &redaction,
        };
        let table = Table {
            contents,
            has_hex: self.hex,
        };
        if let Some(offset) = self.at {
            return at::print(
                query,
                offset,
                (format == Format::Table).then_some(&table),
                console,
            );
        }
        let Filter {
            has_records,
            key,
            equals,
            ..
        } = &filter;
        let json = JsonLines {
            contents,
            has_records: *has_records,
            has_business_key: key.is_some(),
        };
        let rows = match format {
            Format::Table => dump::print(query, &table, console),
            Format::Jsonl => dump::print(query, &json, console),
            Format::Kafka => dump::print(query, &options.lines, console),
            Format::Parquet => {
                return self
                    .out
                    .iter()
                    .try_for_each(|out| self.export(query, &redaction, out, console));
            }
        }?;
        if rows == 0 {
            ensure!(
                !self.selection.has_time_range() && !self.filter.selects(),
                "{}",
                if equals.is_some() {
                    NO_SUCH_KEY
                } else {
                    "the filters select no record"
                }
            );
            (console.tell)(
                Trouble::Note,
                if *has_records {
                    "No record to show."
                } else {
                    "No batch to show."
                },
            );
        }
        Ok(())
    }

    fn export(
        &self,
        query: Query<'_>,
        redaction: &Redaction,
        out: &Path,
        console: &mut Console<'_>,
    ) -> Result<()> {
        let sink = Columnar {
            redaction,
            has_payloads: self.payloads,
            content_hash,
        };
        let drafts = Arc::new(Drafts::new(out.into()));
        let running = Arc::downgrade(&drafts);
        resources::on_interrupt(move || {
            let drafts = running.upgrade();
            let _halted = drafts.as_deref().map(Drafts::discard);
            resources::fail();
        })?;
        let Written {
            rows,
            keys,
            files,
            bytes,
        } = dump::parquet::export(query, &sink, &drafts, console)?;
        let keys = match query.filter.key {
            Some(_) => format!("{} with the key", words::number(keys)),
            None => "without a business key to join on: add --key".into(),
        };
        let (rows, files) = (words::count(rows, "record"), words::count(files, "file"));
        (console.tell)(
            Trouble::Note,
            &format!("Wrote {files}, {}: {rows}, {keys}.", words::bytes(bytes)),
        );
        Ok(())
    }

    /// Without a progress bar, which would be drawn among the rows.
    fn settings(&self, filter: &Filter) -> Result<Settings> {
        let mut settings = Settings {
            threads: self.selection.settings()?.threads,
            ..Settings::default()
        };
        // Records make far more text than batches. It should stay in the cache, and each thread holds some of it.
        if filter.has_records && filter.equals.is_none() {
            (settings.chunk_bytes, settings.threads) =
                (settings.chunk_bytes / 4, settings.threads.min(8));
        }
        Ok(settings)
    }

    /// Files as they were named, or else the segments under the paths, unless Kafka's tool would ignore one for its name.
    fn files(&self, console: &mut Console<'_>) -> Result<Option<Vec<String>>> {
        let Selection {
            paths,
            topics,
            partitions,
            ..
        } = &self.selection;
        let tree = self.selection.tree()?;
        let named: Vec<String> = paths
            .iter()
            .map(|path| path.to_string_lossy().into())
            .collect();
        let is_known = |file: &String| {
            (is_log(file) || is_side_file(file))
                && tree.exists(file.as_ref())
                && !tree.is_dir(file.as_ref())
        };
        if topics.is_empty()
            && partitions.is_empty()
            && (!self.kafka.files.is_empty() || named.iter().all(is_known))
        {
            return Ok(Some(named));
        }
        let catalog = self.selection.open()?.0;
        console.unreadable(&catalog);
        let segments = dump::replicas(&catalog)
            .into_iter()
            .flat_map(|source| &source.replica.files.segments);
        Ok(segments
            .map(|segment| {
                Some(segment.path.to_string_lossy().into_owned()).filter(|file| is_log(file))
            })
            .collect())
    }
}
