//! Finds replays in a topic that has no id, by the order of its records alone.
//!
//! A sender that restarts from a saved position writes its last records again, right after the first time. Single
//! records may recur there by chance. A whole run that repeats itself at once, beginning at a pause, does not.

use std::collections::VecDeque;

use hashbrown::HashSet;

use crate::analyze::keys::Place;

/// So many records in a row must be equal before a match is followed. Fewer meet by chance where records have few values.
const SHINGLE: usize = 8;
/// How many records of a partition are remembered. A run and its repeat must both fit.
const WINDOW: usize = 1 << 19;
const TABLE_BITS: u32 = 18;
/// No process restarts faster.
const SHORTEST_RESTART_MS: i64 = 1000;
/// The pause of a restart is this many times the usual time between two records.
const UNUSUAL_PAUSE: i64 = 10;
/// A run that comes this often follows a schedule.
const SCHEDULE_ROUNDS: usize = 3;
/// Where other runs match for more than one record in this many, a run that repeats itself may be chance as well.
const RARE_MATCHES: u64 = 20;
/// For each topic.
const MOST_PAIRS: usize = 1 << 19;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// One record of a partition.
#[derive(Clone, Copy)]
pub struct Step {
    /// Of its content, without any time.
    pub hash: u64,
    pub place: Place,
    pub timestamp: i64,
    pub opens_session: bool,
}

/// The runs of one topic that repeat themselves at once.
#[derive(Default)]
pub struct Tandems {
    /// Each record of those runs, with the place of its first copy.
    pairs: Vec<(Place, Place)>,
    records: u64,
    repeated: u64,
    /// The records that lie in any other match.
    matched: u64,
}

impl Tandems {
    /// The records in log order, or none where runs repeat too often to mean anything.
    pub fn into_replayed(mut self) -> Vec<(Place, Place)> {
        if self.matched * RARE_MATCHES > self.records || self.repeated * 2 >= self.records {
            return Vec::new();
        }
        self.pairs.sort_unstable();
        self.pairs.dedup_by_key(|(place, _)| *place);
        self.pairs
    }
}

/// Records that equal those a fixed distance before them. They are counted from the start of the pass.
#[derive(Clone, Copy)]
struct Match {
    start: usize,
    distance: usize,
}

#[derive(Default)]
pub struct TandemFinder {
    window: VecDeque<Step>,
    /// The number of the window's first record.
    first: usize,
    /// A rolling hash of the last [`SHINGLE`] records.
    shingle: u64,
    /// By shingle, the number of the record after its last occurrence.
    table: Vec<usize>,
    current: Option<Match>,
    /// Where the last match ended.
    matched_up_to: usize,
}

impl TandemFinder {
    pub fn add(&mut self, step: Step, tandems: &mut Tandems) {
        tandems.records += 1;
        let number = self.end();
        if let Some(current) = self.current
            && self.hash(number - current.distance) != Some(step.hash)
        {
            self.end_match(tandems);
        }
        let leaving = number
            .checked_sub(SHINGLE)
            .and_then(|number| self.hash(number));
        let weight = MULTIPLIER.wrapping_pow(SHINGLE as u32);
        self.shingle = (self
            .shingle
            .wrapping_mul(MULTIPLIER)
            .wrapping_add(step.hash))
        .wrapping_sub(leaving.unwrap_or(0).wrapping_mul(weight));
        if self.window.len() == WINDOW {
            self.window.pop_front();
            self.first += 1;
        }
        self.window.push_back(step);
        self.table.resize(1 << TABLE_BITS, 0);
        let slot = self.shingle.wrapping_mul(MULTIPLIER) >> (64 - TABLE_BITS);
        let earlier_end = std::mem::replace(&mut self.table[slot as usize], number + 1);
        if self.current.is_none() && earlier_end >= self.first + SHINGLE {
            self.current = self.match_at(number + 1 - earlier_end);
        }
    }

    /// Ends a partition.
    pub fn close(&mut self, tandems: &mut Tandems) {
        self.end_match(tandems);
        self.first = self.end();
        self.window.clear();
        self.shingle = 0;
    }

    fn end(&self) -> usize {
        self.first + self.window.len()
    }

    fn hash(&self, number: usize) -> Option<u64> {
        Some(self.window.get(number.checked_sub(self.first)?)?.hash)
    }

    /// The match that reaches up to the newest record, if it is as long as a shingle.
    fn match_at(&self, distance: usize) -> Option<Match> {
        // Going back no further than this keeps the work linear.
        let earliest = self
            .matched_up_to
            .saturating_sub(4 * SHINGLE)
            .max(self.first + distance);
        let numbers = (earliest..self.end()).rev();
        let equal = numbers.take_while(|number| self.hash(*number) == self.hash(number - distance));
        let length = equal.count();
        (length >= SHINGLE).then(|| Match {
            start: self.end() - length,
            distance,
        })
    }

    fn end_match(&mut self, tandems: &mut Tandems) {
        let Some(found) = self.current.take() else {
            return;
        };
        let length = self.end() - found.start.max(self.matched_up_to);
        self.matched_up_to = self.end();
        let Some(restart) = self
            .restart_in(found)
            .filter(|_| tandems.pairs.len() < MOST_PAIRS)
        else {
            tandems.matched += length as u64;
            return;
        };
        let rounds = (self.end() - restart) / found.distance;
        let originals = restart - found.distance - self.first;
        for index in 0..(rounds + 1) * found.distance {
            let original = self.window[originals + index % found.distance].place;
            tandems
                .pairs
                .push((self.window[originals + index].place, original));
        }
        tandems.repeated += (rounds * found.distance) as u64;
        tandems.matched += length.saturating_sub(rounds * found.distance) as u64;
    }

    /// The first record of the repeat, if the match is a replay. By chance a match may begin a little before it.
    fn restart_in(&self, Match { start, distance }: Match) -> Option<usize> {
        let rounds = (self.end() - start) / distance;
        if distance < SHINGLE
            || !(1..SCHEDULE_ROUNDS).contains(&rounds)
            || start < self.first + distance
        {
            return None;
        }
        let step = |number: usize| &self.window[number - self.first];
        let pause = |number: usize| {
            step(number)
                .timestamp
                .saturating_sub(step(number - 1).timestamp)
        };
        let starts = start..=self.end() - rounds * distance;
        let restart = starts.max_by_key(|&number| (step(number).opens_session, pause(number)))?;
        let mut pauses: Vec<_> = (restart - distance + 1..restart).map(pause).collect();
        let usual_pause = *pauses.select_nth_unstable((distance - 1) / 2).1;
        let is_restart = step(restart).opens_session
            || pause(restart) >= SHORTEST_RESTART_MS.max(usual_pause.saturating_mul(UNUSUAL_PAUSE));
        let values: HashSet<_> = (restart..restart + distance)
            .map(|number| step(number).hash)
            .collect();
        (is_restart && values.len() >= SHINGLE).then_some(restart)
    }
}
