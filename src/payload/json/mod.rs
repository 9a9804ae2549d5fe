//! JSON payloads.

mod check;
mod finder;
mod gap;
mod layout;
mod name;
mod token;
mod usual;
mod walk;
mod walker;

use std::collections::BTreeMap;

pub use finder::{Finder, is_valid};
pub use name::WrittenName;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
pub use walk::{first_value, items, walk};
pub use walker::Walker;

use super::{MAX_DECODED_BYTES, Unreadable, canonical};

/// Whether this may be an object, an array, or a string that holds one.
#[inline]
pub fn starts_like_document(bytes: &[u8]) -> bool {
    let inside_quotes = bytes.strip_prefix(b"\"").unwrap_or(bytes);
    matches!(token::space(inside_quotes), [b'{' | b'[', ..])
}

/// The canonical text of the well-formed value that `json` starts with.
#[inline(always)]
pub fn text<'a>(json: &'a [u8], out: &'a mut Vec<u8>) -> Result<&'a [u8], Unreadable> {
    if let [b'"', inside @ ..] = json
        && let (plain, [b'"', ..]) = inside.split_at(token::key_length(inside))
    {
        return Ok(plain);
    }
    other_text(json, out)
}

fn other_text<'a>(json: &'a [u8], out: &'a mut Vec<u8>) -> Result<&'a [u8], Unreadable> {
    out.clear();
    match token::bare(json).map(|rest| &json[..json.len() - rest.len()]) {
        Some(b"null") => Err(Unreadable::Null),
        Some(plain) if plain[0].is_ascii_alphabetic() || canonical::is_spelled_so(plain) => {
            Ok(plain)
        }
        Some(number) => {
            canonical::number(number, out);
            Ok(out)
        }
        None => respell(json, out).ok_or(Unreadable::Malformed),
    }
}

/// For a string with escapes, an object or an array.
fn respell<'a>(json: &[u8], out: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let mut parser = serde_json::Deserializer::from_slice(json);
    if json.starts_with(b"\"") {
        out.extend(String::deserialize(&mut parser).ok()?.as_bytes());
    } else {
        serde_json::to_writer(&mut *out, &tree(first_value(json).ok()?)?).ok()?;
    }
    Some(out)
}

/// A document with its names sorted and its numbers canonical. A number that would lose digits becomes a string.
pub fn tree(json: &[u8]) -> Option<Value> {
    fn convert(raw: &str) -> serde_json::Result<Value> {
        match raw.as_bytes() {
            [b'{', ..] => serde_json::from_str::<BTreeMap<String, &RawValue>>(raw)?
                .into_iter()
                .map(|(name, raw)| Ok((name, convert(raw.get())?)))
                .collect(),
            [b'[', ..] => serde_json::from_str::<Vec<&RawValue>>(raw)?
                .iter()
                .map(|raw| convert(raw.get()))
                .collect(),
            number @ [b'-' | b'0'..=b'9', ..] => {
                let mut digits = Vec::new();
                canonical::number(number, &mut digits);
                let digits = String::from_utf8_lossy(&digits);
                let exact = digits
                    .parse()
                    .ok()
                    .filter(|number: &serde_json::Number| number.to_string() == digits);
                Ok(exact.map_or_else(|| digits.into(), Value::Number))
            }
            _ => serde_json::from_str(raw),
        }
    }
    if json.len() > MAX_DECODED_BYTES || !is_valid(json) {
        return None;
    }
    convert(&String::from_utf8_lossy(json.trim_ascii())).ok()
}
