//! One run: the setup, the program under its faults, and the command that reads the sink.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::args::Format;
use super::{Args, is_interrupted, tell};
use crate::broker::{self, Activity, Broker, Event, Fault, Program, Server, TopicPartition};
use crate::report::words;

/// How long the requests that a program sent just before it ended may take to be served.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// A program's run to its end.
pub struct Run {
    /// `None` if it was stopped for being idle.
    pub status: Option<ExitStatus>,
    pub late_writes: Vec<LateWrite>,
}

/// A held write that landed after the marker of its transaction.
pub struct LateWrite {
    pub partition: TopicPartition,
    pub offset: i64,
}

pub fn arm(server: &Server, faults: &[Fault]) -> Result<()> {
    server.with(|broker, _| {
        broker.activity = Activity::default();
        for fault in faults {
            broker.add_fault(fault.clone());
        }
        Ok(())
    })
}

/// An error means that the run proves nothing, and says why.
pub fn run(args: &Args, server: &Server, faults: &[Fault], sink_rows: &Path) -> Result<Run> {
    let mut runner = Runner {
        args,
        server,
        late_writes: Vec::new(),
    };
    if let Some(setup) = &args.setup {
        runner.run_helper("--setup", setup, io::stderr().into())?;
    }
    arm(server, faults)?;
    let status = runner.run_program()?;
    if let Some(sink_command) = &args.audit.sink_command {
        server.with(|broker, _| {
            broker.disarm_faults();
            Ok(())
        })?;
        let rows = File::create(sink_rows).context("cannot save what --sink-command prints")?;
        runner.run_helper("--sink-command", sink_command, rows.into())?;
    }
    Ok(Run {
        status,
        late_writes: runner.late_writes,
    })
}

/// The service's group, unless none has committed an offset in the source topic.
pub fn group(args: &Args, broker: &Broker, source_topic: &str) -> Result<Option<String>> {
    if args.audit.group.is_some() {
        return Ok(args.audit.group.clone());
    }
    let mut groups = broker.groups_of(source_topic);
    ensure!(
        groups.len() <= 1,
        "the groups {} all read {source_topic}; name the service's with --group",
        words::list(&groups, 5)
    );
    Ok(groups.pop())
}

struct Runner<'a> {
    args: &'a Args,
    server: &'a Server,
    late_writes: Vec<LateWrite>,
}

