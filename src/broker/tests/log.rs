//! Writing, reading and recovering a partition.

use std::fs;

use crate::broker::{Broker, Reply};
use crate::format::{Batch, BatchBuilder, Marker, NodeId, ProducerId, marker_batch};
use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::{DeleteTopicsRequest, OffsetForLeaderEpochRequest};

use super::lab::Lab;
use super::messages::*;

const SMALL_SEGMENTS: [(&str, &str); 2] = [
    ("log.segment.bytes", "600"),
    ("log.index.interval.bytes", "100"),
];

#[test]
fn a_retry_is_recognised_among_the_last_five_batches() {
    let mut lab = Lab::new(&[]);
    let producer = lab.producer(Kind::Idempotent);
    for batch in 0..6 {
        assert_eq!(
            lab.send(producer, batch * 2, &["a", "b"]),
            Ok(i64::from(batch) * 2)
        );
    }
    assert_eq!(lab.send(producer, 2, &["a", "b"]), Ok(2));
    assert_eq!(
        lab.send(producer, 0, &["a", "b"]),
        Err(OutOfOrderSequenceNumber)
    );
    assert_eq!(
        lab.send(producer, 10, &["a"]),
        Err(OutOfOrderSequenceNumber)
    );
    assert_eq!(
        lab.send(producer, 13, &["a"]),
        Err(OutOfOrderSequenceNumber)
    );
    assert_eq!(
        (lab.bounds().1, lab.broker().activity.deduplicated),
        (12, 1)
    );
    assert_eq!(
        [lab.send(PLAIN, -1, &["a"]), lab.send(PLAIN, -1, &["a"])],
        [Ok(12), Ok(13)]
    );
}

#[test]
fn a_new_epoch_starts_at_zero_and_fences_the_old_one() {
    let mut lab = Lab::new(&[]);
    let old = lab.producer(Kind::Idempotent);
    let new = Producer { epoch: 1, ..old };
    assert_eq!(
        lab.send(
            old,
            i32::MAX,
            &["unknown producers start anywhere", "and sequences wrap"]
        ),
        Ok(0)
    );
    assert_eq!(lab.send(old, 1, &["a"]), Ok(2));
    assert_eq!(lab.send(new, 2, &["a"]), Err(OutOfOrderSequenceNumber));
    assert_eq!(lab.send(new, 0, &["a"]), Ok(3));
    assert_eq!(lab.send(old, 1, &["a"]), Err(InvalidProducerEpoch));
}

#[test]
fn unsound_batches_are_refused() {
    let mut lab = Lab::new(&[("message.max.bytes", "200")]);
    let sound = PLAIN.batch(-1, lab.now + 3_600_000, &["a"]);
    let mut flipped = sound.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for (batch, error) in [
        (flipped, CorruptMessage),
        (sound[..40].to_vec(), CorruptMessage),
        (sound.repeat(2), InvalidRecord),
        (BatchBuilder::default().build(), InvalidRecord),
        (
            PLAIN.batch(-1, lab.now + 3_600_001, &["a"]),
            InvalidTimestamp,
        ),
        (PLAIN.batch(-1, lab.now * 1000, &["a"]), InvalidTimestamp),
        (
            marker_batch(
                ProducerId(1),
                0,
                Marker {
                    committed: true,
                    coordinator_epoch: 0,
                },
                lab.now,
            ),
            InvalidRecord,
        ),
        (
            PLAIN.batch(-1, lab.now, &[&"x".repeat(200)]),
            MessageTooLarge,
        ),
    ] {
        assert_eq!(lab.send_batch(PLAIN, batch.clone()), Err(error));
        assert!(matches!(
            lab.call(&PLAIN.produce("orders", batch).with_acks(0), 9)
                .reply,
            Reply::Close
        ));
    }
    assert!(matches!(
        lab.call(&PLAIN.produce("orders", sound).with_acks(0), 9)
            .reply,
        Reply::Silence
    ));
    assert_eq!(lab.stable_values(0), ["a"]);
}

