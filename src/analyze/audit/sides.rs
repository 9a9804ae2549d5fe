//! The source and the sink, once they are read.

use anyhow::Result;

use super::collect::{KeyFacts, Lane, Surveyed};
use super::commits::Commits;
use super::copies::Copies;
use super::events::{Role, Topics};
use super::ordinals::Ordinal;
use super::result::Side;
use super::{Input, Query, changes};
use crate::analyze::Inspection;
use crate::export::Export;
use crate::log::{Coverage, Histories, ReplicaRef, UnreadReason};

pub struct Sides<'a> {
    pub inspection: &'a Inspection,
    pub sink_cluster: Option<&'a Inspection>,
    pub query: &'a Query,
    pub topics: &'a Topics,
    pub histories: Histories,
    pub sink_histories: Option<Histories>,
    pub source: Side,
    pub sink: Side,
    pub keys: KeyFacts,
    pub commits: Option<Commits>,
    /// Whether each key names a row, which later events update or delete.
    pub is_change_stream: bool,
    pub is_sink_compacted: bool,
}

impl<'a> Sides<'a> {
    pub fn new(
        inspection: &'a Inspection,
        sink_cluster: Option<&'a Inspection>,
        query: &'a Query,
        topics: &'a Topics,
        surveyed: Surveyed,
        [source_export, sink_export]: [Option<Export>; 2],
        mut keys: KeyFacts,
    ) -> Result<Self> {
        let catalog = &inspection.catalog;
        let coverage = Coverage::new(catalog, &surveyed.histories);
        let sink_coverage = sink_cluster
            .zip(surveyed.sink_histories.as_ref())
            .map(|(cluster, histories)| Coverage::new(&cluster.catalog, histories));
        let sink_coverage = sink_coverage.as_ref().unwrap_or(&coverage);
        let coverage_of = |role| match role {
            Role::Sink => sink_coverage,
            _ => &coverage,
        };

        let mut locator = keys.positions.locator();
        for lane in &mut keys.lanes {
            let coverage = coverage_of(lane.role);
            let replica = lane.partition.map(|idx| coverage.catalog.chosen(idx));
            if let Some(history) = replica.and_then(|replica| coverage.histories.get(replica))
                && history.last_stable_offset < history.log_end
            {
                lane.held_back_from =
                    locator.first_from(&lane.ordinals, history.last_stable_offset)?;
                lane.consumed_below = lane.held_back_from;
            }
        }
        let commits = match (surveyed.groups, &query.group, query.source.topic()) {
            (Some(groups), Some(group), Some(topic)) => {
                Some(Commits::new(&coverage, &groups, group, topic, &mut keys)?)
            }
            _ => None,
        };

        let source = Side::new(&query.source, Role::Source, source_export, &keys, &coverage);
        let sink = Side::new(&query.sink, Role::Sink, sink_export, &keys, sink_coverage);

        let is_change_stream = topics.with_role(Role::Source).any(|topic| {
            let is_known = topic.deletes.as_ref().is_some_and(|it| it.is_change_stream);
            is_known || (!keys.deletes.is_empty() && !changes::is_place(&topic.key))
        });
        let is_sink_compacted = query.sink.topic().is_some_and(|topic| {
            let partitions = sink_coverage.catalog.partitions_of(topic);
            let mut unread = partitions.flat_map(|replica| sink_coverage.unread(replica));
            unread.any(|unread| unread.reason == UnreadReason::Compacted)
        });
        Ok(Self {
            inspection,
            sink_cluster,
            query,
            topics,
            histories: surveyed.histories,
            sink_histories: surveyed.sink_histories,
            source,
            sink,
            keys,
            commits,
            is_change_stream,
            is_sink_compacted,
        })
    }

    #[inline]
    pub fn side(&self, role: Role) -> &Side {
        match role {
            Role::Sink => &self.sink,
            _ => &self.source,
        }
    }

    pub fn cluster_of(&self, role: Role) -> (&Inspection, &Histories) {
        match (role, self.sink_cluster, &self.sink_histories) {
            (Role::Sink, Some(cluster), Some(histories)) => (cluster, histories),
            _ => (self.inspection, &self.histories),
        }
    }

