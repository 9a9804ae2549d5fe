//! One partition's log. With one replica, its high watermark is its end.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::producers::Producers;
use super::segment::{Segment, file_name};
use super::{Id, replace};
use crate::broker::Settings;
use crate::format::checkpoint::{self, EpochStart, LEADER_EPOCHS};
use crate::format::index::{AbortedTxn, TimeEntry};
use crate::format::{Batch, Decompressor, Header, Marker, assign_offset, snapshot};
use crate::state;

pub struct Log {
    directory: PathBuf,
    pub settings: Settings,
    pub start_offset: i64,
    pub end_offset: i64,
    pub producers: Producers,
    /// Never empty.
    epochs: Vec<EpochStart>,
    /// Never empty; the last is the active one.
    segments: Vec<Segment>,
}

impl Log {
    /// Creates the log, or recovers it: what lies beyond the newest snapshot is checked and
    /// replayed.
    pub fn open(
        directory: PathBuf,
        topic_id: Id,
        settings: Settings,
        leader_epoch: i32,
    ) -> Result<Self> {
        fs::create_dir_all(&directory)?;
        let metadata = directory.join("partition.metadata");
        if !metadata.exists() {
            replace(&metadata, format!("version: 0\ntopic_id: {topic_id}"))?;
        }

        let mut log = Self {
            directory,
            settings,
            start_offset: 0,
            end_offset: 0,
            producers: Producers::default(),
            epochs: Vec::new(),
            segments: Vec::new(),
        };
        let mut bases = log.offsets_of_files(".log")?;
        if bases.is_empty() {
            bases.push(0);
        }
        log.start_offset = bases[0];
        log.end_offset = log.load_snapshot()?.unwrap_or(bases[0]);
        let trusted_end = log.end_offset;
        for (index, &base_offset) in bases.iter().enumerate() {
            log.segments
                .push(Segment::open(&log.directory, base_offset, trusted_end)?);
            if bases.get(index + 1).is_none_or(|&next| next > trusted_end) {
                log.recover_active(trusted_end)?;
            }
        }
        log.lead(leader_epoch)?;
        Ok(log)
    }

    fn offsets_of_files(&self, suffix: &str) -> Result<Vec<i64>> {
        let mut offsets = Vec::new();
        for entry in fs::read_dir(&self.directory)? {
            offsets.extend(
                entry?
                    .file_name()
                    .to_str()
                    .and_then(|name| name.strip_suffix(suffix)?.parse::<i64>().ok()),
            );
        }
        offsets.sort_unstable();
        Ok(offsets)
    }

    fn load_snapshot(&mut self) -> Result<Option<i64>> {
        for offset in self.offsets_of_files(".snapshot")?.into_iter().rev() {
            if let Ok(entries) = snapshot::parse(&fs::read(
                self.directory.join(file_name(offset, "snapshot")),
            )?) {
                self.producers = entries.collect();
                return Ok(Some(offset));
            }
        }
        Ok(None)
    }

    fn recover_active(&mut self, trusted_end: i64) -> Result<()> {
        let segment = self.active();
        segment.size = segment.position_before(trusted_end);
        let mut batches = segment.batches(segment.size)?;
        while let Some(batch) = batches.next()?.filter(Batch::crc_is_valid) {
            if batch.header.last_offset < trusted_end {
                self.active().size += u64::from(batch.header.size);
            } else {
                self.track(&batch.header, marker(&batch))?;
            }
        }
        Ok(self.active().trim()?)
    }

    fn lead(&mut self, leader_epoch: i32) -> Result<()> {
        let path = self.directory.join(LEADER_EPOCHS);
        if path.exists() {
            self.epochs = checkpoint::parse_leader_epochs(&fs::read_to_string(&path)?)
                .map_err(|bad| anyhow!("{}, line {}: {}", path.display(), bad.line, bad.reason))?;
        }
        if self
            .epochs
            .last()
            .is_none_or(|last| last.leader_epoch < leader_epoch)
        {
            self.epochs
                .retain(|epoch| epoch.start_offset < self.end_offset);
            self.epochs.push(EpochStart {
                leader_epoch,
                start_offset: self.end_offset,
            });
            replace(&path, checkpoint::encode(&self.epochs))?;
        }
        Ok(())
    }

