//! The tables `counts` and `keys`.

use super::{Named, View};
use crate::analyze::audit::{KeyRows, Status};
use crate::export::Files;
use crate::report::Table;
use crate::row;

const COUNT_COLUMNS: &[&str; 3] = &["measure", "count", "certainty"];
const KEY_COLUMNS: &[&str] = &[
    "key",
    "status",
    "in_source",
    "in_sink",
    "topic",
    "partition",
    "offset",
    "line",
    "file",
];

impl View<'_> {
    pub(super) fn counts(&self) -> Table {
        let audit = self.audit;
        let has_no_group = audit.group.is_none() && audit.source.input.topic().is_some();
        let lower_bound = if has_no_group && !audit.is_mirror {
            "at least; --group adds rewinds"
        } else {
            "at least"
        };
        let has_read_all = audit.mangled_keys + audit.unplaced_in_source == 0
            && self
                .coverage
                .incomplete(|it| self.is_evidence(it))
                .is_empty()
            && self.source().is_whole()
            && self.sink().is_whole();
        let certainty = |status| {
            let mut discrepancies = audit.discrepancies.iter();
            if discrepancies.any(|it| it.verdict.status() == Some(status) && it.doubt.is_some()) {
                "suspected"
            } else if has_read_all {
                "exact"
            } else {
                "in what could be read"
            }
        };
        let totals = &audit.totals;
        let rows = [
            row![
                "duplicate deliveries",
                totals.duplicate_deliveries,
                lower_bound
            ],
            row![
                "duplicates absorbed",
                totals.duplicates_absorbed,
                lower_bound
            ],
            row![
                "duplicate effects",
                totals.duplicate_effects,
                certainty(Status::Duplicated)
            ],
            row!["lost events", totals.lost, certainty(Status::Lost)],
        ];
        Table::listed("counts", COUNT_COLUMNS, rows).showing(COUNT_COLUMNS)
    }

    /// It may be larger than memory.
    pub(super) fn keys(&self, rows: KeyRows) -> Table {
        let source = self.source().places();
        let sink = self.sink().places();
        let redaction = self.inspection.redaction.clone();
        Table::streamed("keys", KEY_COLUMNS, rows.count, move |emit| {
            rows.for_each(|found| {
                let side = if found.in_source > 0 { &source } else { &sink };
                let number = found.partition.map(|idx| side.numbers[idx as usize]);
                let offset = number.map(|_| found.offset_or_row);
                let (file, line) = match &side.files {
                    Some(files) => {
                        let (file, line) = files.locate(found.offset_or_row as u64);
                        (Some(file.display().to_string()), Some(line))
                    }
                    None => (None, None),
                };
                let status: &str = found.status.into();
                emit(&row![
                    redaction.text(found.key),
                    status,
                    u64::from(found.in_source),
                    u64::from(found.in_sink),
                    side.topic.as_ref(),
                    number,
                    offset,
                    line,
                    file
                ])
            })
        })
    }
}

/// What the table `keys` must know of a side after the audit is gone.
struct SidePlaces {
    topic: Option<String>,
    /// The number of each partition of the catalog.
    numbers: Vec<i32>,
    files: Option<Files>,
}

impl Named<'_> {
    /// Whether eos read the key of every record that consumers can get, or of every row.
    fn is_whole(&self) -> bool {
        self.side.is_whole && !self.side.has_unreadable_keys()
    }

    fn places(&self) -> SidePlaces {
        let partitions = self.cluster.catalog.partitions.iter();
        SidePlaces {
            topic: self.side.input.topic().map(String::from),
            numbers: partitions.map(|partition| partition.index).collect(),
            files: self.side.export.as_ref().map(|export| export.files.clone()),
        }
    }
}
