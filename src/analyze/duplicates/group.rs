//! The copies of one key in one topic.

use std::ops::Range;

use super::Cause;
use super::collect::TopicId;
use crate::analyze::keys::Found;
use crate::format::{Cursor, Malformed};
use crate::scan::Outcome;

/// A group keeps this many copies in memory.
pub const HEAD: usize = 256;

/// One copy of a record.
#[derive(Clone, Debug)]
pub struct Written {
    /// An index into the catalog's partitions.
    pub partition_id: usize,
    /// Of its batch.
    pub address: u64,
    pub offset: i64,
    pub timestamp: i64,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub sequence: i32,
    pub outcome: Outcome,
    /// Its batch's CRC, if that holds several records.
    pub batch_crc: u32,
    pub content: u128,
    /// Where the store keeps its key, value and headers.
    pub payload: Range<u64>,
}

impl Written {
    pub const SIZE: usize = 75;

    pub fn new(found: &Found<'_>, outcome: Outcome, content: u128, payload: Range<u64>) -> Self {
        let (header, record) = (found.header, &found.record);
        let if_idempotent = |value| if header.has_producer_id() { value } else { -1 };
        Self {
            partition_id: found.source.id,
            address: found.place.address(),
            offset: record.offset,
            timestamp: record.timestamp,
            producer_id: header.producer_id,
            producer_epoch: if_idempotent(header.producer_epoch.into()) as i16,
            sequence: if_idempotent(record.sequence),
            outcome,
            batch_crc: if header.count > 1 { header.crc } else { 0 },
            content,
            payload,
        }
    }

    pub fn encode(&self) -> [u8; Self::SIZE] {
        let numbers = [self.address as i64, self.offset, self.timestamp, self.producer_id, self.payload.start as i64];
        let words = [
            self.partition_id as u32,
            self.sequence as u32,
            self.batch_crc,
            (self.payload.end - self.payload.start) as u32,
        ];
        let mut bytes = [0; Self::SIZE];
        bytes[..40].copy_from_slice(numbers.map(i64::to_be_bytes).as_flattened());
        bytes[40..56].copy_from_slice(words.map(u32::to_be_bytes).as_flattened());
        bytes[56..72].copy_from_slice(&self.content.to_be_bytes());
        bytes[72..74].copy_from_slice(&self.producer_epoch.to_be_bytes());
        bytes[74] = self.outcome as u8;
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let read = |mut cursor: Cursor<'_>| {
            let (address, offset, timestamp) = (cursor.i64()? as u64, cursor.i64()?, cursor.i64()?);
            let (producer_id, start, partition_id) = (cursor.i64()?, cursor.i64()? as u64, cursor.u32()? as usize);
            Ok::<_, Malformed>(Self {
                partition_id,
                address,
                offset,
                timestamp,
                producer_id,
                sequence: cursor.i32()?,
                batch_crc: cursor.u32()?,
                payload: start..start + u64::from(cursor.u32()?),
                content: u128::from_be_bytes(cursor.array()?),
                producer_epoch: cursor.i16()?,
                outcome: [Outcome::Plain, Outcome::Committed, Outcome::Aborted, Outcome::Open]
                    [usize::from(cursor.u8()?)],
            })
        };
        read(Cursor(bytes)).expect("eos wrote it")
    }
}

#[derive(Clone, Default)]
pub struct Group {
    pub topic: TopicId,
    /// Whether `key` is the hash of the whole record, and no business key.
    pub is_whole: bool,
    pub key: Vec<u8>,
    /// Of the copies that are delivered.
    pub count: u64,
    /// The first of those, oldest first.
    pub head: Vec<Written>,
    pub cause: Cause,
    pub is_identical: bool,
    /// The first copy that only read_uncommitted delivers.
    pub hidden: Option<Written>,
    /// Whether any copy lies in the partitions and times that were asked for.
    pub is_in_scope: bool,
}

impl Group {
    /// Makes room for the next key.
    pub fn reset(&mut self, topic: TopicId, is_whole: bool, key: &[u8]) {
        let (mut head, mut buffer) = (std::mem::take(&mut self.head), std::mem::take(&mut self.key));
        head.clear();
        key.clone_into(&mut buffer);
        *self = Self { topic, is_whole, key: buffer, head, is_identical: true, ..Self::default() };
    }

    /// Counts a copy, and gives it back if the head has no room for it.
    pub fn add(&mut self, copy: Written) -> Option<Written> {
        if let Some(first) = self.head.first() {
            self.cause = self.cause.max(Cause::between(first, &copy));
            self.is_identical &= first.content == copy.content;
        }
        self.count += 1;
        if self.head.len() == HEAD {
            return Some(copy);
        }
        self.head.push(copy);
        None
    }

    /// Offsets order the copies within a partition; only time can across partitions.
    pub fn order_head(&mut self) {
        if self.head.first().map(|copy| copy.partition_id) != self.head.last().map(|copy| copy.partition_id) {
            self.head.sort_by_key(|copy| copy.timestamp);
        }
    }
}
