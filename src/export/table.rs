//! CSV, TSV, the tables that psql and mysql draw, and plain lists.

use std::io::Read;

use anyhow::{Result, bail, ensure};
use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};

use super::cells::{clean, is_decoration, is_total, mangled_exponent};
use super::text::MAX_ROW_BYTES;
use super::{Export, Options, Origin, columns};
use crate::payload;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is one of the first so many rows.
pub const HEAD_ROWS: usize = 100;
/// Appended to the file as a row. It arrives unless a quote is still open.
const END: &[u8] = b"\0end\0";

type Row = Vec<String>;

pub struct Layout {
    dialect: Dialect,
    /// Empty if there is none.
    header: Row,
    /// The rows before the data.
    skipped: usize,
    width: usize,
    key_columns: Vec<usize>,
    /// Where there is no header, the lines up to this one look like one, or like titles.
    last_title: u64,
}

#[derive(Clone, Copy)]
struct Dialect {
    delimiter: u8,
    line_end: u8,
    has_quotes: bool,
}

impl Dialect {
    /// Commas and semicolons come with quoting. Tabs and bars come with it from a spreadsheet, and
    /// without it from `mysql -B` and `psql`, where a quote is just a character of its value.
    fn detect(head: &[u8], delimiter: u8, line_end: u8) -> Self {
        let with = |has_quotes| Self {
            delimiter,
            line_end,
            has_quotes,
        };
        if !with(true).may_lack_quotes() {
            return with(true);
        }
        if !head.contains(&b'"') || memchr::memmem::find(head, b"-+-").is_some() {
            return with(false);
        }
        let width = usual_width(&with(false).first_rows(head));
        let misfits = |dialect: Self| {
            let rows = dialect.reader(head).into_byte_records();
            let is_misfit = |row: &ByteRecord| row.len() != width || dialect.has_swallowed(row);
            rows.map_while(Result::ok).filter(is_misfit).count()
        };
        with(misfits(with(true)) < misfits(with(false)))
    }

    fn may_lack_quotes(self) -> bool {
        matches!(self.delimiter, b'\t' | b'|')
    }

    /// Whether a cell looks like whole rows that a stray quote has taken in.
    fn has_swallowed(self, row: &ByteRecord) -> bool {
        let holds_rows =
            |cell: &[u8]| cell.contains(&self.line_end) && cell.contains(&self.delimiter);
        self.has_quotes && self.may_lack_quotes() && row.iter().any(holds_rows)
    }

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

