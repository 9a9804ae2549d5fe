//! What each data partition shows of each transactional producer, for the coordinator's log to be
//! held against. Memory grows with producers and aborts, and not with commits.

use hashbrown::HashMap;

use super::Transition;
use crate::dense_map::{DenseMap, Keyed};
use crate::format::ProducerId;
use crate::log::{BatchMeta, Chunk, History, Outcome, PartitionIdx, Pending, ReplicaRef};
use crate::source::BatchAddress;
use crate::state::Status;

/// COMMIT markers with no ABORT between them.
#[derive(Clone, Copy)]
pub struct CommitRun {
    pub first_offset: i64,
    pub first_time: i64,
    pub last_time: i64,
}

/// An ABORT marker.
pub struct Abort {
    pub offset: i64,
    pub address: BatchAddress,
    pub time: i64,
    /// What it aborted, unless the transaction wrote nothing here.
    pub data: Option<AbortedData>,
    pub commits_before: Option<CommitRun>,
}

#[derive(Clone, Copy)]
pub struct AbortedData {
    pub first_offset: i64,
    pub epoch: i16,
}

/// The first batch after an ABORT of the same epoch, which the next COMMIT took or still may take.
/// Mostly it just begins the next transaction, but it may be a late write of the aborted one.
#[derive(Clone, Copy)]
pub struct BatchAfterAbort {
    pub offset: i64,
    pub address: BatchAddress,
    pub records: u64,
    pub abort_offset: i64,
    pub abort_time: i64,
    /// By the producer's clock, its newest record. This is absent where the batch repeats the times
    /// of the aborted records, since the producer then takes them from its input.
    pub created: Option<i64>,
    /// By the same clock, the newest record of the transaction that took it.
    pub last_created: i64,
    /// By a broker's clock, it was there by then.
    pub written_by: Option<i64>,
    pub commit: Option<MarkerAt>,
    /// Whether the coordinator has added the partition to a transaction since the ABORT.
    pub is_judged: bool,
}

#[derive(Clone, Copy)]
pub struct MarkerAt {
    pub offset: i64,
    pub time: i64,
}

/// Whether the coordinator owes the partition a marker.
#[derive(Clone, Copy, Default)]
pub enum Hold {
    #[default]
    NeverSeen,
    /// Since this record added the partition.
    Held(Transition),
    /// Not since this record.
    Released(Transition),
}

/// One producer id in one partition.
pub struct TxnProducer {
    pub producer_id: ProducerId,
    pub partition: PartitionIdx,
    /// The highest in its markers.
    pub coordinator_epoch: i32,
    /// The least time from a transaction's last record to its marker, in milliseconds. The
    /// producer's clock is no further behind. Above a minute it is no clock, and this is absent.
    pub clock_lag: Option<u16>,
    /// The commits since its last abort.
    pub commits: Option<CommitRun>,
    pub trouble: Option<Box<Trouble>>,
}

/// What is kept only of a producer that has aborted, or has a transaction open.
#[derive(Default)]
pub struct Trouble {
    pub aborts: Vec<Abort>,
    pub after_aborts: Vec<BatchAfterAbort>,
    pub hold: Hold,
    /// The state in which the coordinator last let go of the partition.
    pub last_decision: Option<Status>,
    pub has_committed: bool,
    /// The epoch of the last ABORT, until a batch or a COMMIT follows it.
    aborted_epoch: Option<i16>,
    /// By the producer's clock, the newest record that was aborted last.
    aborted_created: i64,
}

impl Keyed for TxnProducer {
    type Key<'a> = (PartitionIdx, ProducerId);

    fn key(&self) -> Self::Key<'_> {
        (self.partition, self.producer_id)
    }

    fn has_key(&self, key: Self::Key<'_>) -> bool {
        self.key() == key
    }
}

/// Undecided batches of one transaction.
#[derive(Clone, Copy, Default)]
struct Data {
    /// This is absent only until the first batch is added.
    producer: Option<usize>,
    first_offset: i64,
    epoch: i16,
    last_created: i64,
}

