//! Several brokers, and what happens to a log while it is read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use eos::internals::format::{Batch, assign_offset};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::{DeleteTopicsRequest, FetchRequest, FetchResponse, MetadataRequest};

use super::*;
use crate::broker::messages::{metadata, text};

const DUPES: &[&str] = &["dupes", "--key", "order_id"];

/// A broker with 200 different orders, which it serves in several responses.
fn healthy_front() -> Front {
    let mut lab = empty_lab();
    send_orders(&mut lab, 0..200);
    let front = Front::start(lab);
    front.limit_fetches(2000);
    front
}

/// Whether a request belongs to the pass or to a re-read. The survey and the sample ask for less.
fn is_bulk(request: &FetchRequest) -> bool {
    request.max_bytes > 2 << 20
}

fn in_mid_pass(front: &Front, action: impl FnOnce(&mut Lab) + Send + 'static) {
    let mut action = Some(action);
    front.edit(move |lab, request: FetchRequest, _| {
        if let Some(action) = action.take_if(|_| is_bulk(&request)) {
            action(lab);
        }
    });
}

fn elect(lab: &mut Lab) {
    lab.options.leader_epoch += 1;
    lab.restart();
}

#[track_caller]
fn assert_not_covered(run: &Run, cause: &str) {
    let text = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        text.contains(cause) && !says_ok(run),
        "{text}{}",
        run.stderr
    );
}

#[test]
fn all_leaders_are_asked_at_once_in_the_pass_and_for_the_copies() {
    let mut lab = Lab::new(&[("num.partitions", "3")]);
    let note = "x".repeat(500);
    for partition in 0..3 {
        for number in (0..300).step_by(5).chain([0, 300]) {
            let values = [0, 1, 2, 3, 4].map(|step| {
                format!(
                    r#"{{"order_id":"{partition}-{}","note":"{note}"}}"#,
                    number + step
                )
            });
            let batch = PLAIN.batch(-1, lab.now, &values.each_ref().map(String::as_str));
            let mut request = PLAIN.produce("orders", batch);
            request.topic_data[0].partition_data[0].index = partition;
            lab.ask(&request, 9);
        }
    }
    let front = Front::start(lab);
    front.add_broker(2);
    front.add_broker(3);
    front.edit(|_, _: MetadataRequest, response| {
        for partition in response.topics.iter_mut().flat_map(|it| &mut it.partitions) {
            partition.leader_id = (partition.partition_index + 1).into();
        }
    });
    // No broker answers until all three have been asked.
    let asked = Arc::new(Mutex::new(BTreeMap::<bool, BTreeSet<u16>>::new()));
    let (seen, has_grown) = (asked.clone(), Condvar::new());
    front.intercept(move |port, request| {
        if is_bulk(request) {
            let is_reread = request.topics[0].partitions[0].partition_max_bytes == 1;
            let mut seen = seen.lock().unwrap();
            seen.entry(is_reread).or_default().insert(port);
            has_grown.notify_all();
            let patience = Duration::from_secs(20);
            let waited =
                has_grown.wait_timeout_while(seen, patience, |it| it[&is_reread].len() < 3);
            assert!(!waited.unwrap().1.timed_out(), "one leader is asked alone");
        }
        None
    });
    let run = front.json(&[DUPES, &["--threads", "1"]].concat());
    assert_eq!(repeated_keys(&run).len(), 15);
    let leaders: Vec<_> = asked.lock().unwrap().values().map(BTreeSet::len).collect();
    assert_eq!(leaders, [3, 3]);
}

#[test]
fn a_topic_that_is_created_again_is_not_taken_for_the_old_one() {
    let front = healthy_front();
    in_mid_pass(&front, |lab| {
        let delete = DeleteTopicsRequest::default().with_topic_names(vec![text("orders")]);
        assert_eq!(lab.ask(&delete, 4).responses[0].error_code, 0);
        lab.ask(&metadata("orders"), 12);
        send_orders(lab, (0..200).rev());
    });
    let run = front.run(DUPES);
    assert_not_covered(&run, "deleted and created again");
    assert_eq!(run.code, 0);
}

#[test]
fn topics_are_fetched_by_name_where_ids_cannot_be_used() {
    let old = Front::start(lab_with_duplicates());
    old.serve_fetch_up_to(12);
    assert_finds_duplicates(&old.json(DUPES));

    let upgraded = Front::start(lab_with_duplicates());
    upgraded.edit(|_, _: MetadataRequest, response| {
        for topic in &mut response.topics {
            topic.topic_id = Default::default();
        }
    });
    assert_finds_duplicates(&upgraded.json(DUPES));
}

#[test]
fn an_election_is_ridden_out_unless_the_new_leader_has_other_records() {
    let clean = healthy_front();
    in_mid_pass(&clean, elect);
    assert!(says_ok(&clean.run(DUPES)));

    let unclean = healthy_front();
    in_mid_pass(&unclean, elect);
    unclean.edit(|_, request: FetchRequest, response| {
        let epoch = request.topics[0].partitions[0].current_leader_epoch;
        let records = &mut response.responses[0].partitions[0].records;
        let rewrite = |batch: Batch<'_>| {
            let mut bytes = batch.bytes.to_vec();
            assign_offset(&mut bytes, batch.header.base_offset, epoch);
            bytes
        };
        let old = records.take().unwrap_or_default();
        *records = Some(Batch::all(&old).flat_map(rewrite).collect());
    });
    assert_not_covered(&unclean.run(DUPES), "truncated while eos was reading");
}

#[test]
fn a_broker_with_stale_metadata_does_not_bring_an_old_leader_back() {
    let mut lab = lab_with_duplicates();
    elect(&mut lab);
    let fault = "error=NOT_LEADER_OR_FOLLOWER,request=Fetch,nth=2,count=1";
    lab.broker().add_fault(fault.parse().unwrap());
    let front = Front::start(lab);
    front.edit(|_, request: MetadataRequest, response| {
        if request.topics.is_some() {
            for partition in response.topics.iter_mut().flat_map(|it| &mut it.partitions) {
                partition.leader_id = 7.into();
                partition.leader_epoch = 0;
            }
        }
    });
    let run = front.dupes_with("default.api.timeout.ms=500", &[]);
    assert_finds_duplicates(&run);
    assert_eq!(not_covered(&run), "");
}

#[test]
fn a_leader_may_send_the_reader_to_a_follower() {
    let front = Front::start(lab_with_duplicates());
    let follower = front.add_broker(2);
    front.intercept(move |port, request| {
        let topics = request.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                PartitionData::default()
                    .with_partition_index(asked.partition)
                    .with_preferred_read_replica(2.into())
            });
            FetchableTopicResponse::default()
                .with_topic(topic.topic.clone())
                .with_partitions(partitions.collect())
        });
        (port != follower).then(|| FetchResponse::default().with_responses(topics.collect()))
    });
    assert_finds_duplicates(&front.json(DUPES));
}

#[test]
fn a_segment_that_the_broker_cannot_read_is_not_asked_for_again() {
    let front = healthy_front();
    front.fail_fetches(&["orders"], ResponseError::CorruptMessage);
    assert_refused(&front.run(DUPES), "run eos verify on its files");
    assert!(front.state().seen.len() < 30);
}
