use std::fs;

use super::{SEGMENT, dump};
use crate::eos;
use crate::support::{self, data, scratch_copy, testdata};

/// `interop/dump-log/record` made the samples with the real tool.
#[test]
fn stdout_is_that_of_kafkas_tool() {
    for line in fs::read_to_string(testdata("dump-log/runs.txt"))
        .unwrap()
        .lines()
    {
        let (name, arguments) = line.split_once(' ').unwrap();
        let mut command = support::command();
        let output = command
            .current_dir(testdata(""))
            .arg("dump")
            .args(arguments.split(' '))
            .output()
            .unwrap();
        let expected =
            fs::read_to_string(testdata(&format!("dump-log/expected/{name}.txt"))).unwrap();
        let actual = String::from_utf8(output.stdout).unwrap();
        actual
            .lines()
            .zip(expected.lines())
            .for_each(|(actual, expected)| assert_eq!(actual, expected, "{name}"));
        assert_eq!(actual.len(), expected.len(), "{name}");
        assert_eq!(
            output.status.code(),
            Some(name.starts_with("damaged").into()),
            "{name}"
        );
    }
}

#[test]
fn no_file_that_kafka_wrote_counts_as_damaged() {
    for case in support::all_cases() {
        let files = walkdir::WalkDir::new(&case)
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        let files: Vec<_> = files
            .filter(|path| path.is_file())
            .map(|path| path.display().to_string())
            .collect();
        let run = eos!("dump", "--deep-iteration", "--files", files.join(","));
        assert_eq!(run.code, 0, "{}", run.stderr);
    }
}

#[test]
fn format_kafka_gives_the_same_text_for_a_directory_and_under_a_filter() {
    for (case, partition) in [("transactions", "ledger-0"), ("legacy", "legacy-0")] {
        let directory = data(case).join(partition);
        let expected = eos!(
            "dump",
            "--print-data-log",
            "--files",
            directory.join(SEGMENT)
        )
        .stdout;
        assert!(expected.contains("payload: "));
        assert_eq!(
            dump(&directory, "--format kafka --records").stdout,
            expected
        );
        assert_eq!(
            dump(&directory, "--print-data-log --from-offset 0").stdout,
            expected
        );
    }
}

#[test]
fn a_path_is_never_ignored_for_its_name() {
    let directory = data("formats").join("balances-0");
    let deleted = dump(
        &directory.join("00000000000000000007.log.deleted"),
        "--format kafka",
    );
    assert!(deleted.stdout.contains("baseOffset: 7 "));
    assert!(
        dump(&directory.join("00000000000000000086.snapshot"), "")
            .stdout
            .contains("producerId: ")
    );
    assert_eq!(dump(&directory.join("absent"), "--format kafka").code, 2);
}

#[test]
fn a_class_that_is_not_kafkas_is_refused() {
    let run = dump(
        &data("legacy"),
        "--value-decoder-class com.shop.OrderDecoder",
    );
    assert_eq!((run.code, &run.stdout[..]), (2, ""));
    assert!(run.stderr.contains("com.shop.OrderDecoder") && run.stderr.contains("StringDecoder"));
}

#[test]
fn it_goes_on_after_a_missing_file_and_creates_none() {
    let copy = scratch_copy(&data("transactions").join("ledger-0"));
    let [index, time_index] =
        ["index", "timeindex"].map(|suffix| copy.path().join(SEGMENT).with_extension(suffix));
    fs::remove_file(&index).unwrap();
    let run = eos!(
        "dump",
        "--files",
        format!("{},{}", index.display(), time_index.display())
    );
    assert_eq!(run.code, 2);
    assert!(run.stdout.contains("timestamp: ") && !index.exists());
}

#[test]
fn a_wrong_index_or_snapshot_exits_with_1() {
    for (partition, file, position, id) in [
        (
            "transactions/data/ledger-0",
            "00000000000000000000.index",
            7,
            "corrupt-index",
        ),
        (
            "transactions/data/ledger-0",
            "00000000000000000000.timeindex",
            7,
            "corrupt-index",
        ),
        (
            "transactions/data/ledger-0",
            "00000000000000000000.txnindex",
            0,
            "corrupt-index",
        ),
        (
            "hanging/data/payments-0",
            "00000000000000000017.snapshot",
            20,
            "corrupt-snapshot",
        ),
    ] {
        let copy = scratch_copy(&testdata("kafka/4.3.1").join(partition));
        let path = copy.path().join(file);
        let mut bytes = fs::read(&path).unwrap();
        bytes[position] ^= 1;
        fs::write(&path, bytes).unwrap();
        let run = eos!("dump", "--files", path);
        assert!(
            run.code == 1 && run.stderr.contains(id),
            "{file}: {}",
            run.stderr
        );
    }
}

#[test]
fn control_characters_are_escaped_only_on_a_terminal() {
    use eos::internals::dump::kafka::{Decoder, IndexMode, Lines, Options, dump_files};

    let files = [data("formats")
        .join("awkward.records_v1-2-0")
        .join(SEGMENT)
        .display()
        .to_string()];
    for is_terminal in [false, true] {
        let decoder = Some(Decoder::Classes {
            key: Default::default(),
            value: Default::default(),
        });
        let redaction = Default::default();
        let lines = Lines {
            has_records: true,
            has_record_metadata: true,
            decoder,
            redaction,
            is_terminal,
        };
        let (options, mut out) = (
            Options {
                lines,
                index_mode: IndexMode::Print,
                max_bytes: None,
            },
            Vec::new(),
        );
        let mut console = eos::internals::dump::Console {
            out: &mut out,
            tell: &mut |_, _| (),
        };
        dump_files(
            &Default::default(),
            &files,
            &options,
            &Default::default(),
            &mut console,
        )
        .unwrap();
        assert_eq!(out.contains(&0x1b), !is_terminal);
        assert!(String::from_utf8(out).unwrap().contains("[31mred"));
    }
}
