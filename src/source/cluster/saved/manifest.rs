//! `eos-fetch.json`. `docs/cluster.md` describes it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::client::TopicPartition;
use crate::format::NodeId;
use crate::source::cluster::{PartitionSurvey, Survey};
use crate::source::{Live, Metadata, Shortfall, TopicMetadata};

pub const NAME: &str = "eos-fetch.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    pub is_finished: bool,
    cluster_id: String,
    time: Option<i64>,
    brokers: BTreeSet<NodeId>,
    topics: BTreeMap<String, Topic>,
    partitions: Vec<Partition>,
    not_covered: Vec<NotCovered>,
    schemas: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Topic {
    id: String,
    partitions: i32,
    configs: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Partition {
    topic: String,
    partition: i32,
    log_start_offset: i64,
    start_offset: i64,
    high_watermark: i64,
    is_from_admin_api: bool,
    leader: Live,
}

#[derive(Serialize, Deserialize)]
struct NotCovered {
    topic: Option<String>,
    partition: Option<i32>,
    message: String,
    hides_records: bool,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let Versioned { format_version } = serde_json::from_slice(bytes)?;
        ensure!(
            format_version == VERSION,
            "it has format version {format_version}, and this eos knows only {VERSION}; use the \
             eos that wrote it"
        );
        Ok(serde_json::from_slice(bytes)?)
    }

    pub fn of(survey: &Survey, is_finished: bool) -> Self {
        let topic = |(name, topic): (&String, &TopicMetadata)| {
            let stored = Topic {
                id: topic.id.clone(),
                partitions: topic.partitions,
                configs: topic.configs.clone(),
            };
            (name.clone(), stored)
        };
        let partition = |surveyed: &PartitionSurvey| Partition {
            topic: surveyed.partition.topic.to_string(),
            partition: surveyed.partition.index,
            log_start_offset: surveyed.log_start,
            start_offset: surveyed.start,
            high_watermark: surveyed.end,
            is_from_admin_api: surveyed.stand_in.is_some(),
            leader: surveyed.live.clone(),
        };
        let not_covered = |shortfall: &Shortfall| NotCovered {
            topic: shortfall.topic.clone(),
            partition: shortfall.partition,
            message: shortfall.message.clone(),
            hides_records: shortfall.hides_records,
        };
        Self {
            format_version: VERSION,
            is_finished,
            cluster_id: survey.cluster_id.clone(),
            time: survey.metadata.time,
            brokers: survey.metadata.brokers.clone(),
            topics: survey.metadata.topics.iter().map(topic).collect(),
            partitions: survey.partitions.iter().map(partition).collect(),
            not_covered: survey.shortfalls.iter().map(not_covered).collect(),
            schemas: survey.metadata.schemas.clone(),
        }
    }

    /// The batches of a stand-in are in its segment, so they are empty here.
    pub fn into_survey(self) -> Survey {
        let topic = |(name, stored): (String, Topic)| {
            (
                name,
                TopicMetadata {
                    id: stored.id,
                    partitions: stored.partitions,
                    configs: stored.configs,
                },
            )
        };
        let partition = |stored: Partition| PartitionSurvey {
            partition: TopicPartition {
                topic: stored.topic.into(),
                index: stored.partition,
            },
            log_start: stored.log_start_offset,
            start: stored.start_offset,
            end: stored.high_watermark,
            leader_epoch: -1,
            live: stored.leader,
            stand_in: stored.is_from_admin_api.then(Default::default),
        };
        let shortfall = |stored: NotCovered| Shortfall {
            topic: stored.topic,
            partition: stored.partition,
            message: stored.message,
            hides_records: stored.hides_records,
        };
        Survey {
            cluster_id: self.cluster_id,
            topics: self.topics.keys().cloned().collect(),
            metadata: Metadata {
                names: self
                    .topics
                    .iter()
                    .map(|(name, topic)| (topic.id.clone(), name.clone()))
                    .collect(),
                topics: self.topics.into_iter().map(topic).collect(),
                brokers: self.brokers,
                time: self.time,
                schemas: self.schemas,
            },
            partitions: self.partitions.into_iter().map(partition).collect(),
            shortfalls: self.not_covered.into_iter().map(shortfall).collect(),
            has_failures: false,
        }
    }
}
