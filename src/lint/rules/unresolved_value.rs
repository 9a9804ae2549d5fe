use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::Verdict;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "unresolved-value",
        severity: Severity::Note,
        title: "eos could not follow a value that decides the verdict",
        explanation: "The value is a placeholder or a variable without a default, or comes from code that eos cannot \
            follow. The finding points at the line where eos lost the trail. It is also raised for a connector without \
            its worker's file, and for a log that is cut short. A value that cannot change the verdict is not reported.",
        remedy: "Pass the file that sets the value too, such as .env, or lint the application's start-up log.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    (judgement.verdict == Verdict::Unknown)
        .then(|| judgement.finding(RULE.kind, client, "may or may not be idempotent"))
}
