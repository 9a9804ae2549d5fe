//! The exports that `eos audit` reads.
#![no_main]

use std::path::Path;

use eos::export::Export;
use eos::spill::Budget;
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
        join(&["id", "[{\"id\":1},{\"id\":2}]"]),
    ])
}

libfuzzer_sys::fuzz_target!(init: seed("export", seeds()), |input: &[u8]| {
    let ([key, bytes], budget) = (split(input), Budget { directory: std::env::temp_dir(), bytes: 1 << 20 });
    if let Ok(export) = Export::parse(Path::new("export"), bytes, &String::from_utf8_lossy(key), &budget) {
        export.keys.blocks().try_for_each(|block| export.keys.for_each(block, |_, _| Ok(()))).unwrap();
    }
});
