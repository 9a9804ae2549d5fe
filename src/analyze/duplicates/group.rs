//! The copies of one key in one topic.

use std::borrow::Cow;

use super::collect::TopicId;
use super::{Cause, Query};
use crate::analyze::keys::Found;
use crate::format::{Cursor, Malformed};
use crate::log::Outcome;
use crate::report::Redaction;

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
}

impl Written {
    pub const SIZE: usize = 63;

    pub fn new(found: &Found<'_>, outcome: Outcome, content: u128) -> Self {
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
        }
    }

    pub fn encode(&self) -> [u8; Self::SIZE] {
        let numbers = [
            self.address as i64,
            self.offset,
            self.timestamp,
            self.producer_id,
        ];
        let words = [
            self.partition_id as u32,
            self.sequence as u32,
            self.batch_crc,
        ];
        let mut bytes = [0; Self::SIZE];
        bytes[..32].copy_from_slice(numbers.map(i64::to_be_bytes).as_flattened());
        bytes[32..44].copy_from_slice(words.map(u32::to_be_bytes).as_flattened());
        bytes[44..60].copy_from_slice(&self.content.to_be_bytes());
        bytes[60..62].copy_from_slice(&self.producer_epoch.to_be_bytes());
        bytes[62] = self.outcome as u8;
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let read = |mut cursor: Cursor<'_>| {
            Ok::<_, Malformed>(Self {
                address: cursor.i64()? as u64,
                offset: cursor.i64()?,
                timestamp: cursor.i64()?,
                producer_id: cursor.i64()?,
                partition_id: cursor.u32()? as usize,
                sequence: cursor.i32()?,
                batch_crc: cursor.u32()?,
                content: u128::from_be_bytes(cursor.array()?),
                producer_epoch: cursor.i16()?,
                outcome: Outcome::ALL[usize::from(cursor.u8()?)],
            })
        };
        read(Cursor(bytes)).expect("eos wrote it")
    }
}

#[derive(Clone, Default)]
pub struct Group {
    pub topic: TopicId,
    /// Whether `key` stands for the whole record, and is no business key: see [`put_whole_key`](super::identity::put_whole_key).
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
        let (mut head, mut buffer) = (
            std::mem::take(&mut self.head),
            std::mem::take(&mut self.key),
        );
        head.clear();
        key.clone_into(&mut buffer);
        *self = Self {
            topic,
            is_whole,
            key: buffer,
            head,
            is_identical: true,
            ..Self::default()
        };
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

    /// The business key. For a whole record, its record key, or else the start of its hash: never its value.
    pub fn label(&self, query: &Query, redaction: &Redaction) -> Cow<'_, str> {
        redaction.text(
            match (
                &query.key,
                self.key.split_last_chunk::<16>().filter(|_| self.is_whole),
            ) {
                (_, Some(([], hash))) => {
                    format!("#{:012x}", u128::from_be_bytes(*hash) >> 80).into()
                }
                (Some(selector), None) => selector.text(&self.key),
                (_, whole) => {
                    String::from_utf8_lossy(whole.map_or(&self.key, |(record_key, _)| record_key))
                }
            },
        )
    }

    /// Offsets order the copies within a partition; only time can across partitions.
    pub fn order_head(&mut self) {
        if self.head.first().map(|copy| copy.partition_id)
            != self.head.last().map(|copy| copy.partition_id)
        {
            self.head.sort_by_key(|copy| copy.timestamp);
        }
    }
}
