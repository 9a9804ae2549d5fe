//! Keeps the confirmed duplicates, on disk if they are many, and lists them as the `duplicates` table.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

use super::collect::TopicId;
use super::group::{Group, HEAD, Written};
use super::{Cause, Query};
use crate::analyze::keys::Places;
use crate::format::{Cursor, Decompressor, Malformed, Record};
use crate::log::Catalog;
use crate::payload;
use crate::report::{Emit, Redaction, Table, Value};
use crate::row;
use crate::source::{Item, Reader, Segment};
use crate::spill::{Budget, Spool};

const COLUMNS: &[&str] = &["topic", "key", "cause", "identical", "differs_in", "copies"];
const COPY_COLUMNS: &[&str] = &[
    "partition",
    "offset",
    "producer_id",
    "producer_epoch",
    "sequence",
    "timestamp",
    "outcome",
];
/// How many of a key's copies are compared with its first.
const COMPARED: usize = 8;

pub struct Store {
    pub places: Places,
    /// The leading copies' segments, by partition id. Payloads are not kept, but read again where they are compared.
    segments: Vec<Vec<Segment>>,
    groups: Spool,
    /// The copies that did not fit in their group's head.
    overflow: Spool,
    overflow_start: u64,
    buffer: Vec<u8>,
}

impl Store {
    pub fn new(catalog: &Catalog, budget: &Budget) -> Self {
        let spool = || Spool::new(budget.share(16));
        let segments = catalog
            .partitions
            .iter()
            .map(|partition| partition.replicas[0].files.segments.clone())
            .collect();
        Self {
            places: Places::new(catalog),
            segments,
            groups: spool(),
            overflow: spool(),
            overflow_start: 0,
            buffer: Vec::new(),
        }
    }

    pub fn overflow(&mut self, copy: &Written) -> io::Result<()> {
        self.overflow.append(&copy.encode()).map(drop)
    }

    /// Ends a group, and keeps it if it is to be listed.
    pub fn end(&mut self, group: &Group, is_listed: bool) -> io::Result<()> {
        let overflow = std::mem::replace(&mut self.overflow_start, self.overflow.end());
        if !is_listed {
            return Ok(());
        }
        self.buffer.clear();
        self.buffer.extend(
            [group.topic as u64, group.count, overflow]
                .map(u64::to_be_bytes)
                .as_flattened(),
        );
        self.buffer.extend([
            group.is_whole.into(),
            group.is_identical.into(),
            group.cause as u8,
        ]);
        group
            .head
            .iter()
            .for_each(|copy| self.buffer.extend(copy.encode()));
        self.groups.append_frame(&[&self.buffer, &group.key])
    }

    /// Fills in `group`, and returns where the rest of its copies are.
    fn decode(mut cursor: Cursor<'_>, group: &mut Group) -> Result<Range<u64>, Malformed> {
        let (topic, count, overflow) = (
            cursor.i64()? as TopicId,
            cursor.i64()? as u64,
            cursor.i64()? as u64,
        );
        let [is_whole, is_identical, cause] = cursor.array()?;
        let head = cursor.take(HEAD.min(count as usize) * Written::SIZE)?;
        group.reset(topic, is_whole == 1, cursor.0);
        group
            .head
            .extend(head.chunks_exact(Written::SIZE).map(Written::decode));
        (group.count, group.is_identical, group.cause) =
            (count, is_identical == 1, Cause::ALL[usize::from(cause)]);
        Ok(overflow..overflow + (count - group.head.len() as u64) * Written::SIZE as u64)
    }

    /// None if a running broker has deleted the copy meanwhile.
    pub fn with_record<T>(
        &self,
        copy: &Written,
        use_record: impl FnOnce(&Record<'_>) -> T,
    ) -> Option<T> {
        let ((id, crate::source::BatchAddress { segment, position }), mut decompressor) =
            (self.places.locate(copy.address), Decompressor::default());
        let mut reader = Reader::new(self.segments[id].get(segment)?, position..position + 1);
        let Item::Batch(_, batch) = reader.read()? else {
            return None;
        };
        batch
            .records(&mut decompressor)
            .ok()?
            .find(|record| record.offset == copy.offset)
            .map(|record| use_record(&record))
    }

    /// The selectors of the fields in which the copies differ.
    pub fn differs_in(&self, query: &Query, group: &Group) -> BTreeSet<String> {
        let first = &group.head[0];
        let others = group
            .head
            .iter()
            .filter(|other| other.content != first.content)
            .take(COMPARED);
        let compare = |first: &Record<'_>| {
            let each = others.filter_map(|other| {
                self.with_record(other, |other| {
                    payload::differs_in(&query.schemas, first, other)
                })
            });
            each.flatten().collect()
        };
        (!group.is_identical)
            .then(|| self.with_record(first, compare))
            .flatten()
            .unwrap_or_default()
    }

    /// `names` has each partition's topic and index; `is_listed` has the last word on each of the `len` groups.
    pub fn into_table(
        self,
        (query, redaction): (std::rc::Rc<Query>, Redaction),
        names: Vec<(String, i32)>,
        len: u64,
        is_listed: impl Fn(&Group) -> bool + 'static,
    ) -> Table {
        let rows = move |emit: Emit<'_>| {
            let (mut frames, mut group) =
                (self.groups.reader(0..self.groups.end()), Group::default());
            while let Some(frame) = frames.next_frame()? {
                let overflow = Self::decode(Cursor(frame), &mut group).map_err(io::Error::other)?;
                if !is_listed(&group) {
                    continue;
                }
                let copies = |emit: Emit<'_>| {
                    group
                        .head
                        .iter()
                        .try_for_each(|copy| emit(&copy_row(copy, &names)))?;
                    let mut rest = self.overflow.reader(overflow.clone());
                    while let Some(copy) = rest.take(Written::SIZE)? {
                        emit(&copy_row(&Written::decode(copy), &names))?;
                    }
                    Ok(())
                };
                emit(&row![
                    &names[group.topic].0,
                    group.label(&query, &redaction),
                    group.cause.name(),
                    group.is_identical,
                    Value::from_iter(self.differs_in(&query, &group)),
                    Value::Rows(COPY_COLUMNS, &copies),
                ])?;
            }
            Ok(())
        };
        Table::streamed("duplicates", COLUMNS, len, rows).showing(&[
            "topic",
            "key",
            "cause",
            "copies:partition@offset",
        ])
    }
}

fn copy_row(copy: &Written, names: &[(String, i32)]) -> [Value<'static>; 7] {
    row![
        names[copy.partition_id].1,
        copy.offset,
        Value::unless_negative(copy.producer_id),
        Value::unless_negative(copy.producer_epoch),
        Value::unless_negative(copy.sequence),
        Value::time(copy.timestamp),
        copy.outcome.name(),
    ]
}
