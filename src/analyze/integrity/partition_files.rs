//! The files of a partition directory that can be judged without its batches.

use std::path::Path;
use std::sync::Arc;

use super::faults::Faults;
use super::{Detail, Fault, FaultyFile, remedy};
use crate::format::checkpoint::{self, LEADER_EPOCHS, PARTITION_METADATA, QUORUM_STATE};
use crate::format::{Decompressor, control_type, snapshot};
use crate::log::{Catalog, History, ReplicaRef};
use crate::source::directory::Tree;
use crate::source::{Flaw, Item, Reader, Segment};

/// The type of the control record that ends a KRaft snapshot.
const SNAPSHOT_FOOTER: i16 = 4;

pub(super) fn check(
    catalog: &Catalog,
    replica: ReplicaRef<'_>,
    history: &History,
    faults: &mut Faults,
) {
    let files = &replica.files;
    check_producer_snapshots(replica, faults);
    for (_, path) in files.numbered_files(".checkpoint") {
        check_kraft_snapshot(&files.tree, &path, Fault::KraftSnapshot, faults);
    }
    check_topic_id(catalog, replica, history, faults);
    check_tiered_epochs(catalog, replica, history, faults);
    if let Some(path) = files.side_file(QUORUM_STATE)
        && let Some(bytes) = faults.read(&files.tree, &path)
        && !serde_json::from_slice(&bytes).is_ok_and(|json: serde_json::Value| json.is_object())
    {
        faults.add(Fault::QuorumState, FaultyFile::new(&path, Detail::NotJson));
    }
}

fn check_producer_snapshots(replica: ReplicaRef<'_>, faults: &mut Faults) {
    let files = &replica.files;
    for (offset, path) in files.numbered_files(".snapshot") {
        let Some(bytes) = faults.read(&files.tree, &path) else {
            continue;
        };
        let is_being_written =
            bytes.is_empty() && !replica.is_shut_down && offset >= files.active_base_offset();
        if !is_being_written && let Err(reason) = snapshot::parse(&bytes) {
            let file = FaultyFile::new(&path, Detail::Malformed(reason));
            faults.add(Fault::ProducerSnapshot, file.at(0));
        }
    }
}

/// A broker writes the file before the first batch. A copy that lacks the leader epochs too has
/// simply left the small files out.
fn check_topic_id(
    catalog: &Catalog,
    replica: ReplicaRef<'_>,
    history: &History,
    faults: &mut Faults,
) {
    let files = &replica.files;
    if let Some(path) = files.side_file(PARTITION_METADATA) {
        faults.parse(
            &files.tree,
            &path,
            Fault::TopicId,
            checkpoint::check_partition_metadata,
        );
    } else if files.side_file(LEADER_EPOCHS).is_some()
        && history.batches > 0
        && !replica.partition.is_metadata()
        && remedy::topic_id(catalog, replica).is_some()
    {
        let path = files.directory.join(PARTITION_METADATA);
        faults.add(Fault::TopicIdAbsent, FaultyFile::new(&path, Detail::Absent));
    }
}

/// An empty or absent file parses, and yet costs a tiered partition its remote segments.
fn check_tiered_epochs(
    catalog: &Catalog,
    replica: ReplicaRef<'_>,
    history: &History,
    faults: &mut Faults,
) {
    let files = &replica.files;
    let has_remote_segments =
        catalog.metadata.is_tiered(&replica.topic) && history.log_start < replica.first_offset;
    if !has_remote_segments || files.side_file(PARTITION_METADATA).is_none() {
        return;
    }
    let path = files.directory.join(LEADER_EPOCHS);
    let lists_none = match files.tree.read(&path) {
        Ok(bytes) => checkpoint::parse_leader_epochs(&String::from_utf8_lossy(&bytes))
            .is_ok_and(|epochs| epochs.is_empty()),
        Err(_) => files.side_file(LEADER_EPOCHS).is_none(),
    };
    if lists_none {
        faults.add(
            Fault::TieredEpochsAbsent,
            FaultyFile::new(&path, Detail::Absent),
        );
    }
}

/// Such a file gets its name only once it is complete, with a footer as its last record.
pub(super) fn check_kraft_snapshot(
    tree: &Arc<Tree>,
    path: &Path,
    fault: Fault,
    faults: &mut Faults,
) {
    if faults.read(tree, path).is_none() {
        return;
    }
    let Ok(file) = Segment::at(tree, path) else {
        return;
    };
    let mut reader = Reader::whole(&file);
    let mut decompressor = Decompressor::default();
    let mut has_footer = false;
    let faulty = loop {
        match reader.read() {
            Some(Item::Batch(position, batch)) => match batch.records(&mut decompressor) {
                Ok(records) => {
                    let last_type = records.last().and_then(|last| control_type(&last));
                    has_footer = batch.header.is_control() && last_type == Some(SNAPSHOT_FOOTER);
                }
                Err(reason) => break FaultyFile::new(path, Detail::Malformed(reason)).at(position),
            },
            Some(Item::Damage(damage, _)) => match damage.flaw {
                Flaw::Changed => return,
                Flaw::Unreadable(kind) => {
                    return faults.add(Fault::Unreadable, FaultyFile::new(path, Detail::Io(kind)));
                }
                flaw => break FaultyFile::new(path, Detail::Flaw(flaw)).at(damage.bytes.start),
            },
            None if has_footer => return,
            None => break FaultyFile::new(path, Detail::NoFooter).at(file.size),
        }
    };
    faults.add(fault, faulty);
}
