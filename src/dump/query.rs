//! Works out which offsets of which logs a filter needs, and runs it on them.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::log::Log;
use super::pick::{Picked, Picker, Row, Selected, Sink};
use super::stream::stream;
use super::{Console, Filter, Isolation, Limit};
use crate::log::{Catalog, History, ReplicaRef, Unread};
use crate::payload::Schemas;
use crate::scan::{self, Enough, Settings, unless_enough};
use crate::source::{Damage, Part, Wanted};

/// A search for the first or last rows looks this many times further in each round.
const WIDENING: i64 = 8;

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub schemas: &'a Schemas,
    pub filter: &'a Filter,
}

/// The offsets that are wanted of one log.
pub(super) struct Excerpt<'a> {
    pub log: &'a Log<'a>,
    pub offsets: RangeInclusive<i64>,
    pub history: Cow<'a, History>,
}

impl<'a> Excerpt<'a> {
    pub fn new(log: &'a Log<'a>, offsets: RangeInclusive<i64>) -> Result<Self> {
        let history = match offsets.is_empty() {
            true => Cow::Owned(History::default()),
            false => log.history(&offsets)?,
        };
        Ok(Self {
            log,
            offsets,
            history,
        })
    }

    /// The wanted offsets that consumers may get, and that could not be read.
    pub fn blind_spots(&self, catalog: &Catalog) -> Vec<Unread> {
        let replica = self.log.whole();
        let mut unread = Unread::all(catalog, replica, &self.history);
        let named = self.log.replica;
        let (mut from, mut to) = self.offsets.clone().into_inner();
        if named.is_partial {
            from = from.max(named.first_offset);
            to = to.min(named.end_offset() - 1);
        }
        unread.retain(|unread| {
            unread.reason.is_blind_spot() && unread.offsets.end > from && unread.offsets.start <= to
        });
        unread
    }
}

/// The chosen copy of each partition in scope. KRaft's log is among them only if it was asked for.
pub fn replicas(catalog: &Catalog) -> Vec<ReplicaRef<'_>> {
    let mut replicas: Vec<_> = catalog.all_replicas().collect();
    replicas.retain(|replica| replica.is_chosen() && replica.partition.is_selected);
    if catalog.scope.topics.is_empty() && replicas.len() > 1 {
        replicas.retain(|replica| !replica.partition.is_metadata());
    }
    replicas.sort_by_key(|replica| (&replica.partition.topic, replica.partition.index));
    replicas
}

/// Fills the gaps of the chosen copies from the others, as every check does.
pub fn complete_copies(catalog: &mut Catalog, settings: &Settings) -> Result<()> {
    let has_others = |it: ReplicaRef<'_>| {
        it.is_chosen() && it.partition.is_selected && it.partition.copy_count() > 1
    };
    let histories = scan::pass(catalog, settings, &[], has_others)?;
    catalog.complete(&histories);
    Ok(())
}

