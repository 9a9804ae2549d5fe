//! Where Java's text differs from Rust's.

use std::borrow::Cow;

use super::text::{Json, Piece, put};

/// `new String(bytes, UTF_8)`, which replaces an encoded surrogate once where Rust does so for each byte.
#[inline]
pub fn string(mut bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    while let Some(at) = bytes
        .array_windows()
        .position(|pair| matches!(pair, [0xed, 0xa0..=0xbf]))
    {
        text.extend([&*String::from_utf8_lossy(&bytes[..at]), "\u{fffd}"]);
        bytes = &bytes[at
            + if matches!(bytes.get(at + 2), Some(0x80..=0xbf)) {
                3
            } else {
                2
            }..];
    }
    (text + &String::from_utf8_lossy(bytes)).into()
}

/// A JSON string as Jackson writes it, with capital letters in `\u001F`.
pub struct Quoted<'a>(pub &'a str);

impl Piece for Quoted<'_> {
    fn put(self, out: &mut Vec<u8>) {
        let mut at = out.len();
        Json(self.0).put(out);
        while let Some(found) = memchr::memchr(b'\\', &out[at..]) {
            at += found + 2;
            if out[at - 1] == b'u' {
                out[at..at + 4].make_ascii_uppercase();
            }
        }
    }
}

/// A JSON number as Jackson writes it.
impl Piece for f64 {
    fn put(self, out: &mut Vec<u8>) {
        if !self.is_finite() {
            put!(out, "\"", self.to_string().replace("inf", "Infinity"), "\"");
        } else if self == 0.0 || (1e-3..1e7).contains(&self.abs()) {
            format!("{self:?}").put(out);
        } else {
            let text = format!("{self:E}");
            if text.contains('.') {
                text
            } else {
                text.replace('E', ".0E")
            }
            .put(out);
        }
    }
}
