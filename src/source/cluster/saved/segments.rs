//! Appends to the segments of one partition.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::format::Batch;
use crate::source::directory::numbered;
use crate::source::{Flaw, Item, Reader, Segment};

/// A resumed run checks the whole last segment, so they are smaller than a broker's.
const SEGMENT_BYTES: u64 = 128 << 20;
/// As in Kafka, an offset must lie this close to its segment's base offset.
const SEGMENT_OFFSETS: i64 = i32::MAX as i64;

pub struct Segments {
    directory: PathBuf,
    active: Option<Active>,
    /// The offset after the last batch.
    pub end: Option<i64>,
}

struct Active {
    base_offset: i64,
    size: u64,
    /// Open only while it is written, since there may be thousands.
    file: Option<File>,
}

impl Segments {
    /// Cuts off the unfinished batch that a killed run may have left.
    pub fn recover(directory: PathBuf) -> Result<Self> {
        let mut segments = Self {
            directory,
            active: None,
            end: None,
        };
        let Some(base_offset) = base_offsets(&segments.directory)?.into_iter().max() else {
            return Ok(segments);
        };
        let path = segment_path(&segments.directory, base_offset);
        let segment = Segment::at(&Arc::default(), &path)?;
        let mut size = 0;
        let mut end = base_offset;
        let mut reader = Reader::whole(&segment);
        while let Some(item) = reader.read() {
            match item {
                Item::Batch(position, batch) => {
                    size = position + u64::from(batch.header.size);
                    end = batch.header.next_offset();
                }
                Item::Damage(damage, _) => {
                    if let Flaw::Unreadable(_) | Flaw::Changed = damage.flaw {
                        bail!("cannot read {}: {}", path.display(), damage.flaw);
                    }
                }
            }
        }
        drop(reader);
        if size < segment.size {
            File::options().write(true).open(&path)?.set_len(size)?;
        }
        segments.active = Some(Active {
            base_offset,
            size,
            file: None,
        });
        segments.end = Some(end);
        Ok(segments)
    }

    /// Nothing below `start` can be read. If that lies beyond the end, a new segment shows the
    /// loss.
    pub fn append(&mut self, start: i64, batches: &[u8]) -> io::Result<()> {
        let mut written = 0;
        let mut position = 0;
        for Batch { header, bytes } in Batch::all(batches) {
            let follows = self.end.is_some_and(|end| start <= end);
            let fits = |active: &Active| {
                active.size < SEGMENT_BYTES
                    && header.last_offset - active.base_offset <= SEGMENT_OFFSETS
            };
            if !follows || !self.active.as_ref().is_some_and(fits) {
                self.write(&batches[written..position])?;
                written = position;
                // A hole that compaction left goes inside a segment, where it means no loss.
                let due = self
                    .end
                    .unwrap_or(start)
                    .max(start)
                    .max(header.last_offset - SEGMENT_OFFSETS);
                self.roll(due.min(header.base_offset))?;
            }
            position += bytes.len();
            self.end = Some(header.next_offset());
        }
        self.write(&batches[written..position])
    }

    /// Leaves at least one segment, and all of it on disk.
    pub fn finish(&mut self, start: i64) -> io::Result<()> {
        if self.active.is_none() {
            self.roll(start)?;
        }
        self.close()
    }

    fn roll(&mut self, base_offset: i64) -> io::Result<()> {
        self.close()?;
        fs::create_dir_all(&self.directory)?;
        File::options()
            .create(true)
            .append(true)
            .open(segment_path(&self.directory, base_offset))?;
        self.active = Some(Active {
            base_offset,
            size: 0,
            file: None,
        });
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (Some(active), [_, ..]) = (&mut self.active, bytes) else {
            return Ok(());
        };
        let file = match &mut active.file {
            Some(file) => file,
            closed => closed.insert(
                File::options()
                    .append(true)
                    .open(segment_path(&self.directory, active.base_offset))?,
            ),
        };
        active.size += bytes.len() as u64;
        file.write_all(bytes)
    }

    fn close(&mut self) -> io::Result<()> {
        let file = self.active.as_mut().and_then(|active| active.file.take());
        file.map_or(Ok(()), |file| file.sync_data())
    }
}

/// Removes the segments, and the directory if they were all that it held.
pub fn remove(directory: &Path) -> io::Result<()> {
    for base_offset in base_offsets(directory)? {
        fs::remove_file(segment_path(directory, base_offset))?;
    }
    _ = fs::remove_dir(directory);
    Ok(())
}

fn segment_path(directory: &Path, base_offset: i64) -> PathBuf {
    directory.join(format!("{base_offset:020}.log"))
}

fn base_offsets(directory: &Path) -> io::Result<Vec<i64>> {
    let entries = match directory.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut offsets = Vec::new();
    for entry in entries {
        if let Some((offset, ".log")) = numbered(&entry?.file_name().to_string_lossy()) {
            offsets.push(offset);
        }
    }
    Ok(offsets)
}
