//! Joins duplicates to their originals.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;

use super::not_shown;
use super::subjects::Subject;
use crate::analyze::duplicates::{Duplicates, RecordCopy};
use crate::format::ProducerId;
use crate::log::{Catalog, PartitionIdx};
use crate::report::picture::{Fill, Link, Picture, View, bounds};
use crate::report::words;

const MAX_LINKS: usize = 24;
/// How many notes name another partition that holds originals or repeats.
const MAX_CROSSINGS: usize = 4;
/// How many of the producers that wrote duplicates are sure of a lane.
const MAX_INVOLVED: usize = 4;

/// Visits each repeat, after its original.
fn each_pair(
    duplicates: Option<&Duplicates>,
    mut visit: impl FnMut([&RecordCopy; 2]),
) -> io::Result<()> {
    let Some(duplicates) = duplicates else {
        return Ok(());
    };
    duplicates
        .store
        .each_surplus(|event, copy| visit([event.original(), copy]))
}

/// Returns, for each picture, some of the producer ids that took part.
pub fn draw(
    duplicates: Option<&Duplicates>,
    catalog: &Catalog,
    subjects: &[Subject<'_>],
    pictures: &mut [Picture],
) -> io::Result<Vec<BTreeSet<ProducerId>>> {
    let mut involved = vec![BTreeSet::new(); pictures.len()];
    let mut tallies: Vec<Vec<_>> = pictures
        .iter()
        .map(|picture| picture.views.iter().map(Tally::new).collect())
        .collect();
    each_pair(duplicates, |pair| {
        for (index, subject) in subjects.iter().enumerate() {
            let is_here = pair.map(|copy| copy.partition() == subject.replica.idx());
            for (copy, is_here) in pair.iter().zip(is_here) {
                if is_here && involved[index].len() < MAX_INVOLVED {
                    involved[index].extend(copy.producer_id());
                }
            }
            for tally in &mut tallies[index] {
                tally.add(pair, is_here);
            }
        }
    })?;
    for (picture, tallies) in pictures.iter_mut().zip(tallies) {
        for (view, tally) in picture.views.iter_mut().zip(tallies) {
            tally.add_to(view, catalog);
        }
    }
    Ok(involved)
}

/// The duplicates of one view, by step.
struct Tally {
    window: Range<i64>,
    step: i64,
    copies: BTreeMap<(i64, Fill), Range<i64>>,
    links: BTreeMap<[i64; 2], Link>,
    /// By the other partition, and whether the originals are the ones here.
    crossings: BTreeMap<(PartitionIdx, bool), Link>,
}

impl Tally {
    fn new(view: &View) -> Self {
        let (window, step) = (view.offsets.clone(), view.repeats.step);
        Self {
            window,
            step,
            copies: BTreeMap::new(),
            links: BTreeMap::new(),
            crossings: BTreeMap::new(),
        }
    }

    /// Takes an original and a repeat, and whether each lies in this partition.
    fn add(&mut self, pair: [&RecordCopy; 2], is_here: [bool; 2]) {
        let (window, step) = (&self.window, self.step);
        let is_visible = [0, 1].map(|end| is_here[end] && window.contains(&pair[end].offset));
        if is_visible == [false; 2] {
            return;
        }
        let steps = pair.map(|copy| {
            copy.offset
                .clamp(window.start.saturating_sub(step), window.end)
                .div_euclid(step)
        });
        let ends = pair.map(|copy| copy.offset..copy.offset.saturating_add(1));
        for (end, fill) in [Fill::Original, Fill::Repeat]
            .into_iter()
            .enumerate()
            .filter(|(end, _)| is_visible[*end])
        {
            widen(
                self.copies
                    .entry((steps[end], fill))
                    .or_insert(ends[end].clone()),
                &ends[end],
            );
        }
        let [originals, repeats] = ends;
        let link = Link {
            originals,
            repeats,
            count: 1,
        };
        let empty = Link {
            count: 0,
            ..link.clone()
        };
        let kept = match is_here {
            [true, true] => self.links.entry(steps).or_insert(empty),
            [is_original, _] => self
                .crossings
                .entry((pair[usize::from(is_original)].partition(), is_original))
                .or_insert(empty),
        };
        absorb(kept, &link);
    }

    fn add_to(self, view: &mut View, catalog: &Catalog) {
        let pairs = self
            .links
            .values()
            .chain(self.crossings.values())
            .map(|link| link.count);
        view.repeats.detail = words::count(pairs.sum(), "pair");
        let mut copies: Vec<_> = self
            .copies
            .into_iter()
            .map(|((_, fill), offsets)| (offsets, fill))
            .collect();
        copies.sort_by_key(|(offsets, _)| offsets.start);
        copies
            .into_iter()
            .for_each(|(offsets, fill)| view.repeats.add(offsets, fill));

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
        let unjoined: u64 = ranked
            .iter()
            .skip(MAX_LINKS)
            .map(|(_, link)| link.count)
            .sum();
        view.links = ranked
            .into_iter()
            .take(MAX_LINKS)
            .map(|(_, link)| link)
            .collect();

        view.notes.extend((unjoined > 0).then(|| {
            format!(
                "Marked, but not joined: {}.",
                words::count(unjoined, "duplicate")
            )
        }));
        view.notes
            .extend(self.crossings.iter().take(MAX_CROSSINGS).map(
                |((partition, is_original), link)| {
                    let (count, [originals, repeats]) = (
                        words::count(link.count, "record"),
                        [&link.originals, &link.repeats].map(bounds),
                    );
                    let other = &catalog[*partition];
                    match is_original {
                        true => format!(
                            "{count} at {originals}, written again in {other} at {repeats}."
                        ),
                        false => format!(
                            "{count} at {repeats}, first written in {other} at {originals}."
                        ),
                    }
                },
            ));
        view.notes.extend(not_shown(
            self.crossings.len().saturating_sub(MAX_CROSSINGS),
            "more link",
        ));
    }
}

/// Whether both ends go on where those of `run` stop, and the originals still come before all repeats.
fn continues(run: &Link, next: &Link, step: i64) -> bool {
    let touches = |run: &Range<i64>, next: &Range<i64>| {
        next.start >= run.start && next.start - run.end < step
    };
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
