//! Visits the members of a document one by one.

use super::{is_valid, text, token};
use crate::payload::Unreadable;
use crate::payload::field_list::{FieldKind, FieldList, Member};
use crate::payload::leaf::Leaf;

type Result<T> = std::result::Result<T, Unreadable>;

/// Adds every scalar of a document. It may have added some before it finds the document malformed.
pub fn walk(json: &[u8], fields: &mut FieldList) -> Result<()> {
    if let Some(payload) = connect_payload(json) {
        let added = fields.within(Member::Field("payload"), |fields| {
            add_value(payload, fields)
        });
        return added.map(drop);
    }
    match token::space(add_value(token::space(json), fields)?) {
        [] => Ok(()),
        _ => Err(Unreadable::Malformed),
    }
}

/// The `payload` of Kafka Connect's envelope. The `schema` before it is often ten times as long, and holds no data.
fn connect_payload(json: &[u8]) -> Option<&[u8]> {
    let schema = json.strip_prefix(br#"{"schema":"#)?;
    if !schema.starts_with(br#"{"type":"#) || !is_valid(json) {
        return None;
    }
    let payload = token::space(skip(schema).ok()?.strip_prefix(br#","payload":"#)?);
    (skip(payload).ok()? == b"}").then_some(payload)
}

/// The items of the array that `json` starts with. The document must be known to be well formed.
pub fn items(json: &[u8]) -> Result<Vec<&[u8]>> {
    let mut items = Vec::new();
    members(json, |_, rest| {
        let item = first_value(rest)?;
        items.push(item);
        Ok(&rest[item.len()..])
    })?;
    Ok(items)
}

/// The value that `json` starts with. The document must be known to be well formed, which bounds its depth.
pub fn first_value(json: &[u8]) -> Result<&[u8]> {
    skip(json).map(|rest| before(json, rest))
}

fn skip(json: &[u8]) -> Result<&[u8]> {
    match json {
        [b'{' | b'[', ..] => members(json, |_, value| skip(value)),
        _ => skip_scalar(json),
    }
}

#[inline(always)]
fn skip_scalar(json: &[u8]) -> Result<&[u8]> {
    let rest = match json {
        [b'"', inside @ ..] => token::string(inside),
        _ => token::bare(json),
    };
    rest.ok_or(Unreadable::Malformed)
}

/// Returns what follows the value.
fn add_value<'a>(json: &'a [u8], fields: &mut FieldList) -> Result<&'a [u8]> {
    if let [b'{' | b'[', ..] = json {
        return members(json, |member, value| {
            fields.within(member, |fields| add_value(value, fields))
        });
    }
    let rest = skip_scalar(json)?;
    match scalar(before(json, rest), &mut Vec::new()) {
        (FieldKind::Text, text) => fields.push_leaf(Leaf::Text(text)),
        (kind, text) => fields.push(kind, text),
    }
    Ok(rest)
}

/// The kind and the canonical text of a well-formed scalar.
#[inline(always)]
pub(super) fn scalar<'a>(written: &'a [u8], buffer: &'a mut Vec<u8>) -> (FieldKind, &'a [u8]) {
    let kind = match written {
        [b'"', ..] => FieldKind::Text,
        [b'n', ..] => return (FieldKind::Null, b""),
        [b't' | b'f', ..] => FieldKind::Boolean,
        _ => FieldKind::Number,
    };
    // A string with half of a surrogate pair has no canonical text, and stays as it is written.
    (kind, text(written, buffer).unwrap_or(written))
}

/// Calls `each` at every value in the object or array that `json` starts with. Both return what follows.
#[inline]
fn members<'a>(
    json: &'a [u8],
    mut each: impl FnMut(Member<'_>, &'a [u8]) -> Result<&'a [u8]>,
) -> Result<&'a [u8]> {
    let is_object = json[0] == b'{';
    let close = if is_object { b"}" } else { b"]" };
    let mut rest = token::space(&json[1..]);
    let mut buffer = Vec::new();
    let mut index = 0;
    loop {
        if let Some(after) = rest.strip_prefix(close) {
            return Ok(after);
        }
        if index > 0 {
            rest = expect(rest, b",")?;
        }
        rest = if is_object {
            expect(rest, b"\"")?;
            let value = expect(token::space(skip_scalar(rest)?), b":")?;
            let name = text(rest, &mut buffer)?;
            let name =
                str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Into::into);
            each(Member::Field(&name), value)?
        } else {
            each(Member::Item(index), rest)?
        };
        rest = token::space(rest);
        index += 1;
    }
}

#[inline(always)]
fn expect<'a>(json: &'a [u8], punctuation: &[u8; 1]) -> Result<&'a [u8]> {
    let rest = json.strip_prefix(punctuation);
    rest.map(token::space).ok_or(Unreadable::Malformed)
}

fn before<'a>(json: &'a [u8], rest: &[u8]) -> &'a [u8] {
    &json[..json.len() - rest.len()]
}
