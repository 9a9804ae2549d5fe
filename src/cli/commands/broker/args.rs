//! The arguments of `eos broker`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ArgGroup;

use crate::broker::{Fault, Settings};
use crate::cli::output::Threshold;
use crate::cli::schemas::SchemaArgs;
use crate::cli::time;
use crate::payload::Selector;

/// For an audited run, which works through a test's input and should end by itself.
const AUDITED_TIMEOUT: Duration = Duration::from_secs(60);

/// Run a mini broker that injects faults, or test a service against it
///
/// One node that speaks Kafka's protocol to unmodified clients, and writes Kafka's files. With a
/// COMMAND, it runs that program under the faults and exits by the verdict: 0 passed, 1 failed,
/// 2 the run proves nothing.
#[derive(clap::Args)]
#[command(after_help = "\
Faults, as ACTION[,AIM...]:
  crash-each        one run for each crash and lost response that matters; needs --source-topic
  delay=MS          apply the request, and respond late
  lose-answer       apply the request, and close the connection
  drop              close the connection
  error=NAME        respond with a Kafka error; error-after=NAME applies the request first
  hold              fail a transactional write, then apply it after the transaction's marker
  kill-before       kill and restart COMMAND just before an offset commit takes effect
  kill-after        the same, just after
  Aim with request=TYPE (default Produce), topic=NAME, nth=N (default 1), count=N|all (default 1)
  and chance=0..1.

Examples:
  eos broker --dir /tmp/lab --fault delay=600,topic=payments,count=3
  eos broker --fault lose-answer,chance=0.1 --key order_id -- ./checkout
  eos broker --setup ./seed --fault crash-each --key id --source-topic in --sink-topic out -- ./app")]
pub struct Args {
    /// The log directory: new, empty, or from an earlier `eos broker` [default: a temporary one]
    #[arg(long, required_unless_present = "command")]
    pub(super) dir: Option<PathBuf>,
    /// The port to listen on; 0 takes a free one [default: 9092, or a free one for COMMAND]
    #[arg(long)]
    pub(super) port: Option<u16>,
    /// The address to listen on. There is no authentication
    #[arg(long, default_value = "127.0.0.1")]
    pub(super) host: String,
    /// The host name that clients are told to use [default: --host]
    #[arg(long, value_name = "HOST")]
    pub(super) advertise: Option<String>,
    /// A broker setting under Kafka's name (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// A fault to inject (repeatable)
    #[arg(long, value_parser = fault)]
    fault: Vec<FaultArg>,
    /// Decides which requests a fault with a chance hits
    #[arg(long, default_value_t = 1)]
    pub(super) seed: u64,
    /// A shell command that writes the input and empties the sink. It runs first, with no faults
    #[arg(long, value_name = "COMMAND", requires = "command")]
    pub(super) setup: Option<String>,
    /// Exit with 2 if a command runs longer than this [default: 60s with --source-topic, else
    /// never]
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "command")]
    timeout: Option<Duration>,
    /// For a service that never exits: send SIGTERM once it has committed all input and been idle
    /// this long
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "source_topic")]
    pub(super) stop_when_idle: Option<Duration>,
    /// The program to test. It finds the broker in KAFKA_BOOTSTRAP_SERVERS
    #[arg(last = true)]
    pub(super) command: Vec<OsString>,
    #[command(flatten)]
    pub(super) audit: AuditArgs,
    #[command(flatten)]
    pub(super) schemas: SchemaArgs,
    #[command(flatten)]
    pub(super) output: OutputArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Audit after the run", group = ArgGroup::new("sink"))]
