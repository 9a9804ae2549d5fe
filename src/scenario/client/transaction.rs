//! A producer's transactions, under both protocols.

use anyhow::Result;
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::{
    AddOffsetsToTxnRequest, AddPartitionsToTxnRequest, EndTxnRequest, TxnOffsetCommitRequest,
};

use super::{Consumer, Producer, text};
use crate::broker::TopicPartition;
use crate::format::{CONSUMER_OFFSETS, coordinator_partition};
use crate::scenario::{End, Session, Stage};

impl Producer {
    /// Under the newer protocol, the write itself does it.
    pub(super) fn add_partition(
        &mut self,
        stage: &mut Stage,
        partition: &TopicPartition,
    ) -> Result<()> {
        if self.bumps_every_transaction || self.added.contains(partition) {
            return Ok(());
        }
        let Some(id) = self.transactional_id() else {
            return Ok(());
        };
        let topic = AddPartitionsToTxnTopic::default().with_name(text(&partition.topic));
        let request = AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(id)
            .with_v3_and_below_producer_id(self.session.producer_id.into())
            .with_v3_and_below_producer_epoch(self.session.epoch)
            .with_v3_and_below_topics(vec![topic.with_partitions(vec![partition.partition])]);
        stage.ask(&request)?;
        stage
            .history
            .add_partition(&self.config.transactional_id, self.session, partition);
        self.added.insert(partition.clone());
        stage.wait(1)
    }

    /// `sendOffsetsToTransaction`, with the consumer's position.
    pub fn send_offsets(&mut self, stage: &mut Stage, consumer: &Consumer) -> Result<()> {
        let id = &self.config.transactional_id;
        let Session { producer_id, epoch } = self.session;
        let Consumer {
            group,
            partition,
            position,
            ..
        } = consumer;
        if !self.bumps_every_transaction {
            let request = AddOffsetsToTxnRequest::default()
                .with_transactional_id(text(id))
                .with_group_id(text(group));
            stage.ask(
                &request
                    .with_producer_id(producer_id.into())
                    .with_producer_epoch(epoch),
            )?;
        }
        let offset =
            TxnOffsetCommitRequestPartition::default().with_partition_index(partition.partition);
        let topic = TxnOffsetCommitRequestTopic::default().with_name(text(&partition.topic));
        let request = TxnOffsetCommitRequest::default()
            .with_transactional_id(text(id))
            .with_group_id(text(group))
            .with_producer_id(producer_id.into())
            .with_producer_epoch(epoch)
            .with_topics(vec![
                topic.with_partitions(vec![offset.with_committed_offset(*position)]),
            ]);
        stage
            .exchange(&request, self.bumps_every_transaction)?
            .response?;
        let offsets_partition =
            coordinator_partition(group, stage.options.settings.offsets_partitions);
        stage.history.add_partition(
            id,
            self.session,
            &TopicPartition::new(CONSUMER_OFFSETS, offsets_partition),
        );
        stage.tell(
            &self.config.name,
            format!("adds its position in {partition}, offset {position}, to the transaction"),
        );
        stage.wait(1)
    }

    pub fn commit(&mut self, stage: &mut Stage) -> Result<()> {
        self.end(stage, End::Commit)
    }

    pub fn abort(&mut self, stage: &mut Stage) -> Result<()> {
        self.end(stage, End::Abort)
    }

    /// What a client does after an error that leaves its sequences in doubt (KIP-360).
    #[cfg(test)]
    pub fn bump_epoch(&mut self, stage: &mut Stage) -> Result<()> {
        self.init(stage, "goes on")
    }

    fn end(&mut self, stage: &mut Stage, end: End) -> Result<()> {
        let name = &self.config.name;
        let id = &self.config.transactional_id;
        let verb = if end == End::Commit {
            "commit"
        } else {
            "abort"
        };
        let request = EndTxnRequest::default()
            .with_transactional_id(text(id))
            .with_producer_id(self.session.producer_id.into())
            .with_producer_epoch(self.session.epoch)
            .with_committed(end == End::Commit);
        let next = self.config.timeouts.with_retries(stage, name, |stage, _| {
            let exchange = stage.exchange(&request, self.bumps_every_transaction)?;
            let has_effect =
                exchange.was_served() && stage.history.ongoing(id) == Some(self.session);
            if has_effect {
                stage.history.end(id, end);
            }
            if exchange.is_smooth() {
                stage.tell(name, format!("{verb}s its transaction"));
            } else {
                stage.tell(name, format!("asks to {verb} its transaction"));
                stage.tell(
                    "broker",
                    exchange.describe(&if has_effect {
                        format!("{verb}s it")
                    } else {
                        "has nothing to end".into()
                    }),
                );
            }
            Ok(exchange)
        })?;
        self.added.clear();
        if self.bumps_every_transaction {
            self.renew(Session {
                producer_id: next.producer_id.into(),
                epoch: next.producer_epoch,
            });
        }
        Ok(())
    }
}
