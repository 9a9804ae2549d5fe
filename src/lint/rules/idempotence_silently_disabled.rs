use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::Verdict;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "idempotence-silently-disabled",
        severity: Severity::Error,
        title: "Another setting turns idempotence off without an error",
        explanation: "Since 3.0.1 the Java producer is idempotent by default. Unless enable.idempotence is set, it \
            gives that up for acks=0, acks=1 or retries=0, and on 3.x for more than five requests in flight, \
            and says so only in one log line. From then on, every retry after a lost response writes the batch \
            again. Quarkus and older Spring Cloud Stream binders pass acks=1 by themselves.",
        remedy: "Remove the conflicting setting. Set enable.idempotence=true, so that the next conflict stops the \
            producer instead.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    (judgement.verdict == Verdict::SilentlyOff)
        .then(|| judgement.finding(RULE.kind, client, "is silently not idempotent"))
}
