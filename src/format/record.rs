//! The records of a batch.

use super::{Cursor, Header, Malformed, add_sequence, prefetch_next_batch};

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

/// Where a record's value lies among the bytes of its batch's records. That of a tombstone is empty.
#[derive(Clone, Copy, Debug)]
pub struct ValueAt {
    pub start: u32,
    pub end: u32,
}

impl ValueAt {
    #[inline(always)]
    pub fn of(self, records: &[u8]) -> &[u8] {
        &records[self.start as usize..self.end as usize]
    }

    #[inline(always)]
    pub fn moved(self, by: u32) -> Self {
        Self {
            start: self.start.wrapping_add(by),
            end: self.end.wrapping_add(by),
        }
    }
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
    /// See [`Header::distance_to_prefetch`].
    next_batch: usize,
}

impl<'a> Records<'a> {
    /// The records in the [`Self::bytes`] of some that were checked. `header` is [`Header::with_records`] of those.
    #[inline(always)]
    pub fn new(header: &Header, bytes: &'a [u8]) -> Self {
        let is_log_append_time = header.is_log_append_time();
        Self {
            cursor: Cursor(bytes),
            left: header.count,
            base_offset: header.base_offset,
            base_timestamp: match header.magic {
                _ if is_log_append_time => header.max_timestamp,
                2 => header.base_timestamp,
                _ => 0,
            },
            base_sequence: header.base_sequence,
            is_log_append_time,
            next_batch: header.distance_to_prefetch(),
        }
    }

    /// Those that are left, as a magic 2 batch encodes them.
    #[inline(always)]
    pub fn bytes(&self) -> &'a [u8] {
        self.cursor.0
    }

    #[inline(always)]
    pub(super) fn checked(
        header: &Header,
        bytes: &'a [u8],
        mut note: impl FnMut(ValueAt),
    ) -> Result<Self, Malformed> {
        let records = Self::new(header, bytes);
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
            let end = bytes.len() - walk.cursor.0.len() - record.headers.0.len();
            note(ValueAt {
                start: (end - record.value.map_or(0, <[u8]>::len)) as u32,
                end: end as u32,
            });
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
        prefetch_next_batch(self.cursor.0, self.next_batch);
        Some(record)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, Some(self.left as usize))
    }
}

impl ExactSizeIterator for Records<'_> {}
