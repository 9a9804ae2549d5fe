//! Key extraction, against real Kafka's logs and against other parsers.

mod avro;
mod json;
mod protobuf;
mod registry;
mod wrappers;

use std::collections::BTreeMap;

use eos::internals::format::{Batch, BatchBuilder, Decompressor, Record};
use eos::internals::payload::{
    FieldReader, KeyReader, Schemas, Selector, Unreadable, differs_in, fields,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{command, data, truth};

fn valued(value: &[u8]) -> Record<'_> {
    Record {
        value: Some(value),
        ..Record::default()
    }
}

/// The keys of a record in partition 3.
fn keys(schemas: &Schemas, selector: &str, record: &Record) -> Vec<Result<String, Unreadable>> {
    let selector: Selector = selector.parse().unwrap();
    KeyReader::new(&selector, schemas)
        .keys(3, record)
        .map(|key| Ok(String::from_utf8_lossy(key?).into_owned()))
        .collect()
}

fn read(schemas: &Schemas, selector: &str, record: &Record) -> Result<String, Unreadable> {
    let [only] = keys(schemas, selector, record).try_into().unwrap();
    only
}

fn key(schemas: &Schemas, selector: &str, value: &[u8]) -> Result<String, Unreadable> {
    read(schemas, selector, &valued(value))
}

fn framed(id: u32, body: &[u8]) -> Vec<u8> {
    [&[0], &id.to_be_bytes()[..], body].concat()
}

fn registry(registrations: &[Value]) -> Schemas {
    let mut schemas = Schemas::default();
    registrations
        .iter()
        .for_each(|registration| schemas.learn(&valued(registration.to_string().as_bytes())));
    schemas
}

/// The path and the key of every scalar in a document. A null has no key.
fn scalars(value: &Value, path: &str) -> Vec<(String, Option<String>)> {
    match value {
        Value::Object(members) => members
            .iter()
            .flat_map(|(name, value)| scalars(value, &format!("{path}[{}]", json!(name))))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(index, value)| scalars(value, &format!("{path}[{index}]")))
            .collect(),
        Value::Null => vec![(path.into(), None)],
        Value::String(text) => vec![(path.into(), Some(text.clone()))],
        Value::Number(number) if number.is_f64() => {
            vec![(path.into(), Some(number.as_f64().unwrap().to_string()))]
        }
        other => vec![(path.into(), Some(other.to_string()))],
    }
}

/// Checks the decoded form and every key of a binary payload, and that damaged forms of it do no harm.
fn assert_reads_as(schemas: &Schemas, bytes: &[u8], expected: &Value, random: &mut fastrand::Rng) {
    let sorted = |value: &Value| BTreeMap::from_iter(scalars(value, ""));
    assert_eq!(sorted(&schemas.decode(bytes).unwrap()), sorted(expected));
    let mut listed: Vec<_> = fields(schemas, &valued(bytes));
    listed.retain(|(path, _)| path != "@value");
    assert_eq!(listed.len(), sorted(expected).values().flatten().count());
    for (path, text) in listed {
        assert_eq!(key(schemas, &path, bytes), Ok(text), "{path} in {expected}");
    }
    for (path, text) in scalars(expected, "") {
        assert_eq!(
            key(schemas, &path, bytes),
            text.ok_or(Unreadable::Null),
            "{path} in {expected}"
        );
        let mut damaged = bytes.to_vec();
        damaged[random.usize(..bytes.len())] = random.u8(..);
        let _ = key(schemas, &path, &damaged);
    }
}