#[test]
fn log_append_time_replaces_the_client_s() {
    let mut lab = Lab::new(&[("log.message.timestamp.type", "LogAppendTime")]);
    lab.send_batch(PLAIN, PLAIN.batch(-1, 5, &["a"])).unwrap();
    let records = lab.fetch(&fetch("orders", 0)).records.unwrap();
    let batch = Batch::parse(&records).unwrap();
    assert!(batch.crc_is_valid() && batch.header.is_log_append_time());
    assert_eq!(batch.header.max_timestamp, lab.now);
}

#[test]
fn a_fetch_waits_for_records_or_its_deadline() {
    let mut lab = Lab::new(&[]);
    let waiting = |offset| {
        fetch("orders", offset)
            .with_min_bytes(1)
            .with_max_wait_ms(500)
    };
    let mut reply = lab.call(&waiting(0), 12).reply;
    assert!(lab.poll(&mut reply).is_none());
    lab.send(PLAIN, -1, &["a"]).unwrap();
    assert_eq!(
        values(
            lab.poll(&mut reply).unwrap().responses[0].partitions[0]
                .records
                .as_ref()
                .unwrap()
        ),
        ["a"]
    );

    let mut reply = lab.call(&waiting(1), 12).reply;
    lab.wait(499);
    assert!(lab.poll(&mut reply).is_none());
    lab.wait(1);
    assert!(lab.poll(&mut reply).is_some());

    lab.send(PLAIN, -1, &["b"]).unwrap();
    assert_eq!(
        values(&lab.fetch(&waiting(0).with_max_bytes(1)).records.unwrap()),
        ["a"]
    );
    assert_eq!(lab.fetch(&waiting(3)).error_code, OffsetOutOfRange.code());
}

#[test]
fn every_offset_and_time_is_found_across_segments_and_restarts() {
    let mut lab = Lab::new(&SMALL_SEGMENTS);
    let (mut random, start) = (fastrand::Rng::with_seed(8), lab.now);
    let producer = lab.producer(Kind::Idempotent);
    let sent: Vec<_> = (0..120).map(|number| number.to_string()).collect();
    for (value, sequence) in sent.iter().zip(0..) {
        assert_eq!(lab.send(producer, sequence, &[value]), Ok(sequence.into()));
        match random.u8(..12) {
            0 => lab.restart(),
            1 => {
                lab.stop();
                lab.restart();
            }
            _ => {}
        }
        assert_eq!(lab.send(producer, sequence, &[value]), Ok(sequence.into()));
        lab.now += 10;
    }
    for offset in 0..120 {
        assert_eq!(lab.stable_values(offset), sent[offset as usize..]);
        assert_eq!(
            lab.ask(&list_offset(start + offset * 10 - 5), 7).topics[0].partitions[0].offset,
            offset
        );
    }
    let found = [-1, -2, -3, lab.now]
        .map(|time| lab.ask(&list_offset(time), 7).topics[0].partitions[0].offset);
    assert_eq!(found, [120, 0, 119, -1]);
    assert_ne!(lab.producer(Kind::Idempotent).id, producer.id);
    assert_eq!(lab.alarms(), [""; 0]);
}

#[test]
fn a_write_that_a_kill_cut_short_is_trimmed() {
    for kept in [1, 12, 40, 68] {
        let mut lab = Lab::new(&[("log.index.interval.bytes", "0")]);
        assert_eq!(
            ["a", "b", "c"].map(|value| lab.send(PLAIN, -1, &[value])),
            [Ok(0), Ok(1), Ok(2)]
        );
        let segment = lab
            .directory
            .path()
            .join("orders-0/00000000000000000000.log");
        let bytes = fs::read(&segment).unwrap();
        fs::write(segment, &bytes[..bytes.len() / 3 * 2 + kept]).unwrap();
        lab.restart();
        assert_eq!(lab.send(PLAIN, -1, &["d"]), Ok(2));
        assert_eq!(lab.stable_values(0), ["a", "b", "d"]);
        assert_eq!(lab.alarms(), [""; 0]);
    }
}

