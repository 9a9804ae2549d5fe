//! Findings and tables for replicas that disagree.

use anyhow::Result;

use super::Blocks;
use super::compare::{Divergence, Side, first_divergence};
use super::deletions::{MISSED_DELETION, missed_deletions};
use crate::analyze::Inspection;
use crate::analyze::groups::Groups;
use crate::log::{Catalog, Histories, ReplicaRef};
use crate::parallel;
use crate::report::{Finding, Kind, Report, Severity, Table, Value, words};
use crate::row;

pub static KINDS: &[&Kind] = &[&REPLICA_DIVERGENCE, &MISSED_DELETION];

pub static REPLICA_DIVERGENCE: Kind = Kind {
    id: "replica-divergence",
    severity: Severity::Error,
    title: "Two replicas hold different records at one offset",
    explanation: "A leader wrote records that its successor never got, and the successor gave their offsets to others. The copy with the \
        highest leader epoch wins, and the other is truncated when its broker rejoins. With acks=1 or an unclean election, the lost \
        records had been acknowledged. If they lie above the old leader's high watermark and no group had read them, it is a warning: \
        with acks=all no producer was told of success. Replicas that lag, or have rolled or compacted differently, agree.",
    remedy: "save the lost records before that broker restarts, and send again those that matter. Use acks=all, min.insync.replicas=2 \
        and unclean.leader.election.enable=false.",
};

const COLUMNS: [&str; 9] = [
    "topic",
    "partition",
    "first_differing_offset",
    "lost_records",
    "winning_copy",
    "winning_leader_epoch",
    "losing_copy",
    "losing_leader_epoch",
    "groups",
];

struct Disagreement<'a> {
    leading: Side<'a>,
    losing: Side<'a>,
    at: Divergence,
    lost: u64,
}

pub fn report(
    inspection: &Inspection,
    histories: &Histories,
    blocks: &Blocks,
    groups: &Groups,
) -> Result<Report> {
    let catalog = &inspection.catalog;
    let side = |source: ReplicaRef<'_>| {
        let source = catalog.copies(source.id).nth(source.rank)?;
        Some(Side {
            source,
            history: histories.get(source)?,
            blocks: blocks.get(&(source.id, source.rank))?,
        })
    };
    let compared: Vec<_> = catalog
        .all_replicas()
        .filter(|source| source.rank == 1 && source.partition.is_selected)
        .map(|source| source.id)
        .collect();
    let disagreements = parallel::map(compared.clone(), inspection.settings.threads, |id| {
        let leading = side(catalog.chosen(id))?;
        let each = catalog
            .copies(id)
            .skip(1)
            .filter_map(side)
            .filter_map(|losing| {
                let at = first_divergence(leading, losing)?;
                Some(Disagreement {
                    leading,
                    losing,
                    lost: if at.is_outcome_only {
                        0
                    } else {
                        losing.records_from(at.losing.offset)
                    },
                    at,
                })
            });
        each.min_by_key(|found| (found.at.losing.offset, std::cmp::Reverse(found.lost)))
    });
    let (mut report, mut rows) = (Report::default(), Vec::new());
    for (&id, found) in compared.iter().zip(disagreements) {
        let Some(found) = found else {
            let mut sides = catalog.copies(id).filter_map(side);
            let Some(leading) = sides.next() else {
                continue;
            };
            for other in sides {
                report
                    .findings
                    .extend(missed_deletions([leading, other], &inspection.settings)?);
            }
            continue;
        };
        let (partition, readers) = (found.losing.source.partition, found.readers(groups));
        report.findings.push(
            found
                .finding(&readers)
                .at(&partition.topic, partition.index),
        );
        rows.push(row![
            partition.topic.clone(),
            partition.index,
            found.at.losing.offset,
            found.lost,
            found
                .leading
                .source
                .replica
                .files
                .directory
                .display()
                .to_string(),
            found.at.leading.leader_epoch,
            found
                .losing
                .source
                .replica
                .files
                .directory
                .display()
                .to_string(),
            found.at.losing.leader_epoch,
            Value::from_iter(readers),
        ]);
    }
    if report.findings.is_empty() && !compared.is_empty() {
        report.all_clear.push(format!(
            "the copies of {} agree wherever they overlap.",
            words::count(compared.len() as u64, "partition")
        ));
    }
    report
        .tables
        .push(Table::listed("divergences", &COLUMNS, rows));
    Ok(report)
}

