use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use eos::internals::analyze::Inspection;
use eos::internals::analyze::audit::{Input, Query, Verdict};
use eos::internals::format::message::{Family, encode_key, encode_value};
use eos::internals::format::{BatchBuilder, Marker, ProducerId, assign_offset, marker_batch};
use eos::internals::log::Catalog;
use eos::internals::scan::Settings;
use eos::internals::source::Scope;

use super::*;

/// A log directory with the topic `orders`, which the group `g` reads into `sink.csv`.
struct World {
    folder: tempfile::TempDir,
    log_start: i64,
    ends: BTreeMap<String, i64>,
}

impl World {
    fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            log_start: 0,
            ends: BTreeMap::new(),
        }
    }

    fn append(&mut self, partition: &str, mut batch: Vec<u8>) -> &mut Self {
        let start = if partition == "orders-0" {
            self.log_start
        } else {
            0
        };
        let folder = self.folder.path().join(partition);
        let end = self.ends.entry(partition.into()).or_insert(start);
        assign_offset(&mut batch, *end, 0);
        *end += 1;
        fs::create_dir_all(&folder).unwrap();
        let segment = fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(folder.join(format!("{start:020}.log")));
        segment.unwrap().write_all(&batch).unwrap();
        self
    }

    /// A batch for each key. With `!` before it, it is in an aborted transaction; with `+` a
    /// committed, with `?` an open one.
    fn write(&mut self, partition: &str, keys: &str) -> &mut Self {
        for word in keys.split_whitespace() {
            let key = word.trim_start_matches(['!', '+', '?']);
            let time = self.ends.get(partition).map_or(0, |end| *end);
            let mut batch = BatchBuilder::default()
                .producer(ProducerId(time), 0, 0)
                .transactional(key != word);
            batch.push(
                time,
                None,
                Some(json!({"order_id": key}).to_string().as_bytes()),
                &[],
            );
            self.append(partition, batch.build());
            if word.starts_with(['!', '+']) {
                let marker = Marker {
                    committed: word.starts_with('+'),
                    coordinator_epoch: 0,
                };
                self.append(partition, marker_batch(ProducerId(time), 0, marker, time));
            }
        }
        self
    }

    fn orders(&mut self, keys: &str) -> &mut Self {
        self.write("orders-0", keys)
    }

    fn commit(&mut self, partition: i32, offsets: &[i64]) -> &mut Self {
        let family = Family::ConsumerOffsets;
        let name = "OffsetCommit";
        for offset in offsets {
            let key = [
                ("group", "g".into()),
                ("topic", "orders".into()),
                ("partition", partition.into()),
            ];
            let value = encode_value(family, name, 3, &[("offset", (*offset).into())]);
            let mut batch = BatchBuilder::default();
            batch.push(0, Some(&encode_key(family, name, &key)), Some(&value), &[]);
            self.append("__consumer_offsets-3", batch.build());
        }
        self
    }

    fn record(
        &mut self,
        partition: &str,
        key: &str,
        value: Option<Value>,
        headers: &[(&str, &str)],
    ) {
        let value = value.map(|value| value.to_string().into_bytes());
        let headers: Vec<_> = headers
            .iter()
            .map(|(name, value)| (*name, Some(value.as_bytes())))
            .collect();
        let mut batch = BatchBuilder::default();
        batch.push(0, Some(key.as_bytes()), value.as_deref(), &headers);
        self.append(partition, batch.build());
    }

    fn rebalance(&mut self, generation: i64) -> &mut Self {
        let family = Family::ConsumerOffsets;
        let key = encode_key(family, "GroupMetadata", &[("group", "g".into())]);
        let value = encode_value(
            family,
            "GroupMetadata",
            3,
            &[("generation", generation.into())],
        );
        let mut batch = BatchBuilder::default();
        batch.push(0, Some(&key), Some(&value), &[]);
        self.append("__consumer_offsets-3", batch.build())
    }

    /// With hardly any memory, and small chunks.
    fn inspection(&self) -> Inspection {
        let paths = vec![self.folder.path().to_owned()];
        let mut settings = Settings {
            threads: 3,
            chunk_bytes: 4000,
            ..Settings::default()
        };
        settings.spill.bytes = 8000;
        Inspection {
            catalog: Catalog::open(&paths, Scope::default(), 1).unwrap(),
            settings,
            paths,
            ..Inspection::default()
        }
    }

    fn query(&self) -> Query {
        let source = Input::Topic {
            name: "orders".into(),
            key: "order_id".parse().unwrap(),
        };
        let sink = Input::File {
            path: self.folder.path().join("sink.csv"),
            key: "order_id".into(),
        };
        Query::new(source, sink, Some("g".into()))
    }

    fn run(&self, arguments: &str) -> Run {
        audit(
            self.folder.path(),
            self.folder.path(),
            &format!("--source-topic orders {arguments}"),
        )
    }

    fn save(&self, rows: &str) -> &Self {
        fs::write(self.folder.path().join("sink.csv"), rows.replace(' ', "\n")).unwrap();
        self
    }

    fn against(&self, sink: &str) -> Run {
        self.save(&format!("order_id {sink}"))
            .run("--group g --sink-file sink.csv")
    }
}

