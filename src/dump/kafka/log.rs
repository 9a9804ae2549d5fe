//! `.log` and `.checkpoint` files, framed as the tool frames them.

use std::borrow::Cow;

use super::lines::{Lines, checksums};
use crate::dump::stream::{Page, Render, Room, Stop};
use crate::dump::text::put;
use crate::format::{
    Batch, Codec, Cursor, Decompressor, HEADER_SIZE, Header, LOG_OVERHEAD, Malformed, Record,
    legacy,
};
use crate::source::{Damage, Item, Part, Segment};

/// The tool takes a tail of this size or less for invalid without looking at it.
const UP_TO_MAGIC: usize = 17;
const LARGEST_COPY: usize = 16 << 20;

pub struct Logs<'a> {
    pub lines: &'a Lines,

    pub max_bytes: Option<u64>,
}

#[derive(Default)]
pub struct LogPage {
    pub text: Vec<u8>,
    /// The first record that the chosen decoder cannot print.
    pub undecoded: Option<(i64, Malformed)>,
    /// The first and last offset of each run of consecutive records.
    pub runs: Vec<(i64, i64)>,
    /// The tool reads no further in this file, though the next sound batch is here.
    pub unread_from: Option<u64>,
}

impl Page for LogPage {
    fn clear(&mut self) {
        self.text.clear();
        *self = Self {
            text: std::mem::take(&mut self.text),
            ..Self::default()
        };
    }
}

impl Render for Logs<'_> {
    type Page = LogPage;

    fn begin<'a>(
        &'a self,
        part: &'a Part<'a>,
        decompressor: &'a mut Decompressor,
    ) -> impl FnMut(&Item<'_>, &mut LogPage, &mut Room) -> Result<(), Stop> {
        move |item, page, room| match item {
            _ if page.unread_from.is_some() => Ok(()),
            Item::Batch(position, batch) => {
                self.put_batch(page, room, decompressor, *position, batch, true)
            }
            Item::Damage(damage, Some(batch)) => {
                self.put_batch(page, room, decompressor, damage.bytes.start, batch, false)
            }
            Item::Damage(damage, None) => {
                self.put_unframed(page, decompressor, &part.segment, damage);
                Ok(())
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
    ) -> Result<(), Stop> {
        if self
            .max_bytes
            .is_some_and(|max_bytes| position + batch.bytes.len() as u64 > max_bytes)
        {
            return Ok(());
        }
        if !room.is_resuming() {
            self.lines
                .put_batch(&mut page.text, &batch.header, position, is_valid);
        }
        self.put_records(page, room, decompressor, batch)
    }

    /// Like the tool, it prints what it can of a batch that is damaged.
    #[inline]
    fn put_records(
        &self,
        page: &mut LogPage,
        room: &mut Room,
        decompressor: &mut Decompressor,
        batch: &Batch<'_>,
    ) -> Result<(), Stop> {
        if !self.lines.has_records {
            return Ok(());
        }
        let checksums = checksums(batch);
        let put = |index: usize, record: &Record<'_>| {
            match page.runs.last_mut() {
                Some((_, last)) if last.wrapping_add(1) == record.offset => *last = record.offset,
                _ => page.runs.push((record.offset, record.offset)),
            }
            if let Err(reason) = self.lines.put_record(
                &mut page.text,
                &batch.header,
                record,
                checksums.get(index).copied(),
            ) {
                page.undecoded.get_or_insert((record.offset, reason));
            }
            true
        };
        let reason = match batch.records(decompressor) {
            Ok(records) => return room.fill(records, put),
            Err(reason) => reason,
        };
        match batch.header.magic {
            2 => room.fill(
                sound_beginning(batch, decompressor)
                    .records(decompressor)
                    .unwrap_or_default(),
                put,
            ),
            _ => room.fill(lone_message(batch).into_iter(), put),
        }?;
        Err(Stop::Undecodable(reason))
    }

    /// The tool believes every length field. Where one leads past the end of the file it stops, and so must a drop-in.
    /// Where one is too small or records do not decode it crashes, and eos goes on with the next sound batch.
    #[cold]
    fn put_unframed(
        &self,
        page: &mut LogPage,
        decompressor: &mut Decompressor,
        segment: &Segment,
        damage: &Damage,
    ) {
        let Ok(file) = segment.sibling(
            segment
                .path
                .extension()
                .and_then(|it| it.to_str())
                .unwrap_or_default(),
        ) else {
            return;
        };
        let file = &file[..self
            .max_bytes
            .unwrap_or(u64::MAX)
            .min(segment.size)
            .min(file.len() as u64) as usize];
        let mut position = damage.bytes.start;
        while let Some(rest) = file
            .get(position as usize..)
            .filter(|rest| !rest.is_empty())
        {
            let length = rest
                .get(8..LOG_OVERHEAD)
                .and_then(|bytes| bytes.try_into().ok())
                .map_or(0, i32::from_be_bytes);
            if rest.len() <= UP_TO_MAGIC || i64::from(length) > (rest.len() - LOG_OVERHEAD) as i64 {
                page.unread_from = Some(damage.bytes.end);
                return self.put_invalid_end(&mut page.text, segment, rest.len());
            }
            let (magic, mut bytes) = (
                rest[UP_TO_MAGIC - 1] as i8,
                Cow::from(&rest[..LOG_OVERHEAD + length.max(0) as usize]),
            );
            // The tool reads every magic above 2 as 2.
            if magic > 2 && (UP_TO_MAGIC..LARGEST_COPY).contains(&bytes.len()) {
                bytes.to_mut()[UP_TO_MAGIC - 1] = 2;
            }
            let Ok(batch) = Batch::parse(&bytes) else {
                return;
            };
            if batch.crc_is_valid() && position >= damage.bytes.end {
                return;
            }
            self.lines.put_batch(
                &mut page.text,
                &Header {
                    magic,
                    ..batch.header
                },
                position,
                batch.crc_is_valid(),
            );
            if batch.header.codec().is_err()
                || self
                    .put_records(page, &mut Room::default(), decompressor, &batch)
                    .is_err()
            {
                return;
            }
            position += u64::from(batch.header.size);
        }
    }

    fn put_invalid_end(&self, out: &mut Vec<u8>, segment: &Segment, size: usize) {
        if self.max_bytes.is_none() {
            let (start, name) = (out.len(), segment.path.file_name().unwrap_or_default());
            put!(
                out,
                "Found ",
                size,
                " invalid bytes at the end of ",
                &*name.to_string_lossy()
            );
            self.lines.end_line(out, start);
        }
    }
}

