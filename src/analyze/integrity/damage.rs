//! Judges the gaps that any pass runs into.

use super::diagnosis::{Diagnosis, diagnose};
use super::siblings::intact_copies;
use super::{Confidence, DamageKind, Remedy, Restart, remedy};
use crate::log::{Coverage, Gap, History, ReplicaRef};

/// The gaps of one replica that have the same diagnosis.
pub struct DamageGroup<'a> {
    pub replica: ReplicaRef<'a>,
    pub history: &'a History,
    pub kind: DamageKind,
    pub confidence: Confidence,
    pub gaps: Vec<Gap>,
    /// The other copies that have every offset of these gaps.
    pub intact_in: Vec<ReplicaRef<'a>>,
    pub restart: Option<Restart>,
    pub remedy: Remedy,
}

pub fn damage<'a>(coverage: &Coverage<'a>) -> Vec<DamageGroup<'a>> {
    let replicas = coverage.histories.all(coverage.catalog);
    replicas
        .flat_map(|(replica, history)| of_replica(coverage, replica, history))
        .collect()
}

fn of_replica<'a>(
    coverage: &Coverage<'a>,
    replica: ReplicaRef<'a>,
    history: &'a History,
) -> Vec<DamageGroup<'a>> {
    let diagnosed = diagnose(coverage.catalog, replica, history);
    let mut repair = remedy::for_segments(coverage, replica, history, &diagnosed);
    let mut grouped = Vec::<(Diagnosis, Vec<Gap>)>::new();
    for (gap, diagnosis) in diagnosed {
        match grouped.iter_mut().find(|(known, _)| *known == diagnosis) {
            Some((_, gaps)) => gaps.push(gap),
            None => grouped.push((diagnosis, vec![gap])),
        }
    }
    let mut groups = Vec::new();
    for (diagnosis, gaps) in grouped {
        groups.push(DamageGroup {
            replica,
            history,
            kind: diagnosis.kind,
            confidence: diagnosis.confidence,
            intact_in: intact_copies(coverage, replica, &gaps),
            restart: Restart::foresee(replica, history, &gaps),
            remedy: repair.share_for(diagnosis, &gaps),
            gaps,
        });
    }
    groups
}
