//! A record batch of any magic: framing, header and checksum.

use super::crc::crc32c;
use super::{Codec, Cursor, Decompressor, Malformed, ProducerId, Records, ValueAt, legacy};

/// The offset and length fields, which the length does not count.
pub const LOG_OVERHEAD: usize = 12;
/// Of a magic 2 batch.
pub const HEADER_SIZE: usize = 61;
pub(super) const MAGIC_AT: usize = 16;
pub(super) const ATTRIBUTES_AT: usize = 21;

pub(super) const LOG_APPEND_TIME: i16 = 1 << 3;
pub(super) const TRANSACTIONAL: i16 = 1 << 4;
pub(super) const CONTROL: i16 = 1 << 5;
const DELETE_HORIZON: i16 = 1 << 6;

/// Fields that a format lacks are -1. A compressed magic 0 or 1 message states only its last offset:
/// [`Header::with_records`] fills in the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub base_offset: i64,
    pub last_offset: i64,
    pub base_timestamp: i64,
    pub max_timestamp: i64,
    pub producer_id: ProducerId,
    /// Of the whole batch, in bytes.
    pub size: u32,
    pub crc: u32,
    pub leader_epoch: i32,
    pub base_sequence: i32,
    pub count: i32,
    pub attributes: i16,
    pub producer_epoch: i16,
    pub magic: i8,
}

impl Header {
    pub(super) const EMPTY: Self = Self {
        base_offset: 0,
        last_offset: 0,
        base_timestamp: -1,
        max_timestamp: -1,
        producer_id: ProducerId::NONE,
        size: 0,
        crc: 0,
        leader_epoch: -1,
        base_sequence: -1,
        count: 0,
        attributes: 0,
        producer_epoch: -1,
        magic: 2,
    };

    /// Of the batch that `bytes` begin. Its size is that of `bytes`.
    pub fn peek(bytes: &[u8]) -> Option<Self> {
        Some(Batch::spanning(bytes).ok()?.header)
    }

    pub fn codec(&self) -> Result<Codec, Malformed> {
        Codec::ALL
            .get((self.attributes & 7) as usize)
            .copied()
            .ok_or(Malformed("its codec is unknown"))
    }

    pub fn is_log_append_time(&self) -> bool {
        self.attributes & LOG_APPEND_TIME != 0
    }

    pub fn is_transactional(&self) -> bool {
        self.attributes & TRANSACTIONAL != 0
    }

    pub fn is_control(&self) -> bool {
        self.attributes & CONTROL != 0
    }

    pub fn delete_horizon(&self) -> Option<i64> {
        (self.attributes & DELETE_HORIZON != 0).then_some(self.base_timestamp)
    }

    pub fn has_possible_count(&self) -> bool {
        self.last_offset_delta() >= 0
            && (0..=self.last_offset_delta().saturating_add(1)).contains(&self.count)
    }

    /// Only the cleaner thins a batch out, or gives it a delete horizon.
    pub fn shows_cleaning(&self) -> bool {
        self.count <= self.last_offset_delta() || self.delete_horizon().is_some()
    }

    /// Only the id tells: some clients write epoch 0 and sequence 0 without idempotence.
    pub fn has_producer_id(&self) -> bool {
        self.producer_id.assigned().is_some()
    }

    /// Compaction keeps this, so it may exceed `count - 1`.
    pub fn last_offset_delta(&self) -> i32 {
        self.last_offset.wrapping_sub(self.base_offset) as i32
    }

    pub fn next_offset(&self) -> i64 {
        self.last_offset.saturating_add(1)
    }

    pub fn last_sequence(&self) -> i32 {
        add_sequence(self.base_sequence, self.last_offset_delta())
    }

    /// How far the next batch lies ahead of a record that is read in place, where that is worth knowing. Otherwise it is 0.
    #[inline(always)]
    pub fn distance_to_prefetch(&self) -> usize {
        match self.count > 1 && self.codec() == Ok(Codec::None) {
            true => self.size as usize,
            false => 0,
        }
    }

    /// With the first offset and the count that only the records of a magic 0 or 1 wrapper reveal.
    #[inline]
    pub fn with_records(self, records: &Records<'_>) -> Self {
        Self {
            base_offset: records.base_offset,
            count: records.left,
            ..self
        }
    }
}

/// Sequences count modulo 2^31; -1 means none and stays.
#[inline]
pub fn add_sequence(sequence: i32, delta: i32) -> i32 {
    if sequence < 0 {
        -1
    } else {
        sequence.wrapping_add(delta) & i32::MAX
    }
}

/// Why some bytes do not frame a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchError {
    /// The bytes end before the batch does; it needs at least this many.
    Incomplete(usize),
    /// The length field is below the smallest batch.
    Length(i32),
    Magic(i8),
}

#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    pub header: Header,
    pub bytes: &'a [u8],
}

