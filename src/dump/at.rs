//! What is at one offset, and what a read_committed consumer gets from there.

use anyhow::Result;
use serde::Serialize;

use super::log::Log;
use super::query::Excerpt;
use super::text::{Json, put};
use super::{Console, Filter, Isolation, Picked, Query, Row, Sink, Table, TextSink, Trouble};
use crate::format::{Header, Marker};
use crate::log::Outcome;
use crate::log::{Gap, UnreadReason};
use crate::render::escape;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Data,
    Marker,
    Aborted,
    Open,
    Compacted,
    Deleted,
    Damaged,
    Missing,
    Unwritten,
}

#[derive(Serialize)]
struct Answer {
    topic: String,
    partition: i32,
    offset: i64,
    status: Status,
    next_offset: Option<i64>,
    /// The first offset of the open transaction that keeps the consumer waiting.
    blocked_by: Option<i64>,
    log_start_offset: i64,
    log_end_offset: i64,
    message: String,
}

struct Found {
    header: Header,
    outcome: Outcome,
    marker: Option<Marker>,
}

struct Finder;

impl Sink for Finder {
    type Page = Vec<Found>;

    fn record(&self, page: &mut Vec<Found>, picked: &Picked<'_>, row: &Row<'_>) {
        page.push(Found {
            header: picked.batch.header,
            outcome: picked.outcome,
            marker: Marker::parse(row.record),
        });
    }
}

/// Answers for each partition in scope: in words above the record's row in `table`, or else as JSON.
pub fn print(
    query: Query<'_>,
    offset: i64,
    table: Option<&Table<'_>>,
    console: &mut Console<'_>,
) -> Result<()> {
    let query = Query {
        filter: &Filter::default(),
        ..query
    };
    for (index, named) in query.logs().iter().enumerate() {
        let (log, mut out) = (named.widened(), Vec::new());
        let answer = answer(query, &log, offset)?;
        if answer.status == Status::Damaged {
            let message = format!(
                "error[corrupt-batch]: {} offset {offset} cannot be read",
                log.replica.partition
            );
            (console.tell)(Trouble::Damage, &message);
        }
        match table {
            None => put!(&mut out, Json(&answer), "\n"),
            Some(table) => {
                put!(&mut out, if index == 0 { "" } else { "\n" });
                answer
                    .message
                    .lines()
                    .for_each(|line| put!(&mut out, &*escape::terminal(line), "\n"));
                query.stream(
                    &[Excerpt::new(&log, offset..=offset)?],
                    table,
                    |part, selected, _| {
                        if selected.rows > 0 {
                            table.heading(&mut out, log.replica, &part.segment, false);
                            out.append(&mut selected.page);
                        }
                        Ok(())
                    },
                )?;
            }
        }
        console.out.write_all(&out)?;
    }
    Ok(())
}

