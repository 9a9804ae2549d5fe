use std::fs;

use super::*;

const AVRO: &str = r#"{"type": "record", "name": "P", "fields": [{"name": "id", "type": "long"}]}"#;
const PROTO: &str = r#"syntax = "proto3"; message P { int64 id = 1; }"#;

#[test]
fn a_topic_that_changes_its_format_keeps_its_keys() {
    let schemas = registry(&[
        json!({"id": 1, "schema": AVRO, "deleted": true}),
        json!({"id": 1, "subject": ":.staging:other", "version": 1, "schema": "\"string\""}),
        json!({"id": 2, "schemaType": "PROTOBUF", "schema": PROTO}),
    ]);
    let json = br#"{"id": "21"}"#;
    for value in [
        json.to_vec(),
        framed(1, &[42]),
        framed(2, &[0, 8, 21]),
        framed(3, json),
    ] {
        assert_eq!(key(&schemas, "id", &value).unwrap(), "21");
    }
    assert_eq!(
        differs_in(&schemas, &valued(json), &valued(&framed(1, &[42]))),
        [""; 0]
    );
    assert_eq!(schemas.decode(json), None);
}

#[test]
fn a_schema_that_is_missing_or_invalid_is_named_by_its_id() {
    let schemas = registry(&[json!({"id": 1, "schema": "\"shop.Undefined\""})]);
    assert_eq!(
        key(&schemas, "id", &framed(1, &[42])),
        Err(Unreadable::InvalidSchema(1))
    );
    let missing = key(&schemas, "id", &framed(77, &[42]))
        .unwrap_err()
        .to_string();
    assert!(
        missing.contains("schema id 77") && missing.contains("--schemas"),
        "{missing}"
    );
}

#[test]
fn references_are_followed_even_in_a_circle() {
    let refer = |subject| json!([{"name": "any", "subject": subject, "version": 1}]);
    let outer = r#"{"type": "record", "name": "Outer", "fields": [{"name": "p", "type": "P"}]}"#;
    let importing = r#"syntax = "proto3"; import "p.proto"; message Outer { P p = 1; }"#;
    let schemas = registry(&[
        json!({"id": 1, "subject": "p", "version": 1, "schema": AVRO, "references": refer("outer")}),
        json!({"id": 2, "subject": "outer", "version": 1, "schema": outer, "references": refer("p")}),
        json!({"id": 3, "subject": "p.proto", "version": 1, "schemaType": "PROTOBUF", "schema": PROTO}),
        json!({"id": 4, "schemaType": "PROTOBUF", "schema": importing, "references": refer("p.proto")}),
    ]);
    assert_eq!(key(&schemas, "p.id", &framed(2, &[42])).unwrap(), "21");
    assert_eq!(
        key(&schemas, "p.id", &framed(4, &[0, 10, 2, 8, 21])).unwrap(),
        "21"
    );
}

#[test]
fn a_framed_record_key_is_decoded() {
    let schemas = registry(&[json!({"id": 1, "schema": "\"string\""})]);
    let bytes = framed(1, b"\x04ab");
    assert_eq!(
        read(
            &schemas,
            "@key",
            &Record {
                key: Some(&bytes),
                ..valued(b"")
            }
        )
        .unwrap(),
        "ab"
    );
}

#[test]
fn an_export_may_hold_answers_or_files_named_by_id() {
    let folder = tempfile::tempdir().unwrap();
    let mut schemas = Schemas::default();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("payments-v9.avsc", AVRO);
    assert!(
        schemas
            .load_export(folder.path())
            .unwrap_err()
            .to_string()
            .contains("no schema with an id")
    );
    write(
        "all.json",
        &json!([{"subject": "p", "version": 1, "id": 1, "schema": AVRO}]).to_string(),
    );
    write("2.json", &json!({"schema": AVRO}).to_string());
    write("3.avsc", &format!("\u{feff}{AVRO}"));
    write("schema-4.proto", PROTO);
    schemas.load_export(folder.path()).unwrap();
    for value in [
        framed(1, &[42]),
        framed(2, &[42]),
        framed(3, &[42]),
        framed(4, &[0, 8, 21]),
    ] {
        assert_eq!(key(&schemas, "id", &value).unwrap(), "21");
    }
    assert_eq!(
        key(&schemas, "id", &framed(9, &[42])),
        Err(Unreadable::MissingSchema(9))
    );
}

#[test]
fn a_proto_file_finds_its_imports_and_lists_its_messages() {
    let folder = tempfile::tempdir().unwrap();
    let mut schemas = Schemas::default();
    let main = folder.path().join("shop/main.proto");
    fs::create_dir(main.parent().unwrap()).unwrap();
    fs::write(main.with_file_name("p.proto"), PROTO).unwrap();
    fs::write(
        &main,
        r#"syntax = "proto3"; package shop; import "shop/p.proto"; message Outer { P p = 1; }"#,
    )
    .unwrap();
    assert!(
        schemas
            .load_proto(&main, Some("Outre"))
            .unwrap_err()
            .to_string()
            .ends_with("P, shop.Outer")
    );
    schemas.load_proto(&main, None).unwrap();
    assert_eq!(key(&schemas, "p.id", &[10, 2, 8, 21]).unwrap(), "21");
    let error = schemas
        .give_proto("message {", None, |_| None)
        .unwrap_err()
        .to_string();
    assert!(error.starts_with("1:9"), "{error}");
}
