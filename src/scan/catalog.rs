//! The live partitions under the user's paths, each with its copies ranked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use globset::GlobMatcher;

use super::partition::{assemble, ending, split_off_old_topic_ids};
use super::{Histories, History, Metadata, Partition, Scope, Source};
use crate::format::{CLUSTER_METADATA, CONSUMER_OFFSETS, TRANSACTION_STATE, coordinator_partition};
use crate::logdir;
use crate::parallel;
use crate::report::{NotCovered, words};

const DEFAULT_COORDINATOR_PARTITIONS: i32 = 50;
/// Of one topic. A higher number is a stray directory's, and says nothing of absent partitions.
const MAX_PARTITIONS: i32 = 100_000;

#[derive(Default)]
pub struct Catalog {
    /// By topic and index, but `__consumer_offsets` comes first and `__transaction_state` last. So an analyzer knows the
    /// commits before it sees the data, and knows what to ask the coordinator before it sees that history.
    pub partitions: Vec<Partition>,
    pub metadata: Metadata,
    pub scope: Scope,
    /// Leftovers, and directories that could not be listed.
    pub skipped: Vec<NotCovered>,
    pub unreadable: Vec<(PathBuf, std::io::Error)>,
}

impl Catalog {
    /// Fails unless the scope finds something: "all clear" must never mean "nothing was read".
    pub fn open(paths: &[PathBuf], scope: Scope, threads: usize) -> Result<Self> {
        let mut found = logdir::discover(paths, &|topic| scope.needs(topic), threads)?;
        let clusters: BTreeSet<_> = found
            .replicas
            .iter()
            .filter_map(|replica| replica.log_dir.cluster_id.as_ref())
            .collect();
        ensure!(
            clusters.len() < 2,
            "these copies are of different clusters ({}); name the folders of one",
            words::list(clusters, 5)
        );

        let mut skipped = Vec::new();
        for (topic, path) in found
            .leftovers
            .iter()
            .filter(|(topic, _)| scope.has_topic(topic))
        {
            let message = format!(
                "{} is a leftover that no consumer reads; name it as PATH to look inside",
                path.display()
            );
            skipped.push(NotCovered::new(message).at(topic, None));
        }
        let metadata_logs = found
            .replicas
            .iter()
            .filter(|replica| replica.topic == CLUSTER_METADATA);
        let metadata = metadata_logs
            .max_by_key(|replica| ending(replica))
            .map(Metadata::read)
            .unwrap_or_default();
        let mut by_topic = BTreeMap::<_, Vec<_>>::new();
        for replica in std::mem::take(&mut found.replicas) {
            by_topic
                .entry((stage(&replica.topic), replica.topic.clone()))
                .or_default()
                .push(replica);
        }
        let mut groups = Vec::new();
        for ((.., topic), replicas) in by_topic {
            let (live, old) = split_off_old_topic_ids(replicas, &metadata);
            skipped.extend(old.iter().filter(|_| scope.has_topic(&topic)).map(|old| {
                NotCovered::new(format!(
                    "{} belongs to a deleted topic of that name",
                    old.directory.display()
                ))
                .at(&topic, old.partition)
            }));
            let mut by_partition = BTreeMap::<_, Vec<_>>::new();
            live.into_iter().for_each(|replica| {
                by_partition
                    .entry(replica.partition)
                    .or_default()
                    .push(replica)
            });
            groups.extend(by_partition.into_values());
        }
        let partitions = parallel::map(groups, threads, |replicas| {
            assemble(replicas, &metadata, &scope)
        });
        let catalog = Self {
            partitions,
            metadata,
            scope,
            skipped,
            unreadable: found.unreadable,
        };
        catalog.ensure_scope_matches(paths, &found.topics)?;
        Ok(catalog)
    }

    fn ensure_scope_matches(&self, paths: &[PathBuf], topics: &BTreeSet<String>) -> Result<()> {
        let paths = words::list(paths.iter().map(|path| path.display()), 3);
        if self.partitions.is_empty() {
            if let Some((path, error)) = self.unreadable.first() {
                bail!("cannot read {}: {error}", path.display());
            }
            let hint = self.skipped.first().map_or("", |skipped| &skipped.message);
            ensure!(
                !topics.is_empty() && !self.scope.topics.is_empty(),
                "no Kafka log under {paths}: eos looks for files such as payments-0/00000000000000000000.log. {hint}"
            );
        }
        let has_match = |pattern: &GlobMatcher| {
            self.partitions
                .iter()
                .any(|found| pattern.is_match(&found.topic))
        };
        if let Some(pattern) = self.scope.topics.iter().find(|pattern| !has_match(pattern)) {
            let wanted = pattern.glob().glob();
            ensure!(
                !self.metadata.topics.contains_key(wanted),
                "the cluster has a topic {wanted}, but {paths} holds none of its partitions; copy them from the brokers that do"
            );
            let others = || {
                topics
                    .iter()
                    .map(String::as_str)
                    .filter(|topic| *topic != wanted)
            };
            match &words::near_misses(wanted, others())[..] {
                [] => bail!(
                    "no live topic under {paths} matches {wanted}; it holds {}",
                    words::list(others(), 20)
                ),
                near => bail!(
                    "no live topic under {paths} matches {wanted}; did you mean {}?",
                    near.join(" or ")
                ),
            }
        }
        let in_topics = || {
            self.partitions
                .iter()
                .filter(|found| self.scope.has_topic(&found.topic))
        };
        if let Some(index) = self
            .scope
            .partitions
            .iter()
            .find(|&&index| !in_topics().any(|found| found.index == index))
        {
            bail!(
                "no partition {index} under {paths}; it holds {}",
                words::list(in_topics(), 20)
            );
        }
        Ok(())
    }

