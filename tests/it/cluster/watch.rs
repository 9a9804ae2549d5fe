//! `eos watch`. Each test acts on the broker, and then waits until a round that began later has ended.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use eos::internals::format::Batch;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::FetchRequest;

use super::*;
use crate::broker::messages::metadata;

const BEHIND: &str = r#"eos_group_records_behind{group="billing",topic="orders"}"#;
const REWINDS: &str = r#"eos_group_rewinds_total{group="billing",topic="orders"}"#;
const HANGING: &str = r#"eos_hanging_transactions{topic="orders",partition="0"}"#;
const LAST_SUCCESS: &str = "eos_last_success_timestamp_seconds";

struct Watch {
    process: Child,
    address: String,
    output: tempfile::NamedTempFile,
}

type Samples = BTreeMap<String, f64>;

fn samples(page: &str) -> Samples {
    let lines = page.lines().filter(|line| line.starts_with("eos_"));
    let pairs = lines.map(|line| line.rsplit_once(' ').unwrap());
    pairs
        .map(|(series, value)| (series.into(), value.parse().unwrap()))
        .collect()
}

fn duplicates(samples: &Samples) -> f64 {
    let all = samples
        .iter()
        .filter(|(series, _)| series.starts_with("eos_duplicate_records_total"));
    all.map(|(_, count)| count).sum()
}

