//! A few requests in a row, to a broker that has one topic.
#![no_main]

use std::net::Ipv4Addr;

use bytes::Bytes;
use eos::internals::broker::{Broker, Options, Reply, encode_request};
use eos::internals::format::{BatchBuilder, ProducerId};
use eos_fuzz::{join, parts, seed};
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{
    CreateTopicsRequest, InitProducerIdRequest, ProduceRequest, TopicName, TransactionalId,
};

const NOW: i64 = 1_800_000_000_000;

/// A transaction's first write, and then a request of each kind and version with empty or one-item fields.
fn seeds() -> Vec<Vec<u8>> {
    let id = Some(TransactionalId("t".into()));
    let init = InitProducerIdRequest::default()
        .with_transactional_id(id.clone())
        .with_transaction_timeout_ms(9000);
    let mut batch = BatchBuilder::default()
        .producer(ProducerId(0), 0, 0)
        .transactional(true);
    batch.push(NOW, Some(b"k"), Some(b"v"), &[]);
    let partition = PartitionProduceData::default().with_records(Some(batch.build().into()));
    let topic = TopicProduceData::default()
        .with_name(TopicName("t".into()))
        .with_partition_data(vec![partition]);
    let produce = ProduceRequest::default()
        .with_transactional_id(id)
        .with_acks(-1)
        .with_topic_data(vec![topic]);
    let [init, produce] = [
        encode_request(&init, 4, "c"),
        encode_request(&produce, 12, "c"),
    ]
    .map(Result::unwrap);
    let bodies = [
        &[0][..],
        b"\0\0\0\x01\0\x01t",
        b"\0\x01t",
        b"\x02t\x02\x02t",
    ]
    .map(|field| [field.repeat(2), vec![0; 48]].concat());
    let headers = (0..70)
        .flat_map(|key| [0, 1, 3, 5, 9, 12].map(|version| [0, key, 0, version, 0, 0, 0, 1, 0, 0]));
    headers
        .zip(bodies.iter().cycle())
        .map(|(header, body)| join(&[&init[..], &produce, &[&header[..], body].concat()]))
        .collect()
}

libfuzzer_sys::fuzz_target!(init: seed("broker", seeds()), |input: &[u8]| {
    let (directory, mut options) = (tempfile::tempdir().unwrap(), Options::default());
    for name in ["offsets.topic.num.partitions", "transaction.state.log.num.partitions"] {
        options.settings.set(name, "1").unwrap();
    }
    let mut broker = Broker::open(directory.path(), options, NOW).unwrap();
    let topic = CreatableTopic::default().with_name(TopicName("t".into())).with_num_partitions(1).with_replication_factor(1);
    broker.call(&CreateTopicsRequest::default().with_topics(vec![topic]), 5, "c", NOW).unwrap();
    for request in parts(input).take(8) {
        let handled = broker.handle(Bytes::copy_from_slice(request), Ipv4Addr::LOCALHOST.into(), NOW);
        if let Reply::Later(mut pending) = handled.expect("only the disk may stop the broker").reply {
            pending.poll(&mut broker, NOW).unwrap();
        }
    }
    broker.tick(NOW + 3_600_000).unwrap();
});
