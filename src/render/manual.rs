//! The pages of `eos explain`.

use std::io::{self, Write};

use anstyle::Style;

use super::terminal::fill;
use crate::report::Kind;

const BOLD: Style = Style::new().bold();

pub fn index(kinds: &[&Kind], width: usize, out: &mut impl Write) -> io::Result<()> {
    let longest = kinds.iter().map(|kind| kind.id.len()).max().unwrap_or(0);
    for kind in kinds {
        let label = format!("{BOLD}{:longest$}{BOLD:#}  ", kind.id);
        writeln!(out, "{}", fill(&label, longest + 2, kind.title, width))?;
    }
    writeln!(
        out,
        "\n`eos explain ID` says what one means, and what to do."
    )
}

pub fn page(kind: &Kind, width: usize, out: &mut impl Write) -> io::Result<()> {
    let label = format!("{BOLD}{}[{}]{BOLD:#}: ", kind.severity.name(), kind.id);
    writeln!(out, "{}\n", fill(&label, 2, kind.title, width))?;
    body(kind.explanation, kind.remedy, width, out)
}

/// A page about something that is no finding.
pub fn article(
    title: &str,
    explanation: &str,
    remedy: &str,
    width: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "{BOLD}{title}{BOLD:#}\n")?;
    body(explanation, remedy, width, out)
}

fn body(explanation: &str, remedy: &str, width: usize, out: &mut impl Write) -> io::Result<()> {
    for line in explanation.lines() {
        let hanging = if line.starts_with("- ") { 2 } else { 0 };
        writeln!(out, "{}", fill("", hanging, line, width))?;
    }
    let label = format!("{BOLD}What to do{BOLD:#}: ");
    writeln!(out, "\n{}", fill(&label, 0, remedy, width))
}
