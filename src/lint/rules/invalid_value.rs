use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::{Refusal, Verdict};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "invalid-value",
        severity: Severity::Error,
        title: "The client rejects a value or a key",
        explanation: "Java takes acks only as all, -1, 0 or 1, in lower case. A properties file has no trailing \
            comments and no quotes, so both become part of the value. Kafka Streams 4 has dropped \
            exactly_once and exactly_once_beta. librdkafka refuses any key that it does not know, and a \
            Connect worker refuses overrides that its policy forbids.",
        remedy: "Write a value that the client accepts.",
    },
    check: Check::Client(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    (judgement.verdict == Verdict::WillNotStart(Refusal::Invalid))
        .then(|| judgement.finding(RULE.kind, client, "will not start"))
}
