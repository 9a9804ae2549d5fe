//! Gives each unsettled key its verdict, and sums the verdicts up in log order.

use std::collections::BTreeMap;

use anyhow::Result;

use super::crash::{Diagnosis, Pattern, Run};
use super::judge::Copies;
use super::matching::Totals;
use super::sides::Sides;
use super::table::Rows;
use crate::report::EXAMPLES;
use crate::spill::Sorter;

/// How many unmatched keys of each side are kept, to see whether they are respellings of one another.
const SAMPLE_KEYS: usize = 1000;
const SAMPLE_KEY_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Lost,
    Duplicated,
    Pending,
    Unexpected,
}

/// In the order of the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Lost,
    LostAfterLastMatch,
    /// The sink has more copies than the source.
    RepeatedByConsumer,
    RepeatedByProducer,
    /// As many copies as the source has with its aborted and open ones.
    RepeatedUncommitted,
    /// The source holds it only in a transaction that did not commit.
    UnexpectedUncommitted,
    UnexpectedAfterLastMatch,
    Unexpected,
    Pending,
    /// The source has several copies, and the sink one.
    Absorbed,
    /// A spreadsheet may have mangled the other side's copy.
    Mangled,
}

impl Verdict {
    fn of(sides: &Sides<'_>, totals: &Totals, copies: &Copies, key: &[u8]) -> Option<Self> {
        let (place, lane) = (copies.anchor.place, sides.lane(copies.anchor.place));
        let is_mangled = || {
            sides.exports[1 - sides.side(lane)]
                .as_ref()
                .is_some_and(|other| other.may_have_mangled(key))
        };
        Some(match (copies.in_source, copies.in_sink) {
            (0, 0) | (1, 1) => return None,
            (_, 1) if copies.in_source > 1 => {
                return (copies.consumed > 1).then_some(Self::Absorbed);
            }
            (_, 0) | (0, 1) if is_mangled() => Self::Mangled,
            (_, 0) if copies.consumed == 0 || copies.underway > 0 => Self::Pending,
            (_, 0) if totals.is_after_last_match(lane, place) => Self::LostAfterLastMatch,
            (_, 0) => Self::Lost,
            (0, 1) if copies.uncommitted > 0 => Self::UnexpectedUncommitted,
            (0, 1) if totals.is_after_last_match(lane, place) => Self::UnexpectedAfterLastMatch,
            (0, 1) => Self::Unexpected,
            (source, sink) if sink <= source => Self::RepeatedByProducer,
            (source, sink) if sink <= source + copies.uncommitted => Self::RepeatedUncommitted,
            _ => Self::RepeatedByConsumer,
        })
    }

    /// In the `keys` table, which lists only keys that did not arrive exactly once.
    pub fn status(self) -> Option<Status> {
        match self {
            Self::Lost | Self::LostAfterLastMatch => Some(Status::Lost),
            Self::RepeatedByConsumer | Self::RepeatedByProducer | Self::RepeatedUncommitted => {
                Some(Status::Duplicated)
            }
            Self::UnexpectedUncommitted | Self::UnexpectedAfterLastMatch | Self::Unexpected => {
                Some(Status::Unexpected)
            }
            Self::Pending => Some(Status::Pending),
            Self::Absorbed | Self::Mangled => None,
        }
    }
}

/// One key, or a run of them.
pub struct Case {
    pub key: String,
    pub copies: Copies,
    pub keys: u64,
    pub run: Option<Run>,
    pub diagnosis: Option<Diagnosis>,
}

#[derive(Default)]
pub struct Tally {
    pub keys: u64,
    pub examples: Vec<Case>,
}

#[derive(Default)]
pub struct Counts {
    /// Unsettled keys that the sink holds once all the same.
    pub once: u64,
    /// Beyond each key's first, as far as its copies on either side show.
    pub extra_deliveries: u64,
    pub extra_effects: u64,
    pub absorbed: u64,
    /// Events that the group read again after a rewind, and that the sink holds twice, or not at all.
    pub reread_and_repeated: u64,
    pub reread_and_lost: u64,
    /// Unexpected keys that come before the sink's first match.
    pub early: u64,
}

pub struct Ledger {
    pub tallies: BTreeMap<(Verdict, Option<Pattern>), Tally>,
    pub counts: Counts,
    /// Some keys that only the source holds, and some that only the sink does.
    pub unmatched: [Vec<String>; 2],
    /// Of the `keys` table.
    pub rows: Rows,
    /// The case that the next key may continue.
    open: Option<(Verdict, Case)>,
}

