//! The exports that `eos audit` reads.
#![no_main]

use eos::internals::export::{Block, Export, Options};
use eos::internals::report::Redaction;
use eos::internals::spill::Budget;
use eos_fuzz::{files, join, seed, split};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let tables = files("kafka", ".csv").flat_map(|(_, bytes)| {
        let text = String::from_utf8(bytes)
            .unwrap()
            .lines()
            .take(8)
            .collect::<Vec<_>>()
            .join("\n");
        let key = text.split([',', '\n']).next().unwrap().to_owned();
        [",", ";", "\t", " | "].map(|separator| join(&[key.clone(), text.replace(',', separator)]))
    });
    tables.chain([
        join(&["id", "{\"id\":1}\n{\"id\":\"2\"}\n"]),
        join(&["id", " n │ id\n───┼───\n 1 │ a\n"]),
        join(&["id", "[{\"id\":1},{\"id\":2}]"]),
    ])
}

libfuzzer_sys::fuzz_target!(init: seed("export", seeds()), |input: &[u8]| {
    let [key, bytes] = split(input);
    let options = Options {
        key: &String::from_utf8_lossy(key),
        budget: &Budget { directory: std::env::temp_dir(), bytes: 1 << 20 },
        redaction: &Redaction::default(),
        may_be_empty: false,
    };
    if let Ok(export) = Export::parse(bytes, options) {
        let mut block = Block::default();
        for number in 0..export.keys.count() {
            export.keys.load(number, &mut block).unwrap();
            block.key(number);
            export.files.locate(block.row(number));
        }
    }
});
