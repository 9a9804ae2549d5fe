//! The cluster's brokers, topics and leaders.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse, TopicName};
use kafka_protocol::protocol::StrBytes;

use super::error::check;
use super::{Address, Client, Error, Result, concurrently, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BrokerId(pub i32);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPartition {
    pub topic: Arc<str>,
    pub index: i32,
}

pub struct Metadata {
    pub cluster_id: String,
    pub brokers: Vec<BrokerId>,
    /// A topic that was asked for by name may be unknown or forbidden.
    pub topics: BTreeMap<Arc<str>, Result<Topic>>,
}

pub struct Topic {
    /// All zeros before Kafka 2.8.
    pub id: [u8; 16],
    pub partition_count: i32,
}

#[derive(Clone, Copy)]
pub(super) struct Leader {
    pub broker: BrokerId,
    pub epoch: i32,
}

/// Where requests go, as of the last Metadata response.
#[derive(Default)]
pub(super) struct Routes {
    brokers: BTreeMap<BrokerId, Address>,
    leaders: HashMap<Arc<str>, HashMap<i32, Leader>>,
    /// The last address that answered.
    responsive: Option<Address>,
}

impl Routes {
    pub fn address(&self, broker: BrokerId) -> Result<Address> {
        let address = self.brokers.get(&broker).cloned();
        address.ok_or_else(|| Error::Unreachable(format!("broker {broker} is down")))
    }

    pub fn brokers(&self) -> Vec<BrokerId> {
        self.brokers.keys().copied().collect()
    }

    pub fn leader(&self, partition: &TopicPartition) -> Result<Leader> {
        let leaders = self.leaders.get(&partition.topic);
        let leader = leaders.and_then(|leaders| leaders.get(&partition.index).copied());
        leader.ok_or_else(|| Error::Unreachable("it has no leader".into()))
    }

    fn update(&mut self, response: MetadataResponse) -> Metadata {
        let brokers = response.brokers.iter().map(|broker| {
            let address = Address {
                host: broker.host.to_string(),
                port: broker.port as u16,
            };
            (BrokerId(broker.node_id.0), address)
        });
        self.brokers = brokers.collect();
        let mut topics = BTreeMap::new();
        for topic in response.topics {
            let name: Arc<str> = topic.name.unwrap_or_default().as_str().into();
            let led = topic
                .partitions
                .iter()
                .filter(|partition| partition.leader_id.0 >= 0);
            let leaders = led.map(|partition| {
                let leader = Leader {
                    broker: BrokerId(partition.leader_id.0),
                    epoch: partition.leader_epoch,
                };
                (partition.partition_index, leader)
            });
            self.leaders.insert(name.clone(), leaders.collect());
            let described = check(topic.error_code).map(|()| Topic {
                id: topic.topic_id.into_bytes(),
                partition_count: topic.partitions.len() as i32,
            });
            topics.insert(name, described);
        }
        Metadata {
            cluster_id: response.cluster_id.unwrap_or_default().to_string(),
            brokers: self.brokers(),
            topics,
        }
    }
}

impl Client {
    /// Of these topics, or of all that the user may describe. It creates none, and asks each
    /// address only once.
    pub fn metadata(&self, topics: Option<&[&str]>) -> Result<Metadata> {
        let named = |name: &&str| MetadataRequestTopic::default().with_name(Some(topic_name(name)));
        let request = MetadataRequest::default()
            .with_topics(topics.map(|names| names.iter().map(named).collect()))
            .with_allow_auto_topic_creation(false);
        let mut failures = Vec::new();
        for address in self.candidates() {
            let answer = self
                .call_address(&address, std::slice::from_ref(&request))
                .and_then(|mut responses| {
                    let response = responses.remove(0);
                    if response.brokers.is_empty() {
                        // It has only just started.
                        return Err(Error::Code(ResponseError::BrokerNotAvailable));
                    }
                    Ok(response)
                });
            let error = match answer {
                Ok(response) => {
                    let mut routes = lock(&self.routes);
                    routes.responsive = Some(address);
                    if topics.is_none() {
                        routes.leaders.clear();
                    }
                    return Ok(routes.update(response));
                }
                Err(Error::Unreachable(cause)) if cause == super::connection::CLOSED => self
                    .connector
                    .missing_sasl(&address)
                    .unwrap_or(Error::Unreachable(cause)),
                Err(Error::Unsupported(_)) => Error::Fatal(
                    "it is a controller, or older than Kafka 1.0; name a broker".into(),
                ),
                Err(error) => error,
            };
            let error = error.during(format!("cannot use {address}"));
            if !error.is_transient() {
                return Err(error);
            }
            failures.push(error.to_string());
        }
        Err(Error::Unreachable(failures.join("\n")))
    }

    /// Fails at once if the bootstrap address answers but no broker does, as behind a port forward
    /// or in Docker.
    pub fn ensure_reachable(&self, brokers: &[BrokerId]) -> Result<()> {
        let routes = lock(&self.routes);
        if routes
            .brokers
            .values()
            .any(|address| Some(address) == routes.responsive.as_ref())
        {
            return Ok(());
        }
        drop(routes);
        let request = MetadataRequest::default()
            .with_topics(Some(Vec::new()))
            .with_allow_auto_topic_creation(false);
        let outcomes = concurrently(brokers, |broker| self.call(*broker, &request).map(drop));
        match outcomes.into_iter().reduce(Result::or) {
            Some(Err(Error::Unreachable(cause))) => Err(Error::Unreachable(format!(
                "{cause}. Run eos where that address leads to the broker, or use a listener \
                 whose advertised.listeners it can reach"
            ))),
            other => other.unwrap_or(Ok(())),
        }
    }

    pub fn leader(&self, partition: &TopicPartition) -> Option<BrokerId> {
        lock(&self.routes)
            .leader(partition)
            .ok()
            .map(|leader| leader.broker)
    }

    fn candidates(&self) -> Vec<Address> {
        let routes = lock(&self.routes);
        let mut candidates = Vec::new();
        for address in routes
            .responsive
            .iter()
            .chain(&self.bootstrap)
            .chain(routes.brokers.values())
        {
            if !candidates.contains(address) {
                candidates.push(address.clone());
            }
        }
        candidates
    }
}

pub(super) fn topic_name(name: &str) -> TopicName {
    TopicName(StrBytes::from_string(name.into()))
}

impl fmt::Display for BrokerId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.topic, self.index)
    }
}
