//! Which files does a question need? Only names, indexes, snapshots and the ends of segments are read.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::source::directory::{PARTITION_FILES, ROOT_FILES, first_needed_segment, numbered};

use crate::log::{Catalog, ReplicaRef};
use crate::report::{NotCovered, Report, Table, words};

pub struct Needed {
    /// Sorted, each with its size.
    pub files: Vec<(PathBuf, u64)>,
    pub report: Report,
}

pub fn needed(catalog: &Catalog) -> Needed {
    let (mut paths, mut report, mut log_dirs) =
        (BTreeSet::new(), Report::default(), BTreeSet::new());
    for source @ ReplicaRef {
        partition, replica, ..
    } in catalog
        .all_replicas()
        .filter(|replica| !replica.is_composite)
    {
        if catalog.scope.has_topic(&partition.topic)
            && !partition.is_selected
            && !explains_others(source)
        {
            continue;
        }
        let since = catalog.scope.since.filter(|_| !explains_others(source));
        let segments = &replica.files.segments
            [since.map_or(0, |since| first_needed_segment(replica, since))..];
        let start = segments
            .first()
            .filter(|_| segments.len() < replica.files.segments.len())
            .map(|first| first.base_offset);
        paths.extend(segments.iter().map(|segment| segment.path.clone()));
        let side_files = replica
            .files
            .side_files
            .iter()
            .filter(|name| is_needed(name, start.unwrap_or(0), partition.is_selected));
        paths.extend(side_files.map(|name| replica.files.directory.join(name)));
        log_dirs.extend((!replica.is_partial).then_some(&replica.files.log_dir.path));
        report.not_covered.extend(start.map(|start| {
            let message = format!(
                "{} below offset {start}, where a first copy of a duplicate may lie",
                source.name()
            );
            NotCovered::new(message).at(&partition.topic, partition.index)
        }));
    }
    paths.extend(
        log_dirs
            .into_iter()
            .flat_map(|log_dir| ROOT_FILES.map(|name| log_dir.join(name))),
    );
    let tree = &catalog.chosen(0).replica.files.tree;
    let sized = paths
        .into_iter()
        .filter_map(|path| tree.stat(&path).ok().map(|stat| (path, stat.size)));
    let files: Vec<_> = sized.collect();

    let unreadable = catalog
        .unreadable
        .iter()
        .map(|(path, error)| format!("{} ({error})", path.display()));
    report.not_covered.extend(unreadable.map(NotCovered::new));
    let bytes = files.iter().map(|(_, size)| size).sum::<u64>();
    report.summary.push(format!(
        "{}, {}.",
        words::count(files.len() as u64, "file"),
        words::bytes(bytes)
    ));
    let rows = files
        .iter()
        .map(|(path, size)| crate::row![path.display().to_string(), *size]);
    report
        .tables
        .push(Table::listed("files", &["path", "bytes"], rows));
    report.tables.push(Table::listed(
        "total",
        &["files", "bytes"],
        [crate::row![files.len(), bytes]],
    ));
    Needed { files, report }
}

/// Such a topic holds a state, of which the oldest record may still be in force.
fn explains_others(source: ReplicaRef<'_>) -> bool {
    source.partition.is_internal() || source.is(crate::format::SCHEMAS)
}

/// Only `eos verify` reads indexes, and only of the topics in question. The others' padding would dwarf the rest.
fn is_needed(name: &str, start: i64, is_selected: bool) -> bool {
    match numbered(name) {
        Some((offset, ".index" | ".timeindex")) => offset >= start && is_selected,
        Some((offset, suffix)) => offset >= start && !suffix.ends_with(".deleted"),
        None => PARTITION_FILES.contains(&name),
    }
}
