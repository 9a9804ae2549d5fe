//! The `groups`, `members`, `share_groups` and `history` tables.

use std::collections::VecDeque;

use hashbrown::HashMap;

use crate::analyze::groups::{Event, EventKind, GroupOffsets, Groups};
use crate::log::Catalog;
use crate::report::{Emit, Table, Value, words};
use crate::row;
use crate::source::Scope;

const COLUMNS: [&str; 10] = [
    "group",
    "topic",
    "partition",
    "committed_offset",
    "pending_offset",
    "lag",
    "records_behind",
    "records_behind_min",
    "commit_time",
    "members",
];

/// Lag is null where the copy lacks the partition.
pub fn table(catalog: &Catalog, groups: &Groups) -> Table {
    let scope = catalog.scope.clone();
    let is_in_scope = move |it: &&GroupOffsets| scope.has(&it.topic, it.partition);
    let len = groups.offsets.iter().filter(&is_in_scope).count() as u64;
    let mut members = HashMap::new();
    for (name, group) in &groups.groups {
        if !group.members.is_empty() {
            members.insert(name.clone(), group.members.len());
        }
    }
    let all = groups.offsets.clone();
    Table::streamed("groups", &COLUMNS, len, move |emit: Emit<'_>| {
        all.iter().filter(&is_in_scope).try_for_each(|offsets| {
            let backlog = offsets.backlog;
            emit(&row![
                &*offsets.group,
                &*offsets.topic,
                offsets.partition,
                offsets.committed.map(|commit| commit.offset),
                offsets.pending().last().map(|it| it.commit.offset),
                backlog.map(|it| it.lag),
                backlog.filter(|it| it.is_exact).map(|it| it.records),
                backlog.map(|it| it.records),
                Value::time(offsets.committed.map(|commit| commit.time)),
                members.get(&offsets.group).copied().unwrap_or(0),
            ])
        })
    })
}

/// The `groups` table for a terminal. It shows the lower bounds only where a count is unknown.
pub fn shown(catalog: &Catalog, groups: &Groups) -> Table {
    const SHOWN: &[&str] = &[
        "group",
        "topic",
        "partition:part",
        "committed_offset:offset",
        "pending_offset:pending",
        "lag",
        "records_behind:behind",
        "records_behind_min:at least",
    ];
    let mut backlogs = groups.offsets.iter().filter_map(|it| it.backlog);
    let is_exact = backlogs.all(|backlog| backlog.is_exact);
    table(catalog, groups).showing(&SHOWN[..SHOWN.len() - usize::from(is_exact)])
}

pub fn members(groups: &Groups) -> Table {
    let mut rows = Vec::new();
    for (name, group) in &groups.groups {
        rows.extend(group.members.iter().map(|member| {
            row![
                name.to_string(),
                member.id.clone(),
                member.client_id.clone(),
                member.host.clone()
            ]
        }));
    }
    Table::listed(
        "members",
        &["group", "member_id", "client_id", "host"],
        rows,
    )
    .showing(&["group", "client_id:member", "host"])
}

pub fn share_groups(groups: &Groups) -> Table {
    let shared = groups.groups.iter().filter(|(_, it)| it.is_share_group);
    let rows = shared.map(|(name, group)| {
        let topics = Value::from_iter(group.topics.clone());
        row![name.to_string(), topics, group.members.len()]
    });
    Table::listed("share_groups", &["group", "topics", "members"], rows).showing(&[
        "group:share group",
        "topics",
        "members",
    ])
}

pub fn history(scope: &Scope, mut events: VecDeque<Event>) -> Table {
    const COLUMNS: [&str; 6] = ["time", "event", "topic", "partition", "offset", "detail"];
    const SHOWN: &[&str] = &[
        "time",
        "event",
        "topic",
        "partition:part",
        "offset",
        "detail",
    ];
    events.retain(|event| {
        let is_on_topic = match &event.kind {
            EventKind::Commit {
                topic, partition, ..
            }
            | EventKind::Expiry { topic, partition } => scope.has(topic, *partition),
            EventKind::Rebalance(_) => true,
        };
        is_on_topic && scope.overlaps(event.time, event.time)
    });
    Table::of("history", &COLUMNS, events.into(), history_row).showing(SHOWN)
}

fn history_row(event: &Event) -> [Value<'_>; 6] {
    let time = Value::time(event.time);
    match &event.kind {
        EventKind::Commit {
            topic,
            partition,
            commit,
            rewound_from,
        } => {
            let name = if rewound_from.is_some() {
                "rewind"
            } else {
                "commit"
            };
            let detail = rewound_from.map(|from| format!("back from {from}"));
            row![time, name, &**topic, *partition, commit.offset, detail]
        }
        EventKind::Expiry { topic, partition } => {
            row![
                time,
                "expiry",
                &**topic,
                *partition,
                Value::Null,
                Value::Null
            ]
        }
        EventKind::Rebalance(rebalance) => {
            let members = words::count(rebalance.members.into(), "member");
            let detail = format!("generation {}, {members}", rebalance.generation);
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
}
