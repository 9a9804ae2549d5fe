//! The entries of `N.index`, `N.timeindex` and `N.txnindex`.

use super::{Cursor, Malformed, ProducerId};

/// A fixed-size entry. `base_offset` is the N of the file's name.
pub trait Entry: Sized {
    const SIZE: usize;

    fn parse(cursor: Cursor<'_>, base_offset: i64) -> Result<Self, Malformed>;

    fn encode(&self, base_offset: i64) -> Vec<u8>;

    /// Every whole entry in `bytes`, preallocated zeros included: see [`Entry::without_padding`].
    fn all(bytes: &[u8], base_offset: i64) -> impl Iterator<Item = Result<Self, Malformed>> {
        bytes
            .chunks_exact(Self::SIZE)
            .map(move |entry| Self::parse(Cursor(entry), base_offset))
    }

    /// Up to the first entry of zeros, found by bisection so that 10 MB of padding is never touched.
    fn without_padding(bytes: &[u8]) -> &[u8] {
        let (mut used, mut end) = (0, bytes.len() / Self::SIZE);
        while used < end {
            let middle = used.midpoint(end);
            if bytes[middle * Self::SIZE..][..Self::SIZE]
                .iter()
                .any(|&byte| byte != 0)
            {
                used = middle + 1;
            } else {
                end = middle;
            }
        }
        &bytes[..used * Self::SIZE]
    }
}

/// A batch's last offset and its position in the segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetEntry {
    pub offset: i64,
    pub position: i32,
}

impl Entry for OffsetEntry {
    const SIZE: usize = 8;

    fn parse(mut cursor: Cursor<'_>, base_offset: i64) -> Result<Self, Malformed> {
        Ok(Self {
            offset: base_offset.wrapping_add(cursor.i32()?.into()),
            position: cursor.i32()?,
        })
    }

    fn encode(&self, base_offset: i64) -> Vec<u8> {
        [(self.offset - base_offset) as i32, self.position]
            .map(i32::to_be_bytes)
            .concat()
    }
}

/// The largest timestamp so far, and the last offset of the batch that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeEntry {
    pub timestamp: i64,
    pub offset: i64,
}

impl Entry for TimeEntry {
    const SIZE: usize = 12;

    fn parse(mut cursor: Cursor<'_>, base_offset: i64) -> Result<Self, Malformed> {
        Ok(Self {
            timestamp: cursor.i64()?,
            offset: base_offset.wrapping_add(cursor.i32()?.into()),
        })
    }

    fn encode(&self, base_offset: i64) -> Vec<u8> {
        [
            &self.timestamp.to_be_bytes()[..],
            &((self.offset - base_offset) as i32).to_be_bytes(),
        ]
        .concat()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AbortedTxn {
    pub producer_id: ProducerId,
    pub first_offset: i64,
    /// Of the ABORT marker.
    pub last_offset: i64,
    /// Just after the abort, ignoring the high watermark.
    pub last_stable_offset: i64,
}

impl Entry for AbortedTxn {
    const SIZE: usize = 34;

    fn parse(mut cursor: Cursor<'_>, _base_offset: i64) -> Result<Self, Malformed> {
        if cursor.i16()? != 0 {
            return Err(Malformed("an entry's version is unknown"));
        }
        Ok(Self {
            producer_id: ProducerId(cursor.i64()?),
            first_offset: cursor.i64()?,
            last_offset: cursor.i64()?,
            last_stable_offset: cursor.i64()?,
        })
    }

    fn encode(&self, _base_offset: i64) -> Vec<u8> {
        let fields = [
            self.producer_id.0,
            self.first_offset,
            self.last_offset,
            self.last_stable_offset,
        ];
        [&[0, 0], fields.map(i64::to_be_bytes).as_flattened()].concat()
    }
}
