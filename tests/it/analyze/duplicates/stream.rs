//! Writes one topic as an application would, and remembers which records are surplus copies.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use eos::internals::format::{BatchBuilder, ProducerId};
use serde_json::Value;

use crate::analyze::disk::{Disk, START};

pub const TOPIC: &str = "events";
const PARTITIONS: u32 = 3;

#[derive(Clone, Default)]
pub struct Message {
    pub key: Option<String>,
    pub value: Vec<u8>,
    pub headers: Vec<(&'static str, String)>,
}

pub fn keyed(key: impl ToString, value: impl ToString) -> Message {
    Message {
        key: Some(key.to_string()),
        ..keyless(value)
    }
}

pub fn keyless(value: impl ToString) -> Message {
    Message {
        value: value.to_string().into(),
        ..Message::default()
    }
}

impl Message {
    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

pub struct Stream {
    pub random: fastrand::Rng,
    pub now: i64,
    /// None for a producer without idempotence.
    pub producer: Option<i64>,
    pub disk: Disk,
    /// The partition and offset of each.
    pub surplus: BTreeSet<(i64, i64)>,
    ends: [i64; PARTITIONS as usize],
    sequences: HashMap<(i64, u32), i32>,
}

impl Stream {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            now: START,
            producer: Some(100),
            disk: Disk::new(),
            surplus: BTreeSet::new(),
            ends: Default::default(),
            sequences: HashMap::new(),
        }
    }

    pub fn wait(&mut self, ms: Range<i64>) {
        self.now += self.random.i64(ms);
    }

    /// The process ends, and another begins some seconds later.
    pub fn restart(&mut self) {
        self.wait(8000..20_000);
        self.producer = self.producer.map(|id| id + 1);
    }

    pub fn one_in(&mut self, cases: u32) -> bool {
        self.random.u32(..cases) == 0
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        self.random.u32(..limit)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    pub fn hex(&mut self, digits: usize) -> String {
        (0..digits).map(|_| self.random.digit(16)).collect()
    }

    pub fn uuid(&mut self) -> String {
        [8, 4, 4, 4, 12].map(|digits| self.hex(digits)).join("-")
    }

    pub fn uuids(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.uuid()).collect()
    }

    pub fn iso(&self) -> String {
        format!(
            "{:.3}",
            jiff::Timestamp::from_millisecond(self.now).unwrap()
        )
    }

    pub fn send(&mut self, message: Message) -> (i64, i64) {
        let partition = match &message.key {
            Some(key) => crc32fast::hash(key.as_bytes()) % PARTITIONS,
            None => self.below(PARTITIONS),
        };
        let mut batch = BatchBuilder::default();
        if let Some(id) = self.producer {
            let sequence = self.sequences.entry((id, partition)).or_default();
            batch = batch.producer(ProducerId(id), 0, *sequence);
            *sequence += 1;
        }
        let headers = message.headers.iter();
        let headers: Vec<_> = headers
            .map(|(name, value)| (*name, Some(value.as_bytes())))
            .collect();
        let key = message.key.as_ref().map(String::as_bytes);
        self.wait(0..3);
        batch.push(self.now, key, Some(&message.value), &headers);
        self.disk
            .append(&format!("{TOPIC}-{partition}"), batch.build());
        self.ends[partition as usize] += 1;
        (partition.into(), self.ends[partition as usize] - 1)
    }

    pub fn resend(&mut self, message: Message) {
        let place = self.send(message);
        self.surplus.insert(place);
    }

    /// Sends `count` events. Two thirds in, the process dies, and its successor sends the last `again` once more.
    pub fn with_replay(
        &mut self,
        count: usize,
        again: usize,
        mut event: impl FnMut(&mut Self, usize) -> Value,
        mut stamp: impl FnMut(&mut Self, &Value) -> Message,
    ) {
        let mut sent = Vec::new();
        for number in 0..count {
            if number == count * 2 / 3 {
                self.restart();
                for event in &sent[number - again..] {
                    let message = stamp(self, event);
                    self.resend(message);
                }
            }
            self.wait(20..600);
            sent.push(event(self, number));
            let message = stamp(self, &sent[number]);
            self.send(message);
        }
    }
}
