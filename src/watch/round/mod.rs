//! One round: the survey, the pass over what is new, and the verdicts.

mod ages;
mod learn;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, anyhow, ensure};

use self::ages::{OpenAt, age};
use super::commits::{Commits, CountedRewinds, Replay};
use super::follower::{Follower, Topics};
use super::index::MAX_PARTITIONS;
use super::repeats::RepeatJudge;
use super::topic::TopicWindow;
use crate::analyze::Inspection;
use crate::analyze::duplicates::Query;
use crate::analyze::groups::{self, Fault, Groups};
use crate::analyze::transactions::{self, Transactions, TxnAnalyzer};
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE, is_internal};
use crate::log::{Catalog, Coverage};
use crate::present;
use crate::report::metrics::GroupTopic;
use crate::report::{EXAMPLES, NotCovered, Report, words};
use crate::scan::{Running, pass};
use crate::source::Scope;
use crate::source::cluster::{Cluster, PartitionSurvey, Survey};

pub struct Setup {
    pub cluster: Cluster,
    pub scope: Scope,
    pub query: Query,
    /// Each round gives it a catalog.
    pub inspection: Inspection,
    pub window_ms: i64,
    /// Asks the schema registry, if there is one, for all that it holds.
    pub registered_schemas: Box<dyn Fn() -> Result<Vec<String>>>,
}

pub struct Round {
    /// Its counters are those of this round alone.
    pub report: Report,
    /// Why something was not read.
    pub failure: Option<String>,
}

pub struct Rounds {
    cluster: Cluster,
    scope: Scope,
    query: Rc<Query>,
    inspection: Inspection,
    window_ms: i64,
    registered_schemas: Box<dyn Fn() -> Result<Vec<String>>>,
    topics: Topics,
    commits: Commits,
    rewinds: CountedRewinds,
    /// By when each open transaction had begun.
    began_by: BTreeMap<OpenAt, i64>,
}

impl Rounds {
    pub fn new(mut setup: Setup) -> Self {
        // The admin API tells the coordinators' state at a cost that does not grow with their history.
        setup.cluster.skips_transaction_log = true;
        setup.cluster.skips_older_transactions = true;
        Self {
            cluster: setup.cluster,
            scope: setup.scope,
            query: Rc::new(setup.query),
            inspection: setup.inspection,
            window_ms: setup.window_ms,
            registered_schemas: setup.registered_schemas,
            topics: Topics::new(),
            commits: Commits::Unknown,
            rewinds: CountedRewinds::default(),
            began_by: BTreeMap::new(),
        }
    }

    pub fn has_topic(&self, name: &str) -> bool {
        self.topics.contains_key(name)
    }

    pub fn next(&mut self, now: i64) -> Result<Round> {
        let since = now - self.window_ms;
        let survey = self.cluster.survey(&Scope {
            since: Some(since),
            ..self.scope.clone()
        })?;
        self.follow(&survey, since, now)?;
        self.learn(&survey, since, now)?;

        let mut new = survey.clone();
        for surveyed in &mut new.partitions {
            if let Some(position) = self.position(surveyed) {
                surveyed.start = position.max(surveyed.log_start);
            }
        }
        // If the round fails, the next one replays the commits from their beginning.
        let replay = std::mem::take(&mut self.commits).begin(&mut new);
        let scope = Scope {
            since: replay.is_whole.then_some(since),
            ..self.scope.clone()
        };
        self.inspection.catalog = self.catalog(new, scope)?;
        let mut round = self.read(replay, now)?;

        for topic in self.topics.values_mut() {
            topic.advance(since, now);
        }
        if let Err(error) = self.judge_repeats(&survey, since, &mut round.report) {
            round.failure.get_or_insert(format!("{error:#}"));
        }
        round
            .report
            .not_covered
            .extend(self.weakly_searched().chain(self.missed()));
        Ok(round)
    }

    fn catalog(&self, survey: Survey, scope: Scope) -> Result<Catalog> {
        Catalog::new(self.cluster.listing(survey), scope, 1)
    }

    fn position(&self, surveyed: &PartitionSurvey) -> Option<i64> {
        let topic = self.topics.get(&*surveyed.partition.topic)?;
        Some(topic.partitions.get(&surveyed.partition.index)?.position)
    }

    /// Picks up new topics and partitions, and drops those that were deleted.
    fn follow(&mut self, survey: &Survey, since: i64, now: i64) -> Result<()> {
        let id_of = |name: &str| survey.metadata.topics.get(name).map(|topic| &*topic.id);
        let is_unread = |name: &str| {
            survey
                .shortfalls
                .iter()
                .any(|it| it.topic.as_deref() == Some(name))
        };
        self.topics
            .retain(|name, topic| id_of(name).map_or_else(|| is_unread(name), |id| id == topic.id));
        for surveyed in survey
            .partitions
            .iter()
            .filter(|it| !is_internal(&it.partition.topic))
        {
            let name = &*surveyed.partition.topic;
            ensure!(
                (surveyed.partition.index as usize) < MAX_PARTITIONS,
                "{name} has more than {MAX_PARTITIONS} partitions; leave it out with --topic"
            );
            let new = || TopicWindow::new(id_of(name).unwrap_or_default());
            self.topics
                .entry(name.into())
                .or_insert_with(new)
                .follow(surveyed, since, now);
        }
        Ok(())
    }

