//! What a hash is of. Hashes with different tags never meet.

use crate::payload::identity::Mark;

/// It lies in the lowest bits of the hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(u8);

impl Tag {
    pub const BITS: u32 = 4;
    /// The `--key`. The tags below it are those of a topic's anchors.
    pub const KEY: Self = Self(12);
    const UNANCHORED: Self = Self(13);
    pub const ROW: Self = Self(14);
    /// It differs from [`Self::ROW`] only in the lowest bit.
    pub const ROW_READ: Self = Self(15);

    pub fn anchor(index: usize) -> Self {
        Self(index as u8)
    }

    pub fn anchor_index(self) -> Option<usize> {
        (self < Self::KEY).then_some(self.0.into())
    }

    #[inline]
    pub fn of(hash: u64) -> Self {
        Self(hash as u8 & ((1 << Self::BITS) - 1))
    }

    #[inline]
    pub fn on(self, hash: u64) -> u64 {
        hash << Self::BITS | u64::from(self.0)
    }
}

impl From<Mark> for Tag {
    #[inline]
    fn from(mark: Mark) -> Self {
        match mark {
            Mark::Anchor(index) => Self::anchor(index),
            Mark::Unanchored => Self::UNANCHORED,
            Mark::Row => Self::ROW,
            Mark::RowRead => Self::ROW_READ,
        }
    }
}
