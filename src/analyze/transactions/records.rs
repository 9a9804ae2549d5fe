//! Decodes a chunk of `__transaction_state`.

use std::ops::Range;

use crate::analyze::undecoded::UndecodedRecord;
use crate::format::message::{self, DecodeError, Family, Struct};
use crate::format::{Malformed, ProducerId, Record};
use crate::source::BatchAddress;
use crate::state::Status;

/// One record of the coordinator.
#[derive(Clone, Copy, Debug, Default)]
pub struct Transition {
    pub state: Status,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub timeout_ms: i32,
    /// When it was written. The "last update" in a Complete record is no such time, since it is set
    /// before the markers are sent.
    pub time: i64,
    /// When the transaction began.
    pub start_time: i64,
    /// Under the second transaction protocol (KIP-890), every ending raises the epoch.
    pub bumps_epoch: bool,
    pub offset: i64,
    pub address: BatchAddress,
}

/// A record with the names in it.
pub struct NamedTransition<'a> {
    pub transactional_id: &'a str,
    /// Names such as `orders-0`, each followed by a space, which no topic can contain.
    pub partitions: &'a str,
    pub transition: &'a Transition,
}

#[derive(Default)]
pub struct Digest {
    names: String,
    entries: Vec<Entry>,
    pub(super) undecoded: Vec<UndecodedRecord>,
}

/// The ranges lie in [`Digest::names`].
struct Entry {
    transactional_id: Range<usize>,
    partitions: Range<usize>,
    transition: Transition,
}

impl Digest {
    pub fn size_in_bytes(&self) -> usize {
        self.names.capacity() + self.entries.capacity() * size_of::<Entry>()
    }

    pub fn add(&mut self, record: &Record<'_>, address: BatchAddress) {
        if let Err(error) = self.decode(record, address) {
            let offset = record.offset;
            self.undecoded.push(UndecodedRecord { offset, error });
        }
    }

    fn decode(&mut self, record: &Record<'_>, address: BatchAddress) -> Result<(), DecodeError> {
        let decoded = message::decode(Family::TransactionState, record.key, record.value)?;
        let mut transition = Transition {
            state: Status::Dead,
            producer_id: ProducerId::NONE,
            time: record.timestamp,
            offset: record.offset,
            address,
            ..Transition::default()
        };
        let start = self.names.len();
        let name = decoded.key.bytes("transactionalId").unwrap_or_default();
        self.names += &String::from_utf8_lossy(name);
        let middle = self.names.len();
        if let Some(value) = decoded.value {
            let number = |name| value.int(name).unwrap_or(-1);
            let state = Status::LOGGED.get(number("transactionStatus") as usize);
            transition.state = *state.ok_or(Malformed("its state is unknown"))?;
            transition.producer_id = ProducerId(number("producerId"));
            transition.producer_epoch = number("producerEpoch") as i16;
            transition.timeout_ms = number("transactionTimeoutMs") as i32;
            transition.start_time = number("transactionStartTimestampMs");
            transition.bumps_epoch = number("clientTransactionVersion") >= 2;
            let topics = value.list("transactionPartitions");
            for topic in topics.into_iter().flat_map(|topics| topics.structs()) {
                self.add_partitions(&topic);
            }
        }
        self.entries.push(Entry {
            transactional_id: start..middle,
            partitions: middle..self.names.len(),
            transition,
        });
        Ok(())
    }

    fn add_partitions(&mut self, topic: &Struct<'_>) {
        let name = topic.text("topic").unwrap_or_default();
        let numbers = topic.list("partitionIds");
        for number in numbers.into_iter().flat_map(|numbers| numbers.ints()) {
            self.names
                .extend([name, "-", itoa::Buffer::new().format(number), " "]);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = NamedTransition<'_>> {
        self.entries.iter().map(|entry| NamedTransition {
            transactional_id: &self.names[entry.transactional_id.clone()],
            partitions: &self.names[entry.partitions.clone()],
            transition: &entry.transition,
        })
    }
}
