//! Findings and tables about damaged files, and how to repair them.

mod commands;
mod damage;
mod faults;
mod kinds;
mod remedy;
mod retention;

pub use damage::table as damage_table;
pub use kinds::KINDS;

use super::coverage::vouch;
use crate::analyze::integrity::{self, Checked, IntegrityResult};
use crate::log::{Coverage, Partition};
use crate::report::{Evidence, Finding, Report, Severity, words};

/// What every command reports: the damage in the segments that it read, and the directories that
/// it could not list.
pub fn damage_findings(coverage: &Coverage<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (path, error) in &coverage.catalog.unreadable {
        let message = format!("{} cannot be read: {error}", path.display());
        let evidence = Evidence::new(error.kind().to_string()).file(path);
        let finding = kinds::UNREADABLE_FILE
            .finding(message)
            .about(path.display());
        findings.push(finding.evidence([evidence]));
    }
    let groups = integrity::damage(coverage);
    findings.extend(
        groups
            .iter()
            .map(|group| damage::finding(coverage.catalog, group)),
    );
    findings
}

/// The damage in the segments is left to [`conclude`](super::conclude).
pub fn report(coverage: &Coverage<'_>, result: &IntegrityResult<'_>) -> Report {
    let mut report = Report::default();
    let findings = &mut report.findings;
    findings.extend(result.faults.iter().map(faults::finding));
    findings.extend(result.wrong_units.iter().map(retention::wrong_unit));
    findings.extend(
        result
            .stalled_cleaners
            .iter()
            .map(retention::stalled_cleaner),
    );
    let is_sound = report.worst() <= Some(Severity::Note)
        && result
            .damage
            .iter()
            .all(|group| damage::severity(group) == Severity::Note)
        && coverage.catalog.unreadable.is_empty();
    if is_sound && result.checked.segments > 0 {
        let is_selected = |partition: &Partition| partition.is_selected;
        // What follows "In what was read," needs a verb.
        let verb = if coverage.incomplete(is_selected).is_empty() {
            ""
        } else {
            "there is "
        };
        let claim = format!("{verb}no damage in the {}", checked_files(&result.checked));
        vouch(&mut report, coverage, is_selected, &claim);
    }
    report
}

/// Names only the sorts of file that the copy has.
fn checked_files(checked: &Checked) -> String {
    let sorts = [
        (checked.has_indexes, "indexes"),
        (checked.has_snapshots, "snapshots"),
        (checked.has_checkpoints, "checkpoints"),
    ];
    let mut names = vec!["segments"];
    names.extend(
        sorts
            .iter()
            .filter(|(is_there, _)| *is_there)
            .map(|(_, name)| *name),
    );
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}

pub fn what_was_checked(checked: &Checked) -> String {
    format!(
        "Checked {} in {} of {}; {} is in active segments, which the cleaner never touches.",
        words::count(checked.batches, "batch"),
        words::count(checked.segments, "segment"),
        words::bytes(checked.bytes),
        words::bytes(checked.active_bytes),
    )
}
