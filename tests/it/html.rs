//! `--format html`, and the strips of `eos txns`. `interop/checks/html-report.py` opens the page in a browser.

use std::collections::BTreeSet;
use std::path::Path;

use eos::internals::format::{BatchBuilder, Marker, ProducerId, assign_offset, marker_batch};

use crate::eos;
use crate::support::{Run, data, scratch_copy, testdata, truth};

const LIMIT: usize = 2_000_000;
#[cfg(unix)]
const HOSTILE: &str = "<img src=x onerror=alert(1)>\"'&\u{202e}";

/// Each text between `start` and the next `end`.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    text.split(start)
        .skip(1)
        .map(|rest| rest.split(end).next().unwrap())
        .collect()
}

/// Checks what holds for every page.
fn page(run: Run) -> String {
    let page = run.stdout;
    assert!(
        page.starts_with("<!doctype html>") && page.trim_end().ends_with("</html>"),
        "{}",
        run.stderr
    );
    assert!(page.len() < LIMIT, "{} bytes", page.len());
    let ids = between(&page, " id=\"", "\"");
    assert_eq!(
        ids.len(),
        BTreeSet::from_iter(&ids).len(),
        "an id is used twice"
    );
    for target in between(&page, " href=\"", "\"") {
        assert!(
            target.strip_prefix('#').is_some_and(|id| ids.contains(&id)),
            "{target} leads nowhere"
        );
    }
    page
}

fn picture<'a>(page: &'a str, name: &str) -> &'a str {
    let found = between(page, "<figure", "</figure>")
        .into_iter()
        .find(|figure| figure.contains(&format!(">{name}<")));
    found.unwrap_or_else(|| panic!("{name} is not drawn"))
}

/// The offsets that are drawn with this meaning.
fn drawn(picture: &str, meaning: &str) -> BTreeSet<i64> {
    let spans = between(picture, "<title>", "</title>").into_iter();
    let ranges = spans.filter_map(|title| title.strip_suffix(meaning)?.strip_suffix(": "));
    let bounds = ranges.map(|range| range.split_once('–').unwrap_or((range, range)));
    bounds
        .flat_map(|(first, last)| first.parse().unwrap()..=last.parse().unwrap())
        .collect()
}

fn mark(picture: &str, label: &str) -> i64 {
    let text = between(
        between(picture, &format!("<p>{label}</p>"), "</div>")[0],
        "<text",
        "</text>",
    )[0];
    text.split(['>', ',']).nth(1).unwrap().parse().unwrap()
}

fn batch(producer_id: i64, keys: impl IntoIterator<Item = String>) -> BatchBuilder {
    let mut builder = BatchBuilder::default().producer(ProducerId(producer_id), 0, 0);
    for key in keys {
        builder.push(1_800_000_000_000, Some(key.as_bytes()), Some(b"v"), &[]);
    }
    builder
}

fn write_partition(root: &Path, name: &str, batches: impl IntoIterator<Item = Vec<u8>>) {
    let (mut log, mut offset) = (Vec::new(), 0);
    for mut batch in batches {
        assign_offset(&mut batch, offset, 0);
        offset += i64::from(i32::from_be_bytes(batch[57..61].try_into().unwrap()));
        log.extend(batch);
    }
    std::fs::create_dir(root.join(name)).unwrap();
    std::fs::write(root.join(name).join("00000000000000000000.log"), log).unwrap();
}

#[test]
fn every_command_writes_a_page_and_keeps_its_exit_code() {
    let scratch = tempfile::tempdir().unwrap();
    let [config, sink] = ["producer.properties", "sink.csv"].map(|name| scratch.path().join(name));
    std::fs::write(
        &config,
        "bootstrap.servers=localhost:9092\nacks=1\nretries=3\n",
    )
    .unwrap();
    std::fs::write(&sink, "order_id\nORD-100120\n").unwrap();
    let [logs, config, sink] =
        [data("diverged"), config, sink].map(|path| path.to_str().unwrap().to_owned());
    let audit = [
        "audit",
        &logs,
        "--key",
        "order_id",
        "--source-topic",
        "payments",
        "--sink-file",
        &sink,
    ];
    let plain = [
        "triage",
        "dupes",
        "txns",
        "producers",
        "groups",
        "verify",
        "diff",
    ]
    .map(|name| vec![name, &logs]);
    for command in plain
        .into_iter()
        .chain([audit.into(), vec!["lint", &config]])
    {
        let run = |format| {
            let words: Vec<_> = command
                .iter()
                .copied()
                .chain(["--format", format])
                .map(std::ffi::OsStr::new)
                .collect();
            crate::support::run(&words)
        };
        let (html, json) = (run("html"), run("json"));
        assert_eq!(html.code, json.code, "{command:?}");
        let page = page(html);
        assert_eq!(
            page.matches("<article").count(),
            json.table("findings").len(),
            "{command:?}"
        );
        assert_eq!(
            page.contains("No error or warning"),
            json.code == 0,
            "{command:?}"
        );
    }
}

