//! What holds for the output of every command.

use std::path::Path;

use eos::internals::format::{BatchBuilder, ProducerId, assign_offset};
use unicode_width::UnicodeWidthStr;

use crate::support::{self, Run, data};

fn run(case: &Path, command: &str) -> Run {
    support::command()
        .current_dir(case)
        .args(command.split(' '))
        .output()
        .unwrap()
        .into()
}

fn formats(command: &str) -> Vec<String> {
    let cli = <eos::internals::cli::Cli as clap::CommandFactory>::command();
    let mut arguments = cli
        .find_subcommand(command.split(' ').next().unwrap())
        .unwrap()
        .get_arguments();
    let format = arguments
        .find(|argument| argument.get_id() == "format")
        .unwrap();
    format
        .get_possible_values()
        .iter()
        .map(|value| value.get_name().into())
        // Metrics hold no text from the records.
        .filter(|name| name != "prometheus")
        .collect()
}

#[test]
fn redact_leaves_no_key_or_payload_in_any_format() {
    let reports = [
        ("resend", "triage data --key order_id"),
        ("resend", "triage data"),
        ("resend", "dupes data"),
        ("resend", "dupes data --key order_id --equals ORD-100190"),
        ("retry", "dupes data --key @value"),
        (
            "transactions",
            "dupes data --key order_id --isolation read_uncommitted",
        ),
        (
            "consumers",
            "audit data --key order_id --source-topic orders --sink-file commit-last.csv --group commit-last",
        ),
        (
            "unacked",
            "audit data --key order_id --source-file outbox.csv --sink-topic payments",
        ),
    ];
    let reports = reports.iter().flat_map(|(case, command)| {
        formats(command)
            .into_iter()
            .map(move |format| (*case, format!("{command} --format {format}")))
    });
    let dumps = [
        "dump data --records",
        "dump data --key order_id --format jsonl",
        "dump data --format kafka --print-data-log",
        "dump data --records --hex",
        "dump data --topic payments --partition 1 --at 5 --records",
    ];
    // The corpus's keys are ORD-100001 and so on, and its payloads hold them.
    for (case, command) in reports.chain(dumps.map(|command| ("resend", command.into()))) {
        let case = data(case).with_file_name("");
        let [open, hidden] = ["", " --redact"].map(|flag| run(&case, &format!("{command}{flag}")));
        assert!(
            open.stdout.contains("ORD-"),
            "{command} shows no key to hide: {}",
            open.stderr
        );
        assert_eq!(hidden.code, open.code, "{command}");
        let text = hidden.stdout + &hidden.stderr;
        assert_eq!(
            text.lines().find(|line| line.contains("ORD-")),
            None,
            "{command}"
        );
    }
}

#[test]
fn redact_covers_binary_payloads_refusals_and_parquet() {
    let case = data("payloads").with_file_name("");
    for command in [
        "dump data --records --format jsonl",
        "dupes data --key no_such_field",
        "dupes data --key order_id --equals ORD-0",
        "dupes data --key @key",
        "producers data",
        "verify data --format json",
    ] {
        let run = run(&case, &format!("{command} --redact"));
        let text = run.stdout + &run.stderr;
        assert_eq!(
            text.lines()
                .find(|line| line.contains("ORD-") || line.contains("base64")),
            None,
            "{command}"
        );
    }
    let [open, hidden] = [None, Some("--redact")].map(|flag| {
        let out = tempfile::tempdir().unwrap();
        let mut command = support::command();
        command
            .current_dir(&case)
            .args("dump data --key order_id --format parquet --payloads --out".split(' '));
        assert!(
            command
                .arg(out.path())
                .args(flag)
                .output()
                .unwrap()
                .status
                .success()
        );
        crate::parquet::rows(out.path())
    });
    assert!(open.iter().any(|row| row.to_string().contains("ORD-")) && open.len() == hidden.len());
    for (open, hidden) in open.iter().zip(&hidden) {
        assert!(
            !["ORD-", "base64"]
                .iter()
                .any(|leak| hidden.to_string().contains(leak)),
            "{hidden}"
        );
        assert_ne!(open["content_hash"], hidden["content_hash"]);
    }
}

#[test]
fn korean_text_fits_80_columns() {
    let (home, key) = (
        tempfile::tempdir().unwrap(),
        "주문-서울특별시-강남구-테헤란로-결제승인-재전송-환불요청-배송완료",
    );
    let mut segment = Vec::new();
    for offset in 0..12 {
        let value = format!(
            r#"{{"주문번호":"{key}-{}","메모":"{}","보낸시각":{offset}}}"#,
            offset % 6,
            "가나다 ".repeat(40)
        );
        let mut builder =
            BatchBuilder::default().producer(ProducerId(offset / 6), 0, (offset % 6) as i32);
        builder.push(
            1_800_000_000_000 + offset,
            Some(key.as_bytes()),
            Some(value.as_bytes()),
            &[],
        );
        let mut batch = builder.build();
        assign_offset(&mut batch, offset, 0);
        segment.extend(batch);
    }
    std::fs::create_dir(home.path().join("p-0")).unwrap();
    std::fs::write(home.path().join("p-0/00000000000000000000.log"), segment).unwrap();
    std::fs::write(
        home.path().join("sink.csv"),
        format!("주문번호\n{key}-1\n{key}-1\n{key}-9\n"),
    )
    .unwrap();
    for command in [
        "triage --key 주문번호",
        "dupes --key 주문번호",
        "audit --key 주문번호 --source-topic p --sink-file sink.csv",
    ] {
        let run = run(home.path(), command);
        assert!(
            run.stdout.contains("서울"),
            "{command}: {}{}",
            run.stdout,
            run.stderr
        );
        assert_fits(command, &run.stdout);
    }
}

#[test]
fn reports_fit_80_columns_and_have_no_colour_in_a_pipe() {
    for case in ["hanging", "cluster", "diverged", "streams"] {
        for command in [
            "triage",
            "txns",
            "producers",
            "groups",
            "verify",
            "diff",
            "dupes --key order_id",
        ] {
            assert_fits(command, &run(&data(case), command).stdout);
        }
    }
    ["explain", "explain duplicate-records"]
        .into_iter()
        .for_each(|command| assert_fits(command, &run(Path::new("."), command).stdout));
}

/// Paths and commands stay whole, so that they can be copied.
fn assert_fits(command: &str, output: &str) {
    let is_whole = |line: &&str| {
        ["-->", "eos ", ".sh "]
            .iter()
            .any(|sign| line.contains(sign))
            || !line.trim().contains(' ')
    };
    assert_eq!(
        output
            .lines()
            .filter(|line| !is_whole(line))
            .find(|line| line.width() > 80),
        None,
        "{command}"
    );
    assert!(!output.contains('\x1b'), "{command}");
}

#[test]
fn no_color_wins_over_a_forced_colour() {
    let has_colour = |no_color: &str| {
        let mut command = support::command();
        let output = command
            .arg("txns")
            .arg(data("hanging"))
            .env("CLICOLOR_FORCE", "1")
            .env("NO_COLOR", no_color)
            .output();
        output.unwrap().stdout.contains(&0x1b)
    };
    assert_eq!([has_colour(""), has_colour("1")], [true, false]);
}
