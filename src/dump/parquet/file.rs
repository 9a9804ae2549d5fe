//! The Parquet file of one segment.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::Result as Encoded;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use super::columns::{Binary, Columns, Optional};
use super::{Drafts, Exported, FORMAT_VERSION};
use crate::source::Segment;

const COLUMNS: &str = "
    required binary topic (STRING); optional binary topic_id (STRING); required binary replica (STRING);
    required int32 partition; required int64 segment; required int64 offset; required int64 position;
    optional int32 leader_epoch; optional int64 timestamp;
    optional int64 producer_id; optional int32 producer_epoch; optional int32 sequence;
    required binary outcome (STRING); optional binary business_key (STRING); required int64 content_hash;";
const PAYLOAD_COLUMNS: &str = "
    optional binary key; optional binary value;
    required group headers (LIST) {
        repeated group list { required group element { required binary key (STRING); optional binary value; } }
    }";
/// A row group waits in memory until it has this size.
const GROUP_BYTES: usize = 24 << 20;
const STEP: usize = 4096;

pub struct SegmentFile {
    path: PathBuf,
    writer: SerializedFileWriter<File>,
    /// The topic, its id and the replica.
    names: [Option<ByteArray>; 3],
    partition: i32,
    base_offset: i64,
    has_payloads: bool,
    pages: Vec<Columns>,
    waiting_bytes: usize,
    pub keys: u64,
}

impl SegmentFile {
    pub fn create(
        replica: &Exported,
        segment: &Segment,
        drafts: &Drafts,
        has_payloads: bool,
    ) -> Result<Self> {
        let (path, payloads) = (
            replica.path(&drafts.out, segment),
            if has_payloads { PAYLOAD_COLUMNS } else { "" },
        );
        let schema = parse_message_type(&format!("message record {{ {COLUMNS} {payloads} }}"))?;
        let names = [
            Some(&replica.topic),
            replica.topic_id.as_ref(),
            Some(&replica.replica),
        ];
        Ok(Self {
            writer: SerializedFileWriter::new(
                drafts.create(path.clone())?,
                schema.into(),
                properties(replica).into(),
            )?,
            path,
            names: names.map(|name| Some(name?.as_str().into())),
            partition: replica.partition,
            base_offset: segment.base_offset,
            has_payloads,
            pages: Vec::new(),
            waiting_bytes: 0,
            keys: 0,
        })
    }

    pub fn append(&mut self, page: Columns) -> Result<()> {
        self.waiting_bytes += page.bytes();
        self.keys += page.business_key.ends.values.len() as u64;
        self.pages.push(page);
        if self.waiting_bytes < GROUP_BYTES {
            Ok(())
        } else {
            self.flush()
        }
    }

    /// Returns the file's size.
    pub fn finish(mut self) -> Result<u64> {
        if !self.pages.is_empty() {
            self.flush()?;
        }
        let draft = self
            .writer
            .into_inner()
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(draft.metadata()?.len())
    }

