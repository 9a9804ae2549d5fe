//! Which partitions to draw, and where in them the findings point.

use std::path::Path;

use hashbrown::{HashMap, HashSet};

use crate::log::{Catalog, Histories, History, ReplicaRef};
use crate::report::{Evidence, Finding, Report};

/// How many partitions are drawn where no finding singles one out.
const FEW: usize = 6;

/// The leading copy of a partition.
pub struct Subject<'a> {
    pub source: ReplicaRef<'a>,
    pub history: &'a History,
    pub pins: Vec<Pin>,
}

/// The first offset that a finding names in a partition.
pub struct Pin {
    /// An index into the report's findings.
    pub finding: usize,
    /// An index into the partition's replicas.
    pub copy: usize,
    pub offset: i64,
}

/// In the order of the findings.
pub fn affected<'a>(
    catalog: &'a Catalog,
    histories: &'a Histories,
    report: &Report,
) -> Vec<Subject<'a>> {
    if report.findings.is_empty() {
        return Vec::new();
    }
    let directories: HashMap<_, _> = catalog
        .all_replicas()
        .map(|source| (&*source.replica.files.directory, source))
        .collect();
    let locate = |finding: &Finding, evidence: &Evidence| {
        let source: ReplicaRef<'_> =
            *directories.get(Path::new(evidence.file.as_ref()?).parent()?)?;
        // A coordinator's record is evidence about some other partition.
        let is_about = !source.partition.is_internal()
            || finding.topic.as_ref() == Some(&source.partition.topic);
        is_about.then_some((source, evidence.offset?))
    };
    let (mut sources, mut pins) = (Vec::new(), HashMap::<_, Vec<Pin>>::new());
    for (index, finding) in report.findings.iter().enumerate() {
        let before = sources.len();
        let named = finding.topic.as_ref().zip(finding.partition);
        sources.extend(named.and_then(|(topic, partition)| catalog.find(topic, partition)));
        for (source, offset) in finding
            .evidence
            .iter()
            .filter_map(|evidence| locate(finding, evidence))
        {
            let pins = pins.entry(source.id).or_default();
            if pins.last().is_none_or(|last| last.finding != index) {
                pins.push(Pin {
                    finding: index,
                    copy: source.rank,
                    offset,
                });
                sources.push(catalog.chosen(source.id));
            }
        }
        // Such as a group that went back in several partitions.
        if let Some(topic) = finding
            .topic
            .as_ref()
            .filter(|_| sources.len() == before && finding.partition.is_none())
        {
            sources.extend(catalog.topic(topic).take(FEW).map(|id| catalog.chosen(id)));
        }
    }
    let mut subjects = Vec::new();
    add(&mut subjects, histories, sources);
    subjects
        .iter_mut()
        .for_each(|subject| subject.pins = pins.remove(&subject.source.id).unwrap_or_default());
    subjects
}

/// Adds those that were read, hold something, and are not yet among the subjects.
pub fn add<'a>(
    subjects: &mut Vec<Subject<'a>>,
    histories: &'a Histories,
    more: impl IntoIterator<Item = ReplicaRef<'a>>,
) {
    let mut seen: HashSet<_> = subjects.iter().map(|subject| subject.source.id).collect();
    subjects.extend(
        more.into_iter()
            .filter(|source| seen.insert(source.id))
            .filter_map(|source| {
                let history = histories
                    .get(source)
                    .filter(|history| history.batches > 0 || !history.gaps.is_empty())?;
                Some(Subject {
                    source,
                    history,
                    pins: Vec::new(),
                })
            }),
    );
}

pub fn all_if_few<'a>(catalog: &'a Catalog, histories: &'a Histories) -> Vec<ReplicaRef<'a>> {
    let written = histories
        .selected(catalog)
        .filter(|(source, history)| !source.partition.is_internal() && history.records > 0);
    Some(written.map(|(source, _)| source).collect::<Vec<_>>())
        .filter(|all| all.len() <= FEW)
        .unwrap_or_default()
}
