//! Indexes and producer snapshots.

use std::io;
use std::path::Path;

use crate::dump::text::put;
use crate::dump::{Console, Trouble};
use crate::format::index::{AbortedTxn, Entry, OffsetEntry, TimeEntry};
use crate::format::{Batch, snapshot};
use crate::source::Window;
use crate::source::directory::Tree;

/// What the flags ask to see of an offset or time index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IndexMode {
    Print,
    Verify,
    SanityCheck,
}

pub struct SideFile<'a, 'c> {
    pub tree: &'a Tree,
    pub path: &'a str,
    pub base_offset: i64,
    pub mode: IndexMode,
    pub out: &'a mut Vec<u8>,
    pub console: &'a mut Console<'c>,
}

impl SideFile<'_, '_> {
    pub fn dump(mut self, suffix: &str) -> io::Result<()> {
        let bytes = self.tree.read(Path::new(self.path))?;
        match suffix {
            "index" if bytes.len() < OffsetEntry::SIZE => put!(self.out, self.path, " is empty.\n"),
            "index" => self.offset_index(&bytes),
            "timeindex" => self.time_index(&bytes),
            "txnindex" => self.transaction_index(&bytes),
            _ => self.snapshot(&bytes),
        }
        Ok(())
    }

    fn corrupt(&mut self, id: &str, position: usize, reason: impl std::fmt::Display) {
        (self.console.tell)(
            Trouble::Damage,
            &format!("error[{id}]: {}, position {position}: {reason}", self.path),
        );
    }

    /// The tool stops at the first entry of zeros, unless that is the very first.
    fn entries<E: Entry>(&mut self, bytes: &[u8], offset: fn(&E) -> i64) -> Vec<E> {
        if !bytes.len().is_multiple_of(E::SIZE) {
            self.corrupt(
                "corrupt-index",
                bytes.len() / E::SIZE * E::SIZE,
                "the file ends inside an entry",
            );
        }
        let entries = E::all(bytes, self.base_offset).flatten().enumerate();
        entries
            .map_while(|(index, entry)| {
                (index == 0 || offset(&entry) != self.base_offset).then_some(entry)
            })
            .collect()
    }

    fn log(&mut self) -> Option<Window> {
        let log = self.tree.read(&Path::new(self.path).with_extension("log"));
        let unchecked = |error: &_| {
            format!(
                "note: {} is not checked against its segment: {error}",
                self.path
            )
        };
        log.inspect_err(|error| (self.console.tell)(Trouble::Note, &unchecked(error)))
            .ok()
    }

    /// What a broker checks when it starts.
    fn sanity_check<E: Entry>(&mut self, bytes: &[u8], is_ordered: impl Fn(&E, &E) -> bool) {
        let used = E::without_padding(bytes);
        let at = |position: usize| E::all(&used[position..], self.base_offset).flatten().next();
        let last = used.len().saturating_sub(E::SIZE);
        if !bytes.len().is_multiple_of(E::SIZE) {
            self.corrupt(
                "corrupt-index",
                bytes.len() / E::SIZE * E::SIZE,
                "the file ends inside an entry",
            );
        } else if at(0)
            .zip(at(last))
            .is_some_and(|(first, last)| !is_ordered(&first, &last))
        {
            self.corrupt(
                "corrupt-index",
                last,
                "its last entry lies before its first, or before the segment",
            );
        } else {
            put!(self.out, self.path, " passed sanity check.\n");
        }
    }

    fn offset_index(&mut self, bytes: &[u8]) {
        let base_offset = self.base_offset;
        if self.mode == IndexMode::SanityCheck {
            return self.sanity_check(bytes, |_, last: &OffsetEntry| last.offset >= base_offset);
        }
        let log = self
            .log()
            .filter(|_| !OffsetEntry::without_padding(bytes).is_empty());
        let entries = self.entries(bytes, |entry: &OffsetEntry| entry.offset);
        for (index, &OffsetEntry { offset, position }) in entries.iter().enumerate() {
            if self.mode == IndexMode::Print {
                put!(self.out, "offset: ", offset, " position: ", position, "\n");
            }
            // A follower indexes several batches at once, under the last one's offset.
            let leads_to_offset = |log: &Window| {
                let end = entries
                    .get(index + 1)
                    .map_or(log.len(), |next| log.len().min(next.position as usize));
                let batches = Batch::all(log.get(position as usize..end).unwrap_or_default());
                let mut reached = batches
                    .map(|batch| batch.header)
                    .filter(|header| header.last_offset >= offset);
                reached
                    .next()
                    .is_some_and(|header| header.base_offset <= offset || header.magic < 2)
            };
            if log.as_ref().is_some_and(|log| !leads_to_offset(log)) {
                let reason = format_args!(
                    "the segment does not have offset {offset} at position {position}"
                );
                self.corrupt("corrupt-index", index * OffsetEntry::SIZE, reason);
            }
        }
    }

