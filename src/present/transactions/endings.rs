//! Findings for transactions that have ended, but not as they should.

use super::kinds::{LATE_WRITE, SPLIT_TRANSACTION, UNMARKED};
use super::producer_name;
use crate::analyze::Inspection;
use crate::analyze::transactions::{
    Clock, LateWrite, Split, SplitMarker, Transactions, Unmarked, Writer,
};
use crate::log::Catalog;
use crate::report::{EXAMPLES, Finding, Kind, Severity, words};

/// One finding of each kind for each producer in each partition.
pub fn findings(inspection: &Inspection, transactions: &Transactions) -> Vec<Finding> {
    let catalog = &inspection.catalog;
    let late = transactions
        .late_writes
        .chunk_by(|a, b| is_same_writer(&a.writer, &b.writer));
    let split = transactions
        .splits
        .chunk_by(|a, b| is_same_writer(&a.writer, &b.writer));
    let mut findings = Vec::new();
    findings.extend(transactions.unmarked.iter().map(|it| unmarked(catalog, it)));
    findings.extend(late.map(|all| late_writes(catalog, all)));
    findings.extend(split.map(|all| splits(catalog, all)));
    findings
}

pub(super) fn is_same_writer(a: &Writer, b: &Writer) -> bool {
    a.partition == b.partition && a.producer_id == b.producer_id
}

pub(super) fn name(writer: &Writer) -> String {
    producer_name(Some(&writer.transactional_id), writer.producer_id)
}

pub(super) fn finding(
    catalog: &Catalog,
    kind: &'static Kind,
    writer: &Writer,
    message: String,
) -> Finding {
    let partition = &catalog[writer.partition];
    kind.finding(message)
        .at(&partition.topic, partition.index)
        .about(format!("producer {}", writer.producer_id))
}

fn late_writes(catalog: &Catalog, all: &[LateWrite]) -> Finding {
    let writer = &all[0].writer;
    let replica = catalog.chosen(writer.partition);
    let evidence = all.iter().take(EXAMPLES).map(|late| {
        let ending = match late.commit_offset {
            Some(offset) => format!("the COMMIT at offset {offset} delivered it"),
            None => "that transaction is still open".into(),
        };
        let text = format!(
            "offset {} ({}) follows the ABORT at offset {}, {} before the next transaction added \
             the partition; {ending}",
            late.offset,
            words::count(late.records, "record"),
            late.abort_offset,
            words::duration(late.lead_ms)
        );
        replica.evidence(late.address, late.offset, text)
    });
    let message = format!(
        "{} has a write of {} that was meant to be aborted, and that its next transaction took over",
        replica.partition,
        name(writer)
    );
    let finding = finding(catalog, &LATE_WRITE, writer, message)
        .count(all.len() as u64)
        .evidence(evidence);
    if all.iter().any(|late| late.clock == Clock::Broker) {
        return finding;
    }
    finding.suspected_if(true).severity(Severity::Warning).next(
        "only the producer's own timestamps suggest this, so change nothing yet. Check in the \
         application's log whether it sent these records before the abort or after it.",
    )
}

fn splits(catalog: &Catalog, all: &[Split]) -> Finding {
    let writer = &all[0].writer;
    let replica = catalog.chosen(writer.partition);
    let evidence = all.iter().take(EXAMPLES).map(|split| {
        let time = words::time(split.decision.time);
        let decided = format!(
            "but the coordinator decided {:?} at {time}",
            split.decision.state
        );
        match split.marker {
            SplitMarker::Abort { offset, address } => replica.evidence(
                address,
                offset,
                format!("an ABORT at offset {offset}, {decided}"),
            ),
            SplitMarker::Commits { first_offset } => {
                let text = format!("only COMMITs from offset {first_offset}, {decided}");
                replica.evidence_at_offset(first_offset, text)
            }
        }
    });
    let message = format!(
        "a transaction of {} ended differently in {} than everywhere else",
        name(writer),
        replica.partition
    );
    let finding = finding(catalog, &SPLIT_TRANSACTION, writer, message)
        .count(all.len() as u64)
        .evidence(evidence);
    if all.iter().any(|split| split.is_proven) {
        return finding;
    }
    finding.suspected_if(true).next(
        "this rests on two brokers' clocks. Before you change anything, compare the markers in \
         each partition with `eos txns --transactional-id`.",
    )
}

fn unmarked(catalog: &Catalog, unmarked: &Unmarked) -> Finding {
    let replica = catalog.chosen(unmarked.partition);
    let partition = replica.partition;
    let evidence = unmarked.transactions.iter().filter_map(|data| {
        let records = words::count(data.records, "record");
        let offset = data.first_offset;
        let text = format!(
            "producer {}: {records} from offset {offset}",
            data.producer_id
        );
        Some(replica.evidence(data.address?, offset, text))
    });
    let message = format!(
        "{partition} has transactional data with no marker, which its producer snapshot does not \
         hold open"
    );
    UNMARKED
        .finding(message)
        .at(&partition.topic, partition.index)
        .count(unmarked.transactions.len() as u64)
        .evidence(evidence.take(EXAMPLES))
}
