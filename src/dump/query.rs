//! Works out which parts of which logs a filter needs, and runs it on them.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::outcomes::{Log, may_hide_a_marker};
use super::pick::{Picked, Picker, Row, Selected, Sink};
use super::stream::{Enough, stream, unless_enough};
use super::{Console, Filter, Isolation, Limit, seek};
use crate::logdir::{Damage, Segment};
use crate::payload::Schemas;
use crate::scan::{Catalog, Settings, Source};

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub schemas: &'a Schemas,
    pub filter: &'a Filter,
}

/// A log, and the offsets that are wanted of it.
pub(super) type Part<'a> = (&'a Log<'a>, RangeInclusive<i64>);

/// The leading copy of each partition in scope. KRaft's log is among them only if it was asked for.
pub fn sources(catalog: &Catalog) -> Vec<Source<'_>> {
    let leading = catalog
        .sources()
        .filter(|source| source.is_leading() && source.partition.is_selected);
    let mut sources: Vec<_> = leading.collect();
    if catalog.scope.topics.is_empty() && sources.len() > 1 {
        sources.retain(|source| !source.partition.is_metadata());
    }
    sources.sort_by_key(|source| (&source.partition.topic, source.partition.index));
    sources
}

impl<'a> Query<'a> {
    pub(super) fn logs(self) -> Vec<Log<'a>> {
        sources(self.catalog)
            .into_iter()
            .map(|source| Log::new(self.catalog, source, self.settings))
            .collect()
    }

    /// Hands the pages to `write` in log order, tells of damage on the way, and returns how many rows there were.
    /// The flag says whether the page has damage that may hide records.
    pub(super) fn run<S: Sink>(
        self,
        logs: &[Log<'_>],
        sink: &S,
        console: &mut Console<'_>,
        mut write: impl FnMut(&mut Console<'_>, Source<'_>, &Segment, &mut S::Page, bool) -> Result<()>
        + Send,
    ) -> Result<u64> {
        let mut rows = 0;
        let parts = logs
            .iter()
            .map(|log| Ok((log, self.offsets(log)?)))
            .collect::<Result<Vec<_>>>()?;
        self.stream(&parts, sink, |source, segment, selected, damage| {
            rows += selected.rows;
            write(
                console,
                source,
                segment,
                &mut selected.page,
                damage.iter().any(may_hide_a_marker),
            )?;
            damage
                .iter()
                .for_each(|damage| console.damage(segment, damage));
            Ok(())
        })?;
        Ok(rows)
    }

    pub(super) fn stream<S: Sink>(
        self,
        parts: &[Part<'_>],
        sink: &S,
        mut write: impl FnMut(Source<'_>, &Segment, &mut Selected<S::Page>, &[Damage]) -> Result<()>
        + Send,
    ) -> Result<()> {
        let (mut spans, mut owners) = (Vec::new(), Vec::new());
        for part @ (log, offsets) in parts.iter().filter(|(_, offsets)| !offsets.is_empty()) {
            spans.extend(seek::spans(&log.source.replica.segments, offsets));
            owners.resize(spans.len(), part);
        }
        if let Some(time) = self.catalog.scope.since {
            spans.iter_mut().for_each(|span| seek::since(span, time));
        }
        let picker = Picker {
            query: self,
            sink,
            spans: &spans,
            owners: &owners,
        };
        let write = |span: usize, page: &mut _, damage: &[Damage]| {
            write(owners[span].0.source, spans[span].segment, page, damage)
        };
        unless_enough(stream(&spans, self.settings, &picker, write))
    }

    /// Isolation, `--head` and `--tail` all come down to a range of offsets.
    fn offsets(self, log: &Log<'_>) -> Result<RangeInclusive<i64>> {
        let (mut from, mut to) = self.filter.offsets.clone().into_inner();
        if self.filter.isolation.is_some() {
            from = from.max(log.whole().partition.log_start);
        }
        if let Some(Limit::Head(count)) = self.filter.limit {
            to = self
                .head(log, from..=to, count)?
                .last()
                .copied()
                .unwrap_or(i64::MIN);
        }
        if self.filter.isolation == Some(Isolation::ReadCommitted) {
            to = log.blocked_from(to)?.map_or(to, |first| first - 1);
        }
        if let Some(Limit::Tail(count)) = self.filter.limit {
            from = self.start_of_tail(log, from..=to, count)?;
        }
        Ok(from..=to)
    }

    /// The offsets of the first `count` rows.
    pub(super) fn head(
        self,
        log: &Log<'_>,
        offsets: RangeInclusive<i64>,
        count: usize,
    ) -> Result<Vec<i64>> {
        let mut first = Vec::new();
        self.stream(
            &[(log, offsets)],
            &RowOffsets(self.filter.has_records),
            |_, _, selected, _| {
                first.extend(selected.page.iter().take(count - first.len()));
                if first.len() == count {
                    Err(Enough.into())
                } else {
                    Ok(())
                }
            },
        )?;
        Ok(first)
    }

    /// Looks back ever further, until it has found `count` rows.
    fn start_of_tail(
        self,
        log: &Log<'_>,
        offsets: RangeInclusive<i64>,
        count: usize,
    ) -> Result<i64> {
        let (from, to) = offsets.into_inner();
        let replica = log.source.replica;
        let (end, mut reach) = (
            replica
                .last_header()
                .map_or(0, |last| last.last_offset)
                .min(to),
            count.try_into().unwrap_or(i64::MAX),
        );
        loop {
            let (start, mut last) = (end.saturating_sub(reach).max(from), VecDeque::new());
            self.stream(
                &[(log, start..=to)],
                &RowOffsets(self.filter.has_records),
                |_, _, selected, _| {
                    last.extend(&selected.page);
                    last.drain(..last.len().saturating_sub(count));
                    Ok(())
                },
            )?;
            if last.len() == count || start <= from.max(replica.first_base_offset()) {
                return Ok(last.front().copied().unwrap_or(i64::MAX));
            }
            reach = reach.saturating_mul(8);
        }
    }
}

/// Notes the last offset of each row. The flag says whether rows are records.
struct RowOffsets(bool);

impl Sink for RowOffsets {
    type Page = Vec<i64>;

    fn batch(&self, page: &mut Vec<i64>, picked: &Picked<'_>) {
        page.extend((!self.0).then_some(picked.batch.header.last_offset));
    }

    fn record(&self, page: &mut Vec<i64>, _: &Picked<'_>, row: &Row<'_>) {
        page.push(row.record.offset);
    }
}
