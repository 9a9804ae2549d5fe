//! Topics and producer ids. A change is written to `__cluster_metadata`, and takes effect by being
//! read back.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;

use anyhow::{Result, ensure};
use kafka_protocol::ResponseError::*;

use super::{Id, Log, Store, Topic, is_internal};
use crate::broker::settings::MAX_PARTITIONS;
use crate::format::message::{self, Family, Input, Struct};
use crate::format::{
    BatchBuilder, CLUSTER_METADATA, CONSUMER_OFFSETS, ProducerId, TRANSACTION_STATE,
};

pub type Configs = BTreeMap<String, String>;

const TOPIC_RESOURCE: i8 = 2;
const PRODUCER_ID_BLOCK: i64 = 1000;

fn record(name: &str, fields: &[(&str, Input<'_>)]) -> Vec<u8> {
    message::encode_value(Family::ClusterMetadata, name, 0, fields)
}

impl Store {
    pub fn check_new_topic(&self, name: &str, partitions: i32, configs: &Configs) -> Result<()> {
        let is_legal = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        ensure!(
            is_legal && name.len() < 250 && !["", ".", "..", CLUSTER_METADATA].contains(&name),
            InvalidTopicException
        );
        ensure!(!self.topics.contains_key(name), TopicAlreadyExists);
        // Their directories would be one on a file system that ignores case.
        ensure!(
            !self
                .topics
                .keys()
                .any(|other| other.eq_ignore_ascii_case(name)),
            InvalidTopicException
        );
        ensure!(self.settings.for_topic(configs).is_ok(), InvalidConfig);
        if is_internal(name) && (1..=MAX_PARTITIONS).contains(&partitions) {
            Ok(())
        } else {
            self.check_room(partitions)
        }
    }

    pub fn check_room(&self, more_partitions: i32) -> Result<()> {
        let room = MAX_PARTITIONS
            - self
                .topics
                .values()
                .map(|topic| topic.partitions)
                .sum::<i32>();
        ensure!((1..=room).contains(&more_partitions), InvalidPartitions);
        Ok(())
    }

    pub fn create_default_topic(&mut self, name: &str, now: i64) -> Result<()> {
        let compacted = || [("cleanup.policy".into(), "compact".into())].into();
        let (partitions, configs) = match name {
            CONSUMER_OFFSETS => (self.settings.offsets_partitions, compacted()),
            TRANSACTION_STATE => (self.settings.transaction_state_partitions, compacted()),
            _ => (self.settings.partitions, Configs::new()),
        };
        self.create_topic(name, partitions, &configs, now)
    }

    pub fn create_topic(
        &mut self,
        name: &str,
        partitions: i32,
        configs: &Configs,
        now: i64,
    ) -> Result<()> {
        self.check_new_topic(name, partitions, configs)?;
        let id = Id::random(&mut self.random);
        let mut records = vec![record(
            "TopicRecord",
            &[("name", name.into()), ("topicId", (&id.0).into())],
        )];
        records.extend(configs.iter().map(|(key, value)| {
            let resource = [
                ("resourceType", TOPIC_RESOURCE.into()),
                ("resourceName", name.into()),
            ];
            record(
                "ConfigRecord",
                &[
                    resource,
                    [
                        ("name", key.as_str().into()),
                        ("value", value.as_str().into()),
                    ],
                ]
                .concat(),
            )
        }));
        self.commit_partitions(records, name, id, 0..partitions, now)
    }

    pub fn grow_topic(&mut self, name: &str, partitions: i32, now: i64) -> Result<()> {
        let topic = &self.topics[name];
        self.commit_partitions(
            Vec::new(),
            name,
            topic.id,
            topic.partitions..partitions,
            now,
        )
    }

    fn commit_partitions(
        &mut self,
        mut records: Vec<Vec<u8>>,
        name: &str,
        id: Id,
        new: Range<i32>,
        now: i64,
    ) -> Result<()> {
        // A kill may have left some of a deleted topic behind.
        self.remove_directories(name, new.clone())?;
        records.extend(new.map(|partition| {
            let fields = [
                ("partitionId", partition.into()),
                ("topicId", (&id.0).into()),
                ("replicas", vec![self.node_id].into()),
                ("isr", vec![self.node_id].into()),
                ("leader", self.node_id.into()),
                ("leaderEpoch", self.leader_epoch.into()),
                ("partitionEpoch", 0.into()),
            ];
            record("PartitionRecord", &fields)
        }));
        self.commit(&records, now)
    }

    pub fn delete_topic(&mut self, name: &str, now: i64) -> Result<()> {
        ensure!(!is_internal(name), InvalidTopicException);
        let &Topic { id, partitions, .. } = self.topics.get(name).ok_or(UnknownTopicOrPartition)?;
        self.commit(
            &[record("RemoveTopicRecord", &[("topicId", (&id.0).into())])],
            now,
        )?;
        self.checkpoint(Log::active_base_offset)?;
        self.remove_directories(name, 0..partitions)
    }

    fn remove_directories(&self, topic: &str, partitions: Range<i32>) -> Result<()> {
        let paths =
            partitions.map(|partition| self.directory.path.join(format!("{topic}-{partition}")));
        Ok(paths
            .filter(|path| path.exists())
            .try_for_each(fs::remove_dir_all)?)
    }

    pub fn topic_name(&self, id: Id) -> Result<String> {
        Ok(self
            .topics
            .iter()
            .find(|(_, topic)| topic.id == id)
            .ok_or(UnknownTopicId)?
            .0
            .clone())
    }

    /// Never the same one twice, even after a kill.
    pub fn new_producer_id(&mut self, now: i64) -> Result<ProducerId> {
        if self.producer_ids.is_empty() {
            let next = self.producer_ids.end + PRODUCER_ID_BLOCK;
            let fields = [
                ("brokerId", self.node_id.into()),
                ("brokerEpoch", 0.into()),
                ("nextProducerId", next.into()),
            ];
            self.commit(&[record("ProducerIdsRecord", &fields)], now)?;
        }
        let id = self.producer_ids.next().expect("a block was reserved");
        Ok(ProducerId(id))
    }

    /// As Kafka does at every start. It tells a reader of the files that the cluster has no other
    /// broker.
    pub(super) fn register(&mut self, now: i64) -> Result<()> {
        let fields = [("brokerId", self.node_id.into()), ("fenced", false.into())];
        self.commit(&[record("RegisterBrokerRecord", &fields)], now)
    }

    fn commit(&mut self, records: &[Vec<u8>], now: i64) -> Result<()> {
        let mut batch = BatchBuilder::default();
        records
            .iter()
            .for_each(|record| batch.push(now, None, Some(record), &[]));
        let offset = self.metadata.append(batch.build())?;
        self.replay_catalog(offset)
    }

    pub(super) fn replay_catalog(&mut self, offset: i64) -> Result<()> {
        self.metadata.scan(offset, |batch| {
            for record in batch.records(&mut self.decompressor)? {
                let change = message::decode(Family::ClusterMetadata, None, record.value)?;
                change.value.and_then(|fields| {
                    apply(
                        change.name,
                        fields,
                        &mut self.topics,
                        &mut self.producer_ids,
                    )
                });
            }
            Ok(true)
        })?;
        for (name, topic) in &mut self.topics {
            for partition in topic.logs.len() as i32..topic.partitions {
                let path = self.directory.path.join(format!("{name}-{partition}"));
                topic.logs.push(Log::open(
                    path,
                    topic.id,
                    self.settings.for_topic(&topic.configs)?,
                    self.leader_epoch,
                )?);
            }
        }
        Ok(())
    }
}

fn apply(
    change: &str,
    fields: Struct<'_>,
    topics: &mut BTreeMap<String, Topic>,
    producer_ids: &mut Range<i64>,
) -> Option<()> {
    let id = fields.uuid("topicId").map(Id);
    match change {
        "TopicRecord" => {
            let topic = Topic {
                id: id?,
                configs: Configs::new(),
                partitions: 0,
                logs: Vec::new(),
            };
            topics.insert(fields.text("name")?.into(), topic);
        }
        "ConfigRecord" => {
            let configs = &mut topics.get_mut(fields.text("resourceName")?)?.configs;
            configs.insert(fields.text("name")?.into(), fields.text("value")?.into());
        }
        "PartitionRecord" => {
            topics
                .values_mut()
                .find(|topic| Some(topic.id) == id)?
                .partitions += 1
        }
        "RemoveTopicRecord" => topics.retain(|_, topic| Some(topic.id) != id),
        "ProducerIdsRecord" => producer_ids.end = fields.int("nextProducerId")?,
        _ => {}
    }
    Some(())
}
