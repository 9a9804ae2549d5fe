//! One broker's copy of a partition, and its segments.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tree::{self, Opened, Stat};
use super::{Checkpointed, Item, LogDir, Reader, Window};
use crate::format::index::{AbortedTxn, Entry};
use crate::format::snapshot::{self, ProducerEntry};
use crate::format::{Header, checkpoint};

#[derive(Clone, Debug)]
pub struct Segment {
    pub path: PathBuf,
    /// From the name; 0 for a file that was renamed.
    pub base_offset: i64,
    /// When it was listed. What a running broker appends later is not read.
    pub size: u64,
    identity: u64,
}

impl Segment {
    pub fn at(path: &Path) -> io::Result<Self> {
        let Stat { size, identity } = tree::stat(path)?;
        let base_offset = path
            .file_name()
            .and_then(|name| numbered(name.to_str()?))
            .map_or(0, |(offset, _)| offset);
        Ok(Self {
            path: path.into(),
            base_offset,
            size,
            identity,
        })
    }

    /// A file that is gone already is given one byte, so that reading it reports the loss.
    pub(super) fn listed(path: PathBuf, base_offset: i64) -> Self {
        Self::at(&path).unwrap_or(Self {
            path,
            base_offset,
            size: 1,
            identity: 0,
        })
    }

    /// Fails if the cleaner has put another file under its name.
    pub(super) fn open(&self) -> io::Result<Opened> {
        let file = tree::open(&self.path)?;
        if file.stat.identity == self.identity {
            Ok(file)
        } else {
            Err(io::ErrorKind::NotFound.into())
        }
    }

    /// The header of the last sound batch, found from the end of the file.
    pub fn last_header(&self) -> Option<Header> {
        let mut tail = 16 << 10;
        loop {
            let start = self.size.saturating_sub(tail);
            let mut reader = Reader::new(self, start..self.size);
            if start > 0 {
                reader.synchronize();
            }
            let (mut last, mut batches) = (None, 0);
            while let Some(item) = reader.read() {
                if let Item::Batch(_, batch) = item {
                    (last, batches) = (Some(batch.header), batches + 1);
                }
            }
            // A single batch could be one that a payload holds.
            if start == 0 || batches > 1 {
                return last;
            }
            tail *= 8;
        }
    }
}

/// The files of a partition that eos reads, beside the numbered ones.
pub const PARTITION_FILES: [&str; 2] = [checkpoint::PARTITION_METADATA, checkpoint::LEADER_EPOCHS];

/// Splits `00000000000000000042.log` into its offset and the rest.
pub fn numbered(name: &str) -> Option<(i64, &str)> {
    let (digits, suffix) = name.split_at_checked(20)?;
    Some((digits.parse().ok().filter(|offset| *offset >= 0)?, suffix))
}

#[derive(Clone, Debug)]
pub struct Replica {
    pub topic: String,
    pub partition: i32,
    pub topic_id: Option<String>,
    pub directory: PathBuf,
    pub log_dir: Arc<LogDir>,
    pub checkpointed: Checkpointed,
    /// By base offset. The last is the active one.
    pub segments: Vec<Segment>,
    /// The names of the directory's other files, sorted.
    pub side_files: Vec<String>,
    /// Only some segment files were named, so gaps between them mean nothing.
    pub is_partial: bool,
}

impl Replica {
    /// The files whose name is an offset and ends in `suffix`, by offset.
    pub fn numbered_files(&self, suffix: &str) -> impl DoubleEndedIterator<Item = (i64, PathBuf)> {
        let names = self
            .side_files
            .iter()
            .filter(move |name| name.ends_with(suffix));
        names.filter_map(|name| Some((numbered(name)?.0, self.directory.join(name))))
    }

    pub fn side_file(&self, name: &str) -> Option<PathBuf> {
        self.side_files
            .binary_search_by(|file| file.as_str().cmp(name))
            .ok()
            .map(|_| self.directory.join(name))
    }

    pub fn size(&self) -> u64 {
        self.segments.iter().map(|segment| segment.size).sum()
    }

    pub fn first_base_offset(&self) -> i64 {
        self.segments
            .first()
            .map_or(0, |segment| segment.base_offset)
    }

    pub fn active_base_offset(&self) -> i64 {
        self.segments
            .last()
            .map_or(0, |segment| segment.base_offset)
    }

    pub fn last_header(&self) -> Option<Header> {
        self.segments.iter().rev().find_map(Segment::last_header)
    }

    /// Offers the entries of the snapshot that a broker would start from, and returns its offset.
    pub fn newest_snapshot(&self, log_end: i64, visit: impl FnMut(ProducerEntry)) -> Option<i64> {
        let usable = self
            .numbered_files(".snapshot")
            .rev()
            .filter(|(offset, _)| (self.first_base_offset()..=log_end).contains(offset));
        let mut visit = Some(visit);
        usable.into_iter().find_map(|(offset, path)| {
            snapshot::parse(&Window::whole(&path).ok()?)
                .ok()?
                .for_each(visit.take()?);
            Some(offset)
        })
    }

    /// What the `.txnindex` files tell consumers to skip.
    pub fn indexed_aborts(&self) -> Vec<AbortedTxn> {
        let files = self
            .numbered_files(".txnindex")
            .filter_map(|(_, path)| Window::whole(&path).ok());
        files
            .flat_map(|bytes| AbortedTxn::all(&bytes, 0).flatten().collect::<Vec<_>>())
            .collect()
    }

    pub fn leader_epochs(&self) -> Vec<checkpoint::EpochStart> {
        let text = self
            .side_file(checkpoint::LEADER_EPOCHS)
            .map(|path| tree::text(&path));
        text.and_then(|text| checkpoint::parse_leader_epochs(&text).ok())
            .unwrap_or_default()
    }

    /// The offsets that the broker still had, and this copy leaves out. Retention trims the leader epochs with the log.
    pub fn uncopied(&self) -> Range<i64> {
        let end = self.first_base_offset();
        let first_epoch = if end > 0 {
            self.leader_epochs().first().map(|first| first.start_offset)
        } else {
            None
        };
        first_epoch.map_or(end, |start| {
            start.max(self.checkpointed.log_start.unwrap_or(0))
        })..end
    }

    /// `broker 2`, or the directory where the copy does not say.
    pub fn label(&self) -> String {
        self.log_dir.node_id.map_or_else(
            || self.directory.display().to_string(),
            |id| format!("broker {id}"),
        )
    }
}
