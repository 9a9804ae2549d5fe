//! `.log` and `.checkpoint` files, framed as the tool frames them.

use std::ops::ControlFlow;

use super::lines::{Lines, checksums};
use crate::dump::stream::{Page, Render, Room};
use crate::dump::text::put;
use crate::format::{Batch, BatchError, Codec, Decompressor, Header, LOG_OVERHEAD, Malformed, Record, legacy};
use crate::logdir::{Damage, Flaw, Item, Segment, Window};
use crate::scan::Span;

/// The tool takes a tail of this size or less for invalid without looking at it.
const UP_TO_MAGIC: usize = 17;

pub struct Logs<'a> {
    pub lines: &'a Lines,
    pub spans: &'a [Span<'a>],
    pub max_bytes: Option<u64>,
}

#[derive(Default)]
pub struct LogPage {
    pub text: Vec<u8>,
    pub damage: Vec<Damage>,
    /// The first record that the chosen decoder cannot print.
    pub undecoded: Option<(i64, Malformed)>,
    /// The first and last offset of each run of consecutive records.
    pub runs: Vec<(i64, i64)>,
    /// The tool reads no further in this file.
    pub is_last: bool,
}

impl Page for LogPage {
    fn clear(&mut self) {
        self.text.clear();
        *self = Self { text: std::mem::take(&mut self.text), ..Self::default() };
    }
}

impl Render for Logs<'_> {
    type Buffers = Decompressor;
    type Page = LogPage;

    fn begin<'a>(
        &'a self,
        span: usize,
        decompressor: &'a mut Decompressor,
    ) -> impl FnMut(&Item<'_>, &mut LogPage, &mut Room) -> ControlFlow<()> {
        move |item, page, room| match item {
            _ if page.is_last => ControlFlow::Continue(()),
            Item::Batch(position, batch) => self.put_batch(page, room, decompressor, *position, batch, true),
            Item::Damage(damage, batch) => {
                if !room.is_resuming() {
                    page.damage.push(damage.clone());
                }
                match batch {
                    Some(batch) => self.put_batch(page, room, decompressor, damage.bytes.start, batch, false),
                    None => ControlFlow::Continue(self.put_unframed(page, self.spans[span].segment, damage)),
                }
            }
        }
    }
}

impl Logs<'_> {
    #[inline]
    fn put_batch(
        &self,
        page: &mut LogPage,
        room: &mut Room,
        decompressor: &mut Decompressor,
        position: u64,
        batch: &Batch<'_>,
        is_valid: bool,
    ) -> ControlFlow<()> {
        let (header, end) = (&batch.header, position + batch.bytes.len() as u64);
        if self.max_bytes.is_some_and(|max_bytes| end > max_bytes) {
            return ControlFlow::Continue(());
        }
        if !room.is_resuming() {
            self.lines.put_batch(&mut page.text, header, position, is_valid);
        }
        if !self.lines.has_records {
            return ControlFlow::Continue(());
        }
        let checksums = checksums(batch);
        let mut put = |index: usize, record: &Record<'_>| {
            match page.runs.last_mut() {
                Some((_, last)) if last.wrapping_add(1) == record.offset => *last = record.offset,
                _ => page.runs.push((record.offset, record.offset)),
            }
            if let Err(reason) = self.lines.put_record(&mut page.text, header, record, checksums.get(index).copied()) {
                page.undecoded.get_or_insert((record.offset, reason));
            }
            true
        };
        match batch.records(decompressor) {
            Ok(records) => return room.fill(records, put),
            Err(reason) if is_valid => page.damage.push(Damage { bytes: position..end, flaw: Flaw::Records(reason) }),
            Err(_) => _ = lone_message(batch).map(|record| put(0, &record)),
        }
        ControlFlow::Continue(())
    }

    /// The tool believes every length field. Where one leads past the end of the file it stops, and so must a drop-in;
    /// where one is too small it crashes, and eos goes on with the next sound batch.
    #[cold]
    fn put_unframed(&self, page: &mut LogPage, segment: &Segment, damage: &Damage) {
        let Ok(file) = Window::whole(&segment.path) else { return };
        let file = &file[..self.max_bytes.unwrap_or(u64::MAX).min(segment.size).min(file.len() as u64) as usize];
        let mut position = damage.bytes.start as usize;
        while let Some(rest) = file.get(position..).filter(|rest| !rest.is_empty()) {
            let length =
                rest.get(8..LOG_OVERHEAD).and_then(|bytes| bytes.try_into().ok()).map_or(0, i32::from_be_bytes);
            if rest.len() <= UP_TO_MAGIC || i64::from(length) > (rest.len() - LOG_OVERHEAD) as i64 {
                page.is_last = true;
                if self.max_bytes.is_none() {
                    let (start, name) = (page.text.len(), segment.path.file_name().unwrap_or_default());
                    put!(
                        &mut page.text,
                        "Found ",
                        rest.len(),
                        " invalid bytes at the end of ",
                        &*name.to_string_lossy()
                    );
                    self.lines.end_line(&mut page.text, start);
                }
                return;
            }
            let Some((header, is_valid)) = frame_any_magic(rest, length) else { return };
            if is_valid && position as u64 >= damage.bytes.end {
                return;
            }
            self.lines.put_batch(&mut page.text, &header, position as u64, is_valid);
            position += header.size as usize;
        }
    }
}

/// The tool reads every magic above 2 as 2.
fn frame_any_magic(bytes: &[u8], length: i32) -> Option<(Header, bool)> {
    match Batch::parse(bytes) {
        Err(BatchError::Magic(magic @ 3..)) => {
            let mut patched = bytes[..LOG_OVERHEAD + length as usize].to_vec();
            patched[UP_TO_MAGIC - 1] = 2;
            frame_any_magic(&patched, length).map(|(header, is_valid)| (Header { magic, ..header }, is_valid))
        }
        framed => framed.ok().map(|batch| (batch.header, batch.crc_is_valid())),
    }
}

/// An uncompressed message of magic 0 or 1, which the tool prints though its CRC fails.
fn lone_message<'a>(batch: &Batch<'a>) -> Option<Record<'a>> {
    let Header { magic, base_offset: offset, max_timestamp: timestamp, .. } = batch.header;
    let [key, value] = legacy::fields(batch).ok().filter(|_| magic < 2 && batch.header.codec() == Ok(Codec::None))?;
    Some(Record { offset, timestamp, key, value, ..Record::default() })
}
