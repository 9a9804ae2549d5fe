//! Copies that are partial, renamed or packed, and what eos may still say about them.

use std::fs;
use std::path::Path;

use super::{entries, tar_of};
use crate::eos;
use crate::support::{Run, copy_tree, data, scratch_copy, truth};

const FIRST: &str = "00000000000000000000.log";

fn gaps(run: &Run) -> String {
    run.json()["not_covered"].to_string()
}

fn has_ok(run: &Run) -> bool {
    run.stdout.lines().any(|line| line.starts_with("ok:"))
}

fn flip(file: &Path, position: usize) {
    let mut bytes = fs::read(file).unwrap();
    bytes[position] ^= 1;
    fs::write(file, bytes).unwrap();
}

fn delivered(path: &Path, topic: &str) -> Vec<String> {
    let run = eos![
        "dump",
        path,
        "--topic",
        topic,
        "--isolation",
        "read_committed",
        "--format",
        "jsonl"
    ];
    run.stdout.lines().map(Into::into).collect()
}

#[test]
fn a_lost_or_packed_segment_is_not_covered_and_earns_no_ok() {
    assert!(has_ok(&eos![
        "dupes",
        data("retry"),
        "--topic",
        "idempotent",
        "--key",
        "order_id"
    ]));
    for new_name in [None, Some(format!("{FIRST}.gz"))] {
        let copy = scratch_copy(&data("retry"));
        let segment = copy.path().join("plain-0").join(FIRST);
        match &new_name {
            Some(name) => fs::rename(&segment, segment.with_file_name(name)).unwrap(),
            None => fs::remove_file(segment).unwrap(),
        }
        for command in ["triage", "txns", "producers", "verify"] {
            let run = eos![command, copy.path(), "--topic", "plain", "--format", "json"];
            assert!(
                gaps(&run).contains("plain-0: offsets 0-5"),
                "{command}: {}",
                run.stdout
            );
            assert_eq!(
                gaps(&run).contains("looks like a segment"),
                new_name.is_some()
            );
            assert!(
                !has_ok(&eos![command, copy.path(), "--topic", "plain"]),
                "{command}"
            );
        }
        let dump = eos!["dump", copy.path(), "--topic", "plain"];
        assert!(
            dump.stderr.contains("not covered: plain-0: offsets 0-5"),
            "{}",
            dump.stderr
        );
    }
}

#[test]
fn a_damaged_abort_marker_still_aborts() {
    let copy = scratch_copy(&data("transactions"));
    let aborts = eos![
        "dump",
        data("transactions"),
        "--topic",
        "ledger",
        "--partition",
        "0",
        "--records"
    ];
    let marker = aborts
        .stdout
        .lines()
        .find(|line| line.ends_with("ABORT"))
        .unwrap();
    let position: usize = marker
        .split_whitespace()
        .nth_back(2)
        .unwrap()
        .parse()
        .unwrap();
    flip(&copy.path().join("ledger-0").join(FIRST), position + 70);
    assert_eq!(
        delivered(copy.path(), "ledger"),
        delivered(&data("transactions"), "ledger")
    );
}

#[test]
fn a_damaged_base_offset_is_mended_for_every_reader() {
    let (topic, copy) = ("aborted-then-retried", scratch_copy(&data("resend")));
    flip(&copy.path().join(format!("{topic}-0")).join(FIRST), 6);
    assert_eq!(
        delivered(copy.path(), topic),
        delivered(&data("resend"), topic)
    );
    let dupes = eos![
        "dupes",
        copy.path(),
        "--topic",
        topic,
        "--key",
        "order_id",
        "--format",
        "json"
    ];
    assert_eq!(dupes.alarms(), ["offset-regression"]);
    let dump = eos!["dump", copy.path(), "--topic", topic];
    assert!(
        dump.stderr.contains("position 0,") && dump.code == 1,
        "{}",
        dump.stderr
    );
}

#[test]
fn two_damaged_copies_complete_one_another() {
    let both = tempfile::tempdir().unwrap();
    for (name, position) in [("monday", 100), ("tuesday", 4200)] {
        copy_tree(&data("resend"), &both.path().join(name));
        flip(
            &both.path().join(name).join("payments-0").join(FIRST),
            position,
        );
    }
    assert_eq!(
        delivered(both.path(), "payments"),
        delivered(&data("resend"), "payments")
    );
    let repeated = |path: &Path| {
        eos![
            "dupes", path, "--topic", "payments", "--key", "order_id", "--format", "json"
        ]
        .table("duplicates")
    };
    assert_eq!(repeated(both.path()), repeated(&data("resend")));
    let verify = eos![
        "verify",
        both.path(),
        "--topic",
        "payments",
        "--format",
        "json"
    ];
    assert_eq!(verify.findings("corrupt-batch").len(), 2);
    assert!(verify.stdout.contains("monday") && !verify.stdout.contains("on broker 1"));
}

