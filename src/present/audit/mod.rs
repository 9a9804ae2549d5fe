//! The report of an audit: its findings, the counts that a consumer is judged by, and the keys.

mod examples;
mod findings;
mod kinds;
mod losses;
mod tables;
mod unread;

use anyhow::Result;
pub use kinds::KINDS;

use super::coverage::vouch;
use crate::analyze::Inspection;
use crate::analyze::audit::{Audit, Input, KeyRows, Side};
use crate::export::Origin;
use crate::log::{Coverage, Partition};
use crate::report::{NotCovered, Report, Severity, words};

/// An audit with the clusters that it has read.
pub struct View<'a> {
    pub audit: &'a Audit,
    pub inspection: &'a Inspection,
    pub coverage: &'a Coverage<'a>,
    /// Where the sink topic lies, if that is another cluster.
    pub sink_cluster: Option<(&'a Inspection, &'a Coverage<'a>)>,
}

/// The source or the sink, as the report speaks of it.
struct Named<'a> {
    side: &'a Side,
    name: String,
    cluster: &'a Inspection,
    coverage: &'a Coverage<'a>,
}

impl View<'_> {
    pub fn report(&self, rows: Option<KeyRows>) -> Report {
        let audit = self.audit;
        let findings = audit.discrepancies.iter();
        let mut report = Report {
            findings: findings.filter_map(|it| self.finding(it)).collect(),
            ..Report::default()
        };
        report.merge(self.unread());
        self.add_verdict(&mut report);
        for side in [self.source(), self.sink()] {
            report.summary.extend(side.what_was_read());
        }
        if audit.source.input.topic().is_some() && !audit.is_mirror {
            report.not_covered.push(NotCovered::new(
                "redeliveries after a crash or a rebalance that the consumer absorbed: Kafka does \
                 not record reads",
            ));
        }
        if audit.is_change_stream && !audit.is_mirror {
            report.not_covered.push(NotCovered::new(
                "whether every update arrived: this key names a row, and eos compares no values",
            ));
        }
        report.tables.push(self.counts());
        report.tables.extend(rows.map(|rows| self.keys(rows)));
        report
    }

    fn source(&self) -> Named<'_> {
        let side = &self.audit.source;
        Named {
            side,
            name: name(side, "the source"),
            cluster: self.inspection,
            coverage: self.coverage,
        }
    }

    fn sink(&self) -> Named<'_> {
        let side = &self.audit.sink;
        let (cluster, coverage) = self
            .sink_cluster
            .unwrap_or((self.inspection, self.coverage));
        let mut name = name(side, "the sink");
        if side.input.topic().is_some() && side.input.topic() == self.audit.source.input.topic() {
            name = format!("the other cluster's {name}");
        }
        Named {
            side,
            name,
            cluster,
            coverage,
        }
    }

    /// How many keys arrived as they should. That is an "ok" only if nothing casts doubt on it.
    fn add_verdict(&self, report: &mut Report) {
        let audit = self.audit;
        let arrived = self.arrivals();
        let has_unjudged = audit.unplaced_in_source > 0
            || audit.source.has_unreadable_keys()
            || audit.sink.has_unreadable_keys();
        let has_proof = audit.totals.once + audit.totals.deleted > 0;
        if report.worst() > Some(Severity::Note) || has_unjudged || !has_proof {
            report.summary.push(format!("{arrived}."));
            return;
        }
        let claim = format!("{arrived}, and none was lost or repeated");
        let is_sink = |partition: &Partition| audit.sink.input.topic() == Some(&partition.topic);
        match self.sink_cluster {
            Some((_, coverage)) if !coverage.incomplete(is_sink).is_empty() => {
                vouch(report, coverage, is_sink, &claim);
            }
            _ => vouch(report, self.coverage, |it| self.is_evidence(it), &claim),
        }
    }

    fn arrivals(&self) -> String {
        let totals = &self.audit.totals;
        let source = self.source().name;
        let sink = self.sink().name;
        let noun = if self.audit.is_change_stream {
            "row"
        } else {
            "event"
        };
        let once = words::count(totals.once, noun);
        let mut sentence = if self.audit.is_mirror {
            let verb = words::verb(totals.once, "was", "were");
            format!("{once} in {source} {verb} mirrored exactly once to {sink}")
        } else if self.audit.is_change_stream {
            format!("{once} of {source} reached {sink}")
        } else {
            format!("{once} in {source} took effect exactly once in {sink}")
        };
        for (keys, state) in [
            (totals.deleted, "deleted"),
            (totals.dead_lettered, "dead-lettered"),
        ] {
            if keys > 0 {
                let verb = words::verb(keys, "was", "were");
                sentence += &format!(", {} more {verb} {state}", words::number(keys));
            }
        }
        sentence
    }

    /// Whether the verdicts rest on this partition of the first cluster.
    fn is_evidence(&self, partition: &Partition) -> bool {
        let audit = self.audit;
        let topic = Some(&*partition.topic);
        let is_coordinator = |idx| std::ptr::eq(&self.inspection.catalog[idx], partition);
        audit.source.input.topic() == topic
            || (self.sink_cluster.is_none() && audit.sink.input.topic() == topic)
            || audit.coordinator_partition.is_some_and(is_coordinator)
    }
}

/// A pipe's path, such as `/dev/fd/63`, would tell the reader nothing.
fn name(side: &Side, in_general: &str) -> String {
    match &side.input {
        Input::Topic { name, .. } => name.clone(),
        Input::File { .. } if side.export.as_ref().is_some_and(|it| it.is_pipe) => {
            in_general.into()
        }
        Input::File { path, .. } => {
            let name = path.file_name().unwrap_or(path.as_os_str());
            name.display().to_string()
        }
    }
}

impl Named<'_> {
    fn what_was_read(&self) -> Option<String> {
        let export = self.side.export.as_ref()?;
        let keys = words::count(export.keys.count(), "key");
        let origin = match &export.origin {
            Some(Origin::Columns(names)) => {
                let noun = words::verb(names.len() as u64, "column", "columns");
                format!("{noun} {} of ", words::list(names, usize::MAX))
            }
            Some(Origin::Field(path)) => format!("field {path} of "),
            None => String::new(),
        };
        let files = match export.files.count() {
            1 => String::new(),
            files => format!(", in {}", words::count(files as u64, "file")),
        };
        Some(format!("Read {keys} from {origin}{}{files}.", self.name))
    }
}

/// Adds the damage and the gaps of the other cluster, whose partitions may have the source's names.
pub fn conclude_sink_cluster(coverage: &Coverage<'_>, report: Report) -> Result<Report> {
    let old_findings = report.findings.len();
    let old_lines = report.not_covered.len();
    let old_sentences = report.summary.len();
    let mut report = super::conclude(coverage, report)?;
    for finding in &mut report.findings[old_findings..] {
        finding.message.insert_str(0, "in the sink's cluster, ");
        finding.subject.push_str(" in the sink's cluster");
    }
    for line in &mut report.not_covered[old_lines..] {
        line.message.insert_str(0, "in the sink's cluster, ");
    }
    for sentence in &mut report.summary[old_sentences..] {
        sentence.insert_str(0, "The sink's cluster: ");
    }
    Ok(report)
}
