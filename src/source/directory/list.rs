//! Reads what each partition directory says about itself, without reading a segment.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::contents::Contents;
use super::discover::{Candidate, Discovery};
use super::root::field;
use super::{LogDir, ReplicaFiles, Tree, numbered};
use crate::format::checkpoint::{self, LEADER_EPOCHS, PARTITION_METADATA};
use crate::parallel;
use crate::source::{KnownEnd, Replica, Witness};

/// A topic id is a UUID in base64.
const TOPIC_ID_LENGTH: usize = 22;

/// Takes the candidates out of `found`, and adds to it those that cannot be listed.
pub(super) fn replicas(tree: &Arc<Tree>, found: &mut Discovery, threads: usize) -> Vec<Replica> {
    let mut candidates = Vec::new();
    for in_log_dir in std::mem::take(&mut found.candidates).into_values() {
        let mut log_dir = None;
        for candidate in in_log_dir.into_values() {
            let read = || Arc::new(LogDir::read(tree, &log_dir_of(&candidate.directory)));
            let log_dir = Arc::clone(log_dir.get_or_insert_with(read));
            candidates.push((candidate, log_dir));
        }
    }
    let list = |(candidate, log_dir): (Box<Candidate>, _)| {
        let directory = candidate.directory.clone();
        replica(tree, *candidate, log_dir).map_err(|error| (directory, error))
    };
    let mut replicas = Vec::with_capacity(candidates.len());
    for listed in parallel::map(candidates, threads, list) {
        match listed {
            Ok(replica) if is_empty(&replica) => {}
            Ok(replica) => replicas.push(replica),
            Err(unreadable) => found.unreadable.push(unreadable),
        }
    }
    replicas
}

fn log_dir_of(directory: &Path) -> PathBuf {
    if directory.file_name().is_some() && directory.parent() != Some(Path::new("")) {
        directory.with_file_name("")
    } else {
        directory.join("..")
    }
}

/// Whether nothing shows that the directory ever held a log.
fn is_empty(replica: &Replica) -> bool {
    let files = &replica.files;
    files.segments.is_empty()
        && files.side_files.iter().all(|name| numbered(name).is_none())
        && replica.known_end.is_none_or(|end| end.offset == 0)
}

fn replica(tree: &Arc<Tree>, candidate: Candidate, log_dir: Arc<LogDir>) -> io::Result<Replica> {
    let is_partial = candidate.named_segments.is_some();
    let mut files = ReplicaFiles {
        tree: Arc::clone(tree),
        directory: candidate.directory,
        log_dir: Arc::clone(&log_dir),
        segments: candidate.named_segments.unwrap_or_default(),
        side_files: Vec::new(),
    };
    let mut checkpointed = Default::default();
    if !is_partial {
        let contents = match candidate.contents {
            Some(contents) => contents,
            None => Contents::new(tree, &files.directory, tree.names(&files.directory)?),
        };
        files.segments = contents.segments;
        files.side_files = contents.side_files;
        checkpointed = log_dir.checkpointed(&candidate.topic, candidate.partition);
    }
    // A `.swap` sorts before the `.log` that it replaces.
    files
        .segments
        .sort_by(|a, b| (a.base_offset, &b.path).cmp(&(b.base_offset, &a.path)));
    files.segments.dedup_by_key(|segment| segment.base_offset);

    let text = |name| {
        files
            .side_file(name)
            .map(|path| tree.text(&path))
            .unwrap_or_default()
    };
    let metadata = text(PARTITION_METADATA);
    let topic_id = field(&metadata, "topic_id:").filter(|id| id.len() == TOPIC_ID_LENGTH);
    let first_segment = files.segments.first().map(|segment| segment.base_offset);
    let first_index = files
        .numbered_files("index")
        .next()
        .map(|(offset, _)| offset);
    let mut replica = Replica {
        topic: candidate.topic,
        partition_number: candidate.partition,
        topic_id: topic_id.map(Into::into),
        label: match log_dir.node_id {
            Some(id) => format!("broker {id}"),
            None => files.directory.display().to_string(),
        },
        node_id: log_dir.node_id,
        cluster_id: log_dir.cluster_id.clone(),
        is_shut_down: log_dir.is_shut_down,
        is_partial,
        first_offset: first_segment.or(first_index).unwrap_or(0),
        checkpointed,
        leader_epochs: checkpoint::parse_leader_epochs(&text(LEADER_EPOCHS)).unwrap_or_default(),
        snapshots: files
            .numbered_files(".snapshot")
            .map(|(offset, _)| offset)
            .collect(),
        files,
        ..Replica::default()
    };
    replica.known_end = known_end(&replica);
    Ok(replica)
}

fn known_end(replica: &Replica) -> Option<KnownEnd> {
    let last_election = replica.leader_epochs.last().map(|last| last.start_offset);
    let witnesses = [
        (replica.checkpointed.high_watermark, Witness::HighWatermark),
        (replica.checkpointed.recovery_point, Witness::RecoveryPoint),
        (replica.snapshots.last().copied(), Witness::Snapshot),
        (last_election, Witness::LeaderEpochs),
        (replica.files.indexed_end(), Witness::Index),
    ];
    let known = |(offset, witness): (Option<i64>, _)| {
        Some(KnownEnd {
            offset: offset?,
            witness,
        })
    };
    witnesses.into_iter().filter_map(known).max()
}
