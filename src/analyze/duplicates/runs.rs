//! Puts the surplus copies in log order, and joins those that follow one another into runs.

use std::io;

use serde::{Deserialize, Serialize};

use super::copies::{RecordCopy, Sort, View, Views};
use super::plan::TopicIdx;
use super::tally::{Class, EventFacts, Times, TopicTally, Totals};
use super::{Cause, Pattern};
use crate::parallel;
use crate::scan::Settings;
use crate::spill::{self, Buckets};

/// Tombstones, markers and another sender's records may lie between the records of a run.
const WIDEST_GAP: i64 = 4;
/// A sender that spreads its records over partitions keeps their order only to within this.
const ORDER_SLACK_MS: i64 = 1000;
/// So many repeats in a row are no chance, wherever their originals lie.
const LONG_RUN: u64 = 8;
/// For each topic and view. Later runs count as single records.
const MOST_PATTERNS: usize = 1 << 18;
/// Ranges with fewer bytes of surplus copies are sorted together.
const WORTH_A_TASK: u64 = 32 << 10;

/// A copy of an event, and the copy before it.
#[derive(Serialize, Deserialize)]
pub struct Surplus<'a> {
    pub topic: TopicIdx,
    pub views: Views,
    pub sort: Sort,
    pub facts: EventFacts,
    /// Whether this is the event's second copy, where the event is counted.
    pub is_second: bool,
    pub original: RecordCopy,
    pub copy: RecordCopy,
    #[serde(serialize_with = "spill::as_bytes")]
    pub label: &'a [u8],
    /// The surplus copies right after it, which are sure to be in its run.
    pub following: Option<Box<Span>>,
}

/// All that a run needs to know of some surplus copies in a row, whose originals ascend in one partition.
#[derive(Serialize, Deserialize)]
pub struct Span {
    records: u64,
    last: RecordCopy,
    last_original: RecordCopy,
    /// The latest time of an original that differs from its copy's.
    latest_original: Option<i64>,
    times: Times,
    totals: Totals,
}

impl Span {
    #[inline(always)]
    fn of(surplus: &Surplus<'_>, soon_ms: i64) -> Self {
        let Surplus { original, copy, .. } = surplus;
        Self {
            records: 1,
            last: *copy,
            last_original: *original,
            latest_original: (original.timestamp != copy.timestamp).then_some(original.timestamp),
            times: Times {
                first: copy.timestamp,
                last: copy.timestamp,
            },
            totals: match surplus.is_second {
                true => Totals::of_event(original, copy, surplus.facts, soon_ms),
                false => Totals::default(),
            },
        }
    }

    #[inline(always)]
    fn extend(&mut self, next: &Self) {
        self.records += next.records;
        self.last = next.last;
        self.last_original = next.last_original;
        self.latest_original = self.latest_original.max(next.latest_original);
        self.times.first = self.times.first.min(next.times.first);
        self.times.last = self.times.last.max(next.times.last);
        self.totals.add(&next.totals);
    }
}

impl Surplus<'_> {
    /// Takes in the next one, and returns true, if any run that has this one goes on with it.
    #[inline]
    pub fn is_joined_by(&mut self, next: &Surplus<'_>, soon_ms: i64) -> bool {
        let (last, last_original) = match &self.following {
            Some(span) => (&span.last, &span.last_original),
            None => (&self.copy, &self.original),
        };
        let lies_after = |last: &RecordCopy, next: &RecordCopy, widest_gap| {
            last.partition() == next.partition()
                && (1..=widest_gap).contains(&next.offset.wrapping_sub(last.offset))
        };
        let is_joined = lies_after(last, &next.copy, 1)
            && lies_after(last_original, &next.original, WIDEST_GAP)
            && (self.views, self.sort, self.facts.is_in_scope)
                == (next.views, next.sort, next.facts.is_in_scope);
        match &mut self.following {
            _ if !is_joined => {}
            Some(span) => span.extend(&Span::of(next, soon_ms)),
            None => self.following = Some(Box::new(Span::of(next, soon_ms))),
        }
        is_joined
    }
}

