use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::Verdict;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "idempotence-disabled",
        severity: Severity::Note,
        title: "Idempotence is turned off on purpose",
        explanation: "enable.idempotence=false is a choice, so it is only a note. A retry after a lost response writes \
            the batch again, and with several requests in flight it can reorder records.",
        remedy: "If duplicates matter, set enable.idempotence=true.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    let is_chosen = judgement.verdict == Verdict::Off && !judgement.cause.is_empty();
    is_chosen.then(|| judgement.finding(RULE.kind, client, "is not idempotent"))
}
