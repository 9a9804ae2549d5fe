//! `N.snapshot`: each producer's state for the offsets below N.

use super::{Cursor, Malformed, ProducerId};

const VERSION: i16 = 1;
const ENTRY_SIZE: usize = 46;

/// What a partition knows about one producer id. The rules that change it are in [`crate::state`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProducerEntry {
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub last_sequence: i32,
    /// Of the last data batch; -1 after an epoch bump.
    pub last_offset: i64,
    pub offset_delta: i32,
    pub timestamp: i64,
    pub coordinator_epoch: i32,
    /// -1 when no transaction is open.
    pub current_txn_first_offset: i64,
}

pub fn parse(bytes: &[u8]) -> Result<impl ExactSizeIterator<Item = ProducerEntry>, Malformed> {
    let mut cursor = Cursor(bytes);
    if cursor.i16()? != VERSION {
        return Err(Malformed("its version is unknown"));
    }
    if cursor.u32()? != crc32c::crc32c(cursor.0) {
        return Err(Malformed("it fails its CRC"));
    }
    if i64::from(cursor.i32()?) * ENTRY_SIZE as i64 != cursor.0.len() as i64 {
        return Err(Malformed("its size does not match its entry count"));
    }
    Ok(cursor
        .0
        .chunks_exact(ENTRY_SIZE)
        .map(|entry| parse_entry(Cursor(entry)).expect("the chunk is a whole entry")))
}

fn parse_entry(mut cursor: Cursor<'_>) -> Result<ProducerEntry, Malformed> {
    Ok(ProducerEntry {
        producer_id: ProducerId(cursor.i64()?),
        producer_epoch: cursor.i16()?,
        last_sequence: cursor.i32()?,
        last_offset: cursor.i64()?,
        offset_delta: cursor.i32()?,
        timestamp: cursor.i64()?,
        coordinator_epoch: cursor.i32()?,
        current_txn_first_offset: cursor.i64()?,
    })
}

pub fn encode(entries: &[ProducerEntry]) -> Vec<u8> {
    let mut body = (entries.len() as i32).to_be_bytes().to_vec();
    for entry in entries {
        body.extend(entry.producer_id.0.to_be_bytes());
        body.extend(entry.producer_epoch.to_be_bytes());
        body.extend(entry.last_sequence.to_be_bytes());
        body.extend(entry.last_offset.to_be_bytes());
        body.extend(entry.offset_delta.to_be_bytes());
        body.extend(entry.timestamp.to_be_bytes());
        body.extend(entry.coordinator_epoch.to_be_bytes());
        body.extend(entry.current_txn_first_offset.to_be_bytes());
    }
    [
        &VERSION.to_be_bytes()[..],
        &crc32c::crc32c(&body).to_be_bytes(),
        &body,
    ]
    .concat()
}
