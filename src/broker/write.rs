//! A client's write to one partition: the checks, in Kafka's order, and the append.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use kafka_protocol::ResponseError::{self, *};

use super::coordinator::{Protocol, Writer};
use super::store::is_internal;
use super::{Broker, Event, Settings, TopicPartition};
use crate::format::{Batch, Decompressor, Header, ProducerId};

#[derive(Clone)]
pub struct Write {
    pub partition: TopicPartition,
    pub transactional_id: Option<String>,
    pub protocol: Protocol,
    pub records: Bytes,
}

pub struct Written {
    pub base_offset: i64,
    /// -1 under CreateTime.
    pub log_append_time: i64,
    pub log_start_offset: i64,
}

/// A write that waits for its producer's next marker in the partition.
pub struct Held {
    write: Write,
    producer_id: ProducerId,
    is_due: bool,
}

impl Broker {
    pub(super) fn write(&mut self, write: &Write) -> Result<Written> {
        let partition = &write.partition;
        ensure!(!is_internal(&partition.topic), InvalidTopicException);
        let mut decompressor = std::mem::take(&mut self.store.decompressor);
        let checked = check(
            &write.records,
            &self.store.log(partition)?.settings,
            self.now,
            &mut decompressor,
        );
        self.store.decompressor = decompressor;
        let Checked {
            header,
            max_timestamp,
        } = checked?;
        if header.is_transactional() {
            let Some(id) = &write.transactional_id else {
                bail!(TransactionalIdAuthorizationFailed)
            };
            let writer = Writer {
                id,
                producer_id: header.producer_id,
                epoch: header.producer_epoch,
            };
            self.admit(writer, partition, write.protocol)?;
        }

        let log = self.store.log_mut(partition)?;
        let append_time = log.settings.stamps_append_time().then_some(self.now);
        let log_start_offset = log.start_offset;
        let written = |base_offset, time: Option<i64>| Written {
            base_offset,
            log_append_time: time.unwrap_or(-1),
            log_start_offset,
        };
        if header.has_producer_id() {
            if let Some(original) = log.producers.original(&header) {
                let offset = original.last_offset - i64::from(original.offset_delta);
                let Header {
                    producer_id,
                    base_sequence,
                    ..
                } = header;
                self.activity.deduplicated += 1;
                self.events.push(Event::Deduplicated {
                    partition: partition.clone(),
                    producer_id,
                    base_sequence,
                    offset,
                });
                return Ok(written(offset, append_time.and(Some(original.timestamp))));
            }
            log.producers.check_epoch(&header, None)?;
            log.producers.check_sequence(&header)?;
            // Every transaction of the newer protocol has its own epoch, and so starts at 0.
            let is_first = log.producers.get(header.producer_id).last_sequence < 0;
            let starts_at_zero =
                header.is_transactional() && write.protocol == Protocol::EpochPerTransaction;
            ensure!(
                !(starts_at_zero && is_first && header.base_sequence != 0),
                OutOfOrderSequenceNumber
            );
        }
        let mut batch = write.records.to_vec();
        if append_time.is_some() || header.max_timestamp != max_timestamp {
            stamp(
                &mut batch,
                append_time.unwrap_or(max_timestamp),
                append_time.is_some(),
            );
        }
        let base_offset = log.append(batch)?;
        self.note_written(&partition.topic);
        Ok(written(base_offset, append_time))
    }

    /// Keeps a write back. Its client gets an error that leaves the outcome open, so it aborts and
    /// does not retry.
    pub(super) fn hold(&mut self, write: Write) -> Result<Written> {
        let Ok(Batch { header, .. }) = Batch::parse(&write.records) else {
            bail!(CorruptMessage)
        };
        // Under the newer protocol, only the write itself would have told the coordinator of the
        // partition.
        if let Some(id) = &write.transactional_id {
            let writer = Writer {
                id,
                producer_id: header.producer_id,
                epoch: header.producer_epoch,
            };
            self.admit(writer, &write.partition, write.protocol)?;
        }
        self.note_written(&write.partition.topic);
        self.held.push(Held {
            write,
            producer_id: header.producer_id,
            is_due: false,
        });
        bail!(UnknownServerError)
    }

    pub(super) fn note_marker(&mut self, partition: &TopicPartition, producer_id: ProducerId) {
        for held in &mut self.held {
            held.is_due |= held.producer_id == producer_id && held.write.partition == *partition;
        }
    }

    pub(super) fn release_held_writes(&mut self) -> Result<()> {
        for Held { write, .. } in self
            .held
            .extract_if(.., |held| held.is_due)
            .collect::<Vec<_>>()
        {
            let outcome = match self.write(&write) {
                Ok(written) => Ok(written.base_offset),
                Err(error) => Err(error.downcast::<ResponseError>()?),
            };
            self.events.push(Event::Released {
                partition: write.partition,
                outcome,
            });
        }
        Ok(())
    }
}

struct Checked {
    header: Header,
    /// The largest timestamp among the records, whatever the header says.
    max_timestamp: i64,
}

/// Checks that `records` is one sound batch that the topic accepts.
fn check(
    records: &[u8],
    settings: &Settings,
    now: i64,
    decompressor: &mut Decompressor,
) -> Result<Checked, ResponseError> {
    let batch = Batch::parse(records).map_err(|_| CorruptMessage)?;
    let header = batch.header;
    if records.len() > settings.message_max_bytes as usize {
        return Err(MessageTooLarge);
    }
    if records.len() > settings.segment_bytes as usize {
        return Err(RecordListTooLarge);
    }
    if !batch.crc_is_valid() {
        return Err(CorruptMessage);
    }
    let has_sequence =
        header.has_producer_id() && header.base_sequence >= 0 && header.producer_epoch >= 0;
    let is_well_formed = header.magic == 2
        && batch.bytes.len() == records.len()
        && header.count > 0
        && header.last_offset_delta() == header.count - 1
        && !header.is_control()
        && !header.is_log_append_time()
        && (has_sequence || !header.has_producer_id() && !header.is_transactional());
    if !is_well_formed {
        return Err(InvalidRecord);
    }
    let needs_keys = settings.cleanup_policy.contains("compact");
    let mut max_timestamp = -1;
    for (record, delta) in batch
        .records(decompressor)
        .map_err(|_| InvalidRecord)?
        .zip(0..)
    {
        if record.offset != header.base_offset.wrapping_add(delta)
            || needs_keys && record.key.is_none()
        {
            return Err(InvalidRecord);
        }
        if !settings.allows_timestamp(record.timestamp, now) {
            return Err(InvalidTimestamp);
        }
        max_timestamp = max_timestamp.max(record.timestamp);
    }
    Ok(Checked {
        header,
        max_timestamp,
    })
}

/// Sets a batch's largest timestamp, and its CRC to match.
fn stamp(batch: &mut [u8], max_timestamp: i64, is_log_append_time: bool) {
    const CRC: Range<usize> = 17..21;
    const ATTRIBUTES_LOW_BYTE: usize = 22;
    const LOG_APPEND_TIME: u8 = 1 << 3;
    const MAX_TIMESTAMP: Range<usize> = 35..43;
    if is_log_append_time {
        batch[ATTRIBUTES_LOW_BYTE] |= LOG_APPEND_TIME;
    }
    batch[MAX_TIMESTAMP].copy_from_slice(&max_timestamp.to_be_bytes());
    let crc = crc32c::crc32c(&batch[CRC.end..]);
    batch[CRC].copy_from_slice(&crc.to_be_bytes());
}
