//! The `'key' = 'value'` options of Flink SQL, one document for each statement.

use std::path::Path;
use std::sync::Arc;

use super::{Collector, Parsed, SyntaxError};
use crate::lint::document::Entry;

pub fn is_table(line: &str) -> bool {
    line.trim_start_matches([',', '(', ' '])
        .starts_with("'connector'")
}

pub fn parse(file: &Arc<Path>, text: &str) -> Parsed {
    let mut collector = Collector::default();
    // Other databases quote in other ways, and their scripts are no concern.
    let mut rest = if text.contains("'connector") || text.contains("'sink.") {
        text
    } else {
        ""
    };
    let mut line = 1;
    let mut key = None;
    while let Some(start) = rest.find(['\'', '-', '/', ';']) {
        let (between, token) = rest.split_at(start);
        let end_after = |closing: &str| token[1..].find(closing).map(|at| at + 1 + closing.len());
        line += between.matches('\n').count();
        let length = if token.starts_with('\'') {
            let unclosed = || SyntaxError {
                line,
                message: "this string is never closed".into(),
            };
            let length = end_after("'").ok_or_else(unclosed)?;
            let string = &token[1..length - 1];
            if let Some(key) = key.replace(string)
                && between.trim() == "="
            {
                let entry = Entry::new(key, string, &format!("'{key}' = '"), file, line);
                collector.push(Entry {
                    source: format!("{}'", entry.source).into(),
                    ..entry
                })?;
            }
            length
        } else if token.starts_with("--") || token.starts_with("/*") {
            end_after(if token.starts_with("--") { "\n" } else { "*/" }).unwrap_or(token.len())
        } else {
            if token.starts_with(';') {
                collector.end_document();
            }
            1
        };
        line += token[..length].matches('\n').count();
        rest = &token[length..];
    }
    collector.finish()
}
