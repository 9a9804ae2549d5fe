//! Takes the selected keys out of each record.

use regex::bytes::{CaptureLocations, Regex};

use super::key_list::{KeyList, Keys};
use super::leaf::Leaf;
use super::lookup::Lookup;
use super::selector::Part;
use super::{MAX_EXPANDED_BYTES, Schemas, Selector, Unreadable, canonical, document};
use crate::format::{Record, ValueAt};

/// Learns the layout of the records it reads, so keep one for each thread.
pub struct KeyReader<'a> {
    parts: Vec<PartReader<'a>>,
    has_list: bool,
    joined: Vec<u8>,
    keys: KeyList,
}

impl<'a> KeyReader<'a> {
    pub fn new(selector: &'a Selector, schemas: &'a Schemas) -> Self {
        let has_several_parts = selector.parts.len() > 1;
        let parts = selector.parts.iter().map(|part| PartReader {
            part,
            schemas,
            lookup: Lookup::new(part.path(), has_several_parts),
            matcher: None,
            text: Vec::new(),
        });
        Self {
            parts: parts.collect(),
            has_list: selector.has_list(),
            joined: Vec::new(),
            keys: KeyList::default(),
        }
    }

    /// The record's canonical key, or why it has none. With `[*]` in the selector, that for each item of the list.
    ///
    /// It never yields nothing: a record with an empty list yields [`Unreadable::Missing`].
    #[inline]
    pub fn keys<'r>(
        &'r mut self,
        partition: i32,
        record: &Record<'r>,
    ) -> impl Iterator<Item = Result<&'r [u8], Unreadable>> + use<'r> {
        if self.parts.len() == 1 {
            return self.parts[0].keys(partition, record);
        }
        if self.has_list {
            return self.join_items(partition, record);
        }
        let parts = self.parts.iter_mut();
        let texts = parts.flat_map(|part| part.keys(partition, record));
        Keys::one(join(texts, &mut self.joined))
    }

    /// The short way to the usual key, which is one field of a JSON value. It gives the index of each value that it can
    /// read so, with its key. The others need [`Self::keys`].
    #[inline(always)]
    pub fn usual_keys(
        &mut self,
        records: &[u8],
        values: &[ValueAt],
        found: impl FnMut(usize, &[u8]),
    ) {
        if let [only] = &mut self.parts[..]
            && matches!(only.part, Part::Value(_))
        {
            only.lookup.usual_keys(records, values, found);
        }
    }

    /// As [`Self::usual_keys`], for one value in any format.
    #[inline(always)]
    pub fn only_key_in<'r>(&'r mut self, value: &'r [u8]) -> Option<&'r [u8]> {
        match &mut self.parts[..] {
            [only] if matches!(only.part, Part::Value(_)) && !self.has_list => {
                only.lookup.keys(only.schemas, value).next()?.ok()
            }
            _ => None,
        }
    }

    /// Joins the parts item by item. A part outside the list has one text, which goes with every item.
    fn join_items(&mut self, partition: i32, record: &Record<'_>) -> Keys<'_> {
        let parts = self.parts.iter_mut();
        let columns: Vec<Vec<_>> = parts
            .map(|part| part.keys(partition, record).collect())
            .collect();
        self.keys.clear();
        for item in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
            let texts = columns.iter().map(|column| match column[..] {
                [only] => only,
                _ => *column.get(item).unwrap_or(&Err(Unreadable::Missing)),
            });
            self.keys.push(join(texts, &mut self.joined));
            if self.keys.size_in_bytes() > MAX_EXPANDED_BYTES {
                return Keys::one(Err(Unreadable::TooLarge));
            }
        }
        self.keys.iter()
    }
}

#[inline]
fn join<'k, 't>(
    texts: impl Iterator<Item = Result<&'t [u8], Unreadable>>,
    key: &'k mut Vec<u8>,
) -> Result<&'k [u8], Unreadable> {
    key.clear();
    for (position, text) in texts.enumerate() {
        canonical::join(key, position, text?);
    }
    Ok(key)
}

struct PartReader<'a> {
    part: &'a Part,
    schemas: &'a Schemas,
    lookup: Lookup<'a>,
    matcher: Option<Matcher>,
    text: Vec<u8>,
}

impl PartReader<'_> {
    #[inline]
    fn keys<'r>(&'r mut self, partition: i32, record: &Record<'r>) -> Keys<'r> {
        // A tombstone deletes what an earlier record wrote under its key, and does not repeat it.
        let Some(value) = record.value else {
            return Keys::one(Err(Unreadable::Tombstone));
        };
        let payload = match self.part {
            Part::Value(_) => Ok(value),
            Part::Key(_) => record.key.ok_or(Unreadable::Null),
            Part::Header(name) => last_header(record, name),
            Part::Partition => {
                return Keys::one(Leaf::Signed(partition.into()).text(&mut self.text));
            }
            Part::Offset => return Keys::one(Leaf::Signed(record.offset).text(&mut self.text)),
            Part::Pattern(pattern) => {
                let matcher = self.matcher.get_or_insert_with(|| Matcher::new(&pattern.0));
                return Keys::one(matcher.find(value, &mut self.text));
            }
        };
        match payload {
            Ok(payload) => self.lookup.keys(self.schemas, payload),
            Err(reason) => Keys::one(Err(reason)),
        }
    }
}

fn last_header<'r>(record: &Record<'r>, wanted: &str) -> Result<&'r [u8], Unreadable> {
    let headers = record.headers.iter();
    let named = headers.filter(|(name, _)| *name == wanted.as_bytes());
    let (_, value) = named.last().ok_or(Unreadable::Missing)?;
    value.ok_or(Unreadable::Null)
}

/// A thread's own copy of a regular expression, so that threads do not contend for its cache.
struct Matcher {
    regex: Regex,
    groups: CaptureLocations,
}

impl Matcher {
    fn new(regex: &Regex) -> Self {
        Self {
            regex: regex.clone(),
            groups: regex.capture_locations(),
        }
    }

    /// The first group of the first match, or the whole match if the pattern has no group.
    fn find<'k>(&mut self, value: &[u8], key: &'k mut Vec<u8>) -> Result<&'k [u8], Unreadable> {
        let value = document::gunzip(value)?;
        let group = usize::from(self.groups.len() > 1);
        let matched = self.regex.captures_read(&mut self.groups, &value);
        // An empty match would make all the records that lack the key equal.
        let (start, end) = matched
            .and_then(|_| self.groups.get(group))
            .filter(|(start, end)| start < end)
            .ok_or(Unreadable::NoMatch)?;
        key.clear();
        key.extend(canonical::bytes(&value[start..end], &mut Vec::new()));
        Ok(key)
    }
}
