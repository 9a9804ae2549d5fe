//! Selectors, schemas, and payloads in every format.
#![no_main]

use std::sync::LazyLock;

use eos::internals::format::Record;
use eos::internals::payload::{self, KeyReader, Schemas, Selector};
use eos_fuzz::{files, join, records, seed, split};

const CASE: &str = "kafka/4.3.1/payloads";

static REGISTRY: LazyLock<Schemas> = LazyLock::new(|| {
    let mut schemas = Schemas::default();
    for (_, bytes) in
        files(CASE, ".log").filter(|(path, _)| path.to_string_lossy().contains("_schemas"))
    {
        for batch in eos::internals::format::Batch::all(&bytes) {
            batch
                .records(&mut Default::default())
                .unwrap()
                .for_each(|record| schemas.learn(&record));
        }
    }
    schemas
});

/// Each payload without a schema of its own, and with each registered one.
fn seeds() -> Vec<Vec<u8>> {
    let (registered, payloads): (Vec<_>, Vec<_>) = records(CASE)
        .into_iter()
        .partition(|[topic, ..]| topic == b"_schemas");
    let source = |value: &[u8]| {
        Some(
            serde_json::from_slice::<serde_json::Value>(value).ok()?["schema"]
                .as_str()?
                .into(),
        )
    };
    let sources = registered.iter().filter_map(|[.., value]| source(value));
    let sources: Vec<Vec<u8>> = sources
        .chain(files(CASE, ".proto").map(|(_, bytes)| bytes))
        .chain([Vec::new()])
        .collect();
    let selectors = [
        "order_id",
        "payment_id",
        "payload.after.id",
        "items[0].sku,@key",
        "header:id,@key.id",
        "@value",
        "items[*].sku,items[*].n",
        "re:id.(.*)",
    ];
    let pairs = payloads
        .iter()
        .filter(|[topic, ..]| !topic.starts_with(b"__"))
        .flat_map(|payload| sources.iter().map(move |source| (payload, source)));
    let seed = |(([_, key, value], source), selector): ((&[Vec<u8>; 3], &Vec<u8>), &str)| {
        join(&[selector.as_bytes(), key, value, value, source])
    };
    pairs.zip(selectors.into_iter().cycle()).map(seed).collect()
}

libfuzzer_sys::fuzz_target!(init: seed("payload", seeds()), |input: &[u8]| {
    let [selector, key, first, second, source] = split(input);
    let [first, second] = [first, second].map(|value| Record { key: Some(key), value: Some(value), ..Record::default() });
    let (mut given, source) = (Schemas::default(), String::from_utf8_lossy(source));
    if !source.is_empty() {
        given.learn(&second);
        _ = given.give_avro(&source).or_else(|_| given.give_proto(&source, None, |_| None));
    }
    let schemas = if source.is_empty() { &*REGISTRY } else { &given };
    payload::differs_in(schemas, &first, &second);
    first.value.and_then(|value| schemas.decode(value)).or(schemas.decode_key(key));

    let Ok(selector) = String::from_utf8_lossy(selector).parse::<Selector>() else { return };
    let mut experienced = KeyReader::new(&selector, schemas);
    experienced.keys(0, &first).count();
    let mut fresh = KeyReader::new(&selector, schemas);
    assert!(experienced.keys(0, &second).eq(fresh.keys(0, &second)), "a learnt layout changed the key");
});
