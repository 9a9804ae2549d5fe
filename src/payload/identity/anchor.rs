//! The part of a record that the pass hashes, and that every copy of its event repeats.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use super::Identity;
use super::probe::{Probe, ProbeReader};
use super::sample::{Sample, mix};
use crate::format::Record;
use crate::payload::json::WrittenName;
use crate::payload::{Schemas, join};

/// Why records that share an anchor may be one event. The later in this list is the weaker.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Basis {
    /// It is the place in the source from which the sender read the event.
    Position,
    /// It is an id that is otherwise unique in the topic.
    Id,
    /// No field names an event, but the fields together are otherwise unique.
    Content,
    /// Equal content is usual, so the time must be equal too.
    Time,
}

#[derive(Clone)]
pub struct Anchor {
    pub basis: Basis,
    /// With none, it is the bytes of the key and the value.
    probes: Vec<Probe>,
    pub has_record_time: bool,
}

impl Anchor {
    /// For a record that has none of its topic's anchors.
    pub fn bytes_and_time() -> &'static Self {
        static ANCHOR: Anchor = Anchor {
            basis: Basis::Time,
            probes: Vec::new(),
            has_record_time: true,
        };
        &ANCHOR
    }

    pub(super) fn new<'s>(
        basis: Basis,
        shapes: impl IntoIterator<Item = &'s str>,
        sample: &Sample<'_>,
    ) -> Self {
        let probes = shapes
            .into_iter()
            .filter_map(|shape| Probe::new(shape, sample));
        let mut anchor = Self {
            basis,
            probes: probes.collect(),
            has_record_time: false,
        };
        if anchor.is_id_of_each_item() {
            anchor.probes[0].forgo_shortcut();
        }
        anchor
    }

    pub(super) fn with_record_time(self) -> Self {
        Self {
            has_record_time: true,
            ..self
        }
    }

    /// The selectors of its fields.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.probes.iter().map(|probe| probe.shape.as_str())
    }

    /// The name by which it is found in a value, if it is one field and can be.
    pub(super) fn name_in_value(&self) -> Option<&WrittenName> {
        match &self.probes[..] {
            [only] if !self.has_record_time => only.name_in_value(),
            _ => None,
        }
    }

    /// Whether a `--key` can name it.
    pub fn is_key(&self) -> bool {
        !self.probes.is_empty() && !self.has_record_time
    }

    /// Whether a record has a hash for each item of a list.
    pub fn is_id_of_each_item(&self) -> bool {
        matches!(&self.probes[..], [only] if only.is_list() && self.basis == Basis::Id)
    }

    pub fn reader<'a>(&'a self, schemas: &'a Schemas) -> AnchorReader<'a> {
        AnchorReader {
            has_record_time: self.has_record_time,
            is_id_of_each_item: self.is_id_of_each_item(),
            probes: self
                .probes
                .iter()
                .map(|probe| probe.reader(schemas))
                .collect(),
        }
    }
}

impl Identity {
    /// Whether a copy of an event would repeat some anchor. It may not where the only anchors are
    /// ids that a sender could renew.
    pub fn outlasts_resend(&self) -> bool {
        let is_lasting = |shape: &str| {
            let column = self.columns.get(shape);
            column.is_none_or(|column| !column.is_always_new || column.is_business_id)
        };
        let mut anchors = self.anchors.iter();
        anchors.any(|anchor| anchor.basis != Basis::Id || anchor.fields().any(is_lasting))
    }
}

pub struct AnchorReader<'a> {
    probes: Vec<ProbeReader<'a>>,
    has_record_time: bool,
    is_id_of_each_item: bool,
}

impl AnchorReader<'_> {
    /// None if the record has none of the anchor's fields.
    #[inline]
    pub fn hash(&mut self, record: &Record<'_>) -> Option<u64> {
        let mut hash = self.probes.is_empty().then(|| bytes_hash(record));
        for (index, probe) in (0..).zip(&mut self.probes) {
            probe.read(record, |text| {
                hash = Some(with_field(hash.unwrap_or(0) ^ index, text));
            });
        }
        match self.has_record_time {
            true => Some(mix(hash?, record.timestamp as u64)),
            false => hash,
        }
    }

    /// Visits the record's hash, or one for each item where the anchor is the id of a list's items.
    #[inline]
    pub fn each_hash(&mut self, record: &Record<'_>, mut visit: impl FnMut(u64)) {
        if self.is_id_of_each_item {
            self.probes[0].read(record, |text| visit(xxh3_64(text)));
        } else if let Some(hash) = self.hash(record) {
            visit(hash);
        }
    }

    /// Writes what a person can know the record by: its fields as `--key` joins them, or else its key or the start of its
    /// hash. A whole value is never shown.
    pub fn label(&mut self, record: &Record<'_>, label: &mut Vec<u8>) {
        const LONGEST_KEY: usize = 100;
        label.clear();
        let is_alone = self.probes.len() == 1 && !self.is_id_of_each_item;
        let mut parts = 0;
        for probe in &mut self.probes {
            probe.read(record, |text| {
                match is_alone {
                    true => label.extend(text),
                    false => join(label, parts, text),
                }
                parts += 1;
            });
        }
        if parts > 0 {
            return;
        }
        match record.key.map(str::from_utf8) {
            Some(Ok(key))
                if (1..=LONGEST_KEY).contains(&key.len()) && !key.contains(char::is_control) =>
            {
                label.extend(key.as_bytes());
            }
            _ => label.extend(format!("#{:012x}", bytes_hash(record) >> 16).bytes()),
        }
    }
}

/// An anchor's hash starts from 0, and takes in the text of each field.
#[inline(always)]
pub(super) fn with_field(hash: u64, text: &[u8]) -> u64 {
    mix(hash, xxh3_64(text))
}

#[inline]
fn bytes_hash(record: &Record<'_>) -> u64 {
    let key = xxh3_64(record.key.unwrap_or_default());
    mix(key, xxh3_64(record.value.unwrap_or_default()))
}

/// Stands for every byte of the key, the value and the headers. The Parquet export stores it, so it cannot change.
pub fn content_hash(record: &Record<'_>) -> u128 {
    let key = xxh3_64_with_seed(record.key.unwrap_or_default(), u64::MAX);
    let envelope = record.headers.iter().fold(key, |hash, (name, value)| {
        xxh3_64_with_seed(value.unwrap_or_default(), xxh3_64_with_seed(name, hash))
    });
    xxh3_128_with_seed(record.value.unwrap_or_default(), envelope)
}
