//! Turns one record into its fingerprints.

use xxhash_rust::xxh3::xxh3_64;

use super::Query;
use super::plan::{Plan, TopicIdx};
use super::tandem::Step;
use crate::analyze::keys::{Fingerprint, Place, Tag};
use crate::format::Record;
use crate::log::Bundle;
use crate::payload::identity::{AnchorReader, Mark, MarkReader};
use crate::payload::{KeyReader, Unreadable};

/// Some of a topic's anchors, with a bit for each.
#[derive(Clone, Copy, Default)]
pub struct Anchors(u16);

impl Anchors {
    pub fn add(&mut self, others: Self) {
        self.0 |= others.0;
    }

    pub fn has(self, anchor: usize) -> bool {
        self.0 >> anchor & 1 == 1
    }
}

/// They learn the layout of a topic's records, so they outlive a chunk. So do their buffers.
pub struct Readers<'q> {
    pub topic: TopicIdx,
    pub fingerprints: Vec<Fingerprint>,
    pub steps: Vec<Step>,
    /// Whether any record had the `--key`.
    pub has_keys: bool,
    /// The anchors that some record lacked, although it had another.
    pub lacking: Anchors,
    keys: Option<KeyReader<'q>>,
    equals: Option<&'q [u8]>,
    marks: Option<MarkReader<'q>>,
    content: Option<AnchorReader<'q>>,
    /// For each value of the bundle at hand, the hash of its key, or 0 if that is not known yet.
    usual_hashes: Vec<u64>,
}

impl<'q> Readers<'q> {
    pub fn new(query: &'q Query, plan: &'q Plan, topic: TopicIdx) -> Self {
        let Query { key, schemas, .. } = query;
        let identity = query.learns().then(|| &*plan[topic].identity);
        // The records of an excerpt did not follow one another, so their order tells nothing.
        let in_order = if query.known.is_empty() {
            identity
        } else {
            None
        };
        Self {
            topic,
            fingerprints: Vec::new(),
            steps: Vec::new(),
            has_keys: false,
            lacking: Anchors::default(),
            keys: key.as_ref().map(|key| KeyReader::new(key, schemas)),
            equals: query.equals.as_deref(),
            marks: identity.map(|identity| identity.marks(schemas)),
            content: in_order.and_then(|identity| Some(identity.content.as_ref()?.reader(schemas))),
            usual_hashes: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.fingerprints.clear();
        self.steps.clear();
    }

    pub fn reads_keys(&self) -> bool {
        self.keys.is_some()
    }

    /// Reads the usual keys of a whole bundle at once, for [`Self::add_key_in`].
    #[inline(never)]
    pub fn hash_usual_keys(&mut self, bundle: &Bundle<'_>) {
        self.usual_hashes.clear();
        self.usual_hashes.resize(bundle.values.len(), 0);
        if let (Some(keys), None) = (&mut self.keys, self.equals) {
            let hashes = &mut self.usual_hashes[..];
            keys.usual_keys(
                bundle.bytes,
                bundle.values,
                #[inline(always)]
                |index, key| hashes[index] = xxh3_64(key),
            );
        }
    }

    /// As [`Self::add_keys`], for a key that is one field of the bundle's value at `index`. It adds nothing for any other,
    /// or if that is missing.
    #[inline(always)]
    pub fn add_key_in(&mut self, bundle: &Bundle<'_>, index: usize, place: Place) -> bool {
        let hash = match self.usual_hashes[index] {
            0 => self.hash_of_key_in(bundle.values[index].of(bundle.bytes)),
            hash => Some(hash),
        };
        if let Some(hash) = hash {
            self.fingerprints
                .push(fingerprint(Tag::KEY, self.topic, hash, place));
            self.has_keys = true;
        }
        hash.is_some()
    }

    #[inline(never)]
    fn hash_of_key_in(&mut self, value: &[u8]) -> Option<u64> {
        let keys = self
            .keys
            .as_mut()
            .filter(|_| self.equals.is_none() && !value.is_empty())?;
        keys.only_key_in(value).map(xxh3_64)
    }

    /// As [`Self::add_marks`], for anchors that are each one field of the value. It adds nothing unless all are there.
    #[inline(always)]
    pub fn add_anchors_in(&mut self, bundle: &Bundle<'_>, index: usize, place: Place) -> bool {
        let value = bundle.values[index].of(bundle.bytes);
        let (Some(marks), None) = (&mut self.marks, &self.content) else {
            return false;
        };
        let before = self.fingerprints.len();
        let has_all = marks.read_by_names(
            value,
            #[inline(always)]
            |index, hash| {
                self.fingerprints
                    .push(fingerprint(Tag::anchor(index), self.topic, hash, place));
            },
        );
        if !has_all {
            self.fingerprints.truncate(before);
        }
        has_all
    }

    /// Returns why the record lacks the key, if it does.
    pub fn add_keys(
        &mut self,
        partition: i32,
        record: &Record<'_>,
        place: Place,
    ) -> Option<Unreadable> {
        let mut failure = None;
        for key in self.keys.as_mut()?.keys(partition, record) {
            match key {
                Ok(key) => {
                    self.has_keys = true;
                    if self.equals.is_none_or(|wanted| wanted == key) {
                        self.fingerprints.push(fingerprint(
                            Tag::KEY,
                            self.topic,
                            xxh3_64(key),
                            place,
                        ));
                    }
                }
                Err(reason) => failure = Some(reason),
            }
        }
        failure
    }

    /// Returns whether the record has an anchor.
    pub fn add_marks(&mut self, record: &Record<'_>, place: Place) -> bool {
        let Some(marks) = &mut self.marks else {
            return true;
        };
        let mut is_anchored = true;
        let mut present = 0;
        marks.read(record, |mark, hash| {
            is_anchored &= mark != Mark::Unanchored;
            if let Mark::Anchor(index) = mark {
                present |= 1 << index;
            }
            self.fingerprints
                .push(fingerprint(mark.into(), self.topic, hash, place));
        });
        if present != 0 {
            self.lacking.add(Anchors(!present));
        }
        if let Some(content) = &mut self.content {
            self.steps.push(Step {
                hash: content.hash(record).unwrap_or(0),
                place,
                timestamp: record.timestamp,
                opens_session: record.sequence == 0,
            });
        }
        is_anchored
    }
}

#[inline(always)]
fn fingerprint(tag: Tag, topic: TopicIdx, hash: u64, place: Place) -> Fingerprint {
    Fingerprint::new(tag.on(topic.mixed_with(hash)), place)
}
