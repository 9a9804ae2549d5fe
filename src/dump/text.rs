//! Appends text to a buffer. A dump writes millions of lines, and `write!` would take most of the time.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use crate::format::ProducerId;
use crate::render::escape;

/// Appends each piece in turn.
macro_rules! put {
    ($out:expr, $($piece:expr),+ $(,)?) => {{
        let out: &mut Vec<u8> = $out;
        $($crate::dump::text::Piece::put($piece, out);)+
    }};
}
pub(super) use put;

pub trait Piece {
    fn put(self, out: &mut Vec<u8>);
}

impl Piece for &str {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.as_bytes());
    }
}

impl Piece for &[u8] {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

impl Piece for String {
    fn put(self, out: &mut Vec<u8>) {
        self.as_str().put(out);
    }
}

impl Piece for bool {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        if self {
            "true".put(out)
        } else {
            "false".put(out)
        }
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Piece for $integer {
            #[inline]
            fn put(self, out: &mut Vec<u8>) {
                itoa::Buffer::new().format(self).put(out);
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 u32 u64 usize);

impl Piece for ProducerId {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        self.0.put(out);
    }
}

/// A UUID, as Kafka spells it.
impl Piece for [u8; 16] {
    fn put(self, out: &mut Vec<u8>) {
        URL_SAFE_NO_PAD.encode(self).put(out);
    }
}

pub struct Base64<'a>(pub &'a [u8]);

impl Piece for Base64<'_> {
    fn put(self, out: &mut Vec<u8>) {
        STANDARD.encode(self.0).put(out);
    }
}

pub struct Json<T>(pub T);

impl<T: serde::Serialize> Piece for Json<T> {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        serde_json::to_writer(out, &self.0).expect("writing to memory succeeds");
    }
}

/// Appends the items with a separator between them.
#[inline]
pub fn put_joined<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    separator: &str,
    mut put_item: impl FnMut(&mut Vec<u8>, T),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            separator.put(out);
        }
        put_item(out, item);
    }
}

/// Spells out the control characters that were written since `start`.
pub fn escape_from(out: &mut Vec<u8>, start: usize) {
    // Every such character starts with one of these bytes, and this test vectorizes.
    if out[start..].iter().fold(false, |found, byte| {
        found | matches!(byte, ..b' ' | 0x7f | 0xc2 | 0xe2)
    }) {
        let written = out.split_off(start);
        escape::terminal(&String::from_utf8_lossy(&written)).put(out);
    }
}
