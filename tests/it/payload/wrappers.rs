//! Keys inside strings, lists, compression, other framings and other formats.

use std::io::Write;

use eos::internals::payload::{FieldKind, FieldReader, redact_path};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;
use crate::support::testdata;

const ENVELOPE: &str = r#"{"type": "record", "name": "Outbox", "fields": [
    {"name": "payload", "type": ["null", "string"]},
    {"name": "tags", "type": {"type": "array", "items": "string"}},
    {"name": "by_user", "type": {"type": "map", "values": "long"}}]}"#;
const ENVELOPE_DATUM: &[u8] = b"\x02\x10{\"id\":7}\x04\x02a\x02b\x00\x02\x0aalice\x06\x00";

fn plain_keys(selector: &str, value: &[u8]) -> Vec<Result<String, Unreadable>> {
    keys(&Schemas::default(), selector, &valued(value))
}

fn plain_key(selector: &str, value: &[u8]) -> Result<String, Unreadable> {
    key(&Schemas::default(), selector, value)
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// Checks the fields of a value, and that the path of each reads its text.
fn assert_fields(schemas: &Schemas, value: &[u8], expected: &[(&str, &str)]) {
    let found = fields(schemas, &valued(value));
    let found: Vec<_> = found
        .iter()
        .map(|(path, text)| (&**path, &**text))
        .collect();
    assert_eq!(found, expected);
    for (path, text) in expected {
        assert_eq!(key(schemas, path, value).as_deref(), Ok(*text), "{path}");
    }
    // A value that is cut off anywhere does no harm.
    for end in 0..value.len() {
        fields(schemas, &valued(&value[..end]));
    }
}

fn assert_repeats(case: &str, flags: Option<&[&str]>) {
    let directory = testdata("payloads").join(case);
    let truth = truth(&directory.join("data"));
    let mut command = command();
    command.current_dir(directory);
    command.args(["dupes", ".", "--format=json"]);
    match flags {
        Some(flags) => command.args(flags),
        None => command.args(Vec::<String>::deserialize(&truth["flags"]).unwrap()),
    };
    let run = crate::support::Run::from(command.output().unwrap());
    let duplicates = run.table("duplicates");
    let mut repeated: Vec<_> = duplicates.iter().map(|row| row["key"].as_str()).collect();
    repeated.sort();
    assert_eq!(json!(repeated), truth["repeated"], "{case}");
    assert!(duplicates.iter().all(|row| row["cause"] == truth["cause"]));
    assert_eq!(run.code, 1, "{case}");
}

#[test]
fn each_wrapping_repeats_exactly_the_keys_that_were_sent_twice() {
    for case in [
        "apicurio-8-byte-id",
        "array-of-rows",
        "glue-avro",
        "gzip-in-value",
        "json-in-string",
        "msgpack-value",
        "tsv-value",
        "xml-value",
    ] {
        assert_repeats(case, None);
    }
    assert_repeats("xml-value", Some(&["--key", "re:<order_id>([^<]{1,20})"]));
    assert_repeats(
        "tsv-value",
        Some(&["--key", r"re:^(?:[^\t]*\t){3}([^\t]*)"]),
    );
    assert_repeats("gzip-in-value", Some(&["--key", r"re:ORD-\d+"]));
}

#[test]
fn dump_finds_a_record_by_any_item_of_its_list_and_by_its_place() {
    let rows = |flags: [&str; 2]| {
        let case = testdata("payloads/array-of-rows");
        let run = crate::eos!(
            "dump",
            case,
            "--records",
            "--format=jsonl",
            flags[0],
            flags[1]
        );
        run.stdout.lines().count()
    };
    assert_eq!(rows(["--key=data[*].order_id", "--equals=ORD-2180"]), 2);
    assert_eq!(rows(["--key=@partition,@offset", "--equals=0,7"]), 1);
}

#[test]
fn json_in_a_string_is_read_to_a_stated_depth() {
    let inner = json!({"id": "a\"b", "n": 1.50}).to_string();
    let value = json!({"payload": inner, "log": "[ERROR] {", "list": "[]"}).to_string();
    let expected = [
        ("payload.id", "a\"b"),
        ("payload.n", "1.5"),
        ("log", "[ERROR] {"),
        ("list", "[]"),
    ];
    assert_fields(&Schemas::default(), value.as_bytes(), &expected);
    assert_eq!(
        plain_key("log.id", value.as_bytes()),
        Err(Unreadable::Missing)
    );
    assert_eq!(plain_key("payload", value.as_bytes()), Ok(inner.clone()));
    let whole = json!(inner).to_string();
    assert_eq!(plain_key("n", whole.as_bytes()).unwrap(), "1.5");

    let nested = |depth| (0..depth).fold(inner.clone(), |text, _| json!({"p": text}).to_string());
    assert_eq!(plain_key("p.p.p.p.n", nested(4).as_bytes()).unwrap(), "1.5");
    let too_deep = plain_key("p.p.p.p.p.n", nested(5).as_bytes());
    assert_eq!(too_deep, Err(Unreadable::TooLarge));
}

#[test]
fn each_item_of_a_list_has_its_own_key_or_reason() {
    let value =
        br#"{"table":"t","data":[{"id":1,"v":"a"}, {"v":"b"}, null, {"id":"x,y","v":"c"}]}"#;
    let expected = |first: &str, last: &str| {
        let [missing, null] = [Unreadable::Missing, Unreadable::Null].map(Err);
        vec![Ok(first.to_owned()), missing, null, Ok(last.to_owned())]
    };
    assert_eq!(plain_keys("data[*].id", value), expected("1", "x,y"));
    assert_eq!(
        plain_keys("table,data[*].id,data[*].v", value),
        expected("t,1,a", r"t,x\,y,c")
    );
    let nested = plain_keys("[*].a[*]", br#"[{"a":[1,2]},{"a":"[3]"}]"#);
    assert_eq!(nested, ["1", "2", "3"].map(|key| Ok(key.to_owned())));
    assert_eq!(
        plain_keys("data[*].id", br#"{"data":[]}"#),
        [Err(Unreadable::Missing)]
    );
    assert_eq!(
        plain_keys("data[*]", br#"{"data":[1,2]"#),
        [Err(Unreadable::Malformed)]
    );
    let error = "a[*].id,b[*].id".parse::<Selector>().unwrap_err();
    assert!(error.contains("the same list"), "{error}");
}

#[test]
fn avro_and_protobuf_hold_json_lists_and_maps_too() {
    let mut avro = Schemas::default();
    avro.give_avro(ENVELOPE).unwrap();
    let mut protobuf = Schemas::default();
    let source = "syntax = \"proto3\"; message Outbox {
        string payload = 1; repeated string tags = 2; map<string, int64> by_user = 3; }";
    protobuf.give_proto(source, None, |_| None).unwrap();
    let message = b"\x0a\x08{\"id\":7}\x12\x01a\x12\x01b\x1a\x09\x0a\x05alice\x10\x03";
    let expected = [
        ("payload.id", "7"),
        ("tags[0]", "a"),
        ("tags[1]", "b"),
        (r#"by_user["alice"]"#, "3"),
    ];
    for (schemas, value) in [(&avro, ENVELOPE_DATUM), (&protobuf, message)] {
        assert_fields(schemas, value, &expected);
        assert_fields(schemas, &gzip(value), &expected);
        let tags = keys(schemas, "tags[*]", &valued(value));
        assert_eq!(tags, [Ok("a".into()), Ok("b".into())]);
    }
}

#[test]
fn an_apicurio_id_is_not_sought_in_confluents_registry() {
    let value = [&[0][..], &5u64.to_be_bytes(), ENVELOPE_DATUM].concat();
    let confluent = registry(&[json!({"id": 5, "schema": ENVELOPE})]);
    assert_eq!(
        key(&confluent, "tags[0]", &value),
        Err(Unreadable::Malformed)
    );

    let folder = tempfile::tempdir().unwrap();
    // PowerShell's `>` writes UTF-16.
    let units = "\u{feff}".encode_utf16().chain(ENVELOPE.encode_utf16());
    let bytes: Vec<_> = units.flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.path().join("5.avsc"), bytes).unwrap();
    let mut exported = Schemas::default();
    exported.load_export(folder.path()).unwrap();
    assert_eq!(key(&exported, "tags[0]", &value).unwrap(), "a");
}

#[test]
fn messagepack_gives_what_the_same_json_would() {
    let value = b"\x86\xa2id\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xa1n\xd0\x85\x07\x92\xc3\xc0\
        \xa1f\xcb\x3f\xf8\0\0\0\0\0\0\xa1b\xc4\x02\x00\xff\xa1t\xd6\xff\x00\x00\x01\x00";
    let expected = [
        ("id", "18446744073709551615"),
        ("n", "-123"),
        ("7[0]", "true"),
        ("f", "1.5"),
        ("b", "0x00ff"),
        ("t", "256"),
    ];
    assert_fields(&Schemas::default(), value, &expected);
    let longer = [&value[..], b"\0"].concat();
    assert_eq!(plain_key("id", &longer), Err(Unreadable::Malformed));
    assert_eq!(
        plain_key("[0]", &[0x91; 100_000]),
        Err(Unreadable::Malformed)
    );
}

#[test]
fn xml_has_attributes_lists_and_no_entities_of_its_own() {
    let value =
        b"<s:o xmlns:s='urn:s' id='1'>\n <i>a&amp;b</i><i u='kg'><![CDATA[2]]></i><e/></s:o>\n";
    let expected = [
        ("o.@id", "1"),
        ("o.i[0]", "a&b"),
        ("o.i[1].@u", "kg"),
        ("o.i[1].#text", "2"),
    ];
    assert_fields(&Schemas::default(), value, &expected);
    assert_eq!(
        plain_key("o.i[*].id", b"<o><i><id>1</id></i></o>").unwrap(),
        "1"
    );
    let with_entity = b"<!DOCTYPE o [<!ENTITY e 'x'>]><o>&e;</o>";
    assert_eq!(plain_key("o", with_entity), Err(Unreadable::Malformed));
    let deep = "<a>".repeat(10_000) + &"</a>".repeat(10_000);
    assert_eq!(plain_key("a", deep.as_bytes()), Err(Unreadable::Malformed));
}

#[test]
fn a_pattern_takes_the_rest_of_the_argument_and_never_gives_an_empty_key() {
    let record = Record {
        offset: 12,
        ..valued(b"id=a,b; n=")
    };
    let of = |selector| read(&Schemas::default(), selector, &record);
    assert_eq!(of("re:id=(.,.);").unwrap(), "a,b");
    assert_eq!(of("@partition,@offset,re:id=(.)").unwrap(), "3,12,a");
    assert_eq!(of("re:n=(.*)"), Err(Unreadable::NoMatch));
    assert_eq!(of("re:absent"), Err(Unreadable::NoMatch));
}

#[test]
fn a_value_that_inflates_too_far_is_refused() {
    let bomb = gzip(&vec![b' '; 1 << 20]).repeat(33);
    assert_eq!(plain_key("id", &bomb), Err(Unreadable::TooLarge));
}

#[test]
fn the_schema_in_connects_envelope_is_no_field() {
    let schemas = Schemas::default();
    let envelope = br#"{"schema":{"type":"int32"},"payload":1}"#;
    assert_fields(&schemas, envelope, &[("payload", "1")]);
    let other = br#"{"schema":{"type":"a"},"payload":1,"n":2}"#;
    assert_fields(
        &schemas,
        other,
        &[("schema.type", "a"), ("payload", "1"), ("n", "2")],
    );
}

#[test]
fn fields_tell_their_shape_and_kind() {
    let schemas = Schemas::default();
    let mut reader = FieldReader::new(&schemas);
    let record = valued(br#"{"a":[{"b":[null]},{"c":"1"}],"d":2}"#);
    let found: Vec<_> = reader
        .read(&record)
        .map(|field| (field.path, field.shape, field.kind))
        .collect();
    let expected = [
        ("a[0].b[0]", "a[*].b[*]", FieldKind::Null),
        ("a[1].c", "a[*].c", FieldKind::Text),
        ("d", "d", FieldKind::Number),
    ];
    assert_eq!(found, expected);
}

#[test]
fn redaction_hides_the_names_that_may_be_data() {
    for (path, expected) in [
        (r#"by_user["alice"].seen_at"#, "by_user.X.seen_at"),
        (r#"to["first@example.com"]"#, "to.X"),
        (
            "orders.ORD-17.total,@key.4111111111111111",
            "orders.X.total,@key.X",
        ),
        (
            "payload.address2[0].@id,header:b3,4",
            "payload.address2[0].@id,header:b3,4",
        ),
    ] {
        assert_eq!(redact_path(path, |_| "X".into()), expected);
        assert_eq!(redact_path(path, str::to_owned), path);
    }
}