pub(super) struct AuditArgs {
    /// The business key, as for `eos audit`. Without --source-topic, triage finds duplicates by it
    #[arg(long, requires = "command")]
    key: Option<String>,
    /// The topic that the service consumes
    #[arg(long, value_name = "TOPIC", requires_all = ["key", "sink"])]
    pub source_topic: Option<String>,
    /// The topic that it writes its effects to
    #[arg(long, value_name = "TOPIC", group = "sink", requires = "source_topic")]
    pub sink_topic: Option<String>,
    /// A shell command that prints its effects, one row each, such as psql --csv -c 'select …'
    #[arg(
        long,
        value_name = "COMMAND",
        group = "sink",
        requires = "source_topic"
    )]
    pub sink_command: Option<String>,
    /// The key's field or column in the sink, where it differs
    #[arg(long, value_name = "KEY", requires = "source_topic")]
    sink_key: Option<String>,
    /// The service's consumer group [default: the one that commits offsets in the source topic]
    #[arg(long, requires = "source_topic")]
    pub group: Option<String>,
    /// A topic where the service parks events, if its name and headers do not say so; repeatable
    #[arg(long, value_name = "TOPIC", requires = "source_topic")]
    pub dead_letter_topic: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Table, ignore_case = true)]
    pub format: Format,
    /// Replace business keys and payloads with salted hashes
    #[arg(long)]
    pub redact: bool,
    #[command(flatten)]
    pub threshold: Threshold,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Table,
    Json,
    Html,
    Junit,
}

#[derive(Clone)]
enum FaultArg {
    CrashEach,
    One(Fault),
}

fn fault(typed: &str) -> Result<FaultArg> {
    if typed
        .trim()
        .replace('_', "-")
        .eq_ignore_ascii_case("crash-each")
    {
        return Ok(FaultArg::CrashEach);
    }
    typed.parse().map(FaultArg::One)
}

/// A bare number is in seconds.
fn duration(typed: &str) -> Result<Duration, String> {
    let ms = match typed.parse::<u32>() {
        Ok(seconds) => i64::from(seconds) * 1000,
        Err(_) => time::duration(typed)?,
    };
    if ms <= 0 {
        return Err("give a duration above 0, such as 60s".into());
    }
    Ok(Duration::from_millis(ms as u64))
}

impl Args {
    /// Finds the mistakes that would otherwise show only after a run.
    pub(super) fn check(&self) -> Result<()> {
        let audit = &self.audit;
        ensure!(
            !self.kills() || !self.command.is_empty(),
            "a kill fault needs a program to kill: add -- COMMAND"
        );
        ensure!(
            !self.crashes_each() || audit.source_topic.is_some(),
            "only an audit shows what a crash loses: give --fault crash-each a --key, \
             a --source-topic, and a --sink-topic or --sink-command"
        );
        ensure!(
            audit.source_topic.is_none() || audit.source_topic != audit.sink_topic,
            "the source and the sink are one topic"
        );
        audit.source_selector()?;
        audit.sink_selector()?;
        self.schemas.load()?;
        self.settings().map(drop)
    }

    pub(super) fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        for setting in &self.set {
            let (name, value) = setting
                .split_once('=')
                .with_context(|| format!("--set takes NAME=VALUE, not '{setting}'"))?;
            settings.set(name.trim(), value)?;
        }
        Ok(settings)
    }

    /// All but `crash-each`.
    pub(super) fn faults(&self) -> Vec<Fault> {
        let single = self.fault.iter().filter_map(|fault| match fault {
            FaultArg::One(fault) => Some(fault.clone()),
            FaultArg::CrashEach => None,
        });
        single.collect()
    }

    pub(super) fn crashes_each(&self) -> bool {
        self.fault
            .iter()
            .any(|fault| matches!(fault, FaultArg::CrashEach))
    }

    pub(super) fn kills(&self) -> bool {
        self.faults().iter().any(|fault| fault.action.kills())
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        let is_audited = self.audit.source_topic.is_some();
        self.timeout.or(is_audited.then_some(AUDITED_TIMEOUT))
    }
}

impl AuditArgs {
    pub fn sink_key(&self) -> Option<&str> {
        self.sink_key.as_deref().or(self.key.as_deref())
    }

    pub fn source_selector(&self) -> Result<Option<Selector>> {
        self.key.as_deref().map(selector).transpose()
    }

    /// `None` unless the sink is a topic.
    pub fn sink_selector(&self) -> Result<Option<Selector>> {
        let key = self.sink_topic.as_ref().and(self.sink_key());
        key.map(selector).transpose()
    }
}

fn selector(key: &str) -> Result<Selector> {
    key.parse()
        .map_err(|why| anyhow!("invalid key {key:?}: {why}"))
}
