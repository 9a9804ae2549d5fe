//! What `dump` must not give away.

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
