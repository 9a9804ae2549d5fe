//! What has been said already, so that each finding is told once when it appears and once when it ends.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::report::{Finding, NotCovered, Report, Severity};

/// Each round sees these afresh, so they end with the first that does not. Any other finding is about something that
/// happened once, and ends when that has left the window.
const CONDITIONS: [&str; 5] = [
    "hanging-transaction",
    "open-transaction",
    "pending-offset-commit",
    "commit-beyond-log-end",
    "commit-below-log-start",
];

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Appeared(Finding),
    /// It appeared, and `--allow` accepts it.
    Allowed(Finding),
    Ended(Finding),
    NotCovered(NotCovered),
    CannotRead {
        message: String,
    },
    ReadingAgain,
}

struct Entry {
    finding: Finding,
    is_allowed: bool,
    last_seen: i64,
}

#[derive(Default)]
pub struct Journal {
    /// By the finding's identity.
    entries: BTreeMap<String, Entry>,
    not_covered: BTreeSet<NotCovered>,
    is_failing: bool,
}

impl Journal {
    /// Takes the report of the round that began at `now`. Notes come and go in any healthy cluster, and are left out.
    pub fn add(&mut self, report: &Report, now: i64) -> Vec<Event> {
        let mut events = Vec::new();
        for (findings, is_allowed) in [(&report.findings, false), (&report.allowed, true)] {
            for finding in findings.iter().filter(|it| it.severity > Severity::Note) {
                let entry = Entry {
                    finding: finding.clone(),
                    is_allowed,
                    last_seen: now,
                };
                if self.entries.insert(finding.identity(), entry).is_none() {
                    let event = if is_allowed {
                        Event::Allowed
                    } else {
                        Event::Appeared
                    };
                    events.push(event(finding.clone()));
                }
            }
        }
        let not_covered: BTreeSet<_> = report.not_covered.iter().cloned().collect();
        let new = not_covered.difference(&self.not_covered);
        events.extend(new.cloned().map(Event::NotCovered));
        self.not_covered = not_covered;
        events
    }

    /// Only a round that has read everything can end a finding.
    pub fn succeed(&mut self, now: i64, window_ms: i64) -> Vec<Event> {
        let mut events = Vec::new();
        if std::mem::take(&mut self.is_failing) {
            events.push(Event::ReadingAgain);
        }
        let has_ended = |_: &String, entry: &mut Entry| {
            let lasts_ms = if CONDITIONS.contains(&entry.finding.id) {
                0
            } else {
                window_ms
            };
            entry.last_seen + lasts_ms < now
        };
        let ended = self.entries.extract_if(.., has_ended);
        events.extend(ended.map(|(_, entry)| Event::Ended(entry.finding)));
        events
    }

    pub fn fail(&mut self, message: String) -> Option<Event> {
        let was_failing = std::mem::replace(&mut self.is_failing, true);
        (!was_failing).then_some(Event::CannotRead { message })
    }

    /// All that has appeared and not ended.
    pub fn current(&self) -> Report {
        let findings = |is_allowed| {
            let entries = self.entries.values();
            let chosen = entries.filter(|entry| entry.is_allowed == is_allowed);
            chosen.map(|entry| entry.finding.clone()).collect()
        };
        Report {
            findings: findings(false),
            allowed: findings(true),
            not_covered: self.not_covered.iter().cloned().collect(),
            ..Report::default()
        }
    }
}
