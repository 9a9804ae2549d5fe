//! Workflow commands, which GitHub Actions shows as annotations on the lines of a change.

use std::io::{self, Write};

use super::diagnostic::headline;
use super::escape;
use crate::report::{Report, Severity};

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for finding in &report.findings {
        let level = if finding.severity == Severity::Note {
            "notice"
        } else {
            finding.severity.name()
        };
        write!(out, "::{level} ")?;
        if let Some((file, line)) = finding
            .evidence
            .iter()
            .find_map(|evidence| Some((evidence.file.as_ref()?, evidence.line)))
        {
            let file = data(file).replace(':', "%3A").replace(',', "%2C");
            write!(out, "file={file},line={},", line.unwrap_or(1))?;
        }
        writeln!(
            out,
            "title={}::{}%0A{}",
            finding.id,
            data(&headline(finding)),
            data(&finding.next_step)
        )?;
    }
    report
        .not_covered
        .iter()
        .try_for_each(|gap| writeln!(out, "::notice title=not covered::{}", data(&gap.message)))
}

fn data(text: &str) -> String {
    escape::terminal(text).replace('%', "%25")
}
