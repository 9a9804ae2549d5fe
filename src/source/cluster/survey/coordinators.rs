//! Asks the admin API where a coordinator's log cannot be read, and says what that leaves out.

use super::{PartitionSurvey, Surveyor, rights};
use crate::client::{self, Group, TopicPartition, Transaction};
use crate::format::snapshot::ProducerEntry;
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use crate::parallel::both;
use crate::source::cluster::stand_in::{self, StandIn};
use crate::source::{Live, TopicMetadata};

/// The default `transaction.max.timeout.ms`, and a minute for the abort. No coordinator holds a
/// transaction longer.
const LONGEST_TRANSACTION_MS: i64 = 16 * 60_000;

/// Which transactional ids the survey has seen.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Visibility {
    All,
    /// The user may describe any id, unless an ACL denies it, which nothing shows.
    NotDenied,
    Some,
}

impl Visibility {
    pub fn may_hide(self, open: &ProducerEntry, now: i64) -> bool {
        match self {
            Self::All => false,
            Self::NotDenied => !(0..now - LONGEST_TRANSACTION_MS).contains(&open.timestamp),
            Self::Some => true,
        }
    }
}

impl Surveyor<'_> {
    /// A service may hide the coordinators' topics as if they did not exist, so their absence is
    /// checked too.
    pub(super) fn add_stand_ins(&mut self) -> Visibility {
        let client = self.client;
        let ask_groups = || client.groups();
        let ask_transactions = || {
            both(
                || client.transactions(),
                || client.may_describe_any_transaction(),
            )
        };
        let (groups, transactions) = both(
            || self.lacks(CONSUMER_OFFSETS).then(ask_groups),
            || self.lacks(TRANSACTION_STATE).then(ask_transactions),
        );
        if let Some(groups) = groups
            && let Err(error) = groups.and_then(|groups| self.stand_in_for_groups(&groups))
        {
            let needs = rights::needs("Read", CONSUMER_OFFSETS);
            self.fall_short(
                CONSUMER_OFFSETS,
                format!("consumer groups: {error}; {needs}"),
            );
        }
        let Some((transactions, may_describe_any)) = transactions else {
            return Visibility::All;
        };
        let visibility = transactions
            .and_then(|listed| Ok(self.stand_in_for_transactions(&listed, may_describe_any?)));
        visibility.unwrap_or_else(|error| {
            let needs = rights::needs("Read", TRANSACTION_STATE);
            self.fall_short(
                TRANSACTION_STATE,
                format!("the transaction coordinators: {error}; {needs}"),
            );
            Visibility::Some
        })
    }

    fn lacks(&self, topic: &str) -> bool {
        !self
            .survey
            .partitions
            .iter()
            .any(|it| &*it.partition.topic == topic)
    }

    fn stand_in_for_groups(&mut self, groups: &[Group]) -> client::Result<()> {
        if !groups.is_empty() || self.closed_logs.contains(CONSUMER_OFFSETS) {
            let needs = rights::needs("Read", CONSUMER_OFFSETS);
            let message =
                format!("the groups' history, members and pending offset commits: {needs}");
            self.fall_short(CONSUMER_OFFSETS, message);
            if !self.client.may_describe_any_group()? {
                let message = format!(
                    "groups that this user may not describe: {}",
                    rights::DESCRIBE_GROUPS
                );
                self.fall_short(CONSUMER_OFFSETS, message);
            }
        }
        self.add(CONSUMER_OFFSETS, stand_in::offsets_log(groups));
        Ok(())
    }

    fn stand_in_for_transactions(
        &mut self,
        transactions: &[Transaction],
        may_describe_any: bool,
    ) -> Visibility {
        let is_closed = self.closed_logs.contains(TRANSACTION_STATE);
        let is_listed = self.survey.topics.contains(TRANSACTION_STATE);
        if is_closed || !is_listed && !transactions.is_empty() {
            let needs = rights::needs("Read", TRANSACTION_STATE);
            let message = format!("how the coordinators ended earlier transactions: {needs}");
            self.fall_short(TRANSACTION_STATE, message);
        }
        let mut visibility = Visibility::NotDenied;
        if self.may_lack_coordinator {
            let message = "transactions whose coordinator may be on a broker that is down";
            self.fall_short(TRANSACTION_STATE, message.into());
            visibility = Visibility::Some;
        }
        if !may_describe_any {
            let message = format!(
                "transactions that this user may not describe: {}",
                rights::DESCRIBE_TRANSACTIONS
            );
            self.fall_short(TRANSACTION_STATE, message);
            visibility = Visibility::Some;
        }
        self.add(
            TRANSACTION_STATE,
            stand_in::transaction_log(transactions, self.now),
        );
        visibility
    }

    fn add(&mut self, topic: &str, log: StandIn) {
        self.survey.metadata.topics.insert(
            topic.into(),
            TopicMetadata {
                partitions: 1,
                ..TopicMetadata::default()
            },
        );
        self.survey.partitions.push(PartitionSurvey {
            partition: TopicPartition {
                topic: topic.into(),
                index: 0,
            },
            log_start: 0,
            start: 0,
            end: log.end,
            leader_epoch: -1,
            live: Live {
                time: self.now,
                last_stable_offset: log.end,
                ..Live::default()
            },
            stand_in: Some(log.batches),
        });
    }
}
