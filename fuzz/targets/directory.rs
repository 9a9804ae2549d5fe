//! A partition directory with every kind of side file, through the scan, `triage` and `dump --files`.
#![no_main]

use std::fs;
use std::path::Path;

use eos::internals::analyze::Inspection;
use eos::internals::checks::triage;
use eos::internals::dump::Console;
use eos::internals::dump::kafka::{Decoder, IndexMode, Lines, Options, dump_files};
use eos::internals::format::message::Family;
use eos::internals::log::Catalog;
use eos::internals::scan::Settings;
use eos::internals::source::Scope;
use eos_fuzz::{files, join, resealed, seed, split};

const FILES: [&str; 9] = [
    "00000000000000000000.log",
    "00000000000000000000.index",
    "00000000000000000000.timeindex",
    "00000000000000000000.txnindex",
    "00000000000000000002.log",
    "00000000000000000002.snapshot",
    "leader-epoch-checkpoint",
    "partition.metadata",
    "../replication-offset-checkpoint",
];
const TOPICS: [&str; 4] = [
    "payments",
    "__consumer_offsets",
    "__transaction_state",
    "__cluster_metadata",
];

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    files("kafka", FILES[0]).map(|(path, _)| {
        let topic = TOPICS
            .iter()
            .position(|topic| path.to_string_lossy().contains(topic))
            .unwrap_or(0);
        let contents = FILES.map(|name| {
            fs::read(path.with_file_name(name))
                .unwrap_or_default()
                .into_iter()
                .take(2400)
                .collect()
        });
        [
            vec![topic as u8],
            join(&contents.map(|bytes: Vec<u8>| bytes)),
        ]
        .concat()
    })
}

fn report(directory: &Path, chunk_bytes: u64) -> Option<Vec<u8>> {
    let (paths, mut json) = (vec![directory.to_owned()], Vec::new());
    let catalog = Catalog::open(&paths, Scope::default(), 1).ok()?;
    let mut inspection = Inspection {
        catalog,
        settings: settings(chunk_bytes),
        paths,
        ..Default::default()
    };
    eos::internals::render::json::write(
        &triage::check(&mut inspection, Default::default())
            .unwrap()
            .report,
        &mut json,
    )
    .unwrap();
    Some(json)
}

fn settings(chunk_bytes: u64) -> Settings {
    Settings {
        threads: 1,
        chunk_bytes,
        ..Settings::default()
    }
}

libfuzzer_sys::fuzz_target!(init: seed("directory", seeds()), |input: &[u8]| {
    let Some((&flags, input)) = input.split_first() else { return };
    let (root, topic) = (tempfile::tempdir().unwrap(), TOPICS[usize::from(flags & 3)]);
    let directory = root.path().join(format!("{topic}-0"));
    fs::create_dir(&directory).unwrap();
    let mut paths = Vec::new();
    for (name, bytes) in FILES.into_iter().zip(split::<9>(input)).filter(|(_, bytes)| !bytes.is_empty()) {
        let path = directory.join(name);
        fs::write(&path, if name.ends_with(".log") && flags & 4 == 0 { resealed(bytes) } else { bytes.into() }).unwrap();
        paths.push(path.display().to_string());
    }
    assert!(report(&directory, 1 << 20) == report(&directory, 500), "the chunk size changed the report");

    let decoder = Family::of_topic(topic).map(Decoder::Internal);
    let lines = Lines { has_records: true, has_record_metadata: true, decoder, redaction: Default::default(), is_terminal: true };
    let index_mode = [IndexMode::Print, IndexMode::Verify, IndexMode::SanityCheck][usize::from(flags >> 3) % 3];
    let mut console = Console { out: &mut std::io::sink(), tell: &mut |_, _| () };
    dump_files(&Default::default(), &paths, &Options { lines, index_mode, max_bytes: None }, &settings(1 << 20), &mut console).unwrap();
});
