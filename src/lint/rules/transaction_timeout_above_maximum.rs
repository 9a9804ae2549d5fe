use super::{Check, Rule};
use crate::lint::key::TRANSACTION_TIMEOUT;
use crate::lint::server::{self, MAX_TRANSACTION_TIMEOUT};

use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::Verdict;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "transaction-timeout-above-maximum",
        severity: Severity::Warning,
        title: "The transaction timeout is above what the broker allows",
        explanation: "A broker refuses to initialise a producer whose transaction.timeout.ms exceeds its \
            transaction.max.timeout.ms, which is 15 minutes by default. Flink asks for an hour by default. \
            With the broker's config among the inputs this is an error; without it, the default limit is \
            assumed.",
        remedy: "Lower transaction.timeout.ms, or raise transaction.max.timeout.ms on the brokers. Flink loses \
            data if the timeout is shorter than a checkpoint plus a restart.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, setup: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    if judgement.verdict != Verdict::Transactional {
        return None;
    }
    let timeout = client.get(TRANSACTION_TIMEOUT)?;
    let known = setup.broker(MAX_TRANSACTION_TIMEOUT);
    let limit = known
        .cloned()
        .or(server::default(MAX_TRANSACTION_TIMEOUT))?;
    (timeout.number()? > limit.number()?).then(|| {
        let finding = RULE.kind.finding(format!(
            "a broker with {limit} refuses {}, which has {timeout}",
            client.label()
        ));
        let finding = finding.evidence([
            timeout.evidence("above the limit"),
            limit.evidence("the broker's limit"),
        ]);
        if known.is_some() {
            finding.severity(Severity::Error)
        } else {
            finding.suspected_if(true)
        }
    })
}
