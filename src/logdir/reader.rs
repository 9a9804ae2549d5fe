//! Reads a segment's batches, and finds the next sound one after damage.

use std::fs::File;
use std::ops::Range;

use super::window::prefetch;
use super::{Damage, Flaw, Segment, Window};
use crate::format::{Batch, BatchError, Cursor, HEADER_SIZE, Header, LOG_OVERHEAD};

/// A length field above this is taken for damage. Brokers refuse requests above 100 MiB by default.
pub const MAX_BATCH_BYTES: usize = 256 << 20;
/// What a reader may spend on checksums that fail, which keeps the search for a sound batch linear.
const CRC_BUDGET: usize = 4 * MAX_BATCH_BYTES;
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
    file: Result<File, Flaw>,
    /// As listed, unless the file has shrunk since.
    size: u64,
    window: Window,
    window_start: u64,
    /// The furthest that any map has reached.
    mapped_end: u64,
    position: u64,
    limit: u64,
    /// Known from the last search.
    next_sound: u64,
    crc_budget: usize,
}

impl<'s> Reader<'s> {
    /// `range` starts at a batch, or else [`Reader::synchronize`] is called first.
    pub fn new(segment: &'s Segment, range: Range<u64>) -> Self {
        let opened = segment.open();
        Self {
            segment,
            size: opened.as_ref().map_or(0, |(_, size)| *size),
            file: opened.map(|(file, _)| file).map_err(Flaw::from),
            window: Window::Copied(Vec::new()),
            window_start: range.start,
            mapped_end: 0,
            position: range.start,
            limit: range.end.min(segment.size),
            next_sound: 0,
            crc_budget: CRC_BUDGET,
        }
    }

    pub fn whole(segment: &'s Segment) -> Self {
        Self::new(segment, 0..segment.size)
    }

    /// Where the next item starts.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Skips to the first sound batch of the range. A payload may hold a whole batch, so this is a good guess and no more.
    pub fn synchronize(&mut self) {
        self.position = self.search(self.position, self.limit.min(self.size)).unwrap_or(self.limit);
    }

    /// Goes on at a position where a batch is known to start.
    pub fn seek(&mut self, position: u64) {
        self.position = position;
    }

