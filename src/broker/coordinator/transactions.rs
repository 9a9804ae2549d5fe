//! The transaction coordinator. It writes markers before it responds, so no client sees
//! CONCURRENT_TRANSACTIONS.

use anyhow::{Context, Result, bail, ensure};
use kafka_protocol::ResponseError::{self, *};

use super::{Transaction, is_valid_id};
use crate::broker::{Broker, Event, TopicPartition};
use crate::format::message::{self, Family};
use crate::format::{
    BatchBuilder, CONSUMER_OFFSETS, Decompressor, Marker, ProducerId, TRANSACTION_STATE,
    marker_batch,
};
use crate::state::Status;

/// The last epoch that a producer is given; the one above it is for the marker that fences it.
const LAST_EPOCH: i16 = i16::MAX - 1;

/// The version of a request tells which one its client speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// The client adds each partition before it writes there.
    Classic,
    /// KIP-890: a write adds its partition, and every marker bumps the epoch.
    EpochPerTransaction,
}

impl Protocol {
    pub fn new(has_epoch_per_transaction: bool) -> Self {
        if has_epoch_per_transaction {
            Self::EpochPerTransaction
        } else {
            Self::Classic
        }
    }

    fn version(self) -> i16 {
        if self == Self::Classic { 0 } else { 2 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ProducerIdAndEpoch {
    pub producer_id: ProducerId,
    pub epoch: i16,
}

/// Who a transactional request says it is from.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub id: &'a str,
    pub producer_id: ProducerId,
    pub epoch: i16,
}

impl Broker {
    /// Fences the id's earlier producer. A producer that bumps its own epoch names its `current` id
    /// and epoch.
    pub(in crate::broker) fn init_transactions(
        &mut self,
        id: &str,
        timeout_ms: i32,
        current: Option<ProducerIdAndEpoch>,
    ) -> Result<ProducerIdAndEpoch> {
        ensure!(is_valid_id(id), InvalidRequest);
        ensure!(
            (1..=self.options.settings.transaction_max_timeout_ms).contains(&timeout_ms),
            InvalidTransactionTimeout
        );
        if let Some(known) = self.transactions.get(id)
            && known.status == Status::Ongoing
            && current.is_none_or(|current| current == known.producer())
        {
            // Kafka has the client ask again after this. To a producer that named itself, that is a
            // retry.
            self.fence(id)?;
        }
        if let Some(known) = self.transactions.get(id)
            && let Some(current) = current
            && current != known.producer()
        {
            let last_id = if current.epoch >= LAST_EPOCH {
                known.previous_producer_id
            } else {
                known.producer_id
            };
            let is_retry = current.producer_id == last_id && current.epoch == known.last_epoch;
            ensure!(is_retry, ProducerFenced);
            return Ok(known.producer());
        }
        let mut next = match self.transactions.get(id).cloned() {
            Some(known) if known.epoch < LAST_EPOCH => known,
            Some(known) => Transaction {
                previous_producer_id: known.producer_id,
                ..Transaction::new(self.store.new_producer_id(self.now)?)
            },
            None => Transaction::new(self.store.new_producer_id(self.now)?),
        };
        next.epoch += 1;
        next.last_epoch = current.map_or(-1, |current| current.epoch);
        next.status = Status::Empty;
        next.timeout_ms = timeout_ms;
        next.start_ms = -1;
        let given = next.producer();
        self.save_transaction(id, next)?;
        Ok(given)
    }

    fn transaction_of(&self, writer: Writer<'_>) -> Result<&Transaction, ResponseError> {
        let known = self
            .transactions
            .get(writer.id)
            .filter(|known| known.producer_id == writer.producer_id);
        let known = known.ok_or(InvalidProducerIdMapping)?;
        if known.epoch == writer.epoch && writer.epoch <= LAST_EPOCH {
            Ok(known)
        } else {
            Err(ProducerFenced)
        }
    }

    pub(in crate::broker) fn add_partitions(
        &mut self,
        writer: Writer<'_>,
        partitions: &[TopicPartition],
        protocol: Protocol,
    ) -> Result<()> {
        let known = self.transaction_of(writer)?;
        if partitions
            .iter()
            .all(|partition| known.partitions.contains(partition))
        {
            return Ok(());
        }
        let start_ms = if known.status == Status::Ongoing {
            known.start_ms
        } else {
            self.now
        };
        let mut next = Transaction {
            status: Status::Ongoing,
            start_ms,
            client_version: protocol.version(),
            ..known.clone()
        };
        next.partitions.extend(partitions.iter().cloned());
        self.save_transaction(writer.id, next)
    }

    /// A partition's check with the coordinator before a transaction's first write there. Without
    /// it, a late write hangs.
    pub(in crate::broker) fn admit(
        &mut self,
        writer: Writer<'_>,
        partition: &TopicPartition,
        protocol: Protocol,
    ) -> Result<()> {
        let producer = self.store.log(partition)?.producers.get(writer.producer_id);
        let is_open =
            producer.open_transaction().is_some() && producer.producer_epoch == writer.epoch;
        if is_open || protocol == Protocol::Classic && !self.options.settings.verify_transactions {
            return Ok(());
        }
        let known = self.transaction_of(writer);
        let known = known.map_err(|error| {
            if error == ProducerFenced {
                InvalidProducerEpoch
            } else {
                error
            }
        })?;
        ensure!(
            protocol != Protocol::Classic || known.partitions.contains(partition),
            TransactionAbortable
        );
        self.add_partitions(writer, std::slice::from_ref(partition), protocol)
    }

    /// Returns the id and epoch that the producer goes on with.
    pub(in crate::broker) fn end_transaction(
        &mut self,
        writer: Writer<'_>,
        commit: bool,
        protocol: Protocol,
    ) -> Result<ProducerIdAndEpoch> {
        let bumps = protocol == Protocol::EpochPerTransaction;
        let known = self
            .transactions
            .get(writer.id)
            .ok_or(InvalidProducerIdMapping)?;
        let is_complete = matches!(known.status, Status::CompleteCommit | Status::CompleteAbort);
        let is_retry = is_complete
            && match writer.epoch {
                _ if !bumps => self.transaction_of(writer).is_ok(),
                LAST_EPOCH.. if known.epoch == 0 => {
                    writer.producer_id == known.previous_producer_id
                }
                epoch => writer.producer_id == known.producer_id && epoch == known.epoch - 1,
            };
        if is_retry {
            ensure!(
                (known.status == Status::CompleteCommit) == commit,
                InvalidTxnState
            );
        } else if self.transaction_of(writer)?.status == Status::Ongoing || bumps && !commit {
            self.finish(writer.id, commit, protocol, bumps)?;
        } else {
            bail!(InvalidTxnState);
        }
        Ok(self.transactions[writer.id].producer())
    }

    /// Aborts under a higher epoch, so that the producer can write no more.
    fn fence(&mut self, id: &str) -> Result<()> {
        self.finish(
            id,
            false,
            Protocol::new(self.options.settings.transaction_version >= 2),
            true,
        )
    }

    fn finish(&mut self, id: &str, commit: bool, protocol: Protocol, bumps: bool) -> Result<()> {
        let mut next = self.transactions[id].clone();
        if next.status != Status::Ongoing {
            next.start_ms = self.now;
        }
        if protocol == Protocol::EpochPerTransaction {
            next.last_epoch = next.epoch;
            if next.epoch == LAST_EPOCH {
                next.next_producer_id = self.store.new_producer_id(self.now)?;
            }
        } else if bumps {
            next.last_epoch = -1;
        }
        next.epoch += i16::from(bumps);
        next.status = if commit {
            Status::PrepareCommit
        } else {
            Status::PrepareAbort
        };
        self.save_transaction(
            id,
            Transaction {
                client_version: protocol.version(),
                ..next
            },
        )?;
        self.complete(id)
    }

    /// Carries out a decision that is in the log.
    fn complete(&mut self, id: &str) -> Result<()> {
        let mut next = self.transactions[id].clone();
        let marker = Marker {
            committed: next.status == Status::PrepareCommit,
            coordinator_epoch: self.store.leader_epoch,
        };
        for partition in std::mem::take(&mut next.partitions) {
            // As in Kafka, a partition that is gone or has seen a later epoch does not hold up the
            // rest.
            if let Err(error) = self.write_marker(&partition, next.producer_id, next.epoch, marker)
            {
                error.downcast::<ResponseError>()?;
            }
        }
        if next.next_producer_id != ProducerId::NONE {
            next.previous_producer_id = next.producer_id;
            next.producer_id = next.next_producer_id;
            next.next_producer_id = ProducerId::NONE;
            next.epoch = 0;
        }
        next.status = if marker.committed {
            Status::CompleteCommit
        } else {
            Status::CompleteAbort
        };
        self.save_transaction(id, next)
    }

    pub(in crate::broker) fn write_marker(
        &mut self,
        partition: &TopicPartition,
        producer_id: ProducerId,
        epoch: i16,
        marker: Marker,
    ) -> Result<()> {
        let batch = marker_batch(producer_id, epoch, marker, self.now);
        if partition.topic == CONSUMER_OFFSETS {
            return self.append_to_offsets_log(partition, batch);
        }
        self.store.log_mut(partition)?.append(batch)?;
        self.note_marker(partition, producer_id);
        Ok(())
    }

    pub(in crate::broker) fn abort_expired_transactions(&mut self) -> Result<()> {
        let is_expired = |known: &Transaction| {
            known.status == Status::Ongoing
                && known.start_ms + i64::from(known.timeout_ms) < self.now
        };
        for transactional_id in self.transactional_ids(is_expired) {
            self.fence(&transactional_id)?;
            self.events.push(Event::TimedOut { transactional_id });
        }
        Ok(())
    }

    fn transactional_ids(&self, is_wanted: impl Fn(&Transaction) -> bool) -> Vec<String> {
        self.transactions
            .iter()
            .filter(|(_, known)| is_wanted(known))
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn save_transaction(&mut self, id: &str, transaction: Transaction) -> Result<()> {
        let key = message::encode_key(
            Family::TransactionState,
            "TransactionLog",
            &[("transactionalId", id.into())],
        );
        let value = transaction.encode(self.options.settings.transaction_version.min(1), self.now);
        let mut batch = BatchBuilder::default();
        batch.push(self.now, Some(&key), Some(&value), &[]);
        let coordinator_partition =
            self.store
                .coordinator_partition(TRANSACTION_STATE, id, self.now)?;
        self.store
            .log_mut(&coordinator_partition)?
            .append(batch.build())?;
        self.transactions.insert(id.into(), transaction);
        Ok(())
    }

    /// Also writes the markers that a kill kept from being written.
    pub(in crate::broker) fn load_transactions(&mut self) -> Result<()> {
        let mut decompressor = Decompressor::default();
        for log in self.store.logs(TRANSACTION_STATE) {
            log.scan(0, |batch| {
                if batch.header.is_control() {
                    return Ok(true);
                }
                for record in batch.records(&mut decompressor)? {
                    let entry =
                        message::decode(Family::TransactionState, record.key, record.value)?;
                    let entry = entry
                        .key
                        .text("transactionalId")
                        .zip(entry.value.and_then(Transaction::decode));
                    let (id, transaction) = entry.context("a transaction's record is damaged")?;
                    self.transactions.insert(id.into(), transaction);
                }
                Ok(true)
            })?;
        }
        let decided = self.transactional_ids(|known| {
            matches!(known.status, Status::PrepareCommit | Status::PrepareAbort)
        });
        decided.iter().try_for_each(|id| self.complete(id))
    }
}
