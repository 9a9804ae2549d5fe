use super::{Check, Rule};
use crate::lint::key::DELIVERY_TIMEOUT;
use crate::lint::server::PRODUCER_ID_EXPIRY;
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "short-producer-id-expiry",
        severity: Severity::Note,
        title: "The broker may forget a producer that is still retrying",
        explanation: "A broker forgets a producer's sequence numbers after producer.id.expiration.ms. A retry that \
            comes later is written again. Kafka Connect and Kafka Streams exceed it by design, and are not \
            reported. Shown only with --pedantic.",
        remedy: "Keep producer.id.expiration.ms above delivery.timeout.ms.",
    },
    check: Check::Producer(check),
    is_quiet: true,
};

fn check(judged: &Judged, setup: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    let timeout = client
        .get(DELIVERY_TIMEOUT)
        .filter(|timeout| judgement.verdict.is_on() && timeout.number() != Some(i32::MAX.into()))?;
    let expiry = setup.broker(PRODUCER_ID_EXPIRY)?;
    (expiry.number()? < timeout.number()?).then(|| {
        let finding = RULE.kind.finding(format!(
            "the broker may forget {} while it still retries",
            client.label()
        ));
        finding.evidence([
            expiry.evidence("how long the broker remembers it"),
            timeout.evidence("how long the producer retries"),
        ])
    })
}