    #[inline]
    pub fn lane_index(&self, ordinal: Ordinal) -> usize {
        let lanes = &self.keys.lanes;
        lanes.partition_point(|lane| lane.ordinals.end <= ordinal)
    }

    pub fn lane(&self, ordinal: Ordinal) -> &Lane {
        &self.keys.lanes[self.lane_index(ordinal)]
    }

    pub fn lane_cursor(&self) -> LaneCursor<'_> {
        LaneCursor {
            lanes: &self.keys.lanes,
            index: 0,
        }
    }

    /// Whether the user asked about the key of this copy. A row has no partition and no time, so it
    /// counts only where the filters leave no record out.
    #[inline]
    pub fn is_in_scope(&self, lane: &Lane, ordinal: Ordinal) -> bool {
        match (lane.role, lane.partition) {
            (Role::DeadLetters | Role::Retries, _) => false,
            (_, Some(_)) => !self.keys.filtered_out.contains(ordinal),
            (_, None) => {
                let is_filtered = self.keys.skips_older || !self.keys.filtered_out.is_empty();
                !is_filtered && !self.may_be_title(lane, ordinal)
            }
        }
    }

    /// Whether this is a row that is out of scope only for want of a partition and a time.
    pub fn is_unplaced_row(&self, ordinal: Ordinal) -> bool {
        let lane = self.lane(ordinal);
        lane.partition.is_none() && !self.may_be_title(lane, ordinal)
    }

    #[inline]
    fn may_be_title(&self, lane: &Lane, ordinal: Ordinal) -> bool {
        let number = ordinal.0 - lane.ordinals.start.0;
        let export = self.side(lane.role).export.as_ref();
        export.is_some_and(|export| export.possible_titles.contains(&number))
    }

    /// The side that lacks a key altogether, if it is an export.
    #[inline]
    pub fn export_that_lacks(&self, copies: &Copies) -> Option<&Export> {
        match (copies.in_source, copies.in_sink) {
            (0, _) => self.source.export.as_ref(),
            (_, 0) => self.sink.export.as_ref(),
            _ => None,
        }
    }
}

/// Finds the lanes of ordinals that mostly ascend.
pub struct LaneCursor<'a> {
    lanes: &'a [Lane],
    /// Of the lane that was found last.
    pub index: usize,
}

impl<'a> LaneCursor<'a> {
    #[inline]
    pub fn seek(&mut self, ordinal: Ordinal) -> &'a Lane {
        if !self.lanes[self.index].ordinals.contains(&ordinal) {
            let is_earlier = |lane: &Lane| lane.ordinals.end <= ordinal;
            self.index = self.lanes.partition_point(is_earlier);
        }
        &self.lanes[self.index]
    }
}

impl Side {
    fn new(
        input: &Input,
        role: Role,
        export: Option<Export>,
        keys: &KeyFacts,
        coverage: &Coverage<'_>,
    ) -> Self {
        let has_keys = |lane: &Lane| lane.role == role && !lane.ordinals.is_empty();
        let mut side = Self {
            input: input.clone(),
            export,
            has_keys: keys.lanes.iter().any(has_keys),
            keyless: match role {
                Role::Sink => keys.keyless_in_sink.clone(),
                _ => keys.keyless_in_source.clone(),
            },
            is_whole: true,
            has_all_records: true,
            has_sure_outcomes: true,
            offsets_only_deleted: None,
        };
        let Some(topic) = input.topic() else {
            return side;
        };
        let partitions = || coverage.catalog.partitions_of(topic);
        let is_sure = |replica: ReplicaRef<'_>| {
            let history = coverage.histories.get(replica);
            coverage.has_sure_outcomes(replica) || !history.is_some_and(|it| it.has_transactions())
        };
        side.has_all_records = coverage.has_all_of(topic);
        side.has_sure_outcomes = partitions().all(is_sure);
        let unread = || partitions().flat_map(|replica| coverage.unread(replica));
        side.is_whole = partitions().all(|replica| coverage.is_whole(replica))
            && coverage.catalog.absent_partitions(topic).is_empty();
        if side.is_whole && unread().all(|unread| unread.reason == UnreadReason::Deleted) {
            let lengths = unread().map(|unread| unread.offsets.end.abs_diff(unread.offsets.start));
            side.offsets_only_deleted = Some(lengths.fold(0, u64::saturating_add));
        }
        side
    }
}
