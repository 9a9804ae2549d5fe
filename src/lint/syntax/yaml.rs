//! YAML and JSON, flattened as Spring does it: levels joined by dots, list items numbered.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use hashbrown::HashMap;
use saphyr_parser::{Event, Parser, ScalarStyle, Span};

use super::leniency::as_strict_yaml;
use super::{Collector, Parsed, SyntaxError};
use crate::lint::document::{BOM, Entry};

/// The size of all keys and values once aliases are expanded. A few lines of aliases can fill any memory.
const MOST_BYTES: usize = 32 << 20;

pub fn parse(file: &Arc<Path>, text: &str) -> Parsed {
    let text = as_strict_yaml(text.trim_start_matches(BOM));

    let mut flattener = Flattener {
        file,
        collector: Collector::default(),
        levels: Vec::new(),
        anchors: HashMap::new(),
        path: String::new(),
        bytes: 0,
    };
    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|error| SyntaxError {
            line: error.marker().line(),
            message: error.info().into(),
        })?;
        flattener.take(event, span)?;
    }
    flattener.collector.finish()
}

/// An open mapping or sequence.
#[derive(Default)]
struct Level {
    path_length: usize,
    first_entry: usize,
    anchor: usize,
    /// `None` in a mapping.
    next_item: Option<usize>,
    /// The key that awaits its value: its line as written, and its number.
    key: Option<(String, usize)>,
    /// Under `<<`, whose keys join the mapping above and lose to its own.
    is_merging: bool,
    merged: Vec<Entry>,
}

enum Anchored {
    Scalar(String),
    /// The entries below it, with paths from there.
    Collection(Vec<Entry>),
}

struct Flattener<'a> {
    file: &'a Arc<Path>,
    collector: Collector,
    levels: Vec<Level>,
    anchors: HashMap<usize, Arc<Anchored>>,
    path: String,
    bytes: usize,
}

