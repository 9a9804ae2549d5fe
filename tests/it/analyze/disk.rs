//! Writes log directories batch by batch.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use eos::internals::format::message::{Family, Input, encode_key, encode_value};
use eos::internals::format::{
    Batch, BatchBuilder, Marker, ProducerId, assign_offset, marker_batch,
};

use crate::support::Run;

pub const OFFSETS: &str = "__consumer_offsets-0";
pub const COORDINATOR: &str = "__transaction_state-0";
/// Times in tests count from here.
pub const START: i64 = 1_800_000_000_123;

pub struct Disk {
    root: tempfile::TempDir,
    ends: HashMap<String, i64>,
    pub leader_epoch: i32,
    last_update: i64,
    /// By transactional id, when its last transaction began.
    starts: HashMap<String, i64>,
    /// By partition, the base offset of its active segment.
    segments: HashMap<String, i64>,
}

/// Who writes a batch.
#[derive(Clone, Copy)]
pub enum By {
    Plain,
    /// A producer id, an epoch and a base sequence.
    Idempotent(i64, i16, i32),
    Transactional(i64, i16, i32),
}

impl By {
    fn builder(self) -> BatchBuilder {
        match self {
            Self::Plain => BatchBuilder::default(),
            Self::Idempotent(id, epoch, sequence) => {
                BatchBuilder::default().producer(ProducerId(id), epoch, sequence)
            }
            Self::Transactional(id, epoch, sequence) => BatchBuilder::default()
                .producer(ProducerId(id), epoch, sequence)
                .transactional(true),
        }
    }
}

