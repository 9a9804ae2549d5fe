//! Producers, consumers and a broker that do and suffer whatever the seed says.

mod readers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::broker::{Settings, TopicPartition};
use crate::format::Codec;
use crate::scenario::*;
use anyhow::Result;

pub const PAYMENTS: &str = "payments";
pub const REFUNDS: &str = "refunds";
/// Writes a table, and commits by itself.
pub const SETTLEMENT: &str = "settlement";
/// Commits within a producer's transaction.
const RELAY: &str = "relay";
const LONGEST_TIMEOUT_MS: i32 = 60_000;

type Batch = (TopicPartition, Vec<Payment>);

pub struct World {
    pub stage: Stage,
    pub facts: Facts,
    /// Whether everyone keeps to exactly-once practice. Crashes and faults still happen.
    is_clean: bool,
    /// Whether a held write can land.
    admits_late_writes: bool,
    has_newer_protocol: bool,
    partitions: Vec<TopicPartition>,
    producers: Vec<Producer>,
    zombies: Vec<Producer>,
    /// Its markers show broker time in a partition.
    ticker: Producer,
    sent: Vec<Batch>,
    readers: BTreeSet<(&'static str, TopicPartition)>,
}

/// What the history does not note.
#[derive(Default)]
pub struct Facts {
    pub has_append_time: bool,
    /// The orders in settlement's table.
    pub table: Vec<String>,
    pub rewinds: u64,
    /// The relay's offsets, each with the transactional id and session that sent it.
    pub pending: BTreeMap<TopicPartition, (i64, String, Session)>,
    /// Late writes that a marker followed, over a second before their producer went on.
    pub stamped: BTreeSet<(TopicPartition, i64)>,
    /// So many of the history's records had landed when every log last went on for longer than any timeout.
    pub settled: usize,
    /// The first record of each transaction that was aborted by hand while its coordinator owned it, its transactional id, and
    /// how many transactions that id had ended before.
    pub usurped: Vec<(Written, String, usize)>,
}

fn pick<T: Clone>(stage: &mut Stage, items: &[T]) -> T {
    items[stage.random.usize(..items.len())].clone()
}

impl World {
    pub fn open(out: &Path, seed: u64, is_clean: bool) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(!seed);
        let settings = Settings {
            transaction_version: random.i16(0..=2),
            verify_transactions: is_clean || random.u8(..3) == 0,
            offsets_partitions: random.i32(1..=2),
            transaction_state_partitions: random.i32(1..=2),
            segment_bytes: [1200, 3000, 1 << 30][random.usize(..3)],
            index_interval_bytes: [0, 300, 4096][random.usize(..3)],
            ..Settings::default()
        };
        let (admits_late_writes, has_newer_protocol) = (
            !settings.verify_transactions,
            settings.transaction_version == 2,
        );
        let mut stage = Stage::open(out.into(), "data", seed, settings)?;
        let facts = Facts {
            has_append_time: random.u8(..4) == 0,
            ..Facts::default()
        };
        let (count, clock) = (
            random.i32(1..=3),
            if facts.has_append_time {
                "LogAppendTime"
            } else {
                "CreateTime"
            },
        );
        stage.create_topic(PAYMENTS, count, &[])?;
        stage.create_topic(REFUNDS, 1, &[("message.timestamp.type", clock)])?;
        let partitions = (0..count).map(|index| TopicPartition::new(PAYMENTS, index));
        let partitions = partitions
            .chain([TopicPartition::new(REFUNDS, 0)])
            .collect();

        let guarantees = [
            Guarantee::Transactional,
            Guarantee::Idempotent,
            Guarantee::Plain,
            Guarantee::Unacknowledged,
        ];
        let producers = (0..random.usize(2..=5)).map(|index| {
            let guarantee = guarantees[if index < 2 {
                0
            } else {
                random.usize(..if is_clean { 2 } else { 4 })
            }];
            let config = ProducerConfig {
                timeouts: Timeouts {
                    request_ms: 300,
                    retries: random.u32(1..=3),
                    ..Timeouts::default()
                },
                transaction_timeout_ms: random.i32(5000..=LONGEST_TIMEOUT_MS),
                is_recent: random.u8(..4) > 0,
                codec: Codec::ALL[random
                    .usize(..Codec::ALL.len() * 3)
                    .saturating_sub(Codec::ALL.len() * 2)],
                ..ProducerConfig::new(&format!("app-{index}"), guarantee)
            };
            config.start(&mut stage)
        });
        let producers = producers.collect::<Result<_>>()?;
        let ticker = Producer::start(&mut stage, "ticker", Guarantee::Transactional)?;
        let (zombies, sent, readers) = Default::default();
        Ok(Self {
            stage,
            facts,
            is_clean,
            admits_late_writes,
            has_newer_protocol,
            partitions,
            producers,
            zombies,
            ticker,
            sent,
            readers,
        })
    }

