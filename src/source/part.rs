//! The pieces in which a source hands out batches.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;

use super::{Flaw, Reader, Segment, SharedMap};

/// Parts in log order. One thread takes each `Vec`, so a source bundles small parts.
pub struct Stream<'a> {
    pub tasks: Box<dyn Iterator<Item = Result<Vec<Part<'a>>>> + Send + 'a>,
    /// The sum of the parts' weights, for a progress bar.
    pub weight: u64,
}

/// A run of batches that one thread can read without the others.
pub struct Part<'a> {
    /// An index into the ranges that were wanted.
    pub wanted: usize,
    /// Which of the replica's segments this is. A source without segments has only number 0.
    pub segment_number: usize,
    pub segment: Cow<'a, Segment>,
    /// The part is the batches that start in these bytes.
    pub bytes: Range<u64>,
    /// A part that is cut from the middle of a file has to search for its first batch.
    pub starts_at_batch: bool,
    /// The part's share of the stream's weight.
    pub weight: u64,
    /// Why the batches that follow this part could not be read.
    pub failure: Option<Flaw>,
    /// The map of this part and its neighbours. It stays in memory for as long as one of them has it.
    pub map: Option<Arc<SharedMap>>,
}

impl Part<'_> {
    /// Whole batches in memory, as a Fetch returns them. They must not repeat an earlier part's.
    pub fn in_memory(wanted: usize, batches: Bytes, weight: u64) -> Self {
        Self {
            wanted,
            segment_number: 0,
            bytes: 0..batches.len() as u64,
            segment: Cow::Owned(Segment::in_memory(batches)),
            starts_at_batch: true,
            weight,
            failure: None,
            map: None,
        }
    }

    /// Stands for offsets that could not be read. The next part, if any, shows where they end.
    pub fn failed(wanted: usize, flaw: Flaw) -> Self {
        Self {
            failure: Some(flaw),
            ..Self::in_memory(wanted, Bytes::new(), 0)
        }
    }

    /// Reads the part from its first batch, which is a guess unless it starts at one.
    pub fn reader(&self) -> Reader<'_> {
        let mut reader = Reader::new(&self.segment, self.bytes.clone());
        if let Some(map) = &self.map {
            reader.begin_with(map);
        }
        if !self.starts_at_batch {
            reader.synchronize();
        }
        reader
    }
}
