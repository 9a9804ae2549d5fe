//! Findings for what keeps retention and compaction from working.

use super::kinds::{STALLED_CLEANER, TIMESTAMP_UNIT};
use crate::analyze::integrity::{StalledCleaner, TimestampUnit, WrongUnit};
use crate::report::{EXAMPLES, Evidence, Finding, Severity, words};

pub(super) fn wrong_unit(wrong: &WrongUnit<'_>) -> Finding {
    let replica = wrong.replica;
    let count = wrong.batches.len() as u64;
    let effect = match wrong.unit {
        TimestampUnit::Seconds => format!(
            "seconds, so retention by time takes {} for decades old, and deletes at once",
            words::count(count, "segment")
        ),
        TimestampUnit::MicrosOrNanos => {
            let (first, _) = wrong.batches[0];
            let kept = &replica.files.segments[first.segment..];
            format!(
                "microseconds or nanoseconds, so retention by time never deletes the {} from \
                 offset {} on",
                words::bytes(kept.iter().map(|segment| segment.size).sum()),
                kept[0].base_offset
            )
        }
    };
    let evidence = wrong.batches.iter().take(EXAMPLES).map(|(address, batch)| {
        let offset = batch.header.base_offset;
        let text = format!(
            "offset {offset} has the timestamp {}",
            batch.header.max_timestamp
        );
        replica.evidence(*address, offset, text)
    });
    TIMESTAMP_UNIT
        .finding(format!("{}: timestamps look like {effect}", replica.name()))
        .at(&replica.topic, replica.partition_number)
        .about(format!("{}:{}", replica.label, <&str>::from(wrong.unit)))
        .severity(warning_if(wrong.is_deleted_by_age))
        .suspected_if(true)
        .count(count)
        .evidence(evidence)
}

pub(super) fn stalled_cleaner(stalled: &StalledCleaner<'_>) -> Finding {
    let replica = stalled.replica;
    let offset = stalled.first_dirty.base_offset;
    let evidence = Evidence::new(format!("nothing is compacted from offset {offset} on"));
    let finding = STALLED_CLEANER
        .finding(format!(
            "{}: {} in closed segments has waited more than a day to be compacted",
            replica.name(),
            words::bytes(stalled.dirty_bytes)
        ))
        .at(&replica.topic, replica.partition_number)
        .about(&replica.label)
        .severity(warning_if(stalled.is_harmful))
        .suspected_if(true)
        .evidence([evidence.file(&stalled.first_dirty.path).offset(offset)]);
    match stalled.blocked_at {
        Some(open) => finding
            .cause(format!(
                "the cleaner stops at the transaction that is open from offset {open}."
            ))
            .next("find out with `eos txns` whether that transaction hangs."),
        None => finding,
    }
}

fn warning_if(is_harmful: bool) -> Severity {
    if is_harmful {
        Severity::Warning
    } else {
        Severity::Note
    }
}
