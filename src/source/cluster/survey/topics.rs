//! Which topics a cluster has, and how they are set up.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::{Surveyor, is_coordinator_log};
use crate::client::{self, TopicPartition};
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use crate::report::{EXAMPLES, words};
use crate::source::{Shortfall, TopicMetadata};

/// The settings that a verdict or a remedy depends on.
const CONFIGS: [&str; 7] = [
    "cleanup.policy",
    "delete.retention.ms",
    "message.timestamp.type",
    "min.insync.replicas",
    "remote.storage.enable",
    "retention.bytes",
    "retention.ms",
];

/// By topic and name.
type Configs = BTreeMap<String, client::Result<BTreeMap<String, String>>>;

impl Surveyor<'_> {
    /// Returns the partitions that the scope needs.
    pub(super) fn list_topics(&mut self) -> Result<Vec<TopicPartition>> {
        let names = self
            .named_topics()
            .chain([CONSUMER_OFFSETS, TRANSACTION_STATE]);
        let names = Vec::from_iter(BTreeSet::from_iter(names));
        let listed = self.client.metadata(&names)?;
        self.client.ensure_reachable(&listed.brokers)?;
        self.may_lack_coordinator = match listed.topics.get(TRANSACTION_STATE) {
            Some(Ok(topic)) => topic.is_partly_offline,
            _ => {
                let topics = listed.topics.values().flatten();
                let mut hosts = topics.flat_map(|topic| &topic.hosts);
                hosts.any(|host| !listed.brokers.contains(host))
            }
        };
        self.survey.cluster_id = listed.cluster_id;
        self.survey.metadata.time = Some(self.now);
        self.survey.metadata.brokers = listed.brokers.iter().copied().collect();

        let mut partitions = Vec::new();
        for (name, topic) in listed.topics {
            match topic {
                Ok(topic) => {
                    let id = BASE64_URL_SAFE_NO_PAD.encode(topic.id);
                    self.survey.topics.insert(name.to_string());
                    self.survey
                        .metadata
                        .names
                        .insert(id.clone(), name.to_string());
                    let described = TopicMetadata {
                        id,
                        partitions: topic.partition_count,
                        ..TopicMetadata::default()
                    };
                    self.survey
                        .metadata
                        .topics
                        .insert(name.to_string(), described);
                    if self.scope.needs(&name) {
                        let partition = |index| TopicPartition {
                            topic: name.clone(),
                            index,
                        };
                        partitions.extend((0..topic.partition_count).map(partition));
                    }
                }
                Err(error) if error.is_forbidden() => self.refuse(&name),
                Err(error) if self.scope.needs(&name) => {
                    self.fall_short(&name, format!("all of {name}: {error}"))
                }
                Err(_) => {}
            }
        }
        ensure!(
            self.survey
                .topics
                .iter()
                .any(|topic| !is_coordinator_log(topic))
                || !self.scope.topics.is_empty(),
            "the cluster has no topic that this user may describe; eos needs the ACL Read on \
             each Topic to check"
        );
        Ok(partitions)
    }

    /// The `--topic`s that are no patterns.
    pub(super) fn named_topics(&self) -> impl Iterator<Item = &str> {
        let patterns = self
            .scope
            .topics
            .iter()
            .map(|pattern| pattern.glob().glob());
        patterns.filter(|pattern| is_topic_name(pattern))
    }

    /// The topics of the data, in order.
    fn data_topics(&self) -> Vec<&str> {
        let partitions = self.survey.partitions.iter();
        let mut names: Vec<_> = partitions.map(|it| &*it.partition.topic).collect();
        names.dedup();
        names.retain(|name| self.is_data(name));
        names
    }

    pub(super) fn ask_configs(&self) -> Configs {
        let answer = self.client.topic_configs(&self.data_topics(), &CONFIGS);
        answer.unwrap_or_default()
    }

    pub(super) fn add_configs(&mut self, mut configs: Configs) {
        let names: Vec<_> = self.data_topics().into_iter().map(String::from).collect();
        let mut unknown = Vec::new();
        for name in names {
            match (
                configs.remove(&name),
                self.survey.metadata.topics.get_mut(&name),
            ) {
                (Some(Ok(configs)), Some(topic)) => topic.configs = configs,
                _ => unknown.push(name),
            }
        }
        if unknown.is_empty() {
            return;
        }
        for surveyed in &mut self.survey.partitions {
            let topic = &*surveyed.partition.topic;
            surveyed.live.may_be_compacted = unknown
                .binary_search_by(|name| name.as_str().cmp(topic))
                .is_ok();
        }
        self.survey.shortfalls.push(Shortfall {
            topic: None,
            partition: None,
            message: format!(
                "settings such as cleanup.policy: {}",
                super::rights::needs("DescribeConfigs", &words::list(&unknown, EXAMPLES))
            ),
            hides_records: false,
        });
    }
}

/// By Kafka's rule.
pub fn is_topic_name(name: &str) -> bool {
    (1..=249).contains(&name.len())
        && name
            .bytes()
            .all(|c| c.is_ascii_alphanumeric() || b"._-".contains(&c))
}
