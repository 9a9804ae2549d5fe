use super::{Check, Rule};
use crate::lint::key::REPLICATION;
use crate::lint::server::{OFFSETS_REPLICATION, Server, TRANSACTIONS_REPLICATION};
use crate::lint::setup::Setup;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "single-replica",
        severity: Severity::Note,
        title: "One disk holds the only copy",
        explanation: "With a replication factor of 1, losing one disk loses the topic, or all committed offsets or \
            transaction state. It is normal on a single node. Shown only with --pedantic.",
        remedy: "In production, use a replication factor of 3.",
    },
    check: Check::Server(check),
    is_quiet: true,
};

fn check(server: &Server, _: &Setup) -> Option<Finding> {
    let factors = [REPLICATION, OFFSETS_REPLICATION, TRANSACTIONS_REPLICATION]
        .iter()
        .filter_map(|key| server.settings.get(key));
    let single = factors.filter(|factor| factor.entry().is_some() && factor.number() == Some(1));
    let finding = RULE
        .kind
        .finding(format!("{} keeps a single copy", server.label()));
    Some(finding.evidence(single.map(|factor| factor.evidence("no replica"))))
        .filter(|finding| !finding.evidence.is_empty())
}
