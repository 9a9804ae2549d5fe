//! Fixes what is to be read from a cluster that goes on working, and takes the other evidence.
//!
//! The order of the questions is what keeps a verdict true:
//!
//! 1. The leaders say which transactions are open.
//! 2. The coordinators' state is taken: the ends of their logs, or the admin API's answers.
//! 3. The leaders are asked again. Only a transaction that was open both times can be called
//!    hanging, so one that ends between two calls never is.
//! 4. The ends of the data are taken last, so that no group's commit lies beyond them.

mod coordinators;
mod topics;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use bytes::Bytes;
use kafka_protocol::ResponseError::{CorruptMessage, OffsetOutOfRange};

pub(super) use self::topics::is_topic_name;
use super::losses::Losses;
use super::schedule::MAX_REQUESTS;
use super::{Cluster, Loss, rights};
use crate::client::{self, Client, Error, FetchFrom, OffsetSpec, TopicPartition, concurrently};
use crate::format::snapshot::ProducerEntry;
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use crate::parallel::both;
use crate::source::{
    Checkpointed, HeldOpen, KnownEnd, Live, Metadata, Replica, Scope, Shortfall, Witness,
};

/// With records of usual size, these fill every request that may be under way.
const LARGE_PARTITION_OFFSETS: u64 = 100_000;

#[derive(Clone, Default)]
pub struct Survey {
    pub cluster_id: String,
    /// All that the user may describe, in scope or not.
    pub topics: BTreeSet<String>,
    pub metadata: Metadata,
    pub partitions: Vec<PartitionSurvey>,
    pub shortfalls: Vec<Shortfall>,
    /// Whether a partition is left out because its leader did not answer.
    pub has_failures: bool,
}

#[derive(Clone)]
pub struct PartitionSurvey {
    pub partition: TopicPartition,
    pub log_start: i64,
    /// Where reading begins.
    pub start: i64,
    /// The high watermark.
    pub end: i64,
    /// The leader's epoch when `end` was taken, or -1.
    pub leader_epoch: i32,
    pub live: Live,
    /// The whole log, where it was made from the admin API's answers.
    pub stand_in: Option<Bytes>,
}

/// The open transactions of partitions that may have some. A leader may refuse to tell.
type OpenTransactions = BTreeMap<TopicPartition, Option<Vec<ProducerEntry>>>;

/// A survey in the making.
struct Surveyor<'a> {
    client: &'a Client,
    scope: &'a Scope,
    skips_older_transactions: bool,
    now: i64,
    survey: Survey,
    losses: Losses,
    /// The coordinators' topics that exist or may exist, and cannot be read.
    closed_logs: BTreeSet<Arc<str>>,
    /// Whether a partition of `__transaction_state` has no leader or, where that cannot be seen, a
    /// broker is down. The other brokers then list their transactions as if those were all.
    may_lack_coordinator: bool,
}

impl Cluster {
    /// Fails if no broker can be used, or nothing in scope can be read.
    pub fn survey(&self, scope: &Scope) -> Result<Survey> {
        let mut surveyor = Surveyor {
            client: &self.client,
            scope,
            skips_older_transactions: self.skips_older_transactions,
            now: jiff::Timestamp::now().as_millisecond(),
            survey: Survey::default(),
            losses: Losses::default(),
            closed_logs: BTreeSet::new(),
            may_lack_coordinator: false,
        };
        let mut partitions = surveyor.list_topics()?;
        if self.skips_transaction_log {
            partitions.retain(|partition| &*partition.topic != TRANSACTION_STATE);
        }
        surveyor.find_offsets(&partitions);
        self.connect_ahead(&surveyor.survey);
        let ask_before = || surveyor.open_transactions(surveyor.unstable_partitions());
        let (refusals, (configs, before)) = both(
            || surveyor.try_reading(),
            || both(|| surveyor.ask_configs(), ask_before),
        );
        surveyor.drop_refused(refusals);
        surveyor.ensure_some_data()?;
        surveyor.add_configs(configs);

        surveyor.update_ends(is_coordinator_log);
        let visibility = surveyor.add_stand_ins();
        let with_open = before
            .iter()
            .filter(|(_, open)| open.as_ref().is_some_and(|open| !open.is_empty()));
        let after = surveyor.open_transactions(with_open.map(|(partition, _)| partition).collect());
        surveyor.update_ends(|topic| !is_coordinator_log(topic));

        for surveyed in &mut surveyor.survey.partitions {
            let open = open_throughout(&surveyed.partition, &before, &after);
            let held = |entry: &ProducerEntry| HeldOpen {
                producer_id: entry.producer_id,
                producer_epoch: entry.producer_epoch,
                first_offset: entry.current_txn_first_offset,
                may_be_hidden: visibility.may_hide(entry, surveyor.now),
            };
            surveyed.live.open = open.map(|open| open.iter().map(held).collect());
        }
        let failures = surveyor.losses.shortfalls();
        surveyor.survey.has_failures = !failures.is_empty();
        surveyor.survey.shortfalls.extend(failures);
        Ok(surveyor.survey)
    }

