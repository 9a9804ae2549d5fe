//! CSV, TSV, the tables that psql and mysql draw, and plain lists.

use std::io::Read;

use anyhow::{Result, bail, ensure};
use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};

use super::cells::{clean, is_decoration, is_total, mangled_exponent};
use super::{Export, MAX_ROW_BYTES, columns};
use crate::payload;
use crate::report::words;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is one of the first so many rows.
const HEAD_ROWS: usize = 100;
/// Appended to the file as a row. It arrives unless a quote is still open.
const END: &[u8] = b"\0end\0";

pub struct Layout {
    dialect: Dialect,
    /// Empty if there is none.
    header: Vec<String>,
    /// The rows before the data.
    skipped: usize,
    width: usize,
    key_columns: Vec<usize>,
    last_title: u64,
}

#[derive(Clone, Copy)]
struct Dialect {
    delimiter: u8,
    line_end: u8,
    has_quotes: bool,
}

impl Dialect {
    fn reader<R: Read>(self, text: R) -> Reader<R> {
        let mut builder = ReaderBuilder::new();
        builder
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(64 << 10)
            .quoting(self.has_quotes);
        builder
            .delimiter(self.delimiter)
            .terminator(Terminator::Any(self.line_end))
            .from_reader(text)
    }

    fn first_rows(self, head: &[u8]) -> Vec<Vec<String>> {
        let rows = self
            .reader(head)
            .into_byte_records()
            .map_while(Result::ok)
            .take(HEAD_ROWS);
        rows.map(|row| {
            row.iter()
                .map(|cell| String::from_utf8_lossy(clean(cell)).into())
                .collect()
        })
        .collect()
    }
}

impl Layout {
    /// The header is the widest early row that names the key, under whichever delimiter.
    pub fn detect(head: &[u8], line_end: u8, key: &str) -> Result<Self> {
        let has = |text: &[u8]| memchr::memmem::find(head, text).is_some();
        ensure!(
            !has(b"-[ RECORD 1 ]") && !has(b"* 1. row *"),
            "it shows a field a line. Export it without \\x or \\G"
        );
        let readings = DELIMITERS.map(|delimiter| {
            // A drawn table shows its values as they are.
            let dialect = Dialect {
                delimiter,
                line_end,
                has_quotes: delimiter != b'|' || !has(b"-+-"),
            };
            (dialect, dialect.first_rows(head))
        });
        let (dialect, rows) = readings
            .iter()
            .rev()
            .max_by_key(|(_, rows)| usual_width(rows))
            .expect("there are four");
        let width = usual_width(rows);
        let bare = Self {
            dialect: *dialect,
            header: Vec::new(),
            skipped: 0,
            width,
            key_columns: vec![0],
            last_title: 0,
        };
        let mut best: Option<Self> = None;
        for (dialect, rows) in &readings {
            let wide_enough = rows
                .iter()
                .enumerate()
                .filter(|(_, row)| row.len() > 1 || width <= 1);
            for (position, row) in wide_enough {
                if best.as_ref().is_none_or(|best| row.len() > best.width)
                    && let Some(key_columns) = columns::find(key, row)?
                {
                    let (dialect, header, skipped, width) =
                        (*dialect, row.clone(), position + 1, row.len());
                    best = Some(Self {
                        dialect,
                        header,
                        skipped,
                        width,
                        key_columns,
                        last_title: 0,
                    });
                }
            }
        }
        best.map_or_else(|| bare.without_header(head, rows, key), Ok)
    }

    /// The key is a column's number, or else the file must be a plain list.
    fn without_header(self, head: &[u8], rows: &[Vec<String>], key: &str) -> Result<Self> {
        let number = |part: &str| {
            part.trim()
                .parse::<usize>()
                .ok()?
                .checked_sub(1)
                .filter(|at| *at < self.width)
        };
        let key_columns = match key.split(',').map(number).collect() {
            Some(numbered) => numbered,
            None if self.width <= 1 && !key.contains(',') => vec![0],
            None => {
                let first = rows
                    .iter()
                    .find(|row| row.len() == self.width && !is_decoration(row.concat().as_bytes()));
                let names = first.into_iter().flatten().filter(|name| !name.is_empty());
                bail!(
                    "it has no column {key}. Its columns are {}",
                    words::list(names, 30)
                )
            }
        };
        Ok(Self {
            last_title: last_title(head, self.dialect.line_end),
            key_columns,
            ..self
        })
    }

