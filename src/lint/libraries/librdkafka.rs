//! librdkafka, and the wrappers for Python, Go, .NET, Node, Rust and Ruby.

use super::idempotence::Habits;
use super::{Library, invalid, lookup, unless_among, unless_between, unreadable};
use crate::lint::client::{Client, Role};
use crate::lint::document::{BOM, Entry};
use crate::lint::key::{self, *};
use crate::lint::secret;
use crate::lint::setting::{Setting, leading_number};
use crate::lint::verdict::{Judgement, Refusal, demand};
use crate::lint::version::{ANY, Version};

/// The names that `rd_kafka_conf_properties_show` lists in 2.16.0, callbacks aside. Topic properties are also under `topic.`.
const PROPERTIES: &str = include_str!("librdkafka.txt");
/// INI readers, wrappers and kcat take these out before librdkafka sees them.
const WRAPPER_PREFIXES: [&str; 5] = ["[", "go.", "dotnet.", "kcat.", "kafkacat."];

const MESSAGE_TIMEOUT: &str = "message.timeout.ms";
const SOCKET_TIMEOUT: &str = "socket.timeout.ms";
const GAPLESS: &str = "enable.gapless.guarantee";
const QUEUING: &str = "queuing.strategy";
const BACKPRESSURE: &str = "queue.buffering.backpressure.threshold";
/// librdkafka lets the socket timeout exceed the transaction timeout by this much.
const SOCKET_MARGIN_MS: i64 = 100;
/// librdkafka's own names for Kafka's keys.
const TWINS: &[(&str, &str)] = &[
    ("request.required.acks", ACKS),
    ("message.send.max.retries", RETRIES),
    ("max.in.flight", IN_FLIGHT),
    (MESSAGE_TIMEOUT, DELIVERY_TIMEOUT),
    ("queue.buffering.max.ms", LINGER),
];

const RULES: Library = Library {
    name: "librdkafka",
    aliases: &[
        "rdkafka",
        "confluent-kafka",
        "confluent-kafka-python",
        "confluent-kafka-go",
        "dotnet",
        "node-rdkafka",
        "kcat",
    ],
    current: Version(2, 16, ANY),
    key: option,
    names: &[],
    opt_out: None,
    knows: Some(knows),
    default,
    refuse: |client| {
        client
            .unknown
            .as_ref()
            .map(unknown)
            .or_else(|| invalid(client, expected))
    },
    check_together: |client| {
        ordering(client)
            .or_else(|| message_timeout(client))
            .or_else(|| socket_timeout(client))
    },
    habits: |_| Habits::STRICT,
    doubt: None,
};

pub static LIBRDKAFKA: Library = RULES;

/// Confluent's `ProducerConfig` as .NET binds it: any letter case, enums for values, and unknown names dropped.
pub static DOTNET: Library = Library {
    key: |option, role| {
        let twin = TWINS
            .iter()
            .find(|(name, _)| {
                role == Role::Producer && key::fold(name).eq_ignore_ascii_case(option)
            })
            .map(|(_, key)| *key);
        let is_property = |key: &&str| {
            ![RETRIES, IN_FLIGHT, DELIVERY_TIMEOUT].contains(key)
                && key::fold(key).eq_ignore_ascii_case(option)
        };
        twin.or(role.keys().iter().copied().find(is_property))
            .or(self::option(option, role))
    },
    names: &[
        (IDEMPOTENCE, "EnableIdempotence"),
        (TRANSACTIONAL_ID, "TransactionalId"),
        (ACKS, "Acks"),
        (RETRIES, "MessageSendMaxRetries"),
        (IN_FLIGHT, "MaxInFlight"),
        (DELIVERY_TIMEOUT, "MessageTimeoutMs"),
        (AUTO_COMMIT, "EnableAutoCommit"),
        (ISOLATION, "IsolationLevel"),
    ],
    knows: None,
    refuse: unreadable,
    doubt: Some("the application must bind this section to its client's config"),
    ..RULES
};

fn option(option: &str, role: Role) -> Option<&'static str> {
    let name = match option.strip_prefix("topic.") {
        Some(name) if knows(option) => name,
        _ => option,
    };
    let name = lookup(TWINS, name).unwrap_or(name);
    let own: &[_] = if role == Role::Producer {
        &[GAPLESS, QUEUING, BACKPRESSURE, SOCKET_TIMEOUT]
    } else {
        &[]
    };
    role.keys()
        .iter()
        .chain(own)
        .copied()
        .find(|key| *key == name && *key != TWO_PHASE_COMMIT)
}

fn knows(option: &str) -> bool {
    PROPERTIES.lines().any(|known| known == option)
        || WRAPPER_PREFIXES
            .iter()
            .any(|prefix| option.starts_with(prefix))
        || option == "\u{feff}#"
}

fn unknown(entry: &Entry) -> Judgement {
    let name = secret::unknown_key(&entry.path);
    let fix = match key::meant(name, PRODUCER) {
        _ if entry.path.starts_with(BOM) => {
            "Save the file without the byte order mark that spoils its first key.".into()
        }
        Some(meant) => format!("Write {meant}."),
        None => "Remove the key, unless the application takes it out before it builds the client."
            .into(),
    };
    let refusal = Judgement::refusal(
        Refusal::Invalid,
        format!("librdkafka has no property {name}"),
    )
    .fix(fix);
    Judgement {
        cause: vec![name.into()],
        evidence: vec![entry.place(&format!("{name}: no such property"))],
        ..refusal
    }
}

