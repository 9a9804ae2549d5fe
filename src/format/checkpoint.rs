//! The text checkpoints: a version, an entry count, and one entry a line.

use std::fmt::{self, Display};

pub const HIGH_WATERMARKS: &str = "replication-offset-checkpoint";
pub const RECOVERY_POINTS: &str = "recovery-point-offset-checkpoint";
pub const LOG_START_OFFSETS: &str = "log-start-offset-checkpoint";
pub const CLEANER_OFFSETS: &str = "cleaner-offset-checkpoint";
pub const LEADER_EPOCHS: &str = "leader-epoch-checkpoint";
pub const QUORUM_STATE: &str = "quorum-state";
pub const PARTITION_METADATA: &str = "partition.metadata";

/// A line of the four checkpoints in a log directory's root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionOffset<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
}

impl Display for PartitionOffset<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.topic, self.partition, self.offset)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EpochStart {
    pub leader_epoch: i32,
    pub start_offset: i64,
}

impl Display for EpochStart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.leader_epoch, self.start_offset)
    }
}

/// Where a checkpoint stops making sense. Lines count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadLine {
    pub line: usize,
    pub reason: &'static str,
}

pub fn parse_offsets(text: &str) -> Result<Vec<PartitionOffset<'_>>, BadLine> {
    parse(text, |[topic, partition, offset]| {
        let topic = Some(topic).filter(|topic| is_name(topic, b"._-"))?;
        Some(PartitionOffset {
            topic,
            partition: partition.parse().ok()?,
            offset: offset.parse().ok()?,
        })
    })
}

pub fn parse_leader_epochs(text: &str) -> Result<Vec<EpochStart>, BadLine> {
    let epochs = parse(text, |[epoch, offset]| {
        Some(EpochStart {
            leader_epoch: epoch.parse().ok()?,
            start_offset: offset.parse().ok()?,
        })
    })?;
    let falls = |pair: &[EpochStart]| {
        pair[1].leader_epoch <= pair[0].leader_epoch || pair[1].start_offset < pair[0].start_offset
    };
    match epochs.windows(2).position(falls) {
        Some(before) => Err(BadLine {
            line: before + 4,
            reason: "the entry is out of order",
        }),
        None => Ok(epochs),
    }
}

/// Of `partition.metadata`, which has a version and a topic id.
pub fn check_partition_metadata(text: &str) -> Result<(), BadLine> {
    let mut lines = text.lines();
    if lines.next() != Some("version: 0") {
        return Err(BadLine {
            line: 1,
            reason: "the version is not 0",
        });
    }
    let id = lines
        .next()
        .and_then(|line| line.strip_prefix("topic_id: "));
    let is_id = id.is_some_and(|id| id.len() == 22 && is_name(id, b"_-"));
    if is_id {
        Ok(())
    } else {
        Err(BadLine {
            line: 2,
            reason: "the line is not a topic id",
        })
    }
}

fn is_name(text: &str, punctuation: &[u8]) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

/// An empty file has no entries, as for the broker.
fn parse<'a, const N: usize, T>(
    text: &'a str,
    entry: impl Fn([&'a str; N]) -> Option<T>,
) -> Result<Vec<T>, BadLine> {
    let bad = |line, reason| BadLine { line, reason };
    let mut lines = text.lines();
    if lines.next().is_some_and(|version| version != "0") {
        return Err(bad(1, "the version is not 0"));
    }
    let count = lines
        .next()
        .map_or(Ok(0), str::parse::<usize>)
        .map_err(|_| bad(2, "the entry count is not a number"))?;
    let entries = lines.zip(3..).map(|(line, number)| {
        let fields = line.split_whitespace().collect::<Vec<_>>().try_into().ok();
        fields
            .and_then(&entry)
            .ok_or(bad(number, "the line is not an entry"))
    });
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    if entries.len() == count {
        Ok(entries)
    } else {
        Err(bad(2, "the entry count is not the number of entries"))
    }
}

pub fn encode(entries: &[impl Display]) -> String {
    entries
        .iter()
        .fold(format!("0\n{}\n", entries.len()), |text, entry| {
            text + &format!("{entry}\n")
        })
}
