//! The partition that is being dumped, and its history for the offsets that are shown.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use anyhow::Result;

use crate::log::{Catalog, History, PartitionIdx, ReplicaRef};
use crate::scan::{Settings, history_of};
use crate::source::{Scope, Segment, directory};

/// The chosen copy of a partition.
pub struct Log<'a> {
    pub replica: ReplicaRef<'a>,
    catalog: &'a Catalog,
    settings: &'a Settings,
    /// Where only some segments were named, their directory: a marker may lie in the next file.
    directory: Option<Catalog>,
    whole_history: OnceLock<History>,
}

impl<'a> Log<'a> {
    pub fn new(catalog: &'a Catalog, replica: ReplicaRef<'a>, settings: &'a Settings) -> Self {
        let is_live = |segment: &Segment| {
            segment
                .path
                .ends_with(format!("{:020}.log", segment.base_offset))
        };
        let mut directory = None;
        if replica.is_partial && replica.files.segments.iter().all(is_live) {
            directory = open_directory(replica).ok();
        }
        Self {
            replica,
            catalog,
            settings,
            directory,
            whole_history: OnceLock::new(),
        }
    }

    fn in_catalog(&self) -> (&Catalog, ReplicaRef<'_>) {
        match &self.directory {
            Some(catalog) => (catalog, catalog.chosen(PartitionIdx(0))),
            None => (self.catalog, self.replica),
        }
    }

    /// The replica with the segments that were not named.
    pub fn whole(&self) -> ReplicaRef<'_> {
        self.in_catalog().1
    }

    /// The same log, as if its directory had been named.
    pub fn widened(&self) -> Log<'_> {
        let (catalog, replica) = self.in_catalog();
        Log::new(catalog, replica, self.settings)
    }

    /// Takes the history from a pass that read several logs at once.
    pub fn set_history(&self, history: &History) {
        self.whole_history.get_or_init(|| history.clone());
    }

    /// A history that knows the outcomes of these offsets.
    pub fn history(&self, offsets: &RangeInclusive<i64>) -> Result<Cow<'_, History>> {
        if let Some(history) = self.whole_history.get() {
            return Ok(Cow::Borrowed(history));
        }
        let (catalog, replica) = self.in_catalog();
        let from = self.replica.first_offset.max(*offsets.start());
        let mut to = *offsets.end();
        if self.directory.is_some() {
            to = to.min(self.replica.end_offset());
        }
        Ok(Cow::Owned(history_of(
            catalog,
            self.settings,
            replica,
            from..=to,
        )?))
    }

    /// The number that a history gives to one of the named segments.
    pub fn segment_number(&self, named: usize) -> usize {
        if self.directory.is_none() {
            return named;
        }
        let base_offset = self.replica.files.segments[named].base_offset;
        self.whole()
            .files
            .segments
            .partition_point(|other| other.base_offset < base_offset)
    }

    pub fn end(&self) -> i64 {
        self.whole().end_offset()
    }

    /// The first offset of the oldest open transaction, if that is no later than `offset`. Like a
    /// broker, this starts from the newest snapshot.
    pub fn blocked_from(&self, offset: i64) -> Result<Option<i64>> {
        let first_open = |history: &History| {
            let first = history.open.first().map(|open| open.first_offset);
            first.filter(|first| *first <= offset)
        };
        if let Some(history) = self.whole_history.get() {
            return Ok(first_open(history));
        }
        let (catalog, replica) = self.in_catalog();
        let mut to = offset;
        let snapshot = replica.producer_snapshot(self.end(), |producer| {
            if producer
                .open_transaction()
                .is_some_and(|first| first <= offset)
            {
                to = i64::MAX;
            }
        });
        let offsets = snapshot.unwrap_or(i64::MIN)..=to;
        if offsets.is_empty() {
            return Ok(None);
        }
        Ok(first_open(&history_of(
            catalog,
            self.settings,
            replica,
            offsets,
        )?))
    }
}

fn open_directory(replica: ReplicaRef<'_>) -> Result<Catalog> {
    let paths = std::slice::from_ref(&replica.files.directory);
    let listing = directory::open(&replica.files.tree, paths, &Scope::default(), 1)?;
    Catalog::new(listing, Scope::default(), 1)
}