impl Flattener<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), SyntaxError> {
        let line = span.start.line();
        match event {
            Event::DocumentEnd => self.collector.end_document(),
            Event::Scalar(text, style, anchor, _) => {
                if anchor > 0 {
                    self.anchors
                        .insert(anchor, Anchored::Scalar(typed(&text, style).into()).into());
                }
                self.scalar(&text, style, span)?;
            }
            Event::Alias(anchor) => match self.anchors.get(&anchor).cloned().as_deref() {
                Some(Anchored::Scalar(text)) => self.scalar(text, ScalarStyle::Plain, span)?,
                Some(Anchored::Collection(entries)) => {
                    self.open(0, None);
                    for entry in entries {
                        let key = joined(&self.path, &entry.path);
                        self.push(
                            Entry {
                                key: key.as_str().into(),
                                path: key,
                                ..entry.clone()
                            },
                            line,
                        )?;
                    }
                    self.close(line)?;
                }
                None => {
                    return Err(SyntaxError {
                        line,
                        message: "this alias lies inside its own anchor".into(),
                    });
                }
            },
            Event::MappingStart(anchor, _) => self.open(anchor, None),
            Event::SequenceStart(anchor, _) => self.open(anchor, Some(0)),
            Event::MappingEnd | Event::SequenceEnd => self.close(line)?,
            _ => {}
        }
        Ok(())
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, span: Span) -> Result<(), SyntaxError> {
        let indent = " ".repeat(span.start.col().min(24));
        let quote = if style == ScalarStyle::DoubleQuoted {
            "\""
        } else {
            ""
        };
        self.spend(text.len(), span.start.line())?;
        if let Some(level) = self
            .levels
            .last_mut()
            .filter(|level| level.next_item.is_none() && level.key.is_none())
        {
            level.key = Some((format!("{indent}{quote}{text}{quote}: "), span.start.line()));
            level.is_merging = text == "<<";
            self.path.truncate(level.path_length);
            if !level.is_merging {
                append(&mut self.path, text);
            }
            return Ok(());
        }
        let (lead, line) = self.advance().unwrap_or((indent, span.start.line()));
        let entry = Entry::new(
            &self.path,
            typed(text, style),
            &format!("{lead}{quote}"),
            self.file,
            line,
        );
        self.push(
            Entry {
                source: format!("{}{quote}", entry.source).into(),
                ..entry
            },
            line,
        )
    }

    /// Moves the path to the value that comes next, and gives up that value's key.
    fn advance(&mut self) -> Option<(String, usize)> {
        let is_merged_list = self
            .levels
            .iter()
            .nth_back(1)
            .is_some_and(|above| above.is_merging);
        let level = self.levels.last_mut()?;
        if let Some(item) = &mut level.next_item {
            self.path.truncate(level.path_length);
            if !is_merged_list {
                append(&mut self.path, &item.to_string());
            }
            level.is_merging = is_merged_list;
            *item += 1;
        }
        level.key.take()
    }

    fn open(&mut self, anchor: usize, next_item: Option<usize>) {
        self.advance();
        let path_length = self.path.len();
        let first_entry = self.collector.current.len();
        self.levels.push(Level {
            path_length,
            first_entry,
            anchor,
            next_item,
            ..Level::default()
        });
    }

    fn close(&mut self, line: usize) -> Result<(), SyntaxError> {
        let Some(mut level) = self.levels.pop() else {
            return Ok(());
        };
        self.path.truncate(level.path_length);
        // The last entry wins, so merged ones go first, and the earliest merge last among them.
        level.merged.reverse();
        self.collector
            .current
            .splice(level.first_entry..level.first_entry, level.merged);
        let inside = level.first_entry..self.collector.current.len();
        if level.anchor > 0 {
            self.remember(level.anchor, inside.clone(), line)?;
        }
        if let Some(above) = self.levels.last_mut().filter(|above| above.is_merging) {
            above
                .merged
                .extend(self.collector.current.drain(inside).rev());
        }
        Ok(())
    }

    fn remember(
        &mut self,
        anchor: usize,
        inside: Range<usize>,
        line: usize,
    ) -> Result<(), SyntaxError> {
        self.spend(
            self.collector.current[inside.clone()]
                .iter()
                .map(size)
                .sum(),
            line,
        )?;
        let from_here = |entry: &Entry| {
            entry.at(entry
                .path
                .get(self.path.len()..)
                .unwrap_or("")
                .trim_start_matches('.'))
        };
        let entries = self.collector.current[inside]
            .iter()
            .map(from_here)
            .collect();
        self.anchors
            .insert(anchor, Anchored::Collection(entries).into());
        Ok(())
    }

    fn push(&mut self, entry: Entry, line: usize) -> Result<(), SyntaxError> {
        self.spend(size(&entry), line)?;
        self.collector.push(entry).map_err(|error| SyntaxError {
            line,
            message: error.message + ", aliases included",
        })
    }

    fn spend(&mut self, bytes: usize, line: usize) -> Result<(), SyntaxError> {
        self.bytes += bytes;
        if self.bytes > MOST_BYTES {
            return Err(SyntaxError {
                line,
                message: format!(
                    "its keys and aliases expand to over {} MiB",
                    MOST_BYTES >> 20
                ),
            });
        }
        Ok(())
    }
}

fn size(entry: &Entry) -> usize {
    size_of::<Entry>() + entry.path.len() + entry.value.len()
}

fn append(path: &mut String, key: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    path.push_str(key);
}

fn joined(path: &str, key: &str) -> String {
    let mut path = path.to_owned();
    append(&mut path, key);
    path
}

/// Java's YAML readers follow YAML 1.1, where `yes` is true.
fn typed(text: &str, style: ScalarStyle) -> &str {
    match text {
        _ if style != ScalarStyle::Plain => text,
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" => "true",
        "no" | "No" | "NO" | "off" | "Off" | "OFF" => "false",
        "~" | "null" | "Null" | "NULL" => "",
        _ => text,
    }
}
