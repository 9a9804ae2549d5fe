//! `eos groups`.

use anyhow::{Result, ensure};

use crate::analyze::Inspection;
use crate::analyze::groups::{self, GroupAnalyzer};
use crate::format::CONSUMER_OFFSETS;
use crate::log::Coverage;
use crate::present::{self, Scene};
use crate::report::Report;
use crate::scan::pass;

/// With a `watched` group, keeps to it and adds its history.
pub fn check(inspection: &mut Inspection, watched: Option<&str>) -> Result<Report> {
    ensure!(
        inspection.catalog.has_topic(CONSUMER_OFFSETS),
        "groups live in {CONSUMER_OFFSETS}, and this copy has none of its partitions"
    );
    let (state, histories) = inspection.survey(|catalog, settings| {
        let analyzer = GroupAnalyzer::start(catalog, watched);
        let histories = pass(catalog, settings, &[&analyzer], |_| false)?;
        Ok((analyzer.finish(), histories))
    })?;
    let coverage = Coverage::new(&inspection.catalog, &histories);
    let groups = groups::conclude(state, &coverage);
    if let Some(watched) = watched {
        groups.ensure_found(&inspection.catalog, watched)?;
    }
    let faults = groups::faults(&groups, &coverage);
    let report = present::groups::report(inspection, &coverage, &groups, &faults);
    let report = present::conclude(&coverage, report)?;
    let scene = Scene {
        groups: Some(&groups),
        ..Scene::default()
    };
    let mut report = scene.illustrate(inspection, &coverage, report);
    present::groups::add_details(&mut report, &coverage, groups, watched.is_some());
    Ok(report)
}
