//! Replays a broker's own copy of `__cluster_metadata`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::ReplicaFiles;
use crate::format::message::{self, Family, Struct};
use crate::format::{Decompressor, NodeId};
use crate::source::{Item, Metadata, Reader, Segment, TopicMetadata};

/// The `resourceType` of a topic's config.
const TOPIC_RESOURCE: i64 = 2;

/// Reads the newest KRaft snapshot, and the log after it.
pub(super) fn read(files: &ReplicaFiles) -> Metadata {
    let mut metadata = Metadata::default();
    let mut snapshots = files.numbered_files(".checkpoint").rev();
    let newest =
        snapshots.find_map(|(offset, path)| Some((offset, Segment::at(&files.tree, &path).ok()?)));
    let mut from = 0;
    if let Some((offset, snapshot)) = newest {
        replay(&mut metadata, &snapshot, 0);
        from = offset;
    }
    let begun = files
        .segments
        .partition_point(|segment| segment.base_offset <= from);
    for segment in &files.segments[begun.saturating_sub(1)..] {
        replay(&mut metadata, segment, from);
    }
    metadata
}

/// Damage is skipped here, since the pass reports it.
fn replay(metadata: &mut Metadata, segment: &Segment, from: i64) {
    let mut decompressor = Decompressor::default();
    let mut reader = Reader::whole(segment);
    while let Some(item) = reader.read() {
        let Item::Batch(_, batch) = item else {
            continue;
        };
        let Ok(records) = batch.records(&mut decompressor) else {
            continue;
        };
        for record in records.filter(|record| record.offset >= from) {
            metadata.time = metadata.time.max(Some(record.timestamp));
            if !batch.header.is_control()
                && let Ok(decoded) =
                    message::decode(Family::ClusterMetadata, record.key, record.value)
                && let Some(value) = decoded.value
            {
                apply(metadata, decoded.name, &value);
            }
        }
    }
}

fn apply(metadata: &mut Metadata, record_type: &str, value: &Struct<'_>) -> Option<()> {
    let Metadata {
        topics,
        names,
        brokers,
        ..
    } = metadata;
    let topic_id = || {
        value
            .uuid("topicId")
            .map(|id| BASE64_URL_SAFE_NO_PAD.encode(id))
    };
    match record_type {
        "TopicRecord" => {
            let id = topic_id()?;
            let name = value.text("name")?;
            names.insert(id.clone(), name.into());
            topics.insert(
                name.into(),
                TopicMetadata {
                    id,
                    ..Default::default()
                },
            );
        }
        "RemoveTopicRecord" => {
            topics.remove(names.get(&topic_id()?)?);
        }
        "PartitionRecord" => {
            let topic = topics.get_mut(names.get(&topic_id()?)?)?;
            let number = value.int("partitionId")? as i32;
            topic.partitions = topic.partitions.max(number.saturating_add(1));
        }
        "ConfigRecord" if value.int("resourceType") == Some(TOPIC_RESOURCE) => {
            let configs = &mut topics.get_mut(value.text("resourceName")?)?.configs;
            let name = value.text("name")?;
            match value.text("value") {
                Some(setting) => configs.insert(name.into(), setting.into()),
                None => configs.remove(name),
            };
        }
        "RegisterBrokerRecord" => brokers.extend(value.int("brokerId").map(|id| NodeId(id as i32))),
        _ => {}
    }
    Some(())
}
