//! How transactions ended, from as little of the log as will tell. Where that gets long or meets damage, one pass over
//! the partition gives its [`History`], as for every other command.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use hashbrown::HashMap;

use super::seek;
use super::stream::{Enough, unless_enough};
use crate::format::{Batch, Decompressor, Header, Marker};
use crate::logdir::{Damage, Flaw, Item, Reader, Segment};
use crate::scan::{self, Catalog, History, Outcome, Scope, Settings, Source};

/// How many markers one chunk keeps while it looks for another.
const MAX_MARKERS: usize = 200_000;

/// The leading copy of a partition.
pub struct Log<'a> {
    pub source: Source<'a>,
    catalog: &'a Catalog,
    settings: &'a Settings,
    /// Where only some segments were named, their directory: a marker may lie in the next file.
    directory: OnceLock<Option<Catalog>>,
    history: OnceLock<History>,
    snapshot: OnceLock<Snapshot>,
    /// How far all chunks together have looked for markers.
    searched_bytes: AtomicU64,
}

/// What a broker starts from.
struct Snapshot {
    offset: i64,
    /// By producer id, the first offset of its open transaction.
    open: HashMap<i64, i64>,
}

impl Snapshot {
    /// Of a batch that no marker follows.
    fn holds_open(&self, batch: &Header) -> bool {
        batch.base_offset >= self.offset
            || self
                .open
                .get(&batch.producer_id)
                .is_some_and(|&first| first <= batch.base_offset)
    }
}

impl<'a> Log<'a> {
    pub fn new(catalog: &'a Catalog, source: Source<'a>, settings: &'a Settings) -> Self {
        let (directory, history, snapshot) = Default::default();
        Self {
            source,
            catalog,
            settings,
            directory,
            history,
            snapshot,
            searched_bytes: 0.into(),
        }
    }

    fn in_catalog(&self) -> (&Catalog, Source<'_>) {
        let replica = self.source.replica;
        let is_live = |segment: &Segment| {
            segment
                .path
                .ends_with(format!("{:020}.log", segment.base_offset))
        };
        let open = || {
            Catalog::open(
                std::slice::from_ref(&replica.directory),
                Scope::default(),
                1,
            )
            .ok()
        };
        let directory = self.directory.get_or_init(|| {
            (replica.is_partial && replica.segments.iter().all(is_live)).then(open)?
        });
        directory
            .as_ref()
            .map_or((self.catalog, self.source), |catalog| {
                (catalog, catalog.leading(0))
            })
    }

    /// With the segments that were not named.
    pub fn whole(&self) -> Source<'_> {
        self.in_catalog().1
    }

    /// The same log, as if its directory had been named.
    pub fn widened(&self) -> Log<'_> {
        let (catalog, source) = self.in_catalog();
        Log::new(catalog, source, self.settings)
    }

    fn history(&self) -> &History {
        self.history.get_or_init(|| {
            let (catalog, source) = self.in_catalog();
            let histories = scan::pass(catalog, self.settings, &[], |other| {
                other.id == source.id && other.is_leading()
            });
            histories
                .ok()
                .and_then(|all| all.get(source).cloned())
                .expect("a pass without analyzers succeeds")
        })
    }

    fn snapshot(&self) -> &Snapshot {
        self.snapshot.get_or_init(|| {
            let mut open = HashMap::new();
            let offset = self
                .whole()
                .replica
                .newest_snapshot(self.end(), |producer| {
                    open.extend(
                        producer
                            .open_transaction()
                            .map(|first| (producer.producer_id, first)),
                    );
                });
            Snapshot {
                offset: offset.unwrap_or(0),
                open,
            }
        })
    }

    pub fn end(&self) -> i64 {
        let replica = self.whole().replica;
        replica
            .last_header()
            .map_or(0, |last| last.next_offset())
            .max(replica.active_base_offset())
    }

    /// The first offset of the oldest open transaction, if that is no later than `offset`. Like a broker, this starts
    /// from the newest snapshot.
    pub fn blocked_from(&self, offset: i64) -> Result<Option<i64>> {
        let (replica, snapshot) = (self.whole().replica, self.snapshot().offset);
        let (mut open, mut is_damaged) = (self.snapshot().open.clone(), false);
        open.retain(|_, first| *first <= offset);
        let extract = |(): &mut (), _, reader: &mut Reader<'_>| {
            let (mut steps, mut reached, mut is_damaged) = (Vec::new(), 0, false);
            while let Some(item) = reader.read() {
                match item {
                    Item::Damage(damage, _) => is_damaged |= may_hide_a_marker(&damage),
                    Item::Batch(_, Batch { header, .. }) => {
                        reached = header.last_offset;
                        if header.is_transactional() && header.base_offset >= snapshot {
                            steps.push((
                                header.producer_id,
                                (!header.is_control()).then_some(header.base_offset),
                            ));
                        }
                    }
                }
            }
            (steps, reached, is_damaged)
        };
        let spans = seek::spans(&replica.segments, &(snapshot..=i64::MAX));
        unless_enough(scan::walk(
            &spans,
            self.settings,
            extract,
            |_, (steps, reached, met_damage)| {
                for (producer_id, data_offset) in steps {
                    match data_offset {
                        Some(first) if first <= offset => {
                            _ = open.entry(producer_id).or_insert(first)
                        }
                        Some(_) => {}
                        None => _ = open.remove(&producer_id),
                    }
                }
                is_damaged |= met_damage;
                if reached >= offset && open.is_empty() {
                    Err(Enough.into())
                } else {
                    Ok(())
                }
            },
        ))?;
        if is_damaged && !open.is_empty() {
            return Ok(self
                .history()
                .open
                .first()
                .map(|open| open.first_offset)
                .filter(|first| *first <= offset));
        }
        Ok(open.into_values().min())
    }
}

