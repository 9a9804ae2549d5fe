//! Files that may hold records, and that eos does not read under their present names.

use std::collections::BTreeMap;

use super::{LogDir, numbered};
use crate::format::is_internal;
use crate::report::words;
use crate::source::{Replica, Scope, Shortfall};

/// What a broker itself leaves beside a segment. None of these holds a record that is not elsewhere
/// or deleted.
const BROKER_SUFFIXES: [&str; 3] = [".log.deleted", ".log.cleaned", ".log.swap"];

/// Segments that were compressed or renamed, such as `00000000000000000000.log.gz`.
pub(super) fn in_partition(replica: &Replica) -> impl Iterator<Item = Shortfall> {
    let files = &replica.files;
    let looks_like_segment = |name: &&String| {
        let is_brokers = BROKER_SUFFIXES.iter().any(|suffix| name.contains(suffix));
        name.to_lowercase().contains(".log") && !is_brokers && !name.starts_with("._")
    };
    files.side_files.iter().filter(looks_like_segment).map(|name| {
        let base_offset = numbered(name).map(|(offset, _)| offset);
        let has_twin = files.segments.iter().any(|it| Some(it.base_offset) == base_offset);
        Shortfall {
            topic: Some(replica.topic.clone()),
            partition: Some(replica.partition_number),
            message: format!(
                "{} looks like a segment; unpack it, or give it the name that the broker gave it",
                files.directory.join(name).display()
            ),
            hides_records: !has_twin,
        }
    })
}

/// The topics with records that a broker's checkpoints list, and of which nothing else tells.
pub(super) fn only_checkpointed<'a>(
    log_dirs: impl Iterator<Item = &'a LogDir>,
    is_known: impl Fn(&str) -> bool,
    scope: &Scope,
) -> Vec<Shortfall> {
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for (topic, partition) in log_dirs.flat_map(LogDir::partitions_with_records) {
        if !is_known(topic) && scope.has_topic(topic) && !is_internal(topic) {
            by_topic.entry(topic).or_default().push(partition);
        }
    }
    let shortfall = |(topic, mut partitions): (&str, Vec<i32>)| {
        partitions.sort_unstable();
        partitions.dedup();
        let names = words::list(
            partitions.iter().map(|number| format!("{topic}-{number}")),
            6,
        );
        Shortfall {
            topic: Some(topic.into()),
            partition: None,
            message: format!("{names} (checkpointed by the broker, but not copied)"),
            hides_records: false,
        }
    };
    by_topic.into_iter().map(shortfall).collect()
}
