use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "differs-on-3x",
        severity: Severity::Note,
        title: "A 3.x client gives a different verdict",
        explanation: "Nothing gave the client's version, so eos judged for current Java. On 3.0.1 to 3.9 these files \
            behave differently: more than five requests in flight turns idempotence off instead of stopping \
            the producer, and the Spring Cloud Stream binders of that time pass acks=1. It is a warning when \
            only the older client is at fault.",
        remedy: "Pass --client-version, or lint the project's folder so that eos sees its build files.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    let on_other_major = &judged.on_other_major;
    let older = on_other_major.as_ref().filter(|older| {
        client.release.source.is_none() && older.verdict.name() != judgement.verdict.name()
    })?;
    let message = format!(
        "on a 3.x client, the verdict for {} is {} instead",
        client.label(),
        older.verdict.name()?
    );
    let finding = RULE.kind.finding(message).evidence(older.evidence.clone());
    if !judgement.verdict.is_on() || older.verdict.is_on() {
        return Some(finding);
    }
    let fix = format!(
        "{} {}",
        older.fix.as_deref().unwrap_or_default(),
        RULE.kind.remedy
    );
    Some(
        finding
            .severity(Severity::Warning)
            .suspected_if(true)
            .next(fix.trim_start()),
    )
}
