//! What differs between records that share an anchor or a key, and whether that makes them different events.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::column::{Column, FEW_VALUES, NEARLY_ALL, Role, is_tracing_header, serial_number};
use super::hints::{self, Hint};
use super::sample::{OwnedRecord, share};
use super::{Basis, Identity};
use crate::payload::{FieldKind, FieldReader, Schemas};

/// A key with more parts than this is no help to anybody.
const MAX_TELLING_FIELDS: usize = 3;

pub struct Pair {
    pub first: OwnedRecord,
    pub again: OwnedRecord,
}

/// Some of the pairs that share one anchor.
#[derive(Default)]
pub struct AnchorPairs {
    /// How many of the anchor's values repeat in the whole topic.
    pub repeated: u64,
    /// About how many records repeat one of them.
    pub surplus: u64,
    pub pairs: Vec<Pair>,
}

/// The fields that tell apart the records under one key.
pub struct DifferentEvents {
    pub fields: Vec<String>,
    /// Whether they name a step, a row or a position. Anything else may be noise that a re-send renews.
    pub are_steps: bool,
}

/// A field's text in the first record of a pair, and in the second.
#[derive(Default)]
pub struct Change([Option<Vec<u8>>; 2]);

/// The fields in which a pair differs, by shape.
pub struct Difference {
    pub changes: BTreeMap<String, Change>,
    /// Whether the records may come from two processes.
    may_cross_sessions: bool,
    /// Whether they surely come from two sends: by two producers, or under two traces.
    is_sent_twice: bool,
    /// The fields that a new version of the schema has added or dropped between the two.
    of_one_version: BTreeSet<String>,
}

/// The differences of some pairs, sorted into stamps and content.
pub struct Differences<'a> {
    identity: &'a Identity,
    pub pairs: Vec<Difference>,
    /// The fields that the sample took for content, but which behave as stamps here.
    pub stamps: BTreeSet<String>,
}

impl<'a> Differences<'a> {
    pub fn of(identity: &'a Identity, pairs: &[Pair], schemas: &Schemas) -> Self {
        let mut reader = FieldReader::new(schemas);
        let pairs = pairs
            .iter()
            .map(|pair| identity.difference(pair, &mut reader));
        let pairs: Vec<_> = pairs.collect();
        let mut votes = BTreeMap::<_, Vec<bool>>::new();
        for pair in &pairs {
            for (shape, change) in &pair.changes {
                if identity.role(shape) == Role::Content {
                    let vote = identity.is_stamp(shape, change, pair);
                    votes.entry(shape.clone()).or_default().push(vote);
                }
            }
        }
        votes.retain(|_, votes| {
            share(votes.iter().filter(|vote| **vote).count(), votes.len()) >= NEARLY_ALL
        });
        Self {
            identity,
            pairs,
            stamps: votes.into_keys().collect(),
        }
    }

    /// The fields of the event itself in which a pair differs.
    pub fn content<'d>(&'d self, pair: &'d Difference) -> impl Iterator<Item = &'d str> {
        let is_content = |shape: &&str| match self.identity.role(shape) {
            Role::Content => !self.stamps.contains(*shape),
            Role::Fixed => true,
            Role::Id => !self
                .identity
                .columns
                .get(shape)
                .is_some_and(Column::may_be_fresh),
            Role::Clock | Role::Stamp => false,
        };
        pair.changes.keys().map(String::as_str).filter(is_content)
    }

    pub fn is_same_event(&self, pair: &Difference) -> bool {
        self.content(pair).next().is_none()
    }

    /// The fewest fields that tell the pairs of different events apart, if there are such pairs.
    pub fn different_events(&self) -> Option<DifferentEvents> {
        let mut untold: Vec<_> = self
            .pairs
            .iter()
            .filter(|pair| !self.is_same_event(pair))
            .collect();
        let total = untold.len();
        let mut events = DifferentEvents {
            fields: Vec::new(),
            are_steps: false,
        };
        while events.fields.len() < MAX_TELLING_FIELDS {
            let mut counts = BTreeMap::<_, usize>::new();
            for pair in &untold {
                // A field that only one of the two has tells of a new schema, and makes no key.
                let is_in_both = |shape: &&str| pair.changes[*shape].0.iter().all(Option::is_some);
                for shape in self.content(pair).filter(is_in_both) {
                    *counts.entry(shape).or_default() += 1;
                }
            }
            let rank = |(shape, count): &(&str, usize)| {
                let column = self.identity.columns.get(shape);
                let is_step = self.identity.is_step(shape);
                let is_in_value = column.is_some_and(Column::is_in_value);
                let distinct = column.map_or(usize::MAX, |column| column.distinct);
                (
                    self.identity.is_position(shape),
                    *count,
                    is_step,
                    is_in_value,
                    Reverse(distinct),
                )
            };
            let Some((shape, count)) = counts.into_iter().max_by_key(rank) else {
                break;
            };
            if events.fields.is_empty() {
                events.are_steps = self.identity.is_position(shape)
                    || self.identity.is_step(shape) && share(count, total) >= NEARLY_ALL;
            }
            events.fields.push(shape.into());
            untold.retain(|pair| !pair.changes.contains_key(shape));
        }
        (total > 0).then_some(events)
    }
}

