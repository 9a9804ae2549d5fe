//! The timeline of an incident. Each moment is the timestamp of a record in the log.

use std::ops::RangeInclusive;

use super::Scene;
use super::subjects::Subject;
use crate::analyze::audit::{Audit, LostRange, Position};
use crate::analyze::duplicates::{Pattern, Repeats, Run};
use crate::analyze::groups::Groups;
use crate::analyze::replicas::Divergence;
use crate::analyze::transactions::{JudgedTransaction, Reason, Verdict};
use crate::format::ProducerId;
use crate::log::{Coverage, PartitionIdx};
use crate::present::transactions::producer_name;
use crate::report::picture::Moment;
use crate::report::words;

/// Of each sort of fault, the first few are dated.
const MAX_FAULTS: usize = 4;
const MAX_REBALANCES: usize = 8;
/// Runs that follow one another within this time are one replay, spread over partitions.
const SAME_REPLAY_MS: i64 = 1_000;
/// A rebalance this near to the incident is shown. It is a consumer's default session timeout,
/// rounded up.
const NEAR_MS: i64 = 60_000;

/// In the order of time.
pub fn all(
    scene: &Scene<'_>,
    coverage: &Coverage<'_>,
    groups: &Groups,
    subjects: &[Subject<'_>],
) -> Vec<Moment> {
    let mut timeline = Timeline {
        coverage,
        moments: Vec::new(),
    };
    let topics = scene.duplicates.iter().flat_map(|found| &found.topics);
    for repeats in topics.flat_map(|topic| &topic.repeats).take(MAX_FAULTS) {
        timeline.repeats(repeats);
    }
    let open = scene.transactions.iter().flat_map(|found| &found.open);
    let hanging = open.filter(|open| open.judgement.verdict() == Verdict::Hanging);
    for transaction in hanging.take(MAX_FAULTS) {
        timeline.hanging(transaction);
    }
    for divergence in scene.divergences.iter().take(MAX_FAULTS) {
        timeline.divergence(divergence);
    }
    if let Some(audit) = scene.audit {
        timeline.audit(audit);
    }
    timeline.rewinds(groups, subjects);
    timeline.rebalances(groups);

    let mut moments = timeline.moments;
    moments.sort_by_key(|moment| moment.time);
    moments.dedup();
    moments
}

struct Timeline<'a> {
    coverage: &'a Coverage<'a>,
    moments: Vec<Moment>,
}

