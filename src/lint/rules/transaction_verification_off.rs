use super::{Check, Rule};
use crate::lint::server::{Server, VERIFICATION};
use crate::lint::setup::Setup;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "transaction-verification-off",
        severity: Severity::Warning,
        title: "The broker admits hanging transactions",
        explanation: "From 3.6 a broker checks with the coordinator that a transactional write belongs to an open \
            transaction. Without the check, a late write opens a transaction that nothing ends, and \
            read_committed consumers stall behind it.",
        remedy: "Remove transaction.partition.verification.enable=false.",
    },
    check: Check::Server(check),
    is_quiet: false,
};

fn check(server: &Server, _: &Setup) -> Option<Finding> {
    let verification = server
        .settings
        .get(VERIFICATION)
        .filter(|verification| verification.is("false"))?;
    let finding = RULE.kind.finding(format!(
        "{} accepts writes to transactions that have ended",
        server.label()
    ));
    Some(finding.evidence([verification.evidence("turns the check off")]))
}
