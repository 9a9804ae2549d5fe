//! Names a record in nine bytes, and reads named records again.

use std::io;
use std::iter::Peekable;
use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::format::{Decompressor, Header, Record};
use crate::log::{Catalog, DecodedBatch, Histories, PartitionIdx, ReplicaRef};
use crate::parallel;
use crate::scan::Settings;
use crate::source::BatchAddress;
use crate::spill::Sorter;

/// The largest batch that eos inflates holds fewer records than this many bits count.
const INDEX_BITS: u32 = 25;

/// A batch's address among all segments laid end to end, and a record's index in it. Places sort in log order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place(pub(super) u128);

impl Place {
    pub(super) const BITS: u32 = 72;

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
        let first_segment = self.partitions[replica.idx().get()];
        self.segments[first_segment + batch.segment].address + batch.meta.position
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
        self.read_places(context, places, digest, extract, fold)
    }

    /// Reads the records at ascending places below `end`, in parallel, and folds the digests in log order. Each digest
    /// gets records of one partition.
    ///
    /// Returns how many were gone, because a running broker deleted their segment meanwhile.
    pub fn read_places<D: Send>(
        &self,
        (catalog, histories, settings): (&Catalog, &Histories, &Settings),
        places: impl Iterator<Item = io::Result<Place>> + Send,
        digest: impl Fn() -> D + Sync,
        extract: impl Fn(&mut D, Found<'_>) + Sync,
        mut fold: impl FnMut(D) -> io::Result<()> + Send,
    ) -> Result<u64> {
        let is_in_log =
            |place: &io::Result<Place>| !place.as_ref().is_ok_and(|it| it.address() >= self.end);
        let mut places = places.take_while(is_in_log).peekable();
        let tasks = std::iter::from_fn(|| {
            self.next_task(&mut places, settings.chunk_bytes)
                .transpose()
        });
        let work = |decompressor: &mut Decompressor, task: io::Result<Vec<Place>>| {
            let places = task?;
            let mut digest = digest();
            let found = self.read_task(catalog, histories, &places, decompressor, |found| {
                extract(&mut digest, found)
            });
            io::Result::Ok((digest, places.len() - found))
        };
        let mut gone = 0;
        parallel::ordered(tasks, settings.threads, work, |_, done| {
            let (digest, missed) = done?;
            gone += missed as u64;
            fold(digest)
        })?;
        Ok(gone)
    }

    /// The next places that lie in one stretch of one segment, each of them once.
    fn next_task(
        &self,
        places: &mut Peekable<impl Iterator<Item = io::Result<Place>>>,
        chunk_bytes: u64,
    ) -> io::Result<Option<Vec<Place>>> {
        const MOST_PLACES: usize = 1 << 14;
        /// Scattered records are cheap, so a task may span several chunks.
        const MOST_CHUNKS: u64 = 4;
        let Some(first) = places.next().transpose()? else {
            return Ok(None);
        };
        let end = self.segment_around(first.address()).end;
        let end = end.min(first.address() + MOST_CHUNKS * chunk_bytes);
        let mut task = vec![first];
        let mut last = first;
        while let Some(&Ok(place)) = places.peek() {
            let is_full = task.len() >= MOST_PLACES && place.address() != last.address();
            if place.address() >= end || is_full {
                break;
            }
            if place != last {
                task.push(place);
            }
            last = place;
            places.next();
        }
        Ok(Some(task))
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

    fn read_task(
        &self,
        catalog: &Catalog,
        histories: &Histories,
        places: &[Place],
        decompressor: &mut Decompressor,
        mut visit: impl FnMut(Found<'_>),
    ) -> usize {
        let source = catalog.chosen(self.locate(places[0].address()).0);
        let history = histories
            .get(source)
            .expect("the pass has read what it named");
        let batches: Vec<_> = places.chunk_by(|a, b| a.address() == b.address()).collect();
        let addresses: Vec<_> = batches
            .iter()
            .map(|places| self.locate(places[0].address()).1)
            .collect();
        let mut wanted = addresses.iter().zip(batches);
        let mut found = 0;
        source.reread(
            history,
            &addresses,
            decompressor,
            |address, header, mut records| {
                let Some((_, in_batch)) = wanted.find(|(other, _)| **other == address) else {
                    return;
                };
                let mut index = 0;
                for &place in in_batch {
                    let Some(record) = records.nth(place.index() - index) else {
                        break;
                    };
                    index = place.index() + 1;
                    found += 1;
                    visit(Found {
                        source,
                        place,
                        header,
                        record,
                    });
                }
            },
        );
        found
    }
}
