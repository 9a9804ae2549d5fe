//! One segment and its three indexes. No file stays open, so any number of partitions fits the
//! descriptor limit.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::format::index::{AbortedTxn, Entry, OffsetEntry, TimeEntry};
use crate::format::{Batch, BatchError, Header};

pub struct Segment {
    directory: PathBuf,
    pub base_offset: i64,
    pub size: u64,
    /// The timestamp of the first batch appended; `segment.ms` counts from it.
    pub first_timestamp: Option<i64>,
    pub largest: TimeEntry,
    pub aborted: Vec<AbortedTxn>,
    offsets: Vec<OffsetEntry>,
    times: Vec<TimeEntry>,
}

pub fn file_name(offset: i64, extension: &str) -> String {
    format!("{offset:020}.{extension}")
}

impl Segment {
    /// Opens or creates the files. Index entries from `trusted_end` on are dropped, for recovery to
    /// write again.
    pub fn open(directory: &Path, base_offset: i64, trusted_end: i64) -> io::Result<Self> {
        let path = |extension| directory.join(file_name(base_offset, extension));
        let times = load_index(&path("timeindex"), base_offset, |entry: &TimeEntry| {
            entry.offset < trusted_end
        })?;
        let aborted = match path("txnindex") {
            path if path.exists() => load_index(&path, base_offset, |txn: &AbortedTxn| {
                txn.last_offset < trusted_end
            })?,
            _ => Vec::new(),
        };
        Ok(Self {
            directory: directory.into(),
            base_offset,
            offsets: load_index(&path("index"), base_offset, |entry: &OffsetEntry| {
                entry.offset < trusted_end
            })?,
            size: appending(&path("log"))?.metadata()?.len(),
            first_timestamp: None,
            largest: times.last().copied().unwrap_or(TimeEntry {
                timestamp: -1,
                offset: base_offset,
            }),
            aborted,
            times,
        })
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.directory.join(file_name(self.base_offset, extension))
    }

    pub fn write(&self, batch: &[u8]) -> io::Result<()> {
        appending(&self.path("log"))?.write_all(batch)
    }

    /// Accounts for the batch that lies at `size`.
    pub fn index(&mut self, header: &Header, interval_bytes: i32) -> io::Result<()> {
        self.first_timestamp.get_or_insert(header.max_timestamp);
        if header.max_timestamp > self.largest.timestamp {
            self.largest = TimeEntry {
                timestamp: header.max_timestamp,
                offset: header.last_offset,
            };
        }
        let position = self.size as i32;
        if position - self.offsets.last().map_or(0, |entry| entry.position) > interval_bytes {
            let entry = OffsetEntry {
                offset: header.last_offset,
                position,
            };
            self.write_entry("index", &entry)?;
            self.offsets.push(entry);
            self.index_largest_timestamp()?;
        }
        self.size += u64::from(header.size);
        Ok(())
    }

    pub fn index_largest_timestamp(&mut self) -> io::Result<()> {
        if self.largest.timestamp > self.times.last().map_or(-1, |entry| entry.timestamp) {
            self.write_entry("timeindex", &self.largest)?;
            self.times.push(self.largest);
        }
        Ok(())
    }

    pub fn index_abort(&mut self, transaction: AbortedTxn) -> io::Result<()> {
        self.aborted.push(transaction);
        self.write_entry("txnindex", &transaction)
    }

    fn write_entry(&self, extension: &str, entry: &impl Entry) -> io::Result<()> {
        appending(&self.path(extension))?.write_all(&entry.encode(self.base_offset))
    }

    /// The position of a batch at or before the one that holds `offset`.
    pub fn position_before(&self, offset: i64) -> u64 {
        let before = &self.offsets[..self.offsets.partition_point(|entry| entry.offset <= offset)];
        before.last().map_or(0, |entry| entry.position as u64)
    }

    /// No record below this offset is as late as `timestamp`.
    pub fn offset_before(&self, timestamp: i64) -> i64 {
        let before = &self.times[..self
            .times
            .partition_point(|entry| entry.timestamp < timestamp)];
        before.last().map_or(self.base_offset, |entry| entry.offset)
    }

    pub fn batches(&self, position: u64) -> io::Result<Batches> {
        let mut file = File::open(self.path("log"))?;
        file.seek(SeekFrom::Start(position))?;
        Ok(Batches {
            file: BufReader::with_capacity(32 << 10, file),
            bytes: Vec::new(),
        })
    }

    /// Cuts off what lies beyond `size`.
    pub fn trim(&self) -> io::Result<()> {
        trim(&self.path("log"), self.size)
    }

    pub fn delete(self) -> io::Result<()> {
        let paths = ["log", "index", "timeindex", "txnindex", "snapshot"]
            .map(|extension| self.path(extension));
        paths
            .iter()
            .filter(|path| path.exists())
            .try_for_each(fs::remove_file)
    }
}

/// Reads up to the first batch that does not frame.
pub struct Batches {
    file: BufReader<File>,
    bytes: Vec<u8>,
}

impl Batches {
    pub fn next(&mut self) -> io::Result<Option<Batch<'_>>> {
        self.bytes.clear();
        while let Err(BatchError::Incomplete(size)) = Batch::parse(&self.bytes) {
            let missing = size - self.bytes.len();
            if self
                .file
                .by_ref()
                .take(missing as u64)
                .read_to_end(&mut self.bytes)?
                < missing
            {
                break;
            }
        }
        Ok(Batch::parse(&self.bytes).ok())
    }
}

fn appending(path: &Path) -> io::Result<File> {
    File::options()
        .create(true)
        .read(true)
        .append(true)
        .open(path)
}

fn trim(path: &Path, size: u64) -> io::Result<()> {
    File::options().write(true).open(path)?.set_len(size)
}

fn load_index<E: Entry>(
    path: &Path,
    base_offset: i64,
    is_trusted: impl Fn(&E) -> bool,
) -> io::Result<Vec<E>> {
    let mut bytes = Vec::new();
    appending(path)?.read_to_end(&mut bytes)?;
    let entries: Vec<_> = E::all(&bytes, base_offset)
        .map_while(Result::ok)
        .take_while(is_trusted)
        .collect();
    if entries.len() * E::SIZE < bytes.len() {
        trim(path, (entries.len() * E::SIZE) as u64)?;
    }
    Ok(entries)
}
