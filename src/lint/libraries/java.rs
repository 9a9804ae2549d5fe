//! Apache Kafka's own client, `kafka-clients`.

use super::idempotence::Habits;
use super::{Library, invalid, unless_among, unless_between};
use crate::lint::client::Client;
use crate::lint::key::*;
use crate::lint::setting::Setting;
use crate::lint::verdict::{Judgement, Refusal, demand};
use crate::lint::version::{ANY, Version};

pub static JAVA: Library = Library {
    name: "java",
    aliases: &["kafka-clients", "jvm", "scala", "kotlin", "spring"],
    current: Version(4, ANY, ANY),
    key: |option, role| {
        role.keys()
            .iter()
            .copied()
            .find(|key| *key == option && *key != OFFSET_STORE)
    },
    names: &[],
    opt_out: None,
    knows: None,
    default,
    refuse: |client| invalid(client, |setting| expected(setting, client.version())),
    check_together: |client| delivery_timeout(client).or_else(|| two_phase_timeout(client)),
    habits,
    doubt: None,
};

const MOST: i64 = i32::MAX as i64;

/// KAFKA-13598: these releases log `enable.idempotence = true` and leave it off.
pub fn has_broken_default(version: Version) -> bool {
    matches!(version, Version(3, 0 | 1, 0))
}

fn habits(version: Version) -> Habits {
    Habits {
        is_on_by_default: version.0 >= 3 && !has_broken_default(version),
        gives_way_to: if version.0 >= 4 {
            &[ACKS, RETRIES]
        } else {
            &[ACKS, RETRIES, IN_FLIGHT]
        },
        ..Habits::STRICT
    }
}

fn default(key: &str, client: &Client) -> Option<&'static str> {
    let version = client.version();
    Some(match key {
        IDEMPOTENCE if habits(version).is_on_by_default => "true",
        IDEMPOTENCE => "false",
        ACKS if version.0 >= 3 || demand(client).is_some() => "all",
        ACKS => "1",
        RETRIES if version >= Version(2, 1, 0) || demand(client).is_some() => "2147483647",
        RETRIES => "0",
        IN_FLIGHT => "5",
        LINGER if version.0 >= 4 => "5",
        LINGER => "0",
        DELIVERY_TIMEOUT if version >= Version(2, 1, 0) => "120000",
        REQUEST_TIMEOUT => "30000",
        TRANSACTION_TIMEOUT => "60000",
        AUTO_COMMIT => "true",
        ISOLATION => "read_uncommitted",
        OFFSET_RESET => "latest",
        POLL_INTERVAL => "300000",
        POLL_RECORDS => "500",
        _ => return None,
    })
}

fn expected(setting: &Setting, version: Version) -> Option<String> {
    let value = setting.value.as_str();
    match setting.key {
        IDEMPOTENCE | AUTO_COMMIT => unless_among(&value.to_lowercase(), &["true", "false"]),
        ACKS => unless_among(value, &["all", "-1", "0", "1"]),
        TRANSACTIONAL_ID => value.is_empty().then(|| "a name that is not empty".into()),
        RETRIES | DELIVERY_TIMEOUT | REQUEST_TIMEOUT => unless_between(setting, 0, MOST),
        LINGER => unless_between(setting, 0, i64::MAX),
        TRANSACTION_TIMEOUT => unless_between(setting, -MOST - 1, MOST),
        IN_FLIGHT | POLL_INTERVAL | POLL_RECORDS => unless_between(setting, 1, MOST),
        ISOLATION => unless_among(value, &["read_committed", "read_uncommitted"]),
        OFFSET_RESET if version.0 >= 4 && value.starts_with("by_duration:") => None,
        OFFSET_RESET => unless_among(value, &["earliest", "latest", "none"]),
        _ => None,
    }
}

fn delivery_timeout(client: &Client) -> Option<Judgement> {
    if client.version() < Version(2, 1, 0) {
        return None;
    }
    let delivery = client.settings.get(DELIVERY_TIMEOUT)?;
    let linger = client.get(LINGER)?;
    let request = client.get(REQUEST_TIMEOUT)?;
    let least = linger.number()?.saturating_add(request.number()?).min(MOST);
    (delivery.number()? < least).then(|| {
        Judgement::refusal(
            Refusal::Timeout,
            format!("{delivery} is less than {linger} plus {request}"),
        )
        .because(delivery, &format!("must be at least {least}"))
        .beside(&linger, "must fit into the delivery timeout")
        .beside(&request, "must fit into the delivery timeout")
        .fix(format!(
            "Raise {} to {least} or more, or lower {REQUEST_TIMEOUT}.",
            client.spell(DELIVERY_TIMEOUT)
        ))
    })
}

fn two_phase_timeout(client: &Client) -> Option<Judgement> {
    let two_phase = client.settings.get(TWO_PHASE_COMMIT)?;
    let timeout = client.settings.get(TRANSACTION_TIMEOUT)?;
    (two_phase.is("true") && client.version() >= Version(4, 1, 0)).then(|| {
        Judgement::refusal(
            Refusal::Timeout,
            "transactions with two-phase commit cannot have a timeout",
        )
        .because(timeout, "must not be set")
        .beside(two_phase, "leaves the decision to an outside coordinator")
        .fix(format!("Remove {}.", client.spell(TRANSACTION_TIMEOUT)))
    })
}
