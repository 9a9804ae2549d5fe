//! `java.util.Properties.load`, with line numbers.

use std::path::Path;
use std::rc::Rc;

use super::{Collector, Parsed, SyntaxError, lines};
use crate::lint::document::{Entry, SWALLOWED};
use crate::lint::key::PRODUCER;

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

pub fn parse(file: &Rc<Path>, text: &str) -> Parsed {
    let mut collector = Collector::default();
    // Spring alone splits a file into documents; to the others this is a comment.
    let is_spring = text.contains("spring.");
    let mut lines = (1..).zip(lines(text));
    while let Some((number, line)) = lines.next() {
        if is_spring && matches!(line.trim_end(), "#---" | "!---") {
            collector.end_document();
        }
        let mut joined = line.trim_start_matches(BLANKS).to_owned();
        if joined.is_empty() || joined.starts_with(['#', '!']) {
            continue;
        }
        let (mut piece, mut swallowed) = (line, None);
        while piece.bytes().rev().take_while(|c| *c == b'\\').count() % 2 == 1 {
            joined.pop();
            let (number, next) = lines.next().unwrap_or_default();
            piece = next.trim_start_matches(BLANKS);
            swallowed = swallowed.or_else(|| delivery_key(piece, file, number));
            joined.push_str(piece);
        }
        let (key, value) = split(&joined);
        let lead = &joined[..joined.len() - value.len()];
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
fn delivery_key(line: &str, file: &Rc<Path>, number: usize) -> Option<Entry> {
    let (key, value) = split(line);
    let entry = Entry::new(key, value, &line[..line.len() - value.len()], file, number);
    PRODUCER
        .contains(&key)
        .then(|| entry.at(&format!("{SWALLOWED}{key}")))
}

fn split(line: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let ends_key = |c: char| {
        let ends = !is_escaped && (c == '=' || c == ':' || BLANKS.contains(&c));
        is_escaped = !is_escaped && c == '\\';
        ends
    };
    let (key, rest) = line.split_at(line.find(ends_key).unwrap_or(line.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (
        key,
        rest.strip_prefix(['=', ':'])
            .unwrap_or(rest)
            .trim_start_matches(BLANKS),
    )
}

fn unescape(text: &str) -> Option<String> {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        plain.extend(
            match if c == '\\' {
                (true, chars.next())
            } else {
                (false, Some(c))
            } {
                (true, Some('t')) => Some('\t'),
                (true, Some('n')) => Some('\n'),
                (true, Some('r')) => Some('\r'),
                (true, Some('f')) => Some('\x0c'),
                (true, Some('u')) => {
                    let code = (0..4)
                        .try_fold(0, |code, _| Some(code * 16 + chars.next()?.to_digit(16)?))?;
                    char::from_u32(code).or(Some(char::REPLACEMENT_CHARACTER))
                }
                (_, other) => other,
            },
        );
    }
    Some(plain)
}
