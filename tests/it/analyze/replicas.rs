//! Copies that agree, part, or stand in for each other.

use super::disk::By::{Plain, Transactional};
use super::disk::Disk;
use crate::eos;
use crate::oracle::project;
use crate::support::{Run, scratch_copy, testdata};

const COPIES: [&str; 2] = ["a/orders-0", "b/orders-0"];

fn divergences(disk: &Disk) -> Vec<String> {
    project(
        &disk.eos("diff").table("divergences"),
        &["first_differing_offset", "lost_records"],
    )
    .into_iter()
    .collect()
}

#[test]
fn the_highest_epoch_wins_and_not_the_longest_log() {
    let mut disk = Disk::new();
    COPIES.iter().for_each(|copy| {
        (0..5).for_each(|batch| disk.pay(copy, Plain, 0, batch * 818..batch * 818 + 818))
    });
    disk.pay(COPIES[0], Plain, 2000, 5000..5030);
    assert_eq!(divergences(&disk), [""; 0], "one only lags");
    disk.leader_epoch = 1;
    disk.pay(COPIES[1], Plain, 3000, 6000..6002);
    assert_eq!(divergences(&disk), ["[4090,30]"]);
    assert_eq!(
        disk.eos("txns").table("partitions")[0]["log_end_offset"],
        4092
    );
}

#[test]
fn other_records_under_one_epoch_and_a_lost_marker_diverge() {
    let mut disk = Disk::new();
    COPIES
        .iter()
        .zip([3, 4])
        .for_each(|(copy, last)| disk.pay(copy, Plain, 0, [1, 2, last]));
    assert_eq!(divergences(&disk), ["[2,1]"]);

    let mut disk = Disk::new();
    COPIES
        .iter()
        .for_each(|copy| disk.pay(copy, Transactional(7, 0, 0), 0, 0..3));
    disk.marker(COPIES[0], (7, 0), false, 10);
    assert_eq!(
        divergences(&disk),
        [""; 0],
        "the marker has not arrived yet"
    );
    disk.skip(COPIES[1], 1);
    COPIES
        .iter()
        .for_each(|copy| disk.pay(copy, Plain, 20, 3..5));
    disk.file("a/cleaner-offset-checkpoint", "0\n1\norders 0 4\n");
    assert_eq!(divergences(&disk), ["[0,0]"]);
}

#[test]
fn a_sound_copy_stands_in_for_a_damaged_one() {
    for damaged in COPIES {
        let mut disk = Disk::new();
        COPIES.iter().for_each(|copy| {
            [0..5, 4..9, 9..12]
                .into_iter()
                .for_each(|orders| disk.pay(copy, Plain, 0, orders))
        });
        let path = disk.path().join(damaged).join("00000000000000000000.log");
        let mut bytes = std::fs::read(&path).unwrap();
        bytes[100] ^= 1;
        std::fs::write(path, bytes).unwrap();
        assert_eq!(
            disk.eos("triage --key order_id").alarms(),
            ["corrupt-batch", "duplicate-records"]
        );
    }
}

#[test]
fn a_key_is_deleted_on_one_copy_and_served_by_the_other() {
    // Offset 0 sets "gone", 1 and 2 set "kept", 3 deletes "gone", and 4 sets "new".
    let log = [
        ("gone", Some("1")),
        ("kept", Some("1")),
        ("kept", Some("2")),
        ("gone", None),
        ("new", Some("1")),
    ];
    let cases: [([&[i64]; 2], &[i64]); 5] = [
        ([&[2, 4], &[0, 1, 2, 4]], &[0]),
        ([&[0, 2, 4], &[2]], &[0]),
        ([&[2, 4], &[0, 1, 2, 3, 4]], &[]),
        ([&[2, 3, 4], &[0, 1]], &[]),
        ([&[2, 4], &[2]], &[]),
    ];
    for (held, served) in cases {
        let mut disk = Disk::new();
        for (copy, offsets) in COPIES.iter().zip(held) {
            for (offset, (key, value)) in (0..=offsets[offsets.len() - 1]).zip(log) {
                match offsets.contains(&offset) {
                    true => disk.record(
                        copy,
                        Plain,
                        offset,
                        key.as_bytes(),
                        value.map(str::as_bytes),
                    ),
                    false => disk.skip(copy, 1),
                }
            }
        }
        disk.file("a/cleaner-offset-checkpoint", "0\n1\norders 0 4\n");
        for command in ["diff", "triage"] {
            let findings = disk.eos(command).findings("missed-deletion");
            let offsets: Vec<_> = findings
                .iter()
                .map(|finding| &finding["evidence"][0]["offset"])
                .collect();
            assert_eq!(offsets, served, "{held:?}");
        }
    }
}

