//! Reads the candidates again, and deals them into buckets by their real keys.

use std::hash::BuildHasher;
use std::io;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3DefaultBuilder, xxh3_64};

use super::Query;
use super::copies::{Abridged, RecordCopy};
use super::plan::{Plan, TopicIdx};
use crate::analyze::keys::{Found, Place, Places, RealKeys, SomeKeys, Tag};
use crate::format::Record;
use crate::log::{Coverage, Outcome};
use crate::payload::identity::{
    Anchor, AnchorReader, ChangeKind, ChangeLogReader, Comparer, Comparison, EventHashes, Leniency,
    content_hash,
};
use crate::payload::{KeyReader, Selector};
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

/// What candidates are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[repr(u8)]
pub enum Lane {
    Key,
    Anchor,
    Tandem,
    Row,
}

/// Equal for the candidates of one event, and sorts as the table `duplicates` does.
///
/// It is the topic, the lane and the label. Outside [`Lane::Key`] a zero follows, and hashes of the anchor and the event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SortKey<'a>(pub &'a [u8]);

impl<'a> SortKey<'a> {
    const PREFIX: usize = 5;
    const SUFFIX: usize = 17;

    fn write(out: &mut Vec<u8>, topic: TopicIdx, lane: Lane, label: &[u8], hashes: [u64; 2]) {
        out.clear();
        out.extend(topic.0.to_be_bytes());
        out.push(lane as u8);
        out.extend_from_slice(label);
        if lane != Lane::Key {
            out.push(0);
            out.extend(hashes.map(u64::to_be_bytes).as_flattened());
        }
    }

    pub fn topic(self) -> TopicIdx {
        TopicIdx(u32::from_be_bytes(
            *self.0.first_chunk().expect("eos wrote it"),
        ))
    }

    pub fn lane(self) -> Lane {
        Lane::from_repr(self.0[Self::PREFIX - 1]).expect("eos wrote it")
    }

    /// The business key, or what a person can know the event by.
    pub fn label(self) -> &'a [u8] {
        let suffix = if self.lane() == Lane::Key {
            0
        } else {
            Self::SUFFIX
        };
        &self.0[Self::PREFIX..self.0.len() - suffix]
    }

    /// Equal for all the events under one anchor.
    pub fn without_event(self) -> &'a [u8] {
        let event = if self.lane() == Lane::Key {
            0
        } else {
            size_of::<u64>()
        };
        &self.0[..self.0.len() - event]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    None,
    Event {
        /// None for a record that has no anchor.
        anchor: Option<u8>,
        hashes: EventHashes,
    },
    Row(ChangeKind),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Candidate {
    pub copy: RecordCopy,
    pub detail: Detail,
    /// A hash of the telling fields, by which a wider key is tried.
    pub trial: Option<u64>,
    pub is_in_scope: bool,
}

/// A candidate as a sorter holds it.
#[derive(Serialize, Deserialize)]
pub struct Entry<'a> {
    pub candidate: Candidate,
    /// The [`Abridged`] copies that came just before it.
    #[serde(serialize_with = "spill::as_bytes")]
    pub abridged: &'a [u8],
    pub abridged_count: u32,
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
            || None,
            |digest: &mut Option<Digest<'_>>, found| {
                let new = || self.digest(&found, count);
                digest.get_or_insert_with(new).add(self, &found);
            },
            |digest| -> io::Result<()> {
                let Some(mut digest) = digest else {
                    return Ok(());
                };
                digest.dealer.flush();
                keys.add(&mut digest.dealer.keys)
            },
        )?;
        Ok((keys, gone))
    }

    fn digest(&self, found: &Found<'_>, count: u64) -> Digest<'_> {
        let topic = self.plan.topic_of(found.source.idx()).unwrap_or_default();
        let identity = &*self.plan[topic].identity;
        let approach = &self.approaches[topic.get()];
        let schemas = &self.query.schemas;
        let learned = self.query.learns().then(|| Learned {
            anchors: identity
                .anchors
                .iter()
                .map(|anchor| anchor.reader(schemas))
                .collect(),
            unanchored: Anchor::bytes_and_time().reader(schemas),
            changes: identity.change_log.as_ref().map(|log| log.reader(schemas)),
            comparer: Comparer::new(identity, &approach.comparison, schemas),
            telling: approach
                .telling_anchor
                .as_ref()
                .map(|key| KeyReader::new(key, schemas)),
            label: Vec::new(),
        });
        Digest {
            approach,
            keys: self
                .query
                .key
                .as_ref()
                .map(|key| KeyReader::new(key, schemas)),
            telling: approach
                .telling_key
                .as_ref()
                .map(|key| KeyReader::new(key, schemas)),
            learned,
            dealer: Dealer::new(topic, SomeKeys::new(count)),
            last_content: None,
        }
    }
}

