use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::{Refusal, Verdict};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "idempotence-conflict",
        severity: Severity::Error,
        title: "Idempotence is required, but another setting rules it out",
        explanation: "enable.idempotence=true or a transactional id needs acks=all, retries above zero and at most \
            five requests in flight, and a transactional id cannot have idempotence off. Java 4.x refuses \
            more than five in flight even when idempotence is only the default. The exception may blame \
            idempotence instead of the real key. Spring builds its producer on first use, so the application \
            starts and fails later.",
        remedy: "Change the conflicting setting.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    (judgement.verdict == Verdict::WillNotStart(Refusal::Conflict))
        .then(|| judgement.finding(RULE.kind, client, "will not start"))
}
