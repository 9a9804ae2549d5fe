//! Takes part in each round's pass: it hashes the new records, and moves each partition's position on.

use std::collections::BTreeMap;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::delivered::Run;
use super::index::{Entry, Position};
use super::partition::{PartitionWindow, Undecided};
use super::topic::TopicWindow;
use crate::analyze::duplicates::Query;
use crate::analyze::keys::Tag;
use crate::format::Record;
use crate::log::{BatchMeta, Chunk, DecodedBatch, History, ReplicaRef};
use crate::payload::KeyReader;
use crate::payload::identity::{Mark, MarkReader};
use crate::scan::Analyzer;
use crate::state::Effect;

pub type Topics = BTreeMap<String, TopicWindow>;

pub struct Follower<'a> {
    /// The topics that it knows are the ones to search.
    pub query: &'a Query,
    pub now: i64,
    pub window_ms: i64,
}

pub struct Digest<'a> {
    partition: i32,
    keys: Option<KeyReader<'a>>,
    marks: MarkReader<'a>,
    entries: Vec<Entry>,
    /// For each data batch, how many entries there were after it.
    ends: Vec<usize>,
    lacks_key: bool,
}

impl Digest<'_> {
    /// Adds what the search for duplicates would compare the record by.
    #[inline]
    fn add(&mut self, record: &Record<'_>, batch: Position) {
        if let Some(keys) = &mut self.keys {
            let count = self.entries.len();
            let hashes = keys.keys(self.partition, record).flatten().map(xxh3_64);
            self.entries
                .extend(hashes.map(|hash| Entry::new(hash, Tag::KEY, batch)));
            if self.entries.len() > count {
                return;
            }
            self.lacks_key = true;
        }
        self.marks.read(record, |mark, hash| {
            // Every update of a row repeats its hash.
            if !matches!(mark, Mark::Row | Mark::RowRead) {
                self.entries.push(Entry::new(hash, mark.into(), batch));
            }
        });
    }
}

impl Analyzer for Follower<'_> {
    type Digest<'a>
        = Digest<'a>
    where
        Self: 'a;
    type State = Topics;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        !replica.partition.is_internal()
    }

    fn digest<'a>(&'a self, replica: ReplicaRef<'a>) -> Option<Digest<'a>> {
        let Query {
            key,
            schemas,
            known,
            ..
        } = self.query;
        Some(Digest {
            partition: replica.partition.index,
            marks: known.get(&replica.partition.topic)?.identity.marks(schemas),
            keys: key.as_ref().map(|key| KeyReader::new(key, schemas)),
            entries: Vec::new(),
            ends: Vec::new(),
            lacks_key: false,
        })
    }

    fn extract(&self, digest: &mut Digest<'_>, batch: &DecodedBatch<'_>) {
        let position = Position {
            partition: digest.partition,
            offset: batch.meta.header.last_offset,
        };
        for record in batch.records().filter(|record| record.value.is_some()) {
            digest.add(&record, position);
        }
        digest.ends.push(digest.entries.len());
    }

    fn fold(
        &self,
        topics: &mut Topics,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest<'_>>,
    ) -> Result<()> {
        let Some(topic) = topics.get_mut(&replica.partition.topic) else {
            return Ok(());
        };
        let Some(partition) = topic.partitions.get_mut(&replica.partition.index) else {
            return Ok(());
        };
        partition.is_stalled |= !chunk.damage.is_empty();
        if partition.is_stalled {
            return Ok(());
        }
        topic.lacks_key |= digest.as_ref().is_some_and(|digest| digest.lacks_key);
        let mut start = 0;
        let mut ends = digest.iter().flat_map(|digest| &digest.ends);
        for batch in &chunk.batches {
            let mut entries = &[][..];
            if !batch.header.is_control()
                && let (Some(digest), Some(&end)) = (&digest, ends.next())
            {
                entries = &digest.entries[std::mem::replace(&mut start, end)..end];
            }
            take(partition, batch, entries, &mut topic.fresh);
            if partition.caught_up_at.is_none() {
                partition.stamp(batch.header.max_timestamp.min(self.now), self.window_ms);
            }
        }
        Ok(())
    }

    fn close(&self, topics: &mut Topics, replica: ReplicaRef<'_>, history: &History) {
        let topic = topics.get_mut(&replica.partition.topic);
        let number = replica.partition.index;
        let Some(partition) = topic.and_then(|topic| topic.partitions.get_mut(&number)) else {
            return;
        };
        partition.delivered.sort();
        partition.is_stalled |= history.has_losses();
        if !partition.is_stalled {
            partition.position = partition.position.max(replica.end_offset());
            partition.caught_up_at = Some(self.now);
        }
        partition.stamp(self.now, self.window_ms);
    }
}

/// The pass pairs markers only with the batches of its own round, so here a transaction's hashes wait for theirs.
fn take(
    partition: &mut PartitionWindow,
    batch: &BatchMeta,
    entries: &[Entry],
    fresh: &mut Vec<Entry>,
) {
    let header = &batch.header;
    partition.position = header.next_offset();
    match partition.undecided.apply(header, Undecided::default) {
        Effect::None => {
            fresh.extend(entries);
            Run::of(header).push_to(&mut partition.delivered.runs);
        }
        Effect::Joins(undecided) => {
            undecided.entries.extend(entries);
            undecided.last_offset = header.last_offset;
            Run::of(header).push_to(&mut undecided.runs);
        }
        Effect::Ends(Some(ended)) if batch.marker.is_some_and(|marker| marker.committed) => {
            fresh.extend(ended.entries);
            partition.delivered.runs.extend(ended.runs);
        }
        Effect::Ends(_) => {}
    }
}
