//! Reads the unsettled records again, and gathers what became of each real key.

use std::io;

use anyhow::Result;

use super::matching::{HashFilter, Matched};
use super::sides::{SINK, SOURCE, Sides, Sighting};
use crate::analyze::keys::{Found, Place};
use crate::format::{Cursor, Malformed, put_uvarint};
use crate::log::Outcome;
use crate::payload::KeyReader;
use crate::spill::Sorter;

/// The copies of one key.
#[derive(Clone, Copy)]
pub struct Copies {
    /// The first in the source that was consumed, else the first there, else the first in the sink.
    pub anchor: Sighting,
    /// The first two in the sink, as far as there are any.
    pub effects: [Sighting; 2],
    pub in_source: u64,
    pub consumed: u64,
    /// In the source, in transactions that are aborted or open.
    pub uncommitted: u64,
    pub in_sink: u64,
    /// In the sink, in open transactions.
    pub underway: u64,
    /// Whether the user's filters admit any of them.
    is_in_scope: bool,
}

impl Copies {
    fn new(first: Sighting) -> Self {
        let (in_source, consumed, uncommitted, in_sink, underway, is_in_scope) = Default::default();
        Self {
            anchor: first,
            effects: [first; 2],
            in_source,
            consumed,
            uncommitted,
            in_sink,
            underway,
            is_in_scope,
        }
    }

    fn add(&mut self, sides: &Sides<'_>, sighting: Sighting, is_in_scope: bool) {
        let lane = sides.lane(sighting.place);
        self.is_in_scope |= is_in_scope;
        match (sides.side(lane), sides.outcome(sighting.place)) {
            (SOURCE, Outcome::Plain) => {
                let is_consumed = sides.is_consumed(lane, sighting.offset);
                if self.in_source == 0 || (is_consumed && self.consumed == 0) {
                    self.anchor = sighting;
                }
                self.in_source += 1;
                self.consumed += u64::from(is_consumed);
            }
            (SOURCE, _) => self.uncommitted += 1,
            (_, Outcome::Plain) => {
                if self.in_source + self.in_sink == 0 {
                    self.anchor = sighting;
                }
                if self.in_sink < 2 {
                    self.effects[self.in_sink as usize] = sighting;
                }
                self.in_sink += 1;
            }
            (_, outcome) => self.underway += u64::from(outcome == Outcome::Open),
        }
    }

    fn write(&self, key: &[u8], out: &mut Vec<u8>) {
        out.clear();
        let counts = [
            self.in_source,
            self.consumed,
            self.uncommitted,
            self.in_sink,
            self.underway,
        ];
        counts.into_iter().for_each(|count| put_uvarint(out, count));
        self.effects
            .iter()
            .take(self.in_sink as usize)
            .for_each(|effect| out.extend(effect.to_bytes()));
        out.extend(key);
    }

    /// The copies and the key, from a pair of what [`judge`] returns.
    pub fn read<'a>((anchor, value): (&[u8], &'a [u8])) -> Result<(Self, &'a [u8]), Malformed> {
        let (mut copies, mut cursor) = (Self::new(Sighting::from_bytes(anchor)), Cursor(value));
        let Self {
            in_source,
            consumed,
            uncommitted,
            in_sink,
            underway,
            ..
        } = &mut copies;
        for count in [in_source, consumed, uncommitted, in_sink, underway] {
            *count = cursor.uvarint()?;
        }
        for effect in copies.effects.iter_mut().take(copies.in_sink as usize) {
            *effect = Sighting::from_bytes(cursor.take(Sighting::SIZE)?);
        }
        Ok((copies, cursor.0))
    }
}

/// The [`Copies`] of each unsettled key, in the order of their anchors.
pub fn judge(sides: &Sides<'_>, matched: &mut Matched) -> Result<Sorter> {
    let sorter = || Sorter::new(sides.inspection.settings.spill.share(2));
    let mut judge = Judge {
        sides,
        repeated: &matched.repeated,
        by_key: sorter(),
        verdicts: sorter(),
        buffer: Vec::new(),
    };
    judge.read_records(&mut matched.unsettled)?;
    judge.read_rows(&mut matched.unsettled)?;
    let mut by_key = std::mem::replace(&mut judge.by_key, sorter());
    let (mut sorted, mut key, mut copies) = (by_key.sorted()?, Vec::new(), None);
    loop {
        let next = sorted.next_pair()?;
        if let Some(done) = copies.take_if(|_| next.is_none_or(|(next, _)| next != key)) {
            judge.conclude(&key, &done)?;
            widen_spans(sides, &mut matched.totals, &done);
        }
        let Some((next, value)) = next else {
            return Ok(judge.verdicts);
        };
        let sighting = Sighting::from_bytes(value);
        next.clone_into(&mut key);
        copies.get_or_insert(Copies::new(sighting)).add(
            sides,
            sighting,
            value[Sighting::SIZE] == 1,
        );
    }
}

