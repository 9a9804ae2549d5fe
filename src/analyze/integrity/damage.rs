//! Findings for the gaps that any pass runs into.

use std::ops::Range;

use super::diagnosis::{Diagnosis, diagnose, is_between_segments};
use super::kinds::*;
use super::recovery::{self, holds};
use crate::log::{Catalog, Gap, Histories, History, ReplicaRef};
use crate::report::{EXAMPLES, Evidence, Finding, Severity, Table, Value, words};
use crate::row;
use crate::source::{BatchAddress, Flaw};

pub fn findings(catalog: &Catalog, histories: &Histories) -> Vec<Finding> {
    let unlisted = catalog.unreadable.iter().map(|(path, error)| {
        let message = format!("{} cannot be read: {error}", path.display());
        UNREADABLE_FILE
            .finding(message)
            .evidence([Evidence::new(error.kind().to_string()).file(path)])
    });
    let mut findings: Vec<_> = unlisted.collect();
    for (source, history) in histories
        .all(catalog)
        .filter(|(source, _)| source.has_files())
    {
        let mut rest = diagnose(catalog, source, history);
        while let Some(&(_, diagnosis)) = rest.first() {
            let gaps = rest
                .extract_if(.., |(_, other)| *other == diagnosis)
                .map(|(gap, _)| gap)
                .collect();
            findings.push(
                Group {
                    source,
                    history,
                    diagnosis,
                    gaps,
                }
                .finding(catalog, histories),
            );
        }
    }
    findings
}

/// A clean stop flushes the whole log and then checkpoints its end, so the checkpoints cannot be ahead of it.
pub(super) fn lost_end(source: ReplicaRef<'_>, history: &History) -> Option<Finding> {
    let (replica, end) = (source.replica, history.log_end);
    let flushed = replica
        .checkpointed
        .recovery_point
        .min(history.high_watermark)
        .filter(|flushed| *flushed > end)?;
    let last = replica.files.segments.len().checked_sub(1)?;
    let is_explained = !replica.is_shut_down
        || history
            .gaps
            .last()
            .is_some_and(|gap| gap.offsets.end >= end);
    let text = format!(
        "the recovery point and the high watermark had reached {flushed} when the broker stopped"
    );
    let finding = (MISSING_OFFSETS.finding(format!(
        "{}: the log ends early, and lacks offsets {end}-{}",
        source.name(),
        flushed - 1
    )))
    .at(&source.partition.topic, source.partition.index)
    .evidence([source.evidence(
        BatchAddress {
            segment: last,
            position: replica.files.segments[last].size,
        },
        end,
        text,
    )])
    .cause(
        "the end of the log is lost, unless the segments were copied before the broker stopped.",
    );
    (!is_explained).then_some(finding.severity(Severity::Warning).suspected_if(true))
}

/// Every gap, of which findings show only a few.
pub fn table(catalog: &Catalog, histories: &Histories) -> Table {
    const COLUMNS: [&str; 10] = [
        "topic",
        "partition",
        "finding",
        "file",
        "position",
        "bytes",
        "first_offset",
        "next_good_offset",
        "reason",
        "intact_in",
    ];
    let mut rows = Vec::new();
    for (source, history) in histories.all(catalog) {
        rows.extend(
            diagnose(catalog, source, history)
                .into_iter()
                .map(|(gap, diagnosis)| {
                    let Evidence { file, position, .. } = evidence(source, gap, diagnosis);
                    let intact = catalog.copies(source.id).filter(|other| {
                        other.rank != source.rank && holds(histories, *other, history, gap)
                    });
                    row![
                        source.partition.topic.clone(),
                        source.partition.index,
                        diagnosis.kind.id,
                        file,
                        position,
                        gap.bytes.end - gap.bytes.start,
                        gap.offsets.start,
                        Some(gap.offsets.end).filter(|end| *end < history.log_end),
                        reason(gap),
                        intact
                            .map(|other| other.replica.files.directory.display().to_string())
                            .collect::<Value<'_>>(),
                    ]
                }),
        );
    }
    Table::of("damage", &COLUMNS, rows, |row| row.clone())
}

/// The gaps of one replica that have one diagnosis.
struct Group<'a> {
    source: ReplicaRef<'a>,
    history: &'a History,
    diagnosis: Diagnosis,
    gaps: Vec<&'a Gap>,
}

