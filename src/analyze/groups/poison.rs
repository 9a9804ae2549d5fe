//! Finds the record at which a group keeps restarting.
//!
//! Restarts without progress have many causes, and so has an odd record. Only both together point to
//! a record that the consumer cannot deserialize.

use std::ops::ControlFlow;

use serde::de::IgnoredAny;

use super::{Group, GroupOffsets};
use crate::log::{History, ReplicaRef};

/// A deployment causes one or two rebalances, so it takes this many to call it a loop.
const LEAST_RESTARTS: usize = 3;
/// A consumer that commits after each poll rests up to `max.poll.records` before the bad record.
const POLL_RECORDS: i64 = 500;
/// With fewer records around it, no encoding is the usual one.
const LEAST_SAMPLE: usize = 20;
/// The usual encoding has at least this share of the sample, in percent.
const USUAL_PERCENT: usize = 95;

/// What a record's value looks like to a deserializer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Null,
    Empty,
    /// A zero byte and a schema id, as Schema Registry's serializers write.
    Framed,
    Json,
    Other,
}

impl Encoding {
    fn of(value: Option<&[u8]>) -> Self {
        let Some(value) = value else {
            return Self::Null;
        };
        match value.trim_ascii_start() {
            _ if value.is_empty() => Self::Empty,
            [0, _, _, _, _, ..] if value[0] == 0 => Self::Framed,
            [b'{' | b'[', ..] if serde_json::from_slice::<IgnoredAny>(value).is_ok() => Self::Json,
            _ => Self::Other,
        }
    }
}

/// A record that is encoded unlike those around it.
#[derive(Clone, Copy, Debug)]
pub struct OddRecord {
    pub offset: i64,
    pub encoding: Encoding,
    pub usual: Encoding,
    /// How many records around it have the usual encoding.
    pub usual_count: usize,
    time: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct PoisonRecord {
    pub record: OddRecord,
    /// At least this often, members have joined since and not moved the commit.
    pub restarts: usize,
    pub last_restart: i64,
}

/// The times at which members joined the group and left this commit where it is.
pub(super) fn restarts(group: &Group, offsets: &GroupOffsets) -> Vec<i64> {
    let rebalances = group.rebalances.iter();
    let since = rebalances.filter(|it| it.members > 0 && it.record_offset > offsets.resting_since);
    since.map(|rebalance| rebalance.time).collect()
}

pub(super) fn is_loop(restarts: &[i64]) -> bool {
    restarts.len() >= LEAST_RESTARTS
}

impl OddRecord {
    /// The first odd record within one poll of a committed offset.
    pub(super) fn after(replica: ReplicaRef<'_>, history: &History, commit: i64) -> Option<Self> {
        let first = commit.saturating_sub(POLL_RECORDS).max(history.log_start);
        let end = commit.saturating_add(POLL_RECORDS);
        let mut sample = Vec::new();
        replica.read_from(first, Some(history), |header, record| {
            if record.offset >= end.min(history.last_stable_offset) {
                return ControlFlow::Break(());
            }
            let is_deletion = record.value.is_none() && replica.partition.is_compacted;
            if history.outcome(header).is_delivered() && !is_deletion {
                sample.push((record.offset, record.timestamp, Encoding::of(record.value)));
            }
            ControlFlow::Continue(())
        });
        let count = |encoding| sample.iter().filter(|(.., it)| *it == encoding).count();
        let usual = [Encoding::Framed, Encoding::Json, Encoding::Other]
            .into_iter()
            .find(|encoding| count(*encoding) * 100 >= sample.len() * USUAL_PERCENT)?;
        // Bytes of an unknown encoding may look like anything, but never like no value.
        let is_odd = |encoding| match usual {
            Encoding::Other => encoding == Encoding::Null,
            _ => encoding != usual,
        };
        let &(offset, time, encoding) = sample.iter().find(|(.., encoding)| is_odd(*encoding))?;
        // A group that has got past one odd record can get past the next.
        (offset >= commit && sample.len() >= LEAST_SAMPLE).then(|| Self {
            offset,
            encoding,
            usual,
            usual_count: count(usual),
            time,
        })
    }

    /// Only the restarts after the record was written can be its doing.
    pub(super) fn explains(self, restarts: &[i64]) -> Option<PoisonRecord> {
        let since = &restarts[restarts.partition_point(|time| *time < self.time)..];
        let last_restart = *since.last()?;
        is_loop(since).then_some(PoisonRecord {
            record: self,
            restarts: since.len(),
            last_restart,
        })
    }
}