impl Timeline<'_> {
    fn add(&mut self, time: impl Into<Option<i64>>, text: String) {
        self.push(time.into(), text, false);
    }

    fn add_fault(&mut self, time: impl Into<Option<i64>>, text: String) {
        self.push(time.into(), text, true);
    }

    /// Old message formats have no timestamps.
    fn push(&mut self, time: Option<i64>, text: String, is_fault: bool) {
        if let Some(time @ 0..) = time {
            self.moments.push(Moment {
                time,
                text,
                is_fault,
            });
        }
    }

    fn time_at(&self, partition: PartitionIdx, offset: i64) -> Option<i64> {
        self.coverage.catalog.chosen(partition).time_at(offset)
    }

    fn place(&self, partition: PartitionIdx, offsets: RangeInclusive<i64>) -> String {
        let offsets = *offsets.start()..offsets.end().saturating_add(1);
        let partition = &self.coverage.catalog[partition];
        format!("{partition} {}", words::offsets(&offsets))
    }

    fn repeats(&mut self, repeats: &Repeats) {
        let mut runs: Vec<_> = repeats.runs.iter().collect();
        runs.sort_by_key(|run| run.first.timestamp);
        let is_same = |a: &&Run, b: &&Run| {
            b.first.timestamp <= a.last.timestamp.saturating_add(SAME_REPLAY_MS)
        };
        let is_whole = repeats.run_count == runs.len() as u64;
        for replay in runs.chunk_by(is_same).take(MAX_FAULTS) {
            self.replay(replay, is_whole);
        }
    }

    fn replay(&mut self, runs: &[&Run], has_all_runs: bool) {
        let again = &runs[0].first;
        let originals = runs.iter().map(|run| &run.first_original);
        let original = originals.min_by_key(|copy| copy.timestamp).unwrap_or(again);
        let records: u64 = runs.iter().map(|run| run.records).sum();
        let copies = match has_all_runs {
            true => words::count(records, "copy"),
            false => format!("at least {}", words::count(records, "copy")),
        };
        let places = runs
            .iter()
            .map(|run| self.place(run.first.partition(), run.first.offset..=run.last.offset));
        let places = words::list(places, 3);
        let by = |id: Option<ProducerId>| {
            id.map(|id| format!(", by producer {id}"))
                .unwrap_or_default()
        };
        let first = format!(
            "The first of the originals is written to {}{}.",
            self.place(original.partition(), original.offset..=original.offset),
            by(original.producer_id())
        );
        if again.timestamp <= original.timestamp {
            let text = format!(
                "{first} The log cannot date the {copies} at {places}, since a copy keeps its \
                 original's timestamp."
            );
            return self.add_fault(original.timestamp, text);
        }
        self.add(original.timestamp, first);
        if runs[0].pattern == Pattern::Replay {
            self.pause(runs);
        }
        let text = format!(
            "The sender repeats itself: {copies} at {places}{}.",
            by(again.producer_id())
        );
        self.add_fault(again.timestamp, text);
    }

    /// A crash leaves no record. The last write before the replay is the nearest that the log has.
    fn pause(&mut self, runs: &[&Run]) {
        let resumed_at = runs[0].first.timestamp;
        let before = runs.iter().filter_map(|run| {
            let (partition, offset) = (run.first.partition(), run.first.offset.checked_sub(1)?);
            Some((self.time_at(partition, offset)?, partition, offset))
        });
        if let Some((time, partition, offset)) = before.filter(|it| it.0 < resumed_at).max() {
            let text = format!(
                "The last write before the replay goes to {}. If the sender crashed, it did so in \
                 the {} that follow.",
                self.place(partition, offset..=offset),
                words::duration(resumed_at - time)
            );
            self.add(time, text);
        }
    }

    fn hanging(&mut self, open: &JudgedTransaction) {
        let (transaction, partition) = (&open.transaction, open.partition);
        let whose = producer_name(open.transactional_id.as_deref(), transaction.producer_id);
        let offset = transaction.first_offset;
        let place = self.place(partition, offset..=offset);
        let text = format!("A transaction of {whose} writes to {place}. No marker follows.");
        let time = self.time_at(partition, offset).or(open.judgement.began_by);
        self.add_fault(time, text);
        if let Reason::Released(transition) = open.judgement.reason {
            let text = format!(
                "The coordinator records {:?} for {whose}, and holds {} no more.",
                transition.state, self.coverage.catalog[partition]
            );
            self.add(transition.time, text);
        }
        let replica = self.coverage.catalog.chosen(partition);
        if let Some(history) = self.coverage.histories.get(replica) {
            let text = format!(
                "The last write to {} that eos read. By now {} held back.",
                replica.partition,
                words::count(transaction.records_held, "record")
                    + words::verb(transaction.records_held, " is", " are")
            );
            self.add(history.last_timestamp, text);
        }
    }

    fn divergence(&mut self, divergence: &Divergence<'_>) {
        let Divergence {
            winner,
            loser,
            offset,
            ..
        } = *divergence;
        let place = self.place(loser.idx(), offset..=offset);
        let text = format!(
            "{} takes a record at {place}, under leader epoch {}.",
            loser.label, divergence.losing_epoch
        );
        self.add(loser.time_at(offset), text);
        let text = format!(
            "{} has its own record at {place}, under leader epoch {}.",
            winner.label, divergence.winning_epoch
        );
        self.add_fault(winner.time_at(offset), text);
    }

    fn audit(&mut self, audit: &Audit) {
        for range in audit.lost_ranges.iter().take(MAX_FAULTS) {
            self.lost(range);
        }
        let Some(group) = &audit.group else { return };
        let examples = audit.discrepancies.iter().flat_map(|it| &it.examples);
        for example in examples {
            if let (Some(point), Position::Record { partition, .. }) =
                (example.crash_point, example.position)
            {
                let offset = point.commit.offset;
                let place = self.place(partition, offset..=offset);
                self.add(point.commit.time, format!("Group {group} commits {place}."));
            }
        }
    }

    fn lost(&mut self, range: &LostRange) {
        let text = format!(
            "Written to {}: {} that the sink lacks.",
            self.place(range.partition, range.offsets.clone()),
            words::count(range.events, "event")
        );
        self.add_fault(self.time_at(range.partition, *range.offsets.start()), text);
    }

    fn rewinds(&mut self, groups: &Groups, subjects: &[Subject<'_>]) {
        let partitions = subjects.iter().map(|subject| subject.replica.partition);
        let positions = partitions.flat_map(|it| groups.on(&it.topic, it.index));

        let rewinds = positions.flat_map(|it| it.rewinds().iter().map(move |rewind| (it, rewind)));
        for (position, rewind) in rewinds.take(MAX_FAULTS) {
            let (topic, number) = position.topic_partition();
            let text = format!(
                "Group {} goes back in {topic}-{number}, from offset {} to {}.",
                position.group, rewind.from, rewind.to.offset
            );
            self.add_fault(rewind.to.time, text);
        }
    }

    /// Adds those nearest to a fault. Any group counts, since the writer of one topic may read another.
    fn rebalances(&mut self, groups: &Groups) {
        let times = || self.moments.iter().map(|moment| moment.time);
        let (Some(start), Some(end)) = (times().min(), times().max()) else {
            return;
        };
        let incident = start..=end.saturating_add(NEAR_MS);
        let mut near = Vec::new();
        for (name, group) in &groups.groups {
            for rebalance in &group.rebalances {
                // Generation 0 only says that the group exists.
                if rebalance.generation > 0 && incident.contains(&rebalance.time) {
                    near.push((name, rebalance));
                }
            }
        }
        near.sort_by_cached_key(|(_, rebalance)| {
            let faults = self.moments.iter().filter(|moment| moment.is_fault);
            faults
                .map(|fault| fault.time.abs_diff(rebalance.time))
                .min()
        });
        for (name, rebalance) in near.into_iter().take(MAX_REBALANCES) {
            let members = match rebalance.members {
                0 => "no members".into(),
                count => words::count(count.into(), "member"),
            };
            let generation = rebalance.generation;
            let text = format!("Group {name} rebalances: generation {generation} has {members}.");
            self.add(rebalance.time, text);
        }
    }
}
