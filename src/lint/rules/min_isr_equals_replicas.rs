use super::{Check, Rule};
use crate::lint::key::{MIN_ISR, REPLICATION};
use crate::lint::server::Server;
use crate::lint::setup::Setup;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "min-isr-equals-replicas",
        severity: Severity::Note,
        title: "One broker down stops all writes",
        explanation: "When min.insync.replicas reaches the replication factor, acks=all needs every replica, so each \
            restart stops writes. It costs availability, not data. Shown only with --pedantic.",
        remedy: "Keep min.insync.replicas one below the replication factor.",
    },
    check: Check::Server(check),
    is_quiet: true,
};

fn check(server: &Server, setup: &Setup) -> Option<Finding> {
    let replicas = server.settings.get(REPLICATION)?;
    let least = setup.inherited(server, MIN_ISR)?;
    (replicas.number()? > 1 && least.number()? >= replicas.number()?).then(|| {
        let finding = RULE.kind.finding(format!(
            "{} takes no writes while one replica is down",
            server.label()
        ));
        finding.evidence([
            least.evidence("needs every replica"),
            replicas.evidence("the number of replicas"),
        ])
    })
}
