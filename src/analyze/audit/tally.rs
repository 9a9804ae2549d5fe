//! Sums up the keys that did not arrive exactly once, in log order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use anyhow::Result;

use super::copies::{Copies, Status, Verdict};
use super::crash::{Diagnosis, Pattern, Run};
use super::doubts::Circumstances;
use super::events::Role;
use super::matching::{Matched, Settled, Unsettled};
use super::ordinals::{Ordinal, OrdinalSet};
use super::positions::Locator;
use super::result::{Audit, Discrepancy, Example, KeyRow, KeyRows, LostRange, Position};
use super::sides::Sides;
use super::{reread, spelling};
use crate::report::EXAMPLES;
use crate::spill::Spool;

/// So many unmatched keys of each side are read, to see whether they are spelled differently.
const SAMPLE_KEYS: usize = 1000;
/// No picture can show more, and the table `keys` is complete.
const MAX_LOST_RANGES: usize = 100_000;

pub fn sum_up(sides: Sides<'_>, matched: Matched) -> Result<Audit> {
    let Matched {
        settled,
        mut unsettled,
    } = matched;
    let mut tally = Tally::new(&sides, &settled);
    let mut keys = unsettled.in_order(&sides)?;
    while let Some(copies) = keys.next_key()? {
        tally.add(&copies)?;
    }
    drop(keys);
    tally.finish()?;

    let mut totals = settled.totals;
    let rereads = sides.commits.as_ref().map_or(0, |commits| {
        let keys = &sides.keys;
        let count = |range| keys.undelivered.count_in_neither(&keys.filtered_out, range);
        commits.rereads().map(count).sum()
    });
    let rereads = rereads.saturating_sub(tally.reread_and_repeated);
    totals.duplicate_deliveries += rereads;
    totals.duplicates_absorbed += rereads.saturating_sub(tally.reread_and_missing);
    let discrepancies = tally.discrepancies()?;
    for discrepancy in &discrepancies {
        if let Some(status) = discrepancy.verdict.status() {
            *totals.keys_with(status) += discrepancy.keys;
        }
    }
    let rows = if sides.query.lists_keys {
        Some(list(&sides, &tally.anchors, &mut unsettled)?)
    } else {
        None
    };
    let lost_ranges = tally.lost_ranges;
    let names = |role| {
        let topics = sides.topics.with_role(role);
        topics.map(|topic| topic.name.clone()).collect()
    };
    Ok(Audit {
        group: sides.query.group.clone(),
        coordinator_partition: sides
            .commits
            .as_ref()
            .and_then(|it| it.coordinator_partition),
        is_mirror: sides.topics.is_mirror,
        is_change_stream: sides.is_change_stream,
        dead_letter_topics: names(Role::DeadLetters),
        retry_topics: names(Role::Retries),
        totals,
        discrepancies,
        lost_ranges,
        mangled_keys: settled.mangled_keys,
        unplaced_in_source: settled.unplaced_in_source,
        unplaced_in_sink: settled.unplaced_in_sink,
        rows,
        source: sides.source,
        sink: sides.sink,
        histories: sides.histories,
        sink_histories: sides.sink_histories,
    })
}

/// The rows of the table `keys`. `anchors` are those of the unsettled keys.
fn list(sides: &Sides<'_>, anchors: &OrdinalSet, unsettled: &mut Unsettled) -> Result<KeyRows> {
    let mut rows = KeyRows {
        spool: Spool::new(sides.inspection.settings.spill.share(32)),
        count: 0,
    };
    let mut keys = unsettled.in_order(sides)?;
    reread::keys(sides, anchors, |found| {
        let copies = keys.next_key()?.ok_or(io::ErrorKind::UnexpectedEof)?;
        let Some(status) = copies.verdict(sides).and_then(Verdict::status) else {
            return Ok(());
        };
        let (partition, offset_or_row) = match found.position {
            Position::Record {
                partition, offset, ..
            } => (Some(partition.0), offset),
            Position::Row(row) => (None, row as i64),
        };
        rows.count += 1;
        rows.spool.append_item(&KeyRow {
            key: &String::from_utf8_lossy(found.key),
            status,
            in_source: copies.in_source,
            in_sink: copies.in_sink,
            partition,
            offset_or_row,
        })
    })?;
    Ok(rows)
}

