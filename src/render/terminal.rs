//! The report that a person reads: the verdict, the evidence, the next step.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::{escape, strip, table};
use crate::report::{Certainty, Evidence, Finding, Report, Severity, words};

/// Of one kind; a broker has thousands of partitions, and the report has one screen.
const IN_FULL: usize = 5;
const NOTES_IN_FULL: usize = 2;
/// Up to this many, the others keep their first line.
const HEADLINES: usize = 12;
const GAPS_SHOWN: usize = 4;

/// Writes ANSI styles; the stream that `out` leads to decides whether they stay.
pub fn write(report: &Report, width: usize, out: &mut impl Write) -> io::Result<()> {
    let mut page = Page { out, width };
    let grave = report
        .findings
        .partition_point(|finding| finding.severity > Severity::Note);
    page.findings(&report.findings[..grave])?;
    for verdict in &report.all_clear {
        page.headline(AnsiColor::Green, "ok", verdict)?;
    }
    if !report.all_clear.is_empty() {
        writeln!(page.out)?;
    }
    page.findings(&report.findings[grave..])?;
    strip::write(report, width, page.out)?;
    for shown in report
        .tables
        .iter()
        .filter(|table| !table.shown.is_empty() && table.len > 0)
    {
        table::write(shown, width, page.out)?;
        writeln!(page.out)?;
    }
    for sentence in &report.summary {
        page.paragraph("", sentence)?;
    }
    if !report.not_covered.is_empty() {
        writeln!(page.out, "Not covered:")?;
    }
    for gap in report.not_covered.iter().take(GAPS_SHOWN) {
        page.paragraph("  - ", &gap.message)?;
    }
    page.rest(
        report.not_covered.len().saturating_sub(GAPS_SHOWN),
        "  ",
        "",
    )
}

struct Page<'a, W> {
    out: &'a mut W,
    width: usize,
}

impl<W: Write> Page<'_, W> {
    fn findings(&mut self, findings: &[Finding]) -> io::Result<()> {
        let mut totals = hashbrown::HashMap::<_, (usize, usize)>::new();
        for finding in findings {
            totals.entry(finding.id).or_default().1 += 1;
        }
        for finding in findings {
            let (seen, total) = totals.entry(finding.id).or_default();
            *seen += 1;
            if *seen
                <= if finding.severity == Severity::Note {
                    NOTES_IN_FULL
                } else {
                    IN_FULL
                }
            {
                self.finding(finding)?;
                continue;
            } else if *seen <= HEADLINES {
                self.title(finding)?;
            }
            if seen == total {
                self.rest(
                    total.saturating_sub(HEADLINES),
                    "",
                    &format!(" {}", finding.id),
                )?;
                writeln!(self.out)?;
            }
        }
        Ok(())
    }

    fn title(&mut self, finding: &Finding) -> io::Result<()> {
        let colour =
            [AnsiColor::Cyan, AnsiColor::Yellow, AnsiColor::Red][finding.severity as usize];
        let doubt = if finding.certainty == Certainty::Suspected {
            " (suspected)"
        } else {
            ""
        };
        self.headline(
            colour,
            &format!("{}[{}]{doubt}", finding.severity.name(), finding.id),
            &finding.message,
        )
    }

    fn finding(&mut self, finding: &Finding) -> io::Result<()> {
        self.title(finding)?;
        for evidence in &finding.evidence {
            self.wrapped("  ", 4, &evidence.text)?;
        }
        // One location shows where to start digging; JSON has them all.
        if let Some(location) = finding.evidence.iter().find_map(location) {
            writeln!(self.out, "  --> {}", escape::terminal(&location))?;
        }
        if let Some(more) = &finding.more {
            writeln!(self.out, "  ... {}", escape::terminal(more))?;
        }
        if let Some(cause) = &finding.cause {
            self.paragraph("  cause: ", cause)?;
        }
        self.paragraph("  next:  ", &finding.next_step)?;
        for command in &finding.commands {
            writeln!(self.out, "    {}", escape::terminal(command))?;
        }
        writeln!(self.out)
    }

    fn headline(&mut self, colour: AnsiColor, label: &str, text: &str) -> io::Result<()> {
        let style = Style::new().bold().fg_color(Some(colour.into()));
        self.wrapped(&format!("{style}{label}{style:#}: "), 2, text)
    }

    fn rest(&mut self, count: usize, indent: &str, what: &str) -> io::Result<()> {
        if count == 0 {
            return Ok(());
        }
        writeln!(
            self.out,
            "{indent}... {} more{what}: add --format json",
            words::number(count as u64)
        )
    }

    fn paragraph(&mut self, label: &str, text: &str) -> io::Result<()> {
        self.wrapped(label, label.len(), text)
    }

    fn wrapped(&mut self, label: &str, hanging: usize, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}", fill(label, hanging, text, self.width))
    }
}

/// Breaks at spaces only, so that names and keys can be copied.
pub fn fill(label: &str, hanging: usize, text: &str, width: usize) -> String {
    let hanging = " ".repeat(hanging);
    let options = textwrap::Options::new(width)
        .initial_indent(label)
        .subsequent_indent(&hanging)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&escape::terminal(text), options)
}

pub(super) fn location(evidence: &Evidence) -> Option<String> {
    let file = evidence.file.as_ref()?;
    Some(match (evidence.position, evidence.line) {
        (Some(position), _) => format!("{file}, byte {position}"),
        (None, Some(line)) => format!("{file}:{line}"),
        (None, None) => file.clone(),
    })
}