impl Identity {
    /// For records that share a `--key`: what tells them apart, if most of the pairs are different events.
    pub fn different_events(&self, pairs: &[Pair], schemas: &Schemas) -> Option<DifferentEvents> {
        let differences = Differences::of(self, pairs, schemas);
        let same = differences
            .pairs
            .iter()
            .filter(|pair| differences.is_same_event(pair));
        if same.count() * 2 > pairs.len() {
            return None;
        }
        differences.different_events()
    }

    pub(super) fn role(&self, shape: &str) -> Role {
        match self.columns.get(shape) {
            Some(column) => column.role,
            None if is_tracing_header(shape) => Role::Stamp,
            None => Role::Content,
        }
    }

    fn is_position(&self, shape: &str) -> bool {
        let mut positions = self
            .anchors
            .iter()
            .filter(|anchor| anchor.basis == Basis::Position);
        positions.any(|anchor| anchor.fields().any(|field| field == shape))
    }

    /// Whether another value here makes another event for sure: a state, a version or a recipient.
    fn is_step(&self, shape: &str) -> bool {
        self.columns.get(shape).is_some_and(|column| {
            column.distinct <= FEW_VALUES && !column.is_wide()
                || column.hint == Some(Hint::Step)
                || column.is_in_key()
        })
    }

    fn difference(&self, pair: &Pair, reader: &mut FieldReader<'_>) -> Difference {
        let mut changes = BTreeMap::<String, Change>::new();
        for (side, record) in [&pair.first, &pair.again].into_iter().enumerate() {
            let fields = reader.read(&record.record());
            for field in fields.filter(|field| field.kind != FieldKind::Null) {
                let text = &mut changes.entry(field.shape.into()).or_default().0[side];
                match text {
                    Some(items) => items.extend(b",".iter().chain(field.text)),
                    None => *text = Some(field.text.into()),
                }
            }
        }
        changes.retain(|_, Change([first, again])| first != again);
        let is_other_producer = pair.first.producer_id != pair.again.producer_id;
        Difference {
            may_cross_sessions: is_other_producer || pair.first.producer_id.is_none(),
            is_sent_twice: is_other_producer
                || changes.keys().any(|shape| self.role(shape) == Role::Stamp),
            of_one_version: self.versions.added_or_dropped(pair),
            changes,
        }
    }

    /// Whether a field changes between two records in the way that a stamp does.
    fn is_stamp(&self, shape: &str, change: &Change, pair: &Difference) -> bool {
        let hint = hints::of(shape);
        if matches!(
            hint,
            Some(Hint::Attempt | Hint::Host | Hint::Duration | Hint::Trace)
        ) || pair.of_one_version.contains(shape)
        {
            return true;
        }
        match (&change.0, self.columns.get(shape)) {
            // What passes a record on, such as a dead-letter queue, adds headers to it.
            ([None, Some(_)], _) => shape.starts_with("header:"),
            ([Some(first), Some(again)], Some(column)) => {
                let is_process = column.names_process && pair.may_cross_sessions;
                let counts_sends = column.is_counter && column.is_always_new;
                is_process
                    || hint != Some(Hint::Step) && is_attempt(first, again, column)
                    || counts_sends && pair.may_cross_sessions
                    || pair.is_sent_twice && self.is_measurement(column, pair)
            }
            _ => false,
        }
    }

    /// A number of many values, such as a latency, that changes while a longer one, such as an amount, stays.
    fn is_measurement(&self, column: &Column, pair: &Difference) -> bool {
        const DIGIT_BITS: f64 = 3.0;
        let stays = |other: &Column| {
            other.role == Role::Content
                && other.is_number
                && other.distinct > column.distinct
                && other.bits >= column.bits + DIGIT_BITS
                && !pair.changes.contains_key(&other.shape)
        };
        column.is_number && column.distinct > FEW_VALUES && self.columns.iter().any(stays)
    }
}

/// A number that is 0 or 1 in nearly all records, and higher in the copy.
fn is_attempt(first: &[u8], again: &[u8], column: &Column) -> bool {
    let is_plain = |text: &[u8]| text.iter().all(u8::is_ascii_digit);
    match (serial_number(first), serial_number(again)) {
        (Some(before), Some(after)) if is_plain(first) && is_plain(again) => {
            column.has_default && column.median_length == 1 && after == before + 1
        }
        _ => false,
    }
}