#[test]
fn the_place_of_a_run_among_the_commits_names_its_cause() {
    for (orders, commits, sink, cause) in [
        (
            "a b c d e f",
            &[2, 4, 6][..],
            "a b c e f",
            "committed before processing, and stopped",
        ),
        (
            "+a +b !x +c +d",
            &[8, 10],
            "a d",
            "committed before processing, and stopped",
        ),
        (
            "+a +b +c",
            &[3, 5],
            "a c",
            "committed before processing, and stopped",
        ),
        ("a b c d e f", &[2, 4, 6], "a f", "went on committing"),
        ("a b c d e f", &[2, 4, 6], "a b d e f", "this is no crash"),
        (
            "a b c d e f",
            &[2, 4, 6],
            "c d e f",
            "auto.offset.reset=latest",
        ),
        (
            "a b c d e f",
            &[2, 6],
            "a b c d c d e f",
            "crashed before committing",
        ),
        (
            "+a +b +c",
            &[1, 5],
            "a b c b c",
            "crashed before committing",
        ),
        ("a b c d", &[4], "a b a b c d", "crashed before committing"),
        ("a b c d e f", &[2, 6], "a b c d d e f", "retried a write"),
        ("a b c d", &[4, 2, 4], "a b c d c d", "moved back"),
        ("a b b c", &[4], "a b b c", "passed the repeats on"),
        ("a !b +b c", &[6], "a b b c", "did not commit"),
        ("a !b c", &[4], "a b c", "did not commit"),
    ] {
        let findings = World::new()
            .orders(orders)
            .commit(0, commits)
            .against(sink)
            .table("findings");
        assert_eq!(
            (findings.len(), &findings[0]["certainty"]),
            (1, &json!("proven")),
            "{orders} / {sink}"
        );
        assert_says(&findings[0]["cause"], cause);
    }
}

#[test]
fn lag_aborts_and_absorbed_repeats_are_no_fault() {
    let run = World::new()
        .orders("a a !x +b c ?y d")
        .commit(0, &[6])
        .against("a b");
    assert_eq!(
        (run.code, keys(&run, "pending"), counts(&run)),
        (0, vec!["c".into(), "d".into()], vec![1, 1, 0, 0])
    );
    assert_eq!(only(&run, "absorbed-duplicates")["severity"], "note");
    assert_eq!(only(&run, "pending-events")["count"], 2);
    let run = World::new().orders("a b").commit(0, &[2]).against("b a");
    assert_eq!(
        (run.code, run.table("findings"), run.table("keys")),
        (0, vec![], vec![])
    );
}

#[test]
fn a_rewind_shows_deliveries_that_the_sink_absorbed() {
    let mut world = World::new();
    assert_eq!(
        counts(
            &world
                .orders("a +b c d")
                .commit(0, &[5, 1])
                .against("a b c d")
        ),
        [0, 0, 0, 0]
    );
    assert_eq!(
        counts(&world.commit(0, &[5]).against("a b c d")),
        [3, 3, 0, 0]
    );
    assert_eq!(counts(&world.against("a b c d d")), [3, 2, 1, 0]);
}

#[test]
fn a_loss_after_the_last_match_of_its_partition_is_only_suspected() {
    let mut world = World::new();
    world
        .orders("a b c d")
        .commit(0, &[4])
        .write("orders-1", "e f")
        .commit(1, &[2]);
    let lost = world.against("a c e f").findings("lost-events");
    let summary: Vec<_> = lost
        .iter()
        .map(|lost| json!([lost["certainty"], lost["evidence"][0]["offset"]]))
        .collect();
    assert_eq!(summary, [json!(["proven", 1]), json!(["suspected", 3])]);
}

#[test]
fn a_sink_topic_counts_only_what_is_committed() {
    let mut world = World::new();
    world
        .orders("a b c d")
        .commit(0, &[4])
        .write("out-0", "!a +a !b +c ?d");
    let run = world.run("--group g --sink-topic out");
    assert_eq!(
        ["lost", "pending", "duplicated"].map(|status| keys(&run, status).concat()),
        ["b", "d", ""]
    );
}

