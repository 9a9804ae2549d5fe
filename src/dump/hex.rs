//! The bytes of a batch's header, field by field.

use super::text::put;
use crate::format::{Batch, Codec, Header};
use crate::report::Redaction;

/// Each field's name and size.
const MAGIC_2: &[(&str, usize)] = &[
    ("baseOffset", 8),
    ("batchLength", 4),
    ("partitionLeaderEpoch", 4),
    ("magic", 1),
    ("crc", 4),
    ("attributes", 2),
    ("lastOffsetDelta", 4),
    ("baseTimestamp", 8),
    ("maxTimestamp", 8),
    ("producerId", 8),
    ("producerEpoch", 2),
    ("baseSequence", 4),
    ("recordCount", 4),
];
/// Magic 0 lacks the last.
const MAGIC_1: &[(&str, usize)] = &[
    ("offset", 8),
    ("messageSize", 4),
    ("crc", 4),
    ("magic", 1),
    ("attributes", 1),
    ("timestamp", 8),
];

pub fn put_header(out: &mut Vec<u8>, batch: &Batch<'_>, redaction: &Redaction) {
    let fields = [&MAGIC_1[..5], MAGIC_1, MAGIC_2][batch.header.magic as usize];
    let mut at = 0;
    for &(name, size) in fields {
        let bytes = &batch.bytes[at..at + size];
        let mut hex = bytes
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<Vec<_>>()
            .join(" ");
        let meaning = match name {
            "crc" if redaction.is_on() => {
                hex = "redacted".into();
                if batch.crc_is_valid() {
                    "(valid)"
                } else {
                    "(not valid)"
                }
                .into()
            }
            "crc" if batch.crc_is_valid() => format!("{} (valid)", batch.header.crc),
            "crc" => format!(
                "{} (the bytes give {})",
                batch.header.crc,
                batch.computed_crc()
            ),
            "attributes" => attributes(&batch.header),
            _ => bytes[1..]
                .iter()
                .fold(i64::from(bytes[0] as i8), |number, &byte| {
                    number << 8 | i64::from(byte)
                })
                .to_string(),
        };
        put!(
            out,
            format!("    +{at:<2}  {hex:<23}  {name:<20}  {meaning}\n")
        );
        at += size;
    }
}

fn attributes(header: &Header) -> String {
    let flags = [
        (header.is_log_append_time(), ", LogAppendTime"),
        (header.is_transactional(), ", transactional"),
        (header.is_control(), ", control"),
        (header.delete_horizon().is_some(), ", delete horizon"),
    ];
    let flags: String = flags
        .into_iter()
        .filter_map(|(is_set, flag)| is_set.then_some(flag))
        .collect();
    format!(
        "codec {}{flags}",
        header.codec().map_or("unknown", Codec::name)
    )
}
