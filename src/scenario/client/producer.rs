//! Sending, with and without idempotence.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{
    InitProducerIdRequest, ProduceRequest, ProduceResponse, TransactionalId,
};

use super::{Exchange, Isolation, Timeouts, text};
use crate::broker::{Action, TopicPartition};
use crate::format::{BatchBuilder, Codec, add_sequence};
use crate::scenario::payment::named;
use crate::scenario::{End, Outcome, Payment, Session, Stage, Written};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarantee {
    /// `acks=0`
    Unacknowledged,
    /// `acks=1`, which turns idempotence off.
    Plain,
    Idempotent,
    Transactional,
}

#[derive(Clone, Debug)]
pub struct ProducerConfig {
    /// Its name in the story.
    pub name: String,
    pub transactional_id: String,
    pub guarantee: Guarantee,
    pub timeouts: Timeouts,
    pub transaction_timeout_ms: i32,
    /// Whether it speaks the newer transaction protocol where the broker does.
    pub is_recent: bool,
    pub codec: Codec,
}

impl ProducerConfig {
    /// The name is also the transactional id, if it needs one.
    pub fn new(name: &str, guarantee: Guarantee) -> Self {
        Self {
            name: name.into(),
            transactional_id: name.into(),
            guarantee,
            timeouts: Timeouts::default(),
            transaction_timeout_ms: 60_000,
            is_recent: true,
            codec: Codec::None,
        }
    }

    /// A transactional producer fences its predecessor. Dropping a producer is its crash.
    pub fn start(&self, stage: &mut Stage) -> Result<Producer> {
        let mut producer = Producer {
            config: self.clone(),
            session: Session::NONE,
            bumps_every_transaction: self.is_recent
                && stage.options.settings.transaction_version >= 2,
            sequences: BTreeMap::new(),
            added: BTreeSet::new(),
        };
        if matches!(
            self.guarantee,
            Guarantee::Idempotent | Guarantee::Transactional
        ) {
            producer.init(stage, "starts")?;
        }
        Ok(producer)
    }
}

pub struct Producer {
    pub config: ProducerConfig,
    pub session: Session,
    pub(super) bumps_every_transaction: bool,
    sequences: BTreeMap<TopicPartition, i32>,
    /// The partitions that it has added to its transaction.
    pub(super) added: BTreeSet<TopicPartition>,
}

impl Producer {
    pub fn start(stage: &mut Stage, name: &str, guarantee: Guarantee) -> Result<Self> {
        ProducerConfig::new(name, guarantee).start(stage)
    }

    pub(super) fn transactional_id(&self) -> Option<TransactionalId> {
        (self.config.guarantee == Guarantee::Transactional)
            .then(|| text(&self.config.transactional_id))
    }

    pub(super) fn init(&mut self, stage: &mut Stage, verb: &str) -> Result<()> {
        let request = InitProducerIdRequest::default()
            .with_transactional_id(self.transactional_id())
            .with_transaction_timeout_ms(self.config.transaction_timeout_ms)
            .with_producer_id(self.session.producer_id.into())
            .with_producer_epoch(self.session.epoch);
        let given = stage.ask(&request)?;
        let producer_id = given.producer_id.into();
        let epoch = given.producer_epoch;
        self.renew(Session { producer_id, epoch });
        stage.tell(
            &self.config.name,
            format!("{verb} as producer {producer_id}, epoch {epoch}"),
        );
        let id = &self.config.transactional_id;
        if let Some(Session { epoch, .. }) = stage.history.ongoing(id) {
            stage.history.end(id, End::Fencing);
            stage.tell(
                "broker",
                format!("aborts the transaction that {id} left open in epoch {epoch}"),
            );
        }
        stage.wait(1)
    }

    pub(super) fn renew(&mut self, session: Session) {
        self.session = session;
        self.sequences.clear();
        self.added.clear();
    }

