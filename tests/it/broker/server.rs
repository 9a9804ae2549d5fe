//! `eos broker` itself: sockets, signals and the program under test.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use eos::broker::{decode_response, encode_request};
use kafka_protocol::protocol::Request;

use super::client::*;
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
        let mut command = support::command();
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

/// On a new connection; `None` if the broker closes it.
fn exchange(address: &str, size: i32, request: &[u8]) -> Option<Vec<u8>> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .write_all(&[&size.to_be_bytes(), request].concat())
        .unwrap();
    let mut size = [0; 4];
    stream.read_exact(&mut size).ok()?;
    let mut response = vec![0; u32::from_be_bytes(size) as usize];
    stream.read_exact(&mut response).unwrap();
    Some(response)
}

fn ask<R: Request>(address: &str, request: &R, version: i16) -> Option<R::Response> {
    let request = encode_request(request, version, "test\x1b[2J").unwrap();
    Some(
        decode_response::<R>(
            exchange(address, request.len() as i32, &request)?.into(),
            version,
        )
        .unwrap(),
    )
}

/// Retries until there is an answer.
fn pay(address: &str, producer: Producer) {
    ask(address, &metadata("orders"), 12).unwrap();
    let request = producer.produce(
        "orders",
        producer.batch(0, eos::broker::now(), &[r#"{"order_id":1}"#]),
    );
    while ask(address, &request, 9).is_none() {}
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
        assert_eq!(exchange(&address, size, request), None);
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
        std::process::Command::new("sh")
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
        let found = run.stdout.lines().find_map(|line| {
            Some(line.split_once(']')?.0.split_once('[')?.1).filter(|_| !line.starts_with("note"))
        });
        assert_eq!(
            (run.code, found),
            (error.is_some().into(), error),
            "{}",
            run.stdout
        );
    }
}
