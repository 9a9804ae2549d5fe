//! A record that was read again, as it is compared with the others.

use std::hash::BuildHasher;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3DefaultBuilder, xxh3_64};

use super::confirm::{Approach, Confirmer};
use super::copies::RecordCopy;
use super::plan::TopicIdx;
use crate::analyze::keys::Found;
use crate::format::Record;

use crate::payload::KeyReader;
use crate::payload::identity::{
    Anchor, AnchorReader, ChangeKind, ChangeLogReader, Comparer, EventHashes, Leniency,
    content_hash,
};
use crate::spill;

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
    /// The [`Abridged`](super::copies::Abridged) copies that came just before it.
    #[serde(serialize_with = "spill::as_bytes")]
    pub abridged: &'a [u8],
    pub abridged_count: u32,
}

impl From<Candidate> for Entry<'_> {
    #[inline]
    fn from(candidate: Candidate) -> Self {
        Self {
            candidate,
            abridged: &[],
            abridged_count: 0,
        }
    }
}

/// Makes candidates of one topic's records.
pub struct CandidateReader<'a> {
    confirmer: &'a Confirmer<'a>,
    pub topic: TopicIdx,
    approach: &'a Approach,
    keys: Option<KeyReader<'a>>,
    telling: Option<KeyReader<'a>>,
    learned: Option<Learned<'a>>,
    sort_key: Vec<u8>,
}

impl<'a> CandidateReader<'a> {
    pub fn new(confirmer: &'a Confirmer<'a>, topic: TopicIdx) -> Self {
        let query = confirmer.query;
        let identity = &*confirmer.plan[topic].identity;
        let approach = &confirmer.approaches[topic.get()];
        let schemas = &query.schemas;
        let key_reader = |key| KeyReader::new(key, schemas);
        let learned = query.learns().then(|| Learned {
            anchors: identity
                .anchors
                .iter()
                .map(|anchor| anchor.reader(schemas))
                .collect(),
            unanchored: Anchor::bytes_and_time().reader(schemas),
            changes: identity.change_log.as_ref().map(|log| log.reader(schemas)),
            comparer: Comparer::new(identity, &approach.comparison, schemas),
            telling: approach.telling_anchor.as_ref().map(key_reader),
            label: Vec::new(),
        });
        Self {
            confirmer,
            topic,
            approach,
            keys: query.key.as_ref().map(key_reader),
            telling: approach.telling_key.as_ref().map(key_reader),
            learned,
            sort_key: Vec::new(),
        }
    }

    /// All of a candidate that needs no parsing, and the record's [`content_hash`].
    #[inline(always)]
    pub fn describe(&self, found: &Found<'_>) -> (Candidate, u128) {
        let Found {
            source,
            history,
            record,
            ..
        } = found;
        let scope = &self.confirmer.coverage.catalog.scope;
        let content = content_hash(record);
        let candidate = Candidate {
            copy: RecordCopy::new(found, history.outcome(found.header), content as u64),
            detail: Detail::None,
            trial: None,
            is_in_scope: source.partition.is_selected
                && scope.overlaps(record.timestamp, record.timestamp),
        };
        (candidate, content)
    }

    /// Completes a candidate from the only one of a record with the same bytes, and returns true, if both have one sort key.
    #[inline(always)]
    pub fn complete_like(&self, parsed: &Candidate, candidate: &mut Candidate) -> bool {
        if self.confirmer.plan.has_place_in_key || !self.approach.replayed.is_empty() {
            return false;
        }
        let anchors = &self.confirmer.plan[self.topic].identity.anchors;
        let timestamp = candidate.copy.timestamp;
        candidate.detail = match parsed.detail {
            same if same == Detail::None || timestamp == parsed.copy.timestamp => same,
            Detail::Event {
                anchor: Some(anchor),
                hashes,
            } if !anchors[usize::from(anchor)].has_record_time => Detail::Event {
                anchor: Some(anchor),
                hashes: hashes.at(timestamp),
            },
            _ => return false,
        };
        candidate.trial = parsed.trial;
        true
    }

    /// Completes a candidate, and visits it for each key that the record has.
    #[inline]
    pub fn parse(
        &mut self,
        found: &Found<'_>,
        mut candidate: Candidate,
        mut visit: impl FnMut(SortKey<'_>, Candidate),
    ) {
        let Found { source, record, .. } = found;
        let mut add = |lane, label: &[u8], hashes, candidate| {
            SortKey::write(&mut self.sort_key, self.topic, lane, label, hashes);
            visit(SortKey(&self.sort_key), candidate);
        };
        let mut lacks_key = self.keys.is_none();
        if let Some(keys) = &mut self.keys {
            let equals = self.confirmer.query.equals.as_ref();
            candidate.trial = trial(&mut self.telling, record);
            for key in keys.keys(source.partition.index, record) {
                match key {
                    Ok(key) if equals.is_some_and(|wanted| wanted != key) => {}
                    Ok(key) => add(Lane::Key, key, [0; 2], candidate),
                    Err(_) => lacks_key = true,
                }
            }
        }
        if lacks_key && let Some(learned) = &mut self.learned {
            learned.add(record, candidate, self.approach, &mut add);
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
        add: &mut impl FnMut(Lane, &[u8], [u64; 2], Candidate),
    ) {
        candidate.trial = trial(&mut self.telling, record);
        if let Some(changes) = &mut self.changes {
            let kind = changes.kind(record);
            if let Some(row) = changes.row.as_mut().filter(|_| approach.has_reread_rows) {
                row.label(record, &mut self.label);
                let detail = Detail::Row(kind);
                add(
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
        add(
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
            add(Lane::Tandem, &self.label, [original, content], candidate);
        }
    }
}
