//! `eos producers`.

use anyhow::{Result, ensure};

use crate::analyze::Inspection;
use crate::analyze::producers::{self, ProducerAnalyzer};
use crate::analyze::timeline::{self, Subject, TimelineAnalyzer};
use crate::format::ProducerId;
use crate::log::Coverage;
use crate::present::{self, Scene};
use crate::report::Report;
use crate::scan::pass;

/// With a producer id, keeps to it and adds its timeline.
pub fn check(inspection: &mut Inspection, producer_id: Option<ProducerId>) -> Result<Report> {
    let ((state, steps), histories) = inspection.survey(|catalog, settings| {
        let producers = ProducerAnalyzer::with_sessions(catalog);
        let subject = producer_id.map(Subject::of_producer_id).unwrap_or_default();
        let steps = TimelineAnalyzer::start(catalog, subject);
        let histories = pass(catalog, settings, &[&producers, &steps], |_| false)?;
        Ok(((producers.finish(), steps.finish()), histories))
    })?;
    let catalog = &inspection.catalog;
    let coverage = Coverage::new(catalog, &histories);
    let mut producers = producers::conclude(state, &coverage);
    let mut report = present::producers::report(inspection, &producers);
    present::producers::add_verdict(&mut report, &coverage, &producers);

    let mut sessions = std::mem::take(&mut producers.sessions);
    if let Some(wanted) = producer_id {
        for all in sessions.values_mut() {
            all.retain(|session| session.state.producer_id == wanted);
        }
        ensure!(
            sessions.values().any(|all| !all.is_empty()),
            "no producer {wanted} in scope; `eos producers` lists those there are"
        );
    }
    report
        .tables
        .push(present::producers::sessions_table(catalog, sessions));
    if producer_id.is_some() {
        present::timeline::add(&mut report, catalog, timeline::conclude(steps));
    } else {
        let table = present::producers::without_idempotence_table(catalog, &producers);
        report.tables.push(table);
    }
    let report = present::conclude(&coverage, report)?;
    let scene = Scene {
        is_about_producers: true,
        ..Scene::default()
    };
    Ok(scene.illustrate(inspection, &coverage, report))
}