/// One key, or a run of keys with one verdict.
#[derive(Clone, Copy)]
struct Case {
    verdict: Verdict,
    /// Of the first key.
    copies: Copies,
    run: Run,
    keys: u64,
    diagnosis: Option<Diagnosis>,
}

impl Case {
    fn new(verdict: Verdict, copies: Copies, lane: usize) -> Self {
        Self {
            verdict,
            copies,
            run: Run {
                lane,
                first: copies.anchor(),
                last: copies.anchor(),
            },
            keys: 1,
            diagnosis: None,
        }
    }

    fn next_generation(&self) -> Option<i64> {
        self.diagnosis?.next_generation()
    }
}

/// The cases with one verdict and one pattern.
#[derive(Default)]
struct Cases {
    keys: u64,
    has_crash: bool,
    examples: Vec<Case>,
}

struct Tally<'a> {
    sides: &'a Sides<'a>,
    settled: &'a Settled,
    lanes: super::sides::LaneCursor<'a>,
    locator: Locator<'a>,
    cases: BTreeMap<Verdict, BTreeMap<Option<Pattern>, Cases>>,
    /// The case that the next key may continue.
    open: Option<Case>,
    /// The generations that followed a loss after which more events arrived.
    generations_in_sink: BTreeSet<i64>,
    /// Losses at the end of a partition that a rebalance followed, each with its lost range.
    final_crashes: Vec<(Case, usize)>,
    lost_ranges: Vec<LostRange>,
    anchors: OrdinalSet,
    only_in_source: Vec<Ordinal>,
    only_in_sink: Vec<Ordinal>,
    has_early_unexpected: bool,
    /// Events that were read again after a rewind, and that the sink holds twice, or not at all.
    reread_and_repeated: u64,
    reread_and_missing: u64,
}

impl<'a> Tally<'a> {
    fn new(sides: &'a Sides<'a>, settled: &'a Settled) -> Self {
        Self {
            sides,
            settled,
            lanes: sides.lane_cursor(),
            locator: sides.keys.positions.locator(),
            cases: BTreeMap::new(),
            open: None,
            generations_in_sink: BTreeSet::new(),
            final_crashes: Vec::new(),
            lost_ranges: Vec::new(),
            anchors: OrdinalSet::default(),
            only_in_source: Vec::new(),
            only_in_sink: Vec::new(),
            has_early_unexpected: false,
            reread_and_repeated: 0,
            reread_and_missing: 0,
        }
    }

    #[inline]
    fn add(&mut self, copies: &Copies) -> io::Result<()> {
        let sides = self.sides;
        let anchor = copies.anchor();
        if sides.query.lists_keys {
            self.anchors.insert(anchor);
        }
        self.lanes.seek(anchor);
        let lane = self.lanes.index;
        let is_late = self.settled.is_after_last_match(lane, anchor) && !sides.query.is_sink_final;
        let verdict = match copies.verdict(sides) {
            Some(Verdict::Lost) if is_late => Verdict::LostAfterLastMatch,
            Some(Verdict::Unexpected) if is_late => Verdict::UnexpectedAfterLastMatch,
            Some(verdict) => verdict,
            None => return Ok(()),
        };
        self.note(copies, verdict, lane);
        if let Some(open) = &mut self.open
            && open.verdict == verdict
            && open.run.lane == lane
            && sides.keys.undelivered.skip_members(open.run.last.plus(1)) == anchor
            && forms_runs(verdict)
            && copies.in_source > 0
        {
            open.run.last = anchor;
            open.keys += 1;
            return Ok(());
        }
        self.close_case()?;
        self.open = Some(Case::new(verdict, *copies, lane));
        Ok(())
    }

