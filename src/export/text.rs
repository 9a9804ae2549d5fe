//! From a file's bytes to plain UTF-8, and to the reader for its format.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;

use super::{Export, Options, json_lines, table};

/// The header must end within this many bytes.
const HEAD_BYTES: u64 = 256 << 10;
pub const MAX_ROW_BYTES: u64 = 16 << 20;

pub fn read(bytes: impl Read, options: Options<'_>, export: &mut Export) -> Result<()> {
    let mut rest = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    let head = take_head(&mut rest)?;
    ensure!(
        !head.iter().take(32).any(|byte| *byte == 0) && head.get(257..262) != Some(b"ustar"),
        "it is not text. Unpack an archive, and save a workbook as CSV"
    );
    if head.trim_ascii().is_empty() {
        ensure!(
            options.may_be_empty,
            "it is empty. A table with no rows still needs its header"
        );
        return Ok(());
    }
    let line_end = if head.contains(&b'\r') && !head.contains(&b'\n') {
        b'\r'
    } else {
        b'\n'
    };
    if let Some(titles) = json_lines::titles(&head, line_end)? {
        return json_lines::read(head.chain(rest), line_end, titles, options, export);
    }
    if !is_box_drawn(&head, line_end) {
        return table::Layout::detect(&head, line_end, options)?.read(head.chain(rest), export);
    }
    let mut rest = Redrawn {
        lines: BufReader::new(head.chain(rest)),
        line_end,
        line: io::Cursor::default(),
    };
    let head = take_head(&mut rest)?;
    table::Layout::detect(&head, line_end, options)?.read(head.chain(rest), export)
}

fn take_head(text: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    text.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// Whether a rule of box-drawing characters is among the first lines, as psql's `unicode` line
/// style, DuckDB and SQLite draw one.
fn is_box_drawn(head: &[u8], line_end: u8) -> bool {
    let is_rule = |line: &[u8]| {
        let text = String::from_utf8_lossy(line);
        let text = text.trim();
        text.chars().count() > 2 && text.chars().all(|drawn| in_ascii(drawn) != drawn)
    };
    let lines = head.split(|byte| *byte == line_end);
    lines.take(table::HEAD_ROWS).any(is_rule)
}

fn in_ascii(character: char) -> char {
    match character {
        '│' | '┃' | '║' | '┆' => '|',
        '─' | '━' | '═' | '╌' => '-',
        '\u{2500}'..='\u{257f}' => '+',
        other => other,
    }
}

/// A box-drawn table as it would be drawn in ASCII.
struct Redrawn<R> {
    lines: R,
    line_end: u8,
    line: io::Cursor<String>,
}

impl<R: BufRead> Read for Redrawn<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            let mut line = Vec::new();
            let mut limited = self.lines.by_ref().take(MAX_ROW_BYTES);
            limited.read_until(self.line_end, &mut line)?;
            if memmem::find(&line, b" shown)").is_some() {
                return Err(io::Error::other(
                    "the client has left rows out of the table. Export it as CSV",
                ));
            }
            let text = String::from_utf8_lossy(&line);
            self.line = io::Cursor::new(text.chars().map(in_ascii).collect());
        }
        self.line.read(buffer)
    }
}
