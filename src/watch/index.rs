//! The hashes of one topic's records in the window, at twelve bytes each.
//!
//! They lie in two sorted runs. Each round's hashes join the short run, and only when that has grown by a share of the
//! long one are the two merged and the expired entries dropped. So the work for each record does not grow with the window.

use std::ops::Range;

use crate::analyze::keys::Tag;

/// The runs are merged once the short one, or the part that has expired, exceeds this fraction of the long one.
const MERGE_FRACTION: usize = 8;
/// An entry holds the lower half of its offset, so a partition's window may span no more offsets than this.
pub const MAX_OFFSETS: i64 = 1 << 31;
/// In records. A batch of a megabyte holds no more of them, even compressed.
const LONGEST_BATCH: i64 = 1 << 17;
pub const MAX_PARTITIONS: usize = 1 << 16;

/// A place in a topic. The index names a record by the last offset of its batch, by which that can be fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub partition: i32,
    pub offset: i64,
}

impl Position {
    pub fn is_in(self, windows: &[Range<i64>]) -> bool {
        let window = windows.get(self.partition as usize);
        window.is_some_and(|window| window.contains(&self.offset))
    }

    /// Whether its batch may still end in the window.
    pub fn is_near(self, windows: &[Range<i64>]) -> bool {
        let window = windows.get(self.partition as usize);
        window.is_some_and(|window| self.offset + LONGEST_BATCH >= window.start)
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Entry {
    /// With 44 bits of hash and a billion entries, one record in 20,000 is read again for nothing.
    hash_and_partition: u64,
    low_offset: u32,
}

impl Entry {
    #[inline]
    pub fn new(hash: u64, tag: Tag, position: Position) -> Self {
        Self {
            hash_and_partition: tag.on(hash) << 16 | u64::from(position.partition as u16),
            low_offset: position.offset as u32,
        }
    }

    #[inline]
    fn hash(&self) -> u64 {
        self.hash_and_partition >> 16
    }

    #[inline]
    pub fn tag(&self) -> Tag {
        Tag::of(self.hash())
    }

    /// `windows` has the offsets in the window for each partition. An entry that has left it has no position.
    #[inline]
    fn position(&self, windows: &[Range<i64>]) -> Option<Position> {
        let partition = self.hash_and_partition as u16;
        let window = windows.get(usize::from(partition))?;
        let offset = window.start + i64::from(self.low_offset.wrapping_sub(window.start as u32));
        window.contains(&offset).then_some(Position {
            partition: partition.into(),
            offset,
        })
    }
}

#[derive(Default)]
pub struct Index {
    long: Vec<Entry>,
    short: Vec<Entry>,
    /// The sum of the windows' starts at the last merge. Its growth tells how much has expired.
    merged_at: i64,
}

/// A record whose hash has come before.
#[derive(Clone, Copy)]
pub struct Repeat {
    pub tag: Tag,
    pub again: Position,
    before: Position,
    /// One earlier copy shows a repeat. Two show whether the repeats keep a rhythm.
    before_that: Option<Position>,
}

impl Repeat {
    pub fn positions(&self) -> impl Iterator<Item = Position> + use<> {
        [self.again, self.before]
            .into_iter()
            .chain(self.before_that)
    }
}

impl Index {
    /// Sorts the new entries, and finds those whose hash is in the index or among the others.
    pub fn repeats(&self, new: &mut [Entry], windows: &[Range<i64>]) -> Vec<Repeat> {
        new.sort_unstable_by_key(Entry::hash);
        let mut runs = [&self.long[..], &self.short[..]];
        let mut repeats = Vec::new();
        let position = |entry: &Entry| entry.position(windows);
        for equal in new.chunk_by_mut(|a, b| a.hash() == b.hash()) {
            let [long, short] = runs.each_mut().map(|run| advance(run, equal[0].hash()));
            if long.len() + short.len() + equal.len() == 1 {
                continue;
            }
            equal.sort_unstable_by_key(position);
            let tag = equal[0].tag();
            let mut latest_first = long.iter().chain(short).rev().filter_map(position);
            let mut earlier = [latest_first.next(), latest_first.next()];
            for again in equal.iter().filter_map(position) {
                let [before, before_that] = earlier;
                repeats.extend(before.map(|before| Repeat {
                    tag,
                    again,
                    before,
                    before_that,
                }));
                earlier = [Some(again), before];
            }
        }
        repeats
    }

    pub fn insert(&mut self, new: Vec<Entry>, windows: &[Range<i64>]) {
        merge(&mut self.short, new);
        let starts = windows.iter().map(|window| window.start).sum::<i64>();
        let expired = starts.abs_diff(self.merged_at) as usize;
        if self.short.len().max(expired) > self.long.len() / MERGE_FRACTION {
            let is_in_window = |entry: &Entry| entry.position(windows).is_some();
            self.long.retain(is_in_window);
            self.short.retain(is_in_window);
            merge(&mut self.long, std::mem::take(&mut self.short));
            self.long.shrink_to_fit();
            self.merged_at = starts;
        }
    }
}

/// The stable sort finds the two sorted runs, and merges them with the later entries last.
fn merge(run: &mut Vec<Entry>, later: Vec<Entry>) {
    if run.is_empty() {
        *run = later;
    } else if !later.is_empty() {
        run.reserve_exact(later.len());
        run.extend(later);
    } else {
        return;
    }
    run.sort_by_key(Entry::hash);
}

/// Drops the entries up to `hash` from the front of a run, and returns those that have it.
#[inline]
fn advance<'a>(run: &mut &'a [Entry], hash: u64) -> &'a [Entry] {
    *run = &run[gallop(run, |entry| entry.hash() < hash)..];
    let (equal, rest) = run.split_at(gallop(run, |entry| entry.hash() == hash));
    *run = rest;
    equal
}

/// As `partition_point`, for a point that lies near the front.
#[inline]
fn gallop(run: &[Entry], is_before: impl Fn(&Entry) -> bool) -> usize {
    let mut end = 1;
    while run.get(end - 1).is_some_and(&is_before) {
        end *= 2;
    }
    let start = end / 2;
    start + run[start..end.min(run.len())].partition_point(is_before)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_repeats_in_a_sliding_window_and_stays_as_large_as_that() {
        const WINDOW: i64 = 2000;
        const ROUND: i64 = 50;
        // The offsets cross a multiple of 2^32.
        let first = (1 << 32) - 5000;
        let mut random = fastrand::Rng::with_seed(1);
        let mut index = Index::default();
        let mut log: Vec<u64> = Vec::new();
        for start in (first..first + 10_000).step_by(ROUND as usize) {
            log.extend((0..ROUND).map(|_| random.u64(..20_000)));
            let hash = |offset: i64| log[(offset - first) as usize];
            let end = start + ROUND;
            let windows = [0..0, first.max(end - WINDOW)..end];
            let position = |offset| Position {
                partition: 1,
                offset,
            };
            let entry = |offset| Entry::new(hash(offset), Tag::KEY, position(offset));
            let mut new: Vec<_> = (start..end).map(entry).collect();

            let repeats = index.repeats(&mut new, &windows);
            let mut found: Vec<_> = repeats.iter().map(|repeat| repeat.again).collect();
            found.sort();
            let has_come_before =
                |of: &i64| (windows[1].start..*of).any(|at| hash(at) == hash(*of));
            let repeated = (start..end).filter(has_come_before);
            assert_eq!(found, repeated.map(position).collect::<Vec<_>>());

            index.insert(new, &windows);
            assert!(index.long.capacity() + index.short.capacity() < WINDOW as usize * 5 / 4);
        }
    }
}
