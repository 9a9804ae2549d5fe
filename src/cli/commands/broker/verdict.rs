//! Judges one run. A finding fails it, and it passes only if nothing casts doubt on it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kafka_protocol::messages::ApiKey;

use super::run::{self, Run};
use super::{Args, is_interrupted, shut_down};
use crate::analyze::audit::{Input, Query, Totals};
use crate::analyze::order::{Order, OrderAnalyzer};
use crate::broker::{Activity, Armed, Broker, Fault};
use crate::checks;
use crate::cli::Exit;
use crate::cli::commands::triage;
use crate::cli::selection::Selection;
use crate::payload::KeyReader;
use crate::present::gate;
use crate::render::junit;
use crate::report::{Finding, NotCovered, Redaction, Report, words};

/// The file in the log directory that keeps what `--sink-command` printed.
const SINK_ROWS: &str = "sink-rows.txt";

/// What triage finds in a sink topic, and the audit judges by the business key.
const SEEN_BY_AUDIT: [&str; 3] = ["duplicate-records", "duplicates-undecided", "out-of-order"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Passed,
    /// The run proves nothing.
    Inconclusive,
    Failed,
}

/// What came of the source's events.
#[derive(Clone, Copy)]
pub struct Effects {
    pub lost: u64,
    pub duplicated: u64,
    /// Known only of a sink topic.
    pub reordered: Option<u64>,
}

pub struct Verdict {
    pub outcome: Outcome,
    pub report: Report,
    /// Why a run without findings would prove nothing.
    pub doubts: Vec<String>,
    pub effects: Option<Effects>,
    pub activity: Activity,
    pub faults: Vec<Armed>,
}

/// What the audit needs to know from the broker before it stops.
struct Pipeline {
    source_topic: String,
    group: Option<String>,
    order: Option<Order>,
}

impl Verdict {
    /// Runs the program under these faults, with its log in `directory`.
    pub fn reach(args: &Args, directory: &Path, faults: &[Fault]) -> Result<Self> {
        let server = args.start_server(directory)?;
        let run = run::run(args, &server, faults, &directory.join(SINK_ROWS));
        let mut broker = server.stop()?;
        let mut verdict = Self {
            outcome: Outcome::Inconclusive,
            report: Report::default(),
            doubts: Vec::new(),
            effects: None,
            activity: broker.activity.clone(),
            faults: broker.faults().to_vec(),
        };
        let ended = run.and_then(|run| Ok((Pipeline::of(args, &run, &mut broker)?, run)));
        shut_down(broker)?;
        ensure!(!is_interrupted(), "interrupted before the run ended");
        let judged =
            ended.and_then(|(pipeline, run)| verdict.judge(args, directory, &run, pipeline));
        if let Err(reason) = judged {
            verdict.doubts = vec![format!("{reason:#}")];
        }
        if verdict.outcome == Outcome::Inconclusive {
            gate::withdraw_all_clear(&mut verdict.report);
        }
        Ok(verdict)
    }

    fn judge(
        &mut self,
        args: &Args,
        directory: &Path,
        run: &Run,
        pipeline: Option<Pipeline>,
    ) -> Result<()> {
        self.doubts.extend(failure(args, run));
        let redaction = Redaction::new(args.output.redact);
        let mut report = match pipeline {
            Some(pipeline) => self.audit(args, directory, pipeline, redaction)?,
            None => self.triage(args, directory, redaction)?,
        };
        for write in &run.late_writes {
            gate::add_late_write(
                &mut report,
                &write.partition.topic,
                write.partition.partition,
                write.offset,
            );
        }
        report.rank();
        self.doubts.extend(unfired(&self.faults));
        let is_harmed = self
            .effects
            .is_some_and(|effects| effects.lost + effects.duplicated > 0);
        self.outcome = if is_harmed || args.output.threshold.exit(&report) == Exit::Findings {
            Outcome::Failed
        } else if self.doubts.is_empty() {
            Outcome::Passed
        } else {
            Outcome::Inconclusive
        };
        self.report = report;
        Ok(())
    }

