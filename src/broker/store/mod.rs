//! The log directory: topics, their logs, and the checkpoints. Like Kafka by default, it never
//! calls fsync.

mod catalog;
mod directory;
mod log;
mod producers;
mod segment;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Result, anyhow, ensure};
use kafka_protocol::ResponseError::*;

use super::{Options, Settings};
use crate::format::checkpoint::{
    self, CLEANER_OFFSETS, HIGH_WATERMARKS, LOG_START_OFFSETS, PartitionOffset, RECOVERY_POINTS,
};
use crate::format::{
    CLUSTER_METADATA, CONSUMER_OFFSETS, Decompressor, NodeId, TRANSACTION_STATE,
    coordinator_partition,
};
pub use catalog::Configs;
pub use directory::Id;
use directory::{Directory, replace};
pub use log::{Log, marker};

const CHECKPOINT_INTERVAL_MS: i64 = 5000;
/// Kafka's fixed id for `__cluster_metadata`.
const METADATA_TOPIC_ID: Id = Id(1u128.to_be_bytes());

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicPartition {
    pub topic: String,
    pub partition: i32,
}

impl TopicPartition {
    pub fn new(topic: &str, partition: i32) -> Self {
        Self {
            topic: topic.into(),
            partition,
        }
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.partition)
    }
}

pub fn is_internal(topic: &str) -> bool {
    [CONSUMER_OFFSETS, TRANSACTION_STATE].contains(&topic)
}

pub struct Topic {
    pub id: Id,
    pub configs: Configs,
    pub partitions: i32,
    logs: Vec<Log>,
}

pub struct Store {
    pub topics: BTreeMap<String, Topic>,
    /// It is also the coordinators' epoch.
    pub leader_epoch: i32,
    /// It decides every id.
    pub random: fastrand::Rng,
    pub decompressor: Decompressor,
    directory: Directory,
    settings: Settings,
    node_id: NodeId,
    metadata: Log,
    /// These are reserved in the metadata log, and not yet given out.
    producer_ids: Range<i64>,
    next_checkpoint: i64,
}

impl Store {
    pub fn open(path: &Path, options: &Options, now: i64) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(options.seed.rotate_left(41) ^ now as u64);
        let directory = Directory::claim(path, options.node_id, &mut random)?;
        let metadata_path = path.join(format!("{CLUSTER_METADATA}-0"));
        let metadata = Log::open(
            metadata_path,
            METADATA_TOPIC_ID,
            Settings::default(),
            options.leader_epoch,
        )?;
        let mut store = Self {
            topics: BTreeMap::new(),
            leader_epoch: metadata.leader_epoch(),
            random: fastrand::Rng::with_seed(random.u64(..) ^ metadata.end_offset as u64),
            decompressor: Decompressor::default(),
            directory,
            settings: options.settings.clone(),
            node_id: options.node_id,
            metadata,
            producer_ids: 0..0,
            next_checkpoint: now + CHECKPOINT_INTERVAL_MS,
        };
        store.replay_catalog(0)?;
        store.producer_ids.start = store.producer_ids.end;
        store.register(now)?;
        store.load_start_offsets()?;
        replace(&path.join(CLEANER_OFFSETS), "")?;
        store.checkpoint(Log::active_base_offset)?;
        Ok(store)
    }

    pub fn cluster_id(&self) -> &str {
        &self.directory.cluster_id
    }

    fn load_start_offsets(&mut self) -> Result<()> {
        let text =
            fs::read_to_string(self.directory.path.join(LOG_START_OFFSETS)).unwrap_or_default();
        for start in checkpoint::parse_offsets(&text)
            .map_err(|bad| anyhow!("{LOG_START_OFFSETS}: {}", bad.reason))?
        {
            if let Ok(log) = self.log_mut(&TopicPartition::new(start.topic, start.partition)) {
                log.start_offset = start.offset.clamp(log.start_offset, log.end_offset);
            }
        }
        Ok(())
    }

    pub fn log(&self, partition: &TopicPartition) -> Result<&Log> {
        let log = self
            .topics
            .get(&partition.topic)
            .and_then(|topic| topic.logs.get(partition.partition as usize));
        Ok(log.ok_or(UnknownTopicOrPartition)?)
    }

    pub fn log_mut(&mut self, partition: &TopicPartition) -> Result<&mut Log> {
        let topic = self.topics.get_mut(&partition.topic);
        Ok(topic
            .and_then(|topic| topic.logs.get_mut(partition.partition as usize))
            .ok_or(UnknownTopicOrPartition)?)
    }

    /// The partitions of a topic, or none.
    pub fn logs(&self, topic: &str) -> &[Log] {
        self.topics.get(topic).map_or(&[], |topic| &topic.logs)
    }

    /// Where an internal topic keeps a group or a transactional id. The first call creates the
    /// topic.
    pub fn coordinator_partition(
        &mut self,
        topic: &str,
        id: &str,
        now: i64,
    ) -> Result<TopicPartition> {
        if !self.topics.contains_key(topic) {
            self.create_default_topic(topic, now)?;
        }
        Ok(TopicPartition::new(
            topic,
            coordinator_partition(id, self.topics[topic].partitions),
        ))
    }

    /// Returns the new log start offset. -1 stands for the end of the log.
    pub fn delete_records(&mut self, partition: &TopicPartition, offset: i64) -> Result<i64> {
        let log = self.log_mut(partition)?;
        ensure!(
            log.settings.cleanup_policy.contains("delete"),
            PolicyViolation
        );
        let offset = if offset == -1 { log.end_offset } else { offset };
        ensure!((0..=log.end_offset).contains(&offset), OffsetOutOfRange);
        let start_offset = log.start_offset.max(offset);
        log.start_offset = start_offset;
        log.delete_old_segments()?;
        self.checkpoint(Log::active_base_offset)?;
        Ok(start_offset)
    }

    pub fn tick(&mut self, now: i64) -> Result<()> {
        if now >= self.next_checkpoint {
            self.next_checkpoint = now + CHECKPOINT_INTERVAL_MS;
            self.checkpoint(Log::active_base_offset)?;
        }
        Ok(())
    }

    pub fn close(&mut self) -> Result<()> {
        let logs = self.topics.values_mut().flat_map(|topic| &mut topic.logs);
        logs.chain([&mut self.metadata])
            .try_for_each(Log::snapshot)?;
        self.checkpoint(|log| log.end_offset)?;
        self.directory.mark_clean_shutdown()
    }

    fn checkpoint(&self, recovery_point: fn(&Log) -> i64) -> Result<()> {
        let write = |name, offset: &dyn Fn(&Log) -> Option<i64>| {
            let logs = self
                .topics
                .iter()
                .flat_map(|(name, topic)| topic.logs.iter().zip(0..).map(move |log| (name, log)));
            let entries: Vec<_> = logs
                .filter_map(|(topic, (log, partition))| {
                    Some(PartitionOffset {
                        topic,
                        partition,
                        offset: offset(log)?,
                    })
                })
                .collect();
            replace(
                &self.directory.path.join(name),
                checkpoint::encode(&entries),
            )
        };
        write(HIGH_WATERMARKS, &|log| Some(log.end_offset))?;
        write(RECOVERY_POINTS, &|log| Some(recovery_point(log)))?;
        write(LOG_START_OFFSETS, &|log| {
            (log.start_offset > log.first_base_offset()).then_some(log.start_offset)
        })
    }
}
