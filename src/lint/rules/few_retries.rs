use super::{Check, Rule};
use crate::lint::key::RETRIES;
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

/// With the default backoff, fewer than this are used up before a new leader is elected.
const ENOUGH_RETRIES: i64 = 10;

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "few-retries",
        severity: Severity::Note,
        title: "The producer gives up after a few retries",
        explanation: "Fewer than ten retries are used up within a leader change. The application then sees a failure \
            for a record that may have been written, and sending it again duplicates it whatever the \
            settings. Shown only with --pedantic.",
        remedy: "Remove retries, and bound the wait with delivery.timeout.ms.",
    },
    check: Check::Producer(check),
    is_quiet: true,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let setting = client.get(RETRIES).filter(|setting| {
        setting
            .number()
            .is_some_and(|retries| (1..ENOUGH_RETRIES).contains(&retries))
    })?;
    let finding = RULE.kind.finding(format!(
        "{} may fail a record that was written",
        client.label()
    ));
    Some(finding.evidence([setting.evidence("used up within seconds")]))
}
