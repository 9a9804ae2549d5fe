//! `eos broker` itself: sockets, signals and the program under test.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use kafka_protocol::messages::{ApiVersionsRequest, DescribeTransactionsRequest};

use super::messages::*;
use super::wire::{ask, insist, now, receive, send, send_bytes, send_on};
use crate::support::{self, Run};

/// Prints its address and how often it was restarted, and ends with the status that it reads. The test acts for it.
const PUPPET: [&str; 4] = [
    "--",
    "sh",
    "-c",
    "echo $EOS_RESTARTS $KAFKA_BOOTSTRAP_SERVERS; read status; exit $status",
];

struct Server {
    process: Child,
    stdout: BufReader<ChildStdout>,
}

impl Server {
    fn start(directory: &Path, arguments: &[&str]) -> Self {
        Self::start_as(support::command(), directory, arguments)
    }

    fn start_as(mut command: Command, directory: &Path, arguments: &[&str]) -> Self {
        command
            .args([
                "broker",
                "--port",
                "0",
                "--set",
                "offsets.topic.num.partitions=1",
                "--dir",
            ])
            .arg(directory);
        let mut process = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            stdout: BufReader::new(process.stdout.take().unwrap()),
            process,
        }
    }

    /// The address at the end of the next line.
    fn address(&mut self, start: &str) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        assert!(
            line.starts_with(start) && line.contains(" 127.0.0.1:"),
            "{line}"
        );
        line.split_whitespace().last().unwrap().into()
    }

    fn finish(&mut self) -> Run {
        let stdout = std::io::read_to_string(&mut self.stdout).unwrap();
        let stderr = std::io::read_to_string(self.process.stderr.take().unwrap()).unwrap();
        Run {
            code: self.process.wait().unwrap().code().unwrap(),
            stdout,
            stderr,
        }
    }

    fn end_program(&mut self, status: i32) -> Run {
        writeln!(self.process.stdin.take().unwrap(), "{status}").unwrap();
        self.finish()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Retries until there is an answer.
fn pay(address: &str, producer: Producer) {
    ask(address, &metadata("orders"), 12).unwrap();
    let request = producer.produce("orders", producer.batch(0, now(), &[r#"{"order_id":1}"#]));
    insist(address, &request, 9);
}

#[test]
fn acknowledged_records_survive_a_kill_and_bad_requests_harm_no_one_else() {
    let directory = tempfile::tempdir().unwrap();
    let mut server = Server::start(directory.path(), &[]);
    let address = server.address("Listening on");
    for (size, request) in [
        (i32::MAX, &b""[..]),
        (-1, b""),
        (0, b""),
        (4, &[0, 3, 0, 1]),
        (4, &[99; 4]),
    ] {
        assert_eq!(receive(&send_bytes(&address, size, request)), None);
    }
    pay(&address, PLAIN);
    drop(server);

    let mut server = Server::start(directory.path(), &[]);
    let fetched = ask(&server.address("Listening on"), &fetch("orders", 0), 12).unwrap();
    assert_eq!(
        values(fetched.responses[0].partitions[0].records.as_ref().unwrap()),
        [r#"{"order_id":1}"#]
    );
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill {}", server.process.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(server.finish().code, 0);
    assert!(directory.path().join(".kafka_cleanshutdown").exists());
}

fn run_program(arguments: &[&str], producer: Option<Producer>, status: i32) -> Run {
    let directory = tempfile::tempdir().unwrap();
    let mut server = Server::start(directory.path(), &[arguments, &PUPPET].concat());
    let address = server.address("0 ");
    producer.inspect(|&producer| pay(&address, producer));
    server.end_program(status)
}

#[test]
fn a_program_s_exit_code_is_the_verdict_on_its_log() {
    let arguments = ["--fault", "lose-answer", "--key", "order_id"];
    let plain = run_program(&arguments, Some(PLAIN), 0);
    assert!(
        plain.code == 1 && plain.stdout.contains("duplicate-records"),
        "{}{}",
        plain.stdout,
        plain.stderr
    );
    assert!(
        plain
            .stderr
            .contains("fault lose-answer hit Produce #1 from test")
            && !plain.stderr.contains('\x1b')
    );

    let idempotent = run_program(
        &arguments,
        Some(Producer {
            id: 0,
            epoch: 0,
            ..PLAIN
        }),
        0,
    );
    assert!(
        idempotent.code == 0 && idempotent.stderr.contains("deduplicated 1 retry"),
        "{}",
        idempotent.stderr
    );
}

#[test]
fn a_run_that_proves_nothing_does_not_pass() {
    for (arguments, producer, status, complaint) in [
        (&[][..], Some(PLAIN), 3, "sh ended with exit status: 3"),
        (&[], None, 0, "KAFKA_BOOTSTRAP_SERVERS"),
        (
            &["--fault", "drop,nth=2"],
            Some(PLAIN),
            0,
            "drop never fired",
        ),
    ] {
        let run = run_program(arguments, producer, status);
        assert!(
            run.code == 2 && run.stderr.contains(complaint),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_kill_fault_restarts_the_program() {
    for (fault, committed) in [("kill-before,nth=2", 1), ("kill-after,nth=2", 2)] {
        let directory = tempfile::tempdir().unwrap();
        let mut server = Server::start(
            directory.path(),
            &[&["--fault", fault][..], &PUPPET].concat(),
        );
        let address = server.address("0 ");
        pay(&address, PLAIN);
        assert!(
            ask(&address, &commit_offset(1), 8).is_some()
                && ask(&address, &commit_offset(2), 8).is_none()
        );
        let fetched = ask(&server.address("1 "), &fetch_offset(), 7).unwrap();
        assert_eq!(fetched.topics[0].partitions[0].committed_offset, committed);
        assert!(server.end_program(0).stderr.contains("hit OffsetCommit #2"));
    }
}

#[test]
fn a_held_write_that_lands_fails_the_run() {
    for (verifies, goes_on, error) in [
        (false, false, Some("hanging-transaction")),
        (false, true, Some("late-write")),
        (true, false, None),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let setting = format!("transaction.partition.verification.enable={verifies}");
        let mut server = Server::start(
            directory.path(),
            &[&["--fault", "hold", "--set", &setting][..], &PUPPET].concat(),
        );
        let (address, producer) = (
            server.address("0 "),
            Producer {
                id: 0,
                epoch: 0,
                kind: Kind::Classic,
            },
        );
        ask(&address, &metadata("orders"), 12).unwrap();
        ask(
            &address,
            &producer.init().with_transaction_timeout_ms(900_000),
            4,
        )
        .unwrap();
        ask(&address, &producer.add("orders"), 3).unwrap();
        pay(&address, producer);
        ask(&address, &producer.end(false), 3).unwrap();
        if goes_on {
            ask(&address, &producer.add("orders"), 3).unwrap();
            ask(&address, &producer.end(true), 3).unwrap();
        }
        let run = server.end_program(0);
        let mut alarms = run.stdout.lines().filter(|line| !line.starts_with("note"));
        let found = alarms.find_map(|line| Some(line.split_once(']')?.0.split_once('[')?.1));
        assert_eq!(
            (run.code, found),
            (error.is_some().into(), error),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_mistyped_fault_or_setting_is_named() {
    for (option, value, complaint) in [
        ("--fault", "explode", "a fault begins with delay=MS"),
        ("--fault", "delay", "as in delay=600"),
        ("--fault", "error=NOPE", "'NOPE' is no Kafka error"),
        ("--fault", "drop,request=Vote", "serves no request 'Vote'"),
        ("--fault", "drop,nth=0", "nth must be 1 or more"),
        ("--fault", "drop,chance=25", "at most 1"),
        (
            "--fault",
            "drop,request=Heartbeat,topic=orders",
            "cannot be aimed at by topic",
        ),
        ("--fault", "kill-after", "needs a program"),
        ("--set", "num.partitions=0", "a number from 1 to 10000"),
        (
            "--set",
            "log.retention.ms=1",
            "no setting 'log.retention.ms'",
        ),
        ("--set", "num.partitions", "NAME=VALUE"),
    ] {
        let parent = tempfile::tempdir().unwrap();
        let run = crate::eos!(
            "broker",
            "--dir",
            parent.path().join("data"),
            "--port",
            "0",
            option,
            value
        );
        assert!(
            run.code == 2 && run.stderr.contains(complaint),
            "{value}: {}",
            run.stderr
        );
        assert!(!parent.path().join("data").exists());
    }
}

#[test]
fn a_real_broker_s_directory_is_left_alone() {
    let real = support::scratch_copy(&support::data("retry"));
    let files = || {
        let entries = walkdir::WalkDir::new(real.path())
            .sort_by_file_name()
            .into_iter();
        let paths = entries.map(|entry| entry.unwrap().into_path());
        paths
            .map(|path| (std::fs::read(&path).ok(), path))
            .collect::<Vec<_>>()
    };
    let before = files();
    let run = crate::eos!("broker", "--dir", real.path(), "--port", "0");
    assert!(
        run.code == 2 && run.stderr.contains("files that eos broker did not write"),
        "{}",
        run.stderr
    );
    assert!(files() == before);
}

/// `testdata/README.md` says what the client did.
#[test]
fn a_directory_of_release_0_1_opens_whole() {
    let copy = support::scratch_copy(&support::testdata("broker-0.1"));
    let mut server = Server::start(copy.path(), &[]);
    let address = server.address("Listening on");
    let fetched = insist(&address, &fetch("orders", 0), 12);
    let orders = &fetched.responses[0].partitions[0];
    assert_eq!(
        values(orders.records.as_ref().unwrap()),
        ["a0", "a1", "c0", "c1"]
    );
    assert_eq!(
        orders.aborted_transactions.as_ref().unwrap()[0].first_offset,
        0
    );
    assert_eq!(
        insist(&address, &fetch_offset(), 7).topics[0].partitions[0].committed_offset,
        5
    );
    let describe =
        DescribeTransactionsRequest::default().with_transactional_ids(vec![text("checkout")]);
    let known = &insist(&address, &describe, 0).transaction_states[0];
    assert_eq!(known.transaction_state.as_str(), "CompleteCommit");
    assert_eq!(insist(&address, &join(""), 3).generation_id, 3);
}

#[cfg(unix)]
#[test]
fn more_clients_than_file_descriptors_are_refused_and_the_rest_is_served() {
    let directory = tempfile::tempdir().unwrap();
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        "ulimit -n 64; exec \"$0\" \"$@\"",
        env!("CARGO_BIN_EXE_eos"),
    ]);
    let mut server = Server::start_as(limited, directory.path(), &[]);
    let address = server.address("Listening on");
    let clients: Vec<_> = (0..80)
        .map(|_| TcpStream::connect(&address).unwrap())
        .collect();
    assert_eq!(receive(&clients[79]), None);
    // A new topic needs new files.
    send_on(&clients[0], &metadata("orders"), 12);
    assert!(receive(&clients[0]).is_some());
    drop(clients);
    assert_eq!(
        insist(&address, &ApiVersionsRequest::default(), 3).error_code,
        0
    );
}

#[cfg(target_os = "linux")]
#[test]
fn fetchers_that_do_not_read_hold_little_memory() {
    let directory = tempfile::tempdir().unwrap();
    let mut server = Server::start(directory.path(), &[]);
    let address = server.address("Listening on");
    insist(&address, &metadata("orders"), 12);
    let batch = PLAIN.batch(-1, now(), &[&"x".repeat(1_000_000)]);
    for _ in 0..8 {
        insist(&address, &PLAIN.produce("orders", batch.clone()), 9);
    }
    let mut everything = fetch("orders", 0);
    everything.topics[0].partitions[0].partition_max_bytes = i32::MAX;
    let stalled: Vec<_> = (0..60).map(|_| send(&address, &everything, 12)).collect();
    for stream in &stalled {
        stream.peek(&mut [0]).unwrap();
    }
    let fetched = insist(&address, &everything, 12);
    assert!(
        fetched.responses[0].partitions[0]
            .records
            .as_ref()
            .unwrap()
            .len()
            >= batch.len()
    );

    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    let peak_kb: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    assert!(
        peak_kb < 240_000,
        "60 full responses are 480 MB, and the broker took {peak}"
    );
}
