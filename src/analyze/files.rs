//! Which files does a question need? Only names, indexes, snapshots and the ends of segments are read.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::log::{Catalog, ReplicaRef};
use crate::source::directory::{PARTITION_FILES, ROOT_FILES, first_needed_segment, numbered};

pub struct Needed<'a> {
    /// Sorted, each with its size.
    pub files: Vec<(PathBuf, u64)>,
    /// The replicas whose older segments are left out, each with the first offset that is kept.
    pub cuts: Vec<(ReplicaRef<'a>, i64)>,
}

pub fn needed(catalog: &Catalog) -> Needed<'_> {
    let mut paths = BTreeSet::new();
    let mut cuts = Vec::new();
    let mut tree = None;
    for replica in catalog.all_replicas().filter(|it| !it.is_composite) {
        let (partition, files) = (replica.partition, &replica.replica.files);
        tree = Some(&files.tree);
        let is_filtered_out = catalog.scope.has_topic(&partition.topic) && !partition.is_selected;
        if is_filtered_out && !explains_others(replica) {
            continue;
        }
        let skipped = match catalog.scope.since {
            Some(since) if !explains_others(replica) => first_needed_segment(&replica, since),
            _ => 0,
        };
        let segments = &files.segments[skipped..];
        let mut start = 0;
        if let Some(first) = segments.first().filter(|_| skipped > 0) {
            start = first.base_offset;
            cuts.push((replica, start));
        }
        paths.extend(segments.iter().map(|segment| segment.path.clone()));
        let side_files = files.side_files.iter();
        let side_files = side_files.filter(|name| is_needed(name, start, partition.is_selected));
        paths.extend(side_files.map(|name| files.directory.join(name)));
        if !replica.is_partial {
            paths.extend(ROOT_FILES.map(|name| files.log_dir.path.join(name)));
        }
    }
    let sized = |path: PathBuf| {
        let size = tree?.stat(&path).ok()?.size;
        Some((path, size))
    };
    let files = paths.into_iter().filter_map(sized).collect();
    Needed { files, cuts }
}

/// Such a topic holds a state, of which the oldest record may still be in force.
fn explains_others(replica: ReplicaRef<'_>) -> bool {
    replica.partition.is_internal() || replica.is(crate::format::SCHEMAS)
}

/// Only `eos verify` reads indexes, and only of the topics in question. The others' padding would dwarf the rest.
fn is_needed(name: &str, start: i64, is_selected: bool) -> bool {
    match numbered(name) {
        Some((offset, ".index" | ".timeindex")) => offset >= start && is_selected,
        Some((offset, suffix)) => offset >= start && !suffix.ends_with(".deleted"),
        None => PARTITION_FILES.contains(&name),
    }
}
