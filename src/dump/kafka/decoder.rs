//! A record's key and payload, as each of the tool's decoders prints them.

use std::str::FromStr;

use super::remote;
use crate::dump::internal::InternalJson;
use crate::dump::java;
use crate::dump::text::put;
use crate::format::message::{self, DecodeError, Decoded, Family};
use crate::format::{Cursor, Malformed, Record};

/// One of the classes that come with Kafka.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DecoderClass {
    #[default]
    String,
    Integer,
    Long,
    /// Java prints the array's identity, and none of its bytes.
    Default,
}

impl FromStr for DecoderClass {
    type Err = &'static str;

    fn from_str(class: &str) -> Result<Self, Self::Err> {
        let packages = ["org.apache.kafka.tools.api.", "kafka.serializer."];
        match packages
            .iter()
            .find_map(|package| class.strip_prefix(package))
            .unwrap_or(class)
        {
            "StringDecoder" => Ok(Self::String),
            "IntegerDecoder" => Ok(Self::Integer),
            "LongDecoder" => Ok(Self::Long),
            "DefaultDecoder" => Ok(Self::Default),
            _ => Err(
                "eos cannot load Java classes. It knows StringDecoder, IntegerDecoder, LongDecoder and \
                DefaultDecoder of org.apache.kafka.tools.api; `eos dump PATH --records` decodes Avro and Protobuf",
            ),
        }
    }
}

impl DecoderClass {
    #[inline]
    fn put(self, out: &mut Vec<u8>, bytes: &[u8], json: InternalJson<'_>) -> Result<(), Malformed> {
        match self {
            _ if json.redaction.is_on() => out.extend_from_slice(&json.redaction.bytes(bytes)),
            Self::String => put!(out, &*java::string(bytes)),
            Self::Integer => put!(
                out,
                Cursor(bytes)
                    .i32()
                    .or(Err(Malformed("it is too short for IntegerDecoder")))?
            ),
            Self::Long => put!(
                out,
                Cursor(bytes)
                    .i64()
                    .or(Err(Malformed("it is too short for LongDecoder")))?
            ),
            Self::Default => put!(out, format!("[B@{:x}", crc32c::crc32c(bytes) >> 1)),
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Decoder {
    Classes {
        key: DecoderClass,
        value: DecoderClass,
    },
    Internal(Family),
}

impl Decoder {
    /// Writes `lead` first, unless there is nothing to print. It fails where Kafka's tool would crash.
    #[inline]
    pub(super) fn put(
        self,
        out: &mut Vec<u8>,
        record: &Record<'_>,
        mut lead: &str,
        json: InternalJson<'_>,
    ) -> Result<(), Malformed> {
        match self {
            Self::Classes { key, value } => {
                let mut result = Ok(());
                for (label, class, bytes) in [
                    ("key: ", key, record.key),
                    ("payload: ", value, record.value),
                ] {
                    if let Some(bytes) = bytes {
                        put!(out, std::mem::replace(&mut lead, " "), label);
                        result = result.and(class.put(out, bytes, json));
                    }
                }
                return result;
            }
            Self::Internal(family @ (Family::ClusterMetadata | Family::RemoteLogMetadata)) => {
                put!(out, lead, "payload: ");
                put_metadata(out, family, record, json);
            }
            Self::Internal(family) => {
                record
                    .key
                    .ok_or(Malformed("it has no key, so it is no coordinator's record"))?;
                put!(out, lead, "key: ");
                put_coordinator(out, family, record, json);
            }
        }
        Ok(())
    }
}

fn put_coordinator(out: &mut Vec<u8>, family: Family, record: &Record<'_>, json: InternalJson<'_>) {
    match message::decode(family, record.key, record.value) {
        Ok(Decoded {
            id,
            version,
            key,
            value,
            ..
        }) => {
            put!(out, "{\"type\":\"", id, "\",\"data\":");
            json.put_struct(out, &key);
            put!(out, "} payload: ");
            let Some(value) = value else {
                return put!(out, "<DELETE>");
            };
            put!(out, "{\"version\":\"", version, "\",\"data\":");
            json.put_struct(out, &value);
            put!(out, "}");
        }
        Err(DecodeError::UnknownType(id)) => {
            put!(
                out,
                "Unknown record type ",
                id,
                " at offset ",
                record.offset,
                ", skipping."
            )
        }
        Err(error) => {
            put!(out, "Error at offset ", record.offset, ", skipping. ");
            match error {
                DecodeError::UnknownVersion { id, version } => {
                    put!(
                        out,
                        "Found an unknown record version ",
                        version,
                        " for ",
                        id,
                        " type"
                    )
                }
                _ => put!(out, error.to_string()),
            }
        }
    }
}

fn put_metadata(out: &mut Vec<u8>, family: Family, record: &Record<'_>, json: InternalJson<'_>) {
    let is_remote = family == Family::RemoteLogMetadata;
    match message::decode(family, None, record.value) {
        Ok(Decoded {
            name,
            value: Some(value),
            ..
        }) if is_remote => remote::put_record(out, name, &value),
        Ok(Decoded {
            name,
            version,
            value: Some(value),
            ..
        }) => {
            put!(out, "{\"type\":\"");
            for (index, letter) in name.bytes().enumerate() {
                out.extend((index > 0 && letter.is_ascii_uppercase()).then_some(b'_'));
                out.push(letter.to_ascii_uppercase());
            }
            put!(out, "\",\"version\":", version, ",\"data\":");
            json.put_struct(out, &value);
            put!(out, "}");
        }
        failure => {
            put!(
                out,
                if is_remote {
                    "Error at offset "
                } else {
                    "Error at "
                },
                record.offset,
                ", skipping. "
            );
            match failure.err() {
                Some(DecodeError::UnknownType(id)) => {
                    put!(
                        out,
                        "org.apache.kafka.common.errors.UnsupportedVersionException: Unknown metadata id ",
                        id
                    )
                }
                error => put!(
                    out,
                    error.map(|error| error.to_string()).unwrap_or_default()
                ),
            }
        }
    }
}