/// The batch up to its first record that does not decode. If it is compressed, that leaves none.
fn sound_beginning<'a>(batch: &Batch<'a>, decompressor: &mut Decompressor) -> Batch<'a> {
    let (mut rest, mut count, mut end) = (Cursor(&batch.bytes[HEADER_SIZE..]), 0, HEADER_SIZE);
    while count < batch.header.count
        && batch.header.codec() == Ok(Codec::None)
        && rest.varbytes().is_ok()
    {
        let next = batch.bytes.len() - rest.0.len();
        // The header is parsed already, so any bytes may stand in for it.
        let alone = Batch {
            header: Header {
                count: 1,
                ..batch.header
            },
            bytes: &batch.bytes[end - HEADER_SIZE..next],
        };
        if alone.records(decompressor).is_err() {
            break;
        }
        (count, end) = (count + 1, next);
    }
    Batch {
        header: Header {
            count,
            ..batch.header
        },
        bytes: &batch.bytes[..end],
    }
}

/// An uncompressed message of magic 0 or 1, which the tool prints though its CRC fails.
fn lone_message<'a>(batch: &Batch<'a>) -> Option<Record<'a>> {
    let Header {
        magic,
        base_offset: offset,
        max_timestamp: timestamp,
        ..
    } = batch.header;
    let [key, value] = legacy::fields(batch)
        .ok()
        .filter(|_| magic < 2 && batch.header.codec() == Ok(Codec::None))?;
    Some(Record {
        offset,
        timestamp,
        key,
        value,
        ..Record::default()
    })
}
