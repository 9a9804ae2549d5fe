//! Reads a segment's batches, and finds the next sound one after damage.

mod resync;

use std::ops::Range;

use super::directory::Opened;
use super::mappings;
use super::segment::Content;
use super::{Damage, Flaw, Segment, SharedMap, Window};
use crate::format::{Batch, BatchError, Header, LOG_OVERHEAD, prefetch};

/// A length field above this is taken for damage. Brokers refuse requests above 100 MiB by default.
pub const MAX_BATCH_BYTES: usize = 256 << 20;
/// What a reader may spend on checksums that fail: this much, and more for each byte that it has passed. So the search
/// for a sound batch is linear.
const CRC_ALLOWANCE: u64 = 4 * MAX_BATCH_BYTES as u64;
const CRC_ALLOWANCE_PER_BYTE: u64 = 8;
const PAGE: usize = 4096;
/// So many bytes are still in a core's first cache after their CRCs are checked.
const USUAL_BYTES: usize = 8 << 10;
const SEARCH_STEP: usize = 1 << 20;

pub enum Item<'a> {
    /// A batch whose CRC holds, and its position.
    Batch(u64, Batch<'a>),
    /// With the batch, if the damage is confined to one that still frames.
    Damage(Damage, Option<Batch<'a>>),
}

/// Yields the batches that start in a range of a segment, and the damage between them.
pub struct Reader<'s> {
    segment: &'s Segment,
    file: Result<Opened, Flaw>,
    /// As listed, unless the file has shrunk since.
    size: u64,
    window: Window,
    window_start: u64,
    /// The furthest that any map has reached.
    mapped_end: u64,
    /// How many mappings had failed when the reader began.
    faults: usize,
    position: u64,
    limit: u64,
    /// Known from the last search.
    next_sound: u64,
    wasted_crc_bytes: u64,
}

impl<'s> Reader<'s> {
    /// `range` starts at a batch, or else [`Reader::synchronize`] is called first.
    pub fn new(segment: &'s Segment, range: Range<u64>) -> Self {
        let opened = segment.open();
        let mut size = opened
            .as_ref()
            .map_or(0, |file| file.stat.size.min(segment.size));
        let mut window = Default::default();
        let mut window_start = range.start;
        if let Content::Memory(batches) = &segment.content {
            size = segment.size;
            window = batches.clone();
            window_start = 0;
        }
        Self {
            segment,
            size,
            file: opened.map_err(Flaw::from),
            window: Window::Copied(window),
            window_start,
            mapped_end: 0,
            faults: mappings::faults(),
            position: range.start,
            limit: range.end.min(segment.size),
            next_sound: 0,
            wasted_crc_bytes: CRC_ALLOWANCE_PER_BYTE * range.start,
        }
    }

    pub fn whole(segment: &'s Segment) -> Self {
        Self::new(segment, segment.start..segment.size)
    }

    /// Uses a map that holds the range, unless the file has shrunk since it was listed.
    pub(super) fn begin_with(&mut self, map: &SharedMap) {
        if let Ok(file) = &self.file
            && map.bytes.end <= self.size
            && let Some(window) = map.window(file)
        {
            self.window = window;
            self.window_start = map.bytes.start;
            self.mapped_end = map.bytes.end;
        }
    }

    /// Where the next item starts.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Skips to the first sound batch of the range. A payload may hold a whole batch, so this is a good guess and no more.
    pub fn synchronize(&mut self) {
        // Every chunk guesses, so a guess gets little of the allowance.
        let wasted = self.wasted_crc_bytes;
        self.wasted_crc_bytes += CRC_ALLOWANCE - 16 * SEARCH_STEP as u64;
        self.position = self
            .search(self.position, self.limit.min(self.size))
            .unwrap_or(self.limit);
        self.wasted_crc_bytes = wasted;
    }

    /// Goes on with another range, which starts at a batch.
    pub fn seek(&mut self, range: Range<u64>) {
        self.position = range.start;
        self.limit = range.end.min(self.segment.size);
    }

    /// Whether the file shrank or failed under a map, so that what was read may have been zeros. If so, later readers copy.
    pub fn is_stale(&self) -> bool {
        if self.mapped_end > 0 && self.has_shrunk_below(self.mapped_end) {
            mappings::count_fault();
        }
        self.mapped_end > 0 && mappings::faults() != self.faults
    }