/// The first copy of a key that the source repeats is a match too.
fn widen_spans(sides: &Sides<'_>, totals: &mut super::matching::Totals, copies: &Copies) {
    if copies.in_source > 1 && copies.in_sink > 0 {
        for Sighting { place, .. } in [copies.anchor, copies.effects[0]] {
            totals.widen(sides.lane(place), (place, place));
        }
    }
}

struct Judge<'a> {
    sides: &'a Sides<'a>,
    repeated: &'a HashFilter,
    by_key: Sorter,
    verdicts: Sorter,
    buffer: Vec<u8>,
}

/// The keys of some records, end to end, and the readers that found them.
struct Reread<'a> {
    readers: [Option<KeyReader<'a>>; 2],
    keys: Vec<u8>,
    sightings: Vec<(Sighting, bool, usize)>,
}

impl<'a> Judge<'a> {
    fn read_records(&mut self, unsettled: &mut Sorter) -> Result<()> {
        let (sides, query) = (self.sides, self.sides.query);
        let (catalog, settings) = (&sides.inspection.catalog, &sides.inspection.settings);
        let digest = || Reread {
            readers: [None, None],
            keys: Vec::new(),
            sightings: Vec::new(),
        };
        let extract = |reread: &mut Reread<'a>,
                       Found {
                           source,
                           place,
                           record,
                           ..
                       }: Found<'_>| {
            let Some((side, selector)) = query.side_of(source) else {
                return;
            };
            let reader = reread.readers[side]
                .get_or_insert_with(|| KeyReader::new(selector, &query.schemas));
            let Ok(key) = reader.read(&record) else {
                return;
            };
            let is_in_scope = source.partition.is_selected
                && catalog.scope.overlaps(record.timestamp, record.timestamp);
            reread.keys.extend(key);
            reread.sightings.push((
                Sighting {
                    place,
                    offset: record.offset,
                },
                is_in_scope,
                key.len(),
            ));
        };
        let gone = sides.places.read(
            (catalog, self.sides.histories, settings),
            unsettled,
            digest,
            extract,
            |reread| {
                let mut keys = &reread.keys[..];
                reread
                    .sightings
                    .into_iter()
                    .try_for_each(|(sighting, is_in_scope, length)| {
                        self.add(
                            keys.split_off(..length).unwrap_or_default(),
                            sighting,
                            is_in_scope,
                        )
                    })
            },
        )?;
        anyhow::ensure!(
            gone == 0,
            "a segment was deleted or rewritten during the audit; run it again, or on a copy"
        );
        Ok(())
    }

    fn read_rows(&mut self, unsettled: &mut Sorter) -> io::Result<()> {
        let (sides, mut sorted) = (self.sides, unsettled.sorted()?);
        let mut next =
            || io::Result::Ok(sorted.next_pair()?.map(|(place, _)| Place::from_key(place)));
        let mut wanted = next()?;
        // A row has no partition and no time.
        let is_unfiltered = sides.inspection.catalog.scope.has_whole_topics();
        for side in [SOURCE, SINK] {
            while wanted.is_some_and(|place| place < sides.place_of_line(side, 0)) {
                wanted = next()?;
            }
            let Some(export) = sides.exports[side].as_ref().filter(|_| wanted.is_some()) else {
                continue;
            };
            let mut visit = |line, key: &[u8]| {
                let place = sides.place_of_line(side, line);
                if wanted == Some(place) {
                    wanted = next()?;
                    self.add(
                        key,
                        Sighting {
                            place,
                            offset: line as i64,
                        },
                        is_unfiltered && line > export.last_title,
                    )?;
                }
                Ok(())
            };
            export
                .keys
                .blocks()
                .try_for_each(|block| export.keys.for_each(block, &mut visit))?;
        }
        Ok(())
    }

    /// A key that occurs once needs no sorting to meet its copies.
    fn add(&mut self, key: &[u8], sighting: Sighting, is_in_scope: bool) -> io::Result<()> {
        if self.repeated.may_hold(key) {
            self.buffer.clear();
            self.buffer
                .extend(sighting.to_bytes().into_iter().chain([is_in_scope.into()]));
            return self.by_key.push(key, &self.buffer);
        }
        let mut copies = Copies::new(sighting);
        copies.add(self.sides, sighting, is_in_scope);
        self.conclude(key, &copies)
    }

    fn conclude(&mut self, key: &[u8], copies: &Copies) -> io::Result<()> {
        copies.write(key, &mut self.buffer);
        if copies.is_in_scope {
            self.verdicts.push(&copies.anchor.to_bytes(), &self.buffer)
        } else {
            Ok(())
        }
    }
}
