use super::{Check, Rule};
use crate::lint::key::ACKS;
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "acks-zero",
        severity: Severity::Warning,
        title: "The producer never learns of a lost record",
        explanation: "With acks=0 a send counts as done once it is written to the socket. If the broker is down, is no \
            longer the leader or rejects the batch, the record is gone and the application sees success.",
        remedy: "Set acks=all, unless these records may be lost.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    let acks = client
        .get(ACKS)
        .filter(|acks| acks.number() == Some(0) && judgement.verdict.starts())?;
    let finding = RULE.kind.finding(format!(
        "{} can lose records without noticing",
        client.label()
    ));
    Some(finding.evidence([acks.evidence("waits for no response")]))
}
