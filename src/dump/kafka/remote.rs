//! Remote log metadata, which the tool prints with Java's `toString` instead of as JSON.

use std::collections::BTreeMap;

use crate::dump::java;
use crate::dump::text::{put, put_joined};
use crate::format::message::{List, Struct, Value};

const SEGMENT_STATES: &[&str] = &[
    "COPY_SEGMENT_STARTED",
    "COPY_SEGMENT_FINISHED",
    "DELETE_SEGMENT_STARTED",
    "DELETE_SEGMENT_FINISHED",
];
const DELETE_STATES: &[&str] = &[
    "DELETE_PARTITION_MARKED",
    "DELETE_PARTITION_STARTED",
    "DELETE_PARTITION_FINISHED",
];

/// The fields that each type prints, in order.
fn printed(name: &str) -> &'static str {
    match name {
        "RemoteLogSegmentMetadata" => {
            "remoteLogSegmentId startOffset endOffset brokerId maxTimestampMs eventTimestampMs segmentLeaderEpochs \
             segmentSizeInBytes customMetadata remoteLogSegmentState txnIndexEmpty"
        }
        "RemoteLogSegmentMetadataUpdate" => {
            "remoteLogSegmentId customMetadata remoteLogSegmentState eventTimestampMs brokerId"
        }
        "RemotePartitionDeleteMetadata" => {
            "topicIdPartition remotePartitionDeleteState eventTimestampMs brokerId"
        }
        _ => {
            "segmentId startOffset endOffset maxTimestampMs segmentLeaderEpochs segmentSizeInBytes customMetadata \
             remoteLogSegmentState txnIndexEmpty"
        }
    }
}

pub fn put_record(out: &mut Vec<u8>, name: &str, fields: &Struct<'_>) {
    put!(out, name, "{");
    put_joined(out, printed(name).split(' '), ", ", |out, name| {
        put_field(out, name, fields.get(name))
    });
    put!(out, "}");
}

fn put_field(out: &mut Vec<u8>, name: &str, value: Value<'_>) {
    let state = |states: &[&'static str], id| states.get(id as usize).copied().unwrap_or("null");
    match (name, value) {
        ("remoteLogSegmentState", Value::Int(id)) => put!(out, "state=", state(SEGMENT_STATES, id)),
        ("remotePartitionDeleteState", Value::Int(id)) => {
            put!(out, "state=", state(DELETE_STATES, id))
        }
        ("topicIdPartition", _) => {
            put!(out, "topicPartition=", partition(value).unwrap_or_default())
        }
        (_, Value::Struct(id)) => {
            let partition = partition(id.get("topicIdPartition")).unwrap_or_default();
            put!(
                out,
                name,
                "=RemoteLogSegmentId{topicIdPartition=",
                partition,
                ", "
            );
            put_field(out, "id", id.get("id"));
            put!(out, "}");
        }
        (_, Value::Bool(flag)) => put!(out, "txnIdxEmpty=", flag),
        (_, Value::Int(number)) => put!(out, name, "=", number),
        (_, Value::Uuid(uuid)) => put!(out, name, "=", uuid),
        (_, Value::List(epochs)) => put_epochs(out, epochs),
        (_, Value::Bytes(bytes)) => put!(
            out,
            name,
            "=Optional[CustomMetadata{",
            bytes.len(),
            " bytes}]"
        ),
        _ => put!(out, name, "=Optional.empty"),
    }
}

fn partition(value: Value<'_>) -> Option<String> {
    let (fields, mut text) = (value.fields()?, Vec::new());
    put!(
        &mut text,
        fields.uuid("id")?,
        ":",
        &*java::string(fields.bytes("name")?),
        "-",
        fields.int("partition")?
    );
    String::from_utf8(text).ok()
}

fn put_epochs(out: &mut Vec<u8>, epochs: List<'_>) {
    let sorted: BTreeMap<_, _> = epochs
        .structs()
        .filter_map(|e| e.int("leaderEpoch").zip(e.int("offset")))
        .collect();
    put!(out, "segmentLeaderEpochs={");
    put_joined(out, sorted, ", ", |out, (epoch, offset)| {
        put!(out, epoch, "=", offset)
    });
    put!(out, "}");
}
