//! A row for each batch, with its records under it. The columns have fixed widths, so that rows can stream.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;

use super::contents::{Content, Contents};
use super::text::{Base64, Piece, escape_from, put};
use super::{Picked, Row, Sink, TextSink, hex};
use crate::format::{Batch, Codec, Decompressor, Header, Marker};
use crate::log::ReplicaRef;
use crate::source::{Damage, Segment};

const TIME_WIDTH: usize = "2027-01-02T04:05:06.789Z".len();
const OUTCOME_WIDTH: usize = "committed".len();

pub struct Table<'a> {
    pub contents: Contents<'a>,
    pub has_hex: bool,
}

impl TextSink for Table<'_> {
    fn heading(
        &self,
        out: &mut Vec<u8>,
        replica: ReplicaRef<'_>,
        segment: &Segment,
        is_first: bool,
    ) {
        put!(out, if is_first { "" } else { "\n" });
        let start = out.len();
        put!(
            out,
            format!("{}  {}", replica.partition, segment.path.display())
        );
        escape_from(out, start);
        let width = range_width(segment);
        put!(
            out,
            "\n",
            Left("OFFSETS", width),
            Left("TIME", TIME_WIDTH),
            Left("OUTCOME", OUTCOME_WIDTH)
        );
        put!(
            out,
            "RECORDS  PRODUCER  EPOCH  ",
            Left("SEQUENCES", width),
            "  POSITION     SIZE  FLAGS\n"
        );
    }
}

impl Sink for Table<'_> {
    type Page = Vec<u8>;

    fn batch(&self, out: &mut Vec<u8>, picked: &Picked<'_>) {
        let (header, width) = (&picked.batch.header, range_width(picked.segment));
        let of_producer = |first: i64, last: i64| {
            Numbers((header.has_producer_id() && first >= 0).then_some((first, last)))
        };
        let [id, epoch] = [header.producer_id.0, header.producer_epoch.into()]
            .map(|number| of_producer(number, number));
        put!(
            out,
            Left(
                Numbers(Some((header.base_offset, header.last_offset))),
                width
            )
        );
        put!(
            out,
            Left(Time(header.max_timestamp), TIME_WIDTH),
            Left(picked.outcome.name(), OUTCOME_WIDTH)
        );
        put!(
            out,
            Right(header.count, 7),
            "  ",
            Right(id, 8),
            "  ",
            Right(epoch, 5),
            "  "
        );
        put!(
            out,
            Left(
                of_producer(header.base_sequence.into(), header.last_sequence().into()),
                width
            )
        );
        let position = Some(picked.file_position()).filter(|it| *it >= 0);
        put!(
            out,
            Right(Numbers(position.zip(position)), 10),
            "  ",
            Right(header.size, 7),
            " "
        );
        put_flags(out, &picked.batch);
        out.pop_if(|last| *last == b' ');
        put!(out, "\n");
        if self.has_hex {
            hex::put_header(out, &picked.batch, self.contents.redaction);
        }
    }

    #[inline]
    fn record(
        &self,
        out: &mut Vec<u8>,
        picked: &Picked<'_>,
        &Row {
            record,
            business_key,
            ..
        }: &Row<'_>,
    ) {
        put!(
            out,
            "| ",
            Left(record.offset, range_width(picked.segment) - 2)
        );
        put!(
            out,
            Left(Time(record.timestamp), TIME_WIDTH),
            Left(picked.outcome.name(), OUTCOME_WIDTH)
        );
        let (start, [key, value]) = (out.len(), self.contents.key_and_value(picked, record));
        if business_key.is_some() {
            put!(out, "[", self.contents.plain(business_key), "]  ");
        }
        if record.key.is_some() {
            put!(out, "key: ", key, "  ");
        }
        for (name, value) in record.headers.iter() {
            put!(
                out,
                "header ",
                &*String::from_utf8_lossy(name),
                ": ",
                self.contents.plain(value),
                "  "
            );
        }
        put!(out, "value: ", value);
        escape_from(out, start);
        put!(out, "\n");
    }

    fn damage(
        &self,
        out: &mut Vec<u8>,
        Damage { bytes, flaw }: &Damage,
        batch: Option<&Batch<'_>>,
    ) {
        put!(
            out,
            "! ",
            bytes.end - bytes.start,
            " bytes at position ",
            bytes.start,
            " are no sound batch: "
        );
        put!(out, flaw.to_string(), "\n");
        if let Some(batch) = batch.filter(|_| self.has_hex) {
            hex::put_header(out, batch, self.contents.redaction);
        }
    }
}

fn put_flags(out: &mut Vec<u8>, batch: &Batch<'_>) {
    let header @ Header { magic, .. } = &batch.header;
    if header.is_control() {
        let marker = batch
            .records(&mut Decompressor::default())
            .ok()
            .and_then(|mut all| Marker::parse(&all.next()?));
        put!(out, " ", marker.map_or("control", Marker::name));
    } else if header.is_transactional() {
        put!(out, " transactional");
    }
    if header.codec() != Ok(Codec::None) {
        put!(
            out,
            " ",
            header.codec().map_or("unknown-codec", Codec::name)
        );
    }
    let is_thinned = i64::from(header.count) <= i64::from(header.last_offset_delta());
    let flags = [
        (header.is_log_append_time(), " log-append-time"),
        (is_thinned, " compacted"),
        (header.delete_horizon().is_some(), " delete-horizon"),
        (*magic == 0, " magic-0"),
        (*magic == 1, " magic-1"),
    ];
    flags
        .into_iter()
        .filter(|(is_set, _)| *is_set)
        .for_each(|(_, flag)| put!(out, flag));
}

/// For two offsets of this segment, if a record takes 16 bytes or more.
#[inline]
fn range_width(segment: &Segment) -> usize {
    let digits = (segment.base_offset as u64)
        .saturating_add(segment.size / 16)
        .max(1000)
        .ilog10()
        + 1;
    2 * digits as usize + 1
}

/// Aligned in a column of this width, with the gap after it.
struct Left<T>(T, usize);

impl<T: Piece> Piece for Left<T> {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        let end = out.len() + self.1;
        self.0.put(out);
        out.resize(end.max(out.len()) + 2, b' ');
    }
}

struct Right<T>(T, usize);

impl<T: Piece> Piece for Right<T> {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        let start = out.len();
        self.0.put(out);
        let length = out.len() - start;
        out.resize(start + length.max(self.1), b' ');
        out[start..].rotate_left(length);
    }
}

/// A first and a last one.
struct Numbers(Option<(i64, i64)>);

impl Piece for Numbers {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        match self.0 {
            None => put!(out, "-"),
            Some((first, last)) if first == last => put!(out, first),
            Some((first, last)) => put!(out, first, "-", last),
        }
    }
}

struct Time(i64);

impl Piece for Time {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
        match Timestamp::from_millisecond(self.0) {
            _ if self.0 == -1 => put!(out, "-"),
            Ok(time) => PRINTER
                .print_timestamp(&time, out)
                .expect("writing to memory succeeds"),
            Err(_) => put!(out, self.0),
        }
    }
}

impl Piece for Content<'_> {
    #[inline]
    fn put(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => put!(out, "(null)"),
            Self::Text(text) => put!(out, &*text),
            Self::Bytes(bytes) => put!(out, "base64:", Base64(bytes)),
            Self::Decoded(json, _) => put!(out, &json[..]),
        }
    }
}
