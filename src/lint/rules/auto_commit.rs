use super::{Check, Rule};
use crate::lint::key::{AUTO_COMMIT, OFFSET_STORE};
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "auto-commit",
        severity: Severity::Note,
        title: "Offsets are committed whether or not the work is done",
        explanation: "Java commits inside poll, so a crash repeats work, and loses it if records were handed to \
            another thread. librdkafka commits in the background whatever it has handed out, so it can lose \
            work unless enable.auto.offset.store is false. Shown only with --pedantic.",
        remedy: "Commit after the work is done, and make the work safe to repeat.",
    },
    check: Check::Consumer(check),
    is_quiet: true,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let setting = client.get(AUTO_COMMIT).filter(|setting| {
        setting.flag() == Some(true)
            && client
                .get(OFFSET_STORE)
                .is_none_or(|store| store.flag() != Some(false))
    })?;
    let finding = RULE
        .kind
        .finding(format!("{} commits offsets on a timer", client.label()));
    Some(finding.evidence([setting.evidence("whether or not the work is done")]))
}
