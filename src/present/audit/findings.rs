//! A finding for each discrepancy. Those about losses are in [`super::losses`].

use super::kinds::{
    ABSORBED_DUPLICATES, DEAD_LETTERED_EVENTS, DUPLICATE_EFFECTS, PENDING_EVENTS, UNEXPECTED_KEYS,
};
use super::{Named, View};
use crate::analyze::audit::{Discrepancy, Doubt, Input, Mismatch, Pattern, Status, Verdict};
use crate::report::{Finding, Severity, words};

pub const RESPELL: &str = "make both sides name and spell the key alike, and audit again.";

impl View<'_> {
    pub(super) fn finding(&self, discrepancy: &Discrepancy) -> Option<Finding> {
        let verdict = discrepancy.verdict;
        let mut finding = match verdict.status() {
            Some(Status::Lost) => self.lost(discrepancy),
            Some(Status::Duplicated) => self.duplicated(discrepancy),
            Some(Status::Unexpected) => self.unexpected(discrepancy),
            Some(Status::Pending) => self.pending(discrepancy),
            Some(Status::DeadLettered) => DEAD_LETTERED_EVENTS.finding(format!(
                "{} missing from {}, and parked in {}",
                self.events(discrepancy.keys, "is", "are"),
                self.sink().name,
                self.audit.dead_letter_topics.join(" or ")
            )),
            None if verdict == Verdict::Absorbed => ABSORBED_DUPLICATES.finding(format!(
                "{} written more than once, and took effect once",
                self.events(discrepancy.keys, "was", "were")
            )),
            Some(Status::Deleted) | None => return None,
        };
        let audit = self.audit;
        let topic = audit.source.input.topic().or(audit.sink.input.topic());
        finding.topic = topic.map(String::from);
        if discrepancy.keys > discrepancy.examples.len() as u64 && verdict.status().is_some() {
            let keys = words::number(discrepancy.keys);
            finding.more = Some(format!("to list all {keys}: add --format json"));
        }
        if self.inspection.is_illustrated {
            finding = finding.when("; the first was written at", self.first_time(discrepancy));
        }
        let subject: &str = verdict.into();
        Some(
            finding
                .about(subject)
                .count(discrepancy.keys)
                .suspected_if(discrepancy.doubt.is_some())
                .evidence(self.evidence(discrepancy)),
        )
    }

    /// `3 events in orders are`.
    pub(super) fn events(&self, count: u64, one: &'static str, many: &'static str) -> String {
        let noun = if self.audit.is_change_stream {
            "row"
        } else {
            "event"
        };
        let events = words::count(count, noun);
        let verb = words::verb(count, one, many);
        format!("{events} in {} {verb}", self.source().name)
    }

    fn pending(&self, discrepancy: &Discrepancy) -> Finding {
        if discrepancy.verdict != Verdict::HeldBack {
            let events = self.events(discrepancy.keys, "has", "have");
            return PENDING_EVENTS.finding(format!("{events} not been consumed yet"));
        }
        let sink = self.sink();
        let topic = sink.side.input.topic().unwrap_or_default();
        PENDING_EVENTS
            .finding(format!(
                "{} in {}, but held back by an open transaction",
                self.events(discrepancy.keys, "is", "are"),
                sink.name
            ))
            .cause("a read_committed consumer gets nothing from the last stable offset on.")
            .next("see whether that transaction hangs, and audit again once it has ended.")
            .commands([sink.cluster.command("txns", &["--topic", topic])])
    }

    fn duplicated(&self, discrepancy: &Discrepancy) -> Finding {
        let source = self.source();
        let sink = self.sink();
        let finding = |who: &str| {
            let keys = keys_are(discrepancy.keys);
            DUPLICATE_EFFECTS.finding(format!("{keys} in {} more than once: {who}", sink.name))
        };
        let is_outbox = source.side.export.is_some() && sink.side.export.is_none();
        let finding = match discrepancy.verdict {
            Verdict::RepeatedByProducer if source.side.export.is_some() => {
                finding(&format!("{} repeats them too", source.name))
            }
            Verdict::RepeatedByProducer => finding("the producer repeated them")
                .cause(format!(
                    "{} holds them as often, and the consumer passed the repeats on.",
                    source.name
                ))
                .commands(source.dupes_command()),
            Verdict::RepeatedUncommitted => finding("aborted attempts were read too")
                .cause(format!(
                    "the extra copies in {} are in transactions that did not commit.",
                    source.name
                ))
                .next(self.read_committed()),
            Verdict::RowForEachChange => finding("it has rows for their earlier changes")
                .severity(Severity::Warning)
                .cause("the sink inserts where it should upsert, or it is a history table.")
                .next(
                    "upsert by primary key. To audit a history table, give a key that names one \
                     change, such as @partition,@offset.",
                ),
            _ if self.audit.is_mirror => finding("the mirror repeated them")
                .cause(
                    "the source holds them less often. After a crash or a rebalance, a mirror goes \
                     on from the last offsets that it flushed, and sends the rest again.",
                )
                .next(
                    "deduplicate by key in the consumers, or run MirrorMaker 2 with \
                     exactly.once.source.support=enabled for the target cluster.",
                )
                .commands(sink.dupes_command()),
            _ if is_outbox => finding("they were sent again")
                .cause(
                    "a relay that stops between sending a row and marking it as sent sends it \
                     again.",
                )
                .next("deduplicate by key in the consumers: an outbox delivers at least once.")
                .commands(sink.dupes_command()),
            _ => self.repeated_by_consumer(finding("the consumer repeated them"), discrepancy),
        };
        let doubt = match discrepancy.doubt {
            Some(Doubt::UnsureOutcomes) => UNSURE_OUTCOMES.into(),
            Some(Doubt::SourceIncomplete) => format!(
                "the extra copies may be of changes that eos could not see: {}.",
                source.gaps()
            ),
            _ => return finding,
        };
        let cause = finding.cause.clone().unwrap_or_default();
        let finding = finding.severity(Severity::Warning);
        finding.cause(format!("{doubt} Otherwise, {cause}"))
    }

    fn repeated_by_consumer(&self, finding: Finding, discrepancy: &Discrepancy) -> Finding {
        let mut cause = causes(discrepancy).unwrap_or_else(|| {
            let hint = match (&self.audit.group, self.audit.source.input.topic()) {
                (None, Some(_)) => " --group shows the crash point.",
                _ => "",
            };
            format!("the sink has more copies than the source.{hint}")
        });
        let mut patterns = discrepancy.causes.iter();
        if discrepancy.doubt.is_none()
            && !self.audit.source.is_complete()
            && patterns.all(|(it, _)| *it == Pattern::WroteTwice)
        {
            let unread = self.source().gaps();
            cause +=
                &format!(" Or the producer repeated them, in what eos could not see: {unread}.");
        }
        let finding = finding.cause(cause);
        if self.audit.sink.export.is_some() || self.sink_cluster.is_some() {
            return finding;
        }
        finding.next(
            "write the output and the offsets in one Kafka transaction (sendOffsetsToTransaction), \
             or deduplicate downstream.",
        )
    }

    fn unexpected(&self, discrepancy: &Discrepancy) -> Finding {
        let source = self.source().name;
        let sink = self.sink().name;
        let keys = keys_are(discrepancy.keys);
        let finding = UNEXPECTED_KEYS.finding(format!("{keys} in {sink} but not in {source}"));
        match (discrepancy.verdict, &discrepancy.doubt) {
            (Verdict::NotDeleted, _) => UNEXPECTED_KEYS
                .finding(format!(
                    "{keys} still in {sink}, though {source} deleted them"
                ))
                .cause(
                    "the sink ignores deletes, or only marks the rows, or it was saved before the \
                     deletes arrived.",
                )
                .next(
                    "leave rows that are marked as deleted out of the export. Otherwise let the \
                     sink apply deletes: delete.enabled=true in a JDBC sink connector.",
                ),
            (Verdict::UnexpectedUncommitted, doubt) => {
                let mut cause =
                    format!("{source} holds them only in transactions that did not commit.");
                let mut severity = Severity::Error;
                if doubt.is_some() {
                    let unread = self.source().gaps();
                    cause +=
                        &format!(" A committed copy may lie in what eos could not see: {unread}.");
                    severity = Severity::Warning;
                }
                UNEXPECTED_KEYS
                    .finding(format!(
                        "{keys} in {sink}, though {source} never committed {}",
                        words::verb(discrepancy.keys, "it", "them")
                    ))
                    .severity(severity)
                    .cause(cause)
                    .next(self.read_committed())
            }
            (_, Some(Doubt::Mismatch(mismatch))) => {
                finding.cause(self.mismatch(mismatch)).next(RESPELL)
            }
            (_, Some(Doubt::SourceIncomplete)) => finding
                .severity(Severity::Note)
                .cause(format!(
                    "what eos could not see can explain them: {}.",
                    self.source().gaps()
                ))
                .next(
                    "nothing, if these are old or from other partitions. Export only the time that \
                     the copy covers.",
                ),
            (_, Some(Doubt::AfterLastMatch)) if self.source().is_live() => finding
                .severity(Severity::Note)
                .cause(format!(
                    "nothing after them matches, and {source} may have grown since eos read it."
                ))
                .next("nothing, unless the next audit finds the same keys."),
            (_, Some(Doubt::AfterLastMatch)) => finding.cause(format!(
                "nothing after them matches, so {sink} may only have been read later than {source}."
            )),
            (_, Some(Doubt::UnsureOutcomes)) => finding.cause(UNSURE_OUTCOMES),
            _ => finding,
        }
    }

    fn read_committed(&self) -> &'static str {
        if self.audit.is_mirror {
            "undo their effects, and let the mirror read with isolation.level=read_committed. In \
             MirrorMaker 2 that is SOURCE_ALIAS.consumer.isolation.level."
        } else {
            "undo these effects, and set isolation.level=read_committed in the consumer."
        }
    }

    pub(super) fn mismatch(&self, mismatch: &Mismatch) -> String {
        let problem = if mismatch.is_respelled {
            "the two sides seem to spell keys differently"
        } else {
            "no key matches at all, so check --key and --sink-key"
        };
        let redaction = &self.inspection.redaction;
        format!(
            "{problem}: {} has {:?}, and {} has {:?}.",
            self.source().name,
            redaction.text(&mismatch.in_source),
            self.sink().name,
            redaction.text(&mismatch.in_sink)
        )
    }
}

