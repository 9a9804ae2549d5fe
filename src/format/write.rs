//! Builds magic 2 batches.

use super::batch::{ATTRIBUTES_AT, CONTROL, LOG_APPEND_TIME, MAGIC_AT, TRANSACTIONAL};
use super::{Codec, HEADER_SIZE, Header, LOG_OVERHEAD, Marker, ProducerId};

/// Collects records into a batch at offset 0; [`assign_offset`] then gives it a place in a log.
#[derive(Clone, Debug)]
pub struct BatchBuilder {
    header: Header,
    codec: Codec,
    records: Vec<u8>,
    next_offset_delta: i32,
}

impl Default for BatchBuilder {
    fn default() -> Self {
        Self {
            header: Header::EMPTY,
            codec: Codec::None,
            records: Vec::new(),
            next_offset_delta: 0,
        }
    }
}

impl BatchBuilder {
    pub fn codec(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    pub fn producer(
        self,
        producer_id: ProducerId,
        producer_epoch: i16,
        base_sequence: i32,
    ) -> Self {
        Self {
            header: Header {
                producer_id,
                producer_epoch,
                base_sequence,
                ..self.header
            },
            ..self
        }
    }

    pub fn transactional(mut self, is_transactional: bool) -> Self {
        self.header.attributes |= if is_transactional { TRANSACTIONAL } else { 0 };
        self
    }

    pub fn log_append_time(mut self, is_log_append_time: bool) -> Self {
        self.header.attributes |= if is_log_append_time {
            LOG_APPEND_TIME
        } else {
            0
        };
        self
    }

    /// Leaves offsets out, as compaction does. There is no way back to a lower one.
    pub fn skip_to(&mut self, offset_delta: i32) -> Option<()> {
        (offset_delta >= self.next_offset_delta).then(|| self.next_offset_delta = offset_delta)
    }

    pub fn push(
        &mut self,
        timestamp: i64,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        headers: &[(&str, Option<&[u8]>)],
    ) {
        let header = &mut self.header;
        if header.count == 0 {
            header.base_timestamp = timestamp;
        }
        header.max_timestamp = header.max_timestamp.max(timestamp);
        put_record(
            &mut self.records,
            timestamp.wrapping_sub(header.base_timestamp),
            self.next_offset_delta.into(),
            key,
            value,
            headers,
        );
        header.count += 1;
        self.next_offset_delta = self.next_offset_delta.saturating_add(1);
    }

    pub fn build(&self) -> Vec<u8> {
        let header = &self.header;
        let mut bytes = Vec::with_capacity(HEADER_SIZE + self.records.len());
        bytes.resize(ATTRIBUTES_AT, 0);
        bytes.extend((header.attributes | self.codec as i16).to_be_bytes());
        bytes.extend((self.next_offset_delta - 1).to_be_bytes());
        bytes.extend(
            [
                header.base_timestamp,
                header.max_timestamp,
                header.producer_id.0,
            ]
            .map(i64::to_be_bytes)
            .as_flattened(),
        );
        bytes.extend(header.producer_epoch.to_be_bytes());
        bytes.extend(
            [header.base_sequence, header.count]
                .map(i32::to_be_bytes)
                .as_flattened(),
        );
        self.codec
            .deflate(&self.records, &mut bytes)
            .expect("writing to memory succeeds");
        let length = (bytes.len() - LOG_OVERHEAD) as i32;
        bytes[8..LOG_OVERHEAD].copy_from_slice(&length.to_be_bytes());
        bytes[MAGIC_AT] = 2;
        set_crc(&mut bytes);
        bytes
    }
}

/// The control batch that ends a transaction.
pub fn marker_batch(
    producer_id: ProducerId,
    producer_epoch: i16,
    marker: Marker,
    timestamp: i64,
) -> Vec<u8> {
    let mut builder = BatchBuilder::default()
        .producer(producer_id, producer_epoch, -1)
        .transactional(true);
    builder.header.attributes |= CONTROL;
    let [a, b, c, d] = marker.coordinator_epoch.to_be_bytes();
    builder.push(
        timestamp,
        Some(&[0, 0, 0, marker.committed.into()]),
        Some(&[0, 0, a, b, c, d]),
        &[],
    );
    builder.build()
}

/// A batch without records that spans these offsets, as compaction leaves one.
pub fn empty_batch(offsets: std::ops::Range<i64>, timestamp: i64) -> Vec<u8> {
    let mut builder = BatchBuilder::default();
    builder.header.base_timestamp = timestamp;
    builder.header.max_timestamp = timestamp;
    let mut batch = builder.build();
    let last_offset_delta = (offsets.end - 1 - offsets.start) as i32;
    batch[ATTRIBUTES_AT + 2..][..4].copy_from_slice(&last_offset_delta.to_be_bytes());
    assign_offset(&mut batch, offsets.start, 0);
    set_crc(&mut batch);
    batch
}

/// Makes a batch of a committed transaction one that needs no marker.
pub fn clear_transactional(batch: &mut [u8]) {
    batch[ATTRIBUTES_AT + 1] &= !(TRANSACTIONAL as u8);
    set_crc(batch);
}

fn set_crc(batch: &mut [u8]) {
    let crc = crc32c::crc32c(&batch[ATTRIBUTES_AT..]);
    batch[MAGIC_AT + 1..ATTRIBUTES_AT].copy_from_slice(&crc.to_be_bytes());
}

/// Sets the two fields that the leader fills in, which the CRC does not cover.
pub fn assign_offset(batch: &mut [u8], base_offset: i64, leader_epoch: i32) {
    batch[..8].copy_from_slice(&base_offset.to_be_bytes());
    batch[LOG_OVERHEAD..MAGIC_AT].copy_from_slice(&leader_epoch.to_be_bytes());
}

pub(super) fn put_record(
    out: &mut Vec<u8>,
    timestamp_delta: i64,
    offset_delta: i64,
    key: Option<&[u8]>,
    value: Option<&[u8]>,
    headers: &[(&str, Option<&[u8]>)],
) {
    let start = out.len();
    out.push(0);
    put_varint(out, timestamp_delta);
    put_varint(out, offset_delta);
    put_varbytes(out, key);
    put_varbytes(out, value);
    put_varint(out, headers.len() as i64);
    for &(name, value) in headers {
        put_varbytes(out, Some(name.as_bytes()));
        put_varbytes(out, value);
    }
    // The length comes first, but is known last.
    let length = out.len() - start;
    put_varint(out, length as i64);
    out[start..].rotate_left(length);
}

fn put_varbytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    put_varint(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend_from_slice(bytes.unwrap_or_default());
}

/// A zigzag varint.
#[inline]
pub fn put_varint(out: &mut Vec<u8>, value: i64) {
    put_uvarint(out, (value << 1 ^ value >> 63) as u64);
}

#[inline]
pub fn put_uvarint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
