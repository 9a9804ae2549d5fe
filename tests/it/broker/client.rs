//! A broker on a manual clock, and a client that does exactly as told.

use bytes::Bytes;
use eos::broker::{Broker, Handled, Options, Reply};
use eos::format::{Batch, BatchBuilder, Decompressor};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Request, StrBytes};
use tempfile::TempDir;

pub type Outcome<T> = Result<T, ResponseError>;

pub fn outcome<T>(code: i16, value: T) -> Outcome<T> {
    ResponseError::try_from_code(code).map_or(Ok(value), Err)
}

pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.into()).into()
}

pub struct Lab {
    broker: Option<Broker>,
    pub options: Options,
    pub directory: TempDir,
    pub now: i64,
}

/// Every transactional producer has the id "checkout".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Producer {
    pub id: i64,
    pub epoch: i16,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Idempotent,
    Classic,
    Kip890,
}

pub const PLAIN: Producer = Producer {
    id: -1,
    epoch: -1,
    kind: Kind::Idempotent,
};

impl Producer {
    pub fn transactional_id(self) -> Option<TransactionalId> {
        (self.kind != Kind::Idempotent).then(|| text("checkout"))
    }

    /// The request version that speaks its protocol.
    pub fn version(self, first_of_kip_890: i16) -> i16 {
        first_of_kip_890 - i16::from(self.kind != Kind::Kip890)
    }

    pub fn batch(self, sequence: i32, timestamp: i64, values: &[&str]) -> Vec<u8> {
        let builder = BatchBuilder::default().producer(self.id, self.epoch, sequence);
        let mut builder = builder.transactional(self.kind != Kind::Idempotent);
        values
            .iter()
            .for_each(|value| builder.push(timestamp, None, Some(value.as_bytes()), &[]));
        builder.build()
    }

    pub fn produce(self, topic: &str, batch: Vec<u8>) -> ProduceRequest {
        let partition =
            produce_request::PartitionProduceData::default().with_records(Some(batch.into()));
        let topic = produce_request::TopicProduceData::default()
            .with_name(text(topic))
            .with_partition_data(vec![partition]);
        ProduceRequest::default()
            .with_acks(-1)
            .with_transactional_id(self.transactional_id())
            .with_topic_data(vec![topic])
    }

    pub fn init(self) -> InitProducerIdRequest {
        let request =
            InitProducerIdRequest::default().with_transactional_id(self.transactional_id());
        request
            .with_transaction_timeout_ms(10_000)
            .with_producer_id(self.id.into())
            .with_producer_epoch(self.epoch)
    }

    pub fn add(self, topic: &str) -> AddPartitionsToTxnRequest {
        let topic = add_partitions_to_txn_request::AddPartitionsToTxnTopic::default()
            .with_name(text(topic));
        AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(text("checkout"))
            .with_v3_and_below_producer_id(self.id.into())
            .with_v3_and_below_producer_epoch(self.epoch)
            .with_v3_and_below_topics(vec![topic.with_partitions(vec![0])])
    }

    pub fn end(self, commit: bool) -> EndTxnRequest {
        let request = EndTxnRequest::default()
            .with_transactional_id(text("checkout"))
            .with_committed(commit);
        request
            .with_producer_id(self.id.into())
            .with_producer_epoch(self.epoch)
    }

    /// Of the group "billing" in the topic "orders".
    pub fn commit_offset(self, offset: i64) -> TxnOffsetCommitRequest {
        use txn_offset_commit_request::*;
        let partition = TxnOffsetCommitRequestPartition::default().with_committed_offset(offset);
        let topic = TxnOffsetCommitRequestTopic::default()
            .with_name(text("orders"))
            .with_partitions(vec![partition]);
        let request = TxnOffsetCommitRequest::default()
            .with_transactional_id(text("checkout"))
            .with_group_id(text("billing"));
        request
            .with_producer_id(self.id.into())
            .with_producer_epoch(self.epoch)
            .with_topics(vec![topic])
    }
}

pub fn metadata(topic: &str) -> MetadataRequest {
    let topic = metadata_request::MetadataRequestTopic::default().with_name(Some(text(topic)));
    MetadataRequest::default().with_topics(Some(vec![topic]))
}