    /// Keeps what the doubts and the counts need to know of a key.
    #[inline]
    fn note(&mut self, copies: &Copies, verdict: Verdict, lane: usize) {
        let anchor = copies.anchor();
        let sample = match verdict {
            Verdict::Lost | Verdict::LostAfterLastMatch | Verdict::Pending => {
                Some(&mut self.only_in_source)
            }
            Verdict::Unexpected | Verdict::UnexpectedAfterLastMatch => Some(&mut self.only_in_sink),
            _ => None,
        };
        if let Some(sample) = sample
            && sample.len() < SAMPLE_KEYS
        {
            sample.push(anchor);
        }
        self.has_early_unexpected |=
            verdict == Verdict::Unexpected && self.settled.is_before_first_match(lane, anchor);
        if let Some(commits) = self.sides.commits.as_ref().and_then(|it| it.of_lane(lane)) {
            let rewinds = commits.rewinds.iter();
            let rereads = rewinds.filter(|it| it.reread.contains(&anchor)).count() as u64;
            let surplus = copies.in_sink.saturating_sub(copies.in_source);
            self.reread_and_repeated += rereads.min(surplus.into());
            if copies.in_sink == 0 {
                self.reread_and_missing += rereads;
            }
        }
    }

    fn close_case(&mut self) -> io::Result<()> {
        let Some(mut case) = self.open.take() else {
            return Ok(());
        };
        let range = self.lost_ranges.len();
        if case.verdict.status() == Some(Status::Lost)
            && let Some(partition) = self.sides.keys.lanes[case.run.lane].partition
            && range < MAX_LOST_RANGES
        {
            let first = self.locator.locate(case.run.first)?.offset;
            self.lost_ranges.push(LostRange {
                partition,
                offsets: first..=self.locator.locate(case.run.last)?.offset,
                events: case.keys,
                verdict: case.verdict,
            });
        }
        case.diagnosis = match case.verdict {
            Verdict::Lost | Verdict::LostAfterLastMatch => case.run.diagnose_loss(self.sides),
            Verdict::RepeatedByConsumer if case.copies.in_source > 0 => {
                case.run.diagnose_repeat(self.sides)
            }
            _ => None,
        };
        match (case.verdict, case.next_generation()) {
            (Verdict::LostAfterLastMatch, Some(_)) => {
                self.final_crashes.push((case, range));
                return Ok(());
            }
            (Verdict::Lost, Some(generation)) => _ = self.generations_in_sink.insert(generation),
            _ => {}
        }
        self.count(case);
        Ok(())
    }

    fn count(&mut self, case: Case) {
        let pattern = case.diagnosis.map(|diagnosis| diagnosis.pattern);
        let patterns = self.cases.entry(case.verdict).or_default();
        let cases = patterns.entry(pattern).or_default();
        cases.keys += case.keys;
        cases.has_crash |= case.next_generation().is_some();
        if cases.examples.len() < EXAMPLES {
            cases.examples.push(case);
        }
    }

    fn finish(&mut self) -> io::Result<()> {
        self.close_case()?;
        // One crash loses events of several partitions. If any of them went on afterwards, the sink
        // was saved after the crash, and the loss at the end of another is just as sure.
        let newest = self.generations_in_sink.last().copied();
        for (mut case, range) in std::mem::take(&mut self.final_crashes) {
            if case.next_generation() <= newest {
                case.verdict = Verdict::Lost;
                if let Some(range) = self.lost_ranges.get_mut(range) {
                    range.verdict = Verdict::Lost;
                }
            }
            self.count(case);
        }
        if self.settled.absorbed_keys > 0 {
            let case = |copies: &Copies| {
                let lane = self.sides.lane_index(copies.anchor());
                Case::new(Verdict::Absorbed, *copies, lane)
            };
            let cases = Cases {
                keys: self.settled.absorbed_keys,
                has_crash: false,
                examples: self.settled.absorbed_examples.iter().map(case).collect(),
            };
            self.cases.insert(Verdict::Absorbed, [(None, cases)].into());
        }
        Ok(())
    }

