//! What is kept of one topic between rounds.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::index::{Entry, Index, Position, Repeat};
use super::partition::PartitionWindow;
use crate::analyze::keys::Tag;
use crate::payload::identity::{Anchor, Identity};
use crate::source::cluster::PartitionSurvey;

/// Until a topic has had this many records, twice a full sample, it is sampled again whenever it grows.
pub const SETTLED_RECORDS: i64 = 1024;
/// So many earlier repeats are judged again with the new ones, so that two in a round are not taken for exceptions in a
/// topic where repeats are usual.
const RECENT_REPEATS: usize = 256;

#[derive(Default)]
pub struct TopicWindow {
    /// A topic that is created anew has another.
    pub id: String,
    pub partitions: BTreeMap<i32, PartitionWindow>,
    /// None for a topic that is not searched, or has no record yet.
    pub identity: Option<Arc<Identity>>,
    learned: Option<Learned>,
    /// The hashes of delivered records that are not in the index yet.
    pub fresh: Vec<Entry>,
    index: Index,
    /// In log order. They wait here while their batches cannot be fetched.
    pub unjudged: Vec<Repeat>,
    pub recent: VecDeque<Repeat>,
    /// How many repeats each round has found.
    repeat_counts: VecDeque<RepeatCount>,
    /// The duplicates that have been counted, by the offset of the record.
    pub counted: BTreeSet<Position>,
    /// The anchors that looked unique in the sample, and turned out to name things that many events share.
    pub muted: BTreeSet<Tag>,
    /// Whether some record has lacked the `--key`.
    pub lacks_key: bool,
    /// When records were last found deleted, or older than the window, before they had been read.
    pub missed_at: Option<i64>,
}

struct Learned {
    time: i64,
    /// The sum of the partitions' ends.
    size: i64,
}

struct RepeatCount {
    time: i64,
    repeats: BTreeMap<Tag, usize>,
}

