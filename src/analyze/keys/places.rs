//! Names a record in nine bytes, and reads named records again.

use std::io;

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::format::{Decompressor, Header, Record, Records};
use crate::log::{Catalog, DecodedBatch, Histories, History, PartitionIdx, ReplicaRef};
use crate::parallel;
use crate::scan::Settings;
use crate::source::{self, BatchAddress, Portion, Replica, Scattered};
use crate::spill::Sorter;

/// The largest batch that eos inflates holds fewer records than this many bits count.
const INDEX_BITS: u32 = 25;

/// A batch's address among all segments laid end to end, and a record's index in it. Places sort in log order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place(pub(super) u128);

impl Place {
    pub const BYTES: usize = 9;
    pub(super) const BITS: u32 = 8 * Self::BYTES as u32;

    #[inline]
    pub fn new(address: u64, index: usize) -> Self {
        Self(u128::from(address) << INDEX_BITS | index as u128)
    }

    pub fn address(self) -> u64 {
        (self.0 >> INDEX_BITS) as u64
    }

    pub fn index(self) -> usize {
        self.0 as usize & ((1 << INDEX_BITS) - 1)
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let [bytes @ .., _, _, _, _, _, _, _] = self.0.to_le_bytes();
        bytes
    }

    #[inline]
    pub fn from_bytes([low @ .., high]: [u8; Self::BYTES]) -> Self {
        Self(u128::from(high) << u64::BITS | u128::from(u64::from_le_bytes(low)))
    }

    /// The indexes of some places, in log order.
    pub fn order(places: impl Iterator<Item = Self>) -> impl Iterator<Item = usize> {
        let mut numbered: Vec<_> = places
            .zip(0..)
            .map(|(place, index)| place.0 << u32::BITS | index)
            .collect();
        numbered.sort_unstable();
        numbered.into_iter().map(|number| number as u32 as usize)
    }

    pub fn to_key(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }

    /// Reads what [`Fingerprints::select`](super::Fingerprints::select) has collected.
    pub fn from_key(key: &[u8]) -> Self {
        Self(u128::from_be_bytes(
            key.try_into().expect("a place has 16 bytes"),
        ))
    }
}

/// A record that was read again.
pub struct Found<'a> {
    pub source: ReplicaRef<'a>,
    pub history: &'a History,
    pub place: Place,
    pub header: &'a Header,
    pub record: Record<'a>,
}

/// The addresses of the chosen copies' segments.
#[derive(Clone)]
pub struct Places {
    segments: Vec<SegmentStart>,
    /// Where each partition begins in `segments`.
    partitions: Vec<usize>,
    /// Addresses from here on, up to 2^47, name no segment and are free for other things.
    pub end: u64,
}

#[derive(Clone, Copy)]
struct SegmentStart {
    address: u64,
    partition: PartitionIdx,
    /// Its index in the partition's chosen copy.
    segment: usize,
}

impl Places {
    pub fn new(catalog: &Catalog) -> Self {
        let mut places = Self {
            segments: Vec::new(),
            partitions: Vec::new(),
            end: 0,
        };
        for replica in catalog.all_replicas().filter(|replica| replica.is_chosen()) {
            places.partitions.push(places.segments.len());
            for (segment, size) in replica.address_spaces().into_iter().enumerate() {
                places.segments.push(SegmentStart {
                    address: places.end,
                    partition: replica.idx(),
                    segment,
                });
                places.end += size;
            }
        }
        places
    }

    #[inline]
    pub fn address(&self, replica: ReplicaRef<'_>, batch: &DecodedBatch<'_>) -> u64 {
        self.segment_address(replica, batch.segment) + batch.meta.position
    }

    #[inline]
    pub fn segment_address(&self, replica: ReplicaRef<'_>, segment: usize) -> u64 {
        self.segments[self.partitions[replica.idx().get()] + segment].address
    }

    /// The partition, and the batch's address in its chosen copy.
    pub fn locate(&self, address: u64) -> (PartitionIdx, BatchAddress) {
        let start = self.segments[self.segments_up_to(address) - 1];
        let batch = BatchAddress {
            segment: start.segment,
            position: address - start.address,
        };
        (start.partition, batch)
    }