    pub fn read(self, text: impl Read, export: &mut Export) -> Result<()> {
        let names = self.key_columns.iter().map(|at| {
            self.header
                .get(*at)
                .map_or((at + 1).to_string(), String::clone)
        });
        export.origin = format!("column {}", words::list(names, usize::MAX));
        export.last_title = self.last_title;
        let ending = [&[self.dialect.line_end][..], END].concat();
        let mut reader = self
            .dialect
            .reader(text.chain(&ending[..]).take(MAX_ROW_BYTES));
        let (mut row, mut key, mut line) = (ByteRecord::new(), Vec::new(), 0);
        for position in 0.. {
            let start = reader.position().line();
            if !reader.read_byte_record(&mut row)?
                || reader.get_ref().limit() == 0
                || row.as_slice().ends_with(END)
            {
                ensure!(
                    row.as_slice() == END,
                    "the row from line {start} on opens a quote that is not closed, or is longer than {} MiB",
                    MAX_ROW_BYTES >> 20
                );
                break;
            }
            reader.get_mut().set_limit(MAX_ROW_BYTES);
            line = (reader.position().line() - 1).max(line + 1);
            if position >= self.skipped {
                self.take_key(&row, line, &mut key, export)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn take_key(
        &self,
        row: &ByteRecord,
        line: u64,
        key: &mut Vec<u8>,
        export: &mut Export,
    ) -> Result<()> {
        if is_decoration(row.as_slice()) {
            return Ok(());
        }
        let is_short = self.key_columns.iter().any(|column| *column >= row.len());
        if is_short
            || (row.len() > self.width
                && row
                    .iter()
                    .skip(self.width)
                    .any(|cell| !clean(cell).is_empty()))
        {
            export.malformed.add(line);
        }
        key.clear();
        for (position, column) in self.key_columns.iter().enumerate() {
            let Some(cell) = row.get(*column).map(clean) else {
                return Ok(());
            };
            if self
                .header
                .get(*column)
                .is_some_and(|name| name.as_bytes() == cell)
                || is_total(cell)
            {
                return Ok(());
            } else if matches!(cell, b"" | b"NULL" | b"\\N" | b"(null)") {
                if !row.iter().map(clean).any(is_total) {
                    export.keyless.add(line);
                }
                return Ok(());
            } else if let Some(exponent) = mangled_exponent(cell) {
                export.mangled.add(line);
                export.mangled_exponents.insert(exponent);
                return Ok(());
            } else if self.key_columns.len() == 1 {
                return Ok(export.keys.add(line, cell)?);
            }
            payload::join(key, position, cell);
        }
        Ok(export.keys.add(line, key)?)
    }
}

/// The width that most rows have, decoration aside.
fn usual_width(rows: &[Vec<String>]) -> usize {
    let widths: Vec<_> = rows
        .iter()
        .filter(|row| !is_decoration(row.concat().as_bytes()))
        .map(Vec::len)
        .collect();
    let frequency = |width: &usize| {
        (
            widths.iter().filter(|other| *other == width).count(),
            *width,
        )
    };
    widths.iter().copied().max_by_key(frequency).unwrap_or(0)
}

/// How many of the first lines differ from the later ones in having digits or spaces.
fn last_title(head: &[u8], line_end: u8) -> u64 {
    let lines = || {
        head.split(|byte| *byte == line_end)
            .map(<[u8]>::trim_ascii)
            .take(HEAD_ROWS)
    };
    let shape = |line: &[u8]| (line.iter().any(u8::is_ascii_digit), line.contains(&b' '));
    let usual = lines()
        .filter(|line| !is_decoration(line))
        .last()
        .map(shape);
    lines()
        .take_while(|line| is_decoration(line) || Some(shape(line)) != usual)
        .count() as u64
}