#[test]
fn retention_explains_only_as_many_unexpected_keys_as_it_deleted() {
    let severity = |log_start, sink| {
        let run = World {
            log_start,
            ..World::new()
        }
        .orders("c d")
        .commit(0, &[log_start + 2])
        .against(sink);
        only(&run, "unexpected-keys")["severity"].clone()
    };
    assert_eq!(severity(2, "a b c d"), "note");
    assert_eq!(
        [
            severity(0, "a b c d"),
            severity(1, "a b c d"),
            severity(0, "c d e")
        ],
        ["warning"; 3]
    );
}

#[test]
fn ids_that_were_mangled_or_respelled_are_no_proven_loss() {
    let mut world = World::new();
    world.orders("a 123456789012345678 b Cd z").commit(0, &[5]);
    let run = world.against("a 1.23E+17 Cd z");
    assert_eq!(
        (keys(&run, "lost"), keys(&run, "unexpected")),
        (vec!["b".into()], vec![])
    );
    assert_eq!(only(&run, "mangled-ids")["evidence"][0]["line"], 3);
    for (sink, cause) in [
        ("a 123456789012345000 b Cd z", "spell keys"),
        ("a 123456789012345678 b CD z", "spell keys"),
        ("1 2", "--sink-key"),
    ] {
        let lost = only(&world.against(sink), "lost-events");
        assert_eq!(lost["certainty"], "suspected");
        assert_says(&lost["cause"], cause);
    }
}

#[test]
fn a_row_that_cannot_be_read_makes_a_loss_suspected() {
    let mut world = World::new();
    let run = world
        .orders("a b c")
        .commit(0, &[3])
        .save("n,order_id 1,a 2 3,c")
        .run("--group g --sink-file sink.csv");
    assert_eq!(only(&run, "lost-events")["certainty"], "suspected");
    assert_eq!(only(&run, "unaudited-records")["evidence"][0]["line"], 3);
}

#[test]
fn one_crash_in_several_partitions_is_one_finding() {
    let mut world = World::new();
    world.orders("a b c d").write("orders-1", "e f g");
    world.write("orders-2", "h i");
    world.commit(0, &[1, 3]).commit(1, &[2]).commit(2, &[2]);
    world.rebalance(2).commit(0, &[4]).commit(1, &[3]);
    // The crash cost the middle of one partition, the start of another and the end of a third.
    let lost = only(&world.against("a d g h"), "lost-events");
    assert_eq!(
        json!([lost["count"], lost["certainty"]]),
        json!([5, "proven"])
    );
    assert_eq!(
        lost["cause"],
        "the missing events end at a commit, so the consumer likely committed before processing, \
         and stopped in between."
    );
    let mut query = world.query();
    let audit =
        eos::internals::analyze::audit::run(&mut world.inspection(), None, &mut query).unwrap();
    let ranges = audit.lost_ranges.iter();
    assert!(ranges.clone().all(|range| range.verdict == Verdict::Lost));
    let offsets: Vec<_> = ranges.map(|range| range.offsets.clone()).collect();
    assert_eq!(offsets, [1..=2, 0..=1, 1..=1]);
}

#[test]
fn the_cause_that_a_rebalance_confirms_comes_first() {
    let mut world = World::new();
    world.orders("a b c d e f g").commit(0, &[4, 6]);
    world.rebalance(2).commit(0, &[7]);
    let lost = only(&world.against("a d e g"), "lost-events");
    let cause = lost["cause"].as_str().unwrap();
    assert!(cause.starts_with("the missing events end at a commit"));
    assert_says(&cause, "For 2 of them, later events under the same commit");
    assert_eq!(lost["evidence"][0]["offset"], 5);
}

/// The keys with a status, such as `lost:a`, in log order.
fn statuses(run: &Run) -> String {
    let entry = |row: &Value| format!("{}:{}", row["status"], row["key"]).replace('"', "");
    let entries: Vec<_> = run.table("keys").iter().map(entry).collect();
    entries.join(" ")
}

