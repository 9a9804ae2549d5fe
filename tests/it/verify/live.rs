//! Running brokers, and copies of them, raise no alarm.

use std::fs;
use std::io::Write;
use std::sync::Once;
use std::time::Duration;

use eos::internals::checks;
use eos::internals::format::{BatchBuilder, checkpoint};
use eos::internals::scan::Settings;

use super::log::{Log, NOW, batch};
use super::{Edit, assert_clean, assert_no_alarm, inspection, numbered, only, verdicts};
use crate::support::{data, scratch_copy};

#[test]
fn an_unfinished_last_batch_is_a_note() {
    let log = Log::live();
    let last = &log.batches[15];
    for keep in last.bytes.start + 8..last.bytes.end - 1 {
        for preallocated in [keep, 4096] {
            let _cut = Edit::new(&last.file, |bytes| {
                (bytes.truncate(keep), bytes.resize(preallocated, 0)).0
            });
            assert_eq!(
                only(log.root(), "note[torn-tail]").evidence[0].position,
                Some(last.bytes.start as u64)
            );
        }
    }
}

#[test]
fn padding_absent_indexes_line_ends_and_litter_are_normal() {
    let log = Log::live();
    let _padding = ["log", "index", "timeindex"]
        .map(|extension| Edit::new(&log.file(36, extension), |bytes| bytes.resize(300_000, 0)));
    let _absent = [
        Edit::remove(&log.file(0, "index")),
        Edit::replace(&log.file(12, "timeindex"), ""),
    ];
    let _crlf = Edit::replace(
        &log.directory.join(checkpoint::LEADER_EPOCHS),
        "0\r\n1\r\n4 0\r\n",
    );
    for name in [
        ".DS_Store",
        "._00000000000000000000.log",
        "._00000000000000000000.snapshot",
        "00000000000000000012.log.cleaned",
    ] {
        fs::write(log.directory.join(name), "litter").unwrap();
    }
    fs::write(log.file(48, "snapshot"), "").unwrap();
    assert_clean(log.root());
}

#[test]
fn side_files_may_be_older_or_newer_than_the_active_segment() {
    for case in ["transactions", "hanging"] {
        let copy = scratch_copy(&data(case));
        let files = walkdir::WalkDir::new(copy.path())
            .min_depth(2)
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        for index in files.filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "index")
        }) {
            let (is_active, segment) = (
                fs::read(&index).unwrap().ends_with(&[0; 24]),
                index.with_extension("log"),
            );
            if is_active && !index.parent().unwrap().ends_with("__cluster_metadata-0") {
                let older_log = Edit::new(&segment, |bytes| bytes.truncate(bytes.len() / 2));
                assert_no_alarm(index.parent().unwrap());
                drop(older_log);
                let aborts = Some(index.with_extension("txnindex")).filter(|path| path.exists());
                let _older = (
                    Edit::new(&index, |bytes| bytes.fill(0)),
                    aborts.map(|path| Edit::new(&path, |bytes| bytes.truncate(20))),
                );
                assert_clean(index.parent().unwrap());
            }
        }
    }
}

#[test]
fn a_segment_copied_just_before_its_roll_is_no_damage() {
    let (log, stopped) = (Log::live(), Log::stopped());
    for keep in [
        log.batches[11].bytes.start,
        log.batches[11].bytes.start + 40,
    ] {
        let _cuts = [&log, &stopped]
            .map(|log| Edit::new(&log.file(24, "log"), |bytes| bytes.truncate(keep)));
        only(stopped.root(), "error[corrupt-batch]");
        // Every other file is from after the roll, so the copy cannot tell, and does lack the offsets.
        log.checkpoint(checkpoint::HIGH_WATERMARKS, 48);
        only(log.root(), "warning[corrupt-batch]?");
        let preallocated = Edit::new(&log.file(24, "index"), |bytes| bytes.resize(4096, 0));
        only(log.root(), "note[torn-tail]?");
        drop(preallocated);
        log.checkpoint(checkpoint::HIGH_WATERMARKS, 30);
        only(log.root(), "note[torn-tail]?");
    }
}

#[test]
fn retention_may_overtake_the_copy() {
    let signs: [fn(&Log); 3] = [
        |log| log.checkpoint(checkpoint::LOG_START_OFFSETS, 24),
        |log| {
            fs::write(
                log.directory.join(checkpoint::LEADER_EPOCHS),
                "0\n1\n4 24\n",
            )
            .unwrap()
        },
        |log| fs::write(log.file(12, "log.deleted"), "").unwrap(),
    ];
    let expired = Log::timed(|index| NOW + index * 86_400_000);
    for log in signs
        .into_iter()
        .map(|sign| Some(Log::live()).inspect(sign).unwrap())
        .chain([expired])
    {
        log.delete_segment(12);
        only(log.root(), "note[missing-offsets]?");
    }
}

