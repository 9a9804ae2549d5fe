//! What the coordinator holds for a transactional id, and its record in `__transaction_state`.

use std::collections::{BTreeMap, BTreeSet};

use super::{ProducerIdAndEpoch, by_topic};
use crate::broker::TopicPartition;
use crate::format::ProducerId;
use crate::format::message::{self, Family, Input, Struct};
use crate::state::Status;

#[derive(Clone, Debug)]
pub struct Transaction {
    pub producer_id: ProducerId,
    pub epoch: i16,
    pub status: Status,
    pub timeout_ms: i32,
    pub partitions: BTreeSet<TopicPartition>,
    pub start_ms: i64,
    /// Differs from `producer_id` just after its epochs ran out.
    pub(super) previous_producer_id: ProducerId,
    /// Set while the last epoch's transaction ends.
    pub(super) next_producer_id: ProducerId,
    /// The epoch that a retry of the last bump would name. As in Kafka, a restart forgets it.
    pub(super) last_epoch: i16,
    /// `transaction.version`, as the client last used it.
    pub(super) client_version: i16,
}

impl Transaction {
    pub(super) fn new(producer_id: ProducerId) -> Self {
        Self {
            producer_id,
            epoch: -1,
            status: Status::Empty,
            timeout_ms: 0,
            partitions: BTreeSet::new(),
            start_ms: -1,
            previous_producer_id: producer_id,
            next_producer_id: ProducerId::NONE,
            last_epoch: -1,
            client_version: 0,
        }
    }

    pub(super) fn producer(&self) -> ProducerIdAndEpoch {
        ProducerIdAndEpoch {
            producer_id: self.producer_id,
            epoch: self.epoch,
        }
    }

    pub fn topics(&self) -> BTreeMap<&str, Vec<i32>> {
        by_topic(self.partitions.iter())
    }

    pub(super) fn encode(&self, version: i16, now: i64) -> Vec<u8> {
        let topics = self.topics().into_iter();
        let topics = topics.map(|(topic, ids)| {
            Input::Struct(vec![("topic", topic.into()), ("partitionIds", ids.into())])
        });
        let fields = [
            ("producerId", self.producer_id.into()),
            ("previousProducerId", self.previous_producer_id.into()),
            ("nextProducerId", self.next_producer_id.into()),
            ("producerEpoch", self.epoch.into()),
            ("transactionTimeoutMs", self.timeout_ms.into()),
            ("transactionStatus", (self.status as i8).into()),
            (
                "transactionPartitions",
                (self.status != Status::Empty)
                    .then(|| Input::List(topics.collect()))
                    .into(),
            ),
            ("transactionLastUpdateTimestampMs", now.into()),
            ("transactionStartTimestampMs", self.start_ms.into()),
            ("clientTransactionVersion", self.client_version.into()),
        ];
        message::encode_value(Family::TransactionState, "TransactionLog", version, &fields)
    }

    pub(super) fn decode(fields: Struct<'_>) -> Option<Self> {
        let mut partitions = BTreeSet::new();
        for topic in fields
            .list("transactionPartitions")
            .into_iter()
            .flat_map(|topics| topics.structs())
        {
            let name = topic.text("topic")?;
            partitions.extend(
                topic
                    .list("partitionIds")?
                    .ints()
                    .map(|id| TopicPartition::new(name, id as i32)),
            );
        }
        Some(Self {
            producer_id: ProducerId(fields.int("producerId")?),
            epoch: fields.int("producerEpoch")? as i16,
            status: *Status::LOGGED.get(fields.int("transactionStatus")? as usize)?,
            timeout_ms: fields.int("transactionTimeoutMs")? as i32,
            partitions,
            start_ms: fields.int("transactionStartTimestampMs")?,
            previous_producer_id: ProducerId(fields.int("previousProducerId")?),
            next_producer_id: ProducerId(fields.int("nextProducerId")?),
            last_epoch: -1,
            client_version: fields.int("clientTransactionVersion")? as i16,
        })
    }
}
