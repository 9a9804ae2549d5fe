//! A survey as a [`Source`].

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::losses::Losses;
use super::schedule::MAX_REQUESTS;
use super::{Cluster, OffsetRange, Piece, Reach, Survey};
use crate::client::{TopicPartition, lock};
use crate::format::Batch;
use crate::format::snapshot::ProducerEntry;
use crate::source::{
    BatchAddress, Flaw, Listing, Part, Portion, Prefetched, Replica, Scattered, Shortfall, Source,
    Stream, Wanted,
};

/// A request costs about as much as this many bytes, so batches that lie closer are read in one.
const REREAD_GAP_BYTES: u64 = 64 << 10;
/// Far from the brokers, bytes cost more and a request that shares its round trip does not.
const FAR_REREAD_GAP_BYTES: u64 = 4 << 10;
const REREAD_REQUEST_BYTES: u64 = 2 << 20;
/// So many batches are planned for at once. Each such plan costs a round trip.
const PREFETCHED_BATCHES: usize = 1 << 16;

struct ClusterSource {
    cluster: Cluster,
    stand_ins: HashMap<String, Bytes>,
    leader_epochs: HashMap<TopicPartition, i32>,
    losses: Mutex<Losses>,
}

impl Cluster {
    /// Each partition is read from its `start` to its `end`.
    pub fn listing(&self, survey: Survey) -> Listing {
        let mut stand_ins = HashMap::new();
        let mut replicas = Vec::new();
        for surveyed in &survey.partitions {
            let mut replica = Replica {
                topic: surveyed.partition.topic.to_string(),
                partition_number: surveyed.partition.index,
                label: "the leader".into(),
                first_offset: surveyed.start,
                ..Replica::default()
            };
            survey.describe(surveyed, &mut replica);
            stand_ins.extend(
                surveyed
                    .stand_in
                    .clone()
                    .map(|batches| (replica.topic.clone(), batches)),
            );
            replicas.push(replica);
        }
        let epochs = survey.partitions.into_iter();
        let source = ClusterSource {
            leader_epochs: epochs.map(|it| (it.partition, it.leader_epoch)).collect(),
            cluster: self.clone(),
            stand_ins,
            losses: Mutex::default(),
        };
        Listing {
            source: Arc::new(source),
            location: format!("on {}", self.name),
            replicas,
            topics: survey.topics,
            metadata: survey.metadata,
            shortfalls: survey.shortfalls,
            unreadable: Vec::new(),
        }
    }
}

impl Source for ClusterSource {
    fn stream<'a>(&'a self, wanted: &'a [Wanted<'a>], part_bytes: u64) -> Stream<'a> {
        let ranges: Vec<_> = wanted
            .iter()
            .map(|it| {
                self.range(
                    it.replica,
                    *it.offsets.start()..it.offsets.end().saturating_add(1),
                )
            })
            .collect();
        let weight = ranges.iter().map(|range| weight_of(&range.offsets)).sum();
        let part = |piece: Piece| match piece.batches {
            Ok(batches) => Part::in_memory(piece.range, batches, weight_of(&piece.offsets)),
            Err(_) => Part {
                weight: weight_of(&piece.offsets),
                ..Part::failed(piece.range, Flaw::Changed)
            },
        };
        let reach = match wanted.iter().all(|it| it.is_read_to_end) {
            true => Reach::End,
            false => Reach::Unknown,
        };
        let tasks = self
            .read(ranges, part_bytes, reach)
            .map(move |pieces| Ok(pieces.into_iter().map(part).collect()));
        Stream {
            tasks: Box::new(tasks),
            weight,
        }
    }

    fn reread(
        &self,
        replica: &Replica,
        addresses: &[BatchAddress],
        visit: &mut dyn FnMut(BatchAddress, Batch<'_>),
    ) {
        let addresses = addresses.into();
        for portion in self.prefetch(&mut std::iter::once(Scattered { replica, addresses })) {
            portion.read(self, visit);
        }
    }

    fn prefetch<'a>(
        &'a self,
        wanted: &mut dyn Iterator<Item = Scattered<'a>>,
    ) -> Box<dyn Iterator<Item = Portion<'a>> + Send + 'a> {
        let mut taken = Vec::new();
        let mut ranges = Vec::new();
        // For each range, its index in `taken`.
        let mut owners = Vec::new();
        let mut count = 0;
        while count < PREFETCHED_BATCHES
            && let Some(scattered) = wanted.next()
        {
            count += scattered.addresses.len();
            ranges.extend(self.ranges_around(&scattered));
            owners.resize(ranges.len(), taken.len());
            taken.push(scattered);
        }
        let portions = move |pieces: Vec<Piece>| -> Vec<_> {
            let portion = |pieces: &[Piece]| {
                let number = owners[pieces[0].range];
                let prefetched = Prefetched {
                    offsets: pieces[0].offsets.start..pieces[pieces.len() - 1].offsets.end,
                    batches: pieces.iter().flat_map(|it| &it.batches).cloned().collect(),
                };
                Portion {
                    number,
                    wanted: taken[number].clone(),
                    prefetched: Some(prefetched),
                }
            };
            let by_owner = pieces.chunk_by(|a, b| owners[a.range] == owners[b.range]);
            by_owner.map(portion).collect()
        };
        let pieces = self.read(ranges, REREAD_REQUEST_BYTES, Reach::End);
        Box::new(pieces.flat_map(portions))
    }

    fn lookups_at_once(&self, _threads: usize) -> usize {
        MAX_REQUESTS
    }

    fn producer_snapshot(
        &self,
        replica: &Replica,
        log_end: i64,
        visit: &mut dyn FnMut(ProducerEntry),
    ) -> Option<i64> {
        replica
            .live
            .as_ref()?
            .producer_snapshot(replica.first_offset, log_end, visit)
    }

    fn shortfalls(&self) -> Vec<Shortfall> {
        lock(&self.losses).shortfalls()
    }
}

