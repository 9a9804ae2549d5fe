//! Magic 0 and 1: single messages, and compressed wrappers around message sets.

use super::batch::{LOG_APPEND_TIME, MAGIC_AT};
use super::write::put_record;
use super::{Batch, Codec, Cursor, Decompressor, Header, Malformed};

/// The length field of the smallest magic 0 message.
pub(super) const MIN_LENGTH: i32 = 14;

#[inline(always)]
pub(super) fn parse_header(bytes: &[u8]) -> Result<Header, Malformed> {
    let mut cursor = Cursor(bytes);
    let (offset, _length, crc, magic, attributes) = (
        cursor.i64()?,
        cursor.i32()?,
        cursor.u32()?,
        cursor.i8()?,
        cursor.i8()?,
    );
    let (timestamp, known_attributes) = if magic == 0 {
        (-1, 7)
    } else {
        (cursor.i64()?, 7 | LOG_APPEND_TIME)
    };
    Ok(Header {
        base_offset: offset,
        last_offset: offset,
        base_timestamp: timestamp,
        max_timestamp: timestamp,
        size: bytes.len() as u32,
        crc,
        count: 1,
        attributes: i16::from(attributes) & known_attributes,
        magic,
        ..Header::EMPTY
    })
}

/// Whether the attributes are known ones, and the lengths of the key and, if it is in sight, the value add up.
pub(super) fn is_plausible(bytes: &[u8], length: i32) -> bool {
    let mut cursor = Cursor(&bytes[MAGIC_AT..]);
    let Ok([magic, 0..16]) = cursor.array() else {
        return false;
    };
    let timestamp_size = 8 * usize::from(magic);
    let Ok(key_length @ -1..) = cursor.take(timestamp_size).and_then(|_| cursor.i32()) else {
        return false;
    };
    let room =
        i64::from(length - MIN_LENGTH) - timestamp_size as i64 - i64::from(key_length.max(0));
    let value_length = cursor
        .nullable(key_length.into())
        .and_then(|_| cursor.i32());
    room >= 0
        && value_length
            .ok()
            .is_none_or(|value_length| i64::from(value_length.max(0)) == room)
}

/// A message's key and value.
pub fn fields<'a>(message: &Batch<'a>) -> Result<[Option<&'a [u8]>; 2], Malformed> {
    let mut cursor = Cursor(message.bytes);
    cursor.take(MAGIC_AT + if message.header.magic == 0 { 2 } else { 10 })?;
    let mut field = || {
        cursor
            .i32()
            .and_then(|length| cursor.nullable(length.into()))
    };
    let fields = [field()?, field()?];
    if cursor.is_empty() {
        Ok(fields)
    } else {
        Err(Malformed("a message's length is not that of its fields"))
    }
}

/// The messages that a wrapper holds, for [`Batch::all`]; an uncompressed message is its own set.
pub fn message_set<'a>(
    batch: &Batch<'a>,
    decompressor: &'a mut Decompressor,
) -> Result<&'a [u8], Malformed> {
    match batch.header.codec()? {
        Codec::None => Ok(batch.bytes),
        codec => decompressor.inflate(codec, fields(batch)?[1].unwrap_or_default()),
    }
}

/// Re-encodes the messages as magic 2 records, so that the hot loops know one format. Their timestamps count from 0.
pub(super) fn transcode<'a>(
    bytes: &[u8],
    decompressor: &'a mut Decompressor,
) -> Result<(Header, &'a [u8]), Malformed> {
    let batch = Batch::spanning(bytes)?;
    let mut encoded = std::mem::take(&mut decompressor.transcoded);
    encoded.clear();
    let set = message_set(&batch, decompressor)?;
    let mut header = Header {
        count: 0,
        ..batch.header
    };
    let (mut first, mut last, mut size) = (None, 0, 0);
    for message in Batch::all(set) {
        if message.header.magic > 1 || !message.crc_is_valid() {
            return Err(Malformed("a message inside it fails its own CRC"));
        }
        last = message.header.base_offset;
        let [key, value] = fields(&message)?;
        let offset_delta = last.wrapping_sub(*first.get_or_insert(last));
        put_record(
            &mut encoded,
            message.header.max_timestamp,
            offset_delta,
            key,
            value,
            &[],
        );
        header.count += 1;
        size += message.bytes.len();
    }
    let first = first
        .filter(|_| size == set.len())
        .ok_or(Malformed("the message set inside it is cut short"))?;
    // Inner offsets are absolute in magic 0. In magic 1 they count back from the wrapper's, unless that is unassigned.
    if header.magic == 0 || header.last_offset == 0 {
        header.last_offset = last;
    }
    header.base_offset = header.last_offset.wrapping_sub(last.wrapping_sub(first));
    decompressor.transcoded = encoded;
    Ok((header, &decompressor.transcoded))
}
