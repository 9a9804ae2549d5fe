//! The `groups`, `members` and `history` tables.

use std::collections::VecDeque;

use super::{Coordinator, Event, Groups, Happening};
use crate::log::{Catalog, Histories};
use crate::report::{Table, Value, words};
use crate::row;

const COLUMNS: [&str; 9] = [
    "group",
    "topic",
    "partition",
    "committed_offset",
    "pending_offset",
    "lag",
    "records_behind",
    "commit_time",
    "members",
];
pub const SHOWN: &[&str] = &[
    "group",
    "topic",
    "partition:part",
    "committed_offset:offset",
    "pending_offset:pending",
    "lag",
    "records_behind:behind",
];

/// Lag is null where the copy lacks the partition.
pub fn table(catalog: &Catalog, histories: &Histories, groups: &Groups) -> Table {
    let positions = groups
        .coordinator
        .positions
        .iter()
        .filter(|position| catalog.scope.has(&position.topic, position.partition));
    let mut rows: Vec<_> = positions
        .map(|position| {
            let source = catalog.find(&position.topic, position.partition);
            let read = source
                .and_then(|source| Some((source.id, histories.get(source)?)))
                .zip(position.committed.filter(|commit| commit.offset >= 0));
            let numbers = [
                position.committed.map(|commit| commit.offset),
                position.pending.map(|(_, commit)| commit.offset),
                read.map(|((_, history), commit)| history.log_end.saturating_sub(commit.offset)),
                read.map(|((id, _), commit)| {
                    groups.backlogs.after(id, commit.offset).records as i64
                }),
                position.committed.map(|commit| commit.time),
            ];
            let members = groups
                .coordinator
                .members
                .get(&*position.group)
                .map_or(0, Vec::len);
            (
                position.group.clone(),
                position.topic.clone(),
                position.partition,
                numbers,
                members,
            )
        })
        .collect();
    rows.sort_unstable();
    Table::of(
        "groups",
        &COLUMNS,
        rows,
        |(group, topic, partition, [committed, pending, lag, behind, time], members)| {
            row![
                &**group,
                &**topic,
                *partition,
                *committed,
                *pending,
                *lag,
                *behind,
                Value::time(*time),
                *members
            ]
        },
    )
}

pub fn members(coordinator: &Coordinator) -> Table {
    let rows = coordinator.members.iter().flat_map(|(group, members)| {
        members.iter().map(move |member| {
            row![
                group.clone(),
                member.id.clone(),
                member.client_id.clone(),
                member.host.clone()
            ]
        })
    });
    Table::listed(
        "members",
        &["group", "member_id", "client_id", "host"],
        rows,
    )
    .showing(&["group", "client_id:member", "host"])
}

pub fn history(events: VecDeque<Event>) -> Table {
    let table = Table::of(
        "history",
        &["time", "event", "topic", "partition", "offset", "detail"],
        events.into(),
        |event| {
            let time = Value::time(event.time);
            match &event.what {
                Happening::Commit {
                    topic,
                    partition,
                    previous,
                    commit,
                    ..
                } => {
                    let back = previous
                        .filter(|previous| *previous > commit.offset)
                        .map(|previous| format!("back from {previous}"));
                    row![
                        time,
                        if back.is_some() { "rewind" } else { "commit" },
                        &**topic,
                        *partition,
                        commit.offset,
                        back
                    ]
                }
                Happening::Expiry { topic, partition } => {
                    row![
                        time,
                        "expiry",
                        &**topic,
                        *partition,
                        Value::Null,
                        Value::Null
                    ]
                }
                Happening::Rebalance {
                    generation,
                    members,
                } => {
                    let detail = format!(
                        "generation {generation}, {}",
                        words::count(*members as u64, "member")
                    );
                    row![
                        time,
                        "rebalance",
                        Value::Null,
                        Value::Null,
                        Value::Null,
                        detail
                    ]
                }
            }
        },
    );
    table
        .showing(&[
            "time",
            "event",
            "topic",
            "partition:part",
            "offset",
            "detail",
        ])
        .in_full()
}
