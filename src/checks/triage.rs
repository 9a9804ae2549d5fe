//! Every check in one pass.

use std::rc::Rc;

use anyhow::Result;

use crate::analyze::duplicates::{self, DuplicateAnalyzer, Plan, Query};
use crate::analyze::integrity::{self, IntegrityAnalyzer};
use crate::analyze::{Inspection, groups, keys, partitions, producers, replicas, transactions};
use crate::log::Coverage;
use crate::present;
use crate::report::{Finding, Report};
use crate::scan::pass;

/// The report, and what a client's config can be held against.
pub struct Triage {
    pub report: Report,
    /// One for each topic with batches that lack a producer id.
    pub without_idempotence: Vec<present::producers::WithoutIdempotence>,
    /// The duplicates among those.
    pub retried: Vec<Finding>,
    /// Each topic with transactions, and whether any was aborted.
    pub transactional: std::collections::BTreeMap<String, bool>,
}

pub fn check(inspection: &mut Inspection, mut query: Query) -> Result<Triage> {
    keys::learn_schemas(&inspection.catalog, &mut query.schemas);
    let query = Rc::new(query);
    let plan = Plan::new(&inspection.catalog, &inspection.settings, &query);
    let (states, histories) = inspection.survey(|catalog, settings| {
        let (collector, integrity) = (
            DuplicateAnalyzer::start(catalog, settings, &query, &plan),
            IntegrityAnalyzer::start(),
        );
        let (txns, groups) = (
            transactions::TxnAnalyzer::start(catalog),
            groups::GroupAnalyzer::start(catalog, None),
        );
        let (producers, comparer) = (
            producers::ProducerAnalyzer::start(catalog),
            replicas::ReplicaAnalyzer::start(),
        );
        let histories = pass(
            catalog,
            settings,
            &[
                &collector, &integrity, &txns, &groups, &producers, &comparer,
            ],
            |_| false,
        )?;
        Ok((
            (
                collector.finish(),
                integrity.finish(),
                txns.finish(),
                groups.finish(),
                producers.finish(),
                comparer.finish(),
            ),
            histories,
        ))
    })?;
    let (collected, integrity, transactions, groups, producers, blocks) = states;
    let catalog = &inspection.catalog;
    let coverage = Coverage::new(catalog, &histories);
    let groups = groups::conclude(groups, &coverage);
    let transactions = transactions::conclude(transactions, &coverage, &groups);
    let producers = producers::conclude(producers, &coverage);

    // Among findings of one severity, this order ranks them: what stops consumers, what was lost, what came twice.
    let mut report = present::transactions::report(inspection, &coverage, &transactions, None);
    let replicas = replicas::conclude(&blocks, &coverage, &groups, &inspection.settings)?;
    report.merge(present::replicas::report(&coverage, &replicas));
    let found = duplicates::conclude(
        collected,
        &plan,
        query.clone(),
        &coverage,
        &inspection.settings,
    )?;
    report.merge(present::duplicates::report(
        inspection, &coverage, &query, &found,
    ));
    let tables = present::duplicates::tables(inspection, &query, &found);
    report.tables.push(tables.duplicates.showing(&[]));
    report.tables.push(tables.topics.showing(&[]));
    let integrity = integrity::conclude(integrity, &coverage, inspection.settings.threads);
    report.merge(present::integrity::report(&coverage, &integrity));
    let faults = groups::faults(&groups, &coverage);
    report.merge(present::groups::report(
        inspection, &coverage, &groups, &faults,
    ));
    report.merge(present::producers::report(inspection, &producers));
    report.tables.extend([
        partitions::table(catalog, &histories),
        present::groups::table(catalog, &groups),
    ]);

    let mut transactional = std::collections::BTreeMap::new();
    for (source, history) in histories
        .selected(catalog)
        .filter(|(source, history)| !source.partition.is_internal() && history.has_transactions())
    {
        *transactional
            .entry(source.partition.topic.clone())
            .or_default() |= history.aborted_records > 0;
    }
    Ok(Triage {
        report: present::conclude(inspection, &coverage, report)?,
        without_idempotence: present::producers::without_idempotence(catalog, &producers),
        retried: present::duplicates::without_idempotence(inspection, &query, &found),
        transactional,
    })
}