/// The candidates of one stretch of one partition.
struct Digest<'a> {
    approach: &'a Approach,
    keys: Option<KeyReader<'a>>,
    telling: Option<KeyReader<'a>>,
    learned: Option<Learned<'a>>,
    dealer: Dealer,
    /// The content hash of the last record, if that gave exactly one candidate.
    last_content: Option<u128>,
}

impl Digest<'_> {
    fn add(&mut self, confirmer: &Confirmer<'_>, found: &Found<'_>) {
        let Found { source, record, .. } = found;
        let history = confirmer.coverage.histories.get(*source);
        let outcome = history.map_or(Outcome::Plain, |history| history.outcome(found.header));
        let scope = &confirmer.coverage.catalog.scope;
        let content = content_hash(record);
        let mut candidate = Candidate {
            copy: RecordCopy::new(found, outcome, content as u64),
            detail: Detail::None,
            trial: None,
            is_in_scope: source.partition.is_selected
                && scope.overlaps(record.timestamp, record.timestamp),
        };
        // A loop is the same bytes over and over, and they need not be parsed again.
        if self.last_content == Some(content) && self.dealer.add_like_last(&mut candidate) {
            return;
        }
        let before = self.dealer.added;
        self.parse(confirmer, found, candidate);
        let is_repeatable = self.dealer.added == before + 1 && self.approach.replayed.is_empty();
        self.last_content = (is_repeatable && !confirmer.plan.has_offset_in_key).then_some(content);
    }

    fn parse(&mut self, confirmer: &Confirmer<'_>, found: &Found<'_>, mut candidate: Candidate) {
        let Found { source, record, .. } = found;
        let mut lacks_key = self.keys.is_none();
        if let Some(keys) = &mut self.keys {
            candidate.trial = trial(&mut self.telling, record);
            for key in keys.keys(source.partition.index, record) {
                match key {
                    Ok(key)
                        if confirmer
                            .query
                            .equals
                            .as_ref()
                            .is_some_and(|wanted| wanted != key) => {}
                    Ok(key) => self.dealer.add(Lane::Key, key, [0; 2], candidate),
                    Err(_) => lacks_key = true,
                }
            }
        }
        if lacks_key && let Some(learned) = &mut self.learned {
            learned.add(record, candidate, self.approach, &mut self.dealer);
        }
    }
}

fn trial(telling: &mut Option<KeyReader<'_>>, record: &Record<'_>) -> Option<u64> {
    let keys = telling.as_mut()?.keys(0, record);
    let keys: Vec<_> = keys.collect::<Result<_, _>>().ok()?;
    Some(Xxh3DefaultBuilder.hash_one(keys))
}

/// Reads a record as its topic's identity says.
struct Learned<'a> {
    anchors: Vec<AnchorReader<'a>>,
    unanchored: AnchorReader<'a>,
    changes: Option<ChangeLogReader<'a>>,
    comparer: Comparer<'a>,
    telling: Option<KeyReader<'a>>,
    label: Vec<u8>,
}

