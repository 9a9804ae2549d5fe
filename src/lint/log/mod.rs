//! Application logs: what the Java client says of itself as it starts.
//!
//! A log may be far larger than memory. It is searched a piece at a time, and only the lines around a match are read.

mod line;
mod process;
mod reader;
mod startup;

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::{memchr, memchr_iter, memrchr};

use super::Options;
use super::client::Client;
use reader::LogReader;
pub use reader::MOST_CLIENTS;

/// Fits the processor's cache, and is the longest line that is read whole.
const PIECE: usize = 512 << 10;

/// Every line that matters outside a block has one of these.
static CLUES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let phrases = ["Config values:", "Kafka version"]
        .into_iter()
        .flat_map(|phrase| [phrase.into(), phrase.replace(' ', NO_BREAK)]);
    let words = [
        "ConfigException:",
        "Idempotence",
        "Instantiated",
        "SRMSG18258",
    ]
    .map(String::from);
    // Only this kind of match is searched with vector instructions.
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(phrases.chain(words))
        .expect("the clues are few and short")
});

/// What a space becomes when a log is pasted through a ticket or a chat.
const NO_BREAK: &str = "\u{a0}";

pub fn is_log(text: &str) -> bool {
    let signs = [
        "ProducerConfig values:",
        "ConsumerConfig values:",
        "Idempotence will be",
        "[Producer clientId=",
        "ConfigException: ",
    ];
    let has_sign = |line: &str| signs.iter().any(|sign| line.contains(sign));
    text.lines()
        .any(|line| !line.trim_start().starts_with('#') && has_sign(&line.replace(NO_BREAK, " ")))
}

pub struct Started {
    pub clients: Vec<Client>,
    /// Whether there were so many that some are left out.
    pub has_dropped: bool,
}

pub fn read(file: &Arc<Path>, mut input: impl Read, options: &Options) -> io::Result<Started> {
    let mut reader = LogReader::new(file, options);
    let mut buffer = Vec::with_capacity(PIECE);
    let mut number = 1;
    loop {
        input
            .by_ref()
            .take((PIECE - buffer.len()) as u64)
            .read_to_end(&mut buffer)?;
        let is_last = buffer.len() < PIECE;
        let end = match memrchr(b'\n', &buffer) {
            Some(line_end) if !is_last => line_end + 1,
            _ => buffer.len(),
        };
        number = search(&buffer[..end], number, &mut reader);
        if is_last {
            return Ok(reader.finish());
        }
        buffer.drain(..end);
    }
}

/// Takes the number of the first line, and returns that of the line after the last.
fn search(mut text: &[u8], mut number: usize, reader: &mut LogReader<'_>) -> usize {
    while !text.is_empty() {
        let start = if reader.is_in_block() {
            0
        } else if let Some(clue) = CLUES.find(text) {
            memrchr(b'\n', &text[..clue.start()]).map_or(0, |end| end + 1)
        } else {
            text.len()
        };
        number += memchr_iter(b'\n', &text[..start]).count();
        let end = memchr(b'\n', &text[start..]).map(|length| start + length);
        reader.read(
            &String::from_utf8_lossy(&text[start..end.unwrap_or(text.len())]),
            number,
        );
        number += usize::from(end.is_some());
        text = end.map_or(&[], |end| &text[end + 1..]);
    }
    number
}