    fn flush(&mut self) -> Result<()> {
        self.waiting_bytes = 0;
        self.write_group()
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// In the order of the schema.
    fn write_group(&mut self) -> Encoded<()> {
        let mut group = Group {
            writer: self.writer.next_row_group()?,
            pages: std::mem::take(&mut self.pages),
        };
        self.names
            .iter()
            .try_for_each(|name| group.constant::<ByteArrayType>(name.clone()))?;
        group.constant::<Int32Type>(Some(self.partition))?;
        group.constant::<Int64Type>(Some(self.base_offset))?;
        group.required(|page| &page.offset)?;
        group.required(|page| &page.position)?;
        group.optional::<Int32Type>(|page| &page.leader_epoch)?;
        group.optional::<Int64Type>(|page| &page.timestamp)?;
        group.optional::<Int64Type>(|page| &page.producer_id)?;
        group.optional::<Int32Type>(|page| &page.producer_epoch)?;
        group.optional::<Int32Type>(|page| &page.sequence)?;
        group.column::<ByteArrayType>(|column, page| {
            let names = page
                .outcome
                .iter()
                .map(|outcome| Bytes::from_static(outcome.name().as_bytes()).into());
            column.write_batch(&names.collect::<Vec<_>>(), None, None)
        })?;
        group.column(|column, page| binary(column, &mut page.business_key, None))?;
        group.required(|page| &page.content_hash)?;
        if self.has_payloads {
            group.column(|column, page| binary(column, &mut page.key, None))?;
            group.column(|column, page| binary(column, &mut page.value, None))?;
            group.column(|column, page| {
                binary(column, &mut page.header_keys, Some(&page.header_repeats))
            })?;
            group.column(|column, page| {
                binary(column, &mut page.header_values, Some(&page.header_repeats))
            })?;
        }
        group.writer.close().map(drop)
    }
}

fn properties(replica: &Exported) -> WriterProperties {
    let metadata = [
        ("eos.format_version", Some(FORMAT_VERSION.to_string())),
        ("eos.key", replica.key.clone()),
    ];
    let mut properties = WriterProperties::builder()
        .set_key_value_metadata(Some(
            metadata
                .map(|(key, value)| KeyValue::new(key.into(), value))
                .into(),
        ))
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_dictionary_enabled(false);
    for name in ["topic", "topic_id", "replica", "outcome"] {
        properties = properties.set_column_dictionary_enabled(name.into(), true);
    }
    for name in
        "partition segment offset position leader_epoch timestamp producer_id producer_epoch sequence".split(' ')
    {
        properties = properties.set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
    }
    // What queries filter by.
    for name in ["topic", "replica", "partition", "offset", "timestamp"] {
        properties =
            properties.set_column_statistics_enabled(name.into(), EnabledStatistics::Chunk);
    }
    properties.build()
}

struct Group<'a> {
    writer: SerializedRowGroupWriter<'a, File>,
    pages: Vec<Columns>,
}

impl Group<'_> {
    fn column<T: DataType>(
        &mut self,
        mut write: impl FnMut(&mut ColumnWriterImpl<'_, T>, &mut Columns) -> Encoded<usize>,
    ) -> Encoded<()> {
        let mut column = self
            .writer
            .next_column()?
            .expect("the schema has the column");
        self.pages
            .iter_mut()
            .try_for_each(|page| write(column.typed(), page).map(drop))?;
        column.close()
    }

    fn constant<T: DataType>(&mut self, value: Option<T::T>) -> Encoded<()> {
        let step = self
            .pages
            .iter()
            .map(Columns::len)
            .max()
            .unwrap_or(0)
            .min(STEP);
        let levels = vec![i16::from(value.is_some()); step];
        let values = value.map_or(Vec::new(), |value| vec![value; step]);
        self.column::<T>(|column, page| {
            let lengths = (0..page.len())
                .step_by(STEP)
                .map(|start| STEP.min(page.len() - start));
            lengths
                .map(|length| {
                    column.write_batch(
                        &values[..length.min(values.len())],
                        Some(&levels[..length]),
                        None,
                    )
                })
                .sum()
        })
    }

    fn required(&mut self, pick: fn(&Columns) -> &[i64]) -> Encoded<()> {
        self.column::<Int64Type>(|column, page| column.write_batch(pick(page), None, None))
    }

    fn optional<T: DataType>(&mut self, pick: fn(&Columns) -> &Optional<T::T>) -> Encoded<()> {
        self.column::<T>(|column, page| {
            column.write_batch(&pick(page).values, Some(&pick(page).levels), None)
        })
    }
}

fn binary(
    column: &mut ColumnWriterImpl<'_, ByteArrayType>,
    from: &mut Binary,
    repeats: Option<&[i16]>,
) -> Encoded<usize> {
    let (bytes, mut start) = (Bytes::from(std::mem::take(&mut from.bytes)), 0);
    let values = from
        .ends
        .values
        .iter()
        .map(|&end| bytes.slice(std::mem::replace(&mut start, end)..end).into());
    column.write_batch(
        &values.collect::<Vec<_>>(),
        Some(&from.ends.levels),
        repeats,
    )
}