    /// Runs the pass, and gives the verdicts on transactions and groups.
    fn read(&mut self, mut replay: Replay, now: i64) -> Result<Round> {
        let Inspection {
            catalog, settings, ..
        } = &self.inspection;
        let follower = Follower {
            query: &self.query,
            now,
            window_ms: self.window_ms,
        };
        let follower = Running::new(follower, std::mem::take(&mut self.topics));
        let txns = TxnAnalyzer::start(catalog);
        let groups = replay.analyzer(catalog);
        let histories = pass(catalog, settings, &[&follower, &txns, &groups], |_| false);
        self.topics = follower.finish();
        let histories = histories?;

        let coverage = Coverage::new(catalog, &histories);
        let groups = groups::conclude(groups.finish(), &coverage);
        let mut transactions = transactions::conclude(txns.finish(), &coverage, &groups);
        self.began_by = age(&mut transactions, catalog, &self.began_by, now);
        let mut faults = groups::faults(&groups, &coverage);
        // These need the records at the commit, which an earlier round has read.
        faults.retain(|it| !matches!(it.fault, Fault::Poison { .. } | Fault::OffByOne(_)));

        self.rewinds.keep_new(&mut faults, &coverage, &replay);

        let mut report =
            present::transactions::report(&self.inspection, &coverage, &transactions, None);
        report.merge(present::groups::report(
            &self.inspection,
            &coverage,
            &groups,
            &faults,
        ));
        report.metrics = present::metrics::of(catalog, &transactions, &faults);
        report.metrics.records_behind = self.records_behind(&groups);
        report
            .not_covered
            .extend(coverage.shortfalls.iter().map(|shortfall| NotCovered {
                topic: shortfall.topic.clone(),
                partition: shortfall.partition,
                message: shortfall.message.clone(),
            }));
        let failure = self.failure(&coverage, &transactions);
        let has_all_commits = histories
            .chosen(catalog)
            .all(|(it, log)| !it.is(CONSUMER_OFFSETS) || !log.has_losses());
        drop(faults);
        if has_all_commits {
            self.commits = replay.end(groups);
        }
        Ok(Round { report, failure })
    }

    fn records_behind(&self, groups: &Groups) -> BTreeMap<GroupTopic, u64> {
        let mut behind = BTreeMap::new();
        for offsets in groups.offsets.iter() {
            if let Some(commit) = offsets.position()
                && let Some(topic) = self.topics.get(&*offsets.topic)
                && let Some(partition) = topic.partitions.get(&offsets.partition)
            {
                let labels = present::metrics::group_topic(&offsets.group, &offsets.topic);
                *behind.entry(labels).or_default() += partition.records_from(commit.offset);
            }
        }
        behind
    }

    /// A right that is missing on a coordinator's topic is no failure, as long as the admin API answers.
    fn failure(&self, coverage: &Coverage<'_>, transactions: &Transactions) -> Option<String> {
        let catalog = coverage.catalog;
        let is_whole =
            |topic| catalog.has_topic(topic) && catalog.absent_partitions(topic).is_empty();
        let is_needed = |topic: Option<&str>| match topic {
            Some(CONSUMER_OFFSETS) => !is_whole(CONSUMER_OFFSETS),
            Some(TRANSACTION_STATE) => {
                !is_whole(TRANSACTION_STATE) && !transactions.open.is_empty()
            }
            _ => true,
        };
        let mut hiding = catalog.shortfalls.iter().filter(|it| it.hides_records);
        let unlisted = hiding.find(|it| is_needed(it.topic.as_deref())).cloned();
        if let Some(shortfall) = unlisted.or(catalog.source.shortfalls().pop()) {
            return Some(format!("cannot read {}", shortfall.message));
        }
        let damaged = coverage
            .histories
            .chosen(catalog)
            .filter(|(_, history)| history.has_losses());
        let damaged: Vec<_> = damaged.map(|(replica, _)| replica.partition).collect();
        (!damaged.is_empty())
            .then(|| format!("cannot read all of {}", words::list(damaged, EXAMPLES)))
    }

    fn judge_repeats(&mut self, survey: &Survey, since: i64, report: &mut Report) -> Result<()> {
        let whole = LazyCell::new(|| {
            let mut whole = survey.clone();
            whole
                .partitions
                .iter_mut()
                .for_each(|it| it.start = it.log_start);
            Catalog::new(self.cluster.listing(whole), self.scope.clone(), 1)
        });
        let mut outcome = Ok(());
        for (name, topic) in self
            .topics
            .iter_mut()
            .filter(|(_, it)| !it.unjudged.is_empty())
        {
            let mut judge = RepeatJudge {
                whole: whole.as_ref().map_err(|error| anyhow!("{error:#}"))?,
                inspection: &mut self.inspection,
                query: &mut self.query,
                since,
            };
            outcome = outcome.and(judge.judge(name, topic, report));
        }
        self.inspection.catalog = Catalog::default();
        outcome
    }

    fn missed(&self) -> impl Iterator<Item = NotCovered> {
        let topics = self
            .topics
            .iter()
            .filter(|(_, topic)| topic.missed_at.is_some());
        topics.map(|(name, _)| {
            let message = format!(
                "records of {name} that were deleted, or left the window, before eos read them"
            );
            NotCovered::new(message).at(name, None)
        })
    }

    /// The topics in which a re-send may go unseen.
    fn weakly_searched(&self) -> impl Iterator<Item = NotCovered> {
        self.topics.iter().filter_map(|(name, topic)| {
            let has_id = topic.identity.as_ref()?.has_id();
            let message = match &self.query.key {
                Some(key) if topic.lacks_key => format!(
                    "some records of {name} have no {key}, and are compared as without --key"
                ),
                _ if !topic.muted.is_empty() => format!(
    "re-sends in {name} that keep only an id which most of its records repeat; name the event's id with --key"
),
None if !has_id => format!(
                    "some re-sends in {name}, where eos has found no id; name one with --key"
                ),
                _ => return None,
            };
            Some(NotCovered::new(message).at(name, None))
        })
    }
}
