use fastrand::Rng;

use eos::internals::format::ValueAt;

use super::*;

fn plain(selector: &str, json: &str) -> Result<String, Unreadable> {
    key(&Schemas::default(), selector, json.as_bytes())
}

/// Few names and values, so that paths hit, names repeat and remembered layouts meet near misses.
fn document(random: &mut Rng, depth: usize) -> String {
    let space = |random: &mut Rng| ["", "", "", "", " ", "\n\t"][random.usize(..6)];
    let scalars = [
        r#""x""#,
        r#""""#,
        r#""\"a\":1,\\""#,
        r#""a long text from S\u00e3o Paulo, 대전 and \/ elsewhere""#,
        "0",
        "-12",
        "1234567890123456789",
        "2.50",
        "1e3",
        "true",
        "null",
    ];
    let count = random.usize(..4);
    let body = match random.usize(if depth == 0 {
        0..3
    } else if depth < 4 {
        0..6
    } else {
        5..6
    }) {
        0 | 1 => {
            let members = (0..count).map(|_| {
                let name = [
                    "a",
                    "b",
                    r"\u0061",
                    "a name that is longer than thirty-two bytes",
                ][random.usize(..4)];
                format!(
                    "{}\"{name}\"{}:{}",
                    space(random),
                    space(random),
                    document(random, depth + 1)
                )
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        2 => format!(
            "[{}]",
            (0..count)
                .map(|_| document(random, depth + 1))
                .collect::<Vec<_>>()
                .join(",")
        ),
        _ => scalars[random.usize(..scalars.len())].into(),
    };
    format!("{}{body}{}", space(random), space(random))
}

fn mutate(text: &str, random: &mut Rng) -> String {
    let mut characters: Vec<_> = text.chars().collect();
    let at = random.usize(..characters.len());
    let other = random
        .choice("{}[]\",:\\01-. \n\u{1}".chars().collect::<Vec<_>>())
        .unwrap();
    match random.u8(..4) {
        0 => characters.truncate(at),
        1 => characters[at] = other,
        2 => characters.insert(at, other),
        _ => _ = characters.remove(at),
    }
    characters.into_iter().collect()
}

fn by_serde(text: &str, path: &[Value]) -> Result<Value, Unreadable> {
    let root = serde_json::from_str::<Value>(text)
        .ok()
        .filter(|root| root.is_object() || root.is_array());
    path.iter()
        .try_fold(
            root.ok_or(Unreadable::Malformed)?,
            |value, step| match step.as_str().map_or_else(
                || value.get(step.as_u64()? as usize),
                |name| value.get(name),
            ) {
                Some(Value::Null) => Err(Unreadable::Null),
                child => child.cloned().ok_or(Unreadable::Missing),
            },
        )
}

#[test]
fn agrees_with_serde_json_on_documents_and_their_mutations() {
    let mut random = Rng::with_seed(1);
    let schemas = Schemas::default();
    let mut keys = 0;
    for path in [
        json!(["a"]),
        json!(["a", "b"]),
        json!([1]),
        json!(["b", 0, "a"]),
        json!([0, 1]),
    ] {
        let path = path.as_array().unwrap();
        let selector: Selector = path
            .iter()
            .map(|step| format!("[{step}]"))
            .collect::<String>()
            .parse()
            .unwrap();
        // One reader fills its memory and overflows. The other stays young, and meets each mutation after its original.
        let mut old = KeyReader::new(&selector, &schemas);
        for _ in 0..1500 {
            let original = document(&mut random, 0);
            let mut young = KeyReader::new(&selector, &schemas);
            for text in [
                original.clone(),
                mutate(&original, &mut random),
                mutate(&original, &mut random),
                original,
            ] {
                let read = |reader: &mut KeyReader| {
                    let key = reader.keys(0, &valued(text.as_bytes())).next().unwrap();
                    key.map(|key| String::from_utf8_lossy(key).into_owned())
                };
                let found = read(&mut young);
                assert_eq!(read(&mut old), found);
                let listed = fields(&schemas, &valued(text.as_bytes()));
                if !text.trim_start().starts_with(['{', '[']) {
                    // It may now be a tab-separated line, which has none of these paths.
                    assert!(found.is_err(), "{text}");
                    continue;
                }
                if by_serde(&text, &[]).is_err() {
                    assert_eq!(listed[0].0, "@value", "{text}");
                }
                match by_serde(&text, path) {
                    Err(reason) => assert_eq!(found, Err(reason), "{selector} in {text}"),
                    Ok(Value::String(expected)) => {
                        assert_eq!(found, Ok(expected), "{selector} in {text}")
                    }
                    Ok(Value::Number(number)) => {
                        assert_eq!(found.unwrap().parse().ok(), number.as_f64(), "{text}")
                    }
                    Ok(_) => assert!(found.is_ok(), "{selector} in {text}"),
                }
                keys += usize::from(by_serde(&text, path).is_ok());
            }
        }
    }
    assert!(keys > 1000, "{keys}");
}

#[test]
fn values_compare_by_value_and_keep_every_digit() {
    for (spelling, expected) in [
        ("1.50", "1.5"),
        ("15e-1", "1.5"),
        ("1.0E+2", "100"),
        ("-0.0", "0"),
        ("-0.00120", "-0.0012"),
        ("1e999", "1e999"),
        ("100000000000000000017", "100000000000000000017"),
        ("0.10000000000000000001", "0.10000000000000000001"),
        (r#""\ud83d\ude00\/""#, "😀/"),
        (r#""1.50""#, "1.50"),
        (
            r#"{"z": 1.0, "\u0061": [2, 100000000000000000017]}"#,
            r#"{"a":[2,"100000000000000000017"],"z":1}"#,
        ),
    ] {
        assert_eq!(
            plain("id", &format!(r#"{{"id":{spelling},"next":0}}"#)).unwrap(),
            expected
        );
    }
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| {
        format!(
            r#"{{"deep":{}{},"id":1}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    assert_eq!(plain("id", &nested(127)).unwrap(), "1");
    assert_eq!(plain("id", &nested(100_000)), Err(Unreadable::Malformed));
    assert_eq!(
        fields(&Schemas::default(), &valued(nested(100_000).as_bytes()))[0].0,
        "@value"
    );
}

#[test]
fn a_value_with_huge_paths_or_size_counts_as_one_field_and_still_gives_its_key() {
    for value in [
        json!({"n".repeat(50_000): vec![0; 50_000], "id": 1}),
        json!({"text": "x".repeat(3 << 20), "id": 1}),
    ] {
        let value = value.to_string();
        let schemas = Schemas::default();
        let paths: Vec<_> = fields(&schemas, &valued(value.as_bytes()))
            .into_iter()
            .map(|(path, _)| path)
            .collect();
        assert_eq!(
            (paths, plain("id", &value)),
            (vec!["@value".into()], Ok("1".into()))
        );
    }
}

/// Fills each `S` of a layout with a string and each `B` with another scalar. The first is the usual one.
fn fill(layout: &str, random: &mut Rng) -> String {
    const STRINGS: [&str; 7] = [
        r#""ORD-0123456789ab""#,
        r#""""#,
        r#""fifteen letters""#,
        r#""5c0ffee5-0000-4000-8000-0123456789ab""#,
        r#""a text that is longer than the forty-eight bytes that are looked at first""#,
        r#""ring \"twice\"""#,
        r#""{\"inner\":1}""#,
    ];
    const BARE: [&str; 11] = [
        "17",
        "0",
        "0.5",
        "10.25",
        "-3",
        "1e3",
        "123456789012345.5",
        "1234567890123456789",
        "true",
        "false",
        "null",
    ];
    let mut pick = |scalars: &[&'static str]| match random.u8(..4) {
        0 => scalars[random.usize(..scalars.len())],
        _ => scalars[0],
    };
    let pieces = layout.chars().map(|character| match character {
        'S' => pick(&STRINGS).to_owned(),
        'B' => pick(&BARE).to_owned(),
        other => other.into(),
    });
    pieces.collect()
}

/// The documents lie end to end, so a check that ran past one would find the next.
fn assert_side_by_side_as_alone(texts: &[String], selector: &Selector) {
    let schemas = Schemas::default();
    let alone = |text: &String| {
        let mut fresh = KeyReader::new(selector, &schemas);
        let key = fresh.keys(0, &valued(text.as_bytes())).next().unwrap();
        key.map(Vec::from)
    };
    let mut reader = KeyReader::new(selector, &schemas);
    let mut found = 0;
    for texts in texts.chunks(100) {
        let mut end = 0;
        let values = texts.iter().map(|text| {
            let start = end;
            end += text.len() as u32;
            ValueAt { start, end }
        });
        let values: Vec<_> = values.collect();
        reader.usual_keys(texts.concat().as_bytes(), &values, |index, key| {
            found += 1;
            assert_eq!(Ok(key.into()), alone(&texts[index]), "{}", texts[index]);
        });
        for text in texts {
            reader.only_key_in(text.as_bytes());
        }
    }
    let readable = texts.iter().filter(|text| alone(text).is_ok()).count();
    assert!(found >= readable / 2, "{found} of {readable}");
}

#[test]
fn a_reader_that_knows_the_usual_layout_reads_like_one_that_does_not() {
    let mut random = Rng::with_seed(2);
    let schemas = Schemas::default();
    let selector: Selector = "a".parse().unwrap();
    for layout in [
        r#"{"a":S}"#,
        r#"{"a":B}"#,
        r#"{"kind":"paid","n":B,"a":S,"items":[{"sku":S,"count":B}],"fixed":1,"last":B}"#,
        r#"{ "a": S, "a name that is longer than thirty-two bytes": B, "a": B } "#,
        r#"{"n":[B,B,S],"a":{"b":B},"c":{"a":S}}"#,
        r#"{"schema":{"type":"struct","optional":false},"payload":{"n":B,"s":S}}"#,
    ] {
        let mut key_reader = KeyReader::new(&selector, &schemas);
        let mut field_reader = FieldReader::new(&schemas);
        let mut texts = Vec::new();
        for _ in 0..2500 {
            let mut text = fill(layout, &mut random);
            if random.u8(..6) == 0 {
                text = mutate(&text, &mut random);
            }
            let record = valued(text.as_bytes());
            let mut fresh = KeyReader::new(&selector, &schemas);
            let key = key_reader.keys(0, &record).next();
            assert_eq!(key, fresh.keys(0, &record).next(), "{text}");
            if text.starts_with('{') && by_serde(&text, &[]).is_err() {
                assert_eq!(key, Some(Err(Unreadable::Malformed)), "{text}");
            }
            let list =
                |reader: &mut FieldReader| format!("{:?}", Vec::from_iter(reader.read(&record)));
            assert_eq!(
                list(&mut field_reader),
                list(&mut FieldReader::new(&schemas)),
                "{text}"
            );
            texts.push(text);
        }
        assert_side_by_side_as_alone(&texts, &selector);
    }
}
