//! Where the key with each ordinal lies in its partition.

use std::io;
use std::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::ordinals::Ordinal;
use crate::analyze::keys::Place;
use crate::spill::{Budget, Spool, SpoolReader};

/// Keys of one batch that lie at consecutive offsets, one in each record.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Span {
    /// Of the batch, as in a [`Place`].
    pub address: u64,
    pub first_offset: i64,
    /// Of the first record in its batch.
    pub first_index: u32,
    pub keys: u32,
    /// Which of its record's keys this is. A span with any but the first holds one key.
    pub item: u64,
}

impl Span {
    /// Whether `next`, which holds one key, only makes this span longer.
    #[inline]
    pub fn is_continued_by(&self, next: &Self) -> bool {
        self.address == next.address
            && self.item + next.item == 0
            && self.first_index + self.keys == next.first_index
            && self.first_offset.wrapping_add(self.keys.into()) == next.first_offset
    }
}

/// A key of a record.
#[derive(Clone, Copy)]
pub struct Located {
    pub place: Place,
    pub item: usize,
    pub offset: i64,
}

/// The spans of all partitions, in the order of their ordinals.
pub struct Positions {
    spool: Spool,
}

impl Positions {
    pub fn new(budget: &Budget) -> Self {
        Self {
            spool: Spool::new(budget.share(16)),
        }
    }

    pub fn extend(&mut self, spans: &[Span]) -> io::Result<()> {
        self.spool.append(spans.as_bytes()).map(drop)
    }

    pub fn locator(&self) -> Locator<'_> {
        Locator {
            spans: self.spool.reader(0..self.spool.end()),
            span: Span::default(),
            first: Ordinal(0),
        }
    }
}

/// Reads the spans once, so it must be asked in ascending order.
pub struct Locator<'a> {
    spans: SpoolReader<'a>,
    span: Span,
    /// The ordinal of the span's first key.
    first: Ordinal,
}

impl Locator<'_> {
    #[inline]
    fn end(&self) -> Ordinal {
        self.first.plus(self.span.keys.into())
    }

    fn advance(&mut self) -> io::Result<()> {
        self.first = self.end();
        let bytes = self.spans.take(size_of::<Span>())?.unwrap_or_default();
        self.span = Span::read_from_bytes(bytes).map_err(|_| io::ErrorKind::UnexpectedEof)?;
        Ok(())
    }

    #[inline]
    pub fn locate(&mut self, ordinal: Ordinal) -> io::Result<Located> {
        while self.end() <= ordinal {
            self.advance()?;
        }
        let step = ordinal.0 - self.first.0;
        let index = self.span.first_index as usize + step as usize;
        Ok(Located {
            place: Place::new(self.span.address, index),
            item: self.span.item as usize,
            offset: self.span.first_offset.wrapping_add(step as i64),
        })
    }

    /// The first of a partition's keys that lies at `offset` or later, or else their end.
    pub fn first_from(&mut self, partition: &Range<Ordinal>, offset: i64) -> io::Result<Ordinal> {
        if partition.is_empty() {
            return Ok(partition.end);
        }
        while self.end() <= partition.start {
            self.advance()?;
        }
        loop {
            let step = offset.saturating_sub(self.span.first_offset).max(0) as u64;
            if step < self.span.keys.into() {
                return Ok(self.first.plus(step));
            }
            if self.end() >= partition.end {
                return Ok(partition.end);
            }
            self.advance()?;
        }
    }
}
