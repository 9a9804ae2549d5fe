//! Control records: transaction markers, and KRaft's own kinds.

use super::{Batch, Codec, Cursor, HEADER_SIZE, Record};

/// 0 is ABORT and 1 is COMMIT; KRaft uses the rest.
pub fn control_type(record: &Record<'_>) -> Option<i16> {
    let mut key = Cursor(record.key?);
    key.i16().and_then(|_version| key.i16()).ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    pub committed: bool,
    pub coordinator_epoch: i32,
}

impl Marker {
    /// Reads the record of a control batch, unless it is of another kind.
    #[inline]
    pub fn parse(record: &Record<'_>) -> Option<Self> {
        let kind = control_type(record).filter(|kind| matches!(kind, 0 | 1))?;
        let mut value = Cursor(record.value?);
        Some(Self {
            committed: kind == 1,
            coordinator_epoch: value.i16().and_then(|_version| value.i32()).ok()?,
        })
    }

    /// As [`Self::parse`], without decoding, for a batch of magic 2 that is one marker just as a broker writes it.
    #[inline(always)]
    pub fn of_usual(batch: &Batch<'_>) -> Option<Self> {
        // The record's length, attributes and two deltas, then the key's length and version, and the high byte of its type.
        const START: [u8; 8] = [0x20, 0, 0, 0, 0x08, 0, 0, 0];
        let header = &batch.header;
        if !header.is_control() || header.count != 1 || header.codec() != Ok(Codec::None) {
            return None;
        }
        match *batch.bytes.get(HEADER_SIZE..)?.strip_prefix(&START)? {
            [kind @ (0 | 1), 0x0c, _, _, a, b, c, d, 0] => Some(Self {
                committed: kind == 1,
                coordinator_epoch: i32::from_be_bytes([a, b, c, d]),
            }),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        if self.committed { "COMMIT" } else { "ABORT" }
    }
}

#[cfg(test)]
#[test]
fn the_short_way_to_a_marker_agrees_with_decoding_whatever_byte_is_changed() {
    let marker = Marker {
        committed: true,
        coordinator_epoch: 0x0102_0304,
    };
    let sound = super::marker_batch(super::ProducerId(7), 0, marker, 0);
    assert_eq!(
        Marker::of_usual(&Batch::parse(&sound).unwrap()),
        Some(marker)
    );
    for (position, byte) in (HEADER_SIZE..sound.len())
        .flat_map(|position| (0..=u8::MAX).map(move |byte| (position, byte)))
    {
        let mut bytes = sound.clone();
        bytes[position] = byte;
        let batch = Batch::parse(&bytes).unwrap();
        if let Some(quick) = Marker::of_usual(&batch) {
            let decompressor = &mut Default::default();
            let record = batch.records(decompressor).unwrap().next().unwrap();
            assert_eq!(Marker::parse(&record), Some(quick));
        }
    }
}
