//! Where batches come from. Everything above this module knows partitions, offsets and batches.
//!
//! Opening a source gives a [`Listing`] of its replicas. The [`Source`] then streams their batches,
//! reads some of them again, and hands over the other evidence that it has.

pub mod cluster;
mod damage;
pub mod directory;
mod live;
pub mod mappings;
mod metadata;
mod part;
mod reader;
mod replica;
mod scattered;
mod scope;
mod segment;
pub mod text;
mod window;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

pub use damage::{Damage, Flaw};
pub use live::{HeldOpen, Live};
pub use metadata::{Metadata, TopicMetadata};
pub use part::{Part, Stream};
pub use reader::{Item, Reader};
pub use replica::{BatchAddress, Checkpointed, KnownEnd, Replica, Witness};
use scattered::Prefetched;
pub use scattered::{Portion, Scattered, portions};
pub use scope::Scope;
pub use segment::Segment;
use window::SharedMap;
pub use window::Window;

use crate::format::index::AbortedTxn;
use crate::format::snapshot::ProducerEntry;
use crate::format::{Batch, is_internal};

pub trait Source: Send + Sync {
    /// Cuts the wanted ranges into parts of about `part_bytes`, in the order of `wanted` and in log
    /// order within each. A part may hold batches just outside its range.
    fn stream<'a>(&'a self, wanted: &'a [Wanted<'a>], part_bytes: u64) -> Stream<'a>;

    /// Reads batches that a stream has given before. The addresses ascend and lie in one segment.
    /// A batch that is gone by now is left out.
    fn reread(
        &self,
        replica: &Replica,
        addresses: &[BatchAddress],
        visit: &mut dyn FnMut(BatchAddress, Batch<'_>),
    );

    /// Takes one or more of `wanted`, and yields them in order, in portions that any thread can
    /// read. Where each read is a round trip, it takes many, and brings them ahead of the reader.
    fn prefetch<'a>(
        &'a self,
        wanted: &mut dyn Iterator<Item = Scattered<'a>>,
    ) -> Box<dyn Iterator<Item = Portion<'a>> + Send + 'a> {
        let portion = wanted.next().map(|wanted| Portion {
            number: 0,
            wanted,
            prefetched: None,
        });
        Box::new(portion.into_iter())
    }

    /// How many threads should do small reads. Where those mostly wait, cores are not the limit.
    fn lookups_at_once(&self, threads: usize) -> usize {
        threads
    }

    /// Offers the producers of the newest snapshot at or below `log_end`, and returns its offset.
    fn producer_snapshot(
        &self,
        replica: &Replica,
        log_end: i64,
        visit: &mut dyn FnMut(ProducerEntry),
    ) -> Option<i64>;

    /// The transactions that the broker tells consumers to skip. This is asked for only where a
    /// marker may be lost.
    fn aborted_transactions(&self, _replica: &Replica) -> Vec<AbortedTxn> {
        Vec::new()
    }

    /// What could not be read so far, in the source's own words.
    fn shortfalls(&self) -> Vec<Shortfall> {
        Vec::new()
    }
}

/// What a source holds for a [`Scope`].
pub struct Listing {
    pub source: Arc<dyn Source>,
    /// Completes "no partition 3 ...", as in `under logs/` or `on kafka:9092`.
    pub location: String,
    pub replicas: Vec<Replica>,
    /// Every topic that the source has, in scope or not.
    pub topics: BTreeSet<String>,
    pub metadata: Metadata,
    pub shortfalls: Vec<Shortfall>,
    /// Directories that could not be listed.
    pub unreadable: Vec<(std::path::PathBuf, std::io::Error)>,
}

impl Listing {
    /// The latest time that a broker wrote into the copy. Without any, the latest record's.
    pub fn newest_time(&self) -> i64 {
        let last_of = |replica: &Replica| {
            let mut last = replica.files.last_header();
            if !replica.has_files() {
                let position = replica
                    .end_offset()
                    .abs_diff(replica.first_offset)
                    .checked_sub(1)?;
                let address = BatchAddress {
                    segment: 0,
                    position,
                };
                self.source.reread(replica, &[address], &mut |_, batch| {
                    last = Some(batch.header)
                });
            }
            let last = last?;
            let is_brokers =
                last.is_control() || last.is_log_append_time() || is_internal(&replica.topic);
            Some((is_brokers, last.max_timestamp))
        };
        let by_metadata = self.metadata.time.map(|time| (true, time));
        let newest = self
            .replicas
            .iter()
            .filter_map(last_of)
            .chain(by_metadata)
            .max();
        newest.map_or(0, |(_, time)| time)
    }
}

/// Something that a source has or knows of, and did not read.
#[derive(Clone, Debug)]
pub struct Shortfall {
    pub topic: Option<String>,
    pub partition: Option<i32>,
    /// A line under "Not covered".
    pub message: String,
    /// Whether consumers may get records from it. Then nothing about its topic is called ok, and
    /// without a topic nothing at all is.
    pub hides_records: bool,
}

/// The batches of one replica that a stream is to give. The range may be empty.
#[derive(Clone)]
pub struct Wanted<'a> {
    pub replica: &'a Replica,
    pub offsets: RangeInclusive<i64>,
    /// The reader will not stop early, so the source may run far ahead from the start.
    is_read_to_end: bool,
}

impl<'a> Wanted<'a> {
    pub fn whole(replica: &'a Replica) -> Self {
        Self {
            is_read_to_end: true,
            ..Self::offsets(replica, i64::MIN..=i64::MAX)
        }
    }

    pub fn offsets(replica: &'a Replica, offsets: RangeInclusive<i64>) -> Self {
        Self {
            replica,
            offsets,
            is_read_to_end: false,
        }
    }
}
