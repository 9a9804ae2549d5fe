//! What each client library does with its settings. One file for each, and one line in [`LIBRARIES`].

mod aiokafka;
mod franz_go;
mod idempotence;
mod java;
mod kafka_python;
mod kafkajs;
mod librdkafka;
mod sarama;
mod without_idempotence;

pub use aiokafka::AIOKAFKA;
pub use franz_go::FRANZ_GO;
pub use idempotence::{MOST_IN_FLIGHT, need};
pub use java::{JAVA, has_broken_default};
pub use kafka_python::KAFKA_PYTHON;
pub use kafkajs::KAFKAJS;
pub use librdkafka::{DOTNET, LIBRDKAFKA};
pub use sarama::SARAMA;
pub use without_idempotence::{KAFKA_GO, KAFKA_NODE};

use self::idempotence::Habits;
use super::client::{Client, Role};
use super::document::NOT_A_STRING;
use super::key;
use super::setting::Setting;
use super::verdict::{Judgement, Refusal};
use super::version::Version;
use crate::report::words;

pub static LIBRARIES: &[&Library] = &[
    &JAVA,
    &LIBRDKAFKA,
    &KAFKA_PYTHON,
    &AIOKAFKA,
    &KAFKAJS,
    &SARAMA,
    &FRANZ_GO,
    &KAFKA_GO,
    &KAFKA_NODE,
];

/// For libraries that take options in code.
const READ_BY_CODE: Option<&str> =
    Some("the library reads no files, so the application must pass these values on");

pub struct Library {
    pub name: &'static str,
    /// Wrappers and other names for `--client`.
    pub aliases: &'static [&'static str],
    /// Assumed when nothing gives a version.
    pub(super) current: Version,
    /// The Kafka key that an option sets.
    pub(super) key: fn(&str, Role) -> Option<&'static str>,
    /// The options as code spells them, for a library that does not use Kafka's names.
    pub(super) names: &'static [(&'static str, &'static str)],
    /// An option, folded, that turns idempotence off when true.
    opt_out: Option<&'static str>,
    /// Whether an option exists, for libraries that refuse the others.
    pub(super) knows: Option<fn(&str) -> bool>,
    pub(super) default: fn(&str, &Client) -> Option<&'static str>,
    /// Checks each value alone.
    pub(super) refuse: fn(&Client) -> Option<Judgement>,
    /// Checks the values that depend on each other, beyond those that decide idempotence.
    check_together: fn(&Client) -> Option<Judgement>,
    habits: fn(Version) -> Habits,
    pub(super) doubt: Option<&'static str>,
}

/// What the libraries that take their options in code share.
const IN_CODE: Library = Library {
    name: "",
    aliases: &[],
    current: Version(0, 0, 0),
    key: |option, role| key::named(option, role.keys()),
    names: &[],
    opt_out: None,
    knows: None,
    default: |_, _| None,
    refuse: unreadable,
    check_together: |_| None,
    habits: |_| Habits::STRICT,
    doubt: READ_BY_CODE,
};

