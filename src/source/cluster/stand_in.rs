//! Where a coordinator's topic may not be read, the admin API's answers stand in for it: a log of
//! one partition, as if compaction had left only the last record of each key.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::client::{Group, Transaction};
use crate::format::message::{Family, Input, encode_key, encode_value};
use crate::format::{BatchBuilder, assign_offset};
use crate::state::Status;

const RECORDS_OF_BATCH: usize = 1000;
/// OffsetFetch does not tell when an offset was committed.
const UNKNOWN_TIME: i64 = -1;

pub struct StandIn {
    pub batches: Bytes,
    pub end: i64,
}

struct Record {
    time: i64,
    key: Vec<u8>,
    value: Vec<u8>,
}

pub fn transaction_log(transactions: &[Transaction], now: i64) -> StandIn {
    let record = |transaction: &Transaction| {
        let named = |status: &Status| format!("{status:?}") == transaction.state;
        // PrepareEpochFence, or a state of a later release, still holds its partitions.
        let status = Status::LOGGED
            .into_iter()
            .find(named)
            .unwrap_or(Status::PrepareAbort);
        let time = if status == Status::Ongoing {
            transaction.start_time
        } else {
            now
        };
        let mut by_topic: BTreeMap<&str, Vec<i32>> = BTreeMap::new();
        for partition in &transaction.partitions {
            by_topic
                .entry(&partition.topic)
                .or_default()
                .push(partition.index);
        }
        let topics = by_topic.into_iter().map(|(topic, indexes)| {
            Input::Struct(vec![
                ("topic", topic.into()),
                ("partitionIds", indexes.into()),
            ])
        });
        let key = [(
            "transactionalId",
            transaction.transactional_id.as_str().into(),
        )];
        let value = [
            ("producerId", transaction.producer_id.into()),
            ("producerEpoch", transaction.producer_epoch.into()),
            ("transactionTimeoutMs", transaction.timeout_ms.into()),
            ("transactionStatus", (status as i8).into()),
            ("transactionPartitions", Input::List(topics.collect())),
            ("transactionLastUpdateTimestampMs", time.into()),
            ("transactionStartTimestampMs", transaction.start_time.into()),
        ];
        Record {
            time,
            key: encode_key(Family::TransactionState, "TransactionLog", &key),
            value: encode_value(Family::TransactionState, "TransactionLog", 1, &value),
        }
    };
    log(transactions
        .iter()
        .filter(|it| it.state != "Dead")
        .map(record)
        .collect())
}

pub fn offsets_log(groups: &[Group]) -> StandIn {
    let mut records = Vec::new();
    for group in groups {
        for committed in &group.offsets {
            let key = [
                ("group", group.id.as_str().into()),
                ("topic", (&*committed.partition.topic).into()),
                ("partition", committed.partition.index.into()),
            ];
            let value = [
                ("offset", committed.offset.into()),
                ("leaderEpoch", committed.leader_epoch.into()),
                ("metadata", committed.metadata.as_str().into()),
                ("commitTimestamp", UNKNOWN_TIME.into()),
            ];
            records.push(Record {
                time: UNKNOWN_TIME,
                key: encode_key(Family::ConsumerOffsets, "OffsetCommit", &key),
                value: encode_value(Family::ConsumerOffsets, "OffsetCommit", 4, &value),
            });
        }
    }
    log(records)
}

fn log(mut records: Vec<Record>) -> StandIn {
    records.sort_by(|a, b| (a.time, &a.key).cmp(&(b.time, &b.key)));
    let mut batches = Vec::new();
    for (number, chunk) in records.chunks(RECORDS_OF_BATCH).enumerate() {
        let mut builder = BatchBuilder::default();
        for record in chunk {
            builder.push(record.time, Some(&record.key), Some(&record.value), &[]);
        }
        let mut batch = builder.build();
        assign_offset(&mut batch, (number * RECORDS_OF_BATCH) as i64, 0);
        batches.extend(batch);
    }
    StandIn {
        batches: batches.into(),
        end: records.len() as i64,
    }
}
