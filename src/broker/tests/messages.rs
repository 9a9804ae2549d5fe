//! The requests of a client that does exactly as told.

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::StrBytes;
use kafka_protocol::records::{
    Compression, Record, RecordBatchDecoder, RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};

pub type Outcome<T> = Result<T, ResponseError>;

pub fn outcome<T>(code: i16, value: T) -> Outcome<T> {
    ResponseError::try_from_code(code).map_or(Ok(value), Err)
}

pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.into()).into()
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
        self.keyed_batch(sequence, timestamp, None, values)
    }

    pub fn keyed_batch(
        self,
        sequence: i32,
        timestamp: i64,
        key: Option<&str>,
        values: &[&str],
    ) -> Vec<u8> {
        let bytes = |text: &str| Bytes::copy_from_slice(text.as_bytes());
        let records = values.iter().zip(0..).map(|(value, delta)| Record {
            transactional: self.kind != Kind::Idempotent,
            control: false,
            delete_horizon: false,
            partition_leader_epoch: -1,
            producer_id: self.id,
            producer_epoch: self.epoch,
            timestamp_type: TimestampType::Creation,
            offset: delta.into(),
            sequence: sequence.wrapping_add(delta),
            timestamp,
            key: key.map(bytes),
            value: Some(bytes(value)),
            headers: Default::default(),
        });
        let options = RecordEncodeOptions {
            version: 2,
            compression: Compression::None,
        };
        let mut batch = Vec::new();
        RecordBatchEncoder::encode(&mut batch, &records.collect::<Vec<_>>(), &options).unwrap();
        batch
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

    /// Of the group "billing".
    pub fn add_offsets(self) -> AddOffsetsToTxnRequest {
        AddOffsetsToTxnRequest::default()
            .with_transactional_id(text("checkout"))
            .with_group_id(text("billing"))
            .with_producer_id(self.id.into())
            .with_producer_epoch(self.epoch)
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
    let batches = RecordBatchDecoder::decode_all(&mut Bytes::copy_from_slice(records)).unwrap();
    let records = batches.into_iter().flat_map(|batch| batch.records);
    records
        .filter(|record| !record.control)
        .map(|record| String::from_utf8_lossy(&record.value.unwrap()).into_owned())
        .collect()
}
