//! Pairs a replica's transactional batches with their markers, and squares the result with its producer snapshot.

use std::ops::Range;

use hashbrown::HashMap;

use super::{Entry, History};
use crate::format::snapshot::ProducerEntry;
use crate::logdir::Replica;

#[derive(Clone, Debug)]
pub struct Aborted {
    pub producer_id: i64,
    /// From the first batch to the marker.
    pub offsets: Range<i64>,
}

/// A transaction with data in a partition, and no marker there.
#[derive(Clone, Debug, Default)]
pub struct OpenTransaction {
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub first_offset: i64,
    /// The segment and position of its first surviving batch.
    pub place: Option<(usize, u64)>,
    pub records: u64,
    /// Of every producer, from its first batch to the end of the log.
    pub records_held: u64,
    pub bytes_held: u64,
    /// The first time that a broker stamped at or after its first batch: it was open by then.
    pub open_by: Option<i64>,
    /// No marker for it lies below this offset, says a snapshot.
    pub open_up_to: i64,
    /// Whether its first batch came after an ABORT of the same epoch, as a late write does.
    pub follows_abort: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub records: u64,
    pub bytes: u64,
}

struct Producer {
    entry: ProducerEntry,
    /// The offset of its last marker, and whether that was an ABORT.
    last_marker: Option<(i64, bool)>,
    /// Meaningful while `entry` has a transaction open.
    current: OpenTransaction,
    before: Totals,
    /// Its first batch after each snapshot, where a broker that starts from that snapshot sees it begin.
    resumed_at: Vec<i64>,
    snapshots_passed: usize,
}

impl Producer {
    fn new(producer_id: i64) -> Self {
        let (entry, current) = (ProducerEntry::new(producer_id), OpenTransaction::default());
        Self {
            entry,
            last_marker: None,
            current,
            before: Totals::default(),
            resumed_at: Vec::new(),
            snapshots_passed: 0,
        }
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    producers: Vec<Producer>,
    index: HashMap<i64, usize>,
    /// Batches mostly come in runs from one producer.
    last: usize,
    /// Producers whose transaction has seen no broker time yet.
    unstamped: Vec<usize>,
    first_stamp: Option<i64>,
    snapshots: Vec<i64>,
    snapshots_passed: usize,
    aborted: Vec<Aborted>,
    aborted_records: u64,
    high_watermark: i64,
    first_unreplicated: Option<i64>,
}

impl Ledger {
    pub(super) fn new(replica: &Replica) -> Self {
        Self {
            snapshots: replica
                .numbered_files(".snapshot")
                .map(|(offset, _)| offset)
                .collect(),
            high_watermark: replica.checkpointed.high_watermark.unwrap_or(i64::MAX),
            ..Self::default()
        }
    }

    #[inline]
    fn find(&mut self, producer_id: i64) -> usize {
        if self
            .producers
            .get(self.last)
            .is_none_or(|last| last.entry.producer_id != producer_id)
        {
            self.last = *self.index.entry(producer_id).or_insert_with(|| {
                self.producers.push(Producer::new(producer_id));
                self.producers.len() - 1
            });
        }
        self.last
    }

    /// Takes a transactional batch or marker, and what the log held before it.
    #[inline]
    pub(super) fn apply(
        &mut self,
        segment: usize,
        Entry {
            position,
            header,
            marker,
        }: &Entry,
        before: Totals,
    ) {
        while self
            .snapshots
            .get(self.snapshots_passed)
            .is_some_and(|&snapshot| snapshot <= header.base_offset)
        {
            self.snapshots_passed += 1;
        }
        let index = self.find(header.producer_id);
        let producer = &mut self.producers[index];
        if let Some(marker) = *marker {
            producer.last_marker = Some((header.base_offset, !marker.committed));
            let Some(first_offset) = producer.entry.end_transaction(header, marker) else {
                return;
            };
            if !marker.committed {
                self.aborted.push(Aborted {
                    producer_id: header.producer_id,
                    offsets: first_offset..header.base_offset,
                });
                self.aborted_records += producer.current.records;
            }
            if header.base_offset >= self.high_watermark {
                self.first_unreplicated =
                    Some(first_offset.min(self.first_unreplicated.unwrap_or(i64::MAX)));
            }
        } else if !header.is_control() {
            if producer.entry.open_transaction().is_none() {
                let follows_abort = matches!(producer.last_marker, Some((_, true)))
                    && producer.entry.producer_epoch == header.producer_epoch;
                producer.current = OpenTransaction {
                    place: Some((segment, *position)),
                    follows_abort,
                    ..Default::default()
                };
                producer.before = before;
                producer.resumed_at.clear();
                self.unstamped.push(index);
            } else if producer.snapshots_passed != self.snapshots_passed {
                producer.resumed_at.push(header.base_offset);
            }
            producer.snapshots_passed = self.snapshots_passed;
            producer.current.records += header.count as u64;
            producer.entry.append(header);
        }
    }