impl Disagreement<'_> {
    /// The groups whose commit shows that they had read some of the lost records.
    fn readers(&self, groups: &Groups) -> Vec<String> {
        let (
            partition,
            Divergence {
                leading, losing, ..
            },
        ) = (self.losing.source.partition, &self.at);
        let readers = groups
            .coordinator
            .on(&partition.topic, partition.index)
            .filter(|position| {
                position.committed.is_some_and(|commit| {
                    let is_of_lost_epoch = if commit.leader_epoch >= 0 {
                        commit.leader_epoch < leading.leader_epoch
                    } else {
                        commit.time < leading.timestamp
                    };
                    self.lost > 0 && commit.offset > losing.offset && is_of_lost_epoch
                })
            });
        readers.map(|position| position.group.to_string()).collect()
    }

    fn finding(&self, readers: &[String]) -> Finding {
        let (
            source,
            Divergence {
                leading,
                losing,
                place,
                ..
            },
        ) = (self.losing.source, &self.at);
        let (partition, offset, winner, loser) = (
            source.partition,
            losing.offset,
            self.leading.source.replica.label.clone(),
            source.replica.label.clone(),
        );
        if self.at.is_outcome_only {
            let text = format!(
                "offset {offset} is {} on {winner} and {} on {loser}",
                leading.outcome.name(),
                losing.outcome.name()
            );
            return REPLICA_DIVERGENCE
                .finding(format!("the copies of {partition} disagree on how a transaction ended"))
                .evidence([source.evidence(*place, offset, text)])
                .cause("one replica has lost a marker, as when it is away for longer than delete.retention.ms. What consumers get depends on the leader.")
                .next("check the outcome with `eos txns`, and rebuild the wrong replica from the right one.");
        }
        let mut text = format!(
            "offset {offset} has leader epoch {} on {winner}, and {} on {loser}",
            leading.leader_epoch, losing.leader_epoch
        );
        if !readers.is_empty() {
            text += &format!("; {} had read lost records", words::list(readers, 5));
        }
        let was_visible = !readers.is_empty()
            || self
                .losing
                .history
                .high_watermark
                .is_none_or(|watermark| watermark > offset);
        let cause = if leading.leader_epoch == losing.leader_epoch {
            format!(
                "both claim one leader epoch, so the log cannot say which is right. {winner} counts as leading, because its log ends later."
            )
        } else {
            format!(
                "{winner} went on under a later leader epoch without these records, so it wins, and {loser} drops them when it rejoins."
            )
        };
        let directory = source.replica.files.directory.to_string_lossy();
        REPLICA_DIVERGENCE
            .finding(format!(
                "the copies of {partition} part at offset {offset}: {} on {loser} {} lost",
                words::count(self.lost, "record"),
                words::verb(self.lost, "is", "are")
            ))
            .count(self.lost)
            .severity(
                if was_visible || leading.leader_epoch == losing.leader_epoch {
                    Severity::Error
                } else {
                    Severity::Warning
                },
            )
            .evidence([source.evidence(*place, offset, text)])
            .cause(cause)
            .commands([format!(
                "eos dump {} --records --from-offset {offset} --format jsonl",
                words::quoted(&directory)
            )])
    }
}

pub(super) fn copies_table(catalog: &Catalog, histories: &Histories) -> Table {
    let mut copies: Vec<_> = histories
        .all(catalog)
        .filter(|(source, _)| source.partition.is_selected && source.partition.replicas.len() > 1)
        .collect();
    copies.sort_by_key(|(source, _)| source.partition.is_internal());
    let rows = copies.into_iter().map(|(source, history)| {
        let (partition, epoch) = (
            source.partition,
            history.leader_epochs.last().map(|last| last.leader_epoch),
        );
        row![
            partition.topic.clone(),
            partition.index,
            source.replica.label.clone(),
            source.is_chosen(),
            epoch,
            history.log_end,
            history.records
        ]
    });
    let table = Table::listed(
        "replicas",
        &[
            "topic",
            "partition",
            "copy",
            "leading",
            "leader_epoch",
            "log_end_offset",
            "records",
        ],
        rows,
    );
    table.showing(&[
        "topic",
        "partition:part",
        "copy",
        "leading",
        "leader_epoch:epoch",
        "log_end_offset:end",
        "records",
    ])
}
