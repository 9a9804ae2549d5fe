//! Writes a shape as a log directory without indexes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use eos::internals::format::message::{Family, Input, encode_key, encode_value};
use eos::internals::format::{
    BatchBuilder, CONSUMER_OFFSETS, Marker, ProducerId, SCHEMAS, TRANSACTION_STATE, assign_offset,
    marker_batch,
};

use crate::shapes::{Content, Producer, Shape};

pub const START_MS: i64 = 1_798_000_000_000;

/// Buffers by itself, so that 10,000 partitions need no 10,000 open files.
#[derive(Default)]
struct Log {
    directories: Vec<PathBuf>,
    base_offset: i64,
    next_offset: i64,
    size: u64,
    unwritten: Vec<u8>,
    producer_id: i64,
    sequence: i32,
}

impl Log {
    fn new(root: &Path, replicas: u32, name: &str) -> Result<Self> {
        let brokers = (1..=replicas).map(|id| {
            if replicas == 1 {
                root.into()
            } else {
                root.join(format!("broker-{id}"))
            }
        });
        let directories: Vec<_> = brokers.map(|broker| broker.join(name)).collect();
        directories.iter().try_for_each(fs::create_dir_all)?;
        Ok(Self {
            directories,
            ..Self::default()
        })
    }

    fn append(&mut self, mut batch: Vec<u8>, count: u64, segment_bytes: u64) -> Result<()> {
        if self.size > segment_bytes {
            self.flush()?;
            (self.base_offset, self.size) = (self.next_offset, 0);
        }
        assign_offset(&mut batch, self.next_offset, 0);
        (self.next_offset, self.size) = (
            self.next_offset + count as i64,
            self.size + batch.len() as u64,
        );
        self.unwritten.extend(batch);
        if self.unwritten.len() > 4 << 20 {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result<()> {
        for directory in &self.directories {
            let path = directory.join(format!("{:020}.log", self.base_offset));
            File::options()
                .create(true)
                .append(true)
                .open(path)?
                .write_all(&self.unwritten)?;
        }
        self.unwritten.clear();
        Ok(())
    }
}

/// Returns how many orders a read_committed consumer gets more than once.
pub fn generate(shape: &Shape, root: &Path) -> Result<u64> {
    let topic = match shape.content {
        Content::Commits => CONSUMER_OFFSETS,
        Content::Transitions => TRANSACTION_STATE,
        _ => "orders",
    };
    let logs = (0..shape.partitions)
        .map(|partition| Log::new(root, shape.replicas, &format!("{topic}-{partition}")));
    let mut logs = logs.collect::<Result<Vec<_>>>()?;
    if shape.producer == Producer::Stuck {
        let mut builder = BatchBuilder::default()
            .producer(ProducerId(1 << 40), 0, 0)
            .transactional(true);
        builder.push(START_MS, None, Some(br#"{"order_id":"stuck"}"#), &[]);
        logs[0].append(builder.build(), 1, u64::MAX)?;
    }
    let mut random = fastrand::Rng::with_seed(1);
    let (mut delivered, mut repeated) = (vec![false; shape.records as usize], BTreeSet::new());
    for (number, first) in (0..shape.records)
        .step_by(shape.per_batch as usize)
        .enumerate()
        .map(|(number, first)| (number as u64, first))
    {
        let (log, now) = (
            &mut logs[(number % shape.partitions) as usize],
            time_of(first),
        );
        let (id, count) = (
            (number / shape.batches_per_id) as i64,
            shape.per_batch.min(shape.records - first),
        );
        let committed = match shape.producer {
            Producer::Transactional(aborted) => Some(random.f64() >= aborted),
            producer => (producer == Producer::Stuck).then_some(true),
        };
        let mut builder = BatchBuilder::default()
            .codec(shape.codec)
            .transactional(committed.is_some());
        if shape.producer != Producer::Plain && topic == "orders" {
            let sequence = if std::mem::replace(&mut log.producer_id, id) == id {
                log.sequence
            } else {
                0
            };
            (builder, log.sequence) = (
                builder.producer(ProducerId(id), 0, sequence),
                sequence + count as i32,
            );
        }
        for index in first..first + count {
            let order = match shape.content {
                Content::Replayed => index % shape.records.div_ceil(2),
                Content::OneKey => 0,
                _ if random.u32(..1000) == 0 => random.u64(..=index),
                _ => index,
            };
            if committed != Some(false) && std::mem::replace(&mut delivered[order as usize], true) {
                repeated.insert(order);
            }
            let (key, value) = match shape.content {
                Content::Commits => commit(index, shape.names, now),
                Content::Transitions => transition(index, shape.names, now),
                _ => (
                    format!("c{}", order % 100_000).into(),
                    shape.payload.encode(order),
                ),
            };
            builder.push(now, Some(&key), Some(&value), &[]);
        }
        log.append(builder.build(), count, shape.segment_bytes)?;
        if let Some(committed) = committed {
            log.append(
                marker_batch(
                    ProducerId(id),
                    0,
                    Marker {
                        committed,
                        coordinator_epoch: 0,
                    },
                    now,
                ),
                1,
                u64::MAX,
            )?;
        }
    }
    if let Some(registration) = shape.payload.registration() {
        let (mut log, mut builder) = (
            Log::new(root, 1, &format!("{SCHEMAS}-0"))?,
            BatchBuilder::default(),
        );
        builder.push(
            START_MS,
            Some(br#"{"keytype":"SCHEMA","subject":"orders-value","version":1,"magic":1}"#),
            Some(registration.as_bytes()),
            &[],
        );
        log.append(builder.build(), 1, u64::MAX)?;
        logs.push(log);
    }
    logs.iter_mut().try_for_each(Log::flush)?;
    Ok(repeated.len() as u64)
}

/// Each group is in 12 partitions.
fn commit(index: u64, groups: u64, now: i64) -> (Vec<u8>, Vec<u8>) {
    let group = format!("service-{}", index / 12 % groups);
    let key = [
        ("group", group.as_str().into()),
        ("topic", "orders".into()),
        ("partition", (index as i64 % 12).into()),
    ];
    let value = [
        ("offset", ((index / 12 / groups) as i64).into()),
        ("commitTimestamp", now.into()),
    ];
    (
        encode_key(Family::ConsumerOffsets, "OffsetCommit", &key),
        encode_value(Family::ConsumerOffsets, "OffsetCommit", 3, &value),
    )
}

/// Each id goes through Ongoing, PrepareCommit and CompleteCommit.
fn transition(index: u64, ids: u64, now: i64) -> (Vec<u8>, Vec<u8>) {
    let (producer_id, state) = ((index / 3 % ids) as i64, [1i64, 2, 4][index as usize % 3]);
    let (id, listed) = (
        format!("relay-{producer_id}"),
        Input::Struct(vec![
            ("topic", "orders".into()),
            ("partitionIds", vec![0, 3].into()),
        ]),
    );
    let value = [
        ("producerId", producer_id.into()),
        ("transactionTimeoutMs", 60_000.into()),
        ("transactionStatus", state.into()),
        (
            "transactionPartitions",
            Vec::from_iter((state < 4).then_some(listed)).into(),
        ),
        ("transactionLastUpdateTimestampMs", now.into()),
        ("transactionStartTimestampMs", now.into()),
    ];
    let family = Family::TransactionState;
    (
        encode_key(
            family,
            "TransactionLog",
            &[("transactionalId", id.as_str().into())],
        ),
        encode_value(family, "TransactionLog", 1, &value),
    )
}

/// Ten records are written in a millisecond.
pub fn time_of(index: u64) -> i64 {
    START_MS + index as i64 / 10
}
