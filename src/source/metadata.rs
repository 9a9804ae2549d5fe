//! What the cluster says about its topics.

use std::collections::{BTreeMap, BTreeSet};

use crate::format::NodeId;

#[derive(Clone, Debug, Default)]
pub struct TopicMetadata {
    pub id: String,
    pub partitions: i32,
    /// A setting that is absent here has the broker's default.
    pub configs: BTreeMap<String, String>,
}

/// Empty where the source has none. In a copy it may be older or newer than the partitions.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub topics: BTreeMap<String, TopicMetadata>,
    /// The name of every topic id that was seen, also where the topic has been deleted since.
    pub names: BTreeMap<String, String>,
    pub brokers: BTreeSet<NodeId>,
    /// When it last changed.
    pub time: Option<i64>,
    /// What a schema registry answered, each schema as JSON.
    pub schemas: Vec<String>,
}

impl Metadata {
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
