//! The same answers as from the files, whatever happens on the way.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiKey, FetchRequest, MetadataRequest};

use super::*;
use crate::broker::messages::{delete_records, metadata};
use crate::eos;

const DUPES: &[&str] = &["dupes", "--key", "order_id"];

fn offsets(run: &Run) -> Vec<i64> {
    let offset = |line| {
        serde_json::from_str::<Value>(line).unwrap()["offset"]
            .as_i64()
            .unwrap()
    };
    run.stdout.lines().map(offset).collect()
}

#[test]
fn every_command_agrees_with_the_files_and_changes_nothing() {
    let mut lab = lab_with_duplicates();
    let producer = begin_transaction(&mut lab);
    lab.end(producer, true).unwrap();
    lab.ask(&commit_offset(40), 8);
    let files = lab.directory.path().to_owned();
    let front = Front::start(lab);
    let sink = files.with_extension("csv");
    std::fs::write(&sink, "order_id\nORD-1\nORD-1\n").unwrap();
    let audit = [
        "audit",
        "--key",
        "order_id",
        "--source-topic",
        "orders",
        "--sink-file",
        sink.to_str().unwrap(),
    ];
    let commands: [&[&str]; 6] = [
        &["triage", "--key", "order_id"],
        DUPES,
        &["txns"],
        &["producers"],
        &["groups"],
        &audit,
    ];
    for command in commands {
        let live = front.json(command);
        let copy: Run = crate::support::command()
            .args(command)
            .arg(&files)
            .args(["--format", "json"])
            .output()
            .unwrap()
            .into();
        assert_eq!(
            (live.code, live.alarms()),
            (copy.code, copy.alarms()),
            "{command:?}"
        );
        assert_eq!(
            column(&live, "findings", "count"),
            column(&copy, "findings", "count"),
            "{command:?}"
        );
        assert!(!live.stdout.contains(".log"), "{}", live.stdout);
    }
    std::fs::remove_file(sink).unwrap();
    assert_finds_duplicates(&front.json(DUPES));
    assert_eq!(front.json(&["groups"]).findings("group-rewound").len(), 1);

    let reads = [
        ApiKey::ApiVersions,
        ApiKey::Metadata,
        ApiKey::ListOffsets,
        ApiKey::Fetch,
        ApiKey::DescribeConfigs,
        ApiKey::DescribeProducers,
    ];
    assert!(
        front
            .state()
            .seen
            .iter()
            .all(|key| reads.iter().any(|read| *read as i16 == *key))
    );
}

#[test]
fn no_topic_is_created_by_asking_for_it() {
    let mut lab = empty_lab();
    send_orders(&mut lab, 0..5);
    let front = Front::start(lab);
    assert_refused(
        &front.run(&["triage", "--topic", "ordres"]),
        "did you mean orders?",
    );
    assert_eq!(front.run(&["triage"]).code, 0);
    let topics = front
        .state()
        .lab
        .ask(&MetadataRequest::default().with_topics(None), 12)
        .topics;
    assert_eq!(topics.len(), 1);
}

#[test]
fn each_record_comes_once_however_the_responses_are_cut() {
    let mut lab = empty_lab();
    let mut dice = fastrand::Rng::with_seed(1);
    let mut count = 0;
    while count < 3000 {
        // The sizes swing, so that every estimate of them is wrong.
        let value = "x".repeat([10, 300, 9000][count / 500 % 3]);
        let values = vec![value.as_str(); dice.usize(1..40)];
        lab.send(PLAIN, -1, &values).unwrap();
        count += values.len();
    }
    let front = Front::start(lab);
    for limit in [usize::MAX, 200_000, 30_000] {
        front.limit_fetches(limit);
        let run = front.run(&[
            "dump",
            "--topic",
            "orders",
            "--records",
            "--redact",
            "--format",
            "jsonl",
        ]);
        assert_eq!(offsets(&run), Vec::from_iter(0..count as i64), "{limit}");
    }
}

#[test]
fn scattered_duplicates_are_confirmed_without_a_second_pass() {
    let mut lab = empty_lab();
    let padded = |number: usize| {
        format!(
            r#"{{"order_id":"ORD-{number}","note":"{}"}}"#,
            "x".repeat(10_000)
        )
    };
    for number in (0..1500).chain((0..1500).step_by(10)) {
        lab.send(PLAIN, -1, &[&padded(number)]).unwrap();
    }
    let front = Front::start(lab);
    let singles = Arc::new(AtomicUsize::new(0));
    let seen = singles.clone();
    front.edit(move |_, request: FetchRequest, _| {
        let is_one_batch = request.topics[0].partitions[0].partition_max_bytes == 1;
        seen.fetch_add(is_one_batch.into(), Ordering::Relaxed);
    });
    assert_eq!(repeated_keys(&front.json(DUPES)).len(), 150);
    assert!(singles.load(Ordering::Relaxed) >= 140);
}

#[test]
fn many_small_topics_share_requests() {
    let mut lab = empty_lab();
    for number in 0..200 {
        let topic = format!("small-{number}");
        lab.ask(&metadata(&topic), 12);
        lab.ask(
            &PLAIN.produce(&topic, PLAIN.batch(-1, lab.now, &["a", "b"])),
            9,
        );
    }
    let front = Front::start(lab);
    assert_eq!(front.json(&["producers"]).code, 0);
    let fetches = front
        .state()
        .seen
        .iter()
        .filter(|key| **key == ApiKey::Fetch as i16)
        .count();
    assert!(fetches < 10, "{fetches}");
    let run = front.run(&[
        "dump",
        "--topic",
        "small-*",
        "--records",
        "--format",
        "jsonl",
    ]);
    assert_eq!(offsets(&run), [0, 1].repeat(200));
}

