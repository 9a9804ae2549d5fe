//! Which files does a question need? Only names, indexes, snapshots and the ends of segments are read.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::format::index::{Entry, TimeEntry};
use crate::format::snapshot;
use crate::logdir::{PARTITION_FILES, ROOT_FILES, Replica, Segment, Window, numbered, tree};
use crate::report::{NotCovered, Report, Table, words};
use crate::scan::{Catalog, Source};

pub struct Needed {
    /// Sorted, each with its size.
    pub files: Vec<(PathBuf, u64)>,
    pub report: Report,
}

pub fn needed(catalog: &Catalog) -> Needed {
    let (mut paths, mut report, mut log_dirs) =
        (BTreeSet::new(), Report::default(), BTreeSet::new());
    for source @ Source {
        partition, replica, ..
    } in catalog.sources()
    {
        if catalog.scope.has_topic(&partition.topic)
            && !partition.is_selected
            && !explains_others(source)
        {
            continue;
        }
        let since = catalog.scope.since.filter(|_| !explains_others(source));
        let segments = &replica.segments[since.map_or(0, |since| first_needed(replica, since))..];
        let start = segments
            .first()
            .filter(|_| segments.len() < replica.segments.len())
            .map(|first| first.base_offset);
        paths.extend(segments.iter().map(|segment| segment.path.clone()));
        let side_files = replica
            .side_files
            .iter()
            .filter(|name| is_needed(name, start.unwrap_or(0), partition.is_selected));
        paths.extend(side_files.map(|name| replica.directory.join(name)));
        log_dirs.extend((!replica.is_partial).then_some(&replica.log_dir.path));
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
    let sized = paths
        .into_iter()
        .filter_map(|path| tree::stat(&path).ok().map(|stat| (path, stat.size)));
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
fn explains_others(source: Source<'_>) -> bool {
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

/// The first segment that reaches `since`, or the one where a transaction began that is still open in it.
fn first_needed(replica: &Replica, since: i64) -> usize {
    let Some((_, closed)) = replica.segments.split_last() else {
        return 0;
    };
    let first = closed
        .iter()
        .take_while(|segment| latest_time(segment).is_some_and(|time| time < since))
        .count();
    let from = oldest_open(replica, replica.segments[first].base_offset);
    replica
        .segments
        .partition_point(|segment| segment.base_offset <= from)
        .saturating_sub(1)
}

/// A broker puts a segment's highest timestamp last in its time index when it closes it.
fn latest_time(segment: &Segment) -> Option<i64> {
    if segment.size == 0 {
        return Some(i64::MIN);
    }
    let index = Window::whole(&segment.path.with_extension("timeindex")).ok()?;
    let entry = TimeEntry::all(TimeEntry::without_padding(&index), segment.base_offset)
        .last()?
        .ok()?;
    Some(entry.timestamp.max(segment.last_header()?.max_timestamp))
}

/// No transaction that is open at `offset` began before this. A broker takes a snapshot where each segment begins.
fn oldest_open(replica: &Replica, offset: i64) -> i64 {
    let mut snapshots = replica
        .numbered_files(".snapshot")
        .rev()
        .filter(|(taken_at, _)| *taken_at <= offset);
    let oldest = snapshots.find_map(|(taken_at, path)| {
        let bytes = Window::whole(&path).ok()?;
        Some(
            snapshot::parse(&bytes)
                .ok()?
                .filter_map(|entry| entry.open_transaction())
                .fold(taken_at, i64::min),
        )
    });
    oldest.unwrap_or(0)
}
