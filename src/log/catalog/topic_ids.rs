//! Tells the copies of a topic from those of an earlier topic with the same name.

use std::collections::BTreeSet;

use crate::source::{Metadata, Replica, Shortfall};

/// Keeps the replicas of one topic name that have its current id, or no id. Returns what to say of the others.
pub(super) fn keep_current(replicas: &mut Vec<Replica>, metadata: &Metadata) -> Vec<Shortfall> {
    let current = current_id(replicas, metadata);
    let is_old = |replica: &mut Replica| replica.topic_id.is_some() && replica.topic_id != current;
    let left_out = |old: Replica| Shortfall {
        message: format!(
            "{} belongs to a deleted topic of that name",
            old.files.directory.display()
        ),
        topic: Some(old.topic),
        partition: Some(old.partition_number),
        hides_records: false,
    };
    replicas.extract_if(.., is_old).map(left_out).collect()
}

fn current_id(replicas: &[Replica], metadata: &Metadata) -> Option<String> {
    let ids: BTreeSet<_> = replicas
        .iter()
        .filter_map(|it| it.topic_id.as_ref())
        .collect();
    let listed = metadata
        .topics
        .get(&replicas[0].topic)
        .map(|topic| &topic.id);
    if listed.is_some_and(|listed| ids.contains(listed)) {
        return listed.cloned();
    }
    let last_write = |id: &String| {
        let copies = replicas
            .iter()
            .filter(|replica| replica.topic_id.as_ref() == Some(id));
        copies
            .filter_map(|replica| Some(replica.files.last_header()?.max_timestamp))
            .max()
    };
    // An id that the metadata never saw may be of a topic that was created after it was copied.
    let mut unknown: Vec<_> = ids
        .into_iter()
        .filter(|id| !metadata.names.contains_key(*id))
        .collect();
    if listed.is_some() {
        unknown.retain(|id| last_write(id) > metadata.time);
    }
    match unknown[..] {
        [only] => Some(only.clone()),
        _ => unknown
            .into_iter()
            .max_by_key(|id| last_write(id))
            .or(listed)
            .cloned(),
    }
}
