//! Carries the groups' commits from one round to the next.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::analyze::groups::{Fault, GroupAnalyzer, GroupFault, Groups};
use crate::format::{Batch, CONSUMER_OFFSETS, assign_offset};
use crate::log::{Catalog, Coverage};
use crate::scan::Running;
use crate::source::cluster::{PartitionSurvey, Survey};

/// Pending commits are read again in each round, but those of a transaction that hangs not for ever.
const MOST_OFFSETS_READ_AGAIN: i64 = 100_000;

/// What the last round has left.
#[derive(Default)]
pub enum Commits {
    #[default]
    Unknown,
    /// The replayed state, and where each partition of `__consumer_offsets` is to be read from.
    Replayed {
        groups: Groups,
        starts: BTreeMap<i32, i64>,
    },
    /// The admin API's answers, where that topic may not be read.
    Asked { batches: Bytes, end: i64 },
}

/// How this round replays the commits.
pub struct Replay {
    earlier: Option<Groups>,
    next: Commits,
    /// Whether the groups' whole history is read, and not only what is new.
    pub is_whole: bool,
}

impl Commits {
    /// Narrows the survey to the commits that are new.
    pub fn begin(self, survey: &mut Survey) -> Replay {
        let is_of_groups = |it: &&mut PartitionSurvey| &*it.partition.topic == CONSUMER_OFFSETS;
        let mut partitions: Vec<_> = survey.partitions.iter_mut().filter(is_of_groups).collect();
        if let [only] = &mut partitions[..]
            && let Some(batches) = only.stand_in.clone()
        {
            let next = Self::Asked {
                batches,
                end: only.end,
            };
            if let Self::Asked { batches, end } = self {
                prepend(only, &batches, end);
            }
            return Replay {
                earlier: None,
                next,
                is_whole: false,
            };
        }
        let next_start = |it: &&mut PartitionSurvey| {
            let start = it
                .live
                .last_stable_offset
                .max(it.end - MOST_OFFSETS_READ_AGAIN);
            (it.partition.index, start)
        };
        let next = Self::Replayed {
            groups: Groups::default(),
            starts: partitions.iter().map(next_start).collect(),
        };
        let numbers: Vec<_> = partitions.iter().map(|it| it.partition.index).collect();
        let earlier = match self {
            // The state names the partitions by their place in the catalog.
            Self::Replayed { groups, starts } if starts.keys().eq(&numbers) => {
                for partition in partitions {
                    let start = starts[&partition.partition.index];
                    partition.start = start.max(partition.log_start).min(partition.end);
                }
                Some(groups)
            }
            _ => None,
        };
        Replay {
            is_whole: earlier.is_none(),
            earlier,
            next,
        }
    }
}

/// With the last round's answers before this round's, an offset that went back in between is a rewind.
fn prepend(partition: &mut PartitionSurvey, earlier: &[u8], earlier_end: i64) {
    let mut log = earlier.to_vec();
    for batch in Batch::all(partition.stand_in.as_deref().unwrap_or_default()) {
        let start = log.len();
        log.extend(batch.bytes);
        assign_offset(&mut log[start..], earlier_end + batch.header.base_offset, 0);
    }
    partition.stand_in = Some(log.into());
    partition.end += earlier_end;
    partition.live.last_stable_offset = partition.end;
}

impl Replay {
    pub fn analyzer(&mut self, catalog: &Catalog) -> Running<GroupAnalyzer> {
        match self.earlier.take() {
            Some(earlier) => GroupAnalyzer::resume(catalog, earlier),
            None => GroupAnalyzer::start(catalog, None),
        }
    }

    pub fn end(self, groups: Groups) -> Commits {
        match self.next {
            Commits::Replayed { starts, .. } => Commits::Replayed { groups, starts },
            other => other,
        }
    }
}

/// For each partition of `__consumer_offsets`, the offset below which rewinds have been counted.
#[derive(Default)]
pub struct CountedRewinds(BTreeMap<i32, i64>);

impl CountedRewinds {
    /// After a failure the whole history is replayed. So this drops the rewinds that an earlier round has counted, and
    /// those of a partition that was not read to its end, which a later round will.
    pub fn keep_new(
        &mut self,
        faults: &mut Vec<GroupFault<'_>>,
        coverage: &Coverage<'_>,
        replay: &Replay,
    ) {
        if matches!(replay.next, Commits::Asked { .. }) {
            return;
        }
        let mut first_new = BTreeMap::new();
        for replica in coverage.catalog.partitions_of(CONSUMER_OFFSETS) {
            let first = match coverage.histories.get(replica) {
                Some(history) if !history.has_losses() => {
                    let counted = self.0.insert(replica.partition.index, history.log_end);
                    if replay.is_whole {
                        counted.unwrap_or(0)
                    } else {
                        0
                    }
                }
                _ => i64::MAX,
            };
            first_new.insert(replica.idx(), first);
        }
        faults.retain_mut(|found| {
            let Fault::Rewound { count, rewinds } = &mut found.fault else {
                return true;
            };
            let first = first_new
                .get(&found.coordinator_partition)
                .copied()
                .unwrap_or(0);
            let listed = rewinds.len();
            rewinds.retain(|(_, rewind)| rewind.to.record_offset >= first);
            if rewinds.len() < listed {
                *count = rewinds.len() as u64;
            }
            !rewinds.is_empty()
        });
    }
}
