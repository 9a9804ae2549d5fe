//! Filters on a log whose every record the test knows, with a right index, a wrong one, and none.

use std::fs;

use eos::internals::format::index::{Entry, OffsetEntry, TimeEntry};
use eos::internals::format::{
    BatchBuilder, Codec, Marker, ProducerId, assign_offset, marker_batch,
};
use fastrand::Rng;

use super::{SEGMENT, dump, offsets, partition, rows};

const START_MS: i64 = 1_800_000_000_000;

#[derive(Default)]
struct Written {
    bytes: Vec<u8>,
    /// The producer id, time and outcome of each offset.
    records: Vec<(i64, i64, &'static str)>,
    index: Vec<OffsetEntry>,
    time_index: Vec<TimeEntry>,
}

impl Written {
    /// Producers 0 to 2 interleave transactions, 3 stays open from near the end, and 4 has none.
    fn new(rng: &mut Rng) -> Self {
        let mut log = Self::default();
        for step in 0..600 {
            let (producer, time) = (
                if step == 590 {
                    3
                } else {
                    [0, 1, 2, 4][rng.usize(..4)]
                },
                START_MS + step * 1000,
            );
            if producer < 3 && rng.u8(..4) == 0 {
                let marker = Marker {
                    committed: rng.bool(),
                    coordinator_epoch: 0,
                };
                let ended = log
                    .records
                    .iter_mut()
                    .filter(|record| (record.0, record.2) == (producer, "open"));
                ended.for_each(|record| {
                    record.2 = if marker.committed {
                        "committed"
                    } else {
                        "aborted"
                    }
                });
                log.append(
                    marker_batch(ProducerId(producer), 0, marker, time),
                    1,
                    (producer, time, "marker"),
                );
                continue;
            }
            let mut batch = BatchBuilder::default()
                .producer(ProducerId(producer), 0, 0)
                .transactional(producer < 4);
            let count = rng.usize(1..4);
            (0..count).for_each(|_| batch.push(time, None, Some(&[b'x'; 900]), &[]));
            log.append(
                batch.build(),
                count,
                (producer, time, if producer < 4 { "open" } else { "plain" }),
            );
        }
        log
    }

