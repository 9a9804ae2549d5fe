//! The Kafka keys that decide delivery, and the ways in which people get them wrong.

use std::sync::LazyLock;

use hashbrown::HashMap;

pub const IDEMPOTENCE: &str = "enable.idempotence";
pub const TRANSACTIONAL_ID: &str = "transactional.id";
pub const ACKS: &str = "acks";
pub const RETRIES: &str = "retries";
pub const IN_FLIGHT: &str = "max.in.flight.requests.per.connection";
pub const DELIVERY_TIMEOUT: &str = "delivery.timeout.ms";
pub const REQUEST_TIMEOUT: &str = "request.timeout.ms";
pub const LINGER: &str = "linger.ms";
pub const TRANSACTION_TIMEOUT: &str = "transaction.timeout.ms";
pub const TWO_PHASE_COMMIT: &str = "transaction.two.phase.commit.enable";

pub const GROUP_ID: &str = "group.id";
pub const AUTO_COMMIT: &str = "enable.auto.commit";
pub const OFFSET_STORE: &str = "enable.auto.offset.store";
pub const ISOLATION: &str = "isolation.level";
pub const OFFSET_RESET: &str = "auto.offset.reset";
pub const POLL_INTERVAL: &str = "max.poll.interval.ms";
pub const POLL_RECORDS: &str = "max.poll.records";

pub const GUARANTEE: &str = "processing.guarantee";
pub const SOURCE_SUPPORT: &str = "exactly.once.source.support";
pub const COMMIT_INTERVAL: &str = "commit.interval.ms";
pub const ACK_MODE: &str = "listener.ack-mode";

pub const MIN_ISR: &str = "min.insync.replicas";
pub const REPLICATION: &str = "default.replication.factor";

pub const PRODUCER: &[&str] = &[
    IDEMPOTENCE,
    TRANSACTIONAL_ID,
    ACKS,
    RETRIES,
    IN_FLIGHT,
    DELIVERY_TIMEOUT,
    REQUEST_TIMEOUT,
    LINGER,
    TRANSACTION_TIMEOUT,
    TWO_PHASE_COMMIT,
];
pub const CONSUMER: &[&str] = &[
    GROUP_ID,
    AUTO_COMMIT,
    OFFSET_STORE,
    ISOLATION,
    OFFSET_RESET,
    POLL_INTERVAL,
    POLL_RECORDS,
];

/// What other clients and frameworks call these keys, folded.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    (
        IDEMPOTENCE,
        &[
            "idempotence",
            "idempotent",
            "idempotency",
            "idempotenceenabled",
            "idempotenceenable",
        ],
    ),
    (
        TRANSACTIONAL_ID,
        &["transactionidprefix", "transactionalidprefix"],
    ),
    (
        ACKS,
        &["ack", "requiredacks", "requireacks", "requestrequiredacks"],
    ),
    (
        RETRIES,
        &[
            "messagesendmaxretries",
            "retryretries",
            "retrymax",
            "recordretries",
        ],
    ),
    (
        IN_FLIGHT,
        &[
            "maxinflight",
            "maxinflightrequests",
            "netmaxopenrequests",
            "maxproducerequestsinflightperbroker",
        ],
    ),
    (DELIVERY_TIMEOUT, &["messagetimeoutms", "deliverytimeout"]),
    (LINGER, &["queuebufferingmaxms"]),
    (AUTO_COMMIT, &["autocommit", "autocommitenable"]),
    (ISOLATION, &["isolation"]),
];

static BY_FOLDED_NAME: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
    let own = PRODUCER
        .iter()
        .chain(CONSUMER)
        .chain(&[GUARANTEE, COMMIT_INTERVAL])
        .map(|key| (fold(key), *key));
    let others = OTHER_NAMES
        .iter()
        .flat_map(|(key, names)| names.iter().map(|name| (name.to_string(), *key)));
    own.chain(others).collect()
});

/// A short key such as `acks` is one typo away from other words, so only longer keys may be misspelled.
const LETTERS_PER_TYPO: usize = 6;
const MOST_TYPOS: usize = 2;

/// Words that people put before a key in the hope of reaching a client.
const LEADS: &[&str] = &[
    "kafka",
    "producer",
    "consumer",
    "override",
    "properties",
    "configuration",
    "config",
    "topic",
];

/// Lower-case letters and digits alone, so that `enableIdempotence` equals `ENABLE_IDEMPOTENCE`.
pub fn fold(key: &str) -> String {
    let mut folded = key.to_ascii_lowercase();
    folded.retain(|c| c.is_ascii_alphanumeric());
    folded
}

/// The one of `keys` that `spelled` names, in the spelling of any client.
pub fn named(spelled: &str, keys: &[&'static str]) -> Option<&'static str> {
    BY_FOLDED_NAME
        .get(&fold(spelled))
        .copied()
        .filter(|key| keys.contains(key))
}

/// The one of `keys` that `spelled` was meant to be, despite a needless prefix or a typo.
pub fn meant(spelled: &str, keys: &[&'static str]) -> Option<&'static str> {
    let folded = fold(spelled);
    let mut rest = folded.as_str();
    while let Some(shorter) = LEADS.iter().find_map(|lead| rest.strip_prefix(lead)) {
        rest = shorter;
    }
    let is_slip = |key: &&str| {
        let slips = (key.len() / LETTERS_PER_TYPO).min(MOST_TYPOS);
        let letters = key.bytes().filter(|byte| *byte != b'.').count();
        rest.len().abs_diff(letters) <= slips && strsim::osa_distance(rest, &fold(key)) <= slips
    };
    named(rest, keys).or_else(|| keys.iter().copied().find(is_slip))
}
