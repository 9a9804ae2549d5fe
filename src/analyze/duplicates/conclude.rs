//! From what the pass collected to the typed result.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;

use super::candidates::{Candidates, TopicFinder};
use super::collect::{Collected, CollectedTopic};
use super::confirm::{Approach, Confirmer};
use super::copies::View;
use super::group::{Grouped, Grouper};
use super::judge::{Faults, Judge};
use super::lookup::records_at;
use super::plan::{Plan, TopicIdx};
use super::store::{Listing, Store};
use super::tally::{Class, ClassTally, TopicTally, ViewTally};
use super::{Duplicates, Method, Query, Repeats, TopicResult, WiderKey, runs};
use crate::analyze::keys::{Picked, Places, Tag};
use crate::log::Coverage;
use crate::parallel;
use crate::payload::Selector;
use crate::payload::identity::{Anchor, AnchorPairs, Leniency, Pair};
use crate::scan::Settings;

/// A caller tries again within this time, where the return of a user is spread over the whole log.
const SOON_MS: std::ops::RangeInclusive<i64> = 10_000..=900_000;
const SOON_PART_OF_LOG: i64 = 8;
/// Where more than one record in this many repeats its `--key` with other content, the key names a thing that changes.
const USUAL_UPDATES: u64 = 4;
/// How many runs of a finding are read again, to name the fields that differ.
const RUNS_COMPARED: usize = 8;

pub fn conclude(
    collected: Collected,
    plan: &Plan,
    query: Rc<Query>,
    coverage: &Coverage<'_>,
    settings: &Settings,
) -> Result<Duplicates> {
    let Collected {
        fingerprints,
        mut topics,
        ..
    } = collected;
    let places = Places::new(coverage.catalog);
    let ranges = fingerprints.ranges();
    let picked = Picked::new(ranges.clone(), &settings.spill.share(2));
    let mut finder = TopicFinder::new(plan, &places);
    let (candidates, echoes) = Candidates::find(
        fingerprints,
        finder.clone(),
        settings,
        &picked,
        query.equals.is_some(),
    )?;

    let conclusion = Conclusion {
        plan,
        query: &query,
        coverage,
        places: &places,
        candidates: &candidates,
    };
    let replayed = topics
        .iter_mut()
        .map(|topic| std::mem::take(&mut topic.tandems).into_replayed());
    let replayed: Vec<_> = replayed.collect();
    let mut approaches = parallel::map(
        plan.indexes().collect(),
        settings.threads,
        |topic: TopicIdx| conclusion.approach(topic, &topics[topic.get()]),
    );
    let mut picks = picked.picks();
    for (approach, replayed) in approaches.iter_mut().zip(replayed) {
        replayed
            .iter()
            .for_each(|(place, _)| picks.add(*place, Tag::KEY));
        approach.has_simple_groups &= replayed.is_empty();
        approach.replayed = replayed;
    }
    picks.finish()?;

    let confirmer = Confirmer {
        coverage,
        settings,
        query: &query,
        plan,
        places: &places,
        approaches: &approaches,
    };
    let soon_ms: Vec<_> = topics.iter().map(soon_ms).collect();
    let grouper = Grouper::new(&confirmer, &ranges, &soon_ms);
    let mut grouped = Grouped::new(&confirmer);
    echoes.group(&grouper, &picked, &mut grouped)?;
    let count = picked.count();
    let is_wanted = |address, tag| approaches[finder.of(address).get()].needs(tag);
    let (by_key, gone) = confirmer.confirm(picked.into_places(is_wanted), count)?;
    grouped.gone += gone;
    grouper.group(by_key, &mut grouped)?;
    let (rest, surplus) = grouper.finish();
    let Grouped {
        events,
        mut tallies,
        gone,
    } = grouped;
    runs::tally(&surplus, &soon_ms, settings, &mut tallies)?;
    drop(surplus);

    let mut store = Store {
        events,
        rest,
        listings: Vec::new(),
        query: query.clone(),
        places: places.clone(),
        source: coverage.catalog.source.clone(),
        replicas: BTreeMap::new(),
    };
    let each = plan.indexes().zip(topics).zip(tallies);
    let results = each.map(|((topic, collected), tally)| {
        conclusion.topic_result(
            topic,
            collected,
            tally,
            &approaches[topic.get()],
            &mut store,
        )
    });
    Ok(Duplicates {
        topics: results.collect(),
        store: Rc::new(store),
        gone,
    })
}

fn soon_ms(topic: &CollectedTopic) -> i64 {
    let span_ms = topic
        .times
        .map_or(0, |(first, last)| last.saturating_sub(first));
    (span_ms / SOON_PART_OF_LOG).clamp(*SOON_MS.start(), *SOON_MS.end())
}

