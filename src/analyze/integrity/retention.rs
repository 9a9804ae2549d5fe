//! What keeps retention and compaction from working: timestamps in the wrong unit, and a cleaner that has stalled.

use std::ops::Range;
use std::str::FromStr;

use super::kinds::{STALLED_CLEANER, TIMESTAMP_UNIT};
use crate::log::{BatchMeta, Catalog, History, ReplicaRef};
use crate::report::{EXAMPLES, Evidence, Finding, Severity, words};
use crate::source::BatchAddress;

const DAY_MS: i64 = 86_400_000;
const DEFAULT_RETENTION_MS: i64 = 7 * DAY_MS;
/// The years 2001 to 2096 in seconds, which as milliseconds are early 1970.
const SECONDS: Range<i64> = 1_000_000_000..4_000_000_000;
/// From 1973 on in microseconds, which as milliseconds is past the year 5000.
const FINER_UNITS: Range<i64> = 100_000_000_000_000..i64::MAX;
/// A backlog below this harms nobody yet.
const HARMFUL_BACKLOG_BYTES: u64 = 100_000_000;

/// The times in one segment.
struct Times {
    segment: usize,
    first: i64,
    /// The batch that retention goes by.
    latest: BatchMeta,
}

/// The segments that have batches, in order.
#[derive(Default)]
pub struct Timeline(Vec<Times>);

impl Timeline {
    #[inline]
    pub fn note(&mut self, segment: usize, entry: &BatchMeta) {
        match self.0.last_mut().filter(|times| times.segment == segment) {
            Some(times) if entry.header.max_timestamp > times.latest.header.max_timestamp => {
                times.latest = *entry
            }
            Some(_) => {}
            None => self.0.push(Times {
                segment,
                first: entry.header.max_timestamp,
                latest: *entry,
            }),
        }
    }

    pub fn findings(
        &self,
        catalog: &Catalog,
        source: ReplicaRef<'_>,
        history: &History,
    ) -> impl Iterator<Item = Finding> {
        let units = [FINER_UNITS, SECONDS].map(|range| self.wrong_unit(catalog, source, range));
        let findings = units
            .into_iter()
            .chain([self.stalled_cleaner(catalog, source, history)])
            .flatten();
        findings.map(move |finding| finding.at(&source.partition.topic, source.partition.index))
    }

    fn wrong_unit(
        &self,
        catalog: &Catalog,
        source: ReplicaRef<'_>,
        range: Range<i64>,
    ) -> Option<Finding> {
        let wrong: Vec<_> = self
            .0
            .iter()
            .filter(|times| range.contains(&times.latest.header.max_timestamp))
            .collect();
        let (held, count) = (
            &source.replica.files.segments[wrong.first()?.segment..],
            wrong.len() as u64,
        );
        let (unit, effect) = if range == SECONDS {
            (
                "seconds",
                format!(
                    "takes {} for decades old, and deletes at once",
                    words::count(count, "segment")
                ),
            )
        } else {
            let bytes = words::bytes(held.iter().map(|segment| segment.size).sum());
            (
                "microseconds or nanoseconds",
                format!(
                    "never deletes the {bytes} from offset {} on",
                    held[0].base_offset
                ),
            )
        };
        let evidence = wrong.iter().take(EXAMPLES).map(
            |&&Times {
                 segment,
                 latest: BatchMeta {
                     position, header, ..
                 },
                 ..
             }| {
                let text = format!(
                    "offset {} has the timestamp {}",
                    header.base_offset, header.max_timestamp
                );
                source.evidence(BatchAddress { segment, position }, header.base_offset, text)
            },
        );
        let message = format!(
            "{}: timestamps look like {unit}, so retention by time {effect}",
            source.name()
        );
        let severity = if retention_ms(catalog, source).is_some() {
            Severity::Warning
        } else {
            Severity::Note
        };
        Some(
            TIMESTAMP_UNIT
                .finding(message)
                .severity(severity)
                .suspected_if(true)
                .count(count)
                .evidence(evidence),
        )
    }