#[test]
fn a_stuck_partition_is_drawn_as_kafka_described_it() {
    for release in ["4.3.1", "3.9.1"] {
        let logs = testdata(&format!("kafka/{release}/hanging/data"));
        let (page, truth) = (page(eos!("txns", logs, "--format", "html")), truth(&logs));
        let picture = picture(&page, "payments-0");
        let partitions = truth["cluster"]["partitions"].as_array().unwrap();
        let real = partitions
            .iter()
            .find(|partition| partition["topic"] == "payments")
            .unwrap();
        let [stable, end] =
            ["last_stable_offset", "high_watermark"].map(|name| real[name].as_i64().unwrap());
        assert_eq!(mark(picture, "last stable offset"), stable);
        assert_eq!(drawn(picture, "held back"), (stable..end).collect());
        assert_eq!(drawn(picture, "open transaction").first(), Some(&stable));
        let delivered = &drawn(picture, "committed") | &drawn(picture, "no transaction");
        assert_eq!(
            real["read_committed_offsets"],
            serde_json::Value::from_iter(delivered.range(..stable).copied())
        );
        assert!(!drawn(picture, "aborted").is_empty() && picture.contains("checkout-1"));
        assert!(page.contains(&format!(">payments-0 at {stable}</a>")));
    }
}

#[test]
fn a_diverged_copy_and_each_group_are_drawn() {
    let (page, truth) = (
        page(eos!("diff", data("diverged"), "--format", "html")),
        truth(&data("diverged")),
    );
    let (picture, workload) = (picture(&page, "payments-0"), &truth["workload"]);
    let first = workload["diverged"]["first_differing_offset"]
        .as_i64()
        .unwrap();
    let end = workload["old_leader_log_end_offsets"]["payments-0"]
        .as_i64()
        .unwrap();
    assert_eq!(
        drawn(picture, "differs from the chosen copy"),
        (first..end).collect()
    );
    for group in workload["groups"].as_array().unwrap() {
        assert_eq!(
            mark(
                picture,
                &format!("group {}", group["group"].as_str().unwrap())
            ),
            group["committed_offset"]
        );
    }
    assert_eq!(
        page.matches("<figure").count(),
        1,
        "the other partitions agree"
    );
}

#[test]
fn duplicates_are_joined_to_their_originals() {
    let logs = tempfile::tempdir().unwrap();
    let orders = |producer_id, numbers: std::ops::Range<i32>| {
        batch(producer_id, numbers.map(|n| format!("ORD-{n}"))).build()
    };
    write_partition(
        logs.path(),
        "orders-0",
        [orders(7, 0..30), orders(8, 20..40)],
    );
    write_partition(logs.path(), "orders-1", [orders(9, 39..45)]);
    write_partition(logs.path(), "orders-2", [orders(9, 50..55)]);
    let page = page(eos!(
        "triage",
        logs.path(),
        "--key",
        "@key",
        "--format",
        "html"
    ));
    let first = picture(&page, "orders-0");
    assert!(first.contains("10 of 20–29 again at 30–39"));
    assert!(first.contains("producer 7") && first.contains("producer 8"));
    assert!(picture(&page, "orders-1").contains("1 record at 0, first written in orders-0 at 49."));
    assert_eq!(page.matches("<figure").count(), 2);

    let redacted = self::page(eos!(
        "triage",
        logs.path(),
        "--key",
        "@key",
        "--format",
        "html",
        "--redact"
    ));
    assert!(page.contains("ORD-2") && !redacted.contains("ORD-") && redacted.contains("redacted-"));
}

