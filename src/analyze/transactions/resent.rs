//! Whether the records of a transaction that timed out ever came again.
//!
//! An application that aborts on purpose knows of it. One whose transaction timed out may not, and
//! goes on with its next records. So the aborted records are read again, and a second pass looks
//! through their topics for any delivered record that shares something that identifies an event.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use anyhow::Result;
use hashbrown::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::Writer;
use crate::format::Record;
use crate::log::{Chunk, Coverage, DecodedBatch, History, Outcome, ReplicaRef};
use crate::payload::Schemas;
use crate::payload::identity::{
    Anchor, AnchorReader, Basis, Identity, OwnedRecord, is_bookkeeping, mix,
};
use crate::scan::{Analyzer, Running, Settings, pass};

/// The latest timeouts are followed up until they hold this many records, which take about 10 MB.
const MAX_RECORDS: usize = 100_000;
/// So many records before the ABORT show what identifies an event. They hold no re-send of it yet.
const SAMPLE_RECORDS: i64 = 512;
const SAMPLE_BYTES: usize = 4 << 20;

/// A partition's share of a transaction that the coordinator timed out, after which the same
/// transactional id committed again.
#[derive(Clone)]
pub struct TimedOut {
    pub writer: Writer,
    /// From its first batch to its ABORT.
    pub offsets: Range<i64>,
    pub time: i64,
    pub timeout_ms: i32,
}

pub struct NeverResent<'a> {
    pub timed_out: &'a TimedOut,
    /// The aborted records of which the topic has no delivered copy.
    pub records: u64,
    pub first: LostRecord,
    pub last: LostRecord,
}

#[derive(Clone)]
pub struct LostRecord {
    pub offset: i64,
    /// What identifies its event, in the user's own data.
    pub label: String,
}

#[derive(Default)]
pub struct Resends<'a> {
    /// By partition, producer id and offset.
    pub never_resent: Vec<NeverResent<'a>>,
    /// Those whose copies eos could not have recognized, or that may lie in what was not read.
    pub unjudged: Vec<&'a TimedOut>,
}

/// `all` is in the order of time.
pub fn resends<'a>(
    all: &'a [TimedOut],
    coverage: &Coverage<'_>,
    settings: &Settings,
    schemas: &Schemas,
) -> Result<Resends<'a>> {
    let mut resends = Resends::default();
    let mut search = ResendSearch {
        coverage,
        schemas,
        topics: BTreeMap::new(),
    };
    let mut suspects = Vec::new();
    let mut room = MAX_RECORDS;
    for timed_out in all.iter().rev() {
        match search.look_for(timed_out, room) {
            Some(records) => {
                room -= records.len();
                suspects.push((timed_out, records));
            }
            None => resends.unjudged.push(timed_out),
        }
    }
    if room == MAX_RECORDS {
        return Ok(resends);
    }

    let search = Running::new(search, HashSet::new());
    pass(coverage.catalog, settings, &[&search], |_| false)?;
    let found = search.finish();
    for (timed_out, mut records) in suspects {
        let aborted = records.len();
        records.retain(|record| !record.hashes.iter().any(|hash| found.contains(hash)));
        // If half of them came again, the application did retry, and may have dropped the rest on
        // purpose or still be at it.
        if records.len() * 2 > aborted {
            resends.never_resent.push(NeverResent {
                timed_out,
                records: records.len() as u64,
                first: records[0].record.clone(),
                last: records[records.len() - 1].record.clone(),
            });
        }
    }
    resends.never_resent.sort_by_key(|lost| {
        let writer = &lost.timed_out.writer;
        (writer.partition, writer.producer_id, lost.first.offset)
    });
    Ok(resends)
}

struct AbortedRecord {
    record: LostRecord,
    /// A copy of it has at least one of these.
    hashes: Vec<u64>,
}

struct ResendSearch<'a> {
    coverage: &'a Coverage<'a>,
    schemas: &'a Schemas,
    topics: BTreeMap<&'a str, Wanted>,
}

/// What is looked for in one topic.
struct Wanted {
    identity: Identity,
    hashes: HashSet<u64>,
    /// Keeps this topic's hashes apart from another's.
    salt: u64,
}

impl ResendSearch<'_> {
    /// Reads the aborted records, unless they are more than `room` or their absence would mean nothing.
    fn look_for(&mut self, timed_out: &TimedOut, room: usize) -> Option<Vec<AbortedRecord>> {
        let catalog = self.coverage.catalog;
        let replica = catalog.chosen(timed_out.writer.partition);
        let history = self.coverage.histories.get(replica)?;
        let topic = replica.partition.topic.as_str();
        let Range { start, end } = timed_out.offsets;
        if is_bookkeeping(topic) {
            return Some(Vec::new());
        } else if room == 0 || !self.coverage.has_read(replica, start..i64::MAX) {
            return None;
        }
        let wanted = self.topics.entry(topic).or_insert_with(|| Wanted {
            identity: Identity::learn(&sample(replica, history, end), self.schemas),
            hashes: HashSet::new(),
            salt: xxh3_64(topic.as_bytes()),
        });

        let mut hasher = EventHasher::new(wanted, self.schemas);
        let mut records = Vec::new();
        let mut has_keyless = false;
        replica.read_from(
            start.max(history.log_start),
            Some(history),
            |header, record| {
                if record.offset >= end || records.len() > room {
                    return ControlFlow::Break(());
                }
                if header.producer_id == timed_out.writer.producer_id && !header.is_control() {
                    has_keyless |= record.key.is_none();
                    records.push(hasher.describe(record));
                }
                ControlFlow::Continue(())
            },
        );
        drop(hasher);

        // A record without a key may come again in any partition.
        let is_read =
            |other| self.coverage.histories.get(other).is_some() && self.coverage.is_whole(other);
        let is_searchable = !has_keyless
            || !wanted.identity.is_opaque
                && catalog.partitions_of(topic).all(is_read)
                && catalog.absent_partitions(topic).is_empty();
        if records.len() > room || !is_searchable || !wanted.identity.outlasts_resend() {
            return None;
        }
        wanted
            .hashes
            .extend(records.iter().flat_map(|record| &record.hashes));
        Some(records)
    }
}

