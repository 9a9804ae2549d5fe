//! Finds the end of damage, and what kind it is.

use std::ops::Range;

use super::{MAX_BATCH_BYTES, Reader, SEARCH_STEP};
use crate::format::{Batch, Cursor, HEADER_SIZE, LOG_OVERHEAD};
use crate::source::{Damage, Flaw};

impl Reader<'_> {
    /// A read that races with a truncation gets zeros for the rest of the last page.
    pub(super) fn has_shrunk_below(&self, end: u64) -> bool {
        self.file.as_ref().is_ok_and(|opened| {
            let now = opened.file.metadata();
            now.is_ok_and(|now| now.len() < opened.start + end)
        })
    }

    /// Also says whether the damage is one batch that still frames, and is loaded.
    #[cold]
    pub(super) fn skip_damage(&mut self, start: u64, flaw: Flaw) -> (Damage, bool) {
        if matches!(flaw, Flaw::Changed | Flaw::Unreadable(_)) {
            self.position = self.segment.size;
            return (
                Damage {
                    bytes: start..self.position,
                    flaw,
                },
                false,
            );
        }
        if self.next_sound <= start {
            self.next_sound = self.search(start + 1, self.size).unwrap_or(self.size);
        }
        while let Some(end) = self.payload_end(start, self.next_sound) {
            self.next_sound = self.search(end, self.size).unwrap_or(self.size);
        }
        let framed = self
            .frame(start)
            .ok()
            .filter(|header| start + u64::from(header.size) <= self.next_sound);
        let framed_end = framed.map(|header| start + u64::from(header.size));
        let is_last = self.next_sound == self.size;
        let (end, flaw) = match framed_end {
            _ if is_last && self.is_zero_from(start) => (self.size, Flaw::Padding),
            // A preallocated file, copied in mid-write.
            Some(end) if is_last && end < self.size && self.is_zero_from(end - 2) => {
                (self.size, Flaw::Torn)
            }
            None if is_last && self.is_zero_from(start + LOG_OVERHEAD as u64) => {
                (self.size, Flaw::Torn)
            }
            Some(end) if end == self.next_sound || self.frame(end).is_ok() => (end, flaw),
            _ => (self.next_sound, self.wrong_length(start, flaw)),
        };
        // A running broker may have filled in preallocated zeros since the first look, or cut the file.
        if self.check(start).is_ok() || self.has_shrunk_below(end) {
            return self.skip_damage(start, Flaw::Changed);
        }
        self.position = end;
        (
            Damage {
                bytes: start..end,
                flaw,
            },
            framed_end == Some(end) && self.frame(start).is_ok(),
        )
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
                Some((offset, size)) if offset >= last_offset => {
                    (end, last_offset) = (end + size, offset)
                }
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
        Some((
            cursor.i64().ok()?,
            u64::from(cursor.u32().ok()?) + LOG_OVERHEAD as u64,
        ))
    }

    /// Whether the CRC shows these bytes to be one batch, whatever its length field says.
    fn is_whole(&mut self, bytes: Range<u64>) -> bool {
        let size = (bytes.end - bytes.start) as usize;
        if size > MAX_BATCH_BYTES || !self.can_afford(bytes.end, size) {
            return false;
        }
        self.wasted_crc_bytes += size as u64;
        self.load(bytes.start, size)
            .is_ok_and(|loaded| loaded.get(..size).is_some_and(Batch::is_whole))
    }

    /// A length that points past the end of the file is wrong, not torn, if batches follow or the CRC holds for what is there.
    fn wrong_length(&mut self, start: u64, flaw: Flaw) -> Flaw {
        let is_wrong = flaw == Flaw::Torn && self.next_sound < self.size
            || self.is_whole(start..self.next_sound);
        let length = self
            .load(start + 8, 4)
            .ok()
            .and_then(|bytes| Cursor(bytes).i32().ok());
        length.filter(|_| is_wrong).map_or(flaw, Flaw::Length)
    }

    fn is_zero_from(&mut self, mut position: u64) -> bool {
        let is_zero = |block: &[u8]| block.iter().fold(0, |all, byte| all | byte) == 0;
        while position < self.size {
            match self.load(position, SEARCH_STEP) {
                Ok(bytes) if !bytes.is_empty() && bytes.chunks(512).all(is_zero) => {
                    position += bytes.len() as u64
                }
                _ => return false,
            }
        }
        true
    }

    /// The first position from `from` and below `to` where a sound batch starts.
    pub(super) fn search(&mut self, mut from: u64, to: u64) -> Option<u64> {
        let base_offset = self.segment.base_offset;
        while from < to {
            let bytes = self.load(from, 2 * HEADER_SIZE).ok()?;
            // A header that the window cuts off is seen whole in the next round.
            let starts = if bytes.len() < 2 * HEADER_SIZE {
                bytes.len()
            } else {
                bytes.len() - HEADER_SIZE
            };
            let starts = starts.clamp(1, (to - from) as usize);
            match Batch::find_plausible(bytes, starts, base_offset).map(|found| from + found as u64)
            {
                Some(candidate) if self.check(candidate).is_ok() => return Some(candidate),
                Some(candidate) => from = candidate + 1,
                None => from += starts as u64,
            }
        }
        None
    }
}
