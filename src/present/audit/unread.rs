//! The records and rows that gave no key, and what else an audit could not see.

use super::kinds::{MANGLED_IDS, UNAUDITED};
use super::{Named, View};
use crate::analyze::audit::Position;
use crate::export::{Export, Rows};
use crate::payload::Unreadable;
use crate::present::coverage;
use crate::report::{Evidence, NotCovered, Report, words};

impl View<'_> {
    pub(super) fn unread(&self) -> Report {
        let audit = self.audit;
        let mut report = Report::default();
        for (side, unplaced) in [
            (self.source(), audit.unplaced_in_source),
            (self.sink(), audit.unplaced_in_sink),
        ] {
            side.add_keyless_records(&mut report);
            if let Some(export) = &side.side.export {
                side.add_unread_rows(export, audit.mangled_keys, &mut report);
            }
            if unplaced > 0 {
                report.not_covered.push(NotCovered::new(format!(
                    "{} that only {} holds: a row has no time and no partition, so the filters \
                     leave it out. Audit without them",
                    words::count(unplaced, "key"),
                    side.name
                )));
            }
        }
        report
    }
}

impl Named<'_> {
    fn add_keyless_records(&self, report: &mut Report) {
        let Some(topic) = self.side.input.topic() else {
            return;
        };
        for (reason, &count) in &self.side.keyless {
            if *reason == Unreadable::Tombstone {
                continue;
            }
            let records = words::count(count, "record");
            let message = format!("{records} of {} without the key: {reason}", self.name);
            let line = NotCovered::new(&message).at(topic, None);
            report.not_covered.push(line);
            if let Unreadable::MissingSchema(id) | Unreadable::InvalidSchema(id) = reason {
                let finding = UNAUDITED.finding(message).about(id);
                report.findings.push(finding.count(count).at(topic, None));
            }
        }
    }

    fn add_unread_rows(&self, export: &Export, unjudged: u64, report: &mut Report) {
        let count = |rows: Rows| format!("{} of {}", words::count(rows.count, "row"), self.name);
        let first = |rows: Rows| -> [Evidence; 1] {
            let position = Position::Row(rows.first);
            let text = format!("the first is at {}", self.describe(position));
            [self.evidence(position, text)]
        };
        if export.keyless.count > 0 {
            report.not_covered.push(NotCovered::new(format!(
                "{} without a key, the first at {}",
                count(export.keyless),
                self.describe(Position::Row(export.keyless.first))
            )));
        }
        if export.malformed.count > 0 {
            let message = format!(
                "{} could not be read, or not with the header's columns",
                count(export.malformed)
            );
            let finding = UNAUDITED.finding(message).about(&self.name);
            let finding = finding.count(export.malformed.count);
            report
                .findings
                .push(finding.evidence(first(export.malformed)));
        }
        if export.mangled.count > 0 {
            let message = format!(
                "a spreadsheet has turned the id in {} into scientific notation, such as \
                 1.23E+17, so {} could not be judged",
                count(export.mangled),
                words::count(unjudged, "key")
            );
            let finding = MANGLED_IDS.finding(message).about(&self.name);
            let finding = finding.count(export.mangled.count);
            report
                .findings
                .push(finding.evidence(first(export.mangled)));
        }
    }

    /// Where this side may hold more keys than eos saw there.
    pub(super) fn gaps(&self) -> String {
        let mut gaps = Vec::new();
        if let Some(topic) = self.side.input.topic() {
            let lines = coverage::report(self.coverage).not_covered.into_iter();
            let about_topic = lines.filter(|line| line.topic.as_deref() == Some(topic));
            gaps.extend(about_topic.map(|line| line.message));
        }
        if self.side.has_unreadable_keys() || gaps.is_empty() {
            gaps.push(format!("the unreadable part of {}", self.name));
        }
        words::list(gaps, 2)
    }
}
