//! One JSON object a line.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::IgnoredAny;

use super::cells::is_decoration;
use super::text::MAX_ROW_BYTES;
use super::{Export, Options, Origin, columns};
use crate::format::Record;
use crate::payload::{self, KeyReader, Schemas, Selector, Unreadable};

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
    options: Options<'_>,
    export: &mut Export,
) -> Result<()> {
    let schemas = Schemas::default();
    let mut lines = Lines {
        text: BufReader::with_capacity(64 << 10, text),
        line_end,
        row: Vec::new(),
        number: 0,
    };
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
    let selector = selector(options.key, &fields)?;
    let mut reader = KeyReader::new(&selector, &schemas);
    export.origin = Some(Origin::Field(selector.to_string()));
    let keys_before = export.keys.count();
    loop {
        for key in reader.keys(0, &lines.record()) {
            match key {
                Ok(key) => export.add_key(lines.number, key)?,
                Err(Unreadable::Missing | Unreadable::Null) => export.add_keyless(lines.number),
                Err(_) if is_decoration(&lines.row) => {}
                Err(_) => export.add_malformed(lines.number),
            }
        }
        if !lines.advance()? {
            break;
        }
    }
    ensure!(
        export.keys.count() > keys_before,
        "no row has the field {selector}. The fields of the first are {}",
        options.list_names(&fields)
    );
    Ok(())
}

/// The first row may spell the key's name otherwise. If it lacks the key, later rows may have it.
fn selector(key: &str, fields: &[String]) -> Result<Selector> {
    let spelled = match columns::find_field(key, fields)? {
        Some(found) => {
            let names: Vec<_> = found.iter().map(|at| &*fields[*at]).collect();
            names.join(",")
        }
        None => key.into(),
    };
    ensure!(
        !spelled.contains("@offset") && !spelled.contains("@partition"),
        "a row has no {key} of its own. Name the fields that hold them in --sink-key"
    );
    spelled.parse().map_err(|message: String| anyhow!(message))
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
