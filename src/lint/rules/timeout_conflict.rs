use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::{Refusal, Verdict};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "timeout-conflict",
        severity: Severity::Error,
        title: "Timeouts contradict each other",
        explanation: "Java refuses an explicit delivery.timeout.ms below linger.ms plus request.timeout.ms. The \
            default linger.ms is 5 from 4.0 and 100 in Kafka Streams, so 30000 is too low there. Kafka \
            Streams refuses a commit interval above the transaction timeout. librdkafka refuses a message \
            timeout above the transaction timeout, or not above linger.ms.",
        remedy: "Raise the timeout that has to cover the others.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    (judgement.verdict == Verdict::WillNotStart(Refusal::Timeout))
        .then(|| judgement.finding(RULE.kind, client, "will not start"))
}
