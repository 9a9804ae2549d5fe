//! Writes a log directory with one partition, and remembers where each batch went.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use eos::internals::format::checkpoint::{self, PartitionOffset};
use eos::internals::format::index::{Entry, OffsetEntry, TimeEntry};
use eos::internals::format::{Batch, BatchBuilder, assign_offset};

use super::numbered;

pub const NOW: i64 = 1_800_000_000_000;
pub const LEADER_EPOCH: i32 = 4;

#[derive(Clone, Debug)]
pub struct Placed {
    pub file: PathBuf,
    pub bytes: Range<usize>,
    pub offsets: Range<i64>,
}

pub struct Log {
    root: tempfile::TempDir,
    pub directory: PathBuf,
    pub batches: Vec<Placed>,
}

/// Three records with keys.
pub fn batch(timestamp: i64) -> Vec<u8> {
    let mut builder = BatchBuilder::default();
    (0..3).for_each(|key| {
        builder.push(
            timestamp,
            Some(&[key]),
            Some(b"a value of some length"),
            &[],
        )
    });
    builder.build()
}

/// Makes the CRC fit again.
pub fn reseal(batch: &mut [u8]) {
    let crc = Batch::parse(batch).unwrap().computed_crc();
    batch[17..21].copy_from_slice(&crc.to_be_bytes());
}

impl Log {
    /// Four segments of four batches, at offsets 0, 12, 24 and 36, from a running broker.
    pub fn live() -> Self {
        Self::timed(|index| NOW + index)
    }

    pub fn stopped() -> Self {
        let log = Self::live();
        fs::write(log.root().join(".kafka_cleanshutdown"), "").unwrap();
        log
    }

    pub fn timed(timestamp: impl Fn(i64) -> i64) -> Self {
        Self::of((0..4).map(|segment| {
            (0..4)
                .map(|index| batch(timestamp(4 * segment + index)))
                .collect()
        }))
    }

    pub fn of(segments: impl IntoIterator<Item = Vec<Vec<u8>>>) -> Self {
        let root = tempfile::tempdir().unwrap();
        let mut log = Self {
            directory: root.path().join("orders-0"),
            root,
            batches: Vec::new(),
        };
        fs::create_dir(&log.directory).unwrap();
        segments
            .into_iter()
            .for_each(|batches| log.append_segment(batches));
        fs::write(
            log.directory.join(checkpoint::LEADER_EPOCHS),
            format!("0\n1\n{LEADER_EPOCH} 0\n"),
        )
        .unwrap();
        fs::write(log.root().join(checkpoint::CLEANER_OFFSETS), "0\n0\n").unwrap();
        log.checkpoint(checkpoint::HIGH_WATERMARKS, log.end());
        log
    }

    fn append_segment(&mut self, batches: Vec<Vec<u8>>) {
        let base = self.end();
        let (mut bytes, mut offsets, mut times, mut latest) =
            (Vec::new(), Vec::new(), Vec::new(), -1);
        for mut batch in batches {
            assign_offset(&mut batch, self.end(), LEADER_EPOCH);
            let (header, position) = (Batch::parse(&batch).unwrap().header, bytes.len());
            if position > 0 {
                offsets.extend(
                    OffsetEntry {
                        offset: header.last_offset,
                        position: position as i32,
                    }
                    .encode(base),
                );
            }
            if header.max_timestamp > latest {
                latest = header.max_timestamp;
                times.extend(
                    TimeEntry {
                        timestamp: latest,
                        offset: header.last_offset,
                    }
                    .encode(base),
                );
            }
            bytes.extend(batch);
            let offsets = header.base_offset..header.next_offset();
            self.batches.push(Placed {
                file: self.file(base, "log"),
                bytes: position..bytes.len(),
                offsets,
            });
        }
        for (extension, bytes) in [("log", bytes), ("index", offsets), ("timeindex", times)] {
            fs::write(self.file(base, extension), bytes).unwrap();
        }
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn end(&self) -> i64 {
        self.batches.last().map_or(0, |last| last.offsets.end)
    }

    pub fn file(&self, offset: i64, extension: &str) -> PathBuf {
        numbered(&self.directory, offset, extension)
    }

    pub fn checkpoint(&self, name: &str, offset: i64) {
        let text = checkpoint::encode(&[PartitionOffset {
            topic: "orders",
            partition: 0,
            offset,
        }]);
        fs::write(self.root().join(name), text).unwrap();
    }

    pub fn delete_segment(&self, offset: i64) {
        ["log", "index", "timeindex"]
            .into_iter()
            .for_each(|extension| fs::remove_file(self.file(offset, extension)).unwrap());
    }
}