/// Surplus copies that follow one another in one partition, or all the surplus copies of one event in a loop.
#[derive(Clone)]
pub struct Run {
    pub pattern: Pattern,
    pub records: u64,
    pub first: RecordCopy,
    pub last: RecordCopy,
    /// The copies that `first` and `last` repeat.
    pub first_original: RecordCopy,
    pub last_original: RecordCopy,
    /// Whether all originals lie in one partition, and so form a range.
    pub has_ordered_originals: bool,
    /// Of the first event: its key, and how often it came.
    pub label: Vec<u8>,
    pub copies: u64,
}

/// `soon_ms` has, for each topic, the time within which a copy counts as coming soon.
pub fn tally(
    surplus: &Buckets,
    soon_ms: &[i64],
    settings: &Settings,
    tallies: &mut [TopicTally],
) -> io::Result<()> {
    let mut builders = Vec::<RunBuilder>::new();
    let budget = settings.spill.share(settings.threads);
    let sort = |(): &mut (), ranges: Vec<_>| surplus.sort(&ranges, &budget);
    let bytes_in = |range: &usize| surplus.bytes_in(*range);
    let groups: Vec<_> = parallel::in_groups(0..surplus.count(), WORTH_A_TASK, bytes_in).collect();
    parallel::ordered(groups.into_iter(), settings.threads, sort, |(), sorter| {
        let sorter = sorter?;
        let mut sorted = sorter.merged()?;
        while let Some((_, surplus)) = sorted.next_item::<Surplus<'_>>()? {
            for view in surplus.views.iter() {
                let index = builders.iter().position(|builder| builder.view == view);
                let index = index.unwrap_or_else(|| {
                    builders.push(RunBuilder::new(view));
                    builders.len() - 1
                });
                builders[index].add(&surplus, soon_ms[surplus.topic.get()], tallies);
            }
        }
        io::Result::Ok(())
    })?;
    for builder in &mut builders {
        builder.end(tallies);
    }
    Ok(())
}

/// The events of one sort in the run that is being built.
struct Part {
    sort: Sort,
    all: Totals,
    in_scope: Totals,
    times: Option<Times>,
}

struct RunBuilder {
    view: View,
    topic: TopicIdx,
    run: Option<Run>,
    parts: Vec<Part>,
    /// Whether an original was written after the run had begun.
    is_interleaved: bool,
    spare_label: Vec<u8>,
}

impl RunBuilder {
    fn new(view: View) -> Self {
        Self {
            view,
            topic: TopicIdx::default(),
            run: None,
            parts: Vec::new(),
            is_interleaved: false,
            spare_label: Vec::new(),
        }
    }

    #[inline]
    fn add(&mut self, surplus: &Surplus<'_>, soon_ms: i64, tallies: &mut [TopicTally]) {
        let first = Span::of(surplus, soon_ms);
        match &self.run {
            Some(run) if run.is_continued_by(surplus) => self.extend(&first),
            _ => self.begin(surplus, tallies),
        }
        self.count(surplus, &first);
        if let Some(following) = &surplus.following {
            self.extend(following);
            self.count(surplus, following);
        }
    }

    #[inline(always)]
    fn extend(&mut self, span: &Span) {
        let Some(run) = &mut self.run else { return };
        let partition = span.last_original.partition();
        run.records += span.records;
        run.has_ordered_originals &= partition == run.last_original.partition();
        self.is_interleaved |= match partition == span.last.partition() {
            true => span.last_original.offset > run.first.offset,
            false => span.latest_original > Some(run.first.timestamp),
        };
        run.last = span.last;
        run.last_original = span.last_original;
    }

    #[inline(always)]
    fn count(&mut self, surplus: &Surplus<'_>, span: &Span) {
        let index = self.parts.iter().position(|part| part.sort == surplus.sort);
        let index = index.unwrap_or_else(|| {
            self.parts.push(Part {
                sort: surplus.sort,
                all: Totals::default(),
                in_scope: Totals::default(),
                times: None,
            });
            self.parts.len() - 1
        });
        let part = &mut self.parts[index];
        part.all.add(&span.totals);
        if surplus.facts.is_in_scope {
            part.in_scope.add(&span.totals);
            Times::widen(&mut part.times, span.times.first, span.times.last);
        }
    }

