use super::{Check, Rule};
use crate::lint::key::OFFSET_RESET;
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "offset-reset-latest",
        severity: Severity::Note,
        title: "A consumer without an offset skips what is already there",
        explanation: "auto.offset.reset=latest skips records for a new group, for a new partition, and after offsets \
            have expired, which takes seven days by default. It is often intended. Shown only with \
            --pedantic.",
        remedy: "If every record counts, set auto.offset.reset=earliest.",
    },
    check: Check::Consumer(check),
    is_quiet: true,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let setting = client.get(OFFSET_RESET).filter(|setting| {
        ["latest", "largest", "end"]
            .iter()
            .any(|name| setting.is(name))
    })?;
    let finding = RULE.kind.finding(format!(
        "{} skips records when it has no offset",
        client.label()
    ));
    Some(finding.evidence([setting.evidence("starts at the end")]))
}