impl ClusterSource {
    /// Downloads the ranges, but for those that a stand-in holds, and takes note of what is lost.
    fn read(
        &self,
        ranges: Vec<OffsetRange>,
        request_bytes: u64,
        reach: Reach,
    ) -> impl Iterator<Item = Vec<Piece>> + Send {
        let stand_in = |range: &OffsetRange| self.stand_ins.get(&*range.partition.topic);
        let mut runs: Vec<Box<dyn Iterator<Item = Vec<Piece>> + Send>> = Vec::new();
        let mut first = 0;
        for run in ranges.chunk_by(|a, b| stand_in(a).is_none() && stand_in(b).is_none()) {
            runs.push(match stand_in(&run[0]) {
                Some(batches) => {
                    let piece = Piece {
                        range: first,
                        offsets: run[0].offsets.clone(),
                        batches: Ok(batches.clone()),
                    };
                    Box::new(std::iter::once(vec![piece]))
                }
                None => Box::new(
                    self.cluster
                        .download(run.to_vec(), request_bytes, reach)
                        .map(move |mut pieces| {
                            pieces.iter_mut().for_each(|piece| piece.range += first);
                            pieces
                        }),
                ),
            });
            first += run.len();
        }
        runs.into_iter().flatten().inspect(move |pieces| {
            for piece in pieces {
                if let Err(loss) = &piece.batches {
                    lock(&self.losses).add(&ranges[piece.range].partition, loss.clone());
                }
            }
        })
    }

    /// Ranges that hold the batches, and little else.
    fn ranges_around(&self, Scattered { replica, addresses }: &Scattered<'_>) -> Vec<OffsetRange> {
        if self.stand_ins.contains_key(&replica.topic) {
            return vec![self.range(replica, 0..i64::MAX)];
        }
        let density = self.cluster.densities.of(&replica.topic);
        let gap_bytes = match self.cluster.client.is_far() {
            true => FAR_REREAD_GAP_BYTES,
            false => REREAD_GAP_BYTES,
        };
        // An address names the end of a batch, so the later batch itself lies between two.
        let gap = density.offsets_in(gap_bytes + density.largest_batch) as u64;
        let around = |run: &[BatchAddress]| {
            let last = replica.offset_at(run[run.len() - 1]);
            self.range(replica, replica.offset_at(run[0])..last + 1)
        };
        let runs = addresses.chunk_by(|a, b| b.position - a.position <= gap);
        runs.map(around).collect()
    }

    /// Those of the offsets that the replica has.
    fn range(&self, replica: &Replica, offsets: Range<i64>) -> OffsetRange {
        let end = replica
            .known_end
            .map_or(replica.first_offset, |end| end.offset);
        let partition = TopicPartition {
            topic: replica.topic.as_str().into(),
            index: replica.partition_number,
        };
        OffsetRange {
            leader_epoch: self.leader_epochs.get(&partition).copied().unwrap_or(-1),
            partition,
            offsets: offsets.start.max(replica.first_offset)..offsets.end.min(end),
            is_tail: offsets.end >= end,
        }
    }
}

/// Sizes are not known beforehand, so progress counts offsets.
fn weight_of(offsets: &Range<i64>) -> u64 {
    offsets.end.saturating_sub(offsets.start).max(0) as u64
}
