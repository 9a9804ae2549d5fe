//! The keys of one record.

use std::ops::Range;

use super::Unreadable;

type Item = Result<Range<usize>, Unreadable>;

/// A buffer of keys that is reused from record to record.
#[derive(Default)]
pub struct KeyList {
    bytes: Vec<u8>,
    items: Vec<Item>,
}

impl KeyList {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.items.clear();
    }

    #[inline]
    pub fn push(&mut self, key: Result<&[u8], Unreadable>) {
        let start = self.bytes.len();
        self.items.push(key.map(|key| {
            self.bytes.extend_from_slice(key);
            start..self.bytes.len()
        }));
    }

    pub fn size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn iter(&self) -> Keys<'_> {
        Keys::Listed {
            bytes: &self.bytes,
            items: self.items.iter(),
        }
    }
}

/// Yields each key of a record, or why there is none in its place.
pub enum Keys<'a> {
    /// The usual case needs no list, and no copy of the key.
    One(Option<Result<&'a [u8], Unreadable>>),
    Listed {
        bytes: &'a [u8],
        items: std::slice::Iter<'a, Item>,
    },
}

impl<'a> Keys<'a> {
    #[inline(always)]
    pub fn one(key: Result<&'a [u8], Unreadable>) -> Self {
        Self::One(Some(key))
    }
}

impl<'a> Iterator for Keys<'a> {
    type Item = Result<&'a [u8], Unreadable>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::One(key) => key.take(),
            Self::Listed { bytes, items } => Some(items.next()?.clone().map(|range| &bytes[range])),
        }
    }
}
