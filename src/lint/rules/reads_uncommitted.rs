use super::{Check, Rule};
use crate::lint::key::ISOLATION;
use crate::lint::setup::{Judged, Setup};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "reads-uncommitted",
        severity: Severity::Note,
        title: "A consumer receives aborted records",
        explanation: "Java consumers default to read_uncommitted, and get an aborted attempt as well as the retry that \
            committed. This is raised when a transactional producer is among the inputs; eos does not know \
            whether the consumer reads its topics. In Spring Boot, spring.kafka.properties.isolation.level \
            never works: use spring.kafka.consumer.isolation-level.",
        remedy: "If it reads transactional topics, set isolation.level=read_committed.",
    },
    check: Check::Consumer(check),
    is_quiet: false,
};

fn check(judged: &Judged, setup: &Setup) -> Option<Finding> {
    let client = &judged.client;
    let level = client
        .get(ISOLATION)
        .filter(|level| level.is("read_uncommitted"))?;
    let producer = &setup
        .transactional_beside(client)
        .or(setup.first_transactional())?
        .client;
    let message = format!(
        "{} would receive the records that {} aborts",
        client.label(),
        producer.label()
    );
    let fix = format!(
        "If it reads those topics, set {} to read_committed.",
        client.spell(ISOLATION)
    );
    Some(
        RULE.kind
            .finding(message)
            .evidence([level.evidence("delivers aborted records")])
            .next(fix)
            .suspected_if(true),
    )
}
