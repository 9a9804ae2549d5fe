//! Reads the output of `kafka-dump-log.sh`, of any release since 0.11.

use std::borrow::Cow;
use std::path::Path;

use super::{Parsed, ParsedPartition, topic_of_file};
use crate::format::{BatchBuilder, Marker, ProducerId, assign_offset, marker_batch};
use crate::source::directory::split_partition_name;

/// A batch that claims more records than this is not believed, since each would be made up.
const MAX_UNSHOWN_RECORDS: i64 = 1_000_000;
/// Mail programs and ticket systems put these in place of spaces.
const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];

/// Returns whether the text holds any batch.
pub(super) fn parse(text: &str, path: &Path, parsed: &mut Parsed) -> bool {
    let mut partition = (topic_of_file(path), 0);
    let mut has_batches = false;
    let plain = match text.contains(NO_BREAK_SPACES) {
        true => Cow::Owned(text.replace(NO_BREAK_SPACES, " ")),
        false => Cow::Borrowed(text),
    };
    let lines = logical_lines(&plain, text);
    let shows_records = lines.iter().any(|line| line.kind == Kind::Record);
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        match line.kind {
            Kind::File => partition = partition_of(line.text).unwrap_or((topic_of_file(path), 0)),
            Kind::Batch | Kind::Record => {
                let mut records = Vec::new();
                if line.kind == Kind::Batch {
                    records.extend(std::iter::from_fn(|| {
                        lines.next_if(|it| it.kind == Kind::Record)
                    }));
                }
                let partition = parsed.partition(&partition.0, partition.1);
                if rebuild(line, &records, shows_records, partition).is_some() {
                    has_batches = true;
                } else {
                    partition.bad_line(path, line.number);
                }
            }
        }
    }
    has_batches
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Batch,
    Record,
}

/// A line of the tool, with the further lines of a payload that holds line breaks.
#[derive(Clone, Copy)]
struct Line<'t> {
    kind: Kind,
    number: usize,
    text: &'t str,
    /// With its no-break spaces, since a key or a value may really hold some.
    pasted: &'t str,
}

/// `text` is `pasted` with plain spaces.
fn logical_lines<'t>(text: &'t str, pasted: &'t str) -> Vec<Line<'t>> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    // Where the last logical line begins, and where the last physical line ends.
    let (mut start, mut end) = (0, 0);
    let (mut pasted_start, mut pasted_end) = (0, 0);
    let physical = text.split_inclusive('\n').zip(pasted.split_inclusive('\n'));
    for (index, (line, pasted_line)) in physical.enumerate() {
        // Tickets and mails indent or quote what is pasted.
        let bare = line.trim_start_matches([' ', '\t', '>']);
        let kind = if bare.starts_with("Dumping ") {
            Some(Kind::File)
        } else if bare.starts_with("baseOffset: ") {
            Some(Kind::Batch)
        } else if bare.starts_with("| offset: ") {
            Some(Kind::Record)
        } else if bare.starts_with("offset: ") && bare.contains(" magic: ") {
            // Before Kafka 2.2, and for magic 0 and 1, this line has both a batch and its record.
            Some(Kind::Batch)
        } else {
            None
        };
        if let Some(kind) = kind {
            start = end + line.len() - bare.len();
            pasted_start = pasted_end;
            lines.push(Line {
                kind,
                number: index + 1,
                text: "",
                pasted: "",
            });
        }
        end += line.len();
        pasted_end += pasted_line.len();
        if let Some(last) = lines.last_mut() {
            last.text = &text[start..end];
            last.pasted = &pasted[pasted_start..pasted_end];
        }
    }
    lines
}

/// Of `Dumping /data/payments-0/00000000000000000000.log`.
fn partition_of(line: &str) -> Option<(String, i32)> {
    let path = line.lines().next()?.strip_prefix("Dumping ")?.trim();
    let (topic, number) = split_partition_name(path.rsplit(['/', '\\']).nth(1)?)?;
    Some((topic.into(), number))
}

impl<'t> Line<'t> {
    /// The line up to the record's key and payload, which may hold anything.
    fn fields(self) -> &'t str {
        let first = self.text.lines().next().unwrap_or_default();
        let data = [" key: ", " payload: "]
            .into_iter()
            .filter_map(|label| first.find(label));
        &first[..data.min().unwrap_or(first.len())]
    }

    /// Releases differ in the letter case of a field's name.
    fn field(self, name: &str) -> Option<&'t str> {
        let mut words = self.fields().split(' ');
        let is_name = |word: &str| {
            word.strip_suffix(':')
                .is_some_and(|it| it.eq_ignore_ascii_case(name))
        };
        words.find(|word| is_name(word))?;
        words.next()
    }

    fn number<T: std::str::FromStr>(self, name: &str) -> Option<T> {
        self.field(name)?.parse().ok()
    }

    fn is_true(self, name: &str) -> bool {
        self.field(name) == Some("true")
    }

    fn timestamp(self) -> i64 {
        self.number("CreateTime")
            .or(self.number("LogAppendTime"))
            .unwrap_or(-1)
    }

    fn header_names(self) -> Vec<&'t str> {
        let list = self
            .fields()
            .split_once(" headerKeys: [")
            .and_then(|(_, it)| it.rsplit_once(']'));
        list.map_or("", |(names, _)| names)
            .split_terminator(',')
            .collect()
    }

    /// The key and the value, each if the text has exactly the bytes that the line states.
    fn key_and_value(self) -> (Option<&'t str>, Option<&'t str>) {
        let (key, value) = self.data_in(self.pasted);
        if value.is_some() && key.is_some() || !self.pasted.contains(NO_BREAK_SPACES) {
            return (key, value);
        }
        let (plain_key, plain_value) = self.data_in(self.text);
        (key.or(plain_key), value.or(plain_value))
    }

    fn data_in(self, text: &'t str) -> (Option<&'t str>, Option<&'t str>) {
        let mut data = &text[Self { text, ..self }.fields().len()..];
        let mut key = None;
        if let Some(rest) = data.strip_prefix(" key: ") {
            key = exactly(rest, self.number("keySize"));
            let after_key = &rest[key.map_or(0, str::len)..];
            data = after_key
                .find(" payload: ")
                .map_or("", |start| &after_key[start..]);
        }
        let payload = data.strip_prefix(" payload: ");
        (
            key,
            payload.and_then(|payload| exactly(payload, self.number("valueSize"))),
        )
    }
}