impl Learned<'_> {
    fn add(
        &mut self,
        record: &Record<'_>,
        mut candidate: Candidate,
        approach: &Approach,
        dealer: &mut Dealer,
    ) {
        candidate.trial = trial(&mut self.telling, record);
        if let Some(changes) = &mut self.changes {
            let kind = changes.kind(record);
            if let Some(row) = changes.row.as_mut().filter(|_| approach.has_reread_rows) {
                row.label(record, &mut self.label);
                let detail = Detail::Row(kind);
                dealer.add(
                    Lane::Row,
                    &self.label,
                    [0; 2],
                    Candidate {
                        detail,
                        ..candidate
                    },
                );
            }
            if kind != ChangeKind::Change {
                return;
            }
        }

        // A record of another kind may lack the chosen anchor, and have one of the others.
        let chosen = approach.comparison.anchor;
        let mut order = [chosen].into_iter().chain(0..self.anchors.len());
        let anchored =
            order.find_map(|index| Some((index, self.anchors.get_mut(index)?.hash(record)?)));
        let anchor = anchored.map(|(index, _)| index);
        let reader = anchor.map_or(&mut self.unanchored, |index| &mut self.anchors[index]);
        let anchor_hash = anchored
            .map(|(_, hash)| hash)
            .or_else(|| reader.hash(record));
        reader.label(record, &mut self.label);
        let hashes = self.comparer.hashes(record, anchor == Some(chosen));
        candidate.detail = Detail::Event {
            anchor: anchor.map(|index| index as u8),
            hashes,
        };
        let event = hashes.under(Leniency::Stamps);
        dealer.add(
            Lane::Anchor,
            &self.label,
            [anchor_hash.unwrap_or(0), event],
            candidate,
        );

        let replayed = &approach.replayed;
        if let Ok(index) =
            replayed.binary_search_by_key(&candidate.copy.place(), |(place, _)| *place)
        {
            let original = xxh3_64(&replayed[index].1.to_key());
            self.unanchored.label(record, &mut self.label);
            let content = self.comparer.content(record);
            dealer.add(Lane::Tandem, &self.label, [original, content], candidate);
        }
    }
}

/// Passes candidates on, and abridges those that only repeat the one before.
struct Dealer {
    topic: TopicIdx,
    keys: SomeKeys,
    /// The last candidate waits here until the next shows whether it can be abridged.
    held: Option<Candidate>,
    held_key: Vec<u8>,
    abridged: Vec<u8>,
    abridged_count: u32,
    equal_in_a_row: u32,
    added: u64,
    key: Vec<u8>,
}

impl Dealer {
    fn new(topic: TopicIdx, keys: SomeKeys) -> Self {
        Self {
            topic,
            keys,
            held: None,
            held_key: Vec::new(),
            abridged: Vec::new(),
            abridged_count: 0,
            equal_in_a_row: 0,
            added: 0,
            key: Vec::new(),
        }
    }

    #[inline]
    fn add(&mut self, lane: Lane, label: &[u8], hashes: [u64; 2], candidate: Candidate) {
        SortKey::write(&mut self.key, self.topic, lane, label, hashes);
        let is_same_key = self.held_key == self.key;
        self.push(&candidate, is_same_key);
        std::mem::swap(&mut self.held_key, &mut self.key);
    }

    /// Adds a record with the bytes of the last one, unless its timestamp could make it another event.
    #[inline]
    fn add_like_last(&mut self, candidate: &mut Candidate) -> bool {
        let Some(held) = &self.held else {
            return false;
        };
        if held.detail != Detail::None && held.copy.timestamp != candidate.copy.timestamp {
            return false;
        }
        candidate.detail = held.detail;
        candidate.trial = held.trial;
        self.push(candidate, true);
        true
    }

    /// Holds a candidate in place of the one before. Its caller then sets `held_key`.
    #[inline(always)]
    fn push(&mut self, candidate: &Candidate, is_same_key: bool) {
        self.added += 1;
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
