//! Kafka Streams.

use super::{Reading, java, plain};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::document::{BOM, Document, Entry, Syntax, last, under};
use crate::lint::key::{self, *};
use crate::lint::setting::Setting;
use crate::lint::verdict::{self, Judgement, Refusal, Verdict};
use crate::lint::version::Version;

pub const DIALECT: &str = "kafka-streams";
const STREAMS: &str = "Kafka Streams";

const APPLICATION_ID: &str = "application.id";

pub fn read(reading: &mut Reading<'_>) {
    let recognises = |document: &Document| {
        let has_servers = document.has_any(&["bootstrap.servers"])
            || document.syntax == Syntax::Properties && document.name.contains("stream");
        document.has_any(&[GUARANTEE, "num.stream.threads", "default.key.serde"])
            || (document.has_any(&[APPLICATION_ID]) && has_servers)
    };
    for document in reading.take(DIALECT, recognises) {
        let document = Document {
            name: document.stem().into(),
            ..document
        };
        let mut clients = clients(&document, &document.entries, "", reading.options);
        clients[0].ruling = plain::spoiled(&document, &[APPLICATION_ID, "bootstrap.servers"])
            .or(clients[0].ruling.take());
        reading.clients.extend(clients);
    }
}

/// The producer and the main consumer that `entries` give. `prefix` is what the framework wants before them.
pub fn clients(
    document: &Document,
    entries: &[Entry],
    prefix: &str,
    options: &Options,
) -> Vec<Client> {
    let name = last(entries, APPLICATION_ID).map_or(document.name.as_str(), Entry::name);
    let [mut producer, mut consumer] =
        [Role::Producer, Role::Consumer].map(|role| java(role, DIALECT, name, document, options));
    let guarantee = last(entries, GUARANTEE).map(|entry| Setting::written(GUARANTEE, entry));
    let is_exactly_once = guarantee
        .as_ref()
        .is_some_and(|guarantee| guarantee.value.starts_with("exactly_once"));
    producer.preset(STREAMS, &[(LINGER, "100")]);
    consumer.preset(
        STREAMS,
        &[(OFFSET_RESET, "earliest"), (POLL_RECORDS, "1000")],
    );
    if is_exactly_once {
        producer.preset(
            STREAMS,
            &[
                (DELIVERY_TIMEOUT, "2147483647"),
                (TRANSACTION_TIMEOUT, "10000"),
            ],
        );
    }
    let is_prefixed = |entry: &&Entry| {
        ["producer.", "consumer."]
            .iter()
            .any(|role| entry.path.starts_with(role))
    };
    let bare: Vec<_> = entries
        .iter()
        .filter(|entry| !is_prefixed(entry))
        .cloned()
        .collect();
    producer.apply(&[&bare[..], &under(entries, "producer.")].concat());
    consumer.apply(
        &[
            bare,
            under(entries, "consumer."),
            under(entries, "main.consumer."),
        ]
        .concat(),
    );
    producer.prefix = format!("{prefix}producer.");
    consumer.prefix = format!("{prefix}consumer.");
    for entry in entries.iter().filter(|entry| entry.path != GUARANTEE) {
        stray_guarantee(
            &mut producer,
            entry,
            "Kafka Streams has no key of this name",
        );
    }
    for entry in under(entries, "consumer.")
        .iter()
        .filter(|entry| entry.path != REQUEST_TIMEOUT)
    {
        producer.stray(entry, "it has the consumer's prefix");
    }
    force(&mut consumer, AUTO_COMMIT, "false");
    if is_exactly_once {
        force(&mut producer, IDEMPOTENCE, "true");
        force(&mut producer, TRANSACTIONAL_ID, name);
        force(&mut consumer, ISOLATION, "read_committed");
    }
    producer.ruling = guarantee.and_then(|guarantee| rule(&producer, &guarantee, entries));
    vec![producer, consumer]
}

/// Notes an entry that does not reach Kafka Streams.
pub fn stray(producer: &mut Client, entry: &Entry, why: &'static str) {
    producer.stray(entry, why);
    stray_guarantee(producer, entry, why);
}

fn stray_guarantee(producer: &mut Client, entry: &Entry, why: &'static str) {
    if key::meant(&entry.path, &[GUARANTEE]).is_some() {
        let why = if entry.path.starts_with(BOM) {
            "a byte order mark spoils the first key of the file"
        } else {
            why
        };
        let fix = "Pass it to Kafka Streams as processing.guarantee, in Spring Boot under \
            spring.kafka.streams.properties.";
        producer.ignore(entry, GUARANTEE, why, Some(fix));
    }
}

fn force(client: &mut Client, key: &'static str, value: &str) {
    client.discard(key, "Kafka Streams sets this key itself");
    client.preset(STREAMS, &[(key, value)]);
}

fn rule(producer: &Client, guarantee: &Setting, entries: &[Entry]) -> Option<Judgement> {
    let version = producer.version();
    let is_valid = match guarantee.value.as_str() {
        "at_least_once" => return None,
        _ if guarantee.is_unresolved() => {
            let unknown = Judgement::new(
                Verdict::Unknown,
                format!("it depends on {GUARANTEE}, and eos could not find the value"),
            );
            return Some(unknown.because(guarantee, "decided elsewhere"));
        }
        "exactly_once_v2" => version.0 >= 3,
        "exactly_once_beta" => version >= Version(2, 6, 0) && version.0 < 4,
        other => other == "exactly_once" && version.0 < 4,
    };
    if !is_valid {
        let wanted = if version.0 >= 3 {
            "exactly_once_v2"
        } else {
            "exactly_once"
        };
        let refusal = Judgement::refusal(
            Refusal::Invalid,
            format!("Kafka Streams {version} rejects {guarantee}"),
        );
        return Some(
            refusal
                .because(guarantee, &format!("expected at_least_once or {wanted}"))
                .fix(format!("Write {wanted}.")),
        );
    }
    let judgement = long_commit_interval(entries).unwrap_or_else(|| verdict::judge(producer));
    let is_transactional = judgement.verdict == Verdict::Transactional;
    Some(if is_transactional {
        Judgement::new(judgement.verdict, "").because(guarantee, "makes it transactional")
    } else {
        judgement
    })
}

/// This check sees only the prefixed timeout, though the bare one reaches the producer too.
fn long_commit_interval(entries: &[Entry]) -> Option<Judgement> {
    let interval = Setting::written(COMMIT_INTERVAL, last(entries, COMMIT_INTERVAL)?);
    let timeout = last(entries, "producer.transaction.timeout.ms");
    let timeout = timeout.map_or(Setting::default(TRANSACTION_TIMEOUT, "10000"), |entry| {
        Setting::written(TRANSACTION_TIMEOUT, entry)
    });
    (interval.number()? > timeout.number()?).then(|| {
        Judgement::refusal(
            Refusal::Timeout,
            format!("{interval} is longer than {timeout}"),
        )
        .because(&interval, "every transaction would time out")
        .beside(&timeout, "the limit")
        .fix("Lower commit.interval.ms, or raise producer.transaction.timeout.ms.")
    })
}
