//! Totals and examples for groups with one cause, and the finding that tells of them.

use super::group::{Group, Written};
use super::store::Store;
use super::{Cause, DUPLICATE_RECORDS, Query};
use crate::analyze::Inspection;
use crate::log::Outcome;
use crate::report::{EXAMPLES, Evidence, Finding, words};

/// How many groups are kept to compare their fields, or to look at what lies between their copies.
const SAMPLE: usize = 24;

#[derive(Default)]
pub struct Repeats {
    pub keys: u64,
    pub copies: u64,
    /// Keys whose copies differ.
    pub differing: u64,
    pub sample: Vec<Group>,
    /// The producers of the first copy and the second, while they are the same for every key.
    producers: Option<Option<(i64, i64)>>,
    /// Whether a repeat is the very first record of its producer session.
    pub opens_session: bool,
    /// Keys whose copies have one timestamp, and keys whose copies are in transactions.
    same_time: u64,
    transactional: u64,
    /// Keys with at most one copy that read_committed delivers.
    uncommitted: u64,
}

impl Repeats {
    pub fn add(&mut self, group: &Group) {
        self.keys += 1;
        self.copies += group.count;
        self.uncommitted += u64::from(
            group
                .head
                .iter()
                .filter(|copy| copy.outcome.is_delivered())
                .take(2)
                .count()
                < 2,
        );
        self.differing += u64::from(!group.is_identical);
        if self.sample.len() < SAMPLE {
            self.sample.push(group.clone());
        }
        if let [first, again, ..] = &group.head[..] {
            let pair = Some((first.producer_id, again.producer_id));
            self.producers =
                Some(pair.filter(|_| self.producers.is_none_or(|known| known == pair)));
            self.opens_session |= again.sequence == 0
                && (first.producer_id != again.producer_id || again.outcome == Outcome::Plain);
            self.same_time += u64::from(first.timestamp == again.timestamp);
            self.transactional += u64::from(again.outcome != Outcome::Plain);
        }
    }

    pub fn is_transactional(&self) -> bool {
        self.transactional > 0
    }

    /// How the copies came about, the reason in full, and the remedy.
    fn story(&self, cause: Cause, key: &str) -> (&'static str, String, String) {
        let deduplicate = format!("Deduplicate on {key} in the consumer");
        let turn_on = "turn idempotence on; `eos lint` on the producer's config says why it is off";
        match (cause, self.producers.flatten()) {
            _ if self.uncommitted == self.keys => (
                "in transactions that did not all commit",
                "an aborted or open attempt stays in the log beside its retry, and read_uncommitted gets both.".into(),
                "set isolation.level=read_committed in every consumer of this topic.".into(),
            ),
            (Cause::Retry, _) => (
                "by a client's retries",
                "the copies have no producer id, and equal bytes and timestamps: the client re-sent after a lost answer. \
                 (If the application sets timestamps itself, it may have sent twice.)"
                    .into(),
                format!("{turn_on}."),
            ),
            (Cause::NoProducerId, _) => (
                "without idempotence",
                "a copy has no producer id, so a client's retry and an application's re-send look alike.".into(),
                format!("{turn_on}. {deduplicate} as well."),
            ),
            (Cause::NewProducerId, producers) => (
                "by two producer sessions",
                match producers.filter(|_| self.opens_session) {
                    Some((first, again)) => format!(
                        "producer {again} began by repeating {} of producer {first}. The application re-sent after a restart.",
                        words::count(self.keys, "record")
                    ),
                    None => "the copies have different producer ids. The application re-sent after a restart, or two instances did.".into(),
                },
                format!("no producer setting prevents this. {deduplicate}. Transactions help only if the source position commits with them."),
            ),
            (Cause::EpochBump | Cause::SameSession, _) if self.is_transactional() => (
                "in transactions",
                "one transactional producer wrote the same work again, as a relay does that restarts before it has noted its commit.".into(),
                format!("commit the source position in the transaction (sendOffsetsToTransaction). {deduplicate} where that cannot be done."),
            ),
            (Cause::EpochBump, _) if self.same_time == self.keys => (
                "across an epoch bump",
                "after a timeout the client raised its epoch and re-sent batches that had been written. The broker deduplicates \
                 only within an epoch."
                    .into(),
                format!("raise delivery.timeout.ms (librdkafka: message.timeout.ms) above your longest outage, or use transactions. {deduplicate}."),
            ),
            (Cause::EpochBump, _) => (
                "across an epoch bump",
                "a send timed out although it had been written, and the application sent it again.".into(),
                format!("treat a timeout as \"perhaps written\", and let the client retry for longer (delivery.timeout.ms). {deduplicate}."),
            ),
            (Cause::SameSession, _) => (
                "by one producer session",
                "the copies have one producer id and epoch, so the application called send() twice. Idempotence covers only the \
                 client's own retries."
                    .into(),
                "fix the caller: look for a retry loop around send(), or an input that is handled twice.".into(),
            ),
        }
    }
}