pub fn order(number: i32) -> (String, String) {
    (
        format!("ORD-{number}"),
        format!(r#"{{"order_id":"ORD-{number}","amount":{}}}"#, number % 7),
    )
}

impl Disk {
    pub fn new() -> Self {
        Self {
            root: tempfile::tempdir().unwrap(),
            ends: HashMap::new(),
            leader_epoch: 0,
            last_update: 0,
            starts: HashMap::new(),
            segments: HashMap::new(),
        }
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    /// Runs a command line on the directory, with JSON output.
    pub fn eos(&self, line: &str) -> Run {
        let words = line
            .split(' ')
            .chain(["--format", "json"])
            .map(AsRef::as_ref);
        crate::support::run(&words.chain([self.path().as_os_str()]).collect::<Vec<_>>())
    }

    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), contents).unwrap();
    }

    pub fn append(&mut self, partition: &str, mut batch: Vec<u8>) {
        let (directory, end) = (
            self.path().join(partition),
            self.ends.entry(partition.into()).or_default(),
        );
        assign_offset(&mut batch, *end, self.leader_epoch);
        *end = Batch::parse(&batch).unwrap().header.next_offset();
        fs::create_dir_all(&directory).unwrap();
        let base_offset = self.segments.get(partition).unwrap_or(&0);
        let mut segment = File::options()
            .create(true)
            .append(true)
            .open(directory.join(format!("{base_offset:020}.log")))
            .unwrap();
        segment.write_all(&batch).unwrap();
    }

    /// Begins a new segment.
    pub fn roll(&mut self, partition: &str) {
        self.segments.insert(partition.into(), self.ends[partition]);
    }

    /// Leaves out offsets, as compaction does.
    pub fn skip(&mut self, partition: &str, offsets: i64) {
        *self.ends.entry(partition.into()).or_default() += offsets;
    }

    /// One batch, whose records are a millisecond apart.
    pub fn send(
        &mut self,
        partition: &str,
        by: By,
        time: i64,
        records: impl IntoIterator<Item = (String, String)>,
    ) {
        let mut builder = by.builder();
        for ((key, value), time) in records.into_iter().zip(START + time..) {
            builder.push(time, Some(key.as_bytes()), Some(value.as_bytes()), &[]);
        }
        self.append(partition, builder.build());
    }

    pub fn pay(
        &mut self,
        partition: &str,
        by: By,
        time: i64,
        orders: impl IntoIterator<Item = i32>,
    ) {
        self.send(partition, by, time, orders.into_iter().map(order));
    }

    pub fn marker(&mut self, partition: &str, (id, epoch): (i64, i16), committed: bool, time: i64) {
        self.append(
            partition,
            marker_batch(
                ProducerId(id),
                epoch,
                Marker {
                    committed,
                    coordinator_epoch: 0,
                },
                START + time,
            ),
        );
    }

    pub fn record(&mut self, partition: &str, by: By, time: i64, key: &[u8], value: Option<&[u8]>) {
        let mut builder = by.builder();
        builder.push(START + time, Some(key), value, &[]);
        self.append(partition, builder.build());
    }

    /// A group's commit in `orders-0`; with no offset, its tombstone.
    pub fn commit(&mut self, by: By, time: i64, group: &str, offset: Option<i64>) {
        let key = [
            ("group", group.into()),
            ("topic", "orders".into()),
            ("partition", 0.into()),
        ];
        let value = offset.map(|offset| {
            encode_value(
                Family::ConsumerOffsets,
                "OffsetCommit",
                3,
                &[("offset", offset.into())],
            )
        });
        self.record(
            OFFSETS,
            by,
            time,
            &encode_key(Family::ConsumerOffsets, "OffsetCommit", &key),
            value.as_deref(),
        );
    }

    /// A classic group's new generation, whose one member subscribes to `topic`.
    pub fn rebalance(&mut self, time: i64, group: &str, generation: i32, topic: &str) {
        let length = (topic.len() as i16).to_be_bytes();
        let subscription = [&[0, 0, 0, 0, 0, 1], &length[..], topic.as_bytes(), &[0; 4]].concat();
        let member = Input::Struct(vec![("subscription", subscription.as_slice().into())]);
        let value = [
            ("protocolType", "consumer".into()),
            ("generation", generation.into()),
            ("members", vec![member].into()),
        ];
        let family = Family::ConsumerOffsets;
        let key = encode_key(family, "GroupMetadata", &[("group", group.into())]);
        let value = encode_value(family, "GroupMetadata", 3, &value);
        self.record(OFFSETS, By::Plain, time, &key, Some(&value));
    }

    /// A record of the coordinator, with a timeout of 10 s. Ongoing and the Prepare states list `orders-0` and `orders-1`.
    pub fn transition(
        &mut self,
        id: &str,
        (producer_id, epoch): (i64, i16),
        state: &str,
        time: i64,
    ) {
        let states = [
            "Empty",
            "Ongoing",
            "PrepareCommit",
            "PrepareAbort",
            "CompleteCommit",
            "CompleteAbort",
        ];
        let state = states.iter().position(|known| *known == state).unwrap() as i64;
        // Kafka fills in a Complete record before it sends the markers, and writes it after them.
        self.last_update = if state >= 4 { self.last_update } else { time };
        if state == 1 {
            self.starts.insert(id.into(), time);
        }
        let start = self.starts.get(id).map_or(-1, |start| START + start);
        let listed = Input::Struct(vec![
            ("topic", "orders".into()),
            ("partitionIds", vec![0, 1].into()),
        ]);
        let value = [
            ("producerId", producer_id.into()),
            ("producerEpoch", epoch.into()),
            ("transactionTimeoutMs", 10_000.into()),
            ("transactionStatus", state.into()),
            (
                "transactionPartitions",
                Vec::from_iter((1..=3).contains(&state).then_some(listed)).into(),
            ),
            (
                "transactionLastUpdateTimestampMs",
                (START + self.last_update).into(),
            ),
            ("transactionStartTimestampMs", start.into()),
        ];
        let key = encode_key(
            Family::TransactionState,
            "TransactionLog",
            &[("transactionalId", id.into())],
        );
        self.record(
            COORDINATOR,
            By::Plain,
            time,
            &key,
            Some(&encode_value(
                Family::TransactionState,
                "TransactionLog",
                0,
                &value,
            )),
        );
    }
}
