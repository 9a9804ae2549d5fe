//! The tags and values of a message, which need no schema.

use crate::format::Cursor;
use crate::payload::{MAX_DEPTH, Unreadable};

#[derive(Clone, Copy)]
pub enum Wire<'a> {
    Varint(u64),
    Fixed32(u32),
    Fixed64(u64),
    /// Also the inside of a group.
    Bytes(&'a [u8]),
}

pub const VARINT: u64 = 0;
pub const FIXED64: u64 = 1;
const BYTES: u64 = 2;
const GROUP_START: u64 = 3;
const GROUP_END: u64 = 4;
pub const FIXED32: u64 = 5;

/// Calls `each` with every field's number and value.
#[inline(always)]
pub fn fields<'a>(
    bytes: &'a [u8],
    mut each: impl FnMut(u64, Wire<'a>) -> Result<(), Unreadable>,
) -> Result<(), Unreadable> {
    let mut cursor = Cursor(bytes);
    while !cursor.is_empty() {
        match cursor.uvarint()? {
            ..8 => return Err(Unreadable::Malformed),
            tag if tag & 7 == GROUP_START => {
                let inside;
                (inside, cursor) = group(cursor)?;
                each(tag >> 3, Wire::Bytes(inside))?;
            }
            tag => each(tag >> 3, value(&mut cursor, tag & 7)?)?,
        }
    }
    Ok(())
}

#[inline(always)]
pub fn value<'a>(cursor: &mut Cursor<'a>, wire_type: u64) -> Result<Wire<'a>, Unreadable> {
    Ok(match wire_type {
        BYTES => {
            let length = cursor.uvarint()?;
            Wire::Bytes(cursor.take(length.try_into().unwrap_or(usize::MAX))?)
        }
        VARINT => Wire::Varint(cursor.uvarint()?),
        FIXED64 => Wire::Fixed64(u64::from_le_bytes(cursor.array()?)),
        FIXED32 => Wire::Fixed32(u32::from_le_bytes(cursor.array()?)),
        _ => return Err(Unreadable::Malformed),
    })
}

#[cold]
fn group(mut cursor: Cursor<'_>) -> Result<(&[u8], Cursor<'_>), Unreadable> {
    let start = cursor.0;
    let mut depth = 1;
    loop {
        let inside = &start[..start.len() - cursor.0.len()];
        match cursor.uvarint()? & 7 {
            GROUP_START if depth < MAX_DEPTH => depth += 1,
            GROUP_END if depth == 1 => return Ok((inside, cursor)),
            GROUP_END => depth -= 1,
            wire_type => _ = value(&mut cursor, wire_type)?,
        }
    }
}
