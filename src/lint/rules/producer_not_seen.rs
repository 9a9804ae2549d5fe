use super::{Check, Rule};
use crate::report::{Evidence, Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "producer-not-seen",
        severity: Severity::Warning,
        title: "A project has a Kafka client, and eos saw no producer in it",
        explanation: "The manifest names a client, or the code is in a language that eos does not read. A producer may \
            be built by a library, or in a way that eos does not know, so no verdict speaks for this project. It is a \
            note if the project has a consumer, or if eos judged a producer elsewhere.",
        remedy: "If the project sends records, lint its config file or its start-up log. If it does not, allow this \
            rule for it in eos.toml.",
    },
    check: Check::Input,
    is_quiet: false,
};

pub fn finding(message: String, places: impl IntoIterator<Item = Evidence>) -> Finding {
    RULE.kind.finding(message).evidence(places)
}
