//! The usual shape of HOCON, as Akka, Pekko and Play applications write it: one key or one brace on a line.

use std::path::Path;
use std::sync::Arc;

use super::variables::unquoted;
use super::{Collector, Parsed, SyntaxError, is_content, lines};
use crate::lint::document::{BOM, Entry};

const LONGEST_PATH: usize = 512;

pub fn opens_block(line: &str) -> bool {
    line.ends_with('{')
}

pub fn parse(file: &Arc<Path>, text: &str) -> Parsed {
    let mut collector = Collector::default();
    let mut blocks = Vec::new();
    for (number, line) in (1..).zip(lines(text.trim_start_matches(BOM)).map(str::trim)) {
        let (key, value) = line.split_once(['=', ':', '{']).unwrap_or((line, ""));
        let key = key.trim().trim_matches('"');
        let value = value.trim().trim_end_matches(',');
        let path = blocks
            .last()
            .map_or(key.into(), |block| format!("{block}.{key}"));
        match line {
            // `${?NAME}` keeps the value before it unless the variable is set.
            _ if !is_content(line) || value.starts_with("${?") => {}
            _ if line.starts_with('}') => drop(blocks.pop()),
            _ if !opens_block(line) => collector.push(Entry::new(
                &path,
                unquoted(value),
                &format!("{key} = "),
                file,
                number,
            ))?,
            _ if path.len() <= LONGEST_PATH => blocks.push(path),
            _ => {
                return Err(SyntaxError {
                    line: number,
                    message: format!("this block's path is over {LONGEST_PATH} bytes"),
                });
            }
        }
    }
    collector.finish()
}