fn default(key: &str, client: &Client) -> Option<&'static str> {
    Some(match key {
        IDEMPOTENCE => "false",
        ACKS => "all",
        RETRIES => "2147483647",
        IN_FLIGHT if demand(client).is_some() => "5",
        IN_FLIGHT => "1000000",
        LINGER => "5",
        // A transactional producer takes its transaction timeout instead.
        DELIVERY_TIMEOUT if !client.settings.contains_key(TRANSACTIONAL_ID) => "300000",
        POLL_INTERVAL => "300000",
        REQUEST_TIMEOUT => "30000",
        TRANSACTION_TIMEOUT => "60000",
        AUTO_COMMIT | OFFSET_STORE => "true",
        ISOLATION => "read_committed",
        OFFSET_RESET => "latest",
        _ => return None,
    })
}

fn expected(setting: &Setting) -> Option<String> {
    let value = setting.value.to_lowercase();
    let most = i32::MAX.into();
    // Numbers are read as C reads them: whatever follows the digits is dropped.
    let between = |least, most| {
        unless_between(
            &Setting::default(setting.key, leading_number(&value)),
            least,
            most,
        )
    };
    match setting.key {
        IDEMPOTENCE | AUTO_COMMIT | OFFSET_STORE => {
            setting.flag().is_none().then(|| "true or false".into())
        }
        ACKS if value == "all" => None,
        ACKS => between(-1, 1000).map(|number| format!("all or {number}")),
        RETRIES | DELIVERY_TIMEOUT => between(0, most),
        IN_FLIGHT => between(1, 1_000_000),
        LINGER => between(0, 900_000),
        REQUEST_TIMEOUT => between(1, 900_000),
        TRANSACTION_TIMEOUT => between(1000, most),
        ISOLATION => unless_among(&value, &["read_committed", "read_uncommitted"]),
        OFFSET_RESET => unless_among(
            &value,
            &[
                "earliest",
                "latest",
                "error",
                "smallest",
                "beginning",
                "largest",
                "end",
            ],
        ),
        _ => None,
    }
}

fn ordering(client: &Client) -> Option<Judgement> {
    let given = |key, is_wrong: fn(&Setting) -> bool| {
        client.settings.get(key).filter(|setting| is_wrong(setting))
    };
    let (setting, why) = if demand(client).is_some() {
        let reorders = given(QUEUING, |queuing| queuing.is("lifo"));
        let queues_up = given(BACKPRESSURE, |threshold| threshold.number() > Some(1));
        (reorders.or(queues_up)?, "rules idempotence out")
    } else {
        (
            given(GAPLESS, |gapless| gapless.flag() == Some(true))?,
            "needs idempotence",
        )
    };
    Some(Judgement::refusal(Refusal::Conflict, format!("{setting} {why}")).because(setting, why))
}

fn transaction_timeout(client: &Client) -> Option<Setting> {
    if demand(client)?.key != TRANSACTIONAL_ID {
        return None;
    }
    client.get(TRANSACTION_TIMEOUT)
}

fn socket_timeout(client: &Client) -> Option<Judgement> {
    let socket = client.settings.get(SOCKET_TIMEOUT)?;
    let transaction = transaction_timeout(client)?;
    (socket.number()? > transaction.number()?.saturating_add(SOCKET_MARGIN_MS)).then(|| {
        let refusal = Judgement::refusal(
            Refusal::Timeout,
            format!("{socket} is more than {SOCKET_MARGIN_MS} ms above {transaction}"),
        );
        refusal
            .because(socket, "too long")
            .beside(&transaction, "the limit")
    })
}

fn message_timeout(client: &Client) -> Option<Judgement> {
    let transaction = transaction_timeout(client);
    let message = client.get(DELIVERY_TIMEOUT).or(transaction.clone())?;
    let timeout = message.number().filter(|timeout| *timeout != 0)?;
    let linger = client
        .settings
        .get(LINGER)
        .filter(|linger| linger.number() >= Some(timeout));
    let (other, relation) = match (transaction, linger) {
        (Some(transaction), _) if transaction.number()? < timeout => (transaction, "at most"),
        (_, Some(linger)) => (linger.clone(), "above"),
        _ => return None,
    };
    let is_renamed = message
        .entry()
        .is_some_and(|entry| entry.path.ends_with(DELIVERY_TIMEOUT));
    let message = Setting {
        key: if is_renamed {
            DELIVERY_TIMEOUT
        } else {
            MESSAGE_TIMEOUT
        },
        ..message
    };
    let refusal = Judgement::refusal(
        Refusal::Timeout,
        format!("{message} must be {relation} {other}"),
    );
    let fix = format!("Change {} or {}.", message.key, other.key);
    Some(
        refusal
            .because(&message, &format!("must be {relation} {}", other.key))
            .beside(&other, "the limit")
            .fix(fix),
    )
}
