//! Chooses a topic's anchors from the roles of its fields.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::Identity;
use super::anchor::{Anchor, Basis};
use super::column::{Column, Columns, NEARLY_ALL, Role, serial_number};
use super::hints::Hint;
use super::probe::Probe;
use super::sample::{Sample, count_distinct, mix, share};

/// Each anchor costs 16 bytes for each record.
const MAX_IDS: usize = 6;
/// So many of the most varied fields tell records apart about as well as all of them.
const MAX_CONTENT_FIELDS: usize = 6;
/// Content names events if this share of the sample is distinct. The rest leaves room for a replay within the sample.
const DISTINCT_CONTENT: f64 = 0.75;
/// Content with fewer bits recurs by chance in a large topic, however distinct the sample is.
const CONTENT_BITS: f64 = 24.0;
/// A sample with fewer records is about all of its topic.
const SMALL_TOPIC: usize = 256;
/// So many steps of a counter are no chance.
const FEWEST_STEPS: usize = 16;
/// A field names things, such as orders, if it has a value of its own for at least this share of the records.
const MANY_THINGS: f64 = 0.1;

/// `known` is the anchor of a sender that eos recognizes.
pub fn anchors(identity: &mut Identity, known: Option<Anchor>, sample: &Sample<'_>) {
    identity.anchors.extend(known);
    if identity
        .anchors
        .iter()
        .any(|anchor| anchor.basis != Basis::Id)
    {
        return;
    }
    let columns = &identity.columns;
    // A sample cannot tell an event's id from a message's, so each id is an anchor.
    let ids = ids(columns, sample);
    let anchor = |id: &&Column| Anchor::new(Basis::Id, [id.shape.as_str()], sample);
    identity.anchors.extend(ids.iter().map(anchor));
    let is_lasting = |id: &&Column| !id.is_always_new || id.is_business_id;
    if ids.iter().any(is_lasting) {
        return;
    }

    let content = Content::of(columns, sample);
    identity.has_distinct_content = content.is_distinct;
    let has_ids = !identity.anchors.is_empty();
    let is_anchor =
        content.is_distinct && content.stays_distinct && (!has_ids || content.names_things);
    // Without an id, content that recurs by chance hides among a replay's copies, and only their order sorts it out.
    if !has_ids || !is_anchor && !content.columns.is_empty() {
        identity.content = Some(content.anchor(Basis::Content, None, sample));
    }
    let event_time = columns.event_time();
    if is_anchor {
        identity
            .anchors
            .push(content.anchor(Basis::Content, None, sample));
    } else if event_time.is_some() {
        identity
            .anchors
            .push(content.anchor(Basis::Time, event_time, sample));
    } else if !has_ids {
        let anchor = content.anchor(Basis::Time, None, sample);
        identity.anchors.push(anchor.with_record_time());
    }
}

/// A field that is no time, and that rises from each record of a key to the next. A version is better than a serial number.
pub fn counter(columns: &Columns, sample: &Sample<'_>) -> Option<Probe> {
    let rises = |column: &&Column| {
        let mut latest = HashMap::new();
        let mut steps = Vec::new();
        for cell in sample
            .field(&column.shape)
            .map_or(&[][..], |field| &field.cells)
        {
            let (Some(key), Some(count)) = (
                sample.records[cell.row].record().key,
                serial_number(&cell.text),
            ) else {
                return false;
            };
            steps.extend(latest.insert(key, count).map(|before| before < count));
        }
        let rising = steps.iter().filter(|rises| **rises).count();
        steps.len() >= FEWEST_STEPS && share(rising, steps.len()) >= NEARLY_ALL
    };
    let candidates = columns
        .iter()
        .filter(|column| column.clock.is_none() && column.distinct > 1);
    let counter = candidates
        .filter(rises)
        .min_by_key(|column| column.distinct)?;
    Probe::new(&counter.shape, sample)
}

/// The ids that are likeliest to outlast a re-send come first.
fn ids<'c>(columns: &'c Columns, sample: &Sample<'_>) -> Vec<&'c Column> {
    let mut ids: Vec<_> = columns
        .iter()
        .filter(|column| column.role == Role::Id)
        .collect();
    ids.sort_by_key(|id| {
        (
            !id.is_in_value(),
            id.hint == Some(Hint::MessageId),
            !id.is_business_id,
        )
    });
    let mut ids = without_twins(ids, sample);
    ids.truncate(MAX_IDS);
    ids
}

/// Drops each field that only repeats an earlier one, as a record's key often does.
fn without_twins<'c>(columns: Vec<&'c Column>, sample: &Sample<'_>) -> Vec<&'c Column> {
    let mut kept = Vec::<&Column>::new();
    for column in columns {
        let is_twin =
            |other: &&Column| match (sample.field(&column.shape), sample.field(&other.shape)) {
                (Some(field), Some(other)) => field.has_values_of(other),
                _ => false,
            };
        if !kept.iter().any(is_twin) {
            kept.push(column);
        }
    }
    kept
}

/// The most varied of the fields that no sender renews.
struct Content<'c> {
    /// With none, the bytes of the record stand for them.
    columns: Vec<&'c Column>,
    is_distinct: bool,
    /// Whether it is likely to be distinct in the whole topic too.
    stays_distinct: bool,
    names_things: bool,
}

impl<'c> Content<'c> {
    fn of(all: &'c Columns, sample: &Sample<'_>) -> Self {
        let is_varied = |column: &&Column| {
            matches!(column.role, Role::Content | Role::Fixed)
                && column.is_usual
                && column.distinct > 1
                && !column.names_process
                && !matches!(
                    column.hint,
                    Some(Hint::Attempt | Hint::Host | Hint::Duration)
                )
        };
        let mut columns: Vec<_> = all.iter().filter(is_varied).collect();
        columns.sort_by_key(|column| (Reverse(column.distinct), !column.is_in_value()));
        let mut columns = without_twins(columns, sample);
        columns.truncate(MAX_CONTENT_FIELDS);

        let mut rows = vec![0; sample.records.len()];
        for field in columns
            .iter()
            .filter_map(|column| sample.field(&column.shape))
        {
            field.mix_into(&mut rows);
        }
        let records = rows.len();
        // A retry or a mirror repeats the timestamp as well, and says nothing of the content.
        let timed = rows.iter().zip(&sample.records);
        let sends = count_distinct(timed.map(|(row, record)| mix(*row, record.timestamp as u64)));
        let bits: f64 = columns.iter().map(|column| column.bits).sum();
        let names_things = columns.iter().any(|column| {
            (column.is_wide() || !column.is_number)
                && share(column.distinct, records) >= MANY_THINGS
        });
        if sample.is_mostly("@value") {
            columns.clear();
        }
        Self {
            columns,
            is_distinct: share(count_distinct(rows), sends) >= DISTINCT_CONTENT,
            stays_distinct: bits >= CONTENT_BITS || records < SMALL_TOPIC,
            names_things,
        }
    }

    fn anchor(&self, basis: Basis, time: Option<&Column>, sample: &Sample<'_>) -> Anchor {
        let time = time.filter(|time| self.columns.iter().all(|column| column.shape != time.shape));
        let columns = self.columns.iter().copied().chain(time);
        Anchor::new(basis, columns.map(|column| column.shape.as_str()), sample)
    }
}
