//! Copies that agree, part, or stand in for each other.

use super::disk::By::{Plain, Transactional};
use super::disk::Disk;
use crate::oracle::project;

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
