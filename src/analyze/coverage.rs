//! What was read, and what the copy lacks.

use std::collections::BTreeSet;

use crate::format::message::Family;
use crate::report::{NotCovered, Report, words};
use crate::scan::{Catalog, Histories};

pub fn report(catalog: &Catalog, histories: &Histories) -> Report {
    let mut report = Report {
        not_covered: absent_partitions(catalog),
        ..Report::default()
    };
    report.not_covered.extend(catalog.skipped.iter().cloned());
    let (mut partitions, mut records) = (0, 0);
    for (source, history) in histories.selected(catalog) {
        (partitions, records) = (partitions + 1, records + history.records);
        let partition = source.partition;
        let mut lacks = |message| {
            report
                .not_covered
                .push(NotCovered::new(message).at(&partition.topic, partition.index))
        };
        if source.replica.is_partial {
            lacks(format!(
                "{partition} outside the segments named, and its snapshots"
            ));
        } else if history.log_start > 0 {
            let is_tiered = catalog.metadata.is_tiered(&partition.topic);
            let why = match partition
                .replicas
                .iter()
                .all(|copy| copy.uncopied().is_empty())
            {
                _ if is_tiered => "deleted, or in tiered storage",
                true => "deleted by retention or on request",
                false => "not copied",
            };
            lacks(format!(
                "{partition} below offset {} ({why})",
                history.log_start
            ));
        }
        if let Some(end) = history
            .last_hole_end
            .filter(|_| partition.is_compacted && !partition.is_internal())
        {
            lacks(format!(
                "what compaction removed from {partition} below offset {end}"
            ));
        }
    }
    let copies = histories.all(catalog).filter(|(source, _)| {
        !source.is_leading() && source.partition.is_selected && !source.partition.is_metadata()
    });
    let others = match copies.count() as u64 {
        0 => String::new(),
        copies => format!(", and {}", words::count(copies, "further replica")),
    };
    report.summary.push(format!(
        "Read {}, {}{others}.",
        words::count(partitions, "partition"),
        words::count(records, "record")
    ));
    report
}

fn absent_partitions(catalog: &Catalog) -> Vec<NotCovered> {
    let topics: BTreeSet<_> = catalog
        .partitions
        .iter()
        .map(|partition| &partition.topic)
        .chain(catalog.metadata.topics.keys())
        .collect();
    let asked = topics
        .into_iter()
        .filter(|topic| catalog.scope.has_topic(topic) && Family::of_topic(topic).is_none());
    let gap = |topic: &String| {
        let absent = catalog.absent_partitions(topic);
        let names = words::list(absent.iter().map(|index| format!("{topic}-{index}")), 6);
        let only = Some(*absent.first()?).filter(|_| absent.len() == 1);
        Some(NotCovered::new(format!("{names} (on other brokers, or not copied)")).at(topic, only))
    };
    asked.filter_map(gap).collect()
}
