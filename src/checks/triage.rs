//! Every check in one pass.

use std::rc::Rc;

use anyhow::Result;

use crate::analyze::duplicates::{Query, Search};
use crate::analyze::integrity::{self, IntegrityAnalyzer};
use crate::analyze::{Inspection, groups, keys, partitioning, producers, replicas, transactions};
use crate::log::Coverage;
use crate::present::{self, Scene};
use crate::report::metrics::Metrics;
use crate::report::{Finding, Report};
use crate::scan::{Participant, pass};

/// The report, and what a client's config can be held against.
pub struct Triage {
    pub report: Report,
    /// What to say if no record has the `--key`. The other checks have run all the same.
    pub absent_key: Option<String>,
    /// One for each topic with batches that lack a producer id.
    pub without_idempotence: Vec<present::producers::WithoutIdempotence>,
    /// The duplicates among those.
    pub retried: Vec<Finding>,
    /// Each topic with transactions, and whether any was aborted.
    pub transactional: std::collections::BTreeMap<String, bool>,
}

pub fn check(inspection: &mut Inspection, mut query: Query) -> Result<Triage> {
    let began = jiff::Timestamp::now().as_millisecond();
    keys::learn_schemas(&inspection.catalog, &mut query.schemas);
    let query = Rc::new(query);
    let search = Search::plan(&inspection.catalog, &inspection.settings, query.clone());
    let (states, histories) = inspection.survey(|catalog, settings| {
        let duplicates = search.start(catalog, settings);
        let integrity = IntegrityAnalyzer::start();
        let txns = transactions::TxnAnalyzer::start(catalog);
        let groups = groups::GroupAnalyzer::start(catalog, None);
        let producers = producers::ProducerAnalyzer::start(catalog);
        let replicas = replicas::ReplicaAnalyzer::start();
        let keys = partitioning::PartitioningAnalyzer::start(catalog, settings);
        let analyzers: [&dyn Participant; _] = [
            &duplicates,
            &integrity,
            &txns,
            &groups,
            &producers,
            &replicas,
            &keys,
        ];
        let histories = pass(catalog, settings, &analyzers, |_| false)?;
        let states = (
            duplicates.finish(),
            integrity.finish(),
            txns.finish(),
            groups.finish(),
            producers.finish(),
            replicas.finish(),
            keys.finish(),
        );
        Ok((states, histories))
    })?;
    let (collected, integrity, transactions, groups, producers, blocks, key_places) = states;
    let catalog = &inspection.catalog;
    let coverage = Coverage::new(catalog, &histories);
    let groups = groups::conclude(groups, &coverage);
    let transactions = transactions::conclude(transactions, &coverage, &groups);
    let producers = producers::conclude(producers, &coverage);

    // Among findings of one severity, this order ranks them: what stops consumers, what was lost, what came twice.
    let mut report = present::transactions::report(inspection, &coverage, &transactions, None);
    let timed_out = &transactions.timed_out;
    let resends =
        transactions::resends(timed_out, &coverage, &inspection.settings, &query.schemas)?;
    report.merge(present::transactions::resends(inspection, &resends));
    let replicas = replicas::conclude(&blocks, &coverage, &groups, &inspection.settings)?;
    report.merge(present::replicas::report(&coverage, &replicas));
    let found = search.conclude(collected, &coverage, &inspection.settings)?;
    report.merge(present::duplicates::report(
        inspection, &coverage, &query, &found,
    ));
    let tables = present::duplicates::tables(inspection, &query, &found);
    report.tables.push(tables.duplicates.showing(&[]));
    report.tables.push(tables.topics.showing(&[]));
    let splits = partitioning::conclude(key_places, &coverage, &inspection.settings)?;
    report.merge(present::partitioning::report(inspection, &splits));
    let integrity = integrity::conclude(integrity, &coverage, inspection.settings.threads);
    report.merge(present::integrity::report(&coverage, &integrity));
    let faults = groups::faults(&groups, &coverage);
    report.merge(present::groups::report(
        inspection, &coverage, &groups, &faults,
    ));
    report.merge(present::producers::report(inspection, &producers));
    report.tables.extend([
        present::partitions::table(catalog, &histories),
        present::groups::table(catalog, &groups),
    ]);

    report.metrics = Metrics {
        duplicate_records: present::metrics::duplicate_records(&found),
        last_success: present::metrics::has_read_all(&coverage).then_some(began),
        ..present::metrics::of(catalog, &transactions, &faults)
    };
    present::metrics::add_records_behind(&mut report.metrics, &groups);

    let mut transactional = std::collections::BTreeMap::new();
    for (source, history) in histories
        .selected(catalog)
        .filter(|(source, history)| !source.partition.is_internal() && history.has_transactions())
    {
        *transactional
            .entry(source.partition.topic.clone())
            .or_default() |= history.aborted_records > 0;
    }
    let scene = Scene {
        duplicates: Some(&found),
        transactions: Some(&transactions),
        groups: Some(&groups),
        divergences: &replicas.divergences,
        ..Scene::default()
    };
    Ok(Triage {
        report: scene.illustrate(inspection, &coverage, present::conclude(&coverage, report)?),
        absent_key: (query.key.as_ref())
            .and_then(|key| present::duplicates::absent_key_in(&found, key)),
        without_idempotence: present::producers::without_idempotence(catalog, &producers),
        retried: present::duplicates::without_idempotence(inspection, &query, &found),
        transactional,
    })
}
