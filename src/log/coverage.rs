//! What is known to exist, against what was read.
//!
//! Every "ok", "proven" and "exact" is asked for here, so that no analyzer claims more than it saw.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Catalog, Histories, History, Partition, ReplicaRef};
use crate::source::{Shortfall, Witness};

/// Offsets of a partition that were not read.
#[derive(Clone, Debug)]
pub struct Unread {
    pub offsets: Range<i64>,
    pub reason: UnreadReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnreadReason {
    /// Retention or a request deleted them.
    Deleted,
    /// Compaction removed some of them.
    Compacted,
    /// `--since` left them out.
    Skipped,
    /// They lie in segment files that the user did not name.
    NotNamed,
    /// They lie in tiered storage.
    Tiered,
    /// The broker had them, and the copy begins later.
    NotCopied,
    /// They are damaged, or missing between others.
    Lost,
    /// The broker had them, and the copy ends earlier.
    Later(Witness),
}

impl UnreadReason {
    /// Whether consumers may get these records, although eos was asked about them and has not seen
    /// them.
    pub fn is_blind_spot(self) -> bool {
        !matches!(
            self,
            Self::Deleted | Self::Compacted | Self::Skipped | Self::NotNamed
        )
    }
}

/// The coverage of the chosen copies that a pass has read.
pub struct Coverage<'a> {
    pub catalog: &'a Catalog,
    pub histories: &'a Histories,
    /// Those of the listing, and those that reading has added.
    pub shortfalls: Vec<Shortfall>,
    /// By partition, in log order.
    unread: Vec<Vec<Unread>>,
    /// The topics of the shortfalls that hide records.
    hidden_topics: BTreeSet<String>,
    /// Whether records are hidden that may be of any topic.
    hides_any_topic: bool,
}

impl<'a> Coverage<'a> {
    pub fn new(catalog: &'a Catalog, histories: &'a Histories) -> Self {
        let mut unread = vec![Vec::new(); catalog.partitions.len()];
        for (replica, history) in histories.chosen(catalog) {
            unread[replica.idx.get()] = Unread::all(catalog, replica, history);
        }
        let mut shortfalls = catalog.shortfalls.clone();
        shortfalls.extend(catalog.source.shortfalls());
        let hiding = || {
            shortfalls
                .iter()
                .filter(|shortfall| shortfall.hides_records)
        };
        Self {
            catalog,
            histories,
            unread,
            hidden_topics: hiding()
                .filter_map(|shortfall| shortfall.topic.clone())
                .collect(),
            hides_any_topic: hiding().any(|shortfall| shortfall.topic.is_none())
                || !catalog.unreadable.is_empty(),
            shortfalls,
        }
    }

    /// What was not read of a partition, for whatever reason.
    pub fn unread(&self, replica: ReplicaRef<'_>) -> &[Unread] {
        &self.unread[replica.idx.get()]
    }

    /// Whether eos read all that consumers can get from this partition.
    pub fn is_whole(&self, replica: ReplicaRef<'_>) -> bool {
        !self
            .unread(replica)
            .iter()
            .any(|unread| unread.reason.is_blind_spot())
            && !self.hides(&replica.partition.topic)
    }

    /// Whether eos read all that consumers can get from these offsets. Only then is a count of
    /// them exact.
    pub fn has_read(&self, replica: ReplicaRef<'_>, offsets: Range<i64>) -> bool {
        let hides = |unread: &Unread| {
            !matches!(
                unread.reason,
                UnreadReason::Deleted | UnreadReason::Compacted
            ) && unread.offsets.start < offsets.end
                && offsets.start < unread.offsets.end
        };
        !self.unread(replica).iter().any(hides)
    }

    /// Whether every record that the topic ever had was read. Only then does it prove something
    /// that a record is absent from it.
    pub fn has_all_of(&self, topic: &str) -> bool {
        let is_complete =
            |replica| self.histories.get(replica).is_some() && self.unread(replica).is_empty();
        self.catalog.partitions_of(topic).all(is_complete)
            && self.catalog.absent_partitions(topic).is_empty()
            && !self.hides(topic)
    }

    /// Whether the outcomes of a partition's transactions are beyond doubt. They are not where a
    /// marker may be lost.
    pub fn has_sure_outcomes(&self, replica: ReplicaRef<'_>) -> bool {
        let is_lost = |unread: &Unread| unread.reason == UnreadReason::Lost;
        !replica.is_consumer_output
            && !self.unread(replica).iter().any(is_lost)
            && self
                .histories
                .get(replica)
                .is_some_and(|history| history.unmarked.is_empty())
    }

    /// Whether a transaction may be open that began before the batches that were read. Only a
    /// producer snapshot would show it.
    pub fn lacks_snapshot(&self, replica: ReplicaRef<'_>) -> bool {
        // Files are skipped only where they hold no open transaction.
        let is_skimmed = replica.skips_older && replica.has_files();
        let start = if is_skimmed {
            replica.partition.log_start
        } else {
            replica.first_offset
        };
        let has_none = |history: &History| history.snapshot.is_none();
        (start > 0 || replica.is_consumer_output)
            && !replica.partition.is_metadata()
            && self.histories.get(replica).is_some_and(has_none)
    }

    /// The partitions that were read, that `is_about` accepts, and that are not whole.
    pub fn incomplete(&self, is_about: impl Fn(&Partition) -> bool) -> Vec<ReplicaRef<'a>> {
        let read = self
            .histories
            .chosen(self.catalog)
            .map(|(replica, _)| replica);
        read.filter(|replica| is_about(replica.partition) && !self.is_whole(*replica))
            .collect()
    }

    fn hides(&self, topic: &str) -> bool {
        self.hides_any_topic || self.hidden_topics.contains(topic)
    }
}

impl Unread {
    /// What was not read of one replica, in log order.
    pub fn all(catalog: &Catalog, replica: ReplicaRef<'_>, history: &History) -> Vec<Self> {
        let mut all = Vec::new();
        let mut add = |offsets: Range<i64>, reason| {
            if !offsets.is_empty() {
                all.push(Self { offsets, reason });
            }
        };
        if replica.is_partial {
            add(0..i64::MAX, UnreadReason::NotNamed);
        } else {
            add(0..history.log_start, UnreadReason::Deleted);
            let reason = if replica.skips_older {
                UnreadReason::Skipped
            } else if catalog.metadata.is_tiered(&replica.topic) {
                UnreadReason::Tiered
            } else {
                UnreadReason::NotCopied
            };
            add(history.log_start..history.first_read, reason);
        }
        if let Some(end) = history.compacted_below {
            add(history.first_read..end, UnreadReason::Compacted);
        }
        for hole in &history.marker_holes {
            add(hole.clone(), UnreadReason::Lost);
        }
        for gap in history.losses().filter(|gap| gap.loses_records()) {
            add(gap.least_offsets(), UnreadReason::Lost);
        }
        // Another copy may know of records that it lacks itself, and that this one lacks too.
        let others = if replica.is_chosen() && history.known_end.is_some() {
            &replica.partition.replicas[1..]
        } else {
            &[]
        };
        let known_elsewhere = others.iter().filter_map(|other| {
            other
                .known_end
                .filter(|end| end.offset > history.log_end && end.offset > other.end_offset())
        });
        if let Some(end) = known_elsewhere.chain(history.unread_end()).max() {
            add(
                history.log_end..end.offset,
                UnreadReason::Later(end.witness),
            );
        }
        all
    }
}
