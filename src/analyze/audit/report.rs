//! The report of an audit: its findings, the counts that a consumer is judged by, and the keys.

use super::doubts;
use super::findings::Narrator;
use super::kinds::LOST_EVENTS;
use super::ledger::{Ledger, Status, Verdict};
use super::matching::Totals;
use super::sides::{SINK, SOURCE, Sides};
use crate::report::{Certainty, NotCovered, Report, Severity, Table, words};
use crate::row;

const COLUMNS: &[&str; 3] = &["measure", "count", "certainty"];

pub fn report(sides: &Sides<'_>, totals: &Totals, ledger: Ledger) -> Report {
    let mut report = doubts::unread(sides, &ledger);
    let has_matches = totals.spans.iter().any(Option::is_some);
    report
        .findings
        .splice(..0, Narrator::new(sides, &ledger, has_matches).findings());
    let (source, sink, once) = (
        sides.name(SOURCE),
        sides.name(SINK),
        words::count(totals.once + ledger.counts.once, "event"),
    );
    let arrived = format!("{once} in {source} took effect exactly once in {sink}");
    if report.worst() <= Some(Severity::Note) && has_matches {
        report
            .all_clear
            .push(format!("{arrived}; none was lost or repeated"));
    } else {
        report.summary.push(format!("{arrived}."));
    }
    for (side, export) in sides.exports.iter().enumerate() {
        let read = |export: &crate::export::Export| {
            format!(
                "Read {} from {} of {}.",
                words::count(export.keys.count, "key"),
                export.origin,
                sides.name(side)
            )
        };
        report.summary.extend(export.as_ref().map(read));
    }
    if sides.query.topic(SOURCE).is_some() {
        report.not_covered.push(NotCovered::new(
            "redeliveries after a crash or a rebalance that the consumer absorbed: Kafka does not record reads",
        ));
    }
    let is_loss_suspected = report
        .findings
        .iter()
        .any(|finding| finding.id == LOST_EVENTS.id && finding.certainty == Certainty::Suspected);
    report
        .tables
        .push(counts(sides, &ledger, is_loss_suspected));
    report.tables.push(ledger.rows.into_table(sides));
    report
}

/// A rewind shows deliveries that no key's copies do.
fn counts(sides: &Sides<'_>, ledger: &Ledger, is_loss_suspected: bool) -> Table {
    let rereads = sides
        .timeline
        .iter()
        .flat_map(|timeline| timeline.rereads())
        .filter_map(|(id, offsets)| {
            let history = sides.history(id)?;
            let offsets = offsets.start.max(history.log_start)..offsets.end.min(history.log_end);
            u64::try_from(offsets.end - offsets.start)
                .ok()?
                .checked_sub(sides.seen.eventless.count(id, &offsets))
        });
    let counts = &ledger.counts;
    let reread = rereads
        .sum::<u64>()
        .saturating_sub(counts.reread_and_repeated);
    let unseen = if sides.timeline.is_none() && sides.query.topic(SOURCE).is_some() {
        "at least; --group adds rewinds"
    } else {
        "at least"
    };
    let is_partial = ledger.keys(|verdict| verdict == Verdict::Mangled) > 0
        || [SOURCE, SINK]
            .into_iter()
            .any(|side| doubts::has_unread(sides, side));
    let seen = if is_partial {
        "in what could be read"
    } else {
        "exact"
    };
    let lost = ledger.keys(|verdict| verdict.status() == Some(Status::Lost));
    let rows = [
        row![
            "duplicate deliveries",
            counts.extra_deliveries + reread,
            unseen
        ],
        row![
            "duplicates absorbed",
            counts.absorbed + reread.saturating_sub(counts.reread_and_lost),
            unseen
        ],
        row!["duplicate effects", counts.extra_effects, seen],
        row![
            "lost events",
            lost,
            if is_loss_suspected { "suspected" } else { seen }
        ],
    ];
    Table::listed("counts", COLUMNS, rows).showing(COLUMNS)
}