    fn triage(&mut self, args: &Args, directory: &Path, redaction: Redaction) -> Result<Report> {
        let activity = &self.activity;
        let has_read = !activity.topics_read.is_empty();
        let consumer_requests = [
            ApiKey::Fetch,
            ApiKey::JoinGroup,
            ApiKey::ConsumerGroupHeartbeat,
        ];
        if !has_read
            && consumer_requests
                .into_iter()
                .any(|key| activity.has_sent(key))
        {
            self.doubts
                .push("the program started a consumer, but consumed nothing".into());
        }
        if !has_read && activity.topics_written.is_empty() {
            self.doubts.push(
                "the program wrote and consumed nothing; it must connect to \
                    $KAFKA_BOOTSTRAP_SERVERS"
                    .into(),
            );
            return Ok(Report::default());
        }
        let mut report = triage::inspect(directory, args.audit.source_selector()?, redaction)?;
        if has_read || args.kills() {
            report.not_covered.push(NotCovered::new(
                "whether the program lost or repeated what it consumed: add --source-topic, \
                 and --sink-topic or --sink-command",
            ));
        }
        Ok(report)
    }

    fn audit(
        &mut self,
        args: &Args,
        directory: &Path,
        pipeline: Pipeline,
        redaction: Redaction,
    ) -> Result<Report> {
        let Pipeline {
            source_topic,
            group,
            order,
        } = pipeline;
        let (mut report, totals) =
            audit_sink(args, directory, &source_topic, group, redaction.clone())?;
        self.doubts.extend(undone(&totals, &source_topic));
        let written = &self.activity.topics_written;
        if let Some(sink_topic) = &args.audit.sink_topic
            && !written.is_empty()
            && !written.contains(sink_topic)
        {
            self.doubts.push(format!(
                "the service wrote to {}, and never to {sink_topic}",
                words::list(written, 5)
            ));
        }
        self.effects = Some(Effects {
            lost: totals.lost,
            duplicated: totals.duplicated,
            reordered: order.as_ref().map(Order::reordered),
        });
        match order.zip(args.audit.sink_topic.as_ref()) {
            Some((order, sink_topic)) => {
                report.merge(gate::order(&order, &source_topic, sink_topic, &redaction));
            }
            None => report.not_covered.push(NotCovered::new(
                "the order of the effects, which only a sink topic shows",
            )),
        }
        let others = triage::inspect(directory, None, redaction)?.findings;
        report.findings.extend(
            others
                .into_iter()
                .filter(|finding| self.adds_to_audit(args, finding)),
        );
        Ok(report)
    }

    /// Whether a finding of triage adds to the audit. The input may repeat events on purpose.
    fn adds_to_audit(&self, args: &Args, finding: &Finding) -> bool {
        match &finding.topic {
            Some(topic) if args.audit.sink_topic.as_ref() == Some(topic) => {
                !SEEN_BY_AUDIT.contains(&finding.id)
            }
            Some(topic) => self.activity.topics_written.contains(topic),
            None => true,
        }
    }

    pub fn junit_case(&self, name: &str) -> junit::Case {
        let result = match self.outcome {
            Outcome::Passed => junit::CaseResult::Passed,
            Outcome::Inconclusive => junit::CaseResult::Error(self.doubts.join("; ")),
            Outcome::Failed => junit::CaseResult::Failure(self.report.findings[0].message.clone()),
        };
        junit::Case::new(name, result, &self.report)
    }
}

