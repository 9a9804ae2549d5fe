//! The files that can be judged alone: snapshots and checkpoints.

use std::collections::BTreeMap;
use std::path::Path;

use super::faults::{Fault, Faults};
use super::kinds::{CORRUPT_CHECKPOINT, CORRUPT_SNAPSHOT};
use crate::format::checkpoint::{self, BadLine};
use crate::format::{Decompressor, control_type, snapshot};
use crate::log::{Catalog, ReplicaRef};
use crate::report::{Evidence, Finding};
use crate::source::directory::Tree;
use crate::source::{Flaw, Item, Reader, Segment};

const BAD_SNAPSHOT: Fault = Fault::new(&CORRUPT_SNAPSHOT, "a producer snapshot is damaged");
const BAD_TEXT: Fault = Fault::new(
    &CORRUPT_CHECKPOINT,
    "a checkpoint does not parse, which can keep the broker from starting",
);
const BAD_KRAFT: Fault = Fault::new(
    &CORRUPT_CHECKPOINT,
    "a KRaft checkpoint is damaged, which can keep the node from starting",
);
const SNAPSHOT_FOOTER: i16 = 4;

pub fn of_replica(source: ReplicaRef<'_>) -> Vec<Finding> {
    let (replica, mut faults) = (source.replica, Faults::default());
    for (offset, path) in replica.files.numbered_files(".snapshot") {
        let Some(bytes) = faults.read(&replica.files.tree, &path) else {
            continue;
        };
        let is_being_written = bytes.is_empty()
            && !replica.is_shut_down
            && offset >= replica.files.active_base_offset();
        if let Some(reason) = snapshot::parse(&bytes).err().filter(|_| !is_being_written) {
            faults.add(
                BAD_SNAPSHOT,
                Evidence::new(reason.to_string()).file(&path).position(0),
            );
        }
    }
    replica
        .files
        .numbered_files(".checkpoint")
        .for_each(|(_, path)| check_kraft(&replica.files.tree, &path, &mut faults));
    if let Some(path) = replica.files.side_file(checkpoint::PARTITION_METADATA) {
        parse_text(
            &replica.files.tree,
            &path,
            checkpoint::check_partition_metadata,
            &mut faults,
        );
    }
    faults.of_replica(source)
}

pub fn of_log_dirs(catalog: &Catalog) -> Vec<Finding> {
    use checkpoint::{CLEANER_OFFSETS, HIGH_WATERMARKS, LOG_START_OFFSETS, RECOVERY_POINTS};
    let whole = catalog
        .all_replicas()
        .filter(|source| source.has_files() && !source.replica.is_partial);
    let log_dirs: BTreeMap<_, _> = whole
        .map(|source| {
            (
                source.replica.files.log_dir.path.as_os_str(),
                &source.replica.files.log_dir,
            )
        })
        .collect();
    let tree = &catalog.chosen(0).replica.files.tree;
    let mut findings = Vec::new();
    for log_dir in log_dirs.values() {
        let mut faults = Faults::default();
        for name in [
            HIGH_WATERMARKS,
            RECOVERY_POINTS,
            LOG_START_OFFSETS,
            CLEANER_OFFSETS,
        ] {
            parse_text(
                tree,
                &log_dir.path.join(name),
                |text| checkpoint::parse_offsets(text).map(drop),
                &mut faults,
            );
        }
        check_kraft(
            tree,
            &log_dir.path.join("bootstrap.checkpoint"),
            &mut faults,
        );
        findings.extend(faults.findings(|| log_dir.path.display().to_string()));
    }
    findings
}

pub fn parse_text<T>(
    tree: &Tree,
    path: &Path,
    parse: impl Fn(&str) -> Result<T, BadLine>,
    faults: &mut Faults,
) -> Option<T> {
    let parsed = parse(&String::from_utf8_lossy(&faults.read(tree, path)?));
    parsed
        .map_err(|bad| {
            faults.add(
                BAD_TEXT,
                Evidence::new(bad.reason).file(path).line(bad.line),
            )
        })
        .ok()
}

/// Such a file gets its name only once it is complete, with a footer as its last record.
fn check_kraft(tree: &std::sync::Arc<Tree>, path: &Path, faults: &mut Faults) {
    let Some(file) = faults
        .read(tree, path)
        .and_then(|_| Segment::at(tree, path).ok())
    else {
        return;
    };
    let (mut reader, mut decompressor, mut has_footer) =
        (Reader::whole(&file), Decompressor::default(), false);
    let (position, reason) = loop {
        match reader.read() {
            Some(Item::Batch(position, batch)) => match batch.records(&mut decompressor) {
                Ok(records) => {
                    has_footer = batch.header.is_control()
                        && records.last().and_then(|last| control_type(&last))
                            == Some(SNAPSHOT_FOOTER);
                }
                Err(reason) => break (position, reason.to_string()),
            },
            Some(Item::Damage(damage, _)) if damage.flaw == Flaw::Changed => return,
            Some(Item::Damage(damage, _)) => break (damage.bytes.start, damage.flaw.to_string()),
            None if has_footer => return,
            None => break (file.size, "the file ends before its footer".into()),
        }
    };
    faults.add(
        BAD_KRAFT,
        Evidence::new(reason).file(path).position(position),
    );
}
