//! What an operator does to the broker in a random run.

use anyhow::Result;
use kafka_protocol::messages::delete_records_request::{
    DeleteRecordsPartition, DeleteRecordsTopic,
};
use kafka_protocol::messages::write_txn_markers_request::{
    WritableTxnMarker, WritableTxnMarkerTopic,
};
use kafka_protocol::messages::{DeleteRecordsRequest, WriteTxnMarkersRequest};

use crate::broker::{TopicPartition, text};
use crate::scenario::history::Transaction;
use crate::scenario::{Outcome, Session, Stage};

impl Stage {
    /// Deletes records as retention would.
    pub fn delete_records(&mut self, partition: &TopicPartition, before: i64) -> Result<()> {
        let wanted = DeleteRecordsPartition::default()
            .with_partition_index(partition.partition)
            .with_offset(before);
        let topic = DeleteRecordsTopic::default()
            .with_name(text(&partition.topic))
            .with_partitions(vec![wanted]);
        self.ask(&DeleteRecordsRequest::default().with_topics(vec![topic]))?;
        self.history.delete_before(partition, before);
        self.tell(
            "broker",
            format!("deletes {partition} below offset {before}"),
        );
        Ok(())
    }

    /// As `kafka-transactions.sh abort` does, without asking the coordinator.
    pub fn abort_by_hand(&mut self, partition: &TopicPartition, session: Session) -> Result<()> {
        let topic = WritableTxnMarkerTopic::default().with_name(text(&partition.topic));
        let marker = WritableTxnMarker::default()
            .with_producer_id(session.producer_id.into())
            .with_producer_epoch(session.epoch)
            .with_coordinator_epoch(self.options.leader_epoch)
            .with_topics(vec![
                topic.with_partition_indexes(vec![partition.partition]),
            ]);
        self.ask(&WriteTxnMarkersRequest::default().with_markers(vec![marker]))?;
        self.history.mark(
            &Transaction {
                session,
                partitions: [partition.clone()].into(),
            },
            Outcome::Aborted,
        );
        self.tell(
            "operator",
            format!(
                "aborts the transaction of producer {} in {partition}",
                session.producer_id
            ),
        );
        Ok(())
    }
}
