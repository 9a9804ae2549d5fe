//! The logs that are timed.

use eos::internals::format::Codec;

use crate::orders::Payload;

#[derive(Clone, Copy, PartialEq)]
pub enum Producer {
    Plain,
    Idempotent,
    /// Each batch is a transaction, and this share of them is aborted.
    Transactional(f64),
    /// As `Transactional(0.0)`, behind one transaction that stays open from the first offset.
    Stuck,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// One order in a thousand is sent again.
    Orders,
    /// The second half repeats the first.
    Replayed,
    OneKey,
    /// `__consumer_offsets`.
    Commits,
    /// `__transaction_state`.
    Transitions,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    pub records: u64,
    pub codec: Codec,
    pub partitions: u64,
    pub per_batch: u64,
    pub batches_per_id: u64,
    pub producer: Producer,
    pub payload: Payload,
    pub content: Content,
    pub segment_bytes: u64,
    pub replicas: u32,
    /// How many groups or transactional ids an internal topic has.
    pub names: u64,
}

const NONE: Shape = Shape {
    name: "none",
    records: 2_000_000,
    codec: Codec::None,
    partitions: 4,
    per_batch: 64,
    batches_per_id: 5000,
    producer: Producer::Idempotent,
    payload: Payload::Json,
    content: Content::Orders,
    segment_bytes: 128 << 20,
    replicas: 1,
    names: 0,
};
const SINGLES: Shape = Shape {
    records: 1_000_000,
    per_batch: 1,
    ..NONE
};
const TXN: Shape = Shape {
    name: "txn",
    partitions: 1,
    batches_per_id: 100_000,
    producer: Producer::Transactional(0.0),
    ..SINGLES
};
const CHURN: Shape = Shape {
    name: "churn",
    partitions: 3,
    batches_per_id: 1,
    ..SINGLES
};
const WIDE: Shape = Shape {
    name: "wide",
    codec: Codec::Snappy,
    partitions: 3000,
    per_batch: 8,
    producer: Producer::Plain,
    ..SINGLES
};

/// The six that the goals are stated for.
pub const MAIN: &[Shape] = &[
    NONE,
    Shape {
        name: "lz4",
        codec: Codec::Lz4,
        ..NONE
    },
    Shape {
        name: "zstd",
        codec: Codec::Zstd,
        ..NONE
    },
    TXN,
    CHURN,
    WIDE,
];

pub const OTHER: &[Shape] = &[
    Shape {
        name: "tiny",
        records: 100,
        partitions: 1,
        per_batch: 4,
        ..NONE
    },
    Shape {
        name: "avro",
        payload: Payload::Avro,
        ..NONE
    },
    Shape {
        name: "protobuf",
        payload: Payload::Protobuf,
        ..NONE
    },
    Shape {
        name: "commits",
        content: Content::Commits,
        names: 200,
        partitions: 1,
        per_batch: 4,
        ..NONE
    },
    Shape {
        name: "transitions",
        content: Content::Transitions,
        names: 500,
        partitions: 1,
        ..SINGLES
    },
];

pub const STRESS: &[Shape] = &[
    Shape {
        name: "shuffled",
        payload: Payload::Shuffled,
        ..NONE
    },
    Shape {
        name: "buyers",
        payload: Payload::WithBuyer,
        ..NONE
    },
    Shape {
        name: "random-ids",
        payload: Payload::RandomId,
        ..NONE
    },
    Shape {
        name: "korean",
        payload: Payload::Padded(1000),
        records: 500_000,
        ..NONE
    },
    Shape {
        name: "large-values",
        payload: Payload::Padded(100_000),
        records: 5000,
        per_batch: 4,
        ..NONE
    },
    Shape {
        name: "gzip",
        codec: Codec::Gzip,
        records: 1_000_000,
        ..NONE
    },
    Shape {
        name: "one-segment",
        records: 8_000_000,
        partitions: 1,
        segment_bytes: u64::MAX,
        ..NONE
    },
    Shape {
        name: "10k-partitions",
        partitions: 10_000,
        ..WIDE
    },
    Shape {
        name: "5m-producers",
        records: 5_000_000,
        ..CHURN
    },
    Shape {
        name: "half-aborted",
        producer: Producer::Transactional(0.5),
        ..TXN
    },
    Shape {
        name: "stuck",
        producer: Producer::Stuck,
        ..TXN
    },
    Shape {
        name: "replayed",
        content: Content::Replayed,
        ..NONE
    },
    Shape {
        name: "one-key",
        content: Content::OneKey,
        records: 10_000_000,
        codec: Codec::Lz4,
        ..NONE
    },
    Shape {
        name: "1m-positions",
        content: Content::Commits,
        names: 83_334,
        partitions: 1,
        per_batch: 4,
        ..NONE
    },
    Shape {
        name: "1m-transactional-ids",
        content: Content::Transitions,
        names: 1_000_000,
        records: 3_000_000,
        partitions: 1,
        ..SINGLES
    },
    Shape {
        name: "three-replicas",
        replicas: 3,
        ..NONE
    },
];
