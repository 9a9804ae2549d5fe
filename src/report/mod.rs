//! What a command concluded, as data. Analyzers and lint rules build it; renderers know nothing else.

mod allow;
mod finding;
pub mod metrics;
pub mod picture;
mod redact;
mod table;
pub mod words;

pub use allow::Allowance;
pub use finding::{Anchor, Certainty, EXAMPLES, Evidence, Excerpt, Finding, Kind, Severity};
pub use redact::Redaction;
pub(crate) use table::row;
pub use table::{Emit, Table, Value};

/// Something that the input lacks, and that the verdict therefore does not speak for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct NotCovered {
    /// The topic that it is about, if it is about one.
    pub topic: Option<String>,
    /// The partition that it is about, if it is about one.
    pub partition: Option<i32>,
    /// What is lacking, and why.
    pub message: String,
}

impl NotCovered {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            topic: None,
            partition: None,
            message: message.into(),
        }
    }

    pub(crate) fn at(self, topic: &str, partition: impl Into<Option<i32>>) -> Self {
        Self {
            topic: Some(topic.into()),
            partition: partition.into(),
            ..self
        }
    }
}

#[derive(Default)]
pub struct Report {
    /// What was checked and found sound, in plain words: the verdict when nothing is wrong.
    pub all_clear: Vec<String>,
    pub findings: Vec<Finding>,
    /// The findings that `--allow` has accepted.
    pub allowed: Vec<Finding>,
    pub metrics: metrics::Metrics,
    pub tables: Vec<Table>,
    /// Closing sentences: what was read, totals and caveats.
    pub summary: Vec<String>,
    pub not_covered: Vec<NotCovered>,
    pub pictures: Vec<picture::Picture>,
    /// How many more partitions deserved one.
    pub pictures_left_out: usize,
    /// In the order of time.
    pub timeline: Vec<picture::Moment>,
}

impl Report {
    pub fn merge(&mut self, other: Self) {
        self.all_clear.extend(other.all_clear);
        self.findings.extend(other.findings);
        self.tables.extend(other.tables);
        self.summary.extend(other.summary);
        self.not_covered.extend(other.not_covered);
        self.pictures.extend(other.pictures);
        self.pictures_left_out += other.pictures_left_out;
    }

    /// Puts the gravest and surest findings first, keeping the order of equals.
    pub fn rank(&mut self) {
        self.findings
            .sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.certainty));
        self.not_covered.sort();
        self.not_covered.dedup();
    }

    pub fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }
}