#[derive(Default)]
pub struct TxnProducers {
    pub all: DenseMap<TxnProducer>,
    /// The partitions that have such producers, by names such as `orders-0`.
    partitions: HashMap<String, PartitionIdx>,
    /// The partitions that lack some offsets, and so perhaps a marker.
    holed: hashbrown::HashSet<PartitionIdx>,
    pending: Pending<Data>,
    /// The producers whose last batch after an abort has seen no broker time yet.
    unstamped: Vec<usize>,
}

impl TxnProducers {
    pub fn find(&self, partition_name: &str, producer_id: ProducerId) -> Option<usize> {
        self.all
            .find((*self.partitions.get(partition_name)?, producer_id))
    }

    pub fn get(&self, partition: PartitionIdx, producer_id: ProducerId) -> Option<&TxnProducer> {
        Some(&self.all[self.all.find((partition, producer_id))?])
    }

    pub fn has_every_marker(&self, partition: PartitionIdx) -> bool {
        !self.holed.contains(&partition)
    }

    fn index_of(
        all: &mut DenseMap<TxnProducer>,
        partition: PartitionIdx,
        producer_id: ProducerId,
    ) -> usize {
        all.find_or_insert((partition, producer_id), || TxnProducer {
            producer_id,
            partition,
            coordinator_epoch: -1,
            clock_lag: None,
            commits: None,
            trouble: None,
        })
    }

    pub fn fold(&mut self, partition: PartitionIdx, chunk: &Chunk) {
        for batch in &chunk.batches {
            let header = &batch.header;
            if let Some(data) = self.pending.of(batch) {
                if data.producer.is_none() {
                    let index = Self::index_of(&mut self.all, partition, header.producer_id);
                    data.producer = Some(index);
                    data.first_offset = header.base_offset;
                    data.epoch = header.producer_epoch;
                    if self.all[index].begin(chunk, batch) {
                        self.unstamped.push(index);
                    }
                }
                data.last_created = header.max_timestamp;
            }
            if header.is_control() || header.is_log_append_time() {
                self.stamp(header.max_timestamp);
            }
            if batch.marker.is_some() && header.is_transactional() {
                self.end(partition, chunk, batch);
            }
        }
    }

    fn stamp(&mut self, broker_time: i64) {
        while let Some(index) = self.unstamped.pop() {
            if let Some(after_abort) = self.all[index].undecided_after_abort() {
                after_abort.written_by = Some(broker_time);
            }
        }
    }

    fn end(&mut self, partition: PartitionIdx, chunk: &Chunk, batch: &BatchMeta) {
        let Some(marker) = batch.marker else { return };
        // Where an earlier marker is lost, some of the data may have had the other outcome.
        let mut ended: Option<Data> = None;
        self.pending.settle(chunk, batch, |outcome, data| {
            if (outcome == Outcome::Committed) != marker.committed {
                ended = None;
            } else if let Some(earlier) = &mut ended {
                earlier.epoch = data.epoch;
                earlier.last_created = data.last_created;
            } else {
                ended = Some(data);
            }
        });
        let header = &batch.header;
        let index = ended.and_then(|data| data.producer);
        let index =
            index.unwrap_or_else(|| Self::index_of(&mut self.all, partition, header.producer_id));
        let producer = &mut self.all[index];
        producer.coordinator_epoch = producer.coordinator_epoch.max(marker.coordinator_epoch);
        if let Some(data) = ended {
            producer.measure_clock(header.max_timestamp.saturating_sub(data.last_created));
        }
        if marker.committed {
            producer.commit(batch, ended);
        } else {
            producer.abort(chunk, batch, ended);
        }
    }

    pub fn close(&mut self, replica: ReplicaRef<'_>, history: &History) {
        let partition = replica.idx();
        self.unstamped.clear();
        self.pending.close(history, |outcome, data| {
            let Some(index) = data.producer else { return };
            let producer = &mut self.all[index];
            if outcome != Outcome::Open {
                producer.drop_undecided_after_abort();
            } else if let Some(after_abort) = producer.undecided_after_abort() {
                after_abort.last_created = data.last_created;
            }
        });
        for open in &history.open {
            let index = Self::index_of(&mut self.all, partition, open.producer_id);
            self.all[index].trouble.get_or_insert_default();
        }
        self.partitions
            .insert(replica.partition.to_string(), partition);
        if history.has_loss_from(0) {
            self.holed.insert(partition);
        }
    }
}