    pub fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        (0..self.partitions.len()).flat_map(|id| self.copies(id))
    }

    pub fn copies(&self, id: usize) -> impl Iterator<Item = Source<'_>> {
        let partition = &self.partitions[id];
        partition
            .replicas
            .iter()
            .enumerate()
            .map(move |(copy, replica)| Source {
                id,
                copy,
                partition,
                replica,
            })
    }

    pub fn leading(&self, id: usize) -> Source<'_> {
        let partition = &self.partitions[id];
        Source {
            id,
            copy: 0,
            partition,
            replica: &partition.replicas[0],
        }
    }

    /// The ids of a topic's partitions.
    pub fn topic(&self, topic: &str) -> std::ops::Range<usize> {
        let start = self.partitions.partition_point(|found| {
            (stage(&found.topic), found.topic.as_str()) < (stage(topic), topic)
        });
        start
            ..start + self.partitions[start..].partition_point(|partition| partition.topic == topic)
    }

    /// The leading copy of a partition.
    pub fn find(&self, topic: &str, index: i32) -> Option<Source<'_>> {
        let ids = self.topic(topic);
        let found = self.partitions[ids.clone()]
            .binary_search_by_key(&index, |partition| partition.index)
            .ok()?;
        Some(self.leading(ids.start + found))
    }

    /// How many partitions a topic has at least, going by the metadata, the checkpoints and the directories.
    pub fn partition_count(&self, topic: &str) -> i32 {
        let present = &self.partitions[self.topic(topic)];
        let log_dirs = present
            .iter()
            .flat_map(|partition| &partition.replicas)
            .map(|replica| &replica.log_dir);
        let highest = log_dirs
            .filter_map(|log_dir| log_dir.highest_partition(topic))
            .chain(present.last().map(|last| last.index))
            .max();
        let listed = self
            .metadata
            .topics
            .get(topic)
            .map(|topic| topic.partitions);
        let is_coordinator = [CONSUMER_OFFSETS, TRANSACTION_STATE].contains(&topic);
        let assumed = if is_coordinator && !present.is_empty() {
            DEFAULT_COORDINATOR_PARTITIONS
        } else {
            0
        };
        listed
            .unwrap_or(assumed)
            .max(highest.map_or(0, |highest| highest.saturating_add(1)))
            .min(MAX_PARTITIONS)
    }

    pub fn absent_partitions(&self, topic: &str) -> Vec<i32> {
        (0..self.partition_count(topic))
            .filter(|&index| self.find(topic, index).is_none())
            .collect()
    }

    /// The partition of a coordinator's topic that holds a group or a transactional id.
    pub fn home_of(&self, topic: &str, id: &str) -> i32 {
        let count = Some(self.partition_count(topic)).filter(|count| *count > 0);
        coordinator_partition(id, count.unwrap_or(DEFAULT_COORDINATOR_PARTITIONS))
    }

    /// How far two brokers' clocks may differ: not at all, if there is only one.
    pub fn clock_skew(&self) -> i64 {
        if self.metadata.has_one_broker() {
            0
        } else {
            super::CLOCK_SKEW_MS
        }
    }

    /// Lets an equal copy lead where the leading one proved damaged. Returns whether any changed, and the pass must run again.
    pub fn demote_damaged(&mut self, histories: &Histories) -> bool {
        let is_damaged = |id| {
            histories
                .get(self.leading(id))
                .is_some_and(History::has_losses)
        };
        let damaged: Vec<_> = (0..self.partitions.len())
            .filter(|&id| self.partitions[id].equals > 1 && is_damaged(id))
            .collect();
        for &id in &damaged {
            let partition = &mut self.partitions[id];
            partition.replicas[..partition.equals].rotate_left(1);
            partition.equals -= 1;
        }
        !damaged.is_empty()
    }
}

fn stage(topic: &str) -> u8 {
    u8::from(topic != CONSUMER_OFFSETS) + u8::from(topic == TRANSACTION_STATE)
}
