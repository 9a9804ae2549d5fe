//! The finding about keys that two partitioners have spread.

use crate::analyze::Inspection;
use crate::analyze::partitioning::{Partitioner, SplitKey, SplitTopic};
use crate::payload;
use crate::report::{EXAMPLES, Evidence, Finding, Kind, Report, Severity, Table, Value, words};

pub static KINDS: &[&Kind] = &[&KEY_IN_TWO_PARTITIONS];

static KEY_IN_TWO_PARTITIONS: Kind = Kind {
    id: "key-in-two-partitions",
    severity: Severity::Warning,
    title: "Two partitioners wrote one compacted topic",
    explanation: "Compaction and order hold only within a partition. So such a key keeps two \
        values, a reader may end on the older one, and a tombstone misses the other. eos warns \
        only where nearly all such keys lie exactly where two of murmur2, CRC32 and FNV-1a put \
        them. Added partitions and custom partitioners are not reported.",
    remedy: "give every producer the same partitioner: librdkafka matches Java with \
        partitioner=murmur2_random. Then send each key a tombstone in the wrong partition, and \
        its current value again; --format json lists them as split_keys.",
};

pub fn report(inspection: &Inspection, splits: &[SplitTopic]) -> Report {
    const COLUMNS: [&str; 5] = ["topic", "key", "partitioners", "partitions", "offsets"];
    let mut report = Report::default();
    let mut rows = Vec::new();
    for split in splits {
        report.findings.push(finding(inspection, split));
        rows.extend(split.listed.iter().map(|SplitKey { key, records }| {
            [
                split.topic.clone().into(),
                inspection.redaction.text(payload::key_text(key)).into(),
                Value::from_iter(split.partitioners.map(<&str>::from)),
                Value::from_iter(records.map(|record| record.partition_number)),
                Value::from_iter(records.map(|record| record.write.offset)),
            ]
        }));
    }
    if !rows.is_empty() {
        report
            .tables
            .push(Table::listed("split_keys", &COLUMNS, rows));
    }
    report
}

fn finding(inspection: &Inspection, split: &SplitTopic) -> Finding {
    let mut message = format!(
        "{} of the compacted topic {} {} in two partitions",
        words::count(split.keys, "key"),
        split.topic,
        words::verb(split.keys, "lies", "lie"),
    );
    if split.missed_tombstones > 0 {
        let tombstones = words::count(split.missed_tombstones, "tombstone");
        message += &format!(", and {tombstones} left a value alive");
    }
    let [one, other] = split.partitioners.map(name);
    KEY_IN_TWO_PARTITIONS
        .finding(message)
        .at(&split.topic, None)
        .count(split.keys)
        .cause(format!(
            "one producer partitions by {one}, and another by {other}."
        ))
        .evidence(
            split
                .listed
                .iter()
                .take(EXAMPLES)
                .map(|key| evidence(inspection, key)),
        )
}

fn name(partitioner: Partitioner) -> &'static str {
    match partitioner {
        Partitioner::Murmur2 => "murmur2, as Java does",
        Partitioner::Crc32 => "CRC32, as librdkafka does",
        Partitioner::Fnv1a => "FNV-1a, as Sarama does",
    }
}

fn evidence(inspection: &Inspection, split: &SplitKey) -> Evidence {
    let catalog = &inspection.catalog;
    let [one, other] = split.records.map(|record| {
        let what = if record.write.is_tombstone {
            "a tombstone"
        } else {
            "a value"
        };
        format!(
            "{what} in {} at offset {}",
            catalog[record.partition], record.write.offset
        )
    });
    let key = inspection.redaction.text(payload::key_text(&split.key));
    let [_, record] = split.records;
    let text = format!("{key} has {one}, and {other}");
    catalog
        .chosen(record.partition)
        .evidence(record.address, record.write.offset, text)
}