    /// Whether the file shrank under a map, so that what was read may have been zeros.
    pub fn is_stale(&self) -> bool {
        let has_shrunk = |file: &File| file.metadata().is_ok_and(|now| now.len() < self.mapped_end);
        self.mapped_end > 0 && self.file.as_ref().is_ok_and(has_shrunk)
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
                let (bytes, following) = self.loaded(start).split_at(header.size as usize);
                prefetch(following, bytes.len());
                Some(Item::Batch(start, Batch { header, bytes }))
            }
            Err(flaw) => {
                let (damage, is_framed) = self.skip_damage(start, flaw);
                Some(Item::Damage(damage, Batch::parse(self.loaded(start)).ok().filter(|_| is_framed)))
            }
        }
    }

    #[inline]
    fn loaded(&self, from: u64) -> &[u8] {
        self.window.get(from.wrapping_sub(self.window_start) as usize..).unwrap_or_default()
    }

    /// At least `length` bytes, unless the file ends first.
    fn load(&mut self, from: u64, length: usize) -> Result<&[u8], Flaw> {
        let needed_end = (from + length as u64).min(self.size);
        if from + (self.loaded(from).len() as u64) < needed_end {
            let ahead = self.limit.min(from + 8 * SEARCH_STEP as u64) + (32 << 10);
            let end = needed_end.max(ahead).min(self.size);
            self.window = Window::new(self.file.as_ref().map_err(|flaw| *flaw)?, from..end)?;
            self.window_start = from;
            if let Window::Mapped(_) = self.window {
                self.mapped_end = self.mapped_end.max(end);
            } else if from + (self.window.len() as u64) < end {
                self.size = from + self.window.len() as u64;
            }
        }
        Ok(self.loaded(from))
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
                Err(BatchError::Incomplete(size)) if at + size as u64 > self.size => return Err(self.early_end()),
                Err(BatchError::Incomplete(size)) => self.load(at, size)?,
            };
        }
    }

    fn early_end(&self) -> Flaw {
        match self.file {
            Err(flaw) => flaw,
            Ok(_) if self.size < self.segment.size => Flaw::Changed,
            Ok(_) => Flaw::Torn,
        }
    }

    #[inline(always)]
    fn check(&mut self, at: u64) -> Result<Header, Flaw> {
        let header = self.frame(at)?;
        let size = header.size as usize;
        if size > self.crc_budget.max(1024) {
            return Err(Flaw::Length((size - LOG_OVERHEAD) as i32));
        }
        let computed = Batch { header, bytes: &self.loaded(at)[..size] }.computed_crc();
        if computed == header.crc {
            return Ok(header);
        }
        self.crc_budget = self.crc_budget.saturating_sub(size);
        Err(Flaw::Crc { stored: header.crc, computed })
    }

    /// Also says whether the damage is one batch that still frames, and is loaded.
    #[cold]
    fn skip_damage(&mut self, start: u64, flaw: Flaw) -> (Damage, bool) {
        if matches!(flaw, Flaw::Changed | Flaw::Unreadable(_)) {
            self.position = self.segment.size;
            return (Damage { bytes: start..self.position, flaw }, false);
        }
        if self.next_sound <= start {
            self.next_sound = self.search(start + 1, self.size).unwrap_or(self.size);
        }
        while let Some(end) = self.payload_end(start, self.next_sound) {
            self.next_sound = self.search(end, self.size).unwrap_or(self.size);
        }
        let framed = self.frame(start).ok().filter(|header| start + u64::from(header.size) <= self.next_sound);
        let framed_end = framed.map(|header| start + u64::from(header.size));
        let is_last = self.next_sound == self.size;
        let (end, flaw) = match framed_end {
            _ if is_last && self.is_zero_from(start) => (self.size, Flaw::Padding),
            // A preallocated file, copied in mid-write.
            Some(end) if is_last && end < self.size && self.is_zero_from(end - 2) => (self.size, Flaw::Torn),
            None if is_last && self.is_zero_from(start + LOG_OVERHEAD as u64) => (self.size, Flaw::Torn),
            Some(end) if end == self.next_sound || self.frame(end).is_ok() => (end, flaw),
            _ => (self.next_sound, self.wrong_length(start, flaw)),
        };
        self.position = end;
        (Damage { bytes: start..end, flaw }, framed_end == Some(end) && self.frame(start).is_ok())
    }

    /// Where the run of batches at `candidate` ends, if it is only a part of the payload of the damaged batch at `start`.
    fn payload_end(&mut self, start: u64, candidate: u64) -> Option<u64> {
        const LONGEST_RUN: usize = 256;
        let (offset, size) = self.glance(start)?;
        let stated_end = (start + size).min(self.size);
        if candidate >= stated_end || self.is_whole(start..candidate) {
            return None;
        }
        let (mut end, mut last_offset) = (candidate, offset);
        for _ in 0..LONGEST_RUN {
            match self.glance(end) {
                _ if end >= stated_end => break,
                Some((offset, size)) if offset >= last_offset => (end, last_offset) = (end + size, offset),
                _ => return Some(end.max(candidate + 1)),
            }
        }
        None
    }

    /// The base offset and size that a plausible header states.
    fn glance(&mut self, at: u64) -> Option<(i64, u64)> {
        let base_offset = self.segment.base_offset;
        let bytes = self.load(at, HEADER_SIZE).ok()?;
        Batch::find_plausible(bytes, 1, base_offset)?;
        let mut cursor = Cursor(bytes);
        Some((cursor.i64().ok()?, u64::from(cursor.u32().ok()?) + LOG_OVERHEAD as u64))
    }

    /// Whether the CRC shows these bytes to be one batch, whatever its length field says.
    fn is_whole(&mut self, bytes: Range<u64>) -> bool {
        let size = (bytes.end - bytes.start) as usize;
        self.crc_budget = self.crc_budget.saturating_sub(size);
        size <= MAX_BATCH_BYTES.min(self.crc_budget)
            && self.load(bytes.start, size).is_ok_and(|loaded| loaded.get(..size).is_some_and(Batch::is_whole))
    }

    /// A length that points past the end of the file is wrong, not torn, if batches follow or the CRC holds for what is there.
    fn wrong_length(&mut self, start: u64, flaw: Flaw) -> Flaw {
        let is_wrong = flaw == Flaw::Torn && self.next_sound < self.size || self.is_whole(start..self.next_sound);
        let length = self.load(start + 8, 4).ok().and_then(|bytes| Cursor(bytes).i32().ok());
        length.filter(|_| is_wrong).map_or(flaw, Flaw::Length)
    }

    fn is_zero_from(&mut self, mut position: u64) -> bool {
        while position < self.size {
            match self.load(position, SEARCH_STEP) {
                Ok(bytes) if !bytes.is_empty() && bytes.iter().fold(0, |all, byte| all | byte) == 0 => {
                    position += bytes.len() as u64
                }
                _ => return false,
            }
        }
        true
    }

    /// The first position from `from` and below `to` where a sound batch starts.
    fn search(&mut self, mut from: u64, to: u64) -> Option<u64> {
        let base_offset = self.segment.base_offset;
        while from < to {
            let bytes = self.load(from, 2 * HEADER_SIZE).ok()?;
            // A header that the window cuts off is seen whole in the next round.
            let starts = if bytes.len() < 2 * HEADER_SIZE { bytes.len() } else { bytes.len() - HEADER_SIZE };
            let starts = starts.clamp(1, (to - from) as usize);
            match Batch::find_plausible(bytes, starts, base_offset).map(|found| from + found as u64) {
                Some(candidate) if self.check(candidate).is_ok() => return Some(candidate),
                Some(candidate) => from = candidate + 1,
                None => from += starts as u64,
            }
        }
        None
    }
}
