//! Are the files sound?

use anyhow::Result;

use crate::analyze::Inspection;
use crate::analyze::integrity::{self, IntegrityAnalyzer};
use crate::log::Coverage;
use crate::present::{self, Scene};
use crate::report::Report;
use crate::scan::pass;

pub fn check(inspection: &mut Inspection) -> Result<Report> {
    let (state, histories) = inspection.survey(|catalog, settings| {
        let analyzer = IntegrityAnalyzer::start();
        let histories = pass(catalog, settings, &[&analyzer], |_| false)?;
        Ok((analyzer.finish(), histories))
    })?;
    let coverage = Coverage::new(&inspection.catalog, &histories);
    let result = integrity::conclude(state, &coverage, inspection.settings.threads);
    let mut report = present::integrity::report(&coverage, &result);
    report
        .summary
        .push(present::integrity::what_was_checked(&result.checked));
    report.tables = vec![
        present::partitions::table(&inspection.catalog, &histories),
        present::integrity::damage_table(&coverage, &result.damage),
    ];
    let report = present::conclude(&coverage, report)?;
    Ok(Scene::default().illustrate(inspection, &coverage, report))
}