impl Group<'_> {
    fn finding(&self, catalog: &Catalog, histories: &Histories) -> Finding {
        let Self {
            source, diagnosis, ..
        } = *self;
        let mut finding =
            (diagnosis
                .kind
                .finding(format!("{}: {}", source.name(), self.headline())))
            .at(&source.partition.topic, source.partition.index)
            .severity(diagnosis.severity)
            .suspected_if(diagnosis.doubt.is_some())
            .count(self.gaps.len() as u64)
            .evidence(
                self.gaps
                    .iter()
                    .take(EXAMPLES)
                    .map(|gap| evidence(source, gap, diagnosis)),
            )
            .rest(&format!(
                "eos verify --format json {}",
                words::quoted(&source.replica.files.directory.to_string_lossy())
            ));
        finding.cause = diagnosis.doubt.map(Into::into);
        if diagnosis.severity > Severity::Note {
            let others =
                recovery::other_replicas(catalog, histories, source, self.history, &self.gaps);
            let advice = [
                Some(others),
                recovery::restart(source.replica, self.history, &self.gaps),
            ];
            finding.next_step = advice
                .into_iter()
                .flatten()
                .fold(finding.next_step, |text, more| text + " " + &more);
        } else if diagnosis.doubt.is_some() {
            finding.next_step =
                "copy the partition again, with the files in its log directory's root, to be sure."
                    .into();
        }
        finding
    }

    fn headline(&self) -> String {
        let (kind, first) = (self.diagnosis.kind, self.gaps[0]);
        let bytes = words::bytes(
            self.gaps
                .iter()
                .map(|gap| gap.bytes.end - gap.bytes.start)
                .sum(),
        );
        let lost: Vec<_> = self
            .gaps
            .iter()
            .copied()
            .filter(|gap| loses_records(gap))
            .map(offsets)
            .collect();
        let (has_lost, lost) = (!lost.is_empty(), words::list(lost, EXAMPLES));
        match first.flaw {
            Some(Flaw::Offset {
                stated,
                expected,
                is_repeat: true,
            }) => {
                format!(
                    "offsets go back from {} to {stated}, and are used twice",
                    expected - 1
                )
            }
            Some(Flaw::Offset {
                stated, expected, ..
            }) => {
                format!(
                    "the batch at offset {expected} says that it is at {stated}, so offsets go backwards"
                )
            }
            Some(Flaw::Torn) if self.diagnosis.doubt.is_none() && kind == &TORN_TAIL => {
                format!(
                    "the active segment ends {bytes} into the batch at offset {}",
                    first.offsets.start
                )
            }
            Some(Flaw::Changed) => {
                format!("a segment changed during the scan, which missed {lost}")
            }
            Some(Flaw::Unreadable(_)) => {
                format!("a segment cannot be read, so the scan missed {lost}")
            }
            None if kind == &MISSING_OFFSETS => format!("the log lacks {lost}"),
            None | Some(Flaw::Torn) if self.gaps.len() == 1 => {
                format!("a segment is cut short, and lacks {lost}")
            }
            _ if has_lost => format!("{bytes} of damage, with the loss of {lost}"),
            _ => format!(
                "{bytes} of damage at offset {}; no record is lost",
                first.offsets.start
            ),
        }
    }
}

fn loses_records(gap: &Gap) -> bool {
    !matches!(
        gap.flaw,
        Some(Flaw::Offset { .. } | Flaw::LeaderEpoch { .. })
    )
}

fn offsets(gap: &Gap) -> String {
    match gap.offsets.end.saturating_sub(gap.offsets.start) {
        ..=0 => format!("what it held from offset {}", gap.offsets.start),
        1 => format!("offset {}", gap.offsets.start),
        _ => format!("offsets {}-{}", gap.offsets.start, gap.offsets.end - 1),
    }
}

fn reason(gap: &Gap) -> String {
    gap.flaw
        .map_or("no batch holds these offsets".into(), |flaw| {
            flaw.to_string()
        })
}

fn evidence(source: ReplicaRef<'_>, gap: &Gap, diagnosis: Diagnosis) -> Evidence {
    let (start, place) = (gap.offsets.start, gap.address());
    if is_between_segments(source, gap) && diagnosis.kind != &MISSING_OFFSETS {
        let end = BatchAddress {
            segment: gap.segment - 1,
            position: source.replica.files.segments[gap.segment - 1].size,
        };
        source.evidence(end, start, format!("the file ends before {}", offsets(gap)))
    } else if gap.flaw.is_none() {
        source.evidence(
            place,
            start,
            format!("offset {} comes where {start} is due", gap.offsets.end),
        )
    } else {
        let Range {
            start: from,
            end: to,
        } = gap.bytes;
        source.evidence(
            place,
            start,
            format!(
                "bytes {from}-{}, the batch at offset {start}: {}",
                to - 1,
                reason(gap)
            ),
        )
    }
}
