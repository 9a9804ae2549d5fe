//! The sentences about replicas that disagree.

use super::kinds::{MISSED_DELETION, REPLICA_DIVERGENCE};
use crate::analyze::replicas::{Difference, Divergence, Loss, LossCause, MissedDeletion};
use crate::log::ReplicaRef;
use crate::report::{Finding, Severity, words};

pub(super) fn divergence(found: &Divergence<'_>) -> Finding {
    let Divergence {
        offset, address, ..
    } = *found;
    let partition = found.loser.partition;
    let winner = &found.winner.label;
    let loser = &found.loser.label;
    let evidence = |text: String| [found.loser.evidence(address, offset, text)];
    let finding = match &found.difference {
        Difference::Records(loss) => lost_records(found, loss),
        Difference::Outcome { winning, losing } => REPLICA_DIVERGENCE
            .finding(format!(
                "the copies of {partition} disagree on how a transaction ended"
            ))
            .suspected_if(true)
            .evidence(evidence(format!(
                "offset {offset} is {} on {winner} and {} on {loser}",
                winning.name(),
                losing.name()
            )))
            .cause(
                "one copy lacks a marker. If its replica does too, as when it was away for longer \
                 than delete.retention.ms, what consumers get depends on the leader.",
            )
            .next("copy both again at the same time, and check the outcome with `eos txns`."),
        Difference::Unrelated => REPLICA_DIVERGENCE
            .finding(format!(
                "the copies of {partition} agree on no record, and may be two logs"
            ))
            .severity(Severity::Warning)
            .suspected_if(true)
            .evidence(evidence(format!(
                "offset {offset} differs between {winner} and {loser}"
            )))
            .cause(
                "the topic was created again, a directory was formatted again or renamed, or the \
                 copies are of two clusters.",
            )
            .next(
                "copy both again with partition.metadata and meta.properties, or name only the \
                 current one.",
            ),
    };
    finding.at(&partition.topic, partition.index).about(loser)
}

fn lost_records(found: &Divergence<'_>, loss: &Loss) -> Finding {
    let Divergence {
        offset,
        winning_epoch,
        losing_epoch,
        ..
    } = *found;
    let winner = &found.winner.label;
    let loser = &found.loser.label;
    let mut text = if loss.cause == LossCause::ElectedWithout {
        format!(
            "offset {offset} has leader epoch {losing_epoch} on {loser}, and {winner} ends before \
             it under epoch {winning_epoch}"
        )
    } else {
        format!(
            "offset {offset} has leader epoch {winning_epoch} on {winner}, and {losing_epoch} on \
             {loser}"
        )
    };
    if !loss.readers.is_empty() {
        text += &format!("; {} had read lost records", words::list(&loss.readers, 5));
    }
    let mut cause = match loss.cause {
        LossCause::Overwritten => format!(
            "{winner} went on under a later leader epoch without these records, so it wins, and \
             {loser} drops them when it rejoins."
        ),
        LossCause::ElectedWithout => format!(
            "{winner} was elected leader without these records, so {loser} drops them when it \
             rejoins."
        ),
        LossCause::SameEpoch => format!(
            "both claim one leader epoch, so the log cannot say which is right. eos goes by \
             {winner}, whose log ends no earlier."
        ),
    };
    if !loss.has_common_record {
        cause += " But the copies have no earlier record in common, so they may be of two logs.";
    }
    let is_grave = loss.was_visible || loss.cause == LossCause::SameEpoch;
    REPLICA_DIVERGENCE
        .finding(format!(
            "the copies of {} part at offset {offset}: {} on {loser} {} lost",
            found.loser.partition,
            words::count(loss.records, "record"),
            words::verb(loss.records, "is", "are")
        ))
        .count(loss.records)
        .severity(if is_grave {
            Severity::Error
        } else {
            Severity::Warning
        })
        .suspected_if(!loss.is_proven)
        .evidence([found.loser.evidence(found.address, offset, text)])
        .cause(cause)
        .commands([dump(
            found.loser,
            &format!("--from-offset {offset} --format jsonl"),
        )])
}

pub(super) fn missed_deletion(missed: &MissedDeletion<'_>) -> Finding {
    let partition = missed.serving.partition;
    let here = &missed.serving.label;
    let there = &missed.cleaned.label;
    let evidence = missed.examples.iter().map(|&(offset, address)| {
        let text = format!(
            "offset {offset} is its key's latest record on {here}; {there} has none with that key"
        );
        missed.serving.evidence(address, offset, text)
    });
    let keys = words::count(missed.keys, "key");
    let first = missed.examples.first();
    MISSED_DELETION
        .finding(format!(
            "{here} still serves {keys} of {partition} that {there} has deleted"
        ))
        .at(&partition.topic, partition.index)
        .about(format!("{here}:{there}"))
        .count(missed.keys)
        .suspected_if(true)
        .evidence(evidence)
        .cause(format!(
            "{there} cleaned the tombstones away before {here} had fetched them."
        ))
        .commands(first.map(|(offset, _)| dump(missed.serving, &format!("--offset {offset}"))))
}

fn dump(replica: ReplicaRef<'_>, options: &str) -> String {
    let directory = replica.files.directory.to_string_lossy();
    format!("eos dump {} --records {options}", words::quoted(&directory))
}
