use super::disk::{By, Disk};
use crate::support::testdata;

const ID: &str = "key-in-two-partitions";
const KEYS: u32 = 60;

/// librdkafka's default partitioner.
fn crc32(key: &str, partitions: u32) -> u32 {
    crc32fast::hash(key.as_bytes()) % partitions
}

/// Sarama's.
fn fnv1a(key: &str, partitions: u32) -> u32 {
    let mix = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(16_777_619);
    (key.bytes().fold(2_166_136_261, mix) as i32 % partitions as i32).unsigned_abs()
}

fn keys() -> impl Iterator<Item = String> {
    (0..KEYS).map(|number| format!("SKU-{number}"))
}

/// A compacted topic of four partitions, with every key where `first` puts it.
fn prices(first: impl Fn(&str) -> u32) -> Disk {
    let mut disk = Disk::new();
    let partitions = (0..4).map(|partition| format!("prices {partition} 0\n"));
    disk.file(
        "cleaner-offset-checkpoint",
        format!("0\n4\n{}", String::from_iter(partitions)),
    );
    write(&mut disk, 0, Some("1"), first);
    disk
}

fn write(disk: &mut Disk, time: i64, value: Option<&str>, partition: impl Fn(&str) -> u32) {
    for key in keys() {
        let name = format!("prices-{}", partition(&key));
        disk.record(
            &name,
            By::Plain,
            time,
            key.as_bytes(),
            value.map(str::as_bytes),
        );
    }
}

#[test]
fn java_and_librdkafka_spread_the_keys_of_a_compacted_topic() {
    let run = crate::eos!("triage", testdata("partitioners"), "--format=json");
    let [finding] = &run.findings(ID)[..] else {
        panic!("{}", run.stdout)
    };
    assert_eq!((run.code, &finding["count"]), (1, &33.into()));
    assert!(
        finding["message"]
            .as_str()
            .unwrap()
            .contains("7 tombstones")
    );
    let cause = finding["cause"].as_str().unwrap();
    assert!(
        cause.contains("murmur2") && cause.contains("CRC32"),
        "{cause}"
    );
    let keys = run.table("split_keys");
    let listed = keys.iter().find(|row| row["key"] == "SKU-c386bb").unwrap();
    assert_eq!(
        (keys.len(), &listed["partitions"]),
        (33, &vec![2, 0].into())
    );
    let redacted = crate::eos!("triage", testdata("partitioners"), "--redact");
    assert!(redacted.stdout.contains(ID) && !redacted.stdout.contains("SKU-"));
}

#[test]
fn the_finding_needs_compaction_and_ends_with_its_remedy() {
    let mut disk = prices(|key| crc32(key, 4));
    write(&mut disk, 1000, Some("2"), |key| fnv1a(key, 4));
    let spread = keys().filter(|key| crc32(key, 4) != fnv1a(key, 4)).count();
    assert_eq!(disk.eos("triage").findings(ID)[0]["count"], spread);

    let checkpoint = disk.path().join("cleaner-offset-checkpoint");
    let compacted = std::fs::read(&checkpoint).unwrap();
    std::fs::remove_file(checkpoint).unwrap();
    assert!(disk.eos("triage").findings(ID).is_empty());

    disk.file("cleaner-offset-checkpoint", compacted);
    write(&mut disk, 2000, None, |key| crc32(key, 4));
    write(&mut disk, 3000, Some("2"), |key| fnv1a(key, 4));
    assert!(disk.eos("triage").findings(ID).is_empty());
}

#[test]
fn one_partitioner_added_partitions_and_keys_in_every_partition_are_no_fault() {
    for earlier_partitions in 1..=4 {
        let mut disk = prices(|key| crc32(key, earlier_partitions));
        write(&mut disk, 1000, Some("2"), |key| crc32(key, 4));
        assert!(
            disk.eos("triage").findings(ID).is_empty(),
            "{earlier_partitions}"
        );
    }
    let mut disk = prices(|_| 0);
    for partition in 1..4 {
        write(&mut disk, partition.into(), Some("2"), |_| partition);
        assert!(disk.eos("triage").findings(ID).is_empty(), "{partition}");
    }
}

#[test]
fn what_a_second_partitioner_has_aborted_does_not_count() {
    for committed in [false, true] {
        let mut disk = prices(|key| crc32(key, 4));
        for partition in 0..4 {
            let name = format!("prices-{partition}");
            let records = keys()
                .filter(|key| fnv1a(key, 4) == partition)
                .map(|key| (key, "2".into()));
            disk.send(&name, By::Transactional(7, 0, 0), 1000, records);
            disk.marker(&name, (7, 0), committed, 2000);
        }
        assert_eq!(
            disk.eos("triage").findings(ID).len(),
            usize::from(committed)
        );
    }
}