    fn append(&mut self, mut batch: Vec<u8>, count: usize, record: (i64, i64, &'static str)) {
        assign_offset(&mut batch, self.records.len() as i64, 0);
        self.records.extend(vec![record; count]);
        let offset = self.records.len() as i64 - 1;
        self.index.push(OffsetEntry {
            offset,
            position: self.bytes.len() as i32,
        });
        self.time_index.push(TimeEntry {
            timestamp: record.1,
            offset,
        });
        self.bytes.extend(batch);
    }

    fn offsets(&self, keep: impl Fn(i64, &(i64, i64, &str)) -> bool) -> Vec<i64> {
        (0..)
            .zip(&self.records)
            .filter(|(offset, record)| keep(*offset, record))
            .map(|(offset, _)| offset)
            .collect()
    }
}

fn encoded(entries: &[impl Entry]) -> Vec<u8> {
    entries
        .iter()
        .skip(1)
        .flat_map(|entry| entry.encode(0))
        .collect()
}

#[test]
fn seeking_finds_the_same_whatever_the_indexes_say() {
    let mut rng = Rng::with_seed(1);
    let log = Written::new(&mut rng);
    let (_root, directory) = partition("orders", &log.bytes);
    let right = [encoded(&log.index), encoded(&log.time_index)];
    let too_far = log.index.iter().map(|entry| OffsetEntry {
        offset: entry.offset / 2,
        ..*entry
    });
    let too_early = log.time_index.iter().map(|entry| TimeEntry {
        timestamp: entry.timestamp - 90_000,
        ..*entry
    });
    let shifted = [
        encoded(&too_far.collect::<Vec<_>>()),
        encoded(&too_early.collect::<Vec<_>>()),
    ];
    let noise = [(); 2].map(|()| std::iter::repeat_with(|| rng.u8(..)).take(2400).collect());
    for indexes in [Default::default(), right, shifted, noise] {
        for (suffix, bytes) in ["index", "timeindex"].into_iter().zip(indexes) {
            fs::write(directory.join(SEGMENT).with_extension(suffix), bytes).unwrap();
        }
        for _ in 0..4 {
            let from = rng.usize(..log.records.len() - 5);
            let found = rows(
                &directory,
                &format!("--records --from-offset {from} --to-offset {}", from + 4),
            );
            let found: Vec<_> = found
                .iter()
                .map(|row| (row["offset"].clone(), row["outcome"].clone()))
                .collect();
            assert_eq!(
                found,
                (from..from + 5)
                    .map(|at| (at.into(), log.records[at].2.into()))
                    .collect::<Vec<_>>()
            );
            let (since, until) = (log.records[from].1, log.records[from].1 + 2000);
            let expected = log.offsets(|_, record| (since..=until).contains(&record.1));
            assert_eq!(
                offsets(&directory, &format!("--since {since} --until {until}")),
                expected
            );
        }
    }
}

#[test]
fn filters_combine_with_head_and_tail() {
    let log = Written::new(&mut Rng::with_seed(2));
    let (_root, directory) = partition("orders", &log.bytes);
    let stable_end = log.offsets(|_, record| record.2 == "open")[0];
    for (flags, expected) in [
        ("--threads 1", log.offsets(|_, _| true)),
        (
            "--outcome aborted,open --threads 3",
            log.offsets(|_, record| ["aborted", "open"].contains(&record.2)),
        ),
        ("--producer-id 3", log.offsets(|_, record| record.0 == 3)),
        (
            "--producer-id 1 --to-offset 99",
            log.offsets(|offset, record| record.0 == 1 && offset <= 99),
        ),
        (
            "--isolation read_uncommitted",
            log.offsets(|_, record| record.2 != "marker"),
        ),
        (
            "--isolation read_committed",
            log.offsets(|at, record| at < stable_end && ["plain", "committed"].contains(&record.2)),
        ),
    ] {
        let few = expected.len().min(7);
        assert_eq!(offsets(&directory, flags), expected, "{flags}");
        assert_eq!(
            offsets(&directory, &format!("{flags} --head 7")),
            expected[..few],
            "{flags}"
        );
        assert_eq!(
            offsets(&directory, &format!("{flags} --tail 7")),
            expected[expected.len() - few..],
            "{flags}"
        );
    }
    for count in [0, usize::MAX] {
        assert_eq!(
            offsets(&directory, &format!("--tail {count}")).len(),
            count.min(log.records.len())
        );
    }
    assert_eq!(
        rows(&directory, "--tail 2")[0]["position"],
        log.index[log.index.len() - 2].position
    );
}

/// Every chunk would search to the end of the log, so the partition's history takes over.
#[test]
fn outcomes_hold_where_markers_are_far_away() {
    let mut log = Written::default();
    for step in 0..300 {
        let (producer, outcome) = [(0, "aborted"), (1, "committed"), (2, "open")][step % 3];
        let mut batch = BatchBuilder::default()
            .producer(ProducerId(producer), 0, 0)
            .transactional(true);
        batch.push(START_MS, None, Some(&[b'x'; 40_000]), &[]);
        log.append(batch.build(), 1, (producer, START_MS, outcome));
    }
    for producer in 0..2 {
        let marker = Marker {
            committed: producer == 1,
            coordinator_epoch: 0,
        };
        log.append(
            marker_batch(ProducerId(producer), 0, marker, START_MS),
            1,
            (producer, START_MS, "marker"),
        );
    }
    let found = rows(&partition("orders", &log.bytes).1, "");
    assert!(
        found
            .iter()
            .map(|row| &row["outcome"])
            .eq(log.records.iter().map(|record| &record.2))
    );
}

#[test]
fn a_batch_larger_than_a_page_is_printed_once_and_whole() {
    let mut batch = BatchBuilder::default().codec(Codec::Zstd);
    (0..60_000).for_each(|_| batch.push(1, None, None, &[]));
    let (mut first, mut second) = (batch.build(), batch.build());
    assign_offset(&mut second, 60_000, 0);
    first.extend(second);
    let (_root, directory) = partition("dense", &first);
    for (flag, word) in [("--records", 1), ("--deep-iteration", 2)] {
        let text = dump(&directory, flag).stdout;
        let (records, others): (Vec<_>, Vec<_>) =
            text.lines().partition(|line| line.starts_with('|'));
        assert!(
            records
                .iter()
                .map(|line| line.split(' ').nth(word).unwrap().parse::<i32>().unwrap())
                .eq(0..120_000)
        );
        assert_eq!(others.len(), 4);
    }
}