/// Each moment of the timeline, as its time and its text.
fn timeline(page: &str) -> Vec<(&str, &str)> {
    let list = between(page, "<ol>", "</ol>")
        .into_iter()
        .next()
        .unwrap_or_default();
    let times = between(list, "<time>", "</time>").into_iter();
    times.zip(between(list, "<p>", "</p>")).collect()
}

#[test]
fn a_replay_is_dated_and_a_sound_log_has_nothing_to_draw() {
    let orders = |producer_id, numbers: std::ops::Range<i64>, start_ms: i64| {
        let mut builder = BatchBuilder::default().producer(producer_id, 0, 0);
        for number in numbers {
            let key = format!("ORD-{number}");
            let time = 1_800_000_000_000 + start_ms + number * 1000;
            builder.push(time, Some(key.as_bytes()), Some(b"v"), &[]);
        }
        builder.build()
    };
    let triage = |resumed_at| {
        let logs = tempfile::tempdir().unwrap();
        let batches = [
            orders(ProducerId(7), 0..30, 0),
            orders(ProducerId(8), resumed_at..40, 60_000),
        ];
        write_partition(logs.path(), "orders-0", batches);
        page(eos!(
            "triage",
            logs.path(),
            "--key",
            "@key",
            "--format",
            "html"
        ))
    };

    let replayed = triage(20);
    let headline = between(&replayed, "<h1>", "</h1>")[0];
    assert!(headline.starts_with("10 values"), "{headline}");
    assert!(
        headline.ends_with("at 08:01:20 UTC on 15 January 2027"),
        "{headline}"
    );
    let moments = timeline(&replayed);
    let expected = [
        ("2027-01-15T08:00:20.000Z", "offset 20, by producer 7"),
        ("2027-01-15T08:00:29.000Z", "in the 51 s that follow"),
        (
            "2027-01-15T08:01:20.000Z",
            "10 copies at orders-0 offsets 30-39",
        ),
    ];
    assert_eq!(moments.len(), expected.len(), "{moments:?}");
    for ((time, text), (expected_time, words)) in moments.into_iter().zip(expected) {
        assert!(
            time == expected_time && text.contains(words),
            "{time} {text}"
        );
    }

    let sound = triage(30);
    assert!(timeline(&sound).is_empty() && !sound.contains("<figure"));
}

#[test]
fn an_audit_draws_what_the_sink_lacks() {
    let audit = |group: &str| {
        let sink = data("consumers").with_file_name(format!("{group}.csv"));
        page(eos!(
            "audit",
            data("consumers"),
            "--key",
            "order_id",
            "--source-topic",
            "orders",
            "--sink-file",
            sink,
            "--group",
            group,
            "--format",
            "html"
        ))
    };
    let truth = truth(&data("consumers"));
    // The workload wrote order 100000 + N at offset N.
    let offset =
        |key: &serde_json::Value| key.as_str().unwrap()[4..].parse::<i64>().unwrap() - 100_000;
    let lost = truth["workload"]["audit"]["commit-first"]["lost"]
        .as_array()
        .unwrap();

    let page = audit("commit-first");
    assert_eq!(
        drawn(picture(&page, "orders-0"), "not in the sink"),
        lost.iter().map(offset).collect()
    );
    let texts: Vec<_> = timeline(&page).into_iter().map(|(_, text)| text).collect();
    assert!(
        texts
            .iter()
            .any(|text| text.contains("commit-first rebalances")),
        "{texts:?}"
    );
    assert!(
        !page.contains("group rewound"),
        "only the audited group is drawn"
    );
    assert!(!audit("with-inbox").contains("not in the sink"));
}

#[test]
fn damage_is_drawn_where_it_is() {
    let logs = tempfile::tempdir().unwrap();
    let mut batches = [0, 1, 2].map(|id| batch(id, (0..10).map(|n| format!("{id}-{n}"))).build());
    *batches[1].last_mut().unwrap() ^= 1;
    write_partition(logs.path(), "orders-0", batches);
    let page = page(eos!("verify", logs.path(), "--format", "html"));
    assert_eq!(
        drawn(picture(&page, "orders-0"), "damaged"),
        (10..20).collect()
    );
    assert_eq!(
        drawn(picture(&page, "orders-0"), "no transaction"),
        (0..10).chain(20..30).collect()
    );
}

