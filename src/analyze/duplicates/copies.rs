//! One copy of an event, and all the copies of one.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Cause;
use super::plan::TopicIdx;
use crate::analyze::keys::{Found, Place};
use crate::format::ProducerId;
use crate::log::{Outcome, PartitionIdx};
use crate::payload::identity::{Basis, Leniency};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Producer {
    pub id: ProducerId,
    pub epoch: i16,
    pub sequence: i32,
}

/// Millions are written to disk and read back, so it has no padding and is copied as it is.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct RecordCopy {
    address: u64,
    index: u32,
    partition: u32,
    pub offset: i64,
    pub timestamp: i64,
    /// A hash of its key, value and headers.
    pub(super) content: u64,
    producer_id: i64,
    /// With a producer id, the record's sequence. Without one, the CRC of its batch.
    pub(super) sequence_or_crc: i32,
    producer_epoch: i16,
    outcome: u8,
    /// Whether the batch has no producer id and several records, and whether those have several times.
    batch: u8,
}

impl Serialize for RecordCopy {
    #[inline]
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(self.as_bytes())
    }
}

impl<'de> Deserialize<'de> for RecordCopy {
    #[inline]
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(input)?;
        Ok(Self::read_from_bytes(bytes).expect("eos wrote it"))
    }
}

impl RecordCopy {
    /// Only a batch without a producer id can be a retry. One of several records shows that it came twice as a whole.
    const MAY_BE_RETRIED: u8 = 1;
    const HAS_SEVERAL_TIMES: u8 = 2;

    #[inline]
    pub(super) fn new(found: &Found<'_>, outcome: Outcome, content: u64) -> Self {
        let Found { header, record, .. } = found;
        let mut copy = Self {
            address: found.place.address(),
            index: found.place.index() as u32,
            partition: found.source.idx().0,
            offset: record.offset,
            timestamp: record.timestamp,
            content,
            producer_id: header.producer_id.0,
            sequence_or_crc: record.sequence,
            producer_epoch: header.producer_epoch,
            outcome: outcome as u8,
            batch: 0,
        };
        if !header.has_producer_id() {
            copy.sequence_or_crc = header.crc as i32;
            if header.count > 1 {
                copy.batch = Self::MAY_BE_RETRIED;
            }
            if header.count > 1 && header.base_timestamp != header.max_timestamp {
                copy.batch |= Self::HAS_SEVERAL_TIMES;
            }
        }
        copy
    }

    #[inline]
    pub fn place(&self) -> Place {
        Place::new(self.address, self.index as usize)
    }

    /// None without idempotence.
    #[inline]
    pub fn producer(&self) -> Option<Producer> {
        Some(Producer {
            id: self.producer_id()?,
            epoch: self.producer_epoch,
            sequence: self.sequence_or_crc,
        })
    }

    pub fn partition(&self) -> PartitionIdx {
        PartitionIdx(self.partition)
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::from_repr(self.outcome).expect("it was made from an outcome")
    }

    pub fn producer_id(&self) -> Option<ProducerId> {
        ProducerId(self.producer_id).assigned()
    }

    /// The producer id and epoch.
    pub(super) fn session(&self) -> Option<(ProducerId, i16)> {
        self.producer()
            .map(|producer| (producer.id, producer.epoch))
    }

    pub(super) fn shares_batch_with(&self, other: &Self) -> bool {
        self.address == other.address
    }

    pub(super) fn is_equal_with_time(&self, other: &Self) -> bool {
        self.content == other.content && self.timestamp == other.timestamp && self.timestamp >= 0
    }

    /// Whether the two lie in batches of several records that are equal byte for byte.
    pub(super) fn is_in_batch_equal_to(&self, other: &Self) -> bool {
        self.batch != 0
            && self.batch == other.batch
            && self.sequence_or_crc == other.sequence_or_crc
            && !self.shares_batch_with(other)
    }

    pub(super) fn batch_has_several_times(&self) -> bool {
        self.batch & Self::HAS_SEVERAL_TIMES != 0
    }
}

/// A copy that differs from the one after it only by these steps.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Abridged {
    pub offset: i64,
    pub timestamp: i64,
    pub sequence: i32,
}

/// A copy, and before it the [`Abridged`] ones that led up to it.
#[derive(Serialize, Deserialize)]
pub struct LaterCopy<'a> {
    #[serde(serialize_with = "crate::spill::as_bytes")]
    pub abridged: &'a [u8],
    pub copy: RecordCopy,
}

/// One way in which a topic's records are grouped into events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum View {
    /// By `--key`.
    Key,
    Learned(Leniency),
    /// By their place in a run that repeats itself.
    Tandem,
}

/// The views in which some copies are one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Views(u8);

impl View {
    const ALL: [Self; 5] = [
        Self::Key,
        Self::Learned(Leniency::Stamps),
        Self::Learned(Leniency::Times),
        Self::Learned(Leniency::Exact),
        Self::Tandem,
    ];

    fn bit(self) -> u8 {
        match self {
            Self::Key => 1,
            Self::Tandem => 2,
            Self::Learned(leniency) => 4 << leniency as u8,
        }
    }
}

impl Views {
    pub fn with(self, view: View) -> Self {
        Self(self.0 | view.bit())
    }

    pub fn has(self, view: View) -> bool {
        self.0 & view.bit() != 0
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = View> {
        View::ALL.into_iter().filter(move |view| self.has(*view))
    }
}

/// What the times and places of an event's copies add to their being equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sign {
    None,
    /// The event's own time stays while the records' times move on.
    FrozenTime,
    /// The copies have equal bytes and timestamps, in different batches.
    SameTimestamp,
    /// One batch holds the record twice, with one timestamp. So equal timestamps show no retry in this topic.
    Twins,
    /// One record goes to several partitions, or a state returns to what it was.
    Harmless,
}

/// All that decides whether an event's repeats are a fault, but for their pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sort {
    pub basis: Basis,
    pub cause: Cause,
    pub sign: Sign,
}

/// The copies of one event that consumers get.
#[derive(Serialize, Deserialize)]
pub struct Copies {
    pub topic: TopicIdx,
    pub views: Views,
    pub sort: Sort,
    pub count: u64,
    pub is_identical: bool,
    /// Whether any copy lies in the partitions and times that were asked for.
    pub is_in_scope: bool,
    /// The first of them, oldest first.
    pub head: Vec<RecordCopy>,
    /// Where the others are, as [`LaterCopy`]s.
    pub rest: Vec<Range<u64>>,
}

impl Copies {
    /// An event that comes this often is no longer part of a replay, but of a loop.
    const LOOP: u64 = 5;

    pub fn is_loop(&self) -> bool {
        self.count >= Self::LOOP
    }
}
