//! Every advertised version of every request, sound and damaged.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use crate::broker::{Reply, decode_response, encode_request};
use bytes::Bytes;
use kafka_protocol::ResponseError::UnsupportedVersion;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Message, Request};

use super::lab::Lab;
use super::messages::*;

struct Sample {
    key: i16,
    version: i16,
    bytes: Bytes,
    check_response: fn(Bytes, i16),
}

/// In each version that can hold it.
fn samples<R: Request>(request: R) -> impl Iterator<Item = Sample> {
    let check_response = |bytes, version| drop(decode_response::<R>(bytes, version).unwrap());
    (R::VERSIONS.min..=R::VERSIONS.max).filter_map(move |version| {
        Some(Sample {
            key: R::KEY,
            version,
            bytes: encode_request(&request, version, "test").ok()?,
            check_response,
        })
    })
}

/// A message with these fields set.
macro_rules! message {
    ($type:ty $(, $field:ident: $value:expr)*) => {{
        #[allow(unused_mut)]
        let mut message = <$type>::default();
        $(message.$field = $value;)*
        message
    }};
}

fn advertised_samples(lab: &mut Lab) -> Vec<Sample> {
    let producer = lab.producer(Kind::Classic);
    let (orders, billing, checkout) = (
        text::<TopicName>("orders"),
        text::<GroupId>("billing"),
        text::<TransactionalId>("checkout"),
    );
    let marker_topic = message!(write_txn_markers_request::WritableTxnMarkerTopic, name: orders.clone(), partition_indexes: vec![0]);
    let mut all = Vec::new();
    macro_rules! add {
        ($($request:expr;)*) => { $(all.extend(samples($request));)* };
    }
    add! {
        ApiVersionsRequest::default();
        metadata("orders");
        DescribeClusterRequest::default();
        message!(FindCoordinatorRequest, key: text("billing"));
        message!(FindCoordinatorRequest, coordinator_keys: vec![text("billing")]);
        message!(CreateTopicsRequest, topics: vec![message!(create_topics_request::CreatableTopic, name: text("new"), num_partitions: 1, replication_factor: 1)]);
        message!(CreatePartitionsRequest, topics: vec![message!(create_partitions_request::CreatePartitionsTopic, name: text("new"), count: 2)]);
        message!(DescribeConfigsRequest, resources: vec![message!(describe_configs_request::DescribeConfigsResource, resource_type: 2, resource_name: text("new"))]);
        message!(DeleteTopicsRequest, topic_names: vec![text("new")]);
        producer.add("orders");
        producer.produce("orders", producer.batch(0, lab.now, &["a"]));
        PLAIN.produce("orders", PLAIN.batch(-1, lab.now, &["b"]));
        producer.add_offsets();
        producer.commit_offset(1);
        message!(DescribeTransactionsRequest, transactional_ids: vec![checkout]);
        message!(DescribeProducersRequest, topics: vec![message!(describe_producers_request::TopicRequest, name: orders.clone(), partition_indexes: vec![0])]);
        ListTransactionsRequest::default();
        producer.end(false);
        message!(WriteTxnMarkersRequest, markers: vec![message!(write_txn_markers_request::WritableTxnMarker, topics: vec![marker_topic])]);
        Producer { kind: Kind::Classic, ..PLAIN }.init();
        fetch("orders", 0);
        list_offset(0);
        message!(OffsetForLeaderEpochRequest, topics: vec![message!(offset_for_leader_epoch_request::OffsetForLeaderTopic, topic: orders.clone(), partitions: vec![Default::default()])]);
        delete_records(1);
        commit_offset(1);
        fetch_offset();
        message!(OffsetFetchRequest, groups: vec![message!(offset_fetch_request::OffsetFetchRequestGroup, group_id: billing.clone(), topics: None)]);
        message!(OffsetDeleteRequest, group_id: billing.clone(), topics: vec![message!(offset_delete_request::OffsetDeleteRequestTopic, name: orders, partitions: vec![Default::default()])]);
        join("").with_group_instance_id(Some(text("pod-0")));
        message!(DescribeGroupsRequest, groups: vec![billing.clone()]);
        ListGroupsRequest::default();
        join("");
        message!(SyncGroupRequest, group_id: billing.clone());
        message!(HeartbeatRequest, group_id: billing.clone());
        message!(LeaveGroupRequest, group_id: billing.clone());
        consumer_join("a");
        message!(ConsumerGroupDescribeRequest, group_ids: vec![text("invoicing")]);
        message!(DeleteGroupsRequest, groups_names: vec![billing]);
    }
    let apis = lab.ask(&ApiVersionsRequest::default(), 3).api_keys;
    let advertised = apis
        .iter()
        .flat_map(|api| (api.min_version..=api.max_version).map(|version| (api.api_key, version)));
    let advertised: BTreeSet<_> = advertised
        .filter(|&(key, version)| key > 0 || version >= ProduceRequest::VERSIONS.min)
        .collect();
    all.retain(|sample| advertised.contains(&(sample.key, sample.version)));
    assert_eq!(
        all.iter()
            .map(|sample| (sample.key, sample.version))
            .collect::<BTreeSet<_>>(),
        advertised
    );
    all
}

