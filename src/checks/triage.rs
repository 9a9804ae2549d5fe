//! Every check in one pass.

use std::rc::Rc;

use anyhow::Result;

use crate::analyze::duplicates::{self, Collector, Query};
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
    pub plain_writes: Vec<(String, producers::Examples)>,
    /// The duplicates among those.
    pub retried: Vec<Finding>,
    /// Each topic with transactions, and whether any was aborted.
    pub transactional: std::collections::BTreeMap<String, bool>,
}

pub fn check(inspection: &mut Inspection, mut query: Query) -> Result<Triage> {
    keys::learn_schemas(&inspection.catalog, &mut query.schemas);
    let (states, histories) = inspection.survey(|catalog, settings| {
        let (collector, integrity) = (
            Collector::start(catalog, settings, &query),
            IntegrityAnalyzer::start(),
        );
        let (matcher, tracker) = (
            transactions::Matcher::start(catalog),
            groups::Tracker::start(catalog, None),
        );
        let (census, comparer) = (
            producers::Census::start(catalog, false),
            replicas::ReplicaAnalyzer::start(),
        );
        let histories = pass(
            catalog,
            settings,
            &[
                &collector, &integrity, &matcher, &tracker, &census, &comparer,
            ],
            |_| false,
        )?;
        Ok((
            (
                collector.finish(),
                integrity.finish(),
                matcher.finish(),
                tracker.finish(),
                census.finish(),
                comparer.finish(),
            ),
            histories,
        ))
    })?;
    let (collected, integrity, transactions, groups, producers, blocks) = states;
    let catalog = &inspection.catalog;
    let coverage = Coverage::new(catalog, &histories);

    // Among findings of one severity, this order ranks them: what stops consumers, what was lost, what came twice.
    let mut report = transactions::report(inspection, &histories, &transactions, &groups, None);
    let replicas = replicas::conclude(&blocks, &coverage, &groups, &inspection.settings)?;
    report.merge(present::replicas::report(&coverage, &replicas));
    let duplicates = duplicates::report(inspection, &histories, Rc::new(query), collected)?;
    report.merge(duplicates.report);
    report.tables.extend(
        duplicates
            .tables
            .into_iter()
            .filter(|_| inspection.is_illustrated),
    );
    let integrity = integrity::conclude(integrity, &coverage, inspection.settings.threads);
    report.merge(present::integrity::report(&coverage, &integrity));
    report
        .findings
        .extend(groups::findings(inspection, &histories, &groups));
    report.not_covered.extend(groups.not_covered(catalog));
    report.merge(producers::report(&producers));
    report.tables.extend([
        partitions::table(catalog, &histories),
        groups::table(catalog, &histories, &groups),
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
    let plain_writes = producers
        .topics
        .into_iter()
        .map(|(name, topic)| (name, topic.plain));
    Ok(Triage {
        report: inspection.conclude(&histories, report),
        plain_writes: plain_writes
            .filter(|(name, plain)| plain.count > 0 && !name.starts_with('_'))
            .collect(),
        retried: duplicates.without_idempotence,
        transactional,
    })
}
