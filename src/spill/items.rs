//! Values as bytes, for collections that may move to disk.

use std::io;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

/// Appends a value that [`items`] returns.
#[inline]
pub fn append(bytes: &mut Vec<u8>, item: &impl Serialize) {
    postcard::serialize_with_flavor(item, Append(bytes))
        .expect("plain data can always be written to memory");
}

/// The values that were appended one after another.
pub fn items<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> impl Iterator<Item = io::Result<T>> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let taken = postcard::take_from_bytes(std::mem::take(&mut bytes));
        Some(taken.map_err(io::Error::other).map(|(item, rest)| {
            bytes = rest;
            item
        }))
    })
}

struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    /// Most numbers take one byte, which is not worth a call of `memcpy`.
    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// For `#[serde(serialize_with)]`. By default a slice is written byte by byte.
#[inline]
pub fn as_bytes<S: serde::Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_bytes(bytes)
}
