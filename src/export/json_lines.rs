//! One JSON object a line.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::IgnoredAny;

use super::cells::is_decoration;
use super::{Export, MAX_ROW_BYTES, columns};
use crate::format::Record;
use crate::payload::{self, KeyReader, Schemas, Selector, Unreadable};
use crate::report::words;

/// How many lines come before the first object, if the file is JSON Lines.
pub fn titles(head: &[u8], line_end: u8) -> Result<Option<u64>> {
    const MAX_TITLES: usize = 8;
    let is_object =
        |line: &[u8]| serde_json::from_slice::<HashMap<String, IgnoredAny>>(line).is_ok();
    let titles = head
        .split(|byte| *byte == line_end)
        .take(MAX_TITLES)
        .position(is_object);
    match head.trim_ascii_start() {
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'{' | b'"' | b']', ..]) => {
            bail!("it is a JSON array. Give one object a line, as jq -c '.[]' writes")
        }
        [b'{', rest @ ..] if rest.trim_ascii_start().starts_with(b"\"") => Ok(Some(0)),
        _ => Ok(titles.map(|titles| titles as u64)),
    }
}

pub fn read(
    text: impl Read,
    line_end: u8,
    titles: u64,
    key: &str,
    export: &mut Export,
) -> Result<()> {
    let (mut lines, schemas) = (
        Lines {
            text: BufReader::new(text),
            line_end,
            row: Vec::new(),
            number: 0,
        },
        Schemas::default(),
    );
    while lines.advance()? && lines.number <= titles {}
    let fields: Vec<_> = payload::fields(&schemas, &lines.record())
        .into_iter()
        .map(|(path, _)| path)
        .collect();
    ensure!(
        fields != ["@value"],
        "line {} is not a whole JSON object. Give one object a line, as jq -c writes",
        lines.number
    );
    let selector = selector(key, &fields)?;
    let mut reader = KeyReader::new(&selector, &schemas);
    export.origin = format!("field {selector}");
    loop {
        match reader.read(&lines.record()) {
            Ok(key) => export.keys.add(lines.number, key)?,
            Err(Unreadable::Missing | Unreadable::Null) => export.keyless.add(lines.number),
            Err(_) if is_decoration(&lines.row) => {}
            Err(_) => export.malformed.add(lines.number),
        }
        if !lines.advance()? {
            break;
        }
    }
    if export.keys.count == 0 {
        bail!(
            "no row has the field {selector}. The first has {}",
            words::list(fields, 30)
        );
    }
    Ok(())
}

/// The first row may spell the key's name otherwise. If it lacks the key, later rows may still have it.
///
/// The last name of a path alone is no match here: it would take `refund_of.id` for `id`.
fn selector(key: &str, fields: &[String]) -> Result<Selector> {
    let is_plain = |field: &&String| {
        !field.contains(['.', '[']) || key.split(',').any(|part| part.trim() == *field)
    };
    let fields: Vec<_> = fields.iter().filter(is_plain).cloned().collect();
    let found = columns::find(key, &fields)?
        .map(|found| found.iter().map(|at| &*fields[*at]).collect::<Vec<_>>());
    found
        .map_or(key.into(), |names| names.join(","))
        .parse()
        .map_err(|message: String| anyhow!(message))
}

struct Lines<R> {
    text: R,
    line_end: u8,
    row: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    /// Moves to the next line that is not blank, if there is one.
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.row.clear();
            self.number += 1;
            let size = self
                .text
                .by_ref()
                .take(MAX_ROW_BYTES)
                .read_until(self.line_end, &mut self.row)? as u64;
            ensure!(
                size < MAX_ROW_BYTES,
                "line {} is longer than {} MiB",
                self.number,
                MAX_ROW_BYTES >> 20
            );
            if size == 0 || !self.row.trim_ascii().is_empty() {
                return Ok(size > 0);
            }
        }
    }

    fn record(&self) -> Record<'_> {
        Record {
            value: Some(&self.row),
            ..Record::default()
        }
    }
}
