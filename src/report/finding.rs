//! One thing that is wrong, or worth knowing.

use std::path::Path;

use serde::Serialize;

/// How many pieces of evidence a finding keeps. `count` has the total, and tables are complete.
pub const EXAMPLES: usize = 3;

/// How grave a finding is. The command line exits 1 from a warning on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Worth knowing, and no fault.
    Note,
    /// A risk, or a fault that may have done no harm.
    Warning,
    /// A fault.
    Error,
}

impl Severity {
    /// As reports spell it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    /// The evidence allows no other reading.
    Proven,
    /// Something that eos could not see may explain it.
    Suspected,
}

/// A sort of finding, and its page in `eos explain`.
#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    pub id: &'static str,
    /// The usual one; a finding may differ.
    pub severity: Severity,
    /// One line.
    pub title: &'static str,
    /// What it means, how eos knows, and what looks like it but is not.
    pub explanation: &'static str,
    /// What to do; the default next step of a finding.
    pub remedy: &'static str,
}

impl Kind {
    /// A proven finding with a count of one.
    pub fn finding(&'static self, message: impl Into<String>) -> Finding {
        Finding {
            id: self.id,
            severity: self.severity,
            certainty: Certainty::Proven,
            topic: None,
            partition: None,
            subject: String::new(),
            count: 1,
            message: message.into(),
            when: None,
            cause: None,
            evidence: Vec::new(),
            more: None,
            next_step: self.remedy.into(),
            commands: Vec::new(),
        }
    }
}

/// One thing that is wrong, or worth knowing.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// Its kind, as `eos explain` takes it.
    pub id: &'static str,
    /// How grave it is.
    pub severity: Severity,
    /// How sure it is.
    pub certainty: Certainty,
    /// The topic that it is about, if it is about one.
    pub topic: Option<String>,
    /// The partition that it is about, if it is about one.
    pub partition: Option<i32>,
    /// What it is about within its topic and partition, such as a group or a producer id.
    #[serde(skip)]
    pub(crate) subject: String,
    /// How many events, records or places it counts.
    pub count: u64,
    /// What happened.
    pub message: String,
    /// Ends the message where it is a headline, such as `, at 09:30:00 UTC on 1 March 2026`.
    #[serde(skip)]
    pub(crate) when: Option<String>,
    /// Why it happened.
    pub cause: Option<String>,
    /// The first few places that show it.
    pub evidence: Vec<Evidence>,
    /// What the evidence leaves out, with the command that lists it.
    pub more: Option<String>,
    /// What to do about it.
    pub next_step: String,
    /// Shell commands for the next step, in order. They are never wrapped.
    pub commands: Vec<String>,
}

impl Finding {
    pub(crate) fn at(self, topic: &str, partition: impl Into<Option<i32>>) -> Self {
        Self {
            topic: Some(topic.into()),
            partition: partition.into(),
            ..self
        }
    }

    /// Tells this finding from others of its kind in the same place. The subject must not change
    /// while the fault lasts, so it holds no count, age or business key.
    pub(crate) fn about(self, subject: impl ToString) -> Self {
        Self {
            subject: subject.to_string(),
            ..self
        }
    }

    /// Equal for the same fault in two runs, so that a monitor can tell a new finding from an old one.
    pub fn identity(&self) -> String {
        let topic = self.topic.as_deref().unwrap_or_default();
        let partition = self
            .partition
            .map(|number| number.to_string())
            .unwrap_or_default();
        format!("{}:{topic}:{partition}:{}", self.id, self.subject)
    }

    pub(crate) fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub(crate) fn suspected_if(self, is_suspected: bool) -> Self {
        Self {
            certainty: if is_suspected {
                Certainty::Suspected
            } else {
                self.certainty
            },
            ..self
        }
    }

    pub(crate) fn count(self, count: u64) -> Self {
        Self { count, ..self }
    }

    /// Dates the message. `lead` joins the date to it, as `, at` does. A negative time is none.
    pub(crate) fn when(self, lead: &str, time: impl Into<Option<i64>>) -> Self {
        let time = time.into().filter(|time| *time >= 0);
        Self {
            when: time.map(|time| format!("{lead} {}", super::words::date(time))),
            ..self
        }
    }

    pub(crate) fn cause(self, cause: impl Into<String>) -> Self {
        Self {
            cause: Some(cause.into()),
            ..self
        }
    }

    pub(crate) fn evidence(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    /// Names the command that lists the rest, if the count exceeds the evidence.
    pub(crate) fn rest(self, command: &str) -> Self {
        let rest = self.count.saturating_sub(self.evidence.len() as u64);
        Self {
            more: (rest > 0).then(|| format!("{} more: {command}", super::words::number(rest))),
            ..self
        }
    }

    pub(crate) fn next(self, next_step: impl Into<String>) -> Self {
        Self {
            next_step: next_step.into(),
            ..self
        }
    }

    pub(crate) fn commands(mut self, commands: impl IntoIterator<Item = String>) -> Self {
        self.commands.extend(commands);
        self
    }
}

/// A place in a log or a config, and what is there.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Evidence {
    /// What is there.
    pub text: String,
    /// The file, or the partition's directory.
    pub file: Option<String>,
    /// The byte in that file.
    pub position: Option<u64>,
    /// The offset in the partition.
    pub offset: Option<i64>,
    /// The line of a text file, from 1.
    pub line: Option<usize>,
    #[serde(skip)]
    pub(crate) excerpt: Option<Box<Excerpt>>,
    #[serde(skip)]
    pub(crate) anchor: Option<Box<Anchor>>,
}

/// The copy of a partition in which a piece of evidence lies.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub topic: String,
    pub partition: i32,
    /// The copy's label.
    pub copy: String,
}

/// A line of a config, without comments or secrets, and what a diagnostic says under it.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub source: String,
    pub label: String,
}

impl Evidence {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub(crate) fn file(self, file: &Path) -> Self {
        Self {
            file: Some(file.display().to_string()),
            ..self
        }
    }

    pub(crate) fn position(self, position: u64) -> Self {
        Self {
            position: Some(position),
            ..self
        }
    }

    pub(crate) fn offset(self, offset: i64) -> Self {
        Self {
            offset: Some(offset),
            ..self
        }
    }

    pub(crate) fn line(self, line: usize) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }
}