    pub fn step(mut self, may_delete: bool) -> Result<Self> {
        let who = self.stage.random.usize(..self.producers.len());
        match self.stage.random.u8(..100) {
            ..36 => self.send_new(who)?,
            36..44 => self.send_again(who)?,
            44..66 => self.end_transaction(who)?,
            66..70 => self.restart(who)?,
            70..73 => self.wake_zombie()?,
            73..83 => self.settle_payments()?,
            83..87 => self.relay(who)?,
            87..90 if may_delete => self.delete_records()?,
            92..95 if !self.is_clean => self.abort_by_hand()?,
            90..92 => {
                let ending = pick(&mut self.stage, &[Ending::Stop, Ending::Kill]);
                self.stage
                    .tell("broker", format!("restarts after a {ending:?}"));
                self.stage = self.stage.restart(ending)?;
            }
            _ => {
                let most = pick(
                    &mut self.stage,
                    &[100, 2000, 2000, 20_000, 100_000, 2_000_000],
                );
                let pause = self.stage.random.i64(1..most);
                self.stage.wait(pause)?;
            }
        }
        self.forget_ended_offsets();
        Ok(self)
    }

    /// Lets every log go on for long enough to prove that a transaction hangs.
    pub fn settle(&mut self) -> Result<()> {
        self.facts.settled = self.stage.history.written.len();
        self.tick(&self.partitions.clone())?;
        self.stage.wait(i64::from(LONGEST_TIMEOUT_MS) + 61_000)?;
        self.forget_ended_offsets();
        self.tick(&self.partitions.clone())
    }

    fn forget_ended_offsets(&mut self) {
        self.facts
            .pending
            .retain(|_, (_, id, session)| self.stage.history.ongoing(id) == Some(*session));
    }

    fn tick(&mut self, partitions: &[TopicPartition]) -> Result<()> {
        for partition in partitions {
            let payments = self.stage.payments(1);
            self.ticker.send(&mut self.stage, partition, &payments)?;
        }
        self.ticker.commit(&mut self.stage)
    }

    /// One time in four, with a fault aimed at this type of request. Returns whether the call failed.
    fn risk(
        &mut self,
        who: usize,
        request: &str,
        call: impl FnOnce(&mut Producer, &mut Stage) -> Result<()>,
    ) -> Result<bool> {
        let (stage, producer) = (&mut self.stage, &mut self.producers[who]);
        let error = if request == "Produce" {
            "NOT_LEADER_OR_FOLLOWER"
        } else {
            "NOT_COORDINATOR"
        };
        let action = match stage.random.u8(..28) {
            0 => "delay=600".into(),
            1 => "lose-answer".into(),
            2 => "drop".into(),
            3 => format!("error={error}"),
            4 => format!("error-after={error}"),
            5..7 if request == "Produce" => "hold".into(),
            _ => return Ok(failure(call(producer, stage))?.is_some()),
        };
        let fault = format!(
            "{action},request={request},count={}",
            stage.random.u8(1..=3)
        );
        Ok(failure(stage.with_fault(&fault, |stage| call(producer, stage)))?.is_some())
    }

    fn send_new(&mut self, who: usize) -> Result<()> {
        let count = self.stage.random.usize(1..=4);
        let batch = (
            pick(&mut self.stage, &self.partitions),
            self.stage.payments(count),
        );
        self.sent.push(batch.clone());
        self.send(who, &batch)
    }

