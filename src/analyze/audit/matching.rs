//! Brings the copies of each key together, and sets aside the keys that arrived as they should.
//!
//! Most keys are judged by their 64-bit hashes. A hash that occurs once is surely one key. Several
//! copies raise an alarm only after their real keys have been compared. So a collision can only
//! hide a fault, with a chance of less than one in 10^11 among a hundred million keys.

use std::io;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::copies::{Copies, Status, Verdict};
use super::ordinals::{Ordinal, OrdinalSet};
use super::reread;
use super::result::Totals;
use super::sides::Sides;
use crate::analyze::keys::{Fingerprints, RealKeys, Share, SomeKeys};
use crate::dense_map::{DenseMap, Keyed};
use crate::report::EXAMPLES;
use crate::spill::{Sorted, Sorter};

pub struct Matched {
    pub settled: Settled,
    pub unsettled: Unsettled,
}

/// What is counted of every key.
pub struct Settled {
    pub totals: Totals,
    /// For each lane, from its first key that the other side holds too, to its last.
    matches: Vec<Option<RangeInclusive<Ordinal>>>,
    pub absorbed_keys: u64,
    /// The first few.
    pub absorbed_examples: Vec<Copies>,
    pub mangled_keys: u64,
    /// Keys that only an export holds, of which the filters cannot tell whether they are meant.
    pub unplaced_in_source: u64,
    pub unplaced_in_sink: u64,
}

/// The keys that have a [`Status`].
pub struct Unsettled {
    /// Those with just one copy, which says all about them.
    alone: OrdinalSet,
    /// The [`Copies`] of the others, by their anchors.
    others: Sorter,
}

pub fn match_keys(sides: &Sides<'_>, fingerprints: Fingerprints) -> Result<Matched> {
    let settings = &sides.inspection.settings;
    let mut matched = Matched {
        settled: Settled::new(sides),
        unsettled: Unsettled {
            alone: OrdinalSet::default(),
            others: Sorter::new(settings.spill.share(2)),
        },
    };
    let mut unconfirmed = OrdinalSet::default();
    let judge = |table: &mut KeyTable, share: &Share<'_>| table.judge(sides, share);
    fingerprints.each_share(settings, judge, |judged| {
        for &ordinal in &judged.unconfirmed {
            unconfirmed.insert(ordinal);
        }
        matched.add(judged)
    })?;
    confirm(sides, &unconfirmed, &mut matched)?;
    Ok(matched)
}

/// Judges these copies by their real keys.
fn confirm(sides: &Sides<'_>, unconfirmed: &OrdinalSet, matched: &mut Matched) -> Result<()> {
    /// So many keys are handed over at once.
    const HELD: u64 = 1 << 12;
    let settings = &sides.inspection.settings;
    let count = unconfirmed.count();
    let mut real_keys = RealKeys::new(count, &settings.spill.share(2));
    let mut held = SomeKeys::new(count);
    let mut read = 0;
    reread::keys(sides, unconfirmed, |found| {
        held.push(found.key, found.key, &found.ordinal);
        read += 1;
        if read % HELD == 0 {
            real_keys.add(&mut held)?;
        }
        Ok(())
    })?;
    real_keys.add(&mut held)?;
    let judge = |sorted: Sorted<'_>| judge_real_keys(sides, sorted);
    real_keys.each_bucket(settings, judge, |judged| matched.add(judged))?;
    Ok(())
}

fn judge_real_keys(sides: &Sides<'_>, mut sorted: Sorted<'_>) -> io::Result<Judged> {
    let mut judged = Judged::new(sides);
    let mut key = Vec::new();
    let mut copies = Copies::default();
    loop {
        let next = sorted.next_item::<Ordinal>()?;
        if copies.total > 0 && next.is_none_or(|(next_key, _)| next_key != key) {
            let other_side = sides.export_that_lacks(&copies);
            copies.may_be_mangled = other_side.is_some_and(|export| export.may_have_mangled(&key));
            if judged.settled.add(sides, &copies, copies.verdict(sides)) {
                judged.others.push(copies);
            }
            copies = Copies::default();
        }
        let Some((next_key, ordinal)) = next else {
            return Ok(judged);
        };
        next_key.clone_into(&mut key);
        copies.add(sides, sides.lane(ordinal), ordinal);
    }
}

impl Matched {
    fn add(&mut self, judged: Judged) -> io::Result<()> {
        self.settled.merge(judged.settled);
        for ordinal in judged.alone {
            self.unsettled.alone.insert(ordinal);
        }
        let mut others = judged.others.iter();
        others.try_for_each(|copies| self.unsettled.push(copies))
    }
}

