//! The files in a log directory's root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::tree;
use crate::format::checkpoint;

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

/// What the root's checkpoints say about one partition. Any of it may be stale.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checkpointed {
    pub high_watermark: Option<i64>,
    pub recovery_point: Option<i64>,
    pub log_start: Option<i64>,
    /// The first offset that is not yet compacted.
    pub cleaner_offset: Option<i64>,
}

#[derive(Debug, Default)]
pub struct LogDir {
    pub path: PathBuf,
    pub node_id: Option<i32>,
    pub cluster_id: Option<String>,
    /// The broker had stopped, so its directories are all of one moment.
    pub is_shut_down: bool,
    /// Without this checkpoint, nothing here tells which topics are compacted.
    pub has_cleaner_checkpoint: bool,
    checkpoints: HashMap<String, BTreeMap<i32, Checkpointed>>,
}

impl LogDir {
    /// Files that are absent or damaged say nothing here; `eos verify` reports the damage.
    pub(super) fn read(path: &Path) -> Self {
        let text = |name| tree::text(&path.join(name));
        let meta = text("meta.properties");
        let mut log_dir = Self {
            path: path.into(),
            node_id: field(&meta, "node.id=")
                .or(field(&meta, "broker.id="))
                .and_then(|id| id.parse().ok()),
            cluster_id: field(&meta, "cluster.id=").map(Into::into),
            is_shut_down: tree::exists(&path.join(".kafka_cleanshutdown")),
            has_cleaner_checkpoint: tree::exists(&path.join(checkpoint::CLEANER_OFFSETS)),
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

    pub(super) fn checkpointed(&self, topic: &str, partition: i32) -> Checkpointed {
        self.checkpoints
            .get(topic)
            .and_then(|topic| topic.get(&partition))
            .copied()
            .unwrap_or_default()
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
