use super::{Check, Rule};
use crate::lint::key::TRANSACTIONAL_ID;
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "shared-transactional-id",
        severity: Severity::Note,
        title: "Every instance gets the same transactional id",
        explanation: "Two running producers with one transactional id fence each other. A constant id or prefix is \
            right for a single instance only. Shown only with --pedantic.",
        remedy: "Put something that is stable and unique to the instance into the id, such as a StatefulSet's pod \
            name.",
    },
    check: Check::Producer(check),
    is_quiet: true,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let setting = client.get(TRANSACTIONAL_ID).filter(|setting| {
        client.dialect != "log"
            && setting
                .entry()
                .is_some_and(|entry| !entry.source.contains('$'))
            && !setting.is_unresolved()
    })?;
    let finding = RULE.kind.finding(format!(
        "{} fences any other instance with these settings",
        client.label()
    ));
    Some(finding.evidence([setting.evidence("the same everywhere")]))
}