impl<'a> Query<'a> {
    pub(super) fn logs(self) -> Vec<Log<'a>> {
        let log = |replica| Log::new(self.catalog, replica, self.settings);
        replicas(self.catalog).into_iter().map(log).collect()
    }

    pub(super) fn excerpts<'l>(self, logs: &'l [Log<'l>]) -> Result<Vec<Excerpt<'l>>> {
        if self.filter.limit.is_none() && self.filter.offsets == (i64::MIN..=i64::MAX) {
            self.read_histories(logs)?;
        }
        logs.iter()
            .map(|log| Excerpt::new(log, self.offsets(log)?))
            .collect()
    }

    /// One pass for all logs is faster than one for each.
    fn read_histories(self, logs: &[Log<'_>]) -> Result<()> {
        let whole = || logs.iter().filter(|log| !log.replica.is_partial);
        let wanted: hashbrown::HashSet<_> = whole().map(|log| log.replica.idx()).collect();
        let is_wanted = |it: ReplicaRef<'_>| it.is_chosen() && wanted.contains(&it.idx());
        let histories = scan::pass(self.catalog, self.settings, &[], is_wanted)?;
        for log in whole() {
            log.set_history(histories.get(log.replica).expect("the pass has read it"));
        }
        Ok(())
    }

    /// Hands the pages to `write` in log order, tells of all that could not be read, and returns
    /// how many rows there were.
    pub(super) fn run<S: Sink>(
        self,
        excerpts: &[Excerpt<'_>],
        sink: &S,
        console: &mut Console<'_>,
        mut write: impl FnMut(&mut Console<'_>, &Part<'_>, &mut S::Page) -> Result<()> + Send,
    ) -> Result<u64> {
        let mut rows = 0;
        self.stream(excerpts, sink, |part, selected, damage| {
            rows += selected.rows;
            write(console, part, &mut selected.page)?;
            for damage in damage {
                console.damage(&part.segment, damage);
            }
            Ok(())
        })?;
        for excerpt in excerpts {
            console.not_covered(excerpt.log.replica, &excerpt.blind_spots(self.catalog));
        }
        console.shortfalls(self.catalog);
        Ok(rows)
    }

    /// A part's `wanted` is an index into `excerpts`.
    pub(super) fn stream<S: Sink>(
        self,
        excerpts: &[Excerpt<'_>],
        sink: &S,
        write: impl FnMut(&Part<'_>, &mut Selected<S::Page>, &[Damage]) -> Result<()> + Send,
    ) -> Result<()> {
        let wanted = excerpts
            .iter()
            .map(|it| Wanted::offsets(it.log.replica.replica, it.offsets.clone()));
        let wanted: Vec<_> = wanted.collect();
        let parts = self
            .catalog
            .source
            .stream(&wanted, self.settings.chunk_bytes);
        let picker = Picker {
            query: self,
            sink,
            excerpts,
        };
        unless_enough(stream(parts, self.settings, &picker, write))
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

    /// Visits the offsets of the rows in a range.
    fn row_offsets(
        self,
        log: &Log<'_>,
        offsets: RangeInclusive<i64>,
        mut visit: impl FnMut(&[i64]) -> Result<()> + Send,
    ) -> Result<()> {
        let sink = RowOffsets {
            has_records: self.filter.has_records,
        };
        self.stream(&[Excerpt::new(log, offsets)?], &sink, |_, selected, _| {
            visit(&selected.page)
        })
    }

    /// Looks ever further ahead, until it has the offsets of the first `count` rows.
    pub(super) fn head(
        self,
        log: &Log<'_>,
        offsets: RangeInclusive<i64>,
        count: usize,
    ) -> Result<Vec<i64>> {
        let (from, to) = offsets.into_inner();
        let log_end = log.end();
        let mut reach = i64::try_from(count).unwrap_or(i64::MAX).max(1);
        loop {
            let end = from.max(log.replica.first_offset).saturating_add(reach);
            let end = if end >= log_end { to } else { end.min(to) };
            let mut first = Vec::new();
            self.row_offsets(log, from..=end, |offsets| {
                first.extend(offsets.iter().take(count - first.len()));
                if first.len() == count {
                    Err(Enough.into())
                } else {
                    Ok(())
                }
            })?;
            if first.len() == count || end == to {
                return Ok(first);
            }
            reach = reach.saturating_mul(WIDENING);
        }
    }

    /// Looks ever further back, until it has found `count` rows.
    fn start_of_tail(
        self,
        log: &Log<'_>,
        offsets: RangeInclusive<i64>,
        count: usize,
    ) -> Result<i64> {
        let (from, to) = offsets.into_inner();
        let end = log.replica.end_offset().min(to);
        let mut reach = i64::try_from(count).unwrap_or(i64::MAX);
        loop {
            let start = end.saturating_sub(reach).max(from);
            let mut last = VecDeque::new();
            self.row_offsets(log, start..=to, |offsets| {
                last.extend(offsets);
                last.drain(..last.len().saturating_sub(count));
                Ok(())
            })?;
            if last.len() == count || start <= from.max(log.replica.first_offset) {
                return Ok(last.front().copied().unwrap_or(i64::MAX));
            }
            reach = reach.saturating_mul(WIDENING);
        }
    }
}

/// Notes the last offset of each row.
struct RowOffsets {
    has_records: bool,
}

impl Sink for RowOffsets {
    type Page = Vec<i64>;

    fn batch(&self, page: &mut Vec<i64>, picked: &Picked<'_>) {
        if !self.has_records {
            page.push(picked.batch.header.last_offset);
        }
    }

    fn record(&self, page: &mut Vec<i64>, _: &Picked<'_>, row: &Row<'_>) {
        page.push(row.record.offset);
    }
}
