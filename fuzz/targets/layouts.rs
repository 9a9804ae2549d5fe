//! Streams of JSON documents, one on each line. What a reader has learned from some must not change how it reads another.
#![no_main]

use eos::internals::format::{Record, ValueAt};
use eos::internals::payload::{FieldReader, KeyReader, Schemas, Selector};
use eos_fuzz::seed;

/// Enough for a reader to settle on the first line's layout.
const ROUNDS_OF_FIRST_LINE: usize = 40;

fn seeds() -> Vec<Vec<u8>> {
    let line = |id: &str, amount: &str| {
        format!(
            r#"{{"kind":"paid","id":"{id}","items":[{{"n":1}}],"amount":{amount},"note":null}}"#
        )
    };
    let lines = [line("a-1", "10.5"), line("b-22", "7"), line("c-3", "0")];
    vec![lines.join("\n").into()]
}

libfuzzer_sys::fuzz_target!(init: seed("layouts", seeds()), |input: &[u8]| {
    let schemas = Schemas::default();
    let selector: Selector = "id".parse().unwrap();
    let mut keys = KeyReader::new(&selector, &schemas);
    let mut fields = FieldReader::new(&schemas);
    let mut values = Vec::new();
    for (number, value) in input.split(|byte| *byte == b'\n').enumerate() {
        let record = Record { value: Some(value), ..Record::default() };
        let start = values.last().map_or(0, |last: &ValueAt| last.end + 1);
        values.push(ValueAt { start, end: start + value.len() as u32 });
        let mut fresh = KeyReader::new(&selector, &schemas);
        assert!(keys.keys(0, &record).eq(fresh.keys(0, &record)), "a layout changed the key");
        let list = |reader: &mut FieldReader| format!("{:?}", Vec::from_iter(reader.read(&record)));
        assert_eq!(list(&mut fields), list(&mut FieldReader::new(&schemas)));
        if number == 0 {
            (0..ROUNDS_OF_FIRST_LINE).for_each(|_| _ = fields.read(&record));
            (0..ROUNDS_OF_FIRST_LINE).for_each(|_| _ = keys.only_key_in(value));
        }
    }
    keys.usual_keys(input, &values, |index, key| {
        let mut fresh = KeyReader::new(&selector, &schemas);
        assert_eq!(Some(key), fresh.only_key_in(values[index].of(input)), "a neighbour changed the key");
    });
});
