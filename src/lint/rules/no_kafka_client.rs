use std::path::Path;

use super::{Check, Rule};
use crate::report::{Evidence, Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "no-kafka-client",
        severity: Severity::Warning,
        title: "A file shows no Kafka client, broker or topic",
        explanation: "eos found nothing to judge in the file, which is not the same as finding nothing wrong. If no \
            input shows anything, it exits with 2. A log needs the lines that a Java client prints at INFO \
            as it starts.",
        remedy: "Pass the file that configures the client, or the application's log from its start. In a hook, \
            add --allow no-kafka-client.",
    },
    check: Check::Input,
    is_quiet: false,
};

pub fn finding(path: &Path, why: &str) -> Finding {
    let finding = RULE
        .kind
        .finding(format!("no Kafka client in {}: {why}", path.display()));
    finding.evidence([Evidence::new("nothing to judge").file(path)])
}