impl Ledger {
    pub fn sum_up(sides: &Sides<'_>, totals: &Totals, mut unsettled: Sorter) -> Result<Self> {
        let (tallies, counts, unmatched) = Default::default();
        let rows = Rows::new(sides);
        let (mut ledger, mut sorted) = (
            Self {
                tallies,
                counts,
                unmatched,
                rows,
                open: None,
            },
            unsettled.sorted()?,
        );
        while let Some(pair) = sorted.next_pair()? {
            let (copies, key) = Copies::read(pair)?;
            ledger.counts.once += u64::from(copies.in_source > 0 && copies.in_sink == 1);
            let Some(verdict) = Verdict::of(sides, totals, &copies, key) else {
                continue;
            };
            ledger.count(sides, totals, verdict, &copies);
            ledger.sample(&copies, key);
            ledger.extend_case(sides, verdict, copies, key);
            ledger.rows.push(sides, verdict, &copies, key)?;
        }
        ledger.close_case(sides);
        Ok(ledger)
    }

    pub fn keys(&self, is_wanted: impl Fn(Verdict) -> bool) -> u64 {
        self.tallies
            .iter()
            .filter(|((verdict, _), _)| is_wanted(*verdict))
            .map(|(_, tally)| tally.keys)
            .sum()
    }

    fn count(&mut self, sides: &Sides<'_>, totals: &Totals, verdict: Verdict, copies: &Copies) {
        let (counts, anchor, lane) = (
            &mut self.counts,
            copies.anchor,
            sides.lane(copies.anchor.place),
        );
        counts.extra_deliveries += copies.consumed.max(copies.in_sink).saturating_sub(1);
        counts.extra_effects += copies.in_sink.saturating_sub(1);
        counts.absorbed += if copies.in_sink > 0 {
            copies.consumed.saturating_sub(copies.in_sink)
        } else {
            0
        };
        let rewinds = sides
            .timeline
            .as_ref()
            .and_then(|timeline| timeline.commits(lane))
            .into_iter()
            .flat_map(|it| &it.rewinds);
        let rereads = rewinds
            .filter(|rewind| rewind.reread().contains(&anchor.offset))
            .count() as u64;
        counts.reread_and_repeated += rereads.min(copies.in_sink.saturating_sub(copies.in_source));
        counts.reread_and_lost += if copies.in_sink == 0 { rereads } else { 0 };
        counts.early += u64::from(
            verdict == Verdict::Unexpected && totals.is_before_first_match(lane, anchor.place),
        );
    }

    fn sample(&mut self, copies: &Copies, key: &[u8]) {
        let sample = &mut self.unmatched[usize::from(copies.in_source == 0)];
        if copies.in_source.min(copies.in_sink) == 0
            && sample.len() < SAMPLE_KEYS
            && key.len() <= SAMPLE_KEY_BYTES
        {
            sample.push(String::from_utf8_lossy(key).into());
        }
    }

    fn extend_case(&mut self, sides: &Sides<'_>, verdict: Verdict, copies: Copies, key: &[u8]) {
        let (lane, offset) = (sides.lane(copies.anchor.place), copies.anchor.offset);
        let single = Run {
            partition: lane,
            first: offset,
            last: offset,
        };
        if let Some((
            open,
            Case {
                run: Some(run),
                keys,
                ..
            },
        )) = &mut self.open
            && (*open, run.partition) == (verdict, lane)
            && single.starts_at(sides, run.last.saturating_add(1))
        {
            (run.last, *keys) = (offset, *keys + 1);
            return;
        }
        self.close_case(sides);
        let forms_runs = matches!(
            verdict,
            Verdict::Lost
                | Verdict::LostAfterLastMatch
                | Verdict::RepeatedByConsumer
                | Verdict::Pending
        );
        let run = (forms_runs && copies.in_source > 0).then_some(single);
        self.open = Some((
            verdict,
            Case {
                key: String::from_utf8_lossy(key).into(),
                copies,
                keys: 1,
                run,
                diagnosis: None,
            },
        ));
    }

    fn close_case(&mut self, sides: &Sides<'_>) {
        let Some((verdict, mut case)) = self.open.take() else {
            return;
        };
        case.diagnosis = case.run.and_then(|run| match verdict {
            Verdict::RepeatedByConsumer => run.diagnose_repeat(sides),
            Verdict::Lost | Verdict::LostAfterLastMatch => run.diagnose_loss(sides),
            _ => None,
        });
        let tally = self
            .tallies
            .entry((verdict, case.diagnosis.map(|diagnosis| diagnosis.pattern)))
            .or_default();
        tally.keys += case.keys;
        if tally.examples.len() < EXAMPLES {
            tally.examples.push(case);
        }
    }
}
