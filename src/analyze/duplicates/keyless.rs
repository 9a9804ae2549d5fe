//! Judges the equal records of one topic, where no business key says what a duplicate is.
//!
//! Heartbeats, recurring readings, flags that flip back and fan-out all repeat records, and are healthy.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use hashbrown::HashMap;

use super::collect::Topic;
use super::group::{Group, Written};
use super::identity::whole_key;
use super::repeats::{Narrator, Repeats};
use super::{Cause, DUPLICATE_RECORDS};
use crate::report::{Finding, Severity, words};

/// More copies than this, unless they are retries, are a record that recurs.
const MOST_COPIES: u64 = 4;
/// Copies that one producer writes to different partitions within this time are fan-out.
const FAN_OUT_MS: u64 = 1000;
const MAX_STRETCHES: usize = 1 << 17;

#[derive(Default)]
pub struct Keyless {
    pub suspects: BTreeMap<Cause, Repeats>,
    /// Records in groups that are too large to be duplicates.
    pub recurring: u64,
    /// Whether a whole batch of several records came twice.
    has_equal_batches: bool,
    /// Whether one batch holds a record twice with one timestamp, so that equal timestamps show no retry here.
    has_twins: bool,
    /// For two partitions, a distance between offsets, and 64 offsets: which of them are repeated at that distance.
    stretches: HashMap<(usize, usize, i64, i64), u64>,
}

/// Which of a topic's suspects are reported.
#[derive(Clone, Copy, Default)]
pub struct Convicted {
    retries: bool,
    resends: bool,
}

impl Convicted {
    pub fn includes(self, cause: Cause) -> bool {
        if cause == Cause::Retry {
            self.retries
        } else {
            self.resends
        }
    }
}

impl Keyless {
    /// Returns whether the group is a suspect.
    pub fn add(&mut self, group: &Group) -> bool {
        let pairs = || group.head.iter().zip(&group.head[1..]);
        self.has_twins |= pairs().any(|(a, b)| {
            a.address == b.address && a.timestamp == b.timestamp && a.producer_id < 0
        });
        if is_fan_out(&group.head) {
            return false;
        } else if group.cause != Cause::Retry && group.count > MOST_COPIES {
            self.recurring += group.count;
            return false;
        }
        let (first, again) = (&group.head[0], &group.head[1]);
        if group.cause == Cause::Retry {
            self.has_equal_batches |= first.batch_crc != 0 && first.batch_crc == again.batch_crc;
        } else {
            let stretch = (
                first.partition_id,
                again.partition_id,
                again.offset.wrapping_sub(first.offset),
                first.offset >> 6,
            );
            if self.stretches.len() < MAX_STRETCHES || self.stretches.contains_key(&stretch) {
                *self.stretches.entry(stretch).or_default() |= 1 << (first.offset & 63);
            }
        }
        self.suspects.entry(group.cause).or_default().add(group);
        true
    }

    fn resends(&self) -> impl Iterator<Item = &Repeats> {
        self.suspects
            .iter()
            .filter(|(cause, _)| **cause != Cause::Retry)
            .map(|(_, repeats)| repeats)
    }

    /// The share of the re-sent records that follow one another in both places, a marker between them aside.
    fn share_in_runs(&self) -> f64 {
        let count = |bits: fn(u64) -> u64| {
            self.stretches
                .values()
                .map(|&mask| f64::from(bits(mask).count_ones()))
                .sum::<f64>()
        };
        count(|mask| mask & (mask << 1 | mask >> 1 | mask << 2 | mask >> 2))
            / count(|mask| mask).max(1.0)
    }

    pub fn convict(
        &self,
        narrator: &Narrator<'_>,
        topic: &Topic,
        has_unique_id: impl FnOnce() -> bool,
    ) -> Convicted {
        let Some(example) = self
            .suspects
            .values()
            .next()
            .map(|repeats| &repeats.sample[0])
        else {
            return Convicted::default();
        };
        let records = if narrator.query.key.is_some() {
            topic.counts.unreadable
        } else {
            topic.counts.searched()
        };
        let is_otherwise_distinct = self.recurring * 10 <= records;
        let retries = self.has_equal_batches && topic.resent.0 > 0
            || is_otherwise_distinct && !self.has_twins;
        // Writing a compacted key's value again changes nothing.
        let is_compacted = narrator.inspection.catalog.partitions[example.topic].is_compacted;
        let (keys, copies) = self.resends().fold((0, 0), |sum, repeats| {
            (sum.0 + repeats.keys, sum.1 + repeats.copies)
        });
        if keys == 0 || !is_otherwise_distinct || is_compacted {
            return Convicted {
                retries,
                resends: false,
            };
        }
        let (in_runs, opens_session) = (
            self.share_in_runs(),
            self.resends().any(|repeats| repeats.opens_session),
        );
        let is_suspect = if copies * 2 <= records {
            in_runs >= 0.5 || opens_session && keys < 3 || has_unique_id()
        } else {
            // Most of the topic came again: a replay, unless one producer publishes the same set over and over.
            let is_replay = keys >= 10
                && copies <= 3 * keys
                && in_runs >= 0.9
                && !self.suspects.contains_key(&Cause::SameSession);
            is_replay && (opens_session || has_unique_id())
        };
        let resends = is_suspect && !self.flips_back(narrator);
        Convicted { retries, resends }
    }