/// The keys of one share. Each thread reuses its own.
#[derive(Default)]
struct KeyTable(DenseMap<HashedKey>);

struct HashedKey {
    hash: u64,
    copies: Copies,
}

impl Keyed for HashedKey {
    type Key<'a> = u64;

    fn key(&self) -> u64 {
        self.hash
    }

    fn has_key(&self, hash: u64) -> bool {
        self.hash == hash
    }
}

/// What one share or bucket adds to the result.
struct Judged {
    settled: Settled,
    alone: Vec<Ordinal>,
    others: Vec<Copies>,
    unconfirmed: Vec<Ordinal>,
}

impl Judged {
    fn new(sides: &Sides<'_>) -> Self {
        Self {
            settled: Settled::new(sides),
            alone: Vec::new(),
            others: Vec::new(),
            unconfirmed: Vec::new(),
        }
    }
}

impl KeyTable {
    fn gather(&mut self, sides: &Sides<'_>, share: &Share<'_>) -> io::Result<()> {
        self.0.clear();
        let mut lanes = sides.lane_cursor();
        share.for_each(|hash, place| {
            let copies = Copies::default();
            let index = self.0.find_or_insert(hash, || HashedKey { hash, copies });
            let ordinal = Ordinal(place.address());
            self.0[index]
                .copies
                .add(sides, lanes.seek(ordinal), ordinal);
        })
    }

    fn judge(&mut self, sides: &Sides<'_>, share: &Share<'_>) -> io::Result<Judged> {
        self.gather(sides, share)?;
        let mut judged = Judged::new(sides);
        let mut doubtful = hashbrown::HashSet::new();
        for HashedKey { hash, copies } in self.0.iter() {
            let verdict = copies.verdict(sides);
            if needs_real_key(sides, copies, verdict) {
                doubtful.insert(*hash);
            } else if judged.settled.add(sides, copies, verdict) {
                match copies.total {
                    1 => judged.alone.push(copies.anchor()),
                    _ => judged.others.push(*copies),
                }
            }
        }
        if !doubtful.is_empty() {
            share.for_each(|hash, place| {
                if doubtful.contains(&hash) {
                    judged.unconfirmed.push(Ordinal(place.address()));
                }
            })?;
        }
        Ok(judged)
    }
}

#[inline]
fn needs_real_key(sides: &Sides<'_>, copies: &Copies, verdict: Option<Verdict>) -> bool {
    let Some(status) = verdict.and_then(Verdict::status) else {
        return false;
    };
    let is_alarm = !matches!(status, Status::Pending | Status::Deleted);
    let other_side = sides.export_that_lacks(copies);
    (is_alarm && copies.total > 1) || other_side.is_some_and(|export| export.mangled.count > 0)
}

impl Settled {
    fn new(sides: &Sides<'_>) -> Self {
        Self {
            totals: Totals::default(),
            matches: vec![None; sides.keys.lanes.len()],
            absorbed_keys: 0,
            absorbed_examples: Vec::new(),
            mangled_keys: 0,
            unplaced_in_source: 0,
            unplaced_in_sink: 0,
        }
    }

    /// Counts a key, and returns whether it is to be listed.
    #[inline]
    fn add(&mut self, sides: &Sides<'_>, copies: &Copies, verdict: Option<Verdict>) -> bool {
        let is_matched = copies.in_source > 0 && copies.in_sink > 0;
        if is_matched {
            // A key's later copies say nothing of how far the consumer has come.
            for first in [copies.anchor(), copies.effects[0]] {
                self.widen(sides.lane_index(first), first..=first);
            }
        }
        if !copies.is_in_scope {
            if !is_matched && verdict.is_some() && sides.is_unplaced_row(copies.anchor()) {
                self.unplaced_in_source += u64::from(copies.in_source > 0);
                self.unplaced_in_sink += u64::from(copies.in_sink > 0);
            }
            return false;
        }
        let Some(verdict) = verdict else {
            self.totals.once += u64::from(is_matched);
            return false;
        };
        if copies.total > 1 {
            self.count_repeats(sides, copies, verdict);
        }
        match verdict {
            Verdict::Absorbed => {
                self.totals.once += 1;
                self.absorbed_keys += 1;
                self.keep_if_early(*copies);
            }
            Verdict::Mangled => self.mangled_keys += 1,
            _ => return true,
        }
        false
    }

