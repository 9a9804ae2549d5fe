//! The tool's line for a batch, and for a record.

use super::Decoder;
use crate::dump::internal::InternalJson;
use crate::dump::java;
use crate::dump::text::{escape_from, put, put_joined};
use crate::dump::{Picked, Row, Sink, TextSink};
use crate::format::message::{self, Decoded, Family};
use crate::format::{
    Batch, Codec, Decompressor, Header, Malformed, Marker, Record, control_type, legacy,
};
use crate::log::ReplicaRef;
use crate::report::Redaction;
use crate::source::Segment;

/// What the flags ask to see of a log.
pub struct Lines {
    pub has_records: bool,
    pub has_record_metadata: bool,
    /// Prints keys and payloads.
    pub decoder: Option<Decoder>,
    pub redaction: Redaction,
    pub is_terminal: bool,
}

impl Lines {
    pub(super) fn put_heading(&self, out: &mut Vec<u8>, path: &str) {
        let start = out.len();
        put!(out, "Dumping ", path);
        self.end_line(out, start);
        let name = super::file_name(path);
        let snapshot_id = name
            .strip_suffix(".checkpoint")
            .and_then(|id| id.split_once('-'));
        if let Some(offset) = super::base_offset(name).filter(|_| name.ends_with(".log")) {
            put!(out, "Log starting offset: ", offset, "\n");
        } else if name == "bootstrap.checkpoint" {
            put!(out, "KRaft bootstrap snapshot\n");
        } else if let Some((Ok(offset), Ok(epoch))) =
            snapshot_id.map(|id| (id.0.parse::<i64>(), id.1.parse::<i32>()))
        {
            put!(
                out,
                "Snapshot end offset: ",
                offset,
                ", epoch: ",
                epoch,
                "\n"
            );
        }
    }

    #[inline]
    pub(super) fn put_batch(
        &self,
        out: &mut Vec<u8>,
        header: &Header,
        position: u64,
        is_valid: bool,
    ) {
        if header.magic < 2 {
            put!(out, "offset: ", header.last_offset);
        } else {
            put!(
                out,
                "baseOffset: ",
                header.base_offset,
                " lastOffset: ",
                header.last_offset
            );
            put!(
                out,
                " count: ",
                header.count,
                " baseSequence: ",
                header.base_sequence
            );
            put!(
                out,
                " lastSequence: ",
                last_sequence(header),
                " producerId: ",
                header.producer_id
            );
            put!(
                out,
                " producerEpoch: ",
                header.producer_epoch,
                " partitionLeaderEpoch: ",
                header.leader_epoch
            );
            put!(
                out,
                " isTransactional: ",
                header.is_transactional(),
                " isControl: ",
                header.is_control()
            );
            match header.delete_horizon() {
                Some(horizon) => put!(out, " deleteHorizonMs: OptionalLong[", horizon, "]"),
                None => put!(out, " deleteHorizonMs: OptionalLong.empty"),
            }
        }
        put!(
            out,
            " position: ",
            position,
            timestamp_label(header),
            header.max_timestamp,
            " size: ",
            header.size
        );
        put!(
            out,
            " magic: ",
            header.magic,
            " compresscodec: ",
            header.codec().map_or("unknown", Codec::name)
        );
        put!(
            out,
            " crc: ",
            self.redaction.crc(header.crc),
            " isvalid: ",
            is_valid,
            "\n"
        );
    }

    /// `checksum` is the message's own, in magic 0 and 1. The line is written even where the decoder fails.
    #[inline]
    pub(super) fn put_record(
        &self,
        out: &mut Vec<u8>,
        header: &Header,
        record: &Record<'_>,
        checksum: Option<Checksum>,
    ) -> Result<(), Malformed> {
        let (start, json) = (
            out.len(),
            InternalJson {
                redaction: &self.redaction,
                shows_hashes: !self.redaction.is_on(),
            },
        );
        if self.has_record_metadata {
            let checksum = checksum.map(|it| Checksum {
                crc: self.redaction.crc(it.crc),
                ..it
            });
            put_metadata(out, header, record, checksum);
            if header.is_control() {
                put_control(out, record, json);
            }
        }
        let lead = if self.has_record_metadata { " " } else { "| " };
        let decoder = self.decoder.filter(|_| !header.is_control());
        let result = decoder.map_or(Ok(()), |decoder| decoder.put(out, record, lead, json));
        self.end_line(out, start);
        result
    }

