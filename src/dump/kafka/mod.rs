//! The stdout of `kafka-dump-log.sh`, byte for byte.

mod decoder;
mod index;
mod lines;
mod log;
mod remote;

use std::io;
use std::path::{MAIN_SEPARATOR_STR, Path, is_separator};
use std::sync::Arc;

use anyhow::Result;
pub use decoder::{Decoder, DecoderClass};
pub use index::IndexMode;
use index::SideFile;
pub(super) use lines::Checksum;
pub use lines::Lines;
use log::{LogPage, Logs};

use super::stream::stream;
use super::{Console, Trouble};
use crate::report::words;
use crate::scan::Settings;
use crate::source::directory::{Span, Tree, stream_spans};
use crate::source::{Damage, Segment};

pub struct Options {
    pub lines: Lines,
    pub index_mode: IndexMode,
    pub max_bytes: Option<u64>,
}

/// Dumps each file by its suffix. All logs share one parallel walk, and the other files go between them.
pub fn dump_files(
    tree: &Arc<Tree>,
    paths: &[String],
    options: &Options,
    settings: &Settings,
    console: &mut Console<'_>,
) -> Result<()> {
    let paths: Vec<_> = paths.iter().map(|path| as_java_spells_it(path)).collect();
    let open = |path: &String| is_log(path).then(|| Segment::at(tree, Path::new(path)));
    let segments: Vec<_> = paths.iter().map(open).collect();
    let logs = segments
        .iter()
        .enumerate()
        .filter_map(|(file, segment)| Some((file, segment.as_ref()?.as_ref().ok()?)));
    let span = |(wanted, segment)| Span {
        wanted,
        segment_number: 0,
        segment,
        bytes: 0..segment.size.min(options.max_bytes.unwrap_or(u64::MAX)),
    };
    let spans: Vec<_> = logs.map(span).collect();

    let mut writer = Writer {
        tree,
        paths: &paths,
        segments: &segments,
        options,
        console,
        begun: 0,
        log: Log::default(),
    };
    let logs = Logs {
        lines: &options.lines,

        max_bytes: options.max_bytes,
    };
    let parts = stream_spans(&spans, settings.chunk_bytes);
    stream(parts, settings, &logs, |part, page, damage| {
        writer.begin_files_before(part.wanted + 1)?;
        Ok(writer.write(&part.segment, page, damage)?)
    })?;
    Ok(writer.begin_files_before(paths.len())?)
}

struct Writer<'a, 'c> {
    tree: &'a Tree,
    paths: &'a [String],
    segments: &'a [Option<io::Result<Segment>>],
    options: &'a Options,
    console: &'a mut Console<'c>,
    begun: usize,
    log: Log,
}

/// What is known of the log that is being written.
#[derive(Default)]
struct Log {
    has_ended: bool,
    has_undecoded: bool,
    has_holes: bool,
    last_offset: Option<i64>,
}

impl Writer<'_, '_> {
    /// Writes the heading of a log, and all of any other file.
    fn begin_files_before(&mut self, end: usize) -> io::Result<()> {
        for file in std::mem::replace(&mut self.begun, end)..end {
            let (path, mut out) = (&self.paths[file], Vec::new());
            self.options.lines.put_heading(&mut out, path);
            self.log = Log::default();
            let (base_offset, mode) = (
                base_offset(file_name(path)).unwrap_or(0),
                self.options.index_mode,
            );
            let failure = match (&self.segments[file], suffix(path)) {
                (Some(segment), _) => segment.as_ref().err().map(ToString::to_string),
                (None, suffix) if is_side_file(path) => {
                    let (start, console) = (out.len(), &mut *self.console);
                    let result = SideFile {
                        tree: self.tree,
                        path,
                        base_offset,
                        mode,
                        out: &mut out,
                        console,
                    }
                    .dump(suffix);
                    if out[start..].starts_with(path.as_bytes()) {
                        out.pop();
                        self.options.lines.end_line(&mut out, start);
                    }
                    result.err().map(|error| error.to_string())
                }
                (None, _) => {
                    (self.console.tell)(Trouble::Note, &format!("Ignoring unknown file {path}"));
                    None
                }
            };
            self.console.out.write_all(&out)?;
            if let Some(error) = failure {
                (self.console.tell)(
                    Trouble::Failure,
                    &format!("error: cannot read {path}: {error}"),
                );
            }
        }
        Ok(())
    }

    fn write(&mut self, segment: &Segment, page: &LogPage, damage: &[Damage]) -> io::Result<()> {
        let has_ended = self.log.has_ended;
        self.log.has_ended |= page.unread_from.is_some();
        self.console
            .out
            .write_all(if has_ended { &[] } else { &page.text })?;
        damage
            .iter()
            .for_each(|damage| self.console.damage(segment, damage));
        if has_ended {
            return Ok(());
        }
        let (file, tell) = (segment.path.display(), &mut *self.console.tell);
        if page
            .unread_from
            .is_some_and(|position| position < segment.size)
            && self.options.max_bytes.is_none()
        {
            tell(
                Trouble::Note,
                &format!(
                    "note: kafka-dump-log.sh stops here; `eos dump {}` reads on",
                    words::quoted(&file.to_string())
                ),
            );
        }
        if let Some((offset, reason)) = page
            .undecoded
            .filter(|_| !std::mem::replace(&mut self.log.has_undecoded, true))
        {
            tell(
                Trouble::Damage,
                &format!("error: {file}, offset {offset}: {reason}"),
            );
        }
        let mut holes = String::new();
        for &(first, last) in &page.runs {
            if let Some(before) = self
                .log
                .last_offset
                .replace(last)
                .filter(|before| before.wrapping_add(1) != first)
            {
                if !std::mem::replace(&mut self.log.has_holes, true) {
                    tell(Trouble::Note, &format!("Non-consecutive offsets in {file}"));
                }
                holes += &format!("  {before} is followed by {first}\n");
            }
        }
        if !holes.is_empty() {
            tell(Trouble::Note, &holes);
        }
        Ok(())
    }
}

pub fn is_log(path: &str) -> bool {
    matches!(suffix(path), "log" | "checkpoint")
}

pub fn is_side_file(path: &str) -> bool {
    matches!(
        suffix(path),
        "index" | "timeindex" | "txnindex" | "snapshot"
    )
}

/// With no separator doubled or at the end.
fn as_java_spells_it(path: &str) -> String {
    let parts = path
        .split(is_separator)
        .enumerate()
        .filter(|(index, part)| *index == 0 || !part.is_empty());
    parts
        .map(|(_, part)| part)
        .collect::<Vec<_>>()
        .join(MAIN_SEPARATOR_STR)
}

fn file_name(path: &str) -> &str {
    path.rsplit(is_separator).next().unwrap_or(path)
}

fn suffix(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or("", |(_, suffix)| suffix)
}

fn base_offset(name: &str) -> Option<i64> {
    name.split('.').next()?.parse().ok()
}