    /// Reads the keys of the examples and of the samples.
    fn read_keys(&self) -> Result<BTreeMap<Ordinal, (String, Position)>> {
        let mut wanted = OrdinalSet::default();
        let all_cases = self.cases.values().flat_map(BTreeMap::values);
        for case in all_cases.flat_map(|cases| &cases.examples) {
            let effects = case.copies.effects.into_iter();
            let effects = effects.take(case.copies.in_sink as usize);
            for ordinal in effects.chain([case.run.first, case.run.last]) {
                wanted.insert(ordinal);
            }
        }
        if !self.only_in_source.is_empty() && !self.only_in_sink.is_empty() {
            for ordinal in self.only_in_source.iter().chain(&self.only_in_sink) {
                wanted.insert(*ordinal);
            }
        }
        let mut keys = BTreeMap::new();
        reread::keys(self.sides, &wanted, |found| {
            let key = String::from_utf8_lossy(found.key).into();
            keys.insert(found.ordinal, (key, found.position));
            Ok(())
        })?;
        Ok(keys)
    }

    fn discrepancies(&self) -> Result<Vec<Discrepancy>> {
        let keys = self.read_keys()?;
        let texts = |sample: &[Ordinal]| -> Vec<_> {
            let found = sample.iter().filter_map(|ordinal| keys.get(ordinal));
            found.map(|(key, _)| key.clone()).collect()
        };
        let count = |verdict| -> u64 {
            let patterns = self.cases.get(&verdict).into_iter().flatten();
            patterns.map(|(_, cases)| cases.keys).sum()
        };
        let circumstances = Circumstances {
            mismatch: spelling::mismatch(
                &texts(&self.only_in_source),
                &texts(&self.only_in_sink),
                self.settled.has_matches(),
            ),
            unexpected: count(Verdict::Unexpected),
            has_early_unexpected: self.has_early_unexpected,
        };
        let position = |ordinal: Ordinal| keys[&ordinal].1;
        let example = |case: &Case| Example {
            key: keys[&case.run.first].0.clone(),
            is_in_source: case.copies.in_source > 0,
            position: position(case.run.first),
            keys: case.keys,
            last_position: position(case.run.last),
            effects: (case.copies.in_sink > 1).then(|| case.copies.effects.map(position)),
            crash_point: case.diagnosis.and_then(|diagnosis| diagnosis.crash_point),
        };
        let mut discrepancies = Vec::new();
        for (&verdict, patterns) in &self.cases {
            // A pattern that a rebalance confirms is the likeliest, and then the commonest.
            let mut patterns: Vec<_> = patterns.iter().collect();
            patterns.sort_by_key(|(_, cases)| Reverse((cases.has_crash, cases.keys)));
            let causes = patterns.iter();
            let cases = patterns.iter().flat_map(|(_, cases)| &cases.examples);
            discrepancies.push(Discrepancy {
                verdict,
                keys: count(verdict),
                doubt: circumstances.doubt(self.sides, verdict),
                causes: causes
                    .filter_map(|(pattern, cases)| Some(((**pattern)?, cases.keys)))
                    .collect(),
                examples: cases.take(EXAMPLES).map(example).collect(),
            });
        }
        Ok(discrepancies)
    }
}

fn forms_runs(verdict: Verdict) -> bool {
    matches!(
        verdict,
        Verdict::Lost
            | Verdict::LostAfterLastMatch
            | Verdict::RepeatedByConsumer
            | Verdict::Pending
            | Verdict::HeldBack
    )
}