    /// A clean application repeats only what is known not to count.
    fn send_again(&mut self, who: usize) -> Result<()> {
        let history = &self.stage.history;
        let is_void = |(_, payments): &&Batch| {
            history.written.iter().all(|record| {
                record.order_id != payments[0].order_id || record.outcome == Outcome::Aborted
            })
        };
        let candidates: Vec<_> = self
            .sent
            .iter()
            .filter(|batch| !self.is_clean || is_void(batch))
            .cloned()
            .collect();
        if candidates.is_empty() {
            return Ok(());
        }
        let (mut partition, payments) = pick(
            &mut self.stage,
            &candidates[candidates.len().saturating_sub(3)..],
        );
        if self.stage.random.u8(..4) == 0 {
            partition = pick(&mut self.stage, &self.partitions);
        }
        self.send(who, &(partition, payments))
    }

    fn send(&mut self, who: usize, (partition, payments): &Batch) -> Result<()> {
        let has_failed = self.risk(who, "Produce", |producer, stage| {
            producer.send(stage, partition, payments)
        })?;
        if !has_failed || !self.is_transactional(who) {
            return Ok(());
        }
        let landed = self.stage.history.written.len();
        self.recover(who)?;
        let late = self
            .stage
            .history
            .written
            .get(landed)
            .map(|record| (record.partition.clone(), record.offset));
        assert!(
            late.is_none() || self.admits_late_writes,
            "the broker took a write after its marker"
        );
        if let Some(late) = late.filter(|_| self.stage.random.u8(..4) > 0) {
            self.tick(std::slice::from_ref(&late.0))?;
            self.stage.wait(1100)?;
            self.facts.stamped.insert(late);
        }
        Ok(())
    }

    fn is_transactional(&self, who: usize) -> bool {
        self.producers[who].config.guarantee == Guarantee::Transactional
    }

    /// Aborts after an error. Under the older protocol, only some clients then bump their epoch.
    fn recover(&mut self, who: usize) -> Result<()> {
        let (stage, producer) = (&mut self.stage, &mut self.producers[who]);
        let bumps = !(self.has_newer_protocol && producer.config.is_recent) && stage.random.bool();
        let recovered = producer.abort(stage).and_then(|()| {
            if bumps {
                producer.bump_epoch(stage)
            } else {
                Ok(())
            }
        });
        if failure(recovered)?.is_some() {
            self.restart(who)
        } else {
            Ok(())
        }
    }

    fn end_transaction(&mut self, who: usize) -> Result<()> {
        if self
            .stage
            .history
            .ongoing(&self.producers[who].config.transactional_id)
            .is_none()
        {
            return Ok(());
        }
        let end = if self.stage.random.u8(..4) == 0 {
            Producer::abort
        } else {
            Producer::commit
        };
        if self.risk(who, "EndTxn", end)? {
            self.restart(who)
        } else {
            Ok(())
        }
    }

    fn restart(&mut self, who: usize) -> Result<()> {
        self.stage.wait(2000)?;
        let successor = self.producers[who].config.start(&mut self.stage)?;
        let predecessor = std::mem::replace(&mut self.producers[who], successor);
        self.zombies
            .extend(self.is_transactional(who).then_some(predecessor));
        Ok(())
    }

    fn wake_zombie(&mut self) -> Result<()> {
        let Some(mut zombie) = self.zombies.pop() else {
            return Ok(());
        };
        let (partition, payments) = (
            pick(&mut self.stage, &self.partitions),
            self.stage.payments(1),
        );
        failure(zombie.send(&mut self.stage, &partition, &payments))?;
        assert!(
            failure(zombie.commit(&mut self.stage))?.is_some(),
            "a zombie committed"
        );
        Ok(())
    }

    /// The operator does not check that it hangs. The pauses are longer than two brokers' clocks may differ.
    fn abort_by_hand(&mut self) -> Result<()> {
        self.stage.wait(600)?;
        let history = &self.stage.history;
        let open = || {
            history
                .written
                .iter()
                .filter(|record| record.outcome == Outcome::Open)
        };
        let Some(first) = open().next().cloned() else {
            return Ok(());
        };
        let is_its_own = |session: Session| session.producer_id == first.session.producer_id;
        let last = open()
            .rfind(|record| record.partition == first.partition && is_its_own(record.session));
        let session = last.unwrap().session;
        if !history.hangs(&first) {
            let id = &self
                .producers
                .iter()
                .find(|it| is_its_own(it.session))
                .unwrap()
                .config
                .transactional_id;
            self.facts.usurped.push((
                first.clone(),
                id.clone(),
                history.ends.get(id).map_or(0, Vec::len),
            ));
        }
        self.stage.abort_by_hand(&first.partition, session)?;
        self.stage.wait(600)
    }
}
