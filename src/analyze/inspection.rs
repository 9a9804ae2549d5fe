//! What every check of a log starts from, and ends with.

use std::path::PathBuf;

use anyhow::Result;

use super::{coverage, integrity, picture};
use crate::report::{Evidence, Redaction, Report, words};
use crate::scan::{Catalog, Histories, Settings, Source};

#[derive(Default)]
pub struct Inspection {
    pub catalog: Catalog,
    pub settings: Settings,
    pub redaction: Redaction,
    /// As the user named them.
    pub paths: Vec<PathBuf>,
    /// Whether the report is to have pictures, which cost a second pass over the affected partitions.
    pub is_illustrated: bool,
}

impl Inspection {
    /// Runs a pass, and again in the rare case that a leading copy was damaged and an equal one may not be.
    pub fn survey<T>(
        &mut self,
        pass: impl Fn(&Catalog, &Settings) -> Result<(T, Histories)>,
    ) -> Result<(T, Histories)> {
        loop {
            let (states, histories) = pass(&self.catalog, &self.settings)?;
            if !self.catalog.demote_damaged(&histories) {
                return Ok((states, histories));
            }
        }
    }

    /// Adds what no report may leave out: the damage, what was read, and what was not.
    pub fn conclude(&self, histories: &Histories, mut report: Report) -> Report {
        report
            .findings
            .extend(integrity::damage::findings(&self.catalog, histories));
        report
            .not_covered
            .extend(integrity::damage::not_covered(&self.catalog, histories));
        report.merge(coverage::report(&self.catalog, histories));
        if self.is_illustrated
            && let Err(error) = picture::illustrate(self, histories, &mut report)
        {
            report
                .summary
                .push(format!("The partitions could not be drawn: {error:#}."));
        }
        report
    }

    /// An eos command over the same paths, to suggest.
    pub fn command(&self, name: &str, arguments: &[&str]) -> String {
        let paths = self
            .paths
            .iter()
            .map(|path| path.to_string_lossy())
            .filter(|path| self.paths.len() > 1 || path != ".");
        let all = paths.chain(arguments.iter().map(|&argument| argument.into()));
        all.fold(format!("eos {name}"), |command, word| {
            command + " " + &words::quoted(&word)
        })
    }
}

impl Source<'_> {
    /// Evidence at a position in one of the replica's segments.
    pub fn evidence(
        self,
        (segment, position): (usize, u64),
        offset: i64,
        text: impl Into<String>,
    ) -> Evidence {
        Evidence::new(text)
            .file(&self.replica.segments[segment].path)
            .position(position)
            .offset(offset)
    }

    /// The partition, and the broker too if there are several copies.
    pub fn name(self) -> String {
        match self.partition.replicas.len() {
            1 => self.partition.to_string(),
            _ => format!("{} on {}", self.partition, self.replica.label()),
        }
    }
}