    #[inline]
    pub(super) fn stamp(&mut self, broker_time: i64) {
        self.first_stamp.get_or_insert(broker_time);
        for index in self.unstamped.drain(..) {
            self.producers[index].current.open_by = Some(broker_time);
        }
    }

    /// Fills in the transactions of `history`. Returns the first offset of the oldest whose marker is above the high watermark.
    pub(super) fn finish(mut self, replica: &Replica, history: &mut History) -> Option<i64> {
        let mut held = HashMap::new();
        let snapshot = replica.newest_snapshot(history.log_end, |entry| {
            held.extend(entry.open_transaction().map(|_| (entry.producer_id, entry)));
        });
        for &producer_id in held.keys() {
            self.find(producer_id);
        }
        let snapshot = snapshot.unwrap_or(0);
        for producer in &self.producers {
            let scanned = producer.entry.open_transaction();
            // The broker believes the snapshot, and replays what follows it.
            let held = held.get(&producer.entry.producer_id).filter(|_| {
                producer
                    .last_marker
                    .is_none_or(|(offset, _)| offset < snapshot)
            });
            let replayed = scanned.and_then(|first| {
                [first]
                    .iter()
                    .chain(&producer.resumed_at)
                    .copied()
                    .find(|&offset| offset >= snapshot)
            });
            let first_offset = held.map(|held| held.current_txn_first_offset).or(replayed);
            if let Some(first_offset) = first_offset {
                let mut open = self.describe(producer, first_offset, history);
                open.producer_epoch = open
                    .producer_epoch
                    .max(held.map_or(-1, |held| held.producer_epoch));
                open.open_up_to = first_offset.max(snapshot);
                history.open.push(open);
            }
            if let Some(scanned) =
                scanned.filter(|&scanned| first_offset.is_none_or(|first| scanned < first))
            {
                history
                    .forgotten
                    .push(self.describe(producer, scanned, history));
            }
        }
        history.open.sort_by_key(|open| open.first_offset);
        (history.aborted, history.aborted_records) = (self.aborted, self.aborted_records);
        if !history.forgotten.is_empty() || history.has_losses() {
            adopt_indexed_aborts(replica, history);
        }
        history
            .aborted
            .sort_unstable_by_key(|aborted| (aborted.producer_id, aborted.offsets.end));
        self.first_unreplicated
    }

    fn describe(
        &self,
        producer: &Producer,
        first_offset: i64,
        history: &History,
    ) -> OpenTransaction {
        let (mut open, before) = match producer.entry.open_transaction() {
            Some(scanned) if scanned < first_offset => (
                OpenTransaction {
                    open_by: None,
                    ..producer.current.clone()
                },
                producer.before,
            ),
            Some(_) => (producer.current.clone(), producer.before),
            None => Default::default(),
        };
        // Where retention took its beginning, it holds back all that is left.
        let is_trimmed = first_offset < history.log_start && open.place.is_none();
        open.open_by = if is_trimmed {
            self.first_stamp
        } else {
            open.open_by
        };
        OpenTransaction {
            producer_id: producer.entry.producer_id,
            producer_epoch: producer.entry.producer_epoch,
            first_offset,
            records_held: history.records - before.records,
            bytes_held: history.bytes - before.bytes,
            ..open
        }
    }
}

/// With a marker lost, pairing merges two transactions or leaves one open. `.txnindex`, which consumers go by, still knows.
fn adopt_indexed_aborts(replica: &Replica, history: &mut History) {
    let mut by_marker: HashMap<_, _> = history
        .aborted
        .drain(..)
        .map(|aborted| (aborted.offsets.end, aborted))
        .collect();
    for indexed in replica
        .indexed_aborts()
        .into_iter()
        .filter(|indexed| indexed.last_offset < history.log_end)
    {
        let offsets = indexed.first_offset..indexed.last_offset;
        history.open.retain(|open| {
            open.producer_id != indexed.producer_id
                || open.first_offset < open.open_up_to
                || !offsets.contains(&open.first_offset)
        });
        by_marker.insert(
            indexed.last_offset,
            Aborted {
                producer_id: indexed.producer_id,
                offsets,
            },
        );
    }
    history.aborted = by_marker.into_values().collect();
}