struct Conclusion<'a> {
    plan: &'a Plan,
    query: &'a Query,
    coverage: &'a Coverage<'a>,
    places: &'a Places,
    candidates: &'a Candidates,
}

impl Conclusion<'_> {
    fn approach(&self, topic: TopicIdx, collected: &CollectedTopic) -> Approach {
        let identity = &self.plan[topic].identity;
        let schemas = &self.query.schemas;
        let anchors =
            (0..identity.anchors.len()).map(|anchor| self.pairs(topic, Tag::anchor(anchor)));
        let comparison = identity.comparison(&anchors.collect::<Vec<_>>(), schemas);
        let by_key = self.pairs(topic, Tag::KEY);
        let are_updates_usual = by_key.surplus * USUAL_UPDATES > collected.searched.keyed;
        let events = identity.different_events(&by_key.pairs, schemas);
        // Records that share one item of a list differ in their other items, which says nothing of that one.
        let has_list = self.query.key.as_ref().is_some_and(Selector::has_list);
        let events = events.filter(|events| !has_list && (events.are_steps || are_updates_usual));
        let has_reread_rows = self
            .candidates
            .repeated
            .contains_key(&(topic, Tag::ROW_READ));
        let needs_other_anchors = collected.lacking.has(comparison.anchor);
        let has_several_keys = has_list
            || self.query.learns() && identity.anchors.iter().any(Anchor::is_id_of_each_item);
        let mut replicas = self.coverage.catalog.partitions_of(&self.plan[topic].name);
        Approach {
            telling_anchor: selector(&comparison.telling),
            telling_key: events.and_then(|events| selector(&events.fields)),
            has_reread_rows,
            replayed: Vec::new(),
            needs_other_anchors,
            has_simple_groups: !(has_several_keys || has_reread_rows || needs_other_anchors)
                && replicas.all(|replica| replica.has_files()),
            comparison,
        }
    }

    /// Reads the sampled repeats of an anchor or of the key.
    fn pairs(&self, topic: TopicIdx, tag: Tag) -> AnchorPairs {
        let Some(repeated) = self.candidates.repeated.get(&(topic, tag)) else {
            return AnchorPairs::default();
        };
        let catalog = self.coverage.catalog;
        let wanted = repeated.sample.values().flatten().copied().collect();
        let replica_of = |partition| catalog.chosen(partition).replica;
        let records = records_at(&*catalog.source, replica_of, self.places, wanted);
        let mut pairs = Vec::new();
        for places in repeated.sample.values() {
            let mut copies: Vec<_> = places
                .iter()
                .filter_map(|place| records.get(place))
                .collect();
            copies.sort_by_key(|copy| copy.timestamp);
            pairs.extend(copies.windows(2).map(|pair| Pair {
                first: pair[0].clone(),
                again: pair[1].clone(),
            }));
        }
        AnchorPairs {
            repeated: repeated.count,
            surplus: repeated.surplus,
            pairs,
        }
    }

    fn topic_result(
        &self,
        index: TopicIdx,
        collected: CollectedTopic,
        mut tally: TopicTally,
        approach: &Approach,
        store: &mut Store,
    ) -> TopicResult {
        let topic = &self.plan[index];
        let known = self.query.known.get(&topic.name);
        let judge = Judge {
            topic,
            comparison: &approach.comparison,
            tally: &tally,
            records: known.map_or(collected.searched.learned, |known| known.records),
        };
        let is_learned = self.query.learns() && collected.searched.learned > 0;
        let faults = judge.faults();
        let undecided = judge.undecided().filter(|_| is_learned && faults.is_none());
        let mut method = is_learned.then(|| self.method(index, approach, &tally, faults.as_ref()));
        if let Some(method) = &mut method
            && undecided.is_some()
        {
            method.key = None;
        }

        let replicas = || self.coverage.catalog.partitions_of(&topic.name);
        if faults.is_some() || tally.views.contains_key(&View::Key) {
            let shared = replicas().map(|replica| (replica.idx(), replica.shared()));
            store.replicas.extend(shared);
        }
        let mut listing = Listing::default();
        let mut repeats = Vec::new();
        for view in [Some(View::Key), faults.as_ref().map(|faults| faults.view)]
            .into_iter()
            .flatten()
        {
            let ViewTally {
                mut classes,
                patterns,
            } = tally.views.remove(&view).unwrap_or_default();
            if let Some(faults) = faults.as_ref().filter(|_| view != View::Key) {
                classes.retain(|class, _| faults.classes.contains(class));
            }
            repeats.extend(by_cause(classes, view, store));
            listing.patterns.insert(view, patterns);
        }
        listing.faults = faults;
        store.listings.push(listing);

        TopicResult {
            name: topic.name.clone(),
            identity: topic.identity.clone(),
            sender: topic.sender,
            counts: collected.searched.selected,
            has_keys: collected.has_keys,
            has_doubtful_outcomes: !replicas()
                .all(|replica| self.coverage.has_sure_outcomes(replica)),
            repeats,
            wider_key: self.wider_key(approach, &tally),
            method,
            undecided,
            out_of_order: collected
                .late
                .examine(topic, self.coverage, &self.query.schemas),
            reasons: collected.reasons,
            hidden: tally.hidden,
            has_open_copy: tally.has_open_copy,
            snapshot: tally.snapshot,
            single: tally.single,
        }
    }

    fn wider_key(&self, approach: &Approach, tally: &TopicTally) -> Option<WiderKey> {
        let key = self.query.key.as_ref()?.to_string();
        let telling = approach.telling_key.as_ref()?.to_string();
        // A pattern takes the rest of its argument, so it has to come last.
        let wider = match key.contains("re:") {
            true => format!("{telling},{key}"),
            false => format!("{key},{telling}"),
        };
        Some(WiderKey {
            telling: telling.split(',').map(String::from).collect(),
            key: (tally.key_trial.unreadable == 0).then_some(wider),
            repeated: tally.key_trial.repeated,
        })
    }

    fn method(
        &self,
        topic: TopicIdx,
        approach: &Approach,
        tally: &TopicTally,
        faults: Option<&Faults>,
    ) -> Method {
        let identity = &self.plan[topic].identity;
        let comparison = &approach.comparison;
        let view = faults.map(|faults| faults.view);
        let is_by_order = view == Some(View::Tandem);
        let anchor = match is_by_order {
            true => identity.content.as_ref(),
            false => identity.anchors.get(comparison.anchor),
        };
        let fields = anchor.into_iter().flat_map(|anchor| anchor.fields());
        let fields = fields.filter(|field| identity.is_usual_field(field));
        let compared: Vec<_> = fields
            .map(String::from)
            .chain(comparison.telling.iter().cloned())
            .collect();

        // The key finds all repeats of the most lenient view, and any events that its fields do not tell apart.
        let surplus = |view, classes: Option<&BTreeSet<Class>>| {
            let counts = |class: &Class| classes.is_none_or(|classes| classes.contains(class));
            tally
                .views
                .get(&view)
                .map_or(0, |tally: &ViewTally| tally.totals(counts).surplus)
        };
        let listed = faults.map_or(0, |faults| surplus(faults.view, Some(&faults.classes)));
        let is_exact = anchor.is_some_and(|anchor| anchor.is_key())
            && !is_by_order
            && listed == surplus(View::Learned(Leniency::Stamps), None)
            && tally.anchor_trial.repeated + tally.anchor_trial.unreadable + tally.without_anchor
                == 0;
        let leniency = match view {
            Some(View::Learned(leniency)) => Some(leniency),
            _ => None,
        };
        Method {
            key: is_exact.then(|| compared.join(",")),
            ignored: identity.ignored(comparison, leniency),
            compared,
            is_by_order,
        }
    }
}

