//! What a broker's own copy of `__cluster_metadata` says about topics.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::read_records;
use crate::format::message::{self, Family, Struct};
use crate::format::{Header, Record};
use crate::logdir::{Replica, Segment};

const TOPIC_RESOURCE: i64 = 2;

#[derive(Debug, Default)]
pub struct TopicMetadata {
    pub id: String,
    pub partitions: i32,
    /// Only what differs from the broker's defaults.
    pub configs: BTreeMap<String, String>,
}

/// Empty where the copy has no metadata log. It may be older or newer than the partitions beside it.
#[derive(Debug, Default)]
pub struct Metadata {
    pub topics: BTreeMap<String, TopicMetadata>,
    /// The name of every topic id that was seen, also where the topic has been deleted since.
    pub names: BTreeMap<String, String>,
    pub brokers: BTreeSet<i64>,
    /// Of its last record.
    pub time: Option<i64>,
}

impl Metadata {
    /// Reads the newest KRaft snapshot, and the log after it.
    pub(super) fn read(replica: &Replica) -> Self {
        let mut metadata = Self::default();
        let mut replay = |segments: &[Segment], from: i64| {
            read_records(segments, 0, |header, record| {
                if record.offset >= from {
                    metadata.apply(header, record);
                }
                ControlFlow::Continue(())
            });
        };
        let snapshot = replica
            .numbered_files(".checkpoint")
            .rev()
            .find_map(|(offset, path)| Some((offset, Segment::at(&path).ok()?)));
        let from = snapshot.map_or(0, |(offset, file)| {
            replay(&[file], 0);
            offset
        });
        let first = replica
            .segments
            .partition_point(|segment| segment.base_offset <= from)
            .saturating_sub(1);
        replay(&replica.segments[first..], from);
        metadata
    }

    fn apply(&mut self, header: &Header, record: &Record<'_>) {
        self.time = self.time.max(Some(record.timestamp));
        if !header.is_control()
            && let Ok(decoded) = message::decode(Family::ClusterMetadata, record.key, record.value)
        {
            decoded
                .value
                .and_then(|value| self.change(decoded.name, &value));
        }
    }

    fn change(&mut self, record_type: &str, value: &Struct<'_>) -> Option<()> {
        let topic_id = || {
            value
                .uuid("topicId")
                .map(|id| BASE64_URL_SAFE_NO_PAD.encode(id))
        };
        match record_type {
            "TopicRecord" => {
                let (id, name) = (topic_id()?, value.text("name")?);
                self.names.insert(id.clone(), name.into());
                self.topics.insert(
                    name.into(),
                    TopicMetadata {
                        id,
                        ..Default::default()
                    },
                );
            }
            "RemoveTopicRecord" => drop(self.topics.remove(self.names.get(&topic_id()?)?)),
            "PartitionRecord" => {
                let topic = self.topics.get_mut(self.names.get(&topic_id()?)?)?;
                topic.partitions = topic
                    .partitions
                    .max((value.int("partitionId")? as i32).saturating_add(1));
            }
            "ConfigRecord" if value.int("resourceType") == Some(TOPIC_RESOURCE) => {
                let (configs, name) = (
                    &mut self.topics.get_mut(value.text("resourceName")?)?.configs,
                    value.text("name")?,
                );
                match value.text("value") {
                    Some(setting) => configs.insert(name.into(), setting.into()),
                    None => configs.remove(name),
                };
            }
            "RegisterBrokerRecord" => self.brokers.extend(value.int("brokerId")),
            _ => {}
        }
        Some(())
    }

    pub fn config(&self, topic: &str, name: &str) -> Option<&str> {
        self.topics
            .get(topic)?
            .configs
            .get(name)
            .map(String::as_str)
    }

    pub fn is_tiered(&self, topic: &str) -> bool {
        self.config(topic, "remote.storage.enable") == Some("true")
    }

    pub fn has_one_broker(&self) -> bool {
        self.brokers.len() == 1
    }
}
