//! `eos fetch`.

use std::fs;
use std::sync::mpsc;

use eos::internals::format::Batch;
use kafka_protocol::ResponseError::{CorruptMessage, TopicAuthorizationFailed};
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResourceResult;
use kafka_protocol::messages::{DescribeConfigsRequest, FetchRequest, MetadataRequest};

use super::*;
use crate::broker::messages::{delete_records, text};
use crate::eos;
use crate::support::testdata;

const SEGMENT: &str = "orders-0/00000000000000000000.log";

fn fetch(front: &Front, out: &Path) -> Run {
    front.run(&["fetch", "--topic", "orders", "--out", out.to_str().unwrap()])
}

fn triage(directory: &Path) -> Run {
    eos!("triage", directory, "--key", "order_id", "--format", "json")
}

fn assert_has_the_brokers_bytes(front: &Front, out: &Path) {
    let original = fs::read(front.state().lab.directory.path().join(SEGMENT)).unwrap();
    assert!(fs::read(out.join(SEGMENT)).unwrap() == original);
}

#[test]
fn the_directory_gives_the_verdicts_of_the_cluster() {
    for may_read_coordinators in [true, false] {
        let mut lab = lab_with_duplicates();
        leave_hanging(&mut lab);
        let front = Front::start(lab);
        if !may_read_coordinators {
            front.fail_fetches(COORDINATORS, TopicAuthorizationFailed);
        }
        let out = tempfile::tempdir().unwrap();
        for _ in 0..2 {
            assert_eq!(fetch(&front, out.path()).code, 0);
            let live = front.json(&["triage", "--key", "order_id"]);
            let saved = triage(out.path());
            assert_eq!(verdicts(&saved), verdicts(&live));
            assert_eq!(verdicts(&saved)["open"], json!(["hanging"]));
            assert_eq!(not_covered(&saved), not_covered(&live));
            assert_has_the_brokers_bytes(&front, out.path());
            send_orders(&mut front.state().lab, 500..520);
        }
    }
}

#[test]
fn a_marker_that_is_compacted_away_between_two_runs_proves_nothing() {
    // Offset 5 is aborted data, 6 its marker, 7 the data of the next transaction and 8 its COMMIT.
    for (compacted, is_sure) in [(6..8, false), (7..8, true)] {
        let mut lab = empty_lab();
        send_orders(&mut lab, 0..5);
        let producer = begin_transaction(&mut lab);
        let front = Front::start(lab);
        front.edit(|_, _: DescribeConfigsRequest, response| {
            let settings = [("cleanup.policy", "compact"), ("delete.retention.ms", "0")];
            let config = |(name, value)| {
                DescribeConfigsResourceResult::default()
                    .with_name(text(name))
                    .with_value(Some(text(value)))
            };
            response.results[0].configs = settings.map(config).into();
        });
        let out = tempfile::tempdir().unwrap();
        assert_eq!(fetch(&front, out.path()).code, 0);

        let mut state = front.state();
        state.lab.end(producer, false).unwrap();
        state.lab.begin(producer, 1, &[&order(1001)]).unwrap();
        state.lab.end(producer, true).unwrap();
        send_orders(&mut state.lab, [1000]);
        drop(state);
        front.edit(move |_, _: FetchRequest, response| {
            for topic in response
                .responses
                .iter_mut()
                .filter(|it| **it.topic == *"orders")
            {
                let all = topic.partitions[0].records.take().unwrap_or_default();
                let kept =
                    Batch::all(&all).filter(|it| !compacted.contains(&it.header.base_offset));
                topic.partitions[0].records = Some(kept.flat_map(|it| it.bytes).copied().collect());
            }
        });
        for _ in 0..2 {
            assert_eq!(fetch(&front, out.path()).code, 0);
            let run = triage(out.path());
            let is_proven_alarm =
                |it: &Value| it["certainty"] == "proven" && it["severity"] == "error";
            assert!(
                !run.table("findings").iter().any(is_proven_alarm),
                "{}",
                run.stdout
            );
            assert_eq!(
                says_ok(&eos!("dupes", out.path(), "--key", "@offset")),
                is_sure
            );
        }
    }
}

