use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::lint::ClientArgs;
use crate::analyze::duplicates::Query;
use crate::checks::triage::{self, Triage};
use crate::cli::Exit;
use crate::cli::allow::AllowArgs;
use crate::cli::output::{Inspecting, formats_with_metrics};
use crate::cli::schemas::SchemaArgs;
use crate::cli::selection::Selection;
use crate::lint::{self, Observed, Seen};
use crate::payload::Selector;
use crate::report::{Evidence, Redaction, Report};

/// Something is wrong; what? Every check in one pass, ranked
///
/// Looks for duplicates, open and hanging transactions, damage, replicas that disagree, and faults of groups and producers. It
/// says what is proven, what is only suspected, and what the copy does not cover.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos triage /var/lib/kafka/data
  eos triage broker-1 broker-2 --topic payments --key order_id
  eos triage logs/ --config producer.properties --format json")]
#[command(mut_arg("format", |format| format.value_parser(formats_with_metrics())))]
pub struct Args {
    /// The business key, as for `eos dupes`. Records that lack it are compared whole
    #[arg(long)]
    key: Option<Selector>,
    /// A client's config, project directory or start-up log, to hold against the log; repeatable
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    #[command(flatten)]
    allow: AllowArgs,
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    schemas: SchemaArgs,
    #[command(flatten)]
    inspecting: Inspecting,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let against_log =
            |observed: &Observed| lint::against_log(&self.config, &self.client.options(), observed);
        if !self.config.is_empty() {
            // A config that cannot be read should not cost a scan of terabytes first.
            against_log(&Observed::default())?;
        }
        let query = Query {
            key: self.key,
            schemas: self.schemas.load()?,
            falls_back: true,
            most_listed: (!self.inspecting.has_all_rows()).then_some(0),
            ..Query::default()
        };
        let mut absent_key = None;
        let exit = self.inspecting.skipping_older().run(|inspection| {
            inspection.options.extend(self.schemas.options());
            let mut triage = triage::check(inspection, query)?;
            if !self.config.is_empty() {
                triage.report.merge(against_log(&observed(&triage))?);
            }
            absent_key = triage.absent_key;
            let mut report = triage.report;
            if !self.allow.allowances.is_empty() {
                report.allow(&self.allow.allowances);
                report.tables.push(report.allowed_table());
            }
            Ok(report)
        })?;
        // A mistyped key must not pass for a clean bill of health.
        match absent_key {
            Some(message) if exit == Exit::Clean => bail!(message),
            _ => Ok(exit),
        }
    }
}

/// Triages one log directory with the default options.
pub fn inspect(directory: &Path, key: Option<Selector>, redaction: Redaction) -> Result<Report> {
    let mut inspection = Selection {
        paths: vec![directory.into()],
        ..Selection::default()
    }
    .inspection(redaction)?;
    Ok(triage::check(
        &mut inspection,
        Query {
            key,
            falls_back: true,
            ..Query::default()
        },
    )?
    .report)
}

fn observed(triage: &Triage) -> Observed {
    let seen = |topic: &String, count, evidence: &[Evidence]| {
        Some(Seen {
            topic: topic.clone(),
            count,
            evidence: evidence.first()?.clone(),
        })
    };
    let topics = |only_aborted: bool| {
        triage
            .transactional
            .iter()
            .filter(move |(_, has_aborts)| **has_aborts || !only_aborted)
            .map(|(topic, _)| topic.clone())
    };
    Observed {
        without_producer_id: triage
            .without_idempotence
            .iter()
            .map(|writes| Seen {
                topic: writes.topic.clone(),
                count: writes.batches,
                evidence: writes.evidence.clone(),
            })
            .collect(),
        retried: triage
            .retried
            .iter()
            .filter_map(|finding| seen(finding.topic.as_ref()?, finding.count, &finding.evidence))
            .collect(),
        transactional: topics(false).collect(),
        aborted: topics(true).collect(),
    }
}
