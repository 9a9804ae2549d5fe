//! One copy of an event, and all the copies of one.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Cause;
use super::plan::TopicIdx;
use crate::analyze::keys::{Found, Place};
use crate::format::ProducerId;
use crate::log::{Outcome, PartitionIdx};
use crate::payload::identity::{Basis, Leniency};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Producer {
    pub id: ProducerId,
    pub epoch: i16,
    pub sequence: i32,
}

/// What tells that a batch of several records came twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct BatchMark {
    #[serde(with = "postcard::fixint::le")]
    crc: u32,
    has_several_times: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RecordCopy {
    pub place: Place,
    partition: u32,
    pub offset: i64,
    pub timestamp: i64,
    /// None without idempotence.
    pub producer: Option<Producer>,
    outcome: u8,
    batch: Option<BatchMark>,
    /// A hash of its key, value and headers.
    #[serde(with = "postcard::fixint::le")]
    pub(super) content: u64,
}

impl RecordCopy {
    pub(super) fn new(found: &Found<'_>, outcome: Outcome, content: u64) -> Self {
        let Found { header, record, .. } = found;
        let producer = header.has_producer_id().then_some(Producer {
            id: header.producer_id,
            epoch: header.producer_epoch,
            sequence: record.sequence,
        });
        // Only a batch without a producer id can be a retry.
        let batch = (header.count > 1 && producer.is_none()).then_some(BatchMark {
            crc: header.crc,
            has_several_times: header.base_timestamp != header.max_timestamp,
        });
        Self {
            place: found.place,
            partition: found.source.idx().0,
            offset: record.offset,
            timestamp: record.timestamp,
            producer,
            outcome: outcome as u8,
            batch,
            content,
        }
    }

    pub fn partition(&self) -> PartitionIdx {
        PartitionIdx(self.partition)
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::from_repr(self.outcome).expect("it was made from an outcome")
    }

    pub fn producer_id(&self) -> Option<ProducerId> {
        self.producer.map(|producer| producer.id)
    }

    /// The producer id and epoch.
    pub(super) fn session(&self) -> Option<(ProducerId, i16)> {
        self.producer.map(|producer| (producer.id, producer.epoch))
    }

    pub(super) fn shares_batch_with(&self, other: &Self) -> bool {
        self.place.address() == other.place.address()
    }

    pub(super) fn is_equal_with_time(&self, other: &Self) -> bool {
        self.content == other.content && self.timestamp == other.timestamp && self.timestamp >= 0
    }

    /// Whether the two lie in batches of several records that are equal byte for byte.
    pub(super) fn is_in_batch_equal_to(&self, other: &Self) -> bool {
        self.batch.is_some() && self.batch == other.batch && !self.shares_batch_with(other)
    }

    pub(super) fn batch_has_several_times(&self) -> bool {
        self.batch.is_some_and(|batch| batch.has_several_times)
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
