//! What only the CI gate can tell, since its broker has seen every request of a run.
//!
//! That broker also has the whole log, so these verdicts need no coverage.

use crate::analyze::order::{Effect, Order, Reorderings};
use crate::present::transactions::{HANGING_TRANSACTION, LATE_WRITE};
use crate::report::{Evidence, Finding, Kind, NotCovered, Redaction, Report, Severity, words};

pub static KINDS: &[&Kind] = &[&REORDERED_EFFECTS];

static REORDERED_EFFECTS: Kind = Kind {
    id: "reordered-effects",
    severity: Severity::Error,
    title: "A service wrote its effects in another order than it read their events",
    explanation: "`eos broker` compares events that share a source partition and a record key, \
        and whose effects share a sink partition. Events with different keys may take effect in \
        any order. For events without a key it is a warning, since their order may not matter.",
    remedy: "set enable.idempotence=true, so that a retry cannot be overtaken, and process the \
        events of one key one at a time.",
};

pub fn order(order: &Order, source: &str, sink: &str, redaction: &Redaction) -> Report {
    let finding = |reorderings: &Reorderings, which: &str| -> Finding {
        let shown = |effect: &Effect| {
            let key = redaction.text(String::from_utf8_lossy(&effect.key));
            let place = effect.event_at;
            format!(
                "{key} ({source}-{} offset {})",
                place.partition, place.offset
            )
        };
        let evidence = reorderings.examples.iter().map(|example| {
            let at = example.late.at;
            let text = format!(
                "{} is at {sink}-{} offset {}, after {}",
                shown(&example.late),
                at.partition,
                at.offset,
                shown(&example.early)
            );
            Evidence::new(text).offset(at.offset)
        });
        let events = words::count(reorderings.count, "event");
        REORDERED_EFFECTS
            .finding(format!(
                "{events} in {source} reached {sink} after a later event {which}"
            ))
            .at(sink, None)
            .count(reorderings.count)
            .evidence(evidence)
    };
    let mut report = Report::default();
    if order.keyed.count > 0 {
        report
            .findings
            .push(finding(&order.keyed, "with the same record key"));
    }
    if order.keyless.count > 0 {
        let finding = finding(&order.keyless, "of the same partition")
            .severity(Severity::Warning)
            .cause(
                "the events have no record key. If their order does not matter, add \
                --fail-on error.",
            );
        report.findings.push(finding);
    }
    if order.compared == 0 {
        report.not_covered.push(NotCovered::new(
            "the order of the effects: no two events share a record key and their partitions",
        ));
    } else if order.reordered() == 0 {
        report.all_clear.push(format!(
            "for each record key, the effects in {sink} are in the order of their events"
        ));
    }
    report
}

pub fn passed_every_run(report: &mut Report, runs: u64) {
    let runs = words::count(runs, "run");
    report
        .all_clear
        .push(format!("no event was lost or repeated in any of {runs}"));
}

/// A run that proves nothing must not say "ok" of anything.
pub fn withdraw_all_clear(report: &mut Report) {
    report.all_clear.clear();
}

/// Adds a write that the broker saw land after its marker, unless the log has shown it already.
/// Once the next transaction has swallowed such a write, the log may not.
pub fn add_late_write(report: &mut Report, topic: &str, partition: i32, offset: i64) {
    let is_reported = report.findings.iter().any(|finding| {
        [LATE_WRITE.id, HANGING_TRANSACTION.id].contains(&finding.id)
            && finding.topic.as_deref() == Some(topic)
            && finding.partition == Some(partition)
    });
    if is_reported {
        return;
    }
    let evidence = format!("{topic}-{partition} offset {offset}, held back by the fault");
    let finding = LATE_WRITE
        .finding(format!(
            "a write reached {topic}-{partition} after its transaction had ended"
        ))
        .at(topic, partition)
        .evidence([Evidence::new(evidence).offset(offset)])
        .cause(
            "nothing refused it, so it blocks readers until the producer's next marker, \
             which may commit it.",
        )
        .next(
            "keep transaction.partition.verification.enable=true, or use Kafka 4.0's \
             transaction protocol.",
        );
    report.findings.push(finding);
}
