use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, ensure};

use super::triage;
use crate::analyze::transactions::{HANGING_TRANSACTION, LATE_WRITE};
use crate::broker::{self, Broker, Event, Fault, Options, Program, Server};
use crate::cli::output::{self, Format, Output};
use crate::cli::{Exit, resources};
use crate::payload::Selector;
use crate::render::escape;
use crate::report::{Evidence, Finding, NotCovered, words};

/// Run a mini broker that injects faults and writes Kafka's files
///
/// One node that speaks Kafka's protocol to unmodified clients, with idempotence, transactions and classic groups.
/// With a COMMAND, it runs that program against the broker, triages the log, and exits by the verdict.
#[derive(clap::Args)]
#[command(after_help = "\
Faults, as ACTION[,AIM...]:
  delay=MS          apply the request, and answer late
  lose-answer       apply the request, and close the connection
  drop              close the connection
  error=NAME        answer with a Kafka error; error-after=NAME applies the request first
  hold              fail a transactional write, then apply it after the transaction's marker
  kill-before       kill and restart COMMAND just before an offset commit takes effect
  kill-after        the same, just after
  Aim with request=TYPE (default Produce), topic=NAME, nth=N (default 1), count=N|all (default 1)
  and chance=0..1.

Examples:
  eos broker --dir /tmp/lab --fault delay=600,topic=payments,count=3
  eos broker --fault lose-answer,chance=0.1 --key order_id -- ./checkout
  eos broker --dir /tmp/lab --fault kill-before,nth=5 -- python consumer.py")]
pub struct Args {
    /// The log directory: new, empty, or from an earlier `eos broker` [default: a temporary one]
    #[arg(long, required_unless_present = "command")]
    dir: Option<PathBuf>,
    /// The port to listen on; 0 takes a free one [default: 9092, or a free one for COMMAND]
    #[arg(long)]
    port: Option<u16>,
    /// The address to listen on. There is no authentication
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The host name that clients are told to use [default: --host]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
    /// A broker setting under Kafka's name (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// A fault to inject (repeatable)
    #[arg(long)]
    fault: Vec<Fault>,
    /// Decides which requests a fault with a chance hits
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The business key by which triage finds duplicates
    #[arg(long, requires = "command")]
    key: Option<Selector>,
    /// The program to test. It finds the broker in KAFKA_BOOTSTRAP_SERVERS
    #[arg(last = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    output: Output,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

impl Args {
    pub fn run(self) -> Result<Exit> {
        ensure!(
            !self.kills() || !self.command.is_empty(),
            "a kill fault needs a program to kill: add -- COMMAND"
        );
        let options = self.options()?;
        if let Some(directory) = &self.dir {
            return self.serve(directory, options);
        }
        let mut temporary = tempfile::Builder::new().prefix("eos-broker-").tempdir()?;
        let exit = self.serve(temporary.path(), options);
        if matches!(exit, Ok(Exit::Findings)) || self.kills() && exit.is_ok() {
            temporary.disable_cleanup(true);
            tell(format!("the log is kept in {}", temporary.path().display()));
        }
        exit
    }

    fn options(&self) -> Result<Options> {
        let mut options = Options {
            seed: self.seed,
            ..Options::default()
        };
        for setting in &self.set {
            let (name, value) = setting
                .split_once('=')
                .with_context(|| format!("--set takes NAME=VALUE, not '{setting}'"))?;
            options.settings.set(name.trim(), value)?;
        }
        Ok(options)
    }

    fn open(&self, directory: &Path, options: Options) -> Result<(TcpListener, Broker)> {
        let port = self
            .port
            .unwrap_or(if self.command.is_empty() { 9092 } else { 0 });
        let listener = TcpListener::bind((self.host.as_str(), port)).with_context(|| {
            format!(
                "cannot listen on port {port} of {}; --port 0 takes a free one",
                self.host
            )
        })?;
        let address = listener.local_addr()?;
        ensure!(
            self.advertise.is_some() || !address.ip().is_unspecified(),
            "--host {} needs --advertise",
            self.host
        );
        let advertised = (
            self.advertise.as_ref().unwrap_or(&self.host).clone(),
            address.port(),
        );
        let mut broker = Broker::open(
            directory,
            Options {
                advertised,
                ..options
            },
            broker::now(),
        )?;
        self.fault
            .iter()
            .for_each(|fault| broker.add_fault(fault.clone()));
        Ok((listener, broker))
    }

