use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "breaks-on-upgrade",
        severity: Severity::Note,
        title: "The producer starts today, and will not on Java 4.x",
        explanation: "4.0 refuses more than five requests in flight unless idempotence is explicitly off, raises the \
            default linger.ms to 5, which a tight delivery.timeout.ms does not cover, and drops two \
            processing guarantees of Kafka Streams.",
        remedy: "Change the setting before the upgrade.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    let on_other_major = &judged.on_other_major;
    // Without a stated version, the other judgement is the one on 3.x.
    client.release.source.as_ref()?;
    let upgraded = on_other_major.as_ref()?;
    (judgement.verdict.starts() && !upgraded.verdict.starts())
        .then(|| upgraded.finding(RULE.kind, client, "will not start on 4.x"))
}