/// The severity and certainty of each finding.
fn verdicts(run: &Run) -> Vec<String> {
    let findings = run.table("findings");
    project(&findings, &["severity", "certainty"])
        .into_iter()
        .collect()
}

#[test]
fn an_election_loses_records_before_the_new_leader_has_written_any() {
    let copy = scratch_copy(&testdata("damaged/unclean-election"));
    let diff = || eos!("diff", copy.path(), "--format", "json");
    let run = diff();
    assert_eq!(verdicts(&run), [r#"["error","proven"]"#]);
    let row = &run.table("divergences")[0];
    assert_eq!(
        [&row["first_differing_offset"], &row["lost_records"]],
        [40, 12]
    );

    // Had broker 1 been elected again after that, broker 2 would only lag.
    let epochs = copy
        .path()
        .join("broker-1/payments-0/leader-epoch-checkpoint");
    std::fs::write(&epochs, "0\n2\n0 0\n3 52\n").unwrap();
    assert_eq!(verdicts(&diff()), [""; 0]);
    std::fs::remove_file(epochs).unwrap();
    assert_eq!(verdicts(&diff()), [r#"["error","suspected"]"#]);
}

#[test]
fn logs_with_no_record_in_common_prove_no_loss() {
    for partition in ["orders-0", "__cluster_metadata-0"] {
        let mut disk = Disk::new();
        for (copy, orders) in [("old", 0..9), ("new", 20..23)] {
            disk.leader_epoch += 1;
            disk.pay(&format!("{copy}/{partition}"), Plain, 0, orders);
            disk.file(
                &format!("{copy}/meta.properties"),
                "cluster.id=same\nnode.id=1\n",
            );
            if partition.starts_with("__") {
                let id = "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAAQ";
                disk.file(&format!("{copy}/{partition}/partition.metadata"), id);
            }
        }
        assert_eq!(verdicts(&disk.eos("diff")), [r#"["warning","suspected"]"#]);
        assert_eq!(divergences(&disk), [""; 0]);
    }
}

#[test]
fn a_leader_epoch_alone_loses_no_record() {
    let mut disk = Disk::new();
    for copy in COPIES {
        disk.pay(copy, Plain, 0, 0..3);
        disk.leader_epoch += 1;
    }
    assert_eq!(verdicts(&disk.eos("diff")), [""; 0]);
}

#[test]
fn one_broker_at_two_times_has_missed_no_deletion() {
    let mut disk = Disk::new();
    disk.record(COPIES[0], Plain, 0, b"gone", Some(b"1"));
    disk.skip(COPIES[1], 1);
    for copy in COPIES {
        disk.record(copy, Plain, 1, b"kept", Some(b"1"));
    }
    disk.file("b/cleaner-offset-checkpoint", "0\n1\norders 0 2\n");
    disk.file("a/meta.properties", "node.id=1\n");
    for (node, findings) in [(2, 1), (1, 0)] {
        disk.file("b/meta.properties", format!("node.id={node}\n"));
        assert_eq!(disk.eos("diff").findings("missed-deletion").len(), findings);
    }
}

#[test]
fn a_copy_among_many_partitions_is_refused() {
    for copied in [None, Some(7)] {
        let mut disk = Disk::new();
        for number in 0..12 {
            let original = copied.filter(|_| number == 11).unwrap_or(number);
            for batch in 0..3 {
                disk.pay(
                    &format!("orders-{number}"),
                    Plain,
                    0,
                    [original * 10 + batch],
                );
            }
        }
        let run = disk.eos("dupes --key order_id");
        let is_refused =
            run.stderr.contains("orders-7") && run.stderr.contains("copies of one partition");
        assert_eq!(
            (run.code, is_refused),
            if copied.is_some() {
                (2, true)
            } else {
                (0, false)
            }
        );
    }
}