impl Runner<'_> {
    /// Messages name the flag and never the command line, which may hold a password.
    fn run_helper(&mut self, flag: &str, line: &str, stdout: Stdio) -> Result<()> {
        let [shell, takes_line] = if cfg!(windows) {
            ["cmd", "/C"]
        } else {
            ["sh", "-c"]
        };
        let mut command = Command::new(shell);
        command
            .args([takes_line, line])
            .stdin(Stdio::null())
            .stdout(stdout);
        let status = self.supervise(flag, command, |_, program| program.status())?;
        ensure!(status.success(), "{flag} ended with {status}");
        Ok(())
    }

    fn run_program(&mut self) -> Result<Option<ExitStatus>> {
        let args = self.args;
        let mut command = Command::new(&args.command[0]);
        command.args(&args.command[1..]);
        if args.output.format != Format::Table || args.crashes_each() {
            command.stdout(io::stderr());
        }
        // In a process group of its own, reading the terminal would stop it.
        if io::stdin().is_terminal() {
            command.stdin(Stdio::null());
        }
        let mut supervisor = Supervisor {
            args,
            restarts: 0,
            behind_at_ms: broker::now(),
            is_stopping: false,
        };
        let name = args.command[0].to_string_lossy();
        let status = self.supervise(&name, command, |broker, program| {
            supervisor.check(broker, program)
        })?;
        Ok((!supervisor.is_stopping).then_some(status))
    }

    /// Serves a command until `has_ended` gives its status, and then ends whatever it left running.
    fn supervise(
        &mut self,
        name: &str,
        mut command: Command,
        mut has_ended: impl FnMut(&mut Broker, &mut Program) -> Result<Option<ExitStatus>>,
    ) -> Result<ExitStatus> {
        let server = self.server;
        for variable in ["KAFKA_BOOTSTRAP_SERVERS", "SPRING_KAFKA_BOOTSTRAP_SERVERS"] {
            command.env(variable, server.address().to_string());
        }
        server.with(|_, program| {
            *program = Some(Program::start(command)?);
            Ok(())
        })?;
        let start = Instant::now();
        let status = loop {
            self.tick(name)?;
            let status = server.with(|broker, program| {
                has_ended(broker, program.as_mut().context("the program is gone")?)
            })?;
            if let Some(status) = status {
                break status;
            }
            if let Some(timeout) = self.args.timeout()
                && start.elapsed() > timeout
            {
                bail!(self.timed_out(name, timeout)?);
            }
        };
        let end = Instant::now();
        self.tick(name)?;
        while server.has_connections()? && end.elapsed() < DRAIN_TIME {
            self.tick(name)?;
        }
        server.with(|_, program| {
            *program = None;
            Ok(status)
        })
    }

    fn tick(&mut self, name: &str) -> Result<()> {
        ensure!(!is_interrupted(), "interrupted before {name} ended");
        for event in self.server.tick()? {
            match &event {
                Event::Unserved { what } => bail!("{name} needs {what}, which this broker lacks"),
                Event::Released {
                    partition,
                    outcome: Ok(offset),
                } => self.late_writes.push(LateWrite {
                    partition: partition.clone(),
                    offset: *offset,
                }),
                _ => {}
            }
            tell(event);
        }
        Ok(())
    }

    fn timed_out(&self, name: &str, timeout: Duration) -> Result<String> {
        let is_caught_up = self
            .server
            .with(|broker, _| is_caught_up(self.args, broker))?;
        let remedy = if is_caught_up && self.args.stop_when_idle.is_none() {
            "it had committed all its input, so if it never exits, add --stop-when-idle 2s"
        } else {
            "if it was only slow, raise --timeout"
        };
        let timeout = words::duration(timeout.as_millis() as i64);
        Ok(format!("{name} timed out after {timeout}; {remedy}"))
    }
}

/// Does for a service what its platform would: restarts it after a failure, and shuts it down.
struct Supervisor<'a> {
    args: &'a Args,
    /// Those after a failure, and not those by a kill fault.
    restarts: u64,
    /// When it last had input left.
    behind_at_ms: i64,
    is_stopping: bool,
}

impl Supervisor<'_> {
    fn check(&mut self, broker: &mut Broker, program: &mut Program) -> Result<Option<ExitStatus>> {
        if let Some(status) = program.status()? {
            if status.success() || self.is_stopping || !self.may_restart(broker) {
                return Ok(Some(status));
            }
            tell(format!(
                "the program ended with {status} after a fault; starting it again"
            ));
            self.restarts += 1;
            program.restart()?;
            broker.expel_members()?;
        }
        if self.is_idle(broker, program)? && !self.is_stopping {
            self.is_stopping = true;
            broker.disarm_faults();
            program.terminate();
        }
        Ok(None)
    }

    /// Exiting is a fair response to a fault, if an audit then checks what came of it.
    fn may_restart(&self, broker: &Broker) -> bool {
        let survivable = broker
            .faults()
            .iter()
            .filter(|armed| !armed.fault.action.kills());
        let fired: u64 = survivable.map(|armed| armed.fired).sum();
        self.args.audit.source_topic.is_some() && self.restarts < fired
    }

    fn is_idle(&mut self, broker: &Broker, program: &Program) -> Result<bool> {
        let Some(idle_time) = self.args.stop_when_idle else {
            return Ok(false);
        };
        let now = broker::now();

        // A service that was just restarted may have work to resume, such as an outbox to send.
        let is_back = broker.activity.last_fetch_ms > program.started_ms;
        if !is_back || !is_caught_up(self.args, broker)? {
            self.behind_at_ms = now;
        }
        let busy_at_ms = self.behind_at_ms.max(broker.activity.last_progress_ms);
        Ok(now - busy_at_ms > idle_time.as_millis() as i64)
    }
}

fn is_caught_up(args: &Args, broker: &Broker) -> Result<bool> {
    let Some(topic) = &args.audit.source_topic else {
        return Ok(false);
    };
    match group(args, broker, topic)? {
        Some(group) => broker.has_consumed(&group, topic),
        None => Ok(false),
    }
}