impl Pipeline {
    /// `None` if no audit was asked for. An error if there is nothing to audit.
    fn of(args: &Args, run: &Run, broker: &mut Broker) -> Result<Option<Self>> {
        let Some(source_topic) = &args.audit.source_topic else {
            return Ok(None);
        };
        let mut records = 0;
        broker.read_committed(source_topic, |_, _| records += 1)?;
        ensure!(
            records > 0,
            "the service consumed nothing, since {source_topic} holds no record; \
             write the input with --setup"
        );
        if let Some(failure) = failure(args, run) {
            bail!(failure);
        }
        ensure!(
            broker.activity.topics_read.contains(source_topic),
            "the service consumed nothing from {source_topic}; it must connect to \
             $KAFKA_BOOTSTRAP_SERVERS, and read with auto.offset.reset=earliest"
        );
        let mut order = None;
        if let Some(sink_topic) = &args.audit.sink_topic {
            // A service that lost everything has never written there.
            broker
                .ensure_topic(sink_topic)
                .context("cannot use --sink-topic")?;
            order = compare_order(args, broker, source_topic, sink_topic)?;
        }
        Ok(Some(Self {
            source_topic: source_topic.clone(),
            group: run::group(args, broker, source_topic)?,
            order,
        }))
    }
}

fn compare_order(
    args: &Args,
    broker: &Broker,
    source_topic: &str,
    sink_topic: &str,
) -> Result<Option<Order>> {
    let Some((source_key, sink_key)) = args
        .audit
        .source_selector()?
        .zip(args.audit.sink_selector()?)
    else {
        return Ok(None);
    };
    let schemas = args.schemas.load()?;
    let mut analyzer = OrderAnalyzer::default();
    let mut keys = KeyReader::new(&source_key, &schemas);
    broker.read_committed(source_topic, |partition, record| {
        for key in keys.keys(partition, record).flatten() {
            analyzer.add_event(key, partition, record);
        }
    })?;
    let mut keys = KeyReader::new(&sink_key, &schemas);
    broker.read_committed(sink_topic, |partition, record| {
        for key in keys.keys(partition, record).flatten() {
            analyzer.add_effect(key, partition, record.offset);
        }
    })?;
    Ok(Some(analyzer.finish()))
}

fn audit_sink(
    args: &Args,
    directory: &Path,
    source_topic: &str,
    group: Option<String>,
    redaction: Redaction,
) -> Result<(Report, Totals)> {
    let selection = Selection {
        paths: vec![PathBuf::from(directory)],
        ..Selection::default()
    };
    let source = Input::Topic {
        name: source_topic.into(),
        key: args
            .audit
            .source_selector()?
            .context("an audit needs --key")?,
    };
    let sink = match args
        .audit
        .sink_topic
        .clone()
        .zip(args.audit.sink_selector()?)
    {
        Some((name, key)) => Input::Topic { name, key },
        None => Input::File {
            path: directory.join(SINK_ROWS),
            key: args.audit.sink_key().unwrap_or_default().into(),
        },
    };
    let query = Query {
        is_sink_final: true,
        dead_letter_topics: args.audit.dead_letter_topic.clone(),
        schemas: args.schemas.load()?,
        ..Query::new(source, sink, group)
    };
    checks::audit::check(&mut selection.inspection(redaction)?, None, query)
}

/// Why the service has not shown what it does with its input, if it has not.
fn undone(totals: &Totals, source_topic: &str) -> Option<String> {
    if totals.pending > 0 {
        let events = words::count(totals.pending, "event");
        Some(format!(
            "the service ended with {events} in {source_topic} still to do"
        ))
    } else if totals.once + totals.lost + totals.duplicated == 0 {
        Some(format!("no event in {source_topic} took effect"))
    } else {
        None
    }
}

fn failure(args: &Args, run: &Run) -> Option<String> {
    let status = run.status.filter(|status| !status.success())?;
    Some(format!("{} ended with {status}", args.command[0].display()))
}

pub fn unfired(faults: &[Armed]) -> impl Iterator<Item = String> {
    faults.iter().filter(|armed| armed.fired == 0).map(|armed| {
        let requests = words::count(armed.matched, "request");
        format!(
            "the fault {} never fired: {requests} matched it",
            armed.fault.action
        )
    })
}
