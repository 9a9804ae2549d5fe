//! A partition and its copies.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::format::snapshot::ProducerEntry;
use crate::format::{CLUSTER_METADATA, is_internal};
use crate::source::{Replica, Source};

/// Names a partition within one [`Catalog`](super::Catalog). It sorts in the order of the pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartitionIdx(pub u32);

impl PartitionIdx {
    /// For a `Vec` with an element for each partition.
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

impl From<usize> for PartitionIdx {
    fn from(index: usize) -> Self {
        Self(index as u32)
    }
}

#[derive(Debug)]
pub struct Partition {
    pub topic: String,
    /// Kafka's partition number.
    pub index: i32,
    /// The chosen copy comes first.
    pub replicas: Vec<Arc<Replica>>,
    /// No consumer gets a record below this.
    pub log_start: i64,
    pub is_compacted: bool,
    /// Whether the user asked about it. The others are here to explain it.
    pub is_selected: bool,
}

impl Partition {
    /// Kafka's own topics hold no business records.
    pub fn is_internal(&self) -> bool {
        is_internal(&self.topic)
    }

    /// KRaft's log looks like a partition, but no client can read it.
    pub fn is_metadata(&self) -> bool {
        self.topic == CLUSTER_METADATA
    }

    /// How many real copies there are.
    pub fn copy_count(&self) -> usize {
        self.replicas
            .iter()
            .filter(|replica| !replica.is_composite)
            .count()
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.index)
    }
}

/// One copy of one partition in a catalog.
#[derive(Clone, Copy)]
pub struct ReplicaRef<'a> {
    pub(super) idx: PartitionIdx,
    /// An index into the partition's replicas.
    pub rank: usize,
    pub partition: &'a Partition,
    pub replica: &'a Replica,
    pub(super) source: &'a dyn Source,
}

impl Deref for ReplicaRef<'_> {
    type Target = Replica;

    fn deref(&self) -> &Replica {
        self.replica
    }
}

impl ReplicaRef<'_> {
    /// Another copy of the same partition.
    pub fn sibling(self, rank: usize) -> Self {
        Self {
            rank,
            replica: &self.partition.replicas[rank],
            ..self
        }
    }

    /// For a result that outlives the catalog.
    pub fn shared(self) -> Arc<Replica> {
        Arc::clone(&self.partition.replicas[self.rank])
    }

    pub fn idx(self) -> PartitionIdx {
        self.idx
    }

    /// Whether the verdicts about the partition rest on this copy.
    pub fn is_chosen(self) -> bool {
        self.rank == 0
    }

    pub fn is(self, topic: &str) -> bool {
        self.partition.topic == topic
    }

    /// Offers the producers of the snapshot that a broker would start from, and returns its offset.
    pub fn producer_snapshot(
        self,
        log_end: i64,
        mut visit: impl FnMut(ProducerEntry),
    ) -> Option<i64> {
        self.source
            .producer_snapshot(self.replica, log_end, &mut visit)
    }
}
