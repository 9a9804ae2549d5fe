//! Picks batches and records, gives each its outcome, and offers them to a [`Sink`].

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use super::Filter;
use super::kafka::Checksum;

use super::query::{Excerpt, Query};
use super::stream::{Page, Render, Room, Stop};
use crate::format::{Batch, Decompressor, Header, Record, Records};
use crate::log::{Correction, History};
use crate::log::{Outcome, ReplicaRef};
use crate::payload::KeyReader;
use crate::source::Part;
use crate::source::Scope;
use crate::source::{Damage, Flaw, Item, Segment};

/// A batch that the filter admits.
pub struct Picked<'a> {
    pub replica: ReplicaRef<'a>,
    pub segment: &'a Segment,
    pub position: u64,
    pub batch: Batch<'a>,
    pub outcome: Outcome,
    /// Of its messages, in magic 0 and 1, once a sink has needed them.
    pub(super) checksums: OnceCell<Vec<Checksum>>,
}

impl Picked<'_> {
    /// Where the batch lies in its segment file, or -1 if the source has no files.
    pub fn file_position(&self) -> i64 {
        if self.replica.has_files() {
            self.position as i64
        } else {
            -1
        }
    }
}

/// A record that the filter admits.
pub struct Row<'a> {
    pub record: &'a Record<'a>,
    /// Within its batch.
    pub index: usize,
    /// What the filter's key selects.
    pub business_key: Option<&'a [u8]>,
}

/// An output format. Threads fill its pages in any order.
pub trait Sink: Sync {
    type Page: Page;

    /// Comes before the batch's first record, if records are shown.
    fn batch(&self, _page: &mut Self::Page, _picked: &Picked<'_>) {}

    fn record(&self, page: &mut Self::Page, picked: &Picked<'_>, row: &Row<'_>);

    /// With the batch, if it still frames.
    fn damage(&self, _page: &mut Self::Page, _damage: &Damage, _batch: Option<&Batch<'_>>) {}
}

#[derive(Default)]
pub(super) struct Selected<P> {
    pub page: P,
    pub rows: u64,
}

impl<P: Page> Page for Selected<P> {
    fn clear(&mut self) {
        self.page.clear();
        self.rows = 0;
    }
}

pub(super) struct Picker<'a, S> {
    pub query: Query<'a>,
    pub sink: &'a S,
    pub excerpts: &'a [Excerpt<'a>],
}

impl<S: Sink> Render for Picker<'_, S> {
    type Page = Selected<S::Page>;

    fn corrections(&self, part: &Part<'_>) -> (&[Correction], usize) {
        let excerpt = &self.excerpts[part.wanted];
        (
            &excerpt.history.corrections,
            excerpt.log.segment_number(part.segment_number),
        )
    }

    fn begin<'a>(
        &'a self,
        part: &'a Part<'a>,
        decompressor: &'a mut Decompressor,
    ) -> impl FnMut(&Item<'_>, &mut Self::Page, &mut Room) -> Result<(), Stop> {
        let Excerpt {
            log,
            offsets,
            history,
        } = &self.excerpts[part.wanted];
        let Query {
            filter,
            schemas,
            catalog,
            ..
        } = self.query;
        // KRaft's records hold passwords, which only their decoded form hides.
        let selector = if log.replica.partition.is_metadata() {
            &None
        } else {
            &filter.key
        };
        let keys = selector
            .as_ref()
            .map(|selector| KeyReader::new(selector, schemas));

        let mut chunk = Chunk {
            sink: self.sink,
            filter,
            scope: &catalog.scope,
            offsets,
            replica: log.replica,
            segment: &part.segment,
            history,
            keys,
        };
        move |item, selected, room| match item {
            Item::Batch(position, batch) => {
                chunk.pick(selected, room, decompressor, *position, *batch)
            }
            Item::Damage(
                Damage {
                    flaw: Flaw::Padding,
                    ..
                },
                _,
            ) => Ok(()),
            Item::Damage(damage, batch) => {
                self.sink.damage(&mut selected.page, damage, batch.as_ref());
                Ok(())
            }
        }
    }
}

/// The work on one run of batches.
struct Chunk<'a, S> {
    sink: &'a S,
    filter: &'a Filter,
    scope: &'a Scope,
    offsets: &'a RangeInclusive<i64>,
    replica: ReplicaRef<'a>,
    segment: &'a Segment,
    history: &'a History,
    keys: Option<KeyReader<'a>>,
}

impl<S: Sink> Chunk<'_, S> {
    #[inline]
    fn pick(
        &mut self,
        selected: &mut Selected<S::Page>,
        room: &mut Room,
        decompressor: &mut Decompressor,
        position: u64,
        mut batch: Batch<'_>,
    ) -> Result<(), Stop> {
        // Only its records tell where a compressed message of magic 0 or 1 begins.
        let is_legacy = batch.header.magic < 2;
        let outcome = (is_legacy || self.may_hold(&batch.header))
            .then(|| self.history.outcome(&batch.header));
        let Some(outcome) = outcome.filter(|&outcome| self.filter.admits(outcome)) else {
            return Ok(());
        };
        let records = (self.filter.has_records || is_legacy).then(|| batch.records(decompressor));
        let records = records.transpose().map_err(Stop::Undecodable)?;
        batch.header = records
            .as_ref()
            .map_or(batch.header, |records| batch.header.with_records(records));
        let picked = Picked {
            replica: self.replica,
            segment: self.segment,
            position,
            batch,
            outcome,
            checksums: OnceCell::new(),
        };
        match records {
            _ if is_legacy && !self.may_hold(&batch.header) => {}
            Some(records) if self.filter.has_records => {
                return self.pick_records(selected, room, &picked, records);
            }
            _ if self.scope.overlaps_batch(&batch.header) => {
                self.sink.batch(&mut selected.page, &picked);
                selected.rows += 1;
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn pick_records(
        &mut self,
        selected: &mut Selected<S::Page>,
        room: &mut Room,
        picked: &Picked<'_>,
        records: Records<'_>,
    ) -> Result<(), Stop> {
        let mut is_begun = room.is_resuming();
        room.fill(records, |index, record| {
            if !self.offsets.contains(&record.offset)
                || !self.scope.overlaps(record.timestamp, record.timestamp)
            {
                return false;
            }
            let keys = self
                .keys
                .as_mut()
                .filter(|_| picked.outcome != Outcome::Marker);
            let wanted = self.filter.equals.as_deref();
            let business_key = keys.and_then(|keys| {
                let mut all = keys.keys(picked.replica.partition.index, record).flatten();
                all.find(|key| wanted.is_none_or(|wanted| wanted == *key))
            });
            if wanted.is_some() && business_key.is_none() {
                return false;
            }
            if !std::mem::replace(&mut is_begun, true) {
                self.sink.batch(&mut selected.page, picked);
            }
            self.sink.record(
                &mut selected.page,
                picked,
                &Row {
                    record,
                    index,
                    business_key,
                },
            );
            selected.rows += 1;
            true
        })
    }

    /// What the header alone tells.
    #[inline]
    fn may_hold(&self, header: &Header) -> bool {
        let producer_ids = &self.filter.producer_ids;
        (header.last_offset >= *self.offsets.start() && header.base_offset <= *self.offsets.end())
            && (producer_ids.is_empty() || producer_ids.contains(&header.producer_id))
            && self.scope.overlaps(i64::MIN, header.max_timestamp)
    }
}
