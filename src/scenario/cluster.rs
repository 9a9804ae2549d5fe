//! The admin client: it makes topics, and asks the running broker for all that eos must work out
//! from the files.

use anyhow::Result;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::describe_producers_response::ProducerState;
use kafka_protocol::messages::describe_transactions_response::TransactionState;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::*;
use serde_json::{Value, json};

use super::{Consumer, Isolation, Stage};
use crate::broker::{TopicPartition, text};

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;

impl Stage {
    pub fn create_topic(
        &mut self,
        name: &str,
        partitions: i32,
        configs: &[(&str, &str)],
    ) -> Result<()> {
        let config = |&(name, value)| {
            CreatableTopicConfig::default()
                .with_name(text(name))
                .with_value(Some(text(value)))
        };
        let topic = CreatableTopic::default()
            .with_name(text(name))
            .with_num_partitions(partitions);
        let topic = topic
            .with_replication_factor(1)
            .with_configs(configs.iter().map(config).collect());
        self.ask(&CreateTopicsRequest::default().with_topics(vec![topic]))
            .map(drop)
    }

    pub fn start_offset(&mut self, partition: &TopicPartition) -> Result<i64> {
        self.list_offset(partition, EARLIEST, Isolation::ReadUncommitted)
    }

    /// The high watermark, or under read_committed the last stable offset.
    pub fn end_offset(&mut self, partition: &TopicPartition, isolation: Isolation) -> Result<i64> {
        self.list_offset(partition, LATEST, isolation)
    }

    fn list_offset(
        &mut self,
        partition: &TopicPartition,
        timestamp: i64,
        isolation: Isolation,
    ) -> Result<i64> {
        let wanted = ListOffsetsPartition::default()
            .with_partition_index(partition.partition)
            .with_timestamp(timestamp);
        let topic = ListOffsetsTopic::default()
            .with_name(text(&partition.topic))
            .with_partitions(vec![wanted]);
        let request = ListOffsetsRequest::default()
            .with_isolation_level(isolation as i8)
            .with_topics(vec![topic]);
        Ok(self.ask(&request)?.topics[0].partitions[0].offset)
    }

    /// The `cluster` of `truth.json`.
    pub(super) fn describe_cluster(&mut self) -> Result<Value> {
        let transactions = self.transactions()?;
        let mut partitions = Vec::new();
        let mut producers = Vec::new();
        let mut hanging = Vec::new();
        for partition in self.partitions()? {
            partitions.push(self.describe_partition(&partition)?);
            for producer in self.producers(&partition)? {
                let first_offset =
                    Some(producer.current_txn_start_offset).filter(|offset| *offset >= 0);
                producers.push(json!({
                    "topic": partition.topic,
                    "partition": partition.partition,
                    "producer_id": producer.producer_id.0,
                    "producer_epoch": producer.producer_epoch,
                    "last_sequence": producer.last_sequence,
                    "open_transaction_first_offset": first_offset,
                }));
                let is_owned = transactions.iter().any(|transaction| {
                    transaction.producer_id == producer.producer_id
                        && partitions_of(transaction).contains(&partition.to_string())
                });
                if first_offset.is_some() && !is_owned {
                    hanging.push(describe_hanging(&partition, &producer));
                }
            }
        }
        Ok(json!({
            "partitions": partitions,
            "producers": producers,
            "transactional_ids": Value::from_iter(transactions.iter().map(describe_transaction)),
            "groups": self.describe_groups()?,
            "find_hanging": hanging,
        }))
    }

    fn partitions(&mut self) -> Result<Vec<TopicPartition>> {
        let mut partitions = Vec::new();
        for topic in self
            .ask(&MetadataRequest::default().with_topics(None))?
            .topics
        {
            let name = topic.name.unwrap_or_default();
            partitions.extend(
                topic
                    .partitions
                    .iter()
                    .map(|each| TopicPartition::new(&name, each.partition_index)),
            );
        }
        partitions.sort();
        Ok(partitions)
    }

    fn describe_partition(&mut self, partition: &TopicPartition) -> Result<Value> {
        let start = self.start_offset(partition)?;
        let deliveries =
            Consumer::new("", partition, Isolation::ReadCommitted).fetch(self, start)?;
        let offsets: Vec<_> = deliveries.iter().map(|delivery| delivery.offset).collect();
        Ok(json!({
            "topic": partition.topic,
            "partition": partition.partition,
            "log_start_offset": start,
            "high_watermark": self.end_offset(partition, Isolation::ReadUncommitted)?,
            "last_stable_offset": self.end_offset(partition, Isolation::ReadCommitted)?,
            "read_committed_offsets": offsets,
        }))
    }

    fn producers(&mut self, partition: &TopicPartition) -> Result<Vec<ProducerState>> {
        let topic = TopicRequest::default().with_name(text(&partition.topic));
        let topics = vec![topic.with_partition_indexes(vec![partition.partition])];
        let mut response = self.ask(&DescribeProducersRequest::default().with_topics(topics))?;
        Ok(response
            .topics
            .remove(0)
            .partitions
            .remove(0)
            .active_producers)
    }

    fn transactions(&mut self) -> Result<Vec<TransactionState>> {
        let listed = self
            .ask(&ListTransactionsRequest::default())?
            .transaction_states;
        let ids = listed
            .into_iter()
            .map(|listed| listed.transactional_id)
            .collect();
        Ok(self
            .ask(&DescribeTransactionsRequest::default().with_transactional_ids(ids))?
            .transaction_states)
    }

    fn describe_groups(&mut self) -> Result<Vec<Value>> {
        let mut rows = Vec::new();
        for group in self.ask(&ListGroupsRequest::default())?.groups {
            let request = OffsetFetchRequest::default()
                .with_group_id(group.group_id.clone())
                .with_topics(None);
            for topic in self.ask(&request)?.topics {
                rows.extend(topic.partitions.iter().map(|each| {
                    json!({
                        "group": group.group_id.as_str(),
                        "topic": topic.name.as_str(),
                        "partition": each.partition_index,
                        "committed_offset": each.committed_offset,
                    })
                }));
            }
        }
        Ok(rows)
    }
}

/// As a row of `kafka-transactions.sh find-hanging`.
fn describe_hanging(partition: &TopicPartition, producer: &ProducerState) -> Vec<String> {
    let numbers = [
        partition.partition.into(),
        producer.producer_id.0,
        producer.producer_epoch.into(),
        producer.coordinator_epoch.into(),
        producer.current_txn_start_offset,
    ];
    [partition.topic.clone()]
        .into_iter()
        .chain(numbers.map(|number| number.to_string()))
        .collect()
}

fn describe_transaction(transaction: &TransactionState) -> Value {
    json!({
        "transactional_id": transaction.transactional_id.as_str(),
        "state": transaction.transaction_state.as_str(),
        "producer_id": transaction.producer_id.0,
        "producer_epoch": transaction.producer_epoch,
        "timeout_ms": transaction.transaction_timeout_ms,
        "partitions": partitions_of(transaction),
    })
}

fn partitions_of(transaction: &TransactionState) -> Vec<String> {
    let topics = transaction.topics.iter();
    topics
        .flat_map(|topic| {
            topic
                .partitions
                .iter()
                .map(|index| format!("{}-{index}", topic.topic.as_str()))
        })
        .collect()
}
