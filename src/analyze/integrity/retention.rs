//! What keeps retention and compaction from working: timestamps in the wrong unit, and a cleaner
//! that has stalled.

use std::ops::Range;
use std::str::FromStr;

use crate::log::{BatchMeta, Catalog, History, ReplicaRef};
use crate::source::{BatchAddress, Segment};

const DAY_MS: i64 = 86_400_000;
/// Kafka's default `retention.ms`.
const DEFAULT_RETENTION_MS: i64 = 7 * DAY_MS;
/// Kafka's default `min.cleanable.dirty.ratio`.
const DEFAULT_DIRTY_RATIO: f64 = 0.5;
/// The years 2001 to 2096 in seconds, which as milliseconds are early 1970.
const SECONDS: Range<i64> = 1_000_000_000..4_000_000_000;
/// From 1973 on in microseconds, which as milliseconds is past the year 5000.
const FINER_UNITS: Range<i64> = 100_000_000_000_000..i64::MAX;
/// A working cleaner comes round to every dirty partition well within this time.
const LONGEST_CLEANER_WAIT_MS: i64 = DAY_MS;
/// A backlog below this harms nobody yet.
const HARMFUL_BACKLOG_BYTES: u64 = 100_000_000;
/// The log ages by up to this much while it is copied.
const LONGEST_COPY_MS: i64 = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum TimestampUnit {
    Seconds,
    MicrosOrNanos,
}

pub struct WrongUnit<'a> {
    pub replica: ReplicaRef<'a>,
    pub unit: TimestampUnit,
    /// The batch that retention goes by, in each affected segment.
    pub batches: Vec<(BatchAddress, BatchMeta)>,
    pub is_deleted_by_age: bool,
}

pub struct StalledCleaner<'a> {
    pub replica: ReplicaRef<'a>,
    pub first_dirty: &'a Segment,
    pub dirty_bytes: u64,
    pub is_harmful: bool,
    /// The first offset of an open transaction, at which the cleaner has to stop.
    pub blocked_at: Option<i64>,
}

/// The times of each segment that has batches, in log order.
#[derive(Default)]
pub(super) struct SegmentTimes(Vec<Times>);

struct Times {
    segment: usize,
    first: i64,
    latest: BatchMeta,
}

impl SegmentTimes {
    #[inline]
    pub fn note(&mut self, segment: usize, batch: &BatchMeta) {
        match self.0.last_mut() {
            Some(times) if times.segment == segment => {
                if batch.header.max_timestamp > times.latest.header.max_timestamp {
                    times.latest = *batch;
                }
            }
            _ => self.0.push(Times {
                segment,
                first: batch.header.max_timestamp,
                latest: *batch,
            }),
        }
    }

    pub fn wrong_units<'a>(
        &self,
        catalog: &Catalog,
        replica: ReplicaRef<'a>,
    ) -> Vec<WrongUnit<'a>> {
        let mut found = Vec::new();
        for (unit, range) in [
            (TimestampUnit::MicrosOrNanos, FINER_UNITS),
            (TimestampUnit::Seconds, SECONDS),
        ] {
            let mut batches = Vec::new();
            for &Times {
                segment, latest, ..
            } in &self.0
            {
                if range.contains(&latest.header.max_timestamp) {
                    batches.push((
                        BatchAddress {
                            segment,
                            position: latest.position,
                        },
                        latest,
                    ));
                }
            }
            if !batches.is_empty() {
                let is_deleted_by_age = retention_ms(catalog, replica).is_some();
                found.push(WrongUnit {
                    replica,
                    unit,
                    batches,
                    is_deleted_by_age,
                });
            }
        }
        found
    }

    pub fn stalled_cleaner<'a>(
        &self,
        catalog: &Catalog,
        replica: ReplicaRef<'a>,
        history: &History,
    ) -> Option<StalledCleaner<'a>> {
        let files = &replica.replica.files;
        let policy = catalog.metadata.config(&replica.topic, "cleanup.policy");
        let is_cleaned = policy.map_or(replica.partition.is_compacted, |it| it.contains("compact"));
        let now = history.broker_time.or(history.last_timestamp)?;
        if !is_cleaned
            || !files.log_dir.has_cleaner_checkpoint
            || replica.is_partial
            || FINER_UNITS.contains(&now)
        {
            return None;
        }
        let lag = config(catalog, replica, "min.compaction.lag.ms").unwrap_or(0);
        let long_ago = SECONDS.end
            ..now
                .saturating_sub(LONGEST_CLEANER_WAIT_MS)
                .saturating_sub(lag);
        // A segment closed when the next one got its first batch.
        let last_old = self
            .0
            .iter()
            .take_while(|times| long_ago.contains(&times.first))
            .last()?;
        let closed = &files.segments[..last_old.segment];
        let cleaned_to = replica.checkpointed.cleaner_offset.unwrap_or(0);
        let dirty = &closed[closed.partition_point(|segment| segment.base_offset < cleaned_to)..];
        let dirty_bytes = size_of_all(dirty);
        let ratio =
            config(catalog, replica, "min.cleanable.dirty.ratio").unwrap_or(DEFAULT_DIRTY_RATIO);
        if dirty_bytes as f64 <= ratio * size_of_all(closed) as f64 {
            return None;
        }
        let closed_end = files.segments[last_old.segment].base_offset;
        let first_open = history.open.first().map(|open| open.first_offset);
        Some(StalledCleaner {
            replica,
            first_dirty: dirty.first()?,
            dirty_bytes,
            is_harmful: dirty_bytes >= HARMFUL_BACKLOG_BYTES,
            blocked_at: first_open.filter(|offset| *offset < closed_end),
        })
    }
}

/// Whether retention was about to delete the segments before this one. The log may have doubled
/// while it was copied.
pub(super) fn was_due(
    catalog: &Catalog,
    replica: ReplicaRef<'_>,
    history: &History,
    segment: usize,
) -> bool {
    let (before, kept) = replica.files.segments.split_at(segment);
    let now = history.last_timestamp.max(catalog.metadata.time);
    let age = || Some(now?.saturating_sub(before.last()?.last_header()?.max_timestamp));
    let is_too_large = |limit: u64| size_of_all(kept) >= limit / 2;
    let is_too_old = |limit: i64| age() > Some(limit - LONGEST_COPY_MS);
    config(catalog, replica, "retention.bytes").is_some_and(is_too_large)
        || retention_ms(catalog, replica).is_some_and(is_too_old)
}

fn size_of_all(segments: &[Segment]) -> u64 {
    segments.iter().map(|segment| segment.size).sum()
}

/// This is `None` where nothing is deleted by age.
fn retention_ms(catalog: &Catalog, replica: ReplicaRef<'_>) -> Option<i64> {
    let policy = catalog.metadata.config(&replica.topic, "cleanup.policy");
    let deletes = policy.map_or(!replica.partition.is_compacted, |it| it.contains("delete"));
    let ms = config(catalog, replica, "retention.ms").unwrap_or(DEFAULT_RETENTION_MS);
    (deletes && ms >= 0).then_some(ms)
}

fn config<T: FromStr>(catalog: &Catalog, replica: ReplicaRef<'_>, name: &str) -> Option<T> {
    catalog.metadata.config(&replica.topic, name)?.parse().ok()
}
