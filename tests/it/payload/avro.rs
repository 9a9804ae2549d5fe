use apache_avro::types::Value as Datum;
use apache_avro::writer::datum::GenericDatumWriter;
use apache_avro::{Decimal, Schema};
use fastrand::Rng;

use super::*;

fn encode(schema: &Value, datum: Datum) -> Vec<u8> {
    let schema = Schema::parse(schema.clone()).unwrap();
    GenericDatumWriter::builder(&schema)
        .build()
        .unwrap()
        .write_value_to_vec(datum)
        .unwrap()
}

/// A schema, a datum of it, and what that means.
fn sample(random: &mut Rng, depth: usize) -> (Value, Datum, Value) {
    let name = format!("T{}", random.u64(..));
    let long = random.i64(..) >> random.u32(..64);
    let count = random.usize(..3);
    let text = "ORD-é,\"".repeat(random.usize(..30));
    match random.usize(if depth == 0 {
        0..1
    } else if depth < 4 {
        0..14
    } else {
        5..14
    }) {
        0 | 1 => {
            let members: Vec<_> = (0..count + 2)
                .map(|at| (format!("f{at}"), sample(random, depth + 1)))
                .collect();
            let fields: Value = members
                .iter()
                .map(|(name, member)| json!({"name": name, "type": member.0}))
                .collect();
            let datum = Datum::Record(
                members
                    .iter()
                    .map(|(name, member)| (name.clone(), member.1.clone()))
                    .collect(),
            );
            let meaning = members
                .into_iter()
                .map(|(name, member)| (name, member.2))
                .collect();
            (
                json!({"type": "record", "name": name, "namespace": "shop", "fields": fields}),
                datum,
                meaning,
            )
        }
        2 => {
            let (items, datum, meaning) = sample(random, depth + 1);
            (
                json!({"type": "array", "items": items}),
                Datum::Array(vec![datum; count]),
                vec![meaning; count].into(),
            )
        }
        3 => {
            let (values, datum, meaning) = sample(random, depth + 1);
            let datum = Datum::Map(
                (0..count)
                    .map(|at| (format!("k.{at}"), datum.clone()))
                    .collect(),
            );
            let meaning = (0..count)
                .map(|at| (format!("k.{at}"), meaning.clone()))
                .collect();
            (json!({"type": "map", "values": values}), datum, meaning)
        }
        4 => match sample(random, depth + 1) {
            union if union.0.is_array() => union,
            (branch, ..) if count == 0 => (
                json!(["null", branch]),
                Datum::Union(0, Datum::Null.into()),
                Value::Null,
            ),
            (branch, datum, meaning) => (
                json!(["null", branch]),
                Datum::Union(1, datum.into()),
                meaning,
            ),
        },
        5 => (json!("string"), Datum::String(text.clone()), text.into()),
        6 => (json!("long"), Datum::Long(long), long.into()),
        7 => (
            json!({"type": "int", "logicalType": "date"}),
            Datum::Date(long as i32),
            (long as i32).into(),
        ),
        8 => (
            json!("boolean"),
            Datum::Boolean(count == 0),
            (count == 0).into(),
        ),
        9 => (json!("float"), Datum::Float(0.1), json!(0.1)),
        10 => (
            json!("double"),
            Datum::Double(long as f64 / 7.0),
            (long as f64 / 7.0).into(),
        ),
        11 => {
            let symbols = ["A", "B", "C"];
            let datum = Datum::Enum(count as u32, symbols[count].into());
            (
                json!({"type": "enum", "name": name, "symbols": symbols}),
                datum,
                symbols[count].into(),
            )
        }
        12 => (
            json!({"type": "fixed", "name": name, "size": 2}),
            Datum::Fixed(2, vec![255, 1]),
            "0xff01".into(),
        ),
        _ => {
            let schema =
                json!({"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2});
            (
                schema,
                Datum::Decimal(Decimal::new((long as i32).to_be_bytes()).unwrap()),
                (f64::from(long as i32) / 100.0).into(),
            )
        }
    }
}

#[test]
fn reads_what_apache_avro_writes_with_random_schemas() {
    let mut random = Rng::with_seed(2);
    for _ in 0..300 {
        let (schema, datum, expected) = sample(&mut random, 0);
        let bytes = encode(&schema, datum);
        let mut given = Schemas::default();
        given.give_avro(&schema.to_string()).unwrap();
        assert_reads_as(&given, &bytes, &expected, &mut random);
        let registered = registry(&[json!({"id": 9, "schema": schema.to_string()})]);
        assert_reads_as(&registered, &framed(9, &bytes), &expected, &mut random);
        assert_eq!(
            key(&registered, "f0", &framed(9, &bytes[..bytes.len() - 1])),
            Err(Unreadable::Malformed)
        );
    }
}

fn record_of(kind: Value) -> Schemas {
    let fields = json!([{"name": "first", "type": kind}, {"name": "id", "aliases": ["old_id"], "type": "long"}]);
    registry(&[
        json!({"id": 1, "schema": json!({"type": "record", "name": "R", "fields": fields}).to_string()}),
    ])
}

#[test]
fn reads_blocks_that_state_their_size_uuids_and_aliases() {
    let list = record_of(json!({"type": "array", "items": "long"}));
    let two_blocks = framed(1, &[3, 4, 2, 4, 2, 6, 0, 14]);
    assert_eq!(
        key(&list, "first,first[2],old_id", &two_blocks).unwrap(),
        r"[1\,2\,3],3,7"
    );
    let uuid = record_of(json!({"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"}));
    let bytes = framed(1, &Vec::from_iter(0..17));
    assert_eq!(
        key(&uuid, "first", &bytes).unwrap(),
        "00010203-0405-0607-0809-0a0b0c0d0e0f"
    );
}

#[test]
fn endless_lists_and_recursion_are_malformed() {
    let nulls = record_of(json!({"type": "array", "items": "null"}));
    assert_eq!(key(&nulls, "id", &framed(1, &[6, 0, 2])).unwrap(), "1");
    let endless = framed(1, &[0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0, 2]);
    assert_eq!(
        (key(&nulls, "id", &endless), nulls.decode(&endless)),
        (Err(Unreadable::Malformed), None)
    );
    let chain = record_of(json!(["null", "R"]));
    let links = |count| framed(1, &[vec![2; count], vec![0; count + 2]].concat());
    assert_eq!(key(&chain, "id", &links(100)).unwrap(), "0");
    assert_eq!(
        (
            key(&chain, "id", &links(99_999)),
            chain.decode(&links(99_999))
        ),
        (Err(Unreadable::Malformed), None)
    );
}
