//! How the records that share an anchor are compared.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::column::{Column, Role};
use super::hints::Hint;
use super::pairs::{AnchorPairs, Differences};
use super::sample::{mix, share};
use super::{Basis, Identity};
use crate::format::Record;
use crate::payload::{Field, FieldKind, FieldReader, Schemas};

/// How much two records may differ and still count as one event. Each keeps apart all that the one before does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Leniency {
    /// They may differ in all that a sender may renew: also ids, hosts and attempts.
    Stamps,
    /// They may differ in their times and traces.
    Times,
    /// They also have the same event time or, where there is none, the same record time.
    Exact,
}

impl Leniency {
    pub const ALL: [Self; 3] = [Self::Stamps, Self::Times, Self::Exact];
}

/// The event that a record holds, under each [`Leniency`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventHashes {
    by_leniency: [FixedHash; 3],
    /// A hash of the event's own time, if the record has one.
    pub event_time: Option<u32>,
}

/// As a varint, a hash would only grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct FixedHash(#[serde(with = "postcard::fixint::le")] u64);

impl EventHashes {
    pub fn under(&self, leniency: Leniency) -> u64 {
        self.by_leniency[leniency as usize].0
    }

    /// Those of a record with the same bytes and this timestamp.
    #[inline]
    pub fn at(mut self, timestamp: i64) -> Self {
        if self.event_time.is_none() {
            let exact = mix(self.under(Leniency::Times), timestamp as u64);
            self.by_leniency[Leniency::Exact as usize] = FixedHash(exact);
        }
        self
    }
}

/// What the repeats of a topic's anchors say about its stamps.
#[derive(Clone, Default)]
pub struct Comparison {
    /// The index of the anchor that the copies of an event share.
    pub anchor: usize,
    /// What [`Leniency::Stamps`] ignores beside times and traces.
    renewed: BTreeSet<String>,
    /// The fields in which the sampled copies of an event differ.
    changed: BTreeSet<String>,
    /// Whether an id differs that may as well name the items of one order as the messages of one event.
    pub has_doubtful_id: bool,
    /// The fields that tell different events under one anchor apart.
    pub telling: Vec<String>,
    /// An id whose records differ in a way that neither a re-send nor a next step explains.
    pub unexplained_id: Option<String>,
}

impl Identity {
    /// `repeats` has an entry for each anchor.
    pub fn comparison(&self, repeats: &[AnchorPairs], schemas: &Schemas) -> Comparison {
        let each = repeats
            .iter()
            .map(|repeats| Differences::of(self, &repeats.pairs, schemas));
        let all: Vec<_> = each.collect();
        let copies = |index: usize| {
            let pairs = &all[index].pairs;
            let same = pairs.iter().filter(|pair| all[index].is_same_event(pair));
            (share(same.count(), pairs.len()) * repeats[index].repeated as f64).ceil() as u64
        };
        // Content repeats by chance where an id does not, so the firmer basis wins over the larger number.
        let candidates = (0..all.len()).filter(|&index| copies(index) > 0);
        let rank = |&index: &usize| (self.anchors[index].basis, std::cmp::Reverse(copies(index)));
        let anchor = candidates.min_by_key(rank).unwrap_or(0);
        let Some(differences) = all.get(anchor) else {
            return Comparison::default();
        };

        let fresh_ids = self.columns.iter().filter(|column| column.may_be_fresh());
        let mut renewed = differences.stamps.clone();
        renewed.extend(fresh_ids.map(|column| column.shape.clone()));
        renewed.retain(|shape| self.anchors[anchor].fields().all(|field| field != shape));
        let copies = differences
            .pairs
            .iter()
            .filter(|pair| differences.is_same_event(pair));
        let changed: BTreeSet<_> = copies
            .flat_map(|pair| pair.changes.keys())
            .cloned()
            .collect();
        let seen_renewed = &changed & &renewed;
        let is_doubtful = |column: &Column| {
            column.role == Role::Id && !column.is_header() && column.hint != Some(Hint::MessageId)
        };
        let is_unexplained = |index: &usize| {
            let events = all[*index].different_events();
            self.anchors[*index].basis == Basis::Id
                && events.is_some_and(|events| !events.are_steps)
        };
        let unexplained = (0..all.len()).find(is_unexplained);
        Comparison {
            anchor,
            has_doubtful_id: (seen_renewed.iter())
                .any(|shape| self.columns.get(shape).is_some_and(is_doubtful)),
            renewed,
            changed,
            telling: differences
                .different_events()
                .map_or(Vec::new(), |events| events.fields),
            unexplained_id: unexplained
                .map(|index| Vec::from_iter(self.anchors[index].fields()).join(",")),
        }
    }

