//! `eos broker`: the mini broker by itself, or as the gate that a program must pass.
//!
//! For the gate, [`run`] runs the program against a broker, [`verdict`] judges what it left, and
//! [`crash_each`] does both once for each of several faults.

mod args;
mod crash_each;

mod run;
mod verdict;

use std::io::{self, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};

use crate::broker::{self, Broker, Options, Server};
use crate::cli::{Exit, output, resources};
use crate::render::{escape, junit};
use crate::report::{Report, words};
pub use args::Args;
use args::Format;

use verdict::{Outcome, Verdict};

const KAFKA_PORT: u16 = 9092;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        resources::share_one_heap();
        self.check()?;
        resources::on_interrupt(|| INTERRUPTED.store(true, Ordering::Relaxed))?;
        match &self.dir {
            Some(directory) if self.command.is_empty() => self.listen(directory),
            Some(directory) => self.gate(directory),
            None => self.gate_in_temporary_directory(),
        }
    }

    fn listen(&self, directory: &Path) -> Result<Exit> {
        let server = self.start_server(directory)?;
        run::arm(&server, &self.faults())?;
        output::plain(|out| writeln!(out, "Listening on {}", server.address()))?;
        while !is_interrupted() {
            server.tick()?.into_iter().for_each(tell);
        }
        let broker = server.stop()?;
        verdict::unfired(broker.faults()).for_each(tell);
        shut_down(broker)?;
        Ok(Exit::Clean)
    }

    fn gate_in_temporary_directory(&self) -> Result<Exit> {
        let mut temporary = tempfile::Builder::new().prefix("eos-broker-").tempdir()?;
        let exit = self.gate(temporary.path());
        let awaits_audit = self.kills() && self.audit.source_topic.is_none();
        if matches!(exit, Ok(Exit::Findings)) || awaits_audit && exit.is_ok() {
            temporary.disable_cleanup(true);
            tell(format!("the log is kept in {}", temporary.path().display()));
        }
        exit
    }

    fn gate(&self, directory: &Path) -> Result<Exit> {
        if self.crashes_each() {
            return crash_each::gate(self, directory);
        }
        let verdict = Verdict::reach(self, directory, &self.faults())?;
        let cases = [verdict.junit_case("exactly once")];
        self.conclude(verdict.report, &cases, verdict.outcome, &verdict.doubts)
    }

    /// Prints the result, and turns it into an exit code.
    fn conclude(
        &self,
        mut report: Report,
        cases: &[junit::Case],
        outcome: Outcome,
        doubts: &[String],
    ) -> Result<Exit> {
        let doubts = doubts.join("; ");
        if outcome == Outcome::Inconclusive && self.output.format != Format::Table {
            report
                .summary
                .push(format!("This run proves nothing: {doubts}."));
        }
        report.rank();
        match self.output.format {
            Format::Table => output::print(output::Format::Table, &report),
            Format::Json => output::print(output::Format::Json, &report),
            Format::Html => output::print(output::Format::Html, &report),
            Format::Junit => output::plain(|out| junit::write("eos broker", cases, out)),
        }?;
        match outcome {
            Outcome::Passed => Ok(Exit::Clean),
            Outcome::Inconclusive => bail!("this run proves nothing: {doubts}"),
            Outcome::Failed => {
                if !doubts.is_empty() {
                    tell(doubts);
                }
                Ok(Exit::Findings)
            }
        }
    }

    fn start_server(&self, directory: &Path) -> Result<Server> {
        let is_gate = !self.command.is_empty();
        let port = self.port.unwrap_or(if is_gate { 0 } else { KAFKA_PORT });
        let host = self.host.as_str();
        let listener = TcpListener::bind((host, port)).with_context(|| {
            format!("cannot listen on port {port} of {host}; --port 0 takes a free one")
        })?;
        let address = listener.local_addr()?;
        ensure!(
            self.advertise.is_some() || !address.ip().is_unspecified(),
            "--host {host} needs --advertise"
        );
        let options = Options {
            settings: self.settings()?,
            seed: self.seed,
            advertised_host: self.advertise.as_deref().unwrap_or(host).into(),
            advertised_port: address.port(),
            is_gate,
            ..Options::default()
        };
        Server::start(listener, Broker::open(directory, options, broker::now())?)
    }
}

fn shut_down(broker: Broker) -> Result<()> {
    let retries = words::count(broker.activity.deduplicated, "retry");
    tell(format!("deduplicated {retries}"));
    broker.stop()
}

fn tell(message: impl ToString) {
    let message = message.to_string();
    _ = writeln!(io::stderr(), "eos broker: {}", escape::terminal(&message));
}
