//! Reads the candidates again, and deals them into buckets by their real keys.

use std::io;

use anyhow::Result;

use super::Query;
use super::candidate::{Candidate, CandidateReader, Entry, SortKey};
use super::copies::{Abridged, RecordCopy};
use super::plan::{Plan, TopicIdx};
use crate::analyze::keys::{Found, Place, Places, RealKeys, SomeKeys, Tag};
use crate::format::Decompressor;
use crate::log::Coverage;
use crate::payload::Selector;
use crate::payload::identity::Comparison;
use crate::scan::Settings;
use crate::spill;

/// After so many equal copies in a row, the rest are abridged. A loop then costs a few bytes for each.
const KEPT_IN_FULL: u32 = 8;

/// What was decided about a topic from a sample of its repeats.
#[derive(Default)]
pub struct Approach {
    pub comparison: Comparison,
    /// The fields that tell apart the events under one anchor, and under one value of `--key`.
    pub telling_anchor: Option<Selector>,
    pub telling_key: Option<Selector>,
    /// Whether a snapshot has read a row that had come before.
    pub has_reread_rows: bool,
    /// In log order, each record of a run that repeats itself, with the place of its first copy.
    pub replayed: Vec<(Place, Place)>,
    /// Whether some record lacks the comparison's anchor, and is known by another.
    pub needs_other_anchors: bool,
    /// Whether each record is a candidate for one key only, and can be read again without a round trip.
    pub has_simple_groups: bool,
}

impl Approach {
    /// Whether the records that share such a hash are worth reading again. A customer's id may be unique in a sample
    /// and recur all over the topic, while the records are compared by their order's id.
    pub fn needs(&self, tag: Tag) -> bool {
        let is_other = tag
            .anchor_index()
            .is_some_and(|anchor| anchor != self.comparison.anchor);
        self.needs_other_anchors || !is_other
    }
}

pub struct Confirmer<'a> {
    pub coverage: &'a Coverage<'a>,
    pub settings: &'a Settings,
    pub query: &'a Query,
    pub plan: &'a Plan,
    pub places: &'a Places,
    pub approaches: &'a [Approach],
}

impl Confirmer<'_> {
    /// Returns the candidates by [`SortKey`], and how many of about `count` candidates a running broker has deleted meanwhile.
    pub fn confirm(
        &self,
        places: impl Iterator<Item = io::Result<Place>> + Send,
        count: u64,
    ) -> Result<(RealKeys, u64)> {
        let mut keys = RealKeys::new(count, &self.settings.spill);
        let gone = self.places.read_places(
            (
                self.coverage.catalog,
                self.coverage.histories,
                self.settings,
            ),
            places,
            || Dealer::new(SomeKeys::new(count)),
            |reader: &mut Option<CandidateReader<'_>>, dealer, found| {
                let topic = self.plan.topic_of(found.source.idx()).unwrap_or_default();
                dealer.add_record(self.reader(topic, reader), &found);
            },
            |mut dealer| {
                dealer.flush();
                keys.add(&mut dealer.keys)
            },
        )?;
        Ok((keys, gone))
    }

    /// A reader learns the layout of its topic's records, so a thread keeps its last one.
    #[inline]
    pub fn reader<'s, 'r>(
        &'s self,
        topic: TopicIdx,
        kept: &'r mut Option<CandidateReader<'s>>,
    ) -> &'r mut CandidateReader<'s> {
        if kept.as_ref().is_some_and(|reader| reader.topic != topic) {
            *kept = None;
        }
        kept.get_or_insert_with(|| CandidateReader::new(self, topic))
    }

    /// Reads the records at ascending places on this thread, and visits each with the index of its place.
    #[inline]
    pub fn read_here(
        &self,
        places: Vec<Place>,
        decompressor: &mut Decompressor,
        visit: impl FnMut(usize, &Found<'_>),
    ) {
        let Coverage {
            catalog, histories, ..
        } = self.coverage;
        self.places
            .read_here((catalog, histories), &places, decompressor, visit);
    }
}

/// Passes on the candidates of one stretch of one partition, and abridges those that only repeat the one before.
struct Dealer {
    keys: SomeKeys,
    /// The last candidate waits here until the next shows whether it can be abridged.
    held: Option<Candidate>,
    held_key: Vec<u8>,
    abridged: Vec<u8>,
    abridged_count: u32,
    equal_in_a_row: u32,
    /// The content hash of the last record, if that gave exactly one candidate.
    last_content: Option<u128>,
}

impl Dealer {
    fn new(keys: SomeKeys) -> Self {
        Self {
            keys,
            held: None,
            held_key: Vec::new(),
            abridged: Vec::new(),
            abridged_count: 0,
            equal_in_a_row: 0,
            last_content: None,
        }
    }

    #[inline]
    fn add_record(&mut self, reader: &mut CandidateReader<'_>, found: &Found<'_>) {
        let (mut candidate, content) = reader.describe(found);
        // A loop is the same bytes over and over, and they need not be parsed again.
        if self.last_content == Some(content)
            && let Some(held) = &self.held
            && reader.complete_like(held, &mut candidate)
        {
            return self.push(&candidate, true);
        }
        let mut added = 0;
        reader.parse(found, candidate, |key, candidate| {
            added += 1;
            self.push(&candidate, self.held_key == key.0);
            key.0.clone_into(&mut self.held_key);
        });
        self.last_content = (added == 1).then_some(content);
    }

    /// Holds a candidate in place of the one before. Its caller then sets `held_key`.
    #[inline(always)]
    fn push(&mut self, candidate: &Candidate, is_same_key: bool) {
        let is_equal = |held: &Candidate| {
            held.copy.content == candidate.copy.content
                && held.copy.session() == candidate.copy.session()
                && held.copy.outcome() == candidate.copy.outcome()
                && held.copy.offset < candidate.copy.offset
                && held.detail == candidate.detail
                && held.is_in_scope == candidate.is_in_scope
        };
        self.equal_in_a_row = match &self.held {
            Some(held) if is_same_key && is_equal(held) => self.equal_in_a_row + 1,
            _ => 0,
        };
        match &self.held {
            Some(Candidate { copy, .. }) if self.equal_in_a_row > KEPT_IN_FULL => {
                // Differences from the copy that follows are small, and take a byte each.
                let sequence =
                    |copy: &RecordCopy| copy.producer().map_or(0, |producer| producer.sequence);
                let step = Abridged {
                    offset: candidate.copy.offset.wrapping_sub(copy.offset),
                    timestamp: candidate.copy.timestamp.wrapping_sub(copy.timestamp),
                    sequence: sequence(&candidate.copy).wrapping_sub(sequence(copy)),
                };
                spill::append(&mut self.abridged, &step);
                self.abridged_count += 1;
            }
            _ => self.flush(),
        }
        self.held = Some(*candidate);
    }

    fn flush(&mut self) {
        let Some(candidate) = self.held.take() else {
            return;
        };
        let entry = Entry {
            candidate,
            abridged: &self.abridged,
            abridged_count: std::mem::take(&mut self.abridged_count),
        };
        let stem = SortKey(&self.held_key).without_event();
        self.keys.push(&self.held_key, stem, &entry);
        self.abridged.clear();
    }
}