/// Puts groups into words.
pub struct Narrator<'a> {
    pub inspection: &'a Inspection,
    pub query: &'a Query,
    pub store: &'a Store,
}

impl Narrator<'_> {
    pub fn topic(&self, group: &Group) -> &str {
        &self.inspection.catalog.partitions[group.topic].topic
    }

    /// `key` is what a consumer could deduplicate on.
    pub fn finding(&self, repeats: &Repeats, cause: Cause, key: Option<&str>) -> Finding {
        let example = &repeats.sample[0];
        let (topic, (how, why, remedy)) = (
            self.topic(example),
            repeats.story(cause, key.unwrap_or("a business key")),
        );
        let subject = match key.filter(|_| !example.is_whole) {
            Some(key) => format!("{} of {key}", words::count(repeats.keys, "value")),
            None => words::count(repeats.keys, "record"),
        };
        let times = if repeats.copies == 2 * repeats.keys {
            "twice"
        } else {
            "more than once"
        };
        let message = format!(
            "{subject} in {topic} {} written {times}, {how}",
            words::verb(repeats.keys, "was", "were")
        );
        let evidence = repeats
            .sample
            .iter()
            .take(EXAMPLES)
            .map(|group| self.evidence(group, &group.head));
        DUPLICATE_RECORDS
            .finding(message)
            .at(topic, None)
            .count(repeats.keys)
            .evidence(evidence)
            .rest(&self.command(
                example,
                &["--format", "json"][..if repeats.keys > 40 { 2 } else { 0 }],
            ))
            .cause(format!("{}: {why}", cause.name()))
            .next(remedy)
    }

    /// The `eos dupes` that lists a group's topic.
    pub fn command(&self, group: &Group, more: &[&str]) -> String {
        let key = self
            .query
            .key
            .as_ref()
            .filter(|_| !group.is_whole)
            .map(ToString::to_string);
        let mut arguments = vec!["--topic", self.topic(group)];
        arguments.extend(
            key.iter()
                .flat_map(|key| ["--key", key])
                .chain(more.iter().copied()),
        );
        self.inspection.command("dupes", &arguments)
    }

    /// Where the first of `copies` is and, if there is one, the second, to which the evidence points.
    pub fn evidence(&self, group: &Group, copies: &[Written]) -> Evidence {
        let catalog = &self.inspection.catalog;
        let (first, shown) = (&copies[0], copies.get(1).unwrap_or(&copies[0]));
        let describe = |copy: &Written| {
            let mut facts = Vec::new();
            facts.extend((copy.producer_id >= 0).then(|| format!("producer {}", copy.producer_id)));
            facts.extend(
                (first.producer_epoch != shown.producer_epoch && copy.producer_id >= 0)
                    .then(|| format!("epoch {}", copy.producer_epoch)),
            );
            facts.extend((copy.sequence >= 0).then(|| format!("sequence {}", copy.sequence)));
            facts.extend((!copy.outcome.is_delivered()).then(|| copy.outcome.name().to_owned()));
            format!("offset {}", copy.offset)
                + &if facts.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", facts.join(", "))
                }
        };
        let label = group.label(self.query, &self.inspection.redaction);
        let mut text = format!(
            "{label}  {} {}",
            catalog.partitions[first.partition_id],
            describe(first)
        );
        if let Some(again) = copies.get(1) {
            let partition = (again.partition_id != first.partition_id)
                .then(|| format!("{} ", catalog.partitions[again.partition_id]));
            text += &format!(
                ", again at {}{}",
                partition.unwrap_or_default(),
                describe(again)
            );
            if again.timestamp > first.timestamp && first.timestamp >= 0 {
                text += &format!(
                    ", {} later",
                    words::duration(again.timestamp - first.timestamp)
                );
            }
        }
        if group.count > 2 {
            text += &format!("; {} in all", words::count(group.count, "copy"));
        }
        catalog.chosen(shown.partition_id).evidence(
            self.store.places.locate(shown.address).1,
            shown.offset,
            text,
        )
    }
}