fn wait_until<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "eos watch never got there");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Watch {
    fn start(front: &Front, arguments: &[&str]) -> Self {
        let output = tempfile::NamedTempFile::new().unwrap();
        let mut command =
            front.command(&["watch", "--listen=0", "--interval=100ms", "--format=json"]);
        command
            .args(arguments)
            .stdout(output.reopen().unwrap())
            .stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stderr.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let address = line
            .split('/')
            .nth(2)
            .unwrap_or_else(|| panic!("{line}"))
            .to_owned();
        assert!(address.starts_with("127.0.0.1:"), "{line}");
        let watch = Self {
            process,
            address,
            output,
        };
        watch.next_round();
        watch
    }

    fn scrape(&self) -> Samples {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let mut page = String::new();
        socket.read_to_string(&mut page).unwrap();
        assert!(page.ends_with("# EOF\n"), "{page}");
        samples(&page)
    }

    fn next_round(&self) -> Samples {
        let now = jiff::Timestamp::now().as_millisecond() as f64 / 1000.0;
        wait_until(|| Some(self.scrape()).filter(|samples| samples[LAST_SUCCESS] > now))
    }

    /// Each as `event id`, without what is not covered.
    fn events(&self) -> Vec<String> {
        let text = std::fs::read_to_string(self.output.path()).unwrap();
        let whole_lines = text
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        let events = whole_lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        let words = |event: Value| {
            [&event["event"], &event["id"]]
                .map(|it| it.as_str().unwrap_or(""))
                .join(" ")
        };
        let lines = events.map(words).map(|line| line.trim().to_owned());
        lines.filter(|line| line != "not-covered").collect()
    }

    fn assert_events(&self, expected: &[&str]) {
        wait_until(|| (self.events().len() >= expected.len()).then_some(()));
        self.next_round();
        assert_eq!(self.events(), expected);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Orders 0 to 199, written ten minutes ago.
fn healthy_front() -> Front {
    let mut lab = empty_lab();
    lab.wait(3_000_000);
    send_orders(&mut lab, 0..200);
    lab.ask(&commit_offset(150), 8);
    Front::start(lab)
}

fn resend(front: &Front, orders: std::ops::Range<usize>) {
    let lab = &mut front.state().lab;
    lab.wait(5000);
    send_orders(lab, orders);
}

#[test]
fn an_id_that_many_events_share_is_dropped_and_a_replay_is_not() {
    const CUSTOMERS: usize = 1_500;
    let send = |lab: &mut Lab, orders: std::ops::Range<usize>| {
        let order = |number: usize| {
            let customer = number % CUSTOMERS;
            format!(
                r#"{{"customer_id":"C-{customer}","order_id":"ORD-{number}","amount":{}}}"#,
                number % 97
            )
        };
        lab.wait(5000);
        for batch in Vec::from_iter(orders.map(order)).chunks(100) {
            let values: Vec<_> = batch.iter().map(String::as_str).collect();
            lab.send(PLAIN, -1, &values).unwrap();
        }
    };
    let mut lab = empty_lab();
    lab.wait(3_000_000);
    send(&mut lab, 0..CUSTOMERS);
    let front = Front::start(lab);
    let watch = Watch::start(&front, &[]);
    assert_eq!(watch.next_round()["eos_not_covered"], 0.0);

    send(&mut front.state().lab, CUSTOMERS..5_000);
    let healthy = watch.next_round();
    assert_eq!(
        (duplicates(&healthy), healthy["eos_not_covered"]),
        (0.0, 1.0)
    );

    send(&mut front.state().lab, 2_500..5_000);
    assert_eq!(duplicates(&watch.next_round()), 2_500.0);
}

#[test]
fn each_fault_is_told_once_and_counted_as_triage_counts_it() {
    let front = healthy_front();
    let watch = Watch::start(&front, &[]);
    assert_eq!(watch.next_round()[BEHIND], 50.0);
    watch.assert_events(&[]);

    resend(&front, 180..220);
    assert_eq!(duplicates(&watch.next_round()), 20.0);
    resend(&front, 195..225);
    assert_eq!(duplicates(&watch.next_round()), 45.0);
    for offset in [20, 160] {
        front.state().lab.ask(&commit_offset(offset), 8);
    }
    watch.next_round();
    leave_hanging(&mut front.state().lab);
    watch.next_round();

    let watched = watch.next_round();
    let once = samples(&front.run(&["triage", "--format", "prometheus"]).stdout);
    for counts in [&watched, &once] {
        assert_eq!(duplicates(counts), 45.0, "{counts:?}");
        assert_eq!(
            [counts[REWINDS], counts[HANGING], counts[BEHIND]],
            [1.0, 1.0, 110.0]
        );
        assert!(counts[LAST_SUCCESS] > 0.0);
    }
    watch.assert_events(&[
        "appeared duplicate-records",
        "appeared group-rewound",
        "appeared hanging-transaction",
    ]);
}

#[test]
fn a_copy_counts_once_its_transaction_commits_however_many_rounds_later() {
    let front = healthy_front();
    let watch = Watch::start(&front, &["--key", "order_id"]);
    let producer = front.state().lab.producer(Kind::Classic);
    // Order 500 is aborted, committed, and then committed again.
    for (sequence, commits, expected) in [(0, false, 0.0), (1, true, 0.0), (2, true, 1.0)] {
        front
            .state()
            .lab
            .begin(producer, sequence, &[&order(500)])
            .unwrap();
        assert_eq!(duplicates(&watch.next_round()), 0.0);
        front.state().lab.end(producer, commits).unwrap();
        assert_eq!(duplicates(&watch.next_round()), expected);
    }
    assert_eq!(watch.next_round()[BEHIND], 52.0);
    watch.assert_events(&["appeared duplicate-records"]);
}

#[test]
fn an_idle_round_fetches_no_old_records_and_a_new_topic_is_picked_up() {
    let front = healthy_front();
    let watch = Watch::start(&front, &[]);
    let has_fetched_old = Arc::new(AtomicBool::new(false));
    let flag = has_fetched_old.clone();
    front.edit(move |_, _: FetchRequest, response| {
        let orders = response
            .responses
            .iter()
            .filter(|it| it.topic.as_str() == "orders");
        let records = orders
            .flat_map(|it| &it.partitions)
            .filter_map(|it| it.records.as_deref());
        // The last batch is fetched to see whether the topic may still be read.
        let is_old = records
            .flat_map(Batch::all)
            .any(|batch| batch.header.last_offset < 199);
        flag.fetch_or(is_old, Ordering::Relaxed);
    });
    watch.next_round();
    assert!(!has_fetched_old.load(Ordering::Relaxed));

    let send = |numbers: std::ops::Range<usize>| {
        let orders: Vec<_> = numbers.map(order).collect();
        let lab = &mut front.state().lab;
        lab.wait(5000);
        let batch = PLAIN.batch(
            -1,
            lab.now,
            &Vec::from_iter(orders.iter().map(String::as_str)),
        );
        lab.ask(&metadata("refunds"), 12);
        lab.ask(&PLAIN.produce("refunds", batch), 9);
    };
    for numbers in [0..1, 1..60, 50..70] {
        send(numbers);
        watch.next_round();
    }
    let series = r#"eos_duplicate_records_total{topic="refunds",cause="no-producer-id"}"#;
    assert_eq!(watch.next_round()[series], 10.0);
}

#[test]
fn a_finding_ends_and_a_copy_is_forgotten_with_the_window() {
    let front = healthy_front();
    let watch = Watch::start(&front, &["--key", "order_id", "--window", "2s"]);
    send_orders(&mut front.state().lab, [300, 300]);
    watch.assert_events(&["appeared duplicate-records", "ended duplicate-records"]);
    watch.next_round();
    send_orders(&mut front.state().lab, [300]);
    let samples = watch.next_round();
    assert_eq!(duplicates(&samples), 1.0);
    assert!(
        !samples
            .keys()
            .any(|series| series.starts_with("eos_findings"))
    );
}

#[test]
fn while_it_cannot_read_it_claims_no_success_and_afterwards_it_misses_nothing() {
    let front = healthy_front();
    let mut config = tempfile::NamedTempFile::new().unwrap();
    writeln!(config, "default.api.timeout.ms=200").unwrap();
    let watch = Watch::start(
        &front,
        &["--command-config", config.path().to_str().unwrap()],
    );
    let is_down = Arc::new(AtomicBool::new(true));
    let flag = is_down.clone();
    front.edit(move |_, _: FetchRequest, response| {
        for partition in response
            .responses
            .iter_mut()
            .flat_map(|topic| &mut topic.partitions)
        {
            if flag.load(Ordering::Relaxed) {
                partition.error_code = ResponseError::KafkaStorageError.code();
                partition.records = None;
            }
        }
    });
    resend(&front, 180..220);
    front.state().lab.ask(&commit_offset(20), 8);
    let written = jiff::Timestamp::now().as_millisecond() as f64 / 1000.0;
    wait_until(|| watch.events().contains(&"cannot-read".into()).then_some(()));
    assert!(watch.scrape()[LAST_SUCCESS] < written);

    is_down.store(false, Ordering::Relaxed);
    let samples = watch.next_round();
    assert_eq!([duplicates(&samples), samples[REWINDS]], [20.0, 1.0]);
    wait_until(|| (watch.events().last()? == "reading-again").then_some(()));
}

#[test]
fn without_the_offsets_topic_a_rewind_shows_between_two_rounds() {
    let front = healthy_front();
    front.fail_fetches(COORDINATORS, ResponseError::TopicAuthorizationFailed);
    let watch = Watch::start(&front, &[]);
    front.state().lab.ask(&commit_offset(20), 8);
    watch.next_round();
    let samples = watch.next_round();
    assert_eq!([samples[REWINDS], samples[BEHIND]], [1.0, 180.0]);
}

#[test]
fn records_that_recur_in_a_healthy_topic_raise_nothing_round_by_round() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut view = |lab: &mut Lab| {
        lab.wait(1000);
        let view = json!({"user_id": format!("U-{}", random.u32(..40)), "page": random.u32(..5), "at": lab.now});
        lab.send(PLAIN, -1, &[&view.to_string()]).unwrap();
    };
    let mut lab = empty_lab();
    lab.wait(3_000_000);
    (0..300).for_each(|_| view(&mut lab));
    let front = Front::start(lab);
    let watch = Watch::start(&front, &[]);
    for _ in 0..8 {
        (0..2).for_each(|_| view(&mut front.state().lab));
        assert_eq!(duplicates(&watch.next_round()), 0.0);
    }
    watch.assert_events(&[]);
}

#[test]
fn an_allowed_finding_is_told_and_neither_fails_nor_alerts() {
    let front = healthy_front();
    resend(&front, 180..220);
    for (allowed, code) in [
        ("duplicate-records:ord*", 0),
        ("duplicate-records:other", 1),
        ("late-write", 1),
    ] {
        let run = front.json(&["triage", "--allow", allowed]);
        assert_eq!(run.code, code, "{allowed}");
        assert_eq!(
            run.table("allowed").len() + run.findings("duplicate-records").len(),
            1
        );
    }
    assert!(
        front
            .run(&["triage", "--allow", "duplicate"])
            .stderr
            .contains("did you mean")
    );

    let watch = Watch::start(&front, &["--allow", "duplicate-records"]);
    let samples = watch.next_round();
    assert_eq!(duplicates(&samples), 0.0);
    assert_eq!(
        samples[r#"eos_findings{id="duplicate-records",severity="allowed"}"#],
        1.0
    );
    watch.assert_events(&["allowed duplicate-records"]);
}

#[test]
#[cfg(unix)]
fn sigterm_ends_it_with_0_and_a_wrong_topic_with_2() {
    let front = healthy_front();
    let mut watch = Watch::start(&front, &[]);
    let id = watch.process.id().to_string();
    assert!(
        std::process::Command::new("kill")
            .arg(id)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(watch.process.wait().unwrap().code(), Some(0));

    let run = front.run(&["watch", "--listen=0", "--topic=ordres"]);
    assert!(
        run.code == 2 && run.stderr.contains("did you mean orders"),
        "{}",
        run.stderr
    );
}
