//! The tables `divergences` and `replicas`.

use crate::analyze::replicas::{Difference, Divergence};
use crate::log::{Coverage, ReplicaRef};
use crate::report::{Table, Value};
use crate::row;

/// Copies that may be of two logs have no row, since neither is known to have lost anything.
pub(super) fn divergences(divergences: &[Divergence<'_>]) -> Table {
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
    let directory = |replica: ReplicaRef<'_>| replica.files.directory.display().to_string();
    let mut rows = Vec::new();
    for found in divergences {
        let readers = match &found.difference {
            Difference::Records(loss) => loss.readers.clone(),
            Difference::Outcome { .. } => Vec::new(),
            Difference::Unrelated => continue,
        };
        rows.push(row![
            found.loser.topic.clone(),
            found.loser.partition_number,
            found.offset,
            found.lost_records(),
            directory(found.winner),
            found.winning_epoch,
            directory(found.loser),
            found.losing_epoch,
            Value::from_iter(readers),
        ]);
    }
    Table::listed("divergences", &COLUMNS, rows)
}

pub fn copies(coverage: &Coverage<'_>) -> Table {
    const COLUMNS: [&str; 7] = [
        "topic",
        "partition",
        "copy",
        "leading",
        "leader_epoch",
        "log_end_offset",
        "records",
    ];
    const SHOWN: [&str; 7] = [
        "topic",
        "partition:part",
        "copy",
        "leading",
        "leader_epoch:epoch",
        "log_end_offset:end",
        "records",
    ];
    let catalog = coverage.catalog;
    let is_compared = |replica: &ReplicaRef<'_>| {
        replica.partition.is_selected && replica.partition.copy_count() > 1 && !replica.is_composite
    };
    let mut copies: Vec<_> = coverage
        .histories
        .all(catalog)
        .filter(|(it, _)| is_compared(it))
        .collect();
    copies.sort_by_key(|(replica, _)| replica.partition.is_internal());
    let rows = copies.into_iter().map(|(replica, history)| {
        let best = catalog.copies(replica.idx()).next();
        row![
            replica.topic.clone(),
            replica.partition_number,
            replica.label.clone(),
            best.is_some_and(|best| best.rank == replica.rank),
            Some(replica.last_leader_epoch()).filter(|epoch| *epoch >= 0),
            history.log_end,
            history.records
        ]
    });
    Table::listed("replicas", &COLUMNS, rows).showing(&SHOWN)
}
