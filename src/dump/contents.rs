//! What a record's key, value and headers hold, in the most readable form that eos can give.

use std::borrow::Cow;

use super::Picked;
use super::internal::{HIDDEN, InternalJson};
use super::text::{Json, put};
use crate::format::message::{self, Family};
use crate::format::{Marker, Record};
use crate::payload::Schemas;
use crate::report::Redaction;

pub enum Content<'a> {
    Null,
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
    /// JSON, and the bytes that it stands for unless they must stay hidden.
    Decoded(Vec<u8>, Option<&'a [u8]>),
}

#[derive(Clone, Copy)]
pub struct Contents<'a> {
    pub schemas: &'a Schemas,
    pub redaction: &'a Redaction,
}

impl Contents<'_> {
    #[inline]
    pub(super) fn key_and_value<'r>(
        self,
        picked: &Picked<'_>,
        record: &Record<'r>,
    ) -> [Content<'r>; 2] {
        let is_control = picked.batch.header.is_control();
        let family = if is_control {
            Some(Family::Control)
        } else {
            Family::of_topic(&picked.replica.partition.topic)
        };
        family
            .and_then(|family| self.internal(family, record))
            .unwrap_or_else(|| {
                [
                    self.payload(record.key, Schemas::decode_key),
                    self.payload(record.value, Schemas::decode),
                ]
            })
    }

    /// Text or bytes, as they are.
    #[inline]
    pub(super) fn plain<'r>(self, bytes: Option<&'r [u8]>) -> Content<'r> {
        match bytes.map(|bytes| self.redaction.bytes(bytes)) {
            None => Content::Null,
            Some(Cow::Borrowed(bytes)) => str::from_utf8(bytes)
                .map_or(Content::Bytes(bytes), |text| Content::Text(text.into())),
            Some(Cow::Owned(hash)) => {
                Content::Text(String::from_utf8_lossy(&hash).into_owned().into())
            }
        }
    }

    #[inline]
    fn payload<'r>(
        self,
        bytes: Option<&'r [u8]>,
        decode: fn(&Schemas, &[u8]) -> Option<serde_json::Value>,
    ) -> Content<'r> {
        let encoded = bytes.filter(|bytes| !self.redaction.is_on() && !bytes.starts_with(b"{\""));
        let Some(decoded) = encoded.and_then(|bytes| decode(self.schemas, bytes)) else {
            return self.plain(bytes);
        };
        let mut json = Vec::new();
        put!(&mut json, Json(decoded));
        Content::Decoded(json, bytes)
    }

    /// The key's JSON names the record's type; where there is no key, the value's does.
    fn internal<'r>(self, family: Family, record: &Record<'r>) -> Option<[Content<'r>; 2]> {
        let (mut key, mut value) = (Vec::with_capacity(128), Vec::with_capacity(256));
        if let Some(marker) = Marker::parse(record).filter(|_| family == Family::Control) {
            put!(&mut key, "{\"type\":\"", marker.name(), "\"}");
            put!(
                &mut value,
                "{\"coordinatorEpoch\":",
                marker.coordinator_epoch,
                "}"
            );
        } else {
            let decoded = message::decode(family, record.key, record.value).ok()?;
            let json = InternalJson {
                redaction: self.redaction,
                shows_hashes: false,
            };
            json.put_typed(&mut key, decoded.name, &decoded.key);
            match decoded.value {
                Some(fields) if record.key.is_some() => json.put_struct(&mut value, &fields),
                Some(fields) => json.put_typed(&mut value, decoded.name, &fields),
                None => {}
            }
        }
        let has_secret = family == Family::ClusterMetadata
            && memchr::memmem::find(&value, HIDDEN.as_bytes()).is_some();
        Some(
            [(key, record.key), (value, record.value)].map(|(json, bytes)| match bytes {
                None => Content::Null,
                bytes => Content::Decoded(
                    json,
                    bytes.filter(|_| !has_secret && !self.redaction.is_on()),
                ),
            }),
        )
    }
}
