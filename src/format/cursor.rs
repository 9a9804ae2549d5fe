//! Bounds-checked big-endian reads.

use std::fmt;

/// Why some bytes do not decode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Malformed {}

const ENDS_EARLY: Malformed = Malformed("it ends inside a field");

/// The bytes that are still to be read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor<'a>(pub &'a [u8]);

macro_rules! big_endian {
    ($($name:ident)*) => {$(
        #[inline]
        pub fn $name(&mut self) -> Result<$name, Malformed> {
            self.array().map($name::from_be_bytes)
        }
    )*};
}

impl<'a> Cursor<'a> {
    big_endian!(u8 i8 u16 i16 u32 i32 i64 f64);

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (head, rest) = self.0.split_first_chunk().ok_or(ENDS_EARLY)?;
        self.0 = rest;
        Ok(*head)
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        let (head, rest) = self.0.split_at_checked(length).ok_or(ENDS_EARLY)?;
        self.0 = rest;
        Ok(head)
    }

    /// Takes `length` bytes; a negative length means null.
    #[inline]
    pub fn nullable(&mut self, length: i64) -> Result<Option<&'a [u8]>, Malformed> {
        usize::try_from(length)
            .ok()
            .map(|length| self.take(length))
            .transpose()
    }

    #[inline(always)]
    pub fn uvarint(&mut self) -> Result<u64, Malformed> {
        let (value, rest) = match self.0 {
            [a, rest @ ..] if *a < 0x80 => (u64::from(*a), rest),
            [a, b, rest @ ..] if *b < 0x80 => (u64::from(*a & 0x7f) | u64::from(*b) << 7, rest),
            bytes => long_uvarint(bytes).ok_or(Malformed("a varint does not end"))?,
        };
        self.0 = rest;
        Ok(value)
    }

    /// A zigzag varint of up to 64 bits.
    #[inline(always)]
    pub fn varint(&mut self) -> Result<i64, Malformed> {
        self.uvarint()
            .map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// Nullable bytes behind a zigzag length.
    #[inline(always)]
    pub fn varbytes(&mut self) -> Result<Option<&'a [u8]>, Malformed> {
        let length = self.varint()?;
        self.nullable(length)
    }
}

fn long_uvarint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some((value, &bytes[index + 1..]));
        }
    }
    None
}
