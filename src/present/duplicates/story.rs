//! How the copies came about, and what prevents that.

use crate::analyze::duplicates::{Cause, Pattern, Repeats};
use crate::payload::identity::Sender;
use crate::report::words;

const TURN_ON_IDEMPOTENCE: &str =
    "turn idempotence on; `eos lint` on the producer's config says why it is off";
const READ_COMMITTED: &str = "set isolation.level=read_committed in every consumer of this topic";

pub struct Story {
    /// Completes "were written twice, ...".
    pub how: &'static str,
    pub why: String,
    pub remedy: String,
}

impl Story {
    /// `key` is what a consumer could deduplicate on.
    pub fn of(repeats: &Repeats, sender: Option<Sender>, key: &str) -> Self {
        let deduplicate = format!("Deduplicate on {key} in the consumer");
        let totals = &repeats.totals;
        if totals.uncommitted == totals.events {
            return Self {
                how: "in transactions that did not all commit",
                why: "an aborted or open attempt stays in the log beside its retry, and read_uncommitted gets both.".into(),
                remedy: format!("{READ_COMMITTED}."),
            };
        }
        match (repeats.pattern, sender) {
            _ if repeats.cause == Cause::Retry => Self::by_cause(repeats, &deduplicate),
            _ if is_republished(repeats) => Self {
                how: "by a service that puts failed records back",
                why: "the copies have headers that a dead-letter or retry topic adds, so they were replayed from there.".into(),
                remedy: format!("check that the first attempts had no effect. {deduplicate} if they may have."),
            },
            (Pattern::Loop, _) => Self {
                how: "in a loop",
                why: "the sender sends the same event over and over, as a poll does that reads its last row again, or a relay \
                      that never marks a row as sent. It is not a client's retry."
                    .into(),
                remedy: format!("find out why the sender never gets past it. No producer setting helps. {deduplicate}."),
            },
            (Pattern::Concurrent, None) => Self {
                how: "by two senders at once",
                why: "two instances were sending the same events at the same time.".into(),
                remedy: format!(
                    "let only one instance send, with a lock or with one transactional.id that fences the other. {deduplicate}."
                ),
            },
            (_, Some(sender)) if totals.transactional == 0 => Self::of_framework(sender, &deduplicate),
            _ => Self::by_cause(repeats, &deduplicate),
        }
    }

    fn of_framework(sender: Sender, deduplicate: &str) -> Self {
        let setting = match sender {
            Sender::MirrorMaker => {
                "set TARGET.exactly.once.source.support=enabled and dedicated.mode.enable.internal.rest=true in MirrorMaker"
            }
            Sender::Debezium | Sender::Connect => {
                "set exactly.once.source.support=enabled on every Connect worker"
            }
        };
        Self {
            how: "by a replay",
            why: format!(
                "{} saves its source position only now and then. After a crash it reads on from the last saved one, and sends \
                 those records again. Idempotence does not prevent that.",
                name(sender)
            ),
            remedy: format!("{setting}, and {READ_COMMITTED}. {deduplicate} until then."),
        }
    }

    fn by_cause(repeats: &Repeats, deduplicate: &str) -> Self {
        let totals = &repeats.totals;
        let story = |how, why: &str, remedy| Self {
            how,
            why: why.into(),
            remedy,
        };
        match repeats.cause {
            Cause::Retry => story(
                "by a client's retries",
                "the copies have no producer id, and equal bytes and timestamps: the client re-sent after a lost response. \
                 (If the application sets timestamps itself, it may have sent twice.)",
                format!("{TURN_ON_IDEMPOTENCE}."),
            ),
            Cause::NoProducerId if repeats.pattern == Pattern::Replay && totals.identical == 0 => story(
                "by a replay",
                "a run of events came again with new stamps, so the application sent them again, as it does when it restarts \
                 from a saved position. Idempotence does not prevent that.",
                format!("save the source position in one transaction with the records. {deduplicate} where that cannot be done."),
            ),
            Cause::NoProducerId => story(
                "without idempotence",
                "a copy has no producer id, so a client's retry and an application's re-send look alike.",
                format!("{TURN_ON_IDEMPOTENCE}. {deduplicate} as well."),
            ),
            Cause::Unknown => story(
                "for a reason that this input does not show",
                "a consumer's output has no producer ids.",
                format!("run eos on the broker's files, or with -b, to learn the cause. {deduplicate}."),
            ),
            Cause::NewProducerId => story(
                "by two producer sessions",
                &new_producer(repeats),
                format!(
                    "no producer setting prevents this. {deduplicate}. Transactions help only if the source position commits with them."
                ),
            ),
            Cause::EpochBump | Cause::SameSession if totals.transactional > 0 => story(
                "in transactions",
                "one transactional producer wrote the same work again, as a relay does that restarts before it has noted its commit.",
                format!(
                    "commit the source position in the transaction (sendOffsetsToTransaction). {deduplicate} where that cannot be done."
                ),
            ),
            Cause::EpochBump if totals.same_timestamp == totals.events => story(
                "across an epoch bump",
                "after a timeout the client raised its epoch and re-sent batches that had been written. The broker deduplicates \
                 only within an epoch.",
                format!(
                    "raise delivery.timeout.ms (librdkafka: message.timeout.ms) above your longest outage, or use transactions. {deduplicate}."
                ),
            ),
            Cause::EpochBump => story(
                "across an epoch bump",
                "a send timed out although it had been written, and the application sent it again.",
                format!(
                    "treat a timeout as \"perhaps written\", and let the client retry for longer (delivery.timeout.ms). {deduplicate}."
                ),
            ),
            Cause::SameSession => story(
                "by one producer session",
                "the copies have one producer id and epoch, so the application called send() twice. Idempotence covers only the \
                 client's own retries.",
                "fix the caller: look for a retry loop around send(), or an input that is handled twice.".into(),
            ),
        }
    }
}

pub fn name(sender: Sender) -> &'static str {
    match sender {
        Sender::Debezium => "Debezium",
        Sender::Connect => "Kafka Connect",
        Sender::MirrorMaker => "MirrorMaker",
    }
}

fn is_republished(repeats: &Repeats) -> bool {
    let is_of_dead_letter = |field: &String| {
        let field = field.to_lowercase();
        field.starts_with("header:")
            && ["dead", "dlt", "dlq", "original"]
                .iter()
                .any(|word| field.contains(word))
    };
    repeats.differs_in.iter().any(is_of_dead_letter)
}

fn new_producer(repeats: &Repeats) -> String {
    let mut pairs = repeats.runs.iter().flat_map(|run| {
        [
            (run.first_original, run.first),
            (run.last_original, run.last),
        ]
    });
    let ids = pairs
        .next()
        .and_then(|(first, again)| first.producer_id().zip(again.producer_id()));
    let is_one_pair = repeats.run_count == repeats.runs.len() as u64
        && pairs.all(|(first, again)| first.producer_id().zip(again.producer_id()) == ids);
    match ids {
        Some((first, again)) if is_one_pair && repeats.totals.opens_session > 0 => format!(
            "producer {again} began by repeating {} of producer {first}. The application re-sent after a restart.",
            words::count(repeats.totals.events, "record")
        ),
        _ => "the copies have different producer ids. The application re-sent after a restart, or two instances did.".into(),
    }
}