    fn count_repeats(&mut self, sides: &Sides<'_>, copies: &Copies, verdict: Verdict) {
        let totals = &mut self.totals;
        if sides.is_change_stream || sides.topics.is_mirror {
            // Here a key rightly comes again, and only what the source lacks is a repeat.
            if verdict.status() == Some(Status::Duplicated) {
                let surplus = copies.in_sink.saturating_sub(copies.in_source.max(1));
                totals.duplicate_deliveries += u64::from(surplus);
                totals.duplicate_effects += u64::from(match verdict {
                    Verdict::RowForEachChange => copies.in_sink - 1,
                    _ => surplus,
                });
            }
            return;
        }
        let deliveries = copies.consumed.max(copies.in_sink);
        totals.duplicate_deliveries += u64::from(deliveries.saturating_sub(1));
        totals.duplicate_effects += u64::from(copies.in_sink.saturating_sub(1));
        if copies.in_sink > 0 {
            totals.duplicates_absorbed += u64::from(deliveries - copies.in_sink);
        }
    }

    fn keep_if_early(&mut self, copies: Copies) {
        let examples = &mut self.absorbed_examples;
        let position = examples.partition_point(|other| other.anchor() < copies.anchor());
        if position < EXAMPLES {
            examples.insert(position, copies);
            examples.truncate(EXAMPLES);
        }
    }

    #[inline]
    fn widen(&mut self, lane: usize, more: RangeInclusive<Ordinal>) {
        let known = self.matches[lane].get_or_insert(more.clone());
        *known = *known.start().min(more.start())..=*known.end().max(more.end());
    }

    fn merge(&mut self, other: Self) {
        self.totals.once += other.totals.once;
        self.totals.duplicate_deliveries += other.totals.duplicate_deliveries;
        self.totals.duplicate_effects += other.totals.duplicate_effects;
        self.totals.duplicates_absorbed += other.totals.duplicates_absorbed;
        self.absorbed_keys += other.absorbed_keys;
        self.mangled_keys += other.mangled_keys;
        self.unplaced_in_source += other.unplaced_in_source;
        self.unplaced_in_sink += other.unplaced_in_sink;
        for copies in other.absorbed_examples {
            self.keep_if_early(copies);
        }
        for (lane, matches) in other.matches.into_iter().enumerate() {
            if let Some(matches) = matches {
                self.widen(lane, matches);
            }
        }
    }

    pub fn has_matches(&self) -> bool {
        self.matches.iter().any(Option::is_some)
    }

    pub fn is_before_first_match(&self, lane: usize, ordinal: Ordinal) -> bool {
        let matches = self.matches[lane].as_ref();
        matches.is_some_and(|matches| ordinal < *matches.start())
    }

    #[inline]
    pub fn is_after_last_match(&self, lane: usize, ordinal: Ordinal) -> bool {
        let matches = self.matches[lane].as_ref();
        matches.is_none_or(|matches| ordinal > *matches.end())
    }
}

impl Unsettled {
    fn push(&mut self, copies: &Copies) -> io::Result<()> {
        self.others
            .push_item(&copies.anchor().0.to_be_bytes(), copies)
    }

    /// The keys in the order of their anchors. It may be called again.
    pub fn in_order<'a>(&'a mut self, sides: &'a Sides<'a>) -> io::Result<InOrder<'a>> {
        let mut others = self.others.sorted()?;
        Ok(InOrder {
            sides,
            lanes: sides.lane_cursor(),
            alone: &self.alone,
            next_alone: self.alone.next_member(Ordinal(0)),
            next_other: others.next_item()?.map(|(_, copies)| copies),
            others,
        })
    }
}

pub struct InOrder<'a> {
    sides: &'a Sides<'a>,
    lanes: super::sides::LaneCursor<'a>,
    alone: &'a OrdinalSet,
    next_alone: Option<Ordinal>,
    others: Sorted<'a>,
    next_other: Option<Copies>,
}

impl InOrder<'_> {
    #[inline]
    pub fn next_key(&mut self) -> io::Result<Option<Copies>> {
        let next_other = self.next_other.as_ref();
        if let Some(ordinal) = self.next_alone
            && next_other.is_none_or(|other| ordinal < other.anchor())
        {
            self.next_alone = self.alone.next_member(ordinal.plus(1));
            let mut copies = Copies::default();
            copies.add(self.sides, self.lanes.seek(ordinal), ordinal);
            return Ok(Some(copies));
        }
        let following = self.others.next_item()?.map(|(_, copies)| copies);
        Ok(std::mem::replace(&mut self.next_other, following))
    }
}