impl<'a> Batch<'a> {
    /// Frames the batch at the start of `bytes`, without checking its CRC.
    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BatchError> {
        let Some(&[.., a, b, c, d]) = bytes.first_chunk::<LOG_OVERHEAD>() else {
            return Err(BatchError::Incomplete(LOG_OVERHEAD));
        };
        let length = i32::from_be_bytes([a, b, c, d]);
        if length < legacy::MIN_LENGTH {
            return Err(BatchError::Length(length));
        }
        let size = LOG_OVERHEAD + length as usize;
        if let Some(&magic @ 3..) = bytes.get(MAGIC_AT) {
            return Err(BatchError::Magic(magic as i8));
        }
        let bytes = bytes.get(..size).ok_or(BatchError::Incomplete(size))?;
        Self::spanning(bytes).map_err(|_| BatchError::Length(length))
    }

    #[inline(always)]
    pub(super) fn spanning(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let header = if bytes.get(MAGIC_AT) == Some(&2) {
            parse_header(bytes)?
        } else {
            legacy::parse_header(bytes)?
        };
        Ok(Self { header, bytes })
    }

    /// The batches at the start of `bytes`, up to the first that does not frame.
    pub fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let batch = Self::parse(bytes).ok()?;
            bytes = &bytes[batch.bytes.len()..];
            Some(batch)
        })
    }

    /// As [`Self::parse`], for magic 2 only. A loop over these is far tighter.
    #[inline(always)]
    pub fn current(bytes: &'a [u8]) -> Option<Self> {
        let header = parse_header(bytes)
            .ok()
            .filter(|header| header.magic == 2)?;
        let length = u32::from_be_bytes(*bytes[..LOG_OVERHEAD].last_chunk()?);
        let bytes = bytes.get(..(length as usize).checked_add(LOG_OVERHEAD)?)?;
        let size = bytes.len() as u32;
        (bytes.len() >= HEADER_SIZE).then_some(Self {
            header: Header {
                size,
                magic: 2,
                ..header
            },
            bytes,
        })
    }

    /// Whether the CRC shows `bytes` to be one whole batch, whatever its length field says.
    pub fn is_whole(bytes: &'a [u8]) -> bool {
        Self::spanning(bytes).is_ok_and(|batch| batch.crc_is_valid())
    }

    /// The first position below `starts` that looks like a header, in a segment with this base offset.
    pub fn find_plausible(bytes: &[u8], starts: usize, segment_base: i64) -> Option<usize> {
        let magics = bytes.get(MAGIC_AT..)?;
        memchr::memchr3_iter(0, 1, 2, &magics[..starts.min(magics.len())]).find(|&start| {
            let mut cursor = Cursor(&bytes[start..]);
            let (offset, length) = (cursor.i64().unwrap_or(-1), cursor.i32().unwrap_or(0));
            length >= legacy::MIN_LENGTH
                && (segment_base..=segment_base.saturating_add(u32::MAX.into())).contains(&offset)
                && match magics[start] {
                    2 => parse_header(&bytes[start..]).is_ok_and(|header| {
                        header.attributes >> 7 == 0 && header.has_possible_count()
                    }),
                    _ => legacy::is_plausible(&bytes[start..], length),
                }
        })
    }

    #[inline(always)]
    pub fn computed_crc(&self) -> u32 {
        match self.header.magic {
            2 => crc32c(&self.bytes[ATTRIBUTES_AT..]),
            _ => crc32fast::hash(&self.bytes[MAGIC_AT..]),
        }
    }

    #[inline]
    pub fn crc_is_valid(&self) -> bool {
        self.computed_crc() == self.header.crc
    }

    /// Decompresses the records and checks that every one decodes.
    #[inline(always)]
    pub fn records<'b>(&self, decompressor: &'b mut Decompressor) -> Result<Records<'b>, Malformed>
    where
        'a: 'b,
    {
        self.records_noting(decompressor, |_| ())
    }

    /// As [`Self::records`]. On the way it tells where each value lies in [`Records::bytes`].
    #[inline(always)]
    pub fn records_noting<'b>(
        &self,
        decompressor: &'b mut Decompressor,
        note: impl FnMut(ValueAt),
    ) -> Result<Records<'b>, Malformed>
    where
        'a: 'b,
    {
        if self.header.magic < 2 {
            let (header, bytes) = legacy::transcode(self.bytes, decompressor)?;
            return Records::checked(&header, bytes, note);
        }
        let bytes = decompressor.inflate(self.header.codec()?, &self.bytes[HEADER_SIZE..])?;
        Records::checked(&self.header, bytes, note)
    }
}

#[inline(always)]
fn parse_header(bytes: &[u8]) -> Result<Header, Malformed> {
    let mut cursor = Cursor(Cursor(bytes).take(HEADER_SIZE)?);
    let (base_offset, _length) = (cursor.i64()?, cursor.i32()?);
    Ok(Header {
        base_offset,
        size: bytes.len() as u32,
        leader_epoch: cursor.i32()?,
        magic: cursor.i8()?,
        crc: cursor.u32()?,
        attributes: cursor.i16()?,
        last_offset: base_offset.wrapping_add(cursor.i32()?.into()),
        base_timestamp: cursor.i64()?,
        max_timestamp: cursor.i64()?,
        producer_id: ProducerId(cursor.i64()?),
        producer_epoch: cursor.i16()?,
        base_sequence: cursor.i32()?,
        count: cursor.i32()?,
    })
}