#[test]
fn a_hole_behind_a_trimmed_head_may_be_the_brokers_own_retention() {
    for (log, verdict) in [
        (Log::live(), "warning[missing-offsets]?"),
        (Log::stopped(), "error[missing-offsets]"),
    ] {
        log.delete_segment(0);
        ["log", "index"]
            .into_iter()
            .for_each(|extension| fs::remove_file(log.file(24, extension)).unwrap());
        only(log.root(), verdict);
    }
}

#[test]
fn the_last_segment_may_close_and_be_cleaned_after_it_was_listed() {
    let log = Log::live();
    log.checkpoint(checkpoint::CLEANER_OFFSETS, 36);
    let _moved = Edit::new(&log.file(36, "index"), |bytes| bytes[7] -= 9);
    only(log.root(), "note[corrupt-index]?");
    let _still_active = Edit::new(&log.file(36, "index"), |bytes| bytes.resize(4096, 0));
    only(log.root(), "warning[corrupt-index]");
}

#[test]
fn writes_into_a_preallocated_segment_raise_no_alarm() {
    let log = Log::of([vec![batch(NOW); 600]]);
    let (file, bytes) = (log.file(0, "log"), fs::read(log.file(0, "log")).unwrap());
    let mut writer = fs::File::create(&file).unwrap();
    writer.set_len(1 << 20).unwrap();
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| {
            for placed in &log.batches {
                writer.write_all(&bytes[placed.bytes.clone()]).unwrap();
                std::thread::sleep(Duration::from_micros(50));
            }
        });
        while !writing.is_finished() {
            assert_no_alarm(log.root());
        }
    });
}

#[test]
fn a_merged_segment_stands_for_those_that_it_replaces() {
    let log = Log::live();
    log.checkpoint(checkpoint::CLEANER_OFFSETS, 0);
    // One batch of the next segment, and everything up to the end of the last.
    for merged in [&log.batches[7..8], &log.batches[4..]] {
        let _merge = Edit::new(&log.file(0, "log"), |bytes| {
            merged.iter().for_each(|placed| {
                bytes.extend(&fs::read(&placed.file).unwrap()[placed.bytes.clone()])
            });
        });
        assert_clean(log.root());
    }
}

#[test]
fn compaction_may_overtake_the_copy() {
    let copy = scratch_copy(&data("formats"));
    fs::remove_file(copy.path().join(".kafka_cleanshutdown")).unwrap();
    let file =
        |offset, extension: &str| numbered(&copy.path().join("balances-0"), offset, extension);
    for (offset, extension) in [
        (0, "timeindex"),
        (0, "txnindex"),
        (14, "log"),
        (14, "txnindex"),
        (79, "log"),
        (0, "log"),
    ] {
        fs::rename(
            file(offset, &format!("{extension}.deleted")),
            file(offset, extension),
        )
        .unwrap();
        assert_no_alarm(copy.path());
    }
}

#[test]
fn a_segment_that_changes_during_the_scan_is_a_note() {
    let mut builder = BatchBuilder::default();
    builder.push(NOW, None, Some(&[7; 100_000]), &[]);
    let changes: [fn(&std::path::Path); 3] = [
        |file| fs::remove_file(file).unwrap(),
        |file| {
            fs::File::options()
                .write(true)
                .open(file)
                .unwrap()
                .set_len(650_000)
                .unwrap()
        },
        |file| {
            fs::copy(file, file.with_extension("swap"))
                .and_then(|_| fs::rename(file.with_extension("swap"), file))
                .unwrap()
        },
    ];
    for change in changes {
        let log = Log::of([
            vec![builder.build(); 12],
            vec![builder.build()],
            vec![builder.build()],
        ]);
        let (file, once) = (log.file(0, "log"), Once::new());
        let progress = Box::new(move |_, _| once.call_once(|| change(&file)));
        let settings = Settings {
            threads: 1,
            chunk_bytes: 300_000,
            progress,
            ..Settings::default()
        };
        let report = checks::verify::check(&mut inspection(log.root(), settings)).unwrap();
        assert_eq!(verdicts(&report), ["note[changed-file]"]);
        assert!(
            report.not_covered[0].message.contains("-11"),
            "{:?}",
            report.not_covered
        );
    }
}

#[test]
fn truncation_under_the_readers_raises_no_alarm() {
    let mut builder = BatchBuilder::default();
    builder.push(NOW, None, Some(&[7; 50_000]), &[]);
    for round in 0..10 {
        let log = Log::of([vec![builder.build(); 100]]);
        let mut inspection = inspection(
            log.root(),
            Settings {
                threads: 3,
                chunk_bytes: 500_000,
                ..Settings::default()
            },
        );
        let file = fs::File::options()
            .write(true)
            .open(log.file(0, "log"))
            .unwrap();
        let report = std::thread::scope(|scope| {
            scope.spawn(|| {
                (round..40).rev().for_each(|step| {
                    (
                        file.set_len(step * 100_001).unwrap(),
                        std::thread::yield_now(),
                    )
                        .0
                })
            });
            checks::verify::check(&mut inspection).unwrap()
        });
        assert!(
            verdicts(&report)
                .iter()
                .all(|verdict| verdict == "note[changed-file]"),
            "{:#?}",
            report.findings
        );
    }
}
