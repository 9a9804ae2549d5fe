//! Decodes a chunk of `__transaction_state`.

use std::ops::Range;

use crate::format::message::{self, DecodeError, Family};
use crate::format::{Malformed, Record};
use crate::log::DecodedBatch;
use crate::source::BatchAddress;
use crate::state::Status;

/// One record of the coordinator.
#[derive(Clone, Copy, Debug, Default)]
pub struct Transition {
    pub state: Status,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub timeout_ms: i64,
    /// When it was written. The "last update" in a Complete record is no such time: it is set before the markers are sent.
    pub time: i64,
    /// When the transaction began.
    pub start_time: i64,
    /// Under the second transaction protocol (KIP-890), every ending raises the epoch.
    pub bumps_epoch: bool,
    pub offset: i64,
    pub place: BatchAddress,
}

#[derive(Default)]
pub struct Digest {
    text: String,
    /// Each with its id, and its partitions as `topic-0 topic-1 `, in `text`.
    transitions: Vec<(Range<usize>, usize, Transition)>,
    pub undecoded: Vec<(i64, DecodeError)>,
}

impl Digest {
    pub fn add(&mut self, batch: &DecodedBatch<'_>) {
        self.add_all(
            batch.records.clone(),
            BatchAddress {
                segment: batch.segment,
                position: batch.meta.position,
            },
        );
    }

    pub fn add_all<'a>(&mut self, records: impl Iterator<Item = Record<'a>>, place: BatchAddress) {
        for record in records {
            if let Err(error) = self.decode(&record, place) {
                self.undecoded.push((record.offset, error));
            }
        }
    }

    fn decode(&mut self, record: &Record<'_>, place: BatchAddress) -> Result<(), DecodeError> {
        let decoded = message::decode(Family::TransactionState, record.key, record.value)?;
        let mut transition = Transition {
            state: Status::Dead,
            producer_id: -1,
            time: record.timestamp,
            offset: record.offset,
            place,
            ..Default::default()
        };
        let start = self.text.len();
        self.text.push_str(&String::from_utf8_lossy(
            decoded.key.bytes("transactionalId").unwrap_or_default(),
        ));
        let id = start..self.text.len();
        if let Some(value) = decoded.value {
            let number = |name| value.int(name).unwrap_or(-1);
            transition = Transition {
                state: *Status::LOGGED
                    .get(number("transactionStatus") as usize)
                    .ok_or(Malformed("its state is unknown"))?,
                producer_id: number("producerId"),
                producer_epoch: number("producerEpoch") as i16,
                timeout_ms: number("transactionTimeoutMs"),
                start_time: number("transactionStartTimestampMs"),
                bumps_epoch: number("clientTransactionVersion") >= 2,
                ..transition
            };
            for topic in value
                .list("transactionPartitions")
                .into_iter()
                .flat_map(|topics| topics.structs())
            {
                let name = topic.text("topic").unwrap_or_default();
                for partition in topic
                    .list("partitionIds")
                    .into_iter()
                    .flat_map(|partitions| partitions.ints())
                {
                    self.text
                        .extend([name, "-", itoa::Buffer::new().format(partition), " "]);
                }
            }
        }
        self.transitions.push((id, self.text.len(), transition));
        Ok(())
    }

    /// Each transactional id with its partitions, which spaces divide, and its new state.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, &Transition)> {
        self.transitions.iter().map(|(id, end, transition)| {
            (&self.text[id.clone()], &self.text[id.end..*end], transition)
        })
    }
}
