//! Joins duplicates to their originals, from the rows of the `duplicates` table.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;

use super::{each_row, indexes};
use crate::report::picture::{Fill, Link, Picture, View};
use crate::report::{Report, Value, words};
use crate::scan::Catalog;

const MAX_LINKS: usize = 24;
/// How many of the producers that wrote duplicates are sure of a lane.
const MAX_INVOLVED: usize = 4;

#[derive(Clone, Copy)]
struct Written {
    partition: i32,
    offset: i64,
    producer_id: i64,
}

/// Visits each repeat, with its topic and its original.
fn each_pair(report: &Report, mut visit: impl FnMut(&str, [Written; 2])) -> io::Result<()> {
    each_row(report, "duplicates", ["topic", "copies"], |cells| {
        let [Value::Text(topic), Value::Rows(columns, copies)] = cells else { return Ok(()) };
        let (indexes, mut original) = (indexes(columns, ["partition", "offset", "producer_id"]), None);
        copies(&mut |row| {
            let [partition, offset, producer_id] =
                indexes.map(|index| if let Value::Int(number) = row[index] { number } else { -1 });
            let copy = Written { partition: partition as i32, offset, producer_id };
            match original {
                Some(original) => visit(topic, [original, copy]),
                None => original = Some(copy),
            }
            Ok(())
        })
    })
}

/// The ids of the partitions that hold a duplicate or its original.
pub fn partitions(catalog: &Catalog, report: &Report) -> io::Result<BTreeSet<usize>> {
    let mut ids = BTreeSet::new();
    each_pair(report, |topic, pair| {
        ids.extend(pair.iter().filter_map(|copy| catalog.find(topic, copy.partition)).map(|source| source.id));
    })?;
    Ok(ids)
}

/// Returns, for each picture, some of the producer ids that took part.
pub fn draw(report: &Report, pictures: &mut [Picture]) -> io::Result<Vec<BTreeSet<i64>>> {
    let mut involved = vec![BTreeSet::new(); pictures.len()];
    let mut tallies: Vec<Vec<_>> =
        pictures.iter().map(|picture| picture.views.iter().map(Tally::new).collect()).collect();
    each_pair(report, |topic, pair| {
        for ((picture, tallies), involved) in pictures.iter().zip(&mut tallies).zip(&mut involved) {
            let here = pair.map(|copy| (copy.partition == picture.partition && topic == picture.topic).then_some(copy));
            if here.iter().any(Option::is_some) {
                tallies.iter_mut().for_each(|tally| tally.add(here.map(|copy| Some(copy?.offset))));
                let room = MAX_INVOLVED - involved.len();
                involved.extend(here.iter().flatten().map(|copy| copy.producer_id).take(room));
            }
        }
    })?;
    for (picture, tallies) in pictures.iter_mut().zip(tallies) {
        picture.views.iter_mut().zip(tallies).for_each(|(view, tally)| tally.add_to(view));
    }
    Ok(involved)
}

/// The duplicates of one view, by step.
struct Tally {
    window: Range<i64>,
    step: i64,
    copies: BTreeMap<(i64, Fill), Range<i64>>,
    links: BTreeMap<[i64; 2], Link>,
    /// Pairs with one end in another partition.
    straddling: u64,
}

impl Tally {
    fn new(view: &View) -> Self {
        let (window, step) = (view.offsets.clone(), view.repeats.step);
        Self { window, step, copies: BTreeMap::new(), links: BTreeMap::new(), straddling: 0 }
    }

    /// Takes the offsets of an original and a repeat, where they lie in this partition.
    fn add(&mut self, pair: [Option<i64>; 2]) {
        let (window, step) = (&self.window, self.step);
        if !pair.iter().flatten().any(|offset| window.contains(offset)) {
            return;
        }
        let step_of = |offset: i64| offset.clamp(window.start.saturating_sub(step), window.end).div_euclid(step);
        let only = |offset: i64| offset..offset.saturating_add(1);
        for (offset, fill) in pair.into_iter().zip([Fill::Original, Fill::Repeat]) {
            if let Some(offset) = offset.filter(|offset| window.contains(offset)) {
                widen(self.copies.entry((step_of(offset), fill)).or_insert(only(offset)), &only(offset));
            }
        }
        let [Some(original), Some(repeat)] = pair else { return self.straddling += 1 };
        let link = Link { originals: only(original), repeats: only(repeat), count: 1 };
        self.links.entry([original, repeat].map(step_of)).and_modify(|kept| absorb(kept, &link)).or_insert(link);
    }

    fn add_to(self, view: &mut View) {
        let mut copies: Vec<_> = self.copies.into_iter().map(|((_, fill), offsets)| (offsets, fill)).collect();
        copies.sort_by_key(|(offsets, _)| offsets.start);
        copies.into_iter().for_each(|(offsets, fill)| view.repeats.add(offsets, fill));

        let mut links: Vec<_> = self.links.into_values().collect();
        links.dedup_by(|next, run| {
            let continues = continues(run, next, self.step);
            if continues {
                absorb(run, next);
            }
            continues
        });
        // Of equally long runs, a spread over the whole view.
        let stride = links.len().div_ceil(MAX_LINKS);
        let mut ranked: Vec<_> = links.into_iter().enumerate().collect();
        ranked.sort_by_key(|(index, link)| (std::cmp::Reverse(link.count), index % stride));
        let unjoined: u64 = ranked.iter().skip(MAX_LINKS).map(|(_, link)| link.count).sum();
        view.links = ranked.into_iter().take(MAX_LINKS).map(|(_, link)| link).collect();

        let notes = [(unjoined, "Marked, but not joined"), (self.straddling, "With one copy in another partition")];
        let notes = notes.into_iter().filter(|(count, _)| *count > 0);
        view.notes.extend(notes.map(|(count, what)| format!("{what}: {}.", words::count(count, "duplicate"))));
    }
}

/// Whether both ends go on where those of `run` stop, and the originals still come before all repeats.
fn continues(run: &Link, next: &Link, step: i64) -> bool {
    let touches = |run: &Range<i64>, next: &Range<i64>| next.start >= run.start && next.start - run.end < step;
    touches(&run.originals, &next.originals)
        && touches(&run.repeats, &next.repeats)
        && next.originals.end <= run.repeats.start
}

fn absorb(link: &mut Link, other: &Link) {
    widen(&mut link.originals, &other.originals);
    widen(&mut link.repeats, &other.repeats);
    link.count += other.count;
}

fn widen(range: &mut Range<i64>, other: &Range<i64>) {
    *range = range.start.min(other.start)..range.end.max(other.end);
}
