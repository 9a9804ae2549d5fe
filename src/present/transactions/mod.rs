//! What a report says about transactions.

mod endings;
mod kinds;
mod open;
mod resent;
mod tool;

use std::cmp::Reverse;

use anyhow::{Error, anyhow};
pub use kinds::{HANGING_TRANSACTION, KINDS, LATE_WRITE};
pub use resent::resends;

use super::coverage::vouch;
use super::undecoded;
use crate::analyze::Inspection;
use crate::analyze::timeline::UnknownId;
use crate::analyze::transactions::{TransactionalId, Transactions};
use crate::format::{CONSUMER_OFFSETS, ProducerId, TRANSACTION_STATE};
use crate::log::{Catalog, Coverage, Partition};
use crate::report::{EXAMPLES, NotCovered, Report, Table, Value, words};
use crate::row;

/// `only` is the transactional id to which `transactions` was kept.
pub fn report(
    inspection: &Inspection,
    coverage: &Coverage<'_>,
    transactions: &Transactions,
    only: Option<&str>,
) -> Report {
    let catalog = &inspection.catalog;
    let mut report = Report::default();
    // A busy broker has many, and the oldest is the one that holds readers back.
    let mut by_age: Vec<_> = transactions.open.iter().collect();
    by_age.sort_by_key(|open| Reverse(open.judgement.age_ms));
    report.findings.extend(
        by_age
            .into_iter()
            .map(|open| open::finding(inspection, open)),
    );
    report
        .findings
        .extend(endings::findings(inspection, transactions));
    report
        .tables
        .push(open::table(inspection, &transactions.open));
    report.not_covered = not_covered(catalog, transactions);
    if transactions.open.is_empty() {
        vouch_for_none_open(&mut report, coverage, transactions, only);
    }
    report
}

fn vouch_for_none_open(
    report: &mut Report,
    coverage: &Coverage<'_>,
    transactions: &Transactions,
    only: Option<&str>,
) {
    let claim = match only {
        Some(id) => format!("{id} has no open transaction"),
        None => "no open transaction holds readers back".into(),
    };
    if transactions.without_snapshot.is_empty() {
        let is_about = |partition: &Partition| {
            let has_readers = !partition.is_internal() || partition.topic == CONSUMER_OFFSETS;
            partition.is_selected && has_readers
        };
        return vouch(report, coverage, is_about, &claim);
    }
    let partitions = transactions.without_snapshot.iter();
    let partitions = words::list(partitions.map(|idx| &coverage.catalog[*idx]), EXAMPLES);
    report.summary.push(format!(
        "In what was read, {claim}. eos cannot confirm that for older records of {partitions}, \
         which lacks a producer snapshot."
    ));
}

fn not_covered(catalog: &Catalog, transactions: &Transactions) -> Vec<NotCovered> {
    let mut lines = undecoded::not_covered(catalog, &transactions.undecoded);
    if transactions.lacks_coordinator {
        let absent = match catalog.absent_partitions(TRANSACTION_STATE).len() {
            0 => TRANSACTION_STATE.into(),
            count => format!(
                "{} of {TRANSACTION_STATE}",
                words::count(count as u64, "partition")
            ),
        };
        let line = format!(
            "late writes, timeouts and split transactions of the ids in {absent} (on other \
             brokers, or not copied)"
        );
        lines.push(NotCovered::new(line).at(TRANSACTION_STATE, None));
    }
    for idx in &transactions.without_snapshot {
        let replica = catalog.chosen(*idx);
        let partition = replica.partition;
        let line = if replica.is_consumer_output {
            format!("the transactions in {partition}, which a consumer's output does not show")
        } else {
            format!(
                "transactions in {partition} that began below offset {} and are still open; only \
                 a producer snapshot shows those, and eos has none",
                replica.first_offset
            )
        };
        lines.push(NotCovered::new(line).at(&partition.topic, partition.index));
    }
    lines
}

pub fn ids_table(ids: Vec<TransactionalId>) -> Table {
    const COLUMNS: [&str; 11] = [
        "transactional_id",
        "state",
        "producer_id",
        "producer_epoch",
        "timeout_ms",
        "partitions",
        "commits",
        "aborts",
        "fencings",
        "timeouts",
        "last_update",
    ];
    const SHOWN: &[&str] = &[
        "transactional_id",
        "state",
        "producer_id:pid",
        "commits",
        "aborts",
        "fencings:fenced",
        "timeouts",
    ];
    let table = Table::of("transactional_ids", &COLUMNS, ids, |id| {
        let mut partitions: Vec<_> = id.partitions().collect();
        partitions.sort_unstable();
        row![
            &*id.name,
            format!("{:?}", id.state),
            id.producer_id,
            id.producer_epoch,
            id.timeout_ms,
            Value::from_iter(partitions),
            u64::from(id.commits),
            u64::from(id.aborts),
            u64::from(id.fencings),
            u64::from(id.timeouts),
            Value::time(id.last_update),
        ]
    });
    table.showing(SHOWN)
}

pub fn unknown_id(catalog: &Catalog, wanted: &str, unknown: &UnknownId) -> Error {
    let near = words::near_misses(wanted, unknown.others.iter().map(String::as_str));
    let hint = if near.is_empty() {
        let number = catalog.coordinator_partition(TRANSACTION_STATE, wanted);
        format!("it would be in {TRANSACTION_STATE}-{number}")
    } else {
        format!("did you mean {}?", near.join(" or "))
    };
    anyhow!("no transactional id {wanted} in this copy; {hint}")
}

/// A producer as people know it.
pub(super) fn producer_name(transactional_id: Option<&str>, producer_id: ProducerId) -> String {
    match transactional_id {
        Some(id) => format!("{id} (producer {producer_id})"),
        None => format!("producer {producer_id}"),
    }
}