    /// Lets the download of the first large partition begin at full speed.
    fn connect_ahead(&self, survey: &Survey) {
        let is_large = |it: &&PartitionSurvey| it.end.abs_diff(it.start) > LARGE_PARTITION_OFFSETS;
        if self.client.is_far()
            && let Some(large) = survey.partitions.iter().find(is_large)
            && let Some(leader) = self.client.leader(&large.partition)
        {
            self.client.connect_ahead(leader, MAX_REQUESTS);
        }
    }
}

fn is_coordinator_log(topic: &str) -> bool {
    [CONSUMER_OFFSETS, TRANSACTION_STATE].contains(&topic)
}

fn open_throughout(
    partition: &TopicPartition,
    before: &OpenTransactions,
    after: &OpenTransactions,
) -> Option<Vec<ProducerEntry>> {
    let identity = |entry: &ProducerEntry| (entry.producer_id, entry.current_txn_first_offset);
    let at =
        |answers: &OpenTransactions| answers.get(partition).cloned().unwrap_or(Some(Vec::new()));
    let earlier: BTreeSet<_> = at(before)?.iter().map(identity).collect();
    let mut open = at(after)?;
    open.retain(|entry| earlier.contains(&identity(entry)));
    Some(open)
}

impl Surveyor<'_> {
    fn find_offsets(&mut self, partitions: &[TopicPartition]) {
        let asked: Vec<_> = partitions.iter().collect();
        let specs = [
            OffsetSpec::Earliest,
            OffsetSpec::LastStable,
            OffsetSpec::HighWatermark,
        ];
        let specs = specs
            .into_iter()
            .chain(self.scope.since.map(OffsetSpec::Timestamp));
        let answers = concurrently(specs, |spec| self.client.list_offsets(&asked, spec));
        for (position, partition) in partitions.iter().enumerate() {
            let offsets: client::Result<Vec<_>> = answers
                .iter()
                .map(|answer| answer[position].clone())
                .collect();
            match offsets.as_deref() {
                Ok(&[Some(log_start), Some(stable), Some(end), ref since @ ..]) => {
                    let start = match since {
                        // An open transaction is read from its beginning, however old.
                        [first] if self.is_data(&partition.topic) => {
                            let latest = if self.skips_older_transactions {
                                end
                            } else {
                                stable
                            };
                            first.unwrap_or(end).min(latest).max(log_start)
                        }
                        _ => log_start,
                    };
                    self.survey.partitions.push(PartitionSurvey {
                        partition: partition.clone(),
                        log_start,
                        start,
                        end: end.max(start),
                        leader_epoch: -1,
                        live: Live {
                            time: self.now,
                            last_stable_offset: stable,
                            ..Live::default()
                        },
                        stand_in: None,
                    });
                }
                Ok(_) => self
                    .losses
                    .add(partition, Loss::Failed("its leader gave no offsets".into())),
                Err(error) if !error.is_transient() && is_coordinator_log(&partition.topic) => {
                    self.closed_logs.insert(partition.topic.clone());
                }
                Err(error) => self.losses.add(partition, Loss::Failed(error.to_string())),
            }
        }
    }

    /// The other topics explain the data, and are needed whole.
    fn is_data(&self, topic: &str) -> bool {
        self.scope.has_topic(topic) && !Scope::explains_others(topic)
    }

    /// Describe is enough for the offsets, so a batch of each topic is fetched to see whether Read
    /// is granted.
    fn try_reading(&self) -> Vec<(TopicPartition, Error)> {
        let by_topic = self
            .survey
            .partitions
            .chunk_by(|a, b| a.partition.topic == b.partition.topic);
        let probes = by_topic.filter_map(|topic| topic.iter().find(|it| it.log_start < it.end));
        let probes = probes.map(|it| FetchFrom {
            partition: &it.partition,
            offset: it.end - 1,
            max_bytes: 1,
            needs_first_batch: false,
        });
        let probes: Vec<_> = probes.collect();
        let answers = probes.iter().zip(self.client.fetch(&probes, 1));
        let refusals = answers.filter_map(|(probe, fetched)| match fetched {
            // The pass deals with what is wrong at one offset.
            Ok(_) | Err(Error::Code(OffsetOutOfRange | CorruptMessage)) => None,
            Err(error) => Some((probe.partition.clone(), error)),
        });
        refusals.collect()
    }

    fn drop_refused(&mut self, refusals: Vec<(TopicPartition, Error)>) {
        let mut forbidden = self.closed_logs.clone();
        let mut failed = BTreeSet::new();
        for (partition, error) in refusals {
            if error.is_forbidden() {
                forbidden.insert(partition.topic);
            } else {
                self.losses.add(&partition, Loss::Failed(error.to_string()));
                failed.insert(partition);
            }
        }
        self.survey.partitions.retain(|it| {
            !forbidden.contains(&it.partition.topic) && !failed.contains(&it.partition)
        });
        for topic in forbidden {
            self.refuse(&topic);
        }
    }

    fn refuse(&mut self, topic: &Arc<str>) {
        self.survey.metadata.topics.remove(&**topic);
        if is_coordinator_log(topic) {
            self.closed_logs.insert(topic.clone());
        } else {
            self.fall_short(
                topic,
                format!("all of {topic}: {}", rights::needs("Read", topic)),
            );
        }
    }

    fn fall_short(&mut self, topic: &str, message: String) {
        self.survey.shortfalls.push(Shortfall {
            topic: Some(topic.into()),
            partition: None,
            message,
            hides_records: true,
        });
    }

    /// Fails if a topic that the user named cannot be read at all, or no topic can.
    fn ensure_some_data(&self) -> Result<()> {
        let losses = self.losses.shortfalls();
        let read: BTreeSet<&str> = self
            .survey
            .partitions
            .iter()
            .map(|it| &*it.partition.topic)
            .collect();
        let has_data = read.iter().any(|topic| self.is_data(topic));
        let is_named = |topic: &str| self.named_topics().any(|name| name == topic);
        for shortfall in self.survey.shortfalls.iter().chain(&losses) {
            let topic = shortfall.topic.as_deref().unwrap_or_default();
            if !read.contains(topic) && (is_named(topic) || !has_data && self.is_data(topic)) {
                bail!("cannot read {}", shortfall.message);
            }
        }
        match self.closed_logs.iter().find(|topic| is_named(topic)) {
            Some(topic) => bail!("cannot read {topic}: {}", rights::needs("Read", topic)),
            None => Ok(()),
        }
    }

    /// Where a transaction is open, the last stable offset lies below the end, or at a log start
    /// that has passed it.
    fn unstable_partitions(&self) -> Vec<&TopicPartition> {
        let is_unstable = |it: &&PartitionSurvey| {
            it.live.last_stable_offset < it.end
                || (1..=it.log_start).contains(&it.live.last_stable_offset)
        };
        self.survey
            .partitions
            .iter()
            .filter(is_unstable)
            .map(|it| &it.partition)
            .collect()
    }

    fn open_transactions(&self, partitions: Vec<&TopicPartition>) -> OpenTransactions {
        let answers = self
            .client
            .describe_producers(&partitions)
            .into_iter()
            .map(|answer| {
                let producers = answer.ok()?.into_iter();
                Some(
                    producers
                        .filter(|entry| entry.open_transaction().is_some())
                        .collect(),
                )
            });
        partitions.into_iter().cloned().zip(answers).collect()
    }

    /// A partition whose leader is gone by now is left out, since its earlier end would break the
    /// order.
    fn update_ends(&mut self, is_wanted: impl Fn(&str) -> bool) {
        let is_asked =
            |it: &PartitionSurvey| it.stand_in.is_none() && is_wanted(&it.partition.topic);
        let asked = self.survey.partitions.iter().filter(|it| is_asked(it));
        let asked: Vec<_> = asked.map(|it| &it.partition).collect();
        let mut ends = self
            .client
            .list_offsets(&asked, OffsetSpec::HighWatermark)
            .into_iter();
        self.survey.partitions.retain_mut(|surveyed| {
            if is_asked(surveyed) {
                match ends.next().transpose() {
                    Ok(end) => {
                        surveyed.end = end.flatten().unwrap_or(surveyed.end).max(surveyed.start);
                        surveyed.leader_epoch = self.client.leader_epoch(&surveyed.partition);
                    }
                    Err(error) => {
                        self.losses
                            .add(&surveyed.partition, Loss::Failed(error.to_string()));
                        return false;
                    }
                }
            }
            true
        });
    }
}

impl Survey {
    /// Leaves the verdicts to the timestamps, as in any copy.
    pub(super) fn forget_open_transactions(&mut self) {
        for surveyed in &mut self.partitions {
            surveyed.live.open = None;
        }
    }

    /// Fills in what the broker's checkpoints and snapshots would say about a replica.
    pub(super) fn describe(&self, surveyed: &PartitionSurvey, replica: &mut Replica) {
        let topic = self.metadata.topics.get(&replica.topic);
        replica.topic_id = topic.map(|topic| topic.id.clone());
        replica.cluster_id = Some(self.cluster_id.clone());
        replica.skips_older = surveyed.start > surveyed.log_start;
        replica.known_end = Some(KnownEnd {
            offset: surveyed.end,
            witness: Witness::HighWatermark,
        });
        replica.checkpointed = Checkpointed {
            high_watermark: Some(surveyed.end),
            log_start: Some(surveyed.log_start),
            ..Checkpointed::default()
        };
        replica.snapshots = Vec::from_iter(surveyed.live.snapshot_offset(replica.first_offset));
        replica.live = Some(surveyed.live.clone());
    }
}
