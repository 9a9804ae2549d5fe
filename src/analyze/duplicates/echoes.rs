//! A short way for replays, where most hashes come exactly twice and both copies lie in runs.
//!
//! Two such records are all the candidates of their key. So both runs are read side by side, and nothing is sorted by key.

use std::io;
use std::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::candidate::{Candidate, CandidateReader, Entry, SortKey};
use super::candidates::TopicFinder;
use super::confirm::Confirmer;
use super::event::UnderAnchor;
use super::group::{Grouped, Grouper};
use super::output::Output;
use super::plan::TopicIdx;
use crate::analyze::keys::{Found, Picked, Picks, Place, PlaceRanges, Tag};
use crate::format::Decompressor;
use crate::parallel;
use crate::spill::{Buckets, Budget};

/// Fewer echoes in a row are read with all other candidates.
const SHORTEST_CHAIN: usize = 8;
/// Each task leaves a sorted run of events, and each run needs a buffer when they are merged.
const MOST_TASKS: usize = 512;
const WORTH_A_TASK: usize = 16;

/// The two places of a hash that comes exactly twice.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Echo {
    earlier: [u8; Place::BYTES],
    later: [u8; Place::BYTES],
    tag: u8,
}

impl Echo {
    #[inline]
    pub fn new(earlier: Place, later: Place, tag: Tag) -> Self {
        Self {
            earlier: earlier.to_bytes(),
            later: later.to_bytes(),
            tag: tag.on(0) as u8,
        }
    }

    #[inline]
    fn earlier(&self) -> Place {
        Place::from_bytes(self.earlier)
    }

    #[inline]
    fn later(&self) -> Place {
        Place::from_bytes(self.later)
    }

    fn tag(&self) -> Tag {
        Tag::of(self.tag.into())
    }
}

/// By the range in which the later place lies.
pub struct Echoes {
    buckets: Buckets,
    count: usize,
}

impl Echoes {
    pub fn new(ranges: &PlaceRanges, budget: &Budget) -> Self {
        Self {
            buckets: Buckets::new(ranges.count(), budget),
            count: 0,
        }
    }

    #[inline]
    pub fn push(&mut self, range: usize, echo: &Echo) -> io::Result<()> {
        self.count += 1;
        self.buckets.push(range, echo.as_bytes())
    }

    /// By their later places.
    fn load(&self, range: usize) -> io::Result<Vec<Echo>> {
        let mut echoes = Vec::<Echo>::new();
        self.buckets.for_each_block(range, |block| {
            echoes.extend_from_slice(<[Echo]>::ref_from_bytes(block).expect("eos wrote it"));
            Ok(())
        })?;
        let order = Place::order(echoes.iter().map(Echo::later));
        Ok(order.map(|index| echoes[index]).collect())
    }

    /// Groups the echoes that lie in chains, and leaves the places of the others in `picked`.
    pub fn group<'a>(
        self,
        grouper: &Grouper<'a>,
        picked: &Picked,
        grouped: &mut Grouped,
    ) -> io::Result<()> {
        let ranges = self.buckets.count();
        let tasks = (self.count / WORTH_A_TASK).clamp(1, MOST_TASKS);
        let stride = ranges.div_ceil(tasks);
        let tasks = (0..ranges)
            .step_by(stride)
            .map(|first| first..ranges.min(first + stride));
        let work = |buffers: &mut Buffers<'a>, task: Range<usize>| {
            let mut output = Output::joining_runs(grouper);
            let mut picks = picked.picks();
            for range in task {
                let echoes = self.load(range)?;
                for (topic, chains) in chains_by_topic(echoes, grouper.confirmer, &mut picks) {
                    buffers.group(topic, &chains, grouper.confirmer, &mut output)?;
                }
            }
            picks.finish()?;
            output.finish()
        };
        let threads = grouper.confirmer.settings.threads;
        parallel::ordered(tasks, threads, work, |_, output| grouped.add(output?))
    }
}

