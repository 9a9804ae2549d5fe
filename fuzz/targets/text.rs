//! Pasted text as a source, through `triage`.
#![no_main]

use eos::Logs;
use eos_fuzz::{files, seed};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let texts = files("text", "").chain(files("dump-log/expected", ""));
    texts.map(|(_, bytes)| bytes.into_iter().take(4000).collect())
}

libfuzzer_sys::fuzz_target!(init: seed("text", seeds()), |input: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), input).unwrap();
    if let Ok(mut logs) = Logs::open([file.path()]) {
        _ = logs.triage(None);
    }
});
