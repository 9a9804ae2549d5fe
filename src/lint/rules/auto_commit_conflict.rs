use super::{Check, Rule};
use crate::lint::key::{ACK_MODE, AUTO_COMMIT};
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "auto-commit-conflict",
        severity: Severity::Warning,
        title: "Offsets are committed automatically beside transactions or manual acknowledgments",
        explanation: "Auto commit runs on a timer, outside any transaction. Beside a transactional producer it can \
            commit the offsets of work that is later aborted, which loses that work. eos sees the two in one \
            file, not whether they are wired together. Beside Spring's MANUAL or MANUAL_IMMEDIATE ack mode \
            the listener refuses to start, which is an error.",
        remedy: "Set enable.auto.commit=false, and commit offsets in the transaction or by acknowledging.",
    },
    check: Check::Consumer(check),
    is_quiet: false,
};

fn check(judged: &Judged, setup: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let auto = client
        .get(AUTO_COMMIT)
        .filter(|auto| auto.flag() == Some(true))?;
    let evidence = auto.evidence("commits on a timer");
    if let Some(mode) = client
        .settings
        .get(ACK_MODE)
        .filter(|mode| mode.is("manual") || mode.is("manual_immediate"))
    {
        let finding = RULE.kind.finding(format!(
            "the listeners of {} will not start: {auto} conflicts with {mode}",
            client.label()
        ));
        return Some(
            finding
                .severity(Severity::Error)
                .evidence([evidence, mode.evidence("commits by hand")]),
        );
    }
    let producer = &setup.transactional_beside(client)?.client;
    let message = format!(
        "{} commits offsets outside the transactions of {}",
        client.label(),
        producer.label()
    );
    Some(
        RULE.kind
            .finding(message)
            .evidence([evidence])
            .suspected_if(true),
    )
}
