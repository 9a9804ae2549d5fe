//! Gathers the findings about transactions.

use super::Transactions;
use super::endings::{contradictions, late_writes, missing_markers};
use super::open::COLUMNS;
use super::verdict::Case;
use crate::analyze::Inspection;
use crate::analyze::groups::Groups;
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use crate::log::Histories;
use crate::report::{NotCovered, Report, Table};

/// With `only`, keeps to that transactional id.
pub fn report(
    inspection: &Inspection,
    histories: &Histories,
    transactions: &Transactions,
    groups: &Groups,
    only: Option<&str>,
) -> Report {
    let (catalog, coordinator) = (&inspection.catalog, &transactions.coordinator);
    let is_asked = |producer_id| {
        only.is_none()
            || coordinator
                .owner(producer_id)
                .map(|owner| owner.transactional_id.as_str())
                == only
    };
    let (mut report, mut rows, mut aged) = (Report::default(), Vec::new(), Vec::new());
    for (source, history) in histories
        .all(catalog)
        .filter(|(source, _)| source.is_chosen())
    {
        for open in history
            .open
            .iter()
            .filter(|open| is_asked(open.producer_id))
        {
            let case = Case {
                catalog,
                histories,
                coordinator,
                source,
                history,
                open,
            };
            // A pending commit stops a group in the topic that was asked about.
            let blocked = case.blocked_groups(groups);
            if source.partition.is_selected || source.is(CONSUMER_OFFSETS) && !blocked.is_empty() {
                let judgement = case.judge();
                aged.push((judgement.age, case.finding(&judgement, &blocked)));
                rows.push(case.row(judgement, blocked));
            }
        }
        report.findings.extend(
            missing_markers(source, history)
                .filter(|_| source.partition.is_selected && only.is_none()),
        );
    }
    // A busy broker has many, and the oldest is the one that holds readers back.
    aged.sort_by_key(|(age, _)| std::cmp::Reverse(*age));
    report
        .findings
        .splice(..0, aged.into_iter().map(|(_, finding)| finding));
    let mut watches: Vec<_> = coordinator
        .watches
        .iter()
        .filter(|(_, watch)| !(watch.late_writes.is_empty() && watch.contradictions.is_empty()))
        .collect();
    watches.sort_by_key(|(producer_id, watch)| (watch.partition_id, *producer_id));
    for (producer_id, watch) in watches.into_iter().filter(|(producer_id, watch)| {
        is_asked(*producer_id) && catalog.partitions[watch.partition_id].is_selected
    }) {
        report
            .findings
            .extend(late_writes(catalog, coordinator, *producer_id, watch));
        report
            .findings
            .extend(contradictions(catalog, coordinator, *producer_id, watch));
    }
    if rows.is_empty() {
        report.all_clear.push(
            only.map_or("no open transaction holds readers back.".into(), |id| {
                format!("{id} has no open transaction.")
            }),
        );
    }
    report
        .tables
        .push(Table::listed("open_transactions", &COLUMNS, rows));
    report
        .not_covered
        .extend(coordinator.undecoded.not_covered(catalog));
    let has_transactions = histories
        .selected(catalog)
        .any(|(_, history)| history.has_transactions());
    if has_transactions
        && (catalog.topic(TRANSACTION_STATE).is_empty()
            || !catalog.absent_partitions(TRANSACTION_STATE).is_empty())
    {
        let message = format!(
            "late writes and split transactions of the ids whose partition of {TRANSACTION_STATE} is not in this copy"
        );
        report
            .not_covered
            .push(NotCovered::new(message).at(TRANSACTION_STATE, None));
    }
    report
}
