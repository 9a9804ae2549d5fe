//! The files in a log directory's root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::Tree;
use crate::format::NodeId;
use crate::format::checkpoint;
use crate::source::Checkpointed;

/// Those that eos reads.
pub const ROOT_FILES: [&str; 7] = [
    "meta.properties",
    ".kafka_cleanshutdown",
    "bootstrap.checkpoint",
    checkpoint::HIGH_WATERMARKS,
    checkpoint::RECOVERY_POINTS,
    checkpoint::LOG_START_OFFSETS,
    checkpoint::CLEANER_OFFSETS,
];

#[derive(Debug, Default)]
pub struct LogDir {
    pub path: PathBuf,
    pub node_id: Option<NodeId>,
    pub cluster_id: Option<String>,
    /// The broker had stopped, so its directories are all of one moment.
    pub is_shut_down: bool,
    /// What the broker wrote when it stopped, which names its epoch since Kafka 3.7.
    shutdown_note: String,
    /// Without this checkpoint, nothing here tells which topics are compacted.
    pub has_cleaner_checkpoint: bool,
    checkpoints: HashMap<String, BTreeMap<i32, Checkpointed>>,
}

impl LogDir {
    /// Files that are absent or damaged say nothing here; `eos verify` reports the damage.
    pub(super) fn read(tree: &Tree, path: &Path) -> Self {
        let text = |name| tree.text(&path.join(name));
        let meta = text("meta.properties");
        let mut log_dir = Self {
            path: path.into(),
            node_id: field(&meta, "node.id=")
                .or(field(&meta, "broker.id="))
                .and_then(|id| id.parse().ok()),
            cluster_id: field(&meta, "cluster.id=").map(Into::into),
            is_shut_down: tree.exists(&path.join(".kafka_cleanshutdown")),
            shutdown_note: text(".kafka_cleanshutdown"),
            has_cleaner_checkpoint: tree.exists(&path.join(checkpoint::CLEANER_OFFSETS)),
            checkpoints: HashMap::new(),
        };
        let mut load = |name, slot: fn(&mut Checkpointed) -> &mut Option<i64>| {
            for entry in checkpoint::parse_offsets(&text(name)).unwrap_or_default() {
                let topic = log_dir.checkpoints.entry_ref(entry.topic).or_default();
                *slot(topic.entry(entry.partition).or_default()) = Some(entry.offset);
            }
        };
        load(checkpoint::HIGH_WATERMARKS, |offsets| {
            &mut offsets.high_watermark
        });
        load(checkpoint::RECOVERY_POINTS, |offsets| {
            &mut offsets.recovery_point
        });
        load(checkpoint::LOG_START_OFFSETS, |offsets| {
            &mut offsets.log_start
        });
        load(checkpoint::CLEANER_OFFSETS, |offsets| {
            &mut offsets.cleaner_offset
        });
        log_dir
    }

    /// Whether both are the same directory, or two disks that one broker left at one stop.
    pub fn is_of_one_stop_with(&self, other: &Self) -> bool {
        let is_same_stop = self.node_id == other.node_id
            && self.node_id.is_some()
            && self.shutdown_note.contains("brokerEpoch")
            && self.shutdown_note == other.shutdown_note;
        self.path == other.path || is_same_stop
    }

    pub(super) fn checkpointed(&self, topic: &str, partition: i32) -> Checkpointed {
        self.checkpoints
            .get(topic)
            .and_then(|topic| topic.get(&partition))
            .copied()
            .unwrap_or_default()
    }

    pub(super) fn partitions_with_records(&self) -> impl Iterator<Item = (&str, i32)> {
        self.checkpoints.iter().flat_map(|(topic, partitions)| {
            let written = partitions
                .iter()
                .filter(|(_, offsets)| offsets.high_watermark > Some(0));
            written.map(|(number, _)| (topic.as_str(), *number))
        })
    }

    /// Of those that the broker held when it last wrote its checkpoints.
    pub fn highest_partition(&self, topic: &str) -> Option<i32> {
        self.checkpoints
            .get(topic)?
            .iter()
            .rev()
            .find(|(_, offsets)| offsets.high_watermark.is_some())
            .map(|(index, _)| *index)
    }
}

/// The rest of the line that starts with `prefix`.
pub(super) fn field<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.lines()
        .find_map(|line| line.strip_prefix(prefix))
        .map(str::trim)
}
