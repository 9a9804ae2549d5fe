//! Java properties files.

use std::path::Path;
use std::sync::Arc;

use super::{Collector, Parsed, SyntaxError};
use crate::lint::document::{Entry, SWALLOWED};
use crate::lint::key::PRODUCER;
use crate::properties::{logical_lines, split, unescape};

pub fn parse(file: &Arc<Path>, text: &str) -> Parsed {
    let mut collector = Collector::default();
    // Spring alone splits a file into documents; to the others this is a comment.
    let is_spring = text.contains("spring.");
    for line in logical_lines(text) {
        if is_spring && matches!(line.text.trim_end(), "#---" | "!---") {
            collector.end_document();
        }
        if !line.is_property() {
            continue;
        }
        let number = line.number;
        let mut continuations = line.continuations.iter();
        let swallowed =
            continuations.find_map(|(number, piece)| delivery_key(piece, file, *number));
        let (key, value) = split(&line.text);
        let lead = &line.text[..line.text.len() - value.len()];
        let malformed = || SyntaxError {
            line: number,
            message: r"Java refuses this malformed \uxxxx escape".into(),
        };
        let (key, value) = unescape(key).zip(unescape(value)).ok_or_else(malformed)?;
        collector.push(Entry::new(&key, &value, lead, file, number))?;
        swallowed.map_or(Ok(()), |entry| collector.push(entry))?;
    }
    collector.finish()
}

/// A continuation line that was surely meant as a line of its own.
fn delivery_key(line: &str, file: &Arc<Path>, number: usize) -> Option<Entry> {
    let (key, value) = split(line);
    let entry = Entry::new(key, value, &line[..line.len() - value.len()], file, number);
    PRODUCER
        .contains(&key)
        .then(|| entry.at(&format!("{SWALLOWED}{key}")))
}