/// The first `size` bytes, if a field ends there. The tool garbles bytes that are not UTF-8.
fn exactly(text: &str, size: Option<usize>) -> Option<&str> {
    let (bytes, rest) = text.split_at_checked(size?)?;
    let is_at_end =
        rest.starts_with(" payload: ") || rest.lines().next().unwrap_or("").trim().is_empty();
    let has_taken_line_end = rest.is_empty() && bytes.ends_with('\n');
    (is_at_end && !has_taken_line_end && !bytes.contains(char::REPLACEMENT_CHARACTER))
        .then_some(bytes)
}

fn rebuild(
    batch: Line<'_>,
    records: &[Line<'_>],
    shows_records: bool,
    partition: &mut ParsedPartition,
) -> Option<()> {
    if batch.kind != Kind::Batch {
        return None;
    }
    let is_valid: bool = batch.number("isvalid")?;
    let own_record = [batch];
    let is_own_record = batch.field("baseOffset").is_none() && records.is_empty();
    let records = if is_own_record {
        &own_record[..]
    } else {
        records
    };
    let first_record = || records.first()?.number("offset");
    let base_offset: i64 = batch.number("baseOffset").or_else(first_record)?;
    let last_offset: i64 = batch.number("lastOffset").or(batch.number("offset"))?;
    let last_delta = i32::try_from(last_offset.checked_sub(base_offset)?).ok()?;
    if base_offset < 0 || last_delta < 0 {
        return None;
    }
    let producer_id = batch.number("producerId").unwrap_or(ProducerId::NONE);
    let producer_epoch = batch.number("producerEpoch").unwrap_or(-1);

    let named_marker = records
        .first()
        .and_then(|record| record.field("endTxnMarker"))
        .filter(|name| ["COMMIT", "ABORT"].contains(name));
    let mut bytes = if batch.is_true("isControl") || named_marker.is_some() {
        if first_record().is_some_and(|offset| offset != base_offset) {
            return None;
        }
        // Taken for a COMMIT, a marker that was cut off would make aborted records duplicates.
        if named_marker.is_none() && shows_records && batch.number("count") != Some(0) {
            return None;
        }
        partition.unnamed_markers += u64::from(named_marker.is_none());
        let marker = Marker {
            committed: named_marker != Some("ABORT"),
            coordinator_epoch: records
                .first()
                .and_then(|it| it.number("coordinatorEpoch"))
                .unwrap_or(0),
        };
        marker_batch(producer_id, producer_epoch, marker, batch.timestamp())
    } else {
        let base_sequence = batch.number("baseSequence").or(batch.number("sequence"));
        let mut builder = BatchBuilder::default()
            .producer(producer_id, producer_epoch, base_sequence.unwrap_or(-1))
            .transactional(batch.is_true("isTransactional"))
            .log_append_time(batch.field("LogAppendTime").is_some());
        for &record in records {
            let delta = record.number::<i64>("offset")?.checked_sub(base_offset)?;
            builder.skip_to(
                i32::try_from(delta)
                    .ok()
                    .filter(|delta| *delta <= last_delta)?,
            )?;
            push_record(&mut builder, record, partition);
        }
        // The records that the text leaves out still take their offsets and sequences.
        let stated = batch.number("count").unwrap_or(if records.is_empty() {
            i64::from(last_delta) + 1
        } else {
            0
        });
        let unshown = stated.saturating_sub(records.len() as i64).max(0);
        if unshown > MAX_UNSHOWN_RECORDS {
            return None;
        }
        for _ in 0..unshown {
            builder.push(batch.timestamp(), None, None, &[]);
        }
        partition.without_value += unshown as u64;
        builder.skip_to(last_delta.checked_add(1)?)?;
        builder.build()
    };
    assign_offset(
        &mut bytes,
        base_offset,
        batch.number("partitionLeaderEpoch").unwrap_or(-1),
    );
    partition.push(bytes);
    if !is_valid {
        partition.spoil_last();
    }
    is_valid.then_some(())
}

fn push_record(builder: &mut BatchBuilder, record: Line<'_>, partition: &mut ParsedPartition) {
    let (key, value) = record.key_and_value();
    let is_tombstone = record.number("valueSize") == Some(-1);
    if value.is_none() && !is_tombstone {
        partition.without_value += 1;
    }
    let headers: Vec<_> = record
        .header_names()
        .into_iter()
        .map(|name| (name, None))
        .collect();
    partition.has_headers |= !headers.is_empty();
    builder.push(
        record.timestamp(),
        key.map(str::as_bytes),
        value.map(str::as_bytes),
        &headers,
    );
}
