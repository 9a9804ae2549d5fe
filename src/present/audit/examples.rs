//! The evidence of a finding: some keys, where they lie, and the crash point.

use super::{Named, View};
use crate::analyze::audit::{CrashPoint, Discrepancy, Doubt, Example, Pattern, Position};
use crate::report::{Evidence, words};

impl View<'_> {
    pub(super) fn evidence(&self, discrepancy: &Discrepancy) -> Vec<Evidence> {
        let examples = discrepancy.examples.iter();
        let mut evidence: Vec<_> = examples.map(|example| self.example(example)).collect();
        if let Some(first) = discrepancy.examples.first()
            && let Some((pattern, _)) = discrepancy.causes.first()
            && !matches!(discrepancy.doubt, Some(Doubt::Mismatch(_)))
        {
            evidence.splice(1..1, self.crash(first, *pattern));
        }
        evidence
    }

    /// When the first example was written to the source. This costs a read.
    pub(super) fn first_time(&self, discrepancy: &Discrepancy) -> Option<i64> {
        let example = discrepancy.examples.first().filter(|it| it.is_in_source)?;
        let Position::Record {
            partition, offset, ..
        } = example.position
        else {
            return None;
        };
        self.inspection.catalog.chosen(partition).time_at(offset)
    }

    fn example(&self, example: &Example) -> Evidence {
        let side = if example.is_in_source {
            self.source()
        } else {
            self.sink()
        };
        let key = self.inspection.redaction.text(&example.key);
        let place = side.describe(example.position);
        let mut text = match example.keys - 1 {
            0 => format!("{key}  {place}"),
            more => format!(
                "{key} and the next {}  {place} to {}",
                words::number(more),
                side.describe_after(example.position, example.last_position)
            ),
        };
        if let Some([first, second]) = example.effects {
            let sink = self.sink();
            let again = sink.describe_after(first, second);
            text += &format!(", at {} and again at {again}", sink.describe(first));
        }
        side.evidence(example.position, text)
    }

    /// The commit at the run's edge, and the rebalance that followed it.
    fn crash(&self, example: &Example, pattern: Pattern) -> Vec<Evidence> {
        let (Some(group), Some(point), Position::Record { partition, .. }) =
            (&self.audit.group, example.crash_point, example.position)
        else {
            return Vec::new();
        };
        let CrashPoint { commit, .. } = point;
        let catalog = &self.inspection.catalog;
        let verb = match pattern {
            Pattern::Rewound => "went back to",
            _ => "committed",
        };
        let text = format!(
            "{group} {verb} offset {} of {} at {}",
            commit.offset,
            catalog[partition],
            words::time(commit.time)
        );
        let coordinator = catalog.chosen(point.coordinator_partition);
        let mut evidence = vec![coordinator.evidence(commit.address, commit.record_offset, text)];
        if let Some(rebalance) = point.rebalance {
            evidence.push(Evidence::new(format!(
                "it rebalanced {} later (generation {}), before it committed more",
                words::duration(rebalance.time.saturating_sub(commit.time)),
                rebalance.generation
            )));
        }
        evidence
    }
}

impl Named<'_> {
    /// A partition with its unit, such as `orders-0 offset`, and the number in it.
    fn split(&self, position: Position) -> (String, i64) {
        match (position, &self.side.export) {
            (
                Position::Record {
                    partition, offset, ..
                },
                _,
            ) => (
                format!("{} offset", self.cluster.catalog[partition]),
                offset,
            ),
            (Position::Row(row), Some(export)) if export.files.count() > 1 => {
                let (file, line) = export.files.locate(row);
                let name = file.file_name().unwrap_or_default();
                (format!("{} line", name.display()), line as i64)
            }
            (Position::Row(line), _) => (format!("{} line", self.name), line as i64),
        }
    }

    /// `orders-0 offset 7`, or `paid.csv line 8`.
    pub(super) fn describe(&self, position: Position) -> String {
        let (lane, number) = self.split(position);
        format!("{lane} {number}")
    }

    /// Only the number, if the position lies in the same partition or file as `earlier`.
    fn describe_after(&self, earlier: Position, position: Position) -> String {
        let (lane, number) = self.split(position);
        if lane == self.split(earlier).0 {
            number.to_string()
        } else {
            format!("{lane} {number}")
        }
    }

    pub(super) fn evidence(&self, position: Position, text: String) -> Evidence {
        let row = match position {
            Position::Row(row) => row,
            Position::Record {
                partition,
                address,
                offset,
            } => {
                let replica = self.cluster.catalog.chosen(partition);
                return replica.evidence(address, offset, text);
            }
        };
        match &self.side.export {
            Some(export) if !export.is_pipe => {
                let (file, line) = export.files.locate(row);
                Evidence::new(text).file(file).line(line as usize)
            }
            _ => Evidence::new(text).line(row as usize),
        }
    }
}
