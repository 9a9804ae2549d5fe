//! Batches that analyzers get together, so that a batch of one record costs little more than its record.

use std::ops::Range;

use super::{Chunk, DecodedBatch};
use crate::format::{Batch, Decompressor, Malformed, Records, ValueAt};

/// A batch with this many bytes of records is a bundle by itself, and is not copied.
const LARGE_BATCH: usize = 8 << 10;
/// A bundle of this size stays in a core's first cache.
const FULL: usize = 16 << 10;

/// Data batches that follow one another in a chunk.
pub struct Bundle<'a> {
    pub chunk: &'a Chunk,
    ends: &'a [End],
    /// The records of all the batches.
    pub bytes: &'a [u8],
    /// One for each record.
    pub values: &'a [ValueAt],
}

/// Where a batch ends in a bundle's bytes and values.
#[derive(Clone, Copy, Default)]
struct End {
    /// Its index in the chunk.
    batch: u32,
    bytes: u32,
    values: u32,
}

impl<'a> Bundle<'a> {
    /// Each batch, with its part of [`Self::values`].
    #[inline(always)]
    pub fn batches(&self) -> impl Iterator<Item = (DecodedBatch<'a>, Range<usize>)> {
        let mut next = End::default();
        self.ends.iter().map(move |end| {
            let start = std::mem::replace(&mut next, *end);
            let batch = DecodedBatch {
                segment: self.chunk.segment,
                meta: &self.chunk.batches[end.batch as usize],
                bytes: &self.bytes[start.bytes as usize..end.bytes as usize],
            };
            (batch, start.values as usize..end.values as usize)
        })
    }
}

/// Gathers small batches. Keep one for each thread.
#[derive(Default)]
pub struct Bundler {
    bytes: Vec<u8>,
    values: Vec<ValueAt>,
    ends: Vec<End>,
}

impl Bundler {
    /// As [`Batch::records`]. A batch that decodes must be given to [`Self::add`] next.
    #[inline(always)]
    pub fn decode<'b>(
        &mut self,
        batch: &Batch<'b>,
        decompressor: &'b mut Decompressor,
    ) -> Result<Records<'b>, Malformed> {
        let known = self.values.len();
        let start = self.bytes.len() as u32;
        let records =
            batch.records_noting(decompressor, |value| self.values.push(value.moved(start)));
        if records.is_err() {
            self.values.truncate(known);
        }
        records
    }

    /// Adds the chunk's last batch, and offers each bundle that is complete.
    #[inline(always)]
    pub fn add(&mut self, chunk: &Chunk, records: &[u8], offer: &mut dyn FnMut(&Bundle<'_>)) {
        if records.len() >= LARGE_BATCH {
            return self.add_large(chunk, records, offer);
        }
        self.bytes.extend_from_slice(records);
        self.ends.push(End {
            batch: chunk.batches.len() as u32 - 1,
            bytes: self.bytes.len() as u32,
            values: self.values.len() as u32,
        });
        if self.bytes.len() >= FULL {
            self.flush(chunk, offer);
        }
    }

    fn add_large(&mut self, chunk: &Chunk, records: &[u8], offer: &mut dyn FnMut(&Bundle<'_>)) {
        self.flush(chunk, offer);
        let end = End {
            batch: chunk.batches.len() as u32 - 1,
            bytes: records.len() as u32,
            values: self.values.len() as u32,
        };
        offer(&Bundle {
            chunk,
            ends: &[end],
            bytes: records,
            values: &self.values,
        });
        self.values.clear();
    }

    /// Offers what has been added since the last bundle. The values of a batch that was only decoded stay.
    pub fn flush(&mut self, chunk: &Chunk, offer: &mut dyn FnMut(&Bundle<'_>)) {
        let Some(&end) = self.ends.last() else {
            return;
        };
        offer(&Bundle {
            chunk,
            ends: &self.ends,
            bytes: &self.bytes,
            values: &self.values[..end.values as usize],
        });
        self.bytes.clear();
        self.ends.clear();
        self.values.drain(..end.values as usize);
        for value in &mut self.values {
            *value = value.moved(end.bytes.wrapping_neg());
        }
    }
}
