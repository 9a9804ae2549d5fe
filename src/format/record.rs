//! The records of a batch.

use super::{Codec, Cursor, Header, Malformed, add_sequence, prefetch};

/// For each record. A processor waits for only so many cache lines at once.
const PREFETCHED: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
pub struct Record<'a> {
    pub offset: i64,
    /// -1 in magic 0.
    pub timestamp: i64,
    /// -1 where the batch has none.
    pub sequence: i32,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: RecordHeaders<'a>,
}

/// Yields each header's name and value. It holds their encoding, count included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordHeaders<'a>(pub &'a [u8]);

impl<'a> RecordHeaders<'a> {
    pub fn iter(self) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> {
        let mut cursor = Cursor(self.0);
        (0..cursor.varint().unwrap_or(0)).map_while(move |_| read_header(&mut cursor).ok())
    }

    #[inline(always)]
    fn check(self) -> Result<(), Malformed> {
        match self.0 {
            [0] => Ok(()),
            _ => self.check_each(),
        }
    }

    fn check_each(self) -> Result<(), Malformed> {
        let mut cursor = Cursor(self.0);
        let count = cursor.varint()?;
        for _ in 0..count {
            read_header(&mut cursor)?;
        }
        if count >= 0 && cursor.is_empty() {
            Ok(())
        } else {
            Err(Malformed("a record's length is not that of its fields"))
        }
    }
}

#[inline]
fn read_header<'a>(cursor: &mut Cursor<'a>) -> Result<(&'a [u8], Option<&'a [u8]>), Malformed> {
    Ok((
        cursor
            .varbytes()?
            .ok_or(Malformed("a header has no name"))?,
        cursor.varbytes()?,
    ))
}

/// An iterator over records that are known to decode.
#[derive(Clone, Debug, Default)]
pub struct Records<'a> {
    cursor: Cursor<'a>,
    pub(super) left: i32,
    pub(super) base_offset: i64,
    base_timestamp: i64,
    base_sequence: i32,
    is_log_append_time: bool,
    /// How far the next batch lies ahead, where the records are read in place. Otherwise it is 0.
    next_batch: usize,
}

impl<'a> Records<'a> {
    #[inline(always)]
    pub(super) fn checked(header: &Header, bytes: &'a [u8]) -> Result<Self, Malformed> {
        let is_log_append_time = header.is_log_append_time();
        let records = Self {
            cursor: Cursor(bytes),
            left: header.count,
            base_offset: header.base_offset,
            base_timestamp: if is_log_append_time {
                header.max_timestamp
            } else {
                header.base_timestamp
            },
            base_sequence: header.base_sequence,
            is_log_append_time,
            next_batch: if header.count > 1 && header.codec() == Ok(Codec::None) {
                header.size as usize
            } else {
                0
            },
        };
        let mut walk = records.clone();
        let deltas = 0..=i64::from(header.last_offset_delta());
        for _ in 0..header.count {
            if walk.cursor.is_empty() {
                return Err(Malformed("it holds fewer records than its header claims"));
            }
            let record = walk.read()?;
            record.headers.check()?;
            if !deltas.contains(&record.offset.wrapping_sub(header.base_offset)) {
                return Err(Malformed("a record's offset lies outside the batch"));
            }
        }
        if header.count < 0 || !walk.cursor.is_empty() {
            return Err(Malformed(
                "it holds more than the records its header claims",
            ));
        }
        Ok(records)
    }

    #[inline(always)]
    fn read(&mut self) -> Result<Record<'a>, Malformed> {
        let mut body = Cursor(
            self.cursor
                .varbytes()?
                .ok_or(Malformed("a record has a negative length"))?,
        );
        let (_attributes, timestamp_delta, offset_delta) =
            (body.u8()?, body.varint()?, body.varint()?);
        Ok(Record {
            offset: self.base_offset.wrapping_add(offset_delta),
            timestamp: self
                .base_timestamp
                .wrapping_add(if self.is_log_append_time {
                    0
                } else {
                    timestamp_delta
                }),
            sequence: add_sequence(self.base_sequence, offset_delta as i32),
            key: body.varbytes()?,
            value: body.varbytes()?,
            headers: RecordHeaders(body.0),
        })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        if self.left == 0 {
            return None;
        }
        self.left -= 1;
        let record = self.read().ok()?;
        if self.next_batch > 0 {
            // The work on this record hides the wait for the bytes of the next batch.
            prefetch(
                &self.cursor.0[..self.cursor.0.len().min(PREFETCHED)],
                self.next_batch,
            );
        }
        Some(record)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, Some(self.left as usize))
    }
}

impl ExactSizeIterator for Records<'_> {}