#[test]
fn deleted_records_and_topics_stay_deleted() {
    let mut lab = Lab::new(&SMALL_SEGMENTS);
    (0..30).for_each(|_| _ = lab.send(PLAIN, -1, &["old"]).unwrap());
    assert_eq!(
        lab.ask(&delete_records(31), 2).topics[0].partitions[0].error_code,
        OffsetOutOfRange.code()
    );
    assert_eq!(
        lab.ask(&delete_records(20), 2).topics[0].partitions[0].low_watermark,
        20
    );
    lab.restart();
    assert!(
        !lab.directory
            .path()
            .join("orders-0/00000000000000000000.log")
            .exists()
    );
    assert_eq!(
        lab.fetch(&fetch("orders", 19)).error_code,
        OffsetOutOfRange.code()
    );
    assert_eq!(lab.stable_values(20).len(), 10);
    assert_eq!(lab.alarms(), [""; 0]);

    lab.ask(&commit_offset(25), 8);
    lab.ask(
        &DeleteTopicsRequest::default().with_topic_names(vec![text("orders")]),
        5,
    );
    assert_eq!(lab.send(PLAIN, -1, &["new"]), Err(UnknownTopicOrPartition));
    lab.ask(&metadata("orders"), 12);
    lab.send(PLAIN, -1, &["new"]).unwrap();
    lab.restart();
    assert_eq!(
        (lab.stable_values(0), lab.committed()),
        (vec!["new".into()], Ok(-1))
    );
}

#[test]
fn a_topic_s_name_cannot_leave_the_directory() {
    let mut lab = Lab::new(&[]);
    for name in [
        "../outside",
        "/tmp/outside",
        "..",
        "a b",
        "__cluster_metadata",
        "ORDERS",
        &"x".repeat(250),
    ] {
        assert_eq!(
            lab.ask(&metadata(name), 12).topics[0].error_code,
            InvalidTopicException.code(),
            "{name}"
        );
    }
    assert_eq!(
        lab.ask(&metadata(&"x".repeat(249)), 12).topics[0].error_code,
        0
    );
}

#[test]
fn a_higher_leader_epoch_begins_at_the_end_of_the_log() {
    use kafka_protocol::messages::offset_for_leader_epoch_request::OffsetForLeaderTopic;
    let mut lab = Lab::new(&[]);
    lab.send(PLAIN, -1, &["a", "b"]).unwrap();
    lab.options.leader_epoch = 3;
    lab.options.node_id = NodeId(2);
    lab.restart();
    lab.send(PLAIN, -1, &["c"]).unwrap();
    let records = lab.fetch(&fetch("orders", 0)).records.unwrap();
    assert_eq!(
        Batch::all(&records)
            .map(|batch| batch.header.leader_epoch)
            .collect::<Vec<_>>(),
        [0, 3]
    );
    let topic = OffsetForLeaderTopic::default()
        .with_topic(text("orders"))
        .with_partitions(vec![Default::default()]);
    let end = &lab
        .ask(
            &OffsetForLeaderEpochRequest::default().with_topics(vec![topic]),
            4,
        )
        .topics[0]
        .partitions[0];
    assert_eq!((end.leader_epoch, end.end_offset), (0, 2));
    assert!(
        fs::read_to_string(lab.directory.path().join("meta.properties"))
            .unwrap()
            .contains("node.id=2\n")
    );
}

fn contents(directory: &std::path::Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths
        .map(|path| {
            (
                path.strip_prefix(directory).unwrap().into(),
                fs::read(&path).unwrap_or_default(),
            )
        })
        .collect()
}

#[test]
fn the_same_seed_gives_the_same_bytes() {
    let run = |seed| {
        let mut lab = Lab::new(&[]);
        lab.options.seed = seed;
        lab.restart();
        let producer = lab.producer(Kind::Kip890);
        lab.begin(producer, 0, &["a"]).unwrap();
        lab.ask(&join(""), 3);
        lab.stop();
        contents(lab.directory.path())
    };
    assert!(run(1) == run(1) && run(1) != run(2));
}

#[test]
fn two_brokers_cannot_share_a_directory() {
    let lab = Lab::new(&[]);
    let second = Broker::open(lab.directory.path(), lab.options.clone(), lab.now)
        .err()
        .unwrap();
    assert!(format!("{second:#}").contains("another broker is using it"));
}