impl Library {
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_named = |library: &&Self| {
            library
                .aliases
                .iter()
                .chain([&library.name])
                .any(|known| known.eq_ignore_ascii_case(name))
        };
        LIBRARIES.iter().copied().find(is_named)
    }

    pub(super) fn is_java(&self) -> bool {
        self.name == JAVA.name
    }

    pub(super) fn opts_out(&self, option: &str) -> bool {
        self.opt_out
            .is_some_and(|opt_out| key::fold(option) == opt_out)
    }

    pub(super) fn spell(&self, key: &'static str) -> &'static str {
        lookup(self.names, key).unwrap_or(key)
    }

    /// The Kafka key of an option that is spelled exactly as the library wants it.
    pub(super) fn option_in_code(&self, option: &str) -> Option<&'static str> {
        self.names
            .iter()
            .find(|(_, name)| *name == option)
            .map(|(key, _)| *key)
    }

    /// The keys of the options that lie inside `group`, such as `retry.retries` inside `retry`.
    pub(super) fn keys_in_group(&self, group: &str) -> Vec<&'static str> {
        let is_inside = |name: &str| {
            name.strip_prefix(group)
                .is_some_and(|rest| rest.starts_with('.'))
        };
        self.names
            .iter()
            .filter(|(_, name)| is_inside(name))
            .map(|(key, _)| *key)
            .collect()
    }

    pub(super) fn is_group_of_options(&self, group: &str) -> bool {
        !self.keys_in_group(group).is_empty()
    }

    /// Whether an option in code has to do with delivery, or was meant to. No other value is ever kept or shown.
    pub(super) fn is_about_delivery(&self, option: &str) -> bool {
        let option = option.trim_start_matches("default.topic.config.");
        (self.key)(option, Role::Producer).is_some()
            || self.opts_out(option)
            || self.is_group_of_options(option)
            || key::meant(option, key::PRODUCER).is_some()
            || (self.is_java()
                && (key::meant(option, &[key::GUARANTEE, key::COMMIT_INTERVAL]).is_some()
                    || option.starts_with("sink.")))
    }

    /// What to do instead, if this release cannot be idempotent.
    pub(super) fn lacks_idempotence(&self, version: Version) -> Option<&'static str> {
        (self.habits)(version).instead
    }

    /// The settings that idempotence cannot live with.
    pub(super) fn conflicts(&self, client: &Client) -> Vec<Setting> {
        idempotence::conflicts(client, (self.habits)(client.version()))
    }

    /// How to resolve `conflicts`.
    pub(super) fn advice(&self, client: &Client, conflicts: &[Setting]) -> String {
        let most_in_flight = (self.habits)(client.version()).most_in_flight;
        let change = |setting: &Setting| {
            format!(
                "{} to {}",
                client.spell(setting.key),
                need(setting.key, most_in_flight)
            )
        };
        format!(
            "Set {}",
            words::list(conflicts.iter().map(change), conflicts.len())
        )
    }

    /// For a producer whose values are all valid and known.
    pub(super) fn judge(&self, client: &Client) -> Judgement {
        let judgement = idempotence::judge(client, (self.habits)(client.version()));
        if judgement.verdict.starts() {
            (self.check_together)(client).unwrap_or(judgement)
        } else {
            judgement
        }
    }
}

fn lookup(table: &[(&str, &'static str)], key: &str) -> Option<&'static str> {
    table
        .iter()
        .find(|(known, _)| *known == key)
        .map(|(_, value)| *value)
}

/// Refuses the first literal value for which `expected` names what it should have been.
fn invalid(client: &Client, expected: impl Fn(&Setting) -> Option<String>) -> Option<Judgement> {
    let mut literals = client
        .settings
        .values()
        .filter(|setting| !setting.is_unresolved());
    let (setting, expected) = literals.find_map(|setting| Some((setting, expected(setting)?)))?;
    let hint = match &setting.value {
        value if value.ends_with(NOT_A_STRING) => " Pass it as a string, not as a number.",
        value if value.contains('#') => " A comment needs a line of its own.",
        value if value.contains(['"', '\'']) => " Quotes are part of the value.",
        value if value.contains('=') => {
            " A backslash at the end of a line joins the next one to it."
        }
        _ => "",
    };
    let refusal = Judgement::refusal(Refusal::Invalid, format!("the client rejects {setting}"));
    let fix = format!("Set {} to {expected}.{hint}", client.spell(setting.key));
    Some(
        refusal
            .because(setting, &format!("expected {expected}"))
            .fix(fix),
    )
}

/// Where the application parses the values, only those that nothing could parse are refused.
fn unreadable(client: &Client) -> Option<Judgement> {
    invalid(client, |setting| match setting.key {
        key::IDEMPOTENCE => setting.flag().is_none().then(|| "true or false".into()),
        key::ACKS => setting
            .number()
            .is_none()
            .then(|| "all, or a number".into()),
        _ => None,
    })
}

fn unless_between(setting: &Setting, least: i64, most: i64) -> Option<String> {
    let is_valid = setting
        .value
        .parse()
        .is_ok_and(|number| (least..=most).contains(&number));
    (!is_valid).then(|| format!("a whole number from {least} to {most}"))
}

fn unless_among(value: &str, choices: &[&str]) -> Option<String> {
    (!choices.contains(&value)).then(|| format!("one of {}", choices.join(", ")))
}