pub fn may_hide_a_marker(damage: &Damage) -> bool {
    !matches!(damage.flaw, Flaw::Padding | Flaw::Torn)
}

/// Gives the outcomes of one chunk's batches, which are asked for in log order.
pub struct Outcomes<'a> {
    log: &'a Log<'a>,
    segment: &'a Segment,
    search: Option<Search<'a>>,
}

impl<'a> Outcomes<'a> {
    pub fn new(log: &'a Log<'a>, segment: &'a Segment) -> Self {
        Self {
            log,
            segment,
            search: None,
        }
    }

    #[inline]
    pub fn of(&mut self, position: u64, header: &Header) -> Outcome {
        if header.is_control() {
            return Outcome::Marker;
        } else if !header.is_transactional() {
            return Outcome::Plain;
        }
        let (log, segment) = (self.log, self.segment);
        if log.history.get().is_none()
            && let Some(outcome) = self
                .search
                .get_or_insert_with(|| Search::new(log, segment, position, header))
                .find(header)
        {
            return outcome;
        }
        log.history().outcome(header)
    }
}

/// Reads ahead for markers.
struct Search<'a> {
    log: &'a Log<'a>,
    reader: Reader<'a>,
    later: std::slice::Iter<'a, Segment>,
    next_offset: i64,
    markers: HashMap<i64, VecDeque<(i64, Outcome)>>,
    marker_count: usize,
    unreported_bytes: u64,
    decompressor: Decompressor,
}

impl<'a> Search<'a> {
    fn new(log: &'a Log<'a>, segment: &'a Segment, position: u64, header: &Header) -> Self {
        let segments = &log.whole().replica.segments;
        Self {
            log,
            reader: Reader::new(segment, position..segment.size),
            later: segments
                [segments.partition_point(|other| other.base_offset <= segment.base_offset)..]
                .iter(),
            next_offset: header.base_offset,
            markers: HashMap::new(),
            marker_count: 0,
            unreported_bytes: 0,
            decompressor: Decompressor::default(),
        }
    }

    /// `None` leaves it to the history.
    fn find(&mut self, wanted: &Header) -> Option<Outcome> {
        loop {
            if let Some(markers) = self.markers.get_mut(&wanted.producer_id) {
                while markers
                    .pop_front_if(|(offset, _)| *offset < wanted.base_offset)
                    .is_some()
                {}
                if let Some(&(_, outcome)) = markers.front() {
                    return Some(outcome);
                }
            }
            if !self.read_marker()? {
                return self
                    .log
                    .snapshot()
                    .holds_open(wanted)
                    .then_some(Outcome::Open);
            }
        }
    }

    /// Whether there was another.
    fn read_marker(&mut self) -> Option<bool> {
        while self.is_affordable() {
            let batch = match self.reader.read() {
                Some(Item::Batch(_, batch)) => batch,
                Some(Item::Damage(damage, _)) if may_hide_a_marker(&damage) => return None,
                Some(Item::Damage(..)) => continue,
                None => {
                    let Some(segment) = self.later.next() else {
                        return Some(false);
                    };
                    self.reader = Reader::whole(segment);
                    continue;
                }
            };
            let header = &batch.header;
            if header.base_offset != self.next_offset && !self.log.source.partition.is_compacted {
                return None;
            }
            self.next_offset = header.next_offset();
            self.unreported_bytes += u64::from(header.size);
            if header.is_control()
                && let Some(marker) = batch
                    .records(&mut self.decompressor)
                    .ok()?
                    .find_map(|record| Marker::parse(&record))
            {
                let outcome = if marker.committed {
                    Outcome::Committed
                } else {
                    Outcome::Aborted
                };
                self.markers
                    .entry(header.producer_id)
                    .or_default()
                    .push_back((header.base_offset, outcome));
                self.marker_count += 1;
                return Some(true);
            }
        }
        None
    }

    /// Chunks read their own bytes again, and together may spend as much on top as a pass would.
    fn is_affordable(&mut self) -> bool {
        if self.unreported_bytes < 256 << 10 {
            return true;
        }
        let searched = self.log.searched_bytes.fetch_add(
            std::mem::take(&mut self.unreported_bytes),
            Ordering::Relaxed,
        );
        searched < 2 * self.log.whole().replica.size() && self.marker_count < MAX_MARKERS
    }
}
