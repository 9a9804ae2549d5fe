//! The cluster's brokers, topics and leaders.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse, TopicName};
use kafka_protocol::protocol::StrBytes;

use super::error::check;
use super::{Address, Client, Error, Result, concurrently, lock};
use crate::format::NodeId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPartition {
    pub topic: Arc<str>,
    pub index: i32,
}

pub struct Metadata {
    pub cluster_id: String,
    pub brokers: Vec<NodeId>,
    /// A topic that was asked for by name may be unknown or forbidden.
    pub topics: BTreeMap<Arc<str>, Result<Topic>>,
}

pub struct Topic {
    pub id: TopicId,
    pub partition_count: i32,
    /// Whether some partition has no leader.
    pub is_partly_offline: bool,
    /// The brokers that are to hold its replicas, whether they run or not.
    pub hosts: BTreeSet<NodeId>,
}

pub type TopicId = [u8; 16];
/// What every topic has before Kafka 2.8.
const NO_ID: TopicId = [0; 16];

#[derive(Clone, Copy)]
pub(super) struct Leader {
    pub broker: NodeId,
    pub epoch: i32,
    pub topic_id: TopicId,
    /// The follower to which the leader has sent this client for its Fetches.
    pub read_replica: Option<NodeId>,
}

/// Where requests go, as of the last Metadata response.
#[derive(Default)]
pub(super) struct Routes {
    brokers: BTreeMap<NodeId, Address>,
    topics: HashMap<Arc<str>, TopicRoutes>,
    /// The last address that answered.
    responsive: Option<Address>,
}

#[derive(Default)]
struct TopicRoutes {
    /// As of the last list of all topics. Offsets mean nothing in another topic of the same name.
    id: TopicId,
    is_replaced: bool,
    /// A partition without a leader has a negative broker id.
    leaders: HashMap<i32, Leader>,
}

impl TopicRoutes {
    /// A broker may lag behind the controller, so an older leader never replaces a newer one.
    fn update(&mut self, topic: &MetadataResponseTopic) {
        let id = topic.topic_id.into_bytes();
        if self.id == NO_ID {
            self.id = id;
        }
        if id != NO_ID {
            self.is_replaced = id != self.id;
        }
        for partition in &topic.partitions {
            let leader = Leader {
                broker: NodeId::from(partition.leader_id),
                epoch: partition.leader_epoch,
                topic_id: self.id,
                read_replica: None,
            };
            let known = self
                .leaders
                .entry(partition.partition_index)
                .or_insert(leader);
            if !(0..known.epoch).contains(&leader.epoch) {
                *known = leader;
            }
        }
    }
}

impl Routes {
    pub fn address(&self, broker: NodeId) -> Result<Address> {
        let address = self.brokers.get(&broker).cloned();
        address.ok_or_else(|| Error::Unreachable(format!("broker {broker} is down")))
    }

    pub fn brokers(&self) -> Vec<NodeId> {
        self.brokers.keys().copied().collect()
    }

    pub fn leader(&self, partition: &TopicPartition) -> Result<Leader> {
        let topic = self.topics.get(&partition.topic);
        if topic.is_some_and(|topic| topic.is_replaced) {
            return Err(Error::Fatal(
                "the topic was deleted and created again while eos was reading".into(),
            ));
        }
        let leader = topic.and_then(|topic| topic.leaders.get(&partition.index).copied());
        leader
            .filter(|leader| leader.broker.0 >= 0)
            .ok_or_else(|| Error::Unreachable("it has no leader".into()))
    }

    /// It holds until the topic's metadata is refreshed, as it is after any error that may pass.
    pub fn redirect(&mut self, topic: &str, index: i32, read_replica: NodeId) {
        let topic = self.topics.get_mut(topic);
        if let Some(leader) = topic.and_then(|topic| topic.leaders.get_mut(&index)) {
            leader.read_replica = Some(read_replica);
        }
    }

    fn update(&mut self, response: MetadataResponse) -> Metadata {
        let brokers = response.brokers.iter().map(|broker| {
            let address = Address {
                host: broker.host.to_string(),
                port: broker.port as u16,
            };
            (NodeId::from(broker.node_id), address)
        });
        self.brokers = brokers.collect();
        let mut topics = BTreeMap::new();
        for topic in response.topics {
            let name: Arc<str> = topic.name.as_ref().map_or("", |name| name.as_str()).into();
            self.topics.entry(name.clone()).or_default().update(&topic);
            let partitions = || topic.partitions.iter();
            let described = check(topic.error_code).map(|()| Topic {
                id: topic.topic_id.into_bytes(),
                partition_count: topic.partitions.len() as i32,
                is_partly_offline: partitions().any(|partition| partition.leader_id.0 < 0),
                hosts: partitions()
                    .flat_map(|partition| &partition.replica_nodes)
                    .map(|node| NodeId::from(*node))
                    .collect(),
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
    /// Of all topics that the user may describe. That list leaves the others out, and only a
    /// question by name tells them from absent ones, so those of `names` that are forbidden are
    /// added.
    pub fn metadata(&self, names: &[&str]) -> Result<Metadata> {
        let [all, by_name] = self.ask_metadata([None, Some(names)])?;
        let mut routes = lock(&self.routes);
        routes.topics.clear();
        let mut metadata = routes.update(all);
        for topic in by_name.topics {
            if let (Some(name), Err(error)) = (topic.name, check(topic.error_code))
                && error.is_forbidden()
            {
                metadata.topics.insert(name.as_str().into(), Err(error));
            }
        }
        Ok(metadata)
    }

    /// Looks for the brokers, and the leaders of these topics. If that fails, the next request
    /// fails too, and says why.
    pub(super) fn refresh(&self, topics: &[&str]) {
        if let Ok([response]) = self.ask_metadata([Some(topics)]) {
            lock(&self.routes).update(response);
        }
    }

    /// Each list names topics, or stands for all. It creates none, and asks each address only once.
    fn ask_metadata<const N: usize>(
        &self,
        lists: [Option<&[&str]>; N],
    ) -> Result<[MetadataResponse; N]> {
        let named = |name: &&str| MetadataRequestTopic::default().with_name(Some(topic_name(name)));
        let requests = lists.map(|topics| {
            MetadataRequest::default()
                .with_topics(topics.map(|names| names.iter().map(named).collect()))
                .with_allow_auto_topic_creation(false)
        });
        let mut failures = Vec::new();
        for address in self.candidates() {
            let error = match self.call_address(&address, &requests) {
                // It has only just started.
                Ok(responses) if responses[0].brokers.is_empty() => {
                    Error::Code(ResponseError::BrokerNotAvailable)
                }
                Ok(responses) => {
                    lock(&self.routes).responsive = Some(address);
                    return Ok(responses.try_into().expect("each request is answered"));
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
    pub fn ensure_reachable(&self, brokers: &[NodeId]) -> Result<()> {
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

    pub fn leader(&self, partition: &TopicPartition) -> Option<NodeId> {
        lock(&self.routes)
            .leader(partition)
            .ok()
            .map(|leader| leader.broker)
    }

    /// Negative where it is not known.
    pub fn leader_epoch(&self, partition: &TopicPartition) -> i32 {
        let leader = lock(&self.routes).leader(partition);
        leader.map_or(-1, |leader| leader.epoch)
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

impl fmt::Display for TopicPartition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.topic, self.index)
    }
}
