//! Config files and start-up logs, in every dialect.
#![no_main]

use std::path::Path;

use eos_fuzz::{files, join, seed, split};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let start = |bytes: Vec<u8>| bytes.into_iter().take(6000).collect::<Vec<_>>();
    files("lint/cases", "").map(move |(path, bytes)| {
        join(&[path.file_name().unwrap().as_encoded_bytes(), &start(bytes)])
    })
}

libfuzzer_sys::fuzz_target!(init: seed("lint", seeds()), |input: &[u8]| {
    let [name, bytes] = split(input);
    let report = eos::lint::lint_bytes(Path::new(&*String::from_utf8_lossy(name)), bytes, &Default::default());
    eos::render::terminal::write(&report, 80, &mut Vec::new()).unwrap();
});