#[test]
fn a_copy_without_its_old_segments_takes_them_from_another() {
    let both = tempfile::tempdir().unwrap();
    for name in ["whole", "newest"] {
        copy_tree(&data("hanging"), &both.path().join(name));
    }
    let segments = |name: &str| {
        let files = fs::read_dir(both.path().join(name).join("payments-0")).unwrap();
        let mut files: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.extension() == Some("log".as_ref()));
        files.sort();
        files
    };
    fs::remove_file(&segments("newest")[0]).unwrap();
    fs::remove_file(segments("whole").last().unwrap()).unwrap();
    let offsets = |path: &Path| {
        let run = eos![
            "dump",
            path,
            "--topic",
            "payments",
            "--records",
            "--format",
            "jsonl"
        ];
        run.stdout
    };
    assert_eq!(offsets(both.path()), offsets(&data("hanging")));
}

#[test]
fn replicas_named_like_partitions_are_refused() {
    let both = tempfile::tempdir().unwrap();
    for broker in [1, 2] {
        let replica = data("diverged").join(format!("broker-{broker}/payments-0"));
        copy_tree(&replica, &both.path().join(format!("kafka-{broker}")));
    }
    let run = eos!["triage", both.path(), "--key", "order_id"];
    assert!(
        run.code == 2 && run.stderr.contains("copies of one partition"),
        "{}",
        run.stderr
    );

    let partitions = tempfile::tempdir().unwrap();
    for name in ["ledger-0", "ledger-1"] {
        copy_tree(
            &data("transactions").join(name),
            &partitions.path().join(name),
        );
    }
    assert_eq!(eos!["triage", partitions.path()].code, 0);
}

#[test]
fn a_renamed_folder_keeps_its_topic() {
    let copy = scratch_copy(&data("resend"));
    fs::rename(
        copy.path().join("payments-0"),
        copy.path().join("payments-0.bak"),
    )
    .unwrap();
    let repeated = |path: &Path| {
        eos![
            "dupes",
            path,
            "--topic",
            "payments*",
            "--key",
            "order_id",
            "--format",
            "json"
        ]
        .table("duplicates")
    };
    assert_eq!(repeated(copy.path()), repeated(&data("resend")));
}

#[test]
fn an_archive_that_was_not_read_is_listed_or_refused() {
    let broker = |number: i32| tar_of(&entries(&data("diverged").join(format!("broker-{number}"))));
    let copy = scratch_copy(&data("diverged").join("broker-1"));
    fs::write(copy.path().join("rest.tar"), broker(2)).unwrap();
    assert!(
        gaps(&eos!["triage", copy.path(), "--format", "json"]).contains("rest.tar is an archive")
    );

    let joined = copy.path().join("joined.tar");
    fs::write(&joined, [broker(1), broker(2)].concat()).unwrap();
    let run = eos!["triage", joined];
    assert!(
        run.code == 2 && run.stderr.contains("several archives"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_range_without_records_is_a_failure_and_an_ok_names_its_range() {
    for command in ["triage", "dupes", "producers", "dump"] {
        let run = eos![command, data("retry"), "--since", "2030-01-01"];
        assert!(
            run.code == 2 && run.stderr.contains("select no record"),
            "{command}: {}",
            run.stderr
        );
    }
    let run = eos![
        "dupes",
        data("retry"),
        "--topic",
        "idempotent",
        "--key",
        "order_id",
        "--since",
        "2020-01-01"
    ];
    assert!(
        run.stdout.replace("\n ", "").contains("since 2020-01-01"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_length_of_time_counts_back_from_the_copy() {
    let records = |since: &str| {
        eos![
            "dump",
            data("retry"),
            "--topic",
            "plain",
            "--records",
            "--since",
            since
        ]
    };
    assert_eq!(records("2h").stdout, records("2020-01-01").stdout);
    assert_eq!(records("1ms").code, 2);
}

#[test]
fn a_failed_stderr_is_no_panic() {
    let Ok(full) = fs::File::options().write(true).open("/dev/full") else {
        return;
    };
    let status = crate::support::command()
        .args(["triage", "absent"])
        .stderr(full)
        .status();
    assert_eq!(status.unwrap().code(), Some(2));
}

#[test]
#[cfg(target_os = "linux")]
fn files_spells_a_name_that_is_not_utf8_for_tar() {
    let parent = tempfile::tempdir().unwrap();
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9");
    copy_tree(&data("retry"), &parent.path().join(name));
    assert!(
        eos!["files", parent.path().join(name)]
            .stdout
            .contains(r"caf\351/plain-0")
    );
}

#[test]
fn a_log_start_that_the_broker_states_outranks_the_first_segment() {
    let copy = scratch_copy(&data("hanging"));
    fs::remove_file(copy.path().join("payments-0").join(FIRST)).unwrap();
    let run = eos![
        "txns",
        copy.path(),
        "--topic",
        "payments",
        "--format",
        "json"
    ];
    let real = &truth(&data("hanging"))["cluster"]["partitions"];
    let real = real
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["topic"] == "payments" && it["partition"] == 0);
    let row = run
        .table("partitions")
        .into_iter()
        .find(|row| row["partition"] == 0)
        .unwrap();
    assert_eq!(row["log_start_offset"], real.unwrap()["log_start_offset"]);
    assert!(gaps(&run).contains("(not copied)"));
}
