use super::{Check, Rule};
use crate::lint::key::{ACKS, REQUEST_TIMEOUT, RETRIES};
use crate::lint::server::{self, REPLICA_LAG};

use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "short-request-timeout",
        severity: Severity::Note,
        title: "The producer retries while the broker still waits for a follower",
        explanation: "With acks=all the leader may wait replica.lag.time.max.ms, 30 seconds by default, for a slow \
            follower. A shorter request.timeout.ms makes the producer retry a write that is about to \
            succeed. Only a producer without idempotence duplicates it, so no other is reported.",
        remedy: "Turn idempotence on, or raise request.timeout.ms above replica.lag.time.max.ms.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, setup: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    if !judgement.verdict.is_off() || client.number(RETRIES) == Some(0) {
        return None;
    }
    let timeout = client.get(REQUEST_TIMEOUT)?;
    let lag = setup
        .broker(REPLICA_LAG)
        .cloned()
        .or(server::default(REPLICA_LAG))?;
    (timeout.number()? < lag.number()? && client.number(ACKS) != Some(0)).then(|| {
        let finding = RULE.kind.finding(format!(
            "{} retries writes that are still under way: {timeout} is below {lag}",
            client.label()
        ));
        finding
            .evidence([
                timeout.evidence("how long the producer waits"),
                lag.evidence("how long the leader may wait for a follower"),
            ])
            .suspected_if(true)
    })
}
