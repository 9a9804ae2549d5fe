use super::{Check, Rule};
use crate::lint::server::{Server, UNCLEAN_ELECTION};
use crate::lint::setup::Setup;
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "unclean-election",
        severity: Severity::Warning,
        title: "A stale replica may become leader",
        explanation: "With unclean.leader.election.enable=true, a replica that is out of sync takes over when no other \
            is left. The records that it lacks are dropped, even those acknowledged under acks=all, and \
            their offsets are used again.",
        remedy: "Set unclean.leader.election.enable=false, unless availability matters more than these records.",
    },
    check: Check::Server(check),
    is_quiet: false,
};

fn check(server: &Server, _: &Setup) -> Option<Finding> {
    let unclean = server
        .settings
        .get(UNCLEAN_ELECTION)
        .filter(|unclean| unclean.is("true"))?;
    let finding = RULE.kind.finding(format!(
        "{} can drop acknowledged records in an election",
        server.label()
    ));
    Some(finding.evidence([unclean.evidence("lets a stale replica lead")]))
}
