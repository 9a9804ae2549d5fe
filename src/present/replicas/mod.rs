//! Findings and tables for replicas that disagree.

mod findings;
mod kinds;
mod tables;

pub use kinds::KINDS;
pub use tables::copies as copies_table;

use super::coverage::vouch;
use crate::analyze::replicas::ReplicaResult;
use crate::log::{Catalog, Coverage, Partition};
use crate::report::{NotCovered, Report, words};

pub fn report(coverage: &Coverage<'_>, result: &ReplicaResult<'_>) -> Report {
    let mut report = Report::default();
    report
        .findings
        .extend(result.divergences.iter().map(findings::divergence));
    report.findings.extend(
        result
            .missed_deletions
            .iter()
            .map(findings::missed_deletion),
    );
    for copy in &result.disjoint {
        let line = format!(
            "whether {} agrees: it shares no offset with the newest copy",
            copy.name()
        );
        report
            .not_covered
            .push(NotCovered::new(line).at(&copy.topic, copy.partition_number));
    }
    if report.findings.is_empty() && !result.compared.is_empty() {
        let partitions = words::count(result.compared.len() as u64, "partition");
        let is_compared =
            |partition: &Partition| partition.is_selected && partition.copy_count() > 1;
        let claim = format!("the copies of {partitions} agree wherever they overlap");
        vouch(&mut report, coverage, is_compared, &claim);
    }
    report.tables.push(tables::divergences(&result.divergences));
    report
}

/// The partitions that had nothing to be compared with.
pub fn single_copies(catalog: &Catalog) -> impl Iterator<Item = NotCovered> {
    let partitions = catalog.partitions.iter();
    let single =
        partitions.filter(|partition| partition.is_selected && partition.copy_count() == 1);
    single.map(|partition| {
        let line = format!("{partition}, of which there is only one copy");
        NotCovered::new(line).at(&partition.topic, partition.index)
    })
}