    /// Sends one batch, and waits for its outcome. A transaction begins with its first send.
    pub fn send(
        &mut self,
        stage: &mut Stage,
        partition: &TopicPartition,
        payments: &[Payment],
    ) -> Result<()> {
        let batch = self.number(partition, payments, stage.now);
        self.add_partition(stage, partition)?;
        let request = self.request(&batch[0], payments)?;
        let ProducerConfig {
            name,
            guarantee,
            timeouts,
            ..
        } = &self.config;
        if *guarantee == Guarantee::Unacknowledged {
            return self
                .attempt(stage, &request, &batch, Some(payments))
                .and_then(|_| stage.wait(1));
        }
        let sent = timeouts.with_retries(stage, name, |stage, retries| {
            self.attempt(stage, &request, &batch, (retries == 0).then_some(payments))
        });
        if sent.is_err() && *guarantee == Guarantee::Idempotent {
            let epoch = self.session.epoch + 1;
            stage.tell(
                name,
                format!(
                    "cannot know which sequence comes next, so it goes on with epoch \
                        {epoch}, sequence 0"
                ),
            );
            self.renew(Session {
                epoch,
                ..self.session
            });
        }
        sent.map(drop)
    }

    /// The records as the history will hold them.
    fn number(
        &mut self,
        partition: &TopicPartition,
        payments: &[Payment],
        timestamp: i64,
    ) -> Vec<Written> {
        let first = if self.session == Session::NONE { -1 } else { 0 };
        let next = self.sequences.entry(partition.clone()).or_insert(first);
        let records = payments.iter().zip(0..).map(|(payment, offset)| Written {
            partition: partition.clone(),
            offset,
            order_id: payment.order_id.clone(),
            session: self.session,
            sequence: std::mem::replace(next, add_sequence(*next, 1)),
            timestamp,
            outcome: if self.config.guarantee == Guarantee::Transactional {
                Outcome::Open
            } else {
                Outcome::Plain
            },
            is_late: false,
            is_deleted: false,
        });
        records.collect()
    }

    fn request(&self, first: &Written, payments: &[Payment]) -> Result<ProduceRequest> {
        let mut builder = BatchBuilder::default()
            .codec(self.config.codec)
            .producer(
                first.session.producer_id,
                first.session.epoch,
                first.sequence,
            )
            .transactional(first.outcome == Outcome::Open);
        for payment in payments {
            builder.push(
                first.timestamp,
                Some(payment.order_id.as_bytes()),
                Some(&serde_json::to_vec(payment)?),
                &[],
            );
        }
        let data = PartitionProduceData::default().with_index(first.partition.partition);
        let topic = TopicProduceData::default().with_name(text(&first.partition.topic));
        let topic =
            topic.with_partition_data(vec![data.with_records(Some(builder.build().into()))]);
        let acks = match self.config.guarantee {
            Guarantee::Unacknowledged => 0,
            Guarantee::Plain => 1,
            Guarantee::Idempotent | Guarantee::Transactional => -1,
        };
        Ok(ProduceRequest::default()
            .with_transactional_id(self.transactional_id())
            .with_acks(acks)
            .with_topic_data(vec![topic]))
    }

    /// The end offset tells the history whether the batch landed, which the client may never learn.
    fn attempt(
        &self,
        stage: &mut Stage,
        request: &ProduceRequest,
        batch: &[Written],
        announced: Option<&[Payment]>,
    ) -> Result<Exchange<ProduceResponse>> {
        let Written {
            partition,
            sequence,
            outcome,
            session,
            ..
        } = &batch[0];
        let offset = stage.end_offset(partition, Isolation::ReadUncommitted)?;
        let exchange = stage.exchange(request, self.bumps_every_transaction)?;
        let has_landed = stage.end_offset(partition, Isolation::ReadUncommitted)? > offset;
        let is_held = exchange.fault == Some(Action::Hold)
            && exchange.response == Err(ResponseError::UnknownServerError);
        if has_landed {
            stage.history.land(batch, offset);
        } else if is_held {
            stage.history.hold(batch);
        }
        if (has_landed || is_held) && *outcome == Outcome::Open && self.bumps_every_transaction {
            stage
                .history
                .add_partition(&self.config.transactional_id, *session, partition);
        }

        let place = match batch.len() as i64 {
            1 => format!("offset {offset}"),
            count => format!("offsets {offset} to {}", offset + count - 1),
        };
        match announced.map(named) {
            Some(orders) if exchange.is_smooth() => stage.tell(
                &self.config.name,
                format!("writes {orders} at {partition} {place}"),
            ),
            orders => {
                if let Some(orders) = orders {
                    stage.tell(&self.config.name, format!("sends {orders} to {partition}"));
                }
                let effect = if has_landed {
                    format!("writes the batch at {place}")
                } else {
                    format!(
                        "has seen sequence {sequence} of producer {} and writes nothing",
                        session.producer_id
                    )
                };
                stage.tell("broker", exchange.describe(&effect));
            }
        }
        Ok(exchange)
    }
}