fn answer(query: Query<'_>, log: &Log<'_>, offset: i64) -> Result<Answer> {
    let (partition, end) = (log.replica.partition, log.end());
    let (start, mut found) = (partition.log_start.min(end), None);
    let excerpt = [Excerpt::new(log, offset..=offset)?];
    query.stream(&excerpt, &Finder, |_, selected, _| {
        found = found.take().or(selected.page.pop());
        Ok(())
    })?;
    let (status, what) = match found {
        _ if offset < start => (
            Status::Deleted,
            format!("was deleted: the log starts at offset {start}"),
        ),
        Some(found) => describe(&found),
        None => describe_hole(query, &excerpt[0], offset, end),
    };

    let committed = Filter {
        isolation: Some(Isolation::ReadCommitted),
        ..Filter::default()
    };
    let first = Query {
        filter: &committed,
        ..query
    }
    .head(log, offset.max(start)..=i64::MAX, 1)?
    .pop();
    let open_since = log.blocked_from(first.unwrap_or(i64::MAX))?;
    let next_offset = first.filter(|_| open_since.is_none());
    // Records that this copy lacks may lie before the open transaction, and be served.
    let mut blocked_by = open_since;
    if let Some(open) = open_since.filter(|open| *open > offset.max(start)) {
        let before = Excerpt::new(log, offset.max(start)..=open - 1)?;
        blocked_by = open_since.filter(|_| before.blind_spots(query.catalog).is_empty());
    }
    let until_next = Excerpt::new(log, offset..=first.unwrap_or(i64::MAX))?;
    let is_unread = !until_next.blind_spots(query.catalog).is_empty();
    let gets = match (next_offset, open_since) {
        (_, Some(open)) if blocked_by.is_none() => format!(
            "gets what the broker has below offset {open}, and then waits for the transaction that is open there (see eos txns)"
        ),
        (Some(next), _) if is_unread => format!(
            "gets what the broker has there; the next record in this copy is at offset {next}"
        ),
        (None, None) if is_unread => "gets what the broker has there".into(),
        (Some(next), _) => format!("gets offset {next} next"),
        (_, Some(first)) => {
            format!(
                "gets nothing until the transaction that is open since offset {first} ends (see eos txns)"
            )
        }
        _ => "has nothing left to read".into(),
    };
    let consumer = match offset {
        _ if offset < start => {
            format!("is out of range; with auto.offset.reset=earliest it {gets}")
        }
        _ if offset > end && !is_unread => {
            "is out of range, and auto.offset.reset decides where it goes on".into()
        }
        _ => gets,
    };
    let message = format!(
        "{partition} offset {offset} {what}.\nA read_committed consumer at this offset {consumer}."
    );
    let (topic, partition) = (partition.topic.clone(), partition.index);
    Ok(Answer {
        topic,
        partition,
        offset,
        status,
        next_offset,
        blocked_by,
        log_start_offset: start,
        log_end_offset: end,
        message,
    })
}

fn describe(
    Found {
        header,
        outcome,
        marker,
    }: &Found,
) -> (Status, String) {
    let producer = format!(
        "producer {} (epoch {})",
        header.producer_id, header.producer_epoch
    );
    match (outcome, marker) {
        (Outcome::Marker, Some(marker)) => (
            Status::Marker,
            format!(
                "is the {} marker of {producer}, which no consumer gets",
                marker.name()
            ),
        ),
        (Outcome::Marker, None) => (
            Status::Marker,
            "is a control record, which no consumer gets".into(),
        ),
        (Outcome::Aborted, _) => (
            Status::Aborted,
            format!("is data of {producer}, in a transaction that was aborted"),
        ),
        (Outcome::Open, _) => (
            Status::Open,
            format!("is data of {producer}, in a transaction that has no marker yet"),
        ),
        (Outcome::Unmarked, _) => (
            Status::Data,
            format!(
                "is data of {producer}, in a transaction that has no marker and that the broker has forgotten"
            ),
        ),
        (Outcome::Committed, _) => (
            Status::Data,
            format!("is data of {producer}, in a transaction that committed"),
        ),
        (Outcome::Plain, _) if header.has_producer_id() => (
            Status::Data,
            format!("is data of {producer}, outside any transaction"),
        ),
        (Outcome::Plain, _) => (Status::Data, "is data, written with no producer id".into()),
    }
}

/// Why no record has this offset.
fn describe_hole(
    query: Query<'_>,
    excerpt: &Excerpt<'_>,
    offset: i64,
    end: i64,
) -> (Status, String) {
    let is_damaged = |gap: &Gap| gap.flaw.is_some() && gap.least_offsets().contains(&offset);
    let blind_spot = excerpt.blind_spots(query.catalog).pop();
    let (status, what) = match blind_spot.map(|unread| unread.reason) {
        _ if excerpt.history.losses().any(is_damaged) => {
            (Status::Damaged, "lies in damaged bytes (see eos verify)")
        }
        Some(UnreadReason::Tiered) => (
            Status::Missing,
            "lies in tiered storage, and not in this copy",
        ),
        Some(UnreadReason::NotCopied | UnreadReason::Later(_)) => {
            (Status::Missing, "was written, but this copy lacks it")
        }
        None if offset >= end => {
            return (
                Status::Unwritten,
                format!("is not written yet: this copy ends at offset {end}"),
            );
        }
        None if excerpt.log.replica.partition.is_compacted => {
            (Status::Compacted, "was compacted away")
        }
        _ => (
            Status::Missing,
            "is missing: compacted away, or in a segment that this copy lacks",
        ),
    };
    (status, what.into())
}
