use fastrand::Rng;
use prost_reflect::prost::Message;
use prost_reflect::{
    DynamicMessage, FieldDescriptor, Kind, MapKey, MessageDescriptor, Value as Datum,
};

use super::*;

const PROTO: &str = r#"syntax = "proto3"; package shop;
    import "google/protobuf/wrappers.proto";
    message All {
        map<string, string> labels = 20; map<int32, Line> lines_by_number = 21;
        int32 a = 1; int64 b = 2; uint32 c = 3; uint64 d = 4; sint32 e = 5; sint64 f = 6; fixed32 g = 7; fixed64 h = 8;
        sfixed32 i = 9; sfixed64 j = 10; float k = 11; double l = 12; bool m = 13; string order_id = 14; bytes o = 15;
        Status status = 16; optional int32 maybe = 17; All child = 18; repeated Line lines = 19;
        repeated sint64 packed = 22; repeated fixed32 loose = 23 [packed = false]; repeated string tags = 24;
        oneof method { string card = 25; Line line = 26; }
        google.protobuf.StringValue wrapped = 3000;
        message Line { string sku = 1; Status status = 2; }
        enum Status { UNKNOWN = 0; PAID = 1; }
    }"#;

fn descriptor() -> MessageDescriptor {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.proto"), PROTO).unwrap();
    let mut compiler = protox::Compiler::new([folder.path()]).unwrap();
    compiler
        .open_file("all.proto")
        .unwrap()
        .descriptor_pool()
        .get_message_by_name("shop.All")
        .unwrap()
}

fn message(descriptor: MessageDescriptor, random: &mut Rng) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    for field in descriptor.fields() {
        let datum = match field.kind() {
            _ if random.bool() => continue,
            Kind::Message(entry) if field.is_map() => {
                let key = datum(&entry.map_entry_key_field(), random)
                    .into_map_key()
                    .unwrap();
                Datum::Map([(key, datum(&entry.map_entry_value_field(), random))].into())
            }
            _ if field.is_list() => Datum::List((0..3).map(|_| datum(&field, random)).collect()),
            _ => datum(&field, random),
        };
        message.set_field(&field, datum);
    }
    message
}

fn datum(field: &FieldDescriptor, random: &mut Rng) -> Datum {
    let long = random.i64(..) >> random.u32(..64);
    match field.kind() {
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Datum::I32(long as i32),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Datum::I64(long),
        Kind::Uint32 | Kind::Fixed32 => Datum::U32(long as u32),
        Kind::Uint64 | Kind::Fixed64 => Datum::U64(long as u64),
        Kind::Float => Datum::F32(f32::from(long as i8) / 4.0),
        Kind::Double => Datum::F64(long as f64 / 7.0),
        Kind::Bool => Datum::Bool(random.bool()),
        Kind::String => Datum::String(format!("é{long}")),
        Kind::Bytes => Datum::Bytes(vec![0xff, long as u8].into()),
        Kind::Enum(_) => Datum::EnumNumber(random.i32(0..2)),
        Kind::Message(descriptor) => Datum::Message(message(descriptor, random)),
    }
}

fn meaning(datum: &Datum) -> Value {
    let name = |key: &MapKey| {
        key.as_str()
            .map_or_else(|| key.as_i32().unwrap().to_string(), String::from)
    };
    match datum {
        Datum::I32(number) => json!(number),
        Datum::I64(number) => json!(number),
        Datum::U32(number) => json!(number),
        Datum::U64(number) => json!(number),
        Datum::F32(number) => json!(number),
        Datum::F64(number) => json!(number),
        Datum::Bool(flag) => json!(flag),
        Datum::String(text) => json!(text),
        Datum::Bytes(bytes) => json!(format!("0x{bytes:x}")),
        Datum::EnumNumber(number) => json!(["UNKNOWN", "PAID"][*number as usize]),
        Datum::List(items) => items.iter().map(meaning).collect(),
        Datum::Map(entries) => entries
            .iter()
            .map(|(key, value)| (name(key), meaning(value)))
            .collect(),
        Datum::Message(message) => match message.get_field_by_name("value") {
            Some(wrapped) => meaning(&wrapped),
            None => message
                .fields()
                .map(|(field, value)| (field.name().to_owned(), meaning(value)))
                .collect(),
        },
    }
}

fn registered(source: &str) -> Schemas {
    registry(&[json!({"id": 4, "schemaType": "PROTOBUF", "schema": source})])
}

#[test]
fn reads_what_prost_reflect_writes() {
    let mut random = Rng::with_seed(3);
    let descriptor = descriptor();
    let mut given = Schemas::default();
    let registered = registered(PROTO);
    given.give_proto(PROTO, Some("All"), |_| None).unwrap();
    for _ in 0..100 {
        let message = message(descriptor.clone(), &mut random);
        let bytes = message.encode_to_vec();
        let expected = meaning(&Datum::Message(message));
        assert_reads_as(&given, &bytes, &expected, &mut random);
        assert_reads_as(
            &registered,
            &framed(4, &[&[0], &bytes[..]].concat()),
            &expected,
            &mut random,
        );
        assert_eq!(
            key(&given, "a", &bytes[..bytes.len() - 1]),
            Err(Unreadable::Malformed)
        );
    }
}

#[test]
fn follows_the_rules_for_repeats_zeros_and_message_positions() {
    let schemas = registered(PROTO);
    let all =
        |selector, fields: &[u8]| key(&schemas, selector, &framed(4, &[&[0], fields].concat()));
    assert_eq!(all("orderId", b"\x72\x01x\x72\x01y").unwrap(), "y");
    assert_eq!(
        all(
            "child.a,child.b",
            b"\x92\x01\x02\x08\x01\x92\x01\x02\x10\x02"
        )
        .unwrap(),
        "1,2"
    );
    assert_eq!(
        all("card", b"\xca\x01\x01x\xd2\x01\x00"),
        Err(Unreadable::Missing)
    );
    assert_eq!(
        all("order_id,a,status", b"\x72\x01x").unwrap(),
        "x,0,UNKNOWN"
    );
    for absent in ["a", "order_id,b", "maybe,b"] {
        assert_eq!(all(absent, b"\x10\x01"), Err(Unreadable::Missing));
    }
    assert_eq!(all("order_id", b"\x70\x01"), Err(Unreadable::Malformed));
    // Line is the first nested message: the entries of the two maps before it do not count.
    assert_eq!(
        key(&schemas, "sku", &framed(4, b"\x04\x00\x00\x0a\x01x")).unwrap(),
        "x"
    );
}

#[test]
fn tolerates_groups_and_imports_that_are_not_at_hand() {
    let schemas = registered(
        r#"syntax = "proto2"; import "validate/validate.proto"; import "google/type/money.proto";
        message M { optional google.type.Money total = 1; optional group G = 2 { optional int32 n = 1; }
                    optional string id = 3 [(validate.rules).string.min_len = 1]; }"#,
    );
    assert_eq!(
        key(
            &schemas,
            "id,g.n",
            &framed(4, b"\x00\x0a\x02\x10\x05\x13\x08\x07\x14\x1a\x01x")
        )
        .unwrap(),
        "x,7"
    );
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| {
        let wrap = |inner: Vec<u8>, _| {
            let mut outer = vec![0x92, 0x01];
            eos::internals::format::put_uvarint(&mut outer, inner.len() as u64);
            [outer, inner].concat()
        };
        framed(4, &[vec![0], (0..depth).fold(Vec::new(), wrap)].concat())
    };
    assert!(registered(PROTO).decode(&nested(100)).is_some());
    assert_eq!(registered(PROTO).decode(&nested(5000)), None);
}
