//! Reads a segment's batches, and finds the next sound one after damage.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;

use super::{Segment, Window};
use crate::format::{Batch, BatchError, HEADER_SIZE, Header, Malformed};

/// A length field above this is taken for damage. Brokers refuse requests above 100 MiB by default.
pub const MAX_BATCH_BYTES: usize = 256 << 20;
/// What a reader may spend on checksums that fail, which keeps the search for a sound batch linear.
const CRC_BUDGET: usize = 4 * MAX_BATCH_BYTES;
const SEARCH_STEP: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Crc {
        stored: u32,
        computed: u32,
    },
    Length(i32),
    Magic(i8),
    /// The CRC holds, yet the records do not decode.
    Records(Malformed),
    /// The file ends inside a batch.
    Torn,
    /// Zeros up to the end of the file, as preallocation leaves them.
    Padding,
    /// The file shrank, vanished or was replaced after it was listed: a broker is running on it.
    Changed,
    Unreadable(ErrorKind),
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crc { stored, computed } => write!(f, "its CRC is {computed}, not the stored {stored}"),
            Self::Length(length) => write!(f, "its length field of {length} is wrong"),
            Self::Magic(magic) => write!(f, "its magic byte of {magic} is unknown"),
            Self::Records(reason) => reason.fmt(f),
            Self::Torn => f.write_str("the file ends inside it"),
            Self::Padding => f.write_str("it is all zeros"),
            Self::Changed => f.write_str("the file shrank, vanished or was replaced during the scan"),
            Self::Unreadable(kind) => write!(f, "the file cannot be read ({kind})"),
        }
    }
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::UnexpectedEof => Self::Changed,
            kind => Self::Unreadable(kind),
        }
    }
}

/// Bytes of a segment that hold no sound batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub bytes: Range<u64>,
    pub flaw: Flaw,
}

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
        let has_shrunk = |file: &File| file.metadata().is_ok_and(|now| now.len() < self.size);
        matches!(self.window, Window::Mapped(_)) && self.file.as_ref().is_ok_and(has_shrunk)
    }

    #[inline]
    pub fn read(&mut self) -> Option<Item<'_>> {
        let start = self.position;
        if start >= self.limit {
            return None;
        }
        match self.check(start) {
            Ok(header) => {
                self.position += u64::from(header.size);
                Some(Item::Batch(start, Batch { header, bytes: &self.loaded(start)[..header.size as usize] }))
            }
            Err(flaw) => Some(self.skip_damage(start, flaw)),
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
            if from + (self.window.len() as u64) < end {
                self.size = from + self.window.len() as u64;
            }
        }
        Ok(self.loaded(from))
    }

    #[inline]
    fn frame(&mut self, at: u64) -> Result<Header, Flaw> {
        loop {
            match Batch::parse(self.loaded(at)) {
                Ok(batch) => return Ok(batch.header),
                Err(BatchError::Length(length)) => return Err(Flaw::Length(length)),
                Err(BatchError::Magic(magic)) => return Err(Flaw::Magic(magic)),
                Err(BatchError::Incomplete(size)) if size > MAX_BATCH_BYTES => {
                    return Err(Flaw::Length((size - 12) as i32));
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

    #[inline]
    fn check(&mut self, at: u64) -> Result<Header, Flaw> {
        let header = self.frame(at)?;
        let size = header.size as usize;
        if size > self.crc_budget.max(1024) {
            return Err(Flaw::Length(size as i32 - 12));
        }
        let computed = Batch { header, bytes: &self.loaded(at)[..size] }.computed_crc();
        if computed == header.crc {
            return Ok(header);
        }
        self.crc_budget = self.crc_budget.saturating_sub(size);
        Err(Flaw::Crc { stored: header.crc, computed })
    }

    #[cold]
    fn skip_damage(&mut self, start: u64, flaw: Flaw) -> Item<'_> {
        if matches!(flaw, Flaw::Changed | Flaw::Unreadable(_)) {
            self.position = self.segment.size;
            return Item::Damage(Damage { bytes: start..self.position, flaw }, None);
        }
        if self.next_sound <= start {
            self.next_sound = self.search(start + 1, self.size).unwrap_or(self.size);
        }
        let framed = self.frame(start).ok().filter(|header| start + u64::from(header.size) <= self.next_sound);
        let framed_end = framed.map(|header| start + u64::from(header.size));
        let is_last = self.next_sound == self.size;
        let (end, flaw) = match framed_end {
            _ if is_last && self.is_zero_from(start) => (self.size, Flaw::Padding),
            // A preallocated file, copied in mid-write.
            Some(end) if is_last && end < self.size && self.is_zero_from(end - 1) => (self.size, Flaw::Torn),
            Some(end) if end == self.next_sound || self.frame(end).is_ok() => (end, flaw),
            _ => (self.next_sound, self.wrong_length(start, flaw)),
        };
        self.position = end;
        let header = framed.filter(|_| framed_end == Some(end) && self.frame(start).is_ok());
        let batch = header.map(|header| Batch { header, bytes: &self.loaded(start)[..header.size as usize] });
        Item::Damage(Damage { bytes: start..end, flaw }, batch)
    }

    /// A length that points past the end of the file is wrong, not torn, if batches follow or the CRC holds for what is there.
    fn wrong_length(&mut self, start: u64, flaw: Flaw) -> Flaw {
        let (is_followed, size) = (self.next_sound < self.size, (self.next_sound - start) as usize);
        let Ok(bytes) = self.load(start, size.min(MAX_BATCH_BYTES)) else { return flaw };
        match Batch::stated_length(&bytes[..size.min(bytes.len())]) {
            Some((length, is_whole)) if is_whole || (is_followed && flaw == Flaw::Torn) => Flaw::Length(length),
            _ => flaw,
        }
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