impl Named<'_> {
    fn is_live(&self) -> bool {
        self.side.input.topic().is_some_and(|topic| {
            let mut partitions = self.cluster.catalog.partitions_of(topic);
            partitions.any(|replica| replica.live.is_some())
        })
    }

    fn dupes_command(&self) -> Option<String> {
        let Input::Topic { name, key } = &self.side.input else {
            return None;
        };
        let arguments = ["--topic", name, "--key", &key.to_string()];
        Some(self.cluster.command("dupes", &arguments))
    }
}

pub const UNSURE_OUTCOMES: &str =
    "a transaction's marker may be lost, so eos may have counted aborted records.";

/// `3 keys are`.
fn keys_are(count: u64) -> String {
    let verb = words::verb(count, "is", "are");
    format!("{} {verb}", words::count(count, "key"))
}

/// What the group's commits suggest, with the likeliest cause first.
pub fn causes(discrepancy: &Discrepancy) -> Option<String> {
    let ((likeliest, _), others) = discrepancy.causes.split_first()?;
    let mut text = cause(*likeliest).to_owned();
    for (pattern, keys) in others {
        text += &format!(" For {} of them, {}", words::number(*keys), cause(*pattern));
    }
    Some(text)
}

fn cause(pattern: Pattern) -> &'static str {
    match pattern {
        Pattern::CommittedFirst => {
            "the missing events end at a commit, so the consumer likely committed before \
             processing, and stopped in between."
        }
        Pattern::KeptCommitting => {
            "the group went on committing while nothing reached the sink. It likely committed \
             before processing, or swallowed the errors of a sink that was down."
        }
        Pattern::StartedLate => {
            "the missing events are the first ones in the partition. The group began further on \
             (auto.offset.reset=latest), or committed before processing its first poll, or the \
             sink's side covers only a later time."
        }
        Pattern::Skipped => {
            "later events under the same commit did arrive, so this is no crash. The consumer \
             likely swallowed an error, filters these events, or processes in parallel."
        }
        Pattern::CrashedBeforeCommit => {
            "the repeats start where the group resumed, so the consumer likely crashed before \
             committing, or lost the partition, and processed these again."
        }
        Pattern::Rewound => {
            "the group's offset was moved back, and the consumer processed these again."
        }
        Pattern::WroteTwice => {
            "the repeats do not start at a commit. The consumer likely retried a write that had \
             succeeded."
        }
        Pattern::CommitsGone => {
            "the group's commits from that time have been compacted away, so the crash point is \
             unknown."
        }
    }
}
