//! The key columns of a Parquet file. No other column is read.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use super::{Export, Options, Origin, columns};
use crate::payload::{self, canonical};

const ROWS_AT_ONCE: usize = 4096;

pub fn read(file: File, options: Options<'_>, export: &mut Export) -> Result<()> {
    let file = SerializedFileReader::new(file)?;
    let schema = file.metadata().file_metadata().schema_descr();
    let positions = key_columns(schema, options)?;
    let names = positions
        .iter()
        .map(|at| schema.column(*at).path().string());
    export.origin = Some(Origin::Columns(names.collect()));
    let mut row = 0;
    let mut key = Vec::new();
    for group in 0..file.num_row_groups() {
        let group = file.get_row_group(group)?;
        let mut columns = Vec::new();
        for &position in &positions {
            columns.push(Column {
                descriptor: &schema.columns()[position],
                reader: group.get_column_reader(position)?,
                cells: Cells::default(),
            });
        }
        let mut rows_left = usize::try_from(group.metadata().num_rows())?;
        while rows_left > 0 {
            let rows = rows_left.min(ROWS_AT_ONCE);
            rows_left -= rows;
            for column in &mut columns {
                column.advance(rows)?;
            }
            for index in 0..rows {
                row += 1;
                match key_of(&columns, index, &mut key) {
                    Some(key) => export.add_key(row, key)?,
                    None => export.add_keyless(row),
                }
            }
        }
    }
    Ok(())
}

fn key_columns(schema: &SchemaDescriptor, options: Options<'_>) -> Result<Vec<usize>> {
    let names: Vec<_> = schema
        .columns()
        .iter()
        .map(|column| column.path().string())
        .collect();
    let positions = columns::find_field(options.key, &names)?.with_context(|| {
        let names = options.list_names(&names);
        format!("it has no column {}. Its columns are {names}", options.key)
    })?;
    for &position in &positions {
        ensure!(
            schema.column(position).max_rep_level() == 0,
            "the column {} is a list, and a key must be one value in each row",
            names[position]
        );
    }
    Ok(positions)
}

#[inline]
fn key_of<'a>(columns: &'a [Column], index: usize, key: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    if let [only] = columns {
        return only.cells.get(index);
    }
    key.clear();
    for (position, column) in columns.iter().enumerate() {
        payload::join(key, position, column.cells.get(index)?);
    }
    Some(key)
}

struct Column<'a> {
    descriptor: &'a ColumnDescriptor,
    reader: ColumnReader,
    cells: Cells,
}

impl Column<'_> {
    /// Reads so many more rows, and spells each value as a key from a record would be.
    fn advance(&mut self, rows: usize) -> Result<()> {
        let column = self.descriptor;
        let cells = &mut self.cells;
        let is_unsigned = matches!(
            column.converted_type(),
            ConvertedType::UINT_32 | ConvertedType::UINT_64
        );
        match &mut self.reader {
            ColumnReader::Int32ColumnReader(reader) => {
                cells.fill(reader, column, rows, |&value, out| {
                    if is_unsigned {
                        number(value.cast_unsigned(), column, out);
                    } else {
                        number(value, column, out);
                    }
                })
            }
            ColumnReader::Int64ColumnReader(reader) => {
                cells.fill(reader, column, rows, |&value, out| {
                    if is_unsigned {
                        number(value.cast_unsigned(), column, out);
                    } else {
                        number(value, column, out);
                    }
                })
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                cells.fill(reader, column, rows, |value, out| {
                    bytes(value.data(), column, out)
                })
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                cells.fill(reader, column, rows, |value, out| {
                    bytes(value.data(), column, out)
                })
            }
            ColumnReader::BoolColumnReader(reader) => {
                cells.fill(reader, column, rows, |value, out| {
                    _ = write!(out, "{value}")
                })
            }
            _ => bail!(
                "the column {} is of type {}, which cannot hold a key exactly. Export it as text \
                 or as an integer",
                column.path().string(),
                column.physical_type()
            ),
        }
    }
}

#[inline]
fn number(unscaled: impl itoa::Integer, column: &ColumnDescriptor, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(unscaled);
    match column.type_scale() {
        scale @ 1.. => canonical::number(format!("{digits}e-{scale}").as_bytes(), out),
        _ => out.extend_from_slice(digits.as_bytes()),
    }
}

#[inline]
fn bytes(value: &[u8], column: &ColumnDescriptor, out: &mut Vec<u8>) {
    match (column.converted_type(), column.logical_type_ref()) {
        (ConvertedType::UTF8, _) => out.extend_from_slice(value),
        (ConvertedType::DECIMAL, _) if (1..=size_of::<i128>()).contains(&value.len()) => {
            let sign = i128::from(value[0].cast_signed() >> 7);
            let unscaled = value
                .iter()
                .fold(sign, |high, byte| high << 8 | i128::from(*byte));
            number(unscaled, column, out);
        }
        (_, Some(LogicalType::Uuid)) => {
            for (position, digit) in canonical::hex(value).enumerate() {
                if matches!(position, 8 | 12 | 16 | 20) {
                    out.push(b'-');
                }
                out.push(digit);
            }
        }
        _ => out.extend_from_slice(canonical::bytes(value, &mut Vec::new())),
    }
}

/// Some rows of one column, as text.
#[derive(Default)]
struct Cells {
    text: Vec<u8>,
    /// Where each row's cell ends. A null is empty.
    ends: Vec<usize>,
}

impl Cells {
    #[inline]
    fn get(&self, index: usize) -> Option<&[u8]> {
        let start = self.ends[..index].last().copied().unwrap_or(0);
        let cell = &self.text[start..self.ends[index]];
        (!cell.is_empty()).then_some(cell)
    }

    fn fill<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        column: &ColumnDescriptor,
        rows: usize,
        spell: impl Fn(&T::T, &mut Vec<u8>),
    ) -> Result<()> {
        let mut levels = Vec::with_capacity(rows);
        let mut values = Vec::with_capacity(rows);
        let (read, ..) = reader.read_records(rows, Some(&mut levels), None, &mut values)?;
        ensure!(read == rows, "a column has fewer rows than its row group");
        // A column that cannot be null has no levels.
        levels.resize(rows, 0);
        self.text.clear();
        self.ends.clear();
        let mut values = values.iter();
        for level in levels {
            if level == column.max_def_level()
                && let Some(value) = values.next()
            {
                spell(value, &mut self.text);
            }
            self.ends.push(self.text.len());
        }
        Ok(())
    }
}