    fn active(&mut self) -> &mut Segment {
        self.segments.last_mut().expect("a log has a segment")
    }

    pub fn active_base_offset(&self) -> i64 {
        self.segments
            .last()
            .map_or(0, |segment| segment.base_offset)
    }

    pub fn first_base_offset(&self) -> i64 {
        self.segments[0].base_offset
    }

    pub fn leader_epoch(&self) -> i32 {
        self.epoch_at(i64::MAX)
    }

    pub fn epoch_at(&self, offset: i64) -> i32 {
        self.epochs
            .iter()
            .rfind(|epoch| epoch.start_offset <= offset)
            .map_or(-1, |epoch| epoch.leader_epoch)
    }

    /// The latest epoch up to `leader_epoch`, and the offset at which it ends.
    pub fn end_of_epoch(&self, leader_epoch: i32) -> (i32, i64) {
        let (past, later) = self.epochs.split_at(
            self.epochs
                .partition_point(|epoch| epoch.leader_epoch <= leader_epoch),
        );
        let end_offset = later
            .first()
            .map_or(self.end_offset, |epoch| epoch.start_offset);
        (
            past.last().map_or(leader_epoch, |epoch| epoch.leader_epoch),
            end_offset,
        )
    }

    pub fn last_stable_offset(&self) -> i64 {
        state::last_stable_offset(
            self.producers.first_unstable_offset(),
            self.start_offset,
            self.end_offset,
        )
    }

    /// Appends one sound batch, unless its producer is fenced. Returns its first offset.
    pub fn append(&mut self, mut bytes: Vec<u8>) -> Result<i64> {
        assign_offset(&mut bytes, self.end_offset, self.leader_epoch());
        let batch = Batch::parse(&bytes).expect("the batch was built or checked");
        let marker = marker(&batch);
        if batch.header.has_producer_id() {
            self.producers.check_epoch(&batch.header, marker)?;
        }
        if self.must_roll(&batch.header) {
            self.snapshot()?;
            self.segments.push(Segment::open(
                &self.directory,
                self.end_offset,
                self.end_offset,
            )?);
        }
        self.active().write(&bytes)?;
        self.track(&batch.header, marker)?;
        Ok(batch.header.base_offset)
    }

    fn must_roll(&mut self, header: &Header) -> bool {
        let Settings {
            segment_bytes,
            roll_ms,
            ..
        } = self.settings;
        let segment = self.active();
        segment.size > 0
            && (segment.size + u64::from(header.size) > segment_bytes as u64
                || segment
                    .first_timestamp
                    .is_some_and(|first| header.max_timestamp.saturating_sub(first) > roll_ms)
                || header.last_offset - segment.base_offset > i32::MAX.into())
    }

    fn track(&mut self, header: &Header, marker: Option<Marker>) -> Result<()> {
        let interval_bytes = self.settings.index_interval_bytes;
        self.active().index(header, interval_bytes)?;
        self.end_offset = header.next_offset();
        if header.has_producer_id()
            && let Some(first_offset) = self.producers.apply(header, marker)
            && marker.is_some_and(|marker| !marker.committed)
        {
            let last_stable_offset = self
                .producers
                .first_unstable_offset()
                .unwrap_or(self.end_offset);
            let Header {
                producer_id,
                last_offset,
                ..
            } = *header;
            self.active().index_abort(AbortedTxn {
                producer_id,
                first_offset,
                last_offset,
                last_stable_offset,
            })?;
        }
        Ok(())
    }

    /// Saves all that recovery needs to start from the end of the log, as Kafka does at a roll and
    /// a clean stop.
    pub fn snapshot(&mut self) -> Result<()> {
        self.active().index_largest_timestamp()?;
        if self.end_offset > 0 {
            let entries: Vec<_> = self.producers.entries().collect();
            replace(
                &self.directory.join(file_name(self.end_offset, "snapshot")),
                snapshot::encode(&entries),
            )?;
        }
        Ok(())
    }

    fn segments_from(&self, offset: i64) -> &[Segment] {
        &self.segments[self
            .segments
            .partition_point(|segment| segment.base_offset <= offset)
            .saturating_sub(1)..]
    }

