//! A survey as a [`Source`].

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::losses::Losses;
use super::{Cluster, OffsetRange, Piece, Survey};
use crate::client::{TopicPartition, lock};
use crate::format::Batch;
use crate::format::snapshot::ProducerEntry;
use crate::source::{
    BatchAddress, Flaw, Listing, Part, Replica, Shortfall, Source, Stream, Wanted,
};

/// A request costs about as much as this many bytes, so batches that lie closer are read in one.
const REREAD_GAP_BYTES: u64 = 64 << 10;
const REREAD_REQUEST_BYTES: u64 = 2 << 20;

struct ClusterSource {
    cluster: Cluster,
    stand_ins: HashMap<String, Bytes>,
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
        let source = ClusterSource {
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
                range(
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
        let tasks = self
            .read(ranges, part_bytes)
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
        let gap = self
            .cluster
            .densities
            .of(&replica.topic)
            .offsets_in(REREAD_GAP_BYTES) as u64;
        let runs = addresses.chunk_by(|a, b| b.position - a.position <= gap);
        let offsets_of = |run: &[BatchAddress]| {
            replica.offset_at(run[0])..replica.offset_at(run[run.len() - 1]) + 1
        };
        let ranges = match self.stand_ins.get(&replica.topic) {
            Some(_) => vec![range(replica, 0..i64::MAX)],
            None => runs.map(|run| range(replica, offsets_of(run))).collect(),
        };
        let mut addresses = addresses.iter().copied().peekable();
        for piece in self.read(ranges, REREAD_REQUEST_BYTES).flatten() {
            for batch in Batch::all(piece.batches.as_deref().unwrap_or_default()) {
                let position = replica.position_by_offset(&batch.header);
                while let Some(address) = addresses.next_if(|address| address.position <= position)
                {
                    if address.position == position && batch.crc_is_valid() {
                        visit(address, batch);
                    }
                }
            }
        }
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
                None => Box::new(self.cluster.download(run.to_vec(), request_bytes).map(
                    move |mut pieces| {
                        pieces.iter_mut().for_each(|piece| piece.range += first);
                        pieces
                    },
                )),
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
}

/// Those of the offsets that the replica has.
fn range(replica: &Replica, offsets: Range<i64>) -> OffsetRange {
    let end = replica
        .known_end
        .map_or(replica.first_offset, |end| end.offset);
    OffsetRange {
        partition: TopicPartition {
            topic: replica.topic.as_str().into(),
            index: replica.partition_number,
        },
        offsets: offsets.start.max(replica.first_offset)..offsets.end.min(end),
        is_tail: offsets.end >= end,
    }
}

/// Sizes are not known beforehand, so progress counts offsets.
fn weight_of(offsets: &Range<i64>) -> u64 {
    offsets.end.saturating_sub(offsets.start).max(0) as u64
}