#[test]
fn the_last_change_of_a_row_decides_whether_the_table_must_hold_it() {
    for (changes, committed, sink, expected) in [
        ("a a b -b c", 5, "a c", "deleted:b"),
        ("a b -b b c", 5, "a c", "lost:b"),
        ("a c b -b b", 4, "a c", "pending:b"),
        ("a b -b c", 4, "a b c", "unexpected:b"),
        ("a b c -b", 3, "a b c", ""),
        ("a a b -b", 4, "a a", "duplicated:a deleted:b"),
    ] {
        for is_flagged in [false, true] {
            let mut world = World::new();
            for change in changes.split(' ') {
                let key = change.trim_start_matches('-');
                let is_delete = key != change;
                let row = json!({"order_id": key, "__deleted": is_delete.to_string()});
                let value = match (is_flagged, is_delete) {
                    (true, _) => Some(row),
                    (false, true) => None,
                    (false, false) => Some(json!({"order_id": key})),
                };
                world.record("orders-0", key, value, &[]);
            }
            let run = world.commit(0, &[committed]).against(sink);
            assert_eq!(statuses(&run), expected, "{changes} / {sink}");
            // A later delete, a history table or a soft delete would explain each of these.
            let is_sure = |it: &Value| it["certainty"] == "proven" && it["severity"] != "note";
            assert!(!run.table("findings").iter().any(is_sure));
        }
    }
}

#[test]
fn each_tools_delete_event_deletes_its_row() {
    for (key, insert, delete) in [
        (
            "after.id",
            r#"{"after":ROW,"source":{"lsn":1},"op":"c"}"#,
            r#"{"before":ROW,"after":null,"source":{"lsn":2},"op":"d"}"#,
        ),
        (
            "data.id",
            r#"{"database":"shop","type":"insert","data":ROW}"#,
            r#"{"database":"shop","type":"delete","data":ROW}"#,
        ),
        (
            "data[*].id",
            r#"{"data":[ROW],"database":"shop","type":"INSERT"}"#,
            r#"{"data":[ROW],"database":"shop","type":"DELETE"}"#,
        ),
        (
            "after.id",
            r#"{"op_type":"I","op_ts":"t","after":ROW}"#,
            r#"{"op_type":"D","op_ts":"t","before":ROW}"#,
        ),
    ] {
        let mut world = World::new();
        for (event, id) in [(insert, "a"), (insert, "b"), (delete, "a")] {
            let event = event.replace("ROW", &json!({"id": id}).to_string());
            world.record("orders-0", "k", Some(event.parse().unwrap()), &[]);
        }
        world.commit(0, &[3]).save("id b");
        let arguments = format!("--source-topic orders --group g --sink-file sink.csv --key {key}");
        let run = run_in(world.folder.path(), &arguments);
        assert_eq!(statuses(&run), "deleted:a", "{delete}");
        assert!(is_ok(&run));
    }
}

#[test]
fn only_this_consumers_dead_letters_count() {
    const TOPIC: &str = "kafka_dlt-original-topic";
    const GROUP: &str = "kafka_dlt-original-consumer-group";
    const CONNECT: &str = "__connect.errors.topic";
    for (topic, headers, flag, expected) in [
        ("orders.DLT", &[][..], "", "dead-lettered"),
        ("dlq-orders", &[], "", "dead-lettered"),
        ("error.orders.g", &[], "", "dead-lettered"),
        ("basement", &[(CONNECT, "orders")], "", "dead-lettered"),
        (
            "basement",
            &[],
            " --dead-letter-topic basement",
            "dead-lettered",
        ),
        ("basement", &[], "", "lost"),
        ("orders-failed", &[], "", "lost"),
        ("orders-eu-dlt", &[], "", "lost"),
        (
            "orders-dlt",
            &[(TOPIC, "orders"), (GROUP, "other")],
            "",
            "lost",
        ),
        ("basement", &[(TOPIC, "refunds")], "", "lost"),
        (
            "orders-retry",
            &[("kafka_original-topic", "orders")],
            "",
            "lost",
        ),
    ] {
        let mut world = World::new();
        world.orders("a b c").commit(0, &[3]).save("order_id a c");
        world.record(
            &format!("{topic}-0"),
            "b",
            Some(json!({"order_id": "b"})),
            headers,
        );
        let run = world.run(&format!("--group g --sink-file sink.csv{flag}"));
        assert_eq!(statuses(&run), format!("{expected}:b"), "{topic}");
        assert_eq!(run.code, i32::from(expected == "lost"));
        let is_suspected = run.table("findings")[0]["certainty"] == "suspected";
        assert_eq!(is_suspected, topic == "orders-retry");
    }
}

#[test]
fn a_dead_letter_keeps_the_offset_that_it_had() {
    let mut world = World::new();
    world.orders("a b c").commit(0, &[3]).save("p,o 0,0 0,2");
    let headers = [
        ("__connect.errors.topic", "orders"),
        ("__connect.errors.partition", "0"),
        ("__connect.errors.offset", "1"),
    ];
    world.record("dlq-0", "b", Some(json!("b")), &headers);
    let run = run_in(
        world.folder.path(),
        "--source-topic orders --group g --sink-file sink.csv --key @partition,@offset \
         --sink-key p,o",
    );
    assert_eq!(statuses(&run), "dead-lettered:0,1");
}

