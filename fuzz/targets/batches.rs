//! Batches of every magic, their codecs and their records.
#![no_main]

use eos::internals::format::{Batch, Decompressor, Marker};
use eos_fuzz::{files, seed};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let mut seen = std::collections::BTreeSet::new();
    files("kafka", ".log").flat_map(move |(_, bytes)| {
        let new = Batch::all(&bytes).filter(|batch| {
            seen.insert((
                batch.header.magic,
                batch.header.attributes,
                batch.bytes.len() / 256,
            ))
        });
        new.map(|batch| batch.bytes.to_vec()).collect::<Vec<_>>()
    })
}

libfuzzer_sys::fuzz_target!(init: seed("batches", seeds()), |input: &[u8]| {
    thread_local!(static DECOMPRESSOR: std::cell::RefCell<Decompressor> = Default::default());
    Batch::find_plausible(input, input.len(), 0);
    Batch::is_whole(input);
    DECOMPRESSOR.with_borrow_mut(|decompressor| {
        for batch in Batch::all(input) {
            let Ok(records) = batch.records(decompressor) else { continue };
            assert_eq!(records.clone().count(), records.len(), "checked records all decode");
            records.for_each(|record| std::hint::black_box(((), Marker::parse(&record), record.headers.iter().count())).0);
        }
    });
});
