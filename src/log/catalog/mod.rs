//! The live partitions of a source, each with its copies ranked.

mod assemble;
mod complete;
mod topic_ids;

use std::collections::BTreeSet;
use std::ops::{Index, Range};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::{CLOCK_SKEW_MS, Histories, Partition, PartitionIdx, ReplicaRef};
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE, coordinator_partition};
use crate::parallel;
use crate::report::words;
use crate::source::directory::Directories;
use crate::source::{Listing, Metadata, Replica, Scope, Shortfall, Source};

/// Kafka's default for both coordinators' topics.
const DEFAULT_COORDINATOR_PARTITIONS: i32 = 50;
/// A higher number is a stray directory's, and says nothing of absent partitions.
const MAX_PARTITIONS_OF_TOPIC: i32 = 100_000;

pub struct Catalog {
    pub source: Arc<dyn Source>,
    /// By topic and number, but `__consumer_offsets` comes first and `__transaction_state` last. So
    /// an analyzer knows the commits before it sees the data, and knows what to ask the transaction
    /// coordinator before it sees that history.
    pub partitions: Vec<Partition>,
    pub metadata: Metadata,
    pub scope: Scope,
    pub shortfalls: Vec<Shortfall>,
    pub unreadable: Vec<(PathBuf, std::io::Error)>,
}

/// A catalog of nothing, for an audit of two files.
impl Default for Catalog {
    fn default() -> Self {
        Self {
            source: Arc::new(Directories),
            partitions: Vec::new(),
            metadata: Metadata::default(),
            scope: Scope::default(),
            shortfalls: Vec::new(),
            unreadable: Vec::new(),
        }
    }
}

impl Index<PartitionIdx> for Catalog {
    type Output = Partition;

    fn index(&self, idx: PartitionIdx) -> &Partition {
        &self.partitions[idx.get()]
    }
}

impl Catalog {
    /// Opens directories and segment files that are not in an archive.
    #[cfg(feature = "internals")]
    pub fn open(paths: &[PathBuf], scope: Scope, threads: usize) -> Result<Self> {
        let listing = crate::source::directory::open(&Arc::default(), paths, &scope, threads)?;
        Self::new(listing, scope, threads)
    }

    /// Fails unless the scope finds something: "ok" must never mean that nothing was read.
    pub fn new(mut listing: Listing, scope: Scope, threads: usize) -> Result<Self> {
        let clusters = listing
            .replicas
            .iter()
            .filter_map(|replica| replica.cluster_id.as_ref());
        let clusters: BTreeSet<_> = clusters.collect();
        ensure!(
            clusters.len() < 2,
            "these copies are of different clusters ({}); name the folders of one",
            words::list(clusters, 5)
        );

        let mut replicas = listing.replicas;
        replicas.sort_by_cached_key(|replica| (stage(&replica.topic), replica.topic.clone()));
        let mut copies = Vec::new();
        for mut of_topic in split_between(replicas, |a, b| a.topic != b.topic) {
            let is_in_scope = scope.has_topic(&of_topic[0].topic);
            let left_out = topic_ids::keep_current(&mut of_topic, &listing.metadata);
            if is_in_scope {
                listing.shortfalls.extend(left_out);
            }
            of_topic.sort_by_cached_key(|replica| replica.partition_number);
            copies.extend(split_between(of_topic, |a, b| {
                a.partition_number != b.partition_number
            }));
        }
        let assemble = |replicas| assemble::partition(replicas, &listing.metadata, &scope);
        let catalog = Self {
            partitions: parallel::map(copies, threads, assemble),
            source: listing.source,
            metadata: listing.metadata,
            scope,
            shortfalls: listing.shortfalls,
            unreadable: listing.unreadable,
        };
        catalog.ensure_scope_matches(&listing.location, &listing.topics)?;
        Ok(catalog)
    }

    fn ensure_scope_matches(&self, location: &str, topics: &BTreeSet<String>) -> Result<()> {
        if self.partitions.is_empty() {
            if let Some((path, error)) = self.unreadable.first() {
                bail!("cannot read {}: {error}", path.display());
            }
            let hint = self.shortfalls.first().map_or("", |first| &first.message);
            ensure!(
                !topics.is_empty() && !self.scope.topics.is_empty(),
                "no Kafka log {location}: eos looks for files such as \
                 payments-0/00000000000000000000.log. {hint}"
            );
        }
        for pattern in &self.scope.topics {
            if self
                .partitions
                .iter()
                .any(|partition| pattern.is_match(&partition.topic))
            {
                continue;
            }
            let wanted = pattern.glob().glob();
            ensure!(
                !self.metadata.topics.contains_key(wanted),
                "the cluster has a topic {wanted}, but none of its partitions is {location}; \
                 copy them from the brokers that hold them"
            );
            let others = || {
                topics
                    .iter()
                    .map(String::as_str)
                    .filter(|topic| *topic != wanted)
            };
            let hint = match &words::near_misses(wanted, others())[..] {
                [] => format!("it holds {}", words::list(others(), 20)),
                near => format!("did you mean {}?", near.join(" or ")),
            };
            bail!("no live topic {location} matches {wanted}; {hint}");
        }
        let in_topics = || {
            self.partitions
                .iter()
                .filter(|it| self.scope.has_topic(&it.topic))
        };
        for &number in &self.scope.partitions {
            ensure!(
                in_topics().any(|partition| partition.index == number),
                "no partition {number} {location}; it holds {}",
                words::list(in_topics(), 20)
            );
        }
        Ok(())
    }