    #[inline(always)]
    pub fn read(&mut self) -> Option<Item<'_>> {
        let start = self.position;
        if start >= self.limit {
            return None;
        }
        match self.check(start) {
            Ok(header) => {
                self.position += u64::from(header.size);
                let bytes = &self.loaded(start)[..header.size as usize];
                prefetch(&bytes[bytes.len().saturating_sub(PAGE)..], PAGE);
                Some(Item::Batch(start, Batch { header, bytes }))
            }
            Err(flaw) => {
                let (damage, is_framed) = self.skip_damage(start, flaw);
                Some(Item::Damage(
                    damage,
                    Batch::parse(self.loaded(start)).ok().filter(|_| is_framed),
                ))
            }
        }
    }

    /// A faster way over the next few batches, for as long as they are loaded, sound and of magic 2. Whatever ends them
    /// is left to [`Self::read`].
    ///
    /// Their CRCs are computed in one loop, where the processor works on several at once.
    #[inline(always)]
    pub fn read_usual(&mut self) -> impl Iterator<Item = (u64, Batch<'_>)> {
        let mut position = self.position;
        let length = self.usual_length();
        self.position += length as u64;
        let mut rest = &self.loaded(position)[..length];
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let batch = Batch::current(rest)?;
                rest = &rest[batch.bytes.len()..];
                // The work on this batch hides the wait for those after the next few.
                prefetch(&batch.bytes[..batch.bytes.len().min(PAGE)], length);
                let next = position + batch.bytes.len() as u64;
                Some((std::mem::replace(&mut position, next), batch))
            },
        )
    }

    #[inline(never)]
    fn usual_length(&self) -> usize {
        let loaded = self.loaded(self.position);
        let starts = self
            .limit
            .saturating_sub(self.position)
            .min(USUAL_BYTES as u64) as usize;
        // A larger batch needs the allowance for CRCs that fail.
        let loaded = &loaded[..loaded.len().min(2 * USUAL_BYTES)];
        let mut length = 0;
        while length < starts
            && let Some(batch) = Batch::current(&loaded[length..])
            && batch.crc_is_valid()
        {
            length += batch.bytes.len();
        }
        length
    }

    /// Passes over the next batch without checking its CRC, if `is_skipped` says so.
    pub fn skip_if(&mut self, is_skipped: impl FnOnce(&Header) -> bool) -> Option<Header> {
        if self.position >= self.limit {
            return None;
        }
        let header = self.frame(self.position).ok().filter(is_skipped)?;
        self.position += u64::from(header.size);
        Some(header)
    }

    #[inline]
    fn loaded(&self, from: u64) -> &[u8] {
        self.window
            .get(from.wrapping_sub(self.window_start) as usize..)
            .unwrap_or_default()
    }

    /// At least `length` bytes, unless the file ends first.
    fn load(&mut self, from: u64, length: usize) -> Result<&[u8], Flaw> {
        let needed_end = (from + length as u64).min(self.size);
        if from + (self.loaded(from).len() as u64) < needed_end {
            let ahead = self.limit.min(from + 8 * SEARCH_STEP as u64) + self.overhang();
            let end = needed_end.max(ahead).min(self.size);
            self.window = Window::new(self.file.as_ref().map_err(|flaw| *flaw)?, from..end)?;
            self.window_start = from;
            if let Window::Mapped(_) = self.window {
                self.window.read_ahead();
                self.mapped_end = self.mapped_end.max(end);
            } else if from + (self.window.len() as u64) < end {
                self.size = from + self.window.len() as u64;
            }
        }
        Ok(self.loaded(from))
    }

    /// How far beyond its range a reader loads, for the batch that reaches across the end.
    fn overhang(&self) -> u64 {
        const OF_A_PART: u64 = 32 << 10;
        let is_lookup = self.limit.saturating_sub(self.position) < PAGE as u64;
        if is_lookup { PAGE as u64 } else { OF_A_PART }
    }

    #[inline(always)]
    fn frame(&mut self, at: u64) -> Result<Header, Flaw> {
        loop {
            match Batch::parse(self.loaded(at)) {
                Ok(batch) => return Ok(batch.header),
                Err(BatchError::Length(length)) => return Err(Flaw::Length(length)),
                Err(BatchError::Magic(magic)) => return Err(Flaw::Magic(magic)),
                Err(BatchError::Incomplete(size)) if size > MAX_BATCH_BYTES => {
                    return Err(Flaw::Length((size - LOG_OVERHEAD) as i32));
                }
                Err(BatchError::Incomplete(size)) if at + size as u64 > self.size => {
                    return Err(self.early_end());
                }
                Err(BatchError::Incomplete(size)) => self.load(at, size)?,
            };
        }
    }

    fn early_end(&self) -> Flaw {
        match self.file {
            Err(flaw) if self.segment.is_file() => flaw,
            Ok(_) if self.size < self.segment.size => Flaw::Changed,
            _ => Flaw::Torn,
        }
    }

    #[inline(always)]
    fn check(&mut self, at: u64) -> Result<Header, Flaw> {
        let header = self.frame(at)?;
        let size = header.size as usize;
        if !self.can_afford(at, size) {
            return Err(Flaw::Length((size - LOG_OVERHEAD) as i32));
        }
        let computed = Batch {
            header,
            bytes: &self.loaded(at)[..size],
        }
        .computed_crc();
        if computed == header.crc {
            return Ok(header);
        }
        self.wasted_crc_bytes += size as u64;
        Err(Flaw::Crc {
            stored: header.crc,
            computed,
        })
    }

    #[inline]
    fn can_afford(&self, at: u64, size: usize) -> bool {
        size <= 1024
            || self.wasted_crc_bytes + size as u64 <= CRC_ALLOWANCE + CRC_ALLOWANCE_PER_BYTE * at
    }
}
