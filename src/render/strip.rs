//! A partition's offsets on one line of a terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::escape;
use crate::report::picture::{Fill, MarkKind, View};
use crate::report::{Report, words};

const STRIPS_SHOWN: usize = 8;
const KEY: [(u8, &str); 5] = [
    (b'=', "readable"),
    (b'!', "last stable offset"),
    (b'.', "held back"),
    (b'g', "group"),
    (b'?', "damage"),
];

pub fn write(report: &Report, width: usize, out: &mut impl Write) -> io::Result<()> {
    let shown = report.pictures.iter().take(STRIPS_SHOWN);
    let strips: Vec<_> = shown
        .map(|picture| {
            (
                escape::terminal(&picture.name()).into_owned(),
                &picture.views[0],
            )
        })
        .collect();
    let Some(names) = strips.iter().map(|(name, _)| name.width()).max() else {
        return Ok(());
    };
    let digits = |bound: fn(&View) -> i64| {
        strips
            .iter()
            .map(|(_, view)| bound(view).to_string().len())
            .fold(0, usize::max)
    };
    let (starts, ends) = (
        digits(|view| view.offsets.start),
        digits(|view| view.offsets.end),
    );
    let length = width
        .saturating_sub(names + starts + ends + 6)
        .clamp(16, 72);
    let mut drawn = Vec::new();
    for (name, view) in &strips {
        let (cells, gap) = (cells(view, length), " ".repeat(names - name.width()));
        writeln!(
            out,
            "{name}{gap}  {:>starts$} [{}] {}",
            view.offsets.start,
            cells.escape_ascii(),
            view.offsets.end
        )?;
        drawn.extend(cells);
    }
    let key = KEY
        .iter()
        .filter(|(sign, _)| drawn.contains(sign))
        .map(|(sign, means)| format!("{} {means}", char::from(*sign)));
    writeln!(out, "  {}", key.collect::<Vec<_>>().join("   "))?;
    match report.pictures.len() - strips.len() + report.pictures_left_out {
        0 => writeln!(out),
        rest => writeln!(
            out,
            "... {}\n",
            words::count(rest as u64, "more stuck partition")
        ),
    }
}

fn cells(view: &View, length: usize) -> Vec<u8> {
    let cell = |offset| ((view.fraction(offset) * length as f64) as usize).min(length - 1);
    let mut cells = vec![b' '; length];
    for span in &view.log.spans {
        let sign = match span.fill {
            Fill::Readable => b'=',
            Fill::Held => b'.',
            _ => b'?',
        };
        let (first, end) = (
            cell(span.offsets.start),
            (view.fraction(span.offsets.end) * length as f64).ceil() as usize,
        );
        cells[first..end.max(first + 1)].fill(sign);
    }
    let marks = |kind| {
        view.marks
            .iter()
            .filter(move |mark| mark.kind == kind)
            .map(|mark| mark.offset)
    };
    for stable in marks(MarkKind::LastStableOffset) {
        for committed in marks(MarkKind::Group) {
            // A group that waits at the last stable offset stands just before it.
            let last = if committed <= stable {
                cell(stable).saturating_sub(1)
            } else {
                length
            };
            cells[cell(committed).min(last)] = b'g';
        }
        cells[cell(stable)] = b'!';
    }
    cells
}