#[test]
fn real_serializers_repeat_exactly_the_keys_that_were_sent_twice() {
    let data = data("payloads");
    for case in truth(&data)["workload"]["dupes"].as_array().unwrap() {
        let mut command = command();
        command
            .current_dir(data.parent().unwrap())
            .args(["dupes", "data", "--format=json"]);
        let flags = [("topic", &case["topic"]), ("key", &case["key"])].into_iter();
        for (flag, value) in flags.chain(
            case["args"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(flag, value)| (&**flag, value)),
        ) {
            command.arg(format!("--{flag}={}", value.as_str().unwrap()));
        }
        let report: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        let duplicates = report["duplicates"].as_array().unwrap();
        let mut repeated: Vec<_> = duplicates.iter().map(|row| row["key"].as_str()).collect();
        repeated.sort();
        assert_eq!(json!(repeated), case["repeated"], "{}", case["topic"]);
        assert!(
            duplicates.iter().all(|row| row["cause"] == case["cause"]),
            "{}",
            case["topic"]
        );
        for count in ["records", "unreadable", "tombstones"] {
            assert_eq!(
                report["topics"][0][count], case[count],
                "{count} of {}",
                case["topic"]
            );
        }
    }
}

#[test]
fn without_the_registry_a_topic_is_never_called_clean() {
    let run = crate::eos!(
        "dupes",
        data("payloads").join("avro-two-versions-0"),
        "--key",
        "order.id"
    );
    assert!(
        run.code == 2 && run.stderr.contains("schema id 1 is unknown"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[test]
fn selectors_print_as_they_parse() {
    for text in [
        "order_id",
        "a.b[0].c",
        "[1].id",
        "header:ce.id",
        "@key",
        "a[*].b",
        "@partition,@offset,re:a,b",
        r#"["@offset"]"#,
        "@key.id,@timestamp",
        r#"a["b.c"].d"#,
    ] {
        assert_eq!(text.parse::<Selector>().unwrap().to_string(), text);
    }
    assert_eq!(" $.a , .b".parse::<Selector>().unwrap().to_string(), "a,b");
    for text in [
        "",
        "a..b",
        "a,",
        "a[",
        "a[x]",
        "re:(",
        "@offset.a",
        "a[0]b",
        "header:",
        "a]",
    ] {
        assert!(
            text.parse::<Selector>()
                .unwrap_err()
                .contains("A key looks like"),
            "{text}"
        );
    }
}

#[test]
fn parts_of_a_key_cannot_run_together() {
    let schemas = Schemas::default();
    let of = |value: Value| key(&schemas, "a,b", value.to_string().as_bytes());
    assert_eq!(of(json!({"a": "x", "b": 2})).unwrap(), "x,2");
    assert_ne!(
        of(json!({"a": "x,y", "b": "z"})),
        of(json!({"a": "x", "b": "y,z"}))
    );
    assert_ne!(
        of(json!({"a": "x\\", "b": "y,z"})),
        of(json!({"a": "x,y\\", "b": "z"}))
    );
    assert_eq!(of(json!({"a": "x"})), Err(Unreadable::Missing));
}

#[test]
fn record_keys_and_headers_are_keys_too() {
    let mut builder = BatchBuilder::default();
    let headers = [("id", Some(&b"old"[..])), ("id", Some(b"new"))];
    builder.push(
        0,
        Some(&7i64.to_be_bytes()),
        Some(br#"{"n":1,"same":[true],"gone":null}"#),
        &headers,
    );
    builder.push(
        0,
        Some(br#"{"id":7}"#),
        Some(br#"{"same":[true],"n":1.5}"#),
        &headers[1..],
    );
    builder.push(0, Some(b"deleted"), None, &[]);
    let bytes = builder.build();
    let mut decompressor = Decompressor::default();
    let schemas = Schemas::default();
    let records: Vec<_> = Batch::parse(&bytes)
        .unwrap()
        .records(&mut decompressor)
        .unwrap()
        .collect();
    assert_eq!(
        read(&schemas, "@key,header:id", &records[0]).unwrap(),
        "0x0000000000000007,new"
    );
    assert_eq!(read(&schemas, "@key.id", &records[1]).unwrap(), "7");
    assert_eq!(
        read(&schemas, "@key", &records[2]),
        Err(Unreadable::Tombstone)
    );
    assert_eq!(
        differs_in(&schemas, &records[0], &records[1]),
        ["n", "gone", "@key", "@key.id"]
    );
    let found = fields(&schemas, &records[1]);
    assert_eq!(found.len(), 4);
    for (selector, text) in found {
        assert_eq!(read(&schemas, &selector, &records[1]), Ok(text));
    }
}