    fn stalled_cleaner(
        &self,
        catalog: &Catalog,
        source: ReplicaRef<'_>,
        history: &History,
    ) -> Option<Finding> {
        let (replica, policy) = (
            source.replica,
            config::<String>(catalog, source, "cleanup.policy"),
        );
        let is_compacted = policy.map_or(source.partition.is_compacted, |policy| {
            policy.contains("compact")
        });
        if !is_compacted || !replica.files.log_dir.has_cleaner_checkpoint || replica.is_partial {
            return None;
        }
        let lag = config(catalog, source, "min.compaction.lag.ms").unwrap_or(0);
        let now = history
            .broker_time
            .or(history.last_timestamp)
            .filter(|now| !FINER_UNITS.contains(now))?;
        // A segment closed when the next one got its first batch.
        let is_old = |times: &&Times| {
            (SECONDS.end..now.saturating_sub(DAY_MS).saturating_sub(lag)).contains(&times.first)
        };
        let closed = &replica.files.segments[..self.0.iter().take_while(is_old).last()?.segment];
        let cleaned_to = replica.checkpointed.cleaner_offset.unwrap_or(0);
        let (clean, dirty) =
            closed.split_at(closed.partition_point(|segment| segment.base_offset < cleaned_to));
        let [clean_bytes, dirty_bytes] =
            [clean, dirty].map(|part| part.iter().map(|segment| segment.size).sum::<u64>());
        let ratio = config(catalog, source, "min.cleanable.dirty.ratio").unwrap_or(0.5);
        if dirty_bytes as f64 <= ratio * (clean_bytes + dirty_bytes) as f64 {
            return None;
        }
        let (first, bytes) = (dirty.first()?, words::bytes(dirty_bytes));
        let message = format!(
            "{}: {bytes} in closed segments has waited more than a day to be compacted",
            source.name()
        );
        let evidence = Evidence::new(format!(
            "nothing is compacted from offset {} on",
            first.base_offset
        ));
        let finding = (STALLED_CLEANER.finding(message).suspected_if(true))
            .severity(if dirty_bytes < HARMFUL_BACKLOG_BYTES {
                Severity::Note
            } else {
                Severity::Warning
            })
            .evidence([evidence.file(&first.path).offset(first.base_offset)]);
        Some(
            match history
                .open
                .first()
                .filter(|open| open.first_offset < replica.files.segments[closed.len()].base_offset)
            {
                Some(open) => finding
                    .cause(format!(
                        "the cleaner stops at the transaction that is open from offset {}.",
                        open.first_offset
                    ))
                    .next("find out with `eos txns` whether that transaction hangs."),
                None => finding,
            },
        )
    }
}

/// Whether retention was about to delete the segments before this one. The log grows and ages while it is copied.
pub fn was_due(
    catalog: &Catalog,
    source: ReplicaRef<'_>,
    history: &History,
    segment: usize,
) -> bool {
    const LONGEST_COPY_MS: i64 = 3_600_000;
    let (before, kept) = source.replica.files.segments.split_at(segment);
    let kept_bytes: u64 = kept.iter().map(|segment| segment.size).sum();
    let now = history.last_timestamp.max(catalog.metadata.time);
    let age = || Some(now?.saturating_sub(before.last()?.last_header()?.max_timestamp));
    config(catalog, source, "retention.bytes").is_some_and(|limit: u64| kept_bytes >= limit / 2)
        || retention_ms(catalog, source).is_some_and(|limit| age() > Some(limit - LONGEST_COPY_MS))
}

/// None where nothing is deleted by age.
fn retention_ms(catalog: &Catalog, source: ReplicaRef<'_>) -> Option<i64> {
    let policy = config::<String>(catalog, source, "cleanup.policy");
    let deletes = policy.map_or(!source.partition.is_compacted, |policy| {
        policy.contains("delete")
    });
    Some(config(catalog, source, "retention.ms").unwrap_or(DEFAULT_RETENTION_MS))
        .filter(|ms| deletes && *ms >= 0)
}

fn config<T: FromStr>(catalog: &Catalog, source: ReplicaRef<'_>, name: &str) -> Option<T> {
    catalog
        .metadata
        .config(&source.partition.topic, name)?
        .parse()
        .ok()
}
