//! Collects what is wrong with side files, and makes one finding of each sort.

use std::io::ErrorKind;
use std::path::Path;

use super::kinds::UNREADABLE_FILE;
use crate::log::ReplicaRef;
use crate::report::{Evidence, Finding, Kind, Severity};
use crate::source::Window;
use crate::source::directory::Tree;

/// A sort of fault: its kind, how grave it is, and what it means.
#[derive(Clone, Copy, PartialEq)]
pub struct Fault {
    pub kind: &'static Kind,
    pub severity: Severity,
    pub is_suspected: bool,
    pub message: &'static str,
}

impl Fault {
    pub const fn new(kind: &'static Kind, message: &'static str) -> Self {
        Self {
            kind,
            severity: kind.severity,
            is_suspected: false,
            message,
        }
    }

    pub const fn suspected(self, severity: Severity) -> Self {
        Self {
            severity,
            is_suspected: true,
            ..self
        }
    }
}

/// One piece of evidence for each faulty file.
#[derive(Default)]
pub struct Faults(Vec<(Fault, Vec<Evidence>)>);

impl Faults {
    pub fn add(&mut self, fault: Fault, evidence: Evidence) {
        match self.0.iter_mut().find(|(known, _)| *known == fault) {
            Some((_, all)) => all.push(evidence),
            None => self.0.push((fault, vec![evidence])),
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (fault, all) in other.0 {
            all.into_iter()
                .for_each(|evidence| self.add(fault, evidence));
        }
    }

    /// A file that is absent, or that a running broker has just deleted, is no fault.
    pub fn read(&mut self, tree: &Tree, path: &Path) -> Option<Window> {
        let error = match tree.read(path) {
            Ok(bytes) => return Some(bytes),
            Err(error) => Some(error.kind()).filter(|kind| *kind != ErrorKind::NotFound)?,
        };
        self.add(
            Fault::new(&UNREADABLE_FILE, "a file cannot be read"),
            Evidence::new(error.to_string()).file(path),
        );
        None
    }

    pub fn of_replica(self, source: ReplicaRef<'_>) -> Vec<Finding> {
        let findings = self.findings(|| source.name());
        findings
            .map(|finding| finding.at(&source.partition.topic, source.partition.index))
            .collect()
    }

    /// Each names every faulty file, since each must be dealt with.
    pub fn findings(self, owner: impl Fn() -> String) -> impl Iterator<Item = Finding> {
        self.0.into_iter().map(move |(fault, evidence)| {
            let finding = fault
                .kind
                .finding(format!("{}: {}", owner(), fault.message));
            finding
                .severity(fault.severity)
                .suspected_if(fault.is_suspected)
                .count(evidence.len() as u64)
                .evidence(evidence)
        })
    }
}