    /// Whether most repeats only restore a value that their record key had before.
    fn flips_back(&self, narrator: &Narrator<'_>) -> bool {
        let sample: Vec<_> = self
            .resends()
            .flat_map(|repeats| repeats.sample.iter().take(8))
            .collect();
        let flips = sample.iter().filter(|group| {
            (1..=2).contains(&other_values_between(
                narrator,
                &group.head[0],
                &group.head[1],
            ))
        });
        flips.count() * 2 > sample.len()
    }

    pub fn findings(
        &self,
        narrator: &Narrator<'_>,
        convicted: Convicted,
        key: Option<&str>,
    ) -> Vec<Finding> {
        let suspects = self
            .suspects
            .iter()
            .filter(|(cause, _)| convicted.includes(**cause));
        let finding = |(&cause, repeats): (_, &Repeats)| {
            let finding = narrator.finding(repeats, cause, key);
            // Whole seconds are what an application sets, and not a client's clock.
            let has_client_time = repeats
                .sample
                .iter()
                .any(|group| group.head[0].timestamp % 1000 != 0);
            if cause == Cause::Retry && self.has_equal_batches && has_client_time {
                return finding;
            }
            let next = format!("{} To be sure, search by business key:", finding.next_step);
            let command = narrator.command(&repeats.sample[0], &["--key", key.unwrap_or("FIELD")]);
            finding
                .severity(Severity::Warning)
                .suspected_if(true)
                .next(next)
                .commands([command])
        };
        suspects.map(finding).collect()
    }
}

/// For a topic whose records recur anyway, where only whole batches can show a retry.
pub fn resent_batches(name: &str, topic: &Topic) -> Option<Finding> {
    let (count, evidence) = topic.resent.clone();
    let message = format!(
        "{} in {name} came again in a repeated batch, by a client's retries",
        words::count(count, "record")
    );
    let cause = "retry: the batches have no producer id, and equal bytes and timestamps: the client re-sent after a lost answer.";
    let finding = DUPLICATE_RECORDS
        .finding(message)
        .at(name, None)
        .count(count)
        .evidence(evidence)
        .cause(cause);
    (count > 0).then(|| finding.severity(Severity::Warning).suspected_if(true))
}

fn is_fan_out(copies: &[Written]) -> bool {
    let first = &copies[0];
    copies.iter().enumerate().all(|(index, copy)| {
        copies[..index]
            .iter()
            .all(|other| other.partition_id != copy.partition_id)
    }) && copies.iter().all(|copy| {
        copy.producer_id == first.producer_id
            && copy.timestamp.abs_diff(first.timestamp) <= FAN_OUT_MS
    })
}

/// How many other values the record key has between two copies. Many mean that the key names a stream, and not a state.
fn other_values_between(narrator: &Narrator<'_>, first: &Written, again: &Written) -> usize {
    const LOOK_AHEAD: i64 = 50_000;
    let (id, _) = narrator.store.places.locate(first.address);
    let end = if first.partition_id == again.partition_id {
        again.offset.min(first.offset.saturating_add(LOOK_AHEAD))
    } else {
        first.offset
    };
    let (mut key, mut values) = (None, BTreeSet::new());
    narrator
        .inspection
        .catalog
        .chosen(id)
        .read_from(first.offset, None, |header, record| {
            if record.offset == first.offset {
                key = record.key.map(<[u8]>::to_vec);
            } else if key.is_some()
                && record.key == key.as_deref()
                && !header.is_control()
                && record.offset < end
            {
                values.insert(whole_key(record));
            }
            let is_done = record.offset >= end
                || values.len() > 2
                || record.offset >= first.offset && key.is_none();
            if is_done {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
    values.len()
}