/// The echoes that are worth the short way, by their later places. It picks the places of the others.
fn chains_by_topic(
    mut echoes: Vec<Echo>,
    confirmer: &Confirmer<'_>,
    picks: &mut Picks<'_>,
) -> Vec<(TopicIdx, Vec<Echo>)> {
    let mut topics = TopicFinder::new(confirmer.plan, confirmer.places);

    echoes.retain(|echo| {
        let topic = topics.of(echo.later().address());
        confirmer.approaches[topic.get()].needs(echo.tag())
    });
    let mut by_topic = Vec::<(TopicIdx, Vec<Echo>)>::new();
    for chain in echoes.chunk_by(|a, b| follows(a.earlier(), b.earlier())) {
        let topic = topics.of(chain[0].later().address());
        // Hashes of different topics may be equal by chance.
        let is_in_topic = |place: Place| topics.of(place.address()) == topic;
        let last = &chain[chain.len() - 1];
        if is_worth_reading(chain)
            && confirmer.approaches[topic.get()].has_simple_groups
            && [chain[0].earlier(), last.later()]
                .into_iter()
                .all(is_in_topic)
        {
            match by_topic.last_mut() {
                Some((known, chains)) if *known == topic => chains.extend_from_slice(chain),
                _ => by_topic.push((topic, chain.into())),
            }
            continue;
        }
        for echo in chain {
            picks.add(echo.earlier(), echo.tag());
            picks.add(echo.later(), echo.tag());
        }
    }
    by_topic
}

/// Whether a record lies soon after another, in its batch or at the start of a near one.
#[inline]
fn follows(last: Place, next: Place) -> bool {
    const MOST_SKIPPED: usize = 4;
    /// Kafka's default limit for a batch.
    const NEAR_BYTES: u64 = 1 << 20;
    match next.address().checked_sub(last.address()) {
        Some(0) => (1..=MOST_SKIPPED).contains(&next.index().wrapping_sub(last.index())),
        Some(distance) => distance <= NEAR_BYTES && next.index() < MOST_SKIPPED,
        None => false,
    }
}

/// A large batch of originals must not be decompressed over and over, for a few of its records each time.
fn is_worth_reading(chain: &[Echo]) -> bool {
    const MOST_PASSED_OVER: usize = 4;
    chain.len() >= SHORTEST_CHAIN && chain[0].earlier().index() <= MOST_PASSED_OVER * chain.len()
}

/// The earlier record of an echo, until the later one is read.
struct Original {
    key: Range<usize>,
    candidate: Candidate,
    content: u128,
}

/// What a thread keeps from task to task.
#[derive(Default)]
struct Buffers<'a> {
    decompressor: Decompressor,
    reader: Option<CandidateReader<'a>>,
    /// By the index of the echo.
    originals: Vec<Option<Original>>,
    keys: Vec<u8>,
    under_anchor: UnderAnchor,
}

impl<'a> Buffers<'a> {
    fn group(
        &mut self,
        topic: TopicIdx,
        echoes: &[Echo],
        confirmer: &'a Confirmer<'_>,
        output: &mut Output<'_>,
    ) -> io::Result<()> {
        let Self {
            decompressor,
            reader,
            originals,
            keys,
            under_anchor,
        } = self;
        let reader = confirmer.reader(topic, reader);
        let mut unread = 2 * echoes.len() as u64;
        originals.clear();
        originals.resize_with(echoes.len(), || None);
        keys.clear();

        let by_earlier: Vec<_> = Place::order(echoes.iter().map(Echo::earlier)).collect();
        let places = by_earlier.iter().map(|&index| echoes[index].earlier());
        confirmer.read_here(places.collect(), decompressor, |number, found| {
            unread -= 1;
            let (candidate, content) = reader.describe(found);
            reader.parse(found, candidate, |key, candidate| {
                let start = keys.len();
                keys.extend_from_slice(key.0);
                originals[by_earlier[number]] = Some(Original {
                    key: start..keys.len(),
                    candidate,
                    content,
                });
            });
        });

        let mut add_both = |original: &Original, found: &Found<'_>| {
            let key = SortKey(&keys[original.key.clone()]);
            let mut added = under_anchor.add(key, &Entry::from(original.candidate), output);
            let (mut candidate, content) = reader.describe(found);
            let mut add = |key: SortKey<'_>, candidate| {
                if added.is_ok() {
                    added = under_anchor.add(key, &Entry::from(candidate), output);
                }
            };
            if content == original.content
                && reader.complete_like(&original.candidate, &mut candidate)
            {
                add(key, candidate);
            } else {
                reader.parse(found, candidate, add);
            }
            added.and_then(|()| under_anchor.end(output))
        };
        let mut outcome = Ok(());
        confirmer.read_here(
            echoes.iter().map(Echo::later).collect(),
            decompressor,
            |index, found| {
                unread -= 1;
                if let (Some(original), Ok(())) = (&originals[index], &outcome) {
                    outcome = add_both(original, found);
                }
            },
        );
        output.gone += unread;
        outcome
    }
}