    fn time_index(&mut self, bytes: &[u8]) {
        let base_offset = self.base_offset;
        if self.mode == IndexMode::SanityCheck {
            let is_ordered =
                |first: &TimeEntry, last: &TimeEntry| last.timestamp >= first.timestamp;
            return self.sanity_check(bytes, |first, last| {
                is_ordered(first, last) && last.offset >= base_offset
            });
        }
        let log = self
            .log()
            .filter(|_| !TimeEntry::without_padding(bytes).is_empty());
        let stamps = |log| {
            Batch::all(log).map(|batch| (batch.header.last_offset, batch.header.max_timestamp))
        };
        let stamps: Option<Vec<_>> = log.as_deref().map(|log| stamps(log).collect());
        let entries = self.entries(bytes, |entry: &TimeEntry| entry.offset);
        for (index, &TimeEntry { timestamp, offset }) in entries.iter().enumerate() {
            if self.mode == IndexMode::Print {
                put!(
                    self.out,
                    "timestamp: ",
                    timestamp,
                    " offset: ",
                    offset,
                    "\n"
                );
            }
            let stamp = |stamps: &Vec<(i64, i64)>| {
                Some(stamps.get(stamps.partition_point(|at| at.0 < offset))?.1)
            };
            let reason = if index > 0 && entries[index - 1].timestamp >= timestamp {
                format!("timestamp {timestamp} is out of order")
            } else if stamps
                .as_ref()
                .is_some_and(|stamps| stamp(stamps) != Some(timestamp))
            {
                format!("the segment does not have timestamp {timestamp} at offset {offset}")
            } else {
                continue;
            };
            self.corrupt("corrupt-index", index * TimeEntry::SIZE, reason);
        }
    }

    fn transaction_index(&mut self, bytes: &[u8]) {
        for (index, aborted) in AbortedTxn::all(bytes, self.base_offset).enumerate() {
            match aborted {
                Ok(AbortedTxn {
                    producer_id,
                    first_offset,
                    last_offset,
                    last_stable_offset,
                }) => {
                    put!(
                        self.out,
                        "version: 0 producerId: ",
                        producer_id,
                        " firstOffset: ",
                        first_offset
                    );
                    put!(
                        self.out,
                        " lastOffset: ",
                        last_offset,
                        " lastStableOffset: ",
                        last_stable_offset,
                        "\n"
                    );
                }
                Err(reason) => self.corrupt("corrupt-index", index * AbortedTxn::SIZE, reason),
            }
        }
    }

    fn snapshot(&mut self, bytes: &[u8]) {
        let entries = match snapshot::parse(bytes) {
            Ok(entries) => entries,
            Err(reason) => return self.corrupt("corrupt-snapshot", 0, reason),
        };
        for entry in entries {
            put!(
                self.out,
                "producerId: ",
                entry.producer_id,
                " producerEpoch: ",
                entry.producer_epoch
            );
            put!(
                self.out,
                " coordinatorEpoch: ",
                entry.coordinator_epoch,
                " currentTxnFirstOffset: OptionalLong"
            );
            match entry.open_transaction() {
                Some(first_offset) => put!(self.out, "[", first_offset, "]"),
                None => put!(self.out, ".empty"),
            }
            put!(self.out, " lastTimestamp: ", entry.timestamp);
            if entry.last_offset >= 0 {
                let first_sequence =
                    entry.last_sequence.wrapping_sub(entry.offset_delta) & i32::MAX;
                put!(
                    self.out,
                    " firstSequence: ",
                    first_sequence,
                    " lastSequence: ",
                    entry.last_sequence
                );
                put!(
                    self.out,
                    " lastOffset: ",
                    entry.last_offset,
                    " offsetDelta: ",
                    entry.offset_delta
                );
                put!(self.out, " timestamp: ", entry.timestamp);
            }
            put!(self.out, "\n");
        }
    }
}
