//! Findings as a compiler prints them, with excerpts of the source.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::{escape, table, terminal};
use crate::report::{Certainty, Evidence, Finding, Report, Severity, words};

/// How many findings of one kind are printed. More would scroll the other kinds out of sight.
const FINDINGS_SHOWN: usize = 20;

/// Prints the findings and tables, which it takes out of the report, and then the rest as every command does.
pub fn write(report: &mut Report, width: usize, out: &mut impl Write) -> io::Result<()> {
    let findings = std::mem::take(&mut report.findings);
    let mut counts = hashbrown::HashMap::<_, usize>::new();
    let mut left_out = 0;
    for finding in &findings {
        let count = counts.entry(finding.id).or_default();
        *count += 1;
        if *count > FINDINGS_SHOWN {
            left_out += 1;
        } else {
            writeln!(
                out,
                "{}\n",
                Renderer::styled()
                    .term_width(width.max(120))
                    .render(&[group(finding, width)])
            )?;
        }
    }
    if left_out > 0 {
        writeln!(
            out,
            "... {}: --format concise lists all\n",
            words::count(left_out, "more finding")
        )?;
    }
    // Keys and paths are long, and cannot be copied once they are wrapped.
    for shown in std::mem::take(&mut report.tables)
        .iter()
        .filter(|table| !table.shown.is_empty() && table.len > 0)
    {
        table::write(shown, usize::MAX, out)?;
        writeln!(out)?;
    }
    terminal::write(report, width, out)
}

/// The message, with its certainty.
pub(super) fn headline(finding: &Finding) -> String {
    format!(
        "{}{}",
        finding.message,
        if finding.certainty == Certainty::Suspected {
            " (suspected)"
        } else {
            ""
        }
    )
}

fn group(finding: &Finding, width: usize) -> Group<'_> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level
        .primary_title(escape::terminal(&headline(finding)).into_owned())
        .id(finding.id);
    let (placed, unplaced): (Vec<_>, Vec<_>) = finding
        .evidence
        .iter()
        .partition(|evidence| evidence.file.is_some());
    let wrapped = |text| super::terminal::fill("", 0, text, width - 12);
    Group::with_title(title)
        .elements(
            placed
                .iter()
                .enumerate()
                .map(|(index, evidence)| place(evidence, index == 0)),
        )
        .elements(
            unplaced
                .iter()
                .map(|evidence| Level::NOTE.message(wrapped(&evidence.text))),
        )
        .element(Level::HELP.message(wrapped(&finding.next_step)))
}

fn place(evidence: &Evidence, is_first: bool) -> Element<'_> {
    let path = escape::terminal(evidence.file.as_deref().unwrap_or_default());
    match (&evidence.excerpt, evidence.line) {
        (Some(excerpt), Some(line)) => {
            let source = escape::terminal(&excerpt.source.replace('\t', " ")).into_owned();
            let kind = if is_first {
                AnnotationKind::Primary
            } else {
                AnnotationKind::Context
            };
            let annotation = kind.span(source.len() - source.trim_start().len()..source.len());
            Snippet::source(source)
                .path(path)
                .line_start(line)
                .annotation(annotation.label(escape::terminal(&excerpt.label)))
                .into()
        }
        (None, Some(line)) => Origin::path(path).line(line).into(),
        (_, None) => Origin::path(path).into(),
    }
}