    fn replica(&self, id: usize, rank: usize) -> ReplicaRef<'_> {
        let partition = &self.partitions[id];
        let replica = &partition.replicas[rank];
        ReplicaRef {
            idx: id.into(),
            rank,
            partition,
            replica,
            source: &*self.source,
        }
    }

    fn ranked(&self, id: usize) -> impl Iterator<Item = ReplicaRef<'_>> {
        (0..self.partitions[id].replicas.len()).map(move |rank| self.replica(id, rank))
    }

    /// Every copy of every partition in the order of the pass, composites included.
    pub fn all_replicas(&self) -> impl Iterator<Item = ReplicaRef<'_>> {
        (0..self.partitions.len()).flat_map(|id| self.ranked(id))
    }

    /// The real copies of a partition, the best first.
    pub fn copies(&self, idx: PartitionIdx) -> impl Iterator<Item = ReplicaRef<'_>> {
        self.ranked(idx.get())
            .filter(|replica| !replica.is_composite)
    }

    /// The copy that the verdicts about a partition rest on.
    pub fn chosen(&self, idx: PartitionIdx) -> ReplicaRef<'_> {
        self.replica(idx.get(), 0)
    }

    /// The chosen copy of each partition of a topic.
    pub fn partitions_of<'a>(
        &'a self,
        topic: &str,
    ) -> impl ExactSizeIterator<Item = ReplicaRef<'a>> + DoubleEndedIterator + Clone + use<'a> {
        self.topic(topic).map(|id| self.replica(id, 0))
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        !self.topic(topic).is_empty()
    }

    /// Where a topic lies in `partitions`.
    fn topic(&self, topic: &str) -> Range<usize> {
        let is_earlier =
            |other: &Partition| (stage(&other.topic), other.topic.as_str()) < (stage(topic), topic);
        let start = self.partitions.partition_point(is_earlier);
        start..start + self.partitions[start..].partition_point(|other| other.topic == topic)
    }

    /// The chosen copy of a partition.
    pub fn find(&self, topic: &str, number: i32) -> Option<ReplicaRef<'_>> {
        let range = self.topic(topic);
        let partitions = &self.partitions[range.clone()];
        let found = partitions
            .binary_search_by_key(&number, |partition| partition.index)
            .ok()?;
        Some(self.replica(range.start + found, 0))
    }

    /// How many partitions a topic has at least, by the metadata, checkpoints and directories.
    pub fn partition_count(&self, topic: &str) -> i32 {
        let present = &self.partitions[self.topic(topic)];
        let replicas = present.iter().flat_map(|partition| &partition.replicas);
        let checkpointed = replicas.filter_map(|it| it.files.log_dir.highest_partition(topic));
        let highest = checkpointed
            .chain(present.last().map(|last| last.index))
            .max();
        let is_coordinator = [CONSUMER_OFFSETS, TRANSACTION_STATE].contains(&topic);
        let stated = match self.metadata.topics.get(topic) {
            Some(listed) => listed.partitions,
            None if is_coordinator && !present.is_empty() => DEFAULT_COORDINATOR_PARTITIONS,
            None => 0,
        };
        let seen = highest.map_or(0, |highest| highest.saturating_add(1));
        stated.max(seen).min(MAX_PARTITIONS_OF_TOPIC)
    }

    pub fn absent_partitions(&self, topic: &str) -> Vec<i32> {
        let present = &self.partitions[self.topic(topic)];
        let is_absent = |number: &i32| present.binary_search_by_key(number, |it| it.index).is_err();
        (0..self.partition_count(topic)).filter(is_absent).collect()
    }

    /// The partition of a coordinator's topic that holds a group or a transactional id.
    pub fn coordinator_partition(&self, topic: &str, id: &str) -> i32 {
        match self.partition_count(topic) {
            0 => coordinator_partition(id, DEFAULT_COORDINATOR_PARTITIONS),
            count => coordinator_partition(id, count),
        }
    }

    /// How far two brokers' clocks may differ: not at all, if there is only one.
    pub fn clock_skew(&self) -> i64 {
        if self.metadata.has_one_broker() {
            0
        } else {
            CLOCK_SKEW_MS
        }
    }

    /// Where a chosen copy has turned out to lack records that other copies have, chooses a
    /// composite of them. Returns whether there is a new one, and the pass must run again.
    pub fn complete(&mut self, histories: &Histories) -> bool {
        let mut has_changed = false;
        for id in 0..self.partitions.len() {
            let Some(history) = histories.get(self.replica(id, 0)) else {
                continue;
            };
            let partition = &mut self.partitions[id];
            if let Some(composite) = complete::composite(partition, history) {
                partition.replicas.insert(0, composite.into());
                has_changed = true;
            }
        }
        has_changed
    }
}

/// Replicas are large and may be many, so no part has room to spare.
fn split_between(
    replicas: Vec<Replica>,
    differ: impl Fn(&Replica, &Replica) -> bool,
) -> Vec<Vec<Replica>> {
    let lengths: Vec<_> = replicas
        .chunk_by(|a, b| !differ(a, b))
        .map(<[_]>::len)
        .collect();
    if lengths.len() == 1 {
        return vec![replicas];
    }
    let mut replicas = replicas.into_iter();
    lengths
        .into_iter()
        .map(|length| replicas.by_ref().take(length).collect())
        .collect()
}

/// The order of topics in the pass.
fn stage(topic: &str) -> u8 {
    match topic {
        CONSUMER_OFFSETS => 0,
        TRANSACTION_STATE => 2,
        _ => 1,
    }
}