    fn first_rows(self, head: &[u8]) -> Vec<Row> {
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
    pub fn detect(head: &[u8], line_end: u8, options: Options<'_>) -> Result<Self> {
        let has = |text: &[u8]| memchr::memmem::find(head, text).is_some();
        ensure!(
            !has(b"-[ RECORD 1 ]") && !has(b"* 1. row *"),
            "it shows a field a line. Export it without \\x or \\G"
        );
        let readings = DELIMITERS.map(|delimiter| {
            let dialect = Dialect::detect(head, delimiter, line_end);
            (dialect, dialect.first_rows(head))
        });
        let (likeliest, likeliest_rows) = readings
            .iter()
            .rev()
            .max_by_key(|(_, rows)| usual_width(rows))
            .expect("there are four");
        let width = usual_width(likeliest_rows);
        let mut best: Option<Self> = None;
        for (dialect, rows) in &readings {
            for (position, row) in rows.iter().enumerate() {
                let is_wide_enough = row.len() > 1 || width <= 1;
                if is_wide_enough
                    && best.as_ref().is_none_or(|best| row.len() > best.width)
                    && let Some(key_columns) = columns::find(options.key, row)?
                {
                    best = Some(Self {
                        dialect: *dialect,
                        header: row.clone(),
                        skipped: position + header_height(rows, position),
                        width: row.len(),
                        key_columns,
                        last_title: 0,
                    });
                }
            }
        }
        if let Some(best) = best {
            return Ok(best);
        }
        Ok(Self {
            dialect: *likeliest,
            header: Vec::new(),
            skipped: 0,
            width,
            key_columns: unnamed_columns(likeliest_rows, width, options)?,
            last_title: last_title(head, line_end),
        })
    }

    pub fn read(self, text: impl Read, export: &mut Export) -> Result<()> {
        let name = |at: &usize| match self.header.get(*at) {
            Some(name) => name.clone(),
            None => (at + 1).to_string(),
        };
        export.origin = Some(Origin::Columns(self.key_columns.iter().map(name).collect()));
        let ending = [&[self.dialect.line_end][..], END].concat();
        let mut reader = self
            .dialect
            .reader(text.chain(&ending[..]).take(MAX_ROW_BYTES));
        let mut row = ByteRecord::new();
        let mut key = Vec::new();
        let mut line = 0;
        for position in 0.. {
            let start = reader.position().line();
            if !reader.read_byte_record(&mut row)?
                || reader.get_ref().limit() == 0
                || row.as_slice().ends_with(END)
            {
                ensure!(
                    row.as_slice() == END,
                    "the row from line {start} on opens a quote that is not closed, or is longer \
                     than {} MiB",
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
        if !self.fits(row) {
            export.add_malformed(line);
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
                    export.add_keyless(line);
                }
                return Ok(());
            } else if let Some(exponent) = mangled_exponent(cell) {
                export.add_mangled(line, exponent);
                return Ok(());
            } else if self.key_columns.len() == 1 {
                key.extend_from_slice(cell);
            } else {
                payload::join(key, position, cell);
            }
        }
        if line <= self.last_title {
            export.possible_titles.insert(export.keys.count());
        }
        Ok(export.add_key(line, key)?)
    }

    /// A spreadsheet may leave empty cells off the end of a row, or add some.
    #[inline]
    fn fits(&self, row: &ByteRecord) -> bool {
        if row.len() == self.width {
            return !self.dialect.has_swallowed(row);
        }
        let has_key = self.key_columns.iter().all(|column| *column < row.len());
        let is_split_at_a_quote = !self.dialect.has_quotes && row.as_slice().contains(&b'"');
        let mut surplus = row.iter().skip(self.width);
        has_key && !is_split_at_a_quote && surplus.all(|cell| clean(cell).is_empty())
    }
}

fn is_blank_or_rule(row: &Row) -> bool {
    is_decoration(row.concat().as_bytes())
}

fn is_rule(row: &Row) -> bool {
    is_blank_or_rule(row) && row.concat().contains("--")
}

/// DuckDB draws the columns' types in a second row, inside the header's box.
fn header_height(rows: &[Row], header: usize) -> usize {
    match &rows[header.saturating_sub(1)..] {
        [above, _, types, below, ..] if is_rule(above) && !is_rule(types) && is_rule(below) => 2,
        _ => 1,
    }
}

/// Where no row names the key, it is a column's number, or else the file must be a plain list.
fn unnamed_columns(rows: &[Row], width: usize, options: Options<'_>) -> Result<Vec<usize>> {
    let key = options.key;
    let position = |part: &str| {
        let number: usize = part.trim().parse().ok()?;
        (1..=width).contains(&number).then(|| number - 1)
    };
    if let Some(numbered) = key.split(',').map(position).collect() {
        return Ok(numbered);
    }
    let is_data = |row: &Row| row.len() == width && !is_blank_or_rule(row);
    let from_first = &rows[rows.iter().position(is_data).unwrap_or(rows.len())..];
    let first = from_first.iter().take(1).flatten();
    let names = options.list_names(first.filter(|name| !name.is_empty()));
    if width > 1 || key.contains(',') {
        bail!("it has no column {key}. Its columns are {names}");
    }
    ensure!(
        !starts_with_header(from_first),
        "it has no column {key}. Its only column is {names}. If that holds the keys, give its \
         name or its number, 1"
    );
    Ok(vec![0])
}

/// Whether the first row of a list is a name and no key: a rule is drawn under it, it ends in the
/// word `id` or `key`, or it alone has no digit.
fn starts_with_header(rows: &[Row]) -> bool {
    let [first, rest @ ..] = rows else {
        return false;
    };
    let has_digit = |row: &Row| row.concat().bytes().any(|byte| byte.is_ascii_digit());
    let name = first.concat();
    let last_word = name.rsplit(['_', ' ', '-', '.']).next().unwrap_or(&name);
    let names_an_id = name.ends_with("Id") || matches!(&*last_word.to_lowercase(), "id" | "key");
    let keys: Vec<_> = rest.iter().filter(|row| !is_blank_or_rule(row)).collect();
    let is_ruled_off = rest.first().is_some_and(is_rule);
    let others_have_digits = !keys.is_empty() && keys.into_iter().all(has_digit);
    is_ruled_off || (!has_digit(first) && (names_an_id || others_have_digits))
}

/// The width that most rows have, decoration aside.
fn usual_width(rows: &[Row]) -> usize {
    let widths: Vec<_> = rows
        .iter()
        .filter(|row| !is_blank_or_rule(row))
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