    /// Visits the batches from the one that holds `offset`, for as long as `visit` returns true.
    pub fn scan(
        &self,
        offset: i64,
        mut visit: impl FnMut(Batch<'_>) -> Result<bool>,
    ) -> Result<()> {
        for segment in self.segments_from(offset) {
            let mut batches = segment.batches(segment.position_before(offset))?;
            while let Some(batch) = batches.next()? {
                if batch.header.last_offset >= offset && !visit(batch)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Like [`Log::scan`], for the batches whose records a `read_committed` consumer gets.
    pub fn scan_committed(
        &self,
        offset: i64,
        mut visit: impl FnMut(Batch<'_>) -> Result<bool>,
    ) -> Result<()> {
        let end = self.last_stable_offset();
        self.scan(offset.max(self.start_offset), |batch| {
            let header = batch.header;
            if header.base_offset >= end {
                return Ok(false);
            }
            let mut aborted = self.aborted(header.base_offset, header.next_offset());
            let is_aborted = header.is_transactional()
                && aborted.any(|transaction| transaction.producer_id == header.producer_id);
            if header.is_control() || is_aborted {
                return Ok(true);
            }
            visit(batch)
        })
    }

    /// The aborted transactions that overlap the offsets `from..to`.
    pub fn aborted(&self, from: i64, to: i64) -> impl Iterator<Item = &AbortedTxn> {
        let ended_since = self.segments_from(from).iter().flat_map(move |segment| {
            &segment.aborted[segment
                .aborted
                .partition_point(|transaction| transaction.last_offset < from)..]
        });
        // Once the stable offset has passed `to`, no later abort began before it.
        let mut stable = from;
        ended_since
            .take_while(move |transaction| {
                std::mem::replace(&mut stable, transaction.last_stable_offset) < to
            })
            .filter(move |transaction| transaction.first_offset < to)
    }

    pub fn largest_timestamp(&self) -> i64 {
        self.segments
            .iter()
            .map(|segment| segment.largest.timestamp)
            .max()
            .unwrap_or(-1)
    }

    /// The first record that is as late as `timestamp`.
    pub fn find_time(&self, timestamp: i64) -> Result<Option<TimeEntry>> {
        let mut segments = self.segments.iter();
        let Some(segment) = segments.find(|segment| segment.largest.timestamp >= timestamp) else {
            return Ok(None);
        };
        let from = segment.offset_before(timestamp).max(self.start_offset);
        let mut decompressor = Decompressor::default();
        let mut found = None;
        self.scan(from, |batch| {
            if batch.header.max_timestamp >= timestamp {
                found = batch
                    .records(&mut decompressor)?
                    .find(|record| {
                        record.offset >= self.start_offset && record.timestamp >= timestamp
                    })
                    .map(|record| TimeEntry {
                        offset: record.offset,
                        timestamp: record.timestamp,
                    });
            }
            Ok(found.is_none())
        })?;
        Ok(found)
    }

    /// Deletes the segments that lie wholly below the start offset.
    pub fn delete_old_segments(&mut self) -> Result<()> {
        let old = self.segments.len() - self.segments_from(self.start_offset).len();
        self.segments.drain(..old).try_for_each(Segment::delete)?;
        for offset in self
            .offsets_of_files(".snapshot")?
            .into_iter()
            .filter(|&offset| offset < self.first_base_offset())
        {
            fs::remove_file(self.directory.join(file_name(offset, "snapshot")))?;
        }
        self.epochs.drain(
            ..self
                .epochs
                .partition_point(|epoch| epoch.start_offset <= self.start_offset)
                .saturating_sub(1),
        );
        self.epochs[0].start_offset = self.start_offset;
        replace(
            &self.directory.join(LEADER_EPOCHS),
            checkpoint::encode(&self.epochs),
        )
    }
}

/// The marker that a batch holds, if it is one.
pub fn marker(batch: &Batch<'_>) -> Option<Marker> {
    if !batch.header.is_control() {
        return None;
    }
    Marker::parse(&batch.records(&mut Decompressor::default()).ok()?.next()?)
}
