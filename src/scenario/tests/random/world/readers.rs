//! The two groups, and the retention that may overtake them.

use super::*;

impl World {
    /// `None` while the group has an offset pending there.
    fn consumer(&mut self, group: &'static str, partition: &TopicPartition) -> Option<Consumer> {
        self.readers.insert((group, partition.clone()));
        Consumer::start(&mut self.stage, group, partition, Isolation::ReadCommitted).ok()
    }

    fn a_payments_partition(&mut self) -> TopicPartition {
        pick(
            &mut self.stage,
            &self.partitions[..self.partitions.len() - 1],
        )
    }

    /// An unclean consumer may be rewound, or crash between its table and its commit in either order.
    pub(super) fn settle_payments(&mut self) -> Result<()> {
        let partition = self.a_payments_partition();
        let mut consumer = self
            .consumer(SETTLEMENT, &partition)
            .expect("it commits in no transaction");
        let (start, mishap) = (
            self.stage.start_offset(&partition)?,
            self.stage.random.u8(..12),
        );
        let mishap = (!self.is_clean).then_some(mishap);
        if mishap == Some(0) && start < consumer.position {
            consumer.position = self.stage.random.i64(start..consumer.position);
            self.facts.rewinds += 1;
            return consumer.commit(&mut self.stage);
        }
        let most = self.stage.random.usize(1..12);
        let payments = consumer.poll(&mut self.stage, most)?;
        if mishap != Some(1) {
            self.facts
                .table
                .extend(payments.into_iter().map(|payment| payment.order_id));
        }
        if mishap == Some(2) {
            Ok(())
        } else {
            consumer.commit(&mut self.stage)
        }
    }

    pub(super) fn relay(&mut self, who: usize) -> Result<()> {
        let partition = self.a_payments_partition();
        let Some(mut consumer) = self
            .consumer(RELAY, &partition)
            .filter(|_| self.is_transactional(who))
        else {
            return Ok(());
        };
        consumer.poll(&mut self.stage, 5)?;
        let producer = &mut self.producers[who];
        if failure(producer.send_offsets(&mut self.stage, &consumer))?.is_some() {
            return self.recover(who);
        }
        let sent = (
            consumer.position,
            producer.config.transactional_id.clone(),
            producer.session,
        );
        self.facts.pending.insert(partition, sent);
        Ok(())
    }

    /// Clean retention stays behind every reader.
    pub(super) fn delete_records(&mut self) -> Result<()> {
        let partition = pick(&mut self.stage, &self.partitions);
        let mut limit = self
            .stage
            .end_offset(&partition, Isolation::ReadUncommitted)?;
        for group in [SETTLEMENT, RELAY] {
            if self.is_clean && self.readers.contains(&(group, partition.clone())) {
                limit = limit.min(
                    self.consumer(group, &partition)
                        .map_or(0, |consumer| consumer.position),
                );
            }
        }
        let before = self.stage.random.i64(0..=limit);
        self.stage.delete_records(&partition, before)
    }
}
