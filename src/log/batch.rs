//! Batches as analyzers get them.

use super::transactions::{Ending, Link};
use crate::format::{Header, Marker, Records};
use crate::source::{BatchAddress, Damage};

/// A sound batch, without its records.
#[derive(Clone, Copy, Debug)]
pub struct BatchMeta {
    /// The position in its [`BatchAddress`].
    pub position: u64,
    pub header: Header,
    pub marker: Option<Marker>,
    /// Set by the transaction tracker, before any analyzer folds the batch.
    pub(super) link: Link,
}

impl BatchMeta {
    #[inline]
    pub fn new(position: u64, header: Header, marker: Option<Marker>) -> Self {
        Self {
            position,
            header,
            marker,
            link: Link::None,
        }
    }

    /// In a file, the position just after the batch.
    pub fn end(&self) -> u64 {
        self.position + u64::from(self.header.size)
    }
}

/// A sound batch, with its records.
pub struct DecodedBatch<'a> {
    pub segment: usize,
    pub meta: &'a BatchMeta,
    pub(super) bytes: &'a [u8],
}

impl<'a> DecodedBatch<'a> {
    #[inline(always)]
    pub fn records(&self) -> Records<'a> {
        Records::new(&self.meta.header, self.bytes)
    }

    #[inline]
    pub fn address(&self) -> BatchAddress {
        BatchAddress {
            segment: self.segment,
            position: self.meta.position,
        }
    }
}

/// A run of batches in one segment.
#[derive(Default)]
pub struct Chunk {
    pub segment: usize,
    pub batches: Vec<BatchMeta>,
    pub damage: Vec<Damage>,
    /// What the chunk's markers decided.
    pub(super) endings: Vec<Ending>,
}

impl Chunk {
    #[inline]
    pub fn address(&self, batch: &BatchMeta) -> BatchAddress {
        BatchAddress {
            segment: self.segment,
            position: batch.position,
        }
    }

    /// Empties the chunk for another use, and keeps its memory.
    pub fn reset(&mut self, segment: usize) {
        self.segment = segment;
        self.batches.clear();
        self.damage.clear();
        self.endings.clear();
    }
}
