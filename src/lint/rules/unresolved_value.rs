use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::Verdict;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "unresolved-value",
        severity: Severity::Note,
        title: "Something outside these files decides the verdict",
        explanation: "A deciding key is a placeholder without a default, a connector came without its worker's file, \
            or a block in a log is cut short. A placeholder that cannot change the verdict is not reported. \
            The default acks of Spring Cloud Stream changed while it shipped client 4.1, so there it is \
            unknown too.",
        remedy: "Pass the file that sets the value too, such as .env, or lint the application's start-up log.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(
    Judged {
        client, judgement, ..
    }: &Judged,
    _: &Setup,
) -> Option<Finding> {
    (judgement.verdict == Verdict::Unknown)
        .then(|| judgement.finding(RULE.kind, client, "has an unknown verdict"))
}
