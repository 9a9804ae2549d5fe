//! Every record that the broker took, and what became of it, noted as it happens.

use std::collections::{BTreeMap, BTreeSet};

use crate::broker::TopicPartition;
use crate::format::ProducerId;

/// A producer id and epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Session {
    pub producer_id: ProducerId,
    pub epoch: i16,
}

impl Session {
    pub const NONE: Self = Self {
        producer_id: ProducerId::NONE,
        epoch: -1,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Plain,
    Committed,
    Aborted,
    Open,
}

/// How a transaction ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Commit,
    Abort,
    Fencing,
    Timeout,
}

#[derive(Clone, Debug)]
pub struct Written {
    pub partition: TopicPartition,
    /// In a batch that has not landed, from the start of the batch.
    pub offset: i64,
    pub order_id: String,
    pub session: Session,
    pub sequence: i32,
    /// Each call of `send` has its own, which its retries keep.
    pub timestamp: i64,
    pub outcome: Outcome,
    /// Whether it landed after the marker of its own transaction.
    pub is_late: bool,
    pub is_deleted: bool,
}

impl Written {
    /// Whether a read_committed consumer gets it, once the transactions before it have ended.
    pub fn is_delivered(&self) -> bool {
        matches!(self.outcome, Outcome::Plain | Outcome::Committed) && !self.is_deleted
    }
}

#[derive(Clone)]
pub(super) struct Transaction {
    pub session: Session,
    pub partitions: BTreeSet<TopicPartition>,
}

#[derive(Clone, Default)]
pub struct WriteHistory {
    /// In the order of landing.
    pub written: Vec<Written>,
    /// For each transactional id.
    pub ends: BTreeMap<String, Vec<End>>,
    /// Those that the coordinator has been told of and has not ended, by transactional id.
    ongoing: BTreeMap<String, Transaction>,
    /// Batches on their way. They turn late when their transaction ends.
    held: Vec<Vec<Written>>,
}

impl WriteHistory {
    pub(super) fn land(&mut self, batch: &[Written], base_offset: i64) {
        self.written.extend(batch.iter().map(|record| Written {
            offset: base_offset + record.offset,
            ..record.clone()
        }));
    }

    pub(super) fn hold(&mut self, batch: &[Written]) {
        self.held.push(batch.into());
    }

    /// A held batch has reached its partition, and has landed if it has an offset.
    pub(super) fn release(&mut self, partition: &TopicPartition, base_offset: Option<i64>) {
        let due = self
            .held
            .extract_if(.., |batch| {
                batch[0].is_late && batch[0].partition == *partition
            })
            .next();
        if let Some((batch, base_offset)) = due.zip(base_offset) {
            self.land(&batch, base_offset);
        }
    }

    pub(super) fn lose_held(&mut self) {
        self.held.clear();
    }

    pub(super) fn add_partition(&mut self, id: &str, session: Session, partition: &TopicPartition) {
        let transaction = self.ongoing.entry(id.into()).or_insert(Transaction {
            session,
            partitions: BTreeSet::new(),
        });
        transaction.partitions.insert(partition.clone());
    }

    /// The session whose transaction is under way.
    pub fn ongoing(&self, id: &str) -> Option<Session> {
        Some(self.ongoing.get(id)?.session)
    }

    pub(super) fn end(&mut self, id: &str, end: End) {
        self.ends.entry(id.into()).or_default().push(end);
        if let Some(transaction) = self.ongoing.remove(id) {
            self.mark(
                &transaction,
                if end == End::Commit {
                    Outcome::Committed
                } else {
                    Outcome::Aborted
                },
            );
        }
    }

    /// A marker decides all that its producer id has open in the partition, whichever transaction
    /// sent it.
    pub(super) fn mark(&mut self, transaction: &Transaction, outcome: Outcome) {
        for record in self
            .written
            .iter_mut()
            .filter(|record| transaction.decides(record))
        {
            record.outcome = outcome;
        }
        for record in self
            .held
            .iter_mut()
            .flatten()
            .filter(|record| transaction.decides(record))
        {
            record.is_late = true;
        }
    }

    #[cfg(test)]
    pub(super) fn delete_before(&mut self, partition: &TopicPartition, offset: i64) {
        for record in self
            .written
            .iter_mut()
            .filter(|record| record.partition == *partition)
        {
            record.is_deleted |= record.offset < offset;
        }
    }

    /// Whether no marker is on its way for an open record.
    pub fn hangs(&self, record: &Written) -> bool {
        record.outcome == Outcome::Open
            && !self
                .ongoing
                .values()
                .any(|transaction| transaction.decides(record))
    }

    /// Each order of a topic, with the copies of it that count.
    pub fn copies(
        &self,
        topic: &str,
        counts: impl Fn(&Written) -> bool,
    ) -> BTreeMap<&str, Vec<&Written>> {
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for record in self
            .written
            .iter()
            .filter(|record| record.partition.topic == topic && counts(record))
        {
            copies
                .entry(record.order_id.as_str())
                .or_default()
                .push(record);
        }
        copies
    }

    /// Why there are several copies, in the words of `eos dupes`.
    pub fn cause(copies: &[&Written]) -> &'static str {
        let all_share =
            |field: fn(&Written) -> i64| copies.iter().all(|copy| field(copy) == field(copies[0]));
        if copies.iter().any(|copy| copy.session == Session::NONE) {
            if all_share(|copy| copy.timestamp) {
                "retry"
            } else {
                "no-producer-id"
            }
        } else if !all_share(|copy| copy.session.producer_id.0) {
            "new-producer-id"
        } else if !all_share(|copy| copy.session.epoch.into()) {
            "epoch-bump"
        } else {
            "same-session"
        }
    }
}

impl Transaction {
    fn decides(&self, record: &Written) -> bool {
        record.outcome == Outcome::Open
            && record.session.producer_id == self.session.producer_id
            && self.partitions.contains(&record.partition)
    }
}