    fn serve(&self, directory: &Path, options: Options) -> Result<Exit> {
        let (listener, broker) = self.open(directory, options)?;
        let address = listener.local_addr()?;
        resources::on_interrupt(|| INTERRUPTED.store(true, Ordering::Relaxed))?;
        let program = self.start_program(address)?;
        if program.is_none() {
            output::plain(|out| writeln!(out, "Listening on {address}"))?;
        }
        let mut witnessed = Vec::new();
        let hear = |event: Event| {
            witnessed.extend(late_write(&event));
            tell(event);
        };
        let (broker, program) = Server::start(listener, broker, program)
            .run(|| INTERRUPTED.load(Ordering::Relaxed), hear)?;
        // Dropping the program also ends whatever it left running.
        let status = program.map(|program| program.status);
        let (mut doubts, is_unused) = (unfired(&broker), broker.is_unused());
        tell(format!(
            "deduplicated {}",
            words::count(broker.deduplicated(), "retry")
        ));
        broker.stop()?;

        let Some(status) = status else {
            doubts.into_iter().for_each(tell);
            return Ok(Exit::Clean);
        };
        let status = status.context("interrupted before the program ended")?;
        doubts.extend(
            (!status.success())
                .then(|| format!("{} ended with {status}", self.command[0].display())),
        );
        if is_unused {
            doubts.insert(
                0,
                "the program used no topic; it must connect to $KAFKA_BOOTSTRAP_SERVERS".into(),
            );
            return Err(inconclusive(&doubts));
        }
        self.judge(directory, witnessed, &doubts)
    }

    fn start_program(&self, address: SocketAddr) -> Result<Option<Program>> {
        let Some((program, arguments)) = self.command.split_first() else {
            return Ok(None);
        };
        let mut command = Command::new(program);
        command.args(arguments);
        command.envs(
            ["KAFKA_BOOTSTRAP_SERVERS", "SPRING_KAFKA_BOOTSTRAP_SERVERS"]
                .map(|name| (name, address.to_string())),
        );
        if self.output.format != Format::Table {
            command.stdout(io::stderr());
        }
        // In a process group of its own, reading the terminal would stop it.
        if io::stdin().is_terminal() {
            command.stdin(Stdio::null());
        }
        Program::start(command).map(Some)
    }

    /// Findings stand in any case. A clean log passes only if nothing casts doubt on the run.
    fn judge(
        &self,
        directory: &Path,
        mut witnessed: Vec<Finding>,
        doubts: &[String],
    ) -> Result<Exit> {
        let mut report = triage::inspect(directory, self.key.clone(), self.output.redaction())?;
        let found = report
            .findings
            .iter()
            .filter(|found| [LATE_WRITE.id, HANGING_TRANSACTION.id].contains(&found.id));
        witnessed.retain(|ours| {
            !found
                .clone()
                .any(|found| (&found.topic, found.partition) == (&ours.topic, ours.partition))
        });
        report.findings.extend(witnessed);
        if self.kills() {
            report.not_covered.push(NotCovered::new(
                "what the program did outside Kafka, which eos audit checks",
            ));
        }
        let exit = self.output.print(report)?;
        if exit == Exit::Clean && !doubts.is_empty() {
            return Err(inconclusive(doubts));
        }
        doubts.iter().for_each(tell);
        Ok(exit)
    }

    fn kills(&self) -> bool {
        self.fault.iter().any(|fault| fault.action.kills())
    }
}

/// The broker saw it happen. Once the next transaction has swallowed the write, the log may not show it.
fn late_write(event: &Event) -> Option<Finding> {
    let Event::Released {
        partition,
        outcome: Ok(offset),
    } = event
    else {
        return None;
    };
    let finding = LATE_WRITE.finding(format!(
        "a write reached {partition} after its transaction had ended"
    ));
    Some(
        finding
            .at(&partition.topic, partition.partition)
            .evidence([Evidence::new(format!("{partition} offset {offset}, held back by the fault")).offset(*offset)])
            .cause("nothing refused it, so it blocks readers until the producer's next marker, which may commit it.")
            .next("keep transaction.partition.verification.enable=true, or use Kafka 4.0's transaction protocol."),
    )
}

fn inconclusive(doubts: &[String]) -> anyhow::Error {
    anyhow!("this run proves nothing: {}", doubts.join("; "))
}

fn unfired(broker: &Broker) -> Vec<String> {
    let unfired = broker.faults().iter().filter(|armed| armed.fired == 0);
    unfired
        .map(|armed| {
            format!(
                "the fault {} never fired: {} matched it",
                armed.fault.action,
                words::count(armed.matched, "request")
            )
        })
        .collect()
}

fn tell(message: impl ToString) {
    _ = writeln!(
        io::stderr(),
        "eos broker: {}",
        escape::terminal(&message.to_string())
    );
}