fn sample(replica: ReplicaRef<'_>, history: &History, end: i64) -> Vec<OwnedRecord> {
    let mut sample = Vec::new();
    let mut bytes = 0;
    replica.read_from(
        end.saturating_sub(SAMPLE_RECORDS),
        Some(history),
        |header, record| {
            if record.offset >= end || bytes > SAMPLE_BYTES {
                return ControlFlow::Break(());
            }
            if !header.is_control() {
                let record = OwnedRecord::new(record, header.producer_id);
                bytes += record.size();
                sample.push(record);
            }
            ControlFlow::Continue(())
        },
    );
    sample
}

/// Hashes each part of a record that a copy of its event may repeat. It errs towards a match.
struct EventHasher<'a> {
    anchors: Vec<AnchorReader<'a>>,
    /// Without an id the records may be totals, of which a later one replaces the aborted one.
    trusts_key: bool,
    salt: u64,
}

impl<'a> EventHasher<'a> {
    fn new(wanted: &'a Wanted, schemas: &'a Schemas) -> Self {
        let identity = &wanted.identity;
        let anchors = identity.anchors.iter().chain(&identity.content);
        let is_id = |anchor: &Anchor| anchor.basis <= Basis::Id;
        Self {
            anchors: anchors.map(|anchor| anchor.reader(schemas)).collect(),
            trusts_key: identity.is_opaque || !identity.anchors.iter().any(is_id),
            salt: wanted.salt,
        }
    }

    fn each_hash(&mut self, record: &Record<'_>, mut visit: impl FnMut(u64)) {
        let key = xxh3_64(record.key.unwrap_or_default());
        visit(mix(
            self.salt ^ key,
            xxh3_64(record.value.unwrap_or_default()),
        ));
        if self.trusts_key && record.key.is_some() {
            visit(mix(self.salt, key));
        }
        for (number, anchor) in (1..).zip(&mut self.anchors) {
            anchor.each_hash(record, |hash| visit(mix(self.salt ^ number, hash)));
        }
    }

    fn describe(&mut self, record: &Record<'_>) -> AbortedRecord {
        let mut hashes = Vec::new();
        self.each_hash(record, |hash| hashes.push(hash));
        let mut label = Vec::new();
        if let Some(anchor) = self.anchors.first_mut() {
            anchor.label(record, &mut label);
        }
        let record = LostRecord {
            offset: record.offset,
            label: String::from_utf8_lossy(&label).into_owned(),
        };
        AbortedRecord { record, hashes }
    }
}

/// The wanted hashes that one chunk has.
struct Matches<'a> {
    history: &'a History,
    wanted: &'a HashSet<u64>,
    hasher: EventHasher<'a>,
    found: Vec<u64>,
}

impl Analyzer for ResendSearch<'_> {
    type Digest<'a>
        = Matches<'a>
    where
        Self: 'a;
    type State = HashSet<u64>;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        let wanted = self.topics.get(replica.partition.topic.as_str());
        replica.is_chosen()
            && wanted.is_some_and(|wanted| !wanted.hashes.is_empty())
            && self.coverage.histories.get(replica).is_some()
    }

    fn digest<'a>(&'a self, replica: ReplicaRef<'a>) -> Option<Matches<'a>> {
        let wanted = self.topics.get(replica.partition.topic.as_str())?;
        Some(Matches {
            history: self.coverage.histories.get(replica)?,
            wanted: &wanted.hashes,
            hasher: EventHasher::new(wanted, self.schemas),
            found: Vec::new(),
        })
    }

    fn extract(&self, matches: &mut Matches<'_>, batch: &DecodedBatch<'_>) {
        let outcome = matches.history.outcome(&batch.meta.header);
        if !outcome.is_delivered() && outcome != Outcome::Open {
            return;
        }
        for record in batch.records() {
            matches.hasher.each_hash(&record, |hash| {
                if matches.wanted.contains(&hash) {
                    matches.found.push(hash);
                }
            });
        }
    }

    fn fold(
        &self,
        found: &mut HashSet<u64>,
        _: ReplicaRef<'_>,
        _: &Chunk,
        matches: Option<Matches<'_>>,
    ) -> Result<()> {
        found.extend(matches.into_iter().flat_map(|matches| matches.found));
        Ok(())
    }
}
