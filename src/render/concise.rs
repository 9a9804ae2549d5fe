//! One line for each finding, as compilers and editors expect it.

use std::io::{self, Write};

use super::diagnostic::headline;
use super::escape;
use crate::report::Report;

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for finding in &report.findings {
        let place = finding
            .evidence
            .iter()
            .find_map(|evidence| Some((evidence.file.as_ref()?, evidence.line)));
        if let Some((file, line)) = place {
            write!(out, "{}:{}: ", escape::terminal(file), line.unwrap_or(1))?;
        }
        writeln!(
            out,
            "{}[{}] {}",
            finding.severity.name(),
            finding.id,
            escape::terminal(&headline(finding))
        )?;
    }
    for gap in &report.not_covered {
        writeln!(out, "not covered: {}", escape::terminal(&gap.message))?;
    }
    Ok(())
}
