//! What can be wrong with the files beside the segments.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Remedy;
use crate::format::checkpoint::BadLine;
use crate::format::{Malformed, ProducerId};
use crate::log::{Aborted, ReplicaRef};
use crate::source::directory::Tree;
use crate::source::{Flaw, Window};

/// The files of one owner that have the same fault share a finding and a remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    Unreadable,
    Index,
    /// The cleaner may have replaced the segment between the copying of it and of its index.
    IndexOfOtherGeneration,
    TxnIndex,
    TxnIndexAbsent,
    ProducerSnapshot,
    LeaderEpochs,
    LeaderEpochsContradicted,
    /// A partition has segments in tiered storage, and no leader epochs to vouch for them.
    TieredEpochsAbsent,
    /// One batch has a leader epoch that the checkpoint does not know.
    OddLeaderEpoch,
    TopicId,
    TopicIdAbsent,
    KraftSnapshot,
    QuorumState,
    HighWatermarks,
    RecoveryPoints,
    LogStartOffsets,
    CleanerOffsets,
    Bootstrap,
    MetaProperties,
    /// A log directory holds a folder that is not named like a partition.
    ForeignDirectory,
    OnTwoDisks,
    /// The partition may have moved between the disks while they were copied.
    MaybeOnTwoDisks,
}

/// What exactly is wrong with one file.
#[derive(Clone, Debug)]
pub enum Detail {
    Absent,
    Io(ErrorKind),
    Malformed(Malformed),
    BadLine(BadLine),
    Flaw(Flaw),
    NoFooter,
    NotJson,
    NoNodeId,
    NotPartitionName,
    /// The same partition lies in this directory too.
    AlsoIn(PathBuf),
    EndsInsideEntry,
    EntryOutOfOrder(IndexClaim),
    NoSuchBatch(IndexClaim),
    AbortOutOfOrder,
    NoSuchAbort {
        producer_id: ProducerId,
        offset: i64,
    },
    WrongAbortStart {
        marker: i64,
        actual: i64,
        stated: i64,
    },
    UnlistedAbort(Aborted),
    OtherEpoch {
        offset: i64,
        in_log: i32,
        listed: i32,
        line: Option<usize>,
    },
    OtherTopicId {
        stated: String,
        registered: String,
    },
}

/// What an entry of an index says about a batch.
#[derive(Clone, Copy, Debug)]
pub enum IndexClaim {
    Position { offset: i64, position: i32 },
    Timestamp { offset: i64, timestamp: i64 },
}

#[derive(Clone, Debug)]
pub struct FaultyFile {
    pub path: PathBuf,
    pub position: Option<u64>,
    pub detail: Detail,
}

impl FaultyFile {
    pub(super) fn new(path: &Path, detail: Detail) -> Self {
        Self {
            path: path.into(),
            position: None,
            detail,
        }
    }

    pub(super) fn at(self, position: u64) -> Self {
        Self {
            position: Some(position),
            ..self
        }
    }
}

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Replica(ReplicaRef<'a>),
    LogDir(&'a Path),
}

pub struct FaultGroup<'a> {
    pub owner: Owner<'a>,
    pub fault: Fault,
    pub files: Vec<FaultyFile>,
    pub remedy: Remedy,
}

/// The faults of one owner, as they are found.
#[derive(Default)]
pub(super) struct Faults(Vec<(Fault, Vec<FaultyFile>)>);

impl Faults {
    pub fn add(&mut self, fault: Fault, file: FaultyFile) {
        match self.0.iter_mut().find(|(known, _)| *known == fault) {
            Some((_, files)) => files.push(file),
            None => self.0.push((fault, vec![file])),
        }
    }

    /// A file that is absent, or that a running broker has just deleted, is no fault.
    pub fn read(&mut self, tree: &Tree, path: &Path) -> Option<Window> {
        match tree.read(path) {
            Ok(bytes) => return Some(bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                self.add(
                    Fault::Unreadable,
                    FaultyFile::new(path, Detail::Io(error.kind())),
                );
            }
        }
        None
    }

    /// Reads a text file, and adds `fault` if it does not parse.
    pub fn parse<T>(
        &mut self,
        tree: &Tree,
        path: &Path,
        fault: Fault,
        parse: impl Fn(&str) -> Result<T, BadLine>,
    ) -> Option<T> {
        match parse(&String::from_utf8_lossy(&self.read(tree, path)?)) {
            Ok(parsed) => Some(parsed),
            Err(line) => {
                self.add(fault, FaultyFile::new(path, Detail::BadLine(line)));
                None
            }
        }
    }

    pub fn into_groups<'a>(
        self,
        owner: Owner<'a>,
        mut remedy: impl FnMut(Fault, &[FaultyFile]) -> Remedy,
    ) -> Vec<FaultGroup<'a>> {
        let group = |(fault, files): (Fault, Vec<FaultyFile>)| FaultGroup {
            owner,
            fault,
            remedy: remedy(fault, &files),
            files,
        };
        self.0.into_iter().map(group).collect()
    }
}
