//! What `dump` must not give away, and what it must survive.

use std::io::Read;
use std::process::Stdio;

use eos::internals::format::{BatchBuilder, assign_offset};

use crate::eos;
use crate::support::{self, data};

#[test]
fn redaction_hides_the_crc_against_which_a_guess_could_be_tested() {
    let partition = data("retry").join("plain-0");
    let plain = eos!["dump", partition, "--head", "1", "--format", "jsonl"];
    let crc = plain.json()["crc"].to_string();
    for format in [
        &["--format", "jsonl"][..],
        &["--format", "kafka"],
        &["--hex"],
    ] {
        for (flags, is_shown) in [(&[][..], true), (&["--redact"], false)] {
            let words = [&["dump", partition.to_str().unwrap()], format, flags].concat();
            let run = support::run(&words.iter().map(AsRef::as_ref).collect::<Vec<_>>());
            assert_eq!(run.stdout.contains(&crc), is_shown, "{words:?}");
        }
    }
}

#[test]
fn a_key_does_not_reach_into_the_records_that_hold_passwords() {
    let run = eos![
        "dump",
        data("retry"),
        "--topic",
        "__cluster_metadata",
        "--key",
        "@value",
        "--format",
        "jsonl"
    ];
    assert!(
        !run.stdout.is_empty()
            && run
                .stdout
                .lines()
                .all(|row| row.ends_with("\"business_key\":null}"))
    );
}

#[test]
#[cfg(unix)]
fn a_segment_that_shrinks_under_its_mapping_is_no_damage() {
    let directory = tempfile::tempdir().unwrap();
    let segment = directory.path().join("00000000000000000000.log");
    let mut builder = BatchBuilder::default();
    (0..64).for_each(|_| builder.push(0, None, Some(&[b'x'; 1000]), &[]));
    let mut log = Vec::new();
    for number in 0..200 {
        let mut batch = builder.build();
        assign_offset(&mut batch, 64 * number, 0);
        log.extend(batch);
    }
    std::fs::write(&segment, log).unwrap();
    let mut command = support::command();
    command
        .args(["dump", "--print-data-log", "--threads", "4", "--files"])
        .arg(&segment);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // The pipe holds eos back in the first part of the file.
    child
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0; 1000])
        .unwrap();
    std::fs::File::options()
        .write(true)
        .open(&segment)
        .unwrap()
        .set_len(1000)
        .unwrap();
    let run = support::Run::from(child.wait_with_output().unwrap());
    assert!(
        run.code == 2 && run.stderr.contains("shrank"),
        "{}",
        run.stderr
    );
    assert!(!run.stderr.contains("corrupt-batch"), "{}", run.stderr);
}
