//! Config files, start-up logs and source code, in every dialect and language.
#![no_main]

use std::path::Path;

use eos_fuzz::{files, join, seed, split};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let samples = files("lint/cases", "").chain(files("lint/code/cases", ""));
    samples.map(|(path, mut bytes)| {
        bytes.truncate(6000);
        join(&[path.file_name().unwrap().as_encoded_bytes(), &bytes])
    })
}

libfuzzer_sys::fuzz_target!(init: seed("lint", seeds()), |input: &[u8]| {
    let [name, bytes] = split(input);
    let name = String::from_utf8_lossy(name);
    let report = eos::internals::lint::lint_bytes(Path::new(&*name), bytes, &Default::default());
    eos::internals::render::terminal::write(&report, 80, &mut Vec::new()).unwrap();
});