#[test]
#[cfg(unix)]
fn hostile_names_stay_text() {
    let logs = tempfile::tempdir().unwrap();
    let twice = [1, 2].map(|id| batch(id, [format!("</td></script>{HOSTILE}")]).build());
    write_partition(logs.path(), &format!("{HOSTILE}-0"), twice);
    let page = page(eos!(
        "triage",
        logs.path(),
        "--key",
        "@key",
        "--format",
        "html"
    ));
    assert!(page.matches("onerror").count() > 3 && page.contains("<figure"));
    assert!(!page.contains("<img") && !page.contains('\u{202e}') && !page.contains("\"'"));
    assert_eq!(page.matches("</script>").count(), 1);
}

#[test]
fn a_large_incident_fits_and_says_what_is_left_out() {
    let logs = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for partition in 0..30 {
        let mut batches = Vec::new();
        for step in 0..700 {
            let (producer_id, key) = (
                random.i64(0..12),
                format!("{}{}", "&".repeat(300), random.u32(..9_000)),
            );
            let data = batch(producer_id, [key])
                .producer(ProducerId(producer_id), step, 0)
                .transactional(true)
                .build();
            let marker = Marker {
                committed: random.bool(),
                coordinator_epoch: 0,
            };
            batches.extend([
                data,
                marker_batch(ProducerId(producer_id), step, marker, 1_800_000_000_000),
            ]);
        }
        batches.extend((100..110).map(|producer_id| {
            batch(producer_id, ["open".into()])
                .transactional(true)
                .build()
        }));
        write_partition(
            logs.path(),
            &format!("{}-{partition}", "t".repeat(200)),
            batches,
        );
    }
    let page = page(eos!(
        "triage",
        logs.path(),
        "--key",
        "@key",
        "--format",
        "html"
    ));
    let left_out: usize = between(&page, "Not drawn: ", " more")[0].parse().unwrap();
    assert_eq!(page.matches("<figure").count() + left_out, 30);
    for notice in [
        "more findings. --format json has all",
        "rows; --format json has all",
        "other producers",
        "Close-up",
    ] {
        assert!(page.contains(notice), "{notice}");
    }
}

#[test]
fn a_close_up_shows_one_record_among_many() {
    let logs = tempfile::tempdir().unwrap();
    let one = |producer_id: i64| {
        batch(producer_id, [producer_id.to_string()])
            .transactional(producer_id == 7_000)
            .build()
    };
    write_partition(logs.path(), "orders-0", (0..10_000).map(one));
    let page = page(eos!("txns", logs.path(), "--format", "html"));
    let (whole, close_up) = picture(&page, "orders-0").split_once("Close-up").unwrap();
    for view in [whole, close_up] {
        assert_eq!(drawn(view, "open transaction"), [7_000].into());
        assert!(view.contains("producer 7000") && view.matches("<rect").count() < 100);
    }
}

#[test]
fn txns_draws_a_strip_for_each_stuck_partition() {
    let logs = scratch_copy(&data("hanging"));
    let one = |producer_id: i64| {
        batch(producer_id, [String::new()])
            .transactional(producer_id == 1_075)
            .build()
    };
    write_partition(logs.path(), "quarter-0", (1_000..1_100).map(one));
    let printed = eos!("txns", logs.path()).stdout;
    let strips: Vec<_> = printed
        .lines()
        .filter(|line| line.contains(" [") && line.contains('!'))
        .collect();
    let names: BTreeSet<_> = strips
        .iter()
        .map(|strip| strip.split(' ').next().unwrap())
        .collect();
    assert_eq!(
        names,
        ["payments-0", "quarter-0", "slow-0", "trimmed-0"].into()
    );
    assert!(strips.iter().all(|strip| strip.len() <= 80));
    let cells = between(
        strips
            .iter()
            .find(|strip| strip.starts_with("quarter"))
            .unwrap(),
        "[",
        "]",
    )[0];
    let readable = cells.len() * 3 / 4;
    assert_eq!(
        cells,
        format!(
            "{}!{}",
            "=".repeat(readable),
            ".".repeat(cells.len() - readable - 1)
        )
    );
    assert!(!eos!("txns", data("resend")).stdout.contains("held back"));
}
