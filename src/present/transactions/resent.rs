//! Findings for transactions that timed out and whose records never came again.

use std::collections::BTreeMap;

use super::endings::{finding, is_same_writer, name};
use super::kinds::ABORTED_NEVER_RESENT;
use crate::analyze::Inspection;
use crate::analyze::transactions::{LostRecord, NeverResent, Resends};
use crate::report::{EXAMPLES, Finding, NotCovered, Report, words};

pub fn resends(inspection: &Inspection, resends: &Resends<'_>) -> Report {
    let by_writer = resends
        .never_resent
        .chunk_by(|a, b| is_same_writer(&a.timed_out.writer, &b.timed_out.writer));
    let mut unjudged = BTreeMap::<_, u64>::new();
    for timed_out in &resends.unjudged {
        let topic = &inspection.catalog[timed_out.writer.partition].topic;
        *unjudged.entry(topic).or_default() += 1;
    }
    let not_covered = unjudged.into_iter().map(|(topic, count)| {
        let transactions = words::count(count, "transaction");
        let line =
            format!("whether {topic} got the records of {transactions} again after a timeout");
        NotCovered::new(line).at(topic, None)
    });
    Report {
        findings: by_writer.map(|all| never_resent(inspection, all)).collect(),
        not_covered: not_covered.collect(),
        ..Report::default()
    }
}

fn never_resent(inspection: &Inspection, all: &[NeverResent<'_>]) -> Finding {
    let catalog = &inspection.catalog;
    let writer = &all[0].timed_out.writer;
    let replica = catalog.chosen(writer.partition);
    let partition = replica.partition;
    let label = |record: &LostRecord| inspection.redaction.text(&record.label).into_owned();
    let evidence = all.iter().take(EXAMPLES).map(|lost| {
        let mut events = label(&lost.first);
        if lost.records > 1 {
            events += &format!(" to {}", label(&lost.last));
        }
        let text = format!(
            "{} ({events}): aborted at {}, after the timeout of {}",
            words::offsets(&(lost.first.offset..lost.last.offset + 1)),
            words::time(lost.timed_out.time),
            words::duration(lost.timed_out.timeout_ms.into())
        );
        replica.evidence_at_offset(lost.first.offset, text)
    });
    let records = all.iter().map(|lost| lost.records).sum();
    let message = format!(
        "{} of {} in {partition} {} aborted by a timeout and never sent again",
        words::count(records, "record"),
        name(writer),
        words::verb(records, "was", "were")
    );
    let number = partition.index.to_string();
    let producer_id = writer.producer_id.to_string();
    let arguments = [
        ["--topic", &partition.topic],
        ["--partition", &number],
        ["--producer-id", &producer_id],
        ["--outcome", "aborted"],
    ];
    let dump = [arguments.as_flattened(), &["--records"]].concat();
    finding(catalog, &ABORTED_NEVER_RESENT, writer, message)
        .suspected_if(true)
        .count(records)
        .evidence(evidence)
        .commands([inspection.command("dump", &dump)])
}
