//! A JSON object on a line, for each batch or each record.

use super::contents::{Content, Contents};
use super::text::{Base64, Json, Piece, put, put_joined};
use super::{Picked, Row, Sink, TextSink};
use crate::format::Codec;

pub struct JsonLines<'a> {
    pub contents: Contents<'a>,
    pub has_records: bool,
    pub has_business_key: bool,
}

impl TextSink for JsonLines<'_> {}

impl Sink for JsonLines<'_> {
    type Page = Vec<u8>;

    fn batch(&self, out: &mut Vec<u8>, picked: &Picked<'_>) {
        if self.has_records {
            return;
        }
        let header = &picked.batch.header;
        let sequence = |sequence: i32| {
            OrNull(if header.has_producer_id() {
                sequence.into()
            } else {
                -1
            })
        };
        put_partition(out, picked);
        put!(
            out,
            ",\"base_offset\":",
            header.base_offset,
            ",\"last_offset\":",
            header.last_offset
        );
        put!(
            out,
            ",\"records\":",
            header.count,
            ",\"max_timestamp\":",
            OrNull(header.max_timestamp)
        );
        put_producer(out, picked);
        put!(out, ",\"base_sequence\":", sequence(header.base_sequence));
        put!(
            out,
            ",\"last_sequence\":",
            sequence(header.last_sequence()),
            ",\"outcome\":\"",
            picked.outcome.name()
        );
        put!(
            out,
            "\",\"transactional\":",
            header.is_transactional(),
            ",\"control\":",
            header.is_control()
        );
        put!(out, ",\"log_append_time\":", header.is_log_append_time());
        put!(
            out,
            ",\"delete_horizon\":",
            OrNull(header.delete_horizon().unwrap_or(-1))
        );
        put!(
            out,
            ",\"leader_epoch\":",
            OrNull(header.leader_epoch.into()),
            ",\"magic\":",
            header.magic
        );
        put!(
            out,
            ",\"codec\":\"",
            header.codec().map_or("unknown", Codec::name),
            "\",\"crc\":",
            self.contents.redaction.crc(header.crc)
        );
        if picked.replica.has_files() {
            put!(
                out,
                ",\"file\":",
                Json(picked.segment.path.to_string_lossy())
            );
        } else {
            put!(out, ",\"file\":null");
        }
        put!(
            out,
            ",\"position\":",
            OrNull(picked.file_position()),
            ",\"size\":",
            header.size,
            "}\n"
        );
    }

    #[inline]
    fn record(
        &self,
        out: &mut Vec<u8>,
        picked: &Picked<'_>,
        &Row {
            record,
            business_key,
            ..
        }: &Row<'_>,
    ) {
        let sequence = if picked.batch.header.has_producer_id() {
            record.sequence
        } else {
            -1
        };
        let [key, value] = self.contents.key_and_value(picked, record);
        put_partition(out, picked);
        put!(
            out,
            ",\"offset\":",
            record.offset,
            ",\"timestamp\":",
            OrNull(record.timestamp)
        );
        put_producer(out, picked);
        put!(
            out,
            ",\"sequence\":",
            OrNull(sequence.into()),
            ",\"outcome\":\"",
            picked.outcome.name()
        );
        put!(
            out,
            "\",\"key\":",
            AsJson(key),
            ",\"value\":",
            AsJson(value),
            ",\"headers\":["
        );
        put_joined(out, record.headers.iter(), ",", |out, (name, value)| {
            put!(out, "{\"key\":", Json(String::from_utf8_lossy(name)));
            put!(out, ",\"value\":", AsJson(self.contents.plain(value)), "}");
        });
        put!(out, "]");
        if self.has_business_key {
            put!(
                out,
                ",\"business_key\":",
                AsJson(self.contents.plain(business_key))
            );
        }
        put!(out, "}\n");
    }
}

#[inline]
fn put_partition(out: &mut Vec<u8>, picked: &Picked<'_>) {
    let partition = picked.replica.partition;
    put!(
        out,
        "{\"topic\":",
        Json(&partition.topic),
        ",\"partition\":",
        partition.index
    );
}

#[inline]
fn put_producer(out: &mut Vec<u8>, picked: &Picked<'_>) {
    let header = &picked.batch.header;
    let epoch = if header.has_producer_id() {
        header.producer_epoch
    } else {
        -1
    };
    put!(
        out,
        ",\"producer_id\":",
        OrNull(header.producer_id.0),
        ",\"producer_epoch\":",
        OrNull(epoch.into())
    );
}

/// Kafka writes -1 for what is absent.
struct OrNull(i64);

impl Piece for OrNull {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        if self.0 == -1 {
            "null".put(out)
        } else {
            self.0.put(out)
        }
    }
}

struct AsJson<'a>(Content<'a>);

impl Piece for AsJson<'_> {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        match self.0 {
            Content::Null => put!(out, "null"),
            Content::Text(text) => put!(out, Json(text)),
            Content::Bytes(bytes) => put!(out, "{\"base64\":\"", Base64(bytes), "\"}"),
            Content::Decoded(json, None) => put!(out, "{\"decoded\":", &json[..], "}"),
            Content::Decoded(json, Some(bytes)) => {
                put!(
                    out,
                    "{\"decoded\":",
                    &json[..],
                    ",\"base64\":\"",
                    Base64(bytes),
                    "\"}"
                )
            }
        }
    }
}
