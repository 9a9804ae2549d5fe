//! Has the search for duplicates judge the records whose hashes came again.

use std::rc::Rc;

use anyhow::Result;

use super::excerpt;
use super::index::{Position, Repeat};
use super::topic::TopicWindow;
use crate::analyze::Inspection;
use crate::analyze::duplicates::{Query, Search};
use crate::log::{Catalog, Coverage};
use crate::present;
use crate::report::Report;
use crate::report::metrics::TopicCause;
use crate::scan::pass;

/// So many repeats are judged at once, unless their batches are too large.
const REPEATS_OF_EXCERPT: usize = 1 << 17;

/// With more repeats of one anchor in a round, a probe decides whether they are worth fetching.
const FLOOD: usize = 2_048;
const PROBE: usize = 256;

pub struct RepeatJudge<'a> {
    /// It reaches back to the start of each log.
    pub whole: &'a Catalog,
    pub inspection: &'a mut Inspection,
    pub query: &'a mut Rc<Query>,
    pub since: i64,
}

impl RepeatJudge<'_> {
    /// Adds the duplicates that have not been counted before. What cannot be fetched is left for the next round.
    pub fn judge(
        &mut self,
        name: &str,
        topic: &mut TopicWindow,
        report: &mut Report,
    ) -> Result<()> {
        self.mute_harmless_floods(name, topic, report)?;
        let mut unjudged = std::mem::take(&mut topic.unjudged);
        let mut done = 0;
        let mut most = REPEATS_OF_EXCERPT;
        while done < unjudged.len() {
            let repeats = &unjudged[done..unjudged.len().min(done + most)];
            let with_recent: Vec<_> = topic.recent.iter().chain(repeats).copied().collect();
            let may_split = repeats.len() > topic.recent.len().max(1);
            match self.judge_excerpt(name, topic, &with_recent, may_split, report) {
                Ok(Some(_)) => {
                    topic.remember(repeats);
                    done += repeats.len();
                }
                Ok(None) => most = repeats.len() / 2,
                Err(error) => {
                    topic.unjudged = unjudged.split_off(done);
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// A customer's id may be unique in a sample and recur all over the topic. To judge each of its
    /// repeats would fetch the whole window again and again.
    fn mute_harmless_floods(
        &mut self,
        name: &str,
        topic: &mut TopicWindow,
        report: &mut Report,
    ) -> Result<()> {
        for tag in topic.flooding_anchors(FLOOD) {
            let flood = || topic.unjudged.iter().filter(|repeat| repeat.tag == tag);
            let probe: Vec<_> = flood().step_by(flood().count() / PROBE).copied().collect();
            // A replay makes a duplicate of each repeat. A few others may lie in the same batches.
            let surplus = self.judge_excerpt(name, topic, &probe, true, report)?;
            if surplus.is_some_and(|surplus| surplus < PROBE / 2) {
                topic.mute(tag);
            }
        }
        Ok(())
    }

    /// Returns how many surplus copies their batches hold, unless those are too large and `may_split`.
    fn judge_excerpt(
        &mut self,
        name: &str,
        topic: &mut TopicWindow,
        repeats: &[Repeat],
        may_split: bool,
        report: &mut Report,
    ) -> Result<Option<usize>> {
        let positions = repeats.iter().flat_map(Repeat::positions).collect();
        let Some(excerpt) = excerpt::fetch(self.whole, name, &positions, self.since, may_split)?
        else {
            return Ok(None);
        };
        if let Some(known) = alone(self.query).known.get_mut(name) {
            known.records = topic.records_for(repeats.len());
        }
        self.inspection.catalog = excerpt;
        self.search(name, topic, report).map(Some)
    }

    fn search(&self, name: &str, topic: &mut TopicWindow, report: &mut Report) -> Result<usize> {
        let Inspection {
            catalog, settings, ..
        } = &*self.inspection;
        let search = Search::plan(catalog, settings, Rc::clone(self.query));
        let analyzer = search.start(catalog, settings);
        let histories = pass(catalog, settings, &[&analyzer], |_| false)?;
        let coverage = Coverage::new(catalog, &histories);
        let collected = analyzer.finish();
        let found = search.conclude(collected, &coverage, settings)?;

        let counted_before = topic.counted.len();
        let mut surplus = 0;
        found.store.each_surplus(|event, copy| {
            surplus += 1;
            let position = Position {
                partition: catalog[copy.partition()].index,
                offset: copy.offset,
            };
            if topic.counted.insert(position) {
                let labels = TopicCause {
                    topic: name.into(),
                    cause: event.cause.into(),
                };
                *report.metrics.duplicate_records.entry(labels).or_default() += 1;
            }
        })?;
        // An excerpt shows nothing of order or of snapshots.
        if topic.counted.len() > counted_before {
            let all = present::duplicates::report(self.inspection, &coverage, self.query, &found);
            let findings = all.findings.into_iter();
            report
                .findings
                .extend(findings.filter(|it| it.id == "duplicate-records"));
        }
        Ok(surplus)
    }
}

/// The results that share the query live only while an excerpt is judged.
pub fn alone(query: &mut Rc<Query>) -> &mut Query {
    Rc::get_mut(query).expect("no result outlives its excerpt")
}