impl TopicWindow {
    pub fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            ..Self::default()
        }
    }

    /// Starts to follow a partition, or takes note of how its log has changed.
    pub fn follow(&mut self, surveyed: &PartitionSurvey, since: i64, now: i64) {
        let new = || PartitionWindow::new(surveyed.start, surveyed.log_start);
        let partition = self
            .partitions
            .entry(surveyed.partition.index)
            .or_insert_with(new);
        partition.log_start = surveyed.log_start;
        partition.is_stalled = false;
        let is_truncated = partition.position > surveyed.end;
        let has_missed_window = partition.caught_up_at.is_some_and(|time| time < since)
            && partition.position < surveyed.start;
        if has_missed_window
            || partition.position < surveyed.log_start && partition.caught_up_at.is_some()
        {
            self.missed_at = Some(now);
        }
        if is_truncated || has_missed_window {
            *partition = new();
        }
        if is_truncated {
            self.read_again();
        }
    }

    /// A settled topic is sampled again once in each window, since its records may change their layout.
    pub fn wants_sample(&self, size: i64, since: i64) -> bool {
        match &self.learned {
            None => size > 0,
            Some(learned) if learned.size < SETTLED_RECORDS => size != learned.size,
            Some(learned) => size != learned.size && learned.time < since,
        }
    }

    pub fn learn(&mut self, identity: Option<Arc<Identity>>, size: i64, now: i64) {
        let earlier = self.learned.replace(Learned { time: now, size });
        let is_settled = earlier.is_some_and(|earlier| earlier.size >= SETTLED_RECORDS);
        let old = self.identity.as_deref().map_or(&[][..], |it| &it.anchors);
        let new = identity.as_deref().map_or(&[][..], |it| &it.anchors);
        let is_same = |a: &Anchor, b: &Anchor| a.basis == b.basis && a.fields().eq(b.fields());
        let is_in_new = |old: &Anchor| new.iter().any(|new| is_same(old, new));
        // Two samples differ by chance, and to read a large window again is dear.
        if is_settled && old.first().is_some_and(is_in_new) {
            return;
        }
        let keeps_hashes =
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| is_same(a, b));
        let was_searched = std::mem::replace(&mut self.identity, identity).is_some();
        if !keeps_hashes || was_searched != self.identity.is_some() {
            self.read_again();
        }
    }

    /// The hashes no longer fit the topic, so the next pass reads its whole window.
    fn read_again(&mut self) {
        self.partitions
            .values_mut()
            .for_each(PartitionWindow::rewind);
        self.index = Index::default();
        self.fresh.clear();
        self.unjudged.clear();
        self.recent.clear();
        self.repeat_counts.clear();
        self.muted.clear();
    }

    /// Looks the fresh hashes up and adds them, and then drops what has left the window.
    pub fn advance(&mut self, since: i64, now: i64) {
        let mut fresh = std::mem::take(&mut self.fresh);
        fresh.retain(|entry| !self.muted.contains(&entry.tag()));
        let windows = self.windows();
        let repeats = self.index.repeats(&mut fresh, &windows);
        if !repeats.is_empty() {
            let mut by_tag = BTreeMap::new();
            for repeat in &repeats {
                *by_tag.entry(repeat.tag).or_default() += 1;
            }
            self.repeat_counts.push_back(RepeatCount {
                time: now,
                repeats: by_tag,
            });
        }
        self.unjudged.extend(repeats);
        self.unjudged.sort_unstable_by_key(|repeat| repeat.again);
        self.index.insert(fresh, &windows);

        let is_in_window = |position: &Position| position.is_in(&windows);
        self.unjudged.retain(|repeat| is_in_window(&repeat.again));
        self.recent.retain(|repeat| is_in_window(&repeat.again));
        self.counted.retain(|position| position.is_near(&windows));
        self.missed_at.take_if(|time| *time < since);
        self.repeat_counts.retain(|count| count.time >= since);
        for partition in self.partitions.values_mut() {
            partition.slide(since);
        }
    }

    /// The anchors with more than `most` repeats to judge, provided that another is left to search by.
    pub fn flooding_anchors(&self, most: usize) -> Vec<Tag> {
        let anchors = self.identity.as_ref().map_or(0, |it| it.anchors.len());
        let in_use = (0..anchors)
            .map(Tag::anchor)
            .filter(|tag| !self.muted.contains(tag));
        let floods = |tag: &Tag| self.unjudged.iter().filter(|it| it.tag == *tag).count() > most;
        let (flooding, quiet): (Vec<_>, Vec<_>) = in_use.partition(floods);
        if quiet.is_empty() {
            Vec::new()
        } else {
            flooding
        }
    }

    pub fn mute(&mut self, tag: Tag) {
        self.muted.insert(tag);
        self.recent.retain(|repeat| repeat.tag != tag);
        self.unjudged.retain(|repeat| repeat.tag != tag);
        self.unjudged.shrink_to_fit();
        for count in &mut self.repeat_counts {
            count.repeats.remove(&tag);
        }
    }

    pub fn remember(&mut self, judged: &[Repeat]) {
        self.recent
            .extend(&judged[judged.len().saturating_sub(RECENT_REPEATS)..]);
        self.recent
            .drain(..self.recent.len().saturating_sub(RECENT_REPEATS));
    }

    /// How many records so many repeats stand for, if they are as frequent as in the whole window.
    pub fn records_for(&self, repeats: usize) -> u64 {
        let in_window = |it: &PartitionWindow| it.records_from(it.offsets().start);
        let records: u64 = self.partitions.values().map(in_window).sum();
        let all: usize = self
            .repeat_counts
            .iter()
            .flat_map(|count| count.repeats.values())
            .sum();
        (records as f64 * repeats as f64 / all.max(repeats) as f64).ceil() as u64
    }

    /// The offsets in the window, by partition number.
    fn windows(&self) -> Vec<Range<i64>> {
        let last = self.partitions.keys().next_back().copied().unwrap_or(-1);
        let offsets = |number| {
            self.partitions
                .get(&number)
                .map_or(0..0, PartitionWindow::offsets)
        };
        (0..=last).map(offsets).collect()
    }
}
