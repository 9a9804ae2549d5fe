use super::{Check, Rule};
use crate::lint::key::IDEMPOTENCE;
use crate::lint::libraries;
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::Verdict;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "idempotence-off-by-default",
        severity: Severity::Warning,
        title: "Nothing turns idempotence on, and here the default is off",
        explanation: "librdkafka and most clients outside Java, Kafka Connect, MirrorMaker, and Java clients before \
            3.0.1 leave idempotence off. So does 3.1.0, which like 3.0.0 logs true all the same \
            (KAFKA-13598). acks=all does not turn it on. A retry after a lost response writes the batch again.",
        remedy: "Set enable.idempotence=true.",
    },
    check: Check::Producer(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    if judgement.verdict != Verdict::Off || !judgement.cause.is_empty() {
        return None;
    }
    let library = client.library.name;
    let version = client.version();
    if let Some(instead) = client.library.lacks_idempotence(version) {
        let message = format!(
            "{} is not idempotent: {library} {version} has no idempotence",
            client.label()
        );
        return Some(RULE.kind.finding(message).next(instead));
    }
    let why = match client.off_by_default {
        Some(why) => why.into(),
        None if client.library.is_java() && libraries::has_broken_default(version) => {
            format!("{library} {version} leaves it off, though it logs true")
        }
        None => format!("{library} {version} leaves it off by default"),
    };
    let conflicts = client.library.conflicts(client);
    let also = if conflicts.is_empty() {
        String::new()
    } else {
        format!(" {}.", client.library.advice(client, &conflicts))
    };
    let finding = RULE
        .kind
        .finding(format!("{} is not idempotent: {why}", client.label()));
    Some(
        finding
            .evidence(judgement.evidence.clone())
            .next(format!("Set {} to true.{also}", client.spell(IDEMPOTENCE))),
    )
}
