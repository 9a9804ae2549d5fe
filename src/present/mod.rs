//! Turns the analyzers' typed results into findings, tables and pictures. Every sentence about a
//! log is written here.

pub mod audit;
pub mod coverage;
pub mod duplicates;
pub mod files;
pub mod gate;
pub mod groups;
pub mod integrity;
pub mod kafka_errors;
pub mod metrics;
pub mod partitioning;
pub mod partitions;
mod picture;
pub mod producers;
mod replica;
pub mod replicas;
pub mod timeline;
pub mod transactions;
mod undecoded;

use anyhow::Result;
pub use picture::Scene;

use crate::log::Coverage;
use crate::report::{Kind, Report};

/// Every finding that a log can raise.
pub fn kinds() -> Vec<&'static Kind> {
    [
        duplicates::KINDS,
        partitioning::KINDS,
        transactions::KINDS,
        groups::KINDS,
        producers::KINDS,
        replicas::KINDS,
        integrity::KINDS,
        audit::KINDS,
        gate::KINDS,
    ]
    .concat()
}

/// Adds what no report may leave out: the damage, what was read, and what was not.
///
/// Fails if the filters selected no record and nothing was found.
pub fn conclude(coverage: &Coverage<'_>, mut report: Report) -> Result<Report> {
    report.findings.extend(integrity::damage_findings(coverage));
    report.merge(coverage::report(coverage));
    coverage::ensure_selection(coverage, &report)?;
    Ok(report)
}
