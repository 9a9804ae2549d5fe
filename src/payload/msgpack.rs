//! MessagePack, rewritten as JSON.

use rmp::{Marker, decode};
use serde::Serialize;
use serde_json::Value;

use super::leaf::Leaf;
use super::{MAX_DEPTH, MAX_EXPANDED_BYTES, Unreadable, canonical};

/// The extension type of a timestamp.
const TIMESTAMP: i8 = -1;

/// MessagePack has no magic number. So a payload counts only if it is one map or array to its last byte, and holds text.
pub fn to_json(payload: &[u8]) -> Result<Vec<u8>, Unreadable> {
    use Marker::{Array16, Array32, FixArray, FixMap, Map16, Map32};
    let Some(FixMap(_) | Map16 | Map32 | FixArray(_) | Array16 | Array32) =
        payload.first().copied().map(Marker::from_u8)
    else {
        return Err(Unreadable::Malformed);
    };
    let mut transcoder = Transcoder {
        rest: payload,
        json: Vec::with_capacity(2 * payload.len()),
        has_text: false,
    };
    let is_well_formed = transcoder.value(0).is_some();
    if transcoder.json.len() > MAX_EXPANDED_BYTES {
        Err(Unreadable::TooLarge)
    } else if is_well_formed && transcoder.rest.is_empty() && transcoder.has_text {
        Ok(transcoder.json)
    } else {
        Err(Unreadable::Malformed)
    }
}

struct Transcoder<'a> {
    rest: &'a [u8],
    json: Vec<u8>,
    has_text: bool,
}

impl<'a> Transcoder<'a> {
    fn value(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH || self.json.len() > MAX_EXPANDED_BYTES {
            return None;
        }
        match Marker::from_u8(*self.rest.first()?) {
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                let count = decode::read_map_len(&mut self.rest).ok()?;
                self.container(*b"{}", count, |this| {
                    this.name()?;
                    this.json.push(b':');
                    this.value(depth + 1)
                })
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                let count = decode::read_array_len(&mut self.rest).ok()?;
                self.container(*b"[]", count, |this| this.value(depth + 1))
            }
            _ => match self.scalar()? {
                Leaf::Text(text) => self.put(str::from_utf8(text).ok()?),
                other => self.put(Value::from(other)),
            },
        }
    }

    fn container(
        &mut self,
        [open, close]: [u8; 2],
        count: u32,
        mut member: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.json.push(open);
        for index in 0..count {
            if index > 0 {
                self.json.push(b',');
            }
            member(self)?;
        }
        self.json.push(close);
        Some(())
    }

    /// Any scalar can name an entry of a map.
    fn name(&mut self) -> Option<()> {
        let mut buffer = Vec::new();
        let name = self.scalar()?.text(&mut buffer).ok()?;
        self.put(str::from_utf8(name).ok()?)
    }

    fn scalar(&mut self) -> Option<Leaf<'a>> {
        let rest = &mut self.rest;
        Some(match Marker::from_u8(*rest.first()?) {
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                let length = decode::read_str_len(rest).ok()?;
                self.has_text |= length > 0;
                // Writers from before 2013 have no other type for bytes.
                let bytes = self.take(length)?;
                str::from_utf8(bytes).map_or(Leaf::Bytes(bytes), |_| Leaf::Text(bytes))
            }
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
                let length = decode::read_bin_len(rest).ok()?;
                Leaf::Bytes(self.take(length)?)
            }
            Marker::Null => decode::read_nil(rest)
                .map(|()| Leaf::other(Value::Null))
                .ok()?,
            Marker::True | Marker::False => Leaf::other(decode::read_bool(rest).ok()?.into()),
            Marker::F32 => Leaf::float(decode::read_f32(rest).ok()?),
            Marker::F64 => Leaf::float(decode::read_f64(rest).ok()?),
            Marker::U64 => Leaf::Unsigned(decode::read_u64(rest).ok()?),
            Marker::FixExt1
            | Marker::FixExt2
            | Marker::FixExt4
            | Marker::FixExt8
            | Marker::FixExt16
            | Marker::Ext8
            | Marker::Ext16
            | Marker::Ext32 => {
                let extension = decode::read_ext_meta(rest).ok()?;
                let bytes = self.take(extension.size)?;
                match seconds(bytes) {
                    Some(seconds) if extension.typeid == TIMESTAMP => Leaf::float(seconds),
                    _ => Leaf::other(canonical::string(bytes).into()),
                }
            }
            _ => Leaf::Signed(decode::read_int(rest).ok()?),
        })
    }

    fn take(&mut self, length: u32) -> Option<&'a [u8]> {
        self.rest.split_off(..length as usize)
    }

    fn put(&mut self, scalar: impl Serialize) -> Option<()> {
        serde_json::to_writer(&mut self.json, &scalar).ok()
    }
}

/// A timestamp is 32 bits of seconds, or 30 bits of nanoseconds and 34 of seconds.
fn seconds(timestamp: &[u8]) -> Option<String> {
    if let Ok(seconds) = timestamp.try_into() {
        return Some(u32::from_be_bytes(seconds).to_string());
    }
    let bits = u64::from_be_bytes(timestamp.try_into().ok()?);
    Some(format!("{}.{:09}", bits & ((1 << 34) - 1), bits >> 34))
}