pub fn fetch(topic: &str, offset: i64) -> FetchRequest {
    let partition = fetch_request::FetchPartition::default()
        .with_fetch_offset(offset)
        .with_partition_max_bytes(1 << 20);
    let topic = fetch_request::FetchTopic::default()
        .with_topic(text(topic))
        .with_partitions(vec![partition]);
    FetchRequest::default()
        .with_isolation_level(1)
        .with_topics(vec![topic])
}

pub fn list_offset(timestamp: i64) -> ListOffsetsRequest {
    let partition = list_offsets_request::ListOffsetsPartition::default().with_timestamp(timestamp);
    let topic = list_offsets_request::ListOffsetsTopic::default().with_name(text("orders"));
    ListOffsetsRequest::default().with_topics(vec![topic.with_partitions(vec![partition])])
}

pub fn delete_records(offset: i64) -> DeleteRecordsRequest {
    let partition = delete_records_request::DeleteRecordsPartition::default().with_offset(offset);
    let topic = delete_records_request::DeleteRecordsTopic::default().with_name(text("orders"));
    DeleteRecordsRequest::default().with_topics(vec![topic.with_partitions(vec![partition])])
}

pub fn commit_offset(offset: i64) -> OffsetCommitRequest {
    let partition = offset_commit_request::OffsetCommitRequestPartition::default()
        .with_committed_offset(offset);
    let topic =
        offset_commit_request::OffsetCommitRequestTopic::default().with_name(text("orders"));
    OffsetCommitRequest::default()
        .with_group_id(text("billing"))
        .with_topics(vec![topic.with_partitions(vec![partition])])
}

pub fn fetch_offset() -> OffsetFetchRequest {
    let topic = offset_fetch_request::OffsetFetchRequestTopic::default().with_name(text("orders"));
    OffsetFetchRequest::default()
        .with_group_id(text("billing"))
        .with_topics(Some(vec![topic.with_partition_indexes(vec![0])]))
}

pub fn join(member_id: &str) -> JoinGroupRequest {
    let protocol = join_group_request::JoinGroupRequestProtocol::default().with_name(text("range"));
    JoinGroupRequest::default()
        .with_group_id(text("billing"))
        .with_member_id(text(member_id))
        .with_session_timeout_ms(10_000)
        .with_rebalance_timeout_ms(60_000)
        .with_protocol_type(text("consumer"))
        .with_protocols(vec![
            protocol.with_metadata(Bytes::from_static(b"subscription")),
        ])
}

/// Joins the group "invoicing", for the topic "orders".
pub fn consumer_join(member_id: &str) -> ConsumerGroupHeartbeatRequest {
    ConsumerGroupHeartbeatRequest::default()
        .with_group_id(text("invoicing"))
        .with_member_id(text(member_id))
        .with_rebalance_timeout_ms(60_000)
        .with_subscribed_topic_names(Some(vec![text("orders")]))
        .with_topic_partitions(Some(Vec::new()))
}

/// The values in some batches, without markers.
pub fn values(records: &[u8]) -> Vec<String> {
    let mut values = Vec::new();
    for batch in Batch::all(records).filter(|batch| !batch.header.is_control()) {
        assert!(batch.crc_is_valid());
        let mut decompressor = Decompressor::default();
        let records = batch.records(&mut decompressor).unwrap();
        values.extend(
            records.map(|record| String::from_utf8_lossy(record.value.unwrap()).into_owned()),
        );
    }
    values
}

impl Lab {
    /// With the topic "orders".
    pub fn new(settings: &[(&str, &str)]) -> Self {
        let mut options = Options::default();
        for (name, value) in [
            ("offsets.topic.num.partitions", "2"),
            ("transaction.state.log.num.partitions", "2"),
        ]
        .iter()
        .chain(settings)
        {
            options.settings.set(name, value).unwrap();
        }
        let mut lab = Self {
            broker: None,
            options,
            directory: tempfile::tempdir().unwrap(),
            now: 1_700_000_000_000,
        };
        lab.restart();
        lab.ask(&metadata("orders"), 12);
        lab
    }

    pub fn broker(&mut self) -> &mut Broker {
        self.broker.as_mut().unwrap()
    }

    pub fn stop(&mut self) {
        self.broker.take().unwrap().stop().unwrap();
    }

