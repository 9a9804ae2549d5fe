//! `eos txns`.

use anyhow::Result;

use crate::analyze::groups::{self, GroupAnalyzer};
use crate::analyze::timeline::{self, Subject, TimelineAnalyzer};
use crate::analyze::transactions::{self, TxnAnalyzer};
use crate::analyze::{Inspection, keys};
use crate::log::Coverage;
use crate::payload::Schemas;
use crate::present::{self, Scene};
use crate::report::Report;
use crate::scan::pass;

const PARTITION_COLUMNS: &[&str] = &[
    "topic",
    "partition:part",
    "log_start_offset:start",
    "last_stable_offset:lso",
    "log_end_offset:end",
    "aborted_share:aborted",
];

/// With a transactional id, keeps to it and adds its timeline.
pub fn check(inspection: &mut Inspection, only: Option<&str>) -> Result<Report> {
    let subject = match only {
        Some(id) => Subject::of_transactional_id(&inspection.catalog, id)
            .map_err(|it| present::transactions::unknown_id(&inspection.catalog, id, &it))?,
        None => Subject::default(),
    };
    let ((txns, groups, steps), histories) = inspection.survey(|catalog, settings| {
        let txns = TxnAnalyzer::with_ids(catalog);
        let groups = GroupAnalyzer::start(catalog, None);
        let steps = TimelineAnalyzer::start(catalog, subject.clone());
        let histories = pass(catalog, settings, &[&txns, &groups, &steps], |_| false)?;
        Ok(((txns.finish(), groups.finish(), steps.finish()), histories))
    })?;
    let catalog = &inspection.catalog;
    let coverage = Coverage::new(catalog, &histories);
    let groups = groups::conclude(groups, &coverage);
    let mut transactions = transactions::conclude(txns, &coverage, &groups);
    if let Some(id) = only {
        transactions.keep_to(id);
    }

    let mut report = present::transactions::report(inspection, &coverage, &transactions, only);
    if !transactions.timed_out.is_empty() {
        let mut schemas = Schemas::default();
        keys::learn_schemas(catalog, &mut schemas);
        let settings = &inspection.settings;
        let resends =
            transactions::resends(&transactions.timed_out, &coverage, settings, &schemas)?;
        report.merge(present::transactions::resends(inspection, &resends));
    }
    let scene = Scene {
        transactions: Some(&transactions),
        groups: Some(&groups),
        is_about_producers: true,
        ..Scene::default()
    };
    scene.outline_stuck(&coverage, &mut report);
    let mut report = scene.illustrate(inspection, &coverage, present::conclude(&coverage, report)?);
    let shown = if only.is_some() {
        &[]
    } else {
        PARTITION_COLUMNS
    };
    report
        .tables
        .push(present::partitions::table(catalog, &histories).showing(shown));
    report
        .tables
        .push(present::transactions::ids_table(transactions.ids));
    if only.is_some() {
        present::timeline::add(&mut report, catalog, timeline::conclude(steps));
    }
    Ok(report)
}
