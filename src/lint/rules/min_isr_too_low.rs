use super::{Check, Rule};
use crate::lint::key::{MIN_ISR, REPLICATION};
use crate::lint::server::Server;
use crate::lint::setup::Setup;
use crate::report::{Finding, Kind, Severity};

/// With fewer replicas, asking for two in sync would stop writes at every restart.
const REPLICAS_WITH_ONE_TO_SPARE: i64 = 3;

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "min-isr-too-low",
        severity: Severity::Warning,
        title: "acks=all can mean a single copy",
        explanation: "acks=all waits for the replicas that are in sync, and with min.insync.replicas=1 that may be the \
            leader alone. Losing it then loses acknowledged records, whatever the replication factor. A \
            topic that does not set the key is judged only if the broker's config is among the inputs.",
        remedy: "Set min.insync.replicas=2.",
    },
    check: Check::Server(check),
    is_quiet: false,
};

fn check(server: &Server, setup: &Setup) -> Option<Finding> {
    let replicas = server.settings.get(REPLICATION)?;
    let least = setup.inherited(server, MIN_ISR)?;
    (replicas.number()? >= REPLICAS_WITH_ONE_TO_SPARE && least.number()? == 1).then(|| {
        let finding = RULE.kind.finding(format!(
            "{} may acknowledge a write that only one replica has",
            server.label()
        ));
        finding.evidence([
            least.evidence("one copy is enough"),
            replicas.evidence("the number of replicas"),
        ])
    })
}
