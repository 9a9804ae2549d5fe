//! Works out what makes two records of a topic the same event.
//!
//! An event is the record without what the sender stamps afresh on each send. It is learned in two steps:
//!
//! 1. Before the pass, a sample of the topic gives each field a [`Role`](column::Role), and the roles give a few
//!    [`Anchor`]s: cheap parts of a record, one of which every copy of an event repeats. That is the [`Identity`].
//! 2. After the pass, some of the records that share an anchor show which other fields a sender renews. That is the
//!    [`Comparison`], by which all such records are then compared.

mod anchor;
mod choose;
mod clock;
mod column;
mod comparison;
mod hints;
mod marks;
mod pairs;
mod probe;
mod sample;
mod senders;
mod versions;

pub use anchor::{Anchor, AnchorReader, Basis, content_hash};
pub use comparison::{Comparer, Comparison, EventHashes, Leniency};
pub use marks::{Mark, MarkReader};
pub use pairs::{AnchorPairs, Pair};
pub use sample::{OwnedRecord, mix};
pub use senders::{
    ChangeKind, ChangeLog, ChangeLogReader, Connectors, Sender, is_bookkeeping, is_connect_status,
};

use self::column::{Columns, Role};
use self::probe::Probe;
use self::sample::Sample;
use self::versions::Versions;
use super::Schemas;
use crate::format::Record;

/// What a sample says about the records of one topic.
#[derive(Default)]
pub struct Identity {
    /// The surest first.
    pub anchors: Vec<Anchor>,
    /// The event without times and ids, where no id is sure to outlast a re-send. The order of the records shows a replay.
    pub content: Option<Anchor>,
    /// Set where the records are a database's changes, which may include snapshots of its rows.
    pub change_log: Option<ChangeLog>,
    pub sender: Option<Sender>,
    /// Whether the topic holds a framework's own state, and no events.
    pub is_bookkeeping: bool,
    /// Whether most values have no fields that eos can read.
    pub is_opaque: bool,
    /// Whether records with equal content and different timestamps are the exception.
    pub has_distinct_content: bool,
    /// A field that counts up for each record key.
    counter: Option<Probe>,
    columns: Columns,
    versions: Versions,
}

impl Identity {
    /// `records` are some stretches of the topic, each in log order.
    pub fn learn(records: &[OwnedRecord], schemas: &Schemas) -> Self {
        let sample = Sample::new(records, schemas);
        let mut columns = Columns::profile(&sample);
        let known = senders::recognize(&sample, &mut columns);
        let mut identity = Self {
            is_opaque: sample.is_mostly("@value"),
            is_bookkeeping: senders::has_bookkeeping_keys(records),
            sender: known.sender,
            change_log: known.change_log,
            counter: choose::counter(&columns, &sample),
            columns,
            versions: Versions::of(&sample),
            ..Self::default()
        };
        choose::anchors(&mut identity, known.anchor, &sample);
        identity
    }

    /// The selectors of the fields that are part of the records' layout.
    pub fn usual_fields(&self) -> impl Iterator<Item = &str> {
        let usual = self.columns.iter().filter(|column| column.is_usual);
        usual.map(|column| column.shape.as_str())
    }

    /// The field that counts up for each record key, if there is one.
    pub fn counter_field(&self) -> Option<&str> {
        Some(&self.counter.as_ref()?.shape)
    }

    /// Reads that field.
    pub fn counter<'a>(
        &'a self,
        schemas: &'a Schemas,
    ) -> Option<impl FnMut(&Record<'_>) -> Option<u128>> {
        let mut reader = self.counter.as_ref()?.reader(schemas);
        Some(move |record: &Record<'_>| {
            let mut count = None;
            reader.read(record, |text| count = column::serial_number(text));
            count
        })
    }

    /// Whether a field is part of the records' layout. The name of any other may be data, such as the key of a map.
    pub fn is_usual_field(&self, shape: &str) -> bool {
        self.columns
            .get(shape)
            .is_some_and(|column| column.is_usual)
    }

    /// Whether the records hold more than an id, so that two records with one id agree in something else too.
    pub fn has_varied_content(&self) -> bool {
        let mut columns = self.columns.iter();
        columns.any(|column| column.role == Role::Content && column.distinct > 1)
    }

    /// How far a copy's record time must have moved on, for an equal event time to count as frozen.
    pub fn frozen_after_ms(&self) -> Option<i64> {
        Some(self.columns.event_time()?.clock?.slack_ms)
    }
}