#[test]
fn a_killed_run_says_what_it_lacks_and_the_next_goes_on() {
    let mut lab = empty_lab();
    send_orders(&mut lab, 0..200);
    let front = Front::start(lab);
    front.limit_fetches(2000);
    let out = tempfile::tempdir().unwrap();
    let (reached, has_reached) = mpsc::channel();
    let (killed, is_killed) = mpsc::channel::<()>();
    front.edit(move |_, request: FetchRequest, _| {
        if (100..190).contains(&request.topics[0].partitions[0].fetch_offset)
            && reached.send(()).is_ok()
        {
            _ = is_killed.recv();
        }
    });
    let mut process = front
        .command(&["fetch", "--out", out.path().to_str().unwrap()])
        .spawn()
        .unwrap();
    has_reached.recv().unwrap();
    let segment = out.path().join(SEGMENT);
    while fs::metadata(&segment).map_or(0, |file| file.len()) < 1000 {
        std::thread::yield_now();
    }
    process.kill().unwrap();
    process.wait().unwrap();
    drop((has_reached, killed));
    let bytes = fs::read(&segment).unwrap();
    fs::write(&segment, &bytes[..bytes.len() - 30]).unwrap();

    let partial = triage(out.path());
    assert!(
        not_covered(&partial).contains("run it again"),
        "{}",
        partial.stdout
    );
    assert!(!says_ok(&eos!("triage", out.path(), "--key", "order_id")));
    assert_eq!(fetch(&front, out.path()).code, 0);
    assert_has_the_brokers_bytes(&front, out.path());
    assert_eq!(not_covered(&triage(out.path())), "");
}

#[test]
fn it_keeps_what_retention_has_taken_since() {
    let front = Front::start(lab_with_duplicates());
    let out = tempfile::tempdir().unwrap();
    fetch(&front, out.path());
    send_orders(&mut front.state().lab, 200..240);
    front.state().lab.ask(&delete_records(222), 2);
    assert!(
        fetch(&front, out.path())
            .stdout
            .contains("deleted before eos reached them")
    );
    fetch(&front, out.path());
    let run = eos!("dupes", out.path(), "--key", "order_id", "--format", "json");
    assert_finds_duplicates(&run);
    assert!(not_covered(&run).contains("202"), "{}", run.stdout);
}

#[test]
fn a_coordinator_that_could_not_be_saved_proves_nothing() {
    let mut lab = lab_with_duplicates();
    let producer = begin_transaction(&mut lab);
    lab.end(producer, true).unwrap();
    let front = Front::start(lab);
    let out = tempfile::tempdir().unwrap();
    fetch(&front, out.path());
    front
        .state()
        .lab
        .begin(producer, 1, &[&order(1001)])
        .unwrap();
    front.fail_fetches(&["__transaction_state"], CorruptMessage);
    let settings = tempfile::tempdir().unwrap();
    let config = write_config(settings.path(), "default.api.timeout.ms=20");
    let mut command = front.command(&["fetch", "--out", out.path().to_str().unwrap()]);
    assert_eq!(
        command
            .arg("--command-config")
            .arg(config)
            .output()
            .unwrap()
            .status
            .code(),
        Some(2)
    );
    assert_eq!(
        verdicts(&triage(out.path()))["open"],
        json!(["unconfirmed"])
    );
}

#[test]
fn it_refuses_a_directory_that_is_not_its_own() {
    let front = Front::start(lab_with_duplicates());
    let out = tempfile::tempdir().unwrap();
    fs::write(out.path().join("notes.txt"), "mine").unwrap();
    assert_refused(&fetch(&front, out.path()), "eos fetch did not make it");
    assert_eq!(out.path().read_dir().unwrap().count(), 1);
    let brokers = front.state().lab.directory.path().join("evidence");
    assert_refused(&fetch(&front, &brokers), "where eos never writes");

    let out = out.path().join("evidence");
    assert_eq!(fetch(&front, &out).code, 0);
    let lock = fs::File::open(out.join("eos-fetch.lock")).unwrap();
    lock.lock().unwrap();
    assert_refused(&fetch(&front, &out), "another eos fetch");
    lock.unlock().unwrap();

    let manifest = fs::read_to_string(out.join("eos-fetch.json")).unwrap();
    fs::write(
        out.join("eos-fetch.json"),
        manifest.replace(r#""format_version": 1"#, r#""format_version": 2"#),
    )
    .unwrap();
    assert_refused(&fetch(&front, &out), "format version 2");
    assert_refused(&triage(&out), "format version 2");
    fs::write(out.join("eos-fetch.json"), manifest).unwrap();

    front.edit(|_, _: MetadataRequest, response| {
        response
            .topics
            .iter_mut()
            .for_each(|topic| topic.topic_id = Default::default())
    });
    assert_refused(&fetch(&front, &out), "deleted since");
    front.edit(|_, _: MetadataRequest, response| response.cluster_id = Some(text("other")));
    assert_refused(&fetch(&front, &out), "another cluster");
}

/// It was fetched from real Kafka, started on the case `hanging`, by a user who may not read the coordinators' topics.
#[test]
fn a_directory_of_format_1_opens() {
    let run = eos!("txns", testdata("fetched/format-1"), "--format", "json");
    assert_eq!(
        column(&run, "open_transactions", "topic"),
        ["payments", "trimmed"]
    );
    assert_eq!(
        column(&run, "open_transactions", "verdict"),
        ["hanging", "hanging"]
    );
}
