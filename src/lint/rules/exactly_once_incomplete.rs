use super::{Check, Rule};
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::{Refusal, Verdict};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "exactly-once-incomplete",
        severity: Severity::Error,
        title: "Exactly-once is asked for, and a prerequisite is missing",
        explanation: "Kafka Connect needs a distributed worker of 3.3 or later with \
            exactly.once.source.support=enabled; a standalone worker accepts the key and ignores it. \
            MirrorMaker also needs its internal REST server and a read_committed source consumer. Flink \
            needs a transactional id prefix. Even when complete, the guarantee ends at the write to Kafka.",
        remedy: "Add what is missing.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    if judgement.verdict == Verdict::WillNotStart(Refusal::Incomplete) {
        return Some(judgement.finding(RULE.kind, client, "will not start"));
    }
    let missing = client.missing.as_ref()?;
    let finding = RULE.kind.finding(format!(
        "{} should deliver exactly once, but that needs {}",
        client.label(),
        missing.what
    ));
    Some(
        finding
            .evidence([missing.request.evidence("asked for here")])
            .next(&missing.fix),
    )
}
