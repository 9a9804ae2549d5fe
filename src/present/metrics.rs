//! The analyzers' results as the numbers that a monitor alerts on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::analyze::duplicates::Duplicates;
use crate::analyze::groups::{Fault, GroupFault, Groups};
use crate::analyze::transactions::{Transactions, Verdict};
use crate::format::is_internal;
use crate::log::{Catalog, Coverage, Partition};
use crate::report::metrics::{GroupTopic, MAX_SERIES, Metrics, TopicCause, TopicPartition};
use crate::source::Shortfall;

/// The open transactions and the rewinds.
pub fn of(catalog: &Catalog, transactions: &Transactions, faults: &[GroupFault<'_>]) -> Metrics {
    let mut metrics = Metrics::default();
    for open in &transactions.open {
        let labels = topic_partition(&catalog[open.partition]);
        let age_ms = open.judgement.age_ms.unwrap_or(0).max(0) as u64;
        let oldest = metrics
            .open_transaction_ms
            .entry(labels.clone())
            .or_default();
        *oldest = age_ms.max(*oldest);
        let is_hanging = open.judgement.verdict() == Verdict::Hanging;
        *metrics.hanging_transactions.entry(labels).or_default() += u64::from(is_hanging);
    }
    for found in faults {
        if let Fault::Rewound { count, .. } = found.fault {
            metrics
                .rewinds
                .insert(group_topic(found.group, found.topic), count);
        }
    }
    metrics
}

pub fn duplicate_records(duplicates: &Duplicates) -> BTreeMap<TopicCause, u64> {
    let mut counts = BTreeMap::new();
    for topic in &duplicates.topics {
        for repeats in &topic.repeats {
            let labels = TopicCause {
                topic: topic.name.clone(),
                cause: repeats.cause.into(),
            };
            *counts.entry(labels).or_default() += repeats.totals.surplus;
        }
    }
    counts
}

/// There may be millions of groups, so only those that can be shown get their labels.
pub fn add_records_behind(metrics: &mut Metrics, groups: &Groups) {
    let mut furthest = BinaryHeap::new();
    for offsets in groups
        .offsets
        .chunk_by(|a, b| a.group == b.group && a.topic == b.topic)
    {
        let backlogs = offsets.iter().filter_map(|it| Some(it.backlog?.records));
        if let Some(records) = backlogs.reduce(|sum, records| sum + records) {
            furthest.push((Reverse(records), &offsets[0].group, &offsets[0].topic));
        }
        if furthest.len() > MAX_SERIES {
            furthest.pop();
            metrics.dropped_series += 1;
        }
    }
    for (Reverse(records), group, topic) in furthest {
        metrics
            .records_behind
            .insert(group_topic(group, topic), records);
    }
}

/// Whether no record of a selected topic is known to be unread.
pub fn has_read_all(coverage: &Coverage<'_>) -> bool {
    let hides_data =
        |it: &Shortfall| it.hides_records && !it.topic.as_deref().is_some_and(is_internal);
    !coverage.shortfalls.iter().any(hides_data)
        && coverage
            .incomplete(|it| it.is_selected && !it.is_internal())
            .is_empty()
}

pub fn topic_partition(partition: &Partition) -> TopicPartition {
    TopicPartition {
        topic: partition.topic.clone(),
        partition: partition.index,
    }
}

pub fn group_topic(group: &str, topic: &str) -> GroupTopic {
    GroupTopic {
        group: group.into(),
        topic: topic.into(),
    }
}