    fn segments_up_to(&self, address: u64) -> usize {
        self.segments
            .partition_point(|start| start.address <= address)
    }

    /// As [`Self::read_places`], for what [`Fingerprints::select`](super::Fingerprints::select) has collected.
    pub fn read<D: Send>(
        &self,
        context: (&Catalog, &Histories, &Settings),
        picked: &mut Sorter,
        digest: impl Fn() -> D + Sync,
        extract: impl Fn(&mut D, Found<'_>) + Sync,
        fold: impl FnMut(D) -> io::Result<()> + Send,
    ) -> Result<u64> {
        let mut sorted = picked.sorted()?;
        let mut next = || io::Result::Ok(sorted.next_pair()?.map(|(key, _)| Place::from_key(key)));
        let places = std::iter::from_fn(|| next().transpose());
        let extract = |(): &mut (), digest: &mut D, found: Found<'_>| extract(digest, found);
        self.read_places(context, places, digest, extract, fold)
    }

    /// Reads the records at ascending places below `end`, in parallel, and folds the digests in log order. Each digest
    /// gets records of one partition. Each thread has its own `L`.
    ///
    /// Returns how many were gone, because a running broker deleted their segment meanwhile.
    pub fn read_places<L: Default, D: Send>(
        &self,
        (catalog, histories, settings): (&Catalog, &Histories, &Settings),
        places: impl Iterator<Item = io::Result<Place>> + Send,
        digest: impl Fn() -> D + Sync,
        extract: impl Fn(&mut L, &mut D, Found<'_>) + Sync,
        mut fold: impl FnMut(D) -> io::Result<()> + Send,
    ) -> Result<u64> {
        let mut outcome = Ok(());
        let mut places = places.map_while(|place| match place {
            Ok(place) => (place.address() < self.end).then_some(place),
            Err(error) => {
                outcome = Err(error);
                None
            }
        });
        let mut first = places.next();
        let mut wanted = 0;
        let tasks = std::iter::from_fn(|| {
            let mut task = vec![first?];
            first = self.fill_task(&mut task, &mut places, settings.chunk_bytes);
            wanted += task.len() as u64;
            Some(self.scattered(task, |partition| catalog.chosen(partition).replica))
        });
        let work = |(decompressor, local): &mut (Decompressor, L), group: Vec<Task<'_>>| {
            let read = |(portion, task): Task<'_>| {
                let mut digest = digest();
                let mut found = 0;
                task.read((catalog, histories), &portion, decompressor, |record| {
                    found += 1;
                    extract(local, &mut digest, record);
                });
                (digest, found)
            };
            group.into_iter().map(read).collect::<Vec<_>>()
        };
        let mut found = 0;
        let portions = source::portions(&*catalog.source, tasks);
        let groups = parallel::in_groups(portions, ENOUGH_PLACES, weight_of);
        parallel::ordered(groups, settings.threads, work, |_, digests| {
            digests.into_iter().try_for_each(|(digest, count)| {
                found += count;
                fold(digest)
            })
        })?;
        outcome?;
        Ok(wanted - found)
    }

    /// Reads the records at ascending places on this thread, and visits each with the index of its place.
    #[inline]
    pub fn read_here(
        &self,
        (catalog, histories): (&Catalog, &Histories),
        places: &[Place],
        decompressor: &mut Decompressor,
        mut visit: impl FnMut(usize, &Found<'_>),
    ) {
        let mut index = 0;
        let scattered = self.by_segment(places, |partition| catalog.chosen(partition).replica);
        for (portion, task) in source::portions(&*catalog.source, scattered.into_iter()) {
            task.read(
                (catalog, histories),
                &portion,
                decompressor,
                #[inline(always)]
                |found| {
                    while places[index] != found.place {
                        index += 1;
                    }
                    visit(index, &found);
                },
            );
        }
    }

    /// The batches that hold these ascending places.
    pub fn by_segment<'r>(
        &self,
        mut places: &[Place],
        replica_of: impl Fn(PartitionIdx) -> &'r Replica,
    ) -> Vec<(Scattered<'r>, InSegment)> {
        let mut segments = Vec::new();
        while let Some(first) = places.first() {
            let end = self.segment_around(first.address()).end;
            let in_segment;
            (in_segment, places) = places.split_at(places.partition_point(|it| it.address() < end));
            segments.push(self.scattered(in_segment.into(), &replica_of));
        }
        segments
    }

