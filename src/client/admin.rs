//! What the coordinators say about transactions and groups, and the topics' settings.
//!
//! Each broker lists what it coordinates and is then asked about that, so no FindCoordinator is
//! needed. A broker leaves out of its list, without a word, what the user may not describe.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::{
    DescribeConfigsRequest, DescribeTransactionsRequest, GroupId, ListGroupsRequest,
    ListTransactionsRequest, OffsetFetchRequest, TopicName, TransactionalId, list_groups_response,
};
use kafka_protocol::protocol::StrBytes;

use super::error::check;
use super::{Client, Error, Result, TopicPartition, concurrently, lock};
use crate::format::{NodeId, ProducerId};

const TOPIC_RESOURCE: i8 = 2;
/// Keeps a request well under a broker's limit, with hundreds of thousands of transactional ids.
const IDS_PER_REQUEST: usize = 2000;
/// OffsetFetch takes one group, so each broker is asked on this many connections.
const GROUP_CONNECTIONS: usize = 4;
/// A name that no application uses, to learn whether the user may describe any name.
const PROBE_ID: &str = "~eos-probe-for-describe-right";

pub struct Transaction {
    pub transactional_id: String,
    /// Such as `Ongoing` or `CompleteAbort`.
    pub state: String,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub timeout_ms: i32,
    pub start_time: i64,
    pub partitions: Vec<TopicPartition>,
}

pub struct Group {
    pub id: String,
    pub offsets: Vec<CommittedOffset>,
}

pub struct CommittedOffset {
    pub partition: TopicPartition,
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: String,
}

impl Client {
    /// Every transactional id that the user may describe.
    pub fn transactions(&self) -> Result<Vec<Transaction>> {
        self.ask_all_brokers(|broker| {
            let listed = self.call(broker, &ListTransactionsRequest::default())?;
            check(listed.error_code)?;
            let mut transactions = Vec::new();
            for page in listed.transaction_states.chunks(IDS_PER_REQUEST) {
                let ids = page.iter().map(|state| state.transactional_id.clone());
                let request =
                    DescribeTransactionsRequest::default().with_transactional_ids(ids.collect());
                for state in self.call(broker, &request)?.transaction_states {
                    match check(state.error_code) {
                        // It expired between the two calls.
                        Err(Error::Code(ResponseError::TransactionalIdNotFound)) => continue,
                        other => other?,
                    }
                    let partitions = state.topics.iter().flat_map(|topic| {
                        topic
                            .partitions
                            .iter()
                            .map(|index| partition(&topic.topic, *index))
                    });
                    transactions.push(Transaction {
                        transactional_id: state.transactional_id.to_string(),
                        state: state.transaction_state.to_string(),
                        producer_id: state.producer_id.into(),
                        producer_epoch: state.producer_epoch,
                        timeout_ms: state.transaction_timeout_ms,
                        start_time: state.transaction_start_time_ms,
                        partitions: partitions.collect(),
                    });
                }
            }
            Ok(transactions)
        })
    }

    /// Whether the user has Describe on the transactional id `*`. A broker checks the right before
    /// it looks for the id.
    pub fn may_describe_any_transaction(&self) -> Result<bool> {
        let request = DescribeTransactionsRequest::default()
            .with_transactional_ids(vec![TransactionalId(PROBE_ID.into())]);
        let states = self
            .ask_any_broker(|broker| self.call(broker, &request))?
            .transaction_states;
        Ok(!states.iter().any(|state| is_forbidden(state.error_code)))
    }

    /// Every group that the user may list, with its committed offsets. One that may not be
    /// described has none.
    pub fn groups(&self) -> Result<Vec<Group>> {
        self.ask_all_brokers(|broker| {
            let listed = self.call(broker, &ListGroupsRequest::default())?;
            check(listed.error_code)?;
            let shares = listed
                .groups
                .chunks(listed.groups.len().div_ceil(GROUP_CONNECTIONS).max(1));
            let described = concurrently(shares, |share| {
                let describe = |group: &list_groups_response::ListedGroup| {
                    Ok(Group {
                        id: group.group_id.to_string(),
                        offsets: self.committed_offsets(broker, &group.group_id)?,
                    })
                };
                share.iter().map(describe).collect::<Vec<Result<Group>>>()
            });
            described.into_iter().flatten().collect()
        })
    }

