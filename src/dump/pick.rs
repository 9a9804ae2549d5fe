//! Picks batches and records, gives each its outcome, and offers them to a [`Sink`].

use std::cell::OnceCell;
use std::ops::{ControlFlow, RangeInclusive};

use super::kafka::Checksum;
use super::outcomes::Outcomes;
use super::query::{Part, Query};
use super::stream::{Page, Render, Room};
use crate::format::{Batch, Decompressor, Record};
use crate::logdir::{Damage, Flaw, Item, Segment};
use crate::payload::KeyReader;
use crate::scan::{Catalog, Outcome, Source, Span};

/// A batch that the filter admits.
pub struct Picked<'a> {
    pub source: Source<'a>,
    pub segment: &'a Segment,
    pub position: u64,
    pub batch: Batch<'a>,
    pub outcome: Outcome,
    /// Of its messages, in magic 0 and 1, once a sink has needed them.
    pub(super) checksums: OnceCell<Vec<Checksum>>,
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
    pub damage: Vec<Damage>,
}

impl<P: Page> Page for Selected<P> {
    fn clear(&mut self) {
        self.page.clear();
        self.rows = 0;
        self.damage.clear();
    }
}

pub(super) struct Picker<'a, S> {
    pub query: Query<'a>,
    pub sink: &'a S,
    pub spans: &'a [Span<'a>],
    /// Of each span.
    pub owners: &'a [&'a Part<'a>],
}

impl<S: Sink> Render for Picker<'_, S> {
    type Buffers = Decompressor;
    type Page = Selected<S::Page>;

    fn begin<'a>(
        &'a self,
        span: usize,
        decompressor: &'a mut Decompressor,
    ) -> impl FnMut(&Item<'_>, &mut Self::Page, &mut Room) -> ControlFlow<()> {
        let ((log, offsets), segment) = (self.owners[span], self.spans[span].segment);
        let Query { filter, schemas, catalog: Catalog { scope, .. }, .. } = self.query;
        let mut keys = filter.key.as_ref().map(|selector| KeyReader::new(selector, schemas));
        let mut outcomes = Outcomes::new(log, segment);
        move |item, selected, room| {
            let (position, mut batch) = match item {
                Item::Batch(position, batch) => (*position, *batch),
                Item::Damage(damage, batch) => return self.damage(selected, damage.clone(), batch.as_ref()),
            };
            let is_legacy = batch.header.magic < 2;
            if !is_legacy && !self.may_hold(offsets, &batch) {
                return ControlFlow::Continue(());
            }
            let outcome = outcomes.of(position, &batch.header);
            if !filter.admits(outcome) {
                return ControlFlow::Continue(());
            }
            let records = match (filter.has_records || is_legacy).then(|| batch.records(decompressor)).transpose() {
                Ok(records) => records,
                Err(reason) => {
                    let bytes = position..position + batch.bytes.len() as u64;
                    return self.damage(selected, Damage { bytes, flaw: Flaw::Records(reason) }, Some(&batch));
                }
            };
            batch.header = records.as_ref().map_or(batch.header, |records| batch.header.with_records(records));
            if is_legacy && !self.may_hold(offsets, &batch) {
                return ControlFlow::Continue(());
            }
            let picked = Picked { source: log.source, segment, position, batch, outcome, checksums: OnceCell::new() };
            let Some(records) = records.filter(|_| filter.has_records) else {
                let (first, last) = (batch.header.base_timestamp, batch.header.max_timestamp);
                if scope.overlaps(first.min(last), last) {
                    self.sink.batch(&mut selected.page, &picked);
                    selected.rows += 1;
                }
                return ControlFlow::Continue(());
            };
            let mut is_begun = room.is_resuming();
            room.fill(records, |index, record| {
                if !offsets.contains(&record.offset) || !scope.overlaps(record.timestamp, record.timestamp) {
                    return false;
                }
                let key = keys.as_mut().filter(|_| outcome != Outcome::Marker).and_then(|keys| keys.read(record).ok());
                if filter.equals.as_deref().is_some_and(|wanted| key != Some(wanted)) {
                    return false;
                }
                if !std::mem::replace(&mut is_begun, true) {
                    self.sink.batch(&mut selected.page, &picked);
                }
                self.sink.record(&mut selected.page, &picked, &Row { record, index, business_key: key });
                selected.rows += 1;
                true
            })
        }
    }
}

impl<S: Sink> Picker<'_, S> {
    /// What the header alone tells.
    #[inline]
    fn may_hold(&self, offsets: &RangeInclusive<i64>, Batch { header, .. }: &Batch<'_>) -> bool {
        let producer_ids = &self.query.filter.producer_ids;
        (header.last_offset >= *offsets.start() && header.base_offset <= *offsets.end())
            && (producer_ids.is_empty() || producer_ids.contains(&header.producer_id))
            && self.query.catalog.scope.overlaps(i64::MIN, header.max_timestamp)
    }

    fn damage(&self, selected: &mut Selected<S::Page>, damage: Damage, batch: Option<&Batch<'_>>) -> ControlFlow<()> {
        if damage.flaw != Flaw::Padding {
            self.sink.damage(&mut selected.page, &damage, batch);
            selected.damage.push(damage);
        }
        ControlFlow::Continue(())
    }
}
