//! Which topics are searched, and by what.

use std::ops::{ControlFlow, Index, Range};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Query;
use super::sample::{head, sample};
use crate::log::{Catalog, PartitionIdx};
use crate::parallel;
use crate::payload::Selector;
use crate::payload::identity::{
    Connectors, Identity, Sender, is_bookkeeping, is_connect_status, mix,
};
use crate::scan::Settings;

/// Connect's status topic is compacted, so its head names every connector and topic.
const MOST_STATUS_RECORDS: usize = 50_000;

/// Names a topic within one [`Plan`]. It sorts as the topics' names do.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct TopicIdx(pub u32);

impl TopicIdx {
    pub fn get(self) -> usize {
        self.0 as usize
    }

    /// Keeps equal keys of different topics apart.
    #[inline(always)]
    pub fn mixed_with(self, hash: u64) -> u64 {
        mix(self.0.into(), hash)
    }
}

pub struct PlannedTopic {
    pub name: String,
    pub partitions: Range<usize>,
    pub identity: Arc<Identity>,
    pub sender: Option<Sender>,
    pub is_compacted: bool,
    pub lacks_batch_headers: bool,
}

pub struct Plan {
    pub(super) topics: Vec<PlannedTopic>,
    /// Whether records with equal bytes can have different keys.
    pub(super) has_place_in_key: bool,
    /// For each partition that is searched. A filter on partitions must not hide a copy in another.
    by_partition: Vec<Option<TopicIdx>>,
}

impl Index<TopicIdx> for Plan {
    type Output = PlannedTopic;

    fn index(&self, topic: TopicIdx) -> &PlannedTopic {
        &self.topics[topic.get()]
    }
}

impl Plan {
    pub fn new(catalog: &Catalog, settings: &Settings, query: &Query) -> Self {
        let mut wanted = Vec::new();
        let mut connectors = Connectors::default();
        let mut start = 0;
        // Whoever names a framework's own topic wants it searched.
        let skips_bookkeeping = catalog.scope.topics.is_empty();
        for partitions in catalog.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let first = &partitions[0];
            let range = start..start + partitions.len();
            start = range.end;
            if first.is_internal() {
                continue;
            }
            let is_selected = partitions.iter().any(|partition| partition.is_selected);
            if is_selected && !(skips_bookkeeping && is_bookkeeping(&first.topic)) {
                wanted.push((first.topic.as_str(), range));
            } else {
                read_statuses(catalog, &first.topic, &mut connectors);
            }
        }

        let threads = catalog.source.lookups_at_once(settings.threads);
        let threads_each = (threads / wanted.len().max(1)).max(1);
        let mut topics = parallel::map(wanted, threads, |(name, partitions)| {
            let identity = match query.known.get(name) {
                Some(known) => known.identity.clone(),
                None if !query.learns() => {
                    Identity::learn(&head(catalog, name, threads_each), &query.schemas).into()
                }
                None => {
                    Identity::learn(&sample(catalog, name, threads_each), &query.schemas).into()
                }
            };
            PlannedTopic {
                name: name.into(),
                is_compacted: catalog.partitions[partitions.start].is_compacted,
                lacks_batch_headers: catalog
                    .partitions_of(name)
                    .any(|replica| replica.is_consumer_output),
                partitions,
                sender: None,
                identity,
            }
        });
        for topic in topics.iter().filter(|topic| topic.identity.is_bookkeeping) {
            read_statuses(catalog, &topic.name, &mut connectors);
        }
        topics.retain(|topic| !(skips_bookkeeping && topic.identity.is_bookkeeping));

        let mut by_partition = vec![None; catalog.partitions.len()];
        for (topic, index) in topics.iter_mut().zip(0..) {
            // A mirror of a Debezium topic has Debezium's records, but it is MirrorMaker that writes here.
            topic.sender = match connectors.sender_of(&topic.name) {
                Some(Sender::MirrorMaker) => Some(Sender::MirrorMaker),
                Some(Sender::Debezium) => Some(Sender::Debezium),
                other => topic.identity.sender.or(other),
            };
            by_partition[topic.partitions.clone()].fill(Some(TopicIdx(index)));
        }
        Self {
            topics,
            has_place_in_key: query.key.as_ref().is_some_and(Selector::has_place),
            by_partition,
        }
    }

    /// None for a topic that is not searched.
    pub fn identity(&self, topic: &str) -> Option<&Arc<Identity>> {
        let planned = self.topics.iter().find(|planned| planned.name == topic);
        planned.map(|planned| &planned.identity)
    }

    pub(super) fn topic_of(&self, partition: PartitionIdx) -> Option<TopicIdx> {
        self.by_partition[partition.get()]
    }

    pub(super) fn indexes(&self) -> impl Iterator<Item = TopicIdx> + use<> {
        (0..self.topics.len() as u32).map(TopicIdx)
    }
}

/// Stops at the first record that is not Connect's.
fn read_statuses(catalog: &Catalog, topic: &str, connectors: &mut Connectors) {
    let mut left = MOST_STATUS_RECORDS;
    for replica in catalog.partitions_of(topic) {
        replica.read_from(0, None, |header, record| {
            if !header.is_control() && !is_connect_status(record) {
                left = 0;
            }
            connectors.learn(record);
            left = left.saturating_sub(1);
            match left {
                0 => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
        if left == 0 {
            return;
        }
    }
}
