//! Takes the compression and the framing off a payload, and finds the format within.

use std::borrow::Cow;
use std::io::Read;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use serde_json::Value;

use super::schemas::{Body, LIKELY_MAX_ID};
use super::{MAX_EXPANDED_BYTES, Schemas, Unreadable, json, msgpack, text};

type Result<T> = std::result::Result<T, Unreadable>;

const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];
/// AWS Glue writes its version, its compression, and the UUID of the schema.
const GLUE_VERSION: u8 = 3;
const GLUE_UNCOMPRESSED: u8 = 0;
const GLUE_ZLIB: u8 = 5;
const GLUE_HEADER_BYTES: usize = 18;

/// Offers `read` each way in which the payload may be written, until it is well formed in one.
///
/// MessagePack, XML and tab-separated lines are offered as JSON.
#[inline]
pub fn open<T>(
    schemas: &Schemas,
    payload: &[u8],
    mut read: impl FnMut(Body<'_>) -> Result<T>,
) -> Result<T> {
    let payload = gunzip(payload)?;
    match open_encoded(schemas, &payload, &mut read) {
        Err(Unreadable::Malformed) => read(Body::Json(&text::to_json(&payload)?)),
        result => result,
    }
}

#[inline]
fn open_encoded<T>(
    schemas: &Schemas,
    payload: &[u8],
    read: &mut impl FnMut(Body<'_>) -> Result<T>,
) -> Result<T> {
    // Bare Avro can start like a frame, so a body that is malformed is no verdict yet.
    if let Some(frame) = Frame::parse(payload)? {
        match schemas.read_foreign(frame.schema_id, &frame.body, &mut *read) {
            Err(Unreadable::Malformed) => {}
            result => return result,
        }
    }
    match schemas.read(payload, &mut *read) {
        Err(Unreadable::Malformed) => read(Body::Json(&msgpack::to_json(payload)?)),
        result => result,
    }
}

impl Schemas {
    /// A record's value as JSON, if it is compressed, framed or binary.
    pub fn decode(&self, value: &[u8]) -> Option<Value> {
        let mut decode = |body: Body<'_>| match body {
            Body::Json(json) if json == value && json::is_valid(json) => Err(Unreadable::Missing),
            body => body.decode(),
        };
        open_encoded(self, &gunzip(value).ok()?, &mut decode).ok()
    }

    /// The same for a record's key, which a schema given for values does not describe.
    pub fn decode_key(&self, key: &[u8]) -> Option<Value> {
        self.read_registered(key, Body::decode)
    }
}

/// The framing of Apicurio or AWS Glue.
struct Frame<'a> {
    schema_id: Option<u32>,
    body: Cow<'a, [u8]>,
}

impl<'a> Frame<'a> {
    #[inline]
    fn parse(payload: &'a [u8]) -> Result<Option<Self>> {
        let glue = |body| Self {
            schema_id: None,
            body,
        };
        Ok(match (payload, payload.get(GLUE_HEADER_BYTES..)) {
            // Apicurio writes a zero and an id of eight bytes, whose upper half is zero in any real registry.
            (&[0, 0, 0, 0, 0, a, b, c, d, ref body @ ..], _) => {
                let id = u32::from_be_bytes([a, b, c, d]);
                (1..=LIKELY_MAX_ID).contains(&id).then(|| Self {
                    schema_id: Some(id),
                    body: body.into(),
                })
            }
            ([GLUE_VERSION, GLUE_UNCOMPRESSED, ..], Some(body)) => Some(glue(body.into())),
            ([GLUE_VERSION, GLUE_ZLIB, ..], Some(body)) => {
                inflate(ZlibDecoder::new(body))?.map(|body| glue(body.into()))
            }
            _ => None,
        })
    }
}

/// What a gzip file holds. Any other payload stays as it is.
#[inline]
pub fn gunzip(payload: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !payload.starts_with(&GZIP_MAGIC) {
        return Ok(payload.into());
    }
    Ok(inflate(MultiGzDecoder::new(payload))?.map_or(payload.into(), Cow::Owned))
}

/// Gives nothing if the bytes only start like a compressed stream.
#[inline(never)]
fn inflate(decoder: impl Read) -> Result<Option<Vec<u8>>> {
    let mut plain = Vec::new();
    let limit = MAX_EXPANDED_BYTES as u64 + 1;
    match decoder.take(limit).read_to_end(&mut plain) {
        Ok(size) if size > MAX_EXPANDED_BYTES => Err(Unreadable::TooLarge),
        Ok(_) => Ok(Some(plain)),
        Err(_) => Ok(None),
    }
}