#[test]
fn what_is_written_after_the_start_is_not_read() {
    let front = Front::start(lab_with_duplicates());
    let mut fetches = 0;
    front.edit(move |lab, _: FetchRequest, _| {
        // The first only checks the right to read.
        fetches += 1;
        if fetches > 1 {
            send_orders(lab, 0..5);
        }
    });
    front.limit_fetches(2000);
    assert_finds_duplicates(&front.json(DUPES));
}

#[test]
fn leader_changes_closed_connections_and_throttling_are_ridden_out() {
    let mut lab = lab_with_duplicates();
    for fault in [
        "error=NOT_LEADER_OR_FOLLOWER,request=Fetch,nth=3,count=2",
        "drop,request=Fetch,nth=6,count=3",
        "error=OFFSET_NOT_AVAILABLE,request=ListOffsets,count=2",
    ] {
        lab.broker().add_fault(fault.parse().unwrap());
    }
    let front = Front::start(lab);
    front.limit_fetches(2000);
    let mut fetches = 0;
    front.edit(move |_, _: FetchRequest, response| {
        fetches += 1;
        if fetches % 3 == 2 {
            response.throttle_time_ms = 5;
            response.responses.clear();
        }
    });
    let run = front.json(DUPES);
    assert_finds_duplicates(&run);
    assert_eq!(not_covered(&run), "");
}

#[test]
fn what_retention_takes_under_the_reader_is_not_covered() {
    let mut lab = empty_lab();
    send_orders(&mut lab, 0..200);
    let front = Front::start(lab);
    assert!(says_ok(&front.run(DUPES)));

    front.limit_fetches(2000);
    front.edit(|lab, request: FetchRequest, _| {
        if request.topics[0].partitions[0].fetch_offset == 0 {
            lab.ask(&delete_records(150), 2);
        }
    });
    let run = front.run(DUPES);
    let text = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        text.contains("orders-0 that the broker deleted before eos reached them"),
        "{text}"
    );
    assert!(!says_ok(&run) && run.code == 0, "{text}");
}

#[test]
fn a_topic_that_stays_down_fails_the_run() {
    let mut lab = empty_lab();
    send_orders(&mut lab, 0..20);
    let front = Front::start(lab);
    front.fail_fetches(&["orders"], ResponseError::KafkaStorageError);
    let run = front.dupes_with("default.api.timeout.ms=50", &["--topic", "orders"]);
    assert_refused(
        &run,
        "records of orders-0: the broker answered KafkaStorageError",
    );
}

#[test]
fn since_starts_at_its_time_or_at_an_open_transaction() {
    let first_fetched = |is_open: bool| {
        let mut lab = empty_lab();
        send_orders(&mut lab, 0..100);
        let producer = begin_transaction(&mut lab);
        if !is_open {
            lab.end(producer, true).unwrap();
        }
        send_orders(&mut lab, 100..150);
        lab.now += 55 * 60_000;
        send_orders(&mut lab, [200, 201, 200]);
        let front = Front::start(lab);
        let lowest = Arc::new(AtomicUsize::new(usize::MAX));
        let seen = lowest.clone();
        front.edit(move |_, request: FetchRequest, _| {
            for topic in request
                .topics
                .iter()
                .filter(|it| it.topic.as_str() == "orders")
            {
                seen.fetch_min(topic.partitions[0].fetch_offset as usize, Ordering::Relaxed);
            }
        });
        let run = front.json(&[
            "dupes",
            "--key",
            "order_id",
            "--since",
            "15m",
            "--isolation",
            "read_uncommitted",
        ]);
        assert_eq!(repeated_keys(&run), ["ORD-200"]);
        assert!(not_covered(&run).contains("older than --since"));
        lowest.load(Ordering::Relaxed)
    };
    assert_eq!((first_fetched(false), first_fetched(true)), (152, 100));
}

#[test]
fn the_rate_bounds_each_request() {
    let front = Front::start(lab_with_duplicates());
    let largest = Arc::new(AtomicUsize::new(0));
    let seen = largest.clone();
    front.edit(move |_, request: FetchRequest, _| {
        _ = seen.fetch_max(request.max_bytes as usize, Ordering::Relaxed)
    });
    assert_finds_duplicates(&front.json(&["dupes", "--key", "order_id", "--max-rate", "200kB"]));
    assert!(largest.load(Ordering::Relaxed) < 50_000);
    assert_refused(
        &front.run(&["dupes", "--max-rate", "50Mb"]),
        "bytes a second",
    );
}

#[test]
fn an_address_that_cannot_be_used_is_named() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = listener.local_addr().unwrap();
    drop(listener);
    assert_refused(
        &eos!("triage", "-b", closed.to_string()),
        "connection refused",
    );

    let front = Front::start(lab_with_duplicates());
    assert_finds_duplicates(&eos!(
        "dupes",
        "--key",
        "order_id",
        "--format",
        "json",
        "-b",
        format!("{closed},PLAINTEXT://{}", front.address)
    ));
    assert_refused(&front.run(&["triage", "testdata"]), "cannot be used with");
    assert_refused(&front.run(&["verify"]), "about a broker's files");
    front.edit(move |_, _: MetadataRequest, response| {
        response.brokers[0].port = closed.port().into()
    });
    assert_refused(
        &front.run(&["triage"]),
        &format!("broker 1 at {closed}, the address that it advertises"),
    );
}