    /// Whether the user has Describe on the group `*`.
    pub fn may_describe_any_group(&self) -> Result<bool> {
        let request = OffsetFetchRequest::default()
            .with_group_id(GroupId(PROBE_ID.into()))
            .with_topics(None);
        Ok(!is_forbidden(
            self.ask_any_broker(|broker| self.call(broker, &request))?
                .error_code,
        ))
    }

    fn committed_offsets(&self, broker: NodeId, group: &GroupId) -> Result<Vec<CommittedOffset>> {
        let request = OffsetFetchRequest::default()
            .with_group_id(group.clone())
            .with_topics(None);
        let response = self.call(broker, &request)?;
        match check(response.error_code) {
            Err(Error::Code(
                ResponseError::GroupIdNotFound | ResponseError::GroupAuthorizationFailed,
            )) => return Ok(Vec::new()),
            other => other?,
        }
        let offsets = response.topics.iter().flat_map(|topic| {
            let committed = topic
                .partitions
                .iter()
                .filter(|one| one.error_code == 0 && one.committed_offset >= 0);
            committed.map(|one| CommittedOffset {
                partition: partition(&topic.name, one.partition_index),
                offset: one.committed_offset,
                leader_epoch: one.committed_leader_epoch,
                metadata: one.metadata.as_deref().unwrap_or_default().to_owned(),
            })
        });
        Ok(offsets.collect())
    }

    /// These settings of each topic, by topic and name. A topic's may be forbidden.
    pub fn topic_configs(
        &self,
        topics: &[&str],
        names: &[&'static str],
    ) -> Result<BTreeMap<String, Result<BTreeMap<String, String>>>> {
        let resources = topics.iter().map(|topic| {
            DescribeConfigsResource::default()
                .with_resource_type(TOPIC_RESOURCE)
                .with_resource_name(StrBytes::from_string((*topic).into()))
                .with_configuration_keys(Some(names.iter().map(|name| (*name).into()).collect()))
        });
        let request = DescribeConfigsRequest::default().with_resources(resources.collect());
        let results = self
            .ask_any_broker(|broker| self.call(broker, &request))?
            .results;
        let configs = results.into_iter().map(|result| {
            let settings = result.configs.iter();
            let settings = settings.filter_map(|config| {
                Some((config.name.to_string(), config.value.as_ref()?.to_string()))
            });
            (
                result.resource_name.to_string(),
                check(result.error_code).map(|()| settings.collect()),
            )
        });
        Ok(configs.collect())
    }

    /// All must answer in one round, since a coordinator may move between two.
    fn ask_all_brokers<T: Send>(
        &self,
        ask: impl Fn(NodeId) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        self.retrying(|brokers| {
            let answers: Result<Vec<_>> = concurrently(brokers, &ask).into_iter().collect();
            Ok(answers?.into_iter().flatten().collect())
        })
    }

    fn ask_any_broker<T>(&self, ask: impl Fn(NodeId) -> Result<T>) -> Result<T> {
        self.retrying(|brokers| {
            let mut outcome = Err(Error::Code(ResponseError::BrokerNotAvailable));
            for broker in brokers {
                outcome = outcome.or_else(|_| ask(broker));
            }
            outcome
        })
    }

    fn retrying<T>(&self, attempt: impl Fn(Vec<NodeId>) -> Result<T>) -> Result<T> {
        let mut backoff = self.backoff();
        loop {
            let brokers = lock(&self.routes).brokers();
            match attempt(brokers) {
                Err(error) if error.is_transient() && backoff.wait() => self.refresh(&[]),
                outcome => return outcome,
            }
        }
    }
}

fn is_forbidden(code: i16) -> bool {
    check(code).is_err_and(|error| error.is_forbidden())
}

fn partition(topic: &TopicName, index: i32) -> TopicPartition {
    TopicPartition {
        topic: topic.as_str().into(),
        index,
    }
}
