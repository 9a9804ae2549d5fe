//! Some batches of a topic, as a log that the search for duplicates can read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use bytes::Bytes;

use super::index::Position;
use crate::format::snapshot::ProducerEntry;
use crate::format::{Batch, assign_offset, clear_transactional, empty_batch};
use crate::log::{Catalog, ReplicaRef};
use crate::source::{
    BatchAddress, KnownEnd, Listing, Metadata, Part, Replica, Scope, Source, Stream, Wanted,
    Witness,
};

/// A larger excerpt is taken in halves.
const MAX_BYTES: usize = 64 << 20;
/// The size is looked at after so many batches, of which each has a megabyte at most by default.
const BATCHES_OF_REQUEST: usize = 256;

/// The batches keep their offsets, and empty batches fill the space between them, as after compaction. All were
/// delivered, so those of a transaction lose that mark and need no marker.
struct Excerpt {
    /// By partition number.
    logs: BTreeMap<i32, Bytes>,
}

/// Fetches the batches of a topic that end at these positions. Gives nothing if they are too large and may be split.
pub fn fetch(
    catalog: &Catalog,
    topic: &str,
    positions: &BTreeSet<Position>,
    since: i64,
    may_split: bool,
) -> Result<Option<Catalog>> {
    let mut logs = BTreeMap::new();
    let mut replicas = Vec::new();
    let mut room = if may_split { MAX_BYTES } else { usize::MAX };
    let positions = Vec::from_iter(positions);
    for positions in positions.chunk_by(|a, b| a.partition == b.partition) {
        let number = positions[0].partition;
        let Some(replica) = catalog.find(topic, number) else {
            bail!("cannot read {topic}-{number} again");
        };
        let Some(log) = Log::fetch(catalog, replica, positions, since, room) else {
            return Ok(None);
        };
        room -= log.bytes.len();
        replicas.push(Replica {
            topic: topic.into(),
            partition_number: number,
            label: replica.label.clone(),
            first_offset: log.first_offset,
            skips_older: true,
            known_end: Some(KnownEnd {
                offset: log.end,
                witness: Witness::HighWatermark,
            }),
            ..Replica::default()
        });
        logs.insert(number, log.bytes.into());
    }
    if let Some(shortfall) = catalog.source.shortfalls().first() {
        bail!("cannot read {}", shortfall.message);
    }
    let described = catalog.metadata.topics.get(topic);
    let listing = Listing {
        source: Arc::new(Excerpt { logs }),
        location: String::new(),
        replicas,
        topics: BTreeSet::from([topic.into()]),
        metadata: Metadata {
            topics: BTreeMap::from_iter(described.map(|it| (topic.into(), it.clone()))),
            ..Metadata::default()
        },
        shortfalls: Vec::new(),
        unreadable: Vec::new(),
    };
    let scope = Scope {
        topics: vec![globset::Glob::new(topic)?.compile_matcher()],
        ..Scope::default()
    };
    Catalog::new(listing, scope, 1).map(Some)
}

#[derive(Default)]
struct Log {
    bytes: Vec<u8>,
    first_offset: i64,
    end: i64,
}

impl Log {
    /// A batch that retention or compaction has removed is left out.
    fn fetch(
        catalog: &Catalog,
        replica: ReplicaRef<'_>,
        positions: &[&Position],
        since: i64,
        room: usize,
    ) -> Option<Self> {
        let address = |position: &&Position| {
            let position = u64::try_from(position.offset - replica.first_offset).ok()?;
            Some(BatchAddress {
                segment: 0,
                position,
            })
        };
        let addresses: Vec<_> = positions.iter().filter_map(address).collect();
        let mut log = Self::default();
        for addresses in addresses.chunks(BATCHES_OF_REQUEST) {
            let mut append = |_, batch: Batch<'_>| log.append(batch, since);
            catalog.source.reread(&replica, addresses, &mut append);
            if log.bytes.len() > room {
                return None;
            }
        }
        Some(log)
    }

    /// The first filler has the time of the window's start, since the search asks how long the log lasts.
    fn append(&mut self, batch: Batch<'_>, since: i64) {
        let header = &batch.header;
        let mut time = header.base_timestamp;
        if self.bytes.is_empty() {
            self.first_offset = (header.base_offset - 1).max(0);
            self.end = self.first_offset;
            time = time.min(since);
        }
        if self.end < header.base_offset {
            self.bytes
                .extend(empty_batch(self.end..header.base_offset, time));
        }
        let start = self.bytes.len();
        self.bytes.extend(batch.bytes);
        if header.magic >= 2 {
            assign_offset(&mut self.bytes[start..], header.base_offset, 0);
        }
        if header.is_transactional() {
            clear_transactional(&mut self.bytes[start..]);
        }
        self.end = header.next_offset();
    }
}

impl Source for Excerpt {
    fn stream<'a>(&'a self, wanted: &'a [Wanted<'a>], _part_bytes: u64) -> Stream<'a> {
        let tasks = wanted.iter().enumerate().map(|(index, wanted)| {
            let log = self.logs[&wanted.replica.partition_number].clone();
            Ok(vec![Part::in_memory(index, log, 0)])
        });
        Stream {
            tasks: Box::new(tasks),
            weight: 0,
        }
    }

    fn reread(
        &self,
        replica: &Replica,
        addresses: &[BatchAddress],
        visit: &mut dyn FnMut(BatchAddress, Batch<'_>),
    ) {
        for batch in Batch::all(&self.logs[&replica.partition_number]) {
            let position = replica.position_by_offset(&batch.header);
            if let Ok(found) = addresses.binary_search_by_key(&position, |it| it.position) {
                visit(addresses[found], batch);
            }
        }
    }

    fn producer_snapshot(
        &self,
        _: &Replica,
        _: i64,
        _: &mut dyn FnMut(ProducerEntry),
    ) -> Option<i64> {
        None
    }
}
