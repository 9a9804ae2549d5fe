//! The `timeline` table of a producer id or a transactional id.

use std::collections::BTreeMap;

use crate::analyze::timeline::{MAX_STEPS, Step, StepKind, Timeline};
use crate::log::Catalog;
use crate::report::{Emit, NotCovered, Report, Table, Value, words};
use crate::row;

const ROWS_SHOWN: u64 = 200;
const COLUMNS: [&str; 12] = [
    "time",
    "event",
    "topic",
    "partition",
    "offset",
    "last_offset",
    "producer_id",
    "producer_epoch",
    "first_sequence",
    "last_sequence",
    "leader_epoch",
    "detail",
];

pub fn add(report: &mut Report, catalog: &Catalog, timeline: Timeline) {
    if timeline.is_cut {
        report.not_covered.push(NotCovered::new(format!(
            "all but the latest {} in each partition; narrow it with --since and --until",
            words::count(MAX_STEPS as u64, "step")
        )));
    }
    let steps = timeline.steps;
    let mut names = BTreeMap::new();
    for step in &steps {
        let partition = &catalog[step.partition];
        let name = || (partition.topic.clone(), partition.index);
        names.entry(step.partition).or_insert_with(name);
    }
    let len = steps.len() as u64;
    let table = Table::streamed("timeline", &COLUMNS, len, move |emit: Emit<'_>| {
        steps.iter().try_for_each(|step| {
            let (topic, number) = &names[&step.partition];
            emit(&row(topic, *number, step))
        })
    });
    let shown = &["time", "producer_epoch:epoch", "event", "detail"];
    add_table(report, table.showing(shown));
}

/// Adds a table of events in the order of time, of which a terminal shows a few screens.
pub(super) fn add_table(report: &mut Report, mut table: Table) {
    table.rows_shown = ROWS_SHOWN;
    if table.len > ROWS_SHOWN {
        let hint = "The table shows the oldest events. To see later ones, add --since.";
        report.summary.push(hint.into());
    }
    report.tables.push(table);
}

fn row<'a>(topic: &'a str, number: i32, step: &Step) -> [Value<'a>; 12] {
    let offset = step.offset;
    let run = match step.kind {
        StepKind::Data(run) => Some(run),
        _ => None,
    };
    let event = match &step.kind {
        StepKind::Data(_) => "data".into(),
        StepKind::Offsets(_) => "offsets".into(),
        StepKind::Marker(marker) => marker.name().into(),
        StepKind::Transition { state, .. } => format!("{state:?}"),
    };
    let detail = match &step.kind {
        StepKind::Data(run) => format!(
            "{topic}-{number} offsets {offset} to {}, sequences {} to {}",
            run.last_offset, run.first_sequence, run.last_sequence
        ),
        StepKind::Offsets(commits) => {
            let commits = commits.iter();
            let described = commits.map(|it| {
                format!(
                    "{}: {}-{} at {}",
                    it.group, it.topic, it.partition, it.offset
                )
            });
            words::list(described, 2)
        }
        StepKind::Marker(_) => format!("{topic}-{number} offset {offset}"),
        StepKind::Transition { partitions, .. } => words::list(partitions, 3),
    };
    row![
        Value::time(step.time),
        event,
        topic,
        number,
        offset,
        run.map_or(offset, |run| run.last_offset),
        step.producer_id.assigned(),
        step.producer_epoch,
        run.map(|run| run.first_sequence),
        run.map(|run| run.last_sequence),
        run.map(|run| run.leader_epoch),
        detail,
    ]
}
