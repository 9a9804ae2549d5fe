//! Which partitions to draw, and where in them the findings point.

use hashbrown::HashMap;

use crate::log::{Coverage, History, PartitionIdx, ReplicaRef};
use crate::report::{Evidence, Finding, Severity};

/// With more partitions than this, none is drawn only for having records.
const FEW: usize = 6;

/// The chosen copy of a partition.
pub struct Subject<'a> {
    pub replica: ReplicaRef<'a>,
    pub history: &'a History,
    pub pins: Vec<Pin<'a>>,
}

/// The first offset that a finding names in a partition.
pub struct Pin<'a> {
    /// The finding's identity.
    pub finding: String,
    pub copy: ReplicaRef<'a>,
    pub offset: i64,
}

pub struct Subjects<'a, 'c> {
    pub all: Vec<Subject<'a>>,
    positions: HashMap<PartitionIdx, usize>,
    coverage: &'c Coverage<'a>,
}

impl<'a, 'c> Subjects<'a, 'c> {
    /// In the order of the findings, which are ranked.
    pub fn of_findings(coverage: &'c Coverage<'a>, findings: &[Finding]) -> Self {
        let mut subjects = Self {
            all: Vec::new(),
            positions: HashMap::new(),
            coverage,
        };
        let has_faults = findings.iter().any(|it| it.severity > Severity::Note);
        for finding in findings {
            // Beside a fault, a note brings a partition of its own only if consumers wait there.
            let deserves = |replica| {
                let history = coverage.histories.get(replica);
                let is_held = history.is_some_and(|it| it.last_stable_offset < it.log_end);
                finding.severity > Severity::Note || !has_faults || is_held
            };
            if let (Some(topic), Some(number)) = (&finding.topic, finding.partition)
                && let Some(named) = coverage.catalog.find(topic, number)
                && deserves(named)
            {
                subjects.add(named.idx());
            }
            for evidence in &finding.evidence {
                let Some(pin) = pin(coverage, finding, evidence) else {
                    continue;
                };
                if deserves(pin.copy) {
                    subjects.add(pin.copy.idx());
                }
                subjects.pin(pin);
            }
        }
        subjects
    }

    pub fn extend(&mut self, partitions: impl IntoIterator<Item = PartitionIdx>) {
        for partition in partitions {
            self.add(partition);
        }
    }

    pub fn add_all_if_few(&mut self) {
        let selected = self.coverage.histories.selected(self.coverage.catalog);
        let written: Vec<_> = selected
            .filter(|(replica, history)| !replica.partition.is_internal() && history.records > 0)
            .map(|(replica, _)| replica.idx())
            .collect();
        if written.len() <= FEW {
            self.extend(written);
        }
    }

    /// Leaves out a partition that was not read, or holds nothing.
    fn add(&mut self, partition: PartitionIdx) {
        let replica = self.coverage.catalog.chosen(partition);
        if let Some(history) = self.coverage.histories.get(replica)
            && (history.batches > 0 || !history.gaps.is_empty())
            && !self.positions.contains_key(&partition)
        {
            self.positions.insert(partition, self.all.len());
            self.all.push(Subject {
                replica,
                history,
                pins: Vec::new(),
            });
        }
    }

    fn pin(&mut self, pin: Pin<'a>) {
        let Some(&position) = self.positions.get(&pin.copy.idx()) else {
            return;
        };
        let pins = &mut self.all[position].pins;
        if pins.last().is_none_or(|last| last.finding != pin.finding) {
            pins.push(pin);
        }
    }
}

fn pin<'a>(coverage: &Coverage<'a>, finding: &Finding, evidence: &Evidence) -> Option<Pin<'a>> {
    let anchor = evidence.anchor.as_ref()?;
    let chosen = coverage.catalog.find(&anchor.topic, anchor.partition)?;
    // A coordinator's record is evidence about some other partition.
    if chosen.partition.is_internal() && finding.topic.as_ref() != Some(&anchor.topic) {
        return None;
    }
    let mut copies = coverage.catalog.copies(chosen.idx()).chain([chosen]);
    Some(Pin {
        finding: finding.identity(),
        copy: copies.find(|copy| copy.label == anchor.copy)?,
        offset: evidence.offset?,
    })
}