    /// The batches that hold these places, which ascend and lie in one segment.
    fn scattered<'r>(
        &self,
        places: Vec<Place>,
        replica_of: impl Fn(PartitionIdx) -> &'r Replica,
    ) -> (Scattered<'r>, InSegment) {
        let start = self.segments[self.segments_up_to(places[0].address()) - 1];
        let batches = places.chunk_by(|a, b| a.address() == b.address());
        let addresses = batches.map(|in_batch| BatchAddress {
            segment: start.segment,
            position: in_batch[0].address() - start.address,
        });
        let scattered = Scattered {
            replica: replica_of(start.partition),
            addresses: addresses.collect(),
        };
        let in_segment = InSegment {
            partition: start.partition,
            segment_address: start.address,
            places: places.into(),
        };
        (scattered, in_segment)
    }

    /// Adds the places that lie in one stretch of one segment with the task's first, each of them once. Returns the next.
    fn fill_task(
        &self,
        task: &mut Vec<Place>,
        places: &mut impl Iterator<Item = Place>,
        chunk_bytes: u64,
    ) -> Option<Place> {
        const MOST_PLACES: usize = 1 << 14;
        /// Scattered records are cheap, so a task may span several chunks.
        const MOST_CHUNKS: u64 = 4;
        let mut last = task[0];
        let end = self.segment_around(last.address()).end;
        let end = end.min(last.address() + MOST_CHUNKS * chunk_bytes);
        for place in places {
            let is_full = task.len() >= MOST_PLACES && place.address() != last.address();
            if place.address() >= end || is_full {
                return Some(place);
            }
            if place != last {
                task.push(place);
            }
            last = place;
        }
        None
    }

    /// The addresses of the segment that holds this one.
    pub fn segment_around(&self, address: u64) -> Range<u64> {
        let following = self.segments_up_to(address);
        let end = self
            .segments
            .get(following)
            .map_or(self.end, |next| next.address);
        self.segments[following - 1].address..end
    }
}

type Task<'a> = (Portion<'a>, InSegment);

/// Among many small files a task has a record or two, so a thread takes several.
const ENOUGH_PLACES: u64 = 32;

fn weight_of((portion, task): &Task<'_>) -> u64 {
    match portion.is_prefetched() {
        // What a source has brought ahead holds its memory.
        true => ENOUGH_PLACES,
        false => task.places.len() as u64,
    }
}

/// Ascending places of one segment.
#[derive(Clone)]
pub struct InSegment {
    partition: PartitionIdx,
    segment_address: u64,
    places: Arc<Vec<Place>>,
}

impl InSegment {
    /// Visits those of the places that lie in a portion.
    #[inline(always)]
    fn read(
        &self,
        (catalog, histories): (&Catalog, &Histories),
        portion: &Portion<'_>,
        decompressor: &mut Decompressor,
        mut visit: impl FnMut(Found<'_>),
    ) {
        let source = catalog.chosen(self.partition);
        let history = histories
            .get(source)
            .expect("the pass has read what it named");
        source.read_portion(
            history,
            portion,
            decompressor,
            |address, header, records| {
                self.pick(
                    address,
                    records,
                    #[inline(always)]
                    |place, record| {
                        visit(Found {
                            source,
                            history,
                            place,
                            header,
                            record,
                        });
                    },
                );
            },
        );
    }

    /// Visits those of a batch's records that are at one of the places.
    #[inline]
    pub fn pick<'a>(
        &self,
        batch: BatchAddress,
        mut records: Records<'a>,
        mut visit: impl FnMut(Place, Record<'a>),
    ) {
        let address = self.segment_address + batch.position;
        let first = self.places.partition_point(|it| it.address() < address);
        let mut index = 0;
        for &place in self.places[first..]
            .iter()
            .take_while(|it| it.address() == address)
        {
            if place.index() > index {
                records.nth(place.index() - index - 1);
            }
            let Some(record) = records.next() else {
                break;
            };
            index = place.index() + 1;
            visit(place, record);
        }
    }
}
