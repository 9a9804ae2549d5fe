//! Files that shrink while `dump` has them mapped.

use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use eos::internals::format::{BatchBuilder, assign_offset};

use crate::support::{self, Run};

const SEGMENT: &str = "00000000000000000000.log";

/// 13 MB. The first map holds 10 of them.
fn log() -> Vec<u8> {
    let mut builder = BatchBuilder::default();
    (0..64).for_each(|_| builder.push(0, None, Some(&[b'x'; 1000]), &[]));
    let mut log = Vec::new();
    for number in 0..200 {
        let mut batch = builder.build();
        assign_offset(&mut batch, 64 * number, 0);
        log.extend(batch);
    }
    log
}

fn cut_during(arguments: &str, file: &Path, length: u64) -> Run {
    let mut child = support::command()
        .args(arguments.split(' '))
        .arg(file)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // The pipe holds eos back in the first part of the file.
    let stdout = child.stdout.as_mut().unwrap();
    stdout.read_exact(&mut [0; 1000]).unwrap();
    let file = std::fs::File::options().write(true).open(file).unwrap();
    file.set_len(length).unwrap();
    Run::from(child.wait_with_output().unwrap())
}

fn assert_is_no_damage(run: &Run) {
    assert!(
        run.code == 2 && run.stderr.contains("shrank"),
        "{}",
        run.stderr
    );
    assert!(!run.stderr.contains("corrupt-batch"), "{}", run.stderr);
}

#[test]
fn a_segment_that_shrinks_under_its_mapping_is_no_damage() {
    let directory = tempfile::tempdir().unwrap();
    let segment = directory.path().join(SEGMENT);
    std::fs::write(&segment, log()).unwrap();
    let arguments = "dump --print-data-log --threads 4 --files";
    assert_is_no_damage(&cut_during(arguments, &segment, 1000));
}

#[test]
fn an_archive_that_shrinks_far_ahead_of_the_reader_is_read_up_to_the_cut() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("logs.tar");
    let mut tar = tar::Builder::new(std::fs::File::create(&path).unwrap());
    let (log, mut header) = (log(), tar::Header::new_gnu());
    header.set_size(log.len() as u64);
    tar.append_data(&mut header, format!("orders-0/{SEGMENT}"), &log[..])
        .unwrap();
    tar.finish().unwrap();
    let arguments = "dump --records --format jsonl --threads 1";
    let run = cut_during(arguments, &path, 9_000_000);
    assert_is_no_damage(&run);
    // Each batch takes less than 65,000 bytes.
    assert!(run.stdout.lines().count() >= 9_000_000 / 65_000 * 64);
}