impl TxnProducer {
    /// Takes the first of some undecided batches. Returns whether it directly follows an abort.
    #[inline]
    fn begin(&mut self, chunk: &Chunk, batch: &BatchMeta) -> bool {
        let header = &batch.header;
        let Some(trouble) = &mut self.trouble else {
            return false;
        };
        let is_same_epoch = trouble.aborted_epoch.take() == Some(header.producer_epoch);
        let (true, Some(abort)) = (is_same_epoch, trouble.aborts.last()) else {
            return false;
        };
        let is_newer = header.base_timestamp.min(header.max_timestamp) > trouble.aborted_created;
        trouble.after_aborts.push(BatchAfterAbort {
            offset: header.base_offset,
            address: chunk.address(batch),
            records: header.count as u64,
            abort_offset: abort.offset,
            abort_time: abort.time,
            created: is_newer.then_some(header.max_timestamp),
            last_created: header.max_timestamp,
            written_by: None,
            commit: None,
            is_judged: false,
        });
        true
    }

    fn undecided_after_abort(&mut self) -> Option<&mut BatchAfterAbort> {
        let last = self.trouble.as_mut()?.after_aborts.last_mut()?;
        last.commit.is_none().then_some(last)
    }

    fn drop_undecided_after_abort(&mut self) {
        if let Some(trouble) = &mut self.trouble {
            trouble.after_aborts.pop_if(|last| last.commit.is_none());
        }
    }

    fn measure_clock(&mut self, lag_ms: i64) {
        if let Ok(lag) = u16::try_from(lag_ms.max(0)) {
            self.clock_lag = Some(self.clock_lag.map_or(lag, |least| least.min(lag)));
        }
    }

    #[inline]
    fn commit(&mut self, marker: &BatchMeta, data: Option<Data>) {
        let offset = marker.header.base_offset;
        let time = marker.header.max_timestamp;
        let first = CommitRun {
            first_offset: offset,
            first_time: time,
            last_time: time,
        };
        self.commits.get_or_insert(first).last_time = time;

        let clock_lag = self.clock_lag;
        let Some(trouble) = &mut self.trouble else {
            return;
        };
        trouble.aborted_epoch = None;
        let taken = trouble.after_aborts.pop_if(|last| last.commit.is_none());
        if let (Some(mut taken), Some(data)) = (taken, data) {
            taken.last_created = data.last_created;
            taken.commit = Some(MarkerAt { offset, time });
            if data.first_offset == taken.offset && taken.may_precede(time, clock_lag) {
                trouble.after_aborts.push(taken);
            }
        }
    }

    fn abort(&mut self, chunk: &Chunk, marker: &BatchMeta, data: Option<Data>) {
        self.drop_undecided_after_abort();
        let trouble = self.trouble.get_or_insert_default();
        trouble.aborted_epoch = Some(marker.header.producer_epoch);
        if let Some(data) = data {
            trouble.aborted_created = data.last_created;
        }
        trouble.aborts.push(Abort {
            offset: marker.header.base_offset,
            address: chunk.address(marker),
            time: marker.header.max_timestamp,
            data: data.map(|data| AbortedData {
                first_offset: data.first_offset,
                epoch: data.epoch,
            }),
            commits_before: self.commits.take(),
        });
    }

    fn aborts(&self) -> &[Abort] {
        self.trouble.as_ref().map_or(&[], |trouble| &trouble.aborts)
    }

    /// The aborts that a broker stamped from one time to another.
    pub fn aborts_between(&self, from: i64, to: i64) -> impl Iterator<Item = &Abort> {
        let aborts = self.aborts();
        let later = &aborts[aborts.partition_point(|abort| abort.time < from)..];
        later.iter().take_while(move |abort| abort.time <= to)
    }

    pub fn has_committed_after(&self, abort: &Abort) -> bool {
        let latest_first = self.aborts().iter().rev();
        let mut later = latest_first.take_while(|later| later.offset > abort.offset);
        self.commits.is_some() || later.any(|later| later.commits_before.is_some())
    }

    /// The commits between the two aborts that lie on either side of a time.
    pub fn commits_around(&self, time: i64) -> Option<CommitRun> {
        match self.aborts_between(time, i64::MAX).next() {
            Some(next) => next.commits_before,
            None => self.commits,
        }
    }
}
