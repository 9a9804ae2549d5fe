use std::path::Path;

use super::{Check, Rule};
use crate::report::{Evidence, Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "unreadable-config",
        severity: Severity::Error,
        title: "A file could not be parsed",
        explanation: "Nothing in the file was judged. For a file that was named on the command line eos exits with 2; \
            for an application.yml or the like in a folder it is a warning. Configs may be up to 4 MiB with 100,000 keys, and \
            YAML aliases may expand to 32 MiB.",
        remedy: "Correct the file at that line. For a template, lint what it renders to.",
    },
    check: Check::Input,
    is_quiet: false,
};

pub fn finding(file: &Path, line: usize, why: &str) -> Finding {
    let finding = RULE.kind.finding(format!(
        "cannot parse {}, line {line}: {why}",
        file.display()
    ));
    finding.evidence([Evidence::new("parsing stopped here").file(file).line(line)])
}