fn selector(fields: &[String]) -> Option<Selector> {
    fields.join(",").parse().ok()
}

fn by_cause(classes: BTreeMap<Class, ClassTally>, view: View, store: &Store) -> Vec<Repeats> {
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for (class, tally) in classes
        .into_iter()
        .filter(|(_, tally)| tally.in_scope.events > 0)
    {
        causes
            .entry(class.sort.cause)
            .or_default()
            .push((class, tally));
    }
    let repeats = |classes: Vec<(Class, ClassTally)>| {
        let main = classes
            .iter()
            .max_by_key(|(class, tally)| (tally.in_scope.surplus, class.pattern))?
            .0;
        let mut all = ClassTally::default();
        classes.into_iter().for_each(|(_, tally)| all.merge(tally));
        // A run whose events are of several sorts was counted in each.
        let kept = all.runs.len();
        all.runs.dedup_by_key(|run| {
            (
                run.first.place(),
                run.first_original.place(),
                run.label.clone(),
            )
        });
        all.run_count -= (kept - all.runs.len()) as u64;
        let differing = all
            .runs
            .iter()
            .filter(|run| run.first.content != run.first_original.content);
        let pairs: Vec<_> = differing
            .take(RUNS_COMPARED)
            .map(|run| vec![run.first_original, run.first])
            .collect();
        let differs_in: BTreeSet<_> = store.differs_in(&pairs).into_iter().flatten().collect();
        Some(Repeats {
            cause: main.sort.cause,
            pattern: main.pattern,
            basis: (view != View::Key).then_some(main.sort.basis),
            totals: all.in_scope,
            times: all.times?,
            runs: all.runs,
            run_count: all.run_count,
            differs_in: differs_in.into_iter().collect(),
        })
    };
    causes.into_values().filter_map(repeats).collect()
}