    #[inline]
    pub(super) fn end_line(&self, out: &mut Vec<u8>, start: usize) {
        if self.is_terminal {
            escape_from(out, start);
        }
        out.push(b'\n');
    }
}

impl TextSink for Lines {
    fn heading(&self, out: &mut Vec<u8>, _: ReplicaRef<'_>, segment: &Segment, _: bool) {
        self.put_heading(out, &segment.path.to_string_lossy());
    }
}

/// Under a filter, where only sound batches are shown.
impl Sink for Lines {
    type Page = Vec<u8>;

    fn batch(&self, out: &mut Vec<u8>, picked: &Picked<'_>) {
        self.put_batch(out, &picked.batch.header, picked.position, true);
    }

    fn record(&self, out: &mut Vec<u8>, picked: &Picked<'_>, row: &Row<'_>) {
        let checksum = picked
            .checksums
            .get_or_init(|| checksums(&picked.batch))
            .get(row.index);
        // A key or payload that its decoder cannot print is left empty.
        _ = self.put_record(out, &picked.batch.header, row.record, checksum.copied());
    }
}

#[derive(Clone, Copy)]
pub struct Checksum {
    crc: u32,
    is_valid: bool,
}

/// Of each message in a batch of magic 0 or 1.
pub fn checksums(batch: &Batch<'_>) -> Vec<Checksum> {
    if batch.header.magic >= 2 {
        return Vec::new();
    }
    let mut decompressor = Decompressor::default();
    let messages = Batch::all(legacy::message_set(batch, &mut decompressor).unwrap_or_default());
    messages
        .map(|message| Checksum {
            crc: message.header.crc,
            is_valid: message.crc_is_valid(),
        })
        .collect()
}

/// The tool counts on from a negative sequence too, unless it is -1.
#[inline]
fn last_sequence(header: &Header) -> i32 {
    let (first, delta) = (header.base_sequence, header.last_offset_delta());
    match first {
        -1 => -1,
        _ if first > i32::MAX.wrapping_sub(delta) => first.wrapping_add(delta) ^ i32::MIN,
        _ => first.wrapping_add(delta),
    }
}

#[inline]
fn timestamp_label(header: &Header) -> &'static str {
    match header.magic {
        0 => " NoTimestampType: ",
        _ if header.is_log_append_time() => " LogAppendTime: ",
        _ => " CreateTime: ",
    }
}

#[inline]
fn put_metadata(
    out: &mut Vec<u8>,
    header: &Header,
    record: &Record<'_>,
    checksum: Option<Checksum>,
) {
    let size = |bytes: Option<&[u8]>| bytes.map_or(-1, |bytes| bytes.len() as i32);
    put!(
        out,
        "| offset: ",
        record.offset,
        timestamp_label(header),
        record.timestamp
    );
    put!(
        out,
        " keySize: ",
        size(record.key),
        " valueSize: ",
        size(record.value)
    );
    if let Some(Checksum { crc, is_valid }) = checksum {
        return put!(out, " isValid: ", is_valid, " crc: ", crc);
    }
    put!(out, " sequence: ", record.sequence, " headerKeys: [");
    put_joined(out, record.headers.iter(), ",", |out, (name, _)| {
        put!(out, &*java::string(name))
    });
    put!(out, "]");
}

fn put_control(out: &mut Vec<u8>, record: &Record<'_>, json: InternalJson<'_>) {
    if let Some(marker) = Marker::parse(record) {
        put!(
            out,
            " endTxnMarker: ",
            marker.name(),
            " coordinatorEpoch: ",
            marker.coordinator_epoch
        );
    } else if let Ok(Decoded {
        name,
        value: Some(value),
        ..
    }) = message::decode(Family::Control, record.key, record.value)
    {
        put!(
            out,
            " ",
            name,
            if name == "LeaderChange" { ": " } else { " " }
        );
        json.put_struct(out, &value);
    } else {
        put!(
            out,
            " controlType: UNKNOWN(",
            control_type(record).unwrap_or(-1),
            ")"
        );
    }
}
