use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use globset::GlobMatcher;
use serde::Serialize;

use crate::analyze::Inspection;
use crate::analyze::duplicates::Query;
use crate::cli::allow::AllowArgs;
use crate::cli::cluster::ClusterArgs;
use crate::cli::schemas::SchemaArgs;
use crate::cli::selection::{self, Selection};
use crate::cli::{Exit, output, resources, time};
use crate::payload::Selector;
use crate::render::{escape, terminal};
use crate::report::{Finding, Redaction, Report, words};
use crate::source::Scope;
use crate::watch::{Event, MetricsServer, Setup, Watcher};

/// A shorter interval would only keep the brokers busy.
const SHORTEST_INTERVAL_MS: i64 = 100;
/// Far longer than any memory lasts, and short enough to subtract from the clock.
const LONGEST_WINDOW_MS: i64 = 366 * 86_400_000;

/// Tell me when it happens: follows a cluster, prints each finding once, and serves /metrics
///
/// Looks for duplicates, hanging transactions and groups that go back. It reads --window back, and then only what is
/// new. Ctrl-C or SIGTERM ends it with exit code 0.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos watch -b localhost:9092
  eos watch -b kafka:9093 --command-config client.properties --topic 'pay*' --listen 0.0.0.0:9797")]
#[command(mut_arg("bootstrap_server", |it| it.required(true).help("The brokers to follow; commas join several")))]
pub struct Args {
    /// Only this topic: a name or a glob; repeatable
    #[arg(long = "topic", value_name = "TOPIC", value_parser = selection::topic)]
    topics: Vec<GlobMatcher>,
    /// The business key, as for `eos triage`
    #[arg(long)]
    key: Option<Selector>,
    /// Where to serve /metrics; a port alone is on loopback
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:9797")]
    listen: String,
    /// How often to fetch what is new
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = time::duration)]
    interval: i64,
    /// How far apart two copies may lie; memory grows with it
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = time::duration)]
    window: i64,
    #[command(flatten)]
    allow: AllowArgs,
    /// How to print what happens
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true)]
    format: Format,
    /// Replace business keys with salted hashes
    #[arg(long)]
    redact: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    schemas: SchemaArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    #[value(alias = "table")]
    Text,
    /// One object on each line
    #[value(alias = "jsonl")]
    Json,
}

/// What the main thread waits for. A round may wait long for a broker, so it runs on another.
enum Message {
    Events(Vec<Event>),
    Failed(anyhow::Error),
    Interrupted,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        ensure!(
            self.interval >= SHORTEST_INTERVAL_MS,
            "--interval must be at least 100ms"
        );
        ensure!(
            (self.interval..=LONGEST_WINDOW_MS).contains(&self.window),
            "--window must be at least --interval, and at most a year"
        );
        let (sender, messages) = mpsc::channel();
        let on_signal = sender.clone();
        resources::on_interrupt(move || _ = on_signal.send(Message::Interrupted))?;
        let server = match self.listen.parse::<u16>() {
            Ok(port) => MetricsServer::start(&format!("127.0.0.1:{port}")),
            Err(_) => MetricsServer::start(&self.listen),
        }?;
        _ = writeln!(io::stderr(), "serving http://{}/metrics", server.address);

        let format = self.format;
        std::thread::spawn(move || {
            let follow = std::panic::AssertUnwindSafe(|| self.follow(&server, &sender));
            // Metrics must not be served on by a process that has stopped reading.
            let outcome = std::panic::catch_unwind(follow);
            let Err(error) =
                outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("a bug has ended the watch")));
            _ = sender.send(Message::Failed(error));
        });
        loop {
            match messages.recv()? {
                Message::Events(events) => {
                    events.into_iter().try_for_each(|it| print(it, format))?
                }
                Message::Failed(error) => return Err(error),
                Message::Interrupted => return Ok(Exit::Clean),
            }
        }
    }

    fn follow(
        self,
        server: &MetricsServer,
        sender: &Sender<Message>,
    ) -> Result<std::convert::Infallible> {
        let interval = Duration::from_millis(self.interval as u64);
        let mut watcher = Watcher::new(self.setup()?, self.allow.allowances);
        loop {
            let began = Instant::now();
            let events = watcher.round(jiff::Timestamp::now().as_millisecond())?;
            _ = sender.send(Message::Events(events));
            server.publish(&watcher.state())?;
            std::thread::sleep(interval.saturating_sub(began.elapsed()));
        }
    }

    fn setup(&self) -> Result<Setup> {
        let resources = Selection {
            threads: self.threads,
            ..Selection::default()
        };
        let registry = self.cluster.clone();
        Ok(Setup {
            cluster: self.cluster.connect()?,
            scope: Scope {
                topics: self.topics.clone(),
                ..Scope::default()
            },
            query: Query {
                key: self.key.clone(),
                schemas: self.schemas.load()?,
                falls_back: true,
                ..Query::default()
            },
            inspection: Inspection {
                settings: resources.settings()?,
                redaction: Redaction::new(self.redact),
                options: [self.cluster.options()?, self.schemas.options()].concat(),
                ..Inspection::default()
            },
            window_ms: self.window,
            registered_schemas: Box::new(move || registry.schemas()),
        })
    }
}

#[derive(Serialize)]
struct Line {
    time: i64,
    #[serde(flatten)]
    event: Event,
}

fn print(event: Event, format: Format) -> Result<()> {
    let time = jiff::Timestamp::now().as_millisecond();
    match format {
        Format::Json => output::plain(|out| {
            serde_json::to_writer(&mut *out, &Line { time, event })?;
            writeln!(out)
        }),
        Format::Text => output::styled(|out| write_text(event, &words::time(time), out)),
    }
}

fn write_text(event: Event, time: &str, out: &mut impl Write) -> io::Result<()> {
    let brief = |what, finding: Finding| format!("{what}[{}]: {}", finding.id, finding.message);
    let line = match event {
        Event::Appeared(finding) => {
            writeln!(out, "{time}")?;
            let report = Report {
                findings: vec![finding],
                ..Report::default()
            };
            return terminal::write(&report, output::width(), out);
        }
        Event::Allowed(finding) => brief("allowed", finding),
        Event::Ended(finding) => brief("ended", finding),
        Event::NotCovered(gap) => format!("not covered: {}", gap.message),
        Event::CannotRead { message } => format!("eos is blind, and keeps trying: {message}"),
        Event::ReadingAgain => "eos is reading again".into(),
    };
    writeln!(out, "{time} {}", escape::terminal(&line))
}