    /// After a kill, unless it was stopped.
    pub fn restart(&mut self) {
        self.broker = None;
        self.broker =
            Some(Broker::open(self.directory.path(), self.options.clone(), self.now).unwrap());
    }

    pub fn wait(&mut self, ms: i64) {
        self.now += ms;
        self.broker.as_mut().unwrap().tick(self.now).unwrap();
    }

    pub fn call<R: Request + 'static>(
        &mut self,
        request: &R,
        version: i16,
    ) -> Handled<R::Response> {
        self.broker
            .as_mut()
            .unwrap()
            .call(request, version, "test", self.now)
            .unwrap()
    }

    pub fn ask<R: Request + 'static>(&mut self, request: &R, version: i16) -> R::Response {
        let Reply::Respond(response) = self.call(request, version).reply else {
            panic!("no answer")
        };
        response
    }

    /// The answer that was to come later, if it has.
    pub fn poll<T>(&mut self, reply: &mut Reply<T>) -> Option<T> {
        let Reply::Later(pending) = reply else {
            panic!("the reply did not wait")
        };
        pending
            .poll(self.broker.as_mut().unwrap(), self.now)
            .unwrap()
    }

    pub fn producer(&mut self, kind: Kind) -> Producer {
        self.bump(Producer { kind, ..PLAIN }).unwrap()
    }

    pub fn bump(&mut self, producer: Producer) -> Outcome<Producer> {
        let given = self.ask(&producer.init(), 4);
        outcome(
            given.error_code,
            Producer {
                id: given.producer_id.0,
                epoch: given.producer_epoch,
                ..producer
            },
        )
    }

    pub fn send_batch(&mut self, producer: Producer, batch: Vec<u8>) -> Outcome<i64> {
        let written = &self
            .ask(&producer.produce("orders", batch), producer.version(12))
            .responses[0]
            .partition_responses[0];
        outcome(written.error_code, written.base_offset)
    }

    pub fn send(&mut self, producer: Producer, sequence: i32, values: &[&str]) -> Outcome<i64> {
        self.send_batch(producer, producer.batch(sequence, self.now, values))
    }

    /// Adds the partition first, if the producer's protocol asks for that.
    pub fn begin(&mut self, producer: Producer, sequence: i32, values: &[&str]) -> Outcome<i64> {
        if producer.kind == Kind::Classic {
            let added = self.ask(&producer.add("orders"), 3);
            outcome(
                added.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code,
                (),
            )?;
        }
        self.send(producer, sequence, values)
    }

    pub fn end(&mut self, producer: Producer, commit: bool) -> Outcome<Producer> {
        let ended = self.ask(&producer.end(commit), producer.version(5));
        let next = Producer {
            id: ended.producer_id.0,
            epoch: ended.producer_epoch,
            ..producer
        };
        outcome(
            ended.error_code,
            if producer.kind == Kind::Kip890 {
                next
            } else {
                producer
            },
        )
    }

    pub fn fetch(&mut self, request: &FetchRequest) -> fetch_response::PartitionData {
        self.ask(request, 12)
            .responses
            .remove(0)
            .partitions
            .remove(0)
    }

    /// The values below the last stable offset, aborted ones included.
    pub fn stable_values(&mut self, offset: i64) -> Vec<String> {
        values(&self.fetch(&fetch("orders", offset)).records.unwrap())
    }

    /// The last stable offset, the high watermark, and the first offset of each aborted transaction.
    pub fn bounds(&mut self) -> (i64, i64, Vec<i64>) {
        let data = self.fetch(&fetch("orders", 0));
        let aborted = data
            .aborted_transactions
            .unwrap()
            .iter()
            .map(|aborted| aborted.first_offset)
            .collect();
        (data.last_stable_offset, data.high_watermark, aborted)
    }

    pub fn committed(&mut self) -> Outcome<i64> {
        let partition = &self
            .ask(&fetch_offset().with_require_stable(true), 7)
            .topics[0]
            .partitions[0];
        outcome(partition.error_code, partition.committed_offset)
    }

    /// What `eos verify` has against the files.
    pub fn alarms(&self) -> Vec<String> {
        crate::eos!("verify", self.directory.path(), "--format", "json").alarms()
    }
}
