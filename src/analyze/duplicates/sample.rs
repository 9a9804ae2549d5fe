//! Reads a bounded sample of a topic, from several places in it.

use std::ops::ControlFlow;

use crate::log::{Catalog, ReplicaRef};
use crate::parallel;
use crate::payload::identity::OwnedRecord;

/// A field that counts up, or changes its layout, shows that only between distant places.
const STRETCHES: usize = 8;
/// The records of one stretch show what follows what. 512 records tell an id from a field with thousands of values.
const STRETCH_RECORDS: usize = 64;
const STRETCH_BYTES: usize = 512 << 10;

/// Records from up to eight stretches of a topic, by partition and offset.
pub fn sample(catalog: &Catalog, topic: &str, threads: usize) -> Vec<OwnedRecord> {
    let has_data = |replica: &ReplicaRef<'_>| replica.address_spaces().iter().any(|size| *size > 0);
    let replicas: Vec<_> = catalog.partitions_of(topic).filter(has_data).collect();
    let count = replicas.len().min(STRETCHES);
    let mut stretches = Vec::new();
    for turn in 0..count {
        let replica = replicas[turn * replicas.len() / count];
        let numbers: Vec<_> = (turn..STRETCHES).step_by(count).collect();
        stretches.extend(Stretch::spread_over(replica, &numbers));
    }
    let read = parallel::map(stretches, threads, Stretch::read);
    read.into_iter().flatten().collect()
}

/// The first records of a topic. They cost no search, and suffice where the user has named the key.
pub fn head(catalog: &Catalog, topic: &str, threads: usize) -> Vec<OwnedRecord> {
    const RECORDS: usize = 4 * STRETCH_RECORDS;
    let stretches = catalog.partitions_of(topic).take(STRETCHES);
    let mut stretches = stretches.map(|replica| Stretch {
        replica,
        offsets: replica.partition.log_start..i64::MAX,
        records: RECORDS,
    });
    let mut records = stretches.next().map_or(Vec::new(), Stretch::read);
    if records.len() < RECORDS {
        for more in parallel::map(stretches.collect(), threads, Stretch::read) {
            if records.len() < RECORDS {
                records.extend(more);
            }
        }
    }
    records
}

struct Stretch<'a> {
    replica: ReplicaRef<'a>,
    offsets: std::ops::Range<i64>,
    records: usize,
}

impl<'a> Stretch<'a> {
    /// Stretch `n` begins `n` eighths of the way through its partition. A short partition is read whole.
    fn spread_over(replica: ReplicaRef<'a>, numbers: &[usize]) -> Vec<Self> {
        let first = replica.first_offset.max(replica.partition.log_start);
        let length = replica.end_offset().saturating_sub(first);
        let records = numbers.len() * STRETCH_RECORDS;
        let Some(room) = length.checked_sub(records as i64).filter(|room| *room > 0) else {
            return vec![Self {
                replica,
                offsets: first..i64::MAX,
                records,
            }];
        };
        let start = |(earlier, number): (usize, &usize)| {
            first
                + (earlier * STRETCH_RECORDS) as i64
                + room / (STRETCHES as i64 - 1) * *number as i64
        };
        let starts: Vec<_> = numbers.iter().enumerate().map(start).collect();
        let ends = starts.iter().skip(1).copied().chain([i64::MAX]);
        let stretch = |(&start, end)| Self {
            replica,
            offsets: start..end,
            records: STRETCH_RECORDS,
        };
        starts.iter().zip(ends).map(stretch).collect()
    }

    fn read(self) -> Vec<OwnedRecord> {
        let mut records = Vec::new();
        let mut bytes = 0;
        let most_bytes = self.records / STRETCH_RECORDS * STRETCH_BYTES;
        self.replica
            .read_from(self.offsets.start, None, |header, record| {
                if record.offset >= self.offsets.end {
                    return ControlFlow::Break(());
                }
                if !header.is_control() {
                    let record = OwnedRecord::new(record, header.producer_id);
                    bytes += record.size();
                    records.push(record);
                }
                match records.len() < self.records && bytes < most_bytes {
                    true => ControlFlow::Continue(()),
                    false => ControlFlow::Break(()),
                }
            });
        records
    }
}