#[test]
fn each_item_of_a_list_is_judged_by_itself() {
    let mut world = World::new();
    for ids in [&["a", "b"][..], &["c"], &["d", "e", "f"]] {
        let items: Vec<_> = ids.iter().map(|id| json!({"id": id})).collect();
        world.record("orders-0", "k", Some(json!({"data": items})), &[]);
    }
    world.commit(0, &[3]).save("id a c d d f");
    let arguments = "--source-topic orders --group g --sink-file sink.csv --key data[*].id";
    let run = run_in(world.folder.path(), arguments);
    assert_eq!(statuses(&run), "lost:b duplicated:d lost:e");
}

#[test]
fn a_mirror_must_hold_each_key_as_often_as_its_source() {
    for (mirrored, expected) in [
        ("a b b c", ""),
        ("a b c", "lost:b"),
        ("a b b b c", "duplicated:b"),
    ] {
        let mut source = World::new();
        source.orders("a b b c");
        let mut target = World::new();
        let path = target.orders(mirrored).folder.path().display().to_string();
        let run = source.run(&format!("--sink-topic orders --sink-path {path}"));
        assert_eq!(statuses(&run), expected);
        assert_eq!(is_ok(&run), expected.is_empty());
    }
}

#[test]
fn rows_that_a_range_leaves_unjudged_get_no_ok() {
    let mut world = World::new();
    world.orders("a b c").save("order_id a b c z");
    let run = run_in(
        world.folder.path(),
        "--source-file sink.csv --sink-topic orders --key order_id --since 1970-01-01T00:00:00.001Z",
    );
    assert!(!is_ok(&run));
    assert_says(&run.json()["not_covered"], "1 key that only sink.csv holds");
    assert_says(&run.json()["summary"], "2 events in sink.csv took effect");
}

#[test]
fn a_time_range_narrows_the_keys_and_changes_no_verdict() {
    let mut world = World::new();
    world
        .orders("a b c d a")
        .commit(0, &[5])
        .save("order_id a a d z");
    let run = world.run("--group g --sink-file sink.csv --since 1970-01-01T00:00:00.002Z");
    assert_eq!(
        ["lost", "duplicated", "unexpected"].map(|status| keys(&run, status).concat()),
        ["c", "a", ""]
    );
}

#[test]
fn agrees_with_counting_in_memory_however_little_memory_it_has() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut world = World::new();
    let mut model = BTreeMap::<_, [u32; 3]>::new();
    const COMMITTED: i64 = 700;
    for partition in (0..1500)
        .map(|_| "orders-0")
        .chain((0..500).map(|_| "orders-1"))
    {
        let key = format!("k{}", random.u32(..2000));
        let kind = ["", "", "+", "!"][random.usize(..4)];
        let is_consumed =
            partition == "orders-0" && world.ends.get(partition).is_none_or(|end| *end < COMMITTED);
        world.write(partition, &format!("{kind}{key}"));
        let [in_source, consumed, _] = model.entry(key).or_default();
        *in_source += u32::from(kind != "!");
        *consumed += u32::from(kind != "!" && is_consumed);
    }
    let sink: Vec<_> = (0..2000)
        .map(|_| format!("k{}", random.u32(..2000)))
        .collect();
    sink.iter()
        .for_each(|key| model.entry(key.clone()).or_default()[2] += 1);
    let run = world.commit(0, &[COMMITTED]).against(&sink.join(" "));
    let status_of = |copies: &[u32; 3]| match copies {
        [_, _, (2..)] => "duplicated",
        [0, _, 1] => "unexpected",
        [(1..), 0, 0] => "pending",
        [(1..), _, 0] => "lost",
        _ => "",
    };
    for status in ["duplicated", "unexpected", "pending", "lost"] {
        let expected: Vec<_> = model
            .iter()
            .filter(|(_, copies)| status_of(copies) == status)
            .map(|(key, _)| &**key)
            .collect();
        assert!(expected.len() > 50);
        assert_eq!(keys(&run, status), expected, "{status}");
    }

    let report = eos::internals::checks::audit::check(&mut world.inspection(), None, world.query())
        .unwrap()
        .0;
    let mut json = Vec::new();
    eos::internals::render::json::write(&report, &mut json).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&json).unwrap()["keys"],
        run.json()["keys"]
    );
}