impl Lab {
    fn handle(&mut self, request: Bytes) -> Reply<Bytes> {
        let now = self.now;
        self.broker()
            .handle(request, Ipv4Addr::LOCALHOST.into(), now)
            .unwrap()
            .reply
    }
}

#[test]
fn whatever_is_advertised_is_answered() {
    let mut lab = Lab::new(&[]);
    for sample in advertised_samples(&mut lab) {
        let answer = match lab.handle(sample.bytes) {
            Reply::Respond(answer) => answer,
            mut later => (lab.wait(60_001), lab.poll(&mut later).unwrap()).1,
        };
        (sample.check_response)(answer, sample.version);
    }
}

#[test]
fn a_client_from_the_future_learns_which_versions_to_use() {
    let mut lab = Lab::new(&[]);
    let Reply::Respond(answer) =
        lab.handle(Bytes::from_static(&[0, 18, 0, 99, 0, 0, 0, 1, 0, 0, 0]))
    else {
        panic!()
    };
    let answer = decode_response::<ApiVersionsRequest>(answer, 0).unwrap();
    assert!(answer.error_code == UnsupportedVersion.code() && !answer.api_keys.is_empty());
    assert!(matches!(
        lab.call(&fetch("orders", 0), 13).reply,
        Reply::Close
    ));
}

#[test]
fn damaged_requests_leave_the_broker_serving_and_its_files_sound() {
    let (mut lab, mut random) = (Lab::new(&[]), fastrand::Rng::with_seed(8));
    let samples = advertised_samples(&mut lab);
    let mut closed = 0;
    for _ in 0..8000 {
        let mut bytes = random.choice(&samples).unwrap().bytes.to_vec();
        let at = random.usize(..bytes.len());
        match random.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes[at..]
                .iter_mut()
                .take(random.usize(1..=8))
                .for_each(|byte| *byte = 0xff),
            2 => bytes[at] = 0x80,
            _ => bytes[at] ^= 1,
        }
        closed += usize::from(matches!(lab.handle(bytes.into()), Reply::Close));
        lab.wait(10);
    }
    assert!((1000..7000).contains(&closed), "{closed}");
    lab.restart();
    assert_eq!(lab.alarms(), [""; 0]);
}

#[test]
fn the_manual_lists_every_request_and_setting() {
    let manual = include_str!("../../../docs/broker.md");
    let mut lab = Lab::new(&[]);
    for api in lab
        .ask(&ApiVersionsRequest::default(), 3)
        .api_keys
        .into_iter()
        .filter(|api| api.api_key > 0)
    {
        let last = if api.max_version > api.min_version {
            format!("-{}", api.max_version)
        } else {
            String::new()
        };
        let entry = format!(
            " {:?} {}{last}",
            ApiKey::try_from(api.api_key).unwrap(),
            api.min_version
        );
        assert!(manual.contains(&entry), "{entry}");
    }
    for (name, default) in crate::broker::Settings::default().entries() {
        assert!(manual.contains(&format!("\n{name}={default}")), "{name}");
    }
}