    fn begin(&mut self, surplus: &Surplus<'_>, tallies: &mut [TopicTally]) {
        self.end(tallies);
        let mut label = std::mem::take(&mut self.spare_label);
        surplus.label.clone_into(&mut label);
        self.topic = surplus.topic;
        self.is_interleaved = false;
        self.run = Some(Run {
            pattern: Pattern::Single,
            records: 1,
            first: surplus.copy,
            last: surplus.copy,
            first_original: surplus.original,
            last_original: surplus.original,
            has_ordered_originals: true,
            label,
            copies: surplus.facts.copies,
        });
    }

    fn end(&mut self, tallies: &mut [TopicTally]) {
        let Some(mut run) = self.run.take() else {
            return;
        };
        let view = tallies[self.topic.get()]
            .views
            .entry(self.view)
            .or_default();
        if run.records > 1 && view.patterns.len() < MOST_PATTERNS {
            run.pattern = pattern(&run, self.parts[0].sort.cause, self.is_interleaved);
        }
        if run.pattern != Pattern::Single {
            view.patterns
                .push((run.first.place()..run.last.place(), run.pattern));
        }
        let is_telling = run.pattern == Pattern::Concurrent && run.records >= LONG_RUN
            || run.follows_originals();
        for mut part in self.parts.drain(..) {
            let class = Class {
                sort: part.sort,
                pattern: run.pattern,
            };
            let tally = view.classes.entry(class).or_default();
            if is_telling {
                part.all.in_telling_runs = part.all.events;
            }
            tally.all.add(&part.all);
            tally.in_scope.add(&part.in_scope);
            if let Some(times) = part.times {
                Times::widen(&mut tally.times, times.first, times.last);
                tally.run_count += 1;
                if tally.wants_run_at(run.first.place()) {
                    tally.add_run(run.clone());
                }
            }
        }
        self.spare_label = run.label;
    }
}

fn pattern(run: &Run, cause: Cause, is_interleaved: bool) -> Pattern {
    match cause {
        _ if !is_interleaved => Pattern::Replay,
        Cause::NewProducerId => Pattern::Concurrent,
        Cause::NoProducerId | Cause::Unknown if run.records >= LONG_RUN => Pattern::Concurrent,
        // One sender that sends each record twice makes no run.
        _ => Pattern::Single,
    }
}

impl Run {
    #[inline]
    fn is_continued_by(&self, Surplus { original, copy, .. }: &Surplus<'_>) -> bool {
        let follows = |last: &RecordCopy, next: &RecordCopy, widest_gap: i64| {
            let is_next_of_producer = match (last.producer(), next.producer()) {
                (Some(last), Some(next)) => {
                    last.id == next.id && last.sequence.wrapping_add(1) == next.sequence
                }
                _ => false,
            };
            last.partition() == next.partition()
                && (is_next_of_producer
                    || (0..=widest_gap).contains(&next.offset.wrapping_sub(last.offset)))
        };
        // A third copy of the run's first event begins another run.
        let begins_next_round = original.place() == self.first.place();
        if begins_next_round || !follows(&self.last, copy, WIDEST_GAP) {
            return false;
        }
        let last = &self.last_original;
        let keeps_partition = self.has_ordered_originals
            && last.partition() == copy.partition()
            && original.partition() == copy.partition();
        // Records without a key go to any partition, so only the times of their originals show an order.
        follows(last, original, WIDEST_GAP)
            || (!keeps_partition
                || original.producer_id() != copy.producer_id() && copy.producer().is_some())
                && follows(&self.last, copy, 1)
                && original.timestamp >= last.timestamp.saturating_sub(ORDER_SLACK_MS)
                && (!keeps_partition
                    || (1..=LONG_RUN as i64).contains(&original.offset.wrapping_sub(last.offset)))
    }

    /// Whether the run begins where its originals end, as after a restart.
    fn follows_originals(&self) -> bool {
        const SHORTEST: u64 = 2;
        let between = self.first.offset.saturating_sub(self.last_original.offset) - 1;
        self.pattern == Pattern::Replay
            && self.records >= SHORTEST
            && self.has_ordered_originals
            && self.last_original.partition() == self.first.partition()
            && between <= self.records as i64 / 2
    }
}
