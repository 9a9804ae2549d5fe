//! Do the replicas agree?

use anyhow::{Result, ensure};

use crate::analyze::replicas::{self, ReplicaAnalyzer};
use crate::analyze::{Inspection, groups};
use crate::log::Coverage;
use crate::present::{self, Scene};
use crate::report::Report;
use crate::scan::{Analyzer, pass};

pub fn check(inspection: &mut Inspection) -> Result<Report> {
    ensure!(
        inspection
            .catalog
            .all_replicas()
            .any(|replica| ReplicaAnalyzer.wants(replica)),
        "there is nothing to compare: no partition has two copies here. Name the log directories \
         of several brokers"
    );
    let ((sums, groups), histories) = inspection.survey(|catalog, settings| {
        let replicas = ReplicaAnalyzer::start();
        let groups = groups::GroupAnalyzer::without_backlogs(catalog, None);
        let histories = pass(catalog, settings, &[&replicas, &groups], |_| false)?;
        Ok(((replicas.finish(), groups.finish()), histories))
    })?;
    let coverage = Coverage::new(&inspection.catalog, &histories);
    let groups = groups::conclude(groups, &coverage);
    let result = replicas::conclude(&sums, &coverage, &groups, &inspection.settings)?;
    let mut report = present::replicas::report(&coverage, &result);
    report
        .not_covered
        .extend(present::replicas::single_copies(&inspection.catalog));
    report
        .tables
        .push(present::replicas::copies_table(&coverage));
    let report = present::conclude(&coverage, report)?;
    let scene = Scene {
        groups: Some(&groups),
        divergences: &result.divergences,
        ..Scene::default()
    };
    Ok(scene.illustrate(inspection, &coverage, report))
}