    /// The fields that are left out when records are compared with this leniency. Where there are copies, it names only
    /// those in which they differ.
    pub fn ignored(&self, comparison: &Comparison, leniency: Option<Leniency>) -> Vec<String> {
        if leniency == Some(Leniency::Stamps) {
            return comparison.changed.iter().cloned().collect();
        }
        let anchor = self.anchors.get(comparison.anchor);
        let is_in_anchor =
            |shape: &str| anchor.is_some_and(|anchor| anchor.fields().any(|field| field == shape));
        let is_ignored = |column: &&Column| {
            matches!(column.role, Role::Clock | Role::Stamp)
                && !is_in_anchor(&column.shape)
                && leniency.map_or(column.distinct > 1, |_| {
                    comparison.changed.contains(&column.shape)
                })
        };
        let mut ignored: Vec<_> = self.columns.iter().filter(is_ignored).collect();
        ignored.sort_by_key(|column| column.shape.matches('.').count());
        ignored
            .into_iter()
            .map(|column| column.shape.clone())
            .collect()
    }

    /// Whether an anchor's text is as long as the sample's, and so no placeholder such as `probe`.
    pub fn is_usual_id(&self, anchor: usize, text: &[u8]) -> bool {
        const LEEWAY: usize = 3;
        match Vec::from_iter(self.anchors[anchor].fields())[..] {
            [shape] => (self.columns.get(shape))
                .is_some_and(|column| column.median_length.abs_diff(text.len()) <= LEEWAY),
            _ => true,
        }
    }

    /// Whether an anchor is a field of the value, and not only the record's key or a header.
    pub fn is_in_value(&self, anchor: usize) -> bool {
        let mut columns = self.anchors[anchor]
            .fields()
            .filter_map(|shape| self.columns.get(shape));
        columns.any(Column::is_in_value)
    }

    /// Whether some field names each event or each message.
    pub fn has_id(&self) -> bool {
        self.anchors.iter().any(|anchor| anchor.basis <= Basis::Id)
    }
}

#[inline]
fn hash(field: &Field<'_>) -> u64 {
    xxh3_64_with_seed(field.text, xxh3_64(field.path.as_bytes()))
}

/// Hashes the events of one record after another. Keep one for each thread.
pub struct Comparer<'a> {
    identity: &'a Identity,
    comparison: &'a Comparison,
    fields: FieldReader<'a>,
    /// For the fields of the last record, which mostly are those of the next.
    treatments: Vec<Treatment>,
}

/// What a comparison does with the field at one path.
#[derive(Default)]
struct Treatment {
    path: String,
    path_hash: u64,
    is_event_time: bool,
    is_ignored: bool,
    is_renewed: bool,
}

impl Treatment {
    fn of(field: &Field<'_>, identity: &Identity, comparison: &Comparison) -> Self {
        let event_time = identity.columns.event_time();
        Self {
            path: field.path.into(),
            path_hash: xxh3_64(field.path.as_bytes()),
            is_event_time: event_time.is_some_and(|column| column.shape == field.shape),
            is_ignored: matches!(identity.role(field.shape), Role::Clock | Role::Stamp),
            is_renewed: comparison.renewed.contains(field.shape),
        }
    }
}

impl<'a> Comparer<'a> {
    pub fn new(identity: &'a Identity, comparison: &'a Comparison, schemas: &'a Schemas) -> Self {
        Self {
            identity,
            comparison,
            fields: FieldReader::new(schemas),
            treatments: Vec::new(),
        }
    }

    /// A hash of the record without its times, and without every id that may be fresh.
    pub fn content(&mut self, record: &Record<'_>) -> u64 {
        let is_content = |field: &Field<'_>| match self.identity.columns.get(field.shape) {
            Some(column) => {
                !matches!(column.role, Role::Clock | Role::Stamp)
                    && !column.may_be_fresh()
                    && !column.names_process
            }
            None => self.identity.role(field.shape) == Role::Content,
        };
        let fields = self.fields.read(record).filter(is_content);
        fields.map(|field| hash(&field)).fold(0, u64::wrapping_add)
    }

    /// `has_anchor` is false for a record of another kind, which lacks the comparison's anchor. Its ids all count.
    pub fn hashes(&mut self, record: &Record<'_>, has_anchor: bool) -> EventHashes {
        // Sums do not depend on the order in which the fields are written.
        let mut lasting = 0u64;
        let mut renewed = 0u64;
        let mut time = None;
        let fields = self.fields.read(record);
        if self.treatments.len() < fields.len() {
            self.treatments
                .resize_with(fields.len(), Treatment::default);
        }
        for (field, treatment) in fields.zip(&mut self.treatments) {
            if field.kind == FieldKind::Null {
                continue;
            }
            if treatment.path != field.path {
                *treatment = Treatment::of(&field, self.identity, self.comparison);
            }
            let hash = || xxh3_64_with_seed(field.text, treatment.path_hash);
            if treatment.is_event_time {
                time = Some(hash());
            }
            if !treatment.is_ignored {
                let sum = if has_anchor && treatment.is_renewed {
                    &mut renewed
                } else {
                    &mut lasting
                };
                *sum = sum.wrapping_add(hash());
            }
        }
        let whole = mix(lasting, renewed);
        let exact = mix(whole, time.unwrap_or_default());
        let hashes = EventHashes {
            by_leniency: [lasting, whole, exact].map(FixedHash),
            event_time: time.map(|hash| hash as u32),
        };
        hashes.at(record.timestamp)
    }
}
